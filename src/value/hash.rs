//! Hashing of values. It has no random seed, so a run does the same work every time.

use std::hash::{BuildHasher, Hash, Hasher as _};

use super::{Value, deeper};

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
            Value::Record(record) | Value::Closure(record) => {
                self.write_u64(record.shape.0.into());
                deeper(|| record.slots.iter().for_each(|slot| self.add(slot)));
            }
            Value::List(list) => {
                self.write_u64(list.len() as u64);
                deeper(|| list.iter().for_each(|item| self.add(item)));
            }
            Value::Set(entries) | Value::Map(entries) => {
                // A sum does not depend on the order of insertion.
                let mut sum = 0u64;
                for (key, item) in &entries.0 {
                    let mut entry = Hasher::default();
                    deeper(|| [key, item].into_iter().for_each(|part| entry.add(part)));
                    (sum, self.words) = (sum.wrapping_add(entry.state), self.words + entry.words);
                }
                self.write_u64(sum);
            }
            Value::Handle(handle) => self.write_u64(handle.instance),
            _ => self.write_u64(0),
        }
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
