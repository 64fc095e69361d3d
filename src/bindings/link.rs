//! A long-lived process or a TCP peer: its calls, its crashes and its restarts.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use super::child::{Child, Exit, GRACE};
#[cfg(feature = "mcp")]
use super::mcp::{Said, Session};
use super::pipes::{Pipes, Port};
use super::rpc::{self, Line};
use super::{MAX_OUTPUT, Shared, too_large};
use crate::runtime::exchange::{CallId, Data, Endpoint, Event, LinkId, Opening, Trouble};
use crate::value::FailureKind;

/// The pause before a restart doubles from the first to the last.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LAST_PAUSE: Duration = Duration::from_secs(10);
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

pub struct Link {
    id: LinkId,
    opening: Opening,
    state: State,
    /// The calls that have not been sent, with their methods and parameters.
    queued: BTreeMap<CallId, (String, String)>,
    pause: Duration,
}

enum State {
    /// The next call starts it.
    Idle,
    Resting(Instant),
    Connecting(Receiver<io::Result<TcpStream>>),
    Up(Box<Peer>),
    /// It starts afresh once this child has gone, so that there are never two.
    Replacing(Child),
}

/// One life of the process, or one connection.
struct Peer {
    pipes: Pipes,
    child: Option<Child>,
    #[cfg(feature = "mcp")]
    session: Option<Session>,
    is_ready: bool,
    since: Instant,
    /// How much of what it has written is known to hold no line break.
    scanned: usize,
    open: BTreeSet<CallId>,
    newest: CallId,
    /// The calls that were given up and are still unanswered, and the newest call when the first of them was.
    doubt: Option<(BTreeSet<CallId>, CallId)>,
}

impl Link {
    pub fn open(id: LinkId, opening: Opening, shared: &mut Shared) -> Link {
        let mut link = Link { id, opening, state: State::Idle, queued: BTreeMap::new(), pause: FIRST_PAUSE };
        if link.stays_up() {
            link.start(shared);
        }
        link
    }

    pub fn close(self) -> Option<Child> {
        match self.state {
            State::Up(peer) => {
                let is_busy = !peer.open.is_empty() || peer.doubt.is_some() || self.opening.is_heard;
                Some(peer.child?.dismissed(peer.pipes, if is_busy { Duration::ZERO } else { GRACE }))
            }
            State::Replacing(child) => Some(child),
            _ => None,
        }
    }

    pub fn call(&mut self, call: CallId, method: String, parameters: String) {
        self.queued.insert(call, (method, parameters));
    }

    /// A process may be stuck in the call, so it is replaced as soon as no other call depends on it,
    /// or when a call made since is given up too.
    pub fn cancel(&mut self, call: CallId, shared: &mut Shared) {
        self.queued.remove(&call);
        let State::Up(peer) = &mut self.state else { return };
        if !peer.open.remove(&call) {
            return;
        }
        #[cfg(feature = "mcp")]
        peer.session.iter().for_each(|session| session.cancel(call));
        if peer.child.is_some() && !self.opening.is_kept {
            let (unanswered, newest) = peer.doubt.get_or_insert((BTreeSet::new(), peer.newest));
            unanswered.insert(call);
            if peer.open.is_empty() || call > *newest {
                self.replace(shared);
            }
        }
    }

    pub fn pipes(&self) -> Option<&Pipes> {
        if let State::Up(peer) = &self.state { Some(&peer.pipes) } else { None }
    }

    pub fn is_heard(&self) -> bool {
        self.opening.is_heard && !matches!(self.state, State::Idle)
    }

    /// Whether an MCP server has yet to list its tools.
    pub fn is_opening(&self) -> bool {
        matches!(&self.state, State::Up(peer) if !peer.is_ready)
    }

    /// When it must be tended, if nothing happens before.
    pub fn due(&self) -> Option<Instant> {
        match &self.state {
            State::Resting(time) => Some(*time),
            State::Up(peer) => peer.child.as_ref()?.due(),
            State::Replacing(child) => child.due(),
            State::Idle | State::Connecting(_) => None,
        }
    }

