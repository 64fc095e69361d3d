//! Keeps counts, sums and extremes up to date, at a cost that follows the change and not the group.
//!
//! A rule derives one fact for each member: its group, its item, and what tells it from the others.
//! From the changes to those, this keeps one fact for each group that has members.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::{Row, Store, View};
use crate::ir::Aggregate;
use crate::plan::RulePlan;
use crate::value::{Slots, Value};

#[derive(Default)]
pub struct Group {
    members: i64,
    /// Wide enough that no order of changes can overflow it.
    sum: i128,
    /// For the extremes: how many members have each item.
    items: BTreeMap<Value, i64>,
}

pub type Groups = HashMap<Slots, Group>;

impl Group {
    /// `change` is 1 or -1.
    fn count(&mut self, aggregate: Aggregate, item: &Value, change: i64) {
        self.members += change;
        self.sum += i128::from(item.as_int()) * i128::from(change);
        if matches!(aggregate, Aggregate::Min | Aggregate::Max) {
            match self.items.entry(item.clone()) {
                Entry::Occupied(entry) if *entry.get() + change == 0 => _ = entry.remove(),
                entry => *entry.or_default() += change,
            }
        }
    }

    /// A sum that is no Int is `None`.
    fn result(&self, aggregate: Aggregate) -> Value {
        let item = |entry: Option<(&Value, _)>| entry.map_or(Value::None, |(item, _)| item.clone());
        match aggregate {
            Aggregate::Count => Value::int(self.members),
            Aggregate::Sum => i64::try_from(self.sum).map_or(Value::None, Value::int),
            Aggregate::Min => item(self.items.first_key_value()),
            Aggregate::Max => item(self.items.last_key_value()),
        }
    }
}

impl Store {
    pub(super) fn maintain_aggregate(&mut self, rule: &RulePlan, aggregate: Aggregate, is_waking: bool) {
        let width = self.schema.tables[rule.table].width - 1;
        let mut groups = self.groups.remove(&rule.table).filter(|_| !is_waking).unwrap_or_default();
        let mut changed = IndexSet::<Slots, foldhash::fast::FixedState>::default();
        if let Some(members) = self.table(rule.standing.reads[0]) {
            let all: Vec<Row> = if is_waking { members.rows(View::Now).collect() } else { Vec::new() };
            let changes = if is_waking {
                [(&all[..], 1), (&[], -1)]
            } else {
                [(&members.delta.added[..], 1), (&members.delta.removed[..], -1)]
            };
            for (cells, change) in changes
                .iter()
                .flat_map(|(rows, change)| rows.iter().map(|&row| (members.cells(row), *change)))
            {
                let key: Slots = cells[..width].into();
                groups.entry(key.clone()).or_default().count(aggregate, &cells[width], change);
                changed.insert(key);
            }
        }
        let table = self.edit(rule.table);
        for mut cells in changed {
            let result =
                groups.get(&cells).filter(|group| group.members > 0).map(|group| group.result(aggregate));
            if result.is_none() {
                groups.remove(&cells);
            }
            let has_members = result.is_some();
            cells.push(result.unwrap_or_default());
            let (hash, _) = table.key_hash(&cells);
            if let Some(row) = table.find(&cells, View::Now) {
                table.set_present(row, false);
            }
            let same = table.version(hash, &cells, |row| table.cells(row) == &cells[..]);
            match same {
                _ if !has_members => {}
                Some(row) => table.set_present(row, true),
                None => _ = table.insert(hash, &mut cells),
            }
        }
        self.groups.insert(rule.table, groups);
    }
}
