//! The task planner on random programs: it finds the cheapest plan, and promises nothing twice.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};

use crate::support::{Random, for_each_seed, join, run};

#[path = "../../examples/bench/compare/planning.rs"]
mod benchmark;

/// `G5` is a child of `G0`.
const CONCEPTS: usize = 6;

fn ontology() -> String {
    let roots = (0..CONCEPTS - 1).map(|concept| format!("concept G{concept} {{ key serial: Int }}\n"));
    roots.collect::<String>() + "concept G5: G0 {}\n"
}

fn serves(concept: usize, wanted: usize) -> bool {
    concept == wanted || (concept, wanted) == (5, 0)
}

struct Task {
    inputs: Vec<usize>,
    product: usize,
    cost: usize,
}

/// One agent's tasks, which may form cycles, and its stock.
struct Shop {
    tasks: Vec<Task>,
    stock: Vec<usize>,
}

impl Shop {
    fn draw(random: &mut Random, tasks: usize) -> Shop {
        let task = |random: &mut Random| {
            let inputs = (0..random.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3]))
                .map(|_| random.below(CONCEPTS))
                .collect();
            Task { inputs, product: random.below(CONCEPTS), cost: random.below(10) }
        };
        let tasks = (0..tasks).map(|_| task(random)).collect();
        Shop { tasks, stock: (0..random.below(7)).map(|_| random.below(CONCEPTS)).collect() }
    }

    /// `rest` gives what follows a task's cost, from the serials of its inputs and its product.
    fn declarations(&self, mut rest: impl FnMut(String, usize) -> String) -> String {
        let declare = |(number, Task { inputs, product, cost }): (usize, &Task)| {
            let named = inputs.iter().enumerate().map(|(index, input)| format!("x{index}: G{input}"));
            let consumes =
                if inputs.is_empty() { String::new() } else { format!("consumes {}", join(named, ", ")) };
            let serials = join((0..inputs.len()).map(|index| format!("{{x{index}.serial}}")), " ");
            format!(
                "  task T{number} {consumes} produces G{product} cost {cost} {}\n",
                rest(serials, *product)
            )
        };
        self.tasks.iter().enumerate().map(declare).collect()
    }

    fn stocking(&self, first_serial: usize) -> String {
        join(
            self.stock
                .iter()
                .zip(first_serial..)
                .map(|(concept, serial)| format!("assert G{concept}({serial})")),
            "; ",
        )
    }

    /// The least cost of `count` of each concept, by dynamic programming over the subsets of the stock.
    fn least_costs(&self, count: usize) -> Vec<Option<usize>> {
        let subsets = 1 << self.stock.len();
        let together = |least: &[Vec<Option<usize>>], wanted: &[usize]| {
            wanted.iter().fold(vec![Some(0); subsets], |others, &concept| {
                let split = |all: usize, own: usize| Some(least[concept][own]? + others[all ^ own]?);
                let best =
                    |all| (0..=all).filter(|own| own & all == *own).filter_map(|own| split(all, own)).min();
                (0..subsets).map(best).collect()
            })
        };
        let in_stock = |wanted, subset: usize| {
            self.stock
                .iter()
                .enumerate()
                .any(|(item, &concept)| subset >> item & 1 == 1 && serves(concept, wanted))
        };
        let mut least: Vec<Vec<_>> = (0..CONCEPTS)
            .map(|wanted| (0..subsets).map(|it| in_stock(wanted, it).then_some(0)).collect())
            .collect();
        loop {
            let before = least.clone();
            for task in &self.tasks {
                let inputs = together(&before, &task.inputs);
                for wanted in (0..CONCEPTS).filter(|&wanted| serves(task.product, wanted)) {
                    for (known, inputs) in least[wanted].iter_mut().zip(&inputs) {
                        *known = known.iter().copied().chain(inputs.map(|cost| cost + task.cost)).min();
                    }
                }
            }
            if least == before {
                return (0..CONCEPTS)
                    .map(|wanted| together(&least, &vec![wanted; count])[subsets - 1])
                    .collect();
            }
        }
    }
}

/// The main script plans one and then two of each concept.
impl Display for Shop {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tasks = self.declarations(|_, product| format!("{{ G{product}(0) }}"));
        writeln!(out, "{}{tasks}{}", ontology(), self.stocking(1))?;
        for (count, goal) in [1, 2].into_iter().flat_map(|count| (0..CONCEPTS).map(move |goal| (count, goal)))
        {
            writeln!(out, "recipe Q{count}{goal} -> Int {{ (plan {count} * G{goal}).cost }}")?;
            writeln!(out, "Println(Q{count}{goal}() else -1)")?;
        }
        Ok(())
    }
}

#[test]
fn a_plan_is_the_cheapest_that_there_is() {
    for_each_seed(
        25,
        |random| Shop::draw(random, 9),
        |shop| {
            let least = [1, 2].into_iter().flat_map(|count| shop.least_costs(count));
            let expected = join(least.map(|cost| cost.map_or(-1, |cost| cost as i64)), "\n");
            assert_eq!(run(&shop.to_string()).output.trim(), expected);
        },
    );
}

