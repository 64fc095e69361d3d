//! What carries parcels between nodes: queues between threads, or a NATS server between processes.

pub mod journal;
#[cfg(feature = "nats")]
pub mod nats;
pub mod threads;

use std::time::Duration;

use super::{Clock, World};
use crate::bindings::Bell;
use crate::runtime::Instant;
use crate::runtime::exchange::{Event, Order};
use crate::runtime::nodes::{Arrival, Node, Phase, Visit};

pub trait Network {
    /// Takes a node's parcels, and gives what has come for it. It waits only at the start, at the end, or
    /// briefly to slow a sender down. An idle node that gets nothing sleeps until its next timer or until
    /// `bell` rings, and then visits again. So does one that is `Waiting`.
    fn visit(&mut self, visit: Visit, bell: &Bell, arrivals: &mut Vec<Arrival>);
}

/// A world's end of its network.
pub(super) struct Joined {
    network: Box<dyn Network>,
    bell: Bell,
    /// Whether the run has given an order to another program. Until then a busy node need not poll.
    has_programs: bool,
}

impl World {
    /// Makes the run one node of a community.
    pub fn join(&mut self, node: Node, network: Box<dyn Network>) -> std::io::Result<()> {
        let bell = self.supervisor.lend_bell()?;
        (self.node, self.network) = (Some(node), Some(Joined { network, bell, has_programs: false }));
        Ok(())
    }

    /// The exchange of a node. A simulated clock moves only when the network says so.
    pub(super) fn visit(
        &mut self,
        mut visit: Visit,
        orders: &mut Vec<Order>,
        until: Option<Instant>,
        events: &mut Vec<Event>,
    ) {
        let (left, phase, mut arrivals) = (self.left_until(until), visit.phase, Vec::new());
        let (is_simulated, is_idle) =
            (matches!(self.clock, Clock::Simulated(_)), matches!(phase, Phase::Idle { .. }));
        let Some(Joined { network, bell, has_programs }) = &mut self.network else { return };
        *has_programs |= !orders.is_empty();
        let mut waits = is_idle;
        if is_simulated && *has_programs {
            // Other programs are waited for first, and meanwhile the node holds the clock.
            let busy = if is_idle { Phase::Waiting } else { phase };
            network.visit(
                Visit { parcels: std::mem::take(&mut visit.parcels), phase: busy },
                bell,
                &mut arrivals,
            );
            let is_live = matches!(phase, Phase::Idle { is_live: true, .. });
            let gap =
                if is_live && arrivals.is_empty() { left.unwrap_or(Duration::MAX) } else { Duration::ZERO };
            let may_move = self.supervisor.exchange_simulated(orders, Some(gap), events);
            waits &= arrivals.is_empty() && events.is_empty() && (may_move || !is_live);
            if waits {
                network.visit(visit, bell, &mut arrivals);
            }
        } else {
            network.visit(visit, bell, &mut arrivals);
        }
        if waits && arrivals.is_empty() {
            self.supervisor.exchange(orders, left.filter(|_| !is_simulated), events);
            // A node that has slept may have lost its right to act.
            network.visit(Visit { parcels: Vec::new(), phase: Phase::Busy }, bell, &mut arrivals);
        } else if *has_programs && !is_simulated {
            self.supervisor.exchange(orders, Some(Duration::ZERO), events);
        }
        for arrival in &arrivals {
            if let (Arrival::Time(time), Clock::Simulated(now)) = (arrival, &mut self.clock) {
                *now = (*now).max(*time);
            }
        }
        if !arrivals.is_empty() || phase == Phase::Starting {
            events.push(Event::Arrivals(arrivals));
        }
    }
}
