//! Real programs under a simulated clock.
//!
//! A call takes no simulated time. The clock moves on to its next timer only once the calls have been
//! waited for as long in real time, so `within` still ends a program that hangs. Answers that are on
//! their way together are given in the order of their calls, so that chance does not decide it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Supervisor;
use super::link::Link;
use crate::runtime::exchange::{CallId, Event, Order};

/// How old a call may be for the answers of others still to wait for it.
const STRAGGLER: Duration = Duration::from_secs(1);
/// How long a process that pushes facts must be silent before the clock stops waiting for it.
const SILENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Pacing {
    /// When each unanswered call was made.
    made: BTreeMap<CallId, Instant>,
    /// When the clock last moved.
    moved: Option<Instant>,
    /// When a process last opened or pushed.
    heard: Option<Instant>,
}

impl Supervisor {
    /// Like `exchange`, with the simulated time to the next timer. True if the clock is to move there.
    pub fn exchange_simulated(
        &mut self,
        orders: &mut Vec<Order>,
        gap: Option<Duration>,
        events: &mut Vec<Event>,
    ) -> bool {
        let began = Instant::now();
        for order in orders.drain(..) {
            match order {
                Order::Call(call, _) => _ = self.pacing.made.insert(call, began),
                Order::Cancel(call) => _ = self.pacing.made.remove(&call),
                Order::Open(..) => (self.pacing.heard, self.pacing.moved) = (Some(began), Some(began)),
                Order::Close(_) | Order::Visit(_) => {}
            }
            self.obey(order);
        }
        let mut end = Some(began);
        loop {
            self.serve(end, self.shared.events.len());
            let (now, before) = (Instant::now(), events.len());
            events.extend(self.shared.events.extract_if(.., |event| !matches!(event, Event::Answer(..))));
            self.shared.events.iter().filter_map(call_of).for_each(|call| _ = self.pacing.made.remove(&call));
            if events[before..].iter().any(|event| matches!(event, Event::Pushed { .. } | Event::Lines(..))) {
                self.pacing.heard = Some(now);
            }
            // Agents that are busy take no answers, since how far they have got is chance.
            if events.len() > before || gap == Some(Duration::ZERO) || self.is_interrupted() {
                return false;
            }
            let newest = self.pacing.made.last_key_value().map(|(_, made)| *made);
            end = gap.and_then(|gap| self.patience(gap, newest, began));
            if !self.shared.events.is_empty() {
                end = end.into_iter().chain([newest.map_or(now, |made| made + STRAGGLER)]).min();
            }
            if end.is_some_and(|end| end <= now) {
                let moves = self.shared.events.is_empty();
                self.pacing.moved = if moves { Some(now) } else { self.pacing.moved };
                self.shared.events.sort_by_key(call_of);
                events.append(&mut self.shared.events);
                return moves;
            }
        }
    }

    /// Until when the clock stands still.
    fn patience(&self, gap: Duration, newest: Option<Instant>, began: Instant) -> Option<Instant> {
        let in_real_time = newest.max(self.pacing.moved).unwrap_or(began).checked_add(gap);
        if newest.is_some() || self.links.values().any(Link::is_opening) {
            return in_real_time;
        }
        let heard =
            self.pacing.heard.filter(|_| !self.lines.is_empty() || self.links.values().any(Link::is_heard));
        in_real_time.into_iter().chain([heard.map_or(began, |heard| heard + SILENCE)]).min()
    }
}

fn call_of(event: &Event) -> Option<CallId> {
    if let Event::Answer(call, _) = event { Some(*call) } else { None }
}
