//! `tila fmt`, as an edit.

use gen_lsp_types::{DocumentFormattingParams, TextEdit};

use super::workspace::Workspace;
use crate::formatter::format;

/// The lines that stay at either end are left out, so that the editor's cursor and marks stay there too.
pub fn formatting(workspace: &mut Workspace, asked: DocumentFormattingParams) -> Option<Vec<TextEdit>> {
    let page = workspace.page(&workspace.path_of(&asked.text_document.uri))?;
    let (old, new) = (&page.file.text, format(&page.file).ok()?);
    let start = common_length(old.split_inclusive('\n'), new.split_inclusive('\n'));
    let kept =
        common_length(old[start..].split_inclusive('\n').rev(), new[start..].split_inclusive('\n').rev());
    let edit = page.edit(page.file.span(start..old.len() - kept), &new[start..new.len() - kept]);
    Some(Vec::from_iter((*old != new).then_some(edit)))
}

fn common_length<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
}
