//! Conditions that are asked once. One that reads facts goes to the planner and the matcher; one
//! that only walks collections has nothing to plan, and becomes nested loops.

use super::builder::{Builder, Dest, Register};
use super::lower::{Input, Lowering};
use crate::bytecode::Instruction;
use crate::bytecode::operand::*;
use crate::ir::{Catches, Collection, Condition, Expr, ExprKind, Goal, Node};
use crate::library::{Effects, Native, Operation};
use crate::types::{LocalId, Repr};

type Then<'t, 'c, 'p> = &'t mut dyn FnMut(&mut Builder<'c, 'p>);

impl<'c, 'p> Builder<'c, 'p> {
    pub fn each(&mut self, condition: &'p Condition, body: &'p Expr) {
        if !needs_matcher(condition) && !self.disturbs(body, condition) {
            let end = self.mark();
            self.goals(&condition.goals, end, None, &mut |builder| builder.expr(body, Dest::Discard));
            return self.place(end);
        }
        let used = Node::Expr(body).free_locals();
        let is_wanted = |local: &LocalId| used.contains(local) || self.is_predeclared(*local);
        let outputs: Vec<LocalId> = condition.variables.iter().copied().filter(is_wanted).collect();
        let matches = self.query(
            condition,
            Some(&outputs),
            matches!(body.kind, ExprKind::Exit(..)) && self.optimises(),
        );
        let mut registers: Vec<Register> = outputs.iter().map(|&local| self.variable(local)).collect();
        if registers.is_empty() {
            registers.push(self.new_register(Repr::Unit));
        }
        self.reserve(matches, registers.len(), body);
        self.walk(matches, &registers, &mut |builder, _| builder.expr(body, Dest::Discard));
    }

    /// If each round only appends to a list, makes room for them all.
    fn reserve(&mut self, items: u16, stride: usize, body: &Expr) {
        if let ExprKind::SetLocal(local, longer) = &body.kind
            && let ExprKind::Native(Native::Append, arguments) = &longer.kind
            && matches!(arguments[0].kind, ExprKind::Local(same) if same == *local)
            && let Some(Register::Value(list)) = self.register_of(*local)
        {
            self.emit(Instruction::Reserve { list: Read(list), items: Read(items), stride: stride as u16 });
        }
    }

    /// Whether a round of the body can change what later rounds' goals read. Then all the matches must
    /// be found first, as the matcher does.
    fn disturbs(&self, body: &Expr, condition: &Condition) -> bool {
        let source = self.compiler.source;
        let mut repeated =
            condition.goals.iter().skip_while(|goal| !matches!(goal, Goal::Member(..))).skip(1);
        repeated.any(|goal| {
            let (goal, body) = (Node::Goal(goal), Node::Expr(body));
            let read = goal.free_locals();
            body.any(|node| matches!(node.kind(), Some(ExprKind::SetLocal(local, _)) if read.contains(local)))
                || source.may(goal, Effects::READS | Effects::READS_VARS)
                    && source.may(body, Effects::WRITES | Effects::WAITS)
        })
    }

    pub fn jump_if_exists(&mut self, condition: &'p Condition, wanted: bool, target: Target) {
        if needs_matcher(condition) {
            let found = self.query(condition, None, false);
            return self.jump_on_value(found, wanted, target);
        }
        self.search(condition, wanted, target, None);
    }

    fn search(&mut self, condition: &'p Condition, wanted: bool, target: Target, on_bug: Option<Target>) {
        let (found, none) = (if wanted { target } else { self.mark() }, self.mark());
        self.scoped(|builder| {
            builder.goals(&condition.goals, none, on_bug, &mut |builder| {
                builder.emit(Instruction::Jump { target: found })
            })
        });
        self.place(none);
        if !wanted {
            self.emit(Instruction::Jump { target });
            self.place(found);
        }
    }

    /// Leaves in a new register the outputs of every match or, without outputs, whether there is one.
    fn query(&mut self, condition: &'p Condition, outputs: Option<&[LocalId]>, first_only: bool) -> u16 {
        let (query, inputs) =
            Lowering::query(self.compiler, self.context.clone(), condition, outputs, first_only);
        let to = self.new_value();
        self.scoped(|builder| {
            let first = builder.top().1;
            for input in &inputs {
                match input {
                    Input::Local(local) => builder.box_locals(&[*local]),
                    Input::Expr(expr) => builder.window([*expr]),
                };
            }
            builder.emit(Instruction::Query {
                all: outputs.is_some(),
                query,
                to: Write(to),
                inputs: Window { first, count: inputs.len() as u16 },
            });
        });
        to
    }

    fn is_predeclared(&self, local: LocalId) -> bool {
        self.predeclared.contains(&local)
    }

