//! A prompt that a program operates: it names the agent of each input, and takes all that is shown.

use std::rc::Rc;

use super::{Repl, Tried};
use crate::driver::recording::Recording;
use crate::ir::Var;
use crate::runtime::{Observation, Runtime};
use crate::source::{Report, Span};
use crate::syntax::input;
use crate::types::{AgentId, KindId, TableId};
use crate::value::Value;

/// How many closing braces are tried as the end of a declaration.
const MAX_BRACES: usize = 300;

/// Takes the place of the console.
pub trait Onlooker {
    fn observe(&self, observation: Observation);
    /// What the program prints.
    fn print(&self, text: &str);
    /// Answers, remarks and the trace.
    fn tell(&self, text: &str);
    fn report(&self, report: Report);
}

/// Each method that gives a `bool` tells whether it has succeeded. The onlooker is told why not.
impl Repl {
    pub fn runtime(&self) -> &Runtime<'static> {
        &self.community.runtime
    }

    pub fn runtime_mut(&mut self) -> &mut Runtime<'static> {
        &mut self.community.runtime
    }

    pub fn recorded(&self) -> Option<Rc<Recording>> {
        self.community.recording.clone()
    }

    pub fn vars_of(&self, kind: KindId) -> Vec<Var> {
        self.community.checker.borrow().program.vars_of(kind)
    }

    /// The text of the trigger whose heading is here, as an input that would replace it.
    pub fn declaration_at(&self, heading: Span, name: Option<&str>) -> String {
        let sources = &self.community.checker.borrow().sources;
        let (file, length) = (sources.file(heading), sources.text(heading).len());
        let (before, text) = file.text.split_at((heading.start - file.base) as usize);
        let ends = text.match_indices('}').map(|(offset, _)| offset + 1).filter(|&end| end > length);
        let end = ends.take(MAX_BRACES).find(|&end| !input::is_unfinished(&text[..end])).unwrap_or(length);
        let line = before.rsplit('\n').next().unwrap_or_default();
        let indent = &line[..line.len() - line.trim_start().len()];
        let name =
            name.filter(|_| !text.starts_with("recipe")).map_or(String::new(), |it| format!("recipe {it} "));
        name + &text[..end].replace(&format!("\n{indent}"), "\n")
    }

    pub fn submit_in(&mut self, agent: AgentId, input: &str) -> bool {
        self.perform_in(agent, |this| this.take(input))
    }

    /// Moves through a recording, in silence.
    pub fn travel(&mut self, step: u64) -> bool {
        self.perform_in(AgentId::MAIN, |this| this.seek(step))
    }

    /// Has the rules for a table derive its facts, as a first query would.
    pub fn derive(&mut self, agent: AgentId, table: TableId) -> bool {
        let question = format!("exists ({})", self.any_fact_of(table));
        self.perform_in(agent, |this| this.community.evaluate(&question, false, &mut |_| {}).map(drop))
    }

    /// `:why`, for a fact that may have no literal.
    pub fn why_fact(&mut self, agent: AgentId, table: TableId, cells: &[Value]) -> bool {
        let condition = self.any_fact_of(table);
        self.perform_in(agent, |this| this.explain(&condition, cells))
    }

    /// A condition that every fact of a table matches.
    fn any_fact_of(&self, id: TableId) -> String {
        let schema = self.runtime().names().schema;
        let table = &schema.tables[id];
        let Some(shape) = table.shape.map(|shape| &schema.shapes[shape]) else { return "False".into() };
        let from = if shape.mirror == Some(id) { " from any_sender" } else { "" };
        match shape.slots.len() {
            _ if table.holds_records => format!("any_fact: {}{from}", shape.name),
            0 => format!("{}{from}", shape.name),
            slots => format!("{}({}){from}", shape.name, vec!["_"; slots].join(", ")),
        }
    }

    fn perform_in(&mut self, agent: AgentId, act: impl FnOnce(&mut Repl) -> Tried) -> bool {
        (self.community.agent, self.has_failed) = (agent, false);
        self.perform(|this| {
            let outcome = act(this);
            this.community.agent = AgentId::MAIN;
            outcome
        });
        !self.has_failed
    }
}
