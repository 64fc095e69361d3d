//! Renames a declaration with all its mentions. The result is checked before it is offered: every name
//! must mean what it meant, and there must be no new error.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gen_lsp_types::{Range, RenameParams, TextDocumentPositionParams, TextEdit, Uri, WorkspaceEdit};

use super::Refusal;
use super::navigation::{add_programs, mentions_in, programs_that_see};
use super::program::{Place, Program};
use super::workspace::Workspace;
use crate::check::{Meaning, Mention};
use crate::source::Span;
use crate::syntax::{leading_name, names_in};

pub fn prepare(workspace: &mut Workspace, place: TextDocumentPositionParams) -> Result<Range, Refusal> {
    let (program, offset) = workspace.locate(&place).ok_or_else(no_name)?;
    let (mention, _) = renamable(&program, offset)?;
    Ok(program.page(mention.span).range(mention.span))
}

pub fn rename(workspace: &mut Workspace, asked: RenameParams) -> Result<WorkspaceEdit, Refusal> {
    let (program, offset) = workspace.locate(&asked.text_document_position_params).ok_or_else(no_name)?;
    let (mention, declared) = renamable(&program, offset)?;
    let new = asked.new_name.trim();
    check_spelling(&mention.name, new)?;
    let seeing = programs_that_see(workspace, &program, mention);
    let found = mentions_in(&seeing, program.place(declared), &mention.name);
    let change = Change::of(&found, new);
    // A file may be shared with a program in which the name is another's.
    let mut affected = seeing.clone();
    for (path, _) in change.texts.iter().filter(|(path, _)| path != program.place(declared).0) {
        add_programs(workspace, &mut affected, workspace.main_files_of(path));
    }
    for before in &affected {
        check_understood(before, &mention.name)?;
        let after =
            workspace.try_out(&before.main, &change.texts, None).map_err(|why| Refusal(why.to_string()))?;
        change.check_harmless(before, &after, new)?;
    }
    let mut changes = HashMap::<Uri, Vec<TextEdit>>::new();
    for (program, span) in found.into_values() {
        let page = program.page(span);
        page.uri().into_iter().for_each(|uri| changes.entry(uri).or_default().push(page.edit(span, new)));
    }
    Ok(WorkspaceEdit { changes: Some(changes), ..Default::default() })
}

fn no_name() -> Refusal {
    Refusal("there is no declared name here".into())
}

/// The mention at an offset, and its declaration.
fn renamable(program: &Program, offset: u32) -> Result<(&Mention, Span), Refusal> {
    let mention = program.index().at(offset).ok_or_else(no_name)?;
    let refuse = |why: &str| Err(Refusal(format!("`{}` {why}", mention.name)));
    let Some(declared) = mention.declared else { return refuse("is built into the language") };
    let is_written =
        program.index().at(declared.start).is_some_and(|it| it.span == declared && it.name == mention.name);
    match program.page(declared) {
        page if page.file.library => refuse("belongs to the standard library"),
        page if !page.is_code() => refuse(&format!(
            "is imported from {}, which gives it its name",
            program.name_place(program.source_of(mention).unwrap_or(declared))
        )),
        _ if !is_written => refuse("is built into the language"),
        _ if matches!(mention.meaning, Meaning::Free(_)) => {
            refuse("is free in this construction, so its name matters wherever that is executed")
        }
        _ => Ok((mention, declared)),
    }
}

fn check_spelling(old: &str, new: &str) -> Result<(), Refusal> {
    let is_capitalised = |name: &str| name.starts_with(char::is_uppercase);
    let why = match leading_name(new).filter(|(length, name)| *length == new.len() && &**name != "_") {
        None => "is not a name; a keyword, or a name with spaces or signs in it, goes in backticks",
        Some((_, name)) if is_capitalised(&name) == is_capitalised(old) => return Ok(()),
        Some(_) if is_capitalised(old) => {
            "must start with a capital, as agents, types, functions and constants do"
        }
        Some(_) => "must start in lower case, as variables and slots do",
    };
    Err(Refusal(format!("`{new}` {why}")))
}