    /// The register of a condition's variable. One that outlives the condition has it already.
    fn variable(&mut self, local: LocalId) -> Register {
        self.register_of(local).filter(|_| self.is_predeclared(local)).unwrap_or_else(|| self.declare(local))
    }

    /// Compiles `then` for each way to pass the goals. A goal that fails goes to `skip`, and one with
    /// a bug to `on_bug` if there is that.
    fn goals(&mut self, goals: &'p [Goal], skip: Target, on_bug: Option<Target>, then: Then<'_, 'c, 'p>) {
        let failed = on_bug.unwrap_or(skip);
        for (index, goal) in goals.iter().enumerate() {
            match goal {
                Goal::Test(test) => {
                    self.guarded(test, [skip, failed], |builder| builder.jump_if(test, false, skip))
                }
                Goal::Bind(local, value) => {
                    let dest = self.variable(*local).dest();
                    self.guarded(value, [skip, failed], |builder| builder.expr(value, dest));
                }
                Goal::Not(inner) => self.search(inner, true, skip, Some(failed)),
                Goal::Exists(inner) => self.search(inner, false, skip, on_bug),
                Goal::Member(local, collection) => {
                    let mut rest =
                        |builder: &mut Self, next| builder.goals(&goals[index + 1..], next, on_bug, then);
                    return self.member(*local, collection, [skip, failed], &mut rest);
                }
                Goal::Atom(_) | Goal::Or(..) => unreachable!("these go to the matcher"),
            }
        }
        then(self);
    }

    /// An expected failure of a condition's expression is no match. A bug is reported too.
    fn guarded(&mut self, expr: &Expr, [missing, bug]: [Target; 2], body: impl FnOnce(&mut Self)) {
        if !self.compiler.source.can_fail(expr) {
            return body(self);
        }
        let (report, failure) = (self.mark(), self.scoped(Self::new_value));
        self.reports.push((report, failure, bug, self.span));
        self.catching(Catches::Failures, Some(failure), report, |builder| {
            builder.catching(Catches::Expected, None, missing, body)
        });
    }

    /// These stand after the function's code, out of the way of the loops.
    pub fn emit_reports(&mut self) {
        for (mark, first, target, span) in std::mem::take(&mut self.reports) {
            self.span = span;
            self.place(mark);
            self.emit(Instruction::Operate {
                operation: Operation::ReportBug,
                to: Write(first),
                arguments: Window { first, count: 1 },
            });
            self.emit(Instruction::Jump { target });
        }
    }

    fn member(
        &mut self,
        local: LocalId,
        collection: &'p Collection,
        exits: [Target; 2],
        body: &mut dyn FnMut(&mut Self, Target),
    ) {
        let item = self.variable(local);
        match (collection, item) {
            (Collection::Items(items), _) => {
                let first = self.new_value();
                self.guarded(items, exits, |builder| builder.expr(items, Dest::Value(first)));
                self.emit(Instruction::Items { to: Write(first), from: Window { first, count: 1 } });
                self.walk(first, &[item], body);
            }
            (Collection::Range(ends), Register::Scalar(counter, _)) => {
                let last = self.new_scalar();
                for (end, register) in ends.iter().zip([counter, last]) {
                    self.guarded(end, exits, |builder| builder.expr(end, Dest::Scalar(register)));
                }
                let (target, next) = (self.mark(), self.mark());
                self.emit(Instruction::IfLess { left: last, right: counter, target: exits[0] });
                self.place(target);
                body(self, next);
                self.place(next);
                self.emit(Instruction::NextNumber { counter, last, target });
            }
            (Collection::Range(_), Register::Value(_)) => unreachable!("a range holds whole numbers"),
        }
    }

    /// Loops over a flat list, some items at a time. `body` is told where the next round starts.
    fn walk(&mut self, list: u16, registers: &[Register], body: &mut dyn FnMut(&mut Self, Target)) {
        let (items, cursor) = (Read(list), self.new_scalar());
        let fetch = |register, target| match register {
            Register::Scalar(to, _) => Instruction::NextScalar { to, items, cursor, target },
            Register::Value(to) => Instruction::Next { to: MayWrite(to), items, cursor, target },
        };
        let (round, next) = (self.mark(), self.mark());
        self.emit(Instruction::Load { to: cursor, word: 0 });
        self.emit(Instruction::Jump { target: next });
        self.place(round);
        for &register in &registers[1..] {
            let fetched = self.mark();
            self.emit(fetch(register, fetched));
            self.place(fetched);
        }
        body(self, next);
        self.place(next);
        self.emit(fetch(registers[0], round));
        self.emit(Instruction::Clear { to: Write(list) });
    }
}

fn needs_matcher(condition: &Condition) -> bool {
    condition.goals.iter().any(|goal| match goal {
        Goal::Atom(_) | Goal::Or(..) => true,
        Goal::Not(inner) | Goal::Exists(inner) => needs_matcher(inner),
        _ => false,
    })
}
