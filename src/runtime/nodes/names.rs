//! What processes call agents and code. Numbers would differ between two builds, so all goes by text.

use std::cell::OnceCell;

use compact_str::{CompactString, format_compact};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::hosting::Address;
use super::placement::root_of;
use crate::bytecode::Program;
use crate::runtime::Runtime;
use crate::runtime::machine::Machine;
use crate::source::{Span, one_line};
use crate::types::{AgentId, CodeId, Head, InterestId, KindId, Type};
use crate::value::json::{self, Context, LIBRARY, UnknownFields};
use crate::value::{AgentName, Value};

#[derive(Default)]
pub struct Spellings {
    agents: HashMap<CompactString, AgentId>,
    of_agents: HashMap<AgentId, CompactString>,
    closures: OnceCell<Titles<CodeId>>,
    interests: OnceCell<Titles<InterestId>>,
}

/// Pieces of code, each called by its source text, and by its place among those with the same.
pub struct Titles<T> {
    by_title: IndexMap<CompactString, T>,
    places: HashMap<T, usize>,
}

impl<T: Copy + Ord + std::hash::Hash> Titles<T> {
    fn new(program: &Program, pieces: impl Iterator<Item = (T, Span)>) -> Titles<T> {
        let mut pieces: Vec<_> = pieces.collect();
        pieces.sort_unstable_by_key(|&(piece, _)| piece);
        let (mut counts, mut titles) =
            (HashMap::default(), Titles { by_title: IndexMap::new(), places: HashMap::default() });
        for (piece, span) in pieces {
            let text: CompactString = one_line(program.sources.text(span)).into();
            let title = match *counts.entry(text.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => text,
                count => format_compact!("{text} #{count}"),
            };
            titles.places.insert(piece, titles.by_title.insert_full(title, piece).0);
        }
        titles
    }

    pub fn title(&self, piece: T) -> CompactString {
        let found = self.places.get(&piece).and_then(|&place| self.by_title.get_index(place));
        found.map(|(title, _)| title.clone()).unwrap_or_default()
    }

    pub fn find(&self, title: &str) -> Result<T, String> {
        self.by_title.get(title).copied().ok_or_else(|| format!("this node's program has no `{title}`"))
    }
}

impl Machine<'_> {
    /// The kind, and the typed JSON of each key.
    fn spelling(&self, agent: AgentId) -> Address {
        let AgentName { kind, key } = &self.names[agent];
        let declared = &self.program.schema.kinds[*kind];
        let key = match key {
            Value::Text(stranger) if declared.single => {
                return Address { kind: (**stranger).clone(), key: "".into() };
            }
            _ if self.program.schema.is_directory(agent) => {
                return Address { kind: format_compact!("{LIBRARY}{}", declared.name), key: "".into() };
            }
            _ if declared.single => "".into(),
            _ if !declared.is_keyed() => format_compact!("#{}", key.as_int()),
            Value::Int(_) => format_compact!("({})", key.as_int()),
            _ => {
                let values =
                    if declared.keys().count() == 1 { std::slice::from_ref(key) } else { key.slots() };
                let parts: Vec<_> = declared
                    .keys()
                    .zip(values)
                    .map(|(slot, value)| self.names().json(value, &slot.ty))
                    .collect();
                format_compact!("({})", parts.join(", "))
            }
        };
        Address { kind: (*declared.name).into(), key }
    }

    pub(super) fn address_of(&self, agent: AgentId) -> Address {
        let schema = &self.program.schema;
        let root = &schema.kinds[root_of(schema, self.names[agent].kind)];
        if root.is_federation {
            Address { kind: (*root.name).into(), key: "".into() }
        } else {
            self.spelling(agent)
        }
    }

    /// The agent with a name. One that starts with no kind's is a stranger, a program that the community does not declare.
    pub(super) fn agent_called(&mut self, name: &str) -> Result<AgentId, String> {
        let schema = self.program.schema.clone();
        let (title, key) = name.split_at(name.find(['(', '#']).unwrap_or(name.len()));
        let Some((id, kind)) = json::kind_named(&schema, title) else {
            return Ok(self.any_agent(KindId::MAIN, Value::text(name)));
        };
        let misspelt = |example: &str| {
            format!("`{name}` is no agent's name: that of a `{title}` is like `{title}{example}`")
        };
        let key = if kind.single {
            key.is_empty().then_some(Value::None).ok_or_else(|| misspelt(""))?
        } else if kind.is_keyed() {
            let keys = key.strip_prefix('(').and_then(|keys| keys.strip_suffix(')'));
            let keys = keys.and_then(|keys| json::parse(&format!("[{keys}]")).ok());
            let keys = keys.ok_or_else(|| misspelt("(…)") + ", with JSON for its key")?;
            let types = kind.keys().map(|it| it.ty.clone());
            let keys = self.read_json(&keys, &Type::apply(Head::Tuple, types), UnknownFields::Refuse);
            let keys = keys.map_err(|mismatch| format!("the key of `{name}` does not fit: {mismatch}"))?;
            if let [only] = keys.slots() { only.clone() } else { keys }
        } else {
            Value::int(key.strip_prefix('#').and_then(|it| it.parse().ok()).ok_or_else(|| misspelt("#1"))?)
        };
        Ok(self.any_agent(id, key))
    }

    /// The agent with a key as `AgentName` holds it, whether or not it is known here.
    pub(super) fn any_agent(&mut self, kind: KindId, key: Value) -> AgentId {
        self.agent(kind, key).expect("a node can name any agent")
    }
}

impl Runtime<'_> {
    pub(super) fn name_of(&mut self, agent: AgentId) -> CompactString {
        if let Some(name) = self.peers().names.of_agents.get(&agent) {
            return name.clone();
        }
        let name = format_compact!("{}", self.machine.spelling(agent));
        self.peers().names.of_agents.insert(agent, name.clone());
        name
    }

    pub(super) fn agent_called(&mut self, name: &str) -> Result<AgentId, String> {
        if let Some(&agent) = self.peers().names.agents.get(name) {
            return Ok(agent);
        }
        let agent = self.machine.agent_called(name)?;
        self.peers().names.agents.insert(name.into(), agent);
        Ok(agent)
    }

    pub(super) fn closure_titles(&mut self) -> &Titles<CodeId> {
        let program = self.machine.program.clone();
        let closures = program.portable.closures.keys().map(|&code| (code, program.functions[code].span));
        self.peers().names.closures.get_or_init(|| Titles::new(&program, closures))
    }

    pub(super) fn interest_titles(&mut self) -> &Titles<InterestId> {
        let program = self.machine.program.clone();
        let interests = program.portable.interests.iter().map(|(site, span)| (site, *span));
        self.peers().names.interests.get_or_init(|| Titles::new(&program, interests))
    }
}
