//! Checks the statements and conditions typed at a prompt. Each input becomes a function of the
//! live program, which takes the variables of earlier inputs and gives back its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use crate::check::Checker;
use crate::check::effects::{Context, Demand};
use crate::check::knowledge::condition::Position;
use crate::check::protocols::conversation::holds_conversation;
use crate::check::scope::{Definition, Introduced};
use crate::ir::{Condition, Expr, ExprKind, Implementation, Node, Rule};
use crate::library::{Effects, Operation};
use crate::source::{Code, Diagnostic, Span, put_in_order};
use crate::syntax::ast::{self, Statement, StatementKind};
use crate::syntax::input::Parsed;
use crate::types::*;

/// The name of the function that an input becomes.
pub const INPUT: &str = "<input>";

/// What the checker remembers for the sake of a prompt.
#[derive(Clone, Default)]
pub struct Live {
    /// To be met again by a function that replaces another.
    pub demands: Vec<Demand>,
    /// Each with the places of the items of its condition.
    pub learnt: Vec<(Rule, Vec<Span>)>,
    /// Where each part of a condition starts and ends, and whether it is a negation.
    pub conjuncts: BTreeMap<(u32, Reverse<u32>), bool>,
    /// The type of each expression, while a derivation is wanted.
    pub types: Option<HashMap<Span, Type>>,
    /// Whether the agents must take the very steps that they take without a prompt.
    pub is_replay: bool,
}

impl Live {
    pub fn note_conjunct(&mut self, item: &ast::Expr) {
        self.conjuncts
            .insert((item.span.start, Reverse(item.span.end)), matches!(item.kind, ast::ExprKind::Not(_)));
        self.note_type(item.span, &Type::BOOL);
    }

    pub fn note_type(&mut self, span: Span, ty: &Type) {
        self.types.iter_mut().for_each(|types| drop(types.insert(span, ty.clone())));
    }
}

/// A `let` or a `var` that outlives its input.
#[derive(Clone, Copy)]
pub struct Variable {
    pub local: LocalId,
    pub is_mutable: bool,
}

pub struct Input {
    /// Gives a tuple: what the input shows, and then the values of `results`.
    pub function: FunctionId,
    pub parameters: Vec<LocalId>,
    pub results: Vec<Variable>,
    pub shows: Shows,
    pub effects: Effects,
}

#[derive(Clone)]
pub enum Shows {
    Value(Type),
    /// A list of tuples, which hold the values of these variables.
    Rows(Vec<(Rc<str>, Type)>),
}

/// The names that an agent can use.
#[derive(Default)]
pub struct Vocabulary {
    pub entities: BTreeSet<Rc<str>>,
    pub variables: BTreeSet<Rc<str>>,
    /// By the name of the concept, the action or the relation.
    pub slots: BTreeMap<Rc<str>, Vec<Rc<str>>>,
    /// What may follow a `.`.
    pub members: BTreeSet<Rc<str>>,
    pub recipes: BTreeSet<Rc<str>>,
}

pub type Checked<T> = Result<T, Vec<Diagnostic>>;

impl Checker {
    /// Comes before the program is added.
    pub fn go_live(&mut self) {
        (self.program.is_live, self.live) = (true, Some(Live::default()));
    }

    /// The same, for a prompt that only asks.
    pub fn go_live_for_replay(&mut self) {
        self.go_live();
        self.live().is_replay = true;
    }

    pub(super) fn live(&mut self) -> &mut Live {
        self.live.get_or_insert_default()
    }

    /// A lone expression that does not check as one may still be a condition, as `Edge(a, b)` is.
    pub fn add_input(&mut self, parsed: &Parsed, kind: KindId, variables: &[Variable]) -> Checked<Input> {
        let statements = match parsed {
            Parsed::Condition(items) => return self.attempt(kind, variables, |this| this.question(items)),
            Parsed::Statements(statements) => statements,
        };
        self.attempt(kind, variables, |this| this.script(statements)).or_else(|errors| {
            let [Statement { kind: StatementKind::Expr(only), .. }] = &statements[..] else {
                return Err(errors);
            };
            let mut has_variables = false;
            let asked = self.attempt(kind, variables, |this| {
                let floor = this.body.bindings.len();
                let input = this.question(std::slice::from_ref(only));
                has_variables = this.body.bindings.len() > floor;
                input
            });
            asked.map_err(|others| if has_variables { others } else { errors })
        })
    }

    /// Checks something as an agent of a kind. If it has errors, nothing that would be compiled is left of it.
    pub(in crate::check) fn attempt<T>(
        &mut self,
        kind: KindId,
        variables: &[Variable],
        check: impl FnOnce(&mut Self) -> T,
    ) -> Checked<T> {
        let (demands, counts) = (self.live().demands.len(), self.standing_counts());
        self.lost_names.clear();
        let checked = self.in_body(Some(kind), false, |this| {
            for &Variable { local, is_mutable } in variables {
                this.bind(local, if is_mutable { Introduced::Mutable } else { Introduced::Fixed });
            }
            check(this)
        });
        self.check_pending();
        // What runs only once holds no later function to anything.
        if self.standing_counts() == counts {
            self.live().demands.truncate(demands);
        }
        self.verdict(checked).inspect_err(|_| {
            self.live().demands.truncate(demands);
            self.drop_standing(counts);
        })
    }

