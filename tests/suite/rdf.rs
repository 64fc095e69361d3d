//! Reading files of RDF and OWL, their imports, and the slips in them.

use std::path::Path;

use tila::formats::Progress;
use tila::formats::rdf::vocabulary::rdf::FIRST;
use tila::formats::rdf::{self, Census, Document, Imports};
use tila::source::{Diagnostic, Report, Sources};

use crate::support::{Random, for_each_seed, join};

const CORPUS: &str = "../shared/corpus/ontologies";
const PREFIXES: &str = "@prefix : <http://e.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> . \
    @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . \
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . ";
const RDF_ROOT: &str =
    r#"<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://e.org/">"#;
const OWL_ROOT: &str = r#"<Ontology xml:base="http://e.org/" ontologyIRI="http://e.org/">"#;

struct Reading {
    document: Document,
    sources: Sources,
}

impl Reading {
    fn of_file(path: &Path) -> Reading {
        let mut sources = Sources::default();
        let document = rdf::read(path, &mut sources, Imports::Follow, &Progress::default()).unwrap();
        Reading { document, sources }
    }

    fn of(text: &str) -> Reading {
        let (path, mut sources) = (Path::new("test.owl"), Sources::default());
        let document = rdf::read_text(path, text.into(), &mut sources, Imports::Ignore, &Progress::default());
        Reading { document, sources }
    }

    /// Writes the files to a new folder, and reads the first.
    fn of_folder(files: &[(&str, &[u8])]) -> Reading {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
        Reading::of_file(&folder.path().join(files[0].0))
    }

    /// Each as "line subject predicate object", sorted.
    fn triples(&self) -> Vec<String> {
        assert_eq!(self.faults(), [""; 0]);
        let graph = &self.document.graph;
        let mut triples = Vec::from_iter(graph.triples().iter().map(|it| {
            let line = self.sources.file(it.span).position(it.span.start).0;
            format!(
                "{line} {}",
                join([it.subject, it.predicate, it.object].map(|node| graph.short(node)), " ")
            )
        }));
        triples.sort();
        triples
    }

    /// Sorted, with each blank node written out in brackets where it is used.
    fn statements(&self) -> Vec<String> {
        fn show(graph: &rdf::Graph, node: rdf::Node) -> String {
            let part = |it: &rdf::Triple| format!("{} {}", graph.short(it.predicate), show(graph, it.object));
            let mut parts = Vec::from_iter(graph.about(node).filter(|_| graph.is_blank(node)).map(part));
            parts.sort();
            if graph.is_blank(node) { format!("[{}]", parts.join("; ")) } else { graph.short(node) }
        }
        assert_eq!(self.faults(), [""; 0]);
        let graph = &self.document.graph;
        let triples = graph.triples().iter().map(|it| [it.subject, it.predicate, it.object]);
        let mut statements = Vec::from_iter(triples.map(|nodes| join(nodes.map(|it| show(graph, it)), " ")));
        statements.sort();
        statements
    }

    fn faults(&self) -> Vec<String> {
        self.describe(&self.document.diagnostics)
    }

    /// Each as "line code message (help)".
    fn describe(&self, diagnostics: &[Diagnostic]) -> Vec<String> {
        let describe = |it: &Diagnostic| {
            let line = self.sources.file(it.span()).position(it.span().start).0;
            let help = it.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
            format!("{line} {} {}{help}", it.code.id(), it.message)
        };
        diagnostics.iter().map(describe).collect()
    }

    #[track_caller]
    fn assert_fault(&self, start: &str) {
        let faults = self.faults();
        assert!(matches!(&faults[..], [fault] if fault.starts_with(start)), "{faults:?} is not {start}");
    }
}

fn turtle(text: &str) -> String {
    [PREFIXES, text].concat()
}

fn corpus(name: &str) -> Option<Reading> {
    if !Path::new(CORPUS).is_dir() {
        crate::support::skip(&format!("there is no {CORPUS}"));
        return None;
    }
    Some(Reading::of_file(&Path::new(CORPUS).join(name)))
}

