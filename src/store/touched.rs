//! Which asserted facts have changed since they were last saved, in a store whose state is kept.
//!
//! A fact is known by its age, which is unique in its store and survives updates.

use foldhash::HashMap;

use super::{Row, Store};
use crate::types::TableId;
use crate::value::Value;

#[derive(Default)]
pub struct Touched {
    /// By age. The row is `None` for a fact that has gone.
    facts: HashMap<u64, (TableId, Option<Row>)>,
    /// No fact younger than this has been saved.
    saved: u64,
}

impl Touched {
    #[cold]
    pub(super) fn note(&mut self, age: u64, table: TableId, row: Option<Row>) {
        if row.is_none() && age > self.saved {
            self.facts.remove(&age);
        } else {
            self.facts.insert(age, (table, row));
        }
    }
}

impl Store {
    pub fn track_changes(&mut self) {
        self.touched = Some(Box::default());
    }

    /// The facts to save, oldest first: the age, the table, and the row unless the fact has gone.
    pub fn take_touched(&mut self) -> Vec<(u64, TableId, Option<Row>)> {
        let Some(touched) = &mut self.touched else { return Vec::new() };
        touched.saved = self.last_age;
        let facts = std::mem::take(&mut touched.facts).into_iter();
        let mut facts: Vec<_> = facts.map(|(age, (table, row))| (age, table, row)).collect();
        facts.sort_unstable_by_key(|&(age, ..)| age);
        facts
    }

    /// Puts a saved fact back, which needs saving again only if it `has_changed`. It may take the cells.
    pub fn restore(&mut self, table: TableId, cells: &mut [Value], age: u64, has_changed: bool) {
        self.last_age = self.last_age.max(age);
        self.put(table, cells, age);
        if let Some(touched) = &mut self.touched {
            touched.saved = self.last_age;
            if !has_changed {
                touched.facts.remove(&age);
            }
        }
    }
}
