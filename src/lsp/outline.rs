//! The declarations of one file, as a tree.

use gen_lsp_types::{DocumentSymbol, DocumentSymbolParams, SymbolKind as Kind};

use super::page::Page;
use super::workspace::Workspace;
use crate::source::Span;
use crate::syntax::ast::{Declaration, Member, Name, Slot, Statement, StatementKind};
use crate::syntax::parse;

pub fn outline(workspace: &mut Workspace, asked: DocumentSymbolParams) -> Option<Vec<DocumentSymbol>> {
    let page = workspace.page(&workspace.path_of(&asked.text_document.uri)).filter(Page::is_code)?;
    Some(symbols(&page, &parse(&page.file, &mut Vec::new())))
}

fn symbols(page: &Page, statements: &[Statement]) -> Vec<DocumentSymbol> {
    statements.iter().flat_map(|statement| declared_by(page, statement)).collect()
}

fn declared_by(page: &Page, statement: &Statement) -> Vec<DocumentSymbol> {
    let part = |name: &Name, kind| symbol(page, name, kind, name.span, Vec::new());
    let slot = |slot: &Slot| symbol(page, &slot.name, Kind::Field, slot.span, Vec::new());
    let heading = |span: Span| {
        let words = page.file.text[page.byte(span.start)..page.byte(span.end)].split_whitespace();
        Name { text: words.collect::<Vec<_>>().join(" ").into(), span }
    };
    let whole = |name: &Name, kind, parts| vec![symbol(page, name, kind, statement.span, parts)];
    let declaration = match &statement.kind {
        StatementKind::Declaration(declaration) => &**declaration,
        StatementKind::Var { name, .. } => return whole(name, Kind::Variable, Vec::new()),
        StatementKind::Let { pattern, .. } => {
            return pattern.variable().map_or(Vec::new(), |name| whole(name, Kind::Variable, Vec::new()));
        }
        _ => return Vec::new(),
    };
    match declaration {
        Declaration::Ontology(name, block) => whole(name, Kind::Namespace, symbols(page, &block.statements)),
        Declaration::Agent(agent) => whole(&agent.name, Kind::Class, symbols(page, &agent.body.statements)),
        Declaration::Enum { name, variants, .. } => {
            whole(name, Kind::Enum, variants.iter().map(|(name, _)| part(name, Kind::EnumMember)).collect())
        }
        Declaration::Concept(concept) => {
            let slots = concept
                .members
                .iter()
                .filter_map(|it| if let Member::Slot(own) = it { Some(slot(own)) } else { None });
            whole(&concept.name, Kind::Struct, slots.collect())
        }
        Declaration::Relation { name, slots, .. } => {
            whole(name, Kind::Struct, slots.iter().map(slot).collect())
        }
        Declaration::Individuals(names) => names.iter().map(|name| part(name, Kind::Constant)).collect(),
        Declaration::Const { name, .. } => whole(name, Kind::Constant, Vec::new()),
        Declaration::Function(function) => whole(&function.name, Kind::Function, Vec::new()),
        Declaration::Trigger(trigger) => {
            whole(&trigger.name.clone().unwrap_or_else(|| heading(trigger.span)), Kind::Event, Vec::new())
        }
        Declaration::Rule(rule) => {
            whole(&heading(Span::new(statement.span.start, rule.head.span.end)), Kind::Operator, Vec::new())
        }
        Declaration::Role { name, .. } => whole(name, Kind::Interface, Vec::new()),
        Declaration::Protocol(protocol) => {
            let states = protocol
                .parts
                .iter()
                .skip(1)
                .flat_map(|it| &it.names)
                .map(|name| part(name, Kind::EnumMember));
            whole(&protocol.name, Kind::Interface, states.collect())
        }
        Declaration::Process(name, _) => whole(name, Kind::Module, Vec::new()),
        Declaration::Test(name, _) => {
            whole(&heading(Span::new(statement.span.start, name.span.end)), Kind::Method, Vec::new())
        }
        _ => Vec::new(),
    }
}

#[allow(deprecated, reason = "the record cannot be built without its field `deprecated`")]
fn symbol(page: &Page, name: &Name, kind: Kind, whole: Span, parts: Vec<DocumentSymbol>) -> DocumentSymbol {
    DocumentSymbol {
        name: name.text.to_string(),
        detail: None,
        kind,
        tags: None,
        deprecated: None,
        range: page.range(whole.to(name.span)),
        selection_range: page.range(name.span),
        children: (!parts.is_empty()).then_some(parts),
    }
}
