//! RDF: the graph, and a reader for each syntax in which ontologies are saved.
//!
//! Nothing here opens a connection. Whatever a file refers to is looked for among local files.

mod census;
mod cycles;
mod element;
mod graph;
mod imports;
mod json_ld;
mod json_outline;
mod location;
mod owl_elements;
mod owl_xml;
mod rdf_xml;
mod sink;
mod slips;
mod syntax;
mod terms;
mod turtle;
pub mod vocabulary;
mod xml;

use std::path::{Path, PathBuf};

pub use census::Census;
pub use graph::{Builder, Graph, Triple, split_iri};
pub use syntax::{Syntax, is_ontology};
pub use terms::Node;

use super::Progress;
use super::file::{self, Unreadable};
use crate::source::{Code, Diagnostic, Sources, Span};
use sink::Sink;

/// The most bytes in one file, and in all that are read together. Source positions are 32 bits wide.
const MAX_FILE: u64 = 512 << 20;
const MAX_TOGETHER: u32 = 1 << 30;

/// Whether `owl:imports` brings in other files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Imports {
    Follow,
    Ignore,
}

/// What was read from a file and its imports.
pub struct Document {
    /// After an error, it has only what came before.
    pub graph: Graph,
    pub diagnostics: Vec<Diagnostic>,
    pub syntax: Syntax,
    /// The file's own triples come first in the graph, and are this many.
    pub own: usize,
}

impl Document {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The triples of the file itself, without those of its imports.
    pub fn own_triples(&self) -> &[Triple] {
        &self.graph.triples()[..self.own]
    }
}

/// Reads a file in any of the syntaxes, and adds it to `sources`.
pub fn read(
    path: &Path,
    sources: &mut Sources,
    imports: Imports,
    progress: &Progress,
) -> Result<Document, Unreadable> {
    read_together(path, &[], sources, imports, progress)
}

/// Reads a file, and others as if it imported them.
pub fn read_together(
    path: &Path,
    others: &[PathBuf],
    sources: &mut Sources,
    imports: Imports,
    progress: &Progress,
) -> Result<Document, Unreadable> {
    let others = others.iter().map(|other| Ok((other.as_path(), text_of(other, sources)?)));
    let others = others.collect::<Result<_, Unreadable>>()?;
    Ok(read_texts((path, text_of(path, sources)?), others, sources, imports, progress))
}

/// Reads a text as if it were the file at `path`.
pub fn read_text(
    path: &Path,
    text: String,
    sources: &mut Sources,
    imports: Imports,
    progress: &Progress,
) -> Document {
    read_texts((path, text), Vec::new(), sources, imports, progress)
}

fn read_texts(
    (path, text): (&Path, String),
    others: Vec<(&Path, String)>,
    sources: &mut Sources,
    imports: Imports,
    progress: &Progress,
) -> Document {
    let mut reader = Reader { builder: Builder::default(), diagnostics: Vec::new(), sources, progress };
    let start = reader.sources.size();
    let syntax = reader.file(path, text);
    let end = reader.sources.size();
    if reader.builder.triples.is_empty() && reader.diagnostics.is_empty() {
        let mut warning =
            Diagnostic::new(Code::NoTriples, Span::new(start, start), "this file holds no triples");
        if syntax == Syntax::JsonLd {
            warning.help("JSON-LD drops every key that no `@context` defines");
        }
        reader.diagnostics.push(warning);
    } else if imports == Imports::Follow && reader.diagnostics.is_empty() {
        reader.follow_imports(path);
    }
    for (path, text) in others {
        reader.file(path, text);
    }
    let graph = reader.builder.finish();
    let own = graph.triples().partition_point(|triple| triple.span.start < end);
    Document { graph, diagnostics: reader.diagnostics, syntax, own }
}

pub fn text_of(path: &Path, sources: &Sources) -> Result<String, Unreadable> {
    if sources.size() > MAX_TOGETHER {
        return Err(Unreadable::new(path, format!("{} MiB have been read already", MAX_TOGETHER >> 20)));
    }
    let bytes = file::read_bytes(path, MAX_FILE)?;
    let encoding = xml::declared_encoding(&bytes).map_err(|reason| Unreadable::new(path, reason))?;
    file::decode(path, bytes, encoding)
}

/// Reads files into one graph.
struct Reader<'a> {
    builder: Builder,
    diagnostics: Vec<Diagnostic>,
    sources: &'a mut Sources,
    progress: &'a Progress,
}

impl Reader<'_> {
    fn file(&mut self, path: &Path, text: String) -> Syntax {
        let file = self.sources.add(path.display().to_string(), text, false);
        self.progress.begin(format!("reading {}", file.name), file.text.len());
        let syntax = Syntax::of(path, &file.text);
        let outcome = syntax.read(&mut Sink::new(&mut self.builder, path, &file, self.progress));
        self.diagnostics.extend(outcome.err().map(|diagnostic| *diagnostic));
        syntax
    }
}
