//! The inside of one agent. This alone needs the community itself to be at the step that is shown.

use serde_json::{Value as Json, json};

use super::{Answer, PAGE, Viewer};
use crate::library::MODULES;
use crate::source::Sources;
use crate::store::View;
use crate::types::{AgentId, TableId};
use crate::value::{Names, Value};

impl Viewer {
    pub(super) fn agent(&mut self, agent: AgentId) -> Json {
        let mut shown = json!({ "agent": self.notebook.journal.borrow().show_agent(agent), "inside": null });
        if self.repl.runtime().is_alive(agent) {
            shown["inside"] = self.inside(agent);
        }
        shown
    }

    fn inside(&mut self, agent: AgentId) -> Json {
        let (program, sources) = (self.repl.runtime_mut().program().clone(), self.repl.sources());
        let runtime = self.repl.runtime();
        let (names, (state, mail, _)) = (runtime.names(), runtime.activity(agent));
        let vars = self.repl.vars(agent).into_iter().map(|(name, value)| json!([&*name, names.brief(value)]));
        let mailbox = runtime
            .mail(agent)
            .take(PAGE)
            .map(|(sender, text)| json!({ "from": sender.map(|sender| names.agent(sender)), "text": text }));
        let recipes = runtime.underway(agent).take(PAGE).map(|recipe| {
            let place = recipe.place.map(|span| [sources.place(span), first_line(sources.text(span))]);
            json!({ "name": &*recipe.name, "awaits": recipe.awaits, "place": place })
        });
        let triggers =
            program.agents[names.agents[agent].kind].triggers.iter().map(|&it| &program.triggers[it]);
        let triggers = triggers.filter(|trigger| !sources.file(trigger.span).library).map(|trigger| {
            let body = &program.functions[trigger.body];
            json!({ "title": &*body.name, "place": sources.place(trigger.span), "source": self.repl.declaration_at(trigger.span, trigger.name.as_deref()) })
        });
        json!({
            "state": if runtime.is_suspended(agent) { "suspended" } else { state },
            "vars": Json::from_iter(vars),
            "tables": self.tables(agent, &sources),
            "mailbox": { "rows": Json::from_iter(mailbox), "total": mail },
            "recipes": { "rows": Json::from_iter(recipes), "total": runtime.underway(agent).count() },
            "triggers": Json::from_iter(triggers),
        })
    }

    /// Those that have facts, and the program's own derived ones, whose rules may not have been asked yet.
    fn tables(&self, agent: AgentId, sources: &Sources) -> Json {
        let runtime = self.repl.runtime();
        let schema = runtime.names().schema;
        let tables = schema.tables.iter().filter_map(|(id, table)| {
            let shape = &schema.shapes[table.shape?];
            let file = sources.file(shape.span);
            // No input can name what is internal to the library, so it could not be explained.
            if file.library && MODULES.iter().any(|it| it.is_internal() && it.file == file.name) {
                return None;
            }
            let is_own = !file.library;
            let is_derived = runtime.network(agent).stratum_of.contains_key(&id);
            let count = runtime.table(agent, id).map_or(0, |table| table.size());
            let is_listed = [shape.table, shape.mirror].contains(&Some(id)) && (count > 0 || is_own && is_derived);
            is_listed.then(|| {
                let is_told = shape.mirror == Some(id);
                json!({ "id": id.0, "name": &*shape.name, "count": count, "own": is_own, "derived": is_derived, "told": is_told })
            })
        });
        tables.collect()
    }

    pub(super) fn facts(&mut self, agent: AgentId, id: TableId, skip: usize) -> Answer {
        self.require_table(agent, id)?;
        let runtime = self.repl.runtime();
        let is_asleep = runtime.store_of(agent).is_none_or(|store| !store.is_awake(id));
        if runtime.network(agent).stratum_of.contains_key(&id) && is_asleep {
            self.quietly(|repl| repl.derive(agent, id))?;
        }
        let runtime = self.repl.runtime();
        let Some(table) = runtime.table(agent, id) else { return Ok(json!({ "rows": [], "total": 0 })) };
        let rows = table.rows(View::Now).skip(skip).take(PAGE).map(|row| {
            json!({ "row": row, "text": fact(runtime.names(), id, table.cells(row)), "derived": table.age(row) == 0 })
        });
        Ok(json!({ "rows": Json::from_iter(rows), "total": table.rows(View::Now).count() }))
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

    fn require_table(&self, agent: AgentId, table: TableId) -> Result<(), String> {
        self.require_alive(agent)?;
        let table = self.repl.runtime().names().schema.tables.get(table);
        table.and_then(|table| table.shape).map(drop).ok_or("there is no such table".into())
    }
}

fn fact(names: Names, table: TableId, cells: &[Value]) -> String {
    match crate::repl::stated(names, table, cells) {
        Some((fact, Some(sender))) => format!("{} from {}", names.brief(&fact), names.brief(sender)),
        Some((fact, None)) => names.brief(&fact),
        None => String::new(),
    }
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().chars().take(120).collect()
}
