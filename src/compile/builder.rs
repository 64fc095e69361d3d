//! The state of one function being compiled: its code, its registers and where its locals are.
//!
//! Registers are handed out like a stack, so the arguments of a call are the top of each bank and
//! become the bottom of the callee's frame without a copy.

use std::rc::Rc;

use foldhash::HashMap;

use super::{Compiler, liveness};
use crate::bytecode::operand::{self, *};
use crate::bytecode::{Catch, CatchIndex, Instruction, MAX_REGISTERS, Site};
use crate::ir::{Catches, Expr};
use crate::source::{Code, Diagnostic, Span};
use crate::types::{CodeId, LabelId, LocalId, Repr, Type};
use crate::value::Value;

/// The code of a body grows with the product of its cleanups and its ways out.
pub const MAX_COPIED_CLEANUPS: usize = 10_000;

/// Where a value is.
#[derive(Clone, Copy, PartialEq)]
pub enum Register {
    Scalar(Scalar, Repr),
    Value(u16),
}

/// Where a value is wanted.
#[derive(Clone, Copy)]
pub enum Dest {
    Discard,
    Scalar(Scalar),
    Value(u16),
    Return,
}

#[derive(Clone)]
pub enum Place<'p> {
    Register(Register),
    /// A parameter of an inlined function that was given a closure, which is inlined where it is called.
    Closure(&'p Expr, Context),
}

/// What the code being compiled inherits from the function that it was written in.
#[derive(Clone, Default)]
pub struct Context {
    /// How the type variables are held.
    pub reprs: Rc<[Repr]>,
    /// For inlined library code, the call that stands for it in failures.
    pub site: Option<Span>,
}

pub struct ExitPoint {
    pub label: LabelId,
    pub dest: Dest,
    pub end: Target,
    /// How many cleanups are outside the label.
    pub cleanups: usize,
}

#[derive(Clone)]
pub struct Cleanup<'p> {
    pub code: &'p Expr,
    pub context: Context,
    pub catch: Option<CatchIndex>,
}

/// Until `finish`, a `Target` is the number of a mark rather than a position.
pub struct Builder<'c, 'p> {
    pub compiler: &'c mut Compiler<'p>,
    pub id: CodeId,
    pub context: Context,
    pub span: Span,
    pub catch: Option<CatchIndex>,
    pub exits: Vec<ExitPoint>,
    pub cleanups: Vec<Cleanup<'p>>,
    /// How often a cleanup has been copied to an early way out of its block.
    pub copied_cleanups: usize,
    /// Code that reports a bug in a condition: its mark, the failure's register, and where it goes on.
    pub reports: Vec<(Target, u16, Target, Span)>,
    /// The variables of conditions that have their registers beforehand, since they outlive the condition.
    pub predeclared: Vec<LocalId>,
    code: Vec<Instruction>,
    sites: Vec<Site>,
    catches: Vec<Catch>,
    marks: Vec<u32>,
    places: HashMap<LocalId, Place<'p>>,
    /// What each binding in scope has replaced. Inlining can bind one local twice.
    shadowed: Vec<(LocalId, Option<Place<'p>>)>,
    /// The next free register of the scalar bank and of the value bank.
    top: [usize; 2],
    most: [usize; 2],
}

impl Register {
    pub fn dest(self) -> Dest {
        match self {
            Register::Scalar(scalar, _) => Dest::Scalar(scalar),
            Register::Value(value) => Dest::Value(value),
        }
    }
}

impl<'c, 'p> Builder<'c, 'p> {
    /// `body` must leave the function on every path.
    pub fn build(compiler: &'c mut Compiler<'p>, id: CodeId, context: Context, body: impl FnOnce(&mut Self)) {
        let span = compiler.out.functions[id].span;
        let (exits, cleanups, reports, predeclared, code, sites, catches, marks, places, shadowed) =
            Default::default();
        let (top, most, catch) = ([0; 2], [1; 2], None);
        let mut builder = Builder {
            compiler,
            id,
            context,
            span,
            catch,
            exits,
            cleanups,
            copied_cleanups: 0,
            reports,
            predeclared,
            code,
            sites,
            catches,
            marks,
            places,
            shadowed,
            top,
            most,
        };
        body(&mut builder);
        builder.emit_reports();
        builder.finish();
    }

