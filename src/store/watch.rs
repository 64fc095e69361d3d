//! Finds the matches that a change affects, and from those the ones that a step gained and lost.

use std::hash::Hasher as _;
use std::ops::ControlFlow::Continue;

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::index::finish;
use super::matcher::{Flow, Matcher, Then};
use super::table::{Table, column};
use super::{Cursor, Evaluator, Matches, Row, Store, View};
use crate::plan::{Direct, Indirect, Standing, Term, Watch};
use crate::types::TableId;
use crate::value::{Hasher, Slots, Value};

/// Each side is in order, and holds a match once.
pub struct Transitions {
    pub gained: Matches,
    pub lost: Matches,
    /// Whether there were too many matches to hold, so that both sides are empty.
    pub overflowed: bool,
}

/// What a step did to the gates of a watch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gates {
    /// Nothing matches.
    Closed,
    /// Everything that matches is new.
    Opened,
    Unmoved,
}

/// The change to propagate: the `delta` of some tables, between an older view and `Now`.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub old: View,
    /// `None` for every table.
    pub tables: Option<&'a [TableId]>,
}

impl<'a> Matcher<'a> {
    /// Visits, in the matcher's view, at least the matches that the other view lacks.
    pub(super) fn affected(&mut self, standing: &Standing, change: Change, then: Then<'_, 'a>) -> Flow {
        let store = self.store;
        let changed = |id: TableId| {
            let table = store.table(id).filter(|_| change.tables.is_none_or(|tables| tables.contains(&id)));
            table.filter(|table| !table.delta.added.is_empty() || !table.delta.removed.is_empty())
        };
        let mut seeded = SmallVec::<[_; 2]>::new();
        let mut affects_all = standing.opaque.iter().any(|&table| changed(table).is_some());
        for indirect in &standing.indirect {
            let Some(table) = changed(indirect.seed.table).filter(|_| !affects_all) else { continue };
            let seeds = self.seeds(indirect, table, change.old);
            affects_all = indirect.outer.is_empty() && !seeds.is_empty();
            seeded.push((indirect, seeds));
        }
        if affects_all {
            return self.run(&standing.whole, then);
        }
        for (indirect, seeds) in seeded {
            for seed in seeds {
                indirect.outer.iter().zip(seed).for_each(|(&variable, value)| self.bind(variable, value));
                self.run(&indirect.rest, then)?;
            }
        }
        for direct in &standing.direct {
            let Some(table) = changed(direct.seed.table) else { continue };
            let (rows, other) = if self.view == View::Now {
                (&table.delta.added, change.old)
            } else {
                (&table.delta.removed, View::Now)
            };
            for &row in rows {
                if self.admit(&direct.seed, table, row) && !is_harmless_update(direct, table, row, other) {
                    self.run(&direct.rest, then)?;
                }
            }
        }
        Continue(())
    }

    /// The distinct values of the outer variables that the changed facts lead to.
    fn seeds(&mut self, indirect: &Indirect, table: &Table, old: View) -> SmallVec<[Slots; 1]> {
        let (target, mut seeds) = (self.view, SmallVec::<[Slots; 1]>::new());
        for (rows, view) in [(&table.delta.added, View::Now), (&table.delta.removed, old)] {
            self.view = view;
            for &row in rows {
                if self.admit(&indirect.seed, table, row) {
                    let _ = self.run(&indirect.link, &mut |matcher| {
                        seeds.push(
                            indirect
                                .outer
                                .iter()
                                .map(|&variable| matcher.bindings[variable as usize].clone())
                                .collect(),
                        );
                        Continue(())
                    });
                }
            }
        }
        self.view = target;
        if seeds.len() > 1 {
            seeds.sort_unstable();
            seeds.dedup();
        }
        seeds
    }
}

/// Whether the other view has the same fact, but for slots that the condition does not read.
#[inline]
fn is_harmless_update(direct: &Direct, table: &Table, row: Row, other: View) -> bool {
    let cells = table.cells(row);
    let may_be_update =
        direct.ignores_other_slots && !table.delta.added.is_empty() && !table.delta.removed.is_empty();
    may_be_update
        && table.find(cells, other).map(|twin| table.cells(twin)).is_some_and(|twin| {
            let seed = &direct.seed;
            let read =
                seed.known.iter().map(|it| it.0).chain(seed.binds.iter().chain(&seed.repeats).map(|it| it.0));
            twin[0].shape() == cells[0].shape()
                && read
                    .filter(|&index| index != 0)
                    .all(|index| column(twin, index.into()) == column(cells, index.into()))
        })
}

impl Watch {
    /// The values that tell a match from the others.
    pub fn identify<'m>(&self, columns: &'m [Value]) -> impl Iterator<Item = &'m Value> {
        self.identity
            .iter()
            .map(|&(column, slot)| slot.map_or(&columns[column], |slot| columns[column].slot(slot)))
    }
}

