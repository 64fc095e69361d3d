//! All that has been seen of a run, as plain data. Each entry has the step that made it, so that any
//! point of a recording can be shown without going there. In a live run every step is 0.

use std::collections::VecDeque;
use std::rc::Rc;

use compact_str::CompactString;
use foldhash::HashMap;
use indexmap::IndexMap;

use super::plans::Plans;
use crate::runtime::{InstanceId, Observation, Sent, Sight};
use crate::store::Store;
use crate::types::{AgentId, Id, KindId, Performative, ShapeId};
use crate::value::{Names, Value};

/// Past this many messages, the oldest quarter is forgotten.
const MAX_MESSAGES: usize = 4_000_000;
/// Past this many finished recipes and tasks of one agent, the oldest half is forgotten.
const MAX_BARS: usize = 100_000;
/// The step of what has not happened.
pub const NEVER: u64 = u64::MAX;

#[derive(Default)]
pub struct Journal {
    /// The step that is being taken.
    pub step: u64,
    /// By their ids.
    pub agents: Vec<Agent>,
    pub messages: Vec<Message>,
    pub forgotten: usize,
    pub conversations: IndexMap<u64, Conversation>,
    /// With the step that each began in, and the one that it ended in.
    pub ties: IndexMap<(AgentId, AgentId, Tie), (u64, u64)>,
    pub plans: Plans,
}

pub struct Agent {
    pub name: String,
    pub kind: KindId,
    pub kind_name: Rc<str>,
    pub is_directory: bool,
    /// The steps of its births and deaths, in turn.
    life: Vec<u64>,
    pub finished: Vec<Bar>,
    recipes: HashMap<InstanceId, Bar>,
    tasks: HashMap<ShapeId, VecDeque<(Option<InstanceId>, Bar)>>,
}

pub struct Message {
    pub step: u64,
    pub time: i64,
    pub sender: AgentId,
    pub receiver: AgentId,
    pub performative: Performative,
    /// 0 outside any.
    pub conversation: u64,
    pub content: CompactString,
}

pub struct Conversation {
    pub protocol: CompactString,
    /// The numbers of its first and last messages. The forgotten ones count.
    pub first: usize,
    pub last: usize,
    pub messages: usize,
}

/// How one agent stands to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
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

/// A task, or a recipe that has waited.
pub struct Bar {
    pub name: Rc<str>,
    pub is_task: bool,
    pub steps: (u64, u64),
    pub times: (i64, i64),
}

impl Agent {
    pub fn is_born(&self, at: u64) -> bool {
        self.life.first().is_some_and(|&birth| birth <= at)
    }

    pub fn is_alive(&self, at: u64) -> bool {
        self.life.partition_point(|&step| step <= at) % 2 == 1
    }

    /// Those that have begun by that step, in no order.
    pub fn bars(&self, at: u64) -> impl Iterator<Item = &Bar> {
        let open = self.recipes.values().chain(self.tasks.values().flatten().map(|(_, bar)| bar));
        self.finished.iter().chain(open).filter(move |bar| bar.steps.0 <= at)
    }

    fn finish(&mut self, bar: Bar, step: u64, time: i64) {
        if self.finished.len() == MAX_BARS {
            self.finished.drain(..MAX_BARS / 2);
        }
        // Any request waits, so recipes that take no time would bury the rest.
        if bar.is_task || time > bar.times.0 {
            self.finished.push(Bar { steps: (bar.steps.0, step), times: (bar.times.0, time), ..bar });
        }
    }
}

impl Message {
    pub fn concerns(&self, agent: AgentId) -> bool {
        self.sender == agent || self.receiver == agent
    }
}

impl Journal {
    pub fn agent(&self, agent: AgentId) -> &Agent {
        &self.agents[agent.index()]
    }

    /// Those that have been born by that step.
    pub fn born(&self, at: u64) -> impl Iterator<Item = (AgentId, &Agent)> {
        (0..).map(AgentId).zip(&self.agents).filter(move |(_, agent)| agent.is_born(at))
    }

    /// Those that have been sent by that step.
    pub fn sent(&self, at: u64) -> &[Message] {
        &self.messages[..self.messages.partition_point(|message| message.step <= at)]
    }

    /// How many messages each agent has sent, and how many have been sent to it.
    pub fn traffic(&self, at: u64) -> Vec<[usize; 2]> {
        let mut traffic = vec![[0; 2]; self.agents.len()];
        for message in self.sent(at) {
            traffic[message.sender.index()][0] += 1;
            traffic[message.receiver.index()][1] += 1;
        }
        traffic
    }

    pub fn is_with_directory(&self, message: &Message) -> bool {
        self.agent(message.sender).is_directory || self.agent(message.receiver).is_directory
    }

