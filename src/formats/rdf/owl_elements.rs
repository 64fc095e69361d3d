//! The elements of OWL/XML, each with the form of its triples.

use Sort::{AnnotationProperty, Class, DataProperty, DataRange, Individual, ObjectProperty};

use super::Node;
use super::vocabulary::{owl, rdfs};

/// What an element stands for, where another holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Class,
    DataRange,
    ObjectProperty,
    DataProperty,
    AnnotationProperty,
    Individual,
    Literal,
    /// A bare IRI, as annotations have them.
    Iri,
    /// Any of the others.
    Value,
}

#[derive(Clone, Copy)]
pub(super) enum Expression {
    /// A name, with the type that declares it.
    Entity(Node),
    /// A predicate, and the sort of the members of its list.
    Combination(Node, Sort),
    /// A predicate, and the sort of its one operand.
    Unary(Node, Sort),
    /// The sort of the property, a predicate, and the sort of its object.
    Restriction(Sort, Node, Sort),
    /// The sort of the property, and the predicates without and with a filler.
    Cardinality(Sort, Node, Node),
    HasSelf,
    Facets,
    Anonymous,
    Literal,
    Iri,
}

#[rustfmt::skip]
pub(super) const EXPRESSIONS: &[(&str, Sort, Expression)] = {
    use Expression::*;
    &[
        ("Class", Class, Entity(owl::CLASS)),
        ("Datatype", DataRange, Entity(rdfs::DATATYPE)),
        ("ObjectProperty", ObjectProperty, Entity(owl::OBJECT_PROPERTY)),
        ("DataProperty", DataProperty, Entity(owl::DATATYPE_PROPERTY)),
        ("AnnotationProperty", AnnotationProperty, Entity(owl::ANNOTATION_PROPERTY)),
        ("NamedIndividual", Individual, Entity(owl::NAMED_INDIVIDUAL)),
        ("AnonymousIndividual", Individual, Anonymous),
        ("Literal", Sort::Literal, Literal),
        ("IRI", Sort::Iri, Iri),
        ("AbbreviatedIRI", Sort::Iri, Iri),
        ("ObjectInverseOf", ObjectProperty, Unary(owl::INVERSE_OF, ObjectProperty)),
        ("ObjectIntersectionOf", Class, Combination(owl::INTERSECTION_OF, Class)),
        ("ObjectUnionOf", Class, Combination(owl::UNION_OF, Class)),
        ("ObjectOneOf", Class, Combination(owl::ONE_OF, Individual)),
        ("ObjectComplementOf", Class, Unary(owl::COMPLEMENT_OF, Class)),
        ("ObjectSomeValuesFrom", Class, Restriction(ObjectProperty, owl::SOME_VALUES_FROM, Class)),
        ("ObjectAllValuesFrom", Class, Restriction(ObjectProperty, owl::ALL_VALUES_FROM, Class)),
        ("ObjectHasValue", Class, Restriction(ObjectProperty, owl::HAS_VALUE, Individual)),
        ("ObjectHasSelf", Class, HasSelf),
        ("ObjectMinCardinality", Class, Cardinality(ObjectProperty, owl::MIN_CARDINALITY, owl::MIN_QUALIFIED_CARDINALITY)),
        ("ObjectMaxCardinality", Class, Cardinality(ObjectProperty, owl::MAX_CARDINALITY, owl::MAX_QUALIFIED_CARDINALITY)),
        ("ObjectExactCardinality", Class, Cardinality(ObjectProperty, owl::CARDINALITY, owl::QUALIFIED_CARDINALITY)),
        ("DataSomeValuesFrom", Class, Restriction(DataProperty, owl::SOME_VALUES_FROM, DataRange)),
        ("DataAllValuesFrom", Class, Restriction(DataProperty, owl::ALL_VALUES_FROM, DataRange)),
        ("DataHasValue", Class, Restriction(DataProperty, owl::HAS_VALUE, Sort::Literal)),
        ("DataMinCardinality", Class, Cardinality(DataProperty, owl::MIN_CARDINALITY, owl::MIN_QUALIFIED_CARDINALITY)),
        ("DataMaxCardinality", Class, Cardinality(DataProperty, owl::MAX_CARDINALITY, owl::MAX_QUALIFIED_CARDINALITY)),
        ("DataExactCardinality", Class, Cardinality(DataProperty, owl::CARDINALITY, owl::QUALIFIED_CARDINALITY)),
        ("DataIntersectionOf", DataRange, Combination(owl::INTERSECTION_OF, DataRange)),
        ("DataUnionOf", DataRange, Combination(owl::UNION_OF, DataRange)),
        ("DataOneOf", DataRange, Combination(owl::ONE_OF, Sort::Literal)),
        ("DataComplementOf", DataRange, Unary(owl::DATATYPE_COMPLEMENT_OF, DataRange)),
        ("DatatypeRestriction", DataRange, Facets),
    ]
};

