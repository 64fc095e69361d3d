//! The facts in ZEUS's content: `(:type apple :id f1 :modifiers 0 :attributes ((number 1)))`. The goals
//! and abilities around them belong to ZEUS itself and not to an ontology, so they are passed over.

use super::frame::{labelled, slot_named};
use super::meaning::Translator;
use super::sl::Word;
use super::token::{self, Token, tokens};
use super::{Ontology, Part, Reading};
use crate::formats::zeus::Primitive;
use crate::source::{Code, Diagnostic, File, Span};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::build::call;
use crate::types::{Head, Type};

type Lexeme<'a> = (Token, &'a str, Span);

pub fn read(file: &File, ontology: Ontology, diagnostics: &mut Vec<Diagnostic>) -> Reading {
    let lexemes: Vec<Lexeme> = tokens(&file.text)
        .map(|(token, range)| (token, &file.text[range.clone()], file.span(range)))
        .collect();
    let (mut translator, mut parts, mut rest) =
        (Translator::new(ontology, diagnostics), Vec::new(), &lexemes[..]);
    while let [first, others @ ..] = rest {
        let [(Token::Open, ..), (Token::Slot, ":type", _), ..] = rest else {
            rest = others;
            continue;
        };
        let Some((inner, whole)) = list(&mut rest) else {
            translator.malformed(first.2, "this `(` is never closed");
            break;
        };
        parts.push(Part { expr: translator.fact(inner, whole), is_reference: false });
    }
    translator.finish(parts)
}

/// Takes a list off the front, and gives what is inside it.
fn list<'t, 'a>(rest: &mut &'t [Lexeme<'a>]) -> Option<(&'t [Lexeme<'a>], Span)> {
    let mut depth = 0;
    let end = rest.iter().position(|lexeme| {
        depth += i32::from(lexeme.0 == Token::Open) - i32::from(lexeme.0 == Token::Close);
        depth <= 0
    });
    let (whole, after) = rest.split_at(end.filter(|&end| end > 0)? + 1);
    *rest = after;
    Some((&whole[1..whole.len() - 1], whole[0].2.to(whole[whole.len() - 1].2)))
}

impl Translator<'_> {
    fn malformed(&mut self, span: Span, message: &str) -> Expr {
        self.diagnostics.push(Diagnostic::new(Code::MalformedContent, span, message));
        Expr { kind: ExprKind::Error, span }
    }

    fn fact(&mut self, inner: &[Lexeme], span: Span) -> Expr {
        let mut rest =
            inner.iter().position(|it| it.1 == ":attributes").map_or(&[][..], |at| &inner[at + 1..]);
        let (&[_, (Token::Text, name, at), ..], Some((mut attributes, _))) = (inner, list(&mut rest)) else {
            return self.malformed(span, "a fact is written `(:type name … :attributes ((name value) …))`");
        };
        let name = Word { text: token::text(name), span: at };
        let is_concept = |term: &crate::check::Term| matches!(term.ty.head(), Head::Record(_));
        let Some(concept) = self.find(&name.text, is_concept) else {
            return self.unknown(&name, "fact", is_concept);
        };
        let mut arguments = Vec::new();
        while let [(.., next), ..] = *attributes {
            let Some((&[(Token::Text, name, at), ref value @ ..], _)) =
                list(&mut attributes).filter(|it| it.0.len() > 1)
            else {
                return self.malformed(next, "an attribute is written `(name value)`");
            };
            let (index, label) = slot_named(&concept.slots, &Word { text: name.into(), span: at });
            let wanted = index.map_or_else(Type::unknown, |index| concept.slots[index].ty.required());
            let value = self.attribute(&label.text, value, &wanted);
            arguments.push(labelled(label, value));
        }
        call(self.name(concept, at), arguments, span)
    }

    fn attribute(&mut self, name: &str, value: &[Lexeme], wanted: &Type) -> Expr {
        let whole = value[0].2.to(value[value.len() - 1].2);
        // A variable, a restriction, a sum and the id of another fact all leave the value itself unsaid.
        let (token, spelling) = match (value, wanted.head()) {
            (_, Head::Record(_) | Head::List) | ([(Token::Variable, ..)] | [_, _, ..], _) => {
                return self.open(name, whole);
            }
            _ if value[0].1.starts_with(['<', '>', '!', '~']) || value[0].1.contains('|') => {
                return self.open(name, whole);
            }
            _ => (value[0].0, value[0].1),
        };
        let text = token::text(spelling);
        match wanted.head() {
            Head::Text => Primitive::Date
                .value(&text, whole)
                .unwrap_or(Expr { kind: ExprKind::Text(text.into()), span: whole }),
            Head::Duration => Primitive::Time
                .value(&text, whole)
                .unwrap_or_else(|_| self.constant(token, spelling, wanted, whole)),
            _ => self.constant(token, spelling, wanted, whole),
        }
    }
}
