//! Follows `owl:imports` among local files.
//!
//! An import is looked for in Protégé's catalog, then as a path, and then by the IRIs that the files
//! around the importer give themselves. Each file is read once, so imports may be circular.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::element::Element;
use super::location::{file_name, identity, local_path, unescape};
use super::sink::Sink;
use super::terms::Kind;
use super::vocabulary::{self, owl, rdf};
use super::xml::Pieces;
use super::{Builder, Reader, Syntax, is_ontology, text_of};
use crate::formats::Progress;
use crate::source::disk::{self, Item};
use crate::source::{Code, Diagnostic, Sources};

const CATALOG: &str = "catalog-v001.xml";
/// Bounds on the search of one folder, which may be a home directory.
const MAX_FOLDER_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 10_000;
const MAX_SEARCHED_BYTES: u64 = 128 << 20;

impl Reader<'_> {
    /// Reads what the file at `path`, which is all that has been read, imports.
    pub(super) fn follow_imports(&mut self, path: &Path) {
        if !self.builder.triples.iter().any(|triple| triple.predicate == owl::IMPORTS) {
            return;
        }
        let mut known = HashSet::<String>::from_iter(vocabulary::ALL.map(|(_, iri, _)| identity(iri).into()));
        known.extend(names(&self.builder, 0));
        let mut seen = HashSet::<PathBuf>::from_iter(disk::canonical(path));
        let mut folders = HashMap::new();
        let home = path.with_file_name("");
        let mut pending = VecDeque::from([(home.clone(), 0..self.builder.triples.len())]);
        while let Some((folder, triples)) = pending.pop_front() {
            for triple in triples {
                let triple = self.builder.triples[triple];
                if triple.predicate != owl::IMPORTS || self.builder.terms.kind(triple.object) != Kind::Iri {
                    continue;
                }
                let iri = self.builder.terms.text(triple.object).to_owned();
                if !known.insert(identity(&iri).into()) {
                    continue;
                }
                self.progress.begin(format!("looking for {iri}"), 0);
                let found = [&home, &folder].into_iter().find_map(|folder| {
                    folders.entry(folder.clone()).or_insert_with(|| Folder::open(folder)).find(&iri, &seen)
                });
                let Some(found) = found else {
                    let message = format!("the import <{iri}> is not among the local files");
                    let mut warning = Diagnostic::new(Code::MissingImport, triple.span, message);
                    warning.note("nothing is ever fetched, so its axioms are left out of the check");
                    warning.help("keep a copy in this file's folder; it is found by its ontology IRI");
                    self.diagnostics.push(warning);
                    continue;
                };
                if disk::canonical(&found).is_some_and(|path| !seen.insert(path)) {
                    continue;
                }
                match text_of(&found, self.sources) {
                    Ok(text) => {
                        let first = self.builder.triples.len();
                        self.file(&found, text);
                        known.extend(names(&self.builder, first));
                        pending.push_back((found.with_file_name(""), first..self.builder.triples.len()));
                    }
                    Err(why) => {
                        self.diagnostics.push(Diagnostic::new(Code::Unreadable, triple.span, why.to_string()))
                    }
                }
            }
        }
    }
}

/// The ontology and version IRIs that the triples from the `first` on give their file.
fn names(builder: &Builder, first: usize) -> Vec<String> {
    let triples = &builder.triples[first..];
    // A file may call the ontologies that it refers to ontologies too.
    let refers = [owl::IMPORTS, owl::PRIOR_VERSION, owl::BACKWARD_COMPATIBLE_WITH, owl::INCOMPATIBLE_WITH];
    let references = triples.iter().filter(|it| refers.contains(&it.predicate) && it.subject != it.object);
    let others = HashSet::<_>::from_iter(references.map(|triple| triple.object));
    let names =
        triples.iter().filter(|triple| !others.contains(&triple.subject)).filter_map(|triple| {
            match (triple.predicate, triple.object) {
                (rdf::TYPE, owl::ONTOLOGY) => Some(triple.subject),
                (owl::VERSION_IRI, version) => Some(version),
                _ => None,
            }
        });
    let iris = names.filter(|&name| builder.terms.kind(name) == Kind::Iri);
    iris.map(|name| identity(builder.terms.text(name)).into()).collect()
}

