//! Improper results: the one failure mechanism.

use std::rc::Rc;

use super::Value;
use crate::source::Span;
use crate::types::Performative;

/// A failure on its way outwards. It is boxed to keep results small.
pub type Fault = Box<Failure>;
pub type Outcome = Result<Value, Fault>;

/// The kinds that programs see are in the order of `FailureKind` in `stdlib/core.agent`.
/// Recordings hold them by their place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum FailureKind {
    Missing,
    Timeout,
    Refused,
    Arithmetic,
    Constraint,
    Failed,
    NotUnderstood,
    Limit,
    /// Unwinds a recipe that is being stopped. Only cleanups see it.
    Stopped,
    /// Unwinds to the `within` whose time ran out, which turns it into a `Timeout`. An `else` on
    /// the way must not take it, or a callee could swallow its caller's deadline.
    Expired,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub reason: String,
    /// Where it arose. The VM fills this in.
    pub span: Option<Span>,
    /// The calls that it has left so far, innermost first.
    pub trace: Vec<Span>,
    pub cause: Option<Rc<Failure>>,
}

impl FailureKind {
    /// One of those that programs see.
    pub fn named(name: &str) -> Option<FailureKind> {
        use FailureKind::*;
        let kinds = [Missing, Timeout, Refused, Arithmetic, Constraint, Failed, NotUnderstood, Limit];
        kinds.into_iter().find(|it| format!("{it:?}") == name)
    }

    /// That of the message which tells an asker of it.
    pub fn performative(self) -> Performative {
        match self {
            FailureKind::Refused => Performative::Refuse,
            FailureKind::NotUnderstood => Performative::NotUnderstood,
            _ => Performative::Failure,
        }
    }

    /// Whether `else` takes it. The other kinds are bugs.
    pub fn is_expected(self) -> bool {
        matches!(self, FailureKind::Missing | FailureKind::Timeout | FailureKind::Refused)
    }

    /// Whether it is the runtime's way to unwind rather than something that programs can take.
    pub fn is_signal(self) -> bool {
        matches!(self, FailureKind::Stopped | FailureKind::Expired)
    }

    #[cold]
    pub fn because(self, reason: impl Into<String>) -> Fault {
        Box::new(Failure { kind: self, reason: reason.into(), span: None, trace: Vec::new(), cause: None })
    }
}

impl Failure {
    /// The signal that unwinds a recipe which is being stopped.
    pub fn stop() -> Fault {
        FailureKind::Stopped.because("stopped")
    }
}
