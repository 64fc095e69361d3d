//! From the rows of a state to values of the program as it is now, which may have been edited.
//!
//! What the program has added is filled in. What it has no place for is a `Loss`, unless it is only a
//! copy or a plan: a fact of a mirror or of the library, an interest, a timer or a firing.

use std::fmt::{self, Display};

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::layout::Layout;
use super::rows::*;
use crate::ir;
use crate::library::Performative;
use crate::runtime::agent::{Item, Message, Route};
use crate::runtime::machine::cloned;
use crate::runtime::{Instant, Runtime};
use crate::types::{AgentId, Head, KindId, ShapeId, TableId, TriggerId, Type, WHENEVER};
use crate::value::json::{self, Json, LIBRARY, UnknownFields};
use crate::value::{Slots, Value};

/// Why a state cannot be restored whole.
#[derive(Debug)]
pub struct Loss {
    /// What would be lost, and why.
    pub message: String,
    /// The table and the condition, in SQL, that find it in the state file.
    pub rows: (&'static str, String),
}

/// The state of one agent.
pub struct Saved {
    pub agent: AgentId,
    pub row: AgentRow,
    pub parameters: Vec<Value>,
    pub vars: Vec<(ir::Var, Value)>,
    pub facts: Vec<Fact>,
    pub rules: Vec<(i64, Value)>,
    pub interests: Vec<InterestRow>,
    /// For its mailbox.
    pub items: Vec<Item>,
    pub work: Vec<Work>,
}

pub struct Fact {
    pub table: TableId,
    pub cells: Slots,
    pub age: u64,
    pub expires: Option<Instant>,
    /// Whether its row is out of date, as when a slot has been added.
    pub has_changed: bool,
}

pub enum Work {
    Firing(TriggerId, Value, Option<Instant>),
    Timer(TriggerId, Instant),
}

pub struct Reading<'a, 'h> {
    runtime: &'a mut Runtime<'h>,
    layout: &'a Layout,
    shapes: HashMap<&'a str, ShapeId>,
    /// The triggers that the state knows, by their kind and the name that they had.
    triggers: HashMap<(KindId, String), TriggerId>,
    pub agents: IndexMap<Owner, Saved>,
    /// The agents that the program no longer has. That is a loss only if they held something.
    gone: HashMap<Owner, Loss>,
    /// The rows to remove.
    pub changes: Changes,
    /// How many firings of each trigger have been dropped.
    pub dropped: IndexMap<String, usize>,
}

impl Loss {
    pub fn of(what: impl Display, why: impl Display, table: &'static str, rows: String) -> Loss {
        Loss { message: format!("{what} would be lost: {why}"), rows: (table, rows) }
    }
}

impl Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

fn named(name: &str) -> String {
    format!("name = '{}'", name.replace('\'', "''"))
}

impl<'a, 'h> Reading<'a, 'h> {
    pub fn of(rows: Rows, runtime: &'a mut Runtime<'h>, layout: &'a Layout) -> Result<Self, Loss> {
        let shapes = layout.names.iter().map(|(&shape, name)| (&**name, shape)).collect();
        let (triggers, agents, gone, changes, dropped) = Default::default();
        let mut this = Reading { runtime, layout, shapes, triggers, agents, gone, changes, dropped };
        this.pair_triggers(rows.triggers);
        let mut seen = HashSet::default();
        rows.agents.into_iter().try_for_each(|row| this.agent(row, &mut seen))?;
        rows.vars.into_iter().try_for_each(|row| this.var(row))?;
        rows.facts.into_iter().try_for_each(|row| this.fact(row))?;
        rows.rules.into_iter().try_for_each(|row| this.rule(row))?;
        rows.work.into_iter().try_for_each(|row| this.work(row))?;
        for row in rows.interests {
            let saved = this.agents.get_mut(&row.agent).filter(|it| it.row.life == AgentRow::RUNNING);
            saved.into_iter().zip([row]).for_each(|(saved, row)| saved.interests.push(row));
        }
        Ok(this)
    }

    pub fn known_triggers(&self) -> HashSet<TriggerId> {
        self.triggers.values().copied().collect()
    }

    /// A trigger is the one that had its name. Failing that, it is the first of its form that is left over,
    /// so that editing a condition does not repeat its firings.
    fn pair_triggers(&mut self, rows: Vec<TriggerRow>) {
        let program = &self.runtime.machine.program;
        for (kind, agent) in program.agents.iter() {
            let mut old: Vec<_> =
                rows.iter().filter(|row| *row.kind == *program.schema.kinds[kind].name).collect();
            let mut new: Vec<_> =
                agent.triggers.iter().filter_map(|id| Some((*id, self.layout.triggers.get(id)?))).collect();
            for is_by_name in [true, false] {
                new.retain(|(id, trigger)| {
                    let is_meant = |row: &&TriggerRow| match is_by_name {
                        true => row.name == trigger.name,
                        false => row.form == trigger.form && program.triggers[*id].name.is_none(),
                    };
                    let found = old.iter().position(is_meant).map(|position| old.remove(position));
                    self.triggers.extend(found.map(|row| ((kind, row.name.clone()), *id)));
                    found.is_none()
                });
            }
        }
    }

