//! Compares the tasks that are bound to an MCP server with the schemas of its tools.
//!
//! Only what would go wrong on every call is a misfit. What depends on the values is left to the check of each answer.

use super::answer::takes_wrapper;
use crate::ir::{Binding, Sends, Via};
use crate::runtime::exchange::tool_named;
use crate::runtime::machine::Machine;
use crate::source::{Code, Diagnostic, enumerate};
use crate::types::{Head, ProcessId, Schema, ShapeId, Slot, Type};
use crate::value::json::{self, Context, Json, same_name};

/// Schemas and types can both be recursive, so one comparison looks at this many parts at most.
const MAX_PARTS: usize = 20_000;
const MAX_DEPTH: usize = 16;
const TOOLS_SHOWN: usize = 20;

pub fn misfits(machine: &mut Machine, process: ProcessId, tools: &str) -> Vec<Diagnostic> {
    let outside = machine.program.outside.clone();
    let tools = json::parse(tools).unwrap_or_default();
    let names = || items(&tools).iter().filter_map(|tool| tool["name"].as_str());
    let server = &outside.processes[process].name;
    let mut found = Vec::new();
    for binding in outside.bindings.values() {
        let Via::Method(bound, name) = &binding.via else { continue };
        if *bound != process {
            continue;
        }
        let tool = tool_named(name, names())
            .and_then(|it| Some((it, items(&tools).iter().find(|tool| tool["name"] == it)?)));
        let Some((name, tool)) = tool else {
            let mut diagnostic =
                Diagnostic::new(Code::ToolMisfit, binding.span, format!("`{server}` has no tool `{name}`"));
            diagnostic.note(match names().next() {
                Some(_) => format!("it has {}", listed(names().take(TOOLS_SHOWN))),
                None => "it has no tools".into(),
            });
            diagnostic.suggest(name, names());
            found.push(diagnostic);
            continue;
        };
        if let Err(reason) = compare(machine, binding, tool) {
            let message =
                format!("`{}` does not fit the tool `{name}` of `{server}`: {reason}", binding.name);
            found.push(Diagnostic::new(Code::ToolMisfit, binding.span, message));
        }
    }
    found.sort_by_key(Diagnostic::span);
    found
}

fn compare(machine: &mut Machine, binding: &Binding, tool: &Json) -> Result<(), String> {
    let schema = &*machine.program.schema.clone();
    let (input, output) = (&tool["inputSchema"], &tool["outputSchema"]);
    let mut sent = Comparison { schema, context: machine, root: input, is_sent: true, parts: 0 };
    match &binding.sends {
        Sends::Parameters(slots) => sent.fields(slots, None, input, "", 0)?,
        Sends::Value(ty) => sent.value(ty, input, "", 0)?,
    }
    if binding.result.head() == Head::Unit || binding.output.is_some() {
        return Ok(());
    }
    let is_wrapper =
        output["properties"].as_object().is_some_and(|it| it.len() == 1 && it.contains_key("result"));
    let answer = if is_wrapper && !takes_wrapper(schema, &binding.result) {
        &output["properties"]["result"]
    } else {
        output
    };
    Comparison { schema, context: machine, root: output, is_sent: false, parts: 0 }.value(
        &binding.result,
        answer,
        "answer",
        0,
    )
}

fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    enumerate(names.map(|name| format!("`{}`", name.escape_debug())), "and")
}

struct Comparison<'a> {
    schema: &'a Schema,
    context: &'a mut dyn Context,
    /// What a `$ref` starts from.
    root: &'a Json,
    is_sent: bool,
    parts: usize,
}

