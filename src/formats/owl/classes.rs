//! Numbers class expressions and properties, and gives the facts that say what each is made of.
//!
//! Every expression is an intersection of two, an "at least", a name, or the complement of one of those.

use super::values::Key;
use super::{Class, Gap, LITERAL, NOTHING, Property, Reader, THING};
use crate::formats::rdf::Node;
use crate::formats::rdf::vocabulary::{is_built_in, owl, rdf, rdfs};

const MAX_NESTING: usize = 200;

pub const MALFORMED: Gap = "malformed expressions";
pub const BUILT_IN: Gap = "built-in terms used as classes or properties";
const CHOICE: Gap = "unions or enumerations that leave a choice";
const COUNTING: Gap = "upper cardinalities above one";
const NEGATIVE_PREMISE: Gap = "definitions by a complement, a universal restriction or a cardinality";
const SEVERAL_VALUES: Gap = "lower cardinalities above one on data properties";
pub const NAMED_VALUE: Gap = "what a class says of a named individual";
const SELF: Gap = "self restrictions";

/// The predicates that make their subject a class expression.
pub const CONSTRUCTORS: [Node; 7] = [
    owl::INTERSECTION_OF,
    owl::UNION_OF,
    owl::COMPLEMENT_OF,
    owl::ONE_OF,
    owl::ON_PROPERTY,
    owl::DATATYPE_COMPLEMENT_OF,
    owl::ON_DATATYPE,
];

