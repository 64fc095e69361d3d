//! Work follows the change: a step costs the same in a world ten times as large.

use crate::support::run;

const DECLARATIONS: &str = "
    relation Edge(source: Int, target: Int)
    relation Marked(node: Int)
    relation Hop(source: Int, target: Int)
    relation Path(source: Int, target: Int)
    relation Score(key node: Int, points: Int)
    concept Device { key id: Int; zone: Int; load: Int }
    concept Pump: Device { flow: Int }
";

/// Chains of three edges, each with a marked node and a device. Chain `i` starts at node `10 * i`.
const WORLD: &str = "
    for i in 0..Size {
      for j in 0..3 { assert Edge(10 * i + j, 10 * i + j + 1) }
      assert Marked(10 * i + 2)
      assert Score(10 * i, i)
      assert Pump(id: 10 * i, zone: i, load: 0, flow: 0)
    }
";

// Each change takes two steps, and leaves the world as it was.
const EDGE_COMES_AND_GOES: &str = "assert Edge(13, 20); sleep 1s; retract Edge(13, 20)";
const EDGE_GOES_AND_COMES: &str = "retract Edge(11, 12); sleep 1s; assert Edge(11, 12)";
const MARK_GOES_AND_COMES: &str = "retract Marked(12); sleep 1s; assert Marked(12)";
const LOAD_RISES_AND_FALLS: &str =
    "for level in [9, 0] { for d: Device, d.id = 10 { update d { load: level } }; sleep 1s }";

/// What a change costs in a small world and in a large one, once it has been made there before.
fn costs(other_agents: &str, standing: &str, change: &str) -> [u64; 2] {
    [50, 500].map(|size| {
        let [once, twice] = [1, 2].map(|times| {
            let changes = format!("sleep 1s\n{change}\n").repeat(times);
            let holder =
                format!("agent Holder {{ {standing}\non start {{ {WORLD} {changes} sleep 1s; exit }} }}");
            run(&format!("const Size = {size}\n{DECLARATIONS}\n{other_agents}\n{holder}"))
        });
        assert!(twice.output.len() > once.output.len(), "`{change}` shows no effect");
        assert!(twice.summary.work > once.summary.work, "`{change}` was not counted");
        twice.summary.work - once.summary.work
    })
}

#[track_caller]
fn assert_constant_cost(standing: &str, change: &str) {
    let [small, large] = costs("", standing, change);
    assert_eq!(small, large, "the cost of `{change}` depends on the size of the world");
}

#[test]
fn a_join_starts_from_the_changed_fact() {
    let trigger = "when Edge(a, b), Edge(b, c), Marked(c) { Println(a) }";
    assert_constant_cost(trigger, EDGE_GOES_AND_COMES);
    assert_constant_cost(trigger, MARK_GOES_AND_COMES);
}

#[test]
fn a_negation_starts_from_the_changed_fact() {
    assert_constant_cost("when Edge(a, b), not Marked(b) { Println(a) }", MARK_GOES_AND_COMES);
    let nested = "when no longer Edge(a, b), not (Edge(b, c), Marked(c)) { Println(a) }";
    assert_constant_cost(nested, MARK_GOES_AND_COMES);
    assert_constant_cost(nested, EDGE_GOES_AND_COMES);
}

#[test]
fn a_disjunction_starts_from_the_changed_fact() {
    assert_constant_cost("when Edge(a, b), Marked(a) or Marked(b) { Println(a) }", MARK_GOES_AND_COMES);
}

#[test]
fn an_aggregate_is_counted_again_only_for_its_group() {
    let trigger = "when Marked(b), n = Count([a for Edge(a, b)]) { Println(n) }";
    assert_constant_cost(trigger, EDGE_GOES_AND_COMES);
}

#[test]
fn an_update_touches_only_its_own_matches() {
    assert_constant_cost("when d: Pump, d.load > 5, Edge(d.id, b) { Println(b) }", LOAD_RISES_AND_FALLS);
    assert_constant_cost(
        "when d: Device, e: Device, e.zone = d.zone, e.load > 5 { Println(d.id) }",
        LOAD_RISES_AND_FALLS,
    );
}

#[test]
fn a_rule_follows_the_change() {
    let rule = "rule Hop(a, c) if Edge(a, b), Edge(b, c), not Marked(c)\nwhen Hop(a, c) { Println(a) }";
    for change in [EDGE_COMES_AND_GOES, EDGE_GOES_AND_COMES, MARK_GOES_AND_COMES] {
        assert_constant_cost(rule, change);
    }
}

#[test]
fn a_recursive_rule_follows_the_change() {
    for step in ["Edge(a, b), Path(b, c)", "Path(a, b), Edge(b, c)", "Path(a, b), Path(b, c)"] {
        let rules = format!(
            "rule Path(a, b) if Edge(a, b)\nrule Path(a, c) if {step}\nwhen Path(a, b) {{ Println(a) }}"
        );
        assert_constant_cost(&rules, EDGE_COMES_AND_GOES);
        assert_constant_cost(&rules, EDGE_GOES_AND_COMES);
    }
}

