//! The state of one agent. An agent that only handles messages is a mailbox and its vars; all else
//! is allocated when it is first needed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use foldhash::HashMap;

use super::agenda::Agenda;
use super::conversations::Seat;
use super::host::Instant;
use super::instance::{InstanceId, Ticket};
use super::nodes::Letter;
use super::subscriptions::Subscription;
use super::timers::TimerKey;
use crate::ir::Handler;
use crate::library::Performative;
use crate::store::Store;
use crate::types::{AgentId, KindId, ProtocolId, ShapeId, TableId, TriggerId};
use crate::value::{Outcome, Slots, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Life {
    /// Named but never spawned.
    #[default]
    Unborn,
    /// Its `on start` has not ended, so messages are held.
    Starting,
    Running,
    /// Its recipes are running their cleanups.
    Stopping,
    Stopped,
}

pub struct Agent {
    pub kind: KindId,
    pub life: Life,
    /// Whether it is in the ready queue, or having its turn.
    pub is_scheduled: bool,
    /// Whether it is running and has nothing to do but take its mailbox in order. False when in doubt.
    pub is_calm: bool,
    pub vars: Box<[Value]>,
    pub mailbox: VecDeque<Item>,
    pub extras: Option<Box<Extras>>,
}

#[derive(Default)]
pub struct Extras {
    pub store: Option<Store>,
    pub agenda: Agenda,
    /// The recipes that have waited, in the order they began.
    pub instances: BTreeMap<u64, InstanceId>,
    /// The recipe that is in the middle of a step: out of fuel, or on an errand to another node.
    pub preempted: Option<InstanceId>,
    /// Whether it takes no further step until its errands to other nodes have ended.
    pub is_halted: bool,
    /// The recipes to stop before anything else happens.
    pub interrupts: VecDeque<InstanceId>,
    /// The messages that came while it was starting.
    pub held: VecDeque<Message>,
    /// For an agent whose handlers have priorities: the mailbox, sorted.
    pub sorted: BTreeMap<(Reverse<i64>, u64), Item>,
    /// What the step has done that others may see only when it ends.
    pub outbox: Vec<Deed>,
    pub savepoints: Vec<Savepoint>,
    /// The interests that have not yet been told of the facts that are already here.
    pub fresh: Vec<Rc<Subscription>>,
    /// The serial number of the newest interest at the end of the last step.
    pub synced: u64,
    /// Those of its `every` and `after` triggers.
    pub timers: Vec<TimerKey>,
    pub expiries: HashMap<(TableId, Slots), TimerKey>,
    /// How many of its recipes are doing each task.
    pub doing: HashMap<ShapeId, u32>,
    /// The rows of its histories that have ended, by when they can be forgotten.
    pub past: std::collections::BinaryHeap<Reverse<(Instant, TableId, Slots)>>,
    pub group: Option<u64>,
    /// For the facilitator of a federation.
    pub members: Option<Box<indexmap::IndexSet<AgentId>>>,
    /// Whether queries are let through while it is starting.
    pub answers_queries: bool,
}

/// What an agent finds in its mailbox.
#[derive(Debug)]
pub enum Item {
    Start,
    Message(Message),
    /// A wait is over.
    Resume(Ticket, Outcome),
    /// The time of a `within` has run out.
    Deadline(InstanceId, TimerKey),
    /// A match has held for as long as its trigger asks.
    Held(TriggerId, Box<[Value]>, TimerKey),
    /// A fact's lifetime is over.
    Lapse(TableId, Box<[Value]>, TimerKey),
    /// An `every` or an `after` is due.
    Tick(TriggerId),
    /// Another program has pushed a fact.
    Input {
        fact: Value,
        is_retracted: bool,
    },
    /// There are fresh interests to tell.
    Sync,
    /// A `spawn` of its name from another node, which must wait for the `stop` that came before.
    Letter(Box<Letter>),
    Stop,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub performative: Performative,
    pub route: Route,
    pub sender: AgentId,
    pub content: Value,
}

#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// Handled, never stored.
    Event,
    /// Interest traffic: it updates a mirror, and needs no handler.
    Mirror,
    /// Interest traffic that has updated its mirror.
    Mirrored,
    /// The sender waits for the answer.
    Question(Ticket),
    /// It opens a conversation, in which the receiver has this seat.
    Opening(Seat, ProtocolId),
}

const _: () = assert!(size_of::<Item>() <= 40 && size_of::<Agent>() <= 64);

pub enum Deed {
    Send(AgentId, Item),
    /// To another node, where it is more than an item for a mailbox.
    Write(Box<Letter>),
    /// Sets when the fact with these cells lapses, or that it does not.
    Lifetime(TableId, Slots, Option<Instant>),
}

/// The state at the start of an `atomic`.
pub struct Savepoint {
    pub vars: Box<[Value]>,
    pub changes: usize,
    pub deeds: usize,
}

impl Message {
    /// Whether a handler is for this performative, and for this protocol or for none.
    #[inline(always)]
    pub fn is_for<F>(&self, handler: &Handler<F>) -> bool {
        let protocol = if let Route::Opening(_, protocol) = self.route { Some(protocol) } else { None };
        handler.performative == self.performative && handler.joins.map(|joins| joins.protocol) == protocol
    }
}

impl Agent {
    pub fn unborn(kind: KindId) -> Agent {
        Agent {
            kind,
            life: Life::Unborn,
            is_scheduled: false,
            is_calm: false,
            vars: Box::default(),
            mailbox: VecDeque::new(),
            extras: None,
        }
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        matches!(self.life, Life::Starting | Life::Running)
    }

    pub fn extras(&mut self) -> &mut Extras {
        self.is_calm = false;
        self.extras.get_or_insert_default()
    }

    pub fn store(&self) -> Option<&Store> {
        self.extras.as_ref()?.store.as_ref()
    }

    /// Between steps, finds out whether it is calm.
    #[inline]
    pub fn settle(&mut self, has_priorities: bool) {
        let is_idle = |extras: &mut Extras| {
            let is_idle = extras.agenda.is_idle()
                && extras.preempted.is_none()
                && !extras.is_halted
                && extras.interrupts.is_empty()
                && extras.fresh.is_empty()
                && !extras.store.as_ref().is_some_and(Store::has_changes);
            if is_idle {
                extras.agenda.streak = 0;
            }
            is_idle
        };
        self.is_calm =
            self.life == Life::Running && !has_priorities && self.extras.as_deref_mut().is_none_or(is_idle);
    }

    /// How many items wait for it.
    #[inline]
    pub fn backlog(&self) -> usize {
        self.mailbox.len()
            + self
                .extras
                .as_ref()
                .map_or(0, |extras| extras.sorted.len() + extras.held.len() + extras.agenda.queued_messages)
    }
}
