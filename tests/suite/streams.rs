//! What every command does about the far end of stdout and stderr: a closed pipe, a full disk, a terminal.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::command::{command, folder_with, tila_in};
use crate::support::{read, skip};

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);
const MESSAGE: &str =
    "(inform :sender (agent-identifier :name a) :receiver (set (agent-identifier :name b)))\n";

/// Each writes to stdout, in the folder that `project` makes.
const WRITERS: &[&str] = &[
    "--help",
    "--version",
    "help run",
    "new another --example cern",
    "run main.agent",
    "run quiet.agent --log -",
    "replay main.rec",
    "check main.agent --format json",
    "check run.jsonl --format json",
    "check run.jsonl --diagram",
    "test tests.agent",
    "repl main.agent",
    "query main.agent 1+1",
    "convert run.jsonl --to acl",
    "disasm main.agent",
    "explain E0301",
    "completions bash",
    #[cfg(feature = "view")]
    "view main.agent",
];

fn project() -> TempDir {
    let folder = TempDir::new().unwrap();
    for arguments in ["new .", "run main.agent --record main.rec --log run.jsonl"] {
        assert_eq!(tila_in(folder.path(), arguments).status, 0);
    }
    let quiet = "relation Up(n: Int)\nagent Ear { on inform(Up(_)) {} }\nEar.inform(Up(1))";
    std::fs::write(folder.path().join("quiet.agent"), quiet).unwrap();
    folder
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

fn status_of(mut child: Child, arguments: &str) -> i32 {
    let began = Instant::now();
    while child.try_wait().unwrap().is_none() && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill().unwrap();
    child.wait().unwrap().code().unwrap_or_else(|| panic!("`{arguments}` did not end by itself"))
}

/// Gives the status and stderr.
fn writing_to(stdout: Stdio, folder: &Path, arguments: &str) -> (i32, String) {
    let stderr = folder.join("stderr");
    let child = command(folder, arguments).stdout(stdout).stderr(File::create(&stderr).unwrap()).spawn();
    (status_of(child.unwrap(), arguments), read(stderr))
}

#[test]
fn a_closed_stdout_is_no_fault() {
    let folder = project();
    for arguments in WRITERS {
        let (status, stderr) = writing_to(closed_pipe(), folder.path(), arguments);
        assert!(status == 0 && !stderr.contains("error:"), "{arguments}: {status} {stderr}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let full = || File::options().write(true).open("/dev/full");
    if full().is_err() {
        return skip("there is no /dev/full");
    }
    let folder = project();
    for arguments in WRITERS {
        let (status, stderr) = writing_to(full().unwrap().into(), folder.path(), arguments);
        assert!(status == 1 && stderr.contains("cannot write the output"), "{arguments}: {status} {stderr}");
    }
    let traced = command(folder.path(), "run quiet.agent --trace").stderr(full().unwrap()).status();
    assert_eq!(traced.unwrap().code(), Some(1));
}

#[test]
fn a_closed_stderr_leaves_the_status_alone() {
    let folder = folder_with("Println(x)");
    for (arguments, status) in [("", 2), ("walk", 2), ("run absent", 2), ("check main.agent", 1)] {
        let child = command(folder.path(), arguments).stderr(closed_pipe()).spawn().unwrap();
        assert_eq!(status_of(child, arguments), status, "{arguments}");
    }
}

#[test]
fn a_closed_stdout_ends_an_endless_program_quietly() {
    let talker = "relation Up(n: Int)\nagent Ear { on inform(Up(_)) {} }\nagent Mouth { every 1ms { Ear.inform(Up(1)) } }";
    for (program, arguments) in [
        ("loop { Println(1) }", "run main.agent"),
        ("Println(1); loop {}", "run main.agent"),
        ("Println(1); loop { sleep 1ms }", "run main.agent"),
        ("agent Ticker { every 1ms { Println(1) } }", "run main.agent --simulate"),
        (talker, "run main.agent --log -"),
        #[cfg(feature = "sqlite")]
        ("agent Ticker { every 1ms { Println(1) } }", "run main.agent --state main.db"),
    ] {
        let ended = writing_to(closed_pipe(), folder_with(program).path(), arguments);
        assert_eq!(ended, (0, String::new()), "{arguments}: {program}");
    }
    let ended = writing_to(closed_pipe(), folder_with("loop { Println(1) }").path(), "repl main.agent");
    assert_eq!(ended, (0, "Loaded main.agent: 1 agent.\n".into()));
}

#[test]
fn a_closed_stderr_ends_an_endless_trace() {
    let folder = folder_with("agent Ticker { every 1ms {} }");
    for arguments in ["run main.agent --trace", "run main.agent --trace --simulate --record main.rec"] {
        let child = command(folder.path(), arguments).stderr(closed_pipe()).spawn().unwrap();
        assert_eq!(status_of(child, arguments), 0);
    }
    assert_eq!(tila_in(folder.path(), "replay main.rec").status, 0);
}

#[test]
fn a_closed_pipe_ends_the_reading_of_an_endless_log() {
    for (arguments, line, status) in [
        ("convert - --from acl --to kqml", MESSAGE, 0),
        ("check - --from acl --diagram", MESSAGE, 0),
        ("check - --from acl", "(inform :sender)\n", 1),
    ] {
        let mut command = command(Path::new("."), arguments);
        let stderr = if status == 0 { Stdio::null() } else { closed_pipe() };
        let mut child = command.stdin(Stdio::piped()).stdout(closed_pipe()).stderr(stderr).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::spawn(move || while stdin.write_all(line.as_bytes()).is_ok() {});
        assert_eq!(status_of(child, arguments), status, "{arguments}");
    }
}

#[test]
fn colour_needs_a_terminal_that_can_and_may_show_it() {
    let folder = folder_with("test \"sum\" { expect 1 + 1 = 3 }\nlet zero = 0\nPrintln(1 / zero)");
    std::fs::write(folder.path().join("wrong.agent"), "Println(x)").unwrap();
    std::fs::write(folder.path().join("wrong.acl"), "(inform").unwrap();
    for arguments in [
        "",
        "--help",
        "run --help",
        "walk",
        "run main.agent",
        "test main.agent",
        "query main.agent x",
        "check wrong.agent",
        "check wrong.acl",
    ] {
        let called = |term, no_color| {
            let mut command = command(folder.path(), arguments);
            command.env("TERM", term).env("NO_COLOR", no_color);
            command
        };
        for (term, no_color, is_coloured) in [("xterm", "", true), ("xterm", "0", false), ("dumb", "", false)]
        {
            let terminal = rexpect::session::spawn_command(called(term, no_color), Some(120_000));
            let shown = terminal.unwrap().exp_eof().unwrap();
            assert_eq!(shown.contains('\x1b'), is_coloured, "{arguments} {term} {no_color}: {shown}");
        }
        let piped = called("xterm", "").output().unwrap();
        assert!(![piped.stdout, piped.stderr].concat().contains(&0x1b), "{arguments}");
    }
}
