//! The virtual machine: runs bytecode until it ends, fails, runs out of fuel, or needs the runtime.
//!
//! All recipes run on one stack, and a call never uses the Rust stack, so a recipe that waits is
//! plain data. The VM knows nothing of stores, messages or time.

mod dispatch;
mod unwind;

use smallvec::SmallVec;

use crate::bytecode::operand::{Scalar, Window, Write};
use crate::bytecode::{Instruction, Program};
use crate::source::Span;
use crate::types::{AgentId, CodeId, Repr};
use crate::value::{Fault, Names, Outcome, Value, Word};

/// A frame sees this many scalars, so that no 16-bit register number needs a bounds check.
const SCALAR_WINDOW: usize = 1 << 16;
/// A stack with more frames leaves with the banks themselves. To copy it at every turn would make
/// deep recursion quadratic.
const DEEP: usize = 4096;

/// Where execution stands: an instruction, and the first register of each bank.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    next: u32,
    scalars: u32,
    values: u32,
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    caller: Position,
    /// The caller's register for the result.
    to: u32,
}

pub struct Vm {
    scalars: Vec<Word>,
    /// Registers above the running frame hold nothing that owns memory.
    values: Vec<Value>,
    frames: Vec<Frame>,
    at: Position,
    /// Calls and loops count it down. The VM stops when it is negative.
    pub fuel: i64,
    max_depth: usize,
    consts: Vec<Option<Value>>,
    /// The banks to go on with when a deep stack leaves.
    spare: Option<(Vec<Word>, Vec<Value>)>,
}

/// What running code can see of its agent.
pub trait Scene {
    fn agent(&self) -> AgentId;
    fn vars(&mut self) -> &mut [Value];
    fn names(&self) -> Names<'_>;

    /// Takes the content and sends it, if that is simple. Otherwise the VM stops to ask.
    fn inform(&mut self, _receiver: AgentId, _content: &mut Value) -> bool {
        false
    }

    /// When the outermost call has ended: the entry of a handler to run next and the sender of its
    /// message, whose content is put in place.
    fn next_handler(&mut self, _fuel: &mut i64, _content: &mut Value) -> Option<(u32, AgentId)> {
        None
    }
}

pub enum Exit {
    Returned(Value),
    /// No catch took it, and the frames are gone.
    Failed(Fault),
    /// At an `Operate` or a `Query`, which `Vm::request` gives.
    Request,
    OutOfFuel,
}

/// The frames of a recipe that waits.
#[derive(Debug, Default)]
pub struct Suspended {
    scalars: Vec<Word>,
    values: Vec<Value>,
    frames: Vec<Frame>,
    at: Position,
}

/// The only frame of a recipe that waits, without its dead registers. A small one needs no memory of its own.
#[derive(Debug, Default)]
pub struct Frozen {
    next: u32,
    scalars: SmallVec<[Word; 4]>,
    values: SmallVec<[Value; 2]>,
}

impl Vm {
    pub fn new(max_depth: usize) -> Vm {
        // Zeroed memory is not touched until it is used.
        let scalars = vec![0; 2 * SCALAR_WINDOW];
        Vm {
            scalars,
            values: Vec::new(),
            frames: Vec::new(),
            at: Position::default(),
            fuel: 0,
            max_depth,
            consts: Vec::new(),
            spare: None,
        }
    }

    /// The first registers above the running frame.
    #[inline]
    fn top(&self, program: &Program) -> (usize, usize) {
        if self.frames.is_empty() {
            return (0, 0);
        }
        // After a request or a jump, `next` is still within the function.
        let function = &program.functions[program.sites[self.at.next as usize].function];
        (
            self.at.scalars as usize + function.scalars as usize,
            self.at.values as usize + function.values as usize,
        )
    }

