//! What the names of a script mean.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Scripts;
use super::tree::{Definition, Sentence, Type, TypeForm};
use crate::library::tils::Ty;
use crate::library::tils::types::{FUNCTION, TUPLE};
use crate::source::{Code, Diagnostic, File, Span};
use crate::syntax::ast::Name;
use crate::types::{FunctionId, ShapeId};
use crate::value::Value;

const BUILT_INS: usize = 0;
/// The names that a script may also define for itself.
pub const LOGIC: usize = 1;

pub const BASE_TYPES: [&str; 10] =
    ["Bool", "Indiv", "Time", "World", "Real", "Int", "Text", "Type", "DeviceState", "Construction"];

type Fields = Rc<[(Rc<str>, Ty)]>;

/// One file.
#[derive(Clone)]
pub struct Module {
    pub file: Arc<File>,
    pub absolute_path: String,
    pub imports: Vec<usize>,
    pub sentences: Vec<Sentence>,
    pub entities: IndexMap<Rc<str>, Entity>,
    pub types: IndexMap<Rc<str>, Ty>,
    pub structs: IndexMap<Rc<str>, Fields>,
    pub variables: IndexMap<Rc<str>, Rc<Global>>,
    /// The first fault among its declarations, which ends a run once the imports have run.
    pub spoilt: Option<Diagnostic>,
    /// Runs its sentences.
    pub code: Option<FunctionId>,
}

#[derive(Clone)]
pub enum Entity {
    Symbol(Value, Span),
    Function(Rc<Function>),
}

pub struct Function {
    pub name: Name,
    pub ty: Ty,
    pub module: usize,
    /// A function of the library that has none is built in.
    pub definition: Option<Rc<Definition>>,
    pub code: OnceCell<FunctionId>,
    /// The relation that an agent's program has made of it.
    pub relation: Cell<Option<ShapeId>>,
    /// Whether it is known never to give Nil.
    pub is_total: Cell<bool>,
}

pub struct Global {
    pub name: Name,
    pub ty: Ty,
    /// The `const` that holds its value.
    pub slot: OnceCell<FunctionId>,
    pub module: usize,
}

impl Module {
    pub fn new(file: Arc<File>, absolute_path: String) -> Module {
        let (imports, sentences, entities, types, structs, variables, spoilt, code) = Default::default();
        Module { file, absolute_path, imports, sentences, entities, types, structs, variables, spoilt, code }
    }

    pub fn span(&self) -> Span {
        Span::new(self.file.base, self.file.base)
    }

    pub fn functions(&self) -> impl Iterator<Item = &Rc<Function>> {
        self.entities
            .values()
            .filter_map(|it| if let Entity::Function(function) = it { Some(function) } else { None })
    }
}

impl Entity {
    pub fn ty(&self) -> Ty {
        match self {
            Entity::Symbol(symbol, _) => Ty::of(symbol),
            Entity::Function(function) => function.ty.clone(),
        }
    }

    pub fn span(&self) -> Span {
        match self {
            Entity::Symbol(_, span) => *span,
            Entity::Function(function) => function.name.span,
        }
    }
}

impl Scripts {
    /// Where a file looks for a name, in order. The main script comes last, because what an imported
    /// function executes may have been written there.
    pub(super) fn visible(&self, module: usize) -> impl Iterator<Item = &Module> {
        let with_imports =
            |module: usize| [module].into_iter().chain(self.modules[module].imports.iter().copied());
        let main = self.main.filter(|_| !self.modules[module].file.library);
        let all =
            with_imports(module).chain([BUILT_INS, LOGIC]).chain(main.into_iter().flat_map(with_imports));
        all.filter_map(|module| self.modules.get(module))
    }

    /// Every meaning of a name, the nearest first.
    pub(super) fn entities(&self, module: usize, name: &str) -> impl Iterator<Item = &Entity> {
        let is_hidden = name.ends_with('_') && module != LOGIC;
        self.visible(module)
            .filter(move |it| !(is_hidden && it.file.library))
            .filter_map(move |it| it.entities.get(name))
    }

    /// A bare declaration gives way to a function with a body, if their types agree.
    pub(super) fn entity(&self, module: usize, name: &str) -> Option<Entity> {
        let nearest = self.entities(module, name).next()?;
        let is_declared = matches!(nearest, Entity::Function(function) if !self.has_body(function));
        let mut defined = self.entities(module, name).filter(|other| {
            is_declared
                && matches!(other, Entity::Function(it) if self.has_body(it) && it.ty.agrees(&nearest.ty()))
        });
        Some(defined.next().unwrap_or(nearest).clone())
    }

    pub(super) fn is_built_in(&self, function: &Function) -> bool {
        function.definition.is_none() && self.modules[function.module].file.library
    }

    pub(super) fn has_body(&self, function: &Function) -> bool {
        function.definition.is_some() || self.is_built_in(function)
    }

    pub(super) fn global(&self, module: usize, name: &str) -> Option<Rc<Global>> {
        self.visible(module).find_map(|module| module.variables.get(name)).cloned()
    }

    pub(super) fn named_type(&self, module: usize, name: &str) -> Option<Ty> {
        let declared = self.visible(module).find_map(|module| module.types.get(name)).cloned();
        let built_in = Ty::named(if name == "String" { "Text" } else { name });
        declared.or((BASE_TYPES.contains(&built_in.name()) || built_in.is_variable()).then_some(built_in))
    }

    /// A name that is no type stands for itself, and the first such goes into `unknown`.
    pub(super) fn resolve(&self, module: usize, ty: &Type, unknown: &mut Option<Diagnostic>) -> Ty {
        let mut part = |part| self.resolve(module, part, unknown);
        match &ty.form {
            TypeForm::Known(ty) => ty.clone(),
            TypeForm::List(item) => Ty::list(part(item)),
            TypeForm::Intension(extension) => part(extension).intension(),
            TypeForm::Tuple(items) => Ty::new(TUPLE, items.iter().map(part)),
            TypeForm::Function(parts) => Ty::new(FUNCTION, parts.iter().map(part)),
            TypeForm::Named(name) => self.named_type(module, name).unwrap_or_else(|| {
                let mut diagnostic =
                    Diagnostic::new(Code::UnknownName, ty.span, format!("unknown type `{name}`"));
                let declared = self.visible(module).flat_map(|module| module.types.keys());
                diagnostic.here("not declared").suggest(name, declared.map(|name| &**name).chain(BASE_TYPES));
                unknown.get_or_insert(diagnostic);
                Ty::named(name)
            }),
        }
    }
}
