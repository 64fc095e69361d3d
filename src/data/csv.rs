//! A CSV file: where its header is, what separates its cells, and its rows.

use super::columns::Columns;
use super::keys::Keyed;
use super::number::Numbers;
use super::records::{Field, Form, Records};
use super::{Facts, Reader, TYPE, cell, lines, shown};
use crate::source::enumerate_names;
use crate::value::json::Context;

pub const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How many lines may hold the header, and how many rows are searched for the decimal mark.
const HEADER_LINES: usize = 100;
const SAMPLE_ROWS: usize = 1000;

/// A line that may be the header, split in the way that suits it best.
pub struct Candidate<'t> {
    /// How many slots it names.
    pub named: usize,
    line: usize,
    fields: Vec<Field<'t>>,
    /// From the line itself, and from the one after.
    from: &'t str,
    after: Records<'t>,
}

/// What a spreadsheet calls its last row, in the hope that no fact is called so.
pub fn is_total(text: &str) -> bool {
    ["total", "totals", "grand total", "sum"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text.trim_end_matches(':')))
}

impl Reader {
    pub(super) fn csv_file(&self, text: &str, context: &mut dyn Context) -> Facts {
        let starts = lines(text.as_bytes()).scan(0, |at, line| Some(std::mem::replace(at, *at + line.len())));
        let mut candidates =
            starts.zip(1..).take(HEADER_LINES).filter_map(|(at, line)| self.candidate(&text[at..], line));
        let header = match self.dialect.lacks_header {
            true => candidates.next(),
            false => candidates.min_by_key(|candidate| std::cmp::Reverse(candidate.named)),
        };
        let header = header.ok_or_else(|| self.no_header(text))?;
        if header.named == 0
            && !self.dialect.lacks_header
            && !header.fields.iter().any(|it| cell::restored(&it.text) == TYPE)
        {
            return Err(self.no_header(text));
        }
        let (mut columns, mut records) = self.columns(header, context)?;
        let (mut facts, mut fields) = (Keyed::new(self, "line"), Vec::new());
        let mut sample = Records { ..records };
        for _ in 0..SAMPLE_ROWS {
            let Ok(Some(_)) = sample.next(&mut fields) else { break };
            columns.learn(&fields);
        }
        let mut total = None;
        while let Some(line) = records.next(&mut fields).map_err(|malformed| malformed.message)? {
            if columns.is_blank(&fields) {
                continue;
            }
            total = (fields[0].form == Form::Bare && is_total(&fields[0].text)).then_some(line);
            facts.push(
                columns.fact(self, &fields, context).map_err(|why| format!("line {line}{why}"))?,
                line,
            )?;
        }
        match total.filter(|_| !columns.numeric.is_empty()) {
            Some(line) => Err(format!(
                "line {line}, column 1: this looks like a row of totals; remove it, or put its first cell in quotes"
            )),
            None => Ok(facts.all),
        }
    }

    /// `None` if the record that `text` starts with is blank or malformed.
    pub(super) fn candidate<'t>(&self, text: &'t str, line: usize) -> Option<Candidate<'t>> {
        let split = |&separator: &u8| {
            let (mut after, mut fields) =
                (Records { rest: text, line, separator, is_crlf: false }, Vec::new());
            after.next(&mut fields).ok()?;
            after.is_crlf = text[..text.len() - after.rest.len()].ends_with("\r\n");
            Some(Candidate { named: self.slots_named(&fields), line, fields, from: text, after })
        };
        let separators =
            if self.dialect.separator.is_some() { self.dialect.separator.as_slice() } else { &SEPARATORS };
        let width = self.schema().shapes[self.shape].slots.len();
        let best = separators.iter().filter_map(split).min_by_key(|it| {
            // Without a header, only the number of cells tells `1,5;2,5` from `1;5,2;5`.
            std::cmp::Reverse((
                it.named,
                self.dialect.lacks_header && it.fields.len() == width,
                it.fields.len(),
            ))
        });
        best.filter(|best| best.fields.iter().any(|field| !field.text.is_empty()))
    }

    /// Also gives the rows.
    pub(super) fn columns<'t>(
        &self,
        header: Candidate<'t>,
        context: &mut dyn Context,
    ) -> Result<(Columns, Records<'t>), String> {
        let Candidate { line, fields, from, after, .. } = header;
        let usual = Numbers::usual_with(after.separator);
        let (headings, records) = match self.dialect.lacks_header {
            true => (self.headings(), Records { rest: from, line, ..after }),
            false => (fields.iter().map(|field| cell::restored(field.text.trim()).into()).collect(), after),
        };
        let mut columns =
            Columns::named(self, headings, context).map_err(|why| format!("line {line}: {why}"))?;
        columns.numbers.usual = usual;
        columns.quotes_all =
            !self.dialect.lacks_header && fields.iter().all(|field| field.form == Form::Quoted);
        Ok((columns, records))
    }

    pub(super) fn no_header(&self, text: &str) -> String {
        let wanted = enumerate_names(self.headings(), "or");
        let first = text.trim_start().split(['\n', '\r']).next().unwrap_or_default();
        format!(
            "no header names the column {wanted}, and it starts with {}; name its columns with `{{ columns: […] }}`, or say `{{ header: False }}`",
            shown(first)
        )
    }
}
