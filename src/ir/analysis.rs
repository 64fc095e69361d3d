//! Walks over the checked program: what code uses, what it reads, and what it captures.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexSet;

use super::{Collection, Condition, Expr, ExprKind, Goal, Program};
use crate::library::Effects;
use crate::source::Span;
use crate::types::{FunctionId, LocalId, TableId};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Goal(&'a Goal),
    Condition(&'a Condition),
}

/// Something that code does and that effect checking cares about.
#[derive(Clone, Copy, Debug)]
pub enum Use {
    /// With the words for it, and the table if it reads one.
    Effect(Effects, &'static str, Option<TableId>),
    Call(FunctionId),
}

impl<'a> Node<'a> {
    /// Visits this node and, wherever `visit` says so, its children in the order they run.
    pub fn walk(self, visit: &mut dyn FnMut(Node<'a>) -> bool) {
        if visit(self) {
            self.children(&mut |child| child.walk(visit));
        }
    }

    /// Whether this node or one inside it passes the test.
    pub fn any(self, test: impl Fn(Node<'a>) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |node| {
            found = found || test(node);
            !found
        });
        found
    }

    pub fn kind(self) -> Option<&'a ExprKind> {
        if let Node::Expr(expr) = self { Some(&expr.kind) } else { None }
    }

    /// In the order they run.
    pub fn children(self, each: &mut dyn FnMut(Node<'a>)) {
        use ExprKind::*;
        let mut all = |exprs: &'a [Expr]| exprs.iter().for_each(|expr| each(Node::Expr(expr)));
        let one = std::slice::from_ref;
        match self {
            Node::Condition(condition) => condition.goals.iter().for_each(|goal| each(Node::Goal(goal))),
            Node::Goal(Goal::Atom(atom)) => atom.given().for_each(|argument| all(one(argument))),
            Node::Goal(Goal::Member(_, Collection::Items(expr)) | Goal::Bind(_, expr) | Goal::Test(expr)) => {
                all(one(expr))
            }
            Node::Goal(Goal::Member(_, Collection::Range(ends))) => all(&**ends),
            Node::Goal(Goal::Not(inner) | Goal::Exists(inner)) => each(Node::Condition(inner)),
            Node::Goal(Goal::Or(_, branches)) => {
                branches.iter().for_each(|branch| each(Node::Condition(branch)))
            }
            Node::Expr(expr) => match &expr.kind {
                Constant(_) | Local(_) | Var(_) | SelfAgent | Const(_) | Let(_, None) => {}
                Let(_, Some(inner))
                | SetLocal(_, inner)
                | SetVar(_, inner)
                | SetConst(_, inner)
                | Labelled(_, inner)
                | Exit(_, inner)
                | Loop(inner)
                | Raise(inner)
                | Not(inner)
                | Is(inner, _)
                | HasShape(inner, _)
                | Cast(inner)
                | Slot(inner, _)
                | Validate(inner)
                | Closure { body: inner, .. } => all(one(inner)),
                Block(items)
                | Record(_, items)
                | List(items)
                | Interpolation(items)
                | Native(_, items)
                | Operation(_, items)
                | Call { arguments: items, .. } => all(items),
                If(parts) => all(&**parts),
                Arithmetic(_, operands) | Compare(_, operands) => all(&**operands),
                Catch { body, handler: after, .. } | Finally { body, on_exit: after } => {
                    all(one(body));
                    all(one(after));
                }
                CallValue(callee, arguments) => {
                    all(one(callee));
                    all(arguments);
                }
                Patch(record, patches) => {
                    all(one(record));
                    patches.iter().for_each(|(_, patch)| all(one(patch)));
                }
                Exists(condition) => each(Node::Condition(condition)),
                Each(condition, body) => {
                    each(Node::Condition(condition));
                    each(Node::Expr(body));
                }
            },
        }
    }

    /// The locals that this code reads or sets but does not bring into being, in order of first use.
    pub fn free_locals(self) -> Vec<LocalId> {
        let (mut used, mut bound) = (IndexSet::new(), HashSet::new());
        self.walk(&mut |node| {
            match node {
                Node::Condition(_) => {}
                Node::Goal(Goal::Atom(atom)) => bound.extend(atom.new_locals()),
                Node::Goal(Goal::Member(local, _) | Goal::Bind(local, _)) => bound.extend([*local]),
                Node::Goal(_) => {}
                Node::Expr(expr) => match &expr.kind {
                    ExprKind::Local(local) | ExprKind::SetLocal(local, _) => used.extend([*local]),
                    ExprKind::Let(local, _) | ExprKind::Catch { failure: Some(local), .. } => {
                        bound.extend([*local])
                    }
                    ExprKind::Closure { parameters, .. } => bound.extend(parameters),
                    _ => {}
                },
            }
            true
        });
        used.into_iter().filter(|local| !bound.contains(local)).collect()
    }
}

impl Program {
    /// What this code does itself, and what it calls.
    pub fn uses(&self, code: Node) -> Vec<(Span, Use)> {
        let mut uses = Vec::new();
        code.walk(&mut |node| {
            uses.extend(self.own_use(node));
            !matches!(node.kind(), Some(ExprKind::Closure { detached: true, .. }))
        });
        uses
    }

    /// What one node does, leaving its children aside.
    pub fn own_use(&self, node: Node) -> Option<(Span, Use)> {
        let expr = match node {
            Node::Goal(Goal::Atom(atom)) => {
                return Some((atom.span, Use::Effect(Effects::READS, "reads facts", Some(atom.table))));
            }
            Node::Expr(expr) => expr,
            _ => return None,
        };
        let found = match &expr.kind {
            ExprKind::Var(var) => {
                Use::Effect(Effects::READS_VARS, "reads the agent's own values", self.vars[*var].table)
            }
            ExprKind::SelfAgent => Use::Effect(Effects::READS, "depends on the agent", None),
            ExprKind::SetVar(..) => Use::Effect(Effects::WRITES, "changes a var", None),
            ExprKind::Call { function, .. } | ExprKind::Const(function) => Use::Call(*function),
            ExprKind::Operation(operation, _) => {
                let (effects, words) = operation.effects();
                Use::Effect(effects, words, None)
            }
            _ => return None,
        };
        Some((expr.span, found))
    }

    /// Whether this code can have one of the effects.
    pub fn may(&self, code: Node, effects: Effects) -> bool {
        self.uses(code).iter().any(|(_, found)| match found {
            Use::Effect(own, ..) => own.meets(effects),
            Use::Call(function) => self.functions[*function].may(effects),
        })
    }

    /// False only for an expression that always gives a value, and the same one when asked again.
    pub fn can_fail(&self, expr: &Expr) -> bool {
        use ExprKind::*;
        let is_safe = |kind: &ExprKind| {
            matches!(
                kind,
                Constant(_)
                    | Local(_)
                    | Var(_)
                    | SelfAgent
                    | If(_)
                    | Compare(..)
                    | Not(_)
                    | Is(..)
                    | HasShape(..)
                    | Cast(_)
                    | Slot(..)
                    | Record(..)
            )
        };
        Node::Expr(expr).any(|node| !node.kind().is_some_and(is_safe))
    }

    /// Every table that this code can read, through any number of calls.
    pub fn reads(&self, code: Node) -> BTreeSet<TableId> {
        self.reads_of(self.uses(code))
    }

    /// The tables to bring up to date before this code runs, or `None` if it could read any.
    pub fn needs(&self, code: Node) -> Option<Vec<TableId>> {
        let holds_function = |local: &LocalId| {
            self.locals[*local].ty.find(&|part| part.head() == crate::types::Head::Function).is_some()
        };
        let is_open = self.may(code, Effects::EXECUTES) || code.free_locals().iter().any(holds_function);
        (!is_open).then(|| self.reads(code).into_iter().collect())
    }

    pub fn reads_of(&self, mut pending: Vec<(Span, Use)>) -> BTreeSet<TableId> {
        let (mut tables, mut seen) = (BTreeSet::new(), HashSet::new());
        while let Some((_, found)) = pending.pop() {
            match found {
                Use::Effect(_, _, table) => tables.extend(table),
                Use::Call(function)
                    if self.functions[function].may(Effects::READS | Effects::READS_VARS)
                        && seen.insert(function) =>
                {
                    pending.extend(
                        self.functions[function]
                            .body()
                            .into_iter()
                            .flat_map(|body| self.uses(Node::Expr(body))),
                    );
                }
                Use::Call(_) => {}
            }
        }
        tables
    }
}
