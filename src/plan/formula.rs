//! A condition in logical form: goals over numbered variables, in the order they were written.

use std::collections::BTreeSet;

use crate::ir::Comparison;
use crate::types::{CodeId, ShapeId, TableId};
use crate::value::Value;

pub type Variable = u16;
pub type Variables = BTreeSet<Variable>;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Variable(Variable),
    Constant(Value),
}

#[derive(Clone, Debug, Default)]
pub struct Formula {
    pub goals: Vec<Goal>,
    pub variables: usize,
    /// The variables that have values before the first goal.
    pub inputs: Vec<Variable>,
}

#[derive(Clone, Debug)]
pub enum Goal {
    Atom(Atom),
    /// An equality gives either side the value of the other.
    Compare(Comparison, Term, Term),
    Compute(Compute),
    Member {
        item: Variable,
        items: Term,
        position: Option<Variable>,
        /// Whether an item counts only where it first occurs.
        distinct: bool,
    },
    Not(Vec<Goal>),
    Exists(Vec<Goal>),
    /// The variables that every branch binds, and the branches.
    Or(Vec<Variable>, Vec<Vec<Goal>>),
}

#[derive(Clone, Debug)]
pub struct Atom {
    pub table: TableId,
    pub concept: Option<ShapeId>,
    pub columns: Vec<(u16, Term)>,
    /// Gets a number that grows with each fact asserted, or zero in a table that has rules.
    pub age: Option<Variable>,
}

/// An expression, compiled to a function of the variables in it.
#[derive(Clone, Debug)]
pub struct Compute {
    pub code: CodeId,
    pub arguments: Vec<Variable>,
    /// `None` for a filter.
    pub into: Option<Variable>,
    /// Whether it takes constant time on any values, so that it may run early.
    pub cheap: bool,
    /// Whether it gives the same each time that it is called with the same values.
    pub steady: bool,
    /// The queries written inside it, as far as atoms and equalities describe them. They tell
    /// which matches a change can affect, and are never run as they stand.
    pub queries: Vec<Vec<Goal>>,
    /// The tables that it reads in ways that `queries` does not describe.
    pub opaque: Vec<TableId>,
}

impl Term {
    pub fn variable(&self) -> Option<Variable> {
        if let Term::Variable(variable) = self { Some(*variable) } else { None }
    }
}

impl Goal {
    /// The variables that this goal shares with its neighbours, leaving nested goals aside.
    pub fn own_variables(&self) -> Vec<Variable> {
        match self {
            Goal::Atom(atom) => {
                atom.columns.iter().filter_map(|(_, term)| term.variable()).chain(atom.age).collect()
            }
            Goal::Compare(_, left, right) => left.variable().into_iter().chain(right.variable()).collect(),
            Goal::Compute(compute) => compute.arguments.iter().copied().chain(compute.into).collect(),
            Goal::Member { item, items, position, .. } => {
                [Some(*item), items.variable(), *position].into_iter().flatten().collect()
            }
            Goal::Not(_) | Goal::Exists(_) => Vec::new(),
            Goal::Or(shared, _) => shared.clone(),
        }
    }

    /// The conjunctions directly inside this goal.
    pub fn nested(&self) -> &[Vec<Goal>] {
        match self {
            Goal::Not(goals) | Goal::Exists(goals) => std::slice::from_ref(goals),
            Goal::Or(_, branches) => branches,
            Goal::Compute(compute) => &compute.queries,
            _ => &[],
        }
    }

    /// This goal and all inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Goal)) {
        visit(self);
        self.nested().iter().flatten().for_each(|goal| goal.walk(visit));
    }

    pub fn each_atom(&mut self, visit: &mut impl FnMut(&mut Atom)) {
        match self {
            Goal::Atom(atom) => visit(atom),
            Goal::Not(goals) | Goal::Exists(goals) => goals.iter_mut().for_each(|goal| goal.each_atom(visit)),
            Goal::Or(_, nested) | Goal::Compute(Compute { queries: nested, .. }) => {
                nested.iter_mut().flatten().for_each(|goal| goal.each_atom(visit));
            }
            _ => {}
        }
    }
}

impl Formula {
    /// How often each variable occurs.
    pub fn occurrences(&self) -> Vec<usize> {
        let mut counts = vec![0; self.variables];
        let mut count = |goal: &Goal| {
            goal.own_variables().into_iter().for_each(|variable| counts[variable as usize] += 1)
        };
        self.goals.iter().for_each(|goal| goal.walk(&mut count));
        counts
    }

    /// Drops the columns that bind a variable which nothing else needs.
    pub fn prune(&mut self, needed: &[Term]) {
        let mut counts = self.occurrences();
        needed.iter().filter_map(Term::variable).for_each(|variable| counts[variable as usize] += 1);
        self.inputs.iter().for_each(|&variable| counts[variable as usize] += 1);
        let is_needed = |variable: &Variable| counts[*variable as usize] > 1;
        for goal in &mut self.goals {
            goal.each_atom(&mut |atom| {
                atom.columns.retain(|(_, term)| term.variable().as_ref().is_none_or(is_needed));
                atom.age = atom.age.filter(is_needed);
            });
        }
    }
}
