//! Branches, loops, jumps and the handling of failures.

use super::exhaustive::{Case, Cover, missing};
use super::operator::is_int_literal;
use super::pattern::Names;
use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::knowledge::condition::Position;
use crate::check::scope::Introduced;
use crate::ir::{Catches, Comparison, Condition, Expr, ExprKind, Goal, Node, Use};
use crate::library::{Effects, Native, Operation};
use crate::source::{Code, Diagnostic, Fix, Span, enumerate};
use crate::syntax::ast;
use crate::types::*;

/// A cleanup is copied to each way out of its block, so the code grows exponentially with this.
const MAX_NESTED_CLEANUPS: u32 = 4;

impl Checker {
    pub(super) fn conditional(
        &mut self,
        condition: &[ast::Expr],
        then: &ast::Block,
        otherwise: Option<&ast::Expr>,
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let hint = hint.or(otherwise.is_none().then_some(&Type::UNIT));
        let written = then;
        let test = condition.first().filter(|_| condition.len() == 1);
        let (condition, mut then) =
            self.scoped(|this| (this.condition(condition, Position::Guard), this.block(written, hint)));
        let Some(otherwise) = otherwise else {
            self.body.last_exit = (then.ty.head() == Head::Never).then_some(span);
            let then = Expr::unit(span).after([then]);
            return self.choose(condition, then, Expr::unit(span), Type::UNIT).at(span);
        };
        let wanted = hint.or(Some(&then.ty).filter(|ty| !matches!(ty.head(), Head::Never | Head::Unit)));
        let otherwise = self.assuming(test, false, |this| this.infer(otherwise, wanted));
        if let [ast::Statement { kind: ast::StatementKind::Expr(only), .. }] = &written.statements[..]
            && is_int_literal(only)
            && otherwise.ty.head() == Head::Real
        {
            then = self.infer(only, Some(&Type::REAL));
        }
        let ty = self.join(&then.ty, &otherwise, hint);
        self.choose(condition, then, otherwise, ty).at(span)
    }

    /// Takes the first match of a condition that introduces variables. One that does not is a plain
    /// Boolean expression, in which a bug is a failure like any other.
    fn choose(&mut self, condition: Condition, then: Expr, otherwise: Expr, ty: Type) -> Expr {
        let span = then.span;
        if self.names_any(&condition) {
            self.demand(Context::Condition, Node::Condition(&condition));
            let done = self.label();
            return otherwise.after([condition.each(then.exit(done))]).labelled(done, ty);
        }
        let is_self_contained = |goal: &Goal| {
            Node::Goal(goal).free_locals().iter().all(|local| !condition.variables.contains(local))
        };
        let groups = match condition.goals.iter().all(is_self_contained) {
            true => condition.goals.into_iter().map(|goal| vec![goal]).collect(),
            false => vec![condition.goals],
        };
        let tests = groups.into_iter().map(|mut goals| match goals.pop() {
            Some(Goal::Test(test)) if goals.is_empty() => test,
            Some(Goal::Not(inner)) if goals.is_empty() => self.asked(inner, span).negated(),
            Some(Goal::Exists(inner)) if goals.is_empty() => self.asked(inner, span),
            last => self.asked(
                Condition { goals: goals.into_iter().chain(last).collect(), variables: Vec::new() },
                span,
            ),
        });
        Expr::branch(tests.reduce(Expr::and).unwrap_or(Expr::error(span)), then, otherwise, ty)
    }

    fn asked(&mut self, mut condition: Condition, span: Span) -> Expr {
        let mut steps = Vec::new();
        if let [Goal::Atom(atom)] = &mut condition.goals[..]
            && atom.new_locals().all(|local| &*self.program.locals[local].name == "_")
        {
            self.evaluate_first(&mut atom.arguments, &mut steps);
        }
        self.demand(Context::Condition, Node::Condition(&condition));
        condition.exists(span).after(steps)
    }

