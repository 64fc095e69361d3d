//! Turns a file into lexemes. It has two modes, code and quoted text, which nest through `{…}` holes.

use std::ops::Range;

use logos::Logos;

use super::MAX_ERRORS;
use super::token::{Lexeme, Token};
use crate::source::{Code, Diagnostic, File, Span};

#[derive(Logos, Clone, Copy)]
enum TextToken {
    #[regex(r#"([^"\\{\n]|\\u\{[0-9a-fA-F]*\}|\\[^u\n]|\\u)+"#)]
    Part,
    #[token("{")]
    Hole,
    #[token("\"")]
    Quote,
}

/// A quoted text that is still open.
struct OpenText {
    /// The index of its first lexeme.
    first: usize,
    /// How many braces are open, its hole's own included. Zero in the text itself.
    braces: u32,
}

struct Lexer<'a> {
    file: &'a File,
    at: usize,
    lexemes: Vec<Lexeme>,
    texts: Vec<OpenText>,
    starts_line: bool,
    /// From the latest error that was reported to the end of its line.
    faulty: Range<usize>,
    diagnostics: &'a mut Vec<Diagnostic>,
}

pub fn lex(file: &File, diagnostics: &mut Vec<Diagnostic>) -> Vec<Lexeme> {
    let most = diagnostics.len() + MAX_ERRORS;
    let mut lexer = Lexer {
        file,
        at: 0,
        lexemes: Vec::new(),
        texts: Vec::new(),
        starts_line: true,
        faulty: 0..0,
        diagnostics,
    };
    if file.text.starts_with("#!") {
        lexer.skip_line();
    }
    while lexer.at < file.text.len() && lexer.diagnostics.len() <= most {
        match lexer.texts.last() {
            Some(OpenText { braces: 0, .. }) => lexer.text(),
            _ => lexer.code(),
        }
    }
    lexer.abandon_text();
    lexer.lexemes
}

impl Lexer<'_> {
    fn code(&mut self) {
        let rest = &self.file.text[self.at..];
        let mut tokens = Token::lexer(rest);
        let token = tokens.next();
        let range = if token.is_some() { tokens.span() } else { rest.len()..rest.len() };
        if rest[..range.start].contains('\n') {
            if !self.texts.is_empty() {
                return self.abandon_text();
            }
            self.starts_line = true;
        }
        let glued = range.start == 0 && self.lexemes.last().is_some_and(|last| last.token.ends_operand());
        self.at += range.start;
        let Some(token) = token else { return };
        let (text, after) = rest[range.start..].split_at(range.len());
        if let Some((length, message, help)) = foreign(&rest[range.start..]) {
            return self.reject(length, message, help);
        }
        let token = match token {
            Err(()) => {
                let character = rest[range.start..].chars().next().unwrap_or_default();
                let message = format!("unexpected character `{}`", character.escape_debug());
                return self.reject(character.len_utf8(), &message, "");
            }
            Ok(Token::Comment)
                if glued && text[2..].starts_with(|c: char| c.is_alphanumeric() || c == '(') =>
            {
                let help = "put a space before a comment, or between two minus signs";
                return self.reject(text.len(), "`--` is glued to an operand", help);
            }
            Ok(Token::Comment) => return self.at += text.len(),
            Ok(Token::Int | Token::Real | Token::Duration) if after.starts_with(char::is_alphabetic) => {
                let unit = after.find(|c: char| !c.is_alphanumeric()).unwrap_or(after.len());
                let help = "the units of a duration are us, ms, s, m, h and d";
                return self.reject(text.len() + unit, "this is neither a number nor a duration", help);
            }
            Ok(Token::Lower) if text.trim_start_matches('`').starts_with(char::is_uppercase) => Token::Upper,
            Ok(token) => self.nest(token),
        };
        self.push(token, text.len());
    }

    /// Tracks the quotes and braces that switch modes.
    fn nest(&mut self, token: Token) -> Token {
        match (token, self.texts.last_mut()) {
            (Token::TextStart, _) => self.texts.push(OpenText { first: self.lexemes.len(), braces: 0 }),
            (Token::OpenBrace, Some(text)) => text.braces += 1,
            (Token::CloseBrace, Some(text)) => {
                text.braces -= 1;
                if text.braces == 0 {
                    return Token::HoleEnd;
                }
            }
            _ => {}
        }
        token
    }

    fn text(&mut self) {
        let mut tokens = TextToken::lexer(&self.file.text[self.at..]);
        let token = match (tokens.next(), self.texts.last_mut()) {
            (Some(Ok(TextToken::Part)), _) => Token::TextPart,
            (Some(Ok(TextToken::Hole)), Some(text)) => {
                text.braces = 1;
                Token::HoleStart
            }
            (Some(Ok(TextToken::Quote)), _) => {
                self.texts.pop();
                Token::TextEnd
            }
            _ => return self.abandon_text(),
        };
        self.push(token, tokens.span().end);
    }

    /// Replaces a text that its line does not close, if there is one, with an error.
    fn abandon_text(&mut self) {
        let Some(outermost) = self.texts.first() else { return };
        let help = match outermost.braces {
            0 => "close it with `\"` on the same line; `\\n` stands for a line break",
            _ => "`{` starts an expression inside a text; write `\\{` for the brace itself",
        };
        let quote = self.lexemes[outermost.first];
        self.lexemes.truncate(outermost.first);
        self.texts.clear();
        self.diagnostics.retain(|inner| inner.span().start < quote.span.start);
        self.skip_line();
        let end = self.at;
        self.at = (quote.span.start - self.file.base) as usize;
        self.starts_line = quote.starts_line;
        if self.faulty.start >= self.at {
            self.faulty = 0..0;
        }
        self.reject(end - self.at, "this text is never closed", help);
    }

    fn skip_line(&mut self) {
        self.at = self.line_end();
    }

    fn line_end(&self) -> usize {
        self.file.text[self.at..].find('\n').map_or(self.file.text.len(), |length| self.at + length)
    }

    /// Reports only the first error of a line: the rest are usually its echoes.
    fn reject(&mut self, length: usize, message: &str, help: &str) {
        let start = self.at;
        self.push(Token::Error, length);
        if self.faulty.contains(&start) {
            return;
        }
        self.faulty = start..self.line_end();
        let span = self.lexemes[self.lexemes.len() - 1].span;
        let mut diagnostic = Diagnostic::new(Code::BadToken, span, message);
        diagnostic.help = (!help.is_empty()).then(|| help.into());
        let spelling = &self.file.text[self.at - length..self.at];
        if let Some((old, new)) = RESPELLINGS.into_iter().find(|(old, _)| spelling.starts_with(old)) {
            diagnostic.rewrite(span, old, new);
        }
        self.diagnostics.push(diagnostic);
    }

    fn push(&mut self, token: Token, length: usize) {
        let start = self.file.base + self.at as u32;
        let starts_line = std::mem::take(&mut self.starts_line);
        self.lexemes.push(Lexeme { token, span: Span::new(start, start + length as u32), starts_line });
        self.at += length;
    }
}

