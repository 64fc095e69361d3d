//! Compositions: the order of their arguments, what Nil does to them, and their checks.

use std::rc::Rc;

use super::lower::{Lowering, Typed, boxed, failure, primitive};
use super::names::{Entity, Function};
use super::tree::{Construction, Form};
use crate::ir::{Catches, Comparison, Expr, ExprKind};
use crate::library::tils::types::FUNCTION;
use crate::library::tils::{Ty, object, rules};
use crate::source::{Code, Span};
use crate::types::Type;
use crate::value::Value;

/// Calls a closure that takes and gives boxed values.
pub fn call_boxed(closure: Expr, arguments: Vec<Expr>, span: Span) -> Expr {
    let ty = Type::function(Type::DYNAMIC, vec![Type::DYNAMIC; arguments.len()]);
    ExprKind::CallValue(Expr { ty, ..closure }.into(), arguments).typed(Type::DYNAMIC, span)
}

impl Lowering<'_> {
    pub fn composition(&mut self, head: &Construction, arguments: &[Construction], span: Span) -> Typed {
        let function = match head.entity().and_then(|name| self.scripts.entity(self.module, name)) {
            Some(Entity::Function(function)) if function.relation.get().is_none() => function,
            _ => return self.apply_value(head, arguments, span),
        };
        let (name, outer) = (&*function.name.text, self.callsite);
        let is_operator = self.scripts.is_built_in(&function) && !name.starts_with(char::is_alphabetic);
        let mut steps = Vec::new();
        let arguments = if is_operator {
            self.all_operands(arguments, None, &mut steps)
        } else {
            self.callsite = if name == "If" { outer } else { Some(head.span) };
            arguments.iter().map(|argument| self.lower(argument)).collect()
        };
        self.callsite = outer;
        self.apply(&function, arguments, span).after(steps)
    }

    /// The arguments are in the order that they run, and the first Nil among them ends the application.
    pub fn apply(&mut self, function: &Rc<Function>, arguments: Vec<Typed>, span: Span) -> Typed {
        let name = &*function.name.text;
        if self.scripts.is_built_in(function) && arguments.len() + 1 == function.ty.parts().len() {
            return self.built_in(name, &function.ty, arguments, span);
        }
        self.checked_call(name, &function.ty, arguments, span, |this, arguments, ty| {
            if function.definition.is_none() {
                let expr = failure(&rules::has_no_body(name), span).after(arguments).cast(this.held_as(&ty));
                return Typed { expr, ty };
            }
            let call = ExprKind::Call { function: this.code(function), types: Vec::new(), arguments };
            let declared = function.ty.part(0);
            let result = Typed { expr: call.typed(this.held_as(&declared), span), ty: declared.erased() };
            if this.is_unboxed(&ty) {
                return Typed { expr: this.ensure(result, &ty, &format!("the result of `{name}`")), ty };
            }
            Typed { ty, ..result }
        })
    }

    /// `call` gets the arguments once they are checked, and what their types tell of the result.
    pub fn checked_call(
        &mut self,
        name: &str,
        signature: &Ty,
        arguments: Vec<Typed>,
        span: Span,
        call: impl FnOnce(&mut Self, Vec<Expr>, Ty) -> Typed,
    ) -> Typed {
        let parameters = || signature.parts().skip(1);
        let result = match self.foresee(name, signature, &arguments, span) {
            Err(message) if arguments.len() != parameters().len() => {
                return Typed::unknown(
                    failure(&message, span).after(arguments.into_iter().map(|it| it.expr)),
                );
            }
            foreseen => foreseen.ok(),
        };
        let is_linked = Ty::are_linked(parameters());
        let is_settled = |(argument, parameter): (&Typed, Ty)| {
            argument.ty.guarantees(&parameter) && (!is_linked || argument.ty.is_known())
        };
        let mut steps = Vec::new();
        let arguments = if result.is_some() && arguments.iter().zip(parameters()).all(is_settled) {
            arguments.into_iter().map(|argument| argument.expr).collect()
        } else {
            // A Nil further on comes before a mismatch, so all of them run before any is checked.
            let held: Vec<_> = arguments
                .into_iter()
                .map(|it| Typed { expr: self.hold(it.expr, &mut steps), ..it })
                .collect();
            if is_linked {
                steps.push(expect_all(name, signature, held.iter().map(|it| it.expr.clone()), span));
            }
            let checked =
                held.into_iter().zip(parameters()).enumerate().map(|(index, (argument, parameter))| {
                    match is_linked {
                        true => argument.expr.cast(self.held_as(&parameter)),
                        false => self.ensure(argument, &parameter, &rules::argument_of(name, index)),
                    }
                });
            checked.collect()
        };
        call(self, arguments, result.unwrap_or_else(|| signature.part(0).erased())).after(steps)
    }

    /// The type of an application's result, or the fault that its types show.
    fn foresee(&mut self, name: &str, signature: &Ty, arguments: &[Typed], span: Span) -> Result<Ty, String> {
        let (code, span, message) = match signature.parts().len() - 1 {
            arity if arity != arguments.len() => {
                (Code::WrongArguments, span, rules::wrong_arity(name, arity, arguments.len()))
            }
            _ => match rules::bind(name, signature, arguments.iter().map(|argument| argument.ty.clone())) {
                Ok(bindings) => return Ok(bindings.apply(&signature.part(0))),
                Err((index, message)) => (Code::Mismatch, arguments[index].expr.span, message),
            },
        };
        self.scripts.fault(code, span, &*message).note(format!("`{name}` is of type {signature}"));
        Err(message)
    }

    pub fn check_result(&mut self, name: &str, signature: &Ty, arguments: Vec<Expr>, result: Typed) -> Expr {
        let (declared, span) = (signature.part(0), result.expr.span);
        let checked = self.ensure(result, &declared, &format!("the result of `{name}`"));
        if declared.is_generic() && Ty::are_linked(signature.parts()) {
            return expect_all(name, signature, arguments.into_iter().chain([checked]), span);
        }
        checked
    }

    /// The arguments of an operator or a closure, which all run even after one has given Nil.
    /// `stops` tests whether the function is one that does not wait for them.
    fn all_operands(
        &mut self,
        arguments: &[Construction],
        stops: Option<Expr>,
        steps: &mut Vec<Expr>,
    ) -> Vec<Typed> {
        let is_total = |this: &Self, it: &Construction| {
            this.scripts.is_total(this.module, it, &|name| this.local(name).is_some())
        };
        let is_inert = |it: &Construction| it.depth == 1 && is_total(self, it);
        let last_active = arguments.iter().rposition(|argument| !is_inert(argument)).unwrap_or(0);
        if arguments[..last_active].iter().all(|argument| is_total(self, argument)) {
            return arguments.iter().map(|argument| self.lower(argument)).collect();
        }
        let span = arguments[0].span;
        let (first_nil, pending) = self.temporary(Type::DYNAMIC, span);
        let is = |comparison| pending.clone().compare(comparison, Expr::none(span));
        let raise = |failure: Expr| failure.wrap(Type::NEVER, ExprKind::Raise);
        steps.push(Expr::none(span).bind(first_nil));
        let mut operands = Vec::new();
        for argument in arguments {
            let Typed { mut expr, ty } = self.lower(argument);
            if !is_total(self, argument) {
                let (local, caught) = self.temporary(Type::DYNAMIC, span);
                let stop = stops.clone().map(|stops| raise(caught.clone()).only_if(stops));
                let keep = caught
                    .wrap(Type::UNIT, |it| ExprKind::SetLocal(first_nil, it))
                    .only_if(is(Comparison::Equal));
                let stand_in =
                    Expr::constant(Value::None, expr.ty.clone(), span).after(stop.into_iter().chain([keep]));
                let held_as = expr.ty.clone();
                expr = expr.catch(Catches::Expected, Some(local), stand_in, held_as);
            }
            operands.push(Typed { expr: self.hold(expr, steps), ty });
        }
        steps.push(raise(pending.clone()).only_if(is(Comparison::NotEqual)));
        operands
    }

    fn apply_value(&mut self, head: &Construction, arguments: &[Construction], span: Span) -> Typed {
        let (function, mut steps) = (self.lower(head), Vec::new());
        let function = Typed { expr: self.hold(function.expr, &mut steps), ..function };
        let is_named = primitive("is named", [function.expr.clone()], Type::BOOL, span);
        let arguments = self.all_operands(arguments, Some(is_named), &mut steps);
        let mut named = head;
        while let Form::Composition(inner, _) = &named.form {
            named = inner;
        }
        let name = match &named.form {
            Form::Variable(name) | Form::Entity(name) => name,
            _ => object::LAMBDA,
        };
        self.call(name, function, arguments, span).after(steps)
    }

    /// Applies a function value, which checks its arguments itself.
    pub fn call(&mut self, name: &str, function: Typed, arguments: Vec<Typed>, span: Span) -> Typed {
        let ty = if function.ty.is(FUNCTION) {
            self.foresee(name, &function.ty, &arguments, span).unwrap_or_else(|_| Ty::unknown())
        } else {
            if !function.ty.is_open() {
                self.scripts.fault(Code::Mismatch, function.expr.span, rules::not_a_function(&function.ty));
            }
            Ty::unknown()
        };
        let mut steps = Vec::new();
        let function = self.hold(function.expr, &mut steps);
        let arguments: Vec<Expr> = arguments.into_iter().map(|it| self.hold(it.expr, &mut steps)).collect();
        let closure =
            primitive("callable", [function, Expr::int(arguments.len() as i64, span)], Type::DYNAMIC, span);
        // A function whose result type is open agrees with any, so the type that it goes by proves nothing.
        let result = Typed::unknown(call_boxed(closure, arguments, span));
        Typed { expr: self.ensure(result, &ty, &format!("the result of `{name}`")).after(steps), ty }
    }

    pub fn named_function(&mut self, function: &Rc<Function>, span: Span) -> Typed {
        let name = &*function.name.text;
        if let Some(relation) = function.relation.get() {
            return self.relation(name, &function.ty, relation, span);
        }
        if !self.scripts.has_body(function) {
            return self.constant(object::function(name, &function.ty, Value::None), span);
        }
        let value =
            self.function(name, &function.ty, span, |this, arguments| this.apply(function, arguments, span));
        // An operator says that it is on Reals, but takes Ints too.
        if name.starts_with(char::is_alphabetic) { value } else { Typed::unknown(value.expr) }
    }
}

fn expect_all(name: &str, signature: &Ty, values: impl Iterator<Item = Expr>, span: Span) -> Expr {
    let described = [Expr::text(name, span), boxed(signature.0.clone(), span)];
    primitive("expect all", described.into_iter().chain(values), Type::DYNAMIC, span)
}
