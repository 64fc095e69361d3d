//! Starting, timing and stopping recipes and agents.

use crate::check::Checker;
use crate::check::scope::Definition;
use crate::ir::*;
use crate::library::Operation;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Command};
use crate::types::*;

impl Checker {
    pub(in crate::check) fn command(&mut self, command: Command, operand: &ast::Expr, span: Span) -> Expr {
        let any_handle = Type::apply(Head::Handle, [Type::unknown()]);
        let (operation, operand) = match command {
            Command::Sleep => {
                let time = self.expect(operand, &Type::DURATION, None);
                let is_endless = operand
                    .entity()
                    .is_some_and(|it| &*it.text == "Forever" && self.is_from_library(&it.text));
                return Expr::operation(
                    Operation::Sleep,
                    vec![time],
                    if is_endless { Type::NEVER } else { Type::UNIT },
                    span,
                );
            }
            Command::Suspend => (Operation::Suspend, self.expect(operand, &any_handle, None)),
            Command::Resume => (Operation::Resume, self.expect(operand, &any_handle, None)),
            Command::Learn => (Operation::Learn, self.expect(operand, &Type::RULE, None)),
            Command::Publish => {
                let content = self.content(operand, None);
                if !matches!(content.ty.head(), Head::Record(shape) if self.answer_of(shape).is_none()) {
                    return self.unsuitable(&content, "a fact of a concept or a relation");
                }
                (Operation::Publish, content)
            }
            Command::Stop => {
                let target = self.infer(operand, None);
                if !target.ty.is_agent() && !matches!(target.ty.head(), Head::Group | Head::Handle) {
                    return self.unsuitable(&target, "an agent, a group or a handle");
                }
                let ty =
                    if matches!(operand.kind, ast::ExprKind::SelfAgent) { Type::NEVER } else { Type::UNIT };
                return Expr::operation(Operation::Stop, vec![target], ty, span);
            }
        };
        Expr::perform(operation, vec![operand], span)
    }

    pub(in crate::check) fn spawn(
        &mut self,
        agent: &ast::Expr,
        group: Option<&ast::Expr>,
        span: Span,
    ) -> Expr {
        let (callee, arguments) = match &agent.kind {
            ast::ExprKind::Call(callee, arguments) => (&**callee, &arguments[..]),
            _ => (agent, &[][..]),
        };
        let kind = match callee.entity().map(|name| (name, self.definition_of(name))) {
            Some((_, Some(Definition::Kind(kind)))) if !self.program.schema.kinds[kind].single => kind,
            Some((name, None)) => return self.unknown_entity(name, "kind of agent"),
            _ => {
                self.error(Code::Mismatch, callee.span, "`spawn` takes a kind of agent")
                    .help("an agent declared without parentheses starts with the program; `agent Name() { … }` declares a kind");
                return Expr::error(span);
            }
        };
        if self.program.schema.kinds[kind].federation.is_some() && !self.is_inside_federation_of(kind) {
            return self.outside_federation(kind, "spawn", span);
        }
        let mut steps = Vec::new();
        let group = group.map_or(Expr::none(span), |group| self.expect(group, &Type::GROUP, None));
        let parameters = self.program.schema.kinds[kind].parameters.clone();
        let mut arguments = self.agent_arguments(kind, &parameters, callee, arguments, span, &mut steps);
        arguments.push(group);
        Expr::operation(Operation::Spawn(kind), arguments, Type::Base(Head::Kind(kind)), span).after(steps)
    }

    /// The arguments are evaluated now, and the call runs beside the caller.
    pub(in crate::check) fn start(&mut self, call: &ast::Expr, span: Span) -> Expr {
        let call = self.infer(call, None);
        self.started(call, span)
    }

