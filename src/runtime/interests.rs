//! Keeps mirrors true: tells each interested agent of the facts that appear, change and go.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Runtime;
use super::agent::{Item, Message, Route};
use super::machine::{Reader, closure_call};
use super::nodes::{Letter, Sort};
use super::subscriptions::{Subscription, Terms};
use crate::library::Performative;
use crate::store::{Matches, Row, Table, View};
use crate::types::{AgentId, InterestId, ShapeId, TableId};
use crate::value::{Fault, Slots, Value};

/// Ascending, and each once.
type Receivers = SmallVec<[AgentId; 16]>;

/// One fact before and after a step. Both are the same if only who wants it has changed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct News {
    age: u64,
    old: Option<Value>,
    new: Option<Value>,
}

impl Runtime<'_> {
    pub(super) fn subscribe(&mut self, site: InterestId, arguments: &mut [Value]) {
        let [holder, receiver, filter, low, high, equalities @ ..] = arguments else { return };
        let declared = &self.machine.program.interests[site];
        let Some(table) = self.machine.program.schema.shapes[declared.shape].table else { return };
        let excluded = declared.range.map_or([false; 2], |(_, excluded)| excluded).map(i64::from);
        let end = |value: &Value, inwards: i64, open| {
            if matches!(value, Value::None) { Some(open) } else { value.ordinal().checked_add(inwards) }
        };
        let range = end(low, excluded[0], i64::MIN).zip(end(high, -excluded[1], i64::MAX)).unwrap_or((1, 0));
        let holder = holder.scalar().map(|_| holder.as_agent());
        let equalities = equalities.iter_mut().map(Value::take).collect();
        let terms = Terms {
            site,
            table,
            holder,
            receiver: receiver.as_agent(),
            equalities,
            range,
            filter: filter.take(),
        };
        if let Some(subscription) = self.subscriptions.add(self.running.agent, terms) {
            self.note_interest(&subscription.terms);
            if let Some(holder) = holder {
                self.machine.observe_agent(holder, || super::Sight::Interest(subscription.terms.receiver));
            }
            self.introduce(&subscription);
            if self.peers.is_some() {
                self.post_interest(&subscription);
            }
        }
    }

    /// Terms that have been kept or sent. `content` has the equalities, both ends of the range, and the filter.
    pub(super) fn terms_of(
        &self,
        site: InterestId,
        holder: Option<AgentId>,
        receiver: AgentId,
        content: &Value,
    ) -> Option<Terms> {
        let program = &self.machine.program;
        Some(Terms {
            site,
            table: program.schema.shapes[program.interests[site].shape].table?,
            holder,
            receiver,
            equalities: content.slot(0).items().iter().cloned().collect(),
            range: (content.slot(1).as_int(), content.slot(2).as_int()),
            filter: content.slot(3).clone(),
        })
    }

    /// Has the holders tell a new interest of the facts that they have already.
    pub(super) fn introduce(&mut self, subscription: &Rc<Subscription>) {
        let Terms { holder, table, .. } = *subscription.terms;
        let known = self.subscriptions.holders.get(&table);
        let holders: Vec<AgentId> = match holder {
            Some(holder) => {
                known.filter(|known| known.contains(&holder)).map(|_| holder).into_iter().collect()
            }
            None => known.into_iter().flatten().copied().collect(),
        };
        holders.into_iter().for_each(|holder| self.introduce_to(holder, subscription));
    }

    pub(super) fn introduce_to(&mut self, holder: AgentId, subscription: &Rc<Subscription>) {
        let fresh = &mut self.agents[holder].extras().fresh;
        fresh.push(subscription.clone());
        if fresh.len() == 1 {
            self.post(holder, Item::Sync);
        }
    }

    /// A newly spawned agent has an empty mirror, whatever an earlier one of its name was told.
    /// Without a holder, all tell it again.
    pub(super) fn renew_offers(&mut self, receiver: AgentId, holder: Option<AgentId>) {
        let Some(offers) = self.subscriptions.offers.get_mut(&receiver) else { return };
        offers.retain(|subscription| subscription.is_active.get());
        let renewed = offers.iter().filter(|it| holder.is_none() || it.terms.holder == holder);
        for subscription in renewed.cloned().collect::<Vec<_>>() {
            self.subscriptions.serial += 1;
            subscription.serial.set(self.subscriptions.serial);
            self.introduce(&subscription);
        }
    }

    /// Those who want a fact of the running agent, among the interests up to a serial number.
    pub(super) fn receivers(
        &mut self,
        table: TableId,
        fact: Option<&Value>,
        view: View,
        newest: u64,
    ) -> Receivers {
        let (holder, mut receivers, mut filtered) = (self.running.agent, Receivers::new(), Vec::new());
        let Some(fact) = fact else { return receivers };
        self.subscriptions.candidates(&self.machine.program, holder, table, fact, |subscription| {
            match subscription.terms.filter {
                _ if subscription.serial.get() > newest => {}
                Value::None => receivers.push(subscription.terms.receiver),
                _ => filtered.push(subscription.terms.clone()),
            }
        });
        self.machine.work += (receivers.len() + filtered.len()) as u64;
        for terms in filtered {
            let Some((code, arguments)) = closure_call(&terms.filter, [fact.clone()]) else { continue };
            let state = &mut self.agents[holder];
            let store = state.extras.as_ref().and_then(|extras| extras.store.as_ref());
            let passes = Reader { machine: &mut self.machine, agent: holder, vars: &mut state.vars }
                .evaluate(code, arguments, store, view);
            receivers.extend(passes.is_ok_and(|truth| truth.word() != 0).then_some(terms.receiver));
        }
        if self.machine.program.schema.has_federations {
            receivers.retain(|receiver| self.reaches(*receiver));
        }
        receivers.sort_unstable();
        receivers.dedup();
        receivers
    }

    pub(super) fn publish(&mut self, content: Value) -> Result<(), Fault> {
        let Some(table) = content.shape().and_then(|shape| self.machine.program.schema.shapes[shape].table)
        else {
            return Ok(());
        };
        if self.agent().store().is_some() {
            // A holder's own filter may read what rules derive.
            let (store, mut reader) = self.world();
            store.settle(&mut reader);
        }
        let mut receivers = self.receivers(table, Some(&content), View::Now, u64::MAX);
        receivers.retain(|receiver| self.is_alive(*receiver) || self.is_remote(*receiver));
        receivers.iter().try_for_each(|&receiver| self.check_room(receiver))?;
        let sender = self.running.agent;
        for receiver in receivers {
            if self.is_remote(receiver) {
                self.dispatch_letter(Letter::new(sender, receiver, Sort::Published).with(content.clone()));
                continue;
            }
            self.dispatch(
                receiver,
                Item::Message(Message {
                    performative: Performative::Inform,
                    route: Route::Event,
                    sender,
                    content: content.clone(),
                }),
            );
        }
        Ok(())
    }

    /// Part of a commit. `stirred` are the facts for which a holder's filter may have changed its mind.
    pub(super) fn tell_interests(&mut self, stirred: &[(TableId, Matches)]) {
        let holder = self.running.agent;
        let Some(extras) = &mut self.agents[holder].extras else { return };
        let Some(store) =
            extras.store.as_mut().filter(|_| !self.machine.program.interests.values().is_empty())
        else {
            return;
        };
        for table in store.new_tables.drain(..) {
            self.subscriptions.holders.entry(table).or_default().insert(holder);
        }
        let synced = std::mem::replace(&mut extras.synced, self.subscriptions.serial);
        let fresh = std::mem::take(&mut extras.fresh);
        let others = stirred
            .iter()
            .map(|(table, _)| *table)
            .chain(fresh.iter().map(|subscription| subscription.terms.table));
        let mut tables: SmallVec<[TableId; 4]> = store
            .changed()
            .iter()
            .copied()
            .chain(others)
            .filter(|&table| self.subscriptions.concern(holder, table))
            .collect();
        tables.sort_unstable();
        tables.dedup();
        let mut all = Vec::new();
        for table in tables {
            all.extend(self.news(table, stirred, &fresh).into_iter().map(|news| (news, table)));
        }
        all.sort_unstable();
        all.dedup();
        for (news, table) in all {
            let before = self.receivers(table, news.old.as_ref(), View::Before, synced);
            let now = self.receivers(table, news.new.as_ref(), View::Now, u64::MAX);
            let is_changed = news.old != news.new;
            self.tell(
                Performative::Disconfirm,
                news.old,
                before.iter().filter(|receiver| now.binary_search(receiver).is_err()),
            );
            self.tell(
                Performative::Inform,
                news.new,
                now.iter().filter(|receiver| is_changed || before.binary_search(receiver).is_err()),
            );
        }
    }

    fn news(&self, id: TableId, stirred: &[(TableId, Matches)], fresh: &[Rc<Subscription>]) -> Vec<News> {
        let program = &self.machine.program;
        let Some((store, shape)) =
            self.agents[self.running.agent].store().zip(program.schema.tables[id].shape)
        else {
            return Vec::new();
        };
        let Some(table) = store.table(id) else { return Vec::new() };
        let mut rows: Vec<Row> = table.delta.added.iter().chain(&table.delta.removed).copied().collect();
        for (_, matches) in stirred.iter().filter(|(table, _)| *table == id) {
            rows.extend(matches.iter().filter_map(|columns| table.find(&columns[..table.width], View::Now)));
        }
        let mut asked = foldhash::HashSet::default();
        for terms in fresh
            .iter()
            .map(|subscription| &subscription.terms)
            .filter(|terms| terms.table == id && asked.insert((terms.site, &terms.equalities)))
        {
            let columns = program.interests[terms.site]
                .equalities
                .iter()
                .map(|slot| slot + usize::from(table.holds_records));
            let mut known: Vec<(usize, &Value)> = columns.zip(&terms.equalities).collect();
            known.sort_by_key(|(column, _)| *column);
            rows.extend(store.select(id, &known));
        }
        let news = |row: Row| {
            let [old, new] = [View::Before, View::Now].map(|view| {
                if table.is_in(row, view) { Some(row) } else { table.find(table.cells(row), view) }
            });
            News {
                age: table.shown_age(new.unwrap_or(row)),
                old: old.map(|row| fact(table, shape, row)),
                new: new.map(|row| fact(table, shape, row)),
            }
        };
        rows.into_iter().map(news).collect()
    }

    pub(super) fn tell<'a>(
        &mut self,
        performative: Performative,
        fact: Option<Value>,
        receivers: impl Iterator<Item = &'a AgentId>,
    ) {
        let (Some(fact), sender) = (fact, self.running.agent) else { return };
        for &receiver in receivers {
            if self.is_alive(receiver) || self.is_remote(receiver) {
                self.deliver(
                    receiver,
                    Item::Message(Message {
                        performative,
                        route: Route::Mirror,
                        sender,
                        content: fact.clone(),
                    }),
                );
                let limit = self.machine.options.limits.crowded_mailbox;
                if self.agents.get(receiver).is_some_and(|state| state.backlog() >= limit) {
                    self.machine.vm.fuel = 0;
                }
            }
        }
    }

    /// A stopping agent takes its facts out of every mirror, and its interests end.
    pub(super) fn withdraw_interests(&mut self) {
        let holder = self.running.agent;
        let (mut facts, mut synced) = (Vec::new(), 0);
        if let Some(extras) = &self.agents[holder].extras {
            synced = extras.synced;
            for (id, table) in extras.store.iter().flat_map(|store| store.tables()) {
                if let Some(holders) = self.subscriptions.holders.get_mut(&id) {
                    holders.swap_remove(&holder);
                }
                if let Some(shape) = self.machine.program.schema.tables[id]
                    .shape
                    .filter(|_| self.subscriptions.concern(holder, id))
                {
                    facts.extend(
                        table
                            .rows(View::Before)
                            .map(|row| (table.shown_age(row), fact(table, shape, row), id)),
                    );
                }
            }
        }
        facts.sort_unstable();
        for (_, fact, table) in facts {
            let receivers = self.receivers(table, Some(&fact), View::Before, synced);
            self.tell(Performative::Disconfirm, Some(fact), receivers.iter());
        }
        self.subscriptions.remove_declared_by(holder);
    }

    /// The running agent's mirror for some interest traffic, if it keeps one.
    pub(super) fn mirror_for(&self, message: &Message) -> Option<TableId> {
        let program = &self.machine.program;
        let mirror = program.schema.shapes[message.content.shape()?].mirror?;
        program.agents[self.agents[self.running.agent].kind].mirrors.contains(&mirror).then_some(mirror)
    }

    /// All that an agent has been told and keeps, oldest first, each fact with its holder.
    pub(super) fn mirrored_by(&self, receiver: AgentId) -> Vec<(AgentId, Value)> {
        let (schema, mut mirrored) = (&self.machine.program.schema, Vec::new());
        for (id, table) in self.agents[receiver].store().iter().flat_map(|store| store.tables()) {
            let Some(shape) = schema.tables[id].shape.filter(|&it| schema.shapes[it].mirror == Some(id))
            else {
                continue;
            };
            for row in table.rows(View::Now) {
                let [cells @ .., holder] = table.cells(row) else { continue };
                mirrored.push((table.age(row), holder.as_agent(), fact_of(table, shape, cells)));
            }
        }
        mirrored.sort_unstable();
        mirrored.into_iter().map(|(_, holder, fact)| (holder, fact)).collect()
    }

    pub(super) fn update_mirror(&mut self, message: &Message) {
        let Some(mirror) = self.mirror_for(message) else { return };
        let cells = if self.machine.program.schema.tables[mirror].holds_records {
            std::slice::from_ref(&message.content)
        } else {
            message.content.slots()
        };
        let mut cells: Slots = cells.iter().cloned().chain([Value::agent(message.sender)]).collect();
        match message.performative {
            Performative::Inform => self.world().0.assert(mirror, &mut cells),
            _ => drop(self.world().0.retract(mirror, &cells)),
        }
        self.commit();
    }
}

/// A row as the content of a message.
fn fact(table: &Table, shape: ShapeId, row: Row) -> Value {
    fact_of(table, shape, table.cells(row))
}

fn fact_of(table: &Table, shape: ShapeId, cells: &[Value]) -> Value {
    if table.holds_records { cells[0].clone() } else { Value::record(shape, cells.iter().cloned()) }
}
