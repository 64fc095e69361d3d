//! Answers for programs to read: JSON and CSV. Nothing is cut.

use serde_json::{Value as Json, json};

use super::{Answer, table};
use crate::check::Shows;
use crate::data::inert;
use crate::types::ShapeId;
use crate::value::{Form, Names, Value, deeper};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned, with values as programs write them
    Table,
    /// A list with an object for each match
    Json,
    /// A line of headings, then one for each match
    Csv,
}

pub fn render(answer: &Answer, names: Names, format: Format) -> String {
    match (format, &answer.shows) {
        (Format::Table, _) => table::render(answer, names, usize::MAX),
        (Format::Json, Shows::Value(_)) => format!("{}\n", json(&answer.value, names)),
        (Format::Json, Shows::Rows(variables)) => {
            let object = |row: &Value| {
                Json::from_iter(
                    variables.iter().zip(row.slots()).map(|((name, _), value)| (&**name, json(value, names))),
                )
            };
            let rows: Vec<String> =
                answer.value.items().iter().map(|row| format!("\n  {}", object(row))).collect();
            format!("[{}{}]\n", rows.join(","), if rows.is_empty() { "" } else { "\n" })
        }
        (Format::Csv, Shows::Value(_)) => {
            csv([vec!["value".into()], vec![field(&answer.value, names)]].into_iter())
        }
        (Format::Csv, Shows::Rows(variables)) => {
            let (columns, rows) = (table::columns(variables, names.schema), answer.value.items());
            let headings = columns.iter().map(|column| inert(&column.heading).into()).collect();
            csv([headings].into_iter().chain(
                rows.iter().map(|row| columns.iter().map(|column| field(column.of(row), names)).collect()),
            ))
        }
    }
}

/// As `Println` shows it.
fn plain(value: &Value, names: Names) -> String {
    let mut text = Default::default();
    names.append(&mut text, value).map_or_else(|_| names.brief(value), |()| text.to_string())
}

fn json(value: &Value, names: Names) -> Json {
    let each = |values: &mut dyn Iterator<Item = &Value>| values.map(|value| json(value, names)).collect();
    deeper(|| match value {
        Value::None | Value::Unit => Json::Null,
        Value::Bool(truth) => json!(*truth != 0),
        Value::Int(_) => json!(value.as_int()),
        Value::Real(_) => json!(value.as_real()),
        Value::List(_) | Value::Set(_) => each(&mut value.items().iter()),
        Value::Map(map) if map.0.keys().all(|key| matches!(key, Value::Text(_))) => {
            map.sorted().into_iter().map(|(key, item)| (key.as_text(), json(item, names))).collect()
        }
        Value::Map(map) => {
            map.sorted().into_iter().map(|(key, item)| each(&mut [key, item].into_iter())).collect()
        }
        Value::Record(record) if record.shape == ShapeId::TUPLE => each(&mut record.slots.iter()),
        Value::Record(record) if Form::of(value).is_none() && record.shape != ShapeId::TYPE => {
            let shape = &names.schema.shapes[record.shape];
            let slots =
                shape.slots.iter().zip(&record.slots).map(|(slot, value)| (&*slot.name, json(value, names)));
            [("@type", json!(&*shape.name))].into_iter().chain(slots).collect()
        }
        _ => json!(plain(value, names)),
    })
}

fn field(value: &Value, names: Names) -> String {
    match value {
        Value::None | Value::Unit => String::new(),
        Value::Int(_) | Value::Real(_) => plain(value, names),
        _ => inert(&plain(value, names)).into(),
    }
}

fn csv(records: impl Iterator<Item = Vec<String>>) -> String {
    const IN_MEMORY: &str = "records of one length can be written to memory";
    let mut writer = csv::Writer::from_writer(Vec::new());
    records.for_each(|record| writer.write_record(record).expect(IN_MEMORY));
    String::from_utf8_lossy(&writer.into_inner().expect(IN_MEMORY)).into()
}
