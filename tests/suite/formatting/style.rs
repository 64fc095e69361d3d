//! The style, by example.

use super::{blocks, format, try_format};
use crate::support::{assert_same_lines, read};

/// Each part of `cases.txt` is a title, a program, and after `>>>` what becomes of it.
#[test]
fn each_case_is_laid_out_as_shown() {
    for case in read("tests/suite/formatting/cases.txt").split("=== ").skip(1) {
        let (_, case) = case.split_once('\n').unwrap();
        let (written, formatted) = case.split_once(">>>\n").unwrap();
        assert_same_lines(formatted, &format(written));
        assert_same_lines(formatted, &format(formatted));
    }
}

#[test]
fn a_file_ends_with_one_line_break_unless_it_is_empty() {
    assert_eq!(format(""), "");
    assert_eq!(format(" \n\n;\n"), "");
    assert_eq!(format("\n\n-- only this  "), "-- only this\n");
    assert_eq!(format("\u{FEFF}F( 1 )\r\n\r\n\r\nG()  -- two\r\n\r\n"), "F(1)\n\nG()  -- two\n");
}

#[test]
fn what_would_change_its_meaning_is_refused() {
    let [(_, example)] = &blocks(&read("spec/errors.md"), "fmt")[..] else { panic!("there is one example") };
    let errors = try_format(&format!("F(1)\n{example}")).unwrap_err();
    assert_eq!(errors[0].code.id(), "E2501");
    assert_eq!(errors[0].span().start as usize, "F(1)\n".len() + example.find("let").unwrap());
}
