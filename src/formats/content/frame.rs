//! Finds what the names in content stand for: its constants, predicates and frames.

use super::meaning::{Translator, binary, built_in, closure, joined, read};
use super::sl::{Argument, Form, Keyword, Word};
use super::token::{self, Token};
use crate::check::{self, TermSort, library_name};
use crate::source::{Code, Diagnostic, Span, enumerate_names, suggestion};
use crate::syntax::ast::{Expr, ExprKind, Name, Operator};
use crate::syntax::build::{self, call};
use crate::types::{Enum, Head, Shape, ShapeKind, Slot, Type};
use crate::value::json::{loosely, same_name};

type Arguments<'a, 't> = &'t [Argument<'a>];

/// The position of the slot that a word names, and the label to give its argument.
pub fn slot_named(slots: &[Slot], word: &Word) -> (Option<usize>, Name) {
    let exact = slots.iter().position(|slot| *slot.name == *word.text);
    let found = exact.or_else(|| slots.iter().position(|slot| same_name(&slot.name, &word.text)));
    let text = found.map_or_else(|| word.text.replace('-', "_").into(), |index| slots[index].name.clone());
    (found, Name { text, span: word.span })
}

pub fn labelled(label: Name, value: Expr) -> Expr {
    Expr { span: label.span.to(value.span), kind: ExprKind::Labelled(label, value.into()) }
}

