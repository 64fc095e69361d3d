//! `tila repl` in a pseudo-terminal.

use std::path::Path;

use rexpect::session::{PtySession, spawn_command};

use crate::repl::{command, folder_with};

/// The line editor turns on bracketed paste once it reads keys.
const READY: &str = "\x1b[?2004h";
const ENTERED: &str = "\x1b[?2004l";
const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
/// Only a test that is failing waits this long.
const PATIENCE_MS: u64 = 120_000;

struct Terminal(PtySession);

impl Terminal {
    fn open(folder: &Path, no_color: &str) -> Terminal {
        let mut command = command(folder, &["repl", "main.agent"]);
        command.env("TERM", "xterm").env("NO_COLOR", no_color).env("HOME", folder);
        command.env_remove("XDG_DATA_HOME").env_remove("TILA_HISTORY");
        let mut terminal = Terminal(spawn_command(command, Some(PATIENCE_MS)).unwrap());
        terminal.until(READY);
        terminal
    }

    #[track_caller]
    fn until(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap()
    }

    fn press(&mut self, keys: &str) {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
    }

    /// Gives what was drawn while the keys were typed.
    fn enter(&mut self, keys: &str) -> String {
        self.press(&format!("{keys}\r"));
        self.until(ENTERED)
    }

    /// Gives what was printed before the next prompt.
    fn ask(&mut self, keys: &str) -> String {
        self.enter(keys);
        self.until(READY).replace('\r', "").trim().into()
    }

    /// Presses Ctrl-C once the input has printed `begun`.
    fn interrupt(&mut self, keys: &str) -> String {
        self.enter(keys);
        self.until("begun");
        self.press(CTRL_C);
        self.until(READY)
    }

    fn close(mut self) {
        self.press("\x04");
        self.0.exp_eof().unwrap();
    }
}

#[test]
fn tab_completes_and_an_open_bracket_asks_for_more() {
    let folder =
        folder_with("concept Reading { heat: Int }; agent Meter { on start { assert Reading(heat: 70) } }");
    let mut terminal = Terminal::open(folder.path(), "1");
    assert_eq!(terminal.ask(":in Met\t"), "");
    terminal.until("Meter> ");
    assert_eq!(terminal.ask("[r.hea\t for r: Readi\t]"), "[70]");
    assert_eq!(terminal.ask("fn Twice(n: Int) -> Int {\r  n *\r  2\r}"), "Defined fn Twice in Meter.");
    assert_eq!(terminal.ask(":typ\t Twi\t(4)"), "Int");
    terminal.close();
}

#[test]
fn the_history_outlives_the_session() {
    let folder = folder_with("");
    let mut terminal = Terminal::open(folder.path(), "1");
    assert_eq!(terminal.ask("(6 *\r7)"), "42");
    assert_eq!(terminal.ask("1 + 1"), "2");
    assert_eq!(terminal.ask(UP), "2");
    terminal.close();
    let mut terminal = Terminal::open(folder.path(), "1");
    assert_eq!(terminal.ask(&UP.repeat(2)), "42");
    terminal.close();
}

#[test]
fn input_is_coloured_unless_no_color_is_set() {
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let folder = folder_with("");
        let mut terminal = Terminal::open(folder.path(), no_color);
        let drawn = terminal.enter("let limit = Count(\"if\") -- if");
        for part in ["\x1b[35mlet\x1b[0m limit", "\x1b[36mCount", "\x1b[32mif", "\x1b[2m-- if"] {
            assert_eq!(drawn.contains(part), is_coloured, "{drawn:?}");
        }
        terminal.until(READY);
        terminal.close();
    }
}

