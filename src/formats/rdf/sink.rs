//! Where the reader of one file puts its triples. Places here are ranges of that file's bytes.

use std::ops::Range;
use std::path::Path;

use compact_str::CompactString;
use foldhash::HashMap;
use oxrdf::{BlankNodeRef, TermRef, TripleRef};

use super::location::file_iri;
use super::{Builder, Node};
use crate::formats::Progress;
use crate::source::{Code, Diagnostic, File, Span};

/// A reader stops at its first error: what follows one is seldom worth reporting.
pub type Outcome<T = ()> = Result<T, Box<Diagnostic>>;
pub type Place = Range<usize>;

/// How deep XML elements and JSON values may nest.
pub const MAX_DEPTH: usize = 500;

/// The bytes that a file's abbreviations may stand for. Without a bound, a small file could take all memory.
pub fn allowance(text: &str) -> usize {
    text.len().saturating_mul(100).saturating_add(16 << 20).min(u32::MAX as usize)
}

pub struct Sink<'a> {
    pub builder: &'a mut Builder,
    pub path: &'a Path,
    pub text: &'a str,
    /// What relative IRIs are relative to, until the file says otherwise.
    pub base_iri: String,
    offset: u32,
    progress: &'a Progress,
    /// A label means one node in one file only.
    blanks: HashMap<CompactString, Node>,
    /// Each with the place of its first triple.
    unlabelled: HashMap<u128, (Node, Option<Place>)>,
    last_subject: Node,
    allowance: usize,
}

impl<'a> Sink<'a> {
    pub fn new(builder: &'a mut Builder, path: &'a Path, file: &'a File, progress: &'a Progress) -> Sink<'a> {
        Sink {
            builder,
            path,
            text: &file.text,
            base_iri: file_iri(path),
            offset: file.base,
            progress,
            blanks: HashMap::default(),
            unlabelled: HashMap::default(),
            last_subject: Node(0),
            allowance: allowance(&file.text),
        }
    }

    pub fn span(&self, place: Place) -> Span {
        Span::new(self.offset + place.start as u32, self.offset + place.end as u32)
    }

    pub fn fault(&self, code: Code, place: Place, message: impl Into<String>) -> Box<Diagnostic> {
        // A parser may count in bytes, and stop inside a character or past the end.
        let boundary = |at: usize| (0..=at.min(self.text.len())).rfind(|&at| self.text.is_char_boundary(at));
        let start = boundary(place.start).unwrap_or(0).min(self.text.trim_end().len());
        Diagnostic::new(code, self.span(start..boundary(place.end).unwrap_or(0).max(start)), message).into()
    }

    /// A syntax error, with a parser's message put in the style of Tila's own.
    pub fn malformed(&self, place: Place, message: impl ToString) -> Box<Diagnostic> {
        const LONGEST: usize = 200;
        let message = message.to_string();
        let mut shown: String = message.chars().take(LONGEST).collect();
        if shown.len() < message.len() {
            shown.push('…');
        }
        if shown.as_bytes().get(1).is_some_and(|second| second.is_ascii_lowercase() || *second == b' ') {
            shown[..1].make_ascii_lowercase();
        }
        self.fault(Code::MalformedOntology, place, shown.replace('\n', "\\n"))
    }

    /// The line that holds a position, without its indentation.
    pub fn line(&self, at: usize) -> Place {
        let start =
            self.text.as_bytes()[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        self.trimmed(start..self.text[start..].find('\n').map_or(self.text.len(), |length| start + length))
    }

    pub fn trimmed(&self, place: Place) -> Place {
        let rest = self.text[place.clone()].trim_ascii_start();
        let start = place.end - rest.len();
        start..start + rest.trim_ascii_end().len()
    }

    pub fn add(&mut self, triple: TripleRef<'_>, place: Place) -> Outcome {
        // Most triples have the subject of the one before, which saves a look-up.
        let subject = match triple.subject.into() {
            term if self.builder.terms.term(self.last_subject) == term && term.is_named_node() => {
                self.last_subject
            }
            term => self.node(term),
        };
        self.last_subject = subject;
        let (predicate, object) = (self.builder.iri(triple.predicate.as_str()), self.node(triple.object));
        // A triple whose object is in brackets is complete only when they close, but is read where they open.
        self.first_place(triple.subject.into(), &place);
        let opening = self.first_place(triple.object, &place).filter(|first| first.start < place.start);
        self.add_nodes(subject, predicate, object, opening.unwrap_or(place))
    }

    /// Where a node without a label was first seen, which is `here` if it is new.
    fn first_place(&mut self, term: TermRef<'_>, here: &Place) -> Option<Place> {
        let TermRef::BlankNode(blank) = term else { return None };
        Some(self.unlabelled.get_mut(&blank.unique_id()?)?.1.get_or_insert(here.clone()).clone())
    }

    pub fn add_nodes(&mut self, subject: Node, predicate: Node, object: Node, place: Place) -> Outcome {
        let terms = &self.builder.terms;
        let datatype = terms.datatype(object);
        let size =
            [subject, predicate, object].into_iter().chain(datatype).map(|node| terms.text(node).len()).sum();
        self.spend(size, place.clone())?;
        self.progress.reach(place.end);
        self.builder.add(subject, predicate, object, self.span(place));
        Ok(())
    }

    pub fn spend(&mut self, bytes: usize, place: Place) -> Outcome {
        let message = "written out in full, the terms of this file are over 100 times its size";
        let left = self.allowance.checked_sub(bytes);
        self.allowance = left.ok_or_else(|| self.fault(Code::OntologyTooLarge, place, message))?;
        Ok(())
    }

    fn node(&mut self, term: TermRef<'_>) -> Node {
        match term {
            TermRef::NamedNode(iri) => self.builder.iri(iri.as_str()),
            TermRef::Literal(literal) => self.builder.literal(literal),
            TermRef::BlankNode(blank) => self.blank(blank),
        }
    }

    pub fn blank(&mut self, blank: BlankNodeRef<'_>) -> Node {
        // The parsers give a random number to a node without a label, and it must not show.
        match blank.unique_id().filter(|&id| id > u64::MAX.into()) {
            Some(id) => self.unlabelled.entry(id).or_insert_with(|| (self.builder.blank(None), None)).0,
            None => {
                let label = blank.as_str();
                *self.blanks.entry(label.into()).or_insert_with(|| self.builder.blank(Some(label)))
            }
        }
    }

    pub fn labelled(&self, label: &str) -> Option<Node> {
        self.blanks.get(label).copied()
    }

    /// In order, so that the same file gives the same messages.
    pub fn prefixes<'p>(&mut self, prefixes: impl Iterator<Item = (&'p str, &'p str)>) {
        let mut prefixes = Vec::from_iter(prefixes);
        prefixes.sort_unstable();
        prefixes.into_iter().for_each(|(prefix, namespace)| self.builder.prefix(prefix, namespace));
    }
}