    fn finish(mut self) {
        let program = &mut self.compiler.out;
        let function = &mut program.functions[self.id];
        let excess = if self.copied_cleanups > MAX_COPIED_CLEANUPS {
            Some(format!(
                "the ways out of this body run more than {MAX_COPIED_CLEANUPS} deferred blocks in all"
            ))
        } else {
            let is_full = self.most.iter().any(|&most| most > MAX_REGISTERS);
            is_full.then(|| format!("this body needs more than {MAX_REGISTERS} values at once"))
        };
        if let Some(excess) = excess {
            let mut diagnostic = Diagnostic::new(Code::TooLarge, function.span, excess);
            diagnostic.help("split it into functions");
            return self.compiler.too_large = Some(diagnostic);
        }
        // Code that cannot be reached may still be jumped to the end of.
        self.code.push(Instruction::ReturnScalar { from: Scalar(0), frame: FrameSize(0) });
        self.sites.push(Site { span: function.span, function: self.id, catch: None });
        let uses_values = self.most[1] > 1
            || self.code.iter_mut().any(touches_values)
            || function.parameters.contains(&Repr::Boxed);
        let frame = if uses_values { self.most[1] as u16 } else { 0 };
        let retarget = |locate: &dyn Fn(u32) -> u32, code: &mut [Instruction], catches: &mut [Catch]| {
            catches.iter_mut().for_each(|catch| catch.target.0 = locate(catch.target.0));
            for instruction in code {
                instruction.each_operand(|role| match role {
                    Role::Target(target) => target.0 = locate(target.0),
                    Role::FrameSize(size) => size.0 = frame,
                    _ => {}
                });
            }
        };
        retarget(&|mark| self.marks[mark as usize], &mut self.code, &mut self.catches);
        if self.compiler.session.options.optimise {
            liveness::move_last_uses(&mut self.code, &self.sites, &self.catches);
        }
        let (entry, first_catch) = (program.code.len() as u32, program.catches.len() as u32);
        retarget(&|position| entry + position, &mut self.code, &mut self.catches);
        let shift = |catch: Option<CatchIndex>| catch.map(|index| first_catch + index);
        program.code.extend(self.code);
        program.sites.extend(self.sites.into_iter().map(|site| Site { catch: shift(site.catch), ..site }));
        program
            .catches
            .extend(self.catches.into_iter().map(|catch| Catch { outer: shift(catch.outer), ..catch }));
        program.largest_frame = program.largest_frame.max(self.most[1]);
        (function.entry, function.end) = (entry, program.code.len() as u32);
        (function.scalars, function.values) = (self.most[0] as u16, frame);
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.code.push(instruction);
        self.sites.push(Site {
            span: self.context.site.unwrap_or(self.span),
            function: self.id,
            catch: self.catch,
        });
    }

    pub fn mark(&mut self) -> Target {
        self.marks.push(0);
        Target(self.marks.len() as u32 - 1)
    }

    /// Puts a mark at the next instruction.
    pub fn place(&mut self, mark: Target) {
        self.marks[mark.0 as usize] = self.code.len() as u32;
    }

    /// Compiles code whose failures go to `target`.
    pub fn catching<T>(
        &mut self,
        catches: Catches,
        failure: Option<u16>,
        target: Target,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.catch;
        self.catches.push(Catch { catches, failure, target, outer });
        self.catch = Some(self.catches.len() as CatchIndex - 1);
        let result = body(self);
        self.catch = outer;
        result
    }

    pub fn in_context<T>(&mut self, context: Context, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = body(self);
        self.context = outer;
        result
    }

    /// Frees the registers and the locals that `body` takes.
    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (top, bindings) = (self.top, self.shadowed.len());
        let result = body(self);
        self.top = top;
        for (local, outer) in self.shadowed.drain(bindings..).rev() {
            match outer {
                Some(place) => self.places.insert(local, place),
                None => self.places.remove(&local),
            };
        }
        result
    }

    fn allocate(&mut self, bank: usize) -> u16 {
        self.top[bank] += 1;
        self.most[bank] = self.most[bank].max(self.top[bank]);
        (self.top[bank] - 1).min(MAX_REGISTERS) as u16
    }

    pub fn new_scalar(&mut self) -> Scalar {
        Scalar(self.allocate(0))
    }

    pub fn new_value(&mut self) -> u16 {
        self.allocate(1)
    }

    pub fn new_register(&mut self, repr: Repr) -> Register {
        if repr == Repr::Boxed {
            Register::Value(self.new_value())
        } else {
            Register::Scalar(self.new_scalar(), repr)
        }
    }

    /// Frees a scalar that is yet to get its value, until the scope ends, if it is the last one taken
    /// and no local's.
    pub fn lend(&mut self, register: Register) {
        let is_local = || {
            self.places.values().any(|place| matches!((place, register), (Place::Register(Register::Scalar(held, _)), Register::Scalar(scalar, _)) if *held == scalar))
        };
        if matches!(register, Register::Scalar(scalar, _) if usize::from(scalar.0) + 1 == self.top[0])
            && !is_local()
        {
            self.top[0] -= 1;
        }
    }

    /// The next free registers, where a callee's frame would start.
    pub fn top(&self) -> (Scalar, u16) {
        (Scalar(self.top[0] as u16), self.top[1] as u16)
    }

    pub fn bind(&mut self, local: LocalId, place: Place<'p>) {
        self.shadowed.push((local, self.places.insert(local, place)));
    }

