//! Source files, positions in them, and diagnostics about them. Depends on nothing else in Tila.

mod code;
mod diagnostic;
pub mod disk;
mod excerpt;
pub mod java;
mod render;

use std::sync::{Arc, OnceLock};

pub use code::Code;
pub use diagnostic::{
    Diagnostic, Fix, Label, Severity, closest, count, enumerate, enumerate_names, is_slip_for, put_in_order,
    suggestion,
};
pub use disk::is_same_file;
pub use excerpt::printable;
pub use render::Report;

/// A range of bytes. All files share one offset space, so a span needs no file number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span::new(self.start.min(other.start), self.end.max(other.end))
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

#[derive(Debug)]
pub struct File {
    pub name: String,
    pub text: String,
    /// Where the file starts in the shared offset space.
    pub base: u32,
    /// Whether the file is part of the standard library, which failure traces leave out.
    pub library: bool,
    /// The line and column where the text starts, if it is only a part of its file.
    origin: Option<(usize, usize)>,
    line_starts: OnceLock<Vec<usize>>,
}

impl File {
    /// The span of some bytes of its text.
    pub fn span(&self, bytes: std::ops::Range<usize>) -> Span {
        Span::new(self.base + bytes.start as u32, self.base + bytes.end as u32)
    }

    pub fn whole(&self) -> Span {
        self.span(0..self.text.len())
    }

    /// The line and the column in characters, both from 1.
    pub fn position(&self, offset: u32) -> (usize, usize) {
        let offset = (offset - self.base) as usize;
        let (line, start) = self.line_at(offset);
        let (first_line, first_column) = self.origin.unwrap_or((1, 1));
        (
            first_line + line,
            self.text[start..offset].chars().count() + if line == 0 { first_column } else { 1 },
        )
    }

    /// The index and the first byte of the line that holds a byte of this file.
    fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset) - 1;
        (line, starts[line])
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[self.range(span)]
    }

    fn range(&self, span: Span) -> std::ops::Range<usize> {
        (span.start - self.base) as usize..((span.end - self.base) as usize).min(self.text.len())
    }
}

/// Every file of a program. All clones share one list, which grows when a run compiles more code.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Arc<boxcar::Vec<Arc<File>>>,
}

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>, library: bool) -> Arc<File> {
        // The gap of one byte gives the end of each file a position of its own.
        let base = self.size();
        let file = File {
            name: name.into(),
            text: text.into(),
            base,
            library,
            origin: None,
            line_starts: OnceLock::new(),
        };
        let file = Arc::new(file);
        self.files.push(file.clone());
        file
    }

    /// The same files in a list of its own.
    pub fn fork(&self) -> Sources {
        Sources { files: Arc::new(self.files().cloned().collect()) }
    }

    /// In the order of their offsets.
    pub fn files(&self) -> impl Iterator<Item = &Arc<File>> {
        self.files.iter().map(|(_, file)| file)
    }

    /// How much of the offset space is taken.
    pub fn size(&self) -> u32 {
        let last = self.files.count().checked_sub(1).map(|last| &self.files[last]);
        last.map_or(0, |last| last.base + last.text.len() as u32 + 1)
    }

    pub fn file(&self, span: Span) -> &Arc<File> {
        let (mut low, mut high) = (0, self.files.count());
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.files[middle].base <= span.start { low = middle } else { high = middle }
        }
        &self.files[low]
    }

    pub fn text(&self, span: Span) -> &str {
        let file = self.file(span);
        &file.text[file.range(span)]
    }

    /// `file:line:column`.
    pub fn place(&self, span: Span) -> String {
        let file = self.file(span);
        let (line, column) = file.position(span.start);
        format!("{}:{line}:{column}", file.name)
    }
}

/// The words for something that a cargo feature would have brought.
pub fn left_out(feature: &str) -> String {
    format!("this build of Tila lacks the feature `{feature}`; install it with `--features {feature}`")
}

/// In either case, since some systems save names in capitals.
pub fn has_extension(path: &std::path::Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// A piece of source with each run of white space as one space, to name what it declares.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
