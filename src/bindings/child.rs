//! A child in a process group of its own, from its start to the end of that whole group.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::Shared;
use super::guard::Guard;
use super::pipes::Pipes;
use crate::runtime::exchange::Command;

/// How long a child has to end by itself once its input is closed, and how long after `SIGTERM`.
pub const GRACE: Duration = Duration::from_millis(500);

pub struct Child {
    process: process::Child,
    has_exited: Arc<AtomicBool>,
    /// The signal that the group gets next, and when.
    next: Option<(Signal, Instant)>,
    is_ending: bool,
    status: Option<ExitStatus>,
    /// Those of a child that nobody reads any more. They stay open, so that its last words do not kill it.
    leftovers: Option<Pipes>,
}

impl Child {
    pub fn spawn(command: &Command, shared: &mut Shared) -> Result<(Child, Pipes), String> {
        let program = command.words.first().ok_or("the command is an empty list")?;
        Child::try_spawn(program, command, shared).map_err(|error| {
            let directory = Path::new(".").join(&command.directory);
            let cause = match error.kind() {
                _ if !directory.is_dir() => {
                    format!("there is no directory `{}`", command.directory.display())
                }
                io::ErrorKind::NotFound if !program.contains('/') => {
                    "there is no such program on the PATH".into()
                }
                io::ErrorKind::NotFound if directory.join(program).exists() => {
                    "the interpreter in its `#!` line is missing".into()
                }
                io::ErrorKind::NotFound => {
                    format!("there is no file `{}`", command.directory.join(program).display())
                }
                io::ErrorKind::PermissionDenied => "it is not executable".into(),
                _ => error.to_string(),
            };
            format!("cannot start `{program}`: {cause}")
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
        let has_exited = Arc::new(AtomicBool::new(false));
        let flag = has_exited.clone();
        let mut child =
            Child { process, has_exited, next: None, is_ending: false, status: None, leftovers: None };
        // Its pipes may outlive it in a grandchild. It is left unreaped, so that no other process gets the group's number.
        let waiter = std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
            _ = retry_on_intr(|| waitid(WaitId::Pid(group), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
            flag.store(true, Ordering::Release);
            bell.ring();
        });
        match waiter.and(pipes) {
            Ok(pipes) => Ok((child, pipes)),
            Err(error) => {
                child.reap(&mut shared.guard);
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
        self.next.map(|(_, time)| time)
    }

    /// Sends the signal that is due. Once the child has exited, ends the rest of its group and gives its status.
    pub fn tend(&mut self, guard: &mut Guard) -> Option<ExitStatus> {
        if self.status.is_none() && self.has_exited.load(Ordering::Acquire) {
            self.reap(guard);
        }
        if let Some((signal, _)) =
            self.next.take_if(|(_, time)| self.status.is_none() && *time <= Instant::now())
        {
            self.signal(signal);
            self.next = (signal == Signal::TERM).then(|| (Signal::KILL, Instant::now() + GRACE));
        }
        self.status
    }

    fn signal(&mut self, signal: Signal) {
        // The group may be empty already, and the child may have left it.
        _ = kill_process_group(Pid::from_child(&self.process), signal);
        if signal == Signal::KILL {
            _ = self.process.kill();
        }
    }

    fn reap(&mut self, guard: &mut Guard) {
        self.signal(Signal::KILL);
        guard.forget(Pid::from_child(&self.process));
        // There is no status where the program that embeds Tila ignores `SIGCHLD`.
        self.status = Some(self.process.wait().unwrap_or_default());
    }
}

pub fn how_it_ended(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with status {code}"),
        (_, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
    }
}
