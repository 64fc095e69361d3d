//! A schedule is the usual order of a run together with some *deviations* from it.
//!
//! A deviation is tied to the count of one agent's own deeds rather than to a place in the whole run, so
//! it still means much the same when others are taken away. That is what lets a schedule shrink.

use foldhash::HashMap;

use crate::types::{AgentId, Id};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    /// Before a step, the agent lets so many steps of others go first.
    Stall,
    /// A message passes up to so many in its receiver's mailbox.
    Overtake,
    Drop,
    Crash,
    Fail,
}

const SORTS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deviation {
    pub sort: Sort,
    agent: AgentId,
    /// How many chances of this sort the agent had before.
    chance: u32,
    pub(super) size: u32,
}

pub enum Schedule {
    /// The usual order has none.
    Given(Vec<Deviation>),
    Seeded(u64),
}

/// What a schedule may break. Each list names those that are meant, and an empty one means all.
#[derive(Clone, Default)]
pub struct Faults {
    /// Kinds of agents, as receivers.
    pub drop: Option<Vec<String>>,
    pub crash: Option<Vec<String>>,
    pub fail: Option<Vec<String>>,
    /// The most in one schedule.
    pub most: u32,
}

pub struct Chooser {
    source: Source,
    chances: Vec<[u32; SORTS]>,
    faults: Faults,
    /// Those that made a difference.
    pub taken: Vec<Deviation>,
}

enum Source {
    Given(HashMap<(Sort, AgentId, u32), u32>),
    /// For each sort, one chance in so many is taken.
    Drawn(oorandom::Rand32, [u32; SORTS]),
}

impl Faults {
    pub fn are_asked_for(&self) -> bool {
        self.drop.is_some() || self.crash.is_some() || self.fail.is_some()
    }
}

impl Chooser {
    pub fn new(schedule: &Schedule, faults: &Faults) -> Chooser {
        let source = match schedule {
            Schedule::Given(all) => {
                Source::Given(all.iter().map(|it| ((it.sort, it.agent, it.chance), it.size)).collect())
            }
            // Some bugs need many deviations, and some need one and no other, so each seed has odds of its own.
            &Schedule::Seeded(seed) => {
                let mut random = oorandom::Rand32::new(seed);
                let odds = [7, 4, 9, 10, 5].map(|most| 1 << random.rand_range(1..most));
                Source::Drawn(random, odds)
            }
        };
        Chooser { source, chances: Vec::new(), faults: faults.clone(), taken: Vec::new() }
    }

    /// Gives an agent its next chance to deviate. The caller `take`s the deviation if it can be made.
    pub fn offer(&mut self, sort: Sort, agent: AgentId) -> Option<Deviation> {
        if self.chances.len() <= agent.index() {
            self.chances.resize(agent.index() + 1, [0; SORTS]);
        }
        let chances = &mut self.chances[agent.index()][sort as usize];
        let chance = std::mem::replace(chances, chances.wrapping_add(1));
        let size = match &mut self.source {
            Source::Given(sizes) => *sizes.get(&(sort, agent, chance))?,
            Source::Drawn(random, odds) => {
                if random.rand_range(0..odds[sort as usize]) != 0 {
                    return None;
                }
                let scale = 1 << random.rand_range(0..10);
                random.rand_range(scale..2 * scale)
            }
        };
        Some(Deviation { sort, agent, chance, size })
    }

    pub fn take(&mut self, deviation: Deviation) {
        self.taken.push(deviation);
    }

    /// Whether a fault strikes now at the kind or the task of that name.
    pub fn strikes(&mut self, sort: Sort, agent: AgentId, name: &str) -> bool {
        let Faults { drop, crash, fail, most } = &self.faults;
        let meant = match sort {
            Sort::Drop => drop,
            Sort::Crash => crash,
            _ => fail,
        };
        let is_meant =
            meant.as_ref().is_some_and(|names| names.is_empty() || names.iter().any(|it| it == name));
        let Some(fault) = (is_meant && *most > 0).then(|| self.offer(sort, agent)).flatten() else {
            return false;
        };
        self.faults.most -= 1;
        self.take(fault);
        true
    }
}
