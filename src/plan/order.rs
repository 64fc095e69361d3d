//! Chooses the order of goals: tests as soon as they can run, then the most selective atom.
//!
//! The choice rests on what is bound and on keys, so a plan is made once for a kind of agent. Where
//! that leaves two atoms that join with each other, the plan holds both orders and the facts decide.

use super::formula::{Atom, Compute, Formula, Goal, Term, Variable, Variables};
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
    /// How many more times the plan may fork. Each fork multiplies its size.
    races: u8,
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
        Planner {
            schema,
            goals,
            open: (0..goals.len()).collect(),
            bound,
            constant,
            visible,
            may_hoist: true,
            races: 2,
        }
    }

    pub fn visible(&self) -> &Variables {
        &self.visible
    }

    pub fn plan(mut self, given: &[Variable]) -> Vec<Step> {
        self.bound.extend(given);
        let mut steps = Vec::new();
        while let Some(rank) = self.most_urgent(|_, _| true) {
            let rivals = self.rivals(rank);
            if rivals.len() > 1 {
                let from = |rank| {
                    let mut fork = Planner { races: self.races - 1, ..self.clone() };
                    [fork.place(rank), fork.plan(&[])].concat()
                };
                steps.push(Step::Race(rivals.into_iter().map(from).collect()));
                break;
            }
            steps.extend(self.place(rank));
        }
        steps
    }

    /// A plan whose first scan is that of the atom with this age, if that is as good a start as any.
    pub fn oldest_first(mut self, age: Variable) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            steps.extend(self.place(self.most_urgent(|_, _| true)?));
            match steps.last_mut()? {
                Step::Scan(access) if access.age == Some(age) => {
                    access.oldest_only = true;
                    return Some([steps, self.plan(&[])].concat());
                }
                Step::Scan(_) | Step::Member { .. } | Step::Or(..) => return None,
                _ => {}
            }
        }
    }

    /// The goal at a rank, and if it is an atom that may have many facts, the others that it joins with.
    fn rivals(&self, rank: usize) -> Vec<usize> {
        const MOST: usize = 3;
        let open = |rank: usize| match &self.goals[self.open[rank]] {
            goal @ Goal::Atom(atom) if self.races > 0 && self.selectivity(atom) != Urgency::Keyed => {
                Some((goal, self.selectivity(atom)))
            }
            _ => None,
        };
        let Some((first, _)) = open(rank) else { return vec![rank] };
        let joins = self.equated(first.own_variables());
        let is_joined = |goal: &Goal| goal.own_variables().iter().any(|variable| joins.contains(variable));
        let mut others: Vec<_> = (0..self.open.len())
            .filter(|&other| other != rank)
            .filter_map(|other| Some((other, open(other).filter(|it| is_joined(it.0))?.1)))
            .collect();
        others.sort_by_key(|&(_, urgency)| std::cmp::Reverse(urgency));
        std::iter::once(rank).chain(others.into_iter().map(|(other, _)| other)).take(MOST).collect()
    }

    /// Those of the variables that are not bound yet, and what open equalities tie to them.
    fn equated(&self, variables: Vec<Variable>) -> Variables {
        let mut tied: Variables =
            variables.into_iter().filter(|variable| !self.bound.contains(variable)).collect();
        for _ in 0..2 {
            for goal in self.open.iter().map(|&position| &self.goals[position]) {
                if matches!(goal, Goal::Compare(Comparison::Equal, ..))
                    && goal.own_variables().iter().any(|it| tied.contains(it))
                {
                    tied.extend(goal.own_variables());
                }
            }
        }
        tied
    }

    /// Whether a function's result would let an atom written before it use an index.
    fn gives_a_key(&self, compute: &Compute, rank: usize) -> bool {
        let keys = self.equated(compute.into.into_iter().collect());
        let is_keyed = |goal: &Goal| {
            matches!(goal, Goal::Atom(_)) && goal.own_variables().iter().any(|it| keys.contains(it))
        };
        compute.steady && self.open[..rank].iter().any(|&position| is_keyed(&self.goals[position]))
    }

    /// Takes one atom out, to be matched against a given fact before anything else.
    pub fn seed(&mut self, position: usize, atom: &Atom) -> Access {
        self.open.retain(|&open| open != position);
        self.access(atom)
    }

    /// Places the most urgent of the goals that can run and that `admit` lets in. It is told whether
    /// the goal is tied to what is already bound.
    pub fn next(&mut self, admit: impl Fn(&Goal, bool) -> bool) -> Option<Vec<Step>> {
        self.most_urgent(admit).map(|rank| self.place(rank))
    }

    /// A rank is a position among the open goals.
    fn most_urgent(&self, admit: impl Fn(&Goal, bool) -> bool) -> Option<usize> {
        let candidates = self.open.iter().enumerate().rev().filter_map(|(rank, &position)| {
            let goal = &self.goals[position];
            let urgency = self.urgency(goal, rank)?;
            admit(goal, urgency > Urgency::Member).then_some((urgency, rank))
        });
        candidates.max_by_key(|&(urgency, _)| urgency).map(|(_, rank)| rank)
    }

    fn place(&mut self, rank: usize) -> Vec<Step> {
        let position = self.open.remove(rank);
        let mut step = self.step(position, rank);
        // A costly function runs early only for values that the goals before it would let through.
        match (&self.goals[position], &mut step) {
            (Goal::Compute(compute), Step::Compute { witness, .. }) if !compute.cheap && rank > 0 => {
                vec![Step::Exists(std::mem::take(witness)), step]
            }
            _ => vec![step],
        }
    }

    fn is_bound(&self, term: &Term) -> bool {
        term.variable().is_none_or(|variable| self.bound.contains(&variable))
    }

    /// `None` if the goal cannot run yet.
    fn urgency(&self, goal: &Goal, rank: usize) -> Option<Urgency> {
        let is_first = rank == 0;
        match goal {
            Goal::Atom(atom) => Some(self.selectivity(atom)),
            Goal::Compare(Comparison::Equal, left, right) => {
                (self.is_bound(left) || self.is_bound(right)).then_some(Urgency::Test)
            }
            Goal::Compare(_, left, right) => {
                (self.is_bound(left) && self.is_bound(right)).then_some(Urgency::Test)
            }
            Goal::Compute(compute) => {
                let is_ready = compute.arguments.iter().all(|argument| self.bound.contains(argument));
                (is_ready
                    && (is_first || self.may_hoist && (compute.cheap || self.gives_a_key(compute, rank))))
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
                let witness = Planner {
                    open: self.open[..earlier].to_vec(),
                    may_hoist: false,
                    races: 0,
                    ..self.clone()
                }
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
                let branches =
                    Step::Or(shared.clone(), branches.iter().map(|branch| self.inside(branch)).collect());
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
            oldest_only: false,
        }
    }
}

/// Columns past the width of a mask are compared but never indexed.
fn bit(column: u16) -> u64 {
    1u64.checked_shl(column.into()).unwrap_or(0)
}
