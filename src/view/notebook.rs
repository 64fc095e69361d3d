//! The onlooker of a viewed run: it keeps the journal, the output, and the reply to the input at hand.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use serde::Serialize;

use super::journal::Journal;
use crate::repl::Onlooker;
use crate::runtime::window::MAX_LINE;
use crate::runtime::{Observation, sighting};
use crate::source::Report;

/// The newest lines of output that are kept.
const MAX_LINES: usize = 100_000;
/// The bytes of one reply.
const MAX_REPLY: usize = 1 << 20;

#[derive(Default)]
pub struct Notebook {
    pub journal: RefCell<Journal>,
    pub output: RefCell<VecDeque<Line>>,
    /// `Some` while an input is being taken.
    pub reply: RefCell<Option<String>>,
    pub errors: Cell<usize>,
    reports: Cell<usize>,
    /// Once a recording has been read, nothing that is played again or asked belongs to it.
    pub is_closed: Cell<bool>,
}

#[derive(Serialize)]
pub struct Line {
    pub step: u64,
    pub text: String,
    /// Whether it is a diagnostic or a remark, rather than the program's own.
    pub report: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<usize>,
}

impl Notebook {
    #[cfg(feature = "nats")]
    pub fn clear(&mut self) {
        self.journal.get_mut().clear();
        (self.output, self.errors) = Default::default();
    }

    pub fn write(&self, text: &str, report: bool, node: Option<usize>) {
        if self.is_closed.get() {
            return;
        }
        let (step, mut output) = (self.journal.borrow().step, self.output.borrow_mut());
        for part in text.split_inclusive('\n') {
            let is_open =
                |line: &Line| (line.report, line.node) == (report, node) && !line.text.ends_with('\n');
            if !output.back().is_some_and(is_open) {
                output.push_back(Line { step, text: String::new(), report, node });
            }
            if let Some(line) = output.back_mut() {
                append(&mut line.text, part, MAX_LINE);
            }
            if output.len() > MAX_LINES {
                output.pop_front();
            }
        }
    }

    /// False if no input is being taken.
    fn answer(&self, text: &str) -> bool {
        self.reply.borrow_mut().as_mut().map(|reply| append(reply, text, MAX_REPLY)).is_some()
    }
}

/// What does not fit is left out, but for the end of a line.
fn append(out: &mut String, text: &str, limit: usize) {
    let room = limit.saturating_sub(out.len());
    if text.len() <= room {
        return out.push_str(text);
    }
    if room > 0 {
        out.extend(text.char_indices().take_while(|(offset, _)| *offset < room).map(|(_, it)| it));
        out.push('…');
    }
    if text.ends_with('\n') && !out.ends_with('\n') {
        out.push('\n');
    }
}

impl Onlooker for Notebook {
    fn observe(&self, observation: Observation) {
        if !self.is_closed.get() {
            self.journal.borrow_mut().observe(observation);
        }
    }

    fn print(&self, text: &str) {
        self.answer(text);
        self.write(text, false, None);
    }

    fn tell(&self, text: &str) {
        if !self.answer(text) {
            self.write(text, true, None);
        }
    }

    fn report(&self, report: Report) {
        if self.reply.borrow().is_some() {
            return self.tell(&report.draw(false));
        }
        self.errors.set(self.errors.get() + usize::from(report.diagnostic.is_error()));
        self.write(&sighting::text_of(&report, self.reports.replace(self.reports.get() + 1)), true, None);
    }
}
