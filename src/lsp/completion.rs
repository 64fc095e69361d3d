//! What can be typed at the cursor, and the parameters of the call that it is in.

use std::path::Path;

use gen_lsp_types::{
    CompletionItem, CompletionItemKind as Kind, CompletionItemTextEdit, CompletionList, Documentation,
    ParameterInformation, SignatureHelp, SignatureInformation, TextDocumentPositionParams,
};

use super::hover::{documentation, markdown};
use super::page::{Page, line_start};
use super::program::Program;
use super::typing::{Bracket, Open, Surroundings, name_start, repaired};
use super::workspace::Workspace;
use crate::check::{Category, Description, Meaning, Offer};
use crate::driver::is_source;
use crate::source::Span;
use crate::source::disk::{self, Item};
use crate::syntax::{KEYWORDS, leading_name, written_name};

/// The most items in one answer. With more, the client is told to ask again as the name grows.
const OFFERED: usize = 500;

/// The keywords that a new name follows.
const NAMING: [&str; 15] = [
    "action",
    "agent",
    "concept",
    "const",
    "enum",
    "federation",
    "fn",
    "individual",
    "let",
    "protocol",
    "recipe",
    "relation",
    "role",
    "task",
    "var",
];
const EVENTS: [&str; 9] =
    ["start", "inform", "request", "disconfirm", "cfp", "propose", "subscribe", "not_understood", "failure"];

pub fn completion(workspace: &mut Workspace, place: TextDocumentPositionParams) -> Option<CompletionList> {
    let page = workspace.page(&workspace.path_of(&place.text_document.uri)).filter(Page::is_code)?;
    let (text, cursor) = (&page.file.text, page.byte_at(place.position));
    let (surroundings, mut start) = (Surroundings::at(text, cursor), name_start(text, cursor));
    let before = text[line_start(text, start)..start].trim();
    let (mut items, mut is_incomplete) = (Vec::new(), false);
    match surroundings.open.last() {
        _ if surroundings.comment.is_some() => {}
        Some(Open { bracket: Bracket::Text, items: starts }) if before.starts_with("import") => {
            start = starts[0] + text[starts[0]..cursor].rfind('/').map_or(0, |slash| slash + 1);
            items = files_in(&page.path.with_file_name("").join(&text[starts[0]..start]), &page.path);
        }
        Some(Open { bracket: Bracket::Text, .. }) => {}
        _ if NAMING.contains(&before) || text[start..cursor].starts_with(|it: char| it.is_ascii_digit()) => {}
        _ if before == "on" || before.ends_with(" on") => {
            items = EVENTS.map(|event| item(event, Kind::Event)).into()
        }
        _ => (items, is_incomplete) = names(workspace, &page, &surroundings, start, cursor)?,
    }
    for (rank, item) in items.iter_mut().enumerate() {
        let edit = page.edit(
            page.file.span(start..cursor),
            &item.insert_text.take().unwrap_or_else(|| item.label.clone()),
        );
        item.filter_text = text[start..cursor].starts_with('`').then(|| format!("`{}", item.label));
        (item.text_edit, item.sort_text) =
            (Some(CompletionItemTextEdit::TextEdit(edit)), Some(format!("{rank:04}")));
    }
    Some(CompletionList { is_incomplete, items, ..Default::default() })
}

fn item(label: &str, kind: Kind) -> CompletionItem {
    CompletionItem { label: label.into(), kind: Some(kind), ..Default::default() }
}

fn files_in(folder: &Path, importer: &Path) -> Vec<CompletionItem> {
    let offer = |(name, found): (String, Item)| match found {
        _ if name.starts_with('.') || folder.join(&name) == importer => None,
        Item::Folder => Some(item(&format!("{name}/"), Kind::Folder)),
        _ => is_source(Path::new(&name)).then(|| item(&name, Kind::File)),
    };
    disk::list(folder, OFFERED).into_iter().filter_map(offer).collect()
}

/// The names and keywords, and whether there are more.
fn names(
    workspace: &mut Workspace,
    page: &Page,
    surroundings: &Surroundings,
    start: usize,
    cursor: usize,
) -> Option<(Vec<CompletionItem>, bool)> {
    let text = &page.file.text;
    let (whole, name) = repaired(text, start, cursor);
    let program = checked_at(workspace, page, whole, name)?;
    let dot = text[..start].trim_end_matches(' ').strip_suffix('.').filter(|before| !before.ends_with('.'));
    let mut offers = match dot {
        Some(before) => program
            .checker()
            .offers_after_dot(text[name_start(text, before.len())..before.len()].trim_matches('`')),
        None => program.checker().offers(),
    };
    let is_incomplete = offers.len() > OFFERED;
    if is_incomplete {
        let typed = text[start..cursor].trim_start_matches('`').to_lowercase();
        offers.retain(|offer| offer.name.to_lowercase().contains(&typed));
        offers.sort_by_key(|offer| !offer.name.to_lowercase().starts_with(&typed));
        offers.truncate(OFFERED);
    }
    let takes_expression = dot.is_none() && program.checker().wants_expression();
    let call = Call::around(text, surroundings)
        .filter(|it| takes_expression && text[it.current()..start].trim().is_empty());
    let mut items = call.map_or(Vec::new(), |call| call.argument_names(&program));
    items.extend(offers.iter().map(|offer| offered(&program, offer)));
    items.extend(KEYWORDS.iter().filter(|_| takes_expression).map(|keyword| item(keyword, Kind::Keyword)));
    Some((items, is_incomplete))
}

