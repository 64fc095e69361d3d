//! The operands of instructions. Each type says what its instruction does with it.

use std::fmt::Debug;

use crate::ir::{Arithmetic, Comparison};
use crate::library::{Native, Operation};
use crate::types::{CodeId, QueryId, Repr, ShapeId};

/// A register of the scalar bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar(pub u16);

/// A value register that is read, or changed in place.
#[derive(Clone, Copy, Debug)]
pub struct Read(pub u16);

/// A value register that is overwritten.
#[derive(Clone, Copy, Debug)]
pub struct Write(pub u16);

/// A value register that is overwritten if the instruction jumps.
#[derive(Clone, Copy, Debug)]
pub struct MayWrite(pub u16);

/// Consecutive value registers, which the instruction empties.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub first: u16,
    pub count: u16,
}

/// Where a call's result goes, in the bank that the callee returns in.
#[derive(Clone, Copy, Debug)]
pub struct Result {
    pub register: u16,
    pub is_value: bool,
}

/// A position in the program's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target(pub u32);

/// The first instruction of a function. Until its callers are linked, it is the number of the function.
#[derive(Clone, Copy, Debug)]
pub struct Entry(pub u32);

impl Entry {
    /// Added to the number by a caller that has already made the function's first test, and seen it fail.
    pub const PAST_BASE_CASE: u32 = 1 << 31;
}

/// How many value registers the function has.
#[derive(Clone, Copy, Debug)]
pub struct FrameSize(pub u16);

#[derive(Clone, Copy, Debug)]
pub struct ConstantIndex(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct TypeIndex(pub u32);

pub enum Role<'a> {
    Scalar(u16),
    Read(u16),
    Write(u16),
    MayWrite(u16),
    Window(Window),
    Target(&'a mut Target),
    Entry(&'a mut Entry),
    FrameSize(&'a mut FrameSize),
    Constant(ConstantIndex),
    Type(TypeIndex),
    Shape(ShapeId),
    Code(CodeId),
    Query(QueryId),
    Other(&'a dyn Debug),
}

pub trait Operand {
    fn role(&mut self) -> Role<'_>;
}

macro_rules! roles {
    ($($($ty:ty),+ => |$it:ident| $role:expr;)*) => {$($(
        impl Operand for $ty {
            fn role(&mut self) -> Role<'_> {
                let $it = self;
                $role
            }
        }
    )+)*};
}

roles! {
    Scalar => |it| Role::Scalar(it.0);
    Read => |it| Role::Read(it.0);
    Write => |it| Role::Write(it.0);
    MayWrite => |it| Role::MayWrite(it.0);
    Window => |it| Role::Window(*it);
    Result => |it| if it.is_value { Role::Write(it.register) } else { Role::Scalar(it.register) };
    Target => |it| Role::Target(it);
    Entry => |it| Role::Entry(it);
    FrameSize => |it| Role::FrameSize(it);
    ConstantIndex => |it| Role::Constant(*it);
    TypeIndex => |it| Role::Type(*it);
    ShapeId => |it| Role::Shape(*it);
    CodeId => |it| Role::Code(*it);
    QueryId => |it| Role::Query(*it);
    bool, u16, u32, u64, i64, Repr, Arithmetic, Comparison, Native, Operation => |it| Role::Other(it);
}

impl Window {
    #[inline(always)]
    pub fn range(self) -> std::ops::Range<usize> {
        self.first as usize..self.first as usize + self.count as usize
    }
}
