//! Equality and the one total order of values.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Value, deeper};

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
        use Value::*;
        match (self, other) {
            (Text(left), Text(right)) => left.cmp(right),
            (Record(left), Record(right)) | (Closure(left), Closure(right)) if Rc::ptr_eq(left, right) => {
                Ordering::Equal
            }
            (Record(left), Record(right)) | (Closure(left), Closure(right)) => {
                left.shape.cmp(&right.shape).then_with(|| deeper(|| left.slots.cmp(&right.slots)))
            }
            (Record(_), Symbol(_)) | (Symbol(_), Record(_)) => {
                self.shape().cmp(&other.shape()).then(self.is_scalar().cmp(&other.is_scalar()))
            }
            (List(left), List(right)) if Rc::ptr_eq(left, right) => Ordering::Equal,
            (List(left), List(right)) => deeper(|| left.iter().cmp(right.iter())),
            (Set(left), Set(right)) | (Map(left), Map(right)) => {
                deeper(|| left.sorted().cmp(&right.sorted()))
            }
            (Handle(left), Handle(right)) => left.instance.cmp(&right.instance),
            (Failure(left), Failure(right)) => (&left.reason, left.span).cmp(&(&right.reason, right.span)),
            _ => (self.rank(), self.ordinal()).cmp(&(other.rank(), other.ordinal())),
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
