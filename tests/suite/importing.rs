//! Ontology files as the declarations of a program. `tests/programs/importing` has the rest.

use std::path::Path;

use tempfile::TempDir;
use tila::driver::{self, Checked};
use tila::runtime::Options;

use crate::support::{drawn, for_each_seed, read, run_with};

/// `None`, with a notice, where the corpus is absent.
fn corpus(name: &str) -> Option<std::path::PathBuf> {
    let path = Path::new("../shared/corpus").join(name);
    if !path.exists() {
        crate::support::skip(&format!("{} is absent", path.display()));
    }
    path.exists().then_some(path)
}

fn importing(path: &Path, program: &str) -> Checked {
    let name = path.file_name().unwrap().to_str().unwrap();
    driver::check_text(&path.with_file_name("main.agent"), format!("import \"{name}\"\n{program}"))
}

fn output(mut checked: Checked) -> String {
    let run = run_with(&mut checked, true, Options::default());
    assert_eq!(run.reports, "");
    run.output
}

/// The code of each diagnostic, and the lines of its labels.
fn places(checked: &Checked) -> Vec<(&'static str, Vec<usize>)> {
    let line = |span| checked.sources().file(span).position(span.start).0;
    let all = checked.diagnostics().iter();
    all.map(|it| (it.code.id(), it.labels.iter().map(|label| line(label.span)).collect())).collect()
}

#[test]
fn real_zeus_files_have_their_facts_and_attributes() {
    let counts = [
        ("fruit", 5, 0),
        ("pc", 11, 11),
        ("prisma", 71, 112),
        ("mazedemo", 7, 18),
        ("nm", 3, 15),
        ("lesson1", 2, 2),
        ("empty", 0, 0),
        ("subsuper", 2, 1),
        ("factobjects", 2, 2),
        ("essai4", 4, 10),
        ("show", 5, 4),
        ("acc", 1, 4),
    ];
    for (name, facts, attributes) in counts {
        let Some(path) = corpus(&format!("zeus/{name}.ont")) else { return };
        let checked = driver::check_file(&path).unwrap();
        assert_eq!(drawn(checked.reports()), "");
        assert_eq!(checked.census()[1..3], [("classes", facts), ("properties", attributes)], "{name}");
        assert_eq!(output(importing(&path, "Println(Entity().number)")), "1\n");
    }
}

#[test]
fn real_owl_files_import_and_run() {
    let Some(folder) = corpus("ontologies") else { return };
    for (name, query, answer) in [
        ("pizza.owl", "Count([c for c: Country])", "5"),
        ("wine.rdf", "LocatedIn(ChateauMargaux, FrenchRegion)", "True"),
    ] {
        assert_eq!(
            output(importing(&folder.join(name), &format!("Println({query})"))),
            format!("{answer}\n")
        );
    }
}

#[test]
fn a_zeus_file_that_breaks_off_is_reported_where_it_does() {
    let text = read("examples/ontologies/lamps.ont");
    for (old, new, line) in [
        (":parent Entity", ":parent", 11),
        ("\"UK | US\"", "\"UK | US", 13),
        ("\"50\"", "\"\\q\"", 12),
        ("  BEGIN_FACTS", "/* BEGIN_FACTS", 9),
        ("END_ONTOLOGY", "", 21),
        ("END_ONTOLOGY", "END_ONTOLOGY é", 22),
    ] {
        let checked = driver::check_text(Path::new("lamps.ont"), text.replace(old, new));
        assert_eq!(places(&checked), [("E1301", vec![line])], "{new}");
    }
}

#[test]
fn an_argument_that_never_fits_shows_each_axiom_at_its_line() {
    let checked = importing(Path::new("examples/ontologies/pets.ttl"), "assert Person(Rex)");
    assert_eq!(places(&checked), [("E1302", vec![2, 17, 8, 7])]);
}

#[test]
fn a_value_that_its_property_cannot_hold_is_left_out_with_a_warning() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("pets.ttl");
    std::fs::write(&path, read("examples/ontologies/pets.ttl") + ":tom :age \"old\" .\n").unwrap();
    let checked = importing(&path, "Println([n for Age(_, n)])");
    assert_eq!(places(&checked), [("W1304", vec![19])]);
    assert_eq!(output(checked), "[3]\n");
}

/// Whatever a well-formed graph says, the declarations and rules made of it must be well typed.
#[test]
fn shuffled_ontologies_import_or_are_refused_by_their_reader() {
    for path in
        ["tests/programs/importing/imported/family.ttl", "tests/programs/importing/imported/deliveries.ont"]
    {
        let (text, is_zeus) = (read(path), path.ends_with(".ont"));
        let shuffled = |random: &mut crate::support::Random| {
            let mut words: Vec<&str> = text.split(' ').collect();
            let is_term = |word: &&str| {
                is_zeus != word.contains(':') && !word.contains(['<', '\n']) && !word.ends_with(':')
            };
            let terms: Vec<usize> =
                (0..words.len()).filter(|&at| is_term(&words[at]) && !words[at].contains('_')).collect();
            for _ in 0..=random.below(if is_zeus { 2 } else { 12 }) {
                words[random.pick(&terms)] = words[random.pick(&terms)];
            }
            words.join(" ")
        };
        for_each_seed(60, shuffled, |text| {
            let checked = driver::check_text(Path::new(path), text.clone());
            if checked.has_errors() {
                assert!(
                    is_zeus || places(&checked).iter().all(|it| it.0 == "E1001"),
                    "{}",
                    drawn(checked.reports())
                );
            } else {
                output(checked);
            }
        });
    }
}

#[test]
fn why_follows_rules_that_share_the_line_of_their_axiom() {
    use std::io::Write;
    use std::process::{Command, Stdio};
    let mut command = Command::new(env!("CARGO_BIN_EXE_tila"));
    command.args(["repl", "examples/ontologies/pets.ttl"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut repl = command.stderr(Stdio::null()).spawn().unwrap();
    repl.stdin.take().unwrap().write_all(b":why DogOwner(Ada)\n").unwrap();
    let answer = String::from_utf8(repl.wait_with_output().unwrap().stdout).unwrap();
    for (fact, line) in [("DogOwner(Ada)", 10), ("Owns(Ada, Rex)", 16), ("Dog(Rex)", 17)] {
        assert!(
            answer.contains(&format!("{fact}  -- by the rule at examples/ontologies/pets.ttl:{line}:")),
            "{answer}"
        );
    }
}

#[test]
fn a_member_is_classified_by_the_values_that_its_class_promises() {
    let Some(path) = corpus("ontologies/pizza.owl") else { return };
    let program = "individual Lunch\nassert Margherita(Lunch)\n\
        Println([CheeseyPizza(Lunch), VegetarianPizza(Lunch), MeatyPizza(Lunch)])";
    assert_eq!(output(importing(&path, program)), "[True, True, False]\n");
}

#[test]
fn the_properties_of_schema_org_hold_what_their_ranges_include() {
    let Some(path) = corpus("ontologies/schemaorg-30.0.ttl") else { return };
    let program = "individual Acme, Ada\nassert Name(Acme, \"Acme\")\nassert Founder(Acme, Ada)\n\
        assert IsAccessibleForFree(Acme, True)\nassert Price(Acme, \"3\")\nPrintln([(n, f) for Name(Acme, n), Founder(Acme, f)])";
    assert_eq!(output(importing(&path, program)), "[(\"Acme\", Ada)]\n");
}
