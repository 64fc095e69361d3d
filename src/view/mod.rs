//! The viewer: a page that shows a live community or a recording, and steers the former.
//!
//! The community runs under a prompt (`repl`), which does all the asking and changing. A journal notes
//! what it does, and each tool of the page is a query on that, which gives a bounded answer however
//! large the run is. The page draws those answers and keeps nothing of its own. A community on `nodes`
//! fills the same journal from afar.

mod agent;
mod calls;
mod control;
mod export;
mod journal;
#[cfg(feature = "nats")]
mod nodes;
mod notebook;
mod page;
mod plans;
mod playback;
mod reports;
mod server;
mod society;
mod statistics;

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use calls::Call;
pub use journal::Journal;
#[cfg(feature = "nats")]
pub use nodes::{Crossings, Nodes};
pub use server::Server;

use crate::repl::{Repl, Settings, Unloaded};
use crate::runtime::inside::PAGE;
use crate::types::AgentId;
use control::{Control, State};
use notebook::Notebook;
use playback::Playback;

/// JSON for the page, or why there is none.
pub type Answer = Result<serde_json::Value, String>;

/// What the server shows.
pub trait Shown {
    /// Goes on with the run for a while. Tells how long to wait then, if not for ever.
    fn run(&mut self) -> Option<Duration>;
    fn answer(&mut self, call: Call) -> Answer;
    /// Setting it cuts either short.
    fn interrupt(&self) -> Arc<AtomicBool> {
        Arc::default()
    }
}

/// How a live run starts.
pub struct Pace {
    /// Simulated seconds to a real one. `None` does not hold the run back.
    pub speed: Option<f64>,
    /// When it pauses, in microseconds from its start.
    pub until: Option<i64>,
}

pub struct Viewer {
    title: String,
    repl: Repl,
    notebook: Rc<Notebook>,
    control: Control,
    /// `None` for a live run.
    playback: Option<Playback>,
    has_real_clock: bool,
    interrupt: Arc<AtomicBool>,
    /// Grows whenever what the page shows may have changed.
    revision: u64,
}

/// The part of a run that a tool shows.
#[derive(Clone, Copy)]
struct Scope {
    /// Up to the end of this step.
    at: u64,
    agent: Option<AgentId>,
    directories: bool,
}

impl Viewer {
    /// Loads a program, or reads a recording through. A failure comes with the program's diagnostics, drawn.
    pub fn load(path: &Path, settings: Settings, pace: Pace) -> Result<Viewer, (Unloaded, String)> {
        let notebook = Rc::new(Notebook::default());
        let (interrupt, has_real_clock) = (settings.interrupt.clone(), settings.real_clock);
        let state = if settings.is_paused { State::Paused } else { State::Running };
        // The prompt itself is always paused, since the viewer sets the pace.
        let settings = Settings { onlooker: Some(notebook.clone()), is_paused: true, ..settings };
        let mut repl = Repl::load(Some(path), settings).map_err(|unloaded| {
            (unloaded, notebook.output.take().iter().map(|line| &*line.text).collect())
        })?;
        let recording = repl.recorded();
        let playback = recording.as_ref().map(|it| Playback::read(it, repl.runtime_mut(), &notebook));
        let control = Control {
            state: if playback.is_some() { State::Paused } else { state },
            speed: pace.speed.filter(|_| !has_real_clock),
            until: pace.until,
            anchor: None,
        };
        let title = recording.map_or(path.display().to_string(), |it| it.header.program.clone());
        Ok(Viewer { title, repl, notebook, control, playback, has_real_clock, interrupt, revision: 0 })
    }
}

impl Shown for Viewer {
    fn run(&mut self) -> Option<Duration> {
        self.catch_up()
    }

    fn answer(&mut self, call: Call) -> Answer {
        Viewer::answer(self, call)
    }

    fn interrupt(&self) -> Arc<AtomicBool> {
        self.interrupt.clone()
    }
}
