//! From facts to text or to rows, such that reading gives the same facts.

use super::csv::{SEPARATORS, is_total};
use super::number::Numbers;
use super::{Cell, Dialect, Format, TYPE, Table, inert};
use crate::types::{Head, ShapeId, Type};
use crate::value::json::{self, Json};
use crate::value::{Names, Value};

/// `starts` is false where the text follows other facts, and so needs no header.
pub fn to_text(
    names: Names,
    facts: &[Value],
    shape: ShapeId,
    format: Format,
    dialect: &Dialect,
    starts: bool,
) -> Result<String, String> {
    let objects = || facts.iter().map(|fact| to_object(names, fact, shape, dialect));
    Ok(match format {
        Format::Json if facts.is_empty() => "[]\n".into(),
        Format::Json => format!("[\n  {}\n]\n", objects().collect::<Vec<_>>().join(",\n  ")),
        Format::JsonLines => objects().map(|object| object + "\n").collect(),
        Format::Csv | Format::Sqlite => {
            to_csv(&to_rows(names, facts, shape, dialect, true), dialect, starts)?
        }
    })
}

fn to_object(names: Names, fact: &Value, shape: ShapeId, dialect: &Dialect) -> String {
    let text = names.json(fact, &Type::record(shape));
    match (!dialect.columns.is_empty()).then(|| json::parse(&text)) {
        Some(Ok(Json::Object(object))) => {
            Json::from_iter(object.into_iter().map(|(key, value)| (dialect.heading(&key).to_string(), value)))
                .to_string()
        }
        _ => text,
    }
}

pub fn to_table(names: Names, facts: &[Value], shape: ShapeId, dialect: &Dialect) -> Table {
    to_rows(names, facts, shape, dialect, false)
}

/// The columns depend on the program alone: those of the concept, then of all concepts below it.
fn to_rows(names: Names, facts: &[Value], shape: ShapeId, dialect: &Dialect, spells_truth: bool) -> Table {
    let shapes = &names.schema.shapes;
    let below: Vec<ShapeId> =
        shapes.ids().filter(|&id| id != shape && names.schema.descends(id, shape)).collect();
    let slots = [shape].into_iter().chain(below.iter().copied()).flat_map(|id| &shapes[id].slots);
    let slots: indexmap::IndexSet<&str> = slots.map(|slot| &*slot.name).collect();
    let has_type = !below.is_empty() || slots.is_empty();
    let mut cells = Vec::with_capacity(facts.len() * (slots.len() + usize::from(has_type)));
    for fact in facts {
        let own = &shapes[fact.shape().unwrap_or(shape)];
        cells.extend(slots.iter().map(
            |name| match own.slot(name).map(|at| (fact.slot(at), &own.slots[at].ty)) {
                Some((value @ Value::Bool(_), ty)) if spells_truth => {
                    Cell::Text(names.json(value, ty).into())
                }
                Some((value, ty)) => to_cell(names, value, ty),
                None => Cell::Null,
            },
        ));
        cells.extend(has_type.then(|| Cell::Text((&*own.name).into())));
    }
    let headings = slots.iter().map(|slot| dialect.heading(slot)).chain(has_type.then_some(TYPE));
    Table { headings: headings.map(String::from).collect(), cells }
}

/// A name, a time or a duration is a text, and anything larger is the text of its JSON.
pub fn to_cell(names: Names, value: &Value, ty: &Type) -> Cell {
    match value {
        Value::None => Cell::Null,
        _ if ty.required().head() == Head::Dynamic => Cell::Text(names.json(value, ty).into()),
        Value::Bool(_) | Value::Int(_) => Cell::Int(value.as_int()),
        Value::Real(_) => Cell::Real(value.as_real()),
        Value::Text(text) => Cell::Text((**text).clone()),
        _ => {
            let json = names.json(value, ty);
            Cell::Text(serde_json::from_str::<&str>(&json).unwrap_or(&json).into())
        }
    }
}

fn to_csv(table: &Table, dialect: &Dialect, starts: bool) -> Result<String, String> {
    let separator = dialect.separator.unwrap_or(b',');
    let mark = dialect.decimal.unwrap_or(Numbers::usual_with(separator)).to_string();
    let mut out = String::from(if dialect.has_bom && starts { "\u{feff}" } else { "" });
    let headings: Vec<Cell> = table.headings.iter().map(|heading| Cell::Text(heading.into())).collect();
    let header = (starts && !dialect.lacks_header).then_some(&headings[..]);
    for row in header.into_iter().chain(table.cells.chunks(headings.len())) {
        if row.iter().all(|cell| matches!(cell, Cell::Null)) {
            return Err("a fact whose slots are all `None` would be a blank row; save it as JSON".into());
        }
        for (column, cell) in row.iter().enumerate() {
            out.extend((column > 0).then_some(char::from(separator)));
            match cell {
                Cell::Null | Cell::Blob => {}
                Cell::Int(number) => out += &compact_str::ToCompactString::to_compact_string(number),
                Cell::Real(number) => {
                    put(&mut out, &Json::from(*number).to_string().replace('.', &mark), separator, false)
                }
                Cell::Text(text) => put(&mut out, &inert(text), separator, true),
            }
        }
        out.push('\n');
    }
    Ok(out)
}

/// A spreadsheet may split at another separator than the file's, which must not lay bare a formula within a text.
fn put(out: &mut String, text: &str, separator: u8, is_text: bool) {
    let is_special =
        |byte| byte == separator || b"\"\r\n".contains(&byte) || is_text && SEPARATORS.contains(&byte);
    let is_misread = text.is_empty() || text.trim() != text || text.starts_with('\u{feff}') || is_total(text);
    if is_misread || text.bytes().any(is_special) {
        out.extend(["\"", &text.replace('"', "\"\""), "\""]);
    } else {
        out.push_str(text);
    }
}
