//! The `tila` command, through the built binary.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use tila::source::Code;

use crate::support::{assert_same_lines, read};

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn assert(&self, status: i32, stdout: &str, in_stderr: &str) {
        assert_eq!((self.status, &*self.stdout), (status, stdout), "{}", self.stderr);
        assert!(self.stderr.contains(in_stderr), "{}", self.stderr);
        assert_eq!(self.stderr.is_empty(), in_stderr.is_empty(), "{}", self.stderr);
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("stdout is one JSON value")
    }
}

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tila"));
    command.current_dir(folder).args(arguments.split_whitespace()).stdin(Stdio::null());
    command
}

pub fn tila_in(folder: &Path, arguments: &str) -> Outcome {
    outcome_of(&mut command(folder, arguments))
}

pub fn outcome_of(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code().expect("no signal ends it"), stdout, stderr }
}

pub fn folder_with(main: impl AsRef<[u8]>) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("main.agent"), main).unwrap();
    folder
}

/// Calls the command beside a file `main.agent`.
fn tila(arguments: &str, main: impl AsRef<[u8]>) -> Outcome {
    tila_in(folder_with(main).path(), arguments)
}

#[test]
fn a_good_program_prints_to_stdout_alone() {
    tila("run main.agent", "Println(1 + 1)").assert(0, "2\n", "");
    tila("check main.agent", "Println(1 + 1)").assert(0, "", "no errors in 1 file");
}

#[test]
fn a_program_with_errors_does_not_start() {
    for verb in ["run", "check", "disasm"] {
        let outcome = tila(&format!("{verb} main.agent"), "Println(1)\nPrintln(x)");
        outcome.assert(1, "", "main.agent:2:9");
        assert!(outcome.stderr.contains("tila explain E0201") && !outcome.stderr.contains('\u{1b}'));
    }
}

#[test]
fn a_failure_keeps_the_output_and_gives_status_1() {
    tila("run main.agent", "Println(1)\nlet zero = 0\nPrintln(1 / zero)").assert(1, "1\n", "E0901");
}

#[test]
fn a_warning_leaves_the_status_alone() {
    tila("run main.agent", "Println(match 1 { _ => 1, 2 => 2 })").assert(0, "1\n", "W0601");
}

#[test]
fn exit_sets_the_status() {
    tila("run main.agent", "Println(1)\nexit 7").assert(7, "1\n", "");
}

#[test]
fn a_wrong_call_gives_status_2() {
    for (arguments, words) in [
        ("", "Usage"),
        ("walk main.agent", "walk"),
        ("main.agent", "as in `tila run main.agent`"),
        ("run", "FILE"),
        ("check", "FILE"),
        ("run main.agent --until soon", "a duration is"),
        ("run main.agent --seed x", "--seed"),
        ("check main.agent --format xml", "json"),
        ("run absent.agent", "cannot read `absent.agent`"),
        ("check main.agent absent.agent", "cannot read `absent.agent`"),
        ("run .", "cannot read `.`"),
        ("explain E9999", "no code `E9999`"),
    ] {
        tila(arguments, "Println(1)").assert(2, "", words);
    }
}

#[test]
fn help_and_version_go_to_stdout() {
    tila("--version", "").assert(0, &format!("tila {}\n", env!("CARGO_PKG_VERSION")), "");
    let help = tila("--help", "");
    assert!(help.status == 0 && help.stdout.contains("explain"), "{help:?}");
}

#[test]
fn json_gives_each_diagnostic_and_the_counts() {
    let outcome =
        tila("check main.agent --format json", "concept Pump { id: Int }\nlet ž = 1; Println((ž, x))");
    assert_eq!((outcome.status, &*outcome.stderr), (1, ""));
    let report = outcome.json();
    let [found] = &report["diagnostics"].as_array().unwrap()[..] else { panic!("{report}") };
    let fields = ["severity", "code", "file", "line", "column"].map(|field| &found[field]);
    assert_eq!(json!(fields), json!(["error", "E0201", "main.agent", 2, 24]));
    assert!(found["message"].as_str().unwrap().contains("`x`"));
    let counts = ["files", "errors", "warnings", "classes"].map(|count| &report["summary"][count]);
    assert_eq!(json!(counts), json!([1, 1, 0, 1]));
}

#[test]
fn json_is_printed_whatever_the_status() {
    let fine = tila("check main.agent --format json", "Println(1)");
    assert_eq!((fine.status, &fine.json()["diagnostics"]), (0, &json!([])));
    let absent = tila("check absent.agent --format json", "");
    assert_eq!((absent.status, &absent.json()["diagnostics"][0]["code"]), (2, &json!("E0104")));
}

#[test]
fn the_simulated_clock_does_not_wait() {
    tila("run main.agent --simulate", "sleep 1000d; Println(Now() - Epoch = 1000d)").assert(0, "True\n", "");
}

