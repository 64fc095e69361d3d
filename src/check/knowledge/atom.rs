//! The parts of a condition that give its variables their values: atoms, and the members of collections.

use super::condition::Builder;
use crate::check::Checker;
use crate::check::expressions::pattern::Names;
use crate::check::scope::Introduced;
use crate::ir::*;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name};
use crate::types::*;
use crate::value::Value;

impl Checker {
    /// Whether a goal asks for facts.
    pub(in crate::check) fn is_atom(&self, goal: &ast::Expr) -> bool {
        let is_class = |callee: &ast::Expr| {
            self.intension_at(callee).is_some_and(|(intension, _)| self.concept_pattern(intension).is_some())
        };
        matches!(&goal.kind, ast::ExprKind::Call(callee, _) if is_class(callee))
            || self.relation_fact(self.situated(goal).as_ref().map_or(goal, |(fact, _)| fact)).is_some()
    }

    /// Whether an expression is a pattern with a new variable or a `_` in it.
    pub(super) fn introduces(&self, expr: &ast::Expr) -> bool {
        match &expr.kind {
            ast::ExprKind::Variable(name) => self.is_new(name),
            // In a call a label names a slot, but here it names the value: `(car: Car)`.
            ast::ExprKind::Tuple(items) | ast::ExprKind::List(items) => items
                .iter()
                .any(|item| matches!(item.kind, ast::ExprKind::Labelled(..)) || self.introduces(item)),
            ast::ExprKind::Call(callee, items) => {
                self.is_constructor(callee) && items.iter().any(|item| self.introduces(item))
            }
            ast::ExprKind::Labelled(_, value) => self.introduces(value),
            _ => false,
        }
    }

    /// Whether an expression is an atom that introduces a variable, and so only makes sense as a condition.
    pub(in crate::check) fn introduces_in_atom(&self, expr: &ast::Expr) -> bool {
        match &expr.kind {
            ast::ExprKind::From(fact, sender) => self.introduces_in_atom(fact) || self.introduces(sender),
            ast::ExprKind::Labelled(..) => true,
            _ => self
                .relation_fact(expr)
                .is_some_and(|fact| fact.arguments.iter().any(|it| self.introduces(it))),
        }
    }

    /// Adds the goal that gives a value to a new variable, and then those that match it to a pattern.
    pub(super) fn receive(
        &mut self,
        pattern: &ast::Expr,
        ty: Type,
        names: Names,
        builder: &mut Builder,
        goal: impl FnOnce(LocalId) -> Goal,
    ) {
        let mut after = Vec::new();
        let local = self.receiver(pattern, ty, names, builder, &mut after);
        builder.condition.goals.push(goal(local));
        builder.condition.goals.extend(after);
    }

    fn receiver(
        &mut self,
        pattern: &ast::Expr,
        ty: Type,
        names: Names,
        builder: &mut Builder,
        after: &mut Vec<Goal>,
    ) -> LocalId {
        let local = match pattern.variable() {
            Some(name) => self.introduce(name, ty, Introduced::Fixed),
            None => self.temporary(ty, pattern.span),
        };
        builder.condition.variables.push(local);
        if pattern.variable().is_none() {
            self.match_within(pattern, self.read(local, pattern.span), names, builder, after);
        }
        local
    }

    fn match_within(
        &mut self,
        pattern: &ast::Expr,
        subject: Expr,
        names: Names,
        builder: &mut Builder,
        after: &mut Vec<Goal>,
    ) {
        let first = after.len();
        self.pattern(pattern, subject, names, after);
        let bound = after[first..]
            .iter()
            .filter_map(|goal| if let Goal::Bind(local, _) = goal { Some(*local) } else { None });
        builder.condition.variables.extend(bound);
    }

