//! A set of triples over interned terms, each with the place where it was written.
//!
//! A `Builder` collects triples, and the `Graph` that it gives never changes. An index is a sorted
//! list of positions, so it takes four bytes for a triple and four for a term.

use std::sync::OnceLock;

use oxrdf::{LiteralRef, TermRef};

use super::terms::{Kind, Node, Terms};
use super::vocabulary::{self, rdf, xsd};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Triple {
    pub subject: Node,
    pub predicate: Node,
    pub object: Node,
    /// Where it is first stated.
    pub span: Span,
}

pub struct Graph {
    terms: Terms,
    triples: Vec<Triple>,
    prefixes: Vec<(String, String)>,
    by_subject: Index,
    by_predicate: OnceLock<Index>,
    by_object: OnceLock<Index>,
}

impl Graph {
    pub fn term(&self, node: Node) -> TermRef<'_> {
        self.terms.term(node)
    }

    /// An IRI, the label of a blank node, or the lexical form of a literal.
    pub fn text(&self, node: Node) -> &str {
        self.terms.text(node)
    }

    pub fn is_iri(&self, node: Node) -> bool {
        self.terms.kind(node) == Kind::Iri
    }

    pub fn is_blank(&self, node: Node) -> bool {
        self.terms.kind(node) == Kind::Blank
    }

    /// `None` unless the node is a literal.
    pub fn datatype(&self, node: Node) -> Option<Node> {
        self.terms.datatype(node)
    }

    /// Nodes count from 0 up to this.
    pub fn node_count(&self) -> usize {
        self.terms.len()
    }

    pub fn iri(&self, iri: &str) -> Option<Node> {
        self.terms.find(Kind::Iri, iri)
    }

    /// This graph's node for a term. A blank node belongs to one graph, and is never found.
    pub fn find(&self, term: TermRef<'_>) -> Option<Node> {
        match term {
            TermRef::NamedNode(iri) => self.iri(iri.as_str()),
            TermRef::BlankNode(_) => None,
            TermRef::Literal(literal) => {
                let kind = match literal.language() {
                    Some(tag) => Kind::Tagged(self.terms.find(Kind::Typed(xsd::STRING), tag)?),
                    None => Kind::Typed(self.iri(literal.datatype().as_str())?),
                };
                self.terms.find(kind, literal.value())
            }
        }
    }

    /// Distinct, and in the order of their files.
    pub fn triples(&self) -> &[Triple] {
        &self.triples
    }

    /// Grouped by predicate.
    pub fn about(&self, subject: Node) -> impl ExactSizeIterator<Item = &Triple> + Clone {
        self.at(self.by_subject.group(subject))
    }

    pub fn with_subject(
        &self,
        subject: Node,
        predicate: Node,
    ) -> impl ExactSizeIterator<Item = &Triple> + Clone {
        self.at(self.narrow(self.by_subject.group(subject), predicate))
    }

    pub fn with_object(
        &self,
        predicate: Node,
        object: Node,
    ) -> impl ExactSizeIterator<Item = &Triple> + Clone {
        self.at(self.narrow(self.by_object().group(object), predicate))
    }

    pub fn with_predicate(&self, predicate: Node) -> impl ExactSizeIterator<Item = &Triple> + Clone {
        let build = || Index::new(&self.triples, self.terms.len(), |triple| triple.predicate, |_| ());
        self.at(self.by_predicate.get_or_init(build).group(predicate))
    }

    /// The triples that have this object, grouped by predicate.
    pub fn pointing_at(&self, object: Node) -> impl ExactSizeIterator<Item = &Triple> + Clone {
        self.at(self.by_object().group(object))
    }

    /// The first value of a property.
    pub fn object(&self, subject: Node, predicate: Node) -> Option<Node> {
        self.with_subject(subject, predicate).next().map(|triple| triple.object)
    }

    /// The members of an RDF list, or `None` if it is malformed or circular.
    pub fn list(&self, head: Node) -> Option<Vec<Node>> {
        let only = |cell, predicate| {
            let mut values = self.with_subject(cell, predicate);
            values.next().filter(|_| values.len() == 0).map(|triple| triple.object)
        };
        let (mut members, mut cell, mut mark) = (Vec::new(), head, head);
        while cell != rdf::NIL {
            members.push(only(cell, rdf::FIRST)?);
            cell = only(cell, rdf::REST)?;
            // Brent's test: a circle comes back to a mark that moves ever more seldom.
            if cell == mark {
                return None;
            } else if members.len().is_power_of_two() {
                mark = cell;
            }
        }
        Some(members)
    }

    /// Each prefix with its namespace: those of the files, then the well-known ones.
    pub fn prefixes(&self) -> &[(String, String)] {
        &self.prefixes
    }

    /// A term as Turtle would have it, for messages.
    pub fn short(&self, node: Node) -> String {
        let text = self.text(node);
        match self.terms.kind(node) {
            Kind::Iri => self.shorten(text),
            Kind::Typed(xsd::INTEGER) if text.parse::<i128>().is_ok() => text.into(),
            Kind::Typed(xsd::BOOLEAN) if matches!(text, "true" | "false") => text.into(),
            Kind::Typed(datatype) if datatype != xsd::STRING => {
                format!("{}^^{}", LiteralRef::new_simple_literal(text), self.short(datatype))
            }
            _ => self.term(node).to_string(),
        }
    }

    /// An IRI with the prefix that leaves the least of it.
    pub fn shorten(&self, iri: &str) -> String {
        let splits = self
            .prefixes
            .iter()
            .filter_map(|(prefix, namespace)| Some((prefix, iri.strip_prefix(namespace)?)));
        match splits.filter(|(_, local)| !local.contains(['/', '#'])).min_by_key(|(_, local)| local.len()) {
            Some((prefix, local)) => format!("{prefix}:{local}"),
            None => format!("<{iri}>"),
        }
    }

    fn by_object(&self) -> &Index {
        let build = || Index::new(&self.triples, self.terms.len(), |it| it.object, |it| it.predicate);
        self.by_object.get_or_init(build)
    }

    fn at<'a>(&'a self, positions: &'a [u32]) -> impl ExactSizeIterator<Item = &'a Triple> + Clone {
        positions.iter().map(|&position| &self.triples[position as usize])
    }

    /// The part of a group, which is sorted by predicate, that has this predicate.
    fn narrow<'a>(&self, group: &'a [u32], predicate: Node) -> &'a [u32] {
        let predicate_at = |position: &u32| self.triples[*position as usize].predicate;
        let rest = &group[group.partition_point(|position| predicate_at(position) < predicate)..];
        &rest[..rest.partition_point(|position| predicate_at(position) == predicate)]
    }
}

