//! Random markets and random protocols, whose players dawdle, refuse, crash and stop. Whatever they
//! do, every round ends, and the messages that the host sees are legal in their protocols.

use std::collections::HashMap;

use tila::compile;
use tila::driver::{self, Transcript, World};
use tila::runtime::{Host, Instant, Options, Sent};
use tila::source::{Code, Diagnostic};
use tila::types::{AgentId, Performative, Position, ProtocolId, Side};
use tila::value::Names;

use crate::support::{Random, check, drawn, for_each_seed, join, run_with};

/// Follows each conversation, as a reader of the run's log would.
struct Auditor {
    transcript: Transcript,
    /// By the conversation's number, its initiator and its participant.
    positions: HashMap<(u64, AgentId, AgentId), (ProtocolId, Position)>,
    log: Vec<String>,
}

impl Host for Auditor {
    fn now(&mut self) -> Instant {
        self.transcript.now()
    }

    fn sleep_until(&mut self, time: Instant) {
        self.transcript.sleep_until(time);
    }

    fn random(&mut self) -> u64 {
        self.transcript.random()
    }

    fn arguments(&self) -> &[String] {
        &[]
    }

    fn print(&mut self, text: &str) -> bool {
        self.transcript.print(text)
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.transcript.report(diagnostic);
    }

    fn trace(&mut self, _: &str) {}

    fn message(&mut self, sent: &Sent, names: Names) {
        let (sender, receiver) = (names.agent(sent.sender), names.agent(sent.receiver));
        self.log.push(format!(
            "{sender} {} {receiver} {}",
            sent.performative.name(),
            names.brief(sent.content)
        ));
        let (Some(protocol), Some(number)) = (sent.protocol, sent.conversation) else { return };
        let id = names.schema.protocol_named(protocol).expect("the library declares it");
        let (key, side) = match (number, sent.receiver, sent.sender) {
            replying if self.positions.contains_key(&replying) => (replying, Side::Participant),
            _ => ((number, sent.sender, sent.receiver), Side::Initiator),
        };
        let (_, at) = self.positions.entry(key).or_insert((id, Position::START));
        let next = match sent.is_from_platform {
            true => (sent.performative == Performative::Failure && !at.is_over()).then_some(Position::END),
            false => names.schema.protocols[id].step(*at, side, sent.performative),
        };
        *at = next.unwrap_or_else(|| panic!("the last of these is not allowed:\n{}", self.log.join("\n")));
    }
}

fn audit(program: &str, fuel: i64) -> Auditor {
    let mut checked = check(program);
    let compiled = checked.compile(compile::Options { optimise: true });
    let compiled = compiled.unwrap_or_else(|| panic!("{}", drawn(checked.reports())));
    let transcript = Transcript::new(World::simulated(0, Vec::new()));
    let mut auditor = Auditor { transcript, positions: HashMap::new(), log: Vec::new() };
    let mut options = Options { watch_messages: true, ..Options::default() };
    options.limits.fuel = fuel;
    driver::run(compiled.clone(), &mut auditor, options);
    for &(id, at) in auditor.positions.values() {
        let protocol = &compiled.schema.protocols[id];
        // A plain request that times out is not recalled, and its handler may never answer.
        let is_complete =
            protocol.may_stop(at) || protocol.state(at).deadline.is_some() || &*protocol.name == "Request";
        assert!(is_complete, "it stops {}:\n{}", protocol.describe(at), auditor.log.join("\n"));
    }
    auditor
}

fn mischief(random: &mut Random) -> &'static str {
    let deeds = ["sleep 1s", "sleep 3s", "sleep 1m", "sleep 2h", "Work()", "if id > 0 { refuse \"no\" }"];
    let fatal =
        ["if id > 0 { fail \"crash\" }", "if id > 0 { stop self }", "sleep Forever", "defer { sleep 1s }"];
    match random.below(5) {
        0 => random.pick(&deeds),
        1 => random.pick(&fatal),
        _ => "",
    }
}

