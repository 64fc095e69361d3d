//! What is no wait for a program, and yet needs an answer from another node. The agent stays in the
//! middle of its step until that comes, as if it had run out of fuel.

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
pub struct Errands(HashMap<Tag, Errand>);

struct Errand {
    instance: InstanceId,
    partner: AgentId,
    /// To send if the partner turns out to be running. Without one, the partner is being spawned.
    message: Option<Message>,
}

impl Runtime<'_> {
    /// Nothing leaves a run that keeps its state before the step has ended, and declarations cannot be left halfway.
    pub(super) fn may_halt(&self) -> bool {
        self.keeping.is_none() && self.declaring == 0
    }

    pub(super) fn await_errand(&mut self, tag: Tag, partner: AgentId, message: Option<Message>) -> Next {
        let instance = self.instance();
        self.peers().errands.0.insert(tag, Errand { instance, partner, message });
        Next::Wait(Wait::Errand(partner, None))
    }

    /// Whether an event has an `else` for a receiver that is not running, which only another thread can tell.
    /// A process may be down, and a message is to wait for it while its sender goes on.
    #[inline(never)]
    pub(in crate::runtime) fn must_knock(&mut self, receiver: AgentId) -> bool {
        let catch = self.machine.vm.innermost_catch(&self.machine.program);
        catch.is_some_and(|catch| catch.catches != Catches::Everything)
            && self.peers().is_thread()
            && self.may_halt()
            && self.is_remote(receiver)
    }

    pub(in crate::runtime) fn knock(&mut self, receiver: AgentId, message: Message) -> Next {
        let tag = self.new_tag();
        self.write(Letter::new(message.sender, receiver, Sort::Knock(tag.clone())));
        self.await_errand(tag, receiver, Some(message))
    }

    pub(super) fn end_errand(&mut self, tag: &Tag, outcome: Outcome) {
        let Some(Errand { instance, partner, message }) = self.peers().errands.0.remove(tag) else { return };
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
            let agent = instance.agent;
            self.schedule(agent);
        }
    }

    /// A time limit has run out, so its recipe waits no longer for a process that may be down.
    pub(in crate::runtime) fn give_up_errand(&mut self, instance: InstanceId) {
        let Some(peers) = self.peers.as_ref().filter(|peers| !peers.is_thread()) else { return };
        let tag = peers
            .errands
            .0
            .iter()
            .find(|(_, errand)| errand.instance == instance)
            .map(|(tag, _)| tag.clone());
        tag.into_iter().for_each(|tag| self.end_errand(&tag, Ok(Value::Unit)));
    }

    /// Each with the agent here, its partner and the tag.
    pub(super) fn open_errands(&self) -> Vec<(AgentId, AgentId, Tag)> {
        let errands = self.peers.iter().flat_map(|peers| &peers.errands.0);
        errands
            .filter_map(|(tag, it)| Some((self.instances.get(it.instance)?.agent, it.partner, tag.clone())))
            .collect()
    }
}
