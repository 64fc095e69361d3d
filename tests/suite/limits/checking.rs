//! The limits before a run.

use std::path::Path;

use tila::driver;
use tila::source::Code;

use super::{SHORT, assert_refused, limit, nested, numbered};
use crate::support::{check, drawn, run};

/// The program of the first size prints 1, and that of the second is refused.
#[track_caller]
fn assert_between(inside: usize, past: usize, code: Code, program: impl Fn(usize) -> String) {
    assert_eq!(run(&program(inside)).output, "1\n");
    assert_refused(&program(past), code);
}

#[track_caller]
fn assert_limit(row: &str, code: Code, program: impl Fn(usize) -> String) {
    assert_between(limit(row), limit(row) + 1, code, program);
}

#[test]
fn parts_of_a_type() {
    assert_limit("Parts of one type", Code::TooLarge, |parts| {
        format!("let wide = ({})\nPrintln(wide[1])", numbered("#", parts - 1, ", "))
    });
}

#[test]
fn parts_of_a_condition() {
    assert_limit("Parts of a condition", Code::TooLarge, |parts| {
        let rest = numbered("P(x)", parts - 1, ", ");
        format!("relation P(x: Int)\nassert P(1)\nfor P(x), {rest} {{ Println(x) }}")
    });
}

#[test]
fn slots_of_a_relation_and_of_a_key() {
    assert_limit("Slots of a relation", Code::TooLarge, |slots| {
        let (declared, given) = (numbered("s#: Int", slots, ", "), numbered("#", slots, ", "));
        format!("relation P({declared})\nassert P({given})\nfor P(s1: x) {{ Println(x) }}")
    });
    assert_limit("Slots of a relation", Code::TooLarge, |slots| {
        let before = numbered("s#: Int default #", slots - 1, "; ");
        format!("concept C {{ {before}; key k: Int }}\nassert C(k: 1)\nfor c: C {{ Println(c.k) }}")
    });
}

#[test]
fn slots_of_a_concept() {
    assert_limit("Slots of a concept", Code::TooLarge, |slots| {
        let inherited = numbered("s#: Int?", slots - 1, "; ");
        format!("concept Wide {{ {inherited} }}\nconcept C: Wide {{ k: Int? }}\nPrintln(C(s1: 1).s1 else 0)")
    });
}

#[test]
fn vars_of_an_agent() {
    assert_limit("Parameters and vars", Code::TooLarge, |vars| {
        format!("agent A {{\n{}\non start {{ Println(v1) }} }}", numbered("var v# = #", vars, "\n"))
    });
}

#[test]
fn registers_of_a_body() {
    let registers = limit("Registers");
    assert_between(registers - 10, registers + 1, Code::TooLarge, |holes| {
        format!("let a = 1\nPrintln(Count(\"{}\") / {holes})", "{a}".repeat(holes))
    });
}

#[test]
fn deferred_blocks_inside_one_another() {
    let program = |depth| nested("defer { ", "Println(1)", " }", depth);
    assert_limit("Deferred blocks inside", Code::TooLarge, program);
    assert_refused(&program(100), Code::TooLarge);
}

#[test]
fn deferred_blocks_on_the_ways_out() {
    assert_limit("Deferred blocks that", Code::TooLarge, |ways| {
        format!(
            "let a = 0\nloop {{\ndefer {{ Println(1) }}\n{}\n}}",
            numbered("if a = # { break }", ways, "\n")
        )
    });
    let both = numbered("defer { Print(#) }; if a = # { break }", 1500, "\n");
    assert_refused(&format!("let a = 0\nloop {{\n{both}\n}}"), Code::TooLarge);
}

