//! What a form cannot hold, and what is written in its place.

use std::borrow::Cow;
use std::fmt;

use compact_str::CompactString;

use super::draft::{Key, shown};
use super::lists::is_word_byte;
use super::{Message, performative};

/// The parameter that keeps a performative which had to give way to one of FIPA's.
pub const FORMER_PERFORMATIVE: &str = "kqml-performative";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Loss {
    Performative(CompactString, &'static str),
    Addresses,
    /// With the name of its parameter.
    Expression(CompactString),
    Name(CompactString),
    Date,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Loss::Performative(own, nearest) => write!(
                f,
                "the performative `{}`: it becomes `{nearest}`, and `{FORMER_PERFORMATIVE}` names the original",
                shown(own)
            ),
            Loss::Addresses => {
                f.write_str("an agent's addresses, resolvers or parameters: only its name is written")
            }
            Loss::Expression(name) => {
                write!(f, "the bare expression in `{}`: it is written as a text", shown(name))
            }
            Loss::Name(name) => {
                write!(f, "the parameter name `{}`: it becomes `{}`", shown(name), shown(&as_name(name)))
            }
            Loss::Date => f.write_str("a `reply-by` that is not a FIPA date: it is written as `X-reply-by`"),
        }
    }
}

/// The performative for a form that has only FIPA's, and the original if that is another.
pub fn fipa_performative<'a>(message: &'a Message, losses: &mut Vec<Loss>) -> (&'a str, Option<&'a str>) {
    let nearest = performative::stand_in(&message.performative);
    if nearest == message.performative {
        return (nearest, None);
    }
    losses.push(Loss::Performative(message.performative.clone(), nearest));
    (nearest, Some(&message.performative))
}

pub fn note_addresses(message: &Message, losses: &mut Vec<Loss>) {
    if !message.agents().all(|agent| agent.is_only_a_name()) {
        losses.push(Loss::Addresses);
    }
}

/// The name of a parameter as a word.
pub fn word_for<'a>(name: &'a str, losses: &mut Vec<Loss>) -> Cow<'a, str> {
    let word = as_name(name);
    if word != name {
        losses.push(Loss::Name(name.into()));
    }
    word
}

/// Like `word_for`, in a form where only `X-` keeps a name from being taken for one of FIPA's.
pub fn unreserved_word_for<'a>(name: &'a str, losses: &mut Vec<Loss>) -> Cow<'a, str> {
    let word = word_for(name, losses);
    if Key::is_reserved(&word) { format!("X-{word}").into() } else { word }
}

fn as_name(name: &str) -> Cow<'_, str> {
    let fits = |it: char| it.is_ascii() && is_word_byte(it as u8) && !"<>/".contains(it);
    match name {
        "" => "-".into(),
        name if name.chars().all(fits) => name.into(),
        name => name.replace(|it| !fits(it), "-").into(),
    }
}
