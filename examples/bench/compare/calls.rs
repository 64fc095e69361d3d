//! Calls to a long-lived process, beside bare round trips through pipes to the same process.
//!
//! This binary also plays both other parts, so that the server is as quick as one can be.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::measure::{Invocation, expect_output, print_row, side_by_side};

const CALLS: u64 = 100_000;

pub fn report() -> Result<(), String> {
    let itself = std::env::current_exe().map_err(|error| error.to_string())?.display().to_string();
    let mut tila = Invocation::tila("examples/bench/calls.agent", &CALLS.to_string());
    tila.0.extend([itself.clone(), "--serve".into()]);
    let samples = side_by_side(vec![&tila, &Invocation::of([&*itself, "--call"])])?;
    let checksum = format!("calls {}", CALLS * (CALLS + 1) / 2);
    expect_output("calls", &samples, &checksum)?;
    print_row(&format!("calls {CALLS}"), &samples[0], Some(("bare pipes", &samples[1])));
    Ok(())
}

/// Plays the part that the command line asks for, if it asks for one.
pub fn play() -> Option<io::Result<()>> {
    match &*std::env::args().nth(1)? {
        "--serve" => Some(serve()),
        "--call" => Some(call()),
        _ => None,
    }
}

fn serve() -> io::Result<()> {
    for line in io::stdin().lines() {
        let call: Value = serde_json::from_str(&line?)?;
        let sum: u64 = ["a", "b"].iter().filter_map(|name| call["params"][name].as_u64()).sum();
        io::stdout().write_all(
            format!("{{\"jsonrpc\":\"2.0\",\"id\":{},\"result\":{sum}}}\n", call["id"]).as_bytes(),
        )?;
    }
    Ok(())
}

/// One blocking write and one blocking read for each call, and no JSON parser.
fn call() -> io::Result<()> {
    let mut server = Command::new(std::env::current_exe()?)
        .arg("--serve")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut input, output) =
        server.stdin.take().zip(server.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (mut output, mut line, mut total) = (BufReader::new(output), String::new(), String::from("0"));
    for i in 1..=CALLS {
        let request = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{i},\"method\":\"Add\",\"params\":{{\"a\":{total},\"b\":{i}}}}}\n"
        );
        input.write_all(request.as_bytes())?;
        line.clear();
        output.read_line(&mut line)?;
        line.rsplit(':').next().unwrap_or_default().trim_end_matches(['}', '\n']).clone_into(&mut total);
    }
    drop(input);
    println!("calls {total}");
    server.wait().map(drop)
}
