//! The values and restrictions inside the texts of a `.ont` file, which are read by their type.

use logos::Logos;

use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Name, Operator};
use crate::syntax::build;

const MAX_TOKENS: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Primitive {
    String,
    Integer,
    Real,
    Boolean,
    Date,
    Time,
    List,
}

impl Primitive {
    pub const NAMES: [(&str, Primitive); 8] = [
        ("String", Primitive::String),
        ("JavaObject", Primitive::String),
        ("Integer", Primitive::Integer),
        ("Real", Primitive::Real),
        ("Boolean", Primitive::Boolean),
        ("Date", Primitive::Date),
        ("Time", Primitive::Time),
        ("List", Primitive::List),
    ];

    /// The literal that a text stands for, or what is wrong with it.
    pub fn value(self, written: &str, span: Span) -> Result<Expr, String> {
        let text = written.trim();
        let (kind, wanted) = match self {
            Primitive::String => (Some(ExprKind::Text(unquoted(written).into())), "a text"),
            Primitive::Integer => (text.parse().ok().map(ExprKind::Int), "a whole number"),
            Primitive::Real => {
                (text.parse().ok().filter(|real: &f64| real.is_finite()).map(ExprKind::Real), "a number")
            }
            Primitive::Boolean => (
                text.to_lowercase().parse().ok().map(|truth| build::bool(truth, span).kind),
                "`true` or `false`",
            ),
            Primitive::Date => {
                (date(text).map(|date| ExprKind::Text(date.into())), "a date such as `31/1/99`")
            }
            Primitive::Time => (time(text).map(ExprKind::Duration), "a time such as `9:30`"),
            Primitive::List => (list(text, span), "a list such as `{a, b}`"),
        };
        kind.map(|kind| Expr { kind, span }).ok_or_else(|| format!("`{text}` is not {wanted}"))
    }

    fn is_number(self) -> bool {
        matches!(self, Primitive::Integer | Primitive::Real)
    }
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

fn numbers(text: &str, separators: &[char]) -> Option<Vec<u16>> {
    text.split(separators).map(|part| part.parse().ok()).collect()
}

/// As `1999-01-31`, so that the order of the texts is that of the days.
fn date(text: &str) -> Option<String> {
    let [day, month, year @ ..=9999] = numbers(text, &['/', '-'])?[..] else { return None };
    let year = match year {
        ..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    };
    Some(format!("{year:04}-{month:02}-{day:02}")).filter(|date| date.parse::<oxsdatatypes::Date>().is_ok())
}

/// In microseconds since midnight.
fn time(text: &str) -> Option<i64> {
    let mut parts = numbers(text, &[':'])?;
    parts.extend((parts.len() == 2).then_some(0));
    let [hours @ ..24, minutes @ ..60, seconds @ ..60] = parts[..] else { return None };
    Some((i64::from(hours) * 3600 + i64::from(minutes * 60 + seconds)) * 1_000_000)
}

fn list(text: &str, span: Span) -> Option<ExprKind> {
    let items = text.strip_prefix('{')?.strip_suffix('}')?.trim().split_terminator(',');
    let item = |item: &str| Expr { kind: ExprKind::Text(unquoted(item.trim()).into()), span };
    Some(ExprKind::List(items.map(item).collect()))
}

pub enum Fault {
    Malformed(String),
    /// It calls a function or reads a variable, which only ZEUS has.
    Foreign(String),
}

/// The test that a restriction makes of a slot.
pub fn test(restriction: &Name, ty: Primitive, slot: &str) -> Result<Expr, Fault> {
    let (text, span) = (&*restriction.text, restriction.span);
    let subject = build::variable(slot, span);
    if matches!(ty, Primitive::Boolean | Primitive::List) {
        return Ok(Expr::binary(Operator::Equal, subject, ty.value(text, span).map_err(Fault::Malformed)?));
    }
    let mut tokens = match ty.is_number() {
        true => Numeric::lexer(text).spanned().map(|(_, bytes)| &text[bytes]).collect::<Vec<_>>(),
        false => Verbal::lexer(text).spanned().map(|(_, bytes)| &text[bytes]).collect(),
    };
    if tokens.len() > MAX_TOKENS {
        return Err(Fault::Malformed(format!("a restriction has at most {MAX_TOKENS} words and signs")));
    }
    tokens.reverse();
    let mut parser = Parser { tokens, ty, subject, span };
    let test = parser.either()?;
    match parser.tokens.last() {
        Some(_) => Err(parser.unexpected("`|` or `&`")),
        None => Ok(test),
    }
}

/// Any other character is a token of its own.
#[derive(Logos)]
#[logos(skip r"\s+")]
enum Numeric {
    #[regex(r"[<>!]=|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[?\p{XID_Start}_][\p{XID_Continue}.]*")]
    Token,
}

#[derive(Logos)]
#[logos(skip r"\s+")]
enum Verbal {
    #[regex(r#"[<>!]=|"[^"]*"|[^\s|&()<>!=~",]+"#)]
    Token,
}

struct Parser<'a> {
    /// The next one is last.
    tokens: Vec<&'a str>,
    ty: Primitive,
    subject: Expr,
    span: Span,
}

