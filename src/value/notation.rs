//! Writes a construction in either notation. What it writes can be read back, which is how one that
//! is made at run time reaches the checker.

use std::fmt::{self, Write};

use super::construction::{Form, MAX_CONSTRUCTION, Plain, Scope};
use super::{Names, Value, deeper};
use crate::types::{Shape, ShapeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `['+ x '1]`
    Til,
    /// `x + 1`
    Plain,
}

/// How tightly plain text binds; more is tighter. The levels are the grammar's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Loose,
    Or,
    And,
    Not,
    Comparison,
    Range,
    Sum,
    Product,
    Prefix,
    Postfix,
    Atom,
}

struct Writer<'a> {
    names: Names<'a>,
    out: &'a mut dyn Write,
    /// For the checker: the values that have been taken out, each written as a variable.
    embedded: Option<&'a mut Vec<Value>>,
    /// How many enclosing closures bind `w` or `t`.
    rebound: usize,
}

impl Names<'_> {
    pub fn write_construction(
        &self,
        out: &mut dyn Write,
        construction: &Value,
        notation: Notation,
    ) -> fmt::Result {
        // Parts can be shared, so the text can be exponentially longer than the value.
        if !construction.is_within(MAX_CONSTRUCTION) {
            return write!(out, "<a construction of more than {MAX_CONSTRUCTION} parts>");
        }
        let mut writer = Writer { names: *self, out, embedded: None, rebound: 0 };
        match notation {
            Notation::Til => writer.til(construction),
            Notation::Plain => writer.plain(construction, Level::Loose),
        }
    }

    /// Source text for the checker, and the values that it calls `` `#0` ``, `` `#1` `` and so on. So
    /// constructions that differ only in their values share one text.
    pub fn template(&self, construction: &Value) -> (String, Vec<Value>) {
        let (mut text, mut embedded) = (String::new(), Vec::new());
        let mut writer = Writer { names: *self, out: &mut text, embedded: Some(&mut embedded), rebound: 0 };
        writer.plain(construction, Level::Loose).unwrap_or_default();
        (text, embedded)
    }
}

/// The operator that a composition applies, with its level, and its operands.
fn operator(parts: &[Value]) -> Option<(&str, Level, [&Value; 2])> {
    let is = |part: &Value, truth| matches!(Form::of(part), Some(Form::Trivialization(value)) if *value == Value::bool(truth));
    Some(match (library_name(&parts[0])?, &parts[1..]) {
        (name @ ("+" | "-"), [left, right]) => (name, Level::Sum, [left, right]),
        (name @ ("*" | "/" | "%"), [left, right]) => (name, Level::Product, [left, right]),
        (name @ ("=" | "!=" | "<" | "<=" | ">" | ">="), [left, right]) => {
            (name, Level::Comparison, [left, right])
        }
        ("If", [left, right, otherwise]) if is(otherwise, false) => ("and", Level::And, [left, right]),
        ("If", [left, then, right]) if is(then, true) => ("or", Level::Or, [left, right]),
        _ => return None,
    })
}

fn library_name(construction: &Value) -> Option<&str> {
    if let Form::Entity { name, scope: Scope::Library } = Form::of(construction)? { Some(name) } else { None }
}

/// `X` for `[[X w] t]`.
pub fn at_w_t(construction: &Value) -> Option<&Value> {
    let Form::Composition([inner, time]) = Form::of(construction)? else { return None };
    let Form::Composition([intension, world]) = Form::of(inner)? else { return None };
    (world.variable_name()? == "w" && time.variable_name()? == "t").then_some(intension)
}

impl<'a> Writer<'a> {
    fn put(&mut self, text: &str) -> fmt::Result {
        self.out.write_str(text)
    }

    fn name(&mut self, name: &str) -> fmt::Result {
        let is_word = name.chars().all(|character| character.is_alphanumeric() || character == '_');
        // To the checker, a variable in backticks is never a keyword.
        let may_be_keyword =
            self.embedded.is_some() && name.len() > 1 && name.starts_with(char::is_lowercase);
        if is_word && !may_be_keyword || !name.contains(char::is_alphanumeric) {
            self.put(name)
        } else {
            write!(self.out, "`{name}`")
        }
    }

    fn each(
        &mut self,
        parts: &[Value],
        separator: &str,
        write: impl Fn(&mut Self, &Value) -> fmt::Result,
    ) -> fmt::Result {
        parts.iter().enumerate().try_for_each(|(index, part)| {
            self.put(if index == 0 { "" } else { separator })?;
            write(self, part)
        })
    }

