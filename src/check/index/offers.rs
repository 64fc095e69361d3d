//! The names that could stand at the cursor, from what the checker noted when it came there.

use std::collections::HashSet;
use std::rc::Rc;

use super::Meaning;
use super::built_in::{BuiltInFunction, FUNCTIONS};
use super::notes::Cursor;
use crate::check::Checker;
use crate::check::protocols::conversation::{BID_SLOTS, conversation_of, members};
use crate::check::scope::{Definition, Namespace};
use crate::types::*;

pub struct Offer {
    pub name: Rc<str>,
    /// `None` for a method, or a slot that nothing declares.
    pub meaning: Option<Meaning>,
    pub is_method: bool,
}

impl Offer {
    fn of(name: &Rc<str>, meaning: Meaning) -> Offer {
        Offer { name: name.clone(), meaning: Some(meaning), is_method: false }
    }

    fn built_in(name: &str, is_method: bool) -> Offer {
        Offer { name: name.into(), meaning: None, is_method }
    }
}

impl Checker {
    fn cursor(&self) -> Cursor {
        self.notes.as_ref().and_then(|notes| notes.borrow().cursor.clone()).unwrap_or_default()
    }

    /// Rather than a type, or the name of a slot.
    pub fn wants_expression(&self) -> bool {
        let Cursor { is_type, subject, .. } = self.cursor();
        !is_type && subject.is_none()
    }

    /// What is in scope, the likeliest first.
    pub fn offers(&mut self) -> Vec<Offer> {
        let Cursor { owner, locals, wanted, is_type, subject, .. } = self.cursor();
        if let Some(updated) = subject {
            return self.members_of(&updated);
        }
        self.in_body(owner, false, |this| {
            let mut offers = Vec::new();
            if let Some(Head::Enum(id)) = wanted.map(|ty| ty.required().head()) {
                offers.extend(this.variants_of(id).filter(|it| this.home_of(&it.name).is_some()));
            }
            let local = |id| Offer::of(&this.program.locals[id].name, Meaning::Local(id));
            offers.extend(locals.into_iter().map(local).filter(|it| !it.name.starts_with(['`', '#'])));
            offers.extend(this.vars_of(owner));
            this.namespaces().for_each(|namespace| offers.extend(declared_in(namespace)));
            offers.extend(BUILT_IN.iter().map(|it| Offer::of(&it.0.into(), Meaning::BuiltInType)));
            offers
                .extend(FUNCTIONS.iter().map(|it| Offer::of(&it.name.into(), Meaning::BuiltInFunction(it))));
            let constants = [("True", Type::BOOL), ("False", Type::BOOL), ("None", Type::unknown())];
            offers.extend(constants.map(|(name, ty)| Offer::of(&name.into(), Meaning::BuiltIn(ty))));
            let names_type = |offer: &Offer| match offer.meaning {
                Some(Meaning::Shape(id)) => {
                    this.program.schema.shapes[id].table.is_some() || this.answer_of(id).is_some()
                }
                Some(Meaning::Enum(_) | Meaning::Kind(_) | Meaning::Role(_) | Meaning::Protocol(_)) => true,
                ref other => matches!(other, Some(Meaning::BuiltInType)),
            };
            let mut seen = HashSet::new();
            offers.retain(|offer| (!is_type || names_type(offer)) && seen.insert(offer.name.clone()));
            offers
        })
    }

    /// What can follow the dot before the cursor. `word` is the name or the `self` before that, if there is one.
    pub fn offers_after_dot(&mut self, word: &str) -> Vec<Offer> {
        let Cursor { owner, subject, is_type, .. } = self.cursor();
        self.in_body(owner, false, |this| {
            let schema = &this.program.schema;
            match (this.definition(word), subject.filter(|ty| !ty.is_error())) {
                _ if word == "self" => this.vars_of(owner).chain(this.members_of(&Type::AGENT)).collect(),
                (Some(Definition::Enum(id)), _) => this.variants_of(id).collect(),
                (Some(Definition::Protocol(id)), _) => {
                    let protocol = &schema.protocols[id];
                    let openings = protocol.states.get(Protocol::START).into_iter().flat_map(|it| &it.moves);
                    let openings =
                        openings.filter(|_| !is_type).map(|it| Offer::built_in(it.performative.name(), true));
                    openings.chain(protocol.roles.iter().map(|role| Offer::built_in(role, false))).collect()
                }
                // As in `stub Pump.Start`.
                (Some(Definition::Kind(kind)), None) => declared_in(&this.members[kind].namespace).collect(),
                (_, subject) => subject.map_or(Vec::new(), |ty| this.members_of(&ty.required())),
            }
        })
    }

