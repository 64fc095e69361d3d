//! Constructions and types as values.
//!
//! Both are ordinary records with reserved shapes, so they are compared, hashed, stored, sent and
//! taken apart like any other. Equality is structural: bound variables are not renamed.

use std::collections::HashSet;

use super::{Value, deeper};
use crate::types::{BUILT_IN, EnumId, Head, KindId, RoleId, ShapeId, Type};

/// The most parts of a construction that is substituted into, printed, sent or executed.
pub const MAX_CONSTRUCTION: usize = 1_000_000;

/// A view of a construction's outermost step.
#[derive(Clone, Copy, Debug)]
pub enum Form<'a> {
    /// `ty` is a type or `None`.
    Variable {
        name: &'a str,
        ty: &'a Value,
    },
    /// The trivialization of a function, a relation, a concept or a constant.
    Entity {
        name: &'a str,
        scope: Scope,
    },
    /// The trivialization of a value, which may be a construction.
    Trivialization(&'a Value),
    /// The head, then the arguments.
    Composition(&'a [Value]),
    /// `parameters` is a list of variables, and `result` a type or `None`.
    Closure {
        parameters: &'a Value,
        result: &'a Value,
        body: &'a Value,
    },
    Execution {
        twice: bool,
        operand: &'a Value,
    },
    /// What only the plain notation can write. `binds` is the list of variables that it introduces.
    Plain {
        sort: Plain,
        binds: &'a Value,
        parts: &'a [Value],
    },
    /// `binds` is the list of its variables, and `parts` are the head and then the conditions.
    Rule {
        binds: &'a Value,
        parts: &'a [Value],
    },
}

/// Who can be expected to know a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Library,
    Ontology,
    /// Declared outside any ontology and any agent.
    Program,
    Agent,
}

/// Each says what its parts are. A name is held as the trivialization of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plain {
    /// record, name
    Slot,
    /// collection, index
    Index,
    /// item, collection
    In,
    /// low, high
    Range,
    /// low, high
    RangeInclusive,
    /// value, otherwise
    Else,
    /// name, value
    Named,
    /// variable, type
    Typed,
    /// fact, sender
    From,
    /// condition
    Exists,
    /// item, conditions
    Comprehension,
    /// pieces
    Interpolation,
    /// key, value, key, value…
    Map,
}

pub(super) const SORTS: [Plain; 13] = {
    use Plain::*;
    [
        Slot,
        Index,
        In,
        Range,
        RangeInclusive,
        Else,
        Named,
        Typed,
        From,
        Exists,
        Comprehension,
        Interpolation,
        Map,
    ]
};
pub(super) const SCOPES: [Scope; 4] = [Scope::Library, Scope::Ontology, Scope::Program, Scope::Agent];

impl Form<'_> {
    pub fn of(value: &Value) -> Option<Form<'_>> {
        Some(match (value.shape()?, value.slots()) {
            (ShapeId::VARIABLE, [name, ty]) => Form::Variable { name: name.as_text(), ty },
            (ShapeId::ENTITY, [name, scope]) => {
                Form::Entity { name: name.as_text(), scope: *SCOPES.get(scope.word() as usize)? }
            }
            (ShapeId::TRIVIALIZATION, [object]) => Form::Trivialization(object),
            (ShapeId::COMPOSITION, parts @ [_, ..]) => Form::Composition(parts),
            (ShapeId::CLOSURE, [parameters, result, body]) => Form::Closure { parameters, result, body },
            (ShapeId::EXECUTION, [order, operand]) => Form::Execution { twice: order.as_int() == 2, operand },
            (ShapeId::PLAIN, [binds, sort, parts @ ..]) => {
                Form::Plain { sort: *SORTS.get(sort.word() as usize)?, binds, parts }
            }
            (ShapeId::RULE, [binds, parts @ ..]) => Form::Rule { binds, parts },
            _ => return None,
        })
    }
}

impl Value {
    pub fn variable(name: &str, ty: Value) -> Value {
        Value::record(ShapeId::VARIABLE, [Value::text(name), ty])
    }

