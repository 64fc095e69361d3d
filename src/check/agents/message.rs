//! Messages: what agents and roles accept, and what is sent to them.

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::scope::Definition;
use crate::check::types::tail;
use crate::ir::{Expr, Node};
use crate::library::Operation;
use crate::source::{Code, Span, closest, enumerate_names};
use crate::syntax::ast::{self, Declaration, Name, StatementKind};
use crate::types::*;

/// A sort of message that an agent has a handler for.
#[derive(Clone)]
pub struct Accepted {
    pub performative: Performative,
    pub content: Type,
    /// The type of the conversation that it opens, if it opens one.
    pub conversation: Option<Type>,
    pub span: Span,
}

impl Accepted {
    pub fn protocol(&self) -> Option<ProtocolId> {
        if let Head::Conversation(id, _) = self.conversation.as_ref()?.head() { Some(id) } else { None }
    }

    /// Whether the two go to the same handlers, their contents aside.
    pub fn is_like(&self, other: &Accepted) -> bool {
        let is_mistaken = |it: &Accepted| it.conversation.as_ref().is_some_and(Type::is_error);
        self.performative == other.performative
            && (self.protocol() == other.protocol() || is_mistaken(self) || is_mistaken(other))
    }
}

impl Checker {
    pub(in crate::check) fn declare_role(&mut self, name: &Name) -> RoleId {
        let role = self.program.schema.roles.push(Role { name: name.text.clone(), span: name.span });
        self.role_messages.push(Vec::new());
        self.add_definition(name, Definition::Role(role));
        role
    }

    pub(in crate::check) fn define_role(&mut self, role: RoleId, declaration: &Declaration) {
        let Declaration::Role { messages, .. } = declaration else { return };
        for ast::RoleMessage { event, content, terms } in messages {
            if let Some(performative) = self.performative(event) {
                let mut accepted = Accepted {
                    performative,
                    content: self.data_type(content, "a message"),
                    conversation: None,
                    span: event.span.to(content.span),
                };
                accepted.conversation = self.opened_by(&accepted, terms, &[]);
                self.role_messages[role].push(accepted);
            }
        }
    }

    pub(in crate::check) fn define_handlers(&mut self, kind: KindId, agent: &ast::Agent) {
        for statement in &agent.body.statements {
            if let StatementKind::Declaration(declaration) = &statement.kind
                && let Declaration::Trigger(ast::Trigger {
                    cause: ast::Cause::On { event, content, terms, .. },
                    span,
                    ..
                }) = &**declaration
                && &*event.text != "start"
            {
                let roles = self.program.schema.kinds[kind].roles.clone();
                let mut asked_for = roles.iter().flat_map(|&role| &self.role_messages[role]);
                let may_open = terms.protocol.is_some()
                    || asked_for
                        .any(|it| it.conversation.is_some() && it.performative.name() == &*event.text);
                match self.handled_message(event, content.as_ref(), may_open) {
                    Some((performative, content)) => {
                        let mut accepted =
                            Accepted { performative, content, conversation: None, span: *span };
                        accepted.conversation = self.opened_by(&accepted, terms, &roles);
                        self.members[kind].accepted.push(accepted)
                    }
                    None => self.members[kind].incomplete = true,
                }
            }
        }
        for role in self.program.schema.kinds[kind].roles.clone() {
            for wanted in self.role_messages[role].clone() {
                if wanted.protocol().is_some_and(|id| self.program.schema.protocols[id].states.is_empty()) {
                    continue;
                }
                let serves =
                    |own: &Accepted| own.is_like(&wanted) && self.fits(&wanted.content, &own.content);
                if !self.members[kind].incomplete && !self.members[kind].accepted.iter().any(serves) {
                    let role = &self.program.schema.roles[role].name;
                    let message = format!(
                        "`{}` is a `{role}`, but does not handle `{}`",
                        agent.name.text,
                        self.show_message(&wanted)
                    );
                    self.error(Code::UnfilledRole, agent.name.span, message)
                        .label(wanted.span, "the role asks for this");
                }
                for own in self.members[kind].accepted.clone().iter().filter(|own| own.is_like(&wanted)) {
                    if let Some(conversation) = &own.conversation
                        && self.program.schema.overlaps(&wanted.content, &own.content)
                    {
                        self.agree(conversation, &wanted, own.span);
                    }
                }
            }
        }
    }

