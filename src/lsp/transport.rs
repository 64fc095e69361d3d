//! Takes messages off the input. The reader of `lsp-server` is not used: it ends at the first message that
//! is malformed, and allocates whatever length a header claims.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Receiver};

use lsp_server::{ErrorCode, Message};
use serde_json::json;

const LENGTH: &str = "content-length:";

/// Each message, or what is wrong with it, until the input ends.
pub fn listen(mut input: impl BufRead + Send + 'static) -> Receiver<Result<Message, String>> {
    let (sender, inbox) = mpsc::channel();
    std::thread::spawn(move || {
        while let Some(body) = next_body(&mut input) {
            if sender.send(serde_json::from_slice(&body).map_err(|why| why.to_string())).is_err() {
                break;
            }
        }
    });
    inbox
}

/// Whatever stands before a header is passed over.
fn next_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut bytes = Vec::new();
        input.read_until(b'\n', &mut bytes).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&bytes).to_ascii_lowercase();
        if let Some((_, number)) = line.rsplit_once(LENGTH) {
            length = number.trim().parse::<u64>().ok();
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            bytes.clear();
            return input.take(length).read_to_end(&mut bytes).ok().map(|_| bytes);
        }
    }
}

/// Answers what is no message. The answer has no id, which a `Response` cannot say.
pub fn refuse(why: &str, output: &mut impl Write) -> io::Result<()> {
    let error =
        json!({ "code": ErrorCode::ParseError as i32, "message": format!("this is no message: {why}") });
    let body = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    output.flush()
}
