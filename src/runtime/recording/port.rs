//! The run's end of its host. All that a program can learn of the outside passes here, to be recorded
//! or to be taken from a recording.

use super::playback::Playback;
use super::{Entry, Point, Writer};
use crate::runtime::exchange::{Contents, Event, Order, Source};
use crate::runtime::nodes::Node;
use crate::runtime::rows::Changes;
use crate::runtime::window::{Item, Window};
use crate::runtime::{Host, Instant, Sent};
use crate::source::Diagnostic;
use crate::value::Names;

pub struct Port<'h> {
    pub(super) host: &'h mut dyn Host,
    pub(in crate::runtime) at: Point,
    pub(super) mode: Mode,
    /// Only on a node that viewers can reach.
    pub(in crate::runtime) window: Option<Box<Window>>,
}

pub(super) enum Mode {
    Live,
    Recording(Box<Writer>),
    Replaying(Box<Playback>),
}

impl<'h> Port<'h> {
    /// With a writer, the run is recorded.
    pub fn new(host: &'h mut dyn Host, writer: Option<Writer>) -> Port<'h> {
        let mode = writer.map_or(Mode::Live, |writer| Mode::Recording(writer.into()));
        Port { host, at: Point::default(), mode, window: None }
    }
}

impl<'h, 'o: 'h> From<&'h mut (dyn Host + 'o)> for Port<'h> {
    fn from(host: &'h mut (dyn Host + 'o)) -> Port<'h> {
        Port::new(host, None)
    }
}

impl Port<'_> {
    #[inline]
    pub(in crate::runtime) fn record(&mut self, entry: impl FnOnce() -> Entry) {
        if let Mode::Recording(writer) = &mut self.mode {
            writer.add(self.at, &entry());
        }
    }

    /// False between the steps of a replay too, when a prompt may be asking something.
    #[inline]
    pub(in crate::runtime) fn is_playing(&self) -> bool {
        matches!(&self.mode, Mode::Replaying(playback) if playback.is_playing)
    }

    fn is_silent(&self) -> bool {
        matches!(&self.mode, Mode::Replaying(playback) if playback.is_silent())
    }

    /// A recorded run reads the clock once at each point, so it does not matter how often a replay does.
    #[inline]
    pub fn now(&mut self) -> Instant {
        match &mut self.mode {
            Mode::Live => self.host.now(),
            Mode::Recording(writer) => writer.now(self.at, || self.host.now()),
            Mode::Replaying(playback) => playback.now(self.at),
        }
    }

    /// The scheduler's own reading, which it records as a `Chore::Look`.
    pub(in crate::runtime) fn look_at_clock(&mut self) -> Instant {
        if let Mode::Replaying(playback) = &mut self.mode { playback.now(self.at) } else { self.host.now() }
    }

    #[inline]
    pub fn random(&mut self) -> u64 {
        if let Mode::Replaying(playback) = &mut self.mode
            && playback.is_playing
        {
            return playback.random(self.at);
        }
        let number = self.host.random();
        self.record(|| Entry::Random(number));
        number
    }

    pub fn variable(&mut self, name: &str) -> Option<String> {
        if let Mode::Replaying(playback) = &mut self.mode {
            return playback.variable(self.at, name);
        }
        let value = self.host.variable(name);
        if let Some((window, value)) = self.window.as_mut().zip(value.as_ref()) {
            window.secrets.note_variable(name, value);
        }
        if let Mode::Recording(writer) = &mut self.mode {
            writer.add_variable(self.at, name, value.as_deref());
        }
        value
    }

    pub fn read(&mut self, source: &Source) -> Result<Contents, String> {
        if let Mode::Replaying(playback) = &mut self.mode {
            return playback.read(self.at);
        }
        let contents = self.host.read(source);
        self.record(|| Entry::Load(contents.clone().into()));
        contents
    }

    pub fn node(&mut self) -> Option<Node> {
        if let Mode::Replaying(playback) = &mut self.mode {
            return playback.node(self.at);
        }
        self.window = self.host.window();
        self.host.node().inspect(|node| self.record(|| Entry::Node(node.clone().into())))
    }

    #[inline]
    fn open_window(&mut self) -> Option<&mut Window> {
        self.window.as_deref_mut().filter(|window| window.is_open())
    }

    pub fn arguments(&self) -> &[String] {
        match &self.mode {
            Mode::Replaying(playback) => &playback.tape.arguments,
            _ => self.host.arguments(),
        }
    }

    /// Those of an HTTP request, which show what is a secret.
    pub(in crate::runtime) fn note_headers(&mut self, headers: &[(String, String)]) {
        if let Mode::Recording(writer) = &mut self.mode {
            headers.iter().for_each(|(_, value)| writer.note_header(value));
        }
        if let Some(window) = &mut self.window {
            headers.iter().for_each(|(_, value)| window.secrets.note_header(value));
        }
    }

    pub fn sleep_until(&mut self, time: Instant) {
        if self.may_wait() {
            self.host.sleep_until(time);
        }
    }

    pub fn exchange(&mut self, orders: &mut Vec<Order>, until: Option<Instant>, events: &mut Vec<Event>) {
        if self.may_wait() {
            self.host.exchange(orders, until, events);
        }
    }

    /// A replay neither waits nor starts anything.
    fn may_wait(&mut self) -> bool {
        if let Mode::Recording(writer) = &mut self.mode {
            writer.forget_clock();
        }
        !matches!(self.mode, Mode::Replaying(_))
    }

    #[inline]
    pub fn print(&mut self, text: &str) -> bool {
        if let Some(window) = self.open_window() {
            window.print(text, Item::Output);
        }
        match &mut self.mode {
            Mode::Recording(writer) => writer.add_output(text),
            Mode::Replaying(playback) if playback.is_playing => {
                playback.output.update(text.as_bytes());
                if !playback.is_silent() && !self.host.print(text) {
                    playback.lose_reader();
                }
                return true;
            }
            _ => {}
        }
        self.host.print(text)
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        if let Some(window) = self.open_window() {
            window.report(&diagnostic);
        }
        if !self.is_silent() {
            self.host.report(diagnostic);
        }
    }

    pub fn trace(&mut self, line: &str) {
        if !self.is_silent() {
            self.host.trace(line);
        }
    }

    pub fn message(&mut self, sent: &Sent, names: Names) {
        if !self.is_silent() {
            self.host.message(sent, names);
        }
    }

    pub fn observe(&mut self, observation: crate::runtime::Observation) {
        if let Some(window) = self.open_window() {
            window.observe(&observation);
        }
        if !self.is_silent() {
            self.host.observe(observation);
        }
    }

    pub fn keep(&mut self, changes: Changes) -> bool {
        matches!(self.mode, Mode::Replaying(_)) || self.host.keep(changes)
    }

    pub fn breathe(&mut self) -> bool {
        self.host.breathe() && !self.is_closed()
    }

    pub fn is_closed(&self) -> bool {
        self.host.is_closed()
    }

    #[inline]
    pub fn is_interrupted(&self) -> bool {
        self.host.is_interrupted()
    }
}
