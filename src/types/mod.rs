//! Types, and the schema of everything that a program declares. Knows no syntax and no values.

mod ids;
mod performative;
mod protocol;
mod schema;
mod subtype;

use std::cell::OnceCell;
use std::rc::Rc;

pub use ids::*;
pub use performative::{Performative, Performatives};
pub use protocol::{Move, Position, Protocol, Side, State, StateId};
pub use schema::{Directory, Enum, History, Kind, Role, Schema, Shape, ShapeKind, Slot, Table, may_talk};

/// The time that stands for "whenever this is asked", and for "until further notice".
pub const WHENEVER: i64 = i64::MAX;

/// The outermost part of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Unit,
    Bool,
    Int,
    Real,
    Text,
    Duration,
    Time,
    World,
    Indiv,
    Task,
    Group,
    Failure,
    /// Any action.
    Action,
    /// A fact of any concept.
    Resource,
    /// Any agent.
    Agent,
    Kind(KindId),
    Role(RoleId),
    /// A concept, an action, or a fact of a relation.
    Record(ShapeId),
    Enum(EnumId),
    Optional,
    List,
    Set,
    Map,
    Tuple,
    /// Its arguments are the result, then the parameters.
    Function,
    Handle,
    /// One side of a conversation. Its arguments are those of the protocol.
    Conversation(ProtocolId, Side),
    /// Its argument is the conversation that it was made in.
    Bid,
    /// Its argument is what it constructs. The order is 0 where it is not known.
    Construction(u8),
    Rule,
    /// The name of a relation.
    Relation,
    /// Any value, boxed. Using it as anything else is a checked cast.
    Dynamic,
    /// A type variable of the generic declaration that is being checked.
    Parameter(u16),
    /// The type of what never gives a value.
    Never,
    /// The type of a mistake. It fits everywhere, so one mistake gives one error.
    Error,
    /// Not inferred yet.
    Unknown,
}

#[derive(Clone, Debug)]
pub enum Type {
    Base(Head),
    Applied(Head, Rc<[Type]>),
    /// Inference fills the cell once, which settles every copy at the same time.
    Inferred(Rc<OnceCell<Type>>),
}

/// How a register holds a value. All but `Boxed` are untagged words in the scalar bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Repr {
    Unit,
    Bool,
    Int,
    Real,
    Duration,
    Time,
    Symbol,
    Agent,
    Group,
    World,
    Boxed,
}

/// The types that need no declaration, with how many arguments each takes. `Tuple` takes any number.
pub const BUILT_IN: &[(&str, Head, usize)] = &[
    ("Unit", Head::Unit, 0),
    ("Bool", Head::Bool, 0),
    ("Int", Head::Int, 0),
    ("Real", Head::Real, 0),
    ("Text", Head::Text, 0),
    ("Duration", Head::Duration, 0),
    ("Time", Head::Time, 0),
    ("World", Head::World, 0),
    ("Indiv", Head::Indiv, 0),
    ("Task", Head::Task, 0),
    ("Group", Head::Group, 0),
    ("Failure", Head::Failure, 0),
    ("Action", Head::Action, 0),
    ("Resource", Head::Resource, 0),
    ("Agent", Head::Agent, 0),
    ("Never", Head::Never, 0),
    ("List", Head::List, 1),
    ("Set", Head::Set, 1),
    ("Map", Head::Map, 2),
    ("Tuple", Head::Tuple, 0),
    ("Handle", Head::Handle, 1),
    ("Rule", Head::Rule, 0),
    ("Relation", Head::Relation, 0),
    ("Dynamic", Head::Dynamic, 0),
    ("Construction", Head::Construction(0), 0),
];

impl Type {
    pub const UNIT: Type = Type::Base(Head::Unit);
    pub const BOOL: Type = Type::Base(Head::Bool);
    pub const INT: Type = Type::Base(Head::Int);
    pub const REAL: Type = Type::Base(Head::Real);
    pub const TEXT: Type = Type::Base(Head::Text);
    pub const DURATION: Type = Type::Base(Head::Duration);
    pub const TIME: Type = Type::Base(Head::Time);
    pub const WORLD: Type = Type::Base(Head::World);
    pub const INDIV: Type = Type::Base(Head::Indiv);
    pub const TASK: Type = Type::Base(Head::Task);
    pub const RESOURCE: Type = Type::Base(Head::Resource);
    pub const GROUP: Type = Type::Base(Head::Group);
    pub const FAILURE: Type = Type::Base(Head::Failure);
    pub const AGENT: Type = Type::Base(Head::Agent);
    pub const RULE: Type = Type::Base(Head::Rule);
    pub const DYNAMIC: Type = Type::Base(Head::Dynamic);
    pub const NEVER: Type = Type::Base(Head::Never);
    pub const ERROR: Type = Type::Base(Head::Error);

