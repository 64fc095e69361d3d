//! What a program declares of other programs: processes, the tasks bound to them, and inputs.

use std::rc::Rc;

use crate::data::{Dialect, Format};
use crate::source::Span;
use crate::types::{BindingId, FunctionId, IdVec, KindId, ProcessId, ShapeId, Slot, TransferId, Type};

#[derive(Clone, Debug, Default)]
pub struct Outside {
    pub processes: IdVec<ProcessId, Process>,
    pub bindings: IdVec<BindingId, Binding>,
    pub inputs: Vec<Input>,
    pub transfers: IdVec<TransferId, Transfer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Run,
    Tcp,
    Http,
    Mcp,
    /// A file or stdin, which only an `input` declares.
    Lines(TransferId),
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
    /// How it reads lines, unless its process pushes JSON-RPC.
    pub transfer: Option<TransferId>,
}

/// How a `load`, a `save` or an `input` moves facts.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub fact: ShapeId,
    pub span: Span,
    pub place: Place,
    /// `None` leaves it to the file's name or to what it holds.
    pub format: Option<Format>,
    pub dialect: Dialect,
    pub table: Rc<str>,
    /// With a `?` for each hole.
    pub query: Option<Rc<str>>,
    pub holes: Vec<Type>,
    /// Whether it is a `load` among an agent's members.
    pub is_member: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Stdin or stdout.
    Standard,
    /// A path that the program spells out, which starts at its file's folder.
    BesideProgram,
    /// A path that it computes, which starts at the working directory.
    AsGiven,
}
