//! TIL's quantifiers. Each becomes a condition, so it goes through the query planner and its indexes.
//!
//! A variable gets its range from a relation, a concept or a collection that the class mentions, and
//! failing that from its type, if that has few values.

use crate::check::Checker;
use crate::check::expressions::call::hidden_variable;
use crate::check::expressions::expr::pair_up;
use crate::check::knowledge::condition::Position;
use crate::check::scope::{Introduced, bare_name};
use crate::ir::{Collection, Condition, Expr, ExprKind, Goal, Node};
use crate::library::{Native, Operation};
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name, Operator};
use crate::syntax::build;
use crate::types::*;

type Parameters = Vec<(Name, Option<ast::Type>)>;

impl Checker {
    /// `ForAll(class)`, `Exist(class)`, `Sing(class)` with `AnyOf` and `AllOf`, or `Every(a)(b)` with `Some` and `No`.
    pub(in crate::check) fn quantifier(
        &mut self,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Option<Expr> {
        let (name, classes) = match (&callee.kind, arguments) {
            (ast::ExprKind::Call(inner, first), [second]) if first.len() == 1 => {
                (self.built_in(inner)?, vec![&first[0], second])
            }
            _ => (self.built_in(callee)?, arguments.iter().collect()),
        };
        let wanted = match name {
            "ForAll" | "Exist" | "Sing" | "AnyOf" | "AllOf" => 1,
            "Every" | "Some" | "No" => 2,
            _ => return None,
        };
        if let ("Some", [value]) = (name, &classes[..])
            && !value.is_closure()
            && self.relation_named(value).is_none()
            && value.entity().and(self.concept_pattern(value)).is_none()
        {
            self.error(Code::WrongArguments, span, "an optional value needs no `Some` around it")
                .note("`Some` is a quantifier")
                .help("write the value itself; in a `match`, put the arm for `None` first, and then name the value");
            return Some(Expr::error(span));
        }
        if classes.len() != wanted {
            let example =
                if wanted == 1 { "(\\n => n in 1..9 and n > 3)" } else { "(\\n => n in 1..9)(\\n => n > 3)" };
            self.error(
                Code::WrongArguments,
                span,
                format!("`{name}` takes {}", if wanted == 1 { "one class" } else { "two classes" }),
            )
            .help(format!("a class is a concept, a relation or a closure, as in `{name}{example}`"));
            return Some(Expr::error(span));
        }
        let (mut parameters, body) = self.open_class(classes[0]);
        let mut goals: Vec<_> =
            parameters.iter_mut().filter_map(|parameter| self.take_class(parameter)).collect();
        self.conjuncts(&body, name != "ForAll", name == "ForAll", &mut goals);
        if let Some(second) = classes.get(1) {
            let variables = parameters.iter().map(|(name, _)| build::variable(&name.text, second.span));
            let member = build::call((*second).clone(), variables.collect(), second.span);
            self.conjuncts(&member, name != "Every", name == "Every", &mut goals);
        }
        let (condition, members) = self.scoped(|this| this.quantified(&parameters, goals, span));
        // A time that no history reaches makes the whole improper, rather than the class empty.
        let mut checks = Vec::new();
        let outer = Node::Condition(&condition).free_locals();
        Node::Condition(&condition).walk(&mut |node| {
            if let Node::Expr(check @ Expr { kind: ExprKind::Operation(Operation::IsPast(_), _), .. }) = node
            {
                checks.extend(
                    node.free_locals().iter().all(|local| outer.contains(local)).then(|| check.clone()),
                );
            }
            true
        });
        let quantified = match name {
            "Sing" | "AnyOf" | "AllOf" => {
                let member = if let [only] = &members[..] { only.clone() } else { pair_up(members, span) };
                let (native, ty) = match name {
                    "Sing" => (Native::Only, member.ty.clone()),
                    "AnyOf" => (Native::Head, member.ty.clone()),
                    _ => (Native::ToSet, Type::apply(Head::Set, [member.ty.clone()])),
                };
                Expr::native(native, vec![self.gather(condition, member, Vec::new(), span)], ty, span)
            }
            "Exist" | "Some" => condition.exists(span),
            _ => condition.exists(span).negated(),
        };
        Some(quantified.after(checks))
    }

    /// The name of something that the checker itself defines, unless a declaration has shadowed it.
    pub(in crate::check) fn built_in<'a>(&self, callee: &'a ast::Expr) -> Option<&'a str> {
        let name = callee.entity()?;
        (self.definition_of(name).is_none() || self.is_from_library(&name.text))
            .then(|| bare_name(&name.text))
    }

    /// Turns `x: Pizza` into the goal `Pizza(x)`, if that is an imported class.
    fn take_class(&self, (name, ty): &mut (Name, Option<ast::Type>)) -> Option<ast::Expr> {
        let Some(ast::Type { kind: ast::TypeKind::Named(class, _), span }) = ty.clone() else { return None };
        self.class_named(&class)?;
        *ty = None;
        let member = build::variable(&name.text, name.span);
        let class = ast::Expr { kind: ast::ExprKind::Entity(class), span };
        Some(build::call(class, vec![member], name.span.to(span)))
    }

    /// A class as variables and what is said of them.
    fn open_class(&mut self, class: &ast::Expr) -> (Parameters, ast::Expr) {
        match &class.kind {
            ast::ExprKind::Closure { parameters, body, .. } => (parameters.clone(), (**body).clone()),
            ast::ExprKind::Tuple(items) if items.len() == 1 => self.open_class(&items[0]),
            _ => {
                let relation =
                    self.relation_named(self.intension_at(class).map_or(class, |(intension, _)| intension));
                let arity = relation.map_or(1, |shape| self.program.schema.shapes[shape].slots.len());
                let (names, variables): (Vec<_>, Vec<_>) =
                    (0..arity).map(|index| hidden_variable(&format!("x{index}"), class.span)).unzip();
                let body = match class.entity().and_then(|_| self.concept_pattern(class)) {
                    Some(_) => ast::ExprKind::Labelled(names[0].clone(), class.clone().into()),
                    None => ast::ExprKind::Call(class.clone().into(), variables),
                };
                (
                    names.into_iter().map(|name| (name, None)).collect(),
                    ast::Expr { kind: body, span: class.span },
                )
            }
        }
    }

    /// Adds the goals that hold together when `formula` is true, or with `is_asserted` false when it is
    /// false. With `or_improper` they also hold when it is neither, as a counterexample must.
    fn conjuncts(
        &mut self,
        formula: &ast::Expr,
        is_asserted: bool,
        or_improper: bool,
        goals: &mut Vec<ast::Expr>,
    ) {
        let make = |kind| ast::Expr { kind, span: formula.span };
        match (self.connective(formula), is_asserted) {
            (Some(Connective::Same(inner)), _) => self.conjuncts(inner, is_asserted, or_improper, goals),
            (Some(Connective::Not(inner)), _) => self.conjuncts(inner, !is_asserted, or_improper, goals),
            (Some(Connective::Both(conjunction, sides)), _) if conjunction == is_asserted => {
                for (side, is_positive) in sides {
                    self.conjuncts(side, is_positive == is_asserted, or_improper, goals);
                }
            }
            (Some(Connective::Both(_, sides)), _) => {
                let [left, right] = sides.map(|(side, is_positive)| {
                    let mut branch = Vec::new();
                    self.conjuncts(side, is_positive == is_asserted, or_improper, &mut branch);
                    make(ast::ExprKind::Tuple(branch))
                });
                goals.push(ast::Expr::binary(Operator::Or, left, right));
            }
            (None, true) if !or_improper || self.may_generate(formula) => goals.push(formula.clone()),
            (None, false) if self.is_atom(formula) => {
                goals.push(make(ast::ExprKind::Not(formula.clone().into())))
            }
            (None, _) => {
                let text = if is_asserted == or_improper { "True" } else { "False" };
                let instead = make(ast::ExprKind::Entity(Name { text: text.into(), span: formula.span }));
                let total = make(ast::ExprKind::Else(formula.clone().into(), instead.into()));
                goals.push(if is_asserted { total } else { make(ast::ExprKind::Not(total.into())) });
            }
        }
    }

    fn may_generate(&self, goal: &ast::Expr) -> bool {
        use ast::ExprKind::{Binary, From, Labelled, Tuple};
        matches!(goal.kind, Tuple(_) | Binary(Operator::In, ..) | Labelled(..) | From(..))
            || self.is_atom(goal)
            || self.valuation(goal).is_some()
    }

    fn connective<'a>(&self, formula: &'a ast::Expr) -> Option<Connective<'a>> {
        let is = |expr: &ast::Expr, truth| self.built_in(expr) == Some(truth);
        Some(match &formula.kind {
            ast::ExprKind::Tuple(items) if items.len() == 1 => Connective::Same(&items[0]),
            ast::ExprKind::Block(block) => Connective::Same(block.only_expr()?),
            ast::ExprKind::Not(inner) if !inner.is_conjunction() => Connective::Not(inner),
            ast::ExprKind::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
                Connective::Both(*operator == Operator::And, [(left, true), (right, true)])
            }
            ast::ExprKind::Call(callee, arguments) => match (self.built_in(callee)?, &arguments[..]) {
                ("Not", [inner]) => Connective::Not(inner),
                (name @ ("And" | "Or"), [left, right]) => {
                    Connective::Both(name == "And", [(left, true), (right, true)])
                }
                ("Implies", [premise, conclusion]) => {
                    Connective::Both(false, [(premise, false), (conclusion, true)])
                }
                ("If", [left, right, otherwise]) if is(otherwise, "False") => {
                    Connective::Both(true, [(left, true), (right, true)])
                }
                ("If", [left, then, right]) if is(then, "True") => {
                    Connective::Both(false, [(left, true), (right, true)])
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Whether a goal gives a variable its values.
    fn generates(&self, goal: &ast::Expr, name: &Name) -> bool {
        let is_it = |expr: &ast::Expr| expr.variable().is_some_and(|it| it.text == name.text);
        match &goal.kind {
            ast::ExprKind::Tuple(items) => items.iter().any(|item| self.generates(item, name)),
            ast::ExprKind::Binary(Operator::Or, left, right) => {
                self.generates(left, name) && self.generates(right, name)
            }
            ast::ExprKind::Binary(Operator::In, item, _) => is_it(item),
            ast::ExprKind::Labelled(variable, _) => variable.text == name.text,
            ast::ExprKind::From(fact, _) => self.generates(fact, name),
            ast::ExprKind::Call(_, arguments) if self.is_atom(goal) => arguments.iter().any(is_it),
            _ => self.valuation(goal).is_some_and(|fact| self.generates(&fact, name)),
        }
    }

    /// Moves the goals that give values before those that only test.
    fn ordered(&self, mut goals: Vec<ast::Expr>, variables: &[&Name]) -> Vec<ast::Expr> {
        for goal in &mut goals {
            if let ast::ExprKind::Binary(Operator::Or, left, right) = &mut goal.kind {
                for branch in [left, right] {
                    if let ast::ExprKind::Tuple(items) = &mut branch.kind {
                        *items = self.ordered(std::mem::take(items), variables);
                    }
                }
            }
        }
        goals.sort_by_key(|goal| !variables.iter().any(|name| self.generates(goal, name)));
        goals
    }

    /// The condition, and the values of the variables in each match.
    fn quantified(
        &mut self,
        parameters: &Parameters,
        goals: Vec<ast::Expr>,
        span: Span,
    ) -> (Condition, Vec<Expr>) {
        let (floor, mut ranged, mut generated) = (self.body.bindings.len(), Vec::new(), Vec::new());
        for (name, written) in parameters {
            let ty = written.as_ref().map(|ty| self.resolve_type(ty));
            if goals.iter().any(|goal| self.generates(goal, name)) {
                generated.push((name, ty));
            } else {
                ranged
                    .push((name, self.introduce(name, ty.unwrap_or_else(Type::unknown), Introduced::Fixed)));
            }
        }
        let names: Vec<&Name> = generated.iter().map(|(name, _)| *name).collect();
        let awaited = self.body.awaited.len();
        self.body.awaited.extend(names.iter().map(|name| (name.text.clone(), floor)));
        // Nothing else may be introduced here: an unknown name is a mistake.
        let was_closed = std::mem::replace(&mut self.body.is_quantified, true);
        let mut condition = self.condition(&self.ordered(goals, &names), Position::Once);
        self.body.is_quantified = was_closed;
        self.body.awaited.truncate(awaited);
        for (name, ty) in generated {
            let value = self.variable(name);
            if let ExprKind::Local(local) = value.kind {
                self.note_alias(self.program.locals[local].span, name.span);
            }
            if let Some(ty) = ty {
                self.narrow(value, &ty, &mut condition.goals);
            }
        }
        for (name, local) in ranged.into_iter().rev() {
            let ty = self.program.locals[local].ty.clone();
            let range = match self.stored_concept(&ty) {
                Some(concept) => {
                    Goal::Atom(self.make_atom(concept, vec![crate::ir::Argument::New(local)], false, span))
                }
                None => Goal::Member(local, Collection::Items(self.finite_range(name, &ty, name.span))),
            };
            condition.goals.insert(0, range);
            condition.variables.insert(0, local);
        }
        (condition, parameters.iter().map(|(name, _)| self.variable(name)).collect())
    }
}

enum Connective<'a> {
    Same(&'a ast::Expr),
    Not(&'a ast::Expr),
    /// A conjunction or else a disjunction, of sides that are each taken as they are or negated.
    Both(bool, [(&'a ast::Expr, bool); 2]),
}
