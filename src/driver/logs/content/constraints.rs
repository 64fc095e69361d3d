//! Holds the literals of each message to the ranges, restrictions and `require`s of the records that
//! they stand in.

use std::rc::Rc;

use super::cache::Place;
use super::{Contents, Remark};
use crate::check::{Breach, Records};
use crate::source::{Code, Span};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{Head, ShapeId, Type};
use crate::value::{Entries, Value};

/// A record with constraints.
pub struct Test {
    shape: ShapeId,
    place: Place,
    /// Each with its place, if it is written.
    slots: Vec<(Recipe, Option<Place>)>,
}

/// How to get a value from the literals of a message.
enum Recipe {
    /// It is a variable, or would have to be computed.
    Unknown,
    Constant(Value),
    Literal(usize, Type),
    Negated(Box<Recipe>),
    List(Vec<Recipe>),
    Set(Vec<Recipe>),
    Record(ShapeId, Vec<Recipe>),
}

impl Contents<'_> {
    /// `base` is where the text starts among the checker's files.
    pub(super) fn tests(&mut self, records: &Records, base: u32) -> Vec<Test> {
        let constraints = &self.workshop.pristine.program.constraints;
        let mut constrained: Vec<_> =
            records.iter().filter(|(_, it)| constraints.contains_key(&it.0)).collect();
        constrained.sort_by_key(|(span, _)| **span);
        let test = |(&span, (shape, written)): (&Span, &(ShapeId, Vec<Option<Expr>>))| {
            let recipes = self.slots(*shape, written, records, base);
            let places = written.iter().map(|it| it.as_ref().map(|it| self.place(it.span, base)));
            Test {
                shape: *shape,
                place: self.place(span, base),
                slots: recipes.into_iter().zip(places).collect(),
            }
        };
        constrained.into_iter().map(test).collect()
    }

    fn place(&self, span: Span, base: u32) -> Place {
        Place::of((span.start - base) as usize..(span.end - base) as usize, &self.outline.literals)
    }

    fn slots(
        &mut self,
        shape: ShapeId,
        written: &[Option<Expr>],
        records: &Records,
        base: u32,
    ) -> Vec<Recipe> {
        let slots = self.workshop.pristine.program.schema.shapes[shape].slots.clone();
        let recipe = |(index, written): (usize, &Option<Expr>)| match written {
            Some(expr) => self.recipe(expr, &slots[index].ty.required(), records, base),
            None => self
                .program
                .context()
                .default(shape, index)
                .unwrap_or(Ok(Value::None))
                .map_or(Recipe::Unknown, Recipe::Constant),
        };
        written.iter().enumerate().map(recipe).collect()
    }

    fn recipe(&mut self, expr: &Expr, ty: &Type, records: &Records, base: u32) -> Recipe {
        let mut each = |items: &[Expr], index: fn(usize) -> usize| {
            let part = |(at, item)| self.recipe(item, &ty.argument(index(at)).required(), records, base);
            items.iter().enumerate().map(part).collect()
        };
        let is_call_of =
            |callee: &Expr, name| callee.entity().is_some_and(|it| crate::check::bare_name(&it.text) == name);
        let constant = match (&expr.kind, ty.head()) {
            (ExprKind::Trivialization(inner), _) if inner.is_self_constructing() => {
                return self.recipe(inner, ty, records, base);
            }
            (ExprKind::Tuple(items), _) if items.len() == 1 => {
                return self.recipe(&items[0], ty, records, base);
            }
            (ExprKind::Tuple(items), Head::Tuple) => {
                return Recipe::Record(ShapeId::TUPLE, each(items, |at| at));
            }
            (ExprKind::List(items), Head::List) => return Recipe::List(each(items, |_| 0)),
            (ExprKind::Call(callee, items), Head::Set) if is_call_of(callee, "Set") => {
                return Recipe::Set(each(items, |_| 0));
            }
            (ExprKind::Call(callee, items), Head::Time)
                if is_call_of(callee, "IntToTime") && items[0].span == expr.span =>
            {
                None
            }
            (ExprKind::Negate(inner), _) => {
                return Recipe::Negated(self.recipe(inner, ty, records, base).into());
            }
            (ExprKind::Call(..), Head::Record(_) | Head::Action | Head::Enum(_)) => {
                let record = records
                    .get(&expr.span)
                    .filter(|(shape, _)| self.program.names().schema.shapes.get(*shape).is_some());
                return match record {
                    Some((shape, written)) if written.is_empty() && matches!(ty.head(), Head::Enum(_)) => {
                        Recipe::Constant(Value::symbol(*shape))
                    }
                    Some((shape, written)) => {
                        Recipe::Record(*shape, self.slots(*shape, written, records, base))
                    }
                    None => Recipe::Unknown,
                };
            }
            (ExprKind::Int(number), Head::Real) => Some(Value::real(*number as f64)),
            (ExprKind::Int(number), _) => Some(Value::int(*number)),
            (ExprKind::Real(number), _) => Some(Value::real(*number)),
            (ExprKind::Duration(length), _) => Some(Value::Duration(*length as u64)),
            (ExprKind::Text(text), _) => Some(Value::text(&**text)),
            (ExprKind::Entity(name), _) if matches!(&*name.text, "True" | "False") => {
                Some(Value::bool(*name.text == *"True"))
            }
            (ExprKind::Entity(name), _) if *name.text == *"None" => Some(Value::None),
            (ExprKind::Entity(name) | ExprKind::Slot(_, name), Head::Enum(_) | Head::Indiv) => {
                self.lexicon.symbol(&name.text, ty, &self.workshop.pristine.program.schema)
            }
            _ => return Recipe::Unknown,
        };
        let literals = self.place(expr.span, base).literals();
        match literals.len() {
            0 => constant.map_or(Recipe::Unknown, Recipe::Constant),
            1 => Recipe::Literal(literals.start, ty.clone()),
            _ => Recipe::Unknown,
        }
    }

    fn value(&self, recipe: &Recipe, text: &str) -> Option<Value> {
        let each =
            |parts: &[Recipe]| parts.iter().map(|part| self.value(part, text)).collect::<Option<Vec<_>>>();
        Some(match recipe {
            Recipe::Unknown => return None,
            Recipe::Constant(value) => value.clone(),
            Recipe::Literal(index, ty) => self.outline.literals[*index].value(
                text,
                ty,
                &self.lexicon,
                &self.workshop.pristine.program.schema,
            )?,
            Recipe::Negated(inner) => match self.value(inner, text)? {
                Value::Int(word) => Value::Int(word.wrapping_neg()),
                Value::Duration(word) => Value::Duration(word.wrapping_neg()),
                real => Value::real(-real.as_real()),
            },
            Recipe::List(items) => Value::list(each(items)?),
            Recipe::Set(members) => {
                Value::Set(Rc::new(Entries(each(members)?.into_iter().map(|it| (it, Value::Unit)).collect())))
            }
            Recipe::Record(shape, slots) => Value::record(*shape, each(slots)?),
        })
    }

    pub(super) fn run_tests(&mut self, tests: &[Test], text: &str) -> Vec<Remark> {
        tests.iter().filter_map(|test| self.run_test(test, text)).take(20).collect()
    }

    fn run_test(&mut self, test: &Test, text: &str) -> Option<Remark> {
        let checker = &self.workshop.pristine;
        let slot = |index: usize| self.value(&test.slots[index].0, text);
        let (shape, whole) =
            (&checker.program.schema.shapes[test.shape], || test.place.range(&self.outline.literals));
        match checker.breach(test.shape, &slot)? {
            Breach::Of { constraint, slot } => {
                let mut remark = match slot.and_then(|slot| Some((slot, test.slots[slot].1?))) {
                    Some((slot, place)) => {
                        let message = format!(
                            "this value is outside what `{}` allows for `{}`",
                            shape.name, shape.slots[slot].name
                        );
                        Remark::new(Code::OutOfRange, place.range(&self.outline.literals), message)
                    }
                    None => Remark::new(
                        Code::OutOfRange,
                        whole(),
                        format!("this `{}` breaks a constraint", shape.name),
                    ),
                };
                remark.diagnostic.label(constraint, "the constraint is declared here");
                Some(remark)
            }
            // Only compiled code can tell, and it needs the whole record.
            Breach::Undecided => {
                let record =
                    Value::record(test.shape, (0..test.slots.len()).map(slot).collect::<Option<Vec<_>>>()?);
                let range = whole();
                self.program
                    .context()
                    .validate(&record)
                    .err()
                    .map(|why| Remark::new(Code::OutOfRange, range, why))
            }
        }
    }
}
