//! What an installed `tila` offers away from the checkout: `tila new`, help and completions.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::command::{command, folder_with, tila_in};
use crate::support::{assert_same_lines, files, read, skip};

/// A shell in which `tila` is the built binary.
fn shell(name: &str, folder: &Path) -> Command {
    let built = Path::new(env!("CARGO_BIN_EXE_tila")).parent().unwrap().display();
    let mut command = Command::new(name);
    command.current_dir(folder).env("PATH", format!("{built}:{}", std::env::var("PATH").unwrap()));
    command.env("HOME", folder);
    command
}

fn has_shell(name: &str) -> bool {
    let has_it = Command::new(name).arg("--version").output().is_ok();
    if !has_it {
        skip(&format!("there is no {name}; `.ci/run` installs it"));
    }
    has_it
}

#[track_caller]
fn output_of(name: &str, folder: &Path, script: &str) -> String {
    let output = shell(name, folder).args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The indented lines under a heading.
fn section<'a>(text: &'a str, heading: &str) -> impl Iterator<Item = &'a str> {
    let rest = text.split_once(heading).map_or("", |it| it.1).trim_start_matches('\n');
    rest.lines().map_while(|line| line.strip_prefix("  "))
}

#[test]
fn the_commands_that_follow_a_new_project_work_whatever_its_name() {
    for name in ["plant", ".", "deep/er/", "it's a $name", "žluť", "-", "-x"] {
        let folder = TempDir::new().unwrap();
        let made = command(folder.path(), "new --").arg(name).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let said = String::from_utf8(made.stdout).unwrap();
        assert_eq!(said.contains("  cd "), name != ".");
        let next: Vec<_> = section(&said, "Next:").collect();
        let output = output_of("sh", folder.path(), &next.join(" && "));
        assert!(
            output.starts_with("the pump is at 95") && output.ends_with("1 passed, 0 failed\n"),
            "{output}"
        );
        let checked = tila_in(&folder.path().join(name), "check main.agent tests.agent");
        assert_eq!(checked.stderr, "no errors in 2 files\n");
    }
}

#[test]
fn a_new_project_overwrites_nothing() {
    let folder = folder_with("mine");
    let new = |name| tila_in(folder.path(), &format!("new {name}"));
    new(".").assert(2, "", "it already has `main.agent`");
    new("main.agent").assert(2, "", "it is not a folder");
    new("other.agent").assert(2, "", "leave out `.agent`");
    new("main.agent/inner").assert(1, "", "cannot write the project");
    assert_eq!(read(folder.path().join("main.agent")), "mine");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert_eq!(new("twice").status, 0);
    new("twice").assert(2, "", "`main.agent` and `tests.agent`");
}

#[test]
fn each_example_is_copied_whole() {
    let help = tila_in(Path::new("."), "new --help").stdout;
    let names: Vec<_> =
        help.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(':').next()).collect();
    assert!(names.contains(&"cern"), "{help}");
    let contents = |folder: &Path| -> Vec<(PathBuf, String)> {
        let paths = files(folder.to_str().unwrap(), "agent");
        paths.iter().map(|path| (path.strip_prefix(folder).unwrap().into(), read(path))).collect()
    };
    for name in names {
        let (folder, original) = (TempDir::new().unwrap(), Path::new("examples").join(name));
        assert_eq!(tila_in(folder.path(), &format!("new . --example {name}")).status, 0);
        assert!(contents(folder.path()) == contents(&original), "src/cli/new.rs lacks a file of {name}");
        let output = tila_in(folder.path(), "run main.agent --simulate").stdout;
        assert_same_lines(&read(original.join("expected.txt")), &output);
    }
}

