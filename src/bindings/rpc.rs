//! JSON-RPC 2.0, one message to a line.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::pipes::printable;
use crate::runtime::exchange::{CallId, Trouble};
use crate::value::FailureKind;

const METHOD_NOT_FOUND: i64 = -32601;
/// The codes that JSON-RPC keeps for faults of the protocol and of the server itself.
const RESERVED: std::ops::RangeInclusive<i64> = -32768..=-32000;

pub enum Line {
    /// A reason does not yet say whom it is about.
    Response(CallId, Result<String, Trouble>),
    /// An error with the id `null`, which answers a call that the other side could not read.
    Unaddressed(Trouble),
    Notification {
        method: String,
        parameters: String,
    },
    /// The other side asks something. This is the line that turns it down.
    Request(String),
    Other(String),
}

pub fn write_request(
    out: &mut impl Write,
    call: CallId,
    method: &str,
    parameters: &str,
) -> std::io::Result<()> {
    write!(out, r#"{{"jsonrpc":"2.0","id":{},"method":"#, call.0)?;
    serde_json::to_writer(&mut *out, method)?;
    writeln!(out, r#","params":{parameters}}}"#)
}

pub fn read(line: &[u8]) -> Line {
    let fields: BTreeMap<String, &RawValue> = match serde_json::from_slice(line) {
        Ok(fields) => fields,
        Err(error) => return unreadable(line, &error),
    };
    let field = |name: &str| fields.get(name).map(|raw| raw.get());
    let given = |name| field(name).filter(|raw| *raw != "null");
    if let Some(method) = given("method").and_then(|raw| serde_json::from_str::<String>(raw).ok()) {
        return match given("id").and_then(|id| serde_json::from_str::<Json>(id).ok()) {
            None => Line::Notification { method, parameters: given("params").unwrap_or("{}").into() },
            Some(id) => {
                let error = json!({ "code": METHOD_NOT_FOUND, "message": "Tila takes only notifications" });
                Line::Request(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string())
            }
        };
    }
    if let (Some("null"), Some(error)) = (field("id"), given("error")) {
        return Line::Unaddressed(trouble(error));
    }
    let Some(call) = given("id").and_then(call_numbered) else { return Line::Other(not_a_message(line)) };
    Line::Response(
        call,
        match (given("error"), field("result")) {
            (Some(error), _) => Err(trouble(error)),
            (None, Some(result)) => Ok(result.into()),
            (None, None) => {
                Err(Trouble::failed(format!("answered with no `result` and no `error`: {}", quoted(line))))
            }
        },
    )
}

/// Some programs give the id back as a string, and some as a floating-point number.
fn call_numbered(id: &str) -> Option<CallId> {
    let id = id.trim_matches('"');
    id.strip_suffix(".0").unwrap_or(id).parse().ok().map(CallId)
}

/// An answer that is nearly JSON, such as one with a `NaN`, fails its call rather than leaving it open for ever.
fn unreadable(line: &[u8], error: &serde_json::Error) -> Line {
    let text = String::from_utf8_lossy(line);
    let id = text.starts_with('{').then(|| text.split_once("\"id\":")?.1.split([',', '}']).next()).flatten();
    match id.and_then(|id| call_numbered(id.trim())).filter(|_| !text.contains("\"method\"")) {
        Some(call) => Line::Response(
            call,
            Err(Trouble::failed(format!("answered with what is not JSON ({error}): {}", quoted(line)))),
        ),
        None => Line::Other(not_a_message(line)),
    }
}

pub fn not_a_message(line: &[u8]) -> String {
    match line {
        b"{" => "it is only `{`, but a message must be on one line".into(),
        _ => format!("it is not a JSON-RPC answer or notification: {}", quoted(line)),
    }
}

fn quoted(line: &[u8]) -> String {
    printable(&line[..line.len().min(200)]) + if line.len() > 200 { "…" } else { "" }
}

fn trouble(raw: &str) -> Trouble {
    let error: Json = serde_json::from_str(raw).unwrap_or_default();
    let message = error["message"].as_str().or(error.as_str()).unwrap_or(raw);
    let data = error.get("data").filter(|data| !data.is_null());
    failure(
        error["code"].as_i64(),
        &data.map_or(message.into(), |data| format!("{message} ({})", quoted(data.to_string().as_bytes()))),
    )
}

/// A code of the program's own is a refusal, which `else` takes.
pub fn failure(code: Option<i64>, message: &str) -> Trouble {
    let (kind, verb) = match code {
        Some(METHOD_NOT_FOUND) => (FailureKind::NotUnderstood, "did not understand"),
        Some(code) if !RESERVED.contains(&code) => (FailureKind::Refused, "refused"),
        _ => (FailureKind::Failed, "failed"),
    };
    Trouble { kind, reason: format!("{verb}: {}", printable(message.as_bytes())) }
}
