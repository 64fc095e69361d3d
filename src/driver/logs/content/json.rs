//! JSON content: a value, which is read by its type, or a construction, which goes to the checker.

use super::cache::Judgement;
use super::fit::{self, Sort};
use super::{Content, Contents, Finding, Remark, Verdict};
use crate::driver::with_stack;
use crate::formats::content::{Language, locate, type_tag};
use crate::source::{Code, Diagnostic, Span};
use crate::syntax::build;
use crate::syntax::{self, ast};
use crate::types::{Head, KindId, ShapeId, ShapeKind, Type};
use crate::value::json::{self, Json, Mismatch, Problem, Step, UnknownFields};
use crate::value::{Form, MAX_CONSTRUCTION, Scope, Value};

impl Contents<'_> {
    /// Also gives the construction that the content is.
    pub(super) fn check_json(&mut self, content: Content, language: Language) -> (Finding, Option<Value>) {
        let text = content.text;
        let mut json = match json::parse(text) {
            Ok(json) if self.has_ontology => json,
            Ok(_) => return (Finding::UNCHECKED, None),
            Err(error) => return (Finding::of(vec![syntax_error(text, &error)]), None),
        };
        let is_declared = |name: &str| {
            self.lexicon
                .terms(name)
                .iter()
                .any(|term| !term.is_built_in && matches!(term.ty.head(), Head::Record(_) | Head::Bool))
        };
        let taken = type_tag(&mut json, is_declared);
        let is_untagged =
            matches!(&json, Json::Object(object) if !object.keys().any(|key| key.starts_with('@')));
        if is_untagged && content.declared.is_none() {
            return (Finding::UNCHECKED, None);
        }
        self.program.forget_agents();
        self.program.admit_strangers(language == Language::Json);
        let expected = content.declared.cloned().unwrap_or(Type::DYNAMIC);
        let value = match self.program.read_json(&json, &expected, UnknownFields::Refuse) {
            Ok(value) => value,
            Err(mut mismatch) => {
                mismatch.path.splice(..0, taken);
                return (Finding::of(vec![remark(text, &mismatch)]), None);
            }
        };
        // A run may send anything with anything, since a request's answer goes as an `inform`. So may a protocol.
        let performative =
            if language == Language::Json && content.declared.is_none() { content.performative } else { "" };
        let mut finding = self.check_parts(&value, performative, true);
        let is_construction = Form::of(&value).is_some();
        if !is_construction {
            let sort = match value.shape().map(|shape| &self.program.names().schema.shapes[shape].kind) {
                Some(ShapeKind::Action { .. }) => Sort::Action,
                Some(ShapeKind::Concept | ShapeKind::Relation) if !value.is_scalar() => Sort::Proposition,
                _ => Sort::Answer,
            };
            let misfit = fit::misfit(performative, &[(sort, Span::default())]);
            finding.add(Finding::of(
                misfit.map(|diagnostic| Remark { range: 0..0, diagnostic }).into_iter().collect(),
            ));
        }
        finding.diagnostics.iter_mut().for_each(|remark| remark.range = locate(text, &[]));
        (finding, Some(if is_construction { value } else { value.trivialized() }))
    }

    /// Checks what reading cannot: the constructions in a value, and the individuals that axioms rule out.
    fn check_parts(&mut self, value: &Value, performative: &str, is_whole: bool) -> Finding {
        let mut finding = Finding::of(Vec::new());
        if Form::of(value).is_some() {
            return self.check_construction(value, if is_whole { performative } else { "" });
        }
        for (slot, part) in value.slots().iter().enumerate() {
            if let (Value::Symbol(_), Some(individual), Some(holder)) = (part, part.shape(), value.shape())
                && holder > ShapeId::SCRIPT_FORMER
                && self.workshop.pristine.is_imported(individual)
            {
                finding.add(self.check_member(individual, holder, slot));
            }
        }
        let items = matches!(value, Value::List(_) | Value::Set(_) | Value::Map(_)).then(|| value.items());
        for part in value.slots().iter().chain(items.iter().flat_map(|items| items.iter())) {
            if !part.is_scalar() && !matches!(part, Value::Text(_)) && finding.verdict != Verdict::IllTyped {
                finding.add(crate::value::deeper(|| self.check_parts(part, "", false)));
            }
        }
        finding
    }

    /// The checker's answer to a question that `key` tells from all others.
    fn cached(&mut self, key: String, judge: impl FnOnce(&mut Self) -> Finding) -> Finding {
        self.outline.literals.clear();
        self.outline.key = [b"\xFD", key.as_bytes()].concat();
        let judgement = self.cache.get(&self.outline, "").unwrap_or_else(|| {
            let finding = with_stack(|| judge(self));
            self.cache.keep(&self.outline, "", Judgement::new(finding, Vec::new(), &[]))
        });
        judgement.finding(&[])
    }

    fn check_member(&mut self, individual: ShapeId, holder: ShapeId, slot: usize) -> Finding {
        self.cached(format!("{} {} {slot}", individual.0, holder.0), |this| {
            let name = this.program.names().schema.shapes[individual].name.clone();
            let base = this.workshop.begin(&name).base;
            let whole = Span::new(base, base + name.len() as u32);
            this.workshop.checker.check_member(individual, holder, slot, whole);
            Finding::of(this.workshop.remarks(whole))
        })
    }

    /// As before an execution, the checker reads a template, with a variable for each value.
    fn check_construction(&mut self, construction: &Value, performative: &str) -> Finding {
        // Only the agent that declares a name knows what it means.
        let is_private =
            &mut |part: &Value| matches!(Form::of(part), Some(Form::Entity { scope: Scope::Agent, .. }));
        if !construction.is_within(MAX_CONSTRUCTION) || construction.any_part(is_private) {
            return Finding::UNCHECKED;
        }
        let names = self.program.names();
        let (text, embedded) = names.template(construction);
        let types: Vec<Type> = embedded.iter().map(|value| names.type_of(value)).collect();
        let free = construction.free_variables();
        let mut finding = self.cached(format!("{performative} {types:?} {free:?} {text}"), |this| {
            let file = this.workshop.begin(&format!("({text})"));
            let (checker, whole) = (&mut this.workshop.checker, file.whole());
            let mut sort = Sort::Proposition;
            if construction.shape() == Some(ShapeId::RULE) {
                let refusal =
                    checker.add_rule(&text, embedded.iter().cloned().zip(types).collect(), KindId::MAIN);
                checker.diagnostics.extend(refusal.err().map(|fault| *fault));
            } else if let [ast::Statement { kind: ast::StatementKind::Expr(expr), .. }] =
                &syntax::parse(&file, &mut checker.diagnostics)[..]
            {
                let free = free
                    .iter()
                    .filter(|name| !matches!(**name, "w" | "t"))
                    .map(|name| (name.to_string(), Type::unknown()));
                let variables =
                    free.chain(types.into_iter().enumerate().map(|(index, ty)| (format!("#{index}"), ty)));
                let variables: Vec<_> = variables.map(|(name, ty)| (build::name(&name, whole), ty)).collect();
                let ty = checker.check_content(expr, &variables, false).0;
                sort = Sort::of(&ty, &checker.program.schema);
                // What it leaves free is given a type where it is executed.
                checker.diagnostics.retain(|fault| fault.code != Code::UnknownType);
            }
            if checker.diagnostics.is_empty() {
                checker.diagnostics.extend(fit::misfit(performative, &[(sort, whole)]));
            }
            Finding::of(this.workshop.remarks(whole))
        });
        for remark in &mut finding.diagnostics {
            remark
                .diagnostic
                .note(format!("the construction is {}", self.program.names().brief(construction)));
        }
        embedded
            .iter()
            .for_each(|value| finding.add(crate::value::deeper(|| self.check_parts(value, "", false))));
        finding
    }
}

impl Finding {
    /// Takes in what was found of another part of the same content.
    fn add(&mut self, other: Finding) {
        if self.verdict == Verdict::Checked || !matches!(other.verdict, Verdict::Checked | Verdict::Unchecked)
        {
            self.verdict = other.verdict;
        }
        self.diagnostics.extend(other.diagnostics);
    }
}

fn syntax_error(text: &str, error: &serde_json::Error) -> Remark {
    let (range, why) = json::malformed(text, error);
    Remark::new(Code::MalformedContent, range, format!("this is not JSON: {why}"))
}

fn remark(text: &str, mismatch: &Mismatch) -> Remark {
    let code = match mismatch.problem {
        Problem::WrongType => Code::Mismatch,
        Problem::UnknownName => Code::UnknownName,
        Problem::UnknownField => Code::UnknownSlot,
        Problem::MissingField => Code::WrongArguments,
        Problem::Constraint => Code::OutOfRange,
    };
    let is_tag = matches!(&mismatch.path[..], [Step::Field(only)] if only == "@type");
    let message = if is_tag { mismatch.message.clone() } else { mismatch.to_string() };
    Remark {
        range: locate(text, &mismatch.path),
        diagnostic: Diagnostic::new(code, Span::default(), message),
    }
}
