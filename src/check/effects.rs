//! Infers the effects of functions, and holds each context to those that it allows.
//!
//! Effects flow through calls, so this runs once every body is checked. A function that mentions
//! another, or writes a closure, has that one's effects whether or not it calls it.

use std::collections::{HashMap, HashSet};

use super::Checker;
use crate::ir::{Dependency, Node, Use, stratify};
use crate::library::Effects;
use crate::source::{Code, Span};
use crate::syntax::ast::FunctionKind;
use crate::types::{FunctionId, KindId, VarId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Fn,
    Closure,
    Condition,
    /// A rule, a trigger, an interest or a `wait until`.
    Standing,
    /// The filter of an interest in another agent's facts.
    Wish,
    Query,
    Execution,
    Learnt,
    Suppose,
    Atomic,
    Update,
    Const,
    Default,
    Constraint,
    /// What runs as part of `spawn`. It may read only the vars before the given one.
    Init(Option<VarId>),
}

#[derive(Clone)]
pub struct Demand {
    context: Context,
    uses: Vec<(Span, Use)>,
}

impl Context {
    /// The forbidden effects, the rule in words, and the way out.
    fn rule(self) -> (Effects, &'static str, &'static str) {
        let acts = Effects::WRITES | Effects::CONTROLS | Effects::WAITS;
        let shows = acts | Effects::PRINTS | Effects::SUPPOSES;
        let reads = Effects::READS | Effects::READS_VARS;
        match self {
            Context::Fn => (acts, "an `fn` only computes and reads", "declare it as a `recipe` or a `task`"),
            Context::Closure => (acts, "a closure only computes and reads", "use a `for` loop"),
            Context::Condition => {
                (shows, "a condition only reads", "do this beforehand, and keep the result with `let`")
            }
            Context::Standing => (
                shows | Effects::VARIES | Effects::EXECUTES,
                "a standing condition depends only on facts and vars",
                "keep the value in a fact or a `var`; for time, use `for`, `every` or `after`",
            ),
            Context::Wish => (
                shows | reads | Effects::VARIES,
                "an interest in another agent's facts looks only at the fact and at captured values",
                "to consult the holder's world, declare the interest there, under `acquaintance`",
            ),
            Context::Query => (
                shows | Effects::READS_VARS,
                "a query only reads the receiver's facts",
                "compute this first with `let`, or send a `request`",
            ),
            Context::Execution => (shows, "a construction only reads", ""),
            Context::Learnt => (Effects::READS_VARS, "a learnt rule reads only facts", ""),
            Context::Suppose => (acts, "`suppose` only asks", "move this out of the block"),
            Context::Atomic => (
                Effects::CONTROLS | Effects::WAITS,
                "`atomic` holds only what it can undo",
                "move this out of the block",
            ),
            Context::Update => (
                Effects::WAITS,
                "`update` reads and writes its fact in one step",
                "compute the new value first, with `let`",
            ),
            Context::Const => (
                shows | reads | Effects::VARIES,
                "a `const` is the same everywhere and always",
                "use an `fn`",
            ),
            Context::Default => {
                (shows | reads, "a default does not depend on the agent", "pass the value explicitly")
            }
            Context::Constraint => (
                shows | reads | Effects::VARIES,
                "a constraint looks only at its own record",
                "use a trigger to watch other facts",
            ),
            Context::Init(_) => (shows, "an agent's declarations only compute", "do this in `on start`"),
        }
    }
}

impl Checker {
    pub(super) fn demand(&mut self, context: Context, code: Node) {
        let uses = self.program.uses(code);
        if !uses.is_empty() {
            self.demands.push(Demand { context, uses });
        }
    }

    pub(super) fn check_effects(&mut self) {
        self.infer_effects();
        self.live.iter_mut().for_each(|live| live.demands.extend_from_slice(&self.demands));
        // Inner contexts were demanded first, and have the more exact words for a fault.
        let mut reported = HashSet::new();
        for Demand { context, uses: own } in std::mem::take(&mut self.demands) {
            let (forbidden, rule, help) = context.rule();
            let offends = |(_, found): &&(Span, Use)| {
                self.effects_of(found).meets(forbidden)
                    && !self.is_blamed_itself(found, self.effects_of(found), forbidden)
            };
            if let Some(&(span, found)) = own.iter().find(offends) {
                if reported.insert(span) {
                    self.report_effect(span, found, forbidden, rule, help);
                }
            } else if let Context::Init(Some(var)) = context {
                self.check_init_order(var, own);
            }
        }
    }

    /// Whether a call's fault lies in an `fn` that breaks its own rule, and is reported there.
    fn is_blamed_itself(&self, found: &Use, effects: Effects, forbidden: Effects) -> bool {
        let barred_in_fn = Context::Fn.rule().0;
        matches!(found, Use::Call(function) if self.signatures[*function].kind == Some(FunctionKind::Fn))
            && effects.meets(barred_in_fn)
            && forbidden.meets(barred_in_fn)
    }

    fn effects_of(&self, found: &Use) -> Effects {
        match found {
            Use::Effect(effects, ..) => *effects,
            Use::Call(function) => self.program.functions[*function].effects.unwrap_or_default(),
        }
    }

