//! Hover, definition, references and the outline.

use serde_json::{Value, json};

use super::PLANT;
use super::editor::Editor;

fn hover(editor: &mut Editor, around: &str) -> String {
    let found = editor.ask("hover", "main.agent", around, json!({})).unwrap();
    found["contents"]["value"]
        .as_str()
        .unwrap_or_default()
        .replace("```tila\n", "")
        .replace("\n```", "")
        .replace("\n\n", " | ")
}

fn definition(editor: &mut Editor, name: &str, around: &str) -> String {
    let found = editor.ask("definition", name, around, json!({})).unwrap();
    editor.show(&found)
}

fn references(editor: &mut Editor, name: &str, around: &str, with_declaration: bool) -> Vec<String> {
    let found = editor.ask(
        "references",
        name,
        around,
        json!({ "context": { "includeDeclaration": with_declaration } }),
    );
    found.unwrap().as_array().unwrap().iter().map(|it| editor.show(it)).collect()
}

#[test]
fn hover_gives_the_declaration_its_til_type_and_its_comment() {
    let mut editor = Editor::on(&[("main.agent", &format!("{PLANT}Println(Exist(Pump))"))]);
    let cases = [
        (
            "‸Double(ToReal",
            "fn Double(amount: Real) -> Real | TIL type: `(Real Real)`, or (ττ) | Twice as much.\nEven of \\<nothing\\>.",
        ),
        ("{ amo‸unt", "amount: Real | TIL type: `Real`, or τ"),
        ("; found‸", "found: a | TIL type: `a`"),
        ("pump.‸rating", "Device.rating: Real | TIL type: `(Real Device)` | In kilowatts."),
        ("require ‸rating", "Device.rating: Real | TIL type: `(Real Device)` | In kilowatts."),
        (
            "assert ‸Feeds",
            "relation Feeds(from: Indiv, to: Indiv) | TIL type: `(Bool Indiv Indiv)@tw`, or (οιι)τω",
        ),
        (
            "Pump: ‸Device",
            "concept Device { key id: Int, rating: Real } | TIL type: `(Bool Device)@tw` | Anything with a serial number.",
        ),
        ("(‸Measure(device))", "action Measure { device: Int } -> Real | TIL type: `(Measure Int)`"),
        ("level: ‸High", "Level.High(by: Int) | TIL type: `(Level Int)`"),
        ("‸Level.Low", "enum Level { Low, High(by: Int) } | How bad it is."),
        ("self.‸reads", "var reads: Int | TIL type: `Int@tw`"),
        ("‸Calibrate(offset: d", "task Calibrate(offset: Int) | TIL type: `(Unit Int)`"),
        ("spawn ‸Probe", "agent Probe(key place: Text) { on request(Measure) } | TIL type: `(Probe Text)`"),
        ("agent ‸Monitor", "agent Monitor | TIL type: `Indiv`, or ι"),
        ("(‸Well", "individual Well | TIL type: `Indiv`, or ι"),
        ("‸Count", "fn Count(items: List(a)) -> Int | TIL type: `(Int List(a))`"),
        ("‸Exist", "Exist(class: (Bool a)) -> Bool | TIL type: `(Bool (Bool a))`"),
        ("-- Twi‸ce", ""),
    ];
    for (around, expected) in cases {
        assert_eq!(hover(&mut editor, around), expected, "{around}");
    }
}

#[test]
fn definition_leads_to_the_name_in_its_declaration() {
    let mut editor = Editor::on(&[("main.agent", PLANT)]);
    let cases = [
        ("pump.‸id", "6 id"),
        ("Pump(‸id", "6 id"),
        ("rating: ‸rating", "7 rating"),
        ("{‸pump.rating", "34 pump"),
        ("Level.‸Low", "2 Low"),
        ("High(‸by: 2", "2 by"),
        ("Calibrate(‸offset: device", "22 offset"),
        ("offset: ‸device", "23 device"),
        ("{ ‸reads :=", "21 reads"),
        ("p: ‸Pump", "10 Pump"),
        ("update ‸p", "30 p"),
    ];
    for (around, expected) in cases {
        assert_eq!(
            definition(&mut editor, "main.agent", around),
            format!("main.agent:{expected}"),
            "{around}"
        );
    }
}

