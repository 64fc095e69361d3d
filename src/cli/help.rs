//! What the command says about itself: help with examples, and the answer to a wrong call.

use std::io;
use std::path::Path;

use clap::builder::Styles;
use clap::error::{ContextKind, ErrorKind};

use super::{MISUSED, Status, for_shell, is_colored, misused, print, remark};
use crate::source::left_out;

/// The commands that a build may lack. Each has the name of its cargo feature.
const OPTIONAL: [&str; 2] = ["lsp", "view"];

/// Lines for a shell, each with what it does. A test runs them all, in order, in a new project.
fn examples(command: &str) -> &'static [(&'static str, &'static str)] {
    match command {
        "tila" => &[
            ("tila new plant", "start a project"),
            ("tila run plant/main.agent", "run it"),
            ("tila test plant/tests.agent", "run its tests"),
            ("tila help run", "the flags of a command, with examples"),
        ],
        "new" => &[
            ("tila new factory", "a small program and its test"),
            ("tila new demo --example cern", "two agents diagnose a particle accelerator"),
        ],
        "run" => &[
            ("tila run main.agent", "on the real clock"),
            ("tila run main.agent --simulate --until 1h", "an hour, without waiting"),
            ("tila run main.agent --trace", "show every message and firing"),
            ("tila run main.agent --log run.jsonl", "keep the messages"),
            ("tila run main.agent -- north 3", "give the program arguments"),
        ],
        "replay" => &[
            ("tila run main.agent --record main.rec", "record a run"),
            ("tila replay main.rec --trace", "repeat it, and show every message"),
        ],
        "check" => &[
            ("tila check main.agent tests.agent", "programs"),
            ("tila check main.agent --format json", "for other tools to read"),
            ("tila check pets.ttl", "an ontology"),
            ("tila check pets.ttl --shapes shapes.ttl", "data, against SHACL shapes"),
            ("tila check run.jsonl --ontology main.agent", "a log of messages"),
        ],
        "test" => &[
            ("tila test tests.agent", "every test of the file"),
            ("tila test tests.agent --filter cause", "those with `cause` in their names"),
            ("tila test tests.agent --explore 100", "each under 100 schedules"),
            ("tila test tests.agent --junit results.xml", "with a report for a build server"),
        ],
        "fmt" => &[
            ("tila fmt", "every source file in and under this folder"),
            ("tila fmt main.agent tests.agent", "only these"),
            ("tila fmt --check main.agent", "only tell whether it would change"),
            ("tila fmt --notation til main.agent", "also write constructions as TIL-Script does"),
        ],
        "repl" => &[
            ("tila repl", "an empty community"),
            ("tila repl main.agent --paused", "a program, step by step"),
            ("tila repl main.rec", "a recording, forwards and backwards"),
        ],
        "query" => &[
            ("tila query main.agent 'Cause(device)' --in Monitor", "as a table"),
            ("tila query main.agent 'Feeds(a, b)' --in Monitor --format csv", "as CSV"),
        ],
        "view" => &[
            ("tila view main.agent", "print the address of a live page"),
            ("tila view main.rec --export run.html", "write a page that needs no server"),
        ],
        "convert" => &[
            ("tila convert run.jsonl run.acl", "JSON Lines to FIPA ACL"),
            ("tila convert run.jsonl --to kqml", "to KQML, on stdout"),
        ],
        "disasm" => &[("tila disasm main.agent", "the code of each recipe, and the plan of each rule")],
        "explain" => &[("tila explain E0301", "the cause of that error, and its fix")],
        "lsp" => &[("tila lsp", "what an editor is set to start")],
        "completions" => &[
            ("source <(tila completions bash)", "in ~/.bashrc"),
            ("source <(tila completions zsh)", "in ~/.zshrc, after compinit"),
            ("tila completions fish | source", "in ~/.config/fish/config.fish"),
        ],
        _ => &[],
    }
}

/// Ends the help of a command, and of those under it, with their examples.
pub fn with_examples(command: clap::Command) -> clap::Command {
    let (examples, heading) = (examples(command.get_name()), *Styles::default().get_header());
    let width = examples.iter().map(|(line, _)| line.len()).max().unwrap_or(0);
    let lines: String = examples.iter().map(|(line, does)| format!("\n  {line:width$}  # {does}")).collect();
    command.after_help(format!("{heading}Examples:{heading:#}{lines}")).mut_subcommands(with_examples)
}

/// Answers a call that names nothing to do. Left to itself, clap would overlook a failure to write.
pub fn answer(call: &clap::Error) -> Status {
    let unknown = call.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
    match unknown.filter(|_| call.kind() == ErrorKind::InvalidSubcommand) {
        Some(word) if OPTIONAL.contains(&&*word) => return Err(misused(left_out(&word))),
        Some(word) if word.contains('.') && Path::new(&word).is_file() => {
            return Err(misused(format!("a command comes first, as in `tila run {}`", for_shell(&word))));
        }
        _ => {}
    }
    let drawn = |color| if color { call.render().ansi().to_string() } else { call.render().to_string() };
    if call.use_stderr() {
        remark(&drawn(is_colored(io::stderr())));
        Err(MISUSED)
    } else {
        print(&drawn(is_colored(io::stdout())))
    }
}
