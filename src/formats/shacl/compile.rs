//! From the shapes graph to `Shapes`. Only the shapes that a target leads to are read.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use oxrdf::TermRef;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::data::Data;
use super::parameters::{Argument, Read, all, at_most_one, is_set, shacl_name, shacl_term};
use super::path::Route;
use super::pattern;
use super::shape::Comparison::{AtLeast, AtMost, Greater, Less};
use super::shape::{Constraint, Kind, NodeKind, Shape, ShapeId, Shapes, Target, Test};
use crate::formats::rdf::Node;
use crate::formats::rdf::vocabulary::{owl, rdf, rdfs};
use crate::source::Diagnostic;

pub const TARGETS: [&str; 4] = ["targetNode", "targetClass", "targetSubjectsOf", "targetObjectsOf"];

/// The parameters that each make a constraint: those that a shape may repeat, then the others.
pub const REPEATABLE: [&str; 12] = [
    "class",
    "equals",
    "disjoint",
    "lessThan",
    "lessThanOrEquals",
    "not",
    "and",
    "or",
    "xone",
    "node",
    "property",
    "hasValue",
];
pub const SINGLE: [&str; 17] = [
    "datatype",
    "nodeKind",
    "minCount",
    "maxCount",
    "minExclusive",
    "minInclusive",
    "maxExclusive",
    "maxInclusive",
    "minLength",
    "maxLength",
    "pattern",
    "languageIn",
    "uniqueLang",
    "in",
    "closed",
    "qualifiedMinCount",
    "qualifiedMaxCount",
];

const NEED_A_PATH: [&str; 5] = ["minCount", "maxCount", "uniqueLang", "lessThan", "lessThanOrEquals"];

struct Compiler<'a> {
    data: &'a Data<'a>,
    /// The shapes met so far. A shape's place here is its id.
    nodes: IndexSet<Node>,
    /// The shapes that are classes too, and so target their instances.
    class_shapes: IndexSet<Node>,
    subclasses: HashMap<Node, Rc<HashSet<Node>>>,
    errors: Vec<Diagnostic>,
}

pub fn compile(data: &Data) -> Result<Shapes, Vec<Diagnostic>> {
    let graph = data.shapes;
    let class_shapes = class_shapes(data);
    let has_target =
        |it| shacl_name(graph, it).is_some_and(|name| TARGETS.contains(&name) || name == "target");
    let targeted = graph.triples().iter().filter(|triple| has_target(triple.predicate));
    let nodes = targeted.map(|triple| triple.subject).chain(class_shapes.iter().copied()).collect();
    let mut compiler =
        Compiler { data, nodes, class_shapes, subclasses: HashMap::default(), errors: Vec::new() };
    let mut shapes = Shapes(Vec::new());
    while let Some(&node) = compiler.nodes.get_index(shapes.0.len()) {
        shapes.0.push(compiler.shape(node));
    }
    mark_cycles(&mut shapes);
    let mut errors = compiler.errors;
    errors.sort_by_key(Diagnostic::span);
    errors.dedup_by(|one, other| one.span() == other.span() && one.message == other.message);
    if errors.is_empty() { Ok(shapes) } else { Err(errors) }
}

/// An `owl:Class` counts, since OWL makes it a subclass of `rdfs:Class` and shapes files rarely repeat that.
fn class_shapes(data: &Data) -> IndexSet<Node> {
    let own = Data::new(data.shapes, data.shapes);
    let kinds = ["NodeShape", "PropertyShape"].into_iter().filter_map(|name| shacl_term(data.shapes, name));
    let shapes: HashSet<Node> = kinds.flat_map(|kind| own.subclasses(kind)).collect();
    let classes = [rdfs::CLASS, owl::CLASS].into_iter().flat_map(|kind| own.subclasses(kind)).collect();
    let typed = own.graph.with_predicate(rdf::TYPE).filter(|triple| shapes.contains(&triple.object));
    typed.map(|triple| triple.subject).filter(|&shape| own.has_type_in(shape, &classes)).collect()
}

fn mark_cycles(shapes: &mut Shapes) {
    let mut nesting = DiGraphMap::<ShapeId, ()>::new();
    for (id, shape) in shapes.iter() {
        for constraint in &shape.constraints {
            if let Kind::Property(inner) = constraint.kind {
                nesting.add_edge(id, inner, ());
            }
        }
    }
    for group in kosaraju_scc(&nesting) {
        for &id in &group {
            shapes.0[id.0 as usize].contains_itself = group.len() > 1 || nesting.contains_edge(id, id);
        }
    }
}

