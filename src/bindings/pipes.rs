//! The streams to and from another program. No read or write here ever blocks.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags};
use rustix::io::{Errno, ioctl_fionbio, read, write};

use super::MAX_OUTPUT;

/// How many bytes at the end of stderr a failure carries.
pub const STDERR_KEPT: usize = 4096;
/// As much as a pipe holds.
const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Port {
    Input,
    Output,
    Errors,
}

/// Named as the other program sees them. A stream that has closed is `None`.
#[derive(Default)]
pub struct Pipes {
    input: Option<OwnedFd>,
    output: Option<OwnedFd>,
    errors: Option<OwnedFd>,
    pub unsent: VecDeque<u8>,
    /// Whether the input closes once all is sent.
    pub is_last: bool,
    pub received: Vec<u8>,
    stderr: Vec<u8>,
    /// How much of `stderr` has come since `mark_stderr`.
    recent: usize,
    shows_stderr: bool,
}

impl Pipes {
    pub fn of_child(child: &mut std::process::Child, shows_stderr: bool) -> io::Result<Pipes> {
        let (input, output) = (child.stdin.take().map(Into::into), child.stdout.take().map(Into::into));
        Pipes { input, output, errors: child.stderr.take().map(Into::into), shows_stderr, ..Pipes::default() }
            .unblocked()
    }

    pub fn of_socket(socket: TcpStream) -> io::Result<Pipes> {
        socket.set_nodelay(true)?;
        Pipes { input: Some(socket.try_clone()?.into()), output: Some(socket.into()), ..Pipes::default() }
            .unblocked()
    }

    fn unblocked(self) -> io::Result<Pipes> {
        [&self.input, &self.output, &self.errors]
            .into_iter()
            .flatten()
            .try_for_each(|fd| ioctl_fionbio(fd, true))?;
        Ok(self)
    }

    pub fn watched(&self) -> impl Iterator<Item = (PollFd<'_>, Port)> {
        let input = self.input.as_ref().filter(|_| !self.unsent.is_empty());
        let ports = [
            (self.errors.as_ref(), PollFlags::IN, Port::Errors),
            (self.output.as_ref(), PollFlags::IN, Port::Output),
            (input, PollFlags::OUT, Port::Input),
        ];
        ports.into_iter().filter_map(|(fd, flags, port)| Some((PollFd::new(fd?, flags), port)))
    }

    /// Reads at most one chunk, so that a program that floods cannot hold up the others.
    pub fn serve(&mut self, port: Port) {
        match port {
            Port::Input => self.flush(),
            Port::Output => _ = read_chunk(&mut self.output, &mut self.received),
            Port::Errors => _ = self.read_errors(),
        }
    }

    pub fn flush(&mut self) {
        while let Some(fd) = self.input.as_ref().filter(|_| !self.unsent.is_empty()) {
            match write(fd, self.unsent.as_slices().0) {
                Ok(written) => _ = self.unsent.drain(..written),
                Err(Errno::AGAIN | Errno::INTR) => return,
                Err(_) => self.close_input(),
            }
        }
        if self.is_last {
            self.close_input();
        }
    }

    pub fn close_input(&mut self) {
        (self.input, self.unsent) = Default::default();
    }

    pub fn has_input(&self) -> bool {
        self.input.is_some()
    }

    pub fn has_output(&self) -> bool {
        self.output.is_some()
    }

    /// Reads what a program that has exited has left. The bound is for a grandchild that has left its group and writes on.
    pub fn drain(&mut self) {
        let rounds = 0..=MAX_OUTPUT / CHUNK;
        rounds.clone().take_while(|_| read_chunk(&mut self.output, &mut self.received) > 0).for_each(drop);
        rounds.take_while(|_| self.read_errors() > 0).for_each(drop);
    }

    fn read_errors(&mut self) -> usize {
        let length = read_chunk(&mut self.errors, &mut self.stderr);
        if self.shows_stderr {
            _ = io::stderr().write_all(&self.stderr[self.stderr.len() - length..]);
        }
        self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_KEPT));
        self.recent = self.stderr.len().min(self.recent + length);
        length
    }

    /// A reason, with the end of stderr after it.
    pub fn with_stderr(&self, reason: String) -> String {
        with_end_of(&self.stderr, reason)
    }

    /// The same, but many scripts complain on stdout alone.
    pub fn with_last_words(&self, reason: String) -> String {
        with_end_of(if self.stderr.trim_ascii().is_empty() { &self.received } else { &self.stderr }, reason)
    }

    pub fn mark_stderr(&mut self) {
        self.recent = 0;
    }

    /// A reason, with what has come on stderr since the mark.
    pub fn with_recent_stderr(&mut self, reason: String) -> String {
        self.read_errors();
        with_end_of(&self.stderr[self.stderr.len() - self.recent..], reason)
    }
}

fn with_end_of(words: &[u8], reason: String) -> String {
    let cut = if words.len() >= STDERR_KEPT { "…" } else { "" };
    match printable(&words[words.len().saturating_sub(STDERR_KEPT)..]).trim() {
        "" => reason,
        text if text.contains('\n') => format!("{reason}:\n{cut}{text}"),
        text => format!("{reason}: {cut}{text}"),
    }
}

/// Another program's words, without what could steer a terminal.
pub fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|it: char| it.is_control() && !matches!(it, '\n' | '\t'), "")
}

fn read_chunk(stream: &mut Option<OwnedFd>, bytes: &mut Vec<u8>) -> usize {
    let Some(fd) = stream else { return 0 };
    bytes.reserve(CHUNK);
    match read(fd, spare_capacity(bytes)) {
        Ok(length @ 1..) => return length,
        Err(Errno::AGAIN | Errno::INTR) => {}
        Ok(0) | Err(_) => *stream = None,
    }
    0
}
