//! Which syntax a file is in. Its text decides, since `.owl` is used for all of them.

use std::path::Path;

use super::sink::{Outcome, Sink};
use super::{json_ld, owl_xml, rdf_xml, turtle, xml};
use crate::source::Code;
use crate::source::has_extension;

const EXTENSIONS: &[&str] =
    &["owl", "ttl", "turtle", "n3", "nt", "rdf", "rdfs", "xml", "owx", "jsonld", "json", "ofn", "omn", "obo"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Turtle,
    NTriples,
    RdfXml,
    OwlXml,
    JsonLd,
    /// One that is recognised, but not read.
    Other(&'static str),
}

/// Whether a file's name says that it holds RDF or OWL.
pub fn is_ontology(path: &Path) -> bool {
    EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

impl Syntax {
    pub(super) fn of(path: &Path, text: &str) -> Syntax {
        let start = first_statement(text);
        let opens = |word: &str, next: char| {
            start.strip_prefix(word).is_some_and(|it| it.trim_start().starts_with(next))
        };
        if xml::is_xml(text) {
            match xml::root_name(text) {
                Some("Ontology") => Syntax::OwlXml,
                Some(name) if name.eq_ignore_ascii_case("html") => Syntax::Other("HTML"),
                _ => Syntax::RdfXml,
            }
        } else if start.starts_with('{') || opens("[", '{') || start.trim_end() == "[]" {
            Syntax::JsonLd
        } else if opens("Prefix", '(') || opens("Ontology", '(') {
            Syntax::Other("OWL's functional syntax")
        } else if start.starts_with("Prefix: ") || has_extension(path, "omn") {
            Syntax::Other("OWL's Manchester syntax")
        } else if start.starts_with("format-version:") {
            Syntax::Other("the OBO format")
        } else if has_extension(path, "nt") {
            Syntax::NTriples
        } else {
            Syntax::Turtle
        }
    }

    pub(super) fn read(self, sink: &mut Sink) -> Outcome {
        match self {
            Syntax::Turtle => turtle::read_turtle(sink),
            Syntax::NTriples => turtle::read_n_triples(sink),
            Syntax::RdfXml => rdf_xml::read(sink),
            Syntax::JsonLd => json_ld::read(sink),
            Syntax::OwlXml => owl_xml::read(sink),
            Syntax::Other(name) => {
                let start = sink.text.len() - first_statement(sink.text).len();
                let message = format!("this file is in {name}, which Tila does not read");
                let mut refusal = sink.fault(Code::OtherSyntax, sink.line(start), message);
                refusal.help(match name {
                    "HTML" => "if it was downloaded, this is the page about the ontology; get the raw file",
                    _ => "save it as Turtle, RDF/XML, OWL/XML or JSON-LD; in Protégé, with File > Save as",
                });
                Err(refusal)
            }
        }
    }
}

/// The text after blank lines and `#` comments.
fn first_statement(text: &str) -> &str {
    let mut rest = text.trim_start();
    while rest.starts_with('#') {
        rest = rest[rest.find('\n').unwrap_or(rest.len())..].trim_start();
    }
    rest
}
