//! Lays out Tila and TIL-Script in the one style of `spec/formatting.md`. It knows no types and no files.

mod document;
mod marks;
mod script;
mod sites;
mod style;
mod tree;

use std::path::Path;

use script::Script;
pub use sites::{Site, replaced, sites};
use tree::{Page, Tree};

use crate::source::{Code, Diagnostic, File, Sources, Span};
use crate::tils::is_script;

/// The formatted text of a file, with `\n` for every line break, or the errors that prevent it.
///
/// The text has been read back, and has the file's tree and comments. Like parsing, this needs the
/// stack of `driver::with_stack`.
pub fn format(file: &File) -> Result<String, Vec<Diagnostic>> {
    if is_script(Path::new(&file.name)) {
        let script = Script::read(file)?;
        let compare =
            |result: &File| Script::read(result).map_or(Some(Span::default()), |it| script.difference(&it));
        return verified(file, script.print(), &compare);
    }
    let page = Page::read(file)?;
    let compare = |result: &File| match Page::read(result) {
        Ok(formatted) => page.difference(&formatted),
        Err(_) => Some(
            page.statements.iter().find(|it| !survives(it)).map_or(Span::default(), |it| it.first().span),
        ),
    };
    let text = style::page(&page).print();
    verified(file, text, &compare)
}

/// `compare` gives the place in the file that its new text has changed.
fn verified(
    file: &File,
    text: String,
    compare: &dyn Fn(&File) -> Option<Span>,
) -> Result<String, Vec<Diagnostic>> {
    let change = (text != file.text).then(|| compare(&Sources::default().add("", &*text, false)));
    let Some(place) = change.flatten() else { return Ok(text) };
    let place = place.max(Span::new(file.base, file.base));
    let mut diagnostic =
        Diagnostic::new(Code::NotFormatted, place, "formatting would change what this means");
    diagnostic.help("a name that is also a keyword can depend on the line breaks around it; rename it, or put it in backticks");
    Err(vec![diagnostic])
}

/// Whether a statement still parses when it has been formatted.
fn survives(statement: &Tree) -> bool {
    Page::read(&Sources::default().add("", style::tree(statement).print(), false)).is_ok()
}
