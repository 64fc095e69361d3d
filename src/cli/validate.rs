//! `tila check --shapes`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::check::{Findings, Format, summary_of};
use super::progress::showing_progress;
use super::{show_diagnostics, use_color};
use crate::driver::{DataAndShapes, Unreadable};
use crate::formats::shacl::Validation;
use crate::source::{Report, Sources, count};

/// The most results drawn in full. More would say little that a line each does not.
const DRAWN: usize = 10;

/// Unless the format is JSON, it shows what is wrong with the files themselves.
pub fn validate(
    data: &Path,
    ontologies: &[PathBuf],
    shapes: &Path,
    format: Format,
) -> Result<Findings, Unreadable> {
    let files = showing_progress(|progress| DataAndShapes::read(data, ontologies, shapes, progress))?;
    let (validation, mut diagnostics) = showing_progress(|progress| files.validate(progress));
    let sources = files.sources.clone();
    if format != Format::Json {
        show_diagnostics(&diagnostics, &sources);
    }
    let Some(mut validation) = validation else {
        return Ok(Findings { sources, diagnostics, summary: undecided(), rendered: Some(String::new()) });
    };
    let mut summary = summary_of([
        ("triples", files.data().own),
        ("focus_nodes", validation.focus_nodes),
        ("violations", validation.results()),
        ("unchecked_constraints", validation.unchecked),
    ]);
    summary.insert("conforms".into(), validation.conforms().into());
    let rendered = match format {
        Format::Text => draw(&mut validation, &sources) + &verdict(data, &validation, &sources),
        Format::Shacl => validation.report(),
        Format::Json => String::new(),
    };
    let results = 0..validation.results();
    if format == Format::Json {
        diagnostics.extend(results.map(|result| validation.explained(result)));
    } else {
        // The results are in what was rendered, and one error among them settles the exit status.
        diagnostics.extend(results.map(|result| validation.diagnostic(result)).find(|it| it.is_error()));
    }
    Ok(Findings { sources, diagnostics, summary, rendered: Some(rendered) })
}

/// The summary for data that could not be validated.
pub fn undecided() -> Map<String, Value> {
    Map::from_iter([("violations".into(), 0.into()), ("conforms".into(), Value::Null)])
}

/// Those drawn in full come last, where a terminal still shows them.
fn draw(validation: &mut Validation, sources: &Sources) -> String {
    let drawn: BTreeSet<usize> = match validation.results() {
        few @ ..=DRAWN => (0..few).collect(),
        _ => validation.tallies().iter().take(DRAWN).map(|tally| tally.first).collect(),
    };
    let mut text = String::new();
    for result in (0..validation.results()).filter(|result| !drawn.contains(result)) {
        let diagnostic = validation.diagnostic(result);
        let (place, code) = (sources.place(diagnostic.span()), diagnostic.code.id());
        text += &format!("{place}: [{code}] {}\n", diagnostic.message);
    }
    for result in drawn {
        text +=
            &Report { diagnostic: validation.explained(result), sources: sources.clone() }.draw(use_color());
    }
    text
}

fn verdict(data: &Path, validation: &Validation, sources: &Sources) -> String {
    let (file, nodes) = (data.display(), count(validation.focus_nodes, "focus node"));
    let unchecked = match validation.unchecked {
        0 => String::new(),
        some => format!(", with {} not checked", count(some, "constraint")),
    };
    let mut text = match validation.conforms() {
        Some(true) => format!("{file} conforms: no violations in {nodes}\n"),
        None => format!("{file} may not conform: no violations in {nodes}{unchecked}\n"),
        Some(false) => {
            format!(
                "{file} does not conform: {} in {nodes}{unchecked}\n",
                count(validation.results(), "violation")
            )
        }
    };
    if validation.results() > DRAWN {
        let mut tallies = validation.tallies();
        tallies.sort_by_key(|tally| std::cmp::Reverse(tally.results));
        for tally in tallies {
            text += &format!("{:>8}  {} ({})\n", tally.results, tally.constraint, sources.place(tally.span));
        }
    }
    text
}
