//! The readers and writers of each form, on messages of our own.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tila::formats::message::{Agent, Datum, Form, Loss, Message, Parameter, Reader};

use super::{corpus, read_clean, read_log, write_log};
use crate::support::{Random, for_each_seed};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\"", "\\", "\\\"", "\\n", "\\u0041", "\n", "\r\n", "\r", "\t", " ", "\0", "\u{1b}", "\u{a0}", "\u{2028}", "\u{feff}",
    "\u{fffd}", "(", ")", "'", "`", ",", "#", "#3\"", ":", ":content", "X-", "-", "<", ">", "&", "&amp;", "</content>",
    "</message>", "<message>", "{", "}", "[1]", "null", "\n(inform :sender ", "a", "nil", "7", "žluť", "日本語", "שלום", "🙂",
];

fn text(random: &mut Random) -> String {
    (0..random.below(5)).map(|_| random.pick(PIECES)).collect()
}

/// One that every form can hold.
fn plain_message(random: &mut Random) -> Message {
    let mut message = Message::new(random.pick(&["inform", "request", "cfp", "not-understood"]));
    message.sender = random.one_in(2).then(|| Agent::named(text(random)));
    message.receivers = (0..random.below(3)).map(|_| Agent::named(text(random))).collect();
    message.reply_to = (0..random.below(3)).map(|_| Agent::named(text(random))).collect();
    message.content = (!random.one_in(8)).then(|| Datum::text(text(random)));
    for parameter in Parameter::ALL {
        match parameter {
            _ if random.one_in(2) => {}
            Parameter::ReplyBy => message.set(parameter, "20250102T030405006Z"),
            Parameter::Language if random.one_in(2) => message.set(parameter, "tila-json"),
            _ => message.set(parameter, text(random)),
        }
    }
    for name in
        ["colour", "service-requested", "content", "X-sender", "X-y", "message", "performative", "a--b"]
    {
        if random.one_in(5) {
            message.others.push((name.into(), Datum::text(text(random))));
        }
    }
    message
}

fn any_message(random: &mut Random) -> Message {
    let mut message = plain_message(random);
    let datum = |random: &mut Random| match random.below(3) {
        0 => Datum::expression(random.pick(&["(a \"b)\" (c))", "()", "'(a)", "`(a ,b)", "(a\"b\")", "(é)"])),
        1 => Datum::expression(format!("({})", text(random))),
        _ => Datum::expression(text(random)),
    };
    match random.below(6) {
        0 => message.performative = random.pick(&["tell", "ask-one", "shout"]).into(),
        1 => message.content = Some(datum(random)),
        2 => message.others.push(("envelope".into(), datum(random))),
        3 => message.others = vec![(text(random).into(), Datum::text("x"))],
        4 => message.set(Parameter::ReplyBy, text(random)),
        _ => message.receivers.push(Agent {
            addresses: vec![text(random).into()],
            resolvers: vec![Agent::named(text(random))],
            others: vec![("role".into(), Datum::text(text(random)))],
            name: text(random).into(),
        }),
    }
    message
}

struct Log(Vec<Message>);

impl std::fmt::Display for Log {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&write_log(&self.0, Form::Wire).0)
    }
}

#[test]
fn any_text_survives_every_form() {
    let make = |random: &mut Random| Log((0..5).map(|_| plain_message(random)).collect());
    for_each_seed(400, make, |Log(messages)| {
        for form in Form::ALL {
            let (text, losses) = write_log(messages, form);
            assert_eq!((&read_clean(&text, form), losses), (messages, Vec::new()), "{text}");
        }
    });
}

#[test]
fn a_message_changes_exactly_when_a_loss_is_reported() {
    for_each_seed(
        2000,
        |random| Log(vec![any_message(random)]),
        |Log(messages)| {
            for form in Form::ALL {
                let (text, losses) = write_log(messages, form);
                let back = read_clean(&text, form);
                assert_eq!(back == *messages, losses.is_empty(), "{text}");
                assert_eq!(
                    back[0].content.as_ref().map(|it| &it.text),
                    messages[0].content.as_ref().map(|it| &it.text)
                );
                assert!(form != Form::Wire || losses.is_empty());
            }
        },
    );
}

#[test]
fn messages_are_read_the_same_across_the_ends_of_the_buffer() {
    let make = |random: &mut Random| {
        let mut messages = Vec::from_iter((0..3000).map(|_| plain_message(random)));
        messages[1000].content = Some(Datum::text("\"é\\".repeat(200_000)));
        Log(messages)
    };
    for_each_seed(2, make, |Log(messages)| {
        for form in Form::ALL {
            assert!(read_clean(write_log(messages, form).0, form) == *messages, "{form:?}");
        }
    });
}

