//! Constructions, rules and types as JSON trees. They need no parser, and lose nothing.

use super::read::{Object, Reading};
use super::write::Writer;
use super::{Json, Problem, Read, Step, under};
use crate::types::{BUILT_IN, Head, ShapeId, ShapeKind, Type};
use crate::value::construction::{SCOPES, SORTS};
use crate::value::{Form, Plain, Value, deeper};

/// The keys that mark a construction or a rule.
pub(super) const FORMS: [&str; 8] =
    ["@variable", "@entity", "@value", "@apply", "@closure", "@execute", "@plain", "@rule"];

impl Writer<'_> {
    fn field(&mut self, name: &str, value: &Value) {
        if !matches!(value, Value::None) {
            self.key(name);
            self.value(value, &Type::DYNAMIC);
        }
    }

    fn fields(&mut self, name: &str, values: &[Value]) {
        self.key(name);
        self.array(values, |this, value| this.value(value, &Type::DYNAMIC));
    }

    pub(super) fn construction(&mut self, form: Form) {
        self.put("{");
        match form {
            Form::Variable { name, ty } => {
                self.field("@variable", &Value::text(name));
                self.field("type", ty);
            }
            Form::Entity { name, scope } => {
                self.field("@entity", &Value::text(name));
                self.field("scope", &Value::text(format!("{scope:?}")));
            }
            Form::Trivialization(object) => {
                self.key("@value");
                self.value(object, &Type::DYNAMIC);
            }
            Form::Composition(parts) => self.fields("@apply", parts),
            Form::Closure { parameters, result, body } => {
                self.field("@closure", parameters);
                self.field("result", result);
                self.field("body", body);
            }
            Form::Execution { twice, operand } => {
                self.field("@execute", operand);
                self.field("twice", &Value::bool(twice));
            }
            Form::Plain { sort, binds, parts } => {
                self.field("@plain", &Value::text(format!("{sort:?}")));
                self.field("binds", binds);
                self.fields("parts", parts);
            }
            Form::Rule { binds, parts } => {
                self.fields("@rule", parts);
                self.field("binds", binds);
            }
        }
        self.put("}");
    }

    pub(super) fn ty(&mut self, ty: &Type) {
        let name = match ty.head() {
            Head::Optional => "?".into(),
            Head::Function => "->".into(),
            Head::Construction(order) => format!("*{order}"),
            head => self.names.schema.show(&Type::Base(head), &[]),
        };
        self.put("{");
        self.field("@is", &Value::text(name));
        if !ty.arguments().is_empty() {
            self.key("of");
            deeper(|| self.array(ty.arguments(), Self::ty));
        }
        self.put("}");
    }
}

