//! Types as written, and the errors for a value of the wrong one.

use super::Checker;
use super::foreign::familiar_type;
use super::scope::Definition;
use crate::ir::{Expr, ExprKind};
use crate::source::{Code, Span, count};
use crate::syntax::ast::{self, Name, TypeKind};
use crate::types::{BUILT_IN, Head, ShapeKind, Type};

const MAY_BE_NONE: &str = "it may be `None`; say what then, with `else` or `match`";
const AS_LIST: &str = "convert it with `ToList`";
const AS_CHARACTERS: &str = "`Characters(text)` gives it as a list";

/// The declaration that makes a type expected, and the words for its label.
pub type Origin<'a> = Option<(Span, &'a str)>;

impl Checker {
    pub(super) fn resolve_type(&mut self, ty: &ast::Type) -> Type {
        if let TypeKind::Named(name, arguments) = &ty.kind
            && let Some(conversation) = self.protocol_type(name, arguments, ty.span)
        {
            return conversation;
        }
        let mut all = |types: &[ast::Type]| types.iter().map(|ty| self.resolve_type(ty)).collect::<Vec<_>>();
        match &ty.kind {
            TypeKind::Named(name, arguments) => {
                let arguments = all(arguments);
                self.named_type(name, arguments, ty.span)
            }
            // The parentheses of `*(T@tw)` only group.
            TypeKind::Function(parts)
                if matches!(parts[..], [ast::Type { kind: TypeKind::Intension(_), .. }]) =>
            {
                all(parts).remove(0)
            }
            TypeKind::Function(parts) => Type::apply(Head::Function, all(parts)),
            TypeKind::Tuple(parts) => Type::apply(Head::Tuple, all(parts)),
            TypeKind::Optional(inner) => self.resolve_type(inner).optional(),
            TypeKind::Intension(inner) => self.resolve_type(inner).intension(),
            TypeKind::Variable(name) => {
                match self.body.type_parameters.iter().position(|it| *it == name.text) {
                    Some(index) => Type::Base(Head::Parameter(index as u16)),
                    None => self.unknown_entity(name, "type").ty,
                }
            }
            TypeKind::Construction(inner) => Type::construction(0, self.resolve_type(inner)),
            TypeKind::Order(order) => match order.kind {
                ast::ExprKind::Int(order @ 1..=254) => Type::construction(order as u8, Type::DYNAMIC),
                _ => {
                    self.error(Code::BadDeclaration, order.span, "an order is from 1 to 254");
                    Type::ERROR
                }
            },
        }
    }

    /// Makes type variables of the lower-case names in a signature.
    pub(super) fn collect_type_parameters(&mut self, ty: &ast::Type) {
        match &ty.kind {
            // `int` or `text` is a slip of the shift key rather than a type variable.
            TypeKind::Variable(name) if BUILT_IN.iter().any(|it| it.0.eq_ignore_ascii_case(&name.text)) => {}
            TypeKind::Variable(name) if familiar_type(&name.text).is_some() => {}
            TypeKind::Variable(name) if !self.body.type_parameters.contains(&name.text) => {
                self.body.type_parameters.push(name.text.clone());
            }
            TypeKind::Named(_, parts) | TypeKind::Function(parts) | TypeKind::Tuple(parts) => {
                parts.iter().for_each(|part| self.collect_type_parameters(part));
            }
            TypeKind::Optional(inner) | TypeKind::Intension(inner) | TypeKind::Construction(inner) => {
                self.collect_type_parameters(inner);
            }
            TypeKind::Variable(_) | TypeKind::Order(_) => {}
        }
    }

    /// The type that a name stands for, and how many arguments it takes.
    pub(super) fn type_head(&self, name: &str) -> Option<(Head, usize)> {
        let schema = &self.program.schema;
        let built_in =
            BUILT_IN.iter().find(|it| it.0 == super::scope::bare_name(name)).map(|it| (it.1, it.2));
        match self.definition(name) {
            // Many ontologies have an `Agent`, a `Group` or a `Text`.
            Some(Definition::Shape(shape))
                if self.taxonomy.has(shape) && built_in.is_some_and(|it| it.0 != Head::Resource) =>
            {
                built_in
            }
            Some(Definition::Shape(shape)) if !matches!(schema.shapes[shape].kind, ShapeKind::Individual) => {
                Some((Head::Record(shape), 0))
            }
            Some(Definition::Enum(id)) => Some((Head::Enum(id), schema.enums[id].parameters)),
            Some(Definition::Kind(kind)) => Some((Head::Kind(kind), 0)),
            Some(Definition::Role(role)) => Some((Head::Role(role), 0)),
            _ => built_in,
        }
    }

