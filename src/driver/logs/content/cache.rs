//! What the checker has said of each outline, within a bound on memory.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::Finding;
use super::constraints::Test;
use crate::formats::content::{Literal, Outline};
use crate::source::Code;

/// The most bytes of outlines that are kept. Each counts as `ENTRY` more, for what goes with it.
const CAPACITY: usize = 16 << 20;
const ENTRY: usize = 200;

#[derive(Default)]
pub struct Cache {
    judgements: HashMap<Vec<u8>, Rc<Judgement>>,
    size: usize,
}

pub struct Judgement {
    finding: Finding,
    places: Vec<Place>,
    pub tests: Vec<Test>,
}

/// A range in any text of one outline. Each end is so many bytes after so many literals.
#[derive(Clone, Copy)]
pub struct Place([(usize, usize); 2]);

fn end_of(literals: &[Literal], count: usize) -> usize {
    count.checked_sub(1).map_or(0, |last| literals[last].range.end)
}

impl Place {
    /// A range that ends within a literal is widened to hold it.
    pub fn of(range: Range<usize>, literals: &[Literal]) -> Place {
        let before = literals.partition_point(|it| it.range.end <= range.start);
        let start = literals.get(before).map_or(range.start, |next| next.range.start.min(range.start));
        let through = literals.partition_point(|it| it.range.start < range.end).max(before);
        Place([
            (before, start - end_of(literals, before)),
            (through, range.end.saturating_sub(end_of(literals, through))),
        ])
    }

    pub fn range(self, literals: &[Literal]) -> Range<usize> {
        let [start, end] = self.0.map(|(count, more)| end_of(literals, count) + more);
        start..end
    }

    /// The positions of the literals within it.
    pub fn literals(self) -> Range<usize> {
        self.0[0].0..self.0[1].0
    }
}

impl Judgement {
    pub fn new(finding: Finding, tests: Vec<Test>, literals: &[Literal]) -> Judgement {
        let places = finding.diagnostics.iter().map(|it| Place::of(it.range.clone(), literals)).collect();
        Judgement { finding, places, tests }
    }

    #[inline]
    pub fn finding(&self, literals: &[Literal]) -> Finding {
        let mut finding = self.finding.clone();
        finding
            .diagnostics
            .iter_mut()
            .zip(&self.places)
            .for_each(|(it, place)| it.range = place.range(literals));
        finding
    }

    /// Whether its words hold for other literals too. Those of most faults quote what they point at.
    fn is_general(&self) -> bool {
        self.finding.diagnostics.iter().zip(&self.places).all(|(remark, place)| {
            use Code::*;
            place.literals().is_empty()
                || matches!(remark.diagnostic.code, Mismatch | WrongArguments | UnfitContent | UnusualContent)
        })
    }
}

/// The key of a judgement that holds for one text only.
fn exact(outline: &Outline, text: &str) -> Vec<u8> {
    [b"\xFC", &outline.key[..], b"\xFC", text.as_bytes()].concat()
}

impl Cache {
    #[inline]
    pub fn get(&self, outline: &Outline, text: &str) -> Option<Rc<Judgement>> {
        self.judgements.get(&outline.key).or_else(|| self.judgements.get(&exact(outline, text))).cloned()
    }

    pub fn keep(&mut self, outline: &Outline, text: &str, judgement: Judgement) -> Rc<Judgement> {
        if self.size > CAPACITY {
            *self = Cache::default();
        }
        let key = if judgement.is_general() { outline.key.clone() } else { exact(outline, text) };
        self.size += key.len() + ENTRY * (1 + judgement.places.len() + judgement.tests.len());
        self.judgements.entry(key).or_insert(Rc::new(judgement)).clone()
    }
}
