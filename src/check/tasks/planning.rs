//! Joins a program to the task planner in `stdlib/planning/`: the `plan` expression, a plan's methods,
//! and the library functions whose bodies come from the program's tasks.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::production::{Means, Part, Production};
use crate::check::Checker;
use crate::check::scope::{Definition, library_name};
use crate::ir::{Comparison, Expr, ExprKind, Implementation};
use crate::library::{Native, Operation};
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name, Operator};
use crate::types::*;
use crate::value::Value;

#[derive(Clone, Default)]
pub struct Planning {
    pub productions: BTreeMap<FunctionId, Production>,
    /// Whether one has come since the library's functions were written, and whether they have been.
    pub has_changed: bool,
    is_linked: bool,
}

/// Writes the library's `TaskMethod` values.
struct Methods {
    method: ShapeId,
    demand: ShapeId,
    /// The last number that a part of a summary was given.
    last_part: i64,
}

impl Checker {
    /// `plan Goal by deadline` or `plan count * Goal(slot: value)`. The plan is a recipe beside its maker.
    pub(in crate::check) fn plan(
        &mut self,
        goal: &ast::Expr,
        deadline: Option<&ast::Expr>,
        span: Span,
    ) -> Expr {
        let Some(plan) = self.require_planner(span) else { return Expr::error(span) };
        let (count, goal) = match &goal.kind {
            ast::ExprKind::Binary(Operator::Multiply, count, goal) => (Some(&**count), &**goal),
            _ => (None, goal),
        };
        let (goal, slots) = match &goal.kind {
            ast::ExprKind::Call(goal, slots) => (&**goal, &slots[..]),
            _ => (goal, &[][..]),
        };
        let Some(name) = goal.entity() else {
            self.error(Code::NotResource, goal.span, "`plan` takes the name of a concept")
                .help("write `plan Computer`, `plan 3 * Computer` or `plan Computer(cores: 8)`");
            return Expr::error(span);
        };
        let product = match self.definition_of(name) {
            Some(Definition::Functions(_)) => {
                self.error(Code::NotResource, goal.span, format!("`{}` is not a concept", name.text))
                    .help("plan what a task produces, and the planner chooses the task");
                Type::ERROR
            }
            _ => self.named_type(name, Vec::new(), goal.span),
        };
        let Some(concept) = self.resource_concept(&product, goal.span) else { return Expr::error(span) };
        let goods = if count.is_some() { Type::list(product) } else { product };
        let mut steps = Vec::new();
        let count = count.map_or(Expr::int(1, span), |count| self.expect(count, &Type::INT, None));
        let count = self.hold(count, &mut steps);
        let wishes = self.wishes(concept, slots, span, &mut steps);
        // The step's time, so that `by Now() + d` leaves all of `d` on a real clock too.
        let now = Expr::operation(Operation::StepTime, Vec::new(), Type::TIME, span);
        let deadline = deadline.map_or(Expr::none(span), |deadline| {
            let deadline = self.infer(deadline, None);
            match deadline.ty.head() {
                Head::Duration => {
                    let deadline = self.hold(deadline, &mut steps);
                    self.planner_call("DeadlineAfter", Vec::new(), vec![now.clone(), deadline], span)
                }
                _ => self.conform(deadline, &Type::TIME.optional(), None),
            }
        });
        let pursuit = self.planner_call(
            "NewPursuit",
            Vec::new(),
            vec![ability(concept, span), wishes, count, deadline],
            span,
        );
        let pursuit = self.hold(pursuit, &mut steps);
        let keeper =
            self.planner_call("KeepPlan", Vec::new(), vec![pursuit.clone(), now, Expr::none(span)], span);
        let started = self.started(keeper, span);
        steps.push(started);
        let made = self.planner_call("AwaitPlan", vec![goods.clone()], vec![pursuit], span);
        made.cast(Type::apply(plan, [goods])).after(steps)
    }

