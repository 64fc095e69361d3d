//! Bugs that the usual order hides. Each is found, shrunk and repeated, and is gone once it is mended.

use tila::driver::testing::{Failure, Faults, Settings};
use tila::source::Code;

use super::{assert_passes, explore, schedules};

/// `mend` is a part of the program, and what should stand there.
#[track_caller]
fn find(program: &str, faults: Faults, code: Code, mend: (&str, &str)) -> Failure {
    let settings = Settings { faults, ..schedules(300) };
    assert_passes(&explore(program, &Settings { schedules: 1, ..settings.clone() }));
    let found = explore(program, &settings);
    let failure = found.failure.expect("exploring finds it");
    assert_eq!(found.reports.last().map(|report| report.diagnostic.code), Some(code));
    assert!((1..=3).contains(&failure.needed), "{} deviations are left", failure.needed);

    let again = explore(program, &Settings { seed: failure.seed, schedules: 1, ..settings.clone() });
    assert_eq!(again.failure.expect("its seed repeats it").story, failure.story);
    assert!(program.contains(mend.0));
    assert_passes(&explore(&program.replace(mend.0, mend.1), &settings));
    failure
}

#[track_caller]
fn assert_tells(failure: &Failure, lines: &[&str]) {
    let mut story = failure.story.iter();
    assert!(lines.iter().all(|line| story.any(|told| told.contains(line))), "{:#?}", failure.story);
}

fn only(names: &[&str]) -> Option<Vec<String>> {
    Some(names.iter().map(ToString::to_string).collect())
}

#[test]
fn a_race_between_a_setting_and_its_use() {
    let program = r#"
        action Configure { rate: Int }
        concept Job
        agent Worker {
          var rate = 0
          on request(Configure(new)) { rate := new }
          on inform(_: Job) { Println(100 / rate) }
        }
        agent Admin { on start { Worker.request(Configure(5)) } }
        agent Client { on start { Worker.inform(Job) } }
        test "t" {}"#;
    let mend = ("{ Println", "{ wait until rate > 0; Println");
    let failure = find(program, Faults::default(), Code::UnhandledFailure, mend);
    assert_eq!(failure.story, ["[    0.000s] Client -> Worker: inform Job  (overtakes 1 message)"]);
}

#[test]
fn a_lost_update() {
    let program = r#"
        action Get -> Int
        action Put { value: Int }
        concept Bump
        agent Store { var n = 0; on request(Get) { n }; on request(Put(value)) { n := value } }
        agent Counter { on inform(_: Bump) { Store.request(Put(Store.request(Get) + 1)) } }
        test "t" {
          Counter.inform(Bump)
          for _ in 1..=4 { Store.request(Get) }
          Counter.inform(Bump)
          expect in Store: n = 2
        }"#;
    let failure =
        find(program, Faults::default(), Code::NotAsExpected, ("Bump) { Store", "Bump) limit 1 { Store"));
    assert_tells(&failure, &["Put(value: 1)", "Put(value: 1)"]);
}

#[test]
fn a_deadlock_of_two_locks_taken_in_opposite_orders() {
    let program = r#"
        action Lock
        concept Unlock
        agent Fork(key n: Int) {
          var is_held = False
          on request(Lock) { wait until not is_held; is_held := True }
          on inform(_: Unlock) { is_held := False }
        }
        agent Diner(first: Fork, second: Fork) {
          on start { first.request(Lock); second.request(Lock); first.inform(Unlock); second.inform(Unlock) }
        }
        test "t" {
          let (left, right) = (spawn Fork(1), spawn Fork(2))
          spawn Diner(left, right)
          for _ in 1..=3 { left.query(True) }
          spawn Diner(right, left)
        }"#;
    let failure =
        find(program, Faults::default(), Code::Deadlock, ("Diner(right, left)", "Diner(left, right)"));
    assert_tells(&failure, &["Diner#2 -> Fork(1): request Lock"]);
}

#[test]
fn a_double_booking_across_two_desks_amid_other_traffic() {
    let program = r#"
        relation Sold(seat: Int)
        action Has { seat: Int } -> Bool
        action Sell { seat: Int }
        action Chat
        agent Desk(key n: Int) {
          var is_selling = False
          on request(Has(seat)) { Sold(seat) }
          on request(Sell(seat)) {
            is_selling := True
            if not Desk(1 - n).request(Has(seat)) { assert Sold(seat) }
          }
        }
        agent Gossip(key n: Int) {
          on request(Chat) {}
          after 0s { for _ in 1..=10 { Gossip((n + 1) % 6).request(Chat) } }
        }
        test "t" {
          invariant not (Sold(seat) from a, Sold(seat) from b, a != b)
          for n in 0..6 { spawn Gossip(n) }
          let (north, south) = (spawn Desk(0), spawn Desk(1))
          let first = start north.request(Sell(7))
          for _ in 1..=3 { south.query(True) }
          south.request(Sell(7))
          await first
        }"#;
    let mend = ("{ Sold(seat) }", "{ Sold(seat) or is_selling }");
    let failure = find(program, Faults::default(), Code::BrokenInvariant, mend);
    assert_tells(&failure, &["Desk(1) -> Desk(0): answer False"]);
    assert!(failure.story.len() < 24 && !failure.story.concat().contains("Gossip"), "{:#?}", failure.story);
}

