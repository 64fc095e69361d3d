//! What a program must print, by the manual's definitions alone: nested loops over the goals as
//! written, and the least model computed from nothing whenever it is needed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::program::*;
use crate::support::join;

type Fact = Vec<i64>;

#[derive(Clone, Default)]
struct Match {
    /// An Int is held as a record of one slot.
    values: BTreeMap<Variable, Fact>,
    /// What tells it from the other matches of its condition.
    identity: Vec<i64>,
}

/// The asserted facts of each table, by age.
#[derive(Clone, Default)]
struct Store {
    tables: [BTreeMap<u64, Fact>; TABLES.len()],
    level: i64,
}

/// All that holds, in the order that queries give it.
#[derive(Default)]
struct Model {
    tables: [Vec<Fact>; TABLES.len()],
    level: i64,
}

struct Firing {
    trigger: usize,
    step: usize,
    found: Match,
}

struct Holder<'p> {
    program: &'p Program,
    store: Store,
    /// The store at the start of the step.
    before: Store,
    last_age: u64,
    step: usize,
    /// The matches of each trigger at the start of the step.
    held: Vec<Vec<Match>>,
    agenda: Vec<Firing>,
    output: Vec<String>,
}

pub fn output(program: &Program) -> String {
    let (store, before, agenda, output) = Default::default();
    let held = vec![Vec::new(); program.triggers.len()];
    let mut holder = Holder { program, store, before, last_age: 0, step: 0, held, agenda, output };
    holder.end_step();
    holder.fire_all();
    for (step, statements) in program.steps.iter().enumerate() {
        holder.execute(statements, &Match::default());
        holder.end_step();
        holder.fire_all();
        holder.show_mirror(step);
    }
    holder.output.join("\n")
}

fn key(table: Table, fact: &[i64]) -> &[i64] {
    if [KEYED, ITEMS].contains(&table) { &fact[..1] } else { fact }
}

impl Match {
    fn bind(mut self, variable: Variable, value: &[i64]) -> Match {
        self.identity.push(value[0]);
        self.values.insert(variable, value.into());
        self
    }

    fn show(&self, variable: &Variable) -> String {
        match &self.values[variable][..] {
            [number] => number.to_string(),
            record => {
                let slots = record.iter().zip(SLOTS).map(|(value, slot)| format!("{slot}: {value}"));
                format!("{}({})", concept(record.len()), join(slots, ", "))
            }
        }
    }
}

impl Store {
    fn find(&self, table: Table, fact: &[i64]) -> Option<(u64, Fact)> {
        let found = self.tables[table].iter().find(|(_, stored)| key(table, stored) == key(table, fact));
        found.map(|(age, stored)| (*age, stored.clone()))
    }
}

impl Model {
    fn least(store: &Store, rules: &[Rule]) -> Model {
        let tables = store.tables.each_ref().map(|facts| facts.values().cloned().collect());
        let mut model = Model { tables, level: store.level };
        for stratum in rules.iter().map(|rule| rule.stratum).collect::<BTreeSet<_>>() {
            while rules.iter().any(|rule| rule.stratum == stratum && model.apply(rule)) {}
        }
        model.tables[DERIVED..].iter_mut().for_each(|facts| facts.sort());
        model
    }

    /// Whether the rule gave anything new.
    fn apply(&mut self, rule: &Rule) -> bool {
        let known = self.tables[rule.table].len();
        for found in self.matches(&rule.body, &Match::default()) {
            let fact = rule.head.iter().map(|term| self.value(term, &found)).collect();
            if !self.tables[rule.table].contains(&fact) {
                self.tables[rule.table].push(fact);
            }
        }
        self.tables[rule.table].len() > known
    }

