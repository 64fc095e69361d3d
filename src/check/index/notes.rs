//! What the checker writes down for an editor as it resolves names. Unless it has been asked to, each
//! note costs one test.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::Meaning;
use super::built_in::BuiltInFunction;
use crate::check::Checker;
use crate::check::scope::Definition;
use crate::ir::Expr;
use crate::source::Span;
use crate::syntax::ast::{self, Name};
use crate::types::*;

/// The checker tries several readings of a name, and the surest of its notes counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    /// Only its type is known.
    Typed,
    /// A namespace has it, but a variant or a built-in type may yet win.
    LookedUp,
    Settled,
}

#[derive(Clone, Default)]
pub struct Notes {
    pub(super) names: Vec<(Name, Meaning, Certainty)>,
    /// Declarations that stand for one thing, each with the one that it goes by.
    pub(super) aliases: HashMap<Span, Span>,
    /// The names of the type variables of a generic enum, and those around a local.
    pub(super) type_parameters: HashMap<Span, Vec<Rc<str>>>,
    roles: HashMap<ProtocolId, [Span; 2]>,
    pub(super) cursor: Option<Cursor>,
}

/// What the checker knew when it came to a name that is being typed.
#[derive(Clone, Default)]
pub(super) struct Cursor {
    name: Span,
    /// The smallest piece of code around it that has been reached.
    reached: Option<Span>,
    pub owner: Option<KindId>,
    /// Innermost first.
    pub locals: Vec<LocalId>,
    pub wanted: Option<Type>,
    pub is_type: bool,
    /// The type of what stands before its dot, or of the fact in which it names a slot to `update`.
    pub subject: Option<Type>,
}

impl Checker {
    /// From now on, notes what each name means.
    pub fn take_notes(&mut self) {
        self.notes = Some(Box::new(RefCell::default()));
    }

    /// Also notes what could stand in place of this name.
    pub fn place_cursor(&mut self, name: Span) {
        self.with_notes(|notes| notes.cursor = Some(Cursor { name, ..Cursor::default() }));
    }

    #[inline]
    fn with_notes(&self, write: impl FnOnce(&mut Notes)) {
        if let Some(notes) = &self.notes {
            write(&mut notes.borrow_mut());
        }
    }

    #[inline]
    pub(in crate::check) fn note(&self, name: &Name, meaning: Meaning) {
        self.with_notes(|notes| notes.names.push((name.clone(), meaning, Certainty::Settled)));
    }

    /// Looks up a slot that the program has named.
    pub(in crate::check) fn slot_named(&self, slots: &[Slot], name: &Name) -> Option<usize> {
        let index = slots.iter().position(|slot| slot.name == name.text)?;
        self.with_notes(|notes| {
            notes.names.push((name.clone(), Meaning::Slot(slots[index].clone()), Certainty::Settled))
        });
        Some(index)
    }

    /// For `Name` and `Enum.Name`.
    pub(in crate::check) fn note_variant(&self, written: &ast::Expr, variant: ShapeId) {
        let name =
            if let ast::ExprKind::Slot(_, name) = &written.kind { Some(name) } else { written.entity() };
        name.into_iter().for_each(|name| self.note(name, Meaning::Shape(variant)));
    }

    /// Looks up a name that the program has written.
    pub(in crate::check) fn definition_of(&self, name: &Name) -> Option<Definition> {
        self.note_lookup(name);
        self.definition(&name.text)
    }

    #[inline]
    pub(in crate::check) fn note_lookup(&self, name: &Name) {
        self.with_notes(|notes| {
            // `Haggle.Seller` also names its protocol.
            for text in
                name.text.split_once('.').map(|(protocol, _)| protocol).into_iter().chain([&*name.text])
            {
                let found = self.namespaces_for(text).find_map(|it| it.definitions.get_key_value(text));
                notes.names.extend(found.map(|(text, (definition, declared))| {
                    let name = Name { text: text.clone(), span: name.span };
                    (name, Meaning::of(definition, *declared), Certainty::LookedUp)
                }));
            }
        });
    }

