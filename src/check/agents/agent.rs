//! Kinds of agents: their parameters, vars, acquaintances and models, and the main script.

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;

use super::message::Accepted;
use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::scope::{Definition, Namespace, Return};
use crate::ir::{self, Expr, ExprKind, Implementation, Node};
use crate::library::Operation;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Declaration, FunctionKind, Name, Statement, StatementKind};
use crate::types::*;
use crate::value::Value;

/// The most parameters and vars of one agent.
const MAX_VARS: usize = 10_000;

#[derive(Clone, Default)]
pub struct Members {
    pub namespace: Namespace,
    pub vars: IndexMap<Rc<str>, VarId>,
    pub accepted: Vec<Accepted>,
    /// Whether a member did not parse, so that nothing can be said to be missing.
    pub incomplete: bool,
    /// For a single agent, which one it is.
    pub single: Option<AgentId>,
    /// The variables of the main script, to explain why others cannot see them.
    pub script_names: HashSet<Rc<str>>,
    /// Whether it is a member that starts with its federation.
    pub is_founder: bool,
    /// For a federation, whether those members are settled, so that a prompt can add no more.
    pub is_founded: bool,
    acquaintances: Vec<Expr>,
}

impl Checker {
    pub(in crate::check) fn declare_main(&mut self) {
        self.declare_kind(&"Main".into(), Span::default(), true);
    }

    pub(in crate::check) fn declare_kind(&mut self, name: &Rc<str>, span: Span, single: bool) -> KindId {
        // The runtime names the single agents first, in this order.
        let previous = self.members.values().iter().rev().find_map(|members| members.single);
        let id = single.then(|| AgentId(previous.map_or(0, |previous| previous.0 + 1)));
        self.members.push(Members { single: id, ..Members::default() });
        self.program.agents.push(ir::Agent::default());
        self.program.schema.kinds.push(Kind {
            name: name.clone(),
            span,
            single,
            parameters: Vec::new(),
            roles: Vec::new(),
            is_federation: false,
            federation: None,
        })
    }

    pub(in crate::check) fn declare_task(&mut self, name: &Name) -> ShapeId {
        let shapes = &mut self.program.schema.shapes;
        *self
            .tasks
            .entry(name.text.clone())
            .or_insert_with(|| shapes.push(Shape::new(name.text.clone(), name.span, ShapeKind::Task)))
    }

    pub(in crate::check) fn define_kind(&mut self, kind: KindId, agent: &ast::Agent) {
        let mut parameters =
            self.plain_slots(agent.parameters.as_deref().unwrap_or_default(), "an agent's parameter", true);
        parameters.extend(self.join_federation(kind, agent));
        self.program.schema.kinds[kind].parameters = parameters.clone();
        for Slot { name, ty, span, .. } in parameters {
            self.add_var(kind, &Name { text: name, span }, ty, false);
        }
        for name in &agent.roles {
            match self.definition_of(name) {
                Some(Definition::Role(role)) => self.program.schema.kinds[kind].roles.push(role),
                Some(_) => {
                    _ = self.error(Code::BadDeclaration, name.span, format!("`{}` is not a role", name.text))
                }
                None => drop(self.unknown_entity(name, "role")),
            }
        }
    }

    fn add_var(&mut self, kind: KindId, name: &Name, ty: Type, mutable: bool) -> VarId {
        let table = Table::hidden(name.text.clone(), 1, 0);
        let table = mutable.then(|| self.program.schema.tables.push(table));
        let index = self.program.agents[kind].vars.len();
        if index == MAX_VARS {
            self.error(Code::TooLarge, name.span, format!("an agent has at most {MAX_VARS} vars"));
        }
        let var = self.program.vars.push(ir::Var {
            name: name.text.clone(),
            ty,
            span: name.span,
            index: index as u16,
            table,
        });
        self.program.agents[kind].vars.push(var);
        self.members[kind].vars.insert(name.text.clone(), var);
        var
    }

    /// Checks what runs as part of `spawn`: first the vars, then the interests.
    pub(in crate::check) fn check_init(&mut self, kind: KindId, agent: &ast::Agent) {
        self.in_body(Some(kind), self.body.in_library, |this| {
            let statements = &agent.body.statements;
            let mut steps = Vec::from_iter(this.enrolment(kind));
            steps.extend(statements.iter().filter_map(|statement| this.var_declaration(kind, statement)));
            for statement in statements {
                match &statement.kind {
                    StatementKind::Declaration(declaration) => {
                        if let Declaration::Acquaintance { agent, standing, body } = &**declaration {
                            this.acquaintance(kind, agent, standing.as_ref(), body.as_ref(), &mut steps);
                        }
                    }
                    StatementKind::Interest { subject, filter } => {
                        steps.push(this.wish(subject, filter, statement.span, true))
                    }
                    StatementKind::Var { .. }
                    | StatementKind::Let { .. }
                    | StatementKind::While { .. }
                    | StatementKind::Load { .. }
                    | StatementKind::Error => {}
                    _ => this.misplaced(
                        statement.span,
                        "an agent holds only declarations; statements go in `on start { … }`",
                    ),
                }
            }
            steps.extend(this.founding(kind));
            this.extend_init(kind, steps);
        });
    }

