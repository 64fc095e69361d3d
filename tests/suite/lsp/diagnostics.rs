use serde_json::json;

use super::editor::Editor;

const NONE: [&str; 0] = [];

#[test]
fn diagnostics_come_with_a_fault_and_go_with_it() {
    let mut editor = Editor::on(&[("main.agent", super::PLANT)]);
    assert_eq!(editor.published()["main.agent"].len(), 0);
    editor.open("main.agent", "fn F() -> Int {\n  let = 3\n  1 + True\n}\nPrintn(1)\nPrintn(2)\n");
    let expected = [
        "E0102 main.agent:2 =",
        "E0301 main.agent:3 True",
        "E0201 main.agent:5 Printn",
        "E0201 main.agent:6 Printn",
    ];
    assert_eq!(editor.diagnostics(), expected);
    editor.open("main.agent", "Println(1)\n");
    assert_eq!(editor.diagnostics(), NONE);
    editor.open("main.agent", "Println(x)\n");
    assert_eq!(editor.diagnostics().len(), 1);
    editor.close("main.agent");
    assert_eq!(editor.diagnostics(), NONE);
}

#[test]
fn a_diagnostic_has_its_severity_its_help_and_its_other_places() {
    let main = "import \"terms.agent\"\nPrintln(Tank(lavel: 1))\nlet n = match 1 { _ => 1, 2 => 2 }\n";
    let mut editor = Editor::on(&[("main.agent", main), ("terms.agent", "\nconcept Tank { level: Int }\n")]);
    let found = editor.published()["main.agent"].clone();
    assert_eq!(found[0]["message"], "`Tank` has no slot `lavel`\nhelp: did you mean `level`?");
    assert_eq!((&found[0]["severity"], &found[0]["code"]), (&json!(1), &json!("E0203")));
    assert_eq!(editor.show(&found[0]["relatedInformation"][0]["location"]), "terms.agent:2 Tank");
    assert!(found.iter().any(|it| it["severity"] == 2 && it["code"] == "W0601"), "{found:?}");
}

#[test]
fn importers_see_what_has_not_been_saved() {
    let files = [
        ("main.agent", "import \"lib/terms.agent\"\nPrintln(Most)\n"),
        ("lib/terms.agent", "const Most = 1\n"),
    ];
    let mut editor = Editor::on(&files);
    editor.open("lib/terms.agent", "const Bound = 1\n");
    assert_eq!(editor.diagnostics(), ["E0201 main.agent:2 Most"]);
    editor.close("main.agent");
    assert_eq!(editor.diagnostics(), ["E0201 main.agent:2 Most"], "an importer need not be open");
    editor.open(files[0].0, files[0].1);
    editor.close("lib/terms.agent");
    assert_eq!(editor.diagnostics(), NONE);
}

#[test]
fn a_file_that_was_never_saved_can_be_imported() {
    let mut editor = Editor::on(&[("app/main.agent", "import \"../new.agent\"\nPrintln(Most)\n")]);
    assert_eq!(editor.diagnostics(), ["E0104 app/main.agent:1 \"../new.agent\""]);
    editor.open("new.agent", "const Most = 1\n");
    assert_eq!(editor.diagnostics(), NONE);
}

#[test]
fn changes_on_the_disk_are_seen() {
    let mut editor = Editor::on(&[("main.agent", "import \"pets.ttl\"\nPrintln(Cat(Tom))\n")]);
    let ontology = |class| format!("@prefix : <urn:pets#> .\n:Tom a :{class} .\n");
    for (class, expected) in [("Cat", 0), ("Tiger", 1), ("Cat", 0)] {
        editor.save("pets.ttl", &ontology(class));
        editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
        assert_eq!(editor.diagnostics().len(), expected, "{class}");
    }
    editor.open("pets.ttl", "@prefix : <urn:pets#> .\n:Tom a a a\n");
    assert!(editor.diagnostics()[0].starts_with("E1001 pets.ttl:2"), "{:?}", editor.diagnostics());
}

