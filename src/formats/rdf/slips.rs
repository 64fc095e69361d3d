//! What RDF allows, but an author seldom means. Each slip is reported once, where the file first has it.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::cycles::cycles;
use super::location::identity;
use super::vocabulary::{self, is_built_in, owl, rdf, rdfs};
use super::{Document, Graph, Node, Triple, split_iri};
use crate::source::{Code, Diagnostic, closest};

/// A suggestion compares a name with every declared one, so only the first warnings get one.
const MAX_SUGGESTIONS: usize = 200;

/// Datatypes of XML Schema that OWL has no use for, but that are no misspellings.
#[rustfmt::skip]
const RARE_DATATYPES: &[&str] = &[
    "anyType", "anySimpleType", "anyAtomicType", "QName", "NOTATION", "ID", "IDREF", "IDREFS", "ENTITY", "ENTITIES",
    "NMTOKENS", "whiteSpace", "enumeration",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Class,
    Property,
}

impl Role {
    /// The role that having this type gives a term.
    fn declared_by(class: Node) -> Option<Role> {
        match class {
            owl::CLASS | rdfs::CLASS | rdfs::DATATYPE | owl::DEPRECATED_CLASS => Some(Role::Class),
            rdf::PROPERTY | owl::OBJECT_PROPERTY | owl::DATATYPE_PROPERTY | owl::ANNOTATION_PROPERTY => {
                Some(Role::Property)
            }
            _ => None,
        }
    }

    /// The roles that a predicate gives its subject and its object.
    fn around(predicate: Node) -> [Option<Role>; 2] {
        let (class, property) = (Some(Role::Class), Some(Role::Property));
        match predicate {
            rdfs::SUB_CLASS_OF | owl::EQUIVALENT_CLASS | owl::DISJOINT_WITH | owl::COMPLEMENT_OF => {
                [class, class]
            }
            rdfs::SUB_PROPERTY_OF
            | owl::EQUIVALENT_PROPERTY
            | owl::PROPERTY_DISJOINT_WITH
            | owl::INVERSE_OF => [property, property],
            rdfs::DOMAIN | rdfs::RANGE => [property, class],
            rdf::TYPE | owl::SOME_VALUES_FROM | owl::ALL_VALUES_FROM | owl::ON_CLASS | owl::ON_DATA_RANGE => {
                [None, class]
            }
            owl::ON_PROPERTY | owl::ASSERTION_PROPERTY => [None, property],
            _ => [None, None],
        }
    }

    /// The role of the members of the list that a triple points at.
    fn of_members(graph: &Graph, triple: &Triple) -> Option<Role> {
        match triple.predicate {
            owl::UNION_OF | owl::INTERSECTION_OF | owl::DISJOINT_UNION_OF => Some(Role::Class),
            owl::PROPERTY_CHAIN_AXIOM | owl::HAS_KEY => Some(Role::Property),
            owl::MEMBERS => match graph.object(triple.subject, rdf::TYPE)? {
                owl::ALL_DISJOINT_CLASSES => Some(Role::Class),
                owl::ALL_DISJOINT_PROPERTIES => Some(Role::Property),
                _ => None,
            },
            _ => None,
        }
    }

    fn noun(self) -> &'static str {
        if self == Role::Class { "class" } else { "property" }
    }
}

impl Document {
    /// Warnings about the file's own triples, in their order. Imports count only for what they declare.
    pub fn slips(&self) -> Vec<Diagnostic> {
        let mut finder = Finder::new(self);
        self.own_triples().iter().for_each(|triple| finder.triple(triple));
        let mut warnings = finder.warnings;
        warnings.extend(cycles(self, rdfs::SUB_CLASS_OF, "subclass", "owl:equivalentClass"));
        warnings.extend(cycles(self, rdfs::SUB_PROPERTY_OF, "subproperty", "owl:equivalentProperty"));
        warnings.sort_by_key(Diagnostic::span);
        warnings
    }
}

