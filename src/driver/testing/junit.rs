//! The results of tests as JUnit's XML, which build servers read.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::source::printable;

pub struct Case {
    pub file: String,
    pub name: String,
    pub seconds: f64,
    /// The code, the message and the whole report.
    pub failure: Option<[String; 3]>,
    pub output: String,
}

/// The cases of each file are next to each other.
pub fn junit(cases: &[Case]) -> io::Result<Vec<u8>> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    write_group(&mut writer, "testsuites", "tila test", cases, |writer| {
        cases.chunk_by(|one, other| one.file == other.file).try_for_each(|cases| {
            write_group(writer, "testsuite", &cases[0].file, cases, |writer| {
                cases.iter().try_for_each(|case| write_case(writer, case))
            })
        })
    })?;
    Ok([writer.into_inner(), b"\n".into()].concat())
}

fn write_group(
    writer: &mut Writer<Vec<u8>>,
    tag: &str,
    name: &str,
    cases: &[Case],
    content: impl FnOnce(&mut Writer<Vec<u8>>) -> io::Result<()>,
) -> io::Result<()> {
    let failures = cases.iter().filter(|case| case.failure.is_some()).count();
    let seconds = cases.iter().fold(0.0, |sum, case| sum + case.seconds);
    let element = writer.create_element(tag).with_attributes([
        ("name", &*attribute(name)),
        ("tests", &cases.len().to_string()),
        ("failures", &failures.to_string()),
        ("errors", "0"),
        ("time", &format!("{seconds:.3}")),
    ]);
    element.write_inner_content(content).map(drop)
}

fn write_case(writer: &mut Writer<Vec<u8>>, case: &Case) -> io::Result<()> {
    let element = writer.create_element("testcase").with_attributes([
        ("name", &*attribute(&case.name)),
        ("classname", &attribute(&case.file)),
        ("time", &format!("{:.3}", case.seconds)),
    ]);
    if case.failure.is_none() && case.output.is_empty() {
        return element.write_empty().map(drop);
    }
    let content = |writer: &mut Writer<Vec<u8>>| {
        if let Some([code, message, report]) = &case.failure {
            let failure = writer.create_element("failure");
            let failure = failure.with_attributes([("type", &**code), ("message", &attribute(message))]);
            failure.write_text_content(BytesText::new(&legal(report)))?;
        }
        if !case.output.is_empty() {
            writer.create_element("system-out").write_text_content(BytesText::new(&legal(&case.output)))?;
        }
        Ok(())
    };
    element.write_inner_content(content).map(drop)
}

fn attribute(text: &str) -> String {
    legal(&printable(text))
}

/// XML 1.0 cannot hold these characters, even escaped.
fn legal(text: &str) -> String {
    let is_barred =
        |it| matches!(it, '\0'..='\x08' | '\x0B' | '\x0C' | '\x0E'..='\x1F' | '\u{FFFE}' | '\u{FFFF}');
    text.replace(is_barred, "\u{FFFD}")
}