    pub fn add(&mut self, Observation { agent: id, sight, now, began, names }: Observation) {
        self.learn_names(names);
        let (step, time, agent) = (self.step, now.saturating_sub(began), &mut self.agents[id.index()]);
        let bar = |name, is_task| Bar { name, is_task, steps: (step, NEVER), times: (time, time) };
        match sight {
            Sight::Born { spawner, facilitator } => {
                agent.life.push(step);
                spawner.into_iter().for_each(|spawner| self.tie(spawner, id, Tie::Spawned));
                facilitator.into_iter().for_each(|facilitator| self.tie(facilitator, id, Tie::Member));
            }
            Sight::Died => {
                agent.life.push(step);
                let tasks = std::mem::take(&mut agent.tasks).into_values().flatten().map(|(_, bar)| bar);
                for bar in std::mem::take(&mut agent.recipes).into_values().chain(tasks) {
                    agent.finish(bar, step, time);
                }
            }
            Sight::Message(sent) => self.add_message(sent, time, names),
            Sight::Interest(receiver) => self.tie(id, receiver, Tie::Interest),
            Sight::RecipeWaits(instance, name) => _ = agent.recipes.insert(instance, bar(name, false)),
            Sight::RecipeEnds(instance) => {
                agent.recipes.remove(&instance).into_iter().for_each(|bar| agent.finish(bar, step, time))
            }
            Sight::TaskBegins(instance, task) => {
                let name = names.schema.shapes[task].name.clone();
                agent.tasks.entry(task).or_default().push_back((instance, bar(name, true)));
            }
            Sight::TaskEnds(instance, task) => {
                // Of those that began before their recipes had instances, the oldest is taken to end first.
                let open = agent.tasks.entry(task).or_default();
                let place = open.iter().position(|(own, _)| *own == instance || own.is_none());
                if let Some((_, bar)) = place.and_then(|place| open.remove(place)) {
                    agent.finish(bar, step, time);
                }
            }
            Sight::Changes(store) => self.add_changes(id, store, began, names),
        }
    }

    fn learn_names(&mut self, names: Names) {
        for id in (self.agents.len()..names.agents.values().len()).map(|index| AgentId(index as u32)) {
            let (kind, (life, finished, recipes, tasks)) = (names.agents[id].kind, Default::default());
            self.agents.push(Agent {
                name: names.agent(id),
                kind,
                kind_name: names.schema.kinds[kind].name.clone(),
                is_directory: names.schema.is_directory(id),
                life,
                finished,
                recipes,
                tasks,
            });
        }
    }

    fn tie(&mut self, from: AgentId, to: AgentId, tie: Tie) {
        self.ties.entry((from, to, tie)).or_insert((self.step, NEVER)).1 = NEVER;
    }

    fn add_message(&mut self, sent: &Sent, time: i64, names: Names) {
        if self.messages.len() == MAX_MESSAGES {
            self.forgotten += self.messages.drain(..MAX_MESSAGES / 4).len();
            self.conversations.retain(|_, conversation| conversation.first >= self.forgotten);
        }
        let number = self.forgotten + self.messages.len();
        if let Some(id) = sent.conversation {
            let protocol = || sent.protocol.unwrap_or_default().into();
            let opened = || Conversation { protocol: protocol(), first: number, last: number, messages: 0 };
            let conversation = self.conversations.entry(id).or_insert_with(opened);
            (conversation.last, conversation.messages) = (number, conversation.messages + 1);
        }
        self.messages.push(Message {
            step: self.step,
            time,
            sender: sent.sender,
            receiver: sent.receiver,
            performative: sent.performative,
            conversation: sent.conversation.unwrap_or(0),
            content: match sent.content {
                Value::Unit => CompactString::default(),
                content => names.brief(content).as_str().into(),
            },
        });
    }

    /// Standings and plans are facts of the library.
    fn add_changes(&mut self, agent: AgentId, store: &Store, began: i64, names: Names) {
        for (id, table) in store.changed().iter().filter_map(|&id| Some((id, store.table(id)?))) {
            let lost = table.delta.removed.iter().map(|&row| (table.cells(row), false));
            let changes = lost.chain(table.delta.added.iter().map(|&row| (table.cells(row), true)));
            match &*names.schema.tables[id].name {
                "ListedStanding" if names.schema.is_directory(agent) => {
                    changes.for_each(|(cells, holds)| self.add_standing(cells, holds, names))
                }
                "PlanStep" => changes.for_each(|(cells, holds)| {
                    self.plans.add(agent, &cells[0], holds, self.step, began, names);
                }),
                _ => {}
            }
        }
    }

    fn add_standing(&mut self, cells: &[Value], holds: bool, names: Names) {
        let [agent, other, standing] = cells else { return };
        let (agent, other) = (agent.as_agent(), other.as_agent());
        let (from, to, tie) = match &*names.brief(standing) {
            "Subordinate" => (agent, other, Tie::Superior),
            "Superior" => (other, agent, Tie::Superior),
            "Coworker" => (agent, other, Tie::Coworker),
            _ => (agent, other, Tie::Peer),
        };
        if holds {
            self.tie(from, to, tie);
        } else if let Some((_, end)) = self.ties.get_mut(&(from, to, tie)) {
            *end = self.step;
        }
    }
}
