//! Validation with SHACL.

use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;
use tila::driver::DataAndShapes;
use tila::formats::Progress;
use tila::formats::rdf::vocabulary::rdf::TYPE;
use tila::formats::rdf::{self, Graph, Imports, Node};
use tila::source::{Diagnostic, Sources};

use crate::command::tila_in;
use crate::support::{files, for_each_seed, join, read};

const PREFIXES: &str = "@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix : <urn:ex:> . \
    @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . ";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), format!("{PREFIXES}{text}")).unwrap();
    }
    folder
}

/// All the diagnostics of a text that holds both data and shapes.
pub fn validate_text(text: &str) -> (Sources, Vec<Diagnostic>) {
    let folder = folder_with(&[("both.ttl", text)]);
    let (path, progress) = (folder.path().join("both.ttl"), Progress::default());
    let files = DataAndShapes::read(&path, &[], &path, &progress).unwrap();
    let (validation, mut diagnostics) = files.validate(&progress);
    diagnostics
        .extend(validation.iter().flat_map(|it| (0..it.results()).map(|result| it.diagnostic(result))));
    (files.sources.clone(), diagnostics)
}

fn messages(text: &str) -> Vec<String> {
    validate_text(text).1.into_iter().map(|it| format!("{} {}", it.code.id(), it.message)).collect()
}

fn graph_of(path: &Path, text: String) -> Graph {
    let document = rdf::read_text(path, text, &mut Sources::default(), Imports::Ignore, &Progress::default());
    assert!(!document.has_errors(), "{:?}", document.diagnostics);
    document.graph
}

fn objects(graph: &Graph, subject: Node, ending: &str) -> Vec<Node> {
    graph.about(subject).filter(|it| graph.text(it.predicate).ends_with(ending)).map(|it| it.object).collect()
}

/// A path with all its parts, so that the names of its blank nodes do not matter.
fn unfold(graph: &Graph, node: Node) -> String {
    if !graph.is_blank(node) {
        return graph.term(node).to_string();
    }
    let parts =
        graph.about(node).map(|it| format!("{} {}", graph.text(it.predicate), unfold(graph, it.object)));
    let mut parts = Vec::from_iter(parts);
    parts.sort();
    format!("[{}]", parts.join(" ; "))
}

/// The `sh:conforms` of the graph's report, then its results in order.
fn results(graph: &Graph, with_messages: bool) -> Vec<String> {
    let class = graph.iri("http://www.w3.org/ns/shacl#ValidationReport").unwrap();
    let report = graph.with_object(TYPE, class).next().unwrap().subject;
    let fields = ["#focusNode", "#resultPath", "#value", "#resultSeverity", "#sourceShape", "Component"];
    let describe = |result| {
        let values = fields.into_iter().chain(with_messages.then_some("#resultMessage")).map(|field| {
            let show = |it| {
                if graph.is_blank(it) && field != "#resultPath" { "[]".into() } else { unfold(graph, it) }
            };
            join(objects(graph, result, field).into_iter().map(show), ", ")
        });
        join(values, " | ")
    };
    let mut results = Vec::from_iter(objects(graph, report, "#result").into_iter().map(describe));
    results.sort();
    results.insert(0, graph.text(objects(graph, report, "#conforms")[0]).into());
    results
}

