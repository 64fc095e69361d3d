//! All that loading a program asks of the file system.
//!
//! The answers can be captured, and given again later in place of the disk's. That is how a recording
//! holds a program with its imports, whichever reader followed them and however it searched. The
//! capture belongs to the thread, so that no reader of a format need know of it. So do the buffers of an
//! editor, which stand in for their files.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this is the core's one way to files"
)]

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The answers that a load got, each under the path that was asked about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    contents: Answers<Result<Vec<u8>, String>>,
    canonical: Answers<Option<String>>,
    is_file: Answers<bool>,
    folders: Answers<Vec<(String, Item)>>,
}

type Answers<T> = BTreeMap<String, T>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Item {
    /// With its size.
    File(u64),
    Folder,
    Other,
}

struct Overlay {
    snapshot: Snapshot,
    hides_disk: bool,
}

thread_local! {
    static OVERLAY: RefCell<Option<Overlay>> = const { RefCell::new(None) };
    /// By identity. `None` unless the thread serves an editor.
    static BUFFERS: RefCell<Option<HashMap<PathBuf, Rc<str>>>> = const { RefCell::new(None) };
}

/// What differs once a file has changed.
#[derive(Clone, PartialEq, Eq)]
pub enum Stamp {
    Buffer(Rc<str>),
    /// With its size.
    Saved(Option<SystemTime>, u64),
    Missing,
}

/// From now on this thread serves an editor.
pub fn allow_buffers() {
    BUFFERS.set(Some(HashMap::new()));
}

/// Has a text stand in for the file with this identity, or none. Gives the one that did before.
pub fn replace_buffer(identity: &Path, text: Option<Rc<str>>) -> Option<Rc<str>> {
    BUFFERS.with_borrow_mut(|buffers| match text {
        Some(text) => buffers.as_mut()?.insert(identity.into(), text),
        None => buffers.as_mut()?.remove(identity),
    })
}

fn is_serving() -> bool {
    BUFFERS.with_borrow(Option::is_some)
}

fn buffer(path: &Path) -> Option<Rc<str>> {
    BUFFERS.with_borrow(|buffers| buffers.as_ref()?.get(&resolved(path)).cloned())
}

/// The canonical path of a file, or the one that it will have when it is saved.
fn resolved(path: &Path) -> PathBuf {
    let unsaved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    (path.canonicalize().ok().or_else(unsaved))
        .or_else(|| std::path::absolute(path).ok())
        .unwrap_or_else(|| path.into())
}

pub fn stamp(path: &Path) -> Stamp {
    let saved = || path.metadata().map_or(Stamp::Missing, |it| Stamp::Saved(it.modified().ok(), it.len()));
    buffer(path).map_or_else(saved, Stamp::Buffer)
}

/// Runs `load`, and notes what the disk tells it.
pub fn capture<T>(load: impl FnOnce() -> T) -> (T, Snapshot) {
    under(Overlay { snapshot: Snapshot::default(), hides_disk: false }, load)
}

/// Runs `load` on a snapshot. What that does not hold does not exist.
pub fn from_snapshot<T>(snapshot: Snapshot, load: impl FnOnce() -> T) -> T {
    under(Overlay { snapshot, hides_disk: true }, load).0
}

fn under<T>(overlay: Overlay, load: impl FnOnce() -> T) -> (T, Snapshot) {
    let outer = OVERLAY.replace(Some(overlay));
    let loaded = load();
    (loaded, OVERLAY.replace(outer).map(|overlay| overlay.snapshot).unwrap_or_default())
}

/// `None` if a snapshot stands in for the disk, and has no answer.
fn ask<T: Clone>(
    path: &Path,
    answers: fn(&mut Snapshot) -> &mut Answers<T>,
    disk: impl FnOnce() -> T,
) -> Option<T> {
    OVERLAY.with_borrow_mut(|overlay| {
        let Some(Overlay { snapshot, hides_disk }) = overlay else { return Some(disk()) };
        let (answers, path) = (answers(snapshot), path.to_string_lossy());
        if *hides_disk {
            answers.get(&*path)
        } else {
            Some(&*answers.entry(path.into()).or_insert_with(disk))
        }
        .cloned()
    })
}

/// The first bytes of a file, or why they cannot be had.
pub fn read(path: &Path, most: u64) -> Result<Vec<u8>, String> {
    // The mark overrules an encoding that the text itself declares.
    if let Some(text) = buffer(path) {
        return Ok(["\u{FEFF}", &text].concat().into());
    }
    // A server would wait for ever on a pipe, or read its own input.
    if is_serving() && path.exists() && !path.is_file() {
        return Err("it is not a plain file".into());
    }
    let read = |file: std::fs::File| {
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
        file.take(most).read_to_end(&mut bytes).map(|_| bytes)
    };
    let disk = || std::fs::File::open(path).and_then(read).map_err(|error| error.to_string());
    ask(path, |it| &mut it.contents, disk).unwrap_or_else(|| Err("the recording does not hold it".into()))
}

pub fn is_file(path: &Path) -> bool {
    buffer(path).is_some() || ask(path, |it| &mut it.is_file, || path.is_file()).unwrap_or(false)
}

/// `None` if there is no such file.
pub fn canonical(path: &Path) -> Option<PathBuf> {
    let disk = || Some(path.canonicalize().ok()?.to_string_lossy().into_owned());
    let saved = ask(path, |it| &mut it.canonical, disk).flatten().map(PathBuf::from);
    saved.or_else(|| buffer(path).map(|_| resolved(path)))
}

/// What tells one file from another, whether or not it exists.
pub fn identity(path: &Path) -> PathBuf {
    if is_serving() {
        return resolved(path);
    }
    canonical(path).or_else(|| std::path::absolute(path).ok()).unwrap_or_else(|| path.into())
}

/// Some of what is in a folder, by name. Links are followed.
pub fn list(folder: &Path, most: usize) -> Vec<(String, Item)> {
    let named = |entry: std::fs::DirEntry| {
        let item = match entry.path().metadata() {
            Ok(it) if it.is_dir() => Item::Folder,
            Ok(it) if it.is_file() => Item::File(it.len()),
            _ => Item::Other,
        };
        (entry.file_name().to_string_lossy().into_owned(), item)
    };
    let disk = || folder.join(".").read_dir().into_iter().flatten().flatten().take(most).map(named).collect();
    let mut items = ask(folder, |it| &mut it.folders, disk).unwrap_or_default();
    items.truncate(most);
    items.sort();
    items
}

/// Whether both paths lead to one file that exists. This is never captured.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Whether there is a plain file with these first bytes. A pipe is left unread. This is never captured.
pub fn starts_with(path: &Path, bytes: &[u8]) -> bool {
    let mut start = vec![0; bytes.len()];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == bytes
}
