//! The checked program to bytecode.
//!
//! Only what an agent can reach is compiled. A generic function is compiled once for each way of
//! holding its type variables in registers.

mod agents;
mod branch;
mod builder;
mod call;
mod expr;
mod link;
mod liveness;
mod loops;
mod lower;
mod operands;
mod variables;

use std::collections::HashSet;
use std::rc::Rc;

use foldhash::HashMap;

use crate::bytecode::{self, Instruction, Site};
use crate::ir;
use crate::plan::RulePlan;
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

/// What the compiler remembers of a program, so that it can add to it while it runs.
#[derive(Clone)]
pub struct Session {
    options: Options,
    instances: HashMap<(FunctionId, Rc<[Repr]>), CodeId>,
    /// The tables of the vars that standing conditions read. Those vars live in the store.
    watched: HashSet<TableId>,
    /// The relations that some agent has or may learn rules for, and whether every agent has.
    derived: HashMap<TableId, bool>,
    /// A rule keeps its plan when the program is revised, so that stores keep what it has derived.
    /// The number tells apart the rules that one imported axiom gives.
    rules: HashMap<(Span, TableId, usize), Rc<RulePlan>>,
}

struct Compiler<'p> {
    source: &'p ir::Program,
    session: &'p mut Session,
    out: &'p mut bytecode::Program,
    uncompiled: Vec<(FunctionId, Rc<[Repr]>, CodeId)>,
    too_large: Option<Diagnostic>,
}

/// A compilation fails only if something is too large for the VM.
type Compiled<T> = Result<T, Box<Diagnostic>>;

/// The program must be free of errors.
pub fn compile(
    source: &ir::Program,
    sources: &Sources,
    options: Options,
) -> Compiled<(bytecode::Program, Session)> {
    use Repr::*;
    let halts = [Unit, Bool, Int, Real, Duration, Time, Symbol, Agent, Group, World, Boxed];
    let mut out = bytecode::Program {
        schema: Rc::new(source.schema.clone()),
        sources: sources.clone(),
        code: halts.map(|result| Instruction::Halt { result }).into(),
        sites: vec![Site { span: Span::default(), function: CodeId(0), catch: None }; halts.len()],
        doing: source.doing,
        testing: source.testing.clone().into(),
        has_constructions: source.has_constructions,
        sendings: source.sendings[..].into(),
        ..bytecode::Program::default()
    };
    let (instances, watched, derived, rules) = Default::default();
    let mut session = Session { options, instances, watched, derived, rules };
    session.add(source, &mut out, Compiler::agents)?;
    Ok((out, session))
}

impl Session {
    pub fn add_function(
        &mut self,
        source: &ir::Program,
        out: &mut bytecode::Program,
        function: FunctionId,
    ) -> Compiled<CodeId> {
        // An input at a prompt may hold a `load` or a `save`.
        if out.outside.transfers.next_id() != source.outside.transfers.next_id() {
            Rc::make_mut(&mut out.outside).transfers = source.outside.transfers.clone();
        }
        self.add(source, out, |compiler| compiler.code(function))
    }

    pub fn add_rule(
        &mut self,
        source: &ir::Program,
        out: &mut bytecode::Program,
        rule: &ir::Rule,
    ) -> Compiled<Rc<RulePlan>> {
        self.add(source, out, |compiler| compiler.rule(rule).into())
    }

    /// Compiles the agents of a live program again. Old code stays, for the recipes that are running it.
    pub fn revise(
        &mut self,
        source: &ir::Program,
        out: &mut bytecode::Program,
        replaces_code: bool,
    ) -> Compiled<()> {
        if replaces_code {
            (self.instances, self.rules) = Default::default();
        }
        for init in source.agents.values().iter().filter_map(|agent| agent.init) {
            self.instances.remove(&(init, Rc::default()));
        }
        out.schema = Rc::new(source.schema.clone());
        (out.agents, out.waits, out.interests, out.portable.interests) = Default::default();
        self.add(source, out, Compiler::agents)
    }

    /// Compiles something, and then all that it calls.
    fn add<'p, T>(
        &'p mut self,
        source: &'p ir::Program,
        out: &'p mut bytecode::Program,
        root: impl FnOnce(&mut Compiler<'p>) -> T,
    ) -> Compiled<T> {
        let unlinked = out.code.len();
        let mut compiler = Compiler { source, session: self, out, uncompiled: Vec::new(), too_large: None };
        let compiled = root(&mut compiler);
        while let Some((function, reprs, code)) = compiler.uncompiled.pop() {
            let ir::Function { name, span, .. } = &source.functions[function];
            if compiler.session.instances.len() > source.functions.values().len() + MAX_COPIES {
                let message = format!(
                    "`{name}` and other generic functions are used at too many combinations of types"
                );
                return Err(Diagnostic::new(Code::TooLarge, *span, message).into());
            }
            let body = source.functions[function].body().expect("the checker has checked all that is called");
            Builder::build(&mut compiler, code, Context { reprs, site: None }, |builder| {
                builder.parameters(&source.functions[function].parameters);
                builder.expr(body, Dest::Return);
            });
        }
        link::link(compiler.out, unlinked);
        compiler.too_large.map_or(Ok(compiled), |diagnostic| Err(diagnostic.into()))
    }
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
        self.out.functions[code].reads = body.and_then(|body| self.source.needs(ir::Node::Expr(body)));
        code
    }

    fn instance(&mut self, function: FunctionId, reprs: Rc<[Repr]>) -> CodeId {
        if let Some(&code) = self.session.instances.get(&(function, reprs.clone())) {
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
        self.session.instances.insert((function, reprs.clone()), code);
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
