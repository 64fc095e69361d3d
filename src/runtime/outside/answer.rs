//! From what another program has written to a value of the type that is expected of it.

use crate::ir::{Binding, Output, Transport, Via};
use crate::runtime::Runtime;
use crate::runtime::exchange::Data;
use crate::types::{AgentId, BindingId, Head, Schema, Type};
use crate::value::json::{self, Json, UnknownFields};
use crate::value::{FailureKind, Outcome, Value};

/// How much of a text that is not JSON a message shows, in characters.
const QUOTED: usize = 200;

impl Runtime<'_> {
    pub(super) fn read_answer(&mut self, agent: AgentId, id: BindingId, data: Data) -> Outcome {
        let outside = self.machine.program.outside.clone();
        let binding = &outside.bindings[id];
        if binding.result.head() == Head::Unit {
            return Ok(Value::Unit);
        }
        let is_tool =
            matches!(binding.via, Via::Method(id, _) if outside.processes[id].transport == Transport::Mcp);
        let wrong = |how| FailureKind::Failed.because(format!("the answer to `{}` {how}", binding.name));
        let json = match data {
            Data::Json(text) if is_tool => parsed(&text).and_then(|json| {
                match without_wrapper(&self.machine.program.schema, json, &binding.result) {
                    Json::String(text) if binding.output.is_some() => interpreted(binding, Data::Text(text)),
                    json => Ok(json),
                }
            }),
            Data::Blocks(texts) if binding.output.is_none() && is_collection(&binding.result) => {
                listed(&texts, &binding.result)
            }
            data => interpreted(binding, data),
        };
        self.read_foreign(agent, &json.map_err(wrong)?, &binding.result).map_err(|mismatch| {
            wrong(format!(
                "does not fit `{}`: {mismatch}",
                self.machine.program.schema.show(&binding.result, &[])
            ))
        })
    }

    /// Other programs may say more than a type asks for.
    pub(super) fn read_foreign(&mut self, agent: AgentId, json: &Json, ty: &Type) -> Result<Value, String> {
        let value = self.machine.read_json(json, ty, UnknownFields::Ignore).map_err(|it| it.to_string())?;
        self.vet_foreign(agent, &value).map(|()| value)
    }

    pub(super) fn vet_foreign(&mut self, agent: AgentId, value: &Value) -> Result<(), String> {
        let refusal =
            self.machine.program.has_constructions.then(|| self.machine.vet(agent, value)).flatten();
        refusal.map_or(Ok(()), |fault| Err(fault.reason))
    }
}

pub fn parsed(text: &str) -> Result<Json, String> {
    json::parse(text).map_err(|error| match text.trim() {
        "" => "is empty".into(),
        text => format!("is not JSON ({error}): {:?}", text.chars().take(QUOTED).collect::<String>()),
    })
}

fn interpreted(binding: &Binding, data: Data) -> Result<Json, String> {
    let is_plain = !matches!(data, Data::Json(_));
    let whole = &data.into_text();
    let text = whole.strip_prefix('\u{feff}').unwrap_or(whole);
    if binding.result.head() == Head::Optional && text.trim().is_empty() {
        return Ok(Json::Null);
    }
    let json_or_word = |text: &str, ty: &Type| if is_plain { json_or_word(text, ty) } else { parsed(text) };
    let output = binding.output.unwrap_or(if is_plain && is_text(&binding.result) {
        Output::Text
    } else {
        Output::Json
    });
    match output {
        Output::Text if is_text(&binding.result) => {
            Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text).into())
        }
        Output::Json | Output::Text => json_or_word(text, &binding.result),
        Output::Lines if is_text(&binding.result.argument(0)) => Ok(text.lines().collect()),
        Output::Lines => {
            let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
            let item = binding.result.argument(0);
            lines
                .map(|(line, number)| {
                    json_or_word(line, &item).map_err(|how| format!("{how}, in line {number}"))
                })
                .collect()
        }
    }
}

fn is_text(ty: &Type) -> bool {
    ty.required().head() == Head::Text
}

fn is_collection(ty: &Type) -> bool {
    matches!(ty.required().head(), Head::List | Head::Set)
}

/// Scripts print single values in their own way: `High` without quotes, `True`, `08`, `.5`.
fn json_or_word(text: &str, ty: &Type) -> Result<Json, String> {
    parsed(text).or_else(|how| {
        let word = text.trim();
        let read = match ty.required().head() {
            Head::Enum(_) | Head::Time | Head::Duration => Some(word.into()),
            Head::Bool => word.to_lowercase().parse().ok().map(Json::Bool),
            Head::Int => word.parse::<i64>().ok().map(Json::from),
            Head::Real => word.parse::<f64>().ok().filter(|it| it.is_finite()).map(Json::from),
            _ => None,
        };
        read.ok_or(how)
    })
}

/// A tool without an output schema gives a list as one array, or as a block for each item.
fn listed(texts: &[String], ty: &Type) -> Result<Json, String> {
    let item = ty.required().argument(0);
    let read =
        |text: &String| if is_text(&item) { Ok(text.as_str().into()) } else { json_or_word(text, &item) };
    match texts {
        [] if ty.head() == Head::Optional => Ok(Json::Null),
        [only] => match parsed(only) {
            Ok(array @ Json::Array(_)) => Ok(array),
            Ok(Json::Null) if ty.head() == Head::Optional => Ok(Json::Null),
            _ => texts.iter().map(read).collect(),
        },
        _ => texts.iter().map(read).collect(),
    }
}

/// Whether a type takes `{"result": …}` as it is. An MCP server puts that around a value that is no object.
pub fn takes_wrapper(schema: &Schema, ty: &Type) -> bool {
    matches!(ty.required().head(), Head::Record(shape) if schema.shapes[shape].slot("result").is_some())
}

fn without_wrapper(schema: &Schema, mut json: Json, ty: &Type) -> Json {
    let is_entry = |inner: &Json| ty.required().head() == Head::Map && !inner.is_object() && !inner.is_null();
    match json.as_object_mut().filter(|object| object.len() == 1).and_then(|it| it.get_mut("result")) {
        Some(inner) if !takes_wrapper(schema, ty) && !is_entry(inner) => inner.take(),
        _ => json,
    }
}