#[test]
fn the_tests_of_the_standard_get_their_reports() {
    let paths = files("../shared/corpus/shacl/core", "ttl");
    if paths.is_empty() {
        return crate::support::skip("../shared/corpus/shacl is absent");
    }
    let mut run = 0;
    for path in paths {
        let manifest = graph_of(&path, read(&path));
        let named = |ending: &str| {
            let triple =
                manifest.triples().iter().find(|it| manifest.text(it.predicate).ends_with(ending))?;
            Some::<PathBuf>(path.with_file_name(manifest.text(triple.object).rsplit('/').next()?))
        };
        let (Some(data), Some(shapes)) = (named("test#dataGraph"), named("test#shapesGraph")) else {
            continue;
        };
        let files = DataAndShapes::read(&data, &[], &shapes, &Progress::default()).unwrap();
        let (validation, diagnostics) = files.validate(&Progress::default());
        let report = validation.unwrap_or_else(|| panic!("{}: {diagnostics:?}", path.display())).report();
        let with_messages = manifest.iri("http://www.w3.org/ns/shacl#resultMessage").is_some();
        let [actual, expected] = [&graph_of(&path, report), &manifest].map(|it| results(it, with_messages));
        assert_eq!(actual, expected, "{}", path.display());
        run += 1;
    }
    assert!(run >= 66, "only {run} tests were found");
}

#[test]
fn values_pass_and_fail_as_the_standard_says() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        (
            "sh:datatype xsd:integer",
            &["-0", "123456789012345678901234567890123456789012"],
            &["' 1'^^xsd:integer", "1.0"],
        ),
        (
            "sh:datatype xsd:unsignedByte",
            &["'255'^^xsd:unsignedByte"],
            &["'256'^^xsd:unsignedByte", "'-1'^^xsd:unsignedByte"],
        ),
        ("sh:datatype xsd:decimal", &["'.5'^^xsd:decimal"], &["'.'^^xsd:decimal", "'1e3'^^xsd:decimal"]),
        (
            "sh:datatype xsd:double",
            &["'-INF'^^xsd:double", "1e3"],
            &["'inf'^^xsd:double", "'nan'^^xsd:double"],
        ),
        (
            "sh:datatype xsd:date",
            &["'2024-02-29'^^xsd:date"],
            &["'2023-02-29'^^xsd:date", "'2024-2-1'^^xsd:date"],
        ),
        ("sh:datatype xsd:boolean", &["'0'^^xsd:boolean"], &["'True'^^xsd:boolean"]),
        ("sh:datatype xsd:hexBinary", &["'0aF1'^^xsd:hexBinary"], &["'0aF'^^xsd:hexBinary"]),
        ("sh:datatype xsd:string", &["''"], &["'a'@en", ":a"]),
        ("sh:datatype :own", &["'any'^^:own"], &["'any'"]),
        (
            "sh:minExclusive -1.5",
            &["-1", "-1.4999999999999999999999", "0e0"],
            &["-1.50", "-10", "'NaN'^^xsd:double", "'0'", ":a"],
        ),
        ("sh:maxInclusive 0.1", &["'0.1'^^xsd:float", "0.10", "-0"], &["0.1000000000000000000000001"]),
        ("sh:maxExclusive 'b'", &["'a'"], &["'b'", "'a'@en", "1"]),
        ("sh:minInclusive 'P1D'^^xsd:duration", &["'PT24H'^^xsd:dayTimeDuration"], &["'PT1H'^^xsd:duration"]),
        (
            "sh:minInclusive '2002-10-10T12:00:00Z'^^xsd:dateTime",
            &["'2002-10-10T07:00:00-05:00'^^xsd:dateTime", "'2002-10-12T00:00:00'^^xsd:dateTime"],
            &["'2002-10-10T13:00:00'^^xsd:dateTime", "'2003-01-01'^^xsd:date"],
        ),
        ("sh:maxLength 2", &["'žá'", "12"], &["'abc'", ":a", "[]"]),
        ("sh:languageIn ('en')", &["'a'@en", "'a'@EN-gb"], &["'a'@eng", "'a'"]),
        ("sh:languageIn ('*')", &["'a'@cs"], &["'a'"]),
        ("sh:in (1 :a)", &["1", ":a"], &["01", "'1'"]),
        ("sh:pattern '^[a-z-[aeiou]]+$'", &["'xyz'"], &["'xaz'", "'xyz\\n'"]),
        ("sh:pattern '^(.)\\\\1$'", &["'aa'", "11"], &["'ab'", "[]"]),
        (r"sh:pattern '^\\p{IsGreek}[\\P{IsBasicLatin}]\\p{Lu}$'", &["'λéA'"], &["'aéA'", "'λeA'"]),
        ("sh:pattern '^a b[ ]$' ; sh:flags 'xi'", &["'AB '"], &["'a b '"]),
        ("sh:pattern 'a.b' ; sh:flags 'q'", &["'xa.b'"], &["'axb'"]),
        ("sh:pattern '^\\\\i\\\\c*$'", &["'_a-1'"], &["'1a'"]),
        ("sh:pattern '^[\\\\s&&]$'", &["' '", "'&'"], &["'a'"]),
        ("sh:xone (_:any _:any)", &[], &["1"]),
        ("sh:or ()", &[], &["1"]),
        ("sh:node [ sh:in () ; sh:deactivated true ]", &["1"], &[]),
        ("sh:not [ sh:in () ; sh:deactivated true ]", &[], &["1"]),
        ("sh:equals :p", &[], &[":a"]),
        ("sh:disjoint :p", &[":a"], &[]),
    ];
    for (constraint, good, bad) in cases {
        for (value, expected) in good.iter().map(|it| (it, 0)).chain(bad.iter().map(|it| (it, 1))) {
            let found = messages(&format!(":S sh:targetObjectsOf :p ; {constraint} . :x :p {value} ."));
            assert!(
                found.len() == expected && found.iter().all(|it| it.starts_with("E1201")),
                "{constraint} on {value}: {found:?}"
            );
        }
    }
}