fn market(random: &mut Random) -> String {
    let mut program = String::from("action Job -> Int\nconcept Lot\ntask Work {}\n");
    let kinds = 1 + random.below(4);
    for kind in 0..kinds {
        let most = 10 + random.below(40);
        let deeds: Vec<&str> = (0..14).map(|_| mischief(random)).collect();
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = deeds[..] else { unreachable!() };
        let life = random.pick(&[
            "",
            "",
            "after 2s { stop self }",
            "after 45s { stop self }",
            "on start { sleep 5s }",
        ]);
        program += &format!(
            "agent Firm{kind}(key id: Int) {{
  {life}
  on cfp(Job) {{ {a}; propose {most} else {{ return }}; {b}; id }}
  on cfp(Job) in talk: IteratedContractNet {{
    loop {{ {c}; talk.propose({most}) else {{ return }}; {d}
      receive talk {{ cfp => {{}}; accept_proposal => return id; reject_proposal => return }} }}
  }}
  on subscribe(Lot) in talk {{ {e}; talk.agree(); for n in 1..=3 {{ {f}; talk.inform(n); sleep 1s }} }}
  on propose(Lot) in talk {{ {g}; talk.accept_proposal() }}
  on request(Job) {{ {h}; id }}
  on inform(Lot) in talk: EnglishAuction {{ {i}; BidUpTo(talk, {most}) else {{ return }}; {j} }}
  on inform(Lot) in talk: DutchAuction {{ {k}; BidAt(talk, {most}) else {{ return }}; {l} }}
  on cfp(Lot) in SealedBidAuction {{ {m}; propose {most}; {n} }}
}}\n"
        );
    }
    let firms = join((0..2 * kinds).map(|id| format!("spawn Firm{}({})", id % kinds, id + 1)), ", ");
    let rounds = [
        "Min(cfp(firms, Job)).accept()",
        "let bids = cfp(firms, Job) within 2s; sleep 2s; Max(bids).accept() within 2s",
        "Min(cfp(proposals(IteratedContractNet.cfp(firms, Job)), Job)).accept()",
        "let talk = Pick(firms).subscribe(Lot); for _ in 1..=2 { receive talk within 1m { inform => sleep 2s } }",
        "Pick(firms).propose(Lot)",
        "Pick(firms).request(Job) within 1m",
        "Pick(firms).query(1 < 2) within 1m",
        "SellRising(EnglishAuction.inform(firms, Lot), 10, 10, 2s)",
        "SellFalling(DutchAuction.inform(firms, Lot), 60, 10, 10, 1s)",
        "SellSecondPrice(SealedBidAuction.cfp(firms, Lot), 15, 2s)",
    ];
    program += &format!("let firms: List(Agent) = [{firms}]\n");
    for round in 0..4 {
        let (body, limit) = (random.pick(&rounds), random.pick(&["Forever", "Forever", "1s", "4s"]));
        program += &format!("recipe Round{round}(firms: List(Agent)) {{ {body} }}\n");
        program += &format!(
            "Round{round}(firms) within {limit} on failure e {{ if e.kind = Constraint {{ fail e }}; Println(e) }}; Println(Now())\n"
        );
    }
    program + "Println(\"all rounds have ended\")\n"
}

#[test]
fn every_round_ends_and_every_message_is_legal() {
    for_each_seed(60, market, |program| {
        for fuel in [20_000, 1] {
            let Transcript { output, diagnostics, .. } = audit(program, fuel).transcript;
            // A run that nobody watches takes short cuts.
            let mut unwatched = Options::default();
            unwatched.limits.fuel = fuel;
            assert_eq!(run_with(&mut check(program), true, unwatched).output, output);
            assert!(output.ends_with("all rounds have ended\n"));
            for Diagnostic { code, message, .. } in diagnostics {
                assert!(code == Code::UnhandledFailure && message.ends_with("crash"), "{message}");
            }
        }
    });
}

