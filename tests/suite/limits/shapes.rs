//! Programs too deep, too long or too large to write by hand.

use tila::source::{Code, Sources};
use tila::syntax;

use super::{assert_refused, limit, nested};
use crate::support::{check, drawn, join, run};

/// The deepest program that parses must print 1, and the next must be refused.
#[track_caller]
fn assert_works_up_to_the_limit(program: impl Fn(usize) -> String) {
    let parses = |&depth: &usize| {
        let mut diagnostics = Vec::new();
        syntax::parse(&Sources::default().add("test.agent", program(depth), false), &mut diagnostics);
        diagnostics.is_empty()
    };
    let most = limit("Brackets and operators");
    let refused = Vec::from_iter(0..=most).partition_point(parses);
    assert!(refused > most / 8, "{}", program(2));
    assert_refused(&program(refused), Code::TooLarge);
    assert_eq!(run(&program(refused - 1)).output, "1\n", "{}", program(2));
}

#[test]
fn expressions_nest_up_to_the_limit() {
    for (open, core, close) in [
        ("(", "1", ")"),
        ("Abs(", "1", ")"),
        ("- - ", "1", ""),
        ("", "1", " * 1"),
        ("[", "1", "][0]"),
        ("\"{", "1", "}\""),
        ("if True { ", "1", " } else { 2 }"),
        ("if False { 0 } else ", "if True { 1 } else { 2 }", ""),
        ("match 1 { _ => ", "1", " }"),
        ("(\\ => ", "1", ")()"),
        ("MinBy([1], \\x => ", "1", ")"),
        ("Head([", "1", "]) else 2"),
    ] {
        assert_works_up_to_the_limit(|depth| format!("Println({})", nested(open, core, close, depth)));
    }
}

#[test]
fn statements_nest_up_to_the_limit() {
    for open in ["for _ in 0..1 { ", "atomic { ", "if True { ", "if True { defer {}; "] {
        assert_works_up_to_the_limit(|depth| nested(open, "Println(1)", " }", depth));
    }
}

#[test]
fn unclosed_nesting_is_refused() {
    for open in ["(", "[", "{", "\"{", "not ", "'", "\\x ", "let x: List("] {
        let checked = check(&open.repeat(20_000));
        assert!(checked.has_errors() && !drawn(checked.reports().take(100)).is_empty(), "{open}");
    }
}

#[test]
fn long_programs_run() {
    const LENGTH: usize = 5000;
    let lines = |line: &dyn Fn(usize) -> String| join((1..=LENGTH).map(line), "\n");
    for program in [
        format!("let x0 = 0\n{}\nPrintln(x{LENGTH})", lines(&|n| format!("let x{n} = x{} + 1", n - 1))),
        format!("var x = 0\n{}\nPrintln(x)", lines(&|_| "x := x + 1".into())),
        format!(
            "Println(F{LENGTH}())\nfn F0() -> Int {{ 0 }}\n{}",
            lines(&|n| format!("fn F{n}() -> Int {{ F{}() + 1 }}", n - 1))
        ),
        format!("Println(C{LENGTH})\nconst C0 = 0\n{}", lines(&|n| format!("const C{n} = C{} + 1", n - 1))),
        format!("Println(match {LENGTH} {{\n{}\n_ => 0 }})", lines(&|n| format!("{n} => {n}"))),
        format!(
            "relation R0(x: Int)\n{}\nassert R0({LENGTH})\nfor R{LENGTH}(x) {{ Println(x) }}",
            lines(&|n| format!("relation R{n}(x: Int); rule R{n}(x) if R{}(x)", n - 1))
        ),
    ] {
        assert_eq!(run(&program).output, format!("{LENGTH}\n"), "{}", &program[..60]);
    }
}

#[test]
fn large_literals_run() {
    const LENGTH: usize = 70_000;
    for literal in [
        format!("[{}]", join(0..LENGTH, ", ")),
        format!("[{}]", join((0..LENGTH).map(|n| format!("one + {n}")), ", ")),
        format!("[{}]", join((0..LENGTH).map(|n| format!("{n}: one")), ", ")),
        format!("\"{}\"", "ž".repeat(LENGTH)),
    ] {
        let output = run(&format!("let one = 1\nPrintln(Count({literal}) * one)")).output;
        assert_eq!(output, format!("{LENGTH}\n"));
    }
}

#[test]
fn numbers_too_large_for_their_type_are_refused() {
    let digits = "9".repeat(100_000);
    for number in [digits.clone(), format!("{digits}.0"), format!("1e{digits}"), format!("{digits}s")] {
        assert_refused(&format!("Println({number})"), Code::BadToken);
    }
}

#[test]
fn a_type_that_doubles_is_refused() {
    let lines = (1..20).map(|n| format!("let x{n} = (x{0}, x{0})", n - 1));
    assert_refused(&format!("let x0 = 0\n{}\nPrintln(x19)", join(lines, "\n")), Code::TooLarge);
}

#[test]
fn deep_values_are_compared_hashed_printed_and_dropped() {
    for wrap in ["Link(deep)", "Many([deep])", "Named([1: deep])", "Group(Set(deep))"] {
        let program = format!(
            "enum Deep {{ End, Link(next: Deep), Many(all: List(Deep)), Named(by: Map(Int, Deep)), Group(of: Set(Deep)) }}
             relation Holds(value: Deep)
             fn Build() -> Deep {{
               var deep = End
               for _ in 0..{} {{ deep := {wrap} }}
               deep
             }}
             let (a, b) = (Build(), Build())
             assert Holds(a)
             Println((a = b, a < b, Holds(b), Count(\"{{a}}\") > 3000))",
            if wrap.contains("Set") { 3000 } else { 200_000 }
        );
        assert_eq!(run(&program).output, "(True, False, True, True)\n", "{wrap}");
    }
}

#[test]
fn a_long_chain_of_closures_is_called_and_dropped() {
    let program = "
        var f: (Int Int) = \\x => x
        for _ in 0..200000 { let inner = f; f := \\x => inner(x) + 1 }
        Println(f(0))";
    assert_eq!(run(program).output, "200000\n");
}
