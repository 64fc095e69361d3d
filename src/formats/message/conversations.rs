//! Sorts the messages of a log into conversations, and forgets those that ended long ago.
//!
//! A message belongs to the conversation of its id, or without one to that of the message it answers.

use std::collections::VecDeque;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use slotmap::{DefaultKey, SlotMap};

use super::draft::shown;
use super::moves::{Conversation, Judge, Name, name_of};
use super::{Entry, Message, Parameter, performative};
use crate::source::{Code, Diagnostic, Report};
use crate::types::{Move, Protocol};

/// How many pairs of agents are remembered after their conversation has ended.
const ENDED_KEPT: usize = 10_000;
/// How many unknown protocols get a warning.
const UNKNOWN_KEPT: usize = 100;
/// How many conversations can be waiting to be excused for a malformed message.
const GAPS_KEPT: usize = 10_000;

/// A `reply-with`, after the agent that chose it.
type Label = (Name, CompactString);

pub struct Conversations<'a> {
    judge: Judge<'a>,
    threads: SlotMap<DefaultKey, Thread>,
    by_id: HashMap<CompactString, DefaultKey>,
    by_label: HashMap<Label, DefaultKey>,
    /// Oldest first, each with its number of pairs, which add up to `ended_pairs`.
    ended: VecDeque<(DefaultKey, usize)>,
    ended_pairs: usize,
    unknown_protocols: HashSet<CompactString>,
    has_warned_of_no_id: bool,
    /// The line of a message that could not be taken as a move, by the id of its conversation.
    gaps: HashMap<CompactString, usize>,
    typed_move: Option<&'a Move>,
    count: usize,
}

/// A conversation, and the ways to find it.
struct Thread {
    conversation: Conversation,
    id: Option<CompactString>,
    /// The labels of the messages that opened it for a pair, and the latest of the others.
    opening_labels: Vec<Label>,
    later_labels: VecDeque<Label>,
    /// Without an id, it counts once it has an answer.
    is_counted: bool,
    is_among_ended: bool,
}

impl<'a> Conversations<'a> {
    /// Of two protocols with one name, the later counts.
    pub fn new(protocols: &'a [Protocol], file: &'a str) -> Conversations<'a> {
        Conversations {
            judge: Judge { protocols, file },
            threads: SlotMap::new(),
            by_id: HashMap::default(),
            by_label: HashMap::default(),
            ended: VecDeque::new(),
            ended_pairs: 0,
            unknown_protocols: HashSet::default(),
            has_warned_of_no_id: false,
            gaps: HashMap::default(),
            typed_move: None,
            count: 0,
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// How many conversations are in memory.
    pub fn held(&self) -> usize {
        self.threads.len()
    }

    /// The move that the latest message made, if the protocol declares the type of its content.
    pub fn typed_move(&self) -> Option<&'a Move> {
        self.typed_move
    }

    /// Takes a malformed entry. If it is no move, it may be why its conversation then goes wrong.
    pub fn add_malformed(&mut self, entry: &Entry) {
        let id = match entry.message() {
            Some(message) if performative::in_fipa(&message.performative).is_some() => None,
            Some(message) => message.get(Parameter::Conversation),
            None => entry.apparent_conversation(),
        };
        let id = id.filter(|_| self.gaps.len() < GAPS_KEPT);
        self.gaps.extend(id.map(|id| (id.into(), entry.place.line)));
    }

    /// Takes the next message of the log, and says what is wrong with it as a move.
    pub fn add(&mut self, entry: &Entry, message: &Message) -> Option<Report> {
        self.typed_move = None;
        let unknown = self.unknown_protocol(entry, message);
        let sender = message.sender.as_ref().map(name_of).unwrap_or_default();
        // In KQML these two say only whether a reply is expected.
        let is_label = |label: &&str| !["nil", "t"].iter().any(|word| word.eq_ignore_ascii_case(label));
        let label = message.get(Parameter::ReplyWith).filter(is_label).map(|it| (sender.clone(), it.into()));
        let id = message.get(Parameter::Conversation);
        let known = match id {
            Some(id) => self.by_id.get(id).copied(),
            None => self.answered(message, &sender).or_else(|| self.copied(message, label.as_ref()?)),
        };
        let is_move = message.get(Parameter::InReplyTo).and(message.get(Parameter::Protocol)).is_some();
        if known.is_none() && id.is_none() && label.is_none() && !is_move {
            return unknown.or_else(|| self.no_id(entry, message));
        }
        let key = known.unwrap_or_else(|| self.start(id, entry, message));
        let thread = &mut self.threads[key];
        let pairs = thread.conversation.pairs();
        let mut fault = self.judge.add(&mut thread.conversation, entry, message, sender);
        self.typed_move = self.judge.typed_move(&thread.conversation, message);
        if let Some(Report { diagnostic, .. }) = &mut fault
            && let Some(line) = id.and_then(|id| self.gaps.remove(id))
        {
            diagnostic.code = Code::DoubtfulMove;
            diagnostic.help(format!("the malformed message on line {line} may be the move that is missing"));
        }
        if !thread.is_counted
            && (id.is_some() || known.is_some() && message.get(Parameter::InReplyTo).is_some())
        {
            thread.is_counted = true;
            self.count += 1;
        }
        let is_opening = known.is_none() || thread.conversation.pairs() > pairs;
        if let Some(label) = label.filter(|_| is_opening || thread.id.is_none()) {
            self.remember(key, label, is_opening);
        }
        self.retire(key);
        fault.or(unknown)
    }