    fn value(&mut self, text: &str, ty: &Type) -> Result<Value, String> {
        self.runtime.read_saved(text, ty)
    }

    /// The agent that a row belongs to, as it prints.
    fn owner(&mut self, owner: Owner) -> Result<(AgentId, KindId), Loss> {
        let Some(saved) = self.agents.get(&owner) else {
            let unlisted = || {
                Loss::of(format!("agent {owner}"), "it is not listed", "agents", format!("agent = {owner}"))
            };
            return Err(self.gone.remove(&owner).unwrap_or_else(unlisted));
        };
        Ok((saved.agent, self.runtime.machine.names[saved.agent].kind))
    }

    fn show(&self, agent: AgentId) -> String {
        self.runtime.names().agent(agent)
    }

    fn agent(&mut self, row: AgentRow, seen: &mut HashSet<AgentId>) -> Result<(), Loss> {
        let loss = |why| {
            Loss::of(format!("the agent {}", row.name), why, "agents", format!("agent = {}", row.agent))
        };
        let agent = match self.value(&row.name, &Type::AGENT) {
            Ok(agent) => agent.as_agent(),
            // A single agent is no more than its declaration and what it holds.
            Err(why) if row.name.starts_with('"') => {
                self.changes.removed_agents.push(row.agent);
                self.gone.insert(row.agent, loss(why));
                return Ok(());
            }
            Err(why) => return Err(loss(why)),
        };
        if !seen.insert(agent) {
            return Err(loss(format!("another agent is now called {} too", self.show(agent))));
        }
        let parameters = self.parameters(agent, &row.parameters).map_err(loss)?;
        let (vars, facts, rules, interests, items, work) = Default::default();
        self.agents
            .insert(row.agent, Saved { agent, row, parameters, vars, facts, rules, interests, items, work });
        Ok(())
    }

    fn parameters(&mut self, agent: AgentId, text: &str) -> Result<Vec<Value>, String> {
        let Ok(Json::Object(mut given)) = json::parse(text) else {
            return Err("its parameters are damaged".into());
        };
        let machine = &mut self.runtime.machine;
        let (name, schema) = (machine.names[agent].clone(), machine.program.schema.clone());
        let declared = &schema.kinds[name.kind].parameters;
        let has_one_key = declared.iter().filter(|slot| slot.key).count() == 1;
        let mut keys = if has_one_key { std::slice::from_ref(&name.key) } else { name.key.slots() }.iter();
        let mut values = Vec::new();
        for slot in declared {
            values.push(match given.remove(&*slot.name) {
                _ if slot.key => keys.next().cloned().unwrap_or_default(),
                Some(json) => machine
                    .read_json(&json, &slot.ty, UnknownFields::Refuse)
                    .map_err(|why| format!("in its parameter `{}`, {why}", slot.name))?,
                None if slot.ty.head() == Head::Optional => Value::None,
                None => return Err(format!("it was spawned without the parameter `{}`", slot.name)),
            });
        }
        given.keys().next().map_or(Ok(values), |name| Err(format!("it no longer has the parameter `{name}`")))
    }

    fn var(&mut self, row: VarRow) -> Result<(), Loss> {
        let (agent, kind) = self.owner(row.agent)?;
        let var = self.layout.vars[kind].iter().find(|var| *var.name == *row.name);
        let read = var.ok_or_else(|| "the agent no longer has it".into());
        let read = read.and_then(|var| Ok((var.clone(), self.value(&row.value, &var.ty)?))).map_err(
            |why: String| {
                Loss::of(
                    format!("the var `{}` of {}", row.name, self.show(agent)),
                    why,
                    "vars",
                    named(&row.name),
                )
            },
        )?;
        self.agents[&row.agent].vars.push(read);
        Ok(())
    }

    fn fact(&mut self, row: FactRow) -> Result<(), Loss> {
        let is_mirrored = row.holder.is_some();
        if is_mirrored || row.name.starts_with(LIBRARY) {
            let owner =
                self.agents.get(&row.agent).filter(|it| !is_mirrored || it.row.life == AgentRow::RUNNING);
            let kind = owner.map(|saved| self.runtime.machine.names[saved.agent].kind);
            let fact = self.cells(&row).ok().zip(kind);
            match fact.filter(|(fact, kind)| {
                !is_mirrored || self.runtime.machine.program.agents[*kind].mirrors.contains(&fact.table)
            }) {
                Some((fact, _)) => self.agents[&row.agent].facts.push(fact),
                None => self.changes.removed_facts.push((row.agent, row.age)),
            }
            return Ok(());
        }
        let (agent, _) = self.owner(row.agent)?;
        let fact = self.cells(&row).map_err(|why| {
            let (what, only) =
                if row.since.is_some() { ("history", " AND since NOT NULL") } else { ("facts", "") };
            Loss::of(
                format!("the {what} of `{}` in {}", row.name, self.show(agent)),
                why,
                "facts",
                named(&row.name) + only,
            )
        })?;
        self.agents[&row.agent].facts.push(fact);
        Ok(())
    }

