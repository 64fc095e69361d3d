//! The run's side of other programs: it queues orders for the host, and turns events into answers and facts.
//!
//! Orders leave only between turns, and a program without bindings never asks the host for anything here.

mod answer;
mod links;
mod request;
mod tools;
mod transfer;

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Runtime;
use super::agent::Item;
use super::exchange::{CallId, Data, Event, LinkId, Order, Request, Trouble};
use super::host::Instant;
use super::instance::{Ticket, Wait};
use super::recording::Chore;
use super::step::Next;
use crate::types::{AgentId, BindingId, ProcessId, ShapeId};
use crate::value::{Fault, Value};

/// While agents are busy, the host is asked for events at one in so many looks at the clock.
const READINGS_PER_EXCHANGE: u32 = 8;

#[derive(Default)]
pub struct Outside {
    /// Whether there has been an order.
    pub is_used: bool,
    /// Whether a task has been found not to fit its tool, which ends the run.
    pub has_misfit: bool,
    pub orders: Vec<Order>,
    /// Empty between exchanges. It is kept for its memory.
    events: Vec<Event>,
    /// A `save` has no binding.
    calls: BTreeMap<CallId, (Ticket, Option<BindingId>)>,
    /// Whose CSV header stdout has had, if nothing else has been saved there since.
    header: Option<ShapeId>,
    links: BTreeMap<LinkId, links::Link>,
    link_of: HashMap<(ProcessId, Option<AgentId>), LinkId>,
    serial: u64,
}

impl Outside {
    fn order(&mut self, order: Order) {
        self.is_used = true;
        self.orders.push(order);
    }

    pub fn has_orders(&self) -> bool {
        !self.orders.is_empty()
    }

    /// Whether an answer is still to come, or the tools of an MCP server.
    pub fn is_awaited(&self) -> bool {
        !self.calls.is_empty() || self.links.values().any(|link| link.is_opening)
    }

    /// Whether a file or stdin that has just been opened has yet to end.
    pub fn has_unread_lines(&self) -> bool {
        self.links.values().any(|link| link.is_unread && link.is_heard())
    }

    /// A pipe may never end, so a prompt waits for it only once.
    pub fn stop_awaiting_lines(&mut self) {
        self.links.values_mut().for_each(|link| link.is_unread = false);
    }

    /// Whether anything that matters can still come.
    pub fn is_live(&self) -> bool {
        self.is_awaited() || self.links.values().any(links::Link::is_heard)
    }

    pub fn abandon(&mut self, call: CallId) {
        if self.calls.remove(&call).is_some() {
            self.order(Order::Cancel(call));
        }
    }
}

impl Runtime<'_> {
    pub(super) fn call_outside(&mut self, binding: BindingId, arguments: &[Value]) -> Result<Next, Fault> {
        let request = self.request(binding, arguments)?;
        if self.machine.options.trace {
            let name = self.machine.program.outside.bindings[binding].name.clone();
            self.trace(|_| format!("calls `{name}`"));
        }
        Ok(self.order_call(Some(binding), request))
    }

    fn order_call(&mut self, binding: Option<BindingId>, request: Request) -> Next {
        let ticket = self.ticket();
        self.outside.serial += 1;
        let call = CallId(self.outside.serial);
        self.outside.calls.insert(call, (ticket, binding));
        self.outside.order(Order::Call(call, request));
        Next::Wait(Wait::Outside(call))
    }

    /// While no agent has work: waits for an event, but not past a timer or the end. False if nothing more can happen.
    pub(super) fn wait_outside(&mut self, end: Option<Instant>) -> bool {
        let next = self.timers.next();
        if next.is_none() && !self.outside.is_live() {
            self.look_outside();
            return !self.ready.is_empty() || self.outside.is_live();
        }
        self.exchange(next.into_iter().chain(end).min(), None);
        true
    }

    /// While agents have work. A crowded listener holds back the programs that push to it.
    pub(super) fn glance_outside(&mut self, readings: u32) {
        let limit = self.machine.options.limits.crowded_mailbox;
        let mut listeners = self.outside.links.values().flat_map(|link| &link.listeners);
        if !self.outside.orders.is_empty()
            || self.peers.is_some()
            || readings.is_multiple_of(READINGS_PER_EXCHANGE)
                && listeners.all(|&agent| self.agents[agent].backlog() < limit)
        {
            self.look_outside();
        }
    }

    /// Hands over the orders and takes the events that there are, without waiting.
    pub fn look_outside(&mut self) {
        if self.outside.is_used {
            self.exchange(Some(Instant::MIN), None);
        }
    }

    /// At the end of a run. What has not left by now never does.
    pub(super) fn leave_outside(&mut self) {
        let Outside { is_used, mut orders, calls, links, .. } = std::mem::take(&mut self.outside);
        if is_used {
            orders.retain(|order| matches!(order, Order::Cancel(_) | Order::Close(_)));
            orders.extend(links.into_keys().map(Order::Close).chain(calls.into_keys().map(Order::Cancel)));
            orders.extend(self.leave_network());
            self.machine.host.exchange(&mut orders, Some(Instant::MIN), &mut Vec::new());
        }
    }

    /// `idle` is for `visit`.
    pub(super) fn exchange(&mut self, until: Option<Instant>, idle: Option<Option<Instant>>) {
        if !self.outside.orders.is_empty() || until != Some(Instant::MIN) {
            self.flush_recording();
        }
        self.tend_window();
        let mut events = std::mem::take(&mut self.outside.events);
        let visit = self.visit(idle);
        let orders = if self.is_uncommitted() { &mut Vec::new() } else { &mut self.outside.orders };
        orders.extend(visit);
        self.machine.host.exchange(orders, until, &mut events);
        if !events.is_empty() {
            self.record_chore(|| Chore::Events(events.clone()));
        }
        self.take_events(events);
    }

    pub(super) fn take_events(&mut self, mut events: Vec<Event>) {
        for event in events.drain(..) {
            match event {
                Event::Answer(call, answer) => self.take_answer(call, answer),
                Event::Pushed { link, name, json, is_retracted } => {
                    self.take_fact(link, &name, &json, is_retracted)
                }
                Event::Opened { link, tools } => self.note_opened(link, tools.as_deref()),
                Event::Down { link, reason, comes_back } => self.note_down(link, reason, comes_back),
                Event::Lines(link, bytes) => self.take_lines(link, &bytes),
                Event::Skipped(link, reason) => self.report_skipped(link, None, reason),
                Event::Arrivals(arrivals) => self.take_arrivals(arrivals),
            }
        }
        self.outside.events = events;
    }

    fn take_answer(&mut self, call: CallId, answer: Result<Data, Trouble>) {
        let Some((ticket, binding)) = self.outside.calls.remove(&call) else { return };
        let Some(agent) = self.instances.get(ticket.instance).map(|instance| instance.agent) else { return };
        let outcome = answer.map_err(|trouble| trouble.kind.because(trouble.reason)).and_then(|data| {
            binding.map_or(Ok(Value::Unit), |binding| self.read_answer(agent, binding, data))
        });
        self.post(agent, Item::Resume(ticket, outcome));
    }
}
