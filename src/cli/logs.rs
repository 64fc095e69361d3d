//! What the commands on logs of messages share: their files, and diagnostics that are not kept.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::Value;

use super::{DIAGNOSTICS_SHOWN, misused, output_failed, use_color};
use crate::driver::recording::is_recording;
use crate::driver::{MessageLog, Output, Unreadable, is_source};
use crate::formats::message::{Form, Reader};
use crate::source::{Code, Report, count, disk, is_same_file, printable};

#[derive(clap::Args, Default)]
pub struct RunLog {
    /// Write every message to this file, in the form of its extension, or else as JSON Lines
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// The form of that file
    #[arg(long, value_name = "FORM", value_parser = form(), requires = "log")]
    log_form: Option<Form>,
}

impl RunLog {
    pub fn is_wanted(&self) -> bool {
        self.log.is_some()
    }

    /// One more writer of the log that has been created, for a thread.
    pub fn reopen(&self) -> Result<Option<MessageLog>, u8> {
        let Some(path) = &self.log else { return Ok(None) };
        let output = if path == Path::new("-") {
            Output::new(io::stdout())
        } else {
            Output::new(File::options().append(true).open(path).map_err(output_failed)?)
        };
        Ok(Some(MessageLog { form: self.form(path), output }))
    }

    fn form(&self, path: &Path) -> Form {
        self.log_form.or(Form::of_path(path)).unwrap_or(Form::Wire)
    }

    pub fn create<'a>(&self, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<Option<MessageLog>, u8> {
        let Some(path) = &self.log else { return Ok(None) };
        if is_source(path) {
            return Err(misused(format!(
                "`--log` would overwrite `{}`: name a log, such as run.jsonl",
                path.display()
            )));
        }
        Ok(Some(MessageLog { form: self.form(path), output: create(path, inputs)? }))
    }
}

pub fn form() -> impl TypedValueParser<Value = Form> {
    PossibleValuesParser::new(Form::ALL.map(Form::name))
        .try_map(|name| Form::ALL.into_iter().find(|form| form.name() == name).ok_or("no such form"))
}

pub fn open(path: &Path, form: Option<Form>) -> Result<Reader<Box<dyn Read>>, Unreadable> {
    let input: io::Result<Box<dyn Read>> = if path == Path::new("-") {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(path).map(|it| Box::new(it) as _)
    };
    input
        .and_then(|input| Reader::new(input, form.or(Form::of_path(path))))
        .map_err(|it| Unreadable::new(path, it))
}

/// `-` is stdout. Refuses to overwrite a file that the command reads, and what no run can make again.
pub fn create<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Output, u8> {
    if path == Path::new("-") {
        return Ok(Output::new(io::stdout()));
    }
    let failed =
        |reason: &dyn std::fmt::Display| misused(format!("cannot write `{}`: {reason}", path.display()));
    if inputs.into_iter().any(|input| is_same_file(input, path)) {
        return Err(failed(&"it is also an input"));
    }
    if let Some(kind) = stored_kind(path) {
        return Err(failed(&format!("it is {kind}")));
    }
    File::create(path).map(Output::new).map_err(|error| failed(&error))
}

fn stored_kind(path: &Path) -> Option<&'static str> {
    let is_database = || disk::starts_with(path, crate::data::DATABASE_START);
    is_recording(path).then_some("a recording").or_else(|| is_database().then_some("a database"))
}

/// Shows diagnostics as they are found, since a log may have millions.
pub struct Reports {
    /// Whether they go to stdout, as the start of the object that `tila check --format json` prints.
    pub is_json: bool,
    output: Output,
    pub errors: usize,
    pub warnings: usize,
    first_error: Option<Code>,
}

impl Reports {
    pub fn new(is_json: bool) -> Reports {
        let output = if is_json { Output::new(io::stdout()) } else { Output::new(io::stderr()) };
        Reports { is_json, output, errors: 0, warnings: 0, first_error: None }
    }

    /// The first are drawn, and each of the rest gets a line.
    pub fn add(&mut self, report: &Report) {
        if self.is_json {
            return self.add_json(&report.to_json());
        }
        let (code, is_error) = (report.diagnostic.code, report.diagnostic.is_error());
        self.output.write(&match self.errors + self.warnings {
            ..DIAGNOSTICS_SHOWN => report.draw(use_color()),
            _ => format!("[{}] {}\n", code.id(), printable(&report.to_string())),
        });
        self.first_error = self.first_error.or(is_error.then_some(code));
        self.count(is_error);
    }

    pub fn add_json(&mut self, report: &Value) {
        let before = if self.errors + self.warnings == 0 { "{\n  \"diagnostics\": [" } else { "," };
        self.output.write(before);
        self.output.write(&format!("\n{report:#}").replace('\n', "\n    "));
        self.count(report["severity"] == "error");
    }

    pub fn has_failed(&self) -> bool {
        self.output.has_failed()
    }

    fn count(&mut self, is_error: bool) {
        *if is_error { &mut self.errors } else { &mut self.warnings } += 1;
    }

    /// A line for people, which is left out of JSON.
    pub fn remark(&mut self, text: &str) {
        if !self.is_json {
            self.output.write(text);
            self.output.flush();
        }
    }

    pub fn conclude(mut self) {
        if let Some(code) = self.first_error {
            self.remark(&format!(
                "{}. For more on a code: tila explain {}\n",
                count(self.errors, "error"),
                code.id()
            ));
        }
    }

    pub fn conclude_json(mut self, summary: &Value) -> Result<(), u8> {
        self.output.write(if self.errors + self.warnings == 0 { "{\n  \"diagnostics\": [" } else { "\n  " });
        self.output.write(&format!("],\n\"summary\": {summary:#}").replace('\n', "\n  "));
        self.output.write("\n}\n");
        self.output.finish().map_err(output_failed)
    }
}
