//! The matcher's shortcuts never show: matches found only as their turn comes, the oldest match found
//! without the others, and joins ordered by the facts. These need more facts than `matcher` makes.

use tila::runtime::Options;

use crate::support::{Random, assert_same_lines, check, for_each_seed, run_with};

const CONDITIONS: &[&str] = &[
    "job: Job, job.state = 1, Link(job.id, x)",
    "Link(x, y), job: Job, job.id = y, not Seen(x)",
    "Link(x, y), Link(y, z), x != z",
    "job: Job, Phase = 1, Seen(x), x = job.id",
    "Seen(x), not Link(x, _)",
];

fn change(random: &mut Random) -> String {
    let [a, b] = [(); 2].map(|()| random.below(14));
    match random.below(9) {
        0 => format!("assert Phase = {}", a % 2),
        1 => format!("{} Open()", if a % 3 == 0 { "retract" } else { "assert" }),
        2 | 3 => format!("assert Link({a}, {b})"),
        4 => format!("retract Link({a}, _)"),
        5 => format!("assert Job({a}, {})", b % 2),
        6 => format!("retract Job(id: {a})"),
        7 => format!("assert Seen({a})"),
        _ => format!("retract Seen({a})"),
    }
}

fn program(random: &mut Random) -> String {
    let mut members = String::new();
    for trigger in 0..3 {
        let gate = ["Phase = 1", "Open()", "Open(), Phase = 0"][random.below(3)];
        let condition = CONDITIONS[random.below(CONDITIONS.len())];
        let options = ["", "newest first", "priority 1", "limit 1 newest first"][random.below(4)];
        let changes = [(); 3].map(|()| change(random));
        let wait = if random.one_in(3) { "sleep 1s" } else { "" };
        members += &format!(
            "when {gate}, {condition} {options} {{
               Println(\"{trigger} {{x}}\"); fired := fired + 1
               if fired < 300 {{ match fired % 5 {{ 0 => {}, 1 => {}, 2 => {}, _ => {{}} }} }}
               {wait}
             }}\n",
            changes[0], changes[1], changes[2]
        );
    }
    let mut script = String::new();
    for _ in 0..60 {
        script += &format!("{}\n{}\n", change(random), change(random));
        script += ["sleep 0s\n", "sleep 700ms\n", "Ask()\n", ""][random.below(4)];
    }
    format!(
        "concept Job {{ key id: Int, state: Int }}
         relation Link(a: Int, b: Int); relation Seen(a: Int); relation Open(); relation Phase() -> Int
         agent Tester {{
           var fired = 0
           {members}
           recipe Ask {{
             if job: Job, job.state = 0, Link(job.id, y) {{ Println((job, y)) }}
             if Link(x, y), not Seen(y) {{ Println((x, y)) }}
             let (links, seen) = ([(a, b) for Link(a, b)], [a for Seen(a)])
             let by_hand = [(x, y, z) for (x, y) in links, (b, z) in links, b = y, c in seen, c = z]
             if [(x, y, z) for Link(x, y), Link(y, z), Seen(z)] != by_hand {{ fail \"the join differs\" }}
           }}
           on start {{
             for n in 0..14 {{ assert Job(n, n % 2); assert Link(n, n * 5 % 14); assert Link(3, n) }}
             {script}
           }}
         }}"
    )
}

#[test]
fn shortcuts_change_no_result() {
    for_each_seed(150, program, |program| {
        let mut checked = check(program);
        let [plain, fast] =
            [false, true].map(|optimise| run_with(&mut checked, optimise, Options::default()));
        assert_eq!(plain.reports + &fast.reports, "");
        assert_same_lines(&plain.output, &fast.output);
    });
}
