//! The loop of a run: whose turn it is, which step comes next, and how to wait when there is none.

use super::agent::Item;
use super::host::Instant;
use super::instance::Wait;
use super::recording::Entry;
use super::{Runtime, STEP_FUEL, timers};
use crate::types::AgentId;

/// How much fuel is burnt between two looks at the clock.
pub const FUEL_PER_CLOCK_READING: i64 = 8192;
const READINGS_PER_BREATH: u32 = 64;

impl Runtime<'_> {
    /// True if the run ended because nothing more could happen.
    pub(super) fn run_until(&mut self, end: Option<Instant>, pauses: impl Fn(&mut Self) -> bool) -> bool {
        let mut readings = 0u32;
        while self.exit.is_none() && !pauses(self) {
            if let Some(agent) = self.ready.pop_front() {
                self.turn(agent);
                if self.allowance > 0 {
                    continue;
                }
                readings = readings.wrapping_add(1);
                self.do_chores(readings);
            } else if let Some(ran_dry) = self.wait_for_work(end) {
                return ran_dry;
            }
            if std::mem::take(&mut self.outside.has_misfit) {
                break;
            }
            if self.machine.host.is_closed() {
                self.exit.get_or_insert(0);
                break;
            }
            self.heed_alarm();
            self.allowance = FUEL_PER_CLOCK_READING;
            let now = self.machine.host.look_at_clock();
            // What is due by the end still runs, unless the agents are too busy to get to it.
            if end.is_some_and(|end| now > end.saturating_add(timers::GRACE) && !self.ready.is_empty()) {
                break;
            }
            self.record_look(now);
            self.fire_timers(end.map_or(now, |end| now.min(end)));
        }
        false
    }

    /// What a busy run must see to now and then.
    fn do_chores(&mut self, readings: u32) {
        if readings.is_multiple_of(READINGS_PER_BREATH) {
            self.keep_while_busy();
            self.flush_recording_while_busy();
            if !self.machine.host.breathe() {
                self.exit.get_or_insert(0);
            }
        }
        if self.outside.is_used && self.exit.is_none() {
            self.glance_outside(readings);
        }
    }

    /// While no agent has work. If the run is to end, gives whether it has run dry.
    fn wait_for_work(&mut self, end: Option<Instant>) -> Option<bool> {
        if !self.outside.is_used && self.timers.next().is_none() {
            return Some(true);
        }
        self.keep_while_idle();
        if self.exit.is_some() {
            Some(false)
        } else if self.peers.is_some() {
            self.wait_for_nodes(end)
        } else if self.outside.is_used {
            if !self.wait_outside(end) {
                return Some(true);
            }
            let is_over =
                |end| self.timers.next().is_none_or(|next| next > end) && self.machine.host.now() >= end;
            (end.is_some_and(is_over) && self.ready.is_empty()).then_some(false)
        } else {
            let next = self.timers.next()?;
            self.flush_recording_while_idle();
            self.machine.host.sleep_until(end.map_or(next, |end| next.min(end)));
            end.is_some_and(|end| next > end).then_some(false)
        }
    }

    /// Runs an agent's steps until it has none or its fuel is gone.
    #[inline]
    fn turn(&mut self, agent: AgentId) {
        let fuel = self.machine.options.limits.fuel;
        (self.machine.vm.fuel, self.running.agent) = (fuel, agent);
        loop {
            self.machine.vm.fuel -= STEP_FUEL;
            let has_stepped = match self.keeping {
                None => self.next_step(self.running.agent),
                Some(_) => self.kept_step(self.running.agent),
            };
            self.machine.host.at.steps += u64::from(has_stepped);
            // The relay may have gone on to other agents' turns.
            let agent = self.running.agent;
            let state = &mut self.agents[agent];
            state.settle(self.machine.program.agents[state.kind].has_priorities);
            if !has_stepped || state.mailbox.is_empty() && state.is_calm {
                state.is_scheduled = false;
                break;
            }
            if self.machine.vm.fuel <= 0 || self.exit.is_some() {
                self.machine.host.record(|| Entry::Requeue);
                self.ready.push_back(agent);
                break;
            }
        }
        self.allowance -= fuel - self.machine.vm.fuel;
    }

    /// Runs the agent's most urgent step. False if it has none.
    #[inline]
    pub(super) fn next_step(&mut self, agent: AgentId) -> bool {
        self.running.agent = agent;
        self.machine.step_time = None;
        let state = &mut self.agents[agent];
        let item = if !state.is_calm {
            if self.urgent_step(agent) {
                return true;
            }
            self.next_item(agent)
        } else {
            state.mailbox.pop_front()
        };
        match item {
            Some(Item::Message(message)) => self.receive(message),
            Some(Item::Start) => self.begin_life(),
            Some(Item::Resume(ticket, outcome)) => self.resume_at(ticket, outcome),
            Some(Item::Deadline(instance, timer)) => self.expire(instance, timer),
            Some(Item::Held(trigger, columns, timer)) => self.has_held(trigger, &columns, timer),
            Some(Item::Lapse(table, cells, timer)) => self.lapse(table, &cells, timer),
            Some(Item::Tick(trigger)) => self.tick(trigger),
            Some(Item::Input { fact, is_retracted }) => self.take_input(fact, is_retracted),
            Some(Item::Sync) => self.commit(),
            Some(Item::Letter(letter)) => self.take_put_off(*letter),
            Some(Item::Stop) => self.stop_agent(),
            None => return false,
        }
        true
    }

    /// Runs what goes before the mailbox: an unfinished step, a cleanup, or a firing.
    fn urgent_step(&mut self, agent: AgentId) -> bool {
        let state = &mut self.agents[agent];
        let Some(extras) = &mut state.extras else { return false };
        if let Some(instance) = extras.preempted {
            let outcome = match &mut self.instances[instance].wait {
                Wait::Errand(_, None) => return false,
                Wait::Errand(_, outcome) => outcome.take(),
                _ => None,
            };
            extras.preempted = None;
            self.continue_instance(instance, outcome);
            return true;
        }
        if extras.is_halted {
            return false;
        }
        if let Some(instance) = extras.interrupts.pop_front() {
            self.unwind_stopped(instance);
            return true;
        }
        let is_starving =
            extras.agenda.streak >= self.machine.options.limits.firings_before_message && state.backlog() > 0;
        !is_starving && self.fire_next()
    }
}
