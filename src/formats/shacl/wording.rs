//! Puts findings into words.

use oxrdf::TermRef;

use super::data::Placed;
use super::parameters::shacl_name;
use super::shape::{Kind, ShapeId, Test};
use super::validator::{self, Detail, Finding, REASONS, Validator};
use super::{Validation, literal};
use crate::formats::rdf::Node;
use crate::formats::rdf::vocabulary::rdf;
use crate::source::{Code, Diagnostic, count, enumerate, enumerate_names};

/// How far a lone reason is followed into the shapes that it names in turn.
const REASON_DEPTH: usize = 3;
/// The most characters of a term that a message repeats.
const LONGEST_TERM: usize = 100;

impl Validation<'_> {
    /// One of the results, counted from 0.
    pub fn diagnostic(&self, result: usize) -> Diagnostic {
        let finding = &self.findings[result];
        let shape = &self.shapes[finding.shape];
        let severity = shape.severity.map(|it| (it, shacl_name(self.data.shapes, it)));
        let is_mild = matches!(severity, Some((_, Some("Warning" | "Info"))));
        let code = if is_mild { Code::ShapeAdvice } else { Code::ShapeViolation };
        let mut message = self.sentence(finding);
        let terms = || shape.messages.iter().map(|&message| self.data.shapes.term(message));
        let is_english =
            |it: &TermRef| validator::language(*it).is_none_or(|tag| literal::language_matches(tag, "en"));
        if let Some(own) = terms().find(is_english).or(terms().next()).and_then(validator::text) {
            message = format!("{} ({message})", Vec::from_iter(own.split_whitespace()).join(" "));
        }
        let mut diagnostic = Diagnostic::new(code, finding.span, message);
        if let Detail::Other(other) = finding.detail
            && other.span != finding.span
        {
            diagnostic.label(other.span, "the other value");
        }
        let constraint = self.shapes.constraint(finding);
        diagnostic.label(constraint.span, format!("`sh:{}` asks for it", constraint.parameter));
        if let Some((severity, _)) =
            severity.filter(|(_, name)| !matches!(name, Some("Violation" | "Warning")))
        {
            diagnostic.note(format!("its severity is `{}`", self.data.shapes.short(severity)));
        }
        diagnostic
    }

    /// The same, with notes on why the value fails the shapes that the constraint names.
    pub fn explained(&mut self, result: usize) -> Diagnostic {
        let mut diagnostic = self.diagnostic(result);
        let mut finding = self.findings[result];
        for _ in 0..REASON_DEPTH {
            let Some((reasons, number)) = self.reasons(&finding) else {
                diagnostic.note("it conforms to more than one");
                break;
            };
            diagnostic.notes.extend(reasons.iter().take(REASONS).map(|reason| self.sentence(reason)));
            if number > REASONS {
                diagnostic.note(format!("and {} more", number - REASONS));
            }
            let [only] = reasons[..] else { break };
            finding = only;
        }
        diagnostic
    }

    /// The first findings behind a finding, and their full number. `None` if too many shapes of an
    /// `sh:xone` hold, which the failures of the others do not explain.
    fn reasons(&mut self, finding: &Finding) -> Option<(Vec<Finding>, usize)> {
        let (mut reasons, mut number) = (Vec::new(), 0);
        let kind = &self.shapes.constraint(finding).kind;
        let (Some(node), Kind::Each(test)) = (finding.value, kind) else { return Some((reasons, number)) };
        let value = Placed { node, span: finding.span };
        for shape in kind.shapes() {
            let mut validator = Validator::new(&self.data, &self.shapes, &mut self.memory);
            if !validator.conforms(shape, value) {
                let (first, all) = validator.explain(shape, value);
                reasons.extend(first);
                number += all;
            } else if matches!(test, Test::Xone(_)) {
                return None;
            }
        }
        Some((reasons, number))
    }

    /// Such as `sh:maxCount 1 on ex:name`.
    pub(super) fn name_constraint(&self, finding: &Finding) -> String {
        let (shape, constraint) = (&self.shapes[finding.shape], self.shapes.constraint(finding));
        let named = |before: &str, node| match self.data.shapes.term(node) {
            TermRef::BlankNode(_) => String::new(),
            _ => format!("{before}{}", self.data.shapes.short(node)),
        };
        let owner = match &shape.route {
            Some(route) => format!(" on {}", route.path.describe(&self.data)),
            None => named(" in ", shape.node),
        };
        format!("sh:{}{}{owner}", constraint.parameter, named(" ", constraint.argument))
    }

    pub(super) fn sentence(&self, finding: &Finding) -> String {
        let constraint = self.shapes.constraint(finding);
        let focus = self.quote(finding.focus);
        let route = self.shapes[finding.shape].route.as_ref();
        let path = route.map(|route| format!("`{}`", route.path.describe(&self.data)));
        let value = finding.value.map(|value| self.quote(value)).unwrap_or_default();
        let argument = self.quote(self.data.adopt(constraint.argument));
        // It reads on with what is wrong with the value.
        let subject = match &path {
            Some(path) => format!("{focus} has {path} {value}, which"),
            None => focus.clone(),
        };
        let has = |found: usize| match found {
            0 => format!("{focus} has no {}", path.as_deref().unwrap_or_default()),
            _ => format!("{focus} has {} of {}", count(found, "value"), path.as_deref().unwrap_or_default()),
        };
        let found = if let Detail::Count(found) = finding.detail { found } else { 0 };
        match (&constraint.kind, finding.detail) {
            (Kind::Each(test), _) => {
                format!("{subject} {}", self.fault(test, finding.value.unwrap_or(finding.focus), &argument))
            }
            (Kind::MinCount(least), _) => format!("{}, but needs at least {least}", has(found)),
            (Kind::MaxCount(0), _) => format!("{}, but may have none", has(found)),
            (Kind::MaxCount(most), _) => format!("{}, but may have at most {most}", has(found)),
            (Kind::Qualified { shape, siblings, comparison, count }, _) => format!(
                "{} conforming to {}{}, but must have {} {count}",
                has(found),
                self.name_shape(*shape, "the qualified shape"),
                if siblings.is_empty() { "" } else { " and to none of its siblings" },
                comparison.words(),
            ),
            (Kind::HasValue(_), _) if path.is_none() => format!("{focus} is not {argument}"),
            (Kind::HasValue(_), _) => format!("{} {argument}, which it needs", has(0)),
            (Kind::UniqueLang, Detail::Other(first)) => format!(
                "{focus} has more than one {} in the language `{}`",
                path.unwrap_or_default(),
                validator::language(self.data.term(first.node)).unwrap_or_default(),
            ),
            (Kind::Equals(_), Detail::OfOtherProperty) => match path {
                Some(path) => format!("{focus} has {argument} {value}, which must also be its {path}"),
                None => format!("{focus} has {argument} {value}, but may only have itself"),
            },
            (Kind::Equals(_), _) => format!("{subject} must also be its {argument}"),
            (Kind::Disjoint(_), _) => format!("{subject} must not also be its {argument}"),
            (Kind::Less(_, comparison), Detail::Other(other)) => {
                let remark = self.incomparable(finding.value.unwrap_or(finding.focus), other.node);
                format!(
                    "{subject} must be {} its {argument} {}{remark}",
                    comparison.words(),
                    self.quote(other.node)
                )
            }
            (_, Detail::Property(property)) => {
                let owner = path.map_or(focus.clone(), |path| format!("a {path} of {focus}"));
                format!(
                    "{owner} has {} {value}, but its closed shape does not allow that property",
                    self.quote(property)
                )
            }
            _ => format!("{subject} breaks `sh:{}`", constraint.parameter),
        }
    }

    fn fault(&self, test: &Test, value: Node, argument: &str) -> String {
        let term = self.data.term(value);
        match test {
            Test::Class(_) => {
                let types = self.data.objects(value, rdf::TYPE).map(|class| self.quote(class.node));
                match enumerate(types, "and") {
                    _ if term.is_literal() => format!("is a literal, not an instance of {argument}"),
                    types if types.is_empty() => {
                        format!("is not an instance of {argument}: the data gives it no type")
                    }
                    types => format!("is an instance of {types}, not of {argument}"),
                }
            }
            Test::Datatype(wanted) => match term {
                TermRef::Literal(it) if it.datatype().as_str() == wanted => {
                    format!("is not a valid {argument}")
                }
                TermRef::Literal(it) if it.language().is_some() => {
                    format!("has a language tag, and so is not of the datatype {argument}")
                }
                TermRef::Literal(_) => format!("is not of the datatype {argument}"),
                _ => format!("is not a literal of the datatype {argument}"),
            },
            Test::NodeKind(kind) => {
                let kinds = [(kind.iri, "an IRI"), (kind.blank, "a blank node"), (kind.literal, "a literal")];
                let allowed = kinds.into_iter().filter(|(allowed, _)| *allowed).map(|(_, name)| name.into());
                format!("must be {}", enumerate(allowed, "or"))
            }
            Test::Range(bound, comparison) => {
                format!("must be {} {argument}{}", comparison.words(), self.incomparable(value, *bound))
            }
            Test::Length(..) | Test::Pattern(_) if term.is_blank_node() => "has no text to check".into(),
            Test::Length(bound, comparison) => {
                let length = validator::text(term).unwrap_or_default().chars().count();
                format!("has {}, but must have {} {bound}", count(length, "character"), comparison.words())
            }
            Test::Pattern(_) => format!("does not match the pattern {argument}"),
            Test::LanguageIn(ranges) if ranges.is_empty() => {
                "is not allowed: the list of languages is empty".into()
            }
            Test::LanguageIn(ranges) => {
                format!("must be in the language {}", enumerate_names(ranges, "or"))
            }
            Test::In(members) if members.is_empty() => "is not allowed: the list of values is empty".into(),
            Test::In(members) => {
                format!("must be {}", enumerate(members.iter().map(|&it| self.quote(it)), "or"))
            }
            Test::Not(shape) => {
                format!("must not conform to {}", self.name_shape(*shape, "the shape under `sh:not`"))
            }
            Test::Node(shape) => {
                format!("does not conform to {}", self.name_shape(*shape, "the shape under `sh:node`"))
            }
            Test::And(_) => "does not conform to all of the shapes under `sh:and`".into(),
            Test::Or(_) => "conforms to none of the shapes under `sh:or`".into(),
            Test::Xone(_) => "must conform to exactly one of the shapes under `sh:xone`".into(),
        }
    }

    fn incomparable(&self, left: Node, right: Node) -> &'static str {
        let ordering = literal::compare(self.data.term(left), self.data.term(right));
        if ordering.is_some() { "" } else { ", and cannot be compared with it" }
    }

    fn name_shape(&self, shape: ShapeId, anonymous: &str) -> String {
        let node = self.shapes[shape].node;
        match self.data.shapes.term(node) {
            TermRef::BlankNode(_) => anonymous.into(),
            _ => format!("`{}`", self.data.shapes.short(node)),
        }
    }

    fn quote(&self, node: Node) -> String {
        if self.data.term(node).is_blank_node() {
            return "a blank node".into();
        }
        let short = self.data.short(node);
        match short.char_indices().nth(LONGEST_TERM) {
            Some((end, _)) if self.data.term(node).is_literal() => format!("`{}…`", &short[..end]),
            _ => format!("`{short}`"),
        }
    }
}
