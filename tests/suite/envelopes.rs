//! A node whose peers are a script: what it makes of the messages of other programs, sound and unsound.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use tila::bindings::Bell;
use tila::compile;
use tila::driver::network::Network;
use tila::driver::{self, Transcript, World};
use tila::runtime::Options;
use tila::runtime::nodes::{Arrival, Envelope, Hosted, Hosting, Node, Parcel, Part, Phase, Visit};
use tila::source::Code;

use crate::support::{Random, check, drawn, for_each_seed};

const PROGRAM: &str = r#"
concept Reading { key device: Text; degrees: Int in 0..=500 }
action Measure { device: Text } -> Real
action Job { size: Int } -> Text
concept Go { what: Text }

agent Sensor {
  on request(_: Measure) { 0.0 }
  on cfp(_: Job) { propose 1 else { return }; "" }
}

agent Panel {
  interested in r: Reading from Sensor
  when no longer r: Reading from Sensor { Println("forgot the {r.device}") }
  on inform(r: Reading) from who { Println("{who} says {r.degrees}") }
  on request(Measure(device)) { if device = "pump" { 0.5 } else { refuse "no {device}" } }
  on cfp(job: Job) { propose job.size else { Println("lost"); return }; "made" }
  on inform(Go("ask")) { Println(Sensor.request(Measure("fan")) on failure e { Println("{e.kind}: {e.reason}"); return }) }
  on inform(Go("call")) {
    let bids = cfp([Sensor], Job(2)) within Forever
    Println([bid.value + 1 for bid in bids])
  }
  while Unreachable(peer) { Println("lost {peer}"); defer { Println("found {peer}") }; sleep Forever }
}
"#;

/// Makes the next arrival from all that the node has sent.
type Cue = Box<dyn Fn(&[Envelope]) -> Arrival>;

struct Script {
    cues: VecDeque<Cue>,
    sent: Rc<RefCell<Vec<Envelope>>>,
}

impl Network for Script {
    fn visit(&mut self, visit: Visit, _: &Bell, arrivals: &mut Vec<Arrival>) {
        let letters = visit.parcels.into_iter().filter_map(|parcel| match parcel {
            Parcel::To(_, envelope) => Some(envelope),
            _ => None,
        });
        self.sent.borrow_mut().extend(letters);
        if let Phase::Idle { .. } = visit.phase {
            arrivals.push(self.cues.pop_front().map_or(Arrival::Exit(0), |cue| cue(&self.sent.borrow())));
        }
    }
}

fn hosting(kind: &str) -> Hosting {
    Hosting::Named(vec![Hosted { kind: kind.into(), part: Part::All }])
}

/// Gives the transcript of `Panel`'s node, and what it has sent.
fn play(cues: Vec<Cue>) -> (Transcript, Vec<Envelope>) {
    let mut checked = check(PROGRAM);
    let program = checked.compile(compile::Options { optimise: true });
    let program = program.unwrap_or_else(|| panic!("{}", drawn(checked.reports())));
    let (mut world, sent) = (World::simulated(0, Vec::new()), Rc::default());
    let node = Node { number: 1, hosting: hosting("Panel"), zero: 0, is_restart: false, known: Vec::new() };
    world.join(node, Box::new(Script { cues: cues.into(), sent: Rc::clone(&sent) })).unwrap();
    let mut host = Transcript::new(world);
    driver::run(program, &mut host, Options::default());
    (host, sent.take())
}

fn message(performative: &str, sender: &str, content: &str) -> Envelope {
    Envelope {
        performative: performative.into(),
        sender: sender.into(),
        receiver: "Panel".into(),
        content: Some(content.into()),
        ..Envelope::default()
    }
}

fn cue(envelope: Envelope) -> Cue {
    Box::new(move |_| Arrival::Message(envelope.clone()))
}

