//! Who is in which group. Groups come and go without end, so an empty one costs nothing and a
//! stopped one a bit.

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::types::AgentId;

#[derive(Default)]
pub struct Groups {
    members: HashMap<u64, IndexSet<AgentId>>,
    /// A bit for each stopped group, 64 neighbours to a word.
    stopped: HashMap<u64, u64>,
}

impl Groups {
    /// False if the group has been stopped, as the agent must then be.
    pub fn join(&mut self, group: u64, agent: AgentId) -> bool {
        let is_open = self.stopped.get(&(group / 64)).is_none_or(|word| word >> (group % 64) & 1 == 0);
        if is_open {
            self.members.entry(group).or_default().insert(agent);
        }
        is_open
    }

    pub fn leave(&mut self, group: u64, agent: AgentId) {
        if self
            .members
            .get_mut(&group)
            .is_some_and(|members| members.swap_remove(&agent) && members.is_empty())
        {
            self.members.remove(&group);
        }
    }

    /// Gives the members that it had.
    pub fn stop(&mut self, group: u64) -> Vec<AgentId> {
        *self.stopped.entry(group / 64).or_default() |= 1 << (group % 64);
        self.members.remove(&group).into_iter().flatten().collect()
    }
}
