//! The host of a run that keeps its state. It lets nothing out before the commit of the steps that caused it.

use super::Unusable;
use super::file::StateFile;
use crate::driver::network::journal::Journal;
use crate::runtime::exchange::{Contents, Event, Order, Source};
use crate::runtime::rows::Changes;
use crate::runtime::{Host, Instant, Sent};
use crate::source::Diagnostic;
use crate::value::{Names, json};

/// The most bytes of output that may wait for one commit.
const MAX_HELD: usize = 256 << 20;

enum Held {
    Output(String),
    Report(Box<Diagnostic>),
    Trace(String),
}

pub struct Gate<'h> {
    host: &'h mut dyn Host,
    file: StateFile,
    journal: Option<Box<dyn Journal>>,
    held: Vec<Held>,
    held_bytes: usize,
    /// Whether the output has lost its reader.
    is_closed: bool,
    /// After a failure nothing more is committed, and so nothing more gets out.
    pub failure: Option<Unusable>,
}

impl<'h> Gate<'h> {
    pub fn new(host: &'h mut dyn Host, file: StateFile, journal: Option<Box<dyn Journal>>) -> Gate<'h> {
        Gate { host, file, journal, held: Vec::new(), held_bytes: 0, is_closed: false, failure: None }
    }

    /// False if there is no room for that much more.
    fn make_room(&mut self, bytes: usize) -> bool {
        self.held_bytes += bytes;
        if self.held_bytes > MAX_HELD {
            let why = format!("more than {} MB of output waits for a step to end", MAX_HELD >> 20);
            self.failure.get_or_insert(Unusable::Other(why));
        }
        self.failure.is_none()
    }

    /// Then lets out what has been held: the output, and after it the messages for other nodes.
    pub fn commit(&mut self, mut changes: Changes) -> Result<(), Unusable> {
        // Otherwise no later run could read the file.
        if changes
            .written
            .values()
            .any(|text| text.len() > json::MAX_DEPTH && json::depth(text) > json::MAX_DEPTH)
        {
            return Err(Unusable::Other(format!("a value is nested more than {} deep", json::MAX_DEPTH)));
        }
        let parcels = std::mem::take(&mut changes.parcels);
        let entry =
            self.journal.as_mut().map_or(Ok(None), |it| it.entry(parcels)).map_err(Unusable::Other)?;
        if entry.is_some() || changes != Changes::default() {
            self.file.commit(&changes, entry.as_ref())?;
        }
        self.release();
        self.journal.iter_mut().zip(entry).for_each(|(journal, entry)| journal.committed(entry));
        Ok(())
    }

    fn release(&mut self) {
        self.held_bytes = 0;
        for held in self.held.drain(..) {
            match held {
                Held::Output(text) => self.is_closed = self.is_closed || !self.host.print(&text),
                Held::Report(diagnostic) => self.host.report(*diagnostic),
                Held::Trace(line) => self.host.trace(&line),
            }
        }
        self.is_closed |= !self.host.breathe();
    }
}

// A method that fell back on its default would never reach the host behind.
#[deny(clippy::missing_trait_methods)]
impl Host for Gate<'_> {
    fn keep(&mut self, changes: Changes) -> bool {
        if self.failure.is_none() {
            self.failure = self.commit(changes).err();
        }
        self.failure.is_none() && !self.is_closed
    }

    fn print(&mut self, text: &str) -> bool {
        match self.held.last_mut() {
            Some(Held::Output(output)) => output.push_str(text),
            _ => self.held.push(Held::Output(text.into())),
        }
        self.make_room(text.len())
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.make_room(size_of::<Diagnostic>() + diagnostic.message.len());
        self.held.push(Held::Report(diagnostic.into()));
    }

    fn trace(&mut self, line: &str) {
        self.make_room(line.len());
        self.held.push(Held::Trace(line.into()));
    }

    /// The runtime holds these back itself, since they borrow from it.
    fn message(&mut self, sent: &Sent, names: Names) {
        if self.failure.is_none() {
            self.host.message(sent, names);
        }
    }

    fn observe(&mut self, observation: crate::runtime::Observation) {
        self.host.observe(observation);
    }

    fn breathe(&mut self) -> bool {
        self.failure.is_none() && self.host.breathe()
    }

    fn is_closed(&self) -> bool {
        self.host.is_closed()
    }

    fn now(&mut self) -> Instant {
        self.host.now()
    }

    fn sleep_until(&mut self, time: Instant) {
        self.host.sleep_until(time);
    }

    /// The runtime gives orders only right after a commit.
    fn exchange(&mut self, orders: &mut Vec<Order>, until: Option<Instant>, events: &mut Vec<Event>) {
        if self.failure.is_some() {
            orders.retain(|order| matches!(order, Order::Cancel(_) | Order::Close(_)));
        }
        self.host.exchange(orders, until, events);
    }

    fn node(&mut self) -> Option<crate::runtime::nodes::Node> {
        self.host.node()
    }

    fn window(&mut self) -> Option<Box<crate::runtime::window::Window>> {
        self.host.window()
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        self.host.variable(name)
    }

    fn read(&mut self, source: &Source) -> Result<Contents, String> {
        self.host.read(source)
    }

    fn random(&mut self) -> u64 {
        self.host.random()
    }

    fn arguments(&self) -> &[String] {
        self.host.arguments()
    }

    fn is_interrupted(&self) -> bool {
        self.host.is_interrupted()
    }
}
