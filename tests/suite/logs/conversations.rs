//! Conversations against their protocols.

use std::collections::HashMap;

use tila::driver::logs::protocols;
use tila::formats::message::{Conversations, Form, Message, Parameter, Reader};
use tila::source::Code;

use super::{corpus, read_clean, write_log};
use crate::support::{Random, for_each_seed};

/// The line and the code of each diagnostic, and how many conversations there were and are still held.
fn check(log: &str) -> (Vec<(u64, Code)>, usize, usize) {
    thread_local!(static PROTOCOLS: Vec<tila::types::Protocol> = protocols(None));
    PROTOCOLS.with(|protocols| {
        let mut conversations = Conversations::new(protocols, "log");
        let (mut reader, mut reports) = (Reader::new(log.as_bytes(), None).unwrap(), Vec::new());
        while let Some(entry) = reader.next_entry().unwrap() {
            reports.extend(conversations.add(&entry, entry.message().unwrap()));
        }
        reports.extend(conversations.finish());
        let found = reports.iter().map(|it| (it.to_json()["line"].as_u64().unwrap(), it.diagnostic.code));
        (found.collect(), conversations.count(), conversations.held())
    })
}

/// `a request b :more x; b inform a` as KQML, one message on each line, each with these parameters.
fn log(parameters: &str, moves: &str) -> String {
    let lines = moves.split("; ").map(|it| match it.splitn(4, ' ').collect::<Vec<_>>()[..] {
        [sender, performative, receiver, ref rest @ ..] => {
            let receivers = receiver.replace(',', " ");
            format!(
                "({performative} :sender {sender} :receiver ({receivers}) {parameters} {})\n",
                rest.concat()
            )
        }
        _ => panic!("{it} is not a move"),
    });
    lines.collect()
}

fn faults(protocol: &str, moves: &str) -> Vec<(u64, Code)> {
    check(&log(&format!(":protocol {protocol} :conversation-id c"), moves)).0
}

