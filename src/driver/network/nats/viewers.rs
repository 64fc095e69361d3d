//! A node's line to its viewers, on core NATS. It has a thread and a connection of its own, so a viewer
//! that is slow, or subjects that the account may not use, never touch the node's mail or its lease.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_nats::{Client, RequestErrorKind};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::connection::{Dialler, PATIENCE};
use super::roll;
use super::server::fresh_name;
use crate::bindings::Bell;
use crate::driver::{Checked, World};
use crate::runtime::nodes::Hosted;
use crate::runtime::window::{Audience, Window, Wish};

/// How long a node goes on showing itself after a viewer's last call.
const ATTENTION: Duration = Duration::from_secs(5);
/// How long a node that starts waits for a viewer that is there but does not answer.
const GREETING: Duration = Duration::from_millis(200);
/// How long a node that ends waits for its last batches to reach the server.
const FAREWELL: Duration = Duration::from_secs(1);
/// The most bytes that wait for the server, and the most wishes for the VM.
const MAX_QUEUED: usize = 8 << 20;
const MAX_WISHES: usize = 64;
const BATCH: usize = 64 << 10;

/// What a viewer publishes.
#[derive(Serialize, Deserialize)]
pub enum Call {
    /// Every node answers with a batch, so that even one at rest is known, and a gap at the end shows.
    Here,
    /// For the run with this name.
    Wish(String, Wish),
}

/// What comes before each batch that a node publishes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Heading {
    /// Of Tila. Batches are for the same one only.
    pub release: String,
    pub era: String,
    /// As `--host` would have it.
    pub hosting: String,
    /// Tells this process from others that have hosted the same agents.
    pub run: String,
    /// Batches count from 0. One that is dropped counts too, and so does a time without a viewer.
    pub number: u64,
}

/// The subjects on which the nodes and the viewers listen. They lie outside the community's stream.
pub fn subjects(community: &str) -> [String; 2] {
    ["nodes", "viewers"].map(|listeners| format!("tila-view.{community}.{listeners}"))
}

/// Lets viewers look into the next run in this world.
pub fn admit(
    dialler: Dialler,
    (community, era): (&str, &str),
    hosting: &[Hosted],
    checked: &Checked,
    world: &mut World,
) -> std::io::Result<()> {
    let (release, hosting) = (env!("CARGO_PKG_VERSION").into(), roll::listed(hosting));
    let heading = Heading { release, era: era.into(), hosting, run: fresh_name(), number: 0 };
    let viewers = Viewers::open(dialler, community, heading, world.supervisor.lend_bell()?)?;
    let window = Window::new(Box::new(viewers), &checked.checker.borrow().program, checked.sources().clone());
    world.window = Some(window.into());
    Ok(())
}

struct Viewers(Arc<Line>);

struct Line {
    state: Mutex<State>,
    /// Wakes the line's thread, and the VM's at the start and the end.
    work: Notify,
    done: Condvar,
    bell: Bell,
}

#[derive(Default)]
struct State {
    /// 0 until the line has looked for a viewer.
    batch_size: usize,
    watched_until: Option<Instant>,
    wishes: Vec<Wish>,
    queue: VecDeque<(u64, Vec<u8>)>,
    queued_bytes: usize,
    numbered: u64,
    awaits_room: bool,
    is_closing: bool,
}

impl Viewers {
    /// Returns when it is known whether a viewer is there, so that one that is misses nothing.
    fn open(dialler: Dialler, community: &str, heading: Heading, bell: Bell) -> std::io::Result<Viewers> {
        let line =
            Arc::new(Line { state: Mutex::default(), work: Notify::new(), done: Condvar::new(), bell });
        let (own, subjects) = (line.clone(), subjects(community));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let work = move || {
            runtime.block_on(async {
                loop {
                    // Once it is connected, the client connects again by itself.
                    if let Ok(connection) = dialler.connect().await {
                        own.serve(&connection.client, &subjects, heading.clone()).await;
                    }
                    own.begin(BATCH, false);
                    tokio::time::sleep(PATIENCE).await;
                }
            })
        };
        std::thread::Builder::new().name("viewers".into()).spawn(work)?;
        drop(line.done.wait_timeout_while(line.state(), PATIENCE, |state| state.batch_size == 0));
        Ok(Viewers(line))
    }
}