    fn uses_in(&self, function: FunctionId) -> Vec<(Span, Use)> {
        self.program.functions[function]
            .body()
            .map(|body| self.program.uses(Node::Expr(body)))
            .unwrap_or_default()
    }

    /// For the functions that have been checked since the last time. No older one calls them.
    fn infer_effects(&mut self) {
        let mut changed = std::mem::take(&mut self.uninferred);
        let mut callers = HashMap::<FunctionId, Vec<FunctionId>>::new();
        for &function in &changed {
            let mut effects =
                if self.signatures[function].task.is_some() { Effects::WRITES } else { Effects::PURE };
            for (_, found) in self.uses_in(function) {
                effects = effects | self.effects_of(&found);
                if let Use::Call(callee) = found {
                    callers.entry(callee).or_default().push(function);
                }
            }
            self.program.functions[function].effects = Some(effects);
        }
        while let Some(callee) = changed.pop() {
            for &caller in callers.get(&callee).into_iter().flatten() {
                let widened = Some(self.effects_of(&Use::Call(caller)) | self.effects_of(&Use::Call(callee)));
                if std::mem::replace(&mut self.program.functions[caller].effects, widened) != widened {
                    changed.push(caller);
                }
            }
        }
    }

    fn report_effect(&mut self, span: Span, found: Use, forbidden: Effects, rule: &str, help: &str) {
        let causes = |function| -> Vec<_> {
            self.uses_in(function)
                .into_iter()
                .filter(|(_, it)| self.effects_of(it).meets(forbidden))
                .collect()
        };
        let (mut pending, mut seen) = (vec![(span, found)], HashSet::new());
        let (origin, deed) = loop {
            match pending.pop() {
                Some((at, Use::Effect(_, words, _))) => break (at, words),
                Some((at, Use::Call(function))) => match self.signatures[function].kind {
                    Some(FunctionKind::Task) => break (at, "calls a task, which waits"),
                    Some(FunctionKind::Recipe)
                        if self.signatures[function].in_library || causes(function).is_empty() =>
                    {
                        break (at, "calls a recipe");
                    }
                    _ if seen.insert(function) => pending.extend(causes(function).into_iter().rev()),
                    _ => {}
                },
                None => break (span, "has an effect"),
            }
        };
        let elsewhere = origin != span && !self.sources.file(origin).library;
        let diagnostic = self.error(Code::ForbiddenEffect, span, format!("{rule}, but this {deed}"));
        diagnostic.here(format!("this {deed}")).help(help);
        if elsewhere {
            diagnostic.label(origin, "by way of this");
        }
    }

    /// An initial value can reach a later var through one of the agent's functions.
    fn check_init_order(&mut self, var: VarId, mut pending: Vec<(Span, Use)>) {
        let mut seen = HashSet::new();
        while let Some((span, found)) = pending.pop() {
            let Use::Call(function) = found else { continue };
            let Some(body) = self.program.functions[function].body().filter(|_| seen.insert(function)) else {
                continue;
            };
            let is_later =
                |node: Node| matches!(node.kind(), Some(crate::ir::ExprKind::Var(read)) if *read >= var);
            if Node::Expr(body).any(is_later) {
                self.error(Code::BadDeclaration, span, "this reads a var that has no value yet")
                    .help("vars get their values in the order they are written");
                return;
            }
            pending.extend(self.program.uses(Node::Expr(body)).into_iter().map(|(_, inner)| (span, inner)));
        }
    }

    pub(super) fn check_strata(&mut self) {
        let rules = &self.program.rules;
        let dependencies: Vec<_> = rules.iter().map(|rule| self.program.dependencies(rule)).collect();
        let owners: indexmap::IndexSet<Option<KindId>> =
            [None].into_iter().chain(rules.iter().map(|rule| rule.owner)).collect();
        let cycle = owners.into_iter().find_map(|owner| {
            let held = || {
                rules
                    .iter()
                    .zip(&dependencies)
                    .filter(|(rule, _)| rule.owner.is_none() || rule.owner == owner)
            };
            let heads: Vec<_> = held().map(|(rule, _)| rule.table).collect();
            stratify(&heads, &held().flat_map(|(_, dependencies)| dependencies).copied().collect::<Vec<_>>())
                .err()
        });
        if let Some(cycle) = cycle {
            self.report_cycle(&cycle);
        }
    }

    fn report_cycle(&mut self, cycle: &[Dependency]) {
        let name = |table| self.program.schema.tables[table].name.clone();
        // The tables behind an aggregate have the name of what it reads, and are no links of their own.
        let written = cycle.iter().filter(|link| self.program.schema.tables[link.head].shape.is_some());
        let links: Vec<_> = written.map(|link| (link.span, name(link.head), name(link.body))).collect();
        let (span, head, body) = &links[0];
        let diagnostic = self.error(
            Code::NegationCycle,
            *span,
            format!("`{head}` depends on itself through a negation or an aggregate"),
        );
        diagnostic.here(format!("`{head}` needs all of `{body}` first"));
        for (span, head, body) in links.iter().skip(1).take(8) {
            diagnostic.label(*span, format!("but `{head}` depends on `{body}`"));
        }
        diagnostic.help("such rules have no single meaning; keep one of the relations as asserted facts");
    }
}