    #[inline]
    pub(in crate::check) fn note_checked(&mut self, written: &ast::Expr, checked: &Expr) {
        use ast::ExprKind::{Call, Entity, Labelled, Slot, Variable};
        if self.notes.is_none() {
            return;
        }
        let fallback = match &written.kind {
            Variable(name) | Entity(name) | Slot(_, name) if !checked.ty.is_error() => {
                Some((name, Meaning::BuiltIn(checked.ty.clone())))
            }
            Call(callee, _) => {
                let callee = if let Call(inner, _) = &callee.kind { inner } else { callee };
                let function = |name: &Name| BuiltInFunction::named(&name.text).map(Meaning::BuiltInFunction);
                callee.entity().or(callee.variable()).and_then(|name| Some((name, function(name)?)))
            }
            _ => None,
        };
        self.with_notes(|notes| {
            notes.names.extend(fallback.map(|(name, it)| (name.clone(), it, Certainty::Typed)))
        });
        if let Some(argument) = self.unreached_argument(written) {
            self.infer(if let Labelled(_, value) = &argument.kind { value } else { argument }, None);
        }
    }

    pub(in crate::check) fn note_alias(&self, declared: Span, goes_by: Span) {
        self.with_notes(|notes| notes.aliases.extend((declared != goes_by).then_some((declared, goes_by))));
    }

    #[inline]
    pub(in crate::check) fn note_type_parameters(&self, declared: Span) {
        self.with_notes(|notes| {
            if !self.body.type_parameters.is_empty() {
                notes.type_parameters.insert(declared, self.body.type_parameters.clone());
            }
        });
    }

    pub(in crate::check) fn note_roles(&self, protocol: ProtocolId, roles: &[Name; 2]) {
        self.with_notes(|notes| _ = notes.roles.insert(protocol, [roles[0].span, roles[1].span]));
        Side::BOTH.into_iter().zip(roles).for_each(|(side, name)| self.note_role(name, protocol, side));
    }

    pub(in crate::check) fn note_role(&self, name: &Name, protocol: ProtocolId, side: Side) {
        self.with_notes(|notes| {
            if let Some(declared) = notes.roles.get(&protocol) {
                let meaning = Meaning::Other("role", declared[usize::from(side != Side::Initiator)]);
                notes.names.push((name.clone(), meaning, Certainty::Settled));
            }
        });
    }

    #[inline]
    fn at_cursor(&self, span: Span, write: impl FnOnce(&mut Cursor)) {
        self.with_notes(|notes| {
            notes.cursor.iter_mut().find(|cursor| span.contains(cursor.name)).map(write);
        });
    }

    /// Notes the scope of a piece of code, if it is the smallest around the cursor.
    #[inline]
    pub(in crate::check) fn note_scope(&self, span: Span, wanted: Option<&Type>) {
        self.at_cursor(span, |cursor| {
            if cursor.reached.is_none_or(|reached| reached.contains(span)) {
                (cursor.reached, cursor.owner, cursor.wanted) =
                    (Some(span), self.body.owner, wanted.cloned());
                cursor.locals = self.visible_locals().collect();
            }
        });
    }

    pub(in crate::check) fn note_subject(&self, member: &Name, subject: &Type) {
        self.at_cursor(member.span, |cursor| cursor.subject = Some(subject.clone()));
    }

    pub(in crate::check) fn note_type_name(&self, name: &Name) {
        self.note_lookup(name);
        self.at_cursor(name.span, |cursor| cursor.is_type = true);
        let is_built_in = |head| BUILT_IN.iter().any(|it| it.1 == head);
        if self.notes.is_some() && self.type_head(&name.text).is_some_and(|(head, _)| is_built_in(head)) {
            self.note(name, Meaning::BuiltInType);
        }
    }

    /// A call that is being typed is often refused before its arguments are looked at. This gives the one
    /// with the cursor, if that has happened.
    fn unreached_argument<'a>(&self, expr: &'a ast::Expr) -> Option<&'a ast::Expr> {
        let notes = self.notes.as_ref()?.borrow();
        let cursor = notes.cursor.as_ref().filter(|cursor| cursor.reached == Some(expr.span))?;
        let ast::ExprKind::Call(_, arguments) = &expr.kind else { return None };
        arguments.iter().find(|it| it.span.contains(cursor.name) && it.span != expr.span)
    }
}
