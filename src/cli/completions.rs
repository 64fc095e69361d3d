//! `tila completions`.

use clap_complete::Shell;

use super::{Status, print};

/// What clap_complete's script for Bash offers after a flag that takes a file.
const BASH_FILES: &str = r#"COMPREPLY=($(compgen -f "${cur}"))"#;

/// That script offers flags where a file is due, and files without quoting them or entering folders.
/// Bash does both right by itself when it is offered nothing.
const BASH_ENDING: &str = r#"
_tila_or_files() {
    _tila "$@"
    [[ $2 == -* ]] || COMPREPLY=($(compgen -W "${COMPREPLY[*]}" -X '-*'))
}
complete -F _tila_or_files -o bashdefault -o default tila
"#;

pub fn completions(shell: Shell, mut command: clap::Command) -> Status {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "tila", &mut script);
    let script = String::from_utf8_lossy(&script);
    match shell {
        Shell::Bash => print(&(script.replace(BASH_FILES, "COMPREPLY=()") + BASH_ENDING)),
        _ => print(&script),
    }
}
