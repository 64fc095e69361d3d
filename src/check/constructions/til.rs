//! The forms of TIL that have no plain twin: execution, intensions, other worlds and other times.

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::expressions::call::{abstraction, calling, hidden_variable};
use crate::ir::*;
use crate::library::{Native, Operation};
use crate::source::{Code, Span};
use crate::syntax::LINE_BREAK;
use crate::syntax::ast::{self, Operator};
use crate::syntax::build;
use crate::types::*;
use crate::value::Value;

/// A world and a time as written.
pub type Situation<'a> = [&'a ast::Expr; 2];

/// The most variables that a `^2` lets a construction see, innermost first.
const VISIBLE_VARIABLES: usize = 100;

impl Checker {
    pub(in crate::check) fn til_form(&mut self, expr: &ast::Expr, hint: Option<&Type>) -> Expr {
        use ast::ExprKind::{At, Execution, Splice, Suppose, Trivialization};
        let span = expr.span;
        match &expr.kind {
            Trivialization(inner) if inner.is_self_constructing() => {
                // `'Mayor` is the office, unless its holder is wanted.
                let is_open = hint.is_none_or(|ty| matches!(ty.head(), Head::Unknown | Head::Dynamic));
                let intension =
                    (is_open && self.relation_named(inner).is_some()).then(|| Type::unknown().intension());
                self.infer(inner, intension.as_ref().or(hint)).at(span)
            }
            Trivialization(inner) => self.quote(inner, hint.map(Type::required).as_ref(), span),
            Splice(operand) => self.splice(operand, hint, span),
            Execution { twice: false, operand } => self.infer(operand, hint),
            Execution { operand, .. } => self.execution(operand, hint, span),
            At { intension, world, time } => self.extension(expr, intension, [world, time], span),
            Suppose(facts, block) => self.suppose(facts, block, hint, span),
            ast::ExprKind::Type(_) => {
                let file = self.sources.file(span);
                let before = file.text[..(span.start - file.base) as usize].trim_end_matches([' ', '\t']);
                let help =
                    if before.ends_with('\n') { LINE_BREAK } else { "for a power, write `Power(x, n)`" };
                self.error(Code::UnexpectedToken, span, "expected an expression, found `*`").help(help);
                Expr::error(span)
            }
            _ => {
                self.error(Code::Misplaced, span, "this is not a value")
                    .help("a rule as a value is written `'(rule … if …)`");
                Expr::error(span)
            }
        }
    }

    /// `^2 operand`.
    fn execution(&mut self, operand: &ast::Expr, hint: Option<&Type>, span: Span) -> Expr {
        let construction = self.infer(operand, None);
        if !construction.ty.is_construction() && construction.ty.head() != Head::Dynamic {
            return self.unsuitable(&construction, "a construction");
        }
        let constructed = construction
            .ty
            .arguments()
            .first()
            .filter(|ty| !matches!(ty.head(), Head::Dynamic | Head::Never));
        let expected = match constructed
            .or(hint.filter(|ty| !matches!(ty.head(), Head::Unknown | Head::Unit)))
        {
            Some(ty) if ty.find(&|part| matches!(part.head(), Head::Parameter(_))).is_none() => ty.clone(),
            None if self.body.is_executed => Type::DYNAMIC,
            _ => {
                self.error(Code::UnknownType, span, "what this constructs must be known here")
                    .help("say what you expect, as in `let n: Int = ^2 c`, or take anything with `let d: Dynamic = ^2 c`");
                return Expr::error(span);
            }
        };
        let is_plain = |local: &LocalId| {
            !self.body.in_library
                && self.program.locals[*local]
                    .ty
                    .find(&|part| matches!(part.head(), Head::Function | Head::Parameter(_)))
                    .is_none()
        };
        let visible: Vec<LocalId> = self.visible_locals().filter(is_plain).take(VISIBLE_VARIABLES).collect();
        let arguments = std::iter::once(construction)
            .chain(visible.iter().map(|&local| self.read(local, span)))
            .collect();
        let site = self.program.executions.push(Execution {
            visible,
            sees_vars: self.shows_vars(),
            expected: expected.clone(),
        });
        self.program.has_constructions = true;
        self.within_budget(Expr::operation(Operation::Execute(site), arguments, expected, span))
    }

    /// Only an agent's own code may show its vars to a construction. A query is another agent's, and
    /// a construction that executes a second one may be too.
    fn shows_vars(&self) -> bool {
        self.body.owner.is_some() && !self.body.is_executed && self.body.copies.is_none()
    }