impl Reading<'_> {
    fn field<T>(
        &mut self,
        object: &Object,
        name: &str,
        read: impl FnOnce(&mut Self, &Json) -> Read<T>,
    ) -> Read<T> {
        under(read(self, object.get(name).unwrap_or(&Json::Null)), || Step::Field(name.into()))
    }

    fn typed(&mut self, object: &Object, name: &str, ty: &Type) -> Read<Value> {
        self.field(object, name, |this, json| this.value(json, ty))
    }

    /// One of some choices, by the name that `Debug` gives it.
    fn choice<T: Copy + std::fmt::Debug>(&mut self, object: &Object, name: &str, among: &[T]) -> Read<T> {
        self.field(object, name, |_, json| {
            match among.iter().find(|it| json.as_str() == Some(&format!("{it:?}"))) {
                Some(&found) => Ok(found),
                None => Problem::UnknownName.because(format!("expected one of {among:?}")),
            }
        })
    }

    fn parts(&mut self, object: &Object, name: &str, fits: impl Fn(usize) -> bool) -> Read<Vec<Value>> {
        self.field(object, name, |this, json| match this.items(json, &Type::any_construction())? {
            parts if fits(parts.len()) => Ok(parts),
            _ => Problem::WrongType.because("this is the wrong number of parts"),
        })
    }

    fn variables(&mut self, object: &Object, name: &str) -> Read<Value> {
        self.field(object, name, |this, json| match json {
            Json::Null => Ok(Value::list([])),
            _ => match this.items(json, &Type::any_construction())? {
                all if all.iter().all(|it| it.variable_name().is_some()) => Ok(Value::list(all)),
                _ => Problem::WrongType.because("expected variables"),
            },
        })
    }

    /// A name goes between backticks in the text that the checker reads.
    fn name(&mut self, object: &Object, key: &str) -> Read<Value> {
        match self.typed(object, key, &Type::TEXT)? {
            name if is_name(name.as_text()) => Ok(name),
            _ => under(Problem::WrongType.because("this cannot be a name"), || Step::Field(key.into())),
        }
    }

    fn optional_type(&mut self, object: &Object, name: &str) -> Read<Value> {
        self.field(object, name, |this, json| match json {
            Json::Null => Ok(Value::None),
            _ => Ok(Value::of_type(&this.ty(json)?)),
        })
    }

    /// `form` is the one of `FORMS` that the object has.
    pub(super) fn construction(&mut self, object: &Object, form: &str) -> Read<Value> {
        let part = &Type::any_construction();
        let (shape, slots) = match form {
            "@variable" => {
                (ShapeId::VARIABLE, vec![self.name(object, form)?, self.optional_type(object, "type")?])
            }
            "@entity" => {
                let scope = self.choice(object, "scope", &SCOPES)?;
                (ShapeId::ENTITY, vec![self.name(object, form)?, Value::int(scope as i64)])
            }
            "@value" => (ShapeId::TRIVIALIZATION, vec![self.typed(object, form, &Type::DYNAMIC)?]),
            "@apply" => (ShapeId::COMPOSITION, self.parts(object, form, |count| count > 0)?),
            "@closure" => {
                let (parameters, result) =
                    (self.variables(object, form)?, self.optional_type(object, "result")?);
                (ShapeId::CLOSURE, vec![parameters, result, self.typed(object, "body", part)?])
            }
            "@execute" => {
                let order = Value::int(1 + self.typed(object, "twice", &Type::BOOL)?.as_int());
                (ShapeId::EXECUTION, vec![order, self.typed(object, form, part)?])
            }
            "@plain" => {
                let sort = self.choice(object, form, &SORTS)?;
                let parts = self.parts(object, "parts", |count| match sort {
                    Plain::Exists | Plain::Comprehension => count > 0,
                    Plain::Interpolation => true,
                    Plain::Map => count % 2 == 0,
                    _ => count == 2,
                })?;
                let word = match sort {
                    Plain::Named => parts.first(),
                    Plain::Slot => parts.last(),
                    _ => None,
                };
                if word.is_some_and(|word| !is_name(word.slot(0).as_text())) {
                    return Problem::WrongType.because("expected the name of a slot");
                }
                (
                    ShapeId::PLAIN,
                    [vec![self.variables(object, "binds")?, Value::int(sort as i64)], parts].concat(),
                )
            }
            _ => {
                let parts = self.parts(object, form, |count| count > 0)?;
                (ShapeId::RULE, [vec![self.variables(object, "binds")?], parts].concat())
            }
        };
        Ok(Value::record(shape, slots))
    }

    pub(super) fn ty(&mut self, json: &Json) -> Read<Type> {
        let (Some(name), schema) = (json["@is"].as_str(), self.schema) else {
            return Problem::WrongType.because("expected a type");
        };
        let arguments = json["of"].as_array().map_or(&[][..], Vec::as_slice);
        let arguments = deeper(|| arguments.iter().map(|it| self.ty(it)).collect::<Read<Vec<_>>>())?;
        let declared = || {
            let is_type = |&id: &ShapeId| {
                matches!(
                    schema.shapes[id].kind,
                    ShapeKind::Concept | ShapeKind::Action { .. } | ShapeKind::Relation
                )
            };
            let record = self.named(name).find(is_type).map(|id| (Head::Record(id), 0));
            let enums = schema.enums.iter().filter(|(_, it)| *it.name == *name);
            let kinds = schema.kinds.iter().filter(|(_, it)| *it.name == *name);
            let roles = schema.roles.iter().filter(|(_, it)| *it.name == *name);
            record
                .or_else(|| enums.last().map(|(id, it)| (Head::Enum(id), it.parameters)))
                .or_else(|| kinds.last().map(|(id, _)| (Head::Kind(id), 0)))
                .or_else(|| roles.last().map(|(id, _)| (Head::Role(id), 0)))
        };
        let found = match (name, name.strip_prefix('*').and_then(|order| order.parse().ok())) {
            (_, Some(order)) => Some((Head::Construction(order), 1)),
            ("?", _) => Some((Head::Optional, 1)),
            ("->", _) => Some((Head::Function, arguments.len().max(1))),
            ("Tuple", _) => Some((Head::Tuple, arguments.len())),
            _ => BUILT_IN.iter().find(|it| it.0 == name).map(|it| (it.1, it.2)).or_else(declared),
        };
        match found {
            Some((head, 0)) if arguments.is_empty() => Ok(Type::Base(head)),
            Some((head, count)) if count == arguments.len() => Ok(Type::apply(head, arguments)),
            _ => Problem::UnknownName.because(format!("there is no such type as `{}`", name.escape_debug())),
        }
    }
}

fn is_name(text: &str) -> bool {
    const OPERATORS: [&str; 11] = ["+", "-", "*", "/", "%", "=", "!=", "<", "<=", ">", ">="];
    let is_quotable = !text.contains(|it: char| it == '`' || it.is_control());
    is_quotable && text.contains(|it: char| it.is_alphanumeric() || it == '_') || OPERATORS.contains(&text)
}
