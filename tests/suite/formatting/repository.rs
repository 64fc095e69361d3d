//! The source of this project is formatted.

use super::{scripts, sources, try_format};

/// Stands in a file whose layout is what it tests.
const EXEMPTION: &str = "-- Not formatted:";

/// One that does not parse must expect a diagnostic.
#[test]
fn every_file_and_every_block_of_the_manual_is_formatted() {
    let programs =
        sources("agent", "tila").into_iter().map(|(place, text)| (try_format(&text).ok(), place, text));
    let scripts =
        sources("tils", "tils").into_iter().map(|(place, text)| (scripts::try_format(&text), place, text));
    let is_untidy = |(formatted, _, text): &(Option<String>, String, String)| match formatted {
        Some(formatted) => formatted != text && !text.contains(EXEMPTION),
        None => !text.contains("--! E"),
    };
    let untidy: Vec<String> = programs.chain(scripts).filter(is_untidy).map(|(_, place, _)| place).collect();
    assert!(untidy.is_empty(), "these need `tila fmt`:\n{}", untidy.join("\n"));
}
