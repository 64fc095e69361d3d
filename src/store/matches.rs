//! A set of matches, held flat: the columns of one match, then those of the next.

use std::cmp::Ordering;
use std::ops::ControlFlow::{Break, Continue};

use super::matcher::{Flow, Matcher};
use crate::library::MAX_ITEMS;
use crate::plan::Projection;
use crate::types::ShapeId;
use crate::value::{Record, Value};

#[derive(Debug)]
pub struct Matches {
    values: Vec<Value>,
    width: usize,
}

impl Matches {
    pub fn of(projection: &Projection) -> Matches {
        Matches { values: Vec::new(), width: projection.columns.len() }
    }

    pub fn single(columns: &[Value]) -> Matches {
        Matches { values: columns.to_vec(), width: columns.len() }
    }

    /// Stops the search when there are more values than a list may hold.
    #[inline]
    pub(super) fn add(&mut self, matcher: &Matcher, projection: &Projection) -> Flow {
        matcher.project(&projection.columns, &mut self.values);
        if self.values.len() > MAX_ITEMS { Break(()) } else { Continue(()) }
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn get(&self, index: usize) -> &[Value] {
        &self.values[index * self.width..][..self.width]
    }

    /// Takes the first columns of a match out, as a tuple.
    pub fn take(&mut self, index: usize, columns: usize) -> Value {
        Value::Record(Record::taking(ShapeId::TUPLE, &mut self.values[index * self.width..][..columns]))
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, Value> {
        self.values.chunks_exact(self.width)
    }

    /// Sorts by some columns, and keeps one of the matches that agree on them.
    pub(super) fn sort(&mut self, order: &[usize]) {
        let compare = |left: &[Value], right: &[Value]| {
            order
                .iter()
                .map(|&column| left[column].cmp(&right[column]))
                .find(|ordering| ordering.is_ne())
                .unwrap_or(Ordering::Equal)
        };
        if self.iter().is_sorted_by(|left, right| compare(left, right).is_lt()) {
            return;
        }
        let mut positions: Vec<u32> = (0..self.len() as u32).collect();
        let by_position =
            |left: &u32, right: &u32| compare(self.get(*left as usize), self.get(*right as usize));
        positions.sort_unstable_by(by_position);
        positions.dedup_by(|left, right| by_position(left, right).is_eq());
        let mut sorted = Vec::with_capacity(positions.len() * self.width);
        for position in positions {
            sorted.extend(
                self.values[position as usize * self.width..][..self.width].iter_mut().map(Value::take),
            );
        }
        self.values = sorted;
    }

    /// Keeps the matches at the positions that pass.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, &[Value]) -> bool) {
        let mut kept = 0;
        for position in 0..self.len() {
            if keep(position, self.get(position)) {
                (0..self.width).for_each(|column| {
                    self.values.swap(kept * self.width + column, position * self.width + column)
                });
                kept += 1;
            }
        }
        self.values.truncate(kept * self.width);
    }

    /// The first columns of each match.
    pub(super) fn into_columns(mut self, count: usize) -> Vec<Value> {
        if count < self.width {
            let mut columns = (0..self.width).cycle();
            self.values.retain(|_| columns.next() < Some(count));
        }
        self.values
    }
}
