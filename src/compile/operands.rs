//! Gets the values of expressions into registers, with as few copies as the order of evaluation allows.

use super::builder::{Builder, Dest, Register};
use crate::bytecode::operand::*;
use crate::ir::{Expr, ExprKind, Node};
use crate::types::{Head, Repr};

impl<'p> Builder<'_, 'p> {
    /// The register that already holds an expression's value, if one does.
    pub fn existing(&self, expr: &Expr) -> Option<Register> {
        match &expr.kind {
            ExprKind::Local(local) => self.register_of(*local),
            ExprKind::Cast(inner) if self.is_same_when_boxed(inner, expr) => self.existing(inner),
            _ => None,
        }
    }

    /// Whether a cast leaves the tag alone. One between two scalar types does not.
    pub fn is_same_when_boxed(&self, inner: &Expr, cast: &Expr) -> bool {
        let (from, to) = (self.repr(&inner.ty), self.repr(&cast.ty));
        from == to
            || from == Repr::Boxed
            || to == Repr::Boxed
            || matches!(cast.ty.head(), Head::Never)
            || matches!(inner.ty.head(), Head::Never)
    }

    /// A register to read an expression's word from. It lasts until the scope ends.
    pub fn scalar(&mut self, expr: &'p Expr) -> Scalar {
        if let Some(Register::Scalar(scalar, _)) = self.existing(expr) {
            return scalar;
        }
        self.fresh_scalar(expr)
    }

    fn fresh_scalar(&mut self, expr: &'p Expr) -> Scalar {
        let scalar = self.new_scalar();
        self.expr(expr, Dest::Scalar(scalar));
        scalar
    }

    pub fn value(&mut self, expr: &'p Expr) -> Read {
        if let Some(Register::Value(value)) = self.existing(expr) {
            return Read(value);
        }
        Read(self.window([expr]).first)
    }

    /// Reads two operands. The left is copied if evaluating the right could change it.
    pub fn scalars(&mut self, [left, right]: &'p [Expr; 2]) -> (Scalar, Scalar) {
        (if sets_locals(right) { self.fresh_scalar(left) } else { self.scalar(left) }, self.scalar(right))
    }

    pub fn values(&mut self, left: &'p Expr, right: &'p Expr) -> (Read, Read) {
        (
            if sets_locals(right) { Read(self.window([left]).first) } else { self.value(left) },
            self.value(right),
        )
    }

    /// Boxes expressions into consecutive registers.
    pub fn window(&mut self, exprs: impl IntoIterator<Item = &'p Expr>) -> Window {
        let first = self.top().1;
        let arguments: Vec<_> = exprs.into_iter().map(|expr| (expr, Repr::Boxed)).collect();
        self.arguments(&arguments);
        Window { first, count: arguments.len() as u16 }
    }

    /// Puts each expression in the next register of its bank. Locals go last where that cannot be
    /// told, since the other arguments may read them and only a last use can be a move.
    pub fn arguments(&mut self, arguments: &[(&'p Expr, Repr)]) {
        let is_late = |builder: &Self, expr| matches!(builder.existing(expr), Some(Register::Value(_)));
        let may_reorder = arguments.len() > 1
            && arguments.iter().any(|(expr, _)| is_late(self, expr))
            && !arguments.iter().any(|(expr, _)| sets_locals(expr));
        let mut late = Vec::new();
        for &(expr, repr) in arguments {
            let dest = self.new_register(repr).dest();
            if may_reorder && is_late(self, expr) { late.push((expr, dest)) } else { self.expr(expr, dest) }
        }
        late.into_iter().for_each(|(expr, dest)| self.expr(expr, dest));
    }
}

pub fn sets_locals(expr: &Expr) -> bool {
    Node::Expr(expr).any(|node| matches!(node.kind(), Some(ExprKind::SetLocal(..))))
}
