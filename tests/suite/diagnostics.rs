//! How diagnostics are shown. `snapshots/` keeps programs beside their drawn reports, and
//! `TILA_BLESS=1` rewrites the reports.

use miette::Diagnostic as _;
use tila::compile;
use tila::runtime::Options;
use tila::source::Code;

use crate::support::{check, drawn, files, read, run_with};

const DIVIDER: &str = "----- reports -----\n";

#[test]
fn reports_are_drawn_as_in_the_snapshots() {
    let snapshots = files("tests/suite/snapshots", "txt");
    assert!(!snapshots.is_empty());
    for path in snapshots {
        let snapshot = read(&path);
        let (program, expected) = snapshot.split_once(DIVIDER).expect("a snapshot has a divider");
        let mut checked = check(program);
        let actual = match checked.compile(compile::Options { optimise: true }) {
            Some(_) => drawn(checked.reports()) + &run_with(&mut checked, true, Options::default()).reports,
            None => drawn(checked.reports()),
        };
        if std::env::var_os("TILA_BLESS").is_some() {
            std::fs::write(&path, [program, DIVIDER, &actual].concat()).unwrap();
        } else {
            assert!(actual == expected, "{} now gives\n{actual}", path.display());
        }
    }
}

#[test]
fn colour_is_used_only_when_asked_for() {
    let report = check("Println(x)").reports().next().unwrap();
    assert!(report.draw(true).contains('\u{1b}'));
    assert!(!report.draw(false).contains('\u{1b}'));
}

#[test]
fn miette_sees_the_code_the_help_and_the_place() {
    let report = check("let žluť = 1\nlet rating = žluť\nPrintln(ratng)").reports().next().unwrap();
    assert!(report.to_string().starts_with("test.agent:3:9: "), "{report}");
    assert_eq!(report.code().unwrap().to_string(), "E0201");
    assert_eq!(report.severity(), Some(miette::Severity::Error));
    assert_eq!(report.help().unwrap().to_string(), "did you mean `rating`?");
    let label = report.labels().unwrap().next().unwrap();
    let contents = report.source_code().unwrap().read_span(label.inner(), 0, 0).unwrap();
    assert_eq!((contents.data(), contents.line()), (&b"ratng"[..], 2));
}

/// The runner of `tests/programs` checks that each example in Tila gets what it expects, and
/// `ontologies` does so for those in Turtle.
#[test]
fn every_code_is_explained_with_an_example() {
    for code in Code::ALL {
        let section = code.explanation().unwrap_or_else(|| panic!("spec/errors.md lacks {}", code.id()));
        let has_example = |(fence, mark): (&str, &str)| {
            let mut examples = section.split(fence).skip(1).filter_map(|rest| rest.split("```").next());
            examples.any(|example| example.contains(&format!("{mark} {}", code.id())))
        };
        let notations = [
            ("```tila\n", "--!"),
            ("```turtle\n", "#!"),
            ("```xml\n", "#!"),
            ("```jsonld\n", "#!"),
            ("```json\n", "--!"),
            ("```ont\n", "--!"),
            ("```acl\n", "--!"),
            ("```kqml\n", "--!"),
            ("```sl\n", "--"),
            ("```fmt\n", "--!"),
            ("```content\n", "--!"),
        ];
        assert!(notations.into_iter().any(has_example), "{} has no example", code.id());
    }
}