/// An IRI's namespace and its local name.
pub fn split_iri(iri: &str) -> (&str, &str) {
    iri.split_at(iri.rfind(['#', '/', ':']).map_or(0, |last| last + 1))
}

/// The positions of triples, grouped by one of their nodes.
struct Index {
    starts: Vec<u32>,
    positions: Vec<u32>,
}

impl Index {
    /// A counting sort by `key`. Each group is then sorted by `order`, and by position.
    fn new<T: Ord>(
        triples: &[Triple],
        nodes: usize,
        key: impl Fn(&Triple) -> Node,
        order: impl Fn(&Triple) -> T,
    ) -> Index {
        let mut starts = vec![0; nodes + 1];
        triples.iter().for_each(|triple| starts[key(triple).0 as usize] += 1);
        (1..=nodes).for_each(|node| starts[node] += starts[node - 1]);
        let mut positions = vec![0; triples.len()];
        for (position, triple) in triples.iter().enumerate().rev() {
            let start = &mut starts[key(triple).0 as usize];
            *start -= 1;
            positions[*start as usize] = position as u32;
        }
        for ends in starts.windows(2) {
            positions[ends[0] as usize..ends[1] as usize].sort_by_key(|&at| order(&triples[at as usize]));
        }
        Index { starts, positions }
    }

