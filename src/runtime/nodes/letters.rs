//! What nodes tell each other, and the way of plain messages, requests and their answers.

use std::rc::Rc;

use compact_str::{CompactString, format_compact};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::hosting::Hosting;
use super::placement::Home;
use super::post::Parcel;
use crate::runtime::Runtime;
use crate::runtime::agent::{Deed, Item, Message, Route};
use crate::runtime::instance::{Running, Ticket};
use crate::runtime::sighting::Tagged;
use crate::source::{Code, Diagnostic};
use crate::types::{AgentId, CodeId, InterestId, Performative, ProtocolId, ShapeKind, Type};
use crate::value::{Failure, FailureKind, Fault, Outcome, Value};

/// The most values in one letter, with one more for each 16 bytes of text. A shared one counts each time, since it is copied each time.
const MAX_PARTS: usize = 20_000_000;

const MAX_CAUSES: usize = 32;

/// Names a question or a conversation. Its sender chooses it.
pub type Tag = CompactString;

#[derive(Clone, Debug)]
pub struct Letter {
    pub sender: AgentId,
    /// The sender again, in a letter for all nodes.
    pub receiver: AgentId,
    pub sort: Sort,
    pub content: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sort {
    Event(Performative),
    /// An `inform` that only a running agent is meant to get.
    Published,
    /// Interest traffic.
    News(Performative),
    Question(Performative, Tag),
    Answer(Tag, Option<Told>),
    Opening(Performative, ProtocolId, Tag),
    Move(super::talks::Move),
    Left(Tag),
    /// Asks whether a question or a conversation has outlived the restart of the receiver's node.
    Recall {
        tag: Tag,
        is_talk: bool,
    },
    /// The content is the parameters and the group. With a tag, the spawner waits for the answer.
    Spawn {
        tag: Option<Tag>,
        may_be_running: bool,
    },
    /// Asks whether the receiver is running.
    Knock(Tag),
    Stop,
    StopGroup,
    /// The sender has been spawned, and has missed what the receiver offered it before.
    Renew,
    /// The content is the equalities, both ends of the range, and the filter.
    Interest {
        site: InterestId,
        of_anyone: bool,
    },
    /// Something that the sender has told the directories.
    Listing,
    Restarted {
        hosting: Hosting,
        has_state: bool,
    },
}

#[derive(Default)]
pub struct Questions {
    /// Those that agents here have put to other nodes.
    pub put: HashMap<Tag, Put>,
    /// Those that they have yet to answer, by the number in their tickets.
    taken: HashMap<u32, Tag>,
    /// The same, for a process whose peers may recall them.
    pub open: HashSet<(AgentId, Tag)>,
    serial: u64,
}

pub struct Put {
    pub asker: AgentId,
    pub receiver: AgentId,
    ticket: Ticket,
    pub answer: Type,
}

impl Letter {
    pub fn new(sender: AgentId, receiver: AgentId, sort: Sort) -> Letter {
        Letter { sender, receiver, sort, content: Value::Unit }
    }

    pub fn with(self, content: Value) -> Letter {
        Letter { content, ..self }
    }

    pub fn answer(sender: AgentId, asker: AgentId, tag: Tag, outcome: Outcome) -> Letter {
        let failure = outcome.as_ref().err().map(|fault| Told::of(fault));
        Letter::new(sender, asker, Sort::Answer(tag, failure)).with(outcome.unwrap_or(Value::Unit))
    }
}

/// A failure as another node is told of it: its kind and its reason, and then those of its causes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Told {
    pub kind: FailureKind,
    pub reason: String,
    pub causes: Vec<(FailureKind, String)>,
}

impl Told {
    pub fn of(failure: &Failure) -> Told {
        let causes = std::iter::successors(failure.cause.as_deref(), |cause| cause.cause.as_deref());
        let causes = causes.take(MAX_CAUSES).map(|cause| (cause.kind, cause.reason.clone())).collect();
        Told { kind: failure.kind, reason: failure.reason.clone(), causes }
    }

    pub fn into_fault(self) -> Fault {
        let mut told = self.kind.because(self.reason);
        for (kind, reason) in self.causes.into_iter().take(MAX_CAUSES).rev() {
            told.cause = Some(Rc::new(Failure { cause: told.cause.take(), ..*kind.because(reason) }));
        }
        // With a cause, it cannot pass for this agent's own refusal.
        if told.kind == FailureKind::Refused && told.cause.is_none() {
            told.cause = Some(Rc::from(told.clone()));
        }
        told
    }
}

