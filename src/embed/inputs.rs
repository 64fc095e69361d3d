//! The code that a host runs in agents, compiled once for each text, kind of agent and types of variables.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use crate::check::{Input, Variable};
use crate::driver::Toolchain;
use crate::ir::Local;
use crate::runtime::{Halt, Runtime};
use crate::source::{Code, Diagnostic};
use crate::syntax::input;
use crate::types::{AgentId, CodeId, KindId, Type};
use crate::value::Value;

/// A variable that the text may use.
pub struct Given<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub value: Value,
}

pub struct Prepared {
    pub input: Input,
    code: CodeId,
    variables: Vec<Variable>,
}

type Key = (String, KindId, Vec<(String, Value)>);

pub struct Inputs {
    toolchain: Rc<RefCell<Toolchain>>,
    prepared: HashMap<Key, Rc<Prepared>>,
}

impl Inputs {
    pub fn new(toolchain: Rc<RefCell<Toolchain>>) -> Inputs {
        Inputs { toolchain, prepared: HashMap::default() }
    }

    /// Unless it `may_act`, the text must only read.
    pub fn prepare(
        &mut self,
        runtime: &mut Runtime,
        agent: AgentId,
        text: &str,
        given: &[Given],
        may_act: bool,
    ) -> Result<Rc<Prepared>, Vec<Diagnostic>> {
        let kind = runtime.names().agents[agent].kind;
        let key =
            (text.into(), kind, given.iter().map(|it| (it.name.into(), Value::of_type(&it.ty))).collect());
        if let Some(prepared) =
            self.prepared.get(&key).filter(|it| may_act || !Runtime::is_a_step(it.input.effects))
        {
            return Ok(prepared.clone());
        }
        let shared = self.toolchain.borrow().checker.clone();
        let mut checker = shared.borrow_mut();
        let file = checker.sources.add(if may_act { "<send>" } else { "<query>" }, text, false);
        let span = file.whole();
        let locals = &mut checker.program.locals;
        let variables: Vec<_> = given
            .iter()
            .map(|it| locals.push(Local { name: it.name.into(), ty: it.ty.clone(), span }))
            .map(|local| Variable { local, is_mutable: false })
            .collect();
        let standing = checker.standing_counts();
        let input = checker.add_input(&input::parse(&file)?, kind, &variables)?;
        if !may_act && Runtime::is_a_step(input.effects) {
            checker.drop_standing(standing);
            let mut error = Diagnostic::new(
                Code::ForbiddenEffect,
                span,
                "a query only reads, but this changes something or waits",
            );
            error.help("use `assert`, `retract`, `send` or `request`");
            return Err(vec![error]);
        }
        drop(checker);
        let code =
            self.toolchain.borrow_mut().add_input(runtime.program(), &input).map_err(|it| vec![*it])?;
        Ok(self.prepared.entry(key).insert_entry(Prepared { input, code, variables }.into()).get().clone())
    }
}

impl Prepared {
    pub fn run(&self, runtime: &mut Runtime, agent: AgentId, given: &[Given]) -> Result<Value, Halt> {
        let value_of = |local| {
            let position = self.variables.iter().position(|variable| variable.local == local);
            position.map_or(Value::None, |position| given[position].value.clone())
        };
        let arguments = self.input.parameters.iter().copied().map(value_of).collect();
        Ok(runtime.call(agent, self.code, arguments, self.input.effects)?.slot(0).clone())
    }
}
