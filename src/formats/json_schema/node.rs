//! JSON in which every value knows where it was written.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::source::{Code, Diagnostic, File, Span};
use crate::value::json::malformed;

pub struct Node {
    /// From its key, if it has one, to its end.
    pub span: Span,
    pub kind: Kind,
}

pub enum Kind {
    Scalar(serde_json::Value),
    Array(Vec<Rc<Node>>),
    Object(IndexMap<String, Rc<Node>>),
}

impl Node {
    pub fn read(file: &File) -> Result<Rc<Node>, Box<Diagnostic>> {
        // The first reading finds every fault, and refuses more than 128 levels.
        let whole = serde_json::from_str::<serde_json::Value>(&file.text)
            .and_then(|_| serde_json::from_str(&file.text));
        whole.and_then(|raw| Node::of(file, raw, false)).map_err(|error| {
            let (place, why) = malformed(&file.text, &error);
            Diagnostic::new(Code::BadSchema, file.span(place), format!("this is not JSON: {why}")).into()
        })
    }

    /// A raw value is a slice of the file, which is how its place is known.
    fn of(file: &File, raw: &RawValue, has_key: bool) -> serde_json::Result<Rc<Node>> {
        let text = raw.get();
        let offset = text.as_ptr().addr() - file.text.as_ptr().addr();
        let kind = if text.starts_with('{') {
            let mut members = Vec::from_iter(serde_json::from_str::<HashMap<String, &RawValue>>(text)?);
            members.sort_by_key(|(_, raw)| raw.get().as_ptr());
            let members = members.into_iter().map(|(key, raw)| Ok((key, Node::of(file, raw, true)?)));
            Kind::Object(members.collect::<serde_json::Result<_>>()?)
        } else if text.starts_with('[') {
            let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter();
            Kind::Array(items.map(|raw| Node::of(file, raw, false)).collect::<serde_json::Result<_>>()?)
        } else {
            Kind::Scalar(serde_json::from_str(text)?)
        };
        let mut quotes = file.text[..offset].rmatch_indices('"').map(|(at, _)| at).skip(1);
        let key = has_key.then(|| quotes.find(|&at| !file.text[..at].ends_with('\\'))).flatten();
        let span = file.span(key.unwrap_or(offset)..offset + text.len());
        Ok(Rc::new(Node { span, kind }))
    }

    pub fn get(&self, key: &str) -> Option<&Rc<Node>> {
        if let Kind::Object(members) = &self.kind { members.get(key) } else { None }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &Rc<Node>)> {
        let members = if let Kind::Object(members) = &self.kind { Some(members) } else { None };
        members.into_iter().flatten()
    }

    /// The members of the object under a key.
    pub fn members(&self, key: &str) -> impl Iterator<Item = (&String, &Rc<Node>)> + use<'_> {
        self.get(key).into_iter().flat_map(|object| object.entries())
    }

    /// The items of the array under a key.
    pub fn list(&self, key: &str) -> &[Rc<Node>] {
        self.get(key).map_or(&[], |it| it.items())
    }

    pub fn items(&self) -> &[Rc<Node>] {
        if let Kind::Array(items) = &self.kind { items } else { &[] }
    }

    pub fn scalar(&self) -> Option<&serde_json::Value> {
        if let Kind::Scalar(value) = &self.kind { Some(value) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        self.scalar()?.as_str()
    }

    pub fn is_true(&self) -> bool {
        self.scalar().is_some_and(|it| *it == true)
    }

    pub fn is_null(&self) -> bool {
        self.scalar().is_some_and(serde_json::Value::is_null)
    }
}
