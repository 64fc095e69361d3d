//! Enters a file's declarations: struct names, aliases, struct fields, and then all the rest, so
//! that their order never matters.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::Scripts;
use super::names::{Entity, Function, Global, LOGIC};
use super::tree::{Definition, Sentence, Type, TypeForm};
use crate::library::tils::types::FUNCTION;
use crate::library::tils::{Ty, object};
use crate::source::{Code, Diagnostic, Span};
use crate::syntax::ast::Name;
use crate::value::Value;

/// The most parts of an alias, with the aliases in it written out.
const MAX_ALIAS: usize = 10_000;

impl Scripts {
    pub(super) fn declare(&mut self, module: usize, sentences: &[Sentence]) {
        let mut aliases = HashMap::new();
        for sentence in sentences {
            match sentence {
                Sentence::Struct(name, _) => self.add_type(module, name, Ty::named(&name.text)),
                Sentence::Alias(name, ty) => _ = aliases.entry(name.text.clone()).or_insert((name, ty)),
                _ => {}
            }
        }
        for sentence in sentences {
            if let Sentence::Alias(name, ty) = sentence {
                aliases.remove(&name.text);
                self.add_alias(module, name, ty, &mut aliases);
            }
        }
        for sentence in sentences {
            match sentence {
                Sentence::Struct(name, fields) => self.add_struct(module, name, fields),
                Sentence::Entities(names, ty) => {
                    let resolved = self.declared_type(module, ty, true);
                    names.iter().for_each(|name| self.add_entity(module, name, &resolved, None));
                }
                Sentence::Variables(names, ty, value) => {
                    let ty = self.declared_type(module, ty, true);
                    // Declaring the world again does not take its value away.
                    let is_new = |name: &&Name| value.is_some() || &*name.text != "w" || !ty.is("World");
                    names.iter().filter(is_new).for_each(|name| self.add_variable(module, name, &ty));
                }
                Sentence::Definition(definition) => {
                    let Definition { name, parameters, result, .. } = &**definition;
                    let types = [result].into_iter().chain(parameters.iter().map(|(_, ty)| ty));
                    let ty = Ty::new(FUNCTION, types.map(|ty| self.declared_type(module, ty, false)));
                    self.add_entity(module, name, &ty, Some(definition.clone()));
                }
                _ => {}
            }
        }
    }

    /// Notes a fault that keeps a file's sentences from running.
    pub(super) fn spoil(&mut self, module: usize, diagnostic: Diagnostic) {
        self.modules[module].spoilt.get_or_insert_with(|| diagnostic.clone());
        self.faults.push(diagnostic);
    }

    fn clash(&mut self, module: usize, name: &Name, how: &str, first: Option<Span>) {
        let mut diagnostic = Diagnostic::new(Code::Duplicate, name.span, format!("`{}` is {how}", name.text));
        let is_own = |span: &Span| {
            self.modules.iter().rfind(|it| it.file.base <= span.start).is_some_and(|it| !it.file.library)
        };
        if let Some(first) = first.filter(is_own) {
            diagnostic.label(first, "first declared here");
        }
        self.spoil(module, diagnostic);
    }

    /// `is_whole` says that the type is not part of a signature, where `AnyN` may stand alone.
    fn declared_type(&mut self, module: usize, ty: &Type, is_whole: bool) -> Ty {
        fn is_loose(ty: &Ty) -> bool {
            ty.is_variable() || !ty.is(FUNCTION) && ty.parts().any(|part| is_loose(&part))
        }
        let mut unknown = None;
        let resolved = self.resolve(module, ty, &mut unknown);
        if let Some(diagnostic) = unknown {
            self.spoil(module, diagnostic);
            return Ty::unknown();
        }
        // The notation of the 2010s, whose `Any` has no number, gives variables that type.
        if is_whole && is_loose(&resolved) && !resolved.any(&mut |part| part.is("Any")) {
            let message = "a type variable can stand only in a function type or a signature";
            self.spoil(module, Diagnostic::new(Code::BadDeclaration, ty.span, message));
        }
        resolved
    }

    fn add_type(&mut self, module: usize, name: &Name, ty: Ty) {
        match self.named_type(module, &name.text).filter(|_| &*name.text != "Any") {
            Some(first) if !first.equals(&ty) => self.clash(module, name, "already another type", None),
            _ => _ = self.modules[module].types.insert(name.text.clone(), ty),
        }
    }

