//! Reads the whole stream in order, and turns what is for this node into arrivals.

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;

use async_nats::Message;

use super::connection::PATIENCE;
use super::desk::{OVERHEAD, Shared};
use super::joining::lost_mail;
use super::lines;
use super::peers::Peers;
use super::roll::{self, Taker};
use super::server::{Result, Server, Stamp, next};
use super::subjects::Topic;
use crate::runtime::nodes::{Arrival, Envelope, Hosted, Notice};

pub struct Reader {
    pub hosting: Vec<Hosted>,
    pub sender: u32,
    pub is_kept: bool,
    /// The earlier hosts of this node's agents.
    pub takers: Vec<Taker>,
    /// The end of the stream when the node joined, and when it read the bucket's notices.
    pub joined: u64,
    pub filed: u64,
    /// The notices that the VM has been given, by their keys.
    pub notices: HashMap<String, Envelope>,
}

/// What one payload adds to the desk.
#[derive(Default)]
struct News {
    arrivals: Vec<Arrival>,
    learnt: Vec<(String, Option<String>)>,
}

impl Reader {
    /// Brings the notices into line with the bucket, which has all that the stream has had until now.
    pub async fn catch_up(&mut self, server: &Server, shared: &Shared, era: &str) -> Result<()> {
        self.filed = server.extent().await?.1;
        let prefix = format!("{era}.notice");
        let mut filed = indexmap::IndexMap::new();
        if let Some(last) = server.bytes(&format!("{prefix}.*")).await? {
            let mut values = server.watch(&prefix).await?;
            loop {
                let (revision, value) = tokio::time::timeout(PATIENCE, next(&mut values)).await??;
                let author = Stamp::of(value.headers.as_ref()).map(|stamp| stamp.sender);
                filed.insert(
                    value.subject.to_string(),
                    lines::read_notice(&value.payload).map(|notice| (notice, author)),
                );
                if revision >= last.revision {
                    break;
                }
            }
        }
        let (mut news, mut gone) = (News::default(), self.notices.clone());
        filed.values().flatten().for_each(|(notice, _)| _ = gone.remove(&notice.key));
        let mut gone: Vec<String> = gone.into_keys().collect();
        gone.sort_unstable();
        gone.into_iter().for_each(|key| self.change((key, None), &mut news));
        for (Notice { key, envelope }, author) in filed.into_values().flatten() {
            if author == Some(self.sender) {
                news.arrivals.push(Arrival::Posted(Notice { key, envelope }));
            } else {
                self.change((key, Some(envelope)), &mut news);
            }
        }
        let mut desk = shared.desk();
        desk.learnt.append(&mut news.learnt);
        shared.give(desk, news.arrivals);
        Ok(())
    }

    pub async fn read(
        &mut self,
        server: &Server,
        shared: &Shared,
        peers: &RefCell<Peers>,
    ) -> Result<Infallible> {
        let mut position = shared.desk().read.position;
        let (floor, last) = server.extent().await?;
        if !(floor..=last).contains(&position) {
            return Err(lost_mail());
        }
        let mut payloads = server.payloads(position).await?;
        loop {
            while shared.desk().is_full() {
                shared.reader.notified().await;
            }
            let (at, payload) = next(&mut payloads).await?;
            if at > position + 1 {
                return Err(lost_mail());
            } else if at > position {
                self.take(server, shared, peers, at, &payload).await?;
                position = at;
            }
        }
    }

