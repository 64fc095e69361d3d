//! Tila's wire form: one JSON object for each message.

use std::fmt;

use compact_str::CompactString;
use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::draft::{Broken, Draft, Key, MAX_RESOLVERS, Parsed, broken, shown, span, unclosed};
use super::escapes::Escapes;
use super::{Agent, Datum, JSON, Message, Parameter};
use crate::source::{Code, Span};
use crate::value::json::malformed;

const VERSION: &str = "1";
/// Content in JSON that cannot stand in the line as it is: it has line breaks, or is not valid.
const CONTENT_TEXT: &str = "content_text";
const CONTENT_EXPRESSION: &str = "content_expression";

fn field_of(key: Key) -> &'static str {
    match key {
        Key::Receiver => "receivers",
        Key::ReplyTo => "reply_to",
        Key::Text(Parameter::Conversation) => "conversation",
        Key::Text(Parameter::ReplyWith) => "reply_with",
        Key::Text(Parameter::InReplyTo) => "in_reply_to",
        Key::Text(Parameter::ReplyBy) => "reply_by",
        key => key.name(),
    }
}

pub fn next_start(text: &str) -> Option<usize> {
    let starts_line = |at: usize| text[..at].trim_end_matches([' ', '\t']).ends_with(['\n', '\r']);
    memchr::memchr_iter(b'{', text.as_bytes()).find(|&at| starts_line(at))
}

/// Gives the length of the message.
pub fn parse(text: &str, draft: &mut Draft) -> Parsed<usize> {
    let parser = Parser { text };
    let fields = fields_of(text).map_err(|error| parser.not_json(&error))?;
    let last = fields.last().map_or(0, |(_, value)| parser.place(value).end as usize);
    let length = last + text[last..].find('}').map_or(0, |at| at + 1);
    let field = |wanted: &str| fields.iter().rfind(|(name, _)| name == wanted).map(|(_, value)| *value);
    match field("tila") {
        Some(version) if version.strip_suffix(".0").unwrap_or(version) == VERSION => {}
        Some(version) => {
            let fault =
                format!("this is version {} of the wire form, and only {VERSION} is known", shown(version));
            return Err(broken(parser.place(version), fault));
        }
        None => {
            return Err(broken(span(0, 1), format!("a message states its version: `\"tila\": {VERSION}`")));
        }
    }
    let head = field("performative").ok_or_else(|| broken(span(0, 1), "this message has no performative"))?;
    draft.set_open_performative(&parser.string(head)?, parser.inside_quotes(head))?;
    let is_json = field("language").is_some_and(|it| parser.string(it).is_ok_and(|it| is_json(&it)));
    for (name, value) in &fields {
        parser.field(name, value, is_json, draft)?;
    }
    if draft.message.content.is_some() && draft.content.1 == Escapes::None && !is_json {
        if draft.message.get(Parameter::Language).is_some() {
            return Err(broken(
                draft.content.0,
                format!("content is a string, unless `language` is \"{JSON}\""),
            ));
        }
        draft.message.set(Parameter::Language, JSON);
    }
    Ok(length)
}

pub fn is_json(language: &str) -> bool {
    [JSON, "json"].iter().any(|it| it.eq_ignore_ascii_case(language))
}

/// The names in the object that a text starts with, each with its value as it is written.
fn fields_of(text: &str) -> serde_json::Result<Vec<(CompactString, &str)>> {
    struct Fields;
    impl<'a> Visitor<'a> for Fields {
        type Value = Vec<(CompactString, &'a str)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut fields = Vec::with_capacity(12);
            while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                fields.push((Escapes::Java.decode(&name.get()[1..name.get().len() - 1]), value.get()));
            }
            Ok(fields)
        }
    }
    serde_json::Deserializer::from_str(text).deserialize_map(Fields)
}

/// Every value that it is given is a part of `text`, and valid JSON.
struct Parser<'a> {
    text: &'a str,
}

