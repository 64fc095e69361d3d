//! Moving through a recording at the prompt.

use super::RECORD;
use crate::command::{Outcome, command, folder_with, outcome_of, tila_in};
use crate::support::{Random, join};

const COUNTING: &str = r#"
    relation Seen(n: Int)
    agent Cell(key id: Int) { on start { assert Seen(id) } }
    agent Counter {
      var sum = 0
      on inform(n: Int) { assert Seen(n); sum := sum + RandomInt(100); if n % 4 = 0 { Grow(n) } }
      recipe Grow(n: Int) { spawn Cell(20 - n) }
    }
    for n in 1..=12 { Counter.inform(n); sleep 1s }
    Println(Sort([Cell(8), Cell(12), Cell(16)]))
"#;

fn sessions<const N: usize>(inputs: [&str; N]) -> (Outcome, [Outcome; N]) {
    let folder = folder_with(COUNTING);
    let run = tila_in(folder.path(), &format!("{RECORD} --simulate --seed 5"));
    assert_eq!(run.status, 0, "{run:?}");
    let session = |input| {
        std::fs::write(folder.path().join("input"), input).unwrap();
        let stdin = std::fs::File::open(folder.path().join("input")).unwrap();
        outcome_of(command(folder.path(), "repl run.rec").stdin(stdin))
    };
    (run, inputs.map(session))
}

#[test]
fn a_step_looks_the_same_from_either_side() {
    let mut random = Random::new(3);
    let steps: Vec<usize> = (0..40).map(|_| random.below(25)).collect();
    let visit = |step: &usize| format!(":goto {step}\n(sum, Count([n for Seen(n)]), Now())");
    let [forwards, jumping] = [(0..25).collect(), steps.clone()]
        .map(|steps| format!(":in Counter\n{}", join(steps.iter().map(visit), "\n")));
    let (_, [forwards, jumping]) = sessions([&forwards, &jumping]);
    let seen: Vec<&str> = forwards.stdout.lines().collect();
    assert!(forwards.status == 0 && seen.len() == 50 && seen[1] != seen[49], "{forwards:?}");
    let expected = join(steps.iter().flat_map(|step| &seen[2 * step..][..2]), "\n");
    assert_eq!(jumping.stdout.trim_end(), expected);
}

#[test]
fn questions_leave_the_rest_of_the_run_as_it_was() {
    let (run, [asked]) = sessions([":goto 3\nlet early = (Cell(8), Random())\n:run\n:goto 0\n:run"]);
    assert_eq!((asked.status, asked.stdout.matches(&run.stdout).count()), (0, 2), "{asked:?}");
}

#[test]
fn a_recording_cannot_be_changed() {
    let (_, [changed]) =
        sessions(["assert Seen(1)\nsleep 1s\nfn F() -> Int { 1 }\nCounter.inform(1)\n:resume\nSeen(_)"]);
    assert_eq!((changed.stderr.matches("but not changed").count(), &*changed.stdout), (5, "False\n"));
}

#[test]
fn breakpoints_are_met_in_both_directions() {
    let count = "Count([n for Seen(n)])";
    let (_, [recipe, condition]) = sessions(
        [":break Grow", ":break if Seen(n), n % 4 = 0"]
            .map(|set| {
                join(
                    [
                        ":in Counter",
                        set,
                        ":run",
                        count,
                        ":run",
                        count,
                        ":goto end",
                        ":backrun",
                        count,
                        ":backrun",
                        count,
                    ],
                    "\n",
                )
            })
            .each_ref()
            .map(String::as_str),
    );
    for session in [recipe, condition] {
        let counts: Vec<u32> = session.stdout.lines().filter_map(|line| line.parse().ok()).collect();
        assert_eq!((session.status, counts), (0, vec![4, 8, 12, 8]), "{session:?}");
    }
}

#[test]
fn going_back_leaves_agents_that_do_not_exist_yet() {
    let (_, [session]) = sessions([":goto end\n:in Cell(8)\nlet me = self\nlet n = 3\n:goto 0\nn\nme"]);
    assert!(session.stdout.ends_with("3\n"), "{session:?}");
    assert!(
        session.stderr.contains("Cell(8) is not running at this step") && session.stderr.contains("E0201")
    );
}
