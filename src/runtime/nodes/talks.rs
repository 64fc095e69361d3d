//! Conversations between nodes.
//!
//! Each node has a record of its own, in which it makes the other side's moves as they arrive. Two moves
//! can cross on the way, and both nodes settle that alike. A participant's move stands if it ends the
//! conversation or changes nothing. Otherwise the initiator's wins, and the other has come too late.

use compact_str::format_compact;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::letters::{Letter, Sort, Tag, Told};
use crate::runtime::Runtime;
use crate::runtime::conversations::Seat;
use crate::runtime::sighting::Tagged;
use crate::types::{AgentId, Performative, Position, ProtocolId, Side, Type};
use crate::value::{Fault, Value};

#[derive(Default)]
pub struct Talks {
    /// By the agent here, its partner and the tag.
    seats: HashMap<(AgentId, AgentId, Tag), Seat>,
    /// By the place of the seat here.
    talks: HashMap<u32, Talk>,
}

struct Talk {
    tag: Tag,
    /// How many moves have gone each way.
    sent: u32,
    received: u32,
    /// Those of the protocol, as the participant's handler has them.
    arguments: Vec<Type>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub tag: Tag,
    pub performative: Performative,
    /// The state that it was made in.
    pub from: u8,
    /// How many of the receiver's moves had reached its sender.
    pub seen: u32,
    /// If the conversation is broken off.
    pub failure: Option<Told>,
}

impl Talks {
    pub fn all(&self) -> impl Iterator<Item = (AgentId, AgentId, Tag)> {
        self.seats.keys().cloned()
    }

    pub fn seat(&self, agent: AgentId, partner: AgentId, tag: Tag) -> Option<Seat> {
        self.seats.get(&(agent, partner, tag)).copied()
    }

    /// How many moves have been sent from a seat, and the arguments of its protocol.
    pub fn progress(&self, seat: Seat) -> (u32, &[Type]) {
        self.talks.get(&seat.place()).map_or((0, &[]), |talk| (talk.sent, &talk.arguments))
    }
}

