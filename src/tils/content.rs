//! One construction in any of TIL-Script's notations, as the syntax tree that the checker takes.

use super::tree::{Construction, Form, Sentence, Type, TypeForm};
use crate::check::library_name;
use crate::source::{Diagnostic, File, Span};
use crate::syntax::ast::{self, Expr, ExprKind, Name, TypeKind};
use crate::value::Value;

/// The constructions that a text consists of. Otherwise its first syntax error, if that is the cause.
pub fn read_constructions(file: &File) -> Result<Vec<Expr>, Option<Diagnostic>> {
    let mut diagnostics = Vec::new();
    let sentences = super::parser::parse(file, &mut diagnostics);
    if let Some(first) = diagnostics.into_iter().next() {
        return Err(Some(first));
    }
    let read = |sentence: &Sentence| if let Sentence::Run(it) = sentence { expr(it) } else { None };
    sentences.iter().map(read).collect::<Option<Vec<_>>>().ok_or(None)
}

fn entity(text: &str, span: Span) -> Expr {
    Expr { kind: ExprKind::Entity(Name { text: text.into(), span }), span }
}

/// `None` for a type as an object, which only scripts have.
fn expr(construction: &Construction) -> Option<Expr> {
    let span = construction.span;
    let at = |kind| Expr { kind, span };
    let each = |parts: &[Construction]| parts.iter().map(expr).collect::<Option<Vec<_>>>();
    Some(at(match &construction.form {
        Form::Nil => ExprKind::Call(
            entity(&library_name("Nothing"), span).into(),
            vec![at(ExprKind::Text("Nil".into()))],
        ),
        Form::Variable(name) => ExprKind::Variable(Name { text: name.clone(), span }),
        Form::Field(whole, name) => ExprKind::Slot(expr(whole)?.into(), name.clone()),
        Form::Entity(name) => ExprKind::Trivialization(entity(name, span).into()),
        Form::Literal(value @ Value::Int(_)) => ExprKind::Int(value.as_int()),
        Form::Literal(value @ Value::Real(_)) => ExprKind::Real(value.as_real()),
        Form::Literal(value) => ExprKind::Text(value.as_text().into()),
        Form::Type(_) => return None,
        Form::Quotation(quoted) => {
            let quoted = expr(quoted)?;
            // The plain notation needs no `'` on a literal, so here one more would say nothing.
            let quoted =
                if quoted.is_self_constructing() { at(ExprKind::Tuple(vec![quoted])) } else { quoted };
            ExprKind::Trivialization(quoted.into())
        }
        Form::Composition(head, arguments) => {
            let mut arguments = each(arguments)?;
            // The parser has written `ListOf`, `MkTuple` and `@wt` out, and the checker knows them whole.
            match (head.entity().map(|name| &**name), &mut arguments[..], &head.form) {
                (Some("ListOfOne"), [_], _) => ExprKind::List(arguments),
                (Some("OneTuple"), [_], _) => ExprKind::Tuple(arguments),
                (Some("Cons"), [first, Expr { kind: rest @ ExprKind::List(_), .. }], _)
                | (Some("MkTuple"), [first, Expr { kind: rest @ ExprKind::Tuple(_), .. }], _) => {
                    if let ExprKind::List(items) | ExprKind::Tuple(items) = rest {
                        items.insert(0, first.clone());
                    }
                    std::mem::replace(rest, ExprKind::Error)
                }
                (_, [time], Form::Composition(intension, world)) if head.span == span && world.len() == 1 => {
                    let (intension, world) = (expr(intension)?.into(), expr(&world[0])?.into());
                    ExprKind::At { intension, world, time: time.clone().into() }
                }
                _ => ExprKind::Call(expr(head)?.into(), arguments),
            }
        }
        Form::Closure(variables, result, body) => ExprKind::Closure {
            parameters: variables.iter().map(|(name, it)| (name.clone(), it.as_ref().and_then(ty))).collect(),
            result: result.as_ref().and_then(ty).map(Box::new),
            body: expr(body)?.into(),
            plain: false,
        },
        Form::Execution(order, operand) => {
            ExprKind::Execution { twice: *order > 1, operand: expr(operand)?.into() }
        }
        Form::Instance(Type { form: TypeForm::Named(name), span, .. }, fields) => {
            ExprKind::Call(entity(name, *span).into(), each(fields)?)
        }
        Form::Instance(_, items) => ExprKind::List(each(items)?),
    }))
}

/// `None` for one with `Any` in it, which is left to inference.
fn ty(written: &Type) -> Option<ast::Type> {
    let span = written.span;
    let named = |text: &str, arguments| TypeKind::Named(Name { text: text.into(), span }, arguments);
    let each = |parts: &[Type]| parts.iter().map(ty).collect::<Option<Vec<_>>>();
    let kind = match &written.form {
        TypeForm::Named(name) if name.trim_end_matches(char::is_numeric) == "Any" => return None,
        TypeForm::Named(name) => named(if **name == *"String" { "Text" } else { name }, Vec::new()),
        TypeForm::List(item) => named("List", vec![ty(item)?]),
        TypeForm::Tuple(parts) => TypeKind::Tuple(each(parts)?),
        TypeForm::Function(parts) => TypeKind::Function(each(parts)?),
        TypeForm::Intension(extension) => TypeKind::Intension(ty(extension)?.into()),
        TypeForm::Known(_) => return None,
    };
    Some(ast::Type { kind, span })
}
