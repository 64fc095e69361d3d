//! What each name in a program's text means, for an editor. Nothing here resolves a name: the checker
//! has noted its own answers.

mod built_in;
mod describe;
mod notes;
mod offers;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub use describe::{Category, Description};
pub(super) use notes::Notes;
pub use offers::Offer;

use super::Checker;
use super::scope::Definition;
use crate::source::Span;
use crate::syntax::ast::Name;
use crate::syntax::leading_name;
use crate::types::*;
use notes::Certainty;

#[derive(Clone)]
pub enum Meaning {
    Local(LocalId),
    /// A variable that a construction leaves free.
    Free(LocalId),
    Var(VarId),
    /// Also a parameter, as the name of an argument.
    Slot(Slot),
    Function(FunctionId),
    Shape(ShapeId),
    Enum(EnumId),
    Kind(KindId),
    Role(RoleId),
    Protocol(ProtocolId),
    /// Something that has no type: the keyword that declares it, and where.
    Other(&'static str, Span),
    /// A value that nothing declares.
    BuiltIn(Type),
    BuiltInType,
    BuiltInFunction(&'static built_in::BuiltInFunction),
}

impl Meaning {
    fn of(definition: &Definition, declared: Span) -> Meaning {
        match *definition {
            Definition::Functions(ref overloads) => Meaning::Function(overloads[0]),
            Definition::Const(id) => Meaning::Function(id),
            Definition::Shape(id) => Meaning::Shape(id),
            Definition::Enum(id) => Meaning::Enum(id),
            Definition::Kind(id) => Meaning::Kind(id),
            Definition::Role(id) => Meaning::Role(id),
            Definition::Protocol(id) => Meaning::Protocol(id),
            Definition::Process(_) => Meaning::Other("process", declared),
            Definition::Triggered => Meaning::Other("recipe", declared),
        }
    }
}

/// A name in the text: a declaration, or a use.
pub struct Mention {
    pub span: Span,
    pub name: Rc<str>,
    pub meaning: Meaning,
    /// The name in its declaration, or else whatever implies it.
    pub declared: Option<Span>,
    /// The same for all the mentions of one name that must change together.
    pub family: Option<Span>,
}

/// Every mention, in the order of the text.
pub struct Index(pub Vec<Mention>);

impl Index {
    /// The name that an offset lies in, or just after.
    pub fn at(&self, offset: u32) -> Option<&Mention> {
        let after = self.0.partition_point(|mention| mention.span.start <= offset);
        self.0[..after].last().filter(|mention| offset <= mention.span.end)
    }
}

impl Checker {
    /// Empty unless `take_notes` came before the check.
    pub fn mentions(&self) -> Index {
        let Some(notes) = self.notes.as_ref().map(|notes| notes.borrow()) else { return Index(Vec::new()) };
        let aliases: HashMap<Span, Span> = self.namesakes(&notes).chain(notes.aliases.clone()).collect();
        let declarations = self.declarations();
        // In a `require` or an `update`, a local stands for each slot. An argument names a parameter as one.
        let originals: HashMap<(Span, &str), &Meaning> =
            declarations.iter().map(|(name, meaning)| ((name.span, &*name.text), meaning)).collect();
        let mention = |name: &Name, meaning: &Meaning| {
            let (span, name) = self.spelled(name)?;
            let whole = self.declaration_of(meaning);
            let original = match meaning {
                Meaning::Local(_) | Meaning::Slot(_) => originals.get(&(whole?, &*name)).copied(),
                _ => None,
            };
            let narrowed = |span| self.spelled(&Name { text: name.clone(), span }).map_or(span, |it| it.0);
            let chain = std::iter::successors(whole, |span| aliases.get(span).copied());
            let family = chain.take(aliases.len() + 1).last().map(narrowed);
            let declared = if let Meaning::Local(_) = meaning { family } else { whole.map(narrowed) };
            Some(Mention { span, meaning: original.unwrap_or(meaning).clone(), declared, family, name })
        };
        let declared = declarations.iter().map(|(name, meaning)| (name, meaning, Certainty::Settled));
        let noted = notes.names.iter().map(|(name, meaning, certainty)| (name, meaning, *certainty));
        let mut mentions: Vec<_> = (declared.chain(noted).rev())
            .filter_map(|(name, meaning, certainty)| Some((mention(name, meaning)?, certainty)))
            .collect();
        mentions.sort_by_key(|(mention, certainty)| (mention.span.start, Reverse(*certainty)));
        mentions.dedup_by_key(|(mention, _)| mention.span.start);
        Index(mentions.into_iter().map(|(mention, _)| mention).collect())
    }

    /// Of two for one name, the later says more.
    fn declarations(&self) -> Vec<(Name, Meaning)> {
        let (program, schema) = (&self.program, &self.program.schema);
        let mut all = Vec::new();
        let mut add = |text: &Rc<str>, span, meaning| all.push((Name { text: text.clone(), span }, meaning));
        program.locals.iter().for_each(|(id, local)| add(&local.name, local.span, Meaning::Local(id)));
        program.vars.iter().for_each(|(id, var)| add(&var.name, var.span, Meaning::Var(id)));
        for (id, shape) in schema.shapes.iter() {
            add(&shape.name, shape.span, Meaning::Shape(id));
            let inherited = shape.parent.map_or(0, |parent| schema.shapes[parent].slots.len());
            for slot in shape.slots.iter().skip(inherited) {
                add(&slot.name, slot.span, Meaning::Slot(slot.clone()));
            }
        }
        for state in schema.protocols.values().iter().flat_map(|protocol| &protocol.states) {
            add(&state.name, state.span, Meaning::Other("state", state.span));
        }
        let members = self.members.values().iter().map(|members| &members.namespace);
        for namespace in members.chain([&self.user, &self.library, &self.internal]) {
            for (name, (definition, span)) in &namespace.definitions {
                match definition {
                    Definition::Functions(overloads) => overloads
                        .iter()
                        .for_each(|&id| add(name, program.functions[id].span, Meaning::Function(id))),
                    _ => add(name, *span, Meaning::of(definition, *span)),
                }
            }
        }
        all
    }

    /// As a value, the name of a task stands for every agent's task of that name.
    fn namesakes(&self, notes: &Notes) -> impl Iterator<Item = (Span, Span)> {
        let shape = |(_, meaning, _): &(_, Meaning, _)| {
            if let Meaning::Shape(id) = meaning { Some(*id) } else { None }
        };
        let mentioned: HashSet<ShapeId> = notes.names.iter().filter_map(shape).collect();
        let namespaces = self.members.values().iter().map(|members| &members.namespace).chain([&self.user]);
        namespaces.flat_map(|namespace| &namespace.definitions).filter_map(
            move |(name, (definition, span))| {
                let is_task = match definition {
                    Definition::Functions(found) => self.signatures[found[0]].task.is_some(),
                    other => matches!(other, Definition::Triggered),
                };
                let task = self.tasks.get(name).filter(|task| is_task && mentioned.contains(task))?;
                Some((*span, self.program.schema.shapes[*task].span)).filter(|(own, first)| own != first)
            },
        )
    }

    /// The whole declaration of a slot or a parameter, and the name in any other.
    pub fn declaration_of(&self, meaning: &Meaning) -> Option<Span> {
        let (program, schema) = (&self.program, &self.program.schema);
        Some(match *meaning {
            Meaning::Local(id) | Meaning::Free(id) => program.locals[id].span,
            Meaning::Var(id) => program.vars[id].span,
            Meaning::Slot(Slot { span, .. }) | Meaning::Other(_, span) => span,
            Meaning::Function(id) => program.functions[id].span,
            Meaning::Shape(id) => schema.shapes[id].span,
            Meaning::Enum(id) => schema.enums[id].span,
            Meaning::Kind(id) => schema.kinds[id].span,
            Meaning::Role(id) => schema.roles[id].span,
            Meaning::Protocol(id) => schema.protocols[id].span,
            Meaning::BuiltIn(_) | Meaning::BuiltInType | Meaning::BuiltInFunction(_) => return None,
        })
    }

    /// Where the text has a name, if it does: the checker also makes names up, and gives them the place
    /// of what they come from. The place of a slot may start with `key`, and that of a role with its protocol.
    fn spelled(&self, name: &Name) -> Option<(Span, Rc<str>)> {
        let (file, last) = (self.sources.file(name.span), name.text.rsplit('.').next()?);
        let text =
            file.text.get((name.span.start - file.base) as usize..(name.span.end - file.base) as usize)?;
        if text == &*name.text && text == last {
            return (text != "_").then(|| (name.span, name.text.clone()));
        }
        let starts = [Some(text), text.strip_prefix("key "), text.split_once('.').map(|(_, role)| role)];
        starts.into_iter().rev().flatten().find_map(|rest| {
            let rest = rest.trim_start();
            let (length, found) = leading_name(rest)?;
            let start = name.span.start + (text.len() - rest.len()) as u32;
            let is_qualified = rest.len() < text.len() && !text.starts_with("key ");
            let is_it = (found == name.text || *found == *last) && &*found != "_";
            (is_it && (!is_qualified || length == rest.len()))
                .then(|| (Span::new(start, start + length as u32), found))
        })
    }
}
