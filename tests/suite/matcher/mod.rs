//! The incremental matcher against recomputation from nothing, on random programs.

mod generate;
mod naive;
mod program;

use crate::support::{assert_same_lines, for_each_seed, run};

#[test]
fn queries_firings_and_mirrors_agree_with_recomputation() {
    for_each_seed(400, generate::program, |program| {
        assert_same_lines(&naive::output(program), &run(&program.to_string()).output);
    });
}
