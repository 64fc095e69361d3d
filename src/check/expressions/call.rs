//! Calls: of functions, constructors, relations, performatives and function values.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::operator::is_int_literal;
use crate::check::foreign::{familiar_name, shortage_help, surplus_help};
use crate::check::scope::Definition;
use crate::check::{Checker, Meaning};
use crate::ir::{Expr, ExprKind, Implementation};
use crate::library::{Native, Operation};
use crate::source::{Code, Span, closest, count, enumerate};
use crate::syntax::ast::{self, Name, Operator};
use crate::types::*;

/// How deep second tries of calls may nest. Without a bound they would take exponential time.
const MAX_RETRIES: usize = 2;

impl Checker {
    pub(in crate::check) fn call(
        &mut self,
        whole: &ast::Expr,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        hint: Option<&Type>,
    ) -> Expr {
        let span = whole.span;
        if let Some(special) = self.fact_at(whole).or_else(|| self.quantifier(callee, arguments, span)) {
            return special;
        }
        if let Some(call) = self.conversation_call(callee, arguments, span) {
            return call;
        }
        if let Some(found) = self.search(callee, arguments, span) {
            return found;
        }
        if let Some((intension, at)) = self.intension_at(whole) {
            return self.extension(whole, intension, at, span);
        }
        if self.relation_fact(whole).is_some() {
            return self.fact_holds(whole, None, span);
        }
        let wanted = hint.map(Type::required);
        // A variant without payload leaves calls to the function of the same name.
        let is_function = callee.entity().is_some_and(|name| self.definition_of(name).is_some());
        let takes_arguments = |this: &Self, variant: ShapeId| {
            !is_function || !this.program.schema.shapes[variant].slots.is_empty()
        };
        if let Some(variant) =
            self.variant(callee, wanted.as_ref()).filter(|&variant| takes_arguments(self, variant))
        {
            self.note_variant(callee, variant);
            return self.record(variant, arguments, span, wanted.as_ref());
        }
        if let Some(call) =
            callee.entity().and_then(|name| self.call_named(callee, name, arguments, hint, span))
        {
            return call;
        }
        match &callee.kind {
            _ if self.is_constructor(callee) && callee.entity().is_none() => Expr::error(span),
            ast::ExprKind::Slot(owner, name) => self.call_method(owner, name, arguments, span),
            _ if callee.is_closure() => {
                // The arguments tell the closure the types of its parameters.
                let arguments: Vec<Expr> =
                    arguments.iter().map(|argument| self.infer(argument, None)).collect();
                let ty =
                    Type::function(Type::unknown(), arguments.iter().map(|argument| argument.ty.clone()));
                let closure = self.infer(callee, Some(&ty));
                if closure.ty.arguments().len() != ty.arguments().len() {
                    return self.conform(closure, &ty, None);
                }
                let (result, parameters) = (closure.ty.argument(0), closure.ty.arguments()[1..].to_vec());
                let arguments = arguments
                    .into_iter()
                    .zip(parameters)
                    .map(|(argument, ty)| self.conform(argument, &ty, None))
                    .collect();
                ExprKind::CallValue(closure.into(), arguments).typed(result, span)
            }
            _ => {
                let intension =
                    self.is_applied_to_world(callee, arguments).then(|| Type::unknown().intension());
                let callee = self.infer(callee, intension.as_ref());
                self.call_value(callee, arguments, span)
            }
        }
    }

