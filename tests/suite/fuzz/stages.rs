//! No input panics or hangs. Each stage has a target, with the inputs that are most likely to reach it.

use std::cell::Cell;
use std::path::Path;

use tila::driver::{self, Checked, Transcript, World};
use tila::runtime::{Host, Instant, Limits, Options};
use tila::source::{Code, Diagnostic, Report, Sources};
use tila::store::DerivationLimits;
use tila::syntax::{self, input};
use tila::{compile, library};

use super::mutants::{AGENTS, Corpus, SCRIPTS};
use crate::support::{Random, for_each_seed};

#[test]
fn the_lexer_cuts_any_text_at_characters_and_in_order() {
    for_each_seed(
        5000,
        |random| AGENTS.noise(random),
        |text| {
            let mut end = 0;
            for (range, _) in input::classify(text) {
                assert!(end <= range.start && text.get(range.clone()).is_some(), "{range:?} after {end}");
                end = range.end;
            }
            std::hint::black_box(input::is_unfinished(text));
        },
    );
}

#[test]
fn the_parser_skips_nothing_without_an_error() {
    let make = |random: &mut Random| match random.one_in(4) {
        true => AGENTS.noise(random),
        false => AGENTS.with_damaged_tokens(random),
    };
    for_each_seed(3000, make, |text| {
        let (mut sources, mut errors) = (Sources::default(), Vec::new());
        let file = sources.add("test.agent", text.clone(), false);
        let statements = syntax::parse(&file, &mut errors);
        assert!(statements.is_sorted_by_key(|statement| statement.span.start));
        let is_skipped = |it: &syntax::ast::Statement| matches!(it.kind, syntax::ast::StatementKind::Error);
        assert!(!errors.is_empty() || !statements.iter().any(is_skipped));
        errors.into_iter().for_each(|diagnostic| show(Report { diagnostic, sources: sources.clone() }));
    });
}

#[test]
fn the_checker_takes_what_the_parser_has_recovered() {
    for_each_seed(
        400,
        |random| AGENTS.with_damaged_tokens(random),
        |text| {
            driver::check_with_tests(Path::new(AGENTS.file), text.clone()).reports().for_each(show);
        },
    );
}

#[test]
fn scripts_are_read_and_checked_whatever_their_tokens() {
    let make = |random: &mut Random| match random.one_in(4) {
        true => SCRIPTS.noise(random),
        false => SCRIPTS.with_damaged_tokens(random),
    };
    for_each_seed(1000, make, |text| {
        driver::check_text(Path::new(SCRIPTS.file), text.clone()).strict().reports().for_each(show);
    });
}

#[test]
fn the_compiler_takes_what_the_checker_accepts() {
    assert_compiled_alike(&AGENTS, 800);
}

#[test]
fn the_compiler_takes_the_scripts_that_parse() {
    assert_compiled_alike(&SCRIPTS, 500);
}

fn assert_compiled_alike(corpus: &Corpus, count: u64) {
    let [tried, parsed, compiled] = [(); 3].map(|()| Cell::new(0));
    for_each_seed(
        count,
        |random| corpus.with_damaged_tree(random),
        |text| {
            let mut checked = driver::check_text(Path::new(corpus.file), text.clone());
            let [fast, plain] = [true, false].map(|optimise| run(&mut checked, optimise));
            checked.reports().for_each(show);
            assert_eq!(fast.is_none(), checked.has_errors());
            let is_syntax = |it: &Diagnostic| {
                matches!(it.code, Code::BadToken | Code::UnexpectedToken | Code::UnbalancedBracket)
            };
            tried.update(|count| count + 1);
            parsed.update(|count| count + u64::from(!checked.diagnostics().iter().any(is_syntax)));
            compiled.update(|count| count + u64::from(fast.is_some()));
            if let Some((Some(fast), Some(plain))) = fast.zip(plain) {
                assert_eq!(fast, plain);
            }
        },
    );
    let [tried, parsed, compiled] = [tried, parsed, compiled].map(Cell::into_inner);
    let reach = format!("of {tried} mutants, {parsed} parse and {compiled} compile");
    println!("{reach}");
    assert!(tried < count || parsed > tried / 2 && compiled > tried / 8, "{reach}");
}

/// `None` if the program has errors. Then its output, unless that may depend on how much fuel the code burns.
fn run(checked: &mut Checked, optimise: bool) -> Option<Option<String>> {
    let program = checked.compile(compile::Options { optimise })?;
    std::hint::black_box(program.to_string());
    let limits = Limits {
        evaluation_fuel: 20_000,
        construction_fuel: 20_000,
        call_depth: 2000,
        full_mailbox: 5000,
        derivation: DerivationLimits { size: 20_000, depth: 500 },
        ..Limits::default()
    };
    let is_alone = program.agents.values().len() == 1;
    let mut host = Impatient { transcript: Transcript::new(World::simulated(0, Vec::new())), events: 0 };
    let options = Options { until: Some(LONGEST_RUN), trace: true, limits, ..Options::default() };
    library::with_size_limit(100_000, || driver::run(program, &mut host, options));
    let Transcript { output, diagnostics, .. } = host.transcript;
    let met_limit = ["Limit", "more than", "within"].iter().any(|word| output.contains(word));
    let is_steady = is_alone && host.events < PATIENCE && diagnostics.is_empty() && !met_limit;
    diagnostics
        .into_iter()
        .for_each(|diagnostic| show(Report { diagnostic, sources: checked.sources().clone() }));
    Some(is_steady.then_some(output))
}

fn show(report: Report) {
    assert!(report.draw(false).contains(report.diagnostic.code.id()));
    assert!(report.to_json()["line"].as_u64() > Some(0));
}

/// Ends the run once it has been busy for a while, since a mutant may well loop for ever.
struct Impatient {
    transcript: Transcript,
    events: usize,
}

impl Impatient {
    fn has_patience(&mut self) -> bool {
        self.events += 1;
        self.events < PATIENCE
    }
}

impl Host for Impatient {
    fn now(&mut self) -> Instant {
        self.transcript.now()
    }

    fn sleep_until(&mut self, time: Instant) {
        let time = if self.has_patience() { time } else { time.saturating_add(LONGEST_RUN) };
        self.transcript.sleep_until(time);
    }

    fn random(&mut self) -> u64 {
        self.transcript.random()
    }

    fn arguments(&self) -> &[String] {
        &[]
    }

    fn print(&mut self, text: &str) -> bool {
        self.transcript.print(text) && self.has_patience()
    }

    fn breathe(&mut self) -> bool {
        self.events = PATIENCE;
        false
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if self.transcript.diagnostics.len() < 20 {
            self.transcript.report(diagnostic);
        }
    }

    fn trace(&mut self, _: &str) {}
}

const PATIENCE: usize = 2000;
const LONGEST_RUN: i64 = 3_600_000_000;
