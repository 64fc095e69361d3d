//! Running a program, and drawing random choices.

use std::io::Write;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::Command;

use tila::compile;
use tila::driver::{self, Checked, Transcript, World};
use tila::runtime::{Options, Summary};
use tila::source::Report;
use walkdir::WalkDir;

pub struct Run {
    pub output: String,
    /// The reports of the run, drawn.
    pub reports: String,
    pub summary: Summary,
}

pub fn check(program: &str) -> Checked {
    driver::check_text(Path::new("test.agent"), program.into())
}

pub fn drawn(reports: impl Iterator<Item = Report>) -> String {
    reports.map(|report| report.draw(false)).collect()
}

/// Panics if the program has errors.
pub fn run_with(checked: &mut Checked, optimise: bool, options: Options) -> Run {
    let program = checked.compile(compile::Options { optimise });
    let program = program.unwrap_or_else(|| panic!("{}", drawn(checked.reports())));
    let mut host = Transcript::new(World::simulated(0, Vec::new()));
    let summary = driver::run(program, &mut host, options);
    let report = |diagnostic| Report { diagnostic, sources: checked.sources().clone() };
    Run { output: host.output, reports: drawn(host.diagnostics.into_iter().map(report)), summary }
}

/// Panics if the run reports anything.
pub fn run(program: &str) -> Run {
    let run = run_with(&mut check(program), true, Options::default());
    assert!(run.reports.is_empty(), "{}", run.reports);
    run
}

/// Names the first line that differs, since the outputs are long.
#[track_caller]
pub fn assert_same_lines(expected: &str, actual: &str) {
    let [expected, actual] = [expected, actual].map(|text| text.lines().collect::<Vec<_>>());
    let differs = |&line: &usize| expected.get(line) != actual.get(line);
    if let Some(line) = (0..expected.len().max(actual.len())).find(differs) {
        let around = |lines: &[&str]| lines[line.saturating_sub(4)..lines.len().min(line + 4)].join("\n");
        panic!("line {} differs. Expected\n{}\n\nbut got\n{}", line + 1, around(&expected), around(&actual));
    }
}

/// Makes a program of each seed and tests it. A failure shows the seed and the program.
pub fn for_each_seed<T: ToString>(count: u64, make: impl Fn(&mut Random) -> T, test: impl Fn(&T)) {
    for seed in seeds(count) {
        let case = make(&mut Random::new(seed));
        if panic::catch_unwind(AssertUnwindSafe(|| test(&case))).is_err() {
            panic!("this program fails (TILA_SEEDS={seed}..{}):\n{}", seed + 1, case.to_string());
        }
    }
}

fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = std::env::var("TILA_SEEDS") else { return 0..count };
    let ends = range.split_once("..").and_then(|(low, high)| Some(low.parse().ok()?..high.parse().ok()?));
    ends.expect("TILA_SEEDS is a range, such as 0..1000")
}

pub struct Random(oorandom::Rand32);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(oorandom::Rand32::new(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.rand_range(0..bound as u32) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// Says why a test does nothing. Unlike `eprintln!`, this is not swallowed when the test passes.
pub fn skip(reason: &str) {
    _ = writeln!(std::io::stderr(), "skipped: {reason}");
}

/// Whether `python3` has a module, which `.ci/run` installs. If not, it says that the test is skipped.
pub fn has_python(module: &str) -> bool {
    let import = Command::new("python3").args(["-c", &format!("import {module}")]).output();
    let has_it = import.is_ok_and(|it| it.status.success());
    if !has_it {
        skip(&format!("python3 has no `{module}`; `.ci/run` installs it"));
    }
    has_it
}

/// All the files of one sort under a folder, in order.
pub fn files(root: &str, extension: &str) -> Vec<PathBuf> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_map(Result::ok);
    let paths = entries.map(walkdir::DirEntry::into_path);
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

pub fn read(path: impl AsRef<Path>) -> String {
    driver::read_text(path.as_ref()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn join(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The main files of the examples, except those whose `requirements.txt` names a Python package that is missing.
pub fn examples() -> Vec<PathBuf> {
    const CHECK: &str = "import importlib.metadata as m, re, sys; [m.version(it) for it in re.findall(r'(?m)^[\\w.-]+', sys.argv[1])]";
    let can_run = |main: &PathBuf| {
        let Ok(packages) = std::fs::read_to_string(main.with_file_name("requirements.txt")) else {
            return true;
        };
        let found = std::process::Command::new("python3").args(["-c", CHECK, &packages]).output();
        let found = found.is_ok_and(|output| output.status.success());
        if !found {
            skip(&format!("{} needs python3 with its requirements.txt", main.display()));
        }
        found
    };
    files("examples", "agent")
        .into_iter()
        .filter(|path| path.ends_with("main.agent"))
        .filter(can_run)
        .collect()
}

/// The blocks of code in one language on a page of the manual.
pub fn fenced<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n")).skip(1).filter_map(|rest| rest.split("```").next()).collect()
}
