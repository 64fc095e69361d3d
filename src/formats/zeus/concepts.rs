//! Turns facts into the declarations of concepts. Every span points into the `.ont` file.

use std::collections::HashMap;
use std::rc::Rc;

use super::reader::{Attribute, Fact, Ontology};
use super::restriction::{self, Fault, Primitive};
use crate::check::{library_name, library_type};
use crate::formats::import::names::{Names, uncapitalised};
use crate::source::{Code, Diagnostic};
use crate::syntax::ast::{self, Concept, Declaration, Expr, Member, Name, Statement, TypeKind};
use crate::syntax::build;

/// The facts and named restrictions that one file can refer to.
#[derive(Clone, Default)]
pub struct Concepts {
    types: HashMap<Rc<str>, (Type, Option<Name>)>,
    /// For each fact so far, by the name of its concept: the slots that it has, inherited ones too.
    slots: HashMap<Rc<str>, Vec<Slot>>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Clone)]
enum Type {
    /// With the restrictions that lead to it from the primitive.
    Primitive(Primitive, Vec<Name>),
    /// The name of its concept.
    Fact(Rc<str>),
}

#[derive(Clone)]
struct Slot {
    attribute: Rc<str>,
    name: Rc<str>,
    ty: Type,
    written: Name,
}

impl Concepts {
    /// What every file starts from, and the declarations of the built-in facts for the library.
    pub fn built_in(ontology: &Ontology) -> (Concepts, Vec<Statement>) {
        let mut concepts = Concepts::default();
        let primitives =
            Primitive::NAMES.map(|(name, ty)| (name.into(), (Type::Primitive(ty, Vec::new()), None)));
        concepts.types.extend(primitives);
        let declare = |Fact { name, parent, attributes }: &Fact| {
            let known_as = library_name(&name.text);
            concepts.types.insert(name.text.clone(), (Type::Fact(known_as.clone()), None));
            concepts.concept(
                name.clone(),
                known_as,
                Some(parent).filter(|it| it.text != name.text),
                attributes,
            )
        };
        let statements = ontology.facts.iter().map(declare).collect();
        (concepts, statements)
    }

    pub fn declare(mut self, ontology: &Ontology, names: &mut Names) -> (Vec<Statement>, Vec<Diagnostic>) {
        // A name that needs no change must not lose its place to one that does.
        let mut facts: Vec<&Fact> = ontology.facts.iter().collect();
        facts.sort_by_key(|fact| !fact.name.text.starts_with(char::is_uppercase));
        for Fact { name, .. } in facts {
            self.add_type(name, Type::Fact(names.claim(&name.text, None)));
        }
        for restriction in &ontology.restrictions {
            let ty = self.restricted(&restriction.ty, Some(&restriction.value));
            if let Type::Primitive(primitive, _) = ty {
                // Its faults are reported even if nothing uses it.
                self.test(&restriction.value, primitive, "_");
            }
            self.add_type(&restriction.name, ty);
        }
        let mut statements = Vec::new();
        for Fact { name, parent, attributes } in &ontology.facts {
            if let (Type::Fact(text), Some(first)) = self.types[&name.text].clone()
                && first.span == name.span
            {
                statements.push(self.concept(build::name(&text, name.span), text, Some(parent), attributes));
            }
        }
        (statements, self.diagnostics)
    }

    fn add_type(&mut self, name: &Name, ty: Type) {
        match self.types.get(&name.text).cloned() {
            None => _ = self.types.insert(name.text.clone(), (ty, Some(name.clone()))),
            Some((_, Some(first))) => self.duplicate(name, &first),
            Some(_) => _ = self.report(Code::Duplicate, name, format!("ZEUS has `{}` built in", name.text)),
        }
    }

    fn concept(
        &mut self,
        name: Name,
        known_as: Rc<str>,
        parent: Option<&Name>,
        attributes: &[Attribute],
    ) -> Statement {
        let parent = parent.and_then(|parent| self.parent(parent));
        let mut slots = parent.as_ref().map(|parent| self.slots[&parent.text].clone()).unwrap_or_default();
        let (mut members, mut seen) = (Vec::new(), HashMap::new());
        for attribute in attributes {
            match seen.insert(&attribute.name.text, &attribute.name) {
                Some(first) => self.duplicate(&attribute.name, first),
                None => self.attribute(attribute, &mut slots, &mut members),
            }
        }
        self.slots.insert(known_as, slots);
        let span = name.span;
        build::declaration(
            Declaration::Concept(Concept { name, is_action: false, parent, members, answer: None }),
            span,
        )
    }

    fn parent(&mut self, parent: &Name) -> Option<Name> {
        let message = match self.named(parent, "fact")? {
            Type::Fact(concept) if self.slots.contains_key(&concept) => {
                return Some(build::name(&concept, parent.span));
            }
            Type::Fact(_) => format!("the parent `{}` must come before its child", parent.text),
            Type::Primitive(..) => format!("the parent `{}` is not a fact", parent.text),
        };
        self.report(Code::BadZeus, parent, message);
        None
    }

