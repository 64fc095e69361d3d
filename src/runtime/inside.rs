//! The inside of one agent, as the viewer's page takes it. Looking changes nothing.

use serde_json::{Value as Json, json};

use super::Runtime;
use crate::bytecode::Trigger;
use crate::ir::Var;
use crate::library::MODULES;
use crate::store::View;
use crate::types::{AgentId, TableId};
use crate::value::{Names, Value};

/// The rows of one page of a list.
pub const PAGE: usize = 50;

impl Runtime<'_> {
    /// Null unless the agent is running. `source` gives the text of a trigger.
    pub fn inside(&self, agent: AgentId, vars: &[Var], source: &dyn Fn(&Trigger) -> String) -> Json {
        if !self.is_alive(agent) {
            return Json::Null;
        }
        let (program, names, (state, mail, _)) = (&self.machine.program, self.names(), self.activity(agent));
        let sources = &program.sources;
        let vars = vars
            .iter()
            .filter_map(|var| Some(json!([&*var.name, names.brief(self.var(agent, var.index, var.table)?)])));
        let mailbox = self
            .mail(agent)
            .take(PAGE)
            .map(|(sender, text)| json!({ "from": sender.map(|sender| names.agent(sender)), "text": text }));
        let recipes = self.underway(agent).take(PAGE).map(|recipe| {
            let place = recipe.place.map(|span| [sources.place(span), first_line(sources.text(span))]);
            json!({ "name": &*recipe.name, "awaits": recipe.awaits, "place": place })
        });
        let triggers =
            program.agents[names.agents[agent].kind].triggers.iter().map(|&it| &program.triggers[it]);
        let triggers = triggers.filter(|trigger| !sources.file(trigger.span).library).map(|trigger| {
            let title = &*program.functions[trigger.body].name;
            json!({ "title": title, "place": sources.place(trigger.span), "source": source(trigger) })
        });
        json!({
            "state": if self.is_suspended(agent) { "suspended" } else { state },
            "vars": Json::from_iter(vars),
            "tables": self.tables(agent),
            "mailbox": { "rows": Json::from_iter(mailbox), "total": mail },
            "recipes": { "rows": Json::from_iter(recipes), "total": self.underway(agent).count() },
            "triggers": Json::from_iter(triggers),
        })
    }

    /// Those that have facts, and the program's own derived ones, whose rules may not have been asked yet.
    fn tables(&self, agent: AgentId) -> Json {
        let (schema, sources) = (self.names().schema, &self.machine.program.sources);
        let tables = schema.tables.iter().filter_map(|(id, table)| {
            let shape = &schema.shapes[table.shape?];
            let file = sources.file(shape.span);
            // No input can name what is internal to the library, so it could not be explained.
            if file.library && MODULES.iter().any(|it| it.is_internal() && it.file == file.name) {
                return None;
            }
            let is_own = !file.library;
            let is_derived = self.network(agent).stratum_of.contains_key(&id);
            let count = self.table(agent, id).map_or(0, |table| table.size());
            let is_listed = [shape.table, shape.mirror].contains(&Some(id)) && (count > 0 || is_own && is_derived);
            is_listed.then(|| {
                let is_told = shape.mirror == Some(id);
                json!({ "id": id.0, "name": &*shape.name, "count": count, "own": is_own, "derived": is_derived, "told": is_told })
            })
        });
        tables.collect()
    }

    /// Whether the table has rules that no query or trigger has set to work.
    pub fn is_dormant(&self, agent: AgentId, table: TableId) -> bool {
        self.network(agent).stratum_of.contains_key(&table)
            && self.store_of(agent).is_none_or(|store| !store.is_awake(table))
    }

    /// A page of a table.
    pub fn facts(&self, agent: AgentId, id: TableId, skip: usize) -> Result<Json, String> {
        self.require_table(agent, id)?;
        let table = self.table(agent, id);
        let all = || table.iter().flat_map(|table| table.rows(View::Now).map(move |row| (table, row)));
        let rows = all().skip(skip).take(PAGE).map(|(table, row)| {
            json!({ "row": row, "text": fact(self.names(), id, table.cells(row)), "derived": table.age(row) == 0 })
        });
        Ok(
            json!({ "rows": Json::from_iter(rows), "total": all().count(), "dormant": self.is_dormant(agent, id) }),
        )
    }

    pub fn require_alive(&self, agent: AgentId) -> Result<(), String> {
        if self.is_alive(agent) { Ok(()) } else { Err("this agent is not running".into()) }
    }

    pub fn require_table(&self, agent: AgentId, table: TableId) -> Result<(), String> {
        self.require_alive(agent)?;
        let table = self.names().schema.tables.get(table);
        table.and_then(|table| table.shape).map(drop).ok_or("there is no such table".into())
    }
}

/// The fact that a row holds, and who has told it if the table is a mirror.
pub fn stated<'v>(names: Names, id: TableId, cells: &'v [Value]) -> Option<(Value, Option<&'v Value>)> {
    let table = &names.schema.tables[id];
    let shape = table.shape?;
    let (cells, sender) =
        cells.split_at(cells.len() - usize::from(names.schema.shapes[shape].mirror == Some(id)));
    let fact =
        if table.holds_records { cells[0].clone() } else { Value::record(shape, cells.iter().cloned()) };
    Some((fact, sender.first()))
}

pub fn fact(names: Names, table: TableId, cells: &[Value]) -> String {
    match stated(names, table, cells) {
        Some((fact, Some(sender))) => format!("{} from {}", names.brief(&fact), names.brief(sender)),
        Some((fact, None)) => names.brief(&fact),
        None => String::new(),
    }
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().chars().take(120).collect()
}
