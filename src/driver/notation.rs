//! Rewrites the constructions of a file into one notation, for `tila fmt --notation`.
//!
//! Each is written by the printer of construction values. The program is then checked again, and a
//! rewriting stands only if the checker finds the normal form there that it found before.

use std::path::Path;

use super::load::Root;
use super::{Checked, Loaded, library_checker};
use crate::check::{Reading, Tests};
use crate::formatter::{Site, replaced};
use crate::source::{File, Span};
use crate::types::IdVec;
use crate::value::{AgentName, Names, Notation, Value};

/// How often the rewritings that fail are taken back before all are.
const MAX_ROUNDS: usize = 8;

pub struct Rewritten {
    pub text: String,
    /// The constructions that stay as they were.
    pub kept: Vec<Span>,
}

struct Edit {
    span: Span,
    text: String,
    meaning: Value,
}

/// Rewrites these sites of a file. A program with errors has no meaning to keep, and is given back.
pub fn rewrite(file: &File, sites: &[Site], notation: Notation) -> Result<Rewritten, Box<Checked>> {
    let path = Path::new(&file.name);
    let spans: Vec<Span> =
        sites.iter().map(|it| Span::new(it.span.start - file.base, it.span.end - file.base)).collect();
    let (checked, readings, _) = read(path, file.text.clone(), &spans);
    if checked.has_errors() {
        return Err(checked.into());
    }
    let (mut edits, mut kept) = (Vec::new(), Vec::new());
    let schema = checked.checker.borrow().program.schema.clone();
    let mut agents = IdVec::default();
    for (kind, _) in schema.kinds.iter().filter(|(_, kind)| kind.single) {
        agents.push(AgentName { kind, key: Value::None });
    }
    for (site, reading) in sites.iter().zip(readings) {
        match reading.and_then(|it| edit(site, it, Names { schema: &schema, agents: &agents }, notation)) {
            Some(edit) => edits.push(edit),
            None => kept.push(site.span),
        }
    }
    edits.retain(|edit| !file.slice(edit.span).split_whitespace().eq(edit.text.split_whitespace()));
    for round in 1.. {
        if edits.is_empty() {
            break;
        }
        let (text, spans) = replaced(file, edits.iter().map(|edit| (edit.span, &*edit.text)));
        let (checked, readings, errors) = read(path, text.clone(), &spans);
        let holds = |((edit, span), reading): ((&Edit, &Span), Option<Reading>)| {
            reading.is_some_and(|it| it.meaning == edit.meaning)
                && !errors.iter().any(|error| error.start < span.end && span.start < error.end)
        };
        let verdicts: Vec<bool> = edits.iter().zip(&spans).zip(readings).map(holds).collect();
        let all_hold = verdicts.iter().all(|&holds| holds);
        if all_hold && !checked.has_errors() {
            kept.sort();
            return Ok(Rewritten { text, kept });
        }
        let mut verdicts = verdicts.into_iter().map(|holds| holds && !all_hold && round < MAX_ROUNDS);
        kept.extend(edits.extract_if(.., |_| verdicts.next() == Some(false)).map(|edit| edit.span));
    }
    kept.sort();
    Ok(Rewritten { text: file.text.clone(), kept })
}

fn edit(site: &Site, reading: Reading, names: Names, notation: Notation) -> Option<Edit> {
    let mut printed = String::new();
    names.write_construction(&mut printed, &reading.written, notation).ok()?;
    let printed = match notation {
        _ if !site.is_quoted => printed,
        Notation::Plain => format!("'({printed})"),
        Notation::Til => format!("'{printed}"),
    };
    let text = site.fitted(&printed, reading.is_goal, reading.is_elsewhere)?;
    Some(Edit { span: site.span, text, meaning: reading.meaning })
}

/// Checks a text as the file at `path`. Gives the reading of each span, and the spans of its errors, all counted from its start.
fn read(path: &Path, text: String, spans: &[Span]) -> (Checked, Vec<Option<Reading>>, Vec<Span>) {
    let mut checker = library_checker();
    let base = checker.sources.size();
    let spans = spans.iter().map(|span| Span::new(base + span.start, base + span.end));
    checker.readings = spans.clone().map(|span| (span, None)).collect();
    let checked = Loaded::new(checker, Root::File(path, text)).check(Tests::All);
    let mut readings = std::mem::take(&mut checked.checker.borrow_mut().readings);
    let errors = checked.diagnostics().iter().filter(|it| it.is_error()).map(|it| it.span());
    let errors =
        errors.filter_map(|it| Some(Span::new(it.start.checked_sub(base)?, it.end - base))).collect();
    (checked, spans.map(|span| readings.remove(&span).flatten()).collect(), errors)
}
