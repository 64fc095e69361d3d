//! The terms of an ontology, by any of the ways that other languages spell them.

use foldhash::HashMap;

use crate::check::{Checker, Term, TermSort};
use crate::types::{Head, Schema, ShapeKind, Type};
use crate::value::Value;
use crate::value::json::loosely;

pub struct Lexicon {
    entries: HashMap<Box<[u8]>, Entry>,
    longest: usize,
}

#[derive(Default)]
struct Entry {
    terms: Vec<Term>,
    class: Option<u32>,
}

impl Lexicon {
    pub fn of(checker: &Checker) -> Lexicon {
        let mut entries = HashMap::<Box<[u8]>, Entry>::default();
        for term in checker.terms() {
            // `Failure` is a type, so the built-in action for that performative has a longer name.
            let name =
                if term.is_built_in && *term.name == *"FailureMessage" { "Failure" } else { &term.name };
            entries
                .entry(loosely(name).collect::<String>().into_bytes().into())
                .or_default()
                .terms
                .push(term);
        }
        let (mut classes, individuals) = (HashMap::default(), checker.likenesses());
        for Entry { terms, class } in entries.values_mut() {
            let likeness = |term: &Term| match (term.sort, term.ty.head()) {
                (TermSort::Shape(shape), Head::Indiv) => Some((Head::Indiv, individuals.get(&shape))),
                (TermSort::Shape(_), head @ Head::Enum(_)) if term.slots.is_empty() => Some((head, None)),
                _ => None,
            };
            let likenesses = terms.iter().map(likeness).collect::<Option<Vec<_>>>();
            let are_apart =
                |all: &Vec<(Head, _)>| (1..all.len()).all(|at| all[..at].iter().all(|it| it.0 != all[at].0));
            let next = classes.len() as u32 + 1;
            *class = likenesses.filter(are_apart).map(|all| *classes.entry(all).or_insert(next));
        }
        Lexicon { longest: entries.keys().map(|key| key.len()).max().unwrap_or(0), entries }
    }

    #[inline]
    fn entry(&self, word: &str) -> Option<&Entry> {
        let mut key = smallvec::SmallVec::<[u8; 64]>::new();
        for &byte in word.as_bytes() {
            match byte {
                b'_' | b'-' | b' ' => {}
                0x80.. => return self.entries.get(loosely(word).collect::<String>().as_bytes()),
                _ if key.len() == self.longest => return None,
                _ => key.push(byte.to_ascii_lowercase()),
            }
        }
        self.entries.get(&key[..])
    }

    /// The program's own terms come first.
    pub fn terms(&self, word: &str) -> &[Term] {
        self.entry(word).map_or(&[], |entry| &entry.terms)
    }

    pub fn all(&self) -> impl Iterator<Item = &Term> {
        self.entries.values().flat_map(|entry| &entry.terms)
    }

    /// A number that two words share only if the checker treats them alike wherever they stand: 0 for
    /// all that name nothing, one for the variants of an enum, and so on. `None` for a word like no other.
    #[inline]
    pub fn class(&self, word: &str) -> Option<u32> {
        self.entry(word).map_or(Some(0), |entry| entry.class)
    }

    /// The variant or the individual that a word names where a type is wanted.
    pub fn symbol(&self, word: &str, ty: &Type, schema: &Schema) -> Option<Value> {
        let symbols = self.terms(word).iter().filter_map(|term| match term.sort {
            TermSort::Shape(id) if term.slots.is_empty() && term.ty.head() == ty.head() => Some((term, id)),
            _ => None,
        });
        let symbols = symbols
            .filter(|it| matches!(schema.shapes[it.1].kind, ShapeKind::Individual | ShapeKind::Variant(_)));
        symbols.min_by_key(|it| *it.0.name != *word).map(|it| Value::symbol(it.1))
    }
}
