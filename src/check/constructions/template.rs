//! Turns the code under a `'` into TIL's normal form, where `x + 1` and `['+ x '1]` are one tree.

use super::quote::Quoting;
use crate::check::Checker;
use crate::ir::{Expr, Local};
use crate::source::Span;
use crate::syntax::ast::{self, Name, Operator};
use crate::types::*;
use crate::value::{Plain, Scope, Value};

pub enum Template<'a> {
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
    fn templates<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a ast::Expr>,
        quoting: &Quoting,
    ) -> Result<Vec<Template<'a>>, Span> {
        exprs.into_iter().map(|expr| self.template(expr, quoting)).collect()
    }

    pub(super) fn template<'a>(&mut self, expr: &'a ast::Expr, quoting: &Quoting) -> Shaped<'a> {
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
            Entity(name) if quoting.de_dicto.contains(&expr.span) => {
                return Ok(self.entity_template(expr, name));
            }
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

    pub(super) fn rule_template<'a>(&mut self, rule: &'a ast::Rule, quoting: &Quoting) -> Shaped<'a> {
        let whole = rule.condition.last().map_or(rule.head.span, |last| rule.head.span.to(last.span));
        let parts = self.templates(std::iter::once(&rule.head).chain(&rule.condition), quoting)?;
        Ok(node(
            ShapeId::RULE,
            std::iter::once(Template::Value(self.introduced_within(whole, quoting))).chain(parts).collect(),
        ))
    }

    fn entity_template<'a>(&mut self, expr: &ast::Expr, name: &Name) -> Template<'a> {
        use crate::check::scope::Definition;
        if let Some(variant) = self.variant(expr, Some(&Type::ERROR)) {
            return self.variant_template(variant);
        }
        let is_object = match self.definition_of(name) {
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

    pub(in crate::check) fn holes(&self, holes: &mut Vec<&'a ast::Expr>) {
        match self {
            Template::Value(_) => {}
            Template::Node(_, parts) => parts.iter().for_each(|part| part.holes(holes)),
            Template::Hole(hole) => holes.push(hole),
        }
    }
}