    pub(super) fn member(
        &mut self,
        pattern: &ast::Expr,
        items: &ast::Expr,
        names: Names,
        builder: &mut Builder,
    ) {
        let (collection, item) = match &items.kind {
            ast::ExprKind::Range { low, high, inclusive } => {
                (Collection::Range(self.int_range(low, high, *inclusive).into()), Type::INT)
            }
            ast::ExprKind::Entity(concept) if self.concept_pattern(items).is_some() => {
                let help = format!(
                    "to range over its facts, write `{}: {}`",
                    self.sources.text(pattern.span),
                    concept.text
                );
                self.error(
                    Code::Mismatch,
                    items.span,
                    format!("`{}` is a concept, not a collection", concept.text),
                )
                .help(help);
                (Collection::Items(Expr::error(items.span)), Type::ERROR)
            }
            _ => {
                let items = self.infer(items, None);
                let item = match items.ty.head() {
                    Head::List | Head::Set => items.ty.argument(0),
                    Head::Map => Type::apply(Head::Tuple, items.ty.arguments().to_vec()),
                    _ => self.unsuitable(&items, "a list, a set, a map or a range").ty,
                };
                (Collection::Items(items), item)
            }
        };
        let floor = self.body.bindings.len();
        self.receive(pattern, item, names, builder, |local| Goal::Member(local, collection));
        self.put_on_trial(floor);
    }

    /// Adds `x: Concept`, `Concept(slot: x)` or `Relation(x, y)`, if the item is one of those.
    pub(super) fn atom(
        &mut self,
        item: &ast::Expr,
        sender: Option<&ast::Expr>,
        builder: &mut Builder,
    ) -> bool {
        let (mut arguments, mut after) = (Vec::new(), Vec::new());
        // `x: Concept` introduces `x` whatever else has that name, so there it is no slip.
        let floor = self.body.bindings.len() + usize::from(matches!(item.kind, ast::ExprKind::Labelled(..)));
        let shape = if let ast::ExprKind::Labelled(name, ty) = &item.kind {
            let class = ty.entity().and_then(|name| self.class_named(name));
            let ty = if class.is_some() { Type::INDIV } else { self.expr_as_type(ty) };
            let stored = class.or(self.stored_concept(&ty));
            let range = stored.is_none().then(|| self.finite_range(name, &ty, item.span));
            let local = self.introduce(name, ty, Introduced::Fixed);
            builder.condition.variables.push(local);
            builder.condition.goals.extend(range.map(|range| Goal::Member(local, Collection::Items(range))));
            arguments.push(Argument::New(local));
            let Some(shape) = stored else { return true };
            shape
        } else if let Some(fact) = self.relation_fact(item) {
            let slots = self.program.schema.shapes[fact.shape].slots.clone();
            for (slot, written) in
                slots.iter().zip(self.arrange_patterns(fact.shape, fact.arguments, item.span))
            {
                arguments.push(self.atom_argument(written, slot, builder, &mut after));
            }
            fact.shape
        } else if let Some(shape) = self.concept_pattern(item) {
            let record = self.temporary(Type::record(shape), item.span);
            builder.condition.variables.push(record);
            self.match_within(item, self.read(record, item.span), Names::Compare, builder, &mut after);
            arguments.push(Argument::New(record));
            shape
        } else {
            return false;
        };
        if let Some(sender) = sender {
            let slot = Slot { name: "sender".into(), ty: Type::AGENT, key: false, span: sender.span };
            arguments.push(match sender.variable().and_then(|name| self.agent_var(&name.text)) {
                Some(_) => Argument::Given(self.expect(sender, &Type::AGENT, None)),
                None => self.atom_argument(Some(sender), &slot, builder, &mut after),
            });
        }
        builder.condition.goals.push(Goal::Atom(self.make_atom(
            shape,
            arguments,
            sender.is_some(),
            item.span,
        )));
        builder.condition.goals.extend(after);
        self.suspect_strays(floor);
        true
    }

    pub(in crate::check) fn make_atom(
        &mut self,
        id: ShapeId,
        arguments: Vec<Argument>,
        told: bool,
        span: Span,
    ) -> Atom {
        self.mentioned.insert(id);
        self.check_atom_fits(id, &arguments);
        let shape = &self.program.schema.shapes[id];
        let table =
            if told { shape.mirror } else { shape.table }.expect("concepts and relations have tables");
        Atom { table, concept: shape.parent.map(|_| id), arguments, span }
    }