    pub fn entity(name: &str, scope: Scope) -> Value {
        Value::record(ShapeId::ENTITY, [Value::text(name), Value::int(scope as i64)])
    }

    pub fn trivialized(self) -> Value {
        Value::record(ShapeId::TRIVIALIZATION, [self])
    }

    pub fn composition(parts: impl IntoIterator<Item = Value>) -> Value {
        Value::record(ShapeId::COMPOSITION, parts)
    }

    pub fn variable_name(&self) -> Option<&str> {
        if let Form::Variable { name, .. } = Form::of(self)? { Some(name) } else { None }
    }

    pub fn entity_name(&self) -> Option<&str> {
        if let Form::Entity { name, .. } = Form::of(self)? { Some(name) } else { None }
    }

    /// The variables that a construction binds, and where its parts start among its slots. What a
    /// trivialization holds is mentioned, not used, so it has no parts.
    fn structure(&self) -> Option<(&Value, usize)> {
        Some(match Form::of(self)? {
            Form::Composition(_) => (&Value::None, 0),
            Form::Execution { .. } => (&Value::None, 1),
            Form::Rule { binds, .. } => (binds, 1),
            Form::Closure { parameters: binds, .. } | Form::Plain { binds, .. } => (binds, 2),
            Form::Variable { .. } | Form::Entity { .. } | Form::Trivialization(_) => return None,
        })
    }

    /// The names of the variables that occur free, in order of first occurrence.
    pub fn free_variables(&self) -> indexmap::IndexSet<&str> {
        fn visit<'a>(
            construction: &'a Value,
            bound: &mut Vec<String>,
            free: &mut indexmap::IndexSet<&'a str>,
        ) {
            free.extend(construction.variable_name().filter(|name| !bound.iter().any(|it| it == name)));
            if let Some((binds, first)) = construction.structure() {
                let outer = bound.len();
                bound.extend(binds.items().iter().filter_map(Value::variable_name).map(String::from));
                deeper(|| construction.slots()[first..].iter().for_each(|part| visit(part, bound, free)));
                bound.truncate(outer);
            }
        }
        let mut free = indexmap::IndexSet::new();
        visit(self, &mut Vec::new(), &mut free);
        free
    }

    /// TIL's `Sub`: this construction with `new` for every free occurrence of `old`. A bound variable
    /// that would capture one of `new`'s is renamed first.
    pub fn substitute(&self, new: &Value, old: &Value) -> Value {
        let names =
            |construction: &Value| construction.free_variables().into_iter().map(String::from).collect();
        Substitution { new, old, brought: names(new), needed: names(old) }.apply(self)
    }

    /// A rule with its variables named by position, so that rules that differ only in names are equal.
    pub fn canonical(&self) -> Value {
        let Some(Form::Rule { binds, .. }) = Form::of(self) else { return self.clone() };
        let mut slots = self.slots().to_vec();
        (0..binds.items().len()).for_each(|index| rename(&mut slots, 1, index, &format!("#{index}")));
        Value::record(ShapeId::RULE, slots)
    }

    /// Whether some part, this value included, passes the test. It looks into whatever holds values.
    pub fn any_part(&self, test: &mut impl FnMut(&Value) -> bool) -> bool {
        test(self)
            || deeper(|| match self {
                Value::List(list) => list.iter().any(|item| item.any_part(test)),
                Value::Set(entries) | Value::Map(entries) => {
                    entries.0.iter().any(|(key, item)| key.any_part(test) || item.any_part(test))
                }
                other => other.slots().iter().any(|slot| slot.any_part(test)),
            })
    }

    /// Whether this has at most `budget` parts, shared ones counted each time. It stops counting there.
    pub fn is_within(&self, mut budget: usize) -> bool {
        !self.any_part(&mut |_| budget.checked_sub(1).map(|left| budget = left).is_none())
    }

    pub fn of_type(ty: &Type) -> Value {
        let (tag, number) = match ty.head() {
            Head::Kind(kind) => (-1, kind.0),
            Head::Role(role) => (-2, role.0),
            Head::Record(shape) => (-3, shape.0),
            Head::Enum(id) => (-4, id.0),
            Head::Parameter(index) => (-5, index.into()),
            Head::Construction(order) => (-6, order.into()),
            Head::Optional => (-7, 0),
            Head::Function => (-8, 0),
            head => {
                (BUILT_IN.iter().position(|built_in| built_in.1 == head).map_or(-9, |index| index as i64), 0)
            }
        };
        let head = [Value::int(tag), Value::int(number.into())];
        Value::record(ShapeId::TYPE, head.into_iter().chain(ty.arguments().iter().map(Value::of_type)))
    }

    pub fn as_type(&self) -> Option<Type> {
        let (ShapeId::TYPE, [tag, number, arguments @ ..]) = (self.shape()?, self.slots()) else {
            return None;
        };
        let number = number.word() as u32;
        let head = match tag.as_int() {
            -1 => Head::Kind(KindId(number)),
            -2 => Head::Role(RoleId(number)),
            -3 => Head::Record(ShapeId(number)),
            -4 => Head::Enum(EnumId(number)),
            -5 => Head::Parameter(number as u16),
            -6 => Head::Construction(number as u8),
            -7 => Head::Optional,
            -8 => Head::Function,
            index => BUILT_IN.get(usize::try_from(index).ok()?)?.1,
        };
        let arguments = deeper(|| arguments.iter().map(Value::as_type).collect::<Option<Vec<_>>>())?;
        Some(if arguments.is_empty() { Type::Base(head) } else { Type::apply(head, arguments) })
    }
}

