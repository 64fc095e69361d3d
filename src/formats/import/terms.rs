//! Which nodes of a graph become classes, relations and individuals, and under what names.

use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;

use super::literal::Range;
use super::names::Names;
use crate::check::library_type;
use crate::formats::owl::{Expression, Theory};
use crate::formats::rdf::vocabulary::{is_built_in, owl, rdf, rdfs};
use crate::formats::rdf::{Graph, Node, Triple, split_iri};
use crate::source::Span;
use crate::syntax::ast::{Declaration, Slot, Statement};
use crate::syntax::build;

const SWRL: &str = "http://www.w3.org/2003/11/swrl";

/// One IRI may be all three.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Class,
    Property,
    Individual,
}

/// The terms that earlier imports declared, by IRI.
pub type Known = HashMap<(String, Kind), (Rc<str>, Range)>;

#[derive(Default)]
pub struct Terms<'a> {
    names: HashMap<(Node, Kind), Rc<str>>,
    ranges: HashMap<Node, Range>,
    /// The triples that give an individual a value.
    pub values: Vec<&'a Triple>,
    pub declarations: Vec<Statement>,
}

impl<'a> Terms<'a> {
    pub fn of(graph: &'a Graph, theory: &Theory, names: &mut Names, known: &mut Known) -> Terms<'a> {
        let members = individuals(graph, theory);
        let values = values(graph, &members);
        let declared = |kinds: &'static [Node]| {
            let types = graph.with_predicate(rdf::TYPE).filter(|it| kinds.contains(&it.object));
            types.map(|it| it.subject).filter(|&it| graph.is_iri(it) && !is_built_in(it))
        };
        let mut properties: IndexMap<Node, Vec<Node>> =
            declared(&[owl::OBJECT_PROPERTY, owl::DATATYPE_PROPERTY, rdf::PROPERTY])
                .chain(theory.named_properties().map(|it| it.0))
                .map(|property| (property, Vec::new()))
                .collect();
        values.iter().for_each(|it| properties.entry(it.predicate).or_default().push(it.object));
        let mut terms = Terms { ranges: ranges(graph, theory, &properties, known), ..Terms::default() };

        let objects = values.iter().filter(|it| terms.ranges[&it.predicate] == Range::Individuals);
        let individuals = members
            .individuals
            .iter()
            .copied()
            .chain(values.iter().map(|it| it.subject))
            .chain(objects.map(|it| it.object).filter(|&it| graph.datatype(it).is_none()));
        let mut all: Vec<_> = (theory.classes.iter().map(|it| (it.0, Kind::Class)))
            .chain(properties.keys().map(|&it| (it, Kind::Property)))
            .chain(individuals.map(|it| (it, Kind::Individual)))
            .collect();
        let namespace = |node| split_iri(graph.text(node)).0;
        let mut sizes = HashMap::<_, usize>::default();
        let schema = all.iter().filter(|(_, kind)| *kind != Kind::Individual);
        schema.for_each(|&(node, _)| *sizes.entry(namespace(node)).or_default() += 1);
        // The ontology's own terms choose their names before those that it borrows, and a name that
        // needs no change before one that does.
        all.sort_by_cached_key(|&(node, _)| {
            let size = Reverse(sizes.get(namespace(node)).copied());
            (graph.is_blank(node), size, !word(graph, node).starts_with(char::is_uppercase))
        });
        let same = same_individuals(graph, theory);
        let mut firsts = HashMap::default();
        for (node, kind) in all {
            if terms.names.contains_key(&(node, kind)) {
                continue;
            }
            let key = graph.is_iri(node).then(|| (graph.text(node).to_string(), kind));
            let earlier = key.as_ref().and_then(|key| known.get(key)).map(|it| it.0.clone());
            let own = earlier.clone().unwrap_or_else(|| names.claim(word(graph, node), prefix(graph, node)));
            let name = match kind {
                Kind::Individual => firsts.entry(same.find(node.0)).or_insert(own.clone()).clone(),
                _ => own.clone(),
            };
            if earlier.is_none() {
                terms.declare(node, kind, &own, &name, place(graph, node));
                known.extend(key.map(|key| (key, (name.clone(), terms.range(node)))));
            }
            terms.names.insert((node, kind), name);
        }
        Terms { values, ..terms }
    }