#[test]
fn a_name_means_what_the_checker_took_it_for() {
    let main = "enum A { Same }\nenum B { Same }\nconcept Open\nenum Door { Open, Shut }\nlet b: B = Same\n\
                let x = 1\nlet x = x + 1\nlet door: Door = Open\nPrintln((Open, x))\n";
    let mut editor = Editor::on(&[("main.agent", main)]);
    for (around, expected) in [
        ("B = ‸Same", "2 Same"),
        ("= ‸x + 1", "6 x"),
        (", ‸x)", "7 x"),
        ("= ‸Open", "4 Open"),
        ("((‸Open", "3 Open"),
    ] {
        assert_eq!(
            definition(&mut editor, "main.agent", around),
            format!("main.agent:{expected}"),
            "{around}"
        );
    }
}

#[test]
fn the_library_opens_as_a_read_only_copy_that_can_be_explored() {
    let mut editor = Editor::on(&[("main.agent", "Println(PadLeft(Count(\"four\"), 3))\n")]);
    let found = editor.ask("definition", "main.agent", "‸Count", json!({})).unwrap();
    let uri = found["uri"].as_str().unwrap();
    let (path, text) = (gen_lsp_types::Uri::parse(uri).unwrap().to_file_path().unwrap(), editor.text(uri));
    assert!(
        path.starts_with(editor.cache.path().canonicalize().unwrap())
            && path.metadata().unwrap().permissions().readonly()
    );
    assert_eq!(text, crate::support::read("stdlib/text.agent"));
    assert!(
        text.lines()
            .nth(found["range"]["start"]["line"].as_u64().unwrap() as usize)
            .unwrap()
            .starts_with("fn Count(text")
    );
    editor.open(uri, &text);
    assert_eq!(editor.diagnostics(), [""; 0]);
    assert!(definition(&mut editor, uri, "  ‸Repeat(\" \"").ends_with(" Repeat"));
}

