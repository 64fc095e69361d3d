//! The VM together with all that code may touch while it only reads: filters, guards, queries.
//!
//! It is apart from the agents, so that it can run while the matcher has a store borrowed.

use std::hash::Hasher as _;
use std::rc::Rc;

use foldhash::HashSet;
use hashbrown::HashTable;

use super::agent::Extras;
use super::host::{Instant, Options};
use super::recording::Port;
use crate::bytecode::{Instruction, Program};
use crate::library::Operation;
use crate::source::Span;
use crate::store::{Evaluator, Runaway, Store, View};
use crate::types::{AgentId, CodeId, IdVec, KindId, QueryId};
use crate::value::{AgentName, FailureKind, Fault, Hasher, Names, Outcome, Slots, Value};
use crate::vm::{Exit, Scene, Vm};

pub struct Machine<'h> {
    pub program: Rc<Program>,
    pub host: Port<'h>,
    pub options: Options,
    pub vm: Vm,
    pub names: IdVec<AgentId, AgentName>,
    /// The agents that have keys, by kind and key.
    pub directory: HashTable<AgentId>,
    pub json: super::json::Indexes,
    pub began: Instant,
    /// The value of `t`, once the step has asked for it.
    pub step_time: Option<Instant>,
    pub groups: u64,
    depth: usize,
    /// Whether a construction is running, on its budget.
    pub is_executing: bool,
    /// Whether what is being evaluated leaves no trace, so that an interrupt may cut it short.
    pub is_cancellable: bool,
    /// Whether the running step is that of an input at a prompt, whose queries are cancellable.
    pub is_prompted: bool,
    /// Whether the run keeps its state, so that stores must track their changes.
    pub is_kept: bool,
    /// How many facts the matcher has looked at.
    pub work: u64,
    /// The matcher gives up past this much work.
    pub work_limit: u64,
    pub errors: u64,
    /// The bugs in conditions that this step has reported.
    pub reported: HashSet<Option<Span>>,
}

/// The machine, reading as one agent.
pub struct Reader<'a, 'h> {
    pub machine: &'a mut Machine<'h>,
    pub agent: AgentId,
    pub vars: &'a mut [Value],
}

/// The scene of code that only reads.
struct Reading<'a> {
    agent: AgentId,
    vars: &'a mut [Value],
    names: Names<'a>,
}

impl Scene for Reading<'_> {
    fn agent(&self) -> AgentId {
        self.agent
    }

    fn vars(&mut self) -> &mut [Value] {
        self.vars
    }

    fn names(&self) -> Names<'_> {
        self.names
    }
}

fn hash_name(kind: KindId, key: &Value) -> u64 {
    let mut hasher = Hasher::default();
    hasher.add(key);
    hasher.finish() ^ u64::from(kind.0)
}

impl<'h> Machine<'h> {
    pub fn new(program: Rc<Program>, host: impl Into<Port<'h>>, options: Options) -> Machine<'h> {
        let mut host = host.into();
        let (vm, began) = (Vm::new(options.limits.call_depth), host.now());
        let (names, directory, reported) = Default::default();
        Machine {
            program,
            host,
            options,
            vm,
            names,
            directory,
            json: Default::default(),
            began,
            step_time: None,
            groups: 0,
            depth: 0,
            is_executing: false,
            is_cancellable: false,
            is_prompted: false,
            is_kept: false,
            work: 0,
            work_limit: u64::MAX,
            errors: 0,
            reported,
        }
    }

    pub fn names(&self) -> Names<'_> {
        Names { schema: &self.program.schema, agents: &self.names }
    }

    /// The agent with a key, whether or not it has been spawned. It takes the key's values.
    #[inline]
    pub fn name(&mut self, kind: KindId, key: &mut [Value]) -> AgentId {
        let key = if let [only] = key { only.take() } else { Value::tuple(key.iter_mut().map(Value::take)) };
        let (names, hash) = (&mut self.names, hash_name(kind, &key));
        if let Some(&agent) =
            self.directory.find(hash, |&agent| names[agent].kind == kind && names[agent].key == key)
        {
            key.discard();
            return agent;
        }
        let agent = names.push(AgentName { kind, key });
        self.directory.insert_unique(hash, agent, |&agent| hash_name(names[agent].kind, &names[agent].key));
        agent
    }

    fn run(&mut self, agent: AgentId, vars: &mut [Value]) -> Exit {
        let names = Names { schema: &self.program.schema, agents: &self.names };
        self.vm.run(&self.program, &mut Reading { agent, vars, names })
    }

