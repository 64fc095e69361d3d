//! Blocks, declarations of locals, and assignment.

use super::pattern::Names;
use crate::check::Checker;
use crate::check::expressions::call::hidden_variable;
use crate::check::foreign::help_within_body;
use crate::check::scope::Introduced;
use crate::check::types::tail;
use crate::ir::{Comparison, Expr, ExprKind, Goal};
use crate::library::{Native, Operation};
use crate::source::{Code, Diagnostic, Span};
use crate::syntax::ast::{self, Statement, StatementKind};
use crate::types::*;

impl Checker {
    pub(in crate::check) fn block(&mut self, block: &ast::Block, hint: Option<&Type>) -> Expr {
        let statements: Vec<&Statement> = block.statements.iter().collect();
        self.scoped(|this| this.statements(&statements, hint, block.span))
    }

    /// The value is that of the last statement, unless the hint says that it is not used.
    pub(in crate::check) fn statements(
        &mut self,
        statements: &[&Statement],
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let is_used = hint.is_none_or(|ty| ty.head() != Head::Unit);
        let (mut steps, mut deferred, mut value) = (Vec::new(), Vec::new(), None);
        for (index, statement) in statements.iter().enumerate() {
            match &statement.kind {
                StatementKind::Expr(expr) if is_used && index + 1 == statements.len() => {
                    value = Some(self.infer(expr, hint))
                }
                StatementKind::Defer(block) => deferred.push((steps.len(), self.cleanup(block))),
                _ => {
                    let errors = self.diagnostics.len();
                    self.statement(statement, &mut steps);
                    self.blame_line_break(&statements[index..], errors);
                    self.assume_passed(statement);
                }
            }
        }
        let end = Span::new(span.end.saturating_sub(1), span.end);
        let mut rest = value.unwrap_or_else(|| Expr::unit(end));
        if statements.iter().any(|statement| matches!(statement.kind, StatementKind::Error)) {
            rest = Expr::error(end);
        }
        let diverges = steps.iter().any(|step| step.ty.head() == Head::Never);
        for (first, cleanup) in deferred.into_iter().rev() {
            rest = self.deferring(rest.after(steps.split_off(first)), cleanup);
        }
        let block = rest.after(steps);
        if diverges { block.cast(Type::NEVER) } else { block }
    }

    /// The value of the first of these statements may be unused because it was meant to span two lines.
    fn blame_line_break(&mut self, statements: &[&Statement], errors: usize) {
        let is_unused = |it: &Diagnostic| it.code == Code::UnusedValue && it.span() == statements[0].span;
        if !matches!(&self.diagnostics[errors..], [only] if is_unused(only)) {
            return;
        }
        let text = |index: usize| statements.get(index).map_or("", |it| self.sources.text(it.span));
        // Such a next line is an error in itself, which says all that there is to say.
        if text(1).starts_with(['*', '/', '%']) {
            self.diagnostics.pop();
        } else if text(0).starts_with('-') || text(1).starts_with('-') {
            self.diagnostics[errors].help(crate::syntax::LINE_BREAK);
        }
    }

