//! XML as small trees: the root's tag, then one child of the root at a time.

use quick_xml::escape::unescape;
use quick_xml::events::BytesStart;

use super::sink::{Outcome, Place, Sink};
use super::xml::{Part, Piece, Pieces};

/// Names have lost their prefixes.
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub text: String,
    pub children: Vec<Element>,
    /// Of its start tag.
    pub place: Place,
    is_open: bool,
}

impl Element {
    /// The root, with none of its children yet.
    pub fn root(pieces: &mut Pieces, sink: &Sink) -> Outcome<Element> {
        let piece = pieces.next(sink)?.expect("a file without a root is an error");
        Element::open(piece, sink)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// Reads the next child whole, and keeps the text before it.
    pub fn next_child(&mut self, pieces: &mut Pieces, sink: &Sink) -> Outcome<Option<Element>> {
        while self.is_open
            && let Some(piece) = pieces.next(sink)?
        {
            match piece.part {
                Part::End => self.is_open = false,

                Part::Text => {
                    self.text += &unescape(&piece.text).map_err(|it| sink.malformed(piece.place, it))?
                }
                Part::Start | Part::Empty => {
                    let mut child = Element::open(piece, sink)?;
                    while let Some(grandchild) = child.next_child(pieces, sink)? {
                        child.children.push(grandchild);
                    }
                    return Ok(Some(child));
                }
            }
        }
        Ok(None)
    }

    fn open(Piece { part, text, place }: Piece, sink: &Sink) -> Outcome<Element> {
        let is_open = part == Part::Start;
        let content = &text[1..text.len() - if is_open { 1 } else { 2 }];
        let tag = BytesStart::from_content(content, content.find([' ', '\t', '\n']).unwrap_or(content.len()));
        let local =
            |name: quick_xml::name::QName| String::from_utf8_lossy(name.local_name().as_ref()).into_owned();
        let attributes = tag.attributes().map(|attribute| {
            let attribute = attribute?;
            // `xmlns:base` must not pass for `xml:base`.
            let name =
                attribute.key.as_namespace_binding().map_or_else(|| local(attribute.key), |_| String::new());
            Ok((name, attribute.unescape_value()?.into_owned()))
        });
        let attributes = attributes
            .collect::<quick_xml::Result<_>>()
            .map_err(|error| sink.malformed(place.clone(), error))?;
        Ok(Element {
            name: local(tag.name()),
            attributes,
            text: String::new(),
            children: Vec::new(),
            place,
            is_open,
        })
    }
}
