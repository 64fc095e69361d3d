//! A run under the control of a prompt: it goes on only when told to, runs inputs in its agents, and
//! can be interrupted without harm.
//!
//! An interrupt leaves the community where its fuel ran out, perhaps in the middle of a step, from
//! where it can go on. Only the input itself is unwound.

use std::rc::Rc;

use super::Runtime;
use super::agent::{Agent, Item, Life};
use super::host::{Host, Instant, Options};
use super::instance::{InstanceId, Origin, Running, Wait};
use super::machine::Machine;
use super::step::Pause;
use crate::bytecode::{Cause, Program};
use crate::library::Effects;
use crate::plan::Network;
use crate::source::{Code, Diagnostic};
use crate::store::{Store, Table, View};
use crate::types::{AgentId, CodeId, KindId, TableId, TriggerId, Type};
use crate::value::json::{Json, Mismatch, UnknownFields};
use crate::value::{Failure, Fault, Handle, Names, Outcome, Value};

/// How long `settle` waits for the answers of other programs, in microseconds.
const PATIENCE: i64 = 10_000_000;

/// Why something asked of a run did not come to its end.
pub enum Halt {
    Interrupted,
    /// An agent ran `exit`. The run can go on from there.
    Exited(u8),
    /// The input itself ran `exit`.
    Quit(u8),
    Failed(Box<Diagnostic>),
    /// The input waited, and nothing more could happen.
    Stuck,
}

/// Where a trigger of one agent stands.
pub struct TriggerState {
    /// How many of its recipes have begun and not ended.
    pub running: usize,
    /// Whether a match or a message waits for its turn.
    pub is_pending: bool,
    /// When its next tick is due, or a match will have held for long enough.
    pub due: Option<Instant>,
    /// Whether the agent has yet to end a step, and so show the trigger what it has changed.
    pub is_mid_step: bool,
}

impl Machine<'_> {
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.is_cancellable && self.host.is_interrupted()
    }

    #[inline]
    pub fn check_cancelled(&self) -> Result<(), Fault> {
        if self.is_cancelled() { Err(Failure::stop()) } else { Ok(()) }
    }
}

impl Agent {
    pub(super) fn preempted(&self) -> Option<InstanceId> {
        self.extras.as_ref()?.preempted
    }
}

