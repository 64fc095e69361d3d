//! From a value to the text of its JSON, with no tree in between.

use super::time::show_time;
use crate::types::{AgentId, Head, ShapeId, ShapeKind, Type};
use crate::value::{Entries, Form, Names, Value, deeper, show_duration};

pub(super) struct Writer<'a> {
    pub names: Names<'a>,
    out: &'a mut Vec<u8>,
}

impl Names<'_> {
    /// Appends the JSON of a value whose reader will expect `ty`. With `Dynamic` it describes itself in
    /// full. What is not data, such as a function, is written as `null`.
    pub fn write_json(&self, out: &mut Vec<u8>, value: &Value, ty: &Type) {
        Writer { names: *self, out }.value(value, ty);
    }

    pub fn json(&self, value: &Value, ty: &Type) -> String {
        let mut out = Vec::new();
        self.write_json(&mut out, value, ty);
        String::from_utf8(out).expect("JSON is written as UTF-8")
    }

    /// An object with these fields, each a name, a value and the type that its reader will expect.
    pub fn json_object<'v>(
        &self,
        fields: impl IntoIterator<Item = (&'v str, &'v Value, &'v Type)>,
    ) -> String {
        let mut out = Vec::with_capacity(64);
        let mut writer = Writer { names: *self, out: &mut out };
        writer.put("{");
        for (name, value, ty) in fields {
            writer.key(name);
            writer.value(value, ty);
        }
        writer.put("}");
        String::from_utf8(out).expect("JSON is written as UTF-8")
    }
}

const IN_MEMORY: &str = "texts and numbers can be written to memory";

