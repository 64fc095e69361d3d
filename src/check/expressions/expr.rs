//! Expressions: the dispatch over their forms, then names, literals, slots and closures.

use super::operator::is_int_literal;
use super::pattern::key_of;
use crate::check::effects::Context;
use crate::check::scope::{Definition, Introduced, Return, bare_name};
use crate::check::{Checker, Meaning};
use crate::ir::{Expr, ExprKind, Node};
use crate::library::{Native, Operation};
use crate::source::{Code, Span, enumerate};
use crate::syntax::SLICE;
use crate::syntax::ast::{self, Name};
use crate::types::*;
use crate::value::Value;

/// The most parts of one type. Without a bound, a few lines of pairs of pairs would hang inference.
const MAX_TYPE_SIZE: u32 = 10_000;

impl Checker {
    /// Checks an expression. `hint` is the type that its place would like, which it need not have.
    /// A hint of `Unit` means that the value is not used.
    pub(in crate::check) fn infer(&mut self, expr: &ast::Expr, hint: Option<&Type>) -> Expr {
        self.note_reading(expr, false);
        self.note_scope(expr.span, hint);
        let checked = self.infer_form(expr, hint);
        self.note_checked(expr, &checked);
        self.live.iter_mut().for_each(|live| live.note_type(expr.span, &checked.ty));
        if let Some(quoting) = &mut self.body.quoting {
            quoting.order = quoting.order.max(checked.ty.order());
            let is_adapted = matches!(
                (&expr.kind, checked.as_constant()),
                (ast::ExprKind::Int(_), Some(Value::Real(_)))
                    | (ast::ExprKind::Entity(_), Some(Value::Symbol(_)))
            );
            quoting
                .constants
                .extend(checked.as_constant().filter(|_| is_adapted).map(|value| (expr.span, value.clone())));
        }
        if !checked.ty.is_within(&mut { MAX_TYPE_SIZE }) {
            self.error(
                Code::TooLarge,
                expr.span,
                format!("the type of this has more than {MAX_TYPE_SIZE} parts"),
            );
            return Expr::error(expr.span);
        }
        checked
    }

