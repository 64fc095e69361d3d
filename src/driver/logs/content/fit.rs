//! Whether content is of the sort that its performative takes.

use crate::source::{Code, Diagnostic, Span};
use crate::types::{Head, Schema, ShapeId, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Proposition,
    Action,
    /// It describes or names something else.
    Reference,
    /// A plain value in JSON, which has no way to say what it is the answer to.
    Answer,
    /// Its type is left open.
    Any,
}

impl Sort {
    pub fn of(ty: &Type, schema: &Schema) -> Sort {
        match ty.head() {
            Head::Unknown | Head::Error | Head::Never | Head::Dynamic => Sort::Any,
            Head::Construction(_) => Sort::of(&ty.argument(0), schema),
            Head::Enum(id) if *schema.enums[id].name == *"Act" => Sort::Action,
            head if schema.head_fits(head, Head::Action) => Sort::Action,
            Head::Bool | Head::Record(_) | Head::Rule => Sort::Proposition,
            _ if ty.extension().is_some_and(|it| it.head() == Head::Bool) => Sort::Proposition,
            _ => Sort::Reference,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Sort::Proposition => "a proposition",
            Sort::Action => "an action",
            _ => "a description of a value",
        }
    }
}

/// Whether a fact in the content is said to hold.
pub fn asserts(performative: &str) -> bool {
    matches!(performative, "inform" | "confirm" | "tell" | "insert")
}

/// SL wraps a record in an `action`, a `done` or a formula, so the one that a protocol declares may stand
/// anywhere in the content. It is a fault if only other actions, or only other concepts, are written.
pub fn other_record(
    declared: &Type,
    written: impl Iterator<Item = ShapeId>,
    schema: &Schema,
    whole: Span,
) -> Option<Diagnostic> {
    let Head::Record(wanted) = declared.head() else { return None };
    let kind = |shape: ShapeId| std::mem::discriminant(&schema.shapes[shape].kind);
    let rivals = Vec::from_iter(written.filter(|&shape| kind(shape) == kind(wanted)));
    let has_it = rivals.iter().any(|&shape| schema.descends(shape, wanted));
    let words = || format!("expected `{}`, but this content has none", schema.shapes[wanted].name);
    (!rivals.is_empty() && !has_it).then(|| Diagnostic::new(Code::Mismatch, whole, words()))
}

/// What is wrong with the parts of some content, given their sorts and their places.
pub fn misfit(performative: &str, parts: &[(Sort, Span)]) -> Option<Diagnostic> {
    use Sort::*;
    // What the first part may be, what the others may, and whether that is settled. Agents differ over
    // the performatives whose content has several parts.
    let (first, others, is_strict): (&[Sort], &[Sort], bool) = match performative {
        "inform" | "tell" => (&[Proposition, Answer], &[Proposition], true),
        "confirm" | "disconfirm" | "query-if" | "inform-if" | "untell" | "deny" | "insert" | "ask-if" => {
            (&[Proposition], &[Proposition], true)
        }
        "request" | "cancel" => (&[Action], &[Action], true),
        "query-ref" | "inform-ref" | "subscribe" => (&[Reference], &[Reference], true),
        "ask-one" | "ask-all" | "stream-all" => (&[Reference, Proposition], &[Reference, Proposition], true),
        "achieve" => (&[Action, Proposition], &[Action, Proposition], true),
        "cfp" => (&[Action, Reference], &[Reference, Proposition], false),
        "request-when" | "request-whenever" => (&[Action], &[Proposition], false),
        "agree" | "propose" | "accept-proposal" | "reject-proposal" | "refuse" | "failure"
        | "not-understood" => (&[Action, Proposition, Answer], &[Proposition], false),
        _ => return None,
    };
    let (index, &(sort, span)) = parts.iter().enumerate().find(|&(index, &(sort, _))| {
        sort != Any && !(if index == 0 { first } else { others }).contains(&sort)
    })?;
    let (wanted, place) =
        if index == 0 || is_strict { (first[0], "") } else { (others[0], " after its first part") };
    let found = if sort == Answer { "a plain value" } else { sort.name() };
    let message = format!("`{performative}` takes {}{place}, but this is {found}", wanted.name());
    Some(Diagnostic::new(if is_strict { Code::UnfitContent } else { Code::UnusualContent }, span, message))
}