    /// Writes all the calls of one exchange at once.
    pub fn send(&mut self, shared: &mut Shared) {
        if self.queued.is_empty() {
            return;
        }
        if let State::Idle = self.state {
            self.start(shared);
        }
        let State::Up(peer) = &mut self.state else { return };
        while peer.is_ready
            && peer.pipes.has_input()
            && let Some((call, (method, parameters))) = self.queued.pop_first()
        {
            if peer.open.is_empty() {
                peer.pipes.mark_stderr();
            }
            peer.open.insert(call);
            peer.newest = call;
            #[cfg(feature = "mcp")]
            if let Some(session) = &peer.session {
                session.call(call, method, parameters);
                continue;
            }
            rpc::write_request(&mut peer.pipes.unsent, call, &method, &parameters)
                .expect("a queue takes every write");
        }
        peer.pipes.flush();
        peer.end_if_closed();
    }

    pub fn serve(&mut self, port: Port, shared: &mut Shared) {
        let State::Up(peer) = &mut self.state else { return };
        peer.pipes.serve(port);
        if port == Port::Output {
            self.read_lines(shared);
        }
    }

    pub fn tend(&mut self, shared: &mut Shared) {
        #[cfg(feature = "mcp")]
        self.hear_session(shared);
        let stays_up = self.stays_up();
        match &mut self.state {
            State::Idle => {}
            State::Resting(time) if Instant::now() < *time => {}
            State::Resting(_) if stays_up => self.start(shared),
            State::Resting(_) => self.state = State::Idle,
            State::Connecting(attempt) => match attempt.try_recv().map(|socket| Pipes::of_socket(socket?)) {
                Ok(Ok(pipes)) => self.come_up(pipes, None, shared),
                Ok(Err(error)) => self.cannot_connect(&error, shared),
                Err(_) => {}
            },
            State::Replacing(child) => {
                if child.tend(&mut shared.guard).is_some() {
                    self.start(shared);
                }
            }
            State::Up(peer) => {
                peer.end_if_closed();
                match peer.child.as_mut().map(|child| child.tend(&mut shared.guard)) {
                    Some(Some(exit)) => self.bury(Some(exit), shared),
                    None if !peer.pipes.has_input() || !peer.pipes.has_output() => self.bury(None, shared),
                    Some(None) if peer.doubt.is_some() && peer.open.is_empty() => self.replace(shared),
                    _ => {}
                }
            }
        }
    }

    /// A peer that pushes nothing is connected only for calls.
    fn stays_up(&self) -> bool {
        self.opening.is_heard || !matches!(self.opening.endpoint, Endpoint::Tcp(_))
    }

    fn start(&mut self, shared: &mut Shared) {
        let spawned = match &self.opening.endpoint {
            Endpoint::Tcp(address) => match connect(address.clone(), shared) {
                Ok(attempt) => return self.state = State::Connecting(attempt),
                Err(error) => return self.cannot_connect(&error, shared),
            },
            #[cfg(not(feature = "mcp"))]
            Endpoint::Mcp(_) => Err(crate::source::left_out("mcp")),
            #[cfg(feature = "mcp")]
            Endpoint::Mcp(command) => Child::spawn(command, shared),
            Endpoint::Process(command) => Child::spawn(command, shared),
            Endpoint::Lines(..) => unreachable!("lines need no supervision"),
        };
        match spawned {
            Ok((child, pipes)) => self.come_up(pipes, Some(child), shared),
            Err(reason) => {
                self.go_down(Trouble::failed(format!("{}: {reason}", self.opening.name)), false, shared)
            }
        }
    }

    fn come_up(&mut self, pipes: Pipes, child: Option<Child>, shared: &mut Shared) {
        let is_ready = !matches!(self.opening.endpoint, Endpoint::Mcp(_));
        self.state = State::Up(Box::new(Peer {
            pipes,
            child,
            #[cfg(feature = "mcp")]
            session: shared.bell().ok().filter(|_| !is_ready).map(Session::start),
            is_ready,
            since: Instant::now(),
            scanned: 0,
            open: BTreeSet::new(),
            newest: CallId(0),
            doubt: None,
        }));
        shared.events.extend(is_ready.then_some(Event::Opened { link: self.id, tools: None }));
    }

