//! Sending messages, choosing their handlers, and answering them. No message vanishes unremarked.

use std::cmp::Reverse;
use std::rc::Rc;

use super::Runtime;
use super::agent::{Deed, Item, Life, Message, Route};
use super::instance::{Ticket, Wait, is_own_refusal};
use super::keeping::Ledger;
use super::machine::closure_call;
use super::step::{DONE, Next};
use crate::library::Performative;
use crate::types::{AgentId, TriggerId};
use crate::value::{FailureKind, Fault, Outcome, Value};

impl Runtime<'_> {
    #[inline(always)]
    pub(super) fn send(
        &mut self,
        performative: Performative,
        receiver: AgentId,
        content: Value,
    ) -> Result<Next, Fault> {
        self.check_room(receiver)?;
        let route = if performative.is_answered() { Route::Question(self.ticket()) } else { Route::Event };
        let message = Message { performative, route, sender: self.running.agent, content };
        if self.peers.is_some() {
            return Ok(self.send_on_node(receiver, message));
        }
        self.dispatch(receiver, Item::Message(message));
        if performative.is_answered() { Ok(Next::Wait(Wait::Answer(receiver))) } else { DONE }
    }

    /// Fails if the receiver cannot take a message, and ends the sender's turn if it is crowded.
    #[inline(always)]
    pub(super) fn check_room(&mut self, receiver: AgentId) -> Result<(), Fault> {
        if self.machine.program.schema.has_federations {
            self.check_border(receiver)?;
        }
        let unsent = self.agent().extras.as_ref().map_or(0, |extras| extras.outbox.len());
        match self.agents.get(receiver) {
            Some(state)
                if state.is_alive()
                    && state.backlog() + unsent < self.machine.options.limits.crowded_mailbox =>
            {
                Ok(())
            }
            _ => self.check_crowded(receiver, unsent),
        }
    }

    #[cold]
    fn check_crowded(&mut self, receiver: AgentId, unsent: usize) -> Result<(), Fault> {
        if self.is_remote(receiver) {
            return Ok(());
        }
        self.check_running(receiver)?;
        let (limits, backlog) = (&self.machine.options.limits, self.agents[receiver].backlog());
        // An agent enrols as part of `spawn`, which can neither give up its turn nor try again.
        if self.machine.program.schema.is_directory(receiver) {
            return Ok(());
        }
        if backlog + unsent >= limits.full_mailbox {
            let name = self.machine.names().agent(receiver);
            return Err(
                FailureKind::Limit.because(format!("{name} has {} messages waiting", limits.full_mailbox))
            );
        }
        // Another turn helps only if the receiver can use it to catch up.
        if backlog >= limits.crowded_mailbox && receiver != self.running.agent {
            self.machine.vm.fuel = 0;
        }
        Ok(())
    }

    pub(super) fn check_running(&self, agent: AgentId) -> Result<(), Fault> {
        let state = match self.life_of(agent) {
            Life::Starting | Life::Running => return Ok(()),
            Life::Unborn => "has not been spawned",
            Life::Stopping | Life::Stopped => "has stopped",
        };
        Err(FailureKind::Missing.because(format!("{} {state}", self.machine.names().agent(agent))))
    }

    /// Whether what the step sends must wait for its end.
    #[inline(always)]
    pub(super) fn holds_back(&self) -> bool {
        self.agents[self.running.agent].extras.as_ref().is_some_and(|extras| {
            let has_news = || {
                extras.store.as_ref().is_some_and(|store| store.has_changes())
                    && !self.subscriptions.is_empty()
            };
            !extras.outbox.is_empty()
                || !extras.savepoints.is_empty()
                || !extras.fresh.is_empty()
                || has_news()
        })
    }

    /// Sends an item now, or at the end of the step if interest traffic or an `atomic` must come first.
    #[inline(always)]
    pub(super) fn dispatch(&mut self, receiver: AgentId, item: Item) {
        if self.holds_back() {
            return self.agent().extras().outbox.push(Deed::Send(receiver, item));
        }
        self.deliver(receiver, item);
    }

    #[inline(always)]
    pub(super) fn deliver(&mut self, receiver: AgentId, item: Item) {
        if let (Item::Message(message), true) = (&item, self.machine.options.is_watched()) {
            self.watch_message(receiver, message);
        }
        self.deliver_unwatched(receiver, item);
    }

    #[inline(always)]
    pub(super) fn deliver_unwatched(&mut self, receiver: AgentId, item: Item) {
        match item {
            _ if self.agents.get(receiver).is_some_and(|state| state.is_alive()) => {
                self.note_delivery(receiver, &item);
                self.post(receiver, item)
            }
            _ if self.is_remote(receiver) => self.forward(receiver, item),
            Item::Message(message) => self.bounce(receiver, message),
            // A cleanup may wait for a move.
            Item::Resume(ticket, _) if self.is_valid(ticket) => self.post(receiver, item),
            _ => {}
        }
    }

    /// Deals with a message whose receiver has stopped.
    #[cold]
    pub(super) fn bounce(&mut self, receiver: AgentId, message: Message) {
        match message.route {
            Route::Question(ticket) => self.reply(message.sender, ticket, Err(self.stopped_early(receiver))),
            Route::Opening(seat, _) => self.turn_down(seat, self.stopped_early(receiver)),
            Route::Event if message.performative != Performative::NotUnderstood => {
                let is_unborn = self.life_of(receiver) == Life::Unborn;
                let verdict = if is_unborn {
                    "has not been spawned, so it cannot handle"
                } else {
                    "stopped before it could handle"
                };
                self.report_unhandled(receiver, &message, verdict, None)
            }
            _ => {}
        }
    }

    pub(super) fn stopped_early(&self, agent: AgentId) -> Fault {
        let what = if self.life_of(agent) == Life::Unborn {
            "has not been spawned"
        } else {
            "stopped before it answered"
        };
        FailureKind::Missing.because(format!("{} {what}", self.machine.names().agent(agent)))
    }

    /// The next item of an agent that has more than a mailbox.
    pub(super) fn next_item(&mut self, agent: AgentId) -> Option<Item> {
        let state = &mut self.agents[agent];
        if let Some(extras) = &mut state.extras {
            if extras.preempted.is_some() || extras.is_halted {
                return None;
            }
            extras.agenda.streak = 0;
        }
        if !self.machine.program.agents[state.kind].has_priorities {
            return state.mailbox.pop_front();
        }
        // What was sorted is older than what is not, but an agent that is not running sorts nothing.
        while self.agents[agent].life == Life::Running
            && let Some(item) = self.agents[agent].mailbox.pop_front()
        {
            let priority = match &item {
                // A mirror must see its changes in order.
                Item::Message(message)
                    if matches!(message.route, Route::Mirror) && self.mirror_for(message).is_some() =>
                {
                    None
                }
                Item::Message(message) => self.handler_for(message).map(|(_, priority)| priority),
                // What was sent before a `stop` is handled before it.
                Item::Stop | Item::Letter(_) => Some(i64::MIN),
                _ => None,
            };
            let place = (Reverse(priority.unwrap_or(0)), self.next_serial());
            self.agents[agent].extras().sorted.insert(place, item);
        }
        let state = &mut self.agents[agent];
        state.extras().sorted.pop_first().map(|(_, item)| item).or_else(|| state.mailbox.pop_front())
    }

    #[inline(always)]
    pub(super) fn receive(&mut self, mut message: Message) {
        self.note_receipt(&message);
        let life = self.agent().life;
        if self.machine.program.has_constructions && self.agent().is_alive() && self.refuses(&message) {
            return;
        }
        if let (Route::Mirror, Life::Starting | Life::Running) = (message.route, life) {
            self.update_mirror(&message);
            message.route = Route::Mirrored;
            self.note_mirrored(&message);
        }
        match life {
            Life::Running => self.handle(message),
            Life::Starting => self.hold(message),
            _ => self.bounce(self.running.agent, message),
        }
    }

    fn hold(&mut self, message: Message) {
        if message.performative == Performative::Query && self.agent().extras().answers_queries {
            return self.handle(message);
        }
        let kind = self.agent().kind;
        let handlers = &self.machine.program.agents[kind].handlers;
        // The main script is starting for as long as it runs, so what needs no handler must not pile up.
        let needs_none =
            matches!(message.route, Route::Mirrored) || message.performative == Performative::NotUnderstood;
        if !needs_none || !handlers.is_empty() {
            self.note(Ledger::put_back);
            self.agent().extras().held.push_back(message);
        }
    }

    #[inline(always)]
    pub(super) fn handle(&mut self, message: Message) {
        let Some((id, _)) = self.handler_for(&message) else { return self.take_unhandled(message) };
        let trigger = &self.machine.program.triggers[id];
        let body = trigger.body;
        if trigger.limit.is_some() && self.is_at_limit(id) {
            return self.queue_message(id, Some(message));
        }
        if self.machine.options.trace {
            self.trace_firing(id, &[]);
        }
        let Message { route, sender, content, .. } = message;
        if let Route::Opening(seat, _) = route {
            return self.join(seat, id, sender, content);
        }
        let origin = &mut self.running.origin;
        origin.content.set(content.clone());
        (origin.trigger, origin.sender) = (Some(id), Some(sender));
        origin.asker = if let Route::Question(ticket) = route { Some(ticket) } else { None };
        self.is_plain_step = origin.asker.is_none() && !self.machine.options.is_watched();
        self.machine.vm.enter_handler(&self.machine.program, body, content, sender);
        self.proceed();
    }

    /// The first handler whose type fits and whose guard holds, and its priority.
    #[inline(always)]
    fn handler_for(&mut self, message: &Message) -> Option<(TriggerId, i64)> {
        let kind = self.agent().kind;
        for index in 0.. {
            let (id, handler) = self.machine.program.agents[kind].handlers.get(index)?;
            if message.is_for(handler) && self.machine.names().conforms(&message.content, &handler.content) {
                let found = (*id, handler.priority);
                if handler.guard.is_none_or(|guard| {
                    self.passes(guard, [message.content.clone(), Value::agent(message.sender)].into_iter())
                }) {
                    return Some(found);
                }
            }
        }
        None
    }

    /// Whether a filter holds. A bug in it is reported, and is no match.
    #[inline(never)]
    pub(super) fn passes(
        &mut self,
        filter: crate::types::CodeId,
        arguments: impl Iterator<Item = Value>,
    ) -> bool {
        let outcome = self.evaluate(filter, arguments);
        outcome
            .inspect_err(|fault| self.machine.report_bug(self.running.agent, fault))
            .is_ok_and(|truth| truth.word() != 0)
    }

    #[inline(never)]
    fn take_unhandled(&mut self, message: Message) {
        match (message.performative, message.route) {
            (_, Route::Mirror | Route::Mirrored) | (Performative::NotUnderstood, _) => {}
            (Performative::Query, Route::Question(ticket)) => {
                let answer = closure_call(&message.content, [])
                    .map_or(Ok(Value::None), |(code, itself)| self.evaluate(code, itself));
                self.commit();
                self.reply(message.sender, ticket, answer);
            }
            _ => self.not_understood(message, None),
        }
    }

    pub(super) fn not_understood(&mut self, message: Message, reason: Option<&str>) {
        let (agent, route) = (self.running.agent, message.route);
        if message.performative == Performative::NotUnderstood {
            return;
        }
        self.report_unhandled(
            agent,
            &message,
            if reason.is_some() { "cannot take" } else { "has no handler that takes" },
            reason,
        );
        let (names, sender) = (self.machine.names(), message.sender);
        let told = FailureKind::NotUnderstood.because(format!(
            "{} did not understand {}",
            names.agent(agent),
            names.brief(&message.content)
        ));
        match route {
            Route::Question(ticket) => self.reply(sender, ticket, Err(told)),
            Route::Opening(seat, _) => self.turn_down(seat, told),
            _ => self.deliver(
                sender,
                Item::Message(Message {
                    performative: Performative::NotUnderstood,
                    sender: agent,
                    ..message
                }),
            ),
        }
    }

    /// Tells the asker how its request's handler ended.
    pub(super) fn answer(&mut self, asker: AgentId, ticket: Ticket, outcome: Outcome) {
        let outcome = outcome.map_err(|fault| self.as_told(fault));
        self.reply(asker, ticket, outcome);
    }

    /// The failure of the running agent's handler, as the one who waits for it is to see it.
    pub(super) fn as_told(&self, fault: Fault) -> Fault {
        let agent = self.running.agent;
        let mut told = match fault.kind {
            _ if is_own_refusal(&fault) => FailureKind::Refused.because(&*fault.reason),
            FailureKind::Stopped => return self.stopped_early(agent),
            _ => FailureKind::Failed.because(format!(
                "{} failed: {}",
                self.machine.names().agent(agent),
                fault.reason
            )),
        };
        told.cause = Some(Rc::from(fault));
        told
    }

    pub(super) fn reply(&mut self, asker: AgentId, ticket: Ticket, outcome: Outcome) {
        if self.machine.options.watch_messages {
            self.watch_answer(asker, ticket, &outcome);
        }
        let is_awaited = self.is_valid(ticket);
        let outcome = match outcome {
            Ok(answer) if self.machine.program.has_constructions && is_awaited => {
                self.machine.vet(asker, &answer).map_or(Ok(answer), Err)
            }
            outcome => outcome,
        };
        self.trace(|names| {
            let answer = match &outcome {
                Ok(value) => format!("answer {}", names.brief(value)),
                Err(fault) => format!(
                    "{} {:?}",
                    if fault.kind == FailureKind::Refused { "refuse" } else { "failure" },
                    fault.reason
                ),
            };
            format!(
                "-> {}: {answer}{}",
                names.agent(asker),
                if is_awaited || ticket.as_remote().is_some() { "" } else { " (too late: dropped)" }
            )
        });
        if is_awaited {
            self.post(asker, Item::Resume(ticket, outcome));
        } else if let Some(number) = ticket.as_remote() {
            self.answer_remote(asker, number, outcome);
        }
    }
}
