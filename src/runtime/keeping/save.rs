//! From what has been noted since the last commit to the rows of the next.

use std::rc::Rc;

use super::Book;
use super::layout::{Layout, Place, is_keepable};
use super::ledger::{Debt, Subject};
use super::rows::*;
use crate::ir;
use crate::runtime::Runtime;
use crate::runtime::subscriptions::Terms;
use crate::store::View;
use crate::types::{AgentId, Performative, ShapeId, TableId, Type, WHENEVER};
use crate::value::{Names, Value};

/// Whether a var still holds the very value that it held. It never looks inside a collection.
fn is_same(one: &Value, other: &Value) -> bool {
    use Value::*;
    match (one, other) {
        (Text(one), Text(other)) => Rc::ptr_eq(one, other),
        (Record(one), Record(other)) => Rc::ptr_eq(one, other),
        (List(one), List(other)) => Rc::ptr_eq(one, other),
        (Set(one), Set(other)) | (Map(one), Map(other)) => Rc::ptr_eq(one, other),
        _ => one.is_scalar() && one == other && one.word() == other.word(),
    }
}

fn agent_json(names: Names, agent: AgentId) -> String {
    names.json(&Value::agent(agent), &Type::AGENT)
}

impl Runtime<'_> {
    /// No agent may be in the middle of a step.
    pub(super) fn take_changes(&mut self) -> Changes {
        let Some(mut keeping) = self.keeping.take() else { return Changes::default() };
        let mut changes = std::mem::take(&mut keeping.changes);
        for agent in std::mem::take(&mut keeping.dirty) {
            if let Some(book) = keeping.books.get_mut(&agent) {
                book.is_dirty = false;
                self.save_agent(agent, book, false, &keeping.layout, &mut changes);
            }
        }
        let kinds = &self.machine.program.schema.kinds;
        let spawned = self.spawned.iter();
        let spawned =
            spawned.map(|(&kind, &count)| (format!("{}{}", CounterRow::SPAWNED, kinds[kind].name), count));
        for (name, value) in spawned.chain([(CounterRow::GROUPS.into(), self.machine.groups as i64)]) {
            if keeping.counters.insert(name.clone(), value) != Some(value) {
                changes.written.counters.push(CounterRow { name, value });
            }
        }
        if changes != Changes::default() {
            let value = self.machine.host.now();
            changes.written.counters.push(CounterRow { name: CounterRow::CLOCK.into(), value });
        }
        self.keeping = Some(keeping);
        changes
    }

    pub(super) fn save_agent(
        &mut self,
        agent: AgentId,
        book: &mut Book,
        has_stopped: bool,
        layout: &Layout,
        changes: &mut Changes,
    ) {
        let life = match (book.has_begun, has_stopped) {
            (false, _) => AgentRow::NEW,
            (true, false) => AgentRow::RUNNING,
            (true, true) => AgentRow::STOPPED,
        };
        let group = self.agents[agent].extras.as_ref().and_then(|extras| extras.group);
        if book.standing.replace((life, group)) != Some((life, group)) {
            changes.written.agents.push(AgentRow {
                agent: book.owner,
                name: agent_json(self.names(), agent),
                parameters: self.parameters_json(agent),
                life: life.into(),
                group: group.map(|group| group as i64),
                starter: book.starter,
            });
        }
        let (paid, owed) = book.ledger.take_changes();
        changes.removed_work.extend(paid.into_iter().map(|serial| (book.owner, serial)));
        let owed =
            owed.into_iter().filter_map(|(serial, debt)| self.work_row(book.owner, serial, debt, layout));
        changes.written.work.extend(owed);
        if !book.has_begun {
            return;
        }
        self.save_vars(agent, book, layout, &mut changes.written.vars);
        self.save_facts(agent, book.owner, layout, changes);
        for clause in book.unsaved_rules.drain(..) {
            book.rules += 1;
            let rule = self.names().json(&clause, &Type::RULE);
            changes.written.rules.push(RuleRow { agent: book.owner, position: book.rules, rule });
        }
        let interests = book.unsaved_interests.drain(..);
        changes
            .written
            .interests
            .extend(interests.map(|terms| self.interest_row(book.owner, &terms, layout)));
    }

    /// Those outside its key, which is part of its name.
    fn parameters_json(&self, agent: AgentId) -> String {
        let (state, names) = (&self.agents[agent], self.names());
        let given = names.schema.kinds[state.kind].parameters.iter().zip(&state.vars);
        names.json_object(
            given.filter(|(slot, _)| !slot.key).map(|(slot, value)| (&*slot.name, value, &slot.ty)),
        )
    }

    /// A var that a standing condition reads lives in the store.
    pub(super) fn watched_var(&self, agent: AgentId, var: &ir::Var) -> Option<&Value> {
        self.agents[agent].store()?.current(var.table?, &[], View::Now)?.first()
    }

    fn save_vars(&self, agent: AgentId, book: &mut Book, layout: &Layout, rows: &mut Vec<VarRow>) {
        let state = &self.agents[agent];
        for (index, var) in layout.vars[state.kind].iter().enumerate() {
            let value = self.watched_var(agent, var).unwrap_or(&state.vars[var.index as usize]);
            match book.vars.get_mut(index) {
                Some(saved) if is_same(saved, value) => continue,
                Some(saved) => *saved = value.clone(),
                None => book.vars.push(value.clone()),
            }
            let value = self.names().json(value, &var.ty);
            rows.push(VarRow { agent: book.owner, name: var.name.to_string(), value });
        }
    }

    fn save_facts(&mut self, agent: AgentId, owner: Owner, layout: &Layout, changes: &mut Changes) {
        let store = self.agents[agent].extras.as_mut().and_then(|extras| extras.store.as_mut());
        for (age, id, row) in store.map(|store| store.take_touched()).unwrap_or_default() {
            let Some(&place) = layout.places.get(&id) else { continue };
            let table = self.table(agent, id).zip(row);
            match table.filter(|(table, row)| table.is_in(*row, View::Now) && table.age(*row) == age) {
                Some((table, row)) => {
                    let (cells, age) = (table.cells(row), age as i64);
                    let expires = self.expiry(agent, id, cells);
                    changes.written.facts.push(FactRow {
                        agent: owner,
                        age,
                        expires,
                        ..self.fact_row(place, cells, layout)
                    });
                }
                None => changes.removed_facts.push((owner, age as i64)),
            }
        }
    }

    fn expiry(&self, agent: AgentId, table: TableId, cells: &[Value]) -> Option<i64> {
        let extras = self.agents[agent].extras.as_ref().filter(|extras| !extras.expiries.is_empty())?;
        let timer = extras.expiries.get(&(table, extras.store.as_ref()?.key(table, cells)))?;
        // A timer that has fired is long past, though its fact has yet to go.
        Some(self.timers.time_of(*timer).unwrap_or(0))
    }

    /// The part of a row that the cells of a fact decide.
    fn fact_row(&self, place: Place, cells: &[Value], layout: &Layout) -> FactRow {
        let (Place::Own(shape) | Place::Mirror(shape) | Place::History(shape)) = place;
        let (cells, holder, since, until) = match (place, cells) {
            (Place::Mirror(_), [cells @ .., holder]) => (cells, Some(holder.as_agent()), None, None),
            (Place::History(_), [cells @ .., since, until]) => {
                (cells, None, Some(since.as_int()), Some(until.as_int()).filter(|&until| until != WHENEVER))
            }
            _ => (cells, None, None, None),
        };
        let (shape, value) = self.fact_json(shape, cells);
        let holder = holder.map(|holder| agent_json(self.names(), holder));
        FactRow {
            agent: 0,
            age: 0,
            name: layout.names[&shape].clone(),
            value,
            expires: None,
            holder,
            since,
            until,
        }
    }

    /// `shape` is any of the fact's hierarchy. Gives its own too.
    pub(super) fn fact_json(&self, shape: ShapeId, cells: &[Value]) -> (ShapeId, String) {
        let names = self.names();
        let fact = match names.schema.shapes[shape].is_relation() {
            true => Value::record(shape, cells.iter().cloned()),
            false => cells[0].clone(),
        };
        let shape = fact.shape().unwrap_or(shape);
        (shape, names.json(&fact, &Type::record(shape)))
    }

    pub(super) fn interest_row(&self, agent: Owner, terms: &Terms, layout: &Layout) -> InterestRow {
        let program = &self.machine.program;
        let mirror = program.schema.shapes[program.interests[terms.site].shape].mirror;
        let mirrors = &program.agents[self.machine.names[terms.receiver].kind].mirrors;
        let parts = [
            terms.holder.map_or(Value::None, Value::agent),
            Value::agent(terms.receiver),
            Value::list(terms.equalities.iter().cloned()),
            Value::int(terms.range.0),
            Value::int(terms.range.1),
            if let Value::None = terms.filter {
                Value::None
            } else {
                Value::list(terms.filter.slots().iter().cloned())
            },
        ];
        InterestRow {
            agent,
            source: layout.interests[terms.site].source.clone(),
            terms: self.names().json(&Value::list(parts), &Type::DYNAMIC),
            mirrored: mirror.is_some_and(|mirror| mirrors.contains(&mirror)),
        }
    }

    fn work_row(&self, agent: Owner, serial: i64, debt: Debt, layout: &Layout) -> Option<WorkRow> {
        let names = self.names();
        let (sort, name, sender, value) = match debt.subject {
            Subject::Message { sort, performative, sender, content } => {
                let content = names.json(&content, &Type::DYNAMIC);
                (sort, performative.name(), Some(agent_json(names, sender)), Some(content))
            }
            Subject::Request(ticket, asker, action) => {
                let value =
                    names.json(&Value::list([Value::text(self.tag_for(ticket)?), action]), &Type::DYNAMIC);
                (WorkRow::REQUEST, Performative::Request.name(), Some(agent_json(names, asker)), Some(value))
            }
            Subject::Firing(trigger, _) => {
                let trigger = layout.triggers.get(&trigger).filter(|it| is_keepable(&it.columns))?;
                (WorkRow::FIRING, &*trigger.name, None, Some(names.json(&debt.matched, &trigger.columns)))
            }
            Subject::Timer(trigger) => (WorkRow::TIMER, &*layout.triggers.get(&trigger)?.name, None, None),
            Subject::Stop => (WorkRow::STOP, "", None, None),
        };
        Some(WorkRow { agent, serial, sort: sort.into(), name: name.into(), sender, value, due: debt.due })
    }
}