    fn cells(&mut self, row: &FactRow) -> Result<Fact, String> {
        let &id = self.shapes.get(&*row.name).ok_or("the program no longer declares it")?;
        let (value, schema) =
            (self.value(&row.value, &Type::record(id))?, self.runtime.machine.program.schema.clone());
        let shape = &schema.shapes[id];
        let mut cells = if shape.is_relation() { cloned(value.slots()) } else { cloned(&[value]) };
        let has_changed = self.runtime.fact_json(id, &cells).1 != row.value;
        let table = match (&row.holder, row.since) {
            (Some(holder), _) => {
                cells.push(self.value(holder, &Type::AGENT)?);
                shape.mirror
            }
            (_, Some(since)) => {
                cells.extend([since, row.until.unwrap_or(WHENEVER)].map(|time| Value::Time(time as u64)));
                shape.table.and_then(|table| schema.tables[table].history).map(|history| history.table)
            }
            _ => shape.table,
        };
        let age = u64::try_from(row.age).ok().filter(|&age| age > 0).ok_or("its age is damaged")?;
        Ok(Fact {
            table: table.ok_or("it no longer keeps one")?,
            cells,
            age,
            expires: row.expires,
            has_changed,
        })
    }

    fn rule(&mut self, row: RuleRow) -> Result<(), Loss> {
        let (agent, _) = self.owner(row.agent)?;
        let rule = self.value(&row.rule, &Type::RULE).map_err(|why| {
            Loss::of(
                format!("a rule that {} has learnt", self.show(agent)),
                why,
                "rules",
                format!("agent = {} AND position = {}", row.agent, row.position),
            )
        })?;
        self.agents[&row.agent].rules.push((row.position, rule));
        Ok(())
    }

    fn work(&mut self, row: WorkRow) -> Result<(), Loss> {
        let life = self.agents.get(&row.agent).map(|saved| &*saved.row.life);
        // An agent that starts afresh sets its own timers, and is told all that it is interested in.
        if life != Some(AgentRow::RUNNING)
            && !matches!(&*row.sort, WorkRow::MESSAGE | WorkRow::REQUEST | WorkRow::STOP)
        {
            return Ok(());
        }
        let (agent, kind) = self.owner(row.agent)?;
        let trigger = || self.triggers.get(&(kind, row.name.clone())).copied();
        let work = match &*row.sort {
            WorkRow::TIMER => trigger().zip(row.due).map(|(trigger, due)| Work::Timer(trigger, due)),
            WorkRow::FIRING => {
                let matched = trigger().zip(row.value.as_ref()).and_then(|(trigger, text)| {
                    Some((trigger, self.value(text, &self.layout.triggers[&trigger].columns).ok()?))
                });
                if matched.is_none() {
                    let kind = &self.runtime.machine.program.schema.kinds[kind].name;
                    *self.dropped.entry(format!("`{}` in {kind}", row.name)).or_default() += 1;
                }
                matched.map(|(trigger, matched)| Work::Firing(trigger, matched, row.due))
            }
            _ => {
                let item = self.item(&row, agent)?;
                self.agents[&row.agent].items.extend(item);
                None
            }
        };
        self.agents[&row.agent].work.extend(work);
        Ok(())
    }

    fn item(&mut self, row: &WorkRow, agent: AgentId) -> Result<Option<Item>, Loss> {
        Ok(match &*row.sort {
            WorkRow::STOP => Some(Item::Stop),
            WorkRow::NEWS => self.message(row, Route::Mirror).ok(),
            WorkRow::MIRRORED_NEWS => self.message(row, Route::Mirrored).ok(),
            _ => Some(self.message(row, Route::Event).map_err(|why| {
                let rows = format!("agent = {} AND sort = '{}'", row.agent, row.sort);
                Loss::of(format!("a message on its way to {}", self.show(agent)), why, "work", rows)
            })?),
        })
    }

    fn message(&mut self, row: &WorkRow, route: Route) -> Result<Item, String> {
        let performative = Performative::ALL.iter().copied().find(|it| it.name() == row.name);
        let (Some(performative), Some(sender), Some(content)) = (performative, &row.sender, &row.value)
        else {
            return Err("it is damaged".into());
        };
        let (sender, content) =
            (self.value(sender, &Type::AGENT)?.as_agent(), self.value(content, &Type::DYNAMIC)?);
        let (route, content) = match content.items().as_slice() {
            Some([tag, action]) if row.sort == WorkRow::REQUEST => {
                let ticket = self
                    .runtime
                    .peers
                    .is_some()
                    .then(|| self.runtime.ticket_for(sender, tag.as_text().into()));
                (
                    Route::Question(ticket.ok_or("its asker is on another node, and this run is alone")?),
                    action.clone(),
                )
            }
            _ => (route, content),
        };
        Ok(Item::Message(Message { performative, route, sender, content }))
    }
}

impl Runtime<'_> {
    pub(super) fn read_saved(&mut self, text: &str, ty: &Type) -> Result<Value, String> {
        let json = json::parse(text).map_err(|error| format!("it is not JSON: {error}"))?;
        self.read_json(&json, ty).map_err(|mismatch| mismatch.to_string())
    }
}
