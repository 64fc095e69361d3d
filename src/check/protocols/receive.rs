//! `receive`: waits for the partner's next move, and takes it apart as `match` does.

use super::conversation::conversation_of;
use crate::check::Checker;
use crate::check::expressions::exhaustive::Cover;
use crate::check::expressions::pattern::Names;
use crate::ir::{Catches, Comparison, Expr, ExprKind, Goal};
use crate::library::{Native, Operation};
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name, Operator};
use crate::types::*;

/// What the checker knows of the arms so far.
struct Arms {
    conversation: Type,
    /// The number of the performative, and the content.
    heard: Expr,
    /// For each performative with an arm: its content's type, what the arms cover of it, and the first arm.
    covered: indexmap::IndexMap<Performative, (Type, Vec<Cover>, Span)>,
}

impl Checker {
    pub(in crate::check) fn receiving(
        &mut self,
        receive: &ast::Receive,
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let talk = self.infer(&receive.conversation, None);
        let Some(conversation) = conversation_of(&talk.ty) else {
            return self.unsuitable(&talk, "a conversation");
        };
        let (heading, subject) = (Span::new(span.start, talk.span.end), talk.as_local());
        let limit = receive
            .within
            .as_ref()
            .map_or(Expr::none(span), |limit| self.expect(limit, &Type::DURATION, None));
        let (heard, done, errors) =
            (self.temporary(Type::DYNAMIC, span), self.label(), self.diagnostics.len());
        let mut arms = Arms { conversation, heard: self.read(heard, span), covered: Default::default() };
        let (mut ty, mut choices) = (Type::NEVER, Vec::new());
        for arm in &receive.arms {
            let (miss, mut goals, mut steps) = (self.label(), Vec::new(), Vec::new());
            let (taken, value) = self.scoped(|this| {
                let taken = this.arm_pattern(&arm.pattern, arm.guard.is_none(), &mut arms, &mut goals);
                let is_it = |&it: &Performative| {
                    arms.heard
                        .clone()
                        .slot(0, Type::INT)
                        .compare(Comparison::Equal, Expr::int(it as i64, span))
                };
                goals.insert(
                    0,
                    Goal::Test(taken.iter().map(is_it).reduce(Expr::or).unwrap_or(Expr::bool(false, span))),
                );
                goals.extend(arm.guard.iter().map(|guard| Goal::Test(this.expect(guard, &Type::BOOL, None))));
                let so_far = Some(&ty).filter(|ty| !matches!(ty.head(), Head::Never | Head::Unit));
                (taken, this.branch(&arm.body, hint.or(so_far)))
            });
            ty = self.join(&ty, &value, hint);
            Checker::match_steps(goals, miss, arm.pattern.span, &mut steps);
            let body = self.on_hearing(subject, taken, value.exit(done), &Type::NEVER);
            choices.push(body.after(steps).labelled(miss, Type::UNIT));
        }
        for (performative, (content, covers, first)) in &arms.covered {
            let help = format!("add an arm for each, or a last arm `{}(_) => …`", performative.name());
            self.require_exhaustive(covers, errors, content, *first, "`receive`", &help);
        }
        let wanted = Operation::Receive(arms.covered.keys().copied().collect());
        let mut wait = Expr::operation(wanted, vec![talk, limit], Type::DYNAMIC, heading);
        if let Some(otherwise) = &receive.otherwise {
            let so_far = Some(&ty).filter(|ty| !matches!(ty.head(), Head::Never | Head::Unit));
            let otherwise = self.branch(otherwise, hint.or(so_far));
            ty = self.join(&ty, &otherwise, hint);
            wait = wait.catch(Catches::Expected, None, otherwise.exit(done), Type::DYNAMIC);
        }
        if self.diagnostics[errors..].iter().any(|diagnostic| diagnostic.is_error()) {
            return Expr::error(span);
        }
        let unmatched =
            Expr::native(Native::Fail, vec![Expr::text("no arm matches", span)], Type::NEVER, span);
        let unmatched = self.on_hearing(subject, [], unmatched, &Type::NEVER);
        unmatched.after([wait.bind(heard)].into_iter().chain(choices)).labelled(done, ty)
    }