type Parsed = Result<Expr, Fault>;

impl Parser<'_> {
    fn either(&mut self) -> Parsed {
        self.chain(&[("|", Operator::Or)], |this| this.chain(&[("&", Operator::And)], Self::comparison))
    }

    fn comparison(&mut self) -> Parsed {
        use Operator::*;
        if self.accept("~") {
            return Ok(Expr { kind: ExprKind::Not(self.comparison()?.into()), span: self.span });
        }
        if !self.opens_arithmetic() && self.accept("(") {
            return self.closed(Self::either);
        }
        let signs = [Less, LessEqual, Greater, GreaterEqual, NotEqual, Equal];
        let operator = signs.into_iter().find(|sign| self.accept(sign.spelling())).unwrap_or(Equal);
        let bound = if self.ty.is_number() { self.sum() } else { self.operand() };
        Ok(Expr::binary(operator, self.subject.clone(), bound?))
    }

    /// Whether a `(` comes next, and has no test inside.
    fn opens_arithmetic(&self) -> bool {
        let mut depth = 0;
        let inside = self.tokens.iter().rev().take_while(|&&token| {
            depth += i32::from(token == "(") - i32::from(token == ")");
            depth > 0
        });
        self.ty.is_number()
            && !inside.into_iter().any(|token| token.starts_with(['|', '&', '~', '<', '>', '!', '=']))
    }

    fn sum(&mut self) -> Parsed {
        use Operator::*;
        self.chain(&[("+", Add), ("-", Subtract)], |this| {
            this.chain(&[("*", Multiply), ("/", Divide), ("%", Remainder)], Self::operand)
        })
    }

    fn operand(&mut self) -> Parsed {
        if self.ty.is_number() && self.accept("-") {
            return Ok(Expr { kind: ExprKind::Negate(self.operand()?.into()), span: self.span });
        }
        if self.accept("(") {
            return self.closed(if self.ty.is_number() { Self::sum } else { Self::operand });
        }
        let Some(word) = self.tokens.pop_if(|token| !token.starts_with(|first| "|&)<>!=~,".contains(first)))
        else {
            return Err(self.unexpected("a value"));
        };
        if word.starts_with('?') || self.accept("(") {
            return Err(Fault::Foreign(word.into()));
        }
        self.ty.value(word, self.span).map_err(Fault::Malformed)
    }

    fn chain(&mut self, signs: &[(&str, Operator)], part: fn(&mut Self) -> Parsed) -> Parsed {
        let mut left = part(self)?;
        while let Some(&(_, operator)) = signs.iter().find(|(sign, _)| self.accept(sign)) {
            left = Expr::binary(operator, left, part(self)?);
        }
        Ok(left)
    }

    fn closed(&mut self, inside: fn(&mut Self) -> Parsed) -> Parsed {
        let inside = inside(self)?;
        if self.accept(")") { Ok(inside) } else { Err(self.unexpected("`)`")) }
    }

    fn accept(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn unexpected(&self, wanted: &str) -> Fault {
        let found = self.tokens.last().map_or("its end".into(), |token| format!("`{token}`"));
        Fault::Malformed(format!("expected {wanted} in this restriction, but found {found}"))
    }
}
