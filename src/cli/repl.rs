//! `tila repl`.

use std::io::{self, BufRead, IsTerminal};
use std::path::{Path, PathBuf};

use super::{FAILED, Status, misused, terminal, use_color};
use crate::repl::{self, Repl, Settings, Unloaded};
use crate::syntax::input::open_brackets;

#[derive(clap::Args)]
pub struct Arguments {
    /// The community or the recording to load [default: none, only the agent Main]
    file: Option<PathBuf>,
    /// Let no agent take a step until :step, :run or :resume
    #[arg(long)]
    paused: bool,
    /// Use the real clock in place of the simulated one
    #[arg(long)]
    real_clock: bool,
    #[command(flatten)]
    start: Start,
}

/// What a loaded program takes from the command line.
#[derive(clap::Args)]
pub struct Start {
    /// Seed the random numbers [default: 0 on the simulated clock]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// What the program gets from Args()
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

impl Start {
    pub fn settings(self) -> Settings {
        Settings { seed: self.seed, arguments: self.arguments, color: use_color(), ..Settings::default() }
    }
}

pub fn load(file: Option<&Path>, settings: Settings) -> Result<Repl, u8> {
    Repl::load(file, settings).map_err(|unloaded| match unloaded {
        Unloaded::Unreadable(unreadable) => misused(unreadable),
        Unloaded::Errors => FAILED,
    })
}

pub fn repl(Arguments { file, paused, real_clock, start }: Arguments) -> Status {
    let settings = Settings { is_paused: paused, real_clock, ..start.settings() };
    let (interrupt, is_terminal) = (settings.interrupt.clone(), io::stdin().is_terminal());
    let mut repl = load(file.as_deref(), settings)?;
    if is_terminal {
        terminal::converse(&mut repl, interrupt)
            .map_err(|error| misused(format!("cannot use the terminal: {error}")))?;
    } else {
        read_script(&mut repl).map_err(|error| misused(format!("cannot read the input: {error}")))?;
    }
    let asked = repl.quit().filter(|&status| status != 0);
    // At a terminal a mistake has been seen and dealt with.
    Ok(asked.unwrap_or(if repl.finish() && !is_terminal { FAILED } else { 0 }))
}

fn read_script(repl: &mut Repl) -> io::Result<()> {
    repl.begin();
    let (mut lines, mut input, mut open) = (io::stdin().lock().lines(), String::new(), 0);
    while repl.quit().is_none() {
        let Some(line) = lines.next().transpose()? else {
            repl.submit(&input);
            break;
        };
        // Counting brackets line by line keeps a long block from being parsed again for each.
        open += open_brackets(if input.is_empty() { repl::code_in(&line) } else { &line });
        input += &line;
        if open > 0 || repl::is_unfinished(&input) {
            input.push('\n');
        } else {
            open = 0;
            repl.submit(&std::mem::take(&mut input));
        }
    }
    Ok(())
}
