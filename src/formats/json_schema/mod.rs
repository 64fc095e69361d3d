//! JSON Schema files as concepts. `spec/importing.md` gives the mapping.
//!
//! Slots keep the names of their properties, and values their spelling, so that what a program
//! sends is what the schema describes.

mod concepts;
mod node;
mod references;
mod restrictions;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::value::RawValue;

pub use concepts::Schemas;

use crate::source::{disk, has_extension};

/// JSON-LD has the same extension, and is told by its keys.
pub fn is_json_schema(path: &Path, text: &str) -> bool {
    const MARKS: [&str; 7] = ["$schema", "$ref", "$defs", "definitions", "properties", "allOf", "enum"];
    if !has_extension(path, "json") {
        return false;
    }
    match serde_json::from_str::<BTreeMap<String, &RawValue>>(text) {
        Ok(keys) if keys.keys().any(|key| key.starts_with('@')) => false,
        Ok(keys) => MARKS.iter().chain(&["type"]).any(|mark| keys.contains_key(*mark)),
        Err(_) => !text.contains("\"@") && MARKS.iter().any(|mark| text.contains(&format!("\"{mark}\""))),
    }
}

/// The same for a file that has not been read. A pipe cannot be read twice, so it is not one.
pub fn holds_json_schema(path: &Path) -> bool {
    has_extension(path, "json")
        && disk::is_file(path)
        && super::file::read_text(path).is_ok_and(|text| is_json_schema(path, &text))
}
