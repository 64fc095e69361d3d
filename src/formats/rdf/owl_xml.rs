//! OWL/XML, which is not RDF. Each axiom gives the triples that OWL 2's mapping to RDF graphs gives it.

use foldhash::HashMap;
use oxiri::Iri;
use oxrdf::{BlankNodeRef, Literal};

use super::Node;
use super::element::Element;
use super::owl_elements::Sort::{
    self, AnnotationProperty, Class, DataProperty, DataRange, Individual, ObjectProperty,
};
use super::owl_elements::{AXIOMS, Axiom, EXPRESSIONS, Expression};
use super::sink::{Outcome, Place, Sink};
use super::vocabulary::{self, owl, rdf, rdfs, xsd};
use super::xml::Pieces;
use crate::source::{Diagnostic, count};

const SWRL_RULE: &str = "http://www.w3.org/2003/11/swrl#Imp";

pub fn read(sink: &mut Sink) -> Outcome {
    let mut pieces = Pieces::new(sink)?;
    let mut root = Element::root(&mut pieces, sink)?;
    let base = Iri::parse(sink.base_iri.clone()).expect("a path is escaped");
    let prefixes = vocabulary::ALL.iter().map(|&(prefix, namespace, _)| (prefix.into(), namespace.into()));
    let mut mapper = Mapper { sink, base, prefixes: prefixes.collect(), place: root.place.clone() };
    if let Some(base) = root.attribute("base") {
        mapper.base = mapper.resolve(base, &root)?;
    }
    let ontology = match root.attribute("ontologyIRI") {
        Some(iri) => mapper.iri(iri, &root)?,
        None => mapper.sink.builder.blank(None),
    };
    mapper.add(ontology, rdf::TYPE, owl::ONTOLOGY)?;
    if let Some(version) = root.attribute("versionIRI") {
        let version = mapper.iri(version, &root)?;
        mapper.add(ontology, owl::VERSION_IRI, version)?;
    }
    while let Some(element) = root.next_child(&mut pieces, mapper.sink)? {
        mapper.place = element.place.clone();
        match &*element.name {
            "Prefix" => {
                let prefix = mapper.attribute(&element, "name")?;
                let namespace = mapper.attribute(&element, "IRI")?;
                // Old editors bind the empty prefix to OWL's namespace.
                if namespace != owl::NAMESPACE {
                    mapper.sink.builder.prefix(prefix, namespace);
                }
                mapper.prefixes.insert(prefix.into(), namespace.into());
            }
            "Import" => {
                let import = mapper.iri(&element.text, &element)?;
                mapper.add(ontology, owl::IMPORTS, import)?;
            }
            "Annotation" => mapper.annotate(ontology, std::slice::from_ref(&element))?,
            _ => mapper.axiom(&element)?,
        }
    }
    // Names are written relative to the base, so messages leave it out too.
    let base = mapper.base.split('#').next().unwrap_or_default();
    mapper.sink.builder.prefix("", &if base.ends_with('/') { base.into() } else { format!("{base}#") });
    // Nothing may follow the root.
    pieces.next(sink).map(drop)
}

struct Mapper<'s, 'a> {
    sink: &'s mut Sink<'a>,
    base: Iri<String>,
    prefixes: HashMap<String, String>,
    /// The axiom that is being mapped.
    place: Place,
}

/// An element's annotations, and its other children.
fn split(element: &Element) -> (&[Element], &[Element]) {
    element.children.split_at(element.children.iter().take_while(|it| it.name == "Annotation").count())
}

