//! Prints values as programs would write them.

use std::fmt::{self, Display, Write};

use super::{Form, Names, Notation, Text, Value, deeper};
use crate::types::{AgentId, ShapeId, ShapeKind};

/// The most characters of a value that a message quotes.
const BRIEF: usize = 160;
/// The most bytes in one text.
pub const MAX_TEXT: usize = 256 << 20;

impl Names<'_> {
    /// Appends a value as `Println` and interpolation show it: a text stands without quotes. It fails
    /// if `out` would be longer than `MAX_TEXT`, and leaves the start of the value there.
    pub fn append(&self, out: &mut Text, value: &Value) -> fmt::Result {
        /// Shared parts can make a value exponentially long, so it is measured once this much is written.
        const LONG: usize = 64 << 10;
        struct Bounded<'a> {
            out: &'a mut Text,
            value: &'a Value,
            bound: usize,
        }
        impl Write for Bounded<'_> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.out.push_str(text);
                if self.out.len() > self.bound {
                    if self.out.len() > MAX_TEXT || self.value.least_size() > MAX_TEXT {
                        return Err(fmt::Error);
                    }
                    self.bound = MAX_TEXT;
                }
                Ok(())
            }
        }
        match value {
            Value::Text(text) => out.write_str(text),
            _ if Form::of(value).is_some() => {
                self.write_construction(out, value, Notation::Plain).unwrap_or_default();
                Ok(())
            }
            value => self.write(&mut Bounded { bound: MAX_TEXT.min(out.len() + LONG), out, value }, value),
        }
    }

    /// A value for a message or a trace, cut short if it is long.
    pub fn brief(&self, value: &Value) -> String {
        struct Bounded(String);
        impl Write for Bounded {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.0.extend(text.chars().take(BRIEF));
                if self.0.len() > BRIEF { Err(fmt::Error) } else { Ok(()) }
            }
        }
        let mut out = Bounded(String::new());
        if self.write(&mut out, value).is_err() { out.0 + "…" } else { out.0 }
    }

    pub fn agent(&self, agent: AgentId) -> String {
        self.brief(&Value::agent(agent))
    }

    pub fn write(&self, out: &mut dyn Write, value: &Value) -> fmt::Result {
        match value {
            Value::None => out.write_str("None"),
            Value::Unit => out.write_str("()"),
            Value::Bool(truth) => out.write_str(if *truth == 0 { "False" } else { "True" }),
            Value::Int(_) => write!(out, "{}", value.as_int()),
            Value::Real(_) => write!(out, "{:?}", value.as_real()),
            Value::Duration(_) => write!(out, "{}", show_duration(value.as_int())),
            Value::Time(_) => write_time(out, value.as_int()),
            Value::Symbol(shape) => match self.schema.shapes.get(ShapeId(*shape as u32)) {
                Some(shape) => out.write_str(&shape.name),
                None => Err(fmt::Error),
            },
            Value::Agent(_) => self.write_agent(out, value.as_agent()),
            Value::Group(serial) => write!(out, "Group#{serial}"),
            Value::World(_) => write!(out, "WorldOf({})", self.agent(value.as_agent())),
            Value::Text(text) => write_quoted(out, text),
            Value::Record(_) if Form::of(value).is_some() => {
                enclose(out, "'(", [value], ")", |out, construction| {
                    self.write_construction(out, construction, Notation::Plain)
                })
            }
            Value::Record(record) if record.shape == ShapeId::TYPE => {
                out.write_str(&self.schema.show(&value.as_type().ok_or(fmt::Error)?, &[]))
            }
            Value::Record(record) if record.shape == ShapeId::BID => {
                enclose(out, "Bid(", &record.slots[..2], ")", |out, slot| self.write(out, slot))
            }
            Value::Record(record) => {
                let shape = &self.schema.shapes[record.shape];
                let labelled = matches!(shape.kind, ShapeKind::Concept | ShapeKind::Action { .. });
                out.write_str(&shape.name)?;
                if record.slots.is_empty() && labelled {
                    return Ok(());
                }
                enclose(out, "(", record.slots.iter().enumerate(), ")", |out, (index, slot)| {
                    if labelled {
                        write!(out, "{}: ", shape.slots[index].name)?;
                    }
                    self.write(out, slot)
                })
            }
            Value::List(list) => enclose(out, "[", list.iter(), "]", |out, item| self.write(out, item)),
            Value::Set(set) => {
                enclose(out, "Set(", set.sorted(), ")", |out, (member, _)| self.write(out, member))
            }
            Value::Map(map) if map.0.is_empty() => out.write_str("[:]"),
            Value::Map(map) => enclose(out, "[", map.sorted(), "]", |out, (key, item)| {
                self.write(out, key)?;
                out.write_str(": ")?;
                self.write(out, item)
            }),
            Value::Closure(_) => out.write_str("<closure>"),
            Value::Handle(_) => out.write_str("<handle>"),
            Value::Failure(failure) => write!(out, "{:?}: {}", failure.kind, failure.reason),
        }
    }

    fn write_agent(&self, out: &mut dyn Write, agent: AgentId) -> fmt::Result {
        let name = self.agents.get(agent).ok_or(fmt::Error)?;
        let kind = &self.schema.kinds[name.kind];
        // An agent of another platform has only its name.
        if kind.single && matches!(name.key, Value::Text(_)) {
            return enclose(out, "AgentOf(", [&name.key], ")", |out, key| self.write(out, key));
        }
        out.write_str(&kind.name)?;
        match kind.keys().count() {
            _ if kind.single => Ok(()),
            0 => write!(out, "#{}", name.key.as_int()),
            1 => enclose(out, "(", [&name.key], ")", |out, key| self.write(out, key)),
            _ => self.write(out, &name.key),
        }
    }
}

