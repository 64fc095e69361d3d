//! The mail of a trial: a message may be lost, or overtake any that cannot have caused it.
//!
//! That keeps the order of each pair of agents, and causal delivery. Timers, and what an agent posts
//! to itself, are never passed.

use super::clock::Clock;
use super::schedule::Sort;
use super::story::Line;
use crate::runtime::Runtime;
use crate::runtime::agent::{Item, Message, Route};
use crate::runtime::conversations::Seat;
use crate::runtime::instance::Wait;
use crate::source::count;
use crate::types::{AgentId, CodeId, Performative};
use crate::value::{FailureKind, Value};

/// What a trial knows of an item in a mailbox.
pub struct Stamped {
    sent: Clock,
    is_movable: bool,
    /// Its line in the story, for when it is taken.
    text: Option<String>,
}

impl Runtime<'_> {
    #[inline(never)]
    pub(in crate::runtime) fn post_in_trial(&mut self, receiver: AgentId, item: Item) {
        let sender = self.trial().stepping;
        let is_movable = sender.is_some_and(|sender| sender != receiver) && self.travels(receiver, &item);
        let (sent, mut text) = (self.stamp(), self.describe_item(receiver, &item));
        let mut passed = 0;
        if let Some(sender) = sender.filter(|_| is_movable) {
            if matches!(item, Item::Message(_) | Item::Resume(..))
                && self.is_subject(sender)
                && self.is_struck(Sort::Drop, sender, receiver)
            {
                return self.narrate(sender, true, |_| format!("{}  (lost)", text.unwrap_or_default()));
            }
            passed = self.overtaken(sender, receiver, &sent);
            if let Some(text) = text.as_mut().filter(|_| passed > 0) {
                text.push_str(&format!("  (overtakes {})", count(passed, "message")));
            }
        }
        let envelopes = &mut self.player(receiver).envelopes;
        envelopes.insert(envelopes.len() - passed, Stamped { sent, is_movable, text });
        let mailbox = &mut self.agents[receiver].mailbox;
        mailbox.insert(mailbox.len() - passed, item);
        self.schedule(receiver);
    }

    /// The directories are promised the news of each spawn and stop ahead of any question.
    fn travels(&mut self, receiver: AgentId, item: &Item) -> bool {
        !self.machine.program.schema.is_directory(receiver)
            && match *item {
                Item::Message(_) | Item::Stop | Item::Input { .. } => true,
                Item::Resume(ticket, _) => matches!(self.wait_of(ticket), Some(Wait::Answer(_))),
                _ => false,
            }
    }

    fn overtaken(&mut self, sender: AgentId, receiver: AgentId, sent: &Clock) -> usize {
        let Some(deviation) = self.trial().chooser.offer(Sort::Overtake, sender) else { return 0 };
        let ahead = self.player(receiver).envelopes.iter().rev().take(deviation.size as usize);
        let passed = ahead.take_while(|it| it.is_movable && !it.sent.may_precede(sent)).count();
        if passed > 0 {
            self.trial().chooser.take(deviation);
        }
        passed
    }

    /// The time of a new deed. A step may act for another agent, as `spawn` does, and the deed is then of both.
    pub(super) fn stamp(&mut self) -> Clock {
        let Some(stepping) = self.trial().stepping else { return Clock::default() };
        self.open_envelopes(stepping, self.agents[stepping].mailbox.len());
        let running = self.running.agent;
        let mut now = self.player(running).clock;
        now.learn(&self.player(stepping).clock);
        now.tick(stepping);
        (self.player(stepping).clock, self.player(running).clock) = (now, now);
        now
    }

    /// Has an agent learn from the items that it has taken. The envelopes that stay are of the last of its mailbox.
    pub(super) fn open_envelopes(&mut self, agent: AgentId, staying: usize) {
        while self.player(agent).envelopes.len() > staying {
            let player = self.player(agent);
            let Some(Stamped { sent, text, .. }) = player.envelopes.pop_front() else { break };
            player.clock.learn(&sent);
            text.into_iter().for_each(|text| self.narrate(agent, false, |_| text));
        }
    }

    /// A move is in its conversation at once, where the other side can read it at any time.
    #[cold]
    pub(in crate::runtime) fn note_move(&mut self, seat: Seat, performative: Performative, content: &Value) {
        if self.trial.is_none() {
            return;
        }
        let [sender, receiver] = [seat, seat.other()].map(|seat| self.conversations.party(seat).agent);
        let sent = self.as_agent(sender, Runtime::stamp);
        self.player(receiver).clock.learn(&sent);
        self.narrate(receiver, false, |names| {
            let content = match content {
                Value::Unit => String::new(),
                Value::Failure(told) => format!(" {:?}", told.reason),
                content => format!(" {}", names.brief(content)),
            };
            format!("{} -> {}: {}{content}", names.agent(sender), names.agent(receiver), performative.name())
        });
    }

    fn describe_item(&mut self, receiver: AgentId, item: &Item) -> Option<String> {
        self.trial().story.as_ref()?;
        let is_answer =
            matches!(*item, Item::Resume(ticket, _) if matches!(self.wait_of(ticket), Some(Wait::Answer(_))));
        let (names, program) = (self.machine.names(), &self.machine.program);
        let sender = if let Item::Message(message) = item { message.sender } else { self.running.agent };
        let said = match item {
            Item::Deadline(..) => return Some(format!("a time limit of {} runs out", names.agent(receiver))),
            Item::Resume(_, Ok(answer)) if is_answer => format!("answer {}", names.brief(answer)),
            Item::Resume(_, Err(fault)) if is_answer => {
                format!(
                    "{} {:?}",
                    if fault.kind == FailureKind::Refused { "refuse" } else { "failure" },
                    fault.reason
                )
            }
            _ if [sender, receiver].into_iter().any(|agent| program.schema.is_directory(agent)) => {
                return None;
            }
            Item::Message(Message { content: Value::Closure(question), .. }) => {
                format!("query {}", program.sources.text(program.functions[CodeId(question.shape.0)].span))
            }
            Item::Message(Message { performative, content, route, .. }) => {
                let route = if matches!(route, Route::Mirror) { " (interest)" } else { "" };
                format!("{} {}{route}", performative.name(), names.brief(content))
            }
            Item::Input { fact, is_retracted } => {
                format!("{} {}", if *is_retracted { "retract" } else { "assert" }, names.brief(fact))
            }
            Item::Stop => "stop".into(),
            _ => return None,
        };
        let is_asking_directory = is_answer && program.schema.is_directory(sender);
        (!is_asking_directory)
            .then(|| format!("{} -> {}: {said}", names.agent(sender), names.agent(receiver)))
    }

    /// Adds a line about an agent to the story, if one is told and nothing has gone wrong yet.
    pub(super) fn narrate(
        &mut self,
        agent: AgentId,
        is_fault: bool,
        text: impl FnOnce(crate::value::Names) -> String,
    ) {
        if self.trial().story.is_some() && !self.trial().has_failed {
            let (text, time) = (text(self.machine.names()), self.elapsed());
            let line = Line { time, text, is_fault, clock: self.player(agent).clock };
            self.trial().story.iter_mut().for_each(|story| story.add(line.clone()));
        }
    }
}
