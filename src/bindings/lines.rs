//! The lines of stdin, a file or a named pipe. A thread reads them, since none of these can be relied on to be polled.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::files::Stdin;
use super::{MAX_OUTPUT, Shared};
use crate::runtime::exchange::{Event, LinkId};

const CHUNK: usize = 64 << 10;
/// How many chunks are read ahead. Beyond that, whoever writes has to wait.
const AHEAD: usize = 2;

pub struct Lines(Receiver<Event>);

impl Lines {
    /// Without a path it is stdin. Whatever goes wrong comes as an event.
    pub fn open(
        link: LinkId,
        path: Option<PathBuf>,
        encoding: Option<&'static Encoding>,
        stdin: &mut Stdin,
        shared: &mut Shared,
    ) -> Option<Lines> {
        let name = path.as_ref().map_or("stdin".into(), |path| format!("`{}`", path.display()));
        let down = move |why: Option<String>| Event::Down {
            link,
            reason: why.map(|why| format!("cannot read {name}: {why}")),
            comes_back: false,
        };
        let (sender, receiver) = sync_channel(AHEAD);
        let started = (|| {
            let (bell, down) = (shared.bell().map_err(|error| error.to_string())?, down.clone());
            let stdin = if path.is_none() { Some(stdin.take()?) } else { None };
            let work = move || {
                let send = |event| sender.send(event).inspect(|()| bell.ring()).is_ok();
                // To open a named pipe waits for its writer.
                let source = stdin
                    .map_or_else(|| File::open(path.unwrap_or_default()).map(|file| Box::new(file) as _), Ok);
                let mut decoder = DecodeReaderBytesBuilder::new();
                decoder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
                let outcome = source.and_then(|source| pump(link, decoder.build(source), send));
                send(down(outcome.err().map(|error| error.to_string())));
            };
            std::thread::Builder::new().spawn(work).map_err(|error| error.to_string())
        })();
        started.map_err(|why| shared.events.push(down(Some(why)))).ok().map(|_| Lines(receiver))
    }

    /// Takes all that the bell has rung for. False once it has ended.
    pub fn tend(&self, events: &mut Vec<Event>) -> bool {
        let before = events.len();
        events.extend(self.0.try_iter().take(AHEAD + 1));
        !matches!(events[before..].last(), Some(Event::Down { .. }))
    }
}

/// Sends whole lines as soon as they are there, until the source ends or nobody listens.
fn pump(link: LinkId, mut source: impl Read, send: impl Fn(Event) -> bool) -> io::Result<()> {
    let (mut chunk, mut held, mut is_too_long) = (vec![0; CHUNK], Vec::new(), false);
    loop {
        let mut fresh = match source.read(&mut chunk) {
            Ok(0) => break,
            Ok(size) => &chunk[..size],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        if is_too_long {
            let Some(end) = memchr::memchr(b'\n', fresh) else { continue };
            (fresh, is_too_long) = (&fresh[end..], false);
        }
        let (whole, rest) = fresh.split_at(memchr::memrchr(b'\n', fresh).map_or(0, |end| end + 1));
        held.extend_from_slice(whole);
        if !whole.is_empty() && !send(Event::Lines(link, std::mem::take(&mut held))) {
            return Ok(());
        }
        held.extend_from_slice(rest);
        if held.len() > MAX_OUTPUT {
            (held, is_too_long) = (Vec::new(), true);
            send(Event::Skipped(link, format!("it has more than {} MiB", MAX_OUTPUT >> 20)));
        }
    }
    if !held.is_empty() {
        send(Event::Lines(link, held));
    }
    Ok(())
}
