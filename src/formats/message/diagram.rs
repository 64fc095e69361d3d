//! A log as a Mermaid sequence diagram, written as the log is read.

use std::fmt::Write;

use compact_str::CompactString;
use foldhash::HashMap;

use super::draft::shown;
use super::moves::{Name, name_of};
use super::{Agent, Message};
use crate::source::Report;

const CONTENT_SHOWN: usize = 40;

pub struct Diagram {
    /// What has been drawn since its owner last cleared it.
    pub text: String,
    /// Agents are numbered, so that a name never stands where Mermaid expects its own syntax.
    numbers: HashMap<Name, usize>,
}

impl Default for Diagram {
    fn default() -> Diagram {
        Diagram { text: "sequenceDiagram\n".into(), numbers: HashMap::default() }
    }
}

impl Diagram {
    /// Draws a message, if there is one that could be read, and under it a note for each fault.
    pub fn add(&mut self, message: Option<&Message>, faults: &[Report]) {
        let nobody = [Agent::named("(unknown)")];
        let (sender, receivers) = match message {
            Some(Message { sender, receivers, .. }) => {
                let sender = self.number(sender.as_ref().unwrap_or(&nobody[0]));
                let receivers = if receivers.is_empty() { &nobody[..] } else { receivers };
                (sender, Vec::from_iter(receivers.iter().map(|agent| self.number(agent))))
            }
            None if self.numbers.is_empty() => (self.number(&nobody[0]), Vec::new()),
            None => (1, Vec::new()),
        };
        let has_error = faults.iter().any(|fault| fault.diagnostic.is_error());
        let (tint, arrow) = if has_error { ("255, 0, 0", "-x") } else { ("255, 170, 0", "->>") };
        if !faults.is_empty() {
            let _ = writeln!(self.text, "  rect rgba({tint}, 0.15)");
        }
        let label = message.map(label).unwrap_or_default();
        for receiver in &receivers {
            let _ = writeln!(self.text, "  a{sender}{arrow}a{receiver}: {label}");
        }
        let far = receivers.first().copied().unwrap_or(self.numbers.len());
        let over = if far == sender { format!("a{sender}") } else { format!("a{sender},a{far}") };
        for Report { diagnostic, sources } in faults {
            let (line, _) = sources.file(diagnostic.span()).position(diagnostic.span().start);
            let words = escaped(&shown(&diagnostic.message.replace('`', "")));
            let _ = writeln!(
                self.text,
                "  Note over {over}: {} on line {line}<br/>{words}",
                diagnostic.code.id()
            );
        }
        if !faults.is_empty() {
            self.text.push_str("  end\n");
        }
    }

    fn number(&mut self, agent: &Agent) -> usize {
        let next = self.numbers.len() + 1;
        *self.numbers.entry(name_of(agent)).or_insert_with(|| {
            let name = if agent.name.trim().is_empty() { "(no name)".into() } else { shown(&agent.name) };
            let _ = writeln!(self.text, "  participant a{next} as {}", escaped(&name));
            next
        })
    }
}

fn label(message: &Message) -> String {
    let content = message.content.iter().flat_map(|content| content.text.split_whitespace());
    let mut characters = content.flat_map(|word| [' '].into_iter().chain(word.chars()));
    let start: CompactString = characters.by_ref().take(CONTENT_SHOWN).collect();
    escaped(&format!("{}{start}{}", shown(&message.performative), characters.next().map_or("", |_| "…")))
}

/// Mermaid gives a meaning to `#`, `;`, `%%`, `$$`, tags, and words before a colon. Its own `#35;` is safe.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars().map(|it| if it.is_control() { ' ' } else { it }) {
        if character.is_alphanumeric() || " .,-_()/?!=+…".contains(character) {
            escaped.push(character);
        } else {
            let _ = write!(escaped, "#{};", u32::from(character));
        }
    }
    escaped
}
