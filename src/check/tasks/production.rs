//! Tasks that consume and produce resources, and summary tasks.

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::expressions::expr::pair_up;
use crate::check::scope::{Definition, Introduced};
use crate::ir::{Expr, Node};
use crate::library::Native;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Declaration, Name};
use crate::types::*;

/// The most resources of one input, and the most parts of a summary task with those of its own parts.
const MAX_COUNT: usize = 100_000;
const MAX_PARTS: usize = 1000;

/// What the task planner knows of a task.
#[derive(Clone)]
pub struct Production {
    pub product: ShapeId,
    pub inputs: Vec<Input>,
    pub means: Means,
}

#[derive(Clone)]
pub enum Means {
    /// The task's own body. Once it is checked, a function gives its cost and its duration.
    Body(Option<FunctionId>),
    Summary(Vec<(FunctionId, Span)>),
}

#[derive(Clone)]
pub struct Input {
    pub concept: ShapeId,
    /// `None` for one resource rather than a list.
    pub count: Option<usize>,
    pub filter: Option<FunctionId>,
}

/// One task of a summary, and for each of its inputs the earlier part that makes it, if one does.
pub struct Part {
    pub task: FunctionId,
    pub feeders: Vec<Option<usize>>,
}

impl Checker {
    /// Notes what the tasks among these functions consume and produce.
    pub(in crate::check) fn define_productions(&mut self, functions: &[FunctionId]) {
        for &task in functions {
            if let Some(declaration) = self.signatures[task].production.clone()
                && let Declaration::Function(function) = &*declaration
            {
                self.in_body(self.program.functions[task].owner, false, |this| {
                    this.production(task, function)
                });
            }
        }
    }

    /// Checks their `where`, `cost` and `takes`, which may read vars, and so come after those.
    pub(in crate::check) fn check_productions(&mut self, functions: &[FunctionId]) {
        for &task in functions {
            if let Some(declaration) = self.signatures[task].production.clone()
                && let Declaration::Function(ast::Function { production: Some(written), .. }) = &*declaration
                && !self.is_summary(task)
                && let Some(Production { product, mut inputs, .. }) = self.planning.productions.remove(&task)
            {
                let owner = self.program.functions[task].owner;
                let terms = self.in_body(owner, false, |this| this.task_terms(task, written, &mut inputs));
                self.planning
                    .productions
                    .insert(task, Production { product, inputs, means: Means::Body(Some(terms)) });
            }
        }
    }

    pub(in crate::check) fn is_summary(&self, task: FunctionId) -> bool {
        matches!(
            self.signatures[task].production.as_deref(),
            Some(Declaration::Function(ast::Function {
                implementation: ast::Implementation::Summary(_),
                ..
            }))
        )
    }

    fn production(&mut self, task: FunctionId, function: &ast::Function) {
        let (Some(written), Some(result)) = (&function.production, &function.result) else { return };
        let errors = self.diagnostics.len();
        let declared = self.program.functions[task].clone();
        self.require_planner(declared.span);
        let product = self.resource_concept(&declared.result, result.span);
        let mut inputs = Vec::new();
        for ((&local, count), slot) in
            declared.parameters.iter().zip(&written.counts).zip(&function.parameters)
        {
            let ty = self.program.locals[local].ty.clone();
            let concept =
                self.resource_concept(&if count.is_some() { ty.argument(0) } else { ty }, slot.ty.span);
            let count = count.as_ref().map(|count| self.input_count(count));
            inputs.extend(concept.map(|concept| Input { concept, count, filter: None }));
        }
        let means = match &function.implementation {
            ast::Implementation::Summary(parts) => self.summary(function, written, parts),
            _ => Means::Body(None),
        };
        let is_sound = self.diagnostics.len() == errors && inputs.len() == declared.parameters.len();
        if let Some(product) = product.filter(|_| is_sound) {
            self.planning.productions.insert(task, Production { product, inputs, means });
            self.planning.has_changed = true;
        }
    }

    pub(super) fn resource_concept(&mut self, ty: &Type, span: Span) -> Option<ShapeId> {
        match ty.head() {
            Head::Record(shape) if self.fits(ty, &Type::RESOURCE) => return Some(shape),
            Head::Error => {}
            _ => {
                let message = format!("a resource is a fact of a concept, but this is `{}`", self.show(ty));
                self.error(Code::NotResource, span, message)
                    .help("declare one, as in `concept Monitor { key serial: Int }`");
            }
        }
        None
    }

    fn input_count(&mut self, count: &ast::Expr) -> usize {
        let number = self.fixed_number(count, "the count of an input").unwrap_or(1);
        let fitting = usize::try_from(number).ok().filter(|number| (1..=MAX_COUNT).contains(number));
        if fitting.is_none() {
            self.error(Code::BadProduction, count.span, format!("a count is from 1 to {MAX_COUNT}"));
        }
        fitting.unwrap_or(1)
    }

