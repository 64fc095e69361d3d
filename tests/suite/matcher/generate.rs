//! Random programs that are well typed, stratified and finite.

use super::program::*;
use crate::support::Random;

const OPERATORS: [&str; 8] = ["=", "=", "=", "!=", "<", "<=", ">", ">="];

struct Generator<'r> {
    random: &'r mut Random,
    /// The variables in scope, each with its number of slots, or 0 for an Int.
    scope: Vec<(Variable, usize)>,
    variables: usize,
    /// Zero for a table without rules.
    strata: Vec<usize>,
    /// The highest stratum that may be read, and the highest that may be negated or counted.
    reads: (usize, usize),
}

pub fn program(random: &mut Random) -> Program {
    let strata = (0..TABLES.len()).map(|it| if it < DERIVED { 0 } else { 1 + random.below(3) }).collect();
    let mut generator = Generator { random, scope: Vec::new(), variables: 0, strata, reads: (0, 0) };
    let mut rules = Vec::new();
    for table in DERIVED..TABLES.len() {
        rules.extend(generator.several(1, 3, |this| this.rule(table)));
    }
    generator.reads = (usize::MAX, usize::MAX);
    Program {
        rules,
        // With few of these, some strata stay asleep until a query reads them.
        triggers: generator.several(0, 5, Generator::trigger),
        interests: generator.several(0, 3, Generator::interest),
        steps: generator.several(10, 30, |this| this.statements(2)),
    }
}

