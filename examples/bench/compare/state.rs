//! What `--state` costs: the same steps without it and with it, each time on a new file.

use crate::measure::{Invocation, expect_output, side_by_side};

const STEPS: u64 = 1_000_000;

pub fn report() -> Result<(), String> {
    println!("\n| Steps | Facts | Time | Memory | With `--state` | Memory | Kept steps a second |");
    println!("| ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    let file = format!("{}/state.db", env!("CARGO_TARGET_TMPDIR"));
    // With as many facts as steps, no change is overwritten before its commit.
    for facts in [1_000, STEPS] {
        let (arguments, rounds) = (format!("{STEPS} {facts}"), STEPS / facts);
        let plain = Invocation::tila("examples/bench/state.agent", &arguments);
        let script = format!(
            r#"rm -f "$1" "$1-wal"; exec "$0" run examples/bench/state.agent --state "$1" -- {arguments}"#
        );
        let kept = Invocation::of(["sh", "-c", &script, env!("CARGO_BIN_EXE_tila"), &file]);
        let (samples, checksum) =
            (side_by_side(vec![&plain, &kept])?, format!("state {}", STEPS * (rounds + 1) / 2));
        expect_output("state", &samples, &checksum)?;
        println!(
            "| {STEPS} | {facts} | {} | {} | {:.0} |",
            samples[0],
            samples[1],
            STEPS as f64 / samples[1].seconds
        );
    }
    Ok(())
}
