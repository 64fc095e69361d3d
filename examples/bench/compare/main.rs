//! `cargo bench`: runs Tila beside whichever peers are installed, checks every checksum, and prints
//! the tables of `spec/speed.md`. `cargo bench -- ring tc` runs only those workloads.

mod calls;
#[cfg(feature = "lsp")]
mod editing;
mod explore;
mod load;
mod logs;
mod measure;
#[cfg(feature = "nats")]
mod nodes;
mod peers;
mod pizza;
mod planning;
mod recording;
mod scaling;
mod state;
mod threads;
mod validate;
mod ways;

use std::process::ExitCode;

use measure::{Invocation, expect_output, print_row, side_by_side};
use peers::Peer::{self, *};

struct Workload {
    name: &'static str,
    arguments: &'static str,
    checksum: &'static str,
    /// The first is the one to beat; the others mark the limit.
    peers: &'static [Peer],
}

const fn workload(
    name: &'static str,
    arguments: &'static str,
    checksum: &'static str,
    peers: &'static [Peer],
) -> Workload {
    Workload { name, arguments, checksum, peers }
}

/// The Erlang flags are the fastest found on two cores.
const WORKLOADS: &[Workload] = &[
    workload("ring", "503 5000000", "ring 1259970930", &[Erlang("ring", "")]),
    workload("spawn", "1000000", "spawn 500000500000", &[Erlang("spawn_agents", "+S 1 +hms 12 +P 1100000")]),
    workload("cnp", "100 100 100", "cnp 1639808", &[Erlang("cnp", "")]),
    workload("contract_net", "100 100 100", "cnp 1639808", &[ByHand("cnp")]),
    workload("interests", "200000 1000", "interests 968365 96890584093", &[Erlang("interests", "+S 1")]),
    workload("triggers", "200000 10000", "triggers 41585 38758 208369690", &[Clips64("triggers")]),
    workload("manners", "192", "manners 19103 191 18528", &[Clips64("manners")]),
    workload("manners", "256", "manners 33663 255 32896", &[Clips64("manners")]),
    workload("tc", "1500 3000", "tc 1416480 1617103604900", &[Prolog, Ascent]),
    workload("sg", "1500 3000", "sg 1404826 1585766966662", &[Prolog, Ascent]),
    workload("fib", "35", "fib 9227465", &[Lua, LuaJit]),
    workload("lists", "1000000 20", "lists 885146090", &[Lua, LuaJit]),
    workload("startup", "", "hello", &[Clips630("hello"), Lua]),
];

type Report = fn() -> Result<(), String>;

/// The first four add rows to the table of the workloads, and the others print their own.
const REPORTS: &[(&str, Report)] = &[
    ("pizza", pizza::report),
    ("validate", validate::report),
    ("logs", logs::report),
    ("calls", calls::report),
    ("load", load::report),
    ("state", state::report),
    ("explore", explore::report),
    ("recording", recording::report),
    ("threads", threads::report),
    ("ways", ways::report),
    #[cfg(feature = "nats")]
    ("nodes", nodes::report),
    #[cfg(feature = "lsp")]
    ("lsp", editing::report),
];

fn main() -> ExitCode {
    let played = calls::play().or_else(ways::play);
    #[cfg(feature = "nats")]
    let played = played.or_else(nodes::play);
    if let Some(played) = played {
        let played = played.inspect_err(|error| eprintln!("error: {error}"));
        return played.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|it| it == name);
    match compare(&is_wanted).and_then(|()| scaling::report(&is_wanted)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn compare(is_wanted: &dyn Fn(&str) -> bool) -> Result<(), String> {
    println!("| Workload | Tila | Its memory | Peer | Peer's time | Peer's memory | Tila is faster by |");
    println!("| --- | ---: | ---: | --- | ---: | ---: | ---: |");
    for Workload { name, arguments, checksum, peers } in WORKLOADS.iter().filter(|it| is_wanted(it.name)) {
        let installed: Vec<_> =
            peers.iter().filter_map(|peer| Some((peer.name(), peer.invocation(name, arguments)?))).collect();
        let tila = Invocation::tila(&format!("examples/bench/{name}.agent"), arguments);
        let samples =
            side_by_side(std::iter::once(&tila).chain(installed.iter().map(|(_, peer)| peer)).collect())?;
        expect_output(name, &samples, checksum)?;
        let label = format!("{name} {arguments}");
        if installed.is_empty() {
            print_row(&label, &samples[0], None);
        }
        for ((peer, _), theirs) in installed.iter().zip(&samples[1..]) {
            print_row(&label, &samples[0], Some((peer, theirs)));
        }
    }
    REPORTS.iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, report)| report())
}
