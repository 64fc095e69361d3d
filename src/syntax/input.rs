//! What a prompt needs to know of text: whether it is finished, what it says, and how to colour it.

use std::ops::Range;
use std::sync::Arc;

use super::ast::{Expr, ExprKind, Statement, StatementKind};
use super::token::{Lexeme, Token};
use super::{brackets, layout, lexer, parser};
use crate::source::{Diagnostic, File, Sources, Span};

pub enum Parsed {
    Statements(Vec<Statement>),
    /// What can only be a condition, such as `Edge(a, b), a < b`.
    Condition(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Keyword,
    Entity,
    Number,
    Text,
    Comment,
    /// The marks of constructions: `'`, `\`, `$`, `^2`, `@`.
    Logic,
    Error,
}

/// If the input is neither statements nor a condition, the errors are those of the reading that got further.
pub fn parse(file: &File) -> Result<Parsed, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let statements = super::parse(file, &mut errors);
    let Some(first) = errors.first().map(Diagnostic::span) else { return Ok(Parsed::Statements(statements)) };
    match parse_condition(file) {
        Ok(items) => Ok(Parsed::Condition(items)),
        // A fault at the closing parenthesis, which nobody typed, is better worded by the other reading.
        Err(others)
            if others[0].span().start > first.start && others[0].span().start < others[0].span().end =>
        {
            Err(others)
        }
        Err(_) => Err(errors),
    }
}

/// A condition is what may stand between parentheses.
pub fn parse_condition(file: &File) -> Result<Vec<Expr>, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let lexemes = lexer::lex(file, &mut errors);
    let lexemes = brackets::balance(file, lexemes, &mut errors);
    let mark = |token, at| Lexeme { token, span: Span::new(at, at), starts_line: false };
    let ends = (mark(Token::OpenParen, file.base), mark(Token::CloseParen, file.whole().end));
    let enclosed = [ends.0].into_iter().chain(lexemes).chain([ends.1]).collect();
    match super::parse_lexemes(file, enclosed, &mut errors).0.pop().map(|statement| statement.kind) {
        _ if !errors.is_empty() => Err(errors),
        Some(StatementKind::Expr(Expr { kind: ExprKind::Tuple(items), .. })) if !items.is_empty() => {
            Ok(items)
        }
        _ => Err(vec![Diagnostic::new(
            crate::source::Code::UnexpectedToken,
            ends.0.span.to(ends.1.span),
            "expected a condition",
        )]),
    }
}

/// Errors are left for the parse of the finished input.
fn lex(text: &str) -> (Arc<File>, Vec<Lexeme>) {
    let file = Sources::default().add("", text, false);
    let lexemes = lexer::lex(&file, &mut Vec::new());
    (file, lexemes)
}

/// How many more brackets the text opens than it closes.
pub fn open_brackets(text: &str) -> isize {
    depth(&lex(text).1)
}

fn depth(lexemes: &[Lexeme]) -> isize {
    lexemes
        .iter()
        .map(|it| isize::from(it.token.closer().is_some()) - isize::from(it.token.is_closer()))
        .sum()
}

/// Whether more lines could make the text a whole input, and it is not one yet.
pub fn is_unfinished(text: &str) -> bool {
    let (file, lexemes) = lex(text);
    if depth(&lexemes) != 0 || lexemes.last().is_none_or(|last| last.token == Token::Error) {
        return depth(&lexemes) > 0;
    }
    let ends_in_comma = lexemes.last().is_some_and(|last| last.token == Token::Comma);
    let lexemes = layout::lay_out(&file, &brackets::balance(&file, lexemes, &mut Vec::new()));
    let condition_goes_on = || {
        let completed = Sources::default().add("", format!("{text}\nTrue"), false);
        parse_condition(&file).is_err() && parse_condition(&completed).is_ok()
    };
    brackets::check_nesting(&lexemes).is_ok()
        && (ends_in_comma || parser::stops_short(&file, &lexemes) || condition_goes_on())
}

/// The parts of a text that have a class, in order.
pub fn classify(text: &str) -> Vec<(Range<usize>, Class)> {
    use Token::*;
    let (file, lexemes) = lex(text);
    let (mut parts, mut at) = (Vec::new(), 0);
    let end =
        Lexeme { token: End, span: Span::new(text.len() as u32, text.len() as u32), starts_line: false };
    for Lexeme { token, span, .. } in layout::lay_out(&file, &lexemes).into_iter().chain([end]) {
        let range = span.start as usize..span.end as usize;
        // The lexer skips only space and comments.
        parts.extend(text[at..range.start].find("--").map(|start| (at + start..range.start, Class::Comment)));
        at = range.end;
        let class = match token {
            Lower => continue,
            Upper => Class::Entity,
            Int | Real | Duration => Class::Number,
            TextStart | TextPart | TextEnd => Class::Text,
            Tick | Backslash | Dollar | ExecuteOnce | ExecuteTwice | At | AtWt | AtTw => Class::Logic,
            Error => Class::Error,
            _ if text[range.clone()].starts_with(char::is_alphabetic) => Class::Keyword,
            _ => continue,
        };
        parts.push((range, class));
    }
    parts
}
