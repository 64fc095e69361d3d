//! Turns schemas into the declarations of concepts and enums. Every span points into a schema's file.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::node::Node;
use super::references::{Documents, title};
use super::restrictions::{call, for_all, literal, test};
use crate::check::library_type;
use crate::formats::import::names::Names;
use crate::source::{Code, Diagnostic, Sources, Span, count};
use crate::syntax::ast::{Concept, Declaration, Expr, Member, Operator, Slot, Statement, Type, TypeKind};
use crate::syntax::build;

/// How deep arrays and maps nest in one slot, and how many schemas one value is held to.
const MAX_DEPTH: usize = 16;
const MAX_PARTS: usize = 1000;
const LEFT_OUT_SHOWN: usize = 8;
/// What the items of a list are called in its tests.
const ITEM: &str = "item";

/// What the schemas that a program has imported so far share.
#[derive(Default)]
pub struct Schemas {
    documents: Documents,
    /// By the place of the schema that they were declared for.
    declared: HashMap<Span, Sort>,
}

#[derive(Clone)]
pub enum Sort {
    Bool,
    Int,
    Real,
    Text,
    Time,
    /// With its variants.
    Enum(Rc<str>, Rc<[Rc<str>]>),
    Concept(Rc<str>),
    List(Box<Sort>),
    Map(Box<Sort>),
    Tuple(Vec<Sort>),
    Optional(Box<Sort>),
}

/// All the schemas that one value must fit, with `$ref` and `allOf` followed.
#[derive(Default)]
struct Parts {
    nodes: Vec<Rc<Node>>,
    /// The name of the first definition that was referred to before anything else was said.
    word: Option<String>,
    is_nullable: bool,
    /// The alternatives of an `anyOf` or a `oneOf` that has several besides `null`.
    choices: Vec<Rc<Node>>,
}

struct Importer<'a> {
    schemas: &'a mut Schemas,
    sources: &'a mut Sources,
    names: &'a mut Names,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// Concepts that have a name and no slots yet. A queue keeps a long chain of references off the stack.
    pending: VecDeque<(Rc<str>, Span, Parts)>,
    statements: Vec<Statement>,
    left_out: IndexMap<Span, &'static str>,
    /// How many more schemas the current slot may look at.
    budget: usize,
}

impl Schemas {
    /// `None` if the file is not JSON.
    pub fn declare(
        &mut self,
        path: &Path,
        text: String,
        sources: &mut Sources,
        names: &mut Names,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Vec<Statement>> {
        let root =
            self.documents.root(sources, path, || Ok(text)).map_err(|fault| diagnostics.push(*fault)).ok()?;
        let (pending, statements, left_out) = Default::default();
        let mut importer =
            Importer { schemas: self, sources, names, diagnostics, pending, statements, left_out, budget: 0 };
        let top = title(&root, path);
        let definitions = root.members("$defs").chain(root.members("definitions"));
        for (word, schema) in [(&top, &root)].into_iter().chain(definitions) {
            importer.budget = MAX_PARTS;
            let parts = importer.parts(std::slice::from_ref(schema));
            importer.sort(parts, word, 0);
        }
        while let Some((name, span, parts)) = importer.pending.pop_front() {
            importer.concept(name, span, parts);
        }
        importer.report_left_out();
        Some(importer.statements)
    }
}

impl Parts {
    fn first(&self, keyword: &str) -> Option<&Rc<Node>> {
        self.nodes.iter().find_map(|node| node.get(keyword))
    }

    /// The values that `enum` or `const` allows.
    fn values(&self) -> Vec<Rc<Node>> {
        let listed = self.first("enum").map(|it| it.items().to_vec());
        listed.unwrap_or_else(|| self.first("const").cloned().into_iter().collect())
    }

