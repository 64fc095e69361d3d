//! Turns rules and triggers into the queries that explain them.
//!
//! The store keeps no derivations, so they are found again when someone asks, by the same planner.

use std::cmp::Reverse;
use std::rc::Rc;

use super::interactive::{Checked, Input, Shows, Variable, tuple};
use crate::check::Checker;
use crate::ir::{Argument, Cause, Comparison, Condition, Expr, ExprKind, Goal, Node};
use crate::source::{Code, Span};
use crate::syntax::ast;
use crate::types::*;

/// The most ways through the `or`s of one condition.
const MAX_ALTERNATIVES: usize = 1024;

/// One way through a condition. Its input shows a row for each match, with the values of each premise in turn.
pub struct Probe {
    pub input: Input,
    pub premises: Vec<Premise>,
}

pub enum Premise {
    /// Its values are the fact's cells.
    Fact(TableId),
    /// A negation or a filter. Its values are those of its variables.
    Check { place: Span, text: String, is_negation: bool, variables: Vec<Rc<str>> },
}

/// The conjunctions that a condition is a choice of, with every `exists` opened.
fn alternatives(goals: &[Goal]) -> Option<Vec<Vec<Goal>>> {
    goals.iter().try_fold(vec![Vec::new()], |so_far, goal| {
        let choices = match goal {
            Goal::Exists(inner) => alternatives(&inner.goals)?,
            Goal::Or(_, branches) => branches
                .iter()
                .map(|branch| alternatives(&branch.goals))
                .collect::<Option<Vec<_>>>()?
                .concat(),
            _ => vec![vec![goal.clone()]],
        };
        (so_far.len() * choices.len() <= MAX_ALTERNATIVES).then(|| {
            so_far
                .iter()
                .flat_map(|start| choices.iter().map(|choice| [&start[..], choice].concat()))
                .collect()
        })
    })
}

fn conjunction(goals: Vec<Goal>) -> Condition {
    let bound = |goal: &Goal| match goal {
        Goal::Atom(atom) => atom.new_locals().collect(),
        Goal::Member(local, _) | Goal::Bind(local, _) => vec![*local],
        Goal::Or(shared, _) => shared.clone(),
        _ => Vec::new(),
    };
    Condition { variables: goals.iter().flat_map(bound).collect(), goals }
}

impl Checker {
    /// The probes of a condition typed at the prompt.
    pub fn probe_condition(
        &mut self,
        items: &[ast::Expr],
        kind: KindId,
        variables: &[Variable],
    ) -> Checked<Vec<Probe>> {
        self.attempt(kind, variables, |this| {
            let condition = this.shown_condition(items);
            if this.diagnostics.is_empty() {
                this.probes(&condition.goals, &[], &[], items[0].span)
            } else {
                Vec::new()
            }
        })
    }

    /// The probes of the rules for a table at a place: one, unless the place is an imported axiom.
    /// If `is_aimed`, they take the cells of one head, by the locals that come with them.
    /// Otherwise they find every match, and each row ends with its head.
    pub fn probe_rule(
        &mut self,
        (span, table): (Span, TableId),
        kind: KindId,
        is_aimed: bool,
    ) -> Checked<(Vec<Probe>, Vec<LocalId>)> {
        let rules = self.declared_and_learnt().filter(|rule| (rule.span, rule.table) == (span, table));
        let rules: Vec<_> = rules.cloned().collect();
        let schema = &self.program.schema;
        let slots =
            schema.tables[table].shape.map(|shape| schema.shapes[shape].slots.clone()).unwrap_or_default();
        self.attempt(kind, &[], |this| {
            let cells: Vec<LocalId> = slots.into_iter().map(|slot| this.temporary(slot.ty, span)).collect();
            let mut probes = Vec::new();
            for rule in rules {
                let goal = |(argument, &cell): (Expr, _)| match is_aimed {
                    true => Goal::Test(argument.compare(Comparison::Equal, this.read(cell, span))),
                    false => Goal::Bind(cell, argument),
                };
                let head: Vec<Goal> = rule.head.into_iter().zip(&cells).map(goal).collect();
                probes.extend(this.probes(
                    &rule.condition.goals,
                    &head,
                    if is_aimed { &[] } else { &cells },
                    span,
                ));
            }
            (probes, if is_aimed { cells } else { Vec::new() })
        })
    }

