//! What is known and asked: ontologies, rules, facts and conditions, and the warnings about them.

mod aggregate;
mod atom;
pub(super) mod condition;
mod facts;
mod lints;
pub(super) mod ontology;
pub(super) mod satisfiable;
pub(super) mod taxonomy;
mod unmatched;
mod waiting;
