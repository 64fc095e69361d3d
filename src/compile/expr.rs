//! Expressions. Each is compiled towards a destination, so most results land where they are wanted.

use super::builder::{Builder, Cleanup, Dest, ExitPoint, MAX_COPIED_CLEANUPS, Place, Register};
use super::operands::sets_locals;
use crate::bytecode::Instruction;
use crate::bytecode::operand::*;
use crate::ir::{Arithmetic, Catches, Expr, ExprKind};
use crate::library::{Native, Operation, Performative};
use crate::types::{Head, LabelId, LocalId, Repr, Type};
use crate::value::Value;

/// The most items of a list literal that are gathered in registers at once.
const LIST_CHUNK: usize = 32;

impl<'p> Builder<'_, 'p> {
    pub fn expr(&mut self, expr: &'p Expr, dest: Dest) {
        let outer = std::mem::replace(&mut self.span, expr.span);
        self.scoped(|builder| builder.form(expr, dest));
        self.span = outer;
    }

    fn form(&mut self, expr: &'p Expr, dest: Dest) {
        let repr = self.repr(&expr.ty);
        match &expr.kind {
            ExprKind::Constant(value) => self.load(value, dest),
            ExprKind::Local(local) => self.local(*local, dest),
            ExprKind::Var(var) => self.var(*var, repr, dest),
            ExprKind::SelfAgent => {
                self.produce_scalar(Repr::Agent, dest, |_, to| Instruction::SelfAgent { to })
            }
            ExprKind::Const(function) => self.computed_once(*function, dest),
            ExprKind::SetConst(function, value) => {
                let from = self.value(value);
                self.emit(Instruction::SetConst { slot: function.0, from });
                self.unit(dest);
            }
            ExprKind::Let(..) => self.block(std::slice::from_ref(expr), dest),
            ExprKind::SetLocal(local, value) => {
                self.set_local(*local, value);
                self.unit(dest);
            }
            ExprKind::SetVar(var, value) => {
                self.set_var(*var, value);
                self.unit(dest);
            }
            ExprKind::Block(steps) => self.block(steps, dest),
            ExprKind::If(parts) => self.conditional(parts, dest),
            ExprKind::Labelled(label, body) => {
                self.labelled(*label, dest, |builder| builder.expr(body, dest))
            }
            ExprKind::Exit(label, value) => self.exit(*label, value),
            ExprKind::Loop(body) => {
                let target = self.mark();
                self.place(target);
                self.expr(body, Dest::Discard);
                self.emit(Instruction::Loop { target });
            }
            ExprKind::Each(condition, body) => {
                self.each(condition, body);
                self.unit(dest);
            }
            ExprKind::Catch { body, catches, failure, handler } => {
                self.catch(body, *catches, *failure, handler, dest)
            }
            ExprKind::Finally { body, on_exit } => {
                let result = self.new_register(repr);
                self.cleanups.push(Cleanup {
                    code: on_exit,
                    context: self.context.clone(),
                    catch: self.catch,
                });
                self.expr(body, result.dest());
                self.cleanups.pop();
                self.expr(on_exit, Dest::Discard);
                self.deliver(result, dest, true);
            }
            ExprKind::Raise(failure) => {
                let failure = self.value(failure);
                self.emit(Instruction::Raise { failure });
            }
            ExprKind::Arithmetic(arithmetic, operands) => self.arithmetic(*arithmetic, operands, repr, dest),
            ExprKind::Compare(..)
            | ExprKind::Not(_)
            | ExprKind::Is(..)
            | ExprKind::HasShape(..)
            | ExprKind::Exists(_) => self.truth(expr, dest),
            ExprKind::Cast(inner) if self.is_same_when_boxed(inner, expr) => self.expr(inner, dest),
            ExprKind::Cast(inner) => {
                self.produce(repr, dest, |builder, word| builder.expr(inner, word.dest()))
            }
            ExprKind::Record(shape, slots) if slots.is_empty() => self.load(&Value::record(*shape, []), dest),
            ExprKind::Record(shape, slots) => {
                self.produce_value(dest, |builder, to| Instruction::Record {
                    to,
                    shape: *shape,
                    slots: builder.window(slots),
                });
            }
            ExprKind::Slot(record, slot) => self.slot(record, *slot as u32, repr, dest),
            ExprKind::Patch(record, patches) => self.patch(record, patches, dest),
            ExprKind::Validate(record) => self.validate(record, dest),
            ExprKind::List(items) => self.list(items, dest),
            ExprKind::Interpolation(parts) => self.produce_value(dest, |builder, to| {
                Instruction::Interpolate { to, parts: builder.window(parts) }
            }),
            ExprKind::Call { function, types, arguments } => self.call(*function, types, arguments, dest),
            ExprKind::CallValue(callee, arguments) => self.call_value(callee, arguments, repr, dest),
            ExprKind::Closure { .. } => self.closure(expr, dest),
            ExprKind::Native(Native::Item, operands) if self.optimises() => {
                self.item(expr, operands, None, dest)
            }
            ExprKind::Native(Native::IntToReal, operands) => {
                self.produce_scalar(Repr::Real, dest, |builder, to| Instruction::ToReal {
                    to,
                    from: builder.scalar(&operands[0]),
                });
            }
            ExprKind::Native(native, arguments) => {
                self.produce_value(dest, |builder, to| Instruction::Native {
                    native: *native,
                    to,
                    arguments: builder.window(arguments),
                });
            }
            ExprKind::Operation(Operation::Send(Performative::Inform), arguments)
                if self.optimises() && !sets_locals(&arguments[1]) =>
            {
                let receiver = self.scalar(&arguments[0]);
                let content = self.window(&arguments[1..]);
                self.emit(Instruction::Inform { receiver, content });
                self.unit(dest);
            }
            &ExprKind::Operation(Operation::Propose { quits, .. }, ref arguments) => {
                self.operate(Operation::Propose { quits, live: self.top().0.0 }, arguments, repr, dest)
            }
            ExprKind::Operation(operation, arguments) => self.operate(*operation, arguments, repr, dest),
        }
    }

    pub fn load(&mut self, value: &Value, dest: Dest) {
        let is_scalar = matches!(dest, Dest::Scalar(_))
            || matches!(dest, Dest::Return) && self.result_repr() != Repr::Boxed;
        match (value, dest) {
            (_, Dest::Discard) => {}
            (Value::Unit, _) => self.unit(dest),
            _ if is_scalar => {
                self.produce_scalar(Repr::Int, dest, |_, to| Instruction::Load { to, word: value.word() })
            }
            _ => self.produce_value(dest, |builder, to| Instruction::Constant {
                to,
                constant: builder.constant(value.clone()),
            }),
        }
    }

    fn block(&mut self, steps: &'p [Expr], dest: Dest) {
        let mut collections = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let dest = if index + 1 == steps.len() { dest } else { Dest::Discard };
            let ExprKind::Let(local, value) = &step.kind else {
                self.expr(step, dest);
                continue;
            };
            let register = self.new_register(self.local_repr(*local));
            match value {
                Some(value) => self.expr(value, register.dest()),
                None => self.predeclared.push(*local),
            }
            self.bind(*local, Place::Register(register));
            collections.extend(can_grow(&self.compiler.source.locals[*local].ty).then_some(register));
            self.unit(dest);
        }
        if steps.is_empty() {
            self.unit(dest);
        } else if !matches!(dest, Dest::Return) {
            collections.into_iter().for_each(|register| self.deliver(register, Dest::Discard, true));
        }
    }

    pub fn labelled(&mut self, label: LabelId, dest: Dest, body: impl FnOnce(&mut Self)) {
        let end = self.mark();
        self.exits.push(ExitPoint { label, dest, end, cleanups: self.cleanups.len() });
        body(self);
        self.exits.pop();
        self.place(end);
    }

    pub fn exit_point(&self, label: LabelId) -> &ExitPoint {
        self.exits.iter().rfind(|point| point.label == label).expect("an exit lies within its label")
    }

    fn exit(&mut self, label: LabelId, value: &'p Expr) {
        let &ExitPoint { dest, end, cleanups, .. } = self.exit_point(label);
        if cleanups == self.cleanups.len() {
            self.expr(value, dest);
        } else {
            let result = self.new_register(self.repr(&value.ty));
            self.expr(value, result.dest());
            self.copied_cleanups += self.cleanups.len() - cleanups;
            if self.copied_cleanups > MAX_COPIED_CLEANUPS {
                return;
            }
            let (all, catch) = (self.cleanups.clone(), self.catch);
            while let Some(cleanup) = (self.cleanups.len() > cleanups).then(|| self.cleanups.pop()).flatten()
            {
                self.catch = cleanup.catch;
                self.in_context(cleanup.context, |builder| builder.expr(cleanup.code, Dest::Discard));
            }
            (self.cleanups, self.catch) = (all, catch);
            self.deliver(result, dest, true);
        }
        self.leave_to(end, dest);
    }

    /// Jumps over what follows, unless the value has just been returned.
    pub fn leave_to(&mut self, target: Target, dest: Dest) {
        if !matches!(dest, Dest::Return) {
            self.emit(Instruction::Jump { target });
        }
    }

    fn catch(
        &mut self,
        body: &'p Expr,
        catches: Catches,
        failure: Option<LocalId>,
        handler: &'p Expr,
        dest: Dest,
    ) {
        let (caught, end) = (self.mark(), self.mark());
        let register = failure.map(|local| Result::from(self.declare(local)).register);
        self.catching(catches, register, caught, |builder| match &body.kind {
            ExprKind::Native(Native::Item, operands) if failure.is_none() && builder.optimises() => {
                builder.item(body, operands, Some(caught), dest)
            }
            _ => builder.expr(body, dest),
        });
        self.leave_to(end, dest);
        self.place(caught);
        self.expr(handler, dest);
        self.place(end);
    }

    /// `collection[key]`. A miss that is going to be caught goes straight to `missing`, and builds no failure.
    fn item(&mut self, expr: &'p Expr, operands: &'p [Expr], missing: Option<Target>, dest: Dest) {
        let (collection, key) = (&operands[0], &operands[1]);
        let repr = if collection.ty.head() == Head::List && !sets_locals(key) {
            self.repr(&expr.ty)
        } else {
            Repr::Boxed
        };
        self.produce(repr, dest, |builder, to| {
            let target = builder.mark();
            let (whole, key) = match to {
                Register::Scalar(to, _) => {
                    let (list, index) = (builder.value(collection), builder.scalar(key));
                    builder.emit(Instruction::LookupScalar { to, list, index, target });
                    (list, Register::Scalar(index, Repr::Int))
                }
                Register::Value(to) => {
                    let (collection, key) = builder.values(collection, key);
                    builder.emit(Instruction::Lookup { to: MayWrite(to), collection, key, target });
                    (collection, Register::Value(key.0))
                }
            };
            let (whole, is_temporary) = (Register::Value(whole.0), builder.existing(collection).is_none());
            if let Some(missing) = missing {
                builder.deliver(whole, Dest::Discard, is_temporary);
                builder.emit(Instruction::Jump { target: missing });
            } else {
                let first = builder.top().1;
                for operand in [whole, key] {
                    let dest = Dest::Value(builder.new_value());
                    builder.deliver(operand, dest, false);
                }
                builder.span = expr.span;
                builder.emit(Instruction::Native {
                    native: Native::Item,
                    to: Write(first),
                    arguments: Window { first, count: 2 },
                });
            }
            builder.place(target);
            builder.deliver(whole, Dest::Discard, is_temporary);
        });
    }

    fn arithmetic(&mut self, arithmetic: Arithmetic, operands: &'p [Expr; 2], repr: Repr, dest: Dest) {
        use Arithmetic::*;
        let number = |operand: &Expr| {
            operand.as_constant().map(Value::as_int).filter(|_| repr != Repr::Real && self.optimises())
        };
        let fused = match (arithmetic, number(&operands[0]), number(&operands[1])) {
            (Add | WrappingAdd | Multiply | Remainder, _, Some(right)) => {
                Some((arithmetic, &operands[0], right))
            }
            (Subtract, _, Some(right)) => right.checked_neg().map(|right| (Add, &operands[0], right)),
            (WrappingSubtract, _, Some(right)) => Some((WrappingAdd, &operands[0], right.wrapping_neg())),
            (Add | WrappingAdd | Multiply, Some(left), _) => Some((arithmetic, &operands[1], left)),
            _ => None,
        };
        self.produce_scalar(repr, dest, |builder, to| {
            if let Some((arithmetic, left, right)) = fused {
                let left = builder.scalar(left);
                return match arithmetic {
                    Add => Instruction::AddNumber { to, left, right },
                    WrappingAdd => Instruction::WrappingAddNumber { to, left, right },
                    Multiply => Instruction::MultiplyNumber { to, left, right },
                    _ => Instruction::RemainderNumber { to, left, right },
                };
            }
            let (left, right) = builder.scalars(operands);
            match arithmetic {
                _ if repr == Repr::Real => Instruction::Real { arithmetic, to, left, right },
                Add => Instruction::Add { to, left, right },
                Subtract => Instruction::Subtract { to, left, right },
                Multiply => Instruction::Multiply { to, left, right },
                Divide => Instruction::Divide { to, left, right },
                Remainder => Instruction::Remainder { to, left, right },
                WrappingAdd => Instruction::WrappingAdd { to, left, right },
                WrappingSubtract | WrappingMultiply | WrappingDivide => {
                    Instruction::Wrapping { arithmetic, to, left, right }
                }
            }
        });
    }

    fn slot(&mut self, record: &'p Expr, slot: u32, repr: Repr, dest: Dest) {
        let record = self.value(record);
        self.read_slot(record, slot, repr, dest);
    }

    pub fn read_slot(&mut self, record: Read, slot: u32, repr: Repr, dest: Dest) {
        match dest {
            Dest::Value(_) => self.produce_value(dest, |_, to| Instruction::GetSlot { to, record, slot }),
            _ if repr == Repr::Boxed => {
                self.produce_value(dest, |_, to| Instruction::GetSlot { to, record, slot })
            }
            _ => self.produce_scalar(repr, dest, |_, to| Instruction::GetScalarSlot { to, record, slot }),
        }
    }

    fn patch(&mut self, record: &'p Expr, patches: &'p [(usize, Expr)], dest: Dest) {
        let window = self.window(std::iter::once(record).chain(patches.iter().map(|(_, value)| value)));
        for (first, (slot, _)) in (window.first + 1..).zip(patches) {
            self.emit(Instruction::SetSlot {
                record: Read(window.first),
                slot: *slot as u32,
                from: Window { first, count: 1 },
            });
        }
        self.deliver(Register::Value(window.first), dest, true);
    }

    fn list(&mut self, items: &'p [Expr], dest: Dest) {
        if let Some(constants) = items
            .iter()
            .map(|item| item.as_constant().cloned())
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
        {
            return self.load(&Value::list(constants), dest);
        }
        let (first, rest) = items.split_at(items.len().min(LIST_CHUNK));
        if rest.is_empty() {
            return self
                .produce_value(dest, |builder, to| Instruction::List { to, items: builder.window(first) });
        }
        let list = self.new_value();
        self.produce_value(Dest::Value(list), |builder, to| Instruction::List {
            to,
            items: builder.window(first),
        });
        rest.iter().for_each(|item| self.push(Read(list), item));
        self.deliver(Register::Value(list), dest, true);
    }

    pub fn operate(&mut self, operation: Operation, arguments: &'p [Expr], repr: Repr, dest: Dest) {
        if repr != Repr::Unit {
            return self.produce_value(dest, |builder, to| Instruction::Operate {
                operation,
                to,
                arguments: builder.window(arguments),
            });
        }
        let arguments = self.window(arguments);
        let to = Write(if arguments.count == 0 { self.new_value() } else { arguments.first });
        self.emit(Instruction::Operate { operation, to, arguments });
        self.unit(dest);
    }
}

/// Whether a forgotten reference to such a value would make the next change copy it all.
fn can_grow(ty: &Type) -> bool {
    matches!(ty.head(), Head::List | Head::Set | Head::Map)
}
