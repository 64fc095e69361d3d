//! Tells `tila fmt --notation` the normal form of some expressions, each in the scope where it stands.

use std::collections::HashMap;

use super::quote::Quoting;
use super::template::Template;
use crate::check::Checker;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind, Name};
use crate::value::Value;

/// The expressions that are asked about. One that the checker never takes as a whole gets no reading.
pub type Readings = HashMap<Span, Option<Reading>>;

/// Each `$` in these is the variable `$_`.
#[derive(Clone)]
pub struct Reading {
    /// For a `'`, what is under it.
    pub meaning: Value,
    /// The same without the types that were inferred.
    pub written: Value,
    pub is_goal: bool,
    /// Whether `w` or `t` is a variable here.
    pub is_elsewhere: bool,
}

impl Checker {
    /// Reads an expression that is about to be checked, and its arguments, which may be taken apart unseen.
    #[inline]
    pub(in crate::check) fn note_reading(&mut self, expr: &ast::Expr, is_goal: bool) {
        if self.readings.is_empty() {
            return;
        }
        let arguments = if let ExprKind::Call(_, arguments) = &expr.kind { &arguments[..] } else { &[] };
        for (expr, is_goal) in arguments.iter().map(|it| (it, false)).chain([(expr, is_goal)]) {
            if !matches!(&expr.kind, ExprKind::Trivialization(inner) if !inner.is_self_constructing()) {
                self.note_construction(expr, &Quoting::default(), expr.span);
            }
            if let Some(Some(reading)) = self.readings.get_mut(&expr.span) {
                reading.is_goal |= is_goal;
            }
        }
    }

    /// Reads `expr` as the construction that stands at `span`.
    pub(in crate::check) fn note_construction(&mut self, expr: &ast::Expr, quoting: &Quoting, span: Span) {
        if !matches!(self.readings.get(&span), Some(None)) {
            return;
        }
        let mut as_written = quoting.clone();
        as_written.types.clear();
        let forms =
            [quoting, &as_written].map(|it| self.in_isolation(|this| this.template(expr, it)).map(value_of));
        let is_elsewhere = ["w", "t"].iter().any(|&name| !self.is_unbound(&Name { text: name.into(), span }));
        if let [Ok(meaning), Ok(written)] = forms {
            self.readings.insert(span, Some(Reading { meaning, written, is_goal: false, is_elsewhere }));
        }
    }
}

fn value_of(template: Template) -> Value {
    match template {
        Template::Value(value) => value,
        Template::Node(shape, parts) => {
            Value::record(shape, parts.into_iter().map(value_of).collect::<Vec<_>>())
        }
        Template::Hole(_) => Value::variable("$_", Value::None),
    }
}
