//! Files in formats other than Tila's own: reading them, and finding what is wrong in them.

pub mod content;
pub mod file;
pub mod import;
pub mod json_schema;
pub mod message;
pub mod owl;
mod progress;
pub mod rdf;
pub mod shacl;
pub mod zeus;

pub use progress::Progress;