/// A function that shifts a new type into its parameters needs a copy for each pattern of two.
#[test]
fn copies_of_generic_functions() {
    let most = limit("Copies of generic").ilog2() as usize;
    assert_between(most - 2, most + 1, Code::TooLarge, |width| {
        let rest = numbered("x§", width - 1, ", ");
        let body = format!("if n = 0 {{ 1 }} else {{ F(0, {rest}, 1) * F(0, {rest}, \"\") }}");
        let (parameters, arguments) = (numbered("x#: t#", width, ", "), numbered("#", width, ", "));
        format!("fn F(n: Int, {parameters}) -> Int {{ {body} }}\nPrintln(F(1, {arguments}))")
    });
}

#[test]
fn states_of_a_protocol() {
    assert_limit("States of a protocol", Code::BadProtocol, |states| {
        let chain = numbered("state S# { A inform -> S§ }", states - 1, "\n");
        format!(
            "protocol P {{ roles A, B\n{chain}\nstate S{} {{ B inform -> End }} }}\nPrintln(1)",
            states - 1
        )
    });
}

#[test]
fn depth_of_a_hierarchy() {
    assert_limit("Depth of a hierarchy", Code::BadDeclaration, |depth| {
        let chain = numbered("concept C§: C#", depth, "\n");
        format!("concept C0\n{chain}\nassert C{depth}\nPrintln(Count([c for c: C0]))")
    });
}

#[test]
fn count_of_an_input() {
    assert_limit("Count of one input", Code::BadProduction, |count| {
        format!(
            "concept Nail\nconcept Box\ntask Make consumes nails: {count} * Nail produces Box {{ Box }}\nPrintln(1)"
        )
    });
}

#[test]
fn nesting_in_a_script() {
    let codes = |depth: usize| {
        let script = format!("{}.", nested("'", "1", "", depth));
        let checked = driver::check_text(Path::new("test.tils"), script);
        checked.diagnostics().iter().map(|it| it.code).collect::<Vec<_>>()
    };
    let most = limit("Nesting of a construction");
    assert_eq!([codes(most), codes(most + 1)], [vec![], vec![Code::TooLarge]]);
}

#[test]
fn syntax_errors_in_a_file() {
    let most = limit("Syntax errors in one file");
    for (file, line) in [
        ("a.agent", "§\n"),
        ("a.agent", "\"a\n"),
        ("a.agent", ")\n"),
        ("a.agent", "1,2\n"),
        ("a.tils", "].\n"),
    ] {
        for (lines, gives_up) in [(most, false), (most + 1, true), (50 * most, true)] {
            let checked = driver::check_text(Path::new(file), line.repeat(lines));
            assert_eq!(checked.diagnostics().len(), most, "{line}");
            assert_eq!(drawn(checked.reports().take(1)).contains("not read to its end"), gives_up, "{line}");
        }
    }
}

#[test]
fn syntax_errors_in_a_statement() {
    let most = limit("Syntax errors in one top-level");
    let errors = |lines| check(&format!("fn F() {{\n{}}}", "let = 1\n".repeat(lines))).diagnostics().len();
    assert_eq!([most - 1, most, most + 1].map(errors), [most - 1, most, most]);
}

#[test]
fn a_huge_token_is_not_repeated() {
    let (lower, upper) = ("ž".repeat(200_000), "A".repeat(200_000));
    for program in [
        format!("let {lower} = 1\nPrintln({lower}b)"),
        format!("let x: {upper} = 1"),
        format!("import \"{upper}\""),
        format!("concept C {{ a: Int? }}\nPrintln(C({lower}: 1))"),
        format!("Println(1 {upper})"),
        "§ ".repeat(200_000),
    ] {
        let shown = drawn(check(&program).reports());
        assert!(shown.contains("test.agent:") && shown.len() < SHORT, "{} bytes", shown.len());
    }
}

#[test]
fn only_the_first_unknown_names_get_suggestions() {
    let most = limit("Unknown names");
    let checked =
        check(&format!("let temperature = 1\n{}", numbered("Println(temperature#)", most + 1, "\n")));
    let helped: Vec<bool> = checked.diagnostics().iter().map(|it| it.help.is_some()).collect();
    assert_eq!(helped[most - 1..], [true, false]);
}
