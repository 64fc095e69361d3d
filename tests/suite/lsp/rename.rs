use std::collections::BTreeMap;

use serde_json::json;

use super::PLANT;
use super::editor::Editor;

fn rename(
    editor: &mut Editor,
    name: &str,
    around: &str,
    new: &str,
) -> Result<BTreeMap<String, String>, String> {
    editor.ask("rename", name, around, json!({ "newName": new })).map(|edit| editor.changed(&edit))
}

/// Each `§` is a mention of the one name, and each must be enough to rename all of them.
#[track_caller]
fn renames(template: &str, old: &str, new: &str) {
    let mut editor = Editor::on(&[("main.agent", &template.replace('§', old))]);
    assert_eq!(editor.diagnostics(), [""; 0], "{template}");
    for (at, _) in template.match_indices('§') {
        let edit = editor.ask_at(
            "rename",
            "main.agent",
            template[..at].replace('§', old).len(),
            json!({ "newName": new }),
        );
        assert_eq!(editor.changed(&edit.unwrap())["main.agent"], template.replace('§', new));
    }
}

#[test]
fn a_slot_is_renamed_wherever_it_is_named() {
    renames(&PLANT.replace("rating", "§"), "rating", "power");
    renames(
        "relation R(§: Int)\nload R from csv \"r.csv\" { columns: [§: \"N\"] }\nfor R(§: n) { Println(n) }\n",
        "n",
        "m",
    );
    renames(
        "agent P(key §: Int) { on start { Println(§ + self.§) } }\nPrintln((spawn P(§: 1)).§ = P(§: 2).§)\n",
        "id",
        "n",
    );
}

#[test]
fn a_variable_is_renamed_in_texts_branches_and_quantifiers() {
    let relations = "relation A(n: Int)\nrelation B(n: Int)\n";
    renames("let § = 1\nPrintln(\"x {§} {\"{§ + 1}\"}\")\nfor x in [§] { Println(x) } -- x\n", "x", "y");
    renames(&format!("{relations}for A(§) or B(§), § > 1 {{ Println(§) }}\n"), "x", "y");
    renames(&format!("{relations}Println(Exist(\\§: Int => A(§) and § > 1))\n"), "x", "y");
    renames("fn F(§: Int) -> Int { ['+ § '1] }\nPrintln(F(§: 1))\n", "x", "`two words`");
}

#[test]
fn soft_keywords_are_names_where_they_are_no_keywords() {
    renames(
        "concept C { §: Int }\nagent A { when c: C, c.§ > 1 limit 2 { assert C(1) } }\n",
        "limit",
        "priority",
    );
    renames("let § = 1\nPrintln(§)\n", "`if`", "from");
}

#[test]
fn declarations_are_renamed_in_every_position() {
    renames("enum § { A }\nfn F(e: §) -> List(§) { [§.A] }\n", "E", "Kind");
    renames(
        "enum E { §(n: Int), B }\nPrintln(match E.§(1) { §(n) => n, B => 0 })\nPrintln(Map([1], §))\n",
        "A",
        "Z",
    );
    renames("agent § { task T() {} }\nstub §.T {}\ntest \"t\" { expect in §: True }\nPrintln(§)\n", "A", "Z");
    renames("agent §() {}\nPrintln(Find(§))\n", "A", "Z");
    renames("agent A { task §() {} }\nagent B { task §() {} }\nPrintln(Can(A, §))\n", "Paint", "Coat");
    let protocol = "protocol P {\n  roles Buyer, Seller\n  state Start { Buyer request(Int) -> Asked }\n  state Asked { Seller inform(Int) -> End }\n}\n\
                    agent Shop: P.Seller { on request(n: Int) in P { n } }\nlet talk: Conversation(P.Buyer) = P.request(Shop, 1)\nreceive talk { inform(_) => () }\n";
    for (old, new) in [("Seller", "Vendor"), ("Buyer", "Client"), ("Asked", "Open")] {
        renames(&protocol.replace(old, "§"), old, new);
    }
    renames(&protocol.replace('P', "§"), "P", "Haggle");
}

#[test]
fn other_programs_that_import_the_file_are_renamed_too() {
    let mut editor = Editor::on(&[
        ("one.agent", "import \"terms.agent\"\r\nPrintln(F(n: 1))\r\n"),
        ("terms.agent", "fn F(n: Int) -> Int { n }\n"),
        ("two.agent", "import \"terms.agent\"\nfn G() -> Int { F(n: 2) }\n"),
    ]);
    let changed = rename(&mut editor, "terms.agent", "{ ‸n", "m").unwrap();
    let texts = [
        "import \"terms.agent\"\r\nPrintln(F(m: 1))\r\n",
        "fn F(m: Int) -> Int { m }\n",
        "import \"terms.agent\"\nfn G() -> Int { F(m: 2) }\n",
    ];
    assert_eq!(Vec::from_iter(changed.values()), texts);
    let refusal = rename(&mut editor, "one.agent", "‸F", "G").unwrap_err();
    assert!(refusal.contains("at two.agent:2: `G` is declared twice"), "{refusal}");
}

#[test]
fn a_rename_that_would_do_harm_is_refused_with_the_reason() {
    let main = "import \"pets.ttl\"\nrelation R(n: Int)\nfn Size() -> Int { 1 }\nlet a = Count([Tom])\nlet b = Size()\n\
                Println(a + b)\nfor R(x), R(y) { Println(x) }\nPrintln('(free + 1))\n";
    let mut editor =
        Editor::on(&[("main.agent", main), ("pets.ttl", "@prefix : <urn:pets#> .\n:Tom a :Cat .\n")]);
    let cases = [
        ("‸Count", "Length", "belongs to the standard library"),
        ("‸Tom", "Tim", "is imported from pets.ttl:2"),
        ("n: ‸Int", "Whole", "is built into the language"),
        ("‸relation", "x", "no declared name here"),
        ("‸Size", "size", "must start with a capital"),
        ("let ‸a", "A", "must start in lower case"),
        ("let ‸a", "if", "is not a name"),
        ("let ‸a", "a b", "is not a name"),
        ("let ‸a", "", "is not a name"),
        ("‸Size", "R", "`R` is declared twice"),
        ("‸Size", "Count", "would be an error at main.agent:4"),
        ("let ‸b", "a", "would change what `a` means at main.agent:6"),
        ("R(‸y)", "x", "would change what `x` means at main.agent:7"),
        ("‸free", "other", "is free in this construction"),
    ];
    for (around, new, reason) in cases {
        let refusal = rename(&mut editor, "main.agent", around, new).unwrap_err();
        assert!(refusal.starts_with("-32803 ") && refusal.contains(reason), "{around} to {new}: {refusal}");
    }
    assert!(editor.ask("prepareRename", "main.agent", "‸Count", json!({})).is_err());
    assert_eq!(
        editor.ask("prepareRename", "main.agent", "Si‸ze", json!({})).unwrap()["start"]["character"],
        3
    );
}

#[test]
fn an_error_stops_a_rename_only_if_it_may_hide_a_mention() {
    let mut editor = Editor::on(&[("main.agent", "let a = 1\nlet b = 2\nPrintln(a a)\nPrintln(b + oops)\n")]);
    assert!(
        rename(&mut editor, "main.agent", "let ‸a", "c")
            .unwrap_err()
            .contains("hides what `a` means at main.agent:3")
    );
    assert!(
        rename(&mut editor, "main.agent", "let ‸b", "longer").unwrap()["main.agent"]
            .ends_with("(longer + oops)\n")
    );
}