    pub(in crate::check) fn started(&mut self, mut call: Expr, span: Span) -> Expr {
        let mut steps = Vec::new();
        while let ExprKind::Block(inner) = &mut call.kind
            && let Some(last) = inner.pop()
        {
            steps.append(inner);
            call = last;
        }
        let (ExprKind::Call { arguments, .. } | ExprKind::Operation(Operation::Send(_), arguments)) =
            &mut call.kind
        else {
            if !call.ty.is_error() {
                self.error(
                    Code::Mismatch,
                    call.span,
                    "`start` takes a call of a task or a recipe, or a request",
                )
                .help("put a time limit or an `else` after `await`, or into a recipe and start that");
            }
            return Expr::error(span);
        };
        *arguments =
            std::mem::take(arguments).into_iter().map(|argument| self.hold(argument, &mut steps)).collect();
        let result = call.ty.clone();
        let closure = call.detached();
        Expr::operation(Operation::Start, vec![closure], Type::apply(Head::Handle, [result]), span)
            .after(steps)
    }

    /// Makes the recipes that a body starts end with it.
    pub(in crate::check) fn owning_started(&mut self, body: Expr) -> Expr {
        if !Node::Expr(&body)
            .any(|node| matches!(node.kind(), Some(ExprKind::Operation(Operation::Start, _))))
        {
            return body;
        }
        let (span, mut steps) = (body.span, Vec::new());
        let mark =
            self.hold(Expr::operation(Operation::MarkStarted, Vec::new(), Type::INT, span), &mut steps);
        self.deferring(body, Expr::perform(Operation::StopStarted, vec![mark], span)).after(steps)
    }

    pub(in crate::check) fn awaiting(&mut self, handle: &ast::Expr, span: Span) -> Expr {
        let result = Type::unknown();
        let handle = self.expect(handle, &Type::apply(Head::Handle, [result.clone()]), None);
        if handle.ty.is_error() {
            handle
        } else {
            Expr::operation(Operation::Await, vec![handle], result, span)
        }
    }

    pub(in crate::check) fn within(&mut self, mut body: Expr, limit: &ast::Expr) -> Expr {
        if let Some(deadline) = Checker::deadline_of(&mut body) {
            *deadline = self.expect(limit, &Type::DURATION, None);
            return body;
        }
        let span = limit.span;
        let begin =
            Expr::perform(Operation::BeginWithin, vec![self.expect(limit, &Type::DURATION, None)], span);
        let end = |arguments, ty| Expr::operation(Operation::EndWithin, arguments, ty, span);
        self.guarded(body, end(Vec::new(), Type::UNIT), |failure| end(vec![failure], Type::FAILURE))
            .after([begin])
    }

    /// `times` counts the attempts after the first. The pause doubles each time.
    pub(in crate::check) fn retry(
        &mut self,
        attempt: &ast::Expr,
        times: &ast::Expr,
        backoff: Option<&ast::Expr>,
        hint: Option<&Type>,
    ) -> Expr {
        let attempt = self.infer(attempt, hint);
        let (ty, span, done) = (attempt.ty.clone(), attempt.span, self.label());
        let [left, pause, failure] =
            [Type::INT, Type::DURATION, Type::FAILURE].map(|ty| self.temporary(ty, span));
        let mut steps = vec![self.expect(times, &Type::INT, None).bind(left)];
        steps.extend(backoff.map(|backoff| self.expect(backoff, &Type::DURATION, None).bind(pause)));
        let change = |local, arithmetic, by| {
            let value = self.read(local, span);
            value
                .clone()
                .arithmetic(arithmetic, Expr::int(by, span), value.ty)
                .wrap(Type::UNIT, |value| ExprKind::SetLocal(local, value))
        };
        let is_last = self.read(left, span).compare(Comparison::LessEqual, Expr::int(0, span));
        let give_up = self.read(failure, span).wrap(Type::NEVER, ExprKind::Raise).only_if(is_last);
        let mut round = vec![attempt.exit(done).catch(Catches::Failures, Some(failure), give_up, Type::UNIT)];
        if let Some(backoff) = backoff {
            round.extend([
                Expr::perform(Operation::Sleep, vec![self.read(pause, span)], backoff.span),
                change(pause, Arithmetic::Multiply, 2),
            ]);
        }
        change(left, Arithmetic::Subtract, 1)
            .after(round)
            .wrap(Type::NEVER, ExprKind::Loop)
            .labelled(done, ty)
            .after(steps)
    }
}
