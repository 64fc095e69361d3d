//! What the page may ask. `page/types.d.ts` describes the answers.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::control::State;
use super::journal::NEVER;
use super::notebook::Notebook;
use super::{Answer, PAGE, Scope, Viewer, reports, society, statistics};
use crate::types::{AgentId, Id, TableId};

/// One JSON object, such as `{"tool": "messages", "at": 40, "agent": 2}`.
#[derive(Deserialize)]
pub struct Call {
    #[serde(flatten)]
    pub tool: Tool,
    /// The step of a recording. The default is its last.
    at: Option<u64>,
    agent: Option<u32>,
    /// Whether the name server and the facilitator are shown.
    #[serde(default)]
    directories: bool,
    /// How many rows come before the page.
    #[serde(default)]
    pub(super) skip: usize,
}

#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "lowercase")]
pub enum Tool {
    Status,
    Society,
    Agents {
        #[serde(default)]
        text: String,
    },
    Messages {
        conversation: Option<u64>,
    },
    Conversations,
    Schedule,
    Statistics,
    Output,
    Agent,
    Facts {
        table: u32,
    },
    Why {
        table: u32,
        row: u32,
        text: String,
    },
    Input {
        text: String,
    },
    /// From `Main` to the agent. The text is such as `inform(Ping)`.
    Send {
        text: String,
    },
    Run,
    Pause,
    Step,
    Speed {
        speed: Option<f64>,
    },
    Suspend,
    Resume,
    Stop,
    /// Cuts the call at hand short. The server sees to that.
    Interrupt,
}

/// What is the same wherever the community runs.
impl Notebook {
    pub(super) fn scope(&self, call: &Call, at: u64) -> Result<Scope, String> {
        let agent = call.agent.map(AgentId);
        if agent.is_some_and(|agent| agent.index() >= self.journal.borrow().agents.len()) {
            return Err("there is no such agent".into());
        }
        Ok(Scope { at, agent, directories: call.directories })
    }

    /// `None` if the call needs the community itself. `now` is the time at the scope's step.
    pub(super) fn query(&self, &Call { ref tool, skip, .. }: &Call, scope: Scope, now: i64) -> Option<Json> {
        let journal = &*self.journal.borrow();
        Some(match tool {
            Tool::Society => society::graph(journal, scope),
            Tool::Agents { text } => society::agents(journal, scope, text, skip),
            Tool::Messages { conversation } => reports::messages(journal, scope, *conversation, skip, PAGE),
            Tool::Conversations => reports::conversations(journal, scope, skip, PAGE),
            Tool::Schedule => reports::schedule(journal, scope, skip),
            Tool::Statistics => statistics::statistics(journal, scope, now),
            Tool::Output => reports::output(&self.output.borrow(), scope.at, skip),
            _ => return None,
        })
    }

    pub(super) fn status(&self, program: &str, at: u64, time: i64) -> Json {
        let journal = self.journal.borrow();
        json!({
            "program": program,
            "time": time,
            "agents": journal.born(at).filter(|(_, agent)| agent.is_alive(at)).count(),
            "messages": journal.forgotten + journal.sent(at).len(),
            "forgotten": journal.forgotten,
            "errors": self.errors.get(),
        })
    }
}

impl Viewer {
    pub fn answer(&mut self, call: Call) -> Answer {
        let at = self.playback.as_ref().map_or(NEVER - 1, |it| call.at.unwrap_or(NEVER).min(it.steps));
        let (scope, now) = (self.notebook.scope(&call, at)?, self.time_at(at));
        if let Some(answer) = self.notebook.query(&call, scope, now) {
            return Ok(answer);
        }
        let (Call { tool, skip, .. }, agent) = (call, scope.agent.unwrap_or(AgentId::MAIN));
        if matches!(tool, Tool::Agent | Tool::Facts { .. } | Tool::Why { .. } | Tool::Input { .. }) {
            self.go_to(at)?;
        }
        match tool {
            Tool::Status => Ok(self.status(at, now)),
            Tool::Agent => Ok(self.agent(agent)),
            Tool::Facts { table } => self.facts(agent, TableId(table), skip),
            Tool::Why { table, row, text } => self.why(agent, TableId(table), row, &text),
            Tool::Input { text } => self.require_alive(agent).and_then(|()| self.input(agent, &text)),
            Tool::Send { text } => self.send(agent, &text),
            Tool::Run => self.set_state(State::Running),
            Tool::Pause => self.set_state(State::Paused),
            Tool::Step => self.step(),
            Tool::Speed { speed } => self.set_speed(speed),
            Tool::Suspend => self.suspend(agent, true),
            Tool::Resume => self.suspend(agent, false),
            Tool::Stop => self.stop(agent),
            _ => Ok(Json::Null),
        }
    }

    fn go_to(&mut self, at: u64) -> Result<(), String> {
        let is_elsewhere = self.playback.is_some() && self.repl.runtime().position() != at;
        if is_elsewhere { self.quietly(|repl| repl.travel(at)) } else { Ok(()) }
    }

    fn time_at(&mut self, at: u64) -> i64 {
        match &self.playback {
            Some(playback) => playback.time_at(at),
            None => self.repl.runtime_mut().elapsed(),
        }
    }

    fn status(&self, at: u64, time: i64) -> Json {
        let mut status = self.notebook.status(&self.title, at, time);
        status["revision"] = self.revision.into();
        status["hasDirectories"] = self.repl.runtime().names().schema.directory.is_some().into();
        status["state"] = json!(self.control.state);
        status["speed"] = self.control.speed.into();
        status["realClock"] = self.has_real_clock.into();
        status["recording"] =
            self.playback.as_ref().map(|it| it.show(&self.notebook.journal.borrow())).into();
        status
    }
}
