//! A recording must not depend on the compiler or on fuel. So the run is optimised and short of fuel,
//! and its replay is unoptimised, has the usual fuel, and is compiled as for a prompt.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use libtest_mimic::Failed;
use tila::compile;
use tila::driver::{self, Checked, Transcript, World};
use tila::runtime::recording::{Entries, Played, Tape, Writer};
use tila::runtime::{self, Port, Runtime};

use crate::expectations::Expectations;

/// Enough for the relay to go from one handler to the next, and too little for most loops.
const FUEL: i64 = 41;

pub fn verify(
    path: &Path,
    text: String,
    checked: &mut Checked,
    expected: &Expectations,
) -> Result<(), Failed> {
    let Some(program) = checked.compile(compile::Options { optimise: true }) else { return Ok(()) };
    let (mut run, mut options) = (crate::host_for(expected), expected.options);
    if !expected.depends_on_fuel {
        options.limits.fuel = FUEL;
    }
    let bytes = Rc::new(RefCell::new(Vec::new()));
    let sink = bytes.clone();
    let writer = Writer::new(false, true, move |block| sink.borrow_mut().extend(block));
    let status =
        driver::with_stack(|| runtime::run(program, Port::new(&mut run, Some(writer)), options)).status;

    let mut live = driver::recording::check_for_prompt(path, text);
    let program = live.compile(compile::Options { optimise: false });
    let program = program.ok_or("it does not compile for a prompt")?;
    let entries = Entries::new(bytes.take());
    let tape = Tape { entries, arguments: expected.arguments.clone(), until: options.until, state: None };
    let mut replay = Transcript::new(World::simulated(1, Vec::new()));
    let end = driver::with_stack(|| {
        let mut runtime = Runtime::replaying(program, &mut replay, expected.options, tape).ok()?;
        std::iter::repeat_with(|| runtime.play_next()).find(|played| !matches!(played, Played::Step(_)))
    });
    let seen = |host: Transcript| {
        (host.output, Vec::from_iter(host.diagnostics.into_iter().map(|it| it.message)), host.trace)
    };
    let (replay, run) = ((end, seen(replay)), (Some(Played::Ended(status)), seen(run)));
    if replay == run {
        Ok(())
    } else {
        Err(format!("the run:    {run:.2000?}\nits replay: {replay:.2000?}").into())
    }
}
