//! What a script is checked for as it runs, and the wording that checks before a run share.

use super::object::{self, Object};
use super::print::Shown;
use super::types::{Bindings, Ty};
use super::{error, nil};
use crate::source::count;
use crate::value::{Outcome, Value};

pub fn mismatch(what: &str, expected: &Ty, actual: &Ty) -> String {
    format!("{what} must be of type {expected}, but is of type {actual}")
}

pub fn argument_of(function: &str, index: usize) -> String {
    format!("argument {} of `{function}`", index + 1)
}

pub fn wrong_arity(function: &str, expected: usize, actual: usize) -> String {
    format!("`{function}` takes {}, but is given {actual}", count(expected, "argument"))
}

pub fn not_a_function(actual: &Ty) -> String {
    format!("an object of type {actual} is no function, so it cannot be applied")
}

pub fn no_field(actual: &Ty, field: &str) -> String {
    format!("an object of type {actual} has no field `{field}`")
}

pub fn not_numbers(operator: &str, left: &Ty, right: &Ty) -> String {
    format!("`{operator}` takes two Ints or two Reals, but is given {left} and {right}")
}

/// Binds a function type's variables by the types of arguments, or says which one does not fit.
pub fn bind(
    function: &str,
    ty: &Ty,
    arguments: impl Iterator<Item = Ty>,
) -> Result<Bindings, (usize, String)> {
    let mut bindings = Bindings::default();
    for (index, (actual, expected)) in arguments.zip(ty.parts().skip(1)).enumerate() {
        if !bindings.fit(&actual, &expected) {
            let bound = bindings.apply(&expected);
            let expected = if bound.is_known() { bound } else { expected };
            return Err((index, mismatch(&argument_of(function, index), &expected, &actual)));
        }
    }
    Ok(bindings)
}

/// value, its type, what it is -> value
pub fn expect(arguments: &mut [Value]) -> Outcome {
    let (actual, expected) = (Ty::of(&arguments[0]), Ty(arguments[1].take()));
    if !actual.agrees(&expected) {
        return Err(error(mismatch(arguments[2].as_text(), &expected, &actual)));
    }
    Ok(arguments[0].take())
}

/// name, function type, arguments…, and perhaps the result -> the last of those
pub fn expect_all(arguments: &mut [Value]) -> Outcome {
    let (name, ty, values) = (arguments[0].as_text(), Ty(arguments[1].clone()), &arguments[2..]);
    let mut bindings = bind(name, &ty, values.iter().map(Ty::of)).map_err(|(_, message)| error(message))?;
    if let Some(actual) = values.get(ty.parts().len() - 1).map(Ty::of)
        && !bindings.fit(&actual, &ty.part(0))
    {
        return Err(error(mismatch(
            &format!("the result of `{name}`"),
            &bindings.apply(&ty.part(0)),
            &actual,
        )));
    }
    Ok(arguments[arguments.len() - 1].take())
}

/// function, number of arguments -> the closure to call, which checks their types
pub fn callable(arguments: &mut [Value]) -> Outcome {
    let (function, given) = (&arguments[0], arguments[1].as_int() as usize);
    match (Object::of(function), object::code(function)) {
        (Object::Function(name, ty), _) if ty.parts().len() != given + 1 => {
            Err(error(wrong_arity(name, ty.parts().len() - 1, given)))
        }
        (Object::Function(name, _), Value::None) => Err(error(has_no_body(name))),
        (Object::Function(..), code) => Ok(code.clone()),
        _ => Err(error(not_a_function(&Ty::of(function)))),
    }
}

pub fn has_no_body(function: &str) -> String {
    format!("`{function}` is declared without a body, so it cannot be applied")
}

/// value -> whether it is a function with a name, which stops at the first improper argument
pub fn is_named(arguments: &mut [Value]) -> Outcome {
    Ok(Value::bool(matches!(Object::of(&arguments[0]), Object::Function(name, _) if name != object::LAMBDA)))
}

/// struct, name -> field
pub fn field(arguments: &mut [Value]) -> Outcome {
    let name = arguments[1].as_text();
    match Object::of(&arguments[0]) {
        Object::Struct(_, names, fields) => {
            names.iter().position(|it| it.as_text() == name).map(|at| Ok(fields[at].clone()))
        }
        Object::Symbol(symbol, _) => Some(Err(nil(format!("`{symbol}` is a symbol, which has no fields")))),
        _ => None,
    }
    .unwrap_or_else(|| Err(error(no_field(&Ty::of(&arguments[0]), name))))
}

/// A value, or the failure that was kept in its place -> the value
pub fn proper(arguments: &mut [Value]) -> Outcome {
    match arguments[0].take() {
        Value::Failure(failure) => Err(Box::new((*failure).clone())),
        value => Ok(value),
    }
}

/// A global's value or None, its name -> the value
pub fn assigned(arguments: &mut [Value]) -> Outcome {
    if let Value::None = arguments[0] {
        return Err(error(format!("`{}` is read before it is assigned", arguments[1].as_text())));
    }
    proper(arguments)
}

/// value -> the value, if it can be executed
pub fn executable(arguments: &mut [Value]) -> Outcome {
    match Object::of(&arguments[0]) {
        Object::Construction(_) => Ok(arguments[0].take()),
        _ => Err(nil(format!("an object of type {} is no construction", Ty::of(&arguments[0])))),
    }
}

/// failure, its place -> what a script that it ends prints last
pub fn report(arguments: &mut [Value]) -> Outcome {
    let Value::Failure(failure) = &arguments[0] else { return Ok(Value::text("")) };
    let opening = if failure.kind.is_expected() { "a sentence yields Nil: " } else { "" };
    let place = failure.cause.as_ref().map_or(arguments[1].as_text(), |named| &named.reason);
    Ok(Value::text(format!("error: {opening}{}\n  at {place}", failure.reason)))
}

/// The place that a script names travels as the failure's cause.
pub fn nil_at(arguments: &mut [Value]) -> Outcome {
    let mut fault = nil(object::text(&arguments[0])?);
    if let Object::Tuple([file, line, column]) = Object::of(&arguments[1]) {
        fault.cause = Some(nil(format!("{}:{}:{}", file.as_text(), Shown(line), Shown(column))).into());
    }
    Err(fault)
}

/// class, a list of all symbols -> every object that it could hold
pub fn range(arguments: &mut [Value]) -> Outcome {
    let ty = Ty::of(&arguments[0]).part(1);
    let mut members: Vec<Value> = match ty.name() {
        "Bool" => return Ok(Value::list([false, true].map(Value::bool))),
        "World" => vec![Value::World(0)],
        _ => Vec::new(),
    };
    if ty.is("World") || ty.is("Indiv") {
        members.extend(arguments[1].items().iter().filter(|symbol| Ty::of(symbol).equals(&ty)).cloned());
    }
    match members.is_empty() {
        true if ty.is("Indiv") => {
            Err(error("a quantifier over Indiv has no range: no individual is declared"))
        }
        true => Err(error(format!(
            "a quantifier over {ty} has no finite range; it can range over Bool, Indiv and World"
        ))),
        false => Ok(Value::list(members)),
    }
}