impl Mapper<'_, '_> {
    fn axiom(&mut self, element: &Element) -> Outcome {
        let Some(&(_, axiom)) = AXIOMS.iter().find(|(name, _)| *name == element.name) else {
            return Err(self.unexpected(element, "an axiom", AXIOMS.iter().map(|(name, _)| *name)));
        };
        let (annotations, operands) = split(element);
        let triple = match axiom {
            Axiom::Declaration => {
                let [entity] = self.exactly(element)?;
                let (_, Expression::Entity(class)) = self.kind(entity, Sort::Value)? else {
                    return Err(self.unexpected(entity, "an entity that can be declared", []));
                };
                [self.name(entity)?, rdf::TYPE, class]
            }
            Axiom::Pair(left, predicate, right) => match self.exactly(element)? {
                [chain, above]
                    if chain.name == "ObjectPropertyChain" && predicate == rdfs::SUB_PROPERTY_OF =>
                {
                    let links = self.list_of(self.at_least(2, chain)?, ObjectProperty)?;
                    [self.expression(above, right)?, owl::PROPERTY_CHAIN_AXIOM, links]
                }
                [subject, object] => {
                    [self.expression(subject, left)?, predicate, self.expression(object, right)?]
                }
            },
            Axiom::Chain(sort, predicate) => {
                let nodes = self.expressions(self.at_least(1, element)?, sort)?;
                return nodes
                    .windows(2)
                    .try_for_each(|it| self.state([it[0], predicate, it[1]], owl::AXIOM, annotations));
            }
            Axiom::Apart(sort, predicate, class) => match operands {
                [one, other] => [self.expression(one, sort)?, predicate, self.expression(other, sort)?],
                _ => {
                    let members = self.list_of(self.at_least(1, element)?, sort)?;
                    let node = self.node(&[(rdf::TYPE, class), (owl::MEMBERS, members)])?;
                    return self.annotate(node, annotations);
                }
            },
            Axiom::Characteristic(sort, class) => {
                let [property] = self.exactly(element)?;
                [self.expression(property, sort)?, rdf::TYPE, class]
            }
            Axiom::Assertion(sort, left, right) => {
                let [mut property, mut subject, mut object] = self.exactly(element)?.each_ref();
                while sort == ObjectProperty && property.name == "ObjectInverseOf" {
                    (property, subject, object) = (&self.exactly::<1>(property)?[0], object, subject);
                }
                [
                    self.expression(subject, left)?,
                    self.expression(property, sort)?,
                    self.expression(object, right)?,
                ]
            }
            Axiom::Denial(sort, predicate, right) => {
                let [property, subject, object] = self.exactly(element)?;
                let parts = [
                    (rdf::TYPE, owl::NEGATIVE_PROPERTY_ASSERTION),
                    (owl::SOURCE_INDIVIDUAL, self.expression(subject, Individual)?),
                    (owl::ASSERTION_PROPERTY, self.expression(property, sort)?),
                    (predicate, self.expression(object, right)?),
                ];
                let node = self.node(&parts)?;
                return self.annotate(node, annotations);
            }
            Axiom::ClassAssertion => {
                let [class, individual] = self.exactly(element)?;
                [self.expression(individual, Individual)?, rdf::TYPE, self.expression(class, Class)?]
            }
            Axiom::DisjointUnion => {
                let class = self.expression(&self.at_least(2, element)?[0], Class)?;
                [class, owl::DISJOINT_UNION_OF, self.list_of(&operands[1..], Class)?]
            }
            Axiom::HasKey => {
                let class = self.expression(&self.at_least(1, element)?[0], Class)?;
                let sort =
                    |key: &Element| if key.name == "DataProperty" { DataProperty } else { ObjectProperty };
                let keys = operands[1..].iter().map(|key| self.expression(key, sort(key)));
                let keys = keys.collect::<Outcome<Vec<_>>>()?;
                [class, owl::HAS_KEY, self.list(&keys)?]
            }
            // SWRL is no part of OWL. The node only records that there is a rule.
            Axiom::Rule => {
                let class = self.sink.builder.iri(SWRL_RULE);
                return self.node(&[(rdf::TYPE, class)]).map(drop);
            }
        };
        self.state(triple, owl::AXIOM, annotations)
    }

    /// Adds a triple. If it has annotations, they go on a node of this class that stands for it.
    fn state(
        &mut self,
        [subject, predicate, object]: [Node; 3],
        class: Node,
        annotations: &[Element],
    ) -> Outcome {
        self.add(subject, predicate, object)?;
        if annotations.is_empty() {
            return Ok(());
        }
        let node = self.node(&[
            (rdf::TYPE, class),
            (owl::ANNOTATED_SOURCE, subject),
            (owl::ANNOTATED_PROPERTY, predicate),
            (owl::ANNOTATED_TARGET, object),
        ])?;
        self.annotate(node, annotations)
    }

    fn annotate(&mut self, subject: Node, annotations: &[Element]) -> Outcome {
        for annotation in annotations {
            let [property, value] = self.exactly(annotation)?;
            let triple = [
                subject,
                self.expression(property, AnnotationProperty)?,
                self.expression(value, Sort::Value)?,
            ];
            self.state(triple, owl::ANNOTATION, split(annotation).0)?;
        }
        Ok(())
    }

