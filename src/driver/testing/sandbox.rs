//! The host of a trial. It has the simulated clock, starts no program, and writes no file.

use crate::driver::{Transcript, World};
use crate::runtime::exchange::{Contents, Data, Event, Order, Source};
use crate::runtime::{Host, Instant};
use crate::source::Diagnostic;

/// How many bytes of the latest output, and how many warnings, are kept.
const OUTPUT_KEPT: usize = 64 << 10;
const WARNINGS_KEPT: usize = 10;

pub struct Sandbox(Transcript);

/// Whether two schedules have met one fault, whatever its values.
pub fn is_same(one: &Diagnostic, other: &Diagnostic) -> bool {
    (one.code, one.span()) == (other.code, other.span())
}

impl Sandbox {
    pub fn new(seed: u64, arguments: Vec<String>) -> Sandbox {
        Sandbox(Transcript::new(World::simulated(seed, arguments)))
    }

    /// The first, which has ended the trial.
    pub fn error(&self) -> Option<&Diagnostic> {
        self.0.diagnostics.iter().find(|diagnostic| diagnostic.is_error())
    }

    /// Takes over the warnings of another schedule that this one has not had.
    pub fn add_warnings(&mut self, other: Sandbox, seed: u64) {
        for mut warning in other.0.diagnostics {
            if !self.0.diagnostics.iter().any(|known| is_same(known, &warning)) {
                warning.note(format!("this happens with `--seed {seed}`"));
                self.report(warning);
            }
        }
    }

    pub fn into_parts(self) -> (String, Vec<Diagnostic>) {
        (self.0.output, self.0.diagnostics)
    }
}

impl Host for Sandbox {
    fn now(&mut self) -> Instant {
        self.0.now()
    }

    fn sleep_until(&mut self, time: Instant) {
        self.0.sleep_until(time);
    }

    fn read(&mut self, source: &Source) -> Result<Contents, String> {
        self.0.read(source)
    }

    fn random(&mut self) -> u64 {
        self.0.random()
    }

    fn arguments(&self) -> &[String] {
        self.0.arguments()
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        self.0.variable(name)
    }

    /// No bound task gets this far, so what is left are writes, which seem to succeed.
    fn exchange(&mut self, orders: &mut Vec<Order>, _until: Option<Instant>, events: &mut Vec<Event>) {
        events.extend(orders.drain(..).filter_map(|order| match order {
            Order::Call(call, _) => Some(Event::Answer(call, Ok(Data::Json("null".into())))),
            _ => None,
        }));
    }

    fn print(&mut self, text: &str) -> bool {
        let output = &mut self.0.output;
        if output.len() > 2 * OUTPUT_KEPT {
            let cut = (output.len() - OUTPUT_KEPT..).find(|&at| output.is_char_boundary(at));
            output.replace_range(..cut.unwrap_or(0), "…");
        }
        self.0.print(text)
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if self.0.diagnostics.len() < WARNINGS_KEPT || diagnostic.is_error() && self.error().is_none() {
            self.0.report(diagnostic);
        }
    }

    fn trace(&mut self, _line: &str) {}
}