const PAYMENT: &str = r#"
    action Charge { id: Int }
    action Pay
    relation Seen(id: Int)
    agent Bank {
      var charged = 0
      task Audit {}
      on request(Charge(id)) { assert Seen(id); charged := charged + 1; Audit() on failure {} }
    }
    agent Shop { on request(Pay) { Bank.request(Charge(1)) within 1s retry 2 } }
    test "t" { Shop.request(Pay); expect in Bank: charged = 1 }"#;

#[test]
fn a_retry_that_charges_twice_when_an_answer_is_lost() {
    let faults = Faults { drop: only(&[]), most: 2, ..Faults::default() };
    let failure = find(
        PAYMENT,
        faults,
        Code::NotAsExpected,
        ("{ assert Seen", "{ if Seen(id) { return }; assert Seen"),
    );
    assert_tells(
        &failure,
        &["Bank -> Shop: answer ()  (lost)", "a time limit of Shop runs out", "request Charge"],
    );
}

#[test]
fn faults_strike_only_whom_they_name() {
    let faults = Faults { drop: only(&["Bank"]), most: 2, ..Faults::default() };
    assert_passes(&explore(PAYMENT, &Settings { faults: faults.clone(), ..schedules(200) }));
    let one_too_many = Settings { faults: Faults { most: 3, ..faults }, ..schedules(1000) };
    assert_eq!(explore(PAYMENT, &one_too_many).failure.map(|failure| failure.needed), Some(3));
}

#[test]
fn a_failed_task_that_leaves_a_lock_held() {
    let program = r#"
        action Work
        agent Robot {
          var is_locked = False
          task Weld {}
          on request(Work) { is_locked := True; Weld(); is_locked := False } on failure {}
        }
        test "t" { Robot.request(Work); expect in Robot: not is_locked }"#;
    let faults = Faults { fail: only(&["Weld"]), most: 1, ..Faults::default() };
    let mend = ("Weld(); is_locked := False", "defer { is_locked := False }; Weld()");
    assert_tells(&find(program, faults, Code::NotAsExpected, mend), &["the task `Weld` of Robot fails"]);
}

#[test]
fn a_crash_runs_no_deferred_block() {
    let program = r#"
        relation Lease(holder: Agent)
        action Acquire
        concept Release
        agent Keeper {
          on request(Acquire) from holder { assert Lease(holder) }
          on inform(_: Release) from holder { retract Lease(holder) }
        }
        agent User { on start { defer { Keeper.inform(Release) }; Keeper.request(Acquire); sleep 1s } }
        test "t" { sleep 1m; expect in Keeper: not Lease(_) }"#;
    let faults = Faults { crash: only(&["User"]), most: 1, ..Faults::default() };
    let mend = ("assert Lease(holder)", "assert Lease(holder) for 10s");
    assert_tells(&find(program, faults, Code::NotAsExpected, mend), &["User crashes"]);
}

#[test]
fn a_test_that_never_ends_meets_the_limit() {
    for body in ["loop {}", "loop { sleep 0s }", "wait until Done(1)"] {
        let program =
            format!("relation Done(n: Int)\nagent Clock {{ every 1s {{}} }}\ntest \"t\" {{ {body} }}");
        let outcome = explore(&program, &Settings { most_steps: 1000, ..schedules(1) });
        assert_eq!(outcome.reports[0].diagnostic.code, Code::UnfinishedTest);
    }
}

#[test]
fn a_failed_send_counts_for_more_than_a_round_of_a_loop() {
    let program = r#"
        agent Absent(key n: Int) { on inform(_: Int) {} }
        test "t" { for n in 0..30000 { Absent(1).inform(n) else { continue } } }"#;
    let outcome = explore(program, &Settings { most_steps: 1000, ..schedules(1) });
    assert_eq!(outcome.reports[0].diagnostic.code, Code::UnfinishedTest);
}

#[test]
fn senders_that_give_way_to_a_crowded_mailbox_take_one_step_each() {
    let program = r#"
        relation Sent(n: Int)
        concept Hello
        agent Hub { on inform(_: Hello) {} }
        agent Sender(key n: Int) { on start { Hub.inform(Hello); assert Sent(n) } }
        test "t" { invariant not (Sent(0) from _); for n in 1..=8000 { spawn Sender(n) } }"#;
    assert_passes(&explore(program, &Settings { most_steps: 40_000, ..schedules(1) }));
}
