//! Text to syntax tree. Parsing always gives a tree: a statement that does not parse becomes an
//! error node. Nothing here knows about types.

pub mod ast;
mod brackets;
pub mod build;
mod hints;
pub mod input;
mod layout;
mod lexer;
mod literal;
mod parser;
mod token;
mod words;

pub use hints::{LINE_BREAK, SLICE};
pub use literal::duration;
pub use token::{Lexeme, Token};
pub use words::{KEYWORDS, leading_name, names_in, written_name};

use crate::source::{Diagnostic, File, Span};

/// A file with more syntax errors than this is no program, and each pass gives up on it.
pub const MAX_ERRORS: usize = 1000;

pub fn parse(file: &File, diagnostics: &mut Vec<Diagnostic>) -> Vec<ast::Statement> {
    parse_with_lexemes(file, diagnostics).0
}

/// Also gives the lexemes as the parser saw them, with keywords and the ends of statements settled.
pub fn parse_with_lexemes(
    file: &File,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Vec<ast::Statement>, Vec<Lexeme>) {
    let mut errors = Vec::new();
    let lexemes = lexer::lex(file, &mut errors);
    let (mut statements, lexemes) = parse_lexemes(file, lexemes, &mut errors);
    if give_up(&mut errors) {
        let span = Span::new(file.base, file.base + file.text.len() as u32);
        statements = vec![ast::Statement { kind: ast::StatementKind::Error, span }];
    }
    diagnostics.append(&mut errors);
    (statements, lexemes)
}

/// Cuts the syntax errors of one file to `MAX_ERRORS`, and says so. False if there are no more than that.
pub fn give_up(errors: &mut Vec<Diagnostic>) -> bool {
    let is_hopeless = errors.len() > MAX_ERRORS;
    if is_hopeless {
        errors.sort_by_key(Diagnostic::span);
        errors.truncate(MAX_ERRORS);
        errors[0].note(format!(
            "this file has more than {MAX_ERRORS} syntax errors, so it is not read to its end"
        ));
    }
    is_hopeless
}

/// The names and soft keywords in the code of a file. A common word, `plan`, counts only as the keyword.
pub fn names(file: &File) -> impl Iterator<Item = &str> {
    let lexemes = lexer::lex(file, &mut Vec::new());
    (0..lexemes.len()).filter_map(move |at| {
        let is_name = matches!(lexemes[at].token, token::Token::Lower | token::Token::Upper);
        let name = is_name.then(|| file.slice(lexemes[at].span))?;
        (name != "plan" || layout::goal_follows(&lexemes[at..])).then_some(name)
    })
}

/// The statements of a file that do not parse, and the words that mean nothing.
pub fn unparsed(file: &File) -> Vec<Span> {
    let lexemes = brackets::balance(file, lexer::lex(file, &mut Vec::new()), &mut Vec::new());
    let lexemes = layout::lay_out(file, &lexemes);
    match brackets::check_nesting(&lexemes) {
        Ok(()) => parser::unparsed(file, &lexemes),
        Err(_) => vec![Span::new(file.base, file.base + file.text.len() as u32)],
    }
}

fn parse_lexemes(
    file: &File,
    lexemes: Vec<token::Lexeme>,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Vec<ast::Statement>, Vec<Lexeme>) {
    let lexemes = brackets::balance(file, lexemes, diagnostics);
    let lexemes = layout::lay_out(file, &lexemes);
    if let Err(diagnostic) = brackets::check_nesting(&lexemes) {
        diagnostics.push(diagnostic);
        let span = lexemes[0].span.to(lexemes[lexemes.len() - 1].span);
        return (vec![ast::Statement { kind: ast::StatementKind::Error, span }], lexemes);
    }
    (parser::statements(file, &lexemes, diagnostics), lexemes)
}
