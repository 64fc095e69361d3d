//! Trivialized constructions and rules: their types, the values that they are, and their patterns.
//!
//! What is under a `'` is checked like any other code, which gives its type. Then it is turned into
//! a `Template`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;

use super::template::Template;
use crate::check::expressions::exhaustive::Cover;
use crate::check::expressions::pattern::Names;
use crate::check::scope::Introduced;
use crate::check::{Checker, Meaning};
use crate::ir::{Comparison, Expr, ExprKind, Goal, Local};
use crate::library::Native;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name};
use crate::types::*;
use crate::value::Value;

/// What checking the code under a `'` has found out.
#[derive(Clone, Default)]
pub struct Quoting {
    /// The value of each `$`, as a construction.
    holes: HashMap<Span, Expr>,
    /// The names and numbers whose value depends on the type wanted of them.
    pub constants: HashMap<Span, Value>,
    /// The offices that are named where an intension is wanted.
    pub de_dicto: HashSet<Span>,
    /// The variables that nothing binds.
    pub free: IndexMap<Rc<str>, LocalId>,
    /// The variables that conditions introduce.
    pub introduced: Vec<LocalId>,
    /// The highest order of any type involved.
    pub order: u8,
    /// Locals from this one on were made under the `'`.
    first_local: u32,
    /// The types of those, by where they are introduced.
    pub types: HashMap<Span, Type>,
}

impl Checker {
    /// `'inner`, where that is a construction or a rule.
    pub(in crate::check) fn quote(&mut self, inner: &ast::Expr, hint: Option<&Type>, span: Span) -> Expr {
        self.program.has_constructions = true;
        let mut quoting = Quoting::default();
        let (mut holes, errors) = (Vec::new(), self.diagnostics.len());
        match self.in_isolation(|this| this.template(inner, &quoting)) {
            Ok(template) => template.holes(&mut holes),
            Err(span) => return self.unquotable(span),
        }
        // A `$` within a nested `'` belongs to the outermost, which has checked it.
        let outer = self.body.quoting.take();
        for hole in holes {
            let known = outer.as_ref().and_then(|outer| outer.holes.get(&hole.span).cloned());
            quoting.holes.insert(hole.span, known.unwrap_or_else(|| self.hole(hole)));
        }
        quoting.first_local = self.program.locals.next_id().0;
        let (ty, mut quoting) = match &inner.kind {
            ast::ExprKind::QuotedRule(rule) => self.in_body(self.body.owner, self.body.in_library, |this| {
                this.under_quote(quoting, |this| this.clause(rule).map_or(Type::ERROR, |_| Type::RULE))
            }),
            _ => {
                let wanted = hint
                    .filter(|ty| ty.is_construction())
                    .map(|ty| ty.argument(0))
                    .filter(|ty| !matches!(ty.head(), Head::Dynamic | Head::Unit));
                self.enclosed(self.body.bindings.len(), |this| {
                    this.under_quote(quoting, |this| this.infer(inner, wanted.as_ref()).ty)
                })
            }
        };
        if ty.head() == Head::Rule {
            self.refuse_free_variables(&quoting);
        }
        let spliced = quoting.holes.values().map(|hole| hole.ty.order_of_members());
        let order = spliced.fold(quoting.order.max(ty.order()), u8::max);
        self.body.quoting = outer;
        if self.diagnostics.len() > errors {
            return Expr::error(span);
        }
        let ty = match ty.head() {
            Head::Rule => ty,
            _ if ty.find(&Type::is_error).is_some() => Type::construction(order, Type::DYNAMIC),
            _ => Type::construction(order, ty),
        };
        self.note_construction(inner, &quoting, span);
        match self.template(inner, &quoting) {
            Ok(template) => build(template, &mut quoting, span).cast(ty).folded(),
            Err(span) => self.unquotable(span),
        }
    }

    /// Nothing can give a value to a rule's free variable later, unless a spliced condition introduces it.
    fn refuse_free_variables(&mut self, quoting: &Quoting) {
        for (name, &local) in &quoting.free {
            let is_outside = self.binding(name).is_some();
            if is_outside || quoting.holes.is_empty() {
                let message = format!("nothing in this rule gives `{name}` its values");
                self.error(Code::NoRange, self.program.locals[local].span, message).help =
                    is_outside.then(|| format!("to put in the value that it has here, write `${name}`"));
            }
        }
    }

