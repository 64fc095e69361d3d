//! The built-ins that make and take apart constructions, functions and types.

use super::nil;
use super::object::{self, Object, Procedure, int, items, text, ty};
use super::types::{FUNCTION, Ty};
use crate::value::{Fault, Outcome, Value};

pub fn procedure(value: &Value) -> Result<Procedure<'_>, Fault> {
    Procedure::of(value).ok_or_else(|| object::symbolic(value))
}

fn not_a(kind: &str) -> Fault {
    nil(format!("this is no {kind}"))
}

pub fn trivialization_body(arguments: &mut [Value]) -> Outcome {
    match procedure(&arguments[0])? {
        Procedure::Trivialization(body) if Procedure::of(body).is_some() => Ok(body.clone()),
        Procedure::Trivialization(_) | Procedure::Entity(_) => {
            Err(super::error("the body of this trivialization is no construction"))
        }
        _ => Err(not_a("trivialization")),
    }
}

pub fn execute(arguments: &mut [Value]) -> Outcome {
    match int(&arguments[1])? {
        order @ (1 | 2) => Ok(Procedure::Execution(order as u8, &arguments[0]).value()),
        _ => Err(nil("the order of an execution is 1 or 2")),
    }
}

pub fn execution(value: &Value) -> Result<(u8, &Value), Fault> {
    if let Procedure::Execution(order, body) = procedure(value)? {
        Ok((order, body))
    } else {
        Err(not_a("execution"))
    }
}

pub fn compose(arguments: &mut [Value]) -> Outcome {
    let parts = items(&arguments[0])?;
    parts.iter().try_for_each(|part| procedure(part).map(drop))?;
    if parts.is_empty() {
        Err(nil("a composition needs a head"))
    } else {
        Ok(Procedure::Composition(&parts).value())
    }
}

pub fn composition(value: &Value) -> Result<&[Value], Fault> {
    if let Procedure::Composition(parts) = procedure(value)? { Ok(parts) } else { Err(not_a("composition")) }
}

pub fn make_closure(arguments: &mut [Value]) -> Outcome {
    let variables = items(&arguments[0])?;
    variables.iter().try_for_each(|it| variable(it).map(drop))?;
    procedure(&arguments[1])?;
    if variables.is_empty() {
        return Err(nil("a closure needs a variable"));
    }
    Ok(Procedure::Closure(variables, Some(ty(&arguments[2])?), &arguments[1]).value())
}

pub fn closure(value: &Value) -> Result<(Vec<Value>, Option<Ty>, &Value), Fault> {
    match procedure(value)? {
        Procedure::Closure(variables, result, body) => Ok((variables, result, body)),
        _ => Err(not_a("closure")),
    }
}

pub fn variable(value: &Value) -> Result<(&str, Option<Ty>), Fault> {
    if let Procedure::Variable(name, ty) = procedure(value)? {
        Ok((name, ty))
    } else {
        Err(not_a("variable"))
    }
}

pub fn stated(ty: Option<Ty>) -> Outcome {
    ty.map(|ty| ty.0).ok_or_else(|| nil("the construction does not state this type"))
}

pub fn function(value: &Value) -> Result<(&str, Ty), Fault> {
    if let Object::Function(name, ty) = Object::of(value) { Ok((name, ty)) } else { Err(not_a("function")) }
}

/// The parts of a type of one form.
pub fn parts(value: &Value, form: &str) -> Result<Vec<Value>, Fault> {
    match ty(value)? {
        ty if ty.is(form) => Ok(ty.parts().map(|part| part.0).collect()),
        ty => Err(nil(format!("{ty} is no {} type", if form == FUNCTION { "function" } else { form }))),
    }
}

pub fn make_type(form: &str, first: Option<&Value>, rest: &Value) -> Outcome {
    let rest = items(rest)?;
    if rest.is_empty() {
        return Err(nil("the list of types is empty"));
    }
    Ok(Ty::new(form, first.into_iter().chain(&rest).map(ty).collect::<Result<Vec<_>, _>>()?).0)
}

pub fn make_type_variable(arguments: &mut [Value]) -> Outcome {
    match int(&arguments[0])? {
        number @ 0.. => Ok(Ty::named(&format!("Any{number}")).0),
        _ => Err(nil("a type variable has no negative number")),
    }
}

pub fn type_variable_number(arguments: &mut [Value]) -> Outcome {
    let ty = ty(&arguments[0])?;
    let number = ty.name().strip_prefix("Any").and_then(|number| number.parse().ok());
    number.map(Value::int).ok_or_else(|| not_a("type variable"))
}

/// name, a list of pairs of a name and what it stands for -> that
pub fn look_up(arguments: &mut [Value]) -> Outcome {
    let (name, known) = (text(&arguments[0])?, arguments[1].items());
    let found = known.iter().find(|pair| pair.slot(0).as_text() == name);
    found.map(|pair| pair.slot(1).clone()).ok_or_else(|| nil(format!("there is no `{name}`")))
}

/// name, type, a list of pairs of a function's name and type -> a construction of that function
pub fn refer(arguments: &mut [Value]) -> Outcome {
    let (name, wanted, known) = (text(&arguments[0])?, ty(&arguments[1])?, arguments[2].items());
    parts(&arguments[1], FUNCTION)?;
    let is_meant = |pair: &Value| pair.slot(0).as_text() == name && Ty(pair.slot(1).clone()).agrees(&wanted);
    if known.iter().any(is_meant) {
        return Ok(Procedure::Entity(name).value());
    }
    Ok(Procedure::Trivialization(&object::function(name, &wanted, Value::None)).value())
}

pub fn substitute(arguments: &mut [Value]) -> Outcome {
    arguments.iter().try_for_each(|argument| procedure(argument).map(drop))?;
    crate::library::Native::Substitute.call(arguments)
}