#[test]
fn a_damaged_log_is_read_to_its_end_and_its_faults_can_be_shown() {
    let make = |random: &mut Random| {
        let messages = Vec::from_iter((0..3).map(|_| any_message(random)));
        let mut bytes = write_log(&messages, random.pick(&Form::ALL)).0.into_bytes();
        for _ in 0..=random.below(4) {
            let start = random.below(bytes.len() + 1);
            let most = random.pick(&[1, 2, 30, 1000]);
            let end = bytes.len().min(start + random.below(most));
            let inserted = if random.one_in(8) { vec![random.below(256) as u8] } else { text(random).into() };
            bytes.splice(start..end, inserted);
        }
        Value::from(bytes)
    };
    for_each_seed(1500, make, |bytes| {
        let bytes: Vec<u8> = serde_json::from_value(bytes.clone()).unwrap();
        for form in [Form::Acl, Form::Kqml, Form::Wire, Form::Tagged] {
            let (messages, reports) = read_log(&bytes, form);
            for report in reports {
                assert!(report.draw(false).chars().all(|it| it == '\n' || !it.is_control()));
                assert!(
                    report.to_json()["line"].as_u64() <= Some(bytes.split(|&it| it == b'\n').count() as u64)
                );
            }
            // Whatever could be read can be written, and is then read whole.
            for form in Form::ALL {
                assert_eq!(read_log(write_log(&messages, form).0, form).0.len(), messages.len());
            }
        }
    });
}

#[test]
fn one_bad_message_hides_neither_neighbour() {
    let cases = [
        (Form::Acl, "(inform :content \"x\"", "1:1 this message is not closed"),
        (Form::Acl, "(inform :content \"x)", "1:18 this string is not closed"),
        (Form::Acl, "(inform :content #999\"x)", "1:18 this string is not closed"),
        (Form::Acl, "(inform\n :content)", "2:2 `:content` has no value"),
        (Form::Acl, "(inform :content :language sl)", "1:9 `:content` has no value"),
        (Form::Acl, "(inform :content \"é\" oops)", "1:22 expected a parameter"),
        (
            Form::Acl,
            "(inform :sender (agent-identifier :name a :content \"x\")",
            "1:17 this agent identifier is not",
        ),
        (
            Form::Acl,
            "(inform :receiver (set\n(agent-identifier :name a) (b)))",
            "2:28 expected `(agent-identifier",
        ),
        (Form::Acl, "(:content \"x\")", "1:1 this message has no performative"),
        (Form::Acl, "INFO: started\nINFO: ready", "1:1 this is not a message"),
        (Form::Kqml, "(tell :content (a (b", "1:16 this list is not closed"),
        (Form::Kqml, "(tell :content\n  (tell :content x) oops)", "2:21 expected a parameter"),
        (Form::Wire, "{\"tila\":1,\"performative\":\"inform\"", "1:1 this message is not closed"),
        (Form::Wire, "{\"tila\":1,\"sender\":é}", "1:20 this is not JSON"),
        (Form::Wire, "{\"tila\":2,\"performative\":\"inform\"}", "1:9 this is version 2"),
        (Form::Wire, "{\"tila\":1,\"performative\":\"inform\",\"receivers\":[3]}", "1:48 expected a string"),
        (Form::Tagged, "<message>\n<domain>x</message>", "2:1 this tag is not closed"),
        (Form::Tagged, "<message><content>x", "1:10 this tag is not closed"),
        (Form::Tagged, "<message><domain>x</domain>", "1:1 this message is not closed"),
    ];
    let mut good = Message::new("request");
    good.content = Some(Datum::text("fine"));
    for (form, bad, expected) in cases {
        let around = write_log(std::slice::from_ref(&good), form).0;
        let (messages, reports) = read_log(format!("{around}{bad}\n{around}{around}"), form);
        assert_eq!(messages, vec![good.clone(); 3], "{bad}");
        let [report] = &reports[..] else { panic!("{bad} gave {reports:?}") };
        let report = report.to_json();
        let line = report["line"].as_u64().unwrap() - around.lines().count() as u64;
        let found = format!("{line}:{} {}", report["column"], report["message"].as_str().unwrap());
        assert!(found.starts_with(expected), "{bad} gave {found}");
    }
}

#[test]
fn lists_that_never_close_take_neither_stack_nor_quadratic_time() {
    assert_eq!(read_log(format!("(tell :content {}", "(".repeat(1_000_000)), Form::Kqml).1.len(), 1);
    assert_eq!(read_log("(tell :content ((a)\n".repeat(100_000), Form::Kqml).1.len(), 100_000);
    assert_eq!(read_log("{\"a\":[\n".repeat(100_000), Form::Wire).1.len(), 100_000);
    let nested = "(agent-identifier :resolvers (sequence ".repeat(100_000);
    assert!(read_log(format!("(inform :sender {nested}"), Form::Acl).1[0].to_string().contains("16 deep"));
}

#[test]
fn a_message_past_the_limit_is_refused() {
    let log = format!("(inform)\n(inform :content \"{}\")", "a".repeat(64 << 20));
    let mut reader = Reader::new(log.as_bytes(), Some(Form::Acl)).unwrap();
    assert!(reader.next_entry().unwrap().is_some());
    assert_eq!(reader.next_entry().err().unwrap().to_string(), "the message on line 2 is longer than 64 MiB");
}

