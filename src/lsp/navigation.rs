//! From a name to its declaration, and to everywhere that it is mentioned.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use gen_lsp_types::{DocumentHighlight, Location, Range, ReferenceParams, TextDocumentPositionParams, Uri};

use super::page::{line_end, line_start};
use super::program::{Place, Program};
use super::workspace::Workspace;
use crate::check::{Meaning, Mention};
use crate::driver::imports_in;
use crate::source::{Span, disk};

pub fn definition(workspace: &mut Workspace, place: TextDocumentPositionParams) -> Option<Location> {
    let (program, offset) = workspace.locate(&place)?;
    if let Some(mention) = program.index().at(offset) {
        return program.location(program.source_of(mention)?);
    }
    let page = program.page(Span::new(offset, offset));
    let (text, byte) = (&page.file.text, page.byte(offset));
    let imported = imports_in(&page.path, &text[line_start(text, byte)..line_end(text, byte)]).pop()?;
    let uri = Uri::from_file_path(disk::canonical(&imported)?).ok()?;
    Some(Location { uri, range: Range::default() })
}

pub fn references(workspace: &mut Workspace, asked: ReferenceParams) -> Option<Vec<Location>> {
    let (program, offset) = workspace.locate(&asked.text_document_position_params)?;
    let mention = program.index().at(offset)?;
    let (declared, programs) = (mention.declared?, programs_that_see(workspace, &program, mention));
    let mut found = mentions_in(&programs, program.place(declared), &mention.name);
    found.remove(&program.place(declared));
    let source = program.source_of(mention).filter(|_| asked.context.include_declaration);
    found.extend(source.map(|span| (program.place(span), (&*program, span))));
    Some(found.values().filter_map(|(program, span)| program.location(*span)).collect())
}

pub fn highlights(
    workspace: &mut Workspace,
    place: TextDocumentPositionParams,
) -> Option<Vec<DocumentHighlight>> {
    let (program, offset) = workspace.locate(&place)?;
    let mention = program.index().at(offset)?;
    let (page, programs) = (program.page(mention.span), [program.clone()]);
    let found = mentions_in(&programs, program.place(mention.declared?), &mention.name);
    let own = found.iter().filter(|((path, _), _)| *path == page.path);
    Some(own.map(|(_, (_, span))| DocumentHighlight { range: page.range(*span), kind: None }).collect())
}

/// The program of a mention, and the others of the workspace that have its declaration.
pub fn programs_that_see(
    workspace: &mut Workspace,
    program: &Rc<Program>,
    mention: &Mention,
) -> Vec<Rc<Program>> {
    let home = program.page(mention.declared.unwrap_or(mention.span));
    let mut programs = vec![program.clone()];
    if !home.file.library && !is_private(program, mention) {
        workspace.survey();
        add_programs(workspace, &mut programs, workspace.main_files_of(&home.path));
    }
    programs
}

pub fn add_programs(workspace: &mut Workspace, programs: &mut Vec<Rc<Program>>, mains: Vec<PathBuf>) {
    for main in mains {
        if programs.iter().all(|known| known.main != main) {
            programs.extend(workspace.program(&main));
        }
    }
}

/// Whether only one file can mention it. A parameter can name an argument anywhere, and a `let` at the top
/// of a file reaches into the script of its importer.
fn is_private(program: &Program, mention: &Mention) -> bool {
    let (Meaning::Local(_), Some(declared)) = (&mention.meaning, mention.declared) else { return false };
    let (page, is_parameter) =
        (program.page(declared), program.checker().declaration_of(&mention.meaning) != Some(declared));
    let line = &page.file.text[line_start(&page.file.text, page.byte(declared.start))..];
    !is_parameter && line.starts_with([' ', '\t'])
}

/// Each mention of what is declared at a place, once, with a program that has it.
pub fn mentions_in<'a>(
    programs: &'a [Rc<Program>],
    (path, byte): Place,
    name: &str,
) -> BTreeMap<Place<'a>, (&'a Program, Span)> {
    let mut found = BTreeMap::new();
    for program in programs {
        let Some(start) = program.page_at(path).map(|page| page.file.span(byte..byte).start) else {
            continue;
        };
        let named = || program.index().0.iter().filter(|it| &*it.name == name);
        let family =
            named().find(|it| it.declared.is_some_and(|span| span.start == start)).and_then(|it| it.family);
        // What the library does with its own names is of use only to whoever reads the library.
        let reads_library = program.pages.iter().all(|page| page.file.library);
        let is_shown = |mention: &&Mention| reads_library || !program.page(mention.span).file.library;
        for mention in named().filter(|it| family.is_some() && it.family == family).filter(is_shown) {
            found.entry(program.place(mention.span)).or_insert((&**program, mention.span));
        }
    }
    found
}
