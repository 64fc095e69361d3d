//! JSON Schema files that are faulty, odd or large.

use tempfile::TempDir;
use tila::source::Code;

use crate::command::{Outcome, tila_in};
use crate::support::join;

fn with_schema(schema: impl AsRef<[u8]>, program: &str, command: &str) -> Outcome {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("thing.json"), schema).unwrap();
    std::fs::write(folder.path().join("main.agent"), format!("import \"thing.json\"\n{program}")).unwrap();
    tila_in(folder.path(), command)
}

fn run(schema: impl AsRef<[u8]>, program: &str) -> Outcome {
    with_schema(schema, program, "run main.agent")
}

#[test]
fn a_fault_is_shown_in_the_schema() {
    run(r#"{"type": "Object", "properties": {}}"#, "").assert(1, "", "JSON has no type \"Object\"");
    let trailing_comma = run("{\"properties\": {\n\"é\": {},}}", "Println(Thing())");
    trailing_comma.assert(1, "", "thing.json:2:9");
    assert_eq!(trailing_comma.stderr.matches("Error").count(), 1);
    let example =
        Code::BadSchema.explanation().unwrap().split("```json").nth(1).unwrap().trim_end_matches('`');
    run(example, "").assert(1, "", "there is nothing at `#/$defs/host`");
    run(r#"{"properties": {"a": {"$ref": "other.json"}}}"#, "").assert(1, "", "other.json");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let schema = "\u{feff}{\r\n\"properties\": {\r\n\"a\": {\"type\": \"integer\"}}}\r\n";
    run(schema, "Println(Thing(a: 1))").assert(0, "Thing(a: 1)\n", "");
    with_schema(schema, "", "check thing.json").assert(0, "", "no errors");
}

#[test]
fn what_is_left_out_is_said() {
    let schema = r##"{"properties": {"any": {}, "loop": {"$ref": "#/$defs/loop"}, "n": {"type": "number", "multipleOf": 0.1}},
        "$defs": {"loop": {"items": {"$ref": "#/$defs/loop"}}}}"##;
    run(schema, "Println(Thing())").assert(0, "Thing(n: None)\n", "leaves out 3 parts");
    let remote =
        r#"{"allOf": [{"$ref": "https://example.org/base.json"}], "properties": {"n": {"type": "integer"}}}"#;
    run(remote, "Println(Thing(n: 1))").assert(0, "Thing(n: 1)\n", "leaves out 1 part");
}

#[test]
fn a_definition_may_have_the_name_of_a_built_in() {
    let schema = r##"{"properties": {"text": {"$ref": "#/definitions/Text"}, "all": {"$ref": "#/definitions/count"}},
        "definitions": {"Text": {"properties": {"s": {"type": "string", "minLength": 1}}}, "count": {"properties": {}}}}"##;
    run(schema, "Println(Thing(text: Text(s: \"a\")))").assert(
        0,
        "Thing(text: Text(s: \"a\"), all: None)\n",
        "",
    );
}

#[test]
fn long_chains_and_doubling_references_end() {
    let next = |n: usize| format!(r##"{{"$ref": "#/$defs/d{}"}}"##, n + 1);
    let chain = (0..2000).map(|n| format!(r#""d{n}": {{"properties": {{"next": {}}}}}"#, next(n)));
    let schema = format!(r#"{{"$defs": {{{}, "d2000": {{"type": "integer"}}}}}}"#, join(chain, ","));
    run(schema, "Println(D1999(next: 1))").assert(0, "D1999(next: 1)\n", "");
    let pairs = (0..60).map(|n| format!(r#""d{n}": {{"prefixItems": [{0}, {0}]}}"#, next(n)));
    let schema = format!(
        r#"{{"properties": {{"a": {}}}, "$defs": {{{}, "d60": {{"type": "integer"}}}}}}"#,
        next(45),
        join(pairs, ",")
    );
    run(schema, "Println(Thing())").assert(0, "Thing\n", "leaves out 1 part");
}
