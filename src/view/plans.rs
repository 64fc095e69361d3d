//! Plans over time: every version of the planner's `PlanStep` facts.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::runtime::sighting::PlanStep;
use crate::types::AgentId;

/// The most steps shown of one plan.
const STEPS_SHOWN: usize = 60;

/// By agent and plan, then by the number of the plan's step: each version, with the step of the run that made it.
#[derive(Default)]
pub struct Plans(IndexMap<(AgentId, i64), IndexMap<i64, Versions>>);

type Versions = Vec<(u64, PlanStep)>;

impl Plans {
    pub fn add(&mut self, agent: AgentId, plan: i64, step: PlanStep, at: u64) {
        let versions = self.0.entry((agent, plan)).or_default().entry(step.number).or_default();
        versions.pop_if(|(step, _)| *step == at);
        versions.push((at, step));
    }

    /// The plans made by that step, each with its agent and a way to show it. The newest come first, and
    /// those of which nothing will be or has been used, such as lost bids, after all others.
    pub fn made(&self, at: u64) -> impl Iterator<Item = (AgentId, impl Fn() -> Json)> {
        let mut made: Vec<_> = self.0.iter().rev().filter(|(_, steps)| steps[0][0].0 <= at).collect();
        made.sort_by_cached_key(|(_, steps)| {
            current(steps, at).all(|it| ["Dropped", "Finished"].contains(&&*it.state))
        });
        made.into_iter().map(move |(&(agent, plan), steps)| {
            let show = move || {
                let shown: Vec<_> = current(steps, at).take(STEPS_SHOWN).collect();
                json!({ "number": plan, "steps": shown, "total": current(steps, at).count() })
            };
            (agent, show)
        })
    }
}

fn current(steps: &IndexMap<i64, Versions>, at: u64) -> impl Iterator<Item = &PlanStep> {
    steps.values().filter_map(move |versions| Some(&versions.iter().rfind(|(step, _)| *step <= at)?.1))
}
