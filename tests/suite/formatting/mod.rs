//! `tila fmt`.

mod command;
mod notation;
mod properties;
mod repository;
mod scripts;
mod style;

use std::sync::Arc;

use tila::source::{Diagnostic, File, Sources};
use tila::{driver, formatter};

use crate::support::{files, read};

fn file(text: &str) -> Arc<File> {
    Sources::default().add("test.agent", text, false)
}

fn try_format(text: &str) -> Result<String, Vec<Diagnostic>> {
    driver::with_stack(|| formatter::format(&file(text)))
}

#[track_caller]
fn format(text: &str) -> String {
    try_format(text).unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"))
}

/// The blocks of a page that open with this fence, each with the number of its first line.
fn blocks(page: &str, fence: &str) -> Vec<(usize, String)> {
    let opener = format!("\n```{fence}\n");
    let block = |(at, _)| {
        let (before, rest) = page.split_at(at + opener.len());
        (before.lines().count() + 1, rest[..rest.find("\n```").map_or(0, |end| end + 1)].to_owned())
    };
    page.match_indices(&opener).map(block).collect()
}

/// Every file and every block of the manual in one language, with its place.
fn sources(extension: &str, fence: &str) -> Vec<(String, String)> {
    let paths = ["examples", "src", "stdlib", "tests"].into_iter().flat_map(|root| files(root, extension));
    let mut sources: Vec<_> = paths.map(|path| (path.display().to_string(), read(&path))).collect();
    for path in ["README.md", "spec", "examples"].into_iter().flat_map(|root| files(root, "md")) {
        let blocks = blocks(&read(&path), fence).into_iter();
        sources.extend(blocks.map(|(line, block)| (format!("{}:{line}", path.display()), block)));
    }
    sources
}
