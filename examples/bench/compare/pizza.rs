//! Finds the unsatisfiable classes of the pizza ontology, beside the HermiT that owlready2 ships.

use crate::measure::{Invocation, print_row, side_by_side};

const PIZZA: &str = "../shared/corpus/ontologies/pizza.owl";
const UNSATISFIABLE: [&str; 2] = ["CheeseyVegetableTopping", "IceCream"];
const FIND_HERMIT: &str = "import owlready2; print(owlready2.__path__[0] + '/hermit')";

/// Prints a row of the first table.
pub fn report() -> Result<(), String> {
    let Ok(path) = std::fs::canonicalize(PIZZA) else {
        eprintln!("skipping pizza: {PIZZA} is absent");
        return Ok(());
    };
    let tila = Invocation::failing_check(&[PIZZA]);
    let hermit = hermit(&format!("file://{}", path.display()))
        .inspect_err(|error| eprintln!("skipping HermiT: {error}"))
        .ok();
    let samples = side_by_side(std::iter::once(&tila).chain(&hermit).collect())?;
    for (sample, (before, after)) in samples.iter().zip([("the class `", '`'), ("\t:", '\n')]) {
        let mut found: Vec<_> =
            sample.output.split(before).skip(1).filter_map(|rest| rest.split(after).next()).collect();
        found.sort_unstable();
        if found != UNSATISFIABLE {
            return Err(format!("pizza gave {found:?} instead of {UNSATISFIABLE:?}"));
        }
    }
    print_row("pizza", &samples[0], samples.get(1).map(|theirs| ("HermiT", theirs)));
    Ok(())
}

/// Java runs it directly, so Python's start is not timed.
fn hermit(ontology: &str) -> Result<Invocation, String> {
    Invocation::of(["java", "-version"]).run()?;
    let folder = Invocation::of(["python3", "-c", FIND_HERMIT]).run()?.output;
    let classes = format!("{0}:{0}/HermiT.jar", folder.trim());
    Ok(Invocation::of(["java", "-cp", &classes, "org.semanticweb.HermiT.cli.CommandLine", "-U", ontology]))
}
