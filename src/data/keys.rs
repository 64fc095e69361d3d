//! Collects the facts of one load. Two different ones with one key are a fault, since a store would lose the first.

use std::hash::Hasher as _;

use hashbrown::HashTable;

use super::Reader;
use crate::source::enumerate_names;
use crate::value::{Hasher, Value};

pub struct Keyed<'r> {
    pub all: Vec<Value>,
    reader: &'r Reader,
    /// The slots of the key. There are none where no two facts can clash.
    key: Vec<usize>,
    /// The hash of each key, the index of its first fact, and that fact's place.
    seen: HashTable<(u64, u32, u32)>,
    /// What a place counts.
    unit: &'static str,
}

impl<'r> Keyed<'r> {
    pub fn new(reader: &'r Reader, unit: &'static str) -> Keyed<'r> {
        let shape = &reader.schema().shapes[reader.shape];
        let mut key: Vec<usize> =
            if shape.has_value { (0..shape.arity()).collect() } else { shape.keys().collect() };
        if reader.dialect.keeps_last {
            key.clear();
        }
        Keyed { all: Vec::new(), reader, key, seen: HashTable::new(), unit }
    }

    #[inline]
    pub fn push(&mut self, fact: Value, place: usize) -> Result<(), String> {
        if !self.key.is_empty() {
            let mut hasher = Hasher::default();
            self.key.iter().for_each(|&slot| hasher.add(fact.slot(slot)));
            let hash = hasher.finish();
            let has_key = |&(own, index, _): &(u64, u32, u32)| {
                own == hash
                    && self.key.iter().all(|&slot| self.all[index as usize].slot(slot) == fact.slot(slot))
            };
            match self
                .seen
                .entry(hash, has_key, |entry| entry.0)
                .or_insert((hash, self.all.len() as u32, place as u32))
                .get()
            {
                &(_, index, first) if self.all.get(index as usize).is_some_and(|other| *other != fact) => {
                    return Err(self.clash(place, first));
                }
                _ => {}
            }
        }
        self.all.push(fact);
        Ok(())
    }

    #[cold]
    fn clash(&self, place: usize, first: u32) -> String {
        let (slots, unit) = (&self.reader.schema().shapes[self.reader.shape].slots, self.unit);
        let key = enumerate_names(self.key.iter().map(|&slot| &slots[slot].name), "and");
        format!(
            "{unit} {place}: another fact has the same {key}, in {unit} {first}; to keep the later one, say `{{ duplicates: last }}`"
        )
    }
}
