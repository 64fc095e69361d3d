//! The dispatch loop. What is rare, or large, is kept out of it.

use std::rc::Rc;

use super::unwind::arithmetic_fault;
use super::{Exit, Frame, Position, SCALAR_WINDOW, Scene, Vm};
use crate::bytecode::operand::Window;
use crate::bytecode::{Instruction, Program};
use crate::ir::Arithmetic;
use crate::library::{MAX_ITEMS, Native, append_printed, finite};
use crate::types::{AgentId, CodeId, Repr, ShapeId};
use crate::value::{FailureKind, Fault, List, Names, Outcome, Record, Text, Value, Word};

impl Vm {
    #[inline(always)]
    pub fn run(&mut self, program: &Program, scene: &mut impl Scene) -> Exit {
        loop {
            match self.dispatch(program, scene) {
                Exit::Failed(fault) => {
                    if let Err(fault) = self.raise(program, fault) {
                        return Exit::Failed(fault);
                    }
                }
                exit => return exit,
            }
        }
    }

    /// Runs until something stops it. A failure comes back unraised.
    #[inline(never)]
    fn dispatch(&mut self, program: &Program, scene: &mut impl Scene) -> Exit {
        let code = &program.code[..];
        let mut next = self.at.next as usize;
        let (mut scalar_base, mut value_base) = (self.at.scalars, self.at.values);
        let mut fuel = self.fuel;
        let exit = 'frame: loop {
            let window = self.scalars.get_mut(scalar_base as usize..scalar_base as usize + SCALAR_WINDOW);
            let (Some(s), true) = (
                window.and_then(|window| window.first_chunk_mut::<SCALAR_WINDOW>()),
                value_base as usize + program.largest_frame < self.values.len(),
            ) else {
                self.grow(scalar_base as usize, value_base as usize + program.largest_frame);
                continue;
            };
            let v = &mut self.values[value_base as usize..];

            macro_rules! s {
                ($register:expr) => {
                    s[$register.0 as usize]
                };
            }
            macro_rules! v {
                ($register:expr) => {
                    v[$register.0 as usize]
                };
            }
            macro_rules! attempt {
                ($result:expr) => {
                    match $result {
                        Ok(value) => value,
                        Err(fault) => break 'frame Exit::Failed(fault),
                    }
                };
            }
            macro_rules! whole {
                ($arithmetic:ident, $to:expr, $left:expr, $right:expr) => {{
                    let (left, right) = (s!($left) as i64, $right as i64);
                    let result = Arithmetic::$arithmetic.on_ints(left, right);
                    s!($to) = attempt!(result.ok_or_else(|| arithmetic_fault(
                        Arithmetic::$arithmetic,
                        left,
                        right
                    ))) as Word;
                }};
            }
            macro_rules! jump_if {
                ($holds:expr, $target:expr) => {
                    if $holds {
                        next = $target.0 as usize;
                    }
                };
            }
            macro_rules! spend {
                ($target:expr) => {{
                    next = $target as usize;
                    fuel -= 1;
                    if fuel < 0 {
                        break 'frame Exit::OutOfFuel;
                    }
                }};
            }
            macro_rules! pay {
                ($cost:expr) => {
                    if $cost > 0 {
                        fuel -= $cost as i64;
                        spend!(next);
                    }
                };
            }
            macro_rules! call {
                ($entry:expr, $scalars:expr, $values:expr, $to:expr) => {{
                    if self.frames.len() == self.frames.capacity() {
                        attempt!(deepen(&mut self.frames, self.max_depth));
                    }
                    let caller = Position { next: next as u32, scalars: scalar_base, values: value_base };
                    self.frames.push(Frame { caller, to: $to.into() });
                    scalar_base += u32::from($scalars.0);
                    value_base += u32::from($values.first);
                    spend!($entry);
                    continue 'frame;
                }};
            }
            macro_rules! leave {
                ($frame:expr) => {{
                    if $frame.0 > 0 {
                        clear(&mut v[..$frame.0 as usize]);
                    }
                    let Some(Frame { caller, to }) = self.frames.pop() else { unreachable!() };
                    (next, scalar_base, value_base) = (caller.next as usize, caller.scalars, caller.values);
                    to as usize
                }};
            }

            loop {
                let instruction = &code[next];
                next += 1;
                match *instruction {
                    Instruction::Halt { result: Repr::Boxed } => break 'frame Exit::Returned(v[0].take()),
                    Instruction::Halt { result } => {
                        if let Some((entry, sender)) = scene.next_handler(&mut fuel, &mut v[0]) {
                            s[0] = sender.0.into();
                            self.frames.push(Frame { caller: Position::default(), to: 0 });
                            next = entry as usize;
                            continue;
                        }
                        break 'frame Exit::Returned(Value::boxed(result, s[0]));
                    }

                    Instruction::Load { to, word } => s!(to) = word,
                    Instruction::Copy { to, from } => s!(to) = s!(from),
                    Instruction::Add { to, left, right } => whole!(Add, to, left, s!(right)),
                    Instruction::Subtract { to, left, right } => whole!(Subtract, to, left, s!(right)),
                    Instruction::Multiply { to, left, right } => whole!(Multiply, to, left, s!(right)),
                    Instruction::Divide { to, left, right } => whole!(Divide, to, left, s!(right)),
                    Instruction::Remainder { to, left, right } => whole!(Remainder, to, left, s!(right)),
                    Instruction::AddNumber { to, left, right } => whole!(Add, to, left, right),
                    Instruction::MultiplyNumber { to, left, right } => whole!(Multiply, to, left, right),
                    Instruction::RemainderNumber { to, left, right } => whole!(Remainder, to, left, right),
                    Instruction::WrappingAdd { to, left, right } => s!(to) = s!(left).wrapping_add(s!(right)),
                    Instruction::WrappingAddNumber { to, left, right } => {
                        s!(to) = s!(left).wrapping_add_signed(right)
                    }
                    Instruction::Wrapping { arithmetic, to, left, right } => {
                        s!(to) = arithmetic.on_ints(s!(left) as i64, s!(right) as i64).unwrap_or(0) as Word
                    }
                    Instruction::Real { arithmetic, to, left, right } => {
                        s!(to) = attempt!(real(arithmetic, s!(left), s!(right)))
                    }
                    Instruction::ToReal { to, from } => s!(to) = (s!(from) as i64 as f64).to_bits(),
                    Instruction::SelfAgent { to } => s!(to) = scene.agent().0.into(),

                    Instruction::Jump { target } => next = target.0 as usize,
                    Instruction::Loop { target } => spend!(target.0),
                    Instruction::IfEqual { left, right, target } => jump_if!(s!(left) == s!(right), target),
                    Instruction::IfNotEqual { left, right, target } => {
                        jump_if!(s!(left) != s!(right), target)
                    }
                    Instruction::IfLess { left, right, target } => {
                        jump_if!((s!(left) as i64) < s!(right) as i64, target)
                    }
                    Instruction::IfLessEqual { left, right, target } => {
                        jump_if!(s!(left) as i64 <= s!(right) as i64, target)
                    }
                    Instruction::IfEqualNumber { left, right, target } => {
                        jump_if!(s!(left) as i64 == right, target)
                    }
                    Instruction::IfNotEqualNumber { left, right, target } => {
                        jump_if!(s!(left) as i64 != right, target)
                    }
                    Instruction::IfLessNumber { left, right, target } => {
                        jump_if!((s!(left) as i64) < right, target)
                    }
                    Instruction::IfGreaterEqualNumber { left, right, target } => {
                        jump_if!(s!(left) as i64 >= right, target)
                    }
                    Instruction::IfReals { comparison, left, right, target } => {
                        let ordering = f64::from_bits(s!(left)).partial_cmp(&f64::from_bits(s!(right)));
                        jump_if!(ordering.is_some_and(|ordering| comparison.accepts(ordering)), target);
                    }
                    Instruction::IfValues { comparison, left, right, target } => {
                        jump_if!(comparison.holds(&v!(left), &v!(right)), target)
                    }
                    Instruction::IfNone { wanted, value, target } => {
                        jump_if!(matches!(v!(value), Value::None) == wanted, target)
                    }
                    Instruction::IfShape { wanted, value, shape, target } => {
                        jump_if!((v!(value).shape() == Some(shape)) == wanted, target)
                    }
                    Instruction::IfType { wanted, value, ty, target } => {
                        jump_if!(
                            scene.names().conforms(&v!(value), &program.types[ty.0 as usize]) == wanted,
                            target
                        );
                    }

                    Instruction::Items { to, from } => {
                        let items = Value::List(v[from.first as usize].take().items());
                        v!(to).set(items);
                    }
                    Instruction::Next { to, items, cursor, target } => {
                        if let Some(item) = item_at(&v!(items), s!(cursor)).cloned() {
                            s!(cursor) += 1;
                            v!(to).set(item);
                            spend!(target.0);
                        }
                    }
                    Instruction::NextScalar { to, items, cursor, target } => {
                        if let Some(word) = word_at(&v!(items), s!(cursor)) {
                            s!(cursor) += 1;
                            s!(to) = word;
                            spend!(target.0);
                        }
                    }
                    Instruction::NextNumber { counter, last, target } => {
                        if (s!(counter) as i64) < s!(last) as i64 {
                            s!(counter) = s!(counter).wrapping_add(1);
                            spend!(target.0);
                        }
                    }

                    Instruction::Constant { to, constant } => {
                        v!(to).set(program.constants[constant.0 as usize].clone())
                    }
                    Instruction::Share { to, from } => {
                        let value = v!(from).clone();
                        v!(to).set(value);
                    }
                    Instruction::Move { to, from } => {
                        let value = v!(from).take();
                        v!(to).set(value);
                    }
                    Instruction::Clear { to } => v!(to).set(Value::None),
                    Instruction::Box { repr, to, from } => v!(to).set(Value::boxed(repr, s!(from))),
                    Instruction::Unbox { to, from } => s!(to) = v!(from).word(),
                    Instruction::GetConst { to, slot, target } => {
                        if let Some(Some(value)) = self.consts.get(slot as usize) {
                            v!(to).set(value.clone());
                            next = target.0 as usize;
                        }
                    }
                    Instruction::SetConst { slot, from } => {
                        set_const(&mut self.consts, slot as usize, &v!(from))
                    }

                    Instruction::GetVar { to, var } => v!(to).set(scene.vars()[var as usize].clone()),
                    Instruction::GetScalarVar { to, var } => s!(to) = scene.vars()[var as usize].word(),
                    Instruction::SetVar { var, from } => {
                        scene.vars()[var as usize].set(v[from.first as usize].take())
                    }
                    Instruction::SetScalarVar { repr, var, from } => {
                        scene.vars()[var as usize].set(Value::boxed(repr, s!(from)))
                    }
                    Instruction::EditVar { native, position, var, arguments } => {
                        attempt!(edit_var(
                            native,
                            &mut scene.vars()[var as usize],
                            position as usize,
                            &mut v[arguments.range()]
                        ));
                    }

                    Instruction::Record { to, shape, slots } => {
                        let record = Record::taking(shape, &mut v[slots.range()]);
                        v!(to).set(Value::Record(record));
                    }
                    Instruction::GetSlot { to, record, slot } => {
                        let value = v!(record).slot(slot as usize).clone();
                        v!(to).set(value);
                    }
                    Instruction::GetScalarSlot { to, record, slot } => {
                        s!(to) = v!(record).slot(slot as usize).word()
                    }
                    Instruction::SetSlot { record, slot, from } => {
                        let value = v[from.first as usize].take();
                        set_slot(&mut v!(record), slot as usize, value);
                    }
                    Instruction::List { to, items } => {
                        let list = list(&mut v[items.range()]);
                        v!(to).set(list);
                    }
                    Instruction::Reserve { list, items, stride } => {
                        let count = if let Value::List(items) = &v!(items) {
                            items.len() / stride as usize
                        } else {
                            0
                        };
                        reserve(&mut v!(list), count);
                    }
                    Instruction::Push { list, from } => {
                        let item = v[from.first as usize].take();
                        attempt!(push(&mut v!(list), item));
                    }
                    Instruction::PushScalar { repr, list, from } => {
                        attempt!(push(&mut v!(list), Value::boxed(repr, s!(from))))
                    }
                    Instruction::Lookup { to, collection, key, target } => {
                        if let Some(item) = lookup(&v!(collection), &v!(key)) {
                            v!(to).set(item);
                            next = target.0 as usize;
                        }
                    }
                    Instruction::LookupScalar { to, list, index, target } => {
                        if let Some(word) = word_at(&v!(list), s!(index)) {
                            s!(to) = word;
                            next = target.0 as usize;
                        }
                    }
                    Instruction::Interpolate { to, parts } => {
                        let text = attempt!(interpolate(scene.names(), &mut v[parts.range()]));
                        let cost = text.as_text().len() / 64;
                        v!(to).set(text);
                        pay!(cost);
                    }
                    Instruction::Closure { to, code, captures } => {
                        let closure = Record::taking(ShapeId(code.0), &mut v[captures.range()]);
                        v!(to).set(Value::Closure(closure));
                    }
                    Instruction::Native { native, to, arguments } => {
                        let (result, cost) = call_native(native, &mut v[arguments.range()]);
                        v!(to).set(attempt!(result));
                        pay!(cost);
                    }

                    Instruction::Call { entry, scalars, values, to } => {
                        call!(entry.0, scalars, values, to.register)
                    }
                    Instruction::CallClosure { scalars, values, to } => {
                        let code = attempt!(code_of(&v[values.first as usize]));
                        call!(program.functions[code].entry, scalars, values, to.register);
                    }
                    Instruction::Validate { scalars, values } => {
                        match v[values.first as usize]
                            .shape()
                            .and_then(|shape| program.constraints.get(&shape))
                        {
                            Some(&code) => call!(program.functions[code].entry, scalars, values, scalars.0),
                            None => clear(&mut v[values.range()]),
                        }
                    }
                    Instruction::TailCall { entry, scalars, count, values } => {
                        (0..count)
                            .for_each(|index| s[index as usize] = s[scalars.0.wrapping_add(index) as usize]);
                        shift_down(v, values, program.functions[program.sites[next - 1].function].values);
                        spend!(entry.0);
                    }
                    Instruction::ReturnScalar { from, frame } => {
                        let word = s!(from);
                        let to = leave!(frame);
                        self.scalars[scalar_base as usize + to] = word;
                        continue 'frame;
                    }
                    Instruction::ReturnValue { from, frame } => {
                        let value = v!(from).take();
                        let to = leave!(frame);
                        self.values[value_base as usize + to].set(value);
                        continue 'frame;
                    }
                    Instruction::Raise { failure } => break 'frame Exit::Failed(reraise(&mut v!(failure))),

                    Instruction::Inform { receiver, content } => {
                        if !scene.inform(AgentId(s!(receiver) as u32), &mut v[content.first as usize]) {
                            break 'frame Exit::Request;
                        }
                    }
                    Instruction::Operate { .. } | Instruction::Query { .. } => break 'frame Exit::Request,
                }
            }
        };
        (self.at, self.fuel) =
            (Position { next: next as u32, scalars: scalar_base, values: value_base }, fuel);
        exit
    }
}

