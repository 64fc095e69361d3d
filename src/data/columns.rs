//! Which column fills which slot, and from the fields of a row to a fact.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::number::Numbers;
use super::records::{Field, Form};
use super::{Reader, TYPE, cell, shown};
use crate::source::{closest, count, enumerate, is_slip_for};
use crate::types::{Head, ShapeId, Slot, Type};
use crate::value::json::{self, Context, Json, UnknownFields, same_name};
use crate::value::{Record, Slots, Value};

/// How many different names one column remembers the values of.
const MAX_KNOWN: usize = 10_000;

pub struct Columns {
    headings: Vec<String>,
    /// The concept that is read, then those below it if a column names them.
    layouts: Vec<(ShapeId, Vec<Source>)>,
    type_column: Option<usize>,
    /// The columns of `Int`s and `Real`s.
    pub numeric: Vec<usize>,
    pub numbers: Numbers,
    /// Whether the file quotes all its texts, so that `""` is only an empty cell.
    pub quotes_all: bool,
}

/// Where a slot gets its value.
struct Source {
    column: Option<usize>,
    is_optional: bool,
    /// Without its `?`.
    ty: Type,
    known: HashMap<Box<str>, Value>,
}

fn is_heading(heading: &str, wanted: &str) -> bool {
    !wanted.is_empty() && same_name(&heading.nfc().collect::<String>(), wanted)
}

impl Reader {
    /// How many slots have a column among these.
    pub(super) fn slots_named(&self, fields: &[Field]) -> usize {
        let is_named =
            |slot: &&Slot| fields.iter().any(|it| is_heading(&it.text, self.dialect.heading(&slot.name)));
        self.schema().shapes[self.shape].slots.iter().filter(is_named).count()
    }

    pub(super) fn headings(&self) -> Vec<String> {
        self.schema().shapes[self.shape]
            .slots
            .iter()
            .map(|slot| self.dialect.heading(&slot.name).into())
            .collect()
    }

    fn source(&self, slot: &Slot, headings: &[String]) -> Result<Source, String> {
        let wanted = self.dialect.heading(&slot.name);
        let mut found: Vec<usize> =
            (0..headings.len()).filter(|&at| is_heading(&headings[at], wanted)).collect();
        if found.iter().any(|&at| headings[at] == wanted) {
            found.retain(|&at| headings[at] == wanted);
        }
        if let [first, second, ..] = found[..] {
            return Err(format!("columns {} and {} are both `{wanted}`", first + 1, second + 1));
        }
        let is_optional = slot.ty.head() == Head::Optional;
        Ok(Source { column: found.pop(), is_optional, ty: slot.ty.required(), known: HashMap::default() })
    }
}

impl Columns {
    /// Fails unless there is a column for each slot that needs one.
    pub fn named(
        reader: &Reader,
        headings: Vec<String>,
        context: &mut dyn Context,
    ) -> Result<Columns, String> {
        let schema = reader.schema();
        let type_column = headings.iter().position(|heading| heading == TYPE);
        let is_below = |&shape: &ShapeId| {
            type_column.is_some() && shape != reader.shape && schema.descends(shape, reader.shape)
        };
        let layout = |shape: ShapeId| {
            let sources = schema.shapes[shape].slots.iter().map(|slot| reader.source(slot, &headings));
            Ok((shape, sources.collect::<Result<Vec<_>, String>>()?))
        };
        let shapes = [reader.shape].into_iter().chain(schema.shapes.ids().filter(is_below));
        let layouts: Vec<_> = shapes.map(layout).collect::<Result<_, String>>()?;
        let has_any = type_column.is_some() || layouts[0].1.iter().any(|source| source.column.is_some());
        for (index, (source, slot)) in layouts[0].1.iter().zip(&schema.shapes[reader.shape].slots).enumerate()
        {
            let wanted = reader.dialect.heading(&slot.name);
            let mut is_needed = || !source.is_optional && context.default(reader.shape, index).is_none();
            if source.column.is_some() {
                continue;
            }
            if !has_any || !wanted.is_empty() && *wanted != *slot.name || is_needed() {
                return Err(no_column(&slot.name, wanted, &headings));
            }
            let is_unused = |at: &usize| layouts.iter().flat_map(|it| &it.1).all(|it| it.column != Some(*at));
            let mut unused = (0..headings.len()).filter(is_unused).map(|at| &headings[at]);
            if let Some(near) = unused.find(|heading| is_slip_for(heading, wanted)).map(|it| shown(it)) {
                return Err(format!(
                    "there is no column `{wanted}`, but there is {near}; say `{{ columns: [{wanted}: {near}] }}` if that is it, \
                     and `{{ columns: [{wanted}: \"\"] }}` if it has none"
                ));
            }
        }
        let numbers = Numbers { mark: reader.dialect.decimal, usual: '.' };
        let sources = layouts.iter().flat_map(|(_, sources)| sources);
        let numeric = sources
            .filter(|it| matches!(it.ty.head(), Head::Int | Head::Real))
            .filter_map(|it| it.column)
            .collect();
        Ok(Columns { headings, layouts, type_column, numeric, numbers, quotes_all: false })
    }

