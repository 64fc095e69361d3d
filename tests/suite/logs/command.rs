//! `tila check`, `convert` and `run --log`, through the built binary.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;
use tila::formats::message::Form;

use super::{corpus, read_clean};
use crate::command::tila_in;
use crate::support::{fenced, files, read};

const SHOP: &str = "examples/logs";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn codes_by_line(report: &Value) -> Vec<(u64, String)> {
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    diagnostics.map(|it| (it["line"].as_u64().unwrap(), it["code"].as_str().unwrap().into())).collect()
}

/// `--! E1701` marks a line of a log that gets a diagnostic. One that expects a loss is converted to ACL.
#[test]
fn the_logs_in_the_manual_get_what_they_expect() {
    let pages = ["spec/errors.md", "spec/messages.md"].map(read).concat();
    let mut examples = 0;
    for form in Form::ALL.map(Form::name) {
        for block in fenced(&pages, form) {
            let (mut log, mut expected) = (String::new(), Vec::new());
            for (line, number) in block.lines().zip(1..) {
                let mut parts = line.split("--! ");
                log.extend(parts.next().into_iter().chain(["\n"]));
                expected.extend(parts.map(|code| (number, code.trim().to_string())));
            }
            let folder = folder_with(&[("log", &log)]);
            if block.contains("--! W1704") {
                assert!(
                    tila_in(folder.path(), &format!("convert log --from {form} --to acl"))
                        .stderr
                        .contains("W1704")
                );
                expected.retain(|(_, code)| code != "W1704");
            }
            let mut found = codes_by_line(
                &tila_in(folder.path(), &format!("check log --from {form} --format json")).json(),
            );
            found.sort();
            assert_eq!(found, expected, "{block}");
            examples += 1;
        }
    }
    assert!(examples > 8);
}

#[test]
fn the_manual_shows_what_the_example_gives() {
    let outcome = tila_in(Path::new(SHOP), "check shop.acl --ontology shop.agent");
    assert_eq!(outcome.status, 1);
    assert!(read("spec/messages.md").contains(&outcome.stderr), "{}", outcome.stderr);
}

#[test]
fn the_verdicts_are_the_same_in_every_form_and_point_into_the_content() {
    let folder = folder_with(&[("shop.agent", &read(format!("{SHOP}/shop.agent")))]);
    let original = Path::new(SHOP).join("shop.acl").canonicalize().unwrap();
    for form in Form::ALL.map(Form::name) {
        tila_in(folder.path(), &format!("convert {} shop.{form}", original.display()));
        let report =
            tila_in(folder.path(), &format!("check shop.{form} --ontology shop.agent --format json")).json();
        let fields =
            ["messages", "conversations", "well_typed", "ill_typed", "illegal_moves", "unfinished", "errors"];
        assert_eq!(
            json!(fields.map(|it| &report["summary"][it])),
            json!([7, 3, 3, 1, 1, 1, 2]),
            "{report:#}"
        );
        let [line, start, end] = ["line", "column", "end_column"]
            .map(|it| report["diagnostics"][0][it].as_u64().unwrap() as usize - 1);
        let log = read(folder.path().join(format!("shop.{form}")));
        assert_eq!(&log.lines().nth(line).unwrap()[start..end], "500", "{form}");
    }
}

#[test]
fn the_corpus_is_counted_as_its_sources_say() {
    for path in corpus("acl", "acl") {
        let expected = read(path.with_extension("expected.jsonl"));
        let ids = expected.lines().filter_map(|line| {
            Some(serde_json::from_str::<Value>(line).unwrap()["conversation-id"].as_str()?.to_string())
        });
        let summary =
            &tila_in(Path::new("."), &format!("check {} --format json", path.display())).json()["summary"];
        assert_eq!(summary["messages"], expected.lines().count());
        assert_eq!(summary["conversations"], std::collections::HashSet::<String>::from_iter(ids).len());
        assert_eq!(summary["illegal_moves"], 0);
    }
}

#[test]
fn a_protocol_of_the_users_is_checked_and_may_replace_a_shipped_one() {
    let protocol = |name: &str| {
        format!(
            "protocol Knock \"{name}\" {{\n roles Guest, Host\n state Start {{ Guest request -> Asked }}\n state Asked {{ Host confirm -> End }}\n}}"
        )
    };
    for name in ["knock", "fipa-request"] {
        let log =
            [("request", "a", "b"), ("inform", "b", "a"), ("confirm", "b", "a")].map(|(act, from, to)| {
                format!("({act} :sender {from} :receiver {to} :protocol {name} :conversation-id c)\n")
            });
        let folder = folder_with(&[("own.agent", &protocol(name)), ("a.kqml", &log.concat())]);
        let report = tila_in(folder.path(), "check a.kqml --ontology own.agent --format json").json();
        assert_eq!(codes_by_line(&report), [(2, "E1705".into())]);
        assert_eq!(report["diagnostics"][0]["labels"][0]["line"], 1);
        assert_eq!(report["diagnostics"][0]["notes"][0], "allowed in the state `Asked`: `confirm` from `b`");
    }
}

