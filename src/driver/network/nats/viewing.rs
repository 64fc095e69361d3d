//! A viewer's end of a community. It takes the nodes' batches, and reads the bucket to learn which nodes
//! there are. It writes to neither the bucket nor the stream, and does not create them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_nats::{Client, Subscriber};
use futures_util::StreamExt;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::connection::{Access, Dialler, PATIENCE};
use super::joining::COMMUNITY;
use super::roll::{self, BEAT, Community, LEASE, Life};
use super::server::{Fault, Result, Server};
use super::viewers::{Call, Heading, subjects};
use crate::runtime::nodes::Hosted;
use crate::runtime::window::Wish;

/// The most bytes of batches that wait for the journal. Later ones are dropped, and their numbers show it.
const MAX_QUEUED: usize = 64 << 20;

pub enum News {
    Batch(Heading, Vec<u8>),
    /// `None` if the server has no such community.
    Roll(Option<Roll>),
    Trouble(String),
}

pub struct Roll {
    pub era: String,
    pub is_simulated: bool,
    /// What each node hosts, its process, and how it fares.
    pub nodes: Vec<(String, String, Health)>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Up,
    Lost,
    Gone,
}

pub struct Viewing {
    pub community: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    queues: Mutex<Queues>,
    has_news: Condvar,
    has_calls: Notify,
}

#[derive(Default)]
struct Queues {
    news: VecDeque<News>,
    bytes: usize,
    calls: Vec<Call>,
}

/// For the key of each node: the revision of its lease, and since when it has stood.
type Leases = HashMap<String, (u64, Instant)>;

impl Viewing {
    /// Once this returns, no node starts unseen. `kinds` are those that need a host.
    pub fn open(
        access: Access,
        community: Option<String>,
        kinds: &[Hosted],
    ) -> std::result::Result<Viewing, String> {
        let (dialler, community) = (Dialler::new(access)?, super::name_of(community, None, kinds)?);
        let (shared, name) = (Arc::new(Shared::default()), community.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let (runtime, mut leases) = (runtime.map_err(|error| error.to_string())?, Leases::new());
        let connect = async {
            let client = dialler.connect().await.map_err(Fault::Outage)?.client;
            let batches = client.subscribe(subjects(&name)[1].clone()).await?;
            // The server answers this only after it has taken the subscription.
            shared.tell(News::Roll(read_roll(&client, &name, &mut leases).await?));
            Ok((client, batches))
        };
        let explain = move |dialler: &Dialler, (Fault::Outage(why) | Fault::Fatal(why))| {
            format!("cannot use {dialler}: {why}")
        };
        let (client, batches) = runtime.block_on(connect).map_err(|fault| explain(&dialler, fault))?;
        let own = shared.clone();
        let work = move || {
            let read_rolls = async {
                loop {
                    sleep(BEAT).await;
                    let roll = timeout(PATIENCE, read_roll(&client, &name, &mut leases)).await;
                    own.tell(match roll.unwrap_or(Err(Fault::Outage("it does not answer".into()))) {
                        Ok(roll) => News::Roll(roll),
                        Err(fault) => {
                            // The nodes could not renew their leases either.
                            leases.clear();
                            News::Trouble(explain(&dialler, fault))
                        }
                    });
                }
            };
            let [nodes, _] = subjects(&name);
            runtime.block_on(async {
                tokio::select! { () = own.listen(&client, batches) => {}, () = own.call(&client, nodes) => {}, () = read_rolls => {} }
            });
        };
        let spawned = std::thread::Builder::new().name("nats".into()).spawn(work);
        spawned.map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(Viewing { community, shared })
    }

    /// Waits at most that long.
    pub fn next(&self, patience: Duration) -> Option<News> {
        let waited =
            self.shared.has_news.wait_timeout_while(self.shared.queues(), patience, |it| it.news.is_empty());
        let mut queues = waited.unwrap_or_else(PoisonError::into_inner).0;
        let news = queues.news.pop_front()?;
        queues.bytes -= news.size();
        Some(news)
    }

    pub fn ask(&self, run: &str, wish: Wish) {
        self.shared.queues().calls.push(Call::Wish(run.into(), wish));
        self.shared.has_calls.notify_one();
    }
}

impl News {
    fn size(&self) -> usize {
        if let News::Batch(_, batch) = self { batch.len() + 2 * size_of::<News>() } else { 0 }
    }
}

impl Shared {
    fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, news: News) {
        let mut queues = self.queues();
        if news.size() == 0 || queues.bytes < MAX_QUEUED {
            queues.bytes += news.size();
            queues.news.push_back(news);
            self.has_news.notify_one();
        }
    }

    async fn listen(&self, client: &Client, mut batches: Subscriber) {
        while let Some(message) = batches.next().await {
            if let Some(greeter) = message.reply {
                _ = client.publish(greeter, Default::default()).await;
            } else if let Ok((heading, batch)) = postcard::take_from_bytes(&message.payload) {
                self.tell(News::Batch(heading, batch.into()));
            }
        }
    }

    async fn call(&self, client: &Client, nodes: String) {
        let mut last: Option<Instant> = None;
        loop {
            let mut calls = std::mem::take(&mut self.queues().calls);
            if last.is_none_or(|last| last.elapsed() >= BEAT) {
                last = Some(Instant::now());
                calls.push(Call::Here);
            }
            for payload in calls.iter().flat_map(|call| postcard::to_extend(call, Vec::new())) {
                _ = client.publish(nodes.clone(), payload.into()).await;
            }
            _ = timeout(BEAT, self.has_calls.notified()).await;
        }
    }
}

/// A lease that has run out may have no node left to end it.
async fn read_roll(client: &Client, community: &str, leases: &mut Leases) -> Result<Option<Roll>> {
    let Some(server) = Server::find(client.clone(), community).await? else { return Ok(None) };
    let Some(Community { era, is_simulated, .. }) = server.get(COMMUNITY).await?.value else {
        return Ok(None);
    };
    let (mut members, earlier) = (server.members(&era).await?, std::mem::take(leases));
    members.sort_by_key(|member| member.value.joined);
    let nodes = members.into_iter().map(|member| {
        let stood = earlier.get(&member.key).filter(|(revision, _)| *revision == member.revision);
        let since = stood.map_or_else(Instant::now, |(_, since)| *since);
        leases.insert(member.key, (member.revision, since));
        let health = match member.value.life {
            Life::Up if since.elapsed() <= LEASE => Health::Up,
            Life::Up | Life::Lost => Health::Lost,
            Life::Left | Life::Ended => Health::Gone,
        };
        (roll::listed(&member.value.hosting), member.value.process, health)
    });
    Ok(Some(Roll { nodes: nodes.collect(), era, is_simulated }))
}
