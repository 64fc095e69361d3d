//! The one interface to the outside. The clock, random numbers and all output pass through it, so
//! that a run can be simulated.

use super::exchange::{Contents, Event, Order, Source, Trouble};
use super::nodes::Node;
use super::watch::Sent;
use crate::source::Diagnostic;
use crate::store::DerivationLimits;
use crate::value::Names;

/// Microseconds since the start of 1970.
pub type Instant = i64;

pub trait Host {
    /// Never goes back.
    fn now(&mut self) -> Instant;
    /// Called when nothing can happen before that time.
    fn sleep_until(&mut self, time: Instant);
    /// All that a `load` reads, within its step, or why that cannot be had.
    fn read(&mut self, _source: &Source) -> Result<Contents, String> {
        Err("this host gives no data".into())
    }
    fn random(&mut self) -> u64;
    fn arguments(&self) -> &[String];
    /// A variable of the environment.
    fn variable(&mut self, _name: &str) -> Option<String> {
        None
    }
    /// If the run is to be one of several nodes. Its parcels then pass through `exchange`.
    fn node(&mut self) -> Option<Node> {
        None
    }
    /// If viewers in other processes can look into the node.
    fn window(&mut self) -> Option<Box<super::window::Window>> {
        None
    }
    /// Takes all the orders for other programs, and waits until that time or until there are events.
    /// With a time that has passed it only looks, and with none it waits for as long as it takes.
    /// It is called between turns, and only once a program has given an order. By default every call fails.
    fn exchange(&mut self, orders: &mut Vec<Order>, until: Option<Instant>, events: &mut Vec<Event>) {
        events.extend(orders.drain(..).filter_map(|order| match order {
            Order::Call(call, _) => {
                Some(Event::Answer(call, Err(Trouble::failed("this host runs no other programs"))))
            }
            Order::Open(link, _) => Some(Event::Down { link, reason: None, comes_back: false }),
            Order::Close(_) | Order::Cancel(_) | Order::Visit(_) => None,
        }));
        until.into_iter().filter(|_| events.is_empty()).for_each(|time| self.sleep_until(time));
    }
    /// Writes the program's output. False if nobody reads it any more, which ends the run.
    fn print(&mut self, text: &str) -> bool;
    /// Called every few milliseconds of work, so that output need not wait for a busy run to end.
    /// False ends the run.
    fn breathe(&mut self) -> bool {
        true
    }
    /// Whether something that the run writes to takes no more. That ends it, even if it prints nothing.
    fn is_closed(&self) -> bool {
        false
    }
    /// Whether the user of a prompt has asked to have it back.
    fn is_interrupted(&self) -> bool {
        false
    }
    fn report(&mut self, diagnostic: Diagnostic);
    /// Takes one line of the trace, if `Options::trace` asks for it.
    fn trace(&mut self, line: &str);
    /// Sees each message of the run, if `Options::watch_messages` asks for it.
    fn message(&mut self, _sent: &Sent, _names: Names) {}
    /// Sees what agents do, if `Options::observe` asks for it.
    fn observe(&mut self, _observation: super::Observation) {}
    /// In a run that keeps its state, commits what the steps since the last call have changed. What they
    /// have sent outside must wait for this. False ends the run.
    fn keep(&mut self, _changes: super::rows::Changes) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How long after its start the run ends, in microseconds.
    pub until: Option<i64>,
    pub trace: bool,
    pub watch_messages: bool,
    /// Whether `Host::observe` is called. It sees messages only with `watch_messages`.
    pub observe: bool,
    /// Leave the memory of the run to the operating system, which is faster for a process about to end.
    pub leak: bool,
    pub limits: Limits,
    /// Once this holds the reason why the process cannot go on, the run ends with an error at the code that was busy.
    pub alarm: Option<&'static std::sync::OnceLock<String>>,
}

impl Options {
    /// Whether every message must take the long way, on which it is seen.
    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.trace | self.watch_messages
    }
}

/// `spec/limits.md` gives the reason for each.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The calls and loop rounds of one agent's turn.
    pub fuel: i64,
    /// The calls and loop rounds of one evaluation that cannot be interrupted: a filter, a guard, a
    /// query, or an agent's declarations.
    pub evaluation_fuel: i64,
    /// The budget of one construction: calls, loop rounds, facts looked at, and items of collections made.
    pub construction_fuel: i64,
    pub call_depth: usize,
    /// How deep conditions may call functions that ask conditions.
    pub query_depth: usize,
    /// A sender's turn ends when the receiver has this many messages waiting.
    pub crowded_mailbox: usize,
    pub full_mailbox: usize,
    /// How many firings in a row may go before a waiting message.
    pub firings_before_message: u32,
    pub derivation: DerivationLimits,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            fuel: 20_000,
            evaluation_fuel: 200_000_000,
            construction_fuel: 10_000_000,
            call_depth: 2_000_000,
            query_depth: 200,
            crowded_mailbox: 4096,
            full_mailbox: 16_000_000,
            firings_before_message: 1_000_000,
            derivation: DerivationLimits { size: 100_000_000, depth: 2_000_000 },
        }
    }
}
