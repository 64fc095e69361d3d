//! What a node shows to viewers in other processes. Nothing that they do is an input of the run, so none
//! of it is recorded. What they cannot take is dropped.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::agent::Life;
use super::recording::Secrets;
use super::sighting::{self, Sighting};
use super::{Observation, Options, Runtime, Sight};
use crate::ir::{self, Var};
use crate::source::{Diagnostic, Report, Sources};
use crate::types::{AgentId, Id, TableId};
use crate::value::{Names, Value};

/// The most bytes that wait for the end of a turn, or for a commit.
const MAX_HELD: usize = 8 << 20;
/// The bytes of a line of output.
pub const MAX_LINE: usize = 4000;
/// How many agents of a census are shown between two turns.
const CENSUS_PART: u32 = 1000;
/// How many agents leave their insides behind when the node ends.
const LAST_LOOKS: usize = 50;

/// The viewers of a node. None of this may wait for them, but for `close`.
pub trait Audience {
    /// Takes what they have asked for, and tells whether any is there.
    fn listen(&mut self, wishes: &mut Vec<Wish>) -> bool;
    /// A batch ends once it has this many bytes.
    fn batch_size(&self) -> usize;
    /// `None` stands for a batch that has been dropped.
    fn show(&mut self, batch: Option<Vec<u8>>);
    /// Whether there is room for more. Either way, the node is woken when there next is.
    fn await_room(&mut self) -> bool;
    /// Gives the last batches a moment to leave.
    fn close(&mut self);
}

#[derive(Serialize, Deserialize)]
pub enum Wish {
    /// Every agent as it is now, for a viewer that has missed something.
    Census,
    /// An agent's inside, or the facts of one of its tables after so many.
    Look { number: u64, agent: AgentId, facts: Option<(TableId, usize)> },
}

/// A batch is a row of these in postcard's form. It can be read without those before it.
#[derive(Serialize, Deserialize)]
pub enum Item {
    /// Comes before the first sighting of that agent in the batch.
    Named(AgentId, Named),
    Sighting(Sighting),
    Output(String),
    Report(String),
    Error,
    /// To the look with this number, in JSON.
    Answer(u64, Result<String, String>),
    /// What a look at an agent, or at the first page of its table, would have given at the end of the run.
    Last(AgentId, Option<TableId>, String),
    /// From the start of the run.
    Time(i64),
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    /// Of the whole name, which may have been cut short.
    pub checksum: u32,
    /// `None` for an agent that the program does not declare.
    pub kind: Option<String>,
    pub is_directory: bool,
}

pub struct Window {
    audience: Box<dyn Audience>,
    /// By kind.
    vars: Vec<Vec<Var>>,
    sources: Sources,
    pub(super) secrets: Secrets,
    /// While a viewer is there: the options of the run without one.
    own: Option<Options>,
    batch: Vec<u8>,
    named: HashSet<AgentId>,
    held: Vec<Option<Vec<u8>>>,
    held_bytes: usize,
    reports: usize,
    /// The next agent of the census under way.
    census: Option<u32>,
    is_census_due: bool,
}

impl Named {
    pub fn new(names: Names, agent: AgentId) -> Named {
        let (name, known, mut whole) = (names.agent(agent), &names.agents[agent], Default::default());
        if name.ends_with('…') {
            _ = names.append(&mut whole, &Value::agent(agent));
        }
        let kind = &names.schema.kinds[known.kind];
        let is_stranger = kind.single && matches!(known.key, Value::Text(_));
        Named {
            name,
            checksum: crc32fast::hash(whole.as_bytes()),
            kind: (!is_stranger).then(|| kind.name.to_string()),
            is_directory: names.schema.is_directory(agent),
        }
    }
}

/// The items of a batch. What follows one that cannot be read is left out.
pub fn items(mut batch: &[u8]) -> impl Iterator<Item = Item> {
    std::iter::from_fn(move || {
        let item;
        (item, batch) = postcard::take_from_bytes(batch).ok()?;
        Some(item)
    })
}

