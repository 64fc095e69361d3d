//! A child in a process group of its own, from its start to the end of that group and of those below it.

use std::fmt;
use std::io::{self, BufRead};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process_group, test_kill_process_group, waitid,
};

use super::Shared;
use super::guard::Guard;
use super::pipes::Pipes;
use crate::runtime::exchange::Command;

/// How long a child has to end by itself once its input is closed, and how long after `SIGTERM`.
pub const GRACE: Duration = Duration::from_millis(500);
/// How often groups that outlive the child are looked at, since nothing tells of their end.
const LOOK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub enum Exit {
    Own(ExitStatus),
    /// By a signal that Tila sent.
    Ended,
    WantedTerminal,
}

/// Why a child has stopped running.
#[derive(Clone, Copy)]
enum Halt {
    Exited,
    WantsTerminal,
}

pub struct Child {
    process: process::Child,
    halt: Arc<OnceLock<Halt>>,
    /// Those that may still have members: its own, and those that its descendants had made when it was signalled.
    groups: Vec<Pid>,
    is_signalled: bool,
    /// The signal that the group gets next, and when.
    next: Option<(Signal, Instant)>,
    is_ending: bool,
    exit: Option<Exit>,
    /// Those of a child that nobody reads any more. They stay open, so that its last words do not kill it.
    leftovers: Option<Pipes>,
}

impl Child {
    pub fn spawn(command: &Command, shared: &mut Shared) -> Result<(Child, Pipes), String> {
        let program = command.words.first().ok_or("the command is an empty list")?;
        if let Some((name, _)) =
            command.environment.iter().find(|(name, _)| name.is_empty() || name.contains('='))
        {
            return Err(format!("cannot start `{program}`: {name:?} cannot name an environment variable"));
        }
        Child::try_spawn(program, command, shared).map_err(|error| {
            format!("cannot start `{program}`: {}", cause_of(&error, program, &command.directory))
        })
    }

    fn try_spawn(program: &str, command: &Command, shared: &mut Shared) -> io::Result<(Child, Pipes)> {
        let (bell, directory) =
            (shared.bell()?, std::path::absolute(Path::new(".").join(&command.directory))?);
        shared.guard.start();
        // `Command` leaves it open whether a relative path counts from the new directory.
        let mut process = process::Command::new(if program.contains('/') {
            directory.join(program)
        } else {
            program.into()
        })
        .args(&command.words[1..])
        .current_dir(directory)
        .envs(command.environment.iter().map(|(name, value)| (name, value)))
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
        let (group, pipes) = (Pid::from_child(&process), Pipes::of_child(&mut process, command.shows_stderr));
        shared.guard.watch(group);
        let halt = Arc::new(OnceLock::new());
        let mut child = Child {
            process,
            halt: halt.clone(),
            groups: vec![group],
            is_signalled: false,
            next: None,
            is_ending: false,
            exit: None,
            leftovers: None,
        };
        // Its pipes may outlive it in a grandchild. It is left unreaped, so that no other process gets the group's number.
        let waiter = std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
            _ = halt.set(await_halt(group));
            bell.ring();
        });
        match waiter.and(pipes) {
            Ok(pipes) => Ok((child, pipes)),
            Err(error) => {
                child.signal(Signal::KILL, &mut shared.guard);
                _ = child.process.wait();
                Err(error)
            }
        }
    }

    /// Has the group asked to end after a delay, and killed if it does not.
    pub fn end_after(&mut self, delay: Duration) {
        if !std::mem::replace(&mut self.is_ending, true) {
            self.next = Some((Signal::TERM, Instant::now() + delay));
        }
    }

    /// Closes its input, and ends it.
    pub fn dismissed(mut self, mut pipes: Pipes, delay: Duration) -> Child {
        pipes.close_input();
        self.leftovers = Some(pipes);
        self.end_after(delay);
        self
    }

    pub fn due(&self) -> Option<Instant> {
        let look = self.exit.map(|_| Instant::now() + LOOK);
        self.next.map(|(_, time)| time).into_iter().chain(look).min()
    }

    /// Sends the signal that is due. Says how the child has ended once nothing is left of its groups.
    pub fn tend(&mut self, guard: &mut Guard) -> Option<Exit> {
        if let (None, Some(&halt)) = (self.exit, self.halt.get()) {
            self.exit = Some(self.reap(halt, guard));
        }
        if let Some((signal, _)) = self.next.take_if(|(_, time)| *time <= Instant::now()) {
            self.signal(signal, guard);
        }
        let exit = self.exit?;
        let emptied = self.groups.extract_if(.., |group| test_kill_process_group(*group).is_err());
        emptied.for_each(|group| guard.forget(group));
        self.groups.is_empty().then_some(exit)
    }

    fn signal(&mut self, signal: Signal, guard: &mut Guard) {
        // A child that has exited has no descendants any more.
        if !matches!(self.halt.get(), Some(Halt::Exited)) && self.exit.is_none() {
            self.is_signalled = true;
            for group in descendants(Pid::from_child(&self.process)) {
                if test_kill_process_group(group).is_ok() && !self.groups.contains(&group) {
                    guard.watch(group);
                    self.groups.push(group);
                }
            }
        }
        // A group may be empty already, and the child may have left its own.
        self.groups.iter().for_each(|&group| _ = kill_process_group(group, signal));
        self.next = (signal == Signal::TERM).then(|| (Signal::KILL, Instant::now() + GRACE));
        if signal == Signal::KILL {
            _ = self.process.kill();
            self.groups.drain(..).for_each(|group| guard.forget(group));
        }
    }

    fn reap(&mut self, halt: Halt, guard: &mut Guard) -> Exit {
        // A wrapper dies of `SIGTERM` at once, while the program that it started needs its time to clean up.
        if !matches!((halt, self.is_signalled), (Halt::Exited, true)) {
            self.signal(Signal::KILL, guard);
        }
        // There is no status where the program that embeds Tila ignores `SIGCHLD`.
        match (halt, self.process.wait().unwrap_or_default()) {
            (Halt::WantsTerminal, _) => Exit::WantedTerminal,
            (_, status) if self.is_signalled && status.signal().is_some() => Exit::Ended,
            (_, status) => Exit::Own(status),
        }
    }
}