    /// A declared rule as a value, unless it has a form that no construction has.
    pub(in crate::check) fn checked_rule(&mut self, rule: &ast::Rule) -> Option<crate::ir::Rule> {
        let quoting = Quoting { first_local: self.program.locals.next_id().0, ..Quoting::default() };
        let (checked, mut quoting) = self.noting(quoting, false, |this| this.rule(rule));
        // The parts of an imported rule all have the span of its axiom, and no literal there adapts.
        if self.taxonomy.declares(rule.head.span) {
            quoting.constants.clear();
        }
        let clause = self.in_isolation(|this| this.rule_template(rule, &quoting));
        checked.map(|checked| crate::ir::Rule {
            clause: if let Ok(Template::Value(clause)) = clause { Some(clause) } else { None },
            ..checked
        })
    }

    fn under_quote<T>(&mut self, quoting: Quoting, check: impl FnOnce(&mut Self) -> T) -> (T, Quoting) {
        self.noting(quoting, true, check)
    }

    fn noting<T>(
        &mut self,
        quoting: Quoting,
        is_quoted: bool,
        check: impl FnOnce(&mut Self) -> T,
    ) -> (T, Quoting) {
        let was_quoted = std::mem::replace(&mut self.body.is_quoted, is_quoted);
        self.body.quoting = Some(quoting);
        let checked = check(self);
        self.body.is_quoted = was_quoted;
        let mut quoting = self.body.quoting.take().unwrap_or_default();
        let made = &self.program.locals.values()[quoting.first_local as usize..];
        quoting.types = made.iter().map(|local| (local.span, local.ty.clone())).collect();
        (checked, quoting)
    }

