//! `tila test`. What tests, stubs and invariants mean is in `tests/programs/testing/`.

mod command;
mod orders;
mod planted;

use std::path::Path;

use tila::driver::testing::{Faults, Outcome, Settings, Suite, Test};
use tila::driver::{self, Transcript, World};
use tila::runtime::Options;

use crate::command::tila_in;
use crate::support::{assert_same_lines, drawn, files, read};

fn suite(program: &str) -> Suite {
    let suite = Suite::load(Path::new("test.agent"), program.into());
    let checked = suite.check();
    assert!(!checked.has_errors(), "{}", drawn(checked.reports()));
    suite
}

/// Runs the only test of a program.
fn explore(program: &str, settings: &Settings) -> Outcome {
    let suite = suite(program);
    suite.run(&suite.tests()[0], settings)
}

fn schedules(schedules: u64) -> Settings {
    Settings { schedules, ..Settings::default() }
}

#[track_caller]
fn assert_passes(outcome: &Outcome) {
    let story = outcome.failure.as_ref().map(|failure| (failure.seed, &failure.story));
    assert!(story.is_none(), "{}{story:#?}", drawn(outcome.reports.iter().cloned()));
}

#[test]
fn every_example_has_tests_that_pass_under_many_schedules() {
    let mains = files("examples", "agent").into_iter().filter(|path| path.ends_with("main.agent"));
    for main in mains {
        let tests = main.with_file_name("tests.agent");
        let outcome = tila_in(Path::new("."), &format!("test {} --explore 25", tests.display()));
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "{}", outcome.stdout);
    }
}

/// The programs of the manual's own tests, as far as they run alone and end without a report.
fn quiet_programs() -> impl Iterator<Item = (Suite, String)> {
    files("tests/programs", "agent").into_iter().filter_map(|path| {
        let text = read(&path);
        let is_alone =
            !["--!", "--?", "= run", "= http", "= mcp", "save "].iter().any(|word| text.contains(word));
        if !is_alone || !text.contains("agent ") || path.iter().any(|part| part == "imported") {
            return None;
        }
        let program =
            driver::check_text(&path, text.clone()).compile(tila::compile::Options { optimise: true })?;
        let mut host = Transcript::new(World::simulated(0, Vec::new()));
        driver::run(program, &mut host, Options::default());
        println!("{}", path.display());
        Some((Suite::load(&path, text), host.output))
    })
}

#[test]
fn schedule_zero_is_the_order_of_a_simulated_run() {
    let mut compared = 0;
    for (suite, output) in quiet_programs() {
        let outcome = suite.run(&Test::main_script(), &Settings { most_steps: u64::MAX, ..schedules(1) });
        assert_passes(&outcome);
        assert_same_lines(&output, &outcome.output);
        compared += 1;
    }
    assert!(compared > 20, "{compared}");
}

#[test]
fn under_any_faults_a_failure_comes_back_when_it_is_shrunk() {
    let faults = Faults { drop: Some(Vec::new()), crash: Some(Vec::new()), fail: Some(Vec::new()), most: 3 };
    let mut failures = 0;
    for ((suite, _), first) in quiet_programs().zip((1..).step_by(10)) {
        let settings = Settings { seed: first, faults: faults.clone(), most_steps: 5000, ..schedules(10) };
        let outcome = suite.run(&Test::main_script(), &settings);
        assert_eq!(outcome.failure.is_some(), outcome.reports.iter().any(|it| it.diagnostic.is_error()));
        failures += usize::from(outcome.failure.is_some());
    }
    assert!(failures > 5, "{failures}");
}
