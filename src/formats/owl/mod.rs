//! An OWL ontology as facts for the rules of `stdlib/owl.agent`, and its axioms in words.
//!
//! Nothing here reasons. What cannot be put as a fact is left out and counted, which can hide a
//! fault but never makes one up.

mod axioms;
mod classes;
mod structure;
mod values;
mod words;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use smallvec::SmallVec;

pub use structure::Expression;
pub use words::{Subject, explain, unchecked_warning};

use super::rdf::{Graph, Node, Triple};
use classes::{Form, Name};

/// The number of a class. That of its complement differs in the last bit.
pub type Class = u32;
/// The number of a property. That of its inverse differs in the last bit.
type Property = u32;

pub const THING: Class = 2;
pub const NOTHING: Class = 3;
const LITERAL: Class = 4;

/// Why an axiom was not used in full.
pub type Gap = &'static str;

pub const TOO_DEEP: Gap = "existential restrictions that lead deeper than the search went";
pub const TOO_LARGE: Gap = "more consequences than the reasoner has room for";

pub struct Fact {
    pub relation: &'static str,
    /// The first cell, if an axiom of the ontology states the fact.
    pub axiom: Option<u32>,
    pub cells: SmallVec<[u32; 4]>,
    /// Whether it comes from an axiom about individuals.
    pub is_assertion: bool,
}

pub enum Axiom {
    /// With the triple that says most of it.
    Stated(Triple),
    /// What OWL says of datatypes.
    BuiltIn(&'static str),
}

#[derive(Default)]
pub struct Theory {
    pub facts: Vec<Fact>,
    pub axioms: Vec<Axiom>,
    /// The classes that have an IRI.
    pub classes: Vec<(Node, Class)>,
    pub individuals: Vec<(Node, Class)>,
    /// By axiom.
    pub gaps: IndexMap<u32, Gap>,
    /// The first axiom that concludes each existential restriction.
    pub existentials: HashMap<Class, u32>,
    /// More than the number of any class.
    pub base: u32,
    /// What the number of each class, property and literal stands for.
    forms: Vec<Form>,
    properties: Vec<(Option<Node>, Class)>,
    literals: HashMap<Class, Node>,
}

impl Theory {
    pub fn of(graph: &Graph) -> Theory {
        let mut reader = Reader {
            graph,
            theory: Theory::default(),
            forms: IndexMap::default(),
            expressions: HashMap::default(),
            properties: IndexMap::default(),
            inverted: HashSet::default(),
            marks: HashMap::default(),
            roots: HashSet::default(),
            disjoint_pairs: HashSet::default(),
            intervals: Vec::new(),
            numbers: Vec::new(),
            is_assertion: false,
            depth: 0,
        };
        reader.forms.extend([
            (Form::Named(Name::Unused), THING),
            (Form::Named(Name::Top(THING)), THING),
            (Form::Named(Name::Top(LITERAL)), LITERAL),
        ]);
        reader.root(THING);
        reader.start_values();
        reader.read_axioms();
        reader.finish_values();
        reader.finish()
    }

    /// How many levels of the values that existential restrictions promise can show more than the
    /// classes of those values do. None can in a taxonomy with definitions, however large.
    pub fn telling_depth(&self) -> usize {
        let has = |relations: &[&str]| self.facts.iter().any(|fact| relations.contains(&fact.relation));
        if has(&["Only", "AtMost", "Inverse"]) {
            return usize::MAX;
        }
        usize::from(
            !self.individuals.is_empty()
                || has(&["Codomain", "DisjointProperties", "Reflexive", "Irreflexive"]),
        )
    }

    pub fn subject(&self, axiom: u32) -> Option<Node> {
        if let Axiom::Stated(triple) = &self.axioms[axiom as usize] { Some(triple.subject) } else { None }
    }
}

struct Reader<'a> {
    graph: &'a Graph,
    theory: Theory,
    /// At half its number, each class with `THING` or `LITERAL`, whichever it is a part of.
    forms: IndexMap<Form, Class, foldhash::fast::RandomState>,
    expressions: HashMap<(Node, Class), (Class, Option<Gap>)>,
    /// At half its number, each property with the top class of its values. A part of a chain has no node.
    properties: IndexMap<Result<Node, usize>, Class, foldhash::fast::RandomState>,
    inverted: HashSet<Property>,
    /// The classes whose facts have been given, as conclusions (true) or premises.
    marks: HashMap<(Class, bool), Option<Gap>>,
    roots: HashSet<Class>,
    /// Each with whether an assertion states it.
    disjoint_pairs: HashSet<(Class, Class, bool)>,
    intervals: Vec<(Class, values::Interval)>,
    numbers: Vec<(Class, values::Interval)>,
    is_assertion: bool,
    depth: usize,
}

impl Reader<'_> {
    fn fact(&mut self, relation: &'static str, cells: &[u32]) {
        self.theory.facts.push(Fact { relation, axiom: None, cells: cells.into(), is_assertion: false });
    }

    /// The number of the axiom being read.
    fn axiom(&self) -> u32 {
        self.theory.axioms.len() as u32 - 1
    }

    /// A fact that the current axiom states.
    fn state(&mut self, relation: &'static str, cells: &[u32]) {
        let (axiom, cells) = (Some(self.axiom()), cells.into());
        self.theory.facts.push(Fact { relation, axiom, cells, is_assertion: self.is_assertion });
    }

    fn note(&mut self, gap: Option<Gap>) {
        if let Some(gap) = gap {
            self.theory.gaps.entry(self.axiom()).or_insert(gap);
        }
    }

    fn finish(mut self) -> Theory {
        self.theory.base = 2 * self.forms.len() as u32;
        (THING..self.theory.base).for_each(|class| self.fact("Opposite", &[class, class ^ 1]));
        for property in 0..2 * self.properties.len() as u32 {
            if self.inverted.contains(&(property | 1)) {
                self.fact("Inverse", &[property, property ^ 1]);
            }
        }
        self.theory.forms = self.forms.into_keys().collect();
        self.theory.properties = self.properties.into_iter().map(|(node, top)| (node.ok(), top)).collect();
        self.theory
    }
}
