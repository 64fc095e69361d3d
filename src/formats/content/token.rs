//! The tokens of FIPA SL, which serve ZEUS's content too.

use std::borrow::Cow;
use std::ops::Range;

use crate::value::json::read_time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Open,
    Close,
    /// `:name`
    Slot,
    /// `?x`, or JADE's `??x`
    Variable,
    /// A word and a quoted string are the same constant.
    Text,
    Bool,
    Int,
    Real,
    Time,
    /// A date with a sign, which counts from now.
    Duration,
    Unclosed,
    NoSuchDate,
}

pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

pub fn tokens(text: &str) -> Tokens<'_> {
    Tokens { text, at: if text.starts_with('\u{FEFF}') { 3 } else { 0 } }
}

impl Iterator for Tokens<'_> {
    type Item = (Token, Range<usize>);

    #[inline]
    fn next(&mut self) -> Option<(Token, Range<usize>)> {
        let start = self.at + self.text.as_bytes()[self.at..].iter().position(|&byte| byte > b' ')?;
        let rest = &self.text[start..];
        let whole =
            |length: Option<usize>| length.map_or((Token::Unclosed, rest.len()), |it| (Token::Text, it));
        let (token, length) = match rest.as_bytes()[0] {
            b'(' => (Token::Open, 1),
            b')' => (Token::Close, 1),
            b'"' => whole(quoted_length(rest.as_bytes())),
            b'#' if counted(rest).is_some() => {
                whole(counted(rest).map(|body| body.end).filter(|&end| rest.is_char_boundary(end)))
            }
            _ => {
                let length = rest.bytes().position(|byte| byte <= b' ' || matches!(byte, b'(' | b')'));
                let word = &rest[..length.unwrap_or(rest.len())];
                (classify(word), word.len())
            }
        };
        self.at = start + length;
        Some((token, start..self.at))
    }
}

/// `\"` is the only escape.
fn quoted_length(text: &[u8]) -> Option<usize> {
    text.windows(2).position(|pair| pair[1] == b'"' && pair[0] != b'\\').map(|before| before + 2)
}

/// Where the body of `#3"abc` lies.
fn counted(text: &str) -> Option<Range<usize>> {
    let digits = text.strip_prefix('#')?.bytes().take_while(u8::is_ascii_digit).count();
    let count = text[1..=digits].parse::<usize>().ok().filter(|_| text[digits + 1..].starts_with('"'))?;
    Some(digits + 2..count.saturating_add(digits + 2))
}

#[inline]
fn classify(word: &str) -> Token {
    match word.as_bytes() {
        [b':', _, ..] => Token::Slot,
        [b'?', _, ..] => Token::Variable,
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => classify_number(word),
        _ if word.eq_ignore_ascii_case("true") || word.eq_ignore_ascii_case("false") => Token::Bool,
        _ => Token::Text,
    }
}

fn classify_number(word: &str) -> Token {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    match date(unsigned) {
        Some(_) if unsigned.len() < word.len() => Token::Duration,
        Some([_, 1..=12, 1..=28, ..24, ..60, ..60, _]) => Token::Time,
        Some(_) => time(word).map_or(Token::NoSuchDate, |_| Token::Time),
        None if int(word).is_some() => Token::Int,
        // As in JADE, a whole number that is too large is a text, so that no digit is lost.
        None if unsigned.contains(['.', 'e', 'E', 'f', 'F']) && real(word).is_some() => Token::Real,
        None => Token::Text,
    }
}

/// The text of a word or a string.
pub fn text(spelling: &str) -> Cow<'_, str> {
    match spelling.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(body) if body.contains('"') => body.replace("\\\"", "\"").into(),
        Some(body) => body.into(),
        None => counted(spelling).and_then(|body| spelling.get(body)).unwrap_or(spelling).into(),
    }
}

pub fn int(spelling: &str) -> Option<i64> {
    spelling.strip_suffix(['L', 'l']).unwrap_or(spelling).parse().ok().or_else(|| {
        let (sign, digits) = spelling.split_once(['x', 'X'])?;
        let size = i64::try_from(u64::from_str_radix(digits, 16).ok()?).ok()?;
        [("0", size), ("+0", size), ("-0", -size)].iter().find(|it| it.0 == sign).map(|it| it.1)
    })
}

pub fn real(spelling: &str) -> Option<f64> {
    spelling.strip_suffix(['F', 'f']).unwrap_or(spelling).parse().ok().filter(|real: &f64| real.is_finite())
}

/// The fields of `YYYYMMDDThhmmssmmm`, which a letter may follow.
fn date(spelling: &str) -> Option<[i64; 7]> {
    let digits = spelling.strip_suffix(|it: char| it.is_ascii_alphabetic()).unwrap_or(spelling).as_bytes();
    let fits =
        |(at, byte): (usize, &u8)| if at == 8 { matches!(byte, b'T' | b't') } else { byte.is_ascii_digit() };
    let number =
        |range: Range<usize>| digits[range].iter().fold(0, |sum, it| sum * 10 + i64::from(it - b'0'));
    (digits.len() == 18 && digits.iter().enumerate().all(fits))
        .then(|| [0..4, 4..6, 6..8, 9..11, 11..13, 13..15, 15..18].map(number))
}

/// In microseconds. A log does not say what local time was, so every date is taken as UTC.
pub fn time(spelling: &str) -> Option<i64> {
    let [year, month, day, hour, minute, second, rest] = date(spelling)?;
    read_time(&format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{rest:03}"))
}

/// In microseconds, with JADE's years of 365 days and months of 30.
pub fn duration(spelling: &str) -> Option<i64> {
    let [years, months, days, hours, minutes, seconds, rest] = date(spelling.get(1..)?)?;
    let seconds = (((years * 365 + months * 30 + days) * 24 + hours) * 60 + minutes) * 60 + seconds;
    Some((seconds * 1000 + rest) * if spelling.starts_with('-') { -1000 } else { 1000 })
}
