//! Axioms in Manchester syntax, and the diagnostics that are made of them.

use indexmap::IndexMap;

use super::classes::{CONSTRUCTORS, RESTRICTIONS};
use super::{Axiom, Theory};
use crate::formats::rdf::vocabulary::{is_built_in, owl, rdf, rdfs};
use crate::formats::rdf::{Graph, Node, Triple};
use crate::source::{Code, Diagnostic, Span, count};

/// How much of an expression, and of a chain, is shown.
const MAX_NESTING: usize = 3;
const MAX_ITEMS: usize = 6;
const MAX_AXIOMS: usize = 24;

/// What a fault is found in.
#[derive(Clone, Copy)]
pub enum Subject {
    Class(Node),
    Individual(Node),
    Everything,
}

/// The report of a fault, with the axioms that lead to it in order.
pub fn explain(graph: &Graph, theory: &Theory, subject: Subject, chain: &[u32]) -> Diagnostic {
    let (code, node, message) = match subject {
        Subject::Class(node) => {
            (Code::Unsatisfiable, node, format!("the class `{}` can have no member", name(graph, node)))
        }
        Subject::Individual(node) => {
            let who =
                if graph.is_iri(node) { format!("`{}`", name(graph, node)) } else { "a blank node".into() };
            (Code::Contradiction, node, format!("what is said of {who} is contradictory"))
        }
        Subject::Everything => (Code::Contradiction, owl::THING, "the axioms let nothing exist".into()),
    };
    let mut diagnostic = Diagnostic::new(code, place_of(graph, node), message);
    let mut labels = Vec::new();
    for &axiom in chain {
        match &theory.axioms[axiom as usize] {
            Axiom::Stated(triple) => labels.push(triple),
            Axiom::BuiltIn(text) => drop(diagnostic.note(*text)),
        }
    }
    if labels.is_empty() {
        diagnostic.note("the axioms behind this could not be traced; mend the other faults first");
        return diagnostic;
    }
    diagnostic.labels.clear();
    for (step, triple) in labels.iter().take(MAX_AXIOMS).enumerate() {
        diagnostic.label(triple.span, format!("{}. {}", step + 1, axiom(graph, triple)));
    }
    if labels.len() > MAX_AXIOMS {
        diagnostic.note(format!("the chain goes on for {} more", count(labels.len() - MAX_AXIOMS, "axiom")));
    }
    let gives_a_class =
        |it: &&Triple| matches!(it.predicate, rdfs::DOMAIN | rdfs::RANGE) && !is_built_in(it.object);
    if labels.iter().any(gives_a_class) {
        diagnostic.note("a domain or a range gives its class to whatever uses the property");
    }
    diagnostic
}

/// How many axioms of each kind were not used in full, at the first of each.
pub fn unchecked_warning(theory: &Theory) -> Option<Diagnostic> {
    let mut kinds = IndexMap::<_, (Span, usize)>::new();
    for (&axiom, &gap) in &theory.gaps {
        if let Axiom::Stated(triple) = &theory.axioms[axiom as usize] {
            kinds.entry(gap).or_insert((triple.span, 0)).1 += 1;
        }
    }
    let message = format!("{} could not be checked in full", count(theory.gaps.len(), "axiom"));
    let mut warning = Diagnostic::new(Code::UncheckedAxioms, kinds.first()?.1.0, message);
    warning.here("such as this one");
    for (kind, (_, number)) in kinds {
        warning.note(format!("{number} with {kind}"));
    }
    warning.help("every fault that is reported is real, but these may hide others");
    Some(warning)
}

fn place_of(graph: &Graph, node: Node) -> Span {
    let mentions = graph.about(node).chain(graph.pointing_at(node).take(1));
    mentions
        .map(|triple| triple.span)
        .next()
        .or(graph.triples().first().map(|it| it.span))
        .unwrap_or_default()
}

/// A term that is only numbered, as in the OBO ontologies, comes with its label.
fn name(graph: &Graph, node: Node) -> String {
    let short = graph.short(node);
    let name = short.strip_prefix(':').unwrap_or(&short);
    let is_numbered = graph.text(node).ends_with(|it: char| it.is_ascii_digit());
    match graph.object(node, rdfs::LABEL).filter(|_| is_numbered) {
        Some(label) => format!("{name} {:?}", graph.text(label)),
        None => name.into(),
    }
}

