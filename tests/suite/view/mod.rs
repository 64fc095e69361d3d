//! `tila view`: its answers, its server, and its page in Chromium.

#[cfg(feature = "nats")]
mod crossings;
pub mod server;

use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};
use tila::repl::Settings;
use tila::view::{Answer, Pace, Viewer};

const TILA: &str = env!("CARGO_BIN_EXE_tila");
const WORKS: &str = "tests/suite/view/works.agent";

fn recorded(program: &Path) -> Viewer {
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("run");
    let run = Command::new(TILA).args(["run", "--simulate", "--record"]).args([&recording, program]).output();
    assert!(run.as_ref().unwrap().status.success(), "{run:?}");
    let loaded = Viewer::load(&recording, Settings::default(), Pace { speed: None, until: None });
    loaded.unwrap_or_else(|(_, diagnostics)| panic!("{diagnostics}"))
}

fn call(viewer: &mut Viewer, call: Json) -> Answer {
    viewer.answer(serde_json::from_value(call).unwrap())
}

fn ask(viewer: &mut Viewer, question: Json) -> Json {
    call(viewer, question).unwrap()
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().unwrap().iter()
}

fn id_of(viewer: &mut Viewer, name: &str) -> Json {
    ask(viewer, json!({ "tool": "agents", "text": name }))["rows"][0]["id"].clone()
}

#[test]
fn the_graph_has_relations_and_traffic() {
    let society = ask(&mut recorded(WORKS.as_ref()), json!({ "tool": "society" }));
    let lines = |list: &str, field: &str| -> Vec<String> {
        let name = |end: &Json| society["nodes"][end.as_u64().unwrap() as usize]["name"].as_str().unwrap();
        let line = |it: &Json| format!("{:.6} {:.6} {}", name(&it["from"]), name(&it["to"]), it[field]);
        items(&society[list]).map(line).collect()
    };
    for tie in [r#"Monito Meter "superior""#, r#"Meter Monito "interest""#, r#"Main Drone# "spawned""#] {
        assert!(lines("ties", "tie").contains(&tie.into()), "{tie} in {society}");
    }
    assert_eq!(
        lines("edges", "count"),
        ["Main Welder 2", "Welder Main 2", "Main Monito 1", "Meter Monito 1"]
    );
}

#[test]
fn each_step_of_a_recording_shows_the_same_from_either_side() {
    let mut viewer = recorded(WORKS.as_ref());
    let steps = ask(&mut viewer, json!({ "tool": "status" }))["recording"]["steps"].as_u64().unwrap();
    let welder = id_of(&mut viewer, "Welder");
    let mut look = |at| {
        ["agent", "schedule", "messages"]
            .map(|tool| ask(&mut viewer, json!({ "tool": tool, "at": at, "agent": welder })))
    };
    let forwards: Vec<_> = (0..=steps).map(&mut look).collect();
    assert!(forwards.iter().rev().cloned().eq((0..=steps).rev().map(&mut look)));
    let awaits =
        forwards.iter().filter_map(|[agent, ..]| agent["inside"]["recipes"]["rows"][0]["awaits"].as_str());
    assert_eq!(awaits.filter(|it| it.starts_with("until")).max(), Some("until 4s"));
    let [agent, schedule, _] = &forwards[steps as usize];
    assert_eq!(agent["inside"]["vars"][1], json!(["welded", "2"]));
    let tasks = items(&schedule["lanes"]["rows"][0]["bars"]).filter(|bar| bar["task"] == true);
    assert_eq!(Json::from_iter(tasks.map(|bar| bar["to"].clone())), json!([2_000_000, 4_000_000]));
}

#[test]
fn a_recording_is_asked_but_not_changed() {
    let mut viewer = recorded(WORKS.as_ref());
    let mut input = |text| ask(&mut viewer, json!({ "tool": "input", "text": text }));
    assert_eq!(input("1 + 1"), json!({ "text": "2\n", "ok": true }));
    assert_eq!(input("assert Hot(\"lamp\")")["ok"], false);
    for tool in ["run", "step", "suspend", "stop", "send"] {
        assert!(call(&mut viewer, json!({ "tool": tool, "text": "" })).unwrap_err().contains("not changed"));
    }
}

#[test]
fn plans_are_shown_after_their_facts_have_gone() {
    let schedule =
        ask(&mut recorded("examples/supply-chain/main.agent".as_ref()), json!({ "tool": "schedule" }));
    let failed =
        items(&schedule["lanes"]["rows"]).find(|lane| lane["agent"]["name"] == "Foundry(\"Cinder\")");
    assert_eq!(
        failed.unwrap()["bars"],
        json!([{ "name": "Etch", "task": true, "from": 0, "to": 2_000_000 }])
    );
    let steps: Vec<_> =
        items(&schedule["plans"]["rows"]).flat_map(|it| items(&it["plan"]["steps"])).collect();
    let has = |source: &str, state| steps.iter().any(|it| it["source"] == source && it["state"] == state);
    assert!(has("ByTask(Test)", "Consumed") && has("ByTask(Test)", "Dropped"), "{steps:?}");
}

#[test]
fn answers_stay_small_in_a_large_society() {
    let file = tempfile::Builder::new().suffix(".agent").tempfile().unwrap();
    let program = "action Work { n: Int } -> Int
        agent Worker(key id: Int) { on request(w: Work) { sleep 1s; w.n } }
        for id in 0..10000 { (spawn Worker(id)).request(Work(id)) }";
    std::fs::write(&file, program).unwrap();
    let mut viewer = recorded(file.path());
    for tool in
        ["status", "society", "agents", "messages", "conversations", "schedule", "statistics", "agent"]
    {
        assert!(ask(&mut viewer, json!({ "tool": tool })).to_string().len() < 20_000, "{tool}");
    }
    let counts = |society: Json| Json::from_iter(items(&society["nodes"]).map(|node| node["count"].clone()));
    assert_eq!(counts(ask(&mut viewer, json!({ "tool": "society" }))), json!([1, 10_000]));
    let worker = id_of(&mut viewer, "worker(77)");
    assert_eq!(counts(ask(&mut viewer, json!({ "tool": "society", "agent": worker }))), json!([1, 9999, 1]));
    let oldest = ask(&mut viewer, json!({ "tool": "messages", "skip": 19_999 }));
    assert_eq!((&oldest["total"], &oldest["rows"][0]["content"]), (&json!(20_000), &json!("Work(n: 0)")));
}

/// Runs the tests of `page.test.js` that need a NATS server, or else all others.
pub fn drive_the_page(nats: Option<&str>) {
    let chromium = "/usr/bin/chromium";
    if ![chromium, "tests/page/node_modules"].iter().all(|path| Path::new(path).exists()) {
        return crate::support::skip("the page's test needs Chromium and Node; `.ci/run` installs them");
    }
    let mut node = Command::new("node");
    node.envs([("TILA", TILA), ("CHROMIUM", chromium), ("NATS", nats.unwrap_or_default())]);
    let output = node.arg("tests/page/page.test.js").output().unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}{errors}");
}

#[test]
fn the_page_works_in_chromium() {
    drive_the_page(None);
}
