//! How many schedules of a test with ten agents `tila test --explore` runs in a second.

use crate::measure::{Invocation, side_by_side};

const SCHEDULES: u32 = 10_000;

pub fn report() -> Result<(), String> {
    let (tila, schedules) = (env!("CARGO_BIN_EXE_tila"), SCHEDULES.to_string());
    let explore = Invocation::of([tila, "test", "examples/bench/explore.agent", "--explore", &schedules]);
    let sample = &side_by_side(vec![&explore])?[0];
    if !sample.output.contains(&format!("1 passed, 0 failed, in {SCHEDULES} schedules")) {
        return Err(format!("explore printed `{}`", sample.output.trim()));
    }
    println!("\n| Agents | Schedules | Time | Memory | Schedules a second |");
    println!("| ---: | ---: | ---: | ---: | ---: |");
    println!("| 10 | {SCHEDULES} | {sample} | {:.0} |", f64::from(SCHEDULES) / sample.seconds);
    Ok(())
}
