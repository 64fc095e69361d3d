//! Bindings, through the built binary and against real programs. Servers listen on loopback.
//!
//! The tests that need Python, or a package of it, are skipped with a notice where it is missing.

#[cfg(feature = "http")]
mod http;
#[cfg(feature = "mcp")]
mod mcp;
mod processes;
mod schemas;
mod supervision;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::command::{Outcome, tila_in};
use crate::support::has_python;

/// A folder with a program and the Python files beside it.
fn folder_with(program: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    for file in ["peer.py", "tools.py"] {
        std::fs::copy(format!("tests/suite/bindings/{file}"), folder.path().join(file)).unwrap();
    }
    std::fs::write(folder.path().join("main.agent"), program).unwrap();
    folder
}

/// Runs a program on the real clock, and holds its output to its `-->` comments.
#[track_caller]
fn run(program: &str, arguments: &str) -> Outcome {
    let outcome = tila_in(folder_with(program).path(), &format!("run main.agent -- {arguments}"));
    let expected: Vec<_> = program.lines().filter_map(|line| Some(line.split_once("--> ")?.1)).collect();
    assert_eq!(outcome.stdout.lines().collect::<Vec<_>>(), expected, "{}", outcome.stderr);
    outcome
}

#[track_caller]
fn run_cleanly(program: &str, arguments: &str) {
    let outcome = run(program, arguments);
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
}

/// A child that is killed when the test ends, and the first line that it has printed.
struct Started(Child, String);

impl Started {
    fn of(command: &mut Command) -> Started {
        let (mut child, mut line) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Started(child, line.trim().into())
    }

    fn server(arguments: &[&str]) -> Started {
        Started::of(Command::new("python3").current_dir("tests/suite/bindings").args(arguments))
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

/// A zombie counts as gone, since in a container nobody may reap it.
const IS_ALIVE: &str = r#"ps -o stat= -p "$0" | grep -qv Z"#;

#[track_caller]
pub fn assert_ends(pid: &str) {
    assert!(pid.parse::<u32>().is_ok(), "`{pid}` is no process");
    let is_alive = || Command::new("sh").args(["-c", IS_ALIVE, pid]).status().unwrap().success();
    let lives_on = (0..600).all(|_| {
        std::thread::sleep(Duration::from_millis(50));
        is_alive()
    });
    assert!(!lives_on, "process {pid} is still running");
}
