//! Which type fits where. Asking also infers: an unknown type is settled by the first type it meets.

use std::rc::Rc;

use super::{Head, Schema, ShapeKind, Type};

impl Schema {
    /// Whether a value of type `actual` can stand where `expected` is wanted.
    pub fn fits(&self, actual: &Type, expected: &Type) -> bool {
        match (actual.head(), expected.head()) {
            (Head::Never, _) => true,
            (actual, Head::Dynamic) if actual != Head::Unknown => true,
            (Head::Optional, Head::Optional) => self.fits(&actual.required(), &expected.required()),
            (Head::Unknown | Head::Error, _) | (_, Head::Unknown | Head::Error) => unify(actual, expected),
            (_, Head::Optional) => self.fits(actual, &expected.required()),
            // A caller passes arguments in the banks that the function's type names.
            (Head::Function, _) => unify(actual, expected),
            // Contents go both ways.
            (Head::Conversation(..), _) => unify(actual, expected),
            (actual_head, expected_head) => {
                let (actual, expected) = (actual.arguments(), expected.arguments());
                self.head_fits(actual_head, expected_head)
                    && actual.len() == expected.len()
                    && actual.iter().zip(expected).all(|(actual, expected)| self.fits(actual, expected))
            }
        }
    }

    /// Makes two types the same, if they can be.
    pub fn unify(&self, left: &Type, right: &Type) -> bool {
        unify(left, right)
    }

    pub fn head_fits(&self, actual: Head, expected: Head) -> bool {
        match (actual, expected) {
            (Head::Record(shape), Head::Record(ancestor)) => self.descends(shape, ancestor),
            (Head::Record(shape), Head::Action) => {
                matches!(self.shapes[shape].kind, ShapeKind::Action { .. })
            }
            (Head::Record(shape), Head::Resource) => matches!(self.shapes[shape].kind, ShapeKind::Concept),
            (Head::Construction(order), Head::Construction(most)) => most == 0 || (1..=most).contains(&order),
            (Head::Kind(kind), Head::Role(role)) => self.kinds[kind].roles.contains(&role),
            (Head::Kind(_) | Head::Role(_) | Head::Agent, Head::Agent | Head::Indiv) => true,
            _ => actual == expected,
        }
    }

    /// Whether some value could have both types.
    pub fn overlaps(&self, left: &Type, right: &Type) -> bool {
        let (left, right) = (left.required(), right.required());
        matches!(
            (left.head(), right.head()),
            (Head::Role(_), Head::Role(_)) | (Head::Construction(_), Head::Construction(_))
        ) || self.fits(&left, &right)
            || self.fits(&right, &left)
    }

    /// The narrowest type that both fit.
    pub fn join(&self, left: &Type, right: &Type) -> Option<Type> {
        let (left_head, right_head) = (left.head(), right.head());
        let same_form = left_head == right_head && left.arguments().len() == right.arguments().len();
        match (left_head, right_head) {
            (Head::Never, _) | (_, Head::Error) => Some(right.clone()),
            (_, Head::Never) | (Head::Error, _) => Some(left.clone()),
            (Head::Optional, _) | (_, Head::Optional) => {
                Some(self.join(&left.required(), &right.required())?.optional())
            }
            (Head::Construction(one), Head::Construction(other)) => {
                let constructed = self.join(&left.argument(0), &right.argument(0)).unwrap_or(Type::DYNAMIC);
                Some(Type::construction(if one.min(other) == 0 { 0 } else { one.max(other) }, constructed))
            }
            (_, Head::Dynamic) => Some(Type::DYNAMIC),
            _ if same_form
                && !matches!(left_head, Head::Function | Head::Conversation(..))
                && !left.arguments().is_empty() =>
            {
                let joined = left
                    .arguments()
                    .iter()
                    .zip(right.arguments())
                    .map(|(left, right)| self.join(left, right));
                Some(Type::Applied(left_head, joined.collect::<Option<_>>()?))
            }
            _ if self.fits(right, left) => Some(left.clone()),
            _ => {
                let wider: Vec<Head> = match left_head {
                    Head::Record(shape) => {
                        self.lineage(shape).map(Head::Record).chain([Head::Action]).collect()
                    }
                    Head::Kind(kind) => self.kinds[kind].roles.iter().copied().map(Head::Role).collect(),
                    _ => Vec::new(),
                };
                let mut candidates = wider.into_iter().chain([Head::Agent, Head::Indiv]);
                candidates
                    .find(|&head| self.head_fits(left_head, head) && self.head_fits(right_head, head))
                    .map(Type::Base)
            }
        }
    }
}

fn unify(left: &Type, right: &Type) -> bool {
    match (left.resolved(), right.resolved()) {
        (Type::Inferred(left), Type::Inferred(right)) if Rc::ptr_eq(left, right) => true,
        (other, Type::Inferred(cell)) | (Type::Inferred(cell), other) => {
            let is_this =
                |part: &Type| matches!(part.resolved(), Type::Inferred(part) if Rc::ptr_eq(part, cell));
            other.find(&is_this).is_none() && cell.set(other.clone()).is_ok()
        }
        (left, right) if left.is_error() || right.is_error() => {
            left.arguments().iter().chain(right.arguments()).all(|part| unify(part, &Type::ERROR))
        }
        (left, right) => {
            (left.head() == right.head() || left.is_construction() && right.is_construction())
                && left.arguments().len() == right.arguments().len()
                && left.arguments().iter().zip(right.arguments()).all(|(left, right)| unify(left, right))
        }
    }
}
