//! Indexes into the tables of a program, each with a type of its own.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

pub trait Id: Copy {
    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl Id for $name {
            fn at(index: usize) -> $name {
                $name(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    ShapeId,
    EnumId,
    /// A kind of agent. A single agent is a kind with one member.
    KindId,
    RoleId,
    ProtocolId,
    TableId,
    /// A function as declared.
    FunctionId,
    /// A function as compiled: a generic one has one for each way of holding its type variables.
    CodeId,
    LocalId,
    LabelId,
    /// A `var` or a parameter of an agent.
    VarId,
    TriggerId,
    InterestId,
    /// A `wait until` statement.
    WaitId,
    /// A `^2`, or a test for what a construction constructs.
    ExecutionId,
    QueryId,
    ProcessId,
    /// A task that another program does.
    BindingId,
    /// A `load`, a `save`, or an `input` of lines.
    TransferId,
    AgentId,
}

impl KindId {
    /// The agent that runs the main script.
    pub const MAIN: KindId = KindId(0);
}

impl AgentId {
    /// A run names the single agents first, and `Main` is the first of those.
    pub const MAIN: AgentId = AgentId(0);
}

impl ShapeId {
    pub const TUPLE: ShapeId = ShapeId(0);
    /// The shapes of constructions, rules and types. `value::Form` gives their slots.
    pub const VARIABLE: ShapeId = ShapeId(1);
    pub const ENTITY: ShapeId = ShapeId(2);
    pub const TRIVIALIZATION: ShapeId = ShapeId(3);
    pub const COMPOSITION: ShapeId = ShapeId(4);
    pub const CLOSURE: ShapeId = ShapeId(5);
    pub const EXECUTION: ShapeId = ShapeId(6);
    pub const PLAIN: ShapeId = ShapeId(7);
    pub const RULE: ShapeId = ShapeId(8);
    pub const TYPE: ShapeId = ShapeId(9);
    /// The shapes of TIL-Script's own objects. `library::tils::object` gives their slots.
    pub const SCRIPT_TYPE: ShapeId = ShapeId(10);
    pub const SCRIPT_SYMBOL: ShapeId = ShapeId(11);
    pub const SCRIPT_FUNCTION: ShapeId = ShapeId(12);
    pub const SCRIPT_EMPTY_LIST: ShapeId = ShapeId(13);
    pub const SCRIPT_STRUCT: ShapeId = ShapeId(14);
    pub const SCRIPT_FORMER: ShapeId = ShapeId(15);
    /// A proposal that has come: its value, its bidder and its conversation.
    pub const BID: ShapeId = ShapeId(16);
}

/// A vector indexed by one type of id.
#[derive(Clone, Debug)]
pub struct IdVec<I, T>(Vec<T>, PhantomData<I>);

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        IdVec(Vec::new(), PhantomData)
    }
}

impl<I: Id, T> IdVec<I, T> {
    pub fn push(&mut self, item: T) -> I {
        self.0.push(item);
        I::at(self.0.len() - 1)
    }

    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    pub fn next_id(&self) -> I {
        I::at(self.0.len())
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    pub fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.0.get_mut(id.index())
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + use<I, T> {
        (0..self.0.len()).map(I::at)
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids().zip(&self.0)
    }

    pub fn values(&self) -> &[T] {
        &self.0
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}
