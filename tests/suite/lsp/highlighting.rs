//! The TextMate grammar, held to the lexer and the parser.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use tila::source::Sources;
use tila::syntax::{KEYWORDS, names_in};

use crate::support::{files, join, read, skip};

/// For each file, the pieces of its text with their scopes.
fn highlighted(paths: &[PathBuf]) -> Option<Vec<Vec<(String, String)>>> {
    if !Path::new("tests/page/node_modules/vscode-textmate").exists() {
        skip("the TextMate grammar is tested with Node; `.ci/run` installs what that needs");
        return None;
    }
    let output = Command::new("node").arg("tests/page/highlight.js").args(paths).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect(),
    )
}

fn is_keyword(scope: &str) -> bool {
    ["keyword.control", "keyword.other.operator", "storage", "variable.language"]
        .iter()
        .any(|it| scope.starts_with(it))
}

#[test]
fn both_lists_of_keywords_are_the_parsers() {
    let grammar = read("grammar/tila.lalrpop");
    let is_word =
        |text: &&str| !text.is_empty() && text.chars().all(|it| it.is_ascii_lowercase() || it == ' ');
    let classes = ["lower", "upper", "int", "real", "duration", "end", "error"];
    let terminals = grammar.split_once("enum Token").unwrap().1.split("\" => Token::");
    let keywords: BTreeSet<&str> = terminals
        .filter_map(|it| it.rsplit('"').next())
        .filter(|it| is_word(it) && !classes.contains(it))
        .collect();
    assert_eq!(keywords, KEYWORDS.iter().copied().collect());

    let textmate: serde_json::Value = serde_json::from_str(&read("grammar/tila.tmLanguage.json")).unwrap();
    let rules = textmate["repository"]["keyword"]["patterns"].as_array().unwrap().iter();
    // A word that follows a backslash is an escape of the pattern.
    let pieces = rules
        .flat_map(|rule| rule["match"].as_str().unwrap().split(|it: char| !it.is_alphabetic() && it != '\\'));
    let words: BTreeSet<&str> = pieces.filter_map(|it| it.split('\\').next()).filter(is_word).collect();
    assert_eq!(words, keywords.iter().flat_map(|it| it.split(' ')).collect());
}

#[test]
fn real_programs_have_their_keywords_and_names_where_the_parser_has_them() {
    let paths = [files("examples", "agent"), files("stdlib", "agent")].concat();
    let Some(highlighted) = highlighted(&paths) else { return };
    let (mut wrong, mut keywords) = (Vec::new(), 0);
    for (path, pieces) in paths.iter().zip(highlighted) {
        let file = Sources::default().add("", read(path), false);
        let names: HashSet<usize> = names_in(&file).iter().map(|name| name.span.start as usize).collect();
        let mut end = 0;
        for (text, scope) in pieces {
            end += text.len();
            let start = end - text.trim_start().len();
            let is_name = scope.starts_with("variable.other") || scope.starts_with("entity");
            keywords += usize::from(is_keyword(&scope));
            // `by default` is the protocol's own phrase.
            if (is_name || is_keyword(&scope))
                && is_name != names.contains(&start)
                && !file.text[start..].starts_with("by default")
            {
                wrong.push(format!(
                    "{}:{}: `{text}` is {scope}",
                    path.display(),
                    file.position(start as u32).0
                ));
            }
        }
    }
    assert!(wrong.is_empty() && keywords > 1000, "{}", join(wrong, "\n"));
}

#[test]
fn texts_nest_and_end_with_their_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "\"a\\{ {F(\"--\", if b { 1h30m } else { 2.5 })} c\" -- \"d\n\"open {e\nlet `x y` = ^2 'Žena@wt\n",
    )
    .unwrap();
    let Some(mut highlighted) = highlighted(&[file.path().into()]) else { return };
    let marked = highlighted.remove(0).into_iter().filter_map(|(text, scope)| {
        let kind =
            scope.split('.').next().filter(|kind| !["", "source", "meta", "punctuation"].contains(kind))?;
        Some(format!("{kind}:{}", text.trim()))
    });
    let expected = "string:a constant:\\{ string: entity:F string:-- keyword:if variable:b constant:1h30m keyword:else constant:2.5 \
                    string:c comment:-- \"d string:open variable:e storage:let variable:`x y` keyword:= keyword:^2 keyword:' \
                    entity:Žena keyword:@wt";
    assert_eq!(join(marked, " "), expected);
}
