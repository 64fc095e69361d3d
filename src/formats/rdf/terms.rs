//! The terms of a graph, each stored once. All their texts share one buffer.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use oxrdf::{BlankNodeRef, LiteralRef, NamedNodeRef, TermRef};

use super::vocabulary::{self, rdf, xsd};

/// A term of one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Iri,
    Blank,
    /// A literal, with its datatype.
    Typed(Node),
    /// A literal, with the string that is its language tag.
    Tagged(Node),
}

struct Entry {
    /// Where its text ends, and that of the next term starts.
    end: usize,
    kind: Kind,
}

pub(super) struct Terms {
    texts: String,
    entries: Vec<Entry>,
    /// Part of the hash is kept beside each node, so that growing reads no text.
    table: HashTable<(Node, u32)>,
    hasher: RandomState,
}

impl Default for Terms {
    fn default() -> Terms {
        let (texts, entries, table, hasher) = Default::default();
        let mut terms = Terms { texts, entries, table, hasher };
        for (_, namespace, names) in vocabulary::ALL {
            for name in names {
                terms.intern(Kind::Iri, &[namespace, name].concat());
            }
        }
        terms
    }
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Terms {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn kind(&self, node: Node) -> Kind {
        self.entries[node.0 as usize].kind
    }

    pub fn text(&self, node: Node) -> &str {
        let start = node.0.checked_sub(1).map_or(0, |before| self.entries[before as usize].end);
        &self.texts[start..self.entries[node.0 as usize].end]
    }

    pub fn datatype(&self, node: Node) -> Option<Node> {
        match self.kind(node) {
            Kind::Typed(datatype) => Some(datatype),
            Kind::Tagged(_) => Some(rdf::LANG_STRING),
            Kind::Iri | Kind::Blank => None,
        }
    }

    pub fn term(&self, node: Node) -> TermRef<'_> {
        let text = self.text(node);
        match self.kind(node) {
            Kind::Iri => NamedNodeRef::new_unchecked(text).into(),
            Kind::Blank => BlankNodeRef::new_unchecked(text).into(),
            Kind::Typed(xsd::STRING) => LiteralRef::new_simple_literal(text).into(),
            Kind::Typed(datatype) => {
                LiteralRef::new_typed_literal(text, NamedNodeRef::new_unchecked(self.text(datatype))).into()
            }
            Kind::Tagged(tag) => {
                LiteralRef::new_language_tagged_literal_unchecked(text, self.text(tag)).into()
            }
        }
    }

    pub fn find(&self, kind: Kind, text: &str) -> Option<Node> {
        self.find_hashed(self.hasher.hash_one((kind, text)) as u32, kind, text)
    }

    fn find_hashed(&self, hash: u32, kind: Kind, text: &str) -> Option<Node> {
        let same =
            |&(node, kept): &(Node, u32)| kept == hash && self.kind(node) == kind && self.text(node) == text;
        self.table.find(widen(hash), same).map(|&(node, _)| node)
    }

    pub fn intern(&mut self, kind: Kind, text: &str) -> Node {
        let hash = self.hasher.hash_one((kind, text)) as u32;
        self.find_hashed(hash, kind, text).unwrap_or_else(|| {
            let node = Node(self.entries.len() as u32);
            self.texts.push_str(text);
            self.entries.push(Entry { end: self.texts.len(), kind });
            self.table.insert_unique(widen(hash), (node, hash), |&(_, hash)| widen(hash));
            node
        })
    }
}