/// FIPA's protocols as lists of the whole conversations that they allow, written apart from the
/// declarations in the library. The initiator's moves are in capitals.
fn pattern_of(protocol: &str) -> String {
    let answered = "(refuse |(agree )?(inform |failure ))";
    let decided = "(REJECT-PROPOSAL |ACCEPT-PROPOSAL (inform |failure ))";
    match protocol {
        "fipa-request" => format!("REQUEST {answered}"),
        "fipa-query" => format!("(QUERY-IF |QUERY-REF ){answered}"),
        "fipa-propose" => "PROPOSE (accept-proposal |reject-proposal )".into(),
        "fipa-contract-net" => format!("CFP (refuse |failure |propose {decided})"),
        "fipa-iterated-contract-net" => format!("CFP (propose CFP )*(refuse |failure |propose {decided})"),
        "fipa-subscribe" => "SUBSCRIBE (refuse |failure |CANCEL (inform |failure (inform )*)?|\
                             (agree |inform )(inform )*(failure |CANCEL (inform )?)?)"
            .into(),
        _ => panic!("no pattern for {protocol}"),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Fine,
    Unfinished,
    Illegal,
}

/// Knows who began each conversation from the log as it was recorded.
#[derive(Default)]
struct Oracle {
    initiators: HashMap<String, String>,
    verdicts: HashMap<(String, String), Verdict>,
}

impl Oracle {
    fn judge(&mut self, messages: &[Message]) -> Verdict {
        let mut words: HashMap<_, String> = HashMap::new();
        for message in messages {
            let [Some(id), Some(protocol)] =
                [Parameter::Conversation, Parameter::Protocol].map(|it| message.get(it))
            else {
                continue;
            };
            let (sender, receiver) = (&*message.sender.as_ref().unwrap().name, &*message.receivers[0].name);
            let is_initiator = self.initiators.entry(id.into()).or_insert(sender.into()) == sender;
            let participant = match (is_initiator, id) {
                (true, _) => receiver,
                (false, "lost-1") => "nobody@demo",
                (false, _) => sender,
            };
            let said =
                if is_initiator { message.performative.to_uppercase() } else { message.performative.clone() };
            // In the recordings it only ever answers a request, and ends it as a refusal does.
            *words.entry((id, participant, protocol)).or_default() +=
                &format!("{} ", said.replace("not-understood", "refuse"));
        }
        let verdicts = words.into_iter().map(|((_, _, protocol), word)| {
            *self.verdicts.entry((protocol.into(), word.clone())).or_insert_with(|| {
                let whole = fancy_regex::Regex::new(&format!("^({})$", pattern_of(protocol))).unwrap();
                let endings = ["inform ", "refuse ", "reject-proposal ", "REJECT-PROPOSAL "];
                match whole.is_match(&word).unwrap() {
                    true => Verdict::Fine,
                    _ if endings.iter().any(|it| whole.is_match(&format!("{word}{it}")).unwrap()) => {
                        Verdict::Unfinished
                    }
                    _ => Verdict::Illegal,
                }
            })
        });
        verdicts.max().unwrap_or(Verdict::Fine)
    }
}

#[test]
fn deleting_repeating_or_swapping_is_caught_exactly_where_the_protocol_forbids_it() {
    let mut seen = HashMap::new();
    let paths = corpus("acl/recorded", "acl");
    for path in &paths {
        let (original, mut oracle) = (read_clean(std::fs::read(path).unwrap(), Form::Acl), Oracle::default());
        assert_eq!(oracle.judge(&original), Verdict::Fine);
        let mut logs = vec![original.clone()];
        for first in 0..original.len() {
            logs.push([&original[..first], &original[first + 1..]].concat());
            for second in first..original.len() {
                logs.push([&original[..=second], &original[first..=first], &original[second + 1..]].concat());
                logs.push(original.clone());
                logs.last_mut().unwrap().swap(first, second);
            }
        }
        for messages in logs {
            let text = write_log(&messages, Form::Acl).0;
            let verdicts = check(&text).0.into_iter().map(|(_, code)| match code {
                Code::Unfinished => Verdict::Unfinished,
                _ => Verdict::Illegal,
            });
            let verdict = verdicts.max().unwrap_or(Verdict::Fine);
            assert_eq!(verdict, oracle.judge(&messages), "{text}");
            *seen.entry(verdict as u8).or_insert(0) += 1;
        }
    }
    assert!(paths.is_empty() || seen.len() == 3 && seen.values().all(|&times| times > 20), "{seen:?}");
}

#[test]
fn no_recorded_conversation_has_a_fault() {
    for path in [corpus("acl/recorded", "acl"), corpus("kqml", "kqml")].concat() {
        let (faults, ..) = check(&crate::support::read(&path));
        assert!(faults.iter().all(|&(_, code)| code == Code::Unfinished), "{}: {faults:?}", path.display());
        assert!(faults.is_empty() || Form::of_path(&path) == Some(Form::Kqml));
    }
}

#[test]
fn each_participant_has_a_conversation_of_its_own() {
    let moves = "i cfp a,b,c; a propose i; B refuse I; i accept-proposal a; i accept-proposal b; a inform i";
    assert_eq!(faults("FIPA-Contract-Net", moves), [(5, Code::AgainstProtocol), (1, Code::Unfinished)]);
    assert_eq!(faults("fipa-request", "i request a; b inform i; a inform i"), [(2, Code::AgainstProtocol)]);
    assert_eq!(faults("fipa-request", "i request a; i inform a; a inform i"), [(2, Code::AgainstProtocol)]);
    assert_eq!(faults("fipa-request", "a request a; a agree a; a inform a"), []);
}

#[test]
fn a_missing_or_misplaced_message_gets_one_error() {
    for (moves, line) in [
        ("a propose i; i accept-proposal a; a inform i", 1),
        ("i cfp a; i accept-proposal a; a inform i", 2),
        ("a propose i; i cfp a; i accept-proposal a; a inform i", 1),
        ("i cfp a; i accept-proposal a; a propose i; a inform i", 2),
    ] {
        assert_eq!(faults("fipa-contract-net", moves), [(line, Code::AgainstProtocol)], "{moves}");
    }
    let twice = "i cfp a; a propose i; a propose i; i accept-proposal a; i accept-proposal a";
    assert_eq!(faults("fipa-contract-net", twice), [(3, Code::AgainstProtocol), (5, Code::AgainstProtocol)]);
}

#[test]
fn the_rules_across_protocols_hold() {
    assert_eq!(faults("fipa-request", "i request a; a agree i; i not-understood a"), []);
    assert_eq!(faults("fipa-request", "i request a; i cancel a; a failure i; a inform i"), []);
    assert_eq!(faults("fipa-request", "i request a; i cancel a; a agree i"), [(3, Code::DoubtfulMove)]);
    assert_eq!(faults("fipa-subscribe", "i subscribe a; a agree i; i cancel a; a inform i"), []);
    assert_eq!(faults("fipa-request", "i request a :reply-to clerk; a inform clerk"), []);
    let lost = "ams@p failure i :content \"((MTS-error (agent-identifier :name a) (internal-error x)))\"";
    assert_eq!(faults("fipa-request", &format!("i request a; i request b; {lost}")), [(2, Code::Unfinished)]);
    assert_eq!(
        faults("fipa-request", "i request a; a inform i :protocol fipa-query"),
        [(2, Code::AgainstProtocol)]
    );
    assert_eq!(faults("barter", "i cfp a; i cfp a"), [(1, Code::UnknownProtocol)]);
}

#[test]
fn two_agents_that_have_ended_may_start_anew_in_other_roles() {
    let there_and_back = "i request a; a inform i; a request i; i inform a";
    assert_eq!(faults("fipa-request", there_and_back), []);
    assert_eq!(faults("fipa-request", "i request a; a request i; a inform i"), [(2, Code::AgainstProtocol)]);
    assert_eq!(faults("fipa-request", "i request a; a inform i; i request a"), [(3, Code::AgainstProtocol)]);
    let query = "i request a; a inform i; a query-if i :protocol fipa-query; i inform a :protocol fipa-query";
    assert_eq!(faults("fipa-request", query), []);
}

#[test]
fn random_moves_are_each_reported_at_most_once() {
    let make = |random: &mut Random| {
        let acts =
            ["request", "inform", "cfp", "propose", "cancel", "failure", "refuse", "accept-proposal", "tell"];
        let protocols = ["fipa-request", "fipa-contract-net", "fipa-auction-english", "fipa-subscribe"];
        let mut text = String::new();
        for _ in 0..40 {
            text += &format!("({}", random.pick(&acts));
            for name in
                ["sender", "receiver", "reply-to", "conversation-id", "reply-with", "in-reply-to", "protocol"]
            {
                let values = if name == "protocol" { &protocols[..] } else { &["a", "b", "(a c)"] };
                if !random.one_in(if name == "reply-to" { 2 } else { 5 }) {
                    text += &format!(" :{name} {}", random.pick(values));
                }
            }
            text += ")\n";
        }
        text
    };
    for_each_seed(300, make, |text| {
        // Each message gets at most one report as it comes, and each conversation one at the end.
        let (faults, _, held) = check(text);
        let (at_end, moves): (Vec<_>, Vec<_>) = faults.into_iter().partition(|it| it.1 == Code::Unfinished);
        assert!(at_end.len() <= held && moves.is_sorted_by(|one, next| one.0 < next.0));
    });
}

#[test]
fn without_an_id_a_message_follows_the_one_that_it_answers() {
    let moves = "i request a :reply-with 1; i request a :reply-with 2; a inform i :in-reply-to 2; \
                 a agree i :in-reply-to 1; a agree i :in-reply-to 2";
    let (faults, count, _) = check(&log(":protocol fipa-request", moves));
    assert_eq!((faults, count), (vec![(5, Code::AgainstProtocol), (4, Code::Unfinished)], 2));
}

#[test]
fn without_a_protocol_a_conversation_is_at_worst_unfinished() {
    let moves = "i ask-one a :reply-with 1; i ask-one a :reply-with 2; i ask-one a :reply-with nil; \
                 a tell i :in-reply-to 1; a tell i :in-reply-to 1; a tell i :in-reply-to 9";
    assert_eq!(check(&log("", moves)).0, [(2, Code::Unfinished)]);
}

#[test]
fn memory_follows_the_open_conversations() {
    let held = |count: usize| {
        let ended = (0..count).map(|it| {
            log(
                &format!(":protocol fipa-request :conversation-id c{it}"),
                &format!("i request a :reply-with r{it}; a inform i"),
            )
        });
        let open = ":protocol fipa-request :conversation-id slow";
        let text = log(open, "i request a") + &ended.collect::<String>() + &log(open, "a inform i");
        let (faults, conversations, held) = check(&text);
        assert_eq!((faults, conversations), (Vec::new(), count + 1));
        held
    };
    assert_eq!(held(11_000), held(22_000));
}
