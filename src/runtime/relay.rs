//! The short way for plain messages: sent and handled without leaving the VM.
//!
//! It applies to an `inform` between calm agents, whose handler needs no guard. It does exactly what
//! the scheduler would, turn for turn, and steps aside for anything else.

use std::collections::VecDeque;

use super::STEP_FUEL;
use super::agent::{Agent, Item, Life, Message, Route};
use super::host::Limits;
use super::instance::Running;
use super::recording::Point;
use crate::bytecode::{Agent as Kind, Program};
use crate::library::Performative;
use crate::types::{AgentId, IdVec, TriggerId};
use crate::value::{Names, Value};
use crate::vm::Scene;

pub struct Relay<'a> {
    pub program: &'a Program,
    pub names: Names<'a>,
    pub limits: &'a Limits,
    pub agents: &'a mut IdVec<AgentId, Agent>,
    pub ready: &'a mut VecDeque<AgentId>,
    pub running: &'a mut Running,
    /// Whether what the step sends can go out at once.
    pub may_send: bool,
    /// Whether the step, when it ends, leaves nothing to commit and nobody to answer.
    pub may_go_on: bool,
    /// How much more fuel turns may burn before the scheduler must look at the clock.
    pub allowance: &'a mut i64,
    pub at: &'a mut Point,
}

/// The trigger and the entry of the handler for the agent's next item, if it is a plain message.
#[inline(always)]
fn plain_handler(agent: &Agent, kind: &Kind) -> Option<(TriggerId, u32)> {
    let Some(Item::Message(Message {
        performative: Performative::Inform,
        route: Route::Event,
        content: Value::Record(record),
        ..
    })) = agent.mailbox.front()
    else {
        return None;
    };
    kind.plain_handlers
        .iter()
        .find(|handler| handler.shape == record.shape)
        .map(|handler| (handler.trigger, handler.entry))
}

impl Scene for Relay<'_> {
    #[inline(always)]
    fn agent(&self) -> AgentId {
        self.running.agent
    }

    #[inline(always)]
    fn vars(&mut self) -> &mut [Value] {
        &mut self.agents[self.running.agent].vars
    }

    fn names(&self) -> Names<'_> {
        self.names
    }

    #[inline(always)]
    fn inform(&mut self, receiver: AgentId, content: &mut Value) -> bool {
        let Some(state) = self.agents.get_mut(receiver).filter(|_| self.may_send) else { return false };
        let waiting = if state.is_calm { state.mailbox.len() } else { state.backlog() };
        if state.life != Life::Running
            || waiting >= self.limits.crowded_mailbox
            || state.mailbox.len() == state.mailbox.capacity()
        {
            return false;
        }
        let sender = self.running.agent;
        self.at.acts += 1;
        state.mailbox.push_back(Item::Message(Message {
            performative: Performative::Inform,
            route: Route::Event,
            sender,
            content: content.take(),
        }));
        if !std::mem::replace(&mut state.is_scheduled, true) {
            self.ready.push_back(receiver);
        }
        true
    }

    #[inline(always)]
    fn next_handler(&mut self, fuel: &mut i64, content: &mut Value) -> Option<(u32, AgentId)> {
        if !self.may_go_on {
            return None;
        }
        let current = self.running.agent;
        let is_turn_over = self.agents[current].mailbox.is_empty();
        let burnt = self.limits.fuel - *fuel;
        let agent = if is_turn_over {
            *self.ready.front().filter(|_| burnt < *self.allowance)?
        } else {
            (*fuel > 0).then_some(current)?
        };
        let state = &mut self.agents[agent];
        let (trigger, entry) =
            plain_handler(state, &self.program.agents[state.kind]).filter(|_| state.is_calm)?;
        let Some(Item::Message(message)) = state.mailbox.front_mut() else { return None };
        let (sender, origin) = (message.sender, &mut self.running.origin);
        origin.content.set(message.content.clone());
        content.set(message.content.take());
        // Nothing is left in it to drop.
        std::mem::forget(state.mailbox.pop_front());
        (origin.trigger, origin.sender) = (Some(trigger), Some(sender));
        if is_turn_over {
            self.agents[current].is_scheduled = false;
            self.ready.pop_front();
            (self.running.agent, *self.allowance, *fuel) = (agent, *self.allowance - burnt, self.limits.fuel);
        }
        *fuel -= STEP_FUEL;
        self.at.steps += 1;
        Some((entry, sender))
    }
}