fn axiom(graph: &Graph, &Triple { subject, predicate, object, .. }: &Triple) -> String {
    let show = |node| expression(graph, node, 0);
    let part = |predicates: &[Node]| predicates.iter().find_map(|&it| graph.object(subject, it));
    let members = |word| {
        let members = part(&[owl::MEMBERS, owl::DISTINCT_MEMBERS]).unwrap_or(rdf::NIL);
        format!("{word}: {}", list(graph, members, ", ", 0))
    };
    let word = match (predicate, object) {
        (rdf::TYPE, owl::ALL_DISJOINT_CLASSES) => return members("DisjointClasses"),
        (rdf::TYPE, owl::ALL_DISJOINT_PROPERTIES) => return members("DisjointProperties"),
        (rdf::TYPE, owl::ALL_DIFFERENT) => return members("DifferentIndividuals"),
        (rdf::TYPE, owl::NEGATIVE_PROPERTY_ASSERTION) => {
            let parts: [&[Node]; 3] = [
                &[owl::SOURCE_INDIVIDUAL],
                &[owl::ASSERTION_PROPERTY],
                &[owl::TARGET_INDIVIDUAL, owl::TARGET_VALUE],
            ];
            return format!("not ({})", parts.map(|it| part(it).map(show).unwrap_or_default()).join(" "));
        }
        (rdf::TYPE, _) if (owl::FUNCTIONAL_PROPERTY..=owl::IRREFLEXIVE_PROPERTY).contains(&object) => {
            let kind = graph.text(object).trim_start_matches(owl::NAMESPACE).trim_end_matches("Property");
            return format!("{} is {kind}", show(subject));
        }
        (owl::PROPERTY_CHAIN_AXIOM, _) => {
            return format!("{} SubPropertyOf {}", list(graph, object, " o ", 0), show(subject));
        }
        (owl::DISJOINT_UNION_OF, _) => {
            return format!("{} DisjointUnionOf {}", show(subject), list(graph, object, ", ", 0));
        }
        _ if CONSTRUCTORS.contains(&predicate) => {
            return format!("{} EquivalentTo {}", show(subject), definition(graph, subject, 0));
        }
        (rdf::TYPE, _) => "Type",
        (rdfs::SUB_CLASS_OF, _) => "SubClassOf",
        (rdfs::SUB_PROPERTY_OF, _) => "SubPropertyOf",
        (rdfs::DOMAIN, _) => "Domain",
        (rdfs::RANGE, _) => "Range",
        (owl::EQUIVALENT_CLASS | owl::EQUIVALENT_PROPERTY, _) => "EquivalentTo",
        (owl::DISJOINT_WITH | owl::PROPERTY_DISJOINT_WITH, _) => "DisjointWith",
        (owl::INVERSE_OF, _) => "InverseOf",
        (owl::SAME_AS, _) => "SameAs",
        (owl::DIFFERENT_FROM, _) => "DifferentFrom",
        _ => &name(graph, predicate),
    };
    format!("{} {word} {}", show(subject), show(object))
}

fn expression(graph: &Graph, node: Node, depth: usize) -> String {
    match depth {
        _ if !graph.is_blank(node) => name(graph, node),
        0 => definition(graph, node, depth),
        1..=MAX_NESTING => format!("({})", definition(graph, node, depth)),
        _ => "…".into(),
    }
}

fn definition(graph: &Graph, node: Node, depth: usize) -> String {
    let inner = |node| expression(graph, node, depth + 1);
    let constructor =
        graph.about(node).find(|it| CONSTRUCTORS.contains(&it.predicate) || it.predicate == owl::INVERSE_OF);
    let Some(&Triple { predicate, object, .. }) = constructor else { return "[]".into() };
    match predicate {
        owl::INTERSECTION_OF => list(graph, object, " and ", depth + 1),
        owl::UNION_OF => list(graph, object, " or ", depth + 1),
        owl::ONE_OF => format!("{{{}}}", list(graph, object, ", ", depth + 1)),
        owl::INVERSE_OF => format!("inverse {}", inner(object)),
        owl::ON_DATATYPE => {
            let facets = graph.object(node, owl::WITH_RESTRICTIONS).and_then(|head| graph.list(head));
            let facets = facets.into_iter().flatten().flat_map(|facet| graph.about(facet)).take(MAX_ITEMS);
            let facets = facets.map(|it| format!("{} {}", name(graph, it.predicate), name(graph, it.object)));
            format!("{}[{}]", inner(object), facets.collect::<Vec<_>>().join(", "))
        }
        owl::ON_PROPERTY => {
            let mut words = vec![inner(object)];
            for (predicate, word) in RESTRICTIONS {
                let Some(object) = graph.object(node, predicate) else { continue };
                let is_number = matches!(word, "min" | "max" | "exactly");
                words
                    .extend([word.into(), if is_number { graph.text(object).into() } else { inner(object) }]);
            }
            words.extend(
                graph.object(node, owl::ON_CLASS).or(graph.object(node, owl::ON_DATA_RANGE)).map(inner),
            );
            words.join(" ")
        }
        _ => format!("not {}", inner(object)),
    }
}

fn list(graph: &Graph, head: Node, separator: &str, depth: usize) -> String {
    let members = graph.list(head).unwrap_or_default();
    let shown = members.iter().take(MAX_ITEMS).map(|&member| expression(graph, member, depth));
    shown.chain((members.len() > MAX_ITEMS).then(|| "…".into())).collect::<Vec<_>>().join(separator)
}
