//! `protocol` declarations: from their text to the tables of `types::Protocol`, and the types that
//! they give names to.

use std::rc::Rc;

use crate::check::agents::message::Accepted;
use crate::check::scope::Definition;
use crate::check::{Checker, Meaning};
use crate::source::{Code, Span, count};
use crate::syntax::ast::{self, Declaration, Name, ProtocolPart};
use crate::types::*;

impl Checker {
    /// The roles of a protocol without type variables are roles of agents too, as `Haggle.Seller`.
    pub(in crate::check) fn declare_protocol(&mut self, declared: &ast::Protocol) -> ProtocolId {
        let ast::Protocol { name, parameters, wire_name, parts } = declared;
        let wire_name = match wire_name.as_ref().map(|written| (&written.kind, written.span)) {
            Some((ast::ExprKind::Text(text), _)) => text.clone(),
            Some((_, span)) => {
                self.error(Code::BadProtocol, span, "a protocol's name in messages is a plain text");
                name.text.clone()
            }
            None => name.text.clone(),
        };
        let roles = match parts.first().map(|first| (first.heading(), &first.names[..], first)) {
            Some((words, [one, other], ProtocolPart { deadline: None, moves: None, .. }))
                if words == "roles" =>
            {
                self.report_duplicates([one, other]);
                [one.clone(), other.clone()]
            }
            first => {
                let span = first.map_or(name.span, |(.., first)| first.words[0].span);
                self.error(Code::BadProtocol, span, "a protocol begins by naming its two roles")
                    .help("write `roles Buyer, Seller`, with the one that opens the conversation first");
                self.lose_names(name.span);
                ["", ""].map(|text| Name { text: text.into(), span })
            }
        };
        let id = self.program.schema.protocols.push(Protocol {
            name: name.text.clone(),
            span: name.span,
            wire_name,
            parameters: parameters.len(),
            roles: roles.clone().map(|role| role.text),
            states: Vec::new(),
        });
        self.add_definition(name, Definition::Protocol(id));
        self.note_roles(id, &roles);
        if parameters.is_empty() && roles[0].text != roles[1].text {
            for role in &roles {
                self.declare_role(&Name { text: name.qualify(role).text, span: role.span });
            }
        }
        id
    }

    /// A protocol with a mistake in it has no states, and its uses are not reported again.
    pub(in crate::check) fn define_protocol(&mut self, id: ProtocolId, declaration: &Declaration) {
        let Declaration::Protocol(declared) = declaration else { return };
        let errors = self.diagnostics.len();
        if self.program.schema.protocols[id].roles[0].is_empty() {
            return;
        }
        self.report_duplicates(&declared.parameters);
        self.body.type_parameters = declared.parameters.iter().map(|name| name.text.clone()).collect();
        let states = self.protocol_states(id, declared);
        self.program.schema.protocols[id].states = states;
        if self.diagnostics.len() == errors {
            self.check_state_machine(&self.program.schema.protocols[id].clone());
        }
        self.body.type_parameters.clear();
        let is_faulty = self.diagnostics.len() > errors;
        let protocol = &self.program.schema.protocols[id];
        let participant = format!("{}.{}", protocol.name, protocol.role(Side::Participant));
        if let Some(Definition::Role(role)) = self.definition(&participant)
            && protocol.states.len() > Protocol::START
        {
            let accepted = |opening: &Move| Accepted {
                performative: opening.performative,
                content: opening.content.clone(),
                conversation: Some(Type::Base(Head::Conversation(id, Side::Participant))),
                span: opening.span,
            };
            self.role_messages[role] =
                protocol.openings().iter().filter(|it| it.side == Side::Initiator).map(accepted).collect();
        }
        // Its role keeps the openings, so that handlers are not taken for those of plain messages.
        if is_faulty {
            self.program.schema.protocols[id].states.clear();
        }
    }

