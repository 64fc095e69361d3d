//! What a task's heading and body tell the task planner about the slots of its product and its inputs.
//! A clue always holds. Where there is none, the planner tests the product when it comes.

use std::collections::{HashMap, HashSet};

use crate::check::Checker;
use crate::ir::{Comparison, Expr, ExprKind, Node, Program, Use};
use crate::types::*;
use crate::value::Value;

/// A variant of `Clue` in `stdlib/planning/terms.agent`, with its slots.
type Clue = (&'static str, Vec<Value>);

/// Reads the body of a function.
struct Reader<'a> {
    program: &'a Program,
    parameters: &'a [LocalId],
    /// The values of the locals that never change.
    fixed: HashMap<LocalId, &'a Expr>,
}

impl Checker {
    pub(super) fn clues_of(&self, task: FunctionId) -> Value {
        let mut clues = Reader::of(&self.program, task).map_or(Vec::new(), |(it, body)| it.product(body));
        for (index, input) in self.planning.productions[&task].inputs.iter().enumerate() {
            if let Some((reader, test)) = input.filter.and_then(|filter| Reader::of(&self.program, filter)) {
                reader.needs(index, test, &mut clues);
                if is_pure(&self.program, test) {
                    clues.push(("NeedsTest", vec![number(index)]));
                }
            }
        }
        Value::list(
            clues.into_iter().map(|(name, slots)| Value::record(self.internal.variants[name][0], slots)),
        )
    }
}

impl<'a> Reader<'a> {
    fn of(program: &'a Program, function: FunctionId) -> Option<(Reader<'a>, &'a Expr)> {
        let function = &program.functions[function];
        let (body, mut fixed) = (function.body()?, HashMap::new());
        // A local is brought into being before it is set.
        Node::Expr(body).walk(&mut |node| {
            match node.kind() {
                Some(ExprKind::Let(local, Some(value))) => fixed.extend([(*local, &**value)]),
                Some(ExprKind::SetLocal(local, _)) => drop(fixed.remove(local)),
                _ => {}
            }
            true
        });
        Some((Reader { program, parameters: &function.parameters, fixed }, body))
    }

    /// The clues that hold for every value that the body can give.
    fn product(&self, body: &'a Expr) -> Vec<Clue> {
        let mut results = Vec::new();
        results_of(body, &mut results);
        let each = results.into_iter().map(|result| self.result(result));
        each.reduce(|common, next| common.into_iter().filter(|clue| next.contains(clue)).collect())
            .unwrap_or_default()
    }

    fn result(&self, result: &'a Expr) -> Vec<Clue> {
        let ExprKind::Record(_, slots) = &self.origin(result).kind else {
            return self.input(result).map(|input| ("HandsOn", vec![number(input)])).into_iter().collect();
        };
        let clue = |(slot, value): (usize, &'a Expr)| match self.origin(value).as_constant() {
            Some(constant) => Some(("GivesSlot", vec![number(slot), constant.clone()])),
            None => {
                let (input, origin, name) = self.slot_of_input(value)?;
                Some(("CopiesSlot", vec![number(slot), number(input), origin, name]))
            }
        };
        slots.iter().enumerate().filter_map(clue).collect()
    }

    /// Adds the slots of an input that its test fixes.
    fn needs(&self, input: usize, test: &'a Expr, clues: &mut Vec<Clue>) {
        let mut fix = |slot: &'a Expr, value: Option<&Value>| {
            if let (Some((_, slot, name)), Some(value)) = (self.slot_of_input(slot), value) {
                clues.push(("NeedsSlot", vec![number(input), slot, name, value.clone()]));
            }
        };
        match &self.origin(test).kind {
            ExprKind::If(parts) if parts[2].as_constant() == Some(&Value::bool(false)) => {
                parts[..2].iter().for_each(|conjunct| self.needs(input, conjunct, clues));
            }
            ExprKind::Compare(Comparison::Equal, sides) => {
                fix(&sides[0], self.origin(&sides[1]).as_constant());
                fix(&sides[1], self.origin(&sides[0]).as_constant());
            }
            ExprKind::Not(slot) => fix(slot, Some(&Value::bool(false))),
            _ => fix(test, Some(&Value::bool(true))),
        }
    }

    fn input(&self, expr: &'a Expr) -> Option<usize> {
        let local = self.origin(expr).as_local()?;
        self.parameters.iter().position(|&parameter| parameter == local)
    }

    /// The input, and the position and the name of the slot.
    fn slot_of_input(&self, expr: &'a Expr) -> Option<(usize, Value, Value)> {
        let ExprKind::Slot(record, slot) = &self.origin(expr).kind else { return None };
        let input = self.input(record)?;
        let Head::Record(shape) = self.program.locals[self.parameters[input]].ty.head() else { return None };
        let name = &self.program.schema.shapes[shape].slots.get(*slot)?.name;
        Some((input, number(*slot), Value::text(&**name)))
    }

    /// The expression that this one takes its value from.
    fn origin(&self, mut expr: &'a Expr) -> &'a Expr {
        loop {
            let next = match &expr.kind {
                ExprKind::Cast(inner) | ExprKind::Validate(inner) => Some(&**inner),
                ExprKind::Block(items) => items.last(),
                ExprKind::Local(local) => self.fixed.get(local).copied(),
                // A `const`, or a slot's default.
                ExprKind::Const(id) | ExprKind::Call { function: id, .. } => {
                    self.program.functions[*id].body().filter(|it| it.as_constant().is_some())
                }
                _ => None,
            };
            let Some(next) = next else { return expr };
            expr = next;
        }
    }
}

/// Adds the expressions that can give this one's value.
fn results_of<'a>(expr: &'a Expr, results: &mut Vec<&'a Expr>) {
    match &expr.kind {
        _ if expr.ty.head() == Head::Never => {}
        ExprKind::Cast(inner) | ExprKind::Finally { body: inner, .. } => results_of(inner, results),
        ExprKind::Block(items) => items.last().into_iter().for_each(|last| results_of(last, results)),
        ExprKind::If(parts) => parts[1..].iter().for_each(|branch| results_of(branch, results)),
        ExprKind::Labelled(label, inner) => {
            results_of(inner, results);
            Node::Expr(inner).walk(&mut |node| {
                if let Some(ExprKind::Exit(exited, value)) = node.kind()
                    && exited == label
                {
                    results_of(value, results);
                }
                true
            });
        }
        _ => results.push(expr),
    }
}

/// Whether it gives the same in every agent. The effects of functions are not inferred yet.
fn is_pure(program: &Program, test: &Expr) -> bool {
    let (mut pending, mut seen) = (program.uses(Node::Expr(test)), HashSet::new());
    while let Some((_, found)) = pending.pop() {
        let Use::Call(function) = found else { return false };
        if seen.insert(function) {
            let Some(body) = program.functions[function].body() else { return false };
            pending.extend(program.uses(Node::Expr(body)));
        }
    }
    true
}

fn number(index: usize) -> Value {
    Value::int(index as i64)
}
