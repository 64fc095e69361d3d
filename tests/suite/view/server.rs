//! A viewer of the test's own, over HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value as Json, json};

use super::{TILA, WORKS};

pub struct Served {
    pub child: Child,
    /// Such as `127.0.0.1:4000`.
    authority: String,
    token: String,
}

impl Served {
    fn start(program: &str) -> Served {
        Served::with(&["--speed=max", program])
    }

    pub fn with(arguments: &[&str]) -> Served {
        let mut command = Command::new(TILA);
        command.arg("view").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut child, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let (authority, token) = line.trim().trim_start_matches("http://").split_once("/#token=").unwrap();
        Served { child, authority: authority.into(), token: token.into() }
    }

    /// Gives the status and the body.
    fn request(&self, target: &str, headers: &[&str], body: &str) -> (u16, String) {
        let (mut stream, mut response) = (TcpStream::connect(&self.authority).unwrap(), String::new());
        stream.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let length = body.len();
        write!(
            stream,
            "{target} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn credentials(&self) -> [String; 2] {
        [format!("Host: {}", self.authority), format!("X-Tila-Token: {}", self.token)]
    }

    pub fn post(&self, body: &str) -> (u16, String) {
        self.request("POST /call", &self.credentials().each_ref().map(String::as_str), body)
    }

    pub fn ask(&self, call: Json) -> Json {
        let (status, body) = self.post(&call.to_string());
        assert_eq!(status, 200, "{call}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    pub fn ask_until(&self, call: Json, is_done: impl Fn(&Json) -> bool) -> Json {
        let pause = |_: &Json| std::thread::sleep(std::time::Duration::from_millis(10));
        (0..6000).map(|_| self.ask(call.clone())).inspect(pause).find(is_done).expect("it never came to that")
    }

    pub fn id_of(&self, name: &str) -> Json {
        self.ask_until(json!({ "tool": "agents", "text": name }), |it| it["total"] != 0)["rows"][0]["id"]
            .clone()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn only_its_own_page_with_the_token_is_answered() {
    let (served, other) = (Served::start(WORKS), Served::start(WORKS));
    assert!(served.authority.starts_with("127.0.0.1:"));
    let ([host, token], [other_host, other_token]) = (served.credentials(), other.credentials());
    let status = |headers: &[&str]| served.request("POST /call", headers, r#"{"tool":"pause"}"#).0;
    assert_eq!(status(&[&host, &token, &format!("Origin: http://{}", served.authority)]), 200);
    assert_eq!(status(&[&host.replace("127.0.0.1", "localhost"), &token]), 200);
    for wrong in ["Accept: */*", "X-Tila-Token: ", &token[..token.len() - 1], &other_token] {
        assert_eq!(status(&[&host, wrong]), 401, "{wrong}");
    }
    for wrong in ["Accept: */*", &host.replace("127.0.0.1", "localhost.example"), &other_host] {
        assert_eq!(status(&[wrong, &token]), 403, "{wrong}");
        assert_eq!(served.request("GET /", &[wrong], "").0, 403, "{wrong}");
    }
    for origin in ["null", "http://foreign.example", &format!("http://{}", other.authority)] {
        assert_eq!(status(&[&host, &token, &format!("Origin: {origin}")]), 403, "{origin}");
    }
    let (status, page) = served.request("GET /", &[&host], "");
    assert!(status == 200 && !page.contains(&served.token));
}

#[test]
fn a_bad_call_is_refused_with_its_reason() {
    let served = Served::start(WORKS);
    for (body, status, reason) in [
        ("{", 400, "no call"),
        (r#"{"tool":"agent","agent":4000000000}"#, 422, "no such agent"),
        (r#"{"tool":"facts","table":99999}"#, 422, "no such table"),
        (r#"{"tool":"speed","speed":-1}"#, 422, "above 0"),
        (r#"{"tool":"input","text":":load other.agent"}"#, 422, "the commands here are"),
        (&" ".repeat((1 << 20) + 1), 413, "1 MiB"),
    ] {
        let answer = served.post(body);
        assert!(answer.0 == status && answer.1.contains(reason), "{reason}: {answer:?}");
    }
}

#[test]
fn a_suspended_agent_keeps_its_mail() {
    let served = Served::start(WORKS);
    let drone = served.id_of("Drone");
    served.ask(json!({ "tool": "suspend", "agent": drone }));
    assert_eq!(
        served.ask(json!({ "tool": "send", "agent": drone, "text": "inform(Ping(\"a\"))" }))["ok"],
        true
    );
    served.ask_until(json!({ "tool": "status" }), |status| status["state"] == "idle");
    let mailbox = &served.ask(json!({ "tool": "agent", "agent": drone }))["inside"]["mailbox"];
    assert_eq!(mailbox["rows"], json!([{ "from": "Main", "text": "inform Ping(note: \"a\")" }]));
    served.ask(json!({ "tool": "resume", "agent": drone }));
    served.ask_until(json!({ "tool": "output" }), |output| output.to_string().contains("drone a"));
}

#[test]
fn a_request_to_a_suspended_agent_says_why_it_waits() {
    let file = tempfile::Builder::new().suffix(".agent").tempfile().unwrap();
    std::fs::write(&file, "action Ask\nagent Desk { on request(Ask) {} }\nagent Guest { on inform(_: Int) { Desk.request(Ask) } }")
        .unwrap();
    let served = Served::start(file.path().to_str().unwrap());
    served.ask(json!({ "tool": "suspend", "agent": served.id_of("Desk") }));
    let reply = served.ask(json!({ "tool": "input", "text": "Guest.inform(1); Desk.request(Ask)" }));
    assert!(reply.to_string().contains("while Desk is suspended"), "{reply}");
    let guest = served.ask(json!({ "tool": "agent", "agent": served.id_of("Guest") }));
    assert!(guest.to_string().contains("from Desk, which is suspended"), "{guest}");
}

#[test]
fn endless_work_is_paused_stopped_and_interrupted() {
    let file = tempfile::Builder::new().suffix(".agent").tempfile().unwrap();
    std::fs::write(&file, "agent Spinner { var n = 0; on start { while True { n := 1 - n } } }").unwrap();
    let served = Served::start(file.path().to_str().unwrap());
    let look = json!({ "tool": "agent", "agent": served.id_of("Spinner") });
    served.ask_until(look.clone(), |shown| shown["inside"]["state"] == "mid-step");
    served.ask(json!({ "tool": "stop", "agent": look["agent"] }));
    assert_eq!(served.ask(look)["inside"], Json::Null);
    let reply = std::thread::scope(|scope| {
        let input = scope.spawn(|| served.ask(json!({ "tool": "input", "text": "while True {}" })));
        served.ask_until(json!({ "tool": "interrupt" }), |_| input.is_finished());
        input.join().unwrap()
    });
    assert!(reply["text"].as_str().unwrap().contains("Interrupted"), "{reply}");
}
