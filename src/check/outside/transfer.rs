//! `load`, `save`, and an `input` from a file or stdin. No file is looked at here.

use std::path::Path;
use std::rc::Rc;

use encoding_rs::Encoding;

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::scope::Definition;
use crate::data::{Dialect, Format};
use crate::ir::*;
use crate::library::Operation;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name, StatementKind};
use crate::types::*;

const FORMATS: [(&str, Format); 4] =
    [("csv", Format::Csv), ("json", Format::Json), ("jsonl", Format::JsonLines), ("sqlite", Format::Sqlite)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Load,
    Input,
    Save,
}

/// The options that make sense. Where only the run knows the format, that is those of any.
fn options(verb: Verb, format: Option<Format>) -> Vec<&'static str> {
    let (reads, may_be) = (verb != Verb::Save, |wanted| format.is_none_or(|format| format == wanted));
    let (is_csv, is_sqlite) = (may_be(Format::Csv), may_be(Format::Sqlite) && verb != Verb::Input);
    let all = [
        ("columns", true),
        ("separator", is_csv),
        ("decimal", is_csv),
        ("header", is_csv),
        ("bom", is_csv && !reads),
        ("dates", reads && (is_csv || is_sqlite)),
        ("encoding", reads && format != Some(Format::Sqlite)),
        ("at", reads && (may_be(Format::Json) || may_be(Format::JsonLines))),
        ("table", is_sqlite),
        ("query", is_sqlite),
        ("duplicates", verb == Verb::Load),
    ];
    all.into_iter().filter(|(_, applies)| *applies).map(|(name, _)| name).collect()
}

/// The texts that a path starts and ends with, as far as they are written out.
fn ends(path: &ast::Expr) -> [Option<&str>; 2] {
    match &path.kind {
        ast::ExprKind::Text(text) => [Some(text); 2],
        ast::ExprKind::Interpolation(parts) => [parts.first(), parts.last()].map(|part| ends(part?)[0]),
        _ => [None; 2],
    }
}

impl Checker {
    pub(in crate::check) fn load(
        &mut self,
        name: &Name,
        source: &ast::Binding,
        is_member: bool,
        span: Span,
    ) -> Expr {
        let fact = self.fact_named(name);
        let Some((transfer, arguments)) = fact.and_then(|fact| self.transfer(Verb::Load, fact, source))
        else {
            return Expr::error(span);
        };
        self.program.outside.transfers[transfer].is_member = is_member;
        Expr::perform(Operation::Load(transfer), arguments, span)
    }

    /// The loads among an agent's members go before the body of its `on start`.
    pub(in crate::check) fn check_loads(&mut self, kind: KindId, agent: &ast::Agent) {
        self.in_body(Some(kind), false, |this| {
            let mut steps = Vec::new();
            for statement in &agent.body.statements {
                if let StatementKind::Load { fact, source } = &statement.kind {
                    let load = this.load(fact, source, true, statement.span);
                    if let ExprKind::Operation(_, arguments) = &load.kind {
                        arguments.iter().for_each(|it| this.demand(Context::Init(None), Node::Expr(it)));
                    }
                    steps.push(load);
                }
            }
            let Some(span) = steps.first().map(|first| first.span) else { return };
            let start = this.program.agents[kind].start;
            let start =
                start.unwrap_or_else(|| this.add_function("on start", span, Vec::new(), Expr::unit(span)));
            this.program.agents[kind].start = Some(start);
            if let Implementation::Body(body) = &mut this.program.functions[start].implementation {
                *body = std::mem::replace(body, Expr::unit(span)).after(steps);
            }
        });
    }

