//! Federations and their members. A member's last parameter is its facilitator, which the code
//! inside the federation never writes. `border` checks who talks to whom.

use crate::check::Checker;
use crate::check::scope::Definition;
use crate::ir::{Expr, ExprKind};
use crate::library::Operation;
use crate::source::{Code, Span};
use crate::syntax::ast;
use crate::types::*;

const FACILITATOR: &str = "facilitator";

impl Checker {
    /// Makes a kind the member that it is declared as, and gives the parameter that this adds.
    pub(super) fn join_federation(&mut self, kind: KindId, agent: &ast::Agent) -> Option<Slot> {
        let name = agent.federation.as_ref()?;
        let federation = match self.definition_of(name) {
            Some(Definition::Kind(federation)) if self.program.schema.kinds[federation].is_federation => {
                federation
            }
            Some(_) => {
                self.error(Code::BadDeclaration, name.span, format!("`{}` is not a federation", name.text))
                    .help(format!("declare it as `federation {} {{ … }}`", name.text));
                return None;
            }
            None => {
                self.unknown_entity(name, "federation");
                return None;
            }
        };
        if agent.is_federation {
            self.error(Code::BadDeclaration, name.span, "a federation cannot be a member of another");
            return None;
        }
        let written = agent.parameters.as_deref();
        if written.is_none() && self.members[federation].is_founded {
            self.error(Code::BadDeclaration, agent.name.span, "its federation has been declared without it")
                .help("declare both in one input, or give the member parentheses and `spawn` it");
        }
        if let Some(slot) = written.into_iter().flatten().find(|slot| &*slot.name.text == FACILITATOR) {
            self.error(Code::Duplicate, slot.name.span, "a member has a `facilitator` without declaring it");
        }
        self.program.schema.kinds[kind].federation = Some(federation);
        self.members[kind].is_founder = written.is_none();
        Some(Slot {
            name: FACILITATOR.into(),
            ty: Type::Base(Head::Kind(federation)),
            key: written.is_none_or(|slots| slots.iter().any(|slot| slot.key)),
            span: name.span,
        })
    }

    /// The facilitator of the federation that this code is inside.
    pub(super) fn own_facilitator(&mut self, span: Span) -> Option<Expr> {
        let owner = self.body.owner?;
        let kind = &self.program.schema.kinds[owner];
        if kind.is_federation {
            return Some(self.self_agent(span));
        }
        let last = kind.federation.map(|_| kind.parameters.len() - 1)?;
        Some(self.read_var(self.program.agents[owner].vars[last], span))
    }

    /// If this code is inside a member's federation, the facilitator that completes the member's name.
    pub(in crate::check) fn implied_facilitator(&mut self, member: KindId, span: Span) -> Option<Expr> {
        self.is_inside_federation_of(member).then(|| self.own_facilitator(span))?
    }

    pub(in crate::check) fn is_inside_federation_of(&self, member: KindId) -> bool {
        let kinds = &self.program.schema.kinds;
        let both = self.body.owner.zip(kinds[member].federation);
        both.is_some_and(|(owner, federation)| {
            owner == federation || kinds[owner].federation == Some(federation)
        })
    }

    /// The bare name of a member that starts with its federation.
    pub(in crate::check) fn name_founder(&mut self, member: KindId, span: Span) -> Expr {
        match self.implied_facilitator(member, span) {
            Some(key) => {
                Expr::operation(Operation::Name(member), vec![key], Type::Base(Head::Kind(member)), span)
            }
            None => self.outside_federation(member, "name", span),
        }
    }

    pub(in crate::check) fn outside_federation(&mut self, member: KindId, verb: &str, span: Span) -> Expr {
        let kinds = &self.program.schema.kinds;
        let (name, declared) = (kinds[member].name.clone(), kinds[member].span);
        let federation = kinds[member].federation.map_or("".into(), |it| kinds[it].name.clone());
        let message = format!("only the agents of the federation `{federation}` can {verb} `{name}`");
        self.error(Code::CrossesBorder, span, message)
            .here("this is outside the federation")
            .label(declared, "declared as a member here")
            .help(format!("ask the facilitator: send to the `{federation}`"));
        Expr::error(span)
    }

    /// The steps with which a facilitator spawns the members that start with it.
    pub(super) fn founding(&mut self, federation: KindId) -> Vec<Expr> {
        self.members[federation].is_founded = true;
        let kinds = self.program.schema.kinds.iter();
        let founders =
            kinds.filter(|(id, it)| it.federation == Some(federation) && self.members[*id].is_founder);
        let spawn = |(member, Kind { span, .. }): (KindId, &Kind)| {
            let arguments = vec![ExprKind::SelfAgent.typed(Type::AGENT, *span), Expr::none(*span)];
            Expr::operation(Operation::Spawn(member), arguments, Type::AGENT, *span)
        };
        founders.map(spawn).collect()
    }
}
