//! Plans for a condition that is kept up to date.
//!
//! Every changed fact becomes a *seed*: some values of the condition's variables. Running the
//! condition from the same seeds before and after a change finds every match that it gained or lost.

use std::collections::BTreeSet;

use super::formula::{Atom, Formula, Goal, Term, Variable, Variables};
use super::order::Planner;
use super::{Access, Step};
use crate::types::{Schema, TableId};

#[derive(Clone, Debug)]
pub struct Standing {
    pub variables: usize,
    /// Finds every match.
    pub whole: Vec<Step>,
    pub direct: Vec<Direct>,
    pub indirect: Vec<Indirect>,
    /// A change to one of these can affect any match.
    pub opaque: Vec<TableId>,
    /// Every table that it reads, ascending.
    pub reads: Vec<TableId>,
}

/// For an atom at the top level: a changed fact is part of each match that it affects.
#[derive(Clone, Debug)]
pub struct Direct {
    pub seed: Access,
    pub rest: Vec<Step>,
    /// If the fact counts only by its key and by the columns of `seed`, so that an update to other
    /// slots can be skipped.
    pub ignores_other_slots: bool,
}

/// For an atom under `not`, `exists`, `or` or an aggregate.
#[derive(Clone, Debug)]
pub struct Indirect {
    pub seed: Access,
    /// Leads from the changed fact to `outer`.
    pub link: Vec<Step>,
    /// Variables of the top level. If there are none, any match can be affected.
    pub outer: Vec<Variable>,
    /// Finds the matches with those values.
    pub rest: Vec<Step>,
}

impl Standing {
    /// `by_value` are the terms whose whole values matter to the user of the matches.
    pub fn new(schema: &Schema, formula: &Formula, by_value: &[Term]) -> Standing {
        let planner = Planner::new(schema, formula);
        let occurrences = formula.occurrences();
        let (mut opaque, mut reads) = (BTreeSet::new(), BTreeSet::new());
        let (mut direct, mut indirect) = (Vec::new(), Vec::new());
        for (position, atom) in atoms(&formula.goals) {
            let mut rest = planner.clone();
            let seed = rest.seed(position, atom);
            let table = &schema.tables[atom.table];
            let is_used = |term: &Term| {
                by_value.contains(term) || term.variable().is_none_or(|it| occurrences[it as usize] > 1)
            };
            let reads_record = atom.columns.iter().any(|(column, term)| *column == 0 && is_used(term));
            direct.push(Direct {
                seed,
                rest: rest.plan(&[]),
                ignores_other_slots: table.holds_records && table.key & 1 == 0 && !reads_record,
            });
        }
        let mut visit = |goal: &Goal| {
            match goal {
                Goal::Atom(atom) => reads.extend([atom.table]),
                Goal::Compute(compute) => opaque.extend(&compute.opaque),
                _ => {}
            }
            for goals in goal.nested() {
                for (position, atom) in atoms(goals) {
                    let (seed, link, outer) = link(schema, goals, position, atom, planner.visible());
                    indirect.push(Indirect { seed, link, rest: planner.clone().plan(&outer), outer });
                }
            }
        };
        formula.goals.iter().for_each(|goal| goal.walk(&mut visit));
        reads.extend(&opaque);
        let (opaque, reads) = (opaque.into_iter().collect(), reads.into_iter().collect());
        Standing { variables: formula.variables, whole: planner.plan(&[]), direct, indirect, opaque, reads }
    }
}

fn atoms(goals: &[Goal]) -> impl Iterator<Item = (usize, &Atom)> {
    goals.iter().enumerate().filter_map(|(position, goal)| {
        if let Goal::Atom(atom) = goal { Some((position, atom)) } else { None }
    })
}

/// Follows the equalities and joins of a nested conjunction from one of its atoms, until they reach
/// a variable of the top level. Leaving goals out only widens the seeds, which is safe.
fn link(
    schema: &Schema,
    goals: &[Goal],
    position: usize,
    atom: &Atom,
    top: &Variables,
) -> (Access, Vec<Step>, Vec<Variable>) {
    let mut planner = Planner::of(schema, goals);
    let seed = planner.seed(position, atom);
    let mut steps = Vec::new();
    loop {
        let outer: Vec<Variable> = planner.bound.intersection(top).copied().collect();
        let admit = |goal: &Goal, is_tied| {
            matches!(goal, Goal::Compare(..)) || matches!(goal, Goal::Atom(_)) && is_tied && outer.is_empty()
        };
        match planner.next(admit) {
            Some(placed) => steps.extend(placed),
            None => return (seed, steps, outer),
        }
    }
}
