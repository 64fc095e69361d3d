//! Shows a diagnostic: drawn for a terminal, as JSON for tools, and through miette for Rust hosts.

use std::fmt::{self, Display};
use std::ops::Range;

use ariadne::{Color, Config, IndexType, ReportKind, Source};
use serde_json::json;

use super::{Diagnostic, File, Severity, Sources, Span};

/// Source lines longer than this, in bytes, are named by position instead of being drawn.
const WIDEST_DRAWN: usize = 1000;

/// A diagnostic together with the files that it speaks of.
#[derive(Clone, Debug)]
pub struct Report {
    pub diagnostic: Diagnostic,
    pub sources: Sources,
}

impl Report {
    /// The message over the labelled source lines.
    pub fn draw(&self, color: bool) -> String {
        let Diagnostic { code, message, labels, notes, help, .. } = &self.diagnostic;
        let (kind, tint) = match self.diagnostic.severity() {
            Severity::Error => (ReportKind::Error, Color::Red),
            Severity::Warning => (ReportKind::Warning, Color::Yellow),
        };
        if self.home().origin.is_some() {
            return self.draw_excerpts(&kind.to_string(), color.then_some(tint));
        }
        if labels.iter().any(|label| self.is_too_wide(label.span)) {
            let place = self.sources.place(self.diagnostic.span());
            let rest: String = notes.iter().chain(help).map(|line| format!("   {line}\n")).collect();
            return format!("[{}] {kind}: {message}\n   at {place}\n{rest}", code.id());
        }
        let mut report = ariadne::Report::build(kind, self.locate(self.diagnostic.span()))
            .with_config(Config::new().with_index_type(IndexType::Byte).with_color(color))
            .with_code(code.id())
            .with_message(message);
        let mut in_order: Vec<_> = labels.iter().enumerate().collect();
        let home = self.sources.file(self.diagnostic.span()).base;
        in_order.sort_by_key(|(_, label)| (self.sources.file(label.span).base != home, label.span));
        for (index, label) in in_order {
            let text = if label.text.is_empty() { "here" } else { &label.text };
            let tint = if index == 0 { tint } else { Color::Blue };
            report
                .add_label(ariadne::Label::new(self.locate(label.span)).with_message(text).with_color(tint));
        }
        report.with_notes(notes);
        report.with_helps(help);
        let excerpts = labels.iter().map(|label| {
            let (file, first_line, bytes) = self.excerpt(label.span);
            // Empty lines keep the numbering, since ariadne's own offset does not reach the margin.
            (&*file.name, Source::from("\n".repeat(first_line) + &file.text[bytes]))
        });
        let cache = ariadne::FnCache::new(|_: &&str| Err::<String, _>("not a file of this program"))
            .with_sources(excerpts.collect());
        let mut drawn = Vec::new();
        report.finish().write(cache, &mut drawn).expect("writing to memory cannot fail");
        String::from_utf8_lossy(&drawn).lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    pub fn to_json(&self) -> serde_json::Value {
        let Diagnostic { code, message, labels, notes, help, .. } = &self.diagnostic;
        let place = |span: Span| {
            let file = self.sources.file(span);
            (&file.name, file.position(span.start), file.position(span.end))
        };
        let labels = labels.iter().filter(|label| !label.text.is_empty()).map(|label| {
            let (file, (line, column), _) = place(label.span);
            json!({ "message": label.text, "file": file, "line": line, "column": column })
        });
        let (file, (line, column), (end_line, end_column)) = place(self.diagnostic.span());
        json!({
            "severity": if self.diagnostic.is_error() { "error" } else { "warning" },
            "code": code.id(),
            "message": message,
            "file": file,
            "line": line,
            "column": column,
            "end_line": end_line,
            "end_column": end_column,
            "labels": labels.collect::<Vec<_>>(),
            "notes": notes,
            "help": help,
        })
    }

    /// The file of a span, and the index and bytes of the lines from its first label to its last.
    /// ariadne indexes all that it is given, which for a large file of data takes long.
    fn excerpt(&self, span: Span) -> (&File, usize, Range<usize>) {
        let file = self.sources.file(span);
        let spans = self.diagnostic.labels.iter().map(|label| label.span);
        let labelled = spans.filter(|&it| self.sources.file(it).base == file.base).fold(span, Span::to);
        let Range { start, end } = file.range(labelled);
        // The end of a file is drawn on the line before it.
        let (first_line, start) = file.line_at(start.min(file.text.len().saturating_sub(1)));
        let end = file.text[end..].find('\n').map_or(file.text.len(), |length| end + length + 1);
        (file, first_line, start..end)
    }

    /// A span in its file's excerpt, cut to its first line so that a label never frames a whole body.
    fn locate(&self, span: Span) -> (&str, Range<usize>) {
        let (file, first_line, excerpt) = self.excerpt(span);
        let range = file.range(span);
        let start = first_line + range.start - excerpt.start;
        (&file.name, start..start + file.text[range].lines().next().unwrap_or_default().len())
    }

    fn is_too_wide(&self, span: Span) -> bool {
        let file = self.sources.file(span);
        let (_, start) = file.line_at(file.range(span).start);
        file.text[start..].lines().next().is_some_and(|line| line.len() > WIDEST_DRAWN)
    }

    fn home(&self) -> &File {
        self.sources.file(self.diagnostic.span())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.sources.place(self.diagnostic.span()), self.diagnostic.message)
    }
}

impl std::error::Error for Report {}

impl miette::Diagnostic for Report {
    fn code(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.diagnostic.code.id()))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(if self.diagnostic.is_error() { miette::Severity::Error } else { miette::Severity::Warning })
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        self.diagnostic.help.as_ref().map(|help| Box::new(help) as _)
    }

    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        Some(&self.home().text)
    }

    /// miette gives a diagnostic one source, so labels in other files are left out.
    fn labels(&self) -> Option<Box<dyn Iterator<Item = miette::LabeledSpan> + '_>> {
        let home = self.home();
        let here =
            self.diagnostic.labels.iter().filter(|label| self.sources.file(label.span).base == home.base);
        Some(Box::new(here.map(|label| miette::LabeledSpan::at(home.range(label.span), &label.text))))
    }
}
