//! Typed JSON: the one mapping between values and JSON, which `spec/json.md` gives.
//!
//! Both directions follow a type. Where the type says what a value is, the JSON is what other programs
//! would write. Where it does not, the JSON says so itself, with keys that start with `@`.

mod code;
mod malformed;
mod read;
mod time;
mod write;

use std::fmt;

pub use malformed::malformed;
pub use read::{Context, Reader, UnknownFields, loosely, same_name};
pub use serde_json::Value as Json;
pub use time::{read_duration, read_time, show_time};

use crate::types::{Kind, KindId, Schema};

/// Goes before a name of the library, to tell it from a program's.
pub const LIBRARY: &str = "tila.";

/// How deep arrays and objects may nest in a text that is read.
pub const MAX_DEPTH: usize = 10_000;

/// Why JSON is not a value of a type, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// From the outside in.
    pub path: Vec<Step>,
    pub problem: Problem,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Field(String),
    Item(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    WrongType,
    UnknownName,
    UnknownField,
    MissingField,
    /// A range, a restriction or a `require`.
    Constraint,
}

type Read<T> = Result<T, Box<Mismatch>>;

impl Problem {
    #[cold]
    fn because<T>(self, message: impl Into<String>) -> Read<T> {
        Err(Box::new(Mismatch { path: Vec::new(), problem: self, message: message.into() }))
    }
}

/// Says where a mismatch lies within the JSON around it.
fn under<T>(read: Read<T>, step: impl FnOnce() -> Step) -> Read<T> {
    read.map_err(|mut mismatch| {
        mismatch.path.insert(0, step());
        mismatch
    })
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, step) in self.path.iter().enumerate() {
            out.write_str(if index == 0 { "at `" } else { "" })?;
            match step {
                Step::Field(name) if index == 0 => write!(out, "{}", name.escape_debug())?,
                Step::Field(name) => write!(out, ".{}", name.escape_debug())?,
                Step::Item(position) => write!(out, "[{position}]")?,
            }
        }
        write!(out, "{}{}", if self.path.is_empty() { "" } else { "`: " }, self.message)
    }
}

/// Reads one JSON text. Values nest deeper than the 128 levels at which `serde_json` stops by itself.
pub fn parse(text: &str) -> Result<Json, serde_json::Error> {
    serde_json::from_str(text).or_else(|error| {
        if !(128..=MAX_DEPTH).contains(&depth(text)) {
            return Err(error);
        }
        let mut deserializer = serde_json::Deserializer::from_str(text);
        deserializer.disable_recursion_limit();
        let mut values = deserializer.into_iter::<Json>();
        let first = stacker::grow(MAX_DEPTH * (8 << 10), || values.next());
        first
            .filter(|first| first.is_err() || text[values.byte_offset()..].trim().is_empty())
            .unwrap_or(Err(error))
    })
}

/// How deep the arrays and objects of a text nest.
pub fn depth(text: &str) -> usize {
    let (mut open, mut deepest, mut is_quoted, mut bytes) = (0_usize, 0, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match (byte, is_quoted) {
            (b'"', _) => is_quoted = !is_quoted,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => open += 1,
            (b']' | b'}', false) => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}

/// The kind that a name means: the program's, unless `LIBRARY` stands before it.
pub fn kind_named<'s>(schema: &'s Schema, name: &str) -> Option<(KindId, &'s Kind)> {
    let library = name.strip_prefix(LIBRARY);
    let mut kinds = schema.kinds.iter().filter(|(_, kind)| *kind.name == *library.unwrap_or(name));
    if library.is_some() { kinds.next() } else { kinds.last() }
}