#[test]
fn paths_reach_what_they_should_around_a_cycle() {
    let cases = [
        ("[ sh:zeroOrMorePath :p ]", "a b c"),
        ("[ sh:oneOrMorePath :q ]", "d"),
        ("[ sh:zeroOrOnePath :p ]", "a b"),
        ("[ sh:inversePath ( :p :p ) ]", "b"),
        ("[ sh:inversePath ( :r :p ) ]", "e"),
        ("[ sh:inversePath [ sh:inversePath :q ] ]", "d"),
        ("[ sh:inversePath ( :r [ sh:oneOrMorePath :p ] ) ]", "e"),
        ("[ sh:alternativePath ( :q [ sh:zeroOrMorePath :none ] ) ]", "a d"),
        ("( _:back _:back ) . _:back sh:inversePath :p", "b"),
    ];
    for (path, expected) in cases {
        let data = ":a :p :b ; :q :d . :b :p :c . :c :p :a . :e :r :c .";
        let found = messages(&format!("{data} :S sh:targetNode :a ; sh:in () ; sh:path {path} ."));
        let mut values = Vec::from_iter(found.iter().map(|it| &it.split("` `:").nth(1).unwrap()[..1]));
        values.sort();
        assert_eq!(values.join(" "), expected, "{path}");
    }
}

#[test]
fn a_recursive_shape_fails_exactly_the_nodes_that_lead_to_a_fault() {
    const NODES: usize = 12;
    let make = |random: &mut crate::support::Random| {
        let edges = (0..random.below(24))
            .map(|_| format!(":n{} :p :n{} .\n", random.below(NODES), random.below(NODES)));
        String::from_iter(edges)
            + &join((0..NODES).map(|node| format!(":n{node} a :C .")), " ")
            + ":n0 :bad 1 ."
    };
    for_each_seed(60, make, |data: &String| {
        let failing =
            |shape: &str| messages(&format!("{data} :T sh:targetClass :C ; sh:node :S . :S {shape} ."));
        assert_eq!(
            failing("sh:property [ sh:path :p ; sh:node :S ], [ sh:path :bad ; sh:maxCount 0 ]"),
            failing("sh:property [ sh:path ( [ sh:zeroOrMorePath :p ] :bad ) ; sh:maxCount 0 ]"),
        );
    });
}

