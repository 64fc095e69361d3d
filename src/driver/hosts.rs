//! The hosts that a run can have: the console, and a transcript that keeps what the run writes.

use std::collections::HashMap;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::{self, Duration, SystemTime};

use super::MessageLog;
use super::network::Joined;
use crate::bindings::{Reply, Stdin, Supervisor};
use crate::runtime::exchange::{Contents, Event, Order, Source};
use crate::runtime::nodes::Node;
use crate::runtime::{Host, Instant, Sent};
use crate::source::{Code, Diagnostic, Report, Sources, Span};
use crate::value::Names;

/// How often the console shows one fault of one place before it only counts.
const REPEATS_SHOWN: usize = 10;
/// How long output may be held while other programs are waited for, in microseconds.
const OUTPUT_DELAY: i64 = 2000;

#[derive(Clone, Copy)]
pub enum Clock {
    /// It stands still while agents work, and jumps when all of them wait. It starts in 1970.
    Simulated(Instant),
    /// The time of day at the start, and from then on a clock that never goes back.
    Real(Instant, time::Instant),
}

/// What a run takes from outside.
pub struct World {
    pub clock: Clock,
    pub(crate) random: oorandom::Rand64,
    pub(crate) arguments: Vec<String>,
    pub supervisor: Supervisor,
    /// If the run is one of several nodes.
    pub node: Option<Node>,
    pub(crate) window: Option<Box<crate::runtime::window::Window>>,
    pub(super) network: Option<Joined>,
}

impl World {
    pub fn simulated(seed: u64, arguments: Vec<String>) -> World {
        World {
            clock: Clock::Simulated(0),
            random: oorandom::Rand64::new(seed.into()),
            arguments,
            supervisor: Supervisor::default(),
            node: None,
            window: None,
            network: None,
        }
    }

    /// Without a seed, each run draws other numbers.
    pub fn real(seed: Option<u64>, arguments: Vec<String>) -> World {
        let today = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let seed = seed.unwrap_or(today.as_nanos() as u64 ^ u64::from(std::process::id()) << 32);
        World {
            clock: Clock::Real(today.as_micros() as Instant, time::Instant::now()),
            ..World::simulated(seed, arguments)
        }
    }

    /// Lets `load` and `input` read the process's own stdin.
    pub fn with_stdin(mut self) -> World {
        self.supervisor.stdin = Stdin::Inherited;
        self
    }

    /// Gives `task Name(…) = host` its work. That takes a JSON object with a field for each parameter.
    pub fn register(&mut self, name: &str, task: impl FnMut(&str, Reply) + 'static) {
        self.supervisor.host_tasks.insert(name.into(), Box::new(task));
    }

    pub(crate) fn exchange(
        &mut self,
        orders: &mut Vec<Order>,
        until: Option<Instant>,
        events: &mut Vec<Event>,
    ) {
        if let Some(Order::Visit(visit)) = orders.pop_if(|order| matches!(order, Order::Visit(_))) {
            return self.visit(visit, orders, until, events);
        }
        let left = self.left_until(until);
        match self.clock {
            Clock::Real(..) => self.supervisor.exchange(orders, left, events),
            Clock::Simulated(_) => {
                if self.supervisor.exchange_simulated(orders, left, events) {
                    until.into_iter().for_each(|time| self.sleep_until(time));
                }
            }
        }
    }

    pub(super) fn left_until(&self, time: Option<Instant>) -> Option<Duration> {
        time.map(|time| Duration::from_micros(time.saturating_sub(self.now()).max(0) as u64))
    }

    pub(crate) fn now(&self) -> Instant {
        match self.clock {
            Clock::Simulated(now) => now,
            Clock::Real(start, started) => start + started.elapsed().as_micros() as Instant,
        }
    }

    pub(crate) fn sleep_until(&mut self, time: Instant) {
        let left = time.saturating_sub(self.now()).max(0);
        match &mut self.clock {
            Clock::Simulated(now) => *now += left,
            Clock::Real(..) => std::thread::sleep(Duration::from_micros(left as u64)),
        }
    }
}

/// The part of `Host` that comes from the field `world`.
macro_rules! from_world {
    () => {
        fn now(&mut self) -> Instant {
            self.world.now()
        }

        fn random(&mut self) -> u64 {
            self.world.random.rand_u64()
        }

        fn arguments(&self) -> &[String] {
            &self.world.arguments
        }

        fn node(&mut self) -> Option<$crate::runtime::nodes::Node> {
            self.world.node.take()
        }

        fn read(&mut self, source: &Source) -> Result<Contents, String> {
            self.world.supervisor.read(source)
        }

        fn variable(&mut self, name: &str) -> Option<String> {
            std::env::var_os(name).map(|value| value.to_string_lossy().into())
        }
    };
}

pub(crate) use from_world;

/// Program output goes to stdout, and everything else to stderr.
pub struct Console {
    world: World,
    sources: Sources,
    out: BufWriter<io::Stdout>,
    is_interactive: bool,
    color: bool,
    repeats: HashMap<(Code, Span), usize>,
    /// What stopped the output, unless it was a reader that had seen enough.
    failure: Option<io::Error>,
    /// Whether stdout or stderr takes no more.
    is_closed: bool,
    /// Takes the messages of a run with `Options::watch_messages`.
    pub log: Option<MessageLog>,
    last_flush: Instant,
    /// How often the run has waited for the clock.
    jumps: u32,
}