    pub(super) fn named_type(&mut self, name: &Name, arguments: Vec<Type>, span: Span) -> Type {
        self.note_type_name(name);
        let Some((head, wanted)) = self.type_head(&name.text) else {
            return self.unknown_entity(name, "type").ty;
        };
        if arguments.len() != wanted && head != Head::Tuple {
            let message = format!("the type `{}` takes {}", name.text, count(wanted, "argument"));
            self.error(Code::WrongArguments, span, message).here(format!("given {}", arguments.len()));
            return Type::ERROR;
        }
        match head {
            Head::Construction(_) => Type::any_construction(),
            _ if arguments.is_empty() => Type::Base(head),
            _ => Type::apply(head, arguments),
        }
    }

    /// The type in `x: T`, which the grammar reads as an expression.
    pub(super) fn expr_as_type(&mut self, expr: &ast::Expr) -> Type {
        let (callee, arguments) = match &expr.kind {
            ast::ExprKind::Type(ty) => return self.resolve_type(ty),
            ast::ExprKind::Call(callee, arguments) => (&**callee, &arguments[..]),
            ast::ExprKind::Tuple(items) if items.len() > 1 => {
                return Type::apply(
                    Head::Tuple,
                    items.iter().map(|item| self.expr_as_type(item)).collect::<Vec<_>>(),
                );
            }
            _ => (expr, &[][..]),
        };
        let Some(name) = callee.entity() else {
            self.error(Code::Misplaced, expr.span, "expected a type after `:`");
            return Type::ERROR;
        };
        if let Some(concept) = self.concept_pattern(expr).filter(|_| !arguments.is_empty()) {
            self.error(
                Code::WrongArguments,
                expr.span,
                format!("after `:`, `{}` is a type and takes no slots", name.text),
            )
            .help(format!(
                "test them after it, as in `x: {0}, x.slot = 1`, or write `{0}(slot: 1)` without a name",
                name.text
            ));
            return Type::record(concept);
        }
        let arguments = arguments.iter().map(|argument| self.expr_as_type(argument)).collect();
        self.named_type(name, arguments, expr.span)
    }

    /// The type of something that is stored or sent, which rules out what belongs to one agent's run.
    pub(super) fn data_type(&mut self, ty: &ast::Type, holder: &str) -> Type {
        let resolved = self.resolve_type(ty);
        self.require_data(&resolved, ty.span, holder, false);
        resolved
    }