#[test]
fn recursion_ends_on_long_chains_dense_cycles_and_paradoxes() {
    let chain = join((0..20_000).map(|node| format!(":n{node} :p :n{} .", node + 1)), "\n");
    let shape = ":S sh:targetNode :n0 ; sh:property [ sh:path :p ; sh:minCount 1 ; sh:node :S ] .";
    assert_eq!(
        messages(&format!("{shape} {chain}")),
        ["E1201 `:n0` has `:p` `:n1`, which does not conform to `:S`"]
    );
    let clique = join((0..1600).map(|pair| format!(":n{} :p :n{} .", pair / 40, pair % 40)), "\n");
    assert!(messages(&format!("{shape} {clique}")).is_empty());
    let nested = ":S sh:targetNode :n0 ; sh:path :p ; sh:maxCount 1 ; sh:property :S .";
    assert_eq!(messages(&format!("{nested} {clique}")).len(), 40);
    assert!(messages(":S sh:targetNode :a ; sh:not :S .").len() <= 1);
}

#[test]
fn an_ill_formed_shape_is_one_error() {
    let cases = [
        (
            "sh:path :p ; sh:minCount '1'",
            "`sh:minCount` needs an integer that is not negative, but has `\"1\"`",
        ),
        ("sh:minCount 1", "`sh:minCount` needs an `sh:path` beside it"),
        ("sh:property :Missing", "`sh:property` needs a shape with an `sh:path`"),
        ("sh:datatype xsd:int, xsd:long", "`sh:datatype` is given twice"),
        ("sh:nodeKind sh:Iri", "needs one of sh:IRI"),
        ("sh:in :a", "needs a list in round brackets"),
        ("sh:or (1)", "needs a shape"),
        ("sh:class 'C'", "needs an IRI"),
        ("sh:closed 'true'", "needs `true` or `false`"),
        ("sh:maxInclusive 'x'^^xsd:int", "needs a well-formed literal"),
        ("sh:pattern '('", "this pattern cannot be used"),
        ("sh:pattern 'a' ; sh:flags 'g'", "`g` is not a flag"),
        ("sh:path ( :p )", "at least two members"),
        ("sh:path []", "this is not a path"),
        ("sh:path _:p . _:p sh:inversePath _:p", "this path contains itself"),
    ];
    for (shape, expected) in cases {
        let found = messages(&format!(":S sh:targetNode :a ; {shape} ."));
        assert!(
            matches!(&found[..], [it] if it.starts_with("E1203") && it.contains(expected)),
            "{shape}: {found:?}"
        );
    }
}

#[test]
fn shapes_that_do_nothing_get_a_warning() {
    let cases = [
        (":S sh:targetNode :a ; sh:node :Typo .", "W1205 the shape `:Typo` is described nowhere"),
        (":S sh:targetClass :C ; sh:class :D .", "W1205 no shape targets any node"),
        (":a :p 1 .", "W1205 no shape targets any node"),
    ];
    for (text, expected) in cases {
        assert!(matches!(&messages(text)[..], [it] if it.starts_with(expected)), "{:?}", messages(text));
    }
}

#[test]
fn a_shape_reached_in_many_ways_is_checked_once() {
    for parameter in ["property", "node"] {
        let level = |it| {
            format!(
                ":a{it} sh:path :p ; sh:{parameter} :a{0}, :b{0} . :b{it} sh:path :p ; sh:{parameter} :a{0}, :b{0} .",
                it + 1
            )
        };
        let ends = ":a0 sh:targetNode :x . :x :p :x . :a60 sh:path :p . :b60 sh:path :p .";
        assert!(messages(&(join((0..60).map(level), "\n") + ends)).is_empty());
    }
}

