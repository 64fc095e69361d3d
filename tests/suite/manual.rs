//! The manual as a whole. Its examples run in `tests/programs`.

use std::path::{Path, PathBuf};

use fancy_regex::Regex;

use crate::support::{files, read};

fn pages() -> Vec<PathBuf> {
    [files("spec", "md"), vec!["README.md".into(), "CHANGELOG.md".into()]].concat()
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    read(page).split("\n```").step_by(2).collect()
}

/// What the one group of a pattern matches, throughout a text.
fn all(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|groups| groups.unwrap()[1].into()).collect()
}

fn links(page: &Path) -> Vec<String> {
    all(r"\]\(([^)\s]+)\)", &prose(page).split('`').step_by(2).collect::<String>())
}

/// As GitHub makes it of a heading.
fn anchor(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(' ', "-")
        .replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in links(&page).into_iter().filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_part = || all(r"(?m)^#+ (.*)", &prose(&target)).iter().any(|it| anchor(it) == part);
            if !target.exists() || !part.is_empty() && !has_part() {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_path_that_is_named_exists() {
    for page in pages() {
        for path in all(r"`((?:src|stdlib|tests|examples|grammar|spec)/[\w./-]*)`", &prose(&page)) {
            assert!(Path::new(&path).exists(), "{} names `{path}`", page.display());
        }
    }
}

#[test]
fn the_contents_list_every_page() {
    let contents = Path::new("spec/README.md");
    let listed: Vec<PathBuf> = links(contents).iter().map(|link| contents.with_file_name(link)).collect();
    for page in files("spec", "md") {
        assert!(
            page == contents || listed.contains(&page),
            "{} lacks {}",
            contents.display(),
            page.display()
        );
    }
}
