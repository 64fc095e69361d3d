//! Patterns. Each becomes a list of tests and bindings, which are goals of a condition too.

use super::exhaustive::{Case, Cover};
use crate::check::Checker;
use crate::check::scope::{Definition, Introduced, bare_name};
use crate::ir::{Comparison, Expr, ExprKind, Goal};
use crate::library::{Native, Operation};
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Operator};
use crate::types::*;

/// The most items that one `Cons` names. Each is one more level of the pattern.
const MAX_LEADING: usize = 32;

/// What a pattern does with a name that already has a meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    /// Introduces it anew, as `match` and `let` do.
    Shadow,
    /// Compares with it, as conditions do.
    Compare,
}

impl Checker {
    /// `subject` is read once for each goal, so it must be cheap and have no effect.
    pub(in crate::check) fn pattern(
        &mut self,
        pattern: &ast::Expr,
        subject: Expr,
        names: Names,
        goals: &mut Vec<Goal>,
    ) -> Cover {
        let subject = subject.at(pattern.span);
        match &pattern.kind {
            _ if pattern.is_wildcard() => Cover::Any,
            ast::ExprKind::Variable(name) if names == Names::Shadow || self.is_new(name) => {
                self.name_part(name, subject.ty.clone(), subject, goals);
                Cover::Any
            }
            ast::ExprKind::Tuple(items) if items.len() == 1 => self.pattern(&items[0], subject, names, goals),
            ast::ExprKind::Binary(Operator::Or, left, right) => {
                self.either([left, right], subject, names, goals)
            }
            _ if subject.ty.head() != Head::Optional => self.required_pattern(pattern, subject, names, goals),
            _ if pattern
                .entity()
                .is_some_and(|name| &*name.text == "None" && !self.is_constructor(pattern)) =>
            {
                goals.push(Goal::Test(subject.compare(Comparison::Equal, Expr::none(pattern.span))));
                Cover::Case(Case::None, Vec::new())
            }
            ast::ExprKind::Variable(_) => self.equal_to(pattern, subject, goals),
            _ => {
                goals.push(Goal::Test(
                    subject.clone().compare(Comparison::NotEqual, Expr::none(pattern.span)),
                ));
                let present = subject.clone().cast(subject.ty.required());
                Cover::Case(Case::Present, vec![self.required_pattern(pattern, present, names, goals)])
            }
        }
    }

    fn name_part(&mut self, name: &ast::Name, ty: Type, part: Expr, goals: &mut Vec<Goal>) {
        let earlier = self.binding(&name.text).map(|at| self.body.bindings[at].local);
        let is_own = |&local: &LocalId| {
            goals.iter().any(|goal| matches!(goal, Goal::Bind(bound, _) if *bound == local))
        };
        if let Some(first) = earlier.filter(is_own).map(|local| self.program.locals[local].span) {
            self.error(Code::Duplicate, name.span, format!("this pattern names `{}` twice", name.text))
                .label(first, "first named here")
                .help("give each part its own name; a guard can compare them");
        }
        goals.push(Goal::Bind(self.introduce(name, ty, Introduced::Fixed), part));
    }

