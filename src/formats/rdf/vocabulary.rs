//! The terms of rdf, rdfs, owl and xsd. Every graph interns them first, so each is a constant.

use super::Node;

macro_rules! vocabularies {
    ($first:expr;) => {};
    ($first:expr; $prefix:ident = $namespace:literal { $($name:ident $local:literal,)* } $($rest:tt)*) => {
        pub mod $prefix {
            use super::*;

            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Position { $($name,)* }

            pub const NAMESPACE: &str = $namespace;
            pub(super) const NAMES: &[&str] = &[$($local,)*];
            pub(super) const END: u32 = $first + NAMES.len() as u32;
            $(pub const $name: Node = Node($first + Position::$name as u32);)*
        }
        vocabularies!($prefix::END; $($rest)*);
    };
}

/// Each vocabulary's usual prefix, its namespace and its local names, in the order of their nodes.
pub const ALL: [(&str, &str, &[&str]); 4] = [
    ("rdf", rdf::NAMESPACE, rdf::NAMES),
    ("rdfs", rdfs::NAMESPACE, rdfs::NAMES),
    ("owl", owl::NAMESPACE, owl::NAMES),
    ("xsd", xsd::NAMESPACE, xsd::NAMES),
];

/// Whether a node is one of the constants of this module.
pub fn is_built_in(node: Node) -> bool {
    node.0 < xsd::END
}