fn enclose<T>(
    out: &mut dyn Write,
    open: &str,
    items: impl IntoIterator<Item = T>,
    close: &str,
    write: impl Fn(&mut dyn Write, T) -> fmt::Result,
) -> fmt::Result {
    out.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        out.write_str(if index == 0 { "" } else { ", " })?;
        deeper(|| write(out, item))?;
    }
    out.write_str(close)
}

fn write_quoted(out: &mut dyn Write, text: &str) -> fmt::Result {
    out.write_char('"')?;
    write_escaped(out, text)?;
    out.write_char('"')
}

pub(super) fn write_escaped(out: &mut dyn Write, text: &str) -> fmt::Result {
    for character in text.chars() {
        match character {
            '"' | '\\' | '{' => write!(out, "\\{character}")?,
            '\n' | '\t' | '\r' => write!(out, "{}", character.escape_default())?,
            _ if character.is_control() => write!(out, "{}", character.escape_unicode())?,
            _ => out.write_char(character)?,
        }
    }
    Ok(())
}

/// RFC 3339 within the years 1970 to 9999, and the distance from 1970 outside them.
fn write_time(out: &mut dyn Write, microseconds: i64) -> fmt::Result {
    const YEAR_10000: i64 = 253_402_300_800_000_000;
    if !(0..YEAR_10000).contains(&microseconds) {
        return write!(out, "Epoch + {}", show_duration(microseconds));
    }
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_micros(microseconds as u64);
    write!(out, "{}", humantime::format_rfc3339_millis(time))
}

/// Such as `1h30m` or `2s500ms`.
pub fn show_duration(microseconds: i64) -> impl Display {
    const UNITS: [(&str, u64); 6] = [
        ("d", 86_400_000_000),
        ("h", 3_600_000_000),
        ("m", 60_000_000),
        ("s", 1_000_000),
        ("ms", 1_000),
        ("us", 1),
    ];
    let mut text = Text::new(match microseconds {
        0 => "0s",
        ..0 => "-",
        _ => "",
    });
    let mut left = microseconds.unsigned_abs();
    for (unit, size) in UNITS {
        if left >= size {
            write!(text, "{}{unit}", left / size).unwrap_or_default();
            left %= size;
        }
    }
    text
}
