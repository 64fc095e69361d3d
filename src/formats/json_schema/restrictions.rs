//! The keywords that narrow a type, as tests of a value; and values, as literals.

use std::rc::Rc;

use super::concepts::Sort;
use super::node::{Kind, Node};
use crate::check::library_name;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Operator};
use crate::syntax::build;

pub fn call(function: &str, arguments: Vec<Expr>, span: Span) -> Expr {
    build::call(build::entity(&library_name(function), span), arguments, span)
}

fn compare(operator: Operator, left: Expr, right: ExprKind, span: Span) -> Expr {
    Expr { kind: ExprKind::Binary(operator, left.into(), Expr { kind: right, span }.into()), span }
}

/// `None` if the value is not of that sort, or is a record.
pub fn literal(value: &Node, sort: &Sort) -> Option<Expr> {
    let span = value.span;
    let kind = match (sort, &value.kind) {
        (Sort::Bool, Kind::Scalar(json)) => return Some(build::bool(json.as_bool()?, span)),
        (Sort::Int, Kind::Scalar(json)) => {
            ExprKind::Int(json.as_i64().or(json.as_f64().filter(|it| it.fract() == 0.0).map(|it| it as i64))?)
        }
        (Sort::Real, Kind::Scalar(json)) => ExprKind::Real(json.as_f64()?),
        (Sort::Text, _) => ExprKind::Text(value.text()?.into()),
        (Sort::Enum(name, variants), _) => {
            let variant = variants.iter().find(|it| Some(&***it) == value.text())?;
            ExprKind::Slot(build::entity(name, span).into(), build::name(variant, span))
        }
        (Sort::List(item), Kind::Array(items)) => {
            ExprKind::List(items.iter().map(|it| literal(it, item)).collect::<Option<_>>()?)
        }
        (Sort::Map(_), Kind::Object(members)) if members.is_empty() => ExprKind::Map(Vec::new()),
        _ => return None,
    };
    Some(Expr { kind, span })
}

/// The test that one keyword of a schema makes of a value. `None` if it makes none of this sort, and
/// `Some(None)` if Tila cannot make it.
pub fn test(
    schema: &Node,
    keyword: &str,
    given: &Rc<Node>,
    sort: &Sort,
    value: &Expr,
) -> Option<Option<Expr>> {
    use Operator::*;
    let (span, value) = (given.span, Expr { span: given.span, ..value.clone() });
    let count = |value| call("Count", vec![value], span);
    let size =
        |operator| Some(compare(operator, count(value.clone()), literal(given, &Sort::Int)?.kind, span));
    let bound = |operator| {
        let real = given.scalar()?.as_f64()?;
        let rounded = if matches!(operator, GreaterEqual | Less) { real.ceil() } else { real.floor() };
        let limit = literal(given, sort).map_or(ExprKind::Int(rounded as i64), |it| it.kind);
        Some(compare(operator, value.clone(), limit, span))
    };
    // Draft 4 has a flag where later drafts have a bound.
    let is_flagged = |flag| schema.get(flag).is_some_and(|it| it.is_true());
    let is_flag = given.scalar().is_some_and(serde_json::Value::is_boolean);
    Some(match (keyword, sort) {
        ("minimum", Sort::Int | Sort::Real) => {
            bound(if is_flagged("exclusiveMinimum") { Greater } else { GreaterEqual })
        }
        ("maximum", Sort::Int | Sort::Real) => {
            bound(if is_flagged("exclusiveMaximum") { Less } else { LessEqual })
        }
        ("exclusiveMinimum", Sort::Int | Sort::Real) if !is_flag => bound(Greater),
        ("exclusiveMaximum", Sort::Int | Sort::Real) if !is_flag => bound(Less),
        ("multipleOf", Sort::Int) => literal(given, sort)
            .filter(|step| matches!(step.kind, ExprKind::Int(1..)))
            .map(|step| compare(Equal, compare(Remainder, value, step.kind, span), ExprKind::Int(0), span)),
        ("minLength", Sort::Text) | ("minItems", Sort::List(_)) | ("minProperties", Sort::Map(_)) => {
            size(GreaterEqual)
        }
        ("maxLength", Sort::Text) | ("maxItems", Sort::List(_)) | ("maxProperties", Sort::Map(_)) => {
            size(LessEqual)
        }
        ("pattern", Sort::Text) => literal(given, sort)
            .filter(|_| given.text().is_some_and(|pattern| fancy_regex::Regex::new(pattern).is_ok()))
            .map(|pattern| call("Matches", vec![value, pattern], span)),
        ("uniqueItems", Sort::List(_)) if given.is_true() => {
            Some(compare(Equal, count(call("ToSet", vec![value.clone()], span)), count(value).kind, span))
        }
        ("enum" | "const", Sort::Enum(..)) => return None,
        ("const", _) => literal(given, sort).map(|only| compare(Equal, value, only.kind, span)),
        ("enum", _) => {
            let choices = given.items().iter().filter(|it| !it.is_null()).map(|it| literal(it, sort));
            choices.collect::<Option<_>>().map(|choices| compare(In, value, ExprKind::List(choices), span))
        }
        ("multipleOf", Sort::Real)
        | ("contains", Sort::List(_))
        | ("propertyNames", Sort::Map(_))
        | ("not" | "if", _) => None,
        _ => return None,
    })
}

/// That every item of a list passes a test, which calls it `name`.
pub fn for_all(items: Expr, name: &str, test: Expr) -> Expr {
    let (span, parameters) = (test.span, vec![(build::name(name, test.span), None)]);
    let closure = ExprKind::Closure { parameters, result: None, body: test.into(), plain: true };
    call("All", vec![Expr { span, ..items }, Expr { kind: closure, span }], span)
}
