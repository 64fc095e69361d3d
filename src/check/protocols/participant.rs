//! The handlers that open a participant's side of a conversation, and the roles that ask for them.

use crate::check::Checker;
use crate::check::agents::message::Accepted;
use crate::check::declare::declarations;
use crate::check::scope::Introduced;
use crate::ir::{Expr, Handler, Joins};
use crate::source::{Code, Span, enumerate_names};
use crate::syntax::ast::{self, Declaration, ExprKind, StatementKind};
use crate::types::*;

/// The conversation of the handler that is being checked.
#[derive(Clone)]
pub struct Handling {
    pub conversation: LocalId,
    pub opening: Performative,
    /// The type of the handler's value.
    pub answer: Type,
}

impl Checker {
    /// The type of the conversation that a message opens, if it opens one. Without an `in`, the protocol
    /// is that of a role which the agent plays, or else the usual one for the performative.
    pub(in crate::check) fn opened_by(
        &mut self,
        message: &Accepted,
        terms: &ast::Terms,
        roles: &[RoleId],
    ) -> Option<Type> {
        let Accepted { performative, content, span, .. } = message;
        let asked_for = roles.iter().flat_map(|&role| &self.role_messages[role]).find(|wanted| {
            wanted.performative == *performative && self.program.schema.overlaps(&wanted.content, content)
        });
        let implied = asked_for.map_or(self.usual_protocol(*performative), Accepted::protocol);
        let conversation = match (&terms.protocol, implied) {
            (Some(written), _) => self.written_conversation(written, Side::Participant),
            (None, Some(id)) => self.fresh_conversation(id, Side::Participant),
            (None, None) => {
                let written =
                    terms.name.iter().map(|name| name.span).chain(terms.reply.iter().map(|ty| ty.span));
                for span in written.take(1) {
                    self.error(Code::Misplaced, span, "this message opens no conversation")
                        .help("name a protocol, as in `in talk: Request`; an action declares its own answer");
                }
                return None;
            }
        };
        let Some(opening) = self.opening(&conversation, *performative, *span) else {
            return Some(Type::ERROR);
        };
        // The runtime tests the content, so a handler may take a narrower type than the protocol's.
        if !self.program.schema.overlaps(content, &opening) {
            self.mismatch(*span, content, &opening, None);
        }
        if let Some(written) = &terms.reply {
            let reply = self.data_type(written, "a message");
            match conversation.arguments().get(1) {
                Some(second) if self.program.schema.unify(second, &reply) => {}
                _ => {
                    _ = self.error(
                        Code::Mismatch,
                        written.span,
                        "the protocol has settled the type of the reply",
                    )
                }
            }
        }
        if let (Head::Record(action), Some(answer)) = (content.head(), self.answer_in(&conversation))
            && let (Some(declared), Head::Unknown) = (self.answer_of(action), answer.head())
        {
            self.fits(&declared, &answer);
        }
        Some(conversation)
    }

    /// The type of content with which a conversation can be opened by this performative.
    pub(super) fn opening(
        &mut self,
        conversation: &Type,
        performative: Performative,
        span: Span,
    ) -> Option<Type> {
        let Protocol { name, .. } = self.protocol_of(conversation)?;
        let openings = self.protocol_of(conversation)?.openings();
        if let Some(opening) = openings.iter().find(|opening| opening.performative == performative) {
            return Some(opening.content.substitute(conversation.arguments()));
        }
        // A faulty protocol has been reported, and has no states.
        if openings.is_empty() {
            return None;
        }
        let known = enumerate_names(openings.iter().map(|it| it.performative.name()), "or");
        let message = format!("`{name}` opens with {known}, not with `{}`", performative.name());
        self.error(Code::IllegalMove, span, message);
        None
    }

    pub(super) fn protocol_of(&self, conversation: &Type) -> Option<&Protocol> {
        let Head::Conversation(id, _) = conversation.head() else { return None };
        Some(&self.program.schema.protocols[id])
    }

    fn answer_in(&self, conversation: &Type) -> Option<Type> {
        let answer = self.protocol_of(conversation)?.later_moves().find(|it| it.is_answer())?;
        Some(answer.content.substitute(conversation.arguments()))
    }

