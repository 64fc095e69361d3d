//! `tila lsp`: the Language Server Protocol, on the checker that every command uses. It runs nothing.
//!
//! One thread reads, and one answers. That one takes all the messages that wait before it checks anything
//! for diagnostics, so a burst of edits costs one check.

mod completion;
mod diagnostics;
mod fixes;
mod formatting;
mod hover;
mod importers;
mod library;
mod navigation;
mod outline;
mod page;
mod program;
mod rename;
mod transport;
mod typing;
mod workspace;

use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use gen_lsp_types::{self as protocol, Uri};
use lsp_server::{ErrorCode, Message, Notification, Request, Response, ResponseError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use diagnostics::Published;
use page::Encoding;
use workspace::Workspace;

/// The files that a program can be made of.
const WATCHED: &str = "**/*.{agent,tils,ont,ttl,nt,owl,owx,rdf,xml,json,jsonld}";

/// Why a request cannot be met, in words for the user.
struct Refusal(String);

enum Phase {
    New,
    Serving(Box<Workspace>),
    ShutDown,
}

struct Server<W> {
    output: W,
    phase: Phase,
    /// Whether the client can be asked to tell of changes on the disk.
    can_watch: bool,
    published: Published,
    /// Whether anything has happened that could change a diagnostic.
    is_stale: bool,
}

/// Serves one client until it says `exit` or goes away. Tells whether it asked for a shutdown first.
pub fn serve(input: impl BufRead + Send + 'static, output: impl Write) -> io::Result<bool> {
    let inbox = transport::listen(input);
    let mut server = Server {
        output,
        phase: Phase::New,
        can_watch: false,
        published: Published::default(),
        is_stale: false,
    };
    crate::driver::with_stack(|| {
        'serving: while let Ok(first) = inbox.recv() {
            let waiting: Vec<_> = std::iter::once(first).chain(inbox.try_iter()).collect();
            let cancelled: Vec<Value> = waiting.iter().flatten().filter_map(cancelled_id).collect();
            for message in waiting {
                match message {
                    Ok(Message::Request(request)) if cancelled.contains(&json!(request.id)) => {
                        let code = ErrorCode::RequestCanceled as i32;
                        server.send(Response::new_err(request.id, code, "cancelled".into()))?
                    }
                    Ok(Message::Request(request)) => server.answer(request)?,
                    Ok(Message::Notification(notification)) if notification.method == "exit" => {
                        break 'serving;
                    }
                    Ok(Message::Notification(notification)) => server.heed(notification)?,
                    Ok(Message::Response(_)) => {}
                    Err(why) => transport::refuse(&why, &mut server.output)?,
                }
            }
            server.publish()?;
        }
        Ok(matches!(std::mem::replace(&mut server.phase, Phase::New), Phase::ShutDown))
    })
}

fn cancelled_id(message: &Message) -> Option<Value> {
    let Message::Notification(Notification { method, params }) = message else { return None };
    (method == "$/cancelRequest").then(|| params["id"].clone())
}

fn error(code: ErrorCode, message: impl ToString) -> ResponseError {
    ResponseError { code: code as i32, message: message.to_string(), data: None }
}

/// Runs a handler on the parameters of a request or a notification.
fn call<P: DeserializeOwned, R: Serialize>(
    workspace: &mut Workspace,
    parameters: Value,
    handler: impl FnOnce(&mut Workspace, P) -> R,
) -> Result<Value, ResponseError> {
    try_call(workspace, parameters, |workspace, parameters| Ok(handler(workspace, parameters)))
}

fn try_call<P: DeserializeOwned, R: Serialize>(
    workspace: &mut Workspace,
    parameters: Value,
    handler: impl FnOnce(&mut Workspace, P) -> Result<R, Refusal>,
) -> Result<Value, ResponseError> {
    let parameters =
        serde_json::from_value(parameters).map_err(|why| error(ErrorCode::InvalidParams, why))?;
    let result =
        handler(workspace, parameters).map_err(|Refusal(why)| error(ErrorCode::RequestFailed, why))?;
    serde_json::to_value(result).map_err(|why| error(ErrorCode::InternalError, why))
}

