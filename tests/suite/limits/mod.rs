//! The limits, from both sides. Their values are read from `spec/limits.md`, so the page cannot drift.

mod checking;
mod files;
#[cfg(target_os = "linux")]
mod memory;
mod running;
mod shapes;

use tila::compile;
use tila::source::Code;

use crate::support::{check, drawn, join, read};

/// The first number in the value of the one row that starts with these words.
#[track_caller]
fn limit(row: &str) -> usize {
    let (page, start) = (read("spec/limits.md"), format!("| {row}"));
    let rows: Vec<&str> = page.lines().filter(|line| line.starts_with(&start)).collect();
    let [row] = rows[..] else { panic!("{} rows start with `{row}`", rows.len()) };
    let value = row.split('|').nth(2).expect("a row has a value").replace(',', "");
    let mut words = value.split([' ', ';', ':']).skip_while(|word| word.parse::<usize>().is_err());
    let number: usize = words.next().and_then(|word| word.parse().ok()).expect("a value has a number");
    match words.next() {
        Some("MiB" | "Mi") => number << 20,
        Some("GiB") => number << 30,
        _ => number,
    }
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

/// Copies of a form, in which `#` counts from 0 and `§` from 1.
fn numbered(form: &str, count: usize, separator: &str) -> String {
    let copy = |n: usize| form.replace('#', &n.to_string()).replace('§', &(n + 1).to_string());
    join((0..count).map(copy), separator)
}

/// About a screenful.
const SHORT: usize = 4000;

/// With one short error.
#[track_caller]
fn assert_refused(program: &str, code: Code) {
    let mut checked = check(program);
    assert!(checked.compile(compile::Options { optimise: true }).is_none(), "it was accepted");
    let codes: Vec<Code> = checked.diagnostics().iter().map(|diagnostic| diagnostic.code).collect();
    let shown = drawn(checked.reports().take(3));
    assert_eq!(codes, [code], "{shown}");
    assert!(shown.len() < SHORT, "the report has {} bytes", shown.len());
}
