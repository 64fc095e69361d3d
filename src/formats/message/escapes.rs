//! How each form escapes text, and the way back from a place in a text to its place in the file.

use std::ops::Range;

use compact_str::CompactString;

use crate::source::java;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Escapes {
    #[default]
    None,
    /// Only `\"`. Any other backslash stands for itself.
    Acl,
    /// A backslash stands for nothing, and the next character for itself.
    Kqml,
    /// Java's, which include JSON's.
    Java,
    /// XML's references. Any other `&` stands for itself.
    References,
}

impl Escapes {
    pub fn decode(self, raw: &str) -> CompactString {
        let mut escapes = self.find_all(raw).peekable();
        if escapes.peek().is_none() {
            return raw.into();
        }
        let (mut text, mut copied) = (String::with_capacity(raw.len()), 0);
        for (range, character) in escapes {
            text.push_str(&raw[copied..range.start]);
            text.push(character);
            copied = range.end;
        }
        text.push_str(&raw[copied..]);
        text.into()
    }

    /// Where in `raw` the byte at `offset` of the decoded text was written.
    pub fn offset_in(self, raw: &str, offset: usize) -> usize {
        let mut place = offset;
        for (range, character) in self.find_all(raw) {
            if place < range.start + character.len_utf8() {
                place = place.min(range.start);
                break;
            }
            place += range.len() - character.len_utf8();
        }
        (0..=place.min(raw.len())).rfind(|&place| raw.is_char_boundary(place)).unwrap_or(0)
    }

    fn find_all(self, raw: &str) -> impl Iterator<Item = (Range<usize>, char)> {
        let lead = if self == Escapes::References { b'&' } else { b'\\' };
        let mut at = if self == Escapes::None { raw.len() } else { 0 };
        std::iter::from_fn(move || {
            loop {
                let start = at + memchr::memchr(lead, &raw.as_bytes()[at..])?;
                at = start + 1;
                if let Some((length, character)) = self.read(&raw[at..]) {
                    at += length;
                    return Some((start..at, character));
                }
            }
        })
    }

    /// The length and the meaning of what follows a backslash or an `&`.
    fn read(self, rest: &str) -> Option<(usize, char)> {
        let next = rest.chars().next()?;
        let itself = (next.len_utf8(), next);
        match self {
            Escapes::None => None,
            Escapes::Acl => (next == '"').then_some(itself),
            Escapes::Kqml => Some(itself),
            Escapes::Java => java_character(rest).or(Some(itself)),
            Escapes::References => reference(rest),
        }
    }
}

fn java_character(rest: &str) -> Option<(usize, char)> {
    let (first, length) = java::escape(rest)?;
    if let Some(character) = char::from_u32(first.into()) {
        return Some((length, character));
    }
    let second = rest[length..].strip_prefix('\\').and_then(java::escape).map(|(unit, _)| unit);
    Some(match char::decode_utf16([first].into_iter().chain(second)).next()? {
        Ok(pair) => (2 * length + 1, pair),
        Err(_) => (length, char::REPLACEMENT_CHARACTER),
    })
}

fn reference(rest: &str) -> Option<(usize, char)> {
    let length = rest.bytes().take("#x0010FFFF;".len()).position(|byte| byte == b';')?;
    let name = &rest[..length];
    let character = match name.strip_prefix('#') {
        Some(number) => {
            let (digits, radix) = number.strip_prefix('x').map_or((number, 10), |digits| (digits, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)?
        }
        None => quick_xml::escape::resolve_xml_entity(name)?.chars().next()?,
    };
    Some((length + 1, character))
}