    fn probes(&mut self, goals: &[Goal], head: &[Goal], extra: &[LocalId], span: Span) -> Vec<Probe> {
        let Some(alternatives) = alternatives(goals) else {
            self.error(
                Code::TooLarge,
                span,
                format!("with more than {MAX_ALTERNATIVES} ways through its `or`s, this cannot be explained"),
            );
            return Vec::new();
        };
        let probe = |goals: Vec<Goal>| {
            let (mut premises, mut values) = (Vec::new(), Vec::new());
            for (place, group) in self.as_written(&goals) {
                self.add_premise(place, group, &mut premises, &mut values);
            }
            values.extend(extra.iter().map(|&local| self.read(local, span)));
            let rows =
                self.gather(conjunction([&goals, head].concat()), tuple(values, span), Vec::new(), span);
            Probe { input: self.input(Shows::Rows(Vec::new()), rows, Vec::new(), Vec::new()), premises }
        };
        alternatives.into_iter().map(probe).collect()
    }

    fn add_premise(&self, place: Span, goals: &[Goal], premises: &mut Vec<Premise>, values: &mut Vec<Expr>) {
        let before = premises.len();
        for goal in goals {
            if let Goal::Atom(atom) = goal
                && self.program.schema.tables[atom.table].shape.is_some()
            {
                premises.push(Premise::Fact(atom.table));
                values.extend(atom.arguments.iter().map(|argument| match argument {
                    Argument::New(local) => self.read(*local, place),
                    Argument::Given(value) => value.clone(),
                }));
            }
        }
        if premises.len() == before {
            let part = conjunction(goals.to_vec());
            let mut locals =
                self.named(part.variables.iter().copied().chain(Node::Condition(&part).free_locals()));
            // An `or` has a local of each name for every branch.
            let mut seen = std::collections::HashSet::new();
            locals.retain(|&local| seen.insert(&self.program.locals[local].name));
            values.extend(locals.iter().map(|&local| self.read(local, place)));
            premises.push(Premise::Check {
                place,
                text: self.one_line(place),
                is_negation: matches!(goals, [Goal::Not(_), ..]),
                variables: locals.iter().map(|&local| self.program.locals[local].name.clone()).collect(),
            });
        }
    }

    /// For each conjunct of a trigger's condition: its text, whether the condition holds up to and
    /// including it, and the matches that get that far.
    pub fn probe_trigger(
        &mut self,
        trigger: TriggerId,
        kind: KindId,
    ) -> Checked<Vec<(String, Input, Input)>> {
        let Cause::Condition { condition, .. } = self.program.triggers[trigger].cause.clone() else {
            return Ok(Vec::new());
        };
        self.attempt(kind, &[], |this| {
            let (conjuncts, mut end) = (this.as_written(&condition.goals), 0);
            let probe = |(place, group): (Span, &[Goal])| {
                end += group.len();
                let prefix = conjunction(condition.goals[..end].to_vec());
                let holds = this.input(
                    Shows::Value(Type::BOOL),
                    prefix.clone().exists(place),
                    Vec::new(),
                    Vec::new(),
                );
                (this.one_line(place), holds, this.matches_of(prefix, place))
            };
            conjuncts.into_iter().map(probe).collect()
        })
    }

    fn one_line(&self, span: Span) -> String {
        self.sources.text(span).lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }

    /// The goals, grouped by the part of the condition that each was written as.
    fn as_written<'g>(&self, goals: &'g [Goal]) -> Vec<(Span, &'g [Goal])> {
        let mut groups: Vec<(Span, &[Goal])> = Vec::new();
        for (index, goal) in goals.iter().enumerate() {
            let place = self.place_of(goal);
            // Such a goal hands a variable of an `or`'s branch to the whole.
            let is_handover = matches!(goal, Goal::Bind(local, Expr { kind: ExprKind::Local(own), .. }) if self.program.locals[*local].name == self.program.locals[*own].name);
            match groups.last_mut() {
                Some((last, group)) if is_handover || last.contains(place) => {
                    *group = &goals[index - group.len()..=index]
                }
                _ => groups.push((place, &goals[index..=index])),
            }
        }
        groups
    }

    /// The smallest part of a condition that holds all of a goal.
    fn place_of(&self, goal: &Goal) -> Span {
        let mut places = Vec::new();
        Node::Goal(goal).walk(&mut |node| {
            match node {
                Node::Goal(Goal::Atom(atom)) => places.push(atom.span),
                Node::Goal(Goal::Member(local, _)) => places.push(self.program.locals[*local].span),
                Node::Expr(expr) => places.push(expr.span),
                _ => return true,
            }
            false
        });
        let extent = places.into_iter().reduce(Span::to).unwrap_or_default();
        let earlier = self
            .live
            .iter()
            .flat_map(|live| live.conjuncts.range(..=(extent.start, Reverse(extent.end))).rev());
        let mut around = earlier.filter(|((_, end), is_negation)| {
            end.0 >= extent.end && (**is_negation || !matches!(goal, Goal::Not(_)))
        });
        around.next().map_or(extent, |((start, end), _)| Span::new(*start, end.0))
    }
}
