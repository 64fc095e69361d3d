//! The words, strings and lists that ACL and KQML are both made of.

use compact_str::CompactString;

use super::draft::{Parsed, broken, shown, span, unclosed};
use super::escapes::Escapes;
use super::{Datum, performative};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    String(Escapes),
    /// A list, or in KQML a quotation.
    List,
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub kind: Kind,
    /// Of a string, what is inside its quotes.
    pub span: Span,
}

#[derive(Clone)]
pub struct Scanner<'a> {
    text: &'a str,
    pub at: usize,
    /// `Acl` or `Kqml`.
    escapes: Escapes,
    /// Whether a string that is never closed ends at its last `\"`, as it does for JADE.
    pub allows_final_backslash: bool,
}

impl Item {
    pub fn escapes(self) -> Escapes {
        if let Kind::String(escapes) = self.kind { escapes } else { Escapes::None }
    }
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, escapes: Escapes) -> Scanner<'a> {
        Scanner { text, at: 0, escapes, allows_final_backslash: false }
    }

    pub fn raw(&self, span: Span) -> &'a str {
        &self.text[span.start as usize..span.end as usize]
    }

    pub fn text(&self, item: Item) -> CompactString {
        item.escapes().decode(self.raw(item.span))
    }

    pub fn datum(&self, item: Item) -> Datum {
        Datum { text: self.text(item), is_expression: item.kind == Kind::List }
    }

    /// The next byte that is not white space. Messages copied from a web page have no-break spaces.
    pub fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        loop {
            match bytes[self.at..] {
                [..=b' ', ..] => self.at += 1,
                [0xC2, 0xA0, ..] => self.at += 2,
                ref rest => return rest.first().copied(),
            }
        }
    }

    /// Steps over `(` and one of these words, if they come next, and gives their place.
    pub fn open(&mut self, heads: &[&str]) -> Option<Span> {
        let mut ahead = self.clone();
        let start = (ahead.peek()? == b'(').then_some(ahead.at)?;
        ahead.at += 1;
        ahead.peek()?;
        let word = ahead.word();
        heads.iter().find(|head| head.eq_ignore_ascii_case(self.raw(word)))?;
        self.at = ahead.at;
        Some(span(start, self.at))
    }

    /// Steps over the `(` of a message, and gives its performative.
    pub fn open_message(&mut self) -> Parsed<Span> {
        self.at = 1;
        match self.peek() {
            None => Err(unclosed(span(0, 1), "message", self.text)),
            Some(b'(' | b')' | b'"' | b':') => {
                Err(broken(span(0, self.at + 1), "this message has no performative"))
            }
            Some(_) => Ok(self.word()),
        }
    }

    /// Whether the list that starts at `opening` ends here. If so, steps over its `)`.
    pub fn closes(&mut self, opening: Span, what: &str) -> Parsed<bool> {
        let is_closed = self.peek().ok_or_else(|| unclosed(opening, what, self.text))? == b')';
        self.at += usize::from(is_closed);
        Ok(is_closed)
    }

    /// The next `:name`, which a value follows, or `None` at the end of the list. The name has no colon.
    pub fn keyword(&mut self, opening: Span, what: &str) -> Parsed<Option<(&'a str, Span)>> {
        if self.closes(opening, what)? {
            return Ok(None);
        }
        let start = self.at;
        if self.text.as_bytes()[start] != b':' {
            self.word();
            let found = span(start, self.at.max(start + 1));
            let expected = format!("expected a parameter or the `)` of the {what}");
            return Err(broken(found, format!("{expected}, found `{}`", shown(self.raw(found)))));
        }
        let keyword = self.word();
        match self.peek() {
            None => Err(unclosed(opening, what, self.text)),
            Some(b')') => Err(broken(keyword, format!("`{}` has no value", shown(self.raw(keyword))))),
            Some(_) => Ok(Some((&self.raw(keyword)[1..], keyword))),
        }
    }

    /// The next word, string or whole list. Nesting is counted, so it takes no stack.
    pub fn item(&mut self) -> Parsed<Item> {
        self.peek();
        let (start, mut depth) = (self.at, 0);
        loop {
            match self.peek() {
                None => return Err(unclosed(span(start, self.at.min(start + 1)), "list", self.text)),
                Some(b'(') => (depth, self.at) = (depth + 1, self.at + 1),
                Some(b')') if depth == 0 => {
                    return Err(broken(span(start, self.at + 1), "a value is missing"));
                }
                Some(b')') => (depth, self.at) = (depth - 1, self.at + 1),
                Some(b'\'' | b'`' | b',') if self.escapes == Escapes::Kqml => {
                    self.at += 1;
                    continue;
                }
                Some(_) if self.at == start => return self.atom(),
                Some(_) => drop(self.atom()?),
            }
            if depth == 0 {
                return Ok(Item { kind: Kind::List, span: span(start, self.at) });
            }
        }
    }

    fn atom(&mut self) -> Parsed<Item> {
        let rest = &self.text.as_bytes()[self.at..];
        let digits = || rest[1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        match rest[0] {
            b'"' => self.string(),
            b'#' if digits() > 0 && rest.get(1 + digits()) == Some(&b'"') => self.counted_string(digits()),
            _ => Ok(Item { kind: Kind::Word, span: self.word() }),
        }
    }

    fn word(&mut self) -> Span {
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        let may_hold_quotes = self.escapes == Escapes::Acl && !matches!(rest.first(), Some(b':' | b'"'));
        let ends = |&at: &usize| match rest[at] {
            b'"' => !may_hold_quotes,
            0xC2 => rest.get(at + 1) == Some(&0xA0),
            byte => is_delimiter(byte),
        };
        self.at += (0..rest.len()).find(ends).unwrap_or(rest.len());
        span(start, self.at)
    }

    fn string(&mut self) -> Parsed<Item> {
        let start = self.at + 1;
        let rest = &self.text.as_bytes()[start..];
        let closes = |&quote: &usize| {
            let backslashes = rest[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count();
            backslashes == 0 || self.escapes == Escapes::Kqml && backslashes % 2 == 0
        };
        let last = || memchr::memrchr(b'"', rest).filter(|_| self.allows_final_backslash);
        let length = memchr::memchr_iter(b'"', rest).find(closes).or_else(last);
        let end = start + length.ok_or_else(|| unclosed(span(self.at, start), "string", self.text))?;
        self.at = end + 1;
        Ok(Item { kind: Kind::String(self.escapes), span: span(start, end) })
    }

    /// `#5"a)b"c`. KQML counts characters. FIPA counts bytes, but JADE characters.
    fn counted_string(&mut self, digits: usize) -> Parsed<Item> {
        let start = self.at + digits + 2;
        let count = self.text[self.at + 1..start - 1].parse().unwrap_or(usize::MAX);
        let rest = &self.text[start..];
        let are_bytes = self.escapes == Escapes::Acl
            && rest.get(count..).is_some_and(|after| after.bytes().next().is_none_or(is_delimiter));
        let characters = || rest.char_indices().map(|(at, _)| at).nth(count);
        let length = are_bytes.then_some(count).or_else(characters);
        self.at = start + length.ok_or_else(|| unclosed(span(self.at, start), "string", self.text))?;
        Ok(Item { kind: Kind::String(Escapes::None), span: span(start, self.at) })
    }
}

fn is_delimiter(byte: u8) -> bool {
    byte <= b' ' || byte == b'(' || byte == b')'
}

/// The bytes of KQML's words, with the `|` of TRIPS. ACL's words allow them too.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-@_.:/<>=+*&^~$%!?|".contains(&byte)
}

