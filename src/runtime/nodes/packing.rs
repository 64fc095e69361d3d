//! Letters between threads. Values are not shared, so they are copied through bytes. All threads have
//! compiled the same program, so its numbers stand for themselves and nothing needs a check.

use std::rc::Rc;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use super::hosting::Hosting;
use super::letters::Letter;
use super::placement::Home;
use crate::runtime::Runtime;
use crate::runtime::machine::Machine;
use crate::types::{AgentId, KindId, Repr, ShapeId};
use crate::value::{AgentName, Entries, FailureKind, Record, Slots, Value, deeper};

const ALIKE: &str = "a thread reads what another of the same program has packed";

/// The start of a value. Its parts follow.
#[derive(Serialize, Deserialize)]
enum Piece<'a> {
    None,
    Unit,
    Int(i64),
    Scalar(Repr, u64),
    /// Its key follows.
    Agent(KindId),
    Text(&'a str),
    Record(ShapeId, usize),
    Closure(ShapeId, usize),
    List(usize),
    Set(usize),
    Map(usize),
    Failure(FailureKind, &'a str),
}

/// Appends in place. `postcard::to_extend` moves its vector in and out, which took a quarter of
/// `examples/bench/cnp.agent` on two threads.
struct Appending<'a>(&'a mut Vec<u8>);

impl Flavor for Appending<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

#[inline]
fn put(out: &mut Vec<u8>, piece: &impl Serialize) {
    postcard::serialize_with_flavor(piece, Appending(out)).expect("memory takes any number of bytes")
}

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> T {
    let piece;
    (piece, *bytes) = postcard::take_from_bytes(bytes).expect(ALIKE);
    piece
}

impl Machine<'_> {
    fn pack(&self, out: &mut Vec<u8>, value: &Value) {
        let mut whole = |piece: Piece, parts: &mut dyn Iterator<Item = &Value>| {
            put(out, &piece);
            parts.for_each(|part| match part.is_scalar() {
                true => self.pack(out, part),
                false => deeper(|| self.pack(out, part)),
            });
        };
        let piece = match value {
            Value::None | Value::World(_) | Value::Handle(_) => Piece::None,
            Value::Unit => Piece::Unit,
            Value::Int(_) => Piece::Int(value.as_int()),
            Value::Bool(word) => Piece::Scalar(Repr::Bool, *word),
            Value::Real(word) => Piece::Scalar(Repr::Real, *word),
            Value::Duration(word) => Piece::Scalar(Repr::Duration, *word),
            Value::Time(word) => Piece::Scalar(Repr::Time, *word),
            Value::Symbol(word) => Piece::Scalar(Repr::Symbol, *word),
            Value::Group(word) => Piece::Scalar(Repr::Group, *word),
            Value::Text(text) => Piece::Text(text),
            Value::Failure(failure) => Piece::Failure(failure.kind, &failure.reason),
            Value::Agent(_) => {
                let AgentName { kind, key } = &self.names[value.as_agent()];
                put(out, &Piece::Agent(*kind));
                return if matches!(key, Value::None | Value::Int(_)) {
                    self.pack(out, key)
                } else {
                    deeper(|| self.pack(out, key))
                };
            }
            Value::Record(it) => return whole(Piece::Record(it.shape, it.slots.len()), &mut it.slots.iter()),
            Value::Closure(it) => {
                return whole(Piece::Closure(it.shape, it.slots.len()), &mut it.slots.iter());
            }
            Value::List(list) => return whole(Piece::List(list.len()), &mut list.iter()),
            Value::Set(set) => return whole(Piece::Set(set.0.len()), &mut set.0.keys()),
            Value::Map(map) => {
                return whole(Piece::Map(map.0.len()), &mut map.0.iter().flat_map(|(key, item)| [key, item]));
            }
        };
        put(out, &piece);
    }

    fn unpack(&mut self, bytes: &mut &[u8]) -> Value {
        match take(bytes) {
            Piece::None => Value::None,
            Piece::Unit => Value::Unit,
            Piece::Int(number) => Value::int(number),
            Piece::Scalar(repr, word) => Value::boxed(repr, word),
            Piece::Text(text) => Value::text(text),
            Piece::Failure(kind, reason) => Value::Failure(kind.because(reason).into()),
            whole => deeper(|| self.unpack_parts(whole, bytes)),
        }
    }

    fn unpack_parts(&mut self, whole: Piece, bytes: &mut &[u8]) -> Value {
        let mut part = || self.unpack(bytes);
        let mut record =
            |shape, count| Rc::new(Record { shape, slots: (0..count).map(|_| part()).collect::<Slots>() });
        match whole {
            Piece::Record(shape, count) => Value::Record(record(shape, count)),
            Piece::Closure(code, count) => Value::Closure(record(code, count)),
            Piece::List(count) => Value::list((0..count).map(|_| part())),
            Piece::Set(count) => {
                Value::Set(Rc::new(Entries((0..count).map(|_| (part(), Value::Unit)).collect())))
            }
            Piece::Map(count) => Value::Map(Rc::new(Entries((0..count).map(|_| (part(), part())).collect()))),
            Piece::Agent(kind) => {
                let key = part();
                Value::agent(self.any_agent(kind, key))
            }
            _ => unreachable!("no other piece has parts"),
        }
    }
}

impl Runtime<'_> {
    /// Without a home, the letter goes to every other thread.
    pub(super) fn pack(&mut self, home: Option<Home>, letter: &Letter, is_withdrawn: bool) {
        let (machine, Some(peers)) = (&self.machine, &mut self.peers) else { return };
        let Hosting::Thread { index: own, count } = peers.node.hosting else { return };
        let threads = home.and_then(Home::thread).map_or(0..count, |thread| thread..thread + 1);
        for thread in threads.filter(|&thread| thread != own) {
            let out = &mut peers.bundles[thread];
            put(out, &(&letter.sort, is_withdrawn));
            for value in [&Value::agent(letter.sender), &Value::agent(letter.receiver), &letter.content] {
                machine.pack(out, value);
            }
        }
    }

    pub(super) fn take_bundle(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (sort, is_withdrawn) = take(&mut bytes);
            let [sender, receiver]: [AgentId; 2] =
                std::array::from_fn(|_| self.machine.unpack(&mut bytes).as_agent());
            let letter = Letter { sender, receiver, sort, content: self.machine.unpack(&mut bytes) };
            if is_withdrawn { self.take_withdrawal(letter) } else { self.take_letter(letter) }
        }
    }
}