/// Every agent watches its own reservations and its diary between any two steps.
const WATCH: &str = r#"
  when Reserved(p, s, one), Reserved(q, u, other), one = other, (p, s) < (q, u) { Println("fault: {one} twice") }
  when Diary(p, s, _, place, begin, end), Diary(q, u, _, place, opens, closes), (p, s) < (q, u), begin < closes, opens < end {
    Println("fault: place {place} twice")
  }
  after 1h { if Reserved(_, _, _) or Diary(_, _, _, _, _, _) or exists (s: PlanStep) { Println("fault: left over") } }
  recipe Work(inputs: Text, time: Duration) -> Int {
    Println("begin {self} {inputs}")
    defer { Println("end {self} {inputs}") }
    sleep If(RandomInt(12) = 0, time * 3, time)
    if RandomInt(8) = 0 { fail "it broke" }
    Println("use {self} {inputs}")
    RandomInt(1000, MaxInt - 1)
  }
"#;

/// Agents that supply each other while they plan for themselves. Tasks fail or overrun, customers wait or
/// walk away, and one agent may stop. Agent `n` has `n % 2 + 1` places.
fn community(random: &mut Random) -> String {
    let mut program = ontology();
    for agent in 0..4 {
        let shop = Shop::draw(random, 4);
        let tasks = shop.declarations(|serials, product| {
            let time = 1 + random.below(3);
            format!("takes {time}s {{ G{product}(Work(\"{serials}\", {time}s)) }}")
        });
        let stocking = shop.stocking(100 * agent);
        program += &format!(
            "agent A{agent} {{\n  rule Places({})\n{WATCH}{tasks}  on start {{ {stocking} }}\n",
            agent % 2 + 1
        );
        for _ in 0..4 {
            let (begin, goal, pause) = (random.below(4), random.below(CONCEPTS), random.below(3));
            let deadline = random.pick(&["", "by 6s", "by 30s"]);
            let verdict = random.pick(&[
                "p.cancel()",
                "",
                "Println(\"use {self} {p.execute().serial}\")",
                "Println(\"use {self} {p.execute().serial}\")",
            ]);
            program += &format!(
                "  after {begin}s {{ let p = plan G{goal} {deadline}; sleep {pause}s; {verdict} }} on failure e {{\n    \
                 if e.kind != Refused {{ fail e }}\n  }}\n"
            );
        }
        program += "}\n";
    }
    program + if random.one_in(3) { "sleep 2500ms; stop A3\n" } else { "" }
}

#[test]
fn no_resource_and_no_place_is_promised_twice() {
    let used_in_all = Cell::new(0);
    for_each_seed(12, community, |program| {
        let output = run(program).output;
        let (mut busy, mut in_hand, mut used) = (HashMap::new(), HashSet::new(), HashSet::new());
        for line in output.lines() {
            let [event, agent, ref serials @ ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                panic!("{line}");
            };
            let tasks: &mut usize = busy.entry(agent).or_default();
            match event {
                "begin" => {
                    *tasks += 1;
                    assert!(*tasks <= if ["A1", "A3"].contains(&agent) { 2 } else { 1 }, "no place: {line}");
                    assert!(
                        serials.iter().all(|it| in_hand.insert(*it) && !used.contains(it)),
                        "taken: {line}"
                    );
                }
                "end" => {
                    *tasks -= 1;
                    in_hand.retain(|it| !serials.contains(it));
                }
                "use" => assert!(serials.iter().all(|it| used.insert(*it)), "used twice: {line}"),
                _ => panic!("{line}"),
            }
        }
        used_in_all.set(used_in_all.get() + used.len());
    });
    assert!(used_in_all.get() > 0);
}

#[test]
fn work_grows_with_the_size_of_the_plan() {
    for branching in [1, 3] {
        let [small, large] = [100, 1000].map(|tasks| {
            let run = run(&(benchmark::program(tasks, branching) + "p.execute()"));
            assert_eq!(run.output, format!("({}, {tasks})\n", 2 * tasks));
            run.summary.work
        });
        assert!(large <= 12 * small, "{small} facts looked at, then {large}");
    }
}

/// Each task sets one of eleven slots, so a goal that gives them all leads to 2,048 combinations.
#[test]
fn the_search_says_when_it_stops_at_too_many_slot_values() {
    let slots = |value: &dyn Fn(usize) -> String| (0..11).map(value).collect::<Vec<_>>().join(", ");
    let mut program = format!("concept Panel {{ {} }}\n", slots(&|slot| format!("s{slot}: Bool")));
    for set in 0..11 {
        let product = slots(&|slot| if slot == set { "True".into() } else { format!("p.s{slot}") });
        program += &format!("task Set{set} consumes p: Panel produces Panel cost 1 {{ Panel({product}) }}\n");
    }
    program += &format!(
        "assert Panel({})
         let few = plan Panel(s0: True, s4: True, s9: True)
         Println(few.cost); few.cancel()
         let all = plan Panel({}) on failure e {{ Println(Split(e.reason, \"; \")[1]); return }}",
        slots(&|_| "False".into()),
        slots(&|_| "True".into()),
    );
    assert_eq!(run(&program).output, "3\nthe search stopped at 1000 combinations of slot values\n");
}
