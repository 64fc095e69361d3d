//! Constructions to typed expressions, and the checks that go with them.

use std::rc::Rc;

use super::Scripts;
use super::names::Entity;
use super::tree::{self, Construction, Form};
use crate::check::Checker;
use crate::ir::{Catches, Expr, ExprKind, Local};
use crate::library::Native;
use crate::library::tils::object::{self, LAMBDA};
use crate::library::tils::types::{LIST, TUPLE};
use crate::library::tils::{self, Ty, rules};
use crate::source::{Code, Diagnostic, Span};
use crate::syntax::ast::Name;
use crate::types::{LocalId, ShapeId, Type};
use crate::value::Value;

/// The types whose values stay out of boxes, unless a symbol has the type.
pub const UNBOXED: [&str; 3] = ["Bool", "Int", "Real"];

/// If the expression gives a value at all, the value agrees with `ty`.
#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub ty: Ty,
}

pub struct Lowering<'a> {
    pub scripts: &'a mut Scripts,
    pub checker: &'a mut Checker,
    pub module: usize,
    /// The bound variables, innermost last, each with its declared type.
    pub locals: Vec<(Rc<str>, Typed)>,
    /// The head of the application whose arguments these are.
    pub callsite: Option<Span>,
}

pub fn boxed(value: Value, span: Span) -> Expr {
    Expr::constant(value, Type::DYNAMIC, span)
}

pub fn primitive(name: &str, arguments: impl IntoIterator<Item = Expr>, ty: Type, span: Span) -> Expr {
    let index = tils::primitive(name).expect("the library declares only what it implements");
    Expr::native(Native::Script, [boxed(index, span)].into_iter().chain(arguments).collect(), ty, span)
}

/// An error, which nothing in a script can catch.
pub fn failure(message: &str, span: Span) -> Expr {
    Expr::native(Native::Fail, vec![Expr::text(message, span)], Type::NEVER, span)
}

pub fn nil(reason: &str, span: Span) -> Expr {
    Expr::native(Native::Nothing, vec![Expr::text(reason, span)], Type::NEVER, span)
}

impl Typed {
    pub fn unknown(expr: Expr) -> Typed {
        Typed { expr, ty: Ty::unknown() }
    }

    pub fn never_ends_well(&self) -> bool {
        self.expr.ty.head() == Type::NEVER.head()
    }

    pub fn after(self, steps: Vec<Expr>) -> Typed {
        Typed { expr: self.expr.after(steps), ty: self.ty }
    }
}

