//! Checks a long log of ACL in full, and reads one of KQML beside pykqml.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use serde_json::Value;

use crate::measure::{Invocation, Sample, print_row, side_by_side};

const ACL_MESSAGES: u64 = 1_000_000;
const KQML_MESSAGES: u64 = 50_000;
/// How many conversations go on at once.
const OPEN: u64 = 100;
const ONTOLOGY: &str = "examples/logs/shop.agent";
const ACL: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/orders.acl");
const KQML: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/prices.kqml");

/// Prints rows of the first table.
pub fn report() -> Result<(), String> {
    let faults = write_to(ACL, write_acl)?;
    let samples =
        side_by_side(vec![&Invocation::failing_check(&[ACL, "--ontology", ONTOLOGY, "--format", "json"])])?;
    let counts = [("well_typed", ACL_MESSAGES - faults), ("ill_typed", faults), ("illegal_moves", faults)];
    expect(&samples[0], &counts)?;
    print_row(&format!("logs: check {ACL_MESSAGES} ACL messages"), &samples[0], None);

    write_to(KQML, write_kqml)?;
    let mut invocations =
        vec![Invocation::of([env!("CARGO_BIN_EXE_tila"), "check", KQML, "--format", "json"])];
    match Invocation::of(["python3", "-c", "import kqml"]).run() {
        Ok(_) => invocations.push(Invocation::of(["python3", "examples/bench/peers/with_pykqml.py", KQML])),
        Err(error) => eprintln!("skipping pykqml: {error}"),
    }
    let samples = side_by_side(invocations.iter().collect())?;
    samples.iter().try_for_each(|sample| expect(sample, &[("messages", KQML_MESSAGES)]))?;
    let peer = samples.get(1).map(|theirs| ("pykqml", theirs));
    print_row(&format!("logs: read {KQML_MESSAGES} KQML messages"), &samples[0], peer);
    Ok(())
}

fn expect(sample: &Sample, counts: &[(&str, u64)]) -> Result<(), String> {
    let report: Value = serde_json::from_str(&sample.output).map_err(|error| format!("logs: {error}"))?;
    match counts.iter().find(|(field, count)| report["summary"][field] != *count) {
        Some((field, count)) => Err(format!("logs gave {} instead of {count} {field}", report["summary"])),
        None => Ok(()),
    }
}

fn write_to<T>(path: &str, write: fn(&mut dyn Write) -> io::Result<T>) -> Result<T, String> {
    let written = File::create(path).map(BufWriter::new).and_then(|mut out| {
        let result = write(&mut out)?;
        out.flush().map(|()| result)
    });
    written.map_err(|error| format!("{path}: {error}"))
}

/// Contract nets with one bidder, as JADE prints them. One in a thousand asks for too many crates, and
/// has a second `propose` for its `inform`. Gives the number of those.
fn write_acl(out: &mut dyn Write) -> io::Result<u64> {
    let mut faults = 0;
    for number in 0..ACL_MESSAGES {
        let (round, step) = (number / (4 * OPEN), number / OPEN % 4);
        let conversation = round * OPEN + number % OPEN;
        let is_faulty = conversation % 1000 == 999;
        let (buyer, shop) =
            (format!("buyer{}@market", conversation % 997), format!("shop{}@market", conversation % 89));
        let fruit = ["apple", "pear"][(conversation % 2) as usize];
        let crates = if is_faulty && step == 0 { 500 } else { 1 + conversation % 100 };
        let action =
            format!("(action (agent-identifier :name {shop}) (sell :fruit {fruit} :crates {crates}))");
        let (performative, sender, receiver, content) = match step {
            0 => ("CFP", &buyer, &shop, action),
            1 => ("PROPOSE", &shop, &buyer, format!("{action} (in-stock {fruit})")),
            2 => ("ACCEPT-PROPOSAL", &buyer, &shop, format!("{action} true")),
            _ if is_faulty => ("PROPOSE", &shop, &buyer, format!("{action} true")),
            _ => ("INFORM", &shop, &buyer, format!("(done {action})")),
        };
        faults += u64::from(is_faulty && step == 0);
        let answers = if step == 0 { String::new() } else { format!("  :in-reply-to  R{}", number - OPEN) };
        writeln!(
            out,
            "({performative}\n :sender  ( agent-identifier :name {sender} )\n \
             :receiver  (set ( agent-identifier :name {receiver} ) )\n :content  \"({content})\" \n \
             :reply-with  R{number}{answers}  :language  fipa-sl  :ontology  shop  :protocol  fipa-contract-net\n \
             :conversation-id  C{conversation} )"
        )?;
    }
    Ok(faults)
}

fn write_kqml(out: &mut dyn Write) -> io::Result<()> {
    (0..KQML_MESSAGES / 2).try_for_each(|number| {
        let (item, price) = (number % 977, number % 89);
        writeln!(
            out,
            "(ask-one :sender buyer :receiver shop :reply-with q{number} :language KIF :content (price (item {item}) ?x))\n\
             (tell :sender shop :receiver buyer :in-reply-to q{number} :language KIF \
             :content (price (item {item} :note \"fresh today\") {price}.5))"
        )
    })
}
