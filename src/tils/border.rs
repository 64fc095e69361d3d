//! What an agent's program sees of the scripts that it imports: individuals, relations, and
//! functions that convert and check what crosses.

use std::collections::HashMap;
use std::rc::Rc;

use super::Scripts;
use super::lower::{Lowering, Typed, boxed, nil, primitive};
use super::names::{Entity, Function};
use crate::check::Checker;
use crate::ir::{Argument, Atom, Condition, Expr, ExprKind, Goal};
use crate::library::tils::Ty;
use crate::library::tils::object::LAMBDA;
use crate::library::tils::types::{FUNCTION, LIST, TUPLE};
use crate::source::Span;
use crate::syntax::ast::{self, Declaration, Name, TypeKind};
use crate::syntax::build;
use crate::types::{BUILT_IN, Head, LabelId, ShapeId, Type};
use crate::value::{Entries, Map, Value};

/// The type of Tila for data that crosses, if it has one.
fn data_type(ty: &Ty) -> Option<Type> {
    match ty.name() {
        LIST => Some(Type::list(data_type(&ty.part(0))?)),
        TUPLE => Some(Type::apply(
            Head::Tuple,
            ty.parts().map(|part| data_type(&part)).collect::<Option<Vec<_>>>()?,
        )),
        name @ ("Bool" | "Int" | "Real" | "Text" | "Time" | "Indiv" | "World") => {
            BUILT_IN.iter().find(|built_in| built_in.0 == name).map(|built_in| Type::Base(built_in.1))
        }
        _ => None,
    }
}

fn outer_type(ty: &Ty) -> Type {
    if ty.is(FUNCTION) {
        return Type::apply(Head::Function, ty.parts().map(|part| outer_type(&part)));
    }
    data_type(ty).unwrap_or(Type::DYNAMIC)
}

/// A fact holds only data, so where the script has a function, it holds a construction of one.
fn slot_type(ty: &Ty, span: Span) -> ast::Type {
    let name = match data_type(ty) {
        Some(_) if !ty.any(&mut |part| part.is("World")) => ty.name(),
        _ => "Construction",
    };
    let parts = ty.parts().filter(|_| name != "Construction").map(|part| slot_type(&part, span));
    ast::Type { kind: TypeKind::Named(Name { text: name.into(), span }, parts.collect()), span }
}

/// The parameters and the result of a declared function, world and time aside.
fn columns(ty: &Ty) -> (Vec<Ty>, Ty) {
    match ty.extension().unwrap_or_else(|| ty.clone()) {
        function if function.is(FUNCTION) => (function.parts().skip(1).collect(), function.part(0)),
        value => (Vec::new(), value),
    }
}

fn relation(function: &Function) -> Declaration {
    let (span, (parameters, result)) = (function.name.span, columns(&function.ty));
    let slots = parameters.iter().zip(1..).map(|(ty, number)| {
        let name = Name { text: format!("x{number}").into(), span };
        ast::Slot { key: false, name, ty: slot_type(ty, span), range: None, default: None, span }
    });
    let value = (!result.is("Bool")).then(|| slot_type(&result, span));
    Declaration::Relation { name: function.name.clone(), slots: slots.collect(), value, history: None }
}

impl Scripts {
    /// Declares what the imported scripts give. Their faults become errors.
    pub fn export(&mut self, checker: &mut Checker) {
        if self.imported.is_empty() {
            return;
        }
        let is_intact = checker.diagnostics.is_empty();
        self.export_ontology(checker);
        self.lower_modules(checker);
        for module in self.imported.clone() {
            let defined = self.modules[module].functions().filter(|function| function.definition.is_some());
            for function in defined.cloned().collect::<Vec<_>>() {
                Lowering::new(self, checker, module).export(&function);
            }
        }
        self.lower_pending(checker);
        // A sentence that did not parse may have declared any name.
        if is_intact {
            checker.diagnostics.extend(self.faults());
        } else {
            checker.excuse_unknown_entities();
        }
    }

