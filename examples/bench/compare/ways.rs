//! Puts one piece of work through each way in: orders come one by one, and the takings are read after each.
//!
//! This binary also plays the host that embeds Tila.

use std::io;

use serde_json::json;
use tila::{Community, Program};

use crate::measure::Invocation;
use crate::scaling;

const SHOP: &str = "
concept Order { key id: Int; client: Int; amount: Int }
relation Client(id: Int)
relation Spent(client: Int, total: Int)
rule Spent(c, Sum([o.amount for o: Order, o.client = c])) if Client(c)
fn Takings() -> Int { Sum([total for Spent(_, total)]) }
for c in 0..10 { assert Client(c) }
";
const ORDERS: u64 = 5000;
const WAYS: [&str; 6] = ["run", "check", "query", "repl", "Rust API", "Rust API, in a batch"];

/// The id, the client and the amount of each.
fn orders(count: u64) -> impl Iterator<Item = (u64, u64, u64)> {
    (0..count).map(|id| (id, id % 10, id % 97))
}

pub fn report() -> Result<(), String> {
    println!("\n| Way in | Orders | Time | Memory | At ten times the size | Memory | Time grows by |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let (small, large) = (invocations(ORDERS)?, invocations(10 * ORDERS)?);
    for (way, (small, large)) in WAYS.into_iter().zip(small.into_iter().zip(large)) {
        let takings = orders(ORDERS).map(|(_, _, amount)| amount).sum::<u64>().to_string();
        if way != "check" && small.run()?.output.lines().last() != Some(&takings) {
            return Err(format!("{way} did not end with `{takings}`"));
        }
        scaling::row(way, ORDERS, [small, large])?;
    }
    Ok(())
}

/// One for each of `WAYS`.
fn invocations(count: u64) -> Result<[Invocation; 6], String> {
    let write = |name: &str, text: &str| {
        let path = format!("{}/{name}-{count}.agent", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, text).map(|()| path).map_err(|error| error.to_string())
    };
    let lines: String =
        orders(count).map(|order| format!("assert Order{order:?}\nPrintln(Takings())\n")).collect();
    let (shop, inputs) = (write("shop", SHOP)?, write("orders", &lines)?);
    let whole = write("shop-with-orders", &format!("{SHOP}{lines}"))?;
    let itself = std::env::current_exe().map_err(|error| error.to_string())?.display().to_string();
    let (tila, count) = (env!("CARGO_BIN_EXE_tila"), count.to_string());
    Ok([
        Invocation::of([tila, "run", &whole]),
        Invocation::of([tila, "check", &whole]),
        Invocation::of([tila, "query", &whole, "Takings()"]),
        Invocation::of(["sh", "-c", r#"exec "$0" repl "$1" < "$2""#, tila, &shop, &inputs]),
        Invocation::of([&*itself, "--embed", &count]),
        Invocation::of([&*itself, "--embed-batch", &count]),
    ])
}

/// Plays the host, if the command line asks for that.
pub fn play() -> Option<io::Result<()>> {
    let mut arguments = std::env::args().skip(1);
    let (part, count) = (arguments.next()?, arguments.next()?.parse().ok()?);
    let start = || Program::compile("shop.agent", SHOP)?.start();
    let hosted = match &*part {
        "--embed" => start().and_then(|mut community| host(&mut community, count)),
        "--embed-batch" => start().and_then(|mut community| community.batch(|it| host(it, count))),
        _ => return None,
    };
    Some(hosted.map_err(|error| io::Error::other(error.to_string())))
}

fn host(community: &mut Community, count: u64) -> Result<(), tila::Error> {
    community.settle()?;
    let mut takings = 0;
    for (id, client, amount) in orders(count) {
        community.assert("Main", "Order", json!({"id": id, "client": client, "amount": amount}))?;
        takings = community.query::<i64>("Main", "Takings()")?;
    }
    println!("{takings}");
    Ok(())
}
