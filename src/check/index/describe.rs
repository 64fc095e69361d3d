//! A declaration as a program would write it, with every type filled in, and its type in TIL.

use std::rc::Rc;

use super::Meaning;
use crate::check::Checker;
use crate::syntax::ast::FunctionKind;
use crate::syntax::written_name;
use crate::types::*;

/// The most slots, variants or messages in one heading.
const SHOWN: usize = 24;
const WIDTH: usize = 72;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Variable,
    Slot,
    Constant,
    Function,
    Concept,
    Relation,
    Variant,
    Enum,
    Agent,
    /// A role or a protocol.
    Contract,
    Type,
}

pub struct Description {
    pub category: Category,
    pub heading: String,
    /// The name of each argument that it takes, and how the heading has it.
    pub parameters: Vec<(Rc<str>, String)>,
    /// In the notation of TIL-Script.
    pub til: Option<String>,
    /// In the letters of the literature, if it is made of the basic types.
    pub letters: Option<String>,
}

impl Checker {
    pub fn description(&self, name: &str, meaning: &Meaning) -> Description {
        let (program, schema, name) = (&self.program, &self.program.schema, written_name(name));
        let generic = self.type_parameters_of(meaning);
        let show = |ty: &Type| schema.show(ty, &generic);
        let slot = |it: &Slot| {
            format!("{}{}: {}", if it.key { "key " } else { "" }, written_name(&it.name), show(&it.ty))
        };
        let slots = self.parameters_of(meaning);
        let listed = || slots.iter().map(slot).collect::<Vec<_>>().join(", ");
        let taking = |result: Type| Type::function(result, slots.iter().map(|slot| slot.ty.clone()));
        let arrow =
            |ty: &Type| if ty.head() == Head::Unit { String::new() } else { format!(" -> {}", show(ty)) };
        let value = |category, keyword: &str, ty: &Type| match ty.head() {
            Head::Unknown | Head::Error => (category, format!("{keyword}{name}"), None),
            _ => (category, format!("{keyword}{name}: {}", show(ty)), Some(ty.clone())),
        };
        let (category, heading, til) = match *meaning {
            Meaning::Local(id) | Meaning::Free(id) => value(Category::Variable, "", &program.locals[id].ty),
            Meaning::BuiltIn(ref ty) => value(Category::Constant, "", ty),
            Meaning::BuiltInFunction(function) => return function.description(),
            Meaning::BuiltInType => (Category::Type, name.to_string(), None),
            Meaning::Var(id) if program.vars[id].table.is_none() => {
                value(Category::Variable, "", &program.vars[id].ty)
            }
            Meaning::Var(id) => {
                let (category, heading, ty) = value(Category::Variable, "var ", &program.vars[id].ty);
                (category, heading, ty.map(Type::intension))
            }
            Meaning::Slot(ref own) => match self.holder_of(own) {
                Some(holder) if !schema.shapes[holder].is_relation() => {
                    let holder = self.declared_type(holder);
                    let heading = format!("{}.{name}: {}", show(&holder), show(&own.ty));
                    (Category::Slot, heading, Some(Type::function(own.ty.clone(), [holder])))
                }
                _ => value(Category::Slot, "", &own.ty),
            },
            Meaning::Function(id) => {
                let (signature, result) = (&self.signatures[id], &program.functions[id].result);
                let plain = |keyword| format!("{keyword} {name}({}){}", listed(), arrow(result));
                let heading = signature.kind.map(|kind| match kind {
                    _ if signature.production.is_some() => {
                        let inputs =
                            if slots.is_empty() { String::new() } else { format!(" consumes {}", listed()) };
                        format!("task {name}{inputs} produces {}", show(result))
                    }
                    FunctionKind::Fn => plain("fn"),
                    FunctionKind::Task => plain("task"),
                    FunctionKind::Recipe => plain("recipe"),
                });
                match heading {
                    Some(heading) => (Category::Function, heading, Some(taking(result.clone()))),
                    None => value(Category::Constant, "const ", result),
                }
            }
            Meaning::Shape(id) => {
                let (shape, ty) = (&schema.shapes[id], self.declared_type(id));
                let parent = shape
                    .parent
                    .map_or(String::new(), |it| format!(": {}", written_name(&schema.shapes[it].name)));
                let record = |keyword| braced(format!("{keyword} {name}{parent}"), slots.iter().map(slot));
                match &shape.kind {
                    ShapeKind::Concept => (
                        Category::Concept,
                        record("concept"),
                        Some(Type::function(Type::BOOL, [ty]).intension()),
                    ),
                    ShapeKind::Action { answer } => {
                        (Category::Concept, record("action") + &arrow(answer), Some(taking(ty)))
                    }
                    ShapeKind::Relation => {
                        let value = shape.slots.get(shape.arity()).map_or(String::new(), |it| arrow(&it.ty));
                        let heading = format!("relation {name}({}){value}", listed());
                        (Category::Relation, heading, Some(self.extension_type(id).intension()))
                    }
                    ShapeKind::Variant(_) if slots.is_empty() => {
                        (Category::Variant, format!("{}.{name}", show(&ty)), Some(ty))
                    }
                    ShapeKind::Variant(_) => {
                        (Category::Variant, format!("{}.{name}({})", show(&ty), listed()), Some(taking(ty)))
                    }
                    ShapeKind::Individual => {
                        (Category::Constant, format!("individual {name}"), Some(Type::INDIV))
                    }
                    _ => value(Category::Function, "", &Type::TASK),
                }
            }
            Meaning::Enum(id) => {
                let variant = |&id: &ShapeId| match &schema.shapes[id] {
                    Shape { name, slots, .. } if slots.is_empty() => written_name(name).into(),
                    Shape { name, slots, .. } => {
                        format!(
                            "{}({})",
                            written_name(name),
                            slots.iter().map(slot).collect::<Vec<_>>().join(", ")
                        )
                    }
                };
                let generic =
                    if generic.is_empty() { String::new() } else { format!("({})", generic.join(", ")) };
                (
                    Category::Enum,
                    braced(format!("enum {name}{generic}"), schema.enums[id].variants.iter().map(variant)),
                    None,
                )
            }
            Meaning::Kind(id) => {
                let kind = &schema.kinds[id];
                let mut heading =
                    format!("{} {name}", if kind.is_federation { "federation" } else { "agent" });
                let is_one = kind.single || self.members[id].is_founder;
                heading.extend((!is_one).then(|| format!("({})", listed())));
                let roles: Vec<&str> = kind.roles.iter().map(|&role| &*schema.roles[role].name).collect();
                heading.extend((!roles.is_empty()).then(|| format!(": {}", roles.join(", "))));
                heading.extend(kind.federation.map(|it| format!(" in {}", schema.kinds[it].name)));
                let handled =
                    self.members[id].accepted.iter().map(|it| format!("on {}", self.show_message(it)));
                let handled: indexmap::IndexSet<String> = handled.collect();
                let til = if is_one { Type::INDIV } else { taking(Type::Base(Head::Kind(id))) };
                (Category::Agent, braced(heading, handled), Some(til))
            }
            Meaning::Role(id) => {
                let handled = self.role_messages[id].iter().map(|it| format!("on {}", self.show_message(it)));
                (Category::Contract, braced(format!("role {}", schema.roles[id].name), handled), None)
            }
            Meaning::Protocol(id) => {
                let [one, other] = &schema.protocols[id].roles;
                (Category::Contract, format!("protocol {name} {{ roles {one}, {other} }}"), None)
            }
            Meaning::Other(keyword, _) => (Category::Constant, format!("{keyword} {name}"), None),
        };
        let parameters = slots.iter().map(|it| (it.name.clone(), slot(it))).collect();
        Description {
            category,
            heading,
            parameters,
            til: til.as_ref().map(show),
            letters: til.as_ref().and_then(letters),
        }
    }

