//! Reads names, numbers, durations and text out of their spelling, for the grammar's actions.

use std::cell::RefCell;
use std::rc::Rc;

use unicode_normalization::UnicodeNormalization;

use super::ast::{Expr, ExprKind, Name};
use crate::source::{Code, Diagnostic, File, Span};

/// A span of time as programs write it, such as `1h30m`, in microseconds.
pub fn duration(spelling: &str) -> Option<i64> {
    humantime::parse_duration(&spelling.replace('_', "")).ok()?.as_micros().try_into().ok()
}

/// Names are normalised, since editors differ in how they store an accented letter.
pub fn name(spelling: &str) -> Rc<str> {
    let text = spelling.trim_matches('`');
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

pub struct Reader<'a> {
    pub file: &'a File,
    pub diagnostics: RefCell<Vec<Diagnostic>>,
}

impl Reader<'_> {
    pub fn name(&self, span: Span) -> Name {
        Name { text: name(self.file.slice(span)), span }
    }

    pub fn int(&self, span: Span) -> ExprKind {
        let parsed = self.file.slice(span).replace('_', "").parse().ok();
        self.literal(span, parsed.map(ExprKind::Int), "this number is too large for an Int")
    }

    pub fn real(&self, span: Span) -> ExprKind {
        let parsed =
            self.file.slice(span).replace('_', "").parse().ok().filter(|real: &f64| real.is_finite());
        self.literal(span, parsed.map(ExprKind::Real), "this number is too large for a Real")
    }

    pub fn duration(&self, span: Span) -> ExprKind {
        let parsed = duration(self.file.slice(span)).map(ExprKind::Duration);
        self.literal(span, parsed, "this duration is too long or too fine")
    }

    pub fn text(&self, span: Span) -> Expr {
        let message = r#"this text has an unknown escape; the known ones are \n \t \r \" \\ \{ \} and \u{…}"#;
        let text = unescape(self.file.slice(span)).map(|text| ExprKind::Text(text.into()));
        Expr { kind: self.literal(span, text, message), span }
    }

    fn literal(&self, span: Span, literal: Option<ExprKind>, otherwise: &str) -> ExprKind {
        literal.unwrap_or_else(|| {
            self.diagnostics.borrow_mut().push(Diagnostic::new(Code::BadToken, span, otherwise));
            ExprKind::Error
        })
    }
}

fn unescape(mut spelling: &str) -> Option<String> {
    let mut text = String::with_capacity(spelling.len());
    while let Some((plain, escape)) = spelling.split_once('\\') {
        text.push_str(plain);
        spelling = escape.get(1..)?;
        text.push(match escape.as_bytes()[0] {
            b'n' => '\n',
            b't' => '\t',
            b'r' => '\r',
            b'u' => {
                let (digits, rest) = spelling.strip_prefix('{')?.split_once('}')?;
                spelling = rest;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            byte @ (b'"' | b'\'' | b'\\' | b'{' | b'}') => byte as char,
            _ => return None,
        });
    }
    Some(text + spelling)
}