#[test]
fn imported_terms_lead_into_their_files() {
    let main = "import \"pets.ttl\"\nimport \"zoo.owl\"\nimport \"shop.ont\"\nimport \"order.json\"\nimport \"maths.tils\"\n\
                fn F(o: Order, w: Wheel) -> Int { o.count + w.spokes + Square(2) }\nfor c: Cat, Feeds(c, k), Keeper(k) {}\n";
    let turtle = "@prefix : <urn:pets#> .\n@prefix owl: <http://www.w3.org/2002/07/owl#> .\n\
                  @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n:Tom a :Cat .\n\
                  :Cat a owl:Class ;\n  rdfs:comment \"Kočka\"@cs, \"A small ![tiger](x).\"@en .\n:feeds\n  a owl:ObjectProperty .\n";
    let owl = "<rdf:RDF xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\" xmlns:owl=\"http://www.w3.org/2002/07/owl#\">\n\
               <owl:Class rdf:about=\"urn:zoo#Cage\"><owl:disjointWith>\n    <owl:Class rdf:about=\"urn:zoo#Keeper\"/></owl:disjointWith></owl:Class>\n\
               <owl:Class rdf:about=\"urn:zoo#Keeper\">\n  <owl:disjointWith rdf:resource=\"urn:zoo#Ape\"/></owl:Class>\n</rdf:RDF>\n";
    let zeus = "BEGIN_ONTOLOGY BEGIN_PREAMBLE :system Z :version \"1.1\" END_PREAMBLE BEGIN_FACTS\nBEGIN_FACT_ITEM\n:name Wheel\n:parent ZeusFact\nBEGIN_ATTRIBUTE_LIST\nBEGIN_ATTRIBUTE_ITEM\n\
                :name spokes\n:type Integer\n:restriction \"\" :default \"3\"\nEND_ATTRIBUTE_ITEM\nEND_ATTRIBUTE_LIST\nEND_FACT_ITEM\nEND_FACTS END_ONTOLOGY\n";
    let schema = "{ \"title\": \"Order\", \"type\": \"object\", \"required\": [\"count\"],\n  \"properties\": {\n    \"count\": { \"type\": \"integer\" } } }\n";
    let script = "-- Squares.\nDefn Square(n: Int) -> Int := ['* n n].\n";
    let files = [
        ("main.agent", main),
        ("pets.ttl", turtle),
        ("zoo.owl", owl),
        ("shop.ont", zeus),
        ("order.json", schema),
        ("maths.tils", script),
    ];
    let mut editor = Editor::on(&files);
    assert_eq!(editor.diagnostics(), [""; 0]);
    let cases = [
        ("‸Cat", "pets.ttl:5"),
        ("‸Feeds", "pets.ttl:7"),
        ("‸Keeper", "zoo.owl:4"),
        ("‸Wheel", "shop.ont:3"),
        ("w.‸spokes", "shop.ont:7"),
        ("o: ‸Order", "order.json:1"),
        ("o.‸count", "order.json:3"),
        ("‸Square", "maths.tils:2"),
        ("zo‸o.owl", "zoo.owl:1"),
    ];
    for (around, expected) in cases {
        assert_eq!(
            definition(&mut editor, "main.agent", around).split(' ').next(),
            Some(expected),
            "{around}"
        );
    }
    let cat = "relation Cat(member: Indiv) | TIL type: `(Bool Indiv)@tw`, or (οι)τω | A small !\\[tiger\\](x). | `urn:pets#Cat`";
    assert_eq!(hover(&mut editor, "‸Cat"), cat);
    assert_eq!(references(&mut editor, "main.agent", "‸Cat", false), ["main.agent:7 Cat"]);
}

#[test]
fn references_reach_every_program_that_has_the_declaration() {
    let mut editor = Editor::on(&[
        ("one.agent", "import \"lib/terms.agent\"\nPrintln(\"{Limit}\")\n"),
        ("lib/terms.agent", "const Limit = 1\n"),
        ("deep/two.agent", "import \"../lib/terms.agent\"\n\nPrintln(Limit)\n"),
        ("apart.agent", "const Limit = 2\nPrintln(Limit)\n"),
    ]);
    let all = ["deep/two.agent:3 Limit", "lib/terms.agent:1 Limit", "one.agent:2 Limit"];
    assert_eq!(references(&mut editor, "one.agent", "‸Limit", true), all);
    assert_eq!(references(&mut editor, "lib/terms.agent", "‸Limit", false), [all[0], all[2]]);
    let marked = editor.ask("documentHighlight", "one.agent", "‸Limit", json!({})).unwrap();
    assert_eq!(marked.as_array().unwrap().len(), 1);
}

#[test]
fn the_outline_nests_and_survives_errors() {
    fn show(symbols: &Value) -> String {
        let each = |it: &Value| match it.get("children") {
            Some(parts) => format!("{}[{}]", it["name"].as_str().unwrap(), show(parts)),
            None => it["name"].as_str().unwrap().into(),
        };
        crate::support::join(symbols.as_array().unwrap().iter().map(each), "; ")
    }
    let main = "enum E { A }\nfn (\nagent P {\n  var n = 0\n  let = \n  on start {}\n  rule R(x) if S(x)\n}\ntest \"it\" {}\n";
    let mut editor = Editor::on(&[("main.agent", &main.replace("let = ", "let 1"))]);
    let outline = editor.ask_at("documentSymbol", "main.agent", 0, json!({})).unwrap();
    assert_eq!(show(&outline), "E[A]; P[n; on start; rule R(x)]; test \"it\"");
}