    fn call_named(
        &mut self,
        callee: &ast::Expr,
        name: &Name,
        arguments: &[ast::Expr],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expr> {
        let wanted = hint.map(Type::required);
        Some(match (self.definition_of(name), crate::check::scope::bare_name(&name.text), arguments) {
            (Some(Definition::Functions(overloads)), ..) => {
                self.call_overloaded(&overloads, callee, arguments, hint, span)
            }
            (Some(Definition::Shape(shape)), ..) => match self.program.schema.shapes[shape].kind {
                ShapeKind::Concept | ShapeKind::Action { .. } => self.record(shape, arguments, span, None),
                _ => return None,
            },
            (Some(Definition::Kind(kind)), ..) => self.name_agent(kind, callee, arguments, span),
            (None, name @ ("AgentOf" | "ResultOf"), _) => {
                self.content_call(name, arguments, wanted.as_ref(), span)?
            }
            (None, "Set", _) => {
                let members = self.list(arguments, wanted.as_ref(), span);
                let ty = Type::apply(Head::Set, [members.ty.argument(0)]);
                Expr::native(Native::ToSet, vec![members], ty, span)
            }
            (None, "MkTuple", _) => {
                self.infer(&ast::Expr { kind: ast::ExprKind::Tuple(arguments.to_vec()), span }, hint)
            }
            (None, "-", [operand]) => self.negation(operand, wanted.as_ref(), span),
            (None, "FailureOf", [attempt]) => self.failure_of(attempt, span),
            (None, "ListOf", _) => self.list(arguments, wanted.as_ref(), span),
            (None, "If", [test, then, otherwise]) => {
                let test = self.expect(test, &Type::BOOL, None);
                let (then, otherwise) = (self.infer(then, hint), self.infer(otherwise, hint));
                let ty = self.join(&then.ty, &otherwise, hint);
                Expr::branch(test, then, otherwise, ty).at(span)
            }
            (None, text, [left, right]) => {
                self.binary(Operator::from_spelling(text)?, left, right, wanted.as_ref(), span)
            }
            _ => return None,
        })
    }

    fn call_method(&mut self, owner: &ast::Expr, name: &Name, arguments: &[ast::Expr], span: Span) -> Expr {
        let receiver = self.infer(owner, None);
        self.note_subject(name, &receiver.ty);
        let is_capitalised = name.text.starts_with(char::is_uppercase);
        match receiver.ty.head() {
            _ if receiver.ty.is_agent() && !is_capitalised => {
                return self.send(receiver, name, arguments, span);
            }
            _ if Checker::takes_moves(&receiver.ty) => {
                return self.conversation_method(receiver, name, arguments, span);
            }
            _ if self.is_plan(&receiver.ty) => return self.plan_method(receiver, name, arguments, span),
            Head::Error | Head::Unknown | Head::Optional => return self.unsuitable(&receiver, "an agent"),
            _ => {}
        }
        let help = match receiver.ty.is_agent() {
            true => "an agent calls its own tasks by name, and asks another with `request`".into(),
            false => self.function_help(name),
        };
        self.error(
            Code::UnknownName,
            name.span,
            format!("`{}` has no method `{}`", self.show(&receiver.ty), name.text),
        )
        .help(help);
        Expr::error(span)
    }

    /// For `xs.name`, where a function was needed.
    pub(super) fn function_help(&self, name: &Name) -> String {
        let functions = self
            .namespaces()
            .flat_map(|namespace| &namespace.definitions)
            .filter(|(_, (definition, _))| matches!(definition, Definition::Functions(_)))
            .map(|(name, _)| &**name);
        let function = closest(&name.text.to_lowercase(), functions).unwrap_or("Count");
        familiar_name(&name.text).map_or(
            format!("functions take their subject as an argument, as in `{function}(x)`"),
            String::from,
        )
    }

    pub(super) fn call_value(&mut self, callee: Expr, arguments: &[ast::Expr], span: Span) -> Expr {
        if callee.ty.head() == Head::Unknown {
            self.fits(
                &Type::function(Type::unknown(), arguments.iter().map(|_| Type::unknown())),
                &callee.ty,
            );
        }
        let (Head::Function, [result, parameters @ ..]) = (callee.ty.head(), callee.ty.arguments()) else {
            let errors = self.diagnostics.len();
            let error = self.unsuitable(&callee, "a function");
            if span.start < callee.span.start {
                self.help_since(
                    errors,
                    "`[f x y]` applies `f`; the items of a list have commas between them",
                );
            }
            return error;
        };
        if parameters.len() != arguments.len() {
            let message = format!(
                "this function takes {}, but is given {}",
                count(parameters.len(), "argument"),
                arguments.len()
            );
            self.error(Code::WrongArguments, span, message);
            return Expr::error(span);
        }
        let arguments =
            arguments.iter().zip(parameters).map(|(argument, ty)| self.expect(argument, ty, None)).collect();
        let result = result.clone();
        ExprKind::CallValue(callee.into(), arguments).typed(result, span)
    }

    /// The seed of a `Fold` is checked before the closure that shows it to be a `Real`. So a call with
    /// an `Int` literal and a closure that do not fit is tried again, with the literal as a `Real`.
    fn call_overloaded(
        &mut self,
        overloads: &[FunctionId],
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let errors = self.diagnostics.len();
        let call = self.call_function(overloads, callee, arguments, hint, span);
        if self.diagnostics.len() == errors {
            return call;
        }
        if arguments.first().is_some_and(|first| self.is_atom(first))
            && self.signatures[overloads[0]].in_library
        {
            self.help_since(
                errors,
                "this only asks whether there is such a fact; `[x for Relation(x)]` gathers them",
            );
        }
        let Some(seed) = self.seed_among(overloads, arguments) else { return call };
        // Errors in what the call has caused to be checked elsewhere would not come again.
        let first: Vec<_> = self.diagnostics.extract_if(errors.., |it| span.contains(it.span())).collect();
        let errors = self.diagnostics.len();
        self.body.real_seeds.push(seed);
        let second = self.call_function(overloads, callee, arguments, hint, span);
        self.body.real_seeds.pop();
        if self.diagnostics[errors..].iter().all(|it| !it.is_error()) {
            return second;
        }
        self.diagnostics.splice(errors.., first);
        call
    }

    /// The `Int` literal that only a type variable asks for, if the function also takes a closure.
    fn seed_among(&self, overloads: &[FunctionId], arguments: &[ast::Expr]) -> Option<Span> {
        let ([function], true) = (overloads, self.body.real_seeds.len() < MAX_RETRIES) else { return None };
        let parameters = &self.program.functions[*function].parameters;
        let heads = || parameters.iter().map(|&it| self.program.locals[it].ty.head());
        let (_, seed) = heads()
            .zip(arguments)
            .find(|(head, it)| matches!(head, Head::Parameter(_)) && is_int_literal(it))?;
        heads().any(|head| head == Head::Function).then_some(seed.span)
    }

    fn call_function(
        &mut self,
        overloads: &[FunctionId],
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        hint: Option<&Type>,
        span: Span,
    ) -> Expr {
        let Some((function, first)) = self.choose_overload(overloads, arguments, span) else {
            return Expr::error(span);
        };
        callee.entity().into_iter().for_each(|name| self.note(name, Meaning::Function(function)));
        if self.is_summary(function) {
            self.error(Code::BadSummary, span, "a summary task cannot be called")
                .help("`plan` what it produces");
            return Expr::error(span);
        }
        // If its value is wanted, it matters whether the function has only forgotten to declare one.
        if self.program.functions[function].result.head() == Head::Unit
            && self.signatures[function].kind == Some(ast::FunctionKind::Fn)
            && hint.is_none_or(|ty| ty.head() != Head::Unit)
        {
            self.check_function(function);
        }
        let types: Vec<Type> =
            self.signatures[function].type_parameters.iter().map(|_| Type::unknown()).collect();
        let declared = &self.program.functions[function];
        let result = declared.result.substitute(&types);
        let parameter = |&local: &LocalId| {
            let local = &self.program.locals[local];
            Slot { name: local.name.clone(), ty: local.ty.substitute(&types), key: false, span: local.span }
        };
        let parameters: Vec<Slot> = declared.parameters.iter().map(parameter).collect();
        // A wanted collection tells the type of its items, which may be wider than any argument's.
        if let Some(hint) = hint.filter(|hint| {
            hint.head() == result.head() && !hint.arguments().is_empty() && hint.head() != Head::Function
        }) {
            self.fits(hint, &result);
        }
        let errors = self.diagnostics.len();
        let written = self.arrange(&parameters, arguments, callee, span, true);
        let is_misused = self.diagnostics.len() > errors;
        let mut steps = Vec::new();
        let arguments =
            self.check_arguments(&parameters, &written, first, "the parameter is declared here", &mut steps);
        // What does not suit the function says nothing about the result that was meant.
        let suits = |arguments: &Vec<Expr>| !is_misused && !arguments.iter().any(|it| it.ty.is_error());
        let Some(mut arguments) = arguments.into_iter().collect::<Option<Vec<Expr>>>().filter(suits) else {
            return Expr::error(span);
        };
        if let ([list], true) = (&arguments[..], self.signatures[function].in_library)
            && let Some(lookup) =
                self.maintained(&self.program.functions[function].name.clone(), list, &result, span)
        {
            return lookup;
        }
        let kind = match self.program.functions[function].implementation {
            Implementation::Native(native) => {
                self.program.has_constructions |= result.is_construction();
                if native == Native::Trivialize {
                    self.require_data(&arguments[0].ty, span, "a construction", false);
                    let ty = Type::construction(arguments[0].ty.order(), result.argument(0));
                    return Expr::native(native, arguments, ty, span).after(steps);
                }
                ExprKind::Native(native, arguments)
            }
            Implementation::Operation(operation) => {
                self.program.has_constructions |= operation == Operation::Clauses;
                ExprKind::Operation(operation, arguments)
            }
            Implementation::Same => ExprKind::Cast(arguments.remove(0).into()),
            Implementation::Body(_) | Implementation::Unchecked => {
                self.unchecked.push(function);
                ExprKind::Call { function, types, arguments }
            }
        };
        kind.typed(result, span).after(steps)
    }

    /// Chooses by the number of arguments, then by the type of the first, which it gives back checked.
    fn choose_overload(
        &mut self,
        overloads: &[FunctionId],
        arguments: &[ast::Expr],
        span: Span,
    ) -> Option<(FunctionId, Option<Expr>)> {
        let takes_them =
            |&function: &FunctionId| self.program.functions[function].parameters.len() == arguments.len();
        let candidates: Vec<FunctionId> = overloads.iter().copied().filter(takes_them).collect();
        if candidates.is_empty() && overloads.len() > 1 {
            self.no_overload_takes(overloads, arguments.len(), span);
            return None;
        }
        let (true, Some(first)) = (candidates.len() > 1, arguments.first()) else {
            return Some((candidates.first().copied().unwrap_or(overloads[0]), None));
        };
        // An Int literal stands for a Real where no candidate takes an Int.
        let takes = |head| {
            candidates
                .iter()
                .any(|&it| self.program.locals[self.program.functions[it].parameters[0]].ty.head() == head)
        };
        let hint = (is_int_literal(first) && takes(Head::Real) && !takes(Head::Int)).then_some(Type::REAL);
        let first = self.infer(first, hint.as_ref());
        let wanted =
            |function: FunctionId| &self.program.locals[self.program.functions[function].parameters[0]].ty;
        if first.ty.head() != Head::Unknown
            && let Some(&chosen) = candidates.iter().find(|&&function| could_fit(&first.ty, wanted(function)))
        {
            return Some((chosen, Some(first)));
        }
        if first.ty.find(&Type::is_error).is_some() {
            return None;
        }
        let show = |&function: &FunctionId| {
            format!(
                "`{}`",
                self.program.schema.show(wanted(function), &self.signatures[function].type_parameters)
            )
        };
        self.unsuitable(&first, &enumerate(candidates.iter().map(show), "or"));
        None
    }

    fn no_overload_takes(&mut self, overloads: &[FunctionId], given: usize, span: Span) {
        let functions = || overloads.iter().map(|&function| &self.program.functions[function]);
        let arities: BTreeSet<usize> = functions().map(|function| function.parameters.len()).collect();
        let noun = if arities.iter().eq(&[1]) { "argument" } else { "arguments" };
        let arities = enumerate(arities.iter().map(usize::to_string), "or");
        let name = self.program.functions[overloads[0]].name.clone();
        self.error(
            Code::WrongArguments,
            span,
            format!("`{name}` takes {arities} {noun}, but is given {given}"),
        )
        .help = surplus_help(&name).filter(|_| given > 1).or(shortage_help(&name)).map(String::from);
        overloads.iter().for_each(|&it| self.declared_at(self.program.functions[it].span, "declared here"));
    }

    /// A named function as a value: the closure that calls it.
    pub(in crate::check) fn function_value(
        &mut self,
        callee: &ast::Expr,
        arity: usize,
        hint: Option<&Type>,
    ) -> Expr {
        let arity =
            hint.filter(|ty| ty.head() == Head::Function).map_or(arity, |ty| ty.arguments().len() - 1);
        self.infer(&calling(callee, arity), hint)
    }

    /// `Probe(1)`. The agent need not have been spawned yet.
    fn name_agent(&mut self, kind: KindId, callee: &ast::Expr, arguments: &[ast::Expr], span: Span) -> Expr {
        let Kind { name, parameters, span: declared, .. } = self.program.schema.kinds[kind].clone();
        let keys: Vec<Slot> = parameters.into_iter().filter(|parameter| parameter.key).collect();
        if keys.is_empty() {
            self.error(Code::WrongArguments, span, format!("`{name}` has no key to name an agent by"))
                .label(declared, "declared here")
                .help("start one with `spawn`, or mark a parameter as `key`");
            return Expr::error(span);
        }
        let is_member = self.program.schema.kinds[kind].federation.is_some();
        if is_member && arguments.len() < keys.len() && !self.is_inside_federation_of(kind) {
            return self.outside_federation(kind, "name", span);
        }
        let mut steps = Vec::new();
        let keys = self.agent_arguments(kind, &keys, callee, arguments, span, &mut steps);
        Expr::operation(Operation::Name(kind), keys, Type::Base(Head::Kind(kind)), span).after(steps)
    }

    pub(in crate::check) fn agent_arguments(
        &mut self,
        kind: KindId,
        slots: &[Slot],
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        span: Span,
        steps: &mut Vec<Expr>,
    ) -> Vec<Expr> {
        let facilitator = self.implied_facilitator(kind, span);
        let slots = &slots[..slots.len() - usize::from(facilitator.is_some())];
        let written = self.arrange(slots, arguments, callee, span, true);
        self.check_arguments(slots, &written, None, "the parameter is declared here", steps)
            .into_iter()
            .flatten()
            .chain(facilitator)
            .collect()
    }
}

/// A closure over `parameters`. No program can write their names, so they capture nothing.
pub fn abstraction(parameters: &[Name], body: ast::Expr) -> ast::Expr {
    let parameters = parameters.iter().map(|name| (name.clone(), None)).collect();
    ast::Expr {
        span: body.span,
        kind: ast::ExprKind::Closure { parameters, result: None, body: body.into(), plain: true },
    }
}

pub fn hidden_variable(stem: &str, span: Span) -> (Name, ast::Expr) {
    let name = Name { text: Rc::from(format!("`{stem}")), span };
    (name.clone(), ast::Expr { kind: ast::ExprKind::Variable(name), span })
}

/// `\a, b => callee(a, b)`.
pub fn calling(callee: &ast::Expr, arity: usize) -> ast::Expr {
    let (names, arguments): (Vec<_>, Vec<_>) =
        (0..arity).map(|index| hidden_variable(&index.to_string(), callee.span)).unzip();
    abstraction(
        &names,
        ast::Expr { kind: ast::ExprKind::Call(callee.clone().into(), arguments), span: callee.span },
    )
}

/// Like `fits`, for the library's parameters, but without settling anything.
fn could_fit(actual: &Type, wanted: &Type) -> bool {
    matches!(wanted.head(), Head::Parameter(_))
        || matches!(actual.head(), Head::Unknown | Head::Never)
        || actual.head() == wanted.head()
            && actual
                .arguments()
                .iter()
                .zip(wanted.arguments())
                .all(|(actual, wanted)| could_fit(actual, wanted))
}