impl<'a> Compiler<'a> {
    /// Keeps the error and goes on, so that one run shows them all.
    fn keep<T>(&mut self, read: Read<T>) -> Option<T> {
        read.map_err(|error| self.errors.push(*error)).ok()
    }

    fn shape(&mut self, node: Node) -> Shape {
        let data = self.data;
        let severity = at_most_one(data, node, "severity").and_then(|it| it.map(Argument::iri).transpose());
        let mut shape = Shape {
            node,
            severity: self.keep(severity).flatten().map(|severity| severity.node),
            messages: Vec::new(),
            targets: Vec::new(),
            route: None,
            constraints: Vec::new(),
            contains_itself: false,
        };
        if self.keep(is_set(data, node, "deactivated")) == Some(true) {
            return shape;
        }
        for message in all(data, node, "message") {
            shape.messages.extend(self.keep(message.literal()).map(|message| message.node));
        }
        let path = at_most_one(data, node, "path").and_then(|it| it.map(Argument::path).transpose());
        shape.route = self.keep(path).flatten().map(Route::new);
        for argument in TARGETS.into_iter().flat_map(|parameter| all(data, node, parameter)) {
            let target = self.target(argument);
            shape.targets.extend(self.keep(target));
        }
        if self.class_shapes.contains(&node) {
            shape.targets.push(Target::Class(self.subclasses(data.adopt(node))));
        }
        let mut arguments = REPEATABLE.map(|parameter| all(data, node, parameter)).concat();
        for parameter in SINGLE {
            arguments.extend(self.keep(at_most_one(data, node, parameter)).flatten());
        }
        arguments.sort_by_key(|argument| argument.span);
        for argument @ Argument { parameter, span, .. } in arguments {
            let kind = self.constraint(node, argument);
            let constraint = |kind| Constraint { parameter, argument: argument.node, span, kind };
            shape.constraints.extend(self.keep(kind).flatten().map(constraint));
        }
        shape
    }

    fn target(&mut self, argument: Argument) -> Read<Target> {
        Ok(match argument.parameter {
            "targetNode" => Target::Node(argument.placed()),
            "targetClass" => Target::Class(self.subclasses(argument.iri()?.adopted())),
            "targetSubjectsOf" => Target::SubjectsOf(argument.iri()?.adopted()),
            _ => Target::ObjectsOf(argument.iri()?.adopted()),
        })
    }

    /// `None` for a parameter that asks nothing, such as `sh:closed false`.
    fn constraint(&mut self, shape: Node, argument: Argument<'a>) -> Read<Option<Kind>> {
        if NEED_A_PATH.contains(&argument.parameter) {
            self.require_path(shape, argument)?;
        }
        Ok(Some(match argument.parameter {
            "minCount" => Kind::MinCount(argument.natural()?),
            "maxCount" => Kind::MaxCount(argument.natural()?),
            "uniqueLang" | "closed" if !argument.boolean()? => return Ok(None),
            "uniqueLang" => Kind::UniqueLang,
            "closed" => Kind::Closed(self.allowed_properties(shape)?),
            "hasValue" => Kind::HasValue(argument.adopted()),
            "equals" => Kind::Equals(argument.iri()?.adopted()),
            "disjoint" => Kind::Disjoint(argument.iri()?.adopted()),
            "lessThan" => Kind::Less(argument.iri()?.adopted(), Less),
            "lessThanOrEquals" => Kind::Less(argument.iri()?.adopted(), AtMost),
            "property" => {
                let inner = self.refer(argument)?;
                if !is_set(self.data, argument.node, "deactivated")? {
                    self.require_path(argument.node, argument)?;
                }
                Kind::Property(inner)
            }
            "qualifiedMinCount" | "qualifiedMaxCount" => return self.qualified(shape, argument),
            _ => Kind::Each(self.test(shape, argument)?),
        }))
    }