    pub(super) fn extend_init(&mut self, kind: KindId, steps: Vec<Expr>) {
        if steps.is_empty() {
            return;
        }
        let Kind { name, span, .. } = self.program.schema.kinds[kind].clone();
        let init = match self.program.agents[kind].init {
            Some(init) => init,
            None => self.add_function(
                &name,
                span,
                Vec::new(),
                ExprKind::Block(Vec::new()).typed(Type::UNIT, span),
            ),
        };
        (self.program.agents[kind].init, self.program.functions[init].owner) = (Some(init), Some(kind));
        if let Implementation::Body(Expr { kind: ExprKind::Block(body), .. }) =
            &mut self.program.functions[init].implementation
        {
            body.extend(steps);
        }
    }

    fn var_declaration(&mut self, kind: KindId, statement: &Statement) -> Option<Expr> {
        let (name, ty, value, mutable) = match &statement.kind {
            StatementKind::Var { name, ty, value } => (name, ty, value, true),
            StatementKind::Let { pattern, ty, value } => match pattern.variable() {
                Some(name) => (name, ty, value, false),
                None => {
                    self.misplaced(pattern.span, "an agent's `let` introduces one name");
                    return None;
                }
            },
            _ => return None,
        };
        let (value, ty) = self.initial_value(ty.as_ref(), value);
        self.require_data(&ty, name.span, "an agent's var", true);
        if let Some(first) = self.agent_var(&name.text) {
            self.duplicate(name, self.program.vars[first].span);
        }
        let var = self.add_var(kind, name, ty, mutable);
        self.demand(Context::Init(Some(var)), Node::Expr(&value));
        Some(value.wrap(Type::UNIT, |value| ExprKind::SetVar(var, value)))
    }

    fn acquaintance(
        &mut self,
        kind: KindId,
        agent: &ast::Expr,
        standing: Option<&Name>,
        body: Option<&ast::Block>,
        steps: &mut Vec<Expr>,
    ) {
        let agent = self.expect(agent, &Type::AGENT, None);
        self.demand(Context::Init(None), Node::Expr(&agent));
        steps.extend(standing.map(|standing| self.regard(agent.clone(), standing)));
        for statement in body.iter().flat_map(|body| &body.statements) {
            match &statement.kind {
                StatementKind::Interest { subject, filter } => {
                    steps.push(self.offer(agent.clone(), subject, filter, statement.span))
                }
                StatementKind::Error => {}
                _ => self.misplaced(statement.span, "an acquaintance holds only `interested in` lines"),
            }
        }
        self.members[kind].acquaintances.push(agent);
    }

    pub(in crate::check) fn check_script(&mut self, statements: &[Statement]) {
        let is_script = |statement: &&Statement| !matches!(statement.kind, StatementKind::Declaration(_));
        let script: Vec<&Statement> = statements.iter().filter(is_script).collect();
        let Some(first) = script.first() else {
            if let Some(&(Definition::Functions(_), span)) = self.user.definitions.get("Main") {
                self.error(Code::Unreachable, span, "nothing calls `Main`")
                    .help("the statements at the top level are the main script; add `Main()` there");
            }
            return;
        };
        let start = self.in_body(Some(KindId::MAIN), false, |this| this.main_script(&script, first.span));
        self.program.agents[KindId::MAIN].start = Some(start);
    }

    pub(in crate::check) fn main_script(&mut self, statements: &[&Statement], span: Span) -> FunctionId {
        let label = self.label();
        self.body.flow.returns = Some(Return { label, ty: Type::UNIT, origin: None });
        let body = self.statements(statements, Some(&Type::UNIT), span);
        let body = self.owning_started(body).labelled(label, Type::UNIT);
        let body = self.whole_body(body);
        self.add_function("main script", span, Vec::new(), body)
    }

    pub(in crate::check) fn self_agent(&mut self, span: Span) -> Expr {
        let ty = self.body.owner.map_or(Type::AGENT, |kind| Type::Base(Head::Kind(kind)));
        self.own_value(ExprKind::SelfAgent.typed(ty, span))
    }

    pub(in crate::check) fn read_var(&mut self, var: VarId, span: Span) -> Expr {
        self.own_value(ExprKind::Var(var).typed(self.program.vars[var].ty.clone(), span))
    }

