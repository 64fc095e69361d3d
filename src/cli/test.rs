//! `tila test`.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::run::duration;
use super::{FAILED, Status, for_shell, is_colored, misused, print, remark, show_diagnostics};
use crate::driver::testing::{Case, Failure, Faults, Outcome, Settings, Suite, Test, junit};
use crate::driver::{self, Checked};
use crate::source::{Sources, closest, count, printable};

/// How many schedules are run when faults are asked for, and no number.
const SCHEDULES_FOR_FAULTS: u64 = 100;
const OUTPUT_LINES_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Programs with tests, or files of tests that import them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Run only the tests whose names hold this text
    #[arg(long, short, value_name = "TEXT")]
    filter: Option<String>,
    /// Run each test under N schedules
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    explore: Option<u64>,
    /// Run this schedule, or explore from it on [default: 0, the order of `run --simulate`]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Let schedules lose messages: all, or those to some kinds of agents
    #[arg(long, value_name = "AGENTS", num_args = 0.., require_equals = true, value_delimiter = ',')]
    drop: Option<Vec<String>>,
    /// Let schedules crash agents: all, or some kinds
    #[arg(long, value_name = "AGENTS", num_args = 0.., require_equals = true, value_delimiter = ',')]
    crash: Option<Vec<String>>,
    /// Let schedules fail tasks: all, or some
    #[arg(long, value_name = "TASKS", num_args = 0.., require_equals = true, value_delimiter = ',')]
    fail: Option<Vec<String>>,
    /// The most losses, crashes and failures in one schedule
    #[arg(long, value_name = "N", default_value_t = 2)]
    faults: u32,
    /// Fail a test that has not ended after so many steps
    #[arg(long, value_name = "N", default_value_t = Settings::default().most_steps)]
    steps: u64,
    /// Run the main script as a test too
    #[arg(long)]
    main: bool,
    /// End the main script after this long, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "main")]
    until: Option<i64>,
    /// Write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// What the program gets from Args()
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

/// The results so far.
#[derive(Default)]
struct Tally {
    cases: Vec<Case>,
    schedules: u64,
    filtered_out: usize,
    /// By its real file and its offset, so that it is one for all who import it: a recipe's line, unless it has fired.
    recipes: BTreeMap<(PathBuf, u32), Option<String>>,
}

pub fn test(arguments: Arguments) -> Status {
    if let Some(path) = arguments.junit.as_ref().filter(|path| driver::is_source(path) && !is_xml(path)) {
        return Err(misused(format!(
            "`--junit` would overwrite `{}`; give it a file of its own",
            path.display()
        )));
    }
    let suites = arguments.files.iter().map(|path| load(path)).collect::<Result<Vec<_>, _>>()?;
    arguments.check_targets(&suites)?;
    let report =
        arguments.junit.as_ref().map(|path| super::logs::create(path, &arguments.files)).transpose()?;
    let mut tally = Tally::default();
    for (path, suite) in arguments.files.iter().zip(&suites) {
        let checked = suite.check();
        show_diagnostics(checked.diagnostics(), checked.sources());
        if checked.has_errors() {
            tally.cases.push(uncompiled(path, &checked));
        } else {
            tally.run_suite(path, suite, checked.sources(), &arguments)?;
        }
    }
    if let Some(mut report) = report {
        let written = junit(&tally.cases).and_then(|xml| {
            report.write(&String::from_utf8_lossy(&xml));
            report.finish()
        });
        written.map_err(super::output_failed)?;
    }
    tally.sum_up(&arguments)
}

fn is_xml(path: &Path) -> bool {
    crate::source::has_extension(path, "xml")
}

fn load(path: &Path) -> Result<Suite, u8> {
    if crate::tils::is_script(path) {
        return Err(misused(format!(
            "`{}` is a script; test it from an `.agent` file that imports it",
            path.display()
        )));
    }
    Ok(Suite::load(path, driver::read_source(path).map_err(misused)?))
}

