//! The one pipeline behind every command and test: load, check, compile, run.

pub(crate) mod derivation;
pub mod editing;
mod hosts;
mod load;
pub mod logs;
mod modules;
pub mod network;
pub mod notation;
mod ontologies;
mod output;
pub mod recording;
pub mod state;
pub mod testing;
mod toolchain;

use std::cell::{RefCell, RefMut};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use crate::formats::file::{Unreadable, read_text};
pub(crate) use hosts::from_world;
pub use hosts::{Clock, Console, Transcript, World};
use load::{Ontologies, Root};
pub use load::{imports_in, is_foreign, is_source, read_source};
pub use logs::MessageLog;
pub use modules::add_modules;
pub use ontologies::{CheckedOntology, DataAndShapes, check_ontology, check_ontology_text};
pub use output::Output;
pub use toolchain::Toolchain;

use crate::bytecode;
use crate::check::{Checker, Tests};
use crate::compile;
use crate::formats::import::Imports;
use crate::library;
use crate::runtime::{self, Host, Summary};
use crate::source::{Diagnostic, Report, Sources};
use crate::syntax;
use crate::tils::{self, Scripts};
use crate::types::ShapeKind;

/// Room for the deepest tree that the parser lets through. Only what is used is ever touched.
const STACK: usize = 512 << 20;

/// A program that has been checked. It may have errors.
pub struct Checked {
    /// Shared with the compiled program, which calls on it for code that it makes at run time.
    checker: Rc<RefCell<Checker>>,
    scripts: Rc<RefCell<Scripts>>,
    sources: Sources,
    diagnostics: Vec<Diagnostic>,
    /// How many attributes its ZEUS files declare.
    attributes: usize,
}

/// Unless the caller is within another, this maps and unmaps a stack, which takes several system calls.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK / 2, STACK, work)
}

/// Checks a file and what it imports.
pub fn check_file(path: &Path) -> Result<Checked, Unreadable> {
    Ok(check_text(path, read_source(path)?))
}

/// The same, for a node, which a viewer may come to at any time.
pub fn check_node(path: &Path) -> Result<Checked, Unreadable> {
    if tils::is_script(path) {
        return check_file(path);
    }
    let (text, mut checker) = (read_source(path)?, library_checker());
    checker.shows_tasks = true;
    Ok(check_with(checker, path, text))
}

/// Checks a program as if it were the file at `path`, which its imports are relative to.
pub fn check_text(path: &Path, text: String) -> Checked {
    if !tils::is_script(path) {
        return check_with(library_checker(), path, text);
    }
    with_stack(|| {
        // A script has built-ins of its own, and none of the standard library.
        let (mut checker, mut scripts) = (Checker::default(), Scripts::default());
        checker.add_library(&[]);
        scripts.add_main(&mut checker, path, text, &load::read_import);
        Checked::of(checker, scripts)
    })
}

/// Like `check_text`, for a program that a prompt will add to. The prompt speaks Tila, so a script
/// is taken as an import.
pub fn check_live(path: &Path, text: String) -> Checked {
    let mut checker = library_checker();
    checker.go_live();
    add_modules(&mut checker, modules::prompt_words());

    check_with(checker, path, text)
}

/// Checks the program that imports some files, in any of the forms that a program can import.
pub fn check_imports(paths: &[PathBuf]) -> Checked {
    with_stack(|| Loaded::new(library_checker(), Root::Imports(paths)).check(Tests::None))
}

fn check_with(checker: Checker, path: &Path, text: String) -> Checked {
    with_stack(|| Loaded::new(checker, Root::File(path, text)).check(Tests::None))
}

/// Like `check_text`, and also checks the program's tests. The result is not for running.
pub fn check_with_tests(path: &Path, text: String) -> Checked {
    if tils::is_script(path) {
        return check_text(path, text);
    }
    with_stack(|| Loaded::new(library_checker(), Root::File(path, text)).check(Tests::All))
}

/// A program whose files have been read.
#[derive(Clone)]
struct Loaded {
    checker: Checker,
    scripts: Scripts,
    statements: Rc<Vec<syntax::ast::Statement>>,
    attributes: usize,
}

impl Loaded {
    fn new(mut checker: Checker, root: Root) -> Loaded {
        let (mut scripts, mut imports) = (Scripts::default(), Imports::default());
        let statements = load::load(root, &mut checker, &mut scripts, Ontologies::Added(&mut imports)).into();
        scripts.export(&mut checker);
        Loaded { checker, scripts, statements, attributes: imports.attributes }
    }

