//! A recipe's changes to its agent's facts: lifetimes, `atomic`, and the facts that the runtime keeps.

use super::Runtime;
use super::agent::{Deed, Savepoint};
use super::host::Instant;
use super::instance::Wait;
use super::machine::cloned;
use super::step::Next;
use super::timers::{Timer, TimerKey};
use crate::store::View;
use crate::types::{ShapeId, TableId, WaitId};
use crate::value::{FailureKind, Outcome, Slots, Value};

impl Runtime<'_> {
    /// Asserting a fact again gives it the new lifetime, or none.
    #[inline]
    pub(super) fn assert(&mut self, table: TableId, cells: &mut [Value], end: Option<Instant>) {
        self.change_lifetime(table, cells, end);
        self.world().0.assert(table, cells);
    }

    pub(super) fn retract(&mut self, table: TableId, cells: &[Value]) {
        if self.world().0.retract(table, cells) {
            self.change_lifetime(table, cells, None);
        }
    }

    pub(super) fn current(&mut self, table: TableId, record: &[Value]) -> Outcome {
        let current = self.world().0.current(table, record, View::Now).map(|cells| cells[0].clone());
        current.ok_or_else(|| {
            FailureKind::Missing
                .because(format!("{} is not in the store", self.machine.names().brief(&record[0])))
        })
    }

    /// The new record keeps the old one's lifetime.
    pub(super) fn replace(&mut self, table: TableId, records: &mut [Value]) {
        let (old, new) = records.split_at_mut(1);
        let (store, _) = self.world();
        let key = store.key(table, old);
        if key == store.key(table, new) {
            return store.assert(table, new);
        }
        let timer = self.agent().extras().expiries.get(&(table, key)).copied();
        let end = timer.map(|timer| self.timers.time_of(timer).unwrap_or_else(|| self.machine.host.now()));
        self.retract(table, old);
        self.assert(table, new, end);
    }

    #[inline]
    fn change_lifetime(&mut self, table: TableId, cells: &[Value], end: Option<Instant>) {
        let extras = self.agent().extras();
        if !extras.savepoints.is_empty() {
            extras.outbox.push(Deed::Lifetime(table, cloned(cells), end));
        } else if end.is_some() || !extras.expiries.is_empty() {
            self.set_lifetime(table, cells, end);
        }
    }

    pub(super) fn set_lifetime(&mut self, table: TableId, cells: &[Value], end: Option<Instant>) {
        let key = (table, self.world().0.key(table, cells));
        let old = match end {
            Some(end) => {
                let timer = self.timers.set(end, self.running.agent, Timer::Lapse(table, cells.into()));
                self.agent().extras().expiries.insert(key, timer)
            }
            None => self.agent().extras().expiries.remove(&key),
        };
        old.into_iter().for_each(|timer| self.timers.cancel(timer));
    }

    pub(super) fn lapse(&mut self, table: TableId, cells: &[Value], timer: TimerKey) {
        let key = (table, self.world().0.key(table, cells));
        if self.agent().extras().expiries.get(&key) == Some(&timer) {
            self.retract(table, cells);
            self.commit();
        }
    }

    pub(super) fn begin_atomic(&mut self) {
        let changes = self.world().0.savepoint();
        let agent = self.agent();
        let vars = agent.vars.clone();
        let extras = agent.extras();
        extras.savepoints.push(Savepoint { vars, changes, deeds: extras.outbox.len() });
    }

    pub(super) fn end_atomic(&mut self, keep: bool) {
        let Some(Savepoint { vars, changes, deeds }) = self.agent().extras().savepoints.pop() else { return };
        if !keep {
            self.world().0.undo_to(changes);
            self.agent().vars = vars;
            self.agent().extras().outbox.truncate(deeds);
        }
        if self.agent().extras().savepoints.is_empty() {
            self.world().0.forget_savepoints();
            for deed in self.agent().extras().outbox.split_off(deeds) {
                match deed {
                    Deed::Lifetime(table, cells, end) => self.change_lifetime(table, &cells, end),
                    send => self.agent().extras().outbox.push(send),
                }
            }
        }
    }

    /// Keeps `Doing(task)` true while any recipe is doing it.
    pub(super) fn note_doing(&mut self, task: ShapeId, enters: bool) {
        let sight = if enters { super::Sight::TaskBegins } else { super::Sight::TaskEnds };
        self.machine.observe_agent(self.running.agent, || sight(self.running.instance, task));
        let Some(table) = self.machine.program.doing else { return };
        let count = self.agent().extras().doing.entry(task).or_default();
        *count = if enters { *count + 1 } else { count.saturating_sub(1) };
        match (*count, enters) {
            (1, true) => self.world().0.assert(table, &mut [Value::symbol(task)]),
            (0, false) => drop(self.world().0.retract(table, &[Value::symbol(task)])),
            _ => {}
        }
    }

    pub(super) fn wait_until(&mut self, wait: WaitId, captures: &[Value]) -> Next {
        let table = self.machine.program.waits[wait];
        let cells: Slots =
            std::iter::once(Value::Int(self.instance().word())).chain(captures.iter().cloned()).collect();
        self.world().0.assert(table, &mut cells.clone());
        Next::Wait(Wait::Condition(table, cells))
    }
}