impl Exit {
    pub fn is_success(self) -> bool {
        matches!(self, Exit::Own(status) if status.success())
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Exit::Own(status) => match status.code() {
                Some(code) => write!(out, "exited with status {code}"),
                None => write!(out, "was killed by signal {}", status.signal().unwrap_or_default()),
            },
            Exit::Ended => out.write_str("was ended"),
            Exit::WantedTerminal => {
                out.write_str("was ended, since it tried to ask something at the terminal")
            }
        }
    }
}

/// The system suspends a group in the background that prompts at the terminal, and nobody would ever resume it.
fn await_halt(child: Pid) -> Halt {
    let wait = |options| retry_on_intr(|| waitid(WaitId::Pid(child), WaitIdOptions::STOPPED | options));
    while let Ok(Some(status)) = wait(WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
        && let Some(signal) = status.stopping_signal()
    {
        if [Signal::TTIN, Signal::TTOU].map(Signal::as_raw).contains(&signal) {
            return Halt::WantsTerminal;
        }
        // Takes the news of any other suspension, so that the next wait blocks.
        _ = wait(WaitIdOptions::NOHANG);
    }
    Halt::Exited
}

/// Some programs, such as `timeout`, leave the group that they were started in. Only Linux lists children so.
fn descendants(root: Pid) -> Vec<Pid> {
    let (mut found, mut unvisited) = (Vec::new(), vec![root]);
    while let Some(parent) = unvisited.pop() {
        let threads = std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero()));
        for thread in threads.into_iter().flatten().flatten() {
            let listed = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            let children = listed.split_whitespace().filter_map(|number| Pid::from_raw(number.parse().ok()?));
            unvisited.extend(children.inspect(|&child| found.push(child)));
        }
    }
    found
}

fn cause_of(error: &io::Error, program: &str, directory: &Path) -> String {
    let file = directory.join(program);
    match Errno::from_io_error(error) {
        _ if !Path::new(".").join(directory).is_dir() => {
            format!("there is no directory `{}`", directory.display())
        }
        Some(Errno::NOENT) if program.contains('/') && file.exists() => match has_crlf(&file) {
            true => "its `#!` line ends in a carriage return; save it with Unix line breaks".into(),
            false => "the interpreter in its `#!` line is missing".into(),
        },
        Some(Errno::NOENT) if program.contains(' ') => {
            "there is no such program; each argument is a text of its own in the list".into()
        }
        Some(Errno::NOENT) if program.contains('/') => format!("there is no file `{}`", file.display()),
        Some(Errno::NOENT) if file.is_file() => format!("it is not on the PATH; write `./{program}`"),
        Some(Errno::NOENT) => "there is no such program on the PATH".into(),
        Some(Errno::ACCESS | Errno::PERM) => "it is not executable".into(),
        Some(Errno::NOEXEC) => "it is no program for this machine, and has no `#!` line".into(),
        Some(Errno::TOOBIG) => "its arguments are too long; `send` takes a text of any length".into(),
        _ => error.to_string(),
    }
}

fn has_crlf(script: &Path) -> bool {
    let first_line =
        std::fs::File::open(script).ok().and_then(|it| io::BufReader::new(it).split(b'\n').next());
    first_line.is_some_and(|line| line.is_ok_and(|it| it.ends_with(b"\r")))
}
