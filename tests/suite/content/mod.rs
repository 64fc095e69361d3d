//! The content of messages. In a text, `«…»` marks where its one diagnostic must point.

mod corpus;
mod random;

use std::path::Path;

use tila::driver::logs::content::{Content, Contents, Finding, Verdict};
use tila::driver::{self, Checked, Transcript, World};

use crate::support::{drawn, fenced, read};

const SHOP: &str = "examples/content/shop.agent";

fn with<T>(mut ontology: Option<Checked>, test: impl FnOnce(&mut Contents) -> T) -> T {
    ontology.iter().for_each(|it| assert!(!it.has_errors(), "{}", drawn(it.reports())));
    let mut host = Transcript::new(World::simulated(0, Vec::new()));
    driver::with_stack(|| test(&mut Contents::new(ontology.as_mut(), &mut host)))
}

fn file(path: &str) -> Option<Checked> {
    Some(tila::driver::check_imports(&[path.into()]))
}

fn program(text: &str) -> Option<Checked> {
    Some(driver::check_text(Path::new("test.agent"), text.into()))
}

fn message<'a>(performative: &'a str, language: &'a str, text: &'a str) -> Content<'a> {
    Content {
        performative,
        language: Some(language).filter(|it| !it.is_empty()),
        ontology: None,
        declared: None,
        text,
    }
}

/// The text with its diagnostics marked, and then their codes and words.
fn marked(text: &str, finding: &Finding) -> String {
    let mut shown = text.to_string();
    if let Some(first) = finding.diagnostics.first() {
        shown.insert(first.range.end, '»');
        shown.insert(first.range.start, '«');
    }
    let words = finding.diagnostics.iter().map(|it| &it.diagnostic);
    let words =
        words.map(|it| format!(" -- {} {} {}", it.code.id(), it.message, it.help.as_deref().unwrap_or("")));
    shown
        + &words.collect::<String>()
        + if finding.verdict == Verdict::Unchecked { " -- unchecked" } else { "" }
}

/// Each line is a performative and a text, and after ` -- ` how its diagnostic starts. All are checked
/// twice, since the second answer comes from the cache.
#[track_caller]
fn expect(ontology: Option<Checked>, language: &str, lines: &str) {
    let mut wrong = Vec::new();
    with(ontology, |contents| {
        let lines = || lines.lines().map(str::trim).filter(|line| !line.is_empty());
        for line in lines().chain(lines()) {
            let (performative, expected) = line.split_once(' ').unwrap();
            let text = expected.split(" -- ").next().unwrap().replace(['«', '»'], "");
            let content = message(performative, language, &text);
            let finding = contents.check(content);
            let found = marked(&text, &finding);
            if !found.starts_with(expected)
                || found.matches(" -- ").count() != expected.matches(" -- ").count()
            {
                wrong.push(format!("{performative} {found}"));
            } else if finding.verdict == Verdict::Checked && contents.meaning(content).is_none() {
                wrong.push(format!("{performative} {found} has no meaning"));
            }
        }
    });
    assert!(wrong.is_empty(), "these came out instead:\n{}", wrong.join("\n"));
}

