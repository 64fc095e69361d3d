//! A compiled program: typed register code, query plans, and the tables that the runtime needs.

mod disassemble;
mod instruction;
pub mod operand;
mod portable;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

pub use instruction::Instruction;
pub use portable::{Portable, Signature};

use crate::ir::{Catches, Edge, Handler, InterestFilter};
use crate::plan::{Network, Query, RulePlan, Watch};
use crate::source::{Sources, Span};
use crate::types::*;
use crate::value::{AgentName, Value};

/// The most registers in one bank of one function.
pub const MAX_REGISTERS: usize = 65_000;

#[derive(Clone, Default)]
pub struct Program {
    pub schema: Rc<Schema>,
    pub sources: Sources,
    /// The code of all functions. It starts with one `Halt` for each `Repr`, in their order.
    pub code: Vec<Instruction>,
    /// One for each instruction.
    pub sites: Vec<Site>,
    pub catches: Vec<Catch>,
    pub functions: IdVec<CodeId, Function>,
    /// The most value registers of any function.
    pub largest_frame: usize,
    pub constants: Vec<Value>,
    pub types: Vec<Type>,
    pub queries: IdVec<QueryId, Query>,
    pub constraints: HashMap<ShapeId, CodeId>,

    pub agents: IdVec<KindId, Agent>,
    pub triggers: IdVec<TriggerId, Trigger>,
    pub interests: IdVec<InterestId, InterestFilter>,
    /// The table of the recipes that wait at each `wait until`.
    pub waits: IdVec<WaitId, TableId>,
    pub outside: Rc<crate::ir::Outside>,
    pub process_settings: IdVec<ProcessId, CodeId>,
    pub doing: Option<TableId>,
    pub portable: Portable,
    pub testing: Rc<crate::ir::Testing>,
    /// Whether a message can hold a construction, which its receiver must vet.
    pub has_constructions: bool,
    pub sendings: Rc<[crate::ir::Sending]>,
    pub toolchain: Option<Rc<RefCell<dyn Toolchain>>>,
}

/// The checker and the compiler, for code that is made at run time. They come through this trait
/// so that the runtime does not depend on them. Each compiles a thing once, adding to the program,
/// or says why it cannot.
pub trait Toolchain {
    /// The code of a construction for an agent of a kind, and the values that it takes after the
    /// variables which the site sees.
    fn execution(
        &mut self,
        program: &mut Rc<Program>,
        agents: &IdVec<AgentId, AgentName>,
        construction: &Value,
        site: Option<ExecutionId>,
        kind: KindId,
    ) -> Result<(CodeId, Vec<Value>), String>;

    /// The code of a script's construction, for the site of a `^2`.
    fn script(
        &mut self,
        program: &mut Rc<Program>,
        construction: &Value,
        site: &Value,
    ) -> Result<CodeId, String>;

    /// The code of a slot's default, if it has one.
    fn default(
        &mut self,
        program: &mut Rc<Program>,
        shape: ShapeId,
        slot: usize,
    ) -> Option<Result<CodeId, String>>;

    fn rule(
        &mut self,
        program: &mut Rc<Program>,
        agents: &IdVec<AgentId, AgentName>,
        clause: &Value,
        kind: KindId,
    ) -> Result<Rc<RulePlan>, String>;
}

/// What only failures and waits need to know of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub span: Span,
    pub function: CodeId,
    /// The innermost catch around it.
    pub catch: Option<CatchIndex>,
}

pub type CatchIndex = u32;

/// Entering a catch costs nothing: a failure finds it through the site of its instruction.
#[derive(Clone, Copy, Debug)]
pub struct Catch {
    pub catches: Catches,
    /// The value register that gets the failure.
    pub failure: Option<u16>,
    pub target: operand::Target,
    pub outer: Option<CatchIndex>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Rc<str>,
    pub span: Span,
    pub entry: u32,
    pub end: u32,
    /// Each takes the next register of its bank. A closure's first parameter is the closure itself.
    pub parameters: Vec<Repr>,
    pub result: Repr,
    pub scalars: u16,
    pub values: u16,
    /// The tables that must be up to date when the runtime calls it to read, or `None` for all.
    pub reads: Option<Vec<TableId>>,
}

#[derive(Clone, Debug, Default)]
pub struct Agent {
    /// How many values it has, parameters included.
    pub vars: usize,
    pub init: Option<CodeId>,
    pub start: Option<CodeId>,
    pub triggers: Vec<TriggerId>,
    /// In source order.
    pub handlers: Vec<(TriggerId, Handler<CodeId>)>,
    pub has_priorities: bool,
    /// For the concepts whose every `inform` goes to one handler, with no guard and no limit.
    pub plain_handlers: Vec<PlainHandler>,
    pub network: Rc<Network>,
    /// Whether it needs a store from the start.
    pub acts_on_nothing: bool,
    /// The mirrors that its code reads, and likewise `Unreachable`. It keeps no others.
    pub mirrors: Rc<HashSet<TableId>>,
}

#[derive(Clone, Copy, Debug)]
pub struct PlainHandler {
    pub shape: ShapeId,
    pub trigger: TriggerId,
    pub entry: u32,
}

#[derive(Clone, Debug)]
pub struct Trigger {
    pub name: Option<Rc<str>>,
    pub span: Span,
    pub body: CodeId,
    pub limit: Option<u32>,
    /// Its position among the triggers of its agent.
    pub position: usize,
    pub cause: Cause,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Condition(Firing),
    Message,
    Timer { repeats: bool },
}

/// How the matches of a trigger's condition become runs of its body.
#[derive(Clone, Debug)]
pub struct Firing {
    pub edge: Edge,
    pub watch: Rc<Watch>,
    /// The names of the condition's variables.
    pub variables: Vec<Rc<str>>,
    pub keyed: Vec<KeyedFact>,
    pub priority: Priority,
    pub held_for: Option<CodeId>,
    pub newest_first: bool,
}

/// A column of a match that holds a keyed fact, which may be updated before the match fires.
#[derive(Clone, Copy, Debug)]
pub struct KeyedFact {
    pub column: usize,
    pub table: TableId,
    /// For a mirror, the column of the sender.
    pub sender: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum Priority {
    Fixed(i64),
    Computed(CodeId),
}