    pub(in crate::check) fn statement(&mut self, statement: &Statement, steps: &mut Vec<Expr>) {
        let span = statement.span;
        self.note_scope(span, None);
        let step = match &statement.kind {
            StatementKind::Expr(expr) => self.discarded(expr),
            StatementKind::Let { pattern, ty, value } => {
                return self.declare_local(pattern, ty.as_ref(), value, steps);
            }
            StatementKind::Var { name, ty, value } => {
                let (value, ty) = self.initial_value(ty.as_ref(), value);
                value.bind(self.introduce(name, ty, Introduced::Mutable))
            }
            StatementKind::Assign { target, value } => self.assign(target, value, span),
            StatementKind::For { condition, body } => self.for_loop(condition, body),
            StatementKind::While { condition, options, body } => {
                if !options.is_empty() || body.on_failure.is_some() {
                    self.error(
                        Code::Misplaced,
                        span,
                        "a `while` in a body is a loop; as a trigger it belongs directly in an agent",
                    );
                }
                self.while_loop(condition, &body.block, span)
            }
            StatementKind::Loop { body, until } => self.plain_loop(body, until.as_ref(), span),
            StatementKind::Assert { fact, lifetime } => self.assert(fact, lifetime.as_ref(), span),
            StatementKind::Retract(fact) => self.retract(fact, span),
            StatementKind::Update { fact, patches } => self.update(fact, patches, span),
            StatementKind::Command(command, operand) => self.command(*command, operand, span),
            StatementKind::WaitUntil { condition, within, otherwise } => {
                return self.wait_until(condition, within.as_ref(), otherwise.as_ref(), span, steps);
            }
            StatementKind::Interest { subject, filter } => self.wish(subject, filter, span, false),
            StatementKind::Load { fact, source } => self.load(fact, source, false, span),
            StatementKind::Save { facts, target } => self.save(facts, target, span),
            StatementKind::Expect(expectation) => self.expectation(expectation, span),
            StatementKind::Give { agent, fact, is_retracted } => {
                self.giving(agent, fact, *is_retracted, span)
            }
            StatementKind::Declaration(declaration) => match &**declaration {
                ast::Declaration::Invariant(invariant) if self.body.is_test => {
                    self.late_invariant(invariant, span)
                }
                declaration => {
                    let errors = self.diagnostics.len();
                    self.misplaced(span, "a declaration cannot stand inside a body");
                    return help_within_body(declaration)
                        .into_iter()
                        .for_each(|help| self.help_since(errors, help));
                }
            },
            StatementKind::Error => return self.lose_names(span),
            StatementKind::Defer(_) => unreachable!("a block takes its own deferred parts"),
        };
        steps.push(step);
    }

    /// Checks an expression whose value is not used.
    pub(super) fn discarded(&mut self, expr: &ast::Expr) -> Expr {
        let errors = self.diagnostics.len();
        let checked = self.infer(expr, Some(&Type::UNIT));
        if let ast::ExprKind::Binary(ast::Operator::Equal, target, _) = &expr.kind {
            self.suggest_declaring(target, errors);
        }
        if matches!(checked.ty.head(), Head::Unit | Head::Never | Head::Error) {
            return checked;
        }
        if !self.acts(&checked) && self.diagnostics.len() == errors {
            let help: String = match (&tail(&checked).kind, self.body.lacks_result) {
                (ExprKind::Compare(Comparison::Equal, _), false) => {
                    "`=` compares; to assign, write `:=`".into()
                }
                (ExprKind::Closure { .. }, _) => "to call it, add `()`".into(),
                (_, true) => format!(
                    "to give it as the result, declare the function with `-> {}`",
                    self.show(&checked.ty)
                ),
                (ExprKind::Exists(_) | ExprKind::Record(..) | ExprKind::Validate(_), _) => {
                    "to store a fact, write `assert` before it".into()
                }
                (ExprKind::Operation(Operation::Name(_), _), _) => {
                    "to start the agent, write `spawn` before it".into()
                }
                _ => "values never change in place; keep the result with `let` or `:=`".into(),
            };
            let unused = self.error(Code::UnusedValue, expr.span, "this value is not used").help(help);
            if let ast::ExprKind::Binary(ast::Operator::Equal, target, value) = &expr.kind {
                unused.rewrite(Span::new(target.span.end, value.span.start), "=", ":=");
            }
        }
        Expr::unit(checked.span).after([checked])
    }

    fn suggest_declaring(&mut self, target: &ast::Expr, errors: usize) {
        if let Some(name) = target.variable().filter(|name| self.is_new(name)) {
            self.help_since(
                errors,
                format!("declare it with `let {0} = …`, or with `var {0} = …` to change it later", name.text),
            );
        }
    }