/// The program of a page, with another text for it, and with notes on the name at `cursor`.
fn checked_at(workspace: &mut Workspace, page: &Page, text: String, cursor: Span) -> Option<Program> {
    let (main, texts) = (workspace.home_of(&page.path), [(page.path.clone(), text.into())]);
    workspace.try_out(&main, &texts, Some((&page.path, cursor))).ok()
}

fn offered(program: &Program, Offer { name, meaning, is_method }: &Offer) -> CompletionItem {
    let insert_text = Some(written_name(name).into());
    let Some(meaning) = meaning else {
        return CompletionItem {
            insert_text,
            ..item(name, if *is_method { Kind::Method } else { Kind::Field })
        };
    };
    let description = program.checker().description(name, meaning);
    let kind = match description.category {
        Category::Variable => Kind::Variable,
        Category::Slot => Kind::Field,
        Category::Constant => Kind::Constant,
        Category::Function => Kind::Function,
        Category::Concept | Category::Relation | Category::Type => Kind::Struct,
        Category::Variant => Kind::EnumMember,
        Category::Enum => Kind::Enum,
        Category::Agent => Kind::Class,
        Category::Contract => Kind::Interface,
    };
    let (detail, documentation) = (Some(on_one_line(&description)), documented(program, name, meaning));
    CompletionItem { insert_text, detail, documentation, ..item(name, kind) }
}

fn on_one_line(description: &Description) -> String {
    description.heading.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

fn documented(program: &Program, name: &str, meaning: &Meaning) -> Option<Documentation> {
    documentation(program, name, meaning).map(|text| Documentation::MarkupContent(markdown(text)))
}

pub fn signatures(workspace: &mut Workspace, place: TextDocumentPositionParams) -> Option<SignatureHelp> {
    let page = workspace.page(&workspace.path_of(&place.text_document.uri)).filter(Page::is_code)?;
    let text = &page.file.text;
    let mut surroundings = Surroundings::at(text, page.byte_at(place.position));
    while surroundings.innermost()? != Bracket::Block && Call::around(text, &surroundings).is_none() {
        surroundings.open.pop();
    }
    let call = Call::around(text, &surroundings)?;
    let program = checked_at(workspace, &page, text.clone(), page.file.span(call.callee.clone()))?;
    let callees = program.checker().callees(call.name());
    let signature = |meaning: &Meaning| {
        let description = program.checker().description(call.name(), meaning);
        let by_name = description
            .parameters
            .iter()
            .position(|(name, _)| Some(name) == call.label(call.current()).as_ref());
        let parameter = |(_, text): &(_, String)| ParameterInformation {
            label: text.clone().into(),
            documentation: None,
        };
        let signature = SignatureInformation {
            label: on_one_line(&description),
            documentation: documented(&program, call.name(), meaning),
            parameters: Some(description.parameters.iter().map(parameter).collect()),
            active_parameter: Some((by_name.unwrap_or(call.arguments.len() - 1) as u32).into()),
        };
        (signature, description.parameters.len() >= call.arguments.len())
    };
    let (signatures, fits): (Vec<_>, Vec<bool>) = callees.iter().map(signature).unzip();
    let active = fits.iter().position(|&fits| fits).unwrap_or(0);
    let active_parameter = signatures.get(active)?.active_parameter;
    Some(SignatureHelp { signatures, active_signature: Some(active as u32), active_parameter })
}

/// A call whose parentheses are the innermost brackets.
struct Call<'a> {
    text: &'a str,
    callee: std::ops::Range<usize>,
    /// Where each argument starts, up to the one with the cursor.
    arguments: &'a [usize],
}

impl<'a> Call<'a> {
    fn around(text: &'a str, surroundings: &'a Surroundings) -> Option<Call<'a>> {
        let arguments = &surroundings.open.last().filter(|it| it.bracket == Bracket::Round)?.items;
        let callee = name_start(text, arguments[0] - 1)..arguments[0] - 1;
        let is_declared = NAMING.contains(&text[line_start(text, callee.start)..callee.start].trim());
        Some(Call { text, callee, arguments })
            .filter(|call| call.name().starts_with(char::is_uppercase) && !is_declared)
    }

    fn name(&self) -> &str {
        self.text[self.callee.clone()].trim_matches('`')
    }

    fn current(&self) -> usize {
        self.arguments[self.arguments.len() - 1]
    }

    /// The name of the argument that starts at a byte, if it has one.
    fn label(&self, start: usize) -> Option<std::rc::Rc<str>> {
        let argument = self.text[start..].trim_start();
        leading_name(argument)
            .filter(|(length, _)| argument[*length..].trim_start().starts_with(':'))
            .map(|it| it.1)
    }

    /// Those that have not been given yet. The overloads of the library are chosen by position.
    fn argument_names(&self, program: &Program) -> Vec<CompletionItem> {
        let callees = program.checker().callees(self.name());
        let [callee @ (Meaning::Function(_) | Meaning::Shape(_) | Meaning::Kind(_))] = &callees[..] else {
            return Vec::new();
        };
        let earlier: Vec<_> =
            self.arguments[..self.arguments.len() - 1].iter().map(|&start| self.label(start)).collect();
        let parameters =
            program.checker().description(self.name(), callee).parameters.into_iter().enumerate();
        let left = parameters.filter(|(at, (name, _))| {
            earlier.get(*at) != Some(&None) && !earlier.contains(&Some(name.clone()))
        });
        let argument = |(_, (name, text)): (usize, (std::rc::Rc<str>, String))| CompletionItem {
            insert_text: Some(format!("{}: ", written_name(&name))),
            detail: Some(text),
            ..item(&format!("{name}:"), Kind::Property)
        };
        left.map(argument).collect()
    }
}
