//! Content in TIL-Script, or in the plain notation that programs may mix with it.

use super::{Part, Reading};
use crate::source::{Code, Diagnostic, File};
use crate::syntax::{self, ast};
use crate::tils::read_constructions;

pub fn read(file: &File, is_script: bool, diagnostics: &mut Vec<Diagnostic>) -> Reading {
    let script = if is_script { read_constructions(file) } else { Err(None) };
    // Of two readings that fail, the one that got further was more likely meant.
    let read = script.or_else(|first| {
        plain(file).map_err(|second| {
            first.map(Box::new).filter(|it| it.span().start >= second.span().start).unwrap_or(second)
        })
    });
    let exprs = read.unwrap_or_else(|fault| {
        diagnostics.push(Diagnostic { code: Code::MalformedContent, ..*fault });
        Vec::new()
    });
    Reading {
        parts: exprs.into_iter().map(|expr| Part { expr, is_reference: false }).collect(),
        free: Vec::new(),
    }
}

fn plain(file: &File) -> Result<Vec<ast::Expr>, Box<Diagnostic>> {
    let mut diagnostics = Vec::new();
    let statements = syntax::parse(file, &mut diagnostics);
    let expr = |statement: ast::Statement| match statement.kind {
        ast::StatementKind::Expr(expr) => Ok(expr),
        _ => Err(Diagnostic::new(
            Code::MalformedContent,
            statement.span,
            "content is made of constructions, not statements",
        )
        .into()),
    };
    diagnostics
        .into_iter()
        .next()
        .map_or_else(|| statements.into_iter().map(expr).collect(), |first| Err(first.into()))
}
