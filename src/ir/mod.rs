//! The checked program: typed, with names resolved and sugar gone. The checker writes it and the
//! compiler reads it.

mod analysis;
mod expr;
mod outside;
mod strata;
mod testing;

use std::collections::HashMap;
use std::rc::Rc;

pub use analysis::{Node, Use};
pub use expr::{
    Argument, Arithmetic, Atom, Catches, Collection, Comparison, Condition, Expr, ExprKind, Goal,
};
pub use outside::{Binding, Input, Output, Outside, Place, Process, Sends, Transfer, Transport, Via};
pub use strata::{Dependency, stratify};
pub use testing::{Invariant, Testing};

use crate::library::{Effects, Native, Operation};
use crate::source::Span;
use crate::types::*;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub schema: Schema,
    pub functions: IdVec<FunctionId, Function>,
    /// Locals are numbered across the whole program, so code can move between functions freely.
    pub locals: IdVec<LocalId, Local>,
    pub vars: IdVec<VarId, Var>,
    pub agents: IdVec<KindId, Agent>,
    pub triggers: IdVec<TriggerId, Trigger>,
    pub interests: IdVec<InterestId, Interest>,
    pub waits: IdVec<WaitId, Wait>,
    pub executions: IdVec<ExecutionId, Execution>,
    pub outside: Outside,
    /// Whether any value can be a construction or a rule.
    pub has_constructions: bool,
    /// Whether a prompt may add to it while it runs, so that nothing can be left out as unused.
    pub is_live: bool,
    pub rules: Vec<Rule>,
    /// For a concept with constraints, the function that fails on a record that breaks them.
    pub constraints: HashMap<ShapeId, FunctionId>,
    /// The table of the library's `Doing`.
    pub doing: Option<TableId>,
    pub testing: Testing,
    pub sendings: Vec<Sending>,
}

/// A place where the program's own code sends a message.
#[derive(Clone, Debug)]
pub struct Sending {
    pub span: Span,
    pub performative: Performative,
    /// `None` in code that any agent may call.
    pub sender: Option<KindId>,
    pub receiver: Type,
    pub content: Type,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Rc<str>,
    pub span: Span,
    /// The kind of agent that declares it, if one does.
    pub owner: Option<KindId>,
    pub parameters: Vec<LocalId>,
    pub result: Type,
    pub implementation: Implementation,
    /// `None` until they are inferred.
    pub effects: Option<Effects>,
}

#[derive(Clone, Debug)]
pub enum Implementation {
    /// Library functions are checked only when a program uses them.
    Unchecked,
    Body(Expr),
    Native(Native),
    Operation(Operation),
    /// Gives its argument's word under another type.
    Same,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Rc<str>,
    pub ty: Type,
    pub span: Span,
}

impl Program {
    /// The parameters and vars of a kind of agent.
    pub fn vars_of(&self, kind: KindId) -> Vec<Var> {
        self.agents[kind].vars.iter().map(|&var| self.vars[var].clone()).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Var {
    pub name: Rc<str>,
    pub ty: Type,
    pub span: Span,
    /// Its place among the agent's values; parameters come first.
    pub index: u16,
    /// Where it is kept if a standing condition reads it. `None` if it never changes.
    pub table: Option<TableId>,
}

#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub vars: Vec<VarId>,
    /// Sets the vars, timers and interests. It runs as part of `spawn`.
    pub init: Option<FunctionId>,
    pub start: Option<FunctionId>,
    pub triggers: Vec<TriggerId>,
}

#[derive(Clone, Debug)]
pub struct Trigger {
    pub name: Option<Rc<str>>,
    pub span: Span,
    pub cause: Cause,
    /// Takes the condition's variables, or the content and the sender, or nothing.
    pub body: FunctionId,
    pub limit: Option<u32>,
}

pub use crate::syntax::ast::Edge;

#[derive(Clone, Debug)]
pub enum Cause {
    /// `priority` and `held_for` take the condition's variables.
    Condition {
        edge: Edge,
        condition: Condition,
        priority: Option<FunctionId>,
        held_for: Option<FunctionId>,
        newest_first: bool,
    },
    Message(Handler<FunctionId>),
    Timer {
        repeats: bool,
    },
}

/// Which messages a trigger takes.
#[derive(Clone, Debug)]
pub struct Handler<F> {
    pub performative: Performative,
    pub content: Type,
    /// Takes the content and the sender.
    pub guard: Option<F>,
    pub priority: i64,
    /// If its message opens a conversation, which its body then takes as a third parameter.
    pub joins: Option<Joins>,
}

#[derive(Clone, Copy, Debug)]
pub struct Joins {
    pub protocol: ProtocolId,
    /// Whether a body that ends without a value has answered.
    pub answers_unit: bool,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub span: Span,
    /// `None` for a rule of the ontology, which holds in every agent.
    pub owner: Option<KindId>,
    pub table: TableId,
    pub head: Vec<Expr>,
    /// The rule as a value, if a construction can hold all its parts.
    pub clause: Option<crate::value::Value>,
    /// If the rule sums up the one relation in its condition, rather than deriving its head.
    pub aggregate: Option<Aggregate>,
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    Sum,
    Min,
    Max,
}

#[derive(Clone, Debug)]
pub struct Execution {
    /// The variables that a free variable of the construction can mean.
    pub visible: Vec<LocalId>,
    /// Whether it can also mean a var of the agent.
    pub sees_vars: bool,
    pub expected: Type,
}

/// One `interested in`. The values that it compares with come when it runs.
#[derive(Clone, Debug)]
pub struct Interest {
    pub span: Span,
    pub owner: Option<KindId>,
    /// Whether a recipe declares it, rather than the declarations of an agent.
    pub is_statement: bool,
    pub filter: InterestFilter,
    /// If the filter reads the holder's world: the holder, and the condition to watch there.
    /// The condition's first variables are the cells of the fact.
    pub watch: Option<(Option<KindId>, Condition)>,
}

/// The part of an interest's filter that an index can answer.
#[derive(Clone, Debug)]
pub struct InterestFilter {
    pub shape: ShapeId,
    /// The slots that must equal a value.
    pub equalities: Vec<usize>,
    /// The slot that must lie in a range, and whether each end is excluded.
    pub range: Option<(usize, [bool; 2])>,
}

/// One `wait until`. A waiting recipe is a row of `table`: its number, then what the condition
/// captures. So one indexed watch serves every recipe that waits here.
#[derive(Clone, Debug)]
pub struct Wait {
    pub owner: Option<KindId>,
    pub table: TableId,
    pub condition: Condition,
}

impl Function {
    pub fn may(&self, effects: Effects) -> bool {
        self.effects.is_none_or(|own| own.meets(effects))
    }

    pub fn body(&self) -> Option<&Expr> {
        if let Implementation::Body(body) = &self.implementation { Some(body) } else { None }
    }
}
