//! Streams a log through a form's parser, and finds the next message after a broken one.
//!
//! It holds one message and a little of what follows, whatever the size of the log.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::draft::{Broken, Draft, Parsed, broken, span};
use super::{Form, Message, acl, kqml, lists, performative, tagged, wire};
use crate::source::{Code, Report, Sources, Span};

const CHUNK: usize = 128 << 10;
const MAX_MESSAGE: usize = 64 << 20;

/// Both count from 1, the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

/// One message of a log, or the text that stands where one should. Its spans count from its start.
pub struct Entry<'a> {
    pub text: &'a str,
    pub place: Place,
    /// Whether the text does not even start as a message does.
    pub is_stray: bool,
    is_read: bool,
    draft: Draft,
}

pub struct Reader<R> {
    input: R,
    form: Form,
    decoder: Decoder,
    bytes: Vec<u8>,
    buffer: String,
    /// How much of `buffer` has been handed out, and where in the file that ends.
    taken: usize,
    place: Place,
    /// Where `buffer` has a replacement character for bytes that were not text.
    undecoded: VecDeque<usize>,
    /// How far into `buffer` a parse has run before it failed. A message before there is parsed only up
    /// to the next one, or a log of unclosed lists would take quadratic time.
    searched: usize,
    is_at_end: bool,
}

impl Place {
    pub fn after(self, text: &str) -> Place {
        match memchr::memrchr(b'\n', text.as_bytes()) {
            Some(last) => Place {
                line: self.line + memchr::memchr_iter(b'\n', text.as_bytes()).count(),
                column: text[last..].chars().count(),
            },
            None => Place { column: self.column + text.chars().count(), ..self },
        }
    }
}

impl Entry<'_> {
    /// `None` if it is too broken to be read. One that is read may still have faults.
    pub fn message(&self) -> Option<&Message> {
        self.is_read.then_some(&self.draft.message)
    }

    /// The faults of its form.
    pub fn reports(&self, file: &str) -> Vec<Report> {
        let mut sources = None;
        let report = |diagnostic| Report {
            diagnostic,
            sources: sources.get_or_insert_with(|| self.sources(file)).clone(),
        };
        self.draft.faults.iter().cloned().map(report).collect()
    }

    /// The conversation id that its text seems to hold, for one that cannot be read.
    pub(super) fn apparent_conversation(&self) -> Option<&str> {
        let lower = self.text.to_ascii_lowercase();
        let keys = [":conversation-id", "\"conversation\"", "<conversation id>"];
        let start = keys.into_iter().find_map(|key| Some(lower.rfind(key)? + key.len()))?;
        let value = self.text[start..].trim_start_matches(|it: char| it.is_whitespace() || it == ':');
        match value.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => value.split(|it: char| it.is_whitespace() || ")<".contains(it)).next(),
        }
    }

    /// Where the performative is written.
    pub fn head(&self) -> Span {
        self.draft.head
    }

    /// Where a part of the content is written, escapes and all.
    pub fn span_of_content(&self, part: Span) -> Span {
        let (written, escapes) = self.draft.content;
        let raw = &self.text[written.start as usize..written.end as usize];
        let place = |offset: u32| written.start + escapes.offset_in(raw, offset as usize) as u32;
        Span::new(place(part.start), place(part.end))
    }

    /// The sources in which its spans have their place in the file.
    pub fn sources(&self, file: &str) -> Sources {
        let mut sources = Sources::default();
        sources.add_excerpt(file, self.text, (self.place.line, self.place.column));
        sources
    }
}

/// Whether the input starts with a message of FIPA's or KQML's, in any form.
pub fn starts_as_log(input: impl Read) -> bool {
    let Ok(mut reader) = Reader::new(input.take(CHUNK as u64), None) else { return false };
    let Ok(Some(entry)) = reader.next_entry() else { return false };
    entry.message().is_some_and(|message| performative::in_fipa(&message.performative).is_some())
}

impl<R: Read> Reader<R> {
    /// The log is UTF-8, or as its byte-order mark says. With no form given, its start decides.
    pub fn new(input: R, form: Option<Form>) -> io::Result<Reader<R>> {
        let mut reader = Reader {
            input,
            form: Form::Acl,
            decoder: UTF_8.new_decoder(),
            bytes: Vec::new(),
            buffer: String::new(),
            taken: 0,
            place: Place { line: 1, column: 1 },
            undecoded: VecDeque::new(),
            searched: 0,
            is_at_end: false,
        };
        reader.fill()?;
        reader.form = form.unwrap_or_else(|| {
            match reader.buffer.chars().find(|&it| !it.is_whitespace() && it != '[') {
                Some('{') => Form::Wire,
                Some('<') => Form::Tagged,
                _ if acl::is_in(&reader.buffer) => Form::Acl,
                _ => Form::Kqml,
            }
        });
        Ok(reader)
    }

