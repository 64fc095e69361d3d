//! Calls and closures. Small library functions are inlined, and so are those given a closure, which
//! turns `Map`, `Filter` and `Fold` into plain loops.

use std::rc::Rc;

use super::builder::{Builder, Context, Dest, Place, Register};
use super::operands::sets_locals;
use crate::bytecode::operand::*;
use crate::bytecode::{Instruction, Signature};
use crate::ir::{Expr, ExprKind, Node};
use crate::types::{FunctionId, LocalId, Repr, Type};

/// The most nodes in a library function that is inlined for its size alone.
const SMALL: usize = 14;
/// Inlining stops this many labels deep, which bounds the growth of the code.
const MAX_INLINE_DEPTH: usize = 48;
/// The most closures in one that is inlined, itself included. A function that calls its closure in
/// two places doubles the code at each level.
const MAX_INLINED_CLOSURES: usize = 6;

impl<'p> Builder<'_, 'p> {
    pub fn call(&mut self, function: FunctionId, types: &[Type], arguments: &'p [Expr], dest: Dest) {
        let callee = &self.compiler.source.functions[function];
        let reprs: Rc<[Repr]> = types.iter().map(|ty| self.repr(ty)).collect();
        let is_library = self.compiler.is_library(callee.span);
        if let Some(body) = callee.body().filter(|body| self.should_inline(body, is_library, arguments)) {
            let context = Context { reprs, site: Some(self.context.site.unwrap_or(self.span)) };
            self.bind_arguments(&callee.parameters, arguments, &context);
            return self.in_context(context, |builder| builder.expr(body, dest));
        }
        self.call_out_of_line(function, reprs, arguments, dest);
    }

    fn call_out_of_line(
        &mut self,
        function: FunctionId,
        reprs: Rc<[Repr]>,
        arguments: &'p [Expr],
        dest: Dest,
    ) {
        let is_library = self.compiler.is_library(self.compiler.source.functions[function].span);
        let code = self.compiler.instance(function, reprs);
        let signature = &self.compiler.out.functions[code];
        let (result, arguments): (Repr, Vec<_>) =
            (signature.result, arguments.iter().zip(signature.parameters.iter().copied()).collect());
        // A failure inside the library is shown at the user's call, so that frame must stay.
        let keeps_frame = self.catch.is_some() || is_library && !self.compiler.is_library(self.span);
        if matches!(dest, Dest::Return) && result == self.result_repr() && !keeps_frame {
            let (scalars, values) = self.frame(&arguments);
            return self.emit(Instruction::TailCall {
                entry: Entry(code.0),
                scalars,
                count: arguments.len() as u16 - values.count,
                values,
            });
        }
        let callee = &self.compiler.source.functions[function];
        let is_scalar = result != Repr::Boxed && arguments.iter().all(|(_, repr)| *repr != Repr::Boxed);
        let base_case =
            callee.body().filter(|_| code == self.id && is_scalar && self.optimises()).and_then(base_case);
        self.produce(result, dest, |builder, to| match base_case {
            Some(base_case) => builder.recurse(&callee.parameters, &arguments, base_case, to),
            None => {
                let (scalars, values) = builder.frame(&arguments);
                builder.emit(Instruction::Call { entry: Entry(code.0), scalars, values, to: to.into() });
            }
        });
    }

    /// A function's call to itself, on scalars. Half the calls of a tree recursion are to its leaves,
    /// which need no frame.
    fn recurse(
        &mut self,
        parameters: &[LocalId],
        arguments: &[(&'p Expr, Repr)],
        (test, value): (&'p Expr, &'p Expr),
        to: Register,
    ) {
        self.lend(to);
        let (scalars, values) = self.frame(arguments);
        for ((&parameter, (_, repr)), offset) in parameters.iter().zip(arguments).zip(0..) {
            let register = Register::Scalar(Scalar(scalars.0.saturating_add(offset)), *repr);
            self.bind(parameter, Place::Register(register));
        }
        let (call, end) = (self.mark(), self.mark());
        if self.existing(value) == Some(to) {
            self.jump_if(test, true, end);
        } else {
            self.jump_if(test, false, call);
            self.expr(value, to.dest());
            self.emit(Instruction::Jump { target: end });
        }
        self.place(call);
        let entry = Entry(self.id.0 | Entry::PAST_BASE_CASE);
        self.emit(Instruction::Call { entry, scalars, values, to: to.into() });
        self.place(end);
    }

    /// Evaluates arguments into what becomes the bottom of the callee's frame.
    fn frame(&mut self, arguments: &[(&'p Expr, Repr)]) -> (Scalar, Window) {
        let (scalars, first) = self.top();
        self.arguments(arguments);
        (scalars, Window { first, count: self.top().1.wrapping_sub(first) })
    }

    fn should_inline(&self, body: &Expr, is_library: bool, arguments: &'p [Expr]) -> bool {
        let is_small = || {
            let mut nodes = 0;
            Node::Expr(body).walk(&mut |_| {
                nodes += 1;
                nodes <= SMALL
            });
            nodes <= SMALL
        };
        let is_worth_it =
            || arguments.iter().any(|argument| self.known_closure(argument).is_some()) || is_small();
        self.optimises()
            && (body.as_constant().is_some()
                || is_library && self.exits.len() < MAX_INLINE_DEPTH && is_worth_it())
    }

    fn known_closure(&self, expr: &'p Expr) -> Option<(&'p Expr, Context)> {
        match &expr.kind {
            ExprKind::Closure { .. } if has_few_closures(expr) => Some((expr, self.context.clone())),
            ExprKind::Local(local) => match self.place_of(*local)? {
                Place::Closure(closure, context) => Some((closure, context.clone())),
                Place::Register(_) => None,
            },
            _ => None,
        }
    }

    /// Binds the parameters of inlined code, which has `context`. A local stands for itself, since
    /// neither a library function nor a closure can change it.
    fn bind_arguments(&mut self, parameters: &[LocalId], arguments: &'p [Expr], context: &Context) {
        let may_share = !arguments
            .iter()
            .any(|argument| self.known_closure(argument).is_none() && changes_outer_locals(argument));
        let mut places = Vec::new();
        for (&parameter, argument) in parameters.iter().zip(arguments) {
            let repr = self.in_context(context.clone(), |builder| builder.local_repr(parameter));
            let is_alike =
                |register: &Register| matches!(register, Register::Value(_)) == (repr == Repr::Boxed);
            places.push(
                match (
                    self.known_closure(argument).filter(|_| may_share),
                    self.existing(argument).filter(|it| may_share && is_alike(it)),
                ) {
                    (Some((closure, context)), _) => Place::Closure(closure, context),
                    (_, Some(register)) => Place::Register(register),
                    _ => {
                        let register = self.new_register(repr);
                        self.expr(argument, register.dest());
                        Place::Register(register)
                    }
                },
            );
        }
        parameters.iter().zip(places).for_each(|(&parameter, place)| self.bind(parameter, place));
    }

    /// If the callee is a known closure, binds its parameters and lets `compile` have its body.
    pub fn inline_closure(
        &mut self,
        callee: &'p Expr,
        arguments: &'p [Expr],
        compile: impl FnOnce(&mut Self, &'p Expr),
    ) -> bool {
        let Some((Expr { kind: ExprKind::Closure { parameters, body, .. }, .. }, context)) =
            self.known_closure(callee).filter(|_| self.optimises())
        else {
            return false;
        };
        self.bind_arguments(parameters, arguments, &context);
        self.in_context(context, |builder| compile(builder, body));
        true
    }

    pub fn call_value(&mut self, callee: &'p Expr, arguments: &'p [Expr], result: Repr, dest: Dest) {
        if self.inline_closure(callee, arguments, |builder, body| builder.expr(body, dest)) {
            return;
        }
        let reprs = callee.ty.arguments()[1..].iter().map(|ty| self.repr(ty));
        let arguments: Vec<_> =
            std::iter::once((callee, Repr::Boxed)).chain(arguments.iter().zip(reprs)).collect();
        self.produce(result, dest, |builder, to| {
            let (scalars, values) = builder.frame(&arguments);
            builder.emit(Instruction::CallClosure { scalars, values, to: to.into() });
        });
    }

    pub fn closure(&mut self, closure: &'p Expr, dest: Dest) {
        let ExprKind::Closure { parameters, body, detached } = &closure.kind else { return };
        let captures = Node::Expr(closure).free_locals();
        let reprs = std::iter::once(Repr::Boxed)
            .chain(parameters.iter().map(|&local| self.local_repr(local)))
            .collect();
        let code = self.compiler.reserve("closure", closure.span, reprs, self.repr(&closure.ty.argument(0)));
        if *detached {
            self.compiler.out.functions[code].reads = self.compiler.source.needs(Node::Expr(body));
            let types = captures.iter().map(|&local| self.compiler.source.locals[local].ty.clone());
            let signature = Signature { captures: types.collect(), result: closure.ty.argument(0) };
            self.compiler.out.portable.closures.insert(code, signature);
        }
        Builder::build(self.compiler, code, self.context.clone(), |builder| {
            let itself = Read(builder.new_value());
            builder.parameters(parameters);
            for (&local, slot) in captures.iter().zip(0..) {
                let dest = builder.declare(local).dest();
                builder.read_slot(itself, slot, builder.local_repr(local), dest);
            }
            builder.expr(body, Dest::Return);
        });
        self.produce_value(dest, |builder, to| Instruction::Closure {
            to,
            code,
            captures: builder.box_locals(&captures),
        });
    }

    pub fn box_locals(&mut self, locals: &[LocalId]) -> Window {
        let first = self.top().1;
        for &local in locals {
            let dest = Dest::Value(self.new_value());
            self.local(local, dest);
        }
        Window { first, count: locals.len() as u16 }
    }

    pub fn computed_once(&mut self, function: FunctionId, dest: Dest) {
        let (register, target, slot) = (self.new_value(), self.mark(), function.0);
        self.emit(Instruction::GetConst { to: MayWrite(register), slot, target });
        self.call_out_of_line(function, Rc::default(), &[], Dest::Value(register));
        self.emit(Instruction::SetConst { slot, from: Read(register) });
        self.place(target);
        self.deliver(Register::Value(register), dest, true);
    }

    pub fn validate(&mut self, record: &'p Expr, dest: Dest) {
        let record = Register::Value(self.window([record]).first);
        let (scalars, first) = (self.new_scalar(), self.new_value());
        self.deliver(record, Dest::Value(first), false);
        self.emit(Instruction::Validate { scalars, values: Window { first, count: 1 } });
        self.deliver(record, dest, true);
    }
}

/// The test and the first branch of a body that is an `if`, where neither can fail.
fn base_case(body: &Expr) -> Option<(&Expr, &Expr)> {
    fn bare(expr: &Expr) -> &Expr {
        match &expr.kind {
            ExprKind::Block(steps) if steps.len() == 1 => bare(&steps[0]),
            ExprKind::Labelled(_, inner) => bare(inner),
            _ => expr,
        }
    }
    let is_plain = |expr: &Expr| matches!(bare(expr).kind, ExprKind::Local(_) | ExprKind::Constant(_));
    let ExprKind::If(parts) = &bare(body).kind else { return None };
    let ExprKind::Compare(_, operands) = &parts[0].kind else { return None };
    (operands.iter().all(is_plain) && is_plain(&parts[1])).then(|| (&parts[0], bare(&parts[1])))
}

fn has_few_closures(expr: &Expr) -> bool {
    let mut closures = 0;
    Node::Expr(expr).walk(&mut |node| {
        closures += usize::from(matches!(node.kind(), Some(ExprKind::Closure { .. })));
        closures <= MAX_INLINED_CLOSURES
    });
    closures <= MAX_INLINED_CLOSURES
}

/// A comprehension sets a local too, but only its own.
fn changes_outer_locals(expr: &Expr) -> bool {
    sets_locals(expr) && {
        let free = Node::Expr(expr).free_locals();
        Node::Expr(expr)
            .any(|node| matches!(node.kind(), Some(ExprKind::SetLocal(local, _)) if free.contains(local)))
    }
}
