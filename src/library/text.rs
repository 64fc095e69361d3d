//! The natives on text. Positions count characters, not bytes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use fancy_regex::Regex;

use crate::value::{FailureKind, Fault, MAX_TEXT, Names, Outcome, Text, Value};

pub fn check_text_size(bytes: usize) -> Result<(), Fault> {
    super::check_size(bytes, MAX_TEXT, "a text", "bytes")
}

/// Appends a value as `Println` shows it.
pub fn append_printed(out: &mut Text, value: &Value, names: Names) -> Result<(), Fault> {
    check_text_size(out.len() + value.as_text().len())?;
    check_text_size(names.append(out, value).map_or(usize::MAX, |()| out.len()))
}

/// Fails if values that are to leave the run as JSON have more parts than a text has bytes.
pub fn check_written_size(values: &[Value]) -> Result<(), Fault> {
    let size = values.iter().map(Value::least_size).fold(0, usize::saturating_add);
    if size > MAX_TEXT {
        return Err(
            FailureKind::Limit.because(format!("data to write out cannot have more than {MAX_TEXT} parts"))
        );
    }
    Ok(())
}

/// The parts of a long text are counted first, since each takes many times the memory that it did there.
fn texts<'a>(whole: &str, parts: impl Iterator<Item = &'a str> + Clone) -> Outcome {
    if whole.len() > 1 << 20 {
        super::collections::check_size(parts.clone().count())?;
    }
    Ok(Value::list(parts.map(Value::text)))
}

fn not_a(what: &str, text: &str) -> Fault {
    FailureKind::Missing.because(format!("{:?} is not {what}", text.chars().take(80).collect::<String>()))
}

pub fn concat_text(arguments: &mut [Value]) -> Outcome {
    let more = arguments[1].take();
    check_text_size(arguments[0].as_text().len() + more.as_text().len())?;
    if let Value::Text(text) = &mut arguments[0] {
        Rc::make_mut(text).push_str(more.as_text());
    }
    Ok(arguments[0].take())
}

pub fn characters(arguments: &mut [Value]) -> Outcome {
    let text = arguments[0].as_text();
    texts(text, text.matches(|_| true))
}

/// The bounds are cut to fit.
pub fn substring(arguments: &mut [Value]) -> Outcome {
    let [from, to] = [1, 2].map(|index| arguments[index].as_int().max(0) as usize);
    Ok(Value::text(arguments[0].as_text().chars().skip(from).take(to.saturating_sub(from)).collect::<Text>()))
}

pub fn split(arguments: &mut [Value]) -> Outcome {
    match arguments[1].as_text() {
        "" => characters(arguments),
        separator => texts(arguments[0].as_text(), arguments[0].as_text().split(separator)),
    }
}

pub fn words(arguments: &mut [Value]) -> Outcome {
    let text = arguments[0].as_text();
    texts(text, text.split_whitespace())
}

pub fn lines(arguments: &mut [Value]) -> Outcome {
    let text = arguments[0].as_text();
    texts(text, text.lines())
}

pub fn join(arguments: &mut [Value]) -> Outcome {
    let (parts, separator) = (arguments[0].items(), arguments[1].as_text());
    let parts: Vec<&str> = parts.iter().map(Value::as_text).collect();
    let separators = separator.len().saturating_mul(parts.len().saturating_sub(1));
    check_text_size(parts.iter().map(|part| part.len()).fold(separators, usize::saturating_add))?;
    Ok(Value::text(parts.join(separator)))
}

pub fn trim(arguments: &mut [Value]) -> Outcome {
    Ok(Value::text(arguments[0].as_text().trim()))
}

pub fn trim_start(arguments: &mut [Value]) -> Outcome {
    Ok(Value::text(arguments[0].as_text().trim_start()))
}

pub fn trim_end(arguments: &mut [Value]) -> Outcome {
    Ok(Value::text(arguments[0].as_text().trim_end()))
}

/// Only the digits that `ToInt` reads.
pub fn is_digit(arguments: &mut [Value]) -> Outcome {
    consists_of(&arguments[0], |character| character.is_ascii_digit())
}

pub fn is_letter(arguments: &mut [Value]) -> Outcome {
    consists_of(&arguments[0], char::is_alphabetic)
}

pub fn is_space(arguments: &mut [Value]) -> Outcome {
    consists_of(&arguments[0], char::is_whitespace)
}

fn consists_of(text: &Value, test: fn(char) -> bool) -> Outcome {
    Ok(Value::bool(!text.as_text().is_empty() && text.as_text().chars().all(test)))
}