impl Console {
    pub fn new(world: World, sources: Sources, color: bool) -> Console {
        let (out, is_interactive) = (BufWriter::new(io::stdout()), io::stdout().is_terminal());
        Console {
            world,
            sources,
            out,
            is_interactive,
            color,
            repeats: HashMap::new(),
            failure: None,
            is_closed: false,
            log: None,
            last_flush: 0,
            jumps: 0,
        }
    }

    pub fn finish(&mut self) -> io::Result<()> {
        let hidden: usize = self.repeats.drain().map(|(_, count)| count.saturating_sub(REPEATS_SHOWN)).sum();
        if hidden > 0 {
            self.remark(&format!("{hidden} more reports like those above are not shown\n"));
        }
        self.flush();
        let logged = self.log.take().map_or(Ok(()), |log| log.output.finish());
        self.failure.take().map_or(logged, Err)
    }

    /// Ends the programs that the run has started, as dropping the console would.
    pub fn end_programs(&mut self) {
        self.world.supervisor = Supervisor::default();
    }

    fn flush(&mut self) -> bool {
        self.log.iter_mut().for_each(|log| log.output.flush());
        let flushed = self.out.flush();
        self.succeeded(flushed)
    }

    fn succeeded(&mut self, result: io::Result<()>) -> bool {
        let Err(error) = result else { return true };
        self.is_closed = true;
        if error.kind() != io::ErrorKind::BrokenPipe {
            self.failure = Some(error);
        }
        false
    }

    /// Output comes first, so that the two streams stay in order on one screen.
    pub fn remark(&mut self, text: &str) {
        self.flush();
        self.succeeded(io::stderr().write_all(text.as_bytes()));
    }
}

impl Host for Console {
    from_world!();

    fn sleep_until(&mut self, time: Instant) {
        /// A simulated run of short steps is never busy for long enough to breathe.
        const JUMPS_PER_FLUSH: u32 = 4096;
        self.jumps = self.jumps.wrapping_add(1);
        if matches!(self.world.clock, Clock::Real(..)) || self.jumps.is_multiple_of(JUMPS_PER_FLUSH) {
            self.flush();
        }
        self.world.sleep_until(time);
    }

    fn exchange(&mut self, orders: &mut Vec<Order>, until: Option<Instant>, events: &mut Vec<Event>) {
        // What a node has written comes before anything that its parcels cause.
        if matches!(orders.last(), Some(Order::Visit(visit)) if !visit.parcels.is_empty()) {
            self.flush();
        }
        // A write for each call would cost as much as the call. So output waits while answers come at once.
        if !self.out.buffer().is_empty() && until != Some(Instant::MIN) {
            let soon = self
                .last_flush
                .checked_add(OUTPUT_DELAY)
                .filter(|_| matches!(self.world.clock, Clock::Real(..)));
            if let Some(soon) = soon.filter(|&soon| soon > self.now()) {
                self.world.exchange(orders, Some(until.map_or(soon, |until| until.min(soon))), events);
                return;
            }
            self.last_flush = self.now();
            self.flush();
        }
        self.world.exchange(orders, until, events);
    }

    fn print(&mut self, text: &str) -> bool {
        let written = self.out.write_all(text.as_bytes());
        self.succeeded(written) && (!self.is_interactive || self.flush()) && !self.is_closed
    }

    fn breathe(&mut self) -> bool {
        self.out.buffer().is_empty() && self.log.is_none() || self.flush()
    }

    fn is_closed(&self) -> bool {
        self.is_closed || self.log.as_ref().is_some_and(|log| log.output.is_closed())
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        let repeats = self.repeats.entry((diagnostic.code, diagnostic.span())).or_default();
        *repeats += 1;
        if *repeats <= REPEATS_SHOWN {
            self.remark(&Report { diagnostic, sources: self.sources.clone() }.draw(self.color));
        }
    }

    fn window(&mut self) -> Option<Box<crate::runtime::window::Window>> {
        self.world.window.take()
    }

    fn trace(&mut self, line: &str) {
        self.remark(&format!("{line}\n"));
    }

    fn message(&mut self, sent: &Sent, names: Names) {
        self.log.iter_mut().for_each(|log| log.add(sent, names));
    }
}

/// Keeps all that a run writes.
pub struct Transcript {
    pub world: World,
    pub output: String,
    pub diagnostics: Vec<Diagnostic>,
    pub trace: Vec<String>,
}

impl Transcript {
    pub fn new(world: World) -> Transcript {
        Transcript { world, output: String::new(), diagnostics: Vec::new(), trace: Vec::new() }
    }
}

impl Host for Transcript {
    from_world!();

    fn sleep_until(&mut self, time: Instant) {
        self.world.sleep_until(time);
    }

    fn exchange(&mut self, orders: &mut Vec<Order>, until: Option<Instant>, events: &mut Vec<Event>) {
        self.world.exchange(orders, until, events);
    }

    fn print(&mut self, text: &str) -> bool {
        self.output.push_str(text);
        true
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    fn trace(&mut self, line: &str) {
        self.trace.push(line.into());
    }
}
