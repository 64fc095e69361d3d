//! The values of literals: which are well-formed, and how they compare.

use std::cmp::Ordering;

use oxrdf::{LiteralRef, TermRef};
use oxsdatatypes::{
    Boolean, Date, DateTime, DayTimeDuration, Duration, GDay, GMonth, GMonthDay, GYear, GYearMonth, Time,
    YearMonthDuration,
};

const XSD: &str = "http://www.w3.org/2001/XMLSchema#";

enum Value<'a> {
    /// An integer or a decimal, kept as its digits because it may have any number of them.
    Exact(&'a str),
    Float(f32),
    Double(f64),
    Text(&'a str),
    Boolean(Boolean),
    DateTime(DateTime),
    Date(Date),
    Time(Time),
    Year(GYear),
    YearMonth(GYearMonth),
    Month(GMonth),
    MonthDay(GMonthDay),
    Day(GDay),
    Duration(Duration),
    /// Of a datatype that has no order, or is not known.
    Unordered,
}

/// Whether the text is one that the datatype allows. Any text will do for an unknown datatype.
pub fn is_well_formed(literal: LiteralRef) -> bool {
    value(literal).is_some()
}

/// An integer that is not negative. One too large to count up to is as good as the largest.
pub fn natural(term: TermRef) -> Option<usize> {
    let TermRef::Literal(literal) = term else { return None };
    let Value::Exact(text) = value(literal)? else { return None };
    let (negative, whole, _) = split_decimal(text);
    let number = if whole.is_empty() { 0 } else { whole.parse().unwrap_or(usize::MAX) };
    (!negative && !text.contains('.')).then_some(number)
}

/// As SPARQL's `<` and `=` do, and by XML Schema's order for the other dates and durations.
pub fn compare(left: TermRef, right: TermRef) -> Option<Ordering> {
    let (TermRef::Literal(left), TermRef::Literal(right)) = (left, right) else { return None };
    match (value(left)?, value(right)?) {
        (Value::Exact(left), Value::Exact(right)) => Some(compare_decimals(left, right)),
        (Value::Exact(left), Value::Float(right)) => left.parse::<f32>().ok()?.partial_cmp(&right),
        (Value::Float(left), Value::Exact(right)) => left.partial_cmp(&right.parse().ok()?),
        (Value::Text(left), Value::Text(right)) => left.partial_cmp(right),
        (Value::Boolean(left), Value::Boolean(right)) => left.partial_cmp(&right),
        (Value::DateTime(left), Value::DateTime(right)) => left.partial_cmp(&right),
        (Value::Date(left), Value::Date(right)) => left.partial_cmp(&right),
        (Value::Time(left), Value::Time(right)) => left.partial_cmp(&right),
        (Value::Year(left), Value::Year(right)) => left.partial_cmp(&right),
        (Value::YearMonth(left), Value::YearMonth(right)) => left.partial_cmp(&right),
        (Value::Month(left), Value::Month(right)) => left.partial_cmp(&right),
        (Value::MonthDay(left), Value::MonthDay(right)) => left.partial_cmp(&right),
        (Value::Day(left), Value::Day(right)) => left.partial_cmp(&right),
        (Value::Duration(left), Value::Duration(right)) => left.partial_cmp(&right),
        (left, right) => left.to_double()?.partial_cmp(&right.to_double()?),
    }
}

impl Value<'_> {
    fn to_double(&self) -> Option<f64> {
        match *self {
            Value::Exact(text) => text.parse().ok(),
            Value::Float(number) => Some(number.into()),
            Value::Double(number) => Some(number),
            _ => None,
        }
    }
}

