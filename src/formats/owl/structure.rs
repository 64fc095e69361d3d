//! The classes and properties of a theory by their structure, for making rules of them.

use super::classes::{Form, Name};
use super::{Class, LITERAL, Property, Theory};
use crate::formats::rdf::Node;
use crate::source::Span;

#[derive(Clone, Copy)]
pub enum Expression {
    Everything,
    Named(Node),
    /// The complement of a named class.
    Outside(Node),
    /// One individual, or one literal.
    One(Node),
    /// A datatype, or a blank node that gives one facets.
    Values(Node),
    Both(Class, Class),
    Either(Class, Class),
    AtLeast(u32, Property, Class),
    Only(Property, Class),
    Other,
}

impl Theory {
    pub fn expression(&self, class: Class) -> Expression {
        match (&self.forms[class as usize / 2], class.is_multiple_of(2)) {
            (Form::Named(Name::Top(_)), true) => Expression::Everything,
            (&Form::Named(Name::Class(node, LITERAL)), true) => Expression::Values(node),
            (Form::Named(Name::Class(_, LITERAL)), false) => Expression::Other,
            (&Form::Named(Name::Class(node, _)), true) => Expression::Named(node),
            (&Form::Named(Name::Class(node, _)), false) => Expression::Outside(node),
            (&Form::Named(Name::Individual(node)), true) => Expression::One(node),
            (Form::Named(_), true) => {
                self.literals.get(&class).map_or(Expression::Other, |&it| Expression::One(it))
            }
            (&Form::Both(one, other), true) => Expression::Both(one, other),
            (&Form::Both(one, other), false) => Expression::Either(one ^ 1, other ^ 1),
            (&Form::AtLeast(number, property, filler), true) => Expression::AtLeast(number, property, filler),
            (&Form::AtLeast(1, property, filler), false) => Expression::Only(property, filler ^ 1),
            _ => Expression::Other,
        }
    }

    /// A property's node, and whether this is its inverse. A part of a chain has none.
    pub fn property(&self, property: Property) -> Option<(Node, bool)> {
        Some((self.properties[property as usize / 2].0?, property % 2 == 1))
    }

    /// The properties that axioms speak of, each with whether its values are literals.
    pub fn named_properties(&self) -> impl Iterator<Item = (Node, bool)> {
        self.properties.iter().filter_map(|&(node, top)| Some((node?, top == LITERAL)))
    }

    /// The facts of one relation that the files state: the place of each, its axiom and its cells.
    pub fn stated(&self, relation: &str) -> impl Iterator<Item = (Span, u32, &[u32])> {
        self.facts.iter().filter(move |fact| fact.relation == relation).filter_map(|fact| {
            let super::Axiom::Stated(triple) = &self.axioms[fact.axiom? as usize] else { return None };
            Some((triple.span, fact.axiom?, &fact.cells[..]))
        })
    }
}
