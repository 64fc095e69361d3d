//! The printed forms of TIL-Script's objects.

use std::fmt::{self, Display, Formatter};

use super::object::{Object, Procedure};
use super::types::Ty;
use crate::value::{Value, deeper};

/// A value as it prints inside another: a text stands in quotes.
pub struct Shown<'a>(pub &'a Value);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        deeper(|| match Object::of(self.0) {
            Object::Nil => f.write_str("Nil"),
            Object::Bool(truth) => f.write_str(if truth { "True" } else { "False" }),
            Object::Int(number) | Object::Time(number) => write!(f, "{number}"),
            Object::Real(number) => write_real(f, number),
            Object::Text(text) => write!(f, "\"{text}\""),
            Object::World => f.write_str("World"),
            Object::DeviceState => f.write_str("DeviceState"),
            Object::Type(ty) => ty.fmt(f),
            Object::Symbol(name, _) | Object::Function(name, _) => f.write_str(name),
            Object::EmptyList(item) => write!(f, "['EmptyListOf '{item}]"),
            Object::List(list) => enclose(f, "['ListOf ", list.iter().map(Shown), " ", "]"),
            Object::Tuple(items) => enclose(f, "(", items.iter().map(Shown), ", ", ")"),
            Object::Struct(ty, names, fields) => {
                let fields =
                    names.iter().zip(fields).map(|(name, field)| Labelled(name.as_text(), "=", Shown(field)));
                enclose(f, &format!("{{{ty} "), fields, ", ", "}")
            }
            Object::Construction(procedure) => write_construction(f, procedure),
        })
    }
}

struct Labelled<'a, T>(&'a str, &'static str, T);

impl<T: Display> Display for Labelled<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.0, self.1, self.2)
    }
}

fn write_construction(f: &mut Formatter<'_>, procedure: Procedure) -> fmt::Result {
    match procedure {
        Procedure::Nil => f.write_str("Nil"),
        Procedure::Variable(name, _) => f.write_str(name),
        Procedure::Field(whole, name) => write!(f, "{}::{name}", Shown(whole)),
        Procedure::Entity(name) => write!(f, "'{name}"),
        Procedure::Trivialization(value) => write!(f, "'{}", Shown(value)),
        Procedure::Composition(parts) => enclose(f, "[", parts.iter().map(Shown), " ", "]"),
        Procedure::Execution(order, operand) => write!(f, "^{order}{}", Shown(operand)),
        Procedure::Instance(ty, fields) => {
            enclose(f, &format!("{{{ty} "), fields.iter().map(Shown), " ", "}")
        }
        Procedure::Closure(variables, result, body) => {
            let typed = variables.iter().map(|variable| match Procedure::of(variable) {
                Some(Procedure::Variable(name, Some(ty))) => format!("{name}: {ty}"),
                _ => Shown(variable).to_string(),
            });
            enclose(f, "[\\", typed, ", ", " ")?;
            result.iter().try_for_each(|result: &Ty| write!(f, "-> {result} "))?;
            write!(f, "{}]", Shown(body))
        }
    }
}

fn enclose(
    f: &mut Formatter<'_>,
    open: &str,
    items: impl Iterator<Item = impl Display>,
    separator: &str,
    close: &str,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.enumerate() {
        write!(f, "{}{item}", if index == 0 { "" } else { separator })?;
    }
    f.write_str(close)
}

/// As Java writes a double.
fn write_real(f: &mut Formatter<'_>, number: f64) -> fmt::Result {
    if number.is_infinite() {
        return f.write_str(if number > 0.0 { "Infinity" } else { "-Infinity" });
    }
    if number == 0.0 || number.is_nan() || (1e-3..1e7).contains(&number.abs()) {
        return write!(f, "{number:?}");
    }
    let scientific = format!("{number:E}");
    f.write_str(&if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") })
}