pub fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(is_word_byte)
}

/// Whether a text is one expression that strict readers take too: its words are plain, and white space
/// parts its items.
pub fn is_expression(text: &str, escapes: Escapes) -> bool {
    let mut scanner = Scanner::new(text, escapes);
    if scanner.peek().is_none() || scanner.at > 0 || scanner.item().is_err() || scanner.at < text.len() {
        return false;
    }
    let (mut scanner, mut follows_item) = (Scanner::new(text, escapes), false);
    loop {
        let start = scanner.at;
        let Some(byte) = scanner.peek() else { return true };
        let gap = &text[start..scanner.at];
        if !gap.is_ascii() || gap.is_empty() && follows_item && !is_delimiter(byte) {
            return false;
        }
        let is_mark = escapes == Escapes::Kqml
            && (matches!(byte, b'\'' | b'`') || byte == b',' && text.starts_with('`'));
        if is_mark && text.as_bytes().get(scanner.at + 1).is_none_or(|&next| next <= b' ' || next == b')') {
            return false;
        } else if is_mark || is_delimiter(byte) {
            scanner.at += 1;
        } else if !scanner.atom().is_ok_and(|it| it.kind != Kind::Word || is_word(scanner.raw(it.span))) {
            return false;
        }
        follows_item = !is_mark && byte != b'(';
    }
}

/// Where the next message seems to start, in a text that starts with a broken one at `column`, or with
/// none. One in the content is indented further, or follows a parameter's name or a quote.
pub fn next_start(text: &str, column: usize) -> Option<usize> {
    let is_stray = !text.starts_with('(');
    memchr::memchr_iter(b'(', text.as_bytes()).filter(|&at| at > 0).find(|&at| {
        let mut scanner = Scanner::new(&text[at..], Escapes::Kqml);
        let Ok(head) = scanner.open_message() else { return false };
        let word = CompactString::from(scanner.raw(head)).to_ascii_lowercase();
        let before = text[..at].trim_end_matches([' ', '\t']);
        let starts_line = before.ends_with(['\n', '\r']) && at - before.len() < column;
        let has_parameter = scanner.peek() == Some(b':');
        if performative::in_fipa(&word).is_some() {
            starts_line || has_parameter && (is_stray || before.ends_with(')'))
        } else {
            starts_line && has_parameter && word != "agent-identifier"
        }
    })
}
