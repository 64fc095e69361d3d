//! Holds code to its protocols: every move is made in its turn, every move that can come has an
//! arm, and no path ends while the other side waits.
//!
//! It follows one conversation through one body, with the set of states that it can be in at each
//! point. That works for a handler's own conversation, and for one that a `let` opens. Once it has
//! been passed on, or a wait in it has failed, nothing is known, and the runtime's monitor takes over.

use std::collections::HashMap;

use super::conversation::conversation_of;
use crate::check::Checker;
use crate::ir::{Expr, ExprKind, Node};
use crate::library::Operation;
use crate::source::{Code, Span, enumerate};
use crate::types::*;

/// One bit for each state that is known to be possible. `None` where control does not reach.
type Flow = Option<u64>;

const UNKNOWN: Flow = Some(0);

struct Follower<'a> {
    checker: &'a mut Checker,
    protocol: Protocol,
    side: Side,
    /// `None` for a conversation that is not followed.
    talk: Option<LocalId>,
    /// Where `return` goes.
    result: Option<LabelId>,
    exits: HashMap<LabelId, Flow>,
    /// What has been found to reach the head of each loop, by the address of its body.
    heads: HashMap<*const Expr, Flow>,
    /// Where the code followed so far can fail.
    failing: Flow,
}

fn either(one: Flow, other: Flow) -> Flow {
    one.zip(other).map(|(one, other)| one | other).or(one).or(other)
}

fn set(states: impl IntoIterator<Item = StateId>) -> Flow {
    Some(states.into_iter().fold(0, |set, state| set | 1 << state))
}

fn states(flow: Flow) -> impl Iterator<Item = StateId> {
    (0..=Protocol::MAX_STATES).filter(move |state| flow.is_some_and(|set| set >> state & 1 == 1))
}

impl Checker {
    /// `body` is that of a function, a trigger or the main script.
    pub(super) fn check_turns(&mut self, body: &Expr) {
        if self.program.schema.protocols.values().is_empty() || Node::Expr(body).any(is_mistake) {
            return;
        }
        let own = self.body.handles.as_ref().map(|handling| handling.conversation);
        let (mut followed, mut waits): (Vec<LocalId>, _) = (own.into_iter().collect(), Vec::new());
        Node::Expr(body).walk(&mut |node| {
            match (node, node.kind()) {
                (_, Some(ExprKind::Let(local, Some(value)))) if opening_of(value).is_some() => {
                    followed.push(*local)
                }
                (Node::Expr(wait), Some(ExprKind::Operation(Operation::Receive(wanted), arguments))) => {
                    waits.push((&arguments[0], *wanted, wait.span))
                }
                // `bid.accept()` and the like make a failure of any other move.
                (_, Some(ExprKind::Slot(heard, _)))
                    if matches!(heard.kind, ExprKind::Operation(Operation::Receive(_), _)) =>
                {
                    return false;
                }
                _ => {}
            }
            true
        });
        for &talk in &followed {
            let ty = self.program.locals[talk].ty.clone();
            let opening = self.body.handles.as_ref().filter(|_| Some(talk) == own).map(|it| it.opening);
            let Some(mut follower) = Follower::of(self, &ty, Some(talk)) else { continue };
            follower.follow(body, opening);
        }
        for (talk, wanted, span) in waits {
            if talk.as_local().is_none_or(|local| !followed.contains(&local))
                && let Some(mut follower) = Follower::of(self, &talk.ty, None)
            {
                follower.require_arms(set(Protocol::START + 1..follower.protocol.states.len()), wanted, span);
            }
        }
    }
}

fn is_mistake(node: Node) -> bool {
    matches!(node, Node::Expr(expr) if expr.ty.is_error())
}

fn may_fail(kind: &ExprKind) -> bool {
    use ExprKind::*;
    match kind {
        Operation(operation, _) => *operation != self::Operation::BeginWithin,
        _ => {
            matches!(kind, Call { .. } | CallValue(..) | Native(..) | Arithmetic(..) | Raise(_) | Validate(_))
        }
    }
}

/// The performative, if this opens one conversation.
fn opening_of(value: &Expr) -> Option<Performative> {
    match (&value.kind, value.ty.head()) {
        (ExprKind::Operation(Operation::Open(_, performative), _), Head::Conversation(..)) => {
            Some(*performative)
        }
        _ => None,
    }
}

