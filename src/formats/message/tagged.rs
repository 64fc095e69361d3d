//! The tagged messages of the EVM system. They are not XML: a tag's name may be several words.

use std::fmt::Write;

use super::draft::{Draft, Key, Parsed, broken, shown, span, unclosed};
use super::escapes::Escapes;
use super::loss::{Loss, note_addresses, unreserved_word_for};
use super::{Agent, Datum, Message};
use crate::source::Span;

const OPENING: &str = "<message>";
/// The one parameter by which the EVM system says what a message is for.
const SERVICE: &str = "service-requested";

pub fn is_start(text: &str) -> bool {
    text.get(..OPENING.len()).is_some_and(|start| start.eq_ignore_ascii_case(OPENING))
}

pub fn next_start(text: &str) -> Option<usize> {
    memchr::memchr_iter(b'<', text.as_bytes()).find(|&at| at > 0 && is_start(&text[at..]))
}

/// Gives the length of the message.
pub fn parse(text: &str, draft: &mut Draft) -> Parsed<usize> {
    let (opening, mut at) = (span(0, OPENING.len()), OPENING.len());
    loop {
        let start = text.len() - text[at..].trim_start().len();
        let end = start + text[start..].find('>').ok_or_else(|| unclosed(opening, "message", text))? + 1;
        let place = span(start, end);
        let name = text[start..end - 1].strip_prefix('<').map(name_of).filter(|name| !name.is_empty());
        match name {
            Some(name) if name.eq_ignore_ascii_case("/message") => {
                if draft.message.performative.is_empty() {
                    let is_request = draft.message.other(SERVICE).is_some();
                    draft.set_performative(if is_request { "request" } else { "inform" }, opening)?;
                }
                return Ok(end);
            }
            Some(name) if !name.contains(['/', '<']) && !name.eq_ignore_ascii_case("message") => {
                let value;
                (value, at) = value_of(&name, place, text)?;
                element(&name, place, value, text, draft)?;
            }
            _ => {
                let found = shown(&text[start..end]);
                return Err(broken(
                    place,
                    format!("expected an opening tag or `</message>`, found `{found}`"),
                ));
            }
        }
    }
}

/// Where the value after the tag at `place` is, without the white space around it, and where its closing
/// tag ends. The value may hold other tags.
fn value_of(name: &str, place: Span, text: &str) -> Parsed<(Span, usize)> {
    let start = place.end as usize;
    for (length, _) in text[start..].match_indices("</") {
        let inside = start + length + 2;
        let Some(end) = text[inside..].find(['<', '>']).map(|length| inside + length) else { break };
        let closed = name_of(&text[inside..end]);
        if closed.eq_ignore_ascii_case("message") {
            return Err(broken(place, "this tag is not closed"));
        }
        if closed.eq_ignore_ascii_case(name) && text[end..].starts_with('>') {
            if next_start(&text[start - 1..start + length]).is_some() {
                return Err(broken(place, "this tag is not closed"));
            }
            let value = text[start..start + length].trim_start();
            let start = start + length - value.len();
            return Ok((span(start, start + value.trim_end().len()), end + 1));
        }
    }
    Err(unclosed(place, "tag", text))
}

fn element(name: &str, place: Span, written: Span, text: &str, draft: &mut Draft) -> Parsed<()> {
    let value = Escapes::References.decode(&text[written.start as usize..written.end as usize]);
    let key = Key::named(name);
    if let Some(key @ (Key::Sender | Key::Content | Key::Text(_))) = key {
        draft.give(key, place);
    }
    match key {
        Some(Key::Sender) => draft.message.sender = Some(Agent::named(value)),
        Some(Key::Receiver) => draft.message.receivers.push(Agent::named(value)),
        Some(Key::ReplyTo) => draft.message.reply_to.push(Agent::named(value)),
        Some(Key::Content) => draft.set_content(Datum::text(value), written, Escapes::References),
        Some(Key::Text(parameter)) => draft.message.set(parameter, value),
        None if name.eq_ignore_ascii_case("performative") => draft.set_open_performative(&value, written)?,
        None => draft.add_unprefixed(name, place, Datum::text(value))?,
    }
    Ok(())
}

/// `service requested` is the parameter `service-requested`.
fn name_of(tag: &str) -> String {
    tag.split_whitespace().collect::<Vec<_>>().join("-")
}

pub fn write(message: &Message, out: &mut String, losses: &mut Vec<Loss>) {
    note_addresses(message, losses);
    out.extend([OPENING, "\n"]);
    if message.performative != "request" || message.other(SERVICE).is_none() {
        write_element("performative", &message.performative, out);
    }
    let sender = message.sender.as_slice();
    for (key, agents) in
        [(Key::Sender, sender), (Key::Receiver, &message.receivers), (Key::ReplyTo, &message.reply_to)]
    {
        agents.iter().for_each(|agent| write_element(key.name(), &agent.name, out));
    }
    for (parameter, value) in message.parameters() {
        write_element(parameter.name(), value, out);
    }
    let others =
        Vec::from_iter(message.others.iter().map(|(name, it)| (unreserved_word_for(name, losses), it)));
    for (name, value) in others.into_iter().chain(message.content.iter().map(|it| ("content".into(), it))) {
        if value.is_expression {
            losses.push(Loss::Expression((*name).into()));
        }
        write_element(&name, &value.text, out);
    }
    out.push_str("</message>");
}

fn write_element(name: &str, value: &str, out: &mut String) {
    let tag = if name.split('-').any(str::is_empty) { name.into() } else { name.replace('-', " ") };
    out.extend(["<", &tag, ">"]);
    for (at, character) in value.char_indices() {
        let is_outermost = at == 0 || at + character.len_utf8() == value.len();
        match character {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\n' | '\t' if !is_outermost => out.push(character),
            _ if character.is_control() || character.is_whitespace() && is_outermost => {
                let _ = write!(out, "&#{};", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    out.extend(["</", &tag, ">\n"]);
}
