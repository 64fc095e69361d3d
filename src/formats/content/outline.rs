//! Content with its literals taken out. Texts with one outline get one answer from the checker, so
//! most messages need only this pass.

use std::ops::Range;

use super::token::{self, Token, tokens};
use super::{Language, Lexicon};
use crate::types::{Head, Schema, Type};
use crate::value::Value;

/// Stands where a literal was. No UTF-8 has this byte.
const HOLE: u8 = 0xFF;

#[derive(Default)]
pub struct Outline {
    /// The text, with the sort of each literal in its place.
    pub key: Vec<u8>,
    pub literals: Vec<Literal>,
}

#[derive(Clone)]
pub struct Literal {
    pub range: Range<usize>,
    token: Token,
}

impl Outline {
    /// Appends the outline of a text to the key, and replaces the literals.
    pub fn add(&mut self, language: Language, text: &str, lexicon: &Lexicon) {
        self.literals.clear();
        match language {
            Language::Sl(_) | Language::Zeus => self.add_lists(text, language == Language::Zeus, lexicon),
            _ => self.add_script(text, lexicon),
        }
        self.key.extend_from_slice(&text.as_bytes()[self.copied()..]);
    }

    fn copied(&self) -> usize {
        self.literals.last().map_or(0, |last| last.range.end)
    }

    #[inline]
    fn take_out(&mut self, text: &str, range: Range<usize>, token: Token, class: u32) {
        self.key.extend_from_slice(&text.as_bytes()[self.copied()..range.start]);
        let [first, second, third, fourth] = class.to_le_bytes();
        self.key.extend_from_slice(&[HOLE, token as u8, first, second, third, fourth]);
        self.literals.push(Literal { range, token });
    }

    fn add_lists(&mut self, text: &str, is_zeus: bool, lexicon: &Lexicon) {
        let (mut previous, mut depth) = (Token::Close, 0);
        for (token, range) in tokens(text) {
            let spelling = &text[range.clone()];
            let is_head = previous == Token::Open && (depth > 1 || is_zeus);
            let class = match token {
                Token::Open | Token::Close => {
                    depth += if token == Token::Open { 1 } else { -1 };
                    None
                }
                _ if is_head => None,
                // What ZEUS's dates and times mean is settled as they are read.
                Token::Text
                    if is_zeus && token::text(spelling).starts_with(|it: char| it.is_ascii_digit()) =>
                {
                    None
                }
                Token::Text => lexicon.class(&token::text(spelling)),
                Token::Variable => is_zeus.then_some(0),
                Token::Slot | Token::Unclosed | Token::NoSuchDate => None,
                Token::Bool | Token::Int | Token::Real | Token::Time | Token::Duration => Some(0),
            };
            class.into_iter().for_each(|class| self.take_out(text, range.clone(), token, class));
            previous = token;
        }
    }

    /// Takes out only what both notations read alike.
    fn add_script(&mut self, text: &str, lexicon: &Lexicon) {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | 0x80..);
        let (bytes, mut start) = (text.as_bytes(), 0);
        while let rest @ [first, ..] = &bytes[start..] {
            let through =
                |last: u8| rest[1..].iter().position(|&byte| byte == last).map_or(rest.len(), |at| at + 2);
            let joined_by = |joint: u8| {
                let goes_on = |at: &usize| {
                    is_in_word(&rest[*at]) || rest[*at] == joint && rest.get(at + 1).is_some_and(is_in_word)
                };
                (0..rest.len()).take_while(goes_on).count()
            };
            let length = match first {
                b'"' | b'`' => through(*first),
                b'-' if rest.starts_with(b"--") => through(b'\n'),
                b'0'..=b'9' => joined_by(b'.'),
                b'A'..=b'Z' => joined_by(b'-'),
                _ => rest.iter().take_while(|byte| is_in_word(byte)).count().max(1),
            };
            let (range, before) = (start..start + length, &bytes[..start]);
            let spelling = &text[range.clone()];
            // An index, an order and the `2` of `^2` are syntax rather than values.
            let is_syntax = matches!(before, [.., b'[' | b'*' | b'^']);
            let is_plain = |digits: &str| {
                (1..19).contains(&digits.len()) && digits.bytes().all(|it| it.is_ascii_digit())
            };
            match first {
                b'"' if spelling.contains(['\\', '{', '\n']) || length < 2 || !spelling.ends_with('"') => {
                    return;
                }
                b'"' => self.take_out(text, range, Token::Text, 0),
                b'0'..=b'9' if is_syntax => {}
                b'0'..=b'9' if is_plain(spelling) => self.take_out(text, range, Token::Int, 0),
                b'0'..=b'9'
                    if spelling.split_once('.').is_some_and(|it| is_plain(it.0) && is_plain(it.1)) =>
                {
                    self.take_out(text, range, Token::Real, 0)
                }
                b'A'..=b'Z' if !spelling.contains('-') && spelling.is_ascii() => {
                    if let ([only], Some(class)) = (lexicon.terms(spelling), lexicon.class(spelling))
                        && *only.name == *spelling
                        && !only.is_built_in
                    {
                        self.take_out(text, range, Token::Text, class);
                    }
                }
                _ => {}
            }
            start += length;
        }
    }
}

impl Literal {
    /// Its value in a place of some type, which the checker has found that it fits.
    pub fn value(&self, text: &str, ty: &Type, lexicon: &Lexicon, schema: &Schema) -> Option<Value> {
        let spelling = &text[self.range.clone()];
        Some(match (self.token, ty.head()) {
            (Token::Variable, _) => return None,
            (_, Head::Text) => Value::text(token::text(spelling)),
            (Token::Text, _) => lexicon.symbol(&token::text(spelling), ty, schema)?,
            (Token::Bool, Head::Bool) => Value::bool(spelling.eq_ignore_ascii_case("true")),
            (Token::Int, Head::Int) => Value::int(token::int(spelling)?),
            (Token::Int, Head::Real) => Value::real(token::int(spelling)? as f64),
            (Token::Real, Head::Real) => Value::real(token::real(spelling)?),
            (Token::Time, Head::Time) => Value::Time(token::time(spelling)? as u64),
            (Token::Duration, Head::Duration) => Value::Duration(token::duration(spelling)? as u64),
            _ => return None,
        })
    }
}
