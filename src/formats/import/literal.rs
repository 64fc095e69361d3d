//! The Tila types and values of RDF literals.

use crate::formats::rdf::Node;
use crate::formats::rdf::vocabulary::{owl, xsd};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::build;

/// What the objects of a property are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Range {
    Individuals,
    Ints,
    Reals,
    Bools,
    Texts,
}

impl Range {
    pub fn of(datatype: Node) -> Range {
        match datatype {
            xsd::BOOLEAN => Range::Bools,
            xsd::DECIMAL | xsd::DOUBLE | xsd::FLOAT | owl::REAL => Range::Reals,
            _ if datatype == xsd::INTEGER || (xsd::LONG..=xsd::UNSIGNED_BYTE).contains(&datatype) => {
                Range::Ints
            }
            _ => Range::Texts,
        }
    }

    /// The range of a type of schema.org, if it is a type of data.
    pub fn of_schema_org(name: &str) -> Option<Range> {
        Some(match name {
            "Text" | "URL" | "Date" | "DateTime" | "Time" | "Duration" | "CssSelectorType" | "XPathType" => {
                Range::Texts
            }
            "Number" | "Float" => Range::Reals,
            "Integer" => Range::Ints,
            "Boolean" => Range::Bools,
            _ => return None,
        })
    }

    /// The narrowest that has the values of both.
    pub fn join(self, other: Range) -> Range {
        match (self, other) {
            _ if self == other => self,
            (Range::Ints | Range::Reals, Range::Ints | Range::Reals) => Range::Reals,
            _ => Range::Texts,
        }
    }

    pub fn type_name(self) -> &'static str {
        ["Indiv", "Int", "Real", "Bool", "Text"][self as usize]
    }

    /// The value that a lexical form has here, if any.
    pub fn value(self, text: &str, span: Span) -> Option<Expr> {
        let kind = match (self, text.trim()) {
            (Range::Texts, _) => ExprKind::Text(text.into()),
            (Range::Ints, number) => ExprKind::Int(number.parse().ok()?),
            (Range::Reals, number) => ExprKind::Real(number.parse().ok().filter(|it: &f64| it.is_finite())?),
            (Range::Bools, "true" | "1") => return Some(build::bool(true, span)),
            (Range::Bools, "false" | "0") => return Some(build::bool(false, span)),
            (Range::Bools | Range::Individuals, _) => return None,
        };
        Some(Expr { kind, span })
    }
}
