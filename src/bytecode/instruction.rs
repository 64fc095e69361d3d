//! The instruction set. Each instruction has one line of meaning here, and one arm in the VM.
//!
//! A frame has two banks of registers: untagged words, written `s0`, `s1`…, and reference-counted
//! values, written `v0`, `v1`…. Types choose the instruction, so none checks a tag on a word.

use super::operand::*;
use crate::ir::{Arithmetic, Comparison};
use crate::library::{Native, Operation};
use crate::types::{CodeId, QueryId, Repr, ShapeId};

macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $ty:ty),* })*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Instruction { $($(#[$doc])* $name { $($field: $ty),* },)* }

        impl Instruction {
            pub fn name(&self) -> &'static str {
                match self { $(Instruction::$name { .. } => stringify!($name),)* }
            }

            /// Passes that treat all instructions alike go by what the operands say of themselves.
            pub fn each_operand(&mut self, mut visit: impl FnMut(Role)) {
                match self { $(Instruction::$name { $($field),* } => { $(visit($field.role());)* })* }
            }
        }
    };
}

instructions! {
    /// Ends a run of the VM with the result in register 0.
    Halt { result: Repr }

    /// to = word
    Load { to: Scalar, word: u64 }
    /// to = from
    Copy { to: Scalar, from: Scalar }
    /// to = left + right; fails on overflow, as all whole arithmetic does
    Add { to: Scalar, left: Scalar, right: Scalar }
    /// to = left - right
    Subtract { to: Scalar, left: Scalar, right: Scalar }
    /// to = left * right
    Multiply { to: Scalar, left: Scalar, right: Scalar }
    /// to = left / right
    Divide { to: Scalar, left: Scalar, right: Scalar }
    /// to = left % right
    Remainder { to: Scalar, left: Scalar, right: Scalar }
    /// to = left + right
    AddNumber { to: Scalar, left: Scalar, right: i64 }
    /// to = left * right
    MultiplyNumber { to: Scalar, left: Scalar, right: i64 }
    /// to = left % right
    RemainderNumber { to: Scalar, left: Scalar, right: i64 }
    /// to = left + right, wrapping round
    WrappingAdd { to: Scalar, left: Scalar, right: Scalar }
    /// to = left + right, wrapping round
    WrappingAddNumber { to: Scalar, left: Scalar, right: i64 }
    /// to = left arithmetic right, wrapping round
    Wrapping { arithmetic: Arithmetic, to: Scalar, left: Scalar, right: Scalar }
    /// to = left arithmetic right, on Reals; fails unless that is finite or the arithmetic wraps
    Real { arithmetic: Arithmetic, to: Scalar, left: Scalar, right: Scalar }
    /// to = the Real nearest to from
    ToReal { to: Scalar, from: Scalar }
    /// to = the running agent
    SelfAgent { to: Scalar }

    /// Goes forward to target.
    Jump { target: Target }
    /// Goes back to target, for one unit of fuel.
    Loop { target: Target }
    /// Jumps if left = right.
    IfEqual { left: Scalar, right: Scalar, target: Target }
    /// Jumps if left != right.
    IfNotEqual { left: Scalar, right: Scalar, target: Target }
    /// Jumps if left < right.
    IfLess { left: Scalar, right: Scalar, target: Target }
    /// Jumps if left <= right.
    IfLessEqual { left: Scalar, right: Scalar, target: Target }
    /// Jumps if left = right.
    IfEqualNumber { left: Scalar, right: i64, target: Target }
    /// Jumps if left != right.
    IfNotEqualNumber { left: Scalar, right: i64, target: Target }
    /// Jumps if left < right.
    IfLessNumber { left: Scalar, right: i64, target: Target }
    /// Jumps if left >= right.
    IfGreaterEqualNumber { left: Scalar, right: i64, target: Target }
    /// Jumps if the comparison holds between two Reals.
    IfReals { comparison: Comparison, left: Scalar, right: Scalar, target: Target }
    /// Jumps if the comparison holds between two values.
    IfValues { comparison: Comparison, left: Read, right: Read, target: Target }
    /// Jumps if whether the value is None is as wanted.
    IfNone { wanted: bool, value: Read, target: Target }
    /// Jumps if whether the value has the shape is as wanted.
    IfShape { wanted: bool, value: Read, shape: ShapeId, target: Target }
    /// Jumps if whether the value has the type is as wanted.
    IfType { wanted: bool, value: Read, ty: TypeIndex, target: Target }

    /// to = the list that `for` walks for a collection, which is taken
    Items { to: Write, from: Window }
    /// Unless cursor is at the end of items: to = items[cursor], cursor += 1, and loops to target.
    Next { to: MayWrite, items: Read, cursor: Scalar, target: Target }
    /// The same, into a scalar.
    NextScalar { to: Scalar, items: Read, cursor: Scalar, target: Target }
    /// If counter < last: counter += 1, and loops to target.
    NextNumber { counter: Scalar, last: Scalar, target: Target }

    /// to = constant
    Constant { to: Write, constant: ConstantIndex }
    /// to = from
    Share { to: Write, from: Read }
    /// to = from, and from is emptied: its last use
    Move { to: Write, from: Read }
    /// Empties a register, so that it no longer shares its value.
    Clear { to: Write }
    /// to = from, tagged
    Box { repr: Repr, to: Write, from: Scalar }
    /// to = from, untagged
    Unbox { to: Scalar, from: Read }
    /// If the const in slot has been computed: to = its value, and jumps.
    GetConst { to: MayWrite, slot: u32, target: Target }
    /// The const in slot = from
    SetConst { slot: u32, from: Read }

    /// to = the agent's var
    GetVar { to: Write, var: u16 }
    /// to = the agent's var
    GetScalarVar { to: Scalar, var: u16 }
    /// The agent's var = from, which is taken
    SetVar { var: u16, from: Window }
    /// The agent's var = from
    SetScalarVar { repr: Repr, var: u16, from: Scalar }
    /// var = native(arguments), with the var itself lent as the argument at position
    EditVar { native: Native, position: u16, var: u16, arguments: Window }

    /// to = shape(slots)
    Record { to: Write, shape: ShapeId, slots: Window }
    /// to = record.slot
    GetSlot { to: Write, record: Read, slot: u32 }
    /// to = record.slot
    GetScalarSlot { to: Scalar, record: Read, slot: u32 }
    /// record.slot = from, in place if the record has one owner
    SetSlot { record: Read, slot: u32, from: Window }
    /// to = [items]
    List { to: Write, items: Window }
    /// Makes room in list for one item for each stride of items.
    Reserve { list: Read, items: Read, stride: u16 }
    /// Appends from to list, in place if it has one owner.
    Push { list: Read, from: Window }
    /// The same, from a scalar.
    PushScalar { repr: Repr, list: Read, from: Scalar }
    /// If collection has key: to = collection[key], and jumps.
    Lookup { to: MayWrite, collection: Read, key: Read, target: Target }
    /// If list has index: to = list[index], and jumps.
    LookupScalar { to: Scalar, list: Read, index: Scalar, target: Target }
    /// to = the parts, printed one after the other
    Interpolate { to: Write, parts: Window }
    /// to = a closure of code over captures
    Closure { to: Write, code: CodeId, captures: Window }
    /// to = native(arguments)
    Native { native: Native, to: Write, arguments: Window }

    /// Calls the function at entry, whose registers start at scalars and at values, for one unit of fuel.
    Call { entry: Entry, scalars: Scalar, values: Window, to: Result }
    /// The same, for the closure that is the first of values.
    CallClosure { scalars: Scalar, values: Window, to: Result }
    /// The same, for the constraints of the concept of the record in values, if it has any.
    Validate { scalars: Scalar, values: Window }
    /// Calls in place of this frame, which has count scalar arguments.
    TailCall { entry: Entry, scalars: Scalar, count: u16, values: Window }
    /// Gives from to the caller, and empties the frame's values.
    ReturnScalar { from: Scalar, frame: FrameSize }
    /// Gives from to the caller, and empties the frame's values.
    ReturnValue { from: Read, frame: FrameSize }
    /// Passes a caught failure on.
    Raise { failure: Read }

    /// Sends content to receiver. Where that is not simple, it leaves the VM for the runtime to do it.
    Inform { receiver: Scalar, content: Window }
    /// Leaves the VM, for the runtime to set to = operation(arguments).
    Operate { operation: Operation, to: Write, arguments: Window }
    /// Leaves the VM, for the runtime to set to = the matches of query, or whether it has any.
    Query { all: bool, query: QueryId, to: Write, inputs: Window }
}

const _: () = assert!(size_of::<Instruction>() == 16);

impl Instruction {
    /// Whether control can go on to the next instruction.
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(
            self,
            Halt { .. }
                | Jump { .. }
                | Loop { .. }
                | TailCall { .. }
                | ReturnScalar { .. }
                | ReturnValue { .. }
                | Raise { .. }
        )
    }
}
