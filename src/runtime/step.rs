//! Runs one step of a recipe: drives the VM, and performs what it asks for.

use super::Runtime;
use super::instance::Wait;
use super::machine::Reader;
use super::recording::{Entry, is_act};
use super::relay::Relay;
use crate::bytecode::Instruction;
use crate::bytecode::operand::{Window, Write};
use crate::library::{Operation, Performative};
use crate::store::View;
use crate::types::{AgentId, CodeId, QueryId};
use crate::value::{FailureKind, Fault, Names, Outcome, Text, Value};
use crate::vm::Exit;

/// What an operation leads to, unless it fails.
pub enum Next {
    Continue(Value),
    /// The step ends.
    Wait(Wait),
    /// The run ends.
    Exit,
}

pub const DONE: Result<Next, Fault> = Ok(Next::Continue(Value::Unit));

/// Why the VM was left.
pub enum Pause {
    Ended(Outcome),
    Waits(Wait),
    OutOfFuel,
    Exited,
}

impl Runtime<'_> {
    /// Calls a function as the recipe that `self.running` describes.
    #[inline]
    pub(super) fn begin(&mut self, code: CodeId, arguments: impl Iterator<Item = Value>) {
        self.machine.vm.enter(&self.machine.program, code, arguments);
        self.proceed();
    }

    /// Runs the recipe that is on the stack until its step ends or its fuel does.
    #[inline]
    pub(super) fn proceed(&mut self) {
        match self.drive_until_cut(self.machine.host.is_playing()) {
            Pause::Ended(outcome) => self.end_recipe(outcome),
            Pause::Waits(Wait::Verdict { seat, quits, live }) => {
                self.park_bidder(seat, quits, live);
                self.commit();
            }
            Pause::Waits(wait @ Wait::Errand(..)) => self.preempt(wait),
            Pause::Waits(wait) => {
                self.park(wait);
                self.commit();
            }
            Pause::OutOfFuel => {
                self.machine.host.record(|| Entry::Preempt);
                self.preempt(Wait::Fuel);
            }
            Pause::Exited => {}
        }
    }

    fn preempt(&mut self, wait: Wait) {
        self.agent().extras().preempted = Some(self.park(wait));
        self.may_be_mid_step = true;
    }

    pub(super) fn drive(&mut self) -> Pause {
        self.drive_until_cut(false)
    }

    /// A step that is played from a recording is cut where the recorded one was, whatever its fuel.
    fn drive_until_cut(&mut self, is_played: bool) -> Pause {
        // The relay takes no notes, so it is not for a run that keeps its state.
        let may_relay = self.keeping.is_none() && !is_played && !self.machine.program.schema.has_federations;
        let is_plain = std::mem::take(&mut self.is_plain_step) && may_relay;
        loop {
            if is_played && self.is_cut_here() {
                return Pause::OutOfFuel;
            }
            let (may_send, machine) =
                (may_relay && !self.holds_back() && !self.machine.options.is_watched(), &mut self.machine);
            let exit = machine.vm.run(
                &machine.program,
                &mut Relay {
                    program: &machine.program,
                    names: Names { schema: &machine.program.schema, agents: &machine.names },
                    limits: &machine.options.limits,
                    may_go_on: is_plain
                        && self.agents[self.running.agent].is_calm
                        && machine.step_time.is_none()
                        && machine.reported.is_empty(),
                    agents: &mut self.agents,
                    ready: &mut self.ready,
                    running: &mut self.running,
                    may_send,
                    allowance: &mut self.allowance,
                    at: &mut machine.host.at,
                },
            );
            let (to, next) = match exit {
                Exit::Returned(value) => return Pause::Ended(Ok(value)),
                Exit::Failed(fault) => return Pause::Ended(Err(fault)),
                Exit::OutOfFuel if is_played => continue,
                Exit::OutOfFuel => return Pause::OutOfFuel,
                Exit::Request => match *self.machine.vm.request(&self.machine.program) {
                    Instruction::Operate { operation, to, arguments } => {
                        self.machine.host.at.acts += u64::from(is_act(operation));
                        (to, self.operate(operation, arguments))
                    }
                    Instruction::Inform { receiver, content } => {
                        self.machine.host.at.acts += 1;
                        let (receiver, message) = (
                            AgentId(self.machine.vm.scalar(receiver) as u32),
                            self.machine.vm.window(content)[0].take(),
                        );
                        (Write(content.first), self.send(Performative::Inform, receiver, message))
                    }
                    Instruction::Query { all, query, to, inputs } => {
                        self.machine.host.at.acts += 1;
                        (to, self.query(query, all, inputs).map(Next::Continue))
                    }
                    _ => unreachable!("no other instruction is a request"),
                },
            };
            match next {
                Ok(Next::Continue(value)) => self.machine.vm.write(to, value),
                Ok(Next::Wait(wait)) => return Pause::Waits(wait),
                Ok(Next::Exit) => return Pause::Exited,
                Err(fault) => {
                    // A loop that tries again at once does a step's work in each round, without ending its step.
                    self.machine.vm.fuel -= super::STEP_FUEL;
                    if let Err(fault) = self.machine.vm.raise(&self.machine.program, fault) {
                        return Pause::Ended(Err(fault));
                    }
                }
            }
        }
    }

    /// Sending and naming are on the path of every message, so they go straight to the registers.
    #[inline(always)]
    fn operate(&mut self, operation: Operation, window: Window) -> Result<Next, Fault> {
        match (operation, self.machine.vm.window(window)) {
            (Operation::Send(performative), [receiver, content]) => {
                let (receiver, content) = (receiver.as_agent(), content.take());
                self.send(performative, receiver, content)
            }
            (Operation::Propose { quits, live }, [talk, bid]) => {
                let (talk, bid) = (talk.take(), bid.take());
                self.propose(talk, bid, quits, live)
            }
            (Operation::Name(kind), [key]) => {
                let key = key.take();
                Ok(Next::Continue(Value::agent(self.machine.name(kind, &mut [key]))))
            }
            _ => {
                let mut arguments = self.machine.vm.take(window);
                self.perform(operation, &mut arguments)
            }
        }
    }

    #[inline(never)]
    fn perform(&mut self, operation: Operation, arguments: &mut [Value]) -> Result<Next, Fault> {
        use Operation::*;
        match operation {
            Print | Println => return self.print(arguments.first(), operation == Println),
            Exit => {
                let status = u8::try_from(arguments[0].as_int())
                    .map_err(|_| FailureKind::Constraint.because("an exit status is from 0 to 255"))?;
                self.commit();
                self.exit = Some(status);
                self.peers.iter_mut().for_each(|peers| peers.note_exit(status));
                return Ok(Next::Exit);
            }
            Assert(table) | WriteVar(table) => self.assert(table, arguments, None),
            AssertFor(table) => {
                let (cells, lifetime) = arguments.split_at_mut(arguments.len() - 1);
                let end = self.time_after(&lifetime[0]);
                self.assert(table, cells, Some(end));
            }
            Retract(table) => self.retract(table, arguments),
            Current(table) => return self.current(table, arguments).map(Next::Continue),
            AddToStock | TakeFromStock => {
                match super::stock::table_of(&self.machine.program.schema, &arguments[0]) {
                    Some(table) if operation == AddToStock => self.assert(table, arguments, None),
                    Some(table) => self.retract(table, arguments),
                    None => {}
                }
            }
            Replace(table) => self.replace(table, arguments),
            BeginAtomic | BeginSuppose => self.begin_atomic(),
            Suppose(table, true) => self.world().0.assert(table, arguments),
            Suppose(table, false) => _ = self.world().0.retract(table, arguments),
            Learn => self.learn(&arguments[0])?,
            Execute(_) | Apply | CompileScript | Constructs(_) | Clauses => {
                let (store, mut reader) = self.world();
                if matches!(operation, Execute(_) | Apply) {
                    // A runaway matters only to the queries that read it, which find that out.
                    _ = store.prepare(None, &mut reader);
                }
                return reader.observe(operation, arguments, Some(store), View::Now).map(Next::Continue);
            }
            KeepAtomic | UndoAtomic => self.end_atomic(operation == KeepAtomic),
            Publish => self.publish(arguments[0].take())?,
            Open(protocol, performative) => {
                return self.open(protocol, performative, &arguments[0], &arguments[1]).map(Next::Continue);
            }
            Move(performative) => self.make_moves(&arguments[0], performative, arguments[1].clone())?,
            Receive(wanted) => return self.receive_move(arguments[0].take(), wanted, &arguments[1]),
            Proposals => return self.await_bids(&arguments[0], arguments[1].as_int(), &arguments[2]),
            Refusals => return Ok(Next::Continue(self.refusals(&arguments[0]))),
            Partner => {
                let seat = self.seat(&arguments[0])?;
                return Ok(Next::Continue(Value::agent(self.conversations.party(seat.other()).agent)));
            }
            LeaveOpened => {
                self.running.instance.into_iter().for_each(|id| self.leave_opened(id, arguments[0].word()))
            }
            KeepOpened => self.running.instance.into_iter().for_each(|id| self.instances[id].opened.clear()),
            Load(transfer) => return self.load(transfer, arguments),
            Save(transfer) => return self.save(transfer, arguments),
            Interest(site) => self.subscribe(site, arguments),
            Share => self.post_listing(&arguments[0], &arguments[1]),
            Zero => {
                let zero = self.peers.as_ref().map(|peers| peers.zero());
                return Ok(Next::Continue(Value::Time(
                    zero.unwrap_or_else(|| self.machine.host.now()) as u64
                )));
            }
            Spawn(kind) if self.peers.is_some() => return self.spawn_anywhere(kind, arguments),
            Spawn(kind) => {
                return self.spawn(kind, arguments).map(|agent| Next::Continue(Value::agent(agent)));
            }
            Stop => self.stop(&arguments[0])?,
            Test(operation) => return self.perform_for_test(operation, arguments),
            AnswerQueries => self.answer_queries(arguments[0].word() != 0),
            Call(binding) => return self.call_outside(binding, arguments),
            Sleep if arguments[0].as_int() > 0 => return Ok(self.sleep(&arguments[0])),
            Sleep | Yield => return Ok(self.yield_step()),
            EnterTask(task) => self.note_doing(task, true),
            LeaveTask(task) => self.note_doing(task, false),
            WaitUntil(wait) => return Ok(self.wait_until(wait, arguments)),
            Schedule(trigger) => self.set_ticks(trigger, &arguments[0])?,
            Start => return Ok(Next::Continue(self.start_recipe(arguments[0].take()))),
            Await => return self.await_recipe(&arguments[0]),
            Suspend | Resume => self.set_suspended(&arguments[0], operation == Suspend),
            MarkStarted => return Ok(Next::Continue(Value::Int(self.next_serial()))),
            StopStarted => self.stop_started(arguments[0].word()),
            BeginWithin => self.begin_within(&arguments[0]),
            EndWithin => return Ok(Next::Continue(self.end_within(arguments.first()))),
            BeginCleanup => self.begin_cleanup(),
            EndCleanup => self.end_cleanup()?,
            CleanupFailed => return Ok(Next::Continue(self.cleanup_failed(&arguments[0], &arguments[1]))),
            _ => {
                let agent = self.running.agent;
                return self
                    .machine
                    .observe(operation, arguments, agent, self.agents[agent].store(), View::Now)
                    .map(Next::Continue);
            }
        }
        DONE
    }

    pub(super) fn print(&mut self, value: Option<&Value>, ends_line: bool) -> Result<Next, Fault> {
        let mut text = Text::default();
        match value {
            // It is within the limit, or else it is the output of a `save`, which has its own.
            Some(Value::Text(whole)) => text.push_str(whole),
            Some(value) => crate::library::append_printed(&mut text, value, self.machine.names())?,
            None => {}
        }
        text.push_str(if ends_line { "\n" } else { "" });
        if self.machine.host.print(&text) {
            return DONE;
        }
        self.machine.host.record(|| Entry::Preempt);
        self.exit = Some(0);
        Ok(Next::Exit)
    }

    fn query(&mut self, query: QueryId, all: bool, inputs: Window) -> Outcome {
        let program = self.machine.program.clone();
        let mut inputs = self.machine.vm.take(inputs);
        let (store, mut reader) = self.world();
        store
            .prepare(program.queries[query].reads.as_deref(), &mut reader)
            .map_err(|runaway| reader.machine.runaway_fault(&runaway))?;
        let was_cancellable = reader.machine.is_cancellable;
        reader.machine.is_cancellable |= reader.machine.is_prompted;
        let answer = reader.ask(query, all, &mut inputs, Some(store), View::Now);
        reader.machine.is_cancellable = was_cancellable;
        answer
    }

    /// Calls a function that only reads, as the running agent, between or within its steps.
    pub(super) fn evaluate(&mut self, code: CodeId, arguments: impl Iterator<Item = Value>) -> Outcome {
        let agent = self.running.agent;
        let state = &mut self.agents[agent];
        if self.machine.program.agents[state.kind].network.strata.is_empty() {
            let store = state.extras.as_ref().and_then(|extras| extras.store.as_ref());
            return Reader { machine: &mut self.machine, agent, vars: &mut state.vars }.evaluate(
                code,
                arguments,
                store,
                View::Now,
            );
        }
        let program = self.machine.program.clone();
        let (store, mut reader) = self.world();
        store
            .prepare(program.functions[code].reads.as_deref(), &mut reader)
            .map_err(|runaway| reader.machine.runaway_fault(&runaway))?;
        reader.evaluate(code, arguments, Some(store), View::Now)
    }
}
