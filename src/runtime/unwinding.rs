//! How a recipe is cut short, by a stop or a time limit, and how its cleanups hold those back.

use std::rc::Rc;

use super::Runtime;
use super::instance::{Instance, InstanceId};
use super::timers::{Timer, TimerKey};
use crate::value::{Failure, FailureKind, Fault, Value, show_duration};

pub struct Deadline {
    timer: TimerKey,
    limit: i64,
    has_passed: bool,
    /// It passed during a cleanup, and takes effect after it.
    is_held_back: bool,
}

impl Instance {
    /// The position of the first deadline that can interrupt it now.
    fn first_open_deadline(&self) -> usize {
        self.cleanups.last().copied().unwrap_or(0)
    }
}

impl Runtime<'_> {
    /// Has a recipe of the running agent unwind, as soon as the current step is over.
    pub(super) fn interrupt(&mut self, id: InstanceId) {
        if self
            .instances
            .get_mut(id)
            .is_some_and(|instance| !std::mem::replace(&mut instance.is_stopping, true))
        {
            self.agent().extras().interrupts.push_back(id);
            self.note(|ledger| ledger.end_recipe(id));
        }
    }

    /// The failure that unwinds the running recipe at once.
    pub(super) fn stop_running(&mut self) -> Fault {
        let id = self.instance();
        self.instances[id].is_stopping = true;
        self.agent().extras().interrupts.retain(|&other| other != id);
        Failure::stop()
    }

    pub(super) fn unwind_stopped(&mut self, id: InstanceId) {
        let Some(instance) = self.instances.get_mut(id) else { return };
        instance.is_suspended = false;
        let postponed = instance.postponed.take();
        if instance.cleanups.is_empty() {
            return self.end_wait(id, Err(Failure::stop()));
        }
        instance.is_stop_held_back = true;
        postponed.into_iter().for_each(|outcome| self.end_wait(id, outcome));
    }

    pub(super) fn begin_cleanup(&mut self) {
        let id = self.instance();
        let instance = &mut self.instances[id];
        instance.cleanups.push(instance.deadlines.len());
    }

    pub(super) fn end_cleanup(&mut self) -> Result<(), Fault> {
        let id = self.instance();
        let instance = &mut self.instances[id];
        instance.cleanups.pop();
        if instance.cleanups.is_empty() {
            if std::mem::take(&mut instance.is_stop_held_back) {
                return Err(Failure::stop());
            }
            // No time limit may turn a stop into a failure that could be caught.
            if instance.is_stopping {
                return Ok(());
            }
        }
        let first = instance.first_open_deadline();
        let mut has_expired = false;
        for deadline in &mut instance.deadlines[first..] {
            has_expired |= std::mem::take(&mut deadline.is_held_back);
        }
        if has_expired { Err(FailureKind::Expired.because("")) } else { Ok(()) }
    }

    /// A cleanup's failure replaces the one that is passing, but it cannot end a stop or a time-out.
    pub(super) fn cleanup_failed(&mut self, passing: &Value, own: &Value) -> Value {
        match (passing, own) {
            (Value::Failure(signal), Value::Failure(failure)) if signal.kind.is_signal() => {
                let id = self.instance();
                let report = self.failure_report(&self.instances[id].origin, None, failure);
                self.machine.report(report);
                passing.clone()
            }
            _ => own.clone(),
        }
    }

    pub(super) fn begin_within(&mut self, limit: &Value) {
        let (time, id) = (self.time_after(limit), self.instance());
        let timer = self.timers.set(time, self.running.agent, Timer::Deadline(id));
        self.instances[id].deadlines.push(Deadline {
            timer,
            limit: limit.as_int(),
            has_passed: false,
            is_held_back: false,
        });
    }

    pub(super) fn expire(&mut self, id: InstanceId, timer: TimerKey) {
        let Some(instance) = self.instances.get_mut(id) else { return };
        let Some(position) = instance.deadlines.iter().position(|deadline| deadline.timer == timer) else {
            return;
        };
        let is_held_back = position < instance.first_open_deadline();
        let deadline = &mut instance.deadlines[position];
        (deadline.has_passed, deadline.is_held_back) = (true, is_held_back);
        if !is_held_back {
            self.end_wait(id, Err(FailureKind::Expired.because("")));
        }
    }

    /// Turns the signal into a time-out, if this is the outermost `within` whose time has run out.
    pub(super) fn end_within(&mut self, passing: Option<&Value>) -> Value {
        let id = self.instance();
        let Some(deadline) = self.instances[id].deadlines.pop() else { return Value::Unit };
        self.timers.cancel(deadline.timer);
        let instance = &self.instances[id];
        let around = &instance.deadlines[instance.first_open_deadline()..];
        let is_outermost = deadline.has_passed && !around.iter().any(|outer| outer.has_passed);
        match passing {
            Some(Value::Failure(signal)) if signal.kind == FailureKind::Expired && is_outermost => {
                let reason = format!("timed out after {}", show_duration(deadline.limit));
                Value::Failure(Rc::new(Failure { kind: FailureKind::Timeout, reason, ..(**signal).clone() }))
            }
            passing => passing.cloned().unwrap_or(Value::Unit),
        }
    }
}
