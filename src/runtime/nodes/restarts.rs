//! What a node does when another is lost, and when that comes back.

use super::hosting::Hosting;
use super::letters::{Letter, Sort, Tag};
use crate::runtime::Runtime;
use crate::runtime::agent::{Item, Message, Route};
use crate::types::{AgentId, Performative};
use crate::value::{FailureKind, Value};

impl Runtime<'_> {
    pub(super) fn announce_restart(&mut self) {
        let (has_state, peers) = (self.keeping.is_some(), self.peers());
        if peers.node.is_restart {
            let (later, hosting) = (std::mem::take(&mut peers.parcels), peers.node.hosting.clone());
            self.write(Letter::new(AgentId::MAIN, AgentId::MAIN, Sort::Restarted { hosting, has_state }));
            self.peers().parcels.extend(later);
        }
    }

    /// Recipes never outlive their node, and without a kept state neither do facts and mirrors.
    pub(super) fn take_restart(&mut self, hosting: &Hosting, has_state: bool) {
        self.recall(hosting);
        if has_state {
            return;
        }
        for receiver in self.living().collect::<Vec<_>>() {
            for (sender, content) in self.mirrored_by(receiver) {
                if self.is_among(sender, hosting) {
                    let (performative, route) = (Performative::Disconfirm, Route::Mirror);
                    self.deliver(receiver, Item::Message(Message { performative, route, sender, content }));
                }
            }
        }
        let mut receivers: Vec<_> = self.subscriptions.offers.keys().copied().collect();
        receivers.retain(|&receiver| self.is_among(receiver, hosting));
        receivers.sort_unstable();
        receivers.into_iter().for_each(|receiver| self.renew_offers(receiver, None));
    }

    /// Only the restarted node can tell what it has forgotten from what was still waiting for it.
    /// A recall gets there after the letter that it asks about.
    fn recall(&mut self, hosting: &Hosting) {
        let mut open: Vec<_> = self.open_errands().into_iter().map(|it| (it, false)).collect();
        let peers = self.peers();
        open.extend(
            peers.questions.put.iter().map(|(tag, put)| ((put.asker, put.receiver, tag.clone()), false)),
        );
        open.extend(peers.talks.all().map(|it| (it, true)));
        open.sort_unstable();
        for ((agent, partner, tag), is_talk) in open {
            if self.is_among(partner, hosting) {
                self.write(Letter::new(agent, partner, Sort::Recall { tag, is_talk }));
            }
        }
    }

    /// If it has been dealt with meanwhile, the reply to that goes first, and this one is ignored.
    pub(super) fn take_recall(&mut self, agent: AgentId, partner: AgentId, tag: Tag, is_talk: bool) {
        let peers = self.peers();
        let reply = if is_talk {
            peers
                .talks
                .seat(agent, partner, tag.clone())
                .is_none()
                .then(|| Letter::new(agent, partner, Sort::Left(tag)))
        } else {
            (!peers.questions.open.contains(&(partner, tag.clone()))).then(|| {
                let reason =
                    format!("the node of {} was lost before it answered", self.machine.names().agent(agent));
                Letter::answer(agent, partner, tag, Err(FailureKind::Timeout.because(reason)))
            })
        };
        reply.into_iter().for_each(|reply| self.write(reply));
    }

    /// The agents of that node whose names are known here become `Unreachable`.
    pub(super) fn lose(&mut self, hosting: Hosting) {
        let mut peers: Vec<_> = self.machine.names.ids().collect();
        peers.retain(|&peer| self.is_among(peer, &hosting) && self.peers().lost.insert(peer));
        self.tell_all_of(&peers, false);
    }

    pub(super) fn regain(&mut self, hosting: &Hosting) {
        let mut peers: Vec<_> = self.peers().lost.iter().copied().collect();
        peers.retain(|&peer| self.is_among(peer, hosting) && self.peers().lost.remove(&peer));
        self.tell_all_of(&peers, true);
    }

    fn tell_all_of(&mut self, peers: &[AgentId], are_back: bool) {
        if !peers.is_empty() {
            self.living()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|agent| self.tell_of(agent, peers, are_back));
        }
    }

    /// For an agent that is spawned while nodes are lost.
    pub(super) fn tell_losses(&mut self, agent: AgentId) {
        let peers: Vec<_> = self.peers().lost.iter().copied().collect();
        self.tell_of(agent, &peers, false);
    }

    /// Only an agent whose code reads the relation gets its facts.
    fn tell_of(&mut self, agent: AgentId, peers: &[AgentId], is_retracted: bool) {
        let program = &self.machine.program;
        let is_read = |table| program.agents[self.agents[agent].kind].mirrors.contains(&table);
        let shape =
            program.portable.unreachable.filter(|&it| program.schema.shapes[it].table.is_some_and(is_read));
        for (shape, &peer) in shape.into_iter().cycle().zip(peers) {
            self.post(agent, Item::Input { fact: Value::record(shape, [Value::agent(peer)]), is_retracted });
        }
    }
}