impl<W: Write> Server<W> {
    fn send(&mut self, message: impl Into<Message>) -> io::Result<()> {
        message.into().write(&mut self.output)
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> io::Result<()> {
        if method == "shutdown" {
            self.publish()?;
        }
        let response_result = match (&mut self.phase, &*method) {
            (Phase::New, "initialize") => Ok(self.initialize(&params)),
            (Phase::New, _) => Err(error(ErrorCode::ServerNotInitialized, "`initialize` comes first")),
            (Phase::ShutDown, _) => Err(error(ErrorCode::InvalidRequest, "the server has been shut down")),
            (Phase::Serving(_), "initialize") => {
                Err(error(ErrorCode::InvalidRequest, "`initialize` comes once"))
            }
            (Phase::Serving(_), "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(Value::Null)
            }
            (Phase::Serving(workspace), _) => {
                match method.strip_prefix("textDocument/").unwrap_or_default() {
                    "hover" => call(workspace, params, hover::hover),
                    "definition" => call(workspace, params, navigation::definition),
                    "references" => call(workspace, params, navigation::references),
                    "documentHighlight" => call(workspace, params, navigation::highlights),
                    "prepareRename" => try_call(workspace, params, rename::prepare),
                    "rename" => try_call(workspace, params, rename::rename),
                    "completion" => call(workspace, params, completion::completion),
                    "signatureHelp" => call(workspace, params, completion::signatures),
                    "codeAction" => call(workspace, params, fixes::quick_fixes),
                    "formatting" => call(workspace, params, formatting::formatting),
                    "documentSymbol" => call(workspace, params, outline::outline),
                    _ => Err(error(ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
                }
            }
        };
        self.send(Response { id, response_result })
    }

    /// Reads only the fields that matter, since clients differ in how well they keep to the rest.
    fn initialize(&mut self, parameters: &Value) -> Value {
        let abilities = &parameters["capabilities"];
        let encodings = abilities["general"]["positionEncodings"].as_array();
        let has_utf8 = encodings.is_some_and(|all| all.contains(&json!("utf-8")));
        let mut folders = folders_in(&parameters["workspaceFolders"]);
        if folders.is_empty() {
            folders.extend(
                path_in(&parameters["rootUri"]).or(parameters["rootPath"].as_str().map(PathBuf::from)),
            );
        }
        self.can_watch = abilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
        self.phase = Phase::Serving(
            Workspace::new(folders, if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 }).into(),
        );
        json!({
            "serverInfo": { "name": "tila", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": if has_utf8 { "utf-8" } else { "utf-16" },
                // With whole texts, a message that is lost does no lasting harm.
                "textDocumentSync": { "openClose": true, "change": protocol::TextDocumentSyncKind::Full, "save": true },
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "documentHighlightProvider": true,
                "renameProvider": { "prepareProvider": true },
                "completionProvider": { "triggerCharacters": ["."] },
                "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
                "codeActionProvider": { "codeActionKinds": ["quickfix"] },
                "documentFormattingProvider": true,
                "documentSymbolProvider": true,
                "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
            },
        })
    }

    fn heed(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        let Phase::Serving(workspace) = &mut self.phase else { return Ok(()) };
        let outcome = match &*method {
            "initialized" if self.can_watch => {
                let options = json!({ "watchers": [{ "globPattern": WATCHED }] });
                let watch = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": options });
                return self.send(Request::new(
                    0.into(),
                    "client/registerCapability".into(),
                    json!({ "registrations": [watch] }),
                ));
            }
            "textDocument/didOpen" => call(workspace, params, Workspace::open),
            "textDocument/didChange" => call(workspace, params, Workspace::change),
            "textDocument/didClose" => call(workspace, params, Workspace::close),
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {
                call(workspace, params, |workspace, _: Value| workspace.survey())
            }
            "workspace/didChangeWorkspaceFolders" => call(workspace, params, |workspace, change: Value| {
                workspace.change_folders(
                    folders_in(&change["event"]["added"]),
                    &folders_in(&change["event"]["removed"]),
                )
            }),
            _ => return Ok(()),
        };
        self.is_stale = true;
        let Err(ResponseError { message, .. }) = outcome else { return Ok(()) };
        let entry = json!({ "type": protocol::MessageType::Error, "message": format!("`{method}` is ignored: {message}") });
        self.send(Notification::new("window/logMessage".into(), entry))
    }

    fn publish(&mut self) -> io::Result<()> {
        let (Phase::Serving(workspace), true) = (&mut self.phase, std::mem::take(&mut self.is_stale)) else {
            return Ok(());
        };
        self.published.update(workspace, &mut |news| {
            Message::from(Notification::new("textDocument/publishDiagnostics".into(), news))
                .write(&mut self.output)
        })
    }
}

fn folders_in(list: &Value) -> Vec<PathBuf> {
    list.as_array().into_iter().flatten().filter_map(|folder| path_in(&folder["uri"])).collect()
}

fn path_in(uri: &Value) -> Option<PathBuf> {
    workspace::local_path(&Uri::parse(uri.as_str()?).ok()?)
}