    pub fn declare(&mut self, local: LocalId) -> Register {
        let register = self.new_register(self.local_repr(local));
        self.bind(local, Place::Register(register));
        register
    }

    pub fn parameters(&mut self, locals: &[LocalId]) {
        for &local in locals {
            self.declare(local);
        }
    }

    pub fn place_of(&self, local: LocalId) -> Option<&Place<'p>> {
        self.places.get(&local)
    }

    pub fn register_of(&self, local: LocalId) -> Option<Register> {
        if let Place::Register(register) = self.place_of(local)? { Some(*register) } else { None }
    }

    pub fn repr(&self, ty: &Type) -> Repr {
        self.compiler.source.schema.repr(ty, &self.context.reprs)
    }

    pub fn local_repr(&self, local: LocalId) -> Repr {
        self.repr(&self.compiler.source.locals[local].ty)
    }

    pub fn result_repr(&self) -> Repr {
        self.compiler.out.functions[self.id].result
    }

    pub fn optimises(&self) -> bool {
        self.compiler.session.options.optimise
    }

    pub fn constant(&mut self, value: Value) -> ConstantIndex {
        self.compiler.out.constants.push(value);
        ConstantIndex(self.compiler.out.constants.len() as u32 - 1)
    }

    /// Copies a register to where its value is wanted. A temporary is emptied.
    pub fn deliver(&mut self, from: Register, dest: Dest, is_temporary: bool) {
        let frame = FrameSize(0);
        let instruction = match (from, dest) {
            (Register::Value(from), Dest::Discard) if is_temporary => Instruction::Clear { to: Write(from) },
            (_, Dest::Discard) => return,
            (Register::Scalar(from, repr), Dest::Scalar(to)) if from == to || repr == Repr::Unit => return,
            (Register::Scalar(from, _), Dest::Scalar(to)) => Instruction::Copy { to, from },
            (Register::Scalar(from, repr), Dest::Value(to)) => Instruction::Box { repr, to: Write(to), from },
            (Register::Value(from), Dest::Scalar(to)) => Instruction::Unbox { to, from: Read(from) },
            (Register::Value(from), Dest::Value(to)) if from == to => return,
            (Register::Value(from), Dest::Value(to)) if is_temporary => {
                Instruction::Move { to: Write(to), from: Read(from) }
            }
            (Register::Value(from), Dest::Value(to)) => {
                Instruction::Share { to: Write(to), from: Read(from) }
            }
            (Register::Scalar(from, _), Dest::Return) if self.result_repr() != Repr::Boxed => {
                Instruction::ReturnScalar { from, frame }
            }
            (Register::Value(from), Dest::Return) if self.result_repr() == Repr::Boxed => {
                Instruction::ReturnValue { from: Read(from), frame }
            }
            (_, Dest::Return) => {
                return self.produce(self.result_repr(), Dest::Return, |builder, converted| {
                    builder.deliver(from, converted.dest(), false)
                });
            }
        };
        self.emit(instruction);
    }

    /// Lets `body` leave a value in a register of the bank of `repr`: `dest` itself, where that is one.
    pub fn produce(&mut self, repr: Repr, dest: Dest, body: impl FnOnce(&mut Self, Register)) {
        self.scoped(|builder| {
            let register = match dest {
                Dest::Scalar(scalar) if repr != Repr::Boxed => Register::Scalar(scalar, repr),
                Dest::Value(value) if repr == Repr::Boxed => Register::Value(value),
                _ => builder.new_register(repr),
            };
            body(builder, register);
            builder.deliver(register, dest, true);
        });
    }

    pub fn produce_scalar(
        &mut self,
        repr: Repr,
        dest: Dest,
        instruction: impl FnOnce(&mut Self, Scalar) -> Instruction,
    ) {
        self.produce(repr, dest, |builder, register| {
            if let Register::Scalar(to, _) = register {
                let instruction = instruction(builder, to);
                builder.emit(instruction);
            }
        });
    }

    pub fn produce_value(&mut self, dest: Dest, instruction: impl FnOnce(&mut Self, Write) -> Instruction) {
        self.produce(Repr::Boxed, dest, |builder, register| {
            if let Register::Value(to) = register {
                let instruction = instruction(builder, Write(to));
                builder.emit(instruction);
            }
        });
    }

    pub fn unit(&mut self, dest: Dest) {
        self.deliver(Register::Scalar(Scalar(0), Repr::Unit), dest, false);
    }
}

impl From<Register> for operand::Result {
    fn from(register: Register) -> operand::Result {
        match register {
            Register::Scalar(Scalar(register), _) => operand::Result { register, is_value: false },
            Register::Value(register) => operand::Result { register, is_value: true },
        }
    }
}

fn touches_values(instruction: &mut Instruction) -> bool {
    let mut touches = false;
    instruction.each_operand(|role| touches |= matches!(role, Role::Write(_) | Role::MayWrite(_)));
    touches
}
