//! Random well-typed programs must do the same with and without optimisation, and whatever the fuel.
//!
//! Unoptimised code never moves a value, so it copies wherever optimised code edits in place.

use tila::runtime::{Limits, Options};

use super::generator::program;
use crate::support::{assert_same_lines, check, for_each_seed, run_with};

#[test]
fn optimisation_and_fuel_change_nothing() {
    for_each_seed(120, program, |program| {
        let mut checked = check(program);
        let expected = run_with(&mut checked, false, Options::default());
        assert!(!expected.output.is_empty());
        for fuel in [Limits::default().fuel, 1] {
            let limits = Limits { fuel, ..Limits::default() };
            let actual = run_with(&mut checked, true, Options { limits, ..Options::default() });
            assert_same_lines(&expected.output, &actual.output);
            assert_same_lines(&expected.reports, &actual.reports);
        }
    });
}
