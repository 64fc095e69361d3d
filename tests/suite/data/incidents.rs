//! `examples/incidents`, with its real diagnosers and its pager.

use std::fs::{self, File};
use std::io::BufRead;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::command::command;
use crate::support::has_python;

const ALL_PAGES: [&str; 5] =
    ["data-primary", "data-secondary", "duty-manager", "platform-lead", "platform-primary"];

struct Site(TempDir);

impl Site {
    fn new() -> Option<Site> {
        let site = has_python("mcp").then(|| Site(TempDir::new().unwrap()))?;
        assert!(
            Command::new("cp")
                .args(["-R", "examples/incidents/."])
                .arg(site.0.path())
                .status()
                .unwrap()
                .success()
        );
        Some(site)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn command(&self, flags: &str) -> Command {
        let mut command =
            command(self.0.path(), &format!("run main.agent --simulate --state s.db {flags} -- sent.jsonl"));
        command.stdin(File::open(self.0.path().join("alerts.jsonl")).unwrap());
        command
    }

    /// The lines of its output, sorted.
    fn run(&self, flags: &str) -> Vec<String> {
        let output = self.command(flags).stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success());
        let mut lines: Vec<String> = output.stdout.lines().skip(1).map(Result::unwrap).collect();
        lines.sort();
        lines
    }

    fn paged(&self) -> Vec<String> {
        let whom =
            |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["whom"].as_str().unwrap().into();
        let mut paged: Vec<String> = self.read("sent.jsonl").lines().map(whom).collect();
        paged.sort();
        paged
    }
}

#[test]
fn only_root_causes_are_paged_and_a_restart_calls_nobody_again() {
    let Some(site) = Site::new() else { return };
    site.write("alerts.jsonl", &format!("not an alert\n{}", site.read("alerts.jsonl")));
    let first = [
        "cache: OutOfMemory (memory at 99%)",
        "cache: paged platform-primary",
        "db: DiskFull (2 x 'no space left' in the log)",
        "db: paged data-primary",
    ];
    assert_eq!(site.run("--until 5m"), first);
    assert!(site.read("sent.jsonl").contains("db is down: DiskFull; also down: api, orders, web"));

    site.write(
        "alerts.jsonl",
        r#"{"service": "cache", "since": "2026-03-02T09:00:20Z", "status": "acknowledged"}"#,
    );
    assert_eq!(site.run(""), ["db: paged data-secondary", "db: paged duty-manager"]);
    assert_eq!(site.paged(), ["data-primary", "data-secondary", "duty-manager", "platform-primary"]);
}

#[test]
fn a_kill_between_a_page_and_its_commit_pages_no_one_twice() {
    let Some(site) = Site::new() else { return };
    // The first time that it sends each page, the pager kills the run before answering.
    let fatal = site.read("pager.py").replace("os.fsync(file.fileno())", "os.kill(os.getppid(), 9)");
    site.write("pager.py", &fatal);
    let crashes = (0..10).take_while(|_| site.command("").output().unwrap().status.code().is_none()).count();
    assert!((3..10).contains(&crashes), "{crashes}");
    assert_eq!(site.paged(), ALL_PAGES);
    assert_eq!(site.run(""), [""; 0]);
}

#[test]
fn a_diagnoser_that_hangs_is_tried_again_and_one_that_fails_is_done_without() {
    let Some(site) = Site::new() else { return };
    site.write("alerts.jsonl", r#"{"service": "db", "since": "2026-03-02"}"#);
    site.write("logs.py", "import time\nwith open('tries', 'a') as file: file.write('x')\ntime.sleep(600)");
    site.write("metrics.csv", "service,disk,memory,cpu\n");
    let expected = [
        "db: Unknown (no diagnoser answered)",
        "db: nothing from the logs (Timeout)",
        "db: nothing from the metrics (Failed)",
        "db: paged data-primary",
    ];
    assert_eq!(site.run("--until 5m"), expected);
    assert_eq!(site.read("tries"), "xxx");
}
