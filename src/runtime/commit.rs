//! The end of a step: its net changes reach triggers, waiting recipes and interests, and then what
//! it sent goes out.

use super::Runtime;
use super::agent::{Deed, Item, Life};
use super::instance::InstanceId;
use crate::plan::Sink;
use crate::store::Matches;
use crate::types::TableId;
use crate::value::Value;

impl Runtime<'_> {
    #[inline(always)]
    pub(super) fn commit(&mut self) {
        if let Some(extras) = &self.agents[self.running.agent].extras {
            if extras.store.as_ref().is_some_and(|store| store.has_changes()) || !extras.fresh.is_empty() {
                self.commit_changes();
            }
            self.flush_outbox();
        }
        if !self.machine.reported.is_empty() {
            self.machine.reported.clear();
        }
    }

    #[inline]
    pub(super) fn flush_outbox(&mut self) {
        let outbox = &mut self.agent().extras().outbox;
        if outbox.is_empty() {
            return;
        }
        let mut deeds = std::mem::take(outbox);
        for deed in deeds.drain(..) {
            match deed {
                Deed::Send(receiver, item) => self.deliver(receiver, item),
                Deed::Write(letter) => self.write(*letter),
                Deed::Lifetime(..) => {}
            }
        }
        self.agent().extras().outbox = deeds;
    }

    /// Brings rules and histories up to date, and finds the step's net changes.
    #[inline(always)]
    pub(super) fn close_step(&mut self) {
        let (store, mut reader) = self.world();
        store.close_step(&mut reader);
        if self.record_history() {
            let (store, mut reader) = self.world();
            store.close_step(&mut reader);
        }
    }

    #[inline(never)]
    fn commit_changes(&mut self) {
        let (step, is_stopping) = (self.next_serial(), self.agent().life == Life::Stopping);
        self.close_step();
        if self.machine.options.observe {
            self.observe_changes();
        }
        let (store, _) = self.world();
        let network = store.network.clone();
        let mut stirred_facts: Vec<(TableId, Matches)> = Vec::new();
        for watch in store.stirred_watches().into_iter().map(|position| &network.watches[position]) {
            let wants_lost = match watch.sink {
                Sink::Trigger(_) if is_stopping => continue,
                // Kept state must know each match that is owed, so it cannot wait to find them.
                Sink::Trigger(trigger)
                    if !watch.gates.is_empty()
                        && self.keeping.is_none()
                        && self.passes_gates(trigger, watch, step) =>
                {
                    continue;
                }
                Sink::Trigger(trigger) => self.minds_lost_matches(trigger),
                Sink::Wait | Sink::Invariant(_) => false,
                Sink::Interest(_) => true,
            };
            let (store, mut reader) = self.world();
            let transitions = store.transitions(watch, wants_lost, &mut reader);
            match watch.sink {
                Sink::Trigger(trigger) if transitions.overflowed => self.report_overflow(trigger),
                _ if transitions.gained.is_empty() && transitions.lost.is_empty() => {}
                Sink::Trigger(trigger) => self.note_transitions(trigger, transitions, step),
                Sink::Interest(table) => {
                    stirred_facts.extend([(table, transitions.gained), (table, transitions.lost)])
                }
                Sink::Invariant(number) => self.report_breach(number, &transitions.gained),
                Sink::Wait => {
                    for waiter in transitions
                        .gained
                        .iter()
                        .filter_map(|columns| self.ticket_of(InstanceId::of(columns[0].word())))
                        .collect::<Vec<_>>()
                    {
                        self.post(self.running.agent, Item::Resume(waiter, Ok(Value::Unit)));
                    }
                }
            }
        }
        if self.trial.is_some() {
            self.show_changes();
        }
        self.tell_interests(&stirred_facts);
        self.world().0.finish_step();
    }
}