    fn group(&self, node: Node) -> &[u32] {
        match self.starts.get(node.0 as usize..node.0 as usize + 2) {
            Some(ends) => &self.positions[ends[0] as usize..ends[1] as usize],
            None => &[],
        }
    }
}

#[derive(Default)]
pub struct Builder {
    pub(super) terms: Terms,
    pub(super) triples: Vec<Triple>,
    prefixes: Vec<(String, String)>,
    blanks: usize,
}

impl Builder {
    pub fn iri(&mut self, iri: &str) -> Node {
        self.terms.intern(Kind::Iri, iri)
    }

    /// A new blank node. It gets the label that it asks for, if no other has it.
    pub fn blank(&mut self, label: Option<&str>) -> Node {
        let mut label = compact_str::CompactString::from(label.unwrap_or_default());
        while label.is_empty() || self.terms.find(Kind::Blank, &label).is_some() {
            self.blanks += 1;
            label = compact_str::format_compact!("b{}", self.blanks);
        }
        self.terms.intern(Kind::Blank, &label)
    }

    pub fn typed(&mut self, text: &str, datatype: Node) -> Node {
        self.terms.intern(Kind::Typed(datatype), text)
    }

    pub fn literal(&mut self, literal: LiteralRef<'_>) -> Node {
        let kind = match (literal.language(), literal.datatype()) {
            (Some(tag), _) => Kind::Tagged(self.typed(tag, xsd::STRING)),
            (None, oxrdf::vocab::xsd::STRING) => Kind::Typed(xsd::STRING),
            (None, oxrdf::vocab::xsd::INTEGER) => Kind::Typed(xsd::INTEGER),
            (None, datatype) => Kind::Typed(self.iri(datatype.as_str())),
        };
        self.terms.intern(kind, literal.value())
    }

    pub fn add(&mut self, subject: Node, predicate: Node, object: Node, span: Span) {
        self.triples.push(Triple { subject, predicate, object, span });
    }

    /// The first meaning of a prefix stays, so that a short name stands for one IRI.
    pub fn prefix(&mut self, prefix: &str, namespace: &str) {
        /// More would only slow every message down.
        const MAX_PREFIXES: usize = 1000;
        if self.prefixes.len() < MAX_PREFIXES && self.prefixes.iter().all(|(known, _)| known != prefix) {
            self.prefixes.push((prefix.into(), namespace.into()));
        }
    }

    pub fn finish(mut self) -> Graph {
        vocabulary::ALL.iter().for_each(|(prefix, namespace, _)| self.prefix(prefix, namespace));
        let Builder { terms, mut triples, prefixes, .. } = self;
        drop_repeats(&mut triples, terms.len());
        let by_subject =
            Index::new(&triples, terms.len(), |triple| triple.subject, |triple| triple.predicate);
        Graph {
            terms,
            triples,
            prefixes,
            by_subject,
            by_predicate: OnceLock::new(),
            by_object: OnceLock::new(),
        }
    }
}

/// Keeps the first statement of each triple.
fn drop_repeats(triples: &mut Vec<Triple>, nodes: usize) {
    let index =
        Index::new(triples, nodes, |triple| triple.subject, |triple| (triple.predicate, triple.object));
    let nodes_at = |position: u32| {
        let Triple { subject, predicate, object, .. } = triples[position as usize];
        (subject, predicate, object)
    };
    let mut is_repeat = vec![false; triples.len()];
    for pair in index.positions.windows(2) {
        is_repeat[pair[1] as usize] = nodes_at(pair[0]) == nodes_at(pair[1]);
    }
    let mut is_repeat = is_repeat.into_iter();
    triples.retain(|_| is_repeat.next() == Some(false));
}
