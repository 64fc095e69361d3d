//! Finds constraints and rules that no value can satisfy, and values that break a constraint.
//!
//! Tests are judged in three values, so whatever is not a comparison with constants counts as
//! possibly true. A value compared only with constants need be tried only at and beside them.

use std::collections::HashSet;

use crate::check::Checker;
use crate::ir::{Argument, Atom, Expr, ExprKind, Goal, Node, Program, Rule};
use crate::library::Native;
use crate::source::{Code, Diagnostic, Span};
use crate::types::{Head, LocalId, ShapeId, Type};
use crate::value::Value;

/// How many `const`s deep a value is followed.
const MAX_DEPTH: usize = 6;

/// A range, a `require` or an imported restriction. Its free locals have the names of slots.
#[derive(Clone)]
pub struct Constraint {
    pub test: Expr,
    pub span: Span,
    pub is_restriction: bool,
}

/// What stands between a record and its constraints.
pub enum Breach {
    /// `slot` is the one that the constraint is about, if it reads only one.
    Of {
        constraint: Span,
        slot: Option<usize>,
    },
    Undecided,
}

/// A local, or a slot of one.
type Path = (LocalId, Option<usize>);

fn path(expr: &Expr) -> Option<Path> {
    match &expr.kind {
        ExprKind::Local(local) => Some((*local, None)),
        ExprKind::Slot(record, slot) => {
            path(record).filter(|it| it.1.is_none()).map(|it| (it.0, Some(*slot)))
        }
        _ => None,
    }
}

fn evaluate(
    program: &Program,
    expr: &Expr,
    known: &dyn Fn(Path) -> Option<Value>,
    depth: usize,
) -> Option<Value> {
    let part = |expr| evaluate(program, expr, known, depth);
    let constant = |expr| evaluate(program, expr, &|_| None, depth);
    Some(match &expr.kind {
        ExprKind::Constant(value) if !expr.ty.is_error() => value.clone(),
        ExprKind::Const(id) if depth < MAX_DEPTH => {
            evaluate(program, program.functions[*id].body()?, &|_| None, depth + 1)?
        }
        ExprKind::Cast(inner) => part(inner)?,
        ExprKind::Not(inner) => Value::bool(part(inner)? == Value::bool(false)),
        ExprKind::Compare(how, sides) => Value::bool(how.holds(&part(&sides[0])?, &part(&sides[1])?)),
        ExprKind::If(parts) => match part(&parts[0]) {
            Some(test) => part(&parts[if test == Value::bool(true) { 1 } else { 2 }])?,
            None => part(&parts[1]).filter(|then| part(&parts[2]).as_ref() == Some(then))?,
        },
        ExprKind::List(items) => Value::list(items.iter().map(constant).collect::<Option<Vec<_>>>()?),
        ExprKind::Native(Native::Contains, arguments) => {
            let (Value::List(items), item) = (&constant(&arguments[0])?, part(&arguments[1])?) else {
                return None;
            };
            Value::bool(items.iter().any(|it| *it == item))
        }
        ExprKind::Arithmetic(how, sides) => match (constant(&sides[0])?, constant(&sides[1])?) {
            (left @ Value::Int(_), right @ Value::Int(_)) => {
                Value::int(how.on_ints(left.as_int(), right.as_int())?)
            }
            (left @ Value::Real(_), right @ Value::Real(_)) => {
                Value::real(Some(how.on_reals(left.as_real(), right.as_real())).filter(|it| it.is_finite())?)
            }
            _ => return None,
        },
        _ => known(path(expr)?)?,
    })
}