    fn protocol_states(&mut self, id: ProtocolId, declared: &ast::Protocol) -> Vec<State> {
        let (end, parts) = (Name { text: "End".into(), span: declared.name.span }, &declared.parts[1..]);
        if !(1..=Protocol::MAX_STATES).contains(&parts.len()) {
            let message = format!("a protocol has from 1 to {} states", Protocol::MAX_STATES);
            self.error(Code::BadProtocol, declared.name.span, message);
            return Vec::new();
        }
        let names: Vec<&Name> = [&end].into_iter().chain(parts.iter().map(|part| &part.names[0])).collect();
        self.report_duplicates(names[1..].iter().copied());
        let mut states = vec![State {
            name: end.text.clone(),
            span: end.span,
            is_final: true,
            deadline: None,
            moves: Vec::new(),
        }];
        for part in parts {
            let (heading, Name { text: name, span }) = (part.heading(), part.names[0].clone());
            if !matches!(&*heading, "state" | "final state") || part.names.len() > 1 {
                self.error(
                    Code::BadProtocol,
                    part.words[0].span,
                    "after its roles, a protocol holds only states",
                )
                .help("write `state Name { … }` or `final state Name { … }`");
            } else if name == end.text {
                self.error(Code::BadProtocol, span, "every protocol has the state `End` already");
            }
            let deadline = part.deadline.as_ref().and_then(|deadline| match deadline.kind {
                ast::ExprKind::Duration(length) => Some(length),
                _ => {
                    self.error(
                        Code::BadProtocol,
                        deadline.span,
                        "a deadline is a plain duration, such as `30s`",
                    );
                    None
                }
            });
            let mut moves = Vec::new();
            for line in part.moves.iter().flatten() {
                self.add_moves(id, line, &names, &mut moves);
            }
            states.push(State { name, span, is_final: heading != "state", deadline, moves });
        }
        states
    }

    fn add_moves(&mut self, id: ProtocolId, line: &ast::Moves, states: &[&Name], moves: &mut Vec<Move>) {
        let side = self.side_named(id, &line.role);
        let to = states.iter().position(|state| state.text == line.to.text);
        to.into_iter().for_each(|to| self.note(&line.to, Meaning::Other("state", states[to].span)));
        if to.is_none() {
            self.error(Code::UnknownName, line.to.span, format!("unknown state `{}`", line.to.text))
                .suggest(&line.to.text, states.iter().map(|state| &*state.text));
        }
        let is_default = line.remark.is_some();
        if let Some((by, default)) =
            line.remark.as_ref().filter(|it| (&*it.0.text, &*it.1.text) != ("by", "default"))
        {
            self.error(Code::BadProtocol, by.span.to(default.span), "only `by default` may follow a move");
        }
        for (name, written) in &line.messages {
            let performative = self.fipa_performative(name);
            let (Some(side), Some(performative), Some(to)) = (side, performative, to) else { continue };
            let span = written.as_ref().map_or(name.span, |ty| name.span.to(ty.span));
            let plain = if performative.is_bad_news() { Type::TEXT } else { Type::UNIT };
            let content = written.as_ref().map_or(plain.clone(), |ty| self.data_type(ty, "a message"));
            if performative.is_bad_news() && !self.fits(&content, &plain) {
                self.error(
                    Code::BadProtocol,
                    span,
                    format!("`{}` carries only its reason, a `Text`", name.text),
                );
            } else if is_default && !self.fits(&content, &plain) {
                self.error(Code::BadProtocol, span, "a move that is made by default has no content");
            }
            if performative == Performative::Cancel && (side, to) != (Side::Initiator, Protocol::END) {
                self.error(
                    Code::BadProtocol,
                    span,
                    "`cancel` is a move of the first role, and leads to `End`",
                );
            } else if performative == Performative::NotUnderstood && to != Protocol::END {
                self.error(Code::BadProtocol, span, "`not_understood` leads to `End`");
            }
            let clashes = |it: &&Move| {
                it.side == side && (it.performative == performative || it.is_default && is_default)
            };
            if let Some(earlier) = moves.iter().find(clashes) {
                let message = match earlier.performative == performative {
                    true => {
                        format!("this state has two moves for the `{}`'s `{}`", line.role.text, name.text)
                    }
                    false => format!("this state has two default moves for the `{}`", line.role.text),
                };
                self.error(Code::BadProtocol, span, message).label(earlier.span, "the other is here");
            }
            moves.push(Move { side, performative, content, to, is_default, span });
        }
    }

