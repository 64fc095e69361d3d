//! Names, types and effects: turns syntax trees into the typed program, with diagnostics.
//!
//! Declarations are checked in passes, so their order never matters. A mistake gets the error
//! type, which fits everywhere, so it is reported once. Sugar is expanded here, and the compiler
//! sees only a few constructs.

mod agents;
mod constructions;
mod declare;
mod effects;
mod expressions;
mod foreign;
mod function;
mod index;
mod knowledge;
mod outside;
mod prompt;
mod protocols;
mod scope;
mod tasks;
mod testing;
mod types;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub use constructions::content::{Records, Term, TermSort};
pub use constructions::readings::Reading;
pub use index::{Category, Description, Index, Meaning, Mention, Offer};
pub use knowledge::satisfiable::Breach;
pub use knowledge::taxonomy::{Inclusion, Sort};
pub use prompt::explanation::{Premise, Probe};
pub use prompt::interactive::{Input, Shows, Variable, Vocabulary};
pub use prompt::redefinition::Revision;
pub use scope::{bare_name, library_name, library_type};
pub use testing::{Tests, tests_in};

use crate::ir::Program;
use crate::source::{Code, Diagnostic, Sources, Span, put_in_order};
use crate::syntax::ast;
use crate::types::{FunctionId, IdVec, KindId, RoleId, ShapeId};

#[derive(Clone, Default)]
pub struct Checker {
    pub program: Program,
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    /// The files of the library that were added because the program needs them.
    pub modules: HashSet<&'static str>,
    pub tests: Tests,
    pub readings: constructions::readings::Readings,

    /// Warnings that are given only for a program without errors, which could have caused them.
    lints: Vec<Diagnostic>,

    library: scope::Namespace,
    /// The library's names that programs do not see.
    internal: scope::Namespace,
    user: scope::Namespace,
    /// The words of statements that did not parse. Each may be a name that they declared.
    lost_names: HashSet<Rc<str>>,
    lacks_import: bool,
    /// Whether the program has been checked, so that whatever comes now is added to a run.
    has_finished: bool,
    /// Where the ontologies are. A message may name the functions and constants declared within.
    ontologies: Vec<Span>,
    members: IdVec<KindId, agents::agent::Members>,
    role_messages: IdVec<RoleId, Vec<agents::message::Accepted>>,
    signatures: IdVec<FunctionId, function::Signature>,
    slot_rules: HashMap<ShapeId, Vec<knowledge::ontology::SlotRules>>,
    /// The constraints that each concept declares itself.
    constraints: HashMap<ShapeId, Vec<knowledge::satisfiable::Constraint>>,
    taxonomy: knowledge::taxonomy::Taxonomy,
    planning: tasks::planning::Planning,
    /// The value that stands for each name of a task or recipe.
    tasks: HashMap<Rc<str>, ShapeId>,
    /// Functions whose bodies wait to be checked.
    unchecked: Vec<FunctionId>,
    /// Functions whose effects wait to be inferred.
    uninferred: Vec<FunctionId>,
    /// The concepts and relations that some condition reads.
    mentioned: HashSet<ShapeId>,
    /// The concepts that have constraints, or a descendant with some.
    constrained: HashSet<ShapeId>,
    /// The tasks and recipes whose bodies `add_models` has wrapped.
    modelled: HashSet<FunctionId>,
    demands: Vec<effects::Demand>,
    labels: u32,
    /// Kept only while the content of a message is checked.
    records: Option<Records>,
    body: scope::Body,
    /// Kept only for a program that a prompt may add to.
    live: Option<prompt::interactive::Live>,
    /// Kept only for an editor.
    notes: Option<Box<RefCell<index::Notes>>>,
    /// Whether a viewer may come to the run, as it may to a node's, and must then see tasks begin and end.
    pub shows_tasks: bool,
}

impl Checker {
    /// Declares the standard library. Its bodies are checked when a program uses them.
    pub fn add_library(&mut self, statements: &[ast::Statement]) {
        self.declare_main();
        self.extend_library(statements);
    }

    /// Declares names that any declaration of the program may hide.
    pub fn extend_library(&mut self, statements: &[ast::Statement]) {
        self.body.in_library = true;
        let declared = self.declare(statements);
        self.define(declared);
        self.body.in_library = false;
    }

    /// Checks a program: the statements of all its files, with imported ones first.
    pub fn add_program(&mut self, statements: &[ast::Statement]) {
        let declared = self.declare(statements);
        self.define(declared);
        self.check_script(statements);
        self.check_bodies();
        self.check_satisfiable();
        self.lint_unmatched();
        self.check_tests(statements);
        self.finish();
    }

    /// Declares the terms of scripts and of ZEUS files, ahead of the program that imports them.
    pub fn add_foreign_ontology(&mut self, statements: &[ast::Statement]) {
        self.ontologies.extend(statements.iter().map(|statement| statement.span));
        let declared = self.declare(statements);
        self.define(declared);
    }

    /// Checks every library function, used or not.
    pub fn check_whole_library(&mut self) {
        self.unchecked.extend(self.program.functions.ids());
        self.finish();
    }

    /// After an import has failed, any capitalised name may be one that it would have declared.
    pub fn excuse_unknown_entities(&mut self) {
        self.lacks_import = true;
    }

    fn check_bodies(&mut self) {
        while let Some(function) = self.unchecked.pop() {
            self.check_function(function);
        }
    }

    /// Checks the bodies and the effects that have come since the last time.
    fn check_pending(&mut self) {
        self.check_bodies();
        self.check_effects();
    }

    fn finish(&mut self) {
        self.check_bodies();
        self.link_planner();
        self.add_models();
        self.check_effects();
        self.check_strata();
        self.check_borders();
        self.release_lints();
        self.has_finished = true;
        put_in_order(&mut self.diagnostics);
        // An editor marks each use.
        if self.notes.is_none() {
            self.merge_unknown_names();
        }
    }

    /// A name that was never declared is one mistake, however often it is used.
    fn merge_unknown_names(&mut self) {
        const SHOWN: usize = 6;
        let mut firsts = HashMap::new();
        for diagnostic in std::mem::take(&mut self.diagnostics) {
            let next = self.diagnostics.len();
            let first = match diagnostic.code {
                Code::UnknownName => *firsts.entry(diagnostic.message.clone()).or_insert(next),
                _ => next,
            };
            match self.diagnostics.get_mut(first) {
                Some(first) => {
                    first.label(diagnostic.span(), "also used here").labels.truncate(SHOWN);
                    first.help = first.help.take().or(diagnostic.help);
                }
                None => self.diagnostics.push(diagnostic),
            }
        }
    }

    /// Gives a help to the error that came after the first `since`, if just one did and it has none.
    fn help_since(&mut self, since: usize, help: impl Into<String>) {
        if let [only @ Diagnostic { help: None, .. }] = &mut self.diagnostics[since..] {
            only.help(help);
        }
    }

    fn error(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.diagnostics.push(Diagnostic::new(code, span, message));
        let last = self.diagnostics.len() - 1;
        &mut self.diagnostics[last]
    }

    /// Points the latest diagnostic at a declaration. One in the library is quoted instead.
    fn declared_at(&mut self, span: Span, text: &str) {
        let file = self.sources.file(span);
        let Some(diagnostic) = self.diagnostics.last_mut() else { return };
        if !file.library {
            diagnostic.label(span, text);
        } else if let Some(line) = file.text.lines().nth(file.position(span.start).0 - 1) {
            let signature = line.split(['{', '=']).next().unwrap_or(line).trim();
            diagnostic.note(format!("the library declares `{signature}`"));
        }
    }
}
