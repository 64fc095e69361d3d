//! Agents' messages outside a run: one record, and the forms that it is read from and written in.
//!
//! A form's file has its parser and its writer. A parser takes one message from the start of a text,
//! and knows nothing of files: `reader` streams a log through it and recovers from its faults.

mod acl;
mod conversations;
mod diagram;
mod draft;
mod escapes;
mod kqml;
mod lists;
mod loss;
mod moves;
mod performative;
mod reader;
mod tagged;
mod wire;

use std::path::Path;

use compact_str::CompactString;
use smallvec::SmallVec;

pub use conversations::Conversations;
pub use diagram::Diagram;
pub use loss::Loss;
pub use reader::{Entry, Place, Reader, starts_as_log};

use crate::source::has_extension;

/// The `:language` of content in typed JSON.
pub const JSON: &str = "tila-json";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// A plain word in lower case. Only ACL restricts it to FIPA's.
    pub performative: CompactString,
    pub sender: Option<Agent>,
    pub receivers: SmallVec<[Agent; 1]>,
    pub reply_to: Vec<Agent>,
    pub content: Option<Datum>,
    parameters: [Option<CompactString>; Parameter::ALL.len()],
    /// The parameters that FIPA does not define, named without ACL's `X-`.
    pub others: Vec<(CompactString, Datum)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Agent {
    pub name: CompactString,
    pub addresses: Vec<CompactString>,
    pub resolvers: Vec<Agent>,
    pub others: Vec<(CompactString, Datum)>,
}

/// Content, or the value of a parameter that FIPA does not define.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Datum {
    pub text: CompactString,
    /// Whether it is written bare, as KQML's `(price pear 3)` is, and not in a string.
    pub is_expression: bool,
}

/// The parameters that FIPA defines and whose value is a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Language,
    Encoding,
    Ontology,
    Protocol,
    Conversation,
    ReplyWith,
    InReplyTo,
    ReplyBy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Acl,
    Kqml,
    /// Read as KQML is. It differs in how it is written.
    Zeus,
    Wire,
    Tagged,
}

impl Message {
    pub fn new(performative: &str) -> Message {
        Message { performative: performative.into(), ..Message::default() }
    }

    pub fn get(&self, parameter: Parameter) -> Option<&str> {
        self.parameters[parameter as usize].as_deref()
    }

    pub fn set(&mut self, parameter: Parameter, value: impl Into<CompactString>) {
        self.parameters[parameter as usize] = Some(value.into());
    }

    pub fn other(&self, name: &str) -> Option<&str> {
        self.others.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, it)| &*it.text)
    }

    /// Whether its language says that its content is JSON.
    pub fn has_json(&self) -> bool {
        self.get(Parameter::Language).is_some_and(wire::is_json)
    }

    fn parameters(&self) -> impl Iterator<Item = (Parameter, &str)> {
        Parameter::ALL.into_iter().filter_map(|parameter| Some((parameter, self.get(parameter)?)))
    }

    fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.sender.iter().chain(&self.receivers).chain(&self.reply_to)
    }
}

impl Agent {
    pub fn named(name: impl Into<CompactString>) -> Agent {
        Agent { name: name.into(), ..Agent::default() }
    }

    fn is_only_a_name(&self) -> bool {
        self.addresses.is_empty() && self.resolvers.is_empty() && self.others.is_empty()
    }
}

impl Datum {
    pub fn text(text: impl Into<CompactString>) -> Datum {
        Datum { text: text.into(), is_expression: false }
    }

    pub fn expression(text: impl Into<CompactString>) -> Datum {
        Datum { text: text.into(), is_expression: true }
    }
}

impl Parameter {
    pub const ALL: [Parameter; 8] = {
        use Parameter::*;
        [Language, Encoding, Ontology, Protocol, Conversation, ReplyWith, InReplyTo, ReplyBy]
    };

    pub fn name(self) -> &'static str {
        match self {
            Parameter::Language => "language",
            Parameter::Encoding => "encoding",
            Parameter::Ontology => "ontology",
            Parameter::Protocol => "protocol",
            Parameter::Conversation => "conversation-id",
            Parameter::ReplyWith => "reply-with",
            Parameter::InReplyTo => "in-reply-to",
            Parameter::ReplyBy => "reply-by",
        }
    }
}

impl Form {
    pub const ALL: [Form; 5] = [Form::Acl, Form::Kqml, Form::Zeus, Form::Wire, Form::Tagged];

    /// What the command line calls it, and the extension of its files.
    pub fn name(self) -> &'static str {
        match self {
            Form::Acl => "acl",
            Form::Kqml => "kqml",
            Form::Zeus => "zeus",
            Form::Wire => "jsonl",
            Form::Tagged => "evm",
        }
    }

    pub fn of_path(path: &Path) -> Option<Form> {
        let named = Form::ALL.into_iter().find(|form| has_extension(path, form.name()));
        named.or(has_extension(path, "ndjson").then_some(Form::Wire))
    }

    /// Appends the message and a line break, and what of it this form cannot hold.
    pub fn write(self, message: &Message, out: &mut String, losses: &mut Vec<Loss>) {
        match self {
            Form::Acl => acl::write(message, out, losses),
            Form::Kqml => kqml::write(message, out, losses),
            Form::Zeus => kqml::write_for_zeus(message, out, losses),
            Form::Wire => wire::write(message, out),
            Form::Tagged => tagged::write(message, out, losses),
        }
        out.push('\n');
    }
}
