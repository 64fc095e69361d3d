//! Constructions as values, and their execution.
//!
//! `^2` has the construction that it is given compiled as a function of the variables bound where
//! the `^2` stands. That place, its *site*, is itself a value, so equal sites share their code.

use std::rc::Rc;

use indexmap::IndexMap;

use super::Scripts;
use super::apply::call_boxed;
use super::lower::{Lowering, Typed, boxed, primitive};
use super::tree::{Construction, Form, MAX_DEPTH, Type as TypeTree, TypeForm};
use crate::check::Checker;
use crate::ir::Expr;
use crate::library::Operation;
use crate::library::tils::Ty;
use crate::library::tils::object::Procedure;
use crate::source::Span;
use crate::syntax::ast::Name;
use crate::types::{FunctionId, Type};
use crate::value::Value;

impl Lowering<'_> {
    /// Nothing in a quotation is checked. `bound` holds the variables that it binds itself.
    pub fn quote(&self, construction: &Construction, bound: &mut Vec<(Rc<str>, Option<Ty>)>) -> Value {
        let resolve = |ty: &TypeTree| self.scripts.resolve(self.module, ty, &mut None);
        let outer = bound.len();
        if let Form::Closure(variables, ..) = &construction.form {
            let ty = |variable| {
                Some(self.bound_type(variable, &mut None)).filter(|ty| !ty.is_open() || ty.is_variable())
            };
            bound.extend(variables.iter().map(|variable| (variable.0.text.clone(), ty(variable))));
        }
        let parts: Vec<Value> = construction.form.parts().map(|part| self.quote(part, bound)).collect();
        let variables = bound.split_off(outer);
        match &construction.form {
            Form::Nil => Procedure::Nil,
            Form::Variable(name) => {
                let inner = bound.iter().rfind(|(it, _)| it == name).map(|(_, ty)| ty.clone());
                Procedure::Variable(name, inner.unwrap_or_else(|| self.variable_type(name)))
            }
            Form::Field(_, name) => Procedure::Field(&parts[0], &name.text),
            Form::Entity(name) => match self.named_value(name) {
                Some(value) => return value.trivialized(),
                None => Procedure::Entity(name),
            },
            Form::Literal(value) => Procedure::Trivialization(value),
            Form::Type(ty) => return resolve(ty).0.trivialized(),
            Form::Quotation(_) => Procedure::Trivialization(&parts[0]),
            Form::Composition(..) => Procedure::Composition(&parts),
            Form::Closure(_, result, _) => {
                let variables =
                    variables.into_iter().map(|(name, ty)| Procedure::Variable(&name, ty).value());
                Procedure::Closure(variables.collect(), result.as_ref().map(resolve), &parts[0])
            }
            Form::Execution(order, _) => Procedure::Execution(*order, &parts[0]),
            Form::Instance(ty, _) => Procedure::Instance(resolve(ty), &parts),
        }
        .value()
    }

    /// What the construction that `value` gives constructs.
    pub fn execute(&mut self, value: Expr, span: Span) -> Typed {
        let visible: IndexMap<&Rc<str>, &Typed> =
            self.locals.iter().map(|(name, local)| (name, local)).collect();
        let numbers = [self.module as u32, span.start, span.end]
            .into_iter()
            .chain(self.callsite.map(|head| head.start));
        let variables =
            visible.iter().map(|(name, local)| Procedure::Variable(name, Some(local.ty.clone())).value());
        let site = Value::tuple([
            Value::tuple(numbers.map(|number| Value::int(number.into()))),
            Value::tuple(variables),
        ]);
        let arguments = vec![primitive("executable", [value], Type::DYNAMIC, span), boxed(site, span)];
        let code = Expr::operation(Operation::CompileScript, arguments, Type::DYNAMIC, span);
        Typed::unknown(call_boxed(code, visible.values().map(|local| local.expr.clone()).collect(), span))
    }
}

impl Scripts {
    /// The function that executes a construction at a site. It is called as a closure.
    pub fn add_execution(
        &mut self,
        checker: &mut Checker,
        construction: &Value,
        site: &Value,
    ) -> Result<FunctionId, String> {
        let number = |index| site.slot(0).slots().get(index).map(|number: &Value| number.word() as u32);
        let [module, start, end] = [0, 1, 2].map(|index| number(index).unwrap_or_default());
        let span = Span::new(start, end);
        let construction = unquote(construction, span, MAX_DEPTH)
            .ok_or_else(|| format!("a construction cannot be nested more than {MAX_DEPTH} deep"))?;
        let faults = self.faults.len();
        let mut lowering = Lowering::new(self, checker, module as usize);
        lowering.callsite = number(3).map(|start| Span::new(start, start));
        let mut parameters = vec![lowering.temporary(Type::DYNAMIC, span).0];
        let mut steps = Vec::new();
        for variable in site.slot(1).slots() {
            if let Some(Procedure::Variable(name, Some(ty))) = Procedure::of(variable) {
                let (parameter, read) = lowering.temporary(Type::DYNAMIC, span);
                let expr = lowering.hold(read.cast(lowering.held_as(&ty)), &mut steps);
                parameters.push(parameter);
                lowering.locals.push((name.into(), Typed { expr, ty }));
            }
        }
        let body = lowering.lower(&construction).expr.after(steps).cast(Type::DYNAMIC);
        let function = checker.add_function("construction", span, parameters, body);
        self.lower_pending(checker);
        self.faults.truncate(faults);
        Ok(function)
    }
}

/// `None` if it is nested more than `room` deep.
fn unquote(construction: &Value, span: Span, room: u32) -> Option<Construction> {
    let room = room.checked_sub(1)?;
    let part = |part| unquote(part, span, room);
    let all =
        |parts: &[Value]| parts.iter().map(|part| unquote(part, span, room)).collect::<Option<Vec<_>>>();
    let (name, known) = (|text: &str| Name { text: text.into(), span }, |ty| TypeForm::Known(ty).at(span));
    let form = match Procedure::of(construction) {
        None | Some(Procedure::Nil) => Form::Nil,
        Some(Procedure::Variable(name, _)) => Form::Variable(name.into()),
        Some(Procedure::Field(whole, field)) => Form::Field(part(whole)?.into(), name(field)),
        Some(Procedure::Entity(name)) => Form::Entity(name.into()),
        Some(Procedure::Trivialization(value)) => Form::Literal(value.clone()),
        Some(Procedure::Composition(parts)) => Form::Composition(part(&parts[0])?.into(), all(&parts[1..])?),
        Some(Procedure::Closure(variables, result, body)) => {
            let variables = variables.iter().filter_map(|variable| match Procedure::of(variable)? {
                Procedure::Variable(text, ty) => Some((name(text), ty.map(known))),
                _ => None,
            });
            Form::Closure(variables.collect(), result.map(known), part(body)?.into())
        }
        Some(Procedure::Execution(order, operand)) => Form::Execution(order, part(operand)?.into()),
        Some(Procedure::Instance(ty, fields)) => Form::Instance(known(ty), all(fields)?),
    };
    Some(form.at(span))
}
