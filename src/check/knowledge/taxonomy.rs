//! What imported ontologies say of individuals, and the arguments that it rules out.
//!
//! The world is open, so an argument is refused only if axioms exclude it, and never because none
//! admits it.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;

use super::satisfiable::{atoms, local_of};
use crate::check::Checker;
use crate::check::scope::Definition;
use crate::ir::{Argument, Expr, ExprKind, Goal};
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Statement, TypeKind};
use crate::types::{BUILT_IN, Head, LocalId, ShapeId, ShapeKind, Type};
use crate::value::Value;

/// The individuals that stand at one position of a relation. A class, or one individual, has only 0.
pub type Sort<Term = ShapeId> = (Term, usize);

/// An axiom, as far as it bears on sorts.
pub enum Inclusion {
    /// Whatever has the first sort has one of the others.
    Within(Sort<Rc<str>>, Vec<Sort<Rc<str>>>),
    /// Nothing has two of these.
    Disjoint(Vec<Sort<Rc<str>>>),
}

#[derive(Clone, Default)]
pub struct Taxonomy {
    /// The imported classes, properties and individuals.
    terms: HashSet<ShapeId>,
    declarations: HashSet<Span>,
    within: HashMap<Sort, Vec<(Vec<Sort>, Span)>>,
    /// The groups of disjoint sorts that each belongs to, by the number and the place of the axiom.
    disjoint: HashMap<Sort, Vec<(usize, Span)>>,
    /// The class that a slot or a parameter has as its type, by the span of that slot.
    slots: HashMap<Span, ShapeId>,
    /// The sort that a variable has from the atom that introduces it.
    locals: HashMap<LocalId, Sort>,
}

/// The axioms that show something, each with what it says there.
type Reasons = Vec<(Span, String)>;

impl Taxonomy {
    pub fn declares(&self, span: Span) -> bool {
        self.declarations.contains(&span)
    }

    pub fn has(&self, term: ShapeId) -> bool {
        self.terms.contains(&term)
    }

    /// Every sort that includes this one, nearest first, each with the sort and the axiom that led to it.
    fn above(&self, sort: Sort) -> IndexMap<Sort, Option<(Sort, Span)>> {
        let (mut found, mut next) = (IndexMap::from([(sort, None)]), 0);
        while let Some((&lower, _)) = found.get_index(next) {
            for (uppers, span) in self.within.get(&lower).into_iter().flatten() {
                if let [upper] = uppers[..] {
                    found.entry(upper).or_insert(Some((lower, *span)));
                }
            }
            next += 1;
        }
        found
    }
}

impl Checker {
    /// Declares the terms and rules of RDF ontologies. Their own axioms are not held against them.
    pub fn add_taxonomy(&mut self, statements: &[Statement], inclusions: &[(Inclusion, Span)]) {
        let first = self.program.schema.shapes.values().len();
        self.taxonomy.declarations.extend(statements.iter().map(|statement| statement.span));
        let declared = self.declare(statements);
        self.define(declared);
        self.taxonomy.terms.extend(self.program.schema.shapes.ids().skip(first));
        for (number, (inclusion, span)) in inclusions.iter().enumerate() {
            let sort = |(name, position): &Sort<Rc<str>>| match self.definition(name) {
                Some(Definition::Shape(shape)) => Some((shape, *position)),
                _ => None,
            };
            match inclusion {
                Inclusion::Within(lower, uppers) => {
                    if let (Some(lower), Some(uppers)) = (sort(lower), uppers.iter().map(sort).collect()) {
                        self.taxonomy.within.entry(lower).or_default().push((uppers, *span));
                    }
                }
                Inclusion::Disjoint(sorts) => {
                    for sort in sorts.iter().filter_map(sort).collect::<Vec<_>>() {
                        self.taxonomy.disjoint.entry(sort).or_default().push((number, *span));
                    }
                }
            }
        }
    }

    pub fn is_imported(&self, term: ShapeId) -> bool {
        self.taxonomy.has(term)
    }

