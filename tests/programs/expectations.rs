//! What a program's comments say that it must do.
//!
//! | Comment | Means |
//! | --- | --- |
//! | `--> text` | The next line of output. There must be no other output. |
//! | `--! E0301 words` | A diagnostic with this code starts on this line, and shows these words. There must be no others. |
//! | `--? exit 3` | The exit status, if it is not 1 after an error and 0 otherwise. |
//! | `--? until 10s`, `--? seed 7`, `--? args a b` | As the flags of `tila run`. The clock is always simulated. |
//! | `--? stdin text` | The next line of stdin. |
//! | `--? test`, `--? test 100` | Its tests run instead, as in `tila test`, under that many schedules. |
//! | `--? trace words` | The next line of the trace that matters holds these words. |
//! | `--? limit full_mailbox 10` | Lowers one of the runtime's `Limits`. |
//! | `--? depends on fuel` | The output shows how agents interleave, so the run with the least fuel is left out. |

use tila::driver::Transcript;
use tila::runtime::Options;
use tila::source::{Diagnostic, Report};

#[derive(Default)]
pub struct Expectations {
    pub options: Options,
    pub seed: u64,
    pub arguments: Vec<String>,
    pub stdin: String,
    pub depends_on_fuel: bool,
    pub schedules: Option<u64>,
    output: Vec<String>,
    /// The line, the code and the words.
    diagnostics: Vec<(usize, String, String)>,
    trace: Vec<String>,
    status: Option<u8>,
}

impl Expectations {
    pub fn read(program: &str) -> Result<Expectations, String> {
        let mut expected = Expectations::default();
        for (line, number) in program.lines().zip(1..) {
            if let Some((_, text)) = line.split_once("-->") {
                expected.output.push(text.strip_prefix(' ').unwrap_or(text).trim_end().into());
            } else if let Some((_, setting)) = line.split_once("--? ") {
                expected.set(setting).ok_or(format!("line {number}: cannot read `{setting}`"))?;
            }
            for diagnostic in line.split("--! ").skip(1).map(str::trim) {
                let (code, words) = diagnostic.split_once(' ').unwrap_or((diagnostic, ""));
                expected.diagnostics.push((number, code.into(), words.into()));
            }
        }
        if expected.output.is_empty()
            && expected.diagnostics.is_empty()
            && expected.trace.is_empty()
            && expected.status.is_none()
            && expected.schedules.is_none()
        {
            return Err("the program expects nothing".into());
        }
        Ok(expected)
    }

    fn set(&mut self, setting: &str) -> Option<()> {
        let limits = &mut self.options.limits;
        match setting.split_whitespace().collect::<Vec<_>>()[..] {
            ["depends", "on", "fuel"] => self.depends_on_fuel = true,
            ["test"] => self.schedules = Some(1),
            ["test", schedules] => self.schedules = Some(schedules.parse().ok()?),
            ["exit", status] => self.status = Some(status.parse().ok()?),
            ["until", duration] => self.options.until = Some(tila::syntax::duration(duration)?),
            ["seed", seed] => self.seed = seed.parse().ok()?,
            ["args", ref arguments @ ..] => {
                self.arguments = arguments.iter().map(ToString::to_string).collect()
            }
            ["stdin", ..] => self.stdin += &format!("{}\n", setting.strip_prefix("stdin ").unwrap_or("")),
            ["trace", ..] => {
                self.options.trace = true;
                self.trace.push(setting["trace".len()..].trim().into());
            }
            ["limit", "evaluation_fuel", number] => limits.evaluation_fuel = number.parse().ok()?,
            ["limit", "construction_fuel", number] => limits.construction_fuel = number.parse().ok()?,
            ["limit", "call_depth", number] => limits.call_depth = number.parse().ok()?,
            ["limit", "query_depth", number] => limits.query_depth = number.parse().ok()?,
            ["limit", "crowded_mailbox", number] => limits.crowded_mailbox = number.parse().ok()?,
            ["limit", "full_mailbox", number] => limits.full_mailbox = number.parse().ok()?,
            ["limit", "firings_before_message", number] => {
                limits.firings_before_message = number.parse().ok()?
            }
            ["limit", "derivation_size", number] => limits.derivation.size = number.parse().ok()?,
            ["limit", "derivation_depth", number] => limits.derivation.depth = number.parse().ok()?,
            _ => return None,
        }
        Some(())
    }

    pub fn compare(&self, run: &Transcript, reports: &[Report], status: u8) -> Result<(), String> {
        let mut unmatched: Vec<&Report> = reports.iter().collect();
        for (line, code, words) in &self.diagnostics {
            let is_meant = |report: &&Report| {
                let span = report.diagnostic.span();
                report.diagnostic.code.id() == code
                    && report.sources.file(span).position(span.start).0 == *line
                    && says(&report.diagnostic, words)
            };
            let position = unmatched
                .iter()
                .position(is_meant)
                .ok_or(format!("no {code} on line {line} that says `{words}`"))?;
            unmatched.remove(position);
        }
        if let Some(report) = unmatched.first() {
            return Err(format!("unexpected diagnostic: {report}"));
        }
        let output: Vec<&str> = run.output.lines().map(str::trim_end).collect();
        if output != self.output {
            return Err(format!(
                "expected the output\n{}\n\nbut it was\n{}",
                self.output.join("\n"),
                run.output
            ));
        }
        let mut trace = run.trace.iter();
        if let Some(words) = self.trace.iter().find(|words| !trace.any(|line| line.contains(*words))) {
            return Err(format!("the trace lacks `{words}`, or has it too early:\n{}", run.trace.join("\n")));
        }
        let expected =
            self.status.unwrap_or(self.diagnostics.iter().any(|(_, code, _)| code.starts_with('E')).into());
        if status == expected {
            Ok(())
        } else {
            Err(format!("expected the exit status {expected}, but it was {status}"))
        }
    }
}

/// Looks at the wording only. The drawn source line would hold the expectation itself.
fn says(diagnostic: &Diagnostic, words: &str) -> bool {
    let labels = diagnostic.labels.iter().map(|label| &label.text);
    labels
        .chain([&diagnostic.message])
        .chain(&diagnostic.notes)
        .chain(&diagnostic.help)
        .any(|text| text.contains(words))
}