    fn required_pattern(
        &mut self,
        pattern: &ast::Expr,
        subject: Expr,
        names: Names,
        goals: &mut Vec<Goal>,
    ) -> Cover {
        let span = pattern.span;
        match &pattern.kind {
            ast::ExprKind::Labelled(name, ty) => {
                let ty = self.expr_as_type(ty);
                let (narrowed, cover) = self.narrow(subject, &ty, goals);
                self.name_part(name, ty, narrowed, goals);
                cover
            }
            ast::ExprKind::Tuple(items) if !items.is_empty() => {
                let parts: Vec<Type> = items.iter().map(|_| Type::unknown()).collect();
                self.expect_subject(&subject, &Type::apply(Head::Tuple, parts.clone()));
                let part =
                    |(index, (item, ty))| self.pattern(item, subject.clone().slot(index, ty), names, goals);
                Cover::Case(Case::Only, items.iter().zip(parts).enumerate().map(part).collect())
            }
            ast::ExprKind::List(items) => {
                let ty = self.expect_list(&subject);
                goals.push(Goal::Test(
                    count(&subject).compare(Comparison::Equal, Expr::int(items.len() as i64, span)),
                ));
                let item = |index| {
                    Expr::native(
                        Native::Item,
                        vec![subject.clone(), Expr::int(index, span)],
                        ty.clone(),
                        span,
                    )
                };
                let covers: Vec<_> = items
                    .iter()
                    .zip(0..)
                    .map(|(pattern, index)| self.pattern(pattern, item(index), names, goals))
                    .collect();
                covers.into_iter().rfold(Cover::Case(Case::Empty, Vec::new()), |rest, first| {
                    Cover::Case(Case::Cons, vec![first, rest])
                })
            }
            ast::ExprKind::Trivialization(inner) if !inner.is_self_constructing() => {
                self.note_construction(inner, &Default::default(), pattern.span);
                self.quote_pattern(inner, subject, names, goals)
            }
            ast::ExprKind::Range { .. } => {
                goals.push(Goal::Test(self.membership(subject, pattern)));
                Cover::Part
            }
            ast::ExprKind::Call(callee, arguments) if self.is_constructor(callee) => {
                self.constructed(callee, Some(arguments), subject, names, goals)
            }
            _ if self.is_constructor(pattern) => self.constructed(pattern, None, subject, names, goals),
            _ => {
                self.refuse_silent_capture_in(pattern, &subject);
                self.equal_to(pattern, subject, goals)
            }
        }
    }

    /// After `from`, a name can only mean the agent's own value; as a slot's pattern it is ambiguous.
    fn refuse_silent_capture_in(&mut self, pattern: &ast::Expr, subject: &Expr) {
        if matches!(subject.kind, ExprKind::Slot(..)) {
            self.refuse_silent_capture(pattern);
        }
    }

    fn equal_to(&mut self, pattern: &ast::Expr, subject: Expr, goals: &mut Vec<Goal>) -> Cover {
        let value = self.infer(pattern, Some(&subject.ty));
        let cover = match (value.ty.head(), value.as_constant()) {
            (Head::Bool, Some(truth)) => Cover::Case(Case::Bool(truth.word() != 0), Vec::new()),
            (Head::Error | Head::Unit, _) => Cover::Any,
            _ => Cover::Part,
        };
        if value.ty.is_error() {
            self.excuse_pattern(pattern);
        }
        goals.push(Goal::Test(self.comparison(Comparison::Equal, subject, value, pattern.span)));
        cover
    }

    /// Introduces the variables of a pattern that made no sense, so that their uses are no errors.
    fn excuse_pattern(&mut self, pattern: &ast::Expr) {
        match &pattern.kind {
            ast::ExprKind::Variable(name) if self.is_new(name) => {
                self.introduce(name, Type::ERROR, Introduced::Fixed);
            }
            ast::ExprKind::Call(_, items) | ast::ExprKind::Tuple(items) => {
                items.iter().for_each(|item| self.excuse_pattern(item))
            }
            ast::ExprKind::Labelled(_, value) => self.excuse_pattern(value),
            _ => {}
        }
    }

    fn either(
        &mut self,
        sides: [&ast::Expr; 2],
        subject: Expr,
        names: Names,
        goals: &mut Vec<Goal>,
    ) -> Cover {
        let mut covers = Vec::new();
        let [left, right] = sides.map(|side| {
            let mut own = Vec::new();
            covers.push(self.pattern(side, subject.clone(), names, &mut own));
            own.into_iter().fold(Expr::bool(true, side.span), |all, goal| match goal {
                Goal::Test(test) => all.and(test),
                _ => {
                    self.error(
                        Code::Misplaced,
                        side.span,
                        "patterns joined by `or` cannot introduce variables",
                    );
                    all
                }
            })
        });
        goals.push(Goal::Test(left.or(right)));
        Cover::Either(covers)
    }

    /// Whether this names something that a pattern can take apart or test for.
    pub(in crate::check) fn is_constructor(&self, callee: &ast::Expr) -> bool {
        if let ast::ExprKind::Slot(owner, _) = &callee.kind {
            return owner
                .entity()
                .is_some_and(|name| matches!(self.definition_of(name), Some(Definition::Enum(_))));
        }
        callee.entity().is_some_and(|name| {
            &*name.text == "Cons"
                || self.namespaces().any(|namespace| namespace.variants.contains_key(bare_name(&name.text)))
                || matches!(
                    self.type_head(&name.text),
                    Some((Head::Record(_) | Head::Kind(_) | Head::Role(_), _))
                )
        })
    }

