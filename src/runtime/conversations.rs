//! The records of open conversations. Both sides share one, so the monitor sees one order of moves.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use super::host::Instant;
use super::instance::{InstanceId, Ticket};
use crate::types::{AgentId, Performative, Position, ProtocolId, Side, TriggerId};
use crate::value::{Value, Word};
use crate::vm::Frozen;

/// One side of one conversation, which is what a program holds. It is void once the record is reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    /// Twice the place of the record, plus the side.
    place: u32,
    generation: u32,
}

pub struct Conversation {
    generation: u32,
    pub protocol: ProtocolId,
    /// Shared by the conversations that one opening began.
    pub number: u64,
    pub at: Position,
    /// When it came to a state with a deadline.
    pub since: Instant,
    /// Whether it was cut short, so that a further move is bad luck rather than a bug.
    pub is_broken: bool,
    /// The side that is on another node.
    pub remote: Option<Side>,
    pub handler: Handler,
    /// That of a parked handler.
    pub frame: Frozen,
    pub parties: [Party; 2],
}

/// The participant's recipe.
pub enum Handler {
    /// It has not begun, or has run without waiting.
    Unrecorded,
    Instance(InstanceId),
    /// It waits for the verdict on its bid, and has nothing to clean up. Most bids lose, so it gets an
    /// instance only if it has more to do (`examples/bench/contract_net.agent`).
    Parked {
        trigger: TriggerId,
        content: Value,
        quits: bool,
    },
}

pub struct Party {
    pub agent: AgentId,
    /// Where the conversation stands by the moves that this side has made and read.
    pub view: Position,
    pub has_left: bool,
    pub listener: Option<Ticket>,
    pub unread: Inbox,
}

pub struct Unread {
    pub performative: Performative,
    pub to: Position,
    /// For a `failure` that the runtime sends, the failure that the receiver is to have.
    pub content: Value,
}

/// Turns alternate, so there is seldom more than one move in it.
#[derive(Default)]
pub struct Inbox {
    first: Option<Unread>,
    #[expect(clippy::box_collection, reason = "it keeps every conversation small")]
    rest: Option<Box<VecDeque<Unread>>>,
}

/// Unlike in a slot map, a free record stays in place, so opening one writes only what changes.
#[derive(Default)]
pub struct Conversations {
    records: Vec<Conversation>,
    free: Vec<u32>,
    /// The latest number that a conversation was given.
    pub numbered: u64,
    /// How many handlers are parked.
    pub parked: usize,
    /// The agents that have stopped while any was, each with `numbered` at the time. A parked handler
    /// is in no list of its agent's, so its end is noticed only when its conversation is next touched.
    pub stopped: HashMap<AgentId, u64>,
}

impl Seat {
    /// From a conversation, or from a bid made in it.
    #[inline]
    pub fn of(value: &Value) -> Seat {
        let word = value.scalar().unwrap_or_else(|| value.slot(2).word());
        Seat { place: word as u32, generation: (word >> 32) as u32 }
    }

    pub fn value(self) -> Value {
        Value::Int(Word::from(self.generation) << 32 | Word::from(self.place))
    }

    pub fn place(self) -> u32 {
        self.place
    }

    pub fn side(self) -> Side {
        Side::BOTH[self.place as usize & 1]
    }

    pub fn other(self) -> Seat {
        Seat { place: self.place ^ 1, ..self }
    }
}

impl Inbox {
    pub fn first(&self) -> Option<&Unread> {
        self.first.as_ref()
    }

    pub fn count(&self) -> usize {
        usize::from(self.first.is_some()) + self.rest.as_ref().map_or(0, |rest| rest.len())
    }

