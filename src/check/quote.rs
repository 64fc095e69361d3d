//! Trivialized constructions and rules: their types, the values that they are, and their patterns.
//!
//! What is under a `'` is checked like any other code, which gives its type. Then it is turned into
//! a template in TIL's normal form, where `x + 1` and `['+ x '1]` are one tree.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::Checker;
use super::exhaustive::Cover;
use super::pattern::Names;
use super::scope::Introduced;
use crate::ir::{Comparison, Expr, ExprKind, Goal, Local};
use crate::library::Native;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name, Operator};
use crate::types::*;
use crate::value::{Plain, Scope, Value};

/// What checking the code under a `'` has found out.
#[derive(Clone, Default)]
pub struct Quoting {
    /// The value of each `$`, as a construction.
    holes: HashMap<Span, Expr>,
    /// The names and numbers whose value depends on the type wanted of them.
    pub constants: HashMap<Span, Value>,
    /// The variables that nothing binds.
    pub free: IndexMap<Rc<str>, LocalId>,
    /// The variables that conditions introduce.
    pub introduced: Vec<LocalId>,
    /// The highest order of any type involved.
    pub order: u8,
    /// Locals from this one on were made under the `'`.
    first_local: u32,
    /// The types of those, by where they are introduced.
    types: HashMap<Span, Type>,
}

enum Template<'a> {
    Value(Value),
    Node(ShapeId, Vec<Template<'a>>),
    /// The operand of a `$`.
    Hole(&'a ast::Expr),
}

/// The part that a construction cannot hold.
type Shaped<'a> = Result<Template<'a>, Span>;

fn node(shape: ShapeId, parts: Vec<Template>) -> Template {
    let constant =
        |part: &Template| if let Template::Value(value) = part { Some(value.clone()) } else { None };
    match parts.iter().map(constant).collect::<Option<Vec<_>>>() {
        Some(slots) => Template::Value(Value::record(shape, slots)),
        None => Template::Node(shape, parts),
    }
}

fn object<'a>(value: Value) -> Template<'a> {
    Template::Value(value.trivialized())
}

fn apply<'a>(name: &str, arguments: Vec<Template<'a>>) -> Template<'a> {
    node(
        ShapeId::COMPOSITION,
        std::iter::once(Template::Value(Value::entity(name, Scope::Library))).chain(arguments).collect(),
    )
}

fn at<'a>(intension: Template<'a>, world: Template<'a>, time: Template<'a>) -> Template<'a> {
    node(ShapeId::COMPOSITION, vec![node(ShapeId::COMPOSITION, vec![intension, world]), time])
}

fn here_and_now(intension: Template) -> Template {
    let [world, time] = ["w", "t"].map(|name| Template::Value(Value::variable(name, Value::None)));
    at(intension, world, time)
}

