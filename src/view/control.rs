//! Runs a live community at a chosen pace, and takes inputs as the prompt does.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{Answer, Viewer};
use crate::driver::with_stack;
use crate::repl::{Onlooker, Repl};
use crate::runtime::Halt;
use crate::types::AgentId;

/// How often a paced clock moves.
const TICK: Duration = Duration::from_millis(20);
/// The prompt's other commands move the clock, change the agent or read files. The page has its own means.
const COMMANDS: &[&str] = &[
    "why", "whynot", "rules", "replace", "forget", "agents", "cancel", "type", "tree", "til", "plain",
    "limit",
];

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Paused,
    Running,
    /// Nothing more can happen without an input.
    Idle,
    Exited,
}

pub struct Control {
    pub state: State,
    /// Simulated seconds to a real one. `None` does not hold the run back.
    pub speed: Option<f64>,
    /// Where the run pauses by itself, once.
    pub until: Option<i64>,
    /// The pace is counted from this real time, when the run's clock read so much.
    pub anchor: Option<(Instant, i64)>,
}

impl Viewer {
    /// Runs until the clock has caught up or an interrupt comes. Tells how long to wait then, if not for ever.
    pub(super) fn catch_up(&mut self) -> Option<Duration> {
        let (control, runtime) = (&mut self.control, self.repl.runtime_mut());
        if control.state != State::Running {
            return None;
        }
        let elapsed = runtime.elapsed();
        let (then, clock) = *control.anchor.get_or_insert((Instant::now(), elapsed));
        let paced = control
            .speed
            .map(|speed| clock.saturating_add((then.elapsed().as_micros() as f64 * speed) as i64));
        let end = paced.into_iter().chain(control.until).min();
        match with_stack(|| runtime.run_for(end.map(|end| (end - elapsed).max(0)))) {
            Ok(true) => control.state = State::Idle,
            Ok(false) if control.until.is_some_and(|until| runtime.elapsed() >= until) => {
                (control.state, control.until) = (State::Paused, None);
            }
            Err(Halt::Exited(status)) => {
                control.state = State::Exited;
                self.notebook.tell(&format!("The program exited with status {status}.\n"));
            }
            _ => {}
        }
        self.revision += 1;
        Some(if paced.is_some() { TICK } else { Duration::ZERO })
    }

    pub(super) fn set_state(&mut self, state: State) -> Answer {
        self.require_live()?;
        (self.control.state, self.control.anchor) = (state, None);
        self.revision += 1;
        Ok(Json::Null)
    }

    pub(super) fn set_speed(&mut self, speed: Option<f64>) -> Answer {
        if self.has_real_clock || speed.is_some_and(|speed| speed <= 0.0) {
            return Err("only a simulated clock has a speed, and that is above 0".into());
        }
        self.control.speed = speed;
        self.set_state(self.control.state)
    }

    pub(super) fn step(&mut self) -> Answer {
        self.set_state(State::Paused)?;
        Ok(self.converse(|repl| repl.submit_in(AgentId::MAIN, ":step")))
    }

    pub(super) fn input(&mut self, agent: AgentId, text: &str) -> Answer {
        let command =
            text.trim_start().strip_prefix(':').map(|it| it.split_whitespace().next().unwrap_or(""));
        if command.is_some_and(|command| !COMMANDS.contains(&command)) {
            return Err(format!(
                "the bar at the foot resumes, pauses and steps; the commands here are :{}",
                COMMANDS.join(", :")
            ));
        }
        let reply = self.converse(|repl| repl.submit_in(agent, text));
        self.stir();
        Ok(reply)
    }

    /// The agent may have no literal, so it puts itself in a variable.
    pub(super) fn send(&mut self, agent: AgentId, text: &str) -> Answer {
        self.require_live()?;
        self.require_alive(agent)?;
        self.quietly(|repl| repl.submit_in(agent, "let receiver = self"))?;
        self.input(AgentId::MAIN, &format!("receiver.{text}"))
    }

    pub(super) fn suspend(&mut self, agent: AgentId, suspends: bool) -> Answer {
        self.require_live()?;
        self.require_alive(agent)?;
        let runtime = self.repl.runtime_mut();
        if suspends {
            runtime.suspend(agent)
        } else {
            runtime.unsuspend(agent)
        }
        self.stir();
        Ok(Json::Null)
    }

    /// A step that never ends must not stand in the way.
    pub(super) fn stop(&mut self, agent: AgentId) -> Answer {
        self.suspend(agent, false)?;
        with_stack(|| self.repl.runtime_mut().cancel_step(agent)).unwrap_or_default();
        self.input(agent, "stop self")
    }

    /// An idle community may have work again, and the clock may have moved.
    fn stir(&mut self) {
        if self.control.state == State::Idle {
            self.control.state = State::Running;
        }
        self.control.anchor = None;
        self.revision += 1;
    }

    /// What the prompt shows meanwhile, and whether it has succeeded.
    pub(super) fn converse(&mut self, act: impl FnOnce(&mut Repl) -> bool) -> Json {
        self.notebook.reply.replace(Some(String::new()));
        let is_ok = act(&mut self.repl);
        json!({ "text": self.notebook.reply.take(), "ok": is_ok })
    }

    /// What the prompt shows matters only if it fails.
    pub(super) fn quietly(&mut self, act: impl FnOnce(&mut Repl) -> bool) -> Result<(), String> {
        let reply = self.converse(act);
        if reply["ok"] == true { Ok(()) } else { Err(reply["text"].as_str().unwrap_or_default().into()) }
    }

    fn require_live(&self) -> Result<(), String> {
        if self.playback.is_none() { Ok(()) } else { Err("a recording can be asked, but not changed".into()) }
    }

    pub(super) fn require_alive(&self, agent: AgentId) -> Result<(), String> {
        self.repl.runtime().require_alive(agent)
    }
}
