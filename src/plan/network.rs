//! All the standing conditions of one kind of agent, arranged by the tables that they read.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::formula::{Formula, Goal, Term, Variable};
use super::order::Planner;
use super::{Direct, Projection, Standing, Step};
use crate::ir::{Aggregate, Comparison, Dependency, Rule, stratify};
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
    pub aggregate: Option<Aggregate>,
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
    /// The direct atoms that at most one fact can fit. When one stops holding, so does every match.
    pub gates: Vec<usize>,
    /// The direct atom that puts the matches in order, if they can be found one of its facts at a time.
    pub lead: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum Sink {
    Trigger(TriggerId),
    /// A match is a recipe that can stop waiting.
    Wait,
    /// A match is a fact of this table that an acquaintance is interested in.
    Interest(TableId),
    /// A match breaks the invariant with this number.
    Invariant(usize),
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
    /// What its rules read, as head, body and whether negatively, and the rules themselves as values.
    edges: HashSet<(TableId, TableId, bool)>,
    clauses: HashSet<Value>,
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
            aggregate: rule.aggregate,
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
        Watch {
            standing: Standing::new(schema, &formula, &[]),
            projection,
            identity,
            sink,
            gates: Vec::new(),
            lead: None,
        }
    }

    /// For a trigger that only fires on what it gains, with one priority. When a gate opens, all its
    /// matches are new, so they need not be found before their turn: the gate often closes first.
    pub fn with_gates(
        mut self,
        schema: &Schema,
        formula: &Formula,
        has_rules: impl Fn(TableId) -> bool,
    ) -> Watch {
        let is_gate = |direct: &Direct| direct.seed.index == schema.tables[direct.seed.table].key;
        self.gates =
            (0..self.standing.direct.len()).filter(|&index| is_gate(&self.standing.direct[index])).collect();
        // A bug in a filter must be reported when it arises, and a collection or an `or` may come first in the order.
        let mut can_wait = true;
        formula.goals.iter().for_each(|goal| {
            goal.walk(&mut |goal| {
                can_wait &= !matches!(goal, Goal::Compute(_) | Goal::Member { .. } | Goal::Or(..))
            })
        });
        self.lead = self
            .standing
            .direct
            .iter()
            .position(|direct| !is_gate(direct))
            .filter(|&lead| can_wait && !has_rules(self.standing.direct[lead].seed.table));
        self
    }
}

impl Network {
    /// Fails with a cycle through a negation.
    pub fn of_rules(rules: &[Rc<RulePlan>]) -> Result<Network, Vec<Dependency>> {
        let heads: Vec<TableId> = rules.iter().map(|rule| rule.table).collect();
        let dependencies: Vec<Dependency> =
            rules.iter().flat_map(|rule| &rule.dependencies).copied().collect();
        let mut network = Network::default();
        for (index, tables) in stratify(&heads, &dependencies)?.into_iter().enumerate() {
            network.stratum_of.extend(tables.iter().map(|&table| (table, index)));
            network.strata.push(Stratum { tables, rules: Vec::new(), is_recursive: false });
        }
        rules.iter().for_each(|rule| network.add_rule(rule.clone()));
        Ok(network)
    }

    pub fn has_rule(&self, rule: &RulePlan) -> bool {
        rule.canonical.as_ref().is_some_and(|clause| self.clauses.contains(clause))
    }

    /// Whether adding a rule would leave the strata as they are.
    pub fn has_room_for(&self, rule: &RulePlan) -> bool {
        self.stratum_of.contains_key(&rule.table)
            && rule.dependencies.iter().all(|it| self.edges.contains(&(it.head, it.body, it.negative)))
    }

    /// The rule's stratum must be there, after all those that it reads.
    pub fn add_rule(&mut self, rule: Rc<RulePlan>) {
        let index = self.stratum_of[&rule.table];
        let stratum = &mut self.strata[index];
        stratum.is_recursive |=
            rule.standing.reads.iter().any(|table| self.stratum_of.get(table) == Some(&index));
        for &table in rule.standing.reads.iter().chain([&rule.table]) {
            let readers = self.readers.entry(table).or_default();
            if !readers.contains(&index) {
                readers.push(index);
            }
        }
        self.edges.extend(rule.dependencies.iter().map(|it| (it.head, it.body, it.negative)));
        self.clauses.extend(rule.canonical.clone());
        stratum.rules.push(rule.clone());
        self.rules.push(rule);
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
