//! Parts of files that are too large to keep, and how a diagnostic about them is drawn.
//!
//! ariadne numbers lines by their index in a text, so it would need all that comes before.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use ariadne::{Color, Fmt};
use unicode_width::UnicodeWidthStr;

use super::{File, Report, Sources, Span};

/// The most characters shown before a label, and from its start.
const BEFORE: usize = 50;
const AFTER: usize = 60;

impl Sources {
    /// Adds the part of a file that starts at this line and column, and gives its span.
    pub fn add_excerpt(&mut self, name: &str, text: &str, origin: (usize, usize)) -> Span {
        let (base, origin, line_starts) = (self.size(), Some(origin), OnceLock::new());
        let file = File { name: name.into(), text: text.into(), base, library: false, origin, line_starts };
        self.files.push(Arc::new(file));
        Span::new(base, base + text.len() as u32)
    }

    /// Copies the line of a span from other sources, and gives the span here.
    pub fn quote(&mut self, other: &Sources, span: Span) -> Span {
        let file = other.file(span);
        let range = file.range(span);
        let (index, start) = file.line_at(range.start);
        let end = file.text[range.start..].find('\n').map_or(file.text.len(), |length| range.start + length);
        let line = self.add_excerpt(&file.name, &file.text[start..end], (index + 1, 1));
        let place = |offset: usize| line.start + (offset.min(end) - start) as u32;
        Span::new(place(range.start), place(range.end))
    }
}

impl Report {
    /// Looks as ariadne's drawing does. Long lines are cut, and control characters never reach the terminal.
    pub(super) fn draw_excerpts(&self, kind: &str, tint: Option<Color>) -> String {
        let diagnostic = &self.diagnostic;
        let line_of = |span: Span| self.sources.file(span).position(span.start).0.to_string();
        let width = diagnostic.labels.iter().map(|label| line_of(label.span).len()).max().unwrap_or(0);
        let margin = " ".repeat(width + 2);
        let heading = format!("[{}] {kind}:", diagnostic.code.id()).fg(tint);
        let mut drawn = format!("{heading} {}\n", printable(&diagnostic.message));
        for (index, label) in diagnostic.labels.iter().enumerate() {
            let (corner, tint) = if index == 0 { ('╭', tint) } else { ('├', tint.map(|_| Color::Blue)) };
            let [before, marked, after] = surroundings(self.sources.file(label.span), label.span);
            let (indent, underline) = (" ".repeat(before.width()), "─".repeat(marked.width().max(1)));
            let text = if label.text.is_empty() { "here".into() } else { printable(&label.text) };
            let _ = writeln!(drawn, "{margin}{corner}─[ {} ]", self.sources.place(label.span));
            let _ = writeln!(drawn, " {:>width$} │ {before}{}{after}", line_of(label.span), marked.fg(tint));
            let _ = writeln!(drawn, "{margin}│ {indent}{} {text}", underline.fg(tint));
        }
        let helps = diagnostic.help.iter().map(|help| ("Help", help));
        for (title, text) in helps.chain(diagnostic.notes.iter().map(|note| ("Note", note))) {
            let _ = writeln!(drawn, "{margin}│ {title}: {}", printable(text));
        }
        format!("{drawn}{}╯\n", "─".repeat(width + 2))
    }
}

/// What a span's first line has before it, in it and after it.
fn surroundings(file: &File, span: Span) -> [String; 3] {
    let range = file.range(span);
    let before = &file.text[file.line_at(range.start).1..range.start];
    let before = match before.char_indices().nth_back(BEFORE) {
        Some((cut, _)) => format!("…{}", &before[cut..]),
        None => before.into(),
    };
    let rest = file.text[range.start..].lines().next().unwrap_or_default();
    let cut = rest.char_indices().nth(AFTER).map_or(rest.len(), |(cut, _)| cut);
    let (marked, after) = rest[..cut].split_at(range.len().min(cut));
    let after = format!("{}{}", after.trim_end(), if cut < rest.len() { "…" } else { "" });
    [&before, marked, &after].map(printable)
}

pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
