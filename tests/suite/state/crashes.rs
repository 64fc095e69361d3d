//! Runs that are killed, and runs that meet.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use super::Site;
use crate::support::read;

struct Victim {
    child: Child,
    stdout: BufReader<ChildStdout>,
    output: String,
}

impl Victim {
    fn start(site: &Site, program: &str) -> Victim {
        std::fs::write(site.path("main.agent"), program).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_tila"));
        command.current_dir(site.0.path()).args([
            "run",
            "main.agent",
            "--state",
            "state.db",
            "--until",
            "1m",
        ]);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        Victim { stdout: BufReader::new(child.stdout.take().unwrap()), child, output: String::new() }
    }

    fn await_line(&mut self) {
        assert!(self.stdout.read_line(&mut self.output).unwrap() > 0, "the run has ended");
    }

    /// Gives all that it printed.
    fn kill(mut self) -> String {
        assert!(self.child.try_wait().unwrap().is_none(), "the run has ended");
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        self.stdout.read_to_string(&mut self.output).unwrap();
        self.output
    }
}

/// Each run goes on from the one that was killed before it, and a copy of its files is audited.
#[test]
fn the_books_balance_after_each_of_200_kills() {
    let program = read("tests/suite/state/bank.agent");
    let mut random = oorandom::Rand32::new(1);
    // Fresh files now and then, so that some kills come while a file is being made.
    for _ in 0..10 {
        let (site, mut printed) = (Site::new(), HashSet::new());
        for _ in 0..20 {
            let mut victim = Victim::start(&site, &program);
            if random.rand_range(0..4) > 0 {
                victim.await_line();
            }
            std::thread::sleep(Duration::from_micros(random.rand_range(0..30_000).into()));
            for line in victim.kill().lines() {
                assert!(printed.insert(line.parse::<u64>().unwrap()), "payment {line} was made twice");
            }
            let copy = Site::new();
            for entry in std::fs::read_dir(site.0.path()).unwrap().map(Result::unwrap) {
                std::fs::copy(entry.path(), copy.0.path().join(entry.file_name())).unwrap();
            }
            let audit = copy.run_with("--simulate -- audit", &program);
            assert_eq!((audit.status, &*audit.stderr), (0, ""));
            let mut lines = audit.stdout.lines();
            let issued = lines.next_back().and_then(|line| line.strip_prefix("whole ")?.parse::<u64>().ok());
            let issued = issued.unwrap_or_else(|| panic!("{}", audit.stdout));
            assert!(printed.iter().all(|&payment| payment <= issued), "output came before its commit");
            assert!(
                lines.all(|line| !printed.contains(&line.parse().unwrap())),
                "output came before its commit"
            );
        }
        assert!(!printed.is_empty());
    }
}

const ONCE: &str = "agent A { var runs = 0; on start { runs := runs + 1; Println(runs); if Count(Args()) = 0 { sleep 1h } } }";

#[test]
fn two_runs_cannot_share_a_file() {
    let site = Site::new();
    for runs in ["2\n", "4\n"] {
        let mut first = Victim::start(&site, ONCE);
        first.await_line();
        site.run_with("-- brief", ONCE).assert(2, "", "it is in use by another run");
        first.kill();
        site.run_with("-- brief", ONCE).assert(0, runs, "");
    }
}

#[test]
fn a_refusal_leaves_even_the_log_of_a_crash_untouched() {
    let site = Site::new();
    let mut victim = Victim::start(&site, ONCE);
    victim.await_line();
    victim.kill();
    let files = || ["state.db", "state.db-wal"].map(|name| std::fs::read(site.path(name)).unwrap());
    let before = files();
    site.run_with("", "agent A { }").assert(1, "", "the var `runs` of A would be lost");
    assert!(before == files());
}

/// The command kills the run that calls it, so a call that left before its commit would be made again.
#[test]
#[cfg(unix)]
fn a_call_leaves_only_after_its_cause_is_committed() {
    let program = r#"relation Paged(n: Int)
        task Page -> Text = run ["sh", "-c", "kill -9 $(cat pid)"]
        agent Busy { after 0s { while Count(Args()) > 0 { for _ in 0..1000 { }; sleep 0s } } }
        agent Pager { after 1ms { if Paged(1) { Println("paged before") } else { assert Paged(1); Println(Page()) }; exit 0 } }"#;
    for flags in ["", "--simulate", "-- busy"] {
        let site = Site::new();
        std::fs::write(site.path("main.agent"), program).unwrap();
        let script =
            format!(r#"echo $$ > pid; exec "$0" run main.agent --state state.db --until 1m {flags}"#);
        let mut command = Command::new("sh");
        let status =
            command.args(["-c", &script, env!("CARGO_BIN_EXE_tila")]).current_dir(site.0.path()).status();
        assert_eq!(status.unwrap().code(), None, "{flags}");
        std::fs::remove_file(site.path("pid")).unwrap();
        site.run_with("", program).assert(0, "paged before\n", "");
    }
}

#[test]
fn agents_whose_long_steps_overlap_still_get_commits() {
    let program = "agent Busy(key id: Int) {
          var halves = 0
          after 0s { loop { halves := halves + 1; for _ in 0..300000 * id { }; halves := halves + 1; Println(id); sleep 0s } }
          on start { if Count(Args()) > 0 { Println(halves > 0 and halves % 2 = 0); exit 0 } }
        }
        spawn Busy(2); spawn Busy(3)";
    let site = Site::new();
    let mut victim = Victim::start(&site, program);
    (0..4).for_each(|_| victim.await_line());
    victim.kill();
    site.run_with("-- look", program).assert(0, "True\n", "");
}
