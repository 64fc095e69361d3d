//! The command itself: its flags, its output and its exit status.

use std::process::Command;

use quick_xml::events::Event;
use tempfile::TempDir;

use crate::command::{Outcome, tila_in};
use crate::support::read;

const PROGRAM: &str = r#"concept Say { word: Text }
agent Ear {
  var heard = ""
  on inform(Say(word)) { heard := heard + word }
  recipe Alarm when heard = "fire" {}
}
agent A { on start { Ear.inform(Say("a")) } }
agent B { on start { Ear.inform(Say("b")) } }
recipe Unused {}
test "it's in order" { expect in Ear: heard = "ab" }
test "both are heard" { expect in Ear: Count(heard) = 2 }
Println("main")
"#;

fn folder(program: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("main.agent"), program).unwrap();
    folder
}

fn tila(arguments: &str, program: &str) -> Outcome {
    tila_in(folder(program).path(), arguments)
}

#[test]
fn results_end_with_the_recipes_that_never_fired() {
    let expected = "main.agent\n  ok      it's in order\n  ok      both are heard\n\n\
        no test fired 2 of 5 recipes:\n  main.agent:5:16  `Alarm` of Ear\n  main.agent:9:8  `Unused`\n\n2 passed, 0 failed\n";
    tila("test main.agent", PROGRAM).assert(0, expected, "");
}

#[test]
fn a_recipe_counts_as_fired_if_the_tests_of_any_file_fire_it() {
    let folder = folder(PROGRAM);
    std::fs::write(folder.path().join("more.agent"), "import \"./main.agent\"\ntest \"uses\" { Unused() }")
        .unwrap();
    let outcome = tila_in(folder.path(), "test main.agent more.agent");
    assert!(
        outcome
            .stdout
            .ends_with("1 of 5 recipes:\n  main.agent:5:16  `Alarm` of Ear\n\n3 passed, 0 failed\n"),
        "{outcome:?}"
    );
}

#[test]
fn a_filter_picks_tests_by_name() {
    let expected =
        "main.agent\n  ok      both are heard\n\n1 passed, 0 failed, 1 filtered out, in 50 schedules\n";
    tila("test main.agent --filter heard --explore 50", PROGRAM).assert(0, expected, "");
    tila("test main.agent -f nothing", PROGRAM).assert(1, "", "no test has `nothing` in its name");
}

#[cfg(unix)]
#[test]
fn the_printed_command_repeats_a_failure() {
    let folder = folder(PROGRAM);
    let found = tila_in(folder.path(), "test main.agent --explore 100 -f order");
    assert_eq!(found.status, 1);
    let line = found.stdout.lines().find_map(|line| line.trim().strip_prefix("tila ")).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("\"$0\" {line}"), env!("CARGO_BIN_EXE_tila")]).current_dir(folder.path());
    let again = String::from_utf8(shell.output().unwrap().stdout).unwrap();
    let report = |text: &str| text.split("0 passed").next().map(String::from);
    assert_eq!(report(&again), report(&found.stdout));
    assert!(again.contains("`heard` is \"ba\"") && again.contains("B -> Ear: inform"), "{again}");
}

#[test]
fn run_passes_over_tests_and_check_does_not() {
    let broken = format!("{PROGRAM}test \"broken\" {{ expect 1 = \"one\" }}");
    tila("run main.agent", &broken).assert(0, "main\n", "");
    tila("check main.agent", &broken).assert(1, "", "E0301");
    tila("test main.agent", &broken).assert(1, "\n0 passed, 1 failed\n", "E0301");
}

#[test]
fn the_main_script_runs_only_when_asked_for() {
    let program = "agent Clock { var n = 0; invariant n <= 3; every 1s { n := n + 1 } }";
    tila("test main.agent", program).assert(1, "", "there are no tests here");
    assert_eq!(tila("test main.agent --main --until 3s", program).status, 0);
    assert!(tila("test main.agent --main --until 4s", program).stdout.contains("n = 4"));
}

#[test]
fn wrong_calls_are_refused_before_anything_runs() {
    tila("test missing.agent main.agent", PROGRAM).assert(2, "", "missing.agent");
    tila("test main.agent --crash=Ears", PROGRAM).assert(2, "", "did you mean `Ear`?");
    tila("test main.agent --fail=Ear", PROGRAM).assert(2, "", "no such task");
    tila("test main.agent --explore 0", PROGRAM).assert(2, "", "--explore");
    tila("test --junit main.agent main.agent", PROGRAM).assert(2, "", "would overwrite");
}

#[test]
fn a_test_reads_files_but_writes_none_and_starts_nothing() {
    let folder = folder(
        r#"relation Row(n: Int)
        process Helper = run ["touch", "started"]
        agent Clerk {
          load Row from "rows.csv"
          on start { save Row to "saved.csv"; assert Row(2) }
        }
        test "t" { expect in Clerk: Row(1), Row(2) }"#,
    );
    std::fs::write(folder.path().join("rows.csv"), "n\n1\n").unwrap();
    let outcome = tila_in(folder.path(), "test main.agent");
    assert_eq!(outcome.status, 0, "{outcome:?}");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn junit_keeps_users_text_as_text() {
    let program = "test \"<a href=\\\"x\\\">&amp;\" { Println(\"]]></testcase>\u{1b}\u{FFFF}\"); fail \"<b>\\n&\" }\ntest \"fine\" {}";
    let folder = folder(program);
    assert_eq!(tila_in(folder.path(), "test main.agent --junit out.xml").status, 1);
    let xml = read(folder.path().join("out.xml"));
    let (mut reader, mut tags, mut texts) = (quick_xml::Reader::from_str(&xml), Vec::new(), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                tags.push(String::from_utf8_lossy(tag.name().as_ref()).into_owned());
                for attribute in tag.attributes().map(Result::unwrap) {
                    let key = String::from_utf8_lossy(attribute.key.as_ref());
                    texts.push(format!("{key}={}", attribute.unescape_value().unwrap()));
                }
            }
            Event::Text(text) => texts.push(text.unescape().unwrap().into()),
            Event::Eof => break,
            _ => {}
        }
    }
    assert_eq!(tags, ["testsuites", "testsuite", "testcase", "failure", "system-out", "testcase"]);
    let expected = [
        "tests=2",
        "failures=1",
        "name=<a href=\"x\">&amp;",
        "message=the test failed: <b> &",
        "]]></testcase>\u{FFFD}\u{FFFD}\n",
    ];
    for text in expected {
        assert!(texts.iter().any(|it| it == text), "{text} is not among {texts:?}");
    }
    assert!(!xml.contains(['\u{1b}', '\u{FFFF}']));
}

#[test]
fn a_recording_is_neither_overwritten_nor_taken_for_a_program() {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("main.agent"), "test \"nothing\" {}").unwrap();
    tila_in(folder.path(), "run main.agent --record run.rec").assert(0, "", "");
    tila_in(folder.path(), "test main.agent --junit run.rec").assert(2, "", "it is a recording");
    tila_in(folder.path(), "run main.agent --log run.rec").assert(2, "", "it is a recording");
    tila_in(folder.path(), "run run.rec").assert(2, "", "`tila replay`");
}