    fn list(&mut self, open: &str, parts: &[Value], close: &str) -> fmt::Result {
        self.put(open)?;
        self.each(parts, ", ", |writer, part| writer.plain(part, Level::Loose))?;
        self.put(close)
    }

    /// `\x: Int, y`, and whether it binds `w` or `t`, whose types go without saying.
    fn parameters(&mut self, parameters: &Value) -> Result<bool, fmt::Error> {
        let parameters = parameters.items();
        let parameters = parameters.as_slice().unwrap_or_default();
        self.put("\\")?;
        self.each(parameters, ", ", |writer, parameter| {
            let name = parameter.variable_name().unwrap_or("_");
            writer.name(name)?;
            match parameter.slot(1).as_type().map(|ty| writer.names.schema.show(&ty, &[])) {
                Some(ty)
                    if parameters.len() > 1 || !matches!((name, &*ty), ("w", "World") | ("t", "Time")) =>
                {
                    write!(writer.out, ": {ty}")
                }
                _ => Ok(()),
            }
        })?;
        Ok(parameters.iter().any(|parameter| matches!(parameter.variable_name(), Some("w" | "t"))))
    }

    fn til(&mut self, construction: &Value) -> fmt::Result {
        deeper(|| match (at_w_t(construction), Form::of(construction)) {
            (Some(intension), _)
                if !matches!(Form::of(intension), Some(Form::Trivialization(_) | Form::Execution { .. })) =>
            {
                self.til(intension)?;
                self.put("@wt")
            }
            (_, Some(Form::Variable { name, .. })) => self.name(name),
            (_, Some(Form::Entity { name, .. })) => {
                self.put("'")?;
                self.name(name)
            }
            (_, Some(Form::Trivialization(object))) if Form::of(object).is_some() => {
                self.put("'")?;
                self.til(object)
            }
            (_, Some(Form::Trivialization(object)))
                if is_literal(object) && self.qualifier(object).is_none() =>
            {
                self.put("'")?;
                self.object(object)
            }
            (_, Some(Form::Composition(parts @ [_, _, ..]))) if !parts.iter().any(is_named_argument) => {
                self.put("[")?;
                self.each(parts, " ", Self::til)?;
                self.put("]")
            }
            (_, Some(Form::Closure { parameters, body, .. })) if !parameters.items().is_empty() => {
                self.put("[")?;
                self.parameters(parameters)?;
                self.put(" ")?;
                self.til(body)?;
                self.put("]")
            }
            (_, Some(Form::Execution { twice, operand })) => {
                self.put(if twice { "^2 " } else { "^1 " })?;
                self.til(operand)
            }
            _ => self.list("(", std::slice::from_ref(construction), ")"),
        })
    }

    /// Writes plain text that binds at least as tightly as `wanted`.
    fn plain(&mut self, construction: &Value, wanted: Level) -> fmt::Result {
        let Some(form) = Form::of(construction) else { return self.names.write(self.out, construction) };
        if level(construction, form) < wanted {
            return self.list("(", std::slice::from_ref(construction), ")");
        }
        deeper(|| match form {
            Form::Variable { name, .. } => self.name(name),
            Form::Entity { name, scope } => self.entity(name, scope),
            Form::Trivialization(object) => self.object(object),
            Form::Composition(parts) => self.composition(construction, parts),
            Form::Closure { parameters, body, .. } => {
                let rebinds = usize::from(self.parameters(parameters)?);
                self.put(" => ")?;
                self.rebound += rebinds;
                self.plain(body, Level::Loose)?;
                self.rebound -= rebinds;
                Ok(())
            }
            Form::Execution { twice, operand } => {
                self.put(if twice { "^2 " } else { "^1 " })?;
                self.plain(operand, Level::Atom)
            }
            Form::Plain { sort, parts, .. } => self.sugar(sort, parts),
            Form::Rule { parts, .. } => {
                self.put("rule ")?;
                self.plain(parts.first().unwrap_or(&Value::None), Level::Postfix)?;
                parts
                    .get(1..)
                    .filter(|goals| !goals.is_empty())
                    .map_or(Ok(()), |goals| self.list(" if ", goals, ""))
            }
        })
    }

    /// For the checker, a suffix keeps a name from meaning something that has shadowed it since.
    fn entity(&mut self, name: &str, scope: Scope) -> fmt::Result {
        match scope {
            _ if !name.contains(char::is_alphanumeric) => write!(self.out, "('{name})"),
            Scope::Library if self.embedded.is_some() => write!(self.out, "'`{name} of the library`"),
            Scope::Ontology | Scope::Program if self.embedded.is_some() => {
                write!(self.out, "'`{name} of the program`")
            }
            _ => self.name(name),
        }
    }

