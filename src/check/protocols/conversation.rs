//! Opening conversations and making moves in them: `cfp`, bids, `propose`, and how long they last.

use crate::check::Checker;
use crate::check::agents::message::Accepted;
use crate::check::scope::Definition;
use crate::ir::{Catches, Comparison, Expr, ExprKind, Node};
use crate::library::{Native, Operation};
use crate::source::{Code, Span, enumerate};
use crate::syntax::ast::{self, Name};
use crate::types::*;

/// The slots of a bid, as the runtime fills them.
pub const BID_SLOTS: [&str; 3] = ["value", "bidder", "conversation"];

impl Checker {
    /// `Haggle.cfp(receivers, content)`, `cfp(…)`, `proposals(…)` and `refusals(…)`.
    pub(in crate::check) fn conversation_call(
        &mut self,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Option<Expr> {
        if let ast::ExprKind::Slot(owner, name) = &callee.kind {
            let protocol = owner.entity()?;
            let Definition::Protocol(_) = self.definition_of(protocol)? else { return None };
            let conversation = self.conversation_type(protocol, Vec::new(), Side::Initiator);
            let Some(performative) = self.fipa_performative(name) else { return Some(Expr::error(span)) };
            let Some((receivers, content)) = arguments.split_first() else {
                return Some(
                    self.misused(span, "an opening takes an agent or a list of them, and the content"),
                );
            };
            let receivers = self.infer(receivers, None);
            return Some(self.open(conversation, performative, receivers, content, span));
        }
        let name = callee.variable().filter(|name| self.is_new(name))?;
        Some(match (&*name.text, arguments) {
            ("cfp", [receivers, _]) => self.call_for_proposals(receivers, &arguments[1..], span),
            ("cfp", _) => self.misused(span, "`cfp` takes a list of agents, and the content"),
            ("proposals", [talks, enough @ ..]) if enough.len() < 2 => {
                let talks = self.infer(talks, None);
                let enough = enough.first().map(|enough| self.expect(enough, &Type::INT, None));
                self.proposals(talks, enough, span)
            }
            ("proposals", _) => {
                self.misused(span, "`proposals` takes a list of conversations, and how many bids will do")
            }
            ("propose", [bid]) => self.propose(bid, None, None, span),
            ("refusals", [talks]) => {
                let talks = self.infer(talks, None);
                if members(&talks.ty).and_then(|it| conversation_of(&it)).is_none() {
                    return Some(self.unsuitable(&talks, "a list of conversations"));
                }
                let refusal = Type::apply(Head::Tuple, [Type::AGENT, Type::TEXT]);
                Expr::operation(Operation::Refusals, vec![talks], Type::list(refusal), span)
            }
            _ => return None,
        })
    }

    fn misused(&mut self, span: Span, message: &str) -> Expr {
        self.error(Code::WrongArguments, span, message);
        Expr::error(span)
    }

    /// Gives one conversation for an agent, and a list of them for a collection of agents.
    fn open(
        &mut self,
        conversation: Type,
        performative: Performative,
        receivers: Expr,
        content: &[ast::Expr],
        span: Span,
    ) -> Expr {
        let Head::Conversation(protocol, _) = conversation.head() else { return Expr::error(span) };
        let receiver = members(&receivers.ty).unwrap_or(receivers.ty.clone());
        if receiver.head() == Head::Unknown {
            self.fits(&receiver, &Type::AGENT);
        }
        if !receiver.is_agent() {
            return self.unsuitable(&receivers, "an agent or a list of agents");
        }
        let Some(wanted) = self.opening(&conversation, performative, span) else { return Expr::error(span) };
        let Some(content) = self.move_content(performative, &wanted, content, span) else {
            return Expr::error(span);
        };
        let message = Accepted {
            performative,
            content: content.ty.clone(),
            conversation: Some(conversation.clone()),
            span: content.span,
        };
        self.check_handled(&receiver, &message);
        // A reference that says nothing of its agent may lead to any handler of the program.
        let anyone = || self.members.values().iter().flat_map(|members| &members.accepted).cloned().collect();
        let handlers: Vec<Accepted> = self.accepted_by(&receiver).map_or_else(anyone, <[_]>::to_vec);
        for handler in handlers.iter().filter(|handler| handler.is_like(&message)) {
            if self.program.schema.overlaps(&message.content, &handler.content) {
                self.agree(&conversation, handler, span);
            }
        }
        let ty = if receivers.ty.is_agent() { conversation } else { Type::list(conversation) };
        Expr::operation(Operation::Open(protocol, performative), vec![receivers, content], ty, span)
    }

    fn move_content(
        &mut self,
        performative: Performative,
        wanted: &Type,
        written: &[ast::Expr],
        span: Span,
    ) -> Option<Expr> {
        match written {
            [] if performative.is_bad_news() => Some(Expr::text("no reason was given", span)),
            [] if self.fits(&Type::UNIT, wanted) => Some(Expr::unit(span)),
            [only] => {
                let content = self.content(only, Some(wanted).filter(|ty| ty.head() != Head::Unit));
                Some(self.conform(content, wanted, None))
            }
            _ => {
                let message =
                    format!("`{}` takes one content, of type `{}`", performative.name(), self.show(wanted));
                self.misused(span, &message);
                None
            }
        }
    }

    /// `agent.subscribe(x)` and the like, which open the usual protocol. `agent.propose(x)` also waits.
    pub(in crate::check) fn open_usual(
        &mut self,
        protocol: ProtocolId,
        performative: Performative,
        receiver: Expr,
        content: &[ast::Expr],
        span: Span,
    ) -> Expr {
        let conversation = self.fresh_conversation(protocol, Side::Initiator);
        let opened = self.open(conversation, performative, receiver, content, span);
        match performative {
            Performative::Propose => content_of(opened, Performative::AcceptProposal, Type::UNIT, span),
            _ => opened,
        }
    }

    /// Calls agents in a new contract net, or calls the bidders of an earlier round again.
    fn call_for_proposals(&mut self, receivers: &ast::Expr, content: &[ast::Expr], span: Span) -> Expr {
        let mut receivers = self.infer(receivers, None);
        if receivers.ty.is_agent() {
            receivers = receivers.clone().wrap(Type::list(receivers.ty), |only| ExprKind::List(vec![*only]));
        }
        if let Some(conversation) = members(&receivers.ty).and_then(|it| conversation_of(&it)) {
            let mut steps = Vec::new();
            let talks = self.hold(receivers, &mut steps);
            steps.push(self.make_move(talks.clone(), &conversation, Performative::Cfp, content, span));
            return self.proposals(talks, None, span).after(steps);
        }
        let Some(protocol) = self.usual_protocol(Performative::Cfp) else { return Expr::error(span) };
        let talks = self.open_usual(protocol, Performative::Cfp, receivers, content, span);
        self.proposals(talks, None, span)
    }

    fn proposals(&mut self, talks: Expr, enough: Option<Expr>, span: Span) -> Expr {
        let Some(conversation) = members(&talks.ty).and_then(|it| conversation_of(&it)) else {
            return self.unsuitable(&talks, "a list of conversations");
        };
        if self.declared_content(&conversation, true, Performative::Propose, span).is_none() {
            return Expr::error(span);
        }
        let arguments = vec![talks, enough.unwrap_or(Expr::int(i64::MAX, span)), Expr::none(span)];
        Expr::operation(Operation::Proposals, arguments, Type::list(Type::bid(conversation)), span)
    }

    /// The type of what this side, or its partner, sends with a performative. It is an error if it never does.
    pub(super) fn declared_content(
        &mut self,
        conversation: &Type,
        by_partner: bool,
        performative: Performative,
        span: Span,
    ) -> Option<Type> {
        let Head::Conversation(id, side) = conversation.head() else { return None };
        let (protocol, side) =
            (&self.program.schema.protocols[id], if by_partner { side.other() } else { side });
        let own = || protocol.later_moves().filter(|it| it.side == side);
        match (own().find(|it| it.performative == performative), side, performative) {
            (Some(found), ..) => return Some(found.content.substitute(conversation.arguments())),
            (_, _, Performative::NotUnderstood) => return Some(Type::TEXT),
            (_, Side::Participant, Performative::Failure) if by_partner => return Some(Type::TEXT),
            (_, Side::Initiator, Performative::Cancel) => return Some(Type::UNIT),
            _ => {}
        }
        let known: indexmap::IndexSet<String> =
            own().map(|it| format!("`{}`", it.performative.name())).collect();
        let (name, role) = (&protocol.name, protocol.role(side));
        let help = match enumerate(known, "and") {
            known if known.is_empty() => "it has no move after the opening".into(),
            known => format!("after the opening, its moves are {known}"),
        };
        let message = format!("in `{name}`, the `{role}` has no move `{}`", performative.name());
        self.error(Code::IllegalMove, span, message).help(help);
        None
    }

    fn make_move(
        &mut self,
        talks: Expr,
        conversation: &Type,
        performative: Performative,
        content: &[ast::Expr],
        span: Span,
    ) -> Expr {
        let wanted = self.declared_content(conversation, false, performative, span);
        match wanted.and_then(|wanted| self.move_content(performative, &wanted, content, span)) {
            Some(content) => Expr::perform(Operation::Move(performative), vec![talks, content], span),
            None => Expr::error(span),
        }
    }

    /// Whether values of this type take `.performative(content)` as a move.
    pub(in crate::check) fn takes_moves(ty: &Type) -> bool {
        conversation_of(&members(ty).unwrap_or(ty.clone())).is_some()
    }

    /// A move in a conversation, in that of a bid, or in each of a list.
    pub(in crate::check) fn conversation_method(
        &mut self,
        subject: Expr,
        name: &Name,
        content: &[ast::Expr],
        span: Span,
    ) -> Expr {
        let single = members(&subject.ty).unwrap_or(subject.ty.clone());
        let Some(conversation) = conversation_of(&single) else { return Expr::error(span) };
        let performative = match (&*name.text, single.head()) {
            ("accept", Head::Bid) if subject.ty.head() == Head::Bid => {
                return self.accept(subject, &conversation, content, span);
            }
            // To a bidder that has gone, a rejection is no news, and a list passes over those.
            ("reject", Head::Bid) if subject.ty.head() == Head::Bid => {
                let rejection =
                    self.make_move(subject, &conversation, Performative::RejectProposal, content, span);
                return rejection.catch(Catches::Expected, None, Expr::unit(span), Type::UNIT);
            }
            ("accept", Head::Bid) => {
                self.error(
                    Code::Mismatch,
                    subject.span,
                    "`accept` takes one bid, but this is a list of them",
                )
                .help("choose one first, as in `Min(bids).accept()`");
                None
            }
            ("reject", Head::Bid) => Some(Performative::RejectProposal),
            _ => self.fipa_performative(name),
        };
        performative.map_or(Expr::error(span), |it| self.make_move(subject, &conversation, it, content, span))
    }

    /// Waits for the bidder's answer too, if the protocol has one next.
    fn accept(&mut self, bid: Expr, conversation: &Type, content: &[ast::Expr], span: Span) -> Expr {
        let mut steps = Vec::new();
        let bid = self.hold(bid, &mut steps);
        let acceptance =
            self.make_move(bid.clone(), conversation, Performative::AcceptProposal, content, span);
        let answer = self.protocol_of(conversation).and_then(|protocol| {
            let accepted =
                protocol.later_moves().find(|it| it.performative == Performative::AcceptProposal)?;
            protocol.states[accepted.to].moves_of(Side::Participant).find(|it| it.is_answer())
        });
        match answer.map(|answer| answer.content.substitute(conversation.arguments())) {
            Some(answer) => content_of(bid, Performative::Inform, answer, span)
                .after(steps.into_iter().chain([acceptance])),
            None => acceptance.after(steps),
        }
    }

    pub(in crate::check) fn conversation_slot(&mut self, owner: Expr, name: &Name) -> Expr {
        let conversation = owner.ty.argument(0);
        match (owner.ty.head(), BID_SLOTS.iter().position(|slot| *slot == &*name.text)) {
            (Head::Bid, Some(0)) => {
                match self.declared_content(&conversation, true, Performative::Propose, name.span) {
                    Some(value) => owner.slot(0, value),
                    None => Expr::error(name.span),
                }
            }
            (Head::Bid, Some(1)) => owner.slot(1, Type::AGENT),
            (Head::Bid, Some(index)) => owner.slot(index, conversation),
            (Head::Conversation(..), _) if &*name.text == "partner" => {
                Expr::operation(Operation::Partner, vec![owner], Type::AGENT, name.span)
            }
            (head, _) => {
                let (what, help) = match head {
                    Head::Bid => (
                        "a bid",
                        "it has `value`, `bidder` and `conversation`, and `accept()` and `reject()`",
                    ),
                    _ => ("a conversation", "it has `partner`; a move has parentheses, as in `talk.agree()`"),
                };
                self.error(Code::UnknownSlot, name.span, format!("{what} has no slot `{}`", name.text))
                    .help(help);
                Expr::error(name.span)
            }
        }
    }

    /// `propose bid [else otherwise]`: proposes in the handler's conversation, and gives what comes with the acceptance.
    pub(in crate::check) fn propose(
        &mut self,
        bid: &ast::Expr,
        otherwise: Option<&ast::Expr>,
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let Some(handling) = self.body.handles.clone() else {
            self.error(
                Code::Misplaced,
                span,
                "`propose` belongs in the handler of a conversation, such as `on cfp(…)`",
            )
            .help("elsewhere, write `talk.propose(x)` and `receive` the verdict");
            return Expr::error(span);
        };
        let talk = self.read(handling.conversation, span);
        let proposal =
            self.make_move(talk.clone(), &talk.ty, Performative::Propose, std::slice::from_ref(bid), span);
        let ExprKind::Operation(_, arguments) = proposal.kind else { return Expr::error(span) };
        let Some(granted) = self.declared_content(&talk.ty, true, Performative::AcceptProposal, span) else {
            return Expr::error(span);
        };
        let is_used = hint.is_none_or(|ty| ty.head() != Head::Unit);
        let ty = if is_used { granted } else { Type::UNIT };
        let quits = otherwise.is_none_or(is_bare_return);
        let otherwise = match otherwise {
            Some(otherwise) => self.expect(otherwise, &ty, None),
            None => Expr::native(
                Native::Refuse,
                vec![Expr::text("the proposal was not accepted", span)],
                Type::NEVER,
                span,
            ),
        };
        let (mut steps, absent) = (Vec::new(), Expr::none(span));
        let verdict =
            Expr::operation(Operation::Propose { quits, live: 0 }, arguments, Type::DYNAMIC.optional(), span);
        let verdict = self.hold(verdict, &mut steps);
        let granted = if is_used { verdict.clone().slot(1, ty.clone()) } else { Expr::unit(span) };
        let talk = Some(handling.conversation);
        let granted = self.on_hearing(talk, [Performative::AcceptProposal], granted, &ty);
        let otherwise = self.on_hearing(talk, [Performative::RejectProposal], otherwise, &ty);
        Expr::branch(verdict.compare(Comparison::NotEqual, absent), granted, otherwise, ty).after(steps)
    }

    /// `within` right on a wait for moves takes the place of the protocol's deadline. Gives the place for it.
    pub(in crate::check) fn deadline_of(wait: &mut Expr) -> Option<&mut Expr> {
        match &mut wait.kind {
            ExprKind::Block(steps) => Checker::deadline_of(steps.last_mut()?),
            ExprKind::Slot(heard, _) => Checker::deadline_of(heard),
            ExprKind::Operation(Operation::Proposals | Operation::Receive(_), arguments) => {
                arguments.last_mut().filter(|limit| limit.ty.head() == Head::Optional)
            }
            _ => None,
        }
    }

    /// Completes the body of a function, a trigger or the main script.
    pub(in crate::check) fn whole_body(&mut self, body: Expr) -> Expr {
        self.check_turns(&body);
        self.owning_conversations(body)
    }

    /// Makes the conversations that a body or the round of a loop opens end with it, unless they can outlive it.
    pub(in crate::check) fn owning_conversations(&mut self, body: Expr) -> Expr {
        let holds = |expr: &Expr| holds_conversation(&expr.ty);
        let opens = |node: Node| match node {
            Node::Expr(Expr { kind: ExprKind::Operation(Operation::Open(..), _), .. }) => true,
            Node::Expr(
                made @ Expr { kind: ExprKind::Call { .. } | ExprKind::Operation(Operation::Start, _), .. },
            ) => holds(made),
            _ => false,
        };
        let code = Node::Expr(&body);
        if self.program.schema.protocols.values().is_empty() || !code.any(opens) {
            return body;
        }
        let outer = code.free_locals();
        let is_inner =
            |label| code.any(|node| matches!(node.kind(), Some(ExprKind::Labelled(own, _)) if *own == label));
        let lets_out = |node: Node| match node.kind() {
            Some(ExprKind::SetLocal(local, value)) => holds(value) && outer.contains(local),
            Some(ExprKind::Exit(label, value)) => holds(value) && !is_inner(*label),
            Some(ExprKind::SetVar(_, value)) => holds(value),
            Some(ExprKind::Record(shape, slots)) => *shape != ShapeId::TUPLE && slots.iter().any(holds),
            Some(ExprKind::Operation(Operation::Assert(_), cells)) => cells.iter().any(holds),
            _ => false,
        };
        if holds(&body) || code.any(lets_out) {
            return body;
        }
        let (span, mut steps) = (body.span, Vec::new());
        let mark =
            self.hold(Expr::operation(Operation::MarkStarted, Vec::new(), Type::INT, span), &mut steps);
        self.deferring(body, Expr::perform(Operation::LeaveOpened, vec![mark], span)).after(steps)
    }
}

pub fn holds_conversation(ty: &Type) -> bool {
    ty.find(&|part| matches!(part.head(), Head::Conversation(..))).is_some()
}

/// The type of the items of a list or a set.
pub fn members(ty: &Type) -> Option<Type> {
    matches!(ty.head(), Head::List | Head::Set).then(|| ty.argument(0))
}

/// The type of a conversation, or of the one that a bid was made in.
pub fn conversation_of(ty: &Type) -> Option<Type> {
    match ty.head() {
        Head::Conversation(..) => Some(ty.clone()),
        Head::Bid => Some(ty.argument(0)),
        _ => None,
    }
}

/// Waits for one performative, and gives its content. Any other is a failure.
fn content_of(talk: Expr, performative: Performative, content: Type, span: Span) -> Expr {
    let wanted = Operation::Receive([performative].into_iter().collect());
    Expr::operation(wanted, vec![talk, Expr::none(span)], Type::DYNAMIC, span).slot(1, content)
}

fn is_bare_return(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ast::ExprKind::Block(block) => block.only_expr().is_some_and(is_bare_return),
        kind => matches!(kind, ast::ExprKind::Return(None)),
    }
}
