//! FIPA ACL as text, read at least as leniently as JADE reads it, and written so that JADE can.

use std::fmt::Write;

use compact_str::CompactString;

use super::draft::{Draft, Key, MAX_RESOLVERS, Parsed, broken, shown, span, without_prefix};
use super::escapes::Escapes;
use super::lists::{Kind, Scanner, is_expression, is_word};
use super::loss::{FORMER_PERFORMATIVE, Loss, fipa_performative, word_for};
use super::{Agent, Datum, Message, Parameter, performative};
use crate::source::{Code, Diagnostic, Span};

const IDENTIFIER: &str = "agent-identifier";
const PLATFORM: &str = "ams";
const DELIVERY_ERROR: &str = "MTS-error";

/// Gives the length of the message.
pub fn parse(text: &str, draft: &mut Draft) -> Parsed<usize> {
    Parser { scanner: Scanner::new(text, Escapes::Acl), draft }.message()
}

/// Whether a log has what only ACL has: an agent identifier as a sender or a receiver.
pub fn is_in(log: &str) -> bool {
    let log = log.to_ascii_lowercase();
    let mut values = [":sender", ":receiver"].into_iter().flat_map(|key| log.split(key).skip(1));
    values.any(|value| Scanner::new(value, Escapes::Acl).open(&[IDENTIFIER, "set"]).is_some())
}

/// Parses a text that should be one message, with a string that ends in a backslash. JADE writes that
/// as `\"`, which is otherwise a quote inside the string.
pub fn parse_with_final_backslash(text: &str) -> Option<(Draft, usize)> {
    let (mut scanner, mut draft) = (Scanner::new(text, Escapes::Acl), Draft::default());
    scanner.allows_final_backslash = true;
    let length = Parser { scanner, draft: &mut draft }.message().ok()?;
    (draft.faults.is_empty() && text[length..].trim().is_empty()).then_some((draft, length))
}

/// A platform's agent management system reports a message that it cannot deliver, as JADE's does.
impl Message {
    pub fn undelivered(to: &Agent, reason: &str) -> Message {
        let mut content = format!("(({DELIVERY_ERROR} ");
        write_agent(to, &mut content, &mut Vec::new());
        content.push_str(" (internal-error ");
        write_string(reason, &mut content);
        let mut message = Message::new("failure");
        message.sender = Some(Agent::named(PLATFORM));
        message.content = Some(Datum::text(content + ")))"));
        message.set(Parameter::Language, "fipa-sl");
        message.set(Parameter::Ontology, "fipa-agent-management");
        message
    }

    /// The agent that could not be reached, if this is such a report.
    pub fn undelivered_to(&self) -> Option<Agent> {
        let sender = self.sender.as_ref().filter(|_| self.performative == "failure")?;
        sender.name.split('@').next().filter(|name| name.eq_ignore_ascii_case(PLATFORM))?;
        let (_, rest) = self.content.as_ref()?.text.split_once(DELIVERY_ERROR)?;
        Parser { scanner: Scanner::new(rest, Escapes::Acl), draft: &mut Draft::default() }.agent(0).ok()
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    draft: &'a mut Draft,
}

impl Parser<'_> {
    fn message(&mut self) -> Parsed<usize> {
        let head = self.scanner.open_message()?;
        self.performative(head)?;
        while let Some((name, place)) = self.scanner.keyword(span(0, head.end as usize), "message")? {
            match Key::named(name) {
                Some(key) => self.parameter(key, place)?,
                None => {
                    let (name, value) = self.other(name, place, Key::all().map(Key::name))?;
                    self.draft.add_other(name, place, value)?;
                }
            }
        }
        Ok(self.scanner.at)
    }

    fn performative(&mut self, head: Span) -> Parsed<()> {
        let word = self.scanner.raw(head);
        self.draft.set_performative(word, head)?;
        if !performative::is_fipa(&self.draft.message.performative) {
            let nearest = performative::in_fipa(&self.draft.message.performative).map(|it| it.fipa_name());
            let message = format!("FIPA has no performative `{}`", shown(word));
            let fault = self.draft.fault(Code::NotFipa, head, message);
            match nearest {
                Some(nearest) => {
                    fault.help(format!("it is KQML's: write `{nearest}`, or read the log as KQML"))
                }
                None => fault.suggest(word, performative::of_fipa()),
            };
        }
        Ok(())
    }

