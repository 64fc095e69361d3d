//! Times whole processes, and reads their peak memory.

use std::fmt;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

/// Each program runs at least this often, and a quick one until it has taken `ENOUGH` seconds.
const RUNS: usize = 5;
const ENOUGH: f64 = 1.0;
/// One that takes more seconds than this runs only once.
const SLOW: f64 = 20.0;

pub struct Invocation(pub Vec<String>);

pub struct Sample {
    pub seconds: f64,
    pub bytes: u64,
    pub output: String,
}

impl Invocation {
    pub fn of<'a>(words: impl IntoIterator<Item = &'a str>) -> Invocation {
        Invocation(words.into_iter().map(String::from).collect())
    }

    pub fn tila(program: &str, arguments: &str) -> Invocation {
        Invocation::of(
            [env!("CARGO_BIN_EXE_tila"), "run", program, "--"]
                .into_iter()
                .chain(arguments.split_whitespace()),
        )
    }

    /// `tila check` of files that have faults: it must end with status 1, and its stderr is output too.
    pub fn failing_check(arguments: &[&str]) -> Invocation {
        let start = ["sh", "-c", r#""$@" 2>&1; test $? = 1"#, "sh", env!("CARGO_BIN_EXE_tila"), "check"];
        Invocation::of(start.into_iter().chain(arguments.iter().copied()))
    }

    pub fn run(&self) -> Result<Sample, String> {
        let failed = |error: std::io::Error| format!("{}: {error}", self.0[0]);
        // On Linux a child's peak memory starts at the peak of this process, which this resets.
        _ = std::fs::write("/proc/self/clear_refs", "5");
        let started = Instant::now();
        let mut command = Command::new(&self.0[0]);
        let mut child = command
            .args(&self.0[1..])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(failed)?;
        let mut output = String::new();
        child.stdout.take().map_or(Ok(0), |mut stdout| stdout.read_to_string(&mut output)).map_err(failed)?;
        let ended = child.wait4().map_err(failed)?;
        if !ended.status.success() {
            return Err(format!("`{}` ended with {}", self.0.join(" "), ended.status));
        }
        Ok(Sample { seconds: started.elapsed().as_secs_f64(), bytes: ended.rusage.maxrss, output })
    }
}

/// The median run of each.
pub fn side_by_side(invocations: Vec<&Invocation>) -> Result<Vec<Sample>, String> {
    invocations.into_iter().map(median).collect()
}

/// The runs are consecutive, after one that does not count. A virtual machine may hand idle memory back
/// to its host, and whoever touches it next then waits several times as long.
fn median(invocation: &Invocation) -> Result<Sample, String> {
    let first = invocation.run()?;
    if first.seconds > SLOW {
        return Ok(first);
    }
    let mut runs: Vec<Sample> = Vec::new();
    while runs.len() < RUNS || runs.iter().map(|run| run.seconds).sum::<f64>() < ENOUGH {
        runs.push(invocation.run()?);
    }
    runs.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
    Ok(runs.swap_remove(runs.len() / 2))
}

/// Prints a row of the first table.
pub fn print_row(workload: &str, own: &Sample, peer: Option<(&str, &Sample)>) {
    match peer {
        Some((name, theirs)) => {
            println!("| {workload} | {own} | {name} | {theirs} | {:.1}x |", theirs.seconds / own.seconds)
        }
        None => println!("| {workload} | {own} | none | | | |"),
    }
}

/// Two cells of a table.
impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = usize::from(self.seconds < 0.01);
        write!(f, "{:.decimals$} ms | {} MB", self.seconds * 1e3, self.bytes / 1_000_000)
    }
}

/// Fails unless every run has printed the checksum, and nothing else.
pub fn expect_output(name: &str, samples: &[Sample], checksum: &str) -> Result<(), String> {
    match samples.iter().map(|sample| sample.output.trim()).find(|output| *output != checksum) {
        Some(wrong) => Err(format!("{name} printed `{wrong}` instead of `{checksum}`")),
        None => Ok(()),
    }
}
