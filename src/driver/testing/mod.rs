//! Runs the tests of a file, each under as many schedules as are asked for.

mod junit;
mod sandbox;
mod shrink;

use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use junit::{Case, junit};

pub use crate::runtime::testing::Faults;

use super::{Checked, Loaded, Root, library_checker, with_stack};
use crate::bytecode::Program;
use crate::check::{Tests, tests_in};
use crate::compile;
use crate::runtime::testing::{Deviation, Findings, Plan, Schedule, run_trial};
use crate::source::{Diagnostic, Report, Span};
use crate::syntax::ast::ExprKind;
use sandbox::{Sandbox, is_same};

/// The name under which the main script runs as a test.
pub const MAIN_SCRIPT: &str = "the main script";

/// A file that has been read, to be checked once for each of its tests.
pub struct Suite {
    loaded: Loaded,
    path: PathBuf,
}

#[derive(Clone)]
pub struct Test {
    pub name: Rc<str>,
    /// Of its name. The main script has none.
    pub span: Option<Span>,
}

#[derive(Clone)]
pub struct Settings {
    /// The first seed. With 0, agents take their turns as in `tila run --simulate`, and there are no faults.
    pub seed: u64,
    pub schedules: u64,
    pub faults: Faults,
    pub most_steps: u64,
    /// When a main script has run for long enough, in microseconds.
    pub until: Option<i64>,
    pub arguments: Vec<String>,
}

#[derive(Default)]
pub struct Outcome {
    /// How many were run, up to the first that failed.
    pub schedules: u64,
    /// Each recipe of the program, and whether any schedule fired it.
    pub recipes: Vec<(Rc<str>, Span, bool)>,
    /// The output and the reports of the failure, or else those of the first schedule and any new warnings.
    pub output: String,
    pub reports: Vec<Report>,
    pub failure: Option<Failure>,
}

#[derive(Default)]
pub struct Failure {
    pub seed: u64,
    /// How many deviations from the usual order the seed makes, and how few of them fail too.
    pub deviations: usize,
    pub needed: usize,
    pub story: Vec<String>,
}

/// One compiled test.
struct Runner<'a> {
    program: Rc<Program>,
    settings: &'a Settings,
}

impl Default for Settings {
    fn default() -> Settings {
        let (faults, until, arguments) = Default::default();
        Settings { seed: 0, schedules: 1, faults, most_steps: 2_000_000, until, arguments }
    }
}

impl Test {
    pub fn main_script() -> Test {
        Test { name: MAIN_SCRIPT.into(), span: None }
    }
}

impl Suite {
    /// Takes a program as if it were the file at `path`.
    pub fn load(path: &Path, text: String) -> Suite {
        let loaded = with_stack(|| Loaded::new(library_checker(), Root::File(path, text)));
        Suite { loaded, path: path.into() }
    }

    /// The program with all its tests, for their diagnostics.
    pub fn check(&self) -> Checked {
        self.check_for(Tests::All)
    }

    fn check_for(&self, tests: Tests) -> Checked {
        with_stack(|| self.loaded.clone().check(tests))
    }

    /// The file's own tests, without those of its imports.
    pub fn tests(&self) -> Vec<Test> {
        let Loaded { checker, statements, .. } = &self.loaded;
        let (names, own) = (tests_in(statements).map(|(name, _)| name), self.path.display().to_string());
        let test = |name: &crate::syntax::ast::Expr| match &name.kind {
            ExprKind::Text(text) => Some(Test { name: text.clone(), span: Some(name.span) }),
            _ => None,
        };
        names.filter(|name| *checker.sources.file(name.span).name == *own).filter_map(test).collect()
    }

    /// The names of the kinds of agents and of the tasks, which faults can be aimed at.
    pub fn targets(&self) -> [Vec<Rc<str>>; 2] {
        let checked = self.check_for(Tests::MainScript);
        let program = &checked.checker.borrow().program;
        [
            program.schema.kinds.values().iter().map(|kind| kind.name.clone()).collect(),
            program.testing.tasks.clone(),
        ]
    }