/// A value and its neighbours in the order of a type. `None` if the type has no such order.
fn around(value: Option<&Value>, ty: Head) -> Option<Vec<Value>> {
    let whole = |number: i64| [number.saturating_sub(1), number, number.saturating_add(1)];
    Some(match (ty, value) {
        (Head::Int, Some(value @ Value::Int(_))) => whole(value.as_int()).map(Value::int).into(),
        (Head::Duration, Some(&Value::Duration(span))) => {
            whole(span as i64).map(|it| Value::Duration(it as _)).into()
        }
        (Head::Real, Some(value @ Value::Real(_))) => {
            let real = value.as_real();
            [real.next_down(), real, real.next_up()].map(Value::real).into()
        }
        (Head::Text, Some(value @ Value::Text(_))) => {
            vec![value.clone(), Value::text(format!("{}\0", value.as_text()))]
        }
        (_, Some(Value::List(items))) => {
            items.iter().flat_map(|item| around(Some(item), ty)).flatten().collect()
        }
        (Head::Int, _) => vec![Value::int(0)],
        (Head::Duration, _) => vec![Value::Duration(0)],
        (Head::Real, _) => vec![Value::real(0.0)],
        (Head::Text, _) => vec![Value::text("")],
        (Head::Bool, _) => [false, true].map(Value::bool).into(),
        _ => return None,
    })
}

impl Checker {
    fn is_false(&self, test: &Expr, known: &dyn Fn(Path) -> Option<Value>) -> bool {
        evaluate(&self.program, test, known, 0) == Some(Value::bool(false))
    }

    /// Whether every value of a type fails one of the tests. Each has its own path to the value.
    fn exclude_all(&self, tests: &[(&Expr, Path)], ty: &Type) -> bool {
        let head = ty.required().head();
        let Some(mut tried) = around(None, head) else { return false };
        tried.extend((ty.head() == Head::Optional).then_some(Value::None));
        for (test, _) in tests {
            Node::Expr(test).walk(&mut |node| {
                if let Node::Expr(part) = node
                    && part.ty.head() != Head::Bool
                    && let Some(constant) = evaluate(&self.program, part, &|_| None, 0)
                {
                    tried.extend(around(Some(&constant), head).into_iter().flatten());
                }
                true
            });
        }
        let fails = |value: &Value| {
            tests.iter().any(|(test, own)| self.is_false(test, &|it| (it == *own).then(|| value.clone())))
        };
        tried.iter().all(fails)
    }

    /// The constraints of a concept, inherited ones too.
    fn constraints_of(&self, shape: ShapeId) -> impl Iterator<Item = &Constraint> {
        self.program.schema.lineage(shape).filter_map(|shape| self.constraints.get(&shape)).flatten()
    }

    /// The slots that a constraint reads, each with its local there.
    fn slots_in(&self, constraint: &Constraint, shape: ShapeId) -> Vec<(usize, LocalId)> {
        let slot = |local: LocalId| {
            Some((self.program.schema.shapes[shape].slot(&self.program.locals[local].name)?, local))
        };
        Node::Expr(&constraint.test).free_locals().into_iter().filter_map(slot).collect()
    }

    fn constraints_on(&self, shape: ShapeId, slot: usize) -> Vec<(&Constraint, Path)> {
        let with_path = |constraint| {
            let (_, local) = self.slots_in(constraint, shape).into_iter().find(|it| it.0 == slot)?;
            Some((constraint, (local, None)))
        };
        self.constraints_of(shape).filter_map(with_path).collect()
    }

    /// Judges a record of which some slots are known. `None` if it keeps all its constraints.
    pub fn breach(&self, shape: ShapeId, slot: &dyn Fn(usize) -> Option<Value>) -> Option<Breach> {
        let known = |(local, inner): Path| {
            let value = slot(self.program.schema.shapes[shape].slot(&self.program.locals[local].name)?)?;
            inner.map_or(Some(value.clone()), |inner| value.slots().get(inner).cloned())
        };
        let mut breach = None;
        for constraint in self.constraints_of(shape) {
            match evaluate(&self.program, &constraint.test, &known, 0) {
                Some(Value::Bool(0)) => {
                    let slot = if let [(only, _)] = self.slots_in(constraint, shape)[..] {
                        Some(only)
                    } else {
                        None
                    };
                    return Some(Breach::Of { constraint: constraint.span, slot });
                }
                Some(_) => {}
                None => breach = Some(Breach::Undecided),
            }
        }
        breach
    }