/// Sending.
impl Runtime<'_> {
    pub(super) fn new_tag(&mut self) -> Tag {
        let tag = self.next_tag();
        self.peers().questions.serial += 1;
        tag
    }

    fn next_tag(&mut self) -> Tag {
        let peers = self.peers();
        format_compact!("q{}-{}", peers.node.number, peers.questions.serial + 1)
    }

    /// For a question that is being delivered: the tag that it has come with, or is about to leave with.
    pub(in crate::runtime) fn question_tag(&mut self, receiver: AgentId, ticket: Ticket) -> Option<Tagged> {
        let is_initiator = self.is_remote(receiver);
        let tag = if is_initiator { self.next_tag() } else { self.tag_for(ticket)?.into() };
        Some(Tagged { tag, is_initiator })
    }

    /// Delivers an item to an agent of another node.
    #[inline(never)]
    pub(in crate::runtime) fn forward(&mut self, receiver: AgentId, item: Item) {
        let Item::Message(Message { performative, route, sender, content }) = item else {
            if matches!(item, Item::Stop) {
                self.write(Letter::new(self.running.agent, receiver, Sort::Stop));
            }
            return;
        };
        let sort = match route {
            Route::Event => Sort::Event(performative),
            Route::Mirror | Route::Mirrored => Sort::News(performative),
            Route::Opening(seat, protocol) => {
                Sort::Opening(performative, protocol, self.tag_of(seat.other()))
            }
            Route::Question(ticket) => {
                self.forget_abandoned_questions();
                let (tag, answer) = (self.new_tag(), self.answer_type(&content));
                self.peers()
                    .questions
                    .put
                    .insert(tag.clone(), Put { asker: sender, receiver, ticket, answer });
                Sort::Question(performative, tag)
            }
        };
        self.write(Letter { sender, receiver, sort, content });
    }

    /// A thread answers every question in the end, but another program may not.
    fn forget_abandoned_questions(&mut self) {
        let peers = self.peers();
        if !peers.is_thread() && peers.questions.put.len() == peers.questions.put.capacity() {
            let mut put = std::mem::take(&mut peers.questions.put);
            put.retain(|_, put| self.is_valid(put.ticket));
            put.reserve(put.len());
            self.peers().questions.put = put;
        }
    }

    fn answer_type(&self, question: &Value) -> Type {
        let program = &self.machine.program;
        let answer = match question {
            Value::Closure(closure) => {
                program.portable.closures.get(&CodeId(closure.shape.0)).map(|it| &it.result)
            }
            _ => question.shape().and_then(|action| match &program.schema.shapes[action].kind {
                ShapeKind::Action { answer } => Some(answer),
                _ => None,
            }),
        };
        answer.cloned().unwrap_or(Type::DYNAMIC)
    }

    /// Like `dispatch`: within a step, a letter must not overtake what the step has held back.
    pub(in crate::runtime) fn dispatch_letter(&mut self, letter: Letter) {
        if !self.machine.vm.is_idle() && self.holds_back() {
            return self.agent().extras().outbox.push(Deed::Write(letter.into()));
        }
        self.write(letter);
    }

    pub(in crate::runtime) fn write(&mut self, letter: Letter) {
        if let Some(letter) = self.within_limit(letter) {
            self.route(letter);
        }
    }

    /// For a letter whose size has been checked.
    pub(super) fn route(&mut self, letter: Letter) {
        // Every node has the directories, so an answer to one goes to all, and the asker knows its tag.
        let is_for_all = matches!(letter.sort, Sort::StopGroup | Sort::Restarted { .. })
            || self.machine.program.schema.is_directory(letter.receiver);
        let home = (!is_for_all).then(|| self.home_of(letter.receiver));
        if self.peers().is_thread() {
            return self.pack(home, &letter, false);
        }
        let envelope = self.envelope_of(&letter);
        let parcel = match home {
            Some(_) => Parcel::To(self.machine.address_of(letter.receiver), envelope),
            None => Parcel::ToAll(envelope),
        };
        self.peers().parcels.push(parcel);
    }

    pub(super) fn check_size(&self, letter: &Letter) -> Result<(), Fault> {
        if letter.content.least_size() <= MAX_PARTS {
            return Ok(());
        }
        let [sender, receiver] =
            [letter.sender, letter.receiver].map(|agent| self.machine.names().agent(agent));
        let reason = format!(
            "a message from {sender} to {receiver}, on another node, has more than {MAX_PARTS} parts"
        );
        Err(FailureKind::Limit.because(reason))
    }

    /// Whoever waits for a letter that is too large gets a failure in its place.
    pub(super) fn within_limit(&mut self, letter: Letter) -> Option<Letter> {
        let Err(fault) = self.check_size(&letter) else { return Some(letter) };
        let Letter { sender, receiver, sort, .. } = letter;
        match sort {
            Sort::Answer(tag, _) => return Some(Letter::answer(sender, receiver, tag, Err(fault))),
            Sort::Question(_, tag) => self.take_answer_to(&tag, Err(fault)),
            Sort::Opening(.., tag) => self.break_talk(sender, receiver, tag, fault),
            sort => {
                let span = self.span_of(self.machine.names[sender].kind);
                self.machine.report(Diagnostic::new(Code::UnhandledFailure, span, &*fault.reason));
                if let Sort::Move(it) = sort {
                    self.break_talk(sender, receiver, it.tag.clone(), fault);
                    return Some(Letter::new(sender, receiver, Sort::Left(it.tag)));
                }
            }
        }
        None
    }

    /// Answers a question that came from another node.
    pub(in crate::runtime) fn answer_remote(&mut self, asker: AgentId, number: u32, outcome: Outcome) {
        let questions = &mut self.peers().questions;
        let Some(tag) = questions.taken.remove(&number) else { return };
        if !questions.open.is_empty() {
            questions.open.remove(&(asker, tag.clone()));
        }
        self.write(Letter::answer(self.running.agent, asker, tag, outcome));
    }
}