struct Finder<'a> {
    graph: &'a Graph,
    /// The terms of each role in each namespace that the files define, as opposed to borrow from.
    defined: HashMap<(&'a str, Role), Vec<Node>>,
    lacks_import: bool,
    /// For each property that is declared so, whether its values are literals, and the declaration.
    takes_literals: HashMap<Node, (bool, &'a Triple)>,
    /// For each node, whether its spelling and its declaration have been looked at.
    is_spelt: Vec<bool>,
    is_looked_up: Vec<bool>,
    walked: HashSet<Node>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Finder<'a> {
    fn new(document: &'a Document) -> Finder<'a> {
        let graph = &document.graph;
        let mut defined = HashMap::<_, Vec<Node>>::default();
        let mut sizes = IndexMap::<&str, usize>::new();
        let mut homes = HashSet::default();
        let mut takes_literals = HashMap::default();
        for triple in graph.triples().iter().filter(|it| it.predicate == rdf::TYPE && is_built_in(it.object))
        {
            let namespace = || identity(split_iri(graph.text(triple.subject)).0);
            if triple.object == owl::ONTOLOGY {
                homes.insert(identity(graph.text(triple.subject)));
            } else if let Some(role) =
                Role::declared_by(triple.object).filter(|_| graph.is_iri(triple.subject))
            {
                defined.entry((namespace(), role)).or_default().push(triple.subject);
                // Editors declare every annotation property that they borrow.
                *sizes.entry(namespace()).or_default() +=
                    usize::from(triple.object != owl::ANNOTATION_PROPERTY);
            }
            if matches!(triple.object, owl::OBJECT_PROPERTY | owl::DATATYPE_PROPERTY) {
                takes_literals
                    .entry(triple.subject)
                    .or_insert((triple.object == owl::DATATYPE_PROPERTY, triple));
            }
        }
        homes.extend(sizes.into_iter().rev().filter(|it| it.1 > 0).max_by_key(|it| it.1).map(|it| it.0));
        defined.retain(|(namespace, _), _| homes.contains(namespace));
        Finder {
            graph,
            defined,
            lacks_import: document.diagnostics.iter().any(|it| it.code == Code::MissingImport),
            takes_literals,
            is_spelt: vec![false; graph.node_count()],
            is_looked_up: vec![false; graph.node_count()],
            walked: HashSet::default(),
            warnings: Vec::new(),
        }
    }

    fn triple(&mut self, triple: &Triple) {
        let graph = self.graph;
        self.spelling(triple.predicate, triple);
        self.spelling(graph.datatype(triple.object).unwrap_or(triple.object), triple);
        self.term(triple.predicate, Role::Property, triple);
        for (node, role) in [triple.subject, triple.object].into_iter().zip(Role::around(triple.predicate)) {
            role.into_iter().for_each(|role| self.term(node, role, triple));
        }
        if let Some(role) = Role::of_members(graph, triple) {
            // Lists may share their tails, or be circular.
            let mut rest = Some(triple.object);
            while let Some(cell) = rest.filter(|&cell| self.walked.insert(cell)) {
                graph.with_subject(cell, rdf::FIRST).for_each(|first| self.term(first.object, role, first));
                rest = graph.object(cell, rdf::REST);
            }
        }
        self.sort_of_values(triple);
    }

    fn warn(&mut self, code: Code, triple: &Triple, message: String) -> &mut Diagnostic {
        self.warnings.push(Diagnostic::new(code, triple.span, message));
        self.warnings.last_mut().expect("it was just added")
    }

    /// A term that looks as if it were of rdf, rdfs, owl or xsd must be one.
    fn spelling(&mut self, node: Node, triple: &Triple) {
        let graph = self.graph;
        if std::mem::replace(&mut self.is_spelt[node.0 as usize], true)
            || is_built_in(node)
            || !graph.is_iri(node)
        {
            return;
        }
        let (namespace, name) = split_iri(graph.text(node));
        let Some((prefix, proper, names)) =
            vocabulary::ALL.iter().find(|it| identity(it.1) == identity(namespace))
        else {
            return;
        };
        let is_member = name.strip_prefix('_').is_some_and(|number| number.parse::<u64>().is_ok());
        if name.is_empty() || namespace == *proper && (is_member || RARE_DATATYPES.contains(&name)) {
            return;
        }
        let warning = self.warn(
            Code::UnknownBuiltIn,
            triple,
            format!("`{}` is no term of {prefix}", graph.short(node)),
        );
        let starts_alike =
            |other: &&str| name.get(..1).is_some_and(|it| it.eq_ignore_ascii_case(&other[..1]));
        if names.contains(&name) {
            warning.help(format!("the namespace of {prefix} is <{proper}>"));
        } else if let Some((other, ..)) = vocabulary::ALL.iter().find(|it| it.2.contains(&name)) {
            warning.help(format!("did you mean `{other}:{name}`?"));
        } else if let Some(meant) = closest(name, names.iter().copied().filter(starts_alike)) {
            warning.help(format!("did you mean `{prefix}:{meant}`?"));
        }
    }

    /// A term that is used as a class or a property should be declared.
    fn term(&mut self, node: Node, role: Role, triple: &Triple) {
        let graph = self.graph;
        if std::mem::replace(&mut self.is_looked_up[node.0 as usize], true) || is_built_in(node) {
            return;
        } else if graph.datatype(node).is_some() {
            let message = format!("{} is a literal, where a {} is needed", graph.short(node), role.noun());
            self.warn(Code::WrongSort, triple, message)
                .help("write its IRI; in RDF/XML, with `rdf:resource`");
            return;
        } else if graph.is_blank(node) || graph.object(node, rdf::TYPE).is_some() {
            return;
        }
        let (namespace, name) = split_iri(graph.text(node));
        let Some(declared) = self.defined.get(&(identity(namespace), role)) else { return };
        let name_of = |node: &Node| split_iri(graph.text(*node)).1;
        let declared = if self.warnings.len() < MAX_SUGGESTIONS { &declared[..] } else { &[] };
        let named = |name: &str| declared.iter().find(|node| name_of(node) == name).copied();
        // Long names that share a stem, such as `hasFather` and `hasBrother`, are no misspellings.
        let is_near = |other: &&str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase()) <= 2;
        let meant =
            named(name).or_else(|| named(closest(name, declared.iter().map(name_of)).filter(is_near)?));
        // The missing file may well declare it.
        if meant.is_none() && self.lacks_import {
            return;
        }
        let message = format!("the {} `{}` is never declared", role.noun(), graph.short(node));
        let warning = self.warn(Code::UndeclaredTerm, triple, message);
        if let Some(meant) = meant {
            warning.help(format!("did you mean `{}`?", graph.short(meant)));
        }
    }

    /// An object property links to individuals and a datatype property to literals, and none is both.
    fn sort_of_values(&mut self, triple: &Triple) {
        let graph = self.graph;
        let (property, has_literals) = match (triple.predicate, triple.object) {
            (rdf::TYPE, owl::OBJECT_PROPERTY) => (triple.subject, false),
            (rdf::TYPE, owl::DATATYPE_PROPERTY) => (triple.subject, true),
            (predicate, object) => (predicate, graph.datatype(object).is_some()),
        };
        let Some(&(takes_literals, declaration)) = self.takes_literals.get(&property) else { return };
        if takes_literals != has_literals {
            self.takes_literals.remove(&property);
            let (name, sort) =
                (graph.short(property), if takes_literals { "a datatype" } else { "an object" });
            let message = match (property == triple.predicate, has_literals) {
                (false, _) => format!("`{name}` is both an object property and a datatype property"),
                (true, true) => format!("`{name}` is {sort} property, but is given a literal"),
                (true, false) => format!("`{name}` is {sort} property, but is given an individual"),
            };
            self.warn(Code::WrongSort, triple, message)
                .label(declaration.span, format!("declared {sort} property"));
        }
    }
}
