//! Reads a program's files and follows their imports.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::modules::{add_modules, is_declared_in, words_in};
use crate::check::Checker;
use crate::formats::file::{Unreadable, read_text};
use crate::formats::import::Imports;
use crate::formats::json_schema::is_json_schema;
use crate::formats::rdf;
use crate::formats::zeus::is_zeus;
use crate::source::{Code, Diagnostic, Sources, Span, disk, has_extension};
use crate::syntax::ast::{Declaration, ExprKind, Statement, StatementKind};
use crate::syntax::parse;
use crate::tils::{Scripts, is_script};

/// The most bytes in all the files of a program.
const MAX_PROGRAM: u32 = 1 << 30;
const MAX_IMPORT_DEPTH: usize = 1000;

/// Whether a file's name is that of a program or an ontology.
pub fn is_source(path: &Path) -> bool {
    has_extension(path, "agent") || is_foreign(path)
}

/// Whether it is that of a script or an ontology.
pub fn is_foreign(path: &Path) -> bool {
    is_script(path) || is_ontology(path)
}

/// A JSON Schema has the extension of JSON-LD.
fn is_ontology(path: &Path) -> bool {
    is_zeus(path) || rdf::is_ontology(path)
}

/// The text of a program, or of an ontology in the encoding that it declares.
pub fn read_source(path: &Path) -> Result<String, Unreadable> {
    let text = if rdf::is_ontology(path) { rdf::text_of(path, &Sources::default()) } else { read_text(path) };
    text.map_err(|unreadable| match super::recording::is_recording(path) {
        true => Unreadable::new(path, "it is a recording, which `tila replay`, `repl` and `view` open"),
        false => unreadable,
    })
}

/// The text of a file that is imported `depth` deep, or why the program cannot have it.
pub fn read_import(path: &Path, depth: usize, checker: &Checker) -> Result<String, String> {
    if depth > MAX_IMPORT_DEPTH || checker.sources.size() > MAX_PROGRAM {
        return Err(format!(
            "a program has at most {} MiB, in imports at most {MAX_IMPORT_DEPTH} deep",
            MAX_PROGRAM >> 20
        ));
    }
    read_source(path).map_err(|unreadable| unreadable.to_string())
}

/// The files that some code imports, found without parsing the rest of it.
pub fn imports_in(path: &Path, code: &str) -> Vec<PathBuf> {
    let lines: String = code.split_inclusive('\n').filter(|line| line.contains("import")).collect();
    let statements = parse(&Sources::default().add("", lines, false), &mut Vec::new());
    imports_among(path, &statements).filter_map(|(imported, _)| imported).collect()
}

/// Each import with its place. One that is no plain text names no file.
fn imports_among(path: &Path, statements: &[Statement]) -> impl Iterator<Item = (Option<PathBuf>, Span)> {
    statements.iter().filter_map(move |statement| {
        let StatementKind::Declaration(declaration) = &statement.kind else { return None };
        let Declaration::Import(name) = &**declaration else { return None };
        let ExprKind::Text(relative) = &name.kind else { return Some((None, name.span)) };
        Some((Some(path.with_file_name("").join(&**relative)), name.span))
    })
}

pub fn add_ontology(path: &Path, text: String, checker: &mut Checker, imports: &mut Imports) {
    if is_json_schema(path, &text) {
        imports.add_json_schema(checker, path, text)
    } else if is_zeus(path) {
        imports.add_zeus(checker, path, text)
    } else {
        imports.add_rdf(checker, path, text, super::ontologies::classify)
    }
}

pub fn refuse_import(checker: &mut Checker, span: Span, message: String) {
    let mut diagnostic = Diagnostic::new(Code::Unreadable, span, message);
    diagnostic.note("a path is relative to the file that imports it");
    checker.diagnostics.push(diagnostic);
    checker.excuse_unknown_entities();
}

/// What becomes of the ontologies among a program's files.
pub enum Ontologies<'a> {
    Added(&'a mut Imports),
    /// Only listed, each with the place of its import.
    SetAside(&'a mut Vec<(PathBuf, Span)>),
}

/// Where a load starts.
pub enum Root<'a> {
    /// A file with its text, which need not be what the disk has.
    File(&'a Path, String),
    /// Files that a program with no text of its own imports.
    Imports(&'a [PathBuf]),
}

/// The statements of a program, each file's after those of the files that it imports. A file counts once.
pub fn load(
    root: Root,
    checker: &mut Checker,
    scripts: &mut Scripts,
    ontologies: Ontologies,
) -> Vec<Statement> {
    let (seen, statements, words) = Default::default();
    let mut loader = Loader { checker, scripts, ontologies, seen, statements, words };
    match root {
        Root::File(path, text) => {
            loader.seen.extend(disk::canonical(path));
            loader.file(path, text, 0);
        }
        Root::Imports(paths) => {
            for path in paths {
                // A file that cannot be read is blamed by its name.
                let name = loader.checker.sources.add("<ontology>", path.display().to_string(), false);
                loader.import(path, name.whole(), 1);
            }
        }
    }
    loader.words.retain(|word| !is_declared_in(&loader.statements, word));
    add_modules(loader.checker, loader.words);
    loader.statements
}

struct Loader<'a> {
    checker: &'a mut Checker,
    scripts: &'a mut Scripts,
    ontologies: Ontologies<'a>,
    seen: HashSet<PathBuf>,
    statements: Vec<Statement>,
    /// Those that ask for modules of the library.
    words: Vec<&'static str>,
}

impl Loader<'_> {
    fn file(&mut self, path: &Path, text: String, depth: usize) {
        if is_script(path) {
            return self.scripts.import(self.checker, path, text, &read_import);
        }
        if is_ontology(path) {
            return match &mut self.ontologies {
                Ontologies::Added(imports) => add_ontology(path, text, self.checker, imports),
                Ontologies::SetAside(list) => list.push((path.into(), Span::default())),
            };
        }
        let file = self.checker.sources.add(path.display().to_string(), text, false);
        let statements = parse(&file, &mut self.checker.diagnostics);
        for (imported, span) in imports_among(path, &statements) {
            match imported {
                Some(imported) => self.import(&imported, span, depth + 1),
                None => {
                    refuse_import(self.checker, span, "an import names its file with a plain text".into())
                }
            }
        }
        self.words.extend(words_in(&file));
        self.statements.extend(statements);
    }

    fn import(&mut self, path: &Path, span: Span, depth: usize) {
        if disk::canonical(path).is_some_and(|path| !self.seen.insert(path)) {
            return;
        }
        if let Ontologies::SetAside(list) = &mut self.ontologies
            && is_ontology(path)
        {
            return list.push((path.into(), span));
        }
        match read_import(path, depth, self.checker) {
            Ok(text) => self.file(path, text, depth),
            Err(why) => refuse_import(self.checker, span, why),
        }
    }
}
