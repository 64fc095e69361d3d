//! A client for `tila lsp`, with a workspace of its own. In a piece of text, `‸` marks the cursor.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use gen_lsp_types::Uri;
use lsp_server::Message;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Editor {
    pub folder: TempDir,
    pub cache: TempDir,
    server: Child,
    /// `None` for what is no message of the protocol, such as an answer without an id.
    inbox: Receiver<Option<Message>>,
    pub is_utf8: bool,
    buffers: BTreeMap<String, String>,
    published: BTreeMap<String, Vec<Value>>,
    /// How many messages had no id, and how many diagnostics there have been.
    pub counts: (usize, usize),
    next_id: i32,
}

impl Editor {
    /// Without the first exchange.
    pub fn unstarted() -> Editor {
        let folder = TempDir::new().unwrap();
        let cache = TempDir::new().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_tila"));
        command.arg("lsp").env("XDG_CACHE_HOME", cache.path()).env("HOME", cache.path());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, inbox)) = (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            while let Some(read) = Message::read(&mut output).transpose() {
                _ = sender.send(read.ok());
            }
        });
        let (buffers, published, counts) = Default::default();
        Editor { folder, cache, server, inbox, is_utf8: false, buffers, published, counts, next_id: 0 }
    }

    pub fn with(capabilities: Value, files: &[(&str, &str)]) -> Editor {
        let mut editor = Editor::unstarted();
        std::fs::create_dir(editor.path("")).unwrap();
        files.iter().for_each(|(name, text)| editor.save(name, text));
        let answer =
            editor.request("initialize", json!({ "rootUri": editor.uri(""), "capabilities": capabilities }));
        editor.is_utf8 = answer.unwrap()["capabilities"]["positionEncoding"] == "utf-8";
        editor.notify("initialized", json!({}));
        editor
    }

    /// All the files are on the disk, and the first is open.
    pub fn on(files: &[(&str, &str)]) -> Editor {
        let mut editor = Editor::with(json!({}), files);
        files.iter().take(1).for_each(|(name, text)| editor.open(name, text));
        editor
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("my plänt #1").join(name)
    }

    /// A name with a colon in it is a URI already.
    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') { name.into() } else { Uri::from_file_path(self.path(name)).unwrap().into() }
    }

    fn name(&self, uri: &str) -> String {
        let path = Uri::parse(uri).unwrap().to_file_path().unwrap_or_default();
        path.strip_prefix(self.path("")).map_or(uri.into(), |name| name.display().to_string())
    }

    pub fn text(&self, name: &str) -> String {
        let saved = || std::fs::read_to_string(Uri::parse(&self.uri(name)).unwrap().to_file_path().unwrap());
        self.buffers.get(name).cloned().unwrap_or_else(|| saved().unwrap())
    }

    pub fn save(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Opens a document, or changes it if it is open.
    pub fn open(&mut self, name: &str, text: &str) {
        self.next_id += 1;
        let mut document = json!({ "uri": self.uri(name), "version": self.next_id });
        if self.buffers.insert(name.into(), text.into()).is_some() {
            let change = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
            return self.notify("textDocument/didChange", change);
        }
        (document["languageId"], document["text"]) = ("tila".into(), text.into());
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn close(&mut self, name: &str) {
        self.buffers.remove(name);
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, body: &str) {
        self.write(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    /// An error is its code and its message.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.next_id += 1;
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params }).to_string(),
        );
        loop {
            match self.inbox.recv_timeout(Duration::from_secs(120)) {
                Ok(Some(Message::Response(answer))) if answer.id == self.next_id.into() => {
                    return answer
                        .response_result
                        .map_err(|error| format!("{} {}", error.code, error.message));
                }
                Ok(Some(Message::Notification(news))) if news.method == "textDocument/publishDiagnostics" => {
                    let name = self.name(news.params["uri"].as_str().unwrap());
                    self.published.insert(name, news.params["diagnostics"].as_array().unwrap().clone());
                    self.counts.1 += 1;
                }
                Ok(other) => self.counts.0 += usize::from(other.is_none()),
                Err(why) => panic!("no answer to {method} {params}: {why}\n{:#?}", self.buffers),
            }
        }
    }

    /// Asks about the first place where a file has `around`.
    pub fn ask(&mut self, method: &str, name: &str, around: &str, more: Value) -> Result<Value, String> {
        let text = self.text(name);
        let start = text.find(&around.replace('‸', "")).unwrap_or_else(|| panic!("no `{around}` in {text}"));
        self.ask_at(method, name, start + around.find('‸').unwrap_or(0), more)
    }

    pub fn ask_at(
        &mut self,
        method: &str,
        name: &str,
        byte: usize,
        mut more: Value,
    ) -> Result<Value, String> {
        let text = self.text(name);
        let line = text[..byte].rsplit('\n').next().unwrap();
        let character = if self.is_utf8 { line.len() } else { line.encode_utf16().count() };
        let position = json!({ "line": text[..byte].matches('\n').count(), "character": character });
        more["range"] = json!({ "start": position, "end": position });
        (more["textDocument"], more["position"]) = (json!({ "uri": self.uri(name) }), position);
        self.request(&format!("textDocument/{method}"), more)
    }

    /// What the server has published, once it is idle: it is between two requests that follow each other.
    pub fn published(&mut self) -> &BTreeMap<String, Vec<Value>> {
        (0..2).for_each(|_| drop(self.request("tila/nothing", Value::Null)));
        &self.published
    }

    /// Each as its code and its place.
    pub fn diagnostics(&mut self) -> Vec<String> {
        let all = self
            .published()
            .clone()
            .into_iter()
            .flat_map(|(name, all)| all.into_iter().map(move |it| (name.clone(), it)));
        let show = |(name, it): (String, Value)| {
            format!(
                "{} {}",
                it["code"].as_str().unwrap(),
                self.show(&json!({ "uri": self.uri(&name), "range": it["range"] }))
            )
        };
        all.map(show).collect()
    }

    fn bytes(&self, text: &str, range: &Value) -> std::ops::Range<usize> {
        let [start, end] = [&range["start"], &range["end"]].map(|position| {
            let [line, column] =
                ["line", "character"].map(|field| position[field].as_u64().unwrap() as usize);
            let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
            let units = || text[start..].encode_utf16().take(column).collect::<Vec<_>>();
            start + if self.is_utf8 { column } else { String::from_utf16(&units()).unwrap().len() }
        });
        start..end
    }

    /// A location as `file:line text`.
    pub fn show(&self, location: &Value) -> String {
        let name = self.name(location["uri"].as_str().unwrap_or_else(|| panic!("{location} is no location")));
        let (text, line) = (self.text(&name), location["range"]["start"]["line"].as_u64().unwrap() + 1);
        format!("{name}:{line} {}", &text[self.bytes(&text, &location["range"])]).trim_end().into()
    }

    pub fn edited(&self, name: &str, edits: &Value) -> String {
        let (mut text, edits) = (self.text(name), edits.as_array().unwrap());
        let mut edits: Vec<_> = edits
            .iter()
            .map(|it| (self.bytes(&text, &it["range"]), it["newText"].as_str().unwrap()))
            .collect();
        edits.sort_by_key(|(bytes, _)| bytes.start);
        edits.into_iter().rev().for_each(|(bytes, new)| text.replace_range(bytes, new));
        text
    }

    /// The new text of each file that a `WorkspaceEdit` changes.
    pub fn changed(&self, edit: &Value) -> BTreeMap<String, String> {
        let files = edit["changes"].as_object().unwrap().iter().map(|(uri, edits)| (self.name(uri), edits));
        files.map(|(name, edits)| (name.clone(), self.edited(&name, edits))).collect()
    }

    /// Closes the server's input.
    pub fn status(&mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
