//! Facts as CSV, JSON, JSON Lines and the rows of a database, in both directions. `spec/data.md` gives the rules.
//!
//! It takes bytes and gives values, and never opens a file. A fact is a record here, also that of a relation.

mod cell;
mod columns;
mod csv;
mod json;
mod keys;
mod number;
mod records;
mod stream;
mod write;

use std::borrow::Cow;
use std::path::Path;
use std::rc::Rc;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

pub use cell::inert;
pub use stream::{Line, Stream};
pub use write::{to_cell, to_table, to_text};

use crate::source::has_extension;
use crate::types::{Schema, ShapeId};
use crate::value::json::Context;
use crate::value::{Text, Value};
use columns::Columns;
use records::{Field, Form};

/// The name of the column or field that says which concept a fact is of.
const TYPE: &str = "@type";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    JsonLines,
    Sqlite,
}

impl Format {
    pub fn of_path(path: &Path) -> Option<Format> {
        let known: [(&[&str], Format); 4] = [
            (&["csv", "tsv"], Format::Csv),
            (&["json"], Format::Json),
            (&["jsonl", "ndjson"], Format::JsonLines),
            (&["db", "sqlite", "sqlite3"], Format::Sqlite),
        ];
        known
            .iter()
            .find(|(extensions, _)| extensions.iter().any(|it| has_extension(path, it)))
            .map(|it| it.1)
    }
}

/// What a program says of how its data is written. Whatever it leaves open is found out, or has a default.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    pub encoding: Option<&'static Encoding>,
    pub separator: Option<u8>,
    pub decimal: Option<char>,
    /// Whether `1/2/2024` starts with the day.
    pub is_day_first: Option<bool>,
    pub lacks_header: bool,
    pub has_bom: bool,
    /// The slots whose columns have other names, and those names.
    pub columns: Vec<(Rc<str>, Rc<str>)>,
    /// The fields that lead to the facts, in JSON that holds more than them.
    pub at: Vec<String>,
    /// Whether a fact may replace an earlier one with its key.
    pub keeps_last: bool,
}

impl Dialect {
    /// A `.tsv` file is written with tabs.
    pub fn for_file(&self, path: &Path) -> Dialect {
        Dialect { separator: self.separator.or(has_extension(path, "tsv").then_some(b'\t')), ..self.clone() }
    }

    fn heading<'a>(&'a self, slot: &'a str) -> &'a str {
        self.columns.iter().find(|(own, _)| **own == *slot).map_or(slot, |(_, heading)| heading)
    }
}

/// The first bytes of every SQLite file.
pub const DATABASE_START: &[u8] = b"SQLite format 3\0";

/// The rows of a database, one after the other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub headings: Vec<String>,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Cell {
    Null,
    Int(i64),
    Real(f64),
    Text(Text),
    /// No type reads one, so its bytes are left behind.
    Blob,
}

/// Reads the facts of one concept or relation. A failure is a text that starts with its place.
pub struct Reader {
    values: crate::value::json::Reader,
    shape: ShapeId,
    dialect: Dialect,
}

type Facts = Result<Vec<Value>, String>;

impl Reader {
    pub fn new(schema: Rc<Schema>, shape: ShapeId, dialect: Dialect) -> Reader {
        Reader { values: crate::value::json::Reader::new(schema), shape, dialect }
    }

    fn schema(&self) -> &Schema {
        &self.values.schema
    }

    /// All the facts of a file, or none. Without a format, its first character decides.
    pub fn file(&self, bytes: &[u8], format: Option<Format>, context: &mut dyn Context) -> Facts {
        let text = decode(bytes, self.dialect.encoding)?;
        let is_blank = text.trim_start().is_empty();
        match format {
            None | Some(Format::JsonLines) if is_blank => Ok(Vec::new()),
            _ if is_blank => Err("it is empty".into()),
            // An indented array is no lines, whatever the file is called.
            Some(Format::JsonLines) if text.lines().next().map(str::trim) != Some("[") => {
                self.json_lines(&text, context)
            }
            Some(Format::Json | Format::JsonLines) => self.json_file(&text, context),
            None if json::is_json(&text) => self.json_file(&text, context),
            _ => self.csv_file(&text, context),
        }
    }

    pub fn table(&self, table: &Table, context: &mut dyn Context) -> Facts {
        let mut columns = Columns::named(self, table.headings.clone(), context)?;
        columns.numbers.mark = Some('.');
        let (mut facts, mut fields) = (keys::Keyed::new(self, "row"), Vec::new());
        for (cells, row) in table.cells.chunks(table.headings.len().max(1)).zip(1..) {
            fields.clear();
            fields.extend(cells.iter().map(|cell| match cell {
                Cell::Null => Field { text: "".into(), form: Form::Null },
                Cell::Blob => Field { text: "".into(), form: Form::Blob },
                Cell::Int(number) => Field { text: number.to_string().into(), form: Form::Exact },
                Cell::Real(number) => Field { text: number.to_string().into(), form: Form::Exact },
                Cell::Text(text) => Field { text: text.as_str().into(), form: Form::Exact },
            }));
            facts
                .push(columns.fact(self, &fields, context).map_err(|why| format!("row {row}{why}"))?, row)?;
        }
        Ok(facts.all)
    }
}

/// A byte-order mark overrules `encoding`. Line breaks stay as they are, since a cell may hold any.
fn decode<'a>(bytes: &'a [u8], encoding: Option<&'static Encoding>) -> Result<Cow<'a, str>, String> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err("it is a workbook or an archive; save the sheet as CSV".into());
    }
    if bytes.starts_with(DATABASE_START) {
        return Err("it is an SQLite database; write `sqlite` before its path".into());
    }
    let (text, encoding, is_malformed) = encoding.unwrap_or(UTF_8).decode(bytes);
    if text.bytes().take(2).any(|byte| byte == 0) {
        return Err(format!("line 1 {}", not_in(encoding, "utf-16le")));
    }
    match is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten() {
        Some(at) => Err(format!("{}: it {}", place(&text, at, 1), not_in(encoding, "windows-1252"))),
        None => Ok(text),
    }
}

fn not_in(encoding: &'static Encoding, likely: &str) -> String {
    let name = encoding.name();
    format!(
        "is not {name} text; save it as UTF-8, or name its encoding, as in `{{ encoding: \"{likely}\" }}`"
    )
}

/// The lines of a text, each with its line break, which is `\n`, `\r\n` or `\r`.
fn lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', bytes)
            .map(|at| at + 1 + usize::from(bytes[at..].starts_with(b"\r\n")));
        let (line, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
        bytes = rest;
        (!line.is_empty()).then_some(line)
    })
}

/// The line and the column of a byte, in a text that starts at line `first`.
fn place(text: &str, at: usize, first: usize) -> String {
    let before = &text.as_bytes()[..at.min(text.len())];
    let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |at| at + 1);
    let column = String::from_utf8_lossy(&before[start..]).chars().count() + 1;
    format!("line {}, column {column}", first + lines(&before[..start]).count())
}

/// A text from outside, as a message shows it.
fn shown(text: &str) -> String {
    const MOST: usize = 60;
    let start: String = text.chars().take(MOST).collect();
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}
