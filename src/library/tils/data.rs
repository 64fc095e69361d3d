//! The built-ins on lists, tuples and texts.

use super::object::{self, Object, int, text};
use super::print::Shown;
use super::types::Ty;
use super::{error, nil};
use crate::library::check_text_size;
use crate::value::{Fault, List, Outcome, Text, Value};

pub fn cons(arguments: &mut [Value]) -> Outcome {
    match arguments[1].take() {
        Value::List(list) => Ok(Value::List(List::cons(arguments[0].take(), list))),
        other => object::items(&other).map(|_| Value::list([arguments[0].take()])),
    }
}

pub fn head(arguments: &mut [Value]) -> Outcome {
    match &arguments[0] {
        Value::List(list) => Ok(list.get(0).cloned().unwrap_or_default()),
        other => object::items(other).and(Err(nil("an empty list has no head"))),
    }
}

pub fn tail(arguments: &mut [Value]) -> Outcome {
    match arguments[0].take() {
        Value::List(list) if list.len() > 1 => Ok(Value::List(List::tail(list))),
        last @ Value::List(_) => Ok(object::empty_list(Ty::of(&last).part(0))),
        other => object::items(&other).and(Err(nil("an empty list has no tail"))),
    }
}

pub fn is_empty(arguments: &mut [Value]) -> Outcome {
    match &arguments[0] {
        Value::List(_) => Ok(Value::bool(false)),
        other => object::items(other).map(|_| Value::bool(true)),
    }
}

pub fn prepend(arguments: &mut [Value]) -> Outcome {
    match Object::of(&arguments[1]) {
        Object::Tuple(items) => Ok(Value::tuple(arguments[..1].iter().chain(items).cloned())),
        _ => Err(error(format!("an object of type {} is no tuple to prepend to", Ty::of(&arguments[1])))),
    }
}

pub fn tuple(value: &Value) -> Result<&[Value], Fault> {
    if let Object::Tuple(items) = Object::of(value) { Ok(items) } else { Err(nil("this is no tuple")) }
}

pub fn item<T>(items: impl IntoIterator<Item = T>, index: &Value) -> Result<T, Fault> {
    let index = int(index)?;
    let found = usize::try_from(index).ok().and_then(|index| items.into_iter().nth(index));
    found.ok_or_else(|| nil(format!("the index {index} is out of range")))
}

/// Texts count in UTF-16 units. Half of a pair is held as one of the last private-use characters.
const FIRST_HALF: u32 = 0x10_F800;

fn half(character: char) -> Option<u16> {
    u32::from(character).checked_sub(FIRST_HALF).map(|offset| 0xD800 + offset as u16)
}

pub fn units(text: &str) -> impl Iterator<Item = u16> {
    text.chars().flat_map(|character| {
        let mut units = [half(character).unwrap_or_default(), 0];
        let length = if half(character).is_some() { 1 } else { character.encode_utf16(&mut units).len() };
        units.into_iter().take(length)
    })
}

pub fn from_units(units: impl IntoIterator<Item = u16>) -> Value {
    let held = |unit: u16| char::from_u32(FIRST_HALF + u32::from(unit - 0xD800)).unwrap_or_default();
    let characters =
        char::decode_utf16(units).map(|it| it.unwrap_or_else(|lone| held(lone.unpaired_surrogate())));
    Value::text(characters.collect::<Text>())
}

pub fn join(arguments: &mut [Value]) -> Outcome {
    let (left, right) = (text(&arguments[0])?, text(&arguments[1])?);
    check_text_size(left.len() + right.len())?;
    if right.starts_with(|first| half(first).is_some()) {
        return Ok(from_units(units(left).chain(units(right))));
    }
    Ok(Value::text([left, right].concat()))
}

pub fn text_tail(arguments: &mut [Value]) -> Outcome {
    match text(&arguments[0])? {
        "" => Err(nil("an empty text has no tail")),
        whole if whole.is_char_boundary(1) => Ok(Value::text(&whole[1..])),
        whole => Ok(from_units(units(whole).skip(1))),
    }
}

/// What `Print` writes.
pub fn show(arguments: &mut [Value]) -> Outcome {
    let shown = match &arguments[0] {
        Value::Text(text) => text.to_string(),
        other => Shown(other).to_string(),
    };
    Ok(Value::text(shown.replace(|character| half(character).is_some(), "?")))
}

pub fn text_to_int(arguments: &mut [Value]) -> Outcome {
    let written = text(&arguments[0])?;
    written.parse().map(Value::int).map_err(|_| nil(format!("\"{written}\" is no Int")))
}

pub fn text_to_real(arguments: &mut [Value]) -> Outcome {
    let written = text(&arguments[0])?.trim();
    // Rust would also take `inf` and `nan`.
    let is_number = written.contains(|it: char| it.is_ascii_digit())
        || ["NaN", "Infinity"].contains(&written.trim_start_matches(['+', '-']));
    let number = written.parse().ok().filter(|_| is_number);
    number.map(Value::real).ok_or_else(|| nil(format!("\"{written}\" is no Real")))
}
