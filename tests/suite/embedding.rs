//! The API for Rust hosts. Its documentation has more examples, which run too.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use miette::Diagnostic;
use serde_json::{Value, json};
use tila::{Community, Error, Program};

const PLANT: &str = r#"
    enum Level { Low, High }
    concept Reading { key device: Text; degrees: Int in 0..=500; level: Level default Low }
    concept Divide { by: Int }
    relation Seen(device: Text)
    action Never -> Int
    action Ping
    agent Probe(key id: Int) { var pings = 0; on request(Ping) { pings := pings + 1 } }
    agent Monitor {
      var ticks = 0
      when r: Reading { assert Seen(r.device) }
      on inform(Divide(by)) { Println(6 / by) }
      on request(Never) { wait until Seen("never"); 1 }
    }
    spawn Probe(1)
"#;

fn start(text: &str) -> Community {
    let program = Program::compile("plant.agent", text).unwrap().simulate(0);
    program.on_output(|_| {}).on_warning(|warning| panic!("{warning:?}")).start().unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, code: &str, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.code().unwrap().to_string(), code, "{error:?}");
    assert!(format!("{error:?}").contains(words), "{error:?}");
}

#[test]
fn a_fact_holds_at_once_and_fires_when_the_agents_run() {
    let (mut community, device) = (start(PLANT), "\"); exit 3 -- {x}");
    community.assert("Monitor", "Reading", json!({"device": device, "degrees": 7})).unwrap();
    let readings: Value = community.query("Monitor", "r: Reading").unwrap();
    assert_eq!(readings, json!([{"r": {"device": device, "degrees": 7, "level": "Low"}}]));
    assert!(!community.query::<bool>("Monitor", "Seen(_)").unwrap());
    community.settle().unwrap();
    assert!(community.query_with::<bool>("Monitor", "Seen(device)", json!({"device": device})).unwrap());
    community.retract("Monitor", "Seen", json!({"device": device})).unwrap();
    assert!(!community.query::<bool>("Monitor", "Seen(_)").unwrap());
}

#[test]
fn spawned_agents_go_by_the_names_they_print() {
    let mut community = start(PLANT);
    assert_fails(community.query::<i64>("Probe(1)", "pings"), "tila::name", "no running agent `Probe(1)`");
    community.settle().unwrap();
    community.request::<()>("Probe(1)", "Ping", ()).unwrap();
    assert_eq!(community.query::<i64>("Probe(1)", "pings").unwrap(), 1);
    assert_eq!(community.agents(), ["Main", "Monitor", "Probe(1)"]);
}

#[test]
fn a_wrong_call_says_what_is_wrong_and_changes_nothing() {
    let mut community = start(PLANT);
    let reading = |degrees| json!({"device": "pump", "degrees": degrees});
    assert_fails(
        community.assert("Monitr", "Reading", reading(json!(1))),
        "tila::name",
        "did you mean `Monitor`?",
    );
    assert_fails(
        community.assert("Monitor", "Readng", reading(json!(1))),
        "tila::name",
        "did you mean `Reading`?",
    );
    assert_fails(community.assert("Monitor", "Reading", reading(json!("hot"))), "tila::data", "at `degrees`");
    assert_fails(community.assert("Monitor", "Reading", reading(json!(501))), "tila::data", "breaks");
    assert_fails(community.send("Monitor", "Reading", reading(json!(1))), "E0501", "Monitor");
    assert_fails(community.query::<i64>("Monitor", "tiks"), "E0201", "did you mean `ticks`?");
    assert_fails(community.query::<i64>("Monitor", "1 +"), "E0102", "<query>");
    assert_fails(community.query::<String>("Monitor", "ticks"), "tila::data", "String");
    assert_fails(community.query::<i64>("Monitor", "1 / ticks"), "E0901", "zero");
    for text in ["assert Seen(\"x\")", "ticks := 1", "wait until Seen(_)", "interested in Seen(_)", "exit 1"]
    {
        assert_fails(community.query::<Value>("Monitor", text), "E0401", "a query only reads");
    }
    assert!(community.query::<Value>("Monitor", "relation New(x: Int)").is_err());
    assert_fails(community.request::<i64>("Monitor", "Never", ()), "tila::call", "no answer will come");
    assert_eq!(
        community.query::<(i64, bool)>("Monitor", "(ticks, exists (_: Reading))").unwrap(),
        (0, false)
    );
    assert_fails(Program::load("no such.agent"), "tila::file", "no such.agent");
}

#[test]
fn failures_come_back_as_errors_and_the_community_goes_on() {
    let output = Rc::new(RefCell::new(String::new()));
    let sink = output.clone();
    let program =
        Program::compile("plant.agent", PLANT).unwrap().on_output(move |text| *sink.borrow_mut() += text);
    let mut community = program.start().unwrap();
    [0, 2, 0].iter().for_each(|by| community.send("Monitor", "Divide", json!({"by": by})).unwrap());
    let error = community.settle().unwrap_err();
    assert!(error.to_string().starts_with("plant.agent:12:"), "{error}");
    assert_eq!((error.related().unwrap().count(), error.labels().is_some()), (1, true));
    // It is `Send` and `Sync`, as miette's own report needs.
    drop(miette::Report::new(error));
    community.send("Monitor", "Divide", json!({"by": 6})).unwrap();
    community.run().unwrap();
    assert_eq!(*output.borrow(), "3\n1\n");
}

#[test]
fn host_tasks_must_match_their_declarations() {
    let program = || {
        Program::compile("main.agent", "task Lookup(id: Int) -> Text = host\nlet name = Lookup(1)").unwrap()
    };
    let run = |program: Program| program.on_warning(drop).start()?.run();
    assert_fails(run(program()), "tila::call", "`Lookup` has not been registered");
    assert_fails(run(program().register("Lokup", |_: Value| Ok(""))), "tila::name", "did you mean `Lookup`?");
    assert_fails(run(program().register("Lookup", |_: Value| Ok(5))), "E0901", "expected `Text`");
    assert_fails(run(program().register("Lookup", |_: i64| Ok(""))), "E0901", "cannot read the arguments");
    assert_fails(
        run(program().register("Lookup", |_: Value| Ok("x".parse::<i64>()?))),
        "E0901",
        "invalid digit",
    );
    assert_fails(run(program().register_deferred("Lookup", |_: Value, _| {})), "E0901", "unanswered");
}

#[test]
fn the_clock_moves_only_when_told_and_an_exit_ends_the_run() {
    let mut community = start("agent A { var n = 0; every 1m { n := n + 1; if n = 90 { exit 0 } } }");
    let mut after = |minutes: u64| {
        community.advance(Duration::from_secs(60 * minutes)).unwrap();
        (community.query::<i64>("A", "n").unwrap(), community.exit_status())
    };
    assert_eq!(
        [after(0), after(60), after(60), after(60)],
        [(0, None), (60, None), (90, Some(0)), (90, Some(0))]
    );
}

#[test]
fn dropping_a_community_frees_what_the_host_gave_it() {
    let token = Rc::new(());
    let held = token.clone();
    let program = Program::compile("main.agent", "task Count -> Int = host").unwrap();
    drop(program.register("Count", move |_: Value| Ok(Rc::strong_count(&held))).start().unwrap());
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn a_script_is_compiled_from_the_text_that_is_given() {
    let script = "Defn Twice(n: Int) -> Int := ['* n '2].";
    let mut community = Program::compile("nowhere.tils", script).unwrap().start().unwrap();
    community.settle().unwrap();
    assert_eq!(community.query::<i64>("Main", "Twice(21)").unwrap(), 42);
}
