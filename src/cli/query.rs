//! `tila query`.

use std::path::PathBuf;

use super::repl::{Start, load};
use super::{FAILED, Status};
use crate::repl::{Format, Settings};

/// Some seconds of work.
const PATIENCE: u32 = 1000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The community to load
    file: PathBuf,
    /// A condition, such as 'Edge(a, b), a < b', or an expression
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// Ask in this agent's world [default: Main]
    #[arg(long = "in", value_name = "AGENT")]
    agent: Option<String>,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// Move the simulated clock on by this much first, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = super::run::duration)]
    until: Option<i64>,
    #[command(flatten)]
    start: Start,
}

pub fn query(Arguments { file, query, agent, format, until, start }: Arguments) -> Status {
    let settings = Settings { answers_only: true, patience: Some(PATIENCE), ..start.settings() };
    let mut repl = load(Some(&file), settings)?;
    repl.query(&query, agent.as_deref(), until, format);
    let asked = repl.quit().filter(|&status| status != 0);
    Ok(asked.unwrap_or(if repl.finish() { FAILED } else { 0 }))
}
