//! Checks a program again and again while it is edited. What no edit to its code can change, the library
//! and the ontologies, is checked once and then copied.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::load::{Ontologies, Root, add_ontology, load, read_import, refuse_import};
use super::{Checked, Unreadable, add_modules, library_checker, modules, read_source};
use crate::check::{Checker, Tests};
use crate::formats::import::{Imports, Remarks};
use crate::source::disk::{self, Stamp};
use crate::source::{Code, File, Sources, Span};
use crate::syntax::ast::Statement;
use crate::tils::{self, Scripts};

/// How many lists of ontologies are kept.
const KEPT: usize = 4;

/// The files that something was made from, as they were then.
pub struct Inputs(Vec<(PathBuf, Stamp)>);

impl Inputs {
    fn of(sources: &Sources, others: impl IntoIterator<Item = PathBuf>) -> Inputs {
        let read = sources.files().filter(|file| !file.library).map(|file| PathBuf::from(&file.name));
        Inputs(read.chain(others).map(|path| (path.clone(), disk::stamp(&path))).collect())
    }

    pub fn are_unchanged(&self) -> bool {
        self.0.iter().all(|(path, stamp)| disk::stamp(path) == *stamp)
    }
}

/// A checker that has the library and some ontologies, and nothing else.
struct Prelude {
    ontologies: Vec<PathBuf>,
    /// For each of them, why it cannot be read.
    refusals: Vec<Option<String>>,
    checker: Checker,
    remarks: Rc<Remarks>,
    inputs: Inputs,
}

impl Prelude {
    fn of(ontologies: Vec<PathBuf>) -> Prelude {
        let (mut checker, mut imports) = (library_checker(), Imports::with_remarks());
        let add = |path: &PathBuf| {
            let text = read_import(path, 1, &checker);
            text.map(|text| add_ontology(path, text, &mut checker, &mut imports)).err()
        };
        let refusals = ontologies.iter().map(add).collect();
        // What an ontology lacks may turn up beside it.
        let lacks_file =
            checker.diagnostics.iter().any(|it| matches!(it.code, Code::MissingImport | Code::BadSchema));
        let folders = ontologies.iter().filter(|_| lacks_file).map(|path| path.with_file_name(""));
        let inputs = Inputs::of(&checker.sources, ontologies.iter().cloned().chain(folders));
        Prelude { ontologies, refusals, checker, remarks: imports.remarks.unwrap_or_default().into(), inputs }
    }
}

/// A program that has been checked with its tests, and with notes on its names.
pub struct Noted {
    pub checked: Checked,
    pub remarks: Rc<Remarks>,
    pub inputs: Inputs,
}

/// The preludes of the programs that were checked last, the latest first.
#[derive(Default)]
pub struct Rechecker(Vec<Prelude>);

impl Rechecker {
    /// `cursor` is a name that is being typed: its file, and its bytes there.
    pub fn check(&mut self, path: &Path, cursor: Option<(&Path, Span)>) -> Result<Noted, Unreadable> {
        let text = read_source(path)?;
        if tils::is_script(path) {
            let checked = super::check_text(path, text).strict();
            return Ok(Noted { inputs: Inputs::of(checked.sources(), []), checked, remarks: Rc::default() });
        }
        // Which ontologies it imports shows only when it is loaded. They are usually those of last time.
        let guess = self.0.first().map_or(Vec::new(), |latest| latest.ontologies.clone());
        let mut loaded = self.load(guess, path, text.clone());
        let wanted: Vec<PathBuf> = loaded.ontologies.iter().map(|(path, _)| path.clone()).collect();
        if wanted != self.0[0].ontologies {
            loaded = self.load(wanted, path, text);
        }
        let (prelude, Draft { mut checker, mut scripts, statements, ontologies }) = (&self.0[0], loaded);
        for ((_, span), why) in ontologies.iter().zip(&prelude.refusals) {
            why.iter().for_each(|why| refuse_import(&mut checker, *span, why.clone()));
        }
        if let Some((path, Span { start, end })) = cursor {
            let is_it = |file: &File| !file.library && disk::identity(Path::new(&file.name)) == path;
            let base = checker.sources.files().find(|file| is_it(file)).map(|file| file.base);
            base.into_iter().for_each(|base| checker.place_cursor(Span::new(base + start, base + end)));
            // Any name of the library may be the one that is meant.
            add_modules(&mut checker, modules::capitalised_words());
        }
        scripts.export(&mut checker);
        checker.tests = Tests::All;
        checker.add_program(&statements);
        let mut inputs = Inputs::of(&checker.sources, []);
        inputs.0.extend(prelude.inputs.0.iter().cloned());
        Ok(Noted { checked: Checked::of(checker, scripts), remarks: prelude.remarks.clone(), inputs })
    }

    fn load(&mut self, ontologies: Vec<PathBuf>, path: &Path, text: String) -> Draft {
        let kept = self.0.iter().position(|it| it.ontologies == ontologies).map(|at| self.0.remove(at));
        let prelude = kept.filter(|it| it.inputs.are_unchanged()).unwrap_or_else(|| Prelude::of(ontologies));
        let (mut checker, mut scripts) = (prelude.checker.clone(), Scripts::default());
        self.0.insert(0, prelude);
        self.0.truncate(KEPT);
        checker.sources = checker.sources.fork();
        checker.take_notes();
        let mut ontologies = Vec::new();
        let statements =
            load(Root::File(path, text), &mut checker, &mut scripts, Ontologies::SetAside(&mut ontologies));
        Draft { checker, scripts, statements, ontologies }
    }
}

/// A program whose code has been read, with the ontologies that it imports and where.
struct Draft {
    checker: Checker,
    scripts: Scripts,
    statements: Vec<Statement>,
    ontologies: Vec<(PathBuf, Span)>,
}

/// The whole standard library, for whoever reads its source.
pub fn note_library() -> Noted {
    let mut checker = library_checker();
    checker.take_notes();
    Noted {
        checked: super::check_rest_of_library(checker),
        remarks: Rc::default(),
        inputs: Inputs(Vec::new()),
    }
}