/// Running the community.
impl<'h> Runtime<'h> {
    /// The single agents exist and have run their declarations, but have taken no step.
    pub fn paused(program: Rc<Program>, host: &'h mut dyn Host, options: Options) -> Runtime<'h> {
        let mut runtime = Runtime::new(program, host, options);
        runtime.start_singles(KindId::MAIN);
        runtime
    }

    /// Runs until every agent waits, without waiting for the clock.
    /// Other programs get a while to answer.
    pub fn settle(&mut self) -> Result<(), Halt> {
        let is_idle = |runtime: &mut Self| {
            runtime.ready.is_empty() && runtime.next_due().is_none_or(|due| due > runtime.machine.host.now())
        };
        self.run_on(None, is_idle, None)?;
        self.look_outside();
        let end = self.machine.host.now().saturating_add(PATIENCE);
        let is_done = |runtime: &mut Self| {
            is_idle(runtime) && !runtime.outside.is_awaited() && !runtime.outside.has_unread_lines()
        };
        let settled = self.run_on(Some(end), is_done, None);
        self.outside.stop_awaiting_lines();
        settled
    }

    /// Runs until nothing more can happen, and reports what still waits then.
    pub fn run_out(&mut self) -> Result<(), Halt> {
        self.run_on(None, |_| false, None)?;
        self.finish(true);
        Ok(())
    }

    pub fn advance(&mut self, duration: i64) -> Result<(), Halt> {
        let end = self.machine.host.now().saturating_add(duration);
        self.run_on(Some(end), |_| false, None)?;
        self.machine.host.sleep_until(end);
        self.check_halt(None)
    }

    /// Runs until the host interrupts, or the clock has moved on by that much. True if nothing more can happen.
    pub fn run_for(&mut self, duration: Option<i64>) -> Result<bool, Halt> {
        let end = duration.map(|duration| self.machine.host.now().saturating_add(duration));
        let ran_dry = self.run_until(end, |runtime| runtime.machine.host.is_interrupted());
        if ran_dry && self.suspended.is_empty() {
            self.finish(true);
        }
        if ran_dry { Ok(true) } else { self.check_halt(None).map(|()| false) }
    }

    fn run_on(
        &mut self,
        end: Option<Instant>,
        is_done: impl Fn(&mut Self) -> bool,
        input: Option<InstanceId>,
    ) -> Result<(), Halt> {
        self.run_until(end, |runtime| runtime.machine.host.is_interrupted() || is_done(runtime));
        self.check_halt(input)
    }

    /// After an `exit`, ends the recipe that ran it.
    fn check_halt(&mut self, input: Option<InstanceId>) -> Result<(), Halt> {
        if let Some(status) = self.exit.take() {
            let is_input = input.is_some() && self.running.instance == input;
            let fault = self.machine.vm.abandon(&self.machine.program, Failure::stop());
            self.end_recipe(Err(fault));
            self.schedule(self.running.agent);
            return Err(if is_input { Halt::Quit(status) } else { Halt::Exited(status) });
        }
        if self.machine.host.is_interrupted() { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// Runs one step, after moving the clock if all agents wait, and tells whose it was.
    pub fn step(&mut self) -> Result<Option<AgentId>, Halt> {
        loop {
            self.check_halt(None)?;
            let Some(&agent) = self.ready.front() else {
                match self.timers.next() {
                    _ if self.outside.is_used && self.wait_outside(None) => {}
                    Some(next) => self.machine.host.sleep_until(next),
                    None => return Ok(None),
                }
                let now = self.machine.host.now();
                self.fire_timers(now);
                continue;
            };
            self.machine.vm.fuel = self.machine.options.limits.fuel;
            if !self.next_step(agent) {
                self.ready.pop_front();
                self.agents[agent].is_scheduled = false;
                continue;
            }
            self.finish_step(agent, None)?;
            if self.machine.vm.fuel <= 0 {
                self.ready.rotate_left(1);
            }
            return Ok(Some(agent));
        }
    }

    /// Lets an agent that is in the middle of a step get to its end.
    fn finish_step(&mut self, agent: AgentId, input: Option<InstanceId>) -> Result<(), Halt> {
        while self.exit.is_some() || self.agents[agent].preempted().is_some() {
            self.check_halt(input)?;
            self.machine.vm.fuel = self.machine.options.limits.fuel;
            self.next_step(agent);
        }
        Ok(())
    }

    pub fn finish_steps(&mut self) -> Result<(), Halt> {
        self.mid_step().into_iter().try_for_each(|agent| self.finish_step(agent, None))?;
        self.may_be_mid_step = !self.mid_step().is_empty();
        Ok(())
    }

    /// The agent that took the latest step.
    pub fn latest(&self) -> AgentId {
        self.running.agent
    }

    /// The agents that an interrupt has left in the middle of a step.
    pub fn mid_step(&self) -> Vec<AgentId> {
        if !self.may_be_mid_step {
            return Vec::new();
        }
        self.ready
            .iter()
            .chain(&self.suspended)
            .copied()
            .filter(|&agent| self.agents[agent].preempted().is_some())
            .collect()
    }

    /// Stops the recipe that an agent is in the middle of. Its deferred blocks run.
    pub fn cancel_step(&mut self, agent: AgentId) -> Result<(), Halt> {
        let Some(id) = self.agents[agent].extras().preempted.take() else { return Ok(()) };
        self.running = Running { instance: Some(id), ..Running::idle(agent) };
        self.instances[id].wait = Wait::Nothing;
        self.machine.vm.fuel = self.machine.options.limits.fuel;
        self.machine.vm.resume(&self.machine.program, &mut self.instances[id].stack);
        let fault = self.stop_running();
        match self.machine.vm.interrupt(&self.machine.program, fault) {
            Ok(()) => self.proceed(),
            Err(fault) => self.end_recipe(Err(fault)),
        }
        self.schedule(agent);
        self.check_halt(None)
    }

    /// Gives a line of the trace to a step that had none.
    pub fn trace_step(&mut self, agent: AgentId) {
        self.running.agent = agent;
        self.trace(|_| "takes a step".into());
    }
}

/// Running inputs. The agent must be alive.
impl Runtime<'_> {
    /// Whether an input with these effects is a step of its agent, rather than a look from outside.
    pub fn is_a_step(effects: Effects) -> bool {
        effects.meets(Effects::WRITES | Effects::CONTROLS | Effects::WAITS)
    }

    pub fn call(
        &mut self,
        agent: AgentId,
        code: CodeId,
        arguments: Vec<Value>,
        effects: Effects,
    ) -> Result<Value, Halt> {
        if Runtime::is_a_step(effects) {
            return self.act(agent, code, arguments);
        }
        self.running = Running::idle(agent);
        // The rules that others rely on are brought up to date first, since that must not be cut short.
        let (store, mut reader) = self.world();
        store.settle(&mut reader);
        let sleepers = store.sleepers();
        (self.machine.is_cancellable, self.machine.is_prompted) = (!effects.meets(Effects::SUPPOSES), true);
        let outcome = self.run_aside(code, arguments);
        if self.machine.is_cancelled() {
            self.world().0.put_to_sleep(&sleepers);
        }
        (self.machine.is_cancellable, self.machine.is_prompted) = (false, false);
        self.check_halt(None)?;
        self.verdict(outcome)
    }

    /// Asserts or retracts a fact as one step of an agent, ahead of its mailbox.
    pub fn give_fact(&mut self, agent: AgentId, fact: Value, is_retracted: bool) -> Result<(), Halt> {
        self.finish_step(agent, None)?;
        if self.is_alive(agent) {
            (self.running, self.machine.step_time) = (Running::idle(agent), None);
            self.take_input(fact, is_retracted);
            self.schedule(agent);
        }
        Ok(())
    }

    pub fn read_json(&mut self, json: &Json, ty: &Type) -> Result<Value, Box<Mismatch>> {
        self.machine.read_json(json, ty, UnknownFields::Refuse)
    }

    /// Runs code that does not wait as the running agent, without being one of its steps.
    pub(super) fn run_aside(&mut self, code: CodeId, arguments: Vec<Value>) -> Outcome {
        self.machine.step_time = None;
        self.machine.vm.enter(&self.machine.program, code, arguments.into_iter());
        let outcome = loop {
            self.machine.vm.fuel = self.machine.options.limits.fuel;
            match self.drive() {
                Pause::Ended(outcome) => break outcome,
                Pause::OutOfFuel if !self.machine.host.is_interrupted() => {}
                Pause::OutOfFuel => {
                    if let Err(fault) = self.machine.vm.interrupt(&self.machine.program, Failure::stop()) {
                        break Err(fault);
                    }
                }
                Pause::Waits(_) | Pause::Exited => {
                    break Err(self.machine.vm.abandon(&self.machine.program, Failure::stop()));
                }
            }
        };
        // A deferred block gives even a function a record.
        if let Some(instance) = self.running.instance.take().and_then(|id| self.instances.remove(id)) {
            self.agent().extras().instances.remove(&instance.serial);
        }
        self.machine.reported.clear();
        outcome
    }

    /// Runs an input as a recipe, ahead of the mailbox. While it waits, the community runs.
    fn act(&mut self, agent: AgentId, code: CodeId, arguments: Vec<Value>) -> Result<Value, Halt> {
        self.finish_step(agent, None)?;
        if !self.is_alive(agent) {
            return Err(Halt::Stuck);
        }
        self.running = Running::idle(agent);
        let id = self.new_instance(Origin::default(), Wait::Nothing);
        let handle = Rc::new(Handle { instance: id.word(), outcome: None.into() });
        self.instances[id].handle = Some((handle.clone(), self.machine.program.functions[code].span));
        self.running.instance = Some(id);
        (self.machine.step_time, self.machine.vm.fuel) = (None, self.machine.options.limits.fuel);
        self.schedule(agent);
        self.machine.is_prompted = true;
        self.begin(code, arguments.into_iter());
        let first_step = self.finish_step(agent, Some(id));
        self.machine.is_prompted = false;
        let ran =
            first_step.and_then(|()| self.run_on(None, |_| handle.outcome.borrow().is_some(), Some(id)));
        let has_ended = handle.outcome.borrow().is_some();
        if !has_ended {
            self.give_up(agent, id);
        }
        self.unobserved.swap_remove(&id.word());
        match handle.outcome.take().filter(|_| has_ended) {
            // What it did has been done, so its variables are kept. The interrupt is still there for the caller to see.
            Some(Ok(value)) if matches!(ran, Err(Halt::Interrupted)) => Ok(value),
            // An input that stops its own agent has done what it was meant to.
            Some(Err(_)) if ran.is_ok() && !self.is_alive(agent) => Ok(Value::Unit),
            outcome => ran.and_then(|()| self.verdict(outcome.ok_or(Halt::Stuck)?)),
        }
    }

    fn give_up(&mut self, agent: AgentId, input: InstanceId) {
        self.running = Running::idle(agent);
        match self.agents[agent].preempted() {
            Some(preempted) if preempted == input => self.cancel_step(agent).unwrap_or_default(),
            preempted => {
                self.interrupt(input);
                self.schedule(agent);
                if preempted.is_none() {
                    self.machine.vm.fuel = self.machine.options.limits.fuel;
                    self.next_step(agent);
                }
            }
        }
        // The end of its wait may have been on its way, which would make the agent look busy.
        if !self.instances.contains_key(input) {
            self.agents[agent]
                .mailbox
                .retain(|item| !matches!(item, Item::Resume(ticket, _) if ticket.instance == input));
        }
        self.look_outside();
        self.check_halt(None).unwrap_or_default();
    }

    pub(super) fn verdict(&self, outcome: Outcome) -> Result<Value, Halt> {
        outcome.map_err(|fault| {
            Halt::Failed(self.machine.locate(Code::UnhandledFailure, fault.reason.clone(), &fault).into())
        })
    }
}

/// Using an agent as nothing but a store with rules.
impl Runtime<'_> {
    pub fn store(&mut self, agent: AgentId) -> &mut Store {
        self.running = Running::idle(agent);
        self.world().0
    }

    pub fn table(&self, agent: AgentId, table: TableId) -> Option<&Table> {
        self.agents[agent].store()?.table(table)
    }

    /// Brings a derived table up to date, looking at about `work` facts at most. False if it runs away.
    pub fn derive(&mut self, agent: AgentId, table: TableId, work: u64) -> bool {
        self.running = Running::idle(agent);
        self.machine.work_limit = self.machine.work.saturating_add(work);
        let (store, mut reader) = self.world();
        let is_done = store.prepare(Some(&[table]), &mut reader).is_ok();
        self.machine.work_limit = u64::MAX;
        is_done
    }
}

/// Looking on.
impl Runtime<'_> {
    pub fn program(&mut self) -> &mut Rc<Program> {
        &mut self.machine.program
    }

