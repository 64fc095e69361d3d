//! Hash indexes over some columns of a table. They keep hashes, not values, so that growing never
//! visits the rows. What they find can be rows that merely collide: readers compare the columns.

use std::cell::OnceCell;
use std::hash::Hasher as _;
use std::ops::ControlFlow;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::Row;
use crate::value::Hasher;

pub type Hash = u32;

/// The index on the key, under which there are few rows: the versions of one fact.
#[derive(Default)]
pub struct KeyIndex(HashTable<(Hash, Row)>);

/// Rows whose columns hash alike form a ring, linked through one array, so adding and removing a
/// row take constant time and no group has an allocation of its own.
#[derive(Default)]
pub struct Index {
    /// One bit for each column.
    pub columns: u64,
    /// Each hash, with the first row of its ring.
    rings: HashTable<(Hash, Row)>,
    /// The next and the previous row of each row's ring.
    links: Vec<[Row; 2]>,
    /// Indexes form a chain, which a reader can extend when its plan first needs one.
    pub next: OnceCell<Box<Index>>,
}

impl KeyIndex {
    #[inline]
    pub fn insert(&mut self, hash: Hash, row: Row) {
        self.0.insert_unique(spread(hash), (hash, row), |entry| spread(entry.0));
    }

    #[inline]
    pub fn remove(&mut self, hash: Hash, row: Row) {
        if let Ok(entry) = self.0.find_entry(spread(hash), |entry| entry.1 == row) {
            entry.remove();
        }
    }

    /// A row with this hash that passes the test.
    #[inline(always)]
    pub fn find(&self, hash: Hash, mut test: impl FnMut(Row) -> bool) -> Option<Row> {
        self.0.find(spread(hash), |entry| entry.0 == hash && test(entry.1)).map(|entry| entry.1)
    }
}

#[inline(always)]
pub fn finish(hasher: Hasher) -> Hash {
    (hasher.finish() >> 32) as Hash
}

/// hashbrown reads both ends of a 64-bit hash.
#[inline(always)]
fn spread(hash: Hash) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Index {
    pub fn on(columns: u64) -> Index {
        Index { columns, ..Index::default() }
    }

    #[inline]
    pub fn insert(&mut self, hash: Hash, row: Row) {
        if self.links.len() <= row as usize {
            self.links.resize(row as usize + 1, [0; 2]);
        }
        self.links[row as usize] =
            match self.rings.entry(spread(hash), |ring| ring.0 == hash, |ring| spread(ring.0)) {
                Entry::Vacant(entry) => {
                    entry.insert((hash, row));
                    [row; 2]
                }
                Entry::Occupied(entry) => {
                    let first = entry.get().1;
                    let last = std::mem::replace(&mut self.links[first as usize][1], row);
                    self.links[last as usize][0] = row;
                    [first, last]
                }
            };
    }

    pub fn remove(&mut self, hash: Hash, row: Row) {
        let Ok(mut entry) = self.rings.find_entry(spread(hash), |ring| ring.0 == hash) else { return };
        let [next, previous] = self.links[row as usize];
        if next == row {
            entry.remove();
            return;
        }
        if entry.get().1 == row {
            entry.get_mut().1 = next;
        }
        self.links[previous as usize][0] = next;
        self.links[next as usize][1] = previous;
    }

    /// Visits the rows with this hash, in the order they were added.
    #[inline(always)]
    pub fn ring(&self, hash: Hash, mut visit: impl FnMut(Row) -> ControlFlow<()>) -> ControlFlow<()> {
        let Some(&(_, first)) = self.rings.find(spread(hash), |ring| ring.0 == hash) else {
            return ControlFlow::Continue(());
        };
        let mut row = first;
        loop {
            visit(row)?;
            row = self.links[row as usize][0];
            if row == first {
                return ControlFlow::Continue(());
            }
        }
    }
}
