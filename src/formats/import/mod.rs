//! Ontology files as the declarations of a program.
//!
//! They become syntax trees and never text, so nothing in a file can be taken for code, and every
//! span points into the file itself.

mod implied;
mod inclusions;
mod literal;
pub mod names;
mod remarks;
mod rules;
mod terms;

use std::path::Path;

use super::owl::Theory;
use super::{Progress, rdf, zeus};
use crate::check::Checker;
use implied::{Classify, implied};
use names::Names;
pub use remarks::{Remark, Remarks};
use terms::{Known, Terms};

/// What the ontologies that a program has imported so far share.
#[derive(Default)]
pub struct Imports {
    names: Names,
    known: Known,
    zeus: Option<zeus::Concepts>,
    schemas: super::json_schema::Schemas,
    /// How many attributes the ZEUS files declare.
    pub attributes: usize,
    /// Kept only for an editor.
    pub remarks: Option<Remarks>,
}

impl Imports {
    pub fn with_remarks() -> Imports {
        Imports { remarks: Some(Remarks::new()), ..Imports::default() }
    }

    pub fn add_rdf(&mut self, checker: &mut Checker, path: &Path, text: String, classify: Classify) {
        let document =
            rdf::read_text(path, text, &mut checker.sources, rdf::Imports::Follow, &Progress::default());
        checker.diagnostics.extend(document.diagnostics.iter().cloned());
        if document.has_errors() {
            return checker.excuse_unknown_entities();
        }
        let (graph, theory) = (&document.graph, Theory::of(&document.graph));
        let mut terms = Terms::of(graph, &theory, &mut self.names, &mut self.known);
        self.remarks
            .iter_mut()
            .for_each(|remarks| remarks::add_remarks(remarks, &terms, graph, &checker.sources));
        let mut statements = std::mem::take(&mut terms.declarations);
        statements.extend(rules::rules(
            graph,
            &theory,
            &terms,
            &implied(&theory, classify),
            &mut checker.diagnostics,
        ));
        checker.add_taxonomy(&statements, &inclusions::inclusions(&theory, &terms));
    }

    pub fn add_json_schema(&mut self, checker: &mut Checker, path: &Path, text: String) {
        match self.schemas.declare(
            path,
            text,
            &mut checker.sources,
            &mut self.names,
            &mut checker.diagnostics,
        ) {
            Some(statements) => checker.add_foreign_ontology(&statements),
            None => checker.excuse_unknown_entities(),
        }
    }

    pub fn add_zeus(&mut self, checker: &mut Checker, path: &Path, text: String) {
        let built_in = self.zeus.get_or_insert_with(|| {
            let file = checker.sources.add(zeus::BUILT_IN.0, zeus::BUILT_IN.1, true);
            let (concepts, statements) =
                zeus::Concepts::built_in(&zeus::read(&file).expect("it is well formed"));
            checker.extend_library(&statements);
            concepts
        });
        match zeus::read(&checker.sources.add(path.display().to_string(), text, false)) {
            Ok(ontology) => {
                let (statements, diagnostics) = built_in.clone().declare(&ontology, &mut self.names);
                self.attributes += ontology.facts.iter().map(|fact| fact.attributes.len()).sum::<usize>();
                checker.diagnostics.extend(diagnostics);
                checker.add_foreign_ontology(&statements);
            }
            Err(fault) => {
                checker.diagnostics.push(*fault);
                checker.excuse_unknown_entities();
            }
        }
    }
}
