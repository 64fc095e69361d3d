//! The data graph, widened by the terms that only the shapes graph has.

use foldhash::HashSet;
use oxrdf::TermRef;

use crate::formats::rdf::vocabulary::{rdf, rdfs};
use crate::formats::rdf::{Graph, Node, Triple};
use crate::source::Span;

/// Marks the number of a node of the shapes graph that the data does not have. No triple has such a number.
const FOREIGN: u32 = 1 << 31;

/// A node, and the statement that brought it up.
#[derive(Clone, Copy)]
pub struct Placed {
    pub node: Node,
    pub span: Span,
}

impl Placed {
    pub fn subject(triple: &Triple) -> Placed {
        Placed { node: triple.subject, span: triple.span }
    }

    pub fn object(triple: &Triple) -> Placed {
        Placed { node: triple.object, span: triple.span }
    }
}

pub struct Data<'a> {
    pub graph: &'a Graph,
    pub shapes: &'a Graph,
}

impl<'a> Data<'a> {
    pub fn new(graph: &'a Graph, shapes: &'a Graph) -> Data<'a> {
        Data { graph, shapes }
    }

    /// The node here for a node of the shapes graph. Two graphs share no blank node.
    pub fn adopt(&self, node: Node) -> Node {
        if std::ptr::eq(self.graph, self.shapes) {
            return node;
        }
        self.graph.find(self.shapes.term(node)).unwrap_or(Node(node.0 | FOREIGN))
    }

    fn home(&self, node: Node) -> (&'a Graph, Node) {
        if node.0 & FOREIGN == 0 { (self.graph, node) } else { (self.shapes, Node(node.0 & !FOREIGN)) }
    }

    pub fn term(&self, node: Node) -> TermRef<'a> {
        let (graph, node) = self.home(node);
        graph.term(node)
    }

    pub fn short(&self, node: Node) -> String {
        let (graph, node) = self.home(node);
        graph.short(node)
    }

    pub fn objects(&self, subject: Node, predicate: Node) -> impl Iterator<Item = Placed> {
        self.graph.with_subject(subject, predicate).map(Placed::object)
    }

    pub fn subjects(&self, predicate: Node, object: Node) -> impl Iterator<Item = Placed> {
        self.graph.with_object(predicate, object).map(Placed::subject)
    }

    /// A class, and all that `rdfs:subClassOf` puts under it.
    pub fn subclasses(&self, class: Node) -> HashSet<Node> {
        let mut found = HashSet::from_iter([class]);
        let mut pending = vec![class];
        while let Some(class) = pending.pop() {
            let below = self.subjects(rdfs::SUB_CLASS_OF, class).map(|subclass| subclass.node);
            pending.extend(below.filter(|&subclass| found.insert(subclass)));
        }
        found
    }

    pub fn has_type_in(&self, node: Node, classes: &HashSet<Node>) -> bool {
        self.objects(node, rdf::TYPE).any(|class| classes.contains(&class.node))
    }
}