impl Comparison<'_> {
    fn value(&mut self, ty: &Type, theirs: &Json, path: &str, depth: usize) -> Result<(), String> {
        self.parts += 1;
        if self.parts > MAX_PARTS || depth > MAX_DEPTH {
            return Ok(());
        }
        if let Some(target) = theirs["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?))
        {
            return self.value(ty, target, path, depth + 1);
        }
        items(&theirs["allOf"]).iter().try_for_each(|part| self.value(ty, part, path, depth + 1))?;
        let choices = items(&theirs["anyOf"]).iter().chain(items(&theirs["oneOf"]));
        let verdicts: Vec<_> = choices
            .filter(|it| it["type"] != "null")
            .map(|choice| self.value(ty, choice, path, depth + 1))
            .collect();
        if verdicts.iter().all(Result::is_err) {
            verdicts.into_iter().next().transpose()?;
        }
        let ty = &ty.required();
        let kinds: Vec<&str> =
            items(&theirs["type"]).iter().chain([&theirs["type"]]).filter_map(Json::as_str).collect();
        if let Some(own) = self.kinds_of(ty).filter(|_| !kinds.is_empty())
            && !own.iter().any(|kind| kinds.contains(kind))
        {
            let (own, verb) = (self.schema.show(ty, &[]), if self.is_sent { "takes" } else { "gives" });
            let path = if path.is_empty() { "send" } else { path };
            return Err(format!("`{path}` is `{own}` here, but the tool {verb} `{}`", kinds.join("` or `")));
        }
        match ty.head() {
            Head::List | Head::Set => {
                self.value(&ty.argument(0), &theirs["items"], &format!("{path}[]"), depth + 1)
            }
            Head::Map => {
                self.value(&ty.argument(1), &theirs["additionalProperties"], &format!("{path}[]"), depth + 1)
            }
            Head::Record(shape) => {
                self.fields(&self.schema.shapes[shape].slots, Some(shape), theirs, path, depth)
            }
            Head::Enum(id) if !items(&theirs["enum"]).is_empty() => {
                let words = || items(&theirs["enum"]).iter().filter_map(Json::as_str);
                let is_same = |own: &str, word: &str| own == word || !self.is_sent && same_name(own, word);
                let mut variants =
                    self.schema.enums[id].variants.iter().map(|&it| &*self.schema.shapes[it].name);
                if variants.any(|own| words().any(|word| is_same(own, word))) {
                    return Ok(());
                }
                Err(format!("no variant of `{path}` is among the tool's {}", listed(words())))
            }
            _ => Ok(()),
        }
    }

    /// The JSON types that a value can be sent as, or read from. `None` if there are too many to tell.
    fn kinds_of(&self, ty: &Type) -> Option<&'static [&'static str]> {
        Some(match ty.head() {
            Head::Bool => &["boolean"],
            Head::Int if !self.is_sent => &["integer"],
            Head::Real if self.is_sent => &["number"],
            Head::Int | Head::Real => &["integer", "number"],
            Head::Text | Head::Time | Head::Duration => &["string"],
            Head::Enum(id) if !self.schema.enums[id].has_payloads => &["string"],
            Head::Map if ty.argument(0).head() == Head::Text => &["object"],
            Head::List | Head::Set | Head::Tuple | Head::Map => &["array"],
            Head::Record(_) => &["object"],
            _ => return None,
        })
    }

    fn fields(
        &mut self,
        slots: &[Slot],
        shape: Option<ShapeId>,
        theirs: &Json,
        path: &str,
        depth: usize,
    ) -> Result<(), String> {
        let Some(properties) = theirs["properties"].as_object() else { return Ok(()) };
        let below = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
        let known = || match properties.is_empty() {
            true => "it has no fields there".into(),
            false => format!("it has {}", listed(properties.keys().map(String::as_str))),
        };
        // Most schemas leave this unsaid, and a field that a tool would drop is still a mistake.
        let is_open = theirs.get("additionalProperties").is_some_and(|it| *it != false);
        for (position, slot) in slots.iter().enumerate() {
            let is_meant =
                |name: &&String| **name == *slot.name || !self.is_sent && same_name(name, &slot.name);
            match properties.keys().find(is_meant) {
                Some(name) => self.value(&slot.ty, &properties[name], &below(&slot.name), depth + 1)?,
                None if is_open => {}
                None if self.is_sent && (path.is_empty() || theirs["additionalProperties"] == false) => {
                    return Err(format!("the tool takes no `{}`; {}", below(&slot.name), known()));
                }
                None if !self.is_sent
                    && slot.ty.head() != Head::Optional
                    && shape.and_then(|it| self.context.default(it, position)).is_none() =>
                {
                    return Err(format!("the tool gives no `{}`; {}", below(&slot.name), known()));
                }
                None => {}
            }
        }
        let mut required = items(&theirs["required"]).iter().filter_map(Json::as_str);
        match required.find(|name| self.is_sent && !slots.iter().any(|slot| *slot.name == **name)) {
            Some(name) => Err(format!("the tool needs `{}`, which is not sent", below(name))),
            None => Ok(()),
        }
    }
}
