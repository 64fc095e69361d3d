//! Arithmetic, comparisons, ranges and `in`.

use crate::check::Checker;
use crate::ir::{Arithmetic, Comparison, Expr, ExprKind};
use crate::library::Native;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Operator};
use crate::types::{Head, Type};
use crate::value::Value;

impl Checker {
    pub(in crate::check) fn binary(
        &mut self,
        operator: Operator,
        left: &ast::Expr,
        right: &ast::Expr,
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let comparison = match operator {
            Operator::And => {
                return self
                    .expect(left, &Type::BOOL, None)
                    .and(self.assuming(Some(left), true, |this| this.expect(right, &Type::BOOL, None)))
                    .at(span);
            }
            Operator::Or => {
                return self
                    .expect(left, &Type::BOOL, None)
                    .or(self.assuming(Some(left), false, |this| this.expect(right, &Type::BOOL, None)))
                    .at(span);
            }
            Operator::In => {
                let item = self.infer(left, None);
                return self.membership(item, right).at(span);
            }
            Operator::Equal => Comparison::Equal,
            Operator::NotEqual => Comparison::NotEqual,
            Operator::Less => Comparison::Less,
            Operator::LessEqual => Comparison::LessEqual,
            Operator::Greater => Comparison::Greater,
            Operator::GreaterEqual => Comparison::GreaterEqual,
            _ => {
                let (left, right) = self.operands(left, right, hint.filter(|ty| ty.head() == Head::List));
                return self.arithmetic(operator, left, right, span);
            }
        };
        let (left, right) = self.operands(left, right, None);
        self.comparison(comparison, left, right, span)
    }

    /// Each operand is the hint for the other. A literal goes second, since it is the one that adapts.
    fn operands(&mut self, left: &ast::Expr, right: &ast::Expr, hint: Option<&Type>) -> (Expr, Expr) {
        let mut in_turn = |first, second| {
            let first = self.infer(first, hint);
            let second = self.infer(second, hint.or(Some(&first.ty).filter(|ty| ty.head() != Head::Unit)));
            (first, second)
        };
        if !adapts(left) || adapts(right) {
            return in_turn(left, right);
        }
        let (right, left) = in_turn(right, left);
        (left, right)
    }

    fn arithmetic(&mut self, operator: Operator, left: Expr, right: Expr, span: Span) -> Expr {
        use Arithmetic::*;
        use Head::{Duration, Int, Real, Time};
        let arithmetic = [Add, Subtract, Multiply, Divide, Remainder][operator as usize];
        if left.ty.head() == Head::Unknown || right.ty.head() == Head::Unknown {
            self.fits(&left.ty, &right.ty);
        }
        let as_real = |duration: Expr| {
            Expr::native(Native::IntToReal, vec![duration.cast(Type::INT)], Type::REAL, span)
        };
        let ty = match (left.ty.head(), arithmetic, right.ty.head()) {
            (Head::Error, ..) | (.., Head::Error) => return Expr::error(span),
            (Head::Unknown, ..) => return self.cannot_infer(&left),
            (Int, _, Int) => Type::INT,
            (Real, _, Real) => Type::REAL,
            (Duration, Add | Subtract | Remainder, Duration) | (Time, Subtract, Time) => Type::DURATION,
            (Duration, Multiply | Divide, Int) | (Int, Multiply, Duration) => Type::DURATION,
            (Time, Add | Subtract, Duration) | (Duration, Add, Time) => Type::TIME,
            (Duration, Divide, Duration) => {
                return as_real(left).arithmetic(Divide, as_real(right), Type::REAL);
            }
            (Duration, Multiply, Real) | (Real, Multiply, Duration) => {
                return Expr::native(Native::ScaleDuration, vec![left, right], Type::DURATION, span);
            }
            (Head::Text, Add, Head::Text) => {
                return Expr::native(Native::ConcatText, vec![left, right], Type::TEXT, span);
            }
            (Head::List, Add, Head::List) => {
                let ty = self.join(&left.ty, &right, None);
                return Expr::native(Native::Concat, vec![left, right], ty, span);
            }
            heads => {
                let error = self.unfit_operands(
                    &format!("`{}` does not apply to", operator.spelling()),
                    &left,
                    &right,
                );
                let help = match heads {
                    (Head::Text, Multiply, Int) | (Int, Multiply, Head::Text) => {
                        "write `Repeat(text, times)`"
                    }
                    (Head::Set, Add, _) => "write `Union(left, right)`, or `Add(set, member)`",
                    (Head::Set, Subtract, _) => "write `Difference(left, right)`, or `Remove(set, member)`",
                    (Head::Map, Add, Head::Map) => "write `Merge(left, right)`",
                    (Head::List, Add, _) if self.program.schema.overlaps(&left.ty.argument(0), &right.ty) => {
                        "write `Append(xs, x)`"
                    }
                    (Head::List, Subtract, _) => "write `Remove(xs, x)`, or `[x for x in xs, x not in ys]`",
                    _ => return error,
                };
                self.diagnostics.last_mut().into_iter().for_each(|unfit| _ = unfit.help(help));
                return error;
            }
        };
        fold(arithmetic, &left, &right, &ty)
            .unwrap_or_else(|| left.arithmetic(arithmetic, right, ty))
            .at(span)
    }

