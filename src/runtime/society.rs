//! The runtime's share in finding and in federations: it tells the directories who stops, keeps the
//! borders that types cannot show, and ends a federation as one. The directories themselves are agents.

use super::Runtime;
use super::agent::{Item, Life, Message, Route};
use super::instance::Running;
use crate::library::Performative;
use crate::types::{AgentId, KindId, may_talk};
use crate::value::{FailureKind, Fault, Value};

impl Runtime<'_> {
    /// For each directory, the news that an agent is stopping.
    pub(super) fn departure_of(&self, agent: AgentId) -> impl Iterator<Item = (AgentId, Item)> + use<> {
        let sender = self.running.agent;
        self.machine.program.schema.directory.into_iter().flat_map(move |directory| {
            [directory.name_server, directory.facilitator].map(|receiver| {
                let content = Value::record(directory.departure, [Value::agent(agent)]);
                let (performative, route) = (Performative::Inform, Route::Event);
                (receiver, Item::Message(Message { performative, route, sender, content }))
            })
        })
    }

    /// Has the directories drop an agent that is being told to stop, and its members, before the
    /// running agent can ask them again.
    pub(super) fn announce_stop(&mut self, agent: AgentId) {
        for leaver in std::iter::once(agent).chain(self.members_of(agent)) {
            self.departure_of(leaver).for_each(|(directory, news)| self.dispatch(directory, news));
        }
    }

    fn members_of(&self, agent: AgentId) -> Vec<AgentId> {
        let members = self.agents.get(agent).and_then(|state| state.extras.as_ref()?.members.as_deref());
        members.into_iter().flatten().copied().collect()
    }

    /// Lets queries reach the running agent before its start has ended, or no longer.
    pub(super) fn answer_queries(&mut self, answers: bool) {
        let agent = self.agent();
        let extras = agent.extras();
        extras.answers_queries = answers;
        let is_due = |message: &Message| answers && message.performative == Performative::Query;
        let (due, held): (Vec<_>, Vec<_>) = std::mem::take(&mut extras.held).into_iter().partition(is_due);
        extras.held = held.into();
        due.into_iter().rev().for_each(|query| agent.mailbox.push_front(Item::Message(query)));
    }

    /// A member's facilitator is its last parameter.
    fn facilitator_among(&self, kind: KindId, values: &[Value]) -> Option<AgentId> {
        let kind = &self.machine.program.schema.kinds[kind];
        kind.federation.and_then(|_| values.get(kind.parameters.len() - 1)).map(Value::as_agent)
    }

    pub(super) fn facilitator_of(&self, agent: AgentId) -> Option<AgentId> {
        self.agents.get(agent).and_then(|state| self.facilitator_among(state.kind, &state.vars))
    }

    /// Whether no border lies between the running agent and another.
    pub(super) fn reaches(&self, other: AgentId) -> bool {
        let (agent, schema) = (self.running.agent, &self.machine.program.schema);
        // A member of another node has no facilitator here, and stands in for it.
        let is_member = schema.kinds[self.machine.names[other].kind].federation.is_some();
        let others = self.facilitator_of(other).or(is_member.then_some(other));
        may_talk((agent, self.facilitator_of(agent)), (other, others))
            || schema.is_directory(agent)
            || schema.is_directory(other)
    }

    #[inline(never)]
    pub(super) fn check_border(&mut self, receiver: AgentId) -> Result<(), Fault> {
        if self.reaches(receiver) || !self.is_alive(receiver) && !self.is_remote(receiver) {
            return Ok(());
        }
        let (sender, names) = (self.running.agent, self.machine.names());
        let facilitator = self.facilitator_of(sender).or(self.facilitator_of(receiver));
        let facilitator = facilitator.map_or("of its federation".into(), |it| names.agent(it));
        Err(FailureKind::Constraint.because(format!(
            "{} can reach {} only through the facilitator {facilitator}",
            names.agent(sender),
            names.agent(receiver)
        )))
    }

    /// Adds an agent that is about to be spawned to its federation, if it has one.
    pub(super) fn admit(&mut self, agent: AgentId, kind: KindId, parameters: &[Value]) -> Result<(), Fault> {
        let Some(facilitator) = self.facilitator_among(kind, parameters) else { return Ok(()) };
        if !self.is_alive(facilitator) {
            let name = self.machine.names().agent(facilitator);
            return Err(FailureKind::Missing.because(format!("{name} has stopped")));
        }
        self.agents[facilitator].extras().members.get_or_insert_default().insert(agent);
        Ok(())
    }

    /// For an agent that has come back from a kept state. If its federation was ending, it goes on with that.
    pub(super) fn readmit(&mut self, agent: AgentId) {
        let (kind, vars) = (self.agents[agent].kind, self.agents[agent].vars.clone());
        if self.admit(agent, kind, &vars).is_err() {
            self.agents[agent].mailbox.push_front(Item::Stop);
            self.schedule(agent);
        }
    }

    /// Whether a kept message says that an agent has left which this run has started again.
    pub(super) fn is_outdated_departure(&self, item: &Item) -> bool {
        let departure = self.machine.program.schema.directory.map(|directory| directory.departure);
        matches!(item, Item::Message(Message { content, .. })
            if departure.is_some() && content.shape() == departure && self.is_alive(content.slot(0).as_agent()))
    }

    /// The running agent has begun to stop. Its members begin with it, rather than after their
    /// mailboxes, so that none goes on to find the others gone.
    pub(super) fn begin_leaving(&mut self) {
        for (directory, news) in self.departure_of(self.running.agent) {
            self.deliver(directory, news);
        }
        if self.peers.is_some() {
            self.withdraw_notices();
        }
        for member in self.members_of(self.running.agent) {
            if self.agents[member].extras().preempted.is_some() {
                // A step is never cut in two.
                self.agents[member].mailbox.push_front(Item::Stop);
            } else {
                let facilitator = std::mem::replace(&mut self.running, Running::idle(member));
                self.stop_agent();
                self.running = facilitator;
            }
            self.schedule(member);
        }
    }

    /// False while the running agent must wait for its members. A facilitator goes last, so that the
    /// names of its members are free as soon as its own is.
    pub(super) fn end_leaving(&mut self) -> bool {
        let agent = self.running.agent;
        if !self.members_of(agent).is_empty() {
            return false;
        }
        if let Some(facilitator) = self.facilitator_of(agent).filter(|&it| self.life_of(it) != Life::Unborn) {
            let members = self.agents[facilitator].extras().members.get_or_insert_default();
            members.swap_remove(&agent);
            if members.is_empty() && self.life_of(facilitator) == Life::Stopping {
                self.post(facilitator, Item::Stop);
            }
        }
        true
    }
}
