//! What an editor shows of the terms of an RDF ontology.

use std::collections::HashMap;
use std::rc::Rc;

use oxrdf::TermRef;

use super::terms::Terms;
use crate::formats::rdf::vocabulary::rdfs;
use crate::formats::rdf::{Graph, Node, split_iri};
use crate::source::{Sources, Span};

/// How far back the line before a triple may start.
const REACH: usize = 1000;

/// By the names that the terms have in a program.
pub type Remarks = HashMap<Rc<str>, Remark>;

pub struct Remark {
    pub iri: String,
    /// Its comment or else its label, in English if there is a choice.
    pub text: Option<String>,
    /// Where it is described, if it is not only mentioned.
    pub place: Option<Span>,
}

pub fn add_remarks(remarks: &mut Remarks, terms: &Terms, graph: &Graph, sources: &Sources) {
    let is_foreign = |&text: &Node| match graph.term(text) {
        TermRef::Literal(literal) => literal.language().is_some_and(|tag| !tag.starts_with("en")),
        _ => true,
    };
    for (node, name) in terms.named().filter(|&(node, _)| graph.is_iri(node)) {
        let texts = [rdfs::COMMENT, rdfs::LABEL].into_iter().flat_map(|it| graph.with_subject(node, it));
        let text = texts.map(|it| it.object).min_by_key(is_foreign).map(|it| graph.text(it).trim().into());
        let (iri, place) = (graph.text(node).into(), description(graph, node, sources));
        remarks.entry(name.clone()).or_insert(Remark { iri, text, place });
    }
}

/// XML repeats the type of a term inside the axioms that use it, so the triple that is least indented counts.
/// Turtle and JSON-LD may give the subject a line of its own before that.
fn description(graph: &Graph, node: Node, sources: &Sources) -> Option<Span> {
    let before = |span: Span| {
        let file = sources.file(span);
        &file.text[..(span.start - file.base) as usize]
    };
    let indent = |span| before(span).bytes().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let triple = graph.about(node).map(|it| it.span).min_by_key(|&span| (indent(span), span))?;
    let (word, above) = (split_iri(graph.text(node)).1, before(triple).trim_end());
    let length = above.bytes().rev().take(REACH).position(|byte| byte == b'\n').unwrap_or(0);
    let (line, file) = (above[above.len() - length..].trim_start(), sources.file(triple));
    let is_subject =
        line.trim_end_matches(['>', '"', ',']).ends_with(word) && !sources.text(triple).contains(word);
    Some(if is_subject { file.span(above.len() - line.len()..above.len()) } else { triple })
}
