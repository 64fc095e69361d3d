//! The code of whole files: their functions, their variables and their sentences.

use std::rc::Rc;

use super::lower::{Lowering, Typed, failure, primitive};
use super::names::{Entity, Function, Global};
use super::tree::{Construction, Form, Sentence};
use super::{FAILED, Scripts};
use crate::check::Checker;
use crate::ir::{Catches, Expr, ExprKind, Implementation};
use crate::library::Operation;
use crate::source::Span;
use crate::types::{FunctionId, KindId, Type};
use crate::value::Value;

/// How often the functions are gone through for those that can give Nil, before all are taken to.
const TOTALITY_PASSES: usize = 16;

impl Scripts {
    pub(super) fn lower_modules(&mut self, checker: &mut Checker) {
        let functions: Vec<Rc<Function>> = (self.modules.iter().filter(|module| !module.file.library))
            .flat_map(|module| module.functions().filter(|function| function.definition.is_some()).cloned())
            .collect();
        self.find_total(&functions);
        for module in &mut self.modules {
            let span = module.span();
            module.code = Some(checker.add_function(&module.file.name, span, Vec::new(), Expr::unit(span)));
        }
        for module in 0..self.modules.len() {
            Lowering::new(self, checker, module).sentences();
        }
        for function in &functions {
            Lowering::new(self, checker, function.module).code(function);
        }
        self.lower_pending(checker);
    }

    pub(super) fn lower_pending(&mut self, checker: &mut Checker) {
        while let Some((function, code)) = self.unlowered.pop() {
            Lowering::new(self, checker, function.module).definition(&function, code);
        }
    }

    /// Whatever fails ends the run, with a report as its last output.
    pub(super) fn start_with(&mut self, checker: &mut Checker, main: usize) {
        let span = self.modules[main].span();
        let mut lowering = Lowering::new(self, checker, main);
        let (failure, caught) = lowering.temporary(Type::FAILURE, span);
        let place = Expr::operation(Operation::PlaceOf, vec![caught.clone()], Type::TEXT, span);
        let report = primitive("report", [caught, place], Type::TEXT, span);
        let ending = Expr::perform(Operation::Exit, vec![Expr::int(FAILED.into(), span)], span)
            .after([Expr::perform(Operation::Println, vec![report], span)]);
        let body = lowering.run_once(main, span).catch(Catches::Failures, Some(failure), ending, Type::UNIT);
        checker.program.agents[KindId::MAIN].start =
            Some(checker.add_function("main script", span, Vec::new(), body));
    }

    fn find_total(&self, functions: &[Rc<Function>]) {
        functions.iter().for_each(|function| function.is_total.set(true));
        for _ in 0..TOTALITY_PASSES {
            let mut partial = functions.iter().filter(|function| {
                let Some(definition) = function.definition.as_ref().filter(|_| function.is_total.get())
                else {
                    return false;
                };
                let is_local = |name: &str| definition.parameters.iter().any(|(it, _)| &*it.text == name);
                !self.is_total(function.module, &definition.body, &is_local)
            });
            if partial.by_ref().inspect(|function| function.is_total.set(false)).count() == 0 {
                return;
            }
        }
        functions.iter().for_each(|function| function.is_total.set(false));
    }

    /// True only for a construction that never gives Nil. It needs no code to wait for a Nil.
    pub(super) fn is_total(
        &self,
        module: usize,
        construction: &Construction,
        is_local: &dyn Fn(&str) -> bool,
    ) -> bool {
        const TOTAL: [&str; 10] = ["+", "-", "*", "<", ">", "=", "Not", "And", "Or", "If"];
        match &construction.form {
            Form::Entity(_) | Form::Literal(_) | Form::Type(_) | Form::Quotation(_) | Form::Closure(..) => {
                true
            }
            Form::Variable(name) => is_local(name),
            Form::Composition(head, arguments) => {
                let Some(Entity::Function(function)) =
                    head.entity().and_then(|name| self.entity(module, name))
                else {
                    return false;
                };
                let is_total_built_in = self.is_built_in(&function)
                    && TOTAL.contains(&&*function.name.text)
                    && self.has_symbols == [false; 3];
                (is_total_built_in || function.is_total.get())
                    && arguments.iter().all(|argument| self.is_total(module, argument, is_local))
            }
            _ => false,
        }
    }
}