    pub(super) fn fipa_performative(&mut self, name: &Name) -> Option<Performative> {
        let known = || Performative::ALL.iter().copied().filter(|&it| it != Performative::Query);
        let found = known().find(|performative| performative.name() == &*name.text);
        if found.is_none() {
            let names = || known().map(Performative::name);
            let longer = names().find(|known| known.split('_').next() == Some(&name.text));
            let diagnostic =
                self.error(Code::UnknownName, name.span, format!("unknown performative `{}`", name.text));
            match longer {
                Some(longer) => diagnostic.mean(&name.text, longer),
                None => diagnostic.suggest(&name.text, names()),
            };
        }
        found
    }

    fn side_named(&mut self, id: ProtocolId, role: &Name) -> Option<Side> {
        let Protocol { name, roles: [one, other], .. } = self.program.schema.protocols[id].clone();
        let side = Side::BOTH.into_iter().zip([&one, &other]).find(|(_, name)| **name == role.text);
        if side.is_none() {
            self.error(Code::UnknownName, role.span, format!("`{name}` has no role `{}`", role.text))
                .help(format!("its roles are `{one}` and `{other}`"));
        }
        side.map(|(side, _)| side).inspect(|&side| self.note_role(role, id, side))
    }

    fn check_state_machine(&mut self, protocol: &Protocol) {
        let states = &protocol.states;
        let mut fault = |span, message: String| _ = self.error(Code::BadProtocol, span, message);
        for opening in protocol.openings() {
            if opening.side != Side::Initiator {
                let role = protocol.role(Side::Initiator);
                fault(opening.span, format!("only the first role, `{role}`, can open a conversation"));
            } else if opening.performative.is_reply() || opening.performative.is_bad_news() {
                let name = opening.performative.name();
                fault(opening.span, format!("`{name}` is a reply, and cannot open a conversation"));
            }
        }
        for back in states.iter().flat_map(|state| &state.moves).filter(|it| it.to == Protocol::START) {
            fault(
                back.span,
                "a conversation is opened once, so no move leads back to the first state".into(),
            );
        }
        let reached = reachable(protocol, Protocol::START, |_| true);
        let ends = |id: StateId| {
            states[id].is_final || reachable(protocol, id, |_| true).iter().any(|&it| states[it].is_final)
        };
        // The states before a dead end are not at fault themselves.
        let dead_end =
            reached.iter().copied().rfind(|&id| !ends(id)).or(reached.is_empty().then_some(Protocol::START));
        for (id, State { name, span, .. }) in states.iter().enumerate().skip(Protocol::START) {
            if id != Protocol::START && !reached.contains(&id) {
                fault(*span, format!("no conversation reaches the state `{name}`"));
            } else if dead_end == Some(id) {
                fault(*span, format!("no moves lead from `{name}` to `End` or to a final state"));
            } else if reachable(protocol, id, |it| it.is_default).contains(&id) {
                fault(*span, format!("the default moves from `{name}` go round in a circle"));
            }
        }
        for later in protocol.later_moves() {
            let is_alike = |it: &&Move| (it.side, it.performative) == (later.side, later.performative);
            let Some(first) = protocol.later_moves().find(is_alike) else { continue };
            if !self.program.schema.unify(&first.content, &later.content) {
                let (role, name) = (protocol.role(later.side), later.performative.name());
                let note = format!("here it is `{}`", self.show(&first.content));
                self.error(
                    Code::BadProtocol,
                    later.span,
                    format!("the `{role}`'s `{name}` has two types of content"),
                )
                .label(first.span, note)
                .help("give it one type, which may be an enum");
            }
        }
    }

    pub(super) fn library_protocol(&self, name: &str) -> Option<ProtocolId> {
        if let Some((Definition::Protocol(id), _)) = self.library.definitions.get(name) {
            Some(*id)
        } else {
            None
        }
    }

    /// The library's protocol for a conversation that opens with this, where none is named.
    pub(in crate::check) fn usual_protocol(&self, opening: Performative) -> Option<ProtocolId> {
        self.library_protocol(match opening {
            Performative::Cfp => "ContractNet",
            Performative::Propose => "Propose",
            Performative::Subscribe => "Subscribe",
            Performative::QueryIf | Performative::QueryRef => "Query",
            _ => return None,
        })
    }

