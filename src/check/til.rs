//! The forms of TIL that have no plain twin: trivialization, execution, and intensions.

use super::Checker;
use super::call::{abstraction, calling, hidden_variable};
use crate::ir::{Argument, Comparison, Expr, ExprKind};
use crate::library::Operation;
use crate::source::Span;
use crate::syntax::ast;
use crate::types::*;

impl Checker {
    pub(super) fn til_form(&mut self, expr: &ast::Expr, hint: Option<&Type>) -> Expr {
        use ast::ExprKind::*;
        match &expr.kind {
            Trivialization(inner)
                if matches!(inner.kind, Entity(_) | Int(_) | Real(_) | Duration(_) | Text(_) | SelfAgent) =>
            {
                self.infer(inner, hint).at(expr.span)
            }
            Execution { twice: false, operand } => self.infer(operand, hint),
            At { intension, world, time } => self.extension(expr, intension, [world, time]),
            Suppose(..) => self.unsupported(expr.span, "`suppose`"),
            _ => self.unsupported(expr.span, "constructions as values"),
        }
    }

    /// Whether this is the `w` or the `t` that every body has.
    fn is_predefined(&self, expr: &ast::Expr, wanted: &str) -> bool {
        expr.variable().is_some_and(|name| &*name.text == wanted && self.is_new(name))
    }

    /// `X` for `X@wt`, when `w` and `t` are this world and this moment.
    pub(super) fn here_and_now<'a>(&self, expr: &'a ast::Expr) -> Option<&'a ast::Expr> {
        let ast::ExprKind::At { intension, world, time } = &expr.kind else { return None };
        (self.is_predefined(world, "w") && self.is_predefined(time, "t")).then_some(intension)
    }

    /// Whether this is `['Near w]`, the first half of `'Near@wt` written out.
    pub(super) fn is_applied_to_world(&self, callee: &ast::Expr, arguments: &[ast::Expr]) -> bool {
        let ([argument], ast::ExprKind::Trivialization(_)) = (arguments, &callee.kind) else { return false };
        let local = argument
            .variable()
            .and_then(|name| self.binding(&name.text))
            .map(|at| self.body.bindings[at].local);
        self.is_predefined(argument, "w")
            || local.is_some_and(|local| self.program.locals[local].ty.head() == Head::World)
    }

    /// A relation as a value: an intension, unless a function of its arguments is wanted.
    pub(super) fn relation_value(&mut self, expr: &ast::Expr, shape: ShapeId, hint: Option<&Type>) -> Expr {
        let arity = self.program.schema.shapes[shape].slots.len();
        match hint {
            Some(wanted) if wanted.extension().is_some() => {}
            _ if arity == 0 => return self.fact_holds(expr, None, expr.span),
            Some(wanted) if wanted.head() == Head::Function => return self.function_value(expr, arity, hint),
            _ => {}
        }
        let [(w, world), (t, time)] = ["w", "t"].map(|stem| hidden_variable(stem, expr.span));
        let at = ast::ExprKind::At { intension: expr.clone().into(), world: world.into(), time: time.into() };
        let intension = abstraction(&[w], abstraction(&[t], ast::Expr { kind: at, span: expr.span }));
        self.infer(&intension, Some(&self.extension_type(shape).intension()))
    }

    fn extension_type(&self, shape: ShapeId) -> Type {
        match &self.program.schema.shapes[shape].slots[..] {
            [] => Type::BOOL,
            slots => Type::function(Type::BOOL, slots.iter().map(|slot| slot.ty.clone())),
        }
    }

    /// `intension@world,time`.
    fn extension(&mut self, whole: &ast::Expr, intension: &ast::Expr, at: [&ast::Expr; 2]) -> Expr {
        let span = whole.span;
        if let Some(shape) = self.relation_named(intension) {
            return match self.program.schema.shapes[shape].slots.len() {
                0 => self.fact_elsewhere(whole, &[], span).unwrap_or(Expr::error(span)),
                arity => self.infer(&calling(whole, arity), Some(&self.extension_type(shape))),
            };
        }
        let extension = Type::unknown();
        let intension = self.infer(intension, None);
        // An agent's var is an intension too, and reading it is reading it here and now.
        if matches!(intension.kind, ExprKind::Var(_)) && self.here_and_now(whole).is_some() {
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
            return Expr::constant(crate::value::Value::Time(i64::MAX as u64), Type::TIME, time.span);
        }
        self.expect(time, &Type::TIME, None)
    }

    /// `['Near@world,time a b]`, for a world and a time that only the run can tell.
    pub(super) fn fact_elsewhere(
        &mut self,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Option<Expr> {
        let ast::ExprKind::At { intension, world, time } = &callee.kind else { return None };
        let table = self.program.schema.shapes[self.relation_named(intension)?].table?;
        let mut steps = Vec::new();
        let world = self.expect(world, &Type::WORLD, None);
        let holder = self.hold(world.cast(Type::AGENT), &mut steps);
        steps.push(Expr::perform(Operation::RequirePresent(table), vec![self.moment(time)], time.span));
        let name =
            ast::Expr { kind: ast::ExprKind::Entity(intension.entity()?.clone()), span: intension.span };
        let fact = ast::Expr { kind: ast::ExprKind::Call(name.into(), arguments.to_vec()), span };
        let own = self.fact_pattern(&fact, None)?;
        let mut told = own.clone();
        if let crate::ir::Goal::Atom(atom) = &mut told.goals[0] {
            atom.table = self.program.schema.shapes[self.relation_named(intension)?].mirror?;
            atom.arguments.push(Argument::Given(holder.clone()));
        }
        let is_own = holder.compare(Comparison::Equal, ExprKind::SelfAgent.typed(Type::AGENT, span));
        Some(Expr::branch(is_own, own.exists(span), told.exists(span), Type::BOOL).after(steps))
    }
}
