//! The facts of one relation or one hierarchy of concepts, in three views at once.
//!
//! A row says which views it belongs to, and stays until it is in none. So the state before a
//! change can be queried like any other, and a retraction that is asserted again leaves no trace.

use std::cell::{OnceCell, RefCell};
use std::ops::ControlFlow::{self, Break, Continue};

use super::by_age::{ByAge, Cursor};
use super::cells::Cells;
use super::index::{Hash, Index, KeyIndex, finish};
use super::{Row, View};
use crate::types;
use crate::value::{Hasher, Value};

const VIEWS: u8 = View::Before as u8 | View::Settled as u8 | View::Now as u8;
/// The row is listed in `unsettled`.
const UNSETTLED: u8 = 8;
/// The row is listed in `uncommitted`.
const UNCOMMITTED: u8 = 16;

#[derive(Default)]
pub struct Delta {
    pub added: Vec<Row>,
    pub removed: Vec<Row>,
}

#[derive(Default)]
pub struct Table {
    pub width: usize,
    pub holds_records: bool,
    /// Whether rules derive facts here.
    pub is_derived: bool,
    cells: Cells,
    flags: Vec<u8>,
    /// When each row was asserted. Zero, or no entry, for a row that is only derived.
    ages: Vec<u64>,
    free: Vec<Row>,
    /// One bit for each column of the key.
    key: u64,
    by_key: KeyIndex,
    indexes: OnceCell<Box<Index>>,
    by_age: RefCell<Vec<ByAge>>,
    /// The rows that may differ between `Settled` and `Now`.
    pub unsettled: Vec<Row>,
    /// The rows that may differ between `Before` and `Settled`.
    uncommitted: Vec<Row>,
    /// The change that is being propagated.
    pub delta: Delta,
    /// Whether the store lists this table as changed in this step.
    pub is_listed: bool,
}

#[inline(always)]
pub fn column(cells: &[Value], column: usize) -> &Value {
    match cells.get(column) {
        Some(cell) => cell,
        None => cells.first().map_or(&Value::None, |record| record.slot(column - cells.len())),
    }
}

#[inline(always)]
pub fn columns_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let column = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        column
    })
}

#[inline(always)]
fn hasher(cells: &[Value], mask: u64) -> Hasher {
    let mut hasher = Hasher::default();
    columns_of(mask).for_each(|index| hasher.add(column(cells, index)));
    hasher
}

impl Table {
    pub fn new(layout: &types::Table, is_derived: bool) -> Table {
        Table {
            width: layout.width,
            holds_records: layout.holds_records,
            is_derived,
            key: layout.key,
            cells: Cells::new(layout.width),
            ..Table::default()
        }
    }

    #[inline(always)]
    pub fn cells(&self, row: Row) -> &[Value] {
        self.cells.get(row)
    }

    #[inline(always)]
    pub fn is_in(&self, row: Row, view: View) -> bool {
        self.flags[row as usize] & view as u8 != 0
    }

    #[inline(always)]
    pub fn age(&self, row: Row) -> u64 {
        self.ages.get(row as usize).copied().unwrap_or(0)
    }

    /// The age that orders facts. When rules derive a fact depends on the plan, so it must not show.
    #[inline(always)]
    pub fn shown_age(&self, row: Row) -> u64 {
        if self.is_derived { 0 } else { self.age(row) }
    }

    pub fn set_age(&mut self, row: Row, age: u64) {
        if self.ages.len() <= row as usize {
            self.ages.resize(row as usize + 1, 0);
        }
        self.ages[row as usize] = age;
    }

    /// How many rows some view has.
    pub fn size(&self) -> usize {
        self.flags.len() - self.free.len()
    }

    /// Whether a scan by these columns would look at that many rows.
    #[inline]
    pub fn has_at_least(&self, columns: u64, hash: Hash, count: usize) -> bool {
        let mut rows = 1..count;
        self.size() >= count
            && (columns == 0
                || self.each(columns, hash, |_| rows.next().map_or(Break(()), |_| Continue(()))).is_break())
    }