impl Generator<'_> {
    fn several<T>(&mut self, least: usize, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..least + self.random.below(most - least + 1)).map(|_| make(self)).collect()
    }

    fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let floor = self.scope.len();
        let made = make(self);
        self.scope.truncate(floor);
        made
    }

    /// For what must be complete before it is read.
    fn negated<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let reads = self.reads;
        self.reads.0 = reads.1;
        let made = self.scoped(make);
        self.reads = reads;
        made
    }

    fn introduce(&mut self, slots: usize) -> Variable {
        self.variables += 1;
        self.scope.push((Variable(self.variables), slots));
        Variable(self.variables)
    }

    fn table(&mut self, fits: impl Fn(Table) -> bool) -> Table {
        let readable = (0..TABLES.len()).filter(|&table| self.strata[table] <= self.reads.0 && fits(table));
        self.random.pick(&readable.collect::<Vec<_>>())
    }

    fn width(&mut self, table: Table) -> usize {
        TABLES[table].1 + usize::from(table == ITEMS && self.random.one_in(3))
    }

    fn constant(&mut self) -> Term {
        Term::Constant(self.random.below(VALUES as usize) as i64)
    }

    fn plain(&mut self) -> Term {
        if self.scope.is_empty() || self.random.one_in(6) {
            return self.constant();
        }
        match self.random.pick(&self.scope) {
            (variable, 0) => Term::Variable(variable),
            (record, slots) => Term::Slot(record, self.random.below(slots)),
        }
    }

    fn term(&mut self) -> Term {
        match self.random.below(20) {
            0 => Term::Level,
            1 | 2 => Term::Plus(self.plain().into(), self.term().into()),
            3 => Term::Degree(self.negated(|this| this.table(|it| TABLES[it].1 == 2)), self.plain().into()),
            _ => self.plain(),
        }
    }

    fn aggregate(&mut self, depth: usize) -> Term {
        self.negated(|this| {
            let condition = this.condition(depth);
            if this.random.one_in(2) {
                Term::Count(condition)
            } else {
                Term::Sum(this.plain().into(), condition)
            }
        })
    }

    fn atom(&mut self) -> Goal {
        let table = self.table(|_| true);
        let width = self.width(table);
        if table == ITEMS {
            return Goal::Record(self.introduce(width), width);
        }
        let argument = |this: &mut Self| match this.random.below(8) {
            0 => Argument::Any,
            1..=4 if !this.scope.is_empty() => Argument::Given(this.term()),
            _ => Argument::New(this.introduce(0)),
        };
        Goal::Atom(table, self.several(width, width, argument))
    }

    fn compare(&mut self) -> Goal {
        Goal::Compare(self.plain(), self.random.pick(&OPERATORS), self.term())
    }

    /// A variable that `=` or `in` introduces must be used.
    fn bound(&mut self, variable: Variable) -> Goal {
        Goal::Compare(Term::Variable(variable), self.random.pick(&["<=", ">="]), self.plain())
    }

    /// Every branch binds the shared variable, and keeps the others to itself.
    fn or(&mut self, depth: usize) -> Goal {
        let shared = self.random.one_in(2).then(|| self.scoped(|this| this.introduce(0)));
        let branch = |this: &mut Self| {
            let Some(shared) = shared else { return this.condition(depth) };
            let table = this.table(|table| table != ITEMS);
            let mut arguments = vec![Argument::New(shared)];
            if TABLES[table].1 == 2 {
                let other = if this.random.one_in(3) { Argument::Any } else { Argument::Given(this.term()) };
                arguments.insert(this.random.below(2), other);
            }
            this.scope.push((shared, 0));
            Condition([vec![Goal::Atom(table, arguments)], this.several(0, 1, Self::compare)].concat())
        };
        let branches = self.several(2, 3, |this| this.scoped(branch));
        self.scope.extend(shared.map(|shared| (shared, 0)));
        Goal::Or(shared, branches)
    }

    /// Its variables stay in scope.
    fn condition(&mut self, depth: usize) -> Condition {
        let mut goals = Vec::new();
        for position in 0..1 + self.random.below(2 + depth) {
            let choice = if position == 0 && !self.random.one_in(5) { 0 } else { self.random.below(14) };
            let goal = match choice {
                4..=6 if position > 0 => self.compare(),
                7 | 8 if depth > 0 => Goal::Not(self.negated(|this| this.condition(depth - 1))),
                9 if depth > 0 => Goal::Exists(self.scoped(|this| this.condition(depth - 1))),
                10 if depth > 0 => self.or(depth - 1),
                11 | 12 => {
                    let value = if depth > 0 { self.aggregate(depth - 1) } else { self.term() };
                    let variable = self.introduce(0);
                    goals.push(Goal::Bind(variable, value));
                    self.bound(variable)
                }
                13 => {
                    let (items, variable) = (self.several(1, 3, Self::term), self.introduce(0));
                    goals.push(Goal::Member(variable, items));
                    self.bound(variable)
                }
                _ => self.atom(),
            };
            goals.push(goal);
        }
        Condition(goals)
    }

    fn rule(&mut self, table: Table) -> Rule {
        let (stratum, width) = (self.strata[table], TABLES[table].1);
        self.reads = (stratum, stratum - 1);
        let depth = self.random.below(3);
        self.scoped(|this| {
            let body = this.condition(depth);
            Rule { stratum, table, head: this.several(width, width, Self::term), body }
        })
    }

    fn print(&mut self, label: &str) -> Statement {
        self.variables += 1;
        Statement::Print(format!("{label} #{}", self.variables), self.scope.iter().map(|it| it.0).collect())
    }

    /// A body only ever retracts, so that firings come to an end.
    fn trigger(&mut self) -> Trigger {
        let depth = self.random.below(3);
        self.scoped(|this| {
            let condition = this.condition(depth);
            let mut body = vec![this.print("fired")];
            body.extend(this.random.one_in(4).then(|| this.retract()));
            Trigger { no_longer: this.random.one_in(3), condition, priority: this.random.below(4) / 3, body }
        })
    }

    fn interest(&mut self) -> Interest {
        let table = self.table(|_| true);
        let (width, after_step) = (self.width(table), self.random.one_in(2).then(|| self.random.below(5)));
        self.scoped(|this| {
            let subject = match table {
                ITEMS => Goal::Record(this.introduce(width), width),
                _ => Goal::Atom(table, this.several(width, width, |this| Argument::New(this.introduce(0)))),
            };
            let of_the_fact =
                |this: &mut Self| Goal::Compare(this.plain(), this.random.pick(&OPERATORS), this.plain());
            let filter = match after_step.is_none() && this.random.one_in(2) {
                true => this.condition(1),
                false => Condition(this.several(0, 2, of_the_fact)),
            };
            Interest { table, subject, filter, after_step }
        })
    }

    fn changed_table(&mut self) -> Table {
        let tables = if self.random.one_in(4) { TABLES.len() } else { DERIVED };
        self.random.below(tables)
    }

    fn retract(&mut self) -> Statement {
        let table = self.changed_table();
        let width = self.width(table);
        let mut cells = self.several(width, width, |this| this.random.one_in(2).then(|| this.plain()));
        cells[self.random.below(width)] = Some(self.plain());
        Statement::Retract(table, cells)
    }

    fn statements(&mut self, depth: usize) -> Vec<Statement> {
        self.several(1, 2 + 2 * depth, |this| this.scoped(|this| this.statement(depth)))
    }

    fn statement(&mut self, depth: usize) -> Statement {
        match self.random.below(20) {
            0..=4 => self.retract(),
            5 | 6 => Statement::Update(self.plain(), 1 + self.random.below(2), self.plain()),
            7 => Statement::SetLevel(self.plain()),
            8 | 9 if depth > 0 => {
                Statement::Atomic { body: self.statements(depth - 1), fails: !self.random.one_in(3) }
            }
            10 | 11 if depth > 0 => {
                let (condition, mut body) = (self.condition(depth), vec![self.print("found")]);
                body.extend(self.random.one_in(3).then(|| self.statement(0)));
                if self.random.one_in(3) {
                    Statement::If(condition, body)
                } else {
                    Statement::For(condition, body)
                }
            }
            _ => {
                let table = self.changed_table();
                let width = self.width(table);
                Statement::Assert(table, self.several(width, width, Self::plain))
            }
        }
    }
}