    pub fn name(&self, node: Node, kind: Kind) -> Option<&Rc<str>> {
        self.names.get(&(node, kind))
    }

    pub fn named(&self) -> impl Iterator<Item = (Node, &Rc<str>)> {
        self.names.iter().map(|(&(node, _), name)| (node, name))
    }

    pub fn range(&self, property: Node) -> Range {
        self.ranges.get(&property).copied().unwrap_or(Range::Individuals)
    }

    /// An individual that is the same as an `earlier` one is only another name for it.
    fn declare(&mut self, node: Node, kind: Kind, text: &str, earlier: &str, span: Span) {
        let name = build::name(text, span);
        let slot = |name, range: Range| Slot {
            key: false,
            name: build::name(name, span),
            ty: library_type(range.type_name(), Vec::new(), span),
            range: None,
            default: None,
            span,
        };
        let relation = |name, slots| Declaration::Relation { name, slots, value: None, history: None };
        let declaration = match kind {
            Kind::Class => relation(name, vec![slot("member", Range::Individuals)]),
            Kind::Property => {
                relation(name, vec![slot("subject", Range::Individuals), slot("object", self.range(node))])
            }
            Kind::Individual if text == earlier => Declaration::Individuals(vec![name]),
            Kind::Individual => Declaration::Const { name, ty: None, value: build::entity(earlier, span) },
        };
        self.declarations.push(build::declaration(declaration, span));
    }
}

struct Members {
    /// The ontology, its classes, its properties and the parts of its axioms.
    schema: HashSet<Node>,
    /// Those that axioms speak of. A part of the schema is among them only if it is given a class.
    individuals: IndexSet<Node>,
}

fn individuals(graph: &Graph, theory: &Theory) -> Members {
    let is_schema =
        |it: &&Triple| is_built_in(it.object) && !matches!(it.object, owl::NAMED_INDIVIDUAL | owl::THING);
    let (described, typed): (Vec<&Triple>, Vec<_>) = graph.with_predicate(rdf::TYPE).partition(is_schema);
    let mut schema: HashSet<Node> = described.iter().map(|it| it.subject).collect();
    schema.extend(theory.classes.iter().map(|it| it.0).chain(theory.named_properties().map(|it| it.0)));
    let typed = typed.iter().filter(|it| !graph.text(it.object).starts_with(SWRL)).map(|it| it.subject);
    let mentioned = theory.individuals.iter().map(|it| it.0).filter(|it| !schema.contains(it));
    Members { individuals: mentioned.chain(typed).collect(), schema }
}

/// What is said of the schema is no fact about individuals.
fn values<'a>(graph: &'a Graph, Members { schema, individuals }: &Members) -> Vec<&'a Triple> {
    let is_value = |triple: &&Triple| match triple.predicate {
        rdfs::LABEL | rdfs::COMMENT => individuals.contains(&triple.subject),
        other if is_built_in(other) || graph.text(other).starts_with(SWRL) => false,
        _ => individuals.contains(&triple.subject) || !schema.contains(&triple.subject),
    };
    graph.triples().iter().filter(is_value).collect()
}

