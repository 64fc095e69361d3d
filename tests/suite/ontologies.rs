//! The manual's examples of RDF and OWL.

use std::path::Path;

use tila::driver::check_ontology_text;

use crate::support::{fenced, files, read};

/// `#! E1001` marks each line of a `turtle`, `xml` or `jsonld` block that gets a diagnostic. A block with no
/// mark is not checked, since it may be a fragment.
#[test]
fn the_examples_of_the_manual_get_what_they_expect() {
    let pages = Vec::from_iter(files("spec", "md").into_iter().map(read));
    let blocks =
        pages.iter().flat_map(|page| ["turtle", "xml", "jsonld"].map(|it| fenced(page, it)).concat());
    let examples = Vec::from_iter(blocks.filter(|it| it.contains("#! ")));
    assert!(!examples.is_empty());
    for example in examples {
        let marks = example.lines().zip(1..).flat_map(|(line, number)| {
            line.split("#! ").skip(1).filter_map(move |mark| Some((number, mark.split([' ', '"']).next()?)))
        });
        let (sources, diagnostics) = if example.contains("/ns/shacl#") {
            crate::shacl::validate_text(example)
        } else {
            let checked = check_ontology_text(Path::new("spec/example.owl"), example.into());
            (checked.sources, checked.diagnostics)
        };
        let found = diagnostics.iter().map(|diagnostic| {
            let span = diagnostic.span();
            (sources.file(span).position(span.start).0, diagnostic.code.id())
        });
        let [mut expected, mut found] = [Vec::from_iter(marks), Vec::from_iter(found)];
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "{example}{diagnostics:#?}");
    }
}
