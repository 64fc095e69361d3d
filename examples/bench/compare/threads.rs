//! `--threads`: agents that mostly compute, and agents that only talk.

use crate::measure::{Invocation, side_by_side};

const RUNS: &[(&str, &str)] =
    &[("collatz", "8 1000000"), ("spawn", "1000000"), ("cnp", "100 100 100"), ("ring", "503 500000")];

pub fn report() -> Result<(), String> {
    println!("\n| Program | One thread | Memory | Two threads | Memory | Faster by |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for (name, arguments) in RUNS {
        let program = format!("examples/bench/{name}.agent");
        let words = [env!("CARGO_BIN_EXE_tila"), "run", &program, "--threads", "2", "--"];
        let shared_out = Invocation::of(words.into_iter().chain(arguments.split(' ')));
        let samples = side_by_side(vec![&Invocation::tila(&program, arguments), &shared_out])?;
        let (one, two) = (&samples[0], &samples[1]);
        if one.output != two.output {
            return Err(format!("{name} prints something else on two threads"));
        }
        println!("| {name} {arguments} | {one} | {two} | {:.2}x |", one.seconds / two.seconds);
    }
    Ok(())
}
