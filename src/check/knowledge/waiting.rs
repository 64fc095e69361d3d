//! `wait until`: a recipe becomes a row of a table, and its condition a watch on that table.

use super::condition::Position;
use crate::check::Checker;
use crate::ir::*;
use crate::library::Operation;
use crate::source::{Code, Span};
use crate::syntax::ast;
use crate::types::*;

impl Checker {
    /// The condition's variables stay in scope after the statement.
    pub(in crate::check) fn wait_until(
        &mut self,
        items: &[ast::Expr],
        within: Option<&ast::Expr>,
        otherwise: Option<&ast::Block>,
        span: Span,
        steps: &mut Vec<Expr>,
    ) {
        let otherwise = otherwise.map(|block| (self.block(block, Some(&Type::UNIT)), block.span));
        let mut condition = self.condition(items, Position::Standing);
        self.capture_slots(&mut condition, steps);
        let captures = Node::Condition(&condition).free_locals();
        for &local in &captures {
            self.require_data(
                &self.program.locals[local].ty.clone(),
                span,
                "the condition of a `wait until`",
                true,
            );
        }
        let waiter = self.temporary(Type::INT, span);
        let width = captures.len() + 1;
        let table = self.program.schema.tables.push(Table::hidden("wait until".into(), width, 1));
        let arguments = std::iter::once(waiter).chain(captures.iter().copied()).map(Argument::New).collect();
        let goals =
            vec![Goal::Atom(Atom { table, concept: None, arguments, span }), Goal::Exists(condition.clone())];
        let wait = self.program.waits.push(Wait {
            owner: self.body.owner,
            table,
            condition: Condition { goals, variables: vec![waiter] },
        });

        let (introduces, done) = (self.names_any(&condition), self.label());
        let park = Expr::perform(
            Operation::WaitUntil(wait),
            captures.iter().map(|&local| self.read(local, span)).collect(),
            span,
        );
        steps.extend(
            condition.variables.iter().map(|&local| ExprKind::Let(local, None).typed(Type::UNIT, span)),
        );
        let round = park.after([condition.each(Expr::unit(span).exit(done))]);
        let mut waiting = round.wrap(Type::NEVER, ExprKind::Loop).labelled(done, Type::UNIT);
        if let Some(limit) = within {
            waiting = self.within(waiting, limit);
        }
        if let Some((otherwise, span)) = otherwise {
            if introduces && !matches!(otherwise.ty.head(), Head::Never | Head::Error) {
                self.error(
                    Code::NoRange,
                    span,
                    "after this block, the condition's variables would have no values",
                )
                .help("end the block with `return`, or put the condition in `exists (…)`");
            }
            waiting = waiting.catch(Catches::Expected, None, otherwise, Type::UNIT);
        }
        steps.push(waiting);
    }

    /// Gives `job.id` in `wait until Done(job.id)` a variable of its own, so that an index leads from
    /// a changed fact to the recipes that wait for it.
    fn capture_slots(&mut self, condition: &mut Condition, steps: &mut Vec<Expr>) {
        fn root(expr: &Expr) -> &ExprKind {
            if let ExprKind::Slot(record, _) = &expr.kind { root(record) } else { &expr.kind }
        }
        let outside = Node::Condition(condition).free_locals();
        let mut capture = |value: &mut Expr| {
            if matches!((&value.kind, root(value)), (ExprKind::Slot(..), ExprKind::Local(local)) if outside.contains(local))
            {
                *value = self.hold(value.clone(), steps);
            }
        };
        let mut goals: Vec<&mut Goal> = condition.goals.iter_mut().collect();
        while let Some(goal) = goals.pop() {
            match goal {
                Goal::Not(inner) | Goal::Exists(inner) => goals.extend(&mut inner.goals),
                Goal::Or(_, branches) => goals.extend(branches.iter_mut().flat_map(|it| &mut it.goals)),
                Goal::Atom(atom) => {
                    for argument in &mut atom.arguments {
                        if let Argument::Given(value) = argument {
                            capture(value);
                        }
                    }
                }
                Goal::Test(Expr { kind: ExprKind::Compare(Comparison::Equal, operands), .. }) => {
                    operands.iter_mut().for_each(&mut capture)
                }
                _ => {}
            }
        }
    }
}