    fn value(&self, term: &Term, at: &Match) -> i64 {
        match term {
            Term::Constant(value) => *value,
            Term::Variable(variable) => at.values[variable][0],
            Term::Slot(record, slot) => at.values[record][*slot],
            Term::Level => self.level,
            Term::Plus(left, right) => (self.value(left, at) + self.value(right, at)) % VALUES,
            Term::Degree(table, first) => {
                self.tables[*table].iter().filter(|fact| fact[0] == self.value(first, at)).count() as i64
            }
            Term::Count(condition) => self.matches(condition, at).len() as i64,
            Term::Sum(item, condition) => {
                self.matches(condition, at).iter().map(|found| self.value(item, found)).sum::<i64>() % VALUES
            }
        }
    }

    fn matches(&self, condition: &Condition, at: &Match) -> Vec<Match> {
        let extend = |found: Vec<Match>, goal| found.iter().flat_map(|at| self.ways(goal, at)).collect();
        condition.0.iter().fold(vec![at.clone()], extend)
    }

    fn ways(&self, goal: &Goal, at: &Match) -> Vec<Match> {
        let only_if = |holds: bool| Vec::from_iter(holds.then(|| at.clone()));
        let holds = |condition| !self.matches(condition, at).is_empty();
        let bind = |variable: &Variable, value| at.clone().bind(*variable, &[value]);
        match goal {
            Goal::Atom(table, arguments) => self.tables[*table]
                .iter()
                .filter_map(|fact| self.unify(*table, arguments, fact, at))
                .collect(),
            Goal::Record(variable, slots) => {
                let records = self.tables[ITEMS].iter().filter(|record| record.len() >= *slots);
                records.map(|record| at.clone().bind(*variable, record)).collect()
            }
            Goal::Compare(left, operator, right) => {
                let order = self.value(left, at).cmp(&self.value(right, at));
                let symbol = ['<', '=', '>'][(order as i8 + 1) as usize];
                only_if(if *operator == "!=" { order.is_ne() } else { operator.contains(symbol) })
            }
            Goal::Bind(variable, value) => vec![bind(variable, self.value(value, at))],
            Goal::Member(variable, items) => {
                items.iter().map(|it| bind(variable, self.value(it, at))).collect()
            }
            Goal::Not(inner) => only_if(!holds(inner)),
            Goal::Exists(inner) => only_if(holds(inner)),
            Goal::Or(None, branches) => only_if(branches.iter().any(holds)),
            Goal::Or(Some(shared), branches) => {
                let found = branches.iter().flat_map(|branch| self.matches(branch, at));
                let values: BTreeSet<i64> = found.map(|found| found.values[shared][0]).collect();
                values.into_iter().map(|value| bind(shared, value)).collect()
            }
        }
    }

    fn unify(&self, table: Table, arguments: &[Argument], fact: &[i64], at: &Match) -> Option<Match> {
        let mut cells = arguments.iter().zip(fact).enumerate();
        cells.try_fold(at.clone(), |mut at, (index, (argument, &cell))| match argument {
            Argument::New(variable) => Some(at.bind(*variable, &[cell])),
            Argument::Given(term) => (self.value(term, &at) == cell).then_some(at),
            Argument::Any => {
                at.identity.extend(key(table, fact).get(index));
                Some(at)
            }
        })
    }

    fn is_wanted(&self, interest: &Interest, fact: &[i64]) -> bool {
        let found = match &interest.subject {
            Goal::Atom(table, arguments) => self.unify(*table, arguments, fact, &Match::default()),
            Goal::Record(it, slots) => (fact.len() >= *slots).then(|| Match::default().bind(*it, fact)),
            _ => unreachable!("an interest is in a relation or a concept"),
        };
        found.is_some_and(|found| !self.matches(&interest.filter, &found).is_empty())
    }
}

