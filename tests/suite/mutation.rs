//! No input panics or hangs: the project's own programs, damaged at random, go through every stage.

use std::sync::LazyLock;

use tila::compile;
use tila::driver::{self, Transcript, World};
use tila::runtime::{Host, Instant, Limits, Options};
use tila::source::{Diagnostic, Report};
use tila::store::DerivationLimits;

use crate::support::{Random, check, files, for_each_seed, read};

#[rustfmt::skip]
const ODDITIES: &[&str] = &[
    "0", "-1", "9223372036854775807", "1e308", "0s", "106751991d", "\"\"", "[]", "[:]", "()", "_", "None", "self",
    "\"", "{", "}", "(", ")", "[", "]", "\\", "'", "`", "$", "^2", "@", "--", "\n", "\r", "\t", "\0", "\u{b}",
    "\u{85}", "\u{2028}", "\u{202e}", "\u{feff}", "\u{301}", "ž", "Ž", "漢", "🦀", "\u{10ffff}",
];

/// The tokens of every program.
static CORPUS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let mut programs: Vec<String> =
        ["tests", "examples"].iter().flat_map(|it| files(it, "agent")).map(read).collect();
    for page in files("spec", "md").into_iter().map(read) {
        let blocks = page.split("```tila\n").skip(1);
        programs.extend(blocks.filter_map(|block| Some(block.split_once("```")?.0.into())));
    }
    programs.iter().map(|program| tokens(program)).filter(|tokens| !tokens.is_empty()).collect()
});

/// Words and single marks, each with the blanks after it. Damage to comments would be wasted.
fn tokens(program: &str) -> Vec<String> {
    let (mut tokens, mut previous) = (Vec::<String>::new(), ' ');
    let code = program.lines().map(|line| line.split_once("--").map_or(line, |(code, _)| code));
    for character in code.flat_map(|line| line.chars().chain(['\n'])) {
        let is_glued = character == ' ' || character.is_alphanumeric() && previous.is_alphanumeric();
        match tokens.last_mut().filter(|_| is_glued) {
            Some(token) => token.push(character),
            None => tokens.push(character.into()),
        }
        previous = character;
    }
    tokens
}

fn class(token: &str) -> [bool; 3] {
    [char::is_uppercase, char::is_lowercase, char::is_numeric].map(|test| token.starts_with(test))
}

fn mutant(random: &mut Random) -> String {
    let mut tokens = CORPUS[random.below(CORPUS.len())].clone();
    for _ in 0..=random.below(4) / 2 * random.below(4) {
        let [at, other] = [(); 2].map(|()| random.below(tokens.len()));
        let donor = &CORPUS[random.below(CORPUS.len())];
        match random.below(12) {
            0 => tokens[at].clear(),
            1 => tokens.swap(at, other),
            2 => tokens.insert(at, tokens[at].clone()),
            3 => tokens[at] = random.pick(ODDITIES).into(),
            4 => tokens[at] += &String::from_utf8_lossy(&[(); 3].map(|()| random.below(256) as u8)),
            5 => {
                let piece = donor.iter().skip(random.below(donor.len())).take(random.below(30));
                tokens.splice(at..at, piece.cloned());
            }
            // The rest are more likely to get past the parser.
            6 | 7 => {
                let source = if random.one_in(2) { donor } else { &tokens }.concat();
                let line = format!("\n{}\n", random.pick(&source.split('\n').collect::<Vec<_>>()));
                tokens[at..]
                    .iter_mut()
                    .filter(|it| it.starts_with('\n'))
                    .take(1)
                    .for_each(|it| *it = line.clone());
            }
            _ => {
                let alike = tokens.iter().filter(|token| class(token) == class(&tokens[at]));
                let chosen = random.pick(&alike.collect::<Vec<_>>()).trim_end().to_string();
                tokens[at] = tokens[at].replacen(tokens[at].trim_end(), &chosen, 1);
            }
        }
    }
    tokens.concat()
}

/// Ends the run once it has been busy for a while, since a mutant may well loop for ever.
struct Impatient {
    transcript: Transcript,
    events: usize,
}

impl Impatient {
    fn has_patience(&mut self) -> bool {
        self.events += 1;
        self.events < 2000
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

    fn print(&mut self, _: &str) -> bool {
        self.has_patience()
    }

    fn breathe(&mut self) -> bool {
        false
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if self.transcript.diagnostics.len() < 20 {
            self.transcript.report(diagnostic);
        }
    }

    fn trace(&mut self, _: &str) {}
}

const LONGEST_RUN: i64 = 3_600_000_000;

fn show(report: Report) {
    assert!(report.draw(false).contains(report.diagnostic.code.id()));
    assert!(report.to_json()["line"].as_u64() > Some(0));
}

#[test]
fn damaged_programs_are_refused_or_run() {
    let derivation = DerivationLimits { size: 20_000, depth: 500 };
    let limits = Limits {
        evaluation_fuel: 20_000,
        call_depth: 2000,
        full_mailbox: 5000,
        derivation,
        ..Limits::default()
    };
    for_each_seed(2000, mutant, |text| {
        let mut checked = check(text);
        let program = checked.compile(compile::Options { optimise: text.len() % 4 != 0 });
        checked.reports().for_each(show);
        let Some(program) = program else { return assert!(checked.has_errors()) };
        std::hint::black_box(program.to_string());
        let mut host = Impatient { transcript: Transcript::new(World::simulated(0, Vec::new())), events: 0 };
        driver::run(
            program,
            &mut host,
            Options { until: Some(LONGEST_RUN), trace: true, limits, ..Options::default() },
        );
        for diagnostic in host.transcript.diagnostics {
            show(Report { diagnostic, sources: checked.sources().clone() });
        }
    });
}
