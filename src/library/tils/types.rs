//! The types of TIL-Script. They are values, and the same rules serve before and during a run.

use std::fmt::{self, Display};

use super::object::Object;
use crate::types::ShapeId;
use crate::value::{Value, deeper};

/// A name and its parts. Unlike a type of Tila, it can be an alias, a struct or an `AnyN`.
#[derive(Clone, Debug)]
pub struct Ty(pub Value);

/// What each `AnyN` stands for in one application.
#[derive(Default)]
pub struct Bindings(Vec<(Ty, Ty)>);

pub const FUNCTION: &str = "";
pub const LIST: &str = "List";
pub const TUPLE: &str = "Tuple";
/// Stands for a type that only a run can tell. It fits every type.
const UNKNOWN: &str = "_";

impl Ty {
    pub fn new(name: &str, parts: impl IntoIterator<Item = Ty>) -> Ty {
        let parts = parts.into_iter().map(|part| part.0);
        Ty(Value::record(ShapeId::SCRIPT_TYPE, std::iter::once(Value::text(name)).chain(parts)))
    }

    pub fn named(name: &str) -> Ty {
        Ty::new(name, [])
    }

    pub fn unknown() -> Ty {
        Ty::named(UNKNOWN)
    }

    pub fn list(item: Ty) -> Ty {
        Ty::new(LIST, [item])
    }

    pub fn function(result: Ty, parameters: impl IntoIterator<Item = Ty>) -> Ty {
        Ty::new(FUNCTION, std::iter::once(result).chain(parameters))
    }

    pub fn intension(self) -> Ty {
        Ty::function(Ty::function(self, [Ty::named("Time")]), [Ty::named("World")])
    }

    /// An alias prints by its own name, and is its target in every other way.
    pub fn alias(name: &str, target: &Ty) -> Ty {
        Ty::new(name, [Ty(target.target().clone())])
    }

    fn target(&self) -> &Value {
        match self.0.slots() {
            [name, target] if ![FUNCTION, LIST, TUPLE].contains(&name.as_text()) => target,
            _ => &self.0,
        }
    }

    pub fn name(&self) -> &str {
        self.target().slot(0).as_text()
    }

    pub fn is(&self, name: &str) -> bool {
        self.name() == name
    }

    /// For a function, the result and then the parameters.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = Ty> + '_ {
        self.target().slots().iter().skip(1).cloned().map(Ty)
    }

    pub fn part(&self, index: usize) -> Ty {
        self.parts().nth(index).unwrap_or_else(Ty::unknown)
    }

    /// `T` for `T@tw`.
    pub fn extension(&self) -> Option<Ty> {
        let on = |ty: &Ty, name| {
            (ty.is(FUNCTION) && ty.parts().len() == 2 && ty.part(1).is(name)).then(|| ty.part(0))
        };
        on(&on(self, "World")?, "Time")
    }

    pub fn is_variable(&self) -> bool {
        self.name().strip_prefix("Any").is_some_and(|number| number.bytes().all(|it| it.is_ascii_digit()))
    }

    pub fn is_open(&self) -> bool {
        self.is(UNKNOWN) || self.is_variable()
    }

    /// Whether this type or a part of it passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Ty) -> bool) -> bool {
        test(self) || deeper(|| self.parts().any(|part| part.any(test)))
    }

    pub fn is_known(&self) -> bool {
        !self.any(&mut Ty::is_open)
    }

    pub fn is_generic(&self) -> bool {
        self.any(&mut Ty::is_variable)
    }

    /// Whether both have one form, with parts that pass the test.
    fn parallels(&self, other: &Ty, mut test: impl FnMut(&Ty, &Ty) -> bool) -> bool {
        self.name() == other.name()
            && self.parts().len() == other.parts().len()
            && deeper(|| self.parts().zip(other.parts()).all(|(left, right)| test(&left, &right)))
    }

    pub fn equals(&self, other: &Ty) -> bool {
        self.parallels(other, Ty::equals)
    }

    /// Whether some value could have both types.
    pub fn agrees(&self, other: &Ty) -> bool {
        self.is_open() || other.is_open() || self.parallels(other, Ty::agrees)
    }

    /// Whether every value of this type agrees with the other.
    pub fn guarantees(&self, other: &Ty) -> bool {
        other.is_open() || self.parallels(other, Ty::guarantees)
    }

    /// Whether one variable occurs twice in these types, so that they cannot be checked one by one.
    pub fn are_linked(mut types: impl Iterator<Item = Ty>) -> bool {
        let mut seen = std::collections::HashSet::new();
        types.any(|ty| ty.any(&mut |part| part.is_variable() && !seen.insert(part.0.clone())))
    }

    /// What is certain of a value of this type, where its variables may stand for anything.
    pub fn erased(&self) -> Ty {
        Bindings::default().apply(self)
    }

    pub fn of(value: &Value) -> Ty {
        Ty::named(match Object::of(value) {
            Object::Bool(_) => "Bool",
            Object::Int(_) => "Int",
            Object::Real(_) => "Real",
            Object::Time(_) => "Time",
            Object::Text(_) => "Text",
            Object::World => "World",
            Object::DeviceState => "DeviceState",
            Object::Type(_) => "Type",
            Object::Construction(_) => "Construction",
            Object::Nil => UNKNOWN,
            Object::Symbol(_, ty) | Object::Function(_, ty) | Object::Struct(ty, ..) => return ty,
            Object::EmptyList(item) => return Ty::list(item),
            Object::List(list) => return Ty::list(deeper(|| Ty::of(list.get(0).unwrap_or(&Value::None)))),
            Object::Tuple(items) => return deeper(|| Ty::new(TUPLE, items.iter().map(Ty::of))),
        })
    }
}

impl Bindings {
    /// Whether a value of type `actual` can stand where `expected` is wanted.
    pub fn fit(&mut self, actual: &Ty, expected: &Ty) -> bool {
        if !expected.is_variable() {
            return actual.is_open()
                || expected.is_open()
                || actual.parallels(expected, |actual, expected| self.fit(actual, expected));
        }
        match self.0.iter_mut().find(|(variable, _)| variable.is(expected.name())) {
            Some((_, bound)) if !bound.agrees(actual) => return false,
            Some((_, bound)) if !bound.is_known() && !actual.is_open() => *bound = actual.clone(),
            Some(_) => {}
            None => self.0.push((expected.clone(), actual.clone())),
        }
        true
    }

    /// Puts types in place of the variables. One that is not bound becomes unknown.
    pub fn apply(&self, ty: &Ty) -> Ty {
        if ty.is_variable() {
            let bound = self.0.iter().find(|(variable, _)| variable.is(ty.name()));
            bound.map_or_else(Ty::unknown, |(_, bound)| bound.clone())
        } else if ty.is_generic() {
            deeper(|| Ty::new(ty.name(), ty.parts().map(|part| self.apply(&part))))
        } else {
            ty.clone()
        }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.0.slot(0).as_text();
        f.write_str(if name == UNKNOWN { "Unknown" } else { name })?;
        if ![FUNCTION, LIST, TUPLE].contains(&name) {
            return Ok(());
        }
        let separator = if name == FUNCTION { " " } else { ", " };
        for (index, part) in self.parts().enumerate() {
            deeper(|| write!(f, "{}{part}", if index == 0 { "(" } else { separator }))?;
        }
        f.write_str(")")
    }
}
