//! Code that is half typed: what is open at the cursor, and how to close it so that it parses.
//!
//! The lexer gives up on a text that is not closed, which is just where the cursor often is, so brackets and
//! quotes are followed here by their characters. Whether a guess parses is for the parser to say.

use std::ops::Range;

use super::page::{line_end, line_start};
use crate::source::{Sources, Span};
use crate::syntax::unparsed;

/// What stands for the name that is being typed. The grammar wants a capital in some places, and none in others.
const PLACEHOLDERS: [&str; 2] = ["X__", "x__"];
/// What a statement may still lack.
const ENDINGS: [&str; 5] = ["", " {}", " => 0", ": 0", " = 0"];
const MAX_CLOSED: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bracket {
    Round,
    Square,
    Block,
    Text,
    /// The braces of an expression in a text.
    Hole,
}

pub struct Open {
    pub bracket: Bracket,
    /// Where each item in it starts, the first just after the bracket.
    pub items: Vec<usize>,
}

#[derive(Default)]
pub struct Surroundings {
    /// Innermost last.
    pub open: Vec<Open>,
    /// Where the comment starts, within one.
    pub comment: Option<usize>,
    /// Where the name starts, within one in backticks.
    backtick: Option<usize>,
}

impl Bracket {
    fn closer(self) -> char {
        match self {
            Bracket::Round => ')',
            Bracket::Square => ']',
            Bracket::Block | Bracket::Hole => '}',
            Bracket::Text => '"',
        }
    }
}

impl Surroundings {
    pub fn at(text: &str, byte: usize) -> Surroundings {
        Surroundings::of(text, declaration_around(text, byte).start..byte)
    }

    /// At the end of these bytes.
    pub fn of(text: &str, bytes: Range<usize>) -> Surroundings {
        let (mut open, mut comment) = (Vec::<Open>::new(), None);
        let (mut is_escaped, mut backtick) = (false, None);
        for (at, character) in text[bytes.clone()].char_indices().map(|(at, it)| (bytes.start + at, it)) {
            let opened = |bracket| Open { bracket, items: vec![at + 1] };
            match (character, open.last().is_some_and(|it| it.bracket == Bracket::Text)) {
                ('\n', _) => {
                    open.truncate(
                        open.iter().position(|it| it.bracket == Bracket::Text).unwrap_or(usize::MAX),
                    );
                    (comment, is_escaped, backtick) = (None, false, None);
                }
                _ if comment.is_some() || std::mem::take(&mut is_escaped) => {}
                ('\\', true) => is_escaped = true,
                ('{', true) => open.push(opened(Bracket::Hole)),
                ('"', true) => _ = open.pop(),
                ('`', false) => backtick = backtick.xor(Some(at)),
                (_, is_text) if is_text || backtick.is_some() => {}
                ('-', _) if text[at..bytes.end].starts_with("--") => comment = Some(at),
                ('(', _) => open.push(opened(Bracket::Round)),
                ('[', _) => open.push(opened(Bracket::Square)),
                ('{', _) => open.push(opened(Bracket::Block)),
                ('"', _) => open.push(opened(Bracket::Text)),
                (',', _) => open.last_mut().into_iter().for_each(|it| it.items.push(at + 1)),
                (')' | ']' | '}', _) => {
                    let skipped =
                        open.iter().rev().take(MAX_CLOSED).position(|it| it.bracket.closer() == character);
                    open.truncate(open.len() - skipped.map_or(0, |skipped| skipped + 1));
                }
                _ => {}
            }
        }
        Surroundings { open, comment, backtick }
    }

    pub fn innermost(&self) -> Option<Bracket> {
        self.open.last().map(|it| it.bracket)
    }
}

/// The lines around a byte, from one that is not indented up to the next.
fn declaration_around(text: &str, byte: usize) -> Range<usize> {
    let starts_one = |&start: &usize| text[start..].starts_with(char::is_alphabetic);
    let start = text[..byte].rmatch_indices('\n').map(|(at, _)| at + 1).find(starts_one);
    let end = text[byte..].match_indices('\n').map(|(at, _)| byte + at + 1).find(starts_one);
    start.unwrap_or(0)..end.unwrap_or(text.len())
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where the name that ends at a byte starts, with its backtick if it has one.
pub fn name_start(text: &str, end: usize) -> usize {
    let start = line_start(text, end);
    let line = &text[start..end];
    let ends = [Some(end), line.strip_suffix('`').map(|_| end - 1)].into_iter().flatten();
    let opening =
        ends.filter(|_| line.contains('`')).find_map(|end| Surroundings::of(text, start..end).backtick);
    opening.unwrap_or(start + line.trim_end_matches(is_in_word).len())
}

/// A text in which the statement around the name that starts at a byte parses, and the span of that name.
/// If there is none, the checker at least comes as far as the statement.
pub fn repaired(text: &str, start: usize, cursor: usize) -> (String, Span) {
    let (around, open) = (declaration_around(text, start), Surroundings::at(text, start).open);
    let after_name = text[cursor..].trim_start_matches(is_in_word);
    let after_name =
        after_name.strip_prefix('`').filter(|_| text[start..].starts_with('`')).unwrap_or(after_name);
    let span_from =
        |base: usize| Span::new((start - base) as u32, (start - base + PLACEHOLDERS[0].len()) as u32);
    for end in [text.len() - after_name.len(), line_end(text, cursor)] {
        for closed in 0..=open.len().min(MAX_CLOSED) {
            let closing = || open.iter().rev().take(closed).map(|it| it.bracket);
            let inner: String =
                closing().take_while(|&it| it != Bracket::Block).map(Bracket::closer).collect();
            let outer: String = closing().skip(inner.len()).map(Bracket::closer).collect();
            for (ending, name) in ENDINGS.iter().flat_map(|ending| PLACEHOLDERS.map(|name| (ending, name))) {
                let guess = |bytes: Range<usize>| {
                    [&text[bytes.start..start], name, &inner, ending, &outer, &text[end..bytes.end]].concat()
                };
                let file = Sources::default().add("", guess(around.clone()), false);
                if !unparsed(&file).iter().any(|lost| lost.contains(span_from(around.start))) {
                    return (guess(0..text.len()), span_from(0));
                }
            }
        }
    }
    ([&text[..start], PLACEHOLDERS[0], after_name].concat(), span_from(0))
}
