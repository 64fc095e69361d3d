//! `tila run --record`, `tila replay`, and recordings at the prompt. `tests/programs/replay.rs` also
//! records and replays every program of the tests.

mod prompt;

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use tempfile::TempDir;

use crate::command::{Outcome, command, folder_with, outcome_of, tila_in};
use crate::support::{Random, assert_same_lines, examples, read};

const RECORD: &str = "run main.agent --record run.rec";

fn recording_in(folder: &TempDir) -> Vec<u8> {
    std::fs::read(folder.path().join("run.rec")).unwrap()
}

/// In a folder that holds nothing else, with no program to start. Nothing may appear there.
fn replay(recording: &[u8]) -> Outcome {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("run.rec"), recording).unwrap();
    let outcome = outcome_of(command(folder.path(), "replay run.rec").env_clear().env("PATH", "/nowhere"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    outcome
}

#[track_caller]
fn assert_repeats(run: &Outcome, recording: &[u8]) {
    let replay = replay(recording);
    assert_same_lines(&run.stderr, &replay.stderr);
    assert_same_lines(&run.stdout, &replay.stdout);
    assert_eq!(run.status, replay.status);
}

fn holds(recording: &[u8], text: &str) -> bool {
    memchr::memmem::find(recording, text.as_bytes()).is_some()
}

const RACE: &str = r#"
    agent Worker(id: Int) {
      every 1ms { Println("{id} ticks at {t}") }
      on start {
        for round in 1..=20 {
          var sum = 0
          for n in 1..=RandomInt(60000) { sum := sum + n }
          Judge.inform(id)
          if round % 5 = 0 { sleep 1ms }
        }
        stop self
      }
    }
    agent Judge { on inform(id: Int) { Println("{id} at {Now()}") } }
    for id in 1..=4 { spawn Worker(id) }
"#;

#[test]
fn a_race_on_the_real_clock_repeats() {
    let folder = folder_with(RACE);
    let run = tila_in(folder.path(), RECORD);
    assert!(run.status == 0 && run.stdout.lines().count() >= 80, "{run:?}");
    assert_repeats(&run, &recording_in(&folder));
}

#[test]
fn every_example_repeats() {
    let scratch = TempDir::new().unwrap();
    for program in examples() {
        let arguments = format!("run main.agent --simulate --record {}/run.rec", scratch.path().display());
        let (run, replay) = (tila_in(program.parent().unwrap(), &arguments), replay(&recording_in(&scratch)));
        assert_eq!((run.status, run.stdout), (replay.status, replay.stdout), "{}", replay.stderr);
    }
}

#[test]
fn failures_exits_and_the_end_of_time_repeat() {
    for (flags, program, status) in [
        ("", "Println(1 / RandomInt(1))", 1),
        ("", "agent A { on start { sleep 1ms; exit 7 } }\nsleep 1h", 7),
        ("", "relation Never(n: Int)\nwait until Never(_)", 1),
        ("--until 20ms", "var n = 0\nwhile True { n := (n + 1) % 9 }", 0),
    ] {
        let folder = folder_with(program);
        let run = tila_in(folder.path(), &format!("{RECORD} {flags}"));
        assert_eq!(run.status, status, "{run:?}");
        assert_repeats(&run, &recording_in(&folder));
    }
}

#[test]
fn imports_of_every_kind_are_in_the_recording() {
    let folder = folder_with(
        r#"import "lib/a.agent"; import "lib/../lib/a.agent"; import "lib/zoo.ttl"; import "lib/order.json"
        Println((Twice(2), Order(id: 3), [x for x: Animal]))"#,
    );
    let prefixes = "@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix : <http://example.org/zoo#> .\n";
    std::fs::create_dir_all(folder.path().join("lib/deep")).unwrap();
    for (name, text) in [
        ("a.agent", "fn Twice(n: Int) -> Int { 2 * n }".into()),
        ("zoo.ttl", format!("{prefixes}<http://example.org/zoo> a owl:Ontology; owl:imports <http://example.org/base> .")),
        ("deep/other.ttl", format!("{prefixes}<http://example.org/base> a owl:Ontology . :Animal a owl:Class . :leo a :Animal .")),
        ("order.json", r#"{"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Order", "type": "object",
            "required": ["id"], "properties": {"id": {"$ref": "id.json"}}}"#.into()),
        ("id.json", r#"{"type": "integer"}"#.into()),
    ] {
        std::fs::write(folder.path().join("lib").join(name), text).unwrap();
    }
    let run = tila_in(folder.path(), RECORD);
    assert!(run.status == 0 && run.stdout.starts_with("(4, Order(id: 3)"), "{run:?}");
    let recording = recording_in(&folder);
    folder.close().unwrap();
    assert_repeats(&run, &recording);
}

#[test]
#[cfg(feature = "sqlite")]
fn input_data_tasks_and_restored_state_repeat() {
    let folder = folder_with(read("tests/suite/replay/version-1.agent"));
    std::fs::write(folder.path().join("items.csv"), "name,price\nnail,0.5\n").unwrap();
    std::fs::write(folder.path().join("lines"), "{\"size\": 1}\nnonsense\n").unwrap();
    for number in 1..=2 {
        let stdin = std::fs::File::open(folder.path().join("lines")).unwrap();
        let mut command = command(folder.path(), &format!("{RECORD} --state state.db -- a b"));
        let run = outcome_of(command.stdin(stdin).env("PLACE", "Brno"));
        assert!(run.stdout.contains(&format!("run {number} with [\"a\", \"b\"] in Brno")), "{run:?}");
        assert_repeats(&run, &recording_in(&folder));
    }
}

#[test]
fn version_1_still_plays() {
    let replay = replay(&std::fs::read("tests/suite/replay/version-1.rec").unwrap());
    replay.assert(0, &read("tests/suite/replay/version-1.txt"), "W1905");
}

/// For the entries that version-1.rec happens to lack.
#[test]
fn entries_keep_their_numbers() {
    use tila::runtime::exchange::{Event, LinkId};
    use tila::runtime::recording::{Chore, Entry};
    let link = LinkId(9);
    let events = vec![
        Event::Pushed { link, name: "A".into(), json: "1".into(), is_retracted: true },
        Event::Opened { link, tools: None },
        Event::Down { link, reason: None, comes_back: true },
        Event::Skipped(link, "x".into()),
    ];
    let entries = (Entry::Yield, Entry::Chore(3, Chore::Continue(1)), Entry::Chore(0, Chore::Events(events)));
    let expected: [&[u8]; 7] = [
        &[1],
        &[7, 3, 2, 1],
        &[7, 0, 1, 4],
        &[1, 9, 1, b'A', 1, b'1', 1],
        &[2, 9, 0],
        &[3, 9, 0, 1],
        &[5, 9, 1, b'x'],
    ];
    assert_eq!(postcard::to_allocvec(&entries).unwrap(), expected.concat());
}

#[test]
fn a_killed_run_replays_all_that_it_had_printed() {
    for ending in ["sleep 1h", "while True { n := (n + 1) % 9 }"] {
        let folder = folder_with(format!(
            "var n = 0\nfor _ in 1..=3 {{ Println(Random()); sleep 1ms }}\nPrintln(4)\n{ending}"
        ));
        let mut child = command(folder.path(), RECORD).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().take(4);
        let printed: String = lines.map(|line| line.unwrap() + "\n").collect();
        child.kill().unwrap();
        child.wait().unwrap();
        replay(&recording_in(&folder)).assert(0, &printed, "before the run had ended");
    }
}

#[test]
fn a_cut_file_plays_its_start_and_a_damaged_one_is_refused() {
    let folder = folder_with(RACE);
    let (run, whole) = (tila_in(folder.path(), RECORD), recording_in(&folder));
    let (mut random, mut played) = (Random::new(1), 0);
    for length in (0..20).map(|_| random.below(whole.len())).chain([0, 16, whole.len() - 1]) {
        let cut = replay(&whole[..length]);
        let told = if cut.status == 0 { "note: the recording stops" } else { "error: cannot read" };
        assert!(run.stdout.starts_with(&cut.stdout) && cut.stderr.starts_with(told), "{cut:?}");
        played += cut.stdout.len();
        let mut damaged = whole.clone();
        damaged[length] ^= 4;
        replay(&damaged).assert(2, "", "cannot read `run.rec`");
    }
    assert!(played > 0);
    replay(b"Tila recording 2\n").assert(2, "", "has version 2");
}

#[test]
fn only_a_recording_is_overwritten_and_it_is_private() {
    let folder = folder_with("Println(1)");
    tila_in(folder.path(), "run main.agent --record main.agent").assert(2, "", "is not a recording");
    tila_in(folder.path(), "replay main.agent").assert(2, "", "is not a recording");
    tila_in(folder.path(), &format!("{RECORD} --log run.rec")).assert(2, "", "cannot write `run.rec`");
    tila_in(folder.path(), "run run.rec").assert(2, "", "it is a recording");
    let file = folder.path().join("run.rec");
    for _ in 0..2 {
        tila_in(folder.path(), RECORD).assert(0, "1\n", "");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    }
}

fn record_with(folder: &Path, flags: &str, variables: &[(&str, &str)]) -> Outcome {
    outcome_of(command(folder, &format!("{RECORD} {flags}")).envs(variables.iter().copied()))
}

#[test]
fn a_secret_is_masked_wherever_it_turns_up() {
    let folder = folder_with(
        r#"task Echo() -> Text = run ["sh", "-c", "echo it is $WORD"] { env: ["WORD": Env("DB_PASSWORD") else ""] }
        Println((Echo(), Env("MODE") else "", Count(Env("PIN") else ""), Count(Env("DB") else "")))"#,
    );
    let variables = [
        ("DB_PASSWORD", "swordfish"),
        ("MODE", "careful"),
        ("PIN", "q7zx"),
        ("DB", "db://ann:hunter2@localhost"),
    ];
    let run = record_with(folder.path(), "", &variables);
    let recording = recording_in(&folder);
    assert!(
        run.stdout.contains("it is swordfish")
            && !holds(&recording, "swordfish")
            && !holds(&recording, "q7zx")
            && !holds(&recording, "hunter2")
    );
    replay(&recording).assert(0, &run.stdout.replace("swordfish", "*********"), "");
    assert_repeats(&record_with(folder.path(), "--record-secrets", &variables), &recording_in(&folder));
}

#[test]
#[cfg(feature = "http")]
fn what_goes_into_a_header_is_a_secret() {
    // The listener never answers, so the call times out.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = folder_with(format!(
        r#"process Api = http "http://{}" {{ headers: ["Authorization": "Bearer {{Env("GH") else ""}}"] }}
        task Get() -> Text = Api "/"
        sleep 5ms
        Println(Get() within 50ms else "late")"#,
        listener.local_addr().unwrap()
    ));
    let run = record_with(folder.path(), "", &[("GH", "swordfish")]);
    run.assert(0, "late\n", "");
    assert!(!holds(&recording_in(&folder), "swordfish"));
    assert_repeats(&run, &recording_in(&folder));
}

#[test]
fn a_replay_that_diverges_says_so() {
    for (other_way, why) in [
        ("Println(2)", "the output is not that of the run"),
        ("Println(Random())", "draws a random number"),
        ("while True { Println() }", "do more than they did"),
        ("sleep 1s; Println(1)", "the output is not that of the run"),
    ] {
        let folder =
            folder_with(format!("if Env(\"TOKEN\") = \"swordfish\" {{ Println(1) }} else {{ {other_way} }}"));
        record_with(folder.path(), "", &[("TOKEN", "swordfish")]).assert(0, "1\n", "");
        let replay = replay(&recording_in(&folder));
        let is_told =
            ["has diverged", "a mask in place of TOKEN", why].map(|part| replay.stderr.contains(part));
        assert_eq!((replay.status, is_told), (3, [true; 3]), "{replay:?}");
        assert!(replay.stderr.starts_with("error: the replay"), "{replay:?}");
    }
}
