//! SHACL Core: validates a data graph against a shapes graph. Reads no files.
//!
//! `compile` turns the shapes graph into `Shape`s, `validator` runs them, and `wording` and `report`
//! say what was found. A node of the shapes graph that the data is compared with is first adopted by
//! `Data`, so that comparing terms is comparing numbers.

mod compile;
mod data;
mod literal;
mod parameters;
mod path;
mod pattern;
mod report;
mod shape;
mod unchecked;
mod validator;
mod wording;

use indexmap::IndexMap;

use super::Progress;
use super::rdf::Graph;
use crate::source::{Code, Diagnostic, Span};
use data::Data;
use shape::Shapes;
use validator::{Finding, MAX_RESULTS, Validator};

const SH: &str = "http://www.w3.org/ns/shacl#";

/// The outcome of validating one data graph.
pub struct Validation<'a> {
    data: Data<'a>,
    shapes: Shapes,
    /// The validation results, in the order of their places.
    findings: Vec<Finding>,
    memory: validator::Memory,
    /// How many constraints could not be checked.
    pub unchecked: usize,
    /// How many pairs of a shape and a targeted node there were.
    pub focus_nodes: usize,
}

/// The results of one constraint.
pub struct Tally {
    pub constraint: String,
    pub span: Span,
    pub first: usize,
    pub results: usize,
}

/// `None` if there can be no verdict, as when a shape in use is ill-formed. The reason is added to `diagnostics`.
/// For a file that holds both the data and the shapes, pass the same graph twice.
pub fn validate<'a>(
    data: &'a Graph,
    shapes: &'a Graph,
    diagnostics: &mut Vec<Diagnostic>,
    progress: &Progress,
) -> Option<Validation<'a>> {
    let data = Data::new(data, shapes);
    let compiled = compile::compile(&data).map_err(|errors| diagnostics.extend(errors));
    diagnostics.extend(unchecked::misspellings(shapes));
    let mut shapes = compiled.ok()?;
    diagnostics.extend(unchecked::undescribed(data.shapes, &shapes));
    let mut skipped = unchecked::beyond_core(&data, &mut shapes);
    let mut memory = validator::Memory::default();
    let (mut findings, focus_nodes) = Validator::new(&data, &shapes, &mut memory).run(progress);
    if let Some(last) = findings.get(MAX_RESULTS) {
        let message = format!("the validation has more than {MAX_RESULTS} results");
        let mut error = Diagnostic::new(Code::TooLarge, shapes.constraint(last).span, message);
        error.here("it stopped at this constraint").label(last.span, "which fails here");
        error.help("mend that, or validate a part of the data");
        diagnostics.push(error);
        return None;
    }
    findings.sort_by_key(|finding| finding.span);
    skipped.extend(memory.abandoned.iter().map(|(&pattern, &value)| unchecked::abandoned(pattern, value)));
    let unchecked = skipped.len();
    diagnostics.extend(skipped);
    if focus_nodes == 0 {
        if let Some(error) = unchecked::swapped(&data) {
            diagnostics.push(error);
            return None;
        }
        diagnostics.push(unchecked::nothing_targeted(data.shapes));
    } else {
        diagnostics.extend(unchecked::near_misses(&data));
    }
    Some(Validation { data, shapes, findings, memory, unchecked, focus_nodes })
}

impl Validation<'_> {
    /// The number of results, of every severity.
    pub fn results(&self) -> usize {
        self.findings.len()
    }

    /// `None` if nothing was found, but not everything was checked.
    pub fn conforms(&self) -> Option<bool> {
        if self.findings.is_empty() { (self.unchecked == 0).then_some(true) } else { Some(false) }
    }

    /// The constraints that have results, in the order of their first.
    pub fn tallies(&self) -> Vec<Tally> {
        let mut tallies = IndexMap::new();
        for (first, finding) in self.findings.iter().enumerate() {
            let span = self.shapes.constraint(finding).span;
            let new = || Tally { constraint: self.name_constraint(finding), span, first, results: 0 };
            tallies.entry((finding.shape, finding.constraint)).or_insert_with(new).results += 1;
        }
        tallies.into_values().collect()
    }
}
