//! The operations that reach outside a computation, and the effects that each has.

use std::ops::BitOr;

use crate::types::{
    BindingId, ExecutionId, InterestId, KindId, Performative, Performatives, ProtocolId, ShapeId, TableId,
    TransferId, TriggerId, WaitId,
};

/// Each line gives the arguments, and after `->` the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// value
    Print,
    /// value, or nothing
    Println,
    /// -> the arguments of the run
    Args,
    /// name -> the environment variable, or None
    Env,
    /// -> the clock's time
    Now,
    /// -> `t`: the time at which this step first asked for it
    StepTime,
    /// -> when the community began
    Zero,
    /// -> a Real from 0 up to 1
    Random,
    /// bound -> an Int from 0 up to the bound
    RandomInt,
    /// failure -> where it arose
    PlaceOf,
    /// failure: reports a bug in a condition
    ReportBug,
    /// status
    Exit,

    /// the cells of a fact
    Assert(TableId),
    /// the cells of a fact, then its lifetime
    AssertFor(TableId),
    /// the cells of a fact
    Retract(TableId),
    /// record -> the stored record with its key
    Current(TableId),
    /// the name of a concept -> those of it and its ancestors
    Lineage,
    /// the name of a concept -> its stored facts
    Stock,
    /// resource -> the stored fact with its key
    Stocked,
    /// resource
    AddToStock,
    /// resource
    TakeFromStock,
    /// the stored record, its successor
    Replace(TableId),
    /// -> the value of a `var` that standing conditions read
    ReadVar(TableId),
    /// value
    WriteVar(TableId),
    /// holder, time -> whether that is in the past; fails if that world cannot answer for the time
    IsPast(TableId),
    /// Like `BeginAtomic`, for changes that will be undone.
    BeginSuppose,
    /// the cells of a fact, which is asserted if true and else retracted
    Suppose(TableId, bool),
    BeginAtomic,
    KeepAtomic,
    UndoAtomic,

    /// construction, then the variables that it may see -> what it constructs
    Execute(ExecutionId),
    /// construction -> whether it constructs the site's type
    Constructs(ExecutionId),
    /// a function that `Execute` gave, then its arguments -> its result
    Apply,
    /// a script's construction, the site of its `^2` -> the closure that executes it there
    CompileScript,
    /// construction -> text
    ToTil,
    /// rule
    Learn,
    /// relation -> rules
    Clauses,
    /// construction -> the relations that it names
    Mentions,

    /// receiver, content -> the answer, if it has one
    Send(Performative),
    /// content
    Publish,
    /// holder or None, receiver, filter or None, low, high, then the values of its equalities
    Interest(InterestId),
    /// key values -> agent
    Name(KindId),
    /// agent -> its key
    KeyOf,
    /// the parameters, then a group or None -> agent
    Spawn(KindId),
    /// -> group
    NewGroup,
    /// agent, group or handle
    Stop,
    /// whether the agent answers queries before its start has ended
    AnswerQueries,
    /// a topic, and what the agent has told the directories on it: other nodes' are to hear that too
    Share,

    /// an agent or a collection of them, content -> a conversation or a list of them
    Open(ProtocolId, Performative),
    /// a conversation, a bid or a collection of either, content
    Move(Performative),
    /// conversation, time limit or None -> the number of one of these performatives, and its content
    Receive(Performatives),
    /// conversation, bid -> the acceptance, as `Receive` gives it, or None. With None, a handler that
    /// `quits` does nothing but end. The compiler fills in how many scalar registers are `live`.
    Propose {
        quits: bool,
        live: u16,
    },
    /// conversations, how many bids will do, time limit or None -> bids
    Proposals,
    /// conversations -> pairs of an agent and its reason
    Refusals,
    /// conversation -> agent
    Partner,
    /// mark: leaves the conversations opened since
    LeaveOpened,
    /// Lets the conversations of an input at a prompt outlive it, as its variables do.
    KeepOpened,

    /// the three settings of `ir::Process`, then what is sent -> the answer of another program
    Call(BindingId),
    /// Takes the path, then the values of the query's holes.
    Load(TransferId),
    /// Takes the facts first.
    Save(TransferId),
    /// duration
    Sleep,
    /// Notes that the task or recipe is being done.
    EnterTask(ShapeId),
    /// Notes that the task is no longer being done.
    LeaveTask(ShapeId),
    /// Ends the step.
    Yield,
    /// what the condition captures
    WaitUntil(WaitId),
    /// duration: sets the timer of an `every` or an `after`
    Schedule(TriggerId),
    /// closure -> handle
    Start,
    /// handle -> its result
    Await,
    /// handle
    Suspend,
    /// handle
    Resume,
    /// -> a mark that separates the recipes started so far from later ones
    MarkStarted,
    /// mark: stops the recipes started since
    StopStarted,
    /// duration
    BeginWithin,
    /// nothing, or the failure that is passing -> the failure to pass on
    EndWithin,
    /// Holds back stops and the time limits set so far.
    BeginCleanup,
    /// Fails with what was held back, if anything was.
    EndCleanup,
    /// the failure that is passing, that of a cleanup -> the one to pass on
    CleanupFailed,

    Test(TestOperation),
}

/// What only the code of a test does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestOperation {
    /// Waits until nothing more can happen at this time.
    Rest,
    /// an agent or the number of a kind, a closure that gives evidence or None -> the same
    Look,
    /// duration -> the time when it is over
    Deadline,
    /// evidence or None, deadline or None -> whether the expectation is met; ends the test if it is too late
    Judge,
    /// deadline: waits until the clock next moves
    Linger,
    /// an agent or the number of a kind, fact, whether it is retracted
    Give,
    /// the number of an invariant, which holds from now on
    Arm,
    /// the number of a recipe
    Fire,
    /// the name of a task: fails if the schedule says so
    BeginTask,
    /// the name of a bound task: ends the test
    LackStub,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(u16);