    fn constructed(
        &mut self,
        callee: &ast::Expr,
        arguments: Option<&[ast::Expr]>,
        subject: Expr,
        names: Names,
        goals: &mut Vec<Goal>,
    ) -> Cover {
        let span = subject.span;
        if let Some(variant) = self.variant(callee, Some(&subject.ty)) {
            self.note_variant(callee, variant);
            let ty = self.enum_type(variant);
            self.expect_subject(&subject, &ty);
            let test = match self.program.schema.shapes[variant].slots.is_empty() {
                true => {
                    subject.clone().compare(Comparison::Equal, self.record(variant, &[], span, Some(&ty)))
                }
                false => subject.clone().wrap(Type::BOOL, |subject| ExprKind::HasShape(subject, variant)),
            };
            goals.push(Goal::Test(test));
            return Cover::Case(
                Case::Variant(variant),
                self.slot_patterns(variant, arguments, subject.cast(ty), names, goals),
            );
        }
        let head = callee
            .entity()
            .inspect(|name| self.note_lookup(name))
            .and_then(|name| self.type_head(&name.text));
        match (head.map(|(head, _)| head), arguments) {
            (Some(Head::Record(shape)), _) if subject.ty.head() != Head::Task => {
                let (record, cover) = self.narrow(subject, &Type::record(shape), goals);
                let slots = self.slot_patterns(shape, arguments, record, names, goals);
                if matches!(cover, Cover::Any) { Cover::Case(Case::Only, slots) } else { Cover::Part }
            }
            (Some(head @ Head::Kind(kind)), Some(arguments)) => {
                let (agent, _) = self.narrow(subject, &Type::Base(head), goals);
                let keys: Vec<Slot> = self.program.schema.kinds[kind].keys().cloned().collect();
                let written = self.arrange(&keys, arguments, callee, span, false);
                for (index, pattern) in
                    written.into_iter().enumerate().filter_map(|(index, it)| Some((index, it?)))
                {
                    self.pattern(pattern, key_of(agent.clone(), &keys, index), names, goals);
                }
                Cover::Part
            }
            (Some(head @ (Head::Kind(_) | Head::Role(_))), None) => {
                self.narrow(subject, &Type::Base(head), goals).1
            }
            (None, Some(parts)) if parts.len() > MAX_LEADING + 1 => {
                self.error(Code::TooLarge, span, format!("a `Cons` names at most {MAX_LEADING} items"));
                parts.iter().for_each(|part| self.excuse_pattern(part));
                Cover::Any
            }
            (None, Some([first, more @ ..])) if !more.is_empty() => {
                // `Cons(a, b, rest)` is `Cons(a, Cons(b, rest))`.
                let nested =
                    ast::Expr { kind: ast::ExprKind::Call(callee.clone().into(), more.to_vec()), span };
                let rest = if let [rest] = more { rest } else { &nested };
                let item = self.expect_list(&subject);
                goals.push(Goal::Test(count(&subject).compare(Comparison::Greater, Expr::int(0, span))));
                let part = |native, ty| Expr::native(native, vec![subject.clone()], ty, span);
                let parts =
                    [(first, part(Native::Head, item)), (rest, part(Native::Tail, subject.ty.clone()))];
                Cover::Case(
                    Case::Cons,
                    parts
                        .into_iter()
                        .map(|(pattern, part)| self.pattern(pattern, part, names, goals))
                        .collect(),
                )
            }
            _ => self.equal_to(callee, subject, goals),
        }
    }

    fn slot_patterns(
        &mut self,
        shape: ShapeId,
        arguments: Option<&[ast::Expr]>,
        record: Expr,
        names: Names,
        goals: &mut Vec<Goal>,
    ) -> Vec<Cover> {
        let slots = self.program.schema.shapes[shape].slots.clone();
        let written = arguments.map_or(vec![None; slots.len()], |arguments| {
            self.arrange_patterns(shape, arguments, record.span)
        });
        let mut slot = |(index, pattern): (usize, Option<&ast::Expr>)| {
            let value = record.clone().slot(index, slots[index].ty.substitute(record.ty.arguments()));
            pattern.map_or(Cover::Any, |pattern| self.pattern(pattern, value, names, goals))
        };
        let covers = written.into_iter().enumerate().map(&mut slot).collect();
        arguments.into_iter().flatten().for_each(|argument| self.excuse_pattern(argument));
        covers
    }

