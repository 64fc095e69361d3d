//! An agent's world: its facts, what rules derive from them, and the matcher that reads both.
//!
//! The store keeps no partial joins. It knows nothing of agents or of the VM; it runs filters
//! through an `Evaluator`.

mod aggregate;
mod by_age;
mod cells;
mod index;
mod interactive;
mod matcher;
mod matches;
mod rules;
mod table;
mod tables;
mod touched;
mod watch;
mod words;

use std::rc::Rc;

pub use by_age::Cursor;
pub use matches::Matches;
pub use rules::{DerivationLimits, Runaway};
pub use table::Table;
pub use watch::{Gates, Transitions};

use crate::plan::Network;
use crate::types::{CodeId, Schema, TableId};
use crate::value::{Fault, Outcome, Slots, Value};

pub type Row = u32;

/// The states of a store that can be read at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// At the start of the step. Triggers and interests compare with it.
    Before = 1,
    /// When the rules were last brought up to date.
    Settled = 2,
    Now = 4,
}

pub trait Evaluator {
    /// Runs a function that only reads, in a view of the store.
    fn call(
        &mut self,
        code: CodeId,
        arguments: &mut dyn Iterator<Item = Value>,
        store: &Store,
        view: View,
    ) -> Outcome;
    fn report_bug(&mut self, fault: Fault);
    fn report_runaway(&mut self, runaway: &Runaway);
    /// Takes note that the matcher has looked at this many facts. False if it must give up.
    fn count_work(&mut self, facts: u64) -> bool;
}

/// How to take back one change.
enum Undo {
    Retract(TableId, Slots),
    /// With the age that the fact had.
    Assert(TableId, Slots, u64),
}

pub struct Store {
    pub network: Rc<Network>,
    schema: Rc<Schema>,
    /// A table is made when its first fact comes.
    tables: tables::Tables,
    /// The tables changed in this step.
    changed: Vec<TableId>,
    /// The tables made since this was last emptied.
    pub new_tables: Vec<TableId>,
    strata: rules::Strata,
    /// The state of each aggregate, by the table of its results.
    groups: foldhash::HashMap<TableId, aggregate::Groups>,
    is_settled: bool,
    /// Whether no step has ended yet, so that nothing held before.
    is_new: bool,
    last_age: u64,
    /// Kept while an `atomic` is open.
    journal: Option<Vec<Undo>>,
    /// Only in a run that keeps its state.
    touched: Option<Box<touched::Touched>>,
}

impl Store {
    pub fn new(network: Rc<Network>, schema: Rc<Schema>, limits: DerivationLimits) -> Store {
        let strata = rules::Strata::new(limits);
        let (tables, changed, new_tables, groups) = Default::default();
        let mut store = Store {
            network,
            schema,
            tables,
            changed,
            new_tables,
            strata,
            groups,
            is_settled: true,
            is_new: true,
            last_age: 0,
            journal: None,
            touched: None,
        };
        store.network.clone().eager.iter().for_each(|&table| store.awaken(table));
        store
    }

    #[inline(always)]
    pub fn table(&self, id: TableId) -> Option<&Table> {
        self.tables.get(id)
    }

    pub fn tables(&self) -> impl Iterator<Item = (TableId, &Table)> {
        self.tables.iter()
    }

    /// A table that is about to change.
    #[inline]
    fn edit(&mut self, id: TableId) -> &mut Table {
        let table = self.tables.get_or_insert_with(id, || {
            self.new_tables.push(id);
            Table::new(&self.schema.tables[id], self.network.stratum_of.contains_key(&id))
        });
        if !std::mem::replace(&mut table.is_listed, true) {
            self.changed.push(id);
        }
        self.is_settled = false;
        table
    }

