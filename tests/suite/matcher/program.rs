//! The programs of the test, and their text.
//!
//! `Holder` has the rules and the triggers, and takes one step a second. Between its steps, `Watcher`
//! prints its mirror. All data are small Ints, so that facts often meet.

use std::fmt::{self, Display, Formatter};

use crate::support::join;

/// Values are below this.
pub const VALUES: i64 = 4;

/// A position in `TABLES`.
pub type Table = usize;
/// The name and the width of each table. A `Part` is an `Item` with one more slot.
pub const TABLES: [(&str, usize); 10] =
    [("A", 1), ("B", 2), ("C", 2), ("K", 2), ("Item", 3), ("P", 2), ("Q", 2), ("R", 1), ("S", 2), ("T", 1)];
pub const KEYED: Table = 3;
pub const ITEMS: Table = 4;
/// From here on, tables have rules.
pub const DERIVED: Table = 5;
pub const SLOTS: [&str; 4] = ["id", "p", "q", "r"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable(pub usize);

#[derive(Clone)]
pub enum Term {
    Constant(i64),
    Variable(Variable),
    Slot(Variable, usize),
    /// The holder's `var`.
    Level,
    /// Wraps around at `VALUES`.
    Plus(Box<Term>, Box<Term>),
    /// How many facts of a table start with this value, asked through an `fn`.
    Degree(Table, Box<Term>),
    Count(Condition),
    /// Wraps around at `VALUES`.
    Sum(Box<Term>, Condition),
}

#[derive(Clone)]
pub enum Argument {
    New(Variable),
    Any,
    Given(Term),
}

#[derive(Clone)]
pub enum Goal {
    Atom(Table, Vec<Argument>),
    /// With the least number of slots: 3 for an `Item` and 4 for a `Part`.
    Record(Variable, usize),
    Compare(Term, &'static str, Term),
    Bind(Variable, Term),
    Member(Variable, Vec<Term>),
    Not(Condition),
    Exists(Condition),
    /// With the variable that every branch binds.
    Or(Option<Variable>, Vec<Condition>),
}

#[derive(Clone, Default)]
pub struct Condition(pub Vec<Goal>);

pub enum Statement {
    Assert(Table, Vec<Term>),
    /// `None` stands for any value.
    Retract(Table, Vec<Option<Term>>),
    /// Sets a slot of the item that has this key, if there is one.
    Update(Term, usize, Term),
    SetLevel(Term),
    Print(String, Vec<Variable>),
    For(Condition, Vec<Statement>),
    /// Takes the first match.
    If(Condition, Vec<Statement>),
    Atomic {
        body: Vec<Statement>,
        fails: bool,
    },
}

pub struct Rule {
    pub stratum: usize,
    pub table: Table,
    pub head: Vec<Term>,
    pub body: Condition,
}

pub struct Trigger {
    pub no_longer: bool,
    pub condition: Condition,
    pub priority: usize,
    pub body: Vec<Statement>,
}

pub struct Interest {
    pub table: Table,
    /// An atom of new variables, or a record.
    pub subject: Goal,
    pub filter: Condition,
    /// The step after which the watcher declares it, or `None` if the holder does.
    pub after_step: Option<usize>,
}

pub struct Program {
    pub rules: Vec<Rule>,
    pub triggers: Vec<Trigger>,
    pub interests: Vec<Interest>,
    pub steps: Vec<Vec<Statement>>,
}

pub fn concept(slots: usize) -> &'static str {
    if slots == SLOTS.len() { "Part" } else { "Item" }
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Term::Constant(value) => write!(f, "{value}"),
            Term::Variable(variable) => write!(f, "{variable}"),
            Term::Slot(record, slot) => write!(f, "{record}.{}", SLOTS[*slot]),
            Term::Level => write!(f, "self.level"),
            Term::Plus(left, right) => write!(f, "({left} + {right}) % {VALUES}"),
            Term::Degree(table, first) => write!(f, "Degree{}({first})", TABLES[*table].0),
            Term::Count(condition) => write!(f, "Count([1 for {condition}])"),
            Term::Sum(item, condition) => write!(f, "Sum([{item} for {condition}]) % {VALUES}"),
        }
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Argument::New(variable) => write!(f, "{variable}"),
            Argument::Any => write!(f, "_"),
            Argument::Given(term) => write!(f, "{term}"),
        }
    }
}

