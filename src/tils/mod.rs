//! TIL-Script: turns `.tils` files into the typed program that the one compiler takes.
//!
//! A script is checked as it runs, so nothing but its syntax can keep it from starting. Where the
//! signatures settle a check, it is left out, and numbers stay unboxed. Where they show that it will
//! fail, it stays in, and is also noted as a *fault* for `tila check`.

mod apply;
mod border;
mod built_in;
mod content;
mod declare;
mod lexer;
mod load;
mod lower;
mod names;
mod parser;
mod quote;
mod sentences;
mod tree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::check::Checker;
use crate::source::{Code, Diagnostic, Span, put_in_order};
use crate::types::FunctionId;
use crate::value::Value;
pub use content::read_constructions;
pub use lexer::Token;
pub use load::Read;
use names::{Function, Module};
pub use parser::tokens;

/// The exit status of a script that ends in an error.
pub const FAILED: u8 = 255;

pub fn is_script(path: &Path) -> bool {
    crate::source::has_extension(path, "tils")
}

/// The scripts of one program.
#[derive(Clone, Default)]
pub struct Scripts {
    modules: Vec<Module>,
    loaded: HashMap<PathBuf, usize>,
    /// The script that is being run. `None` if an agent's program imports them.
    main: Option<usize>,
    /// The scripts that an agent's program imports itself.
    imported: Vec<usize>,
    /// In the order of their declarations.
    symbols: indexmap::IndexSet<Value>,
    /// Whether Bool, Int and Real have symbols, which an unboxed value could not be.
    has_symbols: [bool; 3],
    /// Maps each individual of an agent's program to its symbol, and back.
    twins: Value,
    /// The functions that have a number but no code yet.
    unlowered: Vec<(Rc<Function>, FunctionId)>,
    faults: Vec<Diagnostic>,
}

impl Scripts {
    /// Makes a script the program. Syntax errors go to the checker's diagnostics.
    pub fn add_main(&mut self, checker: &mut Checker, path: &Path, text: String, read: Read) {
        let main = self.load(checker, path, text, read);
        self.main = Some(main);
        if checker.diagnostics.is_empty() {
            self.lower_modules(checker);
            self.start_with(checker, main);
        }
    }

    /// Notes a script that an agent's program imports. `export` must follow.
    pub fn import(&mut self, checker: &mut Checker, path: &Path, text: String, read: Read) {
        let module = self.load(checker, path, text, read);
        self.imported.push(module);
    }

    /// What would certainly fail if it ran, in source order.
    pub fn faults(&self) -> Vec<Diagnostic> {
        let mut faults = self.faults.clone();
        put_in_order(&mut faults);
        faults
    }

    fn fault(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.faults.push(Diagnostic::new(code, span, message));
        let last = self.faults.len() - 1;
        &mut self.faults[last]
    }
}