    /// A function that a construction has constructed runs within the budget too, whenever it is called.
    fn within_budget(&mut self, value: Expr) -> Expr {
        let (ty, span, mut steps) = (value.ty.clone(), value.span, Vec::new());
        let (Head::Function, [result, parameters @ ..]) = (ty.head(), ty.arguments()) else {
            if ty.find(&|part| part.head() == Head::Function).is_some() {
                self.error(
                    Code::NotData,
                    span,
                    "what `^2` gives is data or one function, not a collection of functions",
                );
            }
            return value;
        };
        let function = self.hold(value, &mut steps);
        let parameters: Vec<LocalId> = parameters.iter().map(|ty| self.temporary(ty.clone(), span)).collect();
        let arguments =
            std::iter::once(function).chain(parameters.iter().map(|&local| self.read(local, span))).collect();
        let body = self.within_budget(Expr::operation(Operation::Apply, arguments, result.clone(), span));
        body.wrap(ty.clone(), |body| ExprKind::Closure { parameters, body, detached: false }).after(steps)
    }

    /// Whether a value has a type. For `*T` only the checker can tell, when the program runs.
    pub(in crate::check) fn type_test(&mut self, subject: Expr, ty: &Type) -> Expr {
        let span = subject.span;
        if ty.find(&|part| part.head() == Head::Function && !ty.is_construction()).is_some() {
            self.error(Code::NotData, span, "the type of a function cannot be tested when the program runs");
        }
        if !ty.is_construction() || ty.argument(0).head() == Head::Dynamic {
            return subject.wrap(Type::BOOL, |subject| ExprKind::Is(subject, ty.clone()));
        }
        self.program.has_constructions = true;
        let site = self.program.executions.push(Execution {
            visible: Vec::new(),
            sees_vars: self.shows_vars(),
            expected: ty.argument(0),
        });
        Expr::operation(Operation::Constructs(site), vec![subject], Type::BOOL, span)
    }

    /// A `Dynamic` where a type is wanted. It fails if the value has another.
    pub(in crate::check) fn checked_cast(&mut self, value: Expr, ty: &Type) -> Expr {
        let (span, mut steps) = (value.span, Vec::new());
        let value = self.hold(value, &mut steps);
        let reason = vec![Expr::text(&format!("expected `{}`, found ", self.show(ty)), span), value.clone()];
        let failure = Expr::native(
            Native::Violate,
            vec![ExprKind::Interpolation(reason).typed(Type::TEXT, span)],
            Type::NEVER,
            span,
        );
        steps.push(failure.only_if(self.type_test(value.clone(), ty).negated()));
        value.cast(ty.clone()).after(steps)
    }

    /// `suppose Fact, not Other { question }`.
    fn suppose(&mut self, facts: &[ast::Expr], block: &ast::Block, hint: Option<&Type>, span: Span) -> Expr {
        let mut changes = Vec::new();
        for fact in facts {
            let mut change = match &fact.kind {
                ast::ExprKind::Not(fact) => self.retract(fact, fact.span),
                _ => self.assert(fact, None, fact.span),
            };
            supposing(&mut change);
            changes.push(change);
        }
        let question = self.block(block, hint).after(changes);
        self.demand(Context::Suppose, Node::Expr(&question));
        let undo = Expr::perform(Operation::UndoAtomic, Vec::new(), span);
        self.deferring(question, undo).after([Expr::perform(Operation::BeginSuppose, Vec::new(), span)])
    }

    /// Whether this is the `w` or the `t` that every body has.
    fn is_predefined(&self, expr: &ast::Expr, wanted: &str) -> bool {
        let is_incidental = |name: &ast::Name| {
            self.body.incidental.is_some_and(|floor| self.binding(&name.text).is_none_or(|at| at < floor))
        };
        expr.variable()
            .is_some_and(|name| &*name.text == wanted && (self.is_unbound(name) || is_incidental(name)))
    }