    async fn take(
        &mut self,
        server: &Server,
        shared: &Shared,
        peers: &RefCell<Peers>,
        position: u64,
        payload: &Message,
    ) -> Result<()> {
        let stamp = Stamp::of(payload.headers.as_ref());
        let (counts, parts) = stamp.as_ref().map_or((true, Vec::new()), |stamp| {
            let read = &shared.desk().read;
            let parts =
                read.senders.get(&stamp.sender).filter(|_| !stamp.continues).map(|mark| mark.parts.clone());
            (read.is_next(stamp.sender, stamp.number), parts.unwrap_or_default())
        });
        let is_own = stamp.as_ref().is_some_and(|stamp| stamp.sender == self.sender);
        let is_whole = counts && stamp.as_ref().is_none_or(|stamp| !stamp.continues);
        let topic = server
            .subjects
            .topic(&payload.subject)
            .filter(|topic| is_whole && self.concerns(topic, position, is_own, peers));
        let (mut news, mut whole) = (News::default(), Vec::new());
        if topic == Some(Topic::Many) {
            let lines = payload.payload.split_inclusive(|&byte| byte == b'\n');
            for (address, line) in server.subjects.receivers(payload).zip(lines) {
                if self.concerns(&Topic::To(address), position, is_own, peers) {
                    whole.extend(line);
                }
            }
            if !whole.is_empty() {
                self.open(&Topic::Many, &whole, is_own, &mut news);
            }
        } else if let Some(topic) = &topic {
            for &part in &parts {
                whole.extend(server.stream.get_raw_message(part).await?.payload);
            }
            if !parts.is_empty() {
                whole.extend(&payload.payload);
            }
            self.open(topic, if parts.is_empty() { &payload.payload } else { &whole }, is_own, &mut news);
        }
        let mut desk = shared.desk();
        desk.read.pass(position, payload.payload.len() + payload.subject.len());
        if let Some(stamp) = stamp.filter(|_| counts) {
            desk.read.mark(stamp.sender, stamp.number, stamp.continues);
        }
        match news.arrivals.last() {
            Some(&Arrival::Time(time)) => desk.read.now = time,
            Some(Arrival::Over | Arrival::Exit(_)) => desk.is_over = true,
            Some(_) => desk.inbox_bytes += payload.payload.len().max(whole.len()) + OVERHEAD,
            None if desk.idle.is_some() => shared.steward.notify_one(),
            None => {}
        }
        desk.learnt.append(&mut news.learnt);
        shared.give(desk, news.arrivals);
        Ok(())
    }

    fn concerns(&self, topic: &Topic, position: u64, is_own: bool, peers: &RefCell<Peers>) -> bool {
        match topic {
            Topic::To(address) if roll::has(&self.hosting, address) => {
                !roll::is_taken(&self.takers, address, position)
            }
            Topic::To(address) => {
                peers.borrow_mut().note_mail(address, position);
                false
            }
            Topic::All => !is_own,
            Topic::Notices => position > self.filed,
            Topic::Many | Topic::Time => true,
            Topic::Over | Topic::Exit => position > self.joined,
        }
    }

    fn open(&mut self, topic: &Topic, bytes: &[u8], is_own: bool, news: &mut News) {
        let text = || std::str::from_utf8(bytes).unwrap_or_default().trim();
        match topic {
            Topic::To(_) | Topic::Many | Topic::All => lines::read(bytes, |envelope| {
                news.arrivals.push(envelope.map_or_else(Arrival::Unreadable, |mut envelope| {
                    if let (Topic::To(address), true) = (topic, envelope.receiver.is_empty()) {
                        envelope.receiver = address.to_string().into();
                    }
                    Arrival::Message(envelope)
                }));
            }),
            Topic::Notices => {
                for change in lines::read_changes(bytes) {
                    match change {
                        // The node has made an earlier host's notice its own.
                        Ok((key, _)) if is_own => {
                            news.learnt.extend(
                                self.notices.remove(&key).filter(|_| self.is_kept).map(|_| (key, None)),
                            );
                        }
                        Ok(change) => self.change(change, news),
                        Err(why) => news.arrivals.push(Arrival::Unreadable(why)),
                    }
                }
            }
            Topic::Time => news.arrivals.extend(text().parse().map(Arrival::Time)),
            Topic::Over => news.arrivals.push(Arrival::Over),
            Topic::Exit => news.arrivals.push(Arrival::Exit(text().parse().unwrap_or(1))),
        }
    }

    fn change(&mut self, (key, envelope): lines::Change, news: &mut News) {
        if self.notices.get(&key) == envelope.as_ref() {
            return;
        }
        if self.is_kept {
            let line = envelope.clone().map(|envelope| {
                let mut line = String::new();
                lines::write(lines::of_change((key.clone(), Some(envelope))), &mut line);
                line
            });
            news.learnt.push((key.clone(), line));
        }
        news.arrivals.extend(match envelope {
            Some(envelope) => {
                self.notices.insert(key.clone(), envelope.clone());
                Some(Arrival::Posted(Notice { key, envelope }))
            }
            None => self.notices.remove(&key).map(|envelope| Arrival::Withdrawn(Notice { key, envelope })),
        });
    }
}
