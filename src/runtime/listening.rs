//! Waiting for moves: `receive`, the verdict on a proposal, and the bids of a round.
//!
//! A move stays in its conversation until the recipe that waits for it goes on, so a wait that ends
//! in another way loses nothing.

use std::rc::Rc;

use super::Runtime;
use super::agent::Item;
use super::conversations::{Handler, Seat, Unread};
use super::host::Instant;
use super::instance::{InstanceId, Origin, Ticket, Wait};
use super::step::Next;
use super::timers::{Timer, TimerKey};
use crate::bytecode::operand::Scalar;
use crate::types::{AgentId, Performative, Performatives, ShapeId, Side};
use crate::value::{FailureKind, Fault, Outcome, Record, Value};

/// What wakes a listener to look at its conversations. Its timer brings `Value::Unit`.
const NEWS: Outcome = Ok(Value::None);

pub struct Listening {
    /// One conversation, or for bids a list of them.
    talks: Value,
    wanted: Wanted,
    /// When the `within` runs out that stands in for the protocol's deadline.
    limit: Option<Instant>,
    pub timer: Option<TimerKey>,
    /// How many conversations have still to be heard from.
    silent: usize,
}

#[derive(Clone, Copy)]
enum Wanted {
    Move(Performatives),
    Verdict,
    /// How many more will do.
    Bids(i64),
}

