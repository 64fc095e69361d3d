//! What a viewer notes of an observation, as plain data that can also cross between processes.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Observation, Sight};
use crate::source::Report;
use crate::store::{Store, View};
use crate::types::{AgentId, Performative, TableId};
use crate::value::{Names, Value};

/// Later reports of a run show their first line only, since drawing is slow.
const REPORTS_DRAWN: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Sighting {
    pub agent: AgentId,
    /// From the start of the run.
    pub time: i64,
    pub seen: Seen,
}

/// A recipe goes by a number that no other has while it lasts.
#[derive(Serialize, Deserialize)]
pub enum Seen {
    Born,
    Died,
    Message {
        receiver: AgentId,
        performative: Performative,
        content: CompactString,
        /// Its number and its protocol.
        conversation: Option<(u64, CompactString)>,
        reach: Reach,
    },
    /// Whether it holds from now on.
    Tie(Tie, AgentId, bool),
    RecipeWaits(u64, CompactString),
    RecipeEnds(u64),
    TaskBegins(Option<u64>, CompactString),
    TaskEnds(Option<u64>, CompactString),
    /// With the number of its plan.
    PlanStep(i64, Box<PlanStep>),
}

/// Whether a message passes between nodes, so that both of them see it.
#[derive(Clone, Serialize, Deserialize)]
pub enum Reach {
    Within,
    /// With more if it is part of a conversation.
    Across(Option<Tagged>),
}

/// A conversation between two nodes, as one of them has it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tagged {
    /// Both know it by this, while each has a number of its own for it.
    pub tag: CompactString,
    pub is_initiator: bool,
}

/// How one agent stands to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tie {
    Spawned,
    /// From a facilitator to a member of its federation.
    Member,
    /// From the holder of facts to an agent that is interested in them.
    Interest,
    /// From a superior to its subordinate.
    Superior,
    Coworker,
    Peer,
}

/// One version of a `PlanStep` fact of the planner.
#[derive(Serialize, Deserialize)]
pub struct PlanStep {
    pub number: i64,
    goal: String,
    source: String,
    inputs: Vec<i64>,
    cost: i64,
    from: i64,
    to: i64,
    pub state: String,
}

impl Sighting {
    /// Each process has numbers of its own for them.
    pub fn agents(&mut self) -> impl Iterator<Item = &mut AgentId> {
        let other = match &mut self.seen {
            Seen::Message { receiver: other, .. } | Seen::Tie(_, other, _) => Some(other),
            _ => None,
        };
        std::iter::once(&mut self.agent).chain(other)
    }
}

impl Observation<'_> {
    pub fn sightings(&self, note: &mut dyn FnMut(Sighting)) {
        let (agent, names, time) = (self.agent, self.names, self.now.saturating_sub(self.began));
        let mut note = |agent, seen| note(Sighting { agent, time, seen });
        let name = |task| CompactString::from(&*names.schema.shapes[task].name);
        let seen = match self.sight {
            Sight::Born { spawner, facilitator } => {
                note(agent, Seen::Born);
                for (other, tie) in [(spawner, Tie::Spawned), (facilitator, Tie::Member)] {
                    other.into_iter().for_each(|other| note(other, Seen::Tie(tie, agent, true)));
                }
                return;
            }
            Sight::Died => Seen::Died,
            Sight::Message(sent, ref reach) => Seen::Message {
                receiver: sent.receiver,
                performative: sent.performative,
                content: match sent.content {
                    Value::Unit => CompactString::default(),
                    content => names.brief(content).as_str().into(),
                },
                conversation: sent.conversation.map(|it| (it, sent.protocol.unwrap_or_default().into())),
                reach: reach.clone(),
            },
            Sight::Interest(receiver) => Seen::Tie(Tie::Interest, receiver, true),
            Sight::RecipeWaits(recipe, ref title) => Seen::RecipeWaits(recipe.word(), (**title).into()),
            Sight::RecipeEnds(recipe) => Seen::RecipeEnds(recipe.word()),
            Sight::TaskBegins(recipe, task) => Seen::TaskBegins(recipe.map(|it| it.word()), name(task)),
            Sight::TaskEnds(recipe, task) => Seen::TaskEnds(recipe.map(|it| it.word()), name(task)),
            Sight::Changes(store) => {
                return store.changed().iter().for_each(|&table| self.read(store, table, &mut note));
            }
            Sight::Facts(store) => {
                return names.schema.tables.ids().for_each(|table| self.read(store, table, &mut note));
            }
        };
        note(agent, seen);
    }

    /// Standings and plans are facts of the library.
    fn read(&self, store: &Store, id: TableId, note: &mut dyn FnMut(AgentId, Seen)) {
        let (schema, Some(table)) = (self.names.schema, store.table(id)) else { return };
        let read = match &*schema.tables[id].name {
            "ListedStanding" if schema.is_directory(self.agent) => Observation::standing,
            "PlanStep" => Observation::plan_step,
            _ => return,
        };
        let mut take = |row, holds| {
            read(self, table.cells(row), holds).into_iter().for_each(|(agent, seen)| note(agent, seen));
        };
        if let Sight::Facts(_) = self.sight {
            return table.rows(View::Now).for_each(|row| take(row, true));
        }
        table.delta.removed.iter().for_each(|&row| take(row, false));
        table.delta.added.iter().for_each(|&row| take(row, true));
    }

    fn standing(&self, cells: &[Value], holds: bool) -> Option<(AgentId, Seen)> {
        let [agent, other, standing] = cells else { return None };
        let (agent, other) = (agent.as_agent(), other.as_agent());
        let (from, to, tie) = match &*self.names.brief(standing) {
            "Subordinate" => (agent, other, Tie::Superior),
            "Superior" => (other, agent, Tie::Superior),
            "Coworker" => (agent, other, Tie::Coworker),
            _ => (agent, other, Tie::Peer),
        };
        Some((from, Seen::Tie(tie, to, holds)))
    }

    /// `None` if the fact is of a program's own concept of that name.
    fn plan_step(&self, cells: &[Value], holds: bool) -> Option<(AgentId, Seen)> {
        let (names, Value::Record(record)): (Names, _) = (self.names, cells.first()?) else { return None };
        let [
            plan @ Value::Int(_),
            number @ Value::Int(_),
            goal,
            source,
            inputs @ Value::List(_),
            cost @ Value::Int(_),
            Value::Time(from),
            Value::Time(to),
            state,
        ] = &record.slots[..]
        else {
            return None;
        };
        let state = names.brief(state);
        let is_dropped = !holds && ["Pending", "Underway"].contains(&&*state);
        let step = PlanStep {
            number: number.as_int(),
            goal: names.brief(goal),
            source: names.brief(source),
            inputs: inputs.items().iter().filter_map(Value::scalar).map(|word| word as i64).collect(),
            cost: cost.as_int(),
            from: (*from as i64).saturating_sub(self.began),
            to: (*to as i64).saturating_sub(self.began),
            state: if is_dropped { "Dropped".into() } else { state },
        };
        Some((self.agent, Seen::PlanStep(plan.as_int(), step.into())))
    }
}

/// What a viewer shows of a report, after so many others.
pub fn text_of(report: &Report, earlier: usize) -> String {
    match earlier < REPORTS_DRAWN {
        true => report.draw(false),
        false => format!("[{}] {}\n", report.diagnostic.code.id(), report.diagnostic.message),
    }
}