/// The counts are rdflib's, or for OWL/XML those of the declarations.
#[test]
fn published_ontologies_have_their_known_counts() {
    for (name, triples, classes, properties, individuals) in [
        ("pizza.owl", Some(2332), 99, 8, 5),
        ("wine.rdf", Some(1839), 74, 13, 161),
        ("food.rdf", Some(870), 63, 4, 45),
        ("foaf.rdf", Some(466), 12, 51, 0),
        ("sosa.ttl", Some(345), 16, 23, 1),
        ("ssn.ttl", Some(520), 11, 15, 1),
        ("sosa-data-seismograph.ttl", Some(26), 0, 0, 5),
        ("time.jsonld", Some(1296), 20, 58, 14),
        ("saref-core-3.1.1.owl", Some(902), 81, 40, 10),
        ("prov-o.ttl", Some(1146), 31, 50, 1),
        ("schemaorg-30.0.ttl", Some(17949), 1010, 1676, 540),
        ("univ-bench.owl", Some(295), 43, 31, 0),
        ("primer.rdf", Some(304), 17, 7, 5),
        ("primer.owx", None, 19, 14, 8),
        ("student-pizza-owlxml.owl", None, 47, 9, 7),
        ("student-courses.owl", Some(1009), 61, 19, 87),
        ("course-cities.ttl", Some(122), 6, 17, 3),
        ("course-cities-data.ttl", Some(914), 0, 0, 127),
    ] {
        let Some(reading) = corpus(name) else { return };
        assert_eq!(reading.faults(), [""; 0], "{name}");
        let census = reading.document.census();
        let triples = triples.unwrap_or(census.triples);
        assert_eq!(census, Census { triples, classes, properties, individuals }, "{name}");
        let has_imports = reading.document.graph.triples().len() > triples;
        assert_eq!(has_imports, ["wine.rdf", "food.rdf", "ssn.ttl"].contains(&name), "{name}");
    }
}

#[test]
fn published_files_that_cannot_be_read_fail_at_their_lines() {
    for (name, fault) in
        [("broken/dht22.ttl", "115 E1001"), ("broken/primer.ttl", "84 E1001"), ("primer.ofn", "1 E1002")]
    {
        corpus(name).inspect(|reading| reading.assert_fault(fault));
    }
}

#[test]
fn turtle_triples_are_distinct_and_keep_their_lines() {
    let text = "\n:a :p 1 ; # it's \"\"\"\n  :q \"x\"\n\n  ; :r '''two\nlines''' .\n:a :p 1, [ :q 2\n] .";
    let expected = ["2 :a :p 1", "3 :a :q \"x\"", "5 :a :r \"two\\nlines\"", "7 :a :p _:b1", "7 _:b1 :q 2"];
    assert_eq!(Reading::of(&turtle(text)).triples(), expected);
}

#[test]
fn n_triples_are_held_to_one_a_line() {
    let good = "<urn:a> <urn:p> \"é\"@en .\n_:x <urn:p> <urn:a> .";
    let expected = ["1 <urn:a> <urn:p> \"é\"@en", "2 _:x <urn:p> <urn:a>"];
    assert_eq!(Reading::of_folder(&[("a.nt", good.as_bytes())]).triples(), expected);
    Reading::of_folder(&[("a.nt", good.replace("en .", "en").as_bytes())]).assert_fault("1 E1001");
}

#[test]
fn only_a_proper_list_has_members() {
    let text =
        ":good :is (1 2 1) . :circle :is :c . :c rdf:first 1; rdf:rest :d . :d rdf:first 2; rdf:rest :d .
        :fork :is [ rdf:first 1, 2; rdf:rest () ] . :cut :is [ rdf:first 1 ] . :empty :is () .";
    let graph = Reading::of(&turtle(text)).document.graph;
    let lists = graph.with_predicate(graph.iri("http://e.org/is").unwrap()).map(|it| graph.list(it.object));
    assert_eq!(
        Vec::from_iter(lists.map(|list| list.map(|it| it.len()))),
        [Some(3), None, None, None, Some(0)]
    );
    let one = graph.find(oxrdf::Literal::from(1).as_ref().into()).unwrap();
    assert_eq!(graph.with_object(FIRST, one).count(), 5);
}