    /// The next row of `Now` whose columns have this hash. The table must have no rules.
    pub fn next_by_age(&self, columns: u64, hash: Hash, cursor: &mut Cursor) -> Option<Row> {
        let mut indexes = self.by_age.borrow_mut();
        let position = indexes.iter().position(|index| index.columns == columns).unwrap_or_else(|| {
            let entry = |row| (finish(hasher(self.cells(row), columns)), self.age(row), row);
            indexes.push(ByAge { columns, rows: self.rows(View::Now).map(entry).collect() });
            indexes.len() - 1
        });
        cursor.advance(&indexes[position], hash)
    }

    /// Tells the indexes by age that an asserted row has come into `Now`, or is about to leave it.
    #[inline]
    pub fn track_age(&mut self, row: Row, is_present: bool) {
        let (cells, age) = (self.cells.get(row), self.ages.get(row as usize).copied().unwrap_or(0));
        for ByAge { columns, rows } in self.by_age.get_mut() {
            let entry = (finish(hasher(cells, *columns)), age, row);
            if is_present {
                rows.insert(entry)
            } else {
                rows.remove(&entry)
            };
        }
    }

    pub fn rows(&self, view: View) -> impl Iterator<Item = Row> {
        (0..self.flags.len() as Row).filter(move |&row| self.is_in(row, view))
    }

    /// Visits the rows, of any view, whose columns have this hash.
    #[inline(always)]
    pub fn each(
        &self,
        columns: u64,
        hash: Hash,
        mut visit: impl FnMut(Row) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if columns == self.key {
            return self.by_key.find(hash, |row| visit(row).is_break()).map_or(Continue(()), |_| Break(()));
        }
        // Where most row numbers are free, a ring of the others is faster.
        if columns == 0 && self.free.len() <= 32 + self.flags.len() / 4 * 3 {
            return (0..self.flags.len() as Row).try_for_each(visit);
        }
        let mut index = self.indexes.get_or_init(|| self.build_index(columns));
        while index.columns != columns {
            index = index.next.get_or_init(|| self.build_index(columns));
        }
        index.ring(hash, visit)
    }

    #[cold]
    fn build_index(&self, columns: u64) -> Box<Index> {
        let mut index = Index::on(columns);
        for row in (0..self.flags.len() as Row).filter(|&row| self.flags[row as usize] & VIEWS != 0) {
            index.insert(finish(hasher(self.cells(row), columns)), row);
        }
        index.into()
    }

    /// The hash of a fact's key, and how many words went into it.
    #[inline(always)]
    pub fn key_hash(&self, cells: &[Value]) -> (Hash, u64) {
        let hasher = hasher(cells, self.key);
        (finish(hasher), hasher.words)
    }

    /// A row, of any view, that has this fact's key and passes the test.
    #[inline(always)]
    pub fn version(&self, hash: Hash, cells: &[Value], mut test: impl FnMut(Row) -> bool) -> Option<Row> {
        self.by_key.find(hash, |row| {
            let own = self.cells(row);
            columns_of(self.key).all(|index| column(own, index) == column(cells, index)) && test(row)
        })
    }

    /// Fetches into the cache what looking these hashes up will read. The fetches do not wait for each
    /// other, as those of the lookups would.
    pub fn warm_up(&self, hashes: impl Iterator<Item = Hash>, rows: &mut Vec<Row>) {
        rows.clear();
        rows.extend(hashes.filter_map(|hash| self.by_key.find(hash, |_| true)));
        let touch =
            |&row: &Row| u64::from(self.flags[row as usize]) ^ self.cells(row).last().map_or(0, Value::word);
        std::hint::black_box(rows.iter().map(touch).fold(0, u64::wrapping_add));
    }

    /// The row of a view that has this fact's key.
    #[inline]
    pub fn find(&self, cells: &[Value], view: View) -> Option<Row> {
        self.version(self.key_hash(cells).0, cells, |row| self.is_in(row, view))
    }

