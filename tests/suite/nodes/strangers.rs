//! Programs in other languages, which speak the wire form.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;

use super::{Site, example};
use crate::support::has_python;

#[test]
fn the_python_agent_answers_asks_and_is_told_of_its_mistake() {
    let Some(site) = Site::new("").filter(|_| has_python("nats")) else { return };
    let _python =
        site.spawn(Command::new("python3").arg(example("nodes/appraiser.py")).arg(site.server.url()));
    let shop = site.node_of(example("nodes/shop.agent"), "--community shop --except Appraiser");
    site.shows("three crates of pears are worth 36\n");
    site.shows("Appraiser offers 2 crates of pear\n");
    site.shows("not-understood: at `fruit`: expected `Text`, found 7");
    shop.says("`request` from Appraiser to Shop is refused");
    let mut rival = site.node_of(example("nodes/shop.agent"), "--community shop --host Appraiser");
    rival.ends(2, "`Appraiser` is hosted by the consumer `Appraiser`");
}

impl Site {
    /// Speaks the server's own protocol, and returns once the payloads have been taken.
    fn publish(&self, payloads: &[(&str, Option<&str>, &[u8])]) {
        let mut socket = TcpStream::connect(("127.0.0.1", self.server.port)).unwrap();
        socket.write_all(b"CONNECT {\"verbose\":false,\"headers\":true}\r\n").unwrap();
        for (subject, stamp, bytes) in payloads {
            let head = format!(
                "NATS/1.0\r\n{}\r\n",
                stamp.map_or(String::new(), |it| format!("Tila-Stamp: {it}\r\n"))
            );
            write!(socket, "HPUB tila.c.{subject} {} {}\r\n{head}", head.len(), head.len() + bytes.len())
                .unwrap();
            socket.write_all(&[bytes, &b"\r\n"[..]].concat()).unwrap();
        }
        socket.write_all(b"PING\r\n").unwrap();
        assert!(BufReader::new(socket).lines().any(|line| line.unwrap() == "PONG"));
    }
}

const COUNTER: &str = "agent Counter { on start { Println(\"up\") }; on inform(n: Int) { Println(n) } }";

fn inform(number: u32) -> Vec<u8> {
    format!("{{\"tila\":1,\"performative\":\"inform\",\"sender\":\"Guest\",\"content\":{number}}}\n").into()
}

#[test]
fn what_is_no_message_is_reported_and_skipped() {
    let Some(site) = Site::new(COUNTER) else { return };
    let node = site.node("--community c --serve");
    site.shows("up\n");
    let mixed = [&inform(1)[..], b"{\"tila\":1}\n", &inform(2)].concat();
    site.publish(&[
        ("to.Counter", None, b"\xff\x00 hello"),
        ("to.Counter", None, b""),
        ("nonsense", None, &inform(9)),
        ("notices", None, &inform(9)),
        ("to.Counter", Some("x y"), &mixed),
    ]);
    site.shows("up\n1\n2\n");
    ["this is not a message", "this message has no performative"].into_iter().for_each(|it| node.says(it));
}

#[test]
fn a_stamp_counts_once_and_never_past_a_gap() {
    let Some(site) = Site::new(COUNTER) else { return };
    let start = || site.node("--community c --serve --state state.db");
    let send = |numbers: &[u32]| {
        for &number in numbers {
            site.publish(&[("to.Counter", Some(&format!("4000000000 {number}")), &inform(number))]);
        }
    };
    let mut node = start();
    site.shows("up\n");
    send(&[1, 1, 3, 2]);
    site.shows("2\n");
    node.kill();
    send(&[1, 2, 4, 3, 4]);
    let _node = start();
    site.shows("4\n");
    assert_eq!(site.output(), "up\n1\n2\nup\n3\n4\n");
}
