//! What RDF/XML and OWL/XML share: the declared encoding, the entities of a DOCTYPE, and nesting.
//!
//! The prolog is read here, so that no parser ever sees a DOCTYPE. Entities are then expanded within
//! a budget, and one that names another file is never opened.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use foldhash::HashMap;
use quick_xml::events::Event;

use super::sink::{MAX_DEPTH, Outcome, Place, Sink, allowance};
use crate::source::Code;

const MAX_ENTITY_DEPTH: usize = 20;

/// What `<?xml encoding="…"?>` names, and otherwise UTF-8.
pub fn declared_encoding(bytes: &[u8]) -> Result<&'static Encoding, String> {
    let head = bytes.trim_ascii_start();
    if head.starts_with(b"<?xml")
        && let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(head).read_event()
        && let Some(Ok(label)) = declaration.encoding()
    {
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        return Encoding::for_label_no_replacement(&label).map(Encoding::output_encoding).ok_or_else(|| {
            format!("its encoding, `{}`, is unknown; save the file as UTF-8", String::from_utf8_lossy(&label))
        });
    }
    Ok(UTF_8)
}

/// Turtle may start with `<` too, but an IRI holds no space.
pub fn is_xml(text: &str) -> bool {
    let Some(rest) = text.trim_start().strip_prefix('<') else { return false };
    let tag = rest.split('>').next().unwrap_or_default();
    let is_in_name = |it: char| it.is_alphanumeric() || ":_-.".contains(it);
    let attributes = tag.trim_start_matches(is_in_name);
    rest.starts_with(['?', '!'])
        || attributes.starts_with(char::is_whitespace) && attributes.contains('=')
        || matches!(tag, "html" | "rdf:RDF" | "Ontology")
}

/// The name of the root element. OWL/XML's may have a prefix, but so may an RDF/XML node element.
pub fn root_name(text: &str) -> Option<&str> {
    let tag = text[Prolog::read(text).ok()?.at..].strip_prefix('<')?.split('>').next()?;
    let name = tag.split([' ', '\t', '\n', '/']).next()?;
    Some(if name.ends_with(":Ontology") && !tag.contains(":about") { "Ontology" } else { name })
}

struct Prolog<'a> {
    text: &'a str,
    at: usize,
    /// `None` for an external entity.
    entities: HashMap<&'a str, Option<&'a str>>,
}

impl<'a> Prolog<'a> {
    /// Fails with the position of a declaration that is malformed.
    fn read(text: &'a str) -> Result<Prolog<'a>, usize> {
        let mut prolog = Prolog { text, at: 0, entities: HashMap::default() };
        let mut in_doctype = false;
        loop {
            prolog.at = text.len() - text[prolog.at..].trim_start().len();
            let (start, rest) = (prolog.at, &text[prolog.at..]);
            let opens = |word: &str| rest.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
            let done = if opens("<?") {
                prolog.pass("?>")
            } else if opens("<!--") {
                prolog.pass("-->")
            } else if !in_doctype && opens("<!DOCTYPE") {
                prolog.declaration(&['[', '>']).map(|head| in_doctype = head.ends_with('['))
            } else if !in_doctype {
                return Ok(prolog);
            } else if opens("<!ENTITY") {
                prolog.entity()
            } else if opens("<!") {
                prolog.declaration(&['>']).map(drop)
            } else if opens("%") {
                prolog.pass(";")
            } else {
                in_doctype = false;
                prolog.pass(">").filter(|()| opens("]"))
            };
            done.ok_or(start)?;
        }
    }

    fn pass(&mut self, closer: &str) -> Option<()> {
        self.at += self.text[self.at..].find(closer)? + closer.len();
        Some(())
    }

    /// The text up to and with one of `closers` that is not between quotes.
    fn declaration(&mut self, closers: &[char]) -> Option<&'a str> {
        let start = self.at;
        loop {
            self.at += self.text[self.at..].find(|it| it == '"' || it == '\'' || closers.contains(&it))? + 1;
            match &self.text[self.at - 1..self.at] {
                quote @ ("\"" | "'") => self.pass(quote)?,
                _ => return Some(&self.text[start..self.at]),
            }
        }
    }