/// An error can keep the checker from a name, which may then be a mention too.
fn check_understood(program: &Program, old: &str) -> Result<(), Refusal> {
    let has_errors = program.noted.checked.has_errors();
    let pages = program.pages.iter().filter(|page| has_errors && page.is_code() && !page.file.library);
    let mut spans =
        pages.flat_map(|page| names_in(&page.file)).filter(|name| &*name.text == old).map(|name| name.span);
    match spans.find(|span| program.index().at(span.start).is_none_or(|mention| mention.span != *span)) {
        Some(span) => Err(Refusal(format!(
            "an error hides what `{old}` means at {}; mend that first",
            program.name_place(span)
        ))),
        None => Ok(()),
    }
}

/// The files after the rename.
#[derive(Default)]
struct Change<'a> {
    texts: Vec<(PathBuf, Rc<str>)>,
    /// Where each name that is replaced ends, before and after.
    ends: BTreeMap<Place<'a>, usize>,
}

impl<'a> Change<'a> {
    fn of(found: &BTreeMap<Place<'a>, (&'a Program, Span)>, new: &str) -> Change<'a> {
        let (mut change, found) = (Change::default(), Vec::from_iter(found));
        for in_file in found.chunk_by(|((one, _), _), ((other, _), _)| one == other) {
            let (&(path, _), &(program, span)) = in_file[0];
            let (old, mut text, mut done) = (&program.page(span).file.text, String::new(), 0);
            for &(&(_, start), &(_, span)) in in_file {
                text.extend([&old[done..start], new]);
                done = start + (span.end - span.start) as usize;
                change.ends.insert((path, done), text.len());
            }
            change.texts.push((path.into(), (text + &old[done..]).into()));
        }
        change
    }

    fn moved<'p>(&self, (path, byte): Place<'p>) -> Place<'p> {
        let ends: &BTreeMap<(&Path, usize), usize> = &self.ends;
        let last = ends.range((path, 0)..=(path, byte)).next_back();
        (path, last.map_or(byte, |(&(_, before), &after)| after + byte - before))
    }

    fn check_harmless(&self, before: &Program, after: &Program, new: &str) -> Result<(), Refusal> {
        let known: BTreeSet<_> =
            before.diagnostics().iter().map(|it| (self.moved(before.place(it.span())), it.code)).collect();
        let mut errors = after.diagnostics().iter().filter(|it| it.is_error());
        if let Some(error) = errors.find(|it| !known.contains(&(after.place(it.span()), it.code))) {
            let place = after.name_place(error.span());
            return Err(Refusal(format!("the name `{new}` would be an error at {place}: {}", error.message)));
        }
        let mut meant: BTreeMap<_, _> = meanings(before)
            .map(|(it, declared)| {
                (self.moved(before.place(it.span)), (it, declared.map(|it| self.moved(it))))
            })
            .collect();
        let changed = meanings(after)
            .find(|(it, declared)| meant.remove(&after.place(it.span)).is_none_or(|it| it.1 != *declared));
        let changed =
            changed.map(|(it, _)| (after, it)).or_else(|| Some((before, meant.into_values().next()?.0)));
        changed.map_or(Ok(()), |(program, Mention { name, span, .. })| {
            Err(Refusal(format!(
                "the name `{new}` would change what `{name}` means at {}",
                program.name_place(*span)
            )))
        })
    }
}

/// Each mention outside the library, with the place of its declaration.
fn meanings(program: &Program) -> impl Iterator<Item = (&Mention, Option<Place<'_>>)> {
    let own = program.index().0.iter().filter(|it| !program.page(it.span).file.library);
    own.map(|mention| (mention, mention.declared.map(|span| program.place(span))))
}
