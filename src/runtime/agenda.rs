//! What an agent's triggers have yet to fire, and in what order.
//!
//! The matches that one step gave one trigger stay together as a batch, already in order. A match
//! that stops holding is not looked for in the queue: it is noted, and skipped when its turn comes.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use foldhash::{HashMap, HashSet};

use super::agent::Message;
use super::instance::InstanceId;
use super::timers::TimerKey;
use crate::plan::Watch;
use crate::store::{Cursor, Matches};
use crate::value::{Slots, Value};

#[derive(Default)]
pub struct Agenda {
    /// By the trigger's position in its agent.
    queues: Vec<Queue>,
    /// The positions of the queues that may have something in them.
    pub busy: Vec<usize>,
    /// How many firings have gone in a row since the last item of the mailbox.
    pub streak: u32,
    pub queued_messages: usize,
}

#[derive(Default)]
pub struct Queue {
    /// How many of its recipes have waited and not yet ended.
    pub running: u32,
    batches: BinaryHeap<Batch>,
    /// How many matches the batches hold, cancelled ones included.
    pending: usize,
    /// The step in which each match last stopped holding. Batches from before it skip that match.
    cancelled: HashMap<Slots, u64>,
    /// While a batch has matches still to find: those gained since its step, which have later batches.
    regained: Option<HashSet<Slots>>,
    /// The messages, or with `None` the ticks, that wait for the limit.
    pub messages: VecDeque<Option<Message>>,
    /// The matches that have yet to hold for long enough.
    pub timers: HashMap<Slots, TimerKey>,
    /// For a `while`, the recipe that runs for each match.
    pub instances: HashMap<Slots, InstanceId>,
}

/// Greater goes first: by priority, then `newest first` triggers, then by age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    priority: i64,
    recency: i64,
}

pub struct Batch {
    rank: Rank,
    /// Orders batches of one rank, which a computed priority makes of one step's matches.
    tie: Reverse<i64>,
    step: u64,
    matches: Matches,
    /// The positions still to fire.
    left: std::ops::Range<usize>,
    /// Where to look for more, if they are found as their turn comes.
    cursor: Option<Cursor>,
}

impl Rank {
    /// Messages that waited for a limit are older than any match.
    pub const WAITING: Rank = Rank { priority: 0, recency: 0 };
}

impl Batch {
    pub fn new(matches: Matches, priority: i64, step: u64, position: usize, newest_first: bool) -> Batch {
        let sign = if newest_first { 1 } else { -1 };
        let rank = Rank { priority, recency: sign * step as i64 };
        Batch {
            rank,
            tie: Reverse(-sign * position as i64),
            step,
            left: 0..matches.len(),
            matches,
            cursor: None,
        }
    }
}

impl PartialEq for Batch {
    fn eq(&self, other: &Batch) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Batch {}

impl PartialOrd for Batch {
    fn partial_cmp(&self, other: &Batch) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Batch {
    fn cmp(&self, other: &Batch) -> std::cmp::Ordering {
        (self.rank, self.tie).cmp(&(other.rank, other.tie))
    }
}

pub fn identity(watch: &Watch, columns: &[Value]) -> Slots {
    watch.identify(columns).cloned().collect()
}

impl Agenda {
    #[inline]
    pub fn queue(&mut self, position: usize) -> &mut Queue {
        if self.queues.len() <= position {
            self.queues.resize_with(position + 1, Queue::default);
        }
        &mut self.queues[position]
    }

    /// The queue, for something to be added to it.
    pub fn fill(&mut self, position: usize) -> &mut Queue {
        if !self.busy.contains(&position) {
            self.busy.push(position);
        }
        self.queue(position)
    }

    /// Those that wait for the limits of their handlers.
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.queues.iter().flat_map(|queue| queue.messages.iter().flatten())
    }

    pub fn is_idle(&self) -> bool {
        self.busy.is_empty()
    }

    /// The position of the queue that goes next, among those that `may_run` with so many running.
    #[inline]
    pub fn choose(&mut self, may_run: impl Fn(usize, u32) -> bool) -> Option<usize> {
        self.busy.retain(|&position| self.queues[position].rank().is_some());
        let open =
            self.busy.iter().copied().filter(|&position| may_run(position, self.queues[position].running));
        open.max_by_key(|&position| (self.queues[position].rank(), Reverse(position)))
    }