    pub(super) fn matching(
        &mut self,
        subject: &ast::Expr,
        arms: &[ast::Arm],
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let (mut steps, mut covers, mut ty) = (Vec::new(), Vec::new(), Type::NEVER);
        let subject = self.infer(subject, None);
        let (heading, mut subject) =
            (Span::new(span.start, subject.span.end), self.hold(subject, &mut steps));
        let (whole_type, done) = (subject.ty.clone(), self.label());
        let (errors, mut unguarded) = (self.diagnostics.len(), Vec::new());
        let mut checked: Vec<(&ast::Arm, Vec<Goal>, Expr)> = Vec::new();
        for arm in arms {
            let mut goals = Vec::new();
            let (cover, value) = self.scoped(|this| {
                let cover = this.pattern(&arm.pattern, subject.clone(), Names::Shadow, &mut goals);
                goals.extend(arm.guard.iter().map(|guard| Goal::Test(this.expect(guard, &Type::BOOL, None))));
                let so_far = Some(&ty).filter(|ty| !matches!(ty.head(), Head::Never | Head::Unit));
                (cover, this.branch(&arm.body, hint.or(so_far)))
            });
            if self.diagnostics.len() == errors && !whole_type.is_error() {
                self.check_reached(&arm.pattern, &cover, &unguarded);
            }
            unguarded.extend(
                arm.guard
                    .is_none()
                    .then(|| (&arm.pattern, cover.clone()))
                    .filter(|(_, cover)| !matches!(cover, Cover::Part)),
            );
            if (ty.head(), value.ty.head()) == (Head::Int, Head::Real)
                && checked
                    .iter()
                    .all(|(arm, _, value)| is_int_literal(&arm.body) || value.ty.head() == Head::Never)
            {
                for (arm, _, value) in checked.iter_mut().filter(|(arm, ..)| is_int_literal(&arm.body)) {
                    *value = self.infer(&arm.body, Some(&Type::REAL));
                }
                ty = Type::REAL;
            }
            ty = self.join(&ty, &value, hint);
            checked.push((arm, goals, value));
            match cover {
                _ if arm.guard.is_some() => {}
                // The arms after `None` see a value that is there.
                Cover::Case(Case::None, _) => {
                    subject = subject.cast(whole_type.required());
                    covers.push(cover);
                }
                Cover::Case(..) | Cover::Either(_) if subject.ty.head() != whole_type.head() => {
                    covers.push(Cover::Case(Case::Present, vec![cover]))
                }
                cover => covers.push(cover),
            }
        }
        for (arm, goals, value) in checked {
            let (miss, mut body) = (self.label(), Vec::new());
            Checker::match_steps(goals, miss, arm.pattern.span, &mut body);
            steps.push(value.exit(done).after(body).labelled(miss, Type::UNIT));
        }
        let patterns = self.require_exhaustive(
            &covers,
            errors,
            &whole_type,
            heading,
            "`match`",
            "add an arm for each, or a last arm `_ => …`",
        );
        if let Some(diagnostic) = self.diagnostics.last_mut().filter(|_| !patterns.is_empty()) {
            diagnostic.fix = Some(Fix::AddArms { to: span, patterns }.into());
        }
        let unmatched =
            Expr::native(Native::Fail, vec![Expr::text("no arm matches", span)], Type::NEVER, span);
        unmatched.after(steps).labelled(done, ty)
    }

    /// Warns of an arm that one of the earlier ones leaves nothing for.
    fn check_reached(&mut self, pattern: &ast::Expr, cover: &Cover, earlier: &[(&ast::Expr, Cover)]) {
        let Some((first, _)) = earlier.iter().find(|(_, earlier)| earlier.includes(cover)) else { return };
        let diagnostic = self.error(Code::Unreachable, pattern.span, "this arm is never reached");
        diagnostic.here("never reached").label(first.span, "this arm takes everything that it would");
        if first.variable().is_some() && !first.is_wildcard() {
            diagnostic.help("a lower-case name is a new variable, and matches anything");
        }
    }

