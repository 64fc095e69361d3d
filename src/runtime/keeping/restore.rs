//! Brings a community back from its rows, before any agent takes a step.
//!
//! Stores are filled without a word to triggers or interests, which have seen those facts already. What
//! they had yet to do about them is in the ledgers.

use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::layout::{Layout, Place};
use super::ledger::Subject;
use super::reading::{Fact, Loss, Reading, Saved, Work};
use super::rows::*;
use super::{Claim, Keeping, PATIENCE};
use crate::bytecode::{Cause, Program};
use crate::ir::Edge;
use crate::library::Performative;
use crate::runtime::agenda::identity;
use crate::runtime::agent::Item;
use crate::runtime::instance::Running;
use crate::runtime::machine::cloned;
use crate::runtime::subscriptions::Terms;
use crate::runtime::{Instant, Options, Port, Runtime};
use crate::source::count;
use crate::store::{Matches, View};
use crate::types::{AgentId, KindId, ShapeId, TableId, TriggerId, Type, WHENEVER};
use crate::value::{Record, Slots, Value};

/// The serial number of every interest that was told of its facts in an earlier run.
const TOLD: u64 = 1;

impl<'h> Runtime<'h> {
    /// A run that goes on from a state, which may be empty, and keeps its own. Also gives warnings.
    pub fn restored(
        program: Rc<Program>,
        host: Port<'h>,
        options: Options,
        layout: Layout,
        rows: Rows,
        has_real_clock: bool,
    ) -> Result<(Runtime<'h>, Vec<String>), Loss> {
        let (mut runtime, layout) = (Runtime::new(program, host, options), Rc::new(layout));
        runtime.machine.is_kept = true;
        runtime.subscriptions.serial = TOLD;
        let singles = runtime.name_singles(KindId::MAIN);
        runtime.restore_counters(&rows.counters);
        let last_owner = rows.agents.iter().map(|row| row.agent).max().unwrap_or(0);
        // A fact may name an agent that stopped long ago.
        runtime.machine.json.is_detached = true;
        let reading = Reading::of(rows, &mut runtime, &layout)?;
        let known = reading.known_triggers();
        let Reading { agents, mut changes, dropped, .. } = reading;
        (changes.is_first, changes.written.triggers) =
            (true, trigger_rows(&runtime.machine.program, &layout));
        let (books, dirty, unclaimed, counters, messages, steps, breaths) = Default::default();
        runtime.keeping = Some(Box::new(Keeping {
            layout: layout.clone(),
            books,
            dirty,
            changes,
            last_owner,
            unclaimed,
            counters,
            messages,
            has_real_clock,
            steps,
            breaths,
            patience: PATIENCE,
        }));
        runtime.restore(singles, agents.into_values().collect(), &known, &layout)?;
        (runtime.machine.json.is_detached, runtime.machine.began) = (false, runtime.machine.host.now());
        let warning = |(trigger, firings)| {
            format!(
                "{trigger} has gone or has other variables, so it drops {}",
                count(firings, "unfinished firing")
            )
        };
        Ok((runtime, dropped.into_iter().map(warning).collect()))
    }
}

fn trigger_rows(program: &Program, layout: &Layout) -> Vec<TriggerRow> {
    let all = program.agents.iter().flat_map(|(kind, agent)| agent.triggers.iter().map(move |id| (kind, id)));
    let row = |(kind, id): (KindId, _)| {
        let (kind, trigger) = (program.schema.kinds[kind].name.to_string(), layout.triggers.get(id)?);
        Some(TriggerRow { kind, name: trigger.name.clone(), form: trigger.form.clone() })
    };
    all.filter_map(row).collect()
}

impl Saved {
    fn has_begun(&self) -> bool {
        self.row.life != AgentRow::NEW
    }

    fn was_running(&self) -> bool {
        self.row.life == AgentRow::RUNNING
    }
}

