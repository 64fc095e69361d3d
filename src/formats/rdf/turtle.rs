//! Turtle and N-Triples. The parser gives no positions, so it is fed a line at a time, and a triple
//! belongs to the line that completed it.

use oxrdf::Triple;
use oxttl::{NTriplesParser, TurtleParser, TurtleSyntaxError};

use super::sink::{Outcome, Place, Sink};
use crate::source::Diagnostic;

pub fn read_turtle(sink: &mut Sink) -> Outcome {
    let parser = TurtleParser::new().with_base_iri(&sink.base_iri).expect("a path is escaped");
    let mut parser = parser.low_level();
    let outcome = read(sink, |input| {
        match input {
            Some("") => parser.end(),
            Some(lines) => parser.extend_from_slice(lines.as_bytes()),
            None => {}
        }
        parser.parse_next()
    });
    sink.prefixes(parser.prefixes());
    outcome
}

pub fn read_n_triples(sink: &mut Sink) -> Outcome {
    let mut parser = NTriplesParser::new().low_level();
    read(sink, |input| {
        match input {
            Some("") => parser.end(),
            Some(lines) => parser.extend_from_slice(lines.as_bytes()),
            None => {}
        }
        parser.parse_next()
    })
}

/// `next` takes more input, which is empty at the end, and gives a triple if one is complete.
fn read(
    sink: &mut Sink,
    mut next: impl FnMut(Option<&str>) -> Option<Result<Triple, TurtleSyntaxError>>,
) -> Outcome {
    let text = sink.text;
    let (mut start, mut before) = (0, 0..0);
    loop {
        let end = line_end(text, start);
        let line = sink.trimmed(start..end);
        let mut input = Some(&text[start..end]);
        // A string is complete only once the next token shows that no tag or datatype follows it.
        let mut is_pending = text[before.clone()].ends_with(['"', '\'']);
        while let Some(triple) = next(input.take()) {
            let triple = triple.map_err(|error| fault(sink, &error))?;
            let is_late = line.is_empty() || std::mem::take(&mut is_pending) && triple.object.is_literal();
            sink.add(triple.as_ref(), if is_late { before.clone() } else { line.clone() })?;
        }
        if start == end {
            return Ok(());
        } else if !line.is_empty() && !text[line.clone()].starts_with('#') {
            before = line;
        }
        start = end;
    }
}

/// Just past the next line break that is not in a long string. The parser would scan such a string
/// again for each of its lines.
fn line_end(text: &str, start: usize) -> usize {
    let after = |from: usize| {
        let length = text.as_bytes()[from..].iter().position(|&byte| byte == b'\n');
        length.map_or(text.len(), |length| from + length + 1)
    };
    let (bytes, mut at, mut end) = (text.as_bytes(), start, after(start));
    while at < end {
        let rest = &bytes[at..];
        let closer = match rest[0] {
            b'#' => break,
            b'<' => b">",
            b'"' | b'\'' if rest.starts_with(&[rest[0]; 3]) => &rest[..3],
            b'"' | b'\'' => &rest[..1],
            byte => {
                at += if byte == b'\\' { 2 } else { 1 };
                continue;
            }
        };
        at += closer.len();
        while at < bytes.len() && !(bytes[at] == closer[0] && bytes[at..].starts_with(closer)) {
            at += if bytes[at] == b'\\' { 2 } else { 1 };
        }
        at = bytes.len().min(at + closer.len());
        if at >= end {
            end = after(at);
        }
    }
    end
}

fn fault(sink: &Sink, error: &TurtleSyntaxError) -> Box<Diagnostic> {
    let place: Place = error.location().start.offset as usize..error.location().end.offset as usize;
    // In N-Triples a line without its dot is at fault itself, and not the one that follows.
    if error.message().ends_with("must be followed by a dot") {
        let end = sink.text.get(..place.start).map_or(place.start, |before| before.trim_end().len());
        return sink.malformed(end..end, "a triple must end with a dot");
    }
    sink.malformed(place, error.message())
}