    fn parameter(&mut self, key: Key, place: Span) -> Parsed<()> {
        self.draft.give(key, place);
        if self.scanner.peek() == Some(b':') {
            let next = self.scanner.clone().item()?;
            if Key::named(&self.scanner.raw(next.span)[1..]).is_some() {
                return Err(broken(place, format!("`:{}` has no value", key.name())));
            }
        }
        match key {
            Key::Sender => self.draft.message.sender = Some(self.agent(0)?),
            Key::Receiver => self.draft.message.receivers = self.agents(place, "set", 0)?,
            Key::ReplyTo => self.draft.message.reply_to = self.agents(place, "set", 0)?,
            Key::Content => {
                let item = self.scanner.item()?;
                if item.kind == Kind::List {
                    self.refused_by_jade(item.span, "content that is not in a string")
                        .help("put it in quotes");
                }
                self.draft.set_content(self.scanner.datum(item), item.span, item.escapes());
            }
            Key::Text(parameter) => {
                let item = self.scanner.item()?;
                let value = self.scanner.text(item);
                if parameter == Parameter::ReplyBy {
                    self.date(&value, item.span);
                }
                self.draft.message.set(parameter, value);
            }
        }
        Ok(())
    }

    fn date(&mut self, date: &str, place: Span) {
        let (code, fault) = match date_exists(date) {
            Some(true) => return,
            Some(false) => (Code::DoubtfulMessage, "is in no calendar"),
            None => (Code::NotFipa, "is not a FIPA date"),
        };
        self.draft
            .fault(code, place, format!("`{}` {fault}", shown(date)))
            .help("a date has milliseconds and no separators, as in 20250102T030405006Z");
    }

    /// The name and the value of a parameter that is none of those `defined` here.
    fn other<'n>(
        &mut self,
        name: &'n str,
        place: Span,
        defined: impl IntoIterator<Item = &'static str>,
    ) -> Parsed<(&'n str, Datum)> {
        if without_prefix(name).is_none() {
            self.draft
                .fault(Code::NotFipa, place, format!("FIPA has no parameter `:{}`", shown(name)))
                .help(format!("a parameter of your own starts with `X-`: `:X-{}`", shown(name)))
                .suggest(name, defined);
        }
        let item = self.scanner.item()?;
        Ok((without_prefix(name).unwrap_or(name), self.scanner.datum(item)))
    }

    fn agents<C: Default + Extend<Agent>>(&mut self, place: Span, head: &str, depth: usize) -> Parsed<C> {
        let mut agents = C::default();
        let Some(opening) = self.scanner.open(&["set", "sequence"]) else {
            self.refused_by_jade(place, &format!("an agent here that is not in `({head} …)`"));
            agents.extend([self.agent(depth)?]);
            return Ok(agents);
        };
        while !self.scanner.closes(opening, head)? {
            agents.extend([self.agent(depth)?]);
        }
        Ok(agents)
    }

    fn agent(&mut self, depth: usize) -> Parsed<Agent> {
        let Some(opening) = self.scanner.open(&[IDENTIFIER]) else { return self.bare_agent() };
        if depth > MAX_RESOLVERS {
            return Err(broken(opening, format!("resolvers are nested more than {MAX_RESOLVERS} deep")));
        }
        let mut agent = Agent::default();
        while let Some((name, place)) = self.scanner.keyword(opening, "agent identifier")? {
            if name.eq_ignore_ascii_case("name") {
                let item = self.scanner.item()?;
                agent.name = self.scanner.text(item);
            } else if name.eq_ignore_ascii_case("addresses") {
                agent.addresses = self.addresses()?;
            } else if name.eq_ignore_ascii_case("resolvers") {
                agent.resolvers = self.agents(place, "sequence", depth + 1)?;
            } else if Key::named(name).is_some() {
                let mut unclosed = broken(opening, "this agent identifier is not closed");
                unclosed.diagnostic.label(place, "this parameter belongs to the message");
                return Err(unclosed);
            } else {
                let (name, value) = self.other(name, place, ["name", "addresses", "resolvers"])?;
                agent.others.push((name.into(), value));
            }
        }
        Ok(agent)
    }

    fn bare_agent(&mut self) -> Parsed<Agent> {
        let item = self.scanner.item()?;
        let name = self.scanner.text(item);
        if item.kind == Kind::List || name.starts_with(':') {
            return Err(broken(
                item.span,
                format!("expected `({IDENTIFIER} :name …)`, found `{}`", shown(&name)),
            ));
        }
        self.refused_by_jade(item.span, "an agent that is only a name")
            .help(format!("write `({IDENTIFIER} :name {})`", shown(&name)));
        Ok(Agent::named(name))
    }

    fn addresses(&mut self) -> Parsed<Vec<CompactString>> {
        let Some(opening) = self.scanner.open(&["sequence", "set"]) else {
            return Err(broken(self.scanner.item()?.span, "addresses are written in `(sequence …)`"));
        };
        let mut addresses = Vec::new();
        while !self.scanner.closes(opening, "sequence")? {
            let item = self.scanner.item()?;
            addresses.push(self.scanner.text(item));
        }
        Ok(addresses)
    }

    fn refused_by_jade(&mut self, place: Span, what: &str) -> &mut Diagnostic {
        self.draft.fault(Code::DoubtfulMessage, place, format!("JADE refuses {what}"))
    }
}

