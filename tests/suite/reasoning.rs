//! The faults that the OWL reasoner finds, those that it must not find, and its explanations.

use std::path::Path;

use tila::driver::{CheckedOntology, check_ontology, check_ontology_text};
use tila::formats::Progress;
use tila::formats::rdf::split_iri;
use tila::source::{Code, Diagnostic};

use crate::support::{join, read};

const PREFIXES: &str = "@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> . \
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n";

fn check(turtle: &str) -> CheckedOntology {
    check_ontology_text(Path::new("test.ttl"), format!("{PREFIXES}{turtle}"))
}

fn faults(checked: &CheckedOntology) -> Vec<&Diagnostic> {
    checked.diagnostics.iter().filter(|it| it.is_error()).collect()
}

/// The local names of the unsatisfiable classes, after `contradiction` if there is one.
fn verdict(checked: &CheckedOntology) -> String {
    let classes = checked.summary["unsatisfiable"].as_array().unwrap().iter();
    let contradiction = faults(checked).iter().any(|it| it.code == Code::Contradiction);
    let names = classes.map(|iri| split_iri(iri.as_str().unwrap()).1);
    join(contradiction.then_some("contradiction").into_iter().chain(names), " ")
}

/// In `reasoning.txt`, a line `== title: verdict` heads each ontology.
#[test]
fn each_planted_fault_is_found_and_nothing_else() {
    let cases = read("tests/suite/reasoning.txt");
    assert!(cases.contains("== "));
    for case in cases.split("== ").skip(1) {
        let (heading, turtle) = case.split_once('\n').unwrap();
        let checked = check(turtle);
        assert_eq!(verdict(&checked), heading.split_once(':').unwrap().1.trim(), "{case}");
        for fault in faults(&checked) {
            assert!(fault.labels[0].text.starts_with("1. "), "{case}{fault:#?}");
        }
    }
}

#[test]
fn a_chain_holds_the_axioms_that_matter_at_their_lines() {
    let checked = check(
        ":Ice rdfs:subClassOf :Food .
         :Pizza owl:disjointWith :Ice .
         :topping rdfs:domain :Pizza .
         :topping rdfs:range :Food .
         :Ice rdfs:subClassOf [ owl:onProperty :topping ; owl:someValuesFrom :Fruit ] .",
    );
    let line = |span| checked.sources.file(span).position(span.start).0;
    let chain = faults(&checked)[0].labels.iter().map(|it| format!("{} at {}", it.text, line(it.span)));
    assert_eq!(
        join(chain, "; "),
        "1. Ice SubClassOf topping some Fruit at 6; 2. topping Domain Pizza at 4; 3. Pizza DisjointWith Ice at 3"
    );
}

#[test]
fn one_contradiction_is_reported_once() {
    let checked = check(
        ":colour a owl:FunctionalProperty . :red owl:differentFrom :white . :wine :colour :red, :white .
         :Port rdfs:subClassOf [ owl:onProperty :colour ; owl:hasValue :red ] .",
    );
    let messages = faults(&checked).into_iter().map(|it| &it.message);
    assert_eq!(join(messages, "; "), "what is said of `wine` is contradictory");
}

#[test]
fn axioms_beyond_the_rules_are_counted_by_kind() {
    let checked = check(
        ":A owl:hasKey (:p) . :B owl:hasKey (:p) . :A rdfs:subClassOf :B .
         :A rdfs:subClassOf _:loop . _:loop owl:complementOf _:loop .",
    );
    assert_eq!(checked.summary["unchecked_axioms"], 3);
    let warning = checked.diagnostics.iter().find(|it| it.code == Code::UncheckedAxioms).unwrap();
    assert_eq!(warning.notes, ["2 with keys", "1 with malformed expressions"]);
}

#[test]
fn every_class_that_a_fault_spreads_to_has_its_chain() {
    let kinds = (1..200).map(|n| {
        format!(":C{n} rdfs:subClassOf [ owl:onProperty :part ; owl:someValuesFrom :C{} ], :Part .", n / 2)
    });
    let checked = check(&(join(kinds, "\n") + ":C0 rdfs:subClassOf :Part ; owl:disjointWith :Part ."));
    assert_eq!(faults(&checked).len(), 200);
    assert!(faults(&checked).iter().all(|fault| fault.labels[0].text.starts_with("1. ")));
}

#[test]
fn published_ontologies_have_only_their_known_faults() {
    let corpus = Path::new("../shared/corpus/ontologies");
    if !corpus.is_dir() {
        return crate::support::skip(&format!("{} is absent", corpus.display()));
    }
    let verdict_on = |file| verdict(&check_ontology(&corpus.join(file), &Progress::default()).unwrap());
    assert_eq!(verdict_on("pizza.owl"), "CheeseyVegetableTopping IceCream");
    let clean = "foaf.rdf sosa.ttl ssn.ttl saref-core-3.1.1.owl prov-o.ttl time.jsonld univ-bench.owl \
                 primer.rdf primer.owx wine.rdf student-courses.owl course-cities.ttl";
    clean.split_whitespace().for_each(|file| assert_eq!(verdict_on(file), "", "{file}"));
}

#[test]
fn a_numbered_term_is_shown_with_its_label() {
    let checked = check(":X_1 rdfs:label 'heart' ; rdfs:subClassOf :Organ ; owl:disjointWith :Organ .");
    assert_eq!(faults(&checked)[0].message, "the class `X_1 \"heart\"` can have no member");
}

#[test]
fn a_date_is_no_time() {
    assert_eq!(
        verdict(&check(":p rdfs:range xsd:dateTime . :a :p '2020-01-01'^^xsd:date .")),
        "contradiction"
    );
}

#[test]
fn a_named_value_is_counted_for_a_class_and_not_for_an_individual() {
    let unchecked = |subject: &str| {
        check(&format!("{subject} [ owl:onProperty :p ; owl:hasValue :b ] .")).summary["unchecked_axioms"]
            .clone()
    };
    assert_eq!([unchecked(":A rdfs:subClassOf"), unchecked(":a a")], [1, 0]);
}