    /// Performs an operation that changes nothing that a program can see.
    pub fn observe(
        &mut self,
        operation: Operation,
        arguments: &mut [Value],
        agent: AgentId,
        store: Option<&Store>,
        view: View,
    ) -> Outcome {
        Ok(match operation {
            Operation::Args => Value::list(self.host.arguments().iter().map(Value::text)),
            Operation::Env => self.host.variable(arguments[0].as_text()).map_or(Value::None, Value::text),
            Operation::Now => {
                let now = self.host.now();
                self.step_time.get_or_insert(now);
                Value::Time(now as u64)
            }
            Operation::StepTime => Value::Time(*self.step_time.get_or_insert_with(|| self.host.now()) as u64),
            Operation::Random => Value::real((self.host.random() >> 11) as f64 / (1u64 << 53) as f64),
            Operation::RandomInt => match u64::try_from(arguments[0].as_int()) {
                Ok(bound @ 1..) => {
                    Value::Int(((u128::from(self.host.random()) * u128::from(bound)) >> 64) as u64)
                }
                _ => {
                    return Err(
                        FailureKind::Arithmetic.because("there is no number to draw: the range is empty")
                    );
                }
            },
            Operation::NewGroup => {
                self.groups += 1;
                Value::Group(self.groups)
            }
            Operation::Name(kind) => Value::agent(self.name(kind, arguments)),
            Operation::KeyOf => {
                self.names.get(arguments[0].as_agent()).map_or(Value::None, |name| name.key.clone())
            }
            Operation::ReadVar(table) => store
                .and_then(|store| store.current(table, &[], view))
                .map_or(Value::None, |cells| cells[0].clone()),
            Operation::IsPast(table) => {
                return self.is_past(table, agent, arguments[0].as_agent(), arguments[1].as_int());
            }
            Operation::Lineage => super::stock::lineage(&self.program.schema, &arguments[0]),
            Operation::Stock => super::stock::stock(&self.program.schema, store, &arguments[0], view),
            Operation::Stocked => return super::stock::stocked(self.names(), store, &arguments[0], view),
            Operation::Mentions => super::learning::mentions(&self.program.schema, &arguments[0]),
            Operation::ToTil => {
                let mut text = String::new();
                self.names()
                    .write_construction(&mut text, &arguments[0], crate::value::Notation::Til)
                    .unwrap_or_default();
                Value::text(text)
            }
            Operation::PlaceOf | Operation::ReportBug => match (&arguments[0], operation) {
                (Value::Failure(failure), Operation::PlaceOf) => {
                    Value::text(self.program.sources.place(self.own_places(failure)[0]))
                }
                (Value::Failure(failure), _) if view == View::Now => {
                    self.report_bug(agent, failure);
                    Value::Unit
                }
                _ => Value::Unit,
            },
            Operation::CleanupFailed => arguments[1].take(),
            // Only a closure that came from outside a condition can print in it.
            _ => {
                return Err(FailureKind::Failed
                    .because(format!("a condition only reads, but this {}", operation.effects().1)));
            }
        })
    }
}

impl Reader<'_, '_> {
    /// Runs a function that only reads to its end, on top of whatever is running.
    pub fn evaluate(
        &mut self,
        code: CodeId,
        arguments: impl Iterator<Item = Value>,
        store: Option<&Store>,
        view: View,
    ) -> Outcome {
        let machine = &mut *self.machine;
        machine.check_cancelled()?;
        let limits = &machine.options.limits;
        if machine.depth == limits.query_depth {
            let mut fault = FailureKind::Limit
                .because(format!("conditions are nested more than {} deep", limits.query_depth));
            fault.span = Some(machine.program.functions[code].span);
            return Err(fault);
        }
        // Evaluations within this one share its fuel.
        let outer_fuel = (machine.depth == 0 && !machine.is_executing)
            .then(|| std::mem::replace(&mut machine.vm.fuel, limits.evaluation_fuel));
        machine.depth += 1;
        let outer = machine.vm.enter(&machine.program, code, arguments);
        let outcome = self.drive(store, view);
        let machine = &mut *self.machine;
        machine.vm.restore(outer);
        machine.depth -= 1;
        machine.vm.fuel = outer_fuel.unwrap_or(machine.vm.fuel);
        outcome
    }

