//! `tila run --record` and `tila replay`.

use std::path::PathBuf;

use super::{FAILED, Status, misused, output_failed, remark, show_diagnostics, use_color};
use crate::compile;
use crate::driver::recording::{Header, Recording, Reel};
use crate::driver::{self, Console, World};
use crate::runtime::recording::{Played, Writer};
use crate::runtime::{Options, Runtime};
use crate::value::show_duration;

/// The replay did something that the run did not.
const DIVERGED: u8 = 3;

#[derive(clap::Args)]
pub struct Record {
    /// Store the program and all that it takes from outside, for `tila replay`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Store secrets from the environment too, instead of masks
    #[arg(long, requires = "record")]
    record_secrets: bool,
}

impl Record {
    #[cfg(feature = "view")]
    pub fn to(path: PathBuf) -> Record {
        Record { record: Some(path), record_secrets: false }
    }

    pub fn is_wanted(&self) -> bool {
        self.record.is_some()
    }

    pub fn create(&self, header: impl FnOnce() -> Header) -> Result<Option<(Writer, Reel)>, u8> {
        let Some(path) = &self.record else { return Ok(None) };
        Reel::create(path, &header(), !self.record_secrets)
            .map(Some)
            .map_err(|why| misused(format!("cannot record to `{}`: {why}", path.display())))
    }

    pub fn finish(&self, reel: Option<Reel>) -> Result<(), u8> {
        let Some((path, why)) = self.record.as_ref().zip(reel.and_then(|reel| reel.failure())) else {
            return Ok(());
        };
        remark(&format!("error: the recording `{}` stops before the run did: {why}\n", path.display()));
        Err(FAILED)
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A recording
    file: PathBuf,
    /// Log every message and firing to stderr
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    log: super::logs::RunLog,
}

pub fn replay(Arguments { file, trace, log }: Arguments) -> Status {
    let recording = Recording::open(&file).map_err(misused)?;
    let mut checked = recording.check(false);
    let program = checked.compile(compile::Options { optimise: true });
    show_diagnostics(checked.diagnostics(), checked.sources());
    let program = program.ok_or(FAILED)?;
    let mut console = Console::new(World::simulated(0, Vec::new()), program.sources.clone(), use_color());
    console.log = log.create([&file].into_iter())?;
    let options = Options { trace, watch_messages: console.log.is_some(), ..Options::default() };
    let runtime = recording.start(&checked, program, &mut console, options).map_err(misused)?;
    let (end, step) = driver::with_stack(|| play_out(runtime));
    console.finish().map_err(output_failed)?;
    match end {
        Played::Ended(status) => Ok(status),
        Played::Step(_) | Played::CutShort => {
            let time = show_duration(recording.duration());
            remark(&format!(
                "note: the recording stops after step {step}, at {time}, before the run had ended\n"
            ));
            Ok(0)
        }
        Played::Diverged(why) => {
            remark(&format!("error: {}\n", recording.explain_divergence(step, &why)));
            Err(DIVERGED)
        }
    }
}

fn play_out(mut runtime: Runtime) -> (Played, u64) {
    let end = loop {
        match runtime.play_next() {
            Played::Step(_) => {}
            end => break (end, runtime.position()),
        }
    };
    // The process ends before the memory would be needed again.
    std::mem::forget(runtime);
    end
}
