//! What running TIL-Script needs: its objects, its types, and its built-ins.
//!
//! `stdlib/til-script/` gives each built-in its type, and a caller has checked the arguments
//! against that. Nil is a failure of the kind `Missing`, and an error is one of the kind `Failed`.

mod border;
mod data;
mod numbers;
pub mod object;
mod print;
mod reflection;
pub mod rules;
pub mod types;

use std::cmp::Ordering;

pub use types::{Bindings, Ty};

use super::Function;
use crate::value::{FailureKind, Fault, Outcome, Value};
use data::{from_units, item, tuple, units};
use numbers::{arithmetic, circular, compare, compare_times, connective, log, partial};
use object::{Object, Procedure, int, real, text, truth, ty};
use reflection::{closure, composition, execution, function, parts, procedure, stated, variable};
use types::{FUNCTION, LIST, TUPLE};

fn nil(reason: impl Into<String>) -> Fault {
    FailureKind::Missing.because(reason)
}

fn error(message: impl Into<String>) -> Fault {
    FailureKind::Failed.because(message)
}

/// The first argument of `Native::Script`, if there is a primitive of this name.
pub fn primitive(name: &str) -> Option<Value> {
    PRIMITIVES.iter().position(|(known, _)| *known == name).map(|at| Value::int(at as i64))
}

pub fn script(arguments: &mut [Value]) -> Outcome {
    PRIMITIVES[arguments[0].as_int() as usize].1(&mut arguments[1..])
}

macro_rules! is {
    ($value:expr, $pattern:pat) => {
        Ok(Value::bool(matches!($value, $pattern)))
    };
}