#[inline(always)]
fn clear(registers: &mut [Value]) {
    registers.iter_mut().for_each(|register| register.set(Value::None));
}

#[inline(always)]
fn real(arithmetic: Arithmetic, left: Word, right: Word) -> Result<Word, Fault> {
    let (left, right) = (f64::from_bits(left), f64::from_bits(right));
    let result = arithmetic.on_reals(left, right);
    if !result.is_finite() && arithmetic.wraps() {
        return Ok(result.to_bits());
    }
    finite(result)
        .map(f64::to_bits)
        .map_err(|fault| if right == 0.0 { arithmetic_fault(arithmetic, 0, 0) } else { fault })
}

#[inline(always)]
fn item_at(list: &Value, index: Word) -> Option<&Value> {
    if let Value::List(list) = list { list.get(index as usize) } else { None }
}

#[inline(always)]
fn word_at(list: &Value, index: Word) -> Option<Word> {
    if let Value::List(list) = list { list.word(index as usize) } else { None }
}

#[inline(never)]
fn lookup(collection: &Value, key: &Value) -> Option<Value> {
    if let Value::Map(map) = collection { map.0.get(key) } else { item_at(collection, key.word()) }.cloned()
}

#[inline(always)]
fn push(list: &mut Value, item: Value) -> Result<(), Fault> {
    if let Value::List(list) = list
        && let Some(List::Flat { items, .. }) = Rc::get_mut(list)
        && items.len() < items.capacity().min(MAX_ITEMS)
    {
        items.push(item);
        return Ok(());
    }
    edit_var(Native::Append, list, 0, &mut [Value::None, item])
}

