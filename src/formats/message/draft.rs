//! A message while it is being parsed: the rules that hold in every form.

use compact_str::CompactString;

use super::escapes::Escapes;
use super::lists::is_word;
use super::{Datum, Message, Parameter, performative};
use crate::source::{Code, Diagnostic, Span, closest};

const MAX_OTHERS: usize = 1000;
const MAX_FAULTS: usize = 20;
/// How deep the resolvers of an agent may have resolvers.
pub const MAX_RESOLVERS: usize = 16;

/// All spans count from the start of the message.
#[derive(Debug, Default)]
pub struct Draft {
    pub message: Message,
    /// Where the performative is written.
    pub head: Span,
    /// Where the content is written, inside any quotes.
    pub content: (Span, Escapes),
    /// The faults that leave the message readable.
    pub faults: Vec<Diagnostic>,
    /// One bit for each `Key` that has been given.
    given: u16,
}

/// A fault that ends the parse.
pub struct Broken {
    pub diagnostic: Box<Diagnostic>,
    /// How far the parser had looked. If that is the end of the text, more text may mend it.
    pub reached: usize,
}

pub type Parsed<T> = Result<T, Broken>;

/// A parameter that FIPA defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Sender,
    Receiver,
    ReplyTo,
    Content,
    Text(Parameter),
}

impl Key {
    pub fn all() -> impl Iterator<Item = Key> {
        [Key::Sender, Key::Receiver, Key::Content, Key::ReplyTo]
            .into_iter()
            .chain(Parameter::ALL.map(Key::Text))
    }

    pub fn named(name: &str) -> Option<Key> {
        Key::all().find(|key| key.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Key::Sender => "sender",
            Key::Receiver => "receiver",
            Key::ReplyTo => "reply-to",
            Key::Content => "content",
            Key::Text(parameter) => parameter.name(),
        }
    }

    /// Whether a user's parameter of this name needs an `X-` even outside ACL.
    pub fn is_reserved(name: &str) -> bool {
        let bare = std::iter::successors(Some(name), |name| without_prefix(name)).last().unwrap_or(name);
        Key::named(bare).is_some()
            || ["performative", "message"].iter().any(|it| it.eq_ignore_ascii_case(bare))
    }

    fn bit(self) -> u16 {
        1 << match self {
            Key::Sender => 0,
            Key::Receiver => 1,
            Key::ReplyTo => 2,
            Key::Content => 3,
            Key::Text(parameter) => 4 + parameter as u16,
        }
    }
}

impl Draft {
    pub fn fault(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        if self.faults.len() == MAX_FAULTS {
            // Warnings give way first, so that the message still counts as malformed.
            self.faults.remove(self.faults.iter().rposition(|it| !it.is_error()).unwrap_or(MAX_FAULTS - 1));
        }
        self.faults.push(Diagnostic::new(code, span, message));
        self.faults.last_mut().expect("it was just pushed")
    }

    pub fn set_performative(&mut self, word: &str, span: Span) -> Parsed<()> {
        if !is_word(word) || word.starts_with(':') {
            return Err(broken(span, format!("`{}` cannot be a performative, which is a word", shown(word))));
        }
        self.message.performative = word.into();
        self.message.performative.make_ascii_lowercase();
        self.head = span;
        Ok(())
    }

    /// For the forms in which any word may be a performative.
    pub fn set_open_performative(&mut self, word: &str, span: Span) -> Parsed<()> {
        self.set_performative(word, span)?;
        if performative::in_fipa(&self.message.performative).is_none()
            && let Some(meant) = closest(word, performative::known())
        {
            self.fault(Code::DoubtfulMessage, span, format!("neither FIPA nor KQML has `{word}`"))
                .help(format!("did you mean `{meant}`?"));
        }
        Ok(())
    }

    /// Call it for each parameter of FIPA's, before its value is set.
    pub fn give(&mut self, key: Key, span: Span) {
        if self.given & key.bit() != 0 {
            self.repeated(key.name(), span);
        }
        self.given |= key.bit();
    }

    pub fn set_content(&mut self, content: Datum, span: Span, escapes: Escapes) {
        self.message.content = Some(content);
        self.content = (span, escapes);
    }

    pub fn add_other(&mut self, name: &str, span: Span, value: Datum) -> Parsed<()> {
        let others = &mut self.message.others;
        if let Some((_, earlier)) = others.iter_mut().find(|(other, _)| other == name) {
            *earlier = value;
            self.repeated(name, span);
        } else if others.len() == MAX_OTHERS {
            return Err(broken(span, format!("a message has at most {MAX_OTHERS} parameters of its own")));
        } else {
            others.push((name.into(), value));
        }
        Ok(())
    }

    /// Like `add_other`, in a form where a name has `X-` only if it needs it.
    pub fn add_unprefixed(&mut self, name: &str, span: Span, value: Datum) -> Parsed<()> {
        self.add_other(without_prefix(name).filter(|it| Key::is_reserved(it)).unwrap_or(name), span, value)
    }

    fn repeated(&mut self, name: &str, span: Span) {
        self.fault(
            Code::DoubtfulMessage,
            span,
            format!("`{}` is given twice, and the last counts", shown(name)),
        );
    }
}

pub fn without_prefix(name: &str) -> Option<&str> {
    name.strip_prefix("X-").or_else(|| name.strip_prefix("x-"))
}

pub fn span(start: usize, end: usize) -> Span {
    Span::new(start as u32, end as u32)
}

pub fn broken(span: Span, message: impl Into<String>) -> Broken {
    Broken {
        diagnostic: Diagnostic::new(Code::MalformedMessage, span, message).into(),
        reached: span.end as usize,
    }
}

/// Something that starts at `span` and lasts to the end of `text`.
pub fn unclosed(span: Span, what: &str, text: &str) -> Broken {
    Broken { reached: text.len(), ..broken(span, format!("this {what} is not closed")) }
}

/// A text from a log, short and harmless enough to be quoted on a terminal.
pub fn shown(text: &str) -> CompactString {
    const MOST: usize = 80;
    let mut characters = text.chars().map(|it| if it.is_control() { ' ' } else { it });
    let start: CompactString = characters.by_ref().take(MOST).collect();
    if characters.next().is_some() { start + "…" } else { start }
}
