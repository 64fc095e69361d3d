//! Invariants. Each is the standing condition of its breach, so the matcher checks it by the changes of a step.

use std::collections::BTreeSet;

use super::testing;
use crate::check::Checker;
use crate::check::knowledge::condition::Position;
use crate::ir::{Condition, Expr, ExprKind, Goal, Invariant, Node};
use crate::library::TestOperation;
use crate::source::{Code, Span};
use crate::syntax::ast;
use crate::types::*;

impl Checker {
    /// One that stands after the first statement of a test, and holds from there on.
    pub(in crate::check) fn late_invariant(&mut self, invariant: &ast::Invariant, span: Span) -> Expr {
        let Some(number) = self.invariant(invariant, None, span, true) else { return Expr::error(span) };
        testing(TestOperation::Arm, vec![Expr::int(number as i64, span)], Type::UNIT, span).after([testing(
            TestOperation::Rest,
            Vec::new(),
            Type::UNIT,
            span,
        )])
    }

    /// `home` is the agent that it is declared in. Gives its number.
    pub(super) fn invariant(
        &mut self,
        written: &ast::Invariant,
        home: Option<KindId>,
        span: Span,
        is_late: bool,
    ) -> Option<usize> {
        let owner = match (&written.agent, home) {
            (Some(name), _) => self.tested_kind(name)?,
            (None, Some(kind)) => kind,
            (None, None) => self.observer(span),
        };
        let (errors, rules) = (self.diagnostics.len(), self.program.rules.len());
        let breach = self.in_body(Some(owner), false, |this| this.breach_of(&written.condition, span));
        self.check_bodies();
        // An aggregate has become a rule.
        let aggregates = self.program.rules[rules..].iter().map(|rule| &rule.condition);
        let (mut tables, mut vars) = (BTreeSet::new(), BTreeSet::new());
        for part in aggregates.chain([&breach]).map(Node::Condition) {
            tables.extend(self.program.reads(part));
            part.walk(&mut |node| {
                if let Some(ExprKind::Var(var)) = node.kind() {
                    vars.insert(*var);
                }
                true
            });
        }
        tables.retain(|&table| self.program.schema.tables[table].shape.is_some());
        if Some(owner) == self.program.testing.observer && self.diagnostics.len() == errors {
            tables.iter().for_each(|&table| self.observe(table, span));
        }
        self.program.testing.invariants.push(Invariant {
            span,
            owner,
            variables: breach
                .variables
                .iter()
                .map(|&local| self.program.locals[local].name.clone())
                .collect(),
            breach,
            is_late,
            vars: vars.into_iter().map(|var| self.program.vars[var].clone()).collect(),
            tables: tables.into_iter().collect(),
        });
        Some(self.program.testing.invariants.len() - 1)
    }

    fn breach_of(&mut self, items: &[ast::Expr], span: Span) -> Condition {
        // Under its own `not`, the variables of a breach can be shown.
        if let [ast::Expr { kind: ast::ExprKind::Not(inner), .. }] = items {
            let inner = if let ast::ExprKind::Exists(matched) = &inner.kind { matched } else { inner };
            return self.condition(std::slice::from_ref(inner), Position::Standing);
        }
        let holds = self.condition(items, Position::Standing);
        if self.names_any(&holds) {
            self.error(Code::BadTest, span, "an invariant must say whether it is about all matches, or some").help(
                "for all, deny the opposite, as in `not (a: Account, a.balance < 0)`; for some, write `exists (…)`",
            );
        }
        Condition { goals: vec![Goal::Not(holds)], variables: Vec::new() }
    }

    fn observer(&mut self, span: Span) -> KindId {
        let observer = self.program.testing.observer;
        let observer = observer.unwrap_or_else(|| self.declare_kind(&"Community".into(), span, false));
        *self.program.testing.observer.insert(observer)
    }

    fn observe(&mut self, table: TableId, span: Span) {
        let schema = &self.program.schema;
        let Some(shape) = schema.tables[table].shape.map(|shape| &schema.shapes[shape]) else { return };
        match shape.table.filter(|_| shape.mirror == Some(table)) {
            Some(own) if self.program.testing.observed.contains(&(own, table)) => {}
            Some(own) => self.program.testing.observed.push((own, table)),
            None => {
                let message = format!("this invariant does not say whose facts of `{}` it means", shape.name);
                self.error(Code::BadTest, span, message).help(
                    "write `invariant in Agent: …` for those of one agent, or `… from a` for those of any",
                );
            }
        }
    }
}
