//! The network's thread. Any fault ends the connection with all that is under way on it, and the next
//! goes on from the desk. So the server gets payloads in order, never some from an old buffer.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use compact_str::CompactString;

use super::Application;
use super::connection::Dialler;
use super::desk::Shared;
use super::joining::{Seat, claim, reclaim};
use super::peers::Peers;
use super::publisher::publish;
use super::reader::Reader;
use super::roll::{Life, Member};
use super::server::{Fault, Result, Server};
use super::steward::Steward;
use crate::runtime::nodes::{Hosting, Node};

/// The first and the longest pause before the next connection.
const PAUSES: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(500));
/// An outage that lasts this long is mentioned.
const LONG_OUTAGE: Duration = Duration::from_secs(2);

/// What the VM's thread learns once the node has joined.
pub struct Welcome {
    pub node: Node,
    pub era: String,
    pub member: Member,
    pub now: i64,
    pub max_payload: usize,
}

pub struct Thread {
    pub dialler: Dialler,
    pub application: Application,
    pub shared: Arc<Shared>,
    /// Until the node has joined.
    pub welcome: Option<Sender<std::result::Result<Welcome, String>>>,
}

/// What outlasts a connection.
struct Place {
    seat: Seat,
    reader: Reader,
    peers: RefCell<Peers>,
    told: HashSet<CompactString>,
}

#[derive(Default)]
struct Outage {
    since: Option<Instant>,
    is_told: bool,
}

impl Thread {
    pub fn run(mut self) {
        let (mut place, mut outage, mut pause) = (None, Outage::default(), PAUSES.0);
        let why = loop {
            let outcome = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    let outcome = runtime.block_on(self.connect(&mut place, &mut outage));
                    runtime.shutdown_background();
                    outcome
                }
                Err(error) => Err(error.into()),
            };
            match outcome {
                Ok(()) => break None,
                Err(Fault::Fatal(why)) => break Some(why),
                Err(Fault::Outage(why)) if self.welcome.is_some() => {
                    let why = format!("cannot use {}: {why}", self.dialler);
                    self.welcome.take().into_iter().for_each(|it| _ = it.send(Err(why.clone())));
                    break None;
                }
                Err(Fault::Outage(why)) => {
                    pause = if outage.since.is_some() { PAUSES.1.min(pause * 2) } else { PAUSES.0 };
                    if outage.since.get_or_insert_with(Instant::now).elapsed() >= LONG_OUTAGE
                        && !outage.is_told
                    {
                        outage.is_told = true;
                        (self.application.remark)(&format!("warning: waiting for {}: {why}\n", self.dialler));
                    }
                    std::thread::sleep(pause);
                }
            }
        };
        let community = &self.application.community;
        let mut desk = self.shared.desk();
        match (why, self.welcome.take()) {
            (Some(why), Some(welcome)) => {
                _ = welcome.send(Err(format!("cannot join the community `{community}`: {why}")))
            }
            (Some(why), None) => self.shared.fail(&mut desk, why),
            (None, _) => {}
        }
        desk.has_left = true;
        self.shared.vm.notify_all();
    }

    async fn connect(&mut self, place: &mut Option<Place>, outage: &mut Outage) -> Result<()> {
        let mut connection = self.dialler.connect().await.map_err(Fault::Outage)?;
        let client = connection.client.clone();
        let work = async {
            let server = Server::open(client, &self.application.community).await?;
            let place = match place {
                Some(place) => {
                    reclaim(&server, &mut place.seat).await?;
                    place
                }
                None => place.insert(self.settle(claim(&server, &self.application).await?)),
            };
            self.serve(&server, place, outage).await
        };
        tokio::select! { biased; why = connection.ended() => Err(Fault::Outage(why)), outcome = work => outcome }
    }

    fn settle(&self, mut seat: Seat) -> Place {
        let (member, application) = (&seat.member.value, &self.application);
        let mut desk = self.shared.desk();
        (desk.read, desk.taken, desk.commits) = (member.taken.clone(), member.taken.clone(), member.commits);
        seat.takers.retain(|taker| taker.position > member.taken.position);
        let reader = Reader {
            hosting: member.hosting.clone(),
            sender: member.sender,
            is_kept: member.file.is_some(),
            takers: std::mem::take(&mut seat.takers),
            joined: seat.last,
            filed: 0,
            notices: application.known.iter().map(|it| (it.key.clone(), it.envelope.clone())).collect(),
        };
        let has_seen_all = member.taken.position <= seat.community.origin.position;
        let peers = Peers::new(seat.member.key.clone(), application.kinds.clone(), has_seen_all).into();
        Place { seat, reader, peers, told: HashSet::new() }
    }

    async fn serve(&mut self, server: &Server, place: &mut Place, outage: &mut Outage) -> Result<()> {
        let Place { seat, reader, peers, told } = place;
        let known = std::mem::take(&mut self.application.known);
        let (shared, application, peers) = (&*self.shared, &self.application, &*peers);
        let steward = Steward { server, shared, peers, application };
        steward.beat(seat, Life::Up).await?;
        let (era, origin) = (seat.community.era.clone(), seat.community.origin.position);
        let welcome = Welcome {
            node: Node {
                number: seat.number,
                hosting: Hosting::Named(application.hosting.clone()),
                zero: seat.community.zero,
                is_restart: seat.is_restart,
                known,
            },
            era: era.clone(),
            member: seat.member.value.clone(),
            now: seat.now,
            max_payload: server.max_payload(),
        };
        let sender = welcome.member.sender;
        let read = async {
            if self.welcome.is_some() {
                // The notices in a kept outbox belong with those that earlier runs have left.
                while !shared.desk().outbox.is_empty() {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                reader.catch_up(server, shared, &era).await?;
                server.members(&era).await?.into_iter().for_each(|member| steward.hear(member));
                if let Some(vm) = self.welcome.take() {
                    _ = vm.send(Ok(welcome));
                }
            }
            reader.read(server, shared, peers).await
        };
        // A server that is full answers, but takes nothing.
        let recover = async {
            let oldest = shared.desk().outbox.front().map(|payload| payload.number);
            while oldest.is_some_and(|oldest| shared.desk().published < oldest) {
                tokio::time::sleep(PAUSES.0).await;
            }
            if std::mem::take(outage).is_told {
                (application.remark)(&format!("note: {} is back\n", self.dialler));
            }
            std::future::pending().await
        };
        let fault = tokio::select! {
            left = steward.keep_seat(seat) => return left,
            fault = publish(server, shared, &era, sender) => fault,
            fault = read => fault,
            fault = steward.watch(&era) => fault,
            fault = steward.make_rounds(origin, told) => fault,
            fault = recover => fault,
        };
        fault.map(|never| match never {})
    }
}