/// The ontologies in and under one folder. Files are opened only until the wanted one is found.
struct Folder {
    catalog: HashMap<String, PathBuf>,
    /// Nearest first, each with its size.
    unopened: VecDeque<(PathBuf, u64)>,
    opened: HashMap<String, PathBuf>,
    allowance: u64,
}

impl Folder {
    fn open(folder: &Path) -> Folder {
        let mut unopened = VecDeque::new();
        let (mut pending, mut room) = (VecDeque::from([(folder.to_owned(), 1)]), MAX_ENTRIES);
        while let Some((folder, depth)) = pending.pop_front() {
            let items = disk::list(&folder, room);
            room -= items.len();
            for (name, item) in items.into_iter().filter(|(name, _)| !name.starts_with('.')) {
                let path = folder.join(name);
                match item {
                    Item::Folder if depth < MAX_FOLDER_DEPTH => pending.push_back((path, depth + 1)),
                    Item::File(size) if is_ontology(&path) => unopened.push_back((path, size)),
                    _ => {}
                }
            }
        }
        let catalog = read_catalog(folder).unwrap_or_default();
        Folder { catalog, unopened, opened: HashMap::new(), allowance: MAX_SEARCHED_BYTES }
    }

    fn find(&mut self, iri: &str, seen: &HashSet<PathBuf>) -> Option<PathBuf> {
        let named = self.catalog.get(identity(iri)).cloned().into_iter().chain(local_path(iri));
        if let Some(path) = named.into_iter().find(|path| disk::is_file(path)) {
            return Some(path);
        }
        let wanted = file_name(iri).to_lowercase();
        let stem = |path: &Path| path.file_stem().map(|stem| stem.to_ascii_lowercase());
        let is_namesake = |path: &Path| stem(path) == stem(wanted.as_ref());
        self.unopened.make_contiguous().sort_by_cached_key(|(path, _)| !is_namesake(path));
        while !self.opened.contains_key(identity(iri))
            && let Some((path, size)) = self.unopened.pop_front()
        {
            let is_new = disk::canonical(&path).is_some_and(|path| !seen.contains(&path));
            if is_new && (is_namesake(&path) || size <= self.allowance) {
                self.allowance = self.allowance.saturating_sub(size);
                for name in names_of_file(&path).unwrap_or_default() {
                    self.opened.entry(name).or_insert_with(|| path.clone());
                }
            }
        }
        self.opened.get(identity(iri)).cloned()
    }
}

/// Runs `read` on a file that is no part of the document.
fn aside<T>(path: &Path, builder: &mut Builder, read: impl FnOnce(&mut Sink) -> Option<T>) -> Option<T> {
    let mut sources = Sources::default();
    let text = text_of(path, &sources).ok()?;
    read(&mut Sink::new(builder, path, &sources.add("", text, false), &Progress::default()))
}

fn names_of_file(path: &Path) -> Option<Vec<String>> {
    let mut builder = Builder::default();
    // A broken file is still found by what precedes its error, which is then reported.
    aside(path, &mut builder, |sink| {
        sink.text.contains("Ontology").then(|| drop(Syntax::of(path, sink.text).read(sink)))
    })?;
    Some(names(&builder, 0))
}

/// The `uri` entries of an XML catalog, each from an IRI to a path.
fn read_catalog(folder: &Path) -> Option<HashMap<String, PathBuf>> {
    let path = Some(folder.join(CATALOG)).filter(|path| disk::is_file(path))?;
    aside(&path, &mut Builder::default(), |sink| {
        let mut pieces = Pieces::new(sink).ok()?;
        let mut root = Element::root(&mut pieces, sink).ok()?;
        let mut entries = HashMap::new();
        while let Some(child) = root.next_child(&mut pieces, sink).ok()? {
            for entry in child.children.iter().chain([&child]) {
                if let (Some(name), Some(uri)) = (entry.attribute("name"), entry.attribute("uri")) {
                    let is_relative = !uri.starts_with(['/', '\\']);
                    let path = local_path(uri).or(is_relative.then(|| folder.join(unescape(uri))));
                    entries.extend(path.map(|path| (identity(name).to_owned(), path)));
                }
            }
        }
        Some(entries)
    })
}
