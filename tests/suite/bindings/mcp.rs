//! MCP, against a server built with PyPI's `mcp`.

use super::{has_python, run, run_cleanly};

const SERVER: &str = "process Tools = mcp [\"python3\", \"tools.py\"]\n";

#[test]
fn tools_are_typed_tasks_and_their_server_is_supervised() {
    let program = r#"
        enum Level { Low, High }
        concept Finding { cause: Text, confidence: Real }
        concept Diagnosis { level: Level, findings: List(Finding), note: Text?, seen: Int default 1 }
        task ReadLogs(service: Text, lines: Int?) -> Diagnosis = Tools
        task Pid() -> Int = Tools
        task Word(word: Text) -> Text = Tools "plain"
        task Numbers(word: Text) -> List(Int) = Tools "plain"
        task Findings(count: Int) -> List(Finding) = Tools
        task Broken() -> Text = Tools
        task Hang() = Tools
        task Crash() = Tools

        Println(ReadLogs("db", 50))  --> Diagnosis(level: High, findings: [Finding(cause: "disk", confidence: 0.5)], note: None, seen: 1)
        Println(ReadLogs("db", None).findings[0].confidence)  --> 0.1
        Println("{Word("a b")} {Numbers("[1, 2]")}")  --> a b [1, 2]
        Println(Broken()) on failure e { Println(StartsWith(e.reason, "process `Tools` failed: Error executing tool")) }  --> True
        Println(Broken()) on failure e { Println(Contains(e.reason, "no such device")) }  --> True
        Println([Count(Findings(n)) for n in 0..=2])  --> [0, 1, 2]
        let first = Pid()
        Hang() within 100ms else Println(Pid() != first)  --> True
        Crash() on failure e { Println([Contains(e.reason, "status 3"), Contains(e.reason, "on fire")]) }  --> [True, True]
        Println(Word("back"))  --> back"#;
    if has_python("mcp") {
        run_cleanly(&[SERVER, program].concat(), "");
    }
}

#[test]
fn schemas_are_compared_before_any_call() {
    let program = r#"
        concept Finding { cause: Int }
        concept Deep { findings: List(Finding) }
        concept Other { culprit: Text }
        task ReadLog() = Tools
        task A() = Tools "read_logs"
        task B(service: Int) = Tools "read_logs"
        task C(service: Text, line: Int) = Tools "read_logs"
        task D(service: Text) -> Deep = Tools "read_logs"
        task E(service: Text) -> Other = Tools "read_logs"
        task Pid() -> Text = Tools
        task Plain(word: Text) -> Text = Tools
        Println(Plain("never"))"#;
    if has_python("mcp") {
        let outcome = run(&[SERVER, program].concat(), "");
        for words in [
            "`Tools` has no tool `ReadLog`",
            "the tool needs `service`, which is not sent",
            "`service` is `Int` here, but the tool takes `string`",
            "the tool takes no `line`; it has `service` and `lines`",
            "`answer.findings[].cause` is `Int` here, but the tool gives `string`",
            "the tool gives no `answer.culprit`",
            "`answer` is `Text` here, but the tool gives `integer`",
        ] {
            outcome.assert(1, "", words);
        }
        assert_eq!(outcome.stderr.matches("E1902").count(), 7);
    }
}

#[test]
fn a_server_that_dies_at_its_start_fails_the_call_with_its_stderr() {
    let program = r#"
        process Tools = mcp ["sh", "-c", "echo no module named mcp >&2; exit 1"]
        task Ping() = Tools
        Ping() on failure e { Println(e.reason) }  --> process `Tools` exited with status 1: no module named mcp"#;
    run_cleanly(program, "");
}