    /// A warning for each conversation that is unfinished, in the order of the log.
    pub fn finish(&self) -> impl Iterator<Item = Report> {
        let mut open = Vec::from_iter(self.threads.values().filter(|it| it.conversation.is_open()));
        open.sort_by_key(|thread| thread.conversation.start());
        open.into_iter()
            .filter_map(|thread| self.judge.unfinished(&thread.conversation, thread.id.as_deref()))
    }

    /// ZEUS has both sides answer with the label of the first message.
    fn answered(&self, message: &Message, sender: &Name) -> Option<DefaultKey> {
        let label = message.get(Parameter::InReplyTo)?;
        let mut authors = message.receivers.iter().map(name_of).chain([sender.clone(), Name::default()]);
        authors.find_map(|author| self.by_label.get(&(author, label.into())).copied())
    }

    /// The open conversation that a message with the same sender and label began.
    fn copied(&self, message: &Message, label: &Label) -> Option<DefaultKey> {
        let key = *self.by_label.get(label).filter(|_| message.get(Parameter::InReplyTo).is_none())?;
        (self.threads[key].id.is_none() && self.threads[key].conversation.is_open()).then_some(key)
    }

    fn start(&mut self, id: Option<&str>, entry: &Entry, message: &Message) -> DefaultKey {
        let key = self.threads.insert(Thread {
            conversation: Conversation::new(entry, message),
            id: id.map(CompactString::from),
            opening_labels: Vec::new(),
            later_labels: VecDeque::new(),
            is_counted: false,
            is_among_ended: false,
        });
        self.by_id.extend(id.map(|id| (id.into(), key)));
        key
    }

    fn remember(&mut self, key: DefaultKey, label: Label, is_opening: bool) {
        if self.by_label.insert(label.clone(), key) == Some(key) {
            return;
        }
        let thread = &mut self.threads[key];
        if is_opening {
            return thread.opening_labels.push(label);
        }
        // A subscription has no end of labels.
        thread.later_labels.push_back(label);
        if thread.later_labels.len() > 16 + 4 * thread.conversation.pairs()
            && let Some(oldest) = thread.later_labels.pop_front()
        {
            self.forget(key, &oldest);
        }
    }

    /// A label that has been used again belongs to the later conversation.
    fn forget(&mut self, key: DefaultKey, label: &Label) {
        if self.by_label.get(label) == Some(&key) {
            self.by_label.remove(label);
        }
    }

    fn retire(&mut self, key: DefaultKey) {
        let thread = &mut self.threads[key];
        if thread.is_among_ended || thread.conversation.is_open() {
            return;
        }
        thread.is_among_ended = true;
        let pairs = thread.conversation.pairs().max(1);
        while self.ended_pairs + pairs > ENDED_KEPT
            && let Some((oldest, its_pairs)) = self.ended.pop_front()
        {
            self.ended_pairs -= its_pairs;
            self.threads[oldest].is_among_ended = false;
            // It may have been opened again, for another pair.
            if !self.threads[oldest].conversation.is_open()
                && let Some(thread) = self.threads.remove(oldest)
            {
                thread.id.and_then(|id| self.by_id.remove(&id));
                thread
                    .opening_labels
                    .iter()
                    .chain(&thread.later_labels)
                    .for_each(|it| self.forget(oldest, it));
            }
        }
        self.ended.push_back((key, pairs));
        self.ended_pairs += pairs;
    }

    /// Without this, a log that has no ids would pass as one that keeps its protocols.
    fn no_id(&mut self, entry: &Entry, message: &Message) -> Option<Report> {
        let name = message.get(Parameter::Protocol).filter(|_| !self.has_warned_of_no_id)?;
        self.judge.protocol_named(name)?;
        self.has_warned_of_no_id = true;
        let words =
            format!("this message is in no conversation, so it is not checked against `{}`", shown(name));
        let mut diagnostic = Diagnostic::new(Code::UnknownProtocol, entry.head(), words);
        diagnostic.here("the first such message").help("give it a `conversation-id`, or a `reply-with`");
        Some(Report { diagnostic, sources: entry.sources(self.judge.file) })
    }

    fn unknown_protocol(&mut self, entry: &Entry, message: &Message) -> Option<Report> {
        let name =
            message.get(Parameter::Protocol).filter(|name| self.judge.protocol_named(name).is_none())?;
        if self.unknown_protocols.len() == UNKNOWN_KEPT || !self.unknown_protocols.insert(name.into()) {
            return None;
        }
        let words =
            format!("the protocol `{}` is not declared, so its conversations are not checked", shown(name));
        let mut diagnostic = Diagnostic::new(Code::UnknownProtocol, entry.head(), words);
        diagnostic
            .here("the first message that names it")
            .help("declare it in a file, and give that with `--ontology`")
            .suggest(name, self.judge.protocols.iter().map(|protocol| &*protocol.wire_name));
        Some(Report { diagnostic, sources: entry.sources(self.judge.file) })
    }
}
