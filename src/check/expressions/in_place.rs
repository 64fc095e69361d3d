//! Arranges `a.b[i] := v` so that it changes the value in place when nothing else holds it.
//!
//! A container keeps its item from having one owner. So each part on the way is taken out of its
//! container first, and put back after the change. Nothing between the two can fail or wait.

use crate::check::Checker;
use crate::ir::{Expr, ExprKind};
use crate::library::Native;
use crate::source::Span;
use crate::types::{Head, Type};

impl Checker {
    /// `parts` read the variable, and then each part within the one before. The last gets `value`.
    pub(super) fn store(
        &mut self,
        mut parts: Vec<Expr>,
        value: Expr,
        steps: &mut Vec<Expr>,
        span: Span,
    ) -> Expr {
        let mut value = as_append(value);
        let last = parts.len() - 1;
        let is_edit = last > 0 && is_safe_edit(&value);
        match &mut value.kind {
            _ if last == 0 => {}
            ExprKind::Native(_, arguments) if is_edit => {
                *arguments = std::mem::take(arguments)
                    .into_iter()
                    .map(|argument| self.hold(argument, steps))
                    .collect();
            }
            _ => value = self.hold(value, steps),
        }
        let has_constraints = parts
            .iter()
            .any(|part| matches!(part.ty.head(), Head::Record(shape) if self.constrained.contains(&shape)));
        // The owner of each part: the variable, or a local that the part before has been taken out into.
        let mut owners: Vec<Expr> = parts[..last].to_vec();
        if !has_constraints && (last > 1 || is_edit) {
            for index in 1..=last {
                set_owner(&mut parts[index], owners[index - 1].clone());
                if index < last {
                    owners[index] = self.hold(parts[index].clone(), steps);
                } else if owners[index - 1].ty.head() == Head::List {
                    steps.push(parts[index].clone());
                }
            }
            for index in (1..last).chain(is_edit.then_some(last)) {
                let emptied = self.with_part(parts[index].clone(), Expr::none(span), span);
                steps.push(set(&owners[index - 1], emptied, span));
            }
            for index in (1..=last).rev() {
                let changed = self.with_part(parts[index].clone(), value, span);
                steps.push(set(&owners[index - 1], changed, span));
                value = owners[index - 1].clone();
            }
            return Expr::unit(span);
        }
        let variable = parts.remove(0);
        let changed = parts.into_iter().rfold(value, |value, part| self.with_part(part, value, span));
        set(&variable, changed, span)
    }

    /// The owner of a part, with a new value for that part.
    fn with_part(&self, part: Expr, value: Expr, span: Span) -> Expr {
        match part.kind {
            ExprKind::Slot(record, slot) => {
                self.validated(ExprKind::Patch(record.clone(), vec![(slot, value)]).typed(record.ty, span))
            }
            ExprKind::Native(_, mut arguments) => {
                let ty = arguments[0].ty.clone();
                arguments.push(value);
                Expr::native(Native::Put, arguments, ty, part.span)
            }
            _ => Expr::error(span),
        }
    }
}

fn set(variable: &Expr, value: Expr, span: Span) -> Expr {
    match variable.kind {
        ExprKind::Local(local) => ExprKind::SetLocal(local, value.into()).typed(Type::UNIT, span),
        ExprKind::Var(var) => ExprKind::SetVar(var, value.into()).typed(Type::UNIT, span),
        _ => Expr::error(span),
    }
}

fn set_owner(part: &mut Expr, owner: Expr) {
    match &mut part.kind {
        ExprKind::Slot(record, _) => **record = owner,
        ExprKind::Native(_, arguments) => arguments[0] = owner,
        _ => {}
    }
}

/// Whether this changes a collection or a text, and fails only at the limit on their size.
fn is_safe_edit(value: &Expr) -> bool {
    use Native::{Add, Append, Concat, ConcatText, Cons, Put, Remove};
    match &value.kind {
        ExprKind::Native(Put, _) => value.ty.head() == Head::Map,
        kind => matches!(kind, ExprKind::Native(Append | Add | Remove | Concat | ConcatText | Cons, _)),
    }
}

/// Writes `a + b + c` and `"{a}{b}{c}"` as `a + (the rest)`, the form in which `a` can grow in place.
fn as_append(value: Expr) -> Expr {
    let Expr { kind, ty, span } = value;
    match kind {
        ExprKind::Interpolation(mut pieces)
            if pieces.len() > 1 && pieces[0].ty.head() == Head::Text && pieces[0].as_constant().is_none() =>
        {
            let rest = ExprKind::Interpolation(pieces.split_off(1)).typed(Type::TEXT, span);
            pieces.push(rest);
            Expr::native(Native::ConcatText, pieces, ty, span)
        }
        ExprKind::Native(join @ (Native::ConcatText | Native::Concat), mut sides) => {
            match as_append(sides.remove(0)) {
                Expr { kind: ExprKind::Native(inner, mut first), .. } if inner == join => {
                    sides.insert(0, first.remove(1));
                    first.push(Expr::native(join, sides, ty.clone(), span));
                    Expr::native(join, first, ty, span)
                }
                left => Expr::native(join, vec![left, sides.remove(0)], ty, span),
            }
        }
        kind => Expr { kind, ty, span },
    }
}
