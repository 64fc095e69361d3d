use serde_json::{Value, json};

use super::PLANT;
use super::editor::Editor;

/// Asks at the cursor in some code, which follows the plant.
fn ask(editor: &mut Editor, method: &str, code: &str) -> Value {
    let text = format!("{PLANT}{code}");
    editor.open("main.agent", &text.replace('‸', ""));
    editor.ask_at(method, "main.agent", text.find('‸').unwrap(), json!({})).unwrap()
}

fn labels(editor: &mut Editor, code: &str) -> Vec<String> {
    let found = ask(editor, "completion", code);
    found["items"].as_array().unwrap().iter().map(|it| it["label"].as_str().unwrap().into()).collect()
}

#[test]
fn after_a_dot_come_the_members_whatever_is_left_open() {
    let mut editor = Editor::on(&[]);
    let unfinished = [
        "pump.‸",
        "pump.ra‸",
        "pump.‸\nPrintln(1)\n",
        "Println(pump.‸",
        "Println(Slice(pump.‸))",
        "Unknown(1, pump.‸",
        "Println(\"a {pump.‸",
        "Println(\"a {pump.‸} b\")",
        "Println(\"`\" + ToText(pump.‸",
        "if pump.‸",
        "if Max(1, pump.‸ {\n  Println(1)\n}\n",
        "let all = Map([pump], \\p => p.‸",
        "let all = [First([p]).‸ for p in [pump]]",
        "fn F(p: Pump) {\n  for i in 0..3 {\n    let x = p.‸",
        "fn F(p: Pump) {\n  p.‸\n  let = \n}\n",
        "agent A {\n  when p: Pump, p.‸\n}\n",
        "agent A {\n  on inform(p: Pump) where p.‸\n  var n = 0\n}\n",
        "rule Feeds(Well, Tank) if p: Pump, p.‸",
        "Println(pump\n  .‸)",
        "update pump { ‸",
    ];
    for code in unfinished {
        assert_eq!(labels(&mut editor, code), ["id", "rating", "level"], "{code}");
    }
}

#[test]
fn each_sort_of_value_has_its_members() {
    let mut editor = Editor::on(&[]);
    let cases: [(&str, &[&str]); 7] = [
        ("probe.‸", &["place", "request", "inform", "query"]),
        ("Monitor.‸", &["inform", "request"]),
        ("match pump.level {\n  Level.‸\n}", &["Low", "High"]),
        ("agent A {\n  var n = 0\n  on start { self.‸ }\n}", &["n", "inform"]),
        ("1 on failure e { e.‸ }", &["kind", "reason"]),
        (
            "for bid in proposals(cfp([probe], 1)) { bid.‸ }",
            &["value", "bidder", "conversation", "accept", "reject"],
        ),
        ("ContractNet.‸", &["cfp", "Initiator", "Participant"]),
    ];
    for (code, first) in cases {
        assert_eq!(labels(&mut editor, code)[..first.len()], *first, "{code}");
    }
}

#[test]
fn the_likeliest_names_come_first() {
    let mut editor = Editor::on(&[]);
    let cases: [(&str, &[&str]); 7] = [
        ("Pump(‸", &["id:", "rating:", "level:"]),
        ("Println(\"`\"); Pump(‸", &["id:"]),
        ("let p = Pump(1, rating: 2.0, ‸)", &["level:", "Low", "High", "probe", "pump"]),
        ("let p = Pump(id: 1, level: ‸", &["Low", "High", "probe"]),
        ("match pump.level { ‸ }", &["Low", "High"]),
        (
            "fn F(a: Int) {\n  if True { let gone = 1 }\n  let b = 2\n  ‸\n  let later = 3\n}",
            &["b", "a", "Level"],
        ),
        ("agent A(n: Int) {\n  task Own() {}\n  when Feeds(x, y) { Println(1 + ‸", &["y", "x", "n", "Own"]),
    ];
    for (code, first) in cases {
        assert_eq!(labels(&mut editor, code)[..first.len()], *first, "{code}");
    }
}