    fn infer_form(&mut self, expr: &ast::Expr, hint: Option<&Type>) -> Expr {
        use crate::types::Type;
        use ast::ExprKind::{Type as Written, *};
        let span = expr.span;
        let wanted = hint.map(Type::required);
        let wanted = wanted.as_ref();
        let is_seed = || self.body.real_seeds.iter().any(|seed| seed.contains(span));
        match &expr.kind {
            Int(number) if wanted.is_some_and(|ty| ty.head() == Head::Real) || is_seed() => {
                Expr::constant(Value::real(*number as f64), Type::REAL, span)
            }
            Int(number) => Expr::int(*number, span),
            Real(number) => Expr::constant(Value::real(*number), Type::REAL, span),
            Duration(length) => Expr::constant(Value::Duration(*length as u64), Type::DURATION, span),
            Text(text) => Expr::text(text, span),
            Interpolation(parts) => {
                ExprKind::Interpolation(parts.iter().map(|part| self.infer(part, None)).collect())
                    .typed(Type::TEXT, span)
            }
            Variable(name) => self.variable(name),
            Entity(_) => self.entity(expr, wanted),
            SelfAgent => self.self_agent(span),
            Tuple(items) => self.tuple(items, hint, span),
            List(items) => self.list(items, wanted, span),
            Map(entries) => self.map(entries, wanted, span),
            Comprehension { key, item, condition } => {
                self.comprehension(key.as_deref(), item, condition, wanted, span)
            }
            Labelled(..) => {
                self.error(Code::Misplaced, span, "`name: …` belongs in arguments or in a condition")
                    .help("to ask whether there is such a fact, write `exists (x: Concept)`");
                Expr::error(span)
            }
            From(fact, sender) => self.fact_holds(fact, Some(sender), span),
            Slot(owner, name) => self.slot(expr, owner, name, wanted),
            Index(owner, index) => self.index(owner, index, span),
            Call(callee, arguments) => self.call(expr, callee, arguments, hint),
            Negate(operand) => self.negation(operand, wanted, span),
            Not(operand) if operand.is_conjunction() => {
                self.under_not(true, |this| this.holds(std::slice::from_ref(operand), span)).negated()
            }
            Not(operand) => {
                self.under_not(true, |this| this.expect(operand, &Type::BOOL, None)).negated().at(span)
            }
            Exists(operand) => self.holds(std::slice::from_ref(operand), span),
            Binary(operator, left, right) => self.binary(*operator, left, right, wanted, span),
            Range { low, high, inclusive } => Expr::native(
                Native::Range,
                self.int_range(low, high, *inclusive).into(),
                Type::list(Type::INT),
                span,
            ),
            Closure { parameters, result, body, .. } => {
                self.closure(parameters, result.as_deref(), body, wanted).at(span)
            }
            Trivialization(_)
            | Execution { .. }
            | Splice(_)
            | QuotedRule(_)
            | Written(_)
            | At { .. }
            | Suppose(..) => self.til_form(expr, hint),
            Block(block) => self.block(block, hint),
            If { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise.as_deref(), hint, span)
            }
            Match(subject, arms) => self.matching(subject, arms, hint, span),
            Receive(receive) => self.receiving(receive, hint, span),
            Propose(bid) => self.propose(bid, None, hint, span),
            Else(value, otherwise) => self.fallback(value, otherwise, hint, span),
            OnFailure(value, handler) => self.recovering(value, handler, hint, span),
            Within(value, limit) => {
                let value = self.infer(value, hint);
                self.within(value, limit)
            }
            Retry { attempt, times, backoff } => self.retry(attempt, times, backoff.as_deref(), hint),
            Atomic(block) => self.atomic(block, hint, span),
            Plan { goal, deadline } => self.plan(goal, deadline.as_deref(), span),
            Start(call) => self.start(call, span),
            Await(handle) => self.awaiting(handle, span),
            Spawn { agent, group } => self.spawn(agent, group.as_deref(), span),
            Return(value) => self.returning(value.as_deref(), span),
            Break | Continue => self.jump(matches!(expr.kind, Break), span),
            Refuse(reason) => {
                Expr::native(Native::Refuse, vec![self.expect(reason, &Type::TEXT, None)], Type::NEVER, span)
            }
            Fail(reason) => self.failing(reason, span),
            Exit(status) => {
                let status = status
                    .as_ref()
                    .map_or(Expr::int(0, span), |status| self.expect(status, &Type::INT, None));
                Expr::operation(Operation::Exit, vec![status], Type::NEVER, span)
            }
            Error => Expr::error(span),
        }
    }

    pub(in crate::check) fn variable(&mut self, name: &Name) -> Expr {
        if let Some(at) = self.binding(&name.text) {
            let binding = &mut self.body.bindings[at];
            if binding.introduced == Introduced::OnTrial {
                binding.introduced = Introduced::Fixed;
            }
            let (local, is_present) =
                (binding.local, binding.introduced == Introduced::Present && !self.body.is_quoted);
            self.body.strays.remove(&local);
            self.note(name, Meaning::Local(local));
            let value = self.read(local, name.span);
            return if is_present { value.cast(self.program.locals[local].ty.required()) } else { value };
        }
        match (self.agent_var(&name.text), &*name.text) {
            (Some(var), _) => self.named_var(var, name, name.span),
            (_, "w") => ExprKind::SelfAgent.typed(Type::AGENT, name.span).cast(Type::WORLD),
            (_, "t") => Expr::operation(Operation::StepTime, Vec::new(), Type::TIME, name.span),
            (_, "_") => {
                self.error(Code::Misplaced, name.span, "`_` stands only in patterns and conditions");
                Expr::error(name.span)
            }
            _ => self
                .embedded(name)
                .or_else(|| self.free_variable(name))
                .unwrap_or_else(|| self.unknown_variable(name)),
        }
    }

    fn named_var(&mut self, var: VarId, name: &Name, span: Span) -> Expr {
        self.note(name, Meaning::Var(var));
        self.read_var(var, span)
    }

    /// A capitalised name on its own.
    pub(in crate::check) fn entity(&mut self, expr: &ast::Expr, hint: Option<&Type>) -> Expr {
        let Some(name) = expr.entity() else { return Expr::error(expr.span) };
        let span = expr.span;
        if let Some(task) = hint.filter(|ty| ty.head() == Head::Task).and_then(|_| self.task_named(name)) {
            self.note(name, Meaning::Shape(task));
            return Expr::constant(Value::symbol(task), Type::TASK, span);
        }
        if let Some(variant) = self.variant(expr, hint) {
            return self.bare_constructor(expr, variant, hint);
        }
        match (self.definition_of(name), bare_name(&name.text)) {
            (Some(Definition::Const(id)), _) => self.constant(id, span),
            (Some(Definition::Functions(functions)), _) => {
                self.function_value(expr, self.program.functions[functions[0]].parameters.len(), hint)
            }
            (Some(Definition::Shape(shape)), _) => match self.program.schema.shapes[shape].kind {
                ShapeKind::Individual => Expr::constant(Value::symbol(shape), Type::INDIV, span),
                ShapeKind::Relation => self.relation_value(expr, shape, hint),
                ShapeKind::Concept if hint.is_some_and(|ty| ty.extension().is_some()) => {
                    self.relation_value(expr, shape, hint)
                }
                _ => self.record(shape, &[], span, None),
            },
            (Some(Definition::Kind(kind)), _) => match self.members[kind].single {
                Some(agent) => Expr::constant(Value::agent(agent), Type::Base(Head::Kind(kind)), span),
                None if self.members[kind].is_founder => self.name_founder(kind, span),
                None => {
                    self.not_a_value(name, "a kind of agent; name one by its key, or keep what `spawn` gives")
                }
            },
            (Some(Definition::Protocol(_)), _) => {
                self.not_a_value(name, "a protocol; a move opens it, as in `Name.cfp(agent, x)`")
            }
            (Some(Definition::Process(_)), _) => {
                self.not_a_value(name, "a process; bind a task to it, and call that")
            }
            (Some(Definition::Triggered), _) => {
                self.not_a_value(name, "a recipe that only its trigger starts")
            }
            (None, "True" | "False") => Expr::bool(&*name.text == "True", span),
            (None, "None") => Expr::none(span),
            (None, text) if ast::Operator::from_spelling(text).is_some() => {
                self.function_value(expr, 2, hint)
            }
            (_, text) if self.type_head(text).is_some() => self.not_a_value(name, "a type, not a value"),
            _ => self.unknown_member(name, hint),
        }
    }

    fn task_named(&self, name: &Name) -> Option<ShapeId> {
        self.tasks.get(&name.text).copied().or(self.shape_named(name).filter(|&shape| {
            self.answer_of(shape).is_some() || self.fits(&Type::record(shape), &Type::RESOURCE)
        }))
    }

    fn not_a_value(&mut self, name: &Name, what: &str) -> Expr {
        self.error(Code::Mismatch, name.span, format!("`{}` is {what}", name.text));
        Expr::error(name.span)
    }

    /// An unknown name, with the variants of the enum that was expected, if one was.
    fn unknown_member(&mut self, name: &Name, hint: Option<&Type>) -> Expr {
        let errors = self.diagnostics.len();
        let unknown = self.unknown_entity(name, "name");
        if let Some(Head::Enum(id)) = hint.map(Type::head).filter(|_| self.diagnostics.len() > errors) {
            let Enum { name, span, variants, .. } = self.program.schema.enums[id].clone();
            let variants = enumerate(
                variants.iter().map(|&variant| format!("`{}`", self.program.schema.shapes[variant].name)),
                "or",
            );
            self.declared_at(span, &format!("a `{name}` is {variants}"));
        }
        unknown
    }

    fn tuple(&mut self, items: &[ast::Expr], hint: Option<&Type>, span: Span) -> Expr {
        match items {
            [] => Expr::unit(span),
            [only] => self.infer(only, hint),
            _ => {
                let hint = hint.map(Type::required).filter(|ty| ty.head() == Head::Tuple);
                let part =
                    |(index, item)| self.infer(item, hint.as_ref().and_then(|ty| ty.arguments().get(index)));
                let items: Vec<Expr> = items.iter().enumerate().map(part).collect();
                pair_up(items, span)
            }
        }
    }

    /// Checks expressions that must share a type, and gives that type.
    pub(super) fn alike<'a>(
        &mut self,
        items: impl IntoIterator<Item = &'a ast::Expr>,
        hint: Option<Type>,
    ) -> (Vec<Expr>, Type) {
        let (mut checked, mut ty) = (Vec::new(), Type::NEVER);
        let hint = hint.filter(|hint| !matches!(hint.head(), Head::Unknown | Head::Unit));
        let written: Vec<&ast::Expr> = items.into_iter().collect();
        for item in &written {
            let so_far = Some(&ty).filter(|ty| !matches!(ty.head(), Head::Never | Head::Unit));
            let item = self.infer(item, hint.as_ref().or(so_far));
            let earlier = &written[..checked.len()];
            if (ty.head(), item.ty.head()) == (Head::Int, Head::Real)
                && earlier.iter().all(|it| is_int_literal(it))
            {
                (checked, ty) = self.alike(earlier.to_vec(), Some(Type::REAL));
            }
            ty = self.join(&ty, &item, hint.as_ref());
            checked.push(item);
        }
        let ty = if checked.is_empty() { hint.unwrap_or_else(Type::unknown) } else { ty };
        (checked, ty)
    }

    pub(in crate::check) fn list(&mut self, items: &[ast::Expr], hint: Option<&Type>, span: Span) -> Expr {
        let (items, item) = self.alike(items, part_of(hint, &[Head::List, Head::Set], 0));
        ExprKind::List(items).typed(Type::list(item), span)
    }

    fn map(&mut self, entries: &[(ast::Expr, ast::Expr)], hint: Option<&Type>, span: Span) -> Expr {
        let (keys, key) = self.alike(entries.iter().map(|entry| &entry.0), part_of(hint, &[Head::Map], 0));
        let (items, item) = self.alike(entries.iter().map(|entry| &entry.1), part_of(hint, &[Head::Map], 1));
        let pairs = keys.into_iter().zip(items).map(|(key, item)| pair_up(vec![key, item], span)).collect();
        let pairs = ExprKind::List(pairs).typed(Type::list(Type::unknown()), span);
        Expr::native(Native::ToMap, vec![pairs], Type::apply(Head::Map, [key, item]), span)
    }

    fn comprehension(
        &mut self,
        key: Option<&ast::Expr>,
        item: &ast::Expr,
        condition: &[ast::Expr],
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let mut steps = Vec::new();
        let (condition, item) = self.scoped(|this| {
            let condition = this.loop_condition(condition, &mut steps);
            let mut part = |expr, head, index| this.alike([expr], part_of(hint, &[head], index)).0.remove(0);
            match key {
                Some(key) => {
                    (condition, pair_up(vec![part(key, Head::Map, 0), part(item, Head::Map, 1)], span))
                }
                None => (condition, part(item, Head::List, 0)),
            }
        });
        let parts = item.ty.arguments().to_vec();
        let list = self.gather(condition, item, steps, span);
        if key.is_some() {
            Expr::native(Native::ToMap, vec![list], Type::apply(Head::Map, parts), span)
        } else {
            list
        }
    }

    /// The list of `item` for each match, after `steps`.
    pub(in crate::check) fn gather(
        &mut self,
        condition: crate::ir::Condition,
        item: Expr,
        mut steps: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let ty = Type::list(item.ty.clone());
        let gathered = self.temporary(ty.clone(), span);
        let longer = Expr::native(Native::Append, vec![self.read(gathered, span), item], ty.clone(), span);
        let step = longer.wrap(Type::UNIT, |longer| ExprKind::SetLocal(gathered, longer));
        steps.extend([ExprKind::List(Vec::new()).typed(ty, span).bind(gathered), condition.each(step)]);
        self.read(gathered, span).after(steps)
    }

    fn slot(&mut self, whole: &ast::Expr, owner: &ast::Expr, name: &Name, hint: Option<&Type>) -> Expr {
        if let ast::ExprKind::SelfAgent = owner.kind {
            return match self.agent_var(&name.text) {
                Some(var) => self.named_var(var, name, whole.span),
                None => self.unknown_variable(name),
            };
        }
        if self.is_constructor(whole) {
            return self
                .variant(whole, hint)
                .map_or(Expr::error(whole.span), |variant| self.bare_constructor(whole, variant, hint));
        }
        let (errors, is_built) = (self.diagnostics.len(), self.concept_pattern(owner).is_some());
        let owner = self.infer(owner, None);
        if is_built {
            self.help_since(errors, "this builds a record; a stored one is found by a condition, as in `if x: Concept, x.slot = 1 { … }`");
        }
        self.slot_of(owner, name).at(whole.span)
    }

    /// The slots that `.` reads from a value of a type, and where they are declared.
    pub(in crate::check) fn declared_slots(&self, ty: &Type) -> Option<(Vec<Slot>, Span)> {
        let schema = &self.program.schema;
        match ty.head() {
            Head::Record(shape) => Some((schema.shapes[shape].slots.clone(), schema.shapes[shape].span)),
            Head::Kind(kind) if kind != KindId::MAIN => {
                let kind = &schema.kinds[kind];
                Some((kind.keys().cloned().collect(), kind.span))
            }
            Head::Enum(id) if schema.enums[id].variants.len() == 1 => {
                let Shape { mut slots, span, .. } = schema.shapes[schema.enums[id].variants[0]].clone();
                slots.iter_mut().for_each(|slot| slot.ty = slot.ty.substitute(ty.arguments()));
                Some((slots, span))
            }
            _ => None,
        }
    }

    pub(in crate::check) fn slot_of(&mut self, owner: Expr, name: &Name) -> Expr {
        self.note_subject(name, &owner.ty);
        let (slots, declared) = match (self.declared_slots(&owner.ty), owner.ty.head()) {
            (Some(declared), _) => declared,
            (_, Head::Conversation(..) | Head::Bid) => return self.conversation_slot(owner, name),
            (_, Head::Failure) => return self.failure_slot(owner, name),
            (_, Head::List | Head::Set | Head::Map | Head::Text) => {
                let (message, help) = (
                    format!("`{}` has no slot `{}`", self.show(&owner.ty), name.text),
                    self.function_help(name),
                );
                self.error(Code::UnknownSlot, name.span, message).help(help);
                return Expr::error(name.span);
            }
            _ => {
                let errors = self.diagnostics.len();
                let error = self.unsuitable(&owner, &format!("something with a slot `{}`", name.text));
                if owner.ty.is_agent() {
                    self.help_since(
                        errors,
                        "a key is read from a known kind of agent: `from (car: Car)` or `match` tells which",
                    );
                }
                return error;
            }
        };
        match self.slot_named(&slots, name) {
            Some(index) if owner.ty.is_agent() => key_of(owner, &slots, index),
            Some(index) => owner.slot(index, slots[index].ty.clone()),
            None if owner.ty.is_agent() => {
                self.error(
                    Code::UnknownSlot,
                    name.span,
                    format!("`{}` has no key `{}`", self.show(&owner.ty), name.text),
                )
                .help("of another agent only the key is visible; ask for the rest with a `request`");
                Expr::error(name.span)
            }
            None => {
                self.unknown_slot(&self.show(&owner.ty), name, &slots, declared);
                Expr::error(name.span)
            }
        }
    }

    fn failure_slot(&mut self, failure: Expr, name: &Name) -> Expr {
        let span = name.span;
        match (&*name.text, self.library.definitions.get("FailureKind")) {
            ("kind", Some(&(Definition::Enum(id), _))) => {
                let ty = Type::Base(Head::Enum(id));
                let first = Expr::constant(
                    Value::symbol(self.program.schema.enums[id].variants[0]),
                    ty.clone(),
                    span,
                );
                Expr::native(Native::KindOf, vec![failure, first], ty, span)
            }
            ("reason", _) => Expr::native(Native::ReasonOf, vec![failure], Type::TEXT, span),
            ("cause", _) => Expr::native(Native::CauseOf, vec![failure], Type::FAILURE.optional(), span),
            ("place", _) => Expr::operation(Operation::PlaceOf, vec![failure], Type::TEXT, span),
            _ => {
                self.error(Code::UnknownSlot, span, format!("a failure has no slot `{}`", name.text))
                    .help("its slots are `kind`, `reason`, `place` and `cause`");
                Expr::error(span)
            }
        }
    }

    fn index(&mut self, owner: &ast::Expr, index: &ast::Expr, span: Span) -> Expr {
        let owner = self.infer(owner, None);
        if let (Head::Tuple, &ast::ExprKind::Int(position)) = (owner.ty.head(), &index.kind) {
            let Some(ty) = owner.ty.arguments().get(position as usize).cloned() else {
                self.error(
                    Code::UnknownSlot,
                    index.span,
                    format!("`{}` has no item {position}", self.show(&owner.ty)),
                )
                .help("items count from 0");
                return Expr::error(span);
            };
            return owner.slot(position as usize, ty).at(span);
        }
        let help = match (owner.ty.head(), &index.kind) {
            (Head::List | Head::Text, ast::ExprKind::Range { .. }) => Some(("a range is no index", SLICE)),
            (Head::List, ast::ExprKind::Negate(_)) if is_int_literal(index) => {
                Some(("an index is never negative", "items count from 0, and `Last(xs)` gives the last"))
            }
            _ => None,
        };
        if let Some((message, help)) = help {
            self.error(Code::Mismatch, index.span, message).help(help);
            return Expr::error(span);
        }
        let (key, item) = self.key_and_item(&owner);
        Expr::native(Native::Item, vec![owner, self.expect(index, &key, None)], item, span)
    }

    pub(super) fn key_and_item(&mut self, collection: &Expr) -> (Type, Type) {
        match collection.ty.head() {
            Head::List => (Type::INT, collection.ty.argument(0)),
            Head::Map => (collection.ty.argument(0), collection.ty.argument(1)),
            _ => (Type::ERROR, self.unsuitable(collection, "a list or a map").ty),
        }
    }

    pub(in crate::check) fn closure(
        &mut self,
        parameters: &[(Name, Option<ast::Type>)],
        result: Option<&ast::Type>,
        body: &ast::Expr,
        hint: Option<&Type>,
    ) -> Expr {
        let wanted =
            hint.filter(|ty| ty.head() == Head::Function && ty.arguments().len() == parameters.len() + 1);
        let hint_is_error =
            hint.is_some_and(|ty| ty.is_error() || ty.head() == Head::Function && wanted.is_none());
        self.report_duplicates(parameters.iter().map(|(name, _)| name));
        self.enclosed(self.body.bindings.len(), |this| {
            let (mut locals, mut types) = (Vec::new(), Vec::new());
            for (index, (name, written)) in parameters.iter().enumerate() {
                types.push(match (written, wanted, &*name.text) {
                    (Some(written), ..) => this.resolve_type(written),
                    (_, Some(wanted), _) => wanted.argument(index + 1),
                    _ if hint_is_error => Type::ERROR,
                    (.., "w") if parameters.len() == 1 => Type::WORLD,
                    (.., "t") if parameters.len() == 1 => Type::TIME,
                    _ => Type::unknown(),
                });
                locals.push(this.introduce(name, types[index].clone(), Introduced::Fixed));
            }
            let result = result
                .map(|ty| this.resolve_type(ty))
                .or(wanted.map(|ty| ty.argument(0)))
                .unwrap_or_else(Type::unknown);
            let label = this.label();
            this.body.flow.returns = Some(Return { label, ty: result.clone(), origin: None });
            let body = this.expect(body, &result, None).labelled(label, result.clone());
            this.demand(Context::Closure, Node::Expr(&body));
            body.wrap(Type::function(result, types), |body| ExprKind::Closure {
                parameters: locals,
                body,
                detached: false,
            })
        })
    }
}

pub fn pair_up(items: Vec<Expr>, span: Span) -> Expr {
    let ty = Type::apply(Head::Tuple, items.iter().map(|item| item.ty.clone()));
    ExprKind::Record(ShapeId::TUPLE, items).typed(ty, span)
}

/// An argument of the hinted type, if that has one of the heads.
fn part_of(hint: Option<&Type>, heads: &[Head], index: usize) -> Option<Type> {
    hint.filter(|ty| heads.contains(&ty.head())).map(|ty| ty.argument(index))
}
