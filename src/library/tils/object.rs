//! How the objects of TIL-Script are held as values. Each tells its own type, so a list that is
//! empty, a function and a symbol are records that carry one.

use super::nil;
use super::print::Shown;
use super::types::Ty;
use crate::types::ShapeId;
use crate::value::{Fault, Form, List, Scope, Value, deeper};

/// The name of every function that a closure constructs.
pub const LAMBDA: &str = "<Lambda>";

pub enum Object<'a> {
    Nil,
    Bool(bool),
    Int(i64),
    Real(f64),
    Time(i64),
    Text(&'a str),
    World,
    DeviceState,
    Type(Ty),
    Symbol(&'a str, Ty),
    Function(&'a str, Ty),
    /// With the type of its items.
    EmptyList(Ty),
    List(&'a List),
    Tuple(&'a [Value]),
    /// The names of the fields, and their values.
    Struct(Ty, &'a [Value], &'a [Value]),
    Construction(Procedure<'a>),
}

/// A construction as a script sees it. A field and an instance are held as compositions with a
/// reserved head, so that substitution reaches their parts.
pub enum Procedure<'a> {
    Nil,
    Variable(&'a str, Option<Ty>),
    Field(&'a Value, &'a str),
    Entity(&'a str),
    Trivialization(&'a Value),
    Composition(&'a [Value]),
    Closure(Vec<Value>, Option<Ty>, &'a Value),
    Execution(u8, &'a Value),
    Instance(Ty, &'a [Value]),
}

impl Object<'_> {
    pub fn of(value: &Value) -> Object<'_> {
        let ty = |value: &Value| Ty(value.clone());
        match (value, value.shape(), value.slots()) {
            (Value::Bool(truth), ..) => Object::Bool(*truth != 0),
            (Value::Int(_), ..) => Object::Int(value.as_int()),
            (Value::Real(_), ..) => Object::Real(value.as_real()),
            (Value::Time(_), ..) => Object::Time(value.as_int()),
            (Value::Text(text), ..) => Object::Text(text),
            (Value::World(_), ..) => Object::World,
            (Value::Unit, ..) => Object::DeviceState,
            (Value::List(list), ..) => Object::List(list),
            (_, Some(ShapeId::TUPLE), items) => Object::Tuple(items),
            (_, Some(ShapeId::SCRIPT_TYPE), _) => Object::Type(ty(value)),
            (_, Some(ShapeId::SCRIPT_SYMBOL), [name, of, _]) => Object::Symbol(name.as_text(), ty(of)),
            (_, Some(ShapeId::SCRIPT_FUNCTION), [name, of, _]) => Object::Function(name.as_text(), ty(of)),
            (_, Some(ShapeId::SCRIPT_EMPTY_LIST), [item]) => Object::EmptyList(ty(item)),
            (_, Some(ShapeId::SCRIPT_STRUCT), [of, names, fields @ ..]) => {
                Object::Struct(ty(of), names.slots(), fields)
            }
            _ => Procedure::of(value).map_or(Object::Nil, Object::Construction),
        }
    }
}

impl Procedure<'_> {
    pub fn of(value: &Value) -> Option<Procedure<'_>> {
        let stated = |ty: &Value| (ty.shape() == Some(ShapeId::SCRIPT_TYPE)).then(|| Ty(ty.clone()));
        Some(match Form::of(value)? {
            Form::Variable { name, ty } => Procedure::Variable(name, stated(ty)),
            Form::Entity { name, .. } => Procedure::Entity(name),
            Form::Trivialization(Value::None) => Procedure::Nil,
            Form::Trivialization(object) => Procedure::Trivialization(object),
            Form::Composition([head, parts @ ..]) if head.shape() == Some(ShapeId::SCRIPT_FORMER) => {
                match stated(head.slot(0)) {
                    Some(ty) => Procedure::Instance(ty, parts),
                    None => Procedure::Field(parts.first()?, head.slot(0).as_text()),
                }
            }
            Form::Composition(parts) => Procedure::Composition(parts),
            Form::Closure { parameters, result, body } => {
                Procedure::Closure(parameters.items().iter().cloned().collect(), stated(result), body)
            }
            Form::Execution { operand, .. } => Procedure::Execution(value.slot(0).word() as u8, operand),
            Form::Plain { .. } | Form::Rule { .. } => return None,
        })
    }

    pub fn value(self) -> Value {
        let stated = |ty: Option<Ty>| ty.map_or(Value::None, |ty| ty.0);
        let formed = |by, parts: &[Value]| {
            Value::composition([Value::record(ShapeId::SCRIPT_FORMER, [by])].iter().chain(parts).cloned())
        };
        match self {
            Procedure::Nil => Value::None.trivialized(),
            Procedure::Variable(name, ty) => Value::variable(name, stated(ty)),
            Procedure::Field(whole, name) => formed(Value::text(name), std::slice::from_ref(whole)),
            Procedure::Entity(name) => Value::entity(name, Scope::Program),
            Procedure::Trivialization(object) => object.clone().trivialized(),
            Procedure::Composition(parts) => Value::composition(parts.iter().cloned()),
            Procedure::Closure(variables, result, body) => {
                Value::record(ShapeId::CLOSURE, [Value::list(variables), stated(result), body.clone()])
            }
            Procedure::Execution(order, operand) => {
                Value::record(ShapeId::EXECUTION, [Value::int(order.into()), operand.clone()])
            }
            Procedure::Instance(ty, fields) => formed(ty.0, fields),
        }
    }
}

/// `individual` is what an agent's program knows it as, if the script does not declare it.
pub fn symbol(name: &str, ty: &Ty, individual: Value) -> Value {
    Value::record(ShapeId::SCRIPT_SYMBOL, [Value::text(name), ty.0.clone(), individual])
}

/// `code` is a closure that takes boxed arguments and checks them, or `None` if there is no body.
pub fn function(name: &str, ty: &Ty, code: Value) -> Value {
    Value::record(ShapeId::SCRIPT_FUNCTION, [Value::text(name), ty.0.clone(), code])
}

pub fn code(function: &Value) -> &Value {
    function.slot(2)
}

pub fn empty_list(item: Ty) -> Value {
    Value::record(ShapeId::SCRIPT_EMPTY_LIST, [item.0])
}

pub fn list(items: Vec<Value>, item: Ty) -> Value {
    if items.is_empty() { empty_list(item) } else { Value::list(items) }
}

/// What a built-in gives when it needs a value and has a symbol.
#[cold]
pub fn symbolic(symbol: &Value) -> Fault {
    nil(format!("`{}` is a symbol, which has no value", Shown(symbol)))
}

/// Also the number of a time.
pub fn int(value: &Value) -> Result<i64, Fault> {
    value.scalar().map(|word| word as i64).ok_or_else(|| symbolic(value))
}

pub fn real(value: &Value) -> Result<f64, Fault> {
    int(value).map(|_| value.as_real())
}

pub fn truth(value: &Value) -> Result<bool, Fault> {
    int(value).map(|word| word != 0)
}

pub fn text(value: &Value) -> Result<&str, Fault> {
    if let Value::Text(text) = value { Ok(text) } else { Err(symbolic(value)) }
}

pub fn ty(value: &Value) -> Result<Ty, Fault> {
    if let Object::Type(ty) = Object::of(value) { Ok(ty) } else { Err(symbolic(value)) }
}

pub fn items(value: &Value) -> Result<Vec<Value>, Fault> {
    match Object::of(value) {
        Object::List(list) => Ok(list.iter().cloned().collect()),
        Object::EmptyList(_) => Ok(Vec::new()),
        _ => Err(symbolic(value)),
    }
}

/// The `=` of scripts.
pub fn equal(one: &Value, other: &Value) -> bool {
    use Object::*;
    deeper(|| match (Object::of(one), Object::of(other)) {
        (Real(left), Real(right)) => left == right,
        (World, World) => true,
        (Type(left), Type(right)) => left.equals(&right),
        (EmptyList(left), EmptyList(right)) => left.agrees(&right),
        (Function(LAMBDA, _), Function(LAMBDA, _)) => code(one) == code(other),
        (Function(left, of), Function(right, ty)) => left == right && of.equals(&ty),
        (Symbol(left, of), Symbol(right, ty)) => {
            left == right && of.equals(&ty) && one.slot(2) == other.slot(2)
        }
        (List(left), List(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| equal(left, right))
        }
        (Tuple(left), Tuple(right)) => all_equal(left, right),
        (Struct(of, _, left), Struct(ty, _, right)) => of.equals(&ty) && all_equal(left, right),
        (Construction(left), Construction(right)) => same_procedure(left, right),
        _ => one == other,
    })
}

fn all_equal(left: &[Value], right: &[Value]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| equal(left, right))
}

fn same_procedure(one: Procedure, other: Procedure) -> bool {
    use Procedure::*;
    match (one, other) {
        (Nil, Nil) => true,
        (Variable(left, of), Variable(right, ty)) => {
            left == right && of.zip(ty).is_none_or(|(of, ty)| of.equals(&ty))
        }
        (Field(left, name), Field(right, field)) => name == field && equal(left, right),
        (Entity(left), Entity(right)) => left == right,
        (Entity(name), Trivialization(object)) | (Trivialization(object), Entity(name)) => {
            matches!(Object::of(object), Object::Function(function, _) if function == name)
        }
        (Trivialization(left), Trivialization(right)) => equal(left, right),
        (Composition(left), Composition(right)) => all_equal(left, right),
        (Closure(these, _, left), Closure(those, _, right)) => {
            all_equal(&these, &those) && equal(left, right)
        }
        (Execution(order, left), Execution(times, right)) => order == times && equal(left, right),
        (Instance(of, left), Instance(ty, right)) => of.equals(&ty) && all_equal(left, right),
        _ => false,
    }
}
