//! `tila repl` from a pipe, and `tila query`.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;
use tila::repl::is_unfinished;

use crate::command::outcome_of;
use crate::support::{assert_same_lines, fenced, files, for_each_seed, join, read};

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Outcome {
    #[track_caller]
    fn assert(&self, status: i32, stdout: &str, in_stderr: &[&str]) {
        assert_eq!((self.status, &*self.stdout), (status, stdout), "{}", self.stderr);
        in_stderr
            .iter()
            .for_each(|part| assert!(self.stderr.contains(part), "no `{part}` in {}", self.stderr));
    }
}

pub fn folder_with(main: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("main.agent"), main).unwrap();
    folder
}

pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tila"));
    command.current_dir(folder).args(arguments);
    command
}

fn with_input(mut command: Command, folder: &Path, input: &str) -> Command {
    std::fs::write(folder.join("input"), input).unwrap();
    command.stdin(std::fs::File::open(folder.join("input")).unwrap());
    command
}

fn tila(arguments: &[&str], main: &str, input: &str) -> Outcome {
    let folder = folder_with(main);
    let crate::command::Outcome { status, stdout, stderr } =
        outcome_of(&mut with_input(command(folder.path(), arguments), folder.path(), input));
    assert!(!stdout.contains('\u{1b}') && !stderr.contains("panicked"), "{stdout}{stderr}");
    Outcome { status, stdout, stderr }
}

fn session(main: &str, input: &str) -> Outcome {
    tila(&["repl", "main.agent"], main, input)
}

fn query(main: &str, arguments: &[&str]) -> Outcome {
    tila(&[&["query", "main.agent"], arguments].concat(), main, "")
}

#[test]
fn a_question_to_the_wrong_agent_names_the_right_one() {
    let main = "relation At(floor: Int)\nagent Car(key n: Int) { on start { assert At(3) } }\nspawn Car(1)";
    for question in ["At(f)", "At(f) from car"] {
        query(main, &[question]).assert(0, "(no rows)\n", &["it is Car(1) that holds facts of `At`"]);
    }
    assert_eq!(query(main, &["--in", "Car(1)", "At(f), f > 3"]).stderr, "");
    query(main, &["--in", "Car", "At(f)"]).assert(1, "", &["did you mean `Car(1)`?"]);
}

#[test]
fn help_shows_how_a_name_is_declared() {
    session("-- In floors.\nfn Height(n: Int) -> Int { n }", ":help Height\n:help Take\n:help Sorte\nhelp\n").assert(
        1,
        "-- In floors.\nfn Height(n: Int) -> Int\nfn Take(text: Text, count: Int) -> Text\nfn Take(items: List(a), count: Int) -> List(a)\n",
        &["did you mean `Sort`?", "write `:help`"],
    );
}

#[test]
fn bids_that_a_let_keeps_stay_open() {
    let main =
        "action Job -> Int\nagent Firm { on cfp(Job) { propose 4 else { Println(\"lost\"); return }; 9 } }";
    session(main, "let bids = cfp([Firm], Job)\nbids[0].accept()\nCount(cfp([Firm], Job))\n").assert(
        0,
        "9\n1\nlost\n",
        &[],
    );
}

#[test]
fn the_sessions_of_the_manual_are_what_happens() {
    verify_sessions("spec/repl.md", "plant.agent");
    verify_sessions("spec/replay.md", "hotel.agent");
}

