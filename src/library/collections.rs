//! The natives on lists, sets and maps.

use std::rc::Rc;

use super::MAX_ITEMS;
use crate::value::{Entries, FailureKind, Fault, List, Map, Outcome, Value};

pub(super) fn check_size(items: usize) -> Result<(), Fault> {
    super::check_size(items, MAX_ITEMS, "a list", "items")
}

fn length(collection: &Value) -> usize {
    match collection {
        Value::List(list) => list.len(),
        Value::Set(entries) | Value::Map(entries) => entries.0.len(),
        Value::Record(record) => record.slots.len(),
        other => other.as_text().chars().count(),
    }
}

fn position(list: &Value, index: &Value) -> Result<usize, Fault> {
    let (length, index) = (length(list), index.as_int());
    usize::try_from(index).ok().filter(|&index| index < length).ok_or_else(|| {
        let items = crate::source::count(length, "item");
        FailureKind::Missing.because(format!("there is no item {index} in a list of {items}"))
    })
}

fn take_list(list: &mut Value) -> Rc<List> {
    match list.take() {
        Value::List(list) => list,
        other => other.items(),
    }
}

/// Changes a list's vector, given where the list starts in it.
fn edit_list(list: &mut Value, edit: impl FnOnce(&mut Vec<Value>, usize)) -> Outcome {
    let mut list = take_list(list);
    let (items, start) = List::edit(&mut list);
    edit(items, *start);
    Ok(Value::List(list))
}

fn edit_entries(collection: &mut Value, edit: impl FnOnce(&mut Map)) -> Outcome {
    if let Value::Set(entries) | Value::Map(entries) = collection {
        edit(&mut Rc::make_mut(entries).0);
    }
    Ok(collection.take())
}

pub fn count(arguments: &mut [Value]) -> Outcome {
    Ok(Value::int(length(&arguments[0]) as i64))
}

pub fn item(arguments: &mut [Value]) -> Outcome {
    let [collection, key] = &*arguments else { return Ok(Value::None) };
    match collection {
        Value::List(list) => Ok(list.get(position(collection, key)?).cloned().unwrap_or_default()),
        Value::Map(map) => map.0.get(key).cloned().ok_or_else(|| {
            FailureKind::Missing.because(match key {
                Value::Text(text) => {
                    format!("the map has no key {:?}", text.chars().take(80).collect::<String>())
                }
                Value::Int(_) => format!("the map has no key {}", key.as_int()),
                _ => "the map has no such key".into(),
            })
        }),
        _ => Ok(Value::None),
    }
}

pub fn contains(arguments: &mut [Value]) -> Outcome {
    let wanted = &arguments[1];
    Ok(Value::bool(match &arguments[0] {
        Value::List(list) => list.iter().any(|item| item == wanted),
        Value::Set(entries) | Value::Map(entries) => entries.0.contains_key(wanted),
        text => text.as_text().contains(wanted.as_text()),
    }))
}

pub fn put(arguments: &mut [Value]) -> Outcome {
    let (key, item) = (arguments[1].take(), arguments[2].take());
    if let Value::List(_) = arguments[0] {
        let index = position(&arguments[0], &key)?;
        return edit_list(&mut arguments[0], |items, start| items[start + index].set(item));
    }
    edit_entries(&mut arguments[0], |map| drop(map.insert(key, item)))
}

pub fn add(arguments: &mut [Value]) -> Outcome {
    let member = arguments[1].take();
    edit_entries(&mut arguments[0], |set| drop(set.insert(member, Value::Unit)))
}

pub fn remove(arguments: &mut [Value]) -> Outcome {
    let key = arguments[1].take();
    edit_entries(&mut arguments[0], |entries| drop(entries.swap_remove(&key)))
}

pub fn remove_at(arguments: &mut [Value]) -> Outcome {
    let index = position(&arguments[0], &arguments[1])?;
    if index == 0 {
        return tail(arguments);
    }
    edit_list(&mut arguments[0], |items, start| drop(items.remove(start + index)))
}

pub fn append(arguments: &mut [Value]) -> Outcome {
    check_size(length(&arguments[0]) + 1)?;
    let item = arguments[1].take();
    edit_list(&mut arguments[0], |items, _| items.push(item))
}

pub fn concat(arguments: &mut [Value]) -> Outcome {
    check_size(length(&arguments[0]) + length(&arguments[1]))?;
    let more = take_list(&mut arguments[1]);
    edit_list(&mut arguments[0], |items, _| items.extend(more.iter().cloned()))
}

pub fn cons(arguments: &mut [Value]) -> Outcome {
    check_size(length(&arguments[1]) + 1)?;
    Ok(Value::List(List::cons(arguments[0].take(), take_list(&mut arguments[1]))))
}

pub fn head(arguments: &mut [Value]) -> Outcome {
    let first = if let Value::List(list) = &arguments[0] { list.get(0).cloned() } else { None };
    first.ok_or_else(|| FailureKind::Missing.because("the list is empty"))
}

pub fn tail(arguments: &mut [Value]) -> Outcome {
    head(arguments)?;
    Ok(Value::List(List::tail(take_list(&mut arguments[0]))))
}

/// The bounds are cut to fit.
pub fn slice(arguments: &mut [Value]) -> Outcome {
    let list = take_list(&mut arguments[0]);
    let [from, to] = [1, 2].map(|index| arguments[index].as_int().clamp(0, list.len() as i64) as usize);
    Ok(Value::List(List::slice(list, from..to.max(from))))
}

pub fn reverse(arguments: &mut [Value]) -> Outcome {
    edit_list(&mut arguments[0], |items, start| items[start..].reverse())
}

pub fn sort(arguments: &mut [Value]) -> Outcome {
    edit_list(&mut arguments[0], |items, start| items[start..].sort_unstable())
}

/// Items with equal keys keep their order.
pub fn sort_by_keys(arguments: &mut [Value]) -> Outcome {
    let (items, keys) = (arguments[0].items(), arguments[1].items());
    let mut keyed: Vec<_> = keys.iter().zip(items.iter()).collect();
    keyed.sort_by_key(|&(key, _)| key);
    Ok(Value::list(keyed.into_iter().map(|(_, item)| item.clone())))
}

/// Both ends are included.
pub fn range(arguments: &mut [Value]) -> Outcome {
    let (low, high) = (arguments[0].as_int(), arguments[1].as_int());
    check_size(high.saturating_sub(low).saturating_add(1).max(0) as usize)?;
    Ok(Value::list((low..=high).map(Value::int)))
}

pub fn copies(arguments: &mut [Value]) -> Outcome {
    let count = arguments[1].as_int().max(0) as usize;
    check_size(count)?;
    Ok(Value::list(std::iter::repeat_n(arguments[0].take(), count)))
}

pub fn items(arguments: &mut [Value]) -> Outcome {
    Ok(Value::List(arguments[0].items()))
}

pub fn to_set(arguments: &mut [Value]) -> Outcome {
    let members = arguments[0].items();
    Ok(Value::Set(Rc::new(Entries(members.iter().map(|member| (member.clone(), Value::Unit)).collect()))))
}

/// Of two pairs with one key, the later wins.
pub fn to_map(arguments: &mut [Value]) -> Outcome {
    let pairs = arguments[0].items();
    Ok(Value::Map(Rc::new(Entries(
        pairs.iter().map(|pair| (pair.slot(0).clone(), pair.slot(1).clone())).collect(),
    ))))
}