    /// The list of the library's `Wish`es for the slots that a goal gives.
    fn wishes(&mut self, concept: ShapeId, given: &[ast::Expr], span: Span, steps: &mut Vec<Expr>) -> Expr {
        let Shape { name, span: declared, slots, .. } = self.program.schema.shapes[concept].clone();
        let written = self.arrange_for(&name, declared, &slots, given, span, |_| false);
        let values = self.check_arguments(&slots, &written, None, "the slot is declared here", steps);
        let mut wishes = Vec::new();
        for (index, value) in values.into_iter().enumerate().filter_map(|(index, it)| Some((index, it?))) {
            let (position, name) = (Expr::int(index as i64, span), Expr::text(&slots[index].name, span));
            let arguments = vec![position, name, value.cast(Type::DYNAMIC)];
            wishes.push(self.planner_call("WishFor", Vec::new(), arguments, span));
        }
        let Some(wish) = self.planner_function("WishFor") else { return Expr::error(span) };
        let ty = Type::list(self.program.functions[wish].result.clone());
        self.hold(ExprKind::List(wishes).typed(ty, span), steps)
    }

    /// The head of the library's `Plan`. Only a prompt can lack it.
    pub(super) fn require_planner(&mut self, span: Span) -> Option<Head> {
        let plan = self.type_head(&library_name("Plan")).map(|(head, _)| head);
        if plan.is_none() {
            self.error(Code::Misplaced, span, "a prompt has the task planner only if its program uses it")
                .help("write a task that `produces` in the file, and `:reload`");
        }
        plan
    }

    pub(in crate::check) fn is_plan(&self, ty: &Type) -> bool {
        matches!(ty.head(), Head::Enum(_))
            && self.type_head(&library_name("Plan")).is_some_and(|it| it.0 == ty.head())
    }