impl<'a> Lowering<'a> {
    pub fn new(scripts: &'a mut Scripts, checker: &'a mut Checker, module: usize) -> Lowering<'a> {
        Lowering { scripts, checker, module, locals: Vec::new(), callsite: None }
    }

    pub fn lower(&mut self, construction: &Construction) -> Typed {
        let span = construction.span;
        match &construction.form {
            Form::Nil => Typed::unknown(nil("`Nil` is reached, or no condition of a `Cond` holds", span)),
            Form::Variable(name) => {
                self.variable(name, span).unwrap_or_else(|| self.unknown_variable(name, span))
            }
            Form::Field(whole, name) => self.field(whole, name, span),
            Form::Entity(name) => self.entity(name, span),
            Form::Literal(value) => self.constant(value.clone(), span),
            Form::Type(ty) => self.with_type(ty, |this, ty| this.constant(ty.0, span)),
            Form::Quotation(quoted) => match &quoted.form {
                Form::Variable(name) if self.variable_type(name).is_none() => {
                    self.unknown_variable(name, quoted.span)
                }
                _ => self.constant(self.quote(quoted, &mut Vec::new()), span),
            },
            Form::Composition(head, arguments) => self.composition(head, arguments, span),
            Form::Closure(variables, result, body) => self.closure(variables, result.as_ref(), body, span),
            Form::Execution(order, operand) => {
                let value = self.lower(operand);
                (1..*order).fold(value, |value, _| self.execute(value.expr, span))
            }
            Form::Instance(ty, fields) => self.with_type(ty, |this, ty| this.instance(ty, fields, span)),
        }
    }

    /// The type of Tila that holds a script's values of a type.
    pub fn held_as(&self, ty: &Ty) -> Type {
        let unboxed = UNBOXED.iter().position(|name| ty.is(name)).filter(|&at| !self.scripts.has_symbols[at]);
        unboxed.map_or(Type::DYNAMIC, |at| [Type::BOOL, Type::INT, Type::REAL][at].clone())
    }

    pub fn is_unboxed(&self, ty: &Ty) -> bool {
        self.held_as(ty).head() != Type::DYNAMIC.head()
    }

    pub fn constant(&self, value: Value, span: Span) -> Typed {
        let ty = Ty::of(&value).erased();
        Typed { expr: Expr::constant(value, self.held_as(&ty), span), ty }
    }

    pub fn primitive(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = Expr>,
        ty: Ty,
        span: Span,
    ) -> Typed {
        Typed { expr: primitive(name, arguments, self.held_as(&ty), span), ty }
    }

    /// A local, and the expression that reads it.
    pub fn temporary(&mut self, ty: Type, span: Span) -> (LocalId, Expr) {
        let local = self.checker.program.locals.push(Local { name: "_".into(), ty: ty.clone(), span });
        (local, ExprKind::Local(local).typed(ty, span))
    }

    /// Evaluates an expression once, as one of `steps`, and gives a cheap way to read its value.
    pub fn hold(&mut self, value: Expr, steps: &mut Vec<Expr>) -> Expr {
        if matches!(value.kind, ExprKind::Constant(_) | ExprKind::Local(_)) {
            return value;
        }
        let (local, read) = self.temporary(value.ty.clone(), value.span);
        steps.push(value.bind(local));
        read
    }

    /// The value, or the failure in its place if it is Nil.
    pub fn or_its_failure(&mut self, value: Expr) -> Expr {
        let (local, caught) = self.temporary(Type::DYNAMIC, value.span);
        value.catch(Catches::Expected, Some(local), caught, Type::DYNAMIC)
    }

    /// Notes a fault, and gives the code that fails on it.
    pub fn refuse(&mut self, fault: Diagnostic) -> Typed {
        let expr = failure(&fault.message, fault.span());
        self.scripts.faults.push(fault);
        Typed::unknown(expr)
    }

    /// The value, checked against a type unless its own type settles that.
    pub fn ensure(&mut self, value: Typed, ty: &Ty, what: &str) -> Expr {
        let (span, held_as) = (value.expr.span, self.held_as(ty));
        if value.never_ends_well() || value.ty.guarantees(ty) {
            return value.expr;
        }
        if !value.ty.agrees(ty) {
            self.scripts.fault(Code::Mismatch, span, rules::mismatch(what, ty, &value.ty));
        }
        let expect = |value| {
            primitive(
                "expect",
                [value, boxed(ty.0.clone(), span), Expr::text(what, span)],
                held_as.clone(),
                span,
            )
        };
        if !self.is_unboxed(ty) {
            return expect(value.expr);
        }
        let mut steps = Vec::new();
        let value = self.hold(value.expr, &mut steps);
        let fits = value.clone().wrap(Type::BOOL, |value| ExprKind::Is(value, held_as.clone()));
        steps.push(expect(value.clone()).only_if(fits.negated()));
        value.cast(held_as).after(steps)
    }

    fn with_type(&mut self, ty: &tree::Type, then: impl FnOnce(&mut Self, Ty) -> Typed) -> Typed {
        let mut unknown = None;
        let ty = self.scripts.resolve(self.module, ty, &mut unknown);
        match unknown {
            Some(fault) => self.refuse(fault),
            None => then(self, ty),
        }
    }

    pub fn local(&self, name: &str) -> Option<&Typed> {
        self.locals.iter().rfind(|(it, _)| &**it == name).map(|(_, local)| local)
    }

    fn predefined(&self, name: &str) -> Option<Value> {
        match (name, self.callsite) {
            ("w", _) => Some(Value::World(0)),
            ("deviceState", _) => Some(Value::Unit),
            ("callsite", Some(head)) => {
                let module = &self.scripts.modules[self.module];
                let (line, column) = module.file.position(head.start);
                let [line, column] = [line, column - 1].map(|number| Value::int(number as i64));
                Some(Value::tuple([Value::text(&*module.absolute_path), line, column]))
            }
            _ => None,
        }
    }

    pub fn variable_type(&self, name: &str) -> Option<Ty> {
        let global = || self.scripts.global(self.module, name).map(|global| global.ty.clone());
        self.local(name)
            .map(|local| local.ty.clone())
            .or_else(global)
            .or_else(|| self.predefined(name).as_ref().map(Ty::of))
    }

    pub fn variable(&mut self, name: &str, span: Span) -> Option<Typed> {
        if let Some(Typed { expr, ty }) = self.local(name) {
            return Some(Typed { expr: expr.clone().at(span), ty: ty.erased() });
        }
        match self.scripts.global(self.module, name) {
            Some(global) => Some(self.read_global(&global, span)),
            None => self.predefined(name).map(|value| self.constant(value, span)),
        }
    }

    pub fn variable_names(&self) -> indexmap::IndexSet<Rc<str>> {
        let globals = self.scripts.visible(self.module).flat_map(|module| module.variables.keys());
        let declared = self.locals.iter().map(|(name, _)| name).chain(globals).cloned();
        declared.chain(["w", "deviceState"].map(Rc::from)).collect()
    }

    fn unknown_variable(&mut self, name: &str, span: Span) -> Typed {
        let mut fault = Diagnostic::new(Code::UnknownName, span, format!("unknown variable `{name}`"));
        fault.here("not declared").suggest(name, self.variable_names().iter().map(|name| &**name));
        if name == "t" {
            fault.help("no time is predefined: bind `t`, or assign it with `t -> Time := …`");
        }
        self.refuse(fault)
    }

    /// What a name stands for, unless it is a function.
    pub fn named_value(&self, name: &str) -> Option<Value> {
        match (self.scripts.entity(self.module, name), name) {
            (_, "True" | "False") => Some(Value::bool(name == "True")),
            (Some(Entity::Symbol(symbol, _)), _) => Some(symbol),
            (Some(Entity::Function(_)), _) => None,
            (None, _) => self.scripts.named_type(self.module, name).map(|ty| ty.0),
        }
    }

    fn entity(&mut self, name: &str, span: Span) -> Typed {
        match (self.named_value(name), self.scripts.entity(self.module, name)) {
            (Some(value), _) => self.constant(value, span),
            (_, Some(Entity::Function(function))) => self.named_function(&function, span),
            _ => {
                let mut fault = Diagnostic::new(Code::UnknownName, span, format!("unknown entity `{name}`"));
                let known = self.scripts.visible(self.module).flat_map(|module| module.entities.keys());
                fault
                    .here("not declared")
                    .suggest(name, known.map(|name| &**name).filter(|name| !name.ends_with('_')));
                self.refuse(fault)
            }
        }
    }

    fn field(&mut self, whole: &Construction, name: &Name, span: Span) -> Typed {
        let whole = self.lower(whole);
        // Two files may each have a struct of one name.
        let structs: Vec<_> =
            self.scripts.modules.iter().filter_map(|module| module.structs.get(whole.ty.name())).collect();
        let ty = match structs[..] {
            [] if whole.ty.is_open() => Some(Ty::unknown()),
            [] => None,
            [fields] => fields.iter().find(|(field, _)| *field == name.text).map(|(_, ty)| ty.erased()),
            _ => Some(Ty::unknown()),
        };
        if ty.is_none() {
            self.scripts.fault(Code::UnknownSlot, name.span, rules::no_field(&whole.ty, &name.text));
        }
        self.primitive(
            "field",
            [whole.expr, Expr::text(&name.text, span)],
            ty.unwrap_or_else(Ty::unknown),
            span,
        )
    }

    fn instance(&mut self, ty: Ty, fields: &[Construction], span: Span) -> Typed {
        if ty.is(LIST) && fields.is_empty() {
            return self.constant(object::empty_list(ty.part(0)), span);
        }
        let declared = self
            .scripts
            .visible(self.module)
            .chain(&self.scripts.modules)
            .find_map(|module| module.structs.get(ty.name()))
            .cloned();
        let Some(declared) = declared else {
            let how = if ty.is(LIST) || ty.is(TUPLE) {
                "`ListOf` and `MkTuple` take items"
            } else {
                "it is no struct"
            };
            return self.refuse(Diagnostic::new(
                Code::Mismatch,
                span,
                format!("braces cannot make this {ty}: {how}"),
            ));
        };
        let signature = Ty::function(ty.clone(), declared.iter().map(|(_, ty)| ty.clone()));
        let names = Value::tuple(declared.iter().map(|(name, _)| Value::text(&**name)));
        let fields = fields.iter().map(|field| self.lower(field)).collect();
        self.checked_call(ty.name(), &signature, fields, span, |_, fields, ty| {
            let slots = [boxed(Ty::named(ty.name()).0, span), boxed(names, span)].into_iter().chain(fields);
            Typed {
                expr: ExprKind::Record(ShapeId::SCRIPT_STRUCT, slots.collect()).typed(Type::DYNAMIC, span),
                ty,
            }
        })
    }

    /// A bound variable without a type has that of the global of its name.
    pub fn bound_type(&self, (name, ty): &(Name, Option<tree::Type>), fault: &mut Option<Diagnostic>) -> Ty {
        match (ty, self.scripts.global(self.module, &name.text), &*name.text) {
            (Some(ty), ..) => self.scripts.resolve(self.module, ty, fault),
            (_, Some(global), _) => global.ty.clone(),
            (.., "w") => Ty::named("World"),
            (.., "t") => Ty::named("Time"),
            (.., text) => {
                let mut untyped =
                    Diagnostic::new(Code::UnknownType, name.span, format!("`{text}` has no type"));
                untyped.help(format!(
                    "write `{text}: Indiv`, or declare `{text} -> Indiv.`, with the type that you mean"
                ));
                fault.get_or_insert(untyped);
                Ty::unknown()
            }
        }
    }

    fn closure(
        &mut self,
        variables: &[(Name, Option<tree::Type>)],
        result: Option<&tree::Type>,
        body: &Construction,
        span: Span,
    ) -> Typed {
        let mut fault = None;
        let parameters: Vec<Ty> =
            variables.iter().map(|variable| self.bound_type(variable, &mut fault)).collect();
        let result = result.map_or_else(Ty::unknown, |ty| self.scripts.resolve(self.module, ty, &mut fault));
        if let Some(fault) = fault {
            return self.refuse(fault);
        }
        let signature = Ty::function(result, parameters.iter().cloned());
        self.function(LAMBDA, &signature, span, |this, arguments| {
            this.checked_call(LAMBDA, &signature, arguments, span, |this, arguments, _| {
                let (outer, mut steps) = (this.locals.len(), Vec::new());
                let arguments: Vec<Expr> =
                    arguments.into_iter().map(|argument| this.hold(argument, &mut steps)).collect();
                for (((name, _), ty), expr) in variables.iter().zip(parameters).zip(arguments.clone()) {
                    this.locals.push((name.text.clone(), Typed { expr, ty }));
                }
                let body = this.lower(body);
                this.locals.truncate(outer);
                Typed {
                    ty: body.ty.clone(),
                    expr: this.check_result(LAMBDA, &signature, arguments, body).after(steps),
                }
            })
        })
    }

    /// A function as a value. `body` gets the arguments unchecked, and settles a result type that is unknown.
    pub fn function(
        &mut self,
        name: &str,
        ty: &Ty,
        span: Span,
        body: impl FnOnce(&mut Self, Vec<Typed>) -> Typed,
    ) -> Typed {
        let (parameters, arguments): (Vec<_>, Vec<_>) =
            ty.parts().skip(1).map(|_| self.temporary(Type::DYNAMIC, span)).unzip();
        let body = body(self, arguments.into_iter().map(Typed::unknown).collect());
        let result = Some(ty.part(0)).filter(|result| !result.is_open() || result.is_variable());
        let ty = Ty::function(result.unwrap_or(body.ty), ty.parts().skip(1));
        let convention = Type::function(Type::DYNAMIC, vec![Type::DYNAMIC; parameters.len()]);
        let code =
            ExprKind::Closure { parameters, body: body.expr.into(), detached: false }.typed(convention, span);
        let slots = vec![Expr::text(name, span), boxed(ty.0.clone(), span), code];
        Typed {
            expr: ExprKind::Record(ShapeId::SCRIPT_FUNCTION, slots).typed(Type::DYNAMIC, span),
            ty: ty.erased(),
        }
    }
}
