//! Checks a log of messages: each one's form, its content, and its place in its conversation.

pub mod content;
mod message_log;

use content::{Content, Contents, Verdict};
pub use message_log::MessageLog;

use super::{Checked, add_modules, library_checker, with_stack};
use crate::formats::message::{Conversations, Entry, Message, Parameter};
use crate::source::{Code, Report, Sources, Span};
use crate::types::{Move, Protocol};

/// Takes the entries of one log in order.
pub struct LogChecker<'a, 'h> {
    file: &'a str,
    contents: &'a mut Contents<'h>,
    /// Those of the ontology.
    sources: &'a Sources,
    conversations: Conversations<'a>,
    tally: Tally,
}

/// Each message has one of the first five verdicts, and may be an illegal move as well.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub well_typed: usize,
    pub not_type_checked: usize,
    pub without_content: usize,
    pub ill_typed: usize,
    pub malformed: usize,
    pub illegal_moves: usize,
    pub conversations: usize,
    pub unfinished: usize,
}

impl Tally {
    pub fn messages(&self) -> usize {
        self.well_typed + self.not_type_checked + self.without_content + self.ill_typed + self.malformed
    }
}

/// The library's protocols, and then those that a program declares.
pub fn protocols(program: Option<&Checked>) -> Vec<Protocol> {
    let mut library = library_checker();
    with_stack(|| add_modules(&mut library, ["ContractNet"]));
    let mut protocols = library.program.schema.protocols.values().to_vec();
    if let Some(program) = program {
        let checker = program.checker.borrow();
        let declared = checker.program.schema.protocols.values().iter();
        protocols.extend(declared.filter(|it| !program.sources.file(it.span).library).cloned());
    }
    protocols
}

/// `None` if there is none, or if JADE has encoded it: it is then bytes, whatever its language.
fn content_of<'a>(message: &'a Message, made: Option<&'a Move>) -> Option<Content<'a>> {
    let text = &message.content.as_ref().filter(|_| message.other("JADE-Encoding").is_none())?.text;
    let [language, ontology] = [Parameter::Language, Parameter::Ontology].map(|it| message.get(it));
    Some(Content {
        performative: &message.performative,
        language,
        ontology,
        declared: made.map(|it| &it.content),
        text,
    })
}

impl<'a, 'h> LogChecker<'a, 'h> {
    pub fn new(
        file: &'a str,
        contents: &'a mut Contents<'h>,
        sources: &'a Sources,
        protocols: &'a [Protocol],
    ) -> LogChecker<'a, 'h> {
        let conversations = Conversations::new(protocols, file);
        LogChecker { file, contents, sources, conversations, tally: Tally::default() }
    }

    pub fn check(&mut self, entry: &Entry) -> Vec<Report> {
        let mut reports = entry.reports(self.file);
        let is_malformed = reports.iter().any(|report| report.diagnostic.is_error());
        if is_malformed {
            self.conversations.add_malformed(entry);
        }
        let Some(message) = entry.message() else {
            self.tally.malformed += usize::from(!entry.is_stray);
            return reports;
        };
        let fault = self.conversations.add(entry, message);
        let content = content_of(message, self.conversations.typed_move());
        let verdict = content.map(|content| self.check_content(content, entry, &mut reports));
        *match verdict {
            _ if is_malformed => &mut self.tally.malformed,
            None if message.content.is_none() => &mut self.tally.without_content,
            None | Some(Verdict::Unchecked) => &mut self.tally.not_type_checked,
            Some(Verdict::Checked) => &mut self.tally.well_typed,
            Some(Verdict::IllTyped) => &mut self.tally.ill_typed,
            Some(Verdict::Malformed) => &mut self.tally.malformed,
        } += 1;
        if let Some(fault) = fault {
            self.tally.illegal_moves += usize::from(fault.diagnostic.is_error());
            reports.push(fault);
        }
        reports
    }

    fn check_content(&mut self, content: Content, entry: &Entry, reports: &mut Vec<Report>) -> Verdict {
        let finding = self.contents.check(content);
        let mut sources = None;
        for remark in finding.diagnostics {
            let sources = sources.get_or_insert_with(|| entry.sources(self.file));
            let mut diagnostic = remark.diagnostic;
            let part = Span::new(remark.range.start as u32, remark.range.end as u32);
            diagnostic.labels[0].span = entry.span_of_content(part);
            if let Some(made) = self.conversations.typed_move()
                && diagnostic.code == Code::Mismatch
            {
                diagnostic.label(made.span, "the protocol declares the content of this move");
            }
            for label in &mut diagnostic.labels[1..] {
                label.span = sources.quote(self.sources, label.span);
            }
            reports.push(Report { diagnostic, sources: sources.clone() });
        }
        finding.verdict
    }

    /// The constructions that the latest message's content is, if it is well typed: in TIL-Script, one on each line.
    pub fn meaning(&mut self, message: &Message) -> Option<String> {
        self.contents.meaning(content_of(message, self.conversations.typed_move())?)
    }

    /// Gives the warning for each unfinished conversation to `report`.
    pub fn finish(mut self, mut report: impl FnMut(Report)) -> Tally {
        for warning in self.conversations.finish() {
            self.tally.unfinished += 1;
            report(warning);
        }
        Tally { conversations: self.conversations.count(), ..self.tally }
    }
}