#[test]
fn results_that_double_at_each_level_are_refused() {
    let level = |it| format!(":s{it} sh:path :p ; sh:property :s{} .", it + 1);
    let ends = ":s0 sh:targetNode :x . :x :p :x, :y . :y :p :x, :y . :s60 sh:path :p ; sh:maxCount 0 .";
    let found = messages(&(join((0..60).map(level), "\n") + ends));
    assert_eq!(found, ["E0105 the validation has more than 5000000 results"]);
}

#[test]
fn swapped_files_are_an_error() {
    let run = tila_in(Path::new("examples/shacl"), "check shapes.ttl --shapes devices.ttl");
    assert!(run.status == 1 && run.stderr.contains("the data and the shapes are swapped"), "{}", run.stderr);
}

#[test]
fn a_lone_reason_is_followed_into_its_shapes() {
    let shapes =
        ":S sh:targetNode 'x' ; sh:node [ sh:or ( [ sh:datatype xsd:date ] [ sh:nodeKind sh:IRI ] ) ] .";
    let folder = folder_with(&[("both.ttl", shapes)]);
    let found = tila_in(folder.path(), "check both.ttl --shapes both.ttl --format json").json();
    let notes = [
        "`\"x\"` conforms to none of the shapes under `sh:or`",
        "`\"x\"` is not of the datatype `xsd:date`",
        "`\"x\"` must be an IRI",
    ];
    assert_eq!(found["diagnostics"][0]["notes"], json!(notes));
}

#[test]
fn what_is_not_checked_is_neither_passed_nor_failed() {
    let component = ":K a sh:ConstraintComponent ; sh:parameter [ sh:path :even ] . :S :even true";
    let slow = format!(":S sh:targetNode '{}' ; sh:pattern '^(a*)*\\\\1b|^u'", "a".repeat(60));
    let cases =
        [(":S sh:sparql []", 1), (":S sh:not [ sh:node [ sh:sparql [] ] ]", 2), (component, 1), (&slow, 1)];
    for (shapes, unchecked) in cases {
        let shapes = format!(":S sh:targetNode :a . {shapes} .");
        let folder = folder_with(&[("data.ttl", ":a :p 1 ."), ("shapes.ttl", &shapes)]);
        let check =
            |format| tila_in(folder.path(), &format!("check data.ttl --shapes shapes.ttl --format {format}"));
        let summary = &check("json").json()["summary"];
        let found = json!([summary["conforms"], summary["violations"], summary["unchecked_constraints"]]);
        assert_eq!(found, json!([null, 0, unchecked]), "{shapes}");
        check("text").assert(0, "", "data.ttl may not conform");
        assert!(!check("shacl").stdout.contains("sh:conforms"));
    }
}

#[test]
fn the_summary_and_the_status_cover_all_files() {
    let shapes = ":S sh:targetClass :C ; sh:property [ sh:path :p ; sh:maxCount 1 ],
        [ sh:path :q ; sh:maxCount 0 ; sh:severity sh:Warning ; sh:message 'Veraltet'@de, 'Outdated'@en ] .";
    let folder = folder_with(&[
        ("shapes.ttl", shapes),
        ("good.ttl", ":a a :D . :D rdfs:subClassOf :C . :C rdfs:subClassOf :D ."),
        ("bad.ttl", ":a a :C ;\n:p 1,\n2 ."),
        ("mild.ttl", ":a a :C ; :q 1 ."),
        ("broken.ttl", ":a a"),
    ]);
    let check = |rest: &str| tila_in(folder.path(), &format!("check --shapes shapes.ttl {rest}"));
    let cases = [
        ("good.ttl", json!([0, true, 0, 0])),
        ("mild.ttl good.ttl", json!([0, false, 1, 0])),
        ("bad.ttl broken.ttl mild.ttl", json!([1, false, 2, 2])),
        ("broken.ttl good.ttl", json!([1, null, 0, 1])),
        ("good.ttl absent.ttl", json!([2, null, 0, 1])),
    ];
    for (data, expected) in cases {
        let outcome = check(&format!("{data} --format json"));
        let summary = &outcome.json()["summary"];
        assert_eq!(
            json!([outcome.status, summary["conforms"], summary["violations"], summary["errors"]]),
            expected,
            "{data}"
        );
        assert_eq!(check(data).status, outcome.status);
    }
    assert_eq!(check("good.ttl").stderr, "good.ttl conforms: no violations in 1 focus node\n");
    check("bad.ttl").assert(1, "", "bad.ttl:3:1");
    check("mild.ttl").assert(0, "", "Outdated (`:a` has 1 value of `:q`, but may have none)");
    check("good.ttl bad.ttl --format shacl").assert(2, "", "one data file");
    tila_in(folder.path(), "check good.ttl --format shacl").assert(2, "", "--shapes");
}