    fn kind(&self, element: &Element, wanted: Sort) -> Outcome<(Sort, Expression)> {
        let fitting = EXPRESSIONS.iter().filter(|(_, sort, expression)| match wanted {
            Sort::Value => true,
            Sort::Iri => matches!(expression, Expression::Iri | Expression::Anonymous),
            _ => *sort == wanted,
        });
        let found = fitting.clone().find(|(name, ..)| *name == element.name);
        found.map(|&(_, sort, expression)| (sort, expression)).ok_or_else(|| {
            let wanted = match wanted {
                Class => "a class",
                DataRange => "a data range",
                ObjectProperty => "an object property",
                DataProperty => "a data property",
                AnnotationProperty => "an annotation property",
                Individual => "an individual",
                Sort::Literal => "a literal",
                Sort::Iri => "an IRI",
                Sort::Value => "an entity or a value",
            };
            self.unexpected(element, wanted, fitting.map(|(name, ..)| *name))
        })
    }

    fn expression(&mut self, element: &Element, wanted: Sort) -> Outcome<Node> {
        let (sort, expression) = self.kind(element, wanted)?;
        let class = (rdf::TYPE, if sort == Class { owl::CLASS } else { rdfs::DATATYPE });
        let restriction = (rdf::TYPE, owl::RESTRICTION);
        let parts = match expression {
            Expression::Entity(_) => return self.name(element),
            Expression::Iri if element.name == "IRI" => return self.iri(&element.text, element),
            Expression::Iri => return self.abbreviated(&element.text, element),
            Expression::Literal => return self.literal(element),
            Expression::Anonymous => {
                let label = self.attribute(element, "nodeID")?.trim_start_matches("_:");
                return Ok(self.sink.blank(BlankNodeRef::new_unchecked(label)));
            }
            Expression::Combination(predicate, of) => {
                vec![class, (predicate, self.list_of(self.at_least(1, element)?, of)?)]
            }
            Expression::Unary(predicate, of) => {
                let [operand] = self.exactly(element)?;
                let part = (predicate, self.expression(operand, of)?);
                if sort == ObjectProperty { vec![part] } else { vec![class, part] }
            }
            Expression::Restriction(on, predicate, of) => {
                let [property, filler] = self.exactly(element)?;
                let property = (owl::ON_PROPERTY, self.expression(property, on)?);
                vec![restriction, property, (predicate, self.expression(filler, of)?)]
            }
            Expression::HasSelf => {
                let [property] = self.exactly(element)?;
                let property = (owl::ON_PROPERTY, self.expression(property, ObjectProperty)?);
                vec![restriction, property, (owl::HAS_SELF, self.sink.builder.typed("true", xsd::BOOLEAN))]
            }
            Expression::Cardinality(on, plain, qualified) => {
                let number = self.attribute(element, "cardinality")?.trim();
                if number.parse::<u128>().is_err() {
                    return Err(self.fault(element, format!("the cardinality `{number}` is not a count")));
                }
                let number = self.sink.builder.typed(number, xsd::NON_NEGATIVE_INTEGER);
                let property = (owl::ON_PROPERTY, self.expression(&self.at_least(1, element)?[0], on)?);
                if split(element).1.len() == 1 {
                    vec![restriction, property, (plain, number)]
                } else {
                    let [_, filler] = self.exactly(element)?;
                    let (predicate, of) = if on == DataProperty {
                        (owl::ON_DATA_RANGE, DataRange)
                    } else {
                        (owl::ON_CLASS, Class)
                    };
                    vec![
                        restriction,
                        property,
                        (qualified, number),
                        (predicate, self.expression(filler, of)?),
                    ]
                }
            }
            Expression::Facets => {
                let operands = self.at_least(2, element)?;
                let datatype = (owl::ON_DATATYPE, self.expression(&operands[0], DataRange)?);
                let facets =
                    operands[1..].iter().map(|facet| self.facet(facet)).collect::<Outcome<Vec<_>>>()?;
                vec![class, datatype, (owl::WITH_RESTRICTIONS, self.list(&facets)?)]
            }
        };
        self.node(&parts)
    }

    fn facet(&mut self, element: &Element) -> Outcome<Node> {
        let facet = self.iri(self.attribute(element, "facet")?, element)?;
        let [bound] = self.exactly(element)?;
        let bound = self.expression(bound, Sort::Literal)?;
        self.node(&[(facet, bound)])
    }

