//! Hashing of values. It has no random seed, so a run does the same work every time.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher as _};

use super::{Value, WORTH_REMEMBERING, deeper};

#[derive(Clone, Copy, Debug, Default)]
pub struct Hasher {
    state: u64,
    /// How many words went in. The limit on derivations charges by it, so large facts count for more.
    pub words: u64,
}

impl Hasher {
    #[inline(always)]
    pub fn add(&mut self, value: &Value) {
        match value.scalar() {
            // Without the sign bit the two zeros of `Real`, which are equal, hash alike.
            Some(word) => self.write_u64(word & (u64::MAX >> 1)),
            None => self.add_boxed(value),
        }
    }

    fn add_boxed(&mut self, value: &Value) {
        match value {
            Value::Text(text) => self.write(text.as_bytes()),
            _ => self.add_parts(value, &mut Digests::default()),
        }
    }

    #[inline]
    fn add_parts(&mut self, value: &Value, digests: &mut Digests) {
        match value {
            Value::Record(record) | Value::Closure(record) => {
                self.write_u64(record.shape.0.into());
                record.slots.iter().for_each(|slot| self.add_part(slot, digests));
            }
            Value::List(list) => {
                self.write_u64(list.len() as u64);
                list.iter().for_each(|item| self.add_part(item, digests));
            }
            Value::Set(entries) | Value::Map(entries) => {
                // A sum does not depend on the order of insertion.
                let mut sum = Hasher::default();
                for (key, item) in &entries.0 {
                    let mut entry = Hasher::default();
                    [key, item].into_iter().for_each(|part| entry.add_part(part, digests));
                    sum.state = sum.state.wrapping_add(entry.state);
                    sum.count(entry.words);
                }
                self.absorb(sum);
            }
            Value::Handle(handle) => self.write_u64(handle.instance),
            _ => self.write_u64(0),
        }
    }

    #[inline(always)]
    fn add_part(&mut self, part: &Value, digests: &mut Digests) {
        match part.address() {
            Some(address) => self.absorb(digest(part, address, digests)),
            None => self.add(part),
        }
    }

    fn absorb(&mut self, part: Hasher) {
        self.write_u64(part.state);
        self.count(part.words);
    }

    /// Stops far enough from the end of the range for plain additions to be safe.
    fn count(&mut self, words: u64) {
        self.words = (self.words + words).min(1 << 60);
    }
}

/// The hashes of the large parts of one value, by address.
type Digests = HashMap<usize, Hasher, BuildHasherDefault<Hasher>>;

/// A part is hashed on its own, so that the result serves wherever else the part occurs.
fn digest(part: &Value, address: usize, digests: &mut Digests) -> Hasher {
    if let Some(&known) = digests.get(&address) {
        return known;
    }
    let mut hasher = Hasher::default();
    deeper(|| hasher.add_parts(part, digests));
    if hasher.words > WORTH_REMEMBERING {
        digests.insert(address, hasher);
    }
    hasher
}

impl Value {
    /// No more bytes than any way of writing it out takes. A shared part counts each time, but is looked at once.
    pub fn least_size(&self) -> usize {
        let mut hasher = Hasher::default();
        hasher.add(self);
        hasher.words as usize
    }
}

impl std::hash::Hasher for Hasher {
    #[inline(always)]
    fn finish(&self) -> u64 {
        self.state
    }

    fn write(&mut self, bytes: &[u8]) {
        self.words += bytes.len() as u64 / 16;
        self.write_u64(foldhash::fast::FixedState::default().hash_one(bytes));
    }

    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.state ^ word ^ 0x243F_6A88_85A3_08D3) * 0x9E37_79B9_7F4A_7C15;
        self.state = (product >> 64) as u64 ^ product as u64;
        self.words += 1;
    }
}

impl Hash for Value {
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let mut hasher = Hasher::default();
        hasher.add(self);
        state.write_u64(hasher.finish());
    }
}
