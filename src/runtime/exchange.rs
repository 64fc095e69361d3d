//! What passes between a run and other programs, through `Host::exchange`.
//!
//! It is all plain data, with no value or type of the program in it, so a host can hold it back,
//! record it, or play it again. What derives `Serialize` is part of the format of recordings, which
//! numbers variants and fields by their order: a new variant goes last.

use std::path::PathBuf;

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use super::nodes::{Arrival, Visit};
use crate::data::{Cell, Table};
use crate::value::FailureKind;

/// Calls are numbered in the order they are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallId(pub u64);

/// A long-lived process or a connection, through all its restarts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LinkId(pub u64);

#[derive(Clone, Debug)]
pub enum Order {
    Open(LinkId, Box<Opening>),
    Close(LinkId),
    Call(CallId, Request),
    /// Nobody waits for its answer any more.
    Cancel(CallId),
    /// It comes last in every exchange of a node.
    Visit(Visit),
}

#[derive(Clone, Debug)]
pub struct Opening {
    /// What messages call it.
    pub name: String,
    pub endpoint: Endpoint,
    /// Whether an `input` takes what it pushes.
    pub is_heard: bool,
    /// Whether it is left running when a call to it is given up.
    pub is_kept: bool,
}

#[derive(Clone, Debug)]
pub enum Endpoint {
    Process(Command),
    Tcp(String),
    Mcp(Command),
    /// The lines of a file, or without a path those of stdin.
    Lines(Option<PathBuf>, Option<&'static Encoding>),
}

#[derive(Clone, Debug)]
pub struct Command {
    /// The program, then its arguments.
    pub words: Vec<String>,
    pub directory: PathBuf,
    pub environment: Vec<(String, String)>,
    pub shows_stderr: bool,
}

#[derive(Clone, Debug)]
pub enum Request {
    Run {
        command: Box<Command>,
        input: String,
    },
    Http(Box<HttpRequest>),
    /// Replaces a file.
    Write {
        path: PathBuf,
        text: String,
    },
    /// Puts rows into a database.
    Store(Box<Sql>, Box<Table>),
    /// The parameters are JSON.
    Method {
        link: LinkId,
        name: String,
        parameters: String,
    },
    Host {
        name: String,
        parameters: String,
    },
}

/// What a `load` reads, through `Host::read`.
#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    Stdin,
    Database(Sql),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Contents {
    Bytes(Vec<u8>),
    Rows(Table),
}

#[derive(Clone, Debug)]
pub struct Sql {
    pub path: PathBuf,
    /// What is meant if there is no query.
    pub table: String,
    pub query: Option<String>,
    /// One for each `?`.
    pub parameters: Vec<Cell>,
}

#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: &'static str,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Data>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Data {
    Json(String),
    /// Nothing says what it is, so it may still be JSON.
    Text(String),
    /// The texts in a tool's answer, which may be the items of a list.
    Blocks(Vec<String>),
}

impl Data {
    pub fn into_text(self) -> String {
        match self {
            Data::Json(text) | Data::Text(text) => text,
            Data::Blocks(texts) => texts.join("\n"),
        }
    }
}

/// Why a call has no answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    pub kind: FailureKind,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Answer(CallId, Result<Data, Trouble>),
    /// A fact that was not asked for: the name of its concept or relation, and its JSON.
    Pushed {
        link: LinkId,
        name: String,
        json: String,
        is_retracted: bool,
    },
    /// It is ready for calls. An MCP server comes with the JSON of its tools.
    Opened {
        link: LinkId,
        tools: Option<String>,
    },
    /// It has stopped, or could not start. There is a reason unless all is well or a call has been told.
    Down {
        link: LinkId,
        reason: Option<String>,
        comes_back: bool,
    },
    /// Whole lines from `Endpoint::Lines`, in UTF-8 if they were text.
    Lines(LinkId, Vec<u8>),
    /// Something from it has been skipped.
    Skipped(LinkId, String),
    /// From the other nodes. The first visit always has this event.
    Arrivals(Vec<Arrival>),
}

impl Trouble {
    pub fn failed(reason: impl Into<String>) -> Trouble {
        Trouble { kind: FailureKind::Failed, reason: reason.into() }
    }
}

/// Which of an MCP server's tools a name means: the one spelt so, or else one spelt nearly so.
pub fn tool_named<'a>(name: &str, tools: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    tools.filter(|tool| crate::value::json::same_name(tool, name)).min_by_key(|tool| *tool != name)
}