#[test]
fn sl_is_held_to_the_ontology() {
    expect(
        file(SHOP),
        "fipa-sl",
        r#"
        inform ((OWNS (agent-identifier :name a@b) (CD :serialID 1 :TITLE Dune :tracks (set (track :name "x y")))))
        inform ((owns ann (cd 1 "Plum")) (in-stock pear) open (open) true)
        inform ((costs (item :serial-id 1) (price :value 3 :currency EURO)))
        inform ((cd :serial-id 1 :title "a \" b" :X-note (anything at all)))
        inform ((costs :price (price :value 3 :currency euro) :item (item 1)))
        inform ((weight pear 3) (> (weight plum) (+ 1.5 2)) (member pear (set pear plum)))
        inform ((owns ann (cd :serial-id «one» :title x))) -- E0301 expected `Int`, found `Text`
        inform ((owns annabel (cd :serial-id «"twenty two"» :title x))) -- E0301
        inform ((owns ann (cd :serial-id 1 :title «42»))) -- E0301 expected `Text`, found `Int`
        inform ((owns ann (cd :serial-id 1 «:titel» x))) -- E0203 `Cd` has no slot `titel` did you mean `title`?
        inform ((owns ann «(cd :serial-id 1)»)) -- E0302 `Cd` also needs `title`
        inform ((owns ann «(track :name x)»)) -- E0301 expected `Item`, found `Track`
        inform ((«ownz» ann (item 1))) -- E0201 unknown predicate `ownz` did you mean `Owns`?
        inform («(owns ann)») -- E0302
        inform ((in-stock «apple»)) -- E0201 unknown individual `apple`
        inform ((in-stock «quince»)) -- E0201 unknown individual `quince`
        inform ((price :value 1 :currency «yen»)) -- E0201 unknown `Currency` `yen`
        inform ((price :value 1 :currency «visa»)) -- E0201 unknown `Currency` `visa`
        inform ((weight pear «heavy»)) -- E0301
        inform ((not «3»)) -- E0301
        query-if ((forall ?x (implies (in-stock ?x) (exists ?t (and (weight ?x ?t) (> ?t 0))))))
        query-if ((forall ?n (equiv (> ?n 3) (< 3 ?n))))
        query-if ((exists ?x (and (in-stock ?x) (costs «?x» (price 1 euro))))) -- E0301
        query-if ((in-stock «?x»)) -- W1803 nothing binds `?x`
        query-if ((B ??agent ??formula))
        query-ref ((iota ?p (costs (cd :title ?p) (price 1 euro))))
        query-ref ((all (sequence ?x ?y) (weight ?x ?y)))
        query-ref ((any (price :value ?v :currency euro) (weight pear ?v)))
        inform ((= (iota ?c (costs (item 1) (price :value 2 :currency ?c))) dollar))
        inform ((= (all (sequence ?x ?y) (weight ?x ?y)) (set (sequence pear 1) (sequence plum 2.5))))
        inform ((= (sequence) (all ?x (in-stock ?x))))
        inform ((= (iota ?x (weight pear ?x)) «heavy»)) -- E0301 cannot compare `Real` and `Text`
        inform ((I ann (exists ?w (B bob (weight pear ?w)))))
        inform ((exists ?x (and (B bob (in-stock ?x)) (> ?x «3»)))) -- E0301
        inform ((B ann (in-stock «3»))) -- E0301
        inform ((B «3» open)) -- E0301
        request ((action bob (SELL :buyer ann :item (item 1) :creditcard (creditcard :type VISA :number 1 :expirationdate 20270102T090952338Z))))
        request ((; (action a (restock :fruit pear :high 2)) (| (action a (sell a (item 1))) (action b (sell a (item 2))))))
        request ((action bob «(item 1)»)) -- E0301 expected `Action`, found `Item`
        inform ((result (action a (restock :fruit pear :high 2)) 7))
        inform ((result (action a (restock :fruit pear :high 2)) «seven»)) -- E0301
        inform ((done (action a (sell a (item 1))) open) (feasible (action a (sell a (item 1)))))
        inform ((done «(in-stock pear)»)) -- E0301
        "#,
    );
}

#[test]
fn each_message_of_an_outline_has_its_own_literals_tested() {
    expect(
        file(SHOP),
        "fipa-sl",
        r#"
        inform ((track :name a :duration «0»)) -- E0305 this value is outside what `Track` allows for `duration`
        inform ((track :name abc :duration 3600))
        inform ((track :name "é é" :duration «3601»)) -- E0305
        inform ((costs (item 1) (price :value «-1» :currency euro))) -- E0305
        query-ref ((iota ?n (owns a (cd :title ?n :tracks (sequence (track :name ?n :duration «9999»)))))) -- E0305
        request ((action a (restock :fruit pear :low 2 :high 3)))
        request ((action a «(restock :fruit plum :low 20 :high 3)»)) -- E0305 this `Restock` breaks a constraint
        request ((action a «(restock :fruit plum :high 0)»)) -- E0305
        "#,
    );
    let ontology = "enum Size { Small, Large }\nconcept Part { size: Size }\n\
        concept Order { code: Text; parts: List(Part); at: Time; require Count(code) = 3; require Part(Small) in parts; require at > Epoch }";
    expect(
        program(ontology),
        "fipa-sl",
        "inform ((order abc (sequence (part small)) 20200101T000000000Z))
        inform («(order abcd (sequence (part small)) 20200101T000000000Z)») -- E0305
        inform («(order abc (sequence (part large)) 20200101T000000000Z)») -- E0305
        inform («(order abc (sequence (part small)) 19600101T000000000Z)») -- E0305",
    );
}