/// Capitalised names and operators are built-ins. The others serve the code that a script becomes.
const PRIMITIVES: &[(&str, Function)] = &[
    ("expect", rules::expect),
    ("expect all", rules::expect_all),
    ("callable", rules::callable),
    ("is named", rules::is_named),
    ("field", rules::field),
    ("proper", rules::proper),
    ("assigned", rules::assigned),
    ("executable", rules::executable),
    ("report", rules::report),
    ("range", rules::range),
    ("show", data::show),
    ("look up", reflection::look_up),
    ("refer", reflection::refer),
    ("inwards", border::inwards),
    ("outwards", border::outwards),
    ("truth", |a| truth(&a[0]).map(Value::bool)),
    ("status", |a| Ok(Value::int(int(&a[0])? & 255))),
    ("milliseconds", |a| Ok(Value::Time((a[0].as_int() / 1000) as u64))),
    ("+", |a| arithmetic("+", a, i64::wrapping_add, |x, y| x + y)),
    ("-", |a| arithmetic("-", a, i64::wrapping_sub, |x, y| x - y)),
    ("*", |a| arithmetic("*", a, i64::wrapping_mul, |x, y| x * y)),
    ("/", |a| arithmetic("/", a, i64::wrapping_div, |x, y| x / y)),
    ("<", |a| compare("<", a, Ordering::Less)),
    (">", |a| compare(">", a, Ordering::Greater)),
    ("=", |a| Ok(Value::bool(object::equal(&a[0], &a[1])))),
    ("Not", |a| Ok(Value::bool(!truth(&a[0])?))),
    ("And", |a| connective(a, [false, false], false)),
    ("Or", |a| connective(a, [true, true], true)),
    ("Implies", |a| connective(a, [false, true], true)),
    ("NilAt", rules::nil_at),
    ("IsBefore", |a| compare_times(a, Ordering::is_lt)),
    ("IsBeforeOrEq", |a| compare_times(a, Ordering::is_le)),
    ("IsAfter", |a| compare_times(a, Ordering::is_gt)),
    ("IsAfterOrEq", |a| compare_times(a, Ordering::is_ge)),
    ("ListOfOne", |a| Ok(Value::list([a[0].take()]))),
    ("Cons", data::cons),
    ("Head", data::head),
    ("Tail", data::tail),
    ("IsEmpty", data::is_empty),
    ("EmptyListOf", |a| ty(&a[0]).map(object::empty_list)),
    ("OneTuple", |a| Ok(Value::tuple([a[0].take()]))),
    ("MkTuple", data::prepend),
    ("PrependToTuple", data::prepend),
    ("Get", |a| item(tuple(&a[0])?, &a[1]).cloned()),
    ("TupleLen", |a| Ok(Value::int(tuple(&a[0])?.len() as i64))),
    ("CatS", data::join),
    ("Char", |a| Ok(from_units([item(units(text(&a[0])?), &a[1])?]))),
    ("HeadS", |a| {
        Ok(from_units([units(text(&a[0])?).next().ok_or_else(|| nil("an empty text has no head"))?]))
    }),
    ("TailS", data::text_tail),
    ("LenS", |a| Ok(Value::int(units(text(&a[0])?).count() as i64))),
    ("IntToText", |a| int(&a[0]).and_then(|_| data::show(a))),
    ("RealToText", |a| real(&a[0]).and_then(|_| data::show(a))),
    ("TextToInt", data::text_to_int),
    ("TextToReal", data::text_to_real),
    ("IntToReal", |a| Ok(Value::real(int(&a[0])? as f64))),
    ("RealToInt", |a| Ok(Value::int(real(&a[0])? as i64))),
    ("IntToTime", |a| Ok(Value::Time(int(&a[0])? as u64))),
    ("TimeToInt", |a| int(&a[0]).map(Value::int)),
    ("TypeOf", |a| Ok(Ty::of(&a[0]).0)),
    ("Tr", |a| Ok(Procedure::Trivialization(&a[0]).value())),
    ("Trivialize", |a| Ok(Procedure::Trivialization(&a[0]).value())),
    ("Sub", reflection::substitute),
    ("TrivializationBody", reflection::trivialization_body),
    ("Execute", reflection::execute),
    ("ExecutionBody", |a| Ok(execution(&a[0])?.1.clone())),
    ("ExecutionOrder", |a| Ok(Value::int(execution(&a[0])?.0.into()))),
    ("Compose", reflection::compose),
    ("CompositionConstructions", |a| Ok(Value::list(composition(&a[0])?.iter().cloned()))),
    ("CompositionConstructionAt", |a| item(composition(&a[0])?, &a[1]).cloned()),
    ("ConsClosure", reflection::make_closure),
    ("ClosureArgs", |a| Ok(object::list(closure(&a[0])?.0, Ty::named("Construction")))),
    ("ClosureBody", |a| Ok(closure(&a[0])?.2.clone())),
    ("ClosureReturnType", |a| stated(closure(&a[0])?.1)),
    ("ConsVariable", |a| Ok(Procedure::Variable(text(&a[0])?, Some(ty(&a[1])?)).value())),
    ("VariableType", |a| stated(variable(&a[0])?.1)),
    ("VariableName", |a| Ok(Value::text(variable(&a[0])?.0))),
    ("FunctionName", |a| Ok(Value::text(function(&a[0])?.0))),
    ("FunctionType", |a| Ok(function(&a[0])?.1.0)),
    ("FunctionImageType", |a| Ok(function(&a[0])?.1.part(0).0)),
    ("IsVariable", |a| is!(procedure(&a[0])?, Procedure::Variable(..))),
    ("IsComposition", |a| is!(procedure(&a[0])?, Procedure::Composition(_))),
    ("IsClosure", |a| is!(procedure(&a[0])?, Procedure::Closure(..))),
    ("IsExecution", |a| is!(procedure(&a[0])?, Procedure::Execution(..))),
    ("IsTrivialization", |a| is!(procedure(&a[0])?, Procedure::Trivialization(_) | Procedure::Entity(_))),
    ("IsConstruction", |a| is!(Object::of(&a[0]), Object::Construction(_))),
    ("IsFunction", |a| is!(Object::of(&a[0]), Object::Function(..))),
    ("IsValue", |a| {
        Ok(Value::bool(!matches!(Object::of(&a[0]), Object::Function(..) | Object::Construction(_))))
    }),
    ("IsSymbol", |a| is!(Object::of(&a[0]), Object::Symbol(..))),
    ("IsList", |a| is!(Object::of(&a[0]), Object::List(_) | Object::EmptyList(_))),
    ("IsTuple", |a| is!(Object::of(&a[0]), Object::Tuple(_))),
    ("IsStruct", |a| is!(Object::of(&a[0]), Object::Struct(..))),
    ("ConsFunctionType", |a| reflection::make_type(FUNCTION, Some(&a[0]), &a[1])),
    ("ConsTupleType", |a| reflection::make_type(TUPLE, None, &a[0])),
    ("ConsListType", |a| Ok(Ty::list(ty(&a[0])?).0)),
    ("FunctionTypeAsList", |a| parts(&a[0], FUNCTION).map(Value::list)),
    ("FunctionTypeAt", |a| item(parts(&a[0], FUNCTION)?, &a[1])),
    ("TupleTypeAt", |a| item(parts(&a[0], TUPLE)?, &a[1])),
    ("ListValueType", |a| item(parts(&a[0], LIST)?, &Value::int(0))),
    ("ConsGenericType", reflection::make_type_variable),
    ("GenericTypeNumber", reflection::type_variable_number),
    ("Sin", |a| circular(a, f64::sin, 0.0)),
    ("Cos", |a| circular(a, f64::cos, -1.0)),
    ("Tan", |a| circular(a, f64::tan, 0.0)),
    ("Asin", |a| partial(&a[0], |x| x.abs() > 1.0, f64::asin)),
    ("Acos", |a| partial(&a[0], |x| x.abs() > 1.0, f64::acos)),
    ("Ln", |a| numbers::ln(&a[0])),
    ("Log", |a| log(&a[0], &a[1])),
    ("Log2", |a| log(&a[0], &Value::real(2.0))),
    ("Log10", |a| log(&a[0], &Value::real(10.0))),
    ("Sqrt", |a| partial(&a[0], |x| x < 0.0, f64::sqrt)),
    ("InvSqrt", |a| partial(&a[0], |x| x <= 0.0, |x| 1.0 / x.sqrt())),
    ("Round", |a| Ok(Value::real(real(&a[0])?.round_ties_even()))),
];