    /// The JSON types that it allows, apart from `null`. What it does not say is told from its other keywords.
    fn types(&self) -> IndexSet<&str> {
        let mut types = IndexSet::new();
        for node in self.nodes.iter().filter(|node| node.get("type").is_some()) {
            let own: IndexSet<&str> =
                node.list("type").iter().chain(node.get("type")).filter_map(|it| it.text()).collect();
            if types.is_empty()
                || own.is_subset(&types)
                || own.contains("integer") && types.contains("number")
            {
                types = own;
            }
        }
        if types.is_empty() {
            types.extend(self.values().iter().filter_map(|value| match value.scalar()? {
                serde_json::Value::Bool(_) => Some("boolean"),
                serde_json::Value::Number(number) => Some(if number.is_f64() { "number" } else { "integer" }),
                other => other.is_string().then_some("string"),
            }));
            let hints = [("properties", "object"), ("items", "array"), ("prefixItems", "array")];
            types.extend(
                hints.into_iter().filter(|(keyword, _)| self.first(keyword).is_some()).map(|(_, ty)| ty),
            );
        }
        types.shift_remove("null");
        if types.contains("number") {
            types.shift_remove("integer");
        }
        types
    }
}

fn is_null(schema: &Node) -> bool {
    schema.get("type").is_some_and(|it| it.text() == Some("null"))
        || schema.get("const").is_some_and(|it| it.is_null())
}

/// `log entry`, `log-entry` and `logEntry` are all `LogEntry`.
fn camel_case(words: &str) -> String {
    let capitalised = |word: &str| {
        word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
    };
    words.split(|it: char| !it.is_alphanumeric()).map(capitalised).collect()
}

impl Importer<'_> {
    fn parts(&mut self, schemas: &[Rc<Node>]) -> Parts {
        let (mut parts, mut seen) = (Parts::default(), HashSet::new());
        let mut pending: Vec<Rc<Node>> = schemas.iter().rev().cloned().collect();
        while let Some(node) = pending.pop().filter(|_| self.budget > 0) {
            if !seen.insert(node.span) {
                continue;
            }
            self.budget -= 1;
            pending.extend(node.list("allOf").iter().rev().cloned());
            let (nulls, choices): (Vec<_>, Vec<_>) =
                node.list("anyOf").iter().chain(node.list("oneOf")).cloned().partition(|it| is_null(it));
            parts.is_nullable |= !nulls.is_empty()
                || node.get("nullable").is_some_and(|it| it.is_true())
                || node.list("type").iter().any(|it| it.text() == Some("null"))
                || node.get("type").is_none() && node.list("enum").iter().any(|it| it.is_null());
            if choices.len() == 1 {
                pending.extend(choices)
            } else {
                parts.choices.extend(choices)
            }
            self.check_types(&node);
            parts.nodes.push(node.clone());
            let Some(reference) = node.get("$ref") else { continue };
            match self.schemas.documents.follow(self.sources, reference) {
                Ok(Some((target, word))) => {
                    if parts.word.is_none() && parts.first("properties").is_none() && pending.is_empty() {
                        parts.word = Some(word);
                    }
                    pending.push(target);
                }
                Ok(None) => {
                    _ = self.left_out.insert(reference.span, "this is not fetched; save it beside the schema")
                }
                Err(fault) => self.diagnostics.push(*fault),
            }
        }
        parts
    }

    fn check_types(&mut self, schema: &Node) {
        const TYPES: [&str; 8] = ["null", "boolean", "integer", "number", "string", "array", "object", "any"];
        for written in schema.list("type").iter().chain(schema.get("type")) {
            if let Some(word) = written.text().filter(|word| !TYPES.contains(word)) {
                let mut fault =
                    Diagnostic::new(Code::BadSchema, written.span, format!("JSON has no type {word:?}"));
                fault.suggest(word, TYPES);
                self.diagnostics.push(fault);
            }
        }
    }

    /// `word` names a concept or an enum that has no name of its own. `None` if no type holds its values.
    fn sort(&mut self, parts: Parts, word: &str, depth: usize) -> Option<Sort> {
        let (is_nullable, word) = (parts.is_nullable, parts.word.clone().unwrap_or(word.into()));
        let inner = |this: &mut Self, schema: &Rc<Node>, suffix: &str| {
            let parts = this.parts(std::slice::from_ref(schema));
            let title = schema.get("title").and_then(|it| it.text());
            this.sort(parts, &title.map_or(format!("{word} {suffix}"), String::from), depth + 1)
        };
        let positions = parts.first("prefixItems").or(parts.first("items")).map_or(&[][..], |it| it.items());
        let sort = match Vec::from_iter(parts.types())[..] {
            _ if depth > MAX_DEPTH => return None,
            [] => self.common_sort(&parts.choices)?,
            ["boolean"] => Sort::Bool,
            ["integer"] => Sort::Int,
            ["number"] => Sort::Real,
            ["string"] if parts.first("format").is_some_and(|it| it.text() == Some("date-time")) => {
                Sort::Time
            }
            ["string"] => self.enumeration(&parts, &word).unwrap_or(Sort::Text),
            ["array"] if positions.len() > 1 => {
                Sort::Tuple(positions.iter().map(|it| inner(self, it, ITEM)).collect::<Option<_>>()?)
            }
            ["array"] => Sort::List(inner(self, parts.first("items")?, ITEM)?.into()),
            ["object"] if parts.first("properties").is_some() => self.concept_named(parts, &word)?,
            ["object"] => Sort::Map(inner(self, parts.first("additionalProperties")?, "value")?.into()),
            _ => return None,
        };
        Some(if is_nullable { Sort::Optional(sort.into()) } else { sort })
    }