    /// The type of one side's conversation, with its type arguments still to be inferred.
    pub(super) fn fresh_conversation(&self, id: ProtocolId, side: Side) -> Type {
        let parameters = self.program.schema.protocols[id].parameters;
        Type::apply(Head::Conversation(id, side), (0..parameters).map(|_| Type::unknown()))
    }

    /// `Haggle`, `Haggle.Seller` or `ContractNet(Order, Int, Unit)`, as the type of a conversation.
    /// Type arguments that are left out are inferred.
    pub(super) fn conversation_type(&mut self, name: &Name, arguments: Vec<Type>, side: Side) -> Type {
        let part = |text: &str| Name { text: Rc::from(text), span: name.span };
        let (protocol, role) = name
            .text
            .split_once('.')
            .map_or((name.clone(), None), |(protocol, role)| (part(protocol), Some(part(role))));
        self.note_type_name(&protocol);
        let id = match self.definition(&protocol.text) {
            Some(Definition::Protocol(id)) if self.program.schema.protocols[id].states.is_empty() => {
                return Type::ERROR;
            }
            Some(Definition::Protocol(id)) => id,
            Some(_) => {
                self.error(Code::Mismatch, name.span, format!("`{}` is not a protocol", protocol.text));
                return Type::ERROR;
            }
            None => return self.unknown_entity(&protocol, "protocol").ty,
        };
        let Some(side) = role.map_or(Some(side), |role| self.side_named(id, &role)) else {
            return Type::ERROR;
        };
        match self.program.schema.protocols[id].parameters {
            _ if arguments.is_empty() => self.fresh_conversation(id, side),
            wanted if wanted == arguments.len() => Type::apply(Head::Conversation(id, side), arguments),
            wanted => {
                let message = format!("`{}` takes {}", protocol.text, count(wanted, "type"));
                self.error(Code::WrongArguments, name.span, message)
                    .here(format!("given {}", arguments.len()));
                Type::ERROR
            }
        }
    }

    pub(super) fn written_conversation(&mut self, written: &ast::Type, side: Side) -> Type {
        let ast::TypeKind::Named(name, arguments) = &written.kind else {
            self.error(Code::Mismatch, written.span, "expected a protocol");
            return Type::ERROR;
        };
        let arguments = arguments.iter().map(|argument| self.resolve_type(argument)).collect();
        self.conversation_type(name, arguments, side)
    }

    /// `Conversation(P)` and `Bid(P)`, unless a declaration has taken the name. `Bid(call, bid, answer)`
    /// is short for a bid in a contract net.
    pub(in crate::check) fn protocol_type(
        &mut self,
        name: &Name,
        arguments: &[ast::Type],
        span: Span,
    ) -> Option<Type> {
        if !matches!(&*name.text, "Conversation" | "Bid") || self.type_head(&name.text).is_some() {
            return None;
        }
        let conversation = match (arguments, self.library_protocol("ContractNet")) {
            ([protocol], _) => self.written_conversation(protocol, Side::Initiator),
            ([_, _, _], Some(id)) if &*name.text == "Bid" => Type::apply(
                Head::Conversation(id, Side::Initiator),
                arguments.iter().map(|argument| self.resolve_type(argument)),
            ),
            ([], _) => return None,
            _ => {
                self.error(Code::WrongArguments, span, format!("the type `{}` takes a protocol", name.text))
                    .help(format!("write, for example, `{}(ContractNet(Order, Int, Unit))`", name.text));
                Type::ERROR
            }
        };
        Some(if &*name.text == "Bid" && !conversation.is_error() {
            Type::bid(conversation)
        } else {
            conversation
        })
    }
}

/// The states that one or more of the chosen moves lead to.
fn reachable(protocol: &Protocol, from: StateId, is_chosen: impl Fn(&Move) -> bool) -> Vec<StateId> {
    let (mut reached, mut pending) = (Vec::new(), vec![from]);
    while let Some(state) = pending.pop() {
        for next in protocol.states[state].moves.iter().filter(|it| is_chosen(it)) {
            if !reached.contains(&next.to) {
                reached.push(next.to);
                pending.push(next.to);
            }
        }
    }
    reached
}