    fn parameters_of(&self, meaning: &Meaning) -> Vec<Slot> {
        let program = &self.program;
        match *meaning {
            Meaning::Function(id) => {
                let locals =
                    program.functions[id].parameters.iter().map(|&local| program.locals[local].clone());
                locals.map(|it| Slot { name: it.name, ty: it.ty, key: false, span: it.span }).collect()
            }
            // The arguments of a relation with a value are its key without saying so.
            Meaning::Shape(id) => {
                let shape = &program.schema.shapes[id];
                let written = |slot: &Slot| Slot { key: slot.key && !shape.has_value, ..slot.clone() };
                shape.slots[..shape.arity()].iter().map(written).collect()
            }
            Meaning::Kind(id) => {
                let Kind { parameters, federation, .. } = &program.schema.kinds[id];
                parameters[..parameters.len().saturating_sub(usize::from(federation.is_some()))].to_vec()
            }
            _ => Vec::new(),
        }
    }

    /// The shape that declares a slot, rather than one that inherits it.
    fn holder_of(&self, slot: &Slot) -> Option<ShapeId> {
        let schema = &self.program.schema;
        let has = |&id: &ShapeId| {
            schema.shapes[id].slots.iter().any(|it| it.span == slot.span && it.name == slot.name)
        };
        schema.lineage(schema.shapes.ids().rfind(has)?).take_while(has).last()
    }

