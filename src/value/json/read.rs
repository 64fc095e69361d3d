//! From JSON and an expected type to a value.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::code::FORMS;
use super::time::{read_duration, read_time};
use super::{Json, Problem, Read, Step, under};
use crate::source::closest;
use crate::types::{AgentId, Head, KindId, Schema, ShapeId, ShapeKind, Slot, Type};
use crate::value::{Entries, FailureKind, Map, Names, Slots, Value, deeper};

pub(super) type Object = serde_json::Map<String, Json>;

/// What only a compiled program knows.
pub trait Context {
    fn names(&self) -> Names<'_>;
    /// The agent with a key, as `AgentName` holds it.
    fn agent(&mut self, kind: KindId, key: Value) -> Option<AgentId>;
    /// An agent that the program does not declare, if such can be named.
    fn stranger(&mut self, name: &str) -> Option<AgentId>;
    /// `None` if the slot has no default.
    fn default(&mut self, shape: ShapeId, slot: usize) -> Option<Result<Value, String>>;
    /// Fails with the constraint that a record breaks.
    fn validate(&mut self, record: &Value) -> Result<(), String>;
}

/// What to do with a field for which a record has no slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnknownFields {
    Refuse,
    Ignore,
}

/// Reads the values of one schema. Keep it, since it indexes the schema's names when it first needs them.
pub struct Reader {
    pub schema: Rc<Schema>,
    by_name: OnceCell<HashMap<String, Vec<ShapeId>>>,
}

pub(super) struct Reading<'a> {
    pub schema: &'a Schema,
    by_name: &'a OnceCell<HashMap<String, Vec<ShapeId>>>,
    context: &'a mut dyn Context,
    unknown: UnknownFields,
}

/// A name without its letter case and its separators, in which languages differ.
pub fn loosely(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|it| !matches!(it, '_' | '-' | ' ')).flat_map(char::to_lowercase)
}

/// `first_name`, `firstName` and `FIRST-NAME` are the same.
pub fn same_name(one: &str, other: &str) -> bool {
    loosely(one).eq(loosely(other))
}

impl Reader {
    pub fn new(schema: Rc<Schema>) -> Reader {
        Reader { schema, by_name: OnceCell::new() }
    }

    pub fn read(
        &self,
        json: &Json,
        ty: &Type,
        unknown: UnknownFields,
        context: &mut dyn Context,
    ) -> Read<Value> {
        Reading { schema: &self.schema, by_name: &self.by_name, context, unknown }.value(json, ty)
    }
}