    pub fn unknown() -> Type {
        Type::Inferred(Rc::default())
    }

    pub fn apply(head: Head, arguments: impl IntoIterator<Item = Type>) -> Type {
        Type::Applied(head, arguments.into_iter().collect())
    }

    pub fn record(shape: ShapeId) -> Type {
        Type::Base(Head::Record(shape))
    }

    pub fn list(item: Type) -> Type {
        Type::apply(Head::List, [item])
    }

    pub fn bid(conversation: Type) -> Type {
        Type::apply(Head::Bid, [conversation])
    }

    pub fn construction(order: u8, constructed: Type) -> Type {
        Type::apply(Head::Construction(if order == u8::MAX { 0 } else { order }), [constructed])
    }

    pub fn any_construction() -> Type {
        Type::construction(0, Type::DYNAMIC)
    }

    pub fn is_construction(&self) -> bool {
        matches!(self.head(), Head::Construction(_))
    }

    /// TIL's order of a type: 1, unless it involves constructions. Those of order n have a type of order n + 1.
    pub fn order(&self) -> u8 {
        let inner = self.arguments().iter().map(Type::order).max().unwrap_or(1);
        if self.is_construction() { inner.max(self.order_of_members()).saturating_add(1) } else { inner }
    }

    /// The highest order of the constructions of this type. Where that is not known it is `u8::MAX`,
    /// so that whatever involves them has no known order either.
    pub fn order_of_members(&self) -> u8 {
        if let Head::Construction(order @ 1..) = self.head() { order } else { u8::MAX }
    }

    /// Whether the type is known in full, and means the same outside its function.
    pub fn is_settled(&self) -> bool {
        self.find(&|part| matches!(part.head(), Head::Unknown | Head::Parameter(_) | Head::Error)).is_none()
    }

    /// `T??` is `T?`: there is one `None`.
    pub fn optional(self) -> Type {
        if self.head() == Head::Optional { self } else { Type::apply(Head::Optional, [self]) }
    }

    /// `T` for `T?`, and any other type unchanged.
    pub fn required(&self) -> Type {
        if self.head() == Head::Optional { self.argument(0).required() } else { self.clone() }
    }

    pub fn function(result: Type, parameters: impl IntoIterator<Item = Type>) -> Type {
        Type::apply(Head::Function, std::iter::once(result).chain(parameters))
    }

    /// `T@tw`, which is `((T Time) World)`.
    pub fn intension(self) -> Type {
        Type::function(Type::function(self, [Type::TIME]), [Type::WORLD])
    }

    /// `T` for `T@tw`.
    pub fn extension(&self) -> Option<Type> {
        let result_on = |ty: &Type, head| match (ty.head(), ty.arguments()) {
            (Head::Function, [result, parameter]) if parameter.head() == head => Some(result.clone()),
            _ => None,
        };
        result_on(&result_on(self, Head::World)?, Head::Time)
    }

    /// Follows inferred types as far as they are settled.
    fn resolved(&self) -> &Type {
        let mut ty = self;
        while let Type::Inferred(cell) = ty
            && let Some(settled) = cell.get()
        {
            ty = settled;
        }
        ty
    }

    pub fn head(&self) -> Head {
        match self.resolved() {
            Type::Base(head) | Type::Applied(head, _) => *head,
            Type::Inferred(_) => Head::Unknown,
        }
    }

    pub fn arguments(&self) -> &[Type] {
        match self.resolved() {
            Type::Applied(_, arguments) => arguments,
            _ => &[],
        }
    }

    pub fn argument(&self, index: usize) -> Type {
        self.arguments().get(index).cloned().unwrap_or(Type::ERROR)
    }

    pub fn is_error(&self) -> bool {
        self.head() == Head::Error
    }

    pub fn is_agent(&self) -> bool {
        matches!(self.head(), Head::Agent | Head::Kind(_) | Head::Role(_))
    }

    /// The first part of this type, itself included, that passes the test.
    pub fn find(&self, test: &impl Fn(&Type) -> bool) -> Option<&Type> {
        if test(self) { Some(self) } else { self.arguments().iter().find_map(|argument| argument.find(test)) }
    }

    /// Whether the type has at most `budget` parts. Takes at most that many steps to tell.
    pub fn is_within(&self, budget: &mut u32) -> bool {
        budget.checked_sub(1).map(|left| *budget = left).is_some()
            && self.arguments().iter().all(|argument| argument.is_within(budget))
    }

    /// Puts types in place of the parameters of a generic declaration.
    pub fn substitute(&self, types: &[Type]) -> Type {
        match self.resolved() {
            Type::Base(Head::Parameter(index)) if !types.is_empty() => types[*index as usize].clone(),
            Type::Applied(head, arguments) if !types.is_empty() => {
                Type::apply(*head, arguments.iter().map(|argument| argument.substitute(types)))
            }
            ty => ty.clone(),
        }
    }
}
