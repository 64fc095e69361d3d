//! Runs of recipes: waiting, resuming, and the recipes that they start.
//!
//! A handler that never waits has no record here. One is made the first time it is needed.

use std::rc::Rc;

use slotmap::{Key, KeyData};

use super::Runtime;
use super::agent::{Item, Life};
use super::conversations::{Handler, Seat};
use super::listening::Listening;
use super::machine::closure_call;
use super::step::Next;
use super::timers::{Timer, TimerKey};
use super::unwinding::Deadline;
use crate::bytecode::Instruction;
use crate::bytecode::operand::Write;
use crate::source::Span;
use crate::types::{AgentId, TableId, TriggerId};
use crate::value::{FailureKind, Fault, Handle, Outcome, Slots, Value};
use crate::vm::Suspended;

slotmap::new_key_type! {
    pub struct InstanceId;
}

/// The right to end one particular wait. It is void once that wait has ended in another way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub instance: InstanceId,
    wait: u32,
}

/// Why a recipe runs.
#[derive(Clone, Default)]
pub struct Origin {
    /// `None` for `on start` and the main script.
    pub trigger: Option<TriggerId>,
    /// The content of its message, or for a condition the columns of its match in a tuple.
    pub content: Value,
    pub sender: Option<AgentId>,
    pub asker: Option<Ticket>,
    /// Its place in the conversation that its message opened.
    pub seat: Option<Seat>,
}

/// The recipe that is on the VM's stack.
pub struct Running {
    pub agent: AgentId,
    /// Empty once there is an instance, which has it then.
    pub origin: Origin,
    pub instance: Option<InstanceId>,
}

#[derive(Default)]
pub enum Wait {
    #[default]
    Nothing,
    /// It has been started, and has this closure still to call.
    Beginning(Value),
    Fuel,
    Turn,
    Sleep(TimerKey),
    Answer(AgentId),
    /// In the middle of its step, for the node of this agent. With the outcome, once that has answered.
    Errand(AgentId, Option<Outcome>),
    Outside(super::exchange::CallId),
    Recipe,
    Moves(Box<Listening>),
    /// Only on its way to be parked.
    Verdict {
        seat: Seat,
        quits: bool,
        live: u16,
    },
    /// Its row in the table of a `wait until`.
    Condition(TableId, Slots),
}

pub struct Instance {
    pub agent: AgentId,
    pub origin: Origin,
    pub stack: Suspended,
    pub wait: Wait,
    pub serial: u64,
    /// For a started recipe: its handle, and where it was started.
    pub handle: Option<(Rc<Handle>, Span)>,
    /// For a started recipe, the one that started it.
    pub parent: Option<InstanceId>,
    /// The conversations that it has opened, oldest first, each with a serial number.
    pub opened: Vec<(u64, Seat)>,
    pub is_suspended: bool,
    waits: u32,
    pub deadlines: Vec<Deadline>,
    /// For each cleanup that it is in, how many of the deadlines lie outside that.
    pub cleanups: Vec<usize>,
    /// The recipes that it has started, oldest first, each with its serial number.
    started: Vec<(u64, InstanceId)>,
    awaiters: Vec<Ticket>,
    /// How its wait ended while it was suspended.
    pub postponed: Option<Outcome>,
    pub is_stopping: bool,
    /// It was stopped during a cleanup, and unwinds after it.
    pub is_stop_held_back: bool,
}

impl Ticket {
    /// For a question whose asker waits on another node. It is valid for no recipe here.
    pub fn remote(number: u32) -> Ticket {
        Ticket { instance: InstanceId::null(), wait: number }
    }

    #[inline]
    pub fn as_remote(self) -> Option<u32> {
        self.instance.is_null().then_some(self.wait)
    }
}

impl Running {
    pub fn idle(agent: AgentId) -> Running {
        Running { agent, origin: Origin::default(), instance: None }
    }
}

impl InstanceId {
    pub fn word(self) -> u64 {
        self.data().as_ffi()
    }

    pub fn of(word: u64) -> InstanceId {
        KeyData::from_ffi(word).into()
    }
}

