//! Facts from lines as they come. A bad line spoils nothing after it.

use std::collections::VecDeque;

use encoding_rs::UTF_8;

use super::columns::Columns;
use super::json::{Passage, is_json};
use super::records::Records;
use super::{Format, Reader, TYPE, lines, not_in, shown};
use crate::value::Value;
use crate::value::json::{self, Context};

/// Over how many lines a CSV record may run, and an indented JSON object.
const MAX_RECORD_LINES: usize = 100;
const MAX_OBJECT_LINES: usize = 100_000;

pub struct Stream {
    reader: Reader,
    /// Unknown until a line is JSON or a header.
    format: Option<Format>,
    /// Whether a JSON object must say what it is, since other concepts come the same way.
    needs_type: bool,
    /// The columns, the separator, and whether lines end with `\r\n`.
    header: Option<(Columns, u8, bool)>,
    count: usize,
    /// The lines of a record or an object that has not ended, with their numbers.
    open: Vec<(usize, String)>,
}

/// What has become of a line, or of one item in it.
pub struct Line {
    pub number: usize,
    pub item: usize,
    /// A header gives no fact.
    pub outcome: Result<Option<Value>, String>,
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

impl Stream {
    pub fn new(reader: Reader, format: Option<Format>, needs_type: bool) -> Stream {
        Stream { reader, format, needs_type, header: None, count: 0, open: Vec::new() }
    }

    /// Takes whole lines of UTF-8. No bytes at all end the stream.
    pub fn read(&mut self, bytes: &[u8], context: &mut dyn Context) -> Vec<Line> {
        let (mut out, mut waiting) = (Vec::new(), VecDeque::new());
        for line in lines(bytes) {
            self.count += 1;
            match str::from_utf8(line) {
                Ok(text) => waiting.push_back((self.count, text.to_string())),
                Err(_) => out
                    .push(bad(self.count, format!("line {} {}", self.count, not_in(UTF_8, "windows-1252")))),
            }
        }
        loop {
            match waiting.pop_front() {
                Some(line) => self.take(line, &mut waiting, &mut out, context),
                None if bytes.is_empty() && !self.open.is_empty() => {
                    self.close(&mut waiting, &mut out, context)
                }
                None => return out,
            }
        }
    }

    fn take(
        &mut self,
        line: (usize, String),
        waiting: &mut VecDeque<(usize, String)>,
        out: &mut Vec<Line>,
        context: &mut dyn Context,
    ) {
        let (text, opening) = (line.1.trim(), self.open.first().map(|(_, first)| indentation(first)));
        if self.format.is_none()
            && is_json(text)
            && (text == "["
                || text == "{"
                || json::parse(text.trim_end_matches(',')).is_ok()
                || text.starts_with("{\""))
        {
            self.format = Some(Format::JsonLines);
        }
        let has_ended = match (self.format, opening) {
            (_, None) if text.is_empty() => return,
            // Only a quote can close the cell that is open.
            (None | Some(Format::Csv), _) => {
                opening.is_none() || text.contains('"') || self.open.len() + 1 >= MAX_RECORD_LINES
            }
            (_, None) if text == "[" || text == "]" => return,
            (_, None) => text != "{",
            (_, Some(depth)) if indentation(&line.1) <= depth && text.starts_with('{') => {
                waiting.push_front(line);
                return self.close(waiting, out, context);
            }
            (_, Some(depth)) => {
                indentation(&line.1) <= depth && text.starts_with('}') || self.open.len() >= MAX_OBJECT_LINES
            }
        };
        self.open.push(line);
        if has_ended && (self.open.len() >= MAX_RECORD_LINES || !self.is_in_quotes()) {
            self.close(waiting, out, context);
        }
    }

    fn text(&self) -> String {
        self.open.iter().map(|(_, line)| &**line).collect()
    }

    fn is_in_quotes(&self) -> bool {
        let has_quotes = || self.open.iter().any(|(_, line)| line.contains('"'));
        self.header.as_ref().filter(|_| has_quotes()).is_some_and(|&(_, separator, is_crlf)| {
            let text = self.text();
            Records { rest: &text, line: 1, separator, is_crlf }
                .next(&mut Vec::new())
                .is_err_and(|it| it.is_unclosed)
        })
    }

    /// Reads the open lines. If a quote has joined lines that are no record, all but the first wait again.
    fn close(
        &mut self,
        waiting: &mut VecDeque<(usize, String)>,
        out: &mut Vec<Line>,
        context: &mut dyn Context,
    ) {
        let (text, number) = (self.text(), self.open[0].0);
        if let Some(Format::Json | Format::JsonLines) = self.format {
            self.objects(Passage { text: text.trim_end().trim_end_matches(','), line: number }, out, context);
        } else {
            let outcome = self.record(&text, number, context);
            if outcome.is_err() {
                self.open.drain(1..).rev().for_each(|line| waiting.push_front(line));
            }
            out.push(Line { number, item: 0, outcome });
        }
        self.open.clear();
    }

    fn objects(&self, passage: Passage, out: &mut Vec<Line>, context: &mut dyn Context) {
        let items = match passage.items(&self.reader.dialect.at) {
            Ok(items) => items,
            Err(why) => return out.push(bad(passage.line, why)),
        };
        for (item, text) in items.into_iter().enumerate() {
            let outcome =
                match self.needs_type && json::parse(text).is_ok_and(|json| json.get(TYPE).is_none()) {
                    true => Err(passage.fault(
                        text,
                        format!("this needs the field `{TYPE}`, since several inputs share the stream"),
                    )),
                    false => self.reader.json_fact(passage, text, context).map(Some),
                };
            out.push(Line { number: passage.line, item, outcome });
        }
    }

    fn record(
        &mut self,
        text: &str,
        line: usize,
        context: &mut dyn Context,
    ) -> Result<Option<Value>, String> {
        let reader = &self.reader;
        let (columns, separator, is_crlf) = match &mut self.header {
            Some(header) => header,
            None => {
                let header =
                    reader.candidate(text, line).filter(|it| it.named > 0 || reader.dialect.lacks_header);
                let header = header.ok_or_else(|| match self.format {
                    Some(_) => format!("line {line}: {}", reader.no_header(text)),
                    None => {
                        format!("line {line}: {} is neither JSON nor the header of a CSV", shown(text.trim()))
                    }
                })?;
                let (columns, records) = reader.columns(header, context)?;
                self.format = Some(Format::Csv);
                let header = self.header.insert((columns, records.separator, records.is_crlf));
                if !reader.dialect.lacks_header {
                    return Ok(None);
                }
                header
            }
        };
        let mut fields = Vec::new();
        Records { rest: text, line, separator: *separator, is_crlf: *is_crlf }
            .next(&mut fields)
            .map_err(|it| it.message)?;
        if columns.is_blank(&fields) {
            return Ok(None);
        }
        columns.learn(&fields);
        columns.fact(reader, &fields, context).map(Some).map_err(|why| format!("line {line}{why}"))
    }
}

fn bad(number: usize, why: String) -> Line {
    Line { number, item: 0, outcome: Err(why) }
}
