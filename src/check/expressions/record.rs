//! Building records: instances of concepts and actions, facts of relations, and variants.

use crate::check::Checker;
use crate::check::scope::{Definition, bare_name};
use crate::ir::{Expr, ExprKind};
use crate::source::{Code, Span};
use crate::syntax::ast;
use crate::types::*;
use crate::value::Value;

impl Checker {
    /// The variant that `Name` or `Enum.Name` means, unless it means something else.
    pub(in crate::check) fn variant(&mut self, expr: &ast::Expr, hint: Option<&Type>) -> Option<ShapeId> {
        let schema = &self.program.schema;
        let among = |id: EnumId, name: &str| {
            schema.enums[id].variants.iter().copied().find(|&variant| &*schema.shapes[variant].name == name)
        };
        if let ast::ExprKind::Slot(owner, name) = &expr.kind {
            let Definition::Enum(id) = self.definition_of(owner.entity()?)? else { return None };
            let found = among(id, &name.text);
            if found.is_none() {
                let Enum { name: owner, span, variants, .. } = schema.enums[id].clone();
                let known: Vec<_> =
                    variants.iter().map(|&variant| schema.shapes[variant].name.clone()).collect();
                self.error(Code::UnknownName, name.span, format!("`{owner}` has no variant `{}`", name.text))
                    .suggest(&name.text, known.iter().map(|it| &**it));
                self.declared_at(span, "declared here");
            }
            return found;
        }
        let name = expr.entity()?;
        let namespace = self.home_of(&name.text)?;
        let name = &ast::Name { text: bare_name(&name.text).into(), span: name.span };
        if let Some(Head::Enum(id)) = hint.map(Type::head)
            && let Some(wanted) = among(id, &name.text)
        {
            return Some(wanted);
        }
        // An enum's own name is never a value, so a variant may share it.
        let is_taken = namespace
            .definitions
            .get(&name.text)
            .is_some_and(|(found, _)| !matches!(found, Definition::Enum(_)));
        let candidates = namespace.variants.get(&name.text).filter(|_| !is_taken)?.clone();
        if let [first, second, ..] = candidates[..]
            && !hint.is_some_and(Type::is_error)
        {
            let [first, second] = [first, second].map(|variant| {
                let owner = self.enum_type(variant);
                self.show(&owner)
            });
            if first != second {
                self.error(
                    Code::UnknownType,
                    name.span,
                    format!("`{}` is a variant of both `{first}` and `{second}`", name.text),
                )
                .help(format!("write `{first}.{0}` or `{second}.{0}`", name.text));
            }
        }
        candidates.first().copied()
    }

    /// The type of a variant, with unknown arguments if its enum is generic.
    pub(in crate::check) fn enum_type(&self, variant: ShapeId) -> Type {
        let ShapeKind::Variant(id) = self.program.schema.shapes[variant].kind else {
            return Type::record(variant);
        };
        match self.program.schema.enums[id].parameters {
            0 => Type::Base(Head::Enum(id)),
            parameters => Type::apply(Head::Enum(id), (0..parameters).map(|_| Type::unknown())),
        }
    }

    /// A variant without arguments: itself, or the function that builds it.
    pub(super) fn bare_constructor(
        &mut self,
        expr: &ast::Expr,
        variant: ShapeId,
        hint: Option<&Type>,
    ) -> Expr {
        self.note_variant(expr, variant);
        match hint.filter(|ty| ty.head() == Head::Function) {
            Some(_) => self.function_value(expr, self.program.schema.shapes[variant].slots.len(), hint),
            None => self.record(variant, &[], expr.span, hint),
        }
    }

    pub(in crate::check) fn record(
        &mut self,
        shape: ShapeId,
        arguments: &[ast::Expr],
        span: Span,
        hint: Option<&Type>,
    ) -> Expr {
        let ty = self.enum_type(shape);
        if let Some(hint) = hint.filter(|hint| hint.head() == ty.head()) {
            self.fits(hint, &ty);
        }
        let mut steps = Vec::new();
        let slots = self.record_slots(shape, arguments, span, ty.arguments(), &mut steps);
        if slots.is_empty() && matches!(ty.head(), Head::Enum(_)) {
            return Expr::constant(Value::symbol(shape), ty, span);
        }
        let record = ExprKind::Record(shape, slots).typed(ty, span);
        self.validated(record).after(steps)
    }