    pub fn is_blank(&self, fields: &[Field]) -> bool {
        fields.iter().all(|field| field.text.is_empty() && (self.quotes_all || field.form == Form::Bare))
    }

    /// Looks for the decimal mark in a row, since one number may show how to read those before it.
    pub fn learn(&mut self, fields: &[Field]) {
        self.numeric
            .iter()
            .filter_map(|&at| fields.get(at))
            .for_each(|field| self.numbers.learn(&field.text));
    }

    /// A failure continues the place of the row, as in ", column 2 (`load`): …".
    pub fn fact(
        &mut self,
        reader: &Reader,
        fields: &[Field],
        context: &mut dyn Context,
    ) -> Result<Value, String> {
        let is_spare = |at: &usize| self.headings.get(*at).is_none_or(String::is_empty);
        let spare =
            (0..fields.len()).rev().take_while(is_spare).filter(|&at| !fields[at].text.is_empty()).last();
        if let Some(at) = spare {
            let help = "a cell that holds the separator goes in quotes";
            return Err(self.at(at, format!("{} is past the last heading; {help}", shown(&fields[at].text))));
        }
        let layout = self.layout(reader, fields)?;
        let shape = self.layouts[layout].0;
        let mut slots = Slots::with_capacity(self.layouts[layout].1.len());
        for index in 0..self.layouts[layout].1.len() {
            let source = &mut self.layouts[layout].1[index];
            let (column, field) = (source.column, source.column.and_then(|at| fields.get(at)));
            let is_text = source.ty.head() == Head::Text;
            let value = match field.filter(|field| has_value(field, is_text, self.quotes_all)) {
                Some(field) => source.read(field, reader, &mut self.numbers, context),
                None if source.is_optional && column.is_some() => Ok(Value::None),
                None => context.default(shape, index).unwrap_or_else(|| {
                    let expected = reader.schema().show(&source.ty, &[]);
                    match field.map(|field| field.form) {
                        _ if source.is_optional => Ok(Value::None),
                        Some(Form::Null) => Err(format!("expected `{expected}`, found NULL")),
                        Some(_) if is_text => Ok(Value::text("")),
                        Some(_) => Err(format!("expected `{expected}`, found an empty cell")),
                        None if column.is_some() => {
                            Err(format!("the row ends after {}", count(fields.len(), "cell")))
                        }
                        None => Err(format!(
                            "there is no column `{}`",
                            reader.schema().shapes[shape].slots[index].name
                        )),
                    }
                }),
            };
            slots.push(value.map_err(|why| column.map_or(format!(": {why}"), |at| self.at(at, why)))?);
        }
        let fact = Value::Record(Record { shape, slots }.into());
        context.validate(&fact).map_err(|why| self.broken(reader, layout, why))?;
        Ok(fact)
    }

    fn layout(&self, reader: &Reader, fields: &[Field]) -> Result<usize, String> {
        let named = self.type_column.and_then(|at| Some((at, &*fields.get(at)?.text)));
        let Some((at, name)) = named.filter(|(_, name)| !name.is_empty()) else { return Ok(0) };
        let name_of = |layout: &(ShapeId, _)| &*reader.schema().shapes[layout.0].name;
        let exact = self.layouts.iter().position(|layout| name_of(layout) == name);
        exact.or_else(|| self.layouts.iter().position(|layout| same_name(name_of(layout), name))).ok_or_else(
            || {
                self.at(
                    at,
                    format!(
                        "expected `{}` or a concept below it, found {}",
                        name_of(&self.layouts[0]),
                        shown(name)
                    ),
                )
            },
        )
    }

