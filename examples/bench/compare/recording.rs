//! What `--record` costs: the same run without it and with it, and then its replay.

use crate::measure::{Invocation, side_by_side};

const RUNS: &[(&str, &str)] = &[("cnp", "100 100 100"), ("ring", "503 5000000"), ("fib", "35")];

pub fn report() -> Result<(), String> {
    println!("\n| Program | Time | Memory | With `--record` | Memory | Cost | File | Replay | Memory |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    let (tila, file) = (env!("CARGO_BIN_EXE_tila"), format!("{}/run.rec", env!("CARGO_TARGET_TMPDIR")));
    for (name, arguments) in RUNS {
        let program = format!("examples/bench/{name}.agent");
        let words = [tila, "run", &program, "--record", &file, "--"];
        let recorded = Invocation::of(words.into_iter().chain(arguments.split(' ')));
        let mut samples = side_by_side(vec![&Invocation::tila(&program, arguments), &recorded])?;
        samples.extend(side_by_side(vec![&Invocation::of([tila, "replay", &file])])?);
        if samples.iter().any(|sample| sample.output != samples[0].output) {
            return Err(format!("{name} prints something else when it is recorded or replayed"));
        }
        let cost = 100.0 * (samples[1].seconds / samples[0].seconds - 1.0);
        let size = std::fs::metadata(&file).map_err(|error| error.to_string())?.len() / 1000;
        println!("| {name} | {} | {} | {cost:+.0}% | {size} kB | {} |", samples[0], samples[1], samples[2]);
    }
    Ok(())
}
