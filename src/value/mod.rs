//! Run-time values. They are immutable to programs, shared by reference counts, and changed in
//! place when there is one owner. A boxed value describes itself, so comparing, hashing and
//! printing are each written once.

mod construction;
mod failure;
mod hash;
pub mod json;
mod list;
mod names;
mod notation;
mod order;
mod print;

use std::cell::RefCell;
use std::rc::Rc;

use compact_str::CompactString;
use indexmap::IndexMap;
use smallvec::SmallVec;

pub use construction::{Form, MAX_CONSTRUCTION, Plain, Scope};
pub use failure::{Failure, FailureKind, Fault, Outcome};
pub use hash::Hasher;
pub use list::List;
pub use names::{AgentName, Names};
pub use notation::{Notation, at_w_t};
pub use print::{MAX_TEXT, show_duration};

use crate::types::{AgentId, Repr, ShapeId};

/// An untagged scalar. Durations and times count microseconds.
pub type Word = u64;
pub type Text = CompactString;
pub type Slots = SmallVec<[Value; 3]>;
/// A set is a map whose values are `Unit`. Programs see entries in ascending order of key.
pub type Map = IndexMap<Value, Value, std::hash::BuildHasherDefault<Hasher>>;

/// Every payload is one word wide, which lets Rust pass a value in two machine registers.
#[derive(Debug, Default)]
pub enum Value {
    #[default]
    None,
    Unit,
    Bool(Word),
    Int(Word),
    Real(Word),
    Duration(Word),
    Time(Word),
    /// An individual, a task's name or a variant without payload: the id of its shape.
    Symbol(Word),
    Agent(Word),
    Group(Word),
    /// The agent whose store, or whose mirror, this world is.
    World(Word),
    Text(Rc<Text>),
    Record(Rc<Record>),
    List(Rc<List>),
    Set(Rc<Entries>),
    Map(Rc<Entries>),
    /// A record whose shape number is the closure's code and whose slots are its captures.
    Closure(Rc<Record>),
    Handle(Rc<Handle>),
    Failure(Rc<Failure>),
}

const _: () = assert!(size_of::<Value>() == 16);

/// A concept's instance, an action, a relation's fact, a variant with payload, or a tuple.
#[derive(Clone, Debug)]
pub struct Record {
    pub shape: ShapeId,
    pub slots: Slots,
}

#[derive(Clone, Debug, Default)]
pub struct Entries(pub Map);

/// What `start` gives.
#[derive(Debug)]
pub struct Handle {
    pub instance: Word,
    pub outcome: RefCell<Option<Outcome>>,
}

/// A few doublings make a value whose parts are shared exponentially often. So a walk over a value
/// remembers its result for each part that took more steps than this.
const WORTH_REMEMBERING: u64 = 1000;

/// Runs one level of a recursion over a value, whose depth only memory bounds.
#[inline]
pub(crate) fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 4 << 20, level)
}

impl Record {
    /// Takes the slots out of registers. They are written straight to the heap: a record built on the
    /// stack and then moved costs twice as much (`examples/bench/ring.agent`).
    #[inline(never)]
    pub fn taking(shape: ShapeId, slots: &mut [Value]) -> Rc<Record> {
        let mut record = Rc::new(Record { shape, slots: Slots::new() });
        if let Some(Record { slots: own, .. }) = Rc::get_mut(&mut record) {
            if slots.len() > own.inline_size() {
                own.reserve_exact(slots.len());
            }
            slots.iter_mut().for_each(|slot| own.push(slot.take()));
        }
        record
    }
}

impl Drop for Record {
    #[inline]
    fn drop(&mut self) {
        if self.slots.spilled() || !self.slots.iter().all(Value::is_scalar) {
            deeper(|| self.slots.clear());
        } else {
            // Scalars own nothing, and skipping their drop glue is worth it for every message.
            std::mem::forget(std::mem::take(&mut self.slots));
        }
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        deeper(|| self.0.clear());
    }
}

impl Entries {
    pub fn sorted(&self) -> Vec<(&Value, &Value)> {
        let mut entries: Vec<_> = self.0.iter().collect();
        entries.sort_unstable_by_key(|&(key, _)| key);
        entries
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Value {
        match self {
            Value::None => Value::None,
            Value::Unit => Value::Unit,
            Value::Bool(word) => Value::Bool(*word),
            Value::Int(word) => Value::Int(*word),
            Value::Real(word) => Value::Real(*word),
            Value::Duration(word) => Value::Duration(*word),
            Value::Time(word) => Value::Time(*word),
            Value::Symbol(word) => Value::Symbol(*word),
            Value::Agent(word) => Value::Agent(*word),
            Value::Group(word) => Value::Group(*word),
            Value::World(word) => Value::World(*word),
            Value::Text(text) => Value::Text(text.clone()),
            Value::Record(record) => Value::Record(record.clone()),
            Value::List(list) => Value::List(list.clone()),
            Value::Set(entries) => Value::Set(entries.clone()),
            Value::Map(entries) => Value::Map(entries.clone()),
            Value::Closure(closure) => Value::Closure(closure.clone()),
            Value::Handle(handle) => Value::Handle(handle.clone()),
            Value::Failure(failure) => Value::Failure(failure.clone()),
        }
    }
}

/// The accessors are total: on another kind of value they give a zero or an empty one. Checked
/// programs never see that, but the planner may try a filter before the type test that guards it.
impl Value {
    #[inline(always)]
    pub fn boxed(repr: Repr, word: Word) -> Value {
        match repr {
            Repr::Bool => Value::Bool(word),
            Repr::Int => Value::Int(word),
            Repr::Real => Value::Real(word),
            Repr::Duration => Value::Duration(word),
            Repr::Time => Value::Time(word),
            Repr::Symbol => Value::Symbol(word),
            Repr::Agent => Value::Agent(word),
            Repr::Group => Value::Group(word),
            Repr::World => Value::World(word),
            Repr::Unit | Repr::Boxed => Value::Unit,
        }
    }

