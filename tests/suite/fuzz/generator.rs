//! Random well-typed programs, whose output does not depend on how agents take turns.

use crate::support::{Random, join};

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
enum Tree(a) { Leaf, Node(left: Tree(a), value: a, right: Tree(a)) }
concept Crate: Box { label: Text?; weight: Int in 0..=40000 default 5 }
fn Items(tree: Tree(a)) -> List(a) { match tree { Leaf => [], Node(l, x, r) => Take(Items(l) + Cons(x, Items(r)), 8) } }
fn Inserted(tree: Tree(a), x: a) -> Tree(a) {
  match tree { Leaf => Node(Leaf, x, Leaf), Node(l, y, r) if x < y => Node(Inserted(l, x), y, r), Node(l, y, r) => Node(l, y, Inserted(r, x)) }
}
fn Fib(n: Int) -> Int { if n < 2 { n } else { Fib(n - 1) + Fib(n - 2) } }
fn Swaps(n: Int, x: a, y: a) -> a { if n <= 0 { x } else { Swaps(n - 1, y, x) } }
fn Both(f: (b a), g: (c b)) -> (c a) { \x => g(f(x)) }
fn AsBox(box: Box) -> Box { box }
const Primes = [2, 3, 5]
relation Edge(from: Int, to: Int)
relation Path(from: Int, to: Int)
rule Path(a, b) if Edge(a, b)
rule Path(a, c) if Edge(a, b), Path(b, c)
concept Shelf { key id: Int; items: List(Int) }
action Swap { items: List(Int) } -> List(Int)
agent Keeper {
  var kept = [0]
  on inform(n: Int) { kept := Append(kept, n) }
  on request(Swap(items)) { if IsEmpty(items) { refuse "nothing" }; let old = kept; kept := items; old }
}
task Later(xs: List(Int), n: Int) -> List(Int) { sleep 1ms; Append(xs, n) }
"#;

// In a form, `«Int»` is an expression of that sort, and `«Int x:Text»` one that sees a new variable.
// `«quiet Int»` has no effects, `«var Int»` is a variable to assign to, `«it»` is that variable again,
// `«do»` is some statements, and `«act»` one that may write or wait. `#` makes a name unique.

