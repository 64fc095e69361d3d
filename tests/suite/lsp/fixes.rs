//! Quick fixes and formatting.

use serde_json::json;

use super::editor::Editor;

#[test]
fn a_quick_fix_mends_its_diagnostic() {
    const TERMS: &str = "enum Level { Low, Mid, High(by: Int) }\nconcept Tank { level: Level }\nrelation R(n: Int)\nlet tank = Tank(Low)\n";
    let cases = [
        ("‸Pirntln(1)", "Println(1)"),
        ("Println(\"😀{tank.‸levl}\")", "Println(\"😀{tank.level}\")"),
        ("Println(Level.‸Lows)", "Println(Level.Low)"),
        ("‸whlie False {}", "while False {}"),
        ("Println(1 ‸== 1)", "Println(1 = 1)"),
        ("Println(‸!True)", "Println(not True)"),
        ("‸// Note", "-- Note"),
        ("Println(Tank(‸level = Low))", "Println(Tank(level: Low))"),
        ("let n = 1\n‸n := 2", "var n = 1\nn := 2"),
        ("var n = 1\n‸n = 2", "var n = 1\nn := 2"),
        ("agent A(n: Int) { when R(‸n) {} }", "agent A(n: Int) { when R(self.n) {} }"),
        ("let count = 1\nfor R(‸cuont) {}", "let count = 1\nfor R(count) {}"),
        (
            "let n = ‸match tank.level { Low => 1, Mid => 2 }",
            "let n = match tank.level { Low => 1, Mid => 2, High(_) => fail \"not written yet\" }",
        ),
        (
            "fn F(l: Level) -> Int {\r\n  ‸match l {\r\n    Low => 1 -- Least.\r\n  }\r\n}",
            "fn F(l: Level) -> Int {\r\n  match l {\r\n    Low => 1 -- Least.\r\n    Mid => fail \"not written yet\"\r\n    \
             High(_) => fail \"not written yet\"\r\n  }\r\n}",
        ),
    ];
    let mut editor = Editor::on(&[]);
    for (before, after) in cases {
        let text = format!("{TERMS}{before}");
        editor.open("main.agent", &text.replace('‸', ""));
        let context = json!({ "context": { "diagnostics": [] } });
        let actions =
            editor.ask_at("codeAction", "main.agent", text.find('‸').unwrap(), context.clone()).unwrap();
        assert_eq!(actions[0]["kind"], "quickfix", "{before}: {:?}", editor.diagnostics());
        assert_eq!(editor.ask_at("codeAction", "main.agent", 0, context).unwrap(), json!([]));
        let mended = editor.changed(&actions[0]["edit"]).remove("main.agent").unwrap();
        assert_eq!(mended, format!("{TERMS}{after}"));
        editor.open("main.agent", &mended);
        assert_eq!(editor.diagnostics(), [""; 0], "{after}");
    }
}

#[test]
fn formatting_changes_the_lines_that_need_it() {
    let (mut editor, options) =
        (Editor::on(&[]), json!({ "options": { "tabSize": 8, "insertSpaces": false } }));
    let mut format = |text: &str| {
        editor.open("main.agent", text);
        let edits = editor.ask_at("formatting", "main.agent", 0, options.clone()).unwrap();
        edits.get(0).map(|edit| (edit["range"]["start"]["line"].clone(), editor.edited("main.agent", &edits)))
    };
    let tidy = "\u{FEFF}let a = 1\r\nif a = 1 {\r\n  Println(\"😀\")\r\n  Println(a)\r\n}\r\n";
    assert_eq!(format(&tidy.replace("  ", "\t ")), Some((json!(2), tidy.into())));
    assert_eq!(format(&tidy.replace("let ", "let   ")), Some((json!(0), tidy.into())));
    assert_eq!(format("Println( 1 )"), Some((json!(0), "Println(1)\n".into())));
    assert_eq!(format(tidy), None);
    assert_eq!(format("let   = 1\n"), None);
}
