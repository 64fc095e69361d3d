//! A checker for any number of texts. Each leaves something behind in it, so it is renewed now and then.

use std::sync::Arc;

use super::Remark;
use crate::check::Checker;
use crate::formats::content::VOCABULARY;
use crate::source::{File, Span};
use crate::syntax;

/// How many bytes of content one copy of the checker takes. Each text counts as a hundred more.
const CAPACITY: usize = 256 << 10;

pub struct Workshop {
    /// It has the ontology and the built-in vocabulary, and has seen no content.
    pub pristine: Checker,
    pub checker: Checker,
    pub checks: usize,
    taken: usize,
    /// Where the files that the ontology's owner also has end.
    shared: u32,
}

/// A clone of `Sources` would share its list of files, and so grow with every text.
fn copy(checker: &Checker) -> Checker {
    let mut copy = checker.clone();
    copy.sources = checker.sources.fork();
    copy
}

impl Workshop {
    pub fn new(ontology: &Checker) -> Workshop {
        let mut pristine = copy(ontology);
        let shared = pristine.sources.size();
        let file = pristine.sources.add(VOCABULARY.0, VOCABULARY.1, true);
        let statements = syntax::parse(&file, &mut pristine.diagnostics);
        pristine.add_vocabulary(&statements);
        assert!(pristine.diagnostics.is_empty(), "the vocabulary has faults: {:?}", pristine.diagnostics);
        Workshop { pristine, checker: Checker::default(), checks: 0, taken: usize::MAX, shared }
    }

    /// Makes a text the next one to be checked.
    pub fn begin(&mut self, text: &str) -> Arc<File> {
        if self.taken > CAPACITY {
            (self.checker, self.taken) = (copy(&self.pristine), 0);
        }
        self.taken += text.len() + 100;
        self.checks += 1;
        self.checker.diagnostics.clear();
        self.checker.sources.add("<content>", text, false)
    }

    /// Takes the diagnostics of the text at `whole`, with only the labels that can be shown.
    pub fn remarks(&mut self, whole: Span) -> Vec<Remark> {
        const MOST: usize = 20;
        let mut diagnostics = std::mem::take(&mut self.checker.diagnostics);
        diagnostics.sort_by_key(|it| (!it.is_error(), it.span(), it.code));
        diagnostics.dedup_by_key(|it| (it.span(), it.code));
        let remark = |mut diagnostic: crate::source::Diagnostic| {
            let span = Some(diagnostic.span()).filter(|&span| whole.contains(span)).unwrap_or(whole);
            diagnostic.labels[0].span = Span::default();
            diagnostic.labels.retain(|label| label.span.end < self.shared);
            Remark {
                range: (span.start - whole.start) as usize..(span.end - whole.start) as usize,
                diagnostic,
            }
        };
        diagnostics.into_iter().take(MOST).map(remark).collect()
    }
}
