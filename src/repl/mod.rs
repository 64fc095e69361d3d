//! The prompt: takes one input after another, and runs each in a live community.
//!
//! An input goes through the same parser, checker, planner and VM as a file. Nothing here knows of
//! terminals; `cli` brings the lines.

mod commands;
mod community;
mod complete;
mod explain;
mod export;
mod playback;
mod remote;
mod screen;
mod table;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use commands::{code_in, is_unfinished};
pub use complete::Completions;
pub use export::Format;
pub use remote::Onlooker;

use crate::check::Shows;
use crate::driver::Unreadable;
use crate::runtime::Halt;
use crate::source::{Diagnostic, count, enumerate};
use crate::value::{Value, show_duration};
use community::Community;

/// How many rows of a table, or lines of a tree, are shown unless `:limit` says otherwise.
const DEFAULT_LIMIT: usize = 50;

#[derive(Clone, Default)]
pub struct Settings {
    pub real_clock: bool,
    pub seed: Option<u64>,
    pub arguments: Vec<String>,
    /// Whether the community waits to be told to run, from its very start.
    pub is_paused: bool,
    pub color: bool,
    /// Whether stdout is kept for answers, so that what the program prints goes to stderr.
    pub answers_only: bool,
    /// For when nobody is there to interrupt: the spells of work, of about a million calls and loop rounds
    /// each, after which agents that never all wait count as endless.
    pub patience: Option<u32>,
    /// Set to get the prompt back.
    pub interrupt: Arc<AtomicBool>,
    pub onlooker: Option<Rc<dyn Onlooker>>,
}

/// Why an input did not succeed.
pub(crate) enum Trouble {
    Errors(Vec<Diagnostic>),
    Message(String),
    Halt(Halt),
}

type Tried<T = ()> = Result<T, Trouble>;

impl From<Vec<Diagnostic>> for Trouble {
    fn from(errors: Vec<Diagnostic>) -> Trouble {
        Trouble::Errors(errors)
    }
}

impl From<Box<Diagnostic>> for Trouble {
    fn from(error: Box<Diagnostic>) -> Trouble {
        Trouble::Errors(vec![*error])
    }
}

impl From<String> for Trouble {
    fn from(message: String) -> Trouble {
        Trouble::Message(message)
    }
}

impl From<Halt> for Trouble {
    fn from(halt: Halt) -> Trouble {
        Trouble::Halt(halt)
    }
}

/// Why a file could not be loaded.
pub enum Unloaded {
    Unreadable(Unreadable),
    /// They have been shown.
    Errors,
}

struct Answer {
    shows: Shows,
    value: Value,
}

pub struct Repl {
    settings: Settings,
    path: Option<PathBuf>,
    community: Community,
    is_paused: bool,
    limit: usize,
    /// How many facts the matcher looked at for the last input.
    work: u64,
    has_failed: bool,
    quit: Option<u8>,
    breakpoints: playback::Breakpoints,
}

impl Repl {
    /// Without a file, the community is `Main` alone. Nothing has taken a step yet.
    pub fn load(path: Option<&Path>, settings: Settings) -> Result<Repl, Unloaded> {
        let (community, is_paused) = (Community::load(path, &settings)?, settings.is_paused);
        Ok(Repl {
            settings,
            path: path.map(PathBuf::from),
            community,
            is_paused,
            limit: DEFAULT_LIMIT,
            work: 0,
            has_failed: false,
            quit: None,
            breakpoints: Default::default(),
        })
    }

    /// Lets the community start, and says how far it has got.
    pub fn begin(&mut self) {
        self.perform(Repl::start_community);
    }

    /// Takes one whole input: a command, a condition, or statements and declarations.
    pub fn submit(&mut self, input: &str) {
        let before = self.community.runtime.work();
        self.perform(|this| this.take(input));
        self.work = self.community.runtime.work().saturating_sub(before);
    }

