//! The statistics of `examples/evm`, against SciPy's.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{has_python, run};

/// Prints the training sets, the dictionaries built from them, a history and the model fitted to it.
const PROGRAM: &str = r#"
import "examples/evm/corpus.agent"
import "examples/evm/dictionary.agent"
import "examples/evm/forecast.agent"

for (subject, journals) in GroupBy(Engineering + Medicine, \it => it.subject) {
  let samples = [Extract(article) for journal in journals, raw in journal.records, article = Clean(raw)]
  for it in samples { Println("sample\t{subject}\t{Join(ToList(it.terms), "|")}\t{Join(ToList(it.headings), "|")}") }
  for (term, associations) in Build(Topic("", subject), samples).entries, it in associations {
    Println("weight\t{subject}\t{term}\t{it.heading}\t{it.weight}")
  }
}

let history = [Observation(n, RandomInt(20_000), RandomInt(1, 90), 1s * RandomInt(600) + 1m * n) for n in 1..=50]
for it in history { Println("observation\t{it.records}\t{it.tasks}\t{Seconds(it.took)}") }
let model = Fit(history)
Println("model\t{model.base}\t{model.per_record}\t{model.per_task}\t{model.r_squared}")
"#;

#[test]
fn weights_and_regression_agree_with_scipy() {
    if !has_python("scipy") {
        return;
    }
    let figures = run(PROGRAM).output;
    let mut command = Command::new("python3");
    let mut oracle = command.arg("tests/suite/evm.py").stdin(Stdio::piped()).spawn().unwrap();
    oracle.stdin.take().unwrap().write_all(figures.as_bytes()).unwrap();
    assert!(oracle.wait().unwrap().success(), "SciPy disagrees");
}
