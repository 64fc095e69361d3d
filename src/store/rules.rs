//! Keeps derived relations at the least model of the store.
//!
//! The method is delete and rederive (Gupta, Mumick and Subrahmanian, "Maintaining views
//! incrementally"): remove whatever had a derivation that is gone, put back what still has
//! another, then add what is new, semi-naively. It needs no support counts, and is right for
//! cyclic support too. A stratum sleeps until something first reads it.

use std::collections::VecDeque;
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use super::index::Hash;
use super::matcher::Matcher;
use super::watch::Change;
use super::{Evaluator, Row, Store, Table, View};
use crate::ir::Dependency;
use crate::plan::{RulePlan, Stratum};
use crate::source::Span;
use crate::types::TableId;
use crate::value::Value;

/// How many new facts seed one round. A small round keeps its results in the cache.
const ROUND: usize = 1024;
/// How many derived facts are looked up together (`examples/bench/sg.agent`).
const BATCH: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct DerivationLimits {
    /// The most that one change may derive in one stratum: two units a fact, and one for each word in it.
    pub size: u64,
    /// The longest chain of facts each derived from the one before.
    pub depth: u64,
}

/// A derivation that went past a limit. Its relations hold no derived facts from then on.
#[derive(Clone, Debug)]
pub struct Runaway {
    pub rule: Span,
    pub clause: Option<Value>,
    pub table: TableId,
    pub too_deep: bool,
}

/// One byte, since every agent has one for each stratum of the program.
#[derive(Clone, Copy, Default)]
pub(super) enum State {
    #[default]
    Asleep,
    /// At the next settling, its rules are to be run on all the facts.
    Waking,
    /// The same, for its last rule alone.
    Extended,
    Awake,
    Broken,
}

pub struct Strata {
    /// Empty while all are asleep.
    pub(super) states: Vec<State>,
    /// The strata to bring up to date, descending.
    due: Vec<usize>,
    /// What last broke the stratum of a table.
    runaways: Vec<(TableId, Runaway)>,
    limits: DerivationLimits,
    /// The facts that rules have added, each after those that gave it, if `log_derivations` asked.
    log: Option<Vec<(TableId, Row)>>,
}

impl Strata {
    pub fn new(limits: DerivationLimits) -> Strata {
        Strata { states: Vec::new(), due: Vec::new(), runaways: Vec::new(), limits, log: None }
    }

    fn make_due(&mut self, stratum: usize) {
        if let (State::Waking | State::Extended | State::Awake, Err(at)) =
            (&self.states[stratum], self.due.binary_search_by(|due| stratum.cmp(due)))
        {
            self.due.insert(at, stratum);
        }
    }
}

/// One pass over a stratum, in one direction.
struct Pass<'a> {
    stratum: &'a Stratum,
    /// `Settled` to remove and `Now` to add.
    view: View,
    /// The facts that this pass has added or removed, and not yet followed up.
    frontier: VecDeque<(TableId, Row)>,
    /// All that it has removed.
    removed: Vec<(TableId, Row)>,
    budget: u64,
    heads: Vec<Value>,
    /// Of the current batch of heads.
    hashes: Vec<(Hash, u64)>,
    warmed: Vec<Row>,
}

impl Store {
    /// Makes the derived tables among `reads`, or all if `None`, fit to be queried.
    #[inline]
    pub fn prepare(
        &mut self,
        reads: Option<&[TableId]>,
        evaluator: &mut dyn Evaluator,
    ) -> Result<(), Runaway> {
        if self.network.strata.is_empty() {
            return Ok(());
        }
        let network = self.network.clone();
        let all: Vec<TableId> = if reads.is_none() {
            network.strata.iter().map(|stratum| stratum.tables[0]).collect()
        } else {
            Vec::new()
        };
        let derived =
            || reads.unwrap_or(&all).iter().copied().filter(|table| network.stratum_of.contains_key(table));
        if derived().inspect(|&table| self.awaken(table)).count() > 0 {
            self.settle(evaluator);
        }
        self.check_intact(reads)
    }

    /// The log of derived facts, which the first call begins.
    pub fn log_derivations(&mut self) -> &[(TableId, Row)] {
        self.strata.log.get_or_insert_default()
    }

    /// Fails if one of `reads`, or any table if `None`, rests on a derivation that has run away.
    pub fn check_intact(&self, reads: Option<&[TableId]>) -> Result<(), Runaway> {
        if self.strata.runaways.is_empty() {
            return Ok(());
        }
        let all = || self.network.stratum_of.keys().copied().collect();
        let mut strata = self.upstream(reads.map_or_else(all, <[_]>::to_vec), |_, _| true);
        strata.sort_unstable();
        let broken = strata.into_iter().find(|&stratum| matches!(self.strata.states[stratum], State::Broken));
        let table = broken.map(|stratum| self.network.strata[stratum].tables[0]);
        let runaway = self.strata.runaways.iter().find(|(own, _)| Some(*own) == table);
        runaway.map_or(Ok(()), |(_, runaway)| Err(runaway.clone()))
    }

