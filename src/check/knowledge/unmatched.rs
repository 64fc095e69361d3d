//! Warns of what nothing in the whole program can ever match or receive.
//!
//! Only code that can run is looked at. A kind that nothing spawns may be there for another
//! program, which could supply what this one lacks.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::check::Checker;
use crate::ir::{Atom, Cause, Condition, Expr, ExprKind, Goal, Node, Program};
use crate::library::Operation;
use crate::source::{Code, Diagnostic, Span};
use crate::types::{Head, KindId, TableId};

/// What the program does anywhere, whether or not that code runs. `None` stands for every kind.
#[derive(Default)]
struct Supply {
    /// Who asserts or derives the facts of a table.
    makers: HashSet<(Option<KindId>, TableId)>,
    made: HashSet<TableId>,
    published: HashSet<TableId>,
    wanted: HashSet<TableId>,
    /// A learnt rule can give facts of any relation.
    learners: HashSet<Option<KindId>>,
    spawned: HashSet<KindId>,
}

impl Supply {
    fn of(program: &Program) -> Supply {
        let mut supply = Supply::default();
        supply.makers.extend(program.rules.iter().map(|rule| (rule.owner, rule.table)));
        let inputs = program.outside.inputs.iter();
        supply
            .makers
            .extend(inputs.filter_map(|it| Some((Some(it.kind), program.schema.shapes[it.fact].table?))));
        let interests = program.interests.values().iter();
        supply.wanted.extend(interests.filter_map(|it| program.schema.shapes[it.filter.shape].table));
        for function in program.functions.values() {
            let Some(body) = function.body() else { continue };
            Node::Expr(body).walk(&mut |node| {
                let Some(ExprKind::Operation(operation, arguments)) = node.kind() else { return true };
                match *operation {
                    Operation::Assert(table) | Operation::AssertFor(table) => {
                        supply.makers.insert((function.owner, table));
                    }
                    Operation::Load(id) => {
                        let table = program.schema.shapes[program.outside.transfers[id].fact].table;
                        supply.makers.extend(table.map(|table| (function.owner, table)));
                    }
                    Operation::Publish => supply.published.extend(table_of(program, &arguments[0])),
                    Operation::Learn => supply.learners.extend([function.owner]),
                    Operation::Spawn(kind) => supply.spawned.extend([kind]),
                    _ => {}
                }
                true
            });
        }
        supply.made = supply.makers.iter().map(|&(_, table)| table).collect();
        supply
    }

    fn can_hold(&self, kind: KindId, table: TableId) -> bool {
        [None, Some(kind)].iter().any(|&it| self.makers.contains(&(it, table)) || self.learners.contains(&it))
    }
}

fn table_of(program: &Program, fact: &Expr) -> Option<TableId> {
    if let Head::Record(shape) = fact.ty.head() { program.schema.shapes[shape].table } else { None }
}

/// The atoms that every match needs a fact for.
fn required_atoms(condition: &Condition) -> Vec<&Atom> {
    let atoms = condition.goals.iter().flat_map(|goal| match goal {
        Goal::Atom(atom) => vec![atom],
        Goal::Exists(inner) => required_atoms(inner),
        _ => Vec::new(),
    });
    atoms.collect()
}

fn warning(span: Span, message: String, label: &str, help: String) -> Diagnostic {
    let mut warning = Diagnostic::new(Code::NeverMatches, span, message);
    warning.here(label).help(help);
    warning
}

