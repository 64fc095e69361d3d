//! What passes between a node and its network, as plain data. `spec/nodes.md` gives its meaning.
//!
//! A network must deliver the parcels of one node in the order given, and never one before a parcel
//! that could have caused it. What derives `Serialize` is part of the format of recordings.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::hosting::{Address, Hosting};
use crate::runtime::Instant;

/// A run's place in its community.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    /// No other run of a node in the community has had it. What a node numbers starts from here, so the
    /// node that first hosts the main script should have 0, and number things as a lone run does.
    pub number: u32,
    pub hosting: Hosting,
    /// The community's time zero.
    pub zero: Instant,
    /// Whether an earlier run has hosted some of its agents.
    pub is_restart: bool,
    /// The notices of other nodes that its kept state has taken in.
    pub known: Vec<Notice>,
}

/// A message between processes, with the fields of the wire form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    /// As FIPA spells it.
    pub performative: CompactString,
    pub sender: CompactString,
    pub receiver: CompactString,
    /// Typed JSON.
    pub content: Option<String>,
    pub protocol: Option<CompactString>,
    pub conversation: Option<CompactString>,
    pub reply_with: Option<CompactString>,
    pub in_reply_to: Option<CompactString>,
    pub parameters: Vec<(CompactString, CompactString)>,
}

/// Something that holds until it is withdrawn, and that nodes which come later must learn too: an
/// agent's entry in the directories, or an interest in the facts of another node's agents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Any text. A notice replaces the one with its key.
    pub key: String,
    pub envelope: Envelope,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Parcel {
    /// For the node that hosts this address, whenever that may run.
    To(Address, Envelope),
    /// For every other node, also one that is down.
    ToAll(Envelope),
    Post(Notice),
    Withdraw(String),
    /// For another thread: messages in a form that only the same compiled program can read.
    Bundle(usize, Vec<u8>),
}

/// What a node tells its network between turns.
#[derive(Clone, Debug)]
pub struct Visit {
    /// In a run that keeps its state, these go with each commit instead.
    pub parcels: Vec<Parcel>,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The first visit, before any step. Its arrivals must hold every notice that is not in `Node::known`,
    /// those left by the node's own earlier runs too, and the withdrawal of those that have gone.
    Starting,
    Busy,
    /// A mailbox is crowded, so the node wants no arrivals now.
    Crowded,
    /// No agent has work, but the simulated clock must stand still while another program is waited for.
    Waiting,
    /// No agent has work. Arrivals make the node busy again.
    Idle {
        /// Its next timer, or the end that `--until` sets if a timer lies beyond.
        next: Option<Instant>,
        /// Whether another program or an input may still give it work.
        is_live: bool,
    },
    /// The last visit. With a status, an agent has ended the whole community by `exit`.
    Ending(Option<u8>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Arrival {
    Message(Envelope),
    Posted(Notice),
    /// With the notice as it was.
    Withdrawn(Notice),
    Bundle(Vec<u8>),
    /// A node has vanished without a word.
    Lost(Hosting),
    /// A node has joined, and hosts these.
    Joined(Hosting),
    /// Something was sent to this node that is no message. It is reported and skipped.
    Unreadable(String),
    /// Every node is idle, and the simulated clock moves on to this time.
    Time(Instant),
    /// Nothing more can happen on any node.
    Over,
    /// An agent of another node has ended the community with this status.
    Exit(u8),
    /// The node cannot go on, for a reason that its network reports. The status is 1.
    Broken,
}
