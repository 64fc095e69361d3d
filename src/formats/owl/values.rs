//! Literals and datatypes, as individuals and classes of their own sort.

use oxsdatatypes::{Date, DateTime};

use super::classes::{Form, Name};
use super::{Axiom, Class, Gap, LITERAL, Reader};
use crate::formats::rdf::Node;
use crate::formats::rdf::vocabulary::{is_built_in, owl, rdf, rdfs, xsd};

const DATATYPE: Gap = "datatypes or facets other than ranges of numbers";
const UNKNOWN_VALUE: Gap = "literals that are ill-formed, or whose values are not compared";

/// The built-in axioms, by their numbers.
const BUILT_IN: [&str; 3] = [
    "different literals of these types are different values",
    "strings, strings with a language, decimal numbers, doubles, floats, Booleans, dates, times and URIs share no value",
    "each type or range of numbers holds only the numbers within its bounds",
];
const VALUES: u32 = 0;
const FAMILIES: u32 = 1;
const BOUNDS: u32 = 2;

const DECIMALS: usize = 18;
/// Numbers count in halves of the last decimal, so that an odd count is an exclusive bound.
const ONE: i128 = 2 * 10i128.pow(DECIMALS as u32);
/// Beyond any number that is read.
const FAR: i128 = 40_000_000_000_000_000_000 * ONE;
/// Ranges are compared in pairs.
const MAX_INTERVALS: usize = 300;

/// What tells a literal's value from the others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Number(i128),
    Truth(bool),
    /// With its datatype.
    Float(u64, Node),
    Text(Node),
    /// A date or a time in its canonical spelling. One instant in two zones is two values.
    Moment(String),
    /// It may equal any other.
    Unknown(Node),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Interval {
    least: i128,
    most: i128,
    is_whole: bool,
}

impl Interval {
    fn meet(self, other: Interval) -> Interval {
        let (least, most) = (self.least.max(other.least), self.most.min(other.most));
        if self.is_whole || other.is_whole {
            Interval {
                least: least + (-least).rem_euclid(ONE),
                most: most - most.rem_euclid(ONE),
                is_whole: true,
            }
        } else {
            Interval { least, most, is_whole: false }
        }
    }

    fn of(datatype: Node) -> Option<Interval> {
        let signed = |bits: u32| (-(ONE << bits), (ONE << bits) - ONE);
        let unsigned = |bits: u32| (0, (ONE << bits) - ONE);
        let (least, most) = match datatype {
            xsd::DECIMAL | xsd::INTEGER => (-FAR, FAR),
            xsd::NON_NEGATIVE_INTEGER => (0, FAR),
            xsd::POSITIVE_INTEGER => (ONE, FAR),
            xsd::NON_POSITIVE_INTEGER => (-FAR, 0),
            xsd::NEGATIVE_INTEGER => (-FAR, -ONE),
            xsd::LONG => signed(63),
            xsd::INT => signed(31),
            xsd::SHORT => signed(15),
            xsd::BYTE => signed(7),
            xsd::UNSIGNED_LONG => unsigned(64),
            xsd::UNSIGNED_INT => unsigned(32),
            xsd::UNSIGNED_SHORT => unsigned(16),
            xsd::UNSIGNED_BYTE => unsigned(8),
            _ => return None,
        };
        Some(Interval { least, most, is_whole: datatype != xsd::DECIMAL })
    }

    fn point(number: i128) -> Interval {
        Interval { least: number, most: number, is_whole: number % ONE == 0 }
    }
}

/// `None` if it is malformed, or has more digits than are kept.
fn decimal(text: &str) -> Option<i128> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    let is_plain = fraction.len() <= DECIMALS && fraction.bytes().all(|it| it.is_ascii_digit());
    if !is_plain || !text.contains(|it: char| it.is_ascii_digit()) {
        return None;
    }
    let number = format!("{whole}{fraction:0<DECIMALS$}").parse::<i128>().ok()?.checked_mul(2)?;
    (number.unsigned_abs() < FAR as u128 / 2).then_some(number)
}

/// The primitive datatype that holds all of a datatype's values.
fn family(datatype: Node) -> Option<Node> {
    Some(match datatype {
        xsd::STRING | xsd::BOOLEAN | xsd::DOUBLE | xsd::FLOAT | xsd::ANY_URI | rdf::LANG_STRING => datatype,
        xsd::DATE => datatype,
        xsd::DATE_TIME | xsd::DATE_TIME_STAMP => xsd::DATE_TIME,
        _ if (xsd::NORMALIZED_STRING..=xsd::NMTOKEN).contains(&datatype) => xsd::STRING,
        owl::REAL | owl::RATIONAL => owl::REAL,
        _ => Interval::of(datatype).map(|_| owl::REAL)?,
    })
}

