//! The ontology files of the ZEUS agent toolkit, whose facts become concepts.

mod concepts;
mod reader;
mod restriction;

pub use concepts::Concepts;
pub use reader::{Attribute, Fact, Ontology, Restriction, read};
pub use restriction::Primitive;

/// The facts that every ontology has without writing them.
pub const BUILT_IN: (&str, &str) = ("stdlib/zeus.ont", include_str!("../../../stdlib/zeus.ont"));

pub fn is_zeus(path: &std::path::Path) -> bool {
    crate::source::has_extension(path, "ont")
}
