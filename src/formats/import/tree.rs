//! Short ways to build syntax trees.

use crate::check::library_name;
use crate::source::Span;
use crate::syntax::ast::*;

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

/// The built-in type, even if an ontology has a term of the same name.
pub fn built_in_type(text: &str, arguments: Vec<Type>, span: Span) -> Type {
    Type { kind: TypeKind::Named(Name { text: library_name(text), span }, arguments), span }
}

pub fn declaration(declaration: Declaration, span: Span) -> Statement {
    Statement { kind: StatementKind::Declaration(declaration.into()), span }
}
