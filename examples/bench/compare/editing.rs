//! How long the language server takes from an edit to its diagnostics, over its stdin and stdout.

use std::io::BufReader;
use std::process::{Command, Stdio};
use std::time::Instant;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::scaling::write_program;

const LINES: usize = 5000;
const CLASSES: usize = 2000;
const EDITS: usize = 41;

type Failure = Box<dyn std::error::Error>;

pub fn report() -> Result<(), String> {
    println!(
        "\n| Language server | Opening | An edit, median | Slowest edit |\n| --- | ---: | ---: | ---: |"
    );
    rows().map_err(|error| error.to_string())
}

fn rows() -> Result<(), Failure> {
    let program = std::fs::read_to_string(write_program(LINES)?)?;
    let folder = tempfile::tempdir()?;
    let class = |number| {
        format!(
            ":Class{number} rdfs:subClassOf :Class{} .\n:has{number} rdfs:domain :Class{number} .\n",
            number / 3
        )
    };
    let prefixes = "@prefix : <urn:bench#> .\n@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n";
    std::fs::write(
        folder.path().join("terms.ttl"),
        prefixes.to_string() + &(1..CLASSES).map(class).collect::<String>(),
    )?;
    let uri = gen_lsp_types::Uri::from_file_path(folder.path().join("main.agent")).map_err(|()| "no URI")?;
    let importing = format!(", importing {CLASSES} classes and as many properties");
    for (label, import) in [("", ""), (&*importing, "import \"terms.ttl\"\n")] {
        let mut times = session(uri.as_str(), &format!("{import}{program}"))?;
        let opening = times.remove(0);
        times.sort_by(f64::total_cmp);
        println!(
            "| {LINES} lines{label} | {opening:.0} ms | {:.0} ms | {:.0} ms |",
            times[EDITS / 2],
            times[EDITS - 1]
        );
    }
    Ok(())
}

/// The milliseconds for the opening, then for each edit. Every other edit makes a mistake.
fn session(uri: &str, program: &str) -> Result<Vec<f64>, Failure> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tila"));
    let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("no pipes")?;
    let mut output = BufReader::new(output);
    Message::from(Request::new(1.into(), "initialize".into(), json!({ "capabilities": {} })))
        .write(&mut input)?;
    Message::read(&mut output)?;
    let mut times = Vec::new();
    for version in 0..=EDITS {
        let mistakes = version % 2;
        let text = format!("{program}fn Edited() -> Int {{ {version} + {} }}\n", ["1", "True"][mistakes]);
        let (method, parameters) = match version {
            0 => (
                "didOpen",
                json!({ "textDocument": { "uri": uri, "languageId": "tila", "version": 0, "text": text } }),
            ),
            _ => (
                "didChange",
                json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [{ "text": text }] }),
            ),
        };
        let started = Instant::now();
        Message::from(Notification::new(format!("textDocument/{method}"), parameters)).write(&mut input)?;
        let Some(Message::Notification(news)) = Message::read(&mut output)? else {
            return Err("no diagnostics".into());
        };
        times.push(started.elapsed().as_secs_f64() * 1e3);
        let errors = news.params["diagnostics"]
            .as_array()
            .map(|all| all.iter().filter(|it| it["severity"] == 1).count());
        if (&news.params["version"], errors) != (&Value::from(version), Some(mistakes)) {
            return Err(format!("edit {version} got {}", news.params).into());
        }
    }
    drop(input);
    server.wait()?;
    Ok(times)
}
