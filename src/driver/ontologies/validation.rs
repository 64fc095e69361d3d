//! Reads data and shapes for a validation with SHACL.

use std::path::{Path, PathBuf};

use crate::driver::{Unreadable, with_stack};
use crate::formats::Progress;
use crate::formats::rdf::{self, Document, Imports};
use crate::formats::shacl::{self, Validation};
use crate::source::{Diagnostic, Sources, is_same_file};

pub struct DataAndShapes {
    pub sources: Sources,
    shapes: Document,
    /// `None` if one file holds both, so that they share its blank nodes.
    data: Option<Document>,
}

impl DataAndShapes {
    /// The triples of the ontologies count as data.
    pub fn read(
        data: &Path,
        ontologies: &[PathBuf],
        shapes: &Path,
        progress: &Progress,
    ) -> Result<DataAndShapes, Unreadable> {
        let is_one_file = is_same_file(data, shapes);
        with_stack(|| {
            let mut sources = Sources::default();
            let mut read =
                |path, others, imports| rdf::read_together(path, others, &mut sources, imports, progress);
            let shapes = read(shapes, if is_one_file { ontologies } else { &[] }, Imports::Follow)?;
            let data = if is_one_file { None } else { Some(read(data, ontologies, Imports::Ignore)?) };
            Ok(DataAndShapes { sources, shapes, data })
        })
    }

    pub fn data(&self) -> &Document {
        self.data.as_ref().unwrap_or(&self.shapes)
    }

    /// The validation, unless the files have errors, and all diagnostics other than its results.
    pub fn validate(&self, progress: &Progress) -> (Option<Validation<'_>>, Vec<Diagnostic>) {
        let documents = std::iter::once(&self.shapes).chain(&self.data);
        let mut diagnostics = Vec::from_iter(documents.flat_map(|it| it.diagnostics.iter().cloned()));
        if diagnostics.iter().any(Diagnostic::is_error) {
            return (None, diagnostics);
        }
        let validation = shacl::validate(&self.data().graph, &self.shapes.graph, &mut diagnostics, progress);
        (validation, diagnostics)
    }
}
