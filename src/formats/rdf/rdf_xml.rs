//! RDF/XML. The parser gives no positions, so it is fed a tag at a time, and a triple belongs to the
//! element that completed it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Read};

use oxrdfio::{RdfFormat, RdfParser};

use super::sink::{Outcome, Place, Sink};
use super::xml::Pieces;
use crate::source::Diagnostic;

/// What the parser's input and the loop over its output share.
struct Shared<'s, 'a> {
    sink: &'s mut Sink<'a>,
    /// Of the last piece that the parser was given.
    place: Place,
    fault: Option<Box<Diagnostic>>,
}

struct Feed<'r, 's, 'a> {
    shared: &'r RefCell<Shared<'s, 'a>>,
    pieces: Pieces<'a>,
    unread: VecDeque<u8>,
}

impl Read for Feed<'_, '_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let shared = &mut *self.shared.borrow_mut();
        while self.unread.is_empty() {
            match self.pieces.next(shared.sink) {
                Ok(Some(piece)) => {
                    self.unread.extend(piece.text.as_bytes());
                    shared.place = piece.place;
                }
                Ok(None) => break,
                Err(fault) => {
                    shared.fault = Some(fault);
                    return Err(io::ErrorKind::InvalidData.into());
                }
            }
        }
        self.unread.read(buffer)
    }
}

pub fn read(sink: &mut Sink) -> Outcome {
    let parser = RdfParser::from_format(RdfFormat::RdfXml).with_base_iri(&sink.base_iri);
    let pieces = Pieces::new(sink)?;
    let shared = RefCell::new(Shared { sink, place: 0..0, fault: None });
    let feed = Feed { shared: &shared, pieces, unread: VecDeque::new() };
    let mut parser = parser.expect("a path is escaped").for_reader(feed);
    let mut is_first = true;
    while let Some(quad) = parser.next() {
        let Shared { sink, place, fault } = &mut *shared.borrow_mut();
        let quad =
            quad.map_err(|error| fault.take().unwrap_or_else(|| sink.malformed(place.clone(), error)))?;
        // The root's prefixes are known only while it is open.
        if std::mem::take(&mut is_first) {
            sink.prefixes(parser.prefixes());
        }
        sink.add(quad.as_ref().into(), place.clone())?;
    }
    Ok(())
}