    fn test(&mut self, shape: Node, argument: Argument<'a>) -> Read<Test> {
        Ok(match argument.parameter {
            "class" => Test::Class(self.subclasses(argument.iri()?.adopted())),
            "datatype" => match argument.term() {
                TermRef::NamedNode(iri) => Test::Datatype(iri.as_str().into()),
                _ => return Err(argument.expected("an IRI")),
            },
            "nodeKind" => Test::NodeKind(node_kind(argument)?),
            "minExclusive" => Test::Range(argument.literal()?.adopted(), Greater),
            "minInclusive" => Test::Range(argument.literal()?.adopted(), AtLeast),
            "maxExclusive" => Test::Range(argument.literal()?.adopted(), Less),
            "maxInclusive" => Test::Range(argument.literal()?.adopted(), AtMost),
            "minLength" => Test::Length(argument.natural()?, AtLeast),
            "maxLength" => Test::Length(argument.natural()?, AtMost),
            "pattern" => {
                let flags = at_most_one(self.data, shape, "flags")?.map_or(Ok(""), Argument::text)?;
                let unusable = |reason| argument.error(format!("this pattern cannot be used: {reason}"));
                Test::Pattern(pattern::compile(argument.text()?, flags).map_err(unusable)?)
            }
            "languageIn" => Test::LanguageIn(
                argument.list()?.into_iter().map(|it| it.text().map(String::from)).collect::<Read<_>>()?,
            ),
            "in" => Test::In(argument.list()?.into_iter().map(Argument::adopted).collect()),
            "not" => Test::Not(self.refer(argument)?),
            "node" => Test::Node(self.refer(argument)?),
            "and" => Test::And(self.refer_to_each(argument)?),
            "or" => Test::Or(self.refer_to_each(argument)?),
            _ => Test::Xone(self.refer_to_each(argument)?),
        })
    }

    fn qualified(&mut self, shape: Node, count: Argument) -> Read<Option<Kind>> {
        let data = self.data;
        let Some(inner) = at_most_one(data, shape, "qualifiedValueShape")? else { return Ok(None) };
        self.require_path(shape, inner)?;
        let mut siblings = Vec::new();
        if is_set(data, shape, "qualifiedValueShapesDisjoint")? {
            let parents = shacl_term(data.shapes, "property").into_iter();
            let parents = parents.flat_map(|property| data.shapes.with_object(property, shape));
            let properties = parents.flat_map(|parent| all(data, parent.subject, "property"));
            for sibling in properties.flat_map(|property| all(data, property.node, "qualifiedValueShape")) {
                if sibling.node != inner.node {
                    siblings.push(self.refer(sibling)?);
                }
            }
        }
        let comparison = if count.parameter == "qualifiedMinCount" { AtLeast } else { AtMost };
        Ok(Some(Kind::Qualified { shape: self.refer(inner)?, siblings, comparison, count: count.natural()? }))
    }

    fn allowed_properties(&self, shape: Node) -> Read<IndexSet<Node>> {
        let properties = all(self.data, shape, "property").into_iter();
        let paths = properties.flat_map(|property| all(self.data, property.node, "path"));
        let mut allowed: IndexSet<Node> =
            paths.filter(|path| path.term().is_named_node()).map(Argument::adopted).collect();
        if let Some(ignored) = at_most_one(self.data, shape, "ignoredProperties")? {
            for property in ignored.list()? {
                allowed.insert(property.iri()?.adopted());
            }
        }
        Ok(allowed)
    }

    fn require_path(&self, shape: Node, argument: Argument) -> Read<()> {
        if !all(self.data, shape, "path").is_empty() {
            return Ok(());
        }
        Err(argument.error(match argument.parameter {
            "property" => "`sh:property` needs a shape with an `sh:path`, and this one has none".into(),
            parameter => format!("`sh:{parameter}` needs an `sh:path` beside it, and this shape has none"),
        }))
    }

    fn refer(&mut self, shape: Argument) -> Read<ShapeId> {
        if shape.term().is_literal() {
            return Err(shape.expected("a shape"));
        }
        Ok(ShapeId(self.nodes.insert_full(shape.node).0 as u32))
    }

    fn refer_to_each(&mut self, list: Argument) -> Read<Vec<ShapeId>> {
        list.list()?.into_iter().map(|shape| self.refer(shape)).collect()
    }

    fn subclasses(&mut self, class: Node) -> Rc<HashSet<Node>> {
        self.subclasses.entry(class).or_insert_with(|| Rc::new(self.data.subclasses(class))).clone()
    }
}

fn node_kind(argument: Argument) -> Read<NodeKind> {
    let kinds = ["IRI", "BlankNode", "Literal", "BlankNodeOrIRI", "BlankNodeOrLiteral", "IRIOrLiteral"];
    let name = shacl_name(argument.data.shapes, argument.node).filter(|name| kinds.contains(name));
    let name = name.ok_or_else(|| argument.expected(&format!("one of sh:{}", kinds.join(", sh:"))))?;
    Ok(NodeKind {
        blank: name.contains("Blank"),
        iri: name.contains("IRI"),
        literal: name.contains("Literal"),
    })
}
