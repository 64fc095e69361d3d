//! The syntax tree of a script, with its abbreviations already written out.

use std::rc::Rc;

use crate::library::tils::Ty;
use crate::source::Span;
use crate::syntax::ast::Name;
use crate::value::Value;

/// How deep a construction or a type may be nested.
pub const MAX_DEPTH: u32 = 5000;

#[derive(Clone)]
pub enum Sentence {
    Entities(Vec<Name>, Type),
    Variables(Vec<Name>, Type, Option<Construction>),
    Alias(Name, Type),
    Struct(Name, Vec<(Name, Type)>),
    Definition(Rc<Definition>),
    Import(Name),
    Run(Construction),
}

#[derive(Clone)]
pub struct Definition {
    pub name: Name,
    pub parameters: Vec<(Name, Type)>,
    pub result: Type,
    pub body: Construction,
}

#[derive(Clone)]
pub struct Construction {
    pub form: Form,
    pub span: Span,
    pub depth: u32,
}

#[derive(Clone)]
pub enum Form {
    Nil,
    Variable(Rc<str>),
    Field(Box<Construction>, Name),
    /// The trivialization of a name.
    Entity(Rc<str>),
    /// The trivialization of a value that is no construction.
    Literal(Value),
    /// The trivialization of a type that is more than a name.
    Type(Type),
    /// The trivialization of a construction.
    Quotation(Box<Construction>),
    Composition(Box<Construction>, Vec<Construction>),
    Closure(Vec<(Name, Option<Type>)>, Option<Type>, Box<Construction>),
    Execution(u8, Box<Construction>),
    /// A struct, or an empty list.
    Instance(Type, Vec<Construction>),
}

#[derive(Clone)]
pub struct Type {
    pub form: TypeForm,
    pub span: Span,
    pub depth: u32,
}

#[derive(Clone)]
pub enum TypeForm {
    Named(Rc<str>),
    List(Box<Type>),
    Tuple(Vec<Type>),
    /// The result, then the parameters.
    Function(Vec<Type>),
    Intension(Box<Type>),
    /// A type that was made at run time.
    Known(Ty),
}

impl Form {
    pub fn parts(&self) -> impl Iterator<Item = &Construction> {
        let (first, rest): (_, &[Construction]) = match self {
            Form::Nil | Form::Variable(_) | Form::Entity(_) | Form::Literal(_) | Form::Type(_) => (None, &[]),
            Form::Field(part, _)
            | Form::Quotation(part)
            | Form::Closure(.., part)
            | Form::Execution(_, part) => (Some(&**part), &[]),
            Form::Composition(head, arguments) => (Some(&**head), arguments),
            Form::Instance(_, fields) => (None, fields),
        };
        first.into_iter().chain(rest)
    }

    pub fn at(self, span: Span) -> Construction {
        let depth = 1 + self.parts().map(|part| part.depth).max().unwrap_or(0);
        Construction { form: self, span, depth }
    }
}

impl Construction {
    pub fn entity(&self) -> Option<&Rc<str>> {
        if let Form::Entity(name) = &self.form { Some(name) } else { None }
    }
}

impl TypeForm {
    /// A type alone in parentheses is that type.
    pub fn function(mut parts: Vec<Type>) -> TypeForm {
        if parts.len() == 1 { parts.remove(0).form } else { TypeForm::Function(parts) }
    }

    pub fn at(self, span: Span) -> Type {
        let below = match &self {
            TypeForm::Named(_) | TypeForm::Known(_) => 0,
            TypeForm::List(part) | TypeForm::Intension(part) => part.depth,
            TypeForm::Tuple(parts) | TypeForm::Function(parts) => {
                parts.iter().map(|part| part.depth).max().unwrap_or(0)
            }
        };
        Type { form: self, span, depth: below + 1 }
    }
}

impl Type {
    pub fn named(name: Name) -> Type {
        TypeForm::Named(name.text).at(name.span)
    }

    /// `*`, `*1`, `*2`…: a script does not tell the orders apart.
    pub fn constructions(span: Span) -> Type {
        TypeForm::Named("Construction".into()).at(span)
    }

    /// The `indiv` of `\x:indiv`.
    pub fn capitalised(name: Name) -> Type {
        let mut letters = name.text.chars();
        let text: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        TypeForm::Named(text.into()).at(name.span)
    }
}
