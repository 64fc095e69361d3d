//! The style of TIL-Script: its spaces and its indentation.
//!
//! Lines stay as they were broken, since only their author knows which arguments belong together,
//! as the pairs of a `Cond` do.

use super::document::{Doc, Line};
use super::style::{close, entry_line};
use super::tree::Gap;
use crate::source::{Diagnostic, File, Span};
use crate::tils::{self, Token};

/// Scripts are customarily indented by four spaces.
const STEP: usize = 2;

pub struct Script<'a> {
    words: Vec<Word<'a>>,
    end: Gap<'a>,
}

struct Word<'a> {
    token: Token,
    text: &'a str,
    span: Span,
    gap: Gap<'a>,
}

impl<'a> Script<'a> {
    pub fn read(file: &'a File) -> Result<Script<'a>, Vec<Diagnostic>> {
        let (mut gap, mut read, mut words) = (Gap::first(), file.base, Vec::new());
        for (token, span) in tils::tokens(file)? {
            gap.read(file.slice(Span::new(read, span.start)));
            read = span.end;
            words.push(Word { token, text: file.slice(span), span, gap: std::mem::take(&mut gap) });
        }
        gap.read(&file.text[(read - file.base) as usize..]);
        Ok(Script { words, end: gap })
    }

    /// Where this first departs from another script. The same tokens make the same tree.
    pub fn difference(&self, other: &Script) -> Option<Span> {
        let differs = |(ours, theirs): &(&Word, &Word)| {
            ours.text != theirs.text || !ours.gap.says_the_same(&theirs.gap)
        };
        let at_end = self.words.len() != other.words.len() || !self.end.says_the_same(&other.end);
        self.words
            .iter()
            .zip(&other.words)
            .find(differs)
            .map(|(ours, _)| ours.span)
            .or(at_end.then(Span::default))
    }

    pub fn print(&self) -> String {
        use Token::*;
        // For each open bracket, the level of the line that opened it.
        let (mut out, mut open, mut level, mut is_in_struct) = (Vec::new(), Vec::new(), 0, false);
        for (index, word) in self.words.iter().enumerate() {
            let before = self.words[..index].last().map(|word| word.token);
            let inner = open.last().map_or(0, |level| level + STEP);
            let closed = match word.token {
                CloseParen | CloseBracket | CloseBrace => open.pop(),
                CloseIntension => open.pop().and(open.pop()),
                _ => None,
            };
            if word.gap.has_line_break() {
                let goes_on = matches!(before, Some(Assign | Slash | Arrow | Comma))
                    || matches!(word.token, Assign | Slash | Arrow);
                level = closed.unwrap_or(if open.is_empty() && goes_on { STEP } else { inner });
                match closed {
                    Some(_) => close(&mut out, &word.gap, Line::hard(level), inner, false),
                    None => entry_line(&mut out, &word.gap, Line::hard(level), index > 0),
                }
            } else if is_spaced(&self.words[..index], word.token, is_in_struct) {
                out.push(Doc::Text(" "));
            }
            out.push(Doc::Text(word.text));
            match word.token {
                OpenParen | OpenBracket | OpenBrace => open.push(level),
                Struct | CloseBrace => is_in_struct = word.token == Struct,
                _ => {}
            }
        }
        close(&mut out, &self.end, Line::hard(0), 0, !self.words.is_empty());
        Doc::group(out).print()
    }
}

fn is_spaced(words: &[Word], next: Token, is_in_struct: bool) -> bool {
    use Token::*;
    let before = [1, 0].map(|back| words.iter().nth_back(back).map(|word| word.token));
    match (before, next) {
        ([_, Some(OpenBrace)], _) | (_, CloseBrace) => is_in_struct,
        ([_, Some(Quote | Lambda | OpenParen | OpenBracket | Field)], _) => false,
        (_, Comma | Colon | Stop | CloseParen | CloseBracket | CloseIntension | At | Intension | Field) => {
            false
        }
        ([_, Some(List | Tuple)] | [Some(Defn), _], OpenParen) => false,
        // `\w\t[…]`, as TIL writes a proposition.
        ([Some(Lambda), _], Lambda) => false,
        ([Some(Lambda), _], OpenBracket) => words[words.len() - 1].text != "t",
        _ => true,
    }
}