/// These belong between `close_step` and `finish_step`.
impl Store {
    /// The positions in the network of the watches that the step may have affected, ascending.
    pub fn stirred_watches(&self) -> SmallVec<[usize; 8]> {
        if self.is_new {
            return (0..self.network.watches.len()).collect();
        }
        let mut watches = SmallVec::new();
        for watchers in self.changed.iter().filter_map(|table| self.network.watchers.get(table)) {
            watchers.iter().for_each(|&watch| watches.push(watch));
        }
        if self.changed.len() > 1 {
            watches.sort_unstable();
            watches.dedup();
        }
        watches
    }

    #[inline]
    pub fn gates(&self, watch: &Watch) -> Gates {
        let mut gates = Gates::Unmoved;
        for gate in watch.gates.iter().map(|&index| &watch.standing.direct[index].seed) {
            let Some(table) = self.table(gate.table) else { return Gates::Closed };
            let mut hasher = Hasher::default();
            let constants = || {
                gate.known.iter().filter_map(|(index, term)| {
                    if let Term::Constant(value) = term { Some((*index as usize, value)) } else { None }
                })
            };
            constants().take(gate.hashed).for_each(|(_, value)| hasher.add(value));
            let (mut held, mut holds) = (false, false);
            let _ = table.each(gate.index, finish(hasher), |row| {
                if constants().all(|(index, value)| column(table.cells(row), index) == value) {
                    (held, holds) =
                        (held || table.is_in(row, View::Before), holds || table.is_in(row, View::Now));
                }
                Continue(())
            });
            if !holds {
                return Gates::Closed;
            }
            if !held {
                gates = Gates::Opened;
            }
        }
        gates
    }

    /// The matches, in order, of the next fact of the watch's lead that has any. This one may be asked between steps.
    pub fn next_matches(
        &self,
        watch: &Watch,
        cursor: &mut Cursor,
        evaluator: &mut dyn Evaluator,
    ) -> Option<Matches> {
        let Direct { seed, rest, .. } = &watch.standing.direct[watch.lead?];
        let (table, mut matches) = (self.table(seed.table)?, Matches::of(&watch.projection));
        let mut matcher = Matcher::new(self, View::Now, watch.standing.variables, evaluator);
        let hash = matcher.hash(seed);
        while matches.is_empty() {
            let row = table.next_by_age(seed.index, hash, cursor)?;
            if matcher.admit(seed, table, row) {
                let _ = matcher.run(rest, &mut |matcher| matches.add(matcher, &watch.projection));
            }
        }
        matches.sort(&watch.projection.order);
        Some(matches)
    }

    /// Unless `wants_lost`, the lost side may be left empty.
    pub fn transitions(&self, watch: &Watch, wants_lost: bool, evaluator: &mut dyn Evaluator) -> Transitions {
        let Watch { standing, projection, .. } = watch;
        let (mut gained, mut lost) = (Matches::of(projection), Matches::of(projection));
        let mut matcher = Matcher::new(self, View::Now, standing.variables, evaluator);
        let change = Change { old: View::Before, tables: None };
        let mut flow = match self.is_new {
            true => matcher.run(&standing.whole, &mut |matcher| gained.add(matcher, projection)),
            false => matcher.affected(standing, change, &mut |matcher| gained.add(matcher, projection)),
        };
        if flow.is_continue() && !self.is_new && (wants_lost || !gained.is_empty()) {
            matcher.view = View::Before;
            flow = matcher.affected(standing, change, &mut |matcher| lost.add(matcher, projection));
        }
        if flow.is_break() {
            return Transitions {
                gained: Matches::of(projection),
                lost: Matches::of(projection),
                overflowed: true,
            };
        }
        gained.sort(&projection.order);
        lost.sort(&projection.order);
        if !gained.is_empty() && !lost.is_empty() {
            remove_common(watch, &mut gained, &mut lost);
        }
        Transitions { gained, lost, overflowed: false }
    }
}

/// What held before and holds now has not changed.
fn remove_common(watch: &Watch, gained: &mut Matches, lost: &mut Matches) {
    if gained.len() == 1 && lost.len() == 1 {
        let differ = !watch.identify(gained.get(0)).eq(watch.identify(lost.get(0)));
        return [gained, lost].into_iter().for_each(|side| side.retain(|_, _| differ));
    }
    let hash = |columns: &[Value]| {
        let mut hasher = Hasher::default();
        watch.identify(columns).for_each(|value| hasher.add(value));
        hasher.finish()
    };
    let mut positions = HashTable::with_capacity(lost.len());
    for (position, columns) in lost.iter().enumerate() {
        positions.insert_unique(hash(columns), position, |&position| hash(lost.get(position)));
    }
    let mut still_holds = vec![false; lost.len()];
    gained.retain(|_, columns| {
        let twin = positions
            .find(hash(columns), |&position| watch.identify(lost.get(position)).eq(watch.identify(columns)));
        twin.inspect(|&&position| still_holds[position] = true).is_none()
    });
    lost.retain(|position, _| !still_holds[position]);
}