    fn literal(&mut self, element: &Element) -> Outcome<Node> {
        if let Some(tag) = element.attribute("lang").filter(|tag| !tag.is_empty()) {
            let literal = Literal::new_language_tagged_literal(&element.text, tag)
                .map_err(|_| self.fault(element, format!("`{tag}` is not a language tag")))?;
            return Ok(self.sink.builder.literal(literal.as_ref()));
        }
        let datatype = element.attribute("datatypeIRI").map(|iri| self.iri(iri, element)).transpose()?;
        let datatype = datatype.filter(|&it| it != rdf::PLAIN_LITERAL && it != rdf::LANG_STRING);
        Ok(self.sink.builder.typed(&element.text, datatype.unwrap_or(xsd::STRING)))
    }

    fn name(&mut self, element: &Element) -> Outcome<Node> {
        match element.attribute("abbreviatedIRI") {
            Some(name) => self.abbreviated(name, element),
            None => self.iri(self.attribute(element, "IRI")?, element),
        }
    }

    fn abbreviated(&mut self, name: &str, element: &Element) -> Outcome<Node> {
        let (prefix, local) = name.trim().split_once(':').unwrap_or(("", name.trim()));
        let Some(namespace) = self.prefixes.get(prefix) else {
            let mut fault = self.fault(element, format!("the prefix `{prefix}:` is not declared"));
            fault.suggest(prefix, self.prefixes.keys().map(String::as_str));
            return Err(fault);
        };
        self.iri(&[namespace, local].concat(), element)
    }

    fn iri(&mut self, iri: &str, element: &Element) -> Outcome<Node> {
        let iri = self.resolve(iri, element)?;
        self.sink.spend(iri.len(), element.place.clone())?;
        Ok(self.sink.builder.iri(&iri))
    }

    fn resolve(&self, iri: &str, element: &Element) -> Outcome<Iri<String>> {
        self.base
            .resolve(iri.trim())
            .map_err(|error| self.fault(element, format!("`{iri}` is not an IRI: {error}")))
    }

    fn expressions(&mut self, elements: &[Element], sort: Sort) -> Outcome<Vec<Node>> {
        elements.iter().map(|element| self.expression(element, sort)).collect()
    }

    fn list_of(&mut self, elements: &[Element], sort: Sort) -> Outcome<Node> {
        let members = self.expressions(elements, sort)?;
        self.list(&members)
    }

    fn list(&mut self, members: &[Node]) -> Outcome<Node> {
        members
            .iter()
            .try_rfold(rdf::NIL, |rest, &first| self.node(&[(rdf::FIRST, first), (rdf::REST, rest)]))
    }

    /// A new blank node with these properties.
    fn node(&mut self, parts: &[(Node, Node)]) -> Outcome<Node> {
        let node = self.sink.builder.blank(None);
        parts.iter().try_for_each(|&(predicate, object)| self.add(node, predicate, object))?;
        Ok(node)
    }

    fn add(&mut self, subject: Node, predicate: Node, object: Node) -> Outcome {
        self.sink.add_nodes(subject, predicate, object, self.place.clone())
    }

    fn attribute<'e>(&self, element: &'e Element, name: &str) -> Outcome<&'e str> {
        let missing = || self.fault(element, format!("`{}` needs the attribute `{name}`", element.name));
        element.attribute(name).ok_or_else(missing)
    }

    fn exactly<'e, const N: usize>(&self, element: &'e Element) -> Outcome<&'e [Element; N]> {
        split(element).1.try_into().map_err(|_| self.miscount(element, count(N, "operand")))
    }

    fn at_least<'e>(&self, least: usize, element: &'e Element) -> Outcome<&'e [Element]> {
        let miscount = || self.miscount(element, format!("at least {}", count(least, "operand")));
        Some(split(element).1).filter(|operands| operands.len() >= least).ok_or_else(miscount)
    }

    fn miscount(&self, element: &Element, wanted: String) -> Box<Diagnostic> {
        self.fault(element, format!("`{}` takes {wanted}, and has {}", element.name, split(element).1.len()))
    }

    fn unexpected<'n>(
        &self,
        element: &Element,
        wanted: &str,
        among: impl IntoIterator<Item = &'n str>,
    ) -> Box<Diagnostic> {
        let mut fault = self.fault(element, format!("expected {wanted}, found `{}`", element.name));
        fault.suggest(&element.name, among);
        fault
    }

    fn fault(&self, element: &Element, message: String) -> Box<Diagnostic> {
        self.sink.malformed(element.place.clone(), message)
    }
}