#[test]
fn xml_is_read_in_its_declared_encoding_and_with_its_entities() {
    let text = format!(
        "<?xml version='1.0' encoding='ISO-8859-1'?>\n<!DOCTYPE rdf:RDF [ <!-- <!ENTITY e 'no'> isn't -->
        <!ENTITY a '&e;a'> <!ENTITY e \"http://e.org/\"> <!ENTITY q '\"1\" > 0'> ]>\n{RDF_ROOT}
        <Pizza rdf:about='&a;' xmlns:e='&e;' e:note=\"&q;\">\n<name>café &amp;\n<![CDATA[&a;]]></name></Pizza></rdf:RDF>"
    );
    let latin = Vec::from_iter(text.chars().map(|character| character as u8));
    let wide =
        Vec::from_iter("\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes));
    for bytes in [latin, wide] {
        let expected = [r#"5 :a :note "\"1\" > 0""#, "5 :a rdf:type :Pizza", r#"6 :a :name "café &\n&a;""#];
        assert_eq!(Reading::of_folder(&[("a.owl", &bytes)]).triples(), expected);
    }
}

#[test]
fn faults_in_xml_are_at_their_lines() {
    for (doctype, body, fault) in [
        ("", "<A>\n</B></rdf:RDF>", "3 E1001"),
        ("", "<A>\n", "2 E1001 the file ends before this element is closed"),
        ("", "</rdf:RDF>\n<A/>", "3 E1001 this is outside the root element"),
        ("", "\n<x:A/></rdf:RDF>", "3 E1001"),
        ("", "<A\u{a0}rdf:ID='a'/></rdf:RDF>", "2 E1001 this tag has a no-break space"),
        ("", "<A\nname='a & b'/></rdf:RDF>", "3 E1001 this `&` starts no entity"),
        (
            "<!ENTITY owl 'x'>",
            "<A name='&olw;'/>",
            "2 E1001 the entity `olw` is not declared (did you mean `owl`?)",
        ),
        ("<!ENTITY e SYSTEM 'other.txt'>", "<A name='&e;'/>", "2 E1001 the entity `e` is external"),
        ("<!ENTITY e oops>", "", "1 E1001 this declaration is malformed"),
    ] {
        Reading::of(&format!("<!DOCTYPE rdf:RDF [{doctype}]>{RDF_ROOT}\n{body}")).assert_fault(fault);
    }
}

#[test]
fn small_files_cannot_stand_for_huge_ones() {
    for seed in ["", "ha"] {
        let levels =
            (1..12).map(|level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10)));
        let doctype = format!("<!DOCTYPE a [<!ENTITY e0 '{seed}'>{}]>", join(levels, ""));
        Reading::of(&format!("{doctype}{RDF_ROOT}\n<A name='&e11;'/></rdf:RDF>")).assert_fault("2 E1003");
        Reading::of(&format!("{doctype}{OWL_ROOT}\n<Import>&e11;</Import></Ontology>"))
            .assert_fault("2 E1003");
    }
    let names = join((0..9000).map(|number| format!(":{number}")), ",");
    Reading::of(&format!("@prefix : <urn:{}> .\n:a :b {names} .", "x".repeat(9000))).assert_fault("2 E1003");
}

#[test]
fn nesting_is_limited_where_reading_is_recursive() {
    let nest =
        |open: &str, core: &str, close: &str, depth: usize| open.repeat(depth) + core + &close.repeat(depth);
    let owl = |depth: usize| {
        let class = nest("<ObjectComplementOf>", "<Class IRI='A'/>", "</ObjectComplementOf>", depth - 2);
        format!("{OWL_ROOT}<SubClassOf><Class IRI='A'/>{class}</SubClassOf></Ontology>")
    };
    let json = |depth| nest("{\"urn:p\":", "1", "}", depth);
    tila::driver::with_stack(|| {
        assert_eq!(Reading::of(&owl(500)).triples().len(), 998);
        Reading::of(&owl(501)).assert_fault("1 E1003");
        assert_eq!(Reading::of(&json(500)).triples().len(), 500);
        Reading::of(&json(501)).assert_fault("1 E1003");
    });
    assert_eq!(
        Reading::of(&turtle(&format!(":a :p {} .", nest("[ :p\n", "1", "]", 20_000)))).document.own,
        20_001
    );
}

