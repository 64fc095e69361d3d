//! Shapes, as the validator runs them. Nodes are those of `Data`, unless said otherwise.

use std::cmp::Ordering;
use std::ops::Index;
use std::rc::Rc;

use fancy_regex::Regex;
use foldhash::HashSet;
use indexmap::IndexSet;

use super::data::Placed;
use super::path::Route;
use super::validator::Finding;
use crate::formats::rdf::Node;
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ShapeId(pub u32);

pub struct Shapes(pub Vec<Shape>);

/// A deactivated shape has no targets and no constraints.
pub struct Shape {
    /// In the shapes graph, like `severity` and `messages`.
    pub node: Node,
    pub severity: Option<Node>,
    pub messages: Vec<Node>,
    pub targets: Vec<Target>,
    /// Only a property shape has one.
    pub route: Option<Route>,
    pub constraints: Vec<Constraint>,
    /// Whether `sh:property` leads from this shape back to it.
    pub contains_itself: bool,
}

pub enum Target {
    Node(Placed),
    /// With its subclasses.
    Class(Rc<HashSet<Node>>),
    SubjectsOf(Node),
    ObjectsOf(Node),
}

pub struct Constraint {
    /// The parameter's name in the SHACL namespace, which also names the constraint component.
    pub parameter: &'static str,
    /// The parameter's value, in the shapes graph.
    pub argument: Node,
    pub span: Span,
    pub kind: Kind,
}

pub enum Kind {
    /// Each value must pass on its own.
    Each(Test),
    MinCount(usize),
    MaxCount(usize),
    UniqueLang,
    HasValue(Node),
    Equals(Node),
    Disjoint(Node),
    /// With the other property.
    Less(Node, Comparison),
    /// With the properties allowed.
    Closed(IndexSet<Node>),
    Property(ShapeId),
    /// How many values may conform to `shape` and to none of `siblings`.
    Qualified {
        shape: ShapeId,
        siblings: Vec<ShapeId>,
        comparison: Comparison,
        count: usize,
    },
}

pub enum Test {
    /// With its subclasses.
    Class(Rc<HashSet<Node>>),
    Datatype(String),
    NodeKind(NodeKind),
    Range(Node, Comparison),
    Length(usize, Comparison),
    Pattern(Regex),
    LanguageIn(Vec<String>),
    In(IndexSet<Node>),
    Not(ShapeId),
    And(Vec<ShapeId>),
    Or(Vec<ShapeId>),
    Xone(Vec<ShapeId>),
    Node(ShapeId),
}

#[derive(Clone, Copy)]
pub struct NodeKind {
    pub blank: bool,
    pub iri: bool,
    pub literal: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    AtLeast,
    Greater,
}

impl Comparison {
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Comparison::Less => ordering.is_lt(),
            Comparison::AtMost => ordering.is_le(),
            Comparison::AtLeast => ordering.is_ge(),
            Comparison::Greater => ordering.is_gt(),
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Comparison::Less => "less than",
            Comparison::AtMost => "at most",
            Comparison::AtLeast => "at least",
            Comparison::Greater => "greater than",
        }
    }
}

impl Kind {
    /// Whether it needs no other shape, and no statement other than the value's types.
    pub fn is_about_the_term(&self) -> bool {
        matches!(self, Kind::Each(_) | Kind::HasValue(_)) && self.shapes().next().is_none()
    }

    /// The shapes that this constraint asks about.
    pub fn shapes(&self) -> impl Iterator<Item = ShapeId> {
        let (one, many): (_, &[ShapeId]) = match self {
            Kind::Property(shape) | Kind::Each(Test::Not(shape) | Test::Node(shape)) => (Some(*shape), &[]),
            Kind::Each(Test::And(shapes) | Test::Or(shapes) | Test::Xone(shapes)) => (None, shapes),
            Kind::Qualified { shape, siblings, .. } => (Some(*shape), siblings),
            _ => (None, &[]),
        };
        one.into_iter().chain(many.iter().copied())
    }
}

impl Shapes {
    pub fn iter(&self) -> impl Iterator<Item = (ShapeId, &Shape)> {
        (0..).map(ShapeId).zip(&self.0)
    }

    pub fn constraint(&self, finding: &Finding) -> &Constraint {
        &self[finding.shape].constraints[finding.constraint]
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.0[id.0 as usize]
    }
}