#[test]
fn ctrl_c_stops_an_input_and_keeps_the_session() {
    let folder = folder_with("relation A(n: Int); for i in 0..5000 { assert A(i) }");
    let mut terminal = Terminal::open(folder.path(), "1");
    terminal.ask("let kept = 7");
    terminal.press(&format!("half a line{CTRL_C}"));
    terminal.until(READY);
    for endless in [
        "loop { }",
        "exists (A(a), A(b), A(c), a + b + c < 0)",
        "assert A(-1); [a for A(a), A(b), A(c), a + b + c < -9]",
        "loop { sleep 1s }",
    ] {
        let shown = terminal.interrupt(&format!("Println(\"begun\"); {endless}"));
        assert!(
            shown.contains("Interrupted.") && !shown.contains("Error") && !shown.contains("paused"),
            "{shown}"
        );
        assert_eq!(terminal.ask("kept"), "7");
    }
    terminal.interrupt("atomic { assert A(-2); Println(\"begun\"); loop { } }");
    assert_eq!(terminal.ask("(A(-1) and True, A(-2) and True) = (True, False)"), "True");
    terminal.close();
}

#[test]
fn ctrl_c_drops_a_derivation_that_a_question_set_off() {
    let main = "relation A(n: Int); relation B(n: Int); rule B(a) if A(a), A(b), A(c), a + b + c = 0; for i in 0..5000 { assert A(i) }";
    let folder = folder_with(main);
    let mut terminal = Terminal::open(folder.path(), "1");
    let shown = terminal.interrupt("Println(\"begun\"); B(0)");
    assert!(shown.contains("Interrupted.") && !shown.contains("Error"), "{shown}");
    terminal.ask("for i in 1..5000 { retract A(i) }");
    assert_eq!(terminal.ask("[b for B(b)]"), "[0]");
    terminal.close();
}

#[test]
fn ctrl_c_pauses_a_runaway_community() {
    let main = r#"agent A {
        var n = 0
        on inform(k: Int) { n := k; if k = 1 { Println("begun") }; self.inform(k + 1) }
        on inform(word: Text) { defer { Println("cleaned") }; n := -1; Println(word); loop { } }
      }"#;
    let folder = folder_with(main);
    let mut terminal = Terminal::open(folder.path(), "1");
    assert!(
        terminal.interrupt("A.inform(\"beg\" + \"un\")").contains("`:cancel` stops the unfinished step of A")
    );
    terminal.ask(":in A");
    assert_eq!(terminal.ask("n"), "-1");
    assert_eq!(terminal.ask(":cancel"), "cleaned\nStopped 1 recipe.");
    terminal.ask(":resume");
    assert!(terminal.interrupt("self.inform(1)").contains("paused"));
    terminal.ask("let before = n");
    terminal.ask(":step 5");
    assert_eq!(terminal.ask("n > before and n <= before + 5"), "True");
    terminal.close();
}

#[test]
fn ctrl_c_gives_up_a_call_and_ends_its_program() {
    let folder = folder_with(
        r#"task Hang() = run ["sh", "-c", "echo $$ > pid; echo BEGUN | tr A-Z a-z >&2; sleep 600"] { stderr: show }"#,
    );
    let mut terminal = Terminal::open(folder.path(), "1");
    terminal.interrupt("Hang()");
    crate::bindings::assert_ends(crate::support::read(folder.path().join("pid")).trim());
    assert_eq!(terminal.ask("1 + 1"), "2");
    terminal.close();
}

#[test]
fn a_reload_ends_the_processes_of_the_old_community() {
    let folder = folder_with("process Shell = run [\"sh\", \"serve.sh\"]\ntask Pid() -> Int = Shell");
    let script = r#"read call; id=${call#*id\":}; echo "{\"id\": ${id%%,*}, \"result\": $$}"; sleep 600"#;
    std::fs::write(folder.path().join("serve.sh"), script).unwrap();
    let mut terminal = Terminal::open(folder.path(), "1");
    let pid = terminal.ask("Pid()");
    terminal.ask(":reload");
    crate::bindings::assert_ends(&pid);
    terminal.close();
}
