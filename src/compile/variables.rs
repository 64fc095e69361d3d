//! Reads and assigns locals and vars. A collection that is assigned to its own variable grows in place.

use super::builder::{Builder, Dest, Place, Register};
use super::operands::sets_locals;
use crate::bytecode::Instruction;
use crate::bytecode::operand::*;
use crate::ir::{Expr, ExprKind, Node};
use crate::library::{Effects, Native, Operation};
use crate::types::{LocalId, Repr, VarId};

impl<'p> Builder<'_, 'p> {
    pub fn local(&mut self, local: LocalId, dest: Dest) {
        match self.place_of(local).cloned() {
            Some(Place::Register(register)) => self.deliver(register, dest, false),
            Some(Place::Closure(closure, context)) => {
                self.in_context(context, |builder| builder.expr(closure, dest))
            }
            None => unreachable!("`{}` is used outside its scope", self.compiler.source.locals[local].name),
        }
    }

    pub fn set_local(&mut self, local: LocalId, value: &'p Expr) {
        let Some(register) = self.register_of(local) else {
            unreachable!("only a local with a register can be set")
        };
        match (&value.kind, register) {
            (ExprKind::Native(Native::Append, arguments), Register::Value(list))
                if self.optimises()
                    && matches!(arguments[0].kind, ExprKind::Local(same) if same == local)
                    && !sets_locals(&arguments[1]) =>
            {
                self.push(Read(list), &arguments[1]);
            }
            _ => self.expr(value, register.dest()),
        }
    }

    pub fn push(&mut self, list: Read, item: &'p Expr) {
        self.scoped(|builder| {
            let instruction = match builder.repr(&item.ty) {
                Repr::Boxed => Instruction::Push { list, from: builder.window([item]) },
                repr => Instruction::PushScalar { repr, list, from: builder.scalar(item) },
            };
            builder.emit(instruction);
        });
    }

    pub fn var(&mut self, var: VarId, repr: Repr, dest: Dest) {
        let declared = &self.compiler.source.vars[var];
        match declared.table.filter(|table| self.compiler.session.watched.contains(table)) {
            Some(table) => self.operate(Operation::ReadVar(table), &[], repr, dest),
            None if repr == Repr::Boxed || matches!(dest, Dest::Value(_)) => {
                self.produce_value(dest, |_, to| Instruction::GetVar { to, var: declared.index })
            }
            None => {
                self.produce_scalar(repr, dest, |_, to| Instruction::GetScalarVar { to, var: declared.index })
            }
        }
    }

    pub fn set_var(&mut self, id: VarId, value: &'p Expr) {
        let declared = &self.compiler.source.vars[id];
        if let Some(table) = declared.table.filter(|table| self.compiler.session.watched.contains(table)) {
            return self.operate(
                Operation::WriteVar(table),
                std::slice::from_ref(value),
                Repr::Unit,
                Dest::Discard,
            );
        }
        let var = declared.index;
        let instruction = match (self.repr(&declared.ty), self.edit_of(id, value)) {
            (_, Some((native, arguments, position))) => {
                let first = self.window(&arguments[..position]).first;
                self.new_value();
                self.window(&arguments[position + 1..]);
                self.span = value.span;
                Instruction::EditVar {
                    native,
                    position: position as u16,
                    var,
                    arguments: Window { first, count: arguments.len() as u16 },
                }
            }
            (Repr::Boxed, _) => Instruction::SetVar { var, from: self.window([value]) },
            (repr, _) => Instruction::SetScalarVar { repr, var, from: self.scalar(value) },
        };
        self.emit(instruction);
    }

    /// Recognises `var := Native(…, var, …)`, where nothing can change the var meanwhile.
    fn edit_of(&self, var: VarId, value: &'p Expr) -> Option<(Native, &'p [Expr], usize)> {
        use Native::*;
        let ExprKind::Native(
            native @ (Append | Put | Add | Remove | RemoveAt | Concat | ConcatText | Cons | Tail),
            arguments,
        ) = &value.kind
        else {
            return None;
        };
        let position = usize::from(*native == Cons);
        let is_lent = matches!(arguments[position].kind, ExprKind::Var(same) if same == var);
        (self.optimises()
            && is_lent
            && !self.compiler.source.may(Node::Expr(value), Effects::WRITES | Effects::WAITS))
        .then_some((*native, arguments, position))
    }
}