#[derive(Clone, Copy)]
pub(super) enum Axiom {
    Declaration,
    /// One triple from the first operand to the second.
    Pair(Sort, Node, Sort),
    /// A triple from each operand to the next.
    Chain(Sort, Node),
    /// The predicate for two operands, and the type of the node that lists more.
    Apart(Sort, Node, Node),
    /// The type that a property gets.
    Characteristic(Sort, Node),
    /// The sorts of the property, the subject and the object.
    Assertion(Sort, Sort, Sort),
    /// The sort of the property, the predicate of the target, and the target's sort.
    Denial(Sort, Node, Sort),
    ClassAssertion,
    DisjointUnion,
    HasKey,
    Rule,
}

#[rustfmt::skip]
pub(super) const AXIOMS: &[(&str, Axiom)] = {
    use Axiom::*;
    &[
        ("Declaration", Declaration),
        ("SubClassOf", Pair(Class, rdfs::SUB_CLASS_OF, Class)),
        ("EquivalentClasses", Chain(Class, owl::EQUIVALENT_CLASS)),
        ("DisjointClasses", Apart(Class, owl::DISJOINT_WITH, owl::ALL_DISJOINT_CLASSES)),
        ("DisjointUnion", DisjointUnion),
        ("SubObjectPropertyOf", Pair(ObjectProperty, rdfs::SUB_PROPERTY_OF, ObjectProperty)),
        ("EquivalentObjectProperties", Chain(ObjectProperty, owl::EQUIVALENT_PROPERTY)),
        ("DisjointObjectProperties", Apart(ObjectProperty, owl::PROPERTY_DISJOINT_WITH, owl::ALL_DISJOINT_PROPERTIES)),
        ("InverseObjectProperties", Pair(ObjectProperty, owl::INVERSE_OF, ObjectProperty)),
        ("ObjectPropertyDomain", Pair(ObjectProperty, rdfs::DOMAIN, Class)),
        ("ObjectPropertyRange", Pair(ObjectProperty, rdfs::RANGE, Class)),
        ("FunctionalObjectProperty", Characteristic(ObjectProperty, owl::FUNCTIONAL_PROPERTY)),
        ("InverseFunctionalObjectProperty", Characteristic(ObjectProperty, owl::INVERSE_FUNCTIONAL_PROPERTY)),
        ("ReflexiveObjectProperty", Characteristic(ObjectProperty, owl::REFLEXIVE_PROPERTY)),
        ("IrreflexiveObjectProperty", Characteristic(ObjectProperty, owl::IRREFLEXIVE_PROPERTY)),
        ("SymmetricObjectProperty", Characteristic(ObjectProperty, owl::SYMMETRIC_PROPERTY)),
        ("AsymmetricObjectProperty", Characteristic(ObjectProperty, owl::ASYMMETRIC_PROPERTY)),
        ("TransitiveObjectProperty", Characteristic(ObjectProperty, owl::TRANSITIVE_PROPERTY)),
        ("SubDataPropertyOf", Pair(DataProperty, rdfs::SUB_PROPERTY_OF, DataProperty)),
        ("EquivalentDataProperties", Chain(DataProperty, owl::EQUIVALENT_PROPERTY)),
        ("DisjointDataProperties", Apart(DataProperty, owl::PROPERTY_DISJOINT_WITH, owl::ALL_DISJOINT_PROPERTIES)),
        ("DataPropertyDomain", Pair(DataProperty, rdfs::DOMAIN, Class)),
        ("DataPropertyRange", Pair(DataProperty, rdfs::RANGE, DataRange)),
        ("FunctionalDataProperty", Characteristic(DataProperty, owl::FUNCTIONAL_PROPERTY)),
        ("DatatypeDefinition", Pair(DataRange, owl::EQUIVALENT_CLASS, DataRange)),
        ("HasKey", HasKey),
        ("SameIndividual", Chain(Individual, owl::SAME_AS)),
        ("DifferentIndividuals", Apart(Individual, owl::DIFFERENT_FROM, owl::ALL_DIFFERENT)),
        ("ClassAssertion", ClassAssertion),
        ("ObjectPropertyAssertion", Assertion(ObjectProperty, Individual, Individual)),
        ("DataPropertyAssertion", Assertion(DataProperty, Individual, Sort::Literal)),
        ("NegativeObjectPropertyAssertion", Denial(ObjectProperty, owl::TARGET_INDIVIDUAL, Individual)),
        ("NegativeDataPropertyAssertion", Denial(DataProperty, owl::TARGET_VALUE, Sort::Literal)),
        ("AnnotationAssertion", Assertion(AnnotationProperty, Sort::Iri, Sort::Value)),
        ("SubAnnotationPropertyOf", Pair(AnnotationProperty, rdfs::SUB_PROPERTY_OF, AnnotationProperty)),
        ("AnnotationPropertyDomain", Pair(AnnotationProperty, rdfs::DOMAIN, Sort::Iri)),
        ("AnnotationPropertyRange", Pair(AnnotationProperty, rdfs::RANGE, Sort::Iri)),
        ("DLSafeRule", Rule),
    ]
};
