//! What a node knows of the others, and what it concludes: who is lost, what waits, and when all rest.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use super::roll::{self, LEASE, Life, Member, Rest, Taker};
use super::server::{Kept, Stranger};
use super::subjects::Topic;
use crate::runtime::nodes::{Address, Arrival, Hosted, Hosting, Part};

/// The most agents without a host whose mail is remembered.
const MAX_WAITING: usize = 1024;

pub struct Peers {
    own_key: String,
    /// Every kind that needs a host.
    kinds: Vec<Hosted>,
    /// This node too. Each with the time since which it has been silent.
    members: BTreeMap<String, (Kept<Member>, Instant)>,
    /// The agents of the nodes that are up.
    pub hosted: Arc<[Hosted]>,
    /// The kinds that those do not cover.
    open: Vec<Hosted>,
    /// Whether one of those, or an agent that has had a host, must get one before the community can rest.
    lacks_host: bool,
    /// The position of the last mail for each of their agents.
    waiting: HashMap<Address, u64>,
    /// Whether that has every such agent since the era began.
    has_seen_all: bool,
}

impl Peers {
    pub fn new(own_key: String, kinds: Vec<Hosted>, has_seen_all: bool) -> Peers {
        let (members, hosted, waiting) = Default::default();
        Peers {
            own_key,
            open: kinds.clone(),
            kinds,
            members,
            hosted,
            lacks_host: true,
            waiting,
            has_seen_all,
        }
    }

    fn all(&self) -> impl Iterator<Item = &Member> {
        self.members.values().map(|(member, _)| &member.value)
    }

    /// Takes in a node's latest word, and gives what the VM is to be told.
    pub fn hear(&mut self, member: Kept<Member>) -> Option<Arrival> {
        let before = self.members.get(&member.key).map(|(before, _)| before);
        if before.is_some_and(|before| before.revision >= member.revision) {
            return None;
        }
        let phase = |it: &Kept<Member>| (it.value.life, it.value.joined);
        let (is_news, is_own) = (before.map(phase) != Some(phase(&member)), member.key == self.own_key);
        let hosting = is_news.then(|| (member.value.life, member.value.hosting.clone()));
        self.members.insert(member.key.clone(), (member, Instant::now()));
        let (life, hosting) = hosting?;
        self.survey();
        match life {
            Life::Up if !is_own => Some(Arrival::Joined(Hosting::Named(hosting))),
            Life::Lost if !is_own => {
                let lost: Vec<_> =
                    hosting.into_iter().filter(|it| !roll::covers(&*self.hosted, it)).collect();
                (!lost.is_empty()).then_some(Arrival::Lost(Hosting::Named(lost)))
            }
            _ => None,
        }
    }

    /// A claim that lost a race has been taken back.
    pub fn forget(&mut self, key: &str) {
        self.members.remove(key);
        self.survey();
    }

    fn survey(&mut self) {
        self.hosted = self.all().filter(|it| it.is_up()).flat_map(|it| it.hosting.clone()).collect();
        self.open = self.kinds.iter().filter(|kind| !roll::covers(&*self.hosted, kind)).cloned().collect();
        // A kind whose agents are hosted by name needs a host only for those that get mail.
        self.lacks_host = self.open.iter().any(|kind| {
            let mut parts =
                self.all().flat_map(|it| &it.hosting).filter(|it| it.kind == kind.kind).peekable();
            parts.peek().is_none()
                || parts.any(|it| !matches!(it.part, Part::One(_)) || !roll::covers(&*self.hosted, it))
        });
        let takers: Vec<Taker> = self.all().map(Member::taker).collect();
        let hosted = &self.hosted;
        self.waiting
            .retain(|address, at| !roll::has(hosted, address) && !roll::is_taken(&takers, address, *at));
    }

    /// After an outage, since the others could not speak either.
    pub fn forgive(&mut self) {
        self.members.values_mut().for_each(|(_, since)| *since = Instant::now());
    }

