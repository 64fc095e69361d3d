//! A community that runs on nodes elsewhere. What they tell goes into the one journal, and an agent's
//! inside is asked of its node.

mod crossings;

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::calls::{Call, Tool};
use super::journal::NEVER;
use super::notebook::Notebook;
use super::{Answer, Shown};
use crate::driver::network::nats::{Heading, Health, News, Roll, Viewing};
use crate::runtime::sighting::{Seen, Sighting};
use crate::runtime::window::{self, Item, Named, Wish};
use crate::types::{AgentId, Id, KindId, Schema, TableId};
pub use crossings::Crossings;

/// The longest that the journal is written before a call is answered, and the pause when there is no news.
const TICK: Duration = Duration::from_millis(50);
/// How long a node may take to show an agent's inside.
const PATIENCE: Duration = Duration::from_secs(2);
/// The kind of the agents that the program does not declare.
const STRANGER: &str = "another program";

pub struct Nodes {
    title: String,
    viewing: Viewing,
    notebook: Notebook,
    /// Their places are the journal's numbers, which last through all eras.
    agents: IndexSet<Named>,
    kinds: IndexSet<String>,
    has_directories: bool,
    /// The community's name on the server is used again when it starts afresh.
    past_eras: HashSet<String>,
    era: Era,
    /// Why the server cannot be read.
    outage: Option<String>,
    /// The number of the last look, which other viewers are unlikely to have, and its answer.
    look: (u64, Option<Answer>),
    revision: u64,
}

#[derive(Default)]
struct Era {
    name: String,
    is_simulated: bool,
    nodes: Vec<Node>,
    crossings: Crossings,
    /// The latest time that a node has told, and when.
    clock: Option<(i64, Instant)>,
    /// Whether a node ran before the viewer was there.
    is_late: bool,
    gaps: usize,
    misfit: Option<String>,
}

#[derive(Serialize)]
struct Node {
    hosting: String,
    process: String,
    health: Health,
    /// Its latest run that has been heard, and the number of the batch that comes next.
    #[serde(skip)]
    run: Option<(String, u64)>,
    #[serde(skip)]
    past_runs: HashSet<String>,
    /// That run's own number for each agent that it hosts.
    #[serde(skip)]
    numbers: HashMap<AgentId, AgentId>,
    /// What that run has left of its agents' insides, by its own numbers for them.
    #[serde(skip)]
    last_looks: HashMap<(AgentId, Option<TableId>), String>,
}

impl Nodes {
    pub fn new(title: String, schema: &Schema, viewing: Viewing) -> Nodes {
        let mut nodes = Nodes {
            title,
            viewing,
            notebook: Notebook::default(),
            agents: IndexSet::new(),
            kinds: schema.kinds.values().iter().map(|kind| kind.name.to_string()).collect(),
            has_directories: schema.directory.is_some(),
            past_eras: HashSet::default(),
            era: Era::default(),
            outage: None,
            look: (u64::from(getrandom::u32().unwrap_or_default()) << 32, None),
            revision: 0,
        };
        // The page starts with the first agent.
        let main = schema.kinds[KindId::MAIN].name.to_string();
        nodes.learn(Named { name: main.clone(), checksum: 0, kind: Some(main), is_directory: false });
        nodes
    }

    fn learn(&mut self, named: Named) -> AgentId {
        AgentId::at(self.agents.get_index_of(&named).unwrap_or_else(|| {
            let kind = named.kind.as_deref().unwrap_or(STRANGER);
            let id = KindId::at(self.kinds.insert_full(kind.into()).0);
            self.notebook.journal.get_mut().add_agent(
                named.name.clone(),
                id,
                kind.into(),
                named.is_directory,
            );
            self.agents.insert_full(named).0
        }))
    }

    fn take(&mut self, news: News) {
        self.revision += 1;
        match news {
            News::Batch(heading, _) if heading.release != env!("CARGO_PKG_VERSION") => {
                let Heading { hosting, release, .. } = heading;
                self.era.misfit =
                    Some(format!("the node of {hosting} runs Tila {release}, and cannot be shown"));
            }
            News::Batch(heading, batch) => {
                if let Some(node) = self.hear(heading) {
                    self.read(node, &batch);
                }
            }
            News::Roll(roll) => {
                self.outage = None;
                self.take_roll(roll);
            }
            News::Trouble(why) => self.outage = Some(why),
        }
    }