    /// Catches before the run a literal that an imported restriction excludes.
    pub(in crate::check) fn check_restrictions(&mut self, shape: ShapeId, slot: usize, value: &Expr) {
        if !self.constraints_of(shape).any(|it| it.is_restriction) {
            return;
        }
        let Some(constant) = evaluate(&self.program, value, &|_| None, 0) else { return };
        let mut restrictions =
            self.constraints_on(shape, slot).into_iter().filter(|(it, _)| it.is_restriction);
        if let Some(span) = restrictions
            .find(|(it, _)| self.is_false(&it.test, &|_| Some(constant.clone())))
            .map(|it| it.0.span)
        {
            self.out_of_range(value.span, &self.program.schema.shapes[shape].slots[slot].name.clone(), span);
        }
    }

    pub(in crate::check) fn check_satisfiable(&mut self) {
        let mut found = Vec::new();
        for shape in self.program.schema.shapes.ids().filter(|it| self.program.constraints.contains_key(it)) {
            let slots = 0..self.program.schema.shapes[shape].slots.len();
            let empty: Vec<_> = slots.filter_map(|slot| self.empty_slot(shape, slot)).collect();
            if empty.is_empty() {
                found.extend(self.constraints_of(shape).filter_map(|it| self.broken_by_defaults(it, shape)));
            }
            found.extend(empty);
        }
        let written =
            self.program.rules.iter().filter(|rule| self.program.schema.tables[rule.table].shape.is_some());
        found.extend(
            written.filter(|rule| !self.taxonomy.declares(rule.span)).filter_map(|rule| self.idle_rule(rule)),
        );
        for diagnostic in found {
            if diagnostic.is_error() { &mut self.diagnostics } else { &mut self.lints }.push(diagnostic);
        }
    }

    fn empty_slot(&self, shape: ShapeId, index: usize) -> Option<Diagnostic> {
        let (slot, constraints) =
            (&self.program.schema.shapes[shape].slots[index], self.constraints_on(shape, index));
        let tests: Vec<_> = constraints.iter().map(|(it, path)| (&it.test, *path)).collect();
        // A `require` may well say that an optional slot stays empty in some concept.
        let may_be_none =
            constraints.iter().any(|(it, _)| !it.is_restriction && !slot.span.contains(it.span));
        if !self.exclude_all(&tests, &if may_be_none { slot.ty.clone() } else { slot.ty.required() }) {
            return None;
        }
        let message = format!("no value of `{}` can meet its constraints", slot.name);
        // The last one written is the most likely to be at fault.
        let last = constraints.iter().map(|(it, _)| it.span).max()?;
        let mut error = Diagnostic::new(Code::EmptyRange, last, message);
        for (other, _) in constraints.iter().filter(|(it, _)| it.span != last) {
            error.label(other.span, "it must also meet this");
        }
        Some(error)
    }

    fn broken_by_defaults(&self, constraint: &Constraint, shape: ShapeId) -> Option<Diagnostic> {
        let (rules, slots) = (self.slot_rules.get(&shape)?, self.slots_in(constraint, shape));
        let default = |slot: usize| self.program.functions[rules[slot].default?].body();
        let known = |(local, _): Path| {
            evaluate(&self.program, default(slots.iter().find(|it| it.1 == local)?.0)?, &|_| None, 0)
        };
        if !self.is_false(&constraint.test, &|path| known(path).filter(|_| path.1.is_none())) {
            return None;
        }
        let (mut defaults, concept) =
            (slots.iter().filter_map(|it| default(it.0)), &self.program.schema.shapes[shape]);
        let mut fault = match slots[..] {
            [] => Diagnostic::new(Code::EmptyRange, constraint.span, "no record can meet this constraint"),
            [(only, _)] => {
                let message = format!("the default of `{}` breaks a constraint", concept.slots[only].name);
                Diagnostic::new(Code::OutOfRange, defaults.next()?.span, message)
            }
            _ => Diagnostic::new(
                Code::ClashingDefaults,
                defaults.next()?.span,
                "these defaults break a constraint",
            ),
        };
        defaults.for_each(|other| _ = fault.label(other.span, "with this default"));
        if !slots.is_empty() {
            fault.label(constraint.span, "the constraint is declared here");
        }
        Some(fault)
    }