    pub(in crate::check) fn save(&mut self, facts: &ast::Expr, target: &ast::Binding, span: Span) -> Expr {
        let named = facts.entity().and_then(|name| self.shape_named(name));
        let facts = match named.filter(|&shape| self.program.schema.shapes[shape].table.is_some()) {
            Some(shape) => self.all_facts(shape, facts.span),
            None => self.saved(facts),
        };
        let item = if matches!(facts.ty.head(), Head::List | Head::Set) {
            facts.ty.argument(0)
        } else {
            facts.ty.clone()
        };
        let Head::Record(fact) = item.head() else {
            return self.unsuitable(&facts, "a concept, a relation, or a record or a list or set of them");
        };
        let Some((transfer, arguments)) = self.transfer(Verb::Save, fact, target) else {
            return Expr::error(span);
        };
        Expr::perform(Operation::Save(transfer), [facts].into_iter().chain(arguments).collect(), span)
    }

    /// As in a message, `Near(a, b)` is the fact itself rather than its truth, and here also as an item of a list.
    fn saved(&mut self, facts: &ast::Expr) -> Expr {
        match &facts.kind {
            ast::ExprKind::List(items) if items.iter().any(|item| self.relation_fact(item).is_some()) => {
                let items: Vec<Expr> = items.iter().map(|item| self.content(item, None)).collect();
                let ty = items[0].ty.clone();
                if let Some(odd) = items.iter().find(|item| item.ty.head() != ty.head()) {
                    self.mismatch(odd.span, &odd.ty, &ty, None);
                }
                ExprKind::List(items).typed(Type::list(ty), facts.span)
            }
            ast::ExprKind::Comprehension { key: None, item, condition } => {
                let mut steps = Vec::new();
                let (condition, item) = self
                    .scoped(|this| (this.loop_condition(condition, &mut steps), this.content(item, None)));
                self.gather(condition, item, steps, facts.span)
            }
            _ => self.content(facts, None),
        }
    }

    /// The list of a concept's or a relation's facts, derived ones too.
    fn all_facts(&mut self, id: ShapeId, span: Span) -> Expr {
        let (shape, ty) = (self.program.schema.shapes[id].clone(), Type::record(id));
        let types = if shape.is_relation() {
            shape.slots.iter().map(|it| it.ty.clone()).collect()
        } else {
            vec![ty.clone()]
        };
        let variables: Vec<LocalId> = types.into_iter().map(|ty| self.temporary(ty, span)).collect();
        let mut values: Vec<Expr> = variables.iter().map(|&local| self.read(local, span)).collect();
        let item =
            if shape.is_relation() { ExprKind::Record(id, values).typed(ty, span) } else { values.remove(0) };
        let atom = self.make_atom(id, variables.iter().copied().map(Argument::New).collect(), false, span);
        self.gather(Condition { variables, goals: vec![Goal::Atom(atom)] }, item, Vec::new(), span)
    }

