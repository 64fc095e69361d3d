//! Long-lived processes, TCP peers and host tasks.

use tila::compile;
use tila::driver::{self, Transcript, World};
use tila::runtime::Options;

use super::{Started, has_python, run, run_cleanly};
use crate::support::check;

const PROCESS: &str = "process Peer = run [\"python3\", \"peer.py\"]\n";
const TASKS: &str = r#"
task Add(a: Int, b: Int) -> Int = Peer
task Hold(n: Int) -> Int = Peer
task Release() = Peer
task Push(facts: List((Text, Text))) = Peer
"#;

const CALLS: &str = r#"
concept Alert { key service: Text, load: Int default 1 }
concept Outage: Alert
input Alert from Peer
task Misread(a: Int, b: Int) -> Text = Peer "Add"
task Raise(code: Int) = Peer
task Nan() -> Real = Peer
task Unknown() = Peer

Println(Add(2, 3))  --> 5
let (one, two) = (start Hold(1), start Hold(2))
sleep 1ms
Release()
Println([await one, await two])  --> [1, 2]

Push([("Alert", "\{\"service\": \"db\"\}"), ("outage", "\{\"service\": \"web\"\}")])
Println([a for a: Alert])  --> [Alert(service: "db", load: 1), Outage(service: "web", load: 1)]
Push([("Alert", "\{\"service\": \"db\", \"load\": 7\}"), ("retract/Outage", "\{\"service\": \"web\"\}")])
Println([a for a: Alert])  --> [Alert(service: "db", load: 7)]

Println(Misread(1, 1)) on failure e { Println(e) }  --> Failed: the answer to `Misread` does not fit `Text`: expected `Text`, found 2
Raise(7) on failure e { Println(e) }  --> Refused: process `Peer` refused: no such device
Raise(-32603) on failure e { Println(e) }  --> Failed: process `Peer` failed: no such device
Unknown() on failure e { Println(e) }  --> NotUnderstood: process `Peer` did not understand: Unknown
Println(Nan()) on failure e { Println(Contains(e.reason, "not JSON")) }  --> True
exit
"#;

#[test]
fn a_process_answers_in_any_order_and_pushes_facts() {
    if has_python("json") {
        run_cleanly(&[PROCESS, TASKS, CALLS].concat(), "");
    }
}

#[test]
fn a_tcp_peer_does_the_same_and_is_connected_again() {
    if has_python("json") {
        let server = Started::server(&["peer.py", "tcp"]);
        let peer = "process Peer = tcp \"127.0.0.1:{Args()[0]}\"\n";
        run_cleanly(&[peer, TASKS, CALLS].concat(), &server.1);
        let hangup = "task Hangup() = Peer
            Hangup() on failure e { Println(e.reason) }  --> process `Peer` closed the connection
            Println(Add(1, 1))  --> 2";
        run_cleanly(&[peer, TASKS, hangup].concat(), &server.1);
        let port = server.1.clone();
        drop(server);
        let refused = "Println(Add(1, 1) retry 2) on failure e { Println(Contains(e.reason, \"cannot be reached\")) }  --> True";
        run_cleanly(&[peer, TASKS, refused].concat(), &port);
    }
}

#[test]
fn a_bad_push_is_reported_and_skipped() {
    if has_python("json") {
        let program = r#"
            relation Load(value: Int)
            input Load from Peer
            Push([("Load", "\{\"value\": \"high\"\}"), ("Lode", "\{\}"), ("Load", "\{\"value\": 3\}")])
            Println([n for Load(n)])  --> [3]
            exit"#;
        let outcome = run(&[PROCESS, TASKS, program].concat(), "");
        outcome.assert(0, "[3]\n", "at `value`: expected `Int`");
        outcome.assert(0, "[3]\n", "no `input` takes `Lode`");
    }
}