    pub(in crate::check) fn stored_concept(&self, ty: &Type) -> Option<ShapeId> {
        let Head::Record(shape) = ty.head() else { return None };
        matches!(self.program.schema.shapes[shape].kind, ShapeKind::Concept).then_some(shape)
    }

    pub(in crate::check) fn concept_pattern(&self, item: &ast::Expr) -> Option<ShapeId> {
        let callee = if let ast::ExprKind::Call(callee, _) = &item.kind { callee } else { item };
        self.stored_concept(&Type::record(self.shape_named(callee.entity()?)?))
    }

    fn atom_argument(
        &mut self,
        written: Option<&ast::Expr>,
        slot: &Slot,
        builder: &mut Builder,
        after: &mut Vec<Goal>,
    ) -> Argument {
        let Some(written) = written else {
            let local = self.temporary(slot.ty.clone(), slot.span);
            builder.condition.variables.push(local);
            return Argument::New(local);
        };
        if self.introduces(written) {
            return Argument::New(self.receiver(written, slot.ty.clone(), Names::Compare, builder, after));
        }
        self.refuse_silent_capture(written);
        let errors = self.diagnostics.len();
        let value = self.compared_with(written, slot);
        if written.entity().is_some() && value.ty.is_error() {
            self.help_since(errors, "a variable starts in lower case");
        }
        Argument::Given(value)
    }

    pub(in crate::check) fn refuse_silent_capture(&mut self, argument: &ast::Expr) {
        let Some(name) = argument.variable().filter(|name| self.binding(&name.text).is_none()) else {
            return;
        };
        if let Some(var) = self.agent_var(&name.text) {
            let declared = self.program.vars[var].span;
            self.error(
                Code::SilentCapture,
                name.span,
                format!("`{}` could be a new variable here, or the agent's own", name.text),
            )
            .label(declared, "the agent declares it here")
            .help(format!("write `self.{}` for the agent's, or choose another name", name.text))
            .rewrite(name.span, &*name.text, format!("self.{}", name.text));
        }
    }

    /// All the values of a type that has few.
    pub(in crate::check) fn finite_range(&mut self, name: &Name, ty: &Type, span: Span) -> Expr {
        let schema = &self.program.schema;
        let individuals =
            || schema.shapes.iter().filter(|(_, shape)| matches!(shape.kind, ShapeKind::Individual));
        let singles = || {
            self.members
                .values()
                .iter()
                .skip(1)
                .filter_map(|members| members.single)
                .filter(|&agent| !schema.is_directory(agent))
        };
        let values: Vec<Value> = match ty.head() {
            Head::Bool => [false, true].map(Value::bool).into(),
            Head::Enum(id) if !schema.enums[id].has_payloads => {
                schema.enums[id].variants.iter().copied().map(Value::symbol).collect()
            }
            Head::Indiv => {
                individuals().map(|(id, _)| Value::symbol(id)).chain(singles().map(Value::agent)).collect()
            }
            Head::Error => Vec::new(),
            _ if self.is_in_content() => Vec::new(),
            _ if name.text.starts_with('`') => {
                self.error(
                    Code::NoRange,
                    span,
                    format!("this class would have to be tried on every `{}`", self.show(ty)),
                )
                .help("write a closure that gives its variable values, with a relation or with `x in …`");
                Vec::new()
            }
            _ => {
                self.error(
                    Code::NoRange,
                    span,
                    format!("`{}` cannot range over every `{}`", name.text, self.show(ty)),
                )
                .note(
                    "`x: T` ranges over the facts of a concept, an enum without payloads, `Bool` or `Indiv`",
                )
                .help(format!("give it values with a relation or with `{} in …`", name.text));
                Vec::new()
            }
        };
        Expr::constant(Value::list(values), Type::list(ty.clone()), span)
    }

    pub(super) fn put_on_trial(&mut self, floor: usize) {
        if let [only] = &mut self.body.bindings[floor..] {
            only.introduced = Introduced::OnTrial;
        }
    }
}
