//! What a community's bucket says of it and of its nodes, and what follows from that.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::runtime::Instant;
use crate::runtime::nodes::{Address, Hosted, Part};
use crate::source::enumerate;

/// How often a node renews its lease, and how long that lasts.
pub const BEAT: Duration = Duration::from_millis(500);
pub const LEASE: Duration = Duration::from_secs(4);
/// The most senders whose duplicates are told. The one that has been silent the longest gives way.
const MAX_SENDERS: usize = 1024;
/// The size of the server's files. To trim one it writes it anew, and a crash just then loses the rest
/// of it. So the stream is only cut where this much, all of it taken, lies beyond.
const BLOCK: u64 = 8 << 20;
/// The most remainders that are tried, to tell whether shares of different sizes cover a kind.
const MAX_REMAINDERS: u64 = 1 << 16;

/// A node joins by updating this, so that of two that join at once, one sees the other.
#[derive(Clone, Serialize, Deserialize)]
pub struct Community {
    /// It is new whenever the community starts afresh, and all other keys start with it.
    pub era: String,
    /// The description of the stream, which tells it from an earlier one of its name.
    pub stream: String,
    pub zero: Instant,
    pub is_simulated: bool,
    /// Where the era begins.
    pub origin: Bookmark,
    pub joins: u32,
    pub has_had_main: bool,
}

/// The latest run that has hosted exactly these agents. Writing it renews its lease.
#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub hosting: Vec<Hosted>,
    /// For people.
    pub process: String,
    pub life: Life,
    /// What its payloads carry. It lasts as long as the node's state.
    pub sender: u32,
    /// For a node that keeps its state: a checksum of where, and how many commits that file has had.
    pub file: Option<u32>,
    pub commits: u64,
    /// `Community::joins` when it joined, and the highest that it has seen since.
    pub joined: u32,
    pub seen: u32,
    /// How many keys its declarations take.
    pub pages: usize,
    /// No later host of its agents needs their mail up to here.
    pub taken: Bookmark,
    pub rest: Option<Rest>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Life {
    Up,
    /// It has ended at its own time.
    Left,
    /// It has failed, was interrupted, or has let its lease run out.
    Lost,
    /// It has ended with the community.
    Ended,
}

/// A node has no work, has published all that it sent, and knows of no agent without a host.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rest {
    /// Only the stream beyond this position can wake it, or its timer.
    pub read: u64,
    pub next: Option<Instant>,
    pub is_live: bool,
}

/// A position in the stream, and all that a reader must know to go on from there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bookmark {
    pub position: u64,
    pub senders: BTreeMap<u32, Mark>,
    /// The simulated clock.
    pub now: Instant,
    /// Two positions with a `BLOCK` between them, and the bytes since the second.
    pub cut: (u64, u64),
    pub bytes: u64,
}

/// The last payload of a sender that has counted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mark {
    pub number: u64,
    pub position: u64,
    /// The positions of the parts of a line that has not ended yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<u64>,
}

/// A node or another program that has taken the mail of some agents up to a position.
#[derive(Clone)]
pub struct Taker {
    pub hosting: Vec<Hosted>,
    pub position: u64,
}

impl Member {
    pub fn is_up(&self) -> bool {
        self.life == Life::Up
    }

    pub fn taker(&self) -> Taker {
        Taker { hosting: self.hosting.clone(), position: self.taken.position }
    }

    /// Its own agents, or those of `hosting`, that both have.
    pub fn overlap<'a>(&'a self, hosting: &'a [Hosted]) -> Option<&'a Hosted> {
        let mut pairs = self.hosting.iter().flat_map(|one| hosting.iter().map(move |other| (one, other)));
        pairs.find_map(|(one, other)| overlap(one, other))
    }

    pub fn shown(&self) -> String {
        format!("{}, which hosts {}", self.process, shown(&self.hosting))
    }
}

impl Bookmark {
    pub fn pass(&mut self, position: u64, bytes: usize) {
        (self.position, self.bytes) = (position, self.bytes + bytes as u64);
        if self.bytes >= BLOCK {
            (self.cut, self.bytes) = ((self.cut.1, position), 0);
        }
    }

