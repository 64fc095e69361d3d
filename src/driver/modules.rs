//! Finds the library's modules that a program needs, and adds them to its checker.

use crate::check::Checker;
use crate::library::{MODULES, Module};
use crate::source::File;
use crate::syntax;
use crate::syntax::ast::{Declaration, Statement, StatementKind};

/// Adds the modules that these words ask for, and those that they need in turn. Each is added once.
pub fn add_modules<'a>(checker: &mut Checker, words: impl IntoIterator<Item = &'a str>) {
    let mut pending: Vec<&str> = words.into_iter().collect();
    let (mut parsed, mut internal) = (Vec::new(), Vec::new());
    while let Some(word) = pending.pop() {
        for (index, module) in MODULES.iter().enumerate().filter(|(_, it)| it.words.contains(&word)) {
            if checker.modules.insert(module.file) {
                let file = checker.sources.add(module.file, module.text, true);
                pending.extend(words_in(&file));
                parsed.push((index, syntax::parse(&file, &mut checker.diagnostics)));
                internal.extend(module.is_internal().then_some(file));
            }
        }
    }
    parsed.sort_by_key(|(index, _)| *index);
    checker.extend_library(&parsed.into_iter().flat_map(|(_, statements)| statements).collect::<Vec<_>>());
    internal.iter().for_each(|file| checker.conceal(file));
}

/// The words that ask for any module.
pub fn all_words<'a>() -> impl Iterator<Item = &'a str> {
    MODULES.iter().flat_map(|module: &Module| module.words).copied()
}

/// Those of them that are names, rather than keywords or performatives.
pub fn capitalised_words<'a>() -> impl Iterator<Item = &'a str> {
    all_words().filter(|word| word.starts_with(char::is_uppercase))
}

/// The words of the modules that a prompt has, whatever its program uses.
pub fn prompt_words<'a>() -> impl Iterator<Item = &'a str> {
    MODULES.iter().filter(|module| !module.starts_agents).flat_map(|module| module.words).copied()
}

/// Whether a word means something of the program's own, which hides the library's.
pub fn is_declared_in(statements: &[Statement], word: &str) -> bool {
    statements.iter().any(|statement| {
        let StatementKind::Declaration(declaration) = &statement.kind else { return false };
        let name = match &**declaration {
            Declaration::Ontology(_, block) => return is_declared_in(&block.statements, word),
            Declaration::Agent(agent) => &agent.name,
            Declaration::Concept(concept) => &concept.name,
            Declaration::Function(function) => &function.name,
            Declaration::Enum { name, .. }
            | Declaration::Relation { name, .. }
            | Declaration::Role { name, .. } => name,
            _ => return false,
        };
        &*name.text == word
    })
}

/// The words for modules that the code of a file holds.
pub fn words_in(file: &File) -> Vec<&'static str> {
    let mut words: Vec<&str> = all_words().filter(|word| file.text.contains(word)).collect();
    // Only the lexer can tell a name from a part of one, a comment or a text.
    if !words.is_empty() {
        let names: foldhash::HashSet<&str> = syntax::names(file).collect();
        words.retain(|word| names.contains(word));
    }
    words
}