impl Runtime<'_> {
    /// For the initiator's seat. It needs no record, so an opening that was held back can outlive that.
    pub(super) fn tag_of(&mut self, seat: Seat) -> Tag {
        format_compact!("c{}-{}", self.peers().node.number, seat.value().word())
    }

    /// For either seat of a conversation between nodes.
    pub(in crate::runtime) fn talk_tag(&self, seat: Seat) -> Option<Tagged> {
        let own = if self.conversations[seat].remote? == seat.side() { seat.other() } else { seat };
        let tag = self.peers.as_ref()?.talks.talks.get(&own.place())?.tag.clone();
        Some(Tagged { tag, is_initiator: own.side() == Side::Initiator })
    }

    /// Notes that the partner of a seat is on another node.
    pub(in crate::runtime) fn begin_talk(
        &mut self,
        seat: Seat,
        opening: Performative,
        content: &Value,
        tag: Option<Tag>,
    ) {
        let tag = tag.unwrap_or_else(|| self.tag_of(seat));
        let arguments =
            if self.peers().is_thread() { Vec::new() } else { self.arguments_of(seat, opening, content) };
        self.conversations[seat].remote = Some(seat.side().other());
        let [agent, partner] = [seat, seat.other()].map(|seat| self.conversations.party(seat).agent);
        let talks = &mut self.peers().talks;
        talks.seats.insert((agent, partner, tag.clone()), seat);
        talks.talks.insert(seat.place(), Talk { tag, sent: 0, received: 0, arguments });
    }

    fn arguments_of(&self, seat: Seat, opening: Performative, content: &Value) -> Vec<Type> {
        let (program, conversation) = (&self.machine.program, &self.conversations[seat]);
        let kind = self.machine.names[conversation.parties[Side::Participant as usize].agent].kind;
        let handler = program.agents[kind].handlers.iter().find(|(_, handler)| {
            handler.performative == opening
                && handler.joins.is_some_and(|joins| joins.protocol == conversation.protocol)
                && self.machine.names().conforms(content, &handler.content)
        });
        let ty = handler.and_then(|(trigger, _)| program.portable.conversations.get(trigger));
        ty.map_or(Vec::new(), |ty| ty.arguments().to_vec())
    }

    /// Gives the participant's seat.
    pub(super) fn take_opening(
        &mut self,
        agents: [AgentId; 2],
        protocol: ProtocolId,
        performative: Performative,
        content: &Value,
        tag: Tag,
    ) -> Seat {
        // A stranger may use a tag again.
        self.take_leave(agents[1], agents[0], tag.clone());
        let (at, since) = self.opening_state(protocol, performative);
        self.conversations.numbered += 1;
        let seat = self.conversations.open(protocol, agents, at, since).other();
        self.begin_talk(seat, performative, content, Some(tag));
        if self.machine.options.is_watched() {
            self.watch_opening(seat.other(), performative, content);
        }
        seat
    }

    /// Threads share one log, so the initiator's shows a conversation, in the order that counts.
    pub(in crate::runtime) fn shows_moves(&self, seat: Seat) -> bool {
        self.conversations[seat].remote != Some(Side::Initiator) || self.shows_arrivals()
    }

    /// Sends a move that was made from a seat here, in the state `from`.
    #[inline(never)]
    pub(in crate::runtime) fn send_move(
        &mut self,
        seat: Seat,
        performative: Performative,
        from: Position,
        content: Value,
    ) {
        let Some(talk) = self.peers().talks.talks.get_mut(&seat.place()) else { return };
        talk.sent += 1;
        let (failure, content) = match content {
            Value::Failure(told) => (Some(Told::of(&told)), Value::Unit),
            content => (None, content),
        };
        let it = Move { tag: talk.tag.clone(), performative, from: from.state, seen: talk.received, failure };
        let [sender, receiver] = [seat, seat.other()].map(|seat| self.conversations.party(seat).agent);
        self.dispatch_letter(Letter::new(sender, receiver, Sort::Move(it)).with(content));
    }

    /// Where a move leads that is made in a state, or `None` if it is not allowed.
    pub(super) fn destination(&self, seat: Seat, it: &Move) -> Option<Position> {
        match (it.performative, seat.side()) {
            _ if it.failure.is_some() => Some(Position::END),
            (Performative::Cancel, Side::Initiator) => Some(Position::END),
            _ => self.protocol(seat).step(Position::at(it.from.into()), seat.side(), it.performative),
        }
    }

    pub(super) fn take_move(&mut self, agent: AgentId, partner: AgentId, it: Move, content: Value) {
        let talks = &mut self.peers().talks;
        let Some(own) = talks.seat(agent, partner, it.tag.clone()) else { return };
        let Some(talk) = talks.talks.get_mut(&own.place()) else { return };
        talk.received += 1;
        let (has_crossed, seat, from) = (it.seen < talk.sent, own.other(), Position::at(it.from.into()));
        self.notice_stop(seat);
        let is_open = |this: &Self| this.conversations.is_taken(own) && !this.conversations[own].at.is_over();
        let Some(to) =
            self.destination(seat, &it).filter(|_| is_open(self) && self.conversations.is_taken(seat))
        else {
            return;
        };
        let at = self.conversations[seat].at;
        match seat.side() {
            Side::Participant if has_crossed && !to.is_over() && (from, to) != (at, at) => {
                return self.trace(|_| format!("is too late with its `{}`", it.performative.name()));
            }
            Side::Initiator if has_crossed && at != from => {
                if let Some(default) = self
                    .state(seat)
                    .default_of(Side::Initiator)
                    .filter(|_| it.performative != Performative::Cancel)
                {
                    let (performative, after) = (default.performative, Position::at(default.to));
                    self.make_default(seat, performative, after);
                }
                if !is_open(self) {
                    return;
                }
            }
            _ => {}
        }
        self.conversations[seat].is_broken |=
            to.is_over() && (it.failure.is_some() || it.performative.is_bad_news());
        let content = it.failure.map_or(content, |told| Value::Failure(told.into_fault().into()));
        self.pass_on(seat, it.performative, to, content);
    }

    /// The partner has left, so this node plays for it from now on, as it would for one of its own.
    pub(super) fn take_leave(&mut self, agent: AgentId, partner: AgentId, tag: Tag) {
        if let Some(seat) = self.peers().talks.seat(agent, partner, tag) {
            self.leave(seat.other());
        }
    }

    /// Ends a conversation that cannot go on, as if the partner had.
    pub(super) fn break_talk(&mut self, agent: AgentId, partner: AgentId, tag: Tag, why: Fault) {
        match self.peers().talks.seat(agent, partner, tag) {
            Some(seat) if seat.side() == Side::Initiator => self.turn_down(seat.other(), why),
            Some(seat) => self.leave(seat.other()),
            None => {}
        }
    }

    /// A side has left a conversation between nodes. If it is the one here, the record is done with.
    #[inline(never)]
    pub(in crate::runtime) fn end_talk(&mut self, seat: Seat) {
        let Some(Talk { tag, .. }) = self.peers().talks.talks.remove(&seat.place()) else { return };
        let [agent, partner] = [seat, seat.other()].map(|seat| self.conversations.party(seat).agent);
        let seats = &mut self.peers().talks.seats;
        if seats.get(&(agent, partner, tag.clone())) == Some(&seat) {
            seats.remove(&(agent, partner, tag.clone()));
        }
        let had_left = std::mem::replace(&mut self.conversations.party(seat.other()).has_left, true);
        if !had_left && !self.conversations[seat].at.is_over() {
            self.dispatch_letter(Letter::new(agent, partner, Sort::Left(tag)));
        }
    }
}