impl Writer<'_> {
    pub fn put(&mut self, json: &str) {
        self.out.extend_from_slice(json.as_bytes());
    }

    pub fn text(&mut self, text: &str) {
        serde_json::to_writer(&mut *self.out, text).expect(IN_MEMORY);
    }

    fn int(&mut self, number: i64) {
        serde_json::to_writer(&mut *self.out, &number).expect(IN_MEMORY);
    }

    /// Starts a field of the object that is open.
    pub fn key(&mut self, name: &str) {
        self.put(if self.out.last() == Some(&b'{') { "" } else { "," });
        self.text(name);
        self.put(":");
    }

    pub fn array<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.put("[");
        for (index, item) in items.into_iter().enumerate() {
            self.put(if index == 0 { "" } else { "," });
            write(self, item);
        }
        self.put("]");
    }

    /// Puts a value in an object with the one key `tag`, unless its reader knows what it is.
    fn tagged(&mut self, tag: &str, is_known: bool, write: impl FnOnce(&mut Self)) {
        if is_known {
            return write(self);
        }
        self.put("{");
        self.key(tag);
        write(self);
        self.put("}");
    }

    pub fn value(&mut self, value: &Value, ty: &Type) {
        let ty = &ty.required();
        let is = |head| ty.head() == head;
        let part = |index| ty.arguments().get(index).unwrap_or(&Type::DYNAMIC).clone();
        match value {
            Value::None | Value::World(_) | Value::Closure(_) | Value::Handle(_) => self.put("null"),
            Value::Unit => self.tagged("@tuple", is(Head::Unit), |this| this.put("[]")),
            Value::Bool(truth) => self.put(if *truth == 0 { "false" } else { "true" }),
            Value::Int(_) => self.int(value.as_int()),
            Value::Real(_) => serde_json::to_writer(&mut *self.out, &value.as_real()).expect(IN_MEMORY),
            Value::Text(text) => self.text(text),
            Value::Duration(_) => self.tagged("@duration", is(Head::Duration), |this| {
                this.text(&show_duration(value.as_int()).to_string())
            }),
            Value::Time(_) => {
                self.tagged("@time", is(Head::Time), |this| this.text(&show_time(value.as_int())))
            }
            Value::Group(_) => self.tagged("@group", is(Head::Group), |this| this.int(value.as_int())),
            Value::Failure(failure) => self.tagged("@failure", is(Head::Failure), |this| {
                this.array([&format!("{:?}", failure.kind), &failure.reason], |this, text| this.text(text))
            }),
            Value::Agent(_) => deeper(|| self.agent(value.as_agent(), ty.is_agent() || is(Head::Indiv))),
            Value::List(list) => deeper(|| self.array(list.iter(), |this, item| this.value(item, &part(0)))),
            Value::Set(set) => self.tagged("@set", is(Head::Set), |this| {
                deeper(|| this.array(set.sorted(), |this, (member, _)| this.value(member, &part(0))))
            }),
            // An object whose one key is `@map` would read as a map that describes itself.
            Value::Map(map) if is(Head::Map) && part(0).head() == Head::Text && !is_like_tagged(map) => {
                self.put("{");
                for (key, item) in map.sorted() {
                    self.key(key.as_text());
                    deeper(|| self.value(item, &part(1)));
                }
                self.put("}");
            }
            Value::Map(map) => self.tagged("@map", is(Head::Map), |this| {
                this.array(map.sorted(), |this, (key, item)| this.parts([key, item], ty.arguments()))
            }),
            Value::Record(record) if record.shape == ShapeId::TUPLE => {
                self.tagged("@tuple", is(Head::Tuple), |this| this.parts(&record.slots, ty.arguments()))
            }
            Value::Record(_) | Value::Symbol(_) => deeper(|| match (Form::of(value), value.as_type()) {
                (Some(form), _) => self.construction(form),
                (_, Some(ty)) => self.ty(&ty),
                _ => self.shaped(value, ty),
            }),
        }
    }

    fn parts<'v>(&mut self, parts: impl IntoIterator<Item = &'v Value>, types: &[Type]) {
        self.array(parts.into_iter().enumerate(), |this, (index, part)| {
            deeper(|| this.value(part, types.get(index).unwrap_or(&Type::DYNAMIC)))
        });
    }

    fn shaped(&mut self, value: &Value, ty: &Type) {
        let schema = self.names.schema;
        let Some((id, shape)) = value.shape().and_then(|id| Some((id, schema.shapes.get(id)?))) else {
            return self.put("null");
        };
        let is_known = matches!(ty.head(), Head::Enum(_) | Head::Indiv | Head::Task | Head::Relation);
        if value.is_scalar() && is_known {
            return self.text(&shape.name);
        }
        self.put("{");
        let mut generic = ty.arguments().to_vec();
        match shape.kind {
            ShapeKind::Variant(of) if !is_known => {
                self.key("@type");
                self.text(&format!("{}.{}", schema.enums[of].name, shape.name));
                generic = vec![Type::DYNAMIC; schema.enums[of].parameters];
            }
            _ if ty.head() == Head::Record(id) => {}
            _ => {
                self.key(if value.is_scalar() { "@name" } else { "@type" });
                self.text(&shape.name);
            }
        }
        for (slot, value) in shape.slots.iter().zip(value.slots()) {
            self.key(&slot.name);
            self.value(value, &slot.ty.substitute(&generic));
        }
        self.put("}");
    }

    fn agent(&mut self, agent: AgentId, is_known: bool) {
        let Some(name) = self.names.agents.get(agent) else { return self.put("null") };
        let kind = &self.names.schema.kinds[name.kind];
        let schema = self.names.schema;
        let is_shadowed = schema.is_directory(agent)
            && schema.kinds.iter().any(|(id, other)| id > name.kind && other.name == kind.name);
        let title: &str = if is_shadowed { &format!("{}{}", super::LIBRARY, kind.name) } else { &kind.name };
        if kind.single && is_known {
            return self.text(title);
        }
        self.put("{");
        self.key("@agent");
        self.text(title);
        let keys: Vec<_> = kind.keys().collect();
        let values = if keys.len() == 1 { std::slice::from_ref(&name.key) } else { name.key.slots() };
        for (key, value) in keys.iter().zip(values) {
            self.key(&key.name);
            self.value(value, &key.ty);
        }
        if keys.is_empty() && !kind.single {
            self.key("@serial");
            self.int(name.key.as_int());
        }
        self.put("}");
    }
}

fn is_like_tagged(map: &Entries) -> bool {
    map.0.len() == 1 && map.0.keys().all(|key| key.as_text() == "@map")
}