    fn unfit_operands(&mut self, verdict: &str, left: &Expr, right: &Expr) -> Expr {
        let (left_type, right_type) = (self.show(&left.ty), self.show(&right.ty));
        let optional = [left, right].into_iter().find(|operand| operand.ty.head() == Head::Optional);
        let help = match optional {
            Some(operand) => self.conversion_help(&operand.ty, &operand.ty.required()),
            None if left.ty.head() == Head::Real => self.conversion_help(&right.ty, &left.ty),
            None => self.conversion_help(&left.ty, &right.ty).or(self.conversion_help(&right.ty, &left.ty)),
        };
        let declared = [left, right].into_iter().find_map(|operand| match &operand.kind {
            ExprKind::Slot(record, slot) => match record.ty.head() {
                Head::Record(shape) => Some(self.program.schema.shapes[shape].slots[*slot].span),
                _ => None,
            },
            _ => None,
        });
        let diagnostic =
            self.error(Code::Mismatch, right.span, format!("{verdict} `{left_type}` and `{right_type}`"));
        diagnostic.here(format!("this is `{right_type}`")).help = help;
        if left.span != right.span {
            diagnostic.label(left.span, format!("this is `{left_type}`"));
        }
        declared.into_iter().for_each(|span| self.declared_at(span, "the slot is declared here"));
        Expr::error(left.span.to(right.span))
    }

    pub(in crate::check) fn comparison(
        &mut self,
        comparison: Comparison,
        left: Expr,
        right: Expr,
        span: Span,
    ) -> Expr {
        let orders = !matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let either = |test: &dyn Fn(&Type) -> bool| test(&left.ty) || test(&right.ty);
        let comparable = self.program.schema.overlaps(&left.ty, &right.ty)
            && !either(&|ty| ty.head() == Head::Function || orders && ty.head() == Head::Optional);
        if either(&Type::is_error) {
            return Expr::error(span);
        }
        if !comparable {
            return self.unfit_operands(
                if orders { "cannot order" } else { "cannot compare" },
                &left,
                &right,
            );
        }
        left.compare(comparison, right).at(span)
    }

    pub(super) fn negation(&mut self, operand: &ast::Expr, hint: Option<&Type>, span: Span) -> Expr {
        let operand = self.infer(operand, hint.filter(|ty| ty.head() == Head::Real));
        let zero = match operand.ty.head() {
            Head::Int => Value::int(0),
            Head::Real => Value::real(0.0),
            Head::Duration => Value::Duration(0),
            _ => return self.unsuitable(&operand, "a number or a duration"),
        };
        self.arithmetic(Operator::Subtract, Expr::constant(zero, operand.ty.clone(), span), operand, span)
    }

    /// `item in collection`, where the collection may be a range of any ordered type.
    pub(in crate::check) fn membership(&mut self, item: Expr, collection: &ast::Expr) -> Expr {
        let span = collection.span;
        if let ast::ExprKind::Range { low, high, inclusive } = &collection.kind {
            let mut steps = Vec::new();
            let item = if is_path(&item) { item } else { self.hold(item, &mut steps) };
            let (low, high) = (self.infer(low, Some(&item.ty)), self.infer(high, Some(&item.ty)));
            let above = self.comparison(Comparison::GreaterEqual, item.clone(), low, span);
            if above.ty.is_error() {
                return above;
            }
            let below = self.comparison(
                if *inclusive { Comparison::LessEqual } else { Comparison::Less },
                item,
                high,
                span,
            );
            return above.and(below).after(steps);
        }
        let collection = self.infer(collection, Some(&Type::list(item.ty.clone())));
        let member = match collection.ty.head() {
            Head::List | Head::Set | Head::Map => collection.ty.argument(0),
            Head::Text => Type::TEXT,
            _ => return self.unsuitable(&collection, "a list, a set, a map, a text or a range"),
        };
        if !self.program.schema.overlaps(&item.ty, &member) {
            self.mismatch(item.span, &item.ty, &member, None);
        }
        Expr::native(Native::Contains, vec![collection, item], Type::BOOL, span)
    }

    /// The ends of a range of whole numbers, both included.
    pub(in crate::check) fn int_range(
        &mut self,
        low: &ast::Expr,
        high: &ast::Expr,
        inclusive: bool,
    ) -> [Expr; 2] {
        let (low, high) = (self.expect(low, &Type::INT, None), self.expect(high, &Type::INT, None));
        let span = high.span;
        [
            low,
            if inclusive {
                high
            } else {
                self.arithmetic(Operator::Subtract, high, Expr::int(1, span), span)
            },
        ]
    }
}

/// Whether the meaning of an expression depends on the type that is wanted of it.
fn adapts(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ast::ExprKind::Int(_) | ast::ExprKind::Entity(_) => true,
        ast::ExprKind::Negate(inner) | ast::ExprKind::Trivialization(inner) => adapts(inner),
        _ => false,
    }
}

pub fn is_int_literal(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ast::ExprKind::Negate(inner) | ast::ExprKind::Trivialization(inner) => is_int_literal(inner),
        kind => matches!(kind, ast::ExprKind::Int(_)),
    }
}

/// Whether reading this twice costs nothing and gives the same.
fn is_path(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Slot(inner, _) | ExprKind::Cast(inner) => is_path(inner),
        kind => matches!(kind, ExprKind::Local(_)),
    }
}

/// Arithmetic on constants, unless it fails: that is left for the run to report.
fn fold(arithmetic: Arithmetic, left: &Expr, right: &Expr, ty: &Type) -> Option<Expr> {
    let (x, y) = (left.as_constant()?, right.as_constant()?);
    let value = match ty.head() {
        Head::Real => {
            Value::real(Some(arithmetic.on_reals(x.as_real(), y.as_real())).filter(|real| real.is_finite())?)
        }
        Head::Int => Value::int(arithmetic.on_ints(x.as_int(), y.as_int())?),
        Head::Duration => Value::Duration(arithmetic.on_ints(x.as_int(), y.as_int())? as u64),
        _ => return None,
    };
    Some(Expr::constant(value, ty.clone(), left.span))
}