fn set_const(slot: FunctionId, value: Expr) -> Expr {
    value.wrap(Type::UNIT, |value| ExprKind::SetConst(slot, value))
}

impl Lowering<'_> {
    /// A file's code is a `const`, so it runs once however many import it.
    fn run_once(&self, module: usize, span: Span) -> Expr {
        self.scripts.modules[module]
            .code
            .map_or(Expr::unit(span), |code| ExprKind::Const(code).typed(Type::UNIT, span))
    }

    fn sentences(&mut self) {
        let module = &mut self.scripts.modules[self.module];
        let (Some(code), span) = (module.code, module.span()) else { return };
        let (sentences, globals) = (std::mem::take(&mut module.sentences), module.variables.clone());
        // Marked as run before it runs, for imports that go round in a circle.
        let mut steps = vec![set_const(code, Expr::unit(span))];
        steps.extend(globals.values().map(|global| set_const(self.slot(global), Expr::none(span))));
        let module = &self.scripts.modules[self.module];
        steps.extend(module.imports.iter().map(|&imported| self.run_once(imported, span)));
        steps.extend(module.spoilt.iter().map(|fault| failure(&fault.message, fault.span())));
        for sentence in &sentences {
            match sentence {
                Sentence::Run(construction) if self.scripts.main.is_some() => {
                    steps.push(self.lower(construction).expr)
                }
                Sentence::Variables(names, _, Some(construction)) => {
                    for global in names
                        .iter()
                        .filter_map(|name| self.scripts.global(self.module, &name.text))
                        .collect::<Vec<_>>()
                    {
                        let value = self.lower(construction);
                        let value =
                            self.ensure(value, &global.ty, &format!("the value of `{}`", global.name.text));
                        steps.push(set_const(self.slot(&global), self.or_its_failure(value)));
                    }
                }
                _ => {}
            }
        }
        self.checker.program.functions[code].implementation =
            Implementation::Body(Expr::unit(span).after(steps));
    }

    /// A variable that is read before its file has run makes the file run. That is how an agent's
    /// program, which starts no script, gets its value.
    fn slot(&mut self, global: &Global) -> FunctionId {
        *global.slot.get_or_init(|| {
            let span = global.name.span;
            let slot = self.checker.add_function(
                &global.name.text,
                span,
                Vec::new(),
                Expr::none(span).cast(Type::DYNAMIC),
            );
            let again =
                ExprKind::Const(slot).typed(Type::DYNAMIC, span).after([self.run_once(global.module, span)]);
            self.checker.program.functions[slot].implementation = Implementation::Body(again);
            slot
        })
    }

    pub(super) fn read_global(&mut self, global: &Global, span: Span) -> Typed {
        let value = ExprKind::Const(self.slot(global)).typed(Type::DYNAMIC, span);
        let name = Expr::text(&global.name.text, span);
        self.primitive("assigned", [value, name], global.ty.erased(), span)
    }

    /// The number of a function that has a definition. Its code comes later.
    pub(super) fn code(&mut self, function: &Rc<Function>) -> FunctionId {
        *function.code.get_or_init(|| {
            let span = function.name.span;
            let parameters =
                function.ty.parts().skip(1).map(|ty| self.temporary(self.held_as(&ty), span).0).collect();
            let placeholder = Expr::constant(Value::None, self.held_as(&function.ty.part(0)), span);
            let code = self.checker.add_function(&function.name.text, span, parameters, placeholder);
            self.scripts.unlowered.push((function.clone(), code));
            code
        })
    }

    /// Its callers check the arguments, and it checks the result.
    fn definition(&mut self, function: &Function, code: FunctionId) {
        let Some(definition) = &function.definition else { return };
        let parameters = self.checker.program.functions[code].parameters.clone();
        let mut arguments = Vec::new();
        for (((name, _), ty), local) in
            definition.parameters.iter().zip(function.ty.parts().skip(1)).zip(parameters)
        {
            let expr = ExprKind::Local(local).typed(self.held_as(&ty), name.span);
            arguments.push(expr.clone());
            self.locals.push((name.text.clone(), Typed { expr, ty }));
        }
        let body = self.lower(&definition.body);
        let body = self.check_result(&function.name.text, &function.ty, arguments, body);
        self.checker.program.functions[code].implementation = Implementation::Body(body);
    }
}