impl Holder<'_> {
    fn model(&self) -> Model {
        Model::least(&self.store, &self.program.rules)
    }

    fn execute(&mut self, statements: &[Statement], at: &Match) {
        // Changes are written with plain terms, which read no facts.
        let value = |term: &Term| Model::default().value(term, at);
        for statement in statements {
            match statement {
                Statement::Assert(table, cells) => self.assert(*table, cells.iter().map(value).collect()),
                Statement::Retract(table, cells) => self.store.tables[*table].retain(|_, fact| {
                    let differs = |(cell, stored): (&Option<Term>, &i64)| {
                        cell.as_ref().is_some_and(|cell| value(cell) != *stored)
                    };
                    fact.len() < cells.len() || cells.iter().zip(&*fact).any(differs)
                }),
                Statement::Update(id, slot, new) => {
                    if let Some((_, mut record)) = self.store.find(ITEMS, &[value(id)]) {
                        record[*slot] = value(new);
                        self.assert(ITEMS, record);
                    }
                }
                Statement::SetLevel(level) => self.store.level = value(level),
                Statement::Print(label, variables) => {
                    let values = variables.iter().map(|variable| format!(" {}", at.show(variable)));
                    self.output.push(format!("{label}{}", join(values, "")));
                }
                Statement::For(condition, body) => {
                    self.model().matches(condition, at).iter().for_each(|found| self.execute(body, found));
                }
                Statement::If(condition, body) => {
                    self.model().matches(condition, at).iter().take(1).for_each(|it| self.execute(body, it));
                }
                Statement::Atomic { body, fails } => {
                    let saved = self.store.clone();
                    self.execute(body, at);
                    if *fails {
                        self.store = saved;
                    }
                }
            }
        }
    }

    /// A fact keeps its place if its key is there, or was there when the step began.
    fn assert(&mut self, table: Table, fact: Fact) {
        self.last_age += 1;
        let known = self.store.find(table, &fact).or(self.before.find(table, &fact));
        self.store.tables[table].insert(known.map_or(self.last_age, |(age, _)| age), fact);
    }

    fn end_step(&mut self) {
        let model = self.model();
        self.before = self.store.clone();
        self.step += 1;
        let lacks = |matches: &[Match], found: &Match| matches.iter().all(|it| it.identity != found.identity);
        for (position, trigger) in self.program.triggers.iter().enumerate() {
            let (mut now, mut seen) = (model.matches(&trigger.condition, &Match::default()), BTreeSet::new());
            now.retain(|found| seen.insert(found.identity.clone()));
            let before = std::mem::replace(&mut self.held[position], now.clone());
            self.agenda.retain(|it| it.trigger != position || lacks(&now, &it.found) == trigger.no_longer);
            let (side, other) = if trigger.no_longer { (before, now) } else { (now, before) };
            let risen = side.into_iter().filter(|found| lacks(&other, found));
            self.agenda.extend(risen.map(|found| Firing { trigger: position, step: self.step, found }));
        }
    }

    fn fire_all(&mut self) {
        let triggers = &self.program.triggers;
        while !self.agenda.is_empty() {
            self.agenda.sort_by_key(|it| (Reverse(triggers[it.trigger].priority), it.step, it.trigger));
            let Firing { trigger, mut found, .. } = self.agenda.remove(0);
            // A firing sees each record as it is now.
            for record in found.values.values_mut().filter(|it| it.len() > 1 && !triggers[trigger].no_longer)
            {
                *record = self.store.find(ITEMS, record).expect("the match still holds").1;
            }
            self.execute(&triggers[trigger].body, &found);
            if triggers[trigger].body.len() > 1 {
                self.end_step();
            }
        }
    }

    fn show_mirror(&mut self, step: usize) {
        let (model, interests) = (self.model(), &self.program.interests);
        for &Interest { table, .. } in interests {
            let declared = interests.iter().filter(|it| it.table == table && it.after_step < Some(step));
            let wanted = model.tables[table]
                .iter()
                .filter(|fact| declared.clone().any(|it| model.is_wanted(it, fact)));
            let mirror: BTreeSet<&[i64]> = wanted.map(|fact| &fact[..TABLES[table].1]).collect();
            self.output.push(format!("mirror {} {:?}", TABLES[table].0, Vec::from_iter(mirror)));
        }
    }
}