/// `None` unless it is written `[+-]YYYYMMDDThhmmssmmm[letter]`. One with a sign is a length of time.
fn date_exists(text: &str) -> Option<bool> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (day, time) =
        unsigned.strip_suffix(|it: char| it.is_ascii_alphabetic()).unwrap_or(unsigned).split_once('T')?;
    if day.len() != 8 || time.len() != 9 || !day.bytes().chain(time.bytes()).all(|it| it.is_ascii_digit()) {
        return None;
    }
    let is_day = ("01"..="12").contains(&&day[4..6]) && ("01"..="31").contains(&&day[6..]);
    let is_time = &time[..2] < "24" && &time[2..4] < "60" && &time[4..6] <= "60";
    Some(unsigned.len() < text.len() || is_day && is_time)
}

pub fn write(message: &Message, out: &mut String, losses: &mut Vec<Loss>) {
    let (performative, former) = fipa_performative(message, losses);
    out.extend(["(", performative]);
    if let Some(sender) = &message.sender {
        out.push_str("\n :sender ");
        write_agent(sender, out, losses);
    }
    for (opening, agents) in
        [("\n :receiver (set", &message.receivers[..]), ("\n :reply-to (set", &message.reply_to)]
    {
        write_list(opening, agents, out, |agent, out| write_agent(agent, out, losses));
    }
    if let Some(content) = &message.content {
        if content.is_expression {
            losses.push(Loss::Expression("content".into()));
        }
        out.push_str("\n :content ");
        write_string(&content.text, out);
    }
    for (parameter, value) in message.parameters() {
        if parameter != Parameter::ReplyBy {
            out.extend(["\n :", parameter.name(), " "]);
            write_text(value, out);
        } else if date_exists(value).is_some() {
            out.extend(["\n :reply-by ", value]);
        } else {
            losses.push(Loss::Date);
            out.push_str("\n :X-reply-by ");
            write_text(value, out);
        }
    }
    let former = former.map(|word| (FORMER_PERFORMATIVE.into(), Datum::text(word)));
    for (name, value) in message.others.iter().chain(&former) {
        out.push('\n');
        write_other(name, value, out, losses);
    }
    // JADE needs white space after a string.
    out.push_str(" )");
}

fn write_agent(agent: &Agent, out: &mut String, losses: &mut Vec<Loss>) {
    out.extend(["(", IDENTIFIER, " :name "]);
    write_text(&agent.name, out);
    write_list(" :addresses (sequence", &agent.addresses, out, |address, out| write_text(address, out));
    write_list(" :resolvers (sequence", &agent.resolvers, out, |agent, out| write_agent(agent, out, losses));
    for (name, value) in &agent.others {
        write_other(name, value, out, losses);
    }
    out.push_str(" )");
}

/// Writes nothing for no items.
fn write_list<T>(opening: &str, items: &[T], out: &mut String, mut write: impl FnMut(&T, &mut String)) {
    if !items.is_empty() {
        out.push_str(opening);
        for item in items {
            out.push(' ');
            write(item, out);
        }
        out.push_str(" )");
    }
}

fn write_other(name: &str, value: &Datum, out: &mut String, losses: &mut Vec<Loss>) {
    out.extend([" :X-", &word_for(name, losses), " "]);
    if value.is_expression && value.text.starts_with('(') && is_expression(&value.text, Escapes::Acl) {
        return out.push_str(&value.text);
    }
    if value.is_expression {
        losses.push(Loss::Expression(name.into()));
    }
    write_text(&value.text, out);
}

fn write_text(text: &str, out: &mut String) {
    if is_word(text) && text.starts_with(|first: char| first.is_ascii_alphabetic()) {
        out.push_str(text);
    } else {
        write_string(text, out);
    }
}

fn write_string(text: &str, out: &mut String) {
    // A final backslash would escape the closing quote.
    if text.ends_with('\\') {
        let _ = write!(out, "#{}\"{text}", text.len());
    } else {
        out.extend(["\"", &text.replace('"', "\\\""), "\""]);
    }
}
