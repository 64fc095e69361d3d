//! Files in formats other than Tila's own: reading them, and finding what is wrong in them.

pub mod file;
mod progress;
pub mod rdf;
pub mod shacl;

pub use progress::Progress;