impl Runtime<'_> {
    pub(super) fn new_instance(&mut self, origin: Origin, wait: Wait) -> InstanceId {
        let (agent, serial) = (self.running.agent, self.next_serial());
        let (stack, handle, deadlines, started, awaiters, postponed) = Default::default();
        let instance = Instance {
            agent,
            origin,
            stack,
            wait,
            serial,
            handle,
            parent: None,
            opened: Vec::new(),
            is_suspended: false,
            waits: 0,
            deadlines,
            started,
            awaiters,
            postponed,
            is_stopping: false,
            cleanups: Vec::new(),
            is_stop_held_back: false,
        };
        let seat = instance.origin.seat.filter(|&seat| self.conversations.is_taken(seat));
        let id = self.instances.insert(instance);
        seat.into_iter().for_each(|seat| self.conversations[seat].handler = Handler::Instance(id));
        self.agent().extras().instances.insert(serial, id);
        if self.machine.options.observe {
            self.observe_recipe(id);
        }
        id
    }

    /// The record of the running recipe.
    pub(super) fn instance(&mut self) -> InstanceId {
        self.running.instance.unwrap_or_else(|| {
            let origin = std::mem::take(&mut self.running.origin);
            if let Some(trigger) = origin.trigger {
                self.count_instance(trigger, true);
            }
            let id = self.new_instance(origin, Wait::Nothing);
            self.note(|ledger| ledger.hand_to(id));
            *self.running.instance.insert(id)
        })
    }

    pub(super) fn ticket_of(&self, instance: InstanceId) -> Option<Ticket> {
        Some(Ticket { instance, wait: self.instances.get(instance)?.waits })
    }

    /// The ticket for the wait that the running recipe is about to begin.
    pub(super) fn ticket(&mut self) -> Ticket {
        let instance = self.instance();
        Ticket { instance, wait: self.instances[instance].waits }
    }

    pub(super) fn is_valid(&self, ticket: Ticket) -> bool {
        self.instances.get(ticket.instance).is_some_and(|instance| instance.waits == ticket.wait)
    }

    /// The wait that a ticket is for, unless that has ended.
    #[inline]
    pub(super) fn wait_of(&mut self, ticket: Ticket) -> Option<&mut Wait> {
        let instance = self.instances.get_mut(ticket.instance)?;
        (instance.waits == ticket.wait).then_some(&mut instance.wait)
    }

    pub(super) fn void(&mut self, ticket: Ticket) {
        self.instances[ticket.instance].waits = ticket.wait.wrapping_add(1);
    }

    pub(super) fn park(&mut self, wait: Wait) -> InstanceId {
        let id = self.instance();
        let instance = &mut self.instances[id];
        instance.wait = wait;
        self.machine.vm.suspend(&self.machine.program, &mut instance.stack);
        self.running.instance = None;
        id
    }

    pub(super) fn resume_at(&mut self, ticket: Ticket, outcome: Outcome) {
        match (self.wait_of(ticket), &outcome) {
            (None, _) => self.trace(|_| "drops an answer that came too late".into()),
            (Some(Wait::Moves(_)), Ok(cause)) => {
                let heard = self.hear(ticket.instance, matches!(cause, Value::Unit));
                heard.into_iter().for_each(|outcome| self.end_wait(ticket.instance, outcome));
            }
            _ => self.end_wait(ticket.instance, outcome),
        }
    }

    pub(super) fn end_wait(&mut self, id: InstanceId, outcome: Outcome) {
        let instance = &mut self.instances[id];
        instance.waits = instance.waits.wrapping_add(1);
        if instance.is_suspended {
            instance.postponed = Some(outcome);
        } else {
            self.continue_instance(id, Some(outcome));
        }
    }

    /// Without an outcome, it goes on from where its fuel ran out.
    pub(super) fn continue_instance(&mut self, id: InstanceId, outcome: Option<Outcome>) {
        self.running.instance = Some(id);
        match (std::mem::take(&mut self.instances[id].wait), &outcome) {
            (Wait::Beginning(closure), Some(Ok(_))) => {
                return closure_call(&closure, [])
                    .into_iter()
                    .for_each(|(code, itself)| self.begin(code, itself));
            }
            (Wait::Beginning(_), _) => return self.end_recipe(outcome.unwrap_or(Ok(Value::Unit))),
            (Wait::Sleep(timer), _) => self.timers.cancel(timer),
            (Wait::Moves(listening), _) => {
                listening.timer.into_iter().for_each(|timer| self.timers.cancel(timer))
            }
            (Wait::Outside(call), _) => self.outside.abandon(call),
            (Wait::Condition(table, cells), _) => drop(self.world().0.retract(table, &cells)),
            _ => {}
        }
        let (vm, program) = (&mut self.machine.vm, &self.machine.program);
        vm.resume(program, &mut self.instances[id].stack);
        if let Some(outcome) = outcome
            && let Some(to) = match *vm.request(program) {
                Instruction::Operate { to, .. } => Some(to),
                Instruction::Inform { content, .. } => Some(Write(content.first)),
                _ => None,
            }
            && let Err(fault) = vm.answer(program, to, outcome)
        {
            return self.end_recipe(Err(fault));
        }
        self.proceed();
    }

    #[inline]
    pub(super) fn end_recipe(&mut self, outcome: Outcome) {
        self.commit();
        if self.running.instance.is_none()
            && self.running.origin.trigger.is_some()
            && self.running.origin.asker.is_none()
            && self.running.origin.seat.is_none()
            && outcome.is_ok()
        {
            self.running.origin.content.set(Value::None);
            return outcome.into_iter().for_each(Value::discard);
        }
        self.wind_up(outcome);
    }

    fn wind_up(&mut self, outcome: Outcome) {
        let mut origin = std::mem::take(&mut self.running.origin);
        if let Some(id) =
            self.running.instance.filter(|&id| self.instances.get(id).is_some_and(|it| !it.opened.is_empty()))
        {
            self.hand_over_opened(id);
        }
        if let Some((id, instance)) =
            self.running.instance.take().and_then(|id| Some((id, self.instances.remove(id)?)))
        {
            self.agent().extras().instances.remove(&instance.serial);
            self.note(|ledger| ledger.end_recipe(id));
            self.machine.observe_agent(instance.agent, || super::Sight::RecipeEnds(id));
            if instance.handle.is_some() {
                self.end_started(id, instance, outcome);
                return self.die_if_done();
            }
            origin = instance.origin;
            origin.trigger.into_iter().for_each(|trigger| self.release_trigger(trigger, id, &origin.content));
        }
        if let Err(fault) = &outcome
            && !fault.kind.is_signal()
            && !((origin.asker.is_some() || origin.seat.is_some()) && is_own_refusal(fault))
        {
            let report = self.failure_report(&origin, None, fault);
            self.machine.report(report);
        }
        match (origin.trigger, origin.sender.zip(origin.asker)) {
            (None, _) => self.end_start(),
            (_, Some((asker, ticket))) => self.answer(asker, ticket, outcome),
            (Some(trigger), None) => {
                if let Some(seat) = origin.seat {
                    self.conclude(seat, trigger, outcome);
                }
            }
        }
        self.die_if_done();
    }

    fn end_started(&mut self, id: InstanceId, instance: Instance, outcome: Outcome) {
        let Some((handle, started_at)) = instance.handle else { return };
        let outcome = outcome.map_err(|fault| {
            if fault.kind.is_signal() {
                FailureKind::Missing.because("the recipe was stopped")
            } else {
                fault
            }
        });
        let awaiters: Vec<Ticket> =
            instance.awaiters.into_iter().filter(|&ticket| self.is_valid(ticket)).collect();
        if let (Err(fault), true, false) = (&outcome, awaiters.is_empty(), instance.is_stopping) {
            let report = self.failure_report(&instance.origin, Some(started_at), fault);
            // While someone holds the handle, an `await` may still take the failure.
            if Rc::strong_count(&handle) == 1 {
                self.machine.report(report)
            } else {
                drop(self.unobserved.insert(id.word(), report))
            }
        }
        awaiters
            .into_iter()
            .for_each(|ticket| self.post(instance.agent, Item::Resume(ticket, outcome.clone())));
        handle.outcome.replace(Some(outcome));
    }

    pub(super) fn start_recipe(&mut self, closure: Value) -> Value {
        let parent = self.instance();
        let origin = Origin { asker: None, seat: None, ..self.instances[parent].origin.clone() };
        let id = self.new_instance(origin, Wait::Beginning(closure));
        let handle = Rc::new(Handle { instance: id.word(), outcome: None.into() });
        self.instances[id].handle = Some((handle.clone(), self.machine.vm.span(&self.machine.program)));
        self.instances[id].parent = Some(parent);
        let mut started = std::mem::take(&mut self.instances[parent].started);
        if started.len() == started.capacity() {
            started.retain(|&(_, id)| {
                self.instances.contains_key(id) || self.unobserved.contains_key(&id.word())
            });
            started.reserve(started.len());
        }
        started.push((self.serial, id));
        self.instances[parent].started = started;
        self.post(self.running.agent, Item::Resume(Ticket { instance: id, wait: 0 }, Ok(Value::Unit)));
        Value::Handle(handle)
    }

    pub(super) fn await_recipe(&mut self, handle: &Value) -> Result<Next, Fault> {
        let Value::Handle(handle) = handle else { return super::step::DONE };
        if let Some(outcome) = handle.outcome.borrow().clone() {
            self.unobserved.swap_remove(&handle.instance);
            return outcome.map(Next::Continue);
        }
        let ticket = self.ticket();
        self.instances
            .get_mut(InstanceId::of(handle.instance))
            .into_iter()
            .for_each(|awaited| awaited.awaiters.push(ticket));
        Ok(Next::Wait(Wait::Recipe))
    }

    /// A recipe that suspends itself does so from its next wait.
    pub(super) fn set_suspended(&mut self, handle: &Value, is_suspended: bool) {
        let Value::Handle(handle) = handle else { return };
        let id = InstanceId::of(handle.instance);
        let Some(instance) = self.instances.get_mut(id).filter(|instance| !instance.is_stopping) else {
            return;
        };
        instance.is_suspended = is_suspended;
        if let Some(outcome) = instance.postponed.take_if(|_| !is_suspended) {
            let ticket = Ticket { instance: id, wait: instance.waits };
            self.post(self.running.agent, Item::Resume(ticket, outcome));
        }
    }

    pub(super) fn stop_started(&mut self, mark: u64) {
        let Some(parent) = self.running.instance else { return };
        let started = &mut self.instances[parent].started;
        for (_, id) in started.split_off(started.partition_point(|&(serial, _)| serial < mark)) {
            self.interrupt(id);
            self.unobserved
                .swap_remove(&id.word())
                .into_iter()
                .for_each(|report| self.machine.report(report));
        }
    }

    /// Ends the step. If nothing else could run, the recipe goes straight on with the next.
    pub(super) fn yield_step(&mut self) -> Next {
        let id = self.instance();
        self.commit();
        self.machine.step_time = None;
        self.machine.vm.fuel -= super::STEP_FUEL;
        let is_alone = self.ready.is_empty() && !self.instances[id].is_suspended;
        let agent = self.agent();
        if is_alone
            && agent.mailbox.is_empty()
            && agent
                .extras
                .as_ref()
                .is_some_and(|it| it.interrupts.is_empty() && it.sorted.is_empty() && it.agenda.is_idle())
            && self.has_fuel_to_go_on()
        {
            return Next::Continue(Value::Unit);
        }
        let ticket = self.ticket();
        self.post(self.running.agent, Item::Resume(ticket, Ok(Value::Unit)));
        if !self.ready.is_empty() {
            self.machine.vm.fuel = 0;
        }
        Next::Wait(Wait::Turn)
    }

    pub(super) fn sleep(&mut self, duration: &Value) -> Next {
        let (time, ticket) = (self.time_after(duration), self.ticket());
        Next::Wait(Wait::Sleep(self.timers.set(time, self.running.agent, Timer::Sleep(ticket))))
    }

    pub(super) fn die_if_done(&mut self) {
        let agent = self.agent();
        if agent.life == Life::Stopping && agent.extras().instances.is_empty() {
            self.die();
        }
    }
}

/// A refusal that came from another agent has the original as its cause.
pub fn is_own_refusal(fault: &Fault) -> bool {
    fault.kind == FailureKind::Refused && fault.cause.is_none()
}
