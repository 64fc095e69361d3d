//! Says for each agent whether it lives here, and otherwise where its letters go.

use super::hosting::{Address, Hosted, Hosting, Part};
use crate::bytecode::Program;
use crate::ir::{Place, Transport, Via};
use crate::library::Operation;
use crate::runtime::{Detached, Runtime};
use crate::source::closest;
use crate::types::{AgentId, Id, IdVec, KindId, Schema};

pub struct Placement {
    /// The kinds that stay on the first thread.
    pinned: Vec<KindId>,
    homes: IdVec<AgentId, Home>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Here,
    Thread(u16),
    /// The network finds it by its address.
    Away,
}

impl Placement {
    pub fn new(program: &Program, hosting: &Hosting) -> Placement {
        let outside = &program.outside;
        let has_outside = !outside.processes.values().is_empty() || !outside.transfers.values().is_empty();
        let kinds = program.agents.ids().filter(|_| has_outside && matches!(hosting, Hosting::Thread { .. }));
        let pinned =
            kinds.filter(|&kind| shares_outside(program, kind)).map(|kind| root_of(&program.schema, kind));
        Placement { pinned: pinned.collect(), homes: IdVec::default() }
    }
}

/// Whether a kind uses stdin, or a process or a stream that all agents share. Each thread would open its own.
fn shares_outside(program: &Program, kind: KindId) -> bool {
    let outside = &program.outside;
    let is_shared = |process| {
        let process = &outside.processes[process];
        process.owner.is_none() && process.transport != Transport::Http
    };
    let is_standard = |transfer| outside.transfers[transfer].place == Place::Standard;
    let mut inputs = outside.inputs.iter().filter(|input| input.kind == kind);
    inputs.any(|input| is_shared(input.process) || input.transfer.is_some_and(is_standard))
        || program.operations_of(kind).into_iter().any(|operation| match operation {
            Operation::Call(binding) => {
                matches!(outside.bindings[binding].via, Via::Method(process, _) if is_shared(process))
            }
            Operation::Load(transfer) | Operation::Save(transfer) => is_standard(transfer),
            _ => false,
        })
}

/// The outermost federation that a kind is in, or the kind itself.
pub fn root_of(schema: &Schema, kind: KindId) -> KindId {
    std::iter::successors(Some(kind), |&kind| schema.kinds[kind].federation).last().unwrap_or(kind)
}

/// The kinds that some node must host. The library's agents are on every node, and members with their federation.
pub fn hosted_kinds(program: &Program) -> impl Iterator<Item = KindId> {
    let is_own =
        |kind: KindId| kind == KindId::MAIN || !program.sources.file(program.schema.kinds[kind].span).library;
    program
        .schema
        .kinds
        .ids()
        .filter(move |&kind| is_own(kind) && program.schema.kinds[kind].federation.is_none())
}

impl Runtime<'_> {
    #[inline]
    pub(in crate::runtime) fn is_remote(&mut self, agent: AgentId) -> bool {
        self.peers.is_some() && self.home_of(agent) != Home::Here
    }

    #[inline(never)]
    pub(super) fn home_of(&mut self, agent: AgentId) -> Home {
        while self.peers().placement.homes.next_id().index() <= agent.index() {
            let next = self.peers().placement.homes.next_id();
            let home = self.find_home(next);
            self.peers().placement.homes.push(home);
        }
        self.peers().placement.homes[agent]
    }

    fn find_home(&mut self, agent: AgentId) -> Home {
        let schema = &self.machine.program.schema;
        if schema.is_directory(agent) {
            return Home::Here;
        }
        let (kind, address) =
            (root_of(schema, self.machine.names[agent].kind), self.machine.address_of(agent));
        let peers = self.peers();
        match peers.node.hosting {
            Hosting::Thread { index, count } => {
                let number = kind.index() + address.number() as usize;
                let thread = if peers.placement.pinned.contains(&kind) { 0 } else { number % count };
                if thread == index { Home::Here } else { Home::Thread(thread as u16) }
            }
            ref named if named.has(&address) => Home::Here,
            _ => Home::Away,
        }
    }

    /// Whether an agent belongs to another process, which hosts these.
    pub(super) fn is_among(&mut self, agent: AgentId, hosting: &Hosting) -> bool {
        self.is_remote(agent) && hosting.has(&self.machine.address_of(agent))
    }
}

impl Hosting {
    /// Threads go by more than an address, so this is false for them.
    pub fn has(&self, address: &Address) -> bool {
        matches!(self, Hosting::Named(all) if all.iter().any(|hosted| hosted.has(address)))
    }
}

impl Detached<'_> {
    /// Reads `Monitor`, `Probe`, `Probe(7)` or `Probe:1/3`.
    pub fn hosted(&mut self, text: &str) -> Result<Hosted, String> {
        let (program, text) = (self.0.program.clone(), text.trim());
        let (name, rest) = text.split_at(text.find(['(', '#', ':']).unwrap_or(text.len()));
        let kinds = &program.schema.kinds;
        let Some(id) = hosted_kinds(&program).find(|&kind| *kinds[kind].name == *name) else {
            return Err(match kinds.iter().find(|(_, kind)| *kind.name == *name) {
                Some((id, kind)) if kind.federation.is_some() => {
                    format!(
                        "`{name}` lives with its federation: name `{}`",
                        kinds[root_of(&program.schema, id)].name
                    )
                }
                Some(_) => format!("`{name}` is on every node"),
                None => {
                    let known = hosted_kinds(&program).map(|kind| &*kinds[kind].name);
                    let hint =
                        closest(name, known).map_or(String::new(), |it| format!("; did you mean `{it}`?"));
                    format!("the program has no agent `{name}`{hint}")
                }
            });
        };
        let part = match rest.strip_prefix(':') {
            _ if rest.is_empty() => Part::All,
            _ if kinds[id].single => {
                return Err(format!("`{name}` is a single agent, so its name is enough"));
            }
            _ if kinds[id].is_federation => {
                return Err(format!("one node hosts every `{name}`, with all members"));
            }
            Some(share) => {
                let numbers =
                    share.split_once('/').and_then(|(k, n)| Some((k.parse().ok()?, n.parse().ok()?)));
                match numbers {
                    Some((number @ 1.., count)) if number <= count => {
                        Part::Share { index: number - 1, count }
                    }
                    _ => return Err(format!("a share is written as in `{name}:1/3`, the first of three")),
                }
            }
            None => {
                let agent = self.0.agent_called(text)?;
                Part::One(self.0.address_of(agent).key)
            }
        };
        Ok(Hosted { kind: name.into(), part })
    }
}