#[test]
fn only_what_can_stand_there_is_offered() {
    let mut editor = Editor::on(&[]);
    let cases: [(&str, &[&str], &[&str]); 5] = [
        (
            "Pri‸",
            &["Println", "Double", "ForAll", "Find", "ContractNet", "while", "agent", "pump"],
            &["Calibrate", "WishFor", "amount"],
        ),
        ("fn F(x: ‸", &["Int", "Pump", "Level", "Probe"], &["Double", "Low", "while"]),
        ("agent A {\n  on inform(m: ‸\n}", &["Pump"], &["Double"]),
        ("agent A {\n  on ‸\n}", &["start", "request"], &["Double"]),
        ("agent A {\n  whe‸\n}", &["when"], &["pump"]),
    ];
    for (code, present, absent) in cases {
        let found = labels(&mut editor, code);
        let has = |label: &&str| found.iter().any(|it| it == label);
        assert!(present.iter().all(has) && !absent.iter().any(has), "{code}: {found:?}");
    }
    for code in ["-- pump.‸", "Println(\"pump.‸\")", "let ‸", "let x = 1.‸", "let x = 12‸"] {
        assert_eq!(labels(&mut editor, code), [""; 0], "{code}");
    }
}

#[test]
fn an_item_replaces_what_is_typed_and_says_what_it_is() {
    let mut editor = Editor::on(&[]);
    let cases = [
        ("pump.rat‸", "rating", "pump.rating", "Device.rating: Real"),
        ("const `Top speed` = 1\nlet x = To‸", "Top speed", "let x = `Top speed`", "const `Top speed`: Int"),
        (
            "const `Top speed` = 1\nlet x = `Top s‸",
            "Top speed",
            "let x = `Top speed`",
            "const `Top speed`: Int",
        ),
        ("Double(am‸", "amount:", "Double(amount: ", "amount: Real"),
    ];
    for (code, label, ending, detail) in cases {
        let found = ask(&mut editor, "completion", code);
        let item = found["items"].as_array().unwrap().iter().find(|it| it["label"] == label).expect(code);
        assert!(editor.edited("main.agent", &json!([item["textEdit"]])).ends_with(ending), "{item}");
        assert_eq!(item["detail"], detail);
    }
}

#[test]
fn a_large_ontology_is_offered_as_far_as_it_matches() {
    let classes: String = (0..600).map(|number| format!(":x a :Kind{number} .\n")).collect();
    let mut editor = Editor::with(
        json!({}),
        &[("big.ttl", &format!("@prefix : <urn:big#> .\n{classes}")), ("lib/a.agent", "")],
    );
    assert_eq!(ask(&mut editor, "completion", "import \"big.ttl\"\n‸")["isIncomplete"], true);
    assert!(labels(&mut editor, "import \"big.ttl\"\nkind599‸").contains(&"Kind599".into()));
    assert_eq!(labels(&mut editor, "import \"‸"), ["big.ttl", "lib/"]);
    assert_eq!(labels(&mut editor, "import \"lib/‸\""), ["a.agent"]);
}

#[test]
fn signature_help_follows_the_argument() {
    let mut editor = Editor::on(&[]);
    let cases = [
        ("Double(‸", "fn Double(amount: Real) -> Real", "amount: Real"),
        (
            "Pump(1, Max(1.0, 2.0), [\"a,\", ‸",
            "concept Pump: Device { key id: Int, rating: Real, level: Level }",
            "level: Level",
        ),
        (
            "Pump(level: Low, rating: ‸)",
            "concept Pump: Device { key id: Int, rating: Real, level: Level }",
            "rating: Real",
        ),
        (
            "agent A {\n  task Own(a: Int, b: Text) {}\n  on start { Own(1, ‸ }\n}",
            "task Own(a: Int, b: Text)",
            "b: Text",
        ),
    ];
    for (code, label, parameter) in cases {
        let help = ask(&mut editor, "signatureHelp", code);
        let signature = &help["signatures"][help["activeSignature"].as_u64().expect(code) as usize];
        assert_eq!(signature["label"], label);
        assert_eq!(
            signature["parameters"][help["activeParameter"].as_u64().unwrap() as usize]["label"],
            parameter
        );
    }
    assert!(ask(&mut editor, "signatureHelp", "Count(‸")["signatures"].as_array().unwrap().len() > 1);
    assert_eq!(ask(&mut editor, "signatureHelp", "Double(1.0)‸"), Value::Null);
}
