//! Recording a run, and playing it again. `spec/replay.md` gives the format.
//!
//! A run is fixed by its program, by what comes from outside, and by the moments at which fuel runs out.
//! The last depends on the compiler, so a recording holds each decision that fuel has made, at a `Point`
//! that does not, and a replay pays no heed to its own fuel. All the rest follows from the language's
//! rules of scheduling, and is not written down: most messages leave no entry.

mod playback;
mod port;
mod secrets;
mod writer;

use serde::{Deserialize, Serialize};

pub use playback::{Entries, Played, Tape};
pub use port::Port;
pub(super) use secrets::Secrets;
pub use writer::Writer;

use super::exchange::{Contents, Event};
use super::nodes::Node;
use crate::library::Operation;

/// How far a run has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    /// Those that have ended. A step that is cut counts once for each of its parts.
    pub steps: u64,
    /// Those that have begun, in all the steps so far.
    pub acts: u64,
}

/// Whether it matters to others *when* an operation is performed. Between two acts a step only
/// computes and changes its own world, so it makes no difference where in that stretch it is cut.
/// Queries and `inform` are acts too. Moving an operation to the other side changes the format.
#[inline(always)]
pub(super) fn is_act(operation: Operation) -> bool {
    use Operation::*;
    !matches!(
        operation,
        Assert(_)
            | Retract(_)
            | Current(_)
            | Replace(_)
            | ReadVar(_)
            | WriteVar(_)
            | KeyOf
            | Share
            | Args
            | MarkStarted
            | EnterTask(_)
            | LeaveTask(_)
            | BeginCleanup
            | EndCleanup
    )
}

/// One thing that a replay could not work out for itself. Variants are numbered by their order.
#[derive(Debug, Serialize, Deserialize)]
pub enum Entry {
    /// The running step is cut here.
    Preempt,
    /// A recipe that yields ends its step, though nothing else is ready.
    Yield,
    /// The turn is over, and its agent goes to the back of the queue.
    Requeue,
    /// The clock has moved on by so many microseconds.
    Clock(i64),
    Random(u64),
    /// A variable of the environment, by name.
    Variable(String, Option<String>),
    /// What a `load` has read, or why it could not.
    Load(Box<Result<Contents, String>>),
    /// Between turns, when so many agents are in the queue.
    Chore(u64, Chore),
    /// The run is a node of a community.
    Node(Box<Node>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Chore {
    /// The clock has moved on by so many microseconds, and the timers that are due fire.
    Look(i64),
    Events(Vec<Event>),
    /// The agent at this place in the queue goes on with its step, out of turn.
    Continue(u64),
    /// Kept state is committed.
    Commit,
    Check(Tally),
    End {
        ran_dry: bool,
        status: u8,
    },
}

/// What a replay must agree with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The CRC-32 of all that has been printed.
    pub output: u32,
    pub errors: u64,
}
