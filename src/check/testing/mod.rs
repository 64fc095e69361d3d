//! What `tila test` runs: tests, stubs, expectations and invariants.
//!
//! A program is checked afresh for each of its tests. The test's body then is the main script and its
//! stubs are the bodies of their tasks, so no other run holds a trace of either.

mod expectation;
mod invariant;

use std::collections::HashMap;
use std::rc::Rc;

use crate::check::Checker;
use crate::check::declare::{declaration, declarations};
use crate::check::scope::{Definition, Introduced};
use crate::ir::{Expr, ExprKind, Implementation, Node};
use crate::library::{Operation, TestOperation};
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Command, Declaration, FunctionKind, Name, Statement, StatementKind};
use crate::types::*;

/// Which tests a program is checked for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tests {
    #[default]
    None,
    /// Every one, for its diagnostics. Such a program is not for running.
    All,
    /// The one whose name stands here.
    One(Span),
    /// The main script, with the stubs and the invariants that all tests share.
    MainScript,
}

struct Stub {
    task: FunctionId,
    /// The kind whose calls it takes, or `None` for all.
    kind: Option<KindId>,
    body: FunctionId,
}

/// The name and the body of each test among some statements.
pub fn tests_in(statements: &[Statement]) -> impl Iterator<Item = (&ast::Expr, &ast::Block)> {
    declarations(statements).filter_map(|(declaration, _)| match declaration {
        Declaration::Test(name, body) => Some((name, body)),
        _ => None,
    })
}

pub(in crate::check) fn testing(
    operation: TestOperation,
    arguments: Vec<Expr>,
    ty: Type,
    span: Span,
) -> Expr {
    Expr::operation(Operation::Test(operation), arguments, ty, span)
}

impl Checker {
    /// Comes after the bodies of the program's own functions.
    pub(in crate::check) fn check_tests(&mut self, statements: &[Statement]) {
        if self.tests == Tests::None {
            return;
        }
        let own: Vec<FunctionId> =
            self.program.functions.ids().filter(|&id| !self.signatures[id].in_library).collect();
        self.shared_invariants(statements);
        let mut stubs = self.stubs(statements);
        let mut names = HashMap::new();
        for (name, body) in tests_in(statements) {
            if self.tests == Tests::All {
                self.check_test_name(name, &mut names);
            }
            if [Tests::All, Tests::One(name.span)].contains(&self.tests) {
                stubs.extend(self.test_body(name.span, body));
            }
        }
        self.check_bodies();
        if self.tests != Tests::All {
            own.into_iter().for_each(|function| self.instrument(function));
            stubs.into_iter().for_each(|stub| self.install(stub));
            // What other programs would push, a test gives with `assert in`.
            self.program.outside.processes = IdVec::default();
            self.program.outside.inputs.clear();
        }
    }

    fn check_test_name(&mut self, name: &ast::Expr, names: &mut HashMap<(u32, Rc<str>), Span>) {
        let ast::ExprKind::Text(text) = &name.kind else {
            self.error(Code::BadTest, name.span, "a test is named by a plain text")
                .help("for a brace, write `\\{`");
            return;
        };
        if let Some(first) = names.insert((self.sources.file(name.span).base, text.clone()), name.span) {
            self.duplicate(&Name { text: text.clone(), span: name.span }, first);
        }
    }

