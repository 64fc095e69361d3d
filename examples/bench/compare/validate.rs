//! Validates devices against SHACL shapes, beside pySHACL. Both read the same Turtle file.

use std::fmt::Write;

use crate::measure::{Invocation, print_row, side_by_side};

const DEVICES: u64 = 100_000;
/// The number of violations, and the sum of the numbers of their devices.
const CHECKSUM: (usize, u64) = (4932, 246_016_462);
const SHAPES: &str = "examples/bench/devices-shapes.ttl";
const DATA: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/devices.ttl");

/// Prints rows of the first table.
pub fn report() -> Result<(), String> {
    std::fs::write(DATA, devices()).map_err(|error| format!("{DATA}: {error}"))?;
    let formats = ["text", "json"];
    let mut invocations =
        Vec::from(formats.map(|it| Invocation::failing_check(&[DATA, "--shapes", SHAPES, "--format", it])));
    match Invocation::of(["python3", "-c", "import pyshacl"]).run() {
        Ok(_) => invocations.push(Invocation::of([
            "python3",
            "examples/bench/peers/with_pyshacl.py",
            DATA,
            SHAPES,
        ])),
        Err(error) => eprintln!("skipping pySHACL: {error}"),
    }
    let samples = side_by_side(invocations.iter().collect())?;
    for (sample, before_number) in samples.iter().zip(["`ex:d", "`ex:d", "urn:ex:d"]) {
        let found = checksum(&sample.output, before_number);
        if found != CHECKSUM {
            return Err(format!("validate gave {found:?} instead of {CHECKSUM:?}"));
        }
    }
    for (format, own) in formats.iter().zip(&samples) {
        let peer = samples.get(formats.len()).map(|theirs| ("pySHACL", theirs));
        print_row(&format!("validate {DEVICES}, as {format}"), own, peer);
    }
    Ok(())
}

fn checksum(output: &str, before_number: &str) -> (usize, u64) {
    let number = |line: &str| line.split_once(before_number)?.1.split('`').next()?.parse::<u64>().ok();
    output.lines().filter_map(number).fold((0, 0), |(count, sum), device| (count + 1, sum + device))
}

/// One device in twenty has one of five faults. The generator is that of `random.agent`.
fn devices() -> String {
    let mut seed = 42;
    let mut random = |bound: u64| {
        seed = seed * 48271 % 2_147_483_647;
        seed % bound
    };
    let mut text = String::from(
        "@prefix ex: <urn:ex:> .\n\
         ex:Engineer <http://www.w3.org/2000/01/rdf-schema#subClassOf> ex:Person .\n\
         ex:site a ex:Site .\n",
    );
    for person in 0..1000 {
        let _ = writeln!(text, "ex:p{person} a ex:{} .", ["Person", "Engineer"][person % 2]);
    }
    for device in 0..DEVICES {
        let [level, owner, tags, fault] = [10, 1000, 4, 100].map(&mut random);
        let name = match fault {
            0 => String::new(),
            1 => format!(" ; ex:name {device}"),
            _ => format!(" ; ex:name \"d{device}\""),
        };
        let level = if fault == 2 { level + 10 } else { level };
        let owner = if fault == 3 { "site".into() } else { format!("p{owner}") };
        let tags: String =
            (0..if fault == 4 { 4 } else { tags }).map(|tag| format!(" ; ex:tag {tag}")).collect();
        let _ =
            writeln!(text, "ex:d{device} a ex:Device{name} ; ex:level {level} ; ex:owner ex:{owner}{tags} .");
    }
    text
}