vocabularies! {
    0;
    rdf = "http://www.w3.org/1999/02/22-rdf-syntax-ns#" {
        TYPE "type", FIRST "first", REST "rest", NIL "nil", PROPERTY "Property", LIST "List",
        LANG_STRING "langString", DIR_LANG_STRING "dirLangString", PLAIN_LITERAL "PlainLiteral",
        XML_LITERAL "XMLLiteral", HTML "HTML", JSON "JSON", STATEMENT "Statement", SUBJECT "subject",
        PREDICATE "predicate", OBJECT "object", VALUE "value", BAG "Bag", SEQ "Seq", ALT "Alt",
        LANG_RANGE "langRange", COMPOUND_LITERAL "CompoundLiteral", LANGUAGE "language",
        DIRECTION "direction",
    }
    rdfs = "http://www.w3.org/2000/01/rdf-schema#" {
        CLASS "Class", RESOURCE "Resource", LITERAL "Literal", DATATYPE "Datatype",
        SUB_CLASS_OF "subClassOf", SUB_PROPERTY_OF "subPropertyOf", DOMAIN "domain", RANGE "range",
        LABEL "label", COMMENT "comment", SEE_ALSO "seeAlso", IS_DEFINED_BY "isDefinedBy", MEMBER "member",
        CONTAINER "Container", CONTAINER_MEMBERSHIP_PROPERTY "ContainerMembershipProperty",
    }
    owl = "http://www.w3.org/2002/07/owl#" {
        ONTOLOGY "Ontology", IMPORTS "imports", VERSION_IRI "versionIRI", VERSION_INFO "versionInfo",
        PRIOR_VERSION "priorVersion", BACKWARD_COMPATIBLE_WITH "backwardCompatibleWith",
        INCOMPATIBLE_WITH "incompatibleWith", DEPRECATED "deprecated", DEPRECATED_CLASS "DeprecatedClass",
        DEPRECATED_PROPERTY "DeprecatedProperty", ONTOLOGY_PROPERTY "OntologyProperty", CLASS "Class",
        THING "Thing", NOTHING "Nothing", NAMED_INDIVIDUAL "NamedIndividual", RESTRICTION "Restriction",
        DATA_RANGE "DataRange", OBJECT_PROPERTY "ObjectProperty", DATATYPE_PROPERTY "DatatypeProperty",
        ANNOTATION_PROPERTY "AnnotationProperty", FUNCTIONAL_PROPERTY "FunctionalProperty",
        INVERSE_FUNCTIONAL_PROPERTY "InverseFunctionalProperty", TRANSITIVE_PROPERTY "TransitiveProperty",
        SYMMETRIC_PROPERTY "SymmetricProperty", ASYMMETRIC_PROPERTY "AsymmetricProperty",
        REFLEXIVE_PROPERTY "ReflexiveProperty", IRREFLEXIVE_PROPERTY "IrreflexiveProperty",
        TOP_OBJECT_PROPERTY "topObjectProperty", BOTTOM_OBJECT_PROPERTY "bottomObjectProperty",
        TOP_DATA_PROPERTY "topDataProperty", BOTTOM_DATA_PROPERTY "bottomDataProperty",
        EQUIVALENT_CLASS "equivalentClass", DISJOINT_WITH "disjointWith",
        DISJOINT_UNION_OF "disjointUnionOf", ALL_DISJOINT_CLASSES "AllDisjointClasses",
        ALL_DISJOINT_PROPERTIES "AllDisjointProperties", ALL_DIFFERENT "AllDifferent", MEMBERS "members",
        DISTINCT_MEMBERS "distinctMembers", INTERSECTION_OF "intersectionOf", UNION_OF "unionOf",
        COMPLEMENT_OF "complementOf", ONE_OF "oneOf", ON_PROPERTY "onProperty",
        ON_PROPERTIES "onProperties", ON_CLASS "onClass", ON_DATA_RANGE "onDataRange",
        SOME_VALUES_FROM "someValuesFrom", ALL_VALUES_FROM "allValuesFrom", HAS_VALUE "hasValue",
        HAS_SELF "hasSelf", CARDINALITY "cardinality", MIN_CARDINALITY "minCardinality",
        MAX_CARDINALITY "maxCardinality", QUALIFIED_CARDINALITY "qualifiedCardinality",
        MIN_QUALIFIED_CARDINALITY "minQualifiedCardinality",
        MAX_QUALIFIED_CARDINALITY "maxQualifiedCardinality", EQUIVALENT_PROPERTY "equivalentProperty",
        PROPERTY_DISJOINT_WITH "propertyDisjointWith", INVERSE_OF "inverseOf",
        PROPERTY_CHAIN_AXIOM "propertyChainAxiom", HAS_KEY "hasKey", SAME_AS "sameAs",
        DIFFERENT_FROM "differentFrom", NEGATIVE_PROPERTY_ASSERTION "NegativePropertyAssertion",
        SOURCE_INDIVIDUAL "sourceIndividual", ASSERTION_PROPERTY "assertionProperty",
        TARGET_INDIVIDUAL "targetIndividual", TARGET_VALUE "targetValue", ON_DATATYPE "onDatatype",
        WITH_RESTRICTIONS "withRestrictions", DATATYPE_COMPLEMENT_OF "datatypeComplementOf", AXIOM "Axiom",
        ANNOTATION "Annotation", ANNOTATED_SOURCE "annotatedSource", ANNOTATED_PROPERTY "annotatedProperty",
        ANNOTATED_TARGET "annotatedTarget", REAL "real", RATIONAL "rational",
    }
    xsd = "http://www.w3.org/2001/XMLSchema#" {
        STRING "string", BOOLEAN "boolean", DECIMAL "decimal", INTEGER "integer", DOUBLE "double",
        FLOAT "float", LONG "long", INT "int", SHORT "short", BYTE "byte",
        NON_NEGATIVE_INTEGER "nonNegativeInteger", POSITIVE_INTEGER "positiveInteger",
        NON_POSITIVE_INTEGER "nonPositiveInteger", NEGATIVE_INTEGER "negativeInteger",
        UNSIGNED_LONG "unsignedLong", UNSIGNED_INT "unsignedInt", UNSIGNED_SHORT "unsignedShort",
        UNSIGNED_BYTE "unsignedByte", DATE "date", TIME "time", DATE_TIME "dateTime",
        DATE_TIME_STAMP "dateTimeStamp", DURATION "duration", DAY_TIME_DURATION "dayTimeDuration",
        YEAR_MONTH_DURATION "yearMonthDuration", G_YEAR "gYear", G_YEAR_MONTH "gYearMonth",
        G_MONTH "gMonth", G_MONTH_DAY "gMonthDay", G_DAY "gDay", ANY_URI "anyURI", HEX_BINARY "hexBinary",
        BASE64_BINARY "base64Binary", NORMALIZED_STRING "normalizedString", TOKEN "token",
        LANGUAGE "language", NAME "Name", NC_NAME "NCName", NMTOKEN "NMTOKEN", MIN_INCLUSIVE "minInclusive",
        MAX_INCLUSIVE "maxInclusive", MIN_EXCLUSIVE "minExclusive", MAX_EXCLUSIVE "maxExclusive",
        LENGTH "length", MIN_LENGTH "minLength", MAX_LENGTH "maxLength", PATTERN "pattern",
        TOTAL_DIGITS "totalDigits", FRACTION_DIGITS "fractionDigits",
    }
}
