//! The limits during a run. Those that `Limits` can lower are tried in `tests/programs`.

use tila::library::{MAX_ITEMS, with_size_limit};
use tila::runtime::{Limits, Options};
use tila::value::{MAX_CONSTRUCTION, MAX_TEXT, json};

use super::{SHORT, limit, numbered};
use crate::support::{check, run, run_with};

#[test]
fn the_page_has_the_values() {
    let limits = Limits::default();
    for (row, value) in [
        ("`fuel`", limits.fuel as usize),
        ("`evaluation_fuel`", limits.evaluation_fuel as usize),
        ("`construction_fuel`", limits.construction_fuel as usize),
        ("`call_depth`", limits.call_depth),
        ("`query_depth`", limits.query_depth),
        ("`crowded_mailbox`", limits.crowded_mailbox),
        ("`full_mailbox`", limits.full_mailbox),
        ("`firings_before_message`", limits.firings_before_message as usize),
        ("`derivation.size`", limits.derivation.size as usize),
        ("`derivation.depth`", limits.derivation.depth as usize),
        ("Items in a list", MAX_ITEMS),
        ("Values in the matches", MAX_ITEMS),
        ("Bytes in a text", MAX_TEXT),
        ("Parts of what one `save`", MAX_TEXT),
        ("Parts of a construction", MAX_CONSTRUCTION),
        ("Nesting of JSON", json::MAX_DEPTH),
        ("Steps of one run of a", tila::driver::testing::Settings::default().most_steps as usize),
    ] {
        assert_eq!(limit(row), value, "{row}");
    }
}

/// What `Count` gives for each expression, or the kind of its failure.
fn counts(declarations: &str, expressions: &[String]) -> String {
    let line = |it| format!("Println(\"{{Count({it})}}\" on failure e {{ \"{{e.kind}}\" }})\n");
    run(&format!("{declarations}\n{}", String::from_iter(expressions.iter().map(line)))).output
}

#[test]
fn every_way_to_a_long_list_or_text_meets_the_limit() {
    for form in [
        "1..=N",
        "Copies(0, N)",
        "Append(1..N, 0)",
        "Cons(0, 1..N)",
        "(1..N) + [0]",
        "Repeat(\"a\", N)",
        "PadLeft(1, N)",
        "Repeat(\"a\", N - 1) + \"b\"",
        "ToText([Repeat(\"a\", N - 4)])",
        "Join([Repeat(\"a\", N - 2), \"b\"], \",\")",
        "Replace(Repeat(\"a\", N - 2) + \"b\", \"b\", \"cc\")",
    ] {
        let sizes = ["1000", "1001"].map(|size| form.replace('N', size));
        assert_eq!(with_size_limit(1000, || counts("", &sizes)), "1000\nLimit\n", "{form}");
    }
}

#[test]
fn the_real_sizes_are_refused_before_they_are_made() {
    let sizes =
        [format!("0..={MAX_ITEMS}"), format!("Repeat(\"a\", {MAX_TEXT} + 1)"), "Copies(0, MaxInt)".into()];
    assert_eq!(counts("", &sizes), "Limit\n".repeat(3));
}

#[test]
fn calls_nest_up_to_the_real_limit() {
    let depth = "fn Depth(n: Int) -> Text { if n = 0 { \"a\" } else { Upper(Depth(n - 1)) } }";
    let most = limit("`call_depth`");
    assert_eq!(counts(depth, &[most - 3, most + 1].map(|it| format!("Depth({it})"))), "1\nLimit\n");
}

#[test]
fn a_pattern_backtracks_only_so_often() {
    let tries = [5, 50].map(|length| format!(r#"[Matches(Repeat("a", {length}), "(a*)*\\1b")]"#));
    assert_eq!(counts("", &tries), "1\nLimit\n");
}

#[test]
fn a_construction_has_only_so_many_parts() {
    let doubled = "fn Doubled(times: Int) -> *Int { var c = '(1); for _ in 0..times { c := '($c + $c) }; c }";
    let most = limit("Parts of a construction").ilog2();
    assert_eq!(
        counts(doubled, &[most - 3, most].map(|it| format!("FreeVariables(Doubled({it}))"))),
        "0\nLimit\n"
    );
}

/// Each value has 2^80 parts, in 80 allocations.
#[test]
fn exponentially_shared_values_are_compared_and_hashed_but_not_written() {
    for double in ["Two(t, t)", "Many([t, t])", "Named([1: t, 2: t])", "Bag(Set(Two(t, One), Two(t, Other)))"]
    {
        let program = format!(
            r#"enum T {{ One, Other, Two(a: T, b: T), Many(all: List(T)), Named(by: Map(Int, T)), Bag(of: Set(T)) }}
            relation Holds(value: T)
            task Send(value: T) -> Int = run ["cat"]
            fn Build(leaf: T) -> T {{ var t = leaf; for _ in 0..80 {{ t := {double} }}; t }}
            let (a, b, c) = (Build(One), Build(One), Build(Other))
            assert Holds(a)
            Println((a = b, a < c, Two(a, a) < Two(b, c), Holds(b), Holds(c), Count(Set(a, b, c))))
            Println(a) on failure e {{ Println(e.kind) }}
            Println(Count("{{a}}")) on failure e {{ Println(e.kind) }}
            Println(Send(a)) on failure e {{ Println(e.kind) }}
            (if True {{ save Holds to json stdout }}) on failure e {{ Println(e.kind) }}"#
        );
        let expected = "(True, True, True, True, False, 2)\n".to_string() + &"Limit\n".repeat(4);
        assert_eq!(run(&program).output, expected, "{double}");
    }
}

#[test]
fn overlapping_alternatives_do_not_multiply() {
    let ors = numbered("(P(y#) or Q(y#))", 28, ", ");
    let run = run(&format!(
        "relation P(x: Int); relation Q(x: Int); relation R(x: Int)
         agent A {{
           rule R(y27) if {ors}
           when {ors} {{ Println(y0); for {} {{ Println(R(z5)) }} }}
           on start {{ assert P(1); assert Q(1) }}
         }}",
        ors.replace('y', "z")
    ));
    assert_eq!(run.output, "1\nTrue\n");
    assert!(run.summary.work < 100_000, "{}", run.summary.work);
}

#[test]
fn an_execution_sees_only_the_nearest_variables() {
    let outcome = |variables| {
        let declared = numbered("let x# = 1", variables, "\n");
        run(&format!(
            "fn Code() -> *1 {{ '(x0) }}\n{declared}\nlet n: Int = (^2 (Code())) else 0\nPrintln(n)"
        ))
        .output
    };
    let most = limit("Variables that one");
    assert_eq!([most, most + 1].map(outcome), ["1\n", "0\n"]);
}

#[test]
fn a_huge_reason_is_not_repeated() {
    for program in [
        "fail Repeat(\"a\", 1000000)",
        "fail Repeat(\"a\\n\", 1000000)",
        "Println(Matches(\"a\", Repeat(\"(\", 100000)))",
    ] {
        let reports = run_with(&mut check(program), true, Options::default()).reports;
        assert!(reports.contains("E0901") && reports.len() < SHORT, "{} bytes", reports.len());
    }
}

#[test]
fn any_power_of_a_unit_is_an_int() {
    let powers = "Println([Power(base, MaxInt - n) for base in -1..=1, n in 0..2])
        Println(Power(2, MaxInt)) on failure e { Println(e.kind) }";
    assert_eq!(run(powers).output, "[-1, 1, 0, 0, 1, 1]\nArithmetic\n");
}