    /// Makes two conversations agree on the types that their opening leaves free, or says why they cannot.
    pub(in crate::check) fn agree(&mut self, own: &Type, other: &Accepted, span: Span) {
        let (Some(protocol), Some(theirs)) = (self.protocol_of(own), &other.conversation) else { return };
        let is_in_opening = |index: usize| {
            let is_it = |part: &Type| part.head() == Head::Parameter(index as u16);
            protocol.openings().iter().any(|opening| opening.content.find(&is_it).is_some())
        };
        let mut pairs = own.arguments().iter().zip(theirs.arguments()).enumerate();
        let clash = pairs
            .find(|(index, (own, theirs))| !is_in_opening(*index) && !self.program.schema.unify(own, theirs));
        if let Some((_, (own, theirs))) = clash {
            let message = format!("the two sides of `{}` disagree on a type", protocol.name);
            let (own, theirs) = (self.show(own), self.show(theirs));
            self.error(Code::Mismatch, span, message).here(format!("here it is `{own}`"));
            self.declared_at(other.span, &format!("here it is `{theirs}`"));
        }
    }

    /// The conversation of the handler with this heading, if it has one.
    pub(in crate::check) fn conversation_at(&self, kind: KindId, heading: Span) -> Option<Type> {
        self.members[kind].accepted.iter().rfind(|accepted| accepted.span == heading)?.conversation.clone()
    }

    /// These handlers are checked before other code, since they may settle the types of bids and answers.
    pub(in crate::check) fn check_participants(&mut self, kind: KindId, agent: &ast::Agent) {
        for (declaration, _) in declarations(&agent.body.statements) {
            if let Declaration::Trigger(trigger) = declaration
                && self.conversation_at(kind, trigger.span).is_some()
            {
                self.in_body(Some(kind), self.body.in_library, |this| this.trigger(kind, trigger));
            }
        }
    }

    /// The handler's third parameter.
    pub(in crate::check) fn enter_conversation(
        &mut self,
        conversation: Type,
        opening: Performative,
        terms: &ast::Terms,
        span: Span,
    ) -> LocalId {
        let otherwise = if conversation.is_error() { Type::ERROR } else { Type::UNIT };
        let answer = self.answer_in(&conversation).unwrap_or(otherwise);
        let conversation = match &terms.name {
            Some(name) => self.introduce(name, conversation, Introduced::Fixed),
            None => self.temporary(conversation, span),
        };
        self.body.handles = Some(Handling { conversation, opening, answer });
        conversation
    }

    /// A path that has lost its bid ends without a value, so the body gives an answer or `()`, boxed.
    pub(in crate::check) fn participant(
        &mut self,
        body: &ast::Body,
        handling: &Handling,
        handler: &mut Handler<FunctionId>,
        span: Span,
    ) -> Expr {
        let checked = if handling.answer.head() == Head::Unit {
            self.routine(body, &Type::UNIT, span)
        } else {
            let mut body = body.clone();
            return_tails(&mut body.block);
            body.on_failure.iter_mut().for_each(|handler| return_tails(&mut handler.1));
            self.routine(&body, &Type::DYNAMIC, span)
        };
        handler.joins = match self.program.locals[handling.conversation].ty.head() {
            Head::Conversation(protocol, _) => {
                Some(Joins { protocol, answers_unit: handling.answer.head() == Head::Unit })
            }
            _ => None,
        };
        checked
    }

    /// What a `return` in such a handler gives.
    pub(in crate::check) fn answering(
        &mut self,
        value: Option<&ast::Expr>,
        answer: &Type,
        span: Span,
    ) -> Expr {
        let value = value.map_or(Expr::unit(span), |value| self.infer(value, Some(answer)));
        if value.ty.head() == Head::Unit {
            return value;
        }
        self.require_data(&value.ty, value.span, "an answer", false);
        self.conform(value, answer, None)
    }
}

/// Puts a `return` before each expression that can give the block's value, so that each has its own type.
fn return_tails(block: &mut ast::Block) {
    fn visit(expr: &mut ast::Expr) {
        match &mut expr.kind {
            ExprKind::Block(block) => return_tails(block),
            ExprKind::If { then, otherwise, .. } => {
                return_tails(then);
                otherwise.iter_mut().for_each(|otherwise| visit(otherwise));
            }
            ExprKind::Match(_, arms) => arms.iter_mut().for_each(|arm| visit(&mut arm.body)),
            ExprKind::Receive(receive) => {
                receive.arms.iter_mut().map(|arm| &mut arm.body).chain(&mut receive.otherwise).for_each(visit)
            }
            ExprKind::Return(_) => {}
            kind => {
                let value = ast::Expr { kind: std::mem::replace(kind, ExprKind::Error), span: expr.span };
                expr.kind = ExprKind::Return(Some(value.into()));
            }
        }
    }
    if let Some(ast::Statement { kind: StatementKind::Expr(last), .. }) = block.statements.last_mut() {
        visit(last);
    }
}
