//! The files of a program's schemas, and what a `$ref` means. Nothing is fetched.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use percent_encoding::percent_decode_str;

use super::node::{Kind, Node};
use crate::formats::file::read_text;
use crate::source::{Code, Diagnostic, Sources, disk};

#[derive(Default)]
pub struct Documents(Vec<Document>);

struct Document {
    path: PathBuf,
    canonical: Option<PathBuf>,
    root: Rc<Node>,
}

type Found = Result<Rc<Node>, Box<Diagnostic>>;

impl Documents {
    /// A file counts once, whether it is imported or referred to.
    pub fn root(
        &mut self,
        sources: &mut Sources,
        path: &Path,
        text: impl FnOnce() -> Result<String, Box<Diagnostic>>,
    ) -> Found {
        let canonical = crate::source::disk::canonical(path);
        if let Some(known) = self.0.iter().find(|it| canonical.is_some() && it.canonical == canonical) {
            return Ok(known.root.clone());
        }
        let root = Node::read(&sources.add(path.display().to_string(), text()?, false))?;
        self.0.push(Document { path: path.into(), canonical, root: root.clone() });
        Ok(root)
    }

    /// What a `$ref` leads to, and the word that names it there. `None` if it would have to be fetched.
    pub fn follow(
        &mut self,
        sources: &mut Sources,
        reference: &Node,
    ) -> Result<Option<(Rc<Node>, String)>, Box<Diagnostic>> {
        let fault = |message: String| Box::new(Diagnostic::new(Code::BadSchema, reference.span, message));
        let written = reference.text().ok_or_else(|| fault("a `$ref` is a string".into()))?;
        let (address, fragment) = written.split_once('#').unwrap_or((written, ""));
        let home = self
            .0
            .iter()
            .find(|it| it.root.span.contains(reference.span))
            .expect("every node has its document");
        let (mut node, mut path) = (home.root.clone(), home.path.clone());
        if !address.is_empty() {
            // A schema that is known by a URL is looked for beside this one.
            let is_url = address.contains("://");
            let file = if is_url { address.rsplit('/').next().unwrap_or_default() } else { address };
            path = path.with_file_name("").join(&*percent_decode_str(file).decode_utf8_lossy());
            node = match identified(&node, address) {
                Some(found) => found,
                None if is_url && !disk::is_file(&path) => return Ok(None),
                None => {
                    self.root(sources, &path, || read_text(&path).map_err(|why| fault(why.to_string())))?
                }
            };
        }
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let steps = fragment.split('/').filter(|step| !step.is_empty());
        let steps: Vec<String> = steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        let pointed = steps.iter().try_fold(&node, |node, step| {
            node.get(step).or_else(|| node.items().get(step.parse::<usize>().ok()?))
        });
        let anchored =
            || find(&node, &|it| it.get("$anchor").and_then(|name| name.text()) == Some(&fragment));
        let target =
            pointed.cloned().or_else(anchored).or_else(|| identified(&node, &format!("#{fragment}")));
        let target =
            target.ok_or_else(|| fault(format!("there is nothing at `{}`", written.escape_debug())))?;
        let word = steps.last().cloned().unwrap_or_else(|| title(&target, &path));
        Ok(Some((target, word)))
    }
}

/// Draft 4 has `id` for `$id`.
fn identified(root: &Rc<Node>, id: &str) -> Option<Rc<Node>> {
    find(root, &|node| {
        ["$id", "id"].iter().any(|key| {
            node.get(key).and_then(|it| it.text()).is_some_and(|it| it.trim_end_matches('#') == id)
        })
    })
}

/// What a whole document is called: by its title, or else by its file.
pub fn title(root: &Node, path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    root.get("title").and_then(|it| it.text()).or(file.split('.').next()).unwrap_or_default().into()
}

fn find(node: &Rc<Node>, test: &dyn Fn(&Node) -> bool) -> Option<Rc<Node>> {
    match &node.kind {
        _ if test(node) => Some(node.clone()),
        Kind::Object(members) => members.values().find_map(|member| find(member, test)),
        Kind::Array(items) => items.iter().find_map(|item| find(item, test)),
        Kind::Scalar(_) => None,
    }
}
