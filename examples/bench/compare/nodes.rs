//! Messages between two nodes, beside two bare clients of the same server with the same guarantee:
//! every publication is acknowledged by a stream on the disk, and a consumer reads them in order.
//!
//! This binary plays the bare clients. They write and read no JSON, and publish each message alone, with the length that Tila's inform has.

#[path = "../../../tests/suite/nodes/server.rs"]
#[allow(dead_code)]
mod server;

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::Instant;

use async_nats::jetstream::consumer::push::{Ordered, OrderedConfig};
use async_nats::jetstream::{self, Context, stream};
use futures_util::StreamExt;

use server::Server;

const RUNS: usize = 3;
/// The most publications that wait for their acknowledgements, as in a node.
const WINDOW: usize = 1024;
const LINE: &str = r#"{"tila":1,"performative":"inform","sender":"Main","receivers":["Sink(0)"],"language":"tila-json","content":{"@type":"Item","n":"#;

/// The bytes that Tila's `note` adds to a line.
const NOTE: usize = 110;
/// A `max_payload` with room for one line, and the server's default.
const ONE_LINE: usize = 700;
const USUAL: usize = 1 << 20;

/// What is measured, the mode of `nodes.agent`, how many messages, whether the nodes keep their state,
/// and the server's `max_payload`.
const ROWS: [(&str, &str, u64, bool, usize); 6] = [
    ("Informs to one receiver", "stream", 500_000, false, USUAL),
    ("Informs to two in turn", "alternate", 500_000, false, USUAL),
    ("The same, where no two fit in a payload", "alternate", 200_000, false, ONE_LINE),
    ("Informs to two in turn, with `--state`", "alternate", 300_000, true, USUAL),
    ("Requests, one after another", "ask", 10_000, false, USUAL),
    ("Requests, one after another, with `--state`", "ask", 1_000, true, USUAL),
];

pub fn report() -> Result<(), String> {
    if Server::start(&[]).is_none() {
        println!("\nThe rows between nodes need `nats-server`.");
        return Ok(());
    }
    println!("\n| Between two nodes | Tila, a second | Each | Bare client, a second | Share |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    let itself = std::env::current_exe().map_err(|error| error.to_string())?;
    for (label, mode, count, has_state, max_payload) in ROWS {
        let tila = rate(count, max_payload, |server, host| {
            let mut node = Command::new(env!("CARGO_BIN_EXE_tila"));
            node.args(["run", "examples/bench/nodes.agent", "--nats", &server.url(), "--host", host]);
            if has_state {
                node.arg("--state").arg(server.store.path().join(host));
            }
            node.args(["--", mode, &count.to_string()]);
            node
        })?;
        // It never puts two messages in a payload.
        let bare = rate(count, USUAL, |server, host| {
            let mut client = Command::new(&itself);
            client.args(["--bare-nats", &server.url(), host, mode, &count.to_string()]);
            client
        })?;
        println!("| {label} | {tila:.0} | {:.1} µs | {bare:.0} | {:.0}% |", 1e6 / tila, 100.0 * tila / bare);
    }
    Ok(())
}

/// The median of some runs, each with a new server.
fn rate(count: u64, max_payload: usize, command: impl Fn(&Server, &str) -> Command) -> Result<f64, String> {
    let (mut rates, settings) = (Vec::new(), format!("{}/nats.conf", env!("CARGO_TARGET_TMPDIR")));
    std::fs::write(&settings, format!("max_payload: {max_payload}\n")).map_err(|error| error.to_string())?;
    for _ in 0..RUNS {
        let server = Server::start(&["-js", "-c", &settings]).ok_or("nats-server has gone")?;
        let mut sink = command(&server, "Sink").spawn().map_err(|error| error.to_string())?;
        let output = command(&server, "Main").stderr(Stdio::inherit()).output();
        _ = (sink.kill(), sink.wait());
        let output = String::from_utf8_lossy(&output.map_err(|error| error.to_string())?.stdout).into_owned();
        let time = output.trim().strip_prefix(&format!("{} ", count * (count + 1) / 2));
        let time: f64 = time.and_then(|it| it.parse().ok()).ok_or(format!("nodes printed `{output}`"))?;
        rates.push(count as f64 * 1e6 / time);
    }
    rates.sort_by(f64::total_cmp);
    Ok(rates[RUNS / 2])
}

/// Plays a bare client, if the command line asks for one.
pub fn play() -> Option<std::io::Result<()>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [flag, url, host, mode, count] = &arguments[..] else { return None };
    let count = count.parse().ok().filter(|_| flag == "--bare-nats")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let played = runtime.ok()?.block_on(bare(url, host, mode == "ask", count));
    Some(played.map_err(|error| std::io::Error::other(error.to_string())))
}

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The number 0 asks for the total.
async fn bare(url: &str, host: &str, asks: bool, count: u64) -> Outcome<()> {
    let client = async_nats::connect(url).await?;
    let context = jetstream::new(client.clone());
    let config =
        stream::Config { name: "bare".into(), subjects: vec!["bare.>".into()], ..Default::default() };
    // Both clients make it, and the server may refuse the second while the first is under way.
    let stream = match context.create_stream(config.clone()).await {
        Ok(stream) => stream,
        Err(_) => context.create_stream(config).await?,
    };
    let (deliver_subject, filter_subject) = (client.new_inbox(), format!("bare.{host}"));
    let consumer =
        stream.create_consumer(OrderedConfig { deliver_subject, filter_subject, ..Default::default() });
    let mut mail = consumer.await?.messages().await?;
    let mut pending = Pending { context, acknowledgements: Default::default() };
    if host == "Sink" {
        let mut total = 0;
        loop {
            let number = receive(&mut mail).await?;
            total += number;
            if number == 0 || asks {
                pending.send("bare.Main", total).await?;
            }
        }
    }
    pending.send("bare.Sink", 0).await?;
    receive(&mut mail).await?;
    let began = Instant::now();
    for number in 1..=count {
        pending.send("bare.Sink", number).await?;
        if asks {
            receive(&mut mail).await?;
        }
    }
    pending.send("bare.Sink", 0).await?;
    println!("{} {}", receive(&mut mail).await?, began.elapsed().as_micros());
    Ok(())
}

struct Pending {
    context: Context,
    acknowledgements: std::collections::VecDeque<jetstream::context::PublishAckFuture>,
}

impl Pending {
    async fn send(&mut self, subject: &'static str, number: u64) -> Outcome<()> {
        let sent = self.context.publish(subject, format!("{LINE}{number}}}}}{:NOTE$}\n", "").into()).await?;
        self.acknowledgements.push_back(sent);
        if self.acknowledgements.len() > WINDOW {
            self.acknowledgements.pop_front().ok_or("there is one")?.await?;
        }
        Ok(())
    }
}

async fn receive(mail: &mut Ordered) -> Outcome<u64> {
    let message = mail.next().await.ok_or("the consumer has ended")??;
    Ok(std::str::from_utf8(&message.payload[LINE.len()..])?.trim_end_matches(['}', ' ', '\n']).parse()?)
}
