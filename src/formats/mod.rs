//! Files in formats other than Tila's own: reading them, and finding what is wrong in them.

pub mod file;
pub mod owl;
mod progress;
pub mod rdf;
pub mod shacl;

pub use progress::Progress;
