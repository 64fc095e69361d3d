//! `tila run --threads`.

use std::path::Path;

use crate::command::{folder_with, tila_in};
use crate::support::{assert_same_lines, files, read};

fn on_threads(program: &str, flags: &str) -> crate::command::Outcome {
    tila_in(folder_with(program).path(), &format!("run main.agent --threads 3 {flags}"))
}

#[test]
fn programs_give_the_same_output_on_any_number_of_threads() {
    let programs = files("tests/programs/nodes", "agent");
    assert!(!programs.is_empty());
    for program in programs.iter().map(|path| path.display()) {
        let run = |threads| tila_in(Path::new("."), &format!("run {program} --simulate --threads {threads}"));
        let alone = run(1);
        [2, 3, 7].into_iter().for_each(|threads| run(threads).assert(0, &alone.stdout, ""));
    }
}

#[test]
fn the_cern_example_needs_only_causal_order() {
    for threads in [2, 3] {
        let outcome = tila_in(Path::new("examples/cern"), &format!("run main.agent --threads {threads}"));
        assert_same_lines(&read("examples/cern/expected.txt"), &outcome.stdout);
    }
}

#[test]
fn the_supply_chain_mends_itself_and_its_log_is_legal() {
    let folder = tempfile::tempdir().unwrap();
    let (log, example) = (folder.path().join("run.jsonl"), Path::new("examples/supply-chain"));
    let outcome = tila_in(example, &format!("run main.agent --simulate --threads 3 --log {}", log.display()));
    // The two assemblers plan at the same time, so either may get the earlier place at the foundry.
    let result = |text: &str| {
        let lines = text.lines().filter_map(|line| Some(line.split_once(" has ")?.1.to_owned()));
        lines.collect::<Vec<_>>()
    };
    assert_eq!(result(&outcome.stdout), result(&read(example.join("expected.txt"))), "{}", outcome.stderr);
    let checked = tila_in(example, &format!("check {} --ontology main.agent", log.display()));
    assert_eq!(checked.status, 0, "{}", checked.stderr);
}

const WORKERS: &str = "action Work { n: Int }\nagent Worker(key id: Int) { on request(Work(n)) { BODY } }\n\
    for id in 1..=3 { spawn Worker(id) }\nfor id in 1..=3 { Worker(id).request(Work(id)) else {} }\n";

#[test]
fn an_exit_on_any_thread_ends_them_all() {
    on_threads(&WORKERS.replace("BODY", "if n = 2 { exit 3 }; Println(n)"), "").assert(3, "1\n", "");
    let busy = "agent A { after 0s { loop {} } }\nagent B { after 0s { loop {} } }\nagent C { after 1ms { exit 4 } }";
    on_threads(busy, "").assert(4, "", "");
}

#[test]
fn a_failure_or_a_deadlock_on_any_thread_is_reported() {
    let outcome = on_threads(&WORKERS.replace("BODY", "Println(6 / (2 - n))"), "");
    outcome.assert(1, "6\n", "Worker(2)` failed");
    let stuck = format!("relation Never()\n{}", WORKERS.replace("BODY", "wait until Never()"));
    on_threads(&stuck, "").assert(1, "", "waits for an answer from Worker(1)");
}

#[test]
fn what_is_due_by_the_end_runs_on_every_thread() {
    let program = "concept Tick { n: Int }\nagent Clock { var n = 0; every 1s { n := n + 1; Bell.inform(Tick(n)) } }\n\
        agent Bell { on inform(Tick(n)) { Println(n) } }";
    on_threads(program, "--simulate --until 3s").assert(0, "1\n2\n3\n", "");
    on_threads(&program.replace("1s", "1h"), "--until 10ms").assert(0, "", "");
}

#[test]
fn agents_that_share_a_process_share_one() {
    let counter = r#"n=0
        while read -r line; do
          n=$((n + 1)); id=${line#*\"id\":}
          echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%[,\}]*},\"result\":$n}"
        done"#;
    let declarations = "process Counter = run [\"sh\", \"counter.sh\"]\ntask Next -> Int = Counter\n";
    let folder = folder_with(format!("{declarations}{}", WORKERS.replace("BODY", "Println(Next())")));
    std::fs::write(folder.path().join("counter.sh"), counter).unwrap();
    for clock in ["", "--simulate"] {
        tila_in(folder.path(), &format!("run main.agent --threads 3 {clock}")).assert(0, "1\n2\n3\n", "");
    }
}

#[test]
fn a_value_too_large_to_copy_fails_its_request() {
    let program = "enum Tree { Leaf, Fork(left: Tree, right: Tree) }\naction Take { tree: Tree }\n\
        agent Sink { on request(_: Take) {} }\nvar tree = Leaf\nfor _ in 1..=60 { tree := Fork(tree, tree) }\n\
        Sink.request(Take(tree)) on failure e { Println(e.kind) }";
    on_threads(program, "").assert(0, "Limit\n", "");
}

#[test]
fn state_and_recordings_need_one_thread() {
    on_threads("", "--state kept.db").assert(2, "", "needs one thread");
    on_threads("", "--record run.tape").assert(2, "", "needs one thread");
}

#[test]
fn failures_cross_threads_as_they_pass_between_agents() {
    for program in ["messages/sending_to_an_absent_agent_is_missing", "failure/requester_is_told_of_a_crash"]
    {
        let run = |threads| {
            tila_in(
                Path::new("tests/programs"),
                &format!("run {program}.agent --simulate --threads {threads}"),
            )
        };
        assert_eq!(run(3).stdout, run(1).stdout);
    }
}
