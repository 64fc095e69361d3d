//! Spawning an agent wherever its name belongs.
//!
//! `spawn` is no wait, and yet an agent's declarations have run when it is over. So where a program
//! could tell, it is an errand. Elsewhere the spawner goes straight on, and order alone puts the birth first.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::letters::{Letter, Sort};
use crate::runtime::Runtime;
use crate::runtime::agent::Item;
use crate::runtime::instance::{Origin, Running};
use crate::runtime::step::Next;
use crate::types::{AgentId, KindId, Type};
use crate::value::{AgentName, Fault, Value};

#[derive(Default)]
pub struct Births {
    /// The agents that an `on start` has spawned since the node's restart.
    respawned: HashSet<AgentId>,
    /// How many agents without a key each `on start` has spawned with the same arguments, by a hash of those.
    alike: HashMap<u32, i64>,
    /// For each agent here, the holders elsewhere that have told it facts.
    tellers: HashMap<AgentId, IndexSet<AgentId>>,
    /// The listed agents that this node has spawned elsewhere into each group, and the group of each.
    members: HashMap<u64, IndexSet<AgentId>>,
    groups: HashMap<AgentId, u64>,
}

impl Births {
    /// Whether its group has been stopped, which may come before the news of its birth.
    pub fn is_struck_off(&self, agent: AgentId) -> bool {
        self.groups.get(&agent).is_some_and(|group| !self.members.contains_key(group))
    }

    pub fn forget_member(&mut self, agent: AgentId) {
        if let Some(Entry::Occupied(mut members)) =
            self.groups.remove(&agent).map(|group| self.members.entry(group))
        {
            members.get_mut().swap_remove(&agent);
            if members.get().is_empty() {
                members.remove();
            }
        }
    }

    pub fn note_teller(&mut self, receiver: AgentId, holder: AgentId) {
        self.tellers.entry(receiver).or_default().insert(holder);
    }
}

impl Runtime<'_> {
    /// The arguments are the parameters, then the group or `None`.
    #[inline(never)]
    pub(in crate::runtime) fn spawn_anywhere(
        &mut self,
        kind: KindId,
        arguments: &mut [Value],
    ) -> Result<Next, Fault> {
        let is_starting = self.is_in_start();
        let agent = match self.keyed_name(kind, arguments) {
            Some(agent) => agent,
            None if is_starting && self.keeping.is_some() => self.lasting_name(kind, arguments),
            None => {
                let serial = self.next_of_kind(kind).wrapping_add(self.peers().first_number() as i64);
                self.machine.names.push(AgentName { kind, key: Value::int(serial) })
            }
        };
        // The `on start` of a restarted node runs again, and the agents that it spawned may still be there.
        let peers = self.peers();
        let may_be_running = is_starting && peers.node.is_restart && peers.births.respawned.insert(agent);
        if !self.is_remote(agent) {
            return self
                .spawn_or_claim(agent, arguments, may_be_running)
                .map(|()| Next::Continue(Value::agent(agent)));
        }
        if let (Some(&Value::Group(group)), Some(_)) =
            (arguments.last(), self.machine.program.schema.directory)
        {
            let births = &mut self.peers().births;
            births.forget_member(agent);
            births.members.entry(group).or_default().insert(agent);
            births.groups.insert(agent, group);
        }
        let tag = self.must_await_birth().then(|| self.new_tag());
        let letter = Letter::new(self.running.agent, agent, Sort::Spawn { tag: tag.clone(), may_be_running });
        let letter = letter.with(Value::tuple(arguments.iter_mut().map(Value::take)));
        self.check_size(&letter)?;
        self.route(letter);
        Ok(match tag {
            Some(tag) => self.await_errand(tag, agent, None),
            None => Next::Continue(Value::agent(agent)),
        })
    }

    fn must_await_birth(&self) -> bool {
        let program = &self.machine.program;
        let could_tell = program.schema.directory.is_some()
            || !program.interests.values().is_empty()
            || self.machine.vm.has_catch(program);
        could_tell && self.may_halt()
    }

    /// A name without a key that the same `spawn` gives again after a restart.
    fn lasting_name(&mut self, kind: KindId, arguments: &[Value]) -> AgentId {
        let parameters = arguments[..arguments.len() - 1].iter().cloned();
        let spawning = Value::list(parameters.chain([Value::agent(self.running.agent)]));
        let text = self.machine.names().json(&spawning, &Type::DYNAMIC)
            + &self.machine.program.schema.kinds[kind].name;
        let hash = crc32fast::hash(text.as_bytes());
        let count = self.peers().births.alike.entry(hash).and_modify(|count| *count += 1).or_insert(1);
        let serial = (1 << 62) + (i64::from(hash) << 28) + *count;
        self.machine.any_agent(kind, Value::int(serial))
    }

    fn spawn_or_claim(
        &mut self,
        agent: AgentId,
        arguments: &mut [Value],
        may_be_running: bool,
    ) -> Result<(), Fault> {
        let kind = self.machine.names[agent].kind;
        if self.claim(kind, Some(agent), &[]).is_some() || may_be_running && self.is_alive(agent) {
            self.join_given_group(agent, arguments);
            return Ok(());
        }
        self.spawn_as(agent, arguments)
    }

    /// Between the `stop` and the `spawn`, the spawner has waited, and on one node the agent would have gone by now.
    pub(super) fn take_spawn(&mut self, letter: Letter) {
        let is_stop = |item: &Item| matches!(item, Item::Stop);
        let state = &self.agents[letter.receiver];
        match letter.sort {
            Sort::Spawn { tag: Some(_), .. } if state.is_alive() && state.mailbox.iter().any(is_stop) => {
                self.post(letter.receiver, Item::Letter(letter.into()))
            }
            _ => self.take_put_off(letter),
        }
    }

    pub(in crate::runtime) fn take_put_off(&mut self, Letter { sender, receiver, sort, content }: Letter) {
        let Sort::Spawn { tag, may_be_running } = sort else { return };
        let running = std::mem::replace(&mut self.running, Running::idle(sender));
        let outcome = self.spawn_or_claim(receiver, &mut content.slots().to_vec(), may_be_running);
        self.running = running;
        match (tag, outcome) {
            (Some(tag), outcome) => {
                self.write(Letter::answer(receiver, sender, tag, outcome.map(|()| Value::Unit)))
            }
            (None, outcome) => {
                outcome.err().into_iter().for_each(|it| self.report_stillbirth(sender, receiver, it))
            }
        }
    }

    /// For a `spawn` that has failed after its spawner went on.
    pub(super) fn report_stillbirth(&mut self, spawner: AgentId, agent: AgentId, mut fault: Fault) {
        fault.span.get_or_insert(self.span_of(self.machine.names[agent].kind));
        let report = self.as_agent(spawner, |this| this.failure_report(&Origin::default(), None, &fault));
        self.machine.report(report);
    }

    /// Has the directories here drop a stopped group's members on other nodes, before those can say so.
    pub(in crate::runtime) fn strike_off_members(&mut self, group: u64) {
        for member in self.peers().births.members.remove(&group).unwrap_or_default() {
            self.announce_stop(member);
        }
    }

    /// An agent has been created here. What was offered to its name before is lost on it.
    #[inline(never)]
    pub(in crate::runtime) fn welcome(&mut self, agent: AgentId) {
        for holder in self.peers().births.tellers.remove(&agent).unwrap_or_default() {
            self.write(Letter::new(agent, holder, Sort::Renew));
        }
        self.tell_losses(agent);
    }
}