    /// The name in `input Fact from Name`, unless it is a constant that holds a path.
    pub(super) fn process_in<'a>(&self, source: &'a ast::Binding) -> Option<&'a Name> {
        let name = source.operand.as_ref().filter(|_| source.via.text.is_empty())?.entity()?;
        (!matches!(self.definition_of(name), Some(Definition::Functions(_)))).then_some(name)
    }

    /// The lines of a file are to the run what a process is that only pushes. There is one for all of stdin.
    pub(super) fn input_of_lines(
        &mut self,
        fact: ShapeId,
        source: &ast::Binding,
    ) -> Option<(ProcessId, TransferId)> {
        let (transfer, path) = self.transfer(Verb::Input, fact, source)?;
        let outside = &self.program.outside;
        let is_stdin = |id: TransferId| outside.transfers[id].place == Place::Standard;
        let shares = |input: &&Input| is_stdin(transfer) && input.transfer.is_some_and(is_stdin);
        if let Some(other) = outside.inputs.iter().find(shares) {
            return Some((other.process, transfer));
        }
        let (owner, span) = (self.body.owner.filter(|_| !is_stdin(transfer)), source.span);
        let name: Rc<str> = self.sources.text(source.operand.as_ref()?.span).trim_matches('"').into();
        let body = ExprKind::Record(ShapeId::TUPLE, path).typed(Type::apply(Head::Tuple, [Type::TEXT]), span);
        self.demand(Context::Init(None), Node::Expr(&body));
        let settings = Some(self.add_function(&name, span, Vec::new(), body));
        let transport = Transport::Lines(transfer);
        let process = Process { name, span, owner, transport, settings, is_kept: false, shows_stderr: false };
        Some((self.program.outside.processes.push(process), transfer))
    }

    /// Also gives the path, and the values of the query's holes.
    fn transfer(
        &mut self,
        verb: Verb,
        fact: ShapeId,
        written: &ast::Binding,
    ) -> Option<(TransferId, Vec<Expr>)> {
        let (target, span) = (written.operand.as_ref()?, written.span);
        let place = self.place(verb, target)?;
        let format = self.format(verb, written, target, place)?;
        self.allow_options(written, &options(verb, format));
        let dialect = self.dialect(fact, written);
        let path = if place == Place::Standard {
            Expr::text("", span)
        } else {
            self.expect(target, &Type::TEXT, None)
        };
        let mut arguments = vec![path];
        let query = written.option("query").map(|query| self.sql(query, &mut arguments));
        let table =
            self.plain_text(written, "table").unwrap_or(self.program.schema.shapes[fact].name.clone());
        if let (Some(_), Some(table)) = (&query, written.option("table")) {
            self.bad_transfer(table.span, "a `query` names its own table");
        }
        let holes = arguments[1..].iter().map(|hole| hole.ty.clone()).collect();
        let transfer = Transfer { fact, span, place, format, dialect, table, query, holes, is_member: false };
        Some((self.program.outside.transfers.push(transfer), arguments))
    }

    fn place(&mut self, verb: Verb, target: &ast::Expr) -> Option<Place> {
        match (target.variable().map(|name| &*name.text), verb) {
            (Some("stdin"), Verb::Load | Verb::Input) | (Some("stdout"), Verb::Save) => {
                return Some(Place::Standard);
            }
            (Some("stdin" | "stdout"), _) => {
                self.bad_transfer(target.span, "facts come from `stdin`, and go to `stdout`")
            }
            _ if ends(target)[0].is_some() || target.entity().is_some() => return Some(Place::BesideProgram),
            _ => return Some(Place::AsGiven),
        }
        None
    }

    /// The inner `None` leaves it to the run.
    fn format(
        &mut self,
        verb: Verb,
        written: &ast::Binding,
        target: &ast::Expr,
        place: Place,
    ) -> Option<Option<Format>> {
        let word = &written.via;
        let named = FORMATS.iter().find(|(own, _)| **own == *word.text).map(|(_, format)| *format);
        if named.is_none() && !word.text.is_empty() {
            self.error(Code::BadTransfer, word.span, format!("`{}` is no format", word.text))
                .help("a format is `csv`, `json`, `jsonl` or `sqlite`");
            return None;
        }
        let has_sql = written.option("query").or(written.option("table")).is_some();
        let by_name = ends(target)[1].and_then(|end| Format::of_path(Path::new(&format!("_{end}"))));
        let format = named.or(by_name).or(has_sql.then_some(Format::Sqlite));
        let is_plain = matches!(target.kind, ast::ExprKind::Text(_));
        let fault = match (format, verb, place) {
            (Some(Format::Sqlite), _, Place::Standard) => "a database is a file",
            (Some(Format::Sqlite), Verb::Input, _) => {
                "a query does not stream; use `load`, in `every` if it changes"
            }
            (None, Verb::Save, Place::Standard) => return Some(Some(Format::JsonLines)),
            (None, Verb::Save, _) if is_plain => {
                "this name has no format's extension; write `csv`, `json`, `jsonl` or `sqlite` before it"
            }
            _ => return Some(format),
        };
        self.bad_transfer(target.span, fault);
        None
    }

    fn dialect(&mut self, fact: ShapeId, written: &ast::Binding) -> Dialect {
        let truths = [("True", true), ("False", false)];
        let is_separator =
            |byte: &u8| byte.is_ascii_punctuation() && !b"\"'.+-".contains(byte) || *byte == b'\t';
        Dialect {
            encoding: self.parsed_option(
                written,
                "encoding",
                "a name such as \"windows-1252\" or \"shift_jis\"",
                |label| Encoding::for_label_no_replacement(label.as_bytes()),
            ),
            separator: self.parsed_option(
                written,
                "separator",
                "one character such as \";\" or \"\\t\"",
                |text| text.bytes().next().filter(|byte| text.len() == 1 && is_separator(byte)),
            ),
            decimal: self.choice(written, "decimal", &[(".", '.'), (",", ',')]),
            is_day_first: self.choice(written, "dates", &[("day_first", true), ("month_first", false)]),
            lacks_header: self.choice(written, "header", &truths) == Some(false),
            has_bom: self.choice(written, "bom", &truths) == Some(true),
            columns: written
                .option("columns")
                .map(|columns| self.headings(fact, columns))
                .unwrap_or_default(),
            at: self
                .plain_text(written, "at")
                .iter()
                .flat_map(|path| path.split('.').map(String::from))
                .collect(),
            keeps_last: self.choice(written, "duplicates", &[("fail", false), ("last", true)]) == Some(true),
        }
    }

    fn headings(&mut self, fact: ShapeId, written: &ast::Expr) -> Vec<(Rc<str>, Rc<str>)> {
        const FORM: &str = "`columns` gives slots their headings, as in `[price: \"Unit price\"]`";
        let ast::ExprKind::Map(entries) = &written.kind else {
            self.bad_transfer(written.span, FORM);
            return Vec::new();
        };
        let (shape, mut headings) = (self.program.schema.shapes[fact].clone(), Vec::new());
        self.report_duplicates(entries.iter().filter_map(|(slot, _)| slot.variable()));
        for (slot, heading) in entries {
            match (slot.variable(), &heading.kind) {
                (Some(name), _) if self.slot_named(&shape.slots, name).is_none() => {
                    self.unknown_slot(&shape.name, name, &shape.slots, shape.span);
                }
                (Some(name), ast::ExprKind::Text(heading)) => {
                    headings.push((name.text.clone(), heading.clone()))
                }
                _ => self.bad_transfer(slot.span.to(heading.span), FORM),
            }
        }
        headings
    }

    /// Each hole becomes a parameter, so no value is ever read as SQL.
    fn sql(&mut self, query: &ast::Expr, holes: &mut Vec<Expr>) -> Rc<str> {
        let parts = match &query.kind {
            ast::ExprKind::Interpolation(parts) => &parts[..],
            ast::ExprKind::Text(text) => return text.clone(),
            _ => {
                self.bad_transfer(
                    query.span,
                    "a query is written out, with its values in holes, as in \"… WHERE id = {id}\"",
                );
                &[]
            }
        };
        let mut sql = String::new();
        for part in parts {
            if let ast::ExprKind::Text(text) = &part.kind {
                sql += text;
            } else {
                let hole = self.infer(part, None);
                self.require_data(&hole.ty, hole.span, "a query", false);
                holes.push(hole);
                sql += "? ";
            }
        }
        sql.into()
    }

    fn plain_text(&mut self, written: &ast::Binding, option: &str) -> Option<Rc<str>> {
        self.parsed_option(written, option, "a text without holes", |text| Some(text.into()))
    }

    fn parsed_option<T>(
        &mut self,
        written: &ast::Binding,
        option: &str,
        form: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let value = written.option(option)?;
        let parsed = if let ast::ExprKind::Text(text) = &value.kind { parse(text) } else { None };
        if parsed.is_none() {
            self.bad_transfer(value.span, &format!("`{option}` is {form}"));
        }
        parsed
    }

    fn bad_transfer(&mut self, span: Span, message: &str) {
        self.error(Code::BadTransfer, span, message);
    }
}
