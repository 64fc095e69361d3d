//! Tila inside a Rust program. The crate's front page shows its use.
//!
//! Values cross as data, through serde and the JSON mapping, and are never spliced into source text.
//! Sends and queries go through the checker and the compiler like inputs at a prompt, each form once.

mod community;
mod error;
mod home;
mod inputs;
mod program;

pub use community::Community;
pub use error::Error;
pub use program::{Program, Reply};