fn go(what: &str) -> Cue {
    cue(message("inform", "script", &format!(r#"{{"@type": "Go", "what": "{what}"}}"#)))
}

/// From `Sensor`, to the last message that the node has sent.
fn reply(performative: &'static str, content: &'static str) -> Cue {
    Box::new(move |sent| {
        let Envelope { reply_with, conversation, .. } = sent.last().unwrap().clone();
        Arrival::Message(Envelope {
            in_reply_to: reply_with,
            conversation,
            ..message(performative, "Sensor", content)
        })
    })
}

fn said(sent: &[Envelope]) -> Vec<String> {
    sent.iter()
        .map(|it| format!("{} {} {}", it.receiver, it.performative, it.content.as_deref().unwrap_or("")))
        .collect()
}

const READING: &str = r#"{"@type": "Reading", "device": "pump", "degrees": 70}"#;

#[test]
fn a_stranger_can_inform_and_ask() {
    let ask = |device: &str| Envelope {
        reply_with: Some("its own tag".into()),
        protocol: Some("fipa-request".into()),
        ..message("request", "probe.py", &format!(r#"{{"@type": "Measure", "device": "{device}"}}"#))
    };
    let (run, sent) =
        play(vec![cue(message("INFORM", "probe.py", READING)), cue(ask("pump")), cue(ask("fan"))]);
    assert_eq!(run.output, "AgentOf(\"probe.py\") says 70\n");
    assert_eq!(said(&sent), ["probe.py inform 0.5", "probe.py refuse \"no fan\""]);
    assert!(sent.iter().all(|it| it.in_reply_to.as_deref() == Some("its own tag")));
}

#[test]
fn what_does_not_fit_is_refused_with_its_reason() {
    let section = Code::RefusedArrival.explanation().unwrap();
    let mut example = section.split("```content\n--! W2301 ").nth(1).unwrap().lines();
    let (reason, content) = (example.next().unwrap(), example.next().unwrap());
    let cases = [
        (message("inform", "probe", content), reason),
        (message("inform", "probe", &READING.replace("70", "900")), "breaks"),
        (message("inform", "probe", &READING.replace("Reading", "Raeding")), "did you mean `Reading`"),
        (message("inform", "probe", r#"{"degrees": 1}"#), "needs the field `@type`"),
        (message("shout", "probe", READING), "no performative"),
        (message("request", "probe", READING), "is an action"),
        (message("request", "probe", r#"{"@type": "Measure", "device": ""}"#), "needs a `reply_with`"),
        (Envelope { receiver: "Sensor".into(), ..message("inform", "probe", READING) }, "does not host"),
        (Envelope { receiver: "Panel(1)".into(), ..message("inform", "probe", READING) }, "no agent's name"),
    ];
    for (envelope, reason) in cases {
        let (run, sent) = play(vec![cue(envelope)]);
        assert_eq!((&*run.output, run.diagnostics.len()), ("", 1), "{reason}");
        assert!(run.diagnostics[0].message.contains(reason), "{}", run.diagnostics[0].message);
        assert!(said(&sent)[0].starts_with("probe not-understood"), "{sent:?}");
    }
}

#[test]
fn an_answer_is_read_by_the_type_of_its_action() {
    let outcome = |performative, content| play(vec![go("ask"), reply(performative, content)]).0.output;
    assert_eq!(outcome("inform", "3"), "3.0\n");
    assert_eq!(outcome("refuse", "\"busy\""), "Refused: busy\n");
    assert_eq!(outcome("failure", "{\"code\": 7}"), "Failed: {\"code\": 7}\n");
    assert!(
        outcome("inform", "\"hot\"").starts_with("Failed: Sensor sent what does not fit: expected `Real`")
    );
}

#[test]
fn a_bid_is_read_by_the_type_of_its_handler() {
    let (run, sent) = play(vec![go("call"), reply("propose", "41")]);
    assert_eq!((&*run.output, &*sent.last().unwrap().performative), ("[42]\n", "reject-proposal"));
    for (performative, content) in [("propose", "\"dear\""), ("accept-proposal", "null")] {
        let (run, _) = play(vec![go("call"), reply(performative, content)]);
        assert_eq!((&*run.output, run.diagnostics[0].code), ("[]\n", Code::RefusedArrival));
    }
}

#[test]
fn a_stranger_can_open_a_conversation() {
    let turn = |performative, content| {
        let (protocol, conversation) = (Some("fipa-contract-net".into()), Some("c".into()));
        cue(Envelope { protocol, conversation, ..message(performative, "buyer", content) })
    };
    let job = r#"{"@type": "Job", "size": 4}"#;
    let (run, sent) = play(vec![
        turn("cfp", job),
        turn("accept-proposal", "null"),
        turn("cfp", job),
        turn("reject-proposal", "null"),
    ]);
    assert_eq!(said(&sent), ["buyer propose 4", "buyer inform \"made\"", "buyer propose 4"]);
    assert_eq!(run.output, "lost\n");
}

fn with_act(act: &str, envelope: Envelope) -> Envelope {
    Envelope { parameters: vec![("tila-act".into(), act.into())], ..envelope }
}

#[test]
fn a_node_that_comes_back_without_state_has_lost_its_facts_and_questions() {
    let restart = serde_json::to_string(&(hosting("Sensor"), false)).unwrap();
    let (run, sent) = play(vec![
        cue(with_act("mirror", message("inform", "Sensor", READING))),
        go("ask"),
        Box::new(|_| Arrival::Lost(hosting("Sensor"))),
        Box::new(|_| Arrival::Joined(hosting("Sensor"))),
        cue(with_act("restart", message("inform", "Main", &restart))),
    ]);
    assert_eq!(run.output, "Sensor says 70\nlost Sensor\nfound Sensor\nforgot the pump\n");
    assert_eq!(sent[1].reply_with, sent[0].reply_with, "the question is recalled");
    // The other side of that: a question that this node never got.
    let recall = Envelope {
        reply_with: Some("q".into()),
        ..with_act("recall", message("query-if", "Sensor", "null"))
    };
    assert_eq!(
        said(&play(vec![cue(recall)]).1),
        ["Sensor failure \"the node of Panel was lost before it answered\""]
    );
}

fn any_envelope(random: &mut Random) -> Envelope {
    let names =
        ["Panel", "Panel", "Panel", "Sensor", "Main", "probe", "", "tila.Facilitator", "Panel#1", "Sensor("];
    let performatives = [
        "inform",
        "request",
        "cfp",
        "propose",
        "accept-proposal",
        "cancel",
        "failure",
        "disconfirm",
        "not-understood",
        "query-ref",
        "agree",
    ];
    let contents = [
        READING,
        r#"{"@type":"Job","size":1}"#,
        r#"{"@type":"Go","what":"call"}"#,
        r#"{"@type":"Go","what":"ask"}"#,
        r#"{"@name":"Reading"}"#,
        "[[],0,0,null]",
        "[null]",
        "null",
        "3",
        "{",
        "[]",
    ];
    let acts = [
        "mirror",
        "publish",
        "listing",
        "leave",
        "recall",
        "stop-group",
        "renew",
        "spawn",
        "interest",
        "restart",
        "x",
    ];
    let mut maybe = |choices: &[&str]| random.one_in(2).then(|| random.pick(choices).into());
    let (conversation, reply_with) = (maybe(&["c", "c1-0"]), maybe(&["q"]));
    let (protocol, in_reply_to) = (
        maybe(&["fipa-contract-net", "fipa-request", "?"]),
        maybe(&["q1-1"]).filter(|_| reply_with.is_none()),
    );
    let parameters = [
        ("tila-act", &acts[..]),
        ("tila-state", &["0", "1", "2", "3", "99"]),
        ("tila-seen", &["0", "9"]),
        ("tila-failure", &["Stopped", "Refused"]),
        ("tila-code", &["", "interested in r: Reading from Sensor"]),
    ];
    let parameters = parameters
        .into_iter()
        .map(|(name, values)| (random.one_in(4), name, random.pick(values)))
        .filter(|(is_given, ..)| *is_given)
        .map(|(_, name, value)| (name.into(), value.into()))
        .collect();
    Envelope {
        receiver: random.pick(&names[..5]).into(),
        protocol,
        conversation,
        reply_with,
        in_reply_to,
        parameters,
        ..message(random.pick(&performatives), random.pick(&names), random.pick(&contents))
    }
}

struct Noise(Vec<Envelope>);

impl std::fmt::Display for Noise {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.iter().try_for_each(|envelope| writeln!(out, "{envelope:?}"))
    }
}

#[test]
fn a_node_outlives_any_messages() {
    let noise = |random: &mut Random| Noise((0..400).map(|_| any_envelope(random)).collect());
    for_each_seed(8, noise, |Noise(envelopes)| {
        let last = message("inform", "last", READING);
        let (run, _) = play(envelopes.iter().cloned().chain([last]).map(cue).collect());
        assert!(run.output.ends_with("AgentOf(\"last\") says 70\n"));
    });
}
