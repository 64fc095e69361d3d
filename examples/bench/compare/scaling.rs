//! Runs programs that no peer has at one and at ten times their size, to show how they grow.

use std::fmt::Write;

use crate::measure::{Invocation, side_by_side};
use crate::planning;

/// The programs of `examples/bench/wide`, each with its smaller size.
const PROGRAMS: &[(&str, u64)] = &[
    ("text_keys", 100_000),
    ("wide_records", 100_000),
    ("maps", 100_000),
    ("strings", 100_000),
    ("requests", 100_000),
    ("timers", 100_000),
    ("retraction", 10_000),
    ("aggregates", 10_000),
    ("work_queue", 100_000),
    ("mirrors", 100_000),
    ("execution", 100_000),
    ("learning", 200),
    ("flat", 1_000_000),
];

pub fn report(is_wanted: &dyn Fn(&str) -> bool) -> Result<(), String> {
    println!("\n| Program | Size | Time | Memory | At ten times the size | Memory | Time grows by |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let tila = env!("CARGO_BIN_EXE_tila");
    for &(name, size) in PROGRAMS.iter().filter(|(name, _)| is_wanted(name)) {
        let program = format!("examples/bench/wide/{name}.agent");
        row(
            name,
            size,
            [size, size * 10]
                .map(|size| Invocation::of([tila, "run", "--simulate", &program, "--", &size.to_string()])),
        )?;
    }
    if is_wanted("check") {
        let [small, large] = [10_000, 100_000].map(write_program);
        row(
            "tila check, by lines",
            10_000,
            [small?, large?].map(|path| Invocation::of([tila, "check", &path])),
        )?;
    }
    for (name, branching) in [("plan, a chain of tasks", 1), ("plan, a tree of tasks", 3)] {
        if is_wanted("plan") {
            let [small, large] = [1000, 10_000].map(|tasks| {
                let path = format!("{}/plan-{tasks}-{branching}.agent", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&path, planning::program(tasks, branching))
                    .map_err(|error| error.to_string())?;
                Ok::<_, String>(Invocation::of([tila, "run", "--simulate", &path]))
            });
            row(name, 1000, [small?, large?])?;
        }
    }
    Ok(())
}

pub fn row(name: &str, size: u64, sizes: [Invocation; 2]) -> Result<(), String> {
    let samples = side_by_side(sizes.iter().collect())?;
    println!(
        "| {name} | {size} | {} | {} | {:.1}x |",
        samples[0],
        samples[1],
        samples[1].seconds / samples[0].seconds
    );
    Ok(())
}

/// Writes a program of that many lines, as copies of one community under other names, and gives its path.
pub fn write_program(lines: usize) -> Result<String, String> {
    const COMMUNITY: &str = include_str!("../wide/community.agent");
    let mut program = String::new();
    for copy in 0..lines.div_ceil(COMMUNITY.lines().count()) {
        write!(program, "{}", COMMUNITY.replace("_0", &format!("_{copy}")))
            .map_err(|error| error.to_string())?;
    }
    let path = format!("{}/lines-{lines}.agent", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, program).map(|()| path).map_err(|error| error.to_string())
}