    #[inline]
    pub fn push(&mut self, unread: Unread) {
        match self.first {
            None => self.first = Some(unread),
            Some(_) => self.rest.get_or_insert_default().push_back(unread),
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Unread> {
        std::mem::replace(&mut self.first, self.rest.as_mut().and_then(|rest| rest.pop_front()))
    }

    #[inline]
    pub fn clear(&mut self) {
        while self.first.is_some() {
            self.pop();
        }
    }
}

impl Party {
    fn new(agent: AgentId, view: Position) -> Party {
        Party { agent, view, has_left: false, listener: None, unread: Inbox::default() }
    }

    /// Takes the next move that it has not read.
    #[inline]
    pub fn read(&mut self) -> Option<Unread> {
        self.unread.pop().inspect(|unread| self.view = unread.to)
    }
}

impl Conversations {
    /// Gives the initiator's seat. The opening move has led to `at`.
    #[inline]
    pub fn open(&mut self, protocol: ProtocolId, agents: [AgentId; 2], at: Position, since: Instant) -> Seat {
        let place = self.free.pop().unwrap_or_else(|| {
            self.records.push(Conversation {
                generation: 0,
                protocol,
                number: 0,
                at,
                since,
                is_broken: false,
                remote: None,
                handler: Handler::Unrecorded,
                frame: Frozen::default(),
                parties: agents.map(|agent| Party::new(agent, at)),
            });
            self.records.len() as u32 - 1
        });
        let record = &mut self.records[place as usize];
        (record.protocol, record.number, record.at, record.since) = (protocol, self.numbered, at, since);
        (record.is_broken, record.remote) = (false, None);
        for (party, agent) in record.parties.iter_mut().zip(agents) {
            (party.agent, party.view, party.has_left, party.listener) = (agent, at, false, None);
        }
        Seat { place: place * 2, generation: record.generation }
    }

    /// Reads a word from each part of a record, so that the cache fetches it.
    #[inline]
    pub fn touch(&self, seat: Seat) -> u64 {
        let Conversation { number, handler, frame, parties: [one, other], .. } = &self[seat];
        let flags = [matches!(handler, Handler::Unrecorded), frame.is_empty(), one.has_left, other.has_left];
        flags.into_iter().map(u64::from).fold(*number, u64::wrapping_add)
    }

    /// The handlers of an agent that wait for verdicts without an instance.
    pub fn parked_in(&self, agent: AgentId) -> impl Iterator<Item = TriggerId> {
        self.records.iter().filter_map(move |record| match record.handler {
            Handler::Parked { trigger, .. } if record.parties[1].agent == agent => Some(trigger),
            _ => None,
        })
    }

    /// Whether that side is still in the conversation.
    #[inline]
    pub fn is_taken(&self, seat: Seat) -> bool {
        let record = self.records.get(seat.place as usize / 2);
        record
            .is_some_and(|it| it.generation == seat.generation && !it.parties[seat.side() as usize].has_left)
    }

    #[inline]
    pub fn party(&mut self, seat: Seat) -> &mut Party {
        &mut self[seat].parties[seat.side() as usize]
    }

    /// Frees the record if both sides have left.
    #[inline]
    pub fn release(&mut self, seat: Seat) {
        let record = &mut self[seat];
        if record.generation == seat.generation && record.parties.iter().all(|party| party.has_left) {
            record.generation = record.generation.wrapping_add(1);
            self.free.push(seat.place / 2);
        }
    }

    /// Takes the participant's handler out of the record.
    #[inline]
    pub fn take_handler(&mut self, seat: Seat) -> Handler {
        let handler = std::mem::replace(&mut self[seat].handler, Handler::Unrecorded);
        if matches!(handler, Handler::Parked { .. }) {
            self.parked -= 1;
            if self.parked == 0 && !self.stopped.is_empty() {
                self.stopped = HashMap::default();
            }
        }
        handler
    }

    pub fn note_stop(&mut self, agent: AgentId) {
        if self.parked > 0 {
            self.stopped.insert(agent, self.numbered);
        }
    }

    /// Whether the handler is parked, and its agent has stopped since.
    #[inline]
    pub fn is_orphaned(&self, seat: Seat) -> bool {
        !self.stopped.is_empty() && {
            let Conversation { handler, parties: [_, participant], number, .. } = &self[seat];
            matches!(handler, Handler::Parked { .. })
                && self.stopped.get(&participant.agent).is_some_and(|stopped| stopped >= number)
        }
    }
}

impl Index<Seat> for Conversations {
    type Output = Conversation;

    #[inline]
    fn index(&self, seat: Seat) -> &Conversation {
        &self.records[seat.place as usize / 2]
    }
}

impl IndexMut<Seat> for Conversations {
    #[inline]
    fn index_mut(&mut self, seat: Seat) -> &mut Conversation {
        &mut self.records[seat.place as usize / 2]
    }
}
