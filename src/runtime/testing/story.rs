//! The messages that led to a failure, in the order in which their receivers took them.

use super::clock::Clock;
use crate::source::{count, printable};

/// How many of the latest lines are kept during the run, and how many are shown. Faults always are.
const KEPT: usize = 5000;
const SHOWN: usize = 24;

#[derive(Clone)]
pub struct Line {
    /// Microseconds since the start.
    pub time: i64,
    pub text: String,
    pub is_fault: bool,
    pub clock: Clock,
}

#[derive(Default)]
pub struct Story {
    lines: Vec<Line>,
    told: usize,
}

impl Story {
    pub fn add(&mut self, line: Line) {
        if self.told.is_multiple_of(KEPT) {
            self.keep_last(KEPT);
        }
        self.told += 1;
        self.lines.push(line);
    }

    fn keep_last(&mut self, wanted: usize) {
        let mut left = self.lines.len();
        self.lines.retain(|line| {
            left -= 1;
            left < wanted || line.is_fault
        });
    }

    /// A long story first loses what cannot have led to the failure, and then its beginning.
    pub fn tell(mut self, failure: &Clock) -> Vec<String> {
        if self.lines.len() > SHOWN {
            self.lines.retain(|line| line.is_fault || line.clock.may_precede(failure));
            self.keep_last(SHOWN);
        }
        if self.lines.is_empty() {
            return Vec::new();
        }
        let left_out = self.told - self.lines.len();
        let remark =
            (left_out > 0).then(|| format!("({} left out)", count(left_out, "earlier or unrelated line")));
        let shown = |line: &Line| format!("[{:>9.3}s] {}", line.time as f64 / 1e6, printable(&line.text));
        remark.into_iter().chain(self.lines.iter().map(shown)).collect()
    }
}