#[test]
fn a_process_that_cannot_answer_says_why() {
    let program = r#"
        agent Caller(script: Text) {
          process P = run ["sh", "-c", "read call; {script}; sleep 600"]
          task Ask() -> Int = P
          on request(_: Try) { Println(Ask() within 60s) on failure e { Println(e.reason) } }
        }
        action Try
        let unread = "\{\"id\": null, \"error\": \{\"code\": -32700, \"message\": \"Parse error\"\}\}"
        for script in ["echo too long >&2; echo '{unread}'", "exec >&-"] { (spawn Caller(script)).request(Try()) }
        --> process `P` of Caller#1 failed: Parse error: too long
        --> process `P` of Caller#2 was ended, since it had closed its stdin or stdout
        exit"#;
    assert_eq!(run(program, "").status, 0);
}

#[test]
fn a_script_that_cannot_start_says_why() {
    let program = r#"
        task Run(words: List(Text), name: Text) = run words { env: [name: "1"] }
        Run(["sh", "-c", "printf '#!/bin/sh\\r\\n' > dos; chmod +x dos"], "A")
        for word in ["./dos", "dos", "ls -l"] { Run([word], "A") on failure e { Println(e.reason) } }
        --> cannot start `./dos`: its `#!` line ends in a carriage return; save it with Unix line breaks
        --> cannot start `dos`: it is not on the PATH; write `./dos`
        --> cannot start `ls -l`: there is no such program; each argument is a text of its own in the list
        Run(["true"], "A=B") on failure e { Println(e.reason) }  --> cannot start `true`: "A=B" cannot name an environment variable"#;
    run_cleanly(program, "");
}

#[test]
fn a_wait_holds_up_nobody_else() {
    if has_python("json") {
        let program = r#"
            agent Waiter { on start { Println("got {Hold(4)}") } }
            agent Worker {
              var ticks: Int = 0
              every 5ms { ticks := ticks + 1 }
              when ticks = 3 { Println("ticked"); Release(); stop self }  --> ticked
            }
            --> got 4"#;
        run_cleanly(&[PROCESS, TASKS, program].concat(), "");
    }
}

#[test]
fn an_answer_reaches_a_community_that_is_never_idle() {
    let program = r#"
        task One() -> Int = run ["echo", "1"]
        agent Busy { on start { loop {} } }
        Println(One())  --> 1
        exit"#;
    run_cleanly(program, "");
}

#[test]
fn more_commands_than_can_run_at_once_all_get_their_turn() {
    let program = r#"
        task Same(n: Int) -> Int = run ["cat"] { send: n }
        let handles = [start Same(n) for n in 1..=300]
        Println([await h for h in handles] = [n for n in 1..=300])  --> True"#;
    run_cleanly(program, "");
}

#[test]
fn a_flood_of_facts_loses_none() {
    let program = r#"
        relation Tick(n: Int)
        process Clock = run ["awk", "BEGIN \{ for (i = 1; i <= 30000; i++) print \"\{\\\"method\\\": \\\"Tick\\\", \\\"params\\\": \{\\\"n\\\": \" i \"\}\}\" \}"]
        agent Counter {
          var last: Int = 0
          input Tick from Clock
          when Tick(n) { if n = last + 1 { last := n } }
          when last = 30000 { Println("all, in order") }  --> all, in order
        }"#;
    run_cleanly(program, "");
}

#[test]
fn a_host_task_answers_at_once_or_from_another_thread() {
    let program = "task Same(n: Int) -> Map(Text, Int) = host
        task Later() -> Int = host
        task Lost() = host
        Println(Same(3)); Println(Later()); Lost() on failure e { Println(e.reason) }";
    let mut world = World::simulated(0, Vec::new());
    world.register("Same", |arguments, reply| reply.send(Ok(arguments.into())));
    world.register("Later", |_, reply| drop(std::thread::spawn(|| reply.send(Ok("7".into())))));
    world.register("Lost", |_, _| {});
    let mut host = Transcript::new(world);
    driver::run(
        check(program).compile(compile::Options { optimise: true }).unwrap(),
        &mut host,
        Options::default(),
    );
    assert_eq!(host.output, "[\"n\": 3]\n7\nthe host dropped the call unanswered\n");
}
