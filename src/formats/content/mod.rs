//! The languages of message content, each read into the syntax trees that the checker takes.
//!
//! Nothing here judges a type. Where a spelling can mean several things, as SL's `pear` can be a text,
//! a variant or an individual, the type of its place only chooses among them.

mod frame;
mod json;
mod lexicon;
mod meaning;
mod outline;
mod script;
mod sl;
mod token;
mod zeus;

pub use json::{locate, type_tag};
pub use lexicon::Lexicon;
pub use outline::{Literal, Outline};

use crate::source::{Diagnostic, File};
use crate::syntax::ast::{Expr, Name};
use crate::types::{Schema, Type};

/// What content may name beside its ontology.
pub const VOCABULARY: (&str, &str) = ("stdlib/fipa.agent", include_str!("../../../stdlib/fipa.agent"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// With the number of its profile, or 3 for the whole language.
    Sl(u8),
    TilScript,
    Tila,
    Json,
    /// JSON that a run has written, in which any value may go with any performative.
    TilaJson,
    Zeus,
}

impl Language {
    /// ZEUS names no language, so it is known by the way that it writes a fact.
    pub fn of(name: Option<&str>, text: &str) -> Option<Language> {
        use Language::*;
        const NAMES: [(&str, Language); 16] = [
            ("fipa-sl", Sl(3)),
            ("fipa-sl0", Sl(0)),
            ("fipa-sl1", Sl(1)),
            ("fipa-sl2", Sl(2)),
            ("tila-json", TilaJson),
            ("json", Json),
            ("application/json", Json),
            ("til-script", TilScript),
            ("tilscript", TilScript),
            ("til", TilScript),
            ("tils", TilScript),
            ("tila", Tila),
            ("sl", Sl(3)),
            ("sl0", Sl(0)),
            ("sl1", Sl(1)),
            ("sl2", Sl(2)),
        ];
        match name.map(str::trim).filter(|name| !name.eq_ignore_ascii_case("zeus")) {
            Some(name) => NAMES.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1),
            None => (text.contains("(:type ") && text.contains(":attributes")).then_some(Zeus),
        }
    }

    /// One that no other language has.
    pub fn number(self) -> u8 {
        match self {
            Language::Sl(profile) => profile,
            Language::TilScript => 4,
            Language::Tila => 5,
            Language::Json => 6,
            Language::TilaJson => 7,
            Language::Zeus => 8,
        }
    }
}

/// Content as expressions.
#[derive(Default)]
pub struct Reading {
    pub parts: Vec<Part>,
    /// The variables that nothing binds.
    pub free: Vec<(Name, Type)>,
}

pub struct Part {
    pub expr: Expr,
    /// Whether it is written as a description of something, whatever the type of that is.
    pub is_reference: bool,
}

/// The names that content is read against.
#[derive(Clone, Copy)]
pub struct Ontology<'a> {
    pub schema: &'a Schema,
    pub lexicon: &'a Lexicon,
    /// Whether a built-in term goes before the user's own of the same name.
    pub prefers_built_in: bool,
}

/// Reads anything but JSON. Without an ontology, only the syntax is looked at.
pub fn read(
    language: Language,
    file: &File,
    ontology: Option<Ontology>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Reading {
    match (language, ontology) {
        (Language::Sl(profile), _) => match (sl::parse(file, profile, diagnostics), ontology) {
            (Some(terms), Some(ontology)) => meaning::of(&terms, ontology, diagnostics),
            _ => Reading::default(),
        },
        (Language::Zeus, Some(ontology)) => zeus::read(file, ontology, diagnostics),
        (Language::Zeus, None) => Reading::default(),
        _ => script::read(file, language == Language::TilScript, diagnostics),
    }
}
