//! TIL's constructions: code as a value, its execution, intensions and quantifiers.

mod addition;
pub(super) mod content;
mod quantifier;
pub(super) mod quote;
pub(super) mod readings;
mod template;
mod til;
