//! Turns the last use of a value into a move. That leaves it with one owner, which is what lets
//! `xs := Append(xs, x)` and its like work in place.

use crate::bytecode::operand::Role;
use crate::bytecode::{Catch, Instruction, Site};

/// A set of value registers. Those past its width are never moved.
type Registers = u128;

fn bit(register: u16) -> Registers {
    1u128.checked_shl(register.into()).unwrap_or(0)
}

#[derive(Default)]
struct Flow {
    reads: Registers,
    writes: Registers,
    target: Option<usize>,
}

/// Targets count from the start of `code`.
pub fn move_last_uses(code: &mut [Instruction], sites: &[Site], catches: &[Catch]) {
    if !code.iter().any(|instruction| matches!(instruction, Instruction::Share { .. })) {
        return;
    }
    let flows: Vec<Flow> = code.iter_mut().map(flow).collect();
    let mut live: Vec<Registers> = vec![0; code.len() + 1];
    let after = |live: &[Registers], at: usize, instruction: &Instruction| {
        let next = if instruction.falls_through() { live[at + 1] } else { 0 };
        next | flows[at].target.map_or(0, |target| live[target])
    };
    let on_failure = |live: &[Registers], at: usize| {
        let around = std::iter::successors(sites[at].catch, |&catch| catches[catch as usize].outer)
            .map(|catch| catches[catch as usize]);
        around.fold(0, |all, catch| all | live[catch.target.0 as usize] & !catch.failure.map_or(0, bit))
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (at, instruction) in code.iter().enumerate().rev() {
            let before =
                after(&live, at, instruction) & !flows[at].writes | flows[at].reads | on_failure(&live, at);
            changed |= std::mem::replace(&mut live[at], before) != before;
        }
    }
    for (at, instruction) in code.iter_mut().enumerate() {
        if let Instruction::Share { to, from } = *instruction
            && bit(from.0) & !after(&live, at, instruction) != 0
        {
            *instruction = Instruction::Move { to, from };
        }
    }
}

fn flow(instruction: &mut Instruction) -> Flow {
    let mut flow = Flow::default();
    instruction.each_operand(|role| match role {
        Role::Read(register) => flow.reads |= bit(register),
        Role::Write(register) => flow.writes |= bit(register),
        Role::Window(window) => {
            flow.reads |= window.range().take(128).fold(0, |all, register| all | bit(register as u16))
        }
        Role::Target(target) => flow.target = Some(target.0 as usize),
        _ => {}
    });
    flow
}
