//! How other threads reach the one that polls.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use crate::runtime::exchange::{CallId, Data, Trouble};

type Letter = (CallId, Result<Data, Trouble>);

/// Ends the supervisor's wait, so that it looks at all that it has started.
#[derive(Clone)]
pub struct Bell(Arc<UnixStream>);

impl Bell {
    pub fn ring(&self) {
        // A socket that is full has been rung already, and one that is closed has no listener.
        _ = (&*self.0).write(&[0]);
    }
}

pub struct Inbox {
    rung: UnixStream,
    bell: Bell,
    letters: (Sender<Letter>, Receiver<Letter>),
}

impl Inbox {
    pub fn new() -> io::Result<Inbox> {
        let (rung, bell) = UnixStream::pair()?;
        rung.set_nonblocking(true)?;
        bell.set_nonblocking(true)?;
        Ok(Inbox { rung, bell: Bell(bell.into()), letters: channel() })
    }

    pub fn bell(&self) -> Bell {
        self.bell.clone()
    }

    pub fn reply(&self, call: CallId) -> Reply {
        Reply { call, answer: None, letters: self.letters.0.clone(), bell: self.bell() }
    }

    pub fn take(&self) -> impl Iterator<Item = Letter> {
        _ = (&self.rung).read(&mut [0; 1024]);
        self.letters.1.try_iter()
    }
}

impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.rung.as_fd()
    }
}

/// The right to answer one call, at once or later, from any thread. To drop it fails the call.
pub struct Reply {
    call: CallId,
    answer: Option<Result<Data, Trouble>>,
    letters: Sender<Letter>,
    bell: Bell,
}

impl Reply {
    /// Answers with JSON, or fails the call with a reason.
    pub fn send(self, answer: Result<String, String>) {
        self.conclude(answer.map(Data::Json).map_err(Trouble::failed));
    }

    /// Like `send`, with a choice of the failure's kind.
    pub fn conclude(mut self, answer: Result<Data, Trouble>) {
        self.answer = Some(answer);
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        let answer = self
            .answer
            .take()
            .unwrap_or_else(|| Err(Trouble::failed("the host dropped the call unanswered")));
        // The run may be over.
        _ = self.letters.send((self.call, answer));
        self.bell.ring();
    }
}
