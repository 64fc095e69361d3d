//! Random content. Nothing may panic, and the cache may never change an answer.

use std::cell::RefCell;

use tila::driver::logs::content::Verdict;

use super::{SHOP, file, marked, message, with};
use crate::support::{Random, for_each_seed, join};

const SL: [&str; 8] = [
    "( ( owns ( agent-identifier :name a :addresses ( sequence b ) ) ( cd :serial-id 1 :title x :tracks ( set ( track :name y :duration 9 ) ) ) ) )",
    "( ( = ( all ( sequence ?x ?y ) ( weight ?x ?y ) ) ( set ( sequence pear 1 ) ) ) )",
    "( ( forall ?x ( implies ( in-stock ?x ) ( B a ( exists ?y ( and ( weight ?x ?y ) ( > ?y 2 ) ) ) ) ) ) )",
    "( ( result ( action a ( restock :fruit pear :low 1 :high 2 ) ) 3 ) )",
    "( ( ; ( action a ( sell a ( item 1 ) ) ) ( action df ( register ( df-agent-description ) ) ) ) ( not open ) )",
    "( ( iota ( price :value ?x :currency euro ) ( or ( weight pear ?x ) ( done ( action a ( sell a ( item 1 ) ) ) open ) ) ) )",
    "( ( costs ( item 1 ) ( price 2.5 dollar ) ) )",
    "x ( :type track :id f :attributes ( ( name y ) ( duration 9 ) ) )",
];
const TIL: [&str; 3] = [
    "\\w \\t [ 'Costs@wt [ 'Item '1 ] [ 'Price '2.5 'Euro ] ]",
    "[ 'Exist \\x [ 'And [ 'InStock@wt x ] [ '> [ 'Weight@wt 'Pear ] '1 ] ] ]",
    "[ 'Cd '1 '\"x\" [ 'ListOf [ 'Track '\"y\" '9 ] ] ]",
];
const JSON: [&str; 2] = [
    r#"{ "@type" : "Cd" , "serial_id" : 1 , "title" : "x" , "tracks" : [ { "name" : "y" , "duration" : 9 } ] }"#,
    r#"{ "@closure" : [ { "@variable" : "x" } ] , "body" : { "@plain" : "In" , "parts" : [ { "@variable" : "x" } , { "@value" : [ 1 ] } ] } }"#,
];
const ODD: [&str; 24] = [
    "\"",
    "\"é\\\"\"",
    "#2\"é",
    "#1\"é",
    "#99999999999999999999\"",
    "??m",
    "?",
    ":",
    "-",
    "-0x1F",
    "1e999",
    "0",
    "-7",
    "99999",
    "true",
    "20250230T000000000Z",
    "+00000000T000100000",
    "20250101T000000000",
    "plum",
    "'Plum",
    "'0",
    "žluť",
    "\u{FEFF}",
    "()",
];

/// Changes a few words of a text, most often for others of its language.
fn mutant(random: &mut Random, texts: &[&'static str]) -> String {
    let mut words: Vec<&str> = random.pick(texts).split(' ').collect();
    let is_bracket = |word: &str| "()[]{}:,".contains(word);
    for _ in 0..random.below(4) {
        let (at, others) = (random.below(words.len()), random.pick(texts).split(' ').collect::<Vec<_>>());
        let other = if random.one_in(2) { random.pick(&ODD) } else { random.pick(&others) };
        match random.below(10) {
            0 => _ = words.remove(at),
            1 => words.insert(at, other),
            _ if is_bracket(words[at]) || is_bracket(other) => {}
            _ => words[at] = other,
        }
    }
    join(words, " ")
}

#[test]
fn a_cached_answer_is_the_checkers() {
    let make = |random: &mut Random| {
        let (language, texts) = random.pick(&[
            ("fipa-sl", &SL[..7]),
            ("fipa-sl", &SL[..7]),
            ("", &SL[7..]),
            ("til", &TIL),
            ("json", &JSON),
        ]);
        format!("{language}|{}", mutant(random, texts))
    };
    with(file(SHOP), |contents| {
        let contents = RefCell::new(contents);
        let fresh = std::cell::Cell::new(0);
        for_each_seed(3000, make, |case| {
            let ((language, text), mut contents) = (case.split_once('|').unwrap(), contents.borrow_mut());
            let finding = contents.check(message("unlisted", language, text));
            // The performative is part of the outline, so a new one goes to the checker.
            let performative = format!("unlisted-{}", fresh.replace(fresh.get() + 1));
            assert_eq!(
                marked(text, &finding),
                marked(text, &contents.check(message(&performative, language, text)))
            );
            contents.meaning(message("unlisted", language, text));
        });
    });
}

#[test]
fn nesting_is_checked_up_to_its_limit() {
    with(file(SHOP), |contents| {
        for (open, close) in
            [("(not ", ")"), ("(B a ", ")"), ("(forall ?x (or (in-stock ?x) ", "))"), ("(equiv open ", ")")]
        {
            let nested = |depth: usize| {
                format!("({}open{})", open.repeat(depth / close.len()), close.repeat(depth / close.len()))
            };
            let verdicts =
                [198, 202].map(|depth| contents.check(message("inform", "fipa-sl", &nested(depth))).verdict);
            assert_eq!(verdicts, [Verdict::Checked, Verdict::Malformed], "{open}");
        }
    });
}