    fn entity(&mut self) -> Option<()> {
        let body = self.declaration(&['>'])?["<!ENTITY".len()..].strip_suffix('>')?.trim();
        let (name, definition) = body.split_once(char::is_whitespace)?;
        let definition = definition.trim_start();
        if name != "%" {
            let value = match definition.chars().next()? {
                quote @ ('"' | '\'') => {
                    Some(definition[1..].strip_suffix(quote).filter(|it| !it.contains(quote))?)
                }
                _ if definition.starts_with("SYSTEM") || definition.starts_with("PUBLIC") => None,
                _ => return None,
            };
            self.entities.entry(name).or_insert(value);
        }
        Some(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Start,
    /// A tag that closes itself.
    Empty,
    End,
    /// A CDATA section is given as escaped text.
    Text,
}

/// A tag or a run of text, as written but for the entities of the DOCTYPE.
pub struct Piece<'a> {
    pub part: Part,
    pub text: Cow<'a, str>,
    /// For an end tag, that of its start tag.
    pub place: Place,
}

/// The pieces of the root element, which are known to nest properly.
pub struct Pieces<'a> {
    prolog: Prolog<'a>,
    reader: quick_xml::Reader<&'a [u8]>,
    open: Vec<Place>,
    has_root: bool,
    allowance: usize,
}

