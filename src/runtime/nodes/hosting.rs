//! Which node hosts an agent. It follows from the agent's name alone, so nobody has to be asked.

use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// What decides an agent's node. All agents of a federation have that of its kind, with no key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    /// For an agent that the program does not declare, its whole name.
    pub kind: CompactString,
    /// What follows the kind in its name: `(7)`, `("Alder", 2)`, `#3`, or nothing.
    pub key: CompactString,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hosting {
    Thread { index: usize, count: usize },
    Named(Vec<Hosted>),
}

/// Some or all of the agents of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hosted {
    pub kind: CompactString,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    All,
    /// The one with this `Address::key`.
    One(CompactString),
    /// Those whose `Address::number` leaves the remainder `index`.
    Share {
        index: u32,
        count: u32,
    },
}

impl Address {
    /// The key itself if that is one whole number, so that neighbours are dealt out in turn. Otherwise its CRC-32.
    pub fn number(&self) -> u32 {
        let number = self.key.trim_matches(['(', ')', '#']).parse::<i64>();
        number.map_or_else(|_| crc32fast::hash(self.key.as_bytes()), |number| number as u32)
    }
}

impl Hosted {
    pub fn has(&self, address: &Address) -> bool {
        self.kind == address.kind
            && match &self.part {
                Part::All => true,
                Part::One(key) => *key == address.key,
                Part::Share { index, count } => address.number() % count == *index,
            }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.kind, self.key)
    }
}

impl fmt::Display for Hosted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.part {
            Part::All => write!(out, "{}", self.kind),
            Part::One(key) => write!(out, "{}{key}", self.kind),
            Part::Share { index, count } => write!(out, "{}:{}/{count}", self.kind, index + 1),
        }
    }
}