/// A random protocol, and players who try any move at any time and leave when they like.
fn free_for_all(random: &mut Random) -> String {
    const MOVES: [[&str; 4]; 2] =
        [["inform", "propose", "confirm", "cancel"], ["inform", "agree", "refuse", "failure"]];
    let mut program = String::from("protocol P {\n  roles A, B\n  state Start { A request -> S0 }\n");
    let states = 1 + random.below(4);
    let mut used = [Vec::new(), Vec::new()];
    for state in 0..states {
        let (mut moves, onward) = (Vec::new(), random.below(2));
        for (side, role) in ["A", "B"].into_iter().enumerate() {
            let mut may_default = true;
            for (index, performative) in MOVES[side].into_iter().enumerate() {
                // One move leads on to the next state, so that all are reached and all lead to the end.
                let to = match (side, index) == (onward, 0) {
                    true => state + 1,
                    false if performative == "cancel" && random.one_in(4) => states,
                    false if performative != "cancel" && random.one_in(4) => random.below(states + 1),
                    false => continue,
                };
                let is_default = to > state && random.one_in(3) && std::mem::take(&mut may_default);
                let to = if to == states { "End".into() } else { format!("S{to}") };
                moves.push(format!(
                    "{role} {performative} -> {to}{}",
                    if is_default { " by default" } else { "" }
                ));
                used[side].push(performative);
            }
        }
        let (word, deadline) = (random.pick(&["", "", "final "]), random.pick(&["", "", "within 3s "]));
        program += &format!("  {word}state S{state} {deadline}{{ {} }}\n", moves.join("; "));
    }
    program += "}\n";
    for (role, own) in ["A", "B"].into_iter().zip(used) {
        let moves = join(own.iter().enumerate().map(|(n, it)| format!("{n} => talk.{it}()")), "; ");
        program += &format!(
            "recipe Play{role}(talk: Conversation(P.{role})) {{
  for _ in 1..=RandomInt(12) {{
    Turn{role}(talk, RandomInt({} + 5)) on failure {{}}
    if RandomInt(3) = 0 {{ sleep 1s * RandomInt(3) }}
  }}
}}
recipe Turn{role}(talk: Conversation(P.{role}), choice: Int) {{
  match choice {{ {moves}; _ => receive talk within 5s {{ _ => {{}} }} }}
}}\n",
            own.len()
        );
    }
    program
        + "agent Player(): P.B { on request in talk: P { PlayB(talk); if RandomInt(9) = 0 { stop self } } }
           for _ in 1..=20 { PlayA(P.request(spawn Player())) }"
}

#[test]
fn monitor_lets_only_legal_moves_through() {
    for_each_seed(40, free_for_all, |program| {
        for fuel in [20_000, 1] {
            let diagnostics = audit(program, fuel).transcript.diagnostics;
            assert!(diagnostics.is_empty(), "{diagnostics:?}");
        }
    });
}

#[test]
fn host_sees_replies_and_the_rejections_that_no_code_sends() {
    let program = "action Job -> Int
        agent Firm(key id: Int) { on cfp(Job) { sleep 2s * (id / 3); propose id; 7 }; on request(Job) { refuse \"no\" } }
        let firms = [spawn Firm(id) for id in 1..=3]
        Firm(1).request(Job) else {}
        Firm(1).query(1 < 2)
        Min(cfp(firms, Job) within 1s).accept()";
    let expected = [
        "Main request Firm(1) Job",
        "Firm(1) refuse Main \"no\"",
        "Main query_if Firm(1) \"1 < 2\"",
        "Firm(1) inform Main True",
        "Main cfp Firm(1) Job",
        "Main cfp Firm(2) Job",
        "Main cfp Firm(3) Job",
        "Firm(1) propose Main 1",
        "Firm(2) propose Main 2",
        "Main accept_proposal Firm(1) ()",
        "Firm(1) inform Main 7",
        "Main reject_proposal Firm(2) ()",
        "Firm(3) propose Main 3",
        "Main reject_proposal Firm(3) ()",
    ];
    assert_eq!(audit(program, 20_000).log, expected);
}

#[test]
fn library_of_protocols_is_read_only_for_a_program_that_names_it() {
    let count = |program| {
        let compiled = check(program).compile(compile::Options { optimise: true });
        compiled.expect("it has no errors").schema.protocols.values().len()
    };
    assert_eq!(count("-- We propose nothing.\nlet proposer = \"cfp\"\nPrintln(proposer)"), 0);
    assert_eq!(count("concept Job\nagent Firm { on cfp(Job) { propose 1 } }"), 9);
}