    fn export_ontology(&mut self, checker: &mut Checker) {
        // Several files may declare one thing alike. It goes by its first declaration.
        let mut firsts: HashMap<(&Rc<str>, String), Span> = HashMap::new();
        let (mut statements, mut exported) = (Vec::new(), Vec::new());
        for module in self.modules.iter().filter(|module| !module.file.library) {
            for (text, entity) in &module.entities {
                let span = entity.span();
                let declaration = match entity {
                    Entity::Symbol(..) if entity.ty().is("Indiv") => {
                        Declaration::Individuals(vec![Name { text: text.clone(), span }])
                    }
                    Entity::Function(function) if self.is_only_declared(function) => relation(function),
                    _ => continue,
                };
                let first = *firsts.entry((text, entity.ty().to_string())).or_insert(span);
                statements.extend((first == span).then(|| build::declaration(declaration, span)));
                exported.push((entity, first));
            }
        }
        checker.add_foreign_ontology(&statements);
        let shapes: HashMap<Span, ShapeId> =
            checker.program.schema.shapes.iter().map(|(id, shape)| (shape.span, id)).collect();
        let mut twins = Map::default();
        for (entity, shape) in
            exported.into_iter().filter_map(|(entity, first)| Some((entity, *shapes.get(&first)?)))
        {
            match entity {
                Entity::Function(function) => function.relation.set(Some(shape)),
                Entity::Symbol(symbol, _) => {
                    twins.extend([
                        (symbol.clone(), Value::symbol(shape)),
                        (Value::symbol(shape), symbol.clone()),
                    ]);
                }
            }
        }
        self.twins = Value::Map(Entries(twins).into());
    }

    fn is_only_declared(&self, function: &Function) -> bool {
        matches!(self.entity(function.module, &function.name.text), Some(Entity::Function(it)) if !self.has_body(&it))
    }
}

