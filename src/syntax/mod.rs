//! Text to syntax tree. Parsing always gives a tree: a statement that does not parse becomes an
//! error node. Nothing here knows about types.

pub mod ast;
mod brackets;
mod hints;
pub mod input;
mod layout;
mod lexer;
mod literal;
mod parser;
mod token;

pub use hints::LINE_BREAK;
pub use literal::duration;

use crate::source::{Diagnostic, File};

pub fn parse(file: &File, diagnostics: &mut Vec<Diagnostic>) -> Vec<ast::Statement> {
    let lexemes = lexer::lex(file, diagnostics);
    parse_lexemes(file, lexemes, diagnostics)
}

/// The names and soft keywords in the code of a file.
pub fn names(file: &File) -> impl Iterator<Item = &str> {
    let lexemes = lexer::lex(file, &mut Vec::new()).into_iter();
    lexemes
        .filter(|lexeme| matches!(lexeme.token, token::Token::Lower | token::Token::Upper))
        .map(|lexeme| literal::slice(file, lexeme.span))
}

fn parse_lexemes(
    file: &File,
    lexemes: Vec<token::Lexeme>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<ast::Statement> {
    let lexemes = brackets::balance(file, lexemes, diagnostics);
    let lexemes = layout::lay_out(file, &lexemes);
    if let Err(diagnostic) = brackets::check_nesting(&lexemes) {
        diagnostics.push(diagnostic);
        let span = lexemes[0].span.to(lexemes[lexemes.len() - 1].span);
        return vec![ast::Statement { kind: ast::StatementKind::Error, span }];
    }
    parser::statements(file, &lexemes, diagnostics)
}