    /// `plan.execute()` and `plan.cancel()`.
    pub(in crate::check) fn plan_method(
        &mut self,
        plan: Expr,
        name: &Name,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Expr {
        let (goods, id) = (plan.ty.argument(0), vec![plan.slot(0, Type::INT)]);
        match (&*name.text, arguments) {
            ("cancel", []) => self.planner_call("EndPlan", Vec::new(), id, span),
            ("execute", []) if goods.head() == Head::List => {
                self.planner_call("ExecutePlan", Vec::new(), id, span).cast(goods)
            }
            ("execute", []) => self.planner_call("ExecuteForOne", Vec::new(), id, span).cast(goods),
            _ => {
                self.error(Code::UnknownName, name.span, "a plan's methods are `execute()` and `cancel()`");
                Expr::error(span)
            }
        }
    }

    fn planner_function(&self, name: &str) -> Option<FunctionId> {
        match self.internal.definitions.get(name)? {
            (Definition::Functions(found), _) => Some(found[0]),
            _ => None,
        }
    }

    fn planner_call(&mut self, name: &str, types: Vec<Type>, arguments: Vec<Expr>, span: Span) -> Expr {
        let Some(function) = self.planner_function(name) else { return Expr::error(span) };
        self.unchecked.push(function);
        let result = self.program.functions[function].result.substitute(&types);
        ExprKind::Call { function, types, arguments }.typed(result, span)
    }

    /// The concepts that a kind's tasks produce, with their ancestors.
    pub(in crate::check) fn products_of(&self, kind: KindId) -> BTreeSet<ShapeId> {
        let own =
            self.planned_tasks().into_iter().filter(|&task| self.program.functions[task].owner == Some(kind));
        own.flat_map(|task| self.program.schema.lineage(self.planning.productions[&task].product)).collect()
    }

    /// The tasks that the planner may choose: a part of a summary serves only that.
    fn planned_tasks(&self) -> Vec<FunctionId> {
        let productions = &self.planning.productions;
        let current = || productions.iter().filter(|&(&task, _)| self.current_version(task) == task);
        let parts: HashSet<FunctionId> = current()
            .flat_map(|(_, production)| match &production.means {
                Means::Summary(parts) => &parts[..],
                Means::Body(_) => &[],
            })
            .map(|&(part, _)| self.current_version(part))
            .collect();
        current().map(|(&task, _)| task).filter(|task| !parts.contains(task)).collect()
    }

    /// Writes the bodies that `stdlib/planning/terms.agent` leaves to the checker, if it is loaded.
    pub(in crate::check) fn link_planner(&mut self) {
        let variant = |name| self.internal.variants.get(name).map(|variants| variants[0]);
        let (Some(method), Some(demand)) = (variant("TaskMethod"), variant("Demand")) else { return };
        let was_linked = std::mem::replace(&mut self.planning.is_linked, true);
        if !std::mem::take(&mut self.planning.has_changed) && was_linked {
            return;
        }
        let tasks: Vec<FunctionId> = self.planning.productions.keys().copied().collect();
        let mut parts: BTreeMap<_, _> =
            tasks.iter().filter_map(|&task| Some((task, self.parts_of(task)?))).collect();
        let mut writer = Methods { method, demand, last_part: 0 };
        let mut methods = BTreeMap::<Option<KindId>, Vec<Value>>::new();
        let mut offered = BTreeSet::new();
        for task in self.planned_tasks() {
            let owner = self.program.functions[task].owner;
            let parts = parts.remove(&task).unwrap_or_default();
            methods.entry(owner).or_default().extend(writer.methods(self, &parts, owner.is_some()));
            offered.extend(
                owner
                    .iter()
                    .flat_map(|_| self.program.schema.lineage(self.planning.productions[&task].product)),
            );
        }
        let shared = methods.remove(&None).unwrap_or_default();
        methods.keys().flatten().for_each(|&kind| self.make_producer(kind));
        self.write_body("OfferedConcepts", |_, _, result, span| {
            Expr::constant(Value::list(offered.into_iter().map(Value::symbol)), result, span)
        });
        self.write_body("OwnMethods", |_, _, result, span| {
            let list =
                |own: &[Value]| Expr::constant(Value::list([own, &shared].concat()), result.clone(), span);
            let (done, itself) = (list(&[]), ExprKind::SelfAgent.typed(Type::AGENT, span));
            methods.iter().fold(done, |others, (kind, own)| {
                let kind = Type::Base(Head::Kind(kind.unwrap_or(KindId::MAIN)));
                let is_kind = itself.clone().wrap(Type::BOOL, |itself| ExprKind::Is(itself, kind));
                Expr::branch(is_kind, list(own), others, result.clone())
            })
        });
        self.write_dispatchers();
    }

    /// Each of these takes the number of a function, and calls that.
    fn write_dispatchers(&mut self) {
        let productions = self.planning.productions.clone();
        let bodies = || {
            productions.iter().filter_map(|(&task, production)| match production.means {
                Means::Body(terms) => Some((task, terms?, &production.inputs)),
                Means::Summary(_) => None,
            })
        };
        self.write_body("TermsOfTask", |this, given, result, span| {
            let cases = bodies().map(|(task, terms, _)| (task, this.plain_call(terms, Vec::new())));
            dispatch(&given[0], &cases.collect::<Vec<_>>(), &result, span)
        });
        self.write_body("CluesOfTask", |this, given, result, span| {
            let cases =
                bodies().map(|(task, ..)| (task, Expr::constant(this.clues_of(task), result.clone(), span)));
            dispatch(&given[0], &cases.collect::<Vec<_>>(), &result, span)
        });
        self.write_body("RunFilter", |this, given, result, span| {
            let filters = bodies().flat_map(|(_, _, inputs)| inputs.iter().filter_map(|input| input.filter));
            let filters = filters.collect::<BTreeSet<_>>().into_iter();
            let cases = filters.map(|filter| (filter, this.plain_call(filter, vec![given[1].clone()])));
            dispatch(&given[0], &cases.collect::<Vec<_>>(), &result, span)
        });
        self.write_body("PerformTask", |this, given, result, span| {
            let cases = bodies().map(|(task, _, inputs)| {
                let mut end = 0;
                let arguments = inputs.iter().map(|input| {
                    let first = Expr::int(end, span);
                    end += input.count.unwrap_or(1) as i64;
                    let all = given[1].clone();
                    match input.count {
                        None => Expr::native(Native::Item, vec![all, first], Type::RESOURCE, span),
                        Some(_) => Expr::native(
                            Native::Slice,
                            vec![all, first, Expr::int(end, span)],
                            given[1].ty.clone(),
                            span,
                        ),
                    }
                });
                (task, this.plain_call(task, arguments.collect()))
            });
            dispatch(&given[0], &cases.collect::<Vec<_>>(), &result, span)
        });
    }

    /// A call whose arguments are known to have the types of its parameters.
    fn plain_call(&self, function: FunctionId, arguments: Vec<Expr>) -> Expr {
        let callee = &self.program.functions[function];
        let types = callee.parameters.iter().map(|&local| self.program.locals[local].ty.clone());
        let arguments = arguments.into_iter().zip(types).map(|(argument, ty)| argument.cast(ty)).collect();
        ExprKind::Call { function, types: Vec::new(), arguments }.typed(callee.result.clone(), callee.span)
    }

    /// `write` gets the function's arguments, the type of its result and its span.
    fn write_body(&mut self, name: &str, write: impl FnOnce(&Self, &[Expr], Type, Span) -> Expr) {
        let Some(id) = self.planner_function(name) else { return };
        let function = &self.program.functions[id];
        let given: Vec<Expr> =
            function.parameters.iter().map(|&local| self.read(local, function.span)).collect();
        let body = write(self, &given, function.result.clone(), function.span);
        self.program.functions[id].implementation = Implementation::Body(body);
        self.uninferred.push(id);
    }

    /// Gives a kind the role and the handlers of the library's `Producer`.
    fn make_producer(&mut self, kind: KindId) {
        let Some(&(Definition::Kind(producer), _)) = self.internal.definitions.get("Producer") else {
            return;
        };
        let roles = self.program.schema.kinds[producer].roles.clone();
        if roles.iter().all(|role| self.program.schema.kinds[kind].roles.contains(role)) {
            return;
        }
        self.program.schema.kinds[kind].roles.extend(roles);
        let triggers = self.program.agents[producer].triggers.clone();
        self.program.agents[kind].triggers.extend(triggers);
    }
}

impl Methods {
    /// One method for each part. Only the last, which makes the product, meets any demand for its concept.
    fn methods(&mut self, checker: &Checker, parts: &[Part], is_offered: bool) -> Vec<Value> {
        let first = self.last_part + 1;
        self.last_part += parts.len().saturating_sub(1) as i64;
        let method = |(index, part): (usize, &Part)| {
            let (production, is_last) = (&checker.planning.productions[&part.task], index + 1 == parts.len());
            let demands = production.inputs.iter().zip(&part.feeders).map(|(input, feeder)| {
                let part = feeder.map_or(0, |feeder| first + feeder as i64);
                let filter = input.filter.map_or(0, |filter| filter.0.into());
                let demand = Value::record(
                    self.demand,
                    [Value::symbol(input.concept), Value::int(part), Value::int(filter), Value::list([])],
                );
                Value::tuple([demand, Value::int(input.count.unwrap_or(1) as i64)])
            });
            let slots = [
                Value::int(part.task.0.into()),
                checker.signatures[part.task].task.map_or(Value::None, Value::symbol),
                Value::symbol(production.product),
                Value::int(if is_last { 0 } else { first + index as i64 }),
                Value::bool(is_offered && is_last),
                Value::list(demands),
            ];
            Value::record(self.method, slots)
        };
        parts.iter().enumerate().map(method).collect()
    }
}

/// The ability to produce a concept.
fn ability(concept: ShapeId, span: Span) -> Expr {
    Expr::constant(Value::symbol(concept), Type::TASK, span)
}

/// A binary search among cases in ascending order, one of which has that number.
fn dispatch(number: &Expr, cases: &[(FunctionId, Expr)], ty: &Type, span: Span) -> Expr {
    match cases {
        [] => {
            Expr::native(Native::Nothing, vec![Expr::text("there is no such task", span)], Type::NEVER, span)
        }
        [(_, only)] => only.clone().cast(ty.clone()),
        _ => {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let is_lower = number.clone().compare(Comparison::Less, Expr::int(upper[0].0.0.into(), span));
            Expr::branch(
                is_lower,
                dispatch(number, lower, ty, span),
                dispatch(number, upper, ty, span),
                ty.clone(),
            )
        }
    }
}
