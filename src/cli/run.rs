//! `tila run`.

use std::path::PathBuf;

use super::{FAILED, Status, finish_build, misused, output_failed, use_color};
use crate::driver::recording::Header;
use crate::driver::{self, Console, World};
use crate::runtime::{self, Options, Port};
use crate::source::disk;
use crate::{syntax, tils};

const MAX_THREADS: i64 = 1024;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program: an .agent file, or a .tils script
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
    /// Share the agents out over this many threads
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS), conflicts_with = "nats")]
    threads: Option<u16>,
    #[command(flatten)]
    record: super::replay::Record,
    /// What the program gets from Args()
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    node: super::nats::Node,
}

#[cfg(feature = "view")]
impl Arguments {
    /// `tila run --simulate --record`.
    pub fn recorded(
        file: PathBuf,
        recording: PathBuf,
        settings: &crate::repl::Settings,
        until: Option<i64>,
    ) -> Arguments {
        Arguments {
            file,
            simulate: true,
            seed: settings.seed,
            until,
            trace: false,
            log: Default::default(),
            state: None,
            threads: None,
            node: Default::default(),
            record: super::replay::Record::to(recording),
            arguments: settings.arguments.clone(),
        }
    }
}

pub fn duration(text: &str) -> Result<i64, &'static str> {
    syntax::duration(text).ok_or("a duration is a number with a unit (us, ms, s, m, h or d), such as 10m")
}

pub fn run(
    Arguments { file, simulate, seed, until, trace, log, state, threads, record, arguments, node }: Arguments,
) -> Status {
    let threads = usize::from(threads.unwrap_or(1));
    if threads > 1 && (state.is_some() || record.is_wanted()) {
        let (flag, why) = match state {
            Some(_) => ("--state", "commits the whole community at one moment"),
            None => ("--record", "follows one order of steps"),
        };
        return Err(misused(format!(
            "`{flag}` {why}, so it needs one thread. To use more cores, run a node on each with `--nats`"
        )));
    }
    let check = if node.server.nats.is_some() { driver::check_node } else { driver::check_file };
    let build = || finish_build(check(&file).map_err(misused)?);
    let (built, files) =
        if record.is_wanted() || threads > 1 { disk::capture(build) } else { (build(), Default::default()) };
    let (checked, program) = built
        .map_err(|status| if status == FAILED && tils::is_script(&file) { tils::FAILED } else { status })?;
    let given = arguments.clone();
    let mut world =
        if simulate { World::simulated(seed.unwrap_or(0), given) } else { World::real(seed, given) };
    let alarm = Some(&super::memory::ALARM);
    let options =
        Options { until, trace, watch_messages: log.is_wanted(), leak: true, alarm, ..Options::default() };
    if threads > 1 {
        return super::threads::run(threads, &file, &files, program, world, log, options);
    }
    // A run that is turned away from the state must not empty the log of the one that has it.
    let mut kept = state.clone().map(|path| super::state::open(path, &mut world)).transpose()?;
    let membership =
        node.join((checked, &program), &mut world, kept.as_mut().map(|it| &mut it.state), until)?;
    let header = || Header {
        state: kept.as_ref().map(|kept| kept.state.rows().clone()),
        ..Header::new(&file, files, arguments, until, !simulate)
    };
    let (writer, reel) = record.create(header)?.unzip();
    let log = log.create(state.iter().chain(&record.record).chain([&file]))?;
    let mut console = Console::new(world.with_stdin(), program.sources.clone(), use_color());
    console.log = log;
    let summary = match kept {
        Some(kept) => kept.run(checked, program, &mut console, options, writer),
        None => Ok(driver::with_stack(|| runtime::run(program, Port::new(&mut console, writer), options))),
    };
    console.finish().map_err(output_failed)?;
    record.finish(reel)?;
    super::nats::finish(membership)?;
    Ok(summary?.status)
}