    fn take(&mut self, input: &str) -> Tried {
        match input.trim_start().strip_prefix(':') {
            Some(command) => self.command(command),
            None => self.evaluate(input, false),
        }
    }

    /// Lets the community run for a while, and prints the answer to one query.
    pub fn query(&mut self, query: &str, agent: Option<&str>, until: Option<i64>, format: Format) {
        self.perform(|this| {
            match this.community.recording.clone() {
                Some(recording) => {
                    this.seek(until.map_or(recording.steps(), |time| recording.step_at(time)))?
                }
                None => this.run_for_query(until)?,
            }
            agent.into_iter().try_for_each(|agent| this.community.enter(agent))?;
            let answer = this.community.evaluate(query, false, &mut |_| {})?;
            this.community.screen.answer(&export::render(&answer, this.community.runtime.names(), format));
            Ok(())
        });
    }

    fn run_for_query(&mut self, until: Option<i64>) -> Tried {
        let runtime = &mut self.community.runtime;
        match until.map(|until| runtime.advance(until)).unwrap_or_else(|| runtime.settle()) {
            Err(Halt::Exited(0)) => {}
            Err(halt @ Halt::Exited(_)) => self.show_trouble(halt.into()),
            ran => {
                ran?;
                if let (None, Some(due)) = (until, runtime.next_due()) {
                    let due = show_duration(runtime.since_start(due));
                    self.remark(&format!(
                        "note: this is the answer at 0s. More is due at {due}; `--until` moves the clock."
                    ));
                }
            }
        }
        Ok(())
    }

    pub fn prompt(&self) -> String {
        let name = table::printable(&self.community.agent_name());
        if self.community.recording.is_some() {
            return format!("{name} @{}> ", self.community.runtime.position());
        }
        format!("{name}{}> ", if self.is_paused { " (paused)" } else { "" })
    }

    pub fn completions(&mut self) -> Completions {
        self.community.completions()
    }

    /// The status that `:quit` or `exit` has asked for, or 0 if nobody reads the output any more.
    pub fn quit(&self) -> Option<u8> {
        self.quit.or(self.community.screen.is_closed().then_some(0))
    }

    /// Ends the session, and tells whether any input failed or any error was reported.
    pub fn finish(mut self) -> bool {
        self.perform(|this| {
            if this.community.recording.is_none() {
                this.community.runtime.report_unobserved();
            }
            Ok(())
        });
        let has_failed = self.has_failed;
        self.community.screen.end_programs();
        // The process ends before the memory would be needed again.
        std::mem::forget(self);
        has_failed
    }

    fn perform(&mut self, act: impl FnOnce(&mut Repl) -> Tried) {
        self.community.screen.clear_interrupt();
        if let Err(trouble) = crate::driver::with_stack(|| act(self)) {
            self.show_trouble(trouble);
        }
        self.has_failed |= self.community.screen.finish_input();
        if let Some(name) = self.community.leave_if_stopped() {
            self.remark(&format!("{name} has stopped. Back in Main."));
        }
    }

    fn start_community(&mut self) -> Tried {
        if self.community.recording.is_some() {
            return self.introduce_recording();
        }
        let ran = self.settle();
        if let Some(path) = &self.path {
            let agents = count(self.community.runtime.living().count(), "agent");
            let state = match ran {
                Ok(()) if self.is_paused => {
                    " Paused before the first step; `:step` or `:resume` goes on.".into()
                }
                Ok(()) => format!(" Ran until every agent waits. {}", self.community.clock()),
                Err(_) => String::new(),
            };
            self.remark(&format!("Loaded {}: {agents}.{state}", path.display()));
        }
        ran
    }

    /// Unless it is paused, the community reacts to each input before the next.
    fn settle(&mut self) -> Tried {
        if self.is_paused || self.community.recording.is_some() {
            Ok(())
        } else {
            Ok(self.community.runtime.settle()?)
        }
    }

