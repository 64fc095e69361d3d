//! The asserted facts of a table in order of age, for readers that want only the first few.
//!
//! A table gets such an index when something first takes the oldest of many facts, as from a queue.

use std::collections::BTreeSet;
use std::ops::Bound::Excluded;

use super::Row;
use super::index::Hash;

pub struct ByAge {
    /// One bit for each column that the facts are grouped by.
    pub columns: u64,
    pub rows: BTreeSet<(Hash, u64, Row)>,
}

/// How far a walk over facts by age has got.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    /// The ages still to visit lie strictly between these.
    after: u64,
    before: u64,
    newest_first: bool,
}

impl Cursor {
    pub fn new(newest_first: bool) -> Cursor {
        Cursor { after: 0, before: u64::MAX, newest_first }
    }

    pub(super) fn advance(&mut self, index: &ByAge, hash: Hash) -> Option<Row> {
        let (low, high) = ((hash, self.after, Row::MAX), (hash, self.before, 0));
        let mut rows = index.rows.range((Excluded(low), Excluded(high)));
        let &(_, age, row) = if self.newest_first { rows.next_back() } else { rows.next() }?;
        *if self.newest_first { &mut self.before } else { &mut self.after } = age;
        Some(row)
    }
}