#[test]
fn a_part_is_checked_within_its_program() {
    let mut editor = Editor::on(&[
        ("parts/pump.agent", "fn Rate(tank: Tank) -> Int { tank.level }\n"),
        ("parts/tank.agent", "import \"pump.agent\"\nconcept Tank { level: Int }\n"),
        ("main.agent", "import \"parts/tank.agent\"\nimport \"main.agent\"\n"),
        ("other.agent", "Println(oops)\n"),
    ]);
    assert_eq!(editor.diagnostics(), NONE);
    editor.open("parts/pump.agent", "fn Rate(tank: Tank) -> Int { tank.depth }\n");
    assert_eq!(editor.diagnostics(), ["E0203 parts/pump.agent:1 depth"]);
    editor.open("parts/tank.agent", "concept Tank { level: Int }\n");
    assert_eq!(editor.diagnostics(), ["E0201 parts/pump.agent:1 Tank"], "nothing imports it any more");
}

#[test]
fn columns_count_as_the_client_does() {
    let text = "\u{FEFF}Println(\"𝔸é\", ünknown)\r\nlet 𝔸b = \"😀\" + 1\r\n".replace("\", ü", "\" + ü");
    for encodings in [json!(["utf-16"]), json!(["utf-8", "utf-16"])] {
        let mut editor = Editor::with(json!({ "general": { "positionEncodings": encodings } }), &[]);
        assert_eq!(editor.is_utf8, encodings[0] == "utf-8");
        editor.open("a b.agent", &text.replace("𝔸b", "𝕒b"));
        assert_eq!(editor.diagnostics(), ["E0201 a b.agent:1 ünknown", "E0301 a b.agent:2 1"]);
        let found = editor.ask("hover", "a b.agent", "𝕒‸b", json!({})).unwrap();
        assert_eq!(
            editor.show(&json!({ "uri": editor.uri("a b.agent"), "range": found["range"] })),
            "a b.agent:2 𝕒b"
        );
    }
}

#[test]
fn a_change_may_give_a_range() {
    let mut editor = Editor::on(&[("main.agent", "let a = 1\r\nPrintln(\"😀{b}\")\r\n")]);
    assert_eq!(editor.diagnostics().len(), 1);
    let range = json!({ "start": { "line": 1, "character": 12 }, "end": { "line": 1, "character": 13 } });
    let document = json!({ "uri": editor.uri("main.agent"), "version": 9 });
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": "a" }] }),
    );
    assert_eq!(editor.diagnostics(), NONE);
}

#[test]
fn an_untitled_buffer_imports_from_the_workspace() {
    let mut editor = Editor::with(json!({}), &[("terms.agent", "const Most = 1\n")]);
    editor.open("untitled:Untitled-1", "import \"terms.agent\"\nPrintln(Most + nope)\n");
    assert_eq!(editor.diagnostics(), ["E0201 untitled:Untitled-1:2 nope"]);
}

#[test]
fn a_script_has_its_faults() {
    let mut editor = Editor::on(&[("sum.tils", "['Println ['+ '1 '2]].\n")]);
    assert_eq!(editor.diagnostics(), NONE);
    editor.open("sum.tils", "['Println ['+ '1 'Two]].\n");
    assert_eq!(editor.diagnostics().len(), 1);
    editor.open("sum.tils", "['Println ['+ '1 \n");
    assert_eq!(editor.diagnostics().len(), 1);
}

#[test]
fn what_cannot_be_read_is_a_diagnostic() {
    let mut editor = Editor::on(&[("main.agent", "Println(1)\n\0\n")]);
    assert_eq!(editor.diagnostics(), ["E0104 main.agent:2 \0"]);
    #[cfg(unix)]
    {
        assert!(
            std::process::Command::new("mkfifo").arg(editor.path("pipe.agent")).status().unwrap().success()
        );
        editor.open("main.agent", "import \"pipe.agent\"\n");
        assert_eq!(editor.diagnostics(), ["E0104 main.agent:1 \"pipe.agent\""]);
    }
}

#[test]
fn nothing_of_a_program_is_run() {
    let mut editor = Editor::with(json!({}), &[]);
    let text =
        format!("task Touch() = run [\"touch\", {:?}]\nTouch()\nloop {{ Println(1) }}\n", editor.path("ran"));
    editor.open("main.agent", &text);
    assert_eq!(editor.diagnostics(), NONE);
    assert!(!editor.path("ran").exists() && editor.counts.0 == 0);
}