#[inline(never)]
fn reserve(list: &mut Value, count: usize) {
    if let Value::List(list) = list {
        List::edit(list).0.reserve(count);
    }
}

#[inline(never)]
fn list(items: &mut [Value]) -> Value {
    Value::list(items.iter_mut().map(Value::take))
}

#[inline(never)]
fn set_slot(record: &mut Value, slot: usize, value: Value) {
    if let Value::Record(record) = record
        && let Some(old) = Rc::make_mut(record).slots.get_mut(slot)
    {
        old.set(value);
    }
}

#[cold]
fn set_const(consts: &mut Vec<Option<Value>>, slot: usize, value: &Value) {
    consts.resize(consts.len().max(slot + 1), None);
    consts[slot] = Some(value.clone());
}

/// The result, and its cost in fuel: the size of a collection that was made rather than changed in place.
#[inline(never)]
fn call_native(native: Native, arguments: &mut [Value]) -> (Outcome, usize) {
    let extent = |value: &Value| match value {
        Value::List(list) => (Rc::as_ptr(list).addr(), list.len()),
        Value::Set(entries) | Value::Map(entries) => (Rc::as_ptr(entries).addr(), 2 * entries.0.len()),
        Value::Text(text) => (Rc::as_ptr(text).addr(), text.len() / 16),
        _ => (0, 0),
    };
    let (old, had) = arguments.first().map_or((0, 0), extent);
    let result = native.call(arguments);
    clear(arguments);
    let (new, has) = result.as_ref().map_or((0, 0), extent);
    let only_points = matches!(native, Native::Item | Native::Head | Native::Cons | Native::Tail)
        || native == Native::Script && matches!(result, Ok(Value::List(_)));
    (
        result,
        if only_points {
            0
        } else if new == old {
            has.saturating_sub(had + 1)
        } else {
            has.saturating_sub(8)
        },
    )
}

