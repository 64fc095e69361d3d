//! Names and keywords one by one, for tools that work on the text.

use std::borrow::Cow;
use std::rc::Rc;

use logos::Logos;

use super::ast::Name;
use super::token::Token;
use super::{brackets, layout, lexer, literal};
use crate::source::File;

/// Those of the grammar, soft ones included.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "acquaintance", "action", "after", "agent", "and", "assert", "atomic", "await", "backoff", "break",
    "by", "concept", "const", "consumes", "continue", "cost", "default", "defer", "else", "enum", "every",
    "exists", "exit", "expect", "fail", "federation", "fn", "for", "from", "history", "if", "import", "in",
    "individual", "input", "interested", "invariant", "key", "learn", "let", "limit", "load", "loop",
    "match", "newest first", "no longer", "not", "on", "on failure", "ontology", "or", "plan", "priority",
    "process", "produces", "propose", "protocol", "publish", "receive", "recipe", "refuse", "relation",
    "require", "resume", "retract", "retry", "return", "role", "rule", "save", "self", "sleep", "spawn",
    "start", "stop", "stub", "suppose", "suspend", "takes", "task", "test", "to", "until", "update", "var",
    "via", "wait", "when", "where", "while", "within",
];

/// The name that a text starts with, and the length of its spelling.
pub fn leading_name(text: &str) -> Option<(usize, Rc<str>)> {
    let mut tokens = Token::lexer(text);
    let is_name = tokens.next() == Some(Ok(Token::Lower)) && tokens.span().start == 0;
    is_name.then(|| (tokens.span().end, literal::name(tokens.slice())))
}

/// A name as a program must write it.
pub fn written_name(name: &str) -> Cow<'_, str> {
    let is_plain = leading_name(name).is_some_and(|(length, _)| length == name.len());
    if is_plain { name.into() } else { format!("`{name}`").into() }
}

/// Every name in the code of a file, whether or not its statement parses.
pub fn names_in(file: &File) -> Vec<Name> {
    let lexemes = brackets::balance(file, lexer::lex(file, &mut Vec::new()), &mut Vec::new());
    let names = layout::lay_out(file, &lexemes)
        .into_iter()
        .filter(|it| matches!(it.token, Token::Lower | Token::Upper));
    names.map(|it| Name { text: literal::name(file.slice(it.span)), span: it.span }).collect()
}
