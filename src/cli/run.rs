//! `tila run`.

use std::path::PathBuf;

use super::{FAILED, Status, build, output_failed, use_color};
use crate::driver::{self, Console, World};
use crate::runtime::Options;
use crate::{syntax, tils};

#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    /// Use a simulated clock: no waiting, and the same run every time
    #[arg(long)]
    simulate: bool,
    /// Seed the random numbers [default: 0 when simulated, else a new seed for each run]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// End the run after this long, such as 10m or 1h30m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    until: Option<i64>,
    /// Log every message and firing to stderr
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    log: super::logs::RunLog,
    /// Keep the agents' state in this SQLite file, and go on from the state that it holds
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// What the program gets from Args()
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

pub fn duration(text: &str) -> Result<i64, &'static str> {
    syntax::duration(text).ok_or("a duration is a number with a unit (us, ms, s, m, h or d), such as 10m")
}

pub fn run(Arguments { file, simulate, seed, until, trace, log, state, arguments }: Arguments) -> Status {
    let (checked, program) = build(&file)
        .map_err(|status| if status == FAILED && tils::is_script(&file) { tils::FAILED } else { status })?;
    let mut world =
        if simulate { World::simulated(seed.unwrap_or(0), arguments) } else { World::real(seed, arguments) };
    // A run that is turned away from the state must not empty the log of the one that has it.
    let kept = state.clone().map(|path| super::state::open(path, &mut world)).transpose()?;
    let log = log.create(state.iter().chain([&file]))?;
    let mut console = Console::new(world.with_stdin(), program.sources.clone(), use_color());
    let options = Options { until, trace, watch_messages: log.is_some(), leak: true, ..Options::default() };
    console.log = log;
    let summary = match kept {
        Some(kept) => kept.run(checked, program, &mut console, options),
        None => Ok(driver::run(program, &mut console, options)),
    };
    console.finish().map_err(output_failed)?;
    Ok(summary?.status)
}
