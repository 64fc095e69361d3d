//! Facts from JSON: objects, and arrays of them. Only one fact at a time becomes a tree.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::keys::Keyed;
use super::{Facts, Reader, TYPE, lines, place};
use crate::types::Type;
use crate::value::Value;
use crate::value::json::{self, Context, Json, Step, UnknownFields, same_name};

/// JSON, and the line at which it starts.
#[derive(Clone, Copy)]
pub struct Passage<'t> {
    pub text: &'t str,
    pub line: usize,
}

pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

impl<'t> Passage<'t> {
    /// `part` is a slice of the text.
    fn offset(self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    pub fn fault(self, part: &str, why: impl std::fmt::Display) -> String {
        format!("{}: {why}", place(self.text, self.offset(part), self.line))
    }

    /// `error` came from reading `part`.
    fn malformed(self, part: &str, error: &serde_json::Error) -> String {
        let (character, why) = crate::value::json::malformed(part, error);
        let at = self.offset(part) + character.start;
        let why = if error.is_eof() { "it ends too soon" } else { &why };
        format!("{}: this is not JSON: {why}", place(self.text, at, self.line))
    }

    /// The text of each fact.
    pub fn items(self, at: &[String]) -> Result<Vec<&'t str>, String> {
        let mut items = Vec::new();
        for value in serde_json::Deserializer::from_str(self.text).into_iter::<&RawValue>() {
            let mut value = value.map_err(|error| self.malformed(self.text, &error))?.get();
            for name in at {
                let inner = part(value, &Step::Field(name.clone()));
                value = inner.ok_or_else(|| self.fault(value, format!("there is no field `{name}`")))?;
            }
            match value.starts_with('[').then(|| serde_json::from_str::<Vec<&RawValue>>(value)) {
                Some(Ok(all)) => items.extend(all.iter().map(|item| item.get())),
                _ => items.push(value),
            }
        }
        Ok(items)
    }
}

/// The text of a field or an item.
fn part<'t>(text: &'t str, step: &Step) -> Option<&'t str> {
    Some(match step {
        Step::Field(name) => serde_json::from_str::<IndexMap<String, &RawValue>>(text).ok()?.get(name)?.get(),
        Step::Item(index) => serde_json::from_str::<Vec<&RawValue>>(text).ok()?.get(*index)?.get(),
    })
}

impl Reader {
    pub(super) fn json_file(&self, text: &str, context: &mut dyn Context) -> Facts {
        let (passage, mut facts) = (Passage { text, line: 1 }, Keyed::new(self, "item"));
        for (item, number) in passage.items(&self.dialect.at)?.into_iter().zip(1..) {
            facts.push(self.json_fact(passage, item, context)?, number)?;
        }
        Ok(facts.all)
    }

    pub(super) fn json_lines(&self, text: &str, context: &mut dyn Context) -> Facts {
        let (mut facts, mut rest) = (Keyed::new(self, "line"), text);
        for (bytes, line) in lines(text.as_bytes()).zip(1..) {
            let passage = Passage { text: rest[..bytes.len()].trim_end(), line };
            rest = &rest[bytes.len()..];
            for item in passage.items(&self.dialect.at)? {
                facts.push(self.json_fact(passage, item, context)?, line)?;
            }
        }
        Ok(facts.all)
    }

    pub(super) fn json_fact(
        &self,
        passage: Passage,
        item: &str,
        context: &mut dyn Context,
    ) -> Result<Value, String> {
        let mut json = json::parse(item).map_err(|error| passage.malformed(item, &error))?;
        if let Json::Object(object) = &mut json {
            for (slot, heading) in &self.dialect.columns {
                let key = object.keys().find(|key| same_name(key, heading)).cloned();
                key.and_then(|key| object.shift_remove(&key))
                    .map(|value| object.insert(slot.to_string(), value));
            }
            self.check_relevance(object).map_err(|why| passage.fault(item, why))?;
        }
        self.values.read(&json, &Type::record(self.shape), UnknownFields::Ignore, context).map_err(
            |mismatch| {
                let innermost =
                    mismatch.path.iter().fold(item, |text, step| part(text, step).unwrap_or(text));
                passage.fault(innermost, mismatch)
            },
        )
    }

    /// Fields without a slot are passed over, so any object would do as a fact whose slots all have defaults.
    fn check_relevance(&self, object: &serde_json::Map<String, Json>) -> Result<(), String> {
        let shape = &self.schema().shapes[self.shape];
        let is_known = |key: &String| {
            key == TYPE || shape.slots.iter().any(|slot| *slot.name == **key || same_name(&slot.name, key))
        };
        if object.is_empty() || object.keys().any(is_known) {
            return Ok(());
        }
        let inner = object.iter().find(|(_, value)| value.is_array()).map(|(key, _)| key);
        let help = inner
            .map_or(String::new(), |key| format!("; if the facts are further in, say `{{ at: {key:?} }}`"));
        Err(format!("no field of this object is a slot of `{}`{help}", shape.name))
    }
}