#[test]
fn the_byte_order_mark_decides_the_encoding_and_other_bytes_spoil_one_message() {
    let text = "\u{feff}(inform :content \"café\")\r\n";
    let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(read_clean(utf16, Form::Acl), read_clean(text, Form::Acl));
    let (messages, reports) = read_log(b"(inform :content \"caf\xe9\")\n(inform)", Form::Acl);
    assert_eq!((messages.len(), reports.len()), (2, 1));
    assert_eq!(reports[0].to_string(), "log:1:22: this is not UTF-8 text");
}

#[test]
fn layout_from_a_web_page_or_a_json_tool_changes_nothing() {
    let plain = "(inform :ontology a :language b )";
    assert_eq!(read_clean(plain.replace(' ', "\u{a0}"), Form::Acl), read_clean(plain, Form::Acl));
    let object = json!({ "performative": "inform", "receivers": [{ "name": "a" }], "tila": 1.0 });
    let lines = format!("{object}\n{object}");
    assert_eq!(
        read_clean(format!("{:#}", json!([object, object])), Form::Wire),
        read_clean(lines, Form::Wire)
    );
}

#[test]
fn a_place_in_the_content_is_found_through_the_escapes() {
    let mut message = Message::new("inform");
    message.content = Some(Datum::text("\"é\" <\u{1}>\n\\ 🙂 HERE \""));
    let logs = Form::ALL.map(|form| (form, write_log(std::slice::from_ref(&message), form).0));
    let surrogates = (Form::Kqml, r#"(inform :content "\ud83d\ude42\101\t HERE")"#.into());
    for (form, log) in logs.into_iter().chain([surrogates]) {
        let mut reader = Reader::new(log.as_bytes(), Some(form)).unwrap();
        let entry = reader.next_entry().unwrap().unwrap();
        let start = entry.message().unwrap().content.as_ref().unwrap().text.find("HERE").unwrap() as u32;
        let place = entry.span_of_content(tila::source::Span::new(start, start + 4));
        assert_eq!(entry.sources("log").text(place), "HERE", "{log}");
    }
}

#[test]
fn only_zeus_has_javas_escapes() {
    let log = r#"(tell :content "a\nb\\") (inform :content "a\nb\\\u00e9")"#;
    let contents = Vec::from_iter(read_clean(log, Form::Kqml).into_iter().map(|it| it.content.unwrap().text));
    assert_eq!(contents, ["anb\\", "a\nb\\é"]);
}

#[test]
fn a_performative_of_kqml_comes_back_from_acl() {
    let original = read_clean("(ask-one :sender a :content \"p\")", Form::Kqml);
    let (acl, losses) = write_log(&original, Form::Acl);
    assert_eq!(losses, [Loss::Performative("ask-one".into(), "query-ref")]);
    assert_eq!(read_clean(write_log(&read_clean(acl, Form::Acl), Form::Kqml).0, Form::Kqml), original);
}

#[test]
fn a_tagged_message_without_a_performative_asks_for_its_service() {
    let text =
        "<message>\n<domain>physics</domain>\n<service requested>estimate</service requested>\n</message>\n";
    let messages = read_clean(text.replace('\n', "\n\n"), Form::Tagged);
    assert_eq!(write_log(&messages, Form::Kqml).0, "(request :domain physics :service-requested estimate)\n");
    assert_eq!(write_log(&messages, Form::Tagged).0, text);
}

#[test]
fn pykqml_reads_what_is_written() {
    if !crate::support::has_python("kqml") {
        return;
    }
    let messages = std::cell::RefCell::new(Vec::new());
    for_each_seed(
        500,
        |random| Log(vec![any_message(random)]),
        |Log(one)| messages.borrow_mut().push(one[0].clone()),
    );
    let mut messages = messages.into_inner();
    for path in [corpus("acl", "acl"), corpus("kqml", "kqml")].concat() {
        messages.extend(read_clean(std::fs::read(&path).unwrap(), Form::of_path(&path).unwrap()));
    }
    let mut log = tempfile::NamedTempFile::new().unwrap();
    log.write_all(write_log(&messages, Form::Kqml).0.as_bytes()).unwrap();
    let mut command = Command::new("python3");
    command.arg("examples/bench/peers/with_pykqml.py").arg(log.path()).arg("--list").stderr(Stdio::inherit());
    let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), messages.len());
    for (line, message) in output.lines().zip(read_clean(std::fs::read(log.path()).unwrap(), Form::Kqml)) {
        let content = message.content.as_ref().filter(|it| !it.is_expression).map(|it| &*it.text);
        let expected = json!([*message.performative, message.sender.as_ref().map(|it| &*it.name), content]);
        assert_eq!(serde_json::from_str::<Value>(line).unwrap(), expected);
    }
}
