//! `load`, `input` and `save`, through the built binary and on real files.

#[cfg(all(feature = "mcp", feature = "sqlite"))]
mod incidents;
mod reading;
#[cfg(feature = "sqlite")]
mod sqlite;
mod writing;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use tempfile::TempDir;

use crate::command::{Outcome, command, folder_with, tila_in};

fn folder_of(program: &str, files: &[(&str, &[u8])]) -> TempDir {
    let folder = folder_with(program);
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

fn run(program: &str, files: &[(&str, &[u8])]) -> Outcome {
    tila_in(folder_of(program, files).path(), "run main.agent")
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

const ECHO: &str = "relation Row(id: Int)\nagent A { input Row from SOURCE\nwhen Row(id) { Println(id) } }";

#[test]
fn a_line_is_handled_before_the_next_is_written() {
    let folder = folder_with(ECHO.replace("SOURCE", "stdin"));
    let mut command = command(folder.path(), "run main.agent");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut stdout) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for id in 1..=3 {
        writeln!(stdin, "{{\"id\": {id}}}").unwrap();
        assert_eq!(stdout.next().unwrap().unwrap(), id.to_string());
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_stream_goes_on_after_bytes_that_are_no_text() {
    let program = ECHO.replace("SOURCE", "\"rows\"");
    run(&program, &[("rows", b"\xef\xbb\xbfid\r\n1\r\n\xff\r\n2")]).assert(
        0,
        "1\n2\n",
        "line 3 is not UTF-8",
    );
    run(&program, &[("rows", &utf16("{\"id\": 1}\r\n{\"id\": 2}\r\n"))]).assert(0, "1\n2\n", "");
    run(&program, &[]).assert(1, "", "cannot read `rows`");
}

#[test]
fn a_long_stream_keeps_its_order() {
    let lines: String = (0..30_000).map(|id| format!("{id}\n")).collect();
    run(&ECHO.replace("SOURCE", "\"r.csv\""), &[("r.csv", format!("id\n{lines}").as_bytes())])
        .assert(0, &lines, "");
}

#[test]
fn a_written_path_starts_at_the_program_and_a_given_one_at_the_caller() {
    let program =
        "relation Row(id: Int)\nload Row from \"a.csv\"\nload Row from Args()[0]\nsave Row to csv stdout";
    let (folder, here) = (folder_of(program, &[("a.csv", b"id\n1")]), folder_of("", &[("a.csv", b"id\n2")]));
    let arguments = format!("run {}/main.agent -- a.csv", folder.path().display());
    tila_in(here.path(), &arguments).assert(0, "id\n1\n2\n", "");
}

#[cfg(feature = "sqlite")]
#[test]
fn a_restart_fires_for_new_rows_alone_and_survives_a_bad_file() {
    let folder = folder_with(ECHO.replace("input", "load").replace("SOURCE", "\"r.csv\""));
    for (rows, status, output, report) in
        [("1", 0, "1\n", ""), ("1\n2\nx", 1, "", "line 4"), ("1\n2", 0, "2\n", "")]
    {
        std::fs::write(folder.path().join("r.csv"), format!("id\n{rows}")).unwrap();
        tila_in(folder.path(), "run main.agent --state s.db").assert(status, output, report);
    }
}

#[test]
fn the_benchmark_sums_its_rows() {
    let folder = folder_of(
        "",
        &[("o.csv", b"id,customer,amount,status,placed\n1,a,2.5,Open,2024-01-01\n2,b,1,Paid,2024-01-01")],
    );
    let arguments = format!("run examples/bench/load.agent -- {}/o.csv", folder.path().display());
    tila_in(".".as_ref(), &arguments).assert(0, "load 2 3\n", "");
}

#[test]
fn the_prompt_loads_and_saves_and_a_query_waits_for_an_input() {
    let typed = "load Row from \"r.csv\"\nsave Row to \"out.jsonl\"\nload Row from stdin\n";
    let folder = folder_of(
        &ECHO.replace("SOURCE", "\"r.csv\""),
        &[("r.csv", b"id\n7\n8"), ("typed", typed.as_bytes())],
    );
    let stdin = std::fs::File::open(folder.path().join("typed")).unwrap();
    let output = command(folder.path(), "repl main.agent").stdin(stdin).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("the program has none here"), "{output:?}");
    assert_eq!(std::fs::read_to_string(folder.path().join("out.jsonl")).unwrap(), "{\"id\":7}\n{\"id\":8}\n");
    tila_in(folder.path(), "query main.agent Row(id) --in A --format csv").assert(0, "id\n7\n8\n", "7\n8\n");
}

#[test]
fn a_misspelt_heading_does_not_give_the_default() {
    let load = |options: &str| {
        let program = format!(
            "concept Stock {{ key part: Text; count: Int default 0 }}
            load Stock from \"stock.csv\" {options}
            Println([s.count for s: Stock])"
        );
        run(&program, &[("stock.csv", b"part,cuont\nvalve,3\n")])
    };
    load("").assert(1, "", "no column `count`, but there is \"cuont\"");
    load("{ columns: [count: \"cuont\"] }").assert(0, "[3]\n", "");
    load("{ columns: [count: \"\"] }").assert(0, "[0]\n", "");
}