pub fn upper(arguments: &mut [Value]) -> Outcome {
    Ok(Value::text(arguments[0].as_text().to_uppercase()))
}

pub fn lower(arguments: &mut [Value]) -> Outcome {
    Ok(Value::text(arguments[0].as_text().to_lowercase()))
}

pub fn starts_with(arguments: &mut [Value]) -> Outcome {
    Ok(Value::bool(arguments[0].as_text().starts_with(arguments[1].as_text())))
}

pub fn ends_with(arguments: &mut [Value]) -> Outcome {
    Ok(Value::bool(arguments[0].as_text().ends_with(arguments[1].as_text())))
}

pub fn find(arguments: &mut [Value]) -> Outcome {
    let (text, part) = (arguments[0].as_text(), arguments[1].as_text());
    let at = text.find(part).ok_or_else(|| not_a("in the text", part))?;
    Ok(Value::int(text[..at].chars().count() as i64))
}

pub fn replace(arguments: &mut [Value]) -> Outcome {
    let [text, old, new] = [0, 1, 2].map(|index| arguments[index].as_text());
    let found = text.matches(old).count();
    check_text_size(text.len() - found * old.len() + found * new.len())?;
    Ok(Value::text(text.replace(old, new)))
}

pub fn repeat_text(arguments: &mut [Value]) -> Outcome {
    let (text, times) = (arguments[0].as_text(), arguments[1].as_int().max(0) as usize);
    check_text_size(text.len().saturating_mul(times))?;
    Ok(Value::text(text.repeat(times)))
}

pub fn text_to_int(arguments: &mut [Value]) -> Outcome {
    let text = arguments[0].as_text();
    text.trim().parse().map(Value::int).map_err(|_| not_a("an Int", text))
}

pub fn text_to_real(arguments: &mut [Value]) -> Outcome {
    let text = arguments[0].as_text();
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.map(Value::real).ok_or_else(|| not_a("a Real", text))
}

pub fn fixed(arguments: &mut [Value]) -> Outcome {
    let decimals = arguments[1].as_int().clamp(0, 340) as usize;
    Ok(Value::text(format!("{:.decimals$}", arguments[0].as_real())))
}

pub fn code_point(arguments: &mut [Value]) -> Outcome {
    let first = arguments[0].as_text().chars().next();
    first
        .map(|first| Value::int(first as i64))
        .ok_or_else(|| FailureKind::Missing.because("the text is empty"))
}

pub fn character(arguments: &mut [Value]) -> Outcome {
    let number = arguments[0].as_int();
    let character = u32::try_from(number).ok().and_then(char::from_u32);
    let character =
        character.ok_or_else(|| FailureKind::Missing.because(format!("{number} is not a code point")))?;
    Ok(Value::text(character.to_string()))
}

/// Leaves only what means nothing in any part of a URL.
pub fn escaped_for_url(text: &str) -> String {
    const SPECIAL: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    percent_encoding::utf8_percent_encode(text, SPECIAL).to_string()
}

/// Servers take `.` and `..` for steps of a path even when they are escaped, and an empty step turns the URL of an
/// item into that of its collection. The flags say whether the text is in the path, and whether it is a whole step.
pub fn escape_for_url(arguments: &mut [Value]) -> Outcome {
    match (arguments[0].as_text(), arguments[1].word() != 0) {
        (step @ ("." | ".."), true) => {
            Err(FailureKind::Constraint.because(format!("{step:?} cannot be a part of a URL's path")))
        }
        ("", true) if arguments[2].word() != 0 => {
            Err(FailureKind::Constraint.because("an empty text cannot be a step of a URL's path"))
        }
        (text, _) => Ok(Value::text(escaped_for_url(text))),
    }
}

pub fn matches(arguments: &mut [Value]) -> Outcome {
    /// How many compiled patterns are kept.
    const KEPT: usize = 256;
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Regex>> = RefCell::default();
    }
    let (text, pattern) = (arguments[0].as_text(), arguments[1].as_text());
    let fault = |kind: FailureKind, error| kind.because(format!("the pattern {pattern:?} fails: {error}"));
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern) {
            if compiled.len() == KEPT {
                compiled.clear();
            }
            compiled.insert(
                pattern.into(),
                Regex::new(pattern).map_err(|it| fault(FailureKind::Constraint, it))?,
            );
        }
        compiled[pattern].is_match(text).map(Value::bool).map_err(|it| fault(FailureKind::Limit, it))
    })
}
