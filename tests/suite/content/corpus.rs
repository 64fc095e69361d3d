//! Real traffic, against ontologies as its users would write them.

use std::path::PathBuf;

use serde_json::Value as Json;
use tila::driver::logs::content::{Content, Verdict};

use super::{SHOP, file, marked, message, program, with};
use crate::support::{files, read};

fn corpus(path: &str) -> Option<PathBuf> {
    let path = PathBuf::from("../shared/corpus").join(path);
    path.exists().then_some(path).or_else(|| {
        crate::support::skip("the corpus is absent");
        None
    })
}

fn lines(path: impl AsRef<std::path::Path>) -> Vec<Json> {
    read(path).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// What is said of each SL message of a file that is not simply fine, and how many are.
fn faults(ontology: Option<tila::driver::Checked>, name: &str) -> Option<(Vec<String>, usize)> {
    let messages = lines(corpus(&format!("acl/{name}.expected.jsonl"))?);
    let (mut faults, mut checked) = (Vec::new(), 0);
    with(ontology, |contents| {
        for line in messages.iter().filter(|line| !line["sl-parses"].is_null()) {
            let [performative, language, ontology, text] =
                ["performative", "language", "ontology", "content"].map(|key| line[key].as_str());
            let content = Content {
                performative: performative.unwrap(),
                language,
                ontology,
                declared: None,
                text: text.unwrap(),
            };
            let finding = contents.check(content);
            checked +=
                usize::from(finding.verdict == Verdict::Checked && contents.meaning(content).is_some());
            faults.extend((!finding.diagnostics.is_empty()).then(|| marked(content.text, &finding)));
        }
    });
    Some((faults, checked))
}

#[test]
fn jade_traffic_is_clean() {
    let fruit = || program("relation InStock(item: Text)\nrelation Price(item: Text, amount: Int)");
    for (ontology, name, count) in [
        (file(SHOP), "recorded/cd-trader", 5),
        (fruit(), "recorded/propose-query-iterated", 4),
        (None, "jade-tests/df-Register", 1),
        (None, "jade-tests/df-Search", 1),
        (None, "jade-tests/df-Modify", 1),
        (None, "jade-tests/df-AlreadyRegistered", 1),
    ] {
        let Some(found) = faults(ontology, name) else { return };
        assert_eq!(found, (Vec::new(), count), "{name}");
    }
    // One content there is malformed on purpose, and one names no ontology.
    for (ontology, count) in [(None, 20), (fruit(), 21)] {
        let (faults, checked) = faults(ontology, "recorded/df-ams").unwrap();
        assert!(
            matches!(&faults[..], [only] if only.starts_with("«(»not sl")) && checked == count,
            "{checked} {faults:#?}"
        );
    }
}

#[test]
fn the_slips_in_jades_own_tests_are_found() {
    let Some((faults, checked)) = faults(file(SHOP), "jade-tests/testmessages") else { return };
    let codes: Vec<&str> = faults.iter().map(|fault| &fault.split(" -- ").nth(1).unwrap()[..5]).collect();
    assert_eq!((&codes[..], checked), (&["E1802"][..], 21), "{faults:#?}");
}

#[test]
fn what_jade_parses_is_well_formed() {
    let Some(folder) = corpus("sl") else { return };
    with(None, |contents| {
        for case in files(folder.to_str().unwrap(), "jsonl").iter().flat_map(lines) {
            let text = case["input"].as_str().unwrap();
            let finding = contents.check(message("inform", "fipa-sl", text));
            assert!(
                case["jade-parses"] == false || finding.verdict == Verdict::Unchecked,
                "{}",
                marked(text, &finding)
            );
        }
    });
}

#[test]
fn jades_temperature_demo_is_well_typed() {
    let Some(path) = corpus("sl/temperature-demo.jsonl") else { return };
    let ontology = "enum Clothing { Cap, Coat }\nrelation Temperature(degrees: Real)\n\
        relation TemperatureGt(degrees: Real)\nrelation Wearing(who: Agent, what: Clothing)\n\
        action PutOn { clothing: Clothing }\naction TakeOff { clothing: Clothing }";
    with(program(ontology), |contents| {
        for case in lines(path) {
            // The demo's user fills in `XXX`.
            let text = case["input"].as_str().unwrap();
            let text = text.replace("XXX", if text.contains("temperature") { "21" } else { "coat" });
            let finding = contents.check(message("", "fipa-sl", &text));
            assert!(
                finding.verdict == Verdict::Checked && finding.diagnostics.is_empty(),
                "{}",
                marked(&text, &finding)
            );
        }
    });
}

#[test]
fn zeus_traffic_fits_its_ontology_and_no_other() {
    let Some(log) = corpus("kqml/zeus-fruitmarket.kqml").map(read) else { return };
    let texts: Vec<&str> =
        log.split(":content \"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    for (ontology, verdict, count) in [("fruit", Verdict::Checked, 22), ("pc", Verdict::IllTyped, 18)] {
        with(file(corpus(&format!("zeus/{ontology}.ont")).unwrap().to_str().unwrap()), |contents| {
            let verdicts = texts.iter().map(|text| contents.check(message("inform", "", text)).verdict);
            assert_eq!(verdicts.filter(|it| *it == verdict).count(), count);
        });
    }
}
