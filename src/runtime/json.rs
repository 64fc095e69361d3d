//! Values from JSON, with the defaults, the constraints and the agents of a compiled program.

use std::rc::Rc;

use foldhash::HashMap;

use super::host::{Host, Options};
use super::machine::{Machine, Reader};
use crate::bytecode::Program;
use crate::store::View;
use crate::types::{AgentId, CodeId, Id, KindId, ShapeId, Type};
use crate::value::json::{self, Context, Json, Mismatch, UnknownFields};
use crate::value::{AgentName, Names, Value};

/// What reading keeps from one value to the next.
#[derive(Default)]
pub struct Indexes {
    reader: Option<Rc<json::Reader>>,
    /// The agents that have no key, as far as the first `indexed` names go.
    unkeyed: HashMap<(KindId, Value), AgentId>,
    indexed: usize,
    /// Whether any agent may be named, as when none runs or a state is being restored.
    pub is_detached: bool,
    /// Whether other nodes have agents, which any name may stand for.
    pub is_node: bool,
    admits_strangers: bool,
}

impl Machine<'_> {
    pub fn read_json(
        &mut self,
        json: &Json,
        ty: &Type,
        unknown: UnknownFields,
    ) -> Result<Value, Box<Mismatch>> {
        let schema = &self.program.schema;
        self.json.reader.take_if(|reader| !Rc::ptr_eq(&reader.schema, schema));
        let reader = self.json.reader.get_or_insert_with(|| json::Reader::new(schema.clone()).into()).clone();
        reader.read(json, ty, unknown, self)
    }

    /// Runs a default or a constraint. Neither reads facts, so any agent will do.
    fn evaluate_alone(&mut self, code: CodeId, argument: Option<Value>) -> Result<Value, String> {
        let mut reader = Reader { machine: self, agent: AgentId::MAIN, vars: &mut [] };
        reader.evaluate(code, argument.into_iter(), None, View::Now).map_err(|fault| fault.reason)
    }
}

impl Context for Machine<'_> {
    fn names(&self) -> Names<'_> {
        Machine::names(self)
    }

    fn agent(&mut self, kind: KindId, key: Value) -> Option<AgentId> {
        let kinds = &self.program.schema.kinds;
        if kinds[kind].is_keyed() {
            return Some(self.name(kind, &mut [key]));
        }
        for (index, name) in self.names.values().iter().enumerate().skip(self.json.indexed) {
            if !kinds[name.kind].is_keyed() {
                self.json.unkeyed.insert((name.kind, name.key.clone()), AgentId::at(index));
            }
        }
        self.json.indexed = self.names.values().len();
        let known = self.json.unkeyed.get(&(kind, key.clone())).copied();
        known.or_else(|| {
            (self.json.is_detached || self.json.is_node).then(|| self.names.push(AgentName { kind, key }))
        })
    }

    fn stranger(&mut self, name: &str) -> Option<AgentId> {
        let key = Value::text(name);
        self.json.admits_strangers.then(|| self.names.push(AgentName { kind: KindId::MAIN, key }))
    }

    fn default(&mut self, shape: ShapeId, slot: usize) -> Option<Result<Value, String>> {
        let code = self.program.toolchain.clone()?.borrow_mut().default(&mut self.program, shape, slot)?;
        Some(code.and_then(|code| self.evaluate_alone(code, None)))
    }

    fn validate(&mut self, record: &Value) -> Result<(), String> {
        match record.shape().and_then(|shape| self.program.constraints.get(&shape)) {
            Some(&code) => self.evaluate_alone(code, Some(record.clone())).map(drop),
            None => Ok(()),
        }
    }
}

/// A compiled program in which no agent runs: enough to read its values and to test their constraints.
pub struct Detached<'h>(pub(super) Machine<'h>);

impl<'h> Detached<'h> {
    pub fn new(program: Rc<Program>, host: &'h mut dyn Host) -> Detached<'h> {
        let mut machine = Machine::new(program, host, Options::default());
        machine.json.is_detached = true;
        // Compiled code knows a single agent by its place among them.
        for (kind, _) in machine.program.schema.kinds.iter().filter(|(_, kind)| kind.single) {
            machine.names.push(AgentName { kind, key: Value::None });
        }
        Detached(machine)
    }

    pub fn read_json(
        &mut self,
        json: &Json,
        ty: &Type,
        unknown: UnknownFields,
    ) -> Result<Value, Box<Mismatch>> {
        self.0.read_json(json, ty, unknown)
    }

    pub fn names(&self) -> Names<'_> {
        self.0.names()
    }

    pub fn context(&mut self) -> &mut dyn Context {
        &mut self.0
    }

    /// Whether any text names an agent, as in the messages of another platform.
    pub fn admit_strangers(&mut self, admits: bool) {
        self.0.json.admits_strangers = admits;
    }

    /// Frees the agents that values have named, once they are many. No such value may still be in use.
    pub fn forget_agents(&mut self) {
        const MANY: usize = 100_000;
        let singles =
            |machine: &Machine| machine.program.schema.kinds.values().iter().filter(|it| it.single).count();
        if self.0.names.values().len() > MANY {
            self.0.names.truncate(singles(&self.0));
            self.0.directory.clear();
            self.0.json = Indexes { is_detached: true, ..Indexes::default() };
        }
    }
}