    /// False if that era is over. A new one takes the place of all that has been seen.
    fn enter(&mut self, era: &str) -> bool {
        if self.era.name != era && !self.past_eras.contains(era) {
            let past = std::mem::replace(&mut self.era, Era { name: era.into(), ..Era::default() });
            self.past_eras.insert(past.name);
            self.notebook.clear();
        }
        self.era.name == era
    }

    fn take_roll(&mut self, roll: Option<Roll>) {
        let Some(Roll { is_simulated, nodes, .. }) = roll.filter(|roll| self.enter(&roll.era)) else {
            return;
        };
        self.era.is_simulated = is_simulated;
        for (hosting, process, health) in nodes {
            let node = self.era.node(hosting);
            (self.era.nodes[node].process, self.era.nodes[node].health) = (process, health);
        }
    }

    /// Gives the node whose batch follows, unless that is out of date.
    fn hear(&mut self, Heading { era, hosting, run, number, .. }: Heading) -> Option<usize> {
        let place = self.enter(&era).then(|| self.era.node(hosting))?;
        let (time, node) = (self.era.time(), &mut self.era.nodes[place]);
        if node.past_runs.contains(&run) {
            return None;
        }
        let expected = match node.run.replace((run.clone(), number.wrapping_add(1))) {
            Some((same, expected)) if same == run => Some(expected),
            Some((earlier, _)) => {
                node.past_runs.insert(earlier);
                (node.numbers, node.last_looks) = Default::default();
                self.notebook.journal.get_mut().end_agents_of(place, time);
                None
            }
            None => None,
        };
        if number != expected.unwrap_or(0) {
            self.era.is_late |= expected.is_none();
            self.era.gaps += usize::from(expected.is_some());
            self.viewing.ask(&run, Wish::Census);
        }
        Some(place)
    }

    fn read(&mut self, node: usize, batch: &[u8]) {
        let mut ids = HashMap::default();
        for item in window::items(batch) {
            match item {
                Item::Named(number, named) => _ = ids.insert(number, self.learn(named)),
                Item::Sighting(mut sighting) => {
                    let number = sighting.agent;
                    if sighting.agents().all(|agent| ids.get(agent).map(|id| *agent = *id).is_some()) {
                        self.note(node, number, sighting);
                    }
                }
                Item::Output(text) => self.notebook.write(&text, false, Some(node)),
                Item::Report(text) => self.notebook.write(&text, true, Some(node)),
                Item::Error => *self.notebook.errors.get_mut() += 1,
                Item::Answer(number, answer) if number == self.look.0 => {
                    self.look.1 = Some(answer.and_then(|text| parse(&text)));
                }
                Item::Last(agent, table, text) => {
                    _ = self.era.nodes[node].last_looks.insert((agent, table), text)
                }
                Item::Answer(..) => {}
                Item::Time(time) if self.era.clock.is_some_and(|(latest, _)| latest > time) => {}
                Item::Time(time) => self.era.clock = Some((time, Instant::now())),
            }
        }
    }

    /// `number` is the node's own for the agent.
    fn note(&mut self, node: usize, number: AgentId, sighting: Sighting) {
        let (journal, agent, time) = (self.notebook.journal.get_mut(), sighting.agent, sighting.time);
        match sighting.seen {
            Seen::Born | Seen::Died => {
                journal.agents[agent.index()].node = Some(node);
                self.era.nodes[node].numbers.insert(agent, number);
            }
            // An agent of another program is known only by its messages. One that is not there sends bad news.
            Seen::Message { performative, .. }
                if !journal.agent(agent).is_born(NEVER) && !performative.is_bad_news() =>
            {
                journal.add(Sighting { agent, time, seen: Seen::Born });
            }
            _ => {}
        }
        self.era.crossings.add(node, sighting, journal);
    }