    pub(in crate::check) fn branch(&mut self, expr: &ast::Expr, hint: Option<&Type>) -> Expr {
        if hint.is_some_and(|ty| ty.head() == Head::Unit) {
            self.discarded(expr)
        } else {
            self.infer(expr, hint)
        }
    }

    /// `errors` is how many diagnostics there were before the patterns. Gives those that it reports as missing.
    pub(in crate::check) fn require_exhaustive(
        &mut self,
        covers: &[Cover],
        errors: usize,
        ty: &Type,
        span: Span,
        what: &str,
        help: &str,
    ) -> Vec<String> {
        let cases = missing(&self.program.schema, covers, ty);
        // A pattern with a mistake in it covers less than its author meant.
        if cases.is_empty() || self.diagnostics[errors..].iter().any(Diagnostic::is_error) {
            return Vec::new();
        }
        let listed = match &cases[..] {
            [only] if only == "_" => format!("every `{}`", self.show(ty)),
            _ => enumerate(cases.iter().map(|case| format!("`{case}`")), "and"),
        };
        self.error(Code::Inexhaustive, span, format!("this {what} does not cover {listed}")).help(help);
        if let Head::Enum(id) = ty.required().head() {
            self.declared_at(self.program.schema.enums[id].span, "the variants are declared here");
        }
        cases
    }

    /// `value else otherwise`, which takes both an expected failure and `None`.
    pub(super) fn fallback(
        &mut self,
        value: &ast::Expr,
        otherwise: &ast::Expr,
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        if let ast::ExprKind::Propose(bid) = &value.kind {
            return self.propose(bid, Some(otherwise), hint, value.span);
        }
        let is_used = hint.is_none_or(|ty| ty.head() != Head::Unit);
        let value = self.infer(value, hint.filter(|_| is_used));
        let present = if is_used { value.ty.required() } else { Type::UNIT };
        let otherwise =
            self.branch(otherwise, hint.filter(|ty| ty.head() != Head::Unknown).or(Some(&present)));
        let ty = self.join(&present, &otherwise, hint);
        self.fall_back(value, otherwise, ty, is_used, span)
    }

    pub(in crate::check) fn fall_back(
        &mut self,
        value: Expr,
        otherwise: Expr,
        ty: Type,
        is_used: bool,
        span: Span,
    ) -> Expr {
        if value.ty.head() != Head::Optional {
            let value = if is_used { value } else { Expr::unit(span).after([value]) };
            return value.catch(Catches::Expected, None, otherwise, ty).at(span);
        }
        let (mut steps, absent) = (Vec::new(), Expr::none(span));
        let optional = value.ty.clone();
        let held = self.hold(value.catch(Catches::Expected, None, absent.clone(), optional), &mut steps);
        let there = if is_used { held.clone().cast(held.ty.required()) } else { Expr::unit(span) };
        Expr::branch(held.compare(Comparison::NotEqual, absent), there, otherwise, ty).after(steps).at(span)
    }

    /// `value on failure e { … }`, which takes a failure of any kind.
    pub(super) fn recovering(
        &mut self,
        value: &ast::Expr,
        (name, block): &ast::OnFailure,
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let is_used = hint.is_none_or(|ty| ty.head() != Head::Unit);
        let value = self.infer(value, hint.filter(|_| is_used));
        let value = if is_used { value } else { Expr::unit(span).after([value]) };
        let so_far = Some(&value.ty).filter(|ty| ty.head() != Head::Never);
        let wanted = hint.filter(|ty| ty.head() != Head::Unknown).or(so_far);
        let (failure, handler) = self.handling(name.as_ref(), block.span, |this| this.block(block, wanted));
        let ty = self.join(&value.ty, &handler, hint);
        value.catch(Catches::Failures, Some(failure), handler, ty).at(span)
    }

