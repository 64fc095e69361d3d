//! What a file declares, counted with no inference and without its imports.

use super::vocabulary::{owl, rdf, rdfs};
use super::{Document, Node, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Census {
    pub triples: usize,
    pub classes: usize,
    pub properties: usize,
    pub individuals: usize,
}

impl Document {
    pub fn census(&self) -> Census {
        let graph = &self.graph;
        let is_users_class = |class: Node| {
            let is_in = |namespace| graph.text(class).starts_with(namespace);
            ![rdf::NAMESPACE, rdfs::NAMESPACE, owl::NAMESPACE].into_iter().any(is_in)
        };
        // OWL/XML declares each individual outright, and RDF often does so only by giving its class.
        let is_rdf = self.syntax != Syntax::OwlXml;
        let mut counted = vec![[false; 3]; graph.node_count()];
        let mut counts = [0; 3];
        for triple in
            self.own_triples().iter().filter(|it| it.predicate == rdf::TYPE && graph.is_iri(it.subject))
        {
            let sort = match triple.object {
                owl::CLASS | rdfs::CLASS => 0,
                owl::OBJECT_PROPERTY | owl::DATATYPE_PROPERTY | rdf::PROPERTY => 1,
                owl::NAMED_INDIVIDUAL => 2,
                class if is_rdf && (class == owl::THING || is_users_class(class)) => 2,
                _ => continue,
            };
            counts[sort] +=
                usize::from(!std::mem::replace(&mut counted[triple.subject.0 as usize][sort], true));
        }
        let [classes, properties, individuals] = counts;
        Census { triples: self.own, classes, properties, individuals }
    }
}