/// Lending the var leaves its value with one owner, so the native can change it in place.
#[inline(never)]
fn edit_var(native: Native, var: &mut Value, position: usize, arguments: &mut [Value]) -> Result<(), Fault> {
    arguments[position].set(var.take());
    let result = native.call(arguments).map(|edited| arguments[position].set(edited));
    var.set(arguments[position].take());
    clear(arguments);
    result
}

#[inline(never)]
fn interpolate(names: Names, parts: &mut [Value]) -> Outcome {
    // A text that starts with another of which it is the last use grows in place.
    let (mut text, rest) = match parts {
        [Value::Text(first), rest @ ..] if Rc::strong_count(first) == 1 => {
            (std::mem::take(Rc::make_mut(first)), rest)
        }
        _ => (Text::default(), &mut *parts),
    };
    for part in rest {
        append_printed(&mut text, part, names)?;
    }
    clear(parts);
    Ok(Value::text(text))
}

#[inline(always)]
fn code_of(closure: &Value) -> Result<CodeId, Fault> {
    if let Value::Closure(closure) = closure {
        Ok(CodeId(closure.shape.0))
    } else {
        Err(FailureKind::Failed.because("this is not a function"))
    }
}

/// Moves a tail call's arguments to the start of the frame, and empties the rest.
#[inline]
fn shift_down(registers: &mut [Value], arguments: Window, frame: u16) {
    arguments.range().enumerate().for_each(|(to, from)| registers.swap(to, from));
    clear(&mut registers[arguments.count as usize..frame as usize]);
}

#[cold]
fn reraise(failure: &mut Value) -> Fault {
    if let Value::Failure(failure) = failure {
        Box::new((**failure).clone())
    } else {
        FailureKind::Failed.because("this is not a failure")
    }
}

/// Makes room for more frames. The stack is never given room past its limit, so one test serves for both.
#[cold]
fn deepen(frames: &mut Vec<Frame>, limit: usize) -> Result<(), Fault> {
    if frames.len() >= limit {
        return Err(FailureKind::Limit.because(format!("calls are nested more than {limit} deep")));
    }
    frames.reserve_exact(frames.len().max(64).min(limit - frames.len()));
    Ok(())
}
