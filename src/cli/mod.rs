//! The `tila` command.

mod check;
mod check_log;
mod completions;
mod convert;
mod fmt;
mod help;
mod logs;
#[cfg(feature = "lsp")]
mod lsp;
mod memory;
mod nats;
mod new;
mod progress;
mod query;
mod repl;
mod replay;
mod run;
mod state;
mod terminal;
mod test;
mod threads;
mod validate;
#[cfg(feature = "view")]
mod view;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use clap::{CommandFactory, Parser, Subcommand};

use crate::bytecode::Program;
use crate::compile;
use crate::driver::{self, Checked};
use crate::source::{Code, Diagnostic, Report, Sources, count};

/// Errors were found, or the program failed.
const FAILED: u8 = 1;
/// The call was wrong, or a file could not be read.
const MISUSED: u8 = 2;
/// The most diagnostics drawn for one program.
const DIAGNOSTICS_SHOWN: usize = 100;

#[derive(Parser)]
#[command(name = "tila", version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

// Only the flags of the command that is called are built, which shortens the start.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Start a project: a small program with a test, or a copy of an example
    New(new::Arguments),
    /// Compile and run a program
    // The file goes first, since `--host` takes any number of names.
    #[command(override_usage = "tila run <FILE> [OPTIONS] [-- <ARGS>...]")]
    Run(run::Arguments),
    /// Repeat a run from the recording that `run --record` made
    Replay(replay::Arguments),
    /// Check programs without running them, ontologies, and logs of messages
    Check(check::Arguments),
    /// Run the tests of programs, under one schedule or many
    Test(test::Arguments),
    /// Load a community and work with it at a prompt
    Repl(repl::Arguments),
    /// Load a community and print the answer to one query
    Query(query::Arguments),
    /// Watch and steer a community, or play a recording, in a browser
    #[cfg(feature = "view")]
    View(view::Arguments),
    /// Lay out source files in the one style
    Fmt(fmt::Arguments),
    /// Serve an editor over the Language Server Protocol, on stdin and stdout
    #[cfg(feature = "lsp")]
    Lsp(lsp::Arguments),
    /// Write a log of messages in another form
    Convert(convert::Arguments),
    /// List a program's bytecode and query plans
    Disasm {
        /// The program
        file: PathBuf,
    },
    /// Explain the code of an error or a warning, such as E0301
    Explain {
        /// As a diagnostic shows it
        #[arg(value_hint = clap::ValueHint::Other)]
        code: String,
    },
    /// Print a script with which a shell completes the commands, flags and files of `tila`
    Completions { shell: clap_complete::Shell },
}

/// A command's exit status. `Err` is one that cut the command short.
type Status = Result<u8, u8>;

pub fn main() -> ExitCode {
    // The examples are added only once it is known that there is nothing to run.
    let arguments = Arguments::try_parse()
        .map_err(|call| help::with_examples(Arguments::command()).try_get_matches().err().unwrap_or(call));
    // With one stack for the whole command, no stage, test or input has to map its own.
    let status =
        arguments.map_or_else(|call| help::answer(&call), |it| driver::with_stack(|| perform(it.command)));
    status.unwrap_or_else(|status| status).into()
}

fn perform(command: Command) -> Status {
    memory::watch()?;
    match command {
        Command::New(arguments) => new::new(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Replay(arguments) => replay::replay(arguments),
        Command::Check(arguments) => check::check(arguments),
        Command::Test(arguments) => test::test(arguments),
        Command::Repl(arguments) => repl::repl(arguments),
        Command::Query(arguments) => query::query(arguments),
        Command::Disasm { file } => build(&file).and_then(|(_, program)| print(&program.to_string())),
        Command::Fmt(arguments) => fmt::fmt(arguments),
        Command::Convert(arguments) => convert::convert(arguments),
        #[cfg(feature = "view")]
        Command::View(arguments) => view::view(arguments),
        #[cfg(feature = "lsp")]
        Command::Lsp(_) => lsp::lsp(),
        Command::Explain { code } => explain(&code),
        Command::Completions { shell } => completions::completions(shell, Arguments::command()),
    }
}

fn explain(id: &str) -> Status {
    match Code::from_id(id).and_then(Code::explanation) {
        Some(text) => print(&format!("{text}\n")),
        None => Err(misused(format!("there is no code `{id}`; codes look like E0301 or W0601"))),
    }
}

/// Compiles a file, and shows its diagnostics.
fn build(path: &Path) -> Result<(&'static Checked, Rc<Program>), u8> {
    finish_build(driver::check_file(path).map_err(misused)?)
}

fn finish_build(mut checked: Checked) -> Result<(&'static Checked, Rc<Program>), u8> {
    let program = checked.compile(compile::Options { optimise: true });
    show_diagnostics(checked.diagnostics(), checked.sources());
    // The process ends before the memory would be needed again.
    Ok((Box::leak(checked.into()), program.ok_or(FAILED)?))
}

fn show_diagnostics(diagnostics: &[Diagnostic], sources: &Sources) {
    for diagnostic in diagnostics.iter().take(DIAGNOSTICS_SHOWN) {
        remark(&Report { diagnostic: diagnostic.clone(), sources: sources.clone() }.draw(use_color()));
    }
    let errors: Vec<_> = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).collect();
    if let Some(first) = errors.first() {
        let shown = if diagnostics.len() > DIAGNOSTICS_SHOWN {
            format!(" (the first {DIAGNOSTICS_SHOWN} are shown)")
        } else {
            String::new()
        };
        remark(&format!(
            "{}{shown}. For more on a code: tila explain {}\n",
            count(errors.len(), "error"),
            first.code.id()
        ));
    }
}

fn use_color() -> bool {
    is_colored(io::stderr())
}

fn is_colored(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && allows_color()
}

/// By the rule of no-color.org, an empty `NO_COLOR` is as none.
fn allows_color() -> bool {
    !is_dumb() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Whether the terminal would show escape sequences instead of obeying them.
fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

/// Quotes a word, or the value of a flag, unless a shell would leave it as it is.
fn for_shell(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_./=,".contains(it)) {
        return word.into();
    }
    let (flag, value) = word.strip_prefix("--filter=").map_or(("", word), |value| ("--filter=", value));
    format!("{flag}'{}'", value.replace('\'', r"'\''"))
}

/// A reader that has seen enough is no fault.
fn print(text: &str) -> Status {
    deliver(text).map(|_| 0)
}

/// Writes to stdout, and tells whether it still has a reader.
fn deliver(text: &str) -> Result<bool, u8> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(output_failed(error)),
        written => Ok(written.is_ok()),
    }
}

fn output_failed(error: io::Error) -> u8 {
    remark(&format!("error: cannot write the output: {error}\n"));
    FAILED
}

/// If stderr is gone there is nobody left to tell.
fn remark(text: &str) {
    io::stderr().write_all(text.as_bytes()).unwrap_or_default();
}

fn misused(reason: impl std::fmt::Display) -> u8 {
    remark(&format!("error: {reason}\n"));
    MISUSED
}
