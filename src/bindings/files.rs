//! The files of `load` and `save`, and stdin.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Supervisor;
#[cfg(feature = "sqlite")]
use super::sqlite::{query, store};
use crate::formats::file::read_bytes;
use crate::runtime::exchange::{Contents, Data, Request, Source, Trouble};

/// The most bytes in a file that is loaded, or in the answer to a query.
pub const MAX_DATA: usize = 1 << 30;

/// What a program gets as its stdin. It can be read once.
#[derive(Default)]
pub enum Stdin {
    /// The host keeps it for itself, as a prompt does.
    #[default]
    Withheld,
    Inherited,
    Given(Vec<u8>),
    Taken,
}

impl Stdin {
    pub(super) fn take(&mut self) -> Result<Box<dyn Read + Send>, String> {
        match std::mem::replace(self, Stdin::Taken) {
            Stdin::Inherited => Ok(Box::new(io::stdin())),
            Stdin::Given(bytes) => Ok(Box::new(io::Cursor::new(bytes))),
            Stdin::Taken => Err("another `load` or `input` has taken it".into()),
            Stdin::Withheld => {
                *self = Stdin::Withheld;
                Err("the program has none here; `tila run` gives it one".into())
            }
        }
    }
}

impl Supervisor {
    pub fn read(&mut self, source: &Source) -> Result<Contents, String> {
        match source {
            Source::File(path) => {
                read_bytes(path, MAX_DATA as u64).map(Contents::Bytes).map_err(|it| it.reason)
            }
            Source::Database(sql) => query(sql).map(Contents::Rows),
            Source::Stdin => {
                let mut bytes = Vec::new();
                match self.stdin.take()?.take(MAX_DATA as u64 + 1).read_to_end(&mut bytes) {
                    Ok(size) if size > MAX_DATA => Err(too_much()),
                    Ok(_) => Ok(Contents::Bytes(bytes)),
                    Err(error) => Err(error.to_string()),
                }
            }
        }
    }
}

pub fn too_much() -> String {
    format!("it is larger than {} MiB", MAX_DATA >> 20)
}

/// Saves are made at once, on the caller's thread, so they keep their order and none outlives the run.
pub fn save(request: Request) -> Result<Data, Trouble> {
    let (saved, path) = match request {
        Request::Write { path, text } => {
            (replace(&path, text.as_bytes()).map_err(|error| error.to_string()), path)
        }
        Request::Store(sql, rows) => (store(&sql, &rows), sql.path),
        _ => unreachable!("no other request saves"),
    };
    saved.map_err(|why| Trouble::failed(format!("cannot save to `{}`: {why}", path.display())))?;
    Ok(Data::Text(String::new()))
}

/// Whatever happens, the file has either all its old bytes or all the new. It keeps its mode, and links to it stay.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.is_some() {
        // A rename would take no notice of a file that may not be written, and would put a file in place of a pipe.
        let mut opened = File::options().append(true).open(path)?;
        if !opened.metadata()?.is_file() {
            return opened.write_all(bytes);
        }
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let opened_folder = File::open(folder)?;
    let mut draft = tempfile::Builder::new()
        .prefix(".tila-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    // Some file systems cannot flush a folder, and the file is in place either way.
    _ = opened_folder.sync_all();
    Ok(())
}

#[cfg(not(feature = "sqlite"))]
fn query(_: &crate::runtime::exchange::Sql) -> Result<crate::data::Table, String> {
    Err(crate::source::left_out("sqlite"))
}

#[cfg(not(feature = "sqlite"))]
fn store(_: &crate::runtime::exchange::Sql, _: &crate::data::Table) -> Result<(), String> {
    Err(crate::source::left_out("sqlite"))
}
