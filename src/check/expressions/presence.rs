//! What a test against `None` tells the code that it guards: that a variable's value is there.

use crate::check::Checker;
use crate::check::scope::Introduced;
use crate::ir::Expr;
use crate::syntax::ast::{self, ExprKind, Name, Operator, StatementKind};
use crate::types::Head;

impl Checker {
    /// Until the scope ends, reads the variables as present that are so when `test` comes out as `truth`.
    pub(in crate::check) fn assume(&mut self, test: &ast::Expr, truth: bool) {
        // A construction is checked again from its text, where its variables have become values.
        if self.body.quoting.is_some() || self.body.is_standing {
            return;
        }
        for name in present_when(test, truth) {
            let Some(binding) = self.binding(&name.text).map(|at| &self.body.bindings[at]) else { continue };
            let local = binding.local;
            if binding.introduced == Introduced::Fixed
                && self.program.locals[local].ty.head() == Head::Optional
            {
                self.bind(local, Introduced::Present);
            }
        }
    }

    /// After `if x = None { return }`, the rest of the block has an `x`.
    pub(in crate::check) fn assume_passed(&mut self, statement: &ast::Statement) {
        if let StatementKind::Expr(ast::Expr { kind: ExprKind::If { condition, .. }, span }) = &statement.kind
            && let [test] = &condition[..]
            && self.body.last_exit == Some(*span)
        {
            self.assume(test, false);
        }
    }

    /// Checks something that runs only when `test` has come out as `truth`.
    pub(in crate::check) fn assuming(
        &mut self,
        test: Option<&ast::Expr>,
        truth: bool,
        check: impl FnOnce(&mut Self) -> Expr,
    ) -> Expr {
        let Some(test) = test.filter(|test| !present_when(test, truth).is_empty()) else {
            return check(self);
        };
        self.scoped(|this| {
            this.assume(test, truth);
            check(this)
        })
    }
}

fn present_when(test: &ast::Expr, truth: bool) -> Vec<&Name> {
    let (mut pending, mut names) = (vec![(test, truth)], Vec::new());
    let is_none = |side: &ast::Expr| side.entity().is_some_and(|name| &*name.text == "None");
    while let Some((test, truth)) = pending.pop() {
        match (&test.kind, truth) {
            (ExprKind::Tuple(items), _) if items.len() == 1 => pending.push((&items[0], truth)),
            (ExprKind::Not(inner), _) => pending.push((inner, !truth)),
            (ExprKind::Binary(Operator::And, left, right), true)
            | (ExprKind::Binary(Operator::Or, left, right), false) => {
                pending.extend([(&**left, truth), (right, truth)])
            }
            (ExprKind::Binary(Operator::NotEqual, left, right), true)
            | (ExprKind::Binary(Operator::Equal, left, right), false) => names.extend(if is_none(right) {
                left.variable()
            } else {
                right.variable().filter(|_| is_none(left))
            }),
            _ => {}
        }
    }
    names
}