    /// Takes `X@w,t` apart, also where it is written out as `[['X w] t]`.
    pub(in crate::check) fn intension_at<'a>(
        &self,
        expr: &'a ast::Expr,
    ) -> Option<(&'a ast::Expr, Situation<'a>)> {
        match &expr.kind {
            ast::ExprKind::At { intension, world, time } => Some((intension, [world, time])),
            ast::ExprKind::Call(inner, time) => match (&inner.kind, &time[..]) {
                // A fact is true or false and cannot be called, so this is no fact.
                (ast::ExprKind::Call(intension, world), [time])
                    if world.len() == 1 && self.stored_named(intension).is_some() =>
                {
                    Some((intension, [&world[0], time]))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The relation or concept of this name.
    fn stored_named(&self, expr: &ast::Expr) -> Option<ShapeId> {
        self.shape_named(expr.entity()?).filter(|&shape| self.program.schema.shapes[shape].table.is_some())
    }

    /// `X` for `X@wt`, when `w` and `t` are this world and this moment.
    pub(in crate::check) fn here_and_now<'a>(&self, expr: &'a ast::Expr) -> Option<&'a ast::Expr> {
        self.intension_at(expr).filter(|(_, at)| self.is_here_and_now(*at)).map(|(intension, _)| intension)
    }

    fn is_here_and_now(&self, [world, time]: Situation) -> bool {
        self.is_predefined(world, "w") && self.is_predefined(time, "t")
    }

    /// `['X@w,t a b]` as the plain `X(a, b)`, or for a concept `a: X`, and where and when it is asked
    /// unless that is here and now.
    pub(in crate::check) fn situated<'a>(
        &self,
        expr: &'a ast::Expr,
    ) -> Option<(ast::Expr, Option<Situation<'a>>)> {
        let (callee, arguments) = match &expr.kind {
            ast::ExprKind::Call(callee, arguments) if self.intension_at(expr).is_none() => {
                (&**callee, &arguments[..])
            }
            _ => (expr, &[][..]),
        };
        let (intension, at) = self.intension_at(callee)?;
        let shape = &self.program.schema.shapes[self.stored_named(intension)?];
        let name =
            ast::Expr { kind: ast::ExprKind::Entity(intension.entity()?.clone()), span: intension.span };
        let kind = match arguments {
            _ if !shape.is_relation() => ast::ExprKind::Labelled(
                arguments.first()?.variable().filter(|it| self.is_new(it))?.clone(),
                name.into(),
            ),
            [] if shape.arity() > 0 => return None,
            _ => ast::ExprKind::Call(name.into(), arguments.to_vec()),
        };
        Some((ast::Expr { kind, span: expr.span }, (!self.is_here_and_now(at)).then_some(at)))
    }

    /// Whether this is `['Near w]`, the first half of `'Near@wt` written out.
    pub(in crate::check) fn is_applied_to_world(&self, callee: &ast::Expr, arguments: &[ast::Expr]) -> bool {
        let ([argument], ast::ExprKind::Trivialization(_)) = (arguments, &callee.kind) else { return false };
        let local = argument
            .variable()
            .and_then(|name| self.binding(&name.text))
            .map(|at| self.body.bindings[at].local);
        self.is_predefined(argument, "w")
            || local.is_some_and(|local| self.program.locals[local].ty.head() == Head::World)
    }

    /// A relation as a value: an intension, unless something else is wanted.
    pub(in crate::check) fn relation_value(
        &mut self,
        expr: &ast::Expr,
        shape: ShapeId,
        hint: Option<&Type>,
    ) -> Expr {
        let arity = self.program.schema.shapes[shape].arity();
        match hint {
            Some(wanted) if wanted.head() == Head::Relation => {
                return Expr::constant(Value::symbol(shape), wanted.clone(), expr.span);
            }
            Some(wanted) if wanted.extension().is_some() => {
                self.body.quoting.iter_mut().for_each(|quoting| _ = quoting.de_dicto.insert(expr.span));
            }
            _ if arity == 0 => {
                return self.infer(&build::call(expr.clone(), Vec::new(), expr.span), None);
            }
            Some(wanted) if wanted.head() == Head::Function => return self.function_value(expr, arity, hint),
            _ => {}
        }
        let [(w, world), (t, time)] = ["w", "t"].map(|stem| hidden_variable(stem, expr.span));
        let at = ast::ExprKind::At { intension: expr.clone().into(), world: world.into(), time: time.into() };
        let intension = abstraction(&[w], abstraction(&[t], ast::Expr { kind: at, span: expr.span }));
        self.infer(&intension, Some(&self.extension_type(shape).intension()))
    }

    pub(in crate::check) fn extension_type(&self, id: ShapeId) -> Type {
        let shape = &self.program.schema.shapes[id];
        if !shape.is_relation() {
            return Type::function(Type::BOOL, [Type::record(id)]);
        }
        let (arguments, value) = shape.slots.split_at(shape.arity());
        let result = value.first().map_or(Type::BOOL, |value| value.ty.clone());
        if arguments.is_empty() {
            result
        } else {
            Type::function(result, arguments.iter().map(|slot| slot.ty.clone()))
        }
    }

    /// `intension@world,time`.
    pub(in crate::check) fn extension(
        &mut self,
        whole: &ast::Expr,
        intension: &ast::Expr,
        at: Situation,
        span: Span,
    ) -> Expr {
        if let Some(shape) = self.stored_named(intension) {
            let ty = self.extension_type(shape);
            return self.fact_at(whole).unwrap_or_else(|| {
                self.infer(&calling(whole, ty.arguments().len().saturating_sub(1)), Some(&ty))
            });
        }
        let extension = Type::unknown();
        let intension = self.infer(intension, None);
        // An agent's var is an intension too, and reading it is reading it here and now.
        if matches!(intension.kind, ExprKind::Var(_)) && self.is_here_and_now(at) {
            return intension;
        }
        let intension = self.conform(intension, &extension.clone().intension(), None);
        let world = self.expect(at[0], &Type::WORLD, None);
        let chronology = ExprKind::CallValue(intension.into(), vec![world])
            .typed(Type::function(extension.clone(), [Type::TIME]), span);
        ExprKind::CallValue(chronology.into(), vec![self.moment(at[1])]).typed(extension, span)
    }

    /// As the time of an intension, `t` means "whenever this is asked", which is no reading of the clock.
    fn moment(&mut self, time: &ast::Expr) -> Expr {
        if self.is_predefined(time, "t") {
            return Expr::constant(Value::Time(WHENEVER as u64), Type::TIME, time.span);
        }
        self.expect(time, &Type::TIME, None)
    }

    /// `F(a) = v`, for a relation with a value, as the fact `F(a, v)`.
    pub(in crate::check) fn valuation(&self, expr: &ast::Expr) -> Option<ast::Expr> {
        let (left, right) = match &expr.kind {
            ast::ExprKind::Binary(Operator::Equal, left, right) => (&**left, &**right),
            ast::ExprKind::Call(callee, sides) if sides.len() == 2 && self.built_in(callee) == Some("=") => {
                (&sides[0], &sides[1])
            }
            _ => return None,
        };
        self.with_value(left, right).or_else(|| self.with_value(right, left))
    }

    pub(in crate::check) fn with_value(
        &self,
        application: &ast::Expr,
        value: &ast::Expr,
    ) -> Option<ast::Expr> {
        let (callee, arguments) = match &application.kind {
            ast::ExprKind::Call(callee, arguments) if self.intension_at(application).is_none() => {
                (&**callee, &arguments[..])
            }
            _ => (application, &[][..]),
        };
        let shape = &self.program.schema.shapes
            [self.relation_named(self.intension_at(callee).map_or(callee, |(intension, _)| intension))?];
        let kind =
            ast::ExprKind::Call(callee.clone().into(), arguments.iter().chain([value]).cloned().collect());
        (shape.has_value && arguments.len() == shape.arity())
            .then(|| ast::Expr { kind, span: application.span.to(value.span) })
    }

    /// A relation or a concept applied in some world at some time, or a relation applied for its value.
    pub(in crate::check) fn fact_at(&mut self, expr: &ast::Expr) -> Option<Expr> {
        let span = expr.span;
        let any = build::variable("_", span);
        let valued = self.with_value(expr, &any);
        let asked = valued.as_ref().unwrap_or(expr);
        let mut steps = Vec::new();
        let (mut condition, at) = match self.membership_of_concept(asked) {
            Some(membership) => membership,
            None => {
                let (fact, at) = self.situated(asked).or(valued.clone().map(|fact| (fact, None)))?;
                (self.fact_pattern(&fact, None, &mut steps)?, at)
            }
        };
        if let (Some(at), Goal::Atom(atom)) = (at, condition.goals[0].clone()) {
            let [world, time] = self.situation(at).map(|part| self.hold(part, &mut steps));
            let situated = self.situate(atom, [world, time]);
            // In a condition, a time that no history reaches would only be no match.
            steps.extend(situated.iter().find_map(|goal| {
                if let Goal::Bind(_, is_past) = goal { Some(is_past.clone()) } else { None }
            }));
            condition.goals.splice(..1, situated);
        }
        let (Some(_), Some(&value)) = (valued, condition.variables.last()) else {
            return Some(condition.exists(span).after(steps));
        };
        // Nobody has seen the text of code that is made at run time.
        let relation = condition.goals.iter().find_map(|goal| match goal {
            Goal::Atom(atom) if self.sources.file(span).library => Some(atom.table),
            _ => None,
        });
        let asked = relation.map_or(self.sources.text(span), |table| &self.program.schema.tables[table].name);
        let reason = Expr::text(&format!("`{asked}` has no value"), span);
        self.first_match(
            condition,
            Expr::native(Native::Nothing, vec![reason], Type::NEVER, span),
            &mut steps,
        );
        Some(self.read(value, span).after(steps))
    }

    /// `['Concept@w,t x]`: whether the record `x` is a fact.
    fn membership_of_concept<'a>(
        &mut self,
        expr: &'a ast::Expr,
    ) -> Option<(Condition, Option<Situation<'a>>)> {
        let ast::ExprKind::Call(callee, arguments) = &expr.kind else { return None };
        let ((intension, at), [member]) = (self.intension_at(callee)?, &arguments[..]) else { return None };
        let concept = self.stored_concept(&Type::record(self.stored_named(intension)?))?;
        let member = self.expect(member, &Type::record(concept), None);
        let goals =
            vec![Goal::Atom(self.make_atom(concept, vec![Argument::Given(member)], false, expr.span))];
        Some((Condition { goals, variables: Vec::new() }, (!self.is_here_and_now(at)).then_some(at)))
    }

    pub(in crate::check) fn situation(&mut self, [world, time]: Situation) -> [Expr; 2] {
        [self.expect(world, &Type::WORLD, None).cast(Type::AGENT), self.moment(time)]
    }

    /// The goals that ask an atom in a world and at a time that only the run can tell: in the agent's
    /// own facts, in its mirror of another's, or in its history.
    pub(in crate::check) fn situate(&mut self, atom: Atom, [holder, time]: [Expr; 2]) -> Vec<Goal> {
        let (span, table) = (atom.span, self.program.schema.tables[atom.table].clone());
        let past = self.temporary(Type::BOOL, span);
        let is_past = Expr::operation(
            Operation::IsPast(atom.table),
            vec![holder.clone(), time.clone()],
            Type::BOOL,
            time.span,
        );
        let [when, not_when] = [self.read(past, span), self.read(past, span).negated()].map(Goal::Test);
        let is_own = holder.clone().compare(Comparison::Equal, ExprKind::SelfAgent.typed(Type::AGENT, span));
        let in_table = |table, more: Vec<Argument>| {
            Goal::Atom(Atom { table, arguments: [atom.arguments.clone(), more].concat(), ..atom.clone() })
        };
        let mut branches = vec![vec![not_when, Goal::Test(is_own.clone()), Goal::Atom(atom.clone())]];
        let mirror = table.shape.and_then(|shape| self.program.schema.shapes[shape].mirror);
        branches.extend(mirror.map(|mirror| {
            vec![Goal::Test(is_own.negated()), in_table(mirror, vec![Argument::Given(holder)])]
        }));
        if let Some(History { table, .. }) = table.history {
            let [since, until] = [(); 2].map(|()| self.temporary(Type::TIME, span));
            let lasted = in_table(table, vec![Argument::New(since), Argument::New(until)]);
            let ends = [(since, Comparison::LessEqual), (until, Comparison::Greater)];
            branches.push(
                [when, lasted]
                    .into_iter()
                    .chain(ends.map(|(end, how)| Goal::Test(self.read(end, span).compare(how, time.clone()))))
                    .collect(),
            );
        }
        let branches = branches.into_iter().map(|goals| Condition { goals, variables: Vec::new() }).collect();
        vec![Goal::Bind(past, is_past), Goal::Or(atom.new_locals().collect(), branches)]
    }
}

/// Marks the change that an `assert` or a `retract` ends in as one that will be undone.
fn supposing(change: &mut Expr) {
    match &mut change.kind {
        ExprKind::Block(steps) => steps.last_mut().into_iter().for_each(supposing),
        ExprKind::Each(_, body) => supposing(body),
        ExprKind::Operation(operation @ Operation::Assert(_), _)
        | ExprKind::Operation(operation @ Operation::Retract(_), _) => {
            if let Operation::Assert(table) | Operation::Retract(table) = *operation {
                *operation = Operation::Suppose(table, matches!(operation, Operation::Assert(_)));
            }
        }
        _ => {}
    }
}
