//! The host of a run under a prompt: the console, shared between the run and the prompt.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering;

use super::Settings;
use crate::driver::{Console, World};
use crate::runtime::exchange::{Contents, Event, Order, Source};
use crate::runtime::{Host, Instant, Observation};
use crate::source::{Diagnostic, Report, Sources};

/// The most diagnostics drawn for one input or one file.
const DIAGNOSTICS_SHOWN: usize = 20;
/// How long the real clock is waited for between two looks for an interrupt, in microseconds.
const NAP: i64 = 20_000;

#[derive(Clone)]
pub struct Screen(Rc<Shared>);

struct Shared {
    console: RefCell<Console>,
    sources: Sources,
    settings: Settings,
    has_errors: Cell<bool>,
    /// Whether the program has printed a part of a line.
    is_mid_line: Cell<bool>,
    traced: Cell<u64>,
    /// The spells of work since all agents last waited.
    spells: Cell<u32>,
}

impl Screen {
    pub fn new(settings: &Settings, sources: Sources) -> Screen {
        let (seed, arguments) = (settings.seed, Vec::new());
        let mut world = if settings.real_clock {
            World::real(seed, arguments)
        } else {
            World::simulated(seed.unwrap_or(0), arguments)
        };
        world.supervisor.interrupt = Some(settings.interrupt.clone());
        // Only a single question leaves stdin free.
        let world = if settings.answers_only { world.with_stdin() } else { world };
        let console = Console::new(world, sources.clone(), settings.color).into();
        let (has_errors, is_mid_line, traced, spells) = Default::default();
        Screen(Rc::new(Shared {
            console,
            sources,
            settings: settings.clone(),
            has_errors,
            is_mid_line,
            traced,
            spells,
        }))
    }

    pub fn answer(&self, text: &str) {
        self.end_line();
        self.write(text);
    }

    fn write(&self, text: &str) {
        match &self.0.settings.onlooker {
            Some(onlooker) => onlooker.tell(text),
            None => _ = self.0.console.borrow_mut().print(text),
        }
    }

    fn end_line(&self) {
        if self.0.is_mid_line.get() {
            self.clone().print("\n");
        }
    }

    pub fn remark(&self, text: &str) {
        self.end_line();
        match &self.0.settings.onlooker {
            Some(onlooker) => onlooker.tell(text),
            None => self.0.console.borrow_mut().remark(text),
        }
    }

    pub fn diagnose(&self, diagnostics: Vec<Diagnostic>) {
        let hidden = diagnostics.len().saturating_sub(DIAGNOSTICS_SHOWN);
        diagnostics
            .into_iter()
            .take(DIAGNOSTICS_SHOWN)
            .for_each(|diagnostic| self.clone().report(diagnostic));
        if hidden > 0 {
            self.remark(&format!("and {hidden} more\n"));
        }
    }

    /// Shows all that is left to show, and tells whether there were errors since the last time.
    pub fn finish_input(&self) -> bool {
        self.end_line();
        self.clone().breathe();
        let finished = self.0.console.borrow_mut().finish();
        if let Err(error) = &finished {
            self.remark(&format!("error: cannot write the output: {error}\n"));
        }
        self.0.has_errors.take() || finished.is_err()
    }

    pub fn end_programs(&self) {
        self.0.console.borrow_mut().end_programs();
    }

    pub fn clear_interrupt(&self) {
        self.0.settings.interrupt.store(false, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.0.console.borrow().is_closed()
    }

    pub fn is_out_of_patience(&self) -> bool {
        self.0.settings.patience.is_some_and(|patience| self.0.spells.get() > patience)
    }

    /// How many lines the trace has had.
    pub fn traced(&self) -> u64 {
        self.0.traced.get()
    }
}

/// A reader that has gone counts as an interrupt, so the only end that a run sees is its own `exit`.
impl Host for Screen {
    fn now(&mut self) -> Instant {
        self.0.console.borrow_mut().now()
    }

    fn sleep_until(&mut self, time: Instant) {
        if !self.is_out_of_patience() {
            self.0.spells.set(0);
        }
        while self.now() < time && !self.is_interrupted() {
            let next = if self.0.settings.real_clock { time.min(self.now() + NAP) } else { time };
            self.0.console.borrow_mut().sleep_until(next);
        }
    }

    fn exchange(&mut self, orders: &mut Vec<Order>, until: Option<Instant>, events: &mut Vec<Event>) {
        self.0.console.borrow_mut().exchange(orders, until, events);
    }

    fn read(&mut self, source: &Source) -> Result<Contents, String> {
        self.0.console.borrow_mut().read(source)
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        self.0.console.borrow_mut().variable(name)
    }

    fn random(&mut self) -> u64 {
        self.0.console.borrow_mut().random()
    }

    fn arguments(&self) -> &[String] {
        &self.0.settings.arguments
    }

    fn print(&mut self, text: &str) -> bool {
        if let Some(onlooker) = &self.0.settings.onlooker {
            onlooker.print(text);
            return true;
        }
        self.0
            .is_mid_line
            .set(text.chars().next_back().map_or(self.0.is_mid_line.get(), |last| last != '\n'));
        if self.0.settings.answers_only {
            self.0.console.borrow_mut().remark(text)
        } else {
            self.write(text)
        }
        true
    }

    fn breathe(&mut self) -> bool {
        self.0.spells.update(|spells| spells.saturating_add(1));
        self.0.console.borrow_mut().breathe();
        true
    }

    fn is_interrupted(&self) -> bool {
        self.0.settings.interrupt.load(Ordering::Relaxed) || self.is_closed() || self.is_out_of_patience()
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.end_line();
        self.0.has_errors.set(self.0.has_errors.get() || diagnostic.is_error());
        match &self.0.settings.onlooker {
            Some(onlooker) => onlooker.report(Report { diagnostic, sources: self.0.sources.clone() }),
            None => self.0.console.borrow_mut().report(diagnostic),
        }
    }

    fn observe(&mut self, observation: Observation) {
        if let Some(onlooker) = &self.0.settings.onlooker {
            onlooker.observe(observation);
        }
    }

    fn trace(&mut self, line: &str) {
        self.0.traced.set(self.traced() + 1);
        self.remark(&format!("{line}\n"));
    }
}
