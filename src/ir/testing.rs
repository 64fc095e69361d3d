//! What a program holds when it has been checked for one test. For any other run it is all empty.

use std::rc::Rc;

use super::{Condition, Var};
use crate::source::Span;
use crate::types::{KindId, TableId};

#[derive(Clone, Debug, Default)]
pub struct Testing {
    /// Whether the body of a test has taken the place of the main script.
    pub has_body: bool,
    pub invariants: Vec<Invariant>,
    /// The hidden agent that holds the invariants of the whole community.
    pub observer: Option<KindId>,
    /// The tables that it sees in every agent, each with its mirror.
    pub observed: Vec<(TableId, TableId)>,
    /// The program's own recipes, by the numbers that `TestOperation::Fire` takes.
    pub recipes: Vec<(Rc<str>, Span)>,
    pub tasks: Vec<Rc<str>>,
}

#[derive(Clone, Debug)]
pub struct Invariant {
    pub span: Span,
    pub owner: KindId,
    /// Has a match when the invariant is broken.
    pub breach: Condition,
    /// Whether it holds only once its test has come to it.
    pub is_late: bool,
    /// For the report: the names of the breach's variables, and what else it reads.
    pub variables: Vec<Rc<str>>,
    pub vars: Vec<Var>,
    pub tables: Vec<TableId>,
}