impl Display for Goal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Goal::Atom(table, arguments) => write!(f, "{}({})", TABLES[*table].0, join(arguments, ", ")),
            Goal::Record(variable, slots) => write!(f, "{variable}: {}", concept(*slots)),
            Goal::Compare(left, operator, right) => write!(f, "{left} {operator} {right}"),
            Goal::Bind(variable, value) => write!(f, "{variable} = {value}"),
            Goal::Member(variable, items) => write!(f, "{variable} in [{}]", join(items, ", ")),
            Goal::Not(inner) => write!(f, "not ({inner})"),
            Goal::Exists(inner) => write!(f, "exists ({inner})"),
            Goal::Or(_, branches) => write!(f, "({})", join(branches, ") or (")),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", join(&self.0, ", "))
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Statement::Assert(table, cells) => {
                write!(f, "assert {}", fact(*table, &cells.iter().cloned().map(Some).collect::<Vec<_>>()))
            }
            Statement::Retract(table, cells) => write!(f, "retract {}", fact(*table, cells)),
            Statement::Update(key, slot, value) => {
                write!(f, "for it: Item, it.id = {key} {{ update it {{ {}: {value} }} }}", SLOTS[*slot])
            }
            Statement::SetLevel(value) => write!(f, "level := {value}"),
            Statement::Print(label, variables) => {
                write!(f, "Println(\"{label}{}\")", join(variables.iter().map(|it| format!(" {{{it}}}")), ""))
            }
            Statement::For(condition, body) => write!(f, "for {condition} {{ {} }}", join(body, "; ")),
            Statement::If(condition, body) => write!(f, "if {condition} {{ {} }}", join(body, "; ")),
            Statement::Atomic { body, fails: false } => write!(f, "atomic {{ {} }}", join(body, "; ")),
            Statement::Atomic { body, fails: true } => {
                write!(f, "(atomic {{ {}; Abandon() }}) else {{}}", join(body, "; "))
            }
        }
    }
}

fn fact(table: Table, cells: &[Option<Term>]) -> String {
    if table == ITEMS {
        let slots =
            cells.iter().zip(SLOTS).filter_map(|(it, slot)| Some(format!("{slot}: {}", it.as_ref()?)));
        return format!("{}({})", concept(cells.len()), join(slots, ", "));
    }
    let cells = cells.iter().map(|cell| cell.clone().map_or(Argument::Any, Argument::Given));
    Goal::Atom(table, cells.collect()).to_string()
}

impl Display for Interest {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let from = if self.after_step.is_some() { " from Holder" } else { "" };
        let filter = if self.filter.0.is_empty() { "" } else { " where " };
        write!(f, "interested in {}{from}{filter}{}", self.subject, self.filter)
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "concept Item {{ key id: Int; p: Int; q: Int }}\nconcept Part: Item {{ r: Int }}")?;
        writeln!(f, "fn Abandon() {{ Nothing(\"abandoned\") }}")?;
        for (table, &(name, width)) in TABLES.iter().enumerate().filter(|(table, _)| *table != ITEMS) {
            let key = if table == KEYED { "key " } else { "" };
            writeln!(f, "relation {name}({key}{})", ["x: Int", "y: Int"][..width].join(", "))?;
            if width == 2 {
                writeln!(f, "fn Degree{name}(x: Int) -> Int {{ Count([y for {name}(x, y)]) }}")?;
            }
        }
        self.holder(f)?;
        self.watcher(f)
    }
}

impl Program {
    fn holder(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "agent Holder {{\n  var level: Int = 0")?;
        for Rule { table, head, body, .. } in &self.rules {
            writeln!(f, "  rule {}({}) if {body}", TABLES[*table].0, join(head, ", "))?;
        }
        for interest in self.interests.iter().filter(|interest| interest.after_step.is_none()) {
            writeln!(f, "  acquaintance Watcher {{ {interest} }}")?;
        }
        for Trigger { no_longer, condition, priority, body } in &self.triggers {
            let edge = if *no_longer { "when no longer" } else { "when" };
            writeln!(f, "  {edge} {condition} priority {priority} {{ {} }}", join(body, "; "))?;
        }
        writeln!(f, "  on start {{")?;
        for step in &self.steps {
            writeln!(f, "    sleep 1s\n    {}", join(step, "\n    "))?;
        }
        writeln!(f, "  }}\n}}")
    }

    fn watcher(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "agent Watcher {{\n  fn Show() {{")?;
        for interest in &self.interests {
            let (name, cells) = (TABLES[interest.table].0, ["x", "y"]);
            let (shown, subject) = match interest.table {
                ITEMS => ("[x.id, x.p, x.q]".into(), "x: Item".into()),
                table => {
                    let cells = cells[..TABLES[table].1].join(", ");
                    (format!("[{cells}]"), format!("{name}({cells})"))
                }
            };
            writeln!(f, "    Println(\"mirror {name} {{Sort([{shown} for {subject} from Holder])}}\")")?;
        }
        writeln!(f, "  }}\n  on start {{\n    sleep 500ms")?;
        for step in 0..self.steps.len() {
            writeln!(f, "    sleep 1s; Show()")?;
            for interest in self.interests.iter().filter(|interest| interest.after_step == Some(step)) {
                writeln!(f, "    {interest}")?;
            }
        }
        writeln!(f, "  }}\n}}")
    }
}
