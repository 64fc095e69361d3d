//! Signatures and bodies of functions, tasks, recipes, constants and defaults.

use std::rc::Rc;

use super::Checker;
use super::effects::Context;
use super::scope::{Definition, Introduced, Return};
use crate::ir::{Catches, Expr, ExprKind, Function, Implementation, Local, Node};
use crate::library::{Native, Operation};
use crate::source::{Code, Diagnostic, Span};
use crate::syntax::ast::{self, Declaration, FunctionKind, Name};
use crate::types::*;

#[derive(Clone, Default)]
pub struct Signature {
    pub kind: Option<FunctionKind>,
    pub in_library: bool,
    pub type_parameters: Vec<Rc<str>>,
    /// The task or named recipe that the agent is doing while this runs.
    pub task: Option<ShapeId>,
    /// The declaration, if it is of a task that produces something.
    pub production: Option<Rc<Declaration>>,
    /// Taken when the check of the body begins.
    source: Option<Source>,
}

#[derive(Clone)]
enum Source {
    Declaration(Rc<Declaration>),
    Default(Rc<ast::Expr>),
}

impl Checker {
    /// Gives the program a function that a script defines. Its name counts as an ontology's.
    pub fn add_foreign_function(&mut self, name: &Name, parameters: Vec<LocalId>, body: Expr) {
        let id = self.add_function(&name.text, name.span, parameters, body);
        self.signatures[id].kind = Some(FunctionKind::Fn);
        self.ontologies.push(name.span);
        self.add_definition(name, Definition::Functions(vec![id]));
    }

    /// Adds a function that needs no checking.
    pub fn add_function(
        &mut self,
        name: &str,
        span: Span,
        parameters: Vec<LocalId>,
        body: Expr,
    ) -> FunctionId {
        self.signatures.push(Signature { in_library: self.body.in_library, ..Signature::default() });
        let (result, implementation) = (body.ty.clone(), Implementation::Body(body));
        let owner = self.body.owner;
        self.uninferred.push(self.program.functions.next_id());
        self.program.functions.push(Function {
            name: name.into(),
            span,
            owner,
            parameters,
            result,
            implementation,
            effects: None,
        })
    }

    fn add_unchecked(&mut self, name: &str, span: Span, result: Type, source: Source) -> FunctionId {
        let id = self.add_function(name, span, Vec::new(), Expr::unit(span));
        (self.program.functions[id].result, self.program.functions[id].implementation) =
            (result, Implementation::Unchecked);
        self.signatures[id].source = Some(source);
        id
    }

    pub(super) fn declare_function(&mut self, declaration: &Rc<Declaration>) -> FunctionId {
        let (name, kind) = match &**declaration {
            Declaration::Function(function) => (&function.name, Some(function.kind)),
            Declaration::Const { name, .. } => (name, None),
            _ => unreachable!("only functions and constants are declared here"),
        };
        let id = self.add_unchecked(
            &name.text,
            name.span,
            Type::unknown(),
            Source::Declaration(declaration.clone()),
        );
        self.signatures[id].kind = kind;
        self.add_definition(
            name,
            if kind.is_some() { Definition::Functions(vec![id]) } else { Definition::Const(id) },
        );
        // The library's recipes are nobody's ability, and leave their names free for the program's.
        if matches!(kind, Some(FunctionKind::Task | FunctionKind::Recipe)) && !self.body.in_library {
            self.signatures[id].task = Some(self.declare_task(name));
        }
        id
    }

    pub(super) fn declare_default(&mut self, default: &ast::Expr, slot: &Slot) -> FunctionId {
        let id = self.add_unchecked(
            &slot.name,
            slot.span,
            slot.ty.clone(),
            Source::Default(default.clone().into()),
        );
        self.unchecked.push(id);
        id
    }

    pub(super) fn define_signature(&mut self, id: FunctionId) {
        let Some(Source::Declaration(declaration)) = self.signatures[id].source.clone() else { return };
        self.in_body(self.program.functions[id].owner, self.signatures[id].in_library, |this| {
            match &*declaration {
                Declaration::Const { ty: Some(ty), .. } => {
                    this.program.functions[id].result = this.resolve_type(ty)
                }
                Declaration::Function(function) => {
                    this.signatures[id].production =
                        function.production.is_some().then(|| declaration.clone());
                    this.check_plain(&function.parameters, "a function", false);
                    function
                        .parameters
                        .iter()
                        .for_each(|parameter| this.collect_type_parameters(&parameter.ty));
                    function.result.iter().for_each(|result| this.collect_type_parameters(result));
                    for ast::Slot { name, ty, span, .. } in &function.parameters {
                        let ty = this.class_type(ty, *span).unwrap_or_else(|| this.resolve_type(ty));
                        let local =
                            this.program.locals.push(Local { name: name.text.clone(), ty, span: *span });
                        this.program.functions[id].parameters.push(local);
                    }
                    this.program.functions[id].result = function.result.as_ref().map_or(Type::UNIT, |ty| {
                        this.class_type(ty, this.program.functions[id].span)
                            .unwrap_or_else(|| this.resolve_type(ty))
                    });
                    this.signatures[id].type_parameters = this.body.type_parameters.clone();
                    if let ast::Implementation::Bound(binding) = &function.implementation
                        && !this.is_bound_outside(function)
                    {
                        this.bind_function(id, &binding.via);
                    }
                }
                _ => {}
            }
        });
    }

