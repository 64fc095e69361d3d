//! Which files import which. A file may use what its siblings declare, so it makes sense only within a
//! program, and nothing in it says which that is.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use petgraph::Direction::Incoming;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Bfs, Reversed, Walker};

use crate::driver::{imports_in, is_foreign, read_source};
use crate::source::disk::{self, Item, Stamp};
use crate::source::has_extension;

/// Bounds on the search, since a workspace may be a home directory.
const MAX_ENTRIES: usize = 20_000;
const MAX_FOLDER_DEPTH: usize = 12;

/// What each file of code imports, and the state of the file when that was read.
#[derive(Default)]
pub struct Importers(BTreeMap<PathBuf, (Stamp, Vec<PathBuf>)>);

impl Importers {
    /// Looks at the open files, at those in their folders and the folders above, and all through the workspace.
    pub fn survey(&mut self, workspace: &[PathBuf], open: &[&Path]) {
        let near = open.iter().flat_map(|path| path.ancestors().skip(1).take(2)).map(|it| (it.into(), 0));
        let mut folders: VecDeque<(PathBuf, usize)> =
            near.chain(workspace.iter().map(|it| (it.clone(), MAX_FOLDER_DEPTH))).collect();
        let mut files: Vec<PathBuf> = open.iter().map(PathBuf::from).collect();
        let (mut budget, mut listed) = (MAX_ENTRIES, HashSet::new());
        while let Some((folder, depth)) = folders.pop_front().filter(|_| budget > 0) {
            if !listed.insert((disk::identity(&folder), depth > 0)) {
                continue;
            }
            for (name, item) in disk::list(&folder, budget.min(MAX_ENTRIES / 2)) {
                let is_passed_over = name.starts_with('.') || ["target", "node_modules"].contains(&&*name);
                let path = folder.join(name);
                match item {
                    Item::Folder if depth > 0 && !is_passed_over => folders.push_back((path, depth - 1)),
                    Item::File(_) if has_extension(&path, "agent") => files.push(disk::identity(&path)),
                    _ => {}
                }
                budget -= 1;
            }
        }
        let mut earlier = std::mem::take(&mut self.0);
        while let Some(path) = files.pop() {
            if !self.0.contains_key(&path) {
                self.0.extend(earlier.remove_entry(&path));
                files.extend_from_slice(self.reread(&path));
            }
        }
    }

    /// What a file imports now.
    pub fn reread(&mut self, path: &Path) -> &[PathBuf] {
        let stamp = disk::stamp(path);
        if self.0.get(path).is_none_or(|(earlier, _)| *earlier != stamp) {
            let text = if is_foreign(path) { None } else { read_source(path).ok() };
            let imports = imports_in(path, &text.unwrap_or_default());
            self.0.insert(path.into(), (stamp, imports.iter().map(|it| disk::identity(it)).collect()));
        }
        &self.0[path].1
    }

    /// The main files of the programs that hold a file: itself, if nothing imports it.
    pub fn programs_of(&self, file: &Path) -> Vec<PathBuf> {
        let edges = self.0.iter().flat_map(|(path, (_, imports))| imports.iter().map(|it| (&**path, &**it)));
        let mut graph = DiGraphMap::<&Path, ()>::from_edges(edges);
        graph.add_node(file);
        let above: HashSet<&Path> = Bfs::new(Reversed(&graph), file).iter(Reversed(&graph)).collect();
        // Files that import each other are one program, whichever of them is taken as its main file.
        let main_file = |circle: Vec<&Path>| {
            let mut importers = circle.iter().flat_map(|&it| graph.neighbors_directed(it, Incoming));
            let is_top = above.contains(circle[0]) && importers.all(|it| circle.contains(&it));
            circle.iter().min().filter(|_| is_top).map(PathBuf::from)
        };
        tarjan_scc(&graph).into_iter().filter_map(main_file).collect()
    }
}
