//! Runs shapes over the data.
//!
//! A shape that comes back to the node that it is being checked on is assumed to hold there. If it then
//! fails, whatever relied on it is checked again. A verdict only ever changes from holding to failing,
//! so this ends, and without negation in the cycle it finds the largest consistent set of verdicts.

use std::collections::hash_map::Entry;
use std::ops::ControlFlow::{self, Break, Continue};

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use oxrdf::TermRef;
use smallvec::{SmallVec, smallvec};

use super::data::{Data, Placed};
use super::literal;
use super::path::Values;
use super::shape::{Kind, Shape, ShapeId, Shapes, Target, Test};
use crate::formats::Progress;
use crate::formats::rdf::Node;
use crate::formats::rdf::vocabulary::rdf;
use crate::source::Span;

/// Shapes nest as deeply as the data does, so the stack grows by `STACK_STEP` when less than this is left.
const STACK_MARGIN: usize = 256 << 10;
const STACK_STEP: usize = 4 << 20;

/// The most reasons given for a value that fails other shapes.
pub const REASONS: usize = 4;

/// A shape that is reached in many ways reports once for each, which can be more than there is room for.
pub const MAX_RESULTS: usize = 5_000_000;

/// A validation result.
#[derive(Clone, Copy)]
pub struct Finding {
    pub shape: ShapeId,
    /// Its place among the shape's constraints.
    pub constraint: usize,
    pub focus: Node,
    pub value: Option<Node>,
    pub span: Span,
    pub detail: Detail,
}

#[derive(Clone, Copy)]
pub enum Detail {
    None,
    /// How many values were counted.
    Count(usize),
    /// The value compared with, or the first in a repeated language.
    Other(Placed),
    /// The property that a closed shape does not allow.
    Property(Node),
    /// The value is one of the other property of `sh:equals`.
    OfOtherProperty,
}

type Question = (ShapeId, Node);

/// What a validation has worked out, kept for explaining its results.
#[derive(Default)]
pub struct Memory {
    verdicts: HashMap<Question, Verdict>,
    reasons: HashMap<Question, (Vec<Finding>, usize)>,
    /// The patterns that were given up, each with the value that was too much for it.
    pub abandoned: IndexMap<Span, Span>,
}

struct Verdict {
    holds: bool,
    span: Span,
    /// The questions whose answers relied on this one holding.
    askers: SmallVec<[Question; 2]>,
}

pub struct Validator<'a> {
    data: &'a Data<'a>,
    shapes: &'a Shapes,
    memory: &'a mut Memory,
    asker: Option<Question>,
    /// `None` while only a verdict is wanted, which the first finding settles.
    findings: Option<Vec<Finding>>,
    /// A property shape that contains itself reports on each node once.
    reported: HashSet<Question>,
}

