//! The subjects of a community's stream, and the keys of its bucket. `spec/nats.md` lists them.

use std::borrow::Cow;

use compact_str::{CompactString, format_compact};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::runtime::network::{Address, Hosted, Part};

/// The most bytes of a name that a subject spells out. A server closes the connection at 4,096 for a line.
pub const MAX_SPELT: usize = 256;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// What a payload is, by its subject.
#[derive(Debug, PartialEq)]
pub enum Topic {
    To(Address),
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
                subject.extend(escaped(if address.kind.is_empty() { "_" } else { &address.kind }));
                let key = address.key.strip_prefix('(').and_then(|key| key.strip_suffix(')'));
                match key.filter(|key| !key.is_empty()).unwrap_or(&address.key) {
                    "" => {}
                    // The number alone decides the share.
                    key if key.len() > MAX_SPELT => subject.push_str(&format!(".%28{}%29", address.number())),
                    key => subject.extend(["."].into_iter().chain(escaped(key))),
                }
            }
            Topic::All => subject.push_str("all"),
            Topic::Notices => subject.push_str("notices"),
            Topic::Time => subject.push_str("time"),
            Topic::Over => subject.push_str("over"),
            Topic::Exit => subject.push_str("exit"),
        }
        subject
    }

    pub fn topic(&self, subject: &str) -> Option<Topic> {
        Some(match subject.strip_prefix(&self.prefix)? {
            "all" => Topic::All,
            "notices" => Topic::Notices,
            "time" => Topic::Time,
            "over" => Topic::Over,
            "exit" => Topic::Exit,
            rest => {
                let name = rest.strip_prefix("to.")?;
                let (kind, key) = name.split_once('.').unwrap_or((name, ""));
                let key = match unescaped(key) {
                    key if key.is_empty() || key.starts_with('#') => key.into(),
                    key => format_compact!("({key})"),
                };
                Topic::To(Address { kind: unescaped(kind).into(), key })
            }
        })
    }

    /// The agents whose mail a consumer with this filter takes.
    pub fn hosted_by(&self, filter: &str) -> Option<Hosted> {
        let kind = filter.strip_suffix(".*").or(filter.strip_suffix(".>"));
        let Topic::To(Address { kind, key }) = self.topic(kind.unwrap_or(filter))? else { return None };
        Some(Hosted { kind, part: if key.is_empty() { Part::All } else { Part::One(key) } })
    }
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