    /// A node whose lease has run out.
    pub fn silent(&mut self) -> Option<Kept<Member>> {
        let mut others = self.members.values_mut().filter(|(it, _)| it.key != self.own_key);
        let (member, since) = others.find(|(it, since)| it.value.is_up() && since.elapsed() > LEASE)?;
        *since = Instant::now();
        Some(member.clone())
    }

    pub fn note_mail(&mut self, address: &Address, position: u64) {
        if roll::has(&self.open, address)
            && !roll::has(&self.hosted, address)
            && !self.all().any(|it| it.taken.position >= position && roll::has(&it.hosting, address))
        {
            if self.waiting.len() < MAX_WAITING {
                self.waiting.insert(address.clone(), position);
            } else {
                self.has_seen_all = false;
            }
        }
    }

    /// The agents with mail and no host, the one with the oldest first.
    pub fn waiting(&self) -> Vec<Address> {
        let mut waiting: Vec<_> = self.waiting.iter().collect();
        waiting.sort_by_key(|(_, position)| **position);
        waiting.into_iter().map(|(address, _)| address.clone()).collect()
    }

    /// The kinds of which no node hosts any agent.
    pub fn absent(&self) -> impl Iterator<Item = Address> {
        let absent = self.open.iter().filter(|open| !self.hosted.iter().any(|it| it.kind == open.kind));
        absent.map(|it| Address { kind: it.kind.clone(), key: Default::default() })
    }

    pub fn is_complete(&self) -> bool {
        !self.lacks_host && self.waiting.is_empty()
    }

    /// Counts the joins that this node has heard of.
    pub fn seen(&self) -> u32 {
        self.all().map(|it| it.joined).max().unwrap_or(0)
    }

    /// What follows if every node rests at the same position as this one.
    pub fn conclusion(&self, own: Rest) -> Option<(Topic, String)> {
        let (seen, mut all) = (self.seen(), own);
        for (Kept { value: member, .. }, _) in self.members.values().filter(|it| it.0.key != self.own_key) {
            if member.is_up() {
                let rest = member.rest.filter(|rest| rest.read == own.read && member.seen == seen)?;
                all.next = all.next.into_iter().chain(rest.next).min();
                all.is_live |= rest.is_live;
            }
        }
        match all.next {
            Some(time) => Some((Topic::Time, time.to_string())),
            None => (!all.is_live).then(|| (Topic::Over, String::new())),
        }
    }

    /// Whether this is the node that has been up the longest, which trims the stream.
    pub fn is_eldest(&self) -> bool {
        let up = self.members.values().map(|(member, _)| member).filter(|it| it.value.is_up());
        up.min_by_key(|it| it.value.joined).is_some_and(|it| it.key == self.own_key)
    }

    /// The position up to which the stream may be dropped. `origin` is where the era began.
    pub fn cut(&self, strangers: &[Stranger], origin: u64) -> u64 {
        let nodes = self.all().map(|it| Taker { position: it.taken.floor(), ..it.taker() });
        let takers: Vec<Taker> = nodes.chain(strangers.iter().map(|it| it.taker.clone())).collect();
        let may_have_mail =
            |kind: &&Hosted| !self.has_seen_all || self.waiting.keys().any(|it| it.kind == kind.kind);
        let agents = self.kinds.iter().filter(may_have_mail).chain(self.all().flat_map(|it| &it.hosting));
        let readers = self.all().filter(|it| it.is_up()).map(|it| it.taken.floor());
        let floors = agents.map(|agents| roll::taken(&takers, agents).unwrap_or(origin));
        let floor = floors.chain(readers).chain(strangers.iter().map(|it| it.taker.position)).min();
        let cuts = self.all().map(|it| it.taken.cut).filter(|cut| Some(cut.1) <= floor);
        cuts.map(|cut| cut.0).max().unwrap_or(0)
    }
}
