//! A node's duties to its community: it renews its lease, ends those that have run out, says when it
//! rests, announces what follows when all do, trims the stream, and releases its claims at the end.

use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use compact_str::CompactString;
use tokio::time::{sleep, timeout};

use super::Application;
use super::desk::Shared;
use super::joining::{Seat, end_lease, lost_mail, reclaim};
use super::peers::Peers;
use super::roll::{self, BEAT, LEASE, Life, Rest};
use super::server::{Kept, Result, Server, next};
use super::subjects::Topic;

/// How long a node rests before it says so, since a short rest is no news. A simulated clock waits on it.
const QUIET: Duration = Duration::from_millis(10);
const QUIET_SIMULATED: Duration = Duration::from_millis(1);
/// A node counts its lease as this much shorter than the others do, as their clocks may run faster.
const MARGIN: Duration = Duration::from_millis(200);
/// How often the stream is trimmed, and mail without a host is looked for.
const ROUND: Duration = Duration::from_secs(1);

pub struct Steward<'a> {
    pub server: &'a Server,
    pub shared: &'a Shared,
    pub peers: &'a RefCell<Peers>,
    pub application: &'a Application,
}

impl Steward<'_> {
    /// Returns when the node has left.
    pub async fn keep_seat(&self, seat: &mut Seat) -> Result<()> {
        let quiet = if self.application.is_simulated { QUIET_SIMULATED } else { QUIET };
        let (mut earlier, mut concluded) = (None, None);
        loop {
            let (ending, is_sent) = {
                let desk = self.shared.desk();
                (desk.ending, desk.outbox.is_empty())
            };
            if let Some((life, status)) = ending.filter(|_| is_sent) {
                return self.leave(seat, life, status).await;
            }
            let (rest, seen) = (self.rest(), self.peers.borrow().seen());
            let is_news = rest.is_some() && (rest, seen) != (seat.member.value.rest, seat.member.value.seen);
            if is_news && earlier == rest || seat.leased.elapsed() >= BEAT {
                self.beat(seat, Life::Up).await?;
                continue;
            }
            let conclusion =
                rest.filter(|_| rest != concluded).and_then(|it| self.peers.borrow().conclusion(it));
            if let Some((topic, text)) = conclusion {
                // The server takes only the first such word, and none if anything has been published since.
                self.server.announce(&topic, text, rest.map(|rest| rest.read)).await?;
                concluded = rest;
            }
            earlier = rest;
            if is_news {
                sleep(quiet).await;
            } else {
                _ = timeout(BEAT.saturating_sub(seat.leased.elapsed()), self.shared.steward.notified()).await;
            }
        }
    }

    fn rest(&self) -> Option<Rest> {
        self.shared.desk().rest().filter(|_| self.peers.borrow().is_complete())
    }

    pub async fn beat(&self, seat: &mut Seat, life: Life) -> Result<()> {
        loop {
            let member = &mut seat.member.value;
            (member.rest, member.seen) = (self.rest(), self.peers.borrow().seen());
            {
                let mut desk = self.shared.desk();
                (member.taken, member.commits) = (desk.taken().clone(), desk.commits);
                if desk.has_gap(member.sender) {
                    return Err(lost_mail());
                }
            }
            let (sent, member) = (Instant::now(), roll::Member { life, ..member.clone() });
            if let Some(revision) =
                self.server.update(&seat.member.key, &member, seat.member.revision).await?
            {
                (seat.member.revision, seat.leased) = (revision, sent);
                self.shared.desk().lease = Some(sent + LEASE - MARGIN);
                self.shared.vm.notify_all();
                return Ok(());
            }
            self.shared.desk().lease = None;
            reclaim(self.server, seat).await?;
        }
    }

    async fn leave(&self, seat: &mut Seat, life: Life, status: Option<u8>) -> Result<()> {
        if let Some(status) = status {
            self.server.announce(&Topic::Exit, status.to_string(), None).await?;
            self.shared.desk().ending = Some((life, None));
        }
        self.beat(seat, life).await
    }

    pub fn hear(&self, member: Kept<roll::Member>) {
        let arrival = self.peers.borrow_mut().hear(member);
        let mut desk = self.shared.desk();
        desk.hosted = self.peers.borrow().hosted.clone();
        self.shared.give(desk, arrival);
        self.shared.steward.notify_one();
    }

    pub async fn watch(&self, era: &str) -> Result<Infallible> {
        let mut values = self.server.watch(&format!("{era}.node")).await?;
        self.peers.borrow_mut().forgive();
        loop {
            if let Ok(value) = timeout(BEAT, next(&mut values)).await {
                let (revision, value) = value?;
                let key =
                    value.subject.strip_prefix(&self.server.bucket.prefix).unwrap_or_default().to_string();
                match serde_json::from_slice(&value.payload) {
                    Ok(value) => self.hear(Kept { key, revision, value }),
                    Err(_) => self.peers.borrow_mut().forget(&key),
                }
            }
            let silent = self.peers.borrow_mut().silent();
            if let Some(member) = silent {
                end_lease(self.server, &member).await?;
            }
        }
    }

    /// `told` has the kinds whose want of a host has been mentioned.
    pub async fn make_rounds(&self, origin: u64, told: &mut HashSet<CompactString>) -> Result<Infallible> {
        let (mut trimmed, mut earlier) = (0, Vec::new());
        loop {
            sleep(ROUND).await;
            let mut waiting = self.peers.borrow().waiting();
            if self.shared.desk().idle == Some((None, false)) {
                waiting.extend(self.peers.borrow().absent());
            }
            waiting.retain(|address| !told.contains(&address.kind));
            let is_eldest = self.peers.borrow().is_eldest();
            if waiting.is_empty() && (!is_eldest || self.shared.desk().read.cut.0 <= trimmed) {
                continue;
            }
            let strangers = self.server.strangers().await?;
            // Nodes that are started together need a moment to join.
            for address in waiting.iter().filter(|address| earlier.contains(&address.kind)) {
                let has_stranger = strangers.iter().any(|it| roll::has(&it.taker.hosting, address));
                if told.insert(address.kind.clone()) && !has_stranger {
                    let community = &self.application.community;
                    let who =
                        if self.peers.borrow().waiting().contains(address) { "mail" } else { "this node" };
                    (self.application.remark)(&format!(
                        "note: {who} waits for `{address}`, which has no host in the community `{community}`\n"
                    ));
                }
            }
            earlier = waiting.into_iter().map(|address| address.kind).collect();
            // A purge by subject would make the server move every reader past mail on other subjects.
            let cut = self.peers.borrow().cut(&strangers, origin);
            if is_eldest && cut > trimmed {
                self.server.stream.purge().sequence(cut + 1).await?;
                trimmed = cut;
            }
        }
    }
}