    fn performative(&mut self, event: &Name) -> Option<Performative> {
        let performative =
            Performative::named(&event.text).filter(|&it| it != Performative::Query && !it.is_reply());
        if performative.is_none() {
            let known =
                ["inform", "request", "disconfirm", "cfp", "propose", "subscribe", "not_understood", "start"];
            let diagnostic = self.error(
                Code::UnknownName,
                event.span,
                format!("there is no `on {}` of this form", event.text),
            );
            diagnostic.help(match &*event.text {
                "query" => "every agent answers queries; that needs no handler",
                "stop" | "exit" | "end" => "to clean up when the agent stops, write `after 0s { defer { … }; sleep Forever }`",
                "failure" => "`on failure` follows the `}` of the body that it guards",
                name if Performative::named(name).is_some() => "this is a reply in a conversation; wait for it with `receive`",
                _ => "handlers are `on start`, `on inform(…)`, `on request(…)`, `on disconfirm(…)` and `on not_understood`",
            });
            diagnostic.suggest(&event.text, known);
        }
        performative
    }

    /// The performative of a handler, and the type of content that its pattern is for.
    pub(super) fn handled_message(
        &mut self,
        event: &Name,
        pattern: Option<&ast::Expr>,
        may_open: bool,
    ) -> Option<(Performative, Type)> {
        let performative = self.performative(event)?;
        let span = pattern.map_or(event.span, |pattern| pattern.span);
        let content = match pattern.and_then(|pattern| self.pattern_type(pattern)) {
            Some(content) => content,
            // The content can be of any type, so all that can be done with it is to print and compare it.
            None if performative == Performative::NotUnderstood => Type::Base(Head::Parameter(0)),
            None if pattern.is_none() && may_open => Type::UNIT,
            None => {
                self.error(Code::UnknownType, span, "a handler says what type of content it takes")
                    .help(format!("write, for example, `on {}(m: Alert)`", event.text));
                Type::ERROR
            }
        };
        self.require_data(&content, span, "a message", false);
        if performative == Performative::Request && !may_open && !self.is_action(&content, span) {
            return Some((performative, Type::ERROR));
        }
        Some((performative, content))
    }

    pub(in crate::check) fn answer_of(&self, action: ShapeId) -> Option<Type> {
        if let ShapeKind::Action { answer } = &self.program.schema.shapes[action].kind {
            Some(answer.clone())
        } else {
            None
        }
    }

    fn is_action(&mut self, content: &Type, span: Span) -> bool {
        let is_action = matches!(content.head(), Head::Record(shape) if self.answer_of(shape).is_some());
        if !is_action && !content.is_error() {
            self.error(
                Code::Mismatch,
                span,
                format!("a request holds a particular action, but this is `{}`", self.show(content)),
            )
            .help("declare an action with its answer, as in `action Measure { entity: Text } -> Real`");
        }
        is_action
    }

    pub(in crate::check) fn missing_reply(&mut self, body: &Expr, action: ShapeId) -> Expr {
        let Shape { name, span, .. } = self.program.schema.shapes[action].clone();
        let answer = self.show(&self.answer_of(action).unwrap_or(Type::ERROR));
        self.error(
            Code::MissingReply,
            tail(body).span,
            format!("this handler can end without answering `{name}`"),
        )
        .here("no answer comes from here")
        .label(span, format!("the answer is declared as `{answer}`"))
        .help(format!("end every path with a `{answer}`, a `return` or a `refuse`"));
        Expr::error(body.span)
    }

    /// `None` if the type says nothing of what its agents handle.
    pub(in crate::check) fn accepted_by(&self, agent: &Type) -> Option<&[Accepted]> {
        match agent.head() {
            Head::Kind(kind) if !self.members[kind].incomplete => Some(&self.members[kind].accepted),
            Head::Role(role) => Some(&self.role_messages[role]),
            _ => None,
        }
    }

    pub(in crate::check) fn show_message(&self, message: &Accepted) -> String {
        let named = message.protocol().filter(|&id| Some(id) != self.usual_protocol(message.performative));
        let protocol =
            named.map_or(String::new(), |id| format!(" in {}", self.program.schema.protocols[id].name));
        format!("{}({}){protocol}", message.performative.name(), self.show(&message.content))
    }