impl Reader<'_> {
    pub(super) fn start_values(&mut self) {
        self.theory.axioms.extend(BUILT_IN.map(Axiom::BuiltIn));
    }

    pub(super) fn is_datatype(&self, node: Node) -> bool {
        node == rdfs::LITERAL
            || family(node).is_some()
            || is_built_in(node) && self.graph.text(node).starts_with(xsd::NAMESPACE)
            || self.has_type(node, rdfs::DATATYPE)
            || self.has_type(node, owl::DATA_RANGE)
    }

    /// Puts a class within the family of a datatype, and gives that.
    fn join_family(&mut self, class: Class, datatype: Node) -> Option<Class> {
        let (family, is_new) = self.number(Form::Named(Name::Family(family(datatype)?)), LITERAL);
        if is_new {
            self.fact("Disjoint", &[FAMILIES, family]);
        }
        self.fact("Implies", &[class, family]);
        Some(family)
    }

    fn key(&self, literal: Node) -> Key {
        let (text, datatype) = (self.graph.text(literal), self.graph.datatype(literal).unwrap_or(literal));
        let float = |number: Option<f64>| number.filter(|it| it.is_normal()).map(f64::to_bits);
        let known = match (datatype, text.trim()) {
            (xsd::STRING | rdf::LANG_STRING, _) => Some(Key::Text(literal)),
            (xsd::DATE, text) => text.parse::<Date>().ok().map(|it| Key::Moment(it.to_string())),
            (xsd::DATE_TIME | xsd::DATE_TIME_STAMP, text) => {
                text.parse::<DateTime>().ok().map(|it| Key::Moment(it.to_string()))
            }
            (xsd::BOOLEAN, "true" | "1") => Some(Key::Truth(true)),
            (xsd::BOOLEAN, "false" | "0") => Some(Key::Truth(false)),
            (xsd::DOUBLE, text) => float(text.parse().ok()).map(|bits| Key::Float(bits, datatype)),
            (xsd::FLOAT, text) => {
                float(text.parse::<f32>().ok().map(f64::from)).map(|bits| Key::Float(bits, datatype))
            }
            _ => Interval::of(datatype).and(decimal(text)).map(Key::Number),
        };
        known.unwrap_or(Key::Unknown(literal))
    }

    pub(super) fn literal(&mut self, node: Node) -> Class {
        let key = self.key(node);
        self.note(matches!(key, Key::Unknown(_)).then_some(UNKNOWN_VALUE));
        let (class, is_new) = self.number(Form::Named(Name::Value(key.clone())), LITERAL);
        if is_new {
            self.root(class);
            self.fact("Nominal", &[class]);
            self.fact("Literal", &[class]);
            self.join_family(class, self.graph.datatype(node).unwrap_or(node));
            if let Key::Number(number) = key {
                self.numbers.push((class, Interval::point(number)));
            }
            if !matches!(key, Key::Unknown(_)) {
                self.fact("Disjoint", &[VALUES, class]);
            }
        }
        class
    }

    /// Says what is known of a datatype that has an IRI.
    pub(super) fn datatype(&mut self, node: Node, class: Class) -> Option<Gap> {
        let within = self.join_family(class, node);
        if let Some(interval) = Interval::of(node) {
            self.intervals.push((class, interval));
        } else if let Some(within) = within.filter(|_| family(node) == Some(node)) {
            self.fact("Implies", &[within, class]);
        } else if self.graph.object(node, owl::EQUIVALENT_CLASS).is_none() {
            return Some(DATATYPE);
        }
        None
    }

    /// A datatype with facets.
    pub(super) fn faceted(&mut self, node: Node, datatype: Node) -> (Class, Option<Gap>) {
        let class = self.number(Form::Named(Name::Class(node, LITERAL)), LITERAL).0;
        let wider = self.class(datatype, LITERAL);
        self.fact("Implies", &[class, wider]);
        let interval = self.bounds(node, datatype).filter(|_| self.intervals.len() < MAX_INTERVALS);
        self.intervals.extend(interval.map(|interval| (class, interval)));
        (class, interval.is_none().then_some(DATATYPE))
    }

    fn bounds(&self, node: Node, datatype: Node) -> Option<Interval> {
        let facets = self.graph.list(self.graph.object(node, owl::WITH_RESTRICTIONS)?)?;
        let mut facets = facets.into_iter().flat_map(|facet| self.graph.about(facet));
        facets.try_fold(Interval::of(datatype)?, |interval, facet| {
            let Key::Number(bound) = self.key(facet.object) else { return None };
            let (least, most) = match facet.predicate {
                xsd::MIN_INCLUSIVE => (bound, FAR),
                xsd::MIN_EXCLUSIVE => (bound + 1, FAR),
                xsd::MAX_INCLUSIVE => (-FAR, bound),
                xsd::MAX_EXCLUSIVE => (-FAR, bound - 1),
                _ => return None,
            };
            Some(interval.meet(Interval { least, most, is_whole: false }))
        })
    }

    /// Says which numbers and ranges lie within, or outside, each range.
    pub(super) fn finish_values(&mut self) {
        let (intervals, numbers) = (std::mem::take(&mut self.intervals), std::mem::take(&mut self.numbers));
        for &(class, interval) in intervals.iter().chain(&numbers) {
            for &(other, range) in &intervals {
                let shared = interval.meet(range);
                if shared.least > shared.most {
                    self.fact("SubClass", &[BOUNDS, class, other ^ 1]);
                } else if shared == interval && class != other {
                    self.fact("SubClass", &[BOUNDS, class, other]);
                }
            }
        }
    }
}
