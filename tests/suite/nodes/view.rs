//! `tila view --nats`.

use std::collections::BTreeMap;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value as Json, json};

use super::{SUPPLY_CHAINS, Site, example};
use crate::command::{command, tila_in};
use crate::support::files;
use crate::view::server::Served;

const COUNTER: &str = "concept Total { key name: Text, n: Int }
    action Add { n: Int } -> Int
    agent Counter {
      var sum = 0
      task Work(n: Int) { sleep 10ms }
      on request(Add(n)) { Work(n); sum := sum + n; assert Total(\"sum\", sum); sum }
    }
    agent Probe(key id: Int) { on start { if id = 0 { stop self } else { sleep 1h } } }
    agent Clerk { every 50ms { let _ = Counter.request(Add(1)) else 0 } }
    for id in 0..2500 { spawn Probe(id) }
    Println(\"sum {Counter.request(Add(1000))}\")";

fn viewer(site: &Site, program: &Path, flags: &[&str]) -> Served {
    Served::with(&[&[program.to_str().unwrap(), "--nats", &site.server.url()], flags].concat())
}

fn status_when(viewer: &Served, holds: impl Fn(&Json) -> bool) -> Json {
    viewer.ask_until(json!({ "tool": "status" }), holds)
}

fn healths(status: &Json) -> Vec<&str> {
    let nodes = status["community"]["nodes"].as_array().unwrap();
    let mut healths: Vec<_> = nodes.iter().map(|node| node["health"].as_str().unwrap()).collect();
    healths.sort_unstable();
    healths
}

/// Those of every page.
fn rows(viewer: &Served, mut call: Json) -> Vec<Json> {
    let mut rows = Vec::new();
    loop {
        call["skip"] = rows.len().into();
        let page = viewer.ask(call.clone());
        rows.extend(page["rows"].as_array().unwrap().iter().cloned());
        if rows.len() as u64 >= page["total"].as_u64().unwrap() {
            return rows;
        }
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

fn agents(viewer: &Served) -> Vec<String> {
    sorted(
        rows(viewer, json!({ "tool": "agents" })).iter().map(|it| format!("{} {}", it["name"], it["alive"])),
    )
}

/// The messages between the program's agents, by conversation. Only those of each pair keep their order.
/// A send to an agent that was never spawned is a message only if another node has to find that out.
fn talk(viewer: &Served) -> Vec<Vec<String>> {
    let born: Vec<_> = rows(viewer, json!({ "tool": "agents" })).iter().map(|it| it["id"].clone()).collect();
    let (messages, mut conversations) =
        (rows(viewer, json!({ "tool": "messages" })), BTreeMap::<_, Vec<_>>::new());
    for (place, it) in messages.iter().rev().enumerate() {
        let key = it["conversation"].as_u64().filter(|&number| number != 0).ok_or(place);
        let [from, to] = ["from", "to"].map(|end| it[end]["name"].as_str().unwrap());
        if born.contains(&it["from"]["id"]) && born.contains(&it["to"]["id"]) {
            let line = format!("{from} {to} {} {}", it["performative"], it["content"]);
            conversations.entry(key).or_default().push((from.max(to), from.min(to), place, line));
        }
    }
    sorted(conversations.into_values().map(|lines| sorted(lines).into_iter().map(|it| it.3).collect()))
}

/// A view of a run in one process, and one of nodes that was there before them.
fn both_views(site: &Site, program: &Path, nodes: &[&str], community: &str) -> [Served; 2] {
    let wide = viewer(site, program, &["--community", community]);
    site.run(program, nodes, &format!("--simulate --community {community}"));
    let status = status_when(&wide, |it| healths(it) == vec!["gone"; nodes.len()]);
    assert_eq!((&status["community"]["late"], &status["community"]["gaps"]), (&json!(false), &json!(0)));
    let recording = site.path(&format!("{community}.rec"));
    let run = command(site.folder.path(), "run --simulate --record").args([&recording, program]).output();
    assert!(run.unwrap().status.success());
    [Served::with(&[recording.to_str().unwrap()]), wide]
}

#[test]
fn the_supply_chain_looks_the_same_on_three_processes_as_on_one() {
    let Some(site) = Site::new("") else { return };
    let [alone, wide] = both_views(&site, &example("supply-chain/main.agent"), SUPPLY_CHAINS[1], "chain");
    assert_eq!(agents(&wide), agents(&alone));
    assert_eq!(talk(&wide), talk(&alone));
    let statistics = |viewer: &Served| viewer.ask(json!({ "tool": "statistics" }));
    for chart in ["tasks", "taskTimes", "protocols"] {
        assert_eq!(statistics(&wide)[chart], statistics(&alone)[chart]);
    }
    let plans = |viewer: &Served| viewer.ask(json!({ "tool": "schedule" }))["plans"]["total"].clone();
    assert_eq!(plans(&wide), plans(&alone));
    let output = rows(&wide, json!({ "tool": "output" }));
    assert_eq!(
        sorted(output.iter().map(|it| it["text"].as_str().unwrap().trim_end())),
        sorted(site.output().lines())
    );
    // It can still be looked into, though its node has ended.
    let assembler = wide.ask(json!({ "tool": "agent", "agent": wide.id_of("Assembler") }));
    let nodes = &wide.ask(json!({ "tool": "status" }))["community"]["nodes"];
    assert_eq!(nodes[assembler["agent"]["host"].as_u64().unwrap() as usize]["hosting"], "Assembler");
    assert_eq!(assembler["inside"]["state"], "waiting");
}

#[test]
fn every_sort_of_letter_is_shown_once() {
    let Some(site) = Site::new("") else { return };
    for (index, program) in files("tests/programs/nodes", "agent").iter().enumerate() {
        let (program, nodes) = (program.canonicalize().unwrap(), ["--host Main", "--except Main"]);
        let [alone, wide] = both_views(&site, &program, &nodes, &format!("test-{index}"));
        assert_eq!(agents(&wide), agents(&alone), "{}", program.display());
        if !program.ends_with("crossing.agent") {
            assert_eq!(talk(&wide), talk(&alone), "{}", program.display());
            continue;
        }
        // How many bids cross a call differs from run to run, but each has one verdict.
        let chart = wide.ask(json!({ "tool": "statistics" }))["performatives"]["rows"].clone();
        let row = |name| chart.as_array().unwrap().iter().find(|row| row[0] == name);
        let [calls, bids, won, lost] = ["cfp", "propose", "accept_proposal", "reject_proposal"]
            .map(|name| row(name).map_or(0, |row| row[1].as_u64().unwrap()));
        assert_eq!((calls, bids), (6000, won + lost));
    }
}

#[test]
fn a_late_viewer_finds_the_agents_looks_into_them_and_sees_their_node_lost_and_back() {
    let Some(site) = Site::new(COUNTER) else { return };
    let (_main, mut counter) = (site.node("--except Counter"), site.node("--host Counter"));
    site.shows("sum 1");
    let viewer = viewer(&site, &site.path("main.agent"), &[]);
    let status = status_when(&viewer, |it| it["agents"] == 2502 && it["messages"].as_u64() > Some(10));
    assert_eq!(status["community"]["unheard"], 0);
    assert_eq!((healths(&status), &status["community"]["late"]), (vec!["up"; 2], &json!(true)));
    let look = |name| json!({ "tool": "agent", "agent": viewer.id_of(name) });
    assert_eq!(viewer.ask(look("Probe(0)"))["inside"], Json::Null);
    assert_eq!(viewer.ask(look("Probe(2499)"))["inside"]["recipes"]["total"], 1);
    let inside = &viewer.ask(look("Counter"))["inside"];
    assert!(inside["vars"][0][1].as_str().unwrap().parse::<i64>().unwrap() > 1000, "{inside}");
    let facts =
        json!({ "tool": "facts", "agent": viewer.id_of("Counter"), "table": inside["tables"][0]["id"] });
    assert!(viewer.ask(facts)["rows"][0]["text"].as_str().unwrap().starts_with("Total(name: \"sum\""));
    // Only a conversation that was under way may lack its start.
    let lengths =
        rows(&viewer, json!({ "tool": "conversations" })).into_iter().map(|it| it["messages"].clone());
    assert!(lengths.into_iter().all(|length| length == 1 || length == 2));
    for tool in ["input", "stop", "pause"] {
        let (status, why) = viewer.post(&json!({ "tool": tool, "text": "exit 3" }).to_string());
        assert!(status == 422 && why.contains("neither asked nor steered"), "{why}");
    }

    counter.kill();
    status_when(&viewer, |it| healths(it) == ["lost", "up"]);
    assert!(viewer.post(&look("Counter").to_string()).1.contains("is lost"));
    let _again = site.node("--host Counter");
    status_when(&viewer, |it| healths(it) == ["up"; 2] && it["agents"] == 2502);
    super::wait_until(|| viewer.post(&look("Counter").to_string()).0 == 200, || "it is not back".into());
}

#[test]
fn a_viewer_that_stalls_holds_no_node_back_and_is_told_of_the_gap() {
    let program = "agent Ticker { var n = 0\n every 100ms { n := n + 1; Println(\"tick {n}\") } }";
    let Some(site) = Site::new(program) else { return };
    let viewer = viewer(&site, &site.path("main.agent"), &[]);
    let signal = |signal| kill_process(Pid::from_child(&viewer.child), signal).unwrap();
    signal(Signal::STOP);
    let _node = site.node("");
    site.shows("tick 70\n");
    signal(Signal::CONT);
    status_when(&viewer, |it| it["community"]["gaps"].as_u64() > Some(0));
    let output = viewer.ask_until(json!({ "tool": "output" }), |it| it.to_string().contains("tick 90"));
    assert_eq!(output["rows"][0]["text"], "tick 1\n");
}

#[test]
fn errors_are_shown_secrets_are_not_and_a_new_run_takes_the_place_of_the_last() {
    let program = r#"concept Note { text: Text }
        agent Keeper {
          var key = ""
          on inform(Note(text)) { key := text; assert Note(text); Println("got {text}"); Println(1 / Count(Args())) }
        }
        let token = Env("SHOP_TOKEN") else ""
        Keeper.inform(Note(token))
        Keeper.inform(Note("PADDING" + token))"#;
    let Some(site) = Site::new(&program.replace("PADDING", &"-".repeat(138))) else { return };
    let viewer = viewer(&site, &site.path("main.agent"), &[]);
    for (secret, run) in [("sword\"fish-and-chips", 1), ("swordtail-of-the-second-run", 2)] {
        let mut tila = command(site.folder.path(), &format!("run main.agent --nats {}", site.server.url()));
        site.spawn(tila.env("SHOP_TOKEN", secret)).ends(1, "zero");
        let mask = format!("got {}\\n", "*".repeat(secret.len()));
        let output = viewer.ask_until(json!({ "tool": "output" }), |it| it.to_string().contains(&mask));
        let status = status_when(&viewer, |it| healths(it) == ["gone"]);
        assert_eq!((&status["errors"], &status["messages"]), (&json!(2), &json!(2)), "run {run}");
        let keeper = viewer.id_of("Keeper");
        let inside = viewer.ask(json!({ "tool": "agent", "agent": keeper }));
        let facts = json!({ "tool": "facts", "agent": keeper, "table": inside["inside"]["tables"][0]["id"] });
        for shown in [output, inside, viewer.ask(facts), viewer.ask(json!({ "tool": "messages" }))] {
            assert!(shown.to_string().contains("******") && !shown.to_string().contains("sword"), "{shown}");
        }
    }
}

#[test]
fn a_viewed_node_keeps_its_state_and_its_recording_replays() {
    let Some(site) = Site::new("") else { return };
    let program = example("supply-chain/main.agent");
    let nodes = ["--host Main BoardMaker --record main.rec", "--host Assembler Foundry --state kept.db"];
    let [alone, wide] = both_views(&site, &program, &nodes, "kept");
    assert_eq!(agents(&wide), agents(&alone));
    let replay = tila_in(site.folder.path(), "replay main.rec");
    replay.assert(0, &replay.stdout, "");
    assert_eq!(replay.stdout.lines().last(), site.output().lines().last());
}

#[test]
fn flags_that_steer_and_a_server_that_is_not_there_are_refused() {
    let Some(mut site) = Site::new("") else { return };
    site.server.kill();
    let view =
        |flags| tila_in(site.folder.path(), &format!("view main.agent --nats {} {flags}", site.server.url()));
    view("--paused").assert(2, "", "cannot be used with");
    view("").assert(2, "", "cannot use the NATS server at 127.0.0.1");
}

#[test]
fn the_page_shows_nodes_in_chromium() {
    let Some(site) = Site::new("") else { return };
    crate::view::drive_the_page(Some(&site.server.url()));
}
