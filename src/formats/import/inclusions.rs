//! The axioms that the checker holds arguments to: what includes what, and what excludes what.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::literal::Range;
use super::terms::{Kind, Terms};
use crate::check::Inclusion;
use crate::formats::owl::{Class, Expression, Theory};
use crate::source::Span;

type Sort = crate::check::Sort<Rc<str>>;

pub fn inclusions(theory: &Theory, terms: &Terms) -> Vec<(Inclusion, Span)> {
    let (sorts, mut found) = (Sorts { theory, terms }, Vec::new());
    let mut within = |lower: Option<Sort>, class, span| {
        let Some(lower) = lower else { return };
        found.extend(
            sorts.parts(class, true).filter_map(|part| Some((sorts.inclusion(lower.clone(), part)?, span))),
        );
    };
    for (span, _, cells) in theory.stated("SubClass") {
        for case in sorts.parts(cells[0], false) {
            let individual = match theory.expression(case) {
                Expression::One(node) => terms.name(node, Kind::Individual).map(|name| (name.clone(), 0)),
                _ => None,
            };
            within(individual.or(sorts.class(case)), cells[1], span);
        }
    }
    for (end, relation) in ["Domain", "Codomain"].into_iter().enumerate() {
        theory.stated(relation).for_each(|(span, _, cells)| within(sorts.end(cells[0], end), cells[1], span));
    }
    for (span, _, cells) in theory.stated("SubProperty") {
        let ends = (0..2).filter_map(|end| sorts.end(cells[0], end).zip(sorts.end(cells[1], end)));
        found.extend(ends.map(|(lower, upper)| (Inclusion::Within(lower, vec![upper]), span)));
    }
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (span, axiom, cells) in theory.stated("Disjoint") {
        groups.entry((axiom, span)).or_default().extend(sorts.class(cells[0]));
    }
    found.extend(groups.into_iter().map(|((_, span), group)| (Inclusion::Disjoint(group), span)));
    for triple in &terms.values {
        let object = (terms.range(triple.predicate) == Range::Individuals).then_some(triple.object);
        for (end, node) in std::iter::once(triple.subject).chain(object).enumerate() {
            let names = terms.name(node, Kind::Individual).zip(terms.name(triple.predicate, Kind::Property));
            found.extend(names.map(|(individual, property)| {
                (Inclusion::Within((individual.clone(), 0), vec![(property.clone(), end)]), triple.span)
            }));
        }
    }
    found
}

struct Sorts<'a> {
    theory: &'a Theory,
    terms: &'a Terms<'a>,
}

impl Sorts<'_> {
    fn class(&self, class: Class) -> Option<Sort> {
        let Expression::Named(node) = self.theory.expression(class) else { return None };
        Some((self.terms.name(node, Kind::Class)?.clone(), 0))
    }

    /// The subjects of a property at 0, and its objects at 1.
    fn end(&self, property: u32, end: usize) -> Option<Sort> {
        let (node, is_inverse) = self.theory.property(property)?;
        let end = end ^ usize::from(is_inverse);
        let holds_individuals = end == 0 || self.terms.range(node) == Range::Individuals;
        Some((self.terms.name(node, Kind::Property).filter(|_| holds_individuals)?.clone(), end))
    }

    /// The operands of nested intersections, or else of nested unions.
    fn parts(&self, class: Class, of_intersection: bool) -> impl Iterator<Item = Class> {
        let (mut seen, mut next) = (IndexSet::from([class]), 0);
        std::iter::from_fn(move || {
            loop {
                let class = *seen.get_index(next)?;
                next += 1;
                match (self.theory.expression(class), of_intersection) {
                    (Expression::Both(one, other), true) | (Expression::Either(one, other), false) => {
                        seen.extend([one, other])
                    }
                    _ => return Some(class),
                }
            }
        })
    }

    fn inclusion(&self, lower: Sort, class: Class) -> Option<Inclusion> {
        Some(match self.theory.expression(class) {
            Expression::Outside(_) => Inclusion::Disjoint(vec![lower, self.class(class ^ 1)?]),
            Expression::AtLeast(_, property, _) => Inclusion::Within(lower, vec![self.end(property, 0)?]),
            _ => Inclusion::Within(
                lower,
                self.parts(class, false).map(|it| self.class(it)).collect::<Option<_>>()?,
            ),
        })
    }
}
