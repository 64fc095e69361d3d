//! Which values from the environment are secrets, and how they are masked. `spec/replay.md` gives the rules.

use memchr::memmem;

use crate::value::{Names, Value};

/// A shorter secret would be found in all sorts of places, so only the variable itself is masked.
const SHORTEST_SOUGHT: usize = 6;
/// The words of a variable's name, or their ends, that mark it as a secret.
const SECRET_WORDS: &[&str] = &[
    "auth",
    "authorization",
    "cookie",
    "credential",
    "dsn",
    "key",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "pin",
    "private",
    "pwd",
    "secret",
    "token",
];

#[derive(Default)]
pub struct Secrets {
    known: Vec<String>,
    /// The values of the other variables, any of which may yet turn up in a header.
    suspects: Vec<String>,
    pub has_new_suspect: bool,
}

impl Secrets {
    /// Tells whether the variable is a secret.
    pub fn note_variable(&mut self, name: &str, value: &str) -> bool {
        let is_masked = is_secret(name) || has_password(value);
        let list = if is_masked { &mut self.known } else { &mut self.suspects };
        if value.len() >= SHORTEST_SOUGHT && !list.iter().any(|other| other == value) {
            list.push(value.into());
            self.has_new_suspect |= !is_masked;
        }
        is_masked
    }

    pub fn note_header(&mut self, header: &str) {
        let found =
            self.suspects.iter().filter(|value| header.contains(*value) && !self.known.contains(value));
        self.known.extend(found.cloned().collect::<Vec<_>>());
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// A mask is as long as its secret, so the bytes around it stay well-formed.
    pub fn mask(&self, bytes: &mut [u8]) {
        for secret in &self.known {
            for start in memmem::find_iter(bytes, secret).collect::<Vec<_>>() {
                bytes[start..start + secret.len()].fill(b'*');
            }
        }
    }

    pub fn spellings(&self, names: Names) -> Spellings {
        let unquoted = |text: &str| text[1..text.len() - 1].to_string();
        let printed = self.known.iter().flat_map(|secret| {
            let mut quoted = String::new();
            _ = names.write(&mut quoted, &Value::text(secret.as_str()));
            [secret.clone(), unquoted(&quoted)]
        });
        let in_json = |text: &str| unquoted(&serde_json::Value::from(text).to_string());
        Spellings(printed.flat_map(|text| [in_json(&text), text]).collect())
    }
}

/// The secrets as they look in values that have been printed, and in JSON of those.
pub struct Spellings(Vec<String>);

impl Spellings {
    /// Also masks the start of a secret where a long text has been cut short.
    pub fn mask(&self, bytes: &mut [u8]) {
        for secret in self.0.iter().map(String::as_bytes) {
            for start in memmem::find_iter(bytes, &secret[..SHORTEST_SOUGHT]).collect::<Vec<_>>() {
                let length =
                    bytes[start..].iter().zip(secret).take_while(|(one, other)| one == other).count();
                if length == secret.len() || bytes[start + length..].starts_with("…".as_bytes()) {
                    bytes[start..start + length].fill(b'*');
                }
            }
        }
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_marked = |word: &str| {
        SECRET_WORDS.iter().any(|mark| word.ends_with(mark) || word.strip_suffix('s') == Some(mark))
    };
    // The shell's working directory is no password.
    !["pwd", "oldpwd"].contains(&&*name) && name.split(|it: char| !it.is_ascii_alphabetic()).any(is_marked)
}

/// As in `postgres://ann:swordfish@localhost/shop`.
fn has_password(url: &str) -> bool {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    authority.and_then(|it| it.rsplit_once('@')).is_some_and(|(user, _)| user.contains(':'))
}
