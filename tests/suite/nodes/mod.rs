//! `tila run --nats`, through the built binary. Each test has a server of its own.

mod claims;
mod crashes;
mod mail;
mod security;
mod server;
mod strangers;
#[cfg(feature = "view")]
mod view;

use std::cell::Cell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::command::{command, folder_with};
use crate::support::{assert_same_lines, files, read, skip};
use server::Server;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(240);

/// A server, and a folder with `main.agent`. All nodes append their output to one file there.
struct Site {
    server: Server,
    folder: TempDir,
    runs: Cell<usize>,
}

/// A process that is killed when this is dropped.
struct Node {
    child: Child,
    stderr: PathBuf,
}

impl Site {
    fn new(program: &str) -> Option<Site> {
        Site::on(&["-js"], folder_with(program))
    }

    fn on(flags: &[&str], folder: TempDir) -> Option<Site> {
        let Some(server) = Server::start(flags) else {
            skip("nats-server is not installed; `.ci/run` installs it");
            return None;
        };
        Some(Site { server, folder, runs: Cell::new(0) })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn node(&self, flags: &str) -> Node {
        self.node_of("main.agent", flags)
    }

    fn node_of(&self, file: impl AsRef<Path>, flags: &str) -> Node {
        let mut tila = command(self.folder.path(), &format!("run --nats {}", self.server.url()));
        self.spawn(tila.arg(file.as_ref()).args(flags.split_whitespace()))
    }

    fn spawn(&self, command: &mut Command) -> Node {
        let stderr = self.path(&format!("stderr-{}", self.runs.replace(self.runs.get() + 1)));
        let stdout = File::options().create(true).append(true).open(self.path("stdout")).unwrap();
        Node { child: command.stdout(stdout).stderr(File::create(&stderr).unwrap()).spawn().unwrap(), stderr }
    }

    fn output(&self) -> String {
        std::fs::read_to_string(self.path("stdout")).unwrap_or_default()
    }

    /// Runs a node for each set of flags until all have ended well, and gives what they add to the output.
    #[track_caller]
    fn run(&self, file: impl AsRef<Path>, nodes: &[&str], flags: &str) -> String {
        let before = self.output().len();
        let nodes: Vec<_> = nodes.iter().map(|own| self.node_of(&file, &format!("{own} {flags}"))).collect();
        for mut node in nodes {
            node.ends(0, "");
        }
        self.output().split_off(before)
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        wait_until(|| self.output().contains(text), || format!("`{text}` is not in:\n{}", self.everything()));
    }

    fn everything(&self) -> String {
        let errors = (0..self.runs.get())
            .map(|run| format!("-- {run}\n{}", read(self.path(&format!("stderr-{run}")))));
        self.output() + &errors.collect::<String>()
    }

    fn restart_server(&mut self) {
        self.server.kill();
        assert!(self.server.launch());
    }
}

impl Node {
    fn stderr(&self) -> String {
        read(&self.stderr)
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    fn says(&self, text: &str) {
        wait_until(|| self.stderr().contains(text), || format!("`{text}` is not in:\n{}", self.stderr()));
    }

    #[track_caller]
    fn ends(&mut self, status: i32, in_stderr: &str) {
        let stderr = self.stderr.clone();
        wait_until(|| self.has_ended(), || format!("a node does not end:\n{}", read(&stderr)));
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{}", self.stderr());
        self.says(in_stderr);
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn kill(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
    }
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool, complaint: impl Fn() -> String) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "{}", complaint());
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn example(path: &str) -> PathBuf {
    Path::new("examples").join(path).canonicalize().unwrap()
}

#[test]
fn the_cern_example_gives_its_output_on_two_and_three_processes() {
    let Some(site) = Site::new("") else { return };
    let expected = read(example("cern/expected.txt"));
    for nodes in [
        &["--host Codes ControlRules", "--except Codes ControlRules"][..],
        &[
            "--host Bedes BeamRules",
            "--host Codes,ControlRules",
            "--host Main Experiment Operator Accelerator",
        ],
    ] {
        assert_same_lines(&expected, &site.run(example("cern/main.agent"), nodes, ""));
    }
}

const SUPPLY_CHAINS: [&[&str]; 2] = [
    &["--host Main BoardMaker", "--host Assembler Foundry"],
    &["--host Main Foundry:1/2", "--host Assembler", "--host BoardMaker Foundry:2/2"],
];

/// Who buys what, and what is left. Agents on two nodes may speak in either order, and plan at the same time.
fn trades(output: &str) -> Vec<&str> {
    let lines =
        output.lines().filter(|line| [" has ", " buys ", " accepts "].iter().any(|it| line.contains(it)));
    let mut trades: Vec<_> = lines.filter_map(|line| Some(line.trim_start().split_once("  ")?.1)).collect();
    trades.sort_unstable();
    trades
}

#[test]
fn the_supply_chain_mends_itself_on_two_and_three_processes_by_one_simulated_clock() {
    let Some(site) = Site::new("") else { return };
    let expected = read(example("supply-chain/expected.txt"));
    for nodes in SUPPLY_CHAINS {
        let output = site.run(example("supply-chain/main.agent"), nodes, "--simulate");
        assert_eq!(trades(&output), trades(&expected));
        assert_eq!(output.lines().last(), expected.lines().last());
    }
}

#[test]
fn every_sort_of_letter_crosses_between_processes() {
    let Some(site) = Site::new("") else { return };
    for (index, program) in files("tests/programs/nodes", "agent").iter().enumerate() {
        let alone = crate::command::tila_in(Path::new("."), &format!("run {} --simulate", program.display()));
        let flags = format!("--simulate --community test-{index}");
        let output = site.run(program.canonicalize().unwrap(), &["--host Main", "--except Main"], &flags);
        assert_eq!(output, alone.stdout, "{}", program.display());
    }
}

#[test]
#[cfg(feature = "sqlite")]
fn with_kept_state_an_agent_is_found_as_soon_as_it_is_spawned() {
    let Some(site) = Site::new("") else { return };
    let program = Path::new("tests/programs/nodes/finding.agent");
    let alone = crate::command::tila_in(Path::new("."), &format!("run {} --simulate", program.display()));
    let nodes = ["--host Main --state main.db", "--except Main --state rest.db"];
    assert_eq!(site.run(program.canonicalize().unwrap(), &nodes, "--simulate"), alone.stdout);
}

#[test]
fn a_nodes_recording_replays_without_the_server() {
    let program = "action Double { n: Int } -> Int\nagent Twin { on request(Double(n)) { 2 * n } }\n\
        Println(Twin.request(Double(21)))";
    let Some(mut site) = Site::new(program) else { return };
    assert_eq!(site.run("main.agent", &["--host Main --record main.rec", "--host Twin"], ""), "42\n");
    site.server.kill();
    crate::command::tila_in(site.folder.path(), "replay main.rec").assert(0, "42\n", "");
}
