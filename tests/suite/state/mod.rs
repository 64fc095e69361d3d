//! Kept state, through the built binary.

mod crashes;
mod edits;
mod file;
mod plans;
mod society;

use std::path::PathBuf;

use tempfile::TempDir;

use crate::command::{Outcome, tila_in};
use crate::support::{fenced, read};

/// A folder for a program and its state file.
struct Site(TempDir);

impl Site {
    fn new() -> Site {
        Site(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run_with(&self, flags: &str, program: &str) -> Outcome {
        std::fs::write(self.path("main.agent"), program).unwrap();
        tila_in(self.0.path(), &format!("run main.agent --state state.db {flags}"))
    }

    /// Runs on the simulated clock, and wants just this output.
    #[track_caller]
    fn expect(&self, flags: &str, program: &str, output: &str) {
        self.run_with(&format!("--simulate {flags}"), program).assert(0, output, "");
    }

    fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("state.db")).unwrap()
    }

    fn rows(&self, table: &str) -> i64 {
        self.database().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }
}

/// Runs a program once for each pair of flags and output.
#[track_caller]
fn runs(program: &str, runs: &[(&str, &str)]) -> Site {
    let site = Site::new();
    for (flags, output) in runs {
        site.expect(flags, program, output);
    }
    site
}

#[test]
fn the_manuals_example_pages_once() {
    let page = read("spec/state.md");
    let program = fenced(&page, "tila")[0];
    runs(program, &[("-- db", "run 1\npaging for db\n"), ("-- db web", "run 2\npaging for web\n")]);
}

#[test]
fn facts_keep_their_order_through_updates_and_retractions() {
    let program = "concept Item { key name: Text; uses: Int default 0 }
        for name in Args() {
          if old: Item, old.name = name { if old.uses = 1 { retract old } else { update old { uses: uses + 1 } } }
          else { assert Item(name) }
        }
        Println([(item.name, item.uses) for item: Item])";
    let site = runs(
        program,
        &[
            ("-- c a b", "[(\"c\", 0), (\"a\", 0), (\"b\", 0)]\n"),
            ("-- c a a", "[(\"c\", 1), (\"b\", 0)]\n"),
            ("-- a", "[(\"c\", 1), (\"b\", 0), (\"a\", 0)]\n"),
        ],
    );
    assert_eq!(site.rows("facts"), 3);
}

