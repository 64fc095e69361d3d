//! Moves running agents over to a revised program. They keep their facts, vars, mail and recipes.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::agent::{Agent, Item, Life};
use super::instance::Running;
use super::{Halt, Runtime};
use crate::bytecode::{Cause, Program};
use crate::plan::{Network, RulePlan};
use crate::store::Store;
use crate::types::{AgentId, CodeId, KindId, TriggerId};

impl Runtime<'_> {
    /// No agent may be in the middle of a step. The triggers and `catch_up` are those of one kind.
    /// Changes nothing if the new rules do not go with what an agent has learnt.
    pub fn revise(
        &mut self,
        mut program: Rc<Program>,
        kind: KindId,
        added: &[TriggerId],
        retired: &[TriggerId],
        catch_up: Option<CodeId>,
    ) -> Result<(), String> {
        let mut learnt = HashMap::default();
        for (agent, _) in self.agents.iter() {
            learnt.extend(
                Some((agent, self.relearn(agent, &mut program)?)).filter(|(_, rules)| !rules.is_empty()),
            );
        }
        let first_new = self.machine.program.agents.next_id();
        self.machine.program = program;
        for agent in self.agents.ids() {
            let state = &mut self.agents[agent];
            state.is_calm = false;
            let is_revised = state.kind == kind && state.is_alive();
            self.running = Running::idle(agent);
            if is_revised {
                retired.iter().for_each(|&trigger| self.clear_trigger(trigger));
            }
            self.adopt(learnt.get(&agent).map_or(&[], Vec::as_slice));
            if is_revised {
                self.catch_up(added, catch_up);
            }
        }
        self.start_singles(first_new);
        Ok(())
    }

    /// The plans, in the revised program, of the rules that an agent has learnt.
    fn relearn(&self, agent: AgentId, program: &mut Rc<Program>) -> Result<Vec<Rc<RulePlan>>, String> {
        let (kind, network) = (self.agents[agent].kind, self.network(agent));
        let declared = &self.machine.program.agents[kind].network.rules;
        let Some(toolchain) = program.toolchain.clone().filter(|_| network.rules.len() > declared.len())
        else {
            return Ok(Vec::new());
        };
        let declared: HashSet<_> = declared.iter().map(Rc::as_ptr).collect();
        let name = self.machine.names().agent(agent);
        let clauses = network
            .rules
            .iter()
            .filter(|rule| !declared.contains(&Rc::as_ptr(rule)))
            .filter_map(|rule| rule.clause.as_ref());
        let learnt: Result<Vec<_>, _> = clauses
            .map(|clause| toolchain.borrow_mut().rule(program, &self.machine.names, clause, kind))
            .collect();
        let learnt =
            learnt.map_err(|why| format!("this would break a rule that {name} has learnt: {why}"))?;
        Network::of_rules(&[&program.agents[kind].network.rules[..], &learnt].concat()).map_err(|cycle| {
            let head = &program.schema.tables[cycle[0].head].name;
            format!("with the rules that {name} has learnt, `{head}` would depend on itself through a negation or an aggregate")
        })?;
        Ok(learnt)
    }

    fn adopt(&mut self, learnt: &[Rc<RulePlan>]) {
        let (agent, program) = (self.running.agent, self.machine.program.clone());
        let state = &self.agents[agent];
        let kind = &program.agents[state.kind];
        if state.store().is_none() && !(kind.acts_on_nothing && state.is_alive()) {
            return;
        }
        let (store, mut reader) = self.world();
        store.adopt(program.schema.clone(), &kind.network, learnt, &mut reader);
        // While a program has no interests, nobody notes who holds what.
        if !program.interests.values().is_empty() {
            for table in std::mem::take(&mut store.new_tables) {
                self.subscriptions.holders.entry(table).or_default().insert(agent);
            }
        }
        self.commit_if_begun();
    }

    /// An agent that has yet to take its first step shows its triggers everything then.
    fn commit_if_begun(&mut self) -> bool {
        let state: &Agent = self.agent();
        let has_begun = state.life != Life::Starting || !state.store().is_some_and(Store::is_new);
        if has_begun {
            self.commit();
            self.schedule(self.running.agent);
        }
        has_begun
    }

    /// A new trigger fires for the matches that hold already, as it would have had it always been there.
    fn catch_up(&mut self, added: &[TriggerId], declarations: Option<CodeId>) {
        if let Some(code) = declarations {
            let outcome = self.run_aside(code, Vec::new());
            if let Err(Halt::Failed(report)) = self.verdict(outcome) {
                self.machine.report(*report);
            }
        }
        if !self.commit_if_begun() {
            return;
        }
        let program = self.machine.program.clone();
        for &trigger in added {
            let Cause::Condition(firing) = &program.triggers[trigger].cause else { continue };
            self.clear_trigger(trigger);
            let (store, mut reader) = self.world();
            // A store that has just been made tells its triggers at its first commit.
            if !store.is_new() {
                let (transitions, step) = (store.all_matches(&firing.watch, &mut reader), self.next_serial());
                self.note_transitions(trigger, transitions, step);
            }
        }
    }

    /// Drops a trigger's pending firings and its timers, and stops the recipes of a `while`. The
    /// messages that waited for its limit go back to the mailbox.
    fn clear_trigger(&mut self, trigger: TriggerId) {
        let position = self.machine.program.triggers[trigger].position;
        let state = &mut self.agents[self.running.agent];
        let extras = state.extras();
        let mut queue = std::mem::take(extras.agenda.queue(position));
        extras.agenda.queue(position).running = queue.running;
        extras.agenda.queued_messages -= queue.messages.len();
        let ticks: Vec<_> =
            extras.timers.extract_if(.., |timer| self.timers.tick_of(*timer, trigger).is_some()).collect();
        ticks.into_iter().chain(queue.timers.into_values()).for_each(|timer| self.timers.cancel(timer));
        state.mailbox.retain(|item| !matches!(item, Item::Tick(own) if *own == trigger));
        queue
            .messages
            .drain(..)
            .rev()
            .flatten()
            .for_each(|message| state.mailbox.push_front(Item::Message(message)));
        let mut instances: Vec<_> = queue
            .instances
            .into_values()
            .filter_map(|id| Some((self.instances.get(id)?.serial, id)))
            .collect();
        instances.sort_unstable();
        instances.into_iter().for_each(|(_, instance)| self.interrupt(instance));
    }
}