/// Receiving.
impl Runtime<'_> {
    /// The letter has been checked, and its receiver lives here unless it is for all nodes.
    pub(super) fn take_letter(&mut self, letter: Letter) {
        self.extend_agents(letter.sender.max(letter.receiver));
        let Letter { sender, receiver, sort, content } = letter;
        self.running = Running::idle(sender);
        let message = |performative, route| Message { performative, route, sender, content: content.clone() };
        match sort {
            Sort::Event(performative) => self.take_message(receiver, message(performative, Route::Event)),
            Sort::Published if !self.is_alive(receiver) => {}
            Sort::Published => self.take_message(receiver, message(Performative::Inform, Route::Event)),
            Sort::News(performative) => {
                self.peers().births.note_teller(receiver, sender);
                self.take_message(receiver, message(performative, Route::Mirror));
            }
            Sort::Question(performative, tag) => {
                let ticket = self.ticket_for(sender, tag);
                self.take_message(receiver, message(performative, Route::Question(ticket)));
            }
            Sort::Answer(tag, None) => self.take_answer_to(&tag, Ok(content)),
            Sort::Answer(tag, Some(told)) => self.take_answer_to(&tag, Err(told.into_fault())),
            Sort::Opening(performative, protocol, tag) => {
                let seat = self.take_opening([sender, receiver], protocol, performative, &content, tag);
                self.take_message(receiver, message(performative, Route::Opening(seat, protocol)));
            }
            Sort::Move(it) => self.take_move(receiver, sender, it, content),
            Sort::Left(tag) => self.take_leave(receiver, sender, tag),
            Sort::Recall { tag, is_talk } => self.take_recall(receiver, sender, tag, is_talk),
            sort @ Sort::Spawn { .. } => self.take_spawn(Letter { sender, receiver, sort, content }),
            Sort::Knock(tag) => {
                let outcome = self.check_running(receiver).map(|()| Value::Unit);
                self.write(Letter::answer(receiver, sender, tag, outcome));
            }
            Sort::Stop => self.stop_agents(vec![receiver]),
            Sort::StopGroup => {
                let members = self.close_group(content.word());
                self.stop_agents(members);
            }
            Sort::Renew => self.renew_offers(sender, Some(receiver)),
            Sort::Interest { site, of_anyone } => {
                let terms = self.terms_of(site, (!of_anyone).then_some(receiver), sender, &content);
                self.take_interest(terms);
            }
            Sort::Listing => self.take_listing(sender, content),
            Sort::Restarted { hosting, has_state } => self.take_restart(&hosting, has_state),
        }
    }

    fn take_message(&mut self, receiver: AgentId, message: Message) {
        if self.machine.options.is_watched() && self.shows_arrivals() {
            self.watch_message(receiver, &message);
        }
        // A message that bounces is answered in its receiver's name.
        self.running.agent = receiver;
        self.deliver_unwatched(receiver, Item::Message(message));
        let backlog = self.agents[receiver].backlog();
        if backlog >= self.machine.options.limits.crowded_mailbox {
            self.peers().crowded = Some((receiver, backlog));
        }
    }

    /// Stands in for the ticket that the asker holds on its own node.
    pub(in crate::runtime) fn ticket_for(&mut self, asker: AgentId, tag: Tag) -> Ticket {
        let peers = self.peers();
        peers.questions.serial += 1;
        let number = peers.questions.serial as u32;
        if !peers.is_thread() {
            peers.questions.open.insert((asker, tag.clone()));
        }
        peers.questions.taken.insert(number, tag);
        Ticket::remote(number)
    }

    pub(in crate::runtime) fn tag_for(&self, ticket: Ticket) -> Option<&str> {
        Some(self.peers.as_ref()?.questions.taken.get(&ticket.as_remote()?)?)
    }

    pub(super) fn take_answer_to(&mut self, tag: &Tag, outcome: Outcome) {
        let Some(Put { asker, receiver, ticket, .. }) = self.peers().questions.put.remove(tag) else {
            return self.end_errand(tag, outcome);
        };
        // The thread that answered has written its line of the trace.
        let trace = self.machine.options.trace;
        self.machine.options.trace &= self.shows_arrivals();
        self.as_agent(receiver, |this| this.reply(asker, ticket, outcome));
        self.machine.options.trace = trace;
    }
}

impl Home {
    pub fn thread(self) -> Option<usize> {
        if let Home::Thread(thread) = self { Some(thread.into()) } else { None }
    }
}