    /// `receiver.performative(content)`.
    pub(in crate::check) fn send(
        &mut self,
        receiver: Expr,
        name: &Name,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Expr {
        let performative =
            Performative::named(&name.text).filter(|&it| it != Performative::NotUnderstood && !it.is_reply());
        let Some(performative) = performative else {
            self.error(Code::UnknownName, name.span, format!("unknown performative `{}`", name.text))
                .help("agents take `inform`, `request`, `query` and `disconfirm`; a reply is a move in a conversation")
                .suggest(&name.text, ["inform", "request", "query", "disconfirm"]);
            return Expr::error(span);
        };
        if let Some(protocol) = self.usual_protocol(performative) {
            return self.open_usual(protocol, performative, receiver, arguments, span);
        }
        if performative == Performative::Query && !arguments.is_empty() {
            return self.query(receiver, arguments, span);
        }
        let [argument] = arguments else {
            self.error(
                Code::WrongArguments,
                span,
                format!("`{}` takes one argument, the content", name.text),
            );
            return Expr::error(span);
        };
        let offered = self
            .accepted_by(&receiver.ty)
            .unwrap_or_default()
            .iter()
            .filter(|it| it.performative == performative);
        let hint = match offered.collect::<Vec<_>>()[..] {
            [only] => Some(only.content.clone()),
            _ => None,
        };
        let content = self.content(argument, hint.as_ref());
        let answer = match (performative, content.ty.head()) {
            (Performative::Request, Head::Record(action)) if self.is_action(&content.ty, content.span) => {
                self.answer_of(action)
            }
            (Performative::Request, _) => self.is_action(&content.ty, content.span).then_some(Type::ERROR),
            _ => Some(Type::UNIT),
        };
        let Some(answer) = answer else { return Expr::error(span) };
        self.check_handled(
            &receiver.ty,
            &Accepted { performative, content: content.ty.clone(), conversation: None, span: content.span },
        );
        let is_open = |ty: &Type| matches!(ty.head(), Head::Unknown | Head::Parameter(_));
        if !self.sources.file(span).library && content.ty.find(&is_open).is_none() {
            let (sender, receiver, content) = (self.body.owner, receiver.ty.clone(), content.ty.clone());
            self.program.sendings.push(crate::ir::Sending { span, performative, sender, receiver, content });
        }
        Expr::operation(Operation::Send(performative), vec![receiver, content], answer, span)
    }

    /// In a message, a relation with its arguments is the fact itself rather than its truth.
    pub(in crate::check) fn content(&mut self, expr: &ast::Expr, hint: Option<&Type>) -> Expr {
        let content = match self.relation_fact(expr) {
            Some(fact) => self.record(fact.shape, fact.arguments, expr.span, None),
            None => self.infer(expr, hint),
        };
        self.require_data(&content.ty, expr.span, "a message", false);
        content
    }

    pub(in crate::check) fn check_handled(&mut self, receiver: &Type, message: &Accepted) {
        let Some(accepted) = self.accepted_by(receiver) else { return };
        let takes = |it: &Accepted| {
            it.is_like(message) && self.program.schema.overlaps(&message.content, &it.content)
        };
        if message.content.is_error() || accepted.iter().any(takes) {
            return;
        }
        let (agent, sent) = (self.show(receiver), self.show_message(message));
        let handled: indexmap::IndexSet<String> = accepted.iter().map(|it| self.show_message(it)).collect();
        let help = match closest(&sent, handled.iter().map(String::as_str)) {
            Some(near) if handled.len() > 1 => format!("did you mean `{near}`?"),
            _ if handled.is_empty() => {
                format!("add `on {} {{ … }}` to `{agent}`", sent.replacen('(', "(m: ", 1))
            }
            _ => format!("it handles {}", enumerate_names(&handled, "and")),
        };
        let declared = match receiver.head() {
            Head::Role(role) => Some(self.program.schema.roles[role].span),
            Head::Kind(kind) if kind != KindId::MAIN => Some(self.program.schema.kinds[kind].span),
            _ => None,
        };
        self.error(Code::NotHandled, message.span, format!("`{agent}` does not handle `{sent}`"))
            .here("no handler takes this")
            .help(help);
        declared.into_iter().for_each(|span| self.declared_at(span, "the receiver is declared here"));
    }

    /// `receiver.query(question)`: the question travels as a closure, and runs in the receiver's world.
    fn query(&mut self, receiver: Expr, items: &[ast::Expr], span: Span) -> Expr {
        let mut steps = Vec::new();
        let question = self.travelling(&mut steps, |this| match items {
            [only] if !this.introduces_in_atom(only) => this.infer(only, None),
            items => this.holds(items, span),
        });
        self.demand(Context::Query, Node::Expr(&question));
        self.require_data(&question.ty, span, "an answer", false);
        for local in Node::Expr(&question).free_locals() {
            self.require_data(&self.program.locals[local].ty.clone(), span, "a message", false);
        }
        let answer = question.ty.clone();
        let question = question.detached();
        Expr::operation(Operation::Send(Performative::Query), vec![receiver, question], answer, span)
            .after(steps)
    }
}
