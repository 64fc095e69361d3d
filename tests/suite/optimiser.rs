//! Random well-typed programs must do the same with and without optimisation, and whatever the fuel.
//!
//! Unoptimised code never moves a value, so it copies wherever optimised code edits in place.

use tila::runtime::{Limits, Options};

use crate::support::{Random, assert_same_lines, check, for_each_seed, join, run_with};

const DECLARATIONS: &str = r#"
enum Shape { Dot, Line(length: Int), Polygon(sides: List(Int), name: Text) }
concept Box { size: Int; items: List(Int) }
fn Perhaps(n: Int) -> Int? { if n > 0 { n } else { None } }
fn Same(x: a) -> a { x }
fn Second(x: a, y: b) -> b { y }
fn Twice(f: (a a), x: a) -> a { f(f(x)) }
fn Noted(x: a) -> a { Println("noted {x}"); x }
fn Grown(xs: List(a), x: a) -> List(a) { var ys = xs; ys := Append(ys, x); ys[0] := x; ys }
fn Countdown(n: Int, xs: List(Int)) -> List(Int) { if n <= 0 { xs } else { Countdown(n - 1, Cons(n, xs)) } }
"#;

// In a form, `«Int»` is an expression of that sort, and `«Int x:Text»` one that sees a new variable.
// `«quiet Int»` has no effects, `«var Int»` is a variable to assign to, `«it»` is that variable again,
// and `«do»` is some statements. `#` makes a name unique.

/// The name of each sort, its type, its leaves, and its other forms.
#[rustfmt::skip]
const SORTS: &[(&str, &str, &[&str], &[&str])] = &[
    ("Int", "Int", &["0", "1", "2", "3", "(-1)", "40000", "5000000000"], &[
        "(«Int» + «Int»)", "(«Int» - «Int»)", "(«Int» % 7 * «Int»)", "(«Int» / 2)", "(«Int» % 3)", "(-«Int»)",
        "(«Int» / Max(1, «Int»))", "Count(«List»)", "Count(«Text»)", "Count(«Map»)", "Sum(«List»)",
        "(«List»[«Int»] else «Int»)", "(«Rows»[0][«Int»] else «Int»)", "(«Maybe» else «Int»)", "«Box».size",
        "«Pair»[0]", "«Fn»(«Int»)", "Twice(«Fn», «Int»)", "(Max(«List») else «Int»)", "Floor(«Real»)",
        "(First(«List», \\x# => «Bool x#:Int») else «Int»)", "(MinBy(«List», \\x# => «Text x#:Int») else «Int»)",
        "(if x# in «quiet List», x# > «quiet Int» { «Int x#:Int» } else { «Int» })",
    ]),
    ("Real", "Real", &["0.5", "(-2.25)"], &[
        "(«Real» + «Real»)", "(«Real» * 0.5)", "ToReal(«Int»)", "Min(«Real», «Real»)", "(-«Real»)",
    ]),
    ("Bool", "Bool", &["True", "False"], &[
        "(«Int» < «Int»)", "(«Int» >= «Int»)", "(«Int» = «Int»)", "(«Real» <= «Real»)", "(«Text» < «Text»)",
        "(«List» = «List»)", "(«Shape» != «Shape»)", "(«Bool» and «Bool»)", "(«Bool» or «Bool»)", "(not «Bool»)",
        "Contains(«List», «Int»)", "Any(«List», \\x# => «Bool x#:Int»)", "All(«Rows», \\x# => «Bool x#:List»)",
    ]),
    ("Text", "Text", &["\"\"", "\"a\"", "\"žluť\"", "\"too long to be held inline\""], &[
        "Slice(«Text» + «Text», 0, 30)", "ToText(«Int»)", "Slice(ToText(«Shape»), 1, 30)", "Upper(«Text»)",
        "Reverse(«Text»)", "«Pair»[1]",
    ]),
    ("List", "List(Int)", &["[1]", "[3, 1, 2]", "Drop([0], 1)"], &[
        "[«Int», «Int»]", "Append(«List», «Int»)", "Cons(«Int», «List»)", "Take(«List» + «List», 8)",
        "(Tail(«List») else «List»)", "(Put(«List», «Int», «Int») else «List»)", "Sort(«List»)", "Reverse(«List»)",
        "Map(«List», «Fn»)", "Map(«List», \\x# => «Int x#:Int»)", "Filter(«List», \\x# => «Bool x#:Int»)",
        "[«Int x#:Int» for x# in «List», x# != 2]", "Grown(«List», «Int»)", "Countdown(«Int» % 4, «List»)",
        "(«Map»[«Int»] else «List»)", "(«Rows»[«Int»] else «List»)", "«Box».items", "Keys(«Map»)",
        "SortBy(«List», \\x# => «Real x#:Int»)", "ToList(Add(ToSet(«List»), «Int»))",
    ]),
    ("Rows", "List(List(Int))", &["[[1, 2], [3]]"], &[
        "[«List», «List»]", "Copies(«List», 2)", "Grown(«Rows», «List»)", "Values(«Map»)",
        "Map(«Rows», \\x# => «List x#:List»)",
    ]),
    ("Map", "Map(Int, List(Int))", &["[0: [1], 1: [2, 3]]"], &[
        "[«Int»: «List»]", "Put(«Map», «Int», «List»)", "Remove(«Map», «Int»)", "Merge(«Map», «Map»)",
        "GroupBy(«List», «Fn»)",
    ]),
    ("Maybe", "Int?", &["Perhaps(0)", "Perhaps(1)"], &["Perhaps(«Int»)"]),
    ("Shape", "Shape", &["Dot", "Line(2)"], &["Line(«Int»)", "Polygon(«List», «Text»)"]),
    ("Box", "Box", &["Box(size: 1, items: [4])"], &["Box(size: «Int», items: «List»)"]),
    ("Pair", "(Int, Text)", &["(1, \"b\")"], &["(«Int», «Text»)"]),
    ("Fn", "(Int Int)", &["(\\x#: Int => x# + 1)"], &["(\\x#: Int => «Int x#:Int»)"]),
];

