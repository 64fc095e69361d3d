//! The VM's side of the network. It writes parcels into the outbox, and empties the inbox.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use super::desk::{Desk, MAX_INBOX, MAX_OUTBOX, Shared};
use super::joining::Standing;
use super::packing::Packer;
use super::roll::{BEAT, Life};
use crate::bindings::Bell;
use crate::driver::network::Network;
use crate::driver::network::journal::{Entry, Journal, Payload};
use crate::runtime::nodes::{Arrival, Parcel, Phase, Visit};
use crate::source::count;

/// How long a node that has ended waits for a server that takes nothing.
const FAREWELL: Duration = Duration::from_secs(10);

pub struct Post {
    pub shared: Arc<Shared>,
    pub packer: Packer,
    pub standing: Standing,
    pub is_kept: bool,
    /// Whether the state file lacks this run's standing.
    pub is_new: bool,
    pub is_serving: bool,
    pub is_simulated: bool,
    /// When `--until` ends the run, by the real clock.
    pub end: Option<Instant>,
    /// What the arrivals since the last commit do to the kept notices.
    pub learnt: Vec<(String, Option<String>)>,
}

impl Network for Rc<RefCell<Post>> {
    fn visit(&mut self, Visit { parcels, phase }: Visit, bell: &Bell, arrivals: &mut Vec<Arrival>) {
        let post = &mut *self.borrow_mut();
        if !parcels.is_empty() {
            post.send(parcels);
        }
        let shared = &*post.shared;
        let mut desk = shared.desk();
        if let Phase::Ending(status) = phase {
            return post.leave(desk, status);
        }
        desk.idle = None;
        desk = post.hold_up(desk);
        if let Some(verdict) = &desk.verdict {
            return arrivals.push(verdict.clone());
        }
        if phase != Phase::Crowded && !(desk.inbox.is_empty() && desk.learnt.is_empty()) {
            post.learnt.append(&mut desk.learnt);
            if post.is_kept {
                desk.uncommitted = Some(desk.read.clone());
            } else {
                desk.taken = desk.read.clone();
            }
            if std::mem::take(&mut desk.inbox_bytes) >= MAX_INBOX {
                shared.reader.notify_one();
            }
            if !desk.inbox.is_empty() {
                desk.bell = None;
                return arrivals.append(&mut desk.inbox);
            }
        }
        if matches!(phase, Phase::Idle { .. } | Phase::Waiting) {
            desk.bell = Some(bell.clone());
        }
        if let Phase::Idle { next, is_live } = phase {
            let is_live = is_live || post.is_serving;
            // Only then does it matter to the others.
            if next.is_none() && !is_live || post.is_simulated {
                desk.idle = Some((next, is_live));
                if desk.outbox.is_empty() {
                    drop(desk);
                    shared.steward.notify_one();
                }
            }
        }
    }
}

impl Journal for Rc<RefCell<Post>> {
    fn entry(&mut self, parcels: Vec<Parcel>) -> Result<Option<Entry>, String> {
        let post = &mut *self.borrow_mut();
        let outbox = post.pack(parcels)?;
        let mut desk = post.shared.desk();
        let is_first_or_last = std::mem::take(&mut post.is_new) || desk.has_left;
        if outbox.is_empty() && desk.uncommitted.is_none() && !is_first_or_last {
            return Ok(None);
        }
        post.standing.taken = desk.uncommitted.clone().unwrap_or_else(|| desk.taken().clone());
        (post.standing.commits, post.standing.numbered) = (post.standing.commits + 1, post.packer.numbered);
        let standing = serde_json::to_string(&post.standing).expect("it is plain data");
        Ok(Some(Entry {
            standing,
            outbox,
            published: desk.published,
            notices: std::mem::take(&mut post.learnt),
        }))
    }

    fn committed(&mut self, entry: Entry) {
        let post = self.borrow();
        let mut desk = post.shared.desk();
        desk.commits = post.standing.commits;
        if let Some(taken) = desk.uncommitted.take() {
            desk.taken = taken;
        }
        entry.outbox.into_iter().for_each(|payload| desk.post(payload));
        drop(desk);
        post.shared.publisher.notify_one();
    }
}

impl Post {
    fn pack(&mut self, parcels: Vec<Parcel>) -> Result<Vec<Payload>, String> {
        let hosted = self.shared.desk().hosted.clone();
        self.packer.pack(parcels, &hosted)
    }

    fn send(&mut self, parcels: Vec<Parcel>) {
        let packed = self.pack(parcels);
        let mut desk = self.shared.desk();
        match packed {
            Ok(payloads) => payloads.into_iter().for_each(|payload| desk.post(payload)),
            Err(why) => self.shared.fail(&mut desk, why),
        }
        drop(desk);
        self.shared.publisher.notify_one();
    }

    /// Agents must not act without a lease, nor outrun the server.
    fn hold_up<'a>(&self, mut desk: MutexGuard<'a, Desk>) -> MutexGuard<'a, Desk> {
        while desk.verdict.is_none() {
            let now = Instant::now();
            let has_lease = desk.lease.is_some_and(|end| now < end);
            if has_lease && desk.outbox_bytes <= MAX_OUTBOX {
                break;
            }
            if !has_lease && self.end.is_some_and(|end| now >= end) {
                self.shared.fail(&mut desk, "the run's time ended while the server was out of reach".into());
                break;
            }
            desk = self.shared.wait(desk, BEAT);
        }
        desk
    }

    /// Waits until the outbox is empty and the claims are released, or the server has long taken nothing.
    pub fn leave(&self, mut desk: MutexGuard<Desk>, status: Option<u8>) {
        if desk.ending.is_some() {
            return;
        }
        let life = match () {
            _ if desk.verdict.is_some() => Life::Lost,
            _ if desk.is_over || status.is_some() => Life::Ended,
            _ => Life::Left,
        };
        (desk.ending, desk.idle) = (Some((life, status.filter(|_| !desk.is_over))), None);
        self.shared.steward.notify_one();
        let (mut published, mut since) = (desk.published, Instant::now());
        let is_futile = |desk: &Desk| {
            let has_nothing_to_say = desk.outbox.is_empty() && desk.ending.is_some_and(|it| it.1.is_none());
            has_nothing_to_say && desk.lease.is_none_or(|end| end < Instant::now())
        };
        while !desk.has_left && since.elapsed() < FAREWELL && !is_futile(&desk) {
            desk = self.shared.wait(desk, BEAT);
            if desk.published != published {
                (published, since) = (desk.published, Instant::now());
            }
        }
        let lines = desk.outbox.iter().map(|it| memchr::memchr_iter(b'\n', &it.bytes).count());
        let fate = if self.is_kept { "the next run with this state sends them" } else { "they may be lost" };
        let why = match lines.sum() {
            0 if desk.ending.is_some_and(|it| it.1.is_some()) => {
                "the other nodes have not been told of the `exit`".into()
            }
            0 => return,
            left => format!("the server has not taken the last {}, and {fate}", count(left, "message")),
        };
        desk.failure = Some(desk.failure.take().map_or(why.clone(), |first| format!("{first}\n  {why}")));
    }
}