impl Effects {
    pub const PURE: Effects = Effects(0);
    /// Reads facts.
    pub const READS: Effects = Effects(1);
    /// Reads a `var` or a parameter of the agent.
    pub const READS_VARS: Effects = Effects(2);
    /// Reads the clock or draws a random number.
    pub const VARIES: Effects = Effects(4);
    pub const PRINTS: Effects = Effects(8);
    /// Changes facts or vars, or sends. `atomic` can undo these.
    pub const WRITES: Effects = Effects(16);
    /// Starts or stops something. `atomic` cannot undo these.
    pub const CONTROLS: Effects = Effects(32);
    pub const WAITS: Effects = Effects(64);
    /// Reads what cannot be told before the run.
    pub const EXECUTES: Effects = Effects(128);
    /// Changes facts for a while, and changes them back.
    pub const SUPPOSES: Effects = Effects(256);

    pub fn meets(self, other: Effects) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Effects {
    type Output = Effects;

    fn bitor(self, other: Effects) -> Effects {
        Effects(self.0 | other.0)
    }
}

impl Operation {
    /// The operation that `fn F(…) = name` binds.
    pub fn named(name: &str) -> Option<Operation> {
        Some(match name {
            "print" => Operation::Print,
            "println" => Operation::Println,
            "args" => Operation::Args,
            "env" => Operation::Env,
            "now" => Operation::Now,
            "zero" => Operation::Zero,
            "share" => Operation::Share,
            "random" => Operation::Random,
            "random_int" => Operation::RandomInt,
            "new_group" => Operation::NewGroup,
            "lineage" => Operation::Lineage,
            "stock" => Operation::Stock,
            "stocked" => Operation::Stocked,
            "add_to_stock" => Operation::AddToStock,
            "take_from_stock" => Operation::TakeFromStock,
            "answer_queries" => Operation::AnswerQueries,
            "to_til" => Operation::ToTil,
            "clauses" => Operation::Clauses,
            "mentions" => Operation::Mentions,
            _ => return None,
        })
    }

    /// Its effects, and how a message says what it does.
    pub fn effects(self) -> (Effects, &'static str) {
        use Operation::*;
        match self {
            Print | Println => (Effects::PRINTS, "prints"),
            Now | StepTime | Zero => (Effects::VARIES, "reads the clock"),
            Random | RandomInt => (Effects::VARIES, "draws a random number"),
            Current(_) => (Effects::READS, "reads facts"),
            Execute(_) | Apply | CompileScript => {
                (Effects::READS | Effects::EXECUTES, "executes a construction")
            }
            Clauses => (Effects::READS | Effects::EXECUTES, "lists rules"),
            Lineage => (Effects::PURE, ""),
            Stock | Stocked => (Effects::READS, "reads facts"),
            AddToStock | TakeFromStock => (Effects::WRITES, "changes facts"),
            Learn => (Effects::CONTROLS, "learns a rule"),
            BeginSuppose | Suppose(..) => (Effects::SUPPOSES, "supposes"),
            ReadVar(_) => (Effects::READS_VARS, "reads a var"),
            Assert(_) | AssertFor(_) | Retract(_) | Replace(_) => (Effects::WRITES, "changes facts"),
            WriteVar(_) => (Effects::WRITES, "changes a var"),
            BeginAtomic => (Effects::WRITES, "is atomic"),
            Send(performative) if performative.is_answered() => (Effects::WAITS, "waits for an answer"),
            Send(_) | Publish | Share => (Effects::WRITES, "sends a message"),
            Open(..) | Move(_) | Refusals => (Effects::CONTROLS, "takes part in a conversation"),
            Receive(_) | Propose { .. } | Proposals => (Effects::WAITS, "waits for a move"),
            // Like printing, it may stand in a closure, but the matcher cannot do it.
            Partner => (Effects::PRINTS, "looks into a conversation"),
            LeaveOpened | KeepOpened => (Effects::PURE, ""),
            Interest(_) => (Effects::CONTROLS, "declares an interest"),
            Spawn(_) => (Effects::CONTROLS, "spawns an agent"),
            NewGroup => (Effects::VARIES, "makes a group"),
            Start => (Effects::CONTROLS, "starts a recipe"),
            Stop | Suspend | Resume => (Effects::CONTROLS, "controls an agent or a recipe"),
            AnswerQueries => (Effects::WAITS, "polls other agents"),
            Test(TestOperation::Look | TestOperation::Deadline | TestOperation::Fire) => (Effects::PURE, ""),
            Test(TestOperation::Give) => (Effects::WRITES, "changes the facts of an agent"),
            Test(_) => (Effects::WAITS, "holds an expectation, which may wait"),
            Exit => (Effects::CONTROLS, "ends the run"),
            EnterTask(_) => (Effects::WRITES, "changes what the agent is doing"),
            Sleep | Yield | WaitUntil(_) | Await => (Effects::WAITS, "waits"),
            Call(_) => (Effects::WAITS, "calls another program"),
            Env => (Effects::PURE, ""),
            Load(_) => (Effects::WRITES | Effects::VARIES, "loads facts"),
            Save(_) => (Effects::WAITS, "saves facts, which waits"),
            BeginWithin => (Effects::WAITS, "sets a time limit"),
            Args | PlaceOf | ReportBug | IsPast(_) | Constructs(_) | ToTil | Mentions | KeepAtomic
            | UndoAtomic | Name(_) | KeyOf | LeaveTask(_) | Schedule(_) | MarkStarted | StopStarted
            | EndWithin | BeginCleanup | EndCleanup | CleanupFailed => (Effects::PURE, ""),
        }
    }
}