impl<'a> Validator<'a> {
    pub fn new(data: &'a Data<'a>, shapes: &'a Shapes, memory: &'a mut Memory) -> Validator<'a> {
        Validator {
            data,
            shapes,
            memory,
            asker: None,
            findings: Some(Vec::new()),
            reported: HashSet::default(),
        }
    }

    /// The findings for every target, and the number of focus nodes.
    pub fn run(mut self, progress: &Progress) -> (Vec<Finding>, usize) {
        let targets: Vec<_> = self.shapes.iter().map(|(id, shape)| (id, self.focus_nodes(shape))).collect();
        let total = targets.iter().map(|(_, nodes)| nodes.len()).sum();
        progress.begin("validating", total);
        let pairs = targets.iter().flat_map(|(id, nodes)| nodes.iter().map(|&focus| (*id, focus)));
        for (done, (id, focus)) in pairs.enumerate() {
            progress.reach(done);
            if self.check(id, focus).is_break() {
                break;
            }
        }
        (self.findings.unwrap_or_default(), total)
    }

    /// The first findings for one shape on one node, and their full number.
    pub fn explain(mut self, id: ShapeId, focus: Placed) -> (Vec<Finding>, usize) {
        if let Some(known) = self.memory.reasons.get(&(id, focus.node)) {
            return known.clone();
        }
        let _ = self.check(id, focus);
        let findings = self.findings.unwrap_or_default();
        let reasons = (findings[..findings.len().min(REASONS)].to_vec(), findings.len());
        self.memory.reasons.insert((id, focus.node), reasons.clone());
        reasons
    }

    fn focus_nodes(&self, shape: &Shape) -> Vec<Placed> {
        let data = self.data;
        let mut nodes = Vec::new();
        for target in &shape.targets {
            match target {
                Target::Node(Placed { node, span }) => {
                    let span = data.graph.about(*node).map(|triple| triple.span).min().unwrap_or(*span);
                    nodes.push(Placed { node: *node, span });
                }
                Target::Class(classes) => {
                    nodes.extend(classes.iter().flat_map(|&class| data.subjects(rdf::TYPE, class)));
                }
                Target::SubjectsOf(predicate) => {
                    nodes.extend(data.graph.with_predicate(*predicate).map(Placed::subject));
                }
                Target::ObjectsOf(predicate) => {
                    nodes.extend(data.graph.with_predicate(*predicate).map(Placed::object));
                }
            }
        }
        nodes.sort_unstable_by_key(|focus| (focus.node, focus.span));
        nodes.dedup_by_key(|focus| focus.node);
        nodes
    }

    pub fn conforms(&mut self, id: ShapeId, focus: Placed) -> bool {
        let question = (id, focus.node);
        let shape = &self.shapes[id];
        // Looking at the node alone is quicker than remembering the verdict.
        if shape.route.is_none() && shape.constraints.iter().all(|it| it.kind.is_about_the_term()) {
            return self.answer(question, focus.span);
        }
        if let Entry::Vacant(entry) = self.memory.verdicts.entry(question) {
            entry.insert(Verdict { holds: true, span: focus.span, askers: smallvec![] });
            self.settle(question);
        }
        let asker = self.asker;
        let verdict = self.verdict(question);
        if verdict.holds {
            verdict.askers.extend(asker);
        }
        verdict.holds
    }

    fn verdict(&mut self, question: Question) -> &mut Verdict {
        self.memory.verdicts.get_mut(&question).expect("a question is entered before it is answered")
    }

    /// Answers a question, and again those that had relied on an answer which turns out wrong.
    fn settle(&mut self, question: Question) {
        let mut pending: SmallVec<[Question; 2]> = smallvec![question];
        while let Some(question) = pending.pop() {
            let &mut Verdict { holds, span, .. } = self.verdict(question);
            if holds && !self.answer(question, span) {
                let verdict = self.verdict(question);
                verdict.holds = false;
                let mut askers = std::mem::take(&mut verdict.askers);
                askers.sort_unstable();
                askers.dedup();
                pending.extend(askers);
            }
        }
    }

    fn answer(&mut self, question @ (id, node): Question, span: Span) -> bool {
        let outer = (self.asker.replace(question), self.findings.take());
        let holds = self.check(id, Placed { node, span }).is_continue();
        (self.asker, self.findings) = outer;
        holds
    }

    fn check(&mut self, id: ShapeId, focus: Placed) -> ControlFlow<()> {
        let shape = &self.shapes[id];
        if shape.contains_itself && self.findings.is_some() && !self.reported.insert((id, focus.node)) {
            return Continue(());
        }
        let values: Values = match &shape.route {
            Some(route) => route.values(self.data, focus),
            None => smallvec![focus],
        };
        stacker::maybe_grow(STACK_MARGIN, STACK_STEP, || {
            (0..shape.constraints.len()).try_for_each(|constraint| {
                let Placed { node: focus, span } = focus;
                self.apply(
                    Finding { shape: id, constraint, focus, value: None, span, detail: Detail::None },
                    &values,
                )
            })
        })
    }

    /// `sh:property`, whose results are those of the inner shape.
    fn nested(&mut self, outer: ShapeId, inner: ShapeId, value: Placed) -> ControlFlow<()> {
        // A node shape asks once about its own node, so only past a path is a verdict worth keeping.
        if self.shapes[outer].route.is_none() {
            self.check(inner, value)
        } else if self.conforms(inner, value) {
            Continue(())
        } else if self.findings.is_some() {
            self.check(inner, value)
        } else {
            Break(())
        }
    }

    fn require(&mut self, holds: bool, otherwise: Finding) -> ControlFlow<()> {
        match &mut self.findings {
            _ if holds => {}
            Some(findings) if findings.len() <= MAX_RESULTS => findings.push(otherwise),
            _ => return Break(()),
        }
        Continue(())
    }

    /// Applies the constraint that `base` names. Its findings are variations of `base`.
    fn apply(&mut self, base: Finding, values: &[Placed]) -> ControlFlow<()> {
        let data = self.data;
        let constraint = self.shapes.constraint(&base);
        let on =
            |value: Placed, detail| Finding { value: Some(value.node), span: value.span, detail, ..base };
        let counted = |count, first_too_many: Option<&Placed>| Finding {
            detail: Detail::Count(count),
            span: first_too_many.map_or(base.span, |value| value.span),
            ..base
        };
        let nodes = |values: &[Placed]| HashSet::from_iter(values.iter().map(|value| value.node));
        let others = |property: &Node| Values::from_iter(data.objects(base.focus, *property));
        match &constraint.kind {
            Kind::Each(test) => values.iter().try_for_each(|&value| {
                let passes = self.passes(test, value, constraint.span);
                self.require(passes, on(value, Detail::None))
            }),
            Kind::Property(inner) => {
                values.iter().try_for_each(|&value| self.nested(base.shape, *inner, value))
            }
            Kind::MinCount(least) => self.require(values.len() >= *least, counted(values.len(), None)),
            Kind::MaxCount(most) => {
                self.require(values.len() <= *most, counted(values.len(), values.get(*most)))
            }
            Kind::HasValue(wanted) => self.require(values.iter().any(|value| value.node == *wanted), base),
            Kind::UniqueLang => {
                let mut languages: HashMap<&str, (Placed, usize)> = HashMap::default();
                values.iter().try_for_each(|&value| {
                    let Some(language) = language(data.term(value.node)) else { return Continue(()) };
                    let (first, count) = languages.entry(language).or_insert((value, 0));
                    *count += 1;
                    self.require(
                        *count != 2,
                        Finding { span: value.span, detail: Detail::Other(*first), ..base },
                    )
                })
            }
            Kind::Equals(property) => {
                let others = others(property);
                let (ours, theirs) = (nodes(values), nodes(&others));
                values
                    .iter()
                    .try_for_each(|&it| self.require(theirs.contains(&it.node), on(it, Detail::None)))?;
                others.iter().try_for_each(|&it| {
                    self.require(ours.contains(&it.node), on(it, Detail::OfOtherProperty))
                })
            }
            Kind::Disjoint(property) => {
                let theirs = nodes(&others(property));
                values
                    .iter()
                    .try_for_each(|&it| self.require(!theirs.contains(&it.node), on(it, Detail::None)))
            }
            Kind::Less(property, comparison) => values.iter().try_for_each(|&value| {
                data.objects(base.focus, *property).try_for_each(|other| {
                    let ordering = literal::compare(data.term(value.node), data.term(other.node));
                    self.require(
                        ordering.is_some_and(|it| comparison.accepts(it)),
                        on(value, Detail::Other(other)),
                    )
                })
            }),
            Kind::Closed(allowed) => {
                values.iter().flat_map(|value| data.graph.about(value.node)).try_for_each(|it| {
                    let value = Placed::object(it);
                    self.require(allowed.contains(&it.predicate), on(value, Detail::Property(it.predicate)))
                })
            }
            Kind::Qualified { shape, siblings, comparison, count } => {
                let mut qualified = Values::from_slice(values);
                qualified.retain(|&mut value| {
                    self.conforms(*shape, value) && !siblings.iter().any(|&it| self.conforms(it, value))
                });
                let holds = comparison.accepts(qualified.len().cmp(count));
                self.require(holds, counted(qualified.len(), qualified.get(*count)))
            }
        }
    }

    fn passes(&mut self, test: &Test, value: Placed, constraint: Span) -> bool {
        let data = self.data;
        let term = || data.term(value.node);
        match test {
            Test::Class(classes) => data.has_type_in(value.node, classes),
            Test::Datatype(datatype) => matches!(
                term(),
                TermRef::Literal(it) if it.datatype().as_str() == datatype && literal::is_well_formed(it)
            ),
            Test::NodeKind(kind) => match term() {
                TermRef::NamedNode(_) => kind.iri,
                TermRef::BlankNode(_) => kind.blank,
                _ => kind.literal,
            },
            Test::Range(bound, comparison) => {
                literal::compare(term(), data.term(*bound)).is_some_and(|it| comparison.accepts(it))
            }
            Test::Length(bound, comparison) => {
                text(term()).is_some_and(|text| comparison.accepts(text.chars().count().cmp(bound)))
            }
            Test::Pattern(_) if self.memory.abandoned.contains_key(&constraint) => true,
            Test::Pattern(pattern) => text(term()).is_some_and(|text| {
                pattern.is_match(text).unwrap_or_else(|_| {
                    self.memory.abandoned.insert(constraint, value.span);
                    true
                })
            }),
            Test::LanguageIn(ranges) => language(term())
                .is_some_and(|tag| ranges.iter().any(|range| literal::language_matches(tag, range))),
            Test::In(members) => members.contains(&value.node),
            Test::Node(shape) => self.conforms(*shape, value),
            Test::Not(shape) => !self.conforms(*shape, value),
            Test::And(shapes) => shapes.iter().all(|&shape| self.conforms(shape, value)),
            Test::Or(shapes) => shapes.iter().any(|&shape| self.conforms(shape, value)),
            Test::Xone(shapes) => shapes.iter().filter(|&&shape| self.conforms(shape, value)).count() == 1,
        }
    }
}

/// SPARQL's `str`, which a blank node lacks.
pub fn text(term: TermRef<'_>) -> Option<&str> {
    match term {
        TermRef::NamedNode(iri) => Some(iri.as_str()),
        TermRef::Literal(literal) => Some(literal.value()),
        _ => None,
    }
}

pub fn language(term: TermRef<'_>) -> Option<&str> {
    let TermRef::Literal(literal) = term else { return None };
    literal.language()
}
