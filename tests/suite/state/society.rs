//! Directories and federations across restarts.

use super::{Site, runs};

#[test]
fn a_federation_comes_back_whole_and_still_ends_as_one() {
    let program = r#"
        action Hire
        federation Visit(key id: Int) { on request(Hire) { spawn Clerk() } }
        agent Desk in Visit {}
        agent Clerk() in Visit {}
        for word in Args() {
          if word = "found" { (spawn Visit(1)).request(Hire) } else { stop Visit(1) }
        }
        sleep 1s
        Println("{Count(RunningAgents())} {Find(Visit)} {TimeZero() = Epoch}")"#;
    let (whole, gone) = ("3 [Visit(1)] True\n", "0 [] True\n");
    runs(program, &[("-- found", whole), ("", whole), ("-- end", gone), ("", gone), ("-- found", whole)]);
}

#[test]
fn a_federation_that_was_ending_goes_on_with_that() {
    let program = r#"
        federation Visit(key id: Int) {}
        agent Desk in Visit { after 0s { defer { sleep 1h }; sleep Forever } }
        if "found" in Args() { spawn Visit(1); sleep 1s; stop Visit(1) }
        sleep 1s
        Println(RunningAgents())"#;
    runs(program, &[("--until 1m -- found", "[]\n"), ("", "[]\n"), ("--until 1m -- found", "[]\n")]);
}

#[test]
fn the_directory_follows_an_edit_of_roles() {
    let program = |roles: &str| {
        format!(
            "action Quote
             role Supplier {{ on request(Quote) }}
             agent Mill{roles} {{ on request(Quote) {{}} }}
             Println((Find(Supplier), [a for Can(a, Quote)]))"
        )
    };
    let site = Site::new();
    site.expect("", &program(": Supplier"), "([Mill], [Mill])\n");
    site.expect("", &program(""), "([], [Mill])\n");
}

#[test]
fn a_single_agent_that_had_stopped_is_found_again() {
    let program = "agent Mill {}\nPrintln(Find(Mill))\nstop Mill";
    runs(program, &[("", "[Mill]\n"), ("", "[Mill]\n")]);
}
