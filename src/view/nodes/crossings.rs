//! A message between two nodes is seen by both. Whichever tells of it first is believed.
//!
//! That needs no clocks to keep causes before their effects, since a node tells of what has arrived before
//! it tells of what follows. And a message is still shown if its other end is no node, or is lost.

use std::hash::BuildHasher;

use foldhash::HashMap;

use crate::runtime::sighting::{Reach, Seen, Sighting, Tagged};
use crate::view::journal::Journal;

/// Past this many entries, a table is emptied.
const MAX_KEPT: usize = 1 << 20;

/// Its keys are hashes.
#[derive(Default)]
pub struct Crossings {
    /// For each sort of message: the node that is ahead, and by how many.
    unmatched: HashMap<u64, (usize, usize)>,
    /// For each tag, the number that its conversation has in the journal.
    conversations: HashMap<u64, u64>,
}

impl Crossings {
    /// Adds a sighting to the journal, unless the other node has told of it.
    pub fn add(&mut self, node: usize, mut sighting: Sighting, journal: &mut Journal) {
        let sender = sighting.agent;
        let Seen::Message { receiver, performative, conversation, reach: Reach::Across(tagged), .. } =
            &mut sighting.seen
        else {
            return journal.add(sighting);
        };
        let (hasher, tag) = (self.unmatched.hasher(), tagged.as_ref().map(|it| &it.tag));
        let sort = hasher.hash_one((sender, *receiver, performative, tag));
        let pair = hasher.hash_one((sender.min(*receiver), sender.max(*receiver), tag));
        if let Some(((number, _), Tagged { is_initiator, .. })) = conversation.as_mut().zip(tagged.as_ref()) {
            // The initiator's number counts, since a call to many is one conversation only there.
            let shown = entry(&mut self.conversations, pair, *number);
            if *is_initiator && shown != number {
                journal.renumber(std::mem::replace(shown, *number), *number);
            }
            *number = *shown;
        }
        let (ahead, count) = entry(&mut self.unmatched, sort, (node, 0));
        if *ahead == node {
            *count += 1;
            journal.add(sighting);
        } else if *count > 1 {
            *count -= 1;
        } else {
            self.unmatched.remove(&sort);
        }
    }
}

fn entry<T>(table: &mut HashMap<u64, T>, key: u64, new: T) -> &mut T {
    if table.len() == MAX_KEPT {
        table.clear();
    }
    table.entry(key).or_insert(new)
}
