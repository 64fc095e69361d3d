//! How agents begin and end, alone and in groups.

use super::Runtime;
use super::agent::{Agent, Item, Life};
use super::instance::{InstanceId, Origin, Running};
use super::nodes::{Letter, Sort};
use super::step::Pause;
use crate::types::{AgentId, Id, KindId};
use crate::value::{AgentName, FailureKind, Fault, Slots, Value};

impl Runtime<'_> {
    /// All single agents exist before any of them runs.
    pub(super) fn start_singles(&mut self, first: KindId) {
        let agents = self.name_singles(first);
        agents.iter().for_each(|&agent| self.create(agent, &mut []));
        agents.into_iter().for_each(|agent| self.initialise_or_report(agent));
    }

    /// Gives them in the order that they start: source order, and the main script last.
    pub(super) fn name_singles(&mut self, first: KindId) -> Vec<AgentId> {
        let schema = self.machine.program.schema.clone();
        let singles = schema.kinds.iter().filter(|(id, kind)| kind.single && *id >= first);
        let mut agents: Vec<AgentId> =
            singles.map(|(kind, _)| self.machine.names.push(AgentName { kind, key: Value::None })).collect();
        agents.rotate_left(usize::from(first == KindId::MAIN));
        agents.retain(|&agent| !self.is_remote(agent));
        agents
    }

    pub(super) fn initialise_or_report(&mut self, agent: AgentId) {
        if let Err(fault) = self.initialise(agent) {
            self.running.agent = agent;
            let report = self.failure_report(&Origin::default(), None, &fault);
            self.machine.report(report);
        }
    }

    /// The arguments are the parameters, then the group or `None`.
    pub(super) fn spawn(&mut self, kind: KindId, arguments: &mut [Value]) -> Result<AgentId, Fault> {
        let named = self.keyed_name(kind, arguments);
        if let Some(restored) = self.claim(kind, named, &arguments[..arguments.len() - 1]) {
            self.join_given_group(restored, arguments);
            return Ok(restored);
        }
        let agent = named.unwrap_or_else(|| {
            let key = Value::int(self.next_of_kind(kind));
            self.machine.names.push(AgentName { kind, key })
        });
        self.spawn_as(agent, arguments).map(|()| agent)
    }

    /// `None` for a kind without a key.
    #[inline(always)]
    pub(super) fn keyed_name(&mut self, kind: KindId, parameters: &[Value]) -> Option<AgentId> {
        let declared = parameters.iter().zip(&self.machine.program.schema.kinds[kind].parameters);
        let mut key: Slots = declared.filter(|(_, slot)| slot.key).map(|(value, _)| value.clone()).collect();
        (!key.is_empty()).then(|| self.machine.name(kind, &mut key))
    }

    pub(super) fn next_of_kind(&mut self, kind: KindId) -> i64 {
        *self.spawned.entry(kind).and_modify(|count| *count += 1).or_insert(1)
    }

    #[inline(always)]
    pub(super) fn spawn_as(&mut self, agent: AgentId, arguments: &mut [Value]) -> Result<(), Fault> {
        if !matches!(self.life_of(agent), Life::Unborn | Life::Stopped) {
            return Err(FailureKind::Constraint
                .because(format!("{} is running already", self.machine.names().agent(agent))));
        }
        let count = arguments.len() - 1;
        self.admit(agent, self.machine.names[agent].kind, &arguments[..count])?;
        self.trace(|names| format!("spawns {}", names.agent(agent)));
        self.create(agent, &mut arguments[..count]);
        self.initialise(agent)?;
        self.join_given_group(agent, arguments);
        Ok(())
    }

    #[inline]
    pub(super) fn join_given_group(&mut self, agent: AgentId, arguments: &[Value]) {
        if let Some(&Value::Group(group)) = arguments.last() {
            self.join_group(agent, group);
        }
    }

    /// A restored agent may have to leave another group first.
    pub(super) fn join_group(&mut self, agent: AgentId, group: u64) {
        if let Some(old) = self.agents[agent].extras().group.replace(group) {
            self.groups.leave(old, agent);
        }
        if !self.groups.join(group, agent) {
            self.deliver(agent, Item::Stop);
        }
    }

    /// Gives every name up to this one a state.
    #[inline]
    pub(super) fn extend_agents(&mut self, last: AgentId) {
        while self.agents.next_id().index() <= last.index() {
            self.agents.push(Agent::unborn(self.machine.names[self.agents.next_id()].kind));
        }
    }

    pub(super) fn create(&mut self, agent: AgentId, parameters: &mut [Value]) {
        self.extend_agents(agent);
        let state = &mut self.agents[agent];
        let given = parameters.iter_mut().map(Value::take);
        let count = self.machine.program.agents[state.kind].vars;
        let mut vars = Vec::with_capacity(count);
        vars.extend(given);
        vars.resize_with(count, Value::default);
        state.vars = vars.into();
        state.life = Life::Starting;
        let kind = &self.machine.program.agents[state.kind];
        if kind.start.is_some() || kind.init.is_some() || kind.acts_on_nothing {
            self.post(agent, Item::Start);
        } else {
            state.life = Life::Running;
            state.settle(kind.has_priorities);
        }
        self.note_birth(agent);
        if self.machine.options.observe {
            self.observe_birth(agent);
        }
        self.renew_offers(agent, None);
        if self.peers.is_some() {
            self.welcome(agent);
        }
    }

    /// Runs an agent's declarations within the current step, so that its interests are in place as
    /// soon as `spawn` is over. If they fail, the agent never starts.
    pub(super) fn initialise(&mut self, agent: AgentId) -> Result<(), Fault> {
        let Some(init) = self.machine.program.agents[self.agents[agent].kind].init else {
            return self.connect_new(agent);
        };
        let spawner = std::mem::replace(&mut self.running, Running::idle(agent));
        let fuel = std::mem::replace(&mut self.machine.vm.fuel, self.machine.options.limits.evaluation_fuel);
        let outer = self.machine.vm.enter(&self.machine.program, init, std::iter::empty());
        self.declaring += 1;
        let outcome = match self.drive() {
            Pause::Ended(outcome) => outcome.map(drop),
            _ => Err(self.machine.vm.abandon(&self.machine.program, self.machine.out_of_fuel())),
        };
        self.declaring -= 1;
        self.machine.vm.restore(outer);
        self.machine.vm.fuel = fuel;
        if outcome.is_err() {
            self.agent().extras().store = None;
            self.stop_agent();
        } else if self.agent().extras.is_some() {
            // What it tells the directories must get there before anything that its spawner asks.
            self.flush_outbox();
        }
        self.running = spawner;
        outcome.and_then(|()| self.connect_new(agent))
    }

    /// The first step is the declarations together with `on start` up to its first wait.
    pub(super) fn begin_life(&mut self) {
        let kind = self.agent().kind;
        if self.agent().life != Life::Starting {
            return;
        }
        if self.machine.program.agents[kind].acts_on_nothing {
            self.world();
        }
        self.running.origin = Origin::default();
        match self.machine.program.agents[kind].start {
            Some(start) => self.begin(start, std::iter::empty()),
            None => self.end_recipe(Ok(Value::Unit)),
        }
    }

    pub(super) fn end_start(&mut self) {
        let agent = self.agent();
        if agent.life == Life::Starting {
            agent.life = Life::Running;
            let held =
                agent.extras.as_mut().map(|extras| std::mem::take(&mut extras.held)).unwrap_or_default();
            held.into_iter().rev().for_each(|message| agent.mailbox.push_front(Item::Message(message)));
        }
    }

    /// Stopping another agent is like a message to it: it comes after those sent before.
    pub(super) fn stop(&mut self, target: &Value) -> Result<(), Fault> {
        let agents = match target {
            Value::Handle(handle) if self.running.instance == Some(InstanceId::of(handle.instance)) => {
                return Err(self.stop_running());
            }
            Value::Handle(handle) => {
                self.interrupt(InstanceId::of(handle.instance));
                return Ok(());
            }
            Value::Group(group) => {
                if self.peers.is_some() {
                    let agent = self.running.agent;
                    self.dispatch_letter(Letter::new(agent, agent, Sort::StopGroup).with(target.clone()));
                }
                self.close_group(*group)
            }
            agent if agent.as_agent() == self.running.agent => {
                self.instance();
                self.stop_agent();
                return Err(self.stop_running());
            }
            agent => vec![agent.as_agent()],
        };
        self.stop_agents(agents);
        Ok(())
    }

    /// Gives its members.
    pub(super) fn close_group(&mut self, group: u64) -> Vec<AgentId> {
        self.note_stopped_group(group);
        if self.peers.is_some() {
            self.strike_off_members(group);
        }
        self.groups.stop(group)
    }

    pub(super) fn stop_agents(&mut self, agents: Vec<AgentId>) {
        for agent in agents {
            if self.is_alive(agent) || self.is_remote(agent) {
                self.announce_stop(agent);
                self.dispatch(agent, Item::Stop);
            }
        }
    }

    /// The agent takes no more messages and fires no more triggers. It ends when its recipes have.
    pub(super) fn stop_agent(&mut self) {
        let agent = self.agent();
        if !agent.is_alive() {
            return self.die_if_done();
        }
        agent.life = Life::Stopping;
        self.conversations.note_stop(self.running.agent);
        self.note_stopping();
        self.begin_leaving();
        let Some(extras) = &mut self.agent().extras else { return self.die() };
        let (waiting, mut timers) = std::mem::take(&mut extras.agenda).abandon();
        timers.append(&mut extras.timers);
        let (held, instances) =
            (std::mem::take(&mut extras.held), extras.instances.values().copied().collect::<Vec<_>>());
        timers.into_iter().for_each(|timer| self.timers.cancel(timer));
        waiting.into_iter().chain(held).for_each(|message| self.bounce(self.running.agent, message));
        instances.iter().for_each(|&instance| self.interrupt(instance));
        if instances.is_empty() {
            self.die();
        }
    }

    pub(super) fn die(&mut self) {
        if !self.end_leaving() {
            return;
        }
        let id = self.running.agent;
        self.trace(|_| "stops".into());
        self.machine.observe_agent(id, || super::Sight::Died);
        self.note_death();
        if self.trial.is_some() {
            self.show_death();
        }
        self.withdraw_interests();
        if self.outside.is_used {
            self.disconnect();
        }
        let agent = self.agent();
        let (kind, is_scheduled) = (agent.kind, agent.is_scheduled);
        let Agent { mailbox, extras, .. } =
            std::mem::replace(agent, Agent { life: Life::Stopped, is_scheduled, ..Agent::unborn(kind) });
        let mut sorted = Default::default();
        if let Some(extras) = extras {
            extras.expiries.into_values().for_each(|timer| self.timers.cancel(timer));
            extras.group.into_iter().for_each(|group| self.groups.leave(group, id));
            sorted = extras.sorted;
        }
        for item in sorted.into_values().chain(mailbox) {
            match item {
                Item::Message(message) => self.bounce(id, message),
                Item::Letter(_) => self.post(id, item),
                _ => {}
            }
        }
    }
}
