//! Real traffic, against what JADE and pykqml made of it.

use std::path::Path;

use serde_json::{Value, json};
use tila::formats::message::{Form, Loss, Message, Parameter};

use super::{corpus, read_clean, read_log, write_log};
use crate::support::read;

fn lines_of(path: &Path) -> Vec<Value> {
    read(path).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn with_expected(path: &Path, form: Form) -> impl Iterator<Item = (Message, Value)> {
    let messages = read_clean(std::fs::read(path).unwrap(), form);
    let expected = lines_of(&path.with_extension("expected.jsonl"));
    assert_eq!(messages.len(), expected.len(), "{}", path.display());
    messages.into_iter().zip(expected)
}

#[test]
fn acl_is_read_as_jade_reads_it() {
    for path in corpus("acl", "acl") {
        for (message, mut expected) in with_expected(&path, Form::Acl) {
            let mut found = json!({
                "performative": *message.performative,
                "sender": message.sender.as_ref().map(|it| &*it.name),
                "receivers": Vec::from_iter(message.receivers.iter().map(|it| &*it.name)),
                "content": message.content.as_ref().map(|it| &*it.text),
            });
            for parameter in Parameter::ALL.into_iter().filter(|&it| it != Parameter::Encoding) {
                found[parameter.name()] = json!(message.get(parameter));
            }
            expected.as_object_mut().unwrap().remove("sl-parses");
            assert_eq!(found, expected, "{}", path.display());
        }
    }
}

#[test]
fn every_edge_case_that_jade_takes_means_what_jade_prints() {
    let paths = corpus("acl", "jsonl").into_iter().filter(|path| path.ends_with("edge-cases.jsonl"));
    for case in paths.flat_map(|path| lines_of(&path)).filter(|case| case["jade-parses"] == true) {
        let [input, reprint] = ["input", "jade-reprints"].map(|field| {
            let (messages, reports) = read_log(case[field].as_str().unwrap(), Form::Acl);
            assert!(messages.len() == 1 && !reports.iter().any(|it| it.diagnostic.is_error()), "{case}");
            // JADE trims content, drops it if empty, quotes and respaces a list, and rolls a date over.
            let mut message = messages[0].clone();
            message.content = message.content.filter(|it| !it.text.is_empty());
            let text = write_log(&[message], Form::Acl).0.replace(":reply-by 202513", ":reply-by 202601");
            text.replace(' ', "").replace("\"(", "(").replace(")\"", ")")
        });
        assert_eq!(input, reprint, "{case}");
    }
}

#[test]
fn kqml_is_read_as_pykqml_reads_it() {
    for path in corpus("kqml", "kqml") {
        for (message, expected) in with_expected(&path, Form::Kqml) {
            assert_eq!(message.performative, expected["performative"].as_str().unwrap().to_lowercase());
            let unspaced = |message: &Message| {
                write_log(std::slice::from_ref(message), Form::Kqml).0.replace(char::is_whitespace, "")
            };
            let reprint = read_clean(expected["pykqml-reprints"].as_str().unwrap(), Form::Kqml);
            assert_eq!(unspaced(&message), unspaced(&reprint[0]));
            let fipa = [
                ("sender", message.sender.is_some()),
                ("receiver", !message.receivers.is_empty()),
                ("content", message.content.is_some()),
            ];
            let given =
                fipa.into_iter().chain(Parameter::ALL.map(|it| (it.name(), message.get(it).is_some())));
            let others = message.others.iter().map(|(name, _)| &**name);
            let mut keys = Vec::from_iter(given.filter(|it| it.1).map(|it| it.0).chain(others));
            let mut wanted = Vec::from_iter(
                expected["keys"].as_array().unwrap().iter().map(|it| &it.as_str().unwrap()[1..]),
            );
            keys.sort();
            wanted.sort();
            assert_eq!(keys, wanted, "{}", path.display());
        }
    }
}

#[test]
fn a_log_changes_in_another_form_only_if_a_loss_is_reported() {
    for path in [corpus("acl", "acl"), corpus("kqml", "kqml")].concat() {
        let own = Form::of_path(&path).unwrap();
        for message in read_clean(std::fs::read(&path).unwrap(), own) {
            for form in Form::ALL {
                let (text, losses) = write_log(std::slice::from_ref(&message), form);
                assert_eq!(read_clean(&text, form) == [message.clone()], losses.is_empty(), "{text}");
                if form == own || form == Form::Wire {
                    assert_eq!(losses, [] as [Loss; 0], "{text}");
                }
            }
        }
    }
}