/// The name of each sort, its type, its leaves, and its other forms.
#[rustfmt::skip]
const SORTS: &[(&str, &str, &[&str], &[&str])] = &[
    ("Int", "Int", &["0", "1", "2", "3", "(-1)", "40000", "5000000000"], &[
        "(«Int» + «Int»)", "(«Int» - «Int»)", "(«Int» % 7 * «Int»)", "(«Int» / 2)", "(«Int» % 3)", "(-«Int»)",
        "(«Int» / Max(1, «Int»))", "Count(«List»)", "Count(«Text»)", "Count(«Map»)", "Sum(«List»)",
        "(«List»[«Int»] else «Int»)", "(«Rows»[0][«Int»] else «Int»)", "(«Maybe» else «Int»)", "«Box».size",
        "«Pair»[0]", "«Fn»(«Int»)", "Twice(«Fn», «Int»)", "(Max(«List») else «Int»)", "Floor(«Real»)",
        "(First(«List», \\x# => «Bool x#:Int») else «Int»)", "(MinBy(«List», \\x# => «Text x#:Int») else «Int»)",
        "Fib(«Int» % 7)", "Abs(«Int»)", "Mod(«Int», «Int»)", "Clamp(«Int», -3, 3)", "(ToInt(«Text») else «Int»)",
        "Milliseconds(«Span»)", "Count(«Set»)", "(«Int» * «Int»)", "(3 - «Int»)", "(«Int» + 40000)",
        "(match «Int» { 0 or 1 => «Int», 2..=9 => «Int», n# => «Int n#:Int» })",
        "Sum([x# * y# for x# in «quiet List», y# in 0..3, x# != y#])",
        "Count([a# for Path(a#, b#), b# < «quiet Int»])",
        "(if x# in «quiet List», x# > «quiet Int» { «Int x#:Int» } else { «Int» })",
    ]),
    ("Real", "Real", &["0.5", "(-2.25)"], &[
        "(«Real» + «Real»)", "(«Real» * 0.5)", "ToReal(«Int»)", "Min(«Real», «Real»)", "(-«Real»)",
        "(«Real» / «Real»)", "(«Real» - 1)", "Seconds(«Span»)", "(Mean(«List») else «Real»)",
    ]),
    ("Bool", "Bool", &["True", "False"], &[
        "(«Int» < «Int»)", "(«Int» >= «Int»)", "(«Int» = «Int»)", "(«Real» <= «Real»)", "(«Text» < «Text»)",
        "(«List» = «List»)", "(«Shape» != «Shape»)", "(«Bool» and «Bool»)", "(«Bool» or «Bool»)", "(not «Bool»)",
        "(«Int» in «Int»..«Int»)", "(«Int» not in «Set»)", "(«Span» > «Span»)", "(«Maybe» = None)", "(«Int» != 2)",
        "(«Tree» <= «Tree»)", "(«Box» = «Box»)", "Implies(«Bool», «Bool»)", "(exists (Path(«quiet Int», _)))",
        "Contains(«List», «Int»)", "Any(«List», \\x# => «Bool x#:Int»)", "All(«Rows», \\x# => «Bool x#:List»)",
    ]),
    ("Text", "Text", &["\"\"", "\"a\"", "\"žluť\"", "\"too long to be held inline\""], &[
        "Slice(«Text» + «Text», 0, 30)", "ToText(«Int»)", "Slice(ToText(«Shape»), 1, 30)", "Upper(«Text»)",
        "Reverse(«Text»)", "«Pair»[1]", "Slice(\"{«quiet Text»}:{«quiet Int»}{«quiet Real»}\", 0, 30)",
        "Slice(Join(Map(«List», \\x# => «Text x#:Int»), \"-\"), 0, 30)",
        "(match «Box» { c#: Crate => c#.label else «Text», _ => «Text» })",
    ]),
    ("List", "List(Int)", &["[1]", "[3, 1, 2]", "Drop([0], 1)"], &[
        "[«Int», «Int»]", "Append(«List», «Int»)", "Cons(«Int», «List»)", "Take(«List» + «List», 8)",
        "(Tail(«List») else «List»)", "(Put(«List», «Int», «Int») else «List»)", "Sort(«List»)", "Reverse(«List»)",
        "Map(«List», «Fn»)", "Map(«List», \\x# => «Int x#:Int»)", "Filter(«List», \\x# => «Bool x#:Int»)",
        "[«Int x#:Int» for x# in «List», x# != 2]", "Grown(«List», «Int»)", "Countdown(«Int» % 4, «List»)",
        "(«Map»[«Int»] else «List»)", "(«Rows»[«Int»] else «List»)", "«Box».items", "Keys(«Map»)",
        "SortBy(«List», \\x# => «Real x#:Int»)", "ToList(Add(ToSet(«List»), «Int»))", "Items(«Tree»)", "Primes",
        "ToList(«Set»)", "Take(FlatMap(«Rows», \\x# => «List x#:List»), 8)", "Distinct(«List»)", "(0..«Int» % 5)",
        "[x# + y# for (x#, y#) in Zip(«List», «List»)]", "Take([x# for s#: Shelf, x# in s#.items], 8)",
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
    ("Box", "Box", &["Box(size: 1, items: [4])"], &[
        "Box(size: «Int», items: «List»)", "Box(items: «List», size: «Int»)",
        "AsBox(Crate(«Int», «List», «Text», Abs(«Int» % 50000)))",
    ]),
    ("Set", "Set(Int)", &["Set(1, 2)"], &["ToSet(«List»)", "Add(«Set», «Int»)", "Remove(«Set», «Int»)", "Union(«Set», «Set»)"]),
    ("Tree", "Tree(Int)", &["Inserted(Leaf, 1)"], &["Inserted(«Tree», «Int»)", "Node(Leaf, «Int», «Tree»)"]),
    ("Span", "Duration", &["1s", "250ms"], &["(«Span» + «Span»)", "(«Span» * («Int» % 4))", "(«Span» / 2)"]),
    ("Pair", "(Int, Text)", &["(1, \"b\")"], &["(«Int», «Text»)"]),
    ("Fn", "(Int Int)", &["(\\x#: Int => x# + 1)"], &["(\\x#: Int => «Int x#:Int»)", "Both(«Fn», «Fn»)"]),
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
    "Swaps(«Int» % 4, «@», «@»)",
    "(«@» on failure { «@» })",
    "(match «List» { [] => «@», [x#] => «@ x#:Int», Cons(x#, r#) => «@ x#:Int r#:List» })",
    "(match «Maybe» { None => «@», n# => «@ n#:Int» })",
    "(match («Bool», «Tree») { (True, Node(l#, x#, _)) => «@ l#:Tree x#:Int», _ => «@» })",
    "(\\ => if «Bool» { «do»; return «@» } else { «@» })()",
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
    "«var Set» := Add(«it», «Int»)",
    "«var Tree» := Inserted(«it», «Int»)",
    "«var Maybe» := «Maybe»",
    "«var Shape» := «Shape»",
    "for (k#, v#) in «Map» { for x# in Take(v#, 2) { if «Bool k#:Int x#:Int» { break }; «do v#:List» } }",
    "(if True { defer { «do» }; if «Bool» { fail «Text» }; «do» }) on failure e# { Println(e#.reason); «do» }",
];

/// What only a recipe may do. Its frames leave the stack whenever it waits.
const ACTIONS: &[&str] = &[
    "assert Edge(«Int» % 4, «Int» % 4)",
    "retract Edge(«quiet Int», _)",
    "assert Shelf(«Int» % 2, «List»)",
    "for s#: Shelf { update s# { items: Take(items + «quiet List», 4) } }",
    "for Path(a#, b#), a# < b#, b# < 2 { «do a#:Int b#:Int» }",
    "(atomic { assert Edge(0, 1); «var List» := Append(«it», «Int»); if «Bool» { Nothing(\"undone\") } }) else {}",
    "Keeper.inform(«Int»)",
    "«var List» := Keeper.request(Swap(«List»)) else «it»",
    "«var List» := Later(«it», «Int»)",
    "«var List» := «List» + (Later(«List», «Int») within 300us * (Abs(«Int» % 2) * 4 + 1) else «it»)",
    "if True { let h# = start Later(«List», «Int»); «act»; Println(await h#) }",
    "for i# in 0..2 { defer { «act» }; sleep 1ms; if «Bool i#:Int» { continue }; «act i#:Int» }",
    "(if True { «act»; if «Bool» { fail \"again\" } }) retry 1 on failure { «act» }",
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
                    text += &match sort {
                        "do" => self.statements(2, depth),
                        "act" => self.action(depth),
                        _ => self.expression(sort, depth),
                    };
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

    fn action(&mut self, depth: usize) -> String {
        if depth == 0 || self.random.one_in(3) {
            return self.statement(depth);
        }
        let form = self.random.pick(ACTIONS);
        self.fill(form, depth - 1)
    }

    fn statements(&mut self, most: usize, depth: usize) -> String {
        join((0..=self.random.below(most)).map(|_| self.statement(depth)).collect::<Vec<_>>(), "; ")
    }

    /// It prints its variables, at the end or when it fails.
    fn function(&mut self, keyword: &str, name: &str, statement: fn(&mut Self, usize) -> String) -> String {
        self.scope.clear();
        let mut lines: Vec<String> = SORTS.iter().map(|sort| self.declaration(sort.0, 1)).collect();
        let shown = self.scope.iter().filter(|it| it.sort != "Fn").map(|it| &it.name);
        let print = format!("Println(({}))", join(shown.filter(|_| self.random.one_in(2)), ", "));
        lines.extend(self.random.one_in(2).then(|| format!("defer {{ {print} }}")));
        lines.extend((0..8).map(|_| statement(self, 4)));
        format!(
            "{keyword} {name}() {{\n  {}\n  {print}\n}} on failure e {{ Println(e.reason) }}\n{name}()\n",
            lines.join("\n  ")
        )
    }
}

pub fn program(random: &mut Random) -> String {
    let mut generator = Generator { random, scope: Vec::new(), names: 0, captured: 0 };
    let function = generator.function("fn", "One", Generator::statement);
    DECLARATIONS.to_string() + &function + &generator.function("recipe", "Two", Generator::action)
}
