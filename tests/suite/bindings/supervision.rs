//! What ends a child's process group, and what follows a crash.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};

use super::{IS_ALIVE, Started, assert_ends, folder_with, has_python, run, run_cleanly};
use crate::command::tila_in;
use crate::support::read;

/// `Tree` never ends, ignores `SIGTERM`, and has a grandchild, whose number `Grandchild` gives.
/// That of `Runaway` is in a group of its own.
fn with_tree(program: &str) -> String {
    let tasks = r#"
        task Tree() = run ["sh", "-c", "trap '' TERM; sleep 600 & echo $! > new; mv new pid; wait"]
        task Runaway() = run ["sh", "-c", "timeout 600 sh -c 'echo $$ > new; mv new pid; exec sleep 600'; true"]
        task Grandchild() -> Int = run ["sh", "-c", "until [ -e pid ]; do sleep 0.02; done; cat pid; rm pid"]
        task AwaitEnd(pid: Int) = run ["sh", "-c", "while $IS_ALIVE; do sleep 0.02; done", "{pid}"]
        recipe Ends(pid: Int) -> Bool { AwaitEnd(pid) within 30s else { return False }; True }
    "#;
    tasks.replace("$IS_ALIVE", &IS_ALIVE.replace('"', "\\\"")) + program
}

#[test]
fn a_time_out_or_a_stop_ends_the_whole_group() {
    let program = r#"
        agent Worker() { after 0s { Tree() } }
        recipe Impatient() { Tree() within 1s else Println("timed out") }

        let limited = start Impatient()
        Println(Ends(Grandchild()))
        --> timed out
        --> True
        let handle = start Tree()
        let pid = Grandchild()
        stop handle
        Println(Ends(pid))  --> True
        let worker = spawn Worker()
        let other = Grandchild()
        stop worker
        Println(Ends(other))  --> True"#;
    run_cleanly(&with_tree(program), "");
}

#[test]
fn the_end_of_the_run_ends_the_whole_group() {
    let folder =
        folder_with(&with_tree("agent Worker { after 0s { Tree() } }\nPrintln(Grandchild()); exit 4"));
    let outcome = tila_in(folder.path(), "run main.agent");
    assert_eq!(outcome.status, 4, "{}", outcome.stderr);
    assert_ends(outcome.stdout.trim());
}

#[test]
fn until_ends_a_run_that_waits_for_a_call() {
    let folder = folder_with("task Hang() = run [\"sleep\", \"600\"]\nHang(); Println(1)");
    for clock in ["", "--simulate"] {
        tila_in(folder.path(), &format!("run main.agent --until 50ms {clock}")).assert(0, "", "");
    }
}