    /// Like `set_rules` with one more. A rule that reads what others for its relation read costs only itself.
    pub fn add_rule(
        &mut self,
        rule: Rc<RulePlan>,
        evaluator: &mut dyn Evaluator,
    ) -> Result<(), Vec<Dependency>> {
        if !self.network.has_room_for(&rule) {
            return self.set_rules(self.network.rules.iter().cloned().chain([rule]).collect(), evaluator);
        }
        self.settle(evaluator);
        let stratum = self.network.stratum_of[&rule.table];
        Rc::make_mut(&mut self.network).add_rule(rule);
        if let Some(state @ State::Awake) = self.strata.states.get_mut(stratum) {
            (*state, self.is_settled) = (State::Extended, false);
            self.strata.make_due(stratum);
            self.settle(evaluator);
        }
        Ok(())
    }

    /// Takes back a rule whose derivation was cut short. That may have left any stratum incomplete, so
    /// all are derived afresh.
    pub fn withdraw_rule(&mut self, rule: &Rc<RulePlan>, evaluator: &mut dyn Evaluator) {
        let others = self.network.rules.iter().filter(|it| !Rc::ptr_eq(it, rule)).cloned().collect();
        for rules in [Vec::new(), others] {
            self.set_rules(rules, evaluator).expect("fewer rules have no new cycle");
        }
    }

    /// Gives the store other rules. What they derive changes as part of the current step. If they have
    /// a cycle through a negation, nothing changes.
    pub fn set_rules(
        &mut self,
        rules: Vec<Rc<RulePlan>>,
        evaluator: &mut dyn Evaluator,
    ) -> Result<(), Vec<Dependency>> {
        let network = Rc::new(self.network.with_rules(&rules)?);
        self.settle(evaluator);
        let old = std::mem::replace(&mut self.network, network.clone());
        let states = std::mem::replace(&mut self.strata.states, vec![State::Asleep; network.strata.len()]);
        let state_of = |table: &TableId| {
            old.stratum_of.get(table).and_then(|&stratum| states.get(stratum)).copied().unwrap_or_default()
        };
        let only_in = |these: &[Rc<RulePlan>], those: &[Rc<RulePlan>]| {
            let others: foldhash::HashSet<_> = those.iter().map(Rc::as_ptr).collect();
            these
                .iter()
                .filter(|rule| !others.contains(&Rc::as_ptr(rule)))
                .map(|rule| rule.table)
                .collect::<Vec<_>>()
        };
        // A stratum that has gained a rule keeps its facts and is computed again on top of them.
        let mut again = only_in(&rules, &old.rules);
        for table in
            only_in(&old.rules, &rules).iter().flat_map(|table| &old.strata[old.stratum_of[table]].tables)
        {
            self.drop_derived(*table);
            again.push(*table);
        }
        for &table in &again {
            self.edit(table).is_derived = network.stratum_of.contains_key(&table);
        }
        for (state, stratum) in self.strata.states.iter_mut().zip(&network.strata) {
            if !stratum.tables.iter().any(|table| again.contains(table)) {
                *state = state_of(&stratum.tables[0]);
            }
        }
        again.into_iter().for_each(|table| self.awaken(table));
        self.settle(evaluator);
        Ok(())
    }

    /// Wakes the stratum of a table, and those that it reads.
    pub(super) fn awaken(&mut self, table: TableId) {
        self.strata.states.resize(self.network.strata.len(), State::Asleep);
        let is_asleep = |store: &Store, stratum: usize| matches!(store.strata.states[stratum], State::Asleep);
        if self.network.stratum_of.get(&table).is_some_and(|&stratum| is_asleep(self, stratum)) {
            for stratum in self.upstream(vec![table], is_asleep) {
                self.strata.states[stratum] = State::Waking;
                self.strata.make_due(stratum);
                self.is_settled = false;
            }
        }
    }

    /// The strata of some tables and of all that they read, as far as they pass the test.
    fn upstream(
        &self,
        mut tables: Vec<TableId>,
        passes: impl Fn(&Store, usize) -> bool,
    ) -> indexmap::IndexSet<usize> {
        let mut found = indexmap::IndexSet::new();
        while let Some(table) = tables.pop() {
            if let Some(&stratum) =
                self.network.stratum_of.get(&table).filter(|&&it| passes(self, it) && found.insert(it))
            {
                tables
                    .extend(self.network.strata[stratum].rules.iter().flat_map(|rule| &rule.standing.reads));
            }
        }
        found
    }