    /// The one scalar sort of several alternatives.
    fn common_sort(&mut self, choices: &[Rc<Node>]) -> Option<Sort> {
        let choices: Vec<Parts> = choices.iter().map(|it| self.parts(std::slice::from_ref(it))).collect();
        let types: IndexSet<&str> = choices
            .iter()
            .map(|it| it.types().pop().filter(|_| it.types().len() == 1))
            .collect::<Option<_>>()?;
        match Vec::from_iter(types)[..] {
            ["string"] => Some(Sort::Text),
            ["integer"] => Some(Sort::Int),
            ["number"] | ["integer", "number"] | ["number", "integer"] => Some(Sort::Real),
            _ => None,
        }
    }

    /// Only words that can be variants as they are spelt make an enum.
    fn enumeration(&mut self, parts: &Parts, word: &str) -> Option<Sort> {
        let listed = parts.first("enum")?;
        if let Some(known) = self.schemas.declared.get(&listed.span) {
            return Some(known.clone());
        }
        let is_variant = |text: &&str| {
            text.starts_with(|it: char| it.is_ascii_uppercase())
                && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
                && !["True", "False", "None"].contains(text)
        };
        let words = listed.items().iter().filter(|it| !it.is_null());
        let words: IndexMap<Rc<str>, Span> =
            words.map(|it| Some((it.text().filter(is_variant)?.into(), it.span))).collect::<Option<_>>()?;
        words.first()?;
        let name = self.names.claim(&camel_case(word), None);
        let variants = words.iter().map(|(word, span)| (build::name(word, *span), Vec::new())).collect();
        let declaration =
            Declaration::Enum { name: build::name(&name, listed.span), parameters: Vec::new(), variants };
        self.statements.push(build::declaration(declaration, listed.span));
        let sort = Sort::Enum(name, words.into_keys().collect());
        self.schemas.declared.insert(listed.span, sort.clone());
        Some(sort)
    }

    fn concept_named(&mut self, parts: Parts, word: &str) -> Option<Sort> {
        // A schema that only refers to another is that other.
        let says_more = |node: &&Rc<Node>| node.get("properties").is_some() || node.list("allOf").len() > 1;
        let owner = parts.nodes.iter().find(says_more)?.span;
        if let Some(known) = self.schemas.declared.get(&owner) {
            return Some(known.clone());
        }
        let name = self.names.claim(&camel_case(word), None);
        self.schemas.declared.insert(owner, Sort::Concept(name.clone()));
        self.pending.push_back((name.clone(), self.first_line(owner), parts));
        Some(Sort::Concept(name))
    }

    fn concept(&mut self, name: Rc<str>, span: Span, parts: Parts) {
        let required: HashSet<&str> =
            parts.nodes.iter().flat_map(|it| it.list("required")).filter_map(|it| it.text()).collect();
        let mut properties = IndexMap::<&str, Vec<Rc<Node>>>::new();
        for (key, schema) in parts.nodes.iter().flat_map(|node| node.members("properties")) {
            properties.entry(key).or_default().push(schema.clone());
        }
        let mut members = Vec::new();
        for (key, schemas) in properties {
            self.budget = MAX_PARTS;
            match self.slot(&name, key, &schemas, required.contains(key)) {
                Some(own) => members.extend(own),
                None => {
                    _ = self
                        .left_out
                        .insert(self.first_line(schemas[0].span), "this has no one type, so it has no slot")
                }
            }
        }
        let keywords =
            ["anyOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas", "dependencies"];
        let is_unchecked = |keyword: &&str| !keyword.ends_with("Of") || !parts.choices.is_empty();
        for unchecked in keywords.into_iter().filter(is_unchecked).filter_map(|keyword| parts.first(keyword))
        {
            self.note_unchecked(unchecked.span);
        }
        let concept =
            Concept { name: build::name(&name, span), is_action: false, parent: None, members, answer: None };
        self.statements.push(build::declaration(Declaration::Concept(concept), span));
    }

