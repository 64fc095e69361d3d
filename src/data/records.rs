//! Splits CSV into records and fields.
//!
//! The `csv` crate does not do here. It hides whether a field was quoted, which tells padding from text and
//! `None` from `""`, and it takes an unclosed quote to run to the end of the file without a word.

use std::borrow::Cow;

use super::lines;

pub struct Field<'t> {
    pub text: Cow<'t, str>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The spaces around it have been dropped.
    Bare,
    Quoted,
    /// From a database, as are the next two.
    Exact,
    Null,
    Blob,
}

pub struct Records<'t> {
    pub rest: &'t str,
    /// The line at which `rest` starts.
    pub line: usize,
    pub separator: u8,
    /// Whether lines end with `\r\n`, so that within a cell that is only a line break too.
    pub is_crlf: bool,
}

pub struct Malformed {
    pub is_unclosed: bool,
    pub message: String,
}

impl<'t> Records<'t> {
    /// Reads the next record into `fields`, and gives the line at which it starts.
    pub fn next(&mut self, fields: &mut Vec<Field<'t>>) -> Result<Option<usize>, Malformed> {
        fields.clear();
        if self.rest.is_empty() {
            return Ok(None);
        }
        let first = self.line;
        loop {
            let field = match self.unpadded().strip_prefix('"') {
                Some(inside) => self.quoted(inside, fields.len() + 1)?,
                None => self.bare(),
            };
            fields.push(field);
            match self.rest.as_bytes() {
                [] => return Ok(Some(first)),
                [byte, ..] if *byte == self.separator => self.rest = &self.rest[1..],
                [b'\r' | b'\n', ..] => {
                    self.rest = self.rest.strip_prefix("\r\n").unwrap_or(&self.rest[1..]);
                    self.line += 1;
                    return Ok(Some(first));
                }
                _ => {
                    let message = format!(
                        "line {first}, column {}: text follows a closing quote; a quote within a cell is written twice",
                        fields.len()
                    );
                    return Err(Malformed { is_unclosed: false, message });
                }
            }
        }
    }

    fn unpadded(&self) -> &'t str {
        let is_padding = |byte: &u8| matches!(byte, b' ' | b'\t') && *byte != self.separator;
        &self.rest[self.rest.bytes().take_while(is_padding).count()..]
    }

    fn bare(&mut self) -> Field<'t> {
        let is_end = |byte| byte == self.separator || byte == b'\n' || byte == b'\r';
        let (text, rest) = self.rest.split_at(self.rest.bytes().position(is_end).unwrap_or(self.rest.len()));
        self.rest = rest;
        Field { text: text.trim().into(), form: Form::Bare }
    }

    fn quoted(&mut self, inside: &'t str, column: usize) -> Result<Field<'t>, Malformed> {
        let (mut end, mut has_quotes) = (0, false);
        loop {
            end += inside[end..].find('"').ok_or_else(|| Malformed {
                is_unclosed: true,
                message: format!("line {}, column {column}: a quote opens here and never closes", self.line),
            })?;
            if !inside[end + 1..].starts_with('"') {
                break;
            }
            (end, has_quotes) = (end + 2, true);
        }
        let breaks = lines(&inside.as_bytes()[..=end]).count() - 1;
        let mut text = Cow::Borrowed(&inside[..end]);
        if has_quotes {
            text = text.replace("\"\"", "\"").into();
        }
        if breaks > 0 && self.is_crlf {
            text = text.replace("\r\n", "\n").into();
        }
        (self.line, self.rest) = (self.line + breaks, &inside[end + 1..]);
        self.rest = self.unpadded();
        Ok(Field { text, form: Form::Quoted })
    }
}
