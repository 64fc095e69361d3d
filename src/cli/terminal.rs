//! The prompt on a terminal: line editing, history, completion and colour.

use std::borrow::Cow;
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, ColorMode, CompletionType, Config, Context, Editor};

use super::{allows_color, remark};
use crate::repl::{self, Completions, Repl};
use crate::syntax::input::{Class, classify};

const HISTORY_LENGTH: usize = 5000;

struct Helper(Completions);

pub fn converse(repl: &mut Repl, interrupt: Arc<AtomicBool>) -> Result<(), Box<dyn Error>> {
    let config = Config::builder()
        .max_history_size(HISTORY_LENGTH)?
        .completion_type(CompletionType::List)
        .color_mode(if allows_color() { ColorMode::Enabled } else { ColorMode::Disabled })
        // The prompt stays on the terminal when the answers are sent to a file.
        .behavior(Behavior::PreferTerm);
    let mut editor = Editor::<Helper, FileHistory>::with_config(config.build())?;
    ctrlc::set_handler(move || interrupt.store(true, Ordering::Relaxed))?;
    let mut history = history_file();
    // There is none at first, and one that cannot be read is reported when it cannot be written.
    history.iter().for_each(|path| editor.load_history(path).unwrap_or_default());
    remark(&format!("Tila {}. `:help` lists the commands, and Ctrl-D leaves.\n", env!("CARGO_PKG_VERSION")));
    repl.begin();
    while repl.quit().is_none() {
        editor.set_helper(Some(Helper(repl.completions())));
        let input = match editor.readline(&repl.prompt()) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                remark("error: that was not UTF-8 text\n");
                continue;
            }
            read => read?,
        };
        // Saved before it runs, so that not even a kill loses it.
        if editor.add_history_entry(input.trim_end())?
            && let Some(path) = &history
            && let Err(error) = path
                .parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .map_err(ReadlineError::Io)
                .and_then(|()| editor.append_history(path))
        {
            remark(&format!("warning: the history is not being saved to `{}`: {error}\n", path.display()));
            history = None;
        }
        repl.submit(&input);
    }
    Ok(())
}

/// An empty `TILA_HISTORY` keeps none.
fn history_file() -> Option<PathBuf> {
    match std::env::var_os("TILA_HISTORY") {
        Some(path) => (!path.is_empty()).then(|| path.into()),
        None => Some(dirs::data_dir()?.join("tila").join("history")),
    }
}

impl rustyline::Helper for Helper {}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        context: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        if line.starts_with(":load ") {
            return FilenameCompleter::new().complete(line, cursor, context);
        }
        let (start, offers) = self.0.complete(&line[..cursor]);
        Ok((
            start,
            offers.into_iter().map(|offer| Pair { display: offer.clone(), replacement: offer }).collect(),
        ))
    }
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let is_unfinished = crate::driver::with_stack(|| repl::is_unfinished(context.input()));
        Ok(if is_unfinished { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Highlighter for Helper {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let code = repl::code_in(line);
        let (mut painted, mut at) = (paint(&line[..line.len() - code.len()], "1"), 0);
        for (range, class) in classify(code) {
            let style = match class {
                Class::Keyword => "35",
                Class::Entity => "36",
                Class::Number => "33",
                Class::Text => "32",
                Class::Comment => "2",
                Class::Logic => "1;34",
                Class::Error => "31",
            };
            painted += &code[at..range.start];
            at = range.end;
            painted += &paint(&code[range], style);
        }
        (painted + &code[at..]).into()
    }

    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, _: bool) -> Cow<'b, str> {
        paint(prompt, "1").into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

fn paint(text: &str, style: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\x1b[{style}m{text}\x1b[0m") }
}