    /// A value that `stays` within its agent may also hold handles and failures.
    pub(super) fn require_data(&mut self, ty: &Type, span: Span, holder: &str, stays: bool) {
        let is_barred = |part: &Type| match part.head() {
            Head::Function | Head::World => true,
            Head::Handle | Head::Failure | Head::Dynamic => !stays,
            // The library may keep them in facts, which it does not send.
            Head::Conversation(..) | Head::Bid => !stays && !self.body.in_library,
            _ => false,
        };
        // A construction is data, whatever it constructs.
        fn find<'t>(ty: &'t Type, test: &impl Fn(&Type) -> bool) -> Option<&'t Type> {
            if test(ty) {
                Some(ty)
            } else {
                ty.arguments().iter().filter(|_| !ty.is_construction()).find_map(|part| find(part, test))
            }
        }
        if let Some(part) = find(ty, &is_barred) {
            let what = if part.head() == Head::Function {
                "a function".into()
            } else {
                format!("a `{}`", self.show(part))
            };
            self.error(Code::NotData, span, format!("{holder} cannot hold {what}"));
        }
    }

    pub(super) fn show(&self, ty: &Type) -> String {
        self.program.schema.show(ty, &self.body.type_parameters)
    }

    pub(super) fn fits(&self, actual: &Type, expected: &Type) -> bool {
        self.program.schema.fits(actual, expected)
    }

    /// Checks an expression that must have a type.
    pub(super) fn expect(&mut self, expr: &ast::Expr, expected: &Type, origin: Origin) -> Expr {
        let checked = self.infer(expr, Some(expected));
        self.conform(checked, expected, origin)
    }

    pub(super) fn conform(&mut self, expr: Expr, expected: &Type, origin: Origin) -> Expr {
        if self.fits(&expr.ty, expected) {
            return expr;
        }
        if expr.ty.head() == Head::Dynamic {
            return self.checked_cast(expr, expected);
        }
        let span = tail(&expr).span;
        self.mismatch(span, &expr.ty, expected, origin);
        Expr::error(span)
    }

    pub(super) fn mismatch(&mut self, span: Span, actual: &Type, expected: &Type, origin: Origin) {
        let (found, wanted) = (self.show(actual), self.show(expected));
        let help = self.conversion_help(actual, expected);
        let diagnostic = self.error(Code::Mismatch, span, format!("expected `{wanted}`, found `{found}`"));
        diagnostic.here(if actual.head() == Head::Unit {
            "this gives no value".into()
        } else {
            format!("this is `{found}`")
        });
        diagnostic.help = help;
        if let Some((span, text)) = origin {
            self.declared_at(span, text);
        }
    }

    pub(super) fn conversion_help(&self, actual: &Type, expected: &Type) -> Option<String> {
        let help = match (actual.head(), expected.required().head()) {
            (Head::Optional, head) if actual.required().head() == head => MAY_BE_NONE,
            (Head::Unit, _) => "a loop, an `if` without `else` and a function without `->` give no value",
            (Head::Int, Head::Real) => "convert it with `ToReal`",
            (Head::Real, Head::Int) => "convert it with `Round`, `Floor` or `ToInt`",
            (Head::Int | Head::Real, Head::Duration) => "a duration has a unit, as in `2s` or `n * 1ms`",
            (
                Head::Int | Head::Real | Head::Bool | Head::Duration | Head::Time | Head::Enum(_),
                Head::Text,
            ) => "put it in a text, as in \"{x}\"",
            (Head::Set | Head::Map, Head::List) => AS_LIST,
            (Head::Text, Head::List) => AS_CHARACTERS,
            (Head::List, Head::List) if expected.required().argument(0).head() == Head::Text => {
                "`Map(xs, ToText)` makes texts of the items"
            }
            _ => return None,
        };
        Some(help.into())
    }

    /// The type of a value that comes from either of two places. `hint` wins if both fit it.
    pub(super) fn join(&mut self, so_far: &Type, next: &Expr, hint: Option<&Type>) -> Type {
        if let Some(hint) = hint.filter(|hint| hint.head() != Head::Unknown && next.ty.head() != Head::Never)
            && self.fits(so_far, hint)
            && self.fits(&next.ty, hint)
            && matches!(hint.head(), Head::Role(_) | Head::Function)
        {
            return hint.clone();
        }
        if let Some(joined) = self.program.schema.join(so_far, &next.ty) {
            return joined;
        }
        // Where only one side has the wanted type, the place that wants it words the error better.
        match hint {
            Some(hint)
                if next.ty.head() == Head::Unit && self.body.answers.is_some() && self.fits(so_far, hint) =>
            {
                Type::UNIT
            }
            Some(hint) if so_far.head() == Head::Unit && self.fits(&next.ty, hint) => Type::UNIT,
            _ => {
                self.mismatch(tail(next).span, &next.ty, so_far, None);
                let note = format!("the branches or items before this one are `{}`", self.show(so_far));
                self.diagnostics.last_mut().into_iter().for_each(|mismatch| _ = mismatch.note(&note));
                Type::ERROR
            }
        }
    }

    /// Reports a value whose type is needed here and is not known yet.
    pub(super) fn cannot_infer(&mut self, expr: &Expr) -> Expr {
        // A construction with free variables may leave its types to the place where it is executed.
        if self.body.is_quoted {
            return Expr::error(expr.span);
        }
        self.error(Code::UnknownType, expr.span, "the type of this must be known here")
            .help("write the type where the variable is introduced, as in `\\x: Int => …` or `let xs: List(Int) = []`");
        self.fits(&expr.ty, &Type::ERROR);
        Expr::error(expr.span)
    }

    /// Reports a value that does not support what is asked of it, unless its type is an error.
    pub(super) fn unsuitable(&mut self, expr: &Expr, wanted: &str) -> Expr {
        match expr.ty.head() {
            Head::Error => {}
            Head::Unknown => return self.cannot_infer(expr),
            head => {
                let found = self.show(&expr.ty);
                let diagnostic =
                    self.error(Code::Mismatch, expr.span, format!("expected {wanted}, found `{found}`"));
                diagnostic.here(format!("this is `{found}`"));
                diagnostic.help = match head {
                    Head::Optional => Some(MAY_BE_NONE.into()),
                    Head::Text if wanted.starts_with("a list") => Some(AS_CHARACTERS.into()),
                    Head::Set | Head::Map if wanted.starts_with("`List(") => Some(AS_LIST.into()),
                    _ => None,
                };
            }
        }
        Expr::error(expr.span)
    }
}

/// The part of an expression that gives its value.
pub fn tail(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Block(steps) => steps.last().map_or(expr, tail),
        _ => expr,
    }
}
