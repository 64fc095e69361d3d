//! What JSON content says that it is, and where a path leads in its text.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;

use crate::value::json::{Json, Step};

/// Gives an object the `@type` that it has under another spelling: `{"type": "Bid", …}`, or `{"Bid": {…}}`.
/// In the second case it gives the step that it has taken.
pub fn type_tag(json: &mut Json, is_declared: impl Fn(&str) -> bool) -> Option<Step> {
    let object = json.as_object_mut().filter(|object| !object.keys().any(|key| key.starts_with('@')))?;
    if object.get("type").and_then(Json::as_str).is_some_and(&is_declared) {
        let name = object.shift_remove("type")?;
        object.insert("@type".into(), name);
        return None;
    }
    let (name, inner) = object.iter_mut().next().filter(|(name, _)| is_declared(name))?;
    let (name, mut inner) = (name.clone(), inner.as_object()?.clone());
    if object.len() > 1 {
        return None;
    }
    inner.insert("@type".into(), name.clone().into());
    *object = inner;
    Some(Step::Field(name))
}

/// The place of the value at the end of a path, or of the last one on the way that the text has.
pub fn locate(text: &str, path: &[Step]) -> Range<usize> {
    let mut found = text.trim();
    for step in path {
        let inner = match step {
            Step::Field(name) => serde_json::from_str::<BTreeMap<String, &RawValue>>(found)
                .ok()
                .and_then(|it| it.get(name).copied()),
            Step::Item(index) => {
                serde_json::from_str::<Vec<&RawValue>>(found).ok().and_then(|it| it.get(*index).copied())
            }
        };
        let Some(inner) = inner else { break };
        found = inner.get();
    }
    let start = found.as_ptr().addr() - text.as_ptr().addr();
    start..start + found.len()
}
