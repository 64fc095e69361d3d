//! The names that the terms of imported ontologies get in a program.

use std::collections::HashMap;
use std::rc::Rc;

use unicode_normalization::UnicodeNormalization;

/// The names that are taken, each with the last number that was put after it.
pub struct Names(HashMap<Rc<str>, usize>);

impl Default for Names {
    fn default() -> Names {
        Names(["True", "False", "None"].map(|name| (name.into(), 1)).into())
    }
}

impl Names {
    /// A capitalised name that no other term has. If the plain one is taken, the prefix goes before
    /// it, or else a number after it.
    pub fn claim(&mut self, word: &str, prefix: Option<&str>) -> Rc<str> {
        let plain = capitalised(word);
        let prefixed = prefix.map(|prefix| capitalised(&format!("{prefix}_{plain}")));
        let mut name = prefixed.filter(|_| self.0.contains_key(&*plain)).unwrap_or_else(|| plain.clone());
        while self.0.contains_key(&*name) {
            let last = self.0.entry(plain.as_str().into()).or_insert(1);
            *last += 1;
            name = format!("{plain}_{last}");
        }
        let name: Rc<str> = name.into();
        self.0.insert(name.clone(), 1);
        name
    }
}

/// The first character, and the rest. What an identifier cannot hold becomes `_`.
fn identifier(word: &str) -> (char, String) {
    let mut characters = word.nfc().map(|it| if it.is_alphanumeric() { it } else { '_' });
    (characters.next().unwrap_or('_'), characters.collect())
}

fn capitalised(word: &str) -> String {
    let (first, rest) = identifier(word);
    let name = format!("{}{rest}", first.to_uppercase());
    if name.starts_with(char::is_uppercase) { name } else { format!("N{name}") }
}

pub fn uncapitalised(word: &str) -> String {
    let (first, rest) = identifier(word);
    format!("{}{rest}", first.to_lowercase())
}
