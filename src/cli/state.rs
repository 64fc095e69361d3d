//! `tila run --state`.

use std::path::PathBuf;
use std::rc::Rc;

use super::{FAILED, misused, remark};
use crate::bytecode::Program;
use crate::driver::state::{State, Unkept};
use crate::driver::{Checked, World};
use crate::runtime::recording::Writer;
use crate::runtime::{Host, Loss, Options, Summary};

pub struct Kept {
    path: PathBuf,
    pub state: State,
}

pub fn open(path: PathBuf, world: &mut World) -> Result<Kept, u8> {
    match State::open(&path, world) {
        Ok(state) => Ok(Kept { path, state }),
        Err(why) => Err(misused(format!("cannot use the state file {}: {why}", path.display()))),
    }
}

impl Kept {
    pub fn run(
        self,
        checked: &Checked,
        program: Rc<Program>,
        host: &mut dyn Host,
        options: Options,
        writer: Option<Writer>,
    ) -> Result<Summary, u8> {
        let (path, warn) = (self.path.display(), |warning: &str| remark(&format!("warning: {warning}\n")));
        self.state.run(checked, program, host, options, writer, warn).map_err(|unkept| {
            remark(&match unkept {
                Unkept::Unusable(why) => format!("error: cannot keep the state in {path}: {why}\n"),
                Unkept::Loss(Loss { message, rows: (table, condition) }) => format!(
                    "error: the state in {path} does not fit this program, and has been left as it is\n  \
                     {message}\n  \
                     help: undo that change, or edit the file with SQLite. \
                     To give this up: DELETE FROM {table} WHERE {condition}\n"
                ),
            });
            FAILED
        })
    }
}