    /// Code that runs in another agent gets a copy.
    fn own_value(&mut self, value: Expr) -> Expr {
        if self.body.copies.is_none() {
            return value;
        }
        let (local, span) = (self.temporary(value.ty.clone(), value.span), value.span);
        self.body.copies.iter_mut().for_each(|copies| copies.push((local, value.clone())));
        self.read(local, span)
    }

    /// Checks code that will run in another agent. `steps` gets what copies this agent's values for it.
    pub(super) fn travelling<T>(&mut self, steps: &mut Vec<Expr>, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.copies.replace(Vec::new());
        let checked = self.enclosed(self.body.bindings.len(), check);
        let copies = std::mem::replace(&mut self.body.copies, outer).unwrap_or_default();
        steps.extend(copies.into_iter().map(|(local, value)| value.bind(local)));
        checked
    }

    /// Makes `Can` and `Doing` true, if the program reads them, and ends each task with a step.
    pub(in crate::check) fn add_models(&mut self) {
        let may_be_asked = self.live.as_ref().is_some_and(|live| !live.is_replay);
        let [can, doing] = ["Can", "Doing"].map(|name| {
            let shape =
                self.library_shape(name).filter(|shape| may_be_asked || self.mentioned.contains(shape))?;
            self.program.schema.shapes[shape].table
        });
        self.program.doing = doing;
        for function in self.program.functions.ids() {
            let Some(task) = self.signatures[function].task.filter(|_| self.modelled.insert(function)) else {
                continue;
            };
            let Implementation::Body(mut body) = std::mem::replace(
                &mut self.program.functions[function].implementation,
                Implementation::Unchecked,
            ) else {
                continue;
            };
            let (span, result) =
                (self.program.functions[function].span, self.program.functions[function].result.clone());
            body = body.cast(result);
            if doing.is_some() {
                let entered = body.after([Expr::perform(Operation::EnterTask(task), Vec::new(), span)]);
                body = self.deferring(entered, Expr::perform(Operation::LeaveTask(task), Vec::new(), span));
            }
            if self.signatures[function].kind == Some(FunctionKind::Task) {
                // A viewer sees the tasks of a replay too. A `defer` could change its steps, and this cannot.
                if doing.is_none() && (self.live.is_some() || self.shows_tasks) {
                    let leave = Expr::perform(Operation::LeaveTask(task), Vec::new(), span);
                    let entered = body.after([Expr::perform(Operation::EnterTask(task), Vec::new(), span)]);
                    body = self.guarded(entered, leave.clone(), |failure| failure.after([leave]));
                }
                let on_exit = Expr::perform(Operation::Yield, Vec::new(), span).into();
                body = body.clone().wrap(body.ty, |body| ExprKind::Finally { body, on_exit });
            }
            self.program.functions[function].implementation = Implementation::Body(body);
        }
        for (kind, table) in self.members.ids().filter_map(|kind| Some((kind, can?))) {
            let span = self.program.schema.kinds[kind].span;
            let itself = ExprKind::SelfAgent.typed(Type::Base(Head::Kind(kind)), span);
            let known: Vec<Expr> =
                [itself].into_iter().chain(std::mem::take(&mut self.members[kind].acquaintances)).collect();
            let facts = known
                .iter()
                .flat_map(|agent| self.abilities(&agent.ty).into_iter().map(move |task| (agent, task)));
            let assert = |(agent, task): (&Expr, ShapeId)| {
                Expr::perform(
                    Operation::Assert(table),
                    vec![agent.clone(), Expr::constant(Value::symbol(task), Type::TASK, span)],
                    span,
                )
            };
            self.extend_init(kind, facts.map(assert).collect());
        }
    }

    /// The tasks, named recipes and requests of a kind or a role.
    pub(super) fn abilities(&self, agent: &Type) -> Vec<ShapeId> {
        let mut abilities = Vec::new();
        if let Head::Kind(kind) = agent.head() {
            let definitions = self.members[kind].namespace.definitions.iter();
            abilities.extend(definitions.filter_map(|(name, (definition, _))| match definition {
                Definition::Functions(functions) => self.signatures[functions[0]].task,
                Definition::Triggered => self.tasks.get(name).copied(),
                _ => None,
            }));
            abilities.extend(self.products_of(kind));
        }
        let requests = self
            .accepted_by(agent)
            .unwrap_or_default()
            .iter()
            .filter(|it| it.performative == Performative::Request);
        let schema = &self.program.schema;
        for request in requests {
            // A handler also takes the descendants of its action.
            let Head::Record(action) = request.content.head() else { continue };
            abilities.extend(schema.shapes.ids().filter(|&shape| schema.descends(shape, action)));
        }
        abilities
    }
}