    #[inline]
    pub fn settle(&mut self, evaluator: &mut dyn Evaluator) {
        if self.is_settled {
            return;
        }
        if !self.strata.states.is_empty() {
            self.maintain_due(evaluator);
        }
        self.each_changed(Table::settle);
        self.is_settled = true;
    }

    fn maintain_due(&mut self, evaluator: &mut dyn Evaluator) {
        let network = self.network.clone();
        (0..self.changed.len()).for_each(|index| self.announce(self.changed[index], None));
        while let Some(index) = self.strata.due.pop() {
            let stratum = &network.strata[index];
            let state = std::mem::replace(&mut self.strata.states[index], State::Awake);
            let new_rules = match state {
                State::Waking => Some(&stratum.rules[..]),
                State::Extended => stratum.rules.last().map(std::slice::from_ref),
                _ => None,
            };
            if let Err(runaway) = self.maintain(stratum, new_rules, evaluator) {
                evaluator.report_runaway(&runaway);
                self.strata.states[index] = State::Broken;
                self.strata.runaways.retain(|(table, _)| !stratum.tables.contains(table));
                self.strata.runaways.extend(stratum.tables.iter().map(|&table| (table, runaway.clone())));
                stratum.tables.iter().for_each(|&table| self.drop_derived(table));
            }
            stratum.tables.iter().for_each(|&table| self.announce(table, Some(index)));
        }
    }

    /// Finds a table's change since the last settling, and makes the strata after `done` that read it due.
    fn announce(&mut self, id: TableId, done: Option<usize>) {
        let (Some(table), Some(readers)) = (self.tables.get_mut(id), self.network.readers.get(&id)) else {
            return;
        };
        if readers.iter().all(|&reader| Some(reader) <= done) {
            return;
        }
        table.find_delta(View::Settled);
        if !table.delta.added.is_empty() || !table.delta.removed.is_empty() {
            readers
                .iter()
                .filter(|&&reader| Some(reader) > done)
                .for_each(|&reader| self.strata.make_due(reader));
        }
    }

    pub(super) fn drop_derived(&mut self, id: TableId) {
        let table = self.edit(id);
        let derived: Vec<Row> = table.rows(View::Now).filter(|&row| table.age(row) == 0).collect();
        derived.into_iter().for_each(|row| table.set_present(row, false));
    }

    fn maintain(
        &mut self,
        stratum: &Stratum,
        new_rules: Option<&[Rc<RulePlan>]>,
        evaluator: &mut dyn Evaluator,
    ) -> Result<(), Runaway> {
        let is_waking = new_rules.is_some();
        if let Some(aggregate) = stratum.rules[0].aggregate {
            self.maintain_aggregate(&stratum.rules[0], aggregate, is_waking);
            return Ok(());
        }
        let (frontier, removed, heads, hashes, warmed) = Default::default();
        let mut pass = Pass {
            stratum,
            view: View::Settled,
            frontier,
            removed,
            budget: self.strata.limits.size,
            heads,
            hashes,
            warmed,
        };
        let (mut asserted, mut suspects) = (Vec::new(), Vec::new());
        for (id, table) in
            stratum.tables.iter().filter_map(|&id| Some((id, self.table(id)?))).filter(|_| !is_waking)
        {
            asserted.extend(table.delta.added.iter().map(|&row| (id, row)));
            suspects.extend(table.delta.removed.iter().map(|&row| (id, row)));
        }
        if !is_waking {
            self.round(
                &mut pass,
                &stratum.rules,
                Some(Change { old: View::Settled, tables: None }),
                evaluator,
            )?;
            self.follow_up(&mut pass, evaluator)?;
        }
        pass.view = View::Now;
        pass.frontier.extend(asserted);
        suspects.append(&mut pass.removed);
        for (id, row) in suspects {
            if stratum.rules.iter().any(|rule| rule.table == id && self.still_derives(rule, row, evaluator)) {
                self.edit(id).set_present(row, true);
                pass.frontier.push_back((id, row));
            }
        }
        self.load_frontier(stratum, View::Now, std::iter::empty());
        self.round(
            &mut pass,
            new_rules.unwrap_or(&stratum.rules),
            (!is_waking).then_some(Change { old: View::Settled, tables: None }),
            evaluator,
        )?;
        self.follow_up(&mut pass, evaluator)
    }

    fn still_derives(&self, rule: &RulePlan, row: Row, evaluator: &mut dyn Evaluator) -> bool {
        let mut matcher = Matcher::new(self, View::Now, rule.standing.variables, evaluator);
        let cells = self.table(rule.table).map_or(&[][..], |table| table.cells(row));
        rule.given.iter().zip(cells).for_each(|(&variable, cell)| matcher.bind(variable, cell.clone()));
        matcher.finds(&rule.rederive)
    }

