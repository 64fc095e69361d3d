//! Equality and the one total order of values.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::hash::BuildHasherDefault;
use std::rc::Rc;

use super::{Hasher, Value, WORTH_REMEMBERING, deeper};

impl PartialEq for Value {
    #[inline(always)]
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Int(left), Value::Int(right)) | (Value::Symbol(left), Value::Symbol(right)) => {
                left == right
            }
            _ => self.equals(other),
        }
    }
}

impl Eq for Value {}

impl PartialOrd for Value {
    #[inline(always)]
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Value {
    #[inline(always)]
    fn cmp(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Int(left), Value::Int(right)) => (*left as i64).cmp(&(*right as i64)),
            _ => self.compare(other),
        }
    }
}

impl Value {
    fn equals(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Text(left), Value::Text(right)) => Rc::ptr_eq(left, right) || left == right,
            (Value::List(left), Value::List(right)) if left.len() != right.len() => false,
            (Value::Set(left), Value::Set(right)) | (Value::Map(left), Value::Map(right)) => {
                Rc::ptr_eq(left, right) || deeper(|| left.0 == right.0)
            }
            _ => self.compare(other).is_eq(),
        }
    }

    fn compare(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Text(left), Value::Text(right)) => left.cmp(right),
            _ => Comparison::default().values(self, other),
        }
    }

    /// A number that orders scalars of one type as they compare, with no gaps between neighbours.
    pub fn ordinal(&self) -> i64 {
        match (self, self.as_int()) {
            // The bits of a negative number grow with its size, and the two zeros are equal.
            (Value::Real(_), bits) if bits < 0 => -(bits & i64::MAX),
            (_, bits) => bits,
        }
    }

    /// Orders values of different types. Variants with and without payload share a rank.
    fn rank(&self) -> u8 {
        match self {
            Value::None => 0,
            Value::Unit => 1,
            Value::Bool(_) => 2,
            Value::Int(_) => 3,
            Value::Real(_) => 4,
            Value::Duration(_) => 5,
            Value::Time(_) => 6,
            Value::Symbol(_) | Value::Record(_) => 7,
            Value::Agent(_) => 8,
            Value::Group(_) => 9,
            Value::World(_) => 10,
            Value::Text(_) => 11,
            Value::List(_) => 12,
            Value::Set(_) => 13,
            Value::Map(_) => 14,
            Value::Closure(_) => 15,
            Value::Handle(_) => 16,
            Value::Failure(_) => 17,
        }
    }
}

/// One comparison of two values, part by part.
#[derive(Default)]
struct Comparison {
    steps: u64,
    /// The addresses of the large parts that have turned out equal. The first difference ends the walk.
    equal: HashSet<(usize, usize), BuildHasherDefault<Hasher>>,
}

impl Comparison {
    fn values(&mut self, one: &Value, other: &Value) -> Ordering {
        use Value::*;
        match (one, other) {
            (Text(left), Text(right)) => left.cmp(right),
            _ if one.address().is_some_and(|address| other.address() == Some(address)) => Ordering::Equal,
            (Record(left), Record(right)) | (Closure(left), Closure(right)) => {
                left.shape.cmp(&right.shape).then_with(|| self.parts(left.slots.iter(), right.slots.iter()))
            }
            (Record(_), Symbol(_)) | (Symbol(_), Record(_)) => {
                one.shape().cmp(&other.shape()).then(one.is_scalar().cmp(&other.is_scalar()))
            }
            (List(left), List(right)) => self.parts(left.iter(), right.iter()),
            (Set(left), Set(right)) | (Map(left), Map(right)) => {
                let [left, right] = [left, right]
                    .map(|entries| entries.sorted().into_iter().flat_map(|(key, item)| [key, item]));
                self.parts(left, right)
            }
            (Handle(left), Handle(right)) => left.instance.cmp(&right.instance),
            (Failure(left), Failure(right)) => (&left.reason, left.span).cmp(&(&right.reason, right.span)),
            _ => (one.rank(), one.ordinal()).cmp(&(other.rank(), other.ordinal())),
        }
    }

    #[inline]
    fn parts<'v, Parts: Iterator<Item = &'v Value>>(
        &mut self,
        mut left: Parts,
        mut right: Parts,
    ) -> Ordering {
        loop {
            self.steps += 1;
            let ordering = match (left.next(), right.next()) {
                (Some(Value::Int(left)), Some(Value::Int(right))) => (*left as i64).cmp(&(*right as i64)),
                (Some(left), Some(right)) => self.part(left, right),
                (left, right) => return left.is_some().cmp(&right.is_some()),
            };
            if ordering.is_ne() {
                return ordering;
            }
        }
    }

    fn part(&mut self, left: &Value, right: &Value) -> Ordering {
        let Some(addresses) = left.address().zip(right.address()) else { return self.values(left, right) };
        if self.equal.contains(&addresses) {
            return Ordering::Equal;
        }
        let before = self.steps;
        let ordering = deeper(|| self.values(left, right));
        if ordering.is_eq() && self.steps - before > WORTH_REMEMBERING {
            self.equal.insert(addresses);
        }
        ordering
    }
}