    /// `FailureOf(e)`, whose argument may wait.
    pub(in crate::check) fn failure_of(&mut self, attempt: &ast::Expr, span: Span) -> Expr {
        let attempt = self.infer(attempt, None);
        let (failure, found) = (self.temporary(Type::FAILURE, span), self.label());
        let tried = Expr::unit(span).after([attempt]);
        let tried =
            tried.catch(Catches::Failures, Some(failure), self.read(failure, span).exit(found), Type::UNIT);
        let reason = Expr::text("this was to fail, and did not", span);
        Expr::native(Native::Nothing, vec![reason], Type::NEVER, span)
            .after([tried])
            .labelled(found, Type::FAILURE)
    }

    /// Checks the block of an `on failure`, and gives it with the local that holds the failure.
    pub(in crate::check) fn handling(
        &mut self,
        name: Option<&ast::Name>,
        span: Span,
        check: impl FnOnce(&mut Self) -> Expr,
    ) -> (LocalId, Expr) {
        self.scoped(|this| {
            let failure = match name {
                Some(name) => this.introduce(name, Type::FAILURE, Introduced::Fixed),
                None => this.temporary(Type::FAILURE, span),
            };
            let outer = this.body.handling.replace(failure);
            let handler = check(this);
            this.body.handling = outer;
            (failure, handler)
        })
    }

    /// Checks a loop's body, and tells whether a `break` leaves it.
    fn loop_body(&mut self, done: LabelId, body: impl FnOnce(&mut Self) -> Expr) -> (Expr, bool) {
        let next = self.label();
        self.body.flow.loops.push((done, next, false));
        let body = body(self).labelled(next, Type::UNIT);
        let body = self.owning_conversations(body);
        (body, self.body.flow.loops.pop().is_some_and(|(.., broken)| broken))
    }

    pub(super) fn for_loop(&mut self, condition: &[ast::Expr], body: &ast::Block) -> Expr {
        let done = self.label();
        self.scoped(|this| {
            let mut steps = Vec::new();
            let condition = this.loop_condition(condition, &mut steps);
            let (body, _) = this.loop_body(done, |this| this.block(body, Some(&Type::UNIT)));
            this.lint_stale_filter(&condition, &body);
            condition.each(body).labelled(done, Type::UNIT).after(steps)
        })
    }

    pub(super) fn while_loop(&mut self, condition: &[ast::Expr], body: &ast::Block, span: Span) -> Expr {
        let done = self.label();
        let (condition, (body, _)) = self.scoped(|this| {
            (
                this.condition(condition, Position::Guard),
                this.loop_body(done, |this| this.block(body, Some(&Type::UNIT))),
            )
        });
        let round = self.choose(condition, body, Expr::unit(span).exit(done), Type::UNIT);
        round.at(span).wrap(Type::NEVER, ExprKind::Loop).labelled(done, Type::UNIT)
    }

    /// The test after `until` sees the variables of the body. `continue` starts the next round without it.
    pub(super) fn plain_loop(&mut self, body: &ast::Block, until: Option<&ast::Expr>, span: Span) -> Expr {
        let done = self.label();
        let leave = until.map(|test| {
            let statement = |kind| ast::Statement {
                kind: ast::StatementKind::Expr(ast::Expr { kind, span: test.span }),
                span: test.span,
            };
            let then = ast::Block { statements: vec![statement(ast::ExprKind::Break)], span: test.span };
            statement(ast::ExprKind::If { condition: vec![test.clone()], then, otherwise: None })
        });
        let statements: Vec<&ast::Statement> = body.statements.iter().chain(&leave).collect();
        let (round, broken) = self.loop_body(done, |this| {
            this.scoped(|this| this.statements(&statements, Some(&Type::UNIT), span))
        });
        round
            .at(span)
            .wrap(Type::NEVER, ExprKind::Loop)
            .labelled(done, if broken { Type::UNIT } else { Type::NEVER })
    }

    pub(super) fn jump(&mut self, is_break: bool, span: Span) -> Expr {
        let Some((done, next, broken)) = self.body.flow.loops.last_mut() else {
            self.error(Code::Misplaced, span, "there is no loop here to leave");
            return Expr::error(span);
        };
        *broken |= is_break;
        Expr::unit(span).exit(if is_break { *done } else { *next })
    }