#[test]
fn of_many_results_each_has_a_line_and_one_for_each_constraint_is_drawn() {
    let data = join((0..30).map(|node| format!(":n{node} :p {node} .")), "\n");
    let shapes = ":S sh:targetSubjectsOf :p ; sh:path :p ; sh:maxExclusive 10 ; sh:minInclusive 2 .";
    let folder = folder_with(&[("data.ttl", &data), ("shapes.ttl", shapes)]);
    let text = tila_in(folder.path(), "check data.ttl --shapes shapes.ttl").stderr;
    assert_eq!((text.matches("[E1201]").count(), text.matches("Error:").count()), (22, 2), "{text}");
    assert!(
        text.contains("data.ttl:30:1: [E1201] `:n29` has `:p` `29`, which must be less than `10`\n"),
        "{text}"
    );
    assert!(text.contains("      20  sh:maxExclusive 10 on :p (shapes.ttl:1:1)\n"), "{text}");
}

#[test]
fn the_manual_shows_what_the_example_prints() {
    let outcome = tila_in(Path::new("examples/shacl"), "check devices.ttl --shapes shapes.ttl");
    assert_eq!(outcome.status, 1);
    assert!(read("spec/shacl.md").contains(&format!("```text\n{}```", outcome.stderr)), "{}", outcome.stderr);
}

#[test]
fn the_imports_of_the_shapes_are_followed_and_those_of_the_data_are_not() {
    let head = "@prefix owl: <http://www.w3.org/2002/07/owl#> .";
    let folder = folder_with(&[
        ("shapes.ttl", &format!("{head} :shapes a owl:Ontology ; owl:imports :more .")),
        ("more.ttl", &format!("{head} :more a owl:Ontology . :S sh:targetClass :C ; sh:in () . :b a :C .")),
        ("data.ttl", &format!("{head} :data a owl:Ontology ; owl:imports :more . :a a :C .")),
    ]);
    let outcome = tila_in(folder.path(), "check data.ttl --shapes shapes.ttl");
    outcome.assert(1, "", "1 violation in 1 focus node\n");
}

#[test]
fn an_ontology_gives_the_data_its_subclasses_and_a_misspelt_target_is_noticed() {
    let folder = folder_with(&[
        (
            "shapes.ttl",
            ":S sh:targetClass :Person, :Studnet, :Robot ; sh:property [ sh:path :name ; sh:minCount 1 ] .",
        ),
        ("data.ttl", ":a a :Student . :b a :Person ; :name 'b' ."),
        ("classes.ttl", ":Student rdfs:subClassOf :Person ."),
    ]);
    let alone = tila_in(folder.path(), "check data.ttl --shapes shapes.ttl");
    assert_eq!((alone.status, alone.stderr.matches("[W1205]").count()), (0, 1), "{}", alone.stderr);
    assert!(alone.stderr.contains("the data has <urn:ex:Student>"), "{}", alone.stderr);
    assert_eq!(tila_in(folder.path(), "check data.ttl --shapes shapes.ttl --ontology classes.ttl").status, 1);
}
