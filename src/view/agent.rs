//! The inside of one agent. This alone needs the community itself to be at the step that is shown.

use serde_json::Value as Json;

use super::{Answer, Viewer};
use crate::bytecode::Trigger;
use crate::runtime::inside::fact;
use crate::store::View;
use crate::types::{AgentId, TableId};

impl Viewer {
    pub(super) fn agent(&self, agent: AgentId) -> Json {
        let (journal, repl) = (self.notebook.journal.borrow(), &self.repl);
        let vars = repl.vars_of(journal.agent(agent).kind);
        let source = |trigger: &Trigger| repl.declaration_at(trigger.span, trigger.name.as_deref());
        journal.show_inside(agent, repl.runtime().inside(agent, &vars, &source))
    }

    pub(super) fn facts(&mut self, agent: AgentId, id: TableId, skip: usize) -> Answer {
        self.repl.runtime().require_table(agent, id)?;
        if self.repl.runtime().is_dormant(agent, id) {
            self.quietly(|repl| repl.derive(agent, id))?;
        }
        self.repl.runtime().facts(agent, id, skip)
    }

    /// In a live run the row may hold another fact by now, so its text must agree.
    pub(super) fn why(&mut self, agent: AgentId, id: TableId, row: u32, text: &str) -> Answer {
        self.facts(agent, id, 0)?;
        let runtime = self.repl.runtime();
        let cells = runtime.table(agent, id).and_then(|table| {
            let is_it = |&row: &u32| fact(runtime.names(), id, table.cells(row)) == text;
            let rows = || table.rows(View::Now);
            let row = rows().find(|&other| other == row).filter(is_it).or_else(|| rows().find(is_it))?;
            Some(table.cells(row).to_vec())
        });
        let cells = cells.ok_or("this fact no longer holds")?;
        Ok(self.converse(|repl| repl.why_fact(agent, id, &cells)))
    }
}
