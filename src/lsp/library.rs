//! Copies of the standard library's files, which is compiled in, for the editor to open.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Where the copies go. On a system without a cache folder there are none.
pub fn folder() -> Option<PathBuf> {
    Some(
        crate::source::disk::identity(&dirs::cache_dir()?)
            .join(concat!("tila/library-", env!("CARGO_PKG_VERSION"))),
    )
}

/// Makes a read-only copy, unless it is there already.
pub fn write_out(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().filter(|_| path.is_absolute()).ok_or(io::ErrorKind::NotFound)?;
    if std::fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()) {
        return Ok(());
    }
    std::fs::create_dir_all(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    copy.write_all(text.as_bytes())?;
    let mut permissions = copy.as_file().metadata()?.permissions();
    permissions.set_readonly(true);
    copy.as_file().set_permissions(permissions)?;
    copy.persist(path).map(drop).map_err(|failure| failure.error)
}
