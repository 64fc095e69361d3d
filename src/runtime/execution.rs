//! Executes constructions, and vets those that come in messages.
//!
//! A construction runs read-only in the world of the agent that executes it, within a budget of
//! fuel, which pays for memory too. Whatever is wrong with it is a refusal, which `else` takes.

use super::Runtime;
use super::agent::{Message, Route};
use super::machine::{Machine, Reader, closure_call};
use crate::library::{self, Operation, check_construction_size};
use crate::store::{Store, View};
use crate::types::{AgentId, CodeId, ExecutionId, ShapeId};
use crate::value::{FailureKind, Fault, Form, Outcome, Record, Scope, Value};

impl Machine<'_> {
    pub fn refuse(&self, construction: &Value, why: &str) -> Fault {
        let what = if construction.shape() == Some(ShapeId::RULE) { "rule" } else { "construction" };
        FailureKind::Refused
            .because(format!("the {what} {} is refused: {why}", self.names().brief(construction)))
    }

    /// The code of a construction, and the values to call it with after the variables that the site sees.
    fn compile(
        &mut self,
        agent: AgentId,
        construction: &Value,
        site: Option<ExecutionId>,
    ) -> Result<(CodeId, Vec<Value>), Fault> {
        let compiled = match (check_construction_size(construction), self.program.toolchain.clone()) {
            (Err(fault), _) => Err(fault.reason),
            (_, Some(toolchain)) if Form::of(construction).is_some() => toolchain.borrow_mut().execution(
                &mut self.program,
                &self.names,
                construction,
                site,
                self.names[agent].kind,
            ),
            _ => Err("it is not a construction".into()),
        };
        compiled.map_err(|why| self.refuse(construction, &why))
    }

    /// A script executes on the caller's stack and with no budget, so this only makes a closure.
    fn compile_script(&mut self, construction: &Value, site: &Value) -> Outcome {
        check_construction_size(construction)?;
        let toolchain = self.program.toolchain.clone().ok_or("there is no compiler".into());
        let code = toolchain.and_then(|it| it.borrow_mut().script(&mut self.program, construction, site));
        let code = code.map_err(|why| FailureKind::Limit.because(why))?;
        Ok(Value::Closure(Record::taking(ShapeId(code.0), &mut [])))
    }

    /// The refusal of the first construction in a message or an answer that its receiver cannot take.
    #[cold]
    pub fn vet(&mut self, receiver: AgentId, content: &Value) -> Option<Fault> {
        let mut pending = vec![content.clone()];
        while let Some(part) = pending.pop() {
            if Form::of(&part).is_none() {
                pending.extend(
                    part.slots()
                        .iter()
                        .chain(part.items().iter())
                        .filter(|inner| !inner.is_scalar())
                        .cloned(),
                );
            } else if let Some(fault) = self.fault_in(receiver, &part) {
                return Some(fault);
            }
        }
        None
    }

    /// Why an agent cannot take a construction that it has been sent, if it cannot.
    fn fault_in(&mut self, agent: AgentId, construction: &Value) -> Option<Fault> {
        if let Err(fault) = check_construction_size(construction) {
            return Some(self.refuse(construction, &fault.reason));
        }
        let mut private = String::new();
        let is_private = &mut |part: &Value| match Form::of(part) {
            Some(Form::Entity { name, scope: Scope::Program | Scope::Agent }) => {
                private = format!("`{name}` is outside the ontology");
                true
            }
            _ => false,
        };
        if construction.any_part(is_private) {
            return Some(self.refuse(construction, &private));
        }
        // A rule is checked when it is learnt, since that depends on the receiver's other rules.
        if construction.shape() == Some(ShapeId::RULE) {
            return None;
        }
        match construction.free_variables().into_iter().find(|name| !matches!(*name, "w" | "t" | "_")) {
            Some(name) => Some(self.refuse(
                construction,
                &format!("its variable `{name}` is free; put in the value with `${name}`"),
            )),
            None => self.compile(agent, construction, None).err(),
        }
    }
}

impl Reader<'_, '_> {
    /// Performs an operation that only reads, and may run other code.
    pub fn observe(
        &mut self,
        operation: Operation,
        arguments: &mut [Value],
        store: Option<&Store>,
        view: View,
    ) -> Outcome {
        match (operation, arguments) {
            (Operation::Constructs(site), [construction]) => {
                Ok(Value::bool(self.machine.compile(self.agent, construction, Some(site)).is_ok()))
            }
            (Operation::Execute(site), [construction, visible @ ..]) => {
                let (code, embedded) = self.machine.compile(self.agent, construction, Some(site))?;
                self.within_budget(code, visible.iter_mut().map(Value::take).chain(embedded), store, view)
            }
            (Operation::Apply, [function, rest @ ..]) => {
                match closure_call(function, rest.iter_mut().map(Value::take)) {
                    Some((code, arguments)) => self.within_budget(code, arguments, store, view),
                    None => Ok(Value::None),
                }
            }
            (Operation::CompileScript, [construction, site]) => {
                self.machine.compile_script(construction, site)
            }
            (Operation::Clauses, [relation]) => Ok(super::learning::clauses(
                &self.machine.program,
                self.machine.names[self.agent].kind,
                store,
                relation,
            )),
            (operation, arguments) => self.machine.observe(operation, arguments, self.agent, store, view),
        }
    }

    /// Does something with the fuel of one construction, which is negative when it has run out.
    pub(super) fn on_budget<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        let budget = self.machine.options.limits.construction_fuel;
        let fuel = std::mem::replace(&mut self.machine.vm.fuel, budget);
        self.machine.is_executing = true;
        let result = library::with_size_limit(budget as usize, || act(self));
        self.machine.is_executing = false;
        self.machine.vm.fuel = fuel - (budget - self.machine.vm.fuel.max(0));
        result
    }

    fn within_budget(
        &mut self,
        code: CodeId,
        arguments: impl Iterator<Item = Value>,
        store: Option<&Store>,
        view: View,
    ) -> Outcome {
        // A construction that another executes shares that one's budget.
        if self.machine.is_executing {
            return self.evaluate(code, arguments, store, view);
        }
        let outcome = self.on_budget(|this| this.evaluate(code, arguments, store, view));
        outcome.map_err(|mut fault| match fault.kind {
            FailureKind::Limit => FailureKind::Refused
                .because(format!("a construction is refused: it goes past its budget ({})", fault.reason)),
            _ => {
                fault.trace.push(self.machine.vm.span(&self.machine.program));
                fault
            }
        })
    }
}

impl Runtime<'_> {
    /// Refuses a message that holds a construction which its receiver cannot take, and tells whether it did.
    #[cold]
    pub(super) fn refuses(&mut self, message: &Message) -> bool {
        let Some(fault) = self.machine.vet(self.running.agent, &message.content) else { return false };
        match message.route {
            Route::Question(ticket) => self.answer(message.sender, ticket, Err(fault)),
            Route::Opening(seat, _) => self.turn_down(seat, self.as_told(fault)),
            _ => self.not_understood(message.clone(), Some(&fault.reason)),
        }
        true
    }
}
