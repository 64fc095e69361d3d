//! What Tab offers.

use super::commands::COMMANDS;
use super::community::Community;
use crate::check::Vocabulary;

/// The most agents whose names are offered.
const AGENTS_OFFERED: usize = 1000;

/// Those that can start an input, and the longer ones within it.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "action", "after", "agent", "assert", "atomic", "await", "concept", "const", "enum", "every", "exists",
    "from", "individual", "interested", "learn", "load", "match", "priority", "publish", "recipe", "relation",
    "retract", "rule", "save", "self", "sleep", "spawn", "start", "stop", "suppose", "task", "until", "update",
    "wait", "when", "where", "while", "within",
];

/// The names that there were when the prompt was shown.
#[derive(Default)]
pub struct Completions {
    words: Vocabulary,
    agents: Vec<String>,
}

impl Community {
    pub fn completions(&mut self) -> Completions {
        let agents = self
            .runtime
            .living()
            .take(AGENTS_OFFERED)
            .map(|agent| self.runtime.names().agent(agent))
            .collect();
        Completions { words: self.checker.borrow_mut().vocabulary(self.kind(), &self.variables()), agents }
    }
}

/// Where the name that a text ends with starts.
fn word_start(text: &str) -> usize {
    text.trim_end_matches(|character: char| character.is_alphanumeric() || character == '_').len()
}

impl Completions {
    /// For the text before the cursor: where the part to replace starts, and what may stand there.
    pub fn complete(&self, text: &str) -> (usize, Vec<String>) {
        let (start, mut offers) = self.offers(text);
        offers.retain(|offer| offer.trim_start_matches('`').starts_with(&text[start..]));
        offers.sort();
        offers.dedup();
        (start, offers)
    }

    fn offers(&self, text: &str) -> (usize, Vec<String>) {
        let written = |name: &std::rc::Rc<str>| {
            if word_start(name) == 0 { name.to_string() } else { format!("`{name}`") }
        };
        if let Some(command) = text.trim_start().strip_prefix(':') {
            let argument =
                command.split_once(' ').map(|(name, rest)| (name, text.len() - rest.trim_start().len()));
            match argument {
                None => {
                    return (
                        text.len() - command.len(),
                        COMMANDS.iter().map(|command| command.name.into()).collect(),
                    );
                }
                Some(("in", start)) => return (start, self.agents.clone()),
                Some(("whynot", start)) => {
                    return (start, self.words.recipes.iter().map(|name| name.to_string()).collect());
                }
                Some(("trace", start)) => return (start, vec!["on".into(), "off".into()]),
                Some(_) => {}
            }
        }
        let start = word_start(text);
        let (before, word) = text.split_at(start);
        if before.ends_with('.') && !before.ends_with("..") {
            return (
                start,
                self.words
                    .members
                    .iter()
                    .chain(self.words.entities.iter().filter(|_| !word.is_empty()))
                    .map(written)
                    .collect(),
            );
        }
        let starts_argument = before.trim_end().ends_with(['(', ',']);
        let slots = callee(before).filter(|_| starts_argument).and_then(|name| self.words.slots.get(name));
        let mut offers: Vec<String> = slots.into_iter().flatten().map(|slot| written(slot) + ": ").collect();
        if !word.is_empty() || offers.is_empty() {
            offers.extend(self.words.entities.iter().chain(&self.words.variables).map(written));
            offers.extend(KEYWORDS.iter().filter(|_| slots.is_none()).map(|keyword| keyword.to_string()));
        }
        (start, offers)
    }
}

/// The name before the innermost parenthesis that is still open.
fn callee(text: &str) -> Option<&str> {
    let mut depth = 0;
    let open = text.rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth < 0
    })?;
    Some(&text[word_start(&text[..open])..open])
}
