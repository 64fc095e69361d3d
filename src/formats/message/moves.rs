//! Judges the messages of one conversation as moves of its protocol, for each pair of agents.

use compact_str::CompactString;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::draft::{shown, span};
use super::{Agent, Entry, Message, Parameter, Place, performative};
use crate::source::{Code, Diagnostic, Report, Sources, Span, count, enumerate_names};
use crate::types::{Head, Move, Performative, Position, Protocol, Side};

/// The most bytes of a message that are kept to show it later.
const KEPT_OF_MESSAGE: usize = 80;
/// The library's declaration of this protocol is Tila's own reading of it, and nobody else's.
const UNSETTLED: &str = "EnglishAuction";

/// An agent's name as it is compared.
pub type Name = CompactString;

/// JADE ignores case, but `Firm("a")` and `Firm("A")` are two agents.
pub fn name_of(agent: &Agent) -> Name {
    if agent.name.contains('"') { agent.name.clone() } else { agent.name.to_ascii_lowercase() }
}

pub struct Conversation {
    first: Earlier,
    /// The protocol that it named first, as an index.
    protocol: Option<usize>,
    /// By initiator and participant.
    pairs: HashMap<[Name; 2], Pair>,
    open_pairs: usize,
    /// For each agent named in a `reply-to`, the one that it stands in for.
    stand_ins: HashMap<Name, Name>,
    /// Whether it has no protocol, and began with a question that nobody has answered.
    is_unanswered: bool,
    /// The protocol, the state and the side of the move that the latest message made.
    made: Option<(usize, Position, Side)>,
}

struct Pair {
    protocol: usize,
    at: Position,
    /// Where an illegal move would have led. One move from there is let pass, so that a message that is
    /// missing or misplaced gets one error.
    otherwise: SmallVec<[Position; 4]>,
    has_fault: bool,
    last: Earlier,
}

/// What is kept of a message, for when a later one conflicts with it.
#[derive(Clone)]
struct Earlier {
    place: Place,
    /// The start of its first line, and the performative in that.
    text: CompactString,
    head: Span,
    performative: CompactString,
    sender: CompactString,
}

pub struct Judge<'a> {
    pub protocols: &'a [Protocol],
    pub file: &'a str,
}

/// A message, as a move towards one of its receivers.
struct Turn<'a> {
    entry: &'a Entry<'a>,
    message: &'a Message,
    performative: Performative,
    /// The protocol that it names, if that is known.
    protocol: Option<usize>,
    sender: &'a Name,
    receiver: Name,
}

impl Conversation {
    pub fn new(entry: &Entry, message: &Message) -> Conversation {
        let asks = || {
            use Performative::*;
            matches!(performative::in_fipa(&message.performative), Some(Request | QueryIf | QueryRef | Cfp))
        };
        Conversation {
            first: Earlier::of(entry, message),
            protocol: None,
            pairs: HashMap::default(),
            open_pairs: 0,
            stand_ins: HashMap::default(),
            is_unanswered: message.get(Parameter::Protocol).is_none() && asks(),
            made: None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.open_pairs > 0 || self.is_unanswered
    }

    pub fn pairs(&self) -> usize {
        self.pairs.len()
    }

    pub fn start(&self) -> Place {
        self.first.place
    }

    /// The pair that a message is between, and the side that sends it. One that has ended comes last.
    fn find(&self, sender: &Name, receiver: &Name) -> Option<([Name; 2], Side)> {
        let between = |sender: &Name, receiver: &Name| {
            let mut ended = None;
            for side in Side::BOTH {
                let names = pair_of(side, sender, receiver);
                match self.pairs.get(&names) {
                    Some(pair) if !pair.at.is_over() => return Some((names, side)),
                    Some(_) => ended = ended.or(Some((names, side))),
                    None => {}
                }
            }
            ended
        };
        between(sender, receiver)
            .or_else(|| between(sender, self.stand_ins.get(receiver)?))
            .or_else(|| between(self.stand_ins.get(sender)?, receiver))
    }

    fn change<T>(&mut self, names: &[Name; 2], change: impl FnOnce(&mut Pair) -> T) -> T {
        let pair = self.pairs.get_mut(names).expect("the pair was found or added");
        self.open_pairs -= usize::from(pair.is_open());
        let result = change(pair);
        self.open_pairs += usize::from(pair.is_open());
        result
    }
}

fn pair_of(side: Side, sender: &Name, receiver: &Name) -> [Name; 2] {
    if side == Side::Initiator { [sender, receiver] } else { [receiver, sender] }.map(Name::clone)
}

impl Pair {
    /// After a fault it is not known what is still owed.
    fn is_open(&self) -> bool {
        !self.has_fault && !self.at.is_over()
    }