    /// Adds a row to `Now`, taking the cells.
    #[inline]
    pub fn insert(&mut self, hash: Hash, cells: &mut [Value]) -> Row {
        let row = match self.free.pop() {
            Some(row) => {
                self.cells.get_mut(row).swap_with_slice(cells);
                row
            }
            None => {
                self.cells.push(self.flags.len() as Row, cells);
                self.flags.push(0);
                self.flags.len() as Row - 1
            }
        };
        self.by_key.insert(hash, row);
        let cells = self.cells.get(row);
        let mut next = self.indexes.get_mut();
        while let Some(index) = next {
            index.insert(finish(hasher(cells, index.columns)), row);
            next = index.next.get_mut();
        }
        self.set_present(row, true);
        row
    }

    /// Puts a row into `Now` or takes it out.
    #[inline]
    pub fn set_present(&mut self, row: Row, present: bool) {
        let flags = self.flags[row as usize];
        if flags & UNSETTLED == 0 {
            self.unsettled.push(row);
        }
        self.set_flags(row, with(flags | UNSETTLED, View::Now, present));
    }

    #[inline(always)]
    fn set_flags(&mut self, row: Row, flags: u8) {
        let old = std::mem::replace(&mut self.flags[row as usize], flags);
        if flags & VIEWS == 0 && old & VIEWS != 0 {
            self.release(row);
        }
    }

    fn release(&mut self, row: Row) {
        let cells = self.cells.get_mut(row);
        self.by_key.remove(finish(hasher(cells, self.key)), row);
        let mut next = self.indexes.get_mut();
        while let Some(index) = next {
            index.remove(finish(hasher(cells, index.columns)), row);
            next = index.next.get_mut();
        }
        cells.iter_mut().for_each(|cell| cell.set(Value::None));
        if let Some(age) = self.ages.get_mut(row as usize) {
            *age = 0;
        }
        self.free.push(row);
    }

    /// Sets `delta` to the difference between an older view and `Now`. For `Before`, the table must be settled.
    pub fn find_delta(&mut self, old: View) {
        let Delta { added, removed } = &mut self.delta;
        added.clear();
        removed.clear();
        for &row in if old == View::Before { &self.uncommitted } else { &self.unsettled } {
            let flags = self.flags[row as usize];
            match (flags & old as u8 != 0, flags & View::Now as u8 != 0) {
                (false, true) => added.push(row),
                (true, false) => removed.push(row),
                _ => {}
            }
        }
    }

    /// Makes `Settled` the same as `Now`.
    pub fn settle(&mut self) {
        let mut rows = std::mem::take(&mut self.unsettled);
        rows.retain(|&row| {
            let flags = self.flags[row as usize];
            self.set_flags(
                row,
                with(flags & !UNSETTLED | UNCOMMITTED, View::Settled, flags & View::Now as u8 != 0),
            );
            flags & UNCOMMITTED == 0
        });
        // The order of the rows does not matter, so the shorter list joins the longer.
        if rows.len() > self.uncommitted.len() {
            std::mem::swap(&mut rows, &mut self.uncommitted);
        }
        self.uncommitted.append(&mut rows);
        self.unsettled = rows;
    }

    /// Makes `Before` the same as `Settled`.
    pub fn commit(&mut self) {
        let mut rows = std::mem::take(&mut self.uncommitted);
        for row in rows.drain(..) {
            let flags = self.flags[row as usize];
            self.set_flags(row, with(flags & !UNCOMMITTED, View::Before, flags & View::Settled as u8 != 0));
        }
        self.uncommitted = rows;
        self.delta.added.clear();
        self.delta.removed.clear();
        self.is_listed = false;
    }
}

#[inline(always)]
fn with(flags: u8, view: View, present: bool) -> u8 {
    if present { flags | view as u8 } else { flags & !(view as u8) }
}
