//! Balances brackets and bounds nesting, so that later passes can rely on both.

use super::token::{Lexeme, Token};
use crate::source::{Code, Diagnostic, File, Span};

/// The most brackets and operators on one path from a statement down to an operand.
pub const MAX_NESTING: u32 = 4000;

/// Gives every bracket a partner. What it adds or takes away leaves an error token behind.
pub fn balance(file: &File, lexemes: Vec<Lexeme>, diagnostics: &mut Vec<Diagnostic>) -> Vec<Lexeme> {
    let most_diagnostics = diagnostics.len() + super::MAX_ERRORS;
    let mut balancer = Balancer {
        file,
        out: Vec::with_capacity(lexemes.len()),
        open: Vec::new(),
        most_diagnostics,
        diagnostics,
    };
    let braces = |token| lexemes.iter().filter(|lexeme| lexeme.token == token).count();
    let mut missing_braces = braces(Token::OpenBrace).saturating_sub(braces(Token::CloseBrace));
    let unclosed = unclosed_groups(&lexemes);
    let mut indent = 0;
    for (index, &lexeme) in lexemes.iter().enumerate() {
        if lexeme.starts_line {
            indent = balancer.indent(lexeme);
            // Indentation tells where a missing closer belongs. It is consulted only when one is missing.
            while let Some(&Open { lexeme: opener, indent: outer, index }) = balancer.open.last() {
                let left = indent < outer || indent == outer && Some(lexeme.token) != opener.token.closer();
                if left && opener.token == Token::OpenBrace && missing_braces > 0 {
                    missing_braces -= 1;
                } else if !left || unclosed.binary_search(&index).is_err() {
                    break;
                }
                balancer.close_unclosed();
            }
        }
        if lexeme.token.is_closer() {
            balancer.close(lexeme);
            continue;
        }
        if lexeme.token.closer().is_some() {
            balancer.open.push(Open { lexeme, indent, index });
        }
        balancer.out.push(lexeme);
    }
    while !balancer.open.is_empty() {
        balancer.close_unclosed();
    }
    balancer.out
}

/// How far out a closer looks for its partner. The bound keeps hopeless input linear.
const REACH: usize = 16;

/// The indexes of the `(` and `[` that nothing closes, ascending.
fn unclosed_groups(lexemes: &[Lexeme]) -> Vec<usize> {
    let (mut open, mut unclosed) = (Vec::<usize>::new(), Vec::new());
    for (index, lexeme) in lexemes.iter().enumerate() {
        if lexeme.token.closer().is_some() {
            open.push(index);
        } else if let Some(skipped) = partner(open.iter().map(|&at| lexemes[at].token), lexeme.token) {
            unclosed.extend(open.drain(open.len() - skipped..));
            open.pop();
        }
    }
    unclosed.extend(open);
    unclosed.retain(|&at| lexemes[at].token != Token::OpenBrace);
    unclosed.sort_unstable();
    unclosed
}

/// How many open brackets lie inside the one that `closer` closes. It never reaches past a brace.
fn partner(open: impl DoubleEndedIterator<Item = Token>, closer: Token) -> Option<usize> {
    if !closer.is_closer() {
        return None;
    }
    let stops = |token: &Token| {
        token.closer() == Some(closer) || matches!(token, Token::OpenBrace | Token::HoleStart)
    };
    let (skipped, opener) = open.rev().take(REACH).enumerate().find(|(_, token)| stops(token))?;
    (opener.closer() == Some(closer)).then_some(skipped)
}

struct Open {
    lexeme: Lexeme,
    indent: usize,
    index: usize,
}

struct Balancer<'a> {
    file: &'a File,
    out: Vec<Lexeme>,
    open: Vec<Open>,
    most_diagnostics: usize,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl Balancer<'_> {
    fn indent(&self, lexeme: Lexeme) -> usize {
        let before = &self.file.text[..(lexeme.span.start - self.file.base) as usize];
        before.bytes().rev().take_while(|&byte| byte != b'\n').count()
    }

    fn close(&mut self, closer: Lexeme) {
        let Some(skipped) = partner(self.open.iter().map(|open| open.lexeme.token), closer.token) else {
            let inner =
                self.open.last().map(|open| open.lexeme).filter(|open| open.token != Token::OpenBrace);
            let Some(inner) = inner else {
                self.report(closer.span, format!("this `{}` closes nothing", self.spelling(closer)));
                return self.out.push(Lexeme { token: Token::Error, ..closer });
            };
            let message =
                format!("this `{}` does not match the `{}`", self.spelling(closer), self.spelling(inner));
            self.report(closer.span, message);
            return self.close_with_error(closer.span);
        };
        for _ in 0..skipped {
            self.close_unclosed();
        }
        self.open.pop();
        self.out.push(closer);
    }

    fn close_unclosed(&mut self) {
        let opener = self.open[self.open.len() - 1].lexeme;
        let last = self.out[self.out.len() - 1];
        // An unclosed text has swallowed the rest of its line, closers included.
        if last.token != Token::Error
            && self.diagnostics.last().is_none_or(|latest| latest.span() != last.span)
        {
            self.report(opener.span, format!("this `{}` is never closed", self.spelling(opener)));
        }
        self.close_with_error(last.span);
    }

    fn close_with_error(&mut self, span: Span) {
        let closer = self.open.pop().and_then(|open| open.lexeme.token.closer());
        let tokens = [Token::Error].into_iter().chain(closer);
        self.out.extend(tokens.map(|token| Lexeme { token, span, starts_line: false }));
    }

    fn spelling(&self, lexeme: Lexeme) -> &str {
        self.file.slice(lexeme.span)
    }

    fn report(&mut self, span: Span, message: String) {
        if self.diagnostics.len() <= self.most_diagnostics {
            self.diagnostics.push(Diagnostic::new(Code::UnbalancedBracket, span, message));
        }
    }
}

/// Refuses a file whose tree could be deeper than the later passes allow for.
pub fn check_nesting(lexemes: &[Lexeme]) -> Result<(), Diagnostic> {
    /// Within one pair of brackets: the operators of the current item, and the deepest things seen.
    #[derive(Default)]
    struct Level {
        operators: u32,
        deepest_inner: u32,
        deepest_item: u32,
    }
    let mut levels = vec![Level::default()];
    for lexeme in lexemes {
        if lexeme.token.is_closer() && levels.len() > 1 {
            let inner = levels.pop().unwrap_or_default();
            let outer = levels.len() - 1;
            let depth = 1 + inner.deepest_item.max(inner.operators + inner.deepest_inner);
            levels[outer].deepest_inner = levels[outer].deepest_inner.max(depth);
        }
        let brackets = levels.len() - 1;
        let level = &mut levels[brackets];
        match lexeme.token {
            Token::End | Token::Comma => {
                level.deepest_item = level.deepest_item.max(level.operators + level.deepest_inner);
                (level.operators, level.deepest_inner) = (0, 0);
            }
            Token::OpenParen | Token::OpenBracket | Token::OpenBrace | Token::HoleStart | Token::HoleEnd => {}
            Token::TextStart | Token::TextPart => {}
            token => level.operators += u32::from(!token.ends_operand()),
        }
        if brackets as u32 + level.operators + level.deepest_inner > MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} levels deep");
            let mut diagnostic = Diagnostic::new(Code::TooLarge, lexeme.span, message);
            diagnostic.help("name the inner parts with `let` or `fn`");
            return Err(diagnostic);
        }
        if lexeme.token.closer().is_some() {
            levels.push(Level::default());
        }
    }
    Ok(())
}
