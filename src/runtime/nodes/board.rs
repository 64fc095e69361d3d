//! Notices: what an agent has declared for as long as it lives, and other nodes must know of.
//!
//! An interest is kept by the holder's node, like one of its own. Every node has a name server and a
//! facilitator, and what an agent tells those of its own node, the others hear too.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::letters::{Letter, Sort};
use super::post::{Notice, Parcel};
use crate::runtime::Runtime;
use crate::runtime::agent::{Item, Message, Route};
use crate::runtime::instance::Running;
use crate::runtime::subscriptions::{Subscription, Terms};
use crate::types::{AgentId, Performative, Type};
use crate::value::Value;

/// The notices of each agent here, by key.
#[derive(Default)]
pub struct Board(HashMap<AgentId, IndexMap<String, Letter>>);

/// Posting.
impl Runtime<'_> {
    fn post_notice(&mut self, topic: &str, letter: Letter) {
        let Some(letter) = self.within_limit(letter).filter(|letter| self.is_alive(letter.sender)) else {
            return;
        };
        let key = format!("{} {topic}", self.name_of(letter.sender));
        if self.peers().is_thread() {
            self.pack_notice(&letter, false);
        } else {
            let envelope = self.envelope_of(&letter);
            self.peers().parcels.push(Parcel::Post(Notice { key: key.clone(), envelope }));
        }
        self.peers().board.0.entry(letter.sender).or_default().insert(key, letter);
    }

    fn pack_notice(&mut self, letter: &Letter, is_withdrawn: bool) {
        let home = (letter.receiver != letter.sender).then(|| self.home_of(letter.receiver));
        self.pack(home, letter, is_withdrawn);
    }

    /// The running agent has told the directories something, which replaces what it said on that topic.
    pub(in crate::runtime) fn post_listing(&mut self, topic: &Value, news: &Value) {
        if self.peers.is_some() {
            let (agent, topic) = (self.running.agent, self.machine.names().json(topic, &Type::DYNAMIC));
            self.post_notice(&topic, Letter::new(agent, agent, Sort::Listing).with(news.clone()));
        }
    }

    /// Posts an interest that the running agent has declared, if a holder may be elsewhere.
    #[inline(never)]
    pub(in crate::runtime) fn post_interest(&mut self, subscription: &Subscription) {
        let (agent, terms) = (self.running.agent, &subscription.terms);
        if terms.holder.is_some_and(|holder| !self.is_remote(holder)) {
            return;
        }
        let (equalities, (low, high)) = (Value::list(terms.equalities.iter().cloned()), terms.range);
        let content = Value::tuple([equalities, Value::int(low), Value::int(high), terms.filter.clone()]);
        let sort = Sort::Interest { site: terms.site, of_anyone: terms.holder.is_none() };
        let letter = Letter::new(agent, terms.holder.unwrap_or(agent), sort).with(content);
        // A holder tells a new notice of all its facts, so the key must last exactly as long as the mirror.
        let topic = match self.owner_of(agent) {
            Some(owner) => {
                let envelope = self.envelope_of(&letter);
                format!("{owner} {:?}", (envelope.receiver, envelope.parameters, envelope.content))
            }
            None => format!("{}-{}", self.peers().node.number, subscription.serial.get()),
        };
        self.post_notice(&topic, letter);
    }

    /// The running agent has begun to stop.
    #[inline(never)]
    pub(in crate::runtime) fn withdraw_notices(&mut self) {
        let agent = self.running.agent;
        for (key, letter) in self.peers().board.0.remove(&agent).unwrap_or_default() {
            match self.peers().is_thread() {
                true => self.pack_notice(&letter, true),
                false => self.peers().parcels.push(Parcel::Withdraw(key)),
            }
        }
    }
}

