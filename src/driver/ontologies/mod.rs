//! Checks a file of RDF or OWL: reads it with its imports, then runs each check over the graph.

mod reasoner;
mod validation;

use std::path::Path;

use serde_json::{Map, Value};

pub(super) use reasoner::classify;
use reasoner::{Findings, find_faults};
pub use validation::DataAndShapes;

use super::{Unreadable, with_stack};
use crate::formats::Progress;
use crate::formats::rdf::{self, Census, Document, Imports};
use crate::source::{Diagnostic, Report, Sources};

pub struct CheckedOntology {
    pub sources: Sources,
    /// Errors first.
    pub diagnostics: Vec<Diagnostic>,
    /// This file's part of the `summary` of `tila check`.
    pub summary: Map<String, Value>,
    pub document: Document,
}

pub fn check_ontology(path: &Path, progress: &Progress) -> Result<CheckedOntology, Unreadable> {
    with_stack(|| {
        let mut sources = Sources::default();
        let document = rdf::read(path, &mut sources, Imports::Follow, progress)?;
        Ok(check(document, sources, progress))
    })
}

/// Checks a text as if it were the file at `path`, which its imports are looked for around.
pub fn check_ontology_text(path: &Path, text: String) -> CheckedOntology {
    with_stack(|| {
        let (mut sources, progress) = (Sources::default(), Progress::default());
        let document = rdf::read_text(path, text, &mut sources, Imports::Follow, &progress);
        check(document, sources, &progress)
    })
}

fn check(document: Document, sources: Sources, progress: &Progress) -> CheckedOntology {
    let diagnostics = document.diagnostics.clone();
    let mut checked = CheckedOntology { sources, diagnostics, summary: Map::new(), document };
    // Part of a graph would only give wrong counts and false alarms.
    if !checked.document.has_errors() {
        progress.begin("counting", 0);
        let Census { triples, classes, properties, individuals } = checked.document.census();
        checked.note("triples", triples);
        checked.note("classes", classes);
        checked.note("properties", properties);
        checked.note("individuals", individuals);
        checked.diagnostics.extend(checked.document.slips());
        progress.begin("reasoning", 0);
        let graph = &checked.document.graph;
        let Findings { diagnostics, unsatisfiable, unchecked } = find_faults(graph);
        let unsatisfiable: Vec<String> =
            unsatisfiable.iter().map(|&class| graph.text(class).into()).collect();
        checked.diagnostics.extend(diagnostics);
        checked.note("unsatisfiable", unsatisfiable);
        checked.note("unchecked_axioms", unchecked);
    }
    checked.diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error());
    checked
}

impl CheckedOntology {
    /// Sets a field of the summary.
    pub fn note(&mut self, field: &str, value: impl Into<Value>) {
        self.summary.insert(field.into(), value.into());
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub fn reports(&self) -> impl Iterator<Item = Report> {
        self.diagnostics.iter().map(|it| Report { diagnostic: it.clone(), sources: self.sources.clone() })
    }
}