impl Lowering<'_> {
    fn export(&mut self, function: &Rc<Function>) {
        let span = function.name.span;
        let (parameters, body) =
            self.entry(&function.ty, span, |this, arguments| this.apply(function, arguments, span));
        if let Some(definition) = &function.definition {
            for ((name, _), &local) in definition.parameters.iter().zip(&parameters) {
                self.checker.program.locals[local].name = name.text.clone();
            }
        }
        self.checker.add_foreign_function(&function.name, parameters, body);
    }

    /// The parameters and the body of a function of Tila that stands for one of a script.
    fn entry(
        &mut self,
        ty: &Ty,
        span: Span,
        call: impl FnOnce(&mut Self, Vec<Typed>) -> Typed,
    ) -> (Vec<crate::types::LocalId>, Expr) {
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for ty in ty.parts().skip(1) {
            let (parameter, value) = self.temporary(outer_type(&ty), span);
            parameters.push(parameter);
            arguments.push(self.inwards(value, &ty));
        }
        let result = call(self, arguments);
        let result = self.ensure(result, &ty.part(0), "the result");
        (parameters, self.outwards(result, &ty.part(0)))
    }

    fn inwards(&mut self, value: Expr, ty: &Ty) -> Typed {
        let (span, mut steps) = (value.span, Vec::new());
        let value = self.hold(value, &mut steps);
        let carried = match ty.name() {
            "Bool" | "Int" | "Real" | "Text" => Typed { expr: value.cast(self.held_as(ty)), ty: ty.clone() },
            FUNCTION => self.function(LAMBDA, ty, span, |this, arguments| {
                this.checked_call(LAMBDA, ty, arguments, span, |this, arguments, _| {
                    let arguments = arguments
                        .into_iter()
                        .zip(ty.parts().skip(1))
                        .map(|(it, ty)| this.outwards(it, &ty))
                        .collect();
                    let result =
                        ExprKind::CallValue(value.into(), arguments).typed(outer_type(&ty.part(0)), span);
                    this.inwards(result, &ty.part(0))
                })
            }),
            _ => {
                let shown = ty
                    .is("Indiv")
                    .then(|| ExprKind::Interpolation(vec![value.clone()]).typed(Type::TEXT, span));
                let name = shown.unwrap_or_else(|| Expr::text("<Indiv>", span));
                let arguments =
                    [value, boxed(self.scripts.twins.clone(), span), boxed(ty.0.clone(), span), name];
                self.primitive(
                    "inwards",
                    arguments,
                    data_type(ty).map_or_else(Ty::unknown, |_| ty.clone()),
                    span,
                )
            }
        };
        carried.after(steps)
    }

    /// The value has the type `ty`.
    fn outwards(&mut self, value: Expr, ty: &Ty) -> Expr {
        let (span, outer) = (value.span, outer_type(ty));
        if ty.is(FUNCTION) {
            let mut steps = Vec::new();
            let function = Typed::unknown(self.hold(value, &mut steps));
            let (parameters, body) =
                self.entry(ty, span, |this, arguments| this.call(LAMBDA, function, arguments, span));
            return ExprKind::Closure { parameters, body: body.into(), detached: false }
                .typed(outer, span)
                .after(steps);
        }
        if self.is_unboxed(ty) && !ty.is("Real") {
            return value.cast(outer);
        }
        primitive("outwards", [value, boxed(self.scripts.twins.clone(), span)], outer, span)
    }

    /// A declared function that has become a relation. It answers from the caller's facts as they are now.
    pub fn relation(&mut self, name: &str, ty: &Ty, shape: ShapeId, span: Span) -> Typed {
        let extension = ty.extension();
        let read = |this: &mut Self, ty: &Ty| {
            if !ty.is(FUNCTION) {
                return this.fact(name, shape, Vec::new(), ty, span);
            }
            this.function(name, ty, span, |this, arguments| {
                this.checked_call(name, ty, arguments, span, |this, arguments, _| {
                    this.fact(
                        name,
                        shape,
                        arguments.into_iter().zip(ty.parts().skip(1)).collect(),
                        &ty.part(0),
                        span,
                    )
                })
            })
        };
        match extension {
            Some(extension) => self.function(name, ty, span, |this, _| {
                this.function(name, &ty.part(0), span, |this, _| read(this, &extension))
            }),
            None => read(self, ty),
        }
    }

    fn fact(&mut self, name: &str, shape: ShapeId, given: Vec<(Expr, Ty)>, result: &Ty, span: Span) -> Typed {
        let is_data = given.iter().map(|(_, ty)| ty).chain([result]).all(|ty| data_type(ty).is_some());
        let Some(table) = self.checker.program.schema.shapes[shape].table.filter(|_| is_data) else {
            return Typed::unknown(super::lower::failure(
                &crate::library::tils::rules::has_no_body(name),
                span,
            ));
        };
        let (mut steps, mut arguments, mut variables) = (Vec::new(), Vec::new(), Vec::new());
        for (argument, ty) in given {
            let argument = self.outwards(argument, &ty);
            arguments.push(Argument::Given(self.hold(argument, &mut steps)));
        }
        let value = (!result.is("Bool")).then(|| self.temporary(outer_type(result), span));
        variables.extend(value.iter().map(|(local, _)| *local));
        arguments.extend(variables.iter().copied().map(Argument::New));
        let condition =
            Condition { goals: vec![Goal::Atom(Atom { table, concept: None, arguments, span })], variables };
        let expr = match value {
            None => condition.exists(span),
            Some((_, value)) => {
                let (label, found) = (LabelId(0), self.inwards(value, result).expr);
                let missing = nil(&format!("`{name}` has no value here"), span);
                missing.after([condition.each(found.exit(label))]).labelled(label, self.held_as(result))
            }
        };
        Typed { expr: expr.after(steps), ty: result.clone() }
    }
}
