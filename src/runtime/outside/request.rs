//! From the arguments of a bound task to the request that the host gets.

use std::path::Path;

use crate::ir::{Sends, Via};
use crate::library::escaped_for_url;
use crate::runtime::Runtime;
use crate::runtime::exchange::{Command, Data, HttpRequest, Request};
use crate::source::Span;
use crate::types::{BindingId, Head, Type};
use crate::value::json::{self, Json};
use crate::value::{Fault, Names, Value};

impl Runtime<'_> {
    /// The arguments are the three settings, then what is sent.
    pub(super) fn request(&mut self, id: BindingId, arguments: &[Value]) -> Result<Request, Fault> {
        let outside = self.machine.program.outside.clone();
        let (binding, (settings, values)) = (&outside.bindings[id], arguments.split_at(3));
        crate::library::check_written_size(values)?;
        let names = self.machine.names();
        Ok(match &binding.via {
            Via::Host => Request::Host {
                name: binding.name.to_string(),
                parameters: as_json(names, &binding.sends, values),
            },
            Via::Method(process, name) => {
                let parameters = as_json(names, &binding.sends, values);
                Request::Method { link: self.link(*process)?, name: name.to_string(), parameters }
            }
            Via::Command { shows_stderr } => {
                let input = match as_data(names, &binding.sends, values) {
                    Data::Json(json) => json + "\n",
                    text => text.into_text(),
                };
                Request::Run { command: self.command(settings, binding.span, *shows_stderr).into(), input }
            }
            Via::Http { process, method } => {
                let (mut url, mut headers) = (settings[0].as_text().to_string(), pairs(&settings[2]));
                let mut body = None;
                match &binding.sends {
                    Sends::Parameters(slots) if slots.is_empty() => {}
                    Sends::Parameters(slots) if matches!(*method, "GET" | "DELETE") => {
                        for (slot, value) in slots.iter().zip(values) {
                            add_to_query(&mut url, &slot.name, names, value, &slot.ty);
                        }
                    }
                    sends => body = Some(as_data(names, sends, values)),
                }
                if let Some(process) = process {
                    let shared = self.settings_of(*process)?;
                    url = joined(shared.slot(0).as_text(), &url);
                    let mut all = pairs(shared.slot(2));
                    all.retain(|(name, _)| !headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)));
                    headers.extend(all);
                }
                self.machine.host.note_headers(&headers);
                Request::Http(HttpRequest { method, url, headers, body }.into())
            }
        })
    }

    /// A command runs in the folder of the file that declares it, which is also where imports start.
    pub(super) fn command(&self, settings: &[Value], declared: Span, shows_stderr: bool) -> Command {
        let folder = Path::new(&self.machine.program.sources.file(declared).name).with_file_name("");
        Command {
            words: settings[0].items().iter().map(|word| word.as_text().into()).collect(),
            directory: if let Value::Text(directory) = &settings[1] {
                folder.join(&***directory)
            } else {
                folder
            },
            environment: pairs(&settings[2]),
            shows_stderr,
        }
    }
}

fn pairs(map: &Value) -> Vec<(String, String)> {
    let Value::Map(entries) = map else { return Vec::new() };
    entries
        .sorted()
        .into_iter()
        .map(|(name, value)| (name.as_text().into(), value.as_text().into()))
        .collect()
}

fn as_json(names: Names, sends: &Sends, values: &[Value]) -> String {
    let slots = match sends {
        Sends::Parameters(slots) => slots,
        Sends::Value(ty) => return names.json(&values[0], ty),
    };
    names.json_object(slots.iter().zip(values).map(|(slot, value)| (&*slot.name, value, &slot.ty)))
}

/// A text that `send` names goes as it is.
fn as_data(names: Names, sends: &Sends, values: &[Value]) -> Data {
    match sends {
        Sends::Value(ty) if ty.head() == Head::Text => Data::Text(values[0].as_text().into()),
        _ => Data::Json(as_json(names, sends, values)),
    }
}

/// `None` is left out, and a list repeats its name.
fn add_to_query(url: &mut String, name: &str, names: Names, value: &Value, ty: &Type) {
    let items = match json::parse(&names.json(value, ty)).unwrap_or_default() {
        Json::Null => Vec::new(),
        Json::Array(items) => items,
        single => vec![single],
    };
    for item in items {
        let text = item.as_str().map_or_else(|| item.to_string(), String::from);
        let separator = if url.contains('?') { '&' } else { '?' };
        *url += &format!("{separator}{}={}", escaped_for_url(name), escaped_for_url(&text));
    }
}

/// A path stays below the base, however either is written, and both may have a query.
fn joined(base: &str, rest: &str) -> String {
    let [(base, shared), (path, own)] = [base, rest].map(|url| url.split_once('?').unwrap_or((url, "")));
    let mut url = match path {
        "" => base.into(),
        _ => format!("{}/{}", base.trim_end_matches('/'), path.strip_prefix('/').unwrap_or(path)),
    };
    for (separator, query) in
        ['?', '&'].into_iter().zip([shared, own].into_iter().filter(|it| !it.is_empty()))
    {
        url += &format!("{separator}{query}");
    }
    url
}