    fn object(&mut self, object: &Value) -> fmt::Result {
        match (&mut self.embedded, object.as_type()) {
            (_, Some(ty)) => self.put(&self.names.schema.show(&ty, &[])),
            (Some(embedded), _) => {
                embedded.push(object.clone());
                write!(self.out, "`#{}`", embedded.len() - 1)
            }
            _ if Form::of(object).is_some() => {
                let rebound = std::mem::take(&mut self.rebound);
                self.list("'(", std::slice::from_ref(object), ")")?;
                self.rebound = rebound;
                Ok(())
            }
            _ => {
                let Some(symbol) = self.symbol(object) else { return self.names.write(self.out, object) };
                if let Some(owner) = self.qualifier(object) {
                    self.name(owner)?;
                    self.put(".")?;
                }
                self.name(&symbol.name)
            }
        }
    }

    fn symbol(&self, object: &Value) -> Option<&'a Shape> {
        self.names.schema.shapes.get(object.shape().filter(|_| matches!(object, Value::Symbol(_)))?)
    }

    /// The enum of a variant whose name alone could also mean something else.
    fn qualifier(&self, object: &Value) -> Option<&'a str> {
        let (schema, symbol) = (self.names.schema, self.symbol(object)?);
        let ShapeKind::Variant(owner) = symbol.kind else { return None };
        let namesakes = schema.shapes.values().iter().filter(|shape| shape.name == symbol.name);
        (namesakes.count() > 1).then_some(&schema.enums[owner].name)
    }

    fn is_relation(&self, construction: &Value) -> bool {
        let shapes = self.names.schema.shapes.values();
        construction
            .entity_name()
            .is_some_and(|name| shapes.iter().any(|it| it.is_relation() && *it.name == *name))
    }

    fn composition(&mut self, whole: &Value, parts: &[Value]) -> fmt::Result {
        if let Some((name, level, [left, right])) = operator(parts) {
            let tighter = match level {
                Level::Or => Level::And,
                Level::And => Level::Not,
                Level::Comparison => Level::Range,
                Level::Sum => Level::Product,
                _ => Level::Prefix,
            };
            self.plain(left, if level == Level::Comparison { tighter } else { level })?;
            write!(self.out, " {name} ")?;
            return self.plain(right, tighter);
        }
        match (library_name(&parts[0]), &parts[1..], at_w_t(whole)) {
            (.., Some(intension)) => {
                self.plain(intension, Level::Atom)?;
                self.put("@wt")
            }
            (Some("Not"), [operand], _) => self.prefixed("not ", operand, Level::Not),
            (Some("-"), [operand], _) => self.prefixed("-", operand, Level::Postfix),
            (Some("If"), [test, then, otherwise], _) => {
                self.prefixed("if ", test, Level::Or)?;
                self.prefixed(" { ", then, Level::Loose)?;
                self.prefixed(" } else { ", otherwise, Level::Loose)?;
                self.put(" }")
            }
            (Some("ListOf"), items, _) => self.list("[", items, "]"),
            (Some("MkTuple"), items, _) => self.list("(", items, ")"),
            (_, arguments, _) => {
                // `R(w)(t)` would read back as a fact of `R` that is called.
                if let (Some(Form::Composition([relation, world])), [time]) = (Form::of(&parts[0]), arguments)
                    && self.embedded.is_none()
                    && self.is_relation(relation)
                {
                    self.plain(relation, Level::Atom)?;
                    self.prefixed("@", world, Level::Atom)?;
                    return self.prefixed(",", time, Level::Atom);
                }
                let is_understood = |intension: &&Value| {
                    self.embedded.is_none() && self.rebound == 0 && self.is_relation(intension)
                };
                self.plain(at_w_t(&parts[0]).filter(is_understood).unwrap_or(&parts[0]), Level::Postfix)?;
                self.list("(", arguments, ")")
            }
        }
    }

    fn prefixed(&mut self, text: &str, operand: &Value, level: Level) -> fmt::Result {
        self.put(text)?;
        self.plain(operand, level)
    }

    fn sugar(&mut self, sort: Plain, parts: &[Value]) -> fmt::Result {
        let word = |name: &'_ Value| name.slot(0).as_text().to_owned();
        let (left, between, right) = match (sort, parts) {
            (Plain::Slot, [record, name]) => {
                self.plain(record, Level::Postfix)?;
                self.put(".")?;
                return self.name(&word(name));
            }
            (Plain::Index, [collection, index]) => {
                self.plain(collection, Level::Postfix)?;
                // The position in a tuple must be written out. Few lists are worth a text of their own for it.
                return match Form::of(index) {
                    Some(Form::Trivialization(Value::Int(position @ 0..32))) => {
                        write!(self.out, "[{position}]")
                    }
                    _ => self.list("[", std::slice::from_ref(index), "]"),
                };
            }
            (Plain::Named, [name, value]) => {
                self.name(&word(name))?;
                return self.prefixed(": ", value, Level::Loose);
            }
            (Plain::Exists, [condition]) => return self.prefixed("exists ", condition, Level::Atom),
            (Plain::Comprehension, [item, goals @ ..]) => {
                self.prefixed("[", item, Level::Or)?;
                return self.list(" for ", goals, "]");
            }
            (Plain::Interpolation, pieces) => return self.interpolation(pieces),
            (Plain::Map, entries) => {
                self.put(if entries.is_empty() { "[:" } else { "[" })?;
                for (index, part) in entries.iter().enumerate() {
                    self.prefixed(if index == 0 { "" } else { [", ", ": "][index % 2] }, part, Level::Or)?;
                }
                return self.put("]");
            }
            (Plain::In, [_, _]) => (Level::Range, " in ", Level::Range),
            (Plain::Range, [_, _]) => (Level::Sum, "..", Level::Sum),
            (Plain::RangeInclusive, [_, _]) => (Level::Sum, "..=", Level::Sum),
            (Plain::Else, [_, _]) => (Level::Or, " else ", Level::Loose),
            (Plain::Typed, [_, _]) => (Level::Atom, ": ", Level::Loose),
            (Plain::From, [_, _]) => (Level::Loose, " from ", Level::Postfix),
            _ => return Err(fmt::Error),
        };
        self.plain(&parts[0], left)?;
        self.prefixed(between, &parts[1], right)
    }

    fn interpolation(&mut self, pieces: &[Value]) -> fmt::Result {
        self.put("\"")?;
        for piece in pieces {
            match Form::of(piece) {
                Some(Form::Trivialization(Value::Text(text))) => super::print::write_escaped(self.out, text)?,
                _ => self.list("{", std::slice::from_ref(piece), "}")?,
            }
        }
        self.put("\"")
    }
}

