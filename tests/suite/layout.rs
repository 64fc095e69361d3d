//! The layers of `src/`.

use crate::support::{files, read};

/// The modules that a file names by `crate::name` or in `crate::{…}`.
fn modules_used(text: &str) -> Vec<&str> {
    let paths = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group[..group.find(';').unwrap_or(0)].split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| path.trim_start().split(|it: char| !it.is_alphanumeric()).next()).collect()
}

#[test]
fn each_folder_uses_only_those_before_it() {
    let root = read("src/lib.rs");
    let layers: Vec<&str> =
        root.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';')).collect();
    for (position, layer) in layers.iter().enumerate() {
        let paths = files(&format!("src/{layer}"), "rs");
        assert!(!paths.is_empty(), "src/{layer} has no files");
        for path in paths {
            for module in modules_used(&read(&path)) {
                assert!(!layers[position + 1..].contains(&module), "{} uses `{module}`", path.display());
            }
        }
    }
}

#[test]
fn every_form_of_import_is_seen() {
    let text = "use crate::{vm, store::Row};\nuse crate::ir::*;\nfn f(_: crate::cli::Status) {}";
    assert_eq!(modules_used(text), ["vm", "store", "ir", "cli"]);
}
