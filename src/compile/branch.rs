//! Tests. A Boolean expression is compiled as jumps, and becomes a value only where one is wanted.

use super::builder::{Builder, Dest, Register};
use crate::bytecode::Instruction;
use crate::bytecode::operand::{Scalar, Target, TypeIndex};
use crate::ir::{Comparison, Expr, ExprKind};
use crate::types::Repr;
use crate::value::Value;

impl<'p> Builder<'_, 'p> {
    pub fn conditional(&mut self, [test, then, otherwise]: &'p [Expr; 3], dest: Dest) {
        let is_idle = |branch: &Expr| matches!(dest, Dest::Discard) && branch.as_constant().is_some();
        // `if c { break }` is one conditional jump.
        if let Some(target) = self.plain_exit(then) {
            self.jump_if(test, true, target);
            return self.expr(otherwise, dest);
        }
        let (other, end) = (self.mark(), self.mark());
        self.jump_if(test, false, self.plain_exit(otherwise).unwrap_or(other));
        self.expr(then, dest);
        if self.plain_exit(otherwise).is_none() {
            if !is_idle(otherwise) {
                self.leave_to(end, dest);
            }
            self.place(other);
            self.expr(otherwise, dest);
        }
        self.place(end);
    }

    /// Where an exit goes, if a jump is all that it takes.
    fn plain_exit(&self, expr: &Expr) -> Option<Target> {
        let ExprKind::Exit(label, value) = &expr.kind else { return None };
        let point = self.exit_point(*label);
        (value.as_constant().is_some()
            && matches!(point.dest, Dest::Discard)
            && point.cleanups == self.cleanups.len())
        .then_some(point.end)
    }

    pub fn truth(&mut self, test: &'p Expr, dest: Dest) {
        self.produce(Repr::Bool, dest, |builder, result| {
            let (no, end) = (builder.mark(), builder.mark());
            builder.jump_if(test, false, no);
            builder.load(&Value::bool(true), result.dest());
            builder.emit(Instruction::Jump { target: end });
            builder.place(no);
            builder.load(&Value::bool(false), result.dest());
            builder.place(end);
        });
    }

    /// Jumps if the test comes out as `wanted`, and goes on otherwise.
    pub fn jump_if(&mut self, test: &'p Expr, wanted: bool, target: Target) {
        let outer = std::mem::replace(&mut self.span, test.span);
        self.scoped(|builder| builder.test(test, wanted, target));
        self.span = outer;
    }

    fn test(&mut self, test: &'p Expr, wanted: bool, target: Target) {
        let instruction = match &test.kind {
            ExprKind::Constant(truth) if (truth.word() != 0) == wanted => Instruction::Jump { target },
            ExprKind::Constant(_) => return,
            ExprKind::Not(inner) => return self.jump_if(inner, !wanted, target),
            ExprKind::If(parts) if parts[1..].iter().any(|part| part.as_constant().is_some()) => {
                // `and` and `or`: one outcome of the first test settles the whole.
                let settles_on = parts[1].as_constant().is_some();
                let (settled, open) =
                    if settles_on { (&parts[1], &parts[2]) } else { (&parts[2], &parts[1]) };
                let past = self.mark();
                let is_wanted = settled.as_constant().is_some_and(|truth| (truth.word() != 0) == wanted);
                self.jump_if(&parts[0], settles_on, if is_wanted { target } else { past });
                self.jump_if(open, wanted, target);
                return self.place(past);
            }
            ExprKind::Compare(comparison, operands) => {
                self.compare(if wanted { *comparison } else { comparison.negated() }, operands, target)
            }
            ExprKind::HasShape(value, shape) => {
                Instruction::IfShape { wanted, value: self.value(value), shape: *shape, target }
            }
            ExprKind::Is(value, ty) => {
                let value = self.value(value);
                self.compiler.out.types.push(ty.clone());
                Instruction::IfType {
                    wanted,
                    value,
                    ty: TypeIndex(self.compiler.out.types.len() as u32 - 1),
                    target,
                }
            }
            ExprKind::Exists(condition) => return self.jump_if_exists(condition, wanted, target),
            ExprKind::Labelled(label, body) if !exits(body, *label) => {
                return self.jump_if(body, wanted, target);
            }
            ExprKind::CallValue(callee, arguments)
                if self.inline_closure(callee, arguments, |builder, body| {
                    builder.jump_if(body, wanted, target)
                }) =>
            {
                return;
            }
            _ => truth_test(self.scalar(test), wanted, target),
        };
        self.emit(instruction);
    }

    fn compare(&mut self, comparison: Comparison, operands: &'p [Expr; 2], target: Target) -> Instruction {
        use Comparison::*;
        let repr = self.repr(&operands[0].ty);
        if matches!(repr, Repr::Boxed | Repr::Unit) || repr != self.repr(&operands[1].ty) {
            if let (Equal | NotEqual, Some(Value::None)) = (comparison, operands[1].as_constant()) {
                return Instruction::IfNone {
                    wanted: comparison == Equal,
                    value: self.value(&operands[0]),
                    target,
                };
            }
            let (left, right) = self.values(&operands[0], &operands[1]);
            return Instruction::IfValues { comparison, left, right, target };
        }
        if let Some(right) = operands[1]
            .as_constant()
            .map(Value::as_int)
            .filter(|&number| repr != Repr::Real && number < i64::MAX && self.optimises())
        {
            let left = self.scalar(&operands[0]);
            return match comparison {
                Equal => Instruction::IfEqualNumber { left, right, target },
                NotEqual => Instruction::IfNotEqualNumber { left, right, target },
                Less => Instruction::IfLessNumber { left, right, target },
                LessEqual => Instruction::IfLessNumber { left, right: right + 1, target },
                Greater => Instruction::IfGreaterEqualNumber { left, right: right + 1, target },
                GreaterEqual => Instruction::IfGreaterEqualNumber { left, right, target },
            };
        }
        let (left, right) = self.scalars(operands);
        match comparison {
            _ if repr == Repr::Real => Instruction::IfReals { comparison, left, right, target },
            Equal => Instruction::IfEqual { left, right, target },
            NotEqual => Instruction::IfNotEqual { left, right, target },
            Less => Instruction::IfLess { left, right, target },
            LessEqual => Instruction::IfLessEqual { left, right, target },
            Greater => Instruction::IfLess { left: right, right: left, target },
            GreaterEqual => Instruction::IfLessEqual { left: right, right: left, target },
        }
    }

    /// Jumps if a boxed Boolean is as wanted.
    pub fn jump_on_value(&mut self, truth: u16, wanted: bool, target: Target) {
        let word = self.new_scalar();
        self.deliver(Register::Value(truth), Dest::Scalar(word), true);
        self.emit(truth_test(word, wanted, target));
    }
}

fn truth_test(left: Scalar, wanted: bool, target: Target) -> Instruction {
    if wanted {
        Instruction::IfNotEqualNumber { left, right: 0, target }
    } else {
        Instruction::IfEqualNumber { left, right: 0, target }
    }
}

fn exits(body: &Expr, label: crate::types::LabelId) -> bool {
    crate::ir::Node::Expr(body)
        .any(|node| matches!(node.kind(), Some(ExprKind::Exit(exit, _)) if *exit == label))
}
