//! Runs and supervises other programs: takes a run's orders, and gives events back.
//!
//! Pipes and sockets are polled on the caller's thread, since a hand-off to another would cost more
//! than the round trip itself. Only what must block has a thread, and it rings the `Bell` when it is done.
//! Nothing here knows a value or a type.

mod bell;
mod child;
mod command;
mod files;
mod guard;
#[cfg(feature = "http")]
mod http;
mod lines;
mod link;
#[cfg(feature = "mcp")]
mod mcp;
mod pacing;
mod pipes;
mod rpc;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use smallvec::SmallVec;

pub use bell::{Bell, Reply};
pub use files::{Stdin, replace as replace_file};

use crate::runtime::exchange::{CallId, Endpoint, Event, LinkId, Order, Request, Trouble};
use crate::value::FailureKind;
use bell::Inbox;
use child::Child;
use guard::Guard;
use link::Link;
use pipes::Port;

/// The most bytes in one answer, or in one line of a long-lived process.
pub const MAX_OUTPUT: usize = 64 << 20;
/// How many commands and HTTP requests run at once. More wait their turn, so that descriptors do not run out.
pub const MAX_RUNNING: usize = 128;
/// The longest wait between two looks for an interrupt.
const NAP: Duration = Duration::from_millis(20);

/// The work of a `task … = host`. It takes a JSON object with a field for each parameter.
pub type HostTask = Box<dyn FnMut(&str, Reply)>;

/// Making one costs nothing. Dropping it ends all that it has started.
#[derive(Default)]
pub struct Supervisor {
    /// Cuts a wait short when it is set.
    pub interrupt: Option<Arc<AtomicBool>>,
    pub host_tasks: HashMap<String, HostTask>,
    pub stdin: Stdin,
    links: BTreeMap<LinkId, Link>,
    lines: BTreeMap<LinkId, lines::Lines>,
    commands: BTreeMap<CallId, command::Running>,
    #[cfg(feature = "http")]
    requests: http::Requests,
    waiting: BTreeMap<CallId, Request>,
    pacing: pacing::Pacing,
    /// Once its bell has been lent out, whether that has rung during this wait.
    has_rung: Option<bool>,
    shared: Shared,
}

/// What every part of the supervisor uses.
#[derive(Default)]
struct Shared {
    events: Vec<Event>,
    inbox: Option<Inbox>,
    guard: Guard,
    /// The children that have been told to end.
    ending: Vec<Child>,
}

impl Shared {
    fn inbox(&mut self) -> std::io::Result<&Inbox> {
        Ok(match &mut self.inbox {
            Some(inbox) => inbox,
            none => none.insert(Inbox::new()?),
        })
    }

    fn bell(&mut self) -> std::io::Result<Bell> {
        self.inbox().map(Inbox::bell)
    }

    fn tend_ending(&mut self) {
        self.ending.retain_mut(|child| child.tend(&mut self.guard).is_none());
    }

    fn fail(&mut self, call: CallId, trouble: Trouble) {
        self.events.push(Event::Answer(call, Err(trouble)));
    }
}

#[derive(Clone, Copy)]
enum Watched {
    Bell,
    Link(LinkId, Port),
    Command(CallId, Port),
}

fn too_large(what: &str) -> Trouble {
    Trouble { kind: FailureKind::Limit, reason: format!("{what} of more than {} MiB", MAX_OUTPUT >> 20) }
}

impl Supervisor {
    /// Carries out the orders, and waits for events for at most so long.
    pub fn exchange(&mut self, orders: &mut Vec<Order>, limit: Option<Duration>, events: &mut Vec<Event>) {
        orders.drain(..).for_each(|order| self.obey(order));
        let end = limit.and_then(|limit| Instant::now().checked_add(limit));
        loop {
            self.serve(end, 0);
            if !self.shared.events.is_empty()
                || self.is_interrupted()
                || end.is_some_and(|end| end <= Instant::now())
            {
                return events.append(&mut self.shared.events);
            }
        }
    }

    /// From now on, any ring of this bell ends a wait.
    pub fn lend_bell(&mut self) -> std::io::Result<Bell> {
        self.has_rung = Some(false);
        self.shared.bell()
    }

