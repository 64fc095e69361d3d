//! The open documents, and the programs that they belong to.
//!
//! The text of a document stands in for its file in `source::disk`, so every reader of every format sees it.
//! A checked program is kept for as long as none of its files has changed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use gen_lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    TextDocumentContentChangeEvent as Change, TextDocumentItem, TextDocumentPositionParams, Uri,
};
use indexmap::IndexMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::importers::Importers;
use super::library;
use super::page::{BYTE_ORDER_MARK, Encoding, Page};
use super::program::Program;
use crate::driver::editing::{Noted, Rechecker, note_library};
use crate::driver::{Unreadable, read_source};
use crate::source::{File, Sources, Span, disk};
use crate::tils::is_script;

#[derive(Clone)]
pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub has_mark: bool,
    pub has_crlf: bool,
}

pub struct Workspace {
    folders: Vec<PathBuf>,
    encoding: Encoding,
    library: Option<PathBuf>,
    /// The one that was edited last comes last.
    pub documents: IndexMap<PathBuf, Document>,
    importers: Importers,
    rechecker: Rechecker,
    /// By their main files.
    programs: HashMap<PathBuf, Rc<Program>>,
}

pub fn local_path(uri: &Uri) -> Option<PathBuf> {
    Some(disk::identity(&uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?))
}

impl Workspace {
    pub fn new(folders: Vec<PathBuf>, encoding: Encoding) -> Workspace {
        disk::allow_buffers();
        let (documents, importers, rechecker, programs) = Default::default();
        Workspace { folders, encoding, library: library::folder(), documents, importers, rechecker, programs }
    }

    /// A document that is no file gets a name in the first folder, which its imports are then relative to.
    pub fn path_of(&self, uri: &Uri) -> PathBuf {
        local_path(uri).unwrap_or_else(|| {
            let folder = self.folders.first().cloned().unwrap_or_else(|| disk::identity(Path::new(".")));
            let open = self.documents.iter().find(|(_, it)| it.uri == *uri).map(|(path, _)| path.clone());
            open.unwrap_or_else(|| {
                folder.join(utf8_percent_encode(uri.as_str(), NON_ALPHANUMERIC).to_string())
            })
        })
    }

