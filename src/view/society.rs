//! The society as a graph that stays small: the most numerous kinds become one node each.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::journal::Journal;
use super::{PAGE, Scope};
use crate::runtime::sighting::Tie;
use crate::types::{AgentId, Id, KindId};

/// Kinds are folded until there are no more nodes than this.
const NODES: usize = 48;
/// How many partners of the chosen agent get nodes of their own.
const PARTNERS: usize = 16;
const EDGES: usize = 300;
/// How many of the latest messages light up their edges.
const RECENT: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Agent(AgentId),
    Kind(KindId),
}

struct Members {
    first: AgentId,
    count: usize,
    alive: usize,
    /// The places of the community's nodes that host them.
    hosts: Vec<usize>,
}

pub fn graph(journal: &Journal, scope: Scope) -> Json {
    let (nodes, node_of) = nodes(journal, scope);
    let ends = |from: AgentId, to: AgentId| Some((node_of[from.index()]?, node_of[to.index()]?));
    let (sent, size) = (journal.sent(scope.at), nodes.len());
    let mut counts = vec![0usize; size * size];
    for (from, to) in sent.iter().filter_map(|it| ends(it.sender, it.receiver)) {
        counts[from * size + to] += 1;
    }
    let latest = sent.iter().rev().filter_map(|it| Some((ends(it.sender, it.receiver)?, it.performative)));
    let recent: Vec<_> = latest.take(RECENT).collect();
    let mut used: Vec<_> = (0..counts.len()).filter(|&edge| counts[edge] > 0).collect();
    used.sort_by_key(|&edge| Reverse(counts[edge]));
    let edges = used.iter().take(EDGES).map(|&edge| {
        let (from, to) = (edge / size, edge % size);
        let latest = recent.iter().find(|(ends, _)| *ends == (from, to)).map(|(_, it)| it.name());
        let is_last = recent.first().is_some_and(|(ends, _)| *ends == (from, to));
        json!({ "from": from, "to": to, "count": counts[edge], "latest": latest, "last": is_last })
    });
    let mut ties: IndexMap<((usize, usize), Tie), usize> = IndexMap::new();
    for (&(from, to, tie), _) in
        journal.ties.iter().filter(|(_, (from, to))| (*from..*to).contains(&scope.at))
    {
        ends(from, to).into_iter().for_each(|ends| *ties.entry((ends, tie)).or_default() += 1);
    }
    let ties = ties
        .iter()
        .take(EDGES)
        .map(|(((from, to), tie), count)| json!({ "from": from, "to": to, "tie": tie, "count": count }));
    let nodes = nodes.iter().map(|(node, members)| {
        let agent = journal.agent(members.first);
        let (id, name) = match node {
            Node::Agent(id) => (Some(id.0), &*agent.name),
            Node::Kind(_) => (None, &*agent.kind_name),
        };
        let Members { count, alive, hosts, .. } = members;
        json!({ "id": id, "name": name, "kind": agent.kind.0, "count": count, "alive": alive, "hosts": hosts })
    });
    json!({
        "nodes": Json::from_iter(nodes),
        "edges": Json::from_iter(edges),
        "ties": Json::from_iter(ties),
        "hiddenEdges": used.len().saturating_sub(EDGES),
    })
}

/// The nodes, and for each agent the position of its node.
fn nodes(journal: &Journal, scope: Scope) -> (IndexMap<Node, Members>, Vec<Option<usize>>) {
    let shown = || journal.born(scope.at).filter(|(_, agent)| scope.directories || !agent.is_directory);
    let mut kinds: IndexMap<KindId, usize> = IndexMap::new();
    shown().for_each(|(_, agent)| *kinds.entry(agent.kind).or_default() += 1);
    kinds.sort_by_cached_key(|_, count| Reverse(*count));
    let mut total: usize = kinds.values().sum();
    kinds.retain(|_, count| {
        let is_folded = total > NODES && *count > 1;
        total -= if is_folded { *count - 1 } else { 0 };
        is_folded
    });
    let apart =
        scope.agent.filter(|_| !kinds.is_empty()).map_or(Vec::new(), |it| circle(journal, it, scope.at));
    let (mut nodes, mut node_of) = (IndexMap::new(), vec![None; journal.agents.len()]);
    for (id, agent) in shown() {
        let is_folded = kinds.contains_key(&agent.kind) && !apart.contains(&id);
        let entry = nodes.entry(if is_folded { Node::Kind(agent.kind) } else { Node::Agent(id) });
        node_of[id.index()] = Some(entry.index());
        let members = entry.or_insert(Members { first: id, count: 0, alive: 0, hosts: Vec::new() });
        members.hosts.extend(agent.host().filter(|host| !members.hosts.contains(host)));
        members.count += 1;
        members.alive += usize::from(agent.is_alive(scope.at));
    }
    (nodes, node_of)
}

/// An agent and those it has talked with most.
fn circle(journal: &Journal, agent: AgentId, at: u64) -> Vec<AgentId> {
    let mut partners: IndexMap<AgentId, usize, foldhash::fast::RandomState> = IndexMap::default();
    for message in journal.sent(at).iter().filter(|message| message.concerns(agent)) {
        *partners
            .entry(if message.sender == agent { message.receiver } else { message.sender })
            .or_default() += 1;
    }
    partners.sort_by_cached_key(|_, count| Reverse(*count));
    partners.into_keys().take(PARTNERS).chain([agent]).collect()
}

/// A page of the agents whose names hold a text, whatever its case.
pub fn agents(journal: &Journal, scope: Scope, text: &str, skip: usize) -> Json {
    let text = text.trim().to_lowercase();
    let found: Vec<_> =
        journal.born(scope.at).filter(|(_, it)| it.name.to_lowercase().contains(&text)).collect();
    let rows = found.iter().skip(skip).take(PAGE).map(|(id, agent)| {
        let alive = agent.is_alive(scope.at);
        json!({ "id": id.0, "name": agent.name, "kind": agent.kind.0, "alive": alive, "host": agent.host() })
    });
    json!({ "rows": Json::from_iter(rows), "total": found.len() })
}
