//! A source file as the client sees it: its URI, and its lines and columns.
//!
//! The compiler's text has `\n` for every line break, and no byte-order mark. Only the mark moves a position.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;

use gen_lsp_types::{Location, Position, Range, TextEdit, Uri};
use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};

use super::library;
use super::workspace::Document;
use crate::source::{File, Span};

pub const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// What a column counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
}

pub struct Page {
    /// What tells it from other files.
    pub path: PathBuf,
    pub file: Arc<File>,
    /// If it is open.
    pub document: Option<Document>,
    encoding: Encoding,
    lines: OnceCell<LineIndex>,
}

impl Page {
    pub fn new(path: PathBuf, file: Arc<File>, document: Option<Document>, encoding: Encoding) -> Page {
        Page { path, file, document, encoding, lines: OnceCell::new() }
    }

    /// Whether it holds Tila, rather than a script or an ontology.
    pub fn is_code(&self) -> bool {
        !crate::driver::is_foreign(&self.path)
    }

    pub fn uri(&self) -> Option<Uri> {
        if self.file.library {
            library::write_out(&self.path, &self.file.text).ok()?;
        }
        self.document.as_ref().map(|it| it.uri.clone()).or_else(|| Uri::from_file_path(&self.path).ok())
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        Some(Location { uri: self.uri()?, range: self.range(span) })
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    pub fn edit(&self, span: Span, text: &str) -> TextEdit {
        let line_break = if self.document.as_ref().is_some_and(|it| it.has_crlf) { "\r\n" } else { "\n" };
        TextEdit { range: self.range(span), new_text: text.replace('\n', line_break) }
    }

    /// Where in the text an offset is.
    pub fn byte(&self, offset: u32) -> usize {
        self.boundary(offset.saturating_sub(self.file.base) as usize)
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn byte_at(&self, Position { line, character }: Position) -> usize {
        let Some(bytes) = self.lines().line(line) else { return self.file.text.len() };
        let (start, length) =
            (usize::from(bytes.start()), self.file.text[bytes].trim_end_matches('\n').len());
        let col = character.saturating_sub(self.mark_on(line)).min(length as u32);
        let col = match self.encoding {
            Encoding::Utf8 => col,
            Encoding::Utf16 => {
                self.lines().to_utf8(WideEncoding::Utf16, WideLineCol { line, col }).map_or(col, |it| it.col)
            }
        };
        self.boundary(start + length.min(col as usize))
    }

    pub fn offset(&self, position: Position) -> u32 {
        self.file.base + self.byte_at(position) as u32
    }

    fn position(&self, offset: u32) -> Position {
        let place = self.lines().line_col(TextSize::new(self.byte(offset) as u32));
        let col = match self.encoding {
            Encoding::Utf8 => place.col,
            Encoding::Utf16 => {
                self.lines().to_wide(WideEncoding::Utf16, place).map_or(place.col, |it| it.col)
            }
        };
        Position { line: place.line, character: col + self.mark_on(place.line) }
    }

    /// The start of the character that a byte belongs to, or the end of the text.
    fn boundary(&self, byte: usize) -> usize {
        let text = &self.file.text;
        (0..=byte.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
    }

    /// How many columns the client has before the compiler's line starts.
    fn mark_on(&self, line: u32) -> u32 {
        match self.encoding {
            _ if line > 0 || !self.document.as_ref().is_some_and(|it| it.has_mark) => 0,
            Encoding::Utf8 => BYTE_ORDER_MARK.len_utf8() as u32,
            Encoding::Utf16 => BYTE_ORDER_MARK.len_utf16() as u32,
        }
    }

    fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.file.text))
    }
}

/// Where the line that holds a byte starts.
pub fn line_start(text: &str, byte: usize) -> usize {
    text[..byte].rfind('\n').map_or(0, |at| at + 1)
}

/// Where it ends, before its line break.
pub fn line_end(text: &str, byte: usize) -> usize {
    text[byte..].find('\n').map_or(text.len(), |at| byte + at)
}
