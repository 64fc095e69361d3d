//! TIL-Script.

use tila::source::Sources;
use tila::{driver, formatter, tils};

use super::sources;
use crate::support::{Random, assert_same_lines, for_each_seed};

pub fn try_format(text: &str) -> Option<String> {
    driver::with_stack(|| formatter::format(&Sources::default().add("test.tils", text, false))).ok()
}

/// Each token with what stands before it, if the script parses.
fn pieces(text: &str) -> Option<Vec<(&str, &str)>> {
    let mut read = 0;
    let tokens = tils::tokens(&Sources::default().add("", text, false)).ok()?;
    let piece = |(_, span): (_, tila::source::Span)| {
        let (start, end) = (span.start as usize, span.end as usize);
        (&text[std::mem::replace(&mut read, end)..start], &text[start..end])
    };
    Some(tokens.into_iter().map(piece).collect())
}

#[test]
fn a_script_keeps_its_lines_and_gets_its_spaces_and_indentation() {
    let written = "Struct P{x:Int,y:List (Int)} .\n\n\nTall/( Bool Indiv ) @tw.\n  Defn F (n:Int)->Int:=\n['Cond -- pairs\n\
        ['< n '0]{ P '1 Nil }\n      'True[\\w \\t[ 'G @wt p :: x\n^2 c]]\n].";
    let formatted = "Struct P { x: Int, y: List(Int) }.\n\nTall / (Bool Indiv)@tw.\nDefn F(n: Int) -> Int :=\n    ['Cond  -- pairs\n        \
        ['< n '0] {P '1 Nil}\n        'True [\\w\\t['G@wt p::x\n            ^2 c]]\n    ].\n";
    assert_eq!(try_format(written).unwrap(), formatted);
}

#[test]
fn any_script_keeps_its_tokens_and_its_comments() {
    let scripts: Vec<String> =
        sources("tils", "tils").into_iter().map(|it| it.1).filter(|it| pieces(it).is_some()).collect();
    assert!(scripts.len() > 30);
    let make = |random: &mut Random| {
        let script = random.pick(&scripts);
        let mut piece = |(gap, token)| {
            let more = if random.one_in(6) {
                random.pick(&[" ", "\t", "\n", "\n\n\n", " -- note\n", "\n-- note\n"])
            } else {
                ""
            };
            format!("{gap}{more}{token}")
        };
        pieces(&script).unwrap().into_iter().map(&mut piece).collect::<String>()
    };
    let essence = |text: &str| -> Vec<String> {
        let pieces = pieces(text).unwrap();
        let words = pieces.iter().flat_map(|(gap, token)| gap.lines().map(str::trim).chain([*token]));
        words.filter(|it| !it.is_empty()).map(String::from).collect()
    };
    for_each_seed(150, make, |text| {
        let formatted = try_format(text).unwrap();
        assert_eq!(essence(text), essence(&formatted));
        assert_same_lines(&formatted, &try_format(&formatted).unwrap());
    });
}
