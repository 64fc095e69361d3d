//! KQML, and ZEUS's dialect of it: FIPA's performatives, content in a string, and Java's escapes.

use std::fmt::Write;

use smallvec::SmallVec;

use super::draft::{Draft, Key, Parsed, span};
use super::escapes::Escapes;
use super::lists::{Item, Kind, Scanner, is_expression, is_word};
use super::loss::{FORMER_PERFORMATIVE, Loss, fipa_performative, note_addresses, unreserved_word_for};
use super::{Agent, Datum, Message, performative};

/// Gives the length of the message.
pub fn parse(text: &str, draft: &mut Draft) -> Parsed<usize> {
    let mut scanner = Scanner::new(text, Escapes::Kqml);
    let head = scanner.open_message()?;
    let mut parameters = SmallVec::<[_; 12]>::new();
    while let Some((name, place)) = scanner.keyword(span(0, head.end as usize), "message")? {
        parameters.push((Key::named(name), name, place, scanner.item()?));
    }
    draft.set_open_performative(scanner.raw(head), head)?;
    let is_bare = |item: &Item| !matches!(item.kind, Kind::String(_));
    let is_zeus = performative::is_fipa(&draft.message.performative)
        && !parameters.iter().any(|(key, _, _, item)| *key == Some(Key::Content) && is_bare(item));
    for (key, name, place, mut item) in parameters {
        if is_zeus && item.kind == Kind::String(Escapes::Kqml) {
            item.kind = Kind::String(Escapes::Java);
        }
        let Some(key) = key else {
            draft.add_unprefixed(name, place, scanner.datum(item))?;
            continue;
        };
        draft.give(key, place);
        let escapes = if is_zeus { Escapes::Java } else { Escapes::Kqml };
        match key {
            Key::Sender => draft.message.sender = Some(Agent::named(scanner.text(item))),
            Key::Receiver => draft.message.receivers = agents(&scanner, item, escapes),
            Key::ReplyTo => draft.message.reply_to = agents(&scanner, item, escapes).into_vec(),
            Key::Content => {
                let content = Datum { text: scanner.text(item), is_expression: is_bare(&item) };
                draft.set_content(content, item.span, item.escapes());
            }
            Key::Text(parameter) => draft.message.set(parameter, scanner.text(item)),
        }
    }
    Ok(scanner.at)
}

/// One agent, or a list of them.
fn agents(scanner: &Scanner, item: Item, escapes: Escapes) -> SmallVec<[Agent; 1]> {
    let Some(list) = scanner.raw(item.span).strip_prefix('(').filter(|_| item.kind == Kind::List) else {
        return [Agent::named(scanner.text(item))].into();
    };
    let mut inside = Scanner::new(list, Escapes::Kqml);
    let names = std::iter::from_fn(|| {
        let item = inside.item().ok()?;
        Some(if item.escapes() == Escapes::Kqml {
            escapes.decode(inside.raw(item.span))
        } else {
            inside.text(item)
        })
    });
    names.map(Agent::named).collect()
}

pub fn write(message: &Message, out: &mut String, losses: &mut Vec<Loss>) {
    // A message that has been to ACL gets its own performative back.
    let is_former = |word: &&str| {
        is_word(word) && performative::stand_in(word) == message.performative && !word.starts_with(':')
    };
    let former = message.other(FORMER_PERFORMATIVE).filter(is_former);
    let mut writer = Writer { out, losses, is_zeus: false };
    writer.fipa_part(former.unwrap_or(&message.performative), message);
    for (name, value) in &message.others {
        if former.is_none() || !name.eq_ignore_ascii_case(FORMER_PERFORMATIVE) {
            writer.other(name, value);
        }
    }
    out.push(')');
}

pub fn write_for_zeus(message: &Message, out: &mut String, losses: &mut Vec<Loss>) {
    let (performative, former) = fipa_performative(message, losses);
    let mut writer = Writer { out, losses, is_zeus: true };
    writer.fipa_part(performative, message);
    let former = former.map(|word| (FORMER_PERFORMATIVE.into(), Datum::text(word)));
    for (name, value) in message.others.iter().chain(&former) {
        writer.other(name, value);
    }
    out.push(')');
}

struct Writer<'a> {
    out: &'a mut String,
    losses: &'a mut Vec<Loss>,
    is_zeus: bool,
}

impl Writer<'_> {
    /// The start of the message, and the parameters that FIPA defines.
    fn fipa_part(&mut self, performative: &str, message: &Message) {
        note_addresses(message, self.losses);
        self.out.extend(["(", performative]);
        self.agents(Key::Sender, message.sender.as_slice());
        self.agents(Key::Receiver, &message.receivers);
        self.agents(Key::ReplyTo, &message.reply_to);
        for (parameter, value) in message.parameters() {
            self.keyword(parameter.name());
            self.text(value);
        }
        if let Some(content) = &message.content {
            self.keyword("content");
            // Bare content would have the message read as plain KQML, which has other escapes.
            let fits = !self.is_zeus && !content.text.starts_with(['"', '#']);
            if !self.expression("content", content, fits) {
                self.string(&content.text);
            }
        }
    }

    fn other(&mut self, name: &str, value: &Datum) {
        let word = unreserved_word_for(name, self.losses);
        self.keyword(&word);
        if !self.expression(name, value, value.text.starts_with(['(', '\'', '`'])) {
            self.text(&value.text);
        }
    }

    /// Writes the value bare, if it was so and can be.
    fn expression(&mut self, name: &str, value: &Datum, fits: bool) -> bool {
        let is_bare = value.is_expression && fits && is_expression(&value.text, Escapes::Kqml);
        if is_bare {
            self.out.push_str(&value.text);
        } else if value.is_expression {
            self.losses.push(Loss::Expression(name.into()));
        }
        is_bare
    }

    fn agents(&mut self, key: Key, agents: &[Agent]) {
        let Some((first, rest)) = agents.split_first() else { return };
        self.keyword(key.name());
        self.out.extend((!rest.is_empty()).then_some('('));
        self.text(&first.name);
        for agent in rest {
            self.out.push(' ');
            self.text(&agent.name);
        }
        self.out.extend((!rest.is_empty()).then_some(')'));
    }

    fn keyword(&mut self, name: &str) {
        self.out.extend([" :", name, " "]);
    }

    fn text(&mut self, text: &str) {
        if is_word(text) { self.out.push_str(text) } else { self.string(text) }
    }

    fn string(&mut self, text: &str) {
        if self.is_zeus {
            // JSON's escapes are among Java's.
            super::wire::write_string(text, self.out);
        } else if text.contains('\\') {
            // pykqml reads `\\` as two backslashes, but a counted string as it is.
            let _ = write!(self.out, "#{}\"{text}", text.chars().count());
        } else {
            self.out.extend(["\"", &text.replace('"', "\\\""), "\""]);
        }
    }
}