impl<'a> Parser<'a> {
    fn field(&self, name: &str, value: &'a str, is_json: bool, draft: &mut Draft) -> Parsed<()> {
        let place = self.place(value);
        let is_content = [CONTENT_TEXT, CONTENT_EXPRESSION].contains(&name);
        let key = Key::all().find(|&key| field_of(key) == name).or(is_content.then_some(Key::Content));
        if value == "null" && !(is_json && name == "content") {
            return Ok(());
        }
        let Some(key) = key else { return self.undefined_field(name, value, draft) };
        draft.give(key, place);
        match key {
            Key::Sender => draft.message.sender = Some(self.agent(value, 0)?),
            Key::Receiver => draft.message.receivers = self.list(value, |it| self.agent(it, 0))?,
            Key::ReplyTo => draft.message.reply_to = self.list(value, |it| self.agent(it, 0))?,
            Key::Content if name == "content" && (is_json || !value.starts_with('"')) => {
                draft.set_content(Datum::text(value), place, Escapes::None);
            }
            Key::Content => {
                let content = Datum { text: self.string(value)?, is_expression: name == CONTENT_EXPRESSION };
                draft.set_content(content, self.inside_quotes(value), Escapes::Java);
            }
            Key::Text(parameter) => draft.message.set(parameter, self.string(value)?),
        }
        Ok(())
    }

    fn undefined_field(&self, name: &str, value: &'a str, draft: &mut Draft) -> Parsed<()> {
        match name {
            "tila" | "performative" => {}
            "parameters" => {
                for (name, value) in self.object(value)? {
                    draft.add_other(&name, self.place(value), self.datum(value)?)?;
                }
            }
            _ => {
                let fault = format!("the wire form has no field `{}`, so it is ignored", shown(name));
                draft
                    .fault(Code::DoubtfulMessage, self.place(value), fault)
                    .help("parameters of your own go in `parameters`")
                    .suggest(name, Key::all().map(field_of));
            }
        }
        Ok(())
    }

    fn agent(&self, value: &'a str, depth: usize) -> Parsed<Agent> {
        if !value.starts_with('{') {
            return self.string(value).map(Agent::named);
        }
        if depth > MAX_RESOLVERS {
            return Err(broken(
                self.place(value),
                format!("resolvers are nested more than {MAX_RESOLVERS} deep"),
            ));
        }
        let mut agent = Agent::default();
        for (name, value) in self.object(value)? {
            match &*name {
                "name" => agent.name = self.string(value)?,
                "addresses" => agent.addresses = self.list(value, |it| self.string(it))?,
                "resolvers" => agent.resolvers = self.list(value, |it| self.agent(it, depth + 1))?,
                "parameters" => {
                    let others =
                        self.object(value)?.into_iter().map(|(name, it)| Ok((name, self.datum(it)?)));
                    agent.others = others.collect::<Parsed<_>>()?;
                }
                _ => {
                    return Err(broken(
                        self.place(value),
                        format!("an agent has no field `{}`", shown(&name)),
                    ));
                }
            }
        }
        Ok(agent)
    }

    fn datum(&self, value: &'a str) -> Parsed<Datum> {
        match fields_of(value).as_deref() {
            Ok([(name, text)]) if name == "expression" => self.string(text).map(Datum::expression),
            _ => self.string(value).map(Datum::text),
        }
    }

    fn object(&self, value: &'a str) -> Parsed<Vec<(CompactString, &'a str)>> {
        fields_of(value).map_err(|_| self.expected("an object", value))
    }