    fn step(&mut self, protocol: &Protocol, side: Side, performative: Performative) -> bool {
        let before = self.at;
        let step = |at| protocol.step(at, side, performative);
        let Some(next) = step(before).or_else(|| {
            let next = self.otherwise.iter().copied().find_map(step)?;
            self.otherwise.clear();
            Some(next)
        }) else {
            return false;
        };
        // A `cancel` that ends the conversation may still be answered as any other is.
        if (side, performative) == (Side::Initiator, Performative::Cancel) && next.is_over() {
            self.otherwise = [Position { is_cancelling: true, ..before }].into_iter().collect();
        }
        self.at = next;
        true
    }

    fn pass_over(&mut self, protocol: &Protocol, side: Side, performative: Performative) {
        let moves = protocol.states.iter().filter_map(|state| state.find(side, performative));
        self.otherwise = moves.map(|it| Position::at(it.to)).filter(|&to| to != self.at).collect();
        self.has_fault = true;
    }
}

impl Earlier {
    fn of(entry: &Entry, message: &Message) -> Earlier {
        let most = (0..=KEPT_OF_MESSAGE.min(entry.text.len())).rfind(|&at| entry.text.is_char_boundary(at));
        let start = &entry.text[..most.unwrap_or(0)];
        let line = start.lines().next().unwrap_or_default();
        let is_cut = line.len() == start.len() && start.len() < entry.text.len();
        Earlier {
            place: entry.place,
            text: if is_cut { [line, "…"].into_iter().collect() } else { line.into() },
            head: if entry.head().end as usize <= line.len() { entry.head() } else { span(0, line.len()) },
            performative: message.performative.clone(),
            sender: message.sender.as_ref().map(|it| it.name.clone()).unwrap_or_default(),
        }
    }

    fn quote(&self, file: &str, sources: &mut Sources) -> Span {
        let line = sources.add_excerpt(file, &self.text, (self.place.line, self.place.column));
        Span::new(line.start + self.head.start, line.start + self.head.end)
    }

    fn describe(&self) -> String {
        let from =
            if self.sender.is_empty() { String::new() } else { format!(" from `{}`", shown(&self.sender)) };
        format!("this `{}`{from}", shown(&self.performative))
    }
}

impl<'a> Judge<'a> {
    /// The move that the latest message made, if its declaration settles the type of its content. One that
    /// gives no type has `Unit`, or `Text` for a reason, where other systems send what they like.
    pub fn typed_move(&self, conversation: &Conversation, message: &Message) -> Option<&'a Move> {
        let (protocol, at, side) = conversation.made?;
        let protocol =
            Some(&self.protocols[protocol]).filter(|it| it.parameters == 0 && !at.is_cancelling)?;
        let made = protocol.state(at).find(side, performative::in_fipa(&message.performative)?)?;
        let is_reason = matches!(made.performative, Performative::Refuse | Performative::Failure);
        (made.content.head() != Head::Unit && !is_reason).then_some(made)
    }

    pub fn protocol_named(&self, name: &str) -> Option<usize> {
        let position = |of: fn(&Protocol) -> &str| {
            self.protocols.iter().rposition(|it| of(it).eq_ignore_ascii_case(name))
        };
        position(|it| &it.wire_name).or_else(|| position(|it| &it.name))
    }

