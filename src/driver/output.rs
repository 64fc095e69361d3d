//! Buffered text for a file or a stream.

use std::io::{self, BufWriter, Write};

/// Keeps its first failure for the end, so that the work is completed whatever becomes of its output.
pub struct Output {
    out: BufWriter<Box<dyn Write>>,
    failure: Option<io::Error>,
}

impl Output {
    pub fn new(out: impl Write + 'static) -> Output {
        Output { out: BufWriter::new(Box::new(out)), failure: None }
    }

    pub fn write(&mut self, text: &str) {
        self.failure = self.failure.take().or_else(|| self.out.write_all(text.as_bytes()).err());
    }

    pub fn flush(&mut self) {
        self.failure = self.failure.take().or_else(|| self.out.flush().err());
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Whether its reader has gone.
    pub fn is_closed(&self) -> bool {
        self.failure.as_ref().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    }

    /// A reader that has seen enough is no fault.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        if self.is_closed() { Ok(()) } else { self.failure.map_or(Ok(()), Err) }
    }
}