    fn cannot_connect(&mut self, error: &io::Error, shared: &mut Shared) {
        let Endpoint::Tcp(address) = &self.opening.endpoint else { return };
        let reason = format!("{} cannot be reached at {address}: {error}", self.opening.name);
        self.go_down(Trouble::failed(reason), error.kind() != io::ErrorKind::InvalidInput, shared);
    }

    /// The process has exited, or the connection has closed.
    fn bury(&mut self, exit: Option<Exit>, shared: &mut Shared) {
        if let State::Up(peer) = &mut self.state {
            peer.pipes.drain();
            peer.pipes.received.push(b'\n');
        }
        self.read_lines(shared);
        #[cfg(feature = "mcp")]
        if let State::Up(peer) = &mut self.state {
            peer.session.iter_mut().for_each(Session::finish);
            self.hear_session(shared);
        }
        let State::Up(peer) = &self.state else { return };
        let is_done =
            peer.is_ready && peer.open.is_empty() && exit.map_or(!self.opening.is_heard, Exit::is_success);
        if is_done {
            self.state = State::Idle;
            return shared.events.push(Event::Down { link: self.id, reason: None, comes_back: false });
        }
        let how = match exit {
            None => "closed the connection".into(),
            Some(Exit::Ended) => "was ended, since it had closed its stdin or stdout".into(),
            Some(exit) => exit.to_string(),
        };
        let reason = peer.pipes.with_stderr(format!("{} {how}", self.opening.name));
        self.go_down(Trouble::failed(reason), true, shared);
    }

    /// Fails the calls that depend on it, and ends what is left of it.
    fn go_down(&mut self, trouble: Trouble, comes_back: bool, shared: &mut Shared) {
        let mut calls = Vec::new();
        let peer = self.take_peer();
        // Calls that a working process never got are left for its successor.
        if peer.as_ref().is_none_or(|peer| !peer.is_ready) {
            calls.extend(std::mem::take(&mut self.queued).into_keys());
        }
        if let Some(peer) = peer {
            self.pause = if peer.since.elapsed() > LAST_PAUSE { FIRST_PAUSE } else { self.pause };
            calls.extend(peer.open);
            shared.ending.extend(peer.child.map(|child| child.dismissed(peer.pipes, Duration::ZERO)));
        }
        calls.iter().for_each(|&call| shared.fail(call, trouble.clone()));
        shared.events.push(Event::Down {
            link: self.id,
            reason: calls.is_empty().then_some(trouble.reason),
            comes_back,
        });
        if comes_back {
            self.state = State::Resting(Instant::now() + self.pause);
            self.pause = LAST_PAUSE.min(self.pause * 2);
        }
    }

    fn replace(&mut self, shared: &mut Shared) {
        let Some(Peer { child: Some(child), pipes, open, .. }) = self.take_peer() else { return };
        let reason = format!("{} was ended, since calls to it were given up unanswered", self.opening.name);
        open.into_iter().for_each(|call| shared.fail(call, Trouble::failed(&reason)));
        self.state = State::Replacing(child.dismissed(pipes, Duration::ZERO));
    }

    fn take_peer(&mut self) -> Option<Peer> {
        if let State::Up(peer) = std::mem::replace(&mut self.state, State::Idle) { Some(*peer) } else { None }
    }

