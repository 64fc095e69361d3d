//! The performatives of FIPA and KQML, and how they correspond.

use crate::types::Performative::{self, *};

/// KQML's own performatives, after the one of FIPA's that comes nearest.
const KQML: [(Performative, &[&str]); 11] = [
    (Inform, &["tell", "reply", "advertise", "ready", "eos", "transport-address"]),
    (Disconfirm, &["untell", "deny", "unadvertise"]),
    (QueryIf, &["ask-if"]),
    (QueryRef, &["ask-one", "ask-all", "ask-about", "stream-all", "stream-about", "evaluate"]),
    (Request, &["achieve", "insert", "delete", "delete-one", "delete-all", "undelete", "uninsert"]),
    (Request, &["register", "unregister", "recommend-one", "recommend-all", "standby", "next", "rest"]),
    (Cancel, &["unachieve", "discard"]),
    (Refuse, &["sorry"]),
    (NotUnderstood, &["error"]),
    (Proxy, &["forward", "broker-one", "broker-all", "recruit-one", "recruit-all"]),
    (Propagate, &["broadcast"]),
];

pub fn is_fipa(performative: &str) -> bool {
    Performative::from_fipa(performative).is_some()
}

/// The performative itself if it is FIPA's, or the nearest if it is KQML's.
pub fn in_fipa(performative: &str) -> Option<Performative> {
    let nearest = || KQML.iter().find(|(_, own)| own.contains(&performative)).map(|(fipa, _)| *fipa);
    Performative::from_fipa(performative).or_else(nearest)
}

/// What stands for a performative where there are only FIPA's.
pub fn stand_in(performative: &str) -> &'static str {
    in_fipa(performative).unwrap_or(Inform).fipa_name()
}

pub fn of_fipa<'a>() -> impl Iterator<Item = &'a str> {
    Performative::ALL.iter().map(|performative| performative.fipa_name())
}

pub fn known<'a>() -> impl Iterator<Item = &'a str> {
    of_fipa().chain(KQML.into_iter().flat_map(|(_, own)| own.iter().copied()))
}
