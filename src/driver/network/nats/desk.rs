//! What the VM's thread and the network's thread share: an outbox, an inbox, and how far each has got.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::roll::{Bookmark, Life, Rest};
use crate::bindings::Bell;
use crate::driver::network::journal::Payload;
use crate::runtime::nodes::{Arrival, Hosted};

/// The most bytes that wait for the server before the VM is held up, and for the VM before the reader is.
pub const MAX_OUTBOX: usize = 4 << 20;
pub const MAX_INBOX: usize = 256 << 10;
/// What a payload takes besides its bytes.
pub const OVERHEAD: usize = 128;

#[derive(Default)]
pub struct Shared {
    desk: Mutex<Desk>,
    /// Wakes the VM's thread while it is held up.
    pub vm: Condvar,
    pub publisher: Notify,
    pub reader: Notify,
    pub steward: Notify,
}

#[derive(Default)]
pub struct Desk {
    /// The payloads that the server has not acknowledged, of which it has been sent the first few.
    pub outbox: VecDeque<Payload>,
    pub sent: usize,
    pub outbox_bytes: usize,
    /// The number of the last that it has acknowledged.
    pub published: u64,
    /// Such a number with its position, until the reader has got there.
    pub receipt: Option<(u64, u64)>,
    /// The agents of the nodes that are up.
    pub hosted: Arc<[Hosted]>,
    pub inbox: Vec<Arrival>,
    pub inbox_bytes: usize,
    /// How the inbox changes the notices that a state file is to hold.
    pub learnt: Vec<(String, Option<String>)>,
    /// At the end of the inbox.
    pub read: Bookmark,
    /// At the end of what the VM has been given, until that is committed.
    pub uncommitted: Option<Bookmark>,
    pub taken: Bookmark,
    pub commits: u64,
    /// While the VM has no work: its next timer, and whether something outside may give it some.
    pub idle: Option<(Option<i64>, bool)>,
    /// Set while the VM may be asleep.
    pub bell: Option<Bell>,
    /// Until then no other node can host this node's agents.
    pub lease: Option<Instant>,
    /// Ends the run, ahead of the inbox.
    pub verdict: Option<Arrival>,
    pub failure: Option<String>,
    /// The reader has come to the community's end.
    pub is_over: bool,
    /// How the run has ended, and the status of its `exit` until that is published.
    pub ending: Option<(Life, Option<u8>)>,
    /// The network's thread has ended.
    pub has_left: bool,
}

impl Shared {
    pub fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wait<'a>(&self, desk: MutexGuard<'a, Desk>, time: Duration) -> MutexGuard<'a, Desk> {
        self.vm.wait_timeout(desk, time).unwrap_or_else(PoisonError::into_inner).0
    }

    /// Unlocks the desk before it wakes the VM, which would otherwise wait for it at once.
    pub fn give(&self, mut desk: MutexGuard<Desk>, arrivals: impl IntoIterator<Item = Arrival>) {
        desk.inbox.extend(arrivals);
        let bell = if desk.inbox.is_empty() { None } else { desk.bell.take() };
        drop(desk);
        bell.iter().for_each(Bell::ring);
    }

    pub fn end_run(&self, desk: &mut Desk, verdict: Arrival) {
        desk.verdict.get_or_insert(verdict);
        desk.bell.take().iter().for_each(Bell::ring);
        self.vm.notify_all();
    }

    pub fn fail(&self, desk: &mut Desk, why: String) {
        desk.failure.get_or_insert(why);
        self.end_run(desk, Arrival::Broken);
    }
}

impl Desk {
    pub fn is_full(&self) -> bool {
        self.inbox_bytes >= MAX_INBOX || self.is_over
    }

    pub fn post(&mut self, payload: Payload) {
        self.outbox_bytes += payload.bytes.len() + OVERHEAD;
        self.outbox.push_back(payload);
    }

    /// What was not for this node counts as taken too, unless something that was comes before it.
    pub fn taken(&mut self) -> &Bookmark {
        if self.inbox.is_empty() && self.learnt.is_empty() && self.uncommitted.is_none() {
            self.taken.clone_from(&self.read);
        }
        &self.taken
    }

    /// Whether the stream lacks a payload of this sender that the server has acknowledged.
    pub fn has_gap(&mut self, sender: u32) -> bool {
        let receipt = self.receipt.take_if(|(_, position)| *position <= self.read.position);
        receipt.zip(self.read.senders.get(&sender)).is_some_and(|((number, _), mark)| mark.number < number)
    }

    pub fn rest(&self) -> Option<Rest> {
        let (next, is_live) = self.idle.filter(|_| self.inbox.is_empty() && self.outbox.is_empty())?;
        (!self.is_over).then_some(Rest { read: self.read.position, next, is_live })
    }
}
