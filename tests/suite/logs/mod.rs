//! Logs of messages: their forms, and checking them.

mod command;
mod conversations;
mod corpus;
mod forms;

use std::path::{Path, PathBuf};

use tila::formats::message::{Form, Loss, Message, Reader};
use tila::source::Report;

/// The messages that can be read, and all faults.
fn read_log(bytes: impl AsRef<[u8]>, form: Form) -> (Vec<Message>, Vec<Report>) {
    let mut reader = Reader::new(bytes.as_ref(), Some(form)).unwrap();
    let (mut messages, mut reports) = (Vec::new(), Vec::new());
    while let Some(entry) = reader.next_entry().unwrap() {
        messages.extend(entry.message().cloned());
        reports.extend(entry.reports("log"));
    }
    (messages, reports)
}

#[track_caller]
fn read_clean(bytes: impl AsRef<[u8]>, form: Form) -> Vec<Message> {
    let (messages, reports) = read_log(bytes, form);
    assert!(reports.is_empty(), "{}", crate::support::drawn(reports.into_iter()));
    messages
}

fn write_log(messages: &[Message], form: Form) -> (String, Vec<Loss>) {
    let (mut text, mut losses) = (String::new(), Vec::new());
    messages.iter().for_each(|message| form.write(message, &mut text, &mut losses));
    (text, losses)
}

/// The logs in a folder of the corpus. There are none, with a notice, where it is absent.
fn corpus(folder: &str, extension: &str) -> Vec<PathBuf> {
    let folder = format!("../shared/corpus/{folder}");
    let paths = crate::support::files(&folder, extension);
    if paths.is_empty() {
        assert!(!Path::new(&folder).exists(), "{folder} has no logs");
        crate::support::skip(&format!("{folder} is absent"));
    }
    paths
}
