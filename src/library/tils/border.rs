//! Carries data between an agent's program and a script. The two differ in how they hold
//! individuals, times and empty lists.

use super::object::{self, Object};
use super::types::Ty;
use crate::value::{FailureKind, Fault, Outcome, Value, deeper};

/// A script counts milliseconds, and an agent microseconds.
const TICKS: i64 = 1000;

fn twin<'a>(twins: &'a Value, of: &Value) -> Option<&'a Value> {
    if let Value::Map(twins) = twins { twins.0.get(of) } else { None }
}

/// value, the map between symbols and individuals, the type that it should have, its name -> object
pub fn inwards(arguments: &mut [Value]) -> Outcome {
    fn carry(value: &Value, twins: &Value, ty: &Ty, name: &str) -> Value {
        let part = |value, index| deeper(|| carry(value, twins, &ty.part(index), "<Indiv>"));
        match (value, Object::of(value)) {
            (_, Object::Time(time)) => Value::Time(time.div_euclid(TICKS) as u64),
            (_, Object::List(list)) => {
                object::list(list.iter().map(|item| part(item, 0)).collect(), ty.part(0))
            }
            (_, Object::Tuple(items)) => Value::tuple(items.iter().zip(0..).map(|(item, at)| part(item, at))),
            (Value::Symbol(_) | Value::Agent(_), _) => twin(twins, value)
                .map_or_else(|| object::symbol(name, &Ty::named("Indiv"), value.clone()), Value::clone),
            _ => value.clone(),
        }
    }
    Ok(carry(&arguments[0], &arguments[1], &Ty(arguments[2].clone()), arguments[3].as_text()))
}

/// object, the map between symbols and individuals -> value
pub fn outwards(arguments: &mut [Value]) -> Outcome {
    fn carry(value: &Value, twins: &Value) -> Outcome {
        let all = |items: &mut dyn Iterator<Item = &Value>| -> Result<Vec<_>, Fault> {
            deeper(|| items.map(|item| carry(item, twins)).collect())
        };
        Ok(match Object::of(value) {
            Object::Time(time) => {
                let beyond = || FailureKind::Arithmetic.because("this time is too far off for an agent");
                Value::Time(time.checked_mul(TICKS).ok_or_else(beyond)? as u64)
            }
            Object::Real(number) => Value::real(crate::library::finite(number)?),
            Object::EmptyList(_) => Value::list([]),
            Object::List(list) => Value::list(all(&mut list.iter())?),
            Object::Tuple(items) => Value::tuple(all(&mut items.iter())?),
            Object::Symbol(..) if *value.slot(2) != Value::None => value.slot(2).clone(),
            Object::Symbol(..) => twin(twins, value).ok_or_else(|| object::symbolic(value))?.clone(),
            _ => value.clone(),
        })
    }
    carry(&arguments[0], &arguments[1])
}
