//! The one condition language, shared by queries, rules, triggers, guards and interests.

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::expressions::pattern::Names;
use crate::check::scope::Introduced;
use crate::ir::*;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name, Operator};
use crate::types::*;
use crate::value::Value;

/// The most goals in one condition, nested ones included. Planning takes cubic time in them.
const MAX_GOALS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// A rule, a trigger, an interest or a `wait until`.
    Standing,
    /// Asked once.
    Once,
    /// After `for`, where a leading `x in xs` always introduces `x`.
    Loop,
    /// After `if` or `while`. Its effects are demanded only if it turns out to be a query.
    Branch,
    /// The same, where it guards a body: what it has tested against `None` is there from then on.
    Guard,
}

/// A condition under construction.
#[derive(Default)]
pub(super) struct Builder {
    pub condition: Condition,
    /// Variables that a `not` has kept to itself.
    negated: Vec<LocalId>,
}

impl Checker {
    /// The condition's variables stay in scope until the caller's scope ends.
    pub(in crate::check) fn condition(&mut self, items: &[ast::Expr], position: Position) -> Condition {
        let was_standing = self.body.is_standing;
        self.body.is_standing |= position == Position::Standing;
        let condition = self.conjunction(items, position);
        self.body.is_standing = was_standing;
        match position {
            Position::Standing => self.demand(Context::Standing, Node::Condition(&condition)),
            Position::Once => self.demand(Context::Condition, Node::Condition(&condition)),
            Position::Loop | Position::Branch | Position::Guard => {}
        }
        let mut goals = 0;
        Node::Condition(&condition).walk(&mut |node| {
            goals += usize::from(matches!(node, Node::Goal(_)));
            node.kind().is_none()
        });
        let only_tests = condition.goals.iter().all(|goal| matches!(goal, Goal::Test(_)));
        if goals > MAX_GOALS && (position == Position::Standing || !only_tests) {
            self.error(Code::TooLarge, items[0].span, format!("a condition has at most {MAX_GOALS} parts"))
                .help("give part of it a name with a rule");
        }
        condition
    }

    /// The condition of a `for`. The collection of a leading `x in xs` is evaluated in `steps`, as an
    /// ordinary expression: it may wait, and its failure is the loop's.
    pub(in crate::check) fn loop_condition(
        &mut self,
        items: &[ast::Expr],
        steps: &mut Vec<Expr>,
    ) -> Condition {
        let mut condition = self.condition(items, Position::Loop);
        let leading = match condition.goals.first_mut() {
            Some(Goal::Member(_, Collection::Items(items))) => std::slice::from_mut(items),
            Some(Goal::Member(_, Collection::Range(ends))) => &mut ends[..],
            _ => &mut [],
        };
        for part in leading.iter_mut().filter(|part| !matches!(part.kind, ExprKind::Local(_))) {
            *part = self.hold(std::mem::replace(part, Expr::unit(part.span)), steps);
        }
        self.demand(Context::Condition, Node::Condition(&condition));
        condition
    }

    /// Whether a condition has a match, as a Boolean expression. Its variables stay inside.
    pub(in crate::check) fn holds(&mut self, items: &[ast::Expr], span: Span) -> Expr {
        self.scoped(|this| this.condition(items, Position::Once)).exists(span)
    }

    /// Whether a condition introduces a variable that code can refer to.
    pub(in crate::check) fn names_any(&self, condition: &Condition) -> bool {
        condition.variables.iter().any(|&local| &*self.program.locals[local].name != "_")
    }

    /// Adds the steps that bind a condition's variables to its first match, or else run `otherwise`.
    pub(in crate::check) fn first_match(
        &mut self,
        condition: Condition,
        otherwise: Expr,
        steps: &mut Vec<Expr>,
    ) {
        let (found, span) = (self.label(), otherwise.span);
        steps.extend(
            condition.variables.iter().map(|&local| ExprKind::Let(local, None).typed(Type::UNIT, span)),
        );
        steps.push(
            otherwise.after([condition.each(Expr::unit(span).exit(found))]).labelled(found, Type::UNIT),
        );
    }