    fn slot(
        &mut self,
        owner: &str,
        key: &str,
        schemas: &[Rc<Node>],
        is_required: bool,
    ) -> Option<Vec<Member>> {
        let (parts, span) = (self.parts(schemas), self.first_line(schemas[0].span));
        let default = parts.first("default").cloned();
        let mut sort = self.sort(parts, &format!("{owner} {key}"), 0)?;
        let (name, value) = (build::name(key, span), build::variable(key, span));
        let tests = self.tests(schemas, sort.required(), &value);
        let default = default.filter(|_| !is_required).and_then(|it| literal(&it, sort.required()));
        if !is_required && default.is_none() {
            sort = Sort::Optional(sort.required().clone().into());
        }
        let slot = Slot { key: false, name: name.clone(), ty: sort.tree(span), range: None, default, span };
        let tests = tests.into_iter().map(|test| Member::Restriction(name.clone(), test));
        Some([Member::Slot(slot.into())].into_iter().chain(tests).collect())
    }

    fn tests(&mut self, schemas: &[Rc<Node>], sort: &Sort, value: &Expr) -> Vec<Expr> {
        if let Sort::Concept(_) = sort {
            return Vec::new();
        }
        let (parts, mut tests) = (self.parts(schemas), Vec::new());
        for node in &parts.nodes {
            for (keyword, given) in node.entries() {
                match test(node, keyword, given, sort, value) {
                    Some(Some(test)) => tests.push(test),
                    Some(None) => self.note_unchecked(given.span),
                    None => {}
                }
            }
        }
        if !parts.choices.is_empty() {
            let choices = parts.choices.clone().into_iter().map(|choice| {
                let all = self.tests(&[choice], sort, value);
                all.into_iter().reduce(|left, right| Expr::binary(Operator::And, left, right))
            });
            let any = choices.collect::<Option<Vec<_>>>().into_iter().flatten();
            let span = parts.first("anyOf").or(parts.first("oneOf")).map_or(value.span, |it| it.span);
            tests.extend(
                any.reduce(|left, right| Expr::binary(Operator::Or, left, right))
                    .map(|it| Expr { span, ..it }),
            );
        }
        let item = build::variable(ITEM, value.span);
        let (items, schema, inner) = match sort {
            Sort::List(inner) => (value.clone(), parts.first("items"), inner),
            Sort::Map(inner) => {
                (call("Values", vec![value.clone()], value.span), parts.first("additionalProperties"), inner)
            }
            Sort::Tuple(sorts) => {
                let positions =
                    parts.first("prefixItems").or(parts.first("items")).map_or(&[][..], |it| it.items());
                for (schema, sort) in positions.iter().zip(sorts) {
                    let unchecked = self.tests(std::slice::from_ref(schema), sort.required(), &item);
                    unchecked.iter().for_each(|test| self.note_unchecked(test.span));
                }
                return tests;
            }
            _ => return tests,
        };
        for test in self.tests(schema.cloned().as_slice(), inner.required(), &item) {
            match **inner {
                Sort::Optional(_) => self.note_unchecked(test.span),
                _ => tests.push(for_all(items.clone(), ITEM, test)),
            }
        }
        tests
    }

    fn note_unchecked(&mut self, keyword: Span) {
        self.left_out.insert(self.first_line(keyword), "this is not checked");
    }

    fn first_line(&self, span: Span) -> Span {
        Span::new(span.start, span.start + self.sources.text(span).lines().next().map_or(0, str::len) as u32)
    }

    fn report_left_out(&mut self) {
        let mut places = self.left_out.iter();
        let Some((&first, &why)) = places.next() else { return };
        let message = format!("the import leaves out {} of this schema", count(self.left_out.len(), "part"));
        let mut warning = Diagnostic::new(Code::LeftOut, first, message);
        warning.here(why);
        places.take(LEFT_OUT_SHOWN).for_each(|(&span, &why)| _ = warning.label(span, why));
        self.diagnostics.push(warning);
    }
}

impl Sort {
    fn required(&self) -> &Sort {
        if let Sort::Optional(inner) = self { inner } else { self }
    }

    fn tree(&self, span: Span) -> Type {
        let built_in = |name, arguments| library_type(name, arguments, span);
        let kind = match self {
            Sort::Bool => return built_in("Bool", Vec::new()),
            Sort::Int => return built_in("Int", Vec::new()),
            Sort::Real => return built_in("Real", Vec::new()),
            Sort::Text => return built_in("Text", Vec::new()),
            Sort::Time => return built_in("Time", Vec::new()),
            Sort::List(item) => return built_in("List", vec![item.tree(span)]),
            Sort::Map(value) => return built_in("Map", vec![Sort::Text.tree(span), value.tree(span)]),
            Sort::Enum(name, _) | Sort::Concept(name) => TypeKind::Named(build::name(name, span), Vec::new()),
            Sort::Tuple(sorts) => TypeKind::Tuple(sorts.iter().map(|sort| sort.tree(span)).collect()),
            Sort::Optional(inner) => TypeKind::Optional(inner.tree(span).into()),
        };
        Type { kind, span }
    }
}