    /// Sets up a call on top of whatever is running, and gives the position to `restore` when it ends.
    #[inline(always)]
    pub fn enter(
        &mut self,
        program: &Program,
        code: CodeId,
        arguments: impl Iterator<Item = Value>,
    ) -> Position {
        let (scalars, values) = self.top(program);
        self.make_room(scalars, values + program.largest_frame);
        let function = &program.functions[code];
        let (mut scalar, mut value) = (scalars, values);
        for (repr, argument) in function.parameters.iter().zip(arguments) {
            if *repr == Repr::Boxed {
                self.values[value].set(argument);
                value += 1;
            } else {
                self.scalars[scalar] = argument.word();
                argument.discard();
                scalar += 1;
            }
        }
        let halt = Position { next: function.result as u32, scalars: scalars as u32, values: values as u32 };
        if self.frames.len() == self.frames.capacity() {
            self.frames.reserve_exact(1);
        }
        self.frames.push(Frame { caller: halt, to: 0 });
        std::mem::replace(&mut self.at, Position { next: function.entry, ..halt })
    }

    /// `enter` for a handler, on an empty stack. Its parameters are a message's content and its sender.
    #[inline(always)]
    pub fn enter_handler(&mut self, program: &Program, code: CodeId, content: Value, sender: AgentId) {
        self.enter(program, code, std::iter::empty());
        if program.functions[code].parameters[0] == Repr::Boxed {
            self.values[0].set(content);
            self.scalars[0] = sender.0.into();
        } else {
            (self.scalars[0], self.scalars[1]) = (content.word(), sender.0.into());
        }
    }

    #[inline]
    pub fn restore(&mut self, position: Position) {
        self.at = position;
    }

    #[inline(always)]
    fn make_room(&mut self, scalars: usize, values: usize) {
        if self.scalars.len() < scalars + SCALAR_WINDOW || self.values.len() <= values {
            self.grow(scalars, values);
        }
    }

    #[cold]
    fn grow(&mut self, scalars: usize, values: usize) {
        if self.scalars.len() < scalars + SCALAR_WINDOW {
            self.scalars.resize(2 * scalars + SCALAR_WINDOW, 0);
        }
        if self.values.len() <= values {
            self.values.resize_with(2 * values + 1, Value::default);
        }
    }