fn value(literal: LiteralRef<'_>) -> Option<Value<'_>> {
    let text = literal.value();
    let Some(datatype) = literal.datatype().as_str().strip_prefix(XSD) else { return Some(Value::Unordered) };
    let integer = |least: i128, most: i128| {
        let saturated = if text.starts_with('-') { i128::MIN } else { i128::MAX };
        let in_range = || (least..=most).contains(&text.parse().unwrap_or(saturated));
        (is_decimal(text) && !text.contains('.') && in_range()).then_some(Value::Exact(text))
    };
    let is_normalized = || !text.contains(['\t', '\n', '\r']);
    let is_name_part = |it: char| it.is_ascii_alphanumeric() || "-._:".contains(it) || !it.is_ascii();
    let is_name_token = || !text.is_empty() && text.chars().all(is_name_part);
    let is_name =
        || is_name_token() && !text.starts_with(|it: char| it.is_ascii_digit() || "-.".contains(it));
    let text_if = |is_valid: bool| is_valid.then_some(Value::Text(text));
    match datatype {
        "string" => Some(Value::Text(text)),
        "integer" => integer(i128::MIN, i128::MAX),
        "nonNegativeInteger" => integer(0, i128::MAX),
        "positiveInteger" => integer(1, i128::MAX),
        "nonPositiveInteger" => integer(i128::MIN, 0),
        "negativeInteger" => integer(i128::MIN, -1),
        "long" => integer(i64::MIN.into(), i64::MAX.into()),
        "int" => integer(i32::MIN.into(), i32::MAX.into()),
        "short" => integer(i16::MIN.into(), i16::MAX.into()),
        "byte" => integer(i8::MIN.into(), i8::MAX.into()),
        "unsignedLong" => integer(0, u64::MAX.into()),
        "unsignedInt" => integer(0, u32::MAX.into()),
        "unsignedShort" => integer(0, u16::MAX.into()),
        "unsignedByte" => integer(0, u8::MAX.into()),
        "decimal" => is_decimal(text).then_some(Value::Exact(text)),
        "float" => text.parse().ok().filter(|_| is_spelt_as_xsd(text)).map(Value::Float),
        "double" => text.parse().ok().filter(|_| is_spelt_as_xsd(text)).map(Value::Double),
        "boolean" => text.parse().ok().map(Value::Boolean),
        "dateTime" => text.parse().ok().map(Value::DateTime),
        "dateTimeStamp" => {
            text.parse().ok().filter(|time: &DateTime| time.timezone_offset().is_some()).map(Value::DateTime)
        }
        "date" => text.parse().ok().map(Value::Date),
        "time" => text.parse().ok().map(Value::Time),
        "gYear" => text.parse().ok().map(Value::Year),
        "gYearMonth" => text.parse().ok().map(Value::YearMonth),
        "gMonth" => text.parse().ok().map(Value::Month),
        "gMonthDay" => text.parse().ok().map(Value::MonthDay),
        "gDay" => text.parse().ok().map(Value::Day),
        "duration" => text.parse().ok().map(Value::Duration),
        "dayTimeDuration" => text.parse::<DayTimeDuration>().ok().map(|it| Value::Duration(it.into())),
        "yearMonthDuration" => text.parse::<YearMonthDuration>().ok().map(|it| Value::Duration(it.into())),
        "normalizedString" => text_if(is_normalized()),
        "token" => text_if(is_normalized() && text.trim_matches(' ') == text && !text.contains("  ")),
        "language" => text_if(is_language(text)),
        "NMTOKEN" => text_if(is_name_token()),
        "Name" => text_if(is_name()),
        "NCName" => text_if(is_name() && !text.contains(':')),
        "hexBinary" => (text.len().is_multiple_of(2) && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then_some(Value::Unordered),
        "base64Binary" => is_base64(text).then_some(Value::Unordered),
        _ => Some(Value::Unordered),
    }
}

fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    whole.len() + fraction.len() > 0 && whole.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit())
}

/// Whether it is below zero, and the digits that count on each side of the point.
fn split_decimal(text: &str) -> (bool, &str, &str) {
    let unsigned = text.trim_start_matches(['+', '-']);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    (text.starts_with('-') && whole.len() + fraction.len() > 0, whole, fraction)
}

/// `oxsdatatypes::Decimal` would do, but holds only 18 places and 20 digits before them.
fn compare_decimals(left: &str, right: &str) -> Ordering {
    let [(left_negative, left), (right_negative, right)] = [left, right]
        .map(split_decimal)
        .map(|(negative, whole, fraction)| (negative, (whole.len(), whole, fraction)));
    right_negative.cmp(&left_negative).then(if left_negative { right.cmp(&left) } else { left.cmp(&right) })
}

/// Rust also reads `inf`, `infinity` and `nan`, in any case.
fn is_spelt_as_xsd(number: &str) -> bool {
    matches!(number, "INF" | "+INF" | "-INF" | "NaN") || !number.contains(['n', 'N'])
}

fn is_language(text: &str) -> bool {
    text.split('-').enumerate().all(|(index, part)| {
        let is_allowed = |it: u8| it.is_ascii_alphabetic() || (index > 0 && it.is_ascii_digit());
        (1..=8).contains(&part.len()) && part.bytes().all(is_allowed)
    })
}

fn is_base64(text: &str) -> bool {
    let padded = text.replace(' ', "");
    let digits = padded.trim_end_matches('=');
    let is_digit = |it: u8| it.is_ascii_alphanumeric() || it == b'+' || it == b'/';
    padded.len().is_multiple_of(4) && padded.len() - digits.len() <= 2 && digits.bytes().all(is_digit)
}

/// SPARQL's `langMatches`.
pub fn language_matches(tag: &str, range: &str) -> bool {
    let starts_alike = tag.get(..range.len()).is_some_and(|start| start.eq_ignore_ascii_case(range));
    range == "*" || (starts_alike && matches!(tag.as_bytes().get(range.len()), None | Some(b'-')))
}
