//! `tila check`.

use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::{FAILED, MISUSED, Status, misused, print, remark, show_diagnostics};
use crate::driver;
use crate::source::{Code, count};

#[derive(clap::Args)]
pub struct Arguments {
    /// Each file is checked as a program of its own, with what it imports
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Drawn on stderr
    Text,
    /// One object on stdout
    Json,
}

pub fn check(Arguments { files, format }: Arguments) -> Status {
    // Two files that import a third would each report its faults.
    let mut diagnostics = IndexSet::new();
    let mut summary = IndexMap::from([("files", files.len()), ("errors", 0), ("warnings", 0)]);
    let mut status = 0;
    for path in &files {
        match driver::check_file(path).map(driver::Checked::strict) {
            Ok(checked) => {
                status = status.max(if checked.has_errors() { FAILED } else { 0 });
                checked
                    .census()
                    .into_iter()
                    .for_each(|(sort, number)| *summary.entry(sort).or_default() += number);
                match format {
                    Format::Text => show_diagnostics(&checked),
                    Format::Json => diagnostics.extend(checked.reports().map(|report| report.to_json())),
                }
            }
            Err(unreadable) => {
                let file = path.display().to_string();
                diagnostics.insert(json!({
                    "severity": "error", "code": Code::Unreadable.id(), "message": unreadable.to_string(), "file": file, "line": 1, "column": 1,
                }));
                status = misused(unreadable).max(MISUSED);
            }
        }
    }
    if format == Format::Json {
        summary["errors"] = diagnostics.iter().filter(|diagnostic| diagnostic["severity"] == "error").count();
        summary["warnings"] = diagnostics.len() - summary["errors"];
        let summary: serde_json::Map<_, _> =
            summary.into_iter().map(|(sort, number)| (sort.into(), number.into())).collect();
        print(&format!("{:#}\n", json!({ "diagnostics": Vec::from_iter(diagnostics), "summary": summary })))?;
    } else if status == 0 {
        remark(&format!("no errors in {}\n", count(files.len(), "file")));
    }
    Ok(status)
}