#[test]
fn an_outline_is_checked_once() {
    with(file(SHOP), |contents| {
        for number in 1..2000 {
            let (fruit, currency) = (["pear", "PLUM"][number % 2], ["euro", "Dollar"][number / 2 % 2]);
            let sl = format!(
                "((in-stock {fruit}) (costs (cd {number} \"t {number}\") (price {number}.5 {currency})))"
            );
            let til = format!("['Owns@wt ['AgentOf '\"a\"] ['Cd '{number} '\"t {number}\"]]");
            for content in [message("inform", "fipa-sl", &sl), message("inform", "til-script", &til)] {
                assert_eq!(contents.check(content).verdict, Verdict::Checked, "{}", content.text);
            }
        }
        assert_eq!(contents.checks(), 2);
    });
}

#[test]
fn the_performative_must_fit() {
    expect(
        file(SHOP),
        "fipa-sl",
        "inform («(action a (sell a (item 1)))») -- E1802 `inform` takes a proposition, but this is an action
        request («(in-stock pear)») -- E1802 `request` takes an action, but this is a proposition
        request («(item :serial-id 1)») -- E1802
        query-ref («(in-stock pear)») -- E1802
        query-if («(iota ?x (in-stock ?x))») -- E1802
        tell («(sell :buyer a :item (item 1))») -- E1802
        cfp ((action a (sell a (item 1))) (any ?p (costs (item 1) ?p)))
        refuse ((action a (sell a (item 1))) (not open))
        refuse (open «(action a (sell a (item 1)))») -- W1803
        not-understood (unrecognised-value content)",
    );
}