    pub(in crate::check) fn validated(&self, record: Expr) -> Expr {
        // A record that is only known to belong to a concept may belong to a child with constraints.
        let may_be_constrained = match (&record.kind, record.ty.head()) {
            (ExprKind::Record(shape, _), _) => self.program.constraints.contains_key(shape),
            (_, Head::Record(shape)) => self.constrained.contains(&shape),
            _ => false,
        };
        if may_be_constrained { record.clone().wrap(record.ty, ExprKind::Validate) } else { record }
    }

    /// The value of every slot: as given, or by default, or `None` for an optional one.
    pub(in crate::check) fn record_slots(
        &mut self,
        id: ShapeId,
        arguments: &[ast::Expr],
        span: Span,
        generic: &[Type],
        steps: &mut Vec<Expr>,
    ) -> Vec<Expr> {
        let Shape { name, span: declared, mut slots, .. } = self.program.schema.shapes[id].clone();
        slots.iter_mut().for_each(|slot| slot.ty = slot.ty.substitute(generic));
        let rules = self.slot_rules.get(&id).cloned().unwrap_or_default();
        let is_required = |index: usize| {
            rules
                .get(index)
                .is_none_or(|rules| rules.default.is_none() && slots[index].ty.head() != Head::Optional)
        };
        let written = self.arrange_for(&name, declared, &slots, arguments, span, is_required);
        if let Some(records) = &mut self.records {
            records.insert(span, (id, written.iter().map(|it| it.cloned()).collect()));
        }
        for ((argument, rules), slot) in written.iter().zip(&rules).zip(&slots) {
            argument
                .iter()
                .for_each(|argument| self.check_literal_range(argument, rules.range.as_ref(), slot));
        }
        let given = self.check_arguments(&slots, &written, None, "the slot is declared here", steps);
        for (index, value) in given.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?))) {
            self.check_restrictions(id, index, value);
            if self.taxonomy.has(id) {
                self.check_fit(value, Some((id, index)), slots[index].span);
            }
        }
        let by_default = |index: usize| match rules.get(index).and_then(|rules| rules.default) {
            Some(function) => ExprKind::Call { function, types: Vec::new(), arguments: Vec::new() }
                .typed(slots[index].ty.clone(), span),
            None => Expr::none(span),
        };
        given
            .into_iter()
            .enumerate()
            .map(|(index, given)| given.unwrap_or_else(|| by_default(index)))
            .collect()
    }

    pub fn default_of(&self, shape: ShapeId, slot: usize) -> Option<FunctionId> {
        self.slot_rules.get(&shape)?.get(slot)?.default
    }

    /// A pattern may leave slots out if it names the others.
    pub(in crate::check) fn arrange_patterns<'a>(
        &mut self,
        id: ShapeId,
        arguments: &'a [ast::Expr],
        span: Span,
    ) -> Vec<Option<&'a ast::Expr>> {
        let Shape { name, span: declared, slots, kind, .. } = self.program.schema.shapes[id].clone();
        let named = arguments.iter().any(|argument| matches!(argument.kind, ast::ExprKind::Labelled(..)));
        let complete = !named && matches!(kind, ShapeKind::Relation | ShapeKind::Variant(_));
        self.arrange_for(&name, declared, &slots, arguments, span, |_| complete)
    }

    /// Catches before the run a literal that its slot's range excludes.
    pub(in crate::check) fn check_literal_range(
        &mut self,
        value: &ast::Expr,
        range: Option<&ast::Expr>,
        slot: &Slot,
    ) {
        if let Some(ast::Expr { kind: ast::ExprKind::Range { low, high, inclusive }, span }) = range
            && let (Some(number), Some(low), Some(high)) = (literal(value), literal(low), literal(high))
            && (number < low || number > high || number == high && !inclusive)
        {
            self.out_of_range(value.span, &slot.name, *span);
        }
    }

    pub(in crate::check) fn out_of_range(&mut self, value: Span, slot: &str, range: Span) {
        let message = format!("{} is outside the range of `{slot}`", self.sources.text(value));
        self.error(Code::OutOfRange, value, message).label(range, "the range is declared here");
    }
}

/// Rounding keeps order, so a number that is outside a range as a Real is outside it exactly.
fn literal(expr: &ast::Expr) -> Option<f64> {
    match &expr.kind {
        ast::ExprKind::Int(number) | ast::ExprKind::Duration(number) => {
            Some(*number as f64).filter(|real| real.abs() < 9e15)
        }
        ast::ExprKind::Real(number) => Some(*number),
        ast::ExprKind::Negate(inner) => literal(inner).map(|number| -number),
        _ => None,
    }
}
