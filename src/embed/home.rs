//! The host of an embedded community.

use std::cell::RefCell;
use std::rc::Rc;

use super::Error;
use crate::driver::{World, from_world};
use crate::runtime::exchange::{Contents, Event, Order, Source};
use crate::runtime::{Host, Instant};
use crate::source::{Diagnostic, Report, Sources};

/// The most errors that one call gives back.
const MAX_ERRORS: usize = 100;

pub struct Home {
    pub world: World,
    pub sources: Sources,
    pub on_output: Box<dyn FnMut(&str)>,
    pub on_warning: Box<dyn FnMut(Error)>,
    /// Those of the call that is under way.
    pub errors: Rc<RefCell<Vec<Report>>>,
}

impl Host for Home {
    from_world!();

    fn sleep_until(&mut self, time: Instant) {
        self.world.sleep_until(time);
    }

    fn exchange(&mut self, orders: &mut Vec<Order>, until: Option<Instant>, events: &mut Vec<Event>) {
        self.world.exchange(orders, until, events);
    }

    fn print(&mut self, text: &str) -> bool {
        (self.on_output)(text);
        true
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        let report = Report { diagnostic, sources: self.sources.clone() };
        if !report.diagnostic.is_error() {
            (self.on_warning)(Error::report(report));
        } else if self.errors.borrow().len() < MAX_ERRORS {
            self.errors.borrow_mut().push(report);
        }
    }

    /// The API has no way to ask for a trace.
    fn trace(&mut self, _line: &str) {}
}
