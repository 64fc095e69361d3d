//! Finds a value that no arm of a `match` takes, after Maranget, "Warnings for pattern matching".

use crate::types::{Head, Schema, ShapeId, Type};

/// What a pattern is sure to match.
#[derive(Clone, Debug)]
pub enum Cover {
    Any,
    Case(Case, Vec<Cover>),
    Either(Vec<Cover>),
    /// Some values, but no whole case: a number, a range, a narrower type.
    Part,
}

impl Cover {
    /// Whether this is sure to match all that the other can.
    pub fn includes(&self, other: &Cover) -> bool {
        match (self, other) {
            (Cover::Any, _) => true,
            (_, Cover::Either(sides)) => sides.iter().all(|side| self.includes(side)),
            (Cover::Either(sides), _) => sides.iter().any(|side| side.includes(other)),
            (Cover::Case(case, parts), Cover::Case(other, others)) => {
                case == other && parts.iter().zip(others).all(|(part, other)| part.includes(other))
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    None,
    Present,
    Bool(bool),
    Variant(ShapeId),
    Empty,
    Cons,
    /// The one case of a tuple or a record.
    Only,
}

/// The search is exponential at worst. Past this many rows it gives up, and asks for a `_` arm.
const BUDGET: usize = 2_000_000;

/// Patterns for the values that nothing covers, one for each case of the type that has any.
pub fn missing(schema: &Schema, covers: &[Cover], ty: &Type) -> Vec<String> {
    let mut search = Search { schema, budget: BUDGET };
    let rows: Vec<Vec<&Cover>> = covers.iter().map(|cover| vec![cover]).collect();
    let rows = spread(rows);
    match search.cases(ty) {
        _ if ty.is_error() => Vec::new(),
        Some(cases) => cases
            .into_iter()
            .filter_map(|(case, parts)| search.in_case(&rows, &[], ty, case, parts)?.pop())
            .collect(),
        None => search.witness(rows, std::slice::from_ref(ty)).unwrap_or_default(),
    }
}

struct Search<'a> {
    schema: &'a Schema,
    budget: usize,
}

/// Rows, types and witnesses hold their columns last first, so that the next one pops off.
impl Search<'_> {
    fn witness(&mut self, rows: Vec<Vec<&Cover>>, types: &[Type]) -> Option<Vec<String>> {
        self.budget = self.budget.saturating_sub(rows.len() + 1);
        if rows.is_empty() || self.budget == 0 {
            return Some(vec!["_".into(); types.len()]);
        }
        let (ty, rest) = types.split_last()?;
        let rows = spread(rows);
        let splits = rows.iter().any(|row| matches!(row.last(), Some(Cover::Case(..))));
        if let Some(cases) = self.cases(ty).filter(|_| splits) {
            return cases.into_iter().find_map(|(case, parts)| self.in_case(&rows, rest, ty, case, parts));
        }
        let general = rows
            .into_iter()
            .filter_map(|mut row| (matches!(row.pop()?, Cover::Any) || ty.is_error()).then_some(row));
        let mut witness = self.witness(general.collect(), rest)?;
        witness.push("_".into());
        Some(witness)
    }

    fn in_case(
        &mut self,
        rows: &[Vec<&Cover>],
        rest: &[Type],
        ty: &Type,
        case: Case,
        parts: Vec<Type>,
    ) -> Option<Vec<String>> {
        let rows = rows.iter().filter_map(|row| {
            let (first, others) = row.split_last()?;
            let inner: &[Cover] = match first {
                Cover::Any => &[],
                Cover::Case(own, inner) if *own == case => inner,
                _ => return None,
            };
            Some(
                others
                    .iter()
                    .copied()
                    .chain((0..parts.len()).rev().map(|index| inner.get(index).unwrap_or(&Cover::Any)))
                    .collect(),
            )
        });
        let types: Vec<Type> = rest.iter().chain(parts.iter().rev()).cloned().collect();
        let mut witness = self.witness(rows.collect(), &types)?;
        let inner: Vec<String> = witness.split_off(rest.len()).into_iter().rev().collect();
        let applied =
            |name: &str| if inner.is_empty() { name.into() } else { format!("{name}({})", inner.join(", ")) };
        witness.push(match (case, ty.head()) {
            (Case::None, _) => "None".into(),
            (Case::Present, _) => inner.concat(),
            (Case::Bool(truth), _) => if truth { "True" } else { "False" }.into(),
            (Case::Empty, _) => "[]".into(),
            (Case::Cons, _) => applied("Cons"),
            (Case::Variant(shape), _) | (Case::Only, Head::Record(shape)) => {
                applied(&self.schema.shapes[shape].name)
            }
            (Case::Only, _) => applied(""),
        });
        Some(witness)
    }

    /// The cases of a type, each with the types of its parts, if there are finitely many.
    fn cases(&self, ty: &Type) -> Option<Vec<(Case, Vec<Type>)>> {
        let slots = |shape: ShapeId| {
            self.schema.shapes[shape].slots.iter().map(|slot| slot.ty.substitute(ty.arguments())).collect()
        };
        Some(match ty.head() {
            Head::Bool => vec![(Case::Bool(true), Vec::new()), (Case::Bool(false), Vec::new())],
            Head::Optional => vec![(Case::None, Vec::new()), (Case::Present, vec![ty.required()])],
            Head::List => vec![(Case::Empty, Vec::new()), (Case::Cons, vec![ty.argument(0), ty.clone()])],
            Head::Tuple => vec![(Case::Only, ty.arguments().to_vec())],
            Head::Record(shape) => vec![(Case::Only, slots(shape))],
            Head::Enum(id) => self.schema.enums[id]
                .variants
                .iter()
                .map(|&shape| (Case::Variant(shape), slots(shape)))
                .collect(),
            _ => return None,
        })
    }
}

/// Gives each alternative of a leading `or` a row of its own.
fn spread(mut pending: Vec<Vec<&Cover>>) -> Vec<Vec<&Cover>> {
    let mut rows = Vec::new();
    while let Some(row) = pending.pop() {
        match row.split_last() {
            Some((Cover::Either(sides), rest)) => {
                pending.extend(sides.iter().map(|side| rest.iter().copied().chain([side]).collect()))
            }
            _ => rows.push(row),
        }
    }
    rows
}
