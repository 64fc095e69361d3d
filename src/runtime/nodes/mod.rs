//! A run as one node of a community: a thread among several, or a process on a network.
//!
//! An agent of another node has a name here, but no life. So whatever is addressed to it misses the
//! fast paths, and leaves as a `Letter`. Threads and processes share all routing, and differ only in
//! how a letter is written: `packing` for the one, `envelopes` for the other.

mod board;
mod envelopes;
mod errands;
mod hosting;
mod letters;
mod names;
mod packing;
mod placement;
mod post;
mod restarts;
mod spawning;
mod talks;

use std::collections::BTreeSet;

use foldhash::HashMap;

pub use hosting::{Address, Hosted, Hosting, Part};
pub(super) use letters::{Letter, Sort};
pub use placement::hosted_kinds;
pub use post::{Arrival, Envelope, Node, Notice, Parcel, Phase, Visit};

use super::Runtime;
use super::exchange::Order;
use super::host::Instant;
use crate::source::{Code, Diagnostic};
use crate::types::{AgentId, KindId};

/// The numbers of a node's groups, conversations and agents without a key start at so many times its own.
const NUMBERS_PER_NODE: u64 = 1_000_000_000_000;

/// All that a node keeps for its dealings with the others.
pub struct Peers {
    node: Node,
    placement: placement::Placement,
    names: names::Spellings,
    parcels: Vec<Parcel>,
    /// What has been packed for each thread since the last visit.
    bundles: Vec<Vec<u8>>,
    questions: letters::Questions,
    talks: talks::Talks,
    births: spawning::Births,
    errands: errands::Errands,
    board: board::Board,
    /// How many notices there are for each interest of another node.
    interests: HashMap<super::subscriptions::Terms, u32>,
    /// The agents that are unreachable.
    lost: BTreeSet<AgentId>,
    /// An agent that arrivals have crowded, and for how many more visits the node may wait for it.
    crowded: Option<(AgentId, usize)>,
    has_begun: bool,
    is_over: bool,
    /// The status with which an agent here has ended the community.
    exit: Option<u8>,
}

impl Peers {
    fn is_thread(&self) -> bool {
        matches!(self.node.hosting, Hosting::Thread { .. })
    }

    fn first_number(&self) -> u64 {
        u64::from(self.node.number).wrapping_mul(NUMBERS_PER_NODE)
    }

    pub fn zero(&self) -> Instant {
        self.node.zero
    }

    pub fn has_parcels(&self) -> bool {
        !self.parcels.is_empty() || self.bundles.iter().any(|bundle| !bundle.is_empty())
    }

    pub fn take_parcels(&mut self) -> Vec<Parcel> {
        let bundles = self.bundles.iter_mut().enumerate().filter(|(_, bundle)| !bundle.is_empty());
        self.parcels.extend(bundles.map(|(thread, bundle)| Parcel::Bundle(thread, std::mem::take(bundle))));
        std::mem::take(&mut self.parcels)
    }

    pub fn note_exit(&mut self, status: u8) {
        self.exit = Some(status);
    }
}

