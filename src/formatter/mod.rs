//! Lays out Tila source in the one style of `spec/formatting.md`. It knows no types and no files.

mod document;
mod marks;
mod style;
mod tree;

use tree::Page;

use crate::source::{Code, Diagnostic, File, Sources, Span};

/// The formatted text of a file, with `\n` for every line break, or the errors that prevent it.
///
/// The text has been read back, and has the file's tree and comments. Like parsing, this needs the
/// stack of `driver::with_stack`.
pub fn format(file: &File) -> Result<String, Vec<Diagnostic>> {
    let page = Page::read(file)?;
    let text = style::page(&page).print();
    if text == file.text {
        return Ok(text);
    }
    let result = Sources::default().add(&*file.name, &*text, false);
    let start = Span::new(file.base, file.base);
    let place = match Page::read(&result) {
        Ok(formatted) => page.difference(&formatted),
        Err(_) => Some(page.statements.iter().find(|it| !survives(it)).map_or(start, |it| it.first().span)),
    };
    let Some(place) = place else { return Ok(text) };
    let mut diagnostic =
        Diagnostic::new(Code::NotFormatted, place.max(start), "formatting would change what this means");
    diagnostic.help("a name that is also a keyword can depend on the line breaks around it; rename it, or put it in backticks");
    Err(vec![diagnostic])
}

/// Whether a statement still parses when it has been formatted.
fn survives(statement: &tree::Tree) -> bool {
    Page::read(&Sources::default().add("", style::tree(statement).print(), false)).is_ok()
}
