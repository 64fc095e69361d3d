//! Recordings as files: the program and how it was started, then the entries of `runtime::recording`.

mod file;

use std::path::Path;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use file::{Reel, is_recording};

use super::{Checked, Unreadable, check_text, check_with, library_checker, read_source, with_stack};
use crate::bytecode::Program;
use crate::runtime::recording::{Chore, Entries, Entry, Tape};
use crate::runtime::rows::Rows;
use crate::runtime::{Host, Layout, Options, Runtime};
use crate::source::disk::{self, Snapshot};
use crate::source::enumerate;
use crate::tils;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// What is known before the first step. Its fields are in the order of the format.
#[derive(Serialize, Deserialize)]
pub struct Header {
    /// Of the Tila that made the recording.
    pub release: String,
    /// The path of the main file.
    pub program: String,
    pub files: Snapshot,
    pub arguments: Vec<String>,
    pub until: Option<i64>,
    pub has_real_clock: bool,
    /// What a run that keeps its state starts from.
    pub state: Option<Rows>,
}

impl Header {
    pub fn new(
        program: &Path,
        files: Snapshot,
        arguments: Vec<String>,
        until: Option<i64>,
        has_real_clock: bool,
    ) -> Header {
        let (release, program) = (RELEASE.into(), program.to_string_lossy().into());
        Header { release, program, files, arguments, until, has_real_clock, state: None }
    }
}

pub struct Recording {
    pub header: Header,
    text: String,
    entries: Entries,
    steps: u64,
    duration: i64,
    is_whole: bool,
    /// The variables whose values have been masked.
    secrets: Vec<String>,
}

impl Recording {
    pub fn open(path: &Path) -> Result<Recording, Unreadable> {
        let (header, bytes) = file::read(path).map_err(|reason| Unreadable::new(path, reason))?;
        let text = disk::from_snapshot(header.files.clone(), || read_source(header.program.as_ref()))?;
        let entries = Entries::new(bytes);
        let (mut rest, mut steps, mut is_whole, mut secrets) = (entries.clone(), 0, false, Vec::new());
        for (point, entry) in &mut rest {
            steps = point.steps;
            match entry {
                Entry::Chore(_, Chore::End { .. }) => is_whole = true,
                Entry::Variable(name, Some(value)) if is_mask(&value) && !secrets.contains(&name) => {
                    secrets.push(name)
                }
                _ => {}
            }
        }
        if !rest.is_at_end() {
            let reason =
                format!("after step {steps} it has an entry that this release of Tila does not know");
            return Err(Unreadable::new(path, reason));
        }
        let mut recording = Recording { header, text, entries, steps, duration: 0, is_whole, secrets };
        recording.duration = recording.times().last().map_or(0, |(_, time)| time);
        Ok(recording)
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// In microseconds.
    pub fn duration(&self) -> i64 {
        self.duration
    }

    /// False if the run was killed, or is still going on.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// For each reading of the clock: how many steps had ended, and the microseconds since the start.
    pub fn times(&self) -> impl Iterator<Item = (u64, i64)> {
        // The first entry sets the clock, unless it starts at 0.
        let mut entries = self.entries.clone().peekable();
        entries.next_if(|(point, entry)| *point == Default::default() && matches!(entry, Entry::Clock(_)));
        entries.filter(|(_, entry)| entry.time_passed() != 0).scan(0i64, |time, (point, entry)| {
            *time = time.saturating_add(entry.time_passed());
            Some((point.steps, *time))
        })
    }

    /// The last step that ended by that time.
    pub fn step_at(&self, time: i64) -> u64 {
        self.times().find(|&(_, then)| then > time).map_or(self.steps, |(steps, _)| steps)
    }

    pub fn time_of(&self, step: u64) -> i64 {
        self.times().take_while(|&(steps, _)| steps < step).last().map_or(0, |(_, time)| time)
    }

    /// Checks the recorded program. No file is read.
    pub fn check(&self, is_for_prompt: bool) -> Checked {
        let (path, text) = (Path::new(&self.header.program), self.text.clone());
        let check = if is_for_prompt { check_for_prompt } else { check_text };
        disk::from_snapshot(self.header.files.clone(), || check(path, text))
    }

    /// A community at step 0, for `Runtime::play_next` and `Runtime::seek`. `program` is `checked`, compiled.
    pub fn start<'h>(
        &self,
        checked: &Checked,
        program: Rc<Program>,
        host: &'h mut dyn Host,
        options: Options,
    ) -> Result<Runtime<'h>, String> {
        let (Header { arguments, until, state, .. }, checker) = (&self.header, checked.checker.clone());
        let layout = move |program: &Program| Layout::new(&checker.borrow().program, program);
        let state = state.clone().map(|rows| (rows, Box::new(layout) as _));
        let tape = Tape { entries: self.entries.clone(), arguments: arguments.clone(), until: *until, state };
        with_stack(|| Runtime::replaying(program, host, options, tape))
    }

    /// The message for `Played::Diverged`, with its likely causes.
    pub fn explain_divergence(&self, step: u64, why: &str) -> String {
        let mut text =
            format!("the replay has diverged from the run by step {step} of {}: {why}", self.steps);
        if !self.secrets.is_empty() {
            text += &format!(
                "\n  note: the recording has a mask in place of {}. If the program looks into a secret, \
                 record it with `--record-secrets`",
                enumerate(self.secrets.iter().cloned(), "and")
            );
        }
        if self.header.release != RELEASE {
            text +=
                &format!("\n  note: Tila {} made the recording, and this is {RELEASE}", self.header.release);
        }
        text
    }
}

/// Unlike `check_live`, it adds nothing that the agents would do.
pub fn check_for_prompt(path: &Path, text: String) -> Checked {
    if tils::is_script(path) {
        return check_text(path, text);
    }
    let mut checker = library_checker();
    checker.go_live_for_replay();
    check_with(checker, path, text)
}

fn is_mask(value: &str) -> bool {
    !value.is_empty() && value.bytes().all(|byte| byte == b'*')
}