    pub fn bool(truth: bool) -> Value {
        Value::Bool(truth.into())
    }

    pub fn int(number: i64) -> Value {
        Value::Int(number as Word)
    }

    pub fn real(number: f64) -> Value {
        Value::Real(number.to_bits())
    }

    pub fn symbol(shape: ShapeId) -> Value {
        Value::Symbol(shape.0.into())
    }

    pub fn agent(agent: AgentId) -> Value {
        Value::Agent(agent.0.into())
    }

    pub fn text(text: impl Into<Text>) -> Value {
        Value::Text(Rc::new(text.into()))
    }

    #[inline]
    pub fn record(shape: ShapeId, slots: impl IntoIterator<Item = Value>) -> Value {
        Value::Record(Rc::new(Record { shape, slots: slots.into_iter().collect() }))
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Value {
        Value::record(ShapeId::TUPLE, items)
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
        Value::List(Rc::new(List::from(items.into_iter().collect::<Vec<_>>())))
    }

    #[inline(always)]
    pub fn scalar(&self) -> Option<Word> {
        use Value::*;
        match self {
            Bool(word) | Int(word) | Real(word) | Duration(word) | Time(word) | Symbol(word)
            | Agent(word) | Group(word) | World(word) => Some(*word),
            _ => Option::None,
        }
    }

    #[inline(always)]
    pub fn is_scalar(&self) -> bool {
        matches!(self, Value::None | Value::Unit) || self.scalar().is_some()
    }

    /// What tells a value with parts from every other that is alive.
    #[inline(always)]
    fn address(&self) -> Option<usize> {
        match self {
            Value::Record(record) | Value::Closure(record) => Some(Rc::as_ptr(record).addr()),
            Value::List(list) => Some(Rc::as_ptr(list).addr()),
            Value::Set(entries) | Value::Map(entries) => Some(Rc::as_ptr(entries).addr()),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn word(&self) -> Word {
        self.scalar().unwrap_or(0)
    }

    #[inline(always)]
    pub fn as_int(&self) -> i64 {
        self.word() as i64
    }

    pub fn as_real(&self) -> f64 {
        f64::from_bits(self.word())
    }

    pub fn as_agent(&self) -> AgentId {
        AgentId(self.word() as u32)
    }

    pub fn as_text(&self) -> &str {
        if let Value::Text(text) = self { text } else { "" }
    }

    #[inline(always)]
    pub fn slots(&self) -> &[Value] {
        if let Value::Record(record) | Value::Closure(record) = self { &record.slots } else { &[] }
    }

    #[inline(always)]
    pub fn slot(&self, index: usize) -> &Value {
        self.slots().get(index).unwrap_or(&Value::None)
    }

    #[inline(always)]
    pub fn shape(&self) -> Option<ShapeId> {
        match self {
            Value::Record(record) => Some(record.shape),
            Value::Symbol(shape) => Some(ShapeId(*shape as u32)),
            _ => None,
        }
    }

    /// The items of a list, the members of a set or the entries of a map, as `for` walks them.
    pub fn items(&self) -> Rc<List> {
        let items: Vec<Value> = match self {
            Value::List(list) if list.as_slice().is_some() => return list.clone(),
            Value::List(list) => list.iter().cloned().collect(),
            Value::Set(set) => set.sorted().into_iter().map(|(member, _)| member.clone()).collect(),
            Value::Map(map) => map
                .sorted()
                .into_iter()
                .map(|(key, item)| Value::tuple([key.clone(), item.clone()]))
                .collect(),
            _ => Vec::new(),
        };
        Rc::new(items.into())
    }

    #[inline(always)]
    pub fn take(&mut self) -> Value {
        std::mem::take(self)
    }

    /// Assigns, without a call to the drop glue when the old value is a scalar.
    #[inline(always)]
    pub fn set(&mut self, value: Value) {
        std::mem::replace(self, value).discard();
    }

    #[inline(always)]
    pub fn discard(self) {
        if self.is_scalar() {
            std::mem::forget(self);
        }
    }
}
