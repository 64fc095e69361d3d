//! `tila check` of logs of messages.

use std::io;
use std::path::{Path, PathBuf};

use super::check::{Findings, summary_of};
use super::logs::{Reports, create, form, open};
use super::{misused, output_failed};
use crate::driver::logs::content::Contents;
use crate::driver::logs::{self, LogChecker, Tally};
use crate::driver::{self, Output, Transcript, Unreadable, World};
use crate::formats::message::{Diagram, Form, starts_as_log};
use crate::source::{Sources, count, has_extension, printable};
use crate::types::Protocol;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Check logs against this ontology or program, and the protocols that it declares. With --shapes, add it to the data
    #[arg(long, value_name = "FILE")]
    pub ontology: Vec<PathBuf>,
    /// Take the files as logs in this form [default: by the extension, or else by how a log starts]
    #[arg(long, value_name = "FORM", value_parser = form(), conflicts_with = "shapes")]
    from: Option<Form>,
    /// Write the log as a Mermaid sequence diagram, to this .mmd or .md file or to stdout
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", conflicts_with = "shapes")]
    diagram: Option<PathBuf>,
    /// Print each well-typed content as a construction
    #[arg(long, conflicts_with = "shapes")]
    meaning: bool,
}

impl Arguments {
    pub fn is_log(&self, path: &Path) -> bool {
        let is_asked = !self.ontology.is_empty() || self.diagram.is_some() || self.meaning;
        self.from.is_some()
            || Form::of_path(path).is_some()
            || has_extension(path, "log")
            || path == Path::new("-")
            || is_asked && !driver::is_source(path)
            || holds_messages(path)
    }
}

/// Logs are also saved as `.msg`, `.txt` and `.json`. A pipe is not looked into, since that would empty it.
fn holds_messages(path: &Path) -> bool {
    !has_extension(path, "agent") && path.is_file() && std::fs::File::open(path).is_ok_and(starts_as_log)
}

/// What all the logs of one command are checked with.
pub struct Logs<'a> {
    arguments: &'a Arguments,
    contents: Contents<'a>,
    sources: Sources,
    protocols: Vec<Protocol>,
    /// Where the diagram goes, and whether it stands in a page of Markdown.
    diagram: Option<(Output, bool)>,
    meanings: Option<Output>,
}

pub fn host() -> Transcript {
    Transcript::new(World::simulated(0, Vec::new()))
}