    fn conjunction(&mut self, items: &[ast::Expr], position: Position) -> Condition {
        let mut builder = Builder::default();
        for (index, item) in items.iter().enumerate() {
            let floor = self.body.bindings.len();
            match &item.kind {
                ast::ExprKind::Binary(Operator::In, pattern, items)
                    if position == Position::Loop && index == 0 =>
                {
                    self.member(pattern, items, Names::Shadow, &mut builder);
                }
                // Alone in an `if`, `x = e` is a comparison, unless it takes a variant or a record apart.
                ast::ExprKind::Binary(Operator::Equal, left, _)
                    if matches!(position, Position::Branch | Position::Guard)
                        && items.len() == 1
                        && self.valuation(item).is_none()
                        && !(matches!(left.kind, ast::ExprKind::Call(..)) && self.introduces(left)) =>
                {
                    let errors = self.diagnostics.len();
                    self.test(item, &mut builder);
                    if let (Some(name), [unknown]) = (left.variable(), &mut self.diagnostics[errors..])
                        && (unknown.code, unknown.span()) == (Code::UnknownName, name.span)
                    {
                        unknown.note("alone after `if` or `while`, `=` compares; `let x = e else { … }` names a value that may be missing");
                    }
                }
                ast::ExprKind::Variable(name)
                    if position == Position::Loop && index + 1 < items.len() && self.is_new(name) =>
                {
                    let errors = self.diagnostics.len();
                    self.test(item, &mut builder);
                    self.help_since(
                        errors,
                        "a pair is taken apart in parentheses: `for (key, value) in map`",
                    );
                }
                _ if position == Position::Guard => self.guarding_goal(item, &mut builder),
                _ => self.goal(item, &mut builder),
            }
            if position == Position::Loop && matches!(item.kind, ast::ExprKind::Binary(Operator::In, ..)) {
                self.body.bindings[floor..]
                    .iter_mut()
                    .for_each(|binding| binding.introduced = Introduced::Fixed);
            }
        }
        self.check_late_bindings(&builder);
        self.body
            .quoting
            .iter_mut()
            .for_each(|quoting| quoting.introduced.extend(&builder.condition.variables));
        builder.condition
    }

    /// `not Alarm(d), Device(d)` would ask whether there is no alarm at all.
    fn check_late_bindings(&mut self, builder: &Builder) {
        for &inner in &builder.negated {
            let Local { name, span, .. } = self.program.locals[inner].clone();
            let later = builder
                .condition
                .variables
                .iter()
                .map(|&local| &self.program.locals[local])
                .find(|it| it.name == name && it.span > span);
            if let Some(later) = later.map(|later| later.span).filter(|_| &*name != "_") {
                self.error(Code::NoRange, span, format!("`{name}` has no value yet inside this `not`"))
                    .label(later, "it gets its values here")
                    .help("move the `not` after that, or use another name");
            }
        }
    }

    /// A goal after which the values that it has tested are known to be there.
    fn guarding_goal(&mut self, item: &ast::Expr, builder: &mut Builder) {
        match &item.kind {
            ast::ExprKind::Binary(Operator::And, left, right) => {
                return [left, right].into_iter().for_each(|item| self.guarding_goal(item, builder));
            }
            ast::ExprKind::Binary(Operator::Or, ..) if self.only_compares(item) => self.test(item, builder),
            _ => self.goal(item, builder),
        }
        self.assume(item, true);
    }

    /// Whether these alternatives are sure to ask for no fact and to introduce nothing.
    fn only_compares(&self, item: &ast::Expr) -> bool {
        use Operator::*;
        match &item.kind {
            ast::ExprKind::Binary(Or, left, right) => self.only_compares(right) && self.only_compares(left),
            ast::ExprKind::Binary(Equal, left, _) => !self.introduces(left) && self.valuation(item).is_none(),
            ast::ExprKind::Binary(operator, ..) => {
                matches!(operator, NotEqual | Less | LessEqual | Greater | GreaterEqual)
            }
            _ => false,
        }
    }

    fn goal(&mut self, item: &ast::Expr, builder: &mut Builder) {
        use ast::ExprKind::{Binary, Exists, From, Not, Tuple};
        self.live.iter_mut().for_each(|live| live.note_conjunct(item));
        self.note_reading(item, true);
        self.note_scope(item.span, None);
        if let Some(fact) = self.valuation(item) {
            return self.goal(&fact, builder);
        }
        if let Some((fact, at)) = self.situated(item).filter(|_| self.is_atom(item)) {
            let (first, at) = (builder.condition.goals.len(), at.map(|at| self.situation(at)));
            self.atom(&fact, None, builder);
            if let (Some(at), Some(Goal::Atom(atom))) = (at, builder.condition.goals.get(first).cloned()) {
                builder.condition.goals.splice(first..=first, self.situate(atom, at));
            }
            return;
        }
        match &item.kind {
            Tuple(items) if !items.is_empty() => items.iter().for_each(|item| self.goal(item, builder)),
            Binary(Operator::And, left, right) => {
                [left, right].into_iter().for_each(|item| self.goal(item, builder))
            }
            Binary(Operator::Or, ..) => self.disjunction(item, builder),
            Not(inner) | Exists(inner) => {
                let mut inner = self.under_not(matches!(item.kind, Not(_)), |this| {
                    this.scoped(|this| this.conjunction(std::slice::from_ref(inner), Position::Once))
                });
                builder.condition.goals.push(match (&item.kind, as_test(&mut inner)) {
                    (Not(_), Some(test)) => Goal::Test(test.negated().at(item.span)),
                    (Not(_), None) => {
                        builder.negated.extend(&inner.variables);
                        Goal::Not(inner)
                    }
                    (_, Some(test)) => Goal::Test(test),
                    (_, None) => Goal::Exists(inner),
                });
            }
            Binary(Operator::In, pattern, items) if self.introduces(pattern) => {
                self.member(pattern, items, Names::Compare, builder)
            }
            Binary(Operator::Equal, pattern, value) if self.introduces(pattern) => {
                let value = self.infer(value, None);
                let (ty, floor) = (value.ty.clone(), self.body.bindings.len());
                self.receive(pattern, ty, Names::Compare, builder, |local| Goal::Bind(local, value));
                self.put_on_trial(floor);
            }
            From(fact, sender) => {
                if !self.atom(fact, Some(sender), builder) {
                    self.error(Code::Misplaced, fact.span, "`from` follows `x: Concept` or a relation");
                }
            }
            _ if self.atom(item, None, builder) => {}
            _ => self.test(item, builder),
        }
    }

