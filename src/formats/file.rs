//! From a file's bytes to its text.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::source::disk;

/// The most bytes in a file of source code.
pub const MAX_SOURCE: u64 = 64 << 20;

#[derive(Debug)]
pub struct Unreadable {
    pub path: PathBuf,
    pub reason: String,
    /// The line at fault, or 1 if it is the file as a whole.
    pub line: usize,
}

impl Unreadable {
    pub fn new(path: &Path, reason: impl ToString) -> Unreadable {
        Unreadable { path: path.into(), reason: reason.to_string(), line: 1 }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot read `{}`: {}", self.path.display(), self.reason)
    }
}

impl std::error::Error for Unreadable {}

/// A source file's text, with `\n` for every line break. It is UTF-8, or as its byte-order mark says.
pub fn read_text(path: &Path) -> Result<String, Unreadable> {
    decode(path, read_bytes(path, MAX_SOURCE)?, UTF_8)
}

pub fn read_bytes(path: &Path, most: u64) -> Result<Vec<u8>, Unreadable> {
    let bytes = disk::read(path, most + 1).map_err(|reason| Unreadable::new(path, reason))?;
    if bytes.len() as u64 > most {
        return Err(Unreadable::new(path, format!("it is larger than {} MiB", most >> 20)));
    }
    Ok(bytes)
}

/// Gives `\n` for every line break. A byte-order mark overrules `encoding`.
pub fn decode(path: &Path, bytes: Vec<u8>, encoding: &'static Encoding) -> Result<String, Unreadable> {
    let (text, encoding, is_malformed) = encoding.decode(&bytes);
    let mut text = match text {
        // A large file of data is usually clean already, and is then never held twice.
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            String::from_utf8(bytes).expect("it was borrowed")
        }
        text => text.into_owned(),
    };
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let (at, fault) = match (text.find('\0'), is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER))) {
        (nul, Some(Some(at))) if nul.is_none_or(|nul| at < nul) => {
            (at, format!("is not {} text; save the file as UTF-8", encoding.name()))
        }
        (Some(at), _) => {
            (at, "holds a NUL byte; remove it, or if the file is UTF-16, save it as UTF-8".into())
        }
        _ => return Ok(text),
    };
    let line = text[..at].matches('\n').count() + 1;
    Err(Unreadable { path: path.into(), reason: format!("line {line} {fault}"), line })
}

/// The bytes of a text, with the byte-order mark, the encoding and the first line break of those that it replaces.
pub fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(old).unwrap_or((UTF_8, 0));
    let is_crlf = encoding.decode(old).0.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    let text = if is_crlf { Cow::Owned(text.replace('\n', "\r\n")) } else { Cow::Borrowed(text) };
    let mut bytes = old[..mark].to_vec();
    // `encoding_rs` reads UTF-16, but does not write it.
    match encoding {
        _ if encoding == UTF_16LE => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        _ if encoding == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(text.bytes()),
    }
    bytes
}