    fn list<T, C: FromIterator<T>>(&self, value: &'a str, read: impl Fn(&'a str) -> Parsed<T>) -> Parsed<C> {
        let items: Vec<&RawValue> =
            serde_json::from_str(value).map_err(|_| self.expected("a list", value))?;
        items.into_iter().map(|item| read(item.get())).collect()
    }

    fn string(&self, value: &str) -> Parsed<CompactString> {
        let inside = value.strip_prefix('"').ok_or_else(|| self.expected("a string", value))?;
        Ok(Escapes::Java.decode(&inside[..inside.len() - 1]))
    }

    fn expected(&self, what: &str, value: &str) -> Broken {
        broken(self.place(value), format!("expected {what}, found `{}`", shown(value)))
    }

    fn not_json(&self, error: &serde_json::Error) -> Broken {
        if error.is_eof() {
            return unclosed(span(0, 1), "message", self.text);
        }
        let (place, why) = malformed(self.text, error);
        broken(span(place.start, place.end), format!("this is not JSON: {why}"))
    }

    fn place(&self, value: &str) -> Span {
        let start = value.as_ptr().addr() - self.text.as_ptr().addr();
        span(start, start + value.len())
    }

    fn inside_quotes(&self, string: &str) -> Span {
        self.place(&string[1..string.len() - 1])
    }
}

pub fn write(message: &Message, out: &mut String) {
    out.extend(["{\"tila\":", VERSION]);
    write_field("performative", &message.performative, out);
    if let Some(sender) = &message.sender {
        write_name("sender", out);
        write_agent(sender, out);
    }
    write_list(field_of(Key::Receiver), &message.receivers, write_agent, out);
    write_list(field_of(Key::ReplyTo), &message.reply_to, write_agent, out);
    for (parameter, value) in message.parameters() {
        write_field(field_of(Key::Text(parameter)), value, out);
    }
    write_others(&message.others, out);
    let is_json = message.has_json();
    match &message.content {
        None => {}
        Some(Datum { text, is_expression: true }) => write_field(CONTENT_EXPRESSION, text, out),
        Some(Datum { text, .. }) if !is_json => write_field("content", text, out),
        Some(Datum { text, .. }) if is_one_line_of_json(text) => out.extend([",\"content\":", text]),
        Some(Datum { text, .. }) => write_field(CONTENT_TEXT, text, out),
    }
    out.push('}');
}

fn is_one_line_of_json(text: &str) -> bool {
    !text.contains(['\n', '\r']) && serde_json::from_str::<&RawValue>(text).is_ok_and(|it| it.get() == text)
}

fn write_agent(agent: &Agent, out: &mut String) {
    if agent.is_only_a_name() {
        return write_string(&agent.name, out);
    }
    out.push_str("{\"name\":");
    write_string(&agent.name, out);
    write_list("addresses", &agent.addresses, |address, out| write_string(address, out), out);
    write_list("resolvers", &agent.resolvers, write_agent, out);
    write_others(&agent.others, out);
    out.push('}');
}

fn write_others(others: &[(CompactString, Datum)], out: &mut String) {
    for (index, (name, value)) in others.iter().enumerate() {
        out.push_str(if index == 0 { ",\"parameters\":{" } else { "," });
        write_string(name, out);
        out.push_str(if value.is_expression { ":{\"expression\":" } else { ":" });
        write_string(&value.text, out);
        out.extend(value.is_expression.then_some('}'));
    }
    out.extend((!others.is_empty()).then_some('}'));
}

/// Writes nothing for no items.
fn write_list<T>(name: &str, items: &[T], write: fn(&T, &mut String), out: &mut String) {
    if !items.is_empty() {
        write_name(name, out);
        for (index, item) in items.iter().enumerate() {
            out.push(if index == 0 { '[' } else { ',' });
            write(item, out);
        }
        out.push(']');
    }
}

fn write_field(name: &str, text: &str, out: &mut String) {
    write_name(name, out);
    write_string(text, out);
}

fn write_name(name: &str, out: &mut String) {
    out.extend([",\"", name, "\":"]);
}

pub fn write_string(text: &str, out: &mut String) {
    out.push_str(&serde_json::to_string(text).expect("any text can be written as JSON"));
}
