//! Agents: their kinds, what they accept and react to, and the society that they live in.

pub(super) mod agent;
mod border;
mod federation;
mod interest;
pub(super) mod message;
mod recipe;
mod society;
mod trigger;