    /// The instruction that the VM stopped at.
    #[inline(always)]
    pub fn request<'p>(&self, program: &'p Program) -> &'p Instruction {
        &program.code[self.at.next as usize - 1]
    }

    /// That of the instruction that is to come.
    pub fn next_address(&self) -> u32 {
        self.at.next
    }

    pub fn span(&self, program: &Program) -> Span {
        program.sites[self.at.next as usize - 1].span
    }

    /// Whether no recipe is on the stack.
    pub fn is_idle(&self) -> bool {
        self.frames.is_empty()
    }

    /// Whether something may take a failure of the pending request. True when in doubt.
    #[inline]
    pub fn has_catch(&self, program: &Program) -> bool {
        self.frames.len() > 1 || self.innermost_catch(program).is_some()
    }

    /// The catch around the pending request, within its own function.
    #[inline]
    pub fn innermost_catch<'p>(&self, program: &'p Program) -> Option<&'p crate::bytecode::Catch> {
        program.sites[self.at.next as usize - 1].catch.map(|catch| &program.catches[catch as usize])
    }

    pub fn scalar(&self, register: Scalar) -> Word {
        self.scalars[self.at.scalars as usize + register.0 as usize]
    }

    #[inline(always)]
    pub fn window(&mut self, window: Window) -> &mut [Value] {
        &mut self.values[self.at.values as usize..][window.range()]
    }

    #[inline(always)]
    pub fn write(&mut self, to: Write, value: Value) {
        self.values[self.at.values as usize + to.0 as usize].set(value);
    }

    #[inline(always)]
    pub fn take(&mut self, window: Window) -> SmallVec<[Value; 4]> {
        let mut taken = SmallVec::new();
        self.window(window).iter_mut().for_each(|register| taken.push(register.take()));
        taken
    }

    /// Completes the request that the VM stopped at. Gives a failure back if nothing catches it.
    #[inline]
    pub fn answer(&mut self, program: &Program, to: Write, outcome: Outcome) -> Result<(), Fault> {
        match outcome {
            Ok(value) => {
                self.write(to, value);
                Ok(())
            }
            Err(fault) => self.raise(program, fault),
        }
    }

    /// Moves the whole stack out.
    pub fn suspend(&mut self, program: &Program, into: &mut Suspended) {
        let (scalars, values) = self.top(program);
        // Fuel can run out at a call, before the callee's frame has been made.
        self.make_room(scalars, values);
        into.at = self.at;
        if self.frames.len() > DEEP {
            (into.scalars, into.values) = self.spare.take().unwrap_or_default();
            return self.trade(program, into);
        }
        into.scalars.extend_from_slice(&self.scalars[..scalars]);
        into.values.extend(self.values[..values].iter_mut().map(Value::take));
        into.frames.append(&mut self.frames);
    }

    /// Moves out a stack of one frame, in which the registers from the request's arguments up are dead, and
    /// so are the scalars from `live` up. `into` must be empty.
    #[inline]
    pub fn freeze(&mut self, program: &Program, live: Scalar, into: &mut Frozen) {
        let Instruction::Operate { arguments, .. } = self.request(program) else { return };
        let (_, top) = self.top(program);
        let (values, dead) = self.values[..top].split_at_mut(arguments.first.into());
        let used = values.iter().rposition(|value| !matches!(value, Value::None)).map_or(0, |last| last + 1);
        values[..used].iter_mut().for_each(|value| into.values.push(value.take()));
        dead.iter_mut().for_each(|value| value.set(Value::None));
        self.scalars[..live.0.into()].iter().for_each(|&word| into.scalars.push(word));
        into.next = self.at.next;
        self.frames.clear();
    }

    /// The stack must be empty. `from` keeps its memory for the next wait.
    pub fn resume(&mut self, program: &Program, from: &mut Suspended) {
        self.at = from.at;
        if from.frames.len() > DEEP {
            self.trade(program, from);
            self.spare = Some((std::mem::take(&mut from.scalars), std::mem::take(&mut from.values)));
            return;
        }
        self.make_room(from.scalars.len(), from.values.len() + program.largest_frame);
        self.scalars[..from.scalars.len()].copy_from_slice(&from.scalars);
        from.scalars.clear();
        self.values.iter_mut().zip(from.values.drain(..)).for_each(|(register, value)| register.set(value));
        self.frames.append(&mut from.frames);
    }

    #[cold]
    fn trade(&mut self, program: &Program, other: &mut Suspended) {
        std::mem::swap(&mut self.scalars, &mut other.scalars);
        std::mem::swap(&mut self.values, &mut other.values);
        std::mem::swap(&mut self.frames, &mut other.frames);
        let (scalars, values) = self.top(program);
        self.make_room(scalars, values + program.largest_frame);
    }
}

impl Frozen {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.scalars.is_empty() & self.values.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.scalars.clear();
        while let Some(value) = self.values.pop() {
            value.discard();
        }
    }

    /// Leaves it empty.
    pub fn thaw(&mut self, program: &Program) -> Suspended {
        let function = &program.functions[program.sites[self.next as usize].function];
        let halt = Position { next: function.result as u32, ..Position::default() };
        let mut values = Vec::with_capacity(function.values.into());
        values.extend(self.values.drain(..));
        values.resize_with(function.values.into(), Value::default);
        Suspended {
            scalars: self.scalars.drain(..).collect(),
            values,
            frames: vec![Frame { caller: halt, to: 0 }],
            at: Position { next: self.next, ..halt },
        }
    }
}

impl Suspended {
    /// Where it waits, then the calls that led there.
    pub fn trace(&self, program: &Program) -> impl Iterator<Item = Span> {
        let positions =
            std::iter::once(self.at).chain(self.frames.iter().skip(1).rev().map(|frame| frame.caller));
        positions.take(self.frames.len()).map(|at| program.sites[at.next as usize - 1].span)
    }
}
