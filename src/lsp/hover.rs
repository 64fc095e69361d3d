//! What a name is: its declaration, its type in TIL, and what its author wrote about it.

use gen_lsp_types::{Contents, Hover, MarkupContent, MarkupKind, TextDocumentPositionParams};

use super::page::{line_end, line_start};
use super::program::Program;
use super::typing::Surroundings;
use super::workspace::Workspace;
use crate::check::{Description, Meaning};
use crate::formats::import::Remark;
use crate::source::Span;

pub fn hover(workspace: &mut Workspace, place: TextDocumentPositionParams) -> Option<Hover> {
    let (program, offset) = workspace.locate(&place)?;
    let mention = program.index().at(offset)?;
    let Description { heading, til, letters, .. } =
        program.checker().description(&mention.name, &mention.meaning);
    let letters = letters.map_or(String::new(), |letters| format!(", or {letters}"));
    let parts = [
        Some(format!("```tila\n{heading}\n```")),
        til.map(|til| format!("TIL type: `{til}`{letters}")),
        documentation(&program, &mention.name, &mention.meaning),
    ];
    let value = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    Some(Hover {
        contents: Contents::MarkupContent(markdown(value)),
        range: Some(program.page(mention.span).range(mention.span)),
    })
}

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// In Markdown: the comment at a declaration, or what an ontology says of its term.
pub fn documentation(program: &Program, name: &str, meaning: &Meaning) -> Option<String> {
    if let Some(Remark { iri, text, .. }) = program.remark(name, meaning) {
        return Some(escaped(format!("{}\n\n`{iri}`", text.as_deref().unwrap_or_default()).trim_start()));
    }
    let declared = program.checker().declaration_of(meaning)?;
    comment_at(program, declared).map(|comment| escaped(&comment))
}

/// The comment after a declaration on its line, or else the lines of comment just above it. Both belong
/// to the first thing that a line declares.
fn comment_at(program: &Program, declared: Span) -> Option<String> {
    let page = program.page(declared);
    let (text, byte) = (&page.file.text, page.byte(declared.start));
    let (start, end) = (line_start(text, byte), line_end(text, byte));
    if !page.is_code() || !text[start..byte].chars().all(|it| it.is_whitespace() || it.is_ascii_lowercase()) {
        return None;
    }
    let above = text[..start].lines().rev().map(str::trim).take_while(|line| line.starts_with("--"));
    let mut lines: Vec<&str> = above.collect();
    lines.reverse();
    lines.extend(Surroundings::of(text, start..end).comment.map(|at| &text[at..end]));
    let words: Vec<&str> = lines.iter().map(|line| line.trim_start_matches('-').trim()).collect();
    Some(words.join("\n")).filter(|comment| !comment.trim().is_empty())
}

/// Keeps code in backticks, and lets nothing else become a link, an image, HTML or emphasis.
fn escaped(text: &str) -> String {
    let mut markdown = String::new();
    for line in text.lines() {
        let parts: Vec<&str> = line.trim().split('`').collect();
        let has_code =
            parts.len() % 2 == 1 && parts.iter().skip(1).rev().skip(1).all(|part| !part.is_empty());
        let mut is_code = false;
        for character in line.trim().chars() {
            if character == '`' && has_code {
                is_code = !is_code;
            } else if !is_code && "\\`*[]<>#~".contains(character) {
                markdown.push('\\');
            }
            markdown.push(character);
        }
        markdown.push('\n');
    }
    markdown.trim_end().into()
}