impl<'a> Follower<'a> {
    fn of(checker: &'a mut Checker, ty: &Type, talk: Option<LocalId>) -> Option<Follower<'a>> {
        let Head::Conversation(id, side) = conversation_of(ty)?.head() else { return None };
        let (protocol, (exits, heads)) = (checker.program.schema.protocols[id].clone(), Default::default());
        Some(Follower { checker, protocol, side, talk, result: None, exits, heads, failing: None })
    }

    /// A participant's conversation has been opened before its body begins.
    fn follow(&mut self, body: &Expr, opening: Option<Performative>) {
        let ExprKind::Labelled(label, inner) = &body.kind else { return };
        self.result = Some(*label);
        let start = opening.map_or(UNKNOWN, |opening| self.opened(opening));
        let end = self.expr(inner, start);
        self.leave(end, false, Span::new(inner.span.end.saturating_sub(1), inner.span.end));
    }

    fn opened(&self, opening: Performative) -> Flow {
        set(self.protocol.step(Position::START, Side::Initiator, opening).map(|at| at.state.into()))
    }

    fn is_talk(&self, expr: &Expr) -> bool {
        self.talk.is_some() && expr.as_local() == self.talk
    }

    fn expr(&mut self, expr: &Expr, flow: Flow) -> Flow {
        flow?;
        let after = match &expr.kind {
            ExprKind::Local(_) if self.is_talk(expr) => UNKNOWN,
            ExprKind::SetLocal(local, value) if Some(*local) == self.talk => {
                self.expr(value, flow).and(UNKNOWN)
            }
            ExprKind::Let(local, Some(value)) if Some(*local) == self.talk => {
                // In a loop, the conversation of the round before has ended.
                self.leave(flow, false, value.span);
                opening_of(value).map_or(UNKNOWN, |opening| self.opened(opening))
            }
            ExprKind::Operation(operation, arguments)
                if arguments.first().is_some_and(|it| self.is_talk(it)) =>
            {
                let outer = self.failing;
                let flow = arguments[1..].iter().fold(flow, |flow, argument| self.expr(argument, flow));
                self.failing = either(outer, UNKNOWN);
                self.operation(*operation, flow, expr.span)
            }
            ExprKind::If(parts) => {
                let flow = self.expr(&parts[0], flow);
                either(self.expr(&parts[1], flow), self.expr(&parts[2], flow))
            }
            ExprKind::Labelled(label, body) => {
                let flow = match self.checker.body.hearings.get(label) {
                    Some(&(talk, heard)) if Some(talk) == self.talk => self.heard(flow, heard),
                    _ => flow,
                };
                let end = self.expr(body, flow);
                either(end, self.exits.remove(label).flatten())
            }
            ExprKind::Exit(label, value) => {
                let flow = self.expr(value, flow);
                if Some(*label) == self.result {
                    self.leave(flow, value.ty.head() != Head::Unit, expr.span);
                } else {
                    self.exits.insert(*label, either(flow, self.exits.get(label).copied().flatten()));
                }
                None
            }
            ExprKind::Loop(body) => self.rounds(body, flow).and(None),
            ExprKind::Each(condition, body) => {
                let flow = self.parts(Node::Condition(condition), flow);
                self.rounds(body, flow)
            }
            ExprKind::Catch { body, handler, .. } => {
                let outer = self.failing.take();
                let end = self.expr(body, flow);
                let failing = self.failing;
                self.failing = either(outer, failing);
                either(end, self.expr(handler, failing))
            }
            ExprKind::Finally { body, on_exit } => {
                let is_deferred =
                    Node::Expr(on_exit).any(|node| matches!(node, Node::Expr(it) if self.is_talk(it)));
                self.expr(body, if is_deferred { UNKNOWN } else { flow })
            }
            ExprKind::Closure { .. }
                if Node::Expr(expr).any(|node| matches!(node, Node::Expr(it) if self.is_talk(it))) =>
            {
                UNKNOWN
            }
            ExprKind::Closure { .. } => flow,
            kind => {
                let flow = self.parts(Node::Expr(expr), flow);
                if may_fail(kind) {
                    self.failing = either(self.failing, flow);
                }
                flow
            }
        };
        after.filter(|_| expr.ty.head() != Head::Never)
    }

    fn parts(&mut self, node: Node, mut flow: Flow) -> Flow {
        node.children(&mut |child| {
            flow = if let Node::Expr(part) = child { self.expr(part, flow) } else { self.parts(child, flow) }
        });
        flow
    }

    /// What can reach the head of a loop. An inner loop starts from what it found the last time.
    fn rounds(&mut self, body: &Expr, entry: Flow) -> Flow {
        let mut head = either(entry, self.heads.get(&std::ptr::from_ref(body)).copied().flatten());
        loop {
            let wider = either(head, self.expr(body, head));
            if std::mem::replace(&mut head, wider) == wider {
                self.heads.insert(body, head);
                return head;
            }
        }
    }

    fn operation(&mut self, operation: Operation, flow: Flow, span: Span) -> Flow {
        match operation {
            Operation::Move(performative) => self.say(flow, performative, span),
            Operation::Propose { .. } => {
                let flow = self.say(flow, Performative::Propose, span);
                self.listen(
                    flow,
                    [Performative::AcceptProposal, Performative::RejectProposal].into_iter().collect(),
                    span,
                )
            }
            Operation::Receive(wanted) => self.listen(flow, wanted, span),
            _ => flow,
        }
    }

    fn say(&mut self, flow: Flow, performative: Performative, span: Span) -> Flow {
        let mut after = flow.and(UNKNOWN);
        for state in states(flow) {
            match self.protocol.step(Position::at(state), self.side, performative) {
                Some(to) => {
                    after =
                        either(after, set([if to.is_cancelling { Protocol::END } else { to.state.into() }]))
                }
                None => {
                    let message =
                        format!("`{}` does not allow `{}` here", self.protocol.name, performative.name());
                    self.report(Code::IllegalMove, span, message, state);
                }
            }
        }
        after
    }

    /// Gives the states in which the move that ends the wait can be made.
    fn listen(&mut self, mut flow: Flow, wanted: Performatives, span: Span) -> Flow {
        let partner = self.side.other();
        // The wait goes on past an `agree` that has no arm.
        while !wanted.contains(Performative::Agree) {
            let agreed = states(flow)
                .filter_map(|state| self.protocol.states[state].find(partner, Performative::Agree));
            let wider = either(flow, flow.and(set(agreed.map(|it| it.to))));
            if std::mem::replace(&mut flow, wider) == wider {
                break;
            }
        }
        // A loop may wait again after the end, and take that failure as its way out.
        let is_over = flow == set([Protocol::END]);
        for state in states(flow).filter(|&state| state != Protocol::END || is_over) {
            if !self.protocol.states[state].is_turn_of(partner) {
                let message =
                    format!("this waits for the `{}`, who has no move here", self.protocol.role(partner));
                self.report(Code::IllegalMove, span, message, state);
            }
        }
        self.require_arms(flow, wanted, span);
        flow
    }

    fn require_arms(&mut self, flow: Flow, wanted: Performatives, span: Span) {
        let partner = self.side.other();
        let is_unhandled = |it: &&Move| {
            !wanted.contains(it.performative)
                && !it.performative.is_bad_news()
                && it.performative != Performative::Agree
        };
        let unhandled: Vec<Move> = states(flow)
            .flat_map(|state| self.protocol.states[state].moves_of(partner))
            .filter(is_unhandled)
            .cloned()
            .collect();
        let Some(first) = unhandled.first() else { return };
        let names: indexmap::IndexSet<String> =
            unhandled.iter().map(|it| format!("`{}`", it.performative.name())).collect();
        let message = format!(
            "the `{}` can send {} here, and nothing takes that",
            self.protocol.role(partner),
            enumerate(names, "or")
        );
        self.checker
            .error(Code::UnhandledMove, span, message)
            .help("wait with a `receive` that has an arm for each");
        self.checker.declared_at(first.span, "the move is declared here");
    }

    /// `None` where the partner cannot have made any of these moves.
    fn heard(&self, flow: Flow, heard: Performatives) -> Flow {
        let moves = states(flow).flat_map(|state| self.protocol.states[state].moves_of(self.side.other()));
        let breaks_off = heard.contains(Performative::Failure) || heard.contains(Performative::NotUnderstood);
        let next = moves.filter(|it| heard.contains(it.performative)).map(|it| it.to);
        set(next.chain(breaks_off.then_some(Protocol::END))).filter(|&next| next != 0 || flow == UNKNOWN)
    }

    /// The body ends, and with it this side of the conversation.
    fn leave(&mut self, flow: Flow, has_value: bool, span: Span) {
        let answer = self
            .checker
            .body
            .handles
            .as_ref()
            .map(|it| it.answer.clone())
            .filter(|_| self.side == Side::Participant);
        let answers =
            |checker: &Checker| answer.as_ref().is_some_and(|it| has_value || checker.fits(&Type::UNIT, it));
        if flow == UNKNOWN {
            // Nothing else will settle the type of a handler that gives no value.
            answers(self.checker);
        }
        for id in states(flow) {
            let (protocol, side) = (&self.protocol, self.side);
            let state = &protocol.states[id];
            // An initiator that stops listening cancels, but a participant would go back on its word.
            let is_bound = |it: &Move| side == Side::Participant && protocol.states[it.to].is_owed_by(side);
            let (message, help) = if state.moves.iter().any(Move::is_answer) && answers(self.checker) {
                continue;
            } else if state.is_owed_by(side) {
                ("while the other side waits", "make a move on every path; a handler may also `refuse`")
            } else if !state.is_final
                && state.default_of(side).is_none()
                && state.moves_of(side.other()).any(is_bound)
            {
                ("before it has heard the reply", "wait for it with `receive`")
            } else {
                continue;
            };
            let message =
                format!("the `{}` can leave `{}` here, {message}", protocol.role(side), protocol.name);
            let errors = self.checker.diagnostics.len();
            self.report(Code::MissingMove, span, message, id);
            match answer.as_ref().filter(|_| self.protocol.states[id].moves.iter().any(Move::is_answer)) {
                Some(answer) => {
                    let help = format!("end this path with the answer, a `{}`", self.checker.show(answer));
                    self.checker.help_since(errors, help)
                }
                None => self.checker.help_since(errors, help),
            }
        }
    }

    fn report(&mut self, code: Code, span: Span, message: String, state: StateId) {
        self.checker.error(code, span, message).note(self.protocol.describe(Position::at(state)));
        if state != Protocol::END && !self.checker.sources.file(self.protocol.span).library {
            self.checker.declared_at(self.protocol.states[state].span, "a path leads here in this state");
        }
    }
}