    /// Makes the function for the cost and the duration, and gives the inputs their filters.
    fn task_terms(
        &mut self,
        task: FunctionId,
        written: &ast::Production,
        inputs: &mut [Input],
    ) -> FunctionId {
        let (span, parameters) =
            (self.program.functions[task].span, self.program.functions[task].parameters.clone());
        parameters.iter().for_each(|&local| self.bind(local, Introduced::Fixed));
        let used = |expr: &Expr| -> Vec<usize> {
            let free = Node::Expr(expr).free_locals();
            (0..parameters.len()).filter(|&index| free.contains(&parameters[index])).collect()
        };
        let mut filters = vec![None::<Expr>; parameters.len()];
        let mut steps = Vec::new();
        for test in &written.guard {
            let test = self.expect(test, &Type::BOOL, None);
            self.demand(Context::Condition, Node::Expr(&test));
            match used(&test)[..] {
                [] => {
                    let reason = Expr::text("the task's `where` does not hold", test.span);
                    let refusal = Expr::native(Native::Nothing, vec![reason], Type::NEVER, test.span);
                    steps.push(refusal.only_if(test.negated()));
                }
                [input] if written.counts[input].is_none() => {
                    filters[input] = filters[input].take().into_iter().chain([test]).reduce(Expr::and);
                }
                _ => {
                    self.error(
                        Code::BadProduction,
                        test.span,
                        "a test looks at one single resource, or at none",
                    )
                    .help("separate the tests with commas; for several of a sort, declare a child concept");
                }
            }
        }
        for ((input, filter), &local) in inputs.iter_mut().zip(filters).zip(&parameters) {
            input.filter = filter.map(|test| self.add_function("where", test.span, vec![local], test));
        }
        let mut terms = [None, None];
        for (term, value) in &written.terms {
            let value = self.expect(value, &[Type::INT, Type::DURATION][*term as usize], None);
            self.demand(Context::Condition, Node::Expr(&value));
            if !used(&value).is_empty() {
                self.error(Code::BadProduction, value.span, "this must be known before the inputs exist")
                    .help("`cost` and `takes` may read the agent's vars and facts, but not what the task consumes");
            }
            if let Some(earlier) = terms[*term as usize].replace(value) {
                self.error(Code::Duplicate, earlier.span, "this is given twice");
            }
        }
        let [cost, duration] = terms;
        let none = || Expr::constant(crate::value::Value::Duration(0), Type::DURATION, span);
        let terms = pair_up(vec![cost.unwrap_or(Expr::int(0, span)), duration.unwrap_or_else(none)], span);
        self.add_function("terms", span, Vec::new(), terms.after(steps))
    }

    fn summary(&mut self, function: &ast::Function, written: &ast::Production, parts: &[Name]) -> Means {
        let inputs = function.parameters.iter().map(|slot| slot.span);
        let terms = written.guard.iter().chain(written.terms.iter().map(|(_, value)| value));
        if let Some(span) = inputs.chain(terms.map(|term| term.span)).next() {
            self.error(Code::BadSummary, span, "a summary task consumes, costs and takes what its parts do")
                .help("move this to one of the parts");
        }
        let part = |name: &Name| match self.definition_of(name) {
            Some(Definition::Functions(found)) if self.signatures[found[0]].production.is_some() => {
                Some((found[0], name.span))
            }
            Some(_) => {
                let message = format!("`{}` is not a task that produces something", name.text);
                self.error(Code::BadSummary, name.span, message);
                None
            }
            None => {
                self.unknown_entity(name, "task");
                None
            }
        };
        Means::Summary(parts.iter().filter_map(part).collect())
    }

    /// The plain tasks of a summary, wired together. The last makes its product. `None` after an error.
    pub(super) fn parts_of(&mut self, summary: FunctionId) -> Option<Vec<Part>> {
        let mut parts = Vec::new();
        self.expand(summary, &mut Vec::new(), &mut parts).map(|()| parts)
    }

    /// Appends the parts of a task. `within` are the summaries that are being expanded.
    fn expand(
        &mut self,
        task: FunctionId,
        within: &mut Vec<FunctionId>,
        parts: &mut Vec<Part>,
    ) -> Option<()> {
        let Production { product, inputs, means } = self.planning.productions.get(&task)?.clone();
        let Means::Summary(written) = means else {
            parts.push(Part { task, feeders: vec![None; inputs.len()] });
            return Some(());
        };
        let (name, span) = (self.program.functions[task].name.clone(), self.program.functions[task].span);
        if within.contains(&task) {
            return self.bad_summary(span, format!("`{name}` is a part of itself"));
        }
        if parts.len() + within.len() > MAX_PARTS {
            return self.bad_summary(span, format!("a summary task has at most {MAX_PARTS} parts in all"));
        }
        within.push(task);
        let mut ends = Vec::new();
        for &(part, span) in &written {
            let part = self.current_version(part);
            self.expand(part, within, parts)?;
            ends.push((parts.len() - 1, self.planning.productions[&part].product, span));
        }
        within.pop();
        let (&(_, last, last_span), earlier) = ends.split_last()?;
        let schema = &self.program.schema;
        if !schema.descends(last, product) {
            let (last, product) = (&schema.shapes[last].name, &schema.shapes[product].name);
            let message = format!("`{name}` produces `{product}`, but its last part produces `{last}`");
            return self.bad_summary(last_span, message);
        }
        for &(feeder, made, span) in earlier {
            let takes = |part: &Part| {
                let inputs = self.planning.productions[&part.task].inputs.iter().zip(&part.feeders);
                inputs
                    .into_iter()
                    .position(|(input, fed)| fed.is_none() && schema.descends(made, input.concept))
            };
            let Some((consumer, input)) =
                (feeder + 1..parts.len()).find_map(|at| Some((at, takes(&parts[at])?)))
            else {
                let message = format!("no later part consumes this `{}`", schema.shapes[made].name);
                return self.bad_summary(span, message);
            };
            parts[consumer].feeders[input] = Some(feeder);
        }
        Some(())
    }

    fn bad_summary(&mut self, span: Span, message: String) -> Option<()> {
        self.error(Code::BadSummary, span, message);
        None
    }

    /// The task that has this one's name now, since a prompt may have replaced it.
    pub(super) fn current_version(&self, task: FunctionId) -> FunctionId {
        let function = &self.program.functions[task];
        let home = function.owner.map_or(&self.user, |kind| &self.members[kind].namespace);
        match home.definitions.get(&function.name) {
            Some((Definition::Functions(found), _)) => found[0],
            _ => task,
        }
    }
}