impl Window {
    pub fn new(audience: Box<dyn Audience>, program: &ir::Program, sources: Sources) -> Window {
        let vars = program.agents.ids().map(|kind| program.vars_of(kind)).collect();
        let (secrets, own, batch, named, held, held_bytes, reports, census, is_census_due) =
            Default::default();
        Window {
            audience,
            vars,
            sources,
            secrets,
            own,
            batch,
            named,
            held,
            held_bytes,
            reports,
            census,
            is_census_due,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.own.is_some()
    }

    pub(super) fn observe(&mut self, observation: &Observation) {
        observation.sightings(&mut |mut sighting| {
            for &mut agent in sighting.agents() {
                if self.named.insert(agent) {
                    self.push(&Item::Named(agent, Named::new(observation.names, agent)));
                }
            }
            self.add(&Item::Sighting(sighting));
        });
    }

    #[cold]
    pub(super) fn print(&mut self, text: &str, item: fn(String) -> Item) {
        for line in text.split_inclusive('\n') {
            let end = if line.ends_with('\n') { "…\n" } else { "…" };
            let cut = (MAX_LINE..line.len()).find(|&offset| line.is_char_boundary(offset));
            self.add(&item(cut.map_or_else(|| line.into(), |cut| [&line[..cut], end].concat())));
        }
    }

    pub(super) fn report(&mut self, diagnostic: &Diagnostic) {
        let report = Report { diagnostic: diagnostic.clone(), sources: self.sources.clone() };
        self.print(&sighting::text_of(&report, self.reports), Item::Report);
        self.reports += 1;
        if diagnostic.is_error() {
            self.add(&Item::Error);
        }
    }

    fn push(&mut self, item: &Item) {
        self.batch = postcard::to_extend(item, std::mem::take(&mut self.batch)).expect("a vector has room");
    }

    fn add(&mut self, item: &Item) {
        self.push(item);
        if self.batch.len() >= self.audience.batch_size() {
            self.end_batch();
        }
    }

    fn end_batch(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        self.named.clear();
        self.held_bytes += batch.len();
        if self.held_bytes <= MAX_HELD {
            self.held.push(Some(batch));
        } else if !matches!(self.held.last(), Some(None)) {
            self.held.push(None);
        }
    }

    fn release(&mut self, time: i64, names: Names) {
        self.push(&Item::Time(time));
        self.end_batch();
        self.held_bytes = 0;
        let spellings = self.secrets.spellings(names);
        for mut batch in self.held.drain(..) {
            batch.iter_mut().for_each(|batch| spellings.mask(batch));
            self.audience.show(batch);
        }
    }
}

impl Runtime<'_> {
    /// Between turns. In a run that keeps its state, nothing is shown before its commit.
    pub(super) fn tend_window(&mut self) {
        let Some(window) = &mut self.machine.host.window else { return };
        let (mut wishes, options) = (Vec::new(), &mut self.machine.options);
        match (window.audience.listen(&mut wishes), window.own) {
            (false, None) => return,
            (true, Some(_)) => {}
            (true, None) => {
                window.own = Some(*options);
                (options.observe, options.watch_messages) = (true, true);
            }
            (false, Some(own)) => {
                (options.observe, options.watch_messages) = (own.observe, own.watch_messages);
                (window.own, window.census) = (None, None);
                if !own.watch_messages {
                    self.watch.forget();
                }
                window.end_batch();
                window.held = vec![None];
            }
        }
        wishes.into_iter().for_each(|wish| self.grant(wish));
        self.take_census();
        let time = self.machine.host.look_at_clock().saturating_sub(self.machine.began);
        let is_committed = !self.is_uncommitted();
        let names = Names { schema: &self.machine.program.schema, agents: &self.machine.names };
        if let Some(window) = &mut self.machine.host.window
            && is_committed
            && !(window.batch.is_empty() && window.held.is_empty())
        {
            window.release(time, names);
        }
    }

    /// At the end of the run.
    pub(super) fn close_window(&mut self) {
        if !self.machine.host.window.as_ref().is_some_and(|window| window.is_open()) {
            return;
        }
        for agent in self.living().take(LAST_LOOKS).collect::<Vec<_>>() {
            let inside = self.look_into(agent);
            let tables = inside["tables"].as_array().into_iter().flatten();
            for table in tables.filter_map(|table| Some(TableId(table["id"].as_u64()? as u32))) {
                let facts = self.facts(agent, table, 0).unwrap_or_default();
                self.window().add(&Item::Last(agent, Some(table), facts.to_string()));
            }
            self.window().add(&Item::Last(agent, None, inside.to_string()));
        }
        self.tend_window();
        self.window().audience.close();
    }

    fn window(&mut self) -> &mut Window {
        self.machine.host.window.as_deref_mut().expect("the node has a window")
    }

    fn grant(&mut self, wish: Wish) {
        let Wish::Look { number, agent, facts } = wish else { return self.window().is_census_due = true };
        let answer = match facts {
            Some((table, skip)) => self.facts(agent, table, skip),
            None => Ok(self.look_into(agent)),
        };
        // An answer may be as large as a batch.
        let window = self.window();
        window.end_batch();
        window.add(&Item::Answer(number, answer.map(|it| it.to_string())));
    }

    fn look_into(&mut self, agent: AgentId) -> Json {
        let kind = self.agents.get(agent).map(|state| state.kind);
        let vars = kind.and_then(|kind| self.window().vars.get(kind.index()).cloned()).unwrap_or_default();
        self.inside(agent, &vars, &|trigger| self.machine.program.sources.text(trigger.span).into())
    }

    /// A part at a time, so that a large one neither holds the node up nor is dropped.
    fn take_census(&mut self) {
        let (count, window) = (self.agents.next_id().0, self.window());
        if window.census.is_none() && std::mem::take(&mut window.is_census_due) {
            window.census = Some(0);
        }
        let is_free = window.held.is_empty();
        let Some(first) = window.census.filter(|_| window.audience.await_room() && is_free) else { return };
        let end = count.min(first + CENSUS_PART);
        window.census = Some(end).filter(|&end| end < count);
        for agent in (first..end).map(AgentId) {
            match self.life_of(agent) {
                Life::Unborn => {}
                Life::Stopped => self.machine.observe_agent(agent, || Sight::Died),
                _ => self.observe_anew(agent),
            }
        }
    }
}