    /// Gives the performatives that the arm is for. `goals` gets the tests on the content.
    fn arm_pattern(
        &mut self,
        pattern: &ast::Expr,
        is_sure: bool,
        arms: &mut Arms,
        goals: &mut Vec<Goal>,
    ) -> Vec<Performative> {
        match &pattern.kind {
            _ if pattern.is_wildcard() => {
                let Head::Conversation(id, side) = arms.conversation.head() else { return Vec::new() };
                let is_left = |it: &&Move| {
                    let is_covered = |(_, covers, _): &(_, Vec<Cover>, _)| {
                        covers.iter().any(|it| matches!(it, Cover::Any))
                    };
                    it.side != side
                        && !it.cancels()
                        && !it.performative.is_bad_news()
                        && !arms.covered.get(&it.performative).is_some_and(is_covered)
                };
                let moves = self.program.schema.protocols[id].later_moves().filter(is_left);
                let left: indexmap::IndexSet<&str> = moves.map(|it| it.performative.name()).collect();
                let arm = |text: &str| {
                    self.arm_for(&Name { text: text.into(), span: pattern.span }, None, is_sure, arms, goals)
                };
                left.into_iter().filter_map(arm).collect()
            }
            ast::ExprKind::Variable(name) => {
                self.arm_for(name, None, is_sure, arms, goals).into_iter().collect()
            }
            ast::ExprKind::Call(callee, contents) if contents.len() < 2 && callee.variable().is_some() => {
                callee
                    .variable()
                    .and_then(|name| self.arm_for(name, contents.first(), is_sure, arms, goals))
                    .into_iter()
                    .collect()
            }
            ast::ExprKind::Binary(Operator::Or, left, right) => {
                let taken = [left, right].map(|side| self.arm_pattern(side, is_sure, arms, goals)).concat();
                if !goals.is_empty() {
                    self.error(
                        Code::Misplaced,
                        pattern.span,
                        "moves joined by `or` cannot have patterns for their contents",
                    );
                }
                taken
            }
            _ => {
                self.error(Code::Misplaced, pattern.span, "an arm of `receive` begins with a performative")
                    .help("write, for example, `inform(x) => …`");
                self.lose_names(pattern.span);
                Vec::new()
            }
        }
    }

    fn arm_for(
        &mut self,
        name: &Name,
        pattern: Option<&ast::Expr>,
        is_sure: bool,
        arms: &mut Arms,
        goals: &mut Vec<Goal>,
    ) -> Option<Performative> {
        let performative = self.fipa_performative(name);
        let content =
            performative.and_then(|it| self.declared_content(&arms.conversation, true, it, name.span));
        let subject = arms.heard.clone().slot(1, content.clone().unwrap_or(Type::ERROR));
        let cover =
            pattern.map_or(Cover::Any, |pattern| self.pattern(pattern, subject, Names::Shadow, goals));
        let (performative, content) = performative.zip(content)?;
        if performative == Performative::Cancel {
            self.error(Code::IllegalMove, name.span, "a `cancel` is not received: it stops the handler")
                .help("clean up with `defer`");
        }
        let (_, covers, _) = arms.covered.entry(performative).or_insert((content, Vec::new(), name.span));
        covers.extend(is_sure.then_some(cover));
        Some(performative)
    }

    /// Marks code that runs only after the partner has made one of these moves, for `check_turns`.
    pub(super) fn on_hearing(
        &mut self,
        talk: Option<LocalId>,
        heard: impl IntoIterator<Item = Performative>,
        code: Expr,
        ty: &Type,
    ) -> Expr {
        let Some(talk) = talk else { return code };
        let (label, span) = (self.label(), code.span);
        self.body.hearings.insert(label, (talk, heard.into_iter().collect()));
        ExprKind::Labelled(label, code.into()).typed(ty.clone(), span)
    }
}