    /// Tests for a type, unless the subject always has it.
    pub(in crate::check) fn narrow(
        &mut self,
        subject: Expr,
        ty: &Type,
        goals: &mut Vec<Goal>,
    ) -> (Expr, Cover) {
        if self.fits(&subject.ty, ty) {
            return (
                if subject.ty.head() == ty.head() { subject } else { subject.cast(ty.clone()) },
                Cover::Any,
            );
        }
        if !self.program.schema.overlaps(&subject.ty, ty) && !matches!(subject.ty.head(), Head::Parameter(_))
        {
            self.expect_subject(&subject, ty);
            return (subject.cast(ty.clone()), Cover::Any);
        }
        goals.push(Goal::Test(self.type_test(subject.clone(), ty)));
        (subject.cast(ty.clone()), Cover::Part)
    }

    pub(in crate::check) fn expect_subject(&mut self, subject: &Expr, ty: &Type) {
        if !self.fits(&subject.ty, ty) && subject.ty.head() != Head::Dynamic {
            let message = format!(
                "this pattern is for `{}`, but the value is `{}`",
                self.show(ty),
                self.show(&subject.ty)
            );
            self.error(Code::Mismatch, subject.span, message).here("this can never match");
            self.fits(ty, &Type::ERROR);
        }
    }

    /// The type of the items.
    fn expect_list(&mut self, subject: &Expr) -> Type {
        let item = Type::unknown();
        self.expect_subject(subject, &Type::list(item.clone()));
        item
    }

    /// The type that a pattern is for, if the pattern alone tells.
    pub(in crate::check) fn pattern_type(&mut self, pattern: &ast::Expr) -> Option<Type> {
        let callee = match &pattern.kind {
            ast::ExprKind::Labelled(_, ty) => return Some(self.expr_as_type(ty)),
            ast::ExprKind::Binary(Operator::Or, left, _) => return self.pattern_type(left),
            ast::ExprKind::Tuple(items) if items.len() > 1 => {
                return Some(Type::apply(
                    Head::Tuple,
                    items.iter().map(|item| self.pattern_type(item)).collect::<Option<Vec<_>>>()?,
                ));
            }
            ast::ExprKind::Variable(_) => return None,
            ast::ExprKind::Trivialization(inner) if !inner.is_self_constructing() => {
                return Some(if matches!(inner.kind, ast::ExprKind::QuotedRule(_)) {
                    Type::RULE
                } else {
                    Type::any_construction()
                });
            }
            ast::ExprKind::Call(callee, _) => callee,
            _ => pattern,
        };
        let head = callee.entity().and_then(|name| self.type_head(&name.text));
        Some(match (self.variant(callee, None), head) {
            (Some(variant), _) => self.enum_type(variant),
            (_, Some((head @ (Head::Record(_) | Head::Kind(_) | Head::Role(_)), _))) => Type::Base(head),
            _ => self.infer(callee, None).ty,
        })
    }

    /// Adds the steps that match a pattern's goals in order, leaving `miss` at the first test that fails.
    pub(in crate::check) fn match_steps(goals: Vec<Goal>, miss: LabelId, span: Span, steps: &mut Vec<Expr>) {
        steps.extend(goals.into_iter().filter_map(|goal| match goal {
            Goal::Bind(local, value) => Some(value.bind(local)),
            Goal::Test(test) => Some(Expr::unit(span).exit(miss).only_if(test.negated())),
            _ => None,
        }));
    }
}

fn count(list: &Expr) -> Expr {
    Expr::native(Native::Count, vec![list.clone()], Type::INT, list.span)
}

/// One of the key parameters of an agent.
pub fn key_of(agent: Expr, keys: &[Slot], index: usize) -> Expr {
    let (ty, span) = (keys[index].ty.clone(), agent.span);
    match keys.len() {
        1 => Expr::operation(Operation::KeyOf, vec![agent], ty, span),
        _ => Expr::operation(Operation::KeyOf, vec![agent], Type::Base(Head::Tuple), span).slot(index, ty),
    }
}
