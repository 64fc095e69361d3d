//! Opening conversations, making moves in them, and leaving them. This is the monitor: a move that
//! the protocol does not allow is not sent, and what a side that has left still owes is said for it.

use std::rc::Rc;

use super::Runtime;
use super::agent::{Item, Message, Route};
use super::conversations::{Conversation, Handler, Party, Seat, Unread};
use super::host::Instant;
use super::instance::{InstanceId, Origin, is_own_refusal};
use crate::types::{AgentId, Move, Performative, Position, Protocol, ProtocolId, Side, State, TriggerId};
use crate::value::{FailureKind, Fault, Outcome, Value};

impl Runtime<'_> {
    #[inline]
    pub(super) fn protocol(&self, seat: Seat) -> &Protocol {
        &self.machine.program.schema.protocols[self.conversations[seat].protocol]
    }

    #[inline]
    pub(super) fn state(&self, seat: Seat) -> &State {
        self.protocol(seat).state(self.conversations[seat].at)
    }

    /// Where an opening move leads, and the time if a deadline runs there.
    pub(super) fn opening_state(
        &mut self,
        protocol: ProtocolId,
        opening: Performative,
    ) -> (Position, Instant) {
        let declared = &self.machine.program.schema.protocols[protocol];
        let at = declared.step(Position::START, Side::Initiator, opening).unwrap_or(Position::END);
        (at, if declared.state(at).deadline.is_some() { self.machine.host.now() } else { 0 })
    }

    /// With one agent, it fails if that is not running. Among several, such an agent just never replies.
    pub(super) fn open(
        &mut self,
        protocol: ProtocolId,
        performative: Performative,
        receivers: &Value,
        content: &Value,
    ) -> Outcome {
        let (at, since) = self.opening_state(protocol, performative);
        let (owner, serial, sender) = (self.instance(), self.next_serial(), self.running.agent);
        self.conversations.numbered += 1;
        let open = |this: &mut Self, receiver: &Value, is_alone: bool| {
            let receiver = receiver.as_agent();
            match this.check_room(receiver) {
                Err(fault) if is_alone || fault.kind != FailureKind::Missing => return Err(fault),
                _ => {}
            }
            let seat = this.conversations.open(protocol, [sender, receiver], at, since);
            this.instances[owner].opened.push((serial, seat));
            if this.is_remote(receiver) {
                this.begin_talk(seat, performative, content, None);
            }
            if this.machine.options.is_watched() {
                this.watch_opening(seat, performative, content);
            }
            let route = Route::Opening(seat.other(), protocol);
            this.dispatch(
                receiver,
                Item::Message(Message { performative, route, sender, content: content.clone() }),
            );
            Ok(seat.value())
        };
        if receivers.is_scalar() {
            return open(self, receivers, true);
        }
        let receivers = receivers.items();
        let mut seats = Vec::with_capacity(receivers.len());
        for receiver in receivers.iter() {
            seats.push(open(self, receiver, false)?);
        }
        Ok(Value::List(Rc::new(seats.into())))
    }

    /// Runs the handler of an opening move, unless the initiator has cancelled it meanwhile.
    #[inline]
    pub(super) fn join(&mut self, seat: Seat, trigger: TriggerId, sender: AgentId, content: Value) {
        self.fetch_openings();
        if self.conversations[seat].is_broken {
            return self.leave(seat);
        }
        self.running.origin = Origin {
            trigger: Some(trigger),
            content: content.clone(),
            sender: Some(sender),
            asker: None,
            seat: Some(seat),
        };
        let body = self.machine.program.triggers[trigger].body;
        self.begin(body, [content, Value::agent(sender), seat.value()].into_iter());
    }

    /// The openings in one mailbox come from different rounds, so their records lie far apart. Fetched
    /// together, they cost one wait for memory rather than one each (`examples/bench/contract_net.agent`).
    #[inline]
    fn fetch_openings(&self) {
        const BATCH: usize = 16;
        let mailbox = &self.agents[self.running.agent].mailbox;
        if !mailbox.is_empty() && mailbox.len().is_multiple_of(BATCH) {
            let touch = |item: &Item| match item {
                Item::Message(Message { route: Route::Opening(seat, _), .. }) => {
                    self.conversations.touch(*seat)
                }
                _ => 0,
            };
            std::hint::black_box(mailbox.iter().take(BATCH).map(touch).fold(0, u64::wrapping_add));
        }
    }

    /// The running agent's seat in a conversation that it has not left.
    #[inline(always)]
    pub(super) fn seat(&mut self, value: &Value) -> Result<Seat, Fault> {
        let seat = Seat::of(value);
        if !self.conversations.is_taken(seat) || self.conversations.party(seat).agent != self.running.agent {
            return Err(FailureKind::Missing.because("the conversation has ended"));
        }
        self.notice_stop(seat);
        Ok(seat)
    }

    /// A move in a list of conversations passes over those that are over, or have moved on.
    pub(super) fn make_moves(
        &mut self,
        talks: &Value,
        performative: Performative,
        content: Value,
    ) -> Result<(), Fault> {
        if !matches!(talks, Value::List(_) | Value::Set(_)) {
            let seat = self.seat(talks)?;
            return self.make_move(seat, performative, content);
        }
        for talk in talks.items().iter() {
            if let Ok(seat) = self.seat(talk)
                && !self.conversations[seat].at.is_over()
                && let Err(fault) = self.make_move(seat, performative, content.clone())
                && fault.kind != FailureKind::Missing
            {
                return Err(fault);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn make_move(
        &mut self,
        seat: Seat,
        performative: Performative,
        content: Value,
    ) -> Result<(), Fault> {
        let party = self.conversations.party(seat);
        let (view, is_behind) = (party.view, party.unread.first().is_some());
        let Some(mut to) = self.protocol(seat).step(view, seat.side(), performative) else {
            return Err(self.not_allowed(seat, &format!("`{}`", performative.name())));
        };
        if is_behind || self.conversations[seat].at != view {
            to = self.cross(seat, performative, to)?;
        }
        if self.conversations.party(seat.other()).unread.first().is_some() {
            self.check_unread(seat.other())?;
        }
        self.pass_on(seat, performative, to, content);
        Ok(())
    }

    /// A partner that does not keep up is treated like a crowded mailbox.
    #[cold]
    fn check_unread(&mut self, partner: Seat) -> Result<(), Fault> {
        let (limits, party) = (&self.machine.options.limits, self.conversations.party(partner));
        let (agent, unread) = (party.agent, party.unread.count());
        if unread >= limits.full_mailbox {
            let agent = self.machine.names().agent(agent);
            return Err(FailureKind::Limit.because(format!("{agent} has {unread} messages waiting")));
        }
        if unread >= limits.crowded_mailbox {
            self.machine.vm.fuel = 0;
        }
        Ok(())
    }

    #[cold]
    pub(super) fn not_allowed(&mut self, seat: Seat, deed: &str) -> Fault {
        if self.conversations[seat].is_broken {
            return FailureKind::Missing.because("the conversation was broken off");
        }
        let view = self.conversations.party(seat).view;
        let protocol = self.protocol(seat);
        FailureKind::Constraint.because(format!(
            "`{}` does not allow {deed}: {}",
            protocol.name,
            protocol.describe(view)
        ))
    }

    /// Settles a move that has crossed others which its side has not read. `to` is where it was meant to lead.
    #[cold]
    fn cross(&mut self, seat: Seat, performative: Performative, to: Position) -> Result<Position, Fault> {
        // A `cancel` can come while the handler is out of fuel in the middle of a step.
        if self.running.instance.is_some_and(|id| self.agent().extras().interrupts.contains(&id)) {
            return Err(self.stop_running());
        }
        let (side, at, view) =
            (seat.side(), self.conversations[seat].at, self.conversations.party(seat).view);
        if at == view && to == at {
            return Ok(to);
        }
        // The default move answers what came too late, such as a bid for an earlier price.
        let default = self.state(seat).default_of(side).map(|it| (it.performative, Position::at(it.to)));
        let from = default.map_or(at, |(_, to)| to);
        let ends = |to: &Position| to.is_over() || to.is_cancelling;
        if let Some(to) =
            self.protocol(seat).step(from, side, performative).filter(|to| default.is_some() || ends(to))
        {
            self.conversations.party(seat).unread.clear();
            default.into_iter().for_each(|(performative, to)| self.make_default(seat, performative, to));
            // A partner that has left may have ended the conversation at that.
            if self.conversations[seat].at == from {
                return Ok(to);
            }
        }
        let partner = self.conversations.party(seat.other()).agent;
        let partner = self.machine.names().agent(partner);
        Err(FailureKind::Missing.because(match self.conversations.party(seat).unread.first() {
            Some(Unread { content: Value::Failure(failure), .. }) => failure.reason.clone(),
            Some(first) => format!(
                "`{}` came too late: {partner} has sent `{}`",
                performative.name(),
                first.performative.name()
            ),
            None => "the conversation was broken off".into(),
        }))
    }

    pub(super) fn make_default(&mut self, seat: Seat, performative: Performative, to: Position) {
        let content =
            if performative.is_bad_news() { Value::text("no reason was given") } else { Value::Unit };
        self.pass_on(seat, performative, to, content);
    }

    /// Makes a move that is known to be allowed, and brings it to the other side.
    #[inline(always)]
    pub(super) fn pass_on(&mut self, seat: Seat, performative: Performative, to: Position, content: Value) {
        if self.machine.options.is_watched() {
            self.watch_move(seat, performative, &content);
            self.note_move(seat, performative, &content);
        }
        let to = if to.is_cancelling { Position::END } else { to };
        if self.protocol(seat).state(to).deadline.is_some() {
            self.conversations[seat].since = self.machine.host.now();
        }
        let from = std::mem::replace(&mut self.conversations[seat].at, to);
        self.conversations.party(seat).view = to;
        let partner = seat.other();
        if self.conversations.party(partner).has_left {
            return self.play_for(partner);
        }
        if self.conversations[seat].remote == Some(partner.side()) {
            return self.send_move(seat, performative, from, content);
        }
        if seat.side() == Side::Initiator {
            if performative == Performative::Cancel {
                return self.cancel(partner);
            }
            if let Handler::Parked { quits, .. } = self.conversations[seat].handler {
                if quits && performative == Performative::RejectProposal {
                    return self.leave(partner);
                }
                self.unpark(partner);
            }
        }
        self.conversations.party(partner).unread.push(Unread { performative, to, content });
        self.notify(partner, performative == Performative::Propose);
    }

    #[cold]
    fn cancel(&mut self, participant: Seat) {
        self.conversations[participant].is_broken = true;
        match self.conversations[participant].handler {
            Handler::Instance(instance) => {
                let agent = self.conversations.party(participant).agent;
                self.as_agent(agent, |this| this.interrupt(instance));
                self.schedule(agent);
            }
            Handler::Parked { .. } => self.leave(participant),
            Handler::Unrecorded => {}
        }
    }

    /// Does something to the recipes of an agent whose turn it is not.
    pub(super) fn as_agent<T>(&mut self, agent: AgentId, work: impl FnOnce(&mut Self) -> T) -> T {
        let running = std::mem::replace(&mut self.running.agent, agent);
        let result = work(self);
        self.running.agent = running;
        result
    }

    /// Leaves the conversations that a recipe has opened since a mark, oldest first.
    pub(super) fn leave_opened(&mut self, instance: InstanceId, mark: u64) {
        let mut opened = std::mem::take(&mut self.instances[instance].opened);
        let first = opened.partition_point(|&(serial, _)| serial < mark);
        for (_, seat) in opened.drain(first..) {
            if !self.drop_losing_bid(seat) {
                self.leave(seat);
            }
        }
        self.instances[instance].opened = opened;
    }

    /// The short way to leave, where all that it comes to is a rejection that nobody sees.
    #[inline]
    fn drop_losing_bid(&mut self, seat: Seat) -> bool {
        let is_rejection =
            |it: &Move| (it.performative, it.to) == (Performative::RejectProposal, Protocol::END);
        let is_unseen = self.conversations.is_taken(seat)
            && matches!(
                self.conversations[seat],
                Conversation {
                    handler: Handler::Parked { quits: true, .. },
                    parties: [Party { listener: None, .. }, _],
                    ..
                }
            )
            && !self.machine.options.is_watched()
            && self.state(seat).default_of(Side::Initiator).is_some_and(is_rejection);
        if is_unseen {
            self.conversations.take_handler(seat);
            let Conversation { frame, parties: [initiator, participant], .. } = &mut self.conversations[seat];
            frame.clear();
            initiator.unread.clear();
            (initiator.has_left, participant.has_left) = (true, true);
            self.conversations.release(seat);
        }
        is_unseen
    }

    /// A started recipe hands what is still open, such as the bids that it gives, to the one that started it.
    pub(super) fn hand_over_opened(&mut self, id: InstanceId) {
        let instance = &self.instances[id];
        let (serial, Some(parent)) =
            (instance.serial, instance.parent.filter(|&it| self.instances.contains_key(it)))
        else {
            return self.leave_opened(id, 0);
        };
        let handed = std::mem::take(&mut self.instances[id].opened);
        let opened = &mut self.instances[parent].opened;
        let place = opened.partition_point(|&(other, _)| other < serial);
        opened.splice(place..place, handed.into_iter().map(|(_, seat)| (serial, seat)));
    }

    #[inline]
    pub(super) fn leave(&mut self, seat: Seat) {
        if !self.conversations.is_taken(seat) {
            return;
        }
        if seat.side() == Side::Initiator {
            self.notice_stop(seat);
        } else if let Handler::Parked { .. } = self.conversations.take_handler(seat) {
            self.conversations[seat].frame.clear();
        }
        let party = self.conversations.party(seat);
        party.has_left = true;
        party.unread.clear();
        if !self.conversations[seat].at.is_over() {
            self.play_for(seat);
            self.notify(seat.other(), false);
        }
        self.notify(seat, false);
        if self.conversations[seat].remote.is_some() {
            self.end_talk(seat);
        }
        self.conversations.release(seat);
    }

    /// Makes the moves of a side that has left. Where the other can still bring things to a proper end, it
    /// is left to do so: a late bid then gets its rejection.
    fn play_for(&mut self, seat: Seat) {
        let (protocol, state, side) = (self.protocol(seat), self.state(seat), seat.side());
        if let Some(&Move { performative, to, .. }) = state.default_of(side) {
            self.make_default(seat, performative, Position::at(to));
            if self.conversations[seat].at == Position::at(to) && to != Protocol::END {
                self.play_for(seat);
            }
            return;
        }
        let has_default = |next: &Move| protocol.states[next.to].default_of(side).is_some();
        let gives_up = match side {
            Side::Initiator if state.is_final => state.moves.iter().any(Move::cancels),
            Side::Initiator => !state.moves_of(Side::Participant).any(has_default) || state.is_turn_of(side),
            Side::Participant => state.is_owed_by(side),
        };
        if gives_up {
            self.abandon(seat);
        }
    }

    /// Ends the conversation for a side that has left, since the other must not wait for it.
    #[cold]
    pub(super) fn abandon(&mut self, seat: Seat) {
        if seat.side() == Side::Initiator {
            return self.pass_on(seat, Performative::Cancel, Position::END, Value::Unit);
        }
        let agent = self.conversations.party(seat).agent;
        let reason = format!("{} has left the conversation", self.machine.names().agent(agent));
        self.break_off(seat, FailureKind::Missing.because(reason));
    }

    /// Tells the initiator why the participant goes no further.
    #[cold]
    pub(super) fn break_off(&mut self, participant: Seat, told: Fault) {
        let state = self.state(participant);
        let ends_with = |it| state.find(Side::Participant, it).is_some_and(|it| it.to == Protocol::END);
        let (performative, content) = match told.kind {
            _ if self.conversations[participant].at.is_over() => return,
            FailureKind::Refused if ends_with(Performative::Refuse) => {
                (Performative::Refuse, Value::text(&*told.reason))
            }
            FailureKind::Refused if ends_with(Performative::RejectProposal) => {
                (Performative::RejectProposal, Value::Failure(told.into()))
            }
            FailureKind::NotUnderstood => (Performative::NotUnderstood, Value::Failure(told.into())),
            _ => (Performative::Failure, Value::Failure(told.into())),
        };
        self.conversations[participant].is_broken = true;
        self.pass_on(participant, performative, Position::END, content);
    }

    /// For an opening that no handler will take.
    #[cold]
    pub(super) fn turn_down(&mut self, participant: Seat, told: Fault) {
        self.break_off(participant, told);
        self.leave(participant);
    }

    #[inline]
    pub(super) fn notice_stop(&mut self, seat: Seat) {
        if self.conversations.is_orphaned(seat) {
            self.report_stop(seat.other());
        }
    }

    #[cold]
    fn report_stop(&mut self, participant: Seat) {
        let agent = self.conversations.party(participant).agent;
        self.turn_down(participant, self.stopped_early(agent));
    }

    /// The handler has ended. Its value is its answer, where the protocol waits for one.
    pub(super) fn conclude(&mut self, seat: Seat, trigger: TriggerId, outcome: Outcome) {
        if !self.conversations.is_taken(seat) || self.conversations[seat].at.is_over() {
            return self.leave(seat);
        }
        let state = self.state(seat);
        match outcome {
            Ok(answer) if state.moves.iter().any(Move::is_answer) => {
                let handlers = &self.machine.program.agents[self.agents[self.running.agent].kind].handlers;
                let joins = handlers.iter().find(|(id, _)| *id == trigger).and_then(|(_, it)| it.joins);
                if !matches!(answer, Value::Unit) || joins.is_some_and(|joins| joins.answers_unit) {
                    self.pass_on(seat, Performative::Inform, Position::END, answer);
                }
            }
            Ok(_) => {}
            // A bidder that will go no higher drops out of an auction, which has no move for that.
            Err(fault)
                if is_own_refusal(&fault) && !state.is_owed_by(Side::Participant) && !state.is_final =>
            {
                if state.find(Side::Participant, Performative::Refuse).is_some() {
                    self.break_off(seat, self.as_told(fault));
                }
            }
            Err(fault) => self.break_off(seat, self.as_told(fault)),
        }
        self.leave(seat);
    }
}