    pub(in crate::check) fn verdict<T>(&mut self, checked: T) -> Checked<T> {
        self.diagnostics.retain(Diagnostic::is_error);
        put_in_order(&mut self.diagnostics);
        self.merge_unknown_names();
        if self.diagnostics.is_empty() { Ok(checked) } else { Err(std::mem::take(&mut self.diagnostics)) }
    }

    /// How many waits and interests there are. An input that adds one changes what agents watch.
    pub fn standing_counts(&self) -> [usize; 2] {
        [self.program.waits.values().len(), self.program.interests.values().len()]
    }

    pub fn drop_standing(&mut self, [waits, interests]: [usize; 2]) {
        self.program.waits.truncate(waits);
        self.program.interests.truncate(interests);
    }

    pub(super) fn declared_and_learnt(&self) -> impl Iterator<Item = &Rule> {
        self.program.rules.iter().chain(self.live.iter().flat_map(|live| &live.learnt).map(|(rule, _)| rule))
    }

    /// The places of the items of a rule's condition, if it was learnt.
    pub fn learnt_items(&self, rule: Span) -> Option<&[Span]> {
        self.live.as_ref()?.learnt.iter().find(|(learnt, _)| learnt.span == rule).map(|(_, items)| &items[..])
    }

    /// Drops a body that will not be compiled again.
    pub fn discard(&mut self, function: FunctionId) {
        self.program.functions[function].implementation = Implementation::Unchecked;
    }

    fn script(&mut self, statements: &[Statement]) -> Input {
        let (floor, mut steps) = (self.body.bindings.len(), Vec::new());
        let span = statements.iter().map(|statement| statement.span).reduce(Span::to).unwrap_or_default();
        let mut value = Expr::unit(span);
        for (index, statement) in statements.iter().enumerate() {
            match &statement.kind {
                StatementKind::Expr(expr) if index + 1 == statements.len() => value = self.infer(expr, None),
                StatementKind::Defer(_) => {
                    self.misplaced(statement.span, "a `defer` belongs in a recipe or a block")
                }
                _ => self.statement(statement, &mut steps),
            }
        }
        let kept = self.body.bindings.iter().enumerate().filter_map(|(at, binding)| {
            let is_mutable = binding.introduced == Introduced::Mutable;
            (at >= floor || is_mutable).then_some(Variable { local: binding.local, is_mutable })
        });
        let results = kept.collect();
        self.input(Shows::Value(value.ty.clone()), value, steps, results)
    }

    fn question(&mut self, items: &[ast::Expr]) -> Input {
        let condition = self.shown_condition(items);
        self.matches_of(condition, items[0].span.to(items[items.len() - 1].span))
    }

    /// A condition whose variables are all used, since they are shown.
    pub(super) fn shown_condition(&mut self, items: &[ast::Expr]) -> Condition {
        let condition = self.condition(items, Position::Branch);
        self.demand(Context::Condition, Node::Condition(&condition));
        for binding in self.body.bindings.iter_mut().filter(|it| it.introduced == Introduced::OnTrial) {
            binding.introduced = Introduced::Fixed;
        }
        condition
    }

    /// The rows of a condition or, if it names no variable, whether it holds.
    pub(super) fn matches_of(&mut self, condition: Condition, span: Span) -> Input {
        let named = self.named(condition.variables.iter().copied());
        if named.is_empty() {
            return self.input(Shows::Value(Type::BOOL), condition.exists(span), Vec::new(), Vec::new());
        }
        let locals = named.iter().map(|&local| &self.program.locals[local]);
        let shows = Shows::Rows(locals.map(|local| (local.name.clone(), local.ty.clone())).collect());
        let row = tuple(named.iter().map(|&local| self.read(local, span)).collect(), span);
        let rows = self.gather(condition, row, Vec::new(), span);
        self.input(shows, rows, Vec::new(), Vec::new())
    }

    pub(in crate::check) fn named(&self, locals: impl IntoIterator<Item = LocalId>) -> Vec<LocalId> {
        locals.into_iter().filter(|&local| &*self.program.locals[local].name != "_").collect()
    }

    pub(in crate::check) fn input(
        &mut self,
        shows: Shows,
        value: Expr,
        mut steps: Vec<Expr>,
        results: Vec<Variable>,
    ) -> Input {
        let span = value.span;
        let value = self.hold(value, &mut steps);
        if results.iter().any(|result| holds_conversation(&self.program.locals[result.local].ty)) {
            steps.push(Expr::perform(Operation::KeepOpened, Vec::new(), span));
        }
        let parts = std::iter::once(value).chain(results.iter().map(|result| self.read(result.local, span)));
        let body = tuple(parts.collect(), span).after(steps);
        let parameters = Node::Expr(&body).free_locals();
        let function = self.add_function(INPUT, span, parameters.clone(), body);
        self.check_pending();
        let effects = self.program.functions[function].effects.unwrap_or_default();
        Input { function, parameters, results, shows, effects }
    }