fn uncompiled(path: &Path, checked: &Checked) -> Case {
    let errors: Vec<_> = checked.reports().filter(|report| report.diagnostic.is_error()).collect();
    let (first, drawn) = (&errors[0].diagnostic, errors.iter().map(|report| report.draw(false)).collect());
    let failure = Some([first.code.id().into(), first.message.clone(), drawn]);
    Case {
        file: path.display().to_string(),
        name: "compiles".into(),
        seconds: 0.0,
        failure,
        output: String::new(),
    }
}

impl Arguments {
    fn settings(&self) -> Settings {
        let faults = Faults {
            drop: self.drop.clone(),
            crash: self.crash.clone(),
            fail: self.fail.clone(),
            most: self.faults,
        };
        let needs_more = self.seed.is_none() && faults.are_asked_for();
        Settings {
            seed: self.seed.unwrap_or(0),
            schedules: self.explore.unwrap_or(if needs_more { SCHEDULES_FOR_FAULTS } else { 1 }),
            faults,
            most_steps: self.steps,
            until: self.until,
            arguments: self.arguments.clone(),
        }
    }

    fn fault_flags(&self) -> impl Iterator<Item = (&str, &Vec<String>)> {
        let flags = [("--drop", &self.drop), ("--crash", &self.crash), ("--fail", &self.fail)];
        flags.into_iter().filter_map(|(flag, names)| Some((flag, names.as_ref()?)))
    }

    /// A misspelt name would leave a test without the faults that it is believed to survive.
    fn check_targets(&self, suites: &[Suite]) -> Result<(), u8> {
        for (flag, names) in self.fault_flags().filter(|(_, names)| !names.is_empty()) {
            let (sort, noun) = if flag == "--fail" { (1, "task") } else { (0, "agent") };
            let known: Vec<_> = suites.iter().flat_map(|suite| suite.targets()[sort].clone()).collect();
            if let Some(name) = names.iter().find(|name| !known.iter().any(|it| **it == ***name)) {
                let near = closest(name, known.iter().map(|it| &**it));
                let hint = near.map_or(String::new(), |near| format!("; did you mean `{near}`?"));
                return Err(misused(format!("`{flag}` names `{name}`, but there is no such {noun}{hint}")));
            }
        }
        Ok(())
    }

    /// The command that runs one test under one schedule.
    fn repeating(&self, path: &Path, test: &Test, seed: u64) -> String {
        let mut words = vec![path.display().to_string(), format!("--filter={}", test.name)];
        words.extend(["--seed".into(), seed.to_string()]);
        words.extend(self.fault_flags().map(|(flag, names)| match names.is_empty() {
            true => flag.into(),
            false => format!("{flag}={}", names.join(",")),
        }));
        words.extend(self.fault_flags().next().map(|_| format!("--faults={}", self.faults)));
        words.extend(
            (self.steps != Settings::default().most_steps).then(|| format!("--steps={}", self.steps)),
        );
        if test.span.is_none() {
            words.push("--main".into());
            words.extend(self.until.map(|until| format!("--until={until}us")));
        }
        if !self.arguments.is_empty() {
            words.push("--".into());
            words.extend(self.arguments.iter().cloned());
        }
        words.iter().fold("tila test".into(), |line, word| line + " " + &for_shell(word))
    }
}