#[test]
fn the_help_of_every_command_ends_with_examples_that_work() {
    let folder = TempDir::new().unwrap();
    let help = |name: &str| tila_in(folder.path(), &format!("{name} --help")).stdout;
    assert_eq!(tila_in(folder.path(), "new .").status, 0);
    std::fs::copy("examples/ontologies/pets.ttl", folder.path().join("pets.ttl")).unwrap();
    std::fs::copy("examples/shacl/shapes.ttl", folder.path().join("shapes.ttl")).unwrap();
    let overview = help("");
    assert_eq!(tila_in(folder.path(), "").stderr, overview);
    let names = section(&overview, "Commands:").filter_map(|line| line.split(' ').next());
    for name in names.filter(|&name| name != "help").chain([""]) {
        let help = help(name);
        let examples: Vec<_> = section(&help, "Examples:").collect();
        let is_last = examples.last().is_some_and(|last| help.trim_end().ends_with(last));
        assert!(is_last, "src/cli/help.rs has no examples of `{name}`");
        examples.into_iter().for_each(|line| try_example(folder.path(), line));
    }
}

fn try_example(folder: &Path, line: &str) {
    let name = ["zsh", "fish"].into_iter().find(|name| line.contains(name)).unwrap_or("bash");
    if line.starts_with("tila view") && !line.contains("--export") {
        let mut server = shell(name, folder);
        let server =
            server.args(["-c", &format!("exec {line}")]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = server.spawn().unwrap();
        let address = BufReader::new(server.stdout.take().unwrap()).lines().next();
        server.kill().and_then(|()| server.wait()).unwrap();
        assert!(address.unwrap().unwrap().starts_with("http://127.0.0.1:"));
    } else if line.starts_with("tila lsp") {
        // It needs an editor at the other end.
        assert_eq!(tila_in(folder, &format!("{} --help", &line[4..line.find('#').unwrap()])).status, 0);
    } else if has_shell(name) {
        let before = if name == "zsh" { "autoload compinit; compinit -u; " } else { "" };
        output_of(name, folder, &format!("{before}{line}"));
    }
}

/// What is typed before a tab, and what the line then holds.
const COMPLETIONS: [(&str, &str); 7] = [
    ("tila conv", "convert"),
    ("tila run --sim", "--simulate"),
    ("tila run ", r"my\ plant/"),
    (r"tila run --trace my\ plant/m", "main.agent"),
    (r"tila check --shapes my\ plant/t", "tests.agent"),
    ("tila check --format j", "json"),
    ("tila new demo --example c", "cern"),
];

#[test]
fn real_shells_complete_commands_flags_values_and_files() {
    let folder = TempDir::new().unwrap();
    assert!(command(folder.path(), "new").arg("my plant").output().unwrap().status.success());
    let home = TempDir::new().unwrap();
    for (name, flag, before) in [("bash", "--norc", ""), ("zsh", "-f", "autoload compinit; compinit -u; ")] {
        if !has_shell(name) {
            continue;
        }
        let mut command = shell(name, folder.path());
        command.arg(flag).env("HOME", home.path()).env("TERM", "xterm");
        let mut terminal = rexpect::session::spawn_command(command, Some(60_000)).unwrap();
        // From here on `tila` only shows its arguments.
        let setup = r#"PS1=ready\>; source <(tila completions SHELL); tila() { echo "got" "$*" "."; }; tila"#;
        terminal.send_line(&format!("{before}{}", setup.replace("SHELL", name))).unwrap();
        terminal.exp_string("got  .").unwrap();
        for (typed, completed) in COMPLETIONS {
            terminal.exp_string("ready>").unwrap();
            terminal.send_line(&format!("{typed}\t")).unwrap();
            let (_, got) = terminal.exp_regex(r"got [^\r\n]* \.\r").unwrap();
            assert!(
                got.contains(completed.replace('\\', "").trim_end_matches('/')),
                "{name}, {typed}: {got}"
            );
        }
        terminal.send_line("exit").unwrap();
        terminal.exp_eof().unwrap();
    }
    if has_shell("fish") {
        for (typed, completed) in COMPLETIONS {
            let script = format!("tila completions fish | source; complete --do-complete '{typed}'");
            let mut fish = shell("fish", folder.path());
            let offers = fish.env("HOME", home.path()).args(["-c", &script]).output().unwrap().stdout;
            assert!(String::from_utf8_lossy(&offers).contains(&completed.replace('\\', "")), "fish, {typed}");
        }
    }
}