impl<'a> Logs<'a> {
    /// `None` if none of the files is a log. The faults of the ontology go to `reports`.
    pub fn new(
        arguments: &'a Arguments,
        files: &[PathBuf],
        host: &'a mut Transcript,
        reports: &mut Reports,
    ) -> Result<Option<Logs<'a>>, u8> {
        let Arguments { ontology, diagram, meaning, .. } = arguments;
        let logs = files.iter().filter(|path| arguments.is_log(path)).count();
        let to_stdout = [reports.is_json, *meaning, diagram.as_deref() == Some(Path::new("-"))];
        if to_stdout.into_iter().filter(|&it| it).count() > 1 {
            return Err(misused("only one of `--format json`, `--meaning` and `--diagram` can have stdout"));
        } else if diagram.is_some() && logs != 1 {
            return Err(misused("a diagram shows one log"));
        } else if logs == 0 && (*meaning || !ontology.is_empty()) {
            return Err(misused("`--ontology` and `--meaning` are for logs of messages, and no file is one"));
        } else if logs == 0 {
            return Ok(None);
        }
        for path in ontology {
            std::fs::metadata(path).map_err(|error| misused(Unreadable::new(path, error)))?;
        }
        let diagram = diagram.as_ref().map(|path| {
            Ok::<_, u8>((diagram_output(path, files.iter().chain(ontology))?, has_extension(path, "md")))
        });
        let diagram = diagram.transpose()?;
        let mut given = (!ontology.is_empty()).then(|| driver::check_imports(ontology));
        let contents = Contents::new(given.as_mut(), host);
        let errors = given.iter().flat_map(|it| it.reports()).filter(|it| it.diagnostic.is_error());
        errors.for_each(|report| reports.add(&report));
        let given = given.filter(|it| !it.has_errors());
        Ok(Some(Logs {
            arguments,
            contents,
            sources: given.as_ref().map(|it| it.sources().clone()).unwrap_or_default(),
            protocols: logs::protocols(given.as_ref()),
            diagram,
            meanings: meaning.then(|| Output::new(io::stdout())),
        }))
    }

    /// Its diagnostics go to `reports`, and are not among the findings.
    pub fn check(&mut self, path: &Path, reports: &mut Reports) -> Result<Findings, Unreadable> {
        let (name, mut reader) = (path.display().to_string(), open(path, self.arguments.from)?);
        let mut checker = LogChecker::new(&name, &mut self.contents, &self.sources, &self.protocols);
        let mut diagram = self.diagram.as_mut().map(|(output, is_fenced)| {
            output.write(if *is_fenced { "```mermaid\n" } else { "" });
            (Diagram::default(), output, *is_fenced)
        });
        let is_finite = path.is_file();
        while let Some(entry) = reader.next_entry().map_err(|error| Unreadable::new(path, error))? {
            let faults = checker.check(&entry);
            faults.iter().for_each(|fault| reports.add(fault));
            if let Some((diagram, output, _)) = &mut diagram {
                diagram.add(entry.message(), &faults);
                output.write(&std::mem::take(&mut diagram.text));
            }
            if let (Some(output), Some(message)) = (&mut self.meanings, entry.message()) {
                for line in checker.meaning(message).unwrap_or_default().lines() {
                    output.write(&format!("{name}:{}: {}\n", entry.place.line, printable(line)));
                }
            }
            // A file is read to its end for the sake of the exit status, but a stream may have none.
            let mut outputs = diagram.iter().map(|it| &*it.1).chain(&self.meanings);
            if !is_finite && (reports.has_failed() || outputs.any(Output::has_failed)) {
                break;
            }
        }
        let tally = checker.finish(|warning| {
            reports.add(&warning);
            if let Some((diagram, ..)) = &mut diagram {
                diagram.add(None, &[warning]);
            }
        });
        if let Some((diagram, output, is_fenced)) = diagram {
            output.write(&(diagram.text + if is_fenced { "```\n" } else { "" }));
        }
        reports.remark(&describe(&name, &tally));
        let totals = [("messages", tally.messages()), ("conversations", tally.conversations)];
        let summary =
            summary_of(totals.into_iter().chain(verdicts(&tally).map(|(field, _, number)| (field, number))));
        Ok(Findings { sources: Sources::default(), diagnostics: Vec::new(), summary, rendered: None })
    }

    pub fn finish(self) -> Result<(), u8> {
        let mut outputs = self.diagram.map(|(output, _)| output).into_iter().chain(self.meanings);
        outputs.try_for_each(Output::finish).map_err(output_failed)
    }
}

/// `--diagram a.acl b.acl` must not overwrite the first log.
fn diagram_output<'a>(path: &Path, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<Output, u8> {
    if Form::of_path(path).is_some() || has_extension(path, "log") || driver::is_source(path) {
        Err(misused(format!("`--diagram` would overwrite `{}`: name a .mmd or .md file", path.display())))
    } else if ["svg", "png", "pdf"].iter().any(|it| has_extension(path, it)) {
        Err(misused("`--diagram` writes Mermaid's text, not a picture: name a .mmd or .md file"))
    } else {
        create(path, inputs)
    }
}

/// Each with its field in the summary, and its words.
fn verdicts(tally: &Tally) -> [(&'static str, &'static str, usize); 7] {
    [
        ("well_typed", "well typed", tally.well_typed),
        ("not_type_checked", "not type-checked", tally.not_type_checked),
        ("without_content", "without content", tally.without_content),
        ("ill_typed", "ill-typed", tally.ill_typed),
        ("malformed", "malformed", tally.malformed),
        ("illegal_moves", "against the protocol", tally.illegal_moves),
        ("unfinished", "unfinished", tally.unfinished),
    ]
}

fn describe(name: &str, tally: &Tally) -> String {
    let verdicts = verdicts(tally);
    let part = |total, noun, verdicts: &[(&str, &str, usize)]| {
        let found =
            verdicts.iter().filter(|it| it.2 > 0).map(|(_, words, number)| format!("{number} {words}"));
        match found.collect::<Vec<_>>().join(", ") {
            found if found.is_empty() => count(total, noun),
            found => format!("{} ({found})", count(total, noun)),
        }
    };
    let messages = part(tally.messages(), "message", &verdicts[..6]);
    format!("{name}: {messages}, {}\n", part(tally.conversations, "conversation", &verdicts[6..]))
}
