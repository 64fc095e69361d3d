//! Asking for facts and changing them.

use std::collections::BTreeSet;

use crate::check::Checker;
use crate::check::effects::Context;
use crate::ir::*;
use crate::library::{Native, Operation};
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name};
use crate::syntax::build;
use crate::types::*;

/// A relation with its arguments as written.
pub struct Fact<'a> {
    pub shape: ShapeId,
    pub arguments: &'a [ast::Expr],
}

impl Checker {
    pub(in crate::check) fn relation_named(&self, expr: &ast::Expr) -> Option<ShapeId> {
        self.shape_named(expr.entity()?).filter(|&shape| self.program.schema.shapes[shape].is_relation())
    }

    /// `Near(a, b)` or `['Near@wt a b]`.
    pub(in crate::check) fn relation_fact<'a>(&self, expr: &'a ast::Expr) -> Option<Fact<'a>> {
        let (callee, arguments) = match &expr.kind {
            ast::ExprKind::Call(callee, arguments) if self.is_applied_to_world(callee, arguments) => {
                return None;
            }
            ast::ExprKind::Call(callee, arguments) => (&**callee, Some(&arguments[..])),
            _ => (expr, None),
        };
        let shape = self.relation_named(self.here_and_now(callee).unwrap_or(callee))?;
        let relation = &self.program.schema.shapes[shape];
        if relation.has_value && arguments.is_some_and(|arguments| arguments.len() == relation.arity()) {
            return None;
        }
        let arguments = arguments.or(self.program.schema.shapes[shape].slots.is_empty().then_some(&[]))?;
        Some(Fact { shape, arguments })
    }

    /// A fact as a Boolean expression: it may have `_` in it, but introduces nothing.
    pub(in crate::check) fn fact_holds(
        &mut self,
        fact: &ast::Expr,
        sender: Option<&ast::Expr>,
        span: Span,
    ) -> Expr {
        let sender = sender.map(|sender| {
            self.given(
                Some(sender),
                &Slot { name: "sender".into(), ty: Type::AGENT, key: false, span: sender.span },
            )
        });
        let mut steps = Vec::new();
        match self.fact_pattern(fact, sender, &mut steps) {
            Some(condition) => condition.exists(span).after(steps),
            None => self.unsuitable(&Expr::unit(fact.span), "a relation before `from`"),
        }
    }

    /// The condition whose first goal is an atom for the facts that look like this.
    pub(in crate::check) fn fact_pattern(
        &mut self,
        fact: &ast::Expr,
        sender: Option<Argument>,
        steps: &mut Vec<Expr>,
    ) -> Option<Condition> {
        let relation = self.relation_fact(fact);
        let shape = relation.as_ref().map(|fact| fact.shape).or(self.concept_pattern(fact))?;
        let written = if let ast::ExprKind::Call(_, arguments) = &fact.kind { &arguments[..] } else { &[] };
        let slots = self.program.schema.shapes[shape].slots.clone();
        let written = self.arrange_patterns(shape, written, fact.span);
        let mut arguments: Vec<Argument> =
            written.into_iter().zip(&slots).map(|(written, slot)| self.given(written, slot)).collect();
        self.evaluate_first(&mut arguments, steps);
        let mut tests = Vec::new();
        if relation.is_none() {
            let record = self.temporary(Type::record(shape), fact.span);
            for (index, argument) in
                std::mem::replace(&mut arguments, vec![Argument::New(record)]).into_iter().enumerate()
            {
                if let Argument::Given(value) = argument {
                    let slot = self.read(record, value.span).slot(index, slots[index].ty.clone());
                    tests.push(Goal::Test(slot.compare(Comparison::Equal, value)));
                }
            }
        }
        let told = sender.is_some();
        let atom = self.make_atom(shape, arguments.into_iter().chain(sender).collect(), told, fact.span);
        let condition = Condition {
            variables: atom.new_locals().collect(),
            goals: std::iter::once(Goal::Atom(atom)).chain(tests).collect(),
        };
        self.demand(Context::Condition, Node::Condition(&condition));
        Some(condition)
    }

    /// Takes the arguments that can fail out of a fact that is no part of a condition. Their failure is
    /// then the expression's, rather than no match.
    pub(in crate::check) fn evaluate_first(&mut self, arguments: &mut [Argument], steps: &mut Vec<Expr>) {
        for argument in arguments {
            if let Argument::Given(value) = argument
                && self.program.can_fail(value)
            {
                *value = self.hold(std::mem::replace(value, Expr::unit(value.span)), steps);
            }
        }
    }

    fn given(&mut self, written: Option<&ast::Expr>, slot: &Slot) -> Argument {
        match written.filter(|written| !written.is_wildcard()) {
            Some(written) => Argument::Given(self.compared_with(written, slot)),
            None => Argument::New(self.temporary(slot.ty.clone(), slot.span)),
        }
    }

    /// Checks a value that a slot is compared with.
    pub(super) fn compared_with(&mut self, written: &ast::Expr, slot: &Slot) -> Expr {
        let value = self.infer(written, Some(&slot.ty));
        if !self.program.schema.overlaps(&value.ty, &slot.ty) {
            self.mismatch(value.span, &value.ty, &slot.ty, Some((slot.span, "the slot is declared here")));
        }
        value
    }

    /// The table and the cells of a fact that is given in full.
    pub(super) fn fact_cells(
        &mut self,
        fact: &ast::Expr,
        steps: &mut Vec<Expr>,
    ) -> Option<(TableId, Vec<Expr>)> {
        if let Some(Fact { shape, arguments }) = self.relation_fact(fact) {
            return Some((
                self.program.schema.shapes[shape].table?,
                self.record_slots(shape, arguments, fact.span, &[], steps),
            ));
        }
        let record = self.infer(fact, None);
        let Some((shape, table)) = self.table_of(&record.ty) else {
            let errors = self.diagnostics.len();
            self.unsuitable(&record, "a fact of a concept or a relation");
            match record.ty.head() {
                Head::Bool => self.help_since(errors, "`assert` stores a fact; to check something, write `expect` in a test, or `if … { fail \"why\" }`"),
                _ if fact.entity().is_some_and(|name| self.shape_named(name).is_some()) => {
                    self.help_since(errors, "give its slots; for `retract`, `_` stands for any value")
                }
                _ => {}
            }
            return None;
        };
        if !shape.is_relation() {
            return Some((table, vec![record]));
        }
        let record = self.hold(record, steps);
        Some((
            table,
            shape
                .slots
                .iter()
                .enumerate()
                .map(|(index, slot)| record.clone().slot(index, slot.ty.clone()))
                .collect(),
        ))
    }

    fn table_of(&self, ty: &Type) -> Option<(Shape, TableId)> {
        let Head::Record(shape) = ty.head() else { return None };
        let shape = &self.program.schema.shapes[shape];
        Some((shape.clone(), shape.table?))
    }

    pub(in crate::check) fn assert(
        &mut self,
        fact: &ast::Expr,
        lifetime: Option<&ast::Expr>,
        span: Span,
    ) -> Expr {
        let mut steps = Vec::new();
        let valuation = self.valuation(fact);
        let Some((table, mut cells)) = self.fact_cells(valuation.as_ref().unwrap_or(fact), &mut steps) else {
            return Expr::error(span);
        };
        cells.extend(lifetime.map(|lifetime| self.expect(lifetime, &Type::DURATION, None)));
        Expr::perform(
            if lifetime.is_some() { Operation::AssertFor(table) } else { Operation::Assert(table) },
            cells,
            span,
        )
        .after(steps)
    }

    /// Takes away one fact, or all that look like a pattern.
    pub(in crate::check) fn retract(&mut self, fact: &ast::Expr, span: Span) -> Expr {
        let mut steps = Vec::new();
        let any = build::variable("_", span);
        let completed = self.valuation(fact).or_else(|| self.with_value(fact, &any));
        let fact = completed.as_ref().unwrap_or(fact);
        let Some(mut condition) = self.fact_pattern(fact, None, &mut steps) else {
            let Some((table, cells)) = self.fact_cells(fact, &mut steps) else { return Expr::error(span) };
            return Expr::perform(Operation::Retract(table), cells, span).after(steps);
        };
        let Goal::Atom(atom) = &mut condition.goals[0] else { return Expr::error(span) };
        if condition.variables.is_empty() {
            return Expr::perform(Operation::Retract(atom.table), atom.given().cloned().collect(), span)
                .after(steps);
        }
        let mut cell = |argument: &mut Argument| match argument {
            Argument::New(local) => self.read(*local, span),
            Argument::Given(value) => {
                *value = self.hold(value.clone(), &mut steps);
                value.clone()
            }
        };
        let retract = Expr::perform(
            Operation::Retract(atom.table),
            atom.arguments.iter_mut().map(&mut cell).collect(),
            span,
        );
        condition.each(retract).after(steps)
    }

    pub(in crate::check) fn update(
        &mut self,
        fact: &ast::Expr,
        patches: &[(Name, ast::Expr)],
        span: Span,
    ) -> Expr {
        if self.relation_fact(fact).is_some() {
            self.error(Code::Mismatch, fact.span, "`update` takes a fact of a concept, not of a relation")
                .help("`assert` the new fact; if the relation has a key, that replaces the old one");
            return Expr::error(span);
        }
        let fact = self.by_key(fact).unwrap_or_else(|| self.infer(fact, None));
        let (Some(id), Some((shape, table))) = (self.stored_concept(&fact.ty), self.table_of(&fact.ty))
        else {
            return self.unsuitable(&fact, "a fact of a concept");
        };
        let (ty, mut steps) = (fact.ty.clone(), Vec::new());
        let current =
            self.hold(Expr::operation(Operation::Current(table), vec![fact], ty.clone(), span), &mut steps);
        if shape.parent.is_some() {
            let reason = Expr::text(&format!("the fact with this key is no longer a {}", shape.name), span);
            let is_same_concept =
                current.clone().wrap(Type::BOOL, |current| ExprKind::Is(current, ty.clone()));
            steps.push(
                Expr::native(Native::Nothing, vec![reason], Type::NEVER, span)
                    .only_if(is_same_concept.negated()),
            );
        }
        self.report_duplicates(patches.iter().map(|(name, _)| name));
        let hidden: Vec<&Slot> = shape
            .slots
            .iter()
            .filter(|slot| self.binding(&slot.name).is_some() || self.agent_var(&slot.name).is_some())
            .collect();
        let mut indexes = Vec::new();
        let values = self.with_slots(&current, &mut steps, |this| {
            let values: Vec<Expr> = patches
                .iter()
                .filter_map(|(name, value)| this.patch(id, name, value, &mut indexes))
                .collect();
            hidden.iter().for_each(|slot| this.refuse_hidden(slot, &values));
            values
        });
        let patched = self.validated(
            ExprKind::Patch(current.clone().into(), indexes.into_iter().zip(values).collect())
                .typed(ty, span),
        );
        let update = Expr::perform(Operation::Replace(table), vec![current, patched], span).after(steps);
        self.demand(Context::Update, Node::Expr(&update));
        update
    }

    /// The stored fact that `Item("a")` names, if that gives a concept's key and nothing else.
    fn by_key(&mut self, fact: &ast::Expr) -> Option<Expr> {
        let ast::ExprKind::Call(_, arguments) = &fact.kind else { return None };
        let shape = &self.program.schema.shapes[self.concept_pattern(fact)?];
        let mut given = BTreeSet::new();
        for (position, argument) in arguments.iter().enumerate() {
            let (slot, value) = match &argument.kind {
                ast::ExprKind::Labelled(name, value) => (shape.slot(&name.text)?, &**value),
                _ => (position, argument),
            };
            given.extend((!value.is_wildcard()).then_some(slot));
        }
        if given.is_empty() || !given.into_iter().eq(shape.keys()) {
            return None;
        }
        let (span, mut steps) = (fact.span, Vec::new());
        let mut reason = vec![Expr::text(&format!("the store has no {} with the key", shape.name), span)];
        let condition = self.fact_pattern(fact, None, &mut steps)?;
        for goal in &condition.goals {
            if let Goal::Test(Expr { kind: ExprKind::Compare(_, operands), .. }) = goal {
                reason.extend([
                    Expr::text(if reason.len() == 1 { " " } else { ", " }, span),
                    operands[1].clone(),
                ]);
            }
        }
        let reason = ExprKind::Interpolation(reason).typed(Type::TEXT, span);
        let found = self.read(condition.variables[0], span);
        self.first_match(
            condition,
            Expr::native(Native::Nothing, vec![reason], Type::NEVER, span),
            &mut steps,
        );
        Some(found.after(steps))
    }

    fn patch(
        &mut self,
        id: ShapeId,
        name: &Name,
        value: &ast::Expr,
        indexes: &mut Vec<usize>,
    ) -> Option<Expr> {
        let shape = self.program.schema.shapes[id].clone();
        self.note_subject(name, &Type::record(id));
        let Some(index) = self.slot_named(&shape.slots, name) else {
            self.unknown_slot(&shape.name, name, &shape.slots, shape.span);
            return None;
        };
        let slot = &shape.slots[index];
        if slot.key {
            self.error(
                Code::NotAssignable,
                name.span,
                format!("`{}` is part of the key, which `update` keeps", name.text),
            )
            .label(slot.span, "declared here")
            .help("retract the fact and assert another");
        }
        let range = self.slot_rules.get(&id).and_then(|rules| rules[index].range.clone());
        self.check_literal_range(value, range.as_ref(), slot);
        indexes.push(index);
        let value = self.expect(value, &slot.ty, Some((slot.span, "the slot is declared here")));
        self.check_restrictions(id, index, &value);
        self.check_fit(&value, None, slot.span);
        Some(value)
    }

    /// In `update x { rating: rating }`, a variable `rating` outside would silently lose to the slot.
    fn refuse_hidden(&mut self, slot: &Slot, values: &[Expr]) {
        let Some(local) = self.binding(&slot.name).map(|at| self.body.bindings[at].local) else { return };
        let mut uses = Vec::new();
        for value in values {
            Node::Expr(value).walk(&mut |node| {
                uses.extend(if let Node::Expr(Expr { kind: ExprKind::Local(used), span, .. }) = node {
                    (*used == local).then_some(*span)
                } else {
                    None
                });
                true
            });
        }
        if let Some(&span) = uses.first() {
            self.error(
                Code::SilentCapture,
                span,
                format!("`{}` could be the slot's current value here, or the variable", slot.name),
            )
            .label(slot.span, "the slot is declared here")
            .help(format!("give the variable another name; an agent's own is `self.{}`", slot.name));
        }
    }

    pub(in crate::check) fn atomic(&mut self, block: &ast::Block, hint: Option<&Type>, span: Span) -> Expr {
        let body = self.block(block, hint);
        self.demand(Context::Atomic, Node::Expr(&body));
        let perform = |operation| Expr::perform(operation, Vec::new(), span);
        let (mut begin, mut undo) =
            (vec![perform(Operation::BeginAtomic)], vec![perform(Operation::UndoAtomic)]);
        // The runtime saves the agent's vars, but knows nothing of local ones.
        for local in Node::Expr(&body).free_locals() {
            if Node::Expr(&body)
                .any(|node| matches!(node.kind(), Some(ExprKind::SetLocal(set, _)) if *set == local))
            {
                let saved = self.hold(self.read(local, span), &mut begin);
                undo.push(saved.wrap(Type::UNIT, |saved| ExprKind::SetLocal(local, saved)));
            }
        }
        self.guarded(body, perform(Operation::KeepAtomic), |failure| failure.after(undo)).after(begin)
    }
}