    /// Gives the first fault, if the message has several receivers.
    pub fn add(
        &self,
        conversation: &mut Conversation,
        entry: &Entry,
        message: &Message,
        sender: Name,
    ) -> Option<Report> {
        let is_first = conversation.start() == entry.place;
        conversation.made = None;
        if message.get(Parameter::InReplyTo).is_some()
            || !sender.eq_ignore_ascii_case(&conversation.first.sender)
        {
            conversation.is_unanswered = false;
        }
        let performative = performative::in_fipa(&message.performative)?;
        let protocol = match message.get(Parameter::Protocol) {
            Some(name) => Some(self.protocol_named(name)?),
            None => None,
        };
        // An answer that names a protocol is not held to it if its question named none.
        let opens = |&index: &usize| {
            self.protocols[index].step(Position::START, Side::Initiator, performative).is_some()
        };
        conversation.protocol = conversation.protocol.or(protocol.filter(|index| is_first || opens(index)));
        conversation.protocol.and(message.sender.as_ref())?;
        conversation.stand_ins.extend(message.reply_to.iter().map(|agent| (name_of(agent), sender.clone())));
        message.receivers.iter().fold(None, |first, receiver| {
            let turn =
                Turn { entry, message, performative, protocol, sender: &sender, receiver: name_of(receiver) };
            let fault = self.take(conversation, &turn, first.is_none());
            first.or(fault)
        })
    }

    fn take(&self, conversation: &mut Conversation, turn: &Turn, is_reported: bool) -> Option<Report> {
        if let Some(gone) = turn.message.undelivered_to()
            && let Some((names, _)) = conversation.find(&name_of(&gone), &turn.receiver)
            && conversation.pairs[&names].last.performative != "failure"
        {
            conversation.change(&names, |pair| {
                (pair.at, pair.last) = (Position::END, Earlier::of(turn.entry, turn.message))
            });
            return None;
        }
        let found = conversation
            .find(turn.sender, &turn.receiver)
            .filter(|(names, side)| !self.starts_afresh(&conversation.pairs[names], *side, turn));
        let is_new = found.is_none();
        let (names, side) = found.or_else(|| self.add_pair(conversation, turn))?;
        let first = (is_new && conversation.start() != turn.entry.place).then(|| conversation.first.clone());
        let mut made = None;
        let report = conversation.change(&names, |pair| {
            let (protocol, before) = (&self.protocols[pair.protocol], pair.at);
            let is_same_protocol = turn.protocol.is_none_or(|named| named == pair.protocol);
            let mut sides = [side].into_iter().chain((*turn.sender == turn.receiver).then_some(side.other()));
            if is_same_protocol
                && let Some(side) = sides.find(|&side| pair.step(protocol, side, turn.performative))
            {
                made = Some((pair.protocol, before, side));
                pair.last = Earlier::of(turn.entry, turn.message);
                return None;
            }
            let earlier = if is_new { first.as_ref() } else { Some(&pair.last) };
            let report = is_reported.then(|| self.illegal(turn, pair, &names, earlier, is_new));
            pair.pass_over(protocol, side, turn.performative);
            report
        });
        conversation.made = conversation.made.or(made);
        report
    }

    /// Two agents that have ended may go on with another protocol, or with their roles exchanged.
    fn starts_afresh(&self, pair: &Pair, side: Side, turn: &Turn) -> bool {
        let protocol = &self.protocols[pair.protocol];
        let takes_the_lead = || {
            side == Side::Participant
                && protocol.step(Position::START, Side::Initiator, turn.performative).is_some()
                && protocol.states.iter().all(|state| state.find(side, turn.performative).is_none())
        };
        pair.at.is_over() && (turn.protocol.is_some_and(|named| named != pair.protocol) || takes_the_lead())
    }

    /// If the message opens nothing, its sender is taken for the side that sends such messages.
    fn add_pair(&self, conversation: &mut Conversation, turn: &Turn) -> Option<([Name; 2], Side)> {
        let protocol = turn.protocol.or(conversation.protocol)?;
        let mut moves = self.protocols[protocol].states.iter().flat_map(|state| &state.moves);
        let side =
            moves.find(|it| it.performative == turn.performative).map_or(Side::Participant, |it| it.side);
        let names = pair_of(side, turn.sender, &turn.receiver);
        let last = Earlier::of(turn.entry, turn.message);
        let pair = Pair { protocol, at: Position::START, otherwise: SmallVec::new(), has_fault: false, last };
        conversation.pairs.insert(names.clone(), pair);
        conversation.open_pairs += 1;
        Some((names, side))
    }