/// Forms of every sort, which `@` stands for.
const GENERIC: &[&str] = &[
    "Same(«@»)",
    "Second(«Real», «@»)",
    "Noted(«@»)",
    "(if «Bool» { «@» } else { «@» })",
    "(if «Bool» { «do»; «@» } else { «do»; «@» })",
    "((if «Bool» { «do»; «@» } else { Nothing(«Text») }) else «@»)",
    "(match «Shape» { Dot => «@», Line(n#) if n# > 1 => «@ n#:Int», Polygon(s#, t#) => «@ s#:List t#:Text», _ => «@» })",
    "Fold(Take(«List», 3), «@», \\a#, x# => «@ a#:@ x#:Int»)",
];

const STATEMENTS: &[&str] = &[
    "Println(«List»)",
    "Println(«Int»)",
    "«var Int» := «Int»",
    "«var Real» := «Real»",
    "«var Text» := «Text»",
    "«var List» := «List»",
    "«var Rows» := «Rows»",
    "«var Map» := «Map»",
    "«var Box» := «Box»",
    "«var Fn» := «Fn»",
    "«var List» := Append(«it», «Int»)",
    "«var List» := Cons(«Int», «it»)",
    "«var List» := Tail(«it») else «it»",
    "«var List» := Put(«it», «Int», «Int») else «it»",
    "«var Text» := «it» + Slice(«Text», 0, 3)",
    "«var List»[0] := «Int»",
    "«var Rows»[0] := «List»",
    "«var Rows»[0][0] := «Int»",
    "«var Map»[«Int»] := «List»",
    "«var Map»[1] := Append(«it»[1] else [], «Int»)",
    "«var Box».size := «Int»",
    "«var Box».items := Append(«it».items, «Int»)",
    "«var Box».items[0] := «Int»",
    "if «Bool» { «do» }",
    "(if True { «do»; if «Bool» { Nothing(\"gone\") }; «do» }) else { «do» }",
    "if True { defer { Println(«List») }; «do» }",
    "if True { let (n#, t#) = «Pair»; «do n#:Int t#:Text» }",
    "for i# in 0..3 { «do i#:Int»; if «Bool i#:Int» { break }; «do i#:Int» }",
    "for x# in Take(«Rows», 3) { if «Bool x#:List» { continue }; «do x#:List» }",
    "if True { var i# = 0; while i# < 3 { i# := i# + 1; defer { «do» }; if «Bool» { break }; «do i#:Int» } }",
    "if True { var i# = 0; loop { «do»; i# := i# + 1 } until i# = 2 }",
];

struct Variable {
    name: String,
    sort: String,
    is_assignable: bool,
}

struct Generator<'r> {
    random: &'r mut Random,
    scope: Vec<Variable>,
    names: usize,
    /// A closure cannot assign to the variables before this position.
    captured: usize,
}

