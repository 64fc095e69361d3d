//! Protocols, and the conversations that are held to them.

pub(super) mod conversation;
pub(super) mod participant;
mod protocol;
mod receive;
mod turns;
