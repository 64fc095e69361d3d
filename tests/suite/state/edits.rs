//! States that meet an edited program.

use super::{Site, runs};

#[test]
fn a_new_slot_gets_its_default_once_wherever_its_concept_is() {
    let before = "concept C { key id: Int }
        agent A { var last = [C(1)]; on start { assert C(2); B.inform(C(3)); exit 0 } }
        agent B { on inform(c: C) { Println(c) } }";
    let after = "concept C { size: Int default 5; key id: Int; note: Text? }
        agent A { var fresh = 9; var last: List(C) = []; on start { Println((fresh, last[0].size, [c.size for c: C])) } }
        agent B { on inform(c: C) { Println((c.id, c.size, c.note)) } }";
    let site = runs(before, &[("", "")]);
    site.expect("", after, "(9, 5, [5])\n(3, 5, None)\n");
    site.expect("", &after.replace("default 5", "default 6"), "(9, 5, [5])\n");
}

const BEFORE: &str = "enum Level { Low, High }
    concept C { key id: Int; size: Int; level: Level }
    concept Note { text: Text }
    relation R(x: Int) history 1h
    relation Base(x: Int); relation Derived(x: Int)
    agent K(key id: Int, label: Text) { }
    agent Slow { on inform(_: Note) { sleep 1h } }
    agent A {
      var count = 0
      after 0s { assert C(1, 50, High); assert C(2, 50, Low); assert R(1); count := 3 }
      after 1s { spawn K(1, \"k\"); Slow.inform(Note(\"n\")); learn '(rule Derived(x) if Base(x)) }
    }";

#[test]
fn an_edit_that_would_lose_data_is_refused_and_the_file_untouched() {
    let site = runs(BEFORE, &[("--until 2s", "")]);
    let bytes = std::fs::read(site.path("state.db")).unwrap();
    let declarations: String =
        BEFORE.lines().filter(|line| !line.contains("after")).collect::<Vec<_>>().join("\n");
    for (old, new, words) in [
        ("size: Int; ", "", "the facts of `C` in A would be lost: at `size`: `C` has no slot `size`"),
        ("size: Int", "size: Text", "at `size`: expected `Text`, found 50"),
        ("size: Int", "size: Int in 0..10", "breaks"),
        ("size: Int", "size: Int; more: Int", "`C` needs the field `more`"),
        ("key id: Int; size", "id: Int; key size", "another has the same key"),
        ("Low, High", "Low, Top", "expected `Level`, found `High`"),
        ("concept C ", "concept D ", "`C` in A would be lost: the program no longer declares it"),
        (" history 1h", "", "the history of `R` in A"),
        ("var count = 0", "", "the var `count` of A would be lost: the agent no longer has it"),
        ("var count = 0", "var count = \"\"", "expected `Text`, found 3"),
        ("var count = 0", "var count = 0; let ratio = 1 / Count(Args())", "its declarations fail"),
        ("agent A ", "agent B ", "there is no agent `A`"),
        ("agent K(", "agent L(", "there is no agent `K`"),
        (", label: Text", "", "no longer has the parameter `label`"),
        ("text: Text", "text: Int", "a message on its way to Slow"),
        ("Base(x: Int)", "Base(x: Text)", "a rule that A has learnt"),
    ] {
        site.run_with("--simulate", &(declarations.replace(old, new) + "\nPrintln(1)")).assert(1, "", words);
        assert!(bytes == std::fs::read(site.path("state.db")).unwrap(), "{words}");
        assert_eq!(std::fs::read_dir(site.0.path()).unwrap().count(), 2, "{words}");
    }
    site.expect("--until 1s", BEFORE, "");
}

#[test]
fn the_help_of_a_refusal_gives_the_data_up() {
    let site = runs(BEFORE, &[("--until 2s", "")]);
    for _ in 0..10 {
        let outcome = site.run_with("", "Println(1)");
        let Some(start) = outcome.stderr.find("DELETE") else { return outcome.assert(0, "1\n", "") };
        assert!(site.database().execute(outcome.stderr[start..].trim(), []).unwrap() > 0);
    }
    panic!("it is still refused");
}

#[test]
fn what_holds_no_data_may_go() {
    let site =
        runs("concept C { n: Int }; agent Idle { every 1s { } }; Println(1)", &[("--until 1s", "1\n")]);
    site.expect("", "Println(2)", "2\n");
    assert_eq!((site.rows("agents"), site.rows("work")), (1, 0));
}

#[test]
fn an_edited_trigger_does_not_repeat_and_a_new_one_catches_up() {
    let program =
        |triggers| format!("relation A(n: Int)\nagent W {{\nafter 0s {{ assert A(1) }}\n{triggers}\n}}");
    let site = Site::new();
    site.expect("", &program("when A(n) { Println(n) }"), "1\n");
    site.expect("", &program("when A(n), n > 0 { Println(n) }"), "");
    site.expect(
        "--until 1s",
        &program("recipe New when A(m) { Println(-m); sleep 1h }\nwhen A(n), n > 0 { Println(n) }"),
        "-1\n",
    );
    site.run_with("--simulate", &program("")).assert(
        0,
        "",
        "`New` in W has gone or has other variables, so it drops 1 unfinished firing",
    );
}

#[test]
fn a_mirror_follows_an_edited_interest() {
    let program = |filter| {
        format!(
            "relation A(n: Int)
            agent Holder {{ after 0s {{ for n in 1..=3 {{ assert A(n) }} }} }}
            agent Watcher {{
              interested in A(n) from Holder where {filter}
              on start {{ sleep 1s; Println([n for A(n) from Holder]) }}
            }}"
        )
    };
    let site = Site::new();
    site.expect("", &program("n < 3"), "[1, 2]\n");
    site.expect("", &program("n > 1"), "[2, 3]\n");
}