    pub fn run(&self, test: &Test, settings: &Settings) -> Outcome {
        let mut checked = self.check_for(test.span.map_or(Tests::MainScript, Tests::One));
        let sources = checked.sources().clone();
        let report = |diagnostic| Report { diagnostic, sources: sources.clone() };
        let Some(program) = checked.compile(compile::Options { optimise: true }) else {
            let reports = checked.reports().filter(|it| it.diagnostic.is_error()).collect();
            return Outcome { reports, failure: Some(Failure::default()), ..Outcome::default() };
        };
        let recipes =
            program.testing.recipes.iter().map(|(name, span)| (name.clone(), *span, false)).collect();
        let mut outcome = Outcome { recipes, ..Outcome::default() };
        let mut runner = Runner { program, settings };
        let sandbox = with_stack(|| runner.explore(&mut outcome));
        let (output, diagnostics) = sandbox.map(Sandbox::into_parts).unwrap_or_default();
        Outcome { output, reports: diagnostics.into_iter().map(report).collect(), ..outcome }
    }
}

impl Drop for Suite {
    fn drop(&mut self) {
        let Loaded { checker, scripts, statements, .. } = &mut self.loaded;
        with_stack(|| drop((std::mem::take(checker), std::mem::take(scripts), std::mem::take(statements))));
    }
}

impl Runner<'_> {
    /// Gives the host of the trial that is to be shown.
    fn explore(&mut self, outcome: &mut Outcome) -> Option<Sandbox> {
        let mut shown: Option<Sandbox> = None;
        for seed in (0..self.settings.schedules).map(|offset| self.settings.seed.wrapping_add(offset)) {
            let schedule = if seed == 0 { Schedule::Given(Vec::new()) } else { Schedule::Seeded(seed) };
            let (findings, sandbox) = self.trial(seed, &schedule, false);
            outcome.schedules += 1;
            outcome
                .recipes
                .iter_mut()
                .zip(findings.fired)
                .for_each(|(recipe, has_fired)| recipe.2 |= has_fired);
            if let Some(error) = sandbox.error() {
                let deviations = findings.deviations.len();
                let least = self.shrink(seed, findings.deviations, error);
                let (Findings { story, deviations: needed, .. }, sandbox) =
                    self.trial(seed, &Schedule::Given(least), true);
                outcome.failure = Some(Failure { seed, deviations, needed: needed.len(), story });
                return Some(sandbox);
            }
            match &mut shown {
                // After a fault, messages that nobody takes are to be expected.
                Some(first) if !self.settings.faults.are_asked_for() => first.add_warnings(sandbox, seed),
                Some(_) => {}
                None => shown = Some(sandbox),
            }
        }
        shown
    }

    /// As few of the deviations as still lead to that error.
    fn shrink(&mut self, seed: u64, deviations: Vec<Deviation>, error: &Diagnostic) -> Vec<Deviation> {
        /// Shrinking may take as many steps as so many of the longest trials.
        const PATIENCE: u64 = 5;
        let mut budget = self.settings.most_steps.saturating_mul(PATIENCE);
        shrink::shrink(deviations, |fewer| {
            if budget == 0 {
                return None;
            }
            let (findings, sandbox) = self.trial(seed, &Schedule::Given(fewer), false);
            budget = budget.saturating_sub(findings.steps);
            sandbox.error().is_some_and(|other| is_same(other, error)).then_some(findings.deviations)
        })
    }

    fn trial(&mut self, seed: u64, schedule: &Schedule, tells_story: bool) -> (Findings, Sandbox) {
        let Settings { faults, most_steps, until, arguments, .. } = self.settings;
        let plan = Plan { schedule, faults, most_steps: *most_steps, until: *until, tells_story };
        let mut sandbox = Sandbox::new(seed, arguments.clone());
        (run_trial(&mut self.program, &mut sandbox, &plan), sandbox)
    }
}
