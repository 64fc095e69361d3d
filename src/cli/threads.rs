//! `tila run --threads`.

use std::path::PathBuf;
use std::rc::Rc;

use super::logs::RunLog;
use super::{FAILED, Status, misused, output_failed, use_color};
use crate::bytecode::Program;
use crate::compile;
use crate::driver::network::threads::{Thread, connect};
use crate::driver::{self, Clock, Console, World};
use crate::runtime::Options;
use crate::runtime::nodes::{Hosting, Node};
use crate::source::disk::{self, Snapshot};

/// The calling thread is the first, and has `world`'s stdin. The status is the worst of all.
pub fn run(
    count: usize,
    file: &PathBuf,
    files: &Snapshot,
    program: Rc<Program>,
    mut world: World,
    log: RunLog,
    options: Options,
) -> Status {
    log.create([file].into_iter())?;
    let (clock, zero, arguments) = (world.clock, world.now(), world.arguments.clone());
    let take_part = |index: usize, thread: Thread, program: Rc<Program>, mut world: World| -> Status {
        let hosting = Hosting::Thread { index, count };
        let node = Node { number: index as u32, hosting, zero, is_restart: false, known: Vec::new() };
        world
            .join(node, Box::new(thread))
            .map_err(|error| misused(format!("cannot start a thread: {error}")))?;
        let mut console = Console::new(world, program.sources.clone(), use_color());
        console.log = log.reopen()?;
        let summary = driver::run(program, &mut console, options);
        console.finish().map_err(output_failed)?;
        Ok(summary.status)
    };
    let mut threads = connect(count, matches!(clock, Clock::Simulated(_))).into_iter().enumerate();
    let Some((_, first)) = threads.next() else { return Ok(0) };
    std::thread::scope(|scope| {
        let mut others = Vec::new();
        for (index, thread) in threads {
            let (seed, arguments, take_part) = (world.random.rand_u64(), arguments.clone(), &take_part);
            let work = move || {
                // Programs and values are counted without atomics, so each thread compiles its own.
                let mut checked =
                    disk::from_snapshot(files.clone(), || driver::check_file(file)).map_err(misused)?;
                let program = checked.compile(compile::Options { optimise: true }).ok_or(FAILED)?;
                let mut world = World::simulated(seed, arguments);
                world.clock = clock;
                take_part(index, thread, program, world)
            };
            let started = std::thread::Builder::new().spawn_scoped(scope, work);
            others.push(started.map_err(|error| misused(format!("cannot start a thread: {error}"))));
        }
        let own = take_part(0, first, program, world.with_stdin());
        let others = others.into_iter().map(|other| other?.join().unwrap_or(Err(FAILED)));
        others.fold(own, |worst, status| Ok(worst?.max(status?)))
    })
}