    /// The type of what a shape builds, in the type variables of its enum.
    fn declared_type(&self, shape: ShapeId) -> Type {
        let ty = self.enum_type(shape);
        match ty.arguments().len() as u16 {
            0 => ty,
            count => Type::apply(ty.head(), (0..count).map(|index| Type::Base(Head::Parameter(index)))),
        }
    }

    fn type_parameters_of(&self, meaning: &Meaning) -> Vec<Rc<str>> {
        let schema = &self.program.schema;
        let noted = |span| self.notes.as_ref()?.borrow().type_parameters.get(&span).cloned();
        let owner = match *meaning {
            Meaning::Function(id) => return self.signatures[id].type_parameters.clone(),
            Meaning::Local(id) => return noted(self.program.locals[id].span).unwrap_or_default(),
            Meaning::Enum(id) => Some(Head::Enum(id)),
            Meaning::Shape(id) => Some(self.enum_type(id).head()),
            Meaning::Slot(ref slot) => self.holder_of(slot).map(|id| self.enum_type(id).head()),
            _ => None,
        };
        let Some(Head::Enum(id)) = owner else { return Vec::new() };
        // The core of the library is declared before any note is taken.
        let letters =
            || ('a'..='z').take(schema.enums[id].parameters).map(|it| it.to_string().into()).collect();
        noted(schema.enums[id].span).unwrap_or_else(letters)
    }
}

/// A heading with its parts in braces, on one line if they fit.
fn braced(heading: String, parts: impl IntoIterator<Item = String>) -> String {
    let mut parts: Vec<String> = parts.into_iter().take(SHOWN + 1).collect();
    parts.iter_mut().skip(SHOWN).for_each(|last| *last = "…".into());
    match format!("{heading} {{ {} }}", parts.join(", ")) {
        _ if parts.is_empty() => heading,
        line if line.len() <= WIDTH => line,
        _ => format!("{heading} {{\n  {}\n}}", parts.join(",\n  ")),
    }
}

/// TIL has one type for both times and real numbers.
fn letters(ty: &Type) -> Option<String> {
    if let Some(extension) = ty.extension() {
        return Some(letters(&extension)? + "τω");
    }
    Some(match ty.head() {
        Head::Bool => "ο".into(),
        Head::Indiv => "ι".into(),
        Head::Time | Head::Real => "τ".into(),
        Head::World => "ω".into(),
        Head::Function => format!("({})", ty.arguments().iter().map(letters).collect::<Option<String>>()?),
        _ => return None,
    })
}
