//! The one record behind every error and warning, and helpers for wording them.

use super::{Code, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// The change that a help speaks of, for an editor to make.
#[derive(Clone, Debug)]
pub enum Fix {
    /// Replaces the first `old` within a span.
    Write { within: Span, old: String, new: String },
    /// Adds an arm for each pattern to a `match`.
    AddArms { to: Span, patterns: Vec<String> },
}

impl Fix {
    pub fn span(&self) -> Span {
        let (Fix::Write { within: span, .. } | Fix::AddArms { to: span, .. }) = self;
        *span
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub message: String,
    /// The place of the fault, then the places that explain it. Never empty.
    pub labels: Vec<Label>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    pub fix: Option<Box<Fix>>,
}

impl Diagnostic {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Diagnostic {
        let labels = vec![Label { span, text: String::new() }];
        Diagnostic {
            code,
            message: shortened(message.into()),
            labels,
            notes: Vec::new(),
            help: None,
            fix: None,
        }
    }

    /// Words the label at the fault itself.
    pub fn here(&mut self, text: impl Into<String>) -> &mut Diagnostic {
        self.labels[0].text = shortened(text.into());
        self
    }

    pub fn label(&mut self, span: Span, text: impl Into<String>) -> &mut Diagnostic {
        self.labels.push(Label { span, text: shortened(text.into()) });
        self
    }

    pub fn note(&mut self, text: impl Into<String>) -> &mut Diagnostic {
        self.notes.push(shortened(text.into()));
        self
    }

    pub fn help(&mut self, text: impl Into<String>) -> &mut Diagnostic {
        self.help = Some(shortened(text.into()));
        self
    }

    /// Offers the candidate that `name` is most likely a misspelling of.
    pub fn suggest<'a>(&mut self, name: &str, among: impl IntoIterator<Item = &'a str>) -> &mut Diagnostic {
        match closest(name, among) {
            Some(candidate) => self.mean(name, candidate),
            None => self,
        }
    }

    /// Offers another word for the one at the fault.
    pub fn mean(&mut self, written: &str, meant: &str) -> &mut Diagnostic {
        self.rewrite(self.span(), written, meant).help(format!("did you mean `{meant}`?"))
    }

    pub fn rewrite(
        &mut self,
        within: Span,
        old: impl Into<String>,
        new: impl Into<String>,
    ) -> &mut Diagnostic {
        self.fix = Some(Fix::Write { within, old: old.into(), new: new.into() }.into());
        self
    }

    pub fn span(&self) -> Span {
        self.labels[0].span
    }

    pub fn severity(&self) -> Severity {
        if self.code.id().starts_with('W') { Severity::Warning } else { Severity::Error }
    }

    pub fn is_error(&self) -> bool {
        self.severity() == Severity::Error
    }
}

/// Leaves out the middle of wording that quotes something huge, such as a name or the reason of a failure.
pub fn shortened(text: String) -> String {
    const LONGEST: usize = 8000;
    const LONGEST_LINE: usize = 2000;
    /// The characters that stay at each end.
    const KEPT: usize = 150;
    if text.len() <= LONGEST && text.lines().all(|line| line.len() <= LONGEST_LINE) {
        return text;
    }
    let mut starts = text.char_indices().map(|(start, _)| start);
    match (starts.nth(KEPT), starts.nth_back(KEPT)) {
        (Some(head), Some(tail)) => format!("{} … {}", &text[..head], &text[tail..]),
        _ => text,
    }
}

/// Names longer than this, in bytes, get no suggestions: the distance takes quadratic time.
const LONGEST_COMPARED: usize = 200;

/// Whether a word is one slip of the fingers from a name, letter case aside. Short names are too alike to tell.
pub fn is_slip_for(word: &str, name: &str) -> bool {
    word.len() <= LONGEST_COMPARED
        && strsim::osa_distance(&word.to_lowercase(), &name.to_lowercase()) <= usize::from(name.len() > 3)
}

/// The nearest candidate within one edit for every three characters, letter case aside.
pub fn closest<'a>(name: &str, among: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST_COMPARED {
        return None;
    }
    let wanted = name.to_lowercase();
    let allowed = wanted.chars().count() / 3;
    among
        .into_iter()
        .filter(|&candidate| candidate != name && candidate.len().abs_diff(name.len()) <= 2 * allowed)
        .map(|candidate| (strsim::osa_distance(&wanted, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// The question that offers the nearest candidate, if one is near.
pub fn suggestion<'a>(name: &str, among: impl IntoIterator<Item = &'a str>) -> Option<String> {
    closest(name, among).map(|near| format!("did you mean `{near}`?"))
}

/// "1 slot", "2 slots".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and c", cut short when the list is long.
pub fn enumerate(items: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    const SHOWN: usize = 8;
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > SHOWN + 1 {
        let hidden = items.split_off(SHOWN).len();
        items.push(format!("{hidden} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {conjunction} {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Like `enumerate`, with each name in backticks.
pub fn enumerate_names(names: impl IntoIterator<Item = impl std::fmt::Display>, conjunction: &str) -> String {
    enumerate(names.into_iter().map(|name| format!("`{name}`")), conjunction)
}

/// Puts diagnostics in source order, and keeps the first of each code at each place.
pub fn put_in_order(diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.sort_by_key(|diagnostic| (diagnostic.span(), diagnostic.code));
    diagnostics.dedup_by_key(|diagnostic| (diagnostic.span(), diagnostic.code));
}
