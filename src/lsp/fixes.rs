//! Quick fixes: the `Fix` that a diagnostic carries, as an edit.

use gen_lsp_types::{CodeAction, CodeActionKind, CodeActionParams, TextEdit, WorkspaceEdit};

use super::diagnostics::{convert, lying_in};
use super::page::{Page, line_start};
use super::workspace::Workspace;
use crate::source::{Diagnostic, Fix, count};

/// Those of the diagnostics on the lines that are asked about.
pub fn quick_fixes(workspace: &mut Workspace, asked: CodeActionParams) -> Option<Vec<CodeAction>> {
    let path = workspace.path_of(&asked.text_document.uri);
    let is_wanted = |kind: &CodeActionKind| matches!(kind, CodeActionKind::QuickFix | CodeActionKind::Empty);
    let program = workspace.program_around(&path).ok()?;
    let page = program
        .page_at(&path)
        .filter(|_| asked.context.only.is_none_or(|kinds| kinds.iter().any(is_wanted)))?;
    let action = |diagnostic: &Diagnostic| {
        let (fix, range) = (diagnostic.fix.as_deref()?, page.range(diagnostic.span()));
        let is_near = range.start.line <= asked.range.end.line && asked.range.start.line <= range.end.line;
        let is_own = program.page(fix.span()).path == path;
        let (title, edit) = edit_for(fix, page).filter(|_| is_near && is_own)?;
        let changes = Some([(page.uri()?, vec![edit])].into());
        Some(CodeAction {
            title,
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: Some(vec![convert(&program, diagnostic)]),
            is_preferred: Some(true),
            edit: Some(WorkspaceEdit { changes, ..Default::default() }),
            ..Default::default()
        })
    };
    Some(lying_in(&program, page).filter_map(action).collect())
}

fn edit_for(fix: &Fix, page: &Page) -> Option<(String, TextEdit)> {
    let (text, start, end) = (&page.file.text, page.byte(fix.span().start), page.byte(fix.span().end));
    match fix {
        Fix::Write { old, new, .. } => {
            let at = start + text[start..end].find(old)?;
            let title = format!("Replace `{}` with `{}`", old.trim(), new.trim());
            Some((title, page.edit(page.file.span(at..at + old.len()), new)))
        }
        Fix::AddArms { patterns, .. } => {
            let arms = text[start..end].strip_suffix('}')?;
            let (at, close) = (start + arms.trim_end().len(), start + arms.len());
            let indent = |byte| {
                text[line_start(text, byte)..]
                    .chars()
                    .take_while(|it| matches!(it, ' ' | '\t'))
                    .collect::<String>()
            };
            let new = patterns.iter().map(|pattern| format!("{pattern} => fail \"not written yet\""));
            let new = if text[at..close].contains('\n') {
                let is_first = line_start(text, at) <= start;
                let indent =
                    indent(close) + if !is_first && indent(at).starts_with('\t') { "\t" } else { "  " };
                new.map(|arm| format!("\n{indent}{arm}")).collect()
            } else {
                format!(
                    "{} {}",
                    if text[..at].ends_with(['{', ',']) { "" } else { "," },
                    new.collect::<Vec<_>>().join(", ")
                )
            };
            Some((
                format!("Add {}", count(patterns.len(), "missing arm")),
                page.edit(page.file.span(at..at), &new),
            ))
        }
    }
}
