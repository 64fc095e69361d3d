//! The limits on what a command reads, and on its patience.

use std::fs::write;

use tila::repl::{Format, Repl, Settings};

use super::{limit, nested, numbered};
use crate::command::{folder_with, tila_in};
use crate::support::read;

/// The command on `main.agent`, beside a file of each size: it succeeds at the first, and not at the second.
#[track_caller]
fn assert_limit(
    main: &str,
    command: &str,
    most: usize,
    refusal: &str,
    file: (&str, &dyn Fn(usize) -> String),
) {
    let folder = folder_with(main);
    let [inside, past] = [most, most + 1].map(|size| {
        write(folder.path().join(file.0), file.1(size)).unwrap();
        tila_in(folder.path(), command)
    });
    assert_eq!(inside.status, 0, "{}", inside.stderr);
    assert!(past.status != 0 && past.stderr.contains(refusal), "{}", past.stderr);
    assert!(past.stderr.len() < super::SHORT, "{} bytes", past.stderr.len());
}

#[test]
fn size_of_a_source_file() {
    let (most, folder) = (limit("Size of a source file"), folder_with(""));
    let path = folder.path().join("main.agent");
    write(&path, " ".repeat(most)).unwrap();
    assert_eq!(read(&path).len(), most);
    write(&path, " ".repeat(most + 1)).unwrap();
    tila_in(folder.path(), "check main.agent").assert(2, "", "larger than");
}

#[cfg(unix)]
#[test]
fn an_endless_file_is_refused() {
    let folder = folder_with("import \"/dev/zero\"");
    tila_in(folder.path(), "run main.agent").assert(1, "", "larger than");
    tila_in(folder.path(), "run /dev/zero").assert(2, "", "larger than");
}

#[test]
fn depth_of_imports() {
    let (most, folder) = (limit("Depth of imports"), folder_with(""));
    for depth in 0..=most + 1 {
        let text = if depth > most { "Println(1)".into() } else { format!("import \"{}.agent\"", depth + 1) };
        write(folder.path().join(format!("{depth}.agent")), text).unwrap();
    }
    tila_in(folder.path(), "run 1.agent").assert(0, "1\n", "");
    tila_in(folder.path(), "run 0.agent").assert(1, "", "E0104");
}

#[test]
fn lines_before_a_header() {
    let main = "relation P(x: Int, y: Int)\nload P from \"p.csv\"";
    let table = |lines: usize| "a remark\n".repeat(lines - 1) + "x,y\n1,2\n";
    assert_limit(main, "run main.agent", limit("Lines in which a CSV"), "cannot load", ("p.csv", &table));
}

#[test]
fn nesting_of_a_schema() {
    let schema = |depth: usize| {
        let remark = nested("[", "", "]", depth - 1);
        format!(r#"{{"title": "A", "properties": {{"a": {{"type": "string"}}}}, "examples": {remark}}}"#)
    };
    let most = limit("Nesting of a JSON Schema");
    assert_limit("import \"a.schema.json\"", "check main.agent", most, "E1906", ("a.schema.json", &schema));
}

#[test]
fn parameters_and_resolvers_of_a_message() {
    let message = |rest: String| format!("(inform :receiver (set (agent-identifier :name b)) {rest})");
    let parameters = |count| message(numbered(":X-p# 1", count, " "));
    assert_limit("", "check a.acl", limit("Parameters of one message"), "E1701", ("a.acl", &parameters));
    let resolvers = |depth| {
        let agent = "(agent-identifier :name a";
        let chain = nested(&format!("{agent} :resolvers (sequence "), &format!("{agent})"), "))", depth);
        message(format!(":sender {chain}"))
    };
    assert_limit("", "check a.acl", limit("Depth of resolvers"), "E1701", ("a.acl", &resolvers));
}

#[test]
fn parts_of_a_path() {
    let shapes = |parts: usize| {
        let steps = "<urn:p> ".repeat(parts - 1);
        format!(
            "@prefix sh: <http://www.w3.org/ns/shacl#> .\n<urn:s> sh:targetNode <urn:a>; sh:path ({steps}); sh:maxCount 1 ."
        )
    };
    assert_limit(
        "",
        "check a.ttl --shapes a.ttl",
        limit("Parts of a SHACL path"),
        "E1203",
        ("a.ttl", &shapes),
    );
}

#[test]
fn a_query_gives_up_on_agents_that_never_wait() {
    let fails = |program: &str, until| {
        let folder = folder_with(program);
        let settings = Settings { patience: Some(2), ..Settings::default() };
        let Ok(mut repl) = Repl::load(Some(&folder.path().join("main.agent")), settings) else { panic!() };
        repl.query("()", None, until, Format::Table);
        repl.finish()
    };
    assert!(!fails("for _ in 0..1000000 {}", None));
    assert!(!fails("for _ in 0..8 { for _ in 0..1000000 {}; sleep 1s }", Some(10_000_000)));
    assert!(fails("loop {}", None));
    assert!(fails("sleep 1s; loop { sleep 0s }", Some(10_000_000)));
    assert!(fails("agent A { on start { self.inform(1) }; on inform(n: Int) { self.inform(n) } }", None));
}

#[test]
fn lines_of_one_record_in_a_stream() {
    let main =
        "relation P(t: Text)\nagent A { input P from \"p.csv\"; when P(t) { Println(Count(Lines(t))) } }";
    let (most, folder) = (limit("Lines of one CSV record"), folder_with(main));
    let [inside, past] = [most, most + 1].map(|lines| {
        write(folder.path().join("p.csv"), format!("t\n\"{}a\"\n", "a\n".repeat(lines - 1))).unwrap();
        tila_in(folder.path(), "run --simulate main.agent")
    });
    inside.assert(0, &format!("{most}\n"), "");
    assert!(past.stderr.contains("W1905") && !past.stdout.contains(&(most + 1).to_string()), "{past:?}");
}

#[test]
fn entities_inside_entities() {
    let file = |depth: usize| {
        let entities = numbered("<!ENTITY e§ '&e#;'>", depth - 1, "");
        let root = "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>";
        let body = format!("<rdf:Description><rdf:value>&e{};</rdf:value></rdf:Description>", depth - 1);
        format!("<!DOCTYPE a [<!ENTITY e0 'a'>{entities}]>{root}{body}</rdf:RDF>")
    };
    assert_limit("", "check a.rdf", limit("Entities inside entities"), "E1003", ("a.rdf", &file));
}

#[test]
fn nesting_of_a_class_expression() {
    let (most, folder) = (limit("Nesting of a class expression"), folder_with(""));
    let unchecked = [most, most + 1].map(|depth| {
        let class = nested("[ owl:intersectionOf (<urn:B> ", "<urn:C>", ") ]", depth);
        let prefixes = "@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix s: <http://www.w3.org/2000/01/rdf-schema#> .";
        write(folder.path().join("a.ttl"), format!("{prefixes} <urn:A> s:subClassOf {class} .")).unwrap();
        tila_in(folder.path(), "check a.ttl").stderr.contains("W1103")
    });
    assert_eq!(unchecked, [false, true]);
}

#[test]
fn words_of_a_restriction() {
    let ontology = |words: usize| {
        let choices = numbered("#", words.div_ceil(2), " | ");
        read("examples/ontologies/lamps.ont").replace(">=0 & <=100", &choices)
    };
    let most = limit("Words and signs");
    assert_limit("", "check a.ont", most, &format!("at most {most} words"), ("a.ont", &ontology));
}
