//! How long `load` takes for a million rows with a key, a text, a number in a range, a variant and a time.

use std::fmt::Write;

use crate::measure::{Invocation, expect_output, side_by_side};

const ROWS: u64 = 1_000_000;

pub fn report() -> Result<(), String> {
    let mut text = String::from("id,customer,amount,status,placed\n");
    for id in 1..=ROWS {
        let (customer, cents, status) =
            (id * 7919 % 50_000, id * 31 % 99_991, ["Open", "Paid", "Cancelled"][id as usize % 3]);
        let placed = format!("2024-{:02}-{:02}T{:02}:{:02}:00Z", id % 12 + 1, id % 28 + 1, id % 24, id % 60);
        _ = writeln!(text, "{id},customer {customer},{}.{:02},{status},{placed}", cents / 100, cents % 100);
    }
    let file = format!("{}/orders.csv", env!("CARGO_TARGET_TMPDIR"));
    let megabytes = text.len() / 1_000_000;
    std::fs::write(&file, text).map_err(|error| error.to_string())?;
    let run = Invocation::of([env!("CARGO_BIN_EXE_tila"), "run", "examples/bench/load.agent", "--", &file]);
    let samples = side_by_side(vec![&run])?;
    expect_output("load", &samples, &format!("load {ROWS} {}", ROWS * (ROWS + 1) / 2))?;
    println!("\n| CSV rows | Size | Time | Memory |\n| ---: | ---: | ---: | ---: |");
    println!("| {ROWS} | {megabytes} MB | {} |", samples[0]);
    Ok(())
}