    fn check(mut self, tests: Tests) -> Checked {
        self.checker.tests = tests;
        self.checker.add_program(&self.statements);
        let mut checked = Checked::of(self.checker, self.scripts);
        checked.attributes = self.attributes;
        checked
    }
}

/// Checks every function of the standard library.
pub fn check_library() -> Checked {
    check_rest_of_library(library_checker())
}

fn check_rest_of_library(mut checker: Checker) -> Checked {
    add_modules(&mut checker, modules::all_words());
    checker.check_whole_library();
    Checked::of(checker, Scripts::default())
}

fn library_checker() -> Checker {
    let mut checker = Checker::default();
    let mut statements = Vec::new();
    for (name, text) in library::SOURCES {
        statements.extend(syntax::parse(&checker.sources.add(*name, *text, true), &mut checker.diagnostics));
    }
    checker.add_library(&statements);
    checker
}

impl Checked {
    fn of(mut checker: Checker, scripts: Scripts) -> Checked {
        Checked {
            sources: checker.sources.clone(),
            diagnostics: std::mem::take(&mut checker.diagnostics),
            checker: Rc::new(checker.into()),
            scripts: Rc::new(scripts.into()),
            attributes: 0,
        }
    }

    /// What is certainly wrong in a script, but does not keep it from running until it gets there.
    pub fn faults(&self) -> Vec<Diagnostic> {
        self.scripts.borrow().faults()
    }

    /// Counts a script's faults among its errors.
    pub fn strict(mut self) -> Checked {
        if !self.has_errors() {
            self.diagnostics.extend(self.faults());
        }
        self
    }

    pub fn checker(&self) -> RefMut<'_, Checker> {
        self.checker.borrow_mut()
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// In source order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub fn reports(&self) -> impl Iterator<Item = Report> {
        self.diagnostics()
            .iter()
            .map(|diagnostic| Report { diagnostic: diagnostic.clone(), sources: self.sources().clone() })
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics().iter().any(Diagnostic::is_error)
    }

    /// How many declarations of each sort the program has, the library's aside.
    pub fn census(&self) -> Vec<(&'static str, usize)> {
        let program = &self.checker.borrow().program;
        let is_own = |span| !self.sources().file(span).library;
        let own = || program.schema.shapes.values().iter().filter(|shape| is_own(shape.span));
        let shapes = |test: fn(&ShapeKind) -> bool| own().filter(|shape| test(&shape.kind)).count();
        vec![
            ("agents", program.schema.kinds.values().iter().filter(|kind| is_own(kind.span)).count()),
            ("classes", shapes(|kind| matches!(kind, ShapeKind::Concept))),
            ("properties", shapes(|kind| matches!(kind, ShapeKind::Relation)) + self.attributes),
            ("actions", shapes(|kind| matches!(kind, ShapeKind::Action { .. }))),
            ("individuals", shapes(|kind| matches!(kind, ShapeKind::Individual))),
            (
                "rules",
                program.rules.iter().filter(|rule| program.schema.tables[rule.table].shape.is_some()).count(),
            ),
            ("triggers", program.triggers.values().len()),
        ]
    }

    /// `None` if the program has errors. One that is too large for the VM gets an error here.
    pub fn compile(&mut self, options: compile::Options) -> Option<Rc<bytecode::Program>> {
        self.compile_open(options).map(|(program, _)| program)
    }

    /// Also gives the toolchain that adds to the program while it runs.
    pub fn compile_open(
        &mut self,
        options: compile::Options,
    ) -> Option<(Rc<bytecode::Program>, Rc<RefCell<Toolchain>>)> {
        if self.has_errors() {
            return None;
        }
        let compiled =
            with_stack(|| compile::compile(&self.checker.borrow().program, self.sources(), options));
        let (mut program, session) =
            compiled.map_err(|diagnostic| self.diagnostics.push(*diagnostic)).ok()?;
        let toolchain =
            Rc::new(RefCell::new(Toolchain::new(self.checker.clone(), self.scripts.clone(), session)));
        program.toolchain = Some(toolchain.clone());
        Some((program.into(), toolchain))
    }
}

impl Drop for Checked {
    fn drop(&mut self) {
        with_stack(|| drop((std::mem::take(&mut self.checker), std::mem::take(&mut self.scripts))));
    }
}

pub fn run(program: Rc<bytecode::Program>, host: &mut dyn Host, options: runtime::Options) -> Summary {
    with_stack(|| runtime::run(program, host, options))
}
