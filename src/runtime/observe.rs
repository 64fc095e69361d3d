//! Shows the host what agents do, if `Options::observe` asks for it. None of it changes the run.

use std::rc::Rc;

use super::agent::Life;
use super::host::Instant;
use super::instance::{InstanceId, Wait};
use super::machine::Machine;
use super::sighting::Reach;
use super::{Runtime, Sent};
use crate::store::Store;
use crate::types::{AgentId, ShapeId};
use crate::value::Names;

pub enum Sight<'a> {
    Born {
        spawner: Option<AgentId>,
        facilitator: Option<AgentId>,
    },
    Died,
    /// The agent is its sender.
    Message(&'a Sent<'a>, Reach),
    /// The agent is to tell that one of its facts.
    Interest(AgentId),
    /// A recipe has outlived its first step.
    RecipeWaits(InstanceId, Rc<str>),
    RecipeEnds(InstanceId),
    /// A recipe that has yet to wait has no instance.
    TaskBegins(Option<InstanceId>, ShapeId),
    TaskEnds(Option<InstanceId>, ShapeId),
    /// A step ends, and the deltas of the changed tables hold its net changes.
    Changes(&'a Store),
    /// All that it holds, for a viewer that has come late.
    Facts(&'a Store),
}

/// One thing that an agent has done.
pub struct Observation<'a> {
    pub agent: AgentId,
    pub sight: Sight<'a>,
    pub now: Instant,
    /// When the run began.
    pub began: Instant,
    pub names: Names<'a>,
}

impl Machine<'_> {
    #[inline]
    pub(super) fn observe_agent<'a>(&mut self, agent: AgentId, sight: impl FnOnce() -> Sight<'a>) {
        if self.options.observe {
            self.show_sight(agent, sight());
        }
    }

    #[cold]
    fn show_sight(&mut self, agent: AgentId, sight: Sight) {
        let (now, names) =
            (self.host.look_at_clock(), Names { schema: &self.program.schema, agents: &self.names });
        self.host.observe(Observation { agent, sight, now, began: self.began, names });
    }
}

impl Runtime<'_> {
    #[cold]
    pub(super) fn observe_birth(&mut self, agent: AgentId) {
        let is_single = self.machine.program.schema.kinds[self.agents[agent].kind].single;
        let (spawner, facilitator) = ((!is_single).then_some(self.running.agent), self.facilitator_of(agent));
        self.machine.show_sight(agent, Sight::Born { spawner, facilitator });
    }

    /// Shows a running agent to a viewer that may not have seen it.
    pub(super) fn observe_anew(&mut self, agent: AgentId) {
        self.machine
            .show_sight(agent, Sight::Born { spawner: None, facilitator: self.facilitator_of(agent) });
        if let Some(store) = self.agents[agent].store() {
            self.machine.show_sight(agent, Sight::Facts(store));
        }
        let instances = self.agents[agent].extras.iter().flat_map(|it| it.instances.values().copied());
        instances.collect::<Vec<_>>().into_iter().for_each(|instance| self.observe_recipe(instance));
    }

    /// Only for the program's own triggers and starts.
    #[cold]
    pub(super) fn observe_recipe(&mut self, id: InstanceId) {
        let (instance, program) = (&self.instances[id], &self.machine.program);
        let state = &self.agents[instance.agent];
        let code = match instance.origin.trigger {
            _ if matches!(instance.wait, Wait::Beginning(_)) => None,
            Some(trigger) => Some(program.triggers[trigger].body),
            None if state.life != Life::Starting => None,
            None => program.agents[state.kind].start,
        };
        let function = code.map(|code| &program.functions[code]);
        if let Some(function) = function.filter(|it| !program.sources.file(it.span).library) {
            self.machine.show_sight(instance.agent, Sight::RecipeWaits(id, function.name.clone()));
        }
    }

    #[cold]
    pub(super) fn observe_changes(&mut self) {
        let agent = self.running.agent;
        if let Some(store) = self.agents[agent].store() {
            self.machine.show_sight(agent, Sight::Changes(store));
        }
    }
}