    pub fn names(&self) -> Names<'_> {
        self.machine.names()
    }

    /// Gives the setting that it had.
    pub fn set_trace(&mut self, is_on: bool) -> bool {
        std::mem::replace(&mut self.machine.options.trace, is_on)
    }

    /// How many facts the matcher has looked at.
    pub fn work(&self) -> u64 {
        self.machine.work
    }

    /// How long after the start of the run a time is.
    pub fn since_start(&self, time: Instant) -> i64 {
        time.saturating_sub(self.machine.began)
    }

    pub fn elapsed(&mut self) -> i64 {
        let now = self.machine.host.now();
        self.since_start(now)
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.timers.next()
    }

    pub fn is_alive(&self, agent: AgentId) -> bool {
        self.agents.get(agent).is_some_and(Agent::is_alive)
    }

    pub fn living(&self) -> impl Iterator<Item = AgentId> {
        self.agents.iter().filter(|(_, state)| state.is_alive()).map(|(agent, _)| agent)
    }

    /// What an agent is doing, how many items wait for it, and how many recipes it has under way.
    pub fn activity(&self, agent: AgentId) -> (&'static str, usize, usize) {
        let state = &self.agents[agent];
        let doing = match state.life {
            _ if state.preempted().is_some() => "mid-step",
            Life::Starting => "starting",
            _ if state.backlog() > 0
                || state.extras.as_ref().is_some_and(|it| !it.agenda.is_idle()) && state.is_scheduled =>
            {
                "ready"
            }
            _ => "waiting",
        };
        (doing, state.backlog(), state.extras.as_ref().map_or(0, |extras| extras.instances.len()))
    }

    pub fn network(&self, agent: AgentId) -> &Network {
        let state = &self.agents[agent];
        state.store().map_or(&self.machine.program.agents[state.kind].network, |store| &store.network)
    }

    /// Whether a fact that holds was put there, rather than only derived.
    pub fn is_stored(&self, agent: AgentId, table: TableId, cells: &[Value]) -> bool {
        let table = self.table(agent, table);
        table.is_some_and(|table| table.find(cells, View::Now).is_some_and(|row| table.age(row) != 0))
    }

    /// Whether a trigger that finds its matches as their turn comes has more to find.
    fn has_unfound_matches(&mut self, agent: AgentId, trigger: TriggerId) -> bool {
        let program = self.machine.program.clone();
        let cursor = self.agents[agent].extras().agenda.queue(program.triggers[trigger].position).cursor();
        let (Some(mut cursor), Cause::Condition(firing)) = (cursor, &program.triggers[trigger].cause) else {
            return false;
        };
        self.running = Running::idle(agent);
        let (store, mut reader) = self.world();
        store.next_matches(&firing.watch, &mut cursor, &mut reader).is_some()
    }

    pub fn trigger_state(&mut self, agent: AgentId, trigger: TriggerId) -> TriggerState {
        let has_unfound = self.has_unfound_matches(agent, trigger);
        let state = &mut self.agents[agent];
        let is_mid_step = state.preempted().is_some()
            || state.life == Life::Starting && state.store().is_none_or(Store::is_new);
        let extras = state.extras();
        let queue = extras.agenda.queue(self.machine.program.triggers[trigger].position);
        let held = queue.timers.values().filter_map(|&timer| self.timers.time_of(timer));
        let due =
            extras.timers.iter().filter_map(|&timer| self.timers.tick_of(timer, trigger)).chain(held).min();
        let instances = extras.instances.values().map(|&id| &self.instances[id]);
        let running =
            instances.filter(|it| it.origin.trigger == Some(trigger) && it.handle.is_none()).count();
        TriggerState {
            running: running.max(queue.running as usize),
            is_pending: has_unfound || queue.has_pending() || !queue.messages.is_empty(),
            due,
            is_mid_step,
        }
    }
}