impl Tally {
    fn run_suite(&mut self, path: &Path, suite: &Suite, sources: &Sources, arguments: &Arguments) -> Status {
        let mut tests = suite.tests();
        tests.extend(arguments.main.then(Test::main_script));
        self.filtered_out += tests.len();
        tests.retain(|test| arguments.filter.as_ref().is_none_or(|filter| test.name.contains(filter)));
        self.filtered_out -= tests.len();
        if !tests.is_empty() {
            print(&format!("{}\n", path.display()))?;
        }
        for test in tests {
            let began = Instant::now();
            let outcome = suite.run(&test, &arguments.settings());
            let seconds = began.elapsed().as_secs_f64();
            let repeat =
                outcome.failure.as_ref().map(|failure| arguments.repeating(path, &test, failure.seed));
            let details = |color| details(&outcome, repeat.as_deref(), color);
            let verdict = if outcome.failure.is_some() { "FAILED" } else { "ok" };
            let shown = details(is_colored(io::stdout()));
            print(&format!("  {verdict:<8}{}\n{shown}", printable(&test.name)))?;
            let error = outcome.reports.iter().map(|report| &report.diagnostic).find(|it| it.is_error());
            let failure = error.map(|error| [error.code.id().into(), error.message.clone(), details(false)]);
            self.note_recipes(&outcome, sources);
            self.schedules += outcome.schedules;
            let (file, name) = (path.display().to_string(), test.name.to_string());
            self.cases.push(Case { file, name, seconds, failure, output: outcome.output });
        }
        Ok(0)
    }

    fn note_recipes(&mut self, outcome: &Outcome, sources: &Sources) {
        for (name, span, has_fired) in &outcome.recipes {
            let file = sources.file(*span);
            let path = Path::new(&*file.name).canonicalize().unwrap_or_else(|_| (*file.name).into());
            let line = self.recipes.entry((path, span.start - file.base));
            line.or_insert_with(|| Some(format!("  {}  {name}\n", sources.place(*span))))
                .take_if(|_| *has_fired);
        }
    }

    fn sum_up(&self, arguments: &Arguments) -> Status {
        if self.cases.is_empty() {
            remark(&match &arguments.filter {
                Some(filter) if self.filtered_out > 0 => {
                    format!("error: no test has `{filter}` in its name\n")
                }
                _ => "error: there are no tests here; `--main` runs the main script as one\n".into(),
            });
            return Err(FAILED);
        }
        let idle: Vec<&str> = self.recipes.values().flatten().map(String::as_str).collect();
        if !idle.is_empty() && self.filtered_out == 0 {
            let total = count(self.recipes.len(), "recipe");
            print(&format!("\nno test fired {} of {total}:\n{}", idle.len(), idle.concat()))?;
        }
        let failed = self.cases.iter().filter(|case| case.failure.is_some()).count();
        let mut summary = format!("\n{} passed, {failed} failed", self.cases.len() - failed);
        summary.extend((self.filtered_out > 0).then(|| format!(", {} filtered out", self.filtered_out)));
        let explores = arguments.settings().schedules > 1;
        summary.extend(explores.then(|| format!(", in {}", count(self.schedules as usize, "schedule"))));
        print(&(summary + "\n"))?;
        Ok(if failed > 0 { FAILED } else { 0 })
    }
}

/// What follows the line of a test: its reports and, if it has failed, how it came to.
fn details(outcome: &Outcome, repeat: Option<&str>, color: bool) -> String {
    let mut text: String = outcome.reports.iter().map(|report| report.draw(color)).collect();
    let Some(Failure { seed, deviations, needed, story }) = &outcome.failure else { return text };
    let mut section = |heading: &str, lines: &[String]| {
        if !lines.is_empty() {
            writeln!(text, "{heading}\n  {}", lines.join("\n  ")).unwrap_or_default();
        }
    };
    let lines: Vec<String> = outcome.output.lines().map(printable).collect();
    let first = lines.len().saturating_sub(OUTPUT_LINES_SHOWN);
    section(if first > 0 { "The end of its output:" } else { "Its output:" }, &lines[first..]);
    section("The messages, as their receivers took them:", story);
    let heading = match (seed, needed) {
        (0, _) => return text + "\n",
        (_, 0) => format!("The random numbers of seed {seed} are enough for this. To repeat it:"),
        _ => format!(
            "Seed {seed} makes {} from the usual order, shrunk to {needed}. To repeat it:",
            count(*deviations, "deviation")
        ),
    };
    section(&heading, &Vec::from_iter(repeat.map(String::from)));
    text + "\n"
}