impl<'a> Pieces<'a> {
    pub fn new(sink: &Sink<'a>) -> Outcome<Pieces<'a>> {
        let malformed = |at| sink.malformed(sink.line(at), "this declaration is malformed, or is not closed");
        let prolog = Prolog::read(sink.text).map_err(malformed)?;
        let reader = quick_xml::Reader::from_str(&sink.text[prolog.at..]);
        Ok(Pieces { prolog, reader, open: Vec::new(), has_root: false, allowance: allowance(sink.text) / 4 })
    }

    pub fn next(&mut self, sink: &Sink) -> Outcome<Option<Piece<'a>>> {
        loop {
            let start = self.position();
            let event = self.reader.read_event();
            let mut place = start..self.position();
            let part = match event {
                Ok(Event::Start(_)) => Part::Start,
                Ok(Event::Empty(_)) => Part::Empty,
                Ok(Event::End(_)) => Part::End,
                Ok(Event::Text(text)) if self.open.is_empty() && text.trim_ascii().is_empty() => continue,
                Ok(Event::Text(_)) => Part::Text,
                Ok(Event::CData(_)) => Part::Text,
                Ok(Event::Comment(_) | Event::PI(_)) => continue,
                Ok(Event::Decl(_) | Event::DocType(_)) => {
                    return Err(sink.malformed(place, "this must come before the root element"));
                }
                Ok(Event::Eof) => {
                    return match self.open.pop() {
                        Some(tag) => Err(sink.malformed(tag, "the file ends before this element is closed")),
                        None if self.has_root => Ok(None),
                        None => Err(sink.malformed(place, "the file ends before its root element")),
                    };
                }
                Err(error) => {
                    let mut fault = sink.malformed(place, &error);
                    if let (quick_xml::Error::IllFormed(_), Some(tag)) = (error, self.open.pop()) {
                        fault.label(sink.span(tag), "this is still open");
                    }
                    return Err(fault);
                }
            };
            let written = &self.prolog.text[place.clone()];
            if self.open.is_empty() && (self.has_root || !matches!(part, Part::Start | Part::Empty)) {
                return Err(sink.malformed(sink.trimmed(place), "this is outside the root element"));
            }
            self.has_root = true;
            let mut name = written.chars().take_while(|it| !it.is_ascii_whitespace());
            if matches!(part, Part::Start | Part::Empty) && name.any(char::is_whitespace) {
                return Err(
                    sink.malformed(place, "this tag has a no-break space, or the like, for a plain one")
                );
            }
            let mut text = Cow::Borrowed(written);
            if let Some(data) = written.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>")) {
                text = quick_xml::escape::escape(data);
            } else if written.contains('&') {
                let mut expanded = String::new();
                self.expand(sink, written, Err(start), 0, &mut expanded)?;
                text = expanded.into();
            }
            match part {
                Part::Start if self.open.len() == MAX_DEPTH => {
                    let message = format!("elements are nested more than {MAX_DEPTH} deep");
                    return Err(sink.fault(Code::OntologyTooLarge, place, message));
                }
                Part::Start => self.open.push(place.clone()),
                Part::End => place = self.open.pop().unwrap_or(place),
                Part::Text => place = sink.trimmed(place),
                Part::Empty => {}
            }
            return Ok(Some(Piece { part, text, place }));
        }
    }

    fn position(&self) -> usize {
        self.prolog.at + self.reader.buffer_position() as usize
    }

    /// `origin` is the reference in the document that led here, or else where `text` starts in it.
    fn expand(
        &mut self,
        sink: &Sink,
        text: &str,
        origin: Result<&Place, usize>,
        depth: usize,
        expanded: &mut String,
    ) -> Outcome {
        let mut rest = text;
        loop {
            let (plain, reference) = rest.split_at(rest.find('&').unwrap_or(rest.len()));
            match depth {
                0 => expanded.push_str(plain),
                // A quote in an entity must not end the attribute that it is used in.
                _ => expanded.push_str(&quick_xml::escape::escape(plain)),
            }
            let Some(after) = reference.strip_prefix('&') else { return Ok(()) };
            let name =
                after.split(|it: char| !it.is_alphanumeric() && !"#:_-.".contains(it)).next().unwrap_or("");
            let at = text.len() - reference.len();
            let place = origin.map_or_else(|start| start + at..start + at + name.len() + 2, Place::clone);
            rest = after[name.len()..].strip_prefix(';').ok_or_else(|| {
                let mut fault = sink.malformed(place.start..place.start + 1, "this `&` starts no entity");
                fault.help("write `&amp;` for the character itself");
                fault
            })?;
            if name.starts_with('#') || quick_xml::escape::resolve_xml_entity(name).is_some() {
                expanded.push_str(&reference[..name.len() + 2]);
                continue;
            }
            let value = self.value(sink, name, place.clone())?;
            match self.allowance.checked_sub(value.len() + 1) {
                Some(left) if depth < MAX_ENTITY_DEPTH => self.allowance = left,
                left => {
                    let message = match left {
                        Some(_) => format!("entities refer to one another more than {MAX_ENTITY_DEPTH} deep"),
                        None => "the entities of this file stand for over 25 times its size".into(),
                    };
                    return Err(sink.fault(Code::OntologyTooLarge, place, message));
                }
            }
            self.expand(sink, value, Ok(&place), depth + 1, expanded)?;
        }
    }

    fn value(&self, sink: &Sink, name: &str, place: Place) -> Outcome<&'a str> {
        let refuse = |why: &str| sink.malformed(place.clone(), format!("the entity `{name}` {why}"));
        match self.prolog.entities.get(name) {
            Some(Some(value)) if value.contains('<') => {
                Err(refuse("holds markup, and only text is expanded"))
            }
            Some(Some(value)) => Ok(value),
            Some(None) => Err(refuse("is external, and only those written out in the DOCTYPE are expanded")),
            None => {
                let mut fault = refuse("is not declared");
                fault.help(format!("declare it in the DOCTYPE: <!ENTITY {name} \"…\">"));
                fault.suggest(name, self.prolog.entities.keys().copied());
                Err(fault)
            }
        }
    }
}