/// The foreign spellings that mean just the same as one of Tila's.
#[rustfmt::skip]
const RESPELLINGS: [(&str, &str); 13] = [
    ("==", "="), ("&&", "and"), ("||", "or"), ("!", "not "), ("//", "--"), ("#", "--"),
    ("“", "\""), ("”", "\""), ("„", "\""), ("‘", "'"), ("’", "'"), ("–", "-"), ("−", "-"),
];

/// Spellings from other languages and from word processors: their length, the fault and the fix.
fn foreign(rest: &str) -> Option<(usize, &'static str, &'static str)> {
    let line = || rest.find('\n').unwrap_or(rest.len());
    Some(match rest.as_bytes() {
        [b'=', b'=', ..] => (2, "`==` is not an operator", "`=` compares, and `:=` assigns"),
        [b'&', b'&', ..] => (2, "`&&` is not an operator", "write `and`"),
        [b'|', b'|', ..] => (2, "`||` is not an operator", "write `or`"),
        [b'|', ..] => {
            (1, "`|` is not an operator", "alternatives are joined by `or`, and a closure is `\\x => x + 1`")
        }
        [b'^', next, ..] if !matches!(next, b'1' | b'2') => {
            (1, "`^` is not an operator", "write `Power(x, n)`")
        }
        [b'+' | b'-' | b'*' | b'/', b'=', ..] => (2, "there is no compound assignment", "write `x := x + 1`"),
        [b'!', next, ..] if *next != b'=' => (1, "`!` is not an operator", "write `not`"),
        [b'/', b'/' | b'*', ..] | [b'#', ..] => (line(), "this is not a comment", "comments start with `--`"),
        [0xE2, ..] if rest.starts_with(['“', '”', '„']) => (3, "this is a curly quote", "write `\"`"),
        [0xE2, ..] if rest.starts_with(['‘', '’']) => (3, "this is a curly apostrophe", "write `'`"),
        [0xE2, ..] if rest.starts_with(['–', '—', '−']) => {
            (3, "this is a dash", "write `-`, or `--` for a comment")
        }
        _ => return None,
    })
}
