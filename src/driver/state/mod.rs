//! Runs that keep their state in a file. `runtime::keeping` decides what is kept, and when.

#[cfg(feature = "sqlite")]
mod file;
mod gate;

use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::network::journal::{Entry, Journal};
use super::{Checked, Clock, World, with_stack};
use crate::bytecode::Program;
use crate::runtime::recording::Writer;
use crate::runtime::rows::Rows;
use crate::runtime::{Host, Layout, Loss, Options, Port, Runtime, Summary};
use file::StateFile;
use gate::Gate;

#[cfg(not(feature = "sqlite"))]
mod file {
    use super::{Entry, Path, Rows, Unusable};

    pub enum StateFile {}

    impl StateFile {
        pub fn open(_: &Path) -> Result<(StateFile, Rows), Unusable> {
            Err(Unusable::Other(crate::source::left_out("sqlite")))
        }

        pub fn share(&self) -> Result<Option<Entry>, Unusable> {
            match *self {}
        }

        pub fn commit(
            &mut self,
            _: &crate::runtime::rows::Changes,
            _: Option<&Entry>,
        ) -> Result<(), Unusable> {
            match *self {}
        }
    }
}

/// An open state file, and the state that it holds.
#[cfg_attr(not(feature = "nats"), allow(dead_code))]
pub struct State {
    file: StateFile,
    rows: Rows,
    has_real_clock: bool,
    pub(super) path: PathBuf,
    /// What the file holds of a node, and the network that adds to that in this run.
    pub(super) share: Option<Entry>,
    pub(super) journal: Option<Box<dyn Journal>>,
}

/// Why a state file cannot be read or written.
#[derive(Debug)]
pub enum Unusable {
    InUse,
    Foreign,
    Version { found: i32, known: i32 },
    Other(String),
}

/// Why a run could not keep its state. The file is as its last commit left it.
#[derive(Debug)]
pub enum Unkept {
    /// The run has not begun.
    Loss(Loss),
    Unusable(Unusable),
}

impl fmt::Display for Unusable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Unusable::InUse => out.write_str("it is in use by another run or program"),
            Unusable::Foreign => out.write_str("it is not a state file of Tila"),
            Unusable::Version { found, known } => {
                write!(
                    out,
                    "its format has version {found}, and this release of Tila reads up to version {known}"
                )
            }
            Unusable::Other(why) => out.write_str(why),
        }
    }
}

impl State {
    /// Locks and reads the file, which is made if there is none. The world's clock goes on from the last commit.
    pub fn open(path: &Path, world: &mut World) -> Result<State, Unusable> {
        let (file, rows) = StateFile::open(path)?;
        let (Clock::Simulated(start) | Clock::Real(start, _)) = &mut world.clock;
        *start = rows.clock().map_or(*start, |clock| clock.max(*start));
        Ok(State {
            share: file.share()?,
            file,
            rows,
            has_real_clock: matches!(world.clock, Clock::Real(..)),
            path: path.canonicalize().unwrap_or_else(|_| path.into()),
            journal: None,
        })
    }

    /// What the run will start from.
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    /// Runs the program that `checked` was compiled to. `warn` is told of firings that an edit has dropped.
    pub fn run(
        self,
        checked: &Checked,
        program: Rc<Program>,
        host: &mut dyn Host,
        options: Options,
        writer: Option<Writer>,
        warn: impl Fn(&str),
    ) -> Result<Summary, Unkept> {
        let layout = Layout::new(&checked.checker.borrow().program, &program);
        let mut gate = Gate::new(host, self.file, self.journal);
        let summary = with_stack(|| {
            let port = Port::new(&mut gate, writer);
            let (runtime, warnings) =
                Runtime::restored(program, port, options, layout, self.rows, self.has_real_clock)?;
            warnings.iter().for_each(|warning| warn(warning));
            Ok(runtime.run())
        });
        let summary = summary.map_err(Unkept::Loss)?;
        if !summary.is_kept {
            let why = "a step was still running at the end, so all since the last commit is undone";
            gate.failure.get_or_insert(Unusable::Other(why.into()));
        }
        // This lets out the reports on how the run ended, and notes that a node's outbox has emptied.
        if gate.failure.is_none() {
            gate.failure = gate.commit(Default::default()).err();
        }
        gate.failure.take().map_or(Ok(summary), |failure| Err(Unkept::Unusable(failure)))
    }
}
