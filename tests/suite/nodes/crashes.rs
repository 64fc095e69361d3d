//! Kills and partitions under load. No message may be lost, applied twice or overtaken.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

use super::{Node, Site, wait_until};
use crate::command::command;
use crate::support::{for_each_seed, join};

const LEDGER: &str = include_str!("ledger.agent");
const AGENTS: [&str; 3] = ["Source", "Relay", "Sink"];

impl Site {
    /// Waits until messages have gone all the way again.
    #[track_caller]
    fn makes_headway(&self) {
        let before = self.output().len();
        wait_until(|| self.output().len() > before, || self.everything());
    }

    #[track_caller]
    fn closes_its_books(&self) {
        let _main = self.node("--host Main");
        self.shows(" stale\n");
        assert!(self.output().ends_with("\n0 lost, 0 out of turn, 0 stale\n"), "{}", self.everything());
    }
}

#[test]
fn with_state_every_message_counts_once_through_kills_of_nodes_and_the_server() {
    // Each step is a pause in milliseconds, and a bit for each node and the server that is then killed.
    let plan = |random: &mut crate::support::Random| {
        join((0..16).map(|_| format!("{} {}", random.below(400), 1 + random.below(15))), "\n")
    };
    for_each_seed(2, plan, |plan| {
        let Some(mut site) = Site::new(LEDGER) else { return };
        let start = |site: &Site, agent: &str| site.node(&format!("--host {agent} --state {agent}.db"));
        let mut nodes = AGENTS.map(|agent| start(&site, agent));
        // A node that finds no server at its start ends with status 2.
        let revive = |site: &Site, nodes: &mut [Node; 3]| {
            for (node, agent) in nodes.iter_mut().zip(AGENTS) {
                if node.has_ended() {
                    let stderr = node.stderr();
                    assert!(
                        !stderr.contains("error") || stderr.starts_with("error: cannot use the NATS"),
                        "{stderr}"
                    );
                    *node = start(site, agent);
                }
            }
        };
        let recover = |site: &Site, nodes: &mut [Node; 3]| {
            let before = site.output().len();
            let is_moving = || {
                revive(site, nodes);
                site.output().len() > before
            };
            wait_until(is_moving, || site.everything());
        };
        for (step, (pause, victims)) in plan.lines().filter_map(|line| line.split_once(' ')).enumerate() {
            if step % 2 == 0 {
                recover(&site, &mut nodes);
            }
            sleep(Duration::from_millis(pause.parse().unwrap()));
            let victims: usize = victims.parse().unwrap();
            (0..3).filter(|node| victims >> node & 1 == 1).for_each(|node| nodes[node].kill());
            if victims >= 8 {
                site.restart_server();
            }
            revive(&site, &mut nodes);
        }
        let _main = site.node("--host Main");
        let is_closed = || {
            let is_closed = site.output().ends_with(" stale\n");
            if !is_closed {
                revive(&site, &mut nodes);
            }
            is_closed
        };
        wait_until(is_closed, || site.everything());
        assert!(site.output().ends_with("\n0 lost, 0 out of turn, 0 stale\n"), "{}", site.everything());
    });
}

#[test]
fn without_state_living_nodes_lose_nothing_when_the_server_is_killed() {
    let Some(mut site) = Site::new(LEDGER) else { return };
    let _nodes = AGENTS.map(|agent| site.node(&format!("--host {agent}")));
    for _ in 0..5 {
        site.makes_headway();
        site.restart_server();
    }
    site.closes_its_books();
}

/// Passes connections on to a port. While it is cut, it swallows all bytes and closes nothing.
struct Proxy {
    port: u16,
    is_cut: Arc<AtomicBool>,
    sockets: Arc<Mutex<Vec<TcpStream>>>,
}

impl Proxy {
    fn to(port: u16) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Proxy {
            port: listener.local_addr().unwrap().port(),
            is_cut: Arc::default(),
            sockets: Arc::default(),
        };
        let (is_cut, sockets) = (proxy.is_cut.clone(), proxy.sockets.clone());
        spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(("127.0.0.1", port)) else { return };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to, is_cut) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), is_cut.clone());
                    spawn(move || pass_on(from, to, &is_cut));
                }
                sockets.lock().unwrap().extend([near, far]);
            }
        });
        proxy
    }

    fn heal(&self) {
        let mut sockets = self.sockets.lock().unwrap();
        sockets.drain(..).for_each(|socket| _ = socket.shutdown(Shutdown::Both));
        self.is_cut.store(false, Ordering::Relaxed);
    }
}

fn pass_on(mut from: TcpStream, mut to: TcpStream, is_cut: &AtomicBool) {
    use std::io::{Read, Write};
    let (mut bytes, mut has_gap) = ([0; 4096], false);
    while let Ok(count @ 1..) = from.read(&mut bytes) {
        has_gap |= is_cut.load(Ordering::Relaxed);
        if !has_gap && to.write_all(&bytes[..count]).is_err() {
            return;
        }
    }
}

#[test]
fn mirrors_and_mail_catch_up_after_a_partition() {
    let watch = "var faults = 0\n  when Unreachable(Source) { Println(\"cut off\") }";
    let Some(site) = Site::new(&LEDGER.replace("var faults = 0", watch)) else { return };
    let (proxy, _relay) = (Proxy::to(site.server.port), site.node("--host Relay"));
    let far = |agent| {
        let arguments = format!("run main.agent --nats 127.0.0.1:{} --host {agent}", proxy.port);
        site.spawn(&mut command(site.folder.path(), &arguments))
    };
    let _nodes = [far("Source"), site.node("--host Sink")];
    site.makes_headway();
    proxy.is_cut.store(true, Ordering::Relaxed);
    site.shows("cut off");
    proxy.heal();
    site.makes_headway();
    site.closes_its_books();
}