impl Runtime<'_> {
    fn restore_counters(&mut self, counters: &[CounterRow]) {
        for CounterRow { name, value } in counters {
            if name == CounterRow::GROUPS {
                self.machine.groups = self.machine.groups.max(*value as u64);
            } else if let Some(name) = name.strip_prefix(CounterRow::SPAWNED) {
                let kinds = self.machine.program.schema.kinds.iter();
                self.spawned
                    .extend(kinds.filter(|(_, kind)| *kind.name == *name).map(|(id, _)| (id, *value)));
            } else if let Some(group) = name.strip_prefix(CounterRow::STOPPED_GROUP) {
                group.parse().into_iter().for_each(|group| drop(self.groups.stop(group)));
            }
        }
    }

    fn restore(
        &mut self,
        mut order: Vec<AgentId>,
        mut all: Vec<Saved>,
        known: &HashSet<TriggerId>,
        layout: &Layout,
    ) -> Result<(), Loss> {
        if let Some(saved) = all.iter().find(|saved| self.is_remote(saved.agent)) {
            let what = format!("the agent {}", self.names().agent(saved.agent));
            return Err(Loss::of(
                what,
                "this node does not host it",
                "agents",
                format!("agent = {}", saved.row.agent),
            ));
        }
        // The main script starts last.
        let main = order.pop_if(|last| self.machine.names[*last].kind == KindId::MAIN);
        order.extend(all.iter().map(|saved| saved.agent).filter(|&agent| !self.is_single(agent)).chain(main));
        let positions: HashMap<_, _> = all.iter().enumerate().map(|(at, saved)| (saved.agent, at)).collect();
        for &agent in &order {
            match positions.get(&agent) {
                Some(&at) => self.revive(&mut all[at]),
                None => self.create(agent, &mut []),
            }
        }
        order.iter().for_each(|&agent| self.readmit(agent));
        // These are older than any that declarations send.
        for saved in &mut all {
            saved.items.retain(|item| !self.is_outdated_departure(item));
            for item in saved.items.drain(..) {
                self.note_delivery(saved.agent, &item);
                self.post(saved.agent, item);
            }
        }
        let mut lapsed = Vec::new();
        for &agent in &order {
            self.running = Running::idle(agent);
            match positions.get(&agent).map(|&at| &mut all[at]).filter(|saved| saved.has_begun()) {
                Some(saved) => self.refill(saved, &mut lapsed, layout)?,
                None => self.initialise_or_report(agent),
            }
        }
        let bereft = self.restore_interests(&all, layout);
        for saved in all {
            self.running = Running::idle(saved.agent);
            self.restore_work(saved, known);
        }
        bereft.into_iter().for_each(|receiver| self.prune_mirrors(receiver));
        for lapsed in lapsed.chunk_by(|one, next| one.0 == next.0) {
            self.running = Running::idle(lapsed[0].0);
            lapsed.iter().for_each(|(_, table, cells)| self.retract(*table, cells));
            self.commit();
            self.schedule(self.running.agent);
        }
        Ok(())
    }

    fn revive(&mut self, saved: &mut Saved) {
        let (agent, row) = (saved.agent, &saved.row);
        let kind = self.machine.names[agent].kind;
        let claim = match self.machine.program.schema.kinds[kind].is_keyed() {
            true => Some(Claim::Keyed(agent)),
            false => row.starter.map(|starter| Claim::Unkeyed(starter, kind, cloned(&saved.parameters))),
        };
        self.create(agent, &mut saved.parameters);
        let Some(keeping) = &mut self.keeping else { return };
        claim.into_iter().for_each(|claim| keeping.unclaimed.entry(claim).or_default().push_back(agent));
        if let Some(book) = keeping.book(agent) {
            (book.owner, book.starter) = (row.agent, row.starter);
            // It has a row, which is to be written afresh.
            book.standing = Some(("", None));
            book.has_begun |= saved.has_begun();
        }
        row.group.into_iter().for_each(|group| self.join_group(agent, group as u64));
    }

    /// Gives the running agent its rules, facts and vars. Its declarations run for the sake of what else they set.
    fn refill(
        &mut self,
        saved: &mut Saved,
        lapsed: &mut Vec<(AgentId, TableId, Slots)>,
        layout: &Layout,
    ) -> Result<(), Loss> {
        let (agent, rows) = (saved.agent, format!("agent = {}", saved.row.agent));
        for (position, rule) in &saved.rules {
            self.learn(rule).map_err(|fault| {
                let what = format!("a rule that {} has learnt", self.names().agent(agent));
                Loss::of(what, fault.reason, "rules", format!("{rows} AND position = {position}"))
            })?;
        }
        if let Some(book) = self.book() {
            (book.rules, book.unsaved_rules) = (saved.rules.last().map_or(0, |rule| rule.0), Vec::new());
        }
        let now = self.machine.host.now();
        for fact in std::mem::take(&mut saved.facts) {
            if fact.expires.is_some_and(|end| end <= now) {
                lapsed.push((agent, fact.table, fact.cells.clone()));
            }
            self.restore_fact(saved.row.agent, fact, layout)?;
        }
        self.initialise(agent).map_err(|fault| {
            let why = format!("its declarations fail: {}", fault.reason);
            Loss::of(format!("the agent {}", self.names().agent(agent)), why, "agents", rows)
        })?;
        for (var, value) in std::mem::take(&mut saved.vars) {
            match var.table.filter(|_| self.watched_var(agent, &var).is_some()) {
                Some(table) => self.world().0.assert(table, &mut [value]),
                None => self.agent().vars[var.index as usize] = value,
            }
        }
        let kind = self.agent().kind;
        if self.agent().store().is_some() || self.machine.program.agents[kind].acts_on_nothing {
            self.close_step();
            self.world().0.finish_step();
        }
        Ok(())
    }

    fn restore_fact(&mut self, owner: Owner, fact: Fact, layout: &Layout) -> Result<(), Loss> {
        let Fact { table, mut cells, age, expires, has_changed } = fact;
        let place = layout.places[&table];
        if self.world().0.current(table, &cells, View::Now).is_some() {
            let (Place::Own(shape) | Place::History(shape)) = place else {
                self.keeping.iter_mut().for_each(|it| it.changes.removed_facts.push((owner, age as i64)));
                return Ok(());
            };
            let (shape, fact) = self.fact_json(shape, &cells);
            let what =
                format!("a fact of `{}` in {}", layout.names[&shape], self.names().agent(self.running.agent));
            let why = format!("another has the same key as {fact} now");
            return Err(Loss::of(what, why, "facts", format!("agent = {owner} AND age = {age}")));
        }
        if let (Place::History(shape), [.., until]) = (place, &cells[..])
            && until.as_int() != WHENEVER
        {
            let schema = &self.machine.program.schema;
            let history = schema.shapes[shape].table.and_then(|table| schema.tables[table].history);
            let forgotten = until.as_int().saturating_add(history.map_or(0, |history| history.span));
            self.agent().extras().past.push(Reverse((forgotten, table, cells.clone())));
        }
        if expires.is_some() {
            self.set_lifetime(table, &cells, expires);
        }
        self.world().0.restore(table, &mut cells, age, has_changed);
        Ok(())
    }

    /// Has holders tell only the interests that are new. Gives the agents that may have lost one.
    fn restore_interests(&mut self, all: &[Saved], layout: &Layout) -> Vec<AgentId> {
        let listeners: HashSet<_> = all.iter().filter(|it| it.was_running()).map(|it| it.agent).collect();
        self.restore_known_interests().iter().for_each(|subscription| subscription.serial.set(TOLD));
        let mut bereft = Vec::new();
        for saved in all {
            self.running = Running::idle(saved.agent);
            let mut rows: indexmap::IndexMap<_, _> =
                saved.interests.iter().map(|row| ((row.source.clone(), row.terms.clone()), row)).collect();
            for row in &saved.interests {
                let terms = self.stated_terms(row, layout);
                let added = terms.and_then(|terms| self.subscriptions.add(saved.agent, terms));
                if let Some(subscription) = added {
                    self.note_interest(&subscription.terms);
                    if self.peers.is_some() {
                        self.post_interest(&subscription);
                    }
                }
            }
            for subscription in self.subscriptions.declared_by(saved.agent) {
                let own = self.interest_row(saved.row.agent, &subscription.terms, layout);
                let was_told = rows
                    .swap_remove(&(own.source, own.terms))
                    .is_some_and(|row| row.mirrored >= own.mirrored);
                let receiver = subscription.terms.receiver;
                if was_told && (listeners.contains(&receiver) || self.is_remote(receiver)) {
                    subscription.serial.set(TOLD);
                }
            }
            let receivers = rows.values().filter_map(|row| self.read_saved(&row.terms, &Type::DYNAMIC).ok());
            bereft.extend(receivers.filter_map(|terms| Some(terms.items().iter().nth(1)?.as_agent())));
        }
        for saved in all.iter().filter(|saved| saved.has_begun()) {
            let Some(extras) = &mut self.agents[saved.agent].extras else { continue };
            for table in extras.store.iter_mut().flat_map(|store| store.new_tables.drain(..)) {
                self.subscriptions.holders.entry(table).or_default().insert(saved.agent);
            }
            extras.synced = if saved.was_running() { TOLD } else { 0 };
        }
        // An agent that stopped took its facts out of every mirror.
        let stopped: Vec<_> =
            all.iter().filter(|it| it.row.life == AgentRow::STOPPED).map(|it| it.agent).collect();
        for subscription in
            self.agents.ids().flat_map(|agent| self.subscriptions.declared_by(agent)).collect::<Vec<_>>()
        {
            if subscription.serial.get() != TOLD {
                self.introduce(&subscription);
            } else {
                let is_meant =
                    |holder: &&AgentId| subscription.terms.holder.is_none_or(|own| own == **holder);
                stopped.iter().filter(is_meant).for_each(|&holder| self.introduce_to(holder, &subscription));
            }
        }
        bereft.retain(|receiver| listeners.contains(receiver));
        bereft.sort_unstable();
        bereft.dedup();
        bereft
    }

    /// The terms of an interest that a statement declared, if the program still has that statement.
    fn stated_terms(&mut self, row: &InterestRow, layout: &Layout) -> Option<Terms> {
        let (site, interest) =
            layout.interests.iter().find(|(_, it)| it.is_statement && it.source == row.source)?;
        let parts = self.read_saved(&row.terms, &Type::DYNAMIC).ok()?.items();
        let [holder, receiver @ Value::Agent(_), equalities, low, high, captures] = parts.as_slice()? else {
            return None;
        };
        let filter = match captures {
            Value::None => Value::None,
            _ => {
                let slots = captures.items().iter().cloned().collect();
                Value::Closure(Rc::new(Record { shape: ShapeId(interest.filter?.0), slots }))
            }
        };
        let rest = Value::tuple([equalities.clone(), low.clone(), high.clone(), filter]);
        self.terms_of(site, holder.scalar().map(|_| holder.as_agent()), receiver.as_agent(), &rest)
    }

    /// Has holders withdraw the facts of an agent's mirrors that no interest wants any more.
    fn prune_mirrors(&mut self, receiver: AgentId) {
        for (holder, fact) in self.mirrored_by(receiver) {
            let Some(table) = fact.shape().and_then(|shape| self.machine.program.schema.shapes[shape].table)
            else {
                continue;
            };
            self.running = Running::idle(holder);
            if self.is_alive(holder)
                && !self.receivers(table, Some(&fact), View::Now, u64::MAX).contains(&receiver)
            {
                self.tell(Performative::Disconfirm, Some(fact), [receiver].iter());
            }
        }
    }

    /// Gives the running agent its firings and timers.
    fn restore_work(&mut self, saved: Saved, known: &HashSet<TriggerId>) {
        let (agent, has_begun, was_running) = (saved.agent, saved.has_begun(), saved.was_running());
        let (mut timers, mut holding) = (HashMap::default(), HashMap::default());
        for work in saved.work {
            match work {
                Work::Firing(trigger, matched, due) => {
                    self.restore_firing(trigger, matched.slots(), due, &mut holding)
                }
                Work::Timer(trigger, due) => _ = timers.entry(trigger).or_insert(due),
            }
        }
        let program = self.machine.program.clone();
        for &trigger in program.agents[self.agents[agent].kind].triggers.iter().filter(|_| has_begun) {
            match &program.triggers[trigger].cause {
                Cause::Timer { .. } if was_running && known.contains(&trigger) => {
                    self.restore_timer(trigger, timers.get(&trigger).copied())
                }
                // As it would have had it always been there.
                Cause::Condition(firing) if !known.contains(&trigger) && self.agent().store().is_some() => {
                    let (store, mut reader) = self.world();
                    let (matches, step) = (store.all_matches(&firing.watch, &mut reader), self.next_serial());
                    self.note_transitions(trigger, matches, step);
                }
                _ => {}
            }
        }
        self.schedule(agent);
    }

    /// `holding` caches the identities of the matches of each `while`.
    fn restore_firing(
        &mut self,
        trigger: TriggerId,
        columns: &[Value],
        due: Option<Instant>,
        holding: &mut HashMap<TriggerId, HashSet<Slots>>,
    ) {
        let program = self.machine.program.clone();
        let Cause::Condition(firing) = &program.triggers[trigger].cause else { return };
        let own = identity(&firing.watch, columns);
        // Nothing would ever stop a `while` whose match an edit has made false.
        if firing.edge == Edge::While {
            let matches = holding.entry(trigger).or_insert_with(|| {
                let (store, mut reader) = self.world();
                let matches = store.all_matches(&firing.watch, &mut reader).gained;
                matches.iter().map(|columns| identity(&firing.watch, columns)).collect()
            });
            if !matches.remove(&own) {
                return;
            }
        }
        self.note_match(trigger, firing, columns, due);
        match due.filter(|&due| due > self.machine.host.now() && firing.held_for.is_some()) {
            Some(due) => self.await_held(trigger, firing, columns, due),
            None => {
                let step = self.next_serial();
                self.enqueue(trigger, firing, Matches::single(columns), step);
            }
        }
    }

    /// Replaces the timer that the declarations have set. `owed` is the time of the first unfinished tick.
    fn restore_timer(&mut self, trigger: TriggerId, owed: Option<Instant>) {
        let (agent, now) = (self.running.agent, self.machine.host.now());
        let keys = &mut self.agents[agent].extras().timers;
        let Some((at, afresh)) =
            keys.iter().enumerate().find_map(|(at, &key)| Some((at, self.timers.tick_of(key, trigger)?)))
        else {
            return;
        };
        let period = self.timers.period_of(keys[at]);
        if owed.is_none() && period.is_some() {
            return;
        }
        self.timers.cancel(keys.remove(at));
        self.note(|ledger| ledger.cancel(&Subject::Timer(trigger)));
        let Some(mut due) = owed.map(|owed| owed.min(afresh)) else { return };
        // One tick stands for all that were missed, and the next is on the beat.
        if let Some(period) = period.filter(|_| due <= now) {
            self.note_timer(agent, trigger, due);
            self.post(agent, Item::Tick(trigger));
            due = now.saturating_add(period - now.saturating_sub(due) % period);
        }
        self.set_tick(trigger, due, period);
    }
}