    /// Whether there can be a reason to evaluate this other than its value.
    fn acts(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Call { function, .. } => {
                let signature = &self.signatures[*function];
                !signature.in_library || signature.kind != Some(ast::FunctionKind::Fn)
            }
            ExprKind::Slot(heard, _) => matches!(heard.kind, ExprKind::Operation(Operation::Receive(_), _)),
            ExprKind::Cast(inner) => self.acts(inner),
            ExprKind::Operation(operation, _) => {
                !matches!(operation, Operation::Name(_) | Operation::Now | Operation::Args)
            }
            ExprKind::Block(steps) => steps.last().is_some_and(|last| self.acts(last)),
            ExprKind::CallValue(..)
            | ExprKind::Finally { .. }
            | ExprKind::Catch { .. }
            | ExprKind::Labelled(..) => true,
            _ => false,
        }
    }

    pub(in crate::check) fn initial_value(
        &mut self,
        ty: Option<&ast::Type>,
        value: &ast::Expr,
    ) -> (Expr, Type) {
        let Some(written) = ty else {
            let value = self.infer(value, None);
            let ty = value.ty.clone();
            return (value, ty);
        };
        let ty = self.resolve_type(written);
        (self.expect(value, &ty, Some((written.span, "the type is declared here"))), ty)
    }

    fn declare_local(
        &mut self,
        pattern: &ast::Expr,
        ty: Option<&ast::Type>,
        value: &ast::Expr,
        steps: &mut Vec<Expr>,
    ) {
        if let (ast::ExprKind::Else(tried, otherwise), None) = (&value.kind, ty)
            && pattern.variable().or(pattern.entity()).is_none()
            && !matches!(tried.kind, ast::ExprKind::Propose(_))
        {
            return self.declare_or_leave(pattern, tried, otherwise, steps);
        }
        let (value, ty) = self.initial_value(ty, value);
        if let Some(name) = pattern.variable() {
            return steps.push(value.bind(self.introduce(name, ty, Introduced::Fixed)));
        }
        if let Some(name) = pattern.entity() {
            self.error(Code::Misplaced, name.span, "a variable starts in lower case")
                .help("a capitalised name for a value is a `const`");
            return self.lose_names(name.span);
        }
        self.take_apart(pattern, value.cast(ty), steps);
    }

    /// `let pattern = tried else otherwise`. An `otherwise` that leaves also takes what the pattern does not fit.
    fn declare_or_leave(
        &mut self,
        pattern: &ast::Expr,
        tried: &ast::Expr,
        otherwise: &ast::Expr,
        steps: &mut Vec<Expr>,
    ) {
        let (span, value) = (tried.span.to(otherwise.span), self.infer(tried, None));
        let present = value.ty.required();
        let otherwise = self.branch(otherwise, Some(&present));
        if otherwise.ty.head() != Head::Never {
            let ty = self.join(&present, &otherwise, None);
            let value = self.fall_back(value, otherwise, ty, true, span);
            return self.take_apart(pattern, value, steps);
        }
        let (miss, found, mut goals, mut matching) = (self.label(), self.label(), Vec::new(), Vec::new());
        let value = self.fall_back(value, Expr::unit(span).exit(miss), present, true, span);
        let subject = self.hold(value, &mut matching);
        self.pattern(pattern, subject, Names::Shadow, &mut goals);
        for goal in goals {
            match goal {
                Goal::Bind(local, part) => {
                    steps.push(ExprKind::Let(local, None).typed(Type::UNIT, span));
                    matching.push(part.wrap(Type::UNIT, |part| ExprKind::SetLocal(local, part)));
                }
                test => Checker::match_steps(vec![test], miss, span, &mut matching),
            }
        }
        let matched = Expr::unit(span).exit(found).after(matching).labelled(miss, Type::UNIT);
        steps.push(otherwise.after([matched]).labelled(found, Type::UNIT));
    }

    fn take_apart(&mut self, pattern: &ast::Expr, value: Expr, steps: &mut Vec<Expr>) {
        let subject = self.hold(value, steps);
        let (mut goals, errors) = (Vec::new(), self.diagnostics.len());
        let cover = self.pattern(pattern, subject.clone(), Names::Shadow, &mut goals);
        self.require_exhaustive(
            &[cover],
            errors,
            &subject.ty,
            pattern.span,
            "`let`",
            "add an `else` that leaves, as in `else { return }`, or use `match`",
        );
        steps.extend(goals.into_iter().filter_map(|goal| {
            if let Goal::Bind(local, value) = goal { Some(value.bind(local)) } else { None }
        }));
    }

    /// `(a, b) := value`. The whole value is computed before any part is assigned.
    fn assign_parts(&mut self, targets: &[ast::Expr], value: &ast::Expr, span: Span) -> Expr {
        let parts: Vec<_> = targets
            .iter()
            .enumerate()
            .map(|(index, it)| hidden_variable(&index.to_string(), it.span).1)
            .collect();
        let pattern = ast::Expr { kind: ast::ExprKind::Tuple(parts.clone()), span };
        self.scoped(|this| {
            let mut steps = Vec::new();
            let type_of = |target: &ast::Expr| match target.variable().filter(|name| !this.is_new(name)) {
                Some(name) => this.variable(name).ty,
                None => Type::unknown(),
            };
            let hint = Type::apply(Head::Tuple, targets.iter().map(type_of).collect::<Vec<_>>());
            let value = this.infer(value, Some(&hint));
            this.take_apart(&pattern, value, &mut steps);
            let pairs = targets.iter().zip(&parts).filter(|(target, _)| !target.is_wildcard());
            steps.extend(pairs.map(|(target, part)| this.assign(target, part, span)));
            Expr::unit(span).after(steps)
        })
    }

    /// `x := v`, and `x.slot := v` or `x[i] := v`, which give `x` a changed copy of its value.
    fn assign(&mut self, target: &ast::Expr, value: &ast::Expr, span: Span) -> Expr {
        if let ast::ExprKind::Tuple(targets) = &target.kind
            && targets.len() > 1
        {
            return self.assign_parts(targets, value, span);
        }
        let mut path = vec![target];
        while let ast::ExprKind::Slot(owner, _) | ast::ExprKind::Index(owner, _) = &path[path.len() - 1].kind
            && !matches!(owner.kind, ast::ExprKind::SelfAgent)
        {
            path.push(owner);
        }
        let root = path.pop().unwrap_or(target);
        let mut steps = Vec::new();
        let errors = self.diagnostics.len();
        let mut parts = vec![self.infer(root, None)];
        self.suggest_declaring(root, errors);
        let Some(declared) = self.assignable(root, &parts[0]) else { return Expr::error(span) };
        for access in path.into_iter().rev() {
            let owner = parts[parts.len() - 1].clone();
            parts.push(match &access.kind {
                ast::ExprKind::Index(_, index) => {
                    let (key, item) = self.key_and_item(&owner);
                    let index = self.expect(index, &key, None);
                    Expr::native(Native::Item, vec![owner, self.hold(index, &mut steps)], item, access.span)
                }
                ast::ExprKind::Slot(_, name) if matches!(owner.ty.head(), Head::Record(_)) => {
                    self.slot_of(owner, name)
                }
                _ => self.unsuitable(&owner, "a record"),
            });
        }
        let value = self.expect(
            value,
            &parts[parts.len() - 1].ty.clone(),
            Some((declared, "the variable is declared here")),
        );
        self.store(parts, value, &mut steps, span).after(steps)
    }

    /// Where the variable is declared, if it can be assigned.
    fn assignable(&mut self, target: &ast::Expr, variable: &Expr) -> Option<Span> {
        let binding = target.variable().and_then(|name| self.binding(&name.text));
        let (declared, help) = match (&variable.kind, binding) {
            _ if variable.ty.is_error() => return None,
            (ExprKind::Var(var), _) if self.program.vars[*var].table.is_some() => {
                return Some(self.program.vars[*var].span);
            }
            (ExprKind::Var(var), _) => (Some(self.program.vars[*var].span), "only a `var` can change"),
            (ExprKind::Local(local), Some(at)) => {
                let declared = self.program.locals[*local].span;
                match self.body.bindings[at].introduced {
                    Introduced::Mutable if at >= self.body.flow.closure_floor => return Some(declared),
                    Introduced::Mutable => (
                        Some(declared),
                        "a closure has a copy of the variable; give the new value as its result",
                    ),
                    _ if self.stored_concept(&variable.ty).is_some() => {
                        (Some(declared), "to change a stored fact, write `update x { slot: value }`")
                    }
                    _ => (Some(declared), "declare it with `var` to change it"),
                }
            }
            _ => (None, "only a `var`, or a slot or an item of one, can change"),
        };
        let message = format!("`{}` cannot be assigned", self.sources.text(target.span));
        // If it is no `let` that stands there, there is nothing to replace.
        let keyword = declared.map(|name| Span::new(name.start.saturating_sub(4), name.start));
        let fixed = self.error(Code::NotAssignable, target.span, message).help(help);
        keyword.into_iter().for_each(|span| _ = fixed.rewrite(span, "let", "var"));
        declared.into_iter().for_each(|span| self.declared_at(span, "declared here"));
        None
    }
}