    fn is_interrupted(&mut self) -> bool {
        self.has_rung.as_mut().is_some_and(std::mem::take)
            || self.interrupt.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Open(id, opening) => match opening.endpoint {
                Endpoint::Lines(path, encoding) => {
                    let lines = lines::Lines::open(id, path, encoding, &mut self.stdin, &mut self.shared);
                    self.lines.extend(lines.map(|lines| (id, lines)));
                }
                _ => _ = self.links.insert(id, Link::open(id, *opening, &mut self.shared)),
            },
            Order::Close(id) => {
                self.lines.remove(&id);
                self.shared.ending.extend(self.links.remove(&id).and_then(Link::close));
            }
            Order::Call(call, save @ (Request::Write { .. } | Request::Store(..))) => {
                self.shared.events.push(Event::Answer(call, files::save(save)))
            }
            Order::Call(call, Request::Method { link, name, parameters }) => {
                match self.links.get_mut(&link) {
                    Some(link) => link.call(call, name, parameters),
                    None => self.shared.fail(call, Trouble::failed("the process has been closed")),
                }
            }
            Order::Call(call, Request::Host { name, parameters }) => {
                match (self.host_tasks.get_mut(&name), self.shared.inbox().map(|inbox| inbox.reply(call))) {
                    (Some(task), Ok(reply)) => task(&parameters, reply),
                    (None, Ok(reply)) => reply.send(Err(format!("the host has registered no task `{name}`"))),
                    (_, Err(error)) => self.shared.fail(call, Trouble::failed(error.to_string())),
                }
            }
            Order::Call(call, request) => _ = self.waiting.insert(call, request),
            Order::Visit(_) => {}
            Order::Cancel(call) => {
                self.waiting.remove(&call);
                self.shared.ending.extend(self.commands.remove(&call).map(command::Running::cancel));
                self.links.values_mut().for_each(|link| link.cancel(call, &mut self.shared));
                #[cfg(feature = "http")]
                self.requests.cancel(call);
            }
        }
    }

    fn start_waiting(&mut self) {
        while self.running() < MAX_RUNNING
            && let Some((call, request)) = self.waiting.pop_first()
        {
            let started = match request {
                Request::Run { command, input } => command::Running::start(&command, input, &mut self.shared)
                    .map(|running| _ = self.commands.insert(call, running)),
                #[cfg(feature = "http")]
                Request::Http(request) => self.requests.start(call, *request, &mut self.shared),
                #[cfg(not(feature = "http"))]
                Request::Http(_) => Err(crate::source::left_out("http")),
                Request::Method { .. }
                | Request::Host { .. }
                | Request::Write { .. }
                | Request::Store(..) => unreachable!("these never wait their turn"),
            };
            started.unwrap_or_else(|reason| self.shared.fail(call, Trouble::failed(reason)));
        }
    }

    fn running(&self) -> usize {
        let running = self.commands.len();
        #[cfg(feature = "http")]
        let running = running + self.requests.running();
        running
    }

    /// One round: starts what can start, waits until something happens or the end has come, and deals with it.
    /// It does not wait if there are events beyond those already `seen`.
    fn serve(&mut self, end: Option<Instant>, seen: usize) {
        self.start_waiting();
        self.links.values_mut().for_each(|link| link.send(&mut self.shared));
        let due =
            self.links.values().filter_map(Link::due).chain(self.shared.ending.iter().filter_map(Child::due));
        let left = due.chain(end).min().map(|time| time.saturating_duration_since(Instant::now()));
        let nap = self.interrupt.as_ref().map(|_| NAP);
        let hurry = (self.shared.events.len() > seen).then_some(Duration::ZERO);
        for watched in self.poll(left.into_iter().chain(nap).chain(hurry).min()) {
            match watched {
                Watched::Bell => {
                    self.has_rung = self.has_rung.map(|_| true);
                    self.take_replies();
                    self.lines.retain(|_, lines| lines.tend(&mut self.shared.events));
                }
                Watched::Link(id, port) => {
                    self.links.get_mut(&id).into_iter().for_each(|it| it.serve(port, &mut self.shared))
                }
                Watched::Command(call, port) => {
                    self.commands.get_mut(&call).into_iter().for_each(|it| it.pipes.serve(port))
                }
            }
        }
        self.links.values_mut().for_each(|link| link.tend(&mut self.shared));
        self.finish_commands();
        self.shared.tend_ending();
    }

    fn poll(&self, timeout: Option<Duration>) -> SmallVec<[Watched; 8]> {
        let bell = self.shared.inbox.iter().map(|inbox| (PollFd::new(inbox, PollFlags::IN), Watched::Bell));
        let links = self.links.iter().filter_map(|(&id, link)| Some((id, link.pipes()?)));
        let links = links
            .flat_map(|(id, pipes)| pipes.watched().map(move |(fd, port)| (fd, Watched::Link(id, port))));
        let commands = self.commands.iter().flat_map(|(&call, running)| {
            running.pipes.watched().map(move |(fd, port)| (fd, Watched::Command(call, port)))
        });
        let (mut fds, owners): (SmallVec<[_; 8]>, SmallVec<[_; 8]>) =
            bell.chain(links).chain(commands).unzip();
        // Some systems refuse a wait of more than a few weeks. A signal only makes the round end early.
        let timeout = timeout.and_then(|it| Timespec::try_from(it.min(Duration::from_secs(86_400))).ok());
        _ = poll(&mut fds, timeout.as_ref());
        fds.iter().zip(owners).filter(|(fd, _)| !fd.revents().is_empty()).map(|(_, owner)| owner).collect()
    }

    fn take_replies(&mut self) {
        for (call, answer) in self.shared.inbox.iter().flat_map(Inbox::take) {
            #[cfg(feature = "http")]
            self.requests.finish(call);
            self.shared.events.push(Event::Answer(call, answer));
        }
    }

    fn finish_commands(&mut self) {
        let mut finished = Vec::new();
        for (&call, running) in &mut self.commands {
            if let Some(answer) = running.outcome(&mut self.shared.guard) {
                self.shared.events.push(Event::Answer(call, answer));
                finished.push(call);
            }
        }
        let finished = finished.iter().filter_map(|call| self.commands.remove(call));
        self.shared.ending.extend(finished.map(command::Running::cancel));
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.waiting.clear();
        self.shared.ending.extend(std::mem::take(&mut self.links).into_values().filter_map(Link::close));
        self.shared
            .ending
            .extend(std::mem::take(&mut self.commands).into_values().map(command::Running::cancel));
        self.shared.tend_ending();
        while !self.shared.ending.is_empty() {
            self.serve(None, usize::MAX);
        }
    }
}
