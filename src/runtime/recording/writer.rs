//! Collects the entries of a run, masks its secrets, and hands them over in blocks.
//!
//! A block ends between turns, with a check. So any number of whole blocks is a recording.

use super::port::Mode;
use super::{Chore, Entry, Point, Secrets, Tally};
use crate::runtime::{Instant, Runtime};
use crate::types::AgentId;

/// A block ends at the next look at the clock once it has this many bytes.
const BLOCK: usize = 32 << 10;

type Sink = Box<dyn FnMut(&[u8])>;

pub struct Writer {
    sink: Sink,
    block: Vec<u8>,
    /// That of the last entry.
    at: Point,
    has_real_clock: bool,
    clock: Instant,
    clock_read_at: Option<Point>,
    output: crc32fast::Hasher,
    masks_secrets: bool,
    secrets: Secrets,
}

impl Writer {
    /// `sink` gets each block.
    pub fn new(has_real_clock: bool, masks_secrets: bool, sink: impl FnMut(&[u8]) + 'static) -> Writer {
        let (block, at, clock, clock_read_at, output, secrets) = Default::default();
        Writer {
            sink: Box::new(sink),
            block,
            at,
            has_real_clock,
            clock,
            clock_read_at,
            output,
            masks_secrets,
            secrets,
        }
    }

    pub(super) fn add(&mut self, at: Point, entry: &Entry) {
        let last = std::mem::replace(&mut self.at, at);
        let line = (at.steps - last.steps, at.acts - last.acts, entry);
        self.block = postcard::to_extend(&line, std::mem::take(&mut self.block)).expect("a vector has room");
    }

    pub(super) fn now(&mut self, at: Point, read: impl FnOnce() -> Instant) -> Instant {
        if self.clock_read_at != Some(at) {
            let passed = self.set_clock(at, read());
            if passed != 0 {
                self.add(at, &Entry::Clock(passed));
            }
        }
        self.clock
    }

    /// Gives the time that has passed.
    fn set_clock(&mut self, at: Point, now: Instant) -> i64 {
        self.clock_read_at = Some(at);
        now.wrapping_sub(std::mem::replace(&mut self.clock, now))
    }

    pub(super) fn forget_clock(&mut self) {
        self.clock_read_at = None;
    }

    pub(super) fn add_variable(&mut self, at: Point, name: &str, value: Option<&str>) {
        let is_masked = self.masks_secrets && value.is_some_and(|it| self.secrets.note_variable(name, it));
        let stored = value.map(|value| if is_masked { "*".repeat(value.len()) } else { value.into() });
        self.add(at, &Entry::Variable(name.into(), stored));
    }

    pub(super) fn note_header(&mut self, header: &str) {
        self.secrets.note_header(header);
    }

    /// The checksum is that of what a replay prints, which has masks for secrets.
    pub(super) fn add_output(&mut self, text: &str) {
        if self.secrets.is_empty() {
            return self.output.update(text.as_bytes());
        }
        let mut bytes = Vec::from(text);
        self.secrets.mask(&mut bytes);
        self.output.update(&bytes);
    }

    fn hand_over(&mut self) {
        self.secrets.mask(&mut self.block);
        (self.sink)(&self.block);
        self.block.clear();
    }
}

/// Each of these does nothing in a run that is not recorded.
impl Runtime<'_> {
    #[inline]
    fn writer(&mut self) -> Option<&mut Writer> {
        if let Mode::Recording(writer) = &mut self.machine.host.mode { Some(writer) } else { None }
    }

    #[inline]
    pub(in crate::runtime) fn record_chore(&mut self, chore: impl FnOnce() -> Chore) {
        let ready = self.ready.len() as u64;
        self.machine.host.record(|| Entry::Chore(ready, chore()));
    }

    #[inline]
    pub(in crate::runtime) fn record_look(&mut self, now: Instant) {
        let at = self.machine.host.at;
        if self.writer().is_some_and(|writer| writer.block.len() >= BLOCK) {
            self.flush_recording_while_busy();
        }
        if let Some(passed) = self.writer().map(|writer| writer.set_clock(at, now)) {
            self.record_chore(|| Chore::Look(passed));
        }
    }

    pub(in crate::runtime) fn record_continuation(&mut self, agent: AgentId) {
        if self.writer().is_some() {
            let place = self.ready.iter().position(|&other| other == agent).unwrap_or_default();
            self.record_chore(|| Chore::Continue(place as u64));
        }
    }

    pub(in crate::runtime) fn record_end(&mut self, ran_dry: bool, status: u8) {
        self.record_chore(|| Chore::End { ran_dry, status });
        self.flush_recording();
    }

    /// A variable that has just been read gets until the next time to show itself as a secret.
    pub(in crate::runtime) fn flush_recording_while_busy(&mut self) {
        if self.writer().is_some_and(|writer| !std::mem::take(&mut writer.secrets.has_new_suspect)) {
            self.flush_recording();
        }
    }

    pub(in crate::runtime) fn flush_recording_while_idle(&mut self) {
        if self.writer().is_some_and(|writer| writer.has_real_clock) {
            self.flush_recording();
        }
    }

    #[inline]
    pub(in crate::runtime) fn flush_recording(&mut self) {
        let (at, errors) = (self.machine.host.at, self.machine.errors);
        let Some(writer) = self.writer().filter(|it| !it.block.is_empty() || it.at != at) else { return };
        let tally = Tally { output: writer.output.clone().finalize(), errors };
        self.record_chore(|| Chore::Check(tally));
        self.writer().into_iter().for_each(Writer::hand_over);
    }
}