    /// An input that gives the construction which an expression is, or stands for.
    pub fn add_construction(
        &mut self,
        expr: &ast::Expr,
        kind: KindId,
        variables: &[Variable],
    ) -> Checked<Input> {
        let attempt = |this: &mut Self, is_quoted: bool| {
            this.attempt(kind, variables, |this| {
                let value =
                    if is_quoted { this.quote(expr, None, expr.span) } else { this.infer(expr, None) };
                this.demand(Context::Execution, Node::Expr(&value));
                if !value.ty.is_construction() && !matches!(value.ty.head(), Head::Rule | Head::Error) {
                    this.error(Code::Mismatch, expr.span, "this is not a construction");
                }
                this.input(Shows::Value(value.ty.clone()), value, Vec::new(), Vec::new())
            })
        };
        attempt(self, false).or_else(|_| attempt(self, true))
    }

    /// The type of an expression, which is not run.
    pub fn type_of(&mut self, expr: &ast::Expr, kind: KindId, variables: &[Variable]) -> Checked<String> {
        let counts = self.standing_counts();
        let ty = self.attempt(kind, variables, |this| this.infer(expr, None).ty)?;
        self.drop_standing(counts);
        Ok(match ty.head() {
            Head::Construction(order @ 1..) if ty.argument(0).head() != Head::Dynamic => {
                format!("{}, of order {order}", self.show(&ty))
            }
            _ => self.show(&ty),
        })
    }

    /// The tables that an input reads, if it shows rows.
    pub fn tables_asked(&self, input: &Input) -> BTreeSet<TableId> {
        let body =
            self.program.functions[input.function].body().filter(|_| matches!(input.shows, Shows::Rows(_)));
        body.map(|body| self.program.reads(Node::Expr(body))).unwrap_or_default()
    }

    /// The first line of each declaration of a name, without a function's body, and the comment above it.
    pub fn declarations_of(&mut self, name: &str, kind: KindId) -> Checked<Vec<String>> {
        let places = self.attempt(kind, &[], |this| {
            match this.home_of(name).and_then(|it| it.definitions.get(name)) {
                Some((Definition::Functions(overloads), _)) => {
                    overloads.iter().map(|&it| (this.program.functions[it].span, true)).collect()
                }
                Some((_, span)) => vec![(*span, false)],
                None => {
                    let file = this.sources.add("<input>", name, false);
                    let span = Span::new(file.base, file.base + name.len() as u32);
                    this.unknown_entity(&ast::Name { text: name.into(), span }, "declaration");
                    Vec::new()
                }
            }
        })?;
        let mut shown = Vec::new();
        for (span, is_function) in places {
            let file = self.sources.file(span);
            let lines: Vec<&str> =
                file.text.lines().take(file.position(span.start).0).map(str::trim).collect();
            let Some((line, above)) = lines.split_last() else { continue };
            let comment = above.iter().rposition(|line| !line.starts_with("--")).map_or(0, |at| at + 1);
            let line = line.split(['{', '=']).next().filter(|_| is_function).unwrap_or(line).trim_end();
            shown.extend(above[comment..].iter().chain([&line]).map(|line| line.to_string()));
        }
        Ok(shown)
    }

    pub fn vocabulary(&mut self, kind: KindId, variables: &[Variable]) -> Vocabulary {
        let mut words = Vocabulary::default();
        for namespace in [&self.members[kind].namespace, &self.user, &self.library] {
            let names = namespace.definitions.keys().chain(namespace.variants.keys());
            words.entities.extend(names.filter(|name| name.starts_with(char::is_uppercase)).cloned());
        }
        for members in self.members.values() {
            let triggered =
                members.namespace.definitions.iter().filter(|(_, it)| matches!(it.0, Definition::Triggered));
            words.recipes.extend(triggered.map(|(name, _)| name.clone()));
        }
        words.entities.extend(BUILT_IN.iter().map(|it| it.0).chain(["True", "False", "None"]).map(Rc::from));
        words.variables.extend(variables.iter().map(|it| self.program.locals[it.local].name.clone()));
        words.variables.extend(self.members[kind].vars.keys().cloned());
        for shape in self.program.schema.shapes.values().iter().filter(|shape| !shape.slots.is_empty()) {
            let slots: Vec<_> = shape.slots.iter().map(|slot| slot.name.clone()).collect();
            words.members.extend(slots.iter().filter(|_| !shape.is_relation()).cloned());
            words.slots.insert(shape.name.clone(), slots);
        }
        let sent = ["inform", "disconfirm", "request", "query", "cfp", "propose", "subscribe"];
        words.members.extend(sent.into_iter().map(Rc::from).chain(self.members[kind].vars.keys().cloned()));
        words
    }
}

pub fn tuple(items: Vec<Expr>, span: Span) -> Expr {
    ExprKind::Record(ShapeId::TUPLE, items).typed(Type::DYNAMIC, span)
}