    /// Whether the step has something to commit.
    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty() || self.is_new
    }

    pub fn changed(&self) -> &[TableId] {
        &self.changed
    }

    /// The cells of the fact that has this one's key.
    pub fn current(&self, table: TableId, cells: &[Value], view: View) -> Option<&[Value]> {
        let table = self.table(table)?;
        Some(table.cells(table.find(cells, view)?))
    }

    /// What tells a fact from the others of its table.
    pub fn key(&self, table: TableId, cells: &[Value]) -> Slots {
        table::columns_of(self.schema.tables[table].key)
            .map(|index| table::column(cells, index).clone())
            .collect()
    }

    /// Adds a fact, in place of the one with its key. It may take the cells.
    pub fn assert(&mut self, table: TableId, cells: &mut [Value]) {
        self.last_age += 1;
        self.put(table, cells, self.last_age);
    }

    fn put(&mut self, id: TableId, cells: &mut [Value], mut age: u64) {
        let mut journal = self.journal.take();
        let table = self.edit(id);
        let (hash, _) = table.key_hash(cells);
        let (mut current, mut before, mut same) = (None, None, None);
        table.version(hash, cells, |row| {
            current = current.or(table.is_in(row, View::Now).then_some(row));
            before = before.or(table.is_in(row, View::Before).then_some(row));
            same = same.or((table.cells(row) == cells).then_some(row));
            false
        });
        // A fact keeps its place among the others when it is updated or asserted again, even
        // after a retraction in the same step.
        let is_asserted = |&row: &Row| table.age(row) != 0;
        let previous = current.filter(is_asserted);
        age = previous.or(before.filter(is_asserted)).map_or(age, |row| table.age(row));
        if let Some(journal) = &mut journal {
            journal.push(match previous {
                Some(row) => Undo::Assert(id, table.cells(row).into(), age),
                None => Undo::Retract(id, (&*cells).into()),
            });
        }
        if let Some(row) = current.filter(|_| current != same) {
            table.track_age(row, false);
            table.set_present(row, false);
        }
        let row =
            same.inspect(|&row| table.set_present(row, true)).unwrap_or_else(|| table.insert(hash, cells));
        table.set_age(row, age);
        table.track_age(row, true);
        self.journal = journal;
        self.touched.iter_mut().for_each(|touched| touched.note(age, id, Some(row)));
    }

    /// Takes away an asserted fact, and tells whether it was there. A record stands for the fact
    /// with its key; other cells must all agree.
    pub fn retract(&mut self, id: TableId, cells: &[Value]) -> bool {
        let Some(table) = self.tables.get(id) else { return false };
        let is_meant = |&row: &Row| table.age(row) != 0 && (table.holds_records || table.cells(row) == cells);
        let Some(row) = table.find(cells, View::Now).filter(is_meant) else { return false };
        if let Some(journal) = &mut self.journal {
            journal.push(Undo::Assert(id, table.cells(row).into(), table.age(row)));
        }
        self.touched.iter_mut().for_each(|touched| touched.note(table.age(row), id, None));
        // If rules still support the fact, the next settling derives it again.
        let table = self.edit(id);
        table.track_age(row, false);
        if table.is_derived {
            table.set_age(row, 0);
        }
        table.set_present(row, false);
        true
    }

    /// Starts to record changes, and gives the point that `undo_to` can return to.
    pub fn savepoint(&mut self) -> usize {
        self.journal.get_or_insert_default().len()
    }

    pub fn undo_to(&mut self, savepoint: usize) {
        let mut journal = self.journal.take().unwrap_or_default();
        for undo in journal.drain(savepoint..).rev() {
            match undo {
                Undo::Retract(table, cells) => drop(self.retract(table, &cells)),
                Undo::Assert(table, mut cells, age) => self.put(table, &mut cells, age),
            }
        }
        self.journal = Some(journal);
    }

    pub fn forget_savepoints(&mut self) {
        self.journal = None;
    }

    /// Brings the rules up to date and finds the step's net changes. `finish_step` must follow.
    pub fn close_step(&mut self, evaluator: &mut dyn Evaluator) {
        self.settle(evaluator);
        self.each_changed(|table| table.find_delta(View::Before));
    }

    pub fn finish_step(&mut self) {
        self.each_changed(Table::commit);
        self.changed.clear();
        self.is_new = false;
    }

    #[inline]
    fn each_changed(&mut self, mut act: impl FnMut(&mut Table)) {
        for id in &self.changed {
            self.tables.get_mut(*id).into_iter().for_each(&mut act);
        }
    }
}