impl Runtime<'_> {
    pub(super) fn receive_move(
        &mut self,
        talk: Value,
        wanted: Performatives,
        limit: &Value,
    ) -> Result<Next, Fault> {
        let seat = self.seat(&talk)?;
        let is_caught_up = self.conversations.party(seat).unread.first().is_none();
        if is_caught_up && !self.state(seat).is_turn_of(seat.side().other()) {
            return Err(match self.conversations[seat].at.is_over() {
                true => FailureKind::Missing.because("the conversation has ended"),
                false => self.not_allowed(seat, "a wait"),
            });
        }
        self.listen(talk, Wanted::Move(wanted), limit)
    }

    pub(super) fn await_bids(&mut self, talks: &Value, enough: i64, limit: &Value) -> Result<Next, Fault> {
        self.listen(Value::List(talks.items()), Wanted::Bids(enough), limit)
    }

    /// Gives `None` unless the proposal is accepted. `quits` says that the handler then does no more.
    #[inline]
    pub(super) fn propose(&mut self, talk: Value, bid: Value, quits: bool, live: u16) -> Result<Next, Fault> {
        let seat = match self
            .seat(&talk)
            .and_then(|seat| self.make_move(seat, Performative::Propose, bid).map(|()| seat))
        {
            Ok(seat) => seat,
            Err(fault) if fault.kind == FailureKind::Missing => return Ok(Next::Continue(Value::None)),
            Err(fault) => return Err(fault),
        };
        let (program, conversation) = (&self.machine.program, &self.conversations[seat]);
        let state = self.state(seat);
        if self.running.instance.is_none()
            && self.running.origin.trigger.is_some_and(|trigger| program.triggers[trigger].limit.is_none())
            && !self.machine.vm.has_catch(program)
            && conversation.parties.iter().all(|party| !party.has_left)
            && state.deadline.is_none()
            && !state.is_turn_of(Side::Participant)
        {
            return Ok(Next::Wait(Wait::Verdict { seat, quits, live }));
        }
        self.listen(talk, Wanted::Verdict, &Value::None)
    }

    /// Keeps the running handler in its conversation.
    #[inline]
    pub(super) fn park_bidder(&mut self, seat: Seat, quits: bool, live: u16) {
        let Origin { trigger: Some(trigger), content, .. } = std::mem::take(&mut self.running.origin) else {
            unreachable!("only a handler is parked")
        };
        self.conversations.parked += 1;
        let conversation = &mut self.conversations[seat];
        conversation.handler = Handler::Parked { trigger, content, quits };
        self.machine.vm.freeze(&self.machine.program, Scalar(live), &mut conversation.frame);
    }

    /// Makes a parked handler a recipe that waits like any other.
    pub(super) fn unpark(&mut self, seat: Seat) {
        let Handler::Parked { trigger, content, .. } = self.conversations.take_handler(seat) else { return };
        let [sender, agent] = self.conversations[seat].parties.each_ref().map(|party| party.agent);
        let origin =
            Origin { trigger: Some(trigger), content, sender: Some(sender), asker: None, seat: Some(seat) };
        let listening =
            Listening { talks: seat.value(), wanted: Wanted::Verdict, limit: None, timer: None, silent: 1 };
        let id = self.as_agent(agent, |this| this.new_instance(origin, Wait::Moves(listening.into())));
        self.instances[id].stack = self.conversations[seat].frame.thaw(&self.machine.program);
        self.conversations.party(seat).listener = self.ticket_of(id);
    }

    fn listen(&mut self, talks: Value, wanted: Wanted, limit: &Value) -> Result<Next, Fault> {
        let limit = limit.scalar().map(|_| self.time_after(limit));
        let mut listening = Box::new(Listening { talks, wanted, limit, timer: None, silent: 0 });
        let ticket = self.ticket();
        self.enlist(&mut listening, ticket)?;
        Ok(Next::Wait(Wait::Moves(listening)))
    }

    /// Even a move that is there already is read by way of the mailbox, after the messages that came before it.
    fn enlist(&mut self, listening: &mut Listening, ticket: Ticket) -> Result<(), Fault> {
        let (mut deadline, talks) = (None, listening.talks.clone());
        let listed = if let Value::List(list) = &talks { list.as_slice() } else { None };
        for talk in listed.unwrap_or(std::slice::from_ref(&talks)) {
            let Ok(seat) = self.seat(talk) else { continue };
            let (state, conversation) = (self.state(seat), &self.conversations[seat]);
            let party = &conversation.parties[seat.side() as usize];
            if let Some(unread) = party.unread.first() {
                if let (Wanted::Bids(enough), Performative::Propose) =
                    (&mut listening.wanted, unread.performative)
                {
                    *enough = enough.saturating_sub(1);
                }
            } else if let Some(other) = party.listener.filter(|&other| self.is_valid(other)) {
                if other.instance != ticket.instance {
                    self.void(ticket);
                    return Err(
                        FailureKind::Constraint.because("another recipe is waiting in this conversation")
                    );
                }
            } else if state.is_turn_of(seat.side().other()) && self.conversations.is_taken(seat.other()) {
                deadline =
                    deadline.max(state.deadline.map(|length| conversation.since.saturating_add(length)));
                listening.silent += 1;
                self.conversations.party(seat).listener = Some(ticket);
            }
        }
        if listening.is_due() {
            self.post(self.running.agent, Item::Resume(ticket, NEWS));
        } else if let Some(time) = listening.limit.or(deadline) {
            listening.timer = Some(self.timers.set(time, self.running.agent, Timer::Sleep(ticket)));
        }
        Ok(())
    }

    /// Tells whoever listens on a seat that there is no more reason to wait for it.
    #[inline(always)]
    pub(super) fn notify(&mut self, seat: Seat, is_bid: bool) {
        let party = self.conversations.party(seat);
        let (agent, Some(ticket)) = (party.agent, party.listener.take()) else { return };
        let Some(Wait::Moves(listening)) = self.wait_of(ticket) else { return };
        let was_due = listening.is_due();
        listening.silent = listening.silent.saturating_sub(1);
        if let (Wanted::Bids(enough), true) = (&mut listening.wanted, is_bid) {
            *enough = enough.saturating_sub(1);
        }
        if listening.is_due() && !was_due {
            // Within a step, the news must not overtake what the step has held back.
            match self.machine.vm.is_idle() {
                true => self.post(agent, Item::Resume(ticket, NEWS)),
                false => self.dispatch(agent, Item::Resume(ticket, NEWS)),
            }
        }
    }

    /// A listener has been woken. Gives the outcome of its wait, unless it must go on waiting.
    pub(super) fn hear(&mut self, id: InstanceId, is_late: bool) -> Option<Outcome> {
        let Wait::Moves(mut listening) = std::mem::replace(&mut self.instances[id].wait, Wait::Turn) else {
            return None;
        };
        listening.timer.take().into_iter().for_each(|timer| self.timers.cancel(timer));
        let wanted = match listening.wanted {
            Wanted::Bids(_) => return Some(Ok(self.bids(&listening.talks, is_late))),
            Wanted::Move(wanted) => wanted,
            Wanted::Verdict => [Performative::AcceptProposal].into_iter().collect(),
        };
        match (self.next_move(&listening.talks, wanted, is_late).transpose(), listening.wanted) {
            (Some(Err(_)), Wanted::Verdict) => Some(Ok(Value::None)),
            (Some(outcome), _) => Some(outcome),
            (None, _) => {
                // A timer of the wait so far may have fired already.
                self.void(self.ticket_of(id)?);
                listening.silent = 0;
                let enlisted = self.enlist(&mut listening, self.ticket_of(id)?);
                self.instances[id].wait = Wait::Moves(listening);
                enlisted.err().map(Err)
            }
        }
    }

    /// The performative and the content. A move that is not wanted is a failure, but for an `agree`.
    fn next_move(
        &mut self,
        talk: &Value,
        wanted: Performatives,
        is_late: bool,
    ) -> Result<Option<Value>, Fault> {
        let seat = self.seat(talk)?;
        let partner = self.conversations.party(seat.other()).agent;
        loop {
            let Some(Unread { performative, content, .. }) = self.conversations.party(seat).read() else {
                if self.conversations[seat].at.is_over() {
                    return Err(FailureKind::Missing.because("the conversation has ended"));
                } else if !self.conversations.is_taken(seat.other()) {
                    self.abandon(seat.other());
                    continue;
                } else if is_late {
                    return Err(self.time_out(seat, partner));
                }
                return Ok(None);
            };
            if wanted.contains(performative) {
                let content = match content {
                    Value::Failure(told) if performative.is_bad_news() => Value::text(&*told.reason),
                    Value::Failure(_) => Value::Unit,
                    content => content,
                };
                let heard = Value::tuple([Value::int(performative as i64), content]);
                return self.vet_move(heard.slot(1)).map_or(Ok(Some(heard)), Err);
            } else if performative != Performative::Agree {
                return Err(self.unwanted(partner, performative, content));
            }
        }
    }

    #[inline]
    fn vet_move(&mut self, content: &Value) -> Option<Fault> {
        if self.machine.program.has_constructions {
            self.machine.vet(self.running.agent, content)
        } else {
            None
        }
    }

    #[cold]
    fn time_out(&mut self, seat: Seat, partner: AgentId) -> Fault {
        let (protocol, state, partner) =
            (self.protocol(seat), self.state(seat), self.machine.names().agent(partner));
        let reason =
            format!("{partner} made no move in time, in the state `{}` of `{}`", state.name, protocol.name);
        if state.deadline.is_some() {
            self.leave(seat);
        }
        FailureKind::Timeout.because(reason)
    }

    #[cold]
    fn unwanted(&self, partner: AgentId, performative: Performative, content: Value) -> Fault {
        let partner = self.machine.names().agent(partner);
        match (performative, content) {
            (_, Value::Failure(told)) => Box::new(Rc::unwrap_or_clone(told)),
            (Performative::Refuse | Performative::RejectProposal, content) => {
                let reason = if let Value::Text(reason) = &content {
                    reason.to_string()
                } else {
                    format!("{partner} rejected the proposal")
                };
                let mut told = FailureKind::Refused.because(reason);
                // With a cause, it cannot pass for this agent's own refusal.
                told.cause = Some(Rc::from(told.clone()));
                told
            }
            (Performative::Failure, reason) => {
                FailureKind::Failed.because(format!("{partner} failed: {}", reason.as_text()))
            }
            (Performative::NotUnderstood, reason) => FailureKind::NotUnderstood
                .because(format!("{partner} did not understand: {}", reason.as_text())),
            _ => FailureKind::NotUnderstood
                .because(format!("nothing takes `{}` from {partner}", performative.name())),
        }
    }

    /// The proposals that have come, from bidders that are still there. A deadline ends the round for the silent.
    fn bids(&mut self, talks: &Value, is_late: bool) -> Value {
        let talks = talks.items();
        let mut bids = Vec::with_capacity(talks.len());
        for talk in talks.iter() {
            let Ok(seat) = self.seat(talk) else { continue };
            let is_over = self.conversations[seat].at.is_over();
            let party = self.conversations.party(seat);
            party.listener = None;
            match party.unread.first().map(|unread| unread.performative) {
                Some(Performative::Propose) => {
                    let Some(Unread { content, to, .. }) = party.read() else { continue };
                    if (!is_over || to.is_over()) && self.vet_move(&content).is_none() {
                        let bidder = Value::agent(self.conversations.party(seat.other()).agent);
                        bids.push(Value::Record(Record::taking(
                            ShapeId::BID,
                            &mut [content, bidder, seat.value()],
                        )));
                    }
                }
                None if is_late && self.state(seat).deadline.is_some() => self.leave(seat),
                _ => {}
            }
        }
        Value::List(Rc::new(bids.into()))
    }

    /// Takes the refusals and failures that have come, each with its sender and its reason.
    pub(super) fn refusals(&mut self, talks: &Value) -> Value {
        let talks = talks.items();
        Value::list(talks.iter().filter_map(|talk| {
            let seat = self.seat(talk).ok()?;
            let party = self.conversations.party(seat);
            party.unread.first().filter(|unread| unread.performative.is_bad_news())?;
            let reason = match party.read()?.content {
                Value::Failure(told) => Value::text(&*told.reason),
                reason => reason,
            };
            Some(Value::tuple([Value::agent(self.conversations.party(seat.other()).agent), reason]))
        }))
    }

    /// Such as "for a move of Shop in `Haggle`".
    pub(super) fn describe_listening(&self, listening: &Listening) -> String {
        let Wanted::Bids(_) = listening.wanted else {
            let seat = Seat::of(&listening.talks);
            let partner = self.conversations[seat].parties[seat.other().side() as usize].agent;
            return format!(
                "for a move of {} in `{}`",
                self.machine.names().agent(partner),
                self.protocol(seat).name
            );
        };
        "for bids".into()
    }
}

impl Listening {
    fn is_due(&self) -> bool {
        self.silent == 0 || matches!(self.wanted, Wanted::Bids(..=0))
    }
}