struct Substitution<'a> {
    new: &'a Value,
    old: &'a Value,
    /// The free variables of `new` and of `old`.
    brought: HashSet<String>,
    needed: HashSet<String>,
}

impl Substitution<'_> {
    fn apply(&self, construction: &Value) -> Value {
        // A variable is known by its name: one occurrence may say its type where another does not.
        if construction == self.old
            || construction.variable_name().is_some_and(|name| Some(name) == self.old.variable_name())
        {
            return self.new.clone();
        }
        let (Some((binds, first)), Some(shape)) = (construction.structure(), construction.shape()) else {
            return construction.clone();
        };
        let binds = binds.items();
        let names = || binds.iter().filter_map(Value::variable_name);
        if names().any(|name| self.needed.contains(name)) {
            return construction.clone();
        }
        let mut slots = construction.slots().to_vec();
        for (index, name) in names().enumerate().filter(|(_, name)| self.brought.contains(*name)) {
            let occurs = |wanted: &str| {
                slots.iter().any(|slot| slot.any_part(&mut |part| part.variable_name() == Some(wanted)))
            };
            let is_taken =
                |fresh: &String| self.brought.contains(fresh) || self.needed.contains(fresh) || occurs(fresh);
            let fresh = (1..)
                .map(|number| format!("{name}{number}"))
                .find(|fresh| !is_taken(fresh))
                .unwrap_or_default();
            rename(&mut slots, first, index, &fresh);
        }
        let parts: Vec<Value> = deeper(|| slots[first..].iter().map(|part| self.apply(part)).collect());
        // Where nothing was replaced, nothing needed renaming.
        if parts == slots[first..] {
            return construction.clone();
        }
        Value::record(shape, slots.into_iter().take(first).chain(parts))
    }
}

/// Renames one of the variables that the first slot lists, there and in the parts from `first` on.
fn rename(slots: &mut [Value], first: usize, index: usize, name: &str) {
    let mut binds: Vec<Value> = slots[0].items().iter().cloned().collect();
    let old = binds[index].clone();
    binds[index] = Value::variable(name, old.slot(1).clone());
    let is_typed = |part: &Value| part.any_part(&mut |part| *part == old);
    for part in &mut slots[first..] {
        let ty = if is_typed(part) { old.slot(1).clone() } else { Value::None };
        *part = part.substitute(&Value::variable(name, ty), &old);
    }
    slots[0] = Value::list(binds);
}