    fn bind_function(&mut self, id: FunctionId, name: &Name) {
        let bound = match (Native::named(&name.text), Operation::named(&name.text)) {
            _ if !self.body.in_library => None,
            (Some(native), _) => Some(Implementation::Native(native)),
            (_, Some(operation)) => Some(Implementation::Operation(operation)),
            _ if &*name.text == "generated" => Some(Implementation::Unchecked),
            _ => (&*name.text == "same").then_some(Implementation::Same),
        };
        self.signatures[id].source = None;
        match bound {
            Some(bound) => self.program.functions[id].implementation = bound,
            None => {
                _ = self
                    .error(Code::BadDeclaration, name.span, "a function's body goes in braces, without `=`")
                    .help("only a `task` can be bound to another program")
            }
        }
    }

    pub(super) fn check_function(&mut self, id: FunctionId) {
        let Some(source) = self.signatures[id].source.take() else { return };
        let Function { owner, result, span, .. } = &self.program.functions[id];
        let (result, span) = (result.clone(), *span);
        let body = self.in_body(*owner, self.signatures[id].in_library, |this| {
            let (value, context) = match &source {
                Source::Default(value) => (&**value, Context::Default),
                Source::Declaration(declaration) => match &**declaration {
                    Declaration::Const { value, .. } => (value, Context::Const),
                    Declaration::Function(function) => return this.function_body(id, function),
                    _ => return Expr::error(span),
                },
            };
            let value = this.expect(value, &result, Some((span, "the type is declared here")));
            // An intension is the same closure always, whatever it reads when it is applied.
            if !matches!(value.kind, ExprKind::Closure { .. }) {
                this.demand(context, Node::Expr(&value));
            }
            value
        });
        self.program.functions[id].implementation = Implementation::Body(body);
        self.uninferred.push(id);
    }

    fn function_body(&mut self, id: FunctionId, function: &ast::Function) -> Expr {
        self.body.type_parameters = self.signatures[id].type_parameters.clone();
        for parameter in self.program.functions[id].parameters.clone() {
            self.bind(parameter, Introduced::Fixed);
        }
        let body = match &function.implementation {
            ast::Implementation::Body(body) => body,
            ast::Implementation::Bound(binding) => return self.bound_task(id, function, binding),
            ast::Implementation::Summary(_) => return Expr::error(function.name.span),
        };
        let result = self.program.functions[id].result.clone();
        self.body.lacks_result = function.kind == FunctionKind::Fn && function.result.is_none();
        let origin = function.result.as_ref().map_or(function.name.span, |result| result.span);
        let errors = self.diagnostics.len();
        let body = self.routine(body, &result, origin);
        // The mistake may be the missing `->`, which must not be reported again at each call.
        if self.body.lacks_result && self.diagnostics[errors..].iter().any(Diagnostic::is_error) {
            self.program.functions[id].result = Type::ERROR;
        }
        let span = function.name.span;
        match function.kind {
            FunctionKind::Fn => self.demand(Context::Fn, Node::Expr(&body)),
            FunctionKind::Recipe => {}
            FunctionKind::Task => return body.after([Expr::perform(Operation::Yield, Vec::new(), span)]),
        }
        body
    }

    /// The body of a function or a trigger, with its `return`, its `on failure` and what it starts.
    pub(super) fn routine(&mut self, body: &ast::Body, result: &Type, origin: Span) -> Expr {
        let label = self.label();
        self.body.flow.returns = Some(Return { label, ty: result.clone(), origin: Some(origin) });
        let checked = self.result_block(&body.block, result, origin);
        let mut checked = self.owning_started(checked);
        if let Some((name, block)) = body.on_failure.as_deref() {
            let (failure, handler) = self.handling(name.as_ref(), block.span, |this| {
                let handler = this.result_block(block, result, origin);
                this.owning_started(handler)
            });
            checked = checked.catch(Catches::Failures, Some(failure), handler, result.clone());
        }
        self.whole_body(checked.labelled(label, result.clone()))
    }

    fn result_block(&mut self, block: &ast::Block, result: &Type, origin: Span) -> Expr {
        let checked = self.block(block, Some(result));
        self.conform_result(checked, result, Some(origin))
    }

    pub(super) fn conform_result(&mut self, value: Expr, result: &Type, origin: Option<Span>) -> Expr {
        if let Some(action) = self.body.answers.filter(|_| origin.is_some())
            && value.ty.head() == Head::Unit
            && !self.fits(&value.ty, result)
        {
            return self.missing_reply(&value, action);
        }
        self.conform(value, result, origin.map(|origin| (origin, "the result is declared here")))
    }

    /// The value of a `const`, checked now if its type is still to be inferred.
    pub(super) fn constant(&mut self, id: FunctionId, span: Span) -> Expr {
        self.check_function(id);
        let function = &self.program.functions[id];
        match function.body() {
            Some(Expr { kind: ExprKind::Constant(value), .. }) => {
                Expr::constant(value.clone(), function.result.clone(), span)
            }
            Some(_) => ExprKind::Const(id).typed(function.result.clone(), span),
            None => {
                self.error(
                    Code::BadDeclaration,
                    span,
                    format!("`{}` is defined in terms of itself", function.name),
                );
                Expr::error(span)
            }
        }
    }
}
