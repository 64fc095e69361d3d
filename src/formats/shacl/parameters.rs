//! Reads the values that a shape gives its parameters, and says what is wrong with those that are
//! ill-formed. Nodes are those of the shapes graph.

use oxrdf::TermRef;
use oxrdf::vocab::xsd;

use super::data::{Data, Placed};
use super::path::Path;
use super::{SH, literal};
use crate::formats::rdf::vocabulary::rdf;
use crate::formats::rdf::{Graph, Node};
use crate::source::{Code, Diagnostic, Span};

/// The most parts that a path may have. It also ends a path that contains itself.
const PATH_PARTS: usize = 256;

/// One statement about a shape.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub data: &'a Data<'a>,
    pub parameter: &'static str,
    pub node: Node,
    pub span: Span,
}

pub type Read<T> = Result<T, Box<Diagnostic>>;

/// The name of a term of the SHACL namespace.
pub fn shacl_name(graph: &Graph, node: Node) -> Option<&str> {
    let TermRef::NamedNode(iri) = graph.term(node) else { return None };
    iri.as_str().strip_prefix(SH)
}

pub fn shacl_term(graph: &Graph, name: &str) -> Option<Node> {
    graph.iri(&format!("{SH}{name}"))
}

pub fn all<'a>(data: &'a Data<'a>, subject: Node, parameter: &'static str) -> Vec<Argument<'a>> {
    let triples = data.shapes.about(subject);
    triples
        .filter(|triple| shacl_name(data.shapes, triple.predicate) == Some(parameter))
        .map(|triple| Argument { data, parameter, node: triple.object, span: triple.span })
        .collect()
}

pub fn at_most_one<'a>(
    data: &'a Data<'a>,
    subject: Node,
    parameter: &'static str,
) -> Read<Option<Argument<'a>>> {
    match all(data, subject, parameter)[..] {
        [first, second, ..] => {
            let mut error = second.error(format!("`sh:{parameter}` is given twice, and takes one value"));
            error.label(first.span, "first given here");
            if matches!(parameter, "datatype" | "nodeKind" | "pattern") {
                error.help("to allow either, put each in a shape of its own under `sh:or`");
            }
            Err(error)
        }
        ref one => Ok(one.first().copied()),
    }
}

/// Whether a parameter that takes a Boolean is switched on.
pub fn is_set(data: &Data, subject: Node, parameter: &'static str) -> Read<bool> {
    at_most_one(data, subject, parameter)?.map_or(Ok(false), Argument::boolean)
}

impl<'a> Argument<'a> {
    pub fn error(self, message: String) -> Box<Diagnostic> {
        Box::new(Diagnostic::new(Code::IllFormedShape, self.span, message))
    }

    pub fn expected(self, what: &str) -> Box<Diagnostic> {
        let found = if self.term().is_blank_node() {
            "a blank node or a list".into()
        } else {
            format!("`{}`", self.data.shapes.short(self.node))
        };
        self.error(format!("`sh:{}` needs {what}, but has {found}", self.parameter))
    }

    pub fn term(self) -> TermRef<'a> {
        self.data.shapes.term(self.node)
    }

    pub fn adopted(self) -> Node {
        self.data.adopt(self.node)
    }

    pub fn placed(self) -> Placed {
        Placed { node: self.adopted(), span: self.span }
    }

    pub fn iri(self) -> Read<Self> {
        if self.term().is_named_node() { Ok(self) } else { Err(self.expected("an IRI")) }
    }

    pub fn literal(self) -> Read<Self> {
        match self.term() {
            TermRef::Literal(literal) if literal::is_well_formed(literal) => Ok(self),
            _ => Err(self.expected("a well-formed literal")),
        }
    }

    pub fn text(self) -> Read<&'a str> {
        match self.term() {
            TermRef::Literal(literal) if literal.datatype() == xsd::STRING => Ok(literal.value()),
            _ => Err(self.expected("a string")),
        }
    }

    pub fn natural(self) -> Read<usize> {
        literal::natural(self.term()).ok_or_else(|| self.expected("an integer that is not negative"))
    }

    /// The standard speaks of the term `true`, and its tests hold that `"1"^^xsd:boolean` is another.
    pub fn boolean(self) -> Read<bool> {
        match self.term() {
            TermRef::Literal(it) if it.datatype() == xsd::BOOLEAN && literal::is_well_formed(it) => {
                Ok(it.value() == "true")
            }
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    pub fn list(self) -> Read<Vec<Argument<'a>>> {
        let members = self.data.shapes.list(self.node).ok_or_else(|| match self.term() {
            TermRef::BlankNode(_) => self.error(format!("`sh:{}` needs a well-formed list", self.parameter)),
            _ => self.expected("a list in round brackets"),
        })?;
        Ok(members.into_iter().map(|node| Argument { node, ..self }).collect())
    }

    pub fn path(self) -> Read<Path> {
        self.path_within(&mut { PATH_PARTS })
    }

    fn path_within(self, parts: &mut usize) -> Read<Path> {
        *parts = parts.checked_sub(1).ok_or_else(|| {
            self.error(format!("this path contains itself, or has more than {PATH_PARTS} parts"))
        })?;
        match self.term() {
            TermRef::NamedNode(_) if self.node != rdf::NIL => return Ok(Path::Predicate(self.adopted())),
            TermRef::BlankNode(_) => {}
            _ => return Err(self.expected("a property or a path")),
        }
        // The standard's tests read a list as a sequence, whatever else is said of its head.
        if self.data.shapes.with_subject(self.node, rdf::FIRST).next().is_some() {
            return self.paths_within(parts).map(Path::Sequence);
        }
        let forms = ["alternativePath", "inversePath", "zeroOrMorePath", "oneOrMorePath", "zeroOrOnePath"];
        let [inner] = forms.map(|form| all(self.data, self.node, form)).concat()[..] else {
            let mut error = self.error("this is not a path".into());
            error.help(format!(
                "a path is a property, a list, or has exactly one of sh:{}",
                forms.join(", sh:")
            ));
            return Err(error);
        };
        let form = match inner.parameter {
            "alternativePath" => return inner.paths_within(parts).map(Path::Alternative),
            "inversePath" => Path::Inverse,
            "zeroOrMorePath" => Path::ZeroOrMore,
            "oneOrMorePath" => Path::OneOrMore,
            _ => Path::ZeroOrOne,
        };
        Ok(form(Box::new(inner.path_within(parts)?)))
    }

    fn paths_within(self, parts: &mut usize) -> Read<Vec<Path>> {
        let members = self.list()?;
        if members.len() < 2 {
            let mut error = self.error("a list of paths needs at least two members".into());
            error.help("write a single path without the round brackets");
            return Err(error);
        }
        members.into_iter().map(|member| member.path_within(parts)).collect()
    }
}