#[test]
fn syntax_is_checked_without_an_ontology() {
    expect(
        None,
        "fipa-sl0",
        r#"
        inform ((anything goes)) -- unchecked
        inform «(»not sl -- E1801 this `(` is never closed
        inform «(price pear 3)» -- E1801 this content lacks its outer parentheses
        inform ((p (f 1 «:y» 2))) -- E1801 arguments go either
        inform ((p (f «:x» :y 2))) -- E1801 `:x` has no value
        inform ((p «"open))» -- E1801 this string is never closed
        inform ((p «20250230T000000000Z»)) -- E1801 there is no such date
        inform ((iota «x» (p x))) -- E1801 `iota` binds a variable
        inform («(not a b)») -- E1801 `not` takes 1 operand, but is given 2
        inform ((p a)) «)» -- W1803 this comes after the content's last `)`, and is ignored  -- unchecked
        inform ((«not» (p a))) -- W1803 SL0 does not have this the whole language is called `fipa-sl` -- unchecked
        "#,
    );
    expect(file(SHOP), "prolog", "inform p(a -- unchecked");
    expect(file(SHOP), "", "inform ((ownz a)) -- unchecked");
}

#[test]
fn til_script_is_held_to_the_ontology() {
    expect(
        file(SHOP),
        "TIL-Script",
        r#"
        inform \w\t['InStock@wt 'Pear].
        inform [\w: World [\t: Time ['= ['Weight@wt 'Plum] '2]]]
        inform ['Costs@wt ['Cd '1 '"{a" ['ListOf ['Track '"x" '3]]] {Price '2.5 'Euro}]
        inform ['Costs@wt (Item(serial_id: 1)) (Price(value: 2, currency: Dollar))]
        inform \w\t['InStock@wt «'3»] -- E0301 expected `Indiv`, found `Int`
        inform ['InStock@wt «x»] -- E0201
        inform ['Track '"x" «'0»] -- E0305
        inform ['Track '"xyz" '10]
        inform ['Price «(-2)» 'Euro] -- E0305
        inform «['+ '1 '2]» -- E1802
        inform ['InStock@wt 'Pear«)» -- E1801
        query-ref \w\t['Sing \x:indiv['InStock@wt x]]
        query-if ['ForAll [\n: Int ['> ['+ n '1] n]]]
        request ['Restock 'Pear '1 '2]
        request «\w\t'Open@wt» -- E1802
        "#,
    );
    expect(
        file("tests/programs/tils/imported/people.tils"),
        "til-script",
        r"inform \w\t['Likes@wt 'Ada 'Mayor@wt]
        inform ['IsLiked 'Bob]
        inform ['Likes@wt 'Ada «'1»] -- E0301",
    );
    expect(
        file("tests/programs/tils/imported/people.tils"),
        "fipa-sl",
        "inform ((likes ada mayor) (age bob 3) raining (is-liked bob) (= mayor ada))
        inform ((is-liked «3»)) -- E0301",
    );
}

#[test]
fn json_is_held_to_the_ontology() {
    expect(
        file(SHOP),
        "json",
        r#"
        inform {"@type":"Costs","item":{"serialId":1},"price":{"value":2,"currency":"EURO"}}
        inform {"type":"Track","name":"x"}
        inform {"Track":{"name":«3»}} -- E0301 at `Track.name`: expected `Text`, found 3
        inform {"@type":"Cd","serial_id":1,"title":"t","tracks":[«{"name":"x","duration":0}»]} -- E0305
        inform {"@type":«"Trak"»} -- E0201 `Trak` is not declared; did you mean `Track`?
        inform {"a": «]» -- E1801 this is not JSON
        inform {"whatever": 1} -- unchecked
        inform 3
        request «{"@type":"Item","serial_id":1}» -- E1802
        request {"@type":"Restock","fruit":"Pear","high":2}
        inform «{"@apply":[{"@entity":"Not","scope":"Library"},{"@value":1}]}» -- E0301
        inform {"@apply":[{"@entity":"Not","scope":"Library"},{"@value":true}]}
        "#,
    );
}

#[test]
fn owl_rules_arguments_out() {
    let pets = || file("examples/ontologies/pets.ttl");
    expect(
        pets(),
        "fipa-sl",
        "inform ((owns ada rex) (age rex 3) (dog rex))
        inform ((owns «rex» ada)) -- E1302 `rex` can never be the subject of `Owns`  -- E1302
        inform ((person «rex»)) -- E1302
        query-if ((person rex))
        inform ((owns bob (dog :age 3)))
        inform ((person :owns (set rex (dog :age «old»)))) -- E0301
        inform ((owns bob (dog «:aeg» 3))) -- E0201 unknown property `aeg` did you mean `Age`?",
    );
    expect(
        pets(),
        "json",
        r#"inform {"@type":"Owns","subject":"Ada","object":"Rex"}
        inform «{"@type":"Owns","subject":"Rex","object":"Rex"}» -- E1302"#,
    );
}

#[test]
fn zeus_facts_are_held_to_their_restrictions() {
    expect(
        file("examples/ontologies/lamps.ont"),
        "",
        "inform result g1 (:type Lamp :id f1 :modifiers 0 :attributes ((unit_cost 5)(plug UK)(level ?v1)))
        inform result g22 (:type Lamp :id f22 :modifiers 0 :attributes ((unit_cost 5)(plug «EU»)(level ?v22))) -- E0305
        cfp (:id g :type true :fact (:type Lamp :id f :modifiers 1 :attributes ((level > 3)(number «many»)))) -- E0301
        cfp (:fact (:type «Lump» :id f :modifiers 1 :attributes ())) -- E0201
        inform (:type money :id f :modifiers 1 :attributes ((«amont» 1.5))) -- E0203
        inform (:type money :id f :modifiers 1 :attributes («amount»)) -- E1801
        query-ref address_of someone -- unchecked",
    );
}

#[test]
fn the_manuals_examples_are_true() {
    let pages = read("spec/content.md") + &read("spec/errors.md");
    for (fence, language) in [("sl", "fipa-sl"), ("til-script", "til-script"), ("json-content", "json")] {
        let examples = fenced(&pages, fence).concat();
        assert!(!examples.is_empty());
        expect(file(SHOP), language, &examples);
    }
}

#[test]
fn an_ontology_may_be_written_in_other_ways() {
    let ontology = "concept AID { name: Text }\nconcept Book { first_name: Text; lent: Duration? }\n\
        concept Costs { book: Book; price: Int in 1..100 }\nrelation Owns(owner: AID, book: Book)\n\
        role Buyer { }\nagent Clerk { }\nrelation Knows(name: Text, buyer: Buyer, stock: Map(Text, Int))\n\
        action Register { book: Book }\naction Relay { what: Action; claim: *Bool }\nconcept Search { n: Int }\n\
        recipe Burn() -> Bool { assert Search(1); True }";
    expect(
        program(ontology),
        "fipa-sl",
        "inform ((owns (agent-identifier :name a :addresses (sequence x)) (book :first-name b :lent +00000007T000000000)))
        query-ref ((iota ?x (COSTS (book :firstName b) ?x)))
        query-if ((forall ?b (exists ?p (implies (costs ?b ?p) (costs ?b «100»))))) -- E0305
        inform ((knows (agent-identifier :name a) (agent-identifier :name b) (set (sequence tea 3))))
        request ((action clerk (register :book (book b))))
        request ((action clerk (relay (action a (register (book b))) (= 1 1))))
        request ((action clerk «(search 1)»)) -- E0301
        inform («(burn)») -- E0401",
    );
}

#[test]
fn a_name_that_is_declared_twice_is_told_by_its_fields() {
    expect(
        program("relation Doing(step: Int)"),
        "tila-json",
        r#"inform {"@type":"Doing","step":1}
        inform {"@type":"Doing","task":«1»} -- E0301 at `task`: expected `Task`"#,
    );
}

#[test]
fn the_table_of_meanings_is_true() {
    let page = read("spec/content.md");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `(")?.split_once("` | `"));
    with(file(SHOP), |contents| {
        let found = rows.map(|(sl, rest)| {
            let text = format!("(({})", sl.replace("\\|", "|"));
            let meaning = contents.meaning(message("", "fipa-sl", &text)).unwrap_or_default();
            if rest.starts_with(&format!("{meaning}`")) {
                String::new()
            } else {
                format!("| `({sl}` | `{meaning}` |\n")
            }
        });
        let found: Vec<String> = found.collect();
        assert!(found.len() > 10 && found.concat().is_empty(), "{}", found.concat());
    });
}

