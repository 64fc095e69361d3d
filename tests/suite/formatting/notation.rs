//! `--notation`.

use std::path::Path;

use tila::driver::{self, notation::rewrite};
use tila::formatter;
use tila::runtime::Options;
use tila::source::Sources;
use tila::value::Notation::{self, Plain, Til};

use super::{format, sources};
use crate::command::{folder_with, tila_in};
use crate::support::{assert_same_lines, read, run_with};

/// The new text, and how many constructions keep their notation. `None` for a program with errors, or nothing to rewrite.
fn rewritten(name: &str, text: &str, notation: Notation) -> Option<(String, usize)> {
    let file = Sources::default().add(name, text, false);
    driver::with_stack(|| {
        let sites = formatter::sites(&file, notation).ok().filter(|sites| !sites.is_empty())?;
        rewrite(&file, &sites, notation).ok().map(|it| (format(&it.text), it.kept.len()))
    })
}

const DECLARATIONS: &str = "individual Ada\nrelation Tall(x: Indiv)\nrelation Mayor() -> Indiv\n\
    fn Held(office: Indiv@tw) -> Bool { True }\nfn Add(a: Int, b: Int) -> Int { a + b }\nlet (a, b, n) = (True, False, 2)\n";

#[track_caller]
fn assert_becomes(written: &str, notation: Notation, expected: &str, kept: usize) {
    let result = rewritten("test.agent", &format!("{DECLARATIONS}{written}"), notation);
    assert_eq!(result, Some((format!("{DECLARATIONS}{expected}\n"), kept)));
}

#[test]
fn a_quoted_construction_goes_both_ways() {
    for (plain, til) in [
        ("'(n + 1_000 * 2)", "'['+ n ['* '1_000 '2]]"),
        ("'(a and not b or a)", "'['If ['If a ['Not b] 'False] 'True a]"),
        ("'(Tall(Ada))", "'['Tall@wt 'Ada]"),
        ("'(\\x => Tall(x))", "'[\\x ['Tall@wt x]]"),
        ("'(Max(1.50, 2))", "'['Max '1.50 '2]"),
        ("'(Add($n, $(n + 1)))", "'['Add $n $(n + 1)]"),
        ("'(Count(\"\\u{e9}\"))", "'['Count '\"\\u{e9}\"]"),
        ("'(90m)", "''90m"),
        ("'(Held(Mayor))", "'['Held 'Mayor]"),
        ("'(Add(b: 1, a: 2) - 1)", "'['- (Add(b: 1, a: 2)) '1]"),
        ("match '(n) { '($x * 1) => 1, _ => 0 }", "match 'n { '['* $x '1] => 1, _ => 0 }"),
    ] {
        assert_becomes(&format!("Println({plain})"), Til, &format!("Println({til})"), 0);
        assert_becomes(
            &format!("Println({til})"),
            Plain,
            &format!("Println({})", plain.replace("'(n)", "'n")),
            0,
        );
    }
}

#[test]
fn code_in_the_notation_of_til_becomes_plain() {
    for (til, plain) in [
        ("['Println ['+ n '1]]", "Println(n + 1)"),
        ("let m = ['+ n '1] * ['Add n '1] - ['- n]", "let m = (n + 1) * Add(n, 1) - (-n)"),
        ("let c = a = ['If a b 'False]", "let c = a = (a and b)"),
        ("if not['Tall@wt 'Ada] { Println('1) }", "if not Tall(Ada) { Println(1) }"),
        ("Println(Exist(\\x ['Tall@wt x]))", "Println(Exist(\\x => Tall(x)))"),
        ("let p = \\w\\t ['Tall@wt 'Ada]", "let p = \\w => \\t => Tall@wt(Ada)"),
    ] {
        assert_becomes(til, Plain, plain, 0);
    }
}

#[test]
fn what_could_mean_something_else_keeps_its_notation() {
    for til in [
        "let office = 'Mayor",
        "if ['If a 'True b] {}",
        "for t in [Now()] { Println(['Tall@wt 'Ada]) }",
        "let f = \\x: Real -> Real '1",
        "let c = '['+\n  n  -- so far\n  '1]",
    ] {
        assert_becomes(til, Plain, til, 1);
    }
}

#[test]
fn every_program_prints_the_same_in_either_notation() {
    let output = |name: &str, text: &str| {
        let run = run_with(&mut driver::check_text(Path::new(name), text.into()), true, Options::default());
        (run.output, run.summary.status)
    };
    let mut compared = 0;
    // Settings and the outside are for the runner of programs to provide.
    let is_self_contained =
        |(name, text): &(String, String)| !text.contains("--? ") && !name.starts_with("stdlib");
    for (name, text) in sources("agent", "tila").into_iter().filter(is_self_contained) {
        for notation in [Til, Plain] {
            let Some((changed, _)) = rewritten(&name, &text, notation).filter(|(it, _)| *it != format(&text))
            else {
                continue;
            };
            let (before, after) = (output(&name, &text), output(&name, &changed));
            assert!(before == after, "{name}, {notation:?}:\n{changed}\n{}\n{}", before.0, after.0);
            assert_same_lines(
                &changed,
                &rewritten(&name, &changed, notation).map_or(changed.clone(), |it| it.0),
            );
            compared += 1;
        }
    }
    assert!(compared > 40, "{compared}");
}

#[test]
fn the_command_names_what_it_keeps_and_needs_a_sound_program() {
    let folder = folder_with("relation Mayor() -> Int\nlet office='Mayor\n['Println '1]");
    tila_in(folder.path(), "fmt --notation plain").assert(
        0,
        "",
        "main.agent:2:12: this construction keeps its notation",
    );
    assert_eq!(
        read(folder.path().join("main.agent")),
        "relation Mayor() -> Int\nlet office = 'Mayor\nPrintln(1)\n"
    );
    let folder = folder_with("['Printn  '1]");
    tila_in(folder.path(), "fmt --notation plain").assert(1, "", "needs a program without errors");
    assert_eq!(read(folder.path().join("main.agent")), "['Printn  '1]");
}
