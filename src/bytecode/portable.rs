//! What a node needs to name the code that messages refer to, and to check what comes with it.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::{Instruction, Program};
use crate::library::Operation;
use crate::source::Span;
use crate::types::{CodeId, IdVec, InterestId, KindId, ShapeId, TriggerId, Type};

#[derive(Clone, Default)]
pub struct Portable {
    /// Those that may run in another agent: the questions of `query`, and the filters of interests.
    pub closures: HashMap<CodeId, Signature>,
    pub interests: IdVec<InterestId, Span>,
    /// The type of the conversation that each handler joins.
    pub conversations: HashMap<TriggerId, Type>,
    /// The library's relation for the agents of a lost node, if the program names it.
    pub unreachable: Option<ShapeId>,
}

#[derive(Clone)]
pub struct Signature {
    pub captures: Vec<Type>,
    pub result: Type,
}

impl Program {
    /// All that the recipes of a kind of agent can ask of the runtime.
    pub fn operations_of(&self, kind: KindId) -> Vec<Operation> {
        let agent = &self.agents[kind];
        let triggers = agent.triggers.iter().map(|&id| &self.triggers[id]);
        let mut functions: IndexSet<CodeId> =
            triggers.map(|trigger| trigger.body).chain(agent.init).chain(agent.start).collect();
        let mut operations = Vec::new();
        for next in 0.. {
            let Some(function) = functions.get_index(next).map(|&code| &self.functions[code]) else { break };
            for instruction in &self.code[function.entry as usize..function.end as usize] {
                match *instruction {
                    Instruction::Call { entry, .. } | Instruction::TailCall { entry, .. } => {
                        functions.insert(self.sites[entry.0 as usize].function);
                    }
                    Instruction::Closure { code, .. } => _ = functions.insert(code),
                    Instruction::Operate { operation, .. } => operations.push(operation),
                    _ => {}
                }
            }
        }
        operations
    }
}