    /// Whether a payload is its sender's next. One that is not is a duplicate, or lies past a gap and will come again.
    pub fn is_next(&self, sender: u32, number: u64) -> bool {
        self.senders.get(&sender).is_none_or(|mark| mark.number.checked_add(1) == Some(number))
    }

    pub fn mark(&mut self, sender: u32, number: u64, continues: bool) {
        let mark = self.senders.entry(sender).or_default();
        (mark.number, mark.position) = (number, self.position);
        if continues {
            mark.parts.push(self.position)
        } else {
            mark.parts.clear()
        }
        if self.senders.len() > MAX_SENDERS {
            let oldest = self.senders.values().map(|mark| mark.position).min();
            self.senders.retain(|_, mark| Some(mark.position) != oldest);
        }
    }

    /// The stream up to here is not needed to go on.
    pub fn floor(&self) -> u64 {
        let parts = self.senders.values().filter_map(|mark| mark.parts.first());
        parts.min().map_or(self.position, |first| first - 1)
    }
}

pub fn has(hosting: &[Hosted], address: &Address) -> bool {
    hosting.iter().any(|hosted| hosted.has(address))
}

pub fn is_taken(takers: &[Taker], address: &Address, position: u64) -> bool {
    takers.iter().any(|taker| taker.position >= position && has(&taker.hosting, address))
}

/// The position up to which all mail of these agents has been taken.
pub fn taken(takers: &[Taker], wanted: &Hosted) -> Option<u64> {
    let is_covered = |&position: &u64| {
        covers(takers.iter().filter(|it| it.position >= position).flat_map(|it| &it.hosting), wanted)
    };
    let concerned = takers.iter().filter(|taker| taker.hosting.iter().any(|it| it.kind == wanted.kind));
    let mut positions: Vec<u64> = concerned.map(|taker| taker.position).collect();
    positions.sort_unstable();
    positions[..positions.partition_point(is_covered)].last().copied()
}

pub fn covers<'a>(hosting: impl IntoIterator<Item = &'a Hosted>, wanted: &Hosted) -> bool {
    let mut of_kind = hosting.into_iter().filter(|it| it.kind == wanted.kind);
    let Some((index, count)) = share(wanted) else { return of_kind.any(|it| overlap(it, wanted).is_some()) };
    let shares: Vec<_> = of_kind.filter_map(share).collect();
    let is_within = |&(other, among): &(u64, u64)| count % among == 0 && index % among == other;
    let widen = |period: u64, &(_, count): &(u64, u64)| period.checked_mul(count / gcd(period, count));
    let period = shares.iter().try_fold(count, widen).filter(|period| period / count <= MAX_REMAINDERS);
    shares.iter().any(is_within)
        || period.is_some_and(|period| {
            let is_hosted = |number| shares.iter().any(|&(index, count)| number % count == index);
            (index..period).step_by(count as usize).all(is_hosted)
        })
}

/// The narrower of the two, if they have an agent in common.
pub fn overlap<'a>(one: &'a Hosted, other: &'a Hosted) -> Option<&'a Hosted> {
    let has = |host: &Hosted, kind: &_, key: &_| {
        host.has(&Address { kind: Clone::clone(kind), key: Clone::clone(key) })
    };
    match (&one.part, &other.part) {
        (Part::One(key), _) => has(other, &one.kind, key).then_some(one),
        (_, Part::One(key)) => has(one, &other.kind, key).then_some(other),
        _ => {
            let ((index, count), (other_index, other_count)) = (share(one)?, share(other)?);
            let meets = one.kind == other.kind && index.abs_diff(other_index) % gcd(count, other_count) == 0;
            meets.then_some(if count >= other_count { one } else { other })
        }
    }
}

pub fn shown(hosting: &[Hosted]) -> String {
    enumerate(hosting.iter().map(|hosted| format!("`{hosted}`")), "and")
}

/// As `--host` takes them.
pub fn listed(hosting: &[Hosted]) -> String {
    hosting.iter().map(Hosted::to_string).collect::<Vec<_>>().join(" ")
}

fn share(hosted: &Hosted) -> Option<(u64, u64)> {
    match hosted.part {
        Part::All => Some((0, 1)),
        Part::One(_) => None,
        Part::Share { index, count } => Some((index.into(), count.max(1).into())),
    }
}

fn gcd(one: u64, other: u64) -> u64 {
    if other == 0 { one } else { gcd(other, one % other) }
}
