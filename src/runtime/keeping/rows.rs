//! Kept state as plain data. Each record is a row of the state file, which `spec/state.md` describes.
//!
//! Declarations go by their names and values are typed JSON, so nothing here depends on how a program
//! was compiled. A recording holds `Rows` too, field by field in this order.

use serde::{Deserialize, Serialize};

use crate::runtime::Instant;
use crate::runtime::nodes::Parcel;

/// The number that ties an agent's rows together.
pub type Owner = i64;

/// A whole state, or the rows that a commit writes.
#[derive(Debug, Default, PartialEq, Clone, Serialize, Deserialize)]
pub struct Rows {
    pub counters: Vec<CounterRow>,
    pub triggers: Vec<TriggerRow>,
    pub agents: Vec<AgentRow>,
    pub vars: Vec<VarRow>,
    pub facts: Vec<FactRow>,
    pub rules: Vec<RuleRow>,
    pub interests: Vec<InterestRow>,
    pub work: Vec<WorkRow>,
}

/// What a group of steps has changed, to be committed whole or not at all. Removals come first.
#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    /// Whether `written` holds all the triggers, interests and work, as it does at a run's first commit.
    pub is_first: bool,
    /// Each with all its rows.
    pub removed_agents: Vec<Owner>,
    /// By age.
    pub removed_facts: Vec<(Owner, i64)>,
    /// By serial number.
    pub removed_work: Vec<(Owner, i64)>,
    pub written: Rows,
    /// What the steps have sent to other nodes. The commit also holds the effect of every arrival so far.
    pub parcels: Vec<Parcel>,
}

#[derive(Debug, PartialEq, Clone, Serialize, Deserialize)]
pub struct CounterRow {
    pub name: String,
    pub value: i64,
}

#[derive(Debug, PartialEq, Clone, Serialize, Deserialize)]
pub struct TriggerRow {
    pub kind: String,
    pub name: String,
    pub form: String,
}

#[derive(Debug, PartialEq, Clone, Serialize, Deserialize)]
pub struct AgentRow {
    pub agent: Owner,
    pub name: String,
    pub parameters: String,
    pub life: String,
    pub group: Option<i64>,
    pub starter: Option<Owner>,
}

#[derive(Debug, PartialEq, Clone, Serialize, Deserialize)]
pub struct VarRow {
    pub agent: Owner,
    pub name: String,
    pub value: String,
}

#[derive(Debug, PartialEq, Clone, Serialize, Deserialize)]
pub struct FactRow {
    pub agent: Owner,
    pub age: i64,
    pub name: String,
    pub value: String,
    pub expires: Option<Instant>,
    /// For a fact in a mirror.
    pub holder: Option<String>,
    /// For a period of a history.
    pub since: Option<Instant>,
    pub until: Option<Instant>,
}

#[derive(Debug, PartialEq, Clone, Serialize, Deserialize)]
pub struct RuleRow {
    pub agent: Owner,
    pub position: i64,
    pub rule: String,
}

#[derive(Debug, PartialEq, Clone, Serialize, Deserialize)]
pub struct InterestRow {
    pub agent: Owner,
    pub source: String,
    pub terms: String,
    pub mirrored: bool,
}

#[derive(Debug, PartialEq, Clone, Serialize, Deserialize)]
pub struct WorkRow {
    pub agent: Owner,
    pub serial: i64,
    pub sort: String,
    /// A performative, or a trigger's name.
    pub name: String,
    pub sender: Option<String>,
    pub value: Option<String>,
    pub due: Option<Instant>,
}

impl CounterRow {
    pub const CLOCK: &str = "clock";
    pub const GROUPS: &str = "groups";
    /// Followed by the name of a kind without a key.
    pub const SPAWNED: &str = "spawned ";
    /// Followed by the number of a group.
    pub const STOPPED_GROUP: &str = "stopped group ";
}

impl AgentRow {
    /// Spawned, and yet to take its first step.
    pub const NEW: &str = "new";
    pub const RUNNING: &str = "running";
    /// Only a single agent keeps its rows when it stops.
    pub const STOPPED: &str = "stopped";
}

impl WorkRow {
    pub const MESSAGE: &str = "message";
    /// Interest traffic that has yet to update its mirror, and such as has.
    pub const NEWS: &str = "news";
    pub const MIRRORED_NEWS: &str = "mirrored news";
    /// A request from another node. Its value is a list of the tag to answer with, and the action.
    pub const REQUEST: &str = "request";
    pub const FIRING: &str = "firing";
    pub const TIMER: &str = "timer";
    pub const STOP: &str = "stop";
}

impl Rows {
    /// The JSON of the values that a program has made.
    pub fn values(&self) -> impl Iterator<Item = &String> {
        let agents = self.agents.iter().flat_map(|row| [&row.name, &row.parameters]);
        agents
            .chain(self.vars.iter().map(|row| &row.value))
            .chain(self.facts.iter().map(|row| &row.value))
            .chain(self.rules.iter().map(|row| &row.rule))
            .chain(self.work.iter().flat_map(|row| &row.value))
    }

    /// The time of the last commit.
    pub fn clock(&self) -> Option<Instant> {
        self.counters.iter().find(|counter| counter.name == CounterRow::CLOCK).map(|counter| counter.value)
    }
}
