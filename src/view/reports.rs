//! Messages, conversations, and tasks and plans over time, a page at a time and newest first.

use std::cmp::Reverse;

use serde_json::{Value as Json, json};

use super::journal::{Agent, Journal, Message};
use super::{PAGE, Scope};
use crate::types::AgentId;

/// The agents and the plans on one page of the schedule, and the latest bars of each agent.
const LANES: usize = 20;
const BARS: usize = 120;

impl Journal {
    pub fn show_agent(&self, id: AgentId) -> Json {
        let agent = self.agent(id);
        json!({ "id": id.0, "name": agent.name, "kind": agent.kind.0, "directory": agent.is_directory })
    }

    /// For the Agent tool.
    pub fn show_inside(&self, id: AgentId, inside: Json) -> Json {
        let mut shown = json!({ "agent": self.show_agent(id), "inside": inside });
        shown["agent"]["host"] = self.agent(id).host().into();
        shown
    }

    fn show_message(&self, message: &Message) -> Json {
        json!({
            "step": message.step,
            "time": message.time,
            "from": self.show_agent(message.sender),
            "to": self.show_agent(message.receiver),
            "performative": message.performative.name(),
            "content": message.content,
            "conversation": message.conversation,
        })
    }

    pub(super) fn is_in(&self, scope: Scope, message: &Message) -> bool {
        match scope.agent {
            Some(agent) if !message.concerns(agent) => false,
            Some(agent) if self.agent(agent).is_directory => true,
            _ => scope.directories || !self.is_with_directory(message),
        }
    }
}

/// The rows after the first `skip`, and how many there are in all.
fn page<T>(items: impl Iterator<Item = T>, skip: usize, size: usize, show: impl Fn(T) -> Json) -> Json {
    let (mut rows, mut total) = (Vec::new(), 0);
    for item in items {
        if total >= skip && rows.len() < size {
            rows.push(show(item));
        }
        total += 1;
    }
    json!({ "rows": rows, "total": total })
}

/// A conversation is shown whole, whatever the scope's agent.
pub fn messages(
    journal: &Journal,
    scope: Scope,
    conversation: Option<u64>,
    skip: usize,
    size: usize,
) -> Json {
    let found = journal.sent(scope.at).iter().rev().filter(|message| match conversation {
        Some(conversation) => message.conversation == conversation,
        None => journal.is_in(scope, message),
    });
    page(found, skip, size, |message| journal.show_message(message))
}

/// The scope's agent must have sent or received a conversation's first message.
pub fn conversations(journal: &Journal, scope: Scope, skip: usize, size: usize) -> Json {
    let message = |number: usize| &journal.messages[number - journal.forgotten];
    let found = journal.conversations.values().rev().filter(|it| {
        let opening = message(it.first);
        opening.step <= scope.at && journal.is_in(scope, opening)
    });
    page(found, skip, size, |it| {
        let (opening, last) = (journal.show_message(message(it.first)), message(it.last));
        let last = json!({ "step": last.step, "performative": last.performative.name() });
        json!({ "protocol": it.protocol, "opening": opening, "last": last, "messages": it.messages })
    })
}

pub fn schedule(journal: &Journal, scope: Scope, skip: usize) -> Json {
    let is_chosen = |agent| scope.agent.is_none_or(|chosen| chosen == agent);
    let busy = journal.born(scope.at).filter(|(id, it)| is_chosen(*id) && it.bars(scope.at).next().is_some());
    let plans = journal.plans.made(scope.at).filter(|(agent, _)| is_chosen(*agent));
    json!({
        "lanes": page(busy, skip, LANES, |(id, agent)| lane(journal.show_agent(id), agent, scope.at)),
        "plans": page(plans, skip, LANES, |(id, show)| json!({ "agent": journal.show_agent(id), "plan": show() })),
        "size": LANES,
    })
}

fn lane(shown: Json, agent: &Agent, at: u64) -> Json {
    let mut bars: Vec<_> = agent.bars(at).collect();
    bars.sort_by_key(|bar| Reverse((bar.times.0, bar.steps.0, bar.is_task, &bar.name)));
    let latest = bars.iter().take(BARS).rev().map(|bar| {
        let to = (bar.steps.1 <= at).then_some(bar.times.1);
        json!({ "name": &*bar.name, "task": bar.is_task, "from": bar.times.0, "to": to })
    });
    json!({ "agent": shown, "bars": Json::from_iter(latest), "total": bars.len() })
}

/// The last lines that have been written by that step, oldest first.
pub fn output(lines: &std::collections::VecDeque<super::notebook::Line>, at: u64, skip: usize) -> Json {
    let total = lines.partition_point(|line| line.step <= at);
    let end = total.saturating_sub(skip);
    json!({ "rows": Vec::from_iter(lines.range(end.saturating_sub(4 * PAGE)..end)), "total": total })
}