impl Runtime<'_> {
    /// Makes the run a node, if its host says that it is one. No agent exists yet.
    pub(super) fn become_node(&mut self) {
        let Some(node) = self.machine.host.node() else { return };
        let threads = if let Hosting::Thread { count, .. } = node.hosting { count } else { 0 };
        let peers = Peers {
            placement: placement::Placement::new(&self.machine.program, &node.hosting),
            node,
            names: Default::default(),
            parcels: Vec::new(),
            bundles: vec![Vec::new(); threads],
            questions: Default::default(),
            talks: Default::default(),
            births: Default::default(),
            errands: Default::default(),
            board: Default::default(),
            interests: HashMap::default(),
            lost: BTreeSet::new(),
            crowded: None,
            has_begun: false,
            is_over: false,
            exit: None,
        };
        let first = peers.first_number();
        (self.machine.groups, self.conversations.numbered, self.watch.numbered) = (first, first, first);
        (self.peers, self.outside.is_used, self.machine.json.is_node) = (Some(peers.into()), true, true);
    }

    /// Only for code that runs on a node.
    fn peers(&mut self) -> &mut Peers {
        self.peers.as_deref_mut().expect("the run is a node")
    }

    /// Whether letters from other nodes are to be seen as messages here. Threads share one trace and
    /// one log, in which the sender has shown them.
    fn shows_arrivals(&self) -> bool {
        self.peers.as_ref().is_some_and(|peers| !peers.is_thread())
    }

    /// The order that goes with every exchange of a node. `idle` is the end of the run, if no agent has work.
    pub(super) fn visit(&mut self, idle: Option<Option<Instant>>) -> Option<Order> {
        let has_begun = self.peers.as_ref()?.has_begun;
        let phase = match idle {
            _ if !has_begun => Phase::Starting,
            Some(end) => self.idle_phase(end),
            None if self.is_crowded() => Phase::Crowded,
            None => Phase::Busy,
        };
        Some(self.visit_in(phase))
    }

    fn visit_in(&mut self, phase: Phase) -> Order {
        let parcels = if self.keeping.is_some() { Vec::new() } else { self.peers().take_parcels() };
        Order::Visit(Visit { parcels, phase })
    }

    /// Nothing beyond the end counts, and a node that has got there is done.
    fn idle_phase(&mut self, end: Option<Instant>) -> Phase {
        let (now, timer, is_live) =
            (self.machine.host.look_at_clock(), self.timers.next(), self.outside.is_live());
        match end.filter(|&end| timer.map_or(is_live, |timer| timer > end)) {
            Some(end) if now >= end => Phase::Idle { next: None, is_live: false },
            Some(end) => Phase::Idle { next: Some(end), is_live },
            None if timer.is_some_and(|timer| timer <= now) => Phase::Busy,
            None => Phase::Idle { next: timer, is_live },
        }
    }

    /// An agent that makes no headway holds up the others' mail only for a while.
    fn is_crowded(&mut self) -> bool {
        let Some((agent, patience)) = self.peers().crowded.take() else { return false };
        let state = &self.agents[agent];
        let is_crowded = patience > 0
            && state.is_scheduled
            && state.backlog() >= self.machine.options.limits.crowded_mailbox;
        self.peers().crowded = is_crowded.then(|| (agent, patience - 1));
        is_crowded
    }

    /// While no agent has work. Gives whether the run has run dry, once it is to end.
    pub(super) fn wait_for_nodes(&mut self, end: Option<Instant>) -> Option<bool> {
        let now = self.machine.host.look_at_clock();
        let is_at_end = end.is_some_and(|end| now >= end && self.timers.next().is_none_or(|next| next > end));
        // Threads end together, so that what is due by the end still runs on all of them.
        if self.peers().is_over || is_at_end && !self.peers().is_thread() {
            return Some(!is_at_end);
        }
        let until = self.timers.next().into_iter().chain(end).min().filter(|_| !is_at_end);
        self.exchange(until, Some(end));
        None
    }

    /// The last visit.
    pub(super) fn leave_network(&mut self) -> Option<Order> {
        let peers = self.peers.as_ref()?;
        // A thread that ends for any reason of its own, such as a closed pipe, takes the others with it.
        let status = peers.exit.or(self.exit.filter(|_| peers.is_thread()));
        Some(self.visit_in(Phase::Ending(status)))
    }

    pub(super) fn take_arrivals(&mut self, arrivals: Vec<Arrival>) {
        if self.peers.is_none() {
            return;
        }
        self.note_arrival();
        let is_first = !std::mem::replace(&mut self.peers().has_begun, true);
        if is_first {
            self.announce_restart();
        }
        for arrival in arrivals {
            match arrival {
                Arrival::Message(envelope) => self.take_envelope(&envelope),
                Arrival::Posted(notice) => self.take_notice(notice, false),
                Arrival::Withdrawn(notice) => self.take_notice(notice, true),
                Arrival::Bundle(bytes) => self.take_bundle(&bytes),
                Arrival::Lost(hosting) => self.lose(hosting),
                Arrival::Joined(hosting) => self.regain(&hosting),
                Arrival::Unreadable(why) => {
                    self.report_refused(None, format!("skipped what is no message: {why}"))
                }
                Arrival::Time(_) => {}
                Arrival::Over => self.peers().is_over = true,
                Arrival::Exit(status) => _ = self.exit.get_or_insert(status),
                Arrival::Broken => _ = self.exit.get_or_insert(1),
            }
        }
    }

    /// Reports what another node or program has sent, at the receiver's declaration.
    fn report_refused(&mut self, receiver: Option<AgentId>, message: String) {
        let kind = receiver.map_or(KindId::MAIN, |receiver| self.machine.names[receiver].kind);
        self.machine.report(Diagnostic::new(Code::RefusedArrival, self.span_of(kind), message));
    }
}
