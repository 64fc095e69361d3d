//! What is no wait for a program, and yet needs an answer from another node. The agent stays in the
//! middle of its step until that comes, as if it had run out of fuel.
//!
//! Nothing leaves a run that keeps its state before its step has ended. There the agent finishes the step,
//! and is halted after it instead, with the question that it has put.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::letters::{Letter, Sort, Tag};
use crate::ir::Catches;
use crate::runtime::Runtime;
use crate::runtime::agent::{Item, Message};
use crate::runtime::instance::{InstanceId, Wait};
use crate::runtime::step::Next;
use crate::types::AgentId;
use crate::value::{Outcome, Value};

#[derive(Default)]
pub struct Errands {
    open: HashMap<Tag, Errand>,
    /// For each halted agent: how many errands it waits for, and its questions.
    halted: HashMap<AgentId, (usize, Vec<(AgentId, Message)>)>,
}

struct Errand {
    agent: AgentId,
    instance: InstanceId,
    partner: AgentId,
    /// To send if the partner turns out to be running. Without one, the partner is being spawned.
    message: Option<Message>,
}

impl Runtime<'_> {
    /// Declarations cannot be left halfway.
    pub(super) fn may_halt(&self) -> bool {
        self.declaring == 0
    }

    pub(super) fn await_errand(&mut self, tag: Tag, partner: AgentId, message: Option<Message>) -> Next {
        let (agent, instance) = (self.running.agent, self.instance());
        self.peers().errands.open.insert(tag, Errand { agent, instance, partner, message });
        if self.keeping.is_none() {
            return Next::Wait(Wait::Errand(partner, None));
        }
        self.peers().errands.halted.entry(agent).or_default().0 += 1;
        self.agent().extras().is_halted = true;
        Next::Continue(Value::agent(partner))
    }

    /// Sends a message of a node's agent, which may have to wait for an errand or need one.
    #[inline(never)]
    pub(in crate::runtime) fn send_on_node(&mut self, receiver: AgentId, message: Message) -> Next {
        let is_question = message.performative.is_answered();
        if !is_question && self.must_knock(receiver) {
            return self.knock(receiver, message);
        }
        match self.peers().errands.halted.get_mut(&message.sender).filter(|_| is_question) {
            Some((_, questions)) => questions.push((receiver, message)),
            None => self.dispatch(receiver, Item::Message(message)),
        }
        if is_question { Next::Wait(Wait::Answer(receiver)) } else { Next::Continue(Value::Unit) }
    }

    /// One errand of a halted agent has ended.
    fn count_down(&mut self, agent: AgentId) {
        let Entry::Occupied(mut halted) = self.peers().errands.halted.entry(agent) else { return };
        halted.get_mut().0 -= 1;
        if halted.get().0 == 0 {
            for (receiver, question) in halted.remove().1 {
                self.as_agent(agent, |this| this.deliver(receiver, Item::Message(question)));
            }
            self.agents[agent].extras.iter_mut().for_each(|extras| extras.is_halted = false);
            self.schedule(agent);
        }
    }

    /// Whether an event has an `else` for a receiver that is not running, which only another thread can tell.
    /// A process may be down, and a message is to wait for it while its sender goes on.
    fn must_knock(&mut self, receiver: AgentId) -> bool {
        let catch = self.machine.vm.innermost_catch(&self.machine.program);
        catch.is_some_and(|catch| catch.catches != Catches::Everything)
            && self.peers().is_thread()
            && self.may_halt()
            && self.is_remote(receiver)
    }

    fn knock(&mut self, receiver: AgentId, message: Message) -> Next {
        let tag = self.new_tag();
        self.write(Letter::new(message.sender, receiver, Sort::Knock(tag.clone())));
        self.await_errand(tag, receiver, Some(message))
    }

    pub(super) fn end_errand(&mut self, tag: &Tag, outcome: Outcome) {
        let Some(Errand { agent, instance, partner, message }) = self.peers().errands.open.remove(tag) else {
            return;
        };
        if outcome.is_err() && message.is_none() {
            self.peers().births.forget_member(partner);
        }
        if self.keeping.is_some() {
            outcome.err().into_iter().for_each(|fault| self.report_stillbirth(agent, partner, fault));
            return self.count_down(agent);
        }
        let result = match (message, &outcome) {
            (Some(message), Ok(_)) => {
                self.as_agent(message.sender, |this| this.dispatch(partner, Item::Message(message)));
                Value::Unit
            }
            _ => Value::agent(partner),
        };
        if let Some(instance) = self.instances.get_mut(instance)
            && let Wait::Errand(awaited, ended @ None) = &mut instance.wait
            && *awaited == partner
        {
            *ended = Some(outcome.map(|_| result));
            self.schedule(agent);
        }
    }

    /// A time limit has run out, so its agent waits no longer for a process that may be down.
    pub(in crate::runtime) fn give_up_errands(&mut self, agent: AgentId, instance: InstanceId) {
        let Some(peers) = self.peers.as_ref().filter(|peers| !peers.is_thread()) else { return };
        let is_halted = peers.errands.halted.contains_key(&agent);
        let own = peers
            .errands
            .open
            .iter()
            .filter(|(_, it)| it.instance == instance || is_halted && it.agent == agent);
        for tag in own.map(|(tag, _)| tag.clone()).collect::<Vec<_>>() {
            self.end_errand(&tag, Ok(Value::Unit));
        }
    }

    /// Each with the agent here, its partner and the tag.
    pub(super) fn open_errands(&mut self) -> Vec<(AgentId, AgentId, Tag)> {
        self.peers().errands.open.iter().map(|(tag, it)| (it.agent, it.partner, tag.clone())).collect()
    }
}
