//! Parses FIPA SL. It needs no ontology, and stops at the first fault.

use std::borrow::Cow;
use std::iter::Peekable;
use std::ops::RangeInclusive;

use super::token::{self, Token, Tokens, tokens};
use crate::source::{Code, Diagnostic, File, Span, count};
use crate::syntax::ast::Operator;

pub const MAX_DEPTH: usize = 200;

pub struct Term<'a> {
    pub form: Form<'a>,
    pub span: Span,
}

pub enum Form<'a> {
    /// A constant or a variable, as it is spelt.
    Atom(Token, &'a str),
    /// A predicate or a function, with arguments by position or, in a frame, each with its slot.
    Application(Word<'a>, Vec<Argument<'a>>),
    Keyword(Keyword, Vec<Term<'a>>),
}

pub type Argument<'a> = (Option<Word<'a>>, Term<'a>);

#[derive(Clone)]
pub struct Word<'a> {
    pub text: Cow<'a, str>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    /// A comparison or arithmetic.
    Operator(Operator),
    /// These hold the name of their meaning.
    Connective(&'static str),
    Quantifier(&'static str),
    Reference(&'static str),
    Attitude(&'static str),
    Composite(&'static str),
    /// Its meaning without a formula, and with one.
    Modality(&'static str, &'static str),
    Action,
    Result,
    Set,
    Sequence,
}

impl Keyword {
    /// The keyword, how many operands it takes, and the first profile that has it.
    fn of(word: &str) -> Option<(Keyword, RangeInclusive<usize>, u8)> {
        use crate::syntax::ast::Operator as Op;
        use Keyword::*;
        Some(match &*word.to_ascii_lowercase() {
            "not" => (Connective("Not"), 1..=1, 1),
            "and" => (Connective("And"), 2..=usize::MAX, 1),
            "or" => (Connective("Or"), 2..=usize::MAX, 1),
            "implies" => (Connective("Implies"), 2..=2, 2),
            "equiv" => (Connective("Equiv"), 2..=2, 2),
            "forall" => (Quantifier("ForAll"), 2..=2, 2),
            "exists" => (Quantifier("Exist"), 2..=2, 2),
            "iota" => (Reference("Sing"), 2..=2, 2),
            "any" => (Reference("AnyOf"), 2..=2, 2),
            "all" => (Reference("AllOf"), 2..=2, 2),
            "b" => (Attitude("Believes"), 2..=2, 2),
            "u" => (Attitude("IsUncertain"), 2..=2, 2),
            "i" => (Attitude("Intends"), 2..=2, 2),
            "pg" => (Attitude("HasGoal"), 2..=2, 2),
            "done" => (Modality("Done", "DoneAfter"), 1..=2, 0),
            "feasible" => (Modality("Feasible", "FeasibleFor"), 1..=2, 2),
            "action" => (Action, 2..=2, 0),
            ";" => (Composite("Then"), 2..=2, 2),
            "|" => (Composite("Either"), 2..=2, 2),
            "result" => (Result, 2..=2, 0),
            "set" => (Set, 0..=usize::MAX, 0),
            "sequence" => (Sequence, 0..=usize::MAX, 0),
            "=<" => (Operator(Op::LessEqual), 2..=2, 0),
            "/=" | "\\=" => (Operator(Op::NotEqual), 2..=2, 0),
            "in" => return None,
            other => (Operator(Op::from_spelling(other)?), 2..=2, 0),
        })
    }
}

impl<'a> Term<'a> {
    pub fn variable(&self) -> Option<&'a str> {
        if let Form::Atom(Token::Variable, name) = self.form { Some(name) } else { None }
    }

    pub fn word(&self) -> Option<Word<'a>> {
        let Form::Atom(Token::Text, spelling) = self.form else { return None };
        Some(Word { text: token::text(spelling), span: self.span })
    }

    /// Visits every occurrence of a variable.
    pub fn each_variable(&self, visit: &mut impl FnMut(&'a str, Span)) {
        match &self.form {
            Form::Atom(..) => self.variable().into_iter().for_each(|name| visit(name, self.span)),
            Form::Application(_, arguments) => arguments.iter().for_each(|it| it.1.each_variable(visit)),
            Form::Keyword(_, operands) => operands.iter().for_each(|it| it.each_variable(visit)),
        }
    }
}

type Parsed<T> = Result<T, Box<Diagnostic>>;

struct Parser<'a> {
    file: &'a File,
    tokens: Peekable<Tokens<'a>>,
    profile: u8,
    /// The first thing that the profile does not have.
    breach: Option<Span>,
}

/// The expressions of some content.
pub fn parse<'a>(file: &'a File, profile: u8, diagnostics: &mut Vec<Diagnostic>) -> Option<Vec<Term<'a>>> {
    let mut parser = Parser { file, tokens: tokens(&file.text).peekable(), profile, breach: None };
    let terms = parser.content().map_err(|fault| diagnostics.push(*fault)).ok()?;
    if let Some((_, range)) = parser.tokens.next() {
        let span = parser.file.span(range.start..file.text.trim_end().len().max(range.end));
        diagnostics.push(Diagnostic::new(
            Code::UnusualContent,
            span,
            "this comes after the content's last `)`, and is ignored",
        ));
    }
    if let Some(span) = parser.breach {
        let mut breach =
            Diagnostic::new(Code::UnusualContent, span, format!("SL{profile} does not have this"));
        breach.help("the whole language is called `fipa-sl`");
        diagnostics.push(breach);
    }
    Some(terms)
}

fn fault<T>(span: Span, message: impl Into<String>) -> Parsed<T> {
    Err(Diagnostic::new(Code::MalformedContent, span, message).into())
}

impl<'a> Parser<'a> {
    fn needs(&mut self, profile: u8, span: Span) {
        self.breach = self.breach.or((self.profile < profile).then_some(span));
    }

    fn content(&mut self) -> Parsed<Vec<Term<'a>>> {
        let (token, range) = self.tokens.next().unwrap_or((Token::Close, 0..0));
        let open = self.file.span(range);
        if token != Token::Open {
            return fault(open, "SL content starts with `(`");
        }
        let (items, span) = self.items(open, 0)?;
        let lacks_parentheses = |(slot, term): &(Option<Word>, Term)| {
            slot.is_some()
                || matches!(
                    term.form,
                    Form::Atom(Token::Int | Token::Real | Token::Time | Token::Duration, _)
                )
        };
        let starts_with_keyword = matches!(&items[..], [(_, first), _, ..] if first.word().is_some_and(|it| Keyword::of(&it.text).is_some()));
        if items.is_empty() {
            return fault(span, "this content has no expression in it");
        } else if starts_with_keyword || items.iter().any(lacks_parentheses) {
            let mut fault =
                Diagnostic::new(Code::MalformedContent, span, "this content lacks its outer parentheses");
            fault.help("content is a list of expressions, so one alone is written `((price pear 3))`");
            return Err(fault.into());
        }
        Ok(items.into_iter().map(|(_, term)| term).collect())
    }

    /// What stands before the `)` that closes `open`, and the span of the whole list.
    fn items(&mut self, open: Span, depth: usize) -> Parsed<(Vec<Argument<'a>>, Span)> {
        let (mut items, mut slot) = (Vec::new(), None::<Word>);
        while let Some((token, range)) = self.tokens.next() {
            let (spelling, span) = (&self.file.text[range.clone()], self.file.span(range));
            let term = match (token, &slot) {
                (Token::Close | Token::Slot, Some(slot)) => {
                    return fault(slot.span, format!("`:{}` has no value", slot.text));
                }
                (Token::Close, None) => return Ok((items, open.to(span))),
                (Token::Slot, None) => {
                    slot = Some(Word { text: spelling[1..].into(), span });
                    continue;
                }
                (Token::Open, _) => self.list(span, depth + 1)?,
                (Token::Unclosed, _) => return fault(span, "this string is never closed"),
                (Token::NoSuchDate, _) => return fault(span, "there is no such date or time of day"),
                _ => Term { form: Form::Atom(token, spelling), span },
            };
            self.needs(if token == Token::Variable { 2 } else { 0 }, span);
            items.push((slot.take(), term));
        }
        fault(open, "this `(` is never closed")
    }

    fn list(&mut self, open: Span, depth: usize) -> Parsed<Term<'a>> {
        if depth > MAX_DEPTH {
            return fault(open, format!("content is nested at most {MAX_DEPTH} deep"));
        }
        let (mut items, span) = self.items(open, depth)?;
        let Some(head) = items.first().filter(|it| it.0.is_none()).and_then(|it| it.1.word()) else {
            let at = items.first().map_or(span, |(slot, term)| slot.as_ref().map_or(term.span, |it| it.span));
            return fault(at, "a name or an operator must follow `(`");
        };
        items.remove(0);
        if let Some((slot, term)) = items.iter().find(|it| it.0.is_some() != items[0].0.is_some()) {
            let at = slot.as_ref().map_or(term.span, |slot| slot.span);
            return fault(at, "arguments go either all by position or all by `:name`");
        }
        // No keyword has slots, so a frame may have the name of one.
        let is_frame = items.first().is_some_and(|it| it.0.is_some());
        let Some((keyword, arity, profile)) = Keyword::of(&head.text).filter(|_| !is_frame) else {
            return Ok(Term { form: Form::Application(head, items), span });
        };
        self.breach.take_if(|inner| self.profile < profile && span.contains(*inner));
        self.needs(profile, head.span);
        if !arity.contains(&items.len()) {
            let wanted =
                count(if items.len() < *arity.start() { *arity.start() } else { *arity.end() }, "operand");
            return fault(span, format!("`{}` takes {wanted}, but is given {}", head.text, items.len()));
        }
        let operands: Vec<Term> = items.into_iter().map(|(_, term)| term).collect();
        let mut binds = false;
        operands.first().into_iter().for_each(|first| first.each_variable(&mut |_, _| binds = true));
        match keyword {
            Keyword::Quantifier(_) if operands[0].variable().is_none() => {}
            Keyword::Reference(_) if !binds => {}
            _ => return Ok(Term { form: Form::Keyword(keyword, operands), span }),
        }
        fault(operands[0].span, format!("`{}` binds a variable, such as `?x`", head.text))
    }
}
