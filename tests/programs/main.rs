//! Runs every `.agent`, `.tils` and `.ont` file under `tests/programs/`, and every such block of the manual and
//! the README, against the expectations in its comments. `expectations.rs` gives the notation.
//!
//! Each program runs three ways, which must agree: optimised, unoptimised, and with the least fuel,
//! so that it is interrupted at every call and loop round. Then a run is recorded, and must be repeated
//! by code that was compiled in another way.

mod expectations;
mod replay;

use std::path::{Path, PathBuf};

use expectations::Expectations;
use libtest_mimic::{Arguments, Failed, Trial};
use tila::compile;
use tila::driver::testing::{Settings, Suite};
use tila::driver::{self, Transcript, World};
use tila::source::Report;
use walkdir::WalkDir;

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    // A folder named `imported` holds files that are only there to be imported.
    let programs =
        ["agent", "tils", "ont"].into_iter().flat_map(|extension| files("tests/programs", extension));
    for path in programs.filter(|path| !path.iter().any(|part| part == "imported")) {
        let name = path.display().to_string().replace("tests/programs/", "");
        trials.push(Trial::test(name, move || verify(&path, driver::read_text(&path)?)));
    }
    for path in files("spec", "md").chain(files("README.md", "md")) {
        let page = driver::read_text(&path).expect("the page was just listed");
        let scripts = ["tils", "ont"].into_iter().flat_map(|extension| {
            let file = path.with_extension(extension);
            blocks(&page, &format!("```{extension}")).into_iter().map(move |block| (block, file.clone()))
        });
        for ((line, program), file) in
            blocks(&page, "```tila").into_iter().map(|block| (block, path.clone())).chain(scripts)
        {
            // Blank lines in front make diagnostics point at the page's own lines.
            trials.push(Trial::test(format!("{}:{line}", path.display()), move || {
                verify(&file, "\n".repeat(line) + &program)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn files(root: &str, extension: &str) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_map(Result::ok);
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(move |path| path.extension().is_some_and(|it| it == extension))
}

/// The blocks of code that open with a fence, each with the line of its opening fence.
fn blocks(page: &str, fence: &str) -> Vec<(usize, String)> {
    let (mut lines, mut blocks) = (page.lines().zip(1..), Vec::new());
    while let Some((_, number)) = lines.find(|(line, _)| *line == fence) {
        let body = lines.by_ref().map(|(line, _)| line).take_while(|line| *line != "```");
        blocks.push((number, body.map(|line| format!("{line}\n")).collect()));
    }
    blocks
}

fn host_for(expected: &Expectations) -> Transcript {
    let mut host = Transcript::new(World::simulated(expected.seed, expected.arguments.clone()));
    host.world.supervisor.stdin = tila::bindings::Stdin::Given(expected.stdin.clone().into());
    host
}

fn verify(path: &Path, text: String) -> Result<(), Failed> {
    let expected = Expectations::read(&text)?;
    if let Some(schedules) = expected.schedules {
        return verify_tests(&Suite::load(path, text), schedules, &expected);
    }
    let mut checked = driver::check_text(path, text.clone());
    let faults = if checked.has_errors() { Vec::new() } else { checked.faults() };
    let starved = (!expected.depends_on_fuel).then_some(("least fuel", true, Some(1)));
    for (mode, optimise, fuel) in
        [("optimised", true, None), ("unoptimised", false, None)].into_iter().chain(starved)
    {
        let mut host = host_for(&expected);
        let mut options = expected.options;
        options.limits.fuel = fuel.unwrap_or(options.limits.fuel);
        let program = checked.compile(compile::Options { optimise });
        let status = program.map_or(1, |program| driver::run(program, &mut host, options).status);
        let at_run_time = host
            .diagnostics
            .iter()
            .chain(&faults)
            .map(|it| Report { diagnostic: it.clone(), sources: checked.sources().clone() });
        let reports: Vec<Report> = checked.reports().chain(at_run_time).collect();
        expected.compare(&host, &reports, status).map_err(|difference| {
            let drawn: String = reports.iter().map(|report| report.draw(false)).collect();
            format!("{mode}: {difference}\n{drawn}")
        })?;
    }
    replay::verify(path, text, &mut checked, &expected)
}

fn verify_tests(suite: &Suite, schedules: u64, expected: &Expectations) -> Result<(), Failed> {
    let (checked, mut run) = (suite.check(), Transcript::new(World::simulated(0, Vec::new())));
    let (mut reports, mut has_failed): (Vec<Report>, _) = (checked.reports().collect(), checked.has_errors());
    for test in suite.tests().iter().filter(|_| !checked.has_errors()) {
        let outcome = suite.run(test, &Settings { schedules, ..Settings::default() });
        has_failed |= outcome.failure.is_some();
        run.output += &outcome.output;
        reports.extend(outcome.reports);
    }
    let drawn: String = reports.iter().map(|report| report.draw(false)).collect();
    Ok(expected
        .compare(&run, &reports, has_failed.into())
        .map_err(|difference| format!("{difference}\n{drawn}"))?)
}
