//! Drives the generated parser, words its errors and recovers from them.
//!
//! Recovery replaces the innermost statement around the fault with one error token and parses
//! again. Unlike skipping tokens, that never mistakes the inside of a body for its outside.

use std::ops::Range;

use lalrpop_util::{ParseError, lalrpop_mod};

use super::ast::{Statement, StatementKind};
use super::hints::Impasse;
use super::literal::Reader;
use super::token::{Lexeme, Token};
use crate::source::{Code, Diagnostic, File, Span, enumerate};

lalrpop_mod!(
    #[allow(clippy::all, reason = "generated code")]
    tila
);

/// After this many recoveries a top-level statement is given up, which keeps parsing linear.
const MAX_RECOVERIES: usize = 24;

pub fn statements(file: &File, lexemes: &[Lexeme], diagnostics: &mut Vec<Diagnostic>) -> Vec<Statement> {
    recovering(file, lexemes, diagnostics, &mut |_| {})
}

pub fn unparsed(file: &File, lexemes: &[Lexeme]) -> Vec<Span> {
    let mut lost: Vec<Span> =
        lexemes.iter().filter(|it| it.token == Token::Error).map(|it| it.span).collect();
    recovering(file, lexemes, &mut Vec::new(), &mut |span| lost.push(span));
    lost
}

/// `lose` is told of each statement that is given up.
fn recovering(
    file: &File,
    lexemes: &[Lexeme],
    diagnostics: &mut Vec<Diagnostic>,
    lose: &mut dyn FnMut(Span),
) -> Vec<Statement> {
    let most = diagnostics.len() + super::MAX_ERRORS;
    let parsed = |chunk| (diagnostics.len() <= most).then(|| statement(file, chunk, diagnostics, lose));
    top_level(lexemes).map_while(parsed).collect()
}

/// Whether the last statement is sound as far as it goes, and needs more.
pub fn stops_short(file: &File, lexemes: &[Lexeme]) -> bool {
    let reader = Reader { file, diagnostics: Default::default() };
    top_level(lexemes).last().is_some_and(|last| {
        let tokens = last.iter().map(|it| (it.span.start, it.token, it.span.end));
        matches!(tila::StatementParser::new().parse(&reader, tokens), Err(ParseError::UnrecognizedEof { .. }))
    })
}

fn top_level(lexemes: &[Lexeme]) -> impl Iterator<Item = &[Lexeme]> {
    let mut depth = 0;
    let top_level_end = move |lexeme: &Lexeme| {
        depth += i32::from(lexeme.token.closer().is_some()) - i32::from(lexeme.token.is_closer());
        depth == 0 && lexeme.token == Token::End
    };
    lexemes.split(top_level_end).filter(|chunk| !chunk.is_empty())
}

fn statement(
    file: &File,
    lexemes: &[Lexeme],
    diagnostics: &mut Vec<Diagnostic>,
    lose: &mut dyn FnMut(Span),
) -> Statement {
    let span = lexemes[0].span.to(lexemes[lexemes.len() - 1].span);
    let mut lexemes = std::borrow::Cow::Borrowed(lexemes);
    for _ in 0..MAX_RECOVERIES {
        let reader = Reader { file, diagnostics: Default::default() };
        let mut consumed = 0;
        let tokens =
            lexemes.iter().inspect(|_| consumed += 1).map(|it| (it.span.start, it.token, it.span.end));
        let (found, expected) = match tila::StatementParser::new().parse(&reader, tokens) {
            Ok(statement) => {
                diagnostics.extend(reader.diagnostics.into_inner());
                return statement;
            }
            Err(ParseError::UnrecognizedToken { expected, .. }) => (Some(lexemes[consumed - 1]), expected),
            Err(ParseError::UnrecognizedEof { expected, .. }) => (None, expected),
            Err(_) => (Some(lexemes[consumed - 1]), Vec::new()),
        };
        let broken = enclosing_statement(&lexemes, consumed - 1);
        if lexemes[broken.clone()].iter().all(|lexeme| lexeme.token != Token::Error) {
            let expected: Vec<&str> = expected.iter().map(|terminal| terminal.trim_matches('"')).collect();
            let before = &lexemes[broken.start.min(consumed - 1)..consumed - usize::from(found.is_some())];
            // Where a statement stops short, its last token is the place to point at.
            let found = found.filter(|found| found.token != Token::End || before.is_empty());
            let impasse = Impasse { file, before, found, expected: &expected };
            diagnostics.push(impasse.unknown_keyword().unwrap_or_else(|| unexpected(&impasse)));
        }
        let span = lexemes[broken.start].span.to(lexemes[broken.end - 1].span);
        lose(span);
        lexemes.to_mut().splice(broken, [Lexeme { token: Token::Error, span, starts_line: false }]);
    }
    lose(span);
    Statement { kind: StatementKind::Error, span }
}

/// The innermost statement that holds the lexeme `at`, and that is more than an error token.
fn enclosing_statement(lexemes: &[Lexeme], at: usize) -> Range<usize> {
    // A statement that stops short is noticed at the token that ends it.
    let stops_short =
        at > 0 && at + 1 < lexemes.len() && matches!(lexemes[at].token, Token::End | Token::CloseBrace);
    let at = at - usize::from(stops_short);
    let mut starts = vec![0];
    for (index, lexeme) in lexemes.iter().enumerate() {
        let start = starts[starts.len() - 1];
        if matches!(lexeme.token, Token::End | Token::CloseBrace) {
            let only_error = index == start + 1 && lexemes[start].token == Token::Error;
            if (start..index).contains(&at) && !only_error {
                return start..index;
            }
            starts.pop();
        }
        if matches!(lexeme.token, Token::End | Token::OpenBrace) {
            starts.push(index + 1);
        }
    }
    0..lexemes.len()
}

fn unexpected(impasse: &Impasse) -> Diagnostic {
    let Impasse { file, before, found, expected } = *impasse;
    let span = found.or(before.last().copied()).map_or(Span::default(), |last| last.span);
    let (wanted, spelling) = (describe(expected), file.slice(span));
    let message = match found {
        Some(found) if found.token == Token::TextStart => format!("expected {wanted}, found a text"),
        Some(_) => format!("expected {wanted}, found `{spelling}`"),
        None => format!("expected {wanted} after `{spelling}`"),
    };
    let mut diagnostic = Diagnostic::new(Code::UnexpectedToken, span, message);
    impasse.advise(&mut diagnostic);
    diagnostic
}

/// What could have come next, in an author's terms.
fn describe(expected: &[&str]) -> String {
    let wants = |terminal| expected.contains(&terminal);
    if wants("int") && wants("self") && !wants("+") {
        return "an expression".into();
    }
    if wants("upper") && wants("*") && !wants("+") {
        return "a type".into();
    }
    // After an operand any operator may follow, and naming them all would hide the useful part.
    let after_operand = wants("+") || wants("call(") && wants(".") || wants("?") || wants("else");
    let useful = |terminal: &str| {
        !after_operand
            || terminal == "=" && !wants("<")
            || ["end", ",", ")", "]", "{", "=>", "hole-end"].contains(&terminal)
    };
    let names = expected.iter().filter(|it| useful(it) && **it != "error").filter_map(|&terminal| {
        Some(match terminal {
            "end" => "the end of the line".into(),
            "lower" => "a lower-case name".into(),
            "upper" => "a capitalised name".into(),
            "text-start" => "a text".into(),
            "hole-end" => "`}`".into(),
            "call(" => return None,
            terminal => format!("`{terminal}`"),
        })
    });
    let described = enumerate(names, "or");
    if described.is_empty() { "the end of the line".into() } else { described }
}
