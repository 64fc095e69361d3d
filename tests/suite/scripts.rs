//! TIL-Script, where a program with expectations cannot show it: the command, and malformed input.

use std::path::Path;

use tempfile::TempDir;
use tila::compile;
use tila::driver::{self, Transcript, World};
use tila::runtime::Options;
use tila::source::Code;

use crate::command::tila_in;
use crate::support::{Random, files, for_each_seed, read, run_with};

/// The exit status, stdout and stderr.
fn tila(command: &str, script: &str) -> (i32, String, String) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("main.tils"), script).unwrap();
    std::fs::write(folder.path().join("main.agent"), "import \"main.tils\"\nPrintln(1)").unwrap();
    let outcome = tila_in(folder.path(), command);
    (outcome.status, outcome.stdout, outcome.stderr)
}

fn check(script: &str) -> driver::Checked {
    driver::check_text(Path::new("test.tils"), script.into())
}

const FAULTY: &str = "['Println '1].\n['F '1].\nDefn F(k: Int) -> Int := ['Nope k].";

#[test]
fn a_run_meets_a_fault_in_output_order() {
    let expected = "1\nerror: unknown entity `Nope`\n  at main.tils:3:27\n";
    assert_eq!(tila("run main.tils", FAULTY), (255, expected.into(), String::new()));
}

#[test]
fn a_check_and_an_import_report_a_fault_and_run_nothing() {
    for command in ["check main.tils", "run main.agent"] {
        let (status, stdout, stderr) = tila(command, FAULTY);
        assert_eq!((status, &*stdout), (1, ""));
        assert!(stderr.contains("[E0201] Error: unknown entity `Nope`"), "{stderr}");
    }
    assert_eq!(tila("check main.tils", "['Println '1].").0, 0);
}

#[test]
fn a_syntax_error_runs_nothing() {
    let (status, stdout, stderr) = tila("run main.tils", "['Println '1]. ^1 5.");
    assert_eq!((status, &*stdout), (255, ""));
    assert!(stderr.contains("E0102"), "{stderr}");
}

#[test]
fn declared_ints_are_neither_boxed_nor_checked() {
    let script =
        "Defn Fib(n: Int) -> Int := ['If ['< n '2] n ['+ ['Fib ['- n '1]] ['Fib ['- n '2]]]]. ['Fib '9].";
    let (_, listing, _) = tila("disasm main.tils", script);
    let code = listing.split("\n\n").find(|code| code.starts_with("code Fib")).expect("it is listed");
    assert!(code.contains("[Int] -> Int") && code.contains(" 0 values"), "{code}");
}

#[test]
fn nesting_is_bounded() {
    let nested =
        |open: &str, inner: &str, close: &str, depth| open.repeat(depth) + inner + &close.repeat(depth);
    let sum = format!("['Println {}].", nested("['+ '1 ", "'0", "]", 4900));
    assert_eq!(run_with(&mut check(&sum), true, Options::default()).output, "4900\n");
    let list = format!("['ListOf {}].", "'1 ".repeat(100_000));
    let ty = format!("x -> {}.", nested("List(", "Int", ")", 100_000));
    for script in [nested("'", "x", "", 100_000), nested("[", "x", " x]", 100_000), list, ty] {
        let codes: Vec<Code> = check(&script).diagnostics().iter().map(|it| it.code).collect();
        assert_eq!(codes, [Code::TooLarge]);
    }
}

/// Swapping words keeps most scripts well formed and makes most of them ill typed.
#[test]
fn a_script_with_words_swapped_never_panics_and_runs_alike_either_way() {
    let paths = files("tests/programs/tils", "tils");
    // A swap could make a tail recursion endless, so none is changed and none is made.
    let is_recursive =
        |path: &Path| ["recursion", "functions"].iter().any(|word| path.to_string_lossy().contains(word));
    let scripts: Vec<String> = paths.iter().filter(|path| !is_recursive(path)).map(read).collect();
    let is_name = |word: &str| word.starts_with('\'') && !word.contains(['[', ']', '"', '(', '{', ')', '}']);
    let make = |random: &mut Random| {
        let script = random.pick(&scripts).replace('[', "[ ").replace(']', " ]");
        let mut words: Vec<&str> = script.split(' ').collect();
        let names: Vec<usize> = (0..words.len()).filter(|&at| is_name(words[at])).collect();
        for _ in 0..names.len().min(3) {
            let (to, from) = (random.pick(&names), random.pick(&names));
            let is_defined = script.contains(&format!("Defn {}(", words[from].trim_start_matches('\'')));
            words[to] = if is_defined || random.one_in(5) { "Nil" } else { words[from] };
        }
        words.join(" ")
    };
    for_each_seed(200, make, |script| {
        let mut checked = check(script);
        let [fast, plain] = [true, false].map(|optimise| {
            let mut host = Transcript::new(World::simulated(0, Vec::new()));
            let mut options = Options::default();
            options.limits.call_depth = 1000;
            checked
                .compile(compile::Options { optimise })
                .map(|program| (driver::run(program, &mut host, options).status, host.output))
        });
        assert_eq!(fast, plain);
    });
}

#[test]
fn the_benchmarks_of_the_2023_interpreter_run() {
    let peers = Path::new("../shared/peers");
    if !peers.exists() {
        return crate::support::skip(&format!("{} is absent", peers.display()));
    }
    let items: Vec<i64> = std::iter::successors(Some(42i64), |seed| Some(seed * 48271 % 2147483647))
        .skip(1)
        .take(10_000)
        .map(|seed| seed % 1000)
        .collect();
    let kept = (1..=20).flat_map(|k| items.iter().map(move |x| 3 * x + k).filter(move |x| (x + k) % 4 > 0));
    let lists = format!("lists {}\n", kept.fold(0, |sum, x| (31 * sum + x) % 1_000_000_007));
    for (file, expected) in
        [("startup/hello", "hello\n"), ("compute/fib", "fib 9227465\n"), ("compute/lists", &lists)]
    {
        let mut checked = check(&read(peers.join(file).with_extension("tils")));
        assert!(checked.faults().is_empty());
        assert_eq!(run_with(&mut checked, true, Options::default()).output, expected);
    }
}