impl Checker {
    /// `'inner`, where that is a construction or a rule.
    pub(super) fn quote(&mut self, inner: &ast::Expr, hint: Option<&Type>, span: Span) -> Expr {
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
    pub(super) fn checked_rule(&mut self, rule: &ast::Rule) -> Option<crate::ir::Rule> {
        let quoting = Quoting { first_local: self.program.locals.next_id().0, ..Quoting::default() };
        let (checked, quoting) = self.noting(quoting, false, |this| this.rule(rule));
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
    fn in_isolation<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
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
    pub(super) fn splice(&mut self, operand: &ast::Expr, hint: Option<&Type>, span: Span) -> Expr {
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
    pub(super) fn free_variable(&mut self, name: &Name) -> Option<Expr> {
        let quoting = self.body.quoting.as_mut().filter(|_| self.body.is_quoted)?;
        let fresh = || {
            self.program.locals.push(Local { name: name.text.clone(), ty: Type::unknown(), span: name.span })
        };
        let local = *quoting.free.entry(name.text.clone()).or_insert_with(fresh);
        Some(self.read(local, name.span))
    }

    fn templates<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a ast::Expr>,
        quoting: &Quoting,
    ) -> Result<Vec<Template<'a>>, Span> {
        exprs.into_iter().map(|expr| self.template(expr, quoting)).collect()
    }

    fn template<'a>(&mut self, expr: &'a ast::Expr, quoting: &Quoting) -> Shaped<'a> {
        use ast::ExprKind::*;
        if let Some(constant) =
            quoting.constants.get(&expr.span).filter(|_| !matches!(expr.kind, Trivialization(_)))
        {
            return Ok(object(constant.clone()));
        }
        let word = |name: &Name| object(Value::text(&*name.text));
        let (sort, parts) = match &expr.kind {
            Int(number) => return Ok(object(Value::int(*number))),
            Real(number) => return Ok(object(Value::real(*number))),
            Duration(length) => return Ok(object(Value::Duration(*length as u64))),
            Text(text) => return Ok(object(Value::text(&**text))),
            Variable(name) => return Ok(Template::Value(Value::variable(&name.text, Value::None))),
            // A relation without arguments is applied by naming it.
            Entity(name)
                if self
                    .relation_named(expr)
                    .is_some_and(|shape| self.program.schema.shapes[shape].arity() == 0) =>
            {
                return Ok(here_and_now(self.entity_template(expr, name)));
            }
            Entity(name) => return Ok(self.entity_template(expr, name)),
            Splice(operand) => return Ok(Template::Hole(operand)),
            Trivialization(inner) if inner.is_self_constructing() => return self.unapplied(inner, quoting),
            Trivialization(inner) => {
                return Ok(node(ShapeId::TRIVIALIZATION, vec![self.template(inner, quoting)?]));
            }
            QuotedRule(rule) => return self.rule_template(rule, quoting),
            Execution { twice, operand } => {
                return Ok(node(
                    ShapeId::EXECUTION,
                    vec![
                        Template::Value(Value::int(1 + i64::from(*twice))),
                        self.template(operand, quoting)?,
                    ],
                ));
            }
            At { intension, world, time } => {
                return Ok(at(
                    self.unapplied(intension, quoting)?,
                    self.template(world, quoting)?,
                    self.template(time, quoting)?,
                ));
            }
            Call(callee, arguments) => return self.call_template(callee, arguments, quoting),
            Closure { parameters, body, .. } => return self.closure_template(parameters, body, quoting),
            Tuple(items) if items.len() == 1 => return self.template(&items[0], quoting),
            Block(block) => return self.template(block.only_expr().ok_or(expr.span)?, quoting),
            Tuple(items) => return Ok(apply("MkTuple", self.templates(items, quoting)?)),
            List(items) => return Ok(apply("ListOf", self.templates(items, quoting)?)),
            Negate(operand) => return Ok(apply("-", self.templates([&**operand], quoting)?)),
            Not(operand) if !operand.is_conjunction() => {
                return Ok(apply("Not", self.templates([&**operand], quoting)?));
            }
            Not(operand) => {
                return Ok(apply(
                    "Not",
                    vec![self.plain_template(Plain::Exists, [&**operand], expr.span, quoting)?],
                ));
            }
            If { condition, then, otherwise } => {
                let ([test], Some(then), Some(otherwise)) = (&condition[..], then.only_expr(), otherwise)
                else {
                    return Err(expr.span);
                };
                return Ok(apply("If", self.templates([test, then, otherwise], quoting)?));
            }
            Binary(Operator::In, item, collection) => {
                (Plain::In, self.templates([&**item, collection], quoting)?)
            }
            Binary(operator, left, right) => {
                let mut operands = self.templates([&**left, right], quoting)?;
                match operator {
                    Operator::And => operands.push(object(Value::bool(false))),
                    Operator::Or => operands.insert(1, object(Value::bool(true))),
                    _ => return Ok(apply(operator.spelling(), operands)),
                }
                return Ok(apply("If", operands));
            }
            Exists(condition) => {
                return self.plain_template(Plain::Exists, [&**condition], expr.span, quoting);
            }
            Comprehension { key: None, item, condition } => {
                self.refuse_hiding(condition, quoting)?;
                return self.plain_template(
                    Plain::Comprehension,
                    std::iter::once(&**item).chain(condition),
                    expr.span,
                    quoting,
                );
            }
            Slot(..) if self.is_constructor(expr) => {
                return self
                    .variant(expr, None)
                    .map(|variant| self.variant_template(variant))
                    .ok_or(expr.span);
            }
            Slot(record, name) => (Plain::Slot, vec![self.template(record, quoting)?, word(name)]),
            Index(collection, index) => (Plain::Index, self.templates([&**collection, index], quoting)?),
            Range { low, high, inclusive } => (
                if *inclusive { Plain::RangeInclusive } else { Plain::Range },
                self.templates([&**low, high], quoting)?,
            ),
            Else(value, otherwise) => (Plain::Else, self.templates([&**value, otherwise], quoting)?),
            From(fact, sender) => (Plain::From, self.templates([&**fact, sender], quoting)?),
            Labelled(name, ty) => (
                Plain::Typed,
                vec![
                    Template::Value(Value::variable(&name.text, Value::None)),
                    object(Value::of_type(&self.expr_as_type(ty))),
                ],
            ),
            Interpolation(pieces) => (Plain::Interpolation, self.templates(pieces, quoting)?),
            Map(entries) => {
                (Plain::Map, self.templates(entries.iter().flat_map(|(key, item)| [key, item]), quoting)?)
            }
            _ => return Err(expr.span),
        };
        Ok(plain(sort, Value::list([]), parts))
    }

    /// In these places the name of a relation is the intension itself.
    fn unapplied<'a>(&mut self, expr: &'a ast::Expr, quoting: &Quoting) -> Shaped<'a> {
        match expr
            .entity()
            .filter(|_| self.relation_named(expr).is_some() && !quoting.constants.contains_key(&expr.span))
        {
            Some(name) => Ok(self.entity_template(expr, name)),
            None => self.template(expr, quoting),
        }
    }

    /// A form that binds the variables which conditions introduce within `span`.
    fn plain_template<'a>(
        &mut self,
        sort: Plain,
        parts: impl IntoIterator<Item = &'a ast::Expr>,
        span: Span,
        quoting: &Quoting,
    ) -> Shaped<'a> {
        Ok(plain(sort, self.introduced_within(span, quoting), self.templates(parts, quoting)?))
    }

    /// What a comprehension binds, it binds throughout, so `for y in [y]` would lose the outer `y`.
    fn refuse_hiding(&mut self, condition: &[ast::Expr], quoting: &Quoting) -> Result<(), Span> {
        if let Some(ast::ExprKind::Binary(Operator::In, item, collection)) =
            condition.first().map(|it| &it.kind)
            && let Some(variable) = self.introduced_within(item.span, quoting).items().iter().next()
            && self.template(collection, quoting)?.has_free(variable.variable_name().unwrap_or_default())
        {
            return Err(item.span.to(collection.span));
        }
        Ok(())
    }

    fn introduced_within(&self, span: Span, quoting: &Quoting) -> Value {
        let mut locals: Vec<&Local> = quoting
            .introduced
            .iter()
            .map(|&local| &self.program.locals[local])
            .filter(|it| span.contains(it.span))
            .collect();
        locals.sort_by_key(|local| local.span);
        let names: indexmap::IndexSet<&str> =
            locals.iter().map(|local| &*local.name).filter(|name| *name != "_").collect();
        Value::list(names.into_iter().map(|name| Value::variable(name, Value::None)))
    }

    fn rule_template<'a>(&mut self, rule: &'a ast::Rule, quoting: &Quoting) -> Shaped<'a> {
        let whole = rule.condition.last().map_or(rule.head.span, |last| rule.head.span.to(last.span));
        let parts = self.templates(std::iter::once(&rule.head).chain(&rule.condition), quoting)?;
        Ok(node(
            ShapeId::RULE,
            std::iter::once(Template::Value(self.introduced_within(whole, quoting))).chain(parts).collect(),
        ))
    }

    fn entity_template<'a>(&mut self, expr: &ast::Expr, name: &Name) -> Template<'a> {
        use super::scope::Definition;
        if let Some(variant) = self.variant(expr, Some(&Type::ERROR)) {
            return self.variant_template(variant);
        }
        let is_object = match self.definition(&name.text) {
            Some(Definition::Shape(shape)) => {
                matches!(self.program.schema.shapes[shape].kind, ShapeKind::Individual)
            }
            Some(Definition::Kind(kind)) => self.members[kind].single.is_some(),
            None => matches!(&*name.text, "True" | "False" | "None"),
            _ => false,
        };
        match is_object.then(|| self.entity(expr, None)).as_ref().and_then(Expr::as_constant) {
            Some(value) => object(value.clone()),
            None => Template::Value(self.entity_value(&name.text)),
        }
    }

    fn variant_template<'a>(&self, variant: ShapeId) -> Template<'a> {
        let shape = &self.program.schema.shapes[variant];
        if shape.slots.is_empty() {
            object(Value::symbol(variant))
        } else {
            Template::Value(self.entity_value(&shape.name))
        }
    }

    /// `Near(a, b)` is `['Near@wt a b]`.
    fn call_template<'a>(
        &mut self,
        callee: &'a ast::Expr,
        arguments: &'a [ast::Expr],
        quoting: &Quoting,
    ) -> Shaped<'a> {
        let mut head = self.unapplied(callee, quoting)?;
        if self.relation_named(callee).is_some() && !self.is_applied_to_world(callee, arguments) {
            head = here_and_now(head);
        }
        if arguments.is_empty() && self.relation_named(callee).is_some() {
            return Ok(head);
        }
        let mut parts = vec![head];
        for argument in arguments {
            parts.push(match &argument.kind {
                ast::ExprKind::Labelled(name, value) => plain(
                    Plain::Named,
                    Value::list([]),
                    vec![object(Value::text(&*name.text)), self.template(value, quoting)?],
                ),
                _ => self.template(argument, quoting)?,
            });
        }
        Ok(node(ShapeId::COMPOSITION, parts))
    }

    /// A parameter keeps its inferred type, so the closure means the same wherever it is executed.
    fn closure_template<'a>(
        &mut self,
        parameters: &[(Name, Option<ast::Type>)],
        body: &'a ast::Expr,
        quoting: &Quoting,
    ) -> Shaped<'a> {
        let mut parameter = |(name, written): &(Name, Option<ast::Type>)| {
            let ty =
                written.as_ref().map(|ty| self.resolve_type(ty)).or(quoting.types.get(&name.span).cloned());
            Value::variable(
                &name.text,
                ty.filter(Type::is_settled).map_or(Value::None, |ty| Value::of_type(&ty)),
            )
        };
        let parameters = Value::list(parameters.iter().map(&mut parameter).collect::<Vec<_>>());
        Ok(node(
            ShapeId::CLOSURE,
            vec![Template::Value(parameters), Template::Value(Value::None), self.template(body, quoting)?],
        ))
    }

    /// `'inner` as a pattern, in which `$x` binds a part and `$(n: Int)` the value of a trivialization.
    pub(super) fn quote_pattern(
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

fn plain(sort: Plain, binds: Value, parts: Vec<Template>) -> Template {
    node(
        ShapeId::PLAIN,
        [binds, Value::int(sort as i64)].map(Template::Value).into_iter().chain(parts).collect(),
    )
}

impl<'a> Template<'a> {
    fn has_free(&self, name: &str) -> bool {
        match self {
            Template::Value(value) => value.free_variables().contains(name),
            Template::Node(_, parts) => parts.iter().any(|part| part.has_free(name)),
            Template::Hole(_) => false,
        }
    }

    fn holes(&self, holes: &mut Vec<&'a ast::Expr>) {
        match self {
            Template::Value(_) => {}
            Template::Node(_, parts) => parts.iter().for_each(|part| part.holes(holes)),
            Template::Hole(hole) => holes.push(hole),
        }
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
