//! `tila check`.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::check_log::{self, Logs};
use super::logs::Reports;
use super::progress::showing_progress;
use super::validate::{undecided, validate};
use super::{FAILED, MISUSED, Status, misused, print, remark, show_diagnostics};
use crate::driver::{self, Unreadable};
use crate::formats::{json_schema, rdf, zeus};
use crate::source::{Code, Diagnostic, Report, Sources, count};

#[derive(clap::Args)]
pub struct Arguments {
    /// Programs, ontologies or logs of messages. Each is checked on its own, with what it imports
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// How to report what is found
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Validate the files as RDF data against the SHACL shapes in this file
    #[arg(long, required_if_eq("format", "shacl"))]
    shapes: Option<PathBuf>,
    #[command(flatten)]
    logs: check_log::Arguments,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Drawn on stderr
    Text,
    /// One object on stdout
    Json,
    /// The W3C validation report on stdout, in Turtle
    Shacl,
}

/// What was found in one file, of whatever sort.
pub struct Findings {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub summary: Map<String, Value>,
    /// What to show in place of the diagnostics, in a format other than JSON.
    pub rendered: Option<String>,
}

pub fn check(arguments: Arguments) -> Status {
    let Arguments { files, format, shapes, logs } = &arguments;
    if *format == Format::Shacl && files.len() > 1 {
        return Err(misused("a validation report is about one data file"));
    }
    // Two files that import a third would each report its faults.
    let mut reports = IndexSet::new();
    let mut total = summary_of([("files", files.len()), ("errors", 0), ("warnings", 0)]);
    let mut status = 0;
    let (mut host, mut shown) = (check_log::host(), Reports::new(*format == Format::Json));
    let mut checker = if shapes.is_none() { Logs::new(logs, files, &mut host, &mut shown)? } else { None };
    for path in files {
        let findings = match (shapes, &mut checker) {
            (Some(shapes), _) => validate(path, &logs.ontology, shapes, *format),
            (None, Some(checker)) if logs.is_log(path) => checker.check(path, &mut shown),
            _ => check_file(path),
        };
        match findings {
            Ok(Findings { sources, diagnostics, summary, rendered }) => {
                status = status.max(if diagnostics.iter().any(Diagnostic::is_error) { FAILED } else { 0 });
                match (format, rendered) {
                    (Format::Text, Some(text)) => remark(&text),
                    (Format::Shacl, report) => drop(print(&report.unwrap_or_default())?),
                    (Format::Text, None) => {
                        show_diagnostics(&diagnostics, &sources);
                        remark(&describe(path, &summary).unwrap_or_default());
                    }
                    (Format::Json, _) => {
                        let report = |diagnostic| Report { diagnostic, sources: sources.clone() }.to_json();
                        reports.extend(diagnostics.into_iter().map(report));
                    }
                }
                add_up(&mut total, summary);
            }
            Err(unreadable) => {
                let file = path.display().to_string();
                reports.insert(json!({
                    "severity": "error", "code": Code::Unreadable.id(), "message": unreadable.to_string(), "file": file, "line": unreadable.line, "column": 1,
                }));
                status = misused(unreadable).max(MISUSED);
                if shapes.is_some() {
                    add_up(&mut total, undecided());
                }
            }
        }
    }
    checker.map(Logs::finish).transpose()?;
    status = status.max(if shown.errors > 0 { FAILED } else { 0 });
    if *format == Format::Json {
        reports.iter().for_each(|report| shown.add_json(report));
        total.extend(summary_of([("errors", shown.errors), ("warnings", shown.warnings)]));
        shown.conclude_json(&total.into())?;
    } else if status == 0 && shapes.is_none() {
        remark(&format!("no errors in {}\n", count(files.len(), "file")));
    } else {
        shown.conclude();
    }
    Ok(status)
}

fn check_file(path: &Path) -> Result<Findings, Unreadable> {
    if rdf::is_ontology(path) && !json_schema::holds_json_schema(path) {
        let driver::CheckedOntology { sources, diagnostics, summary, .. } =
            showing_progress(|progress| driver::check_ontology(path, progress))?;
        return Ok(Findings { sources, diagnostics, summary, rendered: None });
    }
    let checked = driver::check_with_tests(path, driver::read_source(path)?).strict();
    let (sources, diagnostics) = (checked.sources().clone(), checked.diagnostics().to_vec());
    let mut summary = summary_of(checked.census());
    if zeus::is_zeus(path) {
        // It has no triples, and a fact that can have no instance is an error at its restriction.
        let left_out = diagnostics.iter().filter(|it| it.code == Code::LeftOut).count();
        summary.extend(summary_of([("triples", 0), ("unchecked_axioms", left_out)]));
        summary.insert("unsatisfiable".into(), json!([]));
    }
    Ok(Findings { sources, diagnostics, summary, rendered: None })
}

pub fn summary_of(counts: impl IntoIterator<Item = (&'static str, usize)>) -> Map<String, Value> {
    counts.into_iter().map(|(field, number)| (field.into(), number.into())).collect()
}

/// Numbers are added, lists are joined, and `false` outweighs `null`, which outweighs `true`.
fn add_up(total: &mut Map<String, Value>, summary: Map<String, Value>) {
    for (field, value) in summary {
        let Some(so_far) = total.get_mut(&field) else {
            total.insert(field, value);
            continue;
        };
        match (so_far, value) {
            (Value::Number(sum), Value::Number(more)) => {
                *sum = [&*sum, &more].into_iter().filter_map(|it| it.as_u64()).sum::<u64>().into();
            }
            (Value::Array(list), Value::Array(more)) => list.extend(more),
            (Value::Bool(false), _) | (Value::Null, Value::Bool(true)) => {}
            (first, value) => *first = value,
        }
    }
}

/// A line on what an ontology holds, which shows that it was read as its author meant.
fn describe(path: &Path, summary: &Map<String, Value>) -> Option<String> {
    let nouns = [
        ("triple", "triples"),
        ("class", "classes"),
        ("property", "properties"),
        ("individual", "individuals"),
    ];
    let counts = nouns.into_iter().skip(usize::from(zeus::is_zeus(path))).map(|(one, many)| {
        let number = summary.get(many)?;
        Some(format!("{number} {}", if number == 1 { one } else { many }))
    });
    Some(format!("{}: {}\n", path.display(), counts.collect::<Option<Vec<_>>>()?.join(", ")))
}