impl Checker {
    pub(in crate::check) fn lint_unmatched(&mut self) {
        let (program, mut supply) = (&self.program, Supply::of(&self.program));
        // What a plan leaves over goes into the stock.
        let products = self.planning.productions.values().map(|it| &program.schema.shapes[it.product]);
        supply.makers.extend(products.filter_map(|product| Some((None, product.table?))));
        let runs = |kind: KindId| program.schema.kinds[kind].single || supply.spawned.contains(&kind);
        let mut warnings = Vec::new();
        let rules = program.rules.iter().filter(|rule| rule.owner.is_some_and(runs));
        let mut code: Vec<Node> = rules.map(|rule| Node::Condition(&rule.condition)).collect();
        for (kind, agent) in program.agents.iter().filter(|&(kind, _)| runs(kind)) {
            for &trigger in &agent.triggers {
                if let Cause::Condition { condition, .. } = &program.triggers[trigger].cause {
                    code.push(Node::Condition(condition));
                    let atoms = required_atoms(condition).into_iter();
                    warnings.extend(atoms.filter_map(|atom| self.never_held(atom, kind, &supply)));
                }
            }
        }
        let own = program.functions.iter().filter(|(_, function)| function.owner.is_some_and(runs));
        let mut functions: IndexSet<_> = own.map(|(id, _)| id).collect();
        let (mut visited, mut atoms) = (0, HashSet::new());
        loop {
            code.extend(
                functions[visited..].iter().filter_map(|&id| program.functions[id].body()).map(Node::Expr),
            );
            visited = functions.len();
            let Some(next) = code.pop() else { break };
            next.walk(&mut |node| {
                match node {
                    // `R@w,t` has an atom for the agent's own facts, and then one for each other world.
                    Node::Goal(Goal::Atom(atom)) if atoms.insert(atom.span) => {
                        warnings.extend(self.never_told(atom, &supply))
                    }
                    Node::Expr(Expr { kind: ExprKind::Call { function, .. }, .. }) => {
                        functions.extend([*function])
                    }
                    Node::Expr(expr) => warnings.extend(self.never_heard(expr, &supply)),
                    _ => {}
                }
                true
            });
        }
        self.lints.extend(warnings);
    }

    /// A trigger's atom, over the agent's own facts.
    fn never_held(&self, atom: &Atom, kind: KindId, supply: &Supply) -> Option<Diagnostic> {
        let schema = &self.program.schema;
        let shape = &schema.shapes[schema.tables[atom.table].shape?];
        // The library's relations are kept up by the runtime.
        let is_model = self.sources.file(shape.span).library;
        if shape.table != Some(atom.table) || is_model || supply.can_hold(kind, atom.table) {
            return None;
        }
        let (name, agent) = (&shape.name, &schema.kinds[kind].name);
        let help = if supply.published.contains(&atom.table) && !supply.made.contains(&atom.table) {
            "what is published is never stored; take it with `on inform(…)`".into()
        } else if supply.wanted.contains(&atom.table) {
            "what another agent has told is kept apart; to read it, add `from` and that agent".into()
        } else if supply.made.contains(&atom.table) {
            "each agent has its own facts; for another's, declare `interested in …` and read them with `from`"
                .into()
        } else {
            format!("nothing asserts or derives `{name}`; a message that holds one is not stored")
        };
        Some(warning(
            atom.span,
            format!("`{agent}` never has a fact of `{name}`"),
            "this never matches",
            help,
        ))
    }

    /// An atom with `from`.
    fn never_told(&self, atom: &Atom, supply: &Supply) -> Option<Diagnostic> {
        let shape = &self.program.schema.shapes[self.program.schema.tables[atom.table].shape?];
        (shape.mirror == Some(atom.table) && !supply.wanted.contains(&shape.table?)).then(|| {
            let help =
                "`from` reads what an interest has brought; declare `interested in …`, or ask with `query`";
            warning(
                atom.span,
                format!("no agent is interested in `{}`", shape.name),
                "this never matches",
                help.into(),
            )
        })
    }

    fn never_heard(&self, publish: &Expr, supply: &Supply) -> Option<Diagnostic> {
        let ExprKind::Operation(Operation::Publish, arguments) = &publish.kind else { return None };
        let table = table_of(&self.program, &arguments[0]).filter(|it| !supply.wanted.contains(it))?;
        let message = format!("no agent is interested in `{}`", self.program.schema.tables[table].name);
        let help = "a handler alone is not told; declare `interested in …` beside it, or send with `inform`";
        Some(warning(publish.span, message, "this reaches no one", help.into()))
    }
}
