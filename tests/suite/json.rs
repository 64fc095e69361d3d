//! Typed JSON, as `spec/json.md` gives it.

use tila::compile;
use tila::driver::{Transcript, World};
use tila::runtime::Detached;
use tila::types::Type;
use tila::value::json::{self, UnknownFields};

use crate::support::{check, drawn, for_each_seed};

const ONTOLOGY: &str = r#"
individual Rex
enum Level { Low, High(by: Int) }
enum Tree(a) { Leaf, Node(value: a, rest: Tree(a)) }
concept Device { key name: Text; max_load: Int in 0..=100 default 50; spare: Text? }
concept Magnet: Device { poles: Int }
relation Near(a: Indiv, b: Indiv)
action Measure { device: Device }
agent Clerk { }
agent Probe(key id: Int) { }
agent Drone() { }
"#;

/// Reads JSON as a type, and gives the value as programs print it and as JSON again, or the mismatch.
fn read(ty: &str, text: &str) -> Result<(String, String), String> {
    let mut checked = check(&format!("{ONTOLOGY}concept Holder {{ held: {ty} }}"));
    let program = checked.compile(compile::Options { optimise: true });
    let program = program.unwrap_or_else(|| panic!("{}", drawn(checked.reports())));
    let holder = program.schema.shapes.values().iter().find(|shape| &*shape.name == "Holder");
    let ty = holder.unwrap().slots[0].ty.clone();
    let mut host = Transcript::new(World::simulated(0, Vec::new()));
    let mut program = Detached::new(program, &mut host);
    let mut read = |text: &str, ty| program.read_json(&json::parse(text).unwrap(), ty, UnknownFields::Refuse);
    let value = read(text, &ty).map_err(|mismatch| mismatch.to_string())?;
    let (typed, described) =
        (program.names().json(&value, &ty), program.names().json(&value, &Type::DYNAMIC));
    for (text, ty) in [(&typed, &ty), (&described, &Type::DYNAMIC), (&described, &ty)] {
        let again = program.read_json(&json::parse(text).unwrap(), ty, UnknownFields::Refuse);
        assert!(again.as_ref() == Ok(&value), "{text} reads as {again:?}");
    }
    Ok((program.names().brief(&value), typed))
}

#[test]
fn values_survive_the_round_trip() {
    for (ty, text, shown) in [
        ("(Int, Real, Text, Bool?)", r#"[-3,0.1,"\"é\\",null]"#, r#"(-3, 0.1, "\"é\\", None)"#),
        ("List(Duration)", r#"["1h30m","-1us","0s"]"#, "[1h30m, -1us, 0s]"),
        ("Time", r#""2024-02-29T09:30:00.000001Z""#, "2024-02-29T09:30:00.000Z"),
        ("Time", r#""1969-12-31T23:59:59.5Z""#, "Epoch + -500ms"),
        ("Set(Level)", r#"["Low",{"@type":"High","by":2}]"#, "Set(Low, High(2))"),
        ("Tree(Duration)", r#"{"@type":"Node","value":"1s","rest":"Leaf"}"#, "Node(1s, Leaf)"),
        ("Map(Text, Int)", r#"{"a":1,"b":2}"#, r#"["a": 1, "b": 2]"#),
        ("Map(Text, Text)", r#"{"@map":"a","@type":"b"}"#, r#"["@map": "a", "@type": "b"]"#),
        ("Map(Int, Task)", r#"[[1,"Measure"]]"#, "[1: Measure]"),
        ("List(Indiv)", r#"["Rex","Clerk",{"@agent":"Probe","id":7}]"#, "[Rex, Clerk, Probe(7)]"),
        ("Agent", r#"{"@agent":"Drone","@serial":2}"#, "Drone#2"),
        (
            "Device",
            r#"{"@type":"Magnet","name":"q","max_load":1,"spare":null,"poles":4}"#,
            r#"Magnet(name: "q", max_load: 1, spare: None, poles: 4)"#,
        ),
        (
            "Construction",
            r#"{"@closure":[{"@variable":"x","type":{"@is":"List","of":[{"@is":"Level"}]}}],"body":{"@apply":[{"@entity":"Max","scope":"Library"},{"@variable":"x"},{"@value":{"@duration":"1s"}}]}}"#,
            r"'(\x: List(Level) => Max(x, 1s))",
        ),
    ] {
        assert_eq!(read(ty, text), Ok((shown.into(), text.into())));
    }
}

#[test]
fn other_programs_spellings_are_read() {
    for (ty, text, written) in [
        ("Device", r#"{"Name":"q"}"#, r#"{"name":"q","max_load":50,"spare":null}"#),
        ("Device", r#"{"maxLoad":7.0,"name":"q"}"#, r#"{"name":"q","max_load":7,"spare":null}"#),
        ("Level", r#""LOW""#, r#""Low""#),
        ("Duration", r#""PT1M30S""#, r#""1m30s""#),
        ("Time", r#""2024-01-31 09:30:00.5+05:30""#, r#""2024-01-31T04:00:00.5Z""#),
        ("Time", r#""2024-01-31""#, r#""2024-01-31T00:00:00Z""#),
    ] {
        assert_eq!(read(ty, text).map(|(_, json)| json), Ok(written.into()));
    }
}

#[test]
fn a_mismatch_names_its_field() {
    for (ty, text, message) in [
        ("List(Measure)", r#"[{"device":{"name":1}}]"#, "at `[0].device.name`: expected `Text`, found 1"),
        ("Device", r#"{"nmae":"q"}"#, "at `nmae`: `Device` has no slot `nmae`; did you mean `name`?"),
        ("Device", "{}", "`Device` needs the field `name`"),
        ("Measure", r#"{"device":{"name":"q","max_load":101}}"#, "breaks `max_load in 0..=100`"),
        ("Magnet", r#"{"@type":"Device"}"#, "at `@type`: expected `Magnet`, found `Device`"),
        ("Int", "1.5", "expected `Int`, found 1.5"),
        ("Probe", r#""Clerk""#, "expected `Probe`, found `Clerk`"),
        ("Construction", r#"{"@variable":"a` + `b"}"#, "this cannot be a name"),
    ] {
        let found = read(ty, text).unwrap_err();
        assert!(found.ends_with(message), "{found}");
    }
}

#[test]
fn every_time_and_duration_is_read_back() {
    let microseconds = |random: &mut crate::support::Random| {
        let any = (random.below(1 << 31) as i64) << 33 | random.below(1 << 31) as i64;
        let shifted = any >> random.below(40);
        random.pick(&[shifted, shifted, shifted, i64::MIN, i64::MAX])
    };
    for_each_seed(500, microseconds, |&microseconds| {
        assert_eq!(json::read_time(&json::show_time(microseconds)), Some(microseconds));
        let duration = tila::value::show_duration(microseconds).to_string();
        assert_eq!(json::read_duration(&duration), Some(microseconds));
    });
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| json::parse(&("[".repeat(depth) + &"]".repeat(depth))).is_ok();
    tila::driver::with_stack(|| assert!(nested(json::MAX_DEPTH) && !nested(json::MAX_DEPTH + 1)));
}
