//! The interests in force. Those that one `interested in` has declared are rows of one index: a
//! hash on its equalities, then intervals on its range.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::hash::Hasher as _;
use std::rc::Rc;

use foldhash::HashMap;
use hashbrown::HashTable;
use indexmap::{IndexMap, IndexSet};

use super::intervals::Intervals;
use crate::bytecode::Program;
use crate::types::{AgentId, InterestId, TableId};
use crate::value::{Hasher, Slots, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Terms {
    pub site: InterestId,
    pub table: TableId,
    /// `None` for any agent but the receiver.
    pub holder: Option<AgentId>,
    pub receiver: AgentId,
    pub equalities: Slots,
    /// Both ends are included.
    pub range: (i64, i64),
    /// A closure, or `None`.
    pub filter: Value,
}

#[derive(Debug)]
pub struct Subscription {
    pub terms: Rc<Terms>,
    /// Grows with each interest, so that a holder knows which it has not yet told of its facts.
    pub serial: Cell<u64>,
    pub is_active: Cell<bool>,
}

struct Bucket {
    equalities: Slots,
    ranges: Intervals<Rc<Subscription>>,
    inactive: usize,
}

type SiteIndex = (InterestId, HashTable<Bucket>);

#[derive(Default)]
pub struct Subscriptions {
    indexes: HashMap<(Option<AgentId>, TableId), Vec<SiteIndex>>,
    /// What each agent has declared. An interest lasts as long as that agent.
    declared: HashMap<AgentId, IndexMap<Rc<Terms>, Rc<Subscription>>>,
    /// What holders have declared for each receiver.
    pub offers: HashMap<AgentId, Vec<Rc<Subscription>>>,
    /// The agents that have had facts in each table, for interests in anyone's.
    pub holders: HashMap<TableId, IndexSet<AgentId>>,
    pub serial: u64,
}

fn hash<'a>(values: impl Iterator<Item = &'a Value>) -> u64 {
    let mut hasher = Hasher::default();
    values.for_each(|value| hasher.add(value));
    hasher.finish()
}

impl Subscriptions {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.declared.is_empty()
    }

    pub fn concern(&self, holder: AgentId, table: TableId) -> bool {
        [Some(holder), None].iter().any(|&holder| self.indexes.contains_key(&(holder, table)))
    }

    /// `None` if the agent has declared the same before.
    pub fn add(&mut self, declarer: AgentId, terms: Terms) -> Option<Rc<Subscription>> {
        let declared = self.declared.entry(declarer).or_default();
        if declared.contains_key(&terms) {
            return None;
        }
        self.serial += 1;
        let subscription =
            Rc::new(Subscription { terms: terms.into(), serial: self.serial.into(), is_active: true.into() });
        let terms = &subscription.terms;
        declared.insert(terms.clone(), subscription.clone());
        if terms.receiver != declarer {
            self.offers.entry(terms.receiver).or_default().push(subscription.clone());
        }
        self.bucket(terms).into_mut().ranges.insert(terms.range.0, terms.range.1, subscription.clone());
        Some(subscription)
    }

    fn bucket(&mut self, terms: &Terms) -> hashbrown::hash_table::OccupiedEntry<'_, Bucket> {
        let sites = self.indexes.entry((terms.holder, terms.table)).or_default();
        let position = sites.iter().position(|(site, _)| *site == terms.site).unwrap_or_else(|| {
            sites.push((terms.site, HashTable::new()));
            sites.len() - 1
        });
        let entry = sites[position].1.entry(
            hash(terms.equalities.iter()),
            |it| it.equalities == terms.equalities,
            |it| hash(it.equalities.iter()),
        );
        entry.or_insert_with(|| Bucket {
            equalities: terms.equalities.clone(),
            ranges: Intervals::default(),
            inactive: 0,
        })
    }

    pub fn declared_by(&self, agent: AgentId) -> Vec<Rc<Subscription>> {
        self.declared.get(&agent).into_iter().flat_map(IndexMap::values).cloned().collect()
    }

    pub fn remove_declared_by(&mut self, agent: AgentId) {
        self.declared.remove(&agent).unwrap_or_default().values().for_each(|it| self.deactivate(it));
    }

    pub fn remove(&mut self, declarer: AgentId, terms: &Terms) {
        let Entry::Occupied(mut declared) = self.declared.entry(declarer) else { return };
        let removed = declared.get_mut().swap_remove(terms);
        if declared.get().is_empty() {
            declared.remove();
        }
        removed.iter().for_each(|it| self.deactivate(it));
    }

    fn deactivate(&mut self, subscription: &Subscription) {
        subscription.is_active.set(false);
        let mut entry = self.bucket(&subscription.terms);
        let bucket = entry.get_mut();
        bucket.inactive += 1;
        if bucket.inactive == bucket.ranges.len() {
            entry.remove();
        } else if bucket.inactive * 2 > bucket.ranges.len() {
            bucket.inactive = 0;
            bucket.ranges.retain(|subscription| subscription.is_active.get());
        }
    }

    /// Visits the interests whose equalities and range a fact meets.
    #[inline]
    pub fn candidates(
        &self,
        program: &Program,
        holder: AgentId,
        table: TableId,
        fact: &Value,
        mut visit: impl FnMut(&Rc<Subscription>),
    ) {
        for (site, buckets) in
            [Some(holder), None].iter().filter_map(|&holder| self.indexes.get(&(holder, table))).flatten()
        {
            let filter = &program.interests[*site];
            let values = || filter.equalities.iter().map(|&slot| fact.slot(slot));
            if let Some(bucket) = buckets.find(hash(values()), |bucket| bucket.equalities.iter().eq(values()))
                && fact.shape().is_some_and(|shape| program.schema.descends(shape, filter.shape))
            {
                bucket.ranges.around(
                    filter.range.map_or(0, |(slot, _)| fact.slot(slot).ordinal()),
                    &mut |subscription| {
                        if subscription.is_active.get()
                            && (subscription.terms.holder.is_some() || subscription.terms.receiver != holder)
                        {
                            visit(subscription);
                        }
                    },
                );
            }
        }
    }
}