/// They run one after the other, beside the page's first program.
fn verify_sessions(page: &str, program: &str) {
    let (page, folder) = (read(page), TempDir::new().unwrap());
    std::fs::write(folder.path().join(program), fenced(&page, "tila")[0]).unwrap();
    let sessions = fenced(&page, "console");
    assert!(sessions.len() > 3);
    for session in sessions {
        let mut lines = session.lines();
        let call = lines.next().unwrap().strip_prefix("$ tila ").unwrap();
        let words = call.split('\'').enumerate().flat_map(|(index, part)| {
            if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() }
        });
        let (mut input, mut expected) = (String::new(), String::new());
        while let Some(line) = lines.next() {
            let is_prompt = |(prompt, _): &(&str, &str)| {
                let name = prompt.split_once(" @").map_or(*prompt, |(name, _)| name);
                name.trim_end_matches(" (paused)").chars().all(char::is_alphabetic)
            };
            let Some((_, typed)) = line.split_once("> ").filter(is_prompt) else {
                expected += &format!("{line}\n");
                continue;
            };
            let mut typed = typed.to_string();
            while is_unfinished(&typed) {
                typed += &format!("\n{}", lines.next().unwrap());
            }
            input += &format!("{typed}\n");
        }
        let (mut screen, writer) = std::io::pipe().unwrap();
        let mut child = with_input(command(folder.path(), &words.collect::<Vec<_>>()), folder.path(), &input)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap();
        let mut shown = String::new();
        screen.read_to_string(&mut shown).unwrap();
        assert_same_lines(&expected, &shown);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_program_prints_the_same_under_the_prompt() {
    let folder = TempDir::new().unwrap();
    let has_no_settings =
        |path: &std::path::PathBuf| !read(path).contains("--?") && !read(path).contains("--!");
    let examples = crate::support::examples();
    let programs: Vec<_> =
        files("tests/programs", "agent").into_iter().filter(has_no_settings).chain(examples).collect();
    assert!(programs.len() > 100);
    for path in programs {
        let [run, prompted] = [["run", "--simulate"], ["repl", "--paused"]].map(|[verb, flag]| {
            let command = command(Path::new("."), &[verb, flag, path.to_str().unwrap()]);
            String::from_utf8(with_input(command, folder.path(), ":run").output().unwrap().stdout).unwrap()
        });
        let printed = prompted.rsplit_once("The clock is at").map_or(&*prompted, |(printed, _)| printed);
        assert_eq!(printed.trim_end(), run.trim_end(), "{}", path.display());
    }
}

#[test]
fn an_error_loses_nothing_and_sets_the_status() {
    let input = "var n = 1\nn +* 2\nmissing\nn := 5; let m = 1 / 0\nrelation A(x: Nope)\nrelation A(x: Int)\n:nope\n:wh\n:in\nmissing\nn";
    let outcome = session("", input);
    outcome.assert(
        1,
        "Defined relation A.\n1\n",
        &[
            "E0102",
            "division by zero",
            "`Nope`",
            "no command `:nope`",
            "`:why` or `:whynot`",
            "write `:in AGENT`",
        ],
    );
    assert_eq!(outcome.stderr.matches("unknown variable `missing`").count(), 2);
    session("", "1\n:quit\nmissing").assert(0, "1\n", &[]);
    session("", "exit 3\n1").assert(3, "", &[]);
    session("", "[1,").assert(1, "", &["E0103"]);
    session("let = 1", "1").assert(1, "", &["main.agent:1"]);
    tila(&["repl", "absent.agent"], "", "").assert(2, "", &["cannot read"]);
}

#[test]
fn the_parser_decides_where_an_input_ends() {
    for text in [
        "fn F() {",
        "fn F() {\n\n",
        "1 +",
        "A(x),",
        "A(x), x >",
        "rule A(x) if",
        "recipe R when A(x)",
        ":why A(",
    ] {
        assert!(is_unfinished(text), "{text}");
    }
    for text in
        ["", "-- (", "\"(\"", "1 +\n", "1 + )", "\"open", "A(x), B(x)", "x: A from B", "1 2", ":load a("]
    {
        assert!(!is_unfinished(text), "{text}");
    }
}

#[test]
fn long_answers_are_cut_and_wide_characters_line_up() {
    let cut = "x\n-\n1\n2\n(the first 2 of 9 rows; `:limit 0` shows all)\n";
    session("", ":limit 2\nx in 1..10").assert(0, cut, &[]);
    let table = "x           n\n----------  -\n\"日本\"      2\n\"\\u{1b}\\n\"  2\n(2 rows)\n";
    session("", r#"x in ["日本", "\u{1b}\n"], n = Count(x)"#).assert(0, table, &[]);
    assert!(session("", "1..100000").stdout.len() < 5000);
}

#[test]
fn later_triggers_see_vars_mirrors_and_models_that_the_file_never_read() {
    let main = "relation A(n: Int)
        agent Source { acquaintance Sink { interested in A(_) }; on start { assert A(1) } }
        agent Sink { var level = 0; task Work() { sleep 1s } }";
    let input = r#":in Sink
        when level > 1 { Println("level") }
        when A(n) from Source { Println("told {n}") }
        when Doing(job) { Println("doing {job}") }
        level := 2
        Work()
        Can(self, Work)"#;
    let stdout = session(main, input).stdout;
    let printed: Vec<_> = stdout.lines().filter(|line| !line.starts_with("Defined")).collect();
    assert_eq!(printed, ["told 1", "level", "doing Work", "True"]);
}

#[test]
fn a_definition_reaches_the_running_agents_of_a_kind_and_later_ones() {
    let main = "action Get -> Int; agent P(key id: Int) { on request(Get) { id } }; spawn P(1); spawn P(2)";
    let input = r#":in P(1)
        on request(Get) { id * 10 }
        after 1s { Println("late {id}") }
        :in Main
        let third = spawn P(3)
        [P(2).request(Get), third.request(Get)]
        sleep 2s"#;
    let stdout =
        "Replaced `on request(Get)` in P.\nDefined `after 1s` in P.\n[20, 30]\nlate 1\nlate 2\nlate 3\n";
    session(main, input).assert(0, stdout, &[]);
}

#[test]
fn a_replaced_handler_takes_the_messages_that_waited_for_the_old_one() {
    let main = r#"agent A { recipe R on inform(n: Int) limit 1 { sleep 1s; Println("old {n}") } }; A.inform(1); A.inform(2)"#;
    let input = ":whynot R\n:in A\nrecipe R on inform(n: Int) { Println(\"new {n}\") }\nsleep 2s";
    let stdout =
        "`R` in A waits on its limit of 1. It has 1 run under way.\nReplaced recipe R in A.\nnew 2\nold 1\n";
    session(main, input).assert(0, stdout, &[]);
}

#[test]
fn a_replacement_that_would_break_its_callers_is_refused() {
    let main = "relation A(n: Int); fn F(n: Int) -> Int { n }; rule A(F(1))";
    let input = "fn F(n: Int) -> Int { Println(n); n }\nfn F(n: Text) -> Int { 1 }\nrule A(2) if not A(3)\nA(1)\nfn F(n: Int) -> Int { n + 1 }\nfn F(n: Int) -> Int { n + 2 }\n[x for A(x)]";
    session(main, input).assert(
        1,
        "True\nReplaced fn F.\nReplaced fn F.\n[3]\n",
        &["E0401", "must stay `fn(Int) -> Int`", "E0402"],
    );
    session("fn G() -> Int { 1 }", "G()\nfn G() -> Text { \"a\" }\nG()").assert(
        0,
        "1\nReplaced fn G.\n\"a\"\n",
        &[],
    );
}

#[test]
fn learnt_rules_outlive_definitions_and_can_veto_one() {
    let main = "relation A(n: Int); relation B(n: Int); relation C(n: Int); assert C(1); learn '(rule A(x) if C(x), not B(x))";
    let input = "rule B(x) if A(x)\nrule B(7)\n:why A(1)";
    let tree = "A(1)  -- by a learnt rule\n├─ C(1)  -- asserted\n└─ not B(x)  -- negation, nothing matches with x = 1\n";
    session(main, input).assert(1, &format!("Added 1 rule for B.\n{tree}"), &["Main has learnt"]);
}

#[test]
fn an_input_can_wait_for_a_condition_but_not_in_vain() {
    let main = "relation A(n: Int); sleep 1m; assert A(4)";
    session(main, "wait until A(n)\nn\nwait until A(5)\nassert A(5)\nNow()").assert(
        1,
        "4\n1970-01-01T00:01:00.000Z\n",
        &["still waiting"],
    );
}

#[test]
fn a_program_that_exits_and_an_agent_that_stops_leave_the_prompt_working() {
    let main = "relation A(n: Int); agent B { var k = 1 }; assert A(1); exit";
    let input = "A(1)\n:in B\nstop self\n:in B\nA(1)\nstop self\n1";
    session(main, input).assert(
        1,
        "True\nTrue\n",
        &["exited with status 0", "Back in Main", "no agent `B`", "Main is not running"],
    );
}

#[test]
fn a_handle_stays_with_its_agent() {
    let main = "agent B { }; task T() -> Int { sleep 1s; 4 }";
    session(main, "let h = start T()\n:in B\nstop h\n:in Main\nawait h").assert(
        1,
        "4\n",
        &["unknown variable `h`"],
    );
}

#[test]
fn a_reload_that_fails_keeps_the_old_state() {
    let folder = folder_with("agent A { var n = 1 }");
    let mut child = command(folder.path(), &["repl", "main.agent"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    for (main, input, answer) in [
        ("agent A { var n = 1 }", ":in A\nn := 2\nn\n", b"2\n"),
        ("agent A { var n = }", ":reload\n:load absent.agent\nn\n", b"2\n"),
        ("agent A { var n = 3 }", ":reload\nn\n", b"3\n"),
    ] {
        // The first file may be being read.
        if input.starts_with(":reload") {
            std::fs::write(folder.path().join("main.agent"), main).unwrap();
        }
        stdin.write_all(input.as_bytes()).unwrap();
        let mut read = [0; 2];
        stdout.read_exact(&mut read).unwrap();
        assert_eq!(&read, answer);
    }
    drop(stdin);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn whynot_tells_each_state_of_a_trigger() {
    let main = "relation A(n: Int); relation B(n: Int)
        agent X {
          recipe R when A(n), not B(n), n > 1 { }
          recipe Held when A(_) for 1m { }
          recipe Gone when no longer A(1) { }
        }";
    let input = ":in X\n:whynot R\nassert A(1)\n:whynot R\n:whynot Held\n:whynot Gone\nassert B(1)\n:whynot R\n:pause\nassert A(2)\n:whynot R\n:resume\n:whynot R";
    let stdout = session(main, input).stdout;
    let verdicts: Vec<_> = stdout.lines().filter_map(|line| Some(line.split_once(" in X ")?.1)).collect();
    let expected = [
        "has no match: nothing gets past `A(n)`.",
        "has no match: nothing gets past `n > 1`.",
        "holds, and fires at 1m if nothing changes.",
        "fires when a match is lost, and its condition still holds.",
        "has no match: nothing gets past `not B(n)`.",
        "holds, and fires as soon as the community runs.",
        "holds, and has fired for every match.",
    ];
    assert_eq!(verdicts, expected);
}

#[test]
fn whynot_counts_the_matches_that_a_gated_trigger_has_yet_to_find() {
    let main = "concept Job { n: Int }; relation Open()
        agent X { recipe R when Open, j: Job limit 1 { sleep 1s }; on start { assert Job(n: 1); assert Job(n: 2); sleep 0s; assert Open } }";
    let stdout = session(main, ":whynot R\n:advance 1s\n:whynot R").stdout;
    let verdicts: Vec<_> =
        stdout.lines().filter_map(|line| line.split_once(" holds, and ")?.1.split('.').next()).collect();
    assert_eq!(verdicts, ["waits on its limit of 1", "has fired for every match"]);
}

#[test]
fn aggregates_work_in_what_is_typed() {
    let input = "rule Big(n) if n = Count([x for A(x)]), n > 1
        wait until Count([x for A(x)]) = missing
        wait until Count([x for A(x)]) = 2
        :rules
        :why Big(2)";
    let stdout = "Added 1 rule for Big.
rule Big(n) if n = Count([x for A(x)]), n > 1
(1 rule)
Big(2)  -- by the rule at <input 1>:1:6
├─ n = Count([x for A(x)])  -- filter with n = 2
└─ n > 1  -- filter with n = 2
";
    session("relation A(n: Int); relation Big(n: Int); assert A(1); sleep 1s; assert A(2)", input).assert(
        1,
        stdout,
        &["`missing`"],
    );
}

#[test]
fn a_long_chain_through_a_computed_head_is_explained_without_a_scan_for_each_link() {
    let main = "relation N(n: Int); assert N(0); rule N(x + 1) if N(x), x < 20000";
    let stdout = session(main, ":limit 0\n:why N(20000)\n:status").stdout;
    assert!(stdout.contains("[20000] N(0)  -- asserted\n"));
    let work = stdout.split("looked at ").nth(1).unwrap().split(' ').next().unwrap();
    assert!(work.parse::<u64>().unwrap() < 20_000_000, "{work}");
}

/// Checks each tree against the graph: its leaves are edges, each step is an instance of the rule, and
/// a fact is referred to only once its own derivation is complete.
#[test]
fn derivations_over_random_cyclic_graphs_are_well_founded() {
    let make = |random: &mut crate::support::Random| {
        join((0..9).map(|_| format!("assert E({}, {})\n", random.below(6), random.below(6))), "")
    };
    for_each_seed(8, make, |edges| {
        let main = format!(
            "relation E(a: Int, b: Int); relation P(a: Int, b: Int)\nrule P(a, c) if P(a, b), P(b, c)\nrule P(a, b) if P(a, b) or E(a, b)\n{edges}"
        );
        let input =
            join((0..36).map(|pair| format!("P({0}, {1})\n:why P({0}, {1})\n", pair / 6, pair % 6)), "");
        let outcome = session(&main, &input);
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        let answers = outcome.stdout.replace("False\nThis does not hold in Main.\n", "");
        assert!(answers.starts_with("True\n"));
        for tree in answers.split("True\n").skip(1) {
            let mut lines = tree.lines().peekable();
            verify_derivation(&mut lines, edges, &mut Vec::new());
            assert_eq!(lines.next(), None, "{tree}");
        }
    });
}

fn verify_derivation(
    lines: &mut std::iter::Peekable<std::str::Lines>,
    edges: &str,
    proven: &mut Vec<String>,
) -> (u8, u8) {
    let (fact, ground) = lines
        .next()
        .unwrap()
        .trim_start_matches(|it: char| !it.is_ascii_uppercase())
        .split_once("  -- ")
        .unwrap();
    let ends = (fact.as_bytes()[2], fact.as_bytes()[5]);
    match ground {
        "asserted" => assert!(edges.contains(fact), "{fact}"),
        "derived above" => assert!(proven.iter().any(|it| it == fact), "{fact}"),
        "by the rule at main.agent:3:6" => assert_eq!(verify_derivation(lines, edges, proven), ends),
        _ => {
            let [left, right] = [(); 2].map(|()| verify_derivation(lines, edges, proven));
            assert_eq!((left.0, left.1, right.1), (ends.0, right.0, ends.1));
        }
    }
    proven.push(fact.into());
    ends
}

#[test]
fn a_query_on_a_key_among_a_million_facts_looks_at_one() {
    let main = "concept Entry { key id: Int, size: Int }; relation Next(key a: Int, b: Int)
        for i in 0..1_000_000 { assert Entry(id: i, size: i % 7); assert Next(i, i + 1) }";
    let input =
        "e: Entry, e.id = 765432\n:status\nlet k = 5\nNext(k, b)\n:status\ne: Entry, e.size > 7\n:status";
    let stdout = session(main, input).stdout;
    let work: Vec<_> =
        stdout.lines().filter_map(|line| line.strip_prefix("The last input looked at ")).collect();
    assert_eq!(work, ["1 fact.", "1 fact.", "1000000 facts."]);
    assert!(stdout.contains("765432       3\n"), "{stdout}");
}

#[test]
fn a_definition_does_not_derive_other_relations_again() {
    let main = "relation A(n: Int); relation B(n: Int); rule B(n) if A(n); for i in 0..1000 { assert A(i) }";
    let stdout =
        session(main, "B(1)\nrelation C(n: Int); rule C(1); fn F() { }\n:status\nB(2)\n:status").stdout;
    let work: Vec<_> =
        stdout.lines().filter_map(|line| line.strip_prefix("The last input looked at ")).collect();
    assert_eq!(work, ["0 facts.", "1 fact."]);
}

#[test]
fn completion_knows_where_it_is() {
    let folder = folder_with(
        "concept Reading { key device: Text, heat: Int }; agent Meter { recipe Warn every 1s { } }",
    );
    let settings = tila::repl::Settings::default();
    let Ok(mut repl) = tila::repl::Repl::load(Some(&folder.path().join("main.agent")), settings) else {
        panic!("it does not load")
    };
    repl.submit("let total = 1");
    let completions = repl.completions();
    for (text, start, offers) in [
        (":wh", 1, &["why", "whynot"][..]),
        (":in M", 4, &["Main", "Meter"]),
        (":whynot ", 8, &["Warn"]),
        ("r: Readi", 3, &["Reading"]),
        ("r.he", 2, &["heat"]),
        ("Meter.req", 6, &["request"]),
        ("Reading(device: F(1), ", 22, &["device: ", "heat: "]),
        ("\"é\" + tot", 7, &["total"]),
    ] {
        assert_eq!(
            completions.complete(text),
            (start, offers.iter().map(|it| it.to_string()).collect()),
            "{text}"
        );
    }
}

#[test]
fn a_query_prints_only_its_answer_to_stdout() {
    let main = r#"agent A { var n = 0; every 1s { n := n + 1 } }; Println("hello")"#;
    query(main, &["n", "--in", "A"]).assert(0, "0\n", &["hello", "More is due at 1s"]);
    query(main, &["-n", "--in", "A", "--until", "3s", "--format", "csv"]).assert(
        0,
        "value\n-3\n",
        &["hello"],
    );
    query(main, &["x in 1..1", "--format", "json"]).assert(0, "[]\n", &[]);
    query(main, &["n"]).assert(1, "", &["unknown variable `n`"]);
    query(main, &["1", "--in", "B"]).assert(1, "", &["no agent `B`"]);
    query("Println(1 / 0)", &["1"]).assert(1, "1\n", &["division by zero"]);
    assert_eq!(query("", &["x in 0..500"]).stdout.lines().count(), 503);
}

#[test]
fn json_keeps_structure_and_csv_keeps_text_inert() {
    let main = r#"concept C { name: Text, n: Int, r: Real?, tags: Set(Text) }
        for name in ["=1", "+1", "-1", "@a", "\ta", "\ra", "a,\"b\"\n="] { assert C(name: name, n: -1, r: None, tags: Set("x")) }"#;
    let stdout = query(main, &["c: C", "--format", "csv"]).stdout;
    let mut reader = csv::Reader::from_reader(stdout.as_bytes());
    assert_eq!(reader.headers().unwrap(), vec!["c.name", "c.n", "c.r", "c.tags"]);
    let records: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!(records[0], vec!["'=1", "-1", "", "Set(\"x\")"]);
    assert_eq!(
        records.iter().map(|it| &it[0]).collect::<Vec<_>>(),
        ["'=1", "'+1", "'-1", "'@a", "'\ta", "'\ra", "a,\"b\"\n="]
    );

    let stdout =
        query(main, &[r#"c: C, c.name = "=1", rest = ([1: 2s], ["k": True])"#, "--format", "json"]).stdout;
    let expected = json!([{ "c": { "@type": "C", "name": "=1", "n": -1, "r": null, "tags": ["x"] }, "rest": [[[1, "2s"]], { "k": true }] }]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&stdout).unwrap(), expected);
}
