//! Expressions, statements and patterns: the code that any body is made of.

mod arguments;
pub(super) mod call;
mod control;
pub(super) mod exhaustive;
pub(super) mod expr;
mod in_place;
mod operator;
pub(super) mod pattern;
mod presence;
mod record;
mod statement;
