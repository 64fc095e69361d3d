//! Long-lived processes: when they open and close, and the facts that they push.

use super::answer::parsed;
use crate::data::Stream;
use crate::ir::Transport;
use crate::runtime::Runtime;
use crate::runtime::agent::Item;
use crate::runtime::exchange::{Endpoint, LinkId, Opening, Order};
use crate::runtime::instance::Running;
use crate::runtime::machine::cloned;
use crate::source::{Code, Diagnostic, Span};
use crate::types::{AgentId, KindId, ProcessId, Type};
use crate::value::json::same_name;
use crate::value::{Fault, Outcome, Slots, Value};

pub struct Link {
    process: ProcessId,
    /// Whether its tools have yet to be compared.
    pub is_opening: bool,
    has_ended: bool,
    pub listeners: Vec<AgentId>,
    /// What reads its lines, by the position of the `input`.
    pub streams: Vec<(usize, Stream)>,
    /// Whether it has lines that no prompt has waited for yet.
    pub is_unread: bool,
}

impl Link {
    pub fn is_heard(&self) -> bool {
        !self.has_ended && !self.listeners.is_empty()
    }
}

impl Runtime<'_> {
    /// Opens the processes and the inputs of an agent that has just run its declarations.
    #[inline]
    pub(in crate::runtime) fn connect_new(&mut self, agent: AgentId) -> Result<(), Fault> {
        if self.machine.program.process_settings.values().is_empty() {
            return Ok(());
        }
        let spawner = std::mem::replace(&mut self.running, Running::idle(agent));
        let outcome = self.connect();
        if outcome.is_err() {
            self.stop_agent();
        }
        self.running = spawner;
        outcome
    }

    /// The shared processes open with the main script.
    fn connect(&mut self) -> Result<(), Fault> {
        let (outside, agent, kind) =
            (self.machine.program.outside.clone(), self.running.agent, self.agent().kind);
        for (id, process) in outside.processes.iter() {
            // Lines wait for their first listener.
            let opens = !matches!(process.transport, Transport::Http | Transport::Lines(_));
            if process.owner.unwrap_or(KindId::MAIN) == kind && opens {
                self.link(id)?;
            }
        }
        for input in outside.inputs.iter().filter(|input| input.kind == kind) {
            let id = self.link(input.process)?;
            let link = self.outside.links.get_mut(&id).filter(|link| link.listeners.last() != Some(&agent));
            link.into_iter().for_each(|link| link.listeners.push(agent));
        }
        Ok(())
    }

    /// The running agent is about to end, and takes its own processes with it.
    pub(in crate::runtime) fn disconnect(&mut self) {
        let (outside, agent, kind) =
            (self.machine.program.outside.clone(), self.running.agent, self.agent().kind);
        if outside.inputs.iter().any(|input| input.kind == kind) {
            self.outside.links.values_mut().for_each(|link| link.listeners.retain(|&other| other != agent));
        }
        for process in outside.processes.ids() {
            if let Some(link) = self.outside.link_of.remove(&(process, Some(agent))) {
                self.outside.links.remove(&link);
                self.outside.order(Order::Close(link));
            }
        }
    }

    pub(super) fn settings_of(&mut self, process: ProcessId) -> Outcome {
        self.evaluate(self.machine.program.process_settings[process], std::iter::empty())
    }

    /// The running agent's link to a process, opened if need be.
    pub(super) fn link(&mut self, id: ProcessId) -> Result<LinkId, Fault> {
        let key = (id, self.machine.program.outside.processes[id].owner.map(|_| self.running.agent));
        if let Some(&link) = self.outside.link_of.get(&key) {
            return Ok(link);
        }
        let (outside, settings) = (self.machine.program.outside.clone(), self.settings_of(id)?);
        let process = &outside.processes[id];
        let command = || self.command(settings.slots(), process.span, process.shows_stderr);
        let mut streams = Vec::new();
        let endpoint = match process.transport {
            Transport::Lines(transfer) => {
                let path = self.path(transfer, settings.slot(0));
                streams = self.streams(id, path.as_deref());
                Endpoint::Lines(path, outside.transfers[transfer].dialect.encoding)
            }
            Transport::Run => Endpoint::Process(command()),
            Transport::Mcp => Endpoint::Mcp(command()),
            Transport::Tcp | Transport::Http => Endpoint::Tcp(settings.slot(0).as_text().into()),
        };
        let name = match key.1 {
            Some(owner) => format!("process `{}` of {}", process.name, self.machine.names().agent(owner)),
            None => format!("process `{}`", process.name),
        };
        let is_heard = outside.inputs.iter().any(|input| input.process == id);
        self.outside.serial += 1;
        let (link, is_opening) = (LinkId(self.outside.serial), process.transport == Transport::Mcp);
        self.outside.links.insert(
            link,
            Link {
                process: id,
                is_opening,
                has_ended: false,
                listeners: Vec::new(),
                is_unread: !streams.is_empty(),
                streams,
            },
        );
        self.outside.link_of.insert(key, link);
        self.outside
            .order(Order::Open(link, Opening { name, endpoint, is_heard, is_kept: process.is_kept }.into()));
        Ok(link)
    }

    pub(super) fn note_opened(&mut self, id: LinkId, tools: Option<&str>) {
        let Some(link) = self.outside.links.get_mut(&id) else { return };
        (link.is_opening, link.has_ended) = (false, false);
        let misfits = tools.map(|tools| super::tools::misfits(&mut self.machine, link.process, tools));
        for misfit in misfits.into_iter().flatten() {
            self.machine.report(misfit);
            self.outside.has_misfit = true;
        }
    }

    pub(super) fn note_down(&mut self, id: LinkId, reason: Option<String>, comes_back: bool) {
        self.take_lines(id, &[]);
        let Some(link) = self.outside.links.get_mut(&id) else { return };
        (link.is_opening, link.has_ended) = (false, !comes_back);
        // No call would fail for an input that never begins.
        let code = if comes_back || link.listeners.is_empty() { Code::ProcessDown } else { Code::NoInput };
        if let Some(reason) = reason {
            let mut diagnostic =
                Diagnostic::new(code, self.machine.program.outside.processes[link.process].span, reason);
            diagnostic.here(if comes_back { "it will be tried again" } else { "it is declared here" });
            self.machine.report(diagnostic);
        }
    }

    pub(super) fn report_skipped(&mut self, id: LinkId, input: Option<Span>, reason: String) {
        let Some(link) = self.outside.links.get(&id) else { return };
        let process = &self.machine.program.outside.processes[link.process];
        let message = format!("skipped a line from `{}`: {reason}", process.name);
        self.machine.report(Diagnostic::new(Code::SkippedLine, input.unwrap_or(process.span), message));
    }

    /// Gives a pushed fact to every running agent that has an `input` for it, or for a concept above it.
    pub(super) fn take_fact(&mut self, id: LinkId, name: &str, json: &str, is_retracted: bool) {
        let Some(link) = self.outside.links.get(&id) else { return };
        let (outside, schema) = (self.machine.program.outside.clone(), self.machine.program.schema.clone());
        let inputs = outside.inputs.iter().filter(|input| input.process == link.process);
        let fact =
            inputs.clone().map(|input| input.fact).find(|&it| *schema.shapes[it].name == *name).or_else(
                || {
                    let is_taken = |shape| inputs.clone().any(|input| schema.descends(shape, input.fact));
                    schema.shapes.ids().find(|&it| is_taken(it) && same_name(&schema.shapes[it].name, name))
                },
            );
        let Some(fact) = fact else {
            return self.report_skipped(id, None, format!("no `input` takes `{}`", name.escape_debug()));
        };
        let inputs: Vec<_> = inputs.filter(|input| schema.descends(fact, input.fact)).collect();
        let takes = |agent: &&AgentId| inputs.iter().any(|input| input.kind == self.agents[**agent].kind);
        for agent in link.listeners.iter().filter(takes).copied().collect::<smallvec::SmallVec<[_; 2]>>() {
            match parsed(json).and_then(|json| self.read_foreign(agent, &json, &Type::record(fact))) {
                Ok(fact) => self.post(agent, Item::Input { fact, is_retracted }),
                Err(mismatch) => {
                    let reason = format!("it does not fit `{}`: {mismatch}", schema.shapes[fact].name);
                    return self.report_skipped(id, Some(inputs[0].span), reason);
                }
            }
        }
    }

    /// One step of the running agent.
    pub(in crate::runtime) fn take_input(&mut self, fact: Value, is_retracted: bool) {
        self.trace(|names| {
            format!("{} {}", if is_retracted { "loses" } else { "is given" }, names.brief(&fact))
        });
        self.change_fact(fact, is_retracted);
        self.commit();
    }

    #[inline]
    pub(super) fn change_fact(&mut self, fact: Value, is_retracted: bool) {
        let schema = &self.machine.program.schema;
        let Some(table) = fact.shape().and_then(|shape| schema.shapes[shape].table) else { return };
        let mut cells: Slots = if schema.tables[table].holds_records {
            [fact].into_iter().collect()
        } else {
            cloned(fact.slots())
        };
        if is_retracted { self.retract(table, &cells) } else { self.assert(table, &mut cells, None) }
    }
}
