//! `tila view`.

use std::path::{Path, PathBuf};

use super::{FAILED, Status, deliver, misused, remark, run};
use crate::driver::recording::is_recording;
use crate::repl::{Settings, Unloaded};
use crate::source::has_extension;
use crate::view::{Pace, Server, Shown, Viewer};

#[derive(clap::Args)]
#[command(mut_arg("nats", |nats| nats
    .help("Show the community on this NATS server, and run nothing. A login may also be in NATS_USER and NATS_PASSWORD, or NATS_TOKEN")
    .conflicts_with_all(["export", "paused", "speed", "real_clock", "until", "seed", "arguments"])))]
pub struct Arguments {
    /// The community to run, or the recording to play
    file: PathBuf,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Write one self-contained HTML file, and serve nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["port", "paused", "speed", "real_clock"])]
    export: Option<PathBuf>,
    /// Let no agent take a step until the page says so
    #[arg(long)]
    paused: bool,
    /// Simulated seconds to a real one, or `max` [default: 1]
    #[arg(long, value_name = "N|max", value_parser = speed, conflicts_with = "real_clock")]
    speed: Option<f64>,
    /// Use the real clock in place of the simulated one
    #[arg(long)]
    real_clock: bool,
    /// Pause the run after this long, or end it there for --export
    #[arg(long, value_name = "DURATION", value_parser = run::duration)]
    until: Option<i64>,
    #[command(flatten)]
    start: super::repl::Start,
    #[command(flatten)]
    server: super::nats::Server,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let number = if text == "max" { Ok(f64::INFINITY) } else { text.parse() };
    number.ok().filter(|&speed| speed > 0.0).ok_or("a speed is a number above 0, or `max`")
}

pub fn view(
    Arguments { file, port, export, paused, speed, real_clock, until, start, server }: Arguments,
) -> Status {
    if server.nats.is_some() {
        return view_nodes(&file, port, server);
    }
    let settings = Settings { is_paused: paused, real_clock, ..start.settings() };
    let is_steered = paused || real_clock || speed.is_some() || until.is_some();
    if is_recording(&file) && (is_steered || settings.seed.is_some() || !settings.arguments.is_empty()) {
        return Err(misused("a recording plays as it was made, so it takes only --port or --export"));
    }
    let pace = Pace { speed: Some(speed.unwrap_or(1.0)).filter(|speed| speed.is_finite()), until };
    if let Some(target) = export {
        return write_page(&file, &target, settings, pace);
    }
    serve(bind(port)?, &mut load(&file, settings, pace)?)
}

#[cfg(feature = "nats")]
fn view_nodes(file: &Path, port: u16, nats: super::nats::Server) -> Status {
    use crate::driver::network::nats::Viewing;
    let ((_, program), server) = (super::build(file)?, bind(port)?);
    let (access, kinds) = (nats.access()?.unwrap_or_default(), super::nats::whole_kinds(&program));
    let viewing = Viewing::open(access, nats.community, &kinds).map_err(misused)?;
    serve(server, &mut crate::view::Nodes::new(file.display().to_string(), &program.schema, viewing))
}

#[cfg(not(feature = "nats"))]
fn view_nodes(_: &Path, _: u16, _: super::nats::Server) -> Status {
    Err(misused(crate::source::left_out("nats")))
}

fn bind(port: u16) -> Result<Server, u8> {
    Server::bind(port).map_err(|error| misused(format!("cannot listen on port {port}: {error}")))
}

fn serve(server: Server, shown: &mut dyn Shown) -> Status {
    if !deliver(&format!("{}\n", server.address()))? {
        return Ok(0);
    }
    remark("Open this address in a browser. Ctrl-C ends the viewer.\n");
    server.serve(shown)
}

fn load(file: &Path, settings: Settings, pace: Pace) -> Result<Viewer, u8> {
    Viewer::load(file, settings, pace).map_err(|(unloaded, diagnostics)| {
        remark(&diagnostics);
        match unloaded {
            Unloaded::Unreadable(unreadable) => misused(unreadable),
            Unloaded::Errors => FAILED,
        }
    })
}

/// A program is run and recorded first. The status is that of the run.
fn write_page(file: &Path, target: &Path, settings: Settings, pace: Pace) -> Status {
    let failed = |error| misused(format!("cannot write {}: {error}", target.display()));
    if !has_extension(target, "html") && !has_extension(target, "htm") {
        return Err(misused(format!("--export takes the name of an .html file, not {}", target.display())));
    }
    let folder = tempfile::tempdir().map_err(failed)?;
    let (recording, status) = if is_recording(file) {
        (file.into(), 0)
    } else {
        let recording = folder.path().join("run");
        let status =
            run::run(run::Arguments::recorded(file.into(), recording.clone(), &settings, pace.until))?;
        (recording, status)
    };
    let page = load(&recording, settings, pace)?.export().map_err(failed)?;
    std::fs::write(target, page).map_err(failed)?;
    Ok(status)
}