/// Axioms in OWL/XML, where `{A}` is a class, `{p}` an object property, `{d}` a data property and `{i}`
/// or `{j}` an individual, each beside the same in Turtle.
#[rustfmt::skip]
const AXIOMS: &[(&str, &str)] = &[
    ("<Declaration>{d}</Declaration>", ":d a owl:DatatypeProperty"),
    ("<EquivalentClasses>{A}{B}{C}</EquivalentClasses>", ":A owl:equivalentClass :B . :B owl:equivalentClass :C"),
    ("<DisjointClasses>{A}{B}</DisjointClasses>", ":A owl:disjointWith :B"),
    ("<DisjointClasses>{A}{B}{C}</DisjointClasses>", "[] a owl:AllDisjointClasses; owl:members (:A :B :C)"),
    ("<DisjointUnion>{A}{B}{C}</DisjointUnion>", ":A owl:disjointUnionOf (:B :C)"),
    ("<SubClassOf>{A}<ObjectUnionOf>{B}<ObjectOneOf>{i}</ObjectOneOf></ObjectUnionOf></SubClassOf>",
     ":A rdfs:subClassOf [ a owl:Class; owl:unionOf (:B [ a owl:Class; owl:oneOf (:i) ]) ]"),
    ("<SubClassOf><ObjectAllValuesFrom><ObjectInverseOf>{p}</ObjectInverseOf>{B}</ObjectAllValuesFrom>{A}</SubClassOf>",
     "[ a owl:Restriction; owl:onProperty [ owl:inverseOf :p ]; owl:allValuesFrom :B ] rdfs:subClassOf :A"),
    ("<ClassAssertion><ObjectMaxCardinality cardinality='2'>{p}{B}</ObjectMaxCardinality>{i}</ClassAssertion>",
     ":i a [ a owl:Restriction; owl:onProperty :p; owl:onClass :B; owl:maxQualifiedCardinality '2'^^xsd:nonNegativeInteger ]"),
    ("<ClassAssertion><DataExactCardinality cardinality='1'>{d}</DataExactCardinality>{i}</ClassAssertion>",
     ":i a [ a owl:Restriction; owl:onProperty :d; owl:cardinality '1'^^xsd:nonNegativeInteger ]"),
    ("<SubObjectPropertyOf><ObjectPropertyChain>{p}{p}</ObjectPropertyChain>{p}</SubObjectPropertyOf>",
     ":p owl:propertyChainAxiom (:p :p)"),
    ("<DataPropertyRange>{d}<DatatypeRestriction><Datatype abbreviatedIRI='xsd:string'/>\
      <FacetRestriction facet='facet'><Literal>a</Literal></FacetRestriction></DatatypeRestriction></DataPropertyRange>",
     ":d rdfs:range [ a rdfs:Datatype; owl:onDatatype xsd:string; owl:withRestrictions ([ :facet 'a' ]) ]"),
    ("<HasKey>{A}{p}{d}</HasKey>", ":A owl:hasKey (:p :d)"),
    ("<ObjectPropertyAssertion><ObjectInverseOf>{p}</ObjectInverseOf>{i}{j}</ObjectPropertyAssertion>", ":j :p :i"),
    ("<DataPropertyAssertion>{d}<AnonymousIndividual nodeID='x'/><Literal xml:lang='EN'>a &lt; b</Literal></DataPropertyAssertion>",
     "[] :d 'a < b'@en"),
    ("<NegativeObjectPropertyAssertion>{p}{i}{j}</NegativeObjectPropertyAssertion>",
     "[] a owl:NegativePropertyAssertion; owl:sourceIndividual :i; owl:assertionProperty :p; owl:targetIndividual :j"),
    ("<TransitiveObjectProperty><Annotation><AnnotationProperty IRI='see'/><IRI>A</IRI></Annotation>{p}</TransitiveObjectProperty>",
     ":p a owl:TransitiveProperty . [] a owl:Axiom; :see :A;
      owl:annotatedSource :p; owl:annotatedProperty rdf:type; owl:annotatedTarget owl:TransitiveProperty"),
];

fn owl_xml(axioms: &str) -> String {
    let entities =
        [("ABC", "Class"), ("p", "ObjectProperty"), ("d", "DataProperty"), ("ij", "NamedIndividual")];
    let entities = entities.into_iter().flat_map(|(names, tag)| names.chars().map(move |name| (name, tag)));
    let write =
        |text: String, (name, tag)| text.replace(&format!("{{{name}}}"), &format!("<{tag} IRI='{name}'/>"));
    format!("{OWL_ROOT}\n{}</Ontology>", entities.fold(axioms.into(), write))
}

#[test]
fn owl_xml_gives_the_triples_of_the_same_axioms_in_turtle() {
    for (axiom, triples) in AXIOMS {
        let expected = Reading::of(&turtle(&format!(": a owl:Ontology . {triples} .")));
        assert_eq!(Reading::of(&owl_xml(axiom)).statements(), expected.statements());
    }
}

#[test]
fn faults_in_owl_xml_name_the_element() {
    for (axiom, fault) in [
        ("<SubclassOf/>", "2 E1001 expected an axiom, found `SubclassOf` (did you mean `SubClassOf`?)"),
        ("<SubClassOf>{A}</SubClassOf>", "2 E1001 `SubClassOf` takes 2 operands, and has 1"),
        ("<SubClassOf>{A}\n{p}</SubClassOf>", "3 E1001 expected a class, found `ObjectProperty`"),
        ("<Declaration><Class/></Declaration>", "2 E1001 `Class` needs the attribute `IRI`"),
        (
            "<Declaration><Class abbreviatedIRI='x:A'/></Declaration>",
            "2 E1001 the prefix `x:` is not declared",
        ),
    ] {
        Reading::of(&owl_xml(axiom)).assert_fault(fault);
    }
}

const JSON_LD: &str = r#"{ "@context": { "e": "http://e.org/", "@vocab": "http://e.org/" }, "@graph": [
    { "@id": "e:a",
      "@type": "Pizza",
      "part": [ { "size": 1 },
                { "size": 2 } ],
      "like": { "@id": "e:b" } },
    { "size": 3, "@id": "http://e.org/b" } ] }"#;

