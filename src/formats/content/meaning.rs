//! What SL's formulas, descriptions and actions mean in TIL. `spec/content.md` has the table.

use indexmap::IndexMap;

use super::sl::{Form, Keyword, Term};
use super::token::Token;
use super::{Ontology, Part, Reading};
use crate::check::{library_name, library_type};
use crate::formats::import::names::uncapitalised;
use crate::source::{Code, Diagnostic, Span};
use crate::syntax::ast::{self, Expr, ExprKind, Name, Operator};
use crate::syntax::build::{self, call};
use crate::types::{Head, ShapeKind, Type};

pub struct Translator<'a> {
    pub ontology: Ontology<'a>,
    pub diagnostics: &'a mut Vec<Diagnostic>,
    /// The variables in scope, innermost last, each with its spelling in SL.
    bound: Vec<(&'a str, Variable)>,
    free: IndexMap<String, Variable>,
    names: foldhash::HashSet<String>,
}

/// Its type is only what its places have suggested so far.
type Variable = (Name, Type);

pub fn of<'a>(terms: &[Term<'a>], ontology: Ontology<'a>, diagnostics: &'a mut Vec<Diagnostic>) -> Reading {
    let mut translator = Translator::new(ontology, diagnostics);
    let parts = match translator.unwrapped(terms) {
        Some(whole) => vec![translator.part(&whole)],
        None => terms.iter().map(|term| translator.part(term)).collect(),
    };
    translator.finish(parts)
}

pub fn built_in(name: &str, arguments: Vec<Expr>, span: Span) -> Expr {
    call(build::entity(&library_name(name), span), arguments, span)
}

pub fn binary(operator: Operator, left: Expr, right: Expr, span: Span) -> Expr {
    Expr { span, ..Expr::binary(operator, left, right) }
}

pub fn read(name: &Name, span: Span) -> Expr {
    build::variable(&name.text, span)
}

pub fn closure(parameters: Vec<(Name, Option<ast::Type>)>, body: Expr, span: Span) -> Expr {
    Expr { kind: ExprKind::Closure { parameters, result: None, body: body.into(), plain: false }, span }
}

/// Joins operands pairwise, so that many of them make no deep tree.
pub fn joined(connective: &str, mut operands: Vec<Expr>) -> Expr {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    let right = operands.split_off(operands.len().div_ceil(2));
    let sides = [operands, right].map(|side| joined(connective, side));
    let span = sides[0].span.to(sides[1].span);
    built_in(connective, sides.into(), span)
}

fn act(variant: &str, arguments: Vec<Expr>, span: Span) -> Expr {
    let kind = ExprKind::Slot(build::entity(&library_name("Act"), span).into(), build::name(variant, span));
    call(Expr { kind, span }, arguments, span)
}

fn trivialized(inner: Expr) -> Expr {
    Expr { span: inner.span, kind: ExprKind::Trivialization(inner.into()) }
}

