//! Which deeds may have caused which.
//!
//! These are vector clocks folded to a fixed width (Torres-Rojas and Ahamad's plausible clocks). With more
//! agents than places, two unrelated deeds can look ordered, but a cause never looks unrelated to its effect.

use crate::types::{AgentId, Id};

const PLACES: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct Clock([u32; PLACES]);

impl Clock {
    pub fn tick(&mut self, agent: AgentId) {
        let own = &mut self.0[agent.index() % PLACES];
        *own = own.saturating_add(1);
    }

    pub fn learn(&mut self, other: &Clock) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = other.max(*own));
    }

    pub fn may_precede(&self, other: &Clock) -> bool {
        self.0.iter().zip(other.0).all(|(own, other)| *own <= other)
    }
}
