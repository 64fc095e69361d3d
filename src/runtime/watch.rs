//! Shows each message of a run to the host, as one plain record, and to the trace.

use foldhash::HashMap;

use super::agent::{Message, Route};
use super::conversations::Seat;
use super::instance::Ticket;
use super::machine::Machine;
use super::sighting::{Reach, Tagged};
use super::{Runtime, Sight};
use crate::types::{AgentId, CodeId, Performative, Position, Repr, Side};
use crate::value::{Names, Outcome, Value};

/// A message as FIPA would have it. The records of a run are legal in their protocols, in this order.
#[derive(Clone, Copy, Debug)]
pub struct Sent<'a> {
    pub performative: Performative,
    pub sender: AgentId,
    pub receiver: AgentId,
    /// For a refusal or a failure its reason, and for `agent.query(…)` the text of the question.
    pub content: &'a Value,
    pub protocol: Option<&'a str>,
    pub conversation: Option<u64>,
    pub reply_with: Option<u64>,
    pub in_reply_to: Option<u64>,
    /// Whether this is the platform's `failure`, which says that `sender` is gone, rather than its own.
    pub is_from_platform: bool,
}

#[derive(Default)]
pub struct Watch {
    /// How many messages have been given a `reply_with`.
    pub numbered: u64,
    /// The requests and queries that are still to be answered.
    questions: HashMap<Ticket, Question>,
    /// For the place of each seat, the latest message from it.
    said: HashMap<u32, u64>,
}