    fn illegal(
        &self,
        turn: &Turn,
        pair: &Pair,
        names: &[Name; 2],
        earlier: Option<&Earlier>,
        is_new: bool,
    ) -> Report {
        let protocol = &self.protocols[pair.protocol];
        let (name, said) = (&protocol.wire_name, shown(&turn.message.performative));
        let [sender, receiver] = [turn.sender, &turn.receiver].map(|name| spelled(name, turn.message));
        let words = match turn.protocol {
            Some(named) if named != pair.protocol => {
                format!(
                    "this `{said}` names `{}`, but its conversation follows `{name}`",
                    self.protocols[named].wire_name
                )
            }
            _ if pair.at == Position::START => {
                format!("`{name}` cannot start with `{said}` from `{sender}` to `{receiver}`")
            }
            _ if pair.at.is_over() => {
                format!("`{sender}` sends `{said}` to `{receiver}` after their `{name}` has ended")
            }
            _ => format!("`{name}` does not allow `{said}` from `{sender}` to `{receiver}` here"),
        };
        // A message may cross a `cancel` on its way.
        let is_doubtful =
            pair.at.is_cancelling || *protocol.name == *UNSETTLED && self.is_shipped(pair.protocol);
        let code = if is_doubtful { Code::DoubtfulMove } else { Code::AgainstProtocol };
        let mut diagnostic = Diagnostic::new(code, turn.entry.head(), words);
        let mut sources = turn.entry.sources(self.file);
        if let Some(earlier) = earlier {
            let words = match (is_new, pair.at.is_over()) {
                (true, _) => format!(
                    "the conversation began with {}, and has had nothing between these two",
                    earlier.describe()
                ),
                (false, true) => format!("it ended with {}", earlier.describe()),
                (false, false) => format!("it follows {}", earlier.describe()),
            };
            diagnostic.label(earlier.quote(self.file, &mut sources), words);
        }
        diagnostic.note(allowed(protocol, pair.at, names.each_ref().map(|name| spelled(name, turn.message))));
        Report { diagnostic, sources }
    }

    /// The library's protocols come before the user's.
    fn is_shipped(&self, index: usize) -> bool {
        self.protocols.iter().position(|it| it.name == self.protocols[index].name) == Some(index)
    }

    pub fn unfinished(&self, conversation: &Conversation, id: Option<&str>) -> Option<Report> {
        let subject = id.map_or("this conversation".into(), |id| format!("the conversation `{}`", shown(id)));
        let is_stuck = |pair: &Pair| pair.is_open() && !self.protocols[pair.protocol].may_stop(pair.at);
        let mut stuck = Vec::from_iter(conversation.pairs.iter().filter(|(_, pair)| is_stuck(pair)));
        stuck.sort_by_key(|(names, pair)| (pair.last.place, *names));
        let last = stuck
            .first()
            .map(|(_, pair)| &pair.last)
            .or(conversation.is_unanswered.then_some(&conversation.first))?;
        let mut sources = Sources::default();
        let place = last.quote(self.file, &mut sources);
        let mut diagnostic = Diagnostic::new(Code::Unfinished, place, format!("{subject} is unfinished"));
        diagnostic.here(format!("nothing answers {}", last.describe()));
        if let [(names, pair), others @ ..] = &stuck[..] {
            diagnostic.note(allowed(
                &self.protocols[pair.protocol],
                pair.at,
                names.each_ref().map(|it| shown(it)),
            ));
            if !others.is_empty() {
                let participants = enumerate_names(others.iter().map(|([_, name], _)| shown(name)), "and");
                diagnostic.note(format!(
                    "it is also unfinished with {}: {participants}",
                    count(others.len(), "other")
                ));
            }
        }
        Some(Report { diagnostic, sources })
    }
}

/// A name as the message writes it.
fn spelled(name: &Name, message: &Message) -> CompactString {
    shown(message.agents().find(|agent| name_of(agent) == *name).map_or(name, |agent| &agent.name))
}

fn allowed(protocol: &Protocol, at: Position, names: [CompactString; 2]) -> String {
    let options = Side::BOTH.into_iter().filter_map(|side| {
        let own = protocol.allowed(at).filter(|(sender, _)| *sender == side);
        let own = enumerate_names(own.map(|(_, performative)| performative.fipa_name()), "or");
        let who = match at {
            Position::START => format!("the `{}`", protocol.role(side)),
            _ => format!("`{}`", names[side as usize]),
        };
        (!own.is_empty()).then(|| format!("{own} from {who}"))
    });
    match options.collect::<Vec<_>>().join("; ") {
        options if options.is_empty() => "nothing more is allowed: a new conversation needs a new id".into(),
        options => format!("allowed in the state `{}`: {options}", protocol.state(at).name),
    }
}
