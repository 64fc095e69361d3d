//! A checked program, with its files as the client sees them.

use std::cell::{OnceCell, RefMut};
use std::path::{Path, PathBuf};

use gen_lsp_types::Location;

use super::page::Page;
use crate::check::{Checker, Index, Meaning, Mention};
use crate::driver::editing::Noted;
use crate::formats::import::Remark;
use crate::source::{Code, Diagnostic, Span};

/// A byte of a file. Unlike an offset, it is the same in every program that has the file.
pub type Place<'a> = (&'a Path, usize);

pub struct Program {
    pub main: PathBuf,
    pub noted: Noted,
    /// In the order of their offsets.
    pub pages: Vec<Page>,
    index: OnceCell<Index>,
}

impl Program {
    pub fn new(main: PathBuf, noted: Noted, pages: Vec<Page>) -> Program {
        Program { main, noted, pages, index: OnceCell::new() }
    }

    /// A file that could not be read may be there by now.
    pub fn is_current(&self) -> bool {
        self.noted.inputs.are_unchanged() && self.diagnostics().iter().all(|it| it.code != Code::Unreadable)
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.noted.checked.diagnostics()
    }

    pub fn checker(&self) -> RefMut<'_, Checker> {
        self.noted.checked.checker()
    }

    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| self.checker().mentions())
    }

    pub fn page(&self, span: Span) -> &Page {
        &self.pages[self.pages.partition_point(|page| page.file.base <= span.start).saturating_sub(1)]
    }

    pub fn page_at(&self, path: &Path) -> Option<&Page> {
        self.pages.iter().find(|page| page.path == path)
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        self.page(span).location(span)
    }

    /// What an RDF ontology says of the term that a name means.
    pub fn remark(&self, name: &str, meaning: &Meaning) -> Option<&Remark> {
        let is_imported = !self.page(self.checker().declaration_of(meaning)?).is_code();
        self.noted
            .remarks
            .get(name)
            .filter(|_| is_imported && matches!(meaning, Meaning::Shape(_) | Meaning::Function(_)))
    }

    /// The place to show for the declaration of a name.
    pub fn source_of(&self, mention: &Mention) -> Option<Span> {
        self.remark(&mention.name, &mention.meaning).and_then(|remark| remark.place).or(mention.declared)
    }

    pub fn place(&self, span: Span) -> Place<'_> {
        let page = self.page(span);
        (&page.path, page.byte(span.start))
    }

    /// A place for a message, such as `main.agent:12`.
    pub fn name_place(&self, span: Span) -> String {
        let page = self.page(span);
        let name = page.path.file_name().unwrap_or_default().to_string_lossy();
        format!("{name}:{}", page.range(span).start.line + 1)
    }
}
