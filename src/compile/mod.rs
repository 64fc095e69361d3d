//! The checked program to bytecode.
//!
//! Only what an agent can reach is compiled. A generic function is compiled once for each way of
//! holding its type variables in registers.

mod agents;
mod branch;
mod builder;
mod call;
mod expr;
mod liveness;
mod loops;
mod lower;

use std::collections::HashSet;
use std::rc::Rc;

use foldhash::HashMap;

use crate::bytecode::{self, Instruction, Site};
use crate::ir;
use crate::source::{Code, Diagnostic, Sources, Span};
use crate::types::{CodeId, FunctionId, Repr, TableId};
use builder::{Builder, Context, Dest};

/// A generic function is compiled once for each way to hold its type variables, and recursion can
/// reach exponentially many.
const MAX_COPIES: usize = 50_000;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to inline, to move values at their last use, and to fuse instructions. A program
    /// means the same either way, and the tests hold the compiler to that.
    pub optimise: bool,
}

struct Compiler<'p> {
    source: &'p ir::Program,
    options: Options,
    out: bytecode::Program,
    instances: HashMap<(FunctionId, Rc<[Repr]>), CodeId>,
    uncompiled: Vec<(FunctionId, Rc<[Repr]>, CodeId)>,
    /// The tables of the vars that standing conditions read. Those vars live in the store.
    watched: HashSet<TableId>,
    /// The relations that some agent has rules for, and whether every agent has.
    derived: HashMap<TableId, bool>,
    too_large: Option<Diagnostic>,
}

/// The program must be free of errors. Fails only if it is too large for the VM.
pub fn compile(
    source: &ir::Program,
    sources: &Sources,
    options: Options,
) -> Result<bytecode::Program, Box<Diagnostic>> {
    use Repr::*;
    let halts = [Unit, Bool, Int, Real, Duration, Time, Symbol, Agent, Group, World, Boxed];
    let out = bytecode::Program {
        schema: Rc::new(source.schema.clone()),
        sources: sources.clone(),
        code: halts.map(|result| Instruction::Halt { result }).into(),
        sites: vec![Site { span: Span::default(), function: CodeId(0), catch: None }; halts.len()],
        doing: source.doing,
        ..bytecode::Program::default()
    };
    let (instances, uncompiled, watched, derived) = Default::default();
    let mut compiler =
        Compiler { source, options, out, instances, uncompiled, watched, derived, too_large: None };
    compiler.agents();
    while let Some((function, reprs, code)) = compiler.uncompiled.pop() {
        let ir::Function { name, span, parameters, .. } = &source.functions[function];
        if compiler.instances.len() > source.functions.values().len() + MAX_COPIES {
            let message =
                format!("`{name}` and other generic functions are used at too many combinations of types");
            return Err(Diagnostic::new(Code::TooLarge, *span, message).into());
        }
        let body = source.functions[function].body().expect("the checker has checked all that is called");
        Builder::build(&mut compiler, code, Context { reprs, site: None }, |builder| {
            builder.parameters(parameters);
            builder.expr(body, Dest::Return);
        });
    }
    compiler.too_large.map_or(Ok(compiler.out), |diagnostic| Err(diagnostic.into()))
}

impl Compiler<'_> {
    /// The code of a function that is not generic.
    fn code(&mut self, function: FunctionId) -> CodeId {
        self.instance(function, Rc::default())
    }

    /// The code of a guard, a priority or the like, which the runtime calls between steps.
    fn reading_code(&mut self, function: FunctionId) -> CodeId {
        let code = self.code(function);
        let body = self.source.functions[function].body();
        self.out.functions[code].reads =
            body.map(|body| self.source.reads(ir::Node::Expr(body)).into_iter().collect());
        code
    }

    fn instance(&mut self, function: FunctionId, reprs: Rc<[Repr]>) -> CodeId {
        if let Some(&code) = self.instances.get(&(function, reprs.clone())) {
            return code;
        }
        let ir::Function { name, span, parameters, result, .. } = &self.source.functions[function];
        let repr = |ty| self.source.schema.repr(ty, &reprs);
        let code = self.reserve(
            name,
            *span,
            parameters.iter().map(|&local| repr(&self.source.locals[local].ty)).collect(),
            repr(result),
        );
        self.instances.insert((function, reprs.clone()), code);
        self.uncompiled.push((function, reprs, code));
        code
    }

    /// Gives a function its number, so that it can be called before it is compiled.
    fn reserve(&mut self, name: &str, span: Span, parameters: Vec<Repr>, result: Repr) -> CodeId {
        self.out.functions.push(bytecode::Function {
            name: name.into(),
            span,
            entry: 0,
            end: 0,
            parameters,
            result,
            scalars: 0,
            values: 0,
            reads: None,
        })
    }

    fn is_library(&self, span: Span) -> bool {
        self.out.sources.file(span).library
    }
}
