//! The tables of one store, by id.
//!
//! A program may declare thousands of relations and spawn many agents that each use a few. So a store
//! takes room for the tables that it has, and not for every id. A table's place is the low bits of its
//! id, and the places are doubled until no two tables share one. A look-up therefore never probes.

use smallvec::SmallVec;

use super::Table;
use crate::types::{Id, TableId};

#[derive(Default)]
pub struct Tables {
    /// None, or a power of two.
    places: Vec<Option<Box<(TableId, Table)>>>,
}

impl Tables {
    #[inline(always)]
    fn place(&self, id: TableId) -> usize {
        id.index() & self.places.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub fn get(&self, id: TableId) -> Option<&Table> {
        let (own, table) = self.places.get(self.place(id))?.as_deref()?;
        (*own == id).then_some(table)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: TableId) -> Option<&mut Table> {
        let place = self.place(id);
        let (own, table) = self.places.get_mut(place)?.as_deref_mut()?;
        (*own == id).then_some(table)
    }

    #[inline(always)]
    pub fn get_or_insert_with(&mut self, id: TableId, make: impl FnOnce() -> Table) -> &mut Table {
        if self.get(id).is_none() {
            self.make_room(id);
        }
        let place = self.place(id);
        &mut self.places[place].get_or_insert_with(|| (id, make()).into()).1
    }

    /// Tables that have different places still do with more bits of their ids.
    #[cold]
    fn make_room(&mut self, id: TableId) {
        while !matches!(self.places.get(self.place(id)), Some(None)) {
            let old = std::mem::take(&mut self.places);
            self.places.resize_with((2 * old.len()).max(2), || None);
            for entry in old.into_iter().flatten() {
                let place = self.place(entry.0);
                self.places[place] = Some(entry);
            }
        }
    }

    /// In the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = (TableId, &Table)> {
        let mut ids: SmallVec<[usize; 8]> =
            self.places.iter().flatten().map(|entry| entry.0.index()).collect();
        ids.sort_unstable();
        ids.into_iter().map(TableId::at).filter_map(|id| Some((id, self.get(id)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_follows_the_tables_and_not_their_ids() {
        let mut tables = Tables::default();
        for id in [9001, 5, 4002, 9001] {
            tables.get_or_insert_with(TableId::at(id), Table::default).width += id;
        }
        assert_eq!(tables.places.len(), 8);
        let widths: Vec<_> = tables.iter().map(|(id, table)| (id.index(), table.width)).collect();
        assert_eq!(widths, [(5, 5), (4002, 4002), (9001, 18002)]);
        assert!(tables.get(TableId::at(13)).is_none());
    }
}
