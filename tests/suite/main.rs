//! The tests that need Rust. They are one binary, so that there is one link.
//!
//! The random tests try a few seeds each. `TILA_SEEDS=1000..5000` has them try those instead.

mod bindings;
mod command;
mod content;
mod conversations;
mod data;
mod diagnostics;
mod embedding;
mod envelopes;
mod evm;
mod formatting;
mod fuzz;
mod importing;
#[cfg(unix)]
mod installing;
mod json;
mod layout;
mod library;
mod limits;
mod logs;
#[cfg(feature = "lsp")]
mod lsp;
mod manual;
mod matcher;
#[cfg(all(feature = "nats", feature = "sqlite"))]
mod nodes;
mod ontologies;
mod planning;
mod rdf;
mod reasoning;
mod repl;
mod replay;
mod scripts;
mod shacl;
mod shortcuts;
#[cfg(feature = "sqlite")]
mod state;
#[cfg(unix)]
mod streams;
mod support;
#[cfg(unix)]
mod terminal;
mod testing;
mod threads;
#[cfg(feature = "view")]
mod view;
mod work;
