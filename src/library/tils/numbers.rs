//! The built-ins on numbers, times and truth values, and the math library.

use std::cmp::Ordering;

use super::object::{Object, int, real, truth};
use super::rules::not_numbers;
use super::types::Ty;
use super::{error, nil};
use crate::value::{Fault, Outcome, Value};

enum Pair {
    Ints(i64, i64),
    Reals(f64, f64),
}

fn pair(operator: &str, arguments: &[Value]) -> Result<Pair, Fault> {
    let (left, right) = (&arguments[0], &arguments[1]);
    match (left, right) {
        (Value::Int(_), Value::Int(_)) => return Ok(Pair::Ints(left.as_int(), right.as_int())),
        (Value::Real(_), Value::Real(_)) => return Ok(Pair::Reals(left.as_real(), right.as_real())),
        _ => {}
    }
    match (Ty::of(left), Ty::of(right)) {
        (of, other) if of.is("Int") && other.is("Int") => Ok(Pair::Ints(int(left)?, int(right)?)),
        (of, other) if of.is("Real") && other.is("Real") => Ok(Pair::Reals(real(left)?, real(right)?)),
        (of, other) => Err(error(not_numbers(operator, &of, &other))),
    }
}

pub fn arithmetic(
    operator: &str,
    arguments: &[Value],
    on_ints: fn(i64, i64) -> i64,
    on_reals: fn(f64, f64) -> f64,
) -> Outcome {
    match pair(operator, arguments)? {
        Pair::Ints(_, 0) | Pair::Reals(_, 0.0) if operator == "/" => Err(nil("division by zero")),
        Pair::Ints(left, right) => Ok(Value::int(on_ints(left, right))),
        Pair::Reals(left, right) => Ok(Value::real(on_reals(left, right))),
    }
}

pub fn compare(operator: &str, arguments: &[Value], wanted: Ordering) -> Outcome {
    let ordering = match pair(operator, arguments)? {
        Pair::Ints(left, right) => left.partial_cmp(&right),
        Pair::Reals(left, right) => left.partial_cmp(&right),
    };
    Ok(Value::bool(ordering == Some(wanted)))
}

pub fn compare_times(arguments: &[Value], accepts: fn(Ordering) -> bool) -> Outcome {
    Ok(Value::bool(accepts(int(&arguments[0])?.cmp(&int(&arguments[1])?))))
}

/// A connective gives `result` if either argument has its `deciding` value, even if the other is a symbol.
pub fn connective(arguments: &[Value], deciding: [bool; 2], result: bool) -> Outcome {
    if arguments.iter().zip(deciding).any(|(argument, deciding)| *argument == Value::bool(deciding)) {
        return Ok(Value::bool(result));
    }
    arguments.iter().try_for_each(|argument| truth(argument).map(drop)).map(|()| Value::bool(!result))
}

fn is_symbol(value: &Value, name: &str) -> bool {
    matches!(Object::of(value), Object::Symbol(symbol, _) if symbol == name)
}

pub fn circular(arguments: &[Value], function: fn(f64) -> f64, on_pi: f64) -> Outcome {
    Ok(Value::real(if is_symbol(&arguments[0], "Pi") { on_pi } else { function(real(&arguments[0])?) }))
}

/// A function that is undefined where `is_outside` says so.
pub fn partial(argument: &Value, is_outside: fn(f64) -> bool, function: fn(f64) -> f64) -> Outcome {
    match real(argument)? {
        number if is_outside(number) => {
            Err(nil(format!("the function is undefined on {}", super::print::Shown(argument))))
        }
        number => Ok(Value::real(function(number))),
    }
}

pub fn ln(argument: &Value) -> Outcome {
    if is_symbol(argument, "E") { Ok(Value::real(1.0)) } else { partial(argument, |x| x <= 0.0, f64::ln) }
}

pub fn log(number: &Value, base: &Value) -> Outcome {
    match (ln(number)?.as_real(), ln(base)?.as_real()) {
        (_, 0.0) => Err(nil("there is no logarithm to the base 1")),
        (number, base) => Ok(Value::real(number / base)),
    }
}
