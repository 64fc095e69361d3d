//! Looks into one agent between steps, and holds it still.

use std::rc::Rc;

use super::Runtime;
use super::agent::Item;
use super::instance::{Instance, Wait};
use super::report::describe;
use super::timers::NEVER;
use crate::source::Span;
use crate::store::{Store, View};
use crate::types::{AgentId, TableId, TriggerId};
use crate::value::{Value, show_duration};

/// A recipe that has begun and not ended.
pub struct Underway {
    pub name: Rc<str>,
    /// What it waits for, such as "an answer from Meter".
    pub awaits: String,
    /// The innermost place in the program's own code.
    pub place: Option<Span>,
}

impl Runtime<'_> {
    /// A var that standing conditions may read is kept in its table.
    pub fn var(&self, agent: AgentId, index: u16, table: Option<TableId>) -> Option<&Value> {
        let stored = table.and_then(|table| self.store_of(agent)?.current(table, &[], View::Now)?.first());
        stored.or(self.agents[agent].vars.get(usize::from(index)))
    }

    pub fn store_of(&self, agent: AgentId) -> Option<&Store> {
        self.agents[agent].store()
    }

    /// What waits for an agent, each with its sender if it is a message.
    pub fn mail(&self, agent: AgentId) -> impl Iterator<Item = (Option<AgentId>, String)> {
        let (state, names) = (&self.agents[agent], self.names());
        let extras = state.extras.as_deref().into_iter();
        let put_off = extras.clone().flat_map(|it| it.agenda.messages().chain(&it.held));
        let items = extras.flat_map(|it| it.sorted.values()).chain(&state.mailbox);
        put_off.map(move |it| (Some(it.sender), describe(names, it))).chain(items.map(move |item| {
            let text = match item {
                Item::Message(message) => return (Some(message.sender), describe(names, message)),
                Item::Start => "its start".into(),
                Item::Resume(..) => "the end of a wait".into(),
                Item::Deadline(..) => "a time limit".into(),
                Item::Held(trigger, ..) => format!("a match of `{}` has held", self.title(*trigger)),
                Item::Lapse(table, ..) => format!("a `{}` lapses", names.schema.tables[*table].name),
                Item::Tick(trigger) => format!("a tick of `{}`", self.title(*trigger)),
                Item::Input { fact, .. } => format!("the input {}", names.brief(fact)),
                Item::Sync => "a new interest".into(),
                Item::Stop => "its stop".into(),
                Item::Letter(_) => "a `spawn` of its name".into(),
            };
            (None, text)
        }))
    }

    fn title(&self, trigger: TriggerId) -> Rc<str> {
        let program = &self.machine.program;
        program.functions[program.triggers[trigger].body].name.clone()
    }

    /// Oldest first, and then the bidders that have no instance.
    pub fn underway(&self, agent: AgentId) -> impl Iterator<Item = Underway> {
        let program = &self.machine.program;
        let instances = self.agents[agent].extras.iter().flat_map(|it| it.instances.values());
        let recipes = instances.map(|&id| &self.instances[id]).map(move |instance| Underway {
            name: match (&instance.handle, instance.origin.trigger) {
                (Some((_, span)), _) if program.sources.file(*span).library => {
                    "a recipe of the library".into()
                }
                (Some((_, span)), _) => program.sources.text(*span).lines().next().unwrap_or_default().into(),
                (_, Some(trigger)) => self.title(trigger),
                _ => "the start".into(),
            },
            awaits: self.awaited_by(instance),
            place: instance.stack.trace(program).find(|&span| !program.sources.file(span).library),
        });
        recipes.chain(self.conversations.parked_in(agent).map(|trigger| Underway {
            name: self.title(trigger),
            awaits: "for the verdict on its bid".into(),
            place: None,
        }))
    }

    /// What follows "waits".
    pub(super) fn awaited_by(&self, instance: &Instance) -> String {
        match &instance.wait {
            _ if instance.is_suspended => "to be resumed".into(),
            Wait::Answer(agent) if self.is_suspended(*agent) => {
                format!("for an answer from {}, which is suspended", self.names().agent(*agent))
            }
            Wait::Answer(agent) if self.life_of(*agent) == super::Life::Starting => format!(
                "for an answer from {}, which handles no message until its start has ended",
                self.names().agent(*agent)
            ),
            Wait::Answer(agent) => format!("for an answer from {}", self.names().agent(*agent)),
            Wait::Moves(listening) => self.describe_listening(listening),
            Wait::Condition(..) => "for this condition".into(),
            Wait::Sleep(timer) => match self.timers.time_of(*timer) {
                Some(NEVER) => "for ever".into(),
                Some(time) => format!("until {}", show_duration(self.since_start(time))),
                None => "for its turn".into(),
            },
            Wait::Errand(agent, _) => format!("for the node of {}", self.names().agent(*agent)),
            Wait::Outside(_) => "for another program".into(),
            Wait::Nothing | Wait::Beginning(_) | Wait::Fuel | Wait::Turn => "for its turn".into(),
            Wait::Recipe | Wait::Verdict { .. } => "for another recipe".into(),
        }
    }

    pub fn is_suspended(&self, agent: AgentId) -> bool {
        self.suspended.contains(&agent)
    }

    /// A suspended agent passes for scheduled without being in the queue, so the scheduler needs no test for it.
    pub fn suspend(&mut self, agent: AgentId) {
        self.suspended.insert(agent);
        self.ready.retain(|&other| other != agent);
        self.agents[agent].is_scheduled = true;
    }

    pub fn unsuspend(&mut self, agent: AgentId) {
        if self.suspended.shift_remove(&agent) {
            self.ready.push_back(agent);
        }
    }
}
