//! What relations with a `history` held at past times.
//!
//! A history is an ordinary table: a fact's cells, since when it held, and until when. So asking
//! about the past is a join like any other.

use smallvec::SmallVec;

use super::Runtime;
use super::machine::{Machine, cloned};
use crate::store::View;
use crate::types::{AgentId, History, TableId, WHENEVER};
use crate::value::{FailureKind, Outcome, Slots, Value, show_duration};

impl Machine<'_> {
    /// Whether a time is in the past. Fails if the world of `holder` cannot answer for it.
    pub fn is_past(&mut self, table: TableId, agent: AgentId, holder: AgentId, time: i64) -> Outcome {
        if time == WHENEVER {
            return Ok(Value::bool(false));
        }
        // A step is one moment, however the real clock moves during it.
        let now = self.host.now();
        let present = *self.step_time.get_or_insert(now);
        let table = &self.program.schema.tables[table];
        let reason = match table.history {
            _ if time > now => "cannot tell the future".into(),
            _ if time >= present => return Ok(Value::bool(false)),
            _ if holder != agent => "keeps no history of other agents' worlds".into(),
            None => "keeps no history".into(),
            Some(History { span, .. }) if time < present.saturating_sub(span) => {
                format!("keeps only {} of history", show_duration(span))
            }
            Some(_) => return Ok(Value::bool(true)),
        };
        Err(FailureKind::Missing.because(format!("`{}` {reason}", table.name)))
    }
}

impl Runtime<'_> {
    /// Notes the changes of a step that has been closed. True if there were any, so that it must be closed again.
    pub(super) fn record_history(&mut self) -> bool {
        let (agent, schema) = (self.running.agent, &self.machine.program.schema);
        let Some(store) = self.agents[agent].store() else { return false };
        let mut changes: SmallVec<[(History, Slots, bool); 2]> = SmallVec::new();
        for (history, table) in
            store.changed().iter().filter_map(|&id| Some((schema.tables[id].history?, store.table(id)?)))
        {
            for (rows, holds) in [(&table.delta.removed, false), (&table.delta.added, true)] {
                changes.extend(rows.iter().map(|&row| (history, cloned(table.cells(row)), holds)));
            }
        }
        if changes.is_empty() {
            return false;
        }
        let now = self.machine.host.now();
        let extras = self.agents[agent].extras();
        let Some(store) = &mut extras.store else { return false };
        for (history, mut cells, holds) in changes {
            cells.extend([now, WHENEVER].map(|time| Value::Time(time as u64)));
            if holds {
                // A restored fact has its period already.
                if store.current(history.table, &cells, View::Now).is_none() {
                    store.assert(history.table, &mut cells);
                }
            } else if let Some(mut lasted) = store.current(history.table, &cells, View::Now).map(cloned) {
                store.retract(history.table, &lasted);
                let [.., since, until] = &mut lasted[..] else { continue };
                *until = Value::Time(now as u64);
                if since.as_int() < now {
                    extras.past.push(std::cmp::Reverse((
                        now.saturating_add(history.span),
                        history.table,
                        lasted.clone(),
                    )));
                    store.assert(history.table, &mut lasted);
                }
            }
        }
        while let Some(oldest) = extras.past.peek_mut().filter(|oldest| oldest.0.0 < now) {
            let (_, table, cells) = std::collections::binary_heap::PeekMut::pop(oldest).0;
            store.retract(table, &cells);
        }
        true
    }
}