impl<'a> Translator<'a> {
    pub fn new(ontology: Ontology<'a>, diagnostics: &'a mut Vec<Diagnostic>) -> Translator<'a> {
        let names = ["w", "t", "_"].map(String::from).into_iter().collect();
        Translator { ontology, diagnostics, bound: Vec::new(), free: IndexMap::new(), names }
    }

    pub fn finish(self, parts: Vec<Part>) -> Reading {
        Reading { parts, free: self.free.into_values().map(|(name, _)| (name, Type::unknown())).collect() }
    }

    /// JADE's own directory answers `(unrecognised-value content)`, without the outer parentheses.
    fn unwrapped(&self, terms: &[Term<'a>]) -> Option<Term<'a>> {
        let (head, rest) = (terms[0].word()?, &terms[1..]);
        let takes_them =
            |term: &crate::check::Term| term.ty.head() == Head::Bool && term.slots.len() == rest.len();
        let atom = |term: &Term<'a>| match term.form {
            Form::Atom(token, spelling) => {
                Some((None, Term { form: Form::Atom(token, spelling), span: term.span }))
            }
            _ => None,
        };
        let span = head.span.to(rest.last()?.span);
        let arguments = rest.iter().map(atom).collect::<Option<_>>()?;
        self.ontology
            .lexicon
            .terms(&head.text)
            .iter()
            .any(takes_them)
            .then_some(Term { form: Form::Application(head, arguments), span })
    }

    fn part(&mut self, term: &Term<'a>) -> Part {
        let is_reference = matches!(term.form, Form::Keyword(Keyword::Reference(_), _));
        let expr = match &term.form {
            Form::Keyword(..) | Form::Atom(Token::Variable, _) => self.term(term, &Type::unknown()),
            _ => self.formula(term),
        };
        Part { expr, is_reference }
    }

    /// A variable with a name that no other in this content has.
    pub fn fresh(&mut self, spelling: &str, span: Span) -> Variable {
        let stem = uncapitalised(spelling.trim_start_matches('?'));
        let is_word = stem.starts_with(|it: char| it.is_alphabetic() && !it.is_uppercase());
        let stem = if is_word { stem } else { format!("x{stem}") };
        let name = if self.names.contains(&stem) { format!("{stem}_{}", self.names.len()) } else { stem };
        if !self.names.insert(name.clone()) {
            return self.fresh(&name, span);
        }
        (build::name(&name, span), Type::unknown())
    }

    /// Stands for a value that the content leaves open.
    pub fn open(&mut self, stem: &str, span: Span) -> Expr {
        let variable = self.fresh(stem, span);
        let expr = read(&variable.0, span);
        self.free.insert(variable.0.text.to_string(), variable);
        expr
    }

    fn variable(&mut self, spelling: &str, span: Span) -> Variable {
        let bound = self.bound.iter().rfind(|it| it.0 == spelling).map(|it| &it.1);
        if let Some(variable) = bound.or(self.free.get(spelling)) {
            return variable.clone();
        }
        // JADE's `??x` is a gap to fill in, which nothing binds.
        if !spelling.starts_with("??") {
            self.diagnostics.push(Diagnostic::new(
                Code::UnusualContent,
                span,
                format!("nothing binds `{spelling}`"),
            ));
        }
        let variable = self.fresh(spelling, span);
        self.free.insert(spelling.into(), variable.clone());
        variable
    }

    /// Lets a type that is still unknown learn from another.
    pub fn suggest(&self, actual: &Type, wanted: &Type) {
        if actual.head() == Head::Unknown || wanted.head() == Head::Unknown {
            self.ontology.schema.fits(actual, wanted);
        }
    }

    pub fn formula(&mut self, term: &Term<'a>) -> Expr {
        match (&term.form, term.word()) {
            (Form::Application(head, arguments), _) => self.predication(head, arguments, term.span),
            (_, Some(word)) => self.predication(&word, &[], term.span),
            _ => self.term(term, &Type::BOOL),
        }
    }

    pub fn term(&mut self, term: &Term<'a>, wanted: &Type) -> Expr {
        let (wanted, span) = (&wanted.required(), term.span);
        match &term.form {
            Form::Atom(Token::Variable, spelling) => {
                let (name, ty) = self.variable(spelling, span);
                self.suggest(&ty, wanted);
                read(&name, span)
            }
            _ if wanted.is_construction() => match wanted.argument(0) {
                constructed if constructed.extension().is_some_and(|it| it.head() == Head::Bool) => {
                    self.proposition(term)
                }
                constructed => {
                    let constructed =
                        if constructed.head() == Head::Dynamic { Type::unknown() } else { constructed };
                    let inner = self.term(term, &constructed);
                    self.mentioned(term, Expr { kind: ExprKind::Tuple(vec![inner]), span })
                }
            },
            Form::Atom(token, spelling) => self.constant(*token, spelling, wanted, span),
            Form::Application(head, arguments) => self.application(head, arguments, wanted, span),
            Form::Keyword(keyword, operands) => self.keyword(*keyword, operands, wanted, span),
        }
    }

    fn keyword(&mut self, keyword: Keyword, operands: &[Term<'a>], wanted: &Type, span: Span) -> Expr {
        match (keyword, operands) {
            (Keyword::Connective(name), [only]) => built_in(name, vec![self.formula(only)], span),
            (Keyword::Connective(name), _) => {
                Expr { span, ..joined(name, operands.iter().map(|it| self.formula(it)).collect()) }
            }
            (Keyword::Operator(operator), [left, right]) => {
                self.operation(operator, [left, right], wanted, span)
            }
            (Keyword::Quantifier(name), [variable, body]) => {
                let (variables, body) = self.binding(variable, |this| this.formula(body));
                built_in(name, vec![closure(variables, body, span)], span)
            }
            (Keyword::Reference(name), [pattern, body]) => self.reference(name, pattern, body, wanted, span),
            (Keyword::Attitude(name), [agent, formula]) => {
                built_in(name, vec![self.term(agent, &Type::AGENT), self.proposition(formula)], span)
            }
            (Keyword::Modality(_, name), [action, formula]) => {
                built_in(name, vec![self.term(action, &Type::unknown()), self.proposition(formula)], span)
            }
            (Keyword::Modality(name, _), _) => {
                built_in(name, vec![self.term(&operands[0], &Type::unknown())], span)
            }
            (Keyword::Composite(name), _) => {
                act(name, operands.iter().map(|it| self.term(it, &Type::unknown())).collect(), span)
            }
            // JADE wraps an action in its actor even where a slot holds it.
            (Keyword::Action, [_, deed]) if self.ontology.schema.head_fits(wanted.head(), Head::Action) => {
                self.term(deed, wanted)
            }
            (Keyword::Action, [actor, deed]) => {
                let (arguments, ty) = self.deed(actor, deed);
                act(if ty.head() == Head::Indiv { "Performs" } else { "Does" }, arguments, span)
            }
            (Keyword::Result, [action, value]) => self.result(action, value, span),
            _ => self.collection(keyword == Keyword::Set, operands, wanted, span),
        }
    }

    /// The side that says more of its type goes first, and suggests it to the other.
    fn operation(&mut self, operator: Operator, sides: [&Term<'a>; 2], wanted: &Type, span: Span) -> Expr {
        let vagueness = |side: &Term| match side.form {
            Form::Atom(Token::Variable, _) => 1,
            Form::Atom(..) | Form::Keyword(Keyword::Set | Keyword::Sequence, _) => 2,
            _ => 0,
        };
        let (ty, is_swapped) = (Type::unknown(), vagueness(sides[0]) > vagueness(sides[1]));
        let first = self.term(sides[usize::from(is_swapped)], &ty);
        let second = self.term(sides[usize::from(!is_swapped)], &ty);
        let (mut left, mut right) = if is_swapped { (second, first) } else { (first, second) };
        // The checker gives the right side the type of the left, which an empty or mixed collection needs.
        if is_swapped && operator == Operator::Equal {
            std::mem::swap(&mut left, &mut right);
        }
        use Operator::*;
        self.suggest(
            if matches!(operator, Add | Subtract | Multiply | Divide | Remainder) {
                &ty
            } else {
                &Type::BOOL
            },
            wanted,
        );
        binary(operator, left, right, span)
    }

    /// Translates something with the variables of a pattern bound.
    fn binding<T>(
        &mut self,
        pattern: &Term<'a>,
        translate: impl FnOnce(&mut Self) -> T,
    ) -> (Vec<(Name, Option<ast::Type>)>, T) {
        let floor = self.bound.len();
        pattern.each_variable(&mut |spelling, span| {
            if self.bound[floor..].iter().all(|it| it.0 != spelling) {
                let variable = self.fresh(spelling, span);
                self.bound.push((spelling, variable));
            }
        });
        let translated = translate(self);
        (self.bound.drain(floor..).map(|(_, (name, _))| (name, None)).collect(), translated)
    }

    /// `iota`, `any` or `all`.
    fn reference(
        &mut self,
        name: &str,
        pattern: &Term<'a>,
        body: &Term<'a>,
        wanted: &Type,
        span: Span,
    ) -> Expr {
        let items = match &pattern.form {
            Form::Keyword(Keyword::Sequence, items) if items.len() > 1 => &items[..],
            _ => std::slice::from_ref(pattern),
        };
        let types: Vec<Type> = items.iter().map(|_| Type::unknown()).collect();
        let (variables, (body, mut values)) = self.binding(pattern, |this| {
            (
                this.formula(body),
                items.iter().zip(&types).map(|(item, ty)| this.term(item, ty)).collect::<Vec<_>>(),
            )
        });
        let member = if let [only] = &types[..] { only.clone() } else { Type::apply(Head::Tuple, types) };
        self.suggest(&if name == "AllOf" { Type::apply(Head::Set, [member]) } else { member }, wanted);
        if variables.len() == items.len() && items.iter().all(|item| item.variable().is_some()) {
            return built_in(name, vec![closure(variables, body, span)], span);
        }
        // What is described is whatever equals the pattern for some values of its variables.
        let value = if values.len() == 1 {
            values.remove(0)
        } else {
            Expr { kind: ExprKind::Tuple(values), span: pattern.span }
        };
        let (described, _) = self.fresh("it", pattern.span);
        let is_it = binary(Operator::Equal, value, read(&described, pattern.span), pattern.span);
        let some = built_in("Exist", vec![closure(variables, joined("And", vec![body, is_it]), span)], span);
        built_in(name, vec![closure(vec![(described, None)], some, span)], span)
    }

    /// The construction of the proposition that a formula is: `'[\w\t …]`.
    fn proposition(&mut self, formula: &Term<'a>) -> Expr {
        let (body, span) = (self.formula(formula), formula.span);
        let under = |body, (name, ty)| {
            closure(vec![(build::name(name, span), Some(library_type(ty, Vec::new(), span)))], body, span)
        };
        self.mentioned(formula, [("t", "Time"), ("w", "World")].into_iter().fold(body, under))
    }

    /// Nothing outside a trivialization binds a variable in it, so their values are put in with `Sub`.
    fn mentioned(&mut self, term: &Term<'a>, inner: Expr) -> Expr {
        let mut outer = IndexMap::new();
        term.each_variable(&mut |spelling, _| {
            outer.extend(self.bound.iter().rfind(|it| it.0 == spelling).map(|it| (spelling, it.1.0.clone())))
        });
        // The checker goes by position, and must meet each variable in its place before it meets it here.
        let end = Span::new(term.span.end, term.span.end);
        outer.values().fold(trivialized(inner), |target, name| {
            built_in(
                "Sub",
                vec![built_in("Tr", vec![read(name, end)], end), trivialized(read(name, end)), target],
                term.span,
            )
        })
    }

    /// The operands of `action`, and the type of the second.
    fn deed(&mut self, actor: &Term<'a>, deed: &Term<'a>) -> (Vec<Expr>, Type) {
        let (actor, ty) = (self.term(actor, &Type::AGENT), Type::unknown());
        let head = if let Form::Application(head, _) = &deed.form { Some(head.clone()) } else { deed.word() };
        let deed = match head.and_then(|head| self.action_named(&head)) {
            Some(action) => {
                self.suggest(&action, &ty);
                self.term(deed, &action)
            }
            _ => self.term(deed, &ty),
        };
        (vec![actor, deed], ty)
    }

    fn result(&mut self, action: &Term<'a>, value: &Term<'a>, span: Span) -> Expr {
        let (arguments, ty) = match &action.form {
            Form::Keyword(Keyword::Action, operands) => self.deed(&operands[0], &operands[1]),
            _ => (
                vec![self.open("actor", action.span), self.term(action, &Type::Base(Head::Action))],
                Type::ERROR,
            ),
        };
        let shape =
            if let Head::Record(shape) = ty.head() { self.ontology.schema.shapes.get(shape) } else { None };
        let answer = match shape.map(|shape| &shape.kind) {
            Some(ShapeKind::Action { answer }) => answer.clone(),
            _ => Type::unknown(),
        };
        binary(Operator::Equal, built_in("ResultOf", arguments, action.span), self.term(value, &answer), span)
    }

    /// JADE writes a list as a `set` or a `sequence` as its schema says, so either serves for both.
    fn collection(&mut self, is_set: bool, items: &[Term<'a>], wanted: &Type, span: Span) -> Expr {
        let item = match wanted.head() {
            Head::Tuple if !is_set && items.len() > 1 => {
                let part = |(index, item)| self.term(item, &wanted.argument(index));
                return Expr { kind: ExprKind::Tuple(items.iter().enumerate().map(part).collect()), span };
            }
            Head::List | Head::Set => wanted.argument(0),
            Head::Map => Type::apply(Head::Tuple, wanted.arguments().to_vec()),
            _ => Type::ERROR,
        };
        let items = items
            .iter()
            .map(|it| self.term(it, &if item.is_error() { Type::unknown() } else { item.clone() }))
            .collect();
        match wanted.head() {
            Head::Map => built_in("ToMap", vec![Expr { kind: ExprKind::List(items), span }], span),
            head if head == Head::Set || is_set && head != Head::List => built_in("Set", items, span),
            _ => Expr { kind: ExprKind::List(items), span },
        }
    }
}