/// A run's log holds `tila-json`, which must pass against the program.
#[test]
fn whatever_a_program_can_send_passes() {
    let declarations = "enum Tree(a) { Leaf, Node(value: a) }\nindividual Rex\nrelation Near(a: Indiv, b: Int)\n\
        concept Box { size: Int in 0..9; inner: Construction? }\naction Ask { box: Box } -> Int\n\
        agent Clerk { }\nagent Probe(key id: Int) { }\nfn Twice(n: Int) -> Int { 2 * n }\n";
    let constructions = [
        r#"'(2.0 * 0 = 0.5 or "a{1}" = "b")"#,
        "'(\\x: Int => [Twice(n) for n in 1..=x, not Near(Rex, n)])",
        "'(x + 1)",
        "'(\\w\\t['Exist \\n ['Near@wt 'Clerk n]])",
        "'(Box(size: 1, inner: '(Node(1s))).size)",
        "'(rule Near(Rex, n) if Near(Clerk, n), n > 1)",
        "'(([1: Leaf][1], exists (b: Box, b.size = 1), ^2 '(1) else 2))",
        "''Near",
    ];
    for construction in constructions {
        let mut checked = program(&format!("{declarations}Println({construction})")).unwrap();
        let compiled = checked.compile(tila::compile::Options { optimise: false });
        let compiled = compiled.unwrap_or_else(|| panic!("{}", drawn(checked.reports())));
        let mut host = Transcript::new(World::simulated(0, Vec::new()));
        let detached = tila::runtime::Detached::new(compiled.clone(), &mut host);
        let value = compiled.constants.iter().rfind(|it| tila::value::Form::of(it).is_some()).unwrap();
        let json = detached.names().json(value, &tila::types::Type::DYNAMIC);
        let nested =
            format!(r#"[{{"@type":"Ask","box":{{"size":1,"inner":{json}}}}},{{"@agent":"Probe","id":1}}]"#);
        let is_rule = construction.contains("rule");
        expect(
            Some(checked),
            "tila-json",
            &format!("request {json}\n{}", if is_rule { String::new() } else { format!("inform {nested}") }),
        );
    }
}
