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

pub use hints::{LINE_BREAK, SLICE};
pub use literal::duration;
pub use token::{Lexeme, Token};

use crate::source::{Diagnostic, File};

pub fn parse(file: &File, diagnostics: &mut Vec<Diagnostic>) -> Vec<ast::Statement> {
    parse_with_lexemes(file, diagnostics).0
}

/// Also gives the lexemes as the parser saw them, with keywords and the ends of statements settled.
pub fn parse_with_lexemes(
    file: &File,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Vec<ast::Statement>, Vec<Lexeme>) {
    let lexemes = lexer::lex(file, diagnostics);
    parse_lexemes(file, lexemes, diagnostics)
}

/// The names and soft keywords in the code of a file. A common word, `plan`, counts only as the keyword.
pub fn names(file: &File) -> impl Iterator<Item = &str> {
    let lexemes = lexer::lex(file, &mut Vec::new());
    (0..lexemes.len()).filter_map(move |at| {
        let is_name = matches!(lexemes[at].token, token::Token::Lower | token::Token::Upper);
        let name = is_name.then(|| literal::slice(file, lexemes[at].span))?;
        (name != "plan" || layout::goal_follows(&lexemes[at..])).then_some(name)
    })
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
