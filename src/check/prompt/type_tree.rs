//! The type derivation of a construction: each constituent, with the type of what it constructs.

use std::collections::HashMap;

use super::interactive::{Checked, Variable};
use crate::check::Checker;
use crate::ir::Local;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::*;

/// What the check of a construction found. The checker gives no type to the head of a composition,
/// which it resolves by name, so that comes from the arguments and the result.
struct Findings<'a> {
    types: HashMap<Span, Type>,
    /// The variables that it made.
    locals: &'a [Local],
}

impl Checker {
    /// The constituents from the top down, each with its depth and its type.
    pub fn type_tree(
        &mut self,
        expr: &Expr,
        kind: KindId,
        variables: &[Variable],
    ) -> Checked<Vec<(usize, Span, String)>> {
        let first = self.program.locals.values().len();
        self.live().types = Some(HashMap::new());
        let checked = self.attempt(kind, variables, |this| this.quote(expr, None, expr.span));
        let findings = Findings {
            types: self.live().types.take().unwrap_or_default(),
            locals: &self.program.locals.values()[first..],
        };
        checked?;
        let (mut pending, mut lines) = (vec![(0, expr, findings.type_of(expr))], Vec::new());
        while let Some((depth, expr, ty)) = pending.pop() {
            lines.push((depth, expr.span, self.show(&ty)));
            if let ExprKind::Closure { parameters, .. } = &expr.kind {
                lines.extend(
                    parameters
                        .iter()
                        .zip(1..)
                        .map(|((name, _), index)| (depth + 1, name.span, self.show(&ty.argument(index)))),
                );
            }
            pending
                .extend(findings.parts(expr, &ty).into_iter().rev().map(|(part, ty)| (depth + 1, part, ty)));
        }
        Ok(lines)
    }
}

impl Findings<'_> {
    fn type_of(&self, expr: &Expr) -> Type {
        let variable = |name: &str, at: Span| {
            let earlier = self.locals.iter().filter(|local| *local.name == *name);
            earlier
                .min_by_key(|local| local.span.start.abs_diff(at.start))
                .map_or_else(Type::unknown, |local| local.ty.clone())
        };
        self.types.get(&expr.span).cloned().unwrap_or_else(|| match &expr.kind {
            ExprKind::Variable(name) => variable(&name.text, name.span),
            ExprKind::Tuple(items) if items.len() == 1 => self.type_of(&items[0]),
            ExprKind::Closure { parameters, body, .. } => Type::function(
                self.type_of(body),
                parameters.iter().map(|(name, _)| variable(&name.text, name.span)),
            ),
            ExprKind::Trivialization(inner) => self.type_of(inner),
            // Only the parts of a condition are composed without being inferred.
            ExprKind::Call(..) => Type::BOOL,
            _ => Type::unknown(),
        })
    }

    fn parts<'e>(&self, expr: &'e Expr, ty: &Type) -> Vec<(&'e Expr, Type)> {
        use ExprKind::*;
        let typed = |part: &'e Expr| (part, self.type_of(part));
        match &expr.kind {
            Call(head, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(typed).collect();
                let applied =
                    crate::types::Type::function(ty.clone(), arguments.iter().map(|(_, ty)| ty.clone()));
                let head_type = self
                    .types
                    .get(&head.span)
                    .filter(|own| own.head() == Head::Function)
                    .cloned()
                    .unwrap_or(applied);
                [(&**head, head_type)].into_iter().chain(arguments).collect()
            }
            At { intension, world, time } => {
                vec![
                    (intension, ty.clone().intension()),
                    (world, crate::types::Type::WORLD),
                    (time, crate::types::Type::TIME),
                ]
            }
            Closure { body, .. } => vec![(body, ty.argument(0))],
            Tuple(items) if items.len() == 1 => self.parts(&items[0], ty),
            Execution { operand: only, .. } | Slot(only, _) | Negate(only) | Not(only) => vec![typed(only)],
            Binary(_, left, right)
            | Index(left, right)
            | Else(left, right)
            | Range { low: left, high: right, .. } => vec![typed(left), typed(right)],
            Tuple(items) | List(items) => items.iter().map(typed).collect(),
            // What a trivialization holds is mentioned, not used.
            _ => Vec::new(),
        }
    }
}
