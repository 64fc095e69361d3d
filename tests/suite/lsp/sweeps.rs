//! Whole programs, name by name and byte by byte.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;
use tila::check::Mention;
use tila::driver::editing::Rechecker;
use tila::driver::{self, with_stack};
use tila::source::Diagnostic;
use tila::syntax::names_in;
use tila::types::Performative;

use super::editor::Editor;
use crate::support::{Random, files, read};

/// What the language gives a meaning in some places, such as events, options and type variables, while
/// programs also declare it.
const WORDS: &str = "a b accept execute final header host json lines output reject roles run send start state t w x y Bid None Peer";

fn programs() -> Vec<PathBuf> {
    [files("examples", "agent"), files("tests/programs", "agent")].concat()
}

/// A name that the checker resolves without a note would be missed by a rename.
#[test]
fn every_name_of_a_sound_program_is_noted_and_notes_change_no_diagnostic() {
    let (mut rechecker, mut missed) = (Rechecker::default(), BTreeSet::new());
    with_stack(|| {
        for path in programs() {
            let Ok(noted) = rechecker.check(&path, None) else { continue };
            let (checked, plain) = (noted.checked, driver::check_with_tests(&path, read(&path)));
            let messages = |all: &[Diagnostic]| BTreeSet::from_iter(all.iter().map(|it| it.message.clone()));
            assert_eq!(messages(checked.diagnostics()), messages(plain.diagnostics()), "{}", path.display());
            let (index, sources) = (checked.checker().mentions(), checked.sources());
            let file = sources.files().find(|file| file.name == path.display().to_string()).unwrap();
            for name in names_in(file).into_iter().filter(|_| !checked.has_errors()) {
                let is_word = WORDS.split(' ').any(|word| *word == *name.text)
                    || Performative::named(&name.text).is_some();
                let is_declared = |it: &Mention| it.name == name.text && it.declared.is_some();
                if !is_word
                    && index.at(name.span.start).is_none_or(|mention| mention.span != name.span)
                    && index.0.iter().any(is_declared)
                {
                    missed.insert(format!("{} {}", name.text, sources.place(name.span)));
                }
            }
        }
    });
    assert!(missed.is_empty(), "{}", crate::support::join(missed, "\n"));
}

/// Asks everything at some bytes. A server that has died gives no answer, which fails the test.
fn ask_everything(editor: &mut Editor, text: &str, bytes: impl IntoIterator<Item = usize>) {
    editor.open("main.agent", text);
    let more = json!({ "newName": "other", "context": { "includeDeclaration": true, "diagnostics": [] } });
    for byte in bytes.into_iter().filter(|&byte| text.is_char_boundary(byte)) {
        for method in [
            "hover",
            "definition",
            "references",
            "completion",
            "signatureHelp",
            "codeAction",
            "documentSymbol",
        ] {
            editor.ask_at(method, "main.agent", byte, more.clone()).unwrap();
        }
        _ = editor.ask_at("rename", "main.agent", byte, more.clone());
    }
}

#[test]
fn a_program_can_be_typed_byte_by_byte() {
    let text = "concept `A b` { é: Int } -- 😀\nagent P {\n  when a: `A b` { Println(\"\\\"{['+ (a.é) '1]}\") }\n}\n";
    let mut editor = Editor::on(&[]);
    for end in (0..=text.len()).filter(|&end| text.is_char_boundary(end)) {
        ask_everything(&mut editor, &text[..end], [end]);
    }
    ask_everything(&mut editor, text, 0..=text.len());
}

#[test]
fn real_programs_can_be_cut_anywhere() {
    let (programs, editor) = (programs(), std::cell::RefCell::new(Editor::on(&[])));
    let cut = |random: &mut Random| {
        let text = read(random.pick(&programs));
        let ends: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        let (end, resumed) = (random.pick(&ends), random.pick(&ends));
        format!("{}‸{}", &text[..end], &text[resumed.max(end)..])
    };
    crate::support::for_each_seed(30, cut, |text| {
        let (cursor, text) = (text.find('‸').unwrap(), text.replacen('‸', "", 1));
        let mut editor = editor.borrow_mut();
        ask_everything(&mut editor, &text, [cursor, cursor / 2]);
        for (byte, _) in text[..cursor].char_indices().rev().take(100) {
            for method in ["hover", "definition"] {
                editor.ask_at(method, "main.agent", byte, json!({})).unwrap();
            }
        }
    });
}

#[test]
fn hopeless_buffers_get_answers() {
    let mut editor = Editor::on(&[]);
    for piece in ["(", "F(", "\"{", "{\n", "`", "x.", "é\r", ")\n", "'"] {
        let text = piece.repeat(5000);
        ask_everything(&mut editor, &text, [text.len()]);
        assert!(!editor.published()["main.agent"].is_empty(), "{piece}");
    }
}
