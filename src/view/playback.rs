//! Plays a recording once, to fill the journal. After that the community moves only when it is looked into.

use serde_json::{Value as Json, json};

use super::journal::Journal;
use super::notebook::Notebook;
use crate::driver::recording::Recording;
use crate::driver::with_stack;
use crate::repl::Onlooker;
use crate::runtime::Runtime;
use crate::runtime::recording::Played;

/// The columns of the chart of messages behind the time line.
const COLUMNS: u64 = 160;

pub struct Playback {
    /// Fewer than were recorded, if the replay has diverged.
    pub steps: u64,
    /// Each step at whose end the clock had moved, with its reading.
    clock: Vec<(u64, i64)>,
    ending: String,
}

impl Playback {
    pub fn read(recording: &Recording, runtime: &mut Runtime, notebook: &Notebook) -> Playback {
        let mut clock = vec![(0, 0)];
        let ending = with_stack(|| {
            loop {
                let step = runtime.position() + 1;
                notebook.journal.borrow_mut().step = step.min(recording.steps());
                match runtime.play_next() {
                    Played::Step(_) if clock[clock.len() - 1].1 == runtime.elapsed() => {}
                    Played::Step(_) => clock.push((step, runtime.elapsed())),
                    Played::Ended(status) => break format!("The run ended with status {status}."),
                    Played::CutShort => break "The recording stops before the run had ended.".into(),
                    Played::Diverged(why) => {
                        notebook.journal.borrow_mut().step = step - 1;
                        notebook.tell(&format!("error: {}\n", recording.explain_divergence(step - 1, &why)));
                        notebook.errors.set(notebook.errors.get() + 1);
                        break "The replay has diverged from the run.".into();
                    }
                }
            }
        });
        notebook.is_closed.set(true);
        Playback { steps: notebook.journal.borrow().step.min(runtime.position()), clock, ending }
    }

    pub fn time_at(&self, at: u64) -> i64 {
        self.clock[self.clock.partition_point(|&(step, _)| step <= at) - 1].1
    }

    pub fn show(&self, journal: &Journal) -> Json {
        let columns = COLUMNS.min(self.steps);
        let sent = |column: u64| journal.sent(column * self.steps / columns).len();
        json!({
            "steps": self.steps,
            "duration": self.time_at(self.steps),
            "ending": self.ending,
            "density": Json::from_iter((0..columns).map(|column| sent(column + 1) - sent(column))),
        })
    }
}
