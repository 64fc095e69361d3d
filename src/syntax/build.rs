//! Short ways to build syntax trees, for sugar and for other languages.

use super::ast::*;
use crate::source::Span;

pub fn name(text: &str, span: Span) -> Name {
    Name { text: text.into(), span }
}

pub fn variable(text: &str, span: Span) -> Expr {
    Expr { kind: ExprKind::Variable(name(text, span)), span }
}

pub fn entity(text: &str, span: Span) -> Expr {
    Expr { kind: ExprKind::Entity(name(text, span)), span }
}

pub fn bool(truth: bool, span: Span) -> Expr {
    entity(if truth { "True" } else { "False" }, span)
}

pub fn declaration(declaration: Declaration, span: Span) -> Statement {
    Statement { kind: StatementKind::Declaration(declaration.into()), span }
}

pub fn call(callee: Expr, arguments: Vec<Expr>, span: Span) -> Expr {
    Expr { kind: ExprKind::Call(callee.into(), arguments), span }
}