    fn shared_invariants(&mut self, statements: &[Statement]) {
        for (declaration, span) in declarations(statements) {
            match declaration {
                Declaration::Invariant(invariant) => _ = self.invariant(invariant, None, span, false),
                Declaration::Agent(agent) => {
                    let Some(Definition::Kind(kind)) = self.definition(&agent.name.text) else { continue };
                    for (member, span) in declarations(&agent.body.statements) {
                        if let Declaration::Invariant(invariant) = member {
                            self.invariant(invariant, Some(kind), span, false);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Makes a test the main script, and gives its stubs.
    fn test_body(&mut self, span: Span, body: &ast::Block) -> Vec<Stub> {
        let lets = body.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Let { pattern, .. } => Some(pattern.variable()?.text.clone()),
            StatementKind::Var { name, .. } => Some(name.text.clone()),
            _ => None,
        });
        let outer = std::mem::replace(&mut self.members[KindId::MAIN].script_names, lets.collect());
        let stubs = self.stubs(&body.statements);
        let mut script = Vec::new();
        for statement in &body.statements {
            match declaration(statement) {
                Some(Declaration::Stub(_)) => {}
                Some(Declaration::Invariant(invariant)) if script.is_empty() => {
                    self.invariant(invariant, None, statement.span, false);
                }
                _ => script.push(statement),
            }
        }
        let start = self.in_body(Some(KindId::MAIN), false, |this| {
            this.body.is_test = true;
            this.main_script(&script, span)
        });
        (self.program.agents[KindId::MAIN].start, self.program.testing.has_body) = (Some(start), true);
        self.members[KindId::MAIN].script_names = outer;
        stubs
    }

    /// In the order to install them: a stub for one kind wins over that for all.
    fn stubs(&mut self, statements: &[Statement]) -> Vec<Stub> {
        let (mut stubs, mut firsts) = (Vec::new(), HashMap::new());
        for (declaration, _) in declarations(statements) {
            if let Declaration::Stub(written) = declaration
                && let Some(stub) = self.stub(written)
            {
                if let Some(first) = firsts.insert((stub.task, stub.kind), written.task.span) {
                    self.duplicate(&written.task, first);
                }
                stubs.push(stub);
            }
        }
        stubs.sort_by_key(|stub| stub.kind.is_some());
        stubs
    }

    pub(in crate::check) fn tested_kind(&mut self, name: &Name) -> Option<KindId> {
        match self.definition_of(name) {
            Some(Definition::Kind(kind)) => return Some(kind),
            Some(_) => _ = self.error(Code::BadTest, name.span, format!("`{}` is not an agent", name.text)),
            None => drop(self.unknown_entity(name, "agent")),
        }
        None
    }

    fn stub(&mut self, stub: &ast::Stub) -> Option<Stub> {
        let kind = match &stub.agent {
            Some(name) => Some(self.tested_kind(name)?),
            None => None,
        };
        self.in_body(kind, false, |this| {
            this.body.is_test = true;
            let task = this.stubbed_task(&stub.task)?;
            let parameters = this.stub_parameters(stub, task)?;
            let declared = &this.program.functions[task];
            let (result, origin, span) = (declared.result.clone(), declared.span, stub.task.span);
            let body = this.routine(&answering(stub, &result), &result, origin);
            let body = body
                .after([Expr::perform(Operation::Yield, Vec::new(), span), beginning(&stub.task.text, span)]);
            Some(Stub { task, kind, body: this.add_function(&stub.task.text, span, parameters, body) })
        })
    }

    fn stubbed_task(&mut self, name: &Name) -> Option<FunctionId> {
        let why = match self.definition_of(name) {
            Some(Definition::Functions(found)) if self.is_own_task(found[0]) => {
                let (task, is_generic) = (found[0], !self.signatures[found[0]].type_parameters.is_empty());
                match self.program.functions[task].body() {
                    Some(_) if !is_generic => return Some(task),
                    Some(_) => "is generic",
                    None => "has no body of its own",
                }
            }
            Some(_) => "is not a task",
            None => {
                self.unknown_entity(name, "task");
                return None;
            }
        };
        self.error(Code::BadTest, name.span, format!("`{}` {why}, so it cannot have a stub", name.text));
        None
    }

    fn is_own_task(&self, function: FunctionId) -> bool {
        self.signatures[function].kind == Some(FunctionKind::Task) && !self.signatures[function].in_library
    }

    fn stub_parameters(&mut self, stub: &ast::Stub, task: FunctionId) -> Option<Vec<LocalId>> {
        let declared = self.program.functions[task].parameters.clone();
        let unnamed = vec![Name { text: "_".into(), span: stub.task.span }; declared.len()];
        let names = stub.parameters.as_ref().unwrap_or(&unnamed);
        if names.len() != declared.len() {
            let takes = crate::source::count(declared.len(), "parameter");
            let message = format!("`{}` has {takes}, but its stub names {}", stub.task.text, names.len());
            self.error(Code::WrongArguments, stub.task.span, message);
            self.declared_at(self.program.functions[task].span, "the task is declared here");
            return None;
        }
        let introduce = |(name, local): (&Name, LocalId)| {
            self.introduce(name, self.program.locals[local].ty.clone(), Introduced::Fixed)
        };
        Some(names.iter().zip(declared).map(introduce).collect())
    }

    fn rewrite(&mut self, function: FunctionId, change: impl FnOnce(Expr) -> Expr) {
        if let Implementation::Body(body) = &mut self.program.functions[function].implementation {
            *body = change(std::mem::replace(body, Expr::unit(body.span)));
        }
    }

    fn install(&mut self, Stub { task, kind, body }: Stub) {
        let declared = &self.program.functions[task];
        let (result, span) = (declared.result.clone(), declared.span);
        let arguments = declared.parameters.iter().map(|&local| self.read(local, span)).collect();
        let call = ExprKind::Call { function: body, types: Vec::new(), arguments };
        let call = call.typed(self.program.functions[body].result.clone(), span).cast(result.clone());
        self.rewrite(task, |original| match kind {
            Some(kind) => {
                let caller = ExprKind::SelfAgent.typed(Type::AGENT, span);
                let is_meant = caller.wrap(Type::BOOL, |it| ExprKind::Is(it, Type::Base(Head::Kind(kind))));
                Expr::branch(is_meant, call, original, result)
            }
            None => call,
        });
    }

    /// Has a recipe say that it has fired, lets a task be failed, and cuts a bound task off from its program.
    fn instrument(&mut self, function: FunctionId) {
        let crate::ir::Function { name, span, owner, .. } = self.program.functions[function].clone();
        if self.is_own_task(function) {
            self.program.testing.tasks.push(name.clone());
            let is_call =
                |node: Node| matches!(node.kind(), Some(ExprKind::Operation(Operation::Call(_), _)));
            self.rewrite(function, |mut body| {
                if Node::Expr(&body).any(is_call) {
                    return testing(
                        TestOperation::LackStub,
                        vec![Expr::text(&name, span)],
                        Type::NEVER,
                        span,
                    );
                }
                // Its first step ends the caller's, which a failed task does too.
                if let ExprKind::Block(steps) = &mut body.kind {
                    steps.insert(1.min(steps.len() - 1), beginning(&name, span));
                }
                body
            });
        } else if self.is_recipe(function) && !self.sources.file(span).library {
            let number = Expr::int(self.program.testing.recipes.len() as i64, span);
            let title = match owner {
                Some(kind) => format!("`{name}` of {}", self.program.schema.kinds[kind].name),
                None => format!("`{name}`"),
            };
            self.program.testing.recipes.push((title.into(), span));
            self.rewrite(function, |body| {
                body.after([testing(TestOperation::Fire, vec![number], Type::UNIT, span)])
            });
        }
    }

    fn is_recipe(&self, function: FunctionId) -> bool {
        let owner = self.program.functions[function].owner.filter(|&kind| kind != KindId::MAIN);
        let is_triggered = |agent: &crate::ir::Agent| {
            agent.start == Some(function)
                || agent.triggers.iter().any(|&trigger| self.program.triggers[trigger].body == function)
        };
        self.signatures[function].kind == Some(FunctionKind::Recipe)
            || owner.is_some_and(|kind| is_triggered(&self.program.agents[kind]))
    }
}

fn beginning(task: &str, span: Span) -> Expr {
    testing(TestOperation::BeginTask, vec![Expr::text(task, span)], Type::UNIT, span)
}

/// A stub that ends in `sleep` stands for a task that hangs. It needs no answer, and fails if it wakes.
fn answering(stub: &ast::Stub, result: &Type) -> ast::Body {
    let mut body = stub.body.clone();
    if let Some(&Statement { kind: StatementKind::Command(Command::Sleep, _), span }) =
        body.block.statements.last()
        && result.head() != Head::Unit
    {
        let reason = format!("the stub of `{}` has woken, and has no answer", stub.task.text);
        let reason = ast::Expr { kind: ast::ExprKind::Text(reason.into()), span };
        let failure = ast::Expr { kind: ast::ExprKind::Fail(reason.into()), span };
        body.block.statements.push(Statement { kind: StatementKind::Expr(failure), span });
    }
    body
}