    fn look_into(&mut self, agent: AgentId, facts: Option<(TableId, usize)>) -> Answer {
        let name = self.notebook.journal.get_mut().agent(agent).name.clone();
        // Every node has the directories, and an agent may have moved.
        let hosts = self.era.nodes.iter().filter_map(|node| Some((node, node.numbers.get(&agent)?)));
        let node = hosts.max_by_key(|(node, _)| node.health == Health::Up);
        let Some((Node { health, run: Some((run, _)), last_looks, .. }, &agent)) = node else {
            return Err(format!("No node has told of {name}."));
        };
        let last = last_looks.get(&(agent, facts.map(|(table, _)| table)));
        match (last.filter(|_| facts.is_none_or(|(_, skip)| skip == 0)), health) {
            (Some(last), _) => return parse(last),
            (_, Health::Up) => self.look = (self.look.0 + 1, None),
            (_, Health::Lost) => return Err(format!("The node of {name} is lost, so it cannot be asked.")),
            (_, Health::Gone) => return Err(format!("The node of {name} has ended, so it cannot be asked.")),
        }
        self.viewing.ask(run, Wish::Look { number: self.look.0, agent, facts });
        let began = Instant::now();
        while let Some(news) = PATIENCE.checked_sub(began.elapsed()).and_then(|left| self.viewing.next(left))
        {
            self.take(news);
            if let Some(answer) = self.look.1.take() {
                return answer;
            }
        }
        Err(format!("The node of {name} does not answer."))
    }

    fn status(&self, at: u64) -> Json {
        let mut status = self.notebook.status(&self.title, at, self.era.time());
        status["revision"] = self.revision.into();
        status["hasDirectories"] = self.has_directories.into();
        status["community"] = json!({
            "name": self.viewing.community,
            "nodes": self.era.nodes,
            "unheard": self.era.nodes.iter().filter(|node| node.run.is_none()).count(),
            "late": self.era.is_late,
            "gaps": self.era.gaps,
            "trouble": self.outage.as_ref().or(self.era.misfit.as_ref()),
        });
        status
    }
}

impl Era {
    fn node(&mut self, hosting: String) -> usize {
        self.nodes.iter().position(|node| node.hosting == hosting).unwrap_or_else(|| {
            let (process, run, past_runs, numbers, last_looks) = Default::default();
            self.nodes.push(Node {
                hosting,
                process,
                health: Health::Up,
                run,
                past_runs,
                numbers,
                last_looks,
            });
            self.nodes.len() - 1
        })
    }

    /// The real clock goes on while nodes rest.
    fn time(&self) -> i64 {
        let goes_on = !self.is_simulated && self.nodes.iter().any(|node| node.health == Health::Up);
        let Some((time, when)) = self.clock else { return 0 };
        time.saturating_add(if goes_on { when.elapsed().as_micros() as i64 } else { 0 })
    }
}

fn parse(answer: &str) -> Answer {
    serde_json::from_str(answer).map_err(|error| error.to_string())
}

impl Shown for Nodes {
    fn run(&mut self) -> Option<Duration> {
        let began = Instant::now();
        while began.elapsed() < TICK {
            let Some(news) = self.viewing.next(Duration::ZERO) else { return Some(TICK) };
            self.take(news);
        }
        Some(Duration::ZERO)
    }

    fn answer(&mut self, call: Call) -> Answer {
        // A page that asks without a pause must not keep the news from it.
        self.run();
        let scope = self.notebook.scope(&call, NEVER - 1)?;
        let agent = scope.agent.unwrap_or(AgentId::MAIN);
        match call.tool {
            Tool::Status => Ok(self.status(scope.at)),
            Tool::Agent => {
                let inside = self.look_into(agent, None)?;
                Ok(self.notebook.journal.get_mut().show_inside(agent, inside))
            }
            Tool::Facts { table } => self.look_into(agent, Some((TableId(table), call.skip))),
            _ => self
                .notebook
                .query(&call, scope, self.era.time())
                .ok_or("a community on nodes can be looked at, but neither asked nor steered".into()),
        }
    }
}