#[test]
fn a_rule_that_only_queries_read_follows_the_change() {
    let rules = "rule Path(a, b) if Edge(a, b)\nrule Path(a, c) if Edge(a, b), Path(b, c)";
    assert_constant_cost(rules, "assert Edge(13, 20); Println([b for Path(10, b)]); retract Edge(13, 20)");
}

/// One recipe for each chain. It sleeps until the change that woke it has been taken back.
fn waiters(condition: &str) -> String {
    format!(
        "when Score(node, _) {{
           let (mark, end) = (node + 2, node + 3)
           let device = Device(id: end, zone: mark, load: 0)
           loop {{ wait until {condition}; Println(node); sleep 1500ms }}
         }}"
    )
}

#[test]
fn a_fact_wakes_only_the_recipe_that_waits_for_it() {
    assert_constant_cost(&waiters("Edge(end, _)"), EDGE_COMES_AND_GOES);
    assert_constant_cost(&waiters("Edge(device.id, _)"), EDGE_COMES_AND_GOES);
    assert_constant_cost(&waiters("not Marked(mark)"), MARK_GOES_AND_COMES);
    assert_constant_cost(&waiters("not Marked(device.zone)"), MARK_GOES_AND_COMES);
}

/// A known weakness: no index leads back from a fact through arithmetic.
#[test]
fn a_computed_argument_is_tried_for_every_waiter() {
    let [small, large] = costs("", &waiters("not Marked(node + 2)"), MARK_GOES_AND_COMES);
    assert!(large > 5 * small && large <= 10 * small, "{small}, then {large}");
}

#[test]
fn a_query_with_a_known_column_uses_an_index() {
    for query in [
        "points for Score(10, points)",
        "node for Score(node, 3)",
        "d.zone for d: Device, d.id = 10",
        "p.id for p: Pump, p.zone = 3",
        "c for Edge(a, b), Edge(b, c), a = 10",
    ] {
        assert_constant_cost("", &format!("Println([{query}])"));
    }
}

#[test]
fn a_fact_costs_nothing_for_interests_that_it_does_not_match() {
    for filter in [
        "d.zone = zone, d.load > 5",
        "d.zone = 1, d.load > 10 * zone - 5, d.load < 10 * zone",
        "d.id = 10 * zone, d.zone = zone",
    ] {
        let watchers = format!(
            "agent Watcher(key zone: Int) {{
               interested in d: Device where {}
               on inform(d: Device) {{ Println(d.load) }}
             }}
             for zone in 0..Size {{ spawn Watcher(zone) }}",
            filter.replace(" zone", " self.zone")
        );
        let [few, many] = costs(&watchers, "", LOAD_RISES_AND_FALLS);
        assert_eq!(few, many, "{filter}");
    }
}

#[test]
fn an_aggregate_follows_the_change_and_not_its_group() {
    let trigger =
        "when edges = Count([a for Edge(a, _)]), last = Max([b for Edge(_, b)]) { Println((edges, last)) }";
    assert_constant_cost(trigger, EDGE_GOES_AND_COMES);
    assert_constant_cost("when total = Sum([d.load for d: Device]) { Println(total) }", LOAD_RISES_AND_FALLS);
}

#[test]
fn an_aggregate_in_the_head_of_a_rule_follows_the_change_too() {
    let report = "when Hop(a, b) { Println((a, b)) }";
    let whole = "rule Hop(Count([a for Edge(a, _)]), Max([b for Edge(_, b)])) if Marked(2)";
    assert_constant_cost(&format!("{whole}\n{report}"), EDGE_GOES_AND_COMES);
    let by_group = "rule Hop(f, Sum([p.load for p: Pump, p.flow = f])) if Edge(f, 1)";
    assert_constant_cost(&format!("{by_group}\n{report}"), LOAD_RISES_AND_FALLS);
}

#[test]
fn the_first_match_is_found_without_the_others() {
    assert_constant_cost("", "if d: Device, d.load = 0 { Println(d.id) }");
}

#[test]
fn a_computed_key_uses_the_index() {
    assert_constant_cost(
        "fn Tenth(n: Int) -> Int { 10 * n }",
        "for d: Device, d.id = Tenth(3) { Println(d.zone) }",
    );
}

#[test]
fn a_join_starts_from_the_side_with_fewer_facts() {
    let change = "assert Hop(0, 12); Println([a for Edge(a, b), Hop(_, b)])";
    assert_constant_cost("", change);
}

#[test]
fn matches_behind_a_gate_that_closes_are_never_found() {
    let trigger = "when Hop(0, 0), Edge(a, b), Marked(b) newest first { Println(a); retract Hop(0, 0) }";
    assert_constant_cost(trigger, "assert Hop(0, 0)");
}

#[test]
fn finding_costs_the_same_however_many_federations_there_are() {
    let [small, large] = [30, 300].map(|size| {
        let program = format!(
            "federation Visit(key n: Int) {{}}
             agent Desk in Visit {{}}
             agent Guest in Visit {{ on start {{ Print(Count(Delegates(Desk)[0])) }} }}
             for n in 1..={size} {{ spawn Visit(n) }}
             sleep 1s
             for visit in Find(Visit) {{ stop visit }}"
        );
        let run = run(&program);
        assert_eq!(run.output, "1".repeat(size));
        run.summary.work / size as u64
    });
    assert!(small > 0 && large <= small + small / 10, "{small} a federation, and then {large}");
}
