//! The ceiling on memory, and that what has ended costs none.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use crate::command::{Outcome, command, folder_with};
use crate::support::read;

fn within(ceiling: &str, program: &str) -> Outcome {
    let folder = folder_with(program);
    let mut command = command(folder.path(), "run --simulate main.agent");
    let output = command.env("TILA_MAX_MEMORY", ceiling).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code().expect("no signal ends it"), stdout, stderr }
}

const REFUSAL: &str = "needs more than 64 MiB of memory";

#[test]
fn endless_growth_is_stopped_where_it_happens() {
    for growth in ["spawn W()", "start Rest()", "assert P(i)", "members := Add(members, i)"] {
        let program = |count| {
            format!(
                "agent W() {{}}; task Rest {{ sleep 1h }}; relation P(n: Int); var members = Set(0)
                 Println(\"begun\")
                 for i in 0..{count} {{ {growth} }}"
            )
        };
        within("64M", &program("10000")).assert(0, "begun\n", "");
        let outcome = within("64M", &program("MaxInt"));
        outcome.assert(1, "begun\n", REFUSAL);
        assert!(outcome.stderr.contains("main.agent:"), "{}", outcome.stderr);
    }
}

#[test]
fn growth_within_one_operation_is_stopped_too() {
    let rules = "relation P(t: Text); rule P(t + \"a\") if P(t); rule P(t + \"b\") if P(t)";
    within("64M", &format!("{rules}\nassert P(\"\")\nPrintln(P(\"c\"))")).assert(1, "", REFUSAL);
}

#[test]
fn a_ceiling_is_a_size() {
    within("1.5 gib", "Println(1)").assert(0, "1\n", "");
    for ceiling in ["lots", "100", "-1G", "0M"] {
        within(ceiling, "Println(1)").assert(2, "", "TILA_MAX_MEMORY is a size");
    }
}

/// The program prints a line for every thousand rounds. A leak of 32 bytes a round would show.
#[track_caller]
fn assert_flat(folder: &Path, arguments: &str) {
    let mut command = command(folder, arguments);
    // Huge pages would hide small growth.
    command.env("MIMALLOC_ALLOW_THP", "0").stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let [early, late] = [5, 20].map(|thousands| {
        lines.nth(thousands - 1)?.ok()?;
        let status = read(format!("/proc/{}/status", child.id()));
        let size = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
        size.split_whitespace().next()?.parse::<u64>().ok()
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    let (early, late) = early.zip(late).expect("the program goes on");
    assert!(late < early + 512, "it grew from {early} KiB to {late} KiB");
}

#[test]
fn short_recipes_and_messages_leave_nothing_behind() {
    assert_flat(Path::new("examples/bench/wide"), "run --simulate flat.agent -- 1000000000 1000");
}

#[test]
fn mishaps_leave_nothing_behind() {
    let folder = folder_with(
        "agent A { on inform(n: Int) where n % 2 = 0 { fail \"{n} is even\" } }
         agent W(key n: Int) {}
         task Break { fail \"nobody awaits it\" }
         for round in 1..MaxInt {
           A.inform(round)
           start Break()
           spawn W(1) in Group()
           stop W(1)
           sleep 1ms
           if round % 1000 = 0 { Println(round) }
         }",
    );
    assert_flat(folder.path(), "run --simulate main.agent");
}
