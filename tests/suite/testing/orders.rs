//! Schedules reach the orders that the manual allows, and no others.

use std::collections::BTreeSet;

use tila::driver::testing::Settings;

use super::{assert_passes, explore, schedules, suite};

/// What a program prints under each of the first seeds, with its lines joined by spaces.
fn outputs(program: &str, seeds: u64) -> BTreeSet<String> {
    let suite = suite(program);
    let output = |seed| {
        let outcome = suite.run(&suite.tests()[0], &Settings { seed, ..schedules(1) });
        assert_passes(&outcome);
        outcome.output.lines().collect::<Vec<_>>().join(" ")
    };
    (0..seeds).map(output).collect()
}

/// The words that each of some ears has heard, for each way that the senders can get them there.
fn heard(senders: &str, ears: usize) -> Vec<String> {
    let program = format!(
        r#"concept Say {{ word: Text }}
        action Heard -> Text
        agent Left {{ var heard = ""; on inform(Say(word)) {{ heard := heard + word }}; on request(Heard) {{ heard }} }}
        agent Right {{ var heard = ""; on inform(Say(word)) {{ heard := heard + word }}; on request(Heard) {{ heard }} }}
        {senders}
        test "listens" {{
          sleep 1m
          Println(Left.request(Heard))
          if {ears} = 2 {{ Println(Right.request(Heard)) }}
        }}"#
    );
    outputs(&program, 300).into_iter().collect()
}

#[test]
fn two_senders_interleave_in_every_way_that_keeps_each_in_order() {
    for cause in ["on start", "after 1s"] {
        let senders = format!(
            r#"agent A {{ {cause} {{ Left.inform(Say("a")); Left.inform(Say("b")) }} }}
            agent B {{ {cause} {{ Left.inform(Say("1")); Left.inform(Say("2")) }} }}"#
        );
        assert_eq!(heard(&senders, 1), ["12ab", "1a2b", "1ab2", "a12b", "a1b2", "ab12"]);
    }
}

#[test]
fn two_receivers_can_disagree_on_who_was_first() {
    let senders = r#"agent A { on start { Left.inform(Say("a")); Right.inform(Say("a")) } }
        agent B { on start { Left.inform(Say("b")); Right.inform(Say("b")) } }"#;
    assert_eq!(heard(senders, 2), ["ab ab", "ab ba", "ba ab", "ba ba"]);
}

#[test]
fn a_relayed_message_passes_only_what_was_sent_after_its_cause() {
    let senders = r#"agent A { on start { Left.inform(Say("a")); B.inform(Say("r")); Left.inform(Say("z")) } }
        agent B { on inform(it: Say) { Left.inform(it) } }"#;
    assert_eq!(heard(senders, 1), ["arz", "azr"]);
}

#[test]
fn agents_start_and_timers_fire_in_order() {
    let agents = ["A", "B", "C"].map(|name| {
        format!(r#"agent {name} {{ on start {{ Println("{name}") }}; after 1s {{ Println("{name}!") }} }}"#)
    });
    let program = format!("{}\ntest \"t\" {{ Println(\"test\"); sleep 2s }}", agents.join("\n"));
    assert_eq!(Vec::from_iter(outputs(&program, 100)), ["A B C test A! B! C!"]);
}

/// Every message carries all that its sender knows to have been sent, and each receiver holds that
/// against what it has had. There are more agents than a clock has places.
#[test]
fn delivery_is_causal_in_random_gossip() {
    let program = r#"
        concept Rumour { hops: Int; sent: Map((Int, Int), Int); source: Int }
        action Ask { rumour: Rumour } -> Int

        agent Node(key n: Int, nodes: List(Int)) {
          var sent: Map((Int, Int), Int) = [:]
          var had: Map(Int, Int) = [:]
          task Think {}
          on start { Pass(4); Think(); Pass(4) }
          on inform(rumour: Rumour) { Take(rumour) }
          on request(Ask(rumour)) { Take(rumour); 0 }

          recipe Take(rumour: Rumour) {
            had[rumour.source] := (had[rumour.source] else 0) + 1
            for ((source, target), count) in rumour.sent {
              if target = n and (had[source] else 0) < count { fail "{n} lacks message {count} of {source}" }
              sent[(source, target)] := Max(sent[(source, target)] else 0, count)
            }
            if RandomInt(2) = 0 { Think() }
            if rumour.hops > 0 { Pass(rumour.hops - 1) }
          }

          recipe Pass(hops: Int) {
            let target = nodes[RandomInt(Count(nodes))]
            sent[(n, target)] := (sent[(n, target)] else 0) + 1
            let rumour = Rumour(hops, sent, n)
            if hops = 1 { Node(target).request(Ask(rumour)) } else { Node(target).inform(rumour) }
          }
        }
        agent Idler(key n: Int) {}

        test "gossip" {
          for n in 0..5 { spawn Node(n, [0, 1, 2, 3, 4]); for i in 0..15 { spawn Idler(15 * n + i) } }
        }"#;
    assert_passes(&explore(program, &schedules(300)));
}

#[test]
fn interest_traffic_goes_before_later_messages_and_directories_stay_exact() {
    let program = r#"
        relation Level(key tank: Int, litres: Int)
        action Check { tank: Int; litres: Int }
        action Fill
        agent Panel {
          interested in Level(_, _)
          on request(Check(tank, litres)) { if not (Level(tank, litres) from _) { fail "stale" } }
        }
        agent Tank(key n: Int) {
          on request(Fill) { for litres in 1..=3 { assert Level(n, litres); Panel.request(Check(n, litres)) } }
        }
        recipe Use(n: Int) {
          let tank = spawn Tank(n)
          expect tank in Find(Tank)
          tank.request(Fill)
          stop tank
          expect tank not in Find(Tank)
        }
        test "t" { for use in [start Use(n) for n in 1..=3] { await use } }"#;
    assert_passes(&explore(program, &schedules(200)));
}