    /// A constraint is placed at the column of the first slot that it names.
    #[cold]
    fn broken(&self, reader: &Reader, layout: usize, why: String) -> String {
        let (shape, sources) = &self.layouts[layout];
        let broken = why.rsplit(" breaks ").next().unwrap_or_default();
        let mut words = broken.split(|it: char| !it.is_alphanumeric() && it != '_');
        let column = words.find_map(|word| sources[reader.schema().shapes[*shape].slot(word)?].column);
        column.map_or(format!(": {why}"), |at| self.at(at, why))
    }

    #[cold]
    fn at(&self, column: usize, why: String) -> String {
        match self.headings.get(column).filter(|heading| !heading.is_empty()) {
            Some(heading) => format!(", column {} (`{}`): {why}", column + 1, heading.escape_debug()),
            None => format!(", column {}: {why}", column + 1),
        }
    }
}

#[inline]
fn has_value(field: &Field, is_text: bool, quotes_all: bool) -> bool {
    match field.form {
        _ if !field.text.is_empty() => true,
        Form::Bare | Form::Null => false,
        Form::Quoted => is_text && !quotes_all,
        Form::Exact => is_text,
        Form::Blob => true,
    }
}

fn no_column(slot: &str, wanted: &str, headings: &[String]) -> String {
    const LISTED: usize = 12;
    let named = || headings.iter().map(String::as_str).filter(|heading| !heading.is_empty());
    let more = (named().count() > LISTED).then(|| "more".to_string());
    let listed = enumerate(named().take(LISTED).map(shown).chain(more), "and");
    let example = closest(wanted, named()).map_or("\"its heading\"".into(), shown);
    format!(
        "there is no column `{wanted}`, only {listed}; if it has another name, say `{{ columns: [{slot}: {example}] }}`"
    )
}

impl Source {
    #[inline]
    fn read(
        &mut self,
        field: &Field,
        reader: &Reader,
        numbers: &mut Numbers,
        context: &mut dyn Context,
    ) -> Result<Value, String> {
        let whole = if field.form == Form::Exact { &field.text } else { cell::restored(&field.text) };
        let text = if field.form == Form::Bare { whole } else { whole.trim() };
        let value = match self.ty.head() {
            _ if field.form == Form::Blob => {
                return Err("no type reads a BLOB; convert it in the query, as with `hex`".into());
            }
            Head::Text => Some(Value::text(whole)),
            Head::Int => numbers.int(text)?.map(Value::int),
            Head::Real => numbers.real(text)?.map(Value::real),
            Head::Bool => cell::truth(text).map(Value::bool),
            Head::Time => cell::time(text, reader.dialect.is_day_first)?.map(|time| Value::Time(time as u64)),
            _ => return self.through_json(text, reader, context),
        };
        value.ok_or_else(|| {
            let example =
                if self.ty.head() == Head::Time { " such as 2024-01-31 or 2024-01-31T09:30:00Z" } else { "" };
            format!("expected `{}`{example}, found {}", reader.schema().show(&self.ty, &[]), shown(text))
        })
    }

    /// A cell holds a name or a duration without its quotes, and anything larger as JSON.
    fn through_json(
        &mut self,
        text: &str,
        reader: &Reader,
        context: &mut dyn Context,
    ) -> Result<Value, String> {
        if let Some(value) = self.known.get(text) {
            return Ok(value.clone());
        }
        let json = match json::parse(text) {
            Err(error) if text.starts_with(['[', '{']) => {
                return Err(format!("{} is not JSON: {error}", shown(text)));
            }
            Ok(json)
                if text.starts_with(['[', '{']) || matches!(self.ty.head(), Head::Dynamic | Head::Group) =>
            {
                json
            }
            _ => Json::from(text),
        };
        let value = reader
            .values
            .read(&json, &self.ty, UnknownFields::Ignore, context)
            .map_err(|it| it.to_string())?;
        if json.is_string() && self.known.len() < MAX_KNOWN {
            self.known.insert(text.into(), value.clone());
        }
        Ok(value)
    }
}