    /// Runs a check whose diagnostics another check of the same code will give.
    pub(super) fn in_isolation<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let errors = self.diagnostics.len();
        let checked = check(self);
        self.diagnostics.truncate(errors);
        checked
    }

    fn unquotable(&mut self, span: Span) -> Expr {
        self.error(Code::Misplaced, span, "a construction cannot hold this")
            .help("a construction is an expression without blocks, `match` or effects; put the rest in an `fn` of the ontology")
            .note("nor can the variable of a `for` have the name of one in its collection");
        Expr::error(span)
    }

    /// `$c` stands for the construction `c`, and `$x` for the trivialization of any other value.
    fn hole(&mut self, operand: &ast::Expr) -> Expr {
        let value = self.infer(operand, None);
        if value.ty.is_construction() || value.ty.is_error() {
            return value;
        }
        self.require_data(&value.ty, value.span, "a construction", false);
        let (ty, span) = (Type::construction(value.ty.order(), value.ty.clone()), value.span);
        Expr::native(Native::Trivialize, vec![value], ty, span)
    }

    /// What a `$` constructs, for the check of the code around it.
    pub(in crate::check) fn splice(&mut self, operand: &ast::Expr, hint: Option<&Type>, span: Span) -> Expr {
        let Some(hole) = self.body.quoting.as_ref().and_then(|quoting| quoting.holes.get(&operand.span))
        else {
            self.error(Code::Misplaced, span, "`$` stands only under a `'`");
            return Expr::error(span);
        };
        // What a bare construction constructs is checked when the whole is executed.
        let ty = Some(hole.ty.argument(0))
            .filter(|ty| ty.head() != Head::Dynamic)
            .or(hint.cloned())
            .unwrap_or_else(Type::unknown);
        let local = self.temporary(ty, span);
        self.read(local, span)
    }

    /// Under a `'`, a variable that nothing binds is free.
    pub(in crate::check) fn free_variable(&mut self, name: &Name) -> Option<Expr> {
        let quoting = self.body.quoting.as_mut().filter(|_| self.body.is_quoted)?;
        let fresh = || {
            self.program.locals.push(Local { name: name.text.clone(), ty: Type::unknown(), span: name.span })
        };
        let local = *quoting.free.entry(name.text.clone()).or_insert_with(fresh);
        self.note(name, Meaning::Free(local));
        Some(self.read(local, name.span))
    }

    /// `'inner` as a pattern, in which `$x` binds a part and `$(n: Int)` the value of a trivialization.
    pub(in crate::check) fn quote_pattern(
        &mut self,
        inner: &ast::Expr,
        subject: Expr,
        names: Names,
        goals: &mut Vec<Goal>,
    ) -> Cover {
        let wanted = if matches!(inner.kind, ast::ExprKind::QuotedRule(_)) {
            Type::RULE
        } else {
            Type::any_construction()
        };
        self.expect_subject(&subject, &wanted);
        match self.template(inner, &Quoting::default()) {
            Ok(template) => {
                self.match_template(template, subject.cast(Type::any_construction()), names, goals)
            }
            Err(span) => _ = self.unquotable(span),
        }
        Cover::Part
    }

    fn match_template(&mut self, template: Template, subject: Expr, names: Names, goals: &mut Vec<Goal>) {
        let span = subject.span;
        let has_shape = |shape| {
            Goal::Test(subject.clone().wrap(Type::BOOL, |subject| ExprKind::HasShape(subject, shape)))
        };
        let binds = |value: &Value| {
            value.any_part(&mut |part| {
                matches!(part.shape(), Some(ShapeId::CLOSURE | ShapeId::PLAIN | ShapeId::RULE))
            })
        };
        let (shape, parts) = match template {
            Template::Hole(ast::Expr { kind: ast::ExprKind::Tuple(items), .. }) if items.len() == 1 => {
                goals.push(has_shape(ShapeId::TRIVIALIZATION));
                self.pattern(&items[0], subject.slot(0, Type::DYNAMIC), names, goals);
                return;
            }
            Template::Hole(pattern) => {
                self.pattern(pattern, subject, names, goals);
                return;
            }
            Template::Node(shape, parts) => (shape, parts),
            Template::Value(value @ Value::Record(_)) if binds(&value) => (
                value.shape().unwrap_or(ShapeId::TUPLE),
                value.slots().iter().cloned().map(Template::Value).collect(),
            ),
            Template::Value(value) => {
                return goals.push(Goal::Test(
                    subject.compare(Comparison::Equal, Expr::constant(value, Type::DYNAMIC, span)),
                ));
            }
        };
        goals.push(has_shape(shape));
        let count = |whole| Expr::native(Native::Count, vec![whole], Type::INT, span);
        goals.push(Goal::Test(
            count(subject.clone()).compare(Comparison::Equal, Expr::int(parts.len() as i64, span)),
        ));
        for (index, part) in parts.into_iter().enumerate() {
            let slot = subject.clone().slot(index, Type::any_construction());
            match (shape, index, part) {
                // A pattern is not checked, so it knows neither inferred types nor what a condition introduces.
                (ShapeId::PLAIN | ShapeId::RULE, 0, _) | (ShapeId::CLOSURE, 1, _) => {}
                (ShapeId::CLOSURE, 0, Template::Value(written)) => {
                    let bare = written
                        .items()
                        .iter()
                        .map(|parameter| Value::variable(parameter.slot(0).as_text(), Value::None))
                        .collect::<Vec<_>>();
                    let actual =
                        Expr::native(Native::ParametersOf, vec![subject.clone()], Type::DYNAMIC, span);
                    goals.push(Goal::Test(
                        actual.compare(
                            Comparison::Equal,
                            Expr::constant(Value::list(bare), Type::DYNAMIC, span),
                        ),
                    ));
                }
                (.., part) => self.match_template(part, slot, names, goals),
            }
        }
    }

    /// Brings the values of a template into scope under the names that its text has for them.
    pub(super) fn introduce_embedded(&mut self, types: &[Type], span: Span) -> Vec<LocalId> {
        let name = |index| Name { text: format!("#{index}").into(), span };
        types
            .iter()
            .enumerate()
            .map(|(index, ty)| self.introduce(&name(index), ty.clone(), Introduced::Fixed))
            .collect()
    }
}

fn build(template: Template, quoting: &mut Quoting, span: Span) -> Expr {
    match template {
        Template::Value(value) => Expr::constant(value, Type::DYNAMIC, span),
        Template::Node(shape, parts) => {
            ExprKind::Record(shape, parts.into_iter().map(|part| build(part, quoting, span)).collect())
                .typed(Type::DYNAMIC, span)
        }
        Template::Hole(hole) => quoting.holes.remove(&hole.span).unwrap_or(Expr::error(span)),
    }
}
