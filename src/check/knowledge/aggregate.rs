//! Turns `Count`, `Sum`, `Min` and `Max` of a comprehension, in a standing condition or a rule's head, into
//! a lookup in a table that the store keeps up to date. Otherwise each change would add up its whole group again.

use crate::check::Checker;
use crate::ir::*;
use crate::library::Native;
use crate::source::Span;
use crate::types::{Head, LocalId, Table, Type};
use crate::value::Value;

impl Checker {
    /// `None` if the list is not of a form that can be kept so. It is then computed as written.
    pub(in crate::check) fn maintained(
        &mut self,
        function: &str,
        list: &Expr,
        ty: &Type,
        span: Span,
    ) -> Option<Expr> {
        let aggregate = match (function, ty.head()) {
            // The tables must exist before the run does.
            _ if !self.body.is_standing || self.body.is_quoted || self.has_finished => return None,
            ("Count", _) => Aggregate::Count,
            // A sum of Reals depends on the order of its terms.
            ("Sum", Head::Int) => Aggregate::Sum,
            ("Min", _) => Aggregate::Min,
            ("Max", _) => Aggregate::Max,
            _ => return None,
        };
        let (condition, item) = comprehension(list)?;
        let (mut condition, item) = (condition.clone(), item.clone());
        let Some(Goal::Atom(first)) = condition.goals.first() else { return None };
        let name = self.program.schema.tables[first.table].name.clone();
        // It is kept for every group, also those that nobody asks for, so it must have no bugs to report.
        let may_fail = |node: Node| matches!(node, Node::Expr(expr) if self.program.can_fail(expr));
        if Node::Condition(&condition).any(may_fail) || self.may_fail_but_for_overflow(&item) {
            return None;
        }
        let (keys, group): (Vec<Expr>, Vec<LocalId>) = self.group_by(&mut condition).into_iter().unzip();
        let is_closed = Node::Expr(&condition.clone().each(item.clone())).free_locals().is_empty();
        let width = group.len() + 1 + condition.variables.len();
        if !is_closed || width > Table::MAX_WIDTH {
            return None;
        }
        let members = self.program.schema.tables.push(Table::hidden(name.clone(), width, (1 << width) - 1));
        let results =
            self.program.schema.tables.push(Table::hidden(name, group.len() + 1, (1 << group.len()) - 1));
        let read =
            |locals: &[LocalId]| locals.iter().map(|&local| self.read(local, span)).collect::<Vec<_>>();
        let head = [read(&group), vec![item], read(&condition.variables)].concat();
        let cells = (0..width).map(|_| Argument::New(self.temporary(Type::DYNAMIC, span))).collect();
        let of_members = Condition {
            goals: vec![Goal::Atom(Atom { table: members, concept: None, arguments: cells, span })],
            variables: Vec::new(),
        };
        let owner = self.body.owner;
        self.program.rules.push(Rule {
            span,
            owner,
            table: members,
            head,
            condition,
            clause: None,
            aggregate: None,
        });
        self.program.rules.push(Rule {
            span,
            owner,
            table: results,
            head: Vec::new(),
            condition: of_members,
            clause: None,
            aggregate: Some(aggregate),
        });

        let (result, done) = (self.temporary(Type::DYNAMIC, span), self.label());
        let arguments = keys.into_iter().map(Argument::Given).chain([Argument::New(result)]).collect();
        let lookup = Condition {
            goals: vec![Goal::Atom(Atom { table: results, concept: None, arguments, span })],
            variables: vec![result],
        };
        let mut found = self.read(result, span).cast(ty.clone());
        if aggregate == Aggregate::Sum {
            let overflow = Expr::native(Native::Overflow, Vec::new(), Type::NEVER, span);
            found =
                found
                    .after([overflow
                        .only_if(self.read(result, span).compare(Comparison::Equal, Expr::none(span)))]);
        }
        let of_nothing = match aggregate {
            Aggregate::Count | Aggregate::Sum => Expr::constant(Value::int(0), ty.clone(), span),
            _ => {
                Expr::native(Native::Nothing, vec![Expr::text("the list is empty", span)], Type::NEVER, span)
            }
        };
        Some(of_nothing.after([lookup.each(found.exit(done))]).labelled(done, ty.clone()))
    }

    fn may_fail_but_for_overflow(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Arithmetic(Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply, operands) => {
                operands.iter().any(|operand| self.may_fail_but_for_overflow(operand))
            }
            _ => self.program.can_fail(expr),
        }
    }

    /// Where the condition is compared with a value from outside it, makes it give that value instead.
    /// The result has each outer value, and the variable that now stands for it.
    fn group_by(&mut self, condition: &mut Condition) -> Vec<(Expr, LocalId)> {
        let outside = Node::Condition(condition).free_locals();
        let is_outer = |expr: &Expr| {
            let locals = Node::Expr(expr).free_locals();
            !locals.is_empty() && locals.iter().all(|local| outside.contains(local))
        };
        let mut groups = Vec::new();
        let mut group = |key: &Expr| {
            let local = self.temporary(Type::DYNAMIC, key.span);
            groups.push((key.clone(), local));
            local
        };
        for goal in &mut condition.goals {
            match goal {
                Goal::Atom(atom) => {
                    for argument in &mut atom.arguments {
                        if let Argument::Given(key) = argument
                            && is_outer(key)
                        {
                            *argument = Argument::New(group(key));
                        }
                    }
                }
                Goal::Test(Expr { kind: ExprKind::Compare(Comparison::Equal, sides), .. }) => {
                    if let Some(outer) = sides.iter().position(is_outer) {
                        *goal = Goal::Bind(group(&sides[outer]), sides[1 - outer].clone());
                    }
                }
                _ => {}
            }
        }
        groups
    }
}

/// The condition and the item of what `gather` has made.
fn comprehension(list: &Expr) -> Option<(&Condition, &Expr)> {
    let ExprKind::Block(steps) = &list.kind else { return None };
    let [_, Expr { kind: ExprKind::Each(condition, step), .. }, _] = &steps[..] else { return None };
    let ExprKind::SetLocal(_, longer) = &step.kind else { return None };
    let ExprKind::Native(Native::Append, arguments) = &longer.kind else { return None };
    Some((condition, &arguments[1]))
}