fn is_named_argument(part: &Value) -> bool {
    matches!(Form::of(part), Some(Form::Plain { sort: Plain::Named, .. }))
}

/// Whether a `'` before the value's text trivializes all of it.
fn is_literal(value: &Value) -> bool {
    match value {
        Value::Int(_) | Value::Duration(_) | Value::Real(_) => value.as_int() >= 0,
        _ => matches!(
            value,
            Value::Text(_) | Value::Bool(_) | Value::Symbol(_) | Value::None | Value::Agent(_)
        ),
    }
}

fn level(construction: &Value, form: Form) -> Level {
    match form {
        Form::Composition(_) if at_w_t(construction).is_some() => Level::Postfix,
        Form::Composition(parts) => operator(parts).map(|(_, level, _)| level).unwrap_or(
            match (library_name(&parts[0]), parts.len()) {
                (Some("Not"), 2) => Level::Not,
                (Some("-"), 2) => Level::Prefix,
                (Some("If"), 4) => Level::Loose,
                (Some("ListOf" | "MkTuple"), _) => Level::Atom,
                _ => Level::Postfix,
            },
        ),
        Form::Trivialization(object)
            if matches!(object, Value::Int(_) | Value::Real(_) | Value::Duration(_))
                && !is_literal(object) =>
        {
            Level::Prefix
        }
        Form::Variable { .. } | Form::Entity { .. } | Form::Trivialization(_) => Level::Atom,
        Form::Execution { .. } => Level::Prefix,
        Form::Closure { .. } | Form::Rule { .. } => Level::Loose,
        Form::Plain { sort, .. } => match sort {
            Plain::Slot | Plain::Index => Level::Postfix,
            Plain::In => Level::Comparison,
            Plain::Range | Plain::RangeInclusive => Level::Range,
            Plain::Exists => Level::Not,
            Plain::Comprehension | Plain::Interpolation | Plain::Map => Level::Atom,
            Plain::Else | Plain::Named | Plain::Typed | Plain::From => Level::Loose,
        },
    }
}
