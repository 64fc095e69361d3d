//! The subjects of a community's stream, and the keys of its bucket. `spec/nats.md` lists them.

use std::borrow::Cow;

use async_nats::Message;
use compact_str::{CompactString, format_compact};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::runtime::nodes::{Address, Hosted, Part};

/// The most bytes of a name that a subject spells out. A server closes the connection at 4,096 for a line.
pub const MAX_SPELT: usize = 256;
/// The header with the addresses of `Topic::Many`. In the outbox they follow the subject.
pub const RECEIVERS: &str = "Tila-To";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// What a payload is, by its subject.
#[derive(Debug, PartialEq)]
pub enum Topic {
    To(Address),
    /// Mail for several agents. A header has the address of each line.
    Many,
    All,
    Notices,
    /// The simulated clock moves.
    Time,
    Over,
    Exit,
}

#[derive(Clone)]
pub struct Subjects {
    /// With its last dot.
    prefix: String,
}

impl Subjects {
    pub fn new(community: &str) -> Subjects {
        Subjects { prefix: format!("tila.{community}.") }
    }

    pub fn every(&self) -> String {
        format!("{}>", self.prefix)
    }

    pub fn of(&self, topic: &Topic) -> String {
        let mut subject = self.prefix.clone();
        match topic {
            Topic::To(address) => {
                subject.push_str("to.");
                Subjects::spell(address, &mut subject);
            }
            Topic::Many => subject.push_str("many"),
            Topic::All => subject.push_str("all"),
            Topic::Notices => subject.push_str("notices"),
            Topic::Time => subject.push_str("time"),
            Topic::Over => subject.push_str("over"),
            Topic::Exit => subject.push_str("exit"),
        }
        subject
    }

    pub fn spell(address: &Address, out: &mut String) {
        out.extend(escaped(if address.kind.is_empty() { "_" } else { &address.kind }));
        let key = address.key.strip_prefix('(').and_then(|key| key.strip_suffix(')'));
        match key.filter(|key| !key.is_empty()).unwrap_or(&address.key) {
            "" => {}
            // The number alone decides the share.
            key if key.len() > MAX_SPELT => out.push_str(&format!(".%28{}%29", address.number())),
            key => out.extend(["."].into_iter().chain(escaped(key))),
        }
    }

    /// Turns the subject for many, with its addresses, into that for one if they are all the same.
    pub fn simplify(&self, subject: &mut String) {
        let mut addresses = subject.split(' ').skip(1);
        if let Some(first) = addresses.next().filter(|&first| addresses.all(|it| it == first)) {
            *subject = format!("{}to.{first}", self.prefix);
        }
    }

    /// Whose mail a payload is. For `Topic::Many`, line by line.
    pub fn receivers<'a>(&self, payload: &'a Message) -> impl Iterator<Item = Address> + use<'a> {
        let spelt = match payload.subject.strip_prefix(&self.prefix) {
            Some("many") => payload.headers.as_ref().and_then(|it| it.get(RECEIVERS)).map(|it| it.as_str()),
            rest => rest.and_then(|rest| rest.strip_prefix("to.")),
        };
        spelt.unwrap_or_default().split_ascii_whitespace().map(address_of)
    }

    pub fn topic(&self, subject: &str) -> Option<Topic> {
        Some(match subject.strip_prefix(&self.prefix)? {
            "many" => Topic::Many,
            "all" => Topic::All,
            "notices" => Topic::Notices,
            "time" => Topic::Time,
            "over" => Topic::Over,
            "exit" => Topic::Exit,
            rest => Topic::To(address_of(rest.strip_prefix("to.")?)),
        })
    }

    /// The agents whose mail a consumer with this filter takes.
    pub fn hosted_by(&self, filter: &str) -> Option<Hosted> {
        let kind = filter.strip_suffix(".*").or(filter.strip_suffix(".>"));
        let Topic::To(Address { kind, key }) = self.topic(kind.unwrap_or(filter))? else { return None };
        Some(Hosted { kind, part: if key.is_empty() { Part::All } else { Part::One(key) } })
    }
}

fn address_of(spelt: &str) -> Address {
    let (kind, key) = spelt.split_once('.').unwrap_or((spelt, ""));
    let key = match unescaped(key) {
        key if key.is_empty() || key.starts_with('#') => key.into(),
        key => ["(", &key, ")"].into_iter().collect(),
    };
    Address { kind: unescaped(kind).into(), key }
}

/// Any text as one part of a key, in which a bucket allows no `%`.
pub fn key_part(text: &str) -> CompactString {
    let part = escaped(text).collect::<String>().replace('%', "=");
    if (1..=MAX_SPELT).contains(&text.len()) {
        return part.into();
    }
    let backwards: Vec<u8> = text.bytes().rev().collect();
    format_compact!("{part}/{:08x}{:08x}", crc32fast::hash(text.as_bytes()), crc32fast::hash(&backwards))
}

fn escaped(text: &str) -> impl Iterator<Item = &str> {
    let end = (0..=text.len().min(MAX_SPELT)).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
    utf8_percent_encode(&text[..end], ESCAPED)
}

fn unescaped(token: &str) -> Cow<'_, str> {
    percent_decode_str(token).decode_utf8_lossy()
}
