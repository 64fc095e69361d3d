//! What a value's numbers stand for: the declarations of the program and the agents of the run.

use super::Value;
use super::construction::{Form, MAX_CONSTRUCTION};
use crate::types::{AgentId, Head, IdVec, KindId, Schema, ShapeKind, Type};

/// Outlives its agent, so that a reference to one that has stopped still prints.
#[derive(Clone, Debug)]
pub struct AgentName {
    pub kind: KindId,
    /// The key, a tuple if there are several, or a serial number for a kind without a key.
    pub key: Value,
}

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub schema: &'a Schema,
    pub agents: &'a IdVec<AgentId, AgentName>,
}

impl Names<'_> {
    /// Whether a value has a type.
    #[inline]
    pub fn conforms(&self, value: &Value, ty: &Type) -> bool {
        match (value, ty) {
            (Value::Record(record), Type::Base(Head::Record(shape))) => {
                self.schema.descends(record.shape, *shape)
            }
            _ => self.conforms_in_depth(value, ty, &[]),
        }
    }

    /// `generic` holds the arguments of the enum whose slot has the type `ty`.
    fn conforms_in_depth(&self, value: &Value, ty: &Type, generic: &[Type]) -> bool {
        let ty = &ty.substitute(generic);
        let part = |value, index| self.conforms(value, &ty.argument(index));
        match (value, ty.head()) {
            (_, Head::Unknown | Head::Parameter(_) | Head::Dynamic) | (Value::None, Head::Optional) => true,
            (_, Head::Optional) => part(value, 0),
            (Value::List(list), Head::List) => list.iter().all(|item| part(item, 0)),
            (Value::Set(set), Head::Set) => set.0.keys().all(|member| part(member, 0)),
            (Value::Map(map), Head::Map) => map.0.iter().all(|(key, item)| part(key, 0) && part(item, 1)),
            (Value::Record(_) | Value::Symbol(_), head) => self.shape_conforms(value, head, ty.arguments()),
            (Value::None | Value::List(_) | Value::Set(_) | Value::Map(_), _) => false,
            _ => self.schema.head_fits(self.type_of(value).head(), ty.head()),
        }
    }

    /// The narrowest type of a value. What a construction constructs is left for its execution to check.
    pub fn type_of(&self, value: &Value) -> Type {
        let common = |values: &mut dyn Iterator<Item = &Value>| {
            values.fold(Type::NEVER, |so_far, value| {
                self.schema.join(&so_far, &super::deeper(|| self.type_of(value))).unwrap_or(Type::DYNAMIC)
            })
        };
        Type::Base(match value {
            Value::None => return Type::NEVER.optional(),
            Value::List(list) => return Type::list(common(&mut list.iter())),
            Value::Set(set) => return Type::apply(Head::Set, [common(&mut set.0.keys())]),
            Value::Map(map) => {
                return Type::apply(Head::Map, [common(&mut map.0.keys()), common(&mut map.0.values())]);
            }
            Value::Record(_) | Value::Symbol(_) => return self.type_of_shaped(value),
            Value::Unit => Head::Unit,
            Value::Bool(_) => Head::Bool,
            Value::Int(_) => Head::Int,
            Value::Real(_) => Head::Real,
            Value::Duration(_) => Head::Duration,
            Value::Time(_) => Head::Time,
            Value::Agent(_) => {
                self.agents.get(value.as_agent()).map_or(Head::Agent, |name| Head::Kind(name.kind))
            }
            Value::Group(_) => Head::Group,
            Value::World(_) => Head::World,
            Value::Text(_) => Head::Text,
            Value::Failure(_) => Head::Failure,
            Value::Closure(_) | Value::Handle(_) => Head::Dynamic,
        })
    }

    fn type_of_shaped(&self, value: &Value) -> Type {
        let Some((id, shape)) = value.shape().and_then(|id| Some((id, self.schema.shapes.get(id)?))) else {
            return Type::DYNAMIC;
        };
        let slots =
            || super::deeper(|| value.slots().iter().map(|slot| self.type_of(slot)).collect::<Vec<_>>());
        Type::Base(match shape.kind {
            ShapeKind::Tuple => return Type::apply(Head::Tuple, slots()),
            ShapeKind::Construction => return Type::construction(self.order_of(value), Type::NEVER),
            ShapeKind::Variant(of) if self.schema.enums[of].parameters > 0 => {
                let arguments: Vec<Type> =
                    (0..self.schema.enums[of].parameters).map(|_| Type::unknown()).collect();
                slots()
                    .iter()
                    .zip(&shape.slots)
                    .for_each(|(actual, slot)| _ = self.schema.fits(actual, &slot.ty.substitute(&arguments)));
                return Type::apply(
                    Head::Enum(of),
                    arguments.into_iter().map(|it| if it.is_settled() { it } else { Type::NEVER }),
                );
            }
            ShapeKind::Variant(of) => Head::Enum(of),
            ShapeKind::Rule => Head::Rule,
            ShapeKind::Type | ShapeKind::Script => Head::Dynamic,
            ShapeKind::Individual => Head::Indiv,
            ShapeKind::Relation if value.is_scalar() => Head::Relation,
            _ if value.is_scalar() => Head::Task,
            _ => Head::Record(id),
        })
    }

    /// As far as a construction itself shows it: by the objects that it names and the types of its variables.
    fn order_of(&self, construction: &Value) -> u8 {
        super::deeper(|| match Form::of(construction) {
            Some(Form::Trivialization(object)) => self.type_of(object).order(),
            Some(Form::Variable { ty, .. }) => ty.as_type().map_or(1, |ty| ty.order()),
            _ => {
                let listed = construction.items();
                construction
                    .slots()
                    .iter()
                    .chain(listed.iter())
                    .map(|part| self.order_of(part))
                    .fold(1, u8::max)
            }
        })
    }

    fn shape_conforms(&self, value: &Value, head: Head, arguments: &[Type]) -> bool {
        let Some(shape) = value.shape().and_then(|id| self.schema.shapes.get(id)) else { return false };
        let slots = value.slots();
        match shape.kind {
            ShapeKind::Tuple => {
                head == Head::Tuple
                    && slots.len() == arguments.len()
                    && slots.iter().zip(arguments).all(|(item, ty)| self.conforms(item, ty))
            }
            ShapeKind::Variant(of) => {
                let mut typed = slots.iter().zip(&shape.slots);
                let payload_fits =
                    || typed.all(|(value, slot)| self.conforms_in_depth(value, &slot.ty, arguments));
                head == Head::Enum(of) && (arguments.is_empty() || super::deeper(payload_fits))
            }
            ShapeKind::Construction => match head {
                Head::Construction(0) => true,
                Head::Construction(most) => value.is_within(MAX_CONSTRUCTION) && self.order_of(value) <= most,
                _ => false,
            },
            _ => self.schema.head_fits(self.type_of_shaped(value).head(), head),
        }
    }
}