impl Generator<'_> {
    fn fill(&mut self, form: &str, depth: usize) -> String {
        self.names += 1;
        let (form, captured) = (form.replace('#', &self.names.to_string()), self.captured);
        let (mut pieces, mut target) = (form.split(['«', '»']), String::new());
        let mut text = String::new();
        while let (Some(literal), hole) = (pieces.next(), pieces.next()) {
            text += literal;
            if literal.contains('\\') {
                self.captured = self.scope.len();
            }
            let floor = self.scope.len();
            match hole.unwrap_or_default().split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                ["var", sort] => {
                    let own =
                        self.scope[self.captured..].iter().filter(|it| it.is_assignable && it.sort == sort);
                    let names: Vec<String> = own.map(|it| it.name.clone()).collect();
                    if names.is_empty() {
                        return self.declaration(sort, depth);
                    }
                    target = self.random.pick(&names);
                    text += &target;
                }
                ["quiet", sort] => text += &self.expression(sort, 0),
                ["it"] => text += &target,
                [sort, ref variables @ ..] => {
                    for (name, sort) in variables.iter().filter_map(|it| it.split_once(':')) {
                        self.scope.push(Variable {
                            name: name.into(),
                            sort: sort.into(),
                            is_assignable: false,
                        });
                    }
                    text +=
                        &if sort == "do" { self.statements(2, depth) } else { self.expression(sort, depth) };
                }
            }
            self.scope.truncate(floor);
        }
        self.captured = captured;
        text
    }

    fn expression(&mut self, sort: &str, depth: usize) -> String {
        let (.., leaves, forms) = SORTS.iter().find(|it| it.0 == sort).expect("a form names a sort");
        let names: Vec<&String> = self.scope.iter().filter(|it| it.sort == sort).map(|it| &it.name).collect();
        let is_leaf = depth == 0 || self.random.one_in(4);
        if is_leaf && !names.is_empty() && !self.random.one_in(4) {
            return names[names.len() - 1 - self.random.below(names.len().min(3))].clone();
        }
        let choices = if is_leaf { leaves } else { self.random.pick(&[forms, forms, &GENERIC]) };
        let form = self.random.pick(choices).replace('@', sort);
        self.fill(&form, depth.saturating_sub(1))
    }

    fn declaration(&mut self, sort: &str, depth: usize) -> String {
        let (_, ty, ..) = SORTS.iter().find(|it| it.0 == sort).expect("a form names a sort");
        let value = self.expression(sort, depth);
        self.names += 1;
        let name = format!("v{}", self.names);
        self.scope.push(Variable { name: name.clone(), sort: sort.into(), is_assignable: true });
        format!("var {name}: {ty} = {value}")
    }

    fn statement(&mut self, depth: usize) -> String {
        if self.random.one_in(5) {
            let sort = self.random.pick(SORTS).0;
            return self.declaration(sort, depth);
        }
        let forms = STATEMENTS.iter().filter(|form| depth > 0 || !form.contains("«do"));
        let form = self.random.pick(&forms.collect::<Vec<_>>());
        self.fill(form, depth.saturating_sub(1))
    }

    fn statements(&mut self, most: usize, depth: usize) -> String {
        join((0..=self.random.below(most)).map(|_| self.statement(depth)).collect::<Vec<_>>(), "; ")
    }

    /// It prints all its variables, at the end or when it fails.
    fn function(&mut self, name: &str) -> String {
        self.scope.clear();
        let mut lines: Vec<String> = SORTS.iter().map(|sort| self.declaration(sort.0, 1)).collect();
        let shown = self.scope.iter().filter(|it| it.sort != "Fn").map(|it| &it.name);
        let print = format!("Println(({}))", join(shown.filter(|_| self.random.one_in(2)), ", "));
        lines.extend(self.random.one_in(2).then(|| format!("defer {{ {print} }}")));
        lines.extend((0..8).map(|_| self.statement(4)));
        format!(
            "fn {name}() {{\n  {}\n  {print}\n}} on failure e {{ Println(e.reason) }}\n{name}()\n",
            lines.join("\n  ")
        )
    }
}

fn program(random: &mut Random) -> String {
    let mut generator = Generator { random, scope: Vec::new(), names: 0, captured: 0 };
    DECLARATIONS.to_string() + &generator.function("One") + &generator.function("Two")
}

#[test]
fn optimisation_and_fuel_change_nothing() {
    for_each_seed(300, program, |program| {
        let mut checked = check(program);
        let expected = run_with(&mut checked, false, Options::default());
        assert!(!expected.output.is_empty());
        for fuel in [Limits::default().fuel, 1] {
            let limits = Limits { fuel, ..Limits::default() };
            let actual = run_with(&mut checked, true, Options { limits, ..Options::default() });
            assert_same_lines(&expected.output, &actual.output);
            assert_same_lines(&expected.reports, &actual.reports);
        }
    });
}
