//! Counts, for the society or for one agent.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::Scope;
use super::journal::Journal;
use crate::types::{Id, Performative};

/// The rows of one chart, and the columns of one over time.
const ROWS: usize = 10;
const COLUMNS: usize = 60;

/// `now` is the time at the scope's step.
pub fn statistics(journal: &Journal, scope: Scope, now: i64) -> Json {
    let mut by_performative = vec![0; Performative::ALL.len()];
    let (mut sent, mut received) = (vec![0; journal.agents.len()], vec![0; journal.agents.len()]);
    let (mut over_time, width) = ([0usize; COLUMNS], now.max(0) / COLUMNS as i64 + 1);
    for message in journal.sent(scope.at).iter().filter(|message| journal.is_in(scope, message)) {
        by_performative[message.performative as usize] += 1;
        sent[message.sender.index()] += 1;
        received[message.receiver.index()] += 1;
        over_time[((message.time.max(0) / width) as usize).min(COLUMNS - 1)] += 1;
    }
    let mut protocols = BTreeMap::new();
    for conversation in journal.conversations.values() {
        let opening = &journal.messages[conversation.first - journal.forgotten];
        if opening.step <= scope.at && journal.is_in(scope, opening) {
            *protocols.entry(&*conversation.protocol).or_default() += 1;
        }
    }
    let (mut kinds, mut runs, mut busy) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (id, agent) in journal.born(scope.at).filter(|(_, it)| scope.directories || !it.is_directory) {
        *kinds.entry(&*agent.kind_name).or_default() += i64::from(agent.is_alive(scope.at));
        if scope.agent.is_none_or(|chosen| chosen == id) {
            for bar in agent.bars(scope.at).filter(|bar| bar.is_task) {
                let end = if bar.steps.1 <= scope.at { bar.times.1 } else { now };
                *runs.entry(&*bar.name).or_default() += 1;
                let total: &mut i64 = busy.entry(&*bar.name).or_default();
                *total = total.saturating_add(end - bar.times.0);
            }
        }
    }
    let by_agent = |counts: Vec<i64>| chart(journal.agents.iter().map(|it| &*it.name).zip(counts));
    json!({
        "overTime": over_time.to_vec(),
        "width": width,
        "performatives": chart(Performative::ALL.iter().map(|it| it.name()).zip(by_performative)),
        "senders": by_agent(sent),
        "receivers": by_agent(received),
        "protocols": chart(protocols),
        "kinds": chart(kinds),
        "tasks": chart(runs),
        "taskTimes": chart(busy),
    })
}

/// The largest rows, and the sum of all.
fn chart<'a>(rows: impl IntoIterator<Item = (&'a str, i64)>) -> Json {
    let mut rows: Vec<_> = rows.into_iter().filter(|(_, value)| *value > 0).collect();
    rows.sort_by_key(|(_, value)| Reverse(*value));
    let sum = rows.iter().fold(0i64, |sum, (_, value)| sum.saturating_add(*value));
    json!({ "rows": rows[..rows.len().min(ROWS)], "more": rows.len().saturating_sub(ROWS), "sum": sum })
}
