//! The state file: its version, its lock, and files that are not one.

use super::{Site, runs};
use crate::command::tila_in;
use crate::support::read;

const SECOND_RUN: &str = r#"[Magnet(name: "q1", level: High(0.5), seen: 1970-01-01T00:00:00.000Z, tags: Set("a"), owner: Plant, field: [1: 2s])]
(1, 2, [7])
Drone#1 is scout
Probe(1) ticks at 12s
job 1 is old at 13s
door lapses at 15s
["q1"]
job 1 done
read first
read second
"#;

/// The fixture is never made again: every release must read it.
#[test]
fn a_file_of_version_1_opens() {
    let site = Site::new();
    std::fs::copy("tests/suite/state/version-1.db", site.path("state.db")).unwrap();
    site.expect("", &read("tests/suite/state/every-table.agent"), SECOND_RUN);
}

#[test]
fn every_table_is_written_and_read() {
    let program = read("tests/suite/state/every-table.agent");
    runs(&program, &[("--until 10s", "told of q1\nDrone#1 is scout\n"), ("", SECOND_RUN)]);
}

#[test]
fn a_later_version_is_refused() {
    let site = runs("Println(1)", &[("", "1\n")]);
    site.database().pragma_update(None, "user_version", 2).unwrap();
    site.run_with("", "Println(1)").assert(2, "", "its format has version 2");
}

#[test]
fn other_files_are_left_alone() {
    let site = Site::new();
    site.database().execute("CREATE TABLE theirs (x)", []).unwrap();
    let theirs = std::fs::read(site.path("state.db")).unwrap();
    for bytes in [&theirs[..], b"\n", b"some notes\n"] {
        std::fs::write(site.path("state.db"), bytes).unwrap();
        site.run_with("", "Println(1)").assert(2, "", "state.db: it is not a state file of Tila");
        assert!(bytes == std::fs::read(site.path("state.db")).unwrap());
    }
    tila_in(site.0.path(), "run main.agent --state .").assert(2, "", "it is a folder");
    tila_in(site.0.path(), "run main.agent --state no/such.db").assert(2, "", "its folder does not exist");
}

#[test]
fn a_file_cut_short_is_refused() {
    let program = "relation A(n: Int); for n in 0..2000 { assert A(n) }";
    let site = runs(program, &[("", "")]);
    let bytes = std::fs::read(site.path("state.db")).unwrap();
    std::fs::write(site.path("state.db"), &bytes[..bytes.len() / 2]).unwrap();
    site.run_with("", program).assert(2, "", "malformed");
}

#[test]
fn a_value_that_could_not_be_read_back_is_not_committed() {
    let program = "enum Chain { End, Link(next: Chain) }
        agent A {
          var chain = End
          on start { Println(chain = End); for _ in 0..Count(Args()) * 10001 { chain := Link(chain) } }
        }";
    let site = runs(program, &[("", "True\n")]);
    site.run_with("-- deep", program).assert(1, "", "a value is nested more than 10000 deep");
    site.expect("", program, "True\n");
}

#[test]
fn a_commit_writes_only_what_has_changed() {
    let program = "relation A(n: Int)
        agent Store { on start { if not A(0) { for n in 0..1000 { assert A(n) } } else { retract A(5); assert A(-1) } } }";
    let site = runs(program, &[("", "")]);
    let spy = |event| {
        format!("CREATE TRIGGER on_{event} AFTER {event} ON facts BEGIN INSERT INTO writes VALUES (1); END;")
    };
    site.database()
        .execute_batch(&format!("CREATE TABLE writes (x); {}{}", spy("INSERT"), spy("DELETE")))
        .unwrap();
    site.expect("", program, "");
    assert_eq!(site.rows("writes"), 2);
}