#[test]
fn json_ld_triples_have_the_lines_of_their_keys() {
    let parts = ["4 _:b1 e:size 1", "4 e:a e:part _:b1", "4 e:a e:part _:b2", "5 _:b2 e:size 2"];
    let expected =
        [&["3 e:a rdf:type e:Pizza"][..], &parts, &["6 e:a e:like e:b", "7 e:b e:size 3"]].concat();
    assert_eq!(Reading::of(JSON_LD).triples(), expected);
    Reading::of(&JSON_LD.replace("\"Pizza\",", "\"Pizza\"")).assert_fault("4 E1001");
}

#[test]
fn a_context_is_read_from_a_local_copy() {
    let data = (
        "a.jsonld",
        &br#"{ "@context": "https://example.invalid/v1/terms", "@id": "urn:a", "size": 1 }"#[..],
    );
    let context = ("terms.jsonld", &br#"{ "@context": { "size": "urn:size" } }"#[..]);
    assert_eq!(Reading::of_folder(&[data, context]).triples(), ["1 <urn:a> <urn:size> 1"]);
    Reading::of_folder(&[data]).assert_fault("1 E1004");
    Reading::of_folder(&[data, ("terms.jsonld", br#"{ "@context": "terms" }"#)]).assert_fault("1 E1001");
}

#[test]
fn what_a_file_refers_to_is_never_fetched() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/other", server.local_addr().unwrap());
    for (text, fault) in [
        (turtle(&format!(": owl:imports <{url}> .")), "1 W1005"),
        (format!(r#"{{ "@context": "{url}" }}"#), "1 E1004"),
        (
            format!("<!DOCTYPE a SYSTEM '{url}' [<!ENTITY e SYSTEM '{url}'>]>{RDF_ROOT}&e;</rdf:RDF>"),
            "1 E1001",
        ),
    ] {
        Reading::of_folder(&[("a.owl", text.as_bytes())]).assert_fault(fault);
    }
    assert_eq!(server.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn imports_are_found_by_iri_version_catalog_and_path_and_may_be_circular() {
    let catalog =
        "<catalog xmlns='urn:c'><group><uri name='http://e.org/listed' uri='z.ttl'/></group></catalog>";
    let texts = [
        (
            "main.ttl",
            turtle(
                ":main a owl:Ontology; owl:imports :one, :v2, :listed, <by%20path.txt>, rdfs: . _:x :in 0 .",
            ),
        ),
        (
            "one.ttl",
            turtle(":decoy a owl:Ontology; owl:priorVersion :one . :one a owl:Ontology . _:x :in 9 ."),
        ),
        ("deep/x.ttl", turtle("<http://e.org/one#> a owl:Ontology; owl:imports :main . _:x :in 1 .")),
        ("y.owl", turtle(":two a owl:Ontology; owl:versionIRI :v2; owl:imports :one . _:x :in 2 .")),
        ("z.ttl", turtle("_:x :in 3 .")),
        ("by path.txt", turtle("_:x :in 4 .")),
        ("catalog-v001.xml", catalog.into()),
        ("broken.ttl", "Ontology ???".into()),
    ];
    let reading = Reading::of_folder(&texts.each_ref().map(|(name, text)| (*name, text.as_bytes())));
    let marks = reading.triples().into_iter().filter(|triple| triple.contains(" :in "));
    assert_eq!(join(marks, ", "), "1 _:b1 :in 1, 1 _:b2 :in 2, 1 _:b3 :in 3, 1 _:b4 :in 4, 1 _:x :in 0");
    assert_eq!(reading.document.own, 7);
}

#[test]
fn an_error_in_an_import_is_reported_in_that_file() {
    let [main, other] = [": owl:imports :other .", ":other a owl:Ontology .\n\n:a :b ."].map(turtle);
    let reading = Reading::of_folder(&[("a.ttl", main.as_bytes()), ("b.ttl", other.as_bytes())]);
    reading.assert_fault("3 E1001");
    assert!(reading.sources.file(reading.document.diagnostics[0].span()).name.ends_with("b.ttl"));
}

#[test]
fn each_slip_is_reported_once_with_what_was_meant() {
    let text = ":Pizza a owl:Class . :Food a owl:Class . :Dish a owl:Class . :topping a owl:ObjectProperty .
        :a a :Piza, <urn:foreign:Class> . :b a :Piza; <urn:foreign:property> 1 .
        :a :toping :b .
        :Food owl:unionOf (:Dish <https://e.org/Pizza>) .
        :Food owl:subClassOf :Dish; rdfs:lable '1'^^xsd:Integer; rdf:_1 :a .
        :topping a owl:DatatypeProperty; rdfs:range 'Food' .
        :Pizza rdfs:subClassOf :Dish . :Dish rdfs:subClassOf :Food .
        :Food rdfs:subClassOf :Pizza .";
    let expected = [
        "2 W1006 the class `:Piza` is never declared (did you mean `:Pizza`?)",
        "3 W1006 the property `:toping` is never declared (did you mean `:topping`?)",
        "4 W1006 the class `<https://e.org/Pizza>` is never declared (did you mean `:Pizza`?)",
        "5 W1007 `owl:subClassOf` is no term of owl (did you mean `rdfs:subClassOf`?)",
        "5 W1007 `rdfs:lable` is no term of rdfs (did you mean `rdfs:label`?)",
        "5 W1007 `xsd:Integer` is no term of xsd (did you mean `xsd:integer`?)",
        "6 W1008 `:topping` is both an object property and a datatype property",
        "6 W1008 \"Food\" is a literal, where a class is needed (write its IRI; in RDF/XML, with `rdf:resource`)",
        "8 W1009 `:Food`, `:Pizza` and `:Dish` form a subclass cycle, which makes them equivalent \
         (remove one step, or say `owl:equivalentClass` if that is meant)",
    ];
    let reading = Reading::of(&turtle(text));
    assert_eq!(reading.describe(&reading.document.slips()), expected);
}

#[test]
fn progress_follows_the_reading() {
    let (progress, text) = (Progress::default(), format!("<urn:a> <urn:b> 1 .{}", "\n".repeat(19)));
    rdf::read_text(Path::new("a.ttl"), text, &mut Sources::default(), Imports::Ignore, &progress);
    assert_eq!(progress.describe(), "reading a.ttl, 50%");
}

#[test]
fn no_damage_to_a_file_panics() {
    let element = "<A rdf:about='&e;'><p rdf:parseType='Collection'><B/></p><q>é</q></A>";
    let samples = [
        turtle(&join(AXIOMS.iter().map(|(_, triples)| format!("{triples} .")), "\n")),
        owl_xml(&join(AXIOMS.iter().map(|(axiom, _)| axiom), "\n")),
        format!("<!DOCTYPE a [<!ENTITY e 'urn:é'>]>{RDF_ROOT}{element}</rdf:RDF>"),
        JSON_LD.into(),
    ];
    let damage = |random: &mut Random| {
        let mut text = Vec::from_iter(random.pick(&samples).chars());
        for _ in 0..=random.below(3) {
            let at = random.below(text.len() + 1);
            let end = text.len().min(at + random.pick(&[0, 0, 1, 9, 9999]));
            let insert = random
                .pick(&["", "é", "\\", "\"", "'''", "<", ">", "/", "&", "\n", "{", "]", "<!", ":", "#"]);
            text.splice(at..end, insert.chars());
        }
        String::from_iter(text)
    };
    for_each_seed(2000, damage, |text| {
        let Reading { document, sources } = Reading::of(text);
        for diagnostic in document.slips().into_iter().chain(document.diagnostics) {
            let report = Report { diagnostic, sources: sources.clone() };
            assert!(report.draw(false).contains(report.to_json()["code"].as_str().unwrap()));
        }
    });
}