    /// Runs rounds on the frontier until it is empty.
    fn follow_up(&mut self, pass: &mut Pass, evaluator: &mut dyn Evaluator) -> Result<(), Runaway> {
        let stratum = pass.stratum;
        // The frontier is a queue, so it holds one generation and then the next.
        let (mut depth, mut left_in_generation) = (0, 0);
        while stratum.is_recursive && !pass.frontier.is_empty() {
            if left_in_generation == 0 {
                (depth, left_in_generation) = (depth + 1, pass.frontier.len());
            }
            if depth > self.strata.limits.depth && pass.view == View::Now {
                let table = pass.frontier[0].0;
                let recurses = |rule: &&Rc<RulePlan>| {
                    rule.table == table
                        && rule.standing.reads.iter().any(|read| stratum.tables.contains(read))
                };
                let rule = stratum.rules.iter().find(recurses).unwrap_or(&stratum.rules[0]);
                return Err(Runaway { rule: rule.span, clause: rule.clause.clone(), table, too_deep: true });
            }
            let taken = left_in_generation.min(ROUND);
            left_in_generation -= taken;
            self.load_frontier(stratum, pass.view, pass.frontier.drain(..taken));
            self.round(
                pass,
                &stratum.rules,
                Some(Change { old: View::Settled, tables: Some(&stratum.tables) }),
                evaluator,
            )?;
        }
        pass.frontier.clear();
        Ok(())
    }

    /// Makes some rows the whole delta of a stratum's tables.
    fn load_frontier(&mut self, stratum: &Stratum, view: View, rows: impl Iterator<Item = (TableId, Row)>) {
        for id in &stratum.tables {
            if let Some(table) = self.tables.get_mut(*id) {
                table.delta.added.clear();
                table.delta.removed.clear();
            }
        }
        for (id, row) in rows {
            if let Some(table) = self.tables.get_mut(id) {
                if view == View::Now { &mut table.delta.added } else { &mut table.delta.removed }.push(row);
            }
        }
    }

    /// Runs each rule on a change, or on everything, and adds or removes the heads that it finds.
    fn round(
        &mut self,
        pass: &mut Pass,
        rules: &[Rc<RulePlan>],
        change: Option<Change>,
        evaluator: &mut dyn Evaluator,
    ) -> Result<(), Runaway> {
        for rule in rules {
            let runaway = || Runaway {
                rule: rule.span,
                clause: rule.clause.clone(),
                table: rule.table,
                too_deep: false,
            };
            let (width, mut found) = (rule.head.len(), 0);
            let mut matcher = Matcher::new(self, pass.view, rule.standing.variables, evaluator);
            let (heads, is_adding, limit) = (&mut pass.heads, pass.view == View::Now, pass.budget as usize);
            let mut collect = |matcher: &mut Matcher| {
                matcher.project(&rule.head, heads);
                found += 1;
                if is_adding && heads.len() > limit { Break(()) } else { Continue(()) }
            };
            let flow = match change {
                Some(change) => matcher.affected(&rule.standing, change, &mut collect),
                None => matcher.run(&rule.standing.whole, &mut collect),
            };
            drop(matcher);
            if flow.is_break() {
                return Err(runaway());
            }
            if found == 0 {
                continue;
            }
            let (table, older) = (self.edit(rule.table), pass.frontier.len());
            for index in 0..found {
                if index % BATCH == 0 {
                    pass.hashes.clear();
                    pass.hashes.extend(
                        (index..found.min(index + BATCH))
                            .map(|at| table.key_hash(&pass.heads[at * width..][..width])),
                    );
                    table.warm_up(pass.hashes.iter().map(|(hash, _)| *hash), &mut pass.warmed);
                }
                let (cells, (hash, words)) =
                    (&mut pass.heads[index * width..][..width], pass.hashes[index % BATCH]);
                let known = table.version(hash, cells, |_| true);
                let is_present = known.is_some_and(|row| table.is_in(row, View::Now));
                let row = match known {
                    _ if is_present == is_adding => continue,
                    Some(row) if !is_adding && table.age(row) != 0 => continue,
                    Some(row) => {
                        table.set_present(row, is_adding);
                        row
                    }
                    None => {
                        pass.budget = pass.budget.checked_sub(2 + words).ok_or_else(runaway)?;
                        table.insert(hash, cells)
                    }
                };
                pass.frontier.push_back((rule.table, row));
                if !is_adding {
                    pass.removed.push((rule.table, row));
                }
            }
            pass.heads.drain(..).for_each(Value::discard);
            if let Some(log) = self.strata.log.as_mut().filter(|_| is_adding) {
                log.extend(pass.frontier.range(older..));
            }
        }
        Ok(())
    }
}