    fn idle_rule(&self, rule: &Rule) -> Option<Diagnostic> {
        let goals = &rule.condition.goals;
        let reasons = self
            .impossible_tests(goals)
            .or_else(|| denied_atom(goals))
            .or_else(|| self.disjoint_atoms(goals))?;
        let mut warning = Diagnostic::new(Code::IdleRule, rule.span, "this rule can never fire");
        reasons.into_iter().for_each(|(span, text)| _ = warning.label(span, text));
        Some(warning)
    }

    fn impossible_tests(&self, goals: &[Goal]) -> Option<Vec<(Span, String)>> {
        let tests =
            || goals.iter().filter_map(|goal| if let Goal::Test(test) = goal { Some(test) } else { None });
        if let Some(test) = tests().find(|test| self.is_false(test, &|_| None)) {
            return Some(vec![(test.span, "this is never true".into())]);
        }
        // `Device(load: n)` gives a slot the name `n`.
        let origin = |own: Path| {
            let bound = |goal: &Goal| match goal {
                Goal::Bind(local, value) if own == (*local, None) => path(value),
                _ => None,
            };
            goals.iter().find_map(bound).unwrap_or(own)
        };
        let mut uses = Vec::new();
        for test in tests() {
            Node::Expr(test).walk(&mut |node| {
                let found = if let Node::Expr(part) = node {
                    path(part).map(|it| (test, it, &part.ty))
                } else {
                    None
                };
                uses.extend(found);
                found.is_none()
            });
        }
        let mut seen = HashSet::new();
        uses.iter().filter(|(_, own, _)| seen.insert(origin(*own))).find_map(|&(_, own, ty)| {
            let alike = uses.iter().filter(|it| origin(it.1) == origin(own));
            let mut tests: Vec<_> = alike.map(|&(test, path, _)| (test, path)).collect();
            tests.dedup_by_key(|(test, path)| (std::ptr::from_ref(*test), *path));
            let mut reasons: Vec<_> =
                tests.iter().map(|it| (it.0.span, "no value passes all of these".into())).collect();
            if self.exclude_all(&tests, ty) {
                return Some(reasons);
            }
            let (record, Some(slot)) = origin(own) else { return None };
            let Head::Record(shape) = self.program.locals[record].ty.head() else { return None };
            for (constraint, path) in self.constraints_on(shape, slot) {
                tests.push((&constraint.test, path));
                reasons.push((constraint.span, "every fact meets this".into()));
            }
            self.exclude_all(&tests, ty).then_some(reasons)
        })
    }
}

pub(super) fn atoms(goals: &[Goal]) -> impl Iterator<Item = &Atom> {
    goals.iter().filter_map(|goal| if let Goal::Atom(atom) = goal { Some(atom) } else { None })
}

/// The local that an argument is, whether it gets its value here or has one.
pub(super) fn local_of(argument: &Argument) -> Option<LocalId> {
    match argument {
        Argument::New(local) | Argument::Given(Expr { kind: ExprKind::Local(local), .. }) => Some(*local),
        Argument::Given(_) => None,
    }
}

/// `Open(v), not Open(v)`.
fn denied_atom(goals: &[Goal]) -> Option<Vec<(Span, String)>> {
    let covers = |(denied, needed): (&Argument, &Argument)| match (denied, needed) {
        (Argument::New(_), _) => true,
        (Argument::Given(denied), Argument::Given(needed)) if denied.as_constant().is_some() => {
            denied.as_constant() == needed.as_constant()
        }
        _ => local_of(denied).is_some() && local_of(denied) == local_of(needed),
    };
    goals.iter().find_map(|goal| {
        let Goal::Not(inner) = goal else { return None };
        let [Goal::Atom(denied)] = &inner.goals[..] else { return None };
        let needed = atoms(goals).find(|needed| {
            (needed.table, needed.concept) == (denied.table, denied.concept)
                && denied.arguments.iter().zip(&needed.arguments).all(covers)
        })?;
        Some(vec![(needed.span, "this needs a fact".into()), (denied.span, "that this forbids".into())])
    })
}