/// Reading.
impl Runtime<'_> {
    pub(super) fn take_notice(&mut self, notice: Notice, is_withdrawn: bool) {
        let Some(letter) = self.read_notice(&notice) else { return };
        if !self.is_remote(letter.sender) {
            return self.review_own(notice.key, letter, is_withdrawn);
        }
        if is_withdrawn { self.take_withdrawal(letter) } else { self.take_letter(letter) }
    }

    /// `None` for an interest in the facts of a third node, and for what this program cannot read.
    fn read_notice(&mut self, Notice { envelope, .. }: &Notice) -> Option<Letter> {
        let [sender, receiver] =
            [&envelope.sender, &envelope.receiver].map(|name| self.agent_called(name).ok());
        let (sender, receiver) = sender.zip(receiver)?;
        if receiver != sender && self.is_remote(receiver) && self.is_remote(sender) {
            return None;
        }
        let letter = self.letter_of(envelope, sender, receiver).inspect_err(|why| {
            self.report_refused(None, format!("skipped a notice of {}: {why}", envelope.sender));
        });
        letter.ok().flatten().filter(|letter| matches!(letter.sort, Sort::Interest { .. } | Sort::Listing))
    }

    /// A notice that an earlier run of this node has left. Declarations post theirs again, but what an
    /// agent with a kept state has advertised since still holds.
    fn review_own(&mut self, key: String, letter: Letter, is_withdrawn: bool) {
        let lasts =
            matches!(letter.sort, Sort::Listing) && self.keeping.is_some() && self.is_alive(letter.sender);
        let peers = self.peers();
        if is_withdrawn || peers.board.0.get(&letter.sender).is_some_and(|own| own.contains_key(&key)) {
            return;
        }
        match lasts {
            true => _ = peers.board.0.entry(letter.sender).or_default().insert(key, letter),
            false => peers.parcels.push(Parcel::Withdraw(key)),
        }
    }

    /// For a restored node: adds the interests of other nodes that it had told of its facts, and gives them.
    pub(in crate::runtime) fn restore_known_interests(&mut self) -> Vec<std::rc::Rc<Subscription>> {
        let Some(peers) = &mut self.peers else { return Vec::new() };
        let mut told = Vec::new();
        for notice in std::mem::take(&mut peers.node.known) {
            if let Some(Letter { sender, receiver, sort: Sort::Interest { site, of_anyone }, content }) =
                self.read_notice(&notice).filter(|letter| self.is_remote(letter.sender))
            {
                self.extend_agents(sender);
                let terms = self.terms_of(site, (!of_anyone).then_some(receiver), sender, &content);
                told.extend(terms.and_then(|terms| self.add_remote_interest(terms)));
            }
        }
        told
    }

    pub(super) fn take_interest(&mut self, terms: Option<Terms>) {
        if let Some(subscription) = terms.and_then(|terms| self.add_remote_interest(terms)) {
            self.introduce(&subscription);
        }
    }

    /// The notice of an agent's next life may come before the last is withdrawn, so equal ones are counted.
    fn add_remote_interest(&mut self, terms: Terms) -> Option<std::rc::Rc<Subscription>> {
        let count = self.peers().interests.entry(terms.clone()).or_default();
        *count += 1;
        self.subscriptions.remove(terms.receiver, &terms);
        self.subscriptions.add(terms.receiver, terms)
    }

    /// The directories whose handlers take a listing.
    fn directories_for(&self, news: &Value) -> Vec<AgentId> {
        let (program, names) = (&self.machine.program, self.machine.names());
        let takes = |directory: &AgentId| {
            let handlers = &program.agents[self.machine.names[*directory].kind].handlers;
            handlers
                .iter()
                .any(|(_, it)| it.performative == Performative::Inform && names.conforms(news, &it.content))
        };
        program
            .schema
            .directory
            .iter()
            .flat_map(|it| [it.name_server, it.facilitator])
            .filter(takes)
            .collect()
    }

    pub(super) fn take_listing(&mut self, sender: AgentId, news: Value) {
        if self.peers().births.is_struck_off(sender) {
            return;
        }
        for directory in self.directories_for(&news) {
            let (performative, route, content) = (Performative::Inform, Route::Event, news.clone());
            self.deliver_unwatched(
                directory,
                Item::Message(Message { performative, route, sender, content }),
            );
        }
    }

    pub(super) fn take_withdrawal(&mut self, Letter { sender, receiver, sort, content }: Letter) {
        self.extend_agents(sender);
        self.running = Running::idle(sender);
        match sort {
            Sort::Interest { site, of_anyone } => {
                let Some(terms) = self.terms_of(site, (!of_anyone).then_some(receiver), sender, &content)
                else {
                    return;
                };
                let interests = &mut self.peers().interests;
                match interests.get_mut(&terms) {
                    Some(count @ 2..) => *count -= 1,
                    _ => {
                        interests.remove(&terms);
                        self.subscriptions.remove(sender, &terms);
                    }
                }
            }
            // Only an agent's arrival concerns both directories, and all else goes with it.
            _ if self.directories_for(&content).len() == 2 => {
                self.peers().births.forget_member(sender);
                self.departure_of(sender)
                    .for_each(|(directory, news)| self.deliver_unwatched(directory, news));
            }
            _ => {}
        }
    }
}
