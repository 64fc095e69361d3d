//! The text of one cell: truth values, dates, and texts that a spreadsheet must not run.

use std::borrow::Cow;

use super::shown;
use crate::value::json::read_time;

/// Whether a spreadsheet takes the text for a formula, or would without the apostrophes before it.
fn is_live(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// An apostrophe makes a formula text. One that has apostrophes gets another, so that `restored` can undo it.
pub fn inert(text: &str) -> Cow<'_, str> {
    if is_live(text) { format!("'{text}").into() } else { text.into() }
}

#[inline]
pub fn restored(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_live(rest)).unwrap_or(text)
}

pub fn truth(text: &str) -> Option<bool> {
    let words = [("true", true), ("false", false), ("yes", true), ("no", false), ("1", true), ("0", false)];
    words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, truth)| *truth)
}

/// RFC 3339, or a date in numbers with perhaps a time of day. `Ok(None)` if it is neither.
pub fn time(text: &str, is_day_first: Option<bool>) -> Result<Option<i64>, String> {
    if let Some(time) = read_time(text) {
        return Ok(Some(time));
    }
    let (date, clock) = text.split_once([' ', 'T']).unwrap_or((text, "0:00"));
    let parts: Vec<&str> = date.split(['-', '/', '.']).collect();
    let [year, month, day] = match (&parts[..], is_day_first.or(date.contains('.').then_some(true))) {
        (&[year, month, day], _) if year.len() == 4 => [year, month, day],
        (&[day, month, year], Some(true)) | (&[month, day, year], Some(false)) if year.len() == 4 => {
            [year, month, day]
        }
        (&[first, second, year], None) if year.len() == 4 && first.len() <= 2 && second.len() <= 2 => {
            let options = "`{ dates: day_first }` or `{ dates: month_first }`";
            return Err(format!("to read dates such as {}, say {options}", shown(text)));
        }
        _ => return Ok(None),
    };
    let Some((hour, rest)) = clock.trim().split_once(':') else { return Ok(None) };
    let (minute, rest) = rest.split_at_checked(2).unwrap_or_default();
    let seconds = if rest.starts_with(':') { "" } else { ":00" };
    Ok(read_time(&format!("{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute}{seconds}{rest}")))
}