#[test]
fn the_death_of_tila_ends_the_whole_group() {
    for signal in [Signal::INT, Signal::KILL] {
        let folder = folder_with(&with_tree("agent Worker { after 0s { Tree() } }\nPrintln(Grandchild())"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_tila"));
        let mut tila =
            Started::of(command.current_dir(folder.path()).args(["run", "main.agent"]).process_group(0));
        // A shell has the jobs that it starts in the background ignore Ctrl-C, and this test may be one.
        if signal == Signal::INT && ignores_interrupts() {
            crate::support::skip("SIGINT is ignored here");
            tila.0.kill().unwrap();
        } else {
            kill_process_group(Pid::from_child(&tila.0), signal).unwrap();
        }
        assert_ends(&tila.1);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn descendants_in_other_groups_are_ended_too() {
    let program = "let handle = start Runaway()
        let pid = Grandchild()
        stop handle
        Println(Ends(pid))  --> True";
    run_cleanly(&with_tree(program), "");
    let folder = folder_with(&with_tree("agent Worker { after 0s { Runaway() } }\nPrintln(Grandchild())"));
    let mut tila = Started::of(
        Command::new(env!("CARGO_BIN_EXE_tila")).current_dir(folder.path()).args(["run", "main.agent"]),
    );
    tila.0.kill().unwrap();
    assert_ends(&tila.1);
}

#[test]
fn a_program_outlives_its_wrapper_to_clean_up() {
    let program = r#"
        task Wrapped() = run ["sh", "-c", "sh worker.sh; true"]
        start Wrapped()
        Grandchild()
        exit"#;
    let folder = folder_with(&with_tree(program));
    let worker =
        "trap 'sleep 0.02; echo done > cleaned; exit' TERM; sleep 600 & echo 1 > new; mv new pid; wait";
    std::fs::write(folder.path().join("worker.sh"), worker).unwrap();
    tila_in(folder.path(), "run main.agent").assert(0, "", "");
    assert_eq!(read(folder.path().join("cleaned")), "done\n");
}

#[test]
fn a_child_that_asks_at_the_terminal_fails_its_call_but_a_paused_one_goes_on() {
    let program = r#"
        task Ask() = run ["python3", "-c", "from signal import *; signal(SIGTTIN, SIG_DFL); raise_signal(SIGTTIN)"]
        task Pause() -> Int = run ["sh", "-c", "while sleep 0.05; do kill -s CONT $$; done & kill -s STOP $$; echo 1"]
        Ask() within 60s on failure e { Println(e.reason) }  --> `python3` was ended, since it tried to ask something at the terminal
        Println(Pause())  --> 1"#;
    if has_python("signal") {
        run_cleanly(program, "");
    }
}

fn ignores_interrupts() -> bool {
    Command::new("sh").args(["-c", "kill -s INT $$"]).status().unwrap().success()
}

const PEER: &str = r#"
    task Pid() -> Int = Peer
    task Fork() -> Int = Peer
    task Later() -> Int = Peer
    task Hold(n: Int) -> Int = Peer
    task Crash() = Peer
"#;

#[test]
fn a_crash_fails_the_open_calls_and_the_process_comes_back() {
    let program = r#"
        process Peer = run ["python3", "peer.py"]
        let (first, child, held) = (Pid(), Fork(), start Hold(1))
        sleep 1ms
        Crash() on failure e { Println(e) }  --> Failed: process `Peer` exited with status 1: the magnet is on fire
        Println(await held) on failure e { Println(e.reason) }  --> process `Peer` exited with status 1: the magnet is on fire
        Println([Pid() != first, Ends(child)])  --> [True, True]"#;
    if has_python("json") {
        run_cleanly(&with_tree(&[PEER, program].concat()), "");
    }
}

#[test]
fn a_process_that_keeps_crashing_is_restarted_ever_more_slowly() {
    let folder = folder_with(
        "process P = run [\"sh\", \"-c\", \"echo >> starts; echo no licence >&2; exit 1\"]\nsleep 2s",
    );
    tila_in(folder.path(), "run main.agent").assert(0, "", "exited with status 1: no licence");
    // The pauses add up to 0.1, 0.3, 0.7, 1.5 and 3.1 seconds, so a slow machine only makes it fewer.
    assert!((2..=5).contains(&read(folder.path().join("starts")).lines().count()));
}

#[test]
fn a_process_that_is_given_up_on_is_replaced_once_others_have_their_answers() {
    let program = r#"
        let (first, child, other) = (Pid(), Fork(), start Later())
        Println(Hold(1) within 20ms else -1)  --> -1
        Println(await other = first)  --> True
        "#;
    if has_python("json") {
        let replaced = "process Peer = run [\"python3\", \"peer.py\"]\nPrintln([Ends(child), Pid() = first])  --> [True, False]";
        run_cleanly(&with_tree(&[PEER, program, replaced].concat()), "");
        let kept = "process Peer = run [\"python3\", \"peer.py\"] { abandoned: keep }\nPrintln(Later() = first)  --> True";
        run_cleanly(&[PEER, program, kept].concat(), "");
    }
}

#[test]
fn each_agent_has_its_own_process_for_as_long_as_it_lives() {
    let program = r#"
        action Identify -> Int
        agent Wrapper(key script: Text, key n: Int) {
          process Peer = run ["python3", script]
          task Pid() -> Int = Peer
          on request(_: Identify) { Pid() }
        }
        let (one, two) = (spawn Wrapper("peer.py", 1), spawn Wrapper("peer.py", 2))
        let (first, second) = (one.request(Identify()), two.request(Identify()))
        stop one
        Println([first != second, Ends(first), two.request(Identify()) = second])  --> [True, True, True]"#;
    if has_python("json") {
        run_cleanly(&with_tree(program), "");
    }
}

#[test]
fn endless_output_meets_the_limit() {
    let program = r#"
        process Flood = run ["sh", "-c", "read call; cat /dev/zero"]
        task Line() -> Text = Flood
        task All() -> Text = run ["cat", "/dev/zero"]
        Println(All()) on failure e { Println(e) }  --> Limit: `cat` wrote an answer of more than 64 MiB
        Println(Line()) on failure e { Println(e) }  --> Limit: process `Flood` wrote a line of more than 64 MiB"#;
    assert_eq!(run(program, "").status, 0);
}

#[test]
fn checking_starts_nothing() {
    let folder = folder_with("process P = mcp [\"touch\", \"started\"]\ntask T() = P\nT()");
    tila_in(folder.path(), "check main.agent").assert(0, "", "no errors");
    assert!(!folder.path().join("started").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_without_bindings_has_no_thread_but_the_watch_on_memory() {
    let folder = folder_with("Println(1); sleep 1h");
    let tila = Started::of(
        Command::new(env!("CARGO_BIN_EXE_tila")).current_dir(folder.path()).args(["run", "main.agent"]),
    );
    assert_eq!(std::fs::read_dir(format!("/proc/{}/task", tila.0.id())).unwrap().count(), 2);
}