    fn test(&mut self, item: &ast::Expr, builder: &mut Builder) {
        let was_quantified = std::mem::take(&mut self.body.is_quantified);
        let test = self.expect(item, &Type::BOOL, None);
        self.body.is_quantified = was_quantified;
        if test.ty.is_error() {
            self.excuse_variables(item);
        }
        push_test(test, &mut builder.condition.goals);
    }

    /// A misspelt relation would have introduced its arguments.
    fn excuse_variables(&mut self, item: &ast::Expr) {
        if let ast::ExprKind::Call(_, arguments) = &item.kind {
            for name in arguments.iter().filter_map(ast::Expr::variable) {
                if self.is_new(name) {
                    self.introduce(name, Type::ERROR, Introduced::Fixed);
                }
            }
        }
    }

    /// Whether a name means nothing yet, so that a condition may introduce it.
    pub(in crate::check) fn is_new(&self, name: &Name) -> bool {
        match self.body.awaited.iter().rfind(|(awaited, _)| *awaited == name.text) {
            Some(&(_, floor)) => self.binding(&name.text).is_none_or(|at| at < floor),
            None => &*name.text == "_" || !self.body.is_quantified && self.is_unbound(name),
        }
    }

    pub(in crate::check) fn is_unbound(&self, name: &Name) -> bool {
        let is_free = self.body.quoting.as_ref().is_some_and(|quoting| quoting.free.contains_key(&name.text));
        self.binding(&name.text).is_none()
            && self.agent_var(&name.text).is_none()
            && !is_free
            && self.embedded(name).is_none()
    }

    /// The variables that every branch introduces stay in scope.
    fn disjunction(&mut self, item: &ast::Expr, builder: &mut Builder) {
        let mut written = vec![item];
        while let ast::ExprKind::Binary(Operator::Or, left, right) = &written[written.len() - 1].kind {
            written.pop();
            written.extend([&**right, left]);
        }
        let floor = self.body.bindings.len();
        let (mut branches, mut introduced) = (Vec::new(), Vec::new());
        for branch in written.into_iter().rev() {
            branches.push(self.conjunction(std::slice::from_ref(branch), Position::Once));
            introduced.push(self.unbind(floor));
        }
        if branches.iter().all(|branch| branch.goals.iter().all(|goal| matches!(goal, Goal::Test(_)))) {
            let either = branches.iter_mut().filter_map(as_test).reduce(Expr::or);
            return builder.condition.goals.extend(either.map(|either| Goal::Test(either.at(item.span))));
        }
        let mut shared = Vec::new();
        for (first, how) in introduced[0].clone() {
            let Local { name, span, .. } = self.program.locals[first].clone();
            let position = |locals: &Vec<(LocalId, Introduced)>| {
                locals.iter().rposition(|&(local, _)| self.program.locals[local].name == name)
            };
            let Some(positions) = introduced.iter().map(position).collect::<Option<Vec<_>>>() else {
                continue;
            };
            let own: Vec<Expr> = introduced
                .iter_mut()
                .zip(positions)
                .map(|(locals, at)| locals.remove(at).0)
                .map(|local| self.read(local, self.program.locals[local].span))
                .collect();
            own.iter().for_each(|own| self.note_alias(own.span, span));
            let ty = own.iter().fold(Type::NEVER, |so_far, next| self.join(&so_far, next, None));
            let local = self.introduce(&Name { text: name, span }, ty, how);
            branches.iter_mut().zip(own).for_each(|(branch, own)| branch.goals.push(Goal::Bind(local, own)));
            shared.push(local);
        }
        // Leaving a scope is what reports a variable that is still on trial.
        self.scoped(|this| introduced.into_iter().flatten().for_each(|(local, how)| this.bind(local, how)));
        builder.condition.variables.extend(&shared);
        builder.condition.goals.push(Goal::Or(shared, branches));
    }
}

/// Splits a conjunction, so that the planner can use each part.
fn push_test(test: Expr, goals: &mut Vec<Goal>) {
    match test.kind {
        ExprKind::If(parts) if parts[2].as_constant() == Some(&Value::bool(false)) => {
            let [left, right, _] = *parts;
            [left, right].into_iter().for_each(|part| push_test(part, goals));
        }
        _ => goals.push(Goal::Test(test)),
    }
}

/// Takes the goals of a condition that has only tests, as one expression.
fn as_test(condition: &mut Condition) -> Option<Expr> {
    if !condition.goals.iter().all(|goal| matches!(goal, Goal::Test(_))) {
        return None;
    }
    condition
        .goals
        .drain(..)
        .filter_map(|goal| if let Goal::Test(test) = goal { Some(test) } else { None })
        .reduce(Expr::and)
}