    fn evaluate(&mut self, input: &str, replaces_rules: bool) -> Tried {
        let screen = self.community.screen.clone();
        let answer = self.community.evaluate(input, replaces_rules, &mut |line| {
            screen.answer(&format!("{}\n", table::printable(line)))
        });
        match answer {
            Ok(answer) => screen.answer(&table::render(&answer, self.community.runtime.names(), self.limit)),
            Err(Trouble::Halt(halt @ (Halt::Exited(_) | Halt::Quit(_) | Halt::Interrupted))) => {
                return Err(halt.into());
            }
            // What an input did before it failed still has its consequences.
            Err(trouble) => self.show_trouble(trouble),
        }
        self.settle()
    }

    fn say(&self, line: &str) {
        self.community.screen.answer(&format!("{}\n", table::printable(line)));
    }

    fn remark(&self, line: &str) {
        self.community.screen.remark(&format!("{}\n", table::printable(line)));
    }

    fn show_trouble(&mut self, trouble: Trouble) {
        let (remark, is_failure) = match trouble {
            Trouble::Errors(errors) => return self.community.screen.diagnose(errors),
            Trouble::Halt(Halt::Failed(report)) => return self.community.screen.diagnose(vec![*report]),
            Trouble::Halt(Halt::Quit(status)) => return self.quit = Some(status),
            Trouble::Halt(Halt::Interrupted) if self.community.screen.is_closed() => return,
            Trouble::Halt(Halt::Interrupted) if self.community.screen.is_out_of_patience() => {
                let runtime = &mut self.community.runtime;
                let (agent, time) =
                    (runtime.names().agent(runtime.latest()), show_duration(runtime.elapsed()));
                let advice = "To ask a community that never rests, interrupt it in `tila repl`";
                (format!("error: {agent} keeps computing at {time}, so there is no answer. {advice}."), true)
            }
            Trouble::Message(message) => (format!("error: {message}"), true),
            Trouble::Halt(Halt::Stuck) => (self.after_getting_stuck(), true),
            Trouble::Halt(Halt::Exited(status)) => {
                self.is_paused = true;
                (
                    format!(
                        "The program exited with status {status}. Its agents are paused, and can still be asked."
                    ),
                    status != 0,
                )
            }
            Trouble::Halt(Halt::Interrupted) => (self.after_interrupt(), true),
        };
        self.has_failed |= is_failure;
        self.remark(&remark);
    }

    fn after_getting_stuck(&self) -> String {
        let runtime = &self.community.runtime;
        let is_wanted = |&agent: &_| runtime.is_suspended(agent) && runtime.mail(agent).next().is_some();
        let suspended: Vec<_> =
            runtime.living().filter(is_wanted).map(|it| runtime.names().agent(it)).collect();
        let cause = match suspended.len() {
            0 => String::new(),
            1 => format!(" while {} is suspended", suspended[0]),
            _ => format!(" while {} are suspended", enumerate(suspended, "and")),
        };
        format!(
            "error: nothing more can happen{cause}, but the input was still waiting, so it has been stopped"
        )
    }

    /// A community that was busy is paused, or it would take the prompt away again after the next input.
    fn after_interrupt(&mut self) -> String {
        // Over the terminal's echo of the key.
        self.community.screen.remark("\r");
        let runtime = &self.community.runtime;
        let stuck: Vec<_> =
            runtime.mid_step().into_iter().map(|agent| runtime.names().agent(agent)).collect();
        if stuck.is_empty() && !runtime.living().any(|agent| runtime.activity(agent).0 == "ready") {
            return "Interrupted.".into();
        }
        self.is_paused = true;
        let cancel = if stuck.is_empty() {
            String::new()
        } else {
            format!(", and `:cancel` stops the unfinished step of {}", enumerate(stuck, "and"))
        };
        format!("Interrupted. The community is paused: `:resume` goes on{cancel}.")
    }
}
