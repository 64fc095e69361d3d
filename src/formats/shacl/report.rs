//! The validation report of the standard, in Turtle.

use super::validator::{Detail, Finding};
use super::{SH, Validation};
use crate::formats::rdf::Node;

impl Validation<'_> {
    /// It has no `sh:conforms` where that is not known.
    pub fn report(&self) -> String {
        let mut report = format!("@prefix sh: <{SH}> .\n\n[] a sh:ValidationReport");
        if let Some(conforms) = self.conforms() {
            report += &format!(" ;\n    sh:conforms {conforms}");
        }
        for finding in &self.findings {
            report += " ;\n    sh:result [\n        a sh:ValidationResult";
            for (property, value) in self.statements(finding) {
                report += &format!(" ;\n        sh:{property} {value}");
            }
            report += "\n    ]";
        }
        report + " .\n"
    }

    fn statements(&self, finding: &Finding) -> Vec<(&'static str, String)> {
        let shape = &self.shapes[finding.shape];
        let of_shapes = |node| self.turtle(self.data.adopt(node));
        let (initial, rest) = self.shapes.constraint(finding).parameter.split_at(1);
        let path = match finding.detail {
            Detail::Property(property) => Some(self.turtle(property)),
            _ => shape.route.as_ref().map(|route| route.path.to_turtle(&self.data)),
        };
        let mut statements = vec![("focusNode", self.turtle(finding.focus))];
        statements.extend(path.map(|path| ("resultPath", path)));
        statements.extend(finding.value.map(|value| ("value", self.turtle(value))));
        statements.extend([
            ("resultSeverity", shape.severity.map_or("sh:Violation".into(), of_shapes)),
            ("sourceConstraintComponent", format!("sh:{}{rest}ConstraintComponent", initial.to_uppercase())),
            ("sourceShape", of_shapes(shape.node)),
        ]);
        statements.extend(shape.messages.iter().map(|&message| ("resultMessage", of_shapes(message))));
        if shape.messages.is_empty() {
            statements.push(("resultMessage", oxrdf::Literal::from(self.sentence(finding)).to_string()));
        }
        statements
    }

    /// A blank node is labelled by its number, which is the same in every run.
    fn turtle(&self, node: Node) -> String {
        let term = self.data.term(node);
        if term.is_blank_node() { format!("_:b{}", node.0) } else { term.to_string() }
    }
}