    fn drive(&mut self, store: Option<&Store>, view: View) -> Outcome {
        loop {
            let (to, outcome) = match self.machine.run(self.agent, self.vars) {
                Exit::Returned(value) => return Ok(value),
                Exit::Failed(fault) => return Err(fault),
                Exit::OutOfFuel => {
                    return Err(self.machine.vm.abandon(&self.machine.program, self.machine.out_of_fuel()));
                }
                Exit::Request => match *self.machine.vm.request(&self.machine.program) {
                    Instruction::Operate { operation, to, arguments } => {
                        let mut arguments = self.machine.vm.take(arguments);
                        (to, self.observe(operation, &mut arguments, store, view))
                    }
                    Instruction::Query { all, query, to, inputs } => {
                        let mut inputs = self.machine.vm.take(inputs);
                        (to, self.ask(query, all, &mut inputs, store, view))
                    }
                    _ => unreachable!("no other instruction is a request"),
                },
            };
            self.machine.vm.answer(&self.machine.program, to, outcome)?;
        }
    }

    /// All the matches of a query, or whether it has any.
    pub fn ask(
        &mut self,
        query: QueryId,
        all: bool,
        inputs: &mut [Value],
        store: Option<&Store>,
        view: View,
    ) -> Outcome {
        let program = self.machine.program.clone();
        let (query, empty) = (&program.queries[query], std::cell::OnceCell::new());
        let store = store.unwrap_or_else(|| empty.get_or_init(|| self.machine.new_store(KindId::MAIN)));
        if self.machine.is_executing {
            store.check_intact(query.reads.as_deref()).map_err(|it| self.machine.runaway_fault(&it))?;
        }
        let answer = if all {
            store.answer(query, inputs, view, self).map(|matches| Value::List(matches.into()))
        } else {
            Some(Value::bool(store.holds(query, inputs, view, self)))
        };
        self.machine.check_cancelled()?;
        if self.machine.is_executing && self.machine.vm.fuel < 0 {
            return Err(self.machine.out_of_fuel());
        }
        answer.ok_or_else(|| FailureKind::Limit.because("this condition has too many matches to hold"))
    }
}

impl Machine<'_> {
    pub fn out_of_fuel(&self) -> Fault {
        let limits = &self.options.limits;
        let fuel = if self.is_executing { limits.construction_fuel } else { limits.evaluation_fuel };
        FailureKind::Limit.because(format!("this did not end within {fuel} calls and loop rounds"))
    }

    /// A construction that meets any limit has used up its budget, and is refused rather than reported.
    fn spends_budget(&mut self) -> bool {
        if self.is_executing {
            self.vm.fuel = -1;
        }
        self.is_executing
    }

    #[cold]
    pub fn open_store(&self, kind: KindId, extras: &mut Option<Box<Extras>>) {
        let store = extras.get_or_insert_default().store.insert(self.new_store(kind));
        if self.is_kept {
            store.track_changes();
        }
    }

    pub fn new_store(&self, kind: KindId) -> Store {
        Store::new(
            self.program.agents[kind].network.clone(),
            self.program.schema.clone(),
            self.options.limits.derivation,
        )
    }
}

impl Evaluator for Reader<'_, '_> {
    fn call(
        &mut self,
        code: CodeId,
        arguments: &mut dyn Iterator<Item = Value>,
        store: &Store,
        view: View,
    ) -> Outcome {
        self.evaluate(code, arguments, Some(store), view)
    }

    fn report_bug(&mut self, fault: Fault) {
        if fault.kind != FailureKind::Limit || !self.machine.spends_budget() {
            self.machine.report_bug(self.agent, &fault);
        }
    }

    fn report_runaway(&mut self, runaway: &Runaway) {
        if !self.machine.spends_budget() {
            self.machine.report_runaway(self.agent, runaway);
        }
    }

    fn count_work(&mut self, facts: u64) -> bool {
        self.machine.work += facts;
        self.machine.vm.fuel -= facts as i64 / 4;
        (!self.machine.is_executing || self.machine.vm.fuel >= 0)
            && !self.machine.is_cancelled()
            && self.machine.work <= self.machine.work_limit
    }
}

/// The arguments of a call to a closure: the closure itself, then the rest.
pub fn closure_call(
    closure: &Value,
    rest: impl IntoIterator<Item = Value>,
) -> Option<(CodeId, impl Iterator<Item = Value>)> {
    let Value::Closure(record) = closure else { return None };
    Some((CodeId(record.shape.0), std::iter::once(closure.clone()).chain(rest)))
}

pub fn cloned(values: &[Value]) -> Slots {
    values.iter().cloned().collect()
}