    /// For each imported individual, something that it shares with those that fit just where it does.
    pub fn likenesses(&self) -> HashMap<ShapeId, Vec<Vec<Sort>>> {
        let Taxonomy { terms, within, disjoint, .. } = &self.taxonomy;
        let named: HashSet<&Sort> =
            within.values().flatten().flat_map(|it| &it.0).chain(disjoint.keys()).collect();
        let likeness = |&term: &ShapeId| {
            let mut uppers: Vec<_> =
                within.get(&(term, 0)).into_iter().flatten().map(|it| it.0.clone()).collect();
            uppers.extend(named.contains(&(term, 0)).then(|| vec![(term, 0)]));
            uppers.sort();
            (term, uppers)
        };
        let is_individual =
            |term: &&ShapeId| matches!(self.program.schema.shapes[**term].kind, ShapeKind::Individual);
        terms.iter().filter(is_individual).map(likeness).collect()
    }

    fn is_class(&self, term: ShapeId) -> bool {
        self.taxonomy.has(term) && self.program.schema.shapes[term].slots.len() == 1
    }

    /// The imported class that a name stands for where a type is wanted.
    pub(in crate::check) fn class_named(&self, name: &ast::Name) -> Option<ShapeId> {
        self.shape_named(name)
            .filter(|&it| self.is_class(it) && !BUILT_IN.iter().any(|it| *it.0 == *name.text))
    }

    /// The type of a slot, a parameter or a result, if it is written as an imported class.
    pub(in crate::check) fn class_type(&mut self, ty: &ast::Type, holder: Span) -> Option<Type> {
        match &ty.kind {
            TypeKind::Optional(inner) => self.class_type(inner, holder).map(Type::optional),
            TypeKind::Named(name, arguments) if arguments.is_empty() => {
                self.taxonomy.slots.insert(holder, self.class_named(name)?);
                Some(Type::INDIV)
            }
            _ => None,
        }
    }

    /// The sort of what a slot holds. `holder` is the concept or relation, if it belongs to one.
    fn sort_of_slot(&self, holder: Option<(ShapeId, usize)>, slot: Span) -> Option<Sort> {
        holder.filter(|it| self.taxonomy.has(it.0)).or_else(|| Some((*self.taxonomy.slots.get(&slot)?, 0)))
    }

    fn sort_of(&self, value: &Expr) -> Option<Sort> {
        match &value.kind {
            ExprKind::Constant(symbol @ Value::Symbol(_)) => Some((symbol.shape()?, 0)),
            ExprKind::Local(local) => self
                .taxonomy
                .locals
                .get(local)
                .copied()
                .or(self.sort_of_slot(None, self.program.locals[*local].span)),
            ExprKind::Call { function, .. } => {
                self.sort_of_slot(None, self.program.functions[*function].span)
            }
            ExprKind::Slot(record, index) => {
                let Head::Record(shape) = record.ty.head() else { return None };
                self.sort_of_slot(
                    Some((shape, *index)),
                    self.program.schema.shapes[shape].slots.get(*index)?.span,
                )
            }
            _ => None,
        }
    }

    /// Refuses a value that axioms keep out of a slot.
    pub(in crate::check) fn check_fit(&mut self, value: &Expr, holder: Option<(ShapeId, usize)>, slot: Span) {
        let Some(wanted) = self.sort_of_slot(holder, slot) else { return };
        // Nothing at all fits a class that excludes itself.
        let mut sorts = self.sort_of(value).into_iter().chain([wanted]);
        let Some(reasons) = sorts.find_map(|sort| self.clash(sort, wanted, true)) else { return };
        let message = format!("`{}` can never be {}", self.sources.text(value.span), self.describe(wanted));
        let error = self.error(Code::NeverFits, value.span, message);
        error.here("the ontology rules this out");
        reasons.into_iter().for_each(|(span, text)| _ = error.label(span, text));
    }