    fn attribute(&mut self, attribute: &Attribute, slots: &mut Vec<Slot>, members: &mut Vec<Member>) {
        let ty = self.restricted(&attribute.ty, attribute.restriction.as_ref());
        let mut default = attribute.default.as_ref().and_then(|default| self.default_value(default, &ty));
        let text = match slots.iter().find(|slot| slot.attribute == attribute.name.text) {
            Some(inherited) if !inherited.ty.is_like(&ty) => {
                let message =
                    format!("`{}` keeps the type `{}`", attribute.name.text, inherited.written.text);
                self.report(Code::LeftOut, &attribute.ty, message)
                    .here("this declaration is left out")
                    .label(inherited.written.span, "the type that it inherits")
                    .note("a child must be able to stand wherever its parent can");
                return;
            }
            Some(inherited) => inherited.name.clone(),
            None => {
                let mut text = uncapitalised(&attribute.name.text);
                while slots.iter().any(|slot| *slot.name == text) {
                    text.push('_');
                }
                let (name, span) =
                    (build::name(&text, attribute.name.span), attribute.name.span.to(attribute.ty.span));
                let mut written = ty.tree(&attribute.ty);
                if default.is_none() {
                    written = ast::Type { span: written.span, kind: TypeKind::Optional(written.into()) };
                }
                let slot =
                    ast::Slot { key: false, name, ty: written, range: None, default: default.take(), span };
                members.push(Member::Slot(slot.into()));
                let (attribute, written) = (attribute.name.text.clone(), attribute.ty.clone());
                slots.push(Slot { attribute, name: text.as_str().into(), ty: ty.clone(), written });
                text.into()
            }
        };
        let name = Name { text, span: attribute.name.span };
        if let Type::Primitive(primitive, restrictions) = &ty {
            let tests =
                restrictions.iter().filter_map(|restriction| self.test(restriction, *primitive, &name.text));
            members.extend(tests.map(|test| Member::Restriction(name.clone(), test)));
        }
        members.extend(default.map(|default| Member::Default(name, default)));
    }

    fn named(&mut self, name: &Name, what: &str) -> Option<Type> {
        let found = self.types.get(&name.text).map(|(ty, _)| ty.clone());
        if found.is_none() {
            let mut unknown =
                Diagnostic::new(Code::UnknownName, name.span, format!("unknown {what} `{}`", name.text));
            unknown.here("not declared").suggest(&name.text, self.types.keys().map(|known| &**known));
            self.diagnostics.push(unknown);
        }
        found
    }

    fn restricted(&mut self, ty: &Name, restriction: Option<&Name>) -> Type {
        let restriction = restriction.filter(|it| !it.text.trim().is_empty());
        let Some(mut found) = self.named(ty, "type") else {
            return Type::Primitive(Primitive::String, Vec::new());
        };
        match (&mut found, restriction) {
            (Type::Primitive(_, restrictions), _) => restrictions.extend(restriction.cloned()),
            (Type::Fact(_), Some(restriction)) => {
                self.report(
                    Code::BadZeus,
                    restriction,
                    format!("`{}` is a fact, and takes no restriction", ty.text),
                );
            }
            (Type::Fact(_), None) => {}
        }
        found
    }

    fn test(&mut self, restriction: &Name, ty: Primitive, slot: &str) -> Option<Expr> {
        let (code, message) = match restriction::test(restriction, ty, slot) {
            Ok(test) => return Some(test),
            Err(Fault::Malformed(why)) => (Code::BadZeus, why),
            Err(Fault::Foreign(word)) => {
                (Code::LeftOut, format!("this restriction is left out, since only ZEUS has `{word}`"))
            }
        };
        self.report(code, restriction, message);
        None
    }

    fn default_value(&mut self, default: &Name, ty: &Type) -> Option<Expr> {
        let (code, message) = match ty {
            // A variable is how ZEUS writes that there is no value.
            _ if default.text.starts_with('?') => return None,
            Type::Fact(_) => (Code::LeftOut, "the default of a fact is left out".into()),
            Type::Primitive(primitive, _) => match primitive.value(&default.text, default.span) {
                Ok(value) => return Some(value),
                Err(why) => (Code::BadZeus, why),
            },
        };
        self.report(code, default, message);
        None
    }

    fn duplicate(&mut self, name: &Name, first: &Name) {
        self.report(Code::Duplicate, name, format!("`{}` is declared twice", name.text))
            .here("declared again here")
            .label(first.span, "first declared here");
    }

    fn report(&mut self, code: Code, at: &Name, message: String) -> &mut Diagnostic {
        let last = self.diagnostics.len();
        self.diagnostics.push(Diagnostic::new(code, at.span, message));
        &mut self.diagnostics[last]
    }
}

impl Type {
    fn is_like(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Primitive(one, _), Type::Primitive(other, _)) => one == other,
            (Type::Fact(one), Type::Fact(other)) => one == other,
            _ => false,
        }
    }

    fn tree(&self, Name { span, .. }: &Name) -> ast::Type {
        let built_in = |name| library_type(name, Vec::new(), *span);
        match self {
            Type::Fact(concept) => {
                ast::Type { kind: TypeKind::Named(build::name(concept, *span), Vec::new()), span: *span }
            }
            Type::Primitive(Primitive::String | Primitive::Date, _) => built_in("Text"),
            Type::Primitive(Primitive::Integer, _) => built_in("Int"),
            Type::Primitive(Primitive::Real, _) => built_in("Real"),
            Type::Primitive(Primitive::Boolean, _) => built_in("Bool"),
            Type::Primitive(Primitive::Time, _) => built_in("Duration"),
            Type::Primitive(Primitive::List, _) => library_type("List", vec![built_in("Text")], *span),
        }
    }
}
