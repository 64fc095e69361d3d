//! The commands that move through a recording, and their breakpoints.

use std::rc::Rc;

use foldhash::HashSet;

use super::commands::number;
use super::community::Community;
use super::{Repl, Tried};
use crate::check::{Input, Shows};
use crate::driver::derivation::Prober;
use crate::driver::recording::Recording;
use crate::runtime::recording::Played;
use crate::runtime::{Halt, Host, Runtime};
use crate::source::{count, one_line, suggestion};
use crate::syntax::{self, input};
use crate::types::{AgentId, CodeId, Head};
use crate::value::{Value, show_duration};

#[derive(Default)]
pub struct Breakpoints {
    all: Vec<Breakpoint>,
    last_number: usize,
}

struct Breakpoint {
    number: usize,
    text: String,
    test: Test,
}

enum Test {
    /// Met by a step of any agent that begins one of these.
    Recipe(Vec<CodeId>),
    /// Met by a step of the agent that gives the condition a new match.
    Condition { agent: AgentId, input: Input, code: CodeId, matches: HashSet<Value> },
}

impl Test {
    /// `stepped` is the agent that has taken the last step, or `None` at the start of a search.
    fn is_met(&mut self, community: &mut Community, stepped: Option<AgentId>) -> Tried<bool> {
        match self {
            Test::Recipe(codes) => Ok(codes.iter().any(|&code| community.runtime.has_entered(code))),
            Test::Condition { agent, .. } if stepped.is_some_and(|other| other != *agent) => Ok(false),
            Test::Condition { agent, matches, .. } if !community.runtime.is_alive(*agent) => {
                matches.clear();
                Ok(false)
            }
            Test::Condition { agent, input, code, matches } => {
                let home = std::mem::replace(&mut community.agent, *agent);
                let answer = community.call(input, *code, &[]);
                community.agent = home;
                let old = std::mem::take(matches);
                match (&input.shows, answer?.slot(0)) {
                    (Shows::Rows(_), rows) => matches.extend(rows.items().iter().cloned()),
                    (_, holds) => matches.extend((holds.word() != 0).then_some(Value::Unit)),
                }
                Ok(!matches.is_subset(&old))
            }
        }
    }
}

/// Moving.
impl Repl {
    fn recording(&self) -> Tried<Rc<Recording>> {
        let none =
            || "this needs a recording: make one with `tila run --record FILE`, and `:load` it".to_string();
        Ok(self.community.recording.clone().ok_or_else(none)?)
    }

    pub(super) fn introduce_recording(&mut self) -> Tried {
        let recording = self.recording()?;
        self.remark(&format!(
            "Loaded a recording of {}: {} in {}{}.",
            recording.header.program,
            count(recording.steps() as usize, "step"),
            show_duration(recording.duration()),
            if recording.is_whole() { "" } else { ", cut short" }
        ));
        Ok(())
    }

    pub(super) fn place_in_recording(&mut self) -> Option<String> {
        let (steps, runtime) = (self.community.recording.as_ref()?.steps(), &mut self.community.runtime);
        Some(format!("At step {} of {steps}, at {}.", runtime.position(), show_duration(runtime.elapsed())))
    }

    /// Plays a step, and tells whose it was, or says why there is none.
    pub(super) fn play(&mut self) -> Tried<Option<AgentId>> {
        self.check_interrupt()?;
        match self.community.runtime.play_next() {
            Played::Step(agent) => return Ok(Some(agent)),
            Played::Ended(status) => self.say(&format!("The run ended here, with status {status}.")),
            Played::CutShort => self.say("The recording stops here, before the run had ended."),
            Played::Diverged(why) => {
                return Err(self
                    .recording()?
                    .explain_divergence(self.community.runtime.position(), &why)
                    .into());
            }
        }
        Ok(None)
    }

    fn check_interrupt(&self) -> Tried {
        if self.community.screen.is_interrupted() { Err(Halt::Interrupted.into()) } else { Ok(()) }
    }

    /// Moves in silence. The current agent stays if it is running there.
    pub(super) fn seek(&mut self, step: u64) -> Tried {
        self.keeping_agent(|this| this.jump(step).map(drop))
    }

    fn keeping_agent(&mut self, travel: impl FnOnce(&mut Repl) -> Tried) -> Tried {
        let (name, from) = (self.community.agent_name(), self.community.runtime.position());
        let agent = std::mem::replace(&mut self.community.agent, AgentId::MAIN);
        let travelled = travel(self);
        if self.community.runtime.position() < from {
            self.community.forget_later();
        }
        if self.community.runtime.is_alive(agent) {
            self.community.agent = agent;
        } else if agent != AgentId::MAIN {
            self.remark(&format!("{name} is not running at this step. Back in Main."));
        }
        travelled
    }

    /// Tells whose step it has come to the end of, if it has played any.
    fn jump(&mut self, step: u64) -> Tried<Option<AgentId>> {
        let agent = self.community.runtime.seek(step);
        // `play` says what is in the way.
        if self.community.runtime.position() < step { self.play() } else { Ok(agent) }
    }

    pub(super) fn back(&mut self, steps: &str) -> Tried {
        self.recording()?;
        let steps = if steps.is_empty() { 1 } else { number(steps)? as u64 };
        self.seek(self.community.runtime.position().saturating_sub(steps))?;
        self.say_clock()
    }

    pub(super) fn go_to(&mut self, place: &str) -> Tried {
        let recording = self.recording()?;
        let step = match (place, place.parse(), syntax::duration(place)) {
            ("start", ..) => 0,
            ("end", ..) => recording.steps(),
            (_, Ok(step), _) if step <= recording.steps() => step,
            (_, Ok(_), _) => {
                return Err(format!("the recording has {}", count(recording.steps() as usize, "step")).into());
            }
            (.., Some(time)) => recording.step_at(time),
            _ => return Err(format!("`{place}` is not a step, a time such as 1m30s, or `end`").into()),
        };
        self.seek(step)?;
        self.say_clock()
    }

