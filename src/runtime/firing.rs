//! From the matches that a trigger gains and loses to runs of its body.

use std::rc::Rc;

use super::Runtime;
use super::agenda::{Batch, Queue, identity};
use super::agent::Message;
use super::host::Instant;
use super::instance::{InstanceId, Origin};
use super::keeping::Ledger;
use super::timers::{Timer, TimerKey};
use crate::bytecode::{Cause, Firing, KeyedFact, Priority, Trigger};
use crate::ir::Edge;
use crate::plan::Watch;
use crate::store::{Gates, Matches, Transitions, View};
use crate::types::{CodeId, TriggerId};
use crate::value::Value;

impl Runtime<'_> {
    #[inline]
    fn queue(&mut self, trigger: TriggerId) -> &mut Queue {
        let position = self.machine.program.triggers[trigger].position;
        self.agent().extras().agenda.queue(position)
    }

    /// Whether anything would change if one of the trigger's matches stopped holding.
    pub(super) fn minds_lost_matches(&mut self, trigger: TriggerId) -> bool {
        let fires_on_loss = matches!(&self.machine.program.triggers[trigger].cause, Cause::Condition(firing) if firing.edge == Edge::WhenNoLonger);
        let queue = self.queue(trigger);
        fires_on_loss || queue.has_pending() || !queue.timers.is_empty() || !queue.instances.is_empty()
    }

    /// Deals with a step that has closed or opened a gate of the trigger, and tells whether that is all.
    pub(super) fn passes_gates(&mut self, trigger: TriggerId, watch: &Watch, step: u64) -> bool {
        let gates = self.world().0.gates(watch);
        let Trigger { position, cause, .. } = &self.machine.program.triggers[trigger];
        let agenda = &mut self.agents[self.running.agent].extras().agenda;
        match (gates, cause) {
            (Gates::Closed, _) => agenda.queue(*position).clear(),
            (
                Gates::Opened,
                Cause::Condition(Firing { priority: Priority::Fixed(priority), newest_first, .. }),
            ) if watch.lead.is_some() => {
                agenda.fill(*position).start_over(Batch::new(
                    Matches::of(&watch.projection),
                    *priority,
                    step,
                    0,
                    *newest_first,
                ));
            }
            _ => return false,
        }
        true
    }

    pub(super) fn note_transitions(&mut self, trigger: TriggerId, transitions: Transitions, step: u64) {
        let program = self.machine.program.clone();
        let Cause::Condition(firing) = &program.triggers[trigger].cause else { return };
        let Transitions { gained, lost, .. } = transitions;
        let (risen, fallen) = if firing.edge == Edge::WhenNoLonger { (lost, gained) } else { (gained, lost) };
        if !fallen.is_empty() {
            self.queue(trigger).cancel(&firing.watch, &fallen, step);
            self.note_lost_matches(trigger, firing, &fallen);
            for columns in fallen.iter().filter(|_| firing.held_for.is_some() || firing.edge == Edge::While) {
                let (queue, identity) = (self.queue(trigger), identity(&firing.watch, columns));
                let (timer, instance) = (queue.timers.remove(&identity), queue.instances.remove(&identity));
                timer.into_iter().for_each(|timer| self.timers.cancel(timer));
                instance.into_iter().for_each(|instance| self.interrupt(instance));
            }
        }
        self.queue(trigger).note_gained(&firing.watch, &risen);
        let Some(held_for) = firing.held_for else {
            self.note_matches(trigger, firing, &risen);
            return self.enqueue(trigger, firing, risen, step);
        };
        for columns in risen.iter() {
            if let Some(duration) = self.of_match(held_for, columns) {
                let time = self.time_after(&duration);
                self.note_match(trigger, firing, columns, Some(time));
                self.await_held(trigger, firing, columns, time);
            }
        }
    }

    pub(super) fn await_held(
        &mut self,
        trigger: TriggerId,
        firing: &Firing,
        columns: &[Value],
        time: Instant,
    ) {
        let timer = self.timers.set(time, self.running.agent, Timer::Held(trigger, columns.into()));
        self.queue(trigger).timers.insert(identity(&firing.watch, columns), timer);
    }

    /// A priority or a duration. Like any bug in a condition, one here is no match.
    fn of_match(&mut self, code: CodeId, columns: &[Value]) -> Option<Value> {
        self.evaluate(code, columns.iter().cloned())
            .inspect_err(|fault| self.machine.report_bug(self.running.agent, fault))
            .ok()
    }

    pub(super) fn has_held(&mut self, trigger: TriggerId, columns: &[Value], timer: TimerKey) {
        let program = self.machine.program.clone();
        let Cause::Condition(firing) = &program.triggers[trigger].cause else { return };
        let (timers, identity) = (&mut self.queue(trigger).timers, identity(&firing.watch, columns));
        if timers.get(&identity) == Some(&timer) {
            timers.remove(&identity);
            let step = self.next_serial();
            self.enqueue(trigger, firing, Matches::single(columns), step);
        }
    }

    pub(super) fn enqueue(&mut self, trigger: TriggerId, firing: &Firing, matches: Matches, step: u64) {
        let position = self.machine.program.triggers[trigger].position;
        match firing.priority {
            _ if matches.is_empty() => {}
            Priority::Fixed(priority) => self.agent().extras().agenda.fill(position).add(Batch::new(
                matches,
                priority,
                step,
                0,
                firing.newest_first,
            )),
            Priority::Computed(code) => {
                for (index, columns) in matches.iter().enumerate() {
                    if let Some(priority) = self.of_match(code, columns) {
                        let batch = Batch::new(
                            Matches::single(columns),
                            priority.as_int(),
                            step,
                            index,
                            firing.newest_first,
                        );
                        self.agent().extras().agenda.fill(position).add(batch);
                    }
                }
            }
        }
    }

    /// Runs the first pending firing that its limit allows. False if there is none.
    #[inline]
    pub(super) fn fire_next(&mut self) -> bool {
        let agent = &mut self.agents[self.running.agent];
        let Some(agenda) =
            agent.extras.as_mut().map(|extras| &mut extras.agenda).filter(|agenda| !agenda.is_idle())
        else {
            return false;
        };
        let program = self.machine.program.clone();
        let triggers = &program.agents[agent.kind].triggers;
        let may_run = |position: usize, running| {
            program.triggers[triggers[position]].limit.is_none_or(|limit| running < limit)
        };
        let Some(position) = agenda.choose(may_run) else { return false };
        let id = triggers[position];
        match &program.triggers[id].cause {
            Cause::Condition(firing) => {
                if let Some(mut cursor) = agenda.queue(position).cursor() {
                    let (store, mut reader) = self.world();
                    let (found, step) =
                        (store.next_matches(&firing.watch, &mut cursor, &mut reader), self.next_serial());
                    self.queue(id).refill(&firing.watch, found, cursor, step);
                } else if let Some(columns) = agenda.queue(position).pop(&firing.watch) {
                    agenda.streak += 1;
                    self.fire(id, firing, columns);
                }
            }
            _ => {
                agenda.queued_messages -= 1;
                match agenda.queue(position).messages.pop_front().flatten() {
                    Some(message) => {
                        self.note_receipt(&message);
                        self.handle(message)
                    }
                    None => self.tick(id),
                }
            }
        }
        true
    }

    /// `matched` is a tuple of the match's columns.
    fn fire(&mut self, trigger: TriggerId, firing: &Firing, mut matched: Value) {
        self.note_firing(trigger, firing, matched.slots());
        if let (Value::Record(record), false) = (&mut matched, firing.edge == Edge::WhenNoLonger) {
            firing.keyed.iter().for_each(|fact| self.refresh(fact, &mut Rc::make_mut(record).slots));
        }
        if self.machine.options.trace {
            self.trace_firing(trigger, matched.slots());
        }
        self.running.origin =
            Origin { trigger: Some(trigger), content: matched.clone(), ..Origin::default() };
        if firing.edge == Edge::While {
            let instance = self.instance();
            self.queue(trigger).instances.insert(identity(&firing.watch, matched.slots()), instance);
        }
        self.begin(self.machine.program.triggers[trigger].body, matched.slots().iter().cloned());
    }

    /// The body sees a keyed fact as it is now, not as it was when the match arose.
    fn refresh(&mut self, fact: &KeyedFact, columns: &mut [Value]) {
        let cells =
            [columns[fact.column].clone(), fact.sender.map_or(Value::None, |sender| columns[sender].clone())];
        if let Some(current) =
            self.world().0.current(fact.table, &cells[..1 + usize::from(fact.sender.is_some())], View::Now)
        {
            columns[fact.column] = current[0].clone();
        }
    }

    pub(super) fn tick(&mut self, trigger: TriggerId) {
        self.note_tick(trigger);
        if !self.agent().is_alive() {
            return;
        }
        if self.is_at_limit(trigger) {
            return self.queue_message(trigger, None);
        }
        if self.machine.options.trace {
            self.trace_firing(trigger, &[]);
        }
        self.running.origin = Origin { trigger: Some(trigger), ..Origin::default() };
        self.begin(self.machine.program.triggers[trigger].body, std::iter::empty());
    }

    pub(super) fn is_at_limit(&mut self, trigger: TriggerId) -> bool {
        self.machine.program.triggers[trigger].limit.is_some_and(|limit| self.queue(trigger).running >= limit)
    }

    pub(super) fn queue_message(&mut self, trigger: TriggerId, message: Option<Message>) {
        self.note(Ledger::put_back);
        let position = self.machine.program.triggers[trigger].position;
        let agenda = &mut self.agent().extras().agenda;
        agenda.queued_messages += 1;
        agenda.fill(position).messages.push_back(message);
    }

    /// Only recipes that wait count towards a limit: any other has ended before the next can begin.
    pub(super) fn count_instance(&mut self, trigger: TriggerId, begins: bool) {
        if self.machine.program.triggers[trigger].limit.is_some() {
            let running = &mut self.queue(trigger).running;
            *running = if begins { *running + 1 } else { running.saturating_sub(1) };
        }
    }

    pub(super) fn release_trigger(&mut self, trigger: TriggerId, instance: InstanceId, matched: &Value) {
        self.count_instance(trigger, false);
        if let Cause::Condition(firing @ Firing { edge: Edge::While, .. }) =
            &self.machine.program.triggers[trigger].cause
        {
            let identity = identity(&firing.watch, matched.slots());
            let instances = &mut self.queue(trigger).instances;
            if instances.get(&identity) == Some(&instance) {
                instances.remove(&identity);
            }
        }
    }
}
