//! What a prompt adds to a live program, or asks about it.

pub(super) mod explanation;
pub(super) mod interactive;
pub(super) mod redefinition;
mod type_tree;