/// A message, its content and its protocol, which wait for the commit of a run that keeps its state.
pub struct Held(Sent<'static>, Value, Option<String>);

struct Question {
    receiver: AgentId,
    protocol: &'static str,
    conversation: u64,
    reply_with: u64,
    tag: Option<Tagged>,
}

impl<'a> Sent<'a> {
    fn plain(performative: Performative, sender: AgentId, receiver: AgentId, content: &'a Value) -> Sent<'a> {
        let (protocol, conversation, reply_with, in_reply_to, is_from_platform) = Default::default();
        Sent {
            performative,
            sender,
            receiver,
            content,
            protocol,
            conversation,
            reply_with,
            in_reply_to,
            is_from_platform,
        }
    }
}

impl Watch {
    /// When messages are no longer watched.
    pub fn forget(&mut self) {
        (self.questions, self.said) = Default::default();
    }
}

impl Machine<'_> {
    fn show(&mut self, sent: &Sent) {
        self.host.message(sent, Names { schema: &self.program.schema, agents: &self.names });
    }
}

impl Runtime<'_> {
    /// The tag is that of a conversation between nodes.
    fn show_host(&mut self, sent: &Sent, tag: Option<Tagged>) {
        if self.machine.options.observe {
            // Every node has the directories, so what one of them sends may come from another node.
            let is_across = self.is_remote(sent.sender)
                || self.is_remote(sent.receiver)
                || self.machine.program.schema.is_directory(sent.sender) && sent.conversation.is_none();
            let reach = if is_across || tag.is_some() { Reach::Across(tag) } else { Reach::Within };
            self.machine.observe_agent(sent.sender, || Sight::Message(sent, reach));
        }
        if let Some(keeping) = &mut self.keeping {
            let bare = Sent { content: &Value::None, protocol: None, ..*sent };
            return keeping.messages.push(Held(bare, sent.content.clone(), sent.protocol.map(String::from)));
        }
        self.machine.show(sent);
    }

    pub(super) fn show_held(&mut self, messages: Vec<Held>) {
        for Held(bare, content, protocol) in messages {
            self.machine.show(&Sent { content: &content, protocol: protocol.as_deref(), ..bare });
        }
    }

    #[cold]
    pub(super) fn watch_message(&mut self, receiver: AgentId, message: &Message) {
        if let Route::Opening(..) = message.route {
            return;
        }
        if self.machine.options.trace {
            self.trace_message(receiver, message);
        }
        if !self.machine.options.watch_messages {
            return;
        }
        let mut sent = Sent::plain(message.performative, message.sender, receiver, &message.content);
        let Route::Question(ticket) = message.route else { return self.show_host(&sent, None) };
        let text;
        if let Value::Closure(closure) = &message.content {
            let question = &self.machine.program.functions[CodeId(closure.shape.0)];
            text = Value::text(self.machine.program.sources.text(question.span));
            sent.content = &text;
            sent.performative =
                if question.result == Repr::Bool { Performative::QueryIf } else { Performative::QueryRef };
        }
        let protocol =
            if message.performative == Performative::Query { "fipa-query" } else { "fipa-request" };
        self.conversations.numbered += 1;
        self.watch.numbered += 1;
        let (conversation, reply_with) = (self.conversations.numbered, self.watch.numbered);
        let tag = self.question_tag(receiver, ticket);
        let question = Question { receiver, protocol, conversation, reply_with, tag: tag.clone() };
        self.watch.questions.insert(ticket, question);
        self.show_host(
            &Sent {
                protocol: Some(protocol),
                conversation: Some(conversation),
                reply_with: Some(reply_with),
                ..sent
            },
            tag,
        );
    }

    #[cold]
    pub(super) fn watch_answer(&mut self, asker: AgentId, ticket: Ticket, outcome: &Outcome) {
        let Some(question) = self.watch.questions.remove(&ticket) else { return };
        let (performative, content) = match outcome {
            Ok(answer) => (Performative::Inform, answer.clone()),
            Err(fault) => (fault.kind.performative(), Value::text(&*fault.reason)),
        };
        self.show_host(
            &Sent {
                protocol: Some(question.protocol),
                conversation: Some(question.conversation),
                in_reply_to: Some(question.reply_with),
                ..Sent::plain(performative, question.receiver, asker, &content)
            },
            question.tag,
        );
    }

    /// An opening is seen when it is made, like the moves after it, even if the step holds it back.
    #[cold]
    pub(super) fn watch_opening(&mut self, seat: Seat, performative: Performative, content: &Value) {
        self.watch.said.remove(&seat.other().place());
        self.watch_move(seat, performative, content);
    }

    /// Comes before the conversation has taken the move.
    #[cold]
    pub(super) fn watch_move(&mut self, seat: Seat, performative: Performative, content: &Value) {
        if !self.shows_moves(seat) {
            return;
        }
        let [sender, receiver] = [seat, seat.other()].map(|seat| self.conversations.party(seat).agent);
        let content = if let Value::Failure(told) = content { &Value::text(&*told.reason) } else { content };
        self.as_agent(sender, |this| {
            this.trace(|names| {
                let content = if matches!(content, Value::Unit) {
                    String::new()
                } else {
                    format!(" {}", names.brief(content))
                };
                format!("-> {}: {}{content}", names.agent(receiver), performative.name())
            })
        });
        if self.machine.options.watch_messages {
            let conversation = &self.conversations[seat];
            let is_from_platform = (seat.side(), performative) == (Side::Participant, Performative::Failure)
                && conversation.is_broken
                && self.protocol(seat).step(conversation.at, Side::Participant, performative)
                    != Some(Position::END);
            self.show_move(
                seat,
                Sent { is_from_platform, ..Sent::plain(performative, sender, receiver, content) },
            );
        }
    }

    fn show_move(&mut self, seat: Seat, sent: Sent) {
        self.watch.numbered += 1;
        self.watch.said.insert(seat.place(), self.watch.numbered);
        let protocol = self.protocol(seat).wire_name.clone();
        self.show_host(
            &Sent {
                protocol: Some(&protocol),
                conversation: Some(self.conversations[seat].number),
                reply_with: Some(self.watch.numbered),
                in_reply_to: self.watch.said.get(&seat.other().place()).copied(),
                ..sent
            },
            self.talk_tag(seat),
        );
    }
}