    /// The messages that were waiting, and the timers to cancel.
    pub fn abandon(self) -> (Vec<Message>, Vec<TimerKey>) {
        let (mut messages, mut timers) = (Vec::new(), Vec::new());
        for queue in self.queues {
            messages.extend(queue.messages.into_iter().flatten());
            timers.extend(queue.timers.into_values());
        }
        (messages, timers)
    }
}

impl Queue {
    fn rank(&self) -> Option<Rank> {
        self.batches.peek().map(|batch| batch.rank).or((!self.messages.is_empty()).then_some(Rank::WAITING))
    }

    pub fn has_pending(&self) -> bool {
        self.pending > 0
    }

    pub fn add(&mut self, batch: Batch) {
        self.pending += batch.left.len();
        self.batches.push(batch);
    }

    pub fn clear(&mut self) {
        if !self.batches.is_empty() {
            self.batches.clear();
            (self.pending, self.cancelled, self.regained) = Default::default();
        }
    }

    /// Replaces all that is pending with an empty batch that stands for every match.
    pub fn start_over(&mut self, batch: Batch) {
        self.clear();
        self.regained = Some(HashSet::default());
        self.batches.push(Batch { cursor: Some(Cursor::new(batch.rank.recency > 0)), ..batch });
    }

    pub fn note_gained(&mut self, watch: &Watch, gained: &Matches) {
        self.regained
            .iter_mut()
            .for_each(|regained| regained.extend(gained.iter().map(|columns| identity(watch, columns))));
    }

    /// Where to look, if the next batch has run out of the matches found so far.
    #[inline]
    pub fn cursor(&self) -> Option<Cursor> {
        self.batches.peek().filter(|batch| batch.left.is_empty())?.cursor
    }

    /// A match that holds now and has not been gained since the batch's step has held all along.
    pub fn refill(&mut self, watch: &Watch, found: Option<Matches>, cursor: Cursor, step: u64) {
        let Some(batch) = self.batches.pop() else { return };
        let (Some(mut matches), Some(regained)) = (found, &self.regained) else {
            self.regained = None;
            return;
        };
        if !regained.is_empty() {
            matches.retain(|_, columns| !regained.contains(&identity(watch, columns)));
        }
        self.add(Batch { left: 0..matches.len(), matches, cursor: Some(cursor), step, ..batch });
    }

    pub fn cancel(&mut self, watch: &Watch, lost: &Matches, step: u64) {
        if self.pending == 0 {
            return;
        }
        self.cancelled.extend(lost.iter().map(|columns| (identity(watch, columns), step)));
        // Sweeping now and then keeps both the queue and the notes in proportion to what will fire.
        if self.cancelled.len() > self.pending / 2 {
            let cancelled = std::mem::take(&mut self.cancelled);
            let mut batches = std::mem::take(&mut self.batches).into_vec();
            for Batch { matches, left, step, .. } in &mut batches {
                matches.retain(|position, columns| {
                    left.contains(&position)
                        && cancelled.get(&identity(watch, columns)).is_none_or(|lost| *lost <= *step)
                });
                *left = 0..matches.len();
            }
            self.pending = 0;
            batches
                .into_iter()
                .filter(|batch| !batch.left.is_empty() || batch.cursor.is_some())
                .for_each(|batch| self.add(batch));
        }
    }

    /// Takes the next match, and gives its columns unless it has been cancelled.
    #[inline]
    pub fn pop(&mut self, watch: &Watch) -> Option<Value> {
        let mut batch = self.batches.peek_mut()?;
        let position = if batch.rank.recency > 0 { batch.left.next_back() } else { batch.left.next() }?;
        let is_cancelled = !self.cancelled.is_empty()
            && self
                .cancelled
                .get(&identity(watch, batch.matches.get(position)))
                .is_some_and(|&lost| lost > batch.step);
        let columns = (!is_cancelled).then(|| batch.matches.take(position, watch.projection.outputs));
        if batch.left.is_empty() && batch.cursor.is_none() {
            std::collections::binary_heap::PeekMut::pop(batch);
        }
        self.pending -= 1;
        if self.pending == 0 && !self.cancelled.is_empty() {
            self.cancelled = HashMap::default();
        }
        columns
    }
}
