//! The natives on constructions.

use crate::value::{FailureKind, Fault, Form, MAX_CONSTRUCTION, Outcome, Value};

pub fn check_construction_size(construction: &Value) -> Result<(), Fault> {
    if !construction.is_within(MAX_CONSTRUCTION) {
        return Err(FailureKind::Limit
            .because(format!("a construction cannot have more than {MAX_CONSTRUCTION} parts")));
    }
    Ok(())
}

/// new, old, where
pub fn substitute(arguments: &mut [Value]) -> Outcome {
    arguments.iter().try_for_each(check_construction_size)?;
    Ok(arguments[2].substitute(&arguments[0], &arguments[1]))
}

pub fn trivialize(arguments: &mut [Value]) -> Outcome {
    Ok(arguments[0].take().trivialized())
}

/// head, arguments
pub fn compose(arguments: &mut [Value]) -> Outcome {
    Ok(Value::composition(std::iter::once(arguments[0].take()).chain(arguments[1].items().iter().cloned())))
}

pub fn parts(arguments: &mut [Value]) -> Outcome {
    match Form::of(&arguments[0]) {
        Some(Form::Composition(parts) | Form::Rule { parts, .. }) => Ok(Value::list(parts.iter().cloned())),
        _ => Err(FailureKind::Missing.because("this construction is not a composition")),
    }
}

pub fn body_of(arguments: &mut [Value]) -> Outcome {
    match Form::of(&arguments[0]) {
        Some(Form::Closure { body, .. } | Form::Execution { operand: body, .. }) => Ok(body.clone()),
        _ => Err(FailureKind::Missing.because("this construction is neither a closure nor an execution")),
    }
}

pub fn parameters_of(arguments: &mut [Value]) -> Outcome {
    let Some(Form::Closure { parameters, .. }) = Form::of(&arguments[0]) else {
        return Err(FailureKind::Missing.because("this construction is not a closure"));
    };
    Ok(Value::list(
        parameters
            .items()
            .iter()
            .filter_map(Value::variable_name)
            .map(|name| Value::variable(name, Value::None)),
    ))
}

pub fn free_variables(arguments: &mut [Value]) -> Outcome {
    check_construction_size(&arguments[0])?;
    Ok(Value::list(arguments[0].free_variables().into_iter().map(|name| Value::variable(name, Value::None))))
}

/// 0 for a variable, 1 a trivialization, 2 a composition, 3 a closure and 4 an execution.
pub fn sort_of(arguments: &mut [Value]) -> Outcome {
    Ok(Value::int(match Form::of(&arguments[0]) {
        Some(Form::Variable { .. }) => 0,
        Some(Form::Entity { .. } | Form::Trivialization(_)) => 1,
        Some(Form::Closure { .. }) => 3,
        Some(Form::Execution { .. }) => 4,
        _ => 2,
    }))
}

/// The one value in a list that may repeat it.
pub fn only(arguments: &mut [Value]) -> Outcome {
    let members = arguments[0].items();
    match members.get(0) {
        Some(first) if members.iter().all(|member| member == first) => Ok(first.clone()),
        Some(_) => Err(FailureKind::Missing.because("the class has more than one member")),
        None => Err(FailureKind::Missing.because("the class is empty")),
    }
}