    pub(super) fn play_for(&mut self, recording: &Recording, duration: i64) -> Tried {
        let step = recording.step_at(self.community.runtime.elapsed().saturating_add(duration));
        // The clock is that of the last step, so it would never get across a longer gap.
        self.play_to(step.max(self.community.runtime.position() + 1))
    }

    /// Plays on, up to a step or the first that meets a breakpoint.
    pub(super) fn play_to(&mut self, last: u64) -> Tried {
        self.watching(|this| {
            while this.community.runtime.position() < last
                && let Some(agent) = this.play()?
            {
                if let Some(news) = this.breakpoint_met(Some(agent))? {
                    this.say(&news);
                    break;
                }
            }
            Ok(())
        })?;
        self.say_clock()
    }

    /// Plays from the start to find the last earlier step that meets a breakpoint.
    pub(super) fn run_back(&mut self, _: &str) -> Tried {
        self.recording()?;
        let (from, mut found) = (self.community.runtime.position(), None);
        self.keeping_agent(|this| {
            this.jump(0)?;
            this.watching(|this| {
                for step in 1..from {
                    let agent = this.jump(step)?;
                    found = this.breakpoint_met(agent)?.map(|news| (step, news)).or(found.take());
                }
                Ok(())
            })?;
            this.jump(found.as_ref().map_or(0, |(step, _)| *step)).map(drop)
        })?;
        self.say(&found.map_or("No earlier step meets a breakpoint.".into(), |(_, news)| news));
        self.say_clock()
    }
}

/// Breakpoints.
impl Repl {
    /// Looking out for calls slows a replay down, so it is done only during a search.
    fn watching(&mut self, search: impl FnOnce(&mut Repl) -> Tried) -> Tried {
        self.breakpoint_met(None)?;
        let recipes = self.breakpoints.all.iter().flat_map(|breakpoint| match &breakpoint.test {
            Test::Recipe(codes) => &codes[..],
            Test::Condition { .. } => &[],
        });
        self.community.runtime.watch_for(recipes.copied());
        let searched = search(self);
        self.community.runtime.watch_for([].into_iter());
        searched
    }

    /// What to say, if the last step has met one.
    fn breakpoint_met(&mut self, stepped: Option<AgentId>) -> Tried<Option<String>> {
        let mut news = None;
        for Breakpoint { number, text, test } in &mut self.breakpoints.all {
            if let (true, Some(agent), None) = (test.is_met(&mut self.community, stepped)?, stepped, &news) {
                let agent = self.community.runtime.names().agent(agent);
                news = Some(format!("Breakpoint {number}, in {agent}: {text}"));
            }
        }
        Ok(news)
    }

    pub(super) fn set_breakpoint(&mut self, text: &str) -> Tried {
        self.recording()?;
        if text.is_empty() {
            self.breakpoints.all.iter().for_each(|breakpoint| self.show_breakpoint(breakpoint));
            self.say(&format!("({})", count(self.breakpoints.all.len(), "breakpoint")));
            return Ok(());
        }
        let test = match text.split_once(char::is_whitespace) {
            Some(("if", condition)) => self.condition_test(condition)?,
            _ => self.recipe_test(text)?,
        };
        self.breakpoints.last_number += 1;
        let breakpoint = Breakpoint { number: self.breakpoints.last_number, text: text.into(), test };
        self.show_breakpoint(&breakpoint);
        self.breakpoints.all.push(breakpoint);
        Ok(())
    }

    fn show_breakpoint(&self, Breakpoint { number, text, .. }: &Breakpoint) {
        self.say(&format!("Breakpoint {number}: {text}"));
    }

    fn condition_test(&mut self, condition: &str) -> Tried<Test> {
        let community = &mut self.community;
        let parsed = input::parse(&community.source(condition))?;
        let input = community.check(&parsed)?;
        let is_condition = !matches!(&input.shows, Shows::Value(ty) if ty.head() != Head::Bool);
        if !is_condition || Runtime::is_a_step(input.effects) {
            return Err("after `:break if` comes a condition, such as `r: Reading, r.heat > 85`"
                .to_string()
                .into());
        }
        let code = community.compile(&input)?;
        Ok(Test::Condition { agent: community.agent, input, code, matches: HashSet::default() })
    }

    fn recipe_test(&mut self, title: &str) -> Tried<Test> {
        let title = one_line(title);
        let program = self.community.runtime.program();
        let own = || program.functions.iter().filter(|(_, it)| !program.sources.file(it.span).library);
        let codes: Vec<_> = own().filter(|(_, it)| *it.name == title).map(|(code, _)| code).collect();
        if codes.is_empty() {
            let hint = suggestion(&title, own().map(|(_, it)| &*it.name))
                .unwrap_or("give its name or its heading, or write `:break if CONDITION`".into());
            return Err(format!("there is no recipe `{title}`; {hint}").into());
        }
        Ok(Test::Recipe(codes))
    }

    pub(super) fn drop_breakpoint(&mut self, which: &str) -> Tried {
        let (which, all) =
            ((!which.is_empty()).then(|| number(which)).transpose()?, &mut self.breakpoints.all);
        if let Some(missing) = which.filter(|&number| all.iter().all(|it| it.number != number)) {
            return Err(format!("there is no breakpoint {missing}; `:break` lists them").into());
        }
        all.retain(|breakpoint| which.is_some_and(|number| number != breakpoint.number));
        Ok(())
    }
}