impl State {
    fn is_watched(&self) -> bool {
        self.watched_until.is_some_and(|until| Instant::now() < until)
    }

    fn queue(&mut self, batch: Option<Vec<u8>>) {
        if let Some(batch) = batch.filter(|_| self.queued_bytes < MAX_QUEUED) {
            self.queued_bytes += batch.len() + size_of::<(u64, Vec<u8>)>();
            self.queue.push_back((self.numbered, batch));
        }
        self.numbered += 1;
    }
}

impl Line {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin(&self, batch_size: usize, is_watched: bool) {
        let mut state = self.state();
        (state.batch_size, state.watched_until) =
            (batch_size, is_watched.then(|| Instant::now() + ATTENTION));
        state.numbered += u64::from(!is_watched);
        self.done.notify_all();
    }

    async fn serve(
        &self,
        client: &Client,
        [nodes, viewers]: &[String; 2],
        mut heading: Heading,
    ) -> Option<()> {
        let mut calls = client.subscribe(nodes.clone()).await.ok()?;
        // The server says at once if nobody listens.
        let greeting = timeout(GREETING, client.request(viewers.clone(), Default::default())).await;
        let is_alone = matches!(greeting, Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders);
        self.begin(BATCH.min(client.max_payload() / 2).max(1), !is_alone);
        let run = heading.run.clone();
        let listen = async {
            loop {
                if let Ok(call) = postcard::from_bytes(&calls.next().await?.payload) {
                    self.hear(call, &run);
                }
            }
        };
        let publish = async {
            loop {
                while let Some((number, batch)) = self.next_batch() {
                    heading.number = number;
                    let payload = [postcard::to_extend(&heading, Vec::new()).ok()?, batch].concat();
                    // One that is too large for the server is a gap like any other.
                    _ = client.publish(viewers.clone(), payload.into()).await;
                }
                if self.state().is_closing {
                    _ = client.flush().await;
                    let mut state = self.state();
                    state.is_closing = !state.queue.is_empty();
                    self.done.notify_all();
                }
                self.work.notified().await;
            }
        };
        tokio::select! { end = listen => end, end = publish => end }
    }

    fn hear(&self, call: Call, own: &str) {
        let mut state = self.state();
        let mut is_news = !state.is_watched();
        match call {
            Call::Here => {
                state.watched_until = Some(Instant::now() + ATTENTION);
                state.queue(Some(Vec::new()));
                self.work.notify_one();
            }
            Call::Wish(run, wish) if run == own && state.wishes.len() < MAX_WISHES => state.wishes.push(wish),
            Call::Wish(..) => is_news = false,
        }
        if is_news || !state.wishes.is_empty() {
            self.bell.ring();
        }
    }

    fn next_batch(&self) -> Option<(u64, Vec<u8>)> {
        let mut state = self.state();
        let next = state.queue.pop_front();
        match &next {
            Some((_, batch)) => state.queued_bytes -= batch.len() + size_of::<(u64, Vec<u8>)>(),
            None if std::mem::take(&mut state.awaits_room) => self.bell.ring(),
            None => {}
        }
        next
    }
}

impl Audience for Viewers {
    fn listen(&mut self, wishes: &mut Vec<Wish>) -> bool {
        let mut state = self.0.state();
        if !state.is_watched() {
            state.watched_until = None;
            return false;
        }
        wishes.append(&mut state.wishes);
        true
    }

    fn batch_size(&self) -> usize {
        self.0.state().batch_size
    }

    fn show(&mut self, batch: Option<Vec<u8>>) {
        self.0.state().queue(batch);
        self.0.work.notify_one();
    }

    fn await_room(&mut self) -> bool {
        let mut state = self.0.state();
        state.awaits_room = true;
        self.0.work.notify_one();
        state.queued_bytes < MAX_QUEUED / 2
    }

    fn close(&mut self) {
        let mut state = self.0.state();
        if state.is_watched() {
            // If the last batches were dropped, this one shows the gap.
            let number = state.numbered;
            state.queue.push_back((number, Vec::new()));
            state.queued_bytes += size_of::<(u64, Vec<u8>)>();
            (state.numbered, state.is_closing) = (number + 1, true);
            self.0.work.notify_one();
            drop(self.0.done.wait_timeout_while(state, FAREWELL, |state| state.is_closing));
        }
    }
}