    pub fn next_entry(&mut self) -> io::Result<Option<Entry<'_>>> {
        let (mut draft, outcome) = loop {
            let blank = self.rest().len() - self.rest().trim_start_matches(|it| self.is_between(it)).len();
            self.take(blank);
            if self.rest().is_empty() && self.is_at_end {
                return Ok(None);
            }
            let is_comment = self.has_lists() && self.rest().starts_with(';');
            if is_comment
                && let Some(end) =
                    self.rest().find(['\n', '\r']).or(self.is_at_end.then_some(self.rest().len()))
            {
                self.take(end);
                continue;
            }
            match if is_comment { None } else { self.parse_or_recover() } {
                Some(parsed) => break parsed,
                None if self.rest().len() <= MAX_MESSAGE => self.fill()?,
                None => {
                    let (line, most) = (self.place.line, MAX_MESSAGE >> 20);
                    return Err(io::Error::other(format!(
                        "the message on line {line} is longer than {most} MiB"
                    )));
                }
            }
        };
        let (place, is_stray) = (self.place, !self.starts_message());
        let (Ok(length) | Err(length)) = outcome;
        let range = self.take(length);
        let undecoded = self.undecoded.partition_point(|&at| at < range.end);
        if let Some(at) = self.undecoded.drain(..undecoded).next().map(|at| at - range.start) {
            let fault = format!("this is not {} text", self.decoder.encoding().name());
            draft.fault(Code::MalformedMessage, span(at, at + 3), fault).help("save the log as UTF-8");
        }
        let is_read = outcome.is_ok();
        Ok(Some(Entry { text: &self.buffer[range], place, is_stray, is_read, draft }))
    }

    /// The next message and its length, which is `Err` if it cannot be read. `None` asks for more text.
    fn parse_or_recover(&mut self) -> Option<(Draft, Result<usize, usize>)> {
        let mut draft = Draft::default();
        let mut searched = self.searched;
        if self.taken >= searched {
            match self.parse(self.rest(), &mut draft) {
                Ok(length) => return Some((draft, Ok(length))),
                Err(Broken { reached, .. }) if reached < self.rest().len() => searched = self.taken + reached,
                Err(_) if self.is_at_end || self.rest().len() > MAX_MESSAGE => searched = self.buffer.len(),
                Err(_) => return None,
            }
        }
        let next = match self.form {
            Form::Acl | Form::Kqml | Form::Zeus => lists::next_start(self.rest(), self.place.column),
            Form::Wire => wire::next_start(self.rest()),
            Form::Tagged => tagged::next_start(self.rest()),
        };
        let end = next.or(self.is_at_end.then_some(self.rest().len()))?;
        self.searched = searched;
        // Without the messages after it, the fault shows where it is and not where its effects ended.
        let text = self.rest()[..end].trim_end();
        draft = Draft::default();
        let Broken { diagnostic, .. } = match self.parse(text, &mut draft) {
            Ok(length) => return Some((draft, Ok(length))),
            Err(broken) => broken,
        };
        if self.form == Form::Acl
            && self.starts_message()
            && let Some((draft, length)) = acl::parse_with_final_backslash(text)
        {
            return Some((draft, Ok(length)));
        }
        draft.faults = vec![*diagnostic];
        Some((draft, Err(text.len())))
    }

    fn parse(&self, text: &str, draft: &mut Draft) -> Parsed<usize> {
        if !self.starts_message() {
            let opening = match self.form {
                Form::Acl | Form::Kqml | Form::Zeus => "(",
                Form::Wire => "{",
                Form::Tagged => "<message>",
            };
            let line = text.lines().next().unwrap_or_default();
            let fault = format!("this is not a message, which starts with `{opening}`");
            return Err(broken(span(0, line.len()), fault));
        }
        match self.form {
            Form::Acl => acl::parse(text, draft),
            Form::Kqml | Form::Zeus => kqml::parse(text, draft),
            Form::Wire => wire::parse(text, draft),
            Form::Tagged => tagged::parse(text, draft),
        }
    }

    fn has_lists(&self) -> bool {
        matches!(self.form, Form::Acl | Form::Kqml | Form::Zeus)
    }

    /// Logs that were joined may each have a byte-order mark or DOS's end mark, and JSON may come as one array.
    fn is_between(&self, character: char) -> bool {
        character.is_whitespace()
            || matches!(character, '\u{feff}' | '\u{1a}')
            || self.form == Form::Wire && "[,]".contains(character)
    }

    fn starts_message(&self) -> bool {
        match self.form {
            Form::Acl | Form::Kqml | Form::Zeus => self.rest().starts_with('('),
            Form::Wire => self.rest().starts_with('{'),
            Form::Tagged => tagged::is_start(self.rest()),
        }
    }

    fn rest(&self) -> &str {
        &self.buffer[self.taken..]
    }

    fn take(&mut self, length: usize) -> Range<usize> {
        self.place = self.place.after(&self.rest()[..length]);
        self.taken += length;
        self.taken - length..self.taken
    }

    /// Doubles what is left of the buffer, up to the limit, so that a long message is parsed only a few times.
    fn fill(&mut self) -> io::Result<()> {
        let dropped = std::mem::take(&mut self.taken);
        self.buffer.drain(..dropped);
        self.searched = self.searched.saturating_sub(dropped);
        self.undecoded.iter_mut().for_each(|at| *at -= dropped);
        let wanted = self.buffer.len().max(CHUNK).min(MAX_MESSAGE + 1 - self.buffer.len());
        self.bytes.clear();
        self.is_at_end = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)? < wanted;
        let mut bytes = &self.bytes[..];
        let mut decoded = "\0".repeat(if self.is_at_end { bytes.len().min(CHUNK) + 16 } else { CHUNK });
        loop {
            let (result, read, written) =
                self.decoder.decode_to_str_without_replacement(bytes, &mut decoded, self.is_at_end);
            self.buffer.push_str(&decoded[..written]);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => return Ok(()),
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => {
                    self.undecoded.push_back(self.buffer.len());
                    self.buffer.push(char::REPLACEMENT_CHARACTER);
                }
            }
        }
    }
}