#[test]
fn the_real_clock_waits() {
    let program = "let began = Now(); sleep 5ms; Println((Now() - began >= 5ms, began - Epoch > 10000d))";
    tila("run main.agent", program).assert(0, "(True, True)\n", "");
}

#[test]
fn until_ends_the_run() {
    let ticker = "agent Ticker { every 1m { Println(\"tick\") } }";
    tila("run main.agent --simulate --until 3m", ticker).assert(0, "tick\ntick\ntick\n", "");
    tila("run main.agent --until 10ms", ticker).assert(0, "", "");
    tila("run main.agent --until 10ms", "loop {}").assert(0, "", "");
}

#[test]
fn the_seed_fixes_the_random_numbers() {
    let draw = |flags| tila(&format!("run main.agent {flags}"), "Println((Random(), Random()))").stdout;
    assert_eq!(draw("--seed 1"), draw("--seed 1 --simulate"));
    assert_eq!(draw("--simulate"), draw("--seed 0"));
    assert_ne!(draw("--seed 1"), draw("--seed 2"));
    assert_ne!(draw(""), draw(""));
}

#[test]
fn the_trace_goes_to_stderr() {
    let program = "concept Ping { n: Int }\nagent Echo { on inform(p: Ping) { Println(p.n) } }\nEcho.inform(Ping(n: 3))";
    tila("run main.agent --trace", program).assert(0, "3\n", "Ping(n: 3)");
    tila("run main.agent", program).assert(0, "3\n", "");
}

#[test]
fn arguments_follow_two_dashes() {
    let program = "Println(Join(Args(), \"|\"))";
    tila("run main.agent -- a --seed ž", program).assert(0, "a|--seed|ž\n", "");
    tila("run main.agent a", program).assert(2, "", "Usage");
}

#[test]
fn disasm_lists_code_and_plans_and_runs_nothing() {
    let program = "relation Edge(a: Int, b: Int)\nfn Degree(a: Int) -> Int { Count([b for Edge(a, b)]) }\nexit 3 + Degree(1)";
    let outcome = tila("disasm main.agent", program);
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    assert!(["Degree", "Edge"].iter().all(|word| outcome.stdout.contains(word)), "{}", outcome.stdout);
}

#[test]
fn explain_knows_every_code() {
    for id in Code::ALL.iter().map(|code| code.id()) {
        let outcome = tila(&format!("explain {}", id.to_lowercase()), "");
        assert!(outcome.status == 0 && outcome.stdout.starts_with(id), "{id}: {outcome:?}");
    }
}

#[test]
fn byte_order_marks_and_line_ends_do_not_matter() {
    let program = "\u{feff}Println(\"žluť\")\r\nPrintln(2)\rPrintln(3)\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| program.encode_utf16().flat_map(bytes).collect();
    for bytes in [program.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        tila("run main.agent", bytes).assert(0, "žluť\n2\n3\n", "");
    }
    tila("run main.agent", "\u{feff}Println(1)\r\nPrintln(x)\r\n").assert(1, "", "main.agent:2:9");
}

#[test]
fn other_encodings_are_refused_with_the_line() {
    tila("run main.agent", b"Println(1)\nPrintln(\"caf\xe9\")").assert(2, "", "line 2 is not UTF-8");
    let unmarked: Vec<u8> = "Println(1)".encode_utf16().flat_map(u16::to_le_bytes).collect();
    tila("run main.agent", unmarked).assert(2, "", "line 1 holds a NUL byte");
}

/// The checksums are those that the peers print.
#[test]
fn the_benchmarks_agree_with_their_peers_at_small_sizes() {
    for (name, arguments, checksum) in [
        ("ring", "503 10000", "2506710"),
        ("spawn", "1000", "500500"),
        ("cnp", "10 10 10", "78821"),
        ("interests", "2000 100", "890 917426"),
        ("triggers", "5000 500", "1080 928 267605"),
        ("manners", "16", "183 15 136"),
        ("tc", "100 200", "6034 29100675"),
        ("sg", "100 200", "6001 29190414"),
        ("collatz", "3 20000", "1834634"),
        ("fib", "20", "6765"),
        ("lists", "1000 20", "4251240"),
    ] {
        let outcome = tila_in(Path::new("examples/bench"), &format!("run {name}.agent -- {arguments}"));
        outcome.assert(0, &format!("{name} {checksum}\n"), "");
    }
}

#[test]
fn every_example_prints_what_it_says() {
    let mains = crate::support::examples();
    assert!(!mains.is_empty());
    for main in mains {
        let outcome = tila_in(Path::new("."), &format!("run --simulate {}", main.display()));
        assert_eq!(outcome.status, 0, "{}: {}", main.display(), outcome.stderr);
        println!("{}", main.display());
        assert_same_lines(&read(main.with_file_name("expected.txt")), &outcome.stdout);
    }
}
