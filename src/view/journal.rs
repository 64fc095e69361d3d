//! All that has been seen of a run, as plain data. Each entry has the step that made it, so that any
//! point of a recording can be shown without going there. In a live run every step is 0.

use std::collections::VecDeque;
use std::rc::Rc;

use compact_str::CompactString;
use foldhash::HashMap;
use indexmap::IndexMap;

use super::plans::Plans;
use crate::runtime::Observation;
use crate::runtime::sighting::{Seen, Sighting, Tie};
use crate::types::{AgentId, Id, KindId, Performative};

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
    /// The place of its node, in a community that has several.
    pub node: Option<usize>,
    /// The steps of its births and deaths, in turn.
    life: Vec<u64>,
    pub finished: Vec<Bar>,
    recipes: HashMap<u64, Bar>,
    tasks: HashMap<CompactString, VecDeque<(Option<u64>, Bar)>>,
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

/// A task, or a recipe that has waited.
pub struct Bar {
    pub name: CompactString,
    pub is_task: bool,
    pub steps: (u64, u64),
    pub times: (i64, i64),
}

impl Agent {
    /// The directories are on every node.
    pub fn host(&self) -> Option<usize> {
        self.node.filter(|_| !self.is_directory)
    }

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

    fn die(&mut self, step: u64, time: i64) {
        if self.life.is_empty() {
            self.life.push(step);
        }
        if self.is_alive(step) {
            self.life.push(step);
        }
        let tasks = std::mem::take(&mut self.tasks).into_values().flatten().map(|(_, bar)| bar);
        for bar in std::mem::take(&mut self.recipes).into_values().chain(tasks) {
            self.finish(bar, step, time);
        }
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

    /// For a community in this process, whose numbers for its agents are the journal's.
    pub fn observe(&mut self, observation: Observation) {
        let names = observation.names;
        for id in (self.agents.len()..names.agents.values().len()).map(AgentId::at) {
            let kind = names.agents[id].kind;
            self.add_agent(
                names.agent(id),
                kind,
                names.schema.kinds[kind].name.clone(),
                names.schema.is_directory(id),
            );
        }
        observation.sightings(&mut |sighting| self.add(sighting));
    }

    pub fn add_agent(&mut self, name: String, kind: KindId, kind_name: Rc<str>, is_directory: bool) {
        let (node, life, finished, recipes, tasks) = Default::default();
        self.agents.push(Agent { name, kind, kind_name, is_directory, node, life, finished, recipes, tasks });
    }

    /// A birth, a death or a recipe may be told of twice, and a death without its birth.
    pub fn add(&mut self, Sighting { agent: id, time, seen }: Sighting) {
        let (step, agent) = (self.step, &mut self.agents[id.index()]);
        let bar = |name, is_task| Bar { name, is_task, steps: (step, NEVER), times: (time, time) };
        match seen {
            Seen::Born if agent.is_alive(step) => {}
            Seen::Born => agent.life.push(step),
            Seen::Died => agent.die(step, time),
            Seen::Message { receiver, performative, content, conversation, .. } => {
                let (number, protocol) = conversation.unwrap_or_default();
                let message =
                    Message { step, time, sender: id, receiver, performative, conversation: number, content };
                self.add_message(message, protocol);
            }
            Seen::Tie(tie, other, true) => {
                self.ties.entry((id, other, tie)).or_insert((step, NEVER)).1 = NEVER
            }
            Seen::Tie(tie, other, false) => {
                _ = self.ties.entry((id, other, tie)).and_modify(|it| it.1 = step)
            }
            Seen::RecipeWaits(recipe, name) => _ = agent.recipes.entry(recipe).or_insert(bar(name, false)),
            Seen::RecipeEnds(recipe) => {
                agent.recipes.remove(&recipe).into_iter().for_each(|bar| agent.finish(bar, step, time))
            }
            Seen::TaskBegins(recipe, task) => {
                agent.tasks.entry(task.clone()).or_default().push_back((recipe, bar(task, true)));
            }
            Seen::TaskEnds(recipe, task) => {
                // Of those that began before their recipes had instances, the oldest is taken to end first.
                let open = agent.tasks.entry(task).or_default();
                let place = open.iter().position(|(own, _)| *own == recipe || own.is_none());
                if let Some((_, bar)) = place.and_then(|place| open.remove(place)) {
                    agent.finish(bar, step, time);
                }
            }
            Seen::PlanStep(plan, version) => self.plans.add(id, plan, *version, step),
        }
    }

    fn add_message(&mut self, message: Message, protocol: CompactString) {
        if self.messages.len() == MAX_MESSAGES {
            self.forgotten += self.messages.drain(..MAX_MESSAGES / 4).len();
            self.conversations.retain(|_, conversation| conversation.first >= self.forgotten);
        }
        let number = self.forgotten + self.messages.len();
        if message.conversation != 0 {
            let opened = Conversation { protocol, first: number, last: number, messages: 0 };
            let conversation = self.conversations.entry(message.conversation).or_insert(opened);
            (conversation.last, conversation.messages) = (number, conversation.messages + 1);
        }
        self.messages.push(message);
    }
}

#[cfg(feature = "nats")]
impl Journal {
    /// When a node has started again. The directories of the others live on.
    pub fn end_agents_of(&mut self, node: usize, time: i64) {
        let hosted = self.agents.iter_mut().filter(|agent| agent.node == Some(node) && !agent.is_directory);
        hosted.for_each(|agent| agent.die(self.step, time));
    }

    /// Gives a conversation another number. If that has one already, the two become one.
    pub fn renumber(&mut self, old: u64, new: u64) {
        let Some((place, _, mut joined)) = self.conversations.shift_remove_full(&old) else { return };
        let messages = &mut self.messages[joined.first - self.forgotten..=joined.last - self.forgotten];
        messages.iter_mut().filter(|it| it.conversation == old).for_each(|it| it.conversation = new);
        let Some(other) = self.conversations.get_mut(&new) else {
            return drop(self.conversations.shift_insert(place, new, joined));
        };
        (joined.first, joined.last) = (joined.first.min(other.first), joined.last.max(other.last));
        *other = Conversation { messages: joined.messages + other.messages, ..joined };
    }

    /// Keeps only the names, since the page may hold their numbers.
    pub fn clear(&mut self) {
        for Agent { name, kind, kind_name, is_directory, .. } in std::mem::take(self).agents {
            self.add_agent(name, kind, kind_name, is_directory);
        }
    }
}