impl<'a> Reading<'a> {
    /// The shapes of a name: those spelt so, then those spelt nearly so, each with the latest first.
    pub fn named(&self, name: &str) -> impl Iterator<Item = ShapeId> + use<'a> {
        let schema = self.schema;
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<String, Vec<ShapeId>>::default();
            for id in schema.shapes.ids().rev().take_while(|&id| id > ShapeId::SCRIPT_FORMER) {
                by_name.entry(loosely(&schema.shapes[id].name).collect()).or_default().push(id);
            }
            by_name
        });
        let mut found = by_name.get(&loosely(name).collect::<String>()).cloned().unwrap_or_default();
        found.sort_by_key(|&id| *schema.shapes[id].name != *name);
        found.into_iter()
    }

    #[cold]
    fn mismatch<T>(&self, json: &Json, ty: &Type) -> Read<T> {
        let found = match json {
            Json::Array(items) => format!("an array of {}", items.len()),
            Json::Object(_) => "an object".into(),
            Json::String(text) => self.context.names().brief(&Value::text(text)),
            _ => json.to_string(),
        };
        let example = match ty.head() {
            Head::Duration => " such as \"1m30s\"",
            Head::Time => " such as \"2024-01-31T09:30:00Z\"",
            _ => "",
        };
        Problem::WrongType
            .because(format!("expected `{}`{example}, found {found}", self.schema.show(ty, &[])))
    }

    pub fn value(&mut self, json: &Json, ty: &Type) -> Read<Value> {
        let value = match (json, ty.head()) {
            (Json::Null, Head::Optional | Head::Dynamic) => Some(Value::None),
            (_, Head::Optional) => return self.value(json, &ty.required()),
            (Json::Null, Head::Unit) => Some(Value::Unit),
            (Json::Array(items), Head::Unit) => items.is_empty().then_some(Value::Unit),
            (Json::Bool(truth), Head::Bool | Head::Dynamic) => Some(Value::bool(*truth)),
            (Json::Number(number), Head::Int) => {
                // Some languages have only floating-point numbers, which are exact up to 2^53.
                let whole = || number.as_f64().filter(|real| real.fract() == 0.0 && real.abs() < 9e15);
                number.as_i64().or_else(|| Some(whole()? as i64)).map(Value::int)
            }
            (Json::Number(number), Head::Real) => number.as_f64().map(Value::real),
            (Json::Number(number), Head::Dynamic) => {
                number.as_i64().map(Value::int).or(number.as_f64().map(Value::real))
            }
            (Json::Number(number), Head::Group) => number.as_u64().map(Value::Group),
            (Json::String(text), Head::Text | Head::Dynamic) => Some(Value::text(text)),
            (Json::String(text), Head::Duration) => read_duration(text).map(|it| Value::Duration(it as u64)),
            (Json::String(text), Head::Time) => read_time(text).map(|it| Value::Time(it as u64)),
            (Json::String(name), Head::Enum(_) | Head::Indiv | Head::Task | Head::Relation) => {
                return self.symbol(name, ty);
            }
            (Json::String(name), _) if ty.is_agent() => return self.agent(name, &Object::new(), ty),
            (Json::Array(items), _) => deeper(|| self.array(json, items, ty))?,
            (Json::Object(object), _) => deeper(|| self.object(object, ty))?,
            _ => None,
        };
        value.map_or_else(|| self.mismatch(json, ty), Ok)
    }

    pub fn items(&mut self, json: &Json, ty: &Type) -> Read<Vec<Value>> {
        let Json::Array(items) = json else { return self.mismatch(json, &Type::list(ty.clone())) };
        items
            .iter()
            .enumerate()
            .map(|(index, item)| under(self.value(item, ty), || Step::Item(index)))
            .collect()
    }

    fn array(&mut self, json: &Json, items: &[Json], ty: &Type) -> Read<Option<Value>> {
        Ok(Some(match ty.head() {
            Head::Dynamic => Value::list(self.items(json, ty)?),
            Head::List => Value::list(self.items(json, &ty.argument(0))?),
            Head::Set => {
                let members = self.items(json, &ty.argument(0))?.into_iter().map(|it| (it, Value::Unit));
                Value::Set(Rc::new(Entries(members.collect())))
            }
            Head::Map => {
                let pairs = self.items(json, &Type::apply(Head::Tuple, ty.arguments().to_vec()))?;
                let entries = pairs.iter().map(|pair| (pair.slot(0).clone(), pair.slot(1).clone()));
                Value::Map(Rc::new(Entries(entries.collect())))
            }
            Head::Tuple if items.len() == ty.arguments().len() => {
                let parts = items.iter().zip(ty.arguments()).enumerate();
                let parts =
                    parts.map(|(index, (item, ty))| under(self.value(item, ty), || Step::Item(index)));
                Value::tuple(parts.collect::<Read<Slots>>()?)
            }
            Head::Failure => {
                let [Json::String(kind), Json::String(reason)] = items else { return Ok(None) };
                return Ok(FailureKind::named(kind).map(|kind| Value::Failure(kind.because(reason).into())));
            }
            _ => return Ok(None),
        }))
    }

    fn object(&mut self, object: &Object, ty: &Type) -> Read<Option<Value>> {
        let is_tagged = || object.len() == 1 && object.get("@map").is_some_and(Json::is_array);
        if ty.head() == Head::Map && ty.argument(0).head() == Head::Text && !is_tagged() {
            return self.map(object, &ty.argument(1)).map(Some);
        }
        let tag = object.iter().find(|(key, _)| key.starts_with('@') && *key != "@serial");
        let name = |json: &'_ Json| json.as_str().map(str::to_owned).unwrap_or_else(|| json.to_string());
        let value = match (object.get("@type"), tag, ty.head()) {
            (Some(json), ..) => {
                let shape = under(self.shape(&name(json), object, ty), || Step::Field("@type".into()))?;
                return self.record(shape, object, ty).map(Some);
            }
            (.., Head::Record(shape)) => return self.record(shape, object, ty).map(Some),
            (_, None, Head::Dynamic) => return self.map(object, ty).map(Some),
            (_, None, Head::Enum(_) | Head::Action | Head::Resource) => {
                return Problem::MissingField.because("this needs the field `@type`, to say what it is");
            }
            (_, None, _) => return Ok(None),
            (_, Some((key, json)), _) => match &**key {
                "@agent" => return self.agent(&name(json), object, ty).map(Some),
                "@name" => return self.symbol(&name(json), ty).map(Some),
                "@is" => Value::of_type(&self.ty(&Json::Object(object.clone()))?),
                form if FORMS.contains(&form) => self.construction(object, form)?,
                _ => match tagged_type(key, json) {
                    Some(inner) => {
                        let inner = if inner.head() == ty.head() { ty } else { &inner };
                        under(self.value(json, inner), || Step::Field(key.clone()))?
                    }
                    None => return Ok(None),
                },
            },
        };
        Ok(self.context.names().conforms(&value, ty).then_some(value))
    }

    fn map(&mut self, object: &Object, ty: &Type) -> Read<Value> {
        let entry = |(key, item): (&String, _)| {
            Ok((Value::text(key), under(self.value(item, ty), || Step::Field(key.clone()))?))
        };
        Ok(Value::Map(Rc::new(Entries(object.iter().map(entry).collect::<Read<Map>>()?))))
    }

    /// The concept, action, relation or variant that `@type` names.
    fn shape(&self, name: &str, object: &Object, ty: &Type) -> Read<ShapeId> {
        let schema = self.schema;
        let (owner, bare) = name.rsplit_once('.').map_or((None, name), |(owner, bare)| (Some(owner), bare));
        let head = |id: ShapeId| match schema.shapes[id].kind {
            ShapeKind::Variant(of) if owner.is_none_or(|it| *it == *schema.enums[of].name) => {
                Some(Head::Enum(of))
            }
            ShapeKind::Concept | ShapeKind::Action { .. } | ShapeKind::Relation => Some(Head::Record(id)),
            _ => None,
        };
        let fits = |&id: &ShapeId| {
            head(id).is_some_and(|it| ty.head() == Head::Dynamic || schema.head_fits(it, ty.head()))
        };
        let is_own = |id: &ShapeId| *schema.shapes[*id].name == *name;
        let declared = match ty.head() {
            Head::Record(id) => Some(id).filter(is_own),
            Head::Enum(of) => schema.enums[of].variants.iter().copied().find(is_own),
            _ => None,
        };
        let is_variant = |id: &ShapeId| matches!(schema.shapes[*id].kind, ShapeKind::Variant(_));
        // A program and the library may each declare the name.
        let lacks_fields = |id: &ShapeId| {
            object.keys().any(|key| !key.starts_with('@') && schema.shapes[*id].slot(key).is_none())
        };
        let found = declared
            .or_else(|| {
                self.named(name).filter(fits).min_by_key(|id| (!is_own(id), lacks_fields(id), is_variant(id)))
            })
            .or_else(|| self.named(bare).filter(is_variant).find(fits));
        found.map_or_else(|| self.unknown(name, ty, fits), Ok)
    }

    #[cold]
    fn unknown<T>(&self, name: &str, ty: &Type, fits: impl Fn(&ShapeId) -> bool) -> Read<T> {
        let known = self.schema.shapes.ids().filter(fits).map(|id| &*self.schema.shapes[id].name);
        let name = name.chars().take(80).collect::<String>().escape_debug().to_string();
        let message = match ty.head() {
            Head::Dynamic => format!("`{name}` is not declared"),
            _ => format!("expected `{}`, found `{name}`", self.schema.show(ty, &[])),
        };
        let is_declared = self.named(&name).next().is_some();
        let problem = if is_declared { Problem::WrongType } else { Problem::UnknownName };
        problem.because(message + &suggestion(&name, known))
    }

    /// A variant, an individual, a single agent, or the name of a task or a relation.
    fn symbol(&mut self, name: &str, ty: &Type) -> Read<Value> {
        if let Head::Enum(_) = ty.head() {
            return self.record(self.shape(name, &Object::new(), ty)?, &Object::new(), ty);
        }
        let schema = self.schema;
        let fits = |id: &ShapeId| {
            matches!(
                (&schema.shapes[*id].kind, ty.head()),
                (ShapeKind::Individual, Head::Indiv | Head::Dynamic)
                    | (ShapeKind::Relation, Head::Relation | Head::Dynamic)
                    | (ShapeKind::Task | ShapeKind::Action { .. }, Head::Task | Head::Dynamic)
                    | (ShapeKind::Concept, Head::Task)
            )
        };
        let is_agent =
            || ty.head() == Head::Indiv && schema.kinds.values().iter().any(|it| *it.name == *name);
        match self.named(name).find(fits) {
            Some(id) if *schema.shapes[id].name == *name || !is_agent() => Ok(Value::symbol(id)),
            _ if is_agent() => self.agent(name, &Object::new(), ty),
            _ => self.unknown(name, ty, fits),
        }
    }

    fn agent(&mut self, name: &str, object: &Object, ty: &Type) -> Read<Value> {
        let schema = self.schema;
        let Some((id, kind)) = super::kind_named(schema, name) else {
            if let Some(stranger) = self.context.stranger(name) {
                return Ok(Value::agent(stranger));
            }
            let known = schema.kinds.values().iter().map(|kind| &*kind.name);
            let message = format!("there is no agent `{}`{}", name.escape_debug(), suggestion(name, known));
            return Problem::UnknownName.because(message);
        };
        if ty.head() != Head::Dynamic && !schema.head_fits(Head::Kind(id), ty.head()) {
            return Problem::WrongType
                .because(format!("expected `{}`, found `{name}`", schema.show(ty, &[])));
        }
        let keys: Vec<Slot> = kind.parameters.iter().filter(|parameter| parameter.key).cloned().collect();
        let key = match (keys.len(), object.get("@serial").and_then(Json::as_i64)) {
            _ if kind.single => Value::None,
            (0, Some(serial)) => Value::int(serial),
            (0, None) => return Problem::MissingField.because(format!("a `{name}` needs its `@serial`")),
            (1, _) => self.slots(name, None, &keys, object, &[])?.remove(0),
            _ => Value::tuple(self.slots(name, None, &keys, object, &[])?),
        };
        match self.context.agent(id, key) {
            Some(agent) => Ok(Value::agent(agent)),
            None => Problem::UnknownName.because(format!("no such `{name}` has been spawned")),
        }
    }

    fn record(&mut self, id: ShapeId, object: &Object, ty: &Type) -> Read<Value> {
        let shape = &self.schema.shapes[id];
        let generic = match shape.kind {
            ShapeKind::Variant(of) if ty.head() == Head::Dynamic => {
                &vec![Type::DYNAMIC; self.schema.enums[of].parameters][..]
            }
            _ => ty.arguments(),
        };
        let slots = self.slots(&shape.name, Some(id), &shape.slots, object, generic)?;
        if slots.is_empty() && matches!(shape.kind, ShapeKind::Variant(_)) {
            return Ok(Value::symbol(id));
        }
        let record = Value::record(id, slots);
        self.context.validate(&record).map_or_else(|why| Problem::Constraint.because(why), |()| Ok(record))
    }

    fn slots(
        &mut self,
        owner: &str,
        shape: Option<ShapeId>,
        slots: &[Slot],
        object: &Object,
        generic: &[Type],
    ) -> Read<Slots> {
        let mut given: smallvec::SmallVec<[Option<Value>; 8]> = slots.iter().map(|_| None).collect();
        for (key, json) in object.iter().filter(|(key, _)| !key.starts_with('@')) {
            let loose = || {
                slots.iter().position(|slot| same_name(&slot.name, key) && !object.contains_key(&*slot.name))
            };
            let read = match slots.iter().position(|slot| *slot.name == **key).or_else(loose) {
                Some(index) if given[index].is_some() => {
                    Problem::UnknownField.because(format!("`{}` is given twice", slots[index].name))
                }
                Some(index) => {
                    self.value(json, &slots[index].ty.substitute(generic)).map(|it| given[index] = Some(it))
                }
                None if self.unknown == UnknownFields::Ignore => Ok(()),
                None => {
                    let hint = suggestion(key, slots.iter().map(|slot| &*slot.name));
                    Problem::UnknownField
                        .because(format!("`{owner}` has no slot `{}`{hint}", key.escape_debug()))
                }
            };
            under(read, || Step::Field(key.clone()))?;
        }
        let fill = |(index, given): (usize, Option<Value>)| {
            let Slot { name, ty, .. } = &slots[index];
            match given.map(Ok).or_else(|| self.context.default(shape?, index)) {
                Some(value) => value.or_else(|why| Problem::Constraint.because(why)),
                None if ty.substitute(generic).head() == Head::Optional => Ok(Value::None),
                None => Problem::MissingField.because(format!("`{owner}` needs the field `{name}`")),
            }
        };
        given.into_iter().enumerate().map(fill).collect()
    }
}

/// The type of what an object with the one key `tag` holds.
fn tagged_type(tag: &str, json: &Json) -> Option<Type> {
    let (head, arguments) = match tag {
        "@duration" => (Head::Duration, 0),
        "@time" => (Head::Time, 0),
        "@group" => (Head::Group, 0),
        "@failure" => (Head::Failure, 0),
        "@set" => (Head::Set, 1),
        "@map" => (Head::Map, 2),
        "@tuple" if json.as_array()?.is_empty() => (Head::Unit, 0),
        "@tuple" => (Head::Tuple, json.as_array()?.len()),
        _ => return None,
    };
    Some(Type::apply(head, vec![Type::DYNAMIC; arguments]))
}

fn suggestion<'a>(name: &str, among: impl IntoIterator<Item = &'a str>) -> String {
    closest(name, among).map_or(String::new(), |it| format!("; did you mean `{it}`?"))
}
