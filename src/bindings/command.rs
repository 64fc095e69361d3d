//! A command that runs once for a call.

use std::time::Duration;

use super::child::Child;
use super::guard::Guard;
use super::pipes::Pipes;
use super::{MAX_OUTPUT, Shared, too_large};
use crate::runtime::exchange::{Command, Data, Trouble};

pub struct Running {
    program: String,
    child: Child,
    pub pipes: Pipes,
}

impl Running {
    pub fn start(command: &Command, input: String, shared: &mut Shared) -> Result<Running, String> {
        let (child, mut pipes) = Child::spawn(command, shared)?;
        (pipes.unsent, pipes.is_last) = (input.into_bytes().into(), true);
        pipes.flush();
        Ok(Running { program: command.words[0].clone(), child, pipes })
    }

    pub fn outcome(&mut self, guard: &mut Guard) -> Option<Result<Data, Trouble>> {
        let (exit, program) = (self.child.tend(guard), &self.program);
        if exit.is_some() {
            self.pipes.drain();
        }
        if self.pipes.received.len() > MAX_OUTPUT {
            return Some(Err(too_large(&format!("`{program}` wrote an answer"))));
        }
        Some(match exit? {
            exit if exit.is_success() => {
                text_of(std::mem::take(&mut self.pipes.received), program).map(Data::Text)
            }
            exit => Err(Trouble::failed(self.pipes.with_last_words(format!("`{program}` {exit}")))),
        })
    }

    pub fn cancel(mut self) -> Child {
        self.pipes.received = Vec::new();
        self.child.dismissed(self.pipes, Duration::ZERO)
    }
}

pub fn text_of(bytes: Vec<u8>, source: &str) -> Result<String, Trouble> {
    String::from_utf8(bytes).map_err(|error| {
        Trouble::failed(format!(
            "the answer from `{source}` is not UTF-8, at byte {}",
            error.utf8_error().valid_up_to()
        ))
    })
}