    /// `later` holds the aliases that are still to come. Those that this one needs go first.
    fn add_alias(
        &mut self,
        module: usize,
        name: &Name,
        ty: &Type,
        later: &mut HashMap<Rc<str>, (&Name, &Type)>,
    ) {
        let mut parts = vec![ty];
        while let Some(part) = parts.pop() {
            match &part.form {
                TypeForm::Named(needed) => {
                    if let Some((name, ty)) = later.remove(needed) {
                        crate::value::deeper(|| self.add_alias(module, name, ty, later));
                    }
                }
                TypeForm::List(inner) | TypeForm::Intension(inner) => parts.push(inner),
                TypeForm::Tuple(inner) | TypeForm::Function(inner) => parts.extend(inner),
                TypeForm::Known(_) => {}
            }
        }
        let mut target = self.declared_type(module, ty, false);
        if !target.0.is_within(MAX_ALIAS) {
            let message = format!("this type has more than {MAX_ALIAS} parts");
            self.spoil(module, Diagnostic::new(Code::TooLarge, ty.span, message));
            target = Ty::unknown();
        }
        self.add_type(module, name, Ty::alias(&name.text, &target));
    }

    fn add_struct(&mut self, module: usize, name: &Name, fields: &[(Name, Type)]) {
        let mut typed = indexmap::IndexMap::new();
        for (field, ty) in fields {
            if typed.insert(field.text.clone(), self.declared_type(module, ty, true)).is_some() {
                self.clash(module, field, "declared twice", None);
            }
        }
        if self.modules[module].structs.insert(name.text.clone(), typed.into_iter().collect()).is_some() {
            self.clash(module, name, "defined twice", None);
        }
    }

    fn add_variable(&mut self, module: usize, name: &Name, ty: &Ty) {
        match self.global(module, &name.text) {
            Some(first) if first.ty.equals(ty) => {}
            Some(first) if first.module == module => {
                self.clash(module, name, &format!("already of type {}", first.ty), Some(first.name.span));
            }
            _ => {
                let global = Global { name: name.clone(), ty: ty.clone(), slot: OnceCell::new(), module };
                self.modules[module].variables.insert(name.text.clone(), global.into());
            }
        }
    }

    fn add_entity(&mut self, module: usize, name: &Name, ty: &Ty, definition: Option<Rc<Definition>>) {
        let first = self.entities(module, &name.text).next().cloned();
        let first_function =
            if let Some(Entity::Function(function)) = &first { Some(function) } else { None };
        // The older notations reserve few names, so a declaration may hide a built-in.
        let is_hidden = first_function
            .is_some_and(|first| first.module == LOGIC || definition.is_none() && self.is_built_in(first));
        if let Some(first) = first.as_ref().filter(|_| !is_hidden) {
            if definition.is_some() && first_function.is_some_and(|first| self.has_body(first)) {
                let is_built_in = first_function.is_some_and(|first| self.is_built_in(first));
                let how = if is_built_in { "built in, so it cannot be defined" } else { "defined twice" };
                return self.clash(module, name, how, Some(first.span()));
            }
            if !first.ty().equals(ty) {
                return self.clash(
                    module,
                    name,
                    &format!("already of type {}", first.ty()),
                    Some(first.span()),
                );
            }
            if definition.is_none() {
                return;
            }
        }
        let entity = if ty.is(FUNCTION) {
            let (code, relation, is_total) = (OnceCell::new(), Cell::new(None), Cell::new(false));
            let function =
                Function { name: name.clone(), ty: ty.clone(), module, definition, code, relation, is_total };
            Entity::Function(function.into())
        } else {
            Entity::Symbol(self.add_symbol(name, ty), name.span)
        };
        self.modules[module].entities.insert(name.text.clone(), entity);
    }

    fn add_symbol(&mut self, name: &Name, ty: &Ty) -> Value {
        for (has_symbols, unboxed) in self.has_symbols.iter_mut().zip(super::lower::UNBOXED) {
            *has_symbols |= ty.is(unboxed);
        }
        let symbol = object::symbol(&name.text, ty, Value::None);
        self.symbols.insert(symbol.clone());
        symbol
    }
}