    pub(super) fn returning(&mut self, value: Option<&ast::Expr>, span: Span) -> Expr {
        let Some(target) = self.body.flow.returns.clone() else {
            self.error(Code::Misplaced, span, "`return` cannot stand here");
            return Expr::error(span);
        };
        if let Some(handling) = self.body.handles.clone().filter(|_| target.ty.head() == Head::Dynamic) {
            return self.answering(value, &handling.answer, span).exit(target.label).at(span);
        }
        let value = value.map_or(Expr::unit(span), |value| self.infer(value, Some(&target.ty)));
        self.conform_result(value, &target.ty, target.origin).exit(target.label).at(span)
    }

    /// A `fail` inside `on failure` keeps what was being handled as its cause.
    pub(in crate::check) fn failing(&mut self, reason: &ast::Expr, span: Span) -> Expr {
        let reason = self.infer(reason, Some(&Type::TEXT));
        if reason.ty.head() == Head::Failure {
            return reason.wrap(Type::NEVER, ExprKind::Raise).at(span);
        }
        let mut arguments = vec![self.conform(reason, &Type::TEXT, None)];
        arguments.extend(self.body.handling.map(|failure| self.read(failure, span)));
        Expr::native(Native::Fail, arguments, Type::NEVER, span)
    }

    /// A deferred block. While it waits, no stop and no time limit from outside it cuts it short.
    pub(super) fn cleanup(&mut self, block: &ast::Block) -> Expr {
        if self.body.cleanups == MAX_NESTED_CLEANUPS {
            self.error(
                Code::TooLarge,
                block.span,
                format!("deferred blocks nest at most {MAX_NESTED_CLEANUPS} deep"),
            )
            .help("move the inner ones into a recipe");
            return Expr::error(block.span);
        }
        self.body.cleanups += 1;
        let cleanup =
            self.enclosed(self.body.flow.closure_floor, |this| this.block(block, Some(&Type::UNIT)));
        self.body.cleanups -= 1;
        let may_wait = self.program.uses(Node::Expr(&cleanup)).iter().any(|(_, found)| match found {
            Use::Effect(effects, ..) => effects.meets(Effects::WAITS),
            Use::Call(function) => self.signatures[*function].task.is_some(),
        });
        if !may_wait {
            return cleanup;
        }
        let perform = |operation| Expr::perform(operation, Vec::new(), block.span);
        let end = perform(Operation::EndCleanup);
        self.guarded(cleanup, end.clone(), |failure| failure.after([end]))
            .after([perform(Operation::BeginCleanup)])
    }

    /// Runs `cleanup` however `body` ends.
    pub(in crate::check) fn deferring(&mut self, body: Expr, cleanup: Expr) -> Expr {
        let (local, span) = (self.temporary(Type::FAILURE, cleanup.span), cleanup.span);
        let own = self.read(local, span);
        self.guarded(body, cleanup.clone(), |passing| {
            let either =
                Expr::operation(Operation::CleanupFailed, vec![passing.clone(), own], Type::FAILURE, span);
            passing.after([cleanup]).catch(Catches::Failures, Some(local), either, Type::FAILURE)
        })
    }

    /// Runs `on_exit` when `body` ends well. Otherwise it passes on what `on_failure` makes of the failure.
    pub(in crate::check) fn guarded(
        &mut self,
        body: Expr,
        on_exit: Expr,
        on_failure: impl FnOnce(Expr) -> Expr,
    ) -> Expr {
        let (ty, failure) = (body.ty.clone(), self.temporary(Type::FAILURE, body.span));
        let handler = on_failure(self.read(failure, body.span)).wrap(Type::NEVER, ExprKind::Raise);
        body.catch(Catches::Everything, Some(failure), handler, ty.clone())
            .wrap(ty, |body| ExprKind::Finally { body, on_exit: on_exit.into() })
    }
}
