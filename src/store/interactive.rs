//! What a store does only under a prompt: taking on a revised program, and being interrupted.

use std::rc::Rc;

use super::rules::State;
use super::{Evaluator, Store, Transitions};
use crate::plan::{Network, RulePlan, Watch};
use crate::types::Schema;

impl Store {
    /// Takes the watches and the rules of a network, and `learnt` besides, which must stratify with
    /// them. What the rules derive changes as part of the current step.
    pub fn adopt(
        &mut self,
        schema: Rc<Schema>,
        network: &Rc<Network>,
        learnt: &[Rc<RulePlan>],
        evaluator: &mut dyn Evaluator,
    ) {
        self.schema = schema;
        let rules = [&network.rules, learnt].concat();
        if !rules.iter().map(Rc::as_ptr).eq(self.network.rules.iter().map(Rc::as_ptr)) || !learnt.is_empty() {
            self.network = network.with_rules(&self.network.rules).expect("it has had these rules").into();
            self.set_rules(rules, evaluator).expect("the caller has stratified these rules");
        }
        if learnt.is_empty() {
            self.network = network.clone();
        }
        self.network.clone().eager.iter().for_each(|&table| self.awaken(table));
    }

    /// Every match that a watch has between steps, as if it had gained them.
    pub fn all_matches(&mut self, watch: &Watch, evaluator: &mut dyn Evaluator) -> Transitions {
        let was_new = std::mem::replace(&mut self.is_new, true);
        let transitions = self.transitions(watch, false, evaluator);
        self.is_new = was_new;
        transitions
    }

    /// Whether no step has ended here yet.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// The strata that nothing has read yet.
    pub fn sleepers(&self) -> Vec<usize> {
        (0..self.network.strata.len())
            .filter(|&stratum| matches!(self.strata.states.get(stratum), None | Some(State::Asleep)))
            .collect()
    }

    /// Whether the rules for a table have been asked, and keep it up to date.
    pub fn is_awake(&self, table: super::TableId) -> bool {
        self.network.stratum_of.get(&table).is_none_or(|stratum| !self.sleepers().contains(stratum))
    }

    /// Drops what some strata have derived since they were `sleepers`, which may have been cut short.
    pub fn put_to_sleep(&mut self, strata: &[usize]) {
        let network = self.network.clone();
        for &stratum in strata {
            if self
                .strata
                .states
                .get_mut(stratum)
                .is_some_and(|state| !matches!(std::mem::take(state), State::Asleep))
            {
                network.strata[stratum].tables.iter().for_each(|&table| self.drop_derived(table));
            }
        }
    }
}