#[test]
fn only_asserted_facts_are_kept_even_where_rules_derive_them_too() {
    let program = "relation A(x: Int); relation B(x: Int)
        rule B(x) if A(x)
        match Args() {
          [\"1\"] => { assert A(1); assert A(2); assert A(3); assert B(3); Println(B(1)); sleep 1s; assert B(1) }
          [\"2\"] => { retract B(3) }
          _ => { retract A(_); Println([x for B(x)]) }
        }";
    runs(program, &[("-- 1", "True\n"), ("-- 2", ""), ("", "[1]\n")]);
}

#[test]
fn what_atomic_and_suppose_undo_is_not_kept() {
    let program = "relation A(x: Int)
        Println([x for A(x)])
        assert A(1)
        sleep 1s
        atomic { retract A(1); assert A(2); Println([1][5]) } else { }
        Println(suppose A(3) { A(3) })";
    runs(program, &[("", "[]\nTrue\n"), ("", "[1]\nTrue\n")]);
}

#[test]
fn vars_come_back_watched_or_not_and_a_let_is_computed_afresh() {
    let program = "agent A {
          let given = Args()
          var runs = 0
          var all: List(Text) = []
          when runs > 0 { Println(\"once\") }
          on start { runs := runs + 1; all := Append(all, given[0]); Println((runs, all)) }
        }";
    runs(program, &[("-- a", "(1, [\"a\"])\nonce\n"), ("-- b", "(2, [\"a\", \"b\"])\n")]);
}

#[test]
fn a_var_changed_in_place_after_a_commit_is_saved_again() {
    let program = "agent A {
          var all: List(Int) = []
          on start { Println(Count(all)); for n in 1..=3 { all := Append(all, n); sleep 1ms } }
        }";
    let site = Site::new();
    ["0\n", "3\n", "6\n"].iter().for_each(|output| site.run_with("", program).assert(0, output, ""));
}

#[test]
fn an_unfinished_firing_runs_again_after_on_start_though_its_match_has_gone() {
    let program = "relation Job(n: Int)
        agent Worker {
          on start { Println(\"start\"); if Count(Args()) > 0 { for n in 1..=3 { assert Job(n) } } }
          when Job(n) limit 1 { Println(\"begin {n}\"); retract Job(n); sleep 2s; Println(\"end {n}\") }
        }";
    let site = runs(
        program,
        &[
            ("--until 3s -- go", "start\nbegin 1\nend 1\nbegin 2\n"),
            ("", "start\nbegin 2\nend 2\nbegin 3\nend 3\n"),
            ("", "start\n"),
        ],
    );
    assert_eq!(site.rows("work"), 0);
}

#[test]
fn a_firing_that_failed_exited_or_was_cancelled_is_not_owed() {
    let program = "relation A(n: Int)
        agent W {
          on start { assert A(0); assert A(1); assert A(2); assert A(3) }
          when A(n) { Println(6 / n); retract A(2); if n = 1 { exit 0 } }
        }";
    let site = Site::new();
    site.run_with("", program).assert(1, "6\n", "E0901");
    site.expect("", &program.replace("assert A(2); ", ""), "2\n");
}

#[test]
fn a_while_starts_again_only_if_its_match_still_holds() {
    let program = "relation Hot(n: Int)
        agent W {
          after 0s { assert Hot(1); assert Hot(2) for 5s }
          while Hot(n) { Println(\"on {n}\"); defer { Println(\"off {n}\") }; sleep Forever }
        }";
    runs(program, &[("--until 1s", "on 1\non 2\n"), ("", "on 1\non 2\noff 2\n"), ("", "on 1\n")]);
}

#[test]
fn what_came_due_while_no_run_was_going_happens_once() {
    let program = "relation Lease(n: Int)
        agent A {
          on start { Println([n for Lease(n)]); if Count(Args()) > 0 { assert Lease(1) for 5s; assert Lease(2) for 1h } }
          when no longer Lease(n) { Println(\"lapsed {n}\") }
          every 10s { Println(\"tick {Now() - Epoch}\") }
          after 20s { Println(\"after\") }
        }";
    let site = runs(program, &[("--until 1s -- go", "[]\n")]);
    site.database().execute("UPDATE counters SET value = 45000000 WHERE name = 'clock'", []).unwrap();
    site.expect("--until 6s", program, "[2]\nlapsed 1\ntick 45s\nafter\ntick 50s\n");
    site.expect("--until 10s", program, "[2]\ntick 1m\n");
}

#[test]
fn an_open_request_is_made_again_by_its_asker_and_only_so() {
    let program = "action Ask -> Int
        agent Server { on request(Ask) { Println(\"asked\"); sleep 5s; 7 } }
        agent Client { after 1s { Println(Server.request(Ask)) } }";
    runs(program, &[("--until 2s", "asked\n"), ("", "asked\n7\n"), ("", "")]);
}

#[test]
fn an_open_conversation_is_held_again_from_its_start() {
    let program = "action Job -> Text
        agent Firm(key price: Int) { on cfp(_: Job) { propose price else { return }; sleep 5s; \"by {self}\" } }
        agent Buyer {
          after 1s {
            let bids = cfp([Firm(3), Firm(2)], Job) within 1s
            Println([bid.value for bid in bids])
            Println(MinBy(bids, \\bid => bid.value).accept())
          }
        }
        spawn Firm(3); spawn Firm(2)";
    runs(program, &[("--until 3s", "[3, 2]\n"), ("", "[3, 2]\nby Firm(2)\n"), ("", "")]);
}

#[test]
fn an_agent_that_shadows_a_directory_is_kept_apart_from_it() {
    let program = "action Poll -> Int
        agent Facilitator { var polls = 0; on request(Poll) { polls := polls + 1; polls } }
        Println((Find(Poll), Facilitator.request(Poll)))";
    runs(program, &[("", "([Facilitator], 1)\n"), ("", "([Facilitator], 2)\n")]);
}

#[test]
fn messages_that_wait_keep_their_order_and_their_sender() {
    let program = "concept N { n: Int }
        agent Slow { on start { sleep 5s }; on inform(N(n)) from who { Println(\"{n} from {who}\") } }
        agent Sender() { after 1s { for n in [2, 1, 2] { Slow.inform(N(n)) }; stop self } }
        if Count(Args()) > 0 { spawn Sender(); sleep 2s; exit 0 }";
    let site = Site::new();
    assert_eq!(site.run_with("--simulate -- go", program).stdout, "");
    site.expect("", program, "2 from Sender#1\n1 from Sender#1\n2 from Sender#1\n");
    site.expect("", program, "");
}

#[test]
fn a_spawn_in_on_start_gives_the_agent_that_has_come_back() {
    let program =
        "agent Keyed(key id: Int) { var runs = 0; on start { runs := runs + 1; Println((self, runs)) } }
        agent Plain(job: Text) { var runs = 0; on start { runs := runs + 1; Println((self, runs)) } }
        let group = Group()
        spawn Keyed(1) in group
        for job in Args() { spawn Plain(job) in group }
        sleep 1s
        if Count(Args()) = 3 { stop group }";
    let site = runs(
        program,
        &[
            ("-- a", "(Keyed(1), 1)\n(Plain#1, 1)\n"),
            ("-- a a b", "(Keyed(1), 2)\n(Plain#1, 2)\n(Plain#2, 1)\n(Plain#3, 1)\n"),
            ("-- a", "(Keyed(1), 1)\n(Plain#4, 1)\n"),
        ],
    );
    assert_eq!((site.rows("agents"), site.rows("vars")), (3, 2));
    site.run_with("--simulate", &format!("{program}\nspawn Keyed(1)")).assert(
        1,
        "(Keyed(1), 2)\n(Plain#4, 2)\n",
        "running already",
    );
}

#[test]
fn a_single_agent_that_stopped_starts_again_with_what_it_had() {
    let program = "relation A(n: Int)
        agent Holder { var runs = 0; on start { runs := runs + 1; assert A(runs) }; after 1s { stop self } }
        agent Watcher {
          interested in A(_) from Holder
          after 500ms { }
          on inform(A(n)) { Println(\"+{n}\") }
          when no longer A(n) from Holder { Println(\"-{n}\") }
        }";
    runs(program, &[("", "+1\n-1\n"), ("", "+1\n+2\n-1\n-2\n")]);
}

#[test]
fn interests_of_every_sort_go_on_without_telling_anything_twice() {
    let program = "relation A(n: Int)
        agent Holder {
          var next = 0
          acquaintance Offered { interested in A(n) where n % 2 = 0 }
          every 1s { assert A(next); retract A(next - 3); next := next + 1 }
        }
        agent Offered { on inform(A(n)) { Println(\"offered {n}\") } }
        agent Late {
          after 1500ms { let step = 3; interested in A(n) from Holder where n % step = 0 }
          on inform(A(n)) { Println(\"late {n}\") }
          when no longer A(n) from Holder { Println(\"gone {n}\") }
        }";
    runs(
        program,
        &[("--until 2s", "offered 0\nlate 0\n"), ("--until 3s", "offered 2\ngone 0\nlate 3\noffered 4\n")],
    );
}

/// No recipe of the program waits, so nothing runs twice.
#[test]
fn a_run_cut_in_pieces_does_what_a_whole_one_does() {
    let program = "concept Reading { key id: Int; value: Int }
        concept Ping { n: Int }
        relation High(id: Int) history 4s
        relation Mark(n: Int)
        rule High(r.id) if r: Reading, r.value > 4
        agent Sensor(key id: Int) {
          var n = 0
          every 700ms + 13ms * id {
            n := n + 1
            assert Reading(id, n * id % 9) for 2s
            Panel.inform(Ping(n))
            if n = 6 { spawn Sensor(id + 3); stop self }
          }
          when High(x) for 900ms { Println(\"{x} high at {Now() - Epoch}\") }
        }
        agent Panel {
          interested in r: Reading where r.value != 3
          on inform(Ping(n)) from who { assert Mark(n) for 1100ms; Println((who, n, [r.value for r: Reading from _])) }
          when no longer Mark(n) { Println(\"unmarked {n} at {Now() - Epoch}\") }
          when no longer r: Reading from _ { Println(\"lost {r}\") }
          after 0s { spawn Sensor(1); spawn Sensor(2) }
        }";
    let run = |site: &Site, until| {
        let outcome = site.run_with(&format!("--simulate --until {until}"), program);
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
        outcome.stdout
    };
    let (whole, site) = (run(&Site::new(), "12s"), Site::new());
    assert!(whole.lines().count() > 40, "{whole}");
    crate::support::assert_same_lines(&whole, &(0..20).map(|_| run(&site, "600ms")).collect::<String>());
}