    fn read_lines(&mut self, shared: &mut Shared) {
        let State::Up(peer) = &mut self.state else { return };
        let (mut received, scanned, mut start) = (std::mem::take(&mut peer.pipes.received), peer.scanned, 0);
        for end in memchr::memchr_iter(b'\n', &received[scanned..]).map(|offset| scanned + offset) {
            if end - start > MAX_OUTPUT {
                break;
            }
            let line = received[start..end].trim_ascii();
            if !line.is_empty() {
                self.take_line(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line), shared);
            }
            start = end + 1;
        }
        received.drain(..start);
        match &mut self.state {
            _ if received.len() > MAX_OUTPUT => {
                self.go_down(too_large(&format!("{} wrote a line", self.opening.name)), true, shared)
            }
            State::Up(peer) => (peer.scanned, peer.pipes.received) = (received.len(), received),
            _ => {}
        }
    }

    fn take_line(&mut self, line: &[u8], shared: &mut Shared) {
        let (State::Up(peer), link) = (&mut self.state, self.id) else { return };
        #[cfg(feature = "mcp")]
        if let Some(session) = &peer.session {
            return shared
                .events
                .extend((!session.receive(line)).then(|| Event::Skipped(link, rpc::not_a_message(line))));
        }
        match rpc::read(line) {
            Line::Response(call, _) if call > peer.newest => shared
                .events
                .push(Event::Skipped(link, format!("it answers the id {}, which no call has", call.0))),
            Line::Response(call, answer) => self.answer(call, answer.map(Data::Json), shared),
            Line::Unaddressed(trouble) => match peer.open.first() {
                Some(&call) if peer.open.len() == 1 => self.answer(call, Err(trouble), shared),
                _ => shared.events.push(Event::Skipped(
                    link,
                    format!("it names no call, and says that it {}", trouble.reason),
                )),
            },
            Line::Notification { method, parameters: json } => {
                let retracted = method.strip_prefix("retract/");
                let (name, is_retracted) = (retracted.unwrap_or(&method).into(), retracted.is_some());
                shared.events.push(Event::Pushed { link, name, json, is_retracted });
            }
            Line::Request(refusal) if peer.pipes.unsent.len() < MAX_OUTPUT => {
                peer.pipes.unsent.extend(refusal.bytes().chain([b'\n']))
            }
            Line::Request(_) => {}
            Line::Other(reason) => shared.events.push(Event::Skipped(link, reason)),
        }
    }

    fn answer(&mut self, call: CallId, answer: Result<Data, Trouble>, shared: &mut Shared) {
        let State::Up(peer) = &mut self.state else { return };
        self.pause = FIRST_PAUSE;
        peer.doubt.take_if(|(unanswered, _)| unanswered.remove(&call) && unanswered.is_empty());
        if peer.open.remove(&call) {
            let about = |Trouble { kind, reason }| {
                let reason = format!("{} {reason}", self.opening.name);
                // A server often answers a bug with a stock phrase, and logs the cause.
                let is_bug = kind == FailureKind::Failed;
                Trouble { kind, reason: if is_bug { peer.pipes.with_recent_stderr(reason) } else { reason } }
            };
            shared.events.push(Event::Answer(call, answer.map_err(about)));
        }
    }

    #[cfg(feature = "mcp")]
    fn hear_session(&mut self, shared: &mut Shared) {
        while let State::Up(peer) = &mut self.state
            && let Some(said) = peer.session.as_ref().and_then(Session::next)
        {
            match said {
                Said::Line(line) => peer.pipes.unsent.extend(line.bytes().chain([b'\n'])),
                Said::Answer(call, answer) => self.answer(call, answer, shared),
                Said::Tools(tools) => {
                    peer.is_ready = true;
                    shared.events.push(Event::Opened { link: self.id, tools: Some(tools) });
                }
                Said::Failed(why) => {
                    let reason = format!("{} did not start as an MCP server ({why})", self.opening.name);
                    let trouble = Trouble::failed(peer.pipes.with_stderr(reason));
                    self.go_down(trouble, true, shared);
                }
            }
        }
    }
}

impl Peer {
    /// A process whose stream has closed is most likely exiting, and its status says why.
    fn end_if_closed(&mut self) {
        if !self.pipes.has_input() || !self.pipes.has_output() {
            self.child.iter_mut().for_each(|child| child.end_after(GRACE));
        }
    }
}

/// Looking up a name blocks, so it has a thread.
fn connect(address: String, shared: &mut Shared) -> io::Result<Receiver<io::Result<TcpStream>>> {
    let (bell, (sender, receiver)) = (shared.bell()?, channel());
    let attempt = move || {
        let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
        for address in address.to_socket_addrs()? {
            match TcpStream::connect_timeout(&address, CONNECT_LIMIT) {
                Ok(socket) => return Ok(socket),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    };
    std::thread::Builder::new().spawn(move || {
        _ = sender.send(attempt());
        bell.ring();
    })?;
    Ok(receiver)
}
