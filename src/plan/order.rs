//! Chooses the order of goals: tests as soon as they can run, then the most selective atom.
//!
//! The choice rests on what is bound and on keys, not on the sizes of tables, so a plan is made
//! once for a kind of agent.

use super::formula::{Atom, Formula, Goal, Term, Variable, Variables};
use super::{Access, Binding, Step};
use crate::ir::Comparison;
use crate::types::Schema;

#[derive(Clone)]
pub struct Planner<'a> {
    schema: &'a Schema,
    goals: &'a [Goal],
    /// The positions of the goals still to place, ascending.
    open: Vec<usize>,
    pub bound: Variables,
    /// Bound to a constant, which says less about selectivity than a join does.
    constant: Variables,
    /// The variables of this conjunction and of those around it.
    visible: Variables,
    /// Whether a cheap function may run ahead of goals written before it.
    may_hoist: bool,
}

/// How soon a goal should run; more is sooner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Scan,
    /// Narrowed by this many constants only.
    Filtered(usize),
    Branches,
    Member,
    /// Narrowed by this many variables.
    Joined(usize),
    Compute,
    Nested,
    Keyed,
    Test,
}

impl<'a> Planner<'a> {
    pub fn new(schema: &'a Schema, formula: &'a Formula) -> Planner<'a> {
        let mut planner = Planner::of(schema, &formula.goals);
        planner.bound.extend(&formula.inputs);
        planner.visible.extend(&formula.inputs);
        planner
    }

    pub fn of(schema: &'a Schema, goals: &'a [Goal]) -> Planner<'a> {
        let visible = goals.iter().flat_map(Goal::own_variables).collect();
        let (bound, constant) = Default::default();
        Planner { schema, goals, open: (0..goals.len()).collect(), bound, constant, visible, may_hoist: true }
    }

    pub fn visible(&self) -> &Variables {
        &self.visible
    }

    pub fn plan(mut self, given: &[Variable]) -> Vec<Step> {
        self.bound.extend(given);
        std::iter::from_fn(|| self.next(|_, _| true)).collect()
    }

    /// Takes one atom out, to be matched against a given fact before anything else.
    pub fn seed(&mut self, position: usize, atom: &Atom) -> Access {
        self.open.retain(|&open| open != position);
        self.access(atom)
    }

    /// Places the most urgent of the goals that can run and that `admit` lets in. It is told whether
    /// the goal is tied to what is already bound.
    pub fn next(&mut self, admit: impl Fn(&Goal, bool) -> bool) -> Option<Step> {
        let candidates = self.open.iter().enumerate().rev().filter_map(|(rank, &position)| {
            let goal = &self.goals[position];
            let urgency = self.urgency(goal, rank == 0)?;
            admit(goal, urgency > Urgency::Member).then_some((urgency, rank))
        });
        let (_, rank) = candidates.max_by_key(|&(urgency, _)| urgency)?;
        let position = self.open.remove(rank);
        Some(self.step(position, rank))
    }

    fn is_bound(&self, term: &Term) -> bool {
        term.variable().is_none_or(|variable| self.bound.contains(&variable))
    }

    /// `None` if the goal cannot run yet. `is_first` if every goal written before it has run.
    fn urgency(&self, goal: &Goal, is_first: bool) -> Option<Urgency> {
        match goal {
            Goal::Atom(atom) => Some(self.selectivity(atom)),
            Goal::Compare(Comparison::Equal, left, right) => {
                (self.is_bound(left) || self.is_bound(right)).then_some(Urgency::Test)
            }
            Goal::Compare(_, left, right) => {
                (self.is_bound(left) && self.is_bound(right)).then_some(Urgency::Test)
            }
            Goal::Compute(compute) => {
                let may_run = is_first || compute.cheap && self.may_hoist;
                (may_run && compute.arguments.iter().all(|argument| self.bound.contains(argument)))
                    .then_some(Urgency::Compute)
            }
            Goal::Member { items, .. } => self.is_bound(items).then_some(Urgency::Member),
            Goal::Not(_) | Goal::Exists(_) | Goal::Or(..) => {
                let (own, mut ready) = (goal.own_variables(), true);
                goal.walk(&mut |inner| {
                    let is_missing = |variable: &Variable| {
                        self.visible.contains(variable)
                            && !self.bound.contains(variable)
                            && !own.contains(variable)
                    };
                    ready &= !inner.own_variables().iter().any(is_missing)
                        && (is_first || !matches!(inner, Goal::Compute(_)));
                });
                ready.then_some(if own.iter().all(|variable| self.bound.contains(variable)) {
                    Urgency::Nested
                } else {
                    Urgency::Branches
                })
            }
        }
    }

    fn selectivity(&self, atom: &Atom) -> Urgency {
        let known = || atom.columns.iter().filter(|(_, term)| self.is_bound(term));
        let key = self.schema.tables[atom.table].key;
        let joins = known()
            .filter_map(|(_, term)| term.variable())
            .filter(|variable| !self.constant.contains(variable))
            .count();
        match (joins, known().count()) {
            _ if known().fold(0, |mask, (column, _)| mask | bit(*column)) & key == key => Urgency::Keyed,
            (0, 0) => Urgency::Scan,
            (0, constants) => Urgency::Filtered(constants),
            (joins, _) => Urgency::Joined(joins),
        }
    }

    /// `earlier` goals written before this one are still open.
    fn step(&mut self, position: usize, earlier: usize) -> Step {
        match &self.goals[position] {
            Goal::Atom(atom) => Step::Scan(self.access(atom)),
            Goal::Compare(comparison, left, right) => {
                for (free, value) in [(left, right), (right, left)] {
                    if let Some(variable) = free.variable().filter(|&variable| self.bound.insert(variable)) {
                        if value.variable().is_none_or(|source| self.constant.contains(&source)) {
                            self.constant.insert(variable);
                        }
                        return Step::Assign(variable, value.clone());
                    }
                }
                Step::Compare(*comparison, left.clone(), right.clone())
            }
            Goal::Compute(compute) => {
                let witness =
                    Planner { open: self.open[..earlier].to_vec(), may_hoist: false, ..self.clone() }
                        .plan(&[]);
                let result = compute.into.map_or(Binding::Test, |variable| self.binding(variable));
                Step::Compute { code: compute.code, arguments: compute.arguments.clone(), result, witness }
            }
            Goal::Member { item, items, position, distinct } => Step::Member {
                item: self.binding(*item),
                items: items.clone(),
                position: *position,
                distinct: *distinct,
            },
            Goal::Not(goals) => Step::Not(self.inside(goals)),
            Goal::Exists(goals) => Step::Exists(self.inside(goals)),
            Goal::Or(shared, branches) => {
                let branches = Step::Or(branches.iter().map(|branch| self.inside(branch)).collect());
                let binds = shared.iter().filter(|&&variable| self.bound.insert(variable)).count() > 0;
                if binds { branches } else { Step::Exists(vec![branches]) }
            }
        }
    }

    fn inside(&self, goals: &'a [Goal]) -> Vec<Step> {
        let mut inner = Planner { goals, open: (0..goals.len()).collect(), ..self.clone() };
        inner.visible.extend(goals.iter().flat_map(Goal::own_variables));
        inner.plan(&[])
    }

    fn binding(&mut self, variable: Variable) -> Binding {
        if self.bound.insert(variable) { Binding::Bind(variable) } else { Binding::Check(variable) }
    }

    fn access(&mut self, atom: &Atom) -> Access {
        let (mut known, free): (Vec<_>, Vec<_>) =
            atom.columns.iter().cloned().partition(|(_, term)| self.is_bound(term));
        let key = self.schema.tables[atom.table].key;
        let all = known.iter().fold(0, |mask, (column, _)| mask | bit(*column));
        // Where the key is known, its index already leads to one fact.
        let index = if all & key == key { key } else { all };
        known.sort_by_key(|(column, _)| (index & bit(*column) == 0, *column));
        let free = free.into_iter().filter_map(|(column, term)| Some((column, term.variable()?)));
        let (binds, repeats) = free.partition(|&(_, variable)| self.bound.insert(variable));
        Access {
            table: atom.table,
            concept: atom.concept,
            known,
            hashed: index.count_ones() as usize,
            index,
            binds,
            repeats,
            age: atom.age,
        }
    }
}

/// Columns past the width of a mask are compared but never indexed.
fn bit(column: u16) -> u64 {
    1u64.checked_shl(column.into()).unwrap_or(0)
}
