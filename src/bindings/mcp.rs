//! The conversation with an MCP server, held by `rmcp` on a thread of its own.
//!
//! It sees only messages. The process and its pipes stay with the link, which supervises them like any other.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResult, ClientConfig, Implementation, JsonObject, Tool};
use rmcp::service::{RxJsonRpcMessage, ServiceError, TxJsonRpcMessage};
use rmcp::{Peer, RoleClient, ServiceExt};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle as Task;
use tokio::time::timeout;

use super::bell::Bell;
use super::rpc;
use crate::runtime::exchange::{CallId, Data, Trouble, tool_named};

/// How long a server has to introduce itself and list its tools.
const START_LIMIT: Duration = Duration::from_secs(60);

pub enum Said {
    /// To be written to the server.
    Line(String),
    /// As a JSON array.
    Tools(String),
    Answer(CallId, Result<Data, Trouble>),
    Failed(String),
}

enum Wish {
    Call(CallId, String, String),
    Cancel(CallId),
}

pub struct Session {
    /// To drop them ends the thread.
    senders: Option<(UnboundedSender<RxJsonRpcMessage<RoleClient>>, UnboundedSender<Wish>)>,
    said: mpsc::Receiver<Said>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone)]
struct Voice(mpsc::Sender<Said>, Bell);

impl Voice {
    fn say(&self, said: Said) {
        // The link may have gone.
        _ = self.0.send(said);
        self.1.ring();
    }
}

struct Messages(UnboundedReceiver<RxJsonRpcMessage<RoleClient>>, Voice);

impl rmcp::transport::Transport<RoleClient> for Messages {
    type Error = Infallible;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        self.1.say(Said::Line(serde_json::to_string(&message).expect("a message is JSON")));
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        self.0.recv().await
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl Session {
    pub fn start(bell: Bell) -> Session {
        let ((lines, messages), (wish, wishes), (say, said)) =
            (unbounded_channel(), unbounded_channel(), mpsc::channel());
        let voice = Voice(say, bell);
        let transport = Messages(messages, voice.clone());
        let thread =
            tokio::runtime::Builder::new_current_thread().enable_time().build().and_then(|runtime| {
                std::thread::Builder::new().spawn(move || runtime.block_on(converse(transport, wishes)))
            });
        let thread = thread.inspect_err(|error| voice.say(Said::Failed(error.to_string()))).ok();
        Session { senders: Some((lines, wish)), said, thread }
    }

    /// False if the line is no message.
    pub fn receive(&self, line: &[u8]) -> bool {
        let Ok(message) = serde_json::from_slice(line) else { return false };
        if let Some((lines, _)) = &self.senders {
            _ = lines.send(message);
        }
        true
    }

    pub fn call(&self, call: CallId, tool: String, arguments: String) {
        self.wish(Wish::Call(call, tool, arguments));
    }

    pub fn cancel(&self, call: CallId) {
        self.wish(Wish::Cancel(call));
    }

    fn wish(&self, wish: Wish) {
        _ = self.senders.as_ref().map(|(_, wishes)| wishes.send(wish));
    }

    pub fn next(&self) -> Option<Said> {
        self.said.try_recv().ok()
    }

    /// The server has gone. Returns once the answers that it gave have all been said.
    pub fn finish(&mut self) {
        self.senders = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

async fn converse(transport: Messages, mut wishes: UnboundedReceiver<Wish>) {
    let voice = transport.1.clone();
    let opening = async {
        let client =
            ClientConfig::new(Default::default(), Implementation::new("tila", env!("CARGO_PKG_VERSION")));
        let service = client.serve(transport).await.map_err(|error| error.to_string())?;
        let tools = service.list_all_tools().await.map_err(|error| error.to_string())?;
        Ok((service, tools))
    };
    let late = |_| Err(format!("no tools after {}s", START_LIMIT.as_secs()));
    let (service, tools) = match timeout(START_LIMIT, opening).await.unwrap_or_else(late) {
        Ok(opened) => opened,
        // If the server has exited, its status says more.
        Err(_) if wishes.is_closed() => return,
        Err(why) => return voice.say(Said::Failed(why)),
    };
    voice.say(Said::Tools(serde_json::to_string(&tools).expect("tools are JSON")));
    let mut calls = HashMap::<CallId, Task<()>>::new();
    while let Some(wish) = wishes.recv().await {
        match wish {
            Wish::Call(call, name, arguments) => {
                let Some(request) = request_for(&tools, &name, &arguments) else {
                    voice.say(Said::Answer(
                        call,
                        Err(Trouble::failed("takes the arguments of a tool only as an object")),
                    ));
                    continue;
                };
                if calls.len() == calls.capacity() {
                    calls.retain(|_, task| !task.is_finished());
                    calls.reserve(calls.len());
                }
                calls.insert(
                    call,
                    tokio::spawn(call_tool(service.peer().clone(), call, request, voice.clone())),
                );
            }
            // `rmcp` tells the server when a request is dropped.
            Wish::Cancel(call) => calls.remove(&call).iter().for_each(Task::abort),
        }
    }
    let last_answers = async {
        for task in calls.into_values() {
            _ = task.await;
        }
    };
    _ = timeout(super::child::GRACE, last_answers).await;
}

/// An argument that is `None` is left out unless the tool requires it, so that the tool's default holds.
fn request_for(tools: &[Tool], name: &str, arguments: &str) -> Option<CallToolRequestParams> {
    let name = tool_named(name, tools.iter().map(|tool| &*tool.name)).unwrap_or(name);
    let required = tools
        .iter()
        .find(|tool| tool.name == name)
        .and_then(|tool| tool.input_schema.get("required")?.as_array());
    let mut arguments: JsonObject = serde_json::from_str(arguments).ok()?;
    arguments.retain(|key, value| {
        !value.is_null() || required.is_some_and(|keys| keys.iter().any(|it| it == key))
    });
    Some(CallToolRequestParams::new(name.to_string()).with_arguments(arguments))
}

async fn call_tool(server: Peer<RoleClient>, call: CallId, request: CallToolRequestParams, voice: Voice) {
    let answer = match server.call_tool(request).await {
        Ok(result) => answer_in(result),
        Err(ServiceError::McpError(error)) => Err(rpc::failure(Some(error.code.0.into()), &error.message)),
        // The link fails the call, with the status and the stderr.
        Err(ServiceError::TransportClosed) => return,
        Err(error) => Err(rpc::failure(None, &error.to_string())),
    };
    voice.say(Said::Answer(call, answer));
}

fn answer_in(result: CallToolResult) -> Result<Data, Trouble> {
    let texts: Vec<&str> = result.content.iter().filter_map(|block| Some(&*block.as_text()?.text)).collect();
    match (result.is_error, &result.structured_content) {
        (Some(true), _) => Err(rpc::failure(None, &texts.join("\n"))),
        (_, Some(json)) => Ok(Data::Json(json.to_string())),
        _ if texts.is_empty() && !result.content.is_empty() => Err(Trouble::failed("answered with no text")),
        _ => Ok(Data::Blocks(texts.into_iter().map(String::from).collect())),
    }
}