    pub fn open(&mut self, DidOpenTextDocumentParams { text_document }: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, language_id, version, text } = text_document;
        let mut path = self.path_of(&uri);
        if local_path(&uri).is_none() && (language_id.as_str() == "tils" || is_script(Path::new(uri.path())))
        {
            path.set_extension("tils");
        }
        self.set_text(path, uri, version, &text);
        self.survey();
    }

    pub fn change(
        &mut self,
        DidChangeTextDocumentParams { text_document, content_changes }: DidChangeTextDocumentParams,
    ) {
        let (uri, version) = (text_document.text_document_identifier.uri, text_document.version);
        let path = self.path_of(&uri);
        for change in content_changes {
            let text = match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => Some(whole.text),
                Change::TextDocumentContentChangePartial(part) => self.page(&path).and_then(|page| {
                    let (old, Document { has_mark, has_crlf, .. }) =
                        (&page.file.text, page.document.as_ref()?);
                    let [before, after] =
                        [&old[..page.byte_at(part.range.start)], &old[page.byte_at(part.range.end)..]]
                            .map(|it| it.replace('\n', if *has_crlf { "\r\n" } else { "\n" }));
                    Some(
                        String::from_iter(has_mark.then_some(BYTE_ORDER_MARK))
                            + &before
                            + &part.text
                            + &after,
                    )
                }),
            };
            text.into_iter().for_each(|text| self.set_text(path.clone(), uri.clone(), version, &text));
        }
        if local_path(&uri).is_some() {
            self.importers.reread(&path);
        }
    }

    fn set_text(&mut self, path: PathBuf, uri: Uri, version: i32, text: &str) {
        let unmarked = text.strip_prefix(BYTE_ORDER_MARK);
        let document =
            Document { uri, version, has_mark: unmarked.is_some(), has_crlf: text.contains("\r\n") };
        // The pages of a program remember this much of a document.
        if self.documents.shift_remove(&path).is_some_and(|old| old.has_mark != document.has_mark) {
            self.programs.clear();
        }
        disk::replace_buffer(&path, Some(unmarked.unwrap_or(text).into()));
        self.documents.insert(path, document);
    }

    pub fn close(&mut self, DidCloseTextDocumentParams { text_document }: DidCloseTextDocumentParams) {
        let path = self.path_of(&text_document.uri);
        self.documents.shift_remove(&path);
        disk::replace_buffer(&path, None);
        self.survey();
    }

    pub fn change_folders(&mut self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        self.folders.retain(|folder| !removed.contains(folder));
        self.folders.extend(added);
        self.survey();
    }

    /// Catches up with files that have come, gone or changed on the disk.
    pub fn survey(&mut self) {
        let files =
            self.documents.iter().filter(|(_, it)| it.uri.scheme() == "file").map(|(path, _)| &**path);
        self.importers.survey(&self.folders, &files.collect::<Vec<_>>());
    }

    pub fn is_in_library(&self, path: &Path) -> bool {
        self.library.as_ref().is_some_and(|folder| path.starts_with(folder))
    }

    pub fn main_files_of(&self, path: &Path) -> Vec<PathBuf> {
        self.importers.programs_of(path)
    }

    /// The main file of the program that a file is seen as a part of. Of several, an open one goes first, then
    /// the nearest, then a `main.agent`.
    pub fn home_of(&self, path: &Path) -> PathBuf {
        if let Some(folder) = self.library.as_ref().filter(|_| self.is_in_library(path)) {
            return folder.clone();
        }
        let preference = |main: &PathBuf| {
            let shared =
                main.components().zip(path.components()).take_while(|(one, other)| one == other).count();
            let is_open = self.documents.contains_key(main);
            (
                !is_open,
                Reverse(shared),
                main.components().count(),
                !main.ends_with("main.agent"),
                main.clone(),
            )
        };
        let mains = if is_script(path) { Vec::new() } else { self.main_files_of(path) };
        mains.into_iter().min_by_key(preference).unwrap_or_else(|| path.into())
    }

    /// The program with this main file, as it is now.
    pub fn program(&mut self, main: &Path) -> Result<Rc<Program>, Unreadable> {
        if let Some(kept) = self.programs.get(main).filter(|it| it.is_current()) {
            return Ok(kept.clone());
        }
        let program = Rc::new(self.check(main, None)?);
        self.programs.insert(main.into(), program.clone());
        Ok(program)
    }

    /// The program that a file is seen as a part of. If that has lost the file, the file is one of its own.
    pub fn program_around(&mut self, path: &Path) -> Result<Rc<Program>, Unreadable> {
        match self.program(&self.home_of(path)) {
            Ok(program) if program.page_at(path).is_some() || self.is_in_library(path) => Ok(program),
            _ => self.program(path),
        }
    }

    /// The program around a position, and the position's offset in it.
    pub fn locate(&mut self, place: &TextDocumentPositionParams) -> Option<(Rc<Program>, u32)> {
        let path = self.path_of(&place.text_document.uri);
        let program = self.program_around(&path).ok()?;
        let offset = program.page_at(&path)?.offset(place.position);
        Some((program, offset))
    }

    pub fn keep_only(&mut self, programs: &[Rc<Program>]) {
        self.programs.retain(|_, kept| programs.iter().any(|it| Rc::ptr_eq(it, kept)));
    }

    /// Checks a program as if some of its files had other texts.
    pub fn try_out(
        &mut self,
        main: &Path,
        texts: &[(PathBuf, Rc<str>)],
        cursor: Option<(&Path, Span)>,
    ) -> Result<Program, Unreadable> {
        let real: Vec<_> =
            texts.iter().map(|(path, text)| disk::replace_buffer(path, Some(text.clone()))).collect();
        let program = self.check(main, cursor);
        texts.iter().zip(real).for_each(|((path, _), text)| _ = disk::replace_buffer(path, text));
        program
    }

    fn check(&mut self, main: &Path, cursor: Option<(&Path, Span)>) -> Result<Program, Unreadable> {
        let noted: Noted =
            if self.is_in_library(main) { note_library() } else { self.rechecker.check(main, cursor)? };
        let pages = noted.checked.sources().files().map(|file| self.page_of(file.clone())).collect();
        Ok(Program::new(main.into(), noted, pages))
    }

    /// A file on its own, for what needs no check.
    pub fn page(&self, path: &Path) -> Option<Page> {
        let file = Sources::default().add(path.display().to_string(), read_source(path).ok()?, false);
        Some(Page::new(path.into(), file, self.documents.get(path).cloned(), self.encoding))
    }

    fn page_of(&self, file: Arc<File>) -> Page {
        let path = match file.library {
            true => self.library.clone().unwrap_or_default().join(&file.name),
            false => disk::identity(Path::new(&file.name)),
        };
        Page::new(path.clone(), file, self.documents.get(&path).cloned(), self.encoding)
    }
}
