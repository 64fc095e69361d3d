//! Finds classes and properties that are stated to be below themselves.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::{Document, Node, Triple};
use crate::source::{Code, Diagnostic, enumerate_names};

/// One warning for each group of named terms that are all below one another.
pub(super) fn cycles(document: &Document, below: Node, noun: &str, instead: &str) -> Vec<Diagnostic> {
    /// The most steps of a cycle that are marked in the source.
    const MARKED: usize = 8;
    let graph = &document.graph;
    let is_step = |it: &&Triple| it.predicate == below && graph.is_iri(it.subject) && graph.is_iri(it.object);
    let steps = graph.triples().iter().filter(is_step);
    let hierarchy = DiGraphMap::<Node, ()>::from_edges(steps.map(|step| (step.subject, step.object)));
    let groups = kosaraju_scc(&hierarchy).into_iter().enumerate();
    let group =
        HashMap::from_iter(groups.flat_map(|(group, nodes)| nodes.into_iter().map(move |it| (it, group))));
    let is_inside = |step: &&Triple| is_step(step) && group[&step.subject] == group[&step.object];
    let mut reported = HashSet::default();
    // The last step written is the one that closed the cycle.
    let closing = document.own_triples().iter().rev().filter(is_inside);
    let warnings = closing.filter(|step| reported.insert(group[&step.subject])).map(|last| {
        let mut reached = HashMap::from_iter([(last.object, last)]);
        let mut pending = VecDeque::from([last.object]);
        while let Some(node) = pending.pop_front() {
            for step in graph.with_subject(node, below).filter(is_inside) {
                reached.entry(step.object).or_insert_with(|| {
                    pending.push_back(step.object);
                    step
                });
            }
        }
        let before = |step: &&Triple| Some(reached[&step.subject]).filter(|&step| step != last);
        let mut cycle = Vec::from_iter(std::iter::successors(Some(last), before));
        cycle[1..].reverse();
        let names = enumerate_names(cycle.iter().map(|step| graph.short(step.subject)), "and");
        let message = match cycle.len() {
            1 => format!("{names} is stated to be a {noun} of itself"),
            _ => format!("{names} form a {noun} cycle, which makes them equivalent"),
        };
        let words =
            |step: &Triple| format!("{} is below {}", graph.short(step.subject), graph.short(step.object));
        let mut warning = Diagnostic::new(Code::HierarchyCycle, last.span, message);
        warning.here(words(last));
        for step in cycle.iter().take(MARKED).skip(1) {
            warning.label(step.span, words(step));
        }
        if cycle.len() > 1 {
            warning.help(format!("remove one step, or say `{instead}` if that is meant"));
        }
        warning
    });
    warnings.collect()
}