#[test]
fn content_is_held_to_the_type_that_its_protocol_declares() {
    let ontology = "action Lend { days: Int }\naction Renew: Lend {}\naction Burn { days: Int }\n\
        protocol Loan {\n roles Reader, Desk\n state Start { Reader request(Lend) -> Asked }\n\
        final state Asked { Desk propose(Int) -> Asked\n Desk cfp(Text) -> Asked\n Desk agree, refuse -> Asked }\n}";
    let moves = [
        (1, "request", "sl", "((action b (lend :days 1)))", None),
        (2, "request", "sl", "((action b (renew :days 1)))", None),
        (3, "request", "sl", "((action b (burn :days 1)))", Some("E0301")),
        (4, "request", "json", r#"{"days": 1}"#, None),
        (5, "request", "json", r#"{"dys": 1, "days": 1}"#, Some("E0203")),
        (6, "request", "json", r#"{"@type": "Burn", "days": 1}"#, Some("E0301")),
        (1, "propose", "json", "7", None),
        (1, "propose", "tila-json", r#""seven""#, Some("E0301")),
        (1, "propose", "sl", "((action b (burn :days 1)))", None),
        (1, "cfp", "json", r#""lamp""#, None),
        (1, "agree", "json", "7", None),
        (1, "refuse", "json", "7", None),
    ];
    let log = moves.map(|(id, act, language, content, _)| {
        let (from, to) = if act == "request" { ("a", "b") } else { ("b", "a") };
        let head = format!("({act} :sender {from} :receiver {to} :protocol Loan :conversation-id {id}");
        format!("{head} :language {language} :content {content:?})\n")
    });
    // The same outline as the third, outside the protocol.
    let log = log.concat() + "(request :language sl :content \"((action b (burn :days 1)))\")";
    let folder = folder_with(&[("own.agent", ontology), ("a.kqml", &log)]);
    let report = tila_in(folder.path(), "check a.kqml --ontology own.agent --format json").json();
    let expected = moves.iter().zip(1..).filter_map(|(it, line)| Some((line, it.4?.to_string())));
    assert_eq!(codes_by_line(&report), Vec::from_iter(expected), "{report:#}");
    assert_eq!(report["summary"]["well_typed"], 9);
    assert_eq!(report["diagnostics"][0]["labels"][0]["line"], 6, "{report:#}");
}

#[test]
fn a_malformed_message_excuses_one_move_of_its_own_conversation() {
    let rest = ":sender b :receiver a :protocol fipa-request :conversation-id";
    let later = format!("\n(agree {rest} d)\n(inform {rest} c)\n(request {rest} c)");
    let folder = folder_with(&[("a.kqml", &format!("(request :content \"open :conversation-id c){later}"))]);
    let report = tila_in(folder.path(), "check a.kqml --format json").json();
    let expected = [(1, "E1701"), (2, "E1705"), (3, "W1706"), (4, "E1705")];
    assert_eq!(codes_by_line(&report), expected.map(|(line, code)| (line, code.to_string())));

    let answer = json!({"tila": 1, "performative": "inform", "sender": "b", "receivers": ["a"],
        "protocol": "fipa-request", "conversation": "c"});
    let folder = folder_with(&[("a.jsonl", &format!("{{\"conversation\": \"c\",\n{answer}"))]);
    let summary = &tila_in(folder.path(), "check a.jsonl --format json").json()["summary"];
    assert_eq!(json!([summary["errors"], summary["warnings"], summary["illegal_moves"]]), json!([1, 1, 0]));
}

#[test]
fn a_log_is_known_by_its_start_and_may_have_comments() {
    let long = format!(";{}\n(tell :content x)", " (tell :a b)".repeat(20_000));
    let logs = [
        ("a.msg", "(INFORM :sender (agent-identifier :name a))\r\n\u{1a}"),
        ("b.txt", "; (tell :content y)\n(tell :content x) ; the end"),
        ("c.json", r#"[{"tila": 1, "performative": "inform"}]"#),
        ("d.kqml", &long),
    ];
    let folder = folder_with(&logs);
    for (name, _) in logs {
        tila_in(folder.path(), &format!("check {name}")).assert(0, "", "1 message (");
    }
}

#[test]
fn no_fault_is_hidden_by_the_many_before_it() {
    let folder = folder_with(&[("a.acl", &"(infrom)\n".repeat(300)), ("main.agent", "Println(x)")]);
    let stderr = tila_in(folder.path(), "check a.acl").stderr;
    assert!(stderr.contains("[E1702] a.acl:300:2: FIPA has no") && stderr.contains("300 errors"), "{stderr}");
    let report = tila_in(folder.path(), "check a.acl main.agent --format json").json();
    assert_eq!((codes_by_line(&report).len(), &report["summary"]["errors"]), (301, &json!(301)));
}

#[test]
fn a_diagram_marks_the_faults_and_keeps_text_as_text() {
    let log = "(inform :sender \"end; a->>b\" :receiver \"<b>%%\" :content \"x\n```\nNote over a1: #1; $$\")\n\
               (agree :sender a :receiver b :protocol fipa-request :conversation-id c)\n(tell";
    let folder = folder_with(&[("a.kqml", log)]);
    let expected = "sequenceDiagram
  participant a1 as end#59; a-#62;#62;b
  participant a2 as #60;b#62;#37;#37;
  a1->>a2: inform x #96;#96;#96; Note over a1#58; #35;1#59; #36;#36;
  participant a3 as a
  participant a4 as b
  rect rgba(255, 0, 0, 0.15)
  a3-xa4: agree
  Note over a3,a4: E1705 on line 4<br/>fipa-request cannot start with agree from a to b
  end
  rect rgba(255, 0, 0, 0.15)
  Note over a1,a4: E1701 on line 5<br/>this message is not closed
  end
";
    tila_in(folder.path(), "check a.kqml --diagram").assert(1, expected, "2 errors");
    tila_in(folder.path(), "check a.kqml --diagram a.md");
    assert_eq!(read(folder.path().join("a.md")), format!("```mermaid\n{expected}```\n"));
}

#[test]
fn converting_says_what_is_lost_and_what_is_left_out() {
    let folder = folder_with(&[("a.kqml", "(tell :content \"1\")\n(tell :content\n(tell :content \"3\")")]);
    let outcome = tila_in(folder.path(), "convert a.kqml b.acl");
    outcome.assert(1, "", "it is left out of the output");
    assert!(
        outcome.stderr.contains("cannot hold the performative `tell`")
            && outcome.stderr.contains("1 later place")
    );
    tila_in(folder.path(), "convert b.acl --to kqml").assert(
        0,
        "(tell :content \"1\")\n(tell :content \"3\")\n",
        "",
    );
}

#[test]
fn no_input_is_overwritten_and_a_wrong_call_is_refused() {
    let folder = folder_with(&[("a.acl", "(inform)"), ("b.acl", "(inform)"), ("main.agent", "Println(1)")]);
    for (arguments, reason) in [
        ("convert a.acl ./a.acl", "it is also an input"),
        ("convert a.acl c.txt", "name the form"),
        ("convert absent.acl a.acl", "cannot read `absent.acl`"),
        ("check --diagram a.acl b.acl", "would overwrite `a.acl`"),
        ("check a.acl b.acl --diagram", "one log"),
        ("check a.acl --diagram a.svg", "not a picture"),
        ("check a.acl --diagram --format json", "stdout"),
        ("check a.acl --ontology absent.ttl", "cannot read `absent.ttl`"),
        ("check main.agent --ontology main.agent", "no file is one"),
        ("run --log main.agent main.agent", "would overwrite `main.agent`"),
    ] {
        tila_in(folder.path(), arguments).assert(2, "", reason);
    }
    assert_eq!(["a.acl", "main.agent"].map(|it| read(folder.path().join(it))), ["(inform)", "Println(1)"]);
}

#[test]
fn the_log_of_every_example_passes_the_check_in_every_form() {
    let (scratch, mut messages) = (TempDir::new().unwrap(), 0);
    for program in &crate::support::examples() {
        let (folder, mut logs) = (program.parent().unwrap(), Vec::new());
        for form in Form::ALL {
            let log = scratch.path().join(format!("run.{}", form.name()));
            let run = tila_in(folder, &format!("run main.agent --simulate --log {}", log.display()));
            assert_eq!(run.status, 0, "{}: {}", program.display(), run.stderr);
            logs.push((read_clean(std::fs::read(&log).unwrap(), form), log.display().to_string()));
        }
        let paths = logs.iter().map(|(_, path)| &**path).collect::<Vec<_>>().join(" ");
        let report = tila_in(folder, &format!("check {paths} --ontology main.agent --format json")).json();
        let summary = &report["summary"];
        assert_eq!(summary["errors"], 0, "{}: {report:#}", program.display());
        // Only a construction that names something private to an agent goes unchecked.
        let [checked, unchecked] = ["well_typed", "not_type_checked"].map(|it| summary[it].as_u64().unwrap());
        assert!(unchecked * 10 <= checked, "{}: {summary}", program.display());
        assert_eq!(summary["messages"], logs.iter().map(|(messages, _)| messages.len()).sum::<usize>());
        messages += logs[0].0.len();
    }
    assert!(messages > 0);
}

/// These programs have agents that stop, stay silent or answer late. Some do not compile, on purpose.
#[test]
fn the_log_of_an_unruly_run_passes_the_check_too() {
    let (scratch, mut undelivered) = (TempDir::new().unwrap(), 0);
    for (program, number) in files("tests/programs/protocols", "agent").iter().zip(0..) {
        let (program, log) = (program.display(), scratch.path().join(format!("{number}.acl")));
        tila_in(Path::new("."), &format!("run {program} --simulate --until 2h --log {}", log.display()));
        if log.exists() {
            let outcome = tila_in(Path::new("."), &format!("check {} --ontology {program}", log.display()));
            assert_eq!(outcome.status, 0, "{program}: {}", outcome.stderr);
            undelivered += read(log).matches("MTS-error").count();
        }
    }
    assert!(undelivered > 0);
}
