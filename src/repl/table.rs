//! Answers for people to read: values, aligned tables and trees.

use std::fmt::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::Answer;
use crate::check::Shows;
use crate::source::count;
use crate::types::{Head, Schema, ShapeKind, Type};
use crate::value::{Names, Value};

/// How many characters of a value are shown for each row that the limit allows.
const CHARACTERS_PER_ROW: usize = 80;
/// The deepest that a tree is indented. Below that, a line starts with its depth.
const MAX_INDENT: usize = 30;

pub struct Cell {
    text: String,
    is_number: bool,
}

impl Cell {
    pub fn text(text: &str) -> Cell {
        Cell { text: printable(text), is_number: false }
    }

    pub fn number(number: usize) -> Cell {
        Cell { text: number.to_string(), is_number: true }
    }
}

/// Escapes what a terminal would obey: control characters, and those that reorder or break lines.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
    }
    out
}

/// What `write` writes, cut at so many rows' worth.
pub fn bounded(rows: usize, write: impl FnOnce(&mut dyn Write) -> fmt::Result) -> String {
    struct Bounded(String, usize);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for character in text.chars() {
                self.1 = self.1.checked_sub(1).ok_or(fmt::Error)?;
                self.0.push(character);
            }
            Ok(())
        }
    }
    let mut out = Bounded(String::new(), rows.saturating_mul(CHARACTERS_PER_ROW));
    if write(&mut out).is_err() { out.0 + "…" } else { out.0 }
}

pub fn brief(text: &str) -> String {
    bounded(1, |out| out.write_str(text))
}

/// One column of an answer: a variable, or a slot of the record that it holds.
pub struct Column {
    pub heading: String,
    variable: usize,
    slot: Option<usize>,
}

impl Column {
    pub fn of<'v>(&self, row: &'v Value) -> &'v Value {
        self.slot.map_or(row.slot(self.variable), |slot| row.slot(self.variable).slot(slot))
    }
}

/// A concept's slots get a column each, unless a descendant could have more.
pub fn columns(variables: &[(std::rc::Rc<str>, Type)], schema: &Schema) -> Vec<Column> {
    let mut columns = Vec::new();
    for (variable, (name, ty)) in variables.iter().enumerate() {
        let slots = match ty.head() {
            Head::Record(id)
                if matches!(schema.shapes[id].kind, ShapeKind::Concept)
                    && schema.shapes.values().iter().all(|it| it.parent != Some(id)) =>
            {
                &schema.shapes[id].slots[..]
            }
            _ => &[],
        };
        columns.extend(slots.iter().enumerate().map(|(index, slot)| Column {
            heading: format!("{name}.{}", slot.name),
            variable,
            slot: Some(index),
        }));
        columns.extend(slots.is_empty().then(|| Column { heading: name.to_string(), variable, slot: None }));
    }
    columns
}

pub fn render(answer: &Answer, names: Names, limit: usize) -> String {
    let write = |value: &Value, rows| printable(&bounded(rows, |out| names.write(out, value)));
    let Shows::Rows(variables) = &answer.shows else {
        return if answer.value == Value::Unit { String::new() } else { write(&answer.value, limit) + "\n" };
    };
    let (columns, rows) = (columns(variables, names.schema), answer.value.items());
    let cell = |value: &Value| Cell {
        text: write(value, if limit == usize::MAX { limit } else { 2 }),
        is_number: matches!(value, Value::Int(_) | Value::Real(_)),
    };
    let shown = rows
        .iter()
        .take(limit)
        .map(|row| columns.iter().map(|column| cell(column.of(row))).collect())
        .collect();
    draw(&columns.iter().map(|column| &*column.heading).collect::<Vec<_>>(), shown, rows.len())
}

/// `total` counts the rows that were left out too.
pub fn draw(headings: &[&str], rows: Vec<Vec<Cell>>, total: usize) -> String {
    if total == 0 {
        return "(no rows)\n".into();
    }
    let heading = |(index, heading): (usize, &&str)| Cell {
        is_number: rows.iter().all(|row| row[index].is_number),
        ..Cell::text(heading)
    };
    let headings: Vec<Cell> = headings.iter().enumerate().map(heading).collect();
    let width =
        |index: usize| rows.iter().chain([&headings]).map(|row| row[index].text.width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..headings.len()).map(width).collect();
    let rule = widths.iter().map(|&width| Cell::text(&"-".repeat(width))).collect();
    let mut out = String::new();
    for row in [&headings, &rule].into_iter().chain(&rows) {
        for ((cell, heading), width) in row.iter().zip(&headings).zip(&widths) {
            let padding = " ".repeat(width - cell.text.width());
            out.extend(if heading.is_number {
                [&*padding, &*cell.text, "  "]
            } else {
                [&*cell.text, &*padding, "  "]
            });
        }
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
    out + &if rows.len() < total {
        cut(rows.len(), total, "row")
    } else {
        format!("({})\n", count(total, "row"))
    }
}

fn cut(shown: usize, total: usize, noun: &str) -> String {
    format!("(the first {shown} of {}; `:limit 0` shows all)\n", count(total, noun))
}

/// `depths` are those of the nodes from the top down, and `text` gives the line of each by its position.
pub fn tree(depths: &[usize], text: impl Fn(usize) -> String, limit: usize) -> String {
    // From the bottom up, `open` tells at which depths a later sibling has been seen.
    let (mut open, mut is_last) = (Vec::new(), vec![false; depths.len()]);
    for (index, &depth) in depths.iter().enumerate().rev() {
        open.resize(depth + 1, false);
        is_last[index] = !std::mem::replace(&mut open[depth], true);
    }
    let mut out = String::new();
    for (index, &depth) in depths.iter().enumerate().take(limit) {
        open.resize(depth + 1, false);
        open[depth] = !is_last[index];
        if depth > MAX_INDENT {
            out += &format!("[{depth}] ");
        } else if depth > 0 {
            out.extend(open[1..depth].iter().map(|&is_open| if is_open { "│  " } else { "   " }));
            out += if is_last[index] { "└─ " } else { "├─ " };
        }
        out += &(printable(&text(index)) + "\n");
    }
    if depths.len() > limit { out + &cut(limit, depths.len(), "line") } else { out }
}
