//! What a value's numbers stand for: the declarations of the program and the agents of the run.

use super::Value;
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
        let head = match (value, ty.head()) {
            (_, Head::Unknown | Head::Parameter(_)) | (Value::None, Head::Optional) => return true,
            (_, Head::Optional) => return part(value, 0),
            (Value::List(list), Head::List) => return list.iter().all(|item| part(item, 0)),
            (Value::Set(set), Head::Set) => return set.0.keys().all(|member| part(member, 0)),
            (Value::Map(map), Head::Map) => {
                return map.0.iter().all(|(key, item)| part(key, 0) && part(item, 1));
            }
            (Value::Record(_) | Value::Symbol(_), head) => {
                return self.shape_conforms(value, head, ty.arguments());
            }
            (Value::None | Value::List(_) | Value::Set(_) | Value::Map(_), _) => return false,
            (Value::Unit, _) => Head::Unit,
            (Value::Bool(_), _) => Head::Bool,
            (Value::Int(_), _) => Head::Int,
            (Value::Real(_), _) => Head::Real,
            (Value::Duration(_), _) => Head::Duration,
            (Value::Time(_), _) => Head::Time,
            (Value::Agent(_), _) => {
                self.agents.get(value.as_agent()).map_or(Head::Agent, |name| Head::Kind(name.kind))
            }
            (Value::Group(_), _) => Head::Group,
            (Value::World(_), _) => Head::World,
            (Value::Text(_), _) => Head::Text,
            (Value::Closure(_), _) => Head::Function,
            (Value::Handle(_), _) => Head::Handle,
            (Value::Failure(_), _) => Head::Failure,
        };
        self.schema.head_fits(head, ty.head())
    }

    fn shape_conforms(&self, value: &Value, head: Head, arguments: &[Type]) -> bool {
        let Some((id, shape)) = value.shape().and_then(|id| Some((id, self.schema.shapes.get(id)?))) else {
            return false;
        };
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
            ShapeKind::Individual => head == Head::Indiv,
            _ if value.is_scalar() => head == Head::Task,
            _ => self.schema.head_fits(Head::Record(id), head),
        }
    }
}