impl<'a> Translator<'a> {
    fn shape(&self, term: &check::Term) -> Option<&'a Shape> {
        if let TermSort::Shape(id) = term.sort { Some(&self.ontology.schema.shapes[id]) } else { None }
    }

    /// Of the terms that a word can name, the one that best passes a test.
    pub fn find(&self, word: &str, suits: impl Fn(&check::Term) -> bool) -> Option<&'a check::Term> {
        let rank = |term: &&check::Term| {
            (!suits(term), term.is_built_in != self.ontology.prefers_built_in, *term.name != *word)
        };
        self.ontology.lexicon.terms(word).iter().min_by_key(rank)
    }

    /// The type of the action that a word names.
    pub fn action_named(&self, word: &Word) -> Option<Type> {
        let is_action = |term: &check::Term| self.ontology.schema.head_fits(term.ty.head(), Head::Action);
        // A user's concept is meant even where a built-in action has its name.
        let term = self.find(&word.text, |term| is_action(term) || !term.is_built_in)?;
        is_action(term).then(|| term.ty.clone())
    }

    pub fn name(&self, term: &check::Term, span: Span) -> Expr {
        let entity = |name: &str| {
            build::entity(&if term.is_built_in { library_name(name) } else { name.into() }, span)
        };
        match (self.shape(term).map(|shape| &shape.kind), term.ty.head()) {
            (Some(ShapeKind::Variant(_)), Head::Enum(of)) => {
                let owner = entity(&self.ontology.schema.enums[of].name);
                Expr { kind: ExprKind::Slot(owner.into(), build::name(&term.name, span)), span }
            }
            _ => entity(&term.name),
        }
    }

    pub fn unknown(&mut self, word: &Word, what: &str, suits: impl Fn(&check::Term) -> bool) -> Expr {
        let known = self.ontology.lexicon.all().filter(|term| suits(term));
        let help = suggestion(&loosely(&word.text).collect::<String>(), known.map(|term| &*term.name));
        let shown: String = word.text.chars().take(80).flat_map(char::escape_debug).collect();
        let mut fault = Diagnostic::new(Code::UnknownName, word.span, format!("unknown {what} `{shown}`"));
        fault.here("the ontology does not declare this").help = help;
        self.diagnostics.push(fault);
        Expr { kind: ExprKind::Error, span: word.span }
    }

    pub fn constant(&mut self, token: Token, spelling: &str, wanted: &Type, span: Span) -> Expr {
        let at = |kind| Expr { kind, span };
        let (expr, ty) = match token {
            Token::Bool => (build::bool(spelling.eq_ignore_ascii_case("true"), span), Type::BOOL),
            Token::Int => (at(ExprKind::Int(token::int(spelling).unwrap_or(0))), Type::INT),
            Token::Real => (at(ExprKind::Real(token::real(spelling).unwrap_or(0.0))), Type::REAL),
            Token::Time if wanted.head() != Head::Text => {
                let milliseconds = at(ExprKind::Int(token::time(spelling).unwrap_or(0) / 1000));
                (built_in("IntToTime", vec![milliseconds], span), Type::TIME)
            }
            Token::Duration if wanted.head() != Head::Text => {
                let length = at(ExprKind::Duration(token::duration(spelling).unwrap_or(0)));
                if wanted.head() == Head::Time {
                    return binary(Operator::Add, build::variable("t", span), length, span);
                }
                (length, Type::DURATION)
            }
            _ => return self.word(&Word { text: token::text(spelling), span }, wanted),
        };
        self.suggest(&ty, wanted);
        expr
    }

    fn word(&mut self, word: &Word, wanted: &Type) -> Expr {
        let (schema, span) = (self.ontology.schema, word.span);
        let text = Expr { kind: ExprKind::Text((*word.text).into()), span };
        // An office stands for its holder.
        let ty = |term: &check::Term| match self.shape(term) {
            Some(shape) if shape.has_value && shape.arity() == 0 => shape.slots[0].ty.clone(),
            _ => term.ty.clone(),
        };
        let suits = |term: &check::Term| {
            let takes_nothing = match (term.sort, self.shape(term)) {
                (TermSort::Kind(kind), _) => schema.kinds[kind].single,
                (_, Some(shape)) => shape.arity() == 0 || matches!(wanted.head(), Head::Record(_)),
                (sort, _) => sort == TermSort::Const,
            };
            takes_nothing
                && match wanted.head() {
                    Head::Unknown | Head::Parameter(_) => !term.is_built_in,
                    Head::Text => false,
                    head => schema.head_fits(ty(term).head(), head),
                }
        };
        match (self.find(&word.text, suits).filter(|term| suits(term)), wanted.head()) {
            (Some(term), _) => {
                self.suggest(&ty(term), wanted);
                self.name(term, span)
            }
            (_, Head::Enum(of)) => {
                let Enum { name, variants, .. } = &schema.enums[of];
                let unknown =
                    self.unknown(word, &format!("`{name}`"), |term| term.ty.head() == wanted.head());
                let variants = enumerate_names(variants.iter().map(|&it| &schema.shapes[it].name), "or");
                self.diagnostics
                    .last_mut()
                    .into_iter()
                    .for_each(|it| _ = it.note(format!("it is {variants}")));
                unknown
            }
            (_, Head::Indiv) => self.unknown(word, "individual", |term| term.ty.head() == Head::Indiv),
            _ if wanted.is_agent() => built_in("AgentOf", vec![text], span),
            _ => {
                self.suggest(&Type::TEXT, wanted);
                text
            }
        }
    }

    /// A name and its arguments where a formula or a whole expression stands.
    pub fn predication(&mut self, head: &Word, arguments: Arguments<'a, '_>, span: Span) -> Expr {
        let is_predicate = |term: &check::Term| matches!(term.ty.head(), Head::Bool | Head::Record(_));
        let Some(term) = self.find(&head.text, is_predicate) else {
            return self
                .membership(head, arguments, span)
                .unwrap_or_else(|| self.unknown(head, "predicate", is_predicate));
        };
        match self.shape(term) {
            Some(shape) if self.is_class_frame(shape, arguments) => {
                self.class_frame("Exist", term, arguments, span)
            }
            // A concept's record is a fact, so to state it is to say that it is among the concept's.
            Some(Shape { kind: ShapeKind::Concept, .. }) => {
                let [world, time] = ["w", "t"].map(|name| build::variable(name, head.span).into());
                let kind = ExprKind::At { intension: self.name(term, head.span).into(), world, time };
                call(
                    Expr { kind, span: head.span },
                    vec![self.applied(term, head, arguments, &[], span)],
                    span,
                )
            }
            _ => self.applied(term, head, arguments, &[], span),
        }
    }

    /// `(member x set)` and `(contains set x)`, unless the ontology has its own.
    fn membership(&mut self, head: &Word, arguments: Arguments<'a, '_>, span: Span) -> Option<Expr> {
        let (item, collection) = match (&*head.text.to_ascii_lowercase(), arguments) {
            ("member", [(None, item), (None, collection)])
            | ("contains", [(None, collection), (None, item)]) => (item, collection),
            _ => return None,
        };
        let ty = Type::unknown();
        let item = self.term(item, &ty);
        Some(binary(Operator::In, item, self.term(collection, &Type::apply(Head::Set, [ty])), span))
    }

    /// A name and its arguments where a term stands.
    pub fn application(
        &mut self,
        head: &Word,
        arguments: Arguments<'a, '_>,
        wanted: &Type,
        span: Span,
    ) -> Expr {
        let schema = self.ontology.schema;
        let suits = |term: &check::Term| {
            wanted.head() == Head::Unknown || schema.head_fits(term.ty.head(), wanted.head())
        };
        if same_name(&head.text, "agent-identifier") {
            return self.identifier(head, arguments, wanted, span);
        }
        let Some(term) = self.find(&head.text, suits) else {
            return self.unknown(head, "name", |_| true);
        };
        match self.shape(term) {
            Some(shape)
                if wanted.head() != Head::Bool
                    && self.is_class(shape)
                    && arguments.iter().all(|it| it.0.is_some()) =>
            {
                self.suggest(&Type::INDIV, wanted);
                return self.class_frame("AnyOf", term, arguments, span);
            }
            Some(shape) if shape.has_value && arguments.len() == shape.arity() => {
                self.suggest(&shape.slots[shape.arity()].ty, wanted)
            }
            _ if term.ty.is_settled() => self.suggest(&term.ty, wanted),
            _ => {}
        }
        let generic = if term.ty.head() == wanted.head() { wanted.arguments() } else { &[] };
        self.applied(term, head, arguments, generic, span)
    }

    /// An agent's identifier is the agent, its name or a record, as its place has it.
    fn identifier(&mut self, head: &Word, arguments: Arguments<'a, '_>, wanted: &Type, span: Span) -> Expr {
        let is_wanted =
            |term: &&check::Term| term.ty.head() == wanted.head() && matches!(wanted.head(), Head::Record(_));
        let terms = || [&head.text, "aid"].into_iter().flat_map(|name| self.ontology.lexicon.terms(name));
        let Some(term) = terms().find(is_wanted).or_else(|| terms().find(|term| term.is_built_in)) else {
            return self.unknown(head, "name", |_| true);
        };
        // A user's own record need not have room for the addresses that JADE adds.
        let is_needed = |slot: &Word| {
            let is_standard = ["addresses", "resolvers"].iter().any(|it| slot.text.eq_ignore_ascii_case(it));
            !is_standard || slot_named(&term.slots, slot).0.is_some()
        };
        let given = arguments.iter().filter(|it| it.0.as_ref().is_none_or(is_needed));
        let record = call(self.name(term, head.span), self.arguments(term, given, &[]), span);
        self.suggest(&Type::AGENT, wanted);
        match wanted.head() {
            _ if is_wanted(&term) => record,
            Head::Text => Expr { kind: ExprKind::Slot(record.into(), build::name("name", span)), span },
            _ => built_in("AgentOf", vec![record], span),
        }
    }

    fn arguments<'t>(
        &mut self,
        term: &check::Term,
        given: impl Iterator<Item = &'t Argument<'a>>,
        generic: &[Type],
    ) -> Vec<Expr>
    where
        'a: 't,
    {
        let mut arguments = Vec::new();
        for (position, (slot, value)) in given.enumerate() {
            let (index, label) = slot.as_ref().map(|slot| slot_named(&term.slots, slot)).unzip();
            let declared = index.unwrap_or(Some(position)).and_then(|index| term.slots.get(index));
            // FIPA leaves the parameters that start with `X-` to their users.
            if declared.is_none()
                && slot
                    .as_ref()
                    .is_some_and(|slot| slot.text.starts_with("X-") || slot.text.starts_with("x-"))
            {
                continue;
            }
            let wanted = declared.map(|slot| slot.ty.substitute(generic)).filter(Type::is_settled);
            let value = self.term(value, &wanted.unwrap_or_else(Type::unknown));
            arguments.push(if let Some(label) = label { labelled(label, value) } else { value });
        }
        arguments
    }

    fn applied(
        &mut self,
        term: &check::Term,
        head: &Word,
        given: Arguments<'a, '_>,
        generic: &[Type],
        span: Span,
    ) -> Expr {
        let (callee, mut arguments) =
            (self.name(term, head.span), self.arguments(term, given.iter(), generic));
        let is_frame = given.iter().any(|it| it.0.is_some());
        // A frame with a variable in it is a pattern, which need not mention every slot.
        if is_frame && given.iter().any(|it| it.1.variable().is_some()) {
            let is_given =
                |slot: &Slot| given.iter().flat_map(|it| &it.0).any(|word| same_name(&slot.name, &word.text));
            let end = Span::new(span.end, span.end);
            for slot in term.slots.iter().filter(|slot| !is_given(slot) && slot.ty.head() != Head::Optional) {
                arguments.push(labelled(build::name(&slot.name, end), self.open(&slot.name, end)));
            }
        }
        match self.shape(term) {
            _ if term.sort == TermSort::Const && arguments.is_empty() => callee,
            Some(shape) if shape.has_value && !is_frame && arguments.len() == shape.slots.len() => {
                let value = arguments.remove(shape.arity());
                binary(Operator::Equal, call(callee, arguments, span), value, span)
            }
            _ => call(callee, arguments, span),
        }
    }

    fn is_class(&self, shape: &Shape) -> bool {
        shape.is_relation()
            && !shape.has_value
            && matches!(&shape.slots[..], [only] if only.ty.head() == Head::Indiv)
    }

    fn is_class_frame(&self, shape: &Shape, arguments: Arguments) -> bool {
        self.is_class(shape)
            && arguments.iter().flat_map(|it| &it.0).any(|it| slot_named(&shape.slots, it).0.is_none())
    }

    /// A frame of a class, as OWL has them: some member of it, whose properties the slots give.
    fn class_frame(
        &mut self,
        quantifier: &str,
        class: &check::Term,
        slots: Arguments<'a, '_>,
        span: Span,
    ) -> Expr {
        let start = Span::new(span.start, span.start);
        let (member, _) = self.fresh(&class.name, start);
        let mut facts = vec![call(self.name(class, start), vec![read(&member, start)], start)];
        let is_property = |term: &check::Term| term.ty.head() == Head::Bool && term.slots.len() == 2;
        for (slot, value) in slots.iter().filter_map(|(slot, value)| Some((slot.as_ref()?, value))) {
            let Some(property) = self.find(&slot.text, is_property).filter(|term| is_property(term)) else {
                facts.push(self.unknown(slot, "property", is_property));
                continue;
            };
            let values = match &value.form {
                Form::Keyword(Keyword::Set | Keyword::Sequence, values) => &values[..],
                _ => std::slice::from_ref(value),
            };
            for value in values {
                let arguments = vec![read(&member, slot.span), self.term(value, &property.slots[1].ty)];
                facts.push(call(self.name(property, slot.span), arguments, slot.span.to(value.span)));
            }
        }
        built_in(quantifier, vec![closure(vec![(member, None)], joined("And", facts), span)], span)
    }
}
