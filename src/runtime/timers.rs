//! Everything that is due at a time. Timers with one time fire in the order they were set.

use std::collections::BTreeMap;

use super::Runtime;
use super::agent::Item;
use super::host::Instant;
use super::instance::{InstanceId, Ticket};
use crate::bytecode::Cause;
use crate::types::{AgentId, TableId, TriggerId};
use crate::value::{FailureKind, Fault, Value};

/// How long after `--until` busy agents may go on with what was due before it, in microseconds.
pub const GRACE: i64 = 20_000;

/// The end of time, which `Forever` leads to. A timer for it is never queued.
pub const NEVER: Instant = Instant::MAX;

/// A timer's time is kept apart, so that what refers to a timer stays small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimerKey(slotmap::DefaultKey);

pub enum Timer {
    Sleep(Ticket),
    Deadline(InstanceId),
    Held(TriggerId, Box<[Value]>),
    Lapse(TableId, Box<[Value]>),
    /// With its period, if it repeats.
    Tick(TriggerId, Option<i64>),
}

#[derive(Default)]
pub struct Timers {
    queue: BTreeMap<(Instant, u64), TimerKey>,
    timers: slotmap::SlotMap<slotmap::DefaultKey, ((Instant, u64), AgentId, Timer)>,
    serial: u64,
}

impl Timers {
    pub fn set(&mut self, time: Instant, agent: AgentId, timer: Timer) -> TimerKey {
        self.serial += 1;
        let key = TimerKey(self.timers.insert(((time, self.serial), agent, timer)));
        if time != NEVER {
            self.queue.insert((time, self.serial), key);
        }
        key
    }

    pub fn cancel(&mut self, key: TimerKey) {
        if let Some((place, ..)) = self.timers.remove(key.0) {
            self.queue.remove(&place);
        }
    }

    /// When a trigger's next tick is due, if this is its timer.
    pub fn tick_of(&self, key: TimerKey, trigger: TriggerId) -> Option<Instant> {
        let ((time, _), _, timer) = self.timers.get(key.0)?;
        matches!(timer, Timer::Tick(own, _) if *own == trigger).then_some(*time)
    }

    pub fn period_of(&self, key: TimerKey) -> Option<i64> {
        if let (.., Timer::Tick(_, period)) = self.timers.get(key.0)? { *period } else { None }
    }

    pub fn time_of(&self, key: TimerKey) -> Option<Instant> {
        self.timers.get(key.0).map(|((time, _), ..)| *time)
    }

    #[inline]
    pub fn next(&self) -> Option<Instant> {
        self.queue.first_key_value().map(|((time, _), _)| *time)
    }
}

impl Runtime<'_> {
    pub(super) fn time_after(&mut self, duration: &Value) -> Instant {
        self.machine.host.now().saturating_add(duration.as_int().max(0))
    }

    pub(super) fn fire_timers(&mut self, now: Instant) {
        let mut again = Vec::new();
        while let Some(entry) = self.timers.queue.first_entry().filter(|entry| entry.key().0 <= now) {
            let key = entry.remove();
            let Some(&((time, _), agent, ref timer)) = self.timers.timers.get(key.0) else { continue };
            if let &Timer::Tick(trigger, Some(period)) = timer {
                if let Some(next) = time.checked_add(period) {
                    again.push((key, next));
                    self.note_timer(agent, trigger, next);
                }
                self.post(agent, Item::Tick(trigger));
                continue;
            }
            let item = match self.timers.timers.remove(key.0).map(|(.., timer)| timer) {
                Some(Timer::Sleep(ticket)) => Item::Resume(ticket, Ok(Value::Unit)),
                Some(Timer::Deadline(instance)) => {
                    self.give_up_errands(agent, instance);
                    Item::Deadline(instance, key)
                }
                Some(Timer::Held(trigger, columns)) => Item::Held(trigger, columns, key),
                Some(Timer::Lapse(table, cells)) => Item::Lapse(table, cells, key),
                Some(Timer::Tick(trigger, _)) => Item::Tick(trigger),
                None => continue,
            };
            self.post(agent, item);
        }
        // The next tick counts from when this one was due, so ticks do not drift. It keeps its key and
        // its place among timers of the same time.
        for (key, next) in again {
            let (place, ..) = &mut self.timers.timers[key.0];
            place.0 = next;
            self.timers.queue.insert(*place, key);
        }
    }

    pub(super) fn set_ticks(&mut self, trigger: TriggerId, period: &Value) -> Result<(), Fault> {
        let repeats = matches!(self.machine.program.triggers[trigger].cause, Cause::Timer { repeats: true });
        if repeats && period.as_int() <= 0 {
            return Err(FailureKind::Constraint.because("the period of `every` must be longer than 0s"));
        }
        let time = self.time_after(period);
        self.set_tick(trigger, time, repeats.then(|| period.as_int()));
        Ok(())
    }

    pub(super) fn set_tick(&mut self, trigger: TriggerId, time: Instant, period: Option<i64>) {
        let key = self.timers.set(time, self.running.agent, Timer::Tick(trigger, period));
        self.agent().extras().timers.push(key);
        self.note_timer(self.running.agent, trigger, time);
    }
}
