//! The files of a program's schemas, and what a `$ref` means. Nothing is fetched.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use percent_encoding::percent_decode_str;

use super::node::{Kind, Node};
use crate::formats::file::read_text;
use crate::source::{Code, Diagnostic, Sources};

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
        let canonical = path.canonicalize().ok();
        if let Some(known) = self.0.iter().find(|it| canonical.is_some() && it.canonical == canonical) {
            return Ok(known.root.clone());
        }
        let root = Node::read(&sources.add(path.display().to_string(), text()?, false))?;
        self.0.push(Document { path: path.into(), canonical, root: root.clone() });
        Ok(root)
    }

    /// What a `$ref` leads to, and the word that names it there.
    pub fn follow(
        &mut self,
        sources: &mut Sources,
        reference: &Node,
    ) -> Result<(Rc<Node>, String), Box<Diagnostic>> {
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
            let file = if address.contains("://") {
                address.rsplit('/').next().unwrap_or_default()
            } else {
                address
            };
            path = path.with_file_name("").join(&*percent_decode_str(file).decode_utf8_lossy());
            let identified = find(&node, &|it| it.get("$id").and_then(|id| id.text()) == Some(address));
            let text = || read_text(&path).map_err(|why| fault(format!("{why}; a `$ref` is never fetched")));
            node = identified.map_or_else(|| self.root(sources, &path, text), Ok)?;
        }
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let steps: Vec<String> =
            fragment.split('/').map(|it| it.replace("~1", "/").replace("~0", "~")).collect();
        let target = match &*steps[0] {
            "" => steps[1..]
                .iter()
                .try_fold(&node, |node, step| {
                    node.get(step).or_else(|| node.items().get(step.parse::<usize>().ok()?))
                })
                .cloned(),
            anchor => find(&node, &|it| it.get("$anchor").and_then(|name| name.text()) == Some(anchor)),
        };
        let target =
            target.ok_or_else(|| fault(format!("there is nothing at `{}`", written.escape_debug())))?;
        let word = if fragment.is_empty() { title(&target, &path) } else { steps[steps.len() - 1].clone() };
        Ok((target, word))
    }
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