/// Properties that pass values to one another must have one type. Declared ranges decide it, or
/// else the values do.
fn ranges(
    graph: &Graph,
    theory: &Theory,
    properties: &IndexMap<Node, Vec<Node>>,
    known: &Known,
) -> HashMap<Node, Range> {
    let mut families = UnionFind::new(graph.node_count());
    for (_, _, cells) in theory.stated("SubProperty") {
        if let (Some((sub, _)), Some((whole, _))) = (theory.property(cells[0]), theory.property(cells[1])) {
            families.union(sub.0, whole.0);
        }
    }
    let holds_literals: HashMap<Node, bool> = theory.named_properties().collect();
    let mut evidence = HashMap::<u32, [Option<Range>; 3]>::default();
    let mut is_data = HashSet::default();
    for (&property, values) in properties {
        let has_type = |kind| graph.with_subject(property, rdf::TYPE).any(|it| it.object == kind);
        let seen =
            || values.iter().any(|&it| graph.datatype(it).is_some()) && !has_type(owl::OBJECT_PROPERTY);
        let (family, included) = (families.find(property.0), included_range(graph, property));
        if included.is_some()
            || holds_literals
                .get(&property)
                .copied()
                .unwrap_or_else(|| has_type(owl::DATATYPE_PROPERTY) || seen())
        {
            is_data.insert(family);
        }
        let [earlier, declared, found] = evidence.entry(family).or_default();
        *earlier = earlier.or(known.get(&(graph.text(property).into(), Kind::Property)).map(|it| it.1));
        let datatypes = graph.with_subject(property, rdfs::RANGE).filter(|it| it.object != rdfs::LITERAL);
        let datatypes = datatypes.map(|it| graph.object(it.object, owl::ON_DATATYPE).unwrap_or(it.object));
        *declared = datatypes
            .filter(|&it| is_built_in(it))
            .map(Range::of)
            .chain(included)
            .chain(*declared)
            .reduce(Range::join);
        *found = values
            .iter()
            .map(|&it| graph.datatype(it).map_or(Range::Texts, Range::of))
            .chain(*found)
            .reduce(Range::join);
    }
    let range = |family| match evidence[&family] {
        [Some(earlier), ..] => earlier,
        [_, declared, found] if is_data.contains(&family) => declared.or(found).unwrap_or(Range::Texts),
        _ => Range::Individuals,
    };
    properties.keys().map(|&property| (property, range(families.find(property.0)))).collect()
}

/// What schema.org's `rangeIncludes` says of a property, if it lists only types of data.
fn included_range(graph: &Graph, property: Node) -> Option<Range> {
    let name = |node| {
        let (namespace, name) = split_iri(graph.text(node));
        namespace.ends_with("://schema.org/").then_some(name)
    };
    let listed = graph.about(property).filter(|it| name(it.predicate) == Some("rangeIncludes"));
    listed
        .map(|it| name(it.object).and_then(Range::of_schema_org))
        .reduce(|one, other| Some(one?.join(other?)))?
}

fn same_individuals(graph: &Graph, theory: &Theory) -> UnionFind<u32> {
    let mut same = UnionFind::new(graph.node_count());
    for (_, _, cells) in theory.stated("SubClass") {
        if let (Expression::One(one), Expression::One(other)) =
            (theory.expression(cells[0]), theory.expression(cells[1]))
        {
            same.union(one.0, other.0);
        }
    }
    same
}

/// The last part of an IRI that is not empty.
fn word(graph: &Graph, node: Node) -> &str {
    if graph.is_blank(node) { "Blank" } else { split_iri(graph.text(node).trim_end_matches(['/', '#'])).1 }
}

fn prefix(graph: &Graph, node: Node) -> Option<&str> {
    let namespace = split_iri(graph.text(node)).0;
    graph.prefixes().iter().find(|it| it.1 == namespace && !it.0.is_empty()).map(|it| &*it.0)
}

/// Where a node is described, or else mentioned.
fn place(graph: &Graph, node: Node) -> Span {
    let first = |triples: &mut dyn Iterator<Item = &Triple>| triples.map(|it| it.span).min();
    let mentioned = || first(&mut graph.pointing_at(node).chain(graph.with_predicate(node)));
    first(&mut graph.about(node)).or_else(mentioned).unwrap_or_default()
}
