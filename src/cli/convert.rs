//! `tila convert`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::logs::{Reports, create, form, open};
use super::{FAILED, Status, misused, output_failed};
use crate::driver::Unreadable;
use crate::formats::message::{Form, Loss};
use crate::source::{Code, Diagnostic, Report, count};

/// How many different losses are told apart. Names of parameters could make them as many as the messages.
const LOSSES_KEPT: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// A log of messages, or - for stdin
    input: PathBuf,
    /// Where to write it [default: stdout]
    output: Option<PathBuf>,
    /// The form of the input [default: by its extension, or else by how it starts]
    #[arg(long, value_name = "FORM", value_parser = form())]
    from: Option<Form>,
    /// The form of the output [default: by its extension]
    #[arg(long, value_name = "FORM", value_parser = form())]
    to: Option<Form>,
}

pub fn convert(Arguments { input, output, from, to }: Arguments) -> Status {
    let Some(to) = to.or_else(|| Form::of_path(output.as_deref()?)) else {
        let forms = Form::ALL.map(Form::name).join(", ");
        return Err(misused(format!(
            "name the form to write, with `--to` or the output's extension: {forms}"
        )));
    };
    let mut reader = open(&input, from).map_err(misused)?;
    let mut out = create(output.as_deref().unwrap_or(Path::new("-")), [&input])?;
    let (name, mut reports) = (input.display().to_string(), Reports::new(false));
    let mut lost: IndexMap<Loss, (Report, usize)> = IndexMap::new();
    let is_finite = input.is_file();
    let (mut text, mut losses) = (String::new(), Vec::new());
    while !out.has_failed()
        && (is_finite || !reports.has_failed())
        && let Some(entry) = reader.next_entry().map_err(|error| misused(Unreadable::new(&input, error)))?
    {
        for mut report in entry.reports(&name) {
            if entry.message().is_none() {
                report.diagnostic.note("it is left out of the output");
            }
            reports.add(&report);
        }
        let Some(message) = entry.message() else { continue };
        text.clear();
        to.write(message, &mut text, &mut losses);
        out.write(&text);
        for loss in losses.drain(..) {
            if let Some((_, times)) = lost.get_mut(&loss) {
                *times += 1;
                continue;
            }
            let words = format!("the form `{}` cannot hold {loss}", to.name());
            let diagnostic = Diagnostic::new(Code::LostInConversion, entry.head(), words);
            let report = Report { diagnostic, sources: entry.sources(&name) };
            if lost.len() < LOSSES_KEPT {
                lost.insert(loss, (report, 1));
            } else {
                reports.add(&report);
            }
        }
    }
    let written = out.finish();
    for (mut report, times) in lost.into_values() {
        if times > 1 {
            report.diagnostic.here(format!("here and in {}", count(times - 1, "later place")));
        }
        reports.add(&report);
    }
    let status = if reports.errors > 0 { FAILED } else { 0 };
    reports.conclude();
    written.map(|()| status).map_err(output_failed)
}