    /// Whether something is in a class may always be asked, so only a property's arguments must fit.
    pub(super) fn check_atom_fits(&mut self, relation: ShapeId, arguments: &[Argument]) {
        if self.taxonomy.terms.is_empty() || !self.program.schema.shapes[relation].is_relation() {
            return;
        }
        let slots: Vec<Span> =
            self.program.schema.shapes[relation].slots.iter().map(|slot| slot.span).collect();
        for (index, (argument, slot)) in arguments.iter().zip(slots).enumerate() {
            match argument {
                Argument::New(local) => {
                    let sort = self.sort_of_slot(Some((relation, index)), slot);
                    self.taxonomy.locals.extend(sort.map(|sort| (*local, sort)))
                }
                Argument::Given(_) if self.is_class(relation) => {}
                Argument::Given(value) => self.check_fit(value, Some((relation, index)), slot),
            }
        }
    }

    /// Why no individual can fill all the places of some variable.
    pub(super) fn disjoint_atoms(&self, goals: &[Goal]) -> Option<Reasons> {
        let mut places: Vec<(LocalId, Sort)> = Vec::new();
        for atom in atoms(goals) {
            let Some(relation) =
                self.program.schema.tables[atom.table].shape.filter(|&it| self.taxonomy.has(it))
            else {
                continue;
            };
            for (index, argument) in atom.arguments.iter().enumerate() {
                let Some(local) = local_of(argument) else { continue };
                let mut earlier = places.iter().filter(|place| place.0 == local);
                if let Some(reasons) = earlier.find_map(|place| self.clash(place.1, (relation, index), true))
                {
                    return Some(reasons);
                }
                places.push((local, (relation, index)));
            }
        }
        None
    }

    /// Why nothing has both sorts. If `splits`, it also tries each case of one union above `wanted`.
    fn clash(&self, sort: Sort, wanted: Sort, splits: bool) -> Option<Reasons> {
        let [left, right] = [sort, wanted].map(|sort| self.taxonomy.above(sort));
        let chain = |above: &IndexMap<Sort, Option<(Sort, Span)>>, top: Sort| {
            let steps = std::iter::successors(Some(top), |upper| above[upper].map(|step| step.0));
            let mut reasons: Reasons = steps
                .filter_map(|upper| {
                    above[&upper].map(|(lower, span)| (span, self.inclusion(lower, &[upper])))
                })
                .collect();
            reasons.reverse();
            reasons
        };
        let groups = |sort: &Sort| self.taxonomy.disjoint.get(sort).into_iter().flatten();
        let mut members = HashMap::<(usize, Span), Vec<Sort>>::new();
        for sort in left.keys() {
            groups(sort).for_each(|group| members.entry(*group).or_default().push(*sort));
        }
        for &other in right.keys() {
            for group @ (_, span) in groups(&other) {
                if let Some(&one) =
                    members.get(group).and_then(|sorts| sorts.iter().find(|&&one| one != other))
                {
                    let text = format!("nothing is both {} and {}", self.describe(one), self.describe(other));
                    return Some([chain(&left, one), chain(&right, other), vec![(*span, text)]].concat());
                }
            }
        }
        right.keys().filter(|_| splits).find_map(|&lower| {
            let mut unions = self.taxonomy.within.get(&lower)?.iter().filter(|(cases, _)| cases.len() > 1);
            unions.find_map(|(cases, span)| {
                let mut reasons =
                    [chain(&right, lower), vec![(*span, self.inclusion(lower, cases))]].concat();
                for &case in cases {
                    let more = self.clash(sort, case, false)?;
                    let new: Reasons = more.into_iter().filter(|reason| !reasons.contains(reason)).collect();
                    reasons.extend(new);
                }
                Some(reasons)
            })
        })
    }

    fn inclusion(&self, lower: Sort, uppers: &[Sort]) -> String {
        let uppers = crate::source::enumerate(uppers.iter().map(|&upper| self.describe(upper)), "or");
        format!("{} is {uppers}", self.describe(lower))
    }

    fn describe(&self, (term, position): Sort) -> String {
        let shape = &self.program.schema.shapes[term];
        let name = &shape.name;
        match (&shape.kind, shape.slots.len()) {
            (ShapeKind::Individual, _) => format!("`{name}`"),
            (_, 1) => format!("{} `{name}`", if name.starts_with(['A', 'E', 'I', 'O']) { "an" } else { "a" }),
            _ => format!("the {} of `{name}`", ["subject", "object"][position.min(1)]),
        }
    }
}
