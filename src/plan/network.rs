//! All the standing conditions of one kind of agent, arranged by the tables that they read.

use std::rc::Rc;

use foldhash::HashMap;

use super::formula::{Formula, Goal, Term, Variable};
use super::order::Planner;
use super::{Projection, Standing, Step};
use crate::ir::{Comparison, Dependency, Rule, stratify};
use crate::source::Span;
use crate::types::{Schema, TableId, TriggerId};
use crate::value::Value;

#[derive(Debug)]
pub struct RulePlan {
    pub span: Span,
    pub table: TableId,
    pub head: Vec<Term>,
    pub standing: Standing,
    /// Finds a derivation of the fact whose cells are in `given`.
    pub rederive: Vec<Step>,
    pub given: Vec<Variable>,
    pub dependencies: Vec<Dependency>,
    /// The rule as a value, and the same with its variables numbered.
    pub clause: Option<Value>,
    pub canonical: Option<Value>,
}

/// Relations that are derived together.
#[derive(Clone, Debug)]
pub struct Stratum {
    pub tables: Vec<TableId>,
    pub rules: Vec<Rc<RulePlan>>,
    pub is_recursive: bool,
}

/// A standing condition whose gained and lost matches someone acts on.
#[derive(Debug)]
pub struct Watch {
    pub standing: Standing,
    pub projection: Projection,
    /// What tells matches apart: a column, or for a keyed fact a slot of one.
    pub identity: Vec<(usize, Option<usize>)>,
    pub sink: Sink,
}

#[derive(Clone, Copy, Debug)]
pub enum Sink {
    Trigger(TriggerId),
    /// A match is a recipe that can stop waiting.
    Wait,
    /// A match is a fact of this table that an acquaintance is interested in.
    Interest(TableId),
}

#[derive(Clone, Debug, Default)]
pub struct Network {
    /// In the order they were declared or learnt.
    pub rules: Vec<Rc<RulePlan>>,
    /// Each stratum reads only itself and those before it.
    pub strata: Vec<Stratum>,
    pub stratum_of: HashMap<TableId, usize>,
    /// The strata that read or derive each table.
    pub readers: HashMap<TableId, Vec<usize>>,
    pub watches: Vec<Rc<Watch>>,
    pub watchers: HashMap<TableId, Vec<usize>>,
    /// Derived tables that are kept up to date from the start. Others wait until they are read.
    pub eager: Vec<TableId>,
    /// The tables that would be kept so if they had rules.
    wanted: indexmap::IndexSet<TableId>,
}

impl RulePlan {
    pub fn new(
        schema: &Schema,
        rule: &Rule,
        mut formula: Formula,
        head: Vec<Term>,
        dependencies: Vec<Dependency>,
    ) -> RulePlan {
        formula.prune(&head);
        let given: Vec<Variable> =
            (formula.variables..).take(head.len()).map(|variable| variable as Variable).collect();
        formula.variables += given.len();
        let standing = Standing::new(schema, &formula, &head);
        let equalities = given
            .iter()
            .zip(&head)
            .map(|(&cell, term)| Goal::Compare(Comparison::Equal, Term::Variable(cell), term.clone()));
        formula.goals.extend(equalities);
        let (clause, canonical) = (rule.clause.clone(), rule.clause.as_ref().map(Value::canonical));
        RulePlan {
            span: rule.span,
            table: rule.table,
            clause,
            canonical,
            head,
            standing,
            rederive: Planner::new(schema, &formula).plan(&given),
            given,
            dependencies,
        }
    }
}

impl Watch {
    pub fn new(
        schema: &Schema,
        mut formula: Formula,
        projection: Projection,
        identity: Vec<(usize, Option<usize>)>,
        sink: Sink,
    ) -> Watch {
        formula.prune(&projection.columns);
        Watch { standing: Standing::new(schema, &formula, &[]), projection, identity, sink }
    }
}

impl Network {
    /// Fails with a cycle through a negation.
    pub fn of_rules(rules: &[Rc<RulePlan>]) -> Result<Network, Vec<Dependency>> {
        let heads: Vec<TableId> = rules.iter().map(|rule| rule.table).collect();
        let dependencies: Vec<Dependency> =
            rules.iter().flat_map(|rule| &rule.dependencies).copied().collect();
        let mut network = Network { rules: rules.to_vec(), ..Network::default() };
        for (index, tables) in stratify(&heads, &dependencies)?.into_iter().enumerate() {
            network.stratum_of.extend(tables.iter().map(|&table| (table, index)));
            network.strata.push(Stratum { tables, rules: Vec::new(), is_recursive: false });
        }
        for rule in rules {
            let index = network.stratum_of[&rule.table];
            let stratum = &mut network.strata[index];
            stratum.is_recursive |=
                rule.standing.reads.iter().any(|table| network.stratum_of.get(table) == Some(&index));
            stratum.rules.push(rule.clone());
            for &table in rule.standing.reads.iter().chain([&rule.table]) {
                network.readers.entry(table).or_default().push(index);
            }
        }
        Ok(network)
    }

    pub fn add_watch(&mut self, watch: Rc<Watch>) {
        for &table in &watch.standing.reads {
            self.watchers.entry(table).or_default().push(self.watches.len());
        }
        // The first `wait until` asks its condition before it waits, which wakes what it reads.
        if !matches!(watch.sink, Sink::Wait) {
            watch.standing.reads.iter().for_each(|&table| self.keep_up_to_date(table));
        }
        self.watches.push(watch);
    }

    pub fn keep_up_to_date(&mut self, table: TableId) {
        if self.wanted.insert(table) && self.stratum_of.contains_key(&table) {
            self.eager.push(table);
        }
    }

    pub fn rules_for(&self, table: TableId) -> impl Iterator<Item = &Rc<RulePlan>> {
        self.stratum_of
            .get(&table)
            .into_iter()
            .flat_map(|&stratum| &self.strata[stratum].rules)
            .filter(move |rule| rule.table == table)
    }

    /// The same watches over other rules.
    pub fn with_rules(&self, rules: &[Rc<RulePlan>]) -> Result<Network, Vec<Dependency>> {
        let mut network = Network {
            watches: self.watches.clone(),
            watchers: self.watchers.clone(),
            ..Network::of_rules(rules)?
        };
        self.wanted.iter().for_each(|&table| network.keep_up_to_date(table));
        Ok(network)
    }

    /// Whether something can become true in an agent that has asserted nothing.
    pub fn acts_on_nothing(&self) -> bool {
        !self.eager.is_empty() || self.watches.iter().any(|watch| watch.standing.direct.is_empty())
    }
}
