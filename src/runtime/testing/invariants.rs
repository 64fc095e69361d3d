//! Invariants in a trial. Those of the whole community stand in a hidden agent, the *observer*, whose
//! mirrors take each step's changes as part of that step.

use super::operations::{FACTS_SHOWN, listing, told};
use crate::plan::Sink;
use crate::runtime::Runtime;
use crate::runtime::machine::cloned;
use crate::source::{Code, Diagnostic};
use crate::store::{Matches, Row, Table, View};
use crate::types::{AgentId, TableId};
use crate::value::{AgentName, Value};

impl Runtime<'_> {
    pub(super) fn start_observer(&mut self) {
        if let Some(kind) = self.machine.program.testing.observer {
            let observer = self.machine.names.push(AgentName { kind, key: Value::int(1) });
            self.trial().observer = Some(observer);
            self.create(observer, &mut []);
        }
    }

    /// Part of a commit.
    #[cold]
    pub(in crate::runtime) fn show_changes(&mut self) {
        let changed = self.agent().store().map(|store| store.changed().to_vec()).unwrap_or_default();
        self.show_observer(|id, table| match changed.contains(&id) {
            true => [table.delta.removed.to_vec(), table.delta.added.to_vec()],
            false => Default::default(),
        });
    }

    /// The running agent is about to end, and its facts with it.
    #[cold]
    pub(in crate::runtime) fn show_death(&mut self) {
        self.show_observer(|_, table| [table.rows(View::Before).collect(), Vec::new()]);
    }

    /// `changes` gives the rows that a table of the running agent loses, and those that it gains.
    fn show_observer(&mut self, changes: impl Fn(TableId, &Table) -> [Vec<Row>; 2]) {
        let holder = self.running.agent;
        let Some(observer) = self.trial().observer.filter(|&observer| observer != holder) else { return };
        let mut news = Vec::new();
        for &(own, mirror) in &self.machine.program.testing.observed {
            let Some(table) = self.table(holder, own) else { continue };
            for (rows, is_gained) in changes(own, table).into_iter().zip([false, true]) {
                news.extend(rows.into_iter().map(|row| (mirror, cloned(table.cells(row)), is_gained)));
            }
        }
        if news.is_empty() {
            return;
        }
        let now = self.stamp();
        self.player(observer).clock.learn(&now);
        self.as_agent(observer, |this| {
            for (mirror, mut cells, is_gained) in news {
                cells.push(Value::agent(holder));
                match is_gained {
                    true => this.world().0.assert(mirror, &mut cells),
                    false => _ = this.world().0.retract(mirror, &cells),
                }
            }
            this.commit();
        });
    }

    /// The community is at rest, so the invariant must hold already.
    pub(super) fn arm(&mut self, number: usize) {
        self.trial().armed[number] = true;
        let program = self.machine.program.clone();
        let kind = program.testing.invariants[number].owner;
        let watches = &program.agents[kind].network.watches;

        let Some(watch) =
            watches.iter().find(|watch| matches!(watch.sink, Sink::Invariant(it) if it == number))
        else {
            return;
        };
        let is_checked =
            |&agent: &AgentId| self.agents[agent].kind == kind && self.agents[agent].store().is_some();
        for agent in self.living().filter(is_checked).collect::<Vec<_>>() {
            self.as_agent(agent, |this| {
                let (store, mut reader) = this.world();
                let breaches = store.all_matches(watch, &mut reader).gained;
                this.report_breach(number, &breaches);
            });
        }
    }

    #[cold]
    pub(in crate::runtime) fn report_breach(&mut self, number: usize, breaches: &Matches) {
        if breaches.is_empty() || !self.trial().armed[number] || self.machine.errors > 0 {
            return;
        }
        let (agent, observer) = (self.running.agent, self.trial().observer);
        let (names, invariant) = (self.machine.names(), &self.machine.program.testing.invariants[number]);
        let mut report = Diagnostic::new(Code::BrokenInvariant, invariant.span, "this invariant is broken");
        report.message.extend((Some(agent) != observer).then(|| format!(" in {}", names.agent(agent))));
        let state = &self.agents[agent];
        let vars = invariant.vars.iter().map(|var| {
            let stored = var.table.and_then(|table| state.store()?.current(table, &[], View::Now));
            (&var.name, stored.map_or(&state.vars[var.index as usize], |cells| &cells[0]))
        });
        let bound = invariant.variables.iter().zip(breaches.get(0)).filter(|(name, _)| &***name != "_");
        let values: Vec<String> = bound
            .clone()
            .chain(vars)
            .map(|(name, value)| format!("{name} = {}", names.brief(value)))
            .collect();
        report.here(if values.is_empty() {
            "this does not hold".into()
        } else {
            format!("with {}", values.join(", "))
        });
        if bound.count() == 0 {
            report.notes.extend(invariant.tables.iter().filter_map(|&table| self.newest_facts(table)));
        }
        self.blame(agent);
        self.machine.report(report);
    }

    fn newest_facts(&self, id: TableId) -> Option<String> {
        let (names, schema) = (self.machine.names(), &self.machine.program.schema);
        let (shape, table) = (schema.tables[id].shape?, self.table(self.running.agent, id));
        let mut rows: Vec<_> =
            table.iter().flat_map(|it| it.rows(View::Now).map(move |row| (it, row))).collect();
        rows.sort_by_key(|(table, row)| std::cmp::Reverse(table.shown_age(*row)));
        let facts = rows.iter().take(FACTS_SHOWN).map(|(table, row)| {
            let cells = table.cells(*row);
            let (cells, sender) =
                cells.split_at(cells.len() - usize::from(schema.shapes[shape].mirror == Some(id)));
            let fact = if table.holds_records {
                cells[0].clone()
            } else {
                Value::record(shape, cells.iter().cloned())
            };
            told(names, &fact, sender.first())
        });
        Some(listing("the newest facts", &schema.shapes[shape].name, facts, rows.len()))
    }
}
