//! What can be settled only once every function has its place in the code.

use crate::bytecode::operand::{Entry, Role};
use crate::bytecode::{Agent, PlainHandler, Program};
use crate::ir::Handler;
use crate::library::Performative;
use crate::types::{CodeId, Head, Repr, TriggerId};

/// Links the calls from the instruction `first` on, and the plain handlers of agents that lack them.
pub fn link(program: &mut Program, first: usize) {
    for at in first..program.code.len() {
        let mut instruction = program.code[at];
        instruction.each_operand(|role| {
            if let Role::Entry(entry) = role {
                entry.0 = address(program, *entry);
            }
        });
        program.code[at] = instruction;
    }
    for kind in program.agents.ids() {
        let agent = &program.agents[kind];
        let is_new = |(trigger, _): &(TriggerId, _)| {
            program.functions[program.triggers[*trigger].body].entry as usize >= first
        };
        if agent.handlers.iter().any(is_new) {
            program.agents[kind].plain_handlers = plain_handlers(program, agent);
        }
    }
}

fn address(program: &Program, Entry(number): Entry) -> u32 {
    let mut address = program.functions[CodeId(number & !Entry::PAST_BASE_CASE)].entry;
    // A test that takes more than one instruction is simply made again.
    if number & Entry::PAST_BASE_CASE != 0 {
        { program.code[address as usize] }.each_operand(|role| {
            if let Role::Target(target) = role {
                address = target.0;
            }
        });
    }
    address
}

fn plain_handlers(program: &Program, agent: &Agent) -> Vec<PlainHandler> {
    let informs = || {
        agent
            .handlers
            .iter()
            .filter(|(_, handler)| handler.performative == Performative::Inform && handler.joins.is_none())
    };
    let plain = |(trigger, handler): &(TriggerId, Handler<CodeId>)| {
        let Head::Record(shape) = handler.content.head() else { return None };
        let (first, _) =
            informs().find(|(_, other)| program.schema.fits(&handler.content, &other.content))?;
        // A construction in a message must be vetted.
        let may_hold_construction = program.has_constructions
            && program.schema.shapes[shape].slots.iter().any(|slot| {
                slot.ty.head() != Head::Text && program.schema.repr(&slot.ty, &[]) == Repr::Boxed
            });
        let is_plain = first == trigger
            && handler.guard.is_none()
            && program.triggers[*trigger].limit.is_none()
            && !may_hold_construction;
        is_plain.then(|| PlainHandler {
            shape,
            trigger: *trigger,
            entry: program.functions[program.triggers[*trigger].body].entry,
        })
    };
    informs().filter_map(plain).collect()
}