    /// Every function, concept, relation, variant or kind of agent that a call of this name could mean.
    pub fn callees(&mut self, name: &str) -> Vec<Meaning> {
        self.in_body(self.cursor().owner, false, |this| {
            let Some(home) = this.home_of(name) else {
                return Vec::from_iter(BuiltInFunction::named(name).map(Meaning::BuiltInFunction));
            };
            let mut found = match home.definitions.get(name) {
                Some((Definition::Functions(overloads), _)) => {
                    overloads.iter().map(|&id| Meaning::Function(id)).collect()
                }
                Some((definition @ (Definition::Shape(_) | Definition::Kind(_)), span)) => {
                    vec![Meaning::of(definition, *span)]
                }
                _ => Vec::new(),
            };
            let variants = home.variants.get(name).into_iter().flatten();
            found.extend(
                variants
                    .filter(|&&id| !this.program.schema.shapes[id].slots.is_empty())
                    .map(|&id| Meaning::Shape(id)),
            );
            found
        })
    }

    fn variants_of(&self, id: EnumId) -> impl Iterator<Item = Offer> {
        let schema = &self.program.schema;
        schema.enums[id].variants.iter().map(|&id| Offer::of(&schema.shapes[id].name, Meaning::Shape(id)))
    }

    fn vars_of(&self, owner: Option<KindId>) -> impl Iterator<Item = Offer> {
        owner
            .into_iter()
            .flat_map(|kind| &self.members[kind].vars)
            .map(|(name, &id)| Offer::of(name, Meaning::Var(id)))
    }

    fn members_of(&self, ty: &Type) -> Vec<Offer> {
        let (slots, mut methods): (&[&str], Vec<&str>) = match ty.head() {
            _ if self.is_plan(ty) => return ["execute", "cancel"].map(|it| Offer::built_in(it, true)).into(),
            Head::Failure => (&["kind", "reason", "place", "cause"], Vec::new()),
            Head::Bid => (&BID_SLOTS, vec!["accept", "reject"]),
            Head::Conversation(..) => (&["partner"], Vec::new()),
            _ if ty.is_agent() => {
                let handled =
                    self.accepted_by(ty).unwrap_or_default().iter().map(|it| it.performative.name());
                let usual = ["inform", "request", "query", "disconfirm", "cfp", "propose", "subscribe"];
                (&[], handled.filter(|it| *it != "not_understood").chain(usual).collect())
            }
            _ => (&[], Vec::new()),
        };
        let conversation = conversation_of(&members(ty).unwrap_or(ty.clone()));
        if let Some(Head::Conversation(id, side)) = conversation.map(|it| it.head()) {
            let own = self.program.schema.protocols[id].later_moves().filter(|it| it.side == side);
            methods.extend(own.map(|it| it.performative.name()));
            methods.extend((side == Side::Initiator).then_some("cancel"));
        }
        let declared = self.declared_slots(ty).into_iter().flat_map(|(slots, _)| slots);
        (declared.map(|slot| Offer::of(&slot.name.clone(), Meaning::Slot(slot))))
            .chain(slots.iter().map(|slot| Offer::built_in(slot, false)))
            .chain(indexmap::IndexSet::<_>::from_iter(methods).iter().map(|it| Offer::built_in(it, true)))
            .collect()
    }
}

/// The roles of protocols are left out: they follow a dot.
fn declared_in(namespace: &Namespace) -> impl Iterator<Item = Offer> {
    let definitions = namespace.definitions.iter().filter(|(name, _)| !name.contains('.'));
    let variants = namespace
        .variants
        .iter()
        .filter_map(|(name, ids)| Some(Offer::of(name, Meaning::Shape(*ids.first()?))));
    definitions
        .map(|(name, (definition, span))| Offer::of(name, Meaning::of(definition, *span)))
        .chain(variants)
}