/// The predicates that say what a restriction asks of its property, each with its word.
pub const RESTRICTIONS: [(Node, &str); 10] = [
    (owl::SOME_VALUES_FROM, "some"),
    (owl::ALL_VALUES_FROM, "only"),
    (owl::HAS_VALUE, "value"),
    (owl::HAS_SELF, "Self"),
    (owl::MIN_CARDINALITY, "min"),
    (owl::MIN_QUALIFIED_CARDINALITY, "min"),
    (owl::MAX_CARDINALITY, "max"),
    (owl::MAX_QUALIFIED_CARDINALITY, "max"),
    (owl::CARDINALITY, "exactly"),
    (owl::QUALIFIED_CARDINALITY, "exactly"),
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Name {
    /// No element may have the number 0, or its witnesses would have the numbers of classes.
    Unused,
    Top(Class),
    /// With its top class.
    Class(Node, Class),
    Individual(Node),
    Value(Key),
    /// All the values of a primitive datatype.
    Family(Node),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Form {
    Named(Name),
    Both(Class, Class),
    AtLeast(u32, Property, Class),
}

impl Reader<'_> {
    /// Also tells whether the class is new.
    pub(super) fn number(&mut self, form: Form, top: Class) -> (Class, bool) {
        let (index, known) = self.forms.insert_full(form, top);
        (2 * index as Class, known.is_none())
    }

    fn top(&self, class: Class) -> Class {
        self.forms[class as usize / 2]
    }

    pub(super) fn top_of_values(&self, property: Property) -> Class {
        if property % 2 == 1 { THING } else { self.properties[property as usize / 2] }
    }

    pub(super) fn root(&mut self, class: Class) {
        if self.roots.insert(class) {
            self.fact("Root", &[class, self.top(class)]);
        }
    }

    pub(super) fn individual(&mut self, node: Node) -> Class {
        if self.graph.datatype(node).is_some() {
            let class = self.literal(node);
            self.theory.literals.entry(class).or_insert(node);
            return class;
        }
        let (class, is_new) = self.number(Form::Named(Name::Individual(node)), THING);
        if is_new {
            self.root(class);
            self.fact("Nominal", &[class]);
            self.theory.individuals.push((node, class));
        }
        class
    }

    /// An individual or a literal, if it is of the sort that `top` asks for.
    pub(super) fn member(&mut self, node: Node, top: Class) -> Option<Class> {
        (self.graph.datatype(node).is_some() == (top == LITERAL)).then(|| self.individual(node))
    }

    pub(super) fn has_type(&self, node: Node, class: Node) -> bool {
        self.graph.with_subject(node, rdf::TYPE).any(|triple| triple.object == class)
    }

    /// Whether a property says nothing that OWL reasons with.
    pub(super) fn is_annotation(&self, node: Node) -> bool {
        let is_declared = |kind| self.has_type(node, kind);
        is_built_in(node) && !(owl::TOP_OBJECT_PROPERTY..=owl::BOTTOM_DATA_PROPERTY).contains(&node)
            || is_declared(owl::ANNOTATION_PROPERTY)
                && !is_declared(owl::OBJECT_PROPERTY)
                && !is_declared(owl::DATATYPE_PROPERTY)
    }

    pub(super) fn property(&mut self, node: Node) -> Result<Property, Gap> {
        if self.graph.is_blank(node) {
            let named = self.graph.object(node, owl::INVERSE_OF).filter(|&it| self.graph.is_iri(it));
            return self.property(named.ok_or(MALFORMED)?).map(|property| self.inverse(property));
        }
        if let Some(index) = self.properties.get_index_of(&Ok(node)) {
            return Ok(2 * index as Property);
        }
        if !self.graph.is_iri(node) || is_built_in(node) || self.is_annotation(node) {
            return Err(BUILT_IN);
        }
        let is_data = self.has_type(node, owl::DATATYPE_PROPERTY)
            || !self.has_type(node, owl::OBJECT_PROPERTY)
                && (self.graph.with_subject(node, rdfs::RANGE).any(|range| self.is_datatype(range.object))
                    || self.graph.with_predicate(node).any(|it| self.graph.datatype(it.object).is_some()));
        Ok(2 * self.properties.insert_full(Ok(node), if is_data { LITERAL } else { THING }).0 as Property)
    }

    pub(super) fn inverse(&mut self, property: Property) -> Property {
        self.inverted.insert(property | 1);
        property ^ 1
    }

    /// A balanced tree, so that a long list is not a deep one.
    pub(super) fn all_of(&mut self, classes: &[Class], top: Class) -> Class {
        match classes {
            [] => top,
            [only] => *only,
            _ => {
                let (left, right) = classes.split_at(classes.len() / 2);
                let (left, right) = (self.all_of(left, top), self.all_of(right, top));
                let both = Form::Both(left.min(right), left.max(right));
                if left == right { left } else { self.number(both, top).0 }
            }
        }
    }

    pub(super) fn any_of(&mut self, classes: &[Class], top: Class) -> Class {
        self.all_of(&classes.iter().map(|class| class ^ 1).collect::<Vec<_>>(), top) ^ 1
    }

    pub(super) fn at_least(&mut self, number: u32, property: Property, filler: Class) -> Class {
        if number == 0 { THING } else { self.number(Form::AtLeast(number, property, filler), THING).0 }
    }

    /// The class that a node stands for. An expression that cannot be read is a class of which nothing is known.
    pub(super) fn class(&mut self, node: Node, top: Class) -> Class {
        let (class, gap) = self.expression(node, top);
        self.note(gap);
        class
    }

    fn expression(&mut self, node: Node, top: Class) -> (Class, Option<Gap>) {
        match node {
            owl::THING | rdfs::RESOURCE => return (top, None),
            rdfs::LITERAL if top == LITERAL => return (top, None),
            owl::NOTHING if top == THING => return (NOTHING, None),
            _ => {}
        }
        if let Some(&known) = self.expressions.get(&(node, top)) {
            return known;
        }
        let name = self.number(Form::Named(Name::Class(node, top)), top).0;
        // An expression that holds itself finds this.
        self.expressions.insert((node, top), (name, Some(MALFORMED)));
        let read = if !self.graph.is_iri(node) {
            self.definition(node, top).unwrap_or_else(|gap| (name, Some(gap)))
        } else if top == LITERAL {
            (name, self.datatype(node, name))
        } else if is_built_in(node) {
            (name, Some(BUILT_IN))
        } else {
            self.root(name);
            self.theory.classes.push((node, name));
            (name, None)
        };
        self.expressions.insert((node, top), read);
        read
    }

    /// What the constructor of a node makes it.
    pub(super) fn definition(&mut self, node: Node, top: Class) -> Result<(Class, Option<Gap>), Gap> {
        let mut constructors = self.graph.about(node).filter(|it| CONSTRUCTORS.contains(&it.predicate));
        match (constructors.next(), constructors.next()) {
            (Some(only), None) if self.depth < MAX_NESTING => {
                self.depth += 1;
                let read = self.construct(node, only.predicate, only.object, top);
                self.depth -= 1;
                read
            }
            _ => Err(MALFORMED),
        }
    }

    fn construct(&mut self, node: Node, by: Node, of: Node, top: Class) -> Result<(Class, Option<Gap>), Gap> {
        let list = || self.graph.list(of).ok_or(MALFORMED);
        match by {
            owl::ON_PROPERTY if top == THING => self.restriction(node, of),
            owl::ON_DATATYPE if top == LITERAL => Ok(self.faceted(node, of)),
            owl::COMPLEMENT_OF | owl::DATATYPE_COMPLEMENT_OF => {
                let (class, gap) = self.expression(of, top);
                Ok((class ^ 1, gap))
            }
            owl::ONE_OF => {
                let members: Option<Vec<_>> = list()?.into_iter().map(|it| self.member(it, top)).collect();
                Ok((self.any_of(&members.ok_or(MALFORMED)?, top), None))
            }
            owl::INTERSECTION_OF | owl::UNION_OF => {
                let (parts, gaps): (Vec<_>, Vec<_>) =
                    list()?.into_iter().map(|part| self.expression(part, top)).unzip();
                let class =
                    if by == owl::UNION_OF { self.any_of(&parts, top) } else { self.all_of(&parts, top) };
                Ok((class, gaps.into_iter().flatten().next()))
            }
            _ => Err(MALFORMED),
        }
    }

    fn restriction(&mut self, node: Node, property: Node) -> Result<(Class, Option<Gap>), Gap> {
        let (graph, property) = (self.graph, self.property(property)?);
        let top = self.top_of_values(property);
        let mut demands = graph.about(node).filter_map(|triple| {
            Some((
                RESTRICTIONS.iter().find(|(predicate, _)| *predicate == triple.predicate)?.1,
                triple.object,
            ))
        });
        let (Some((word, object)), None) = (demands.next(), demands.next()) else { return Err(MALFORMED) };
        let qualifier = graph.object(node, owl::ON_CLASS).or(graph.object(node, owl::ON_DATA_RANGE));
        let (filler, gap) = match word {
            "Self" => return Err(SELF),
            "some" | "only" => self.expression(object, top),
            "value" => (self.member(object, top).ok_or(MALFORMED)?, None),
            _ => qualifier.map_or((top, None), |class| self.expression(class, top)),
        };
        let class = match word {
            "some" | "value" => self.at_least(1, property, filler),
            "only" => self.at_least(1, property, filler ^ 1) ^ 1,
            _ => {
                let number = graph.text(object).trim().parse().ok().filter(|&it| it < u32::MAX);
                let number = number.ok_or(MALFORMED)?;
                let least = self.at_least(number, property, filler);
                let most = self.at_least(number + 1, property, filler) ^ 1;
                match word {
                    "min" => least,
                    "max" => most,
                    _ => self.all_of(&[least, most], THING),
                }
            }
        };
        Ok((class, gap))
    }

    /// A class's form, and whether the class is that form rather than its complement.
    fn form(&self, class: Class) -> (Form, bool) {
        let (form, _) = self.forms.get_index(class as usize / 2).expect("every class has a form");
        (form.clone(), class.is_multiple_of(2))
    }

    /// Gives the facts by which the rules take a class apart, and tells what they cannot do in full.
    pub(super) fn conclude(&mut self, class: Class) -> Option<Gap> {
        if let Some(&gap) = self.marks.get(&(class, true)) {
            return gap;
        }
        let gap = match self.form(class) {
            (Form::Named(Name::Individual(_)), true) => Some(NAMED_VALUE),
            (Form::Named(_), _) => None,
            (Form::Both(one, other), true) => {
                self.fact("Implies", &[class, one]);
                self.fact("Implies", &[class, other]);
                self.conclude(one).or(self.conclude(other))
            }
            (Form::Both(one, other), false) => {
                self.root(class);
                self.fact("SoughtBoth", &[one, other, class ^ 1]);
                for (one, other) in [(one ^ 1, other ^ 1), (other ^ 1, one ^ 1)] {
                    self.fact("Either", &[class, one, other]);
                    self.root(one);
                    self.conclude(one);
                    // Most elements are plainly outside a named class, which leaves them no choice.
                    if matches!(self.form(one), (Form::Named(_), false)) {
                        self.seek(one);
                    }
                }
                Some(CHOICE)
            }
            (Form::AtLeast(number, property, filler), true) => {
                self.fact("AtLeast", &[class, number, property, filler]);
                self.theory.existentials.insert(class, self.axiom());
                self.root(filler);
                let may_run_out = number > 1 && self.top_of_values(property) == LITERAL;
                self.conclude(filler).or(may_run_out.then_some(SEVERAL_VALUES))
            }
            (Form::AtLeast(1, property, filler), false) => {
                self.fact("Only", &[class, property, filler ^ 1]);
                self.root(filler ^ 1);
                self.conclude(filler ^ 1)
            }
            (Form::AtLeast(number, property, filler), false) => {
                self.fact("AtMost", &[class, number - 1, property, filler]);
                self.seek(filler).or((number > 2).then_some(COUNTING))
            }
        };
        self.marks.insert((class, true), gap);
        gap
    }

    /// Gives the facts by which the rules recognise a member of a class, and tells if they may miss one.
    pub(super) fn seek(&mut self, class: Class) -> Option<Gap> {
        if let Some(&gap) = self.marks.get(&(class, false)) {
            return gap;
        }
        let gap = match self.form(class) {
            (Form::Named(_), true) => None,
            (Form::Named(Name::Top(_)), false) => None,
            (Form::Named(_), false) => {
                self.root(class ^ 1);
                self.fact("SoughtNot", &[class ^ 1, class]);
                Some(NEGATIVE_PREMISE)
            }
            (Form::Both(one, other), true) => {
                self.fact("SoughtBoth", &[one, other, class]);
                self.seek(one).or(self.seek(other))
            }
            (Form::Both(one, other), false) => {
                self.fact("Implies", &[one ^ 1, class]);
                self.fact("Implies", &[other ^ 1, class]);
                self.seek(one ^ 1).or(self.seek(other ^ 1))
            }
            (Form::AtLeast(1, property, filler), true) => {
                self.fact("SoughtSome", &[class, property, filler]);
                self.seek(filler)
            }
            (Form::AtLeast(1, property, filler), false) => {
                self.fact("SoughtOnly", &[class, property, filler ^ 1]);
                self.seek(filler ^ 1);
                Some(NEGATIVE_PREMISE)
            }
            (Form::AtLeast(..), _) => Some(NEGATIVE_PREMISE),
        };
        self.marks.insert((class, false), gap);
        gap
    }
}
