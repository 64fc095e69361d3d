//! What a program declares of other programs: processes, the tasks bound to them, and inputs.

use std::rc::Rc;

use crate::source::Span;
use crate::types::{BindingId, FunctionId, IdVec, KindId, ProcessId, ShapeId, Slot, Type};

#[derive(Clone, Debug, Default)]
pub struct Outside {
    pub processes: IdVec<ProcessId, Process>,
    pub bindings: IdVec<BindingId, Binding>,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Run,
    Tcp,
    Http,
    Mcp,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub name: Rc<str>,
    pub span: Span,
    /// Each agent of this kind has one of its own. Without a kind, all agents share one.
    pub owner: Option<KindId>,
    pub transport: Transport,
    /// Gives a tuple: the command or the address, the directory, and the environment or the headers.
    pub settings: Option<FunctionId>,
    /// Whether it is left running when a call to it is given up.
    pub is_kept: bool,
    pub shows_stderr: bool,
}

/// A task whose work another program does.
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Rc<str>,
    pub span: Span,
    pub via: Via,
    pub sends: Sends,
    pub result: Type,
    /// `None` leaves it to the answer and the result type.
    pub output: Option<Output>,
}

#[derive(Clone, Debug)]
pub enum Via {
    Command {
        shows_stderr: bool,
    },
    /// With the process that has the start of the URL.
    Http {
        process: Option<ProcessId>,
        method: &'static str,
    },
    /// A JSON-RPC method or an MCP tool.
    Method(ProcessId, Rc<str>),
    Host,
}

#[derive(Clone, Debug)]
pub enum Sends {
    /// One object, with a field for each of these.
    Parameters(Vec<Slot>),
    Value(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Json,
    Text,
    Lines,
}

/// `input Fact from Process`.
#[derive(Clone, Debug)]
pub struct Input {
    pub kind: KindId,
    pub fact: ShapeId,
    pub process: ProcessId,
    pub span: Span,
}
