//! Where a text stops being JSON.

use std::ops::Range;

/// The character at which reading `text` failed, and why, without the line and the column.
pub fn malformed(text: &str, error: &serde_json::Error) -> (Range<usize>, String) {
    // serde_json counts lines from 1, and gives as the column the bytes that it has taken of the line.
    let above: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let taken = text.char_indices().take_while(|&(at, _)| at < (above + error.column()).max(1));
    let place = taken.last().map_or(0..0, |(at, character)| at..at + character.len_utf8());
    let words = error.to_string();
    (place, words.rsplit_once(" at line ").map_or(&*words, |(why, _)| why).into())
}
