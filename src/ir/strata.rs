//! Orders derived relations so that each is complete before anything negates or aggregates it.

use std::collections::{HashMap, HashSet};

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;

use super::{Condition, Goal, Node, Program, Rule};
use crate::source::Span;
use crate::types::TableId;

/// A rule for `head` reads `body`.
#[derive(Clone, Copy, Debug)]
pub struct Dependency {
    pub head: TableId,
    pub body: TableId,
    /// Whether more facts in `body` can mean fewer in `head`.
    pub negative: bool,
    pub span: Span,
}

impl Program {
    pub fn dependencies(&self, rule: &Rule) -> Vec<Dependency> {
        let mut found = Vec::new();
        let mut add = |body, negative: bool, span| {
            found.push(Dependency {
                head: rule.table,
                body,
                negative: negative || rule.aggregate.is_some(),
                span,
            });
        };
        self.visit_dependencies(&rule.condition, &mut add);
        rule.head.iter().for_each(|argument| self.visit_opaque(Node::Expr(argument), &mut add));
        found
    }

    fn visit_dependencies(&self, condition: &Condition, add: &mut dyn FnMut(TableId, bool, Span)) {
        for goal in &condition.goals {
            match goal {
                Goal::Exists(inner) => self.visit_dependencies(inner, add),
                Goal::Or(_, branches) => {
                    branches.iter().for_each(|branch| self.visit_dependencies(branch, add))
                }
                Goal::Atom(atom) => {
                    add(atom.table, false, atom.span);
                    atom.given().for_each(|argument| self.visit_opaque(Node::Expr(argument), add));
                }
                goal => self.visit_opaque(Node::Goal(goal), add),
            }
        }
    }

    /// What a negation or an expression reads may count either way.
    fn visit_opaque(&self, code: Node, add: &mut dyn FnMut(TableId, bool, Span)) {
        for found in self.uses(code) {
            self.reads_of(vec![found]).into_iter().for_each(|table| add(table, true, found.0));
        }
    }
}

/// The groups of mutually recursive `heads`, each after those that it reads. Fails with a cycle
/// that starts with a negative dependency.
pub fn stratify(
    heads: &[TableId],
    dependencies: &[Dependency],
) -> Result<Vec<Vec<TableId>>, Vec<Dependency>> {
    let mut graph = DiGraphMap::<TableId, &Dependency>::new();
    for &head in heads {
        graph.add_node(head);
    }
    let derived: HashSet<_> = heads.iter().collect();
    let between_rules = || dependencies.iter().filter(|dependency| derived.contains(&dependency.body));
    for dependency in between_rules() {
        graph.add_edge(dependency.head, dependency.body, dependency);
    }
    let strata = kosaraju_scc(&graph);
    let numbered = strata.iter().enumerate();
    let stratum_of: HashMap<_, _> =
        numbered.flat_map(|(index, tables)| tables.iter().map(move |table| (table, index))).collect();
    let Some(negative) =
        between_rules().find(|it| it.negative && stratum_of[&it.head] == stratum_of[&it.body])
    else {
        return Ok(strata);
    };
    let (_, back) =
        astar(&graph, negative.body, |table| table == negative.head, |_| 1, |_| 0).unwrap_or_default();
    Err(std::iter::once(*negative).chain(back.windows(2).map(|pair| *graph[(pair[0], pair[1])])).collect())
}
